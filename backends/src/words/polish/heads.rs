//! Shares the steps with which both ways of a branch begin: they run once, before it.

use super::Polisher;
use crate::words::{FLAGS, Operation};

impl Polisher<'_> {
    pub(super) fn merge_heads(&mut self) {
        let sources = self.sources();
        for id in self.body.indices().rev() {
            let (Some(exit), [no, yes]) = (self.body[id].last(), &self.function.blocks[id].successors[..]) else {
                continue;
            };
            let ways = [no.block, yes.block];
            if !matches!(exit.operation, Operation::Branch(_))
                || ways.iter().any(|&way| sources[way] != [id] || way == id)
            {
                continue;
            }
            let read = exit.read() | if exit.reads_flags(0) == 0 { 0 } else { FLAGS };
            let tests_memory = exit.accesses().next().is_some();
            let pairs = self.body[ways[0]].iter().zip(&self.body[ways[1]]);
            let count = pairs
                .take_while(|(step, other)| {
                    let is_apart = step.written() & read == 0 && !(tests_memory && step.has_effect());
                    step == other && is_apart && !step.is_exit() && !step.is_barrier()
                })
                .count();
            self.body[ways[0]].drain(..count);
            let shared: Vec<_> = self.body[ways[1]].drain(..count).collect();
            let end = self.body[id].len() - 1;
            self.body[id].splice(end..end, shared);
        }
    }
}
