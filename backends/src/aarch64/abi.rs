//! Where AAPCS64 puts each argument and result, and how a `va_list` finds them.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use weir_graph::interpret::{RegisterArea, RegisterBank, VaList};
use weir_graph::{Builder, Flags, NodeId, Op, Signature, Ty, Type, TypeId};

use super::registers::{V0, X8};
use crate::Backend;
use crate::machine::Register;
use crate::pieces::{Part, in_registers_if, new_slot, step_over};
use crate::risc::{Convention, Passing, Piece, Place, word_parts};

const POINTER: Ty = Ty::Ptr(64);
const ADDRESS: Part = Part { offset: 0, bytes: 8, ty: POINTER };

/// The registers for arguments in each bank.
pub(super) const REGISTERS: u8 = 8;

/// For the general and the vector registers, a list has the end of their saved area, and the negative offset from there
/// of the next one.
pub(super) const VA_LIST: VaList =
    VaList { stack_member: 0, cell: 8, max_align: 16, registers: Some(RegisterArea { banks: BANKS }) };
pub(super) const BANKS: [RegisterBank; 2] = [
    RegisterBank { pointer_member: 8, member: 24, step: 8, origin: 64, end: 64 },
    RegisterBank { pointer_member: 16, member: 28, step: 16, origin: 192, end: 192 },
];

/// Finds whether all the scalars of a value have one floating type, or are vectors of one size, with no padding between them.
struct Homogeneous<'a> {
    backend: &'a Backend<'a>,
    /// The type that fills a register, and whether that stands for a vector.
    element: Option<(Ty, bool)>,
    /// Nested unions may name one type many times over.
    counts: FxHashMap<TypeId, Option<u64>>,
}

impl Homogeneous<'_> {
    fn count(&mut self, ty: TypeId) -> Option<u64> {
        let (types, layout) = (self.backend.types, self.backend.layout);
        if let Some(scalar) = layout.scalar(ty).map(|it| it.ty()) {
            return (scalar.is_float() && *self.element.get_or_insert((scalar, false)) == (scalar, false)).then_some(1);
        } else if types.has_trait(ty, weir_graph::Traits::VECTOR) {
            let formats = [weir_graph::FloatFormat::Binary64, weir_graph::FloatFormat::Binary128];
            let whole = formats.map(Ty::Float).into_iter().find(|it| it.bytes() == layout.size(ty))?;
            return (*self.element.get_or_insert((whole, true)) == (whole, true)).then_some(1);
        } else if let Some(&count) = self.counts.get(&ty) {
            return count;
        }
        let count = match types.unaligned(ty) {
            Type::Array(element, length) => {
                let length = layout.value(length).and_then(|it| u64::try_from(it.integer()).ok()).filter(|&it| it > 0);
                length.zip(self.count(element)).map(|(length, each)| length.saturating_mul(each))
            }
            Type::Record(record) => {
                let members = types[record].members.iter().zip(&layout.record(record).members);
                let is_empty = |ty| types.record_within(ty).is_some_and(|it| layout.record(it).is_empty);
                let mut counted = members.filter(|(member, place)| {
                    place.bit_field.is_none_or(|(_, width)| width > 0) && !(member.base && is_empty(member.ty))
                });
                counted.try_fold(0, |sum: u64, (member, _)| {
                    self.count(member.ty)
                        .map(|it| if types[record].union { sum.max(it) } else { sum.saturating_add(it) })
                })
            }
            _ => None,
        };
        let count = count.filter(|&it| it.saturating_mul(self.element.map_or(0, |it| it.0.bytes())) == layout.size(ty));
        self.counts.insert(ty, count);
        count
    }
}

/// The parts of a value, or `None` if it travels by reference.
pub(super) fn parts(backend: &Backend, ty: TypeId) -> Option<SmallVec<[Part; 4]>> {
    let (size, mut floats) =
        (backend.layout.size(ty), Homogeneous { backend, element: None, counts: FxHashMap::default() });
    match ((size <= 64).then(|| floats.count(ty)).flatten(), floats.element) {
        _ if backend.types.is_nontrivial(ty) => None,
        (Some(count @ 1..=4), Some((ty, _))) => {
            Some((0..count).map(|index| Part { offset: index * ty.bytes(), bytes: ty.bytes(), ty }).collect())
        }
        _ => (size <= 16).then(|| word_parts(size, backend.layout.scalar(ty).map(|it| it.ty()), 8).collect()),
    }
}

/// Whether a value's natural alignment is 16 or more. That of a record is its members', and no `typedef` changes it.
pub(super) fn is_doubly_aligned(backend: &Backend, ty: TypeId) -> bool {
    match backend.types.unaligned(ty) {
        Type::Record(record) => backend.layout.record(record).natural_align >= 16,
        Type::Array(element, _) => backend.layout.align(element) >= 16,
        _ => backend.layout.scalar(ty).is_some() && backend.layout.size(ty) == 16,
    }
}

#[derive(Default)]
struct Assigner {
    taken: [u8; 2],
    stack_bytes: u64,
}

impl Assigner {
    /// A value lies in registers or on the stack as a whole. Once one does not fit its bank, no later one does.
    fn assign(&mut self, parts: &[Part], is_doubly_aligned: bool) -> SmallVec<[Piece; 2]> {
        let Some(last) = parts.last() else { return SmallVec::new() };
        let (is_float, piece) = (last.ty.is_float(), |part, place| Piece { part, place, extension: None });
        let taken = &mut self.taken[usize::from(is_float)];
        let first = taken.next_multiple_of(if is_doubly_aligned && !is_float && parts.len() == 2 { 2 } else { 1 });
        *taken = REGISTERS.min(first + parts.len() as u8);
        if first + parts.len() as u8 <= REGISTERS {
            let numbers = first + if is_float { V0.0 } else { 0 }..;
            return parts
                .iter()
                .zip(numbers)
                .map(|(&part, number)| piece(part, Place::Register(Register(number))))
                .collect();
        }
        let start = self.stack_bytes.next_multiple_of(if is_doubly_aligned { 16 } else { 8 });
        self.stack_bytes = (start + last.offset + last.bytes).next_multiple_of(8);
        parts.iter().map(|&part| piece(part, Place::Stack(start + part.offset))).collect()
    }
}

pub(super) fn convention(backend: &Backend, signature: &Signature) -> Convention {
    let is_void = backend.types.unaligned(signature.result) == Type::Void;
    let result = match if is_void { Some(SmallVec::new()) } else { parts(backend, signature.result) } {
        Some(parts) => Passing::Direct(Assigner::default().assign(&parts, false)),
        None => Passing::Reference(Piece { part: ADDRESS, place: Place::Register(X8), extension: None }),
    };
    let mut assigner = Assigner::default();
    let pass = |&ty: &TypeId| match parts(backend, ty) {
        Some(parts) => Passing::Direct(assigner.assign(&parts, is_doubly_aligned(backend, ty))),
        None => Passing::Reference(assigner.assign(&[ADDRESS], false)[0]),
    };
    let arguments = signature.parameters.iter().map(pass).collect();
    Convention { result, arguments, taken: assigner.taken, stack_bytes: assigner.stack_bytes }
}

pub(super) fn next_argument(backend: &Backend, builder: &mut Builder, list: NodeId, ty: TypeId) -> NodeId {
    let Some(parts) = parts(backend, ty) else {
        let address = next_parts(builder, list, &[ADDRESS], false);
        return builder.load(POINTER, Flags::empty(), address);
    };
    next_parts(builder, list, &parts, is_doubly_aligned(backend, ty))
}

/// Gives the address of the parts, side by side.
fn next_parts(builder: &mut Builder, list: NodeId, parts: &[Part], is_doubly_aligned: bool) -> NodeId {
    let (last, count) = (parts[parts.len() - 1], parts.len() as u64);
    let bank = BANKS[usize::from(last.ty.is_float())];
    let member = builder.offset(list, bank.member);
    let mut offset = builder.load(Ty::Int(32), Flags::empty(), member);
    if is_doubly_aligned && !last.ty.is_float() && count == 2 {
        let raised = builder.with_constant(Op::Add, offset, 15);
        offset = builder.with_constant(Op::And, raised, !15);
    }
    let next = builder.with_constant(Op::Add, offset, (count * bank.step).into());
    builder.store(Flags::empty(), member, next);
    let fits = builder.with_constant(Op::SLe, next, 0);
    let in_registers = |arm: &mut Builder| {
        let member = arm.offset(list, bank.pointer_member);
        let (end, offset) = (arm.load(POINTER, Flags::empty(), member), arm.resize(offset, Ty::Int(64), true));
        let start = arm.node(Op::PtrAdd, POINTER, &[end, offset]);
        if last.offset == (count - 1) * bank.step {
            return start;
        }
        let slot = new_slot(arm.function, POINTER, count * last.bytes, 8);
        for (index, part) in (0..).zip(parts) {
            let (from, to) = (arm.offset(start, index * bank.step), arm.offset(slot, part.offset));
            let element = arm.load(part.ty, Flags::empty(), from);
            arm.store(Flags::empty(), to, element);
        }
        slot
    };
    let on_stack =
        |arm: &mut Builder| step_over(arm, list, last.offset + last.bytes, if is_doubly_aligned { 16 } else { 8 }, 8);
    in_registers_if(builder, fits, in_registers, on_stack)
}
