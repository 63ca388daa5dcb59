//! Arithmetic on one integer of any width up to 128, with what LLVM's intrinsics add to it.
//!
//! LLVM flattens choices early: into an extension of a truth value, a shift of the sign, `abs`, `min` or `max`. Each
//! becomes a gamma again here, so that `decide` can price it. An overflow check becomes the arithmetic and the
//! comparison that C's builtins give.

use weir_graph::{self as graph, Flags, Hint, Op, Spelling, Term, Ty};

use super::body::Body;
use super::data_layout::container;
use super::values::ones;
use crate::flow::Variable;

impl Body<'_, '_> {
    pub fn arithmetic(
        &mut self,
        op: Op,
        signed: bool,
        flags: Flags,
        bits: u32,
        [left, right]: [Variable; 2],
    ) -> Variable {
        let is_whole = bits == container(bits);
        match op {
            Op::And | Op::Or | Op::Xor => self.logic(op, bits, left, right),
            Op::Shr if bits > 1 && self.constants.get(&right) == Some(&u128::from(bits - 1)) => {
                let number = self.raised(left, bits, true);
                let is_negative = self.with_constant(Op::Lt, number, 0);
                self.extend(is_negative, 1, bits, signed)
            }
            Op::Shr | Op::Div | Op::Rem => {
                let (left, right) =
                    (self.number(left, bits, signed), self.number(right, bits, signed && op != Op::Shr));
                let number =
                    self.flagged(op, if op == Op::Rem { Flags::empty() } else { flags & Flags::EXACT }, left, right);
                if signed || bits == 1 { self.wrapped(number, bits) } else { number }
            }
            _ => {
                let never_wraps = is_whole && op != Op::Shl && flags.contains(Flags::NO_SIGNED_WRAP);
                let [left, right] = [left, right].map(|it| self.retyped(it, bits, never_wraps));
                let number =
                    self.flagged(op, if never_wraps { Flags::NO_SIGNED_WRAP } else { Flags::empty() }, left, right);
                self.wrapped(number, bits)
            }
        }
    }

    /// With a mask that came from a condition, this is a choice too.
    fn logic(&mut self, op: Op, bits: u32, left: Variable, right: Variable) -> Variable {
        let masked =
            [[left, right], [right, left]].into_iter().find_map(|[mask, it]| Some((*self.masks.get(&mask)?, it)));
        match (op, masked) {
            (Op::And, Some((condition, value))) => {
                let zero = self.constant_like(value, 0);
                self.select(condition, value, zero)
            }
            (Op::Or, Some((condition, value))) => self.constant_if(condition, ones(bits), value),
            (Op::Xor, _) if bits == 1 && self.constants.get(&right) == Some(&1) => self.unary(Op::Not, left),
            _ => self.binary(op, left, right),
        }
    }

    pub fn compare(&mut self, op: Op, signed: bool, bits: u32, sides: [Variable; 2]) -> Variable {
        let [left, right] = match op {
            Op::Eq | Op::Ne if bits > 1 => sides,
            _ => sides.map(|side| self.number(side, bits, signed)),
        };
        self.binary(op, left, right)
    }

    pub fn extend(&mut self, value: Variable, from: u32, to: u32, signed: bool) -> Variable {
        let ty = self.integer(to, signed);
        if from == 1 {
            let zero = self.constant(ty, 0);
            let extended = self.constant_if(value, if signed { ones(to) } else { 1 }, zero);
            self.masks.extend(signed.then_some((extended, value)));
            return extended;
        }
        let number = self.number(value, from, signed);
        if signed { self.wrapped(number, to) } else { self.convert(number, ty) }
    }

    pub fn absolute(&mut self, value: Variable, bits: u32) -> Variable {
        let number = self.number(value, bits, true);
        let (is_negative, negated) = (self.with_constant(Op::Lt, number, 0), self.unary(Op::Neg, number));
        let magnitude = self.select(is_negative, negated, number);
        self.wrapped(magnitude, bits)
    }

    pub fn extreme(&mut self, is_greatest: bool, signed: bool, bits: u32, [left, right]: [Variable; 2]) -> Variable {
        let takes_left = self.compare(Op::Lt, signed, bits, if is_greatest { [right, left] } else { [left, right] });
        self.select(takes_left, left, right)
    }

    /// -1, 0 or 1, with `result` bits.
    pub fn order(&mut self, signed: bool, bits: u32, [left, right]: [Variable; 2], result: u32) -> Variable {
        let [is_less, is_more] = [[left, right], [right, left]].map(|sides| self.compare(Op::Lt, signed, bits, sides));
        let rest = self.extend(is_more, 1, result, false);
        self.constant_if(is_less, ones(result), rest)
    }

    /// `PopCount`, `LeadingZeros` or `TrailingZeros`.
    pub fn count_bits(&mut self, op: Op, value: Variable, bits: u32, may_be_zero: bool) -> Variable {
        let value =
            if op == Op::LeadingZeros { self.raised(value, bits, false) } else { self.retyped(value, bits, false) };
        let mut count = self.unary(op, value);
        if may_be_zero {
            let is_zero = self.with_constant(Op::Eq, value, 0);
            count = self.constant_if(is_zero, bits.into(), count);
        }
        self.wrapped(count, bits)
    }

    pub fn swap_bytes(&mut self, value: Variable, bits: u32) -> Variable {
        let raised = self.raised(value, bits, false);
        if bits > 8 { self.unary(Op::ByteSwap, raised) } else { raised }
    }

    pub fn reverse_bits(&mut self, value: Variable, bits: u32) -> Variable {
        let mut value = self.swap_bytes(value, bits);
        for (distance, pattern) in [(4, 0x0f), (2, 0x33), (1, 0x55)] {
            let mask = u128::from_le_bytes([pattern; 16]) & ones(container(bits));
            let (low, high) = (self.with_constant(Op::And, value, mask), self.shift(Op::Shr, value, distance));
            let (low, high) = (self.shift(Op::Shl, low, distance), self.with_constant(Op::And, high, mask));
            value = self.binary(Op::Or, low, high);
        }
        self.wrapped(value, bits)
    }

    /// Shifts the two joined, and gives the half that they move toward. A rotation has the form that the rules know.
    pub fn funnel_shift(&mut self, op: Op, bits: u32, [high, low, count]: [Variable; 3]) -> Variable {
        let ([kept, entering], back) = if op == Op::Shl { ([high, low], Op::Shr) } else { ([low, high], Op::Shl) };
        let [main, other] = [kept, entering].map(|it| self.retyped(it, bits, false));
        let (main, other) = match self.constants.get(&count).map(|&it| ((it & ones(bits)) % u128::from(bits)) as u32) {
            Some(0) => return kept,
            Some(count) => (self.shift(op, main, count), self.shift(back, other, bits - count)),
            None => {
                let count = self.retyped(count, bits, false);
                let count = match bits.is_power_of_two() {
                    true => self.with_constant(Op::And, count, (bits - 1).into()),
                    false => self.with_constant(Op::Rem, count, bits.into()),
                };
                let (other, rest) = if high == low && bits.is_power_of_two() {
                    let negated = self.unary(Op::Neg, count);
                    (main, self.with_constant(Op::And, negated, (bits - 1).into()))
                } else {
                    let last = self.constant_like(count, (bits - 1).into());
                    (self.shift(back, other, 1), self.binary(Op::Sub, last, count))
                };
                (self.binary(op, main, count), self.binary(back, other, rest))
            }
        };
        let joined = self.binary(Op::Or, main, other);
        self.wrapped(joined, bits)
    }

    /// The wrapped outcome of `Add`, `Sub` or `Mul`, and whether that is not the true one.
    pub fn checked(&mut self, op: Op, signed: bool, bits: u32, [left, right]: [Variable; 2]) -> [Variable; 2] {
        let (whole, left) = (container(bits), self.raised(left, bits, signed));
        let right = if op == Op::Mul { self.number(right, bits, signed) } else { self.raised(right, bits, signed) };
        let [outcome, overflows] = match op {
            Op::Mul => self.checked_product(signed, whole, [left, right]),
            _ => {
                let outcome = self.binary(op, left, right);
                [outcome, self.sum_wraps(op, signed, [left, right, outcome])]
            }
        };
        let outcome = self.shift(Op::Shr, outcome, whole - bits);
        [self.wrapped(outcome, bits), overflows]
    }

    fn sum_wraps(&mut self, op: Op, signed: bool, [left, right, outcome]: [Variable; 3]) -> Variable {
        let [a, b, c, d] = match (op, signed) {
            (Op::Add, false) => return self.binary(Op::Lt, outcome, left),
            (_, false) => return self.binary(Op::Lt, left, right),
            (Op::Add, true) => [left, outcome, right, outcome],
            (_, true) => [left, right, left, outcome],
        };
        let (first, second) = (self.binary(Op::Xor, a, b), self.binary(Op::Xor, c, d));
        let both = self.binary(Op::And, first, second);
        self.with_constant(Op::Lt, both, 0)
    }

    /// Multiplies in a type that holds the whole product, on the targets that have one, and else divides back.
    fn checked_product(&mut self, signed: bool, bits: u32, factors: [Variable; 2]) -> [Variable; 2] {
        let has_room = bits < 64 || bits == 64 && self.unit.input.model.has_int128;
        if has_room && (bits < 64 || self.unit.layout.is_some()) {
            return self.whole_product(signed, bits, factors);
        }
        let outcome = self.binary(Op::Mul, factors[0], factors[1]);
        let by_division = |this: &mut Self| this.product_wraps(signed, [factors[0], factors[1], outcome]);
        if bits > 64 || self.unit.layout.is_some() {
            return [outcome, by_division(self)];
        }
        // With no data layout the choice is left to `bind`, which drops the arm that a target does not take.
        let pointer = self.unit.pointer_type();
        let size = self.unit.term(Term::SizeOf(pointer));
        let size = self.size(size);
        let is_wide = self.with_constant(Op::Eq, size, 8);
        let in_whole = |this: &mut Self| this.whole_product(signed, bits, factors)[1];
        [outcome, self.choose(is_wide, Hint::spelled(Spelling::Expression), Ty::Bool, [&in_whole, &by_division])]
    }

    fn whole_product(&mut self, signed: bool, bits: u32, [left, right]: [Variable; 2]) -> [Variable; 2] {
        let twice = self.unit.size_term((2 * bits).into());
        let wide = Ty::Portable(self.unit.module.types.intern(graph::Type::Sized { bits: twice, signed }));
        let (own, left) = (self.flow.variables[left], self.convert(left, wide));
        let product = self.binary(Op::Mul, left, right);
        let narrowed = self.convert(product, own);
        let restored = self.convert(narrowed, wide);
        [narrowed, self.binary(Op::Ne, restored, product)]
    }

    fn product_wraps(&mut self, signed: bool, [left, right, outcome]: [Variable; 3]) -> Variable {
        let hint = Hint::spelled(Spelling::Expression);
        let differs = |this: &mut Self| {
            let quotient = this.binary(Op::Div, outcome, left);
            this.binary(Op::Ne, quotient, right)
        };
        let unless_zero = |this: &mut Self| {
            let divides = this.with_constant(Op::Ne, left, 0);
            this.choose(divides, hint, Ty::Bool, [&differs, &|this| this.constant(Ty::Bool, 0)])
        };
        if !signed {
            return unless_zero(self);
        }
        // Dividing by -1 could itself overflow. Only the least value is negative along with its negation.
        let is_least = |this: &mut Self| {
            let both = this.binary(Op::And, right, outcome);
            this.with_constant(Op::Lt, both, 0)
        };
        let negates = self.with_constant(Op::Eq, left, u128::MAX);
        self.choose(negates, hint, Ty::Bool, [&is_least, &unless_zero])
    }

    /// `Add` or `Sub` that stops at the end of the range.
    pub fn saturating(&mut self, op: Op, signed: bool, bits: u32, operands: [Variable; 2]) -> Variable {
        let [outcome, overflows] = self.checked(op, signed, bits, operands);
        if !signed {
            return self.constant_if(overflows, if op == Op::Add { ones(bits) } else { 0 }, outcome);
        }
        let (left, greatest) = (self.raised(operands[0], bits, true), self.constant_like(outcome, ones(bits) >> 1));
        let is_negative = self.with_constant(Op::Lt, left, 0);
        let end = self.constant_if(is_negative, 1 << (bits - 1), greatest);
        self.select(overflows, end, outcome)
    }
}
