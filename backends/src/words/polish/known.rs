//! Follows what the registers and the flags hold along each path without a join, and drops the moves and comparisons
//! that would change nothing. A constant that is in a register already is taken from there, if that is lighter.

use super::Polisher;
use crate::machine::{BlockId, set_bits};
use crate::words::{Cell, Condition, FLAGS, Input, Link, Narrow, Operation, Step};

#[derive(Clone, Copy, PartialEq)]
enum Content {
    /// The same in all the registers that have this number.
    Unknown(u32),
    Constant(u16),
    Link(Link),
}

/// One step of a comparison: its size and what it compares.
type Compared = (u8, Content, Content);

#[derive(Clone)]
struct Contents {
    registers: [Content; 32],
    /// The comparison that the flags show, or nothing.
    flags: Vec<Compared>,
    next_number: u32,
}

impl Contents {
    fn new() -> Contents {
        Contents {
            registers: std::array::from_fn(|it| Content::Unknown(it as u32)),
            flags: Vec::new(),
            next_number: 32,
        }
    }

    fn of(&self, input: &Input) -> Option<Content> {
        match *input {
            Input::Register(cell) => Some(self.registers[cell.register.index()]),
            Input::Constant(bits) => Some(Content::Constant(bits)),
            Input::Link(link) => Some(Content::Link(link)),
            Input::Memory(_) => None,
        }
    }

    /// The comparison with which these steps begin.
    fn comparison(&self, steps: &[Step]) -> Option<Vec<Compared>> {
        let rest = steps[1..].iter().take_while(|step| step.operation == Operation::CompareCarry);
        let chain = steps.first().filter(|step| step.operation == Operation::Compare).into_iter();
        chain.clone().next()?;
        chain.chain(rest).map(|step| Some((step.size, self.of(&step.inputs[0])?, self.of(&step.inputs[1])?))).collect()
    }

    fn forget(&mut self, step: &Step) {
        for unit in set_bits(step.written() & !FLAGS) {
            self.registers[unit] = Content::Unknown(self.next_number);
            self.next_number += 1;
        }
        if step.sets_flags() {
            self.flags.clear();
        }
    }

    /// Learns that the last comparison found its two sides equal.
    fn equate(&mut self, word_bytes: u8) {
        for &(_, left, right) in self.flags.iter().filter(|it| it.0 == word_bytes) {
            if let (Content::Unknown(_), Content::Constant(_)) = (left, right) {
                self.registers.iter_mut().filter(|content| **content == left).for_each(|content| *content = right);
            }
        }
    }

    fn prefer_register(&self, step: &mut Step, machine: &dyn Narrow) {
        let Some(input @ (Input::Constant(_) | Input::Link(_))) = step.inputs.last() else { return };
        let holder = self.registers.iter().position(|&content| Some(content) == self.of(input));
        if let Some(holder) = holder.filter(|_| step.is_source(step.inputs.len() - 1)) {
            let mut other = step.clone();
            other.inputs[step.inputs.len() - 1] = Input::physical(holder as u8);
            if machine.weigh(&other) < machine.weigh(step) {
                *step = other;
            }
        }
    }
}

impl Polisher<'_> {
    pub(super) fn use_known_contents(&mut self) {
        let sources = self.sources();
        let continues = |block: BlockId| sources[block].len() == 1;
        let mut work: Vec<_> = self.body.indices().filter(|&it| !continues(it)).map(|it| (it, None)).collect();
        let mut done = vec![false; self.body.len()];
        while let Some((block, contents)) = work.pop() {
            let mut contents = contents.unwrap_or_else(Contents::new);
            self.follow(block, &mut contents);
            let exit = self.body[block].last().map(|exit| exit.operation);
            let is_reached = block == crate::machine::ENTRY || !sources[block].is_empty();
            for (side, target) in
                self.function.blocks[block].targets().enumerate().filter(|it| is_reached && continues(it.1))
            {
                let mut contents = contents.clone();
                if exit == Some(Operation::Branch(Condition::Equal(side == 1))) {
                    contents.equate(self.features.word_bytes);
                }
                work.extend((!std::mem::replace(&mut done[target.index()], true)).then_some((target, Some(contents))));
            }
        }
    }

    fn follow(&mut self, block: BlockId, contents: &mut Contents) {
        let (old, mut steps) = (std::mem::take(&mut self.body[block]), Vec::new());
        let mut rest = &old[..];
        while let Some(step) = rest.first() {
            if let Some(comparison) = contents.comparison(rest) {
                let (chain, later) = rest.split_at(comparison.len());
                for mut step in chain.iter().filter(|_| comparison != contents.flags).cloned() {
                    contents.prefer_register(&mut step, self.machine);
                    steps.push(step);
                }
                (contents.flags, rest) = (comparison, later);
                continue;
            }
            let is_byte = matches!(step.inputs.first().and_then(|it| contents.of(it)), Some(Content::Constant(0..256)));
            let is_whole = step.size == self.features.word_bytes || is_byte;
            let moved = match (step.operation, &step.results[..]) {
                (Operation::Move, &[Cell { register, .. }])
                    if is_whole && (step.read() | step.written()) & self.features.hidden_units == 0 =>
                {
                    contents.of(&step.inputs[0]).map(|content| (register.index(), content))
                }
                _ => None,
            };
            rest = &rest[1..];
            if moved.is_some_and(|(register, content)| contents.registers[register] == content) {
                continue;
            }
            let mut step = step.clone();
            contents.prefer_register(&mut step, self.machine);
            contents.forget(&step);
            moved.into_iter().for_each(|(register, content)| contents.registers[register] = content);
            steps.push(step);
        }
        self.body[block] = steps;
    }
}
