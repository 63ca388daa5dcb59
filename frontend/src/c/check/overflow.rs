//! `__builtin_add_overflow` and its relatives, as plain arithmetic and comparisons.
//!
//! The operation is done in the narrowest type that holds both operands and the result. It overflows if it does so
//! there, or if the outcome does not survive the conversion to the result's type.

use weir_graph::{IntName, Op};

use super::Checker;
use crate::c::diagnostic::{Result, fail, refuse};
use crate::c::source::Place;
use crate::c::tree::{ExpressionId, Form};
use crate::c::types::{Kind, Type, with_sign};

/// The operation, the type that the name fixes if any, and whether the result is stored.
pub(super) fn lookup(name: &str) -> Option<(Op, Option<IntName>, bool)> {
    let (stem, stores) = name.strip_suffix("_p").map_or((name, true), |stem| (stem, false));
    let stem = stem.strip_suffix("_overflow")?;
    [("add", Op::Add), ("sub", Op::Sub), ("mul", Op::Mul)].into_iter().find_map(|(word, op)| {
        let (sign, length) = stem.split_once(word)?;
        let ty = match length {
            "" if sign.is_empty() => return Some((op, None, stores)),
            "" => IntName::Int,
            "l" => IntName::Long,
            "ll" => IntName::LongLong,
            _ => return None,
        };
        (stores && matches!(sign, "s" | "u")).then(|| (op, Some(with_sign(ty, sign == "s")), stores))
    })
}

/// The values of an integer type.
#[derive(Clone, Copy, PartialEq)]
struct Range {
    bits: u32,
    signed: bool,
}

impl Range {
    /// The bits that these values need in a type that is signed or not.
    fn bits_as(self, signed: bool) -> u32 {
        self.bits + u32::from(signed && !self.signed)
    }
}

impl Checker<'_> {
    fn range(&mut self, ty: Type, place: Place) -> Result<Range> {
        let Some(name) = self.types.integer(ty) else {
            fail!(place, "expected an integer, not '{}'", self.describe(ty))
        };
        let term = self.types.plain_term(ty);
        let max = self.types.graph.term(weir_graph::Term::Max(term));
        self.types.answer(max, place);
        let (bits, signed) = self.types.model().integer(name);
        Ok(Range { bits: bits.into(), signed })
    }

    /// The range of an operand. A constant that is not negative fits a signed or an unsigned type alike.
    fn operand_range(&mut self, value: ExpressionId) -> Result<Range> {
        let place = self.place_of(value);
        let range = self.range(self.type_of(value), place)?;
        Ok(match self.constant(value).map(|term| self.types.answer(term, place)) {
            Some(constant @ 0..) => Range { bits: 128 - constant.leading_zeros(), signed: false },
            _ => range,
        })
    }

    fn exact(&mut self, bits: u32, signed: bool) -> Type {
        self.types.integer_type(IntName::Exact { bits: bits as u8, signed })
    }

    pub(super) fn overflow(
        &mut self,
        op: Op,
        fixed: Option<IntName>,
        stores: bool,
        [left, right, result]: [ExpressionId; 3],
        place: Place,
    ) -> Result<ExpressionId> {
        let mut operands = [self.value(left)?, self.value(right)?];
        for operand in &mut operands {
            if let Some(name) = fixed {
                let ty = self.types.integer_type(name);
                *operand = self.assignable(*operand, ty, "an argument")?;
            }
        }
        let target = if stores { self.dereference(result, place)? } else { result };
        let ty = self.type_of(target).unqualified();
        let (a, b, wanted) =
            (self.operand_range(operands[0])?, self.operand_range(operands[1])?, self.range(ty, place)?);
        let signed = a.signed || b.signed || wanted.signed;
        let widest = if self.types.model().has_int128 { 128 } else { 64 };
        let mut bits = [a, b, wanted].iter().fold(8, |bits, range| bits.max(range.bits_as(signed))).next_power_of_two();
        if bits > widest {
            refuse!(place, "an overflow check that mixes signed values with unsigned ones of {widest} bits");
        }
        let product = (a.bits_as(signed) + b.bits_as(signed)).next_power_of_two();
        let holds_product = op == Op::Mul && product <= widest;
        bits = if holds_product { bits.max(product) } else { bits };

        let (working, wrapping) = (self.exact(bits, signed), self.exact(bits, false));
        let [left, right] = operands.map(|operand| {
            let converted = self.convert(operand, working);
            self.share(converted)
        });
        let (x, y) = (self.convert(left, wrapping), self.convert(right, wrapping));
        let outcome = self.apply(op, x, y, place);
        let outcome = self.convert(outcome, working);
        let outcome = self.share(outcome);
        let mut overflows =
            if holds_product { None } else { Some(self.wraps(op, signed, [left, right, outcome], place)?) };
        let narrowed = self.convert(outcome, ty);
        if wanted != (Range { bits, signed }) || overflows.is_none() {
            let restored = self.convert(narrowed, working);
            let changed = self.apply(Op::Ne, restored, outcome, place);
            overflows = Some(overflows.map_or(changed, |wrapped| self.apply(Op::Or, wrapped, changed, place)));
        }
        let bool = self.types.make(Kind::Bool);
        let overflows = self.convert(overflows.expect("one of the two tests was made"), bool);
        if !stores {
            return Ok(overflows);
        }
        let store = self.assign(target, narrowed, place)?;
        Ok(self.node(Form::Comma(store, overflows), bool, place))
    }

    /// Whether `outcome`, the wrapped result of an operation on two values of its type, is not the true one.
    fn wraps(
        &mut self,
        op: Op,
        signed: bool,
        [left, right, outcome]: [ExpressionId; 3],
        place: Place,
    ) -> Result<ExpressionId> {
        let ty = self.type_of(outcome);
        let zero = self.integer(ty, 0, place);
        let signs_differ = |this: &mut Self, [a, b, c, d]: [ExpressionId; 4]| {
            let (first, second) = (this.apply(Op::Xor, a, b, place), this.apply(Op::Xor, c, d, place));
            let both = this.apply(Op::And, first, second, place);
            this.apply(Op::Lt, both, zero, place)
        };
        Ok(match (op, signed) {
            (Op::Add, false) => self.apply(Op::Lt, outcome, left, place),
            (Op::Sub, false) => self.apply(Op::Lt, left, right, place),
            (Op::Add, true) => signs_differ(self, [left, outcome, right, outcome]),
            (Op::Sub, true) => signs_differ(self, [left, right, left, outcome]),
            _ => {
                let quotient = self.apply(Op::Div, outcome, left, place);
                let differs = self.apply(Op::Ne, quotient, right, place);
                let no = self.integer(self.types.int, 0, place);
                let mut wraps = self.conditional(left, Some(differs), no, place)?;
                if signed {
                    // Dividing by -1 could itself overflow. Only the least value is negative along with its negation.
                    let (minus_one, both) = (self.integer(ty, -1, place), self.apply(Op::And, right, outcome, place));
                    let (negates, least) =
                        (self.apply(Op::Eq, left, minus_one, place), self.apply(Op::Lt, both, zero, place));
                    wraps = self.conditional(negates, Some(least), wraps, place)?;
                }
                if self.constant(outcome).is_some() { wraps } else { self.comma(outcome, wraps, place)? }
            }
        })
    }
}
