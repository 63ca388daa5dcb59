//! `__builtin_object_size`, and the checked calls that `_FORTIFY_SOURCE` makes with it.

use weir_graph::{Flags, Op};

use super::Checker;
use crate::c::diagnostic::Result;
use crate::c::source::Place;
use crate::c::tree::{ExpressionId, Form};
use crate::c::types::{Arity, Kind, Type};

impl Checker<'_> {
    /// The low bit of `kind` asks about the closest member, and the next for a least size in place of a greatest.
    pub(super) fn object_size(
        &mut self,
        pointer: ExpressionId,
        kind: ExpressionId,
        place: Place,
    ) -> Result<ExpressionId> {
        let (kind, pointer) = (self.integer_answer(kind, "the kind of size")? & 3, self.value(pointer)?);
        if let Some(room) = (kind != 3).then(|| self.room_at(pointer, kind == 1, place)).flatten() {
            return Ok(room);
        }
        let is_pointer = self.types.pointee(self.type_of(pointer)).is_some();
        Ok(match kind {
            2.. => self.integer(self.types.size, 0, place),
            _ if self.options.optimize && !self.wants_constant && is_pointer && self.is_harmless(pointer) => {
                self.node(Form::Unary(Op::ObjectSize, Flags::empty(), pointer), self.types.size, place)
            }
            _ => self.integer(self.types.size, -1, place),
        })
    }

    /// A constant, if the pointer is spelled as a constant offset into a named object or, if that `is_wanted`, a member.
    fn room_at(&mut self, pointer: ExpressionId, member_is_wanted: bool, place: Place) -> Option<ExpressionId> {
        self.types.pointee(self.type_of(pointer))?;
        let object = match *self.form(pointer) {
            Form::Convert(inner) => return self.room_at(inner, member_is_wanted, place),
            Form::Binary(Op::PtrAdd, _, base, bytes) => {
                let (room, term) = (self.room_at(base, member_is_wanted, place)?, self.constant(bytes)?);
                let (whole, bytes) = (self.constant(room)?, self.convert(bytes, self.types.size));
                let is_within = (0..=self.types.peek(whole)).contains(&self.types.peek(term));
                return is_within.then(|| self.apply(Op::Sub, room, bytes, place));
            }
            Form::Address(object) => object,
            _ => return None,
        };
        let ty = self.type_of(object);
        let is_bounded = match *self.form(object) {
            Form::Dereference(inner) => return self.room_at(inner, member_is_wanted, place),
            Form::Local(_) => true,
            // A flexible member may make a static record larger than its type.
            Form::Symbol(_) => !matches!(self.types.kind(ty), Kind::Record(_) | Kind::Function(_)),
            // Programs let the last member of a record run on.
            Form::Member(_, tag, index) => {
                let tag = &self.types.tags[tag];
                member_is_wanted && !tag.is_union() && index as usize + 1 < tag.members.len()
            }
            _ => false,
        };
        let is_sized = self.types.is_complete(ty) && !self.types.has_variable_size(ty);
        (is_bounded && is_sized && self.types.size_here(ty) > 0).then(|| self.size(ty, place))
    }

    /// A call such as `__memcpy_chk (to, from, size, room)`. It becomes the plain operation if that turns out to be safe, or
    /// the room to be unknown.
    pub(super) fn checked_block_operation(
        &mut self,
        callee: ExpressionId,
        arguments: [ExpressionId; 4],
        (op, flags): (Op, Flags),
        result: Type,
        place: Place,
    ) -> Result<ExpressionId> {
        let arguments = arguments.map(|argument| self.share(argument));
        let [to, from, size, room] = arguments;
        let fits = self.apply(Op::Le, size, room, place);
        let fits = self.share(fits);
        let is_known = self.node(Form::Test(Op::IsConstant, fits), self.types.int, place);
        let is_safe = self.apply(Op::And, is_known, fits, place);
        let plain = self.block_operation(op, flags, [to, from, size], result, place);
        let checked = self.call_node(callee, arguments.into(), result, Arity::Fixed, place);
        let chosen = self.conditional(is_safe, Some(plain), checked, place)?;
        arguments.into_iter().rev().try_fold(chosen, |rest, argument| self.comma(argument, rest, place))
    }
}
