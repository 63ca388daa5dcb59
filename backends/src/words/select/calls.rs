//! Calls, library routines, returns and the entry of a function.

use smallvec::smallvec;
use weir_graph::{Flags, NodeId, Op, Signature, SignatureId, Ty};
use weir_scheduling::{Blocks, Exit, Routine};

use super::{Selector, Word, Words};
use crate::Backend;
use crate::machine::{Base, Symbol};
use crate::words::abi::{Piece, extension};
use crate::words::{Access, Cell, Input, Link, Operation, Step};

/// The most bytes of a record that are passed by plain moves, and of arguments that are popped one by one.
const INLINE_RECORD: u64 = 8;
const POPS: u64 = 8;

pub(super) fn signature<'a>(backend: &Backend<'a>, number: u32) -> &'a Signature {
    &backend.types[SignatureId::new(number as usize)]
}

impl Selector<'_> {
    /// Adds words to what a step reads, in registers from this one on.
    fn pass(&mut self, step: &mut Step, first: u8, words: &[Word]) {
        for (register, &word) in (first..).zip(words).filter(|it| *it.1 != Word::Undefined) {
            step.inputs.push(Input::Register(Cell::fixed(self.register(word), register)));
        }
    }

    /// Adds so many words to what a step gives, in registers from this one on.
    fn receive(&mut self, step: &mut Step, first: u8, count: usize) -> Words {
        let cells: Vec<Cell> = (first..).take(count).map(|register| Cell::fixed(self.fresh(), register)).collect();
        step.results.extend_from_slice(&cells);
        cells.iter().map(|cell| Word::Value(cell.value)).collect()
    }

    /// Notes that the convention has extended a byte.
    fn note_extension(&mut self, words: &[Word], extension: Option<bool>) {
        match (words, extension) {
            (&[Word::Value(value)], Some(true)) => self.contents[value].is_extended = true,
            (&[word], Some(false)) => _ = self.limit(word, 0xff),
            _ => {}
        }
    }

    /// The words of a jump or call's target, as its inputs.
    pub(super) fn aim(&mut self, step: &mut Step, pointer: &[Word]) {
        for (index, &word) in (0..).zip(pointer) {
            let value = self.register(word);
            let cell = self.features.jump_register.map_or(Cell::of(value), |first| Cell::fixed(value, first.0 + index));
            step.inputs.push(Input::Register(cell));
        }
    }

    /// Calls a routine for a result of so many bytes. One that gives a quotient and a remainder is called once for both.
    pub(super) fn call_routine(&mut self, routine: Routine, arguments: &[Words], result_bytes: u64) -> Words {
        let key: Words = arguments.iter().flatten().copied().collect();
        if let Some(words) = self.computed.get(&(routine, key.clone())) {
            return words.clone();
        }
        let (target, word) = (self.backend.target, u64::from(self.word_bytes()));
        let helper = self.machine.helper(target, routine);
        let (firsts, result) = match helper.and_then(|helper| helper.registers) {
            Some((firsts, result)) => (firsts.to_vec(), result),
            None => {
                let sizes: Vec<u64> = arguments.iter().map(|words| words.len() as u64 * word).collect();
                let (firsts, result) = self.machine.plain_registers(&sizes, result_bytes);
                (firsts.into_iter().map(|register| register.0).collect(), result.0)
            }
        };
        let operation = Operation::Call { is_direct: true, uses_stack: false };
        let mut call = Step::new(operation, self.word_bytes(), [Input::Link(Link::code(Symbol::Routine(routine)))]);
        call.clobbers = helper.and_then(|helper| helper.clobbers).unwrap_or(self.features.call_clobbers);
        arguments.iter().zip(firsts).for_each(|(words, first)| self.pass(&mut call, first, words));
        let count = result_bytes.div_ceil(word) as usize;
        let words = self.receive(&mut call, result, count);
        let twin = routine.twin().and_then(|twin| self.machine.helper(target, twin));
        if let Some((twin, Some((_, first)))) =
            twin.filter(|it| helper.is_some_and(|own| own.name == it.name)).map(|it| (it.routine, it.registers))
        {
            let others = self.receive(&mut call, first, count);
            self.computed.insert((twin, key.clone()), others);
        }
        if twin.is_some() {
            self.computed.insert((routine, key), words.clone());
        }
        self.emit(call);
        self.forget_at_call();
        words
    }

    pub(super) fn select_call(&mut self, id: NodeId, number: u32) {
        let (signature, word) = (signature(self.backend, number), u64::from(self.word_bytes()));
        let convention = self.machine.convention(self.backend, signature);
        let (&callee, arguments) = self.graph[id].operands.split_first().expect("a call has a callee");
        let pieces: Vec<_> =
            convention.pieces(self.backend, self.machine, signature).into_iter().zip(arguments).collect();
        pieces.iter().rev().for_each(|&(piece, &argument)| self.pass_on_stack(piece, argument));
        let (target, uses_stack) = (self.words(callee), convention.stack_bytes > 0);
        let named = if let Word::Link(link @ Link { is_code: true, .. }) = target[0] { Some(link) } else { None };
        let operation = Operation::Call { is_direct: named.is_some(), uses_stack };
        let mut call =
            Step { clobbers: self.features.call_clobbers, ..Step::new(operation, word as u8, named.map(Input::Link)) };
        if named.is_none() {
            self.aim(&mut call, &target);
        }
        for &(Piece { home, .. }, &argument) in pieces.iter().filter(|it| it.0.home.register_bytes > 0) {
            let words = self.words(argument);
            self.pass(&mut call, home.first_register, &words[..home.register_bytes.div_ceil(word) as usize]);
        }
        for result in self.results.get(&id).cloned().unwrap_or_default() {
            let Op::Result(index) = self.graph[result].op else { continue };
            let words = self.receive(&mut call, convention.result + index as u8, self.count(self.ty(result)));
            self.note_extension(&words, extension(self.backend, self.machine, signature.result));
            self.define(result, words);
        }
        self.emit(call);
        self.forget_at_call();
        let block = &self.blocks.blocks[self.block];
        if self.features.pushes_arguments
            && !(matches!(block.exit, Exit::Unreachable) && block.nodes.last() == Some(&id))
        {
            self.release(convention.stack_bytes);
        }
    }

    fn release(&mut self, bytes: u64) {
        if bytes <= POPS {
            return (0..bytes).for_each(|_| self.emit(Step::new(Operation::Pop, 1, [])));
        }
        let stack = self.read_stack();
        let above = self.add(false, &stack, &self.constant(bytes, stack.len()), 1);
        self.write_stack(&above);
    }

    fn pass_on_stack(&mut self, piece: Piece, argument: NodeId) {
        let place = Access::at(Base::Outgoing, piece.home.stack_offset as i32);
        let Some(bytes) = piece.record else {
            let words = self.words(argument);
            let rest = &words[piece.home.register_bytes.div_ceil(self.word_bytes().into()) as usize..];
            return match self.features.pushes_arguments {
                true => self.push(rest),
                false => self.store_at(&place, self.word_bytes().into(), true, rest),
            };
        };
        if bytes > INLINE_RECORD {
            let size = self.constant(bytes, self.count(Ty::Int(16)));
            let to = if self.features.pushes_arguments {
                self.allocate(&size, 1)
            } else {
                self.locate(place.base, place.offset)
            };
            let arguments = [to, self.words(argument), size];
            self.call_routine(Routine::Copy, &arguments, 0);
        } else if self.features.pushes_arguments {
            let from = self.access(argument, Flags::empty(), bytes);
            let words = self.load_at(&from, bytes, true, u64::MAX);
            self.push(&words);
        } else {
            let from = self.access(argument, Flags::empty(), bytes);
            self.copy_inline(&place, &from, (if piece.is_aligned { 2 } else { 1 }, bytes), 1);
        }
    }

    fn push(&mut self, words: &[Word]) {
        words.iter().rev().for_each(|word| self.emit(Step::new(Operation::Push, 1, [word.input()])));
    }

    pub(super) fn select_return(&mut self, results: &[NodeId]) {
        let words: Words = results.iter().flat_map(|&result| self.words(result)).collect();
        self.return_words(&words);
    }

    pub(super) fn return_words(&mut self, words: &[Word]) {
        let mut step = Step::bare(Operation::Return);
        self.pass(&mut step, self.convention.result, words);
        self.emit(step);
    }

    /// Defines the parameters. One on the stack is loaded wherever it is needed.
    pub(super) fn select_entry(&mut self) {
        let (mut entry, word) = (Step::bare(Operation::Define), u64::from(self.word_bytes()));
        for (&parameter, Piece { home, record, extension, .. }) in
            self.graph.parameters.iter().zip(self.parameters.clone())
        {
            if record.is_some() || self.bits.demanded[parameter] == 0 {
                continue;
            }
            let mut words: Words = smallvec![];
            words.extend(self.receive(&mut entry, home.first_register, home.register_bytes.div_ceil(word) as usize));
            for offset in
                (home.stack_offset..).step_by(word as usize).take(self.count(self.ty(parameter)) - words.len())
            {
                let load =
                    Step::new(Operation::Move, word as u8, [Input::Memory(Access::at(Base::Incoming, offset as i32))]);
                words.push(Word::Value(self.on_demand(load, Blocks::ENTRY)));
            }
            self.note_extension(&words, extension);
            self.define(parameter, words);
        }
        self.emit(entry);
    }
}
