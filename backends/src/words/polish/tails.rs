//! Shares the tails of blocks that end alike: one copy stays, and the others jump to it.

use rustc_hash::FxHashMap;

use super::Polisher;
use crate::machine::{Block, BlockId};
use crate::words::{Operation, Step};

impl Polisher<'_> {
    /// Leads all returns to one. The layout turns each jump there that is left into a return again.
    pub(super) fn share_returns(&mut self) {
        let returns = |steps: &[Step]| steps.last().is_some_and(|exit| exit.operation == Operation::Return);
        let returning: Vec<BlockId> = self.body.indices().filter(|&block| returns(&self.body[block])).collect();
        if returning.len() > 1 {
            self.share(&returning, 1);
        }
    }

    pub(super) fn merge_tails(&mut self) {
        let reachable = crate::layout::reachable(self.function);
        let mut work: Vec<Vec<BlockId>> = vec![self.body.indices().filter(|&block| reachable[block]).collect()];
        while let Some(blocks) = work.pop() {
            for group in self.ending_alike(&blocks) {
                if self.merge(&group) {
                    work.push(group);
                }
            }
        }
    }

    /// The groups of blocks that have the same exit and the same step before it.
    fn ending_alike(&self, blocks: &[BlockId]) -> Vec<Vec<BlockId>> {
        let (mut numbers, mut groups) = (FxHashMap::default(), Vec::<Vec<BlockId>>::new());
        for &block in blocks {
            let steps = &self.body[block];
            let Some(start) = steps.len().checked_sub(2) else { continue };
            let key = (&steps[start..], self.function.blocks[block].targets().collect::<Vec<_>>());
            let number = *numbers.entry(key).or_insert(groups.len());
            groups.resize_with(groups.len().max(number + 1), Vec::new);
            groups[number].push(block);
        }
        groups.retain(|group| group.len() > 1);
        groups
    }

    /// Moves all that these blocks end with to a new one, and says whether that was more than a plain exit.
    fn merge(&mut self, group: &[BlockId]) -> bool {
        let from_end = |block: BlockId, back: usize| self.body[block].iter().rev().nth(back);
        let is_shared = |back: &usize| {
            from_end(group[0], *back)
                .is_some_and(|step| group.iter().all(|&block| from_end(block, *back) == Some(step)))
        };
        let mut length = (0..).take_while(is_shared).count();
        let guards = |step: &Step| matches!(step.operation, Operation::Own { guards: true, .. });
        while length > 0 && group.iter().any(|&block| from_end(block, length).is_some_and(guards)) {
            length -= 1;
        }
        if length < 2 {
            return false;
        }
        self.share(group, length);
        true
    }

    /// Moves so many steps from the end of these blocks to a new one.
    fn share(&mut self, group: &[BlockId], length: usize) {
        let first = &self.function.blocks[group[0]];
        let frequency = group.iter().map(|&block| self.function.blocks[block].frequency).sum();
        let shared =
            Block { frequency, successors: first.successors.clone(), framing: first.framing, ..Block::default() };
        let (shared, mut tail) = (self.function.blocks.push(shared), Vec::new());
        for &block in group {
            let steps = &mut self.body[block];
            tail = steps.split_off(steps.len() - length);
            steps.push(Step::bare(Operation::Jump));
            self.function.blocks[block].successors = Block::jump(shared, 0.0).successors;
        }
        self.body.push(tail);
    }
}
