//! Rolls a long run of single shifts into a loop, where bytes count and a register is free to count in.

use super::Polisher;
use crate::machine::{Block, BlockId, Successor, Units};
use crate::words::{Cell, Condition, FLAGS, Input, Operation, Step};

/// The most steps in one round.
const WIDEST: usize = 9;
/// The words that a loop takes besides its round: a load of the count, a subtraction and a branch.
pub(crate) const LOOP_WEIGHT: u32 = 3;

/// The steps in a round and the number of rounds, if these steps begin with a run that is worth a loop.
fn run(steps: &[Step]) -> Option<(usize, usize)> {
    use Operation::*;
    steps.first().filter(|step| matches!(step.operation, ShiftLeft | ShiftRight | ShiftRightSigned))?;
    let goes_on = |step: &&Step| matches!(step.operation, RotateLeft | RotateRight | AddCarry);
    let width = 1 + steps[1..].iter().take(WIDEST).take_while(goes_on).count();
    let rounds = steps.chunks(width).take_while(|round| *round == &steps[..width]).count();
    (((rounds - 1) * width) as u32 > LOOP_WEIGHT + u32::from(steps[0].size == 2 && rounds != 4))
        .then_some((width, rounds))
}

impl Polisher<'_> {
    pub(super) fn roll_shifts(&mut self) {
        if self.function.avoids_jumps {
            return;
        }
        let live_out = self.live_out();
        for (id, &after) in live_out.iter_enumerated() {
            // Backwards, so that the block keeps all that is still to be seen.
            let mut live = vec![after; self.body[id].len() + 1];
            self.body[id].iter().enumerate().rev().for_each(|(at, step)| live[at] = step.live_before(live[at + 1]));
            let (mut runs, mut at) = (Vec::new(), 0);
            while at < self.body[id].len() {
                let found = run(&self.body[id][at..]).filter(|(width, rounds)| live[at + width * rounds] & FLAGS == 0);
                runs.extend(found.map(|found| (at, found)));
                at += found.map_or(1, |(width, rounds)| width * rounds);
            }
            runs.into_iter().rev().for_each(|(at, (width, rounds))| self.roll(id, at, width, rounds, live[at]));
        }
    }

    fn roll(&mut self, id: BlockId, at: usize, width: usize, rounds: usize, live: Units) {
        let taken = self.body[id][at..at + width].iter().fold(live | self.function.reserved, |all, it| all | it.read());
        let file = self.machine.registers();
        let Some(counter) = file.classes[0].registers.iter().find(|&&it| file.units(it) & taken == 0) else { return };
        let (size, rest) = (self.features.word_bytes, self.body[id].split_off(at + width * rounds));
        let mut round = self.body[id].split_off(at);
        round.truncate(width);
        round.push(Step::update(Operation::Subtract, size, counter.0, [Input::Constant(1)]));
        round.push(Step::bare(Operation::Branch(Condition::Equal(false))));
        let count =
            Step::new(Operation::Move, size, [Input::Constant(rounds as u16)]).giving(Cell::physical(counter.0));
        self.body[id].extend([count, Step::bare(Operation::Jump)]);
        let (looped, after) = (self.body.push(round), self.body.push(rest));
        let block = &mut self.function.blocks[id];
        let (frequency, framing, again) = (block.frequency, block.framing, 1.0 - 1.0 / rounds as f32);
        let successors = std::mem::replace(&mut block.successors, Block::jump(looped, 0.0).successors);
        let ways = [(after, 1.0 - again), (looped, again)].map(|(block, probability)| Successor { block, probability });
        let blocks = [(frequency * rounds as f32, ways.into()), (frequency, successors)];
        self.function.blocks.extend(blocks.map(|(frequency, successors)| Block {
            frequency,
            successors,
            framing,
            ..Block::default()
        }));
    }
}
