//! Compatible types, and the composite of two (C11 6.2.7).

use super::Checker;
use crate::c::source::Place;
use crate::c::types::{Kind, Length, Prototype, Type};

impl Checker<'_> {
    pub(super) fn compatible(&mut self, left: Type, right: Type) -> bool {
        if left == right {
            return true;
        }
        let types = &mut self.types;
        match (types.kind(left), types.kind(right)) {
            _ if left.qualifiers != right.qualifiers => false,
            (Kind::Pointer(a), Kind::Pointer(b)) => self.compatible(a, b),
            (Kind::Array(a, Length::Fixed(m)), Kind::Array(b, Length::Fixed(n))) => {
                types.peek(m) == types.peek(n) && self.compatible(a, b)
            }
            (Kind::Array(a, _), Kind::Array(b, _)) => self.compatible(a, b),
            (Kind::Enum(tag), Kind::Int(name)) | (Kind::Int(name), Kind::Enum(tag)) => {
                types.tags[tag].underlying == name
            }
            (Kind::Function(a), Kind::Function(b)) => {
                let (a, b) = (types.prototypes[a].clone(), types.prototypes[b].clone());
                self.compatible(a.result, b.result) && self.compatible_parameters(&a, &b)
            }
            (a, b) => a == b,
        }
    }

    fn compatible_parameters(&mut self, left: &Prototype, right: &Prototype) -> bool {
        match (left.declares_parameters, right.declares_parameters) {
            (true, true) => {
                left.variadic == right.variadic
                    && left.parameters.len() == right.parameters.len()
                    && left
                        .parameters
                        .iter()
                        .zip(&right.parameters)
                        .all(|(&a, &b)| self.compatible(a, b) || self.stands_for(a, b))
            }
            (true, false) => {
                !left.variadic
                    && left.parameters.iter().all(|&ty| {
                        let promoted = self.argument_type(ty);
                        self.compatible(ty, promoted)
                    })
            }
            (false, true) => self.compatible_parameters(right, left),
            (false, false) => true,
        }
    }

    /// Whether one of two parameters is a transparent union with a member of the other's type.
    fn stands_for(&mut self, left: Type, right: Type) -> bool {
        [(left, right), (right, left)].into_iter().any(|(union, other)| match self.types.kind(union) {
            Kind::Record(tag) if self.types.tags[tag].transparent => self.types.tags[tag]
                .members
                .clone()
                .iter()
                .any(|member| self.compatible(member.ty.unqualified(), other)),
            _ => false,
        })
    }

    /// For `_Generic` and `__builtin_types_compatible_p`, whose answers shape the program.
    pub(crate) fn ask_compatible(&mut self, left: Type, right: Type, place: Place) -> bool {
        if left != right {
            self.types.assume_identity(left, place);
            self.types.assume_identity(right, place);
        }
        self.compatible(left, right)
    }

    /// All that either of two compatible types says.
    pub(super) fn composite(&mut self, old: Type, new: Type) -> Type {
        if old == new {
            return new;
        }
        match (self.types.kind(old), self.types.kind(new)) {
            (Kind::Pointer(a), Kind::Pointer(b)) => {
                let target = self.composite(a, b);
                self.types.pointer_to(target).with(new.qualifiers)
            }
            (Kind::Array(a, m), Kind::Array(b, n)) => {
                let element = self.composite(a, b);
                self.types.array_of(element, if n == Length::Unknown || matches!(m, Length::Fixed(_)) { m } else { n })
            }
            (Kind::Function(_), Kind::Function(id)) if !self.types.prototypes[id].declares_parameters => old,
            _ => new,
        }
    }
}
