//! Improves the steps of a function once they have registers. A target runs these passes round its own.

mod copies;
mod heads;
mod known;
mod repeats;
mod tails;
mod walks;

use index_vec::{IndexVec, index_vec};
use weir_graph::Duties;

pub(super) use repeats::LOOP_WEIGHT;
pub(crate) use walks::constant_added;

use super::{Body, Features, Narrow, Operation, Step, bridge};
use crate::machine::{Base, Block, BlockId, Framing, Function, Units};
use crate::{Backend, layout};

/// A function on its way from the frame's layout to the target's own instructions.
pub(crate) struct Polisher<'a> {
    pub backend: &'a Backend<'a>,
    machine: &'a dyn Narrow,
    pub features: Features,
    pub function: &'a mut Function,
    pub body: Body,
}

impl<'a> Polisher<'a> {
    /// Takes the steps out of a function, and improves them as far as shared code can.
    pub fn new(backend: &'a Backend<'a>, machine: &'a dyn Narrow, function: &'a mut Function) -> Polisher<'a> {
        layout::bypass_empty_blocks(function, backend.options.optimize);
        let features = machine.features(backend.target);
        let body = bridge::extract(function, features);
        let mut polisher = Polisher { backend, machine, features, function, body };
        if backend.options.optimize {
            polisher.body.iter_mut().for_each(|steps| copies::gather_moves(steps));
            polisher.rewrite(|steps, live| copies::drop_round_trips(steps, live, features.word_bytes));
            polisher.clean();
            polisher.walk_pointers();
            polisher.merge_heads();
            polisher.make_tail_calls();
        }
        if polisher.function.duties.contains(Duties::NAKED) {
            polisher.run_off_the_end();
        }
        if backend.options.small {
            polisher.roll_shifts();
        }
        polisher
    }

    /// Drops the steps that change nothing, or nothing that is read.
    pub fn clean(&mut self) {
        self.use_known_contents();
        self.rewrite(|steps, live| {
            let mut after = live[steps.len() - 1];
            steps.reverse();
            steps.retain(|step| {
                let is_needed = step.has_effect() || step.written() & after != 0;
                after = if is_needed { step.live_before(after) } else { after };
                is_needed
            });
            steps.reverse();
        });
    }

    /// The units that are live at the end of each block.
    pub fn live_out(&self) -> IndexVec<BlockId, Units> {
        let given_back = self.machine.registers().preserved | self.function.given_back;
        let always = |id: BlockId| {
            let leaves = self.function.blocks[id].successors.is_empty() && self.leaves(id);
            self.function.reserved | if leaves { given_back } else { 0 }
        };
        let mut live_out: IndexVec<BlockId, Units> = self.body.indices().map(always).collect();
        let sources = self.sources();
        let mut is_waiting: IndexVec<BlockId, bool> = index_vec![true; self.body.len()];
        let mut work: Vec<BlockId> = self.body.indices().collect();
        while let Some(id) = work.pop() {
            is_waiting[id] = false;
            let live_in = self.body[id].iter().rev().fold(live_out[id], |live, step| step.live_before(live));
            for &source in &sources[id] {
                if live_in & !live_out[source] != 0 && !std::mem::replace(&mut is_waiting[source], true) {
                    work.push(source);
                }
                live_out[source] |= live_in;
            }
        }
        live_out
    }

    fn leaves(&self, block: BlockId) -> bool {
        self.body[block].last().is_some_and(|exit| exit.operation != Operation::Unreachable)
    }

    /// For each block, those that can be reached and lead to it.
    pub fn sources(&self) -> IndexVec<BlockId, Vec<BlockId>> {
        let mut sources: IndexVec<BlockId, Vec<BlockId>> = index_vec![Vec::new(); self.body.len()];
        let reachable = layout::reachable(self.function);
        for (id, block) in self.function.blocks.iter_enumerated().filter(|it| reachable[it.0]) {
            block.targets().for_each(|target| sources[target].push(id));
        }
        sources
    }

    /// Offers the steps of each block with the units that are live after each.
    pub fn rewrite(&mut self, mut change: impl FnMut(&mut Vec<Step>, &[Units])) {
        let (live_out, mut live) = (self.live_out(), Vec::new());
        for (steps, mut after) in self.body.iter_mut().zip(live_out) {
            live.clear();
            for step in steps.iter().rev() {
                live.push(after);
                after = step.live_before(after) | self.function.reserved;
            }
            live.reverse();
            change(steps, &live);
        }
    }

    /// Turns a call that only the epilogue and a return follow into a jump after the epilogue.
    fn make_tail_calls(&mut self) {
        if self.function.returns_twice || self.function.has_frame_pointer || !self.function.duties.is_empty() {
            return;
        }
        for id in self.body.indices() {
            let (steps, successors) = (&self.body[id], &self.function.blocks[id].successors);
            let Some(position) = steps.iter().rposition(|it| matches!(it.operation, Operation::Call { .. })) else {
                continue;
            };
            let mut rest = &steps[position + 1..];
            if let ([jump], [only]) = (rest, &successors[..]) {
                let tail = &self.body[only.block][..];
                rest = if jump.operation == Operation::Jump && (tail.len() == 1 || !self.backend.options.small) {
                    tail
                } else {
                    rest
                };
            }
            let (call, Some((exit, epilogue))) = (&steps[position], rest.split_last()) else { continue };
            let Operation::Call { is_direct, uses_stack: false } = call.operation else { continue };
            let is_restore = |step: &Step| step.operation == Operation::Pop && step.written() & call.read() == 0;
            if !self.backend.options.omissions.tail_calls
                && exit.operation == Operation::Return
                && epilogue.iter().all(is_restore)
            {
                let jump = Step::new(Operation::TailCall { is_direct }, call.size, call.inputs.clone());
                // What the routine keeps and the caller returns must still be there.
                let kept = crate::machine::set_bits(exit.read() & !call.written())
                    .map(|unit| super::Input::physical(unit as u8));
                let jump = Step { inputs: jump.inputs.into_iter().chain(kept).collect(), ..jump };
                let tail: Vec<Step> = epilogue.iter().cloned().chain([jump]).collect();
                self.body[id].splice(position.., tail);
                self.function.blocks[id].successors.clear();
            }
        }
    }

    /// Turns each return into a jump to an empty block, which is to be laid out last.
    fn run_off_the_end(&mut self) {
        let end = self.function.blocks.push(Block { framing: Framing::Inside, ..Block::default() });
        for (steps, block) in self.body.iter_mut().zip(&mut self.function.blocks) {
            if let Some(exit) = steps.last_mut().filter(|exit| exit.operation == Operation::Return) {
                // What it returns must still be worked out.
                *exit = Step { operation: Operation::Jump, ..exit.clone() };
                block.successors = Block::jump(end, 0.0).successors;
            }
        }
        self.body.push(vec![Step::bare(Operation::Unreachable)]);
        self.function.last_block = Some(end);
    }

    /// Shares tails if bytes count, now that the steps are the target's own.
    pub fn share_tails(&mut self) {
        self.bypass();
        if self.backend.options.small {
            self.share_returns();
            self.bypass();
            self.merge_tails();
            self.bypass();
            return;
        }
        for id in self.body.indices().filter(|_| self.backend.options.optimize) {
            if let [only] = self.function.blocks[id].successors[..]
                && self.body[id].last().is_some_and(|exit| exit.operation == Operation::Jump)
                && let [exit @ Step { operation: Operation::Return, .. }] = &self.body[only.block][..]
            {
                let exit = exit.clone();
                self.body[id].pop();
                self.body[id].push(exit);
                self.function.blocks[id].successors.clear();
            }
        }
    }

    /// Leads the edges past the blocks that only jump.
    fn bypass(&mut self) {
        let is_empty =
            |_: &Function, block: BlockId| matches!(self.body[block][..], [Step { operation: Operation::Jump, .. }]);
        layout::bypass(self.function, &is_empty);
    }

    /// Hands the final steps back to the function.
    pub fn deliver(self) {
        debug_assert!(
            self.body
                .iter()
                .flatten()
                .flat_map(Step::accesses)
                .all(|it| matches!(it.base, Base::Zero | Base::Symbol(_)))
        );
        bridge::deliver(self.function, self.body);
    }
}
