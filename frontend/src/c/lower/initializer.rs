//! Initializers: the contents of static objects, and the stores that fill automatic ones.

use weir_graph::{self as graph, Flags, IntName, Op, Term, TermId};

use super::Lowering;
use super::object::Object;
use super::statement::Body;
use crate::c::diagnostic::Result;
use crate::c::tree::{Form, Initializer};
use crate::c::types::{Kind, Length, Type};

/// From this many constants on, an automatic object is copied from a static one and not stored part by part.
const COPIED_FROM: u64 = 16;

impl Lowering<'_> {
    pub(super) fn static_contents(&mut self, initializer: &Initializer, ty: Type) -> Result<graph::Initializer> {
        Ok(match initializer {
            &Initializer::Value(value) => match self.program.expressions[value].form {
                Form::Constant(term) => graph::Initializer::Scalar(term),
                _ => unreachable!("the checker has made the initializer constant"),
            },
            &Initializer::Address(symbol, offset) => graph::Initializer::Address(self.global(symbol)?, offset),
            Initializer::Text(units) => graph::Initializer::Integers(units.clone()),
            Initializer::Parts(parts) if parts.is_empty() => graph::Initializer::Zero,
            Initializer::Parts(parts) => {
                let mut lowered = Vec::with_capacity(parts.len());
                for (index, part) in parts.iter() {
                    lowered.push((index, self.static_contents(part, self.types.part(ty, index))?));
                }
                match self.types.kind(ty) {
                    Kind::Array(..) => graph::Initializer::Elements(lowered),
                    _ => graph::Initializer::Members(
                        lowered.into_iter().map(|(index, part)| (index as u32, part)).collect(),
                    ),
                }
            }
        })
    }

    /// How many constants an initializer has, if it has nothing else.
    fn constants_in(&self, initializer: &Initializer) -> Option<u64> {
        match initializer {
            &Initializer::Value(value) => {
                matches!(self.program.expressions[value].form, Form::Constant(_)).then_some(1)
            }
            Initializer::Address(..) => Some(1),
            Initializer::Text(units) => Some(units.len() as u64),
            Initializer::Parts(parts) => parts.iter().map(|(_, part)| self.constants_in(part)).sum(),
        }
    }

    /// Whether an initializer names every part of its object, on any target.
    fn covers(&mut self, initializer: &Initializer, ty: Type) -> bool {
        let count = match (initializer, self.types.kind(ty)) {
            (Initializer::Value(_) | Initializer::Address(..), _) => return true,
            (_, Kind::Array(_, Length::Fixed(length))) if self.types.is_settled(length) => {
                self.types.peek(length) as usize
            }
            (_, Kind::Record(tag)) if self.types.tags[tag].is_union() => return false,
            (_, Kind::Record(tag)) if self.types.tags[tag].members.iter().any(|it| it.width.is_some()) => return false,
            (_, Kind::Record(tag)) => self.types.tags[tag].members.len(),
            _ => return false,
        };
        match initializer {
            Initializer::Parts(parts) => {
                parts.len() == count && parts.iter().all(|(index, part)| self.covers(part, self.types.part(ty, index)))
            }
            _ => initializer.extent() == count as u64,
        }
    }

    /// The bytes of an object that are not padding.
    fn data_size(&mut self, ty: Type) -> TermId {
        let size = self.types.plain_term(self.types.size);
        match self.types.kind(ty) {
            Kind::Array(element, Length::Fixed(length)) => {
                let (each, length) =
                    (self.data_size(element), self.types.graph.term(Term::Unary(Op::Convert, size, length)));
                self.types.graph.term(Term::Binary(Op::Mul, size, each, length))
            }
            Kind::Record(tag) if !self.types.tags[tag].is_union() && !self.data_sizes.contains_key(&tag) => {
                let mut sum = self.types.int_term(self.types.size, 0);
                for member in self.types.tags[tag].members.clone().into_iter().filter(|it| it.width.is_none()) {
                    let part = self.data_size(member.ty);
                    sum = self.types.graph.term(Term::Binary(Op::Add, size, sum, part));
                }
                *self.data_sizes.entry(tag).or_insert(sum)
            }
            Kind::Record(tag) if !self.types.tags[tag].is_union() => self.data_sizes[&tag],
            _ => self.types.size_term(ty),
        }
    }

    /// How many bytes of an object to clear before its parts are stored, unless that is none on every target. C leaves
    /// padding unspecified, but programs compare and hash records whole, so it is cleared.
    fn bytes_to_clear(&mut self, initializer: &Initializer, ty: Type) -> Option<TermId> {
        let size = self.types.size_term(ty);
        if !self.covers(initializer, ty) {
            return Some(size);
        }
        let (data, none) = (self.data_size(ty), self.types.int_term(self.types.size, 0));
        let is_padded = self.types.comparison(Op::Ne, data, size);
        match self.types.is_settled(is_padded) {
            true => (self.types.peek(is_padded) != 0).then_some(size),
            false => Some(self.types.graph.term(Term::Choose(is_padded, size, none))),
        }
    }
}

impl Body<'_, '_> {
    /// Gives an automatic object its first value. It is `fresh` if nothing else can reach it.
    pub(super) fn initialize(
        &mut self,
        object: Object,
        ty: Type,
        initializer: &Initializer,
        fresh: bool,
    ) -> Result<()> {
        if let Initializer::Value(value) = *initializer {
            let fills = fresh && self.unit.types.is_aggregate(ty);
            return if fills {
                self.fill_fresh(object.address(), value, ty, object.flags())
            } else {
                self.store_parts(object, ty, initializer)
            };
        }
        let term = self.unit.types.plain_term(ty);
        let size = self.unit.types.everywhere(|layout| layout.size(term)).min().unwrap_or(0);
        if self.unit.constants_in(initializer).is_some_and(|count| count >= COPIED_FROM && size / count <= 32) {
            return self.copy_constant(object, initializer, ty);
        }
        if let Some(size) = self.unit.bytes_to_clear(initializer, ty) {
            let byte = self.unit.types.integer_type(IntName::UnsignedChar);
            let zero = self.integer(byte, 0);
            self.in_bulk_of(Op::Fill, [object.address(), zero], (ty, size), object.flags());
        }
        self.store_parts(object, ty, initializer)
    }

    /// Fills an object from a new read-only one with these contents.
    fn copy_constant(&mut self, object: Object, initializer: &Initializer, ty: Type) -> Result<()> {
        let (contents, term) = (self.unit.static_contents(initializer, ty)?, self.unit.types.term(ty));
        let (global, pointer) = (self.unit.add_unnamed(term, true, contents), self.pointer());
        let (source, mut flags) = (self.flow.compute(Op::Global(global), pointer, Flags::empty(), &[]), object.flags());
        flags.set(Flags::FLASH, self.unit.may_have_flash());
        self.copy(object.address(), source, ty, flags);
        Ok(())
    }

    fn store_parts(&mut self, object: Object, ty: Type, initializer: &Initializer) -> Result<()> {
        match initializer {
            &Initializer::Value(source) => {
                let (value, flags) = self.source(source)?;
                if self.unit.types.is_aggregate(ty) {
                    self.copy(object.address(), value, ty, object.flags() | flags);
                } else {
                    self.store(object, value, ty, false);
                }
            }
            Initializer::Address(..) => unreachable!("only a static object has an address as its initializer"),
            Initializer::Text(units) => {
                let text = self.unit.types.fixed_array(self.unit.types.part(ty, 0), units.len() as u64);
                self.copy_constant(object, initializer, text)?;
            }
            Initializer::Parts(parts) => {
                for (index, part) in parts.iter() {
                    let part_type = self.unit.types.part(ty, index);
                    let target = match self.unit.types.kind(ty) {
                        Kind::Record(tag) => self.member(object.memory(), tag, index as u32, part_type),
                        _ => self.element(object.memory(), index, part_type),
                    };
                    self.store_parts(target, part_type, part)?;
                }
            }
        }
        Ok(())
    }
}
