//! Tells the interpreter what the lowered calls mean.

use weir_graph::interpret::{self, Abi, Entry, Scalars, VaList};
use weir_graph::{Function, Node, Op, SignatureId};

use super::{Passing, Place, Processor, convention_of_call, signature_of};
use crate::Backend;

pub(crate) struct Calls<'a, P> {
    pub processor: P,
    pub backend: Backend<'a>,
    pub va_list: VaList,
}

/// The registers for arguments in each bank.
const REGISTERS: u64 = 8;

impl<P: Processor> Calls<'_, P> {
    /// Where a variadic function would have a piece. Without an area of their own, the integer registers lie right
    /// below the arguments on the stack.
    fn place(&self, place: Place) -> interpret::Place {
        let word = u64::from(self.processor.word());
        let (bank, index) = match place {
            Place::Stack(offset) if self.va_list.registers.is_some() => return interpret::Place::Stack(offset),
            Place::Stack(offset) => return interpret::Place::Stack(REGISTERS * word + offset),
            Place::Register(register) if register >= P::ARGUMENTS[1] => (1, register.0 - P::ARGUMENTS[1].0),
            Place::Register(register) => (0, register.0 - P::ARGUMENTS[0].0),
        };
        match (self.va_list.registers, bank, u64::from(index)) {
            (None, 0, index) => interpret::Place::Stack(index * word),
            (_, 0, REGISTERS) => interpret::Place::Other,
            (_, bank, index) => interpret::Place::Register(self.register_offset(bank, index)),
        }
    }

    fn register_offset(&self, bank: usize, index: u64) -> u64 {
        if bank == 0 { 8 * index } else { 8 * REGISTERS + 16 * index }
    }
}

impl<P: Processor> Abi for Calls<'_, P> {
    fn pieces(&self, _: &Function, call: &Node) -> Vec<interpret::Piece> {
        let Op::MachineCall(number) = call.op else { return Vec::new() };
        let convention = convention_of_call(self.processor, &self.backend, number);
        let pieces = convention.pieces().zip(1..call.operands.len());
        pieces
            .map(|(it, operand)| interpret::Piece { operand, place: self.place(it.place), record_bytes: None })
            .collect()
    }

    fn entry(&self, function: &Function) -> Entry {
        let convention = self.processor.convention(&self.backend, signature_of(&self.backend, function));
        let below = u64::from(convention.taken[0] * self.processor.word());
        Entry {
            parameters: convention.pieces().map(|it| self.place(it.place)).collect(),
            stack_offset: convention.stack_bytes + if self.va_list.registers.is_some() { 0 } else { below },
            register_offsets: [0, 1].map(|bank| self.register_offset(bank, convention.taken[bank].into())),
        }
    }

    fn va_list(&self) -> VaList {
        self.va_list
    }

    fn scalars(&self, call: &Node) -> Option<Scalars> {
        let Op::MachineCall(number) = call.op else { return None };
        let signature = &self.backend.types[SignatureId::new(number as usize)];
        let convention = self.processor.convention(&self.backend, signature);
        let source = |passing: &Passing, ty| match (passing, self.backend.layout.scalar(ty)) {
            (Passing::Direct(pieces), Some(scalar)) => vec![(scalar.ty(), interpret::Source::Pieces(pieces.len()))],
            (Passing::Reference(_), Some(scalar)) => vec![(scalar.ty(), interpret::Source::Reference)],
            (_, None) => passing.pieces().iter().map(|it| (it.part.ty, interpret::Source::Pieces(1))).collect(),
        };
        let mut arguments = source(&convention.result, signature.result);
        let result = match (&convention.result, self.backend.layout.scalar(signature.result)) {
            (Passing::Reference(_), None) => None,
            (_, scalar) => std::mem::take(&mut arguments).pop().filter(|_| scalar.is_some()),
        };
        arguments.extend(convention.arguments.iter().zip(&signature.parameters).flat_map(|(it, &ty)| source(it, ty)));
        Some(Scalars { result, arguments })
    }
}
