//! Rewrites a function's graph from source signatures to the pieces that the System V ABI passes.
//!
//! A record that travels in registers is loaded and stored piece by piece, so that the simplifier can keep it out of
//! memory. `va_arg` becomes a gamma; `va_start` stays, since only instruction selection knows the frame.

use smallvec::{SmallVec, smallvec};
use weir_graph::{Builder, Diagnostic, Flags, Function, NodeId, Op, Operands, Signature, Ty, TypeId};

use super::classify::{
    Bank, CallShape, Convention, POINTER, Passing, QUAD, Taken, WORD, argument_parts, stack_alignment,
};
use super::registers::{INTEGER_ARGUMENTS, SSE_ARGUMENTS};
use crate::Backend;
use crate::pieces::{
    self, Part, fetch_argument, in_registers_if, is_call_or_va_arg, is_va_arg, lower_effects, new_parameter, new_slot,
    step_over, take_over,
};

const WIDE: Ty = Ty::Int(128);

/// Refuses a record for `...` that is more aligned than the stack: `va_arg` would look for it at the wrong address.
pub(super) fn check_arguments(backend: &Backend, function: &Function) -> Result<(), Diagnostic> {
    for node in function.nodes.iter() {
        let Op::Call(signature) = node.op else { continue };
        let Signature { parameters, variadic, .. } = &backend.types[signature];
        let mut unnamed = parameters.iter().skip(variadic.map_or(usize::MAX, |named| named as usize));
        if unnamed.any(|&ty| stack_alignment(backend, ty) > 16) {
            let message = "weir cannot pass a record that is aligned to more than 16 bytes for '...'".into();
            return Err(Diagnostic { at: node.at, message });
        }
    }
    Ok(())
}

/// The offsets of the members of a `va_list`.
pub(super) mod va_list {
    pub const INTEGER_OFFSET: u64 = 0;
    pub const SSE_OFFSET: u64 = 4;
    pub const STACK_AREA: u64 = 8;
    pub const REGISTER_AREA: u64 = 16;
}

/// Where the saved integer registers end in a variadic function's register area, and where the SSE registers do.
pub(super) const INTEGER_AREA_END: u64 = 8 * INTEGER_ARGUMENTS.len() as u64;
pub(super) const SSE_AREA_END: u64 = INTEGER_AREA_END + 16 * SSE_ARGUMENTS as u64;

pub(super) fn lower(backend: &Backend, function: &mut Function) {
    lower_some(backend, function, is_call_or_va_arg);
    lower_boundary(backend, function);
    function.thread_state();
}

pub(super) fn lower_va_args(backend: &Backend, function: &mut Function) {
    lower_some(backend, function, is_va_arg);
    function.thread_state();
}

fn lower_some(backend: &Backend, function: &mut Function, is_lowered: fn(Op) -> bool) {
    lower_effects(function, is_lowered, |builder, node, result| match builder.function[node].op {
        Op::Call(signature) => lower_call(backend, builder, node, &backend.types[signature], result),
        Op::VaArg(ty) => lower_va_arg(backend, builder, node, ty, result),
        op => panic!("{op:?} needs no lowering"),
    });
}

/// No instruction here computes with a whole SSE register. Its accesses are volatile, so that no rewrite makes one that does.
fn load_part(builder: &mut Builder, base: NodeId, align: u64, part: Part) -> NodeId {
    match part.ty {
        QUAD => builder.load(QUAD, Flags::VOLATILE | Flags::UNALIGNED, base),
        _ => pieces::load_part(builder, base, align, part),
    }
}

fn store_part(builder: &mut Builder, base: NodeId, align: u64, part: Part, value: NodeId) {
    match part.ty {
        QUAD => builder.store(Flags::VOLATILE | Flags::UNALIGNED, base, value),
        _ => pieces::store_part(builder, base, align, part, value),
    }
}

fn split(builder: &mut Builder, value: NodeId) -> SmallVec<[NodeId; 2]> {
    if builder.function[value].ty != WIDE {
        return smallvec![value];
    }
    let high = builder.shift(Op::LShr, value, 64);
    smallvec![builder.resize(value, WORD, false), builder.resize(high, WORD, false)]
}

fn join(builder: &mut Builder, pieces: &[NodeId]) -> NodeId {
    let &[low, high] = pieces else { return pieces[0] };
    let [low, high] = [low, high].map(|half| builder.resize(half, WIDE, false));
    let high = builder.shift(Op::Shl, high, 64);
    builder.binary(Op::Or, low, high)
}

/// The pieces of a scalar argument. Callers extend narrow integers, which code from other compilers relies on.
fn scalar_pieces(backend: &Backend, builder: &mut Builder, ty: TypeId, value: NodeId) -> SmallVec<[NodeId; 2]> {
    if builder.function[value].ty.bits() >= 32 {
        return split(builder, value);
    }
    let is_signed = backend.layout.scalar(ty).is_some_and(|scalar| scalar.is_signed());
    smallvec![builder.resize(value, Ty::Int(32), is_signed)]
}

fn lower_call(backend: &Backend, builder: &mut Builder, call: NodeId, signature: &Signature, result: Option<NodeId>) {
    let convention = Convention::new(backend, signature);
    let mut given = builder.function[call].operands.clone().into_iter();
    let mut operands: Operands = given.next().into_iter().collect();
    let destination = backend.types.is_aggregate(signature.result).then(|| given.next()).flatten();
    operands.extend(destination.filter(|_| convention.result.is_none()));
    let mut on_stack = Vec::new();
    for ((value, &ty), passing) in given.zip(&signature.parameters).zip(&convention.arguments) {
        match (passing, backend.types.is_aggregate(ty)) {
            (Passing::Registers(parts), true) => {
                operands.extend(parts.iter().map(|&part| load_part(builder, value, 1, part)))
            }
            (Passing::Registers(_), false) => operands.extend(scalar_pieces(backend, builder, ty, value)),
            (&Passing::Stack(offset), true) => on_stack.push((offset, backend.layout.size(ty), value)),
            (&Passing::Stack(offset), false) => {
                let pieces = scalar_pieces(backend, builder, ty, value);
                on_stack.extend(pieces.into_iter().zip([offset, offset + 8]).map(|(piece, at)| (at, 0, piece)));
            }
        }
    }
    let parts = convention.result.unwrap_or_default();
    let shape = CallShape {
        register_pieces: operands.len() as u8 - 1,
        variadic: signature.variadic.is_some(),
        results: [0, 1].map(|index| parts.get(index).map(|part| Bank::of(part.ty))),
    };
    for (offset, size, value) in on_stack {
        operands.extend([offset, size].map(|number| builder.function.constant(WORD, number.into())));
        operands.push(value);
    }
    (builder.function[call].op, builder.function[call].operands) = (Op::MachineCall(shape.number()), operands);
    builder.nodes.push(call);
    let pieces: Vec<_> =
        (0..).zip(&parts).map(|(index, part)| builder.node(Op::Result(index), part.ty, &[call])).collect();
    if let Some(destination) = destination {
        parts.iter().zip(pieces).for_each(|(&part, piece)| store_part(builder, destination, 1, part, piece));
    } else if let Some(result) = result {
        join(builder, &pieces);
        take_over(builder, result);
    }
}

/// Lowers the parameters and the result.
fn lower_boundary(backend: &Backend, function: &mut Function) {
    let global = &backend.globals[function.global];
    let signature = &backend.types[global.callable().expect("a function's symbol is callable").signature];
    let convention = Convention::new(backend, signature);
    let mut old = std::mem::take(&mut function.parameters).into_iter();
    let (mut entry, mut replacements) = (Vec::new(), rustc_hash::FxHashMap::default());
    let builder = &mut Builder { function, nodes: &mut entry, at: global.at };
    let slot_for =
        |function: &mut Function, ty| new_slot(function, POINTER, backend.layout.size(ty), backend.layout.align(ty));
    let destination = backend.types.is_aggregate(signature.result).then(|| match convention.result {
        Some(_) => slot_for(builder.function, signature.result),
        None => new_parameter(builder.function, POINTER),
    });
    replacements.extend(destination.and_then(|new| Some((old.next()?, new))));
    for ((old, &ty), passing) in old.zip(&signature.parameters).zip(&convention.arguments) {
        let new = match (passing, builder.function[old].ty) {
            (Passing::Registers(parts), _) if backend.types.is_aggregate(ty) => {
                let slot = slot_for(builder.function, ty);
                for &part in parts {
                    let piece = new_parameter(builder.function, part.ty);
                    store_part(builder, slot, 1, part, piece);
                }
                slot
            }
            (_, WIDE) => {
                let halves = [WORD; 2].map(|ty| new_parameter(builder.function, ty));
                join(builder, &halves)
            }
            (_, ty) => new_parameter(builder.function, ty),
        };
        replacements.insert(old, new);
    }
    if replacements.iter().any(|(old, new)| old != new) {
        function.map_all_uses(|value| replacements.get(&value).copied().unwrap_or(value));
    }
    let returns = !function.ends_unreachable(Function::BODY);
    entry.append(&mut function[Function::BODY]);
    let builder = &mut Builder { function, nodes: &mut entry, at: global.at };
    builder.function.results = match (convention.result, destination, builder.function.results.first()) {
        (None, ..) => destination.into_iter().collect(),
        (Some(parts), Some(slot), _) if returns => {
            parts.iter().map(|&part| load_part(builder, slot, 1, part)).collect()
        }
        (Some(_), None, Some(&value)) if returns => split(builder, value).into_vec(),
        (Some(parts), ..) => parts.iter().map(|part| builder.function.undef(part.ty)).collect(),
    };
    function[Function::BODY] = entry;
}

fn lower_va_arg(backend: &Backend, builder: &mut Builder, node: NodeId, ty: TypeId, result: Option<NodeId>) {
    let operands = builder.function[node].operands.clone();
    let address = match argument_parts(backend, ty) {
        Some(parts) if parts.is_empty() => return,
        Some(parts) => next_in_registers_or_on_stack(backend, builder, operands[0], ty, &parts),
        None => next_on_stack(backend, builder, operands[0], ty),
    };
    fetch_argument(backend, builder, node, ty, address, result);
}

/// Takes the next argument from the stack, and gives its address.
fn next_on_stack(backend: &Backend, builder: &mut Builder, list: NodeId, ty: TypeId) -> NodeId {
    let member = builder.offset(list, va_list::STACK_AREA);
    if backend.layout.is_blank(backend.types, ty) {
        // It takes no room there, and any bytes will do for it.
        return new_slot(builder.function, POINTER, backend.layout.size(ty), 1);
    }
    step_over(builder, member, backend.layout.size(ty), stack_alignment(backend, ty), 8)
}

fn next_in_registers_or_on_stack(
    backend: &Backend,
    builder: &mut Builder,
    list: NodeId,
    ty: TypeId,
    parts: &[Part],
) -> NodeId {
    let needed = Taken::default().with(parts);
    let limits = [
        (va_list::INTEGER_OFFSET, needed.integer, INTEGER_AREA_END - 8 * u64::from(needed.integer)),
        (va_list::SSE_OFFSET, needed.sse, SSE_AREA_END - 16 * u64::from(needed.sse)),
    ];
    let mut fits = None;
    for (member, _, limit) in limits.into_iter().filter(|&(_, count, _)| count > 0) {
        let member = builder.offset(list, member);
        let used = builder.load(Ty::Int(32), Flags::empty(), member);
        let has_room = builder.with_constant(Op::ULe, used, limit.into());
        fits = Some(fits.map_or(has_room, |fits| builder.binary(Op::And, fits, has_room)));
    }
    let fits = fits.expect("the argument has a part");
    in_registers_if(
        builder,
        fits,
        |arm| next_in_registers(arm, list, parts),
        |arm| next_on_stack(backend, arm, list, ty),
    )
}

/// Takes the next argument from the saved registers, and gives the address of its parts, side by side.
fn next_in_registers(builder: &mut Builder, list: NodeId, parts: &[Part]) -> NodeId {
    let member = builder.offset(list, va_list::REGISTER_AREA);
    let area = builder.load(POINTER, Flags::empty(), member);
    let mut addresses = Vec::new();
    for part in parts {
        let (member, step) = if part.ty.is_float() { (va_list::SSE_OFFSET, 16) } else { (va_list::INTEGER_OFFSET, 8) };
        let member = builder.offset(list, member);
        let used = builder.load(Ty::Int(32), Flags::empty(), member);
        let next = builder.with_constant(Op::Add, used, step);
        builder.store(Flags::empty(), member, next);
        let offset = builder.resize(used, WORD, false);
        addresses.push(builder.node(Op::PtrAdd, POINTER, &[area, offset]));
    }
    if parts[0].offset == 0 && (parts.len() == 1 || parts.iter().all(|part| !part.ty.is_float())) {
        return addresses[0];
    }
    let slot = new_slot(builder.function, POINTER, 16, 16);
    for (&part, address) in parts.iter().zip(addresses) {
        let piece = builder.load(part.ty, Flags::UNALIGNED, address);
        store_part(builder, slot, 1, part, piece);
    }
    slot
}
