//! `__builtin_add_overflow` and its relatives, as plain arithmetic and comparisons.
//!
//! The operation is done in the narrowest type that holds both operands and the result. It overflows if it does so
//! there, or if the outcome does not survive the conversion to the result's type. Widths are terms, so the check is
//! the narrowest on each target.

use weir_graph::{self as graph, IntName, Op, Term, TermId};

use super::Checker;
use crate::c::diagnostic::{Result, fail, refuse};
use crate::c::source::Place;
use crate::c::tree::{ExpressionId, Form};
use crate::c::types::{Kind, Type};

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
        (stores && matches!(sign, "s" | "u")).then(|| (op, Some(ty.with_sign(sign == "s")), stores))
    })
}

/// The values of an integer type.
#[derive(Clone, Copy)]
struct Range {
    /// A `size_t`, which may differ between targets.
    bits: TermId,
    signed: bool,
}

/// One way to do a checked operation.
#[derive(Clone, Copy)]
struct Plan {
    op: Op,
    working: Range,
    /// Whether the operation cannot overflow in the working type.
    is_exact: bool,
    result: Type,
}

impl Checker<'_> {
    fn bits(&mut self, count: u32) -> TermId {
        self.types.int_term(self.types.size, count.into())
    }

    fn combine(&mut self, op: Op, left: TermId, right: TermId) -> TermId {
        let size = self.types.plain_term(self.types.size);
        self.types.graph.term(Term::Binary(op, size, left, right))
    }

    pub(super) fn width_of(&mut self, ty: Type) -> TermId {
        let (bytes, eight) = (self.types.size_term(ty), self.bits(8));
        self.combine(Op::Mul, bytes, eight)
    }

    fn range(&mut self, ty: Type, place: Place) -> Result<Range> {
        if !self.types.is_integer(ty) {
            fail!(place, "expected an integer, not '{}'", self.describe(ty));
        }
        let (term, zero) = (self.types.plain_term(ty), self.types.int_term(ty, 0));
        let least = self.types.graph.term(Term::Min(term));
        let is_signed = self.types.comparison(Op::Lt, least, zero);
        Ok(Range {
            bits: self.width_of(ty),
            signed: self.types.answer(is_signed, "whether this is signed", place) != 0,
        })
    }

    /// The range of an operand. A constant that is not negative fits a signed or an unsigned type alike.
    fn operand_range(&mut self, value: ExpressionId) -> Result<Range> {
        let known = self.constant(value).filter(|&term| self.types.is_settled(term));
        match known.map(|term| self.types.peek(term)) {
            Some(constant @ 0..) if self.types.is_integer(self.type_of(value)) => {
                Ok(Range { bits: self.bits(128 - constant.leading_zeros()), signed: false })
            }
            _ => self.range(self.type_of(value), self.place_of(value)),
        }
    }

    /// The bits that some values need in a type that is signed or not.
    fn bits_as(&mut self, range: Range, signed: bool) -> TermId {
        let extra = self.bits((signed && !range.signed).into());
        self.combine(Op::Add, range.bits, extra)
    }

    /// The narrowest type with so many bits.
    pub(super) fn sized(&mut self, bits: TermId, signed: bool) -> Type {
        let term = graph::Type::Sized { bits, signed };
        let sized = self.types.graph.intern(term);
        let size = self.types.graph.term(Term::SizeOf(sized));
        let here = IntName::Exact { bits: 8 * self.types.peek(size) as u8, signed };
        match self.types.is_settled(size) {
            true => self.types.integer_type(here),
            false => self.types.symbolic(Kind::Int(self.types.model().standard_name(here)), term),
        }
    }

    /// Whether the target has an integer type with so many bits.
    fn is_available(&mut self, bits: TermId) -> TermId {
        let (model, mut widest) = (self.types.model().clone(), self.bits(64));
        if model.has_int128 == (model.pointer_bits == 64) {
            let pointer = self.width_of(self.types.void_pointer);
            let twice = self.combine(Op::Add, pointer, pointer);
            widest = self.types.larger(widest, twice);
        } else if model.has_int128 {
            widest = self.bits(128);
        }
        self.types.comparison(Op::Le, bits, widest)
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
        let result = self.type_of(target).unqualified();
        let ranges = [self.operand_range(operands[0])?, self.operand_range(operands[1])?, self.range(result, place)?];
        let signed = ranges.iter().any(|range| range.signed);
        let [a, b, wanted] = ranges.map(|range| self.bits_as(range, signed));
        let bits = [a, b].into_iter().fold(wanted, |most, bits| self.types.larger(most, bits));
        let fits = self.is_available(bits);
        if self.types.answer(fits, "whether an integer type holds all these values", place) == 0 {
            let widest = if self.types.model().has_int128 { 128 } else { 64 };
            refuse!(place, "an overflow check that mixes signed values with unsigned ones of {widest} bits");
        }
        let plan = Plan { op, working: Range { bits, signed }, is_exact: false, result };
        let [narrowed, overflows] = match op {
            Op::Mul => self.product(plan, [a, b], operands, place)?,
            _ => self.checked(plan, operands, place)?,
        };
        let bool = self.types.make(Kind::Bool);
        let overflows = self.convert(overflows, bool);
        if !stores {
            return Ok(overflows);
        }
        let store = self.assign(target, narrowed, place)?;
        Ok(self.node(Form::Comma(store, overflows), bool, place))
    }

    /// Multiplies in a type that holds the whole product, on the targets that have one.
    fn product(
        &mut self,
        plan: Plan,
        [a, b]: [TermId; 2],
        operands: [ExpressionId; 2],
        place: Place,
    ) -> Result<[ExpressionId; 2]> {
        let product = self.combine(Op::Add, a, b);
        let (fits, bits) = (self.is_available(product), self.types.larger(product, plan.working.bits));
        let exact = Plan { working: Range { bits, ..plan.working }, is_exact: true, ..plan };
        if self.types.is_settled(fits) {
            let plan = if self.types.peek(fits) != 0 { exact } else { plan };
            return self.checked(plan, operands, place);
        }
        let operands = operands.map(|operand| self.share(operand));
        let (mut results, others) = (self.checked(exact, operands, place)?, self.checked(plan, operands, place)?);
        for (result, other) in results.iter_mut().zip(others) {
            let fits = self.node(Form::Constant(fits), self.types.int, place);
            *result = self.conditional(fits, Some(*result), other, place)?;
            for operand in operands {
                if self.constant(operand).is_none() {
                    *result = self.comma(operand, *result, place)?;
                }
            }
        }
        Ok(results)
    }

    /// The outcome in the result's type, and whether that is not the true one.
    fn checked(&mut self, plan: Plan, operands: [ExpressionId; 2], place: Place) -> Result<[ExpressionId; 2]> {
        let Plan { op, working: Range { bits, signed }, is_exact, result } = plan;
        let (working, wrapping) = (self.sized(bits, signed), self.sized(bits, false));
        let [left, right] = operands.map(|operand| {
            let converted = self.convert(operand, working);
            self.share(converted)
        });
        let (x, y) = (self.convert(left, wrapping), self.convert(right, wrapping));
        let outcome = self.apply(op, x, y, place);
        let outcome = self.convert(outcome, working);
        let outcome = self.share(outcome);
        let mut overflows =
            if is_exact { None } else { Some(self.wraps(op, signed, [left, right, outcome], place)?) };
        let narrowed = self.convert(outcome, result);
        let terms = [working, result].map(|ty| self.types.plain_term(ty));
        let is_same = self.types.everywhere(|layout| layout.scalar(terms[0]) == layout.scalar(terms[1])).all(|it| it);
        if !is_same || overflows.is_none() {
            let restored = self.convert(narrowed, working);
            let changed = self.apply(Op::Ne, restored, outcome, place);
            overflows = Some(overflows.map_or(changed, |wrapped| self.apply(Op::Or, wrapped, changed, place)));
        }
        Ok([narrowed, overflows.expect("one of the two tests was made")])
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
