//! Products and quotients: by shifts and sums, by the multiplier, or by the narrowest library routine that will do.

use smallvec::smallvec;
use weir_graph::{NodeId, Op};
use weir_scheduling::Routine;

use super::tests::Number;
use super::{NOUGHT, Selector, Word, Words};
use crate::words::bits::{filled, width};
use crate::words::{Cell, Operation, Step};

/// What a call of a routine is taken to weigh for each word of its result, when bytes count and when cycles do.
const SMALL_CALL: u32 = 4;
const FAST_CALL: u32 = 16;
/// A remainder is worked out from its quotient if the divisor has no more bits set than this.
const FEW_DIGITS: u32 = 4;
const SEARCHED_NODES: usize = 200;

/// A number as a sum of powers of two with signs, as few as can be, the highest first.
fn signed_digits(mut number: u64, bits: u32) -> Vec<(u32, bool)> {
    let mut digits = Vec::new();
    while number != 0 && number.trailing_zeros() < bits {
        let place = number.trailing_zeros();
        // Of a run of ones, all but the shortest are cheaper as a difference.
        let is_negative = number >> place & 7 == 7 && place + 1 < bits;
        number = if is_negative { number.wrapping_add(1 << place) } else { number - (1 << place) };
        digits.push((place, is_negative));
    }
    digits.reverse();
    digits
}

impl Selector<'_> {
    pub(super) fn select_product(&mut self, id: NodeId) -> Words {
        let needed = filled(self.bits.needed(id));
        let [left, right] = [0, 1].map(|index| self.number(self.graph[id].operands[index]));
        let count = self.span(needed);
        let Some(factor) = right.constant else { return self.multiply(left, right, needed) };
        // The bits that are known to be clear come out so only if they are computed too.
        let exact = filled(self.bits.demanded[id]) & (u64::MAX >> (64 - count as u32 * self.word_bits()));
        let by_shifts = |it: &mut Self| it.multiply_by_shifts(&left.words[..count], factor, exact);
        let other = match self.features.has_multiply && count <= 2 {
            true => {
                self.try_out(|it| it.multiply(left.clone(), right.clone(), needed))
                    * (3 - u32::from(self.backend.options.small))
                    / 2
            }
            false if self.backend.options.small || self.features.has_multiply => SMALL_CALL * count as u32 + 2,
            false => FAST_CALL * count as u32 + 8,
        };
        let other =
            if count > 2 && self.features.has_multiply && !self.backend.options.small { 3 * other } else { other };
        if self.try_out(by_shifts) <= other { by_shifts(self) } else { self.multiply(left, right, needed) }
    }

    /// Horner's rule over the factor's signed digits.
    fn multiply_by_shifts(&mut self, words: &[Word], factor: u64, needed: u64) -> Words {
        let (digits, size) = (signed_digits(factor, width(needed)), self.size_for(self.part(needed, words.len() - 1)));
        let Some(&(mut place, is_negative)) = digits.first() else { return smallvec![NOUGHT; words.len()] };
        let mut sum = if is_negative { self.negate(words, size) } else { words.into() };
        for &(next, subtracts) in &digits[1..] {
            let shifted = self.shift(Op::Shl, &sum, place - next, needed);
            (sum, place) = (self.add(subtracts, &shifted, words, size), next);
        }
        self.shift(Op::Shl, &sum, place, needed)
    }

    fn multiply(&mut self, mut left: Number, mut right: Number, needed: u64) -> Words {
        // A routine without a multiplier takes a round for each bit of its right operand.
        if left.known.possible & needed < right.known.possible & needed {
            std::mem::swap(&mut left, &mut right);
        }
        let count = self.span(needed);
        let is_short = |number: &Number, bits: u32| width(number.known.possible) <= bits;
        let is_signed = |number: &Number, bits: u32| number.known.signed_width <= bits;
        if self.features.has_multiply && count <= 2 {
            let signed = count == 2 && is_signed(&left, 8) && is_signed(&right, 8) && !is_short(&left, 8);
            return self.multiply_bytes(&left.words[..count], &right.words[..count], signed);
        }
        let bits = width(needed).next_power_of_two().max(8);
        if !is_short(&right, bits / 2) && is_signed(&left, bits / 2) {
            std::mem::swap(&mut left, &mut right);
        }
        let (half, full) = (bits as u8 / 2, bits as u8);
        let choices = [
            (
                is_short(&left, bits / 2) && is_short(&right, bits / 2),
                Routine::WideProduct { signed: false, bits: full },
                [half, half],
            ),
            (
                is_signed(&left, bits / 2) && is_signed(&right, bits / 2),
                Routine::WideProduct { signed: true, bits: full },
                [half, half],
            ),
            (is_short(&right, bits / 2), Routine::MixedProduct { signed: false, bits: full }, [full, half]),
            (is_signed(&right, bits / 2), Routine::MixedProduct { signed: true, bits: full }, [full, half]),
        ];
        let special = choices.into_iter().find(|it| it.0 && self.machine.helper(self.backend.target, it.1).is_some());
        let full = full.max(self.word_bits() as u8);
        let (routine, widths) = special.map_or((Routine::Product { bits: full }, [full; 2]), |it| (it.1, it.2));
        if bits < self.word_bits() {
            self.extend(&mut right.words, bits, false, 1);
        }
        let arguments = [(left, widths[0]), (right, widths[1])].map(|(mut number, bits)| {
            number.words.truncate((u32::from(bits) / self.word_bits()) as usize);
            number.words
        });
        self.call_routine(routine, &arguments, u64::from(full / 8))
    }

    /// A product of one or two bytes, by the multiplier.
    fn multiply_bytes(&mut self, left: &[Word], right: &[Word], signed: bool) -> Words {
        let mut product: Words = smallvec![NOUGHT; left.len()];
        // A constant is loaded once for all the products.
        let mut held = |word: &Word| if *word == NOUGHT { NOUGHT } else { Word::Value(self.register(*word)) };
        let [left, right] = [left, right].map(|words| words.iter().map(&mut held).collect::<Words>());
        if left[0] != NOUGHT && right[0] != NOUGHT {
            let inputs = [left[0], right[0]].map(|word| self.in_register(word));
            let mut step = Step::new(Operation::Multiply { signed }, 1, inputs);
            for word in &mut product {
                let value = self.fresh();
                step.results.push(Cell::of(value));
                *word = Word::Value(value);
            }
            self.emit(step);
            self.pair(&product);
        }
        for (a, b) in [(left.get(1), right[0]), (right.get(1), left[0])] {
            if let Some(&a) = a.filter(|&&a| !signed && a != NOUGHT && b != NOUGHT) {
                let inputs = [product[1], a, b].map(|word| self.in_register(word));
                product[1] = self.compute(Operation::MultiplyAdd, 1, inputs);
            }
        }
        product
    }

    pub(super) fn select_division(&mut self, id: NodeId) -> Words {
        let (op, ty) = (self.graph[id].op, self.ty(id));
        let [left, right] = [0, 1].map(|index| self.number(self.graph[id].operands[index]));
        let unsigned_width = width(left.known.possible | right.known.possible);
        let signed = matches!(op, Op::SDiv | Op::SRem) && unsigned_width == ty.bits();
        // The least number divided by -1 needs one bit more.
        let may_overflow = right.constant.is_none_or(|divisor| divisor == ty.mask() as u64);
        let signed_width = right.known.signed_width.max(left.known.signed_width + u32::from(may_overflow));
        let bits = if signed { signed_width.min(ty.bits()) } else { unsigned_width };
        let bits = bits.next_power_of_two().max(self.word_bits()) as u8;
        let count = (u32::from(bits) / self.word_bits()) as usize;
        let divisor = right.constant.filter(|_| matches!(op, Op::SRem | Op::URem) && self.is_divided_too(id));
        let arguments = [left, right].map(|mut number| {
            self.extend(&mut number.words, ty.bits(), signed, count);
            Words::from_slice(&number.words[..count])
        });
        let routine = match op {
            Op::SDiv | Op::UDiv => Routine::Quotient { signed, bits },
            _ => Routine::Remainder { signed, bits },
        };
        let bytes = u64::from(bits / 8);
        let is_given_too = self.machine.helper(self.backend.target, routine).is_some_and(|it| it.clobbers.is_some());
        let mut result = match divisor.filter(|divisor| !is_given_too && divisor.count_ones() <= FEW_DIGITS) {
            Some(divisor) => {
                let quotient = self.call_routine(Routine::Quotient { signed, bits }, &arguments, bytes);
                let multiple = self.multiply_by_shifts(&quotient, divisor, u64::MAX >> (64 - bits));
                self.add(true, &arguments[0], &multiple, self.word_bytes())
            }
            None => self.call_routine(routine, &arguments, bytes),
        };
        self.extend(&mut result, bits.into(), signed, self.span(self.bits.demanded[id]));
        result
    }

    /// Whether the block also wants the quotient of a remainder's operands.
    fn is_divided_too(&self, remainder: NodeId) -> bool {
        let quotient = if self.graph[remainder].op == Op::SRem { Op::SDiv } else { Op::UDiv };
        let nodes = &self.blocks.blocks[self.block].nodes;
        let is_twin = |&node: &NodeId| {
            self.graph[node].op == quotient && self.graph[node].operands == self.graph[remainder].operands
        };
        nodes.len() <= SEARCHED_NODES && nodes.iter().any(is_twin)
    }

    pub(super) fn select_routine(&mut self, id: NodeId, number: u8) -> Words {
        let arguments: Vec<Words> = self.graph[id].operands.iter().map(|&operand| self.words(operand)).collect();
        self.call_routine(Routine::numbered(number), &arguments, self.ty(id).bytes())
    }
}
