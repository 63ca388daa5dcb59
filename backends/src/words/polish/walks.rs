//! Lets accesses move their pointer: `*p++` and `*--p` become one step where the machine has such a form.

use super::Polisher;
use crate::Target;
use crate::machine::{Base, Units};
use crate::words::{Access, Cell, FLAGS, Features, Input, Narrow, Operation, Step, Walk};

/// How far from its accesses the sum may stand.
const WINDOW: usize = 32;

/// The constant that these steps begin by adding to a pointer, with the pointer's first register and their number.
pub(crate) fn constant_added(steps: &[Step], features: Features) -> Option<(i32, u8, usize)> {
    let part = |step: &Step, operation: Operation| match (&step.results[..], &step.inputs[..]) {
        (&[cell], &[_, Input::Constant(bits)]) if step.operation == operation && step.size == features.word_bytes => {
            Some((cell.register.0, bits))
        }
        _ => None,
    };
    let first = steps.first()?;
    let (register, mut bits) = part(first, Operation::Subtract).or(part(first, Operation::Add))?;
    if features.word_bytes == 1 {
        let high = part(steps.get(1)?, Operation::SubtractCarry).filter(|high| high.0 == register + 1)?;
        bits |= (first.operation == Operation::Subtract && register % 2 == 0).then_some(high.1 << 8)?;
    }
    let constant = if first.operation == Operation::Subtract { bits.wrapping_neg() } else { bits };
    Some(((constant as i16).into(), register, usize::from(2 / features.word_bytes)))
}

struct Walker<'a> {
    machine: &'a dyn Narrow,
    target: Target,
    features: Features,
    /// The units of the pointer.
    units: Units,
}

impl Walker<'_> {
    /// The input through which a step uses the pointer, if that is all that it does with it.
    fn access_in(&self, step: &Step) -> Option<usize> {
        let is_through = |input: &Input| {
            let pointer = input.access().filter(|access| access.walk == Walk::Stays).map(|access| &access.pointer);
            pointer.is_some_and(|pointer| pointer.iter().fold(0, |all, cell| all | cell.unit()) == self.units)
        };
        let touches = |cell: &Cell| cell.unit() & self.units != 0;
        let is_alone = step.uses().filter(touches).count() == self.units.count_ones() as usize;
        step.inputs.iter().position(is_through).filter(|_| is_alone && step.written() & self.units == 0)
    }

    fn touches(&self, step: &Step) -> bool {
        (step.read() | step.written()) & self.units != 0
    }

    fn changed(step: &Step, input: usize, change: impl FnOnce(&mut Access)) -> Step {
        let mut step = step.clone();
        if let Input::Memory(access) = &mut step.inputs[input] {
            change(access);
        }
        step
    }

    /// Makes the accesses at the end of these steps walk up by `distance` in all, or by any if the pointer then dies.
    fn walk_up(&self, steps: &mut [Step], distance: Option<i32>) -> bool {
        let is_in_run = |step: &&Step| !self.touches(step) || self.access_in(step).is_some();
        let start = steps.len() - steps.iter().rev().take(WINDOW).take_while(is_in_run).count();
        let run: Vec<(usize, usize)> =
            (start..steps.len()).filter_map(|at| Some((at, self.access_in(&steps[at])?))).collect();
        let (mut walked, mut changes) = (0, Vec::new());
        for (nth, &(at, input)) in run.iter().enumerate() {
            let (step, size) = (&steps[at], i32::from(steps[at].size));
            let offset_of = |&(at, input): &(usize, usize)| steps[at].inputs[input].access().map_or(0, |it| it.offset);
            let offset = offset_of(&(at, input)) - walked;
            let is_plain = step.inputs[input].access().is_some_and(|access| access.base == Base::Zero);
            let is_wanted = run[nth + 1..].iter().all(|later| offset_of(later) >= walked + size)
                && distance.map_or(run.get(nth + 1).map(offset_of) == Some(walked + size), |all| walked + size <= all);
            let walks =
                offset == 0 && is_plain && is_wanted && self.machine.can_walk(self.target, step, input, Walk::UpAfter);
            let walk = if walks { Walk::UpAfter } else { Walk::Stays };
            changes.push((at, Self::changed(step, input, |access| (access.offset, access.walk) = (offset, walk))));
            walked += if walks { size } else { 0 };
        }
        let is_done = distance.is_none_or(|distance| distance == walked);
        changes.into_iter().filter(|_| is_done).for_each(|(at, step)| steps[at] = step);
        is_done
    }

    /// Makes the first of these steps that touches the pointer walk down by `distance`, if it is an access at `offset`.
    fn walk_down<'s>(&self, mut steps: impl Iterator<Item = &'s mut Step>, distance: i32, offset: i32) -> bool {
        let Some(step) = steps.by_ref().take(WINDOW).find(|step| self.touches(step)) else { return false };
        let fits = |&input: &usize| {
            step.inputs[input].access().is_some_and(|access| access.offset == offset)
                && distance == step.size.into()
                && self.machine.can_walk(self.target, step, input, Walk::DownBefore)
        };
        let Some(input) = self.access_in(step).filter(fits) else { return false };
        *step = Self::changed(step, input, |access| (access.offset, access.walk) = (0, Walk::DownBefore));
        true
    }

    fn of(&self, first: u8) -> Self {
        Walker { units: (3 >> (self.features.word_bytes - 1)) << first, ..*self }
    }
}

impl Polisher<'_> {
    pub(super) fn walk_pointers(&mut self) {
        let any = Walker { machine: self.machine, target: self.backend.target, features: self.features, units: 0 };
        let fixed = self.function.reserved | self.features.hidden_units;
        self.rewrite(|steps, live| {
            let (mut old, mut index) = (std::mem::take(steps), 0);
            while index < old.len() {
                if let Some((constant, first, count)) = constant_added(&old[index..], any.features)
                    && let walker = any.of(first)
                    && (live[index + count - 1] & FLAGS == 0 && walker.units & fixed == 0)
                    && (walker.walk_up(steps, Some(constant))
                        || walker.walk_down(steps.iter_mut().rev(), -constant, constant)
                        || walker.walk_down(old[index + count..].iter_mut(), -constant, 0))
                {
                    index += count;
                    continue;
                }
                steps.push(old[index].clone());
                // Where an offset takes a word of code, a pointer that dies may as well walk.
                let dying = old[index].accesses().filter_map(|access| access.pointer.first().copied());
                for cell in
                    dying.filter(|cell| any.features.has_memory_operands && cell.unit() & (live[index] | fixed) == 0)
                {
                    if old[index].written() & cell.unit() == 0 {
                        any.of(cell.register.0).walk_up(steps, None);
                    }
                }
                index += 1;
            }
        });
    }
}
