//! Where the System V ABI puts each argument and result.

use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};
use weir_graph::{FloatFormat, Signature, Traits, Ty, Type, TypeId};

use super::registers::{INTEGER_ARGUMENTS, SSE_ARGUMENTS, xmm};
use crate::Backend;
use crate::machine::Register;
use crate::pieces::Part;

pub(super) const WORD: Ty = Ty::Int(64);
pub(super) const POINTER: Ty = Ty::Ptr(64);
pub(super) const X87: Ty = Ty::Float(FloatFormat::Extended80);

/// All of an SSE register.
pub(super) const QUAD: Ty = Ty::Float(FloatFormat::Binary128);

pub(super) type Parts = SmallVec<[Part; 2]>;

/// The class of eight bytes of a value.
#[derive(Clone, Copy, PartialEq)]
enum Class {
    Padding,
    Sse,
    SseUp,
    /// Integer, and holding nothing but a pointer.
    Pointer,
    Integer,
    X87,
    X87Up,
    Memory,
}

fn merge(a: Class, b: Class) -> Class {
    use Class::*;
    match (a, b) {
        _ if a == b => a,
        (Padding, other) | (other, Padding) => other,
        (Memory, _) | (_, Memory) => Memory,
        (Integer | Pointer, _) | (_, Integer | Pointer) => Integer,
        (X87 | X87Up, _) | (_, X87 | X87Up) => Memory,
        _ => Sse,
    }
}

struct Classifier<'a> {
    backend: &'a Backend<'a>,
    classes: [Class; 2],
    /// Nested unions may name one type many times over.
    seen: FxHashSet<(TypeId, u64, u64)>,
    /// From this offset on, nothing is marked.
    end: u64,
}

impl Classifier<'_> {
    fn mark(&mut self, offset: u64, class: Class) {
        if let Some(known) = self.classes.get_mut(offset as usize / 8).filter(|_| offset < self.end) {
            *known = merge(*known, class);
        }
    }

    fn visit(&mut self, ty: TypeId, offset: u64) {
        let (types, layout) = (self.backend.types, self.backend.layout);
        if let Some(scalar) = layout.scalar(ty) {
            let (low, high) = match scalar.ty() {
                _ if !offset.is_multiple_of(layout.size(ty)) => (Class::Memory, Class::Padding),
                X87 => (Class::X87, Class::X87Up),
                Ty::Float(FloatFormat::Binary128) => (Class::Sse, Class::SseUp),
                Ty::Float(_) => (Class::Sse, Class::Padding),
                Ty::Int(128) => (Class::Integer, Class::Integer),
                POINTER => (Class::Pointer, Class::Padding),
                _ => (Class::Integer, Class::Padding),
            };
            self.mark(offset, low);
            return self.mark(offset + 8, high);
        }
        match types.unaligned(ty) {
            _ if types.has_trait(ty, Traits::VECTOR) && layout.size(ty) >= 8 => {
                self.mark(offset, if offset.is_multiple_of(layout.size(ty)) { Class::Sse } else { Class::Memory });
                self.mark(offset + 8, if layout.size(ty) > 8 { Class::SseUp } else { Class::Padding });
            }
            _ if layout.size(ty) == 0 && offset.is_multiple_of(8) || !self.seen.insert((ty, offset, self.end)) => {}
            // As in gcc, an array of no elements lends the class of one to the eight bytes that it lies within.
            Type::Array(element, _) if layout.size(ty) == 0 && offset % 8 + layout.size(element) > 16 => {
                self.mark(offset, Class::Memory);
            }
            Type::Array(element, _) if layout.size(ty) == 0 => {
                let end = self.end.min(offset.next_multiple_of(8));
                let outer = std::mem::replace(&mut self.end, end);
                self.visit(element, offset);
                self.end = outer;
            }
            Type::Array(element, _) => {
                (0..layout.size(ty))
                    .step_by(layout.size(element) as usize)
                    .for_each(|at| self.visit(element, offset + at));
            }
            Type::Record(record) => {
                for (member, place) in types[record].members.iter().zip(&layout.record(record).members) {
                    match place.bit_field {
                        None if member.flexible && layout.size(member.ty) == 0 => {}
                        None => self.visit(member.ty, offset + place.offset),
                        Some((_, 0)) => {}
                        Some((first, width)) => {
                            self.mark(offset + place.offset, Class::Integer);
                            self.mark(offset + place.offset + u64::from(first + width - 1) / 8, Class::Integer);
                        }
                    }
                }
            }
            _ => {}
        }
    }
}

/// The parts of a value, or `None` if it belongs in memory. A part of type [`X87`] is for results only.
pub(super) fn parts(backend: &Backend, ty: TypeId) -> Option<Parts> {
    let size = backend.layout.size(ty);
    if let Some(scalar) = backend.layout.scalar(ty).filter(|scalar| scalar.ty() != Ty::Int(128)) {
        return Some(smallvec![Part { offset: 0, bytes: size, ty: scalar.ty() }]);
    }
    let holds_x87 = |record: weir_graph::RecordId| {
        backend.types[record].members.iter().all(|it| backend.layout.scalar(it.ty).is_some_and(|it| it.ty() == X87))
    };
    if size == 32
        && backend.types.has_trait(ty, Traits::COMPLEX)
        && backend.types.record_within(ty).is_some_and(holds_x87)
    {
        return Some([0, 16].map(|offset| Part { offset, bytes: 16, ty: X87 }).into());
    }
    let is_on_stack = |record| backend.types.traits(record).contains(Traits::ON_STACK);
    if size > 16 || backend.types.is_nontrivial(ty) || backend.types.record_within(ty).is_some_and(is_on_stack) {
        return None;
    }
    let mut classifier = Classifier { backend, classes: [Class::Padding; 2], seen: FxHashSet::default(), end: 16 };
    classifier.visit(ty, 0);
    let whole = |format| Some(smallvec![Part { offset: 0, bytes: size, ty: Ty::Float(format) }]);
    match classifier.classes {
        [Class::X87, Class::X87Up] => return whole(FloatFormat::Extended80),
        [Class::Sse, Class::SseUp] => return whole(FloatFormat::Binary128),
        _ => {}
    }
    let mut parts = Parts::new();
    for (class, offset) in classifier.classes.into_iter().zip([0, 8]) {
        let bytes = size.saturating_sub(offset).min(8);
        let ty = match class {
            Class::Padding => continue,
            Class::Memory | Class::X87 | Class::X87Up => return None,
            Class::Sse | Class::SseUp if bytes < 8 => Ty::Float(FloatFormat::Binary32),
            Class::Sse | Class::SseUp => Ty::Float(FloatFormat::Binary64),
            Class::Pointer => POINTER,
            Class::Integer => Ty::Int(8 * bytes.next_power_of_two() as u8),
        };
        parts.push(Part { offset, bytes, ty });
    }
    Some(parts)
}

/// The parts of an argument, if it may travel in registers.
pub(super) fn argument_parts(backend: &Backend, ty: TypeId) -> Option<Parts> {
    parts(backend, ty).filter(|parts| parts.iter().all(|part| part.ty != X87))
}

/// The alignment of an argument on the stack, which a `typedef` does not change.
pub(super) fn stack_alignment(backend: &Backend, ty: TypeId) -> u64 {
    match backend.types.unaligned(ty) {
        Type::Record(record) => backend.layout.record(record).align.max(8),
        _ if backend.layout.scalar(ty).is_some() => backend.layout.size(ty).max(8),
        _ => 8,
    }
}

/// How many argument registers of each kind are taken.
#[derive(Clone, Copy, Default)]
pub(super) struct Taken {
    pub integer: u8,
    pub sse: u8,
}

impl Taken {
    /// The next register for a piece of this type.
    pub fn take(&mut self, ty: Ty) -> Register {
        let count = if ty.is_float() { &mut self.sse } else { &mut self.integer };
        let index = std::mem::replace(count, *count + 1);
        if ty.is_float() { xmm(index) } else { INTEGER_ARGUMENTS[usize::from(index)] }
    }

    pub fn with(self, parts: &[Part]) -> Taken {
        let sse = parts.iter().filter(|part| part.ty.is_float()).count() as u8;
        Taken { integer: self.integer + parts.len() as u8 - sse, sse: self.sse + sse }
    }
}

pub(super) enum Passing {
    Registers(Parts),
    /// At this offset among the arguments on the stack.
    Stack(u64),
}

/// Where a parameter of a lowered function comes from.
#[derive(Clone, Copy)]
pub(super) enum Source {
    Register(Register),
    Stack(u64),
    /// It is the address of this place on the stack.
    StackAddress(u64),
}

pub(super) struct Convention {
    /// `None` if the caller passes the address of the result as a hidden first argument.
    pub result: Option<Parts>,
    pub arguments: Vec<Passing>,
    /// For each piece of the arguments, the hidden one included.
    pub sources: Vec<Source>,
    pub taken: Taken,
    pub stack_bytes: u64,
}

impl Convention {
    pub fn new(backend: &Backend, signature: &Signature) -> Convention {
        let is_void = backend.types.unaligned(signature.result) == Type::Void;
        let is_blank = |ty| backend.layout.is_blank(backend.types, ty) && !backend.types.is_nontrivial(ty);
        let result =
            if is_void || is_blank(signature.result) { Some(Parts::new()) } else { parts(backend, signature.result) };
        let (mut taken, mut stack_bytes) = (Taken::default(), 0u64);
        let mut sources: Vec<_> = result.is_none().then(|| Source::Register(taken.take(POINTER))).into_iter().collect();
        let mut arguments = Vec::with_capacity(signature.parameters.len());
        for &ty in &signature.parameters {
            let fits =
                |taken: Taken| usize::from(taken.integer) <= INTEGER_ARGUMENTS.len() && taken.sse <= SSE_ARGUMENTS;
            if let Some(parts) = argument_parts(backend, ty).filter(|parts| fits(taken.with(parts))) {
                sources.extend(parts.iter().map(|part| Source::Register(taken.take(part.ty))));
                arguments.push(Passing::Registers(parts));
                continue;
            }
            if is_blank(ty) {
                arguments.push(Passing::Registers(Parts::new()));
                continue;
            }
            let offset = stack_bytes.next_multiple_of(stack_alignment(backend, ty));
            stack_bytes = offset + backend.layout.size(ty).next_multiple_of(8);
            match backend.layout.scalar(ty).map(|scalar| scalar.ty()) {
                None => sources.push(Source::StackAddress(offset)),
                Some(Ty::Int(128)) => sources.extend([Source::Stack(offset), Source::Stack(offset + 8)]),
                Some(_) => sources.push(Source::Stack(offset)),
            }
            arguments.push(Passing::Stack(offset));
        }
        Convention { result, arguments, sources, taken, stack_bytes }
    }
}

/// The kind of register in which a piece of a result comes back.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Bank {
    Integer,
    Sse,
    X87,
}

impl Bank {
    pub fn of(ty: Ty) -> Bank {
        match ty {
            X87 => Bank::X87,
            Ty::Float(_) => Bank::Sse,
            _ => Bank::Integer,
        }
    }
}

/// What the number of a `MachineCall` says.
///
/// After the callee come the pieces that travel in registers, in order. Then come three operands for each piece on the
/// stack: its offset, and either 0 and a scalar, or a size and the address of so many bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct CallShape {
    pub register_pieces: u8,
    pub variadic: bool,
    pub results: [Option<Bank>; 2],
}

impl CallShape {
    const BANKS: [Option<Bank>; 4] = [None, Some(Bank::Integer), Some(Bank::Sse), Some(Bank::X87)];

    pub fn number(self) -> u32 {
        let [first, second] = self.results.map(|bank| bank.map_or(0, |bank| bank as u8 + 1));
        u32::from_le_bytes([self.register_pieces, self.variadic.into(), first, second])
    }

    pub fn of(number: u32) -> CallShape {
        let [register_pieces, variadic, results @ ..] = number.to_le_bytes();
        CallShape { register_pieces, variadic: variadic != 0, results: results.map(|it| Self::BANKS[usize::from(it)]) }
    }
}
