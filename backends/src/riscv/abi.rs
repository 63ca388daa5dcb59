//! Where the RISC-V psABI puts each argument and result: LP64D on RV64, and ILP32, with no floating registers, on RV32.

use smallvec::SmallVec;
use weir_graph::{Builder, Flags, NodeId, Scalar, Signature, Ty, Type, TypeId};

use super::RiscV;
use super::registers::{A0, FA0};
use crate::Backend;
use crate::machine::Register;
use crate::pieces::{Part, step_over};
use crate::risc::{Convention, Passing, Piece, Place, word_parts};

/// The registers for arguments in each bank.
pub(super) const REGISTERS: u8 = 8;

type Fields = SmallVec<[Part; 2]>;

/// Adds the scalars of a value, unless it is not made of at most two that each fit a register. What is empty does not count.
fn flatten(backend: &Backend, ty: TypeId, offset: u64, fields: &mut Fields) -> Option<()> {
    let (types, layout, size) = (backend.types, backend.layout, backend.layout.size(ty));
    match (layout.scalar(ty), types.unaligned(ty)) {
        (Some(Scalar::Pointer(_)), _) => return None,
        (Some(scalar), _) => fields.push(Some(Part { offset, bytes: size, ty: scalar.ty() }).filter(|_| size <= 8)?),
        _ if size == 0 => {}
        _ if types.has_trait(ty, weir_graph::Traits::VECTOR) => return None,
        (_, Type::Record(record)) if layout.record(record).is_empty => {}
        // An empty class is passed over, but an array of them is not.
        (_, Type::Array(..)) if types.record_within(ty).is_some_and(|it| layout.record(it).is_empty) => return None,
        (_, Type::Array(element, _)) if size / layout.size(element) <= 2 => {
            (0..size)
                .step_by(layout.size(element) as usize)
                .try_for_each(|at| flatten(backend, element, offset + at, fields))?;
        }
        (_, Type::Record(record)) if !types[record].union => {
            for (member, place) in types[record].members.iter().zip(&layout.record(record).members) {
                match place.bit_field {
                    None if member.flexible => return None,
                    None => flatten(backend, member.ty, offset + place.offset, fields)?,
                    Some((_, 0)) => {}
                    Some((_, 65..)) => return None,
                    Some((_, width)) => {
                        let part = word_parts(width.div_ceil(8).into(), None, 8).next()?;
                        fields.push(Part { offset: offset + place.offset, ..part });
                    }
                }
            }
        }
        _ => return None,
    }
    (fields.len() <= 2).then_some(())
}

/// The alignment of an argument on the stack, which no `typedef` changes.
pub(super) fn alignment(backend: &Backend, ty: TypeId, word: u64) -> u64 {
    let own = match backend.types.unaligned(ty) {
        Type::Record(record) => backend.layout.record(record).align,
        _ => backend.layout.scalar(ty).map_or(word, |_| backend.layout.size(ty)),
    };
    own.clamp(word, 16)
}

struct Assigner<'a> {
    backend: &'a Backend<'a>,
    machine: RiscV,
    taken: [u8; 2],
    stack_bytes: u64,
}

impl Assigner<'_> {
    fn place(&mut self, part: Part, extension: Option<bool>) -> Piece {
        let taken = &mut self.taken[usize::from(part.ty.is_float())];
        let place = if *taken < REGISTERS {
            *taken += 1;
            Place::Register(Register(if part.ty.is_float() { FA0 } else { A0 }.0 + *taken - 1))
        } else {
            self.stack_bytes += u64::from(self.machine.word);
            Place::Stack(self.stack_bytes - u64::from(self.machine.word))
        };
        Piece { part, place, extension }
    }

    /// A floating scalar; or a structure of one or two, or of one and an integer. All must find registers.
    fn with_floats(&mut self, ty: TypeId) -> Option<Passing> {
        let mut fields = Fields::new();
        flatten(self.backend, ty, 0, &mut fields)?;
        let floats = fields.iter().filter(|it| it.ty.is_float()).count() as u8;
        let fits = self.taken[0] + fields.len() as u8 - floats <= REGISTERS && self.taken[1] + floats <= REGISTERS;
        (floats > 0 && fits).then(|| Passing::Direct(fields.into_iter().map(|part| self.place(part, None)).collect()))
    }

    fn assign(&mut self, ty: TypeId, is_named: bool) -> Passing {
        let (layout, word, is_nontrivial) =
            (self.backend.layout, u64::from(self.machine.word), self.backend.types.is_nontrivial(ty));
        let (size, scalar, align) = (layout.size(ty), layout.scalar(ty), alignment(self.backend, ty, word));
        if let Some(passing) =
            (is_named && self.machine.is_wide() && !is_nontrivial).then(|| self.with_floats(ty)).flatten()
        {
            return passing;
        } else if size > 2 * word || is_nontrivial {
            return Passing::Reference(self.place(Part { offset: 0, bytes: word, ty: layout.pointer() }, None));
        }
        if size > 0 && !is_named && align > word {
            self.taken[0] = self.taken[0].next_multiple_of(2);
        }
        if size > 0 && self.taken[0] == REGISTERS {
            self.stack_bytes = self.stack_bytes.next_multiple_of(align);
        }
        // Even an unsigned value of 32 bits is extended by its top bit.
        let extension = scalar.filter(|it| size < word && !it.ty().is_float()).map(|it| it.is_signed() || size == 4);
        Passing::Direct(
            word_parts(size, scalar.map(Scalar::ty), word).map(|part| self.place(part, extension)).collect(),
        )
    }
}

pub(super) fn convention(machine: RiscV, backend: &Backend, signature: &Signature) -> Convention {
    let mut assigner = Assigner { backend, machine, taken: [0, 0], stack_bytes: 0 };
    let is_void = backend.types.unaligned(signature.result) == Type::Void;
    let result = if is_void { Passing::Direct(SmallVec::new()) } else { assigner.assign(signature.result, true) };
    assigner.taken = [matches!(result, Passing::Reference(_)).into(), 0];
    let named = signature.variadic.unwrap_or(u32::MAX);
    let arguments = (0..).zip(&signature.parameters).map(|(index, &ty)| assigner.assign(ty, index < named)).collect();
    Convention { result, arguments, taken: assigner.taken, stack_bytes: assigner.stack_bytes }
}

/// A list is a pointer, since a variadic function saves its registers right below the arguments on the stack.
pub(super) fn next_argument(
    machine: RiscV,
    backend: &Backend,
    builder: &mut Builder,
    list: NodeId,
    ty: TypeId,
) -> NodeId {
    let (word, size) = (u64::from(machine.word), backend.layout.size(ty));
    if size <= 2 * word {
        return step_over(builder, list, size, alignment(backend, ty, word).min(2 * word), word);
    }
    let reference = step_over(builder, list, word, word, word);
    builder.load(Ty::Ptr(8 * machine.word), Flags::empty(), reference)
}
