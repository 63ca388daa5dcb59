//! Initializers: the contents of static objects, and the stores that fill automatic ones.

use weir_graph::{self as graph, Flags, IntName, Op};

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
                let parts = parts
                    .iter()
                    .map(|(&index, part)| Ok((index, self.static_contents(part, self.types.part(ty, index))?)));
                let parts = parts.collect::<Result<Vec<_>>>()?;
                match self.types.kind(ty) {
                    Kind::Array(..) => graph::Initializer::Elements(parts),
                    _ => graph::Initializer::Members(
                        parts.into_iter().map(|(index, part)| (index as u32, part)).collect(),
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
            Initializer::Parts(parts) => parts.values().map(|part| self.constants_in(part)).sum(),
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
            (_, Kind::Record(tag))
                if self.has_padding(ty) || self.types.tags[tag].members.iter().any(|it| it.width.is_some()) =>
            {
                return false;
            }
            (_, Kind::Record(tag)) => self.types.tags[tag].members.len(),
            _ => return false,
        };
        match initializer {
            Initializer::Parts(parts) => {
                parts.len() == count && parts.iter().all(|(&index, part)| self.covers(part, self.types.part(ty, index)))
            }
            _ => initializer.extent() == count as u64,
        }
    }

    /// C leaves padding unspecified, but programs compare and hash records whole, so it is cleared.
    fn has_padding(&mut self, ty: Type) -> bool {
        let Kind::Record(tag) = self.types.kind(ty) else { return false };
        let members = self.types.tags[tag].members.clone();
        members.iter().map(|member| self.types.size_here(member.ty)).sum::<u64>() != self.types.size_here(ty)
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
        let size = self.unit.types.size_here(ty);
        if self.unit.constants_in(initializer).is_some_and(|count| count >= COPIED_FROM && size / count <= 32) {
            return self.copy_constant(object, initializer, ty);
        }
        if !self.unit.covers(initializer, ty) {
            let byte = self.unit.types.integer_type(IntName::UnsignedChar);
            let zero = self.integer(byte, 0);
            self.in_bulk(Op::Fill, [object.address(), zero], ty, object.flags());
        }
        self.store_parts(object, ty, initializer)
    }

    /// Fills an object from a new read-only one with these contents.
    fn copy_constant(&mut self, object: Object, initializer: &Initializer, ty: Type) -> Result<()> {
        let (contents, term) = (self.unit.static_contents(initializer, ty)?, self.unit.types.term(ty));
        let (global, pointer) = (self.unit.add_unnamed(term, true, contents), self.pointer());
        let (source, mut flags) = (self.flow.compute(Op::Global(global), pointer, Flags::empty(), &[]), object.flags());
        flags.set(Flags::FLASH, self.unit.options.extensions.flash);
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
                for (&index, part) in parts {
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
