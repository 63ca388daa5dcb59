//! Brings each access within reach of its pointer: 63 bytes for Y and Z, and none for X or for the flash.
//!
//! The pointer is moved, and stays so for the accesses that follow. It is moved back before anything else reads it.

use super::abi::{SCRATCH, SREG, X, Y, Z};
use super::instructions::Row;
use super::{Core, features};
use crate::machine::Units;
use crate::words::polish::constant_added;
use crate::words::{Access, Cell, FLAGS, Input, Operation, Step, Walk, bridge};

pub(super) const REACH: i32 = 63;
/// How far ahead the next access is looked for.
const WINDOW: usize = 16;

struct Mover<'a> {
    core: Core,
    first: u8,
    units: Units,
    /// By how much the register exceeds the pointer that the steps mean.
    excess: i32,
    code: &'a mut Vec<Step>,
}

/// `live` is what is live after each step, and `first` the pointer's first register.
pub(super) fn bring_within_reach(core: Core, steps: &mut Vec<Step>, live: &[Units], first: u8) {
    let mut mover = Mover { core, first, units: 3 << first, excess: 0, code: &mut Vec::new() };
    if !steps.iter().any(|step| mover.access(step).is_some_and(|it| !mover.reaches(it, it.offset))) {
        return;
    }
    let mut index = 0;
    while index < steps.len() {
        let added = constant_added(&steps[index..], features(core));
        match added.filter(|it| it.1 == first && mover.excess != 0 && live[index + 1] & FLAGS == 0) {
            Some((constant, _, count)) => (mover.excess, index) = (mover.excess - constant, index + count),
            None => {
                mover.step(&steps[index..], live[index]);
                index += 1;
            }
        }
    }
    std::mem::swap(steps, mover.code);
}

pub(super) const POINTERS: [u8; 3] = [X, Y, Z];

impl Mover<'_> {
    fn access<'s>(&self, step: &'s Step) -> Option<&'s Access> {
        step.accesses().find(|access| access.pointer.first().is_some_and(|cell| cell.register.0 == self.first))
    }

    fn reach(&self, access: &Access) -> i32 {
        if self.first == X || access.in_flash || access.walk != Walk::Stays { 0 } else { REACH }
    }

    fn reaches(&self, access: &Access, offset: i32) -> bool {
        (0..=self.reach(access)).contains(&offset)
    }

    fn move_to(&mut self, excess: i32, live: Units) {
        let distance = excess - std::mem::replace(&mut self.excess, excess);
        let keeps_flags = distance != 0 && live & FLAGS != 0;
        let (scratch, status) = (Input::physical(SCRATCH), Input::Constant(SREG));
        self.code.extend(keeps_flags.then(|| Row::In.with([scratch.clone(), status.clone()])));
        let pointer = [self.first, self.first + 1].map(Cell::physical);
        let sum = bridge::add_constant(&pointer, distance, features(self.core));
        match keeps_flags {
            // As rows, which say nothing of the flags.
            true => self.code.extend(
                sum.zip([Row::Subi, Row::Sbci]).map(|(step, row)| row.with(step.inputs).giving(step.results[0])),
            ),
            false => self.code.extend(sum),
        }
        self.code.extend(keeps_flags.then(|| Row::Out.with([status, scratch])));
    }

    /// Emits the first of these steps.
    fn step(&mut self, steps: &[Step], after: Units) {
        let mut step = steps[0].clone();
        let before = step.live_before(after);
        let Some(access) = self.access(&step).cloned() else {
            if (step.read() | step.written()) & self.units != 0 || step.is_exit() || step.is_barrier() {
                self.excess *= i32::from(before & self.units != 0);
                self.move_to(0, before);
            }
            return self.code.push(step);
        };
        let is_own = |cell: &Cell| cell.unit() & self.units != 0;
        let (stored, loaded) =
            (step.inputs.get(1).and_then(Input::cell).filter(is_own), step.results.first().copied().filter(is_own));
        let mut offset = access.offset - self.excess;
        let is_moved = self.excess != 0 || !self.reaches(&access, offset);
        if let Some(own) = stored.filter(|_| is_moved) {
            // The byte to be stored is part of the pointer, and waits on the stack while that moves.
            self.move_to(0, before);
            self.code.push(Step::new(Operation::Push, 1, [Input::Register(own)]));
            self.move_to(access.offset, before);
            self.code.push(Step::new(Operation::Pop, 1, []).giving(Cell::physical(SCRATCH)));
            (step.inputs[1], offset) = (Input::physical(SCRATCH), 0);
        }
        let may_walk = access.walk == Walk::Stays && loaded.is_none() && (stored.is_none() || is_moved);
        let mut walk = access.walk;
        if offset == -1 && may_walk && !access.in_flash {
            (walk, offset, self.excess) = (Walk::DownBefore, 0, self.excess - 1);
        } else if !self.reaches(&access, offset) {
            offset = if offset < 0 { self.reach(&access).min(3) } else { (self.reach(&access) - 7).max(0) };
            self.move_to(access.offset - offset, before);
        }
        let next = steps[1..].iter().take(WINDOW).find(|it| (it.read() | it.written()) & self.units != 0);
        let goes_on = next.and_then(|next| self.access(next)).is_some_and(|next| next.offset > access.offset);
        let can_walk_up = !access.in_flash || self.core.is_enhanced();
        if walk == Walk::Stays && may_walk && goes_on && self.reach(&access) == 0 && can_walk_up {
            (walk, self.excess) = (Walk::UpAfter, self.excess + 1);
        }
        step.inputs[0] = Input::Memory(Access { offset, walk, ..access });
        let is_last = next.is_none_or(|next| self.access(next).is_none() && next.operation != Operation::Subtract);
        match loaded {
            // The other byte of the pointer is still needed as it was.
            Some(own) if self.excess != 0 && after & self.units & !own.unit() != 0 => {
                step.results[0] = Cell::physical(SCRATCH);
                self.code.extend([step, Step::new(Operation::Push, 1, [Input::physical(SCRATCH)])]);
                self.move_to(0, after);
                self.code.push(Step::new(Operation::Pop, 1, []).giving(own));
            }
            _ => {
                self.excess *= i32::from(loaded.is_none());
                self.code.push(step);
            }
        }
        // Moving it back is cheapest now, before a comparison has set the flags.
        if is_last && after & self.units != 0 {
            self.move_to(0, after);
        }
    }
}
