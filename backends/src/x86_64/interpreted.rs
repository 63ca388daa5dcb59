//! Tells the interpreter what the lowered calls of the System V ABI mean. A register is named by its place in the area
//! where a variadic function saves it.

use weir_graph::interpret::{Abi, Entry, Piece, Place, RegisterArea, RegisterBank, VaList};
use weir_graph::{Function, Node, NodeId, Op, Ty};

use super::abi::{INTEGER_AREA_END, SSE_AREA_END, va_list};
use super::classify::{CallShape, Convention, Source, Taken};
use super::select::stack_piece;
use crate::Backend;

pub(super) struct Calls<'a>(pub Backend<'a>);

/// Of the next register of each bank.
fn offsets(taken: Taken) -> [u64; 2] {
    [8 * u64::from(taken.integer), INTEGER_AREA_END + 16 * u64::from(taken.sse)]
}

fn next_register(taken: &mut Taken, ty: Ty) -> Place {
    let offset = offsets(*taken)[usize::from(ty.is_float())];
    taken.take(ty);
    Place::Register(offset)
}

impl Abi for Calls<'_> {
    fn pieces(&self, function: &Function, call: &Node) -> Vec<Piece> {
        let Op::MachineCall(shape) = call.op else { return Vec::new() };
        let (end, mut taken) = (1 + usize::from(CallShape::of(shape).register_pieces), Taken::default());
        let in_register = |operand: usize| Piece {
            operand,
            place: next_register(&mut taken, function[call.operands[operand]].ty),
            record_bytes: None,
        };
        let on_stack = |first: usize| {
            let (offset, size) = stack_piece(function, &call.operands[first..]);
            Piece { operand: first + 2, place: Place::Stack(offset), record_bytes: (size > 0).then_some(size) }
        };
        (1..end).map(in_register).chain((end..call.operands.len()).step_by(3).map(on_stack)).collect()
    }

    fn entry(&self, function: &Function) -> Entry {
        let callable = self.0.globals[function.global].callable().expect("a function's symbol is callable");
        let (convention, mut taken) = (Convention::new(&self.0, &self.0.types[callable.signature]), Taken::default());
        let place = |(&parameter, source): (&NodeId, &Source)| match *source {
            Source::Register(_) => next_register(&mut taken, function[parameter].ty),
            Source::Stack(offset) | Source::StackAddress(offset) => Place::Stack(offset),
        };
        Entry {
            parameters: function.parameters.iter().zip(&convention.sources).map(place).collect(),
            stack_offset: convention.stack_bytes,
            register_offsets: offsets(convention.taken),
        }
    }

    fn va_list(&self) -> VaList {
        let pointer_member = va_list::REGISTER_AREA;
        let banks = [
            RegisterBank { pointer_member, member: va_list::INTEGER_OFFSET, step: 8, origin: 0, end: INTEGER_AREA_END },
            RegisterBank { pointer_member, member: va_list::SSE_OFFSET, step: 16, origin: 0, end: SSE_AREA_END },
        ];
        let registers = Some(RegisterArea { banks });
        VaList { stack_member: va_list::STACK_AREA, cell: 8, max_align: 16, registers }
    }
}
