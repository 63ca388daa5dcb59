//! The module's `target datalayout`, and the assumptions that it becomes.

use weir_graph::{self as graph, Assumption, Bits, Claim, Location, Term};

use super::Lowering;
use crate::llvm::types::{Type, TypeId, Types};
use crate::llvm::{Result, fail, refuse};

/// Sizes and alignments are in bytes.
pub(super) struct DataLayout {
    at: Location,
    pointer_size: u32,
    pointer_align: u32,
    /// By their bits. A later entry overrides an earlier one.
    integers: Vec<(u32, u32)>,
    floats: Vec<(u32, u32)>,
    /// The address space of code.
    program_space: u32,
}

impl DataLayout {
    pub fn parse(text: &str, at: Location) -> Result<DataLayout> {
        let mut layout = DataLayout {
            at,
            pointer_size: 8,
            pointer_align: 8,
            integers: vec![(8, 1), (16, 2), (32, 4), (64, 4)],
            floats: vec![(32, 4), (64, 8)],
            program_space: 0,
        };
        for part in text.split('-') {
            let Some((letter, rest)) = part.split_at_checked(1) else { fail!(at, "this data layout is malformed") };
            let numbers = rest.split(':').map(|it| if it.is_empty() { Some(0) } else { it.parse().ok() });
            match (letter, numbers.collect::<Option<Vec<u32>>>().as_deref()) {
                ("e" | "m" | "n" | "S" | "F" | "v", _) | ("p", Some([(1..), ..])) | ("A" | "G", Some([0])) => {}
                ("a", Some([_, ..=8, ..])) => {}
                ("p", Some(&[0, size, align, ..])) => {
                    (layout.pointer_size, layout.pointer_align) = (size / 8, align / 8)
                }
                ("i", Some(&[bits @ (8 | 16 | 32 | 64 | 128), align, ..])) => layout.integers.push((bits, align / 8)),
                ("i", Some([1, 8, ..])) => {}
                ("f", Some(&[bits, align, ..])) => layout.floats.push((bits, align / 8)),
                ("P", Some(&[space])) => layout.program_space = space,
                ("E", _) => refuse!(at, "big-endian data"),
                _ => refuse!(at, "'{part}' in a data layout"),
            }
        }
        Ok(layout)
    }

    fn alignment(&self, scalar: &Type) -> u32 {
        let listed = |list: &[(u32, u32)], bits| list.iter().rfind(|it| it.0 == bits).map(|it| it.1);
        match *scalar {
            Type::Integer(bits) => listed(&self.integers, container(bits)).or(listed(&self.integers, 64)).unwrap_or(1),
            Type::Float(format) => listed(&self.floats, format.bits()).unwrap_or(16),
            _ => self.pointer_align,
        }
    }
}

/// The width of the integer type that holds so many bits.
pub(super) fn container(bits: u32) -> u32 {
    bits.next_power_of_two().max(8)
}

impl Lowering<'_> {
    pub(super) fn assume(&mut self, term: Term, bytes: u32, about: String, at: Location) {
        let claim = Claim::Equals(self.module.types.term(term), Bits::new(bytes.into()));
        if self.module.assumptions.iter().all(|known| known.claim != claim) {
            self.module.assumptions.push(Assumption::new(claim, about, at));
        }
    }

    pub(super) fn assume_layout(&mut self) -> Result<()> {
        let Some(&DataLayout { at, pointer_size, .. }) = self.layout.as_ref() else { return Ok(()) };
        let pointer = self.pointer_type();
        self.assume(Term::SizeOf(pointer), pointer_size, "the size of 'ptr'".to_owned(), at);
        self.stored_type(Types::POINTER, at).map(drop)
    }

    /// Notes that a scalar type is in use, and so must be aligned as the data layout says.
    pub(super) fn assume_alignment(&mut self, ty: TypeId, lowered: graph::TypeId) {
        if let Some(layout) = &self.layout {
            let about = format!("the alignment of '{}'", self.types.spell(ty));
            self.assume(Term::AlignOf(lowered), layout.alignment(self.types.get(ty)), about, layout.at);
        }
    }

    /// The most that a target on which the module binds may ask of a scalar's address.
    pub(super) fn natural_alignment(&self, scalar: &Type) -> u32 {
        match (&self.layout, scalar) {
            (Some(layout), _) => layout.alignment(scalar),
            (None, &Type::Integer(bits)) => container(bits) / 8,
            (None, &Type::Float(format)) => container(format.bits()) / 8,
            (None, _) => 8,
        }
    }

    /// Whether an address space is that of the program, and not that of data.
    pub(super) fn is_flash(&self, space: u32, at: Location) -> Result<bool> {
        if space != 0 && self.layout.as_ref().is_none_or(|layout| layout.program_space != space) {
            refuse!(at, "the address space {space}");
        }
        Ok(space != 0)
    }
}
