//! Nests acyclic flow by its dominator tree.
//!
//! An arm of a branch takes the blocks that its edge dominates. The joins that the branch dominates follow it in a
//! row. Blocks are numbered in the order in which they stand, a jump to a join names its final destination by that
//! number, and a *guard* skips joins that come before the destination. A long row is guarded in halves, so a jump
//! passes a logarithmic number of guards.

use index_vec::IndexVec;
use weir_graph::tree::Tree;
use weir_graph::{Diagnostic, Function};

use super::loops::Loops;
use super::{BlockId, Exit, Flow};

/// The longest row whose joins each get just a guard of their own.
const SHORT_ROW: usize = 4;

pub(super) enum Step {
    /// The instructions of a block.
    Run(BlockId),
    /// The choice that ends a block.
    Choose(BlockId, Vec<Vec<Step>>),
    /// A jump to a join: it names the destination for the guards on the way.
    HeadFor(BlockId),
    /// Runs only if the destination is this block or an earlier one.
    Guard(BlockId, Vec<Step>),
    /// The body of the loop that this block starts.
    Repeat(BlockId, Vec<Step>),
    /// This block is a dead end.
    Stop(BlockId),
}

pub(super) struct Structure {
    pub(super) steps: Vec<Step>,
    pub(super) numbers: IndexVec<BlockId, u32>,
}

pub(super) fn restructure_branches(flow: &Flow, loops: &Loops, exit: BlockId) -> Result<Structure, Diagnostic> {
    let mut blocks: IndexVec<BlockId, BlockFacts> = flow.blocks.iter().map(|_| BlockFacts::default()).collect();
    loops.by_start.values().map(|it| it.tail).chain([exit]).for_each(|block| blocks[block].ends_region = true);
    let mut dominators = Tree::new(Flow::ENTRY, flow.blocks.len());
    for block in flow.reachable() {
        if let Some(dominator) = blocks[block].dominator {
            dominators.attach(block, dominator);
            if blocks[block].in_degree > 1 && !blocks[block].ends_region {
                blocks[dominator].joins.push(block);
            }
        }
        for &target in flow.blocks[block].exit.targets() {
            let facts = &mut blocks[target];
            facts.in_degree += 1;
            facts.dominator = Some(facts.dominator.map_or(block, |other| dominators.common_ancestor(block, other)));
        }
    }
    let numbers = flow.blocks.iter().map(|_| 0).collect();
    let mut nester = Nester { flow, loops, blocks, numbers, next_number: 0, pending: 0, depth: 0 };
    let steps = nester.nested(Flow::ENTRY)?;
    nester.numbers[exit] = nester.next_number;
    Ok(Structure { steps, numbers: nester.numbers })
}

#[derive(Default)]
struct BlockFacts {
    in_degree: u32,
    dominator: Option<BlockId>,
    /// The blocks with several ways in that this one immediately dominates, in topological order.
    joins: Vec<BlockId>,
    /// A loop's tail or the function's exit, which is reached by coming out at the end of a region.
    ends_region: bool,
}

struct Nester<'a> {
    flow: &'a Flow,
    loops: &'a Loops,
    blocks: IndexVec<BlockId, BlockFacts>,
    numbers: IndexVec<BlockId, u32>,
    next_number: u32,
    /// The jumps so far to joins that have not been placed yet.
    pending: u32,
    depth: u32,
}

impl Nester<'_> {
    /// A region that begins with `block`.
    fn nested(&mut self, block: BlockId) -> Result<Vec<Step>, Diagnostic> {
        if self.depth == Function::DEPTH_LIMIT {
            let message = format!("conditions nest more than {} deep", Function::DEPTH_LIMIT);
            return Err(Diagnostic { at: self.flow.blocks[block].at, message });
        }
        self.depth += 1;
        let mut steps = Vec::new();
        let mut next = Some(block);
        while let Some(block) = next {
            next = self.place(block, &mut steps)?;
        }
        self.depth -= 1;
        Ok(steps)
    }

    /// Follows an edge: gives its target if that stands right here.
    fn follow(&mut self, target: BlockId, steps: &mut Vec<Step>) -> Option<BlockId> {
        if self.blocks[target].in_degree == 1 && !self.blocks[target].ends_region {
            return Some(target);
        }
        self.pending += 1;
        steps.push(Step::HeadFor(target));
        None
    }

    /// Adds a block and what it dominates, except for the block that it gives, which comes next in the same region.
    fn place(&mut self, block: BlockId, steps: &mut Vec<Step>) -> Result<Option<BlockId>, Diagnostic> {
        self.numbers[block] = self.next_number;
        self.next_number += 1;
        steps.push(Step::Run(block));
        let outer = self.pending;
        let exit = &self.flow.blocks[block].exit;
        match *exit {
            Exit::Jump(target) => {
                let Some(repeated) = self.loops.by_start.get(&block) else { return Ok(self.follow(target, steps)) };
                steps.push(Step::Repeat(block, self.nested(target)?));
                self.pending = outer;
                Ok(Some(repeated.tail))
            }
            Exit::Return(_) | Exit::Unreachable => {
                steps.push(Step::Stop(block));
                Ok(None)
            }
            Exit::Branch { .. } | Exit::Switch { .. } => {
                let mut arms = Vec::with_capacity(exit.targets().len());
                for &target in exit.targets() {
                    let mut arm = Vec::new();
                    arms.push(self.follow(target, &mut arm).map_or(Ok(arm), |first| self.nested(first))?);
                }
                steps.push(Step::Choose(block, arms));
                let joins = std::mem::take(&mut self.blocks[block].joins);
                let Some((&last, earlier)) = joins.split_last() else { return Ok(None) };
                self.row(earlier, steps)?;
                if self.pending - outer == self.blocks[last].in_degree {
                    self.pending = outer;
                    return Ok(Some(last));
                }
                self.row(&[last], steps)?;
                Ok(None)
            }
        }
    }

    fn row(&mut self, joins: &[BlockId], steps: &mut Vec<Step>) -> Result<(), Diagnostic> {
        if joins.len() > SHORT_ROW {
            let (first, second) = joins.split_at(joins.len() / 2);
            let mut guarded = Vec::new();
            self.row(first, &mut guarded)?;
            steps.push(Step::Guard(first[first.len() - 1], guarded));
            return self.row(second, steps);
        }
        for &join in joins {
            self.pending -= self.blocks[join].in_degree;
            steps.push(Step::Guard(join, self.nested(join)?));
        }
        Ok(())
    }
}
