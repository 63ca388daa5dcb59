//! Rewrites a function's graph from source signatures to the scalar pieces that a [`Convention`] passes.
//!
//! A record is loaded and stored piece by piece, so that the simplifier can keep it out of memory. A `MachineCall` has
//! the number of its signature, from which selection finds the convention again.

use rustc_hash::FxHashMap;
use weir_graph::{Builder, Flags, Function, NodeId, Op, Operands, SignatureId, Ty, TypeId};

use super::{Passing, Piece, Processor, signature_of};
use crate::Backend;
use crate::pieces::{
    fetch_argument, is_call_or_va_arg, is_va_arg, load_part, lower_effects, new_parameter, new_slot, store_part,
    take_over,
};

pub(crate) fn lower(processor: impl Processor, backend: &Backend, function: &mut Function) {
    lower_some(processor, backend, function, is_call_or_va_arg);
    lower_boundary(processor, backend, function);
    function.thread_state();
}

pub(crate) fn lower_va_args(processor: impl Processor, backend: &Backend, function: &mut Function) {
    lower_some(processor, backend, function, is_va_arg);
    function.thread_state();
}

fn lower_some(processor: impl Processor, backend: &Backend, function: &mut Function, is_lowered: fn(Op) -> bool) {
    lower_effects(function, is_lowered, |builder, node, result| match builder.function[node].op {
        Op::Call(signature) => lower_call(processor, backend, builder, node, signature, result),
        Op::VaArg(ty) if backend.layout.size(ty) == 0 => {}
        Op::VaArg(ty) => {
            let address = processor.next_argument(backend, builder, builder.function[node].operands[0], ty);
            fetch_argument(backend, builder, node, ty, address, result);
        }
        op => panic!("{op:?} needs no lowering"),
    });
}

fn slot_for(backend: &Backend, function: &mut Function, ty: TypeId) -> NodeId {
    new_slot(function, backend.layout.pointer(), backend.layout.size(ty), backend.layout.align(ty))
}

/// Marks the start or the end of the life of a slot, so that the copies for different calls can share their room.
fn mark(builder: &mut Builder, slot: NodeId, mark: fn(weir_graph::SlotId) -> Op) {
    let Op::Slot(slot) = builder.function[slot].op else { panic!("only a slot has a life") };
    builder.node(mark(slot), Ty::State, &[]);
}

/// The pieces of a scalar, or of the record at an address.
fn take_apart(backend: &Backend, builder: &mut Builder, ty: TypeId, value: NodeId, pieces: &[Piece]) -> Vec<NodeId> {
    let whole = builder.function[value].ty;
    let piece = |&Piece { part, .. }: &Piece| match backend.types.is_aggregate(ty) {
        true => load_part(builder, value, backend.layout.align(ty), part),
        false if part.ty == whole => value,
        false => {
            let bits = builder.reinterpret(value, Ty::Int(whole.bits() as u8));
            let shifted = builder.shift(Op::LShr, bits, 8 * part.offset as u32);
            builder.resize(shifted, part.ty, false)
        }
    };
    pieces.iter().map(piece).collect()
}

fn put_together(builder: &mut Builder, ty: Ty, pieces: &[NodeId]) -> NodeId {
    let (bits, mut whole, mut shift) = (Ty::Int(ty.bits() as u8), None, 0);
    if builder.function[pieces[0]].ty == ty {
        return pieces[0];
    }
    for &piece in pieces {
        let widened = builder.resize(piece, bits, false);
        let placed = builder.shift(Op::Shl, widened, shift);
        whole = Some(whole.map_or(placed, |whole| builder.binary(Op::Or, whole, placed)));
        shift += builder.function[piece].ty.bits();
    }
    builder.reinterpret(whole.expect("a scalar has a piece"), ty)
}

fn lower_call(
    processor: impl Processor,
    backend: &Backend,
    builder: &mut Builder,
    call: NodeId,
    id: SignatureId,
    result: Option<NodeId>,
) {
    let (signature, layout) = (&backend.types[id], backend.layout);
    let (convention, mut copies) = (processor.convention(backend, signature), Vec::new());
    let mut new_copy = |builder: &mut Builder, ty: TypeId| {
        let slot = slot_for(backend, builder.function, ty);
        mark(builder, slot, Op::SlotStart);
        copies.push(slot);
        slot
    };
    let mut given = builder.function[call].operands.clone().into_iter();
    let mut operands: Operands = given.next().into_iter().collect();
    let destination = backend.types.is_aggregate(signature.result).then(|| given.next()).flatten();
    let room = matches!(convention.result, Passing::Reference(_))
        .then(|| destination.unwrap_or_else(|| new_copy(builder, signature.result)));
    operands.extend(room);
    for ((value, &ty), passing) in given.zip(&signature.parameters).zip(&convention.arguments) {
        if let Passing::Direct(pieces) = passing {
            operands.extend(take_apart(backend, builder, ty, value, pieces));
            continue;
        }
        let copy = new_copy(builder, ty);
        if backend.types.is_aggregate(ty) {
            let [size, align] =
                [layout.size(ty), layout.align(ty)].map(|it| builder.function.constant(layout.offset(), it.into()));
            builder.node(Op::Copy, Ty::State, &[copy, value, size, align]);
        } else {
            builder.store(Flags::empty(), copy, value);
        }
        operands.push(copy);
    }
    (builder.function[call].op, builder.function[call].operands) = (Op::MachineCall(id.index() as u32), operands);
    builder.nodes.push(call);
    let arrive = |(index, piece): (u32, &Piece)| builder.node(Op::Result(index), piece.part.ty, &[call]);
    let arrived: Vec<NodeId> = (0..).zip(convention.results()).map(arrive).collect();
    if let Some(destination) = destination {
        let align = layout.align(signature.result);
        convention
            .results()
            .iter()
            .zip(arrived)
            .for_each(|(it, value)| store_part(builder, destination, align, it.part, value));
    } else if let Some(result) = result {
        match (room, builder.function[result].ty) {
            (Some(room), ty) => builder.load(ty, Flags::empty(), room),
            (None, ty) => put_together(builder, ty, &arrived),
        };
        take_over(builder, result);
    }
    copies.into_iter().for_each(|copy| mark(builder, copy, Op::SlotEnd));
}

/// Lowers the parameters and the result.
fn lower_boundary(processor: impl Processor, backend: &Backend, function: &mut Function) {
    let (signature, at) = (signature_of(backend, function), backend.globals[function.global].at);
    let (convention, pointer) = (processor.convention(backend, signature), backend.layout.pointer());
    let mut old = std::mem::take(&mut function.parameters).into_iter();
    let (mut entry, mut replacements) = (Vec::new(), FxHashMap::default());
    let builder = &mut Builder { function, nodes: &mut entry, at };
    let room = matches!(convention.result, Passing::Reference(_)).then(|| new_parameter(builder.function, pointer));
    let destination = backend.types.is_aggregate(signature.result);
    let destination =
        destination.then(|| room.unwrap_or_else(|| slot_for(backend, builder.function, signature.result)));
    replacements.extend(destination.and_then(|new| Some((old.next()?, new))));
    for ((old, &ty), passing) in old.zip(&signature.parameters).zip(&convention.arguments) {
        let pieces: Vec<_> = passing.pieces().iter().map(|it| new_parameter(builder.function, it.part.ty)).collect();
        let new = match (passing, backend.types.is_aggregate(ty)) {
            (Passing::Reference(_), true) => pieces[0],
            (Passing::Reference(_), false) => builder.load(builder.function[old].ty, Flags::empty(), pieces[0]),
            (Passing::Direct(_), false) => put_together(builder, builder.function[old].ty, &pieces),
            (Passing::Direct(parts), true) => {
                let (slot, align) = (slot_for(backend, builder.function, ty), backend.layout.align(ty));
                parts.iter().zip(pieces).for_each(|(it, piece)| store_part(builder, slot, align, it.part, piece));
                slot
            }
        };
        replacements.insert(old, new);
    }
    if replacements.iter().any(|(old, new)| old != new) {
        function.map_all_uses(|value| replacements.get(&value).copied().unwrap_or(value));
    }
    let returns = !function.ends_unreachable(Function::BODY);
    entry.append(&mut function[Function::BODY]);
    let builder = &mut Builder { function, nodes: &mut entry, at };
    let result = destination.or(builder.function.results.first().copied()).filter(|_| returns);
    builder.function.results = match (room, result) {
        (Some(room), Some(scalar)) if destination.is_none() => {
            builder.store(Flags::empty(), room, scalar);
            Vec::new()
        }
        (_, Some(result)) => take_apart(backend, builder, signature.result, result, convention.results()),
        (_, None) => convention.results().iter().map(|it| builder.function.undef(it.part.ty)).collect(),
    };
    function[Function::BODY] = entry;
}
