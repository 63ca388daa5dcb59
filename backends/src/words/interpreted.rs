//! Tells the interpreter what the lowered calls of a narrow machine mean.

use weir_graph::interpret::{Abi, Entry, Piece, Place, VaList};
use weir_graph::{Function, Node, Op, SignatureId};

use super::{Narrow, abi};
use crate::Backend;

pub(crate) struct Calls<'a>(pub Backend<'a>, pub &'static dyn Narrow);

impl Calls<'_> {
    /// With the bytes that they take on the stack.
    fn of(&self, signature: SignatureId) -> (Vec<abi::Piece>, u64) {
        let Calls(backend, machine) = self;
        let convention = machine.convention(backend, &backend.types[signature]);
        (convention.pieces(backend, *machine, &backend.types[signature]), convention.stack_bytes)
    }
}

/// A scalar that lies partly on the stack goes by its first register.
fn place(piece: &abi::Piece) -> Place {
    match piece.home.register_bytes {
        0 => Place::Stack(piece.home.stack_offset),
        _ => Place::Register(piece.home.first_register.into()),
    }
}

impl Abi for Calls<'_> {
    fn pieces(&self, _: &Function, call: &Node) -> Vec<Piece> {
        let Op::MachineCall(signature) = call.op else { return Vec::new() };
        let pieces = self.of(SignatureId::from_raw(signature)).0.into_iter().zip(1..);
        pieces.map(|(piece, operand)| Piece { operand, place: place(&piece), record_bytes: piece.record }).collect()
    }

    fn entry(&self, function: &Function) -> Entry {
        let callable = self.0.globals[function.global].callable().expect("a function's symbol is callable");
        let (pieces, stack_offset) = self.of(callable.signature);
        Entry { parameters: pieces.iter().map(place).collect(), stack_offset, ..Entry::default() }
    }

    fn va_list(&self) -> VaList {
        VaList::pointer(self.1.features(self.0.target).word_bytes.into())
    }
}
