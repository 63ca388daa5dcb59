//! Arithmetic on bit-fields of more than 32 bits, which C leaves to the implementation. As in gcc, such a field has
//! a type of just its width, so that an unsigned field of 40 bits wraps at 40 bits. It is computed in the declared type
//! and cut to the width.

use weir_graph::Op;

use super::Checker;
use crate::c::tree::ExpressionId;
use crate::c::types::Type;

/// No target's `int` is wider, so a field past this is promoted on none.
const WIDEST_INT: u8 = 32;

/// An integer type that has only the low bits of `holder`.
#[derive(Clone, Copy)]
pub(super) struct Precision {
    pub(super) width: u8,
    unsigned: bool,
    holder: Type,
}

impl Checker<'_> {
    fn precision(&mut self, value: ExpressionId) -> Option<Precision> {
        let (ty, width) = (self.type_of(value), self.bit_width(value).filter(|&width| width > WIDEST_INT)?);
        let (bits, signed) = self.types.model().integer(self.types.integer(ty)?);
        (width < bits).then(|| Precision {
            width,
            unsigned: !signed,
            holder: self.promoted_type(ty.unqualified(), None),
        })
    }

    /// The type that one or two operands are brought to, if it is that of a wide bit-field.
    pub(super) fn common_precision(&mut self, left: ExpressionId, right: Option<ExpressionId>) -> Option<Precision> {
        let Some(right) = right else { return self.precision(left) };
        let (field, other) = match (self.precision(left), self.precision(right)) {
            (None, None) => return None,
            (Some(a), Some(b)) => return Some(std::cmp::max_by_key(a, b, |it| (it.width, it.unsigned))),
            (Some(field), None) => (field, right),
            (None, Some(field)) => (field, left),
        };
        let other_type = self.promoted_type(self.type_of(other), self.bit_width(other));
        self.types.integer(other_type)?;
        let size = self.types.size_term(other_type);
        (8 * self.types.answer(size, "the size of this operand", self.place_of(other)) < field.width.into())
            .then_some(field)
    }

    /// Converts a value to the type of a wide bit-field, if one is given. A signed one cannot overflow.
    pub(super) fn cut(&mut self, value: ExpressionId, precision: Option<Precision>) -> ExpressionId {
        let Some(Precision { width, unsigned, holder }) = precision else { return value };
        let (mut value, place) = (self.convert(value, holder), self.place_of(value));
        if unsigned {
            let mask = self.integer(holder, ((1u128 << width) - 1) as i128, place);
            value = self.apply(Op::And, value, mask, place);
        }
        self.narrowed.insert(value, width);
        value
    }
}
