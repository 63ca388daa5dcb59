//! Turns the graph back into blocks.
//!
//! The *structured* reconstruction makes every gamma a diamond and every theta a loop with one back edge. The
//! *predicative* one (Bahmann, Reissmann, Jahre and Meyer, 2015) then jumps from where a predicate is defined straight
//! to the arm that consumes it, so auxiliary predicates leave no trace and irreducible flow comes back as it was.
//! Correctness never depends on that: a predicate that cannot be followed stays in a register, and is counted.

mod diamonds;
mod frequencies;
mod repair;
mod thread;
mod tidy;
mod verify;

use index_vec::IndexVec;
use weir_graph::{Flags, Function, Location, Module, NodeId};

use crate::{Block, BlockId, Blocks, Edge, Exit, Goal};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Reconstruction {
    #[default]
    Predicative,
    Structured,
}

/// How many choices of a function tested an auxiliary predicate before reconstruction, and how many still do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PredicateCounts {
    pub auxiliary: u32,
    pub leftover: u32,
}

pub fn reconstruct(
    module: &Module,
    function: Function,
    method: Reconstruction,
    goal: Goal,
) -> (Blocks, PredicateCounts) {
    let mut blocks = diamonds::emit(function);
    let auxiliary = auxiliary_tests(&blocks);
    if method == Reconstruction::Predicative {
        let copies = thread::thread(&mut blocks, goal);
        repair::restore_ssa(&mut blocks, copies);
    }
    tidy::tidy(&mut blocks, goal != Goal::Nothing);
    frequencies::estimate(module, &mut blocks);
    let leftover = auxiliary_tests(&blocks).min(auxiliary);
    (blocks, PredicateCounts { auxiliary, leftover })
}

fn auxiliary_tests(blocks: &Blocks) -> u32 {
    let function = &blocks.function;
    let is_auxiliary = |value: NodeId| function[function.deciding_value(value)].flags.contains(Flags::AUXILIARY);
    blocks.blocks.iter().filter_map(|block| selector(&block.exit)).filter(|&value| is_auxiliary(value)).count() as u32
}

fn selector(exit: &Exit) -> Option<NodeId> {
    match *exit {
        Exit::Branch { condition: value, .. } | Exit::Switch { selector: value, .. } => Some(value),
        Exit::Jump(_) | Exit::Return(_) | Exit::Unreachable => None,
    }
}

/// A block, and which of its edges.
type EdgeId = (BlockId, usize);

impl Blocks {
    fn add_block(&mut self, parameters: Vec<NodeId>, at: Location) -> BlockId {
        let exit = Exit::Unreachable;
        self.blocks.push(Block {
            parameters,
            nodes: Vec::new(),
            exit,
            at,
            frequency: 1.0,
            loop_head: None,
            loop_depth: 0,
        })
    }

    fn edge(&self, (block, nth): EdgeId) -> &Edge {
        &self.blocks[block].exit.edges()[nth]
    }

    fn edge_mut(&mut self, (block, nth): EdgeId) -> &mut Edge {
        &mut self.blocks[block].exit.edges_mut()[nth]
    }

    /// The blocks that the entry reaches, in reverse postorder.
    fn reachable(&self) -> Vec<BlockId> {
        let successor = |block: BlockId, nth| self.blocks[block].exit.edges().get(nth).map(|edge: &Edge| edge.target);
        weir_graph::tree::reverse_postorder(Blocks::ENTRY, self.blocks.len(), successor)
    }

    /// For each block, the edges that come to it from these.
    fn incoming(&self, from: impl IntoIterator<Item = BlockId>) -> IndexVec<BlockId, smallvec::SmallVec<[EdgeId; 2]>> {
        let mut incoming = IndexVec::from_vec(vec![smallvec::SmallVec::new(); self.blocks.len()]);
        for block in from {
            for (nth, edge) in self.blocks[block].exit.edges().iter().enumerate() {
                incoming[edge.target].push((block, nth));
            }
        }
        incoming
    }

    /// Visits every value that a block's nodes and exit use.
    pub(crate) fn for_each_use(&self, block: BlockId, visit: impl FnMut(NodeId)) {
        let block = &self.blocks[block];
        let operands = block.nodes.iter().flat_map(|&node| self.function[node].operands.iter().copied());
        operands.chain(block.exit.uses()).for_each(visit);
    }

    fn map_uses(&mut self, block: BlockId, mut map: impl FnMut(NodeId) -> NodeId) {
        let block = &mut self.blocks[block];
        for &node in &block.nodes {
            self.function[node].operands.iter_mut().for_each(|operand| *operand = map(*operand));
        }
        block.exit.map_uses(map);
    }

    /// The edge that a choice takes if its selector has these bits.
    fn taken(&self, block: BlockId, bits: u128) -> usize {
        match &self.blocks[block].exit {
            Exit::Switch { selector, cases, .. } => cases.arm_for(self.function[*selector].ty.signed(bits)) as usize,
            Exit::Branch { .. } => bits as usize,
            Exit::Jump(_) | Exit::Return(_) | Exit::Unreachable => 0,
        }
    }
}
