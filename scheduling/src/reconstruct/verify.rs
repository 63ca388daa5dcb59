//! Checks reconstructed blocks: each value is defined once, before all its uses on every path, and each edge brings
//! just what its target takes.

use index_vec::IndexVec;
use weir_graph::tree::Tree;
use weir_graph::{Function, NodeId, Violation};

use crate::{BlockId, Blocks};

impl Blocks {
    pub fn verify(&self) -> Result<(), Violation> {
        let function = &self.function;
        let require = |holds: bool, node: NodeId, message: &str| {
            if holds { Ok(()) } else { Err(Violation { node, message: message.into() }) }
        };
        let dominators = self.dominators();
        let mut homes: IndexVec<NodeId, Option<BlockId>> = function.nodes.iter().map(|_| None).collect();
        for (id, block) in self.blocks.iter_enumerated() {
            let reaches = |homes: &IndexVec<NodeId, Option<BlockId>>, value: NodeId| {
                let holds =
                    function[value].op.is_leaf() || homes[value].is_some_and(|home| dominators.encloses(home, id));
                require(holds, value, "it is used where its definition may not have run")
            };
            for &value in block.parameters.iter().chain(&block.nodes) {
                function[value].operands.iter().try_for_each(|&operand| reaches(&homes, operand))?;
                require(homes[value].replace(id).is_none(), value, "it is defined twice")?;
            }
            block.exit.uses().try_for_each(|value| reaches(&homes, value))?;
            for edge in block.exit.edges() {
                let parameters = &self.blocks[edge.target].parameters;
                let agree =
                    edge.arguments.iter().map(|&it| function[it].ty).eq(parameters.iter().map(|&it| function[it].ty));
                require(
                    agree,
                    parameters.first().copied().unwrap_or(Function::ENTRY),
                    "an edge brings the wrong arguments",
                )?;
            }
        }
        Ok(())
    }

    /// After Cooper, Harvey and Kennedy (2001): each round builds the tree anew, until it no longer changes.
    pub fn dominators(&self) -> Tree<BlockId> {
        let incoming = self.incoming(self.blocks.indices());
        let mut last: Option<Tree<BlockId>> = None;
        loop {
            let mut tree = Tree::new(Blocks::ENTRY, self.blocks.len());
            for id in self.blocks.indices().skip(1) {
                // A later block stands for its nearest dominator that is in this round's tree already.
                let earlier = |source: BlockId| {
                    let chain = std::iter::successors(Some(source), |&it| last.as_ref().map(|last| last.parent(it)));
                    chain.take_while(|&it| it != id).find(|&it| it < id)
                };
                let sources = incoming[id].iter().filter_map(|edge| earlier(edge.0));
                let parent = sources.reduce(|a, b| tree.common_ancestor(a, b)).unwrap_or(Blocks::ENTRY);
                tree.attach(id, parent);
            }
            if last.is_some_and(|last| self.blocks.indices().all(|id| last.parent(id) == tree.parent(id))) {
                return tree;
            }
            last = Some(tree);
        }
    }
}
