//! The shape of a function's jumps: which blocks are reached, which dominate which, and the natural loops.

use index_vec::{IndexVec, index_vec};
use weir_graph::tree::{Tree, reverse_postorder};

use crate::flow::{BlockId, Flow};
use crate::llvm::syntax::{Block, Body, Instruction, LocalId};
use crate::llvm::{Result, fail};

/// How often the dominators are refined for irreducible jumps, before a coarser answer is taken.
const ROUNDS: u32 = 32;

pub(super) struct Control<'a> {
    /// Those that the entry reaches, in reverse postorder.
    pub blocks: IndexVec<BlockId, &'a Block<'a>>,
    pub by_label: IndexVec<LocalId, Option<BlockId>>,
    pub predecessors: IndexVec<BlockId, Vec<BlockId>>,
    pub dominators: Tree<BlockId>,
    /// If not, a block may have dominators that the tree does not show.
    pub is_exact: bool,
    /// A block's parent is the head of the innermost loop that holds it and is not its own; or else the entry.
    pub loops: Tree<BlockId>,
    is_head: IndexVec<BlockId, bool>,
}

pub(super) fn terminator<'a>(block: &'a Block<'a>) -> &'a Instruction<'a> {
    block.instructions.last().expect("the parser ends a block at its terminator")
}

impl<'a> Control<'a> {
    pub fn new(body: &'a Body<'a>) -> Result<Control<'a>> {
        let mut positions: IndexVec<LocalId, Option<usize>> = index_vec![None; body.locals.len()];
        body.blocks.iter().enumerate().for_each(|(position, block)| positions[block.label] = Some(position));
        for exit in body.blocks.iter().map(terminator) {
            if let Some(&label) = exit.labels.iter().find(|&&label| positions[label].unwrap_or(0) == 0) {
                fail!(exit.at, "'%{}' is the entry, or no block at all", body.locals[label]);
            }
        }
        let successor = |block: BlockId, nth: usize| {
            positions[*terminator(&body.blocks[block.index()]).labels.get(nth)?].map(BlockId::new)
        };
        let order = reverse_postorder(Flow::ENTRY, body.blocks.len(), successor);
        let blocks: IndexVec<BlockId, _> = order.into_iter().map(|position| &body.blocks[position.index()]).collect();
        let mut by_label: IndexVec<LocalId, _> = index_vec![None; body.locals.len()];
        blocks.iter_enumerated().for_each(|(id, block)| by_label[block.label] = Some(id));
        let mut predecessors: IndexVec<BlockId, Vec<BlockId>> = index_vec![Vec::new(); blocks.len()];
        for (id, block) in blocks.iter_enumerated() {
            terminator(block)
                .labels
                .iter()
                .filter_map(|&label| by_label[label])
                .for_each(|to| predecessors[to].push(id));
        }
        let (dominators, is_exact) = dominators(&predecessors);
        let (loops, is_head) = loops(&predecessors, &dominators);
        Ok(Control { blocks, by_label, predecessors, dominators, is_exact, loops, is_head })
    }

    /// The head of the innermost loop that holds a block, or the entry.
    pub fn loop_of(&self, block: BlockId) -> BlockId {
        if self.is_head[block] { block } else { self.loops.parent(block) }
    }

    /// The heads of the loops that one leaves on the way from the loop `head` to `block`, from the innermost out.
    pub fn loops_left(&self, head: BlockId, block: BlockId) -> impl Iterator<Item = BlockId> {
        std::iter::successors(Some(head), |&head| Some(self.loops.parent(head)))
            .take_while(move |&head| !self.loops.encloses(head, block))
    }
}

/// One pass over the forward jumps finds the dominators of reducible flow. A backward jump whose target it does not
/// explain bounds that target's dominator in the next pass.
fn dominators(predecessors: &IndexVec<BlockId, Vec<BlockId>>) -> (Tree<BlockId>, bool) {
    let mut bounds: IndexVec<BlockId, Option<BlockId>> = index_vec![None; predecessors.len()];
    for round in 0.. {
        let mut tree = Tree::new(Flow::ENTRY, predecessors.len());
        for (block, sources) in predecessors.iter_enumerated().skip(1) {
            let forward = sources.iter().copied().filter(|&source| source < block).chain(bounds[block]);
            tree.attach(block, forward.reduce(|a, b| tree.common_ancestor(a, b)).unwrap_or(Flow::ENTRY));
        }
        let mut is_settled = true;
        for (block, sources) in predecessors.iter_enumerated() {
            let (parent, backward) = (tree.parent(block), sources.iter().filter(|&&source| source > block));
            let bound = backward.clone().fold(parent, |bound, &source| tree.common_ancestor(bound, source));
            is_settled &= bound == parent;
            if round == ROUNDS && backward.count() > 0 {
                bounds[block] = Some(Flow::ENTRY);
            } else if bound != parent {
                bounds[block] = Some(bound);
            }
        }
        if is_settled {
            return (tree, round <= ROUNDS);
        }
    }
    unreachable!("the entry dominates every block")
}

/// Walks back from each latch to its head, inner loops first, and passes over a loop that is known in one step.
fn loops(
    predecessors: &IndexVec<BlockId, Vec<BlockId>>,
    dominators: &Tree<BlockId>,
) -> (Tree<BlockId>, IndexVec<BlockId, bool>) {
    let mut parents: IndexVec<BlockId, _> = index_vec![Flow::ENTRY; predecessors.len()];
    let mut is_head: IndexVec<BlockId, _> = index_vec![false; predecessors.len()];
    let mut outermost: IndexVec<BlockId, BlockId> = predecessors.indices().collect();
    for (head, sources) in predecessors.iter_enumerated().rev() {
        let mut pending: Vec<_> =
            sources.iter().copied().filter(|&it| it >= head && dominators.encloses(head, it)).collect();
        is_head[head] = !pending.is_empty();
        while let Some(mut block) = pending.pop() {
            while outermost[block] != block {
                outermost[block] = outermost[outermost[block]];
                block = outermost[block];
            }
            if block > head {
                (parents[block], outermost[block]) = (head, head);
                pending.extend(&predecessors[block]);
            }
        }
    }
    let mut tree = Tree::new(Flow::ENTRY, predecessors.len());
    parents.iter_enumerated().skip(1).for_each(|(block, &parent)| tree.attach(block, parent));
    (tree, is_head)
}
