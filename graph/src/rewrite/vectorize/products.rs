//! Picks the instructions for products and for their sums, by how narrow the factors are.

use super::formula::{Binary, Format, Id, Kind};
use super::widths::BodyBuilder;
use crate::{LaneOp, NodeId, Shift};

/// The most terms of a sum that are looked at together.
const TERM_LIMIT: usize = 64;

impl BodyBuilder<'_, '_> {
    pub(super) fn product(&mut self, a: Id, b: Id, bits: u8, part: usize) -> Option<NodeId> {
        let (formulas, is_direct) = (&*self.formulas, self.registers.has(LaneOp::Mul, bits));
        let halves = formulas.common_format(a, b, bits / 2).filter(|_| bits >= 16);
        let is_positive = |id: Id| formulas[id].bounds.0 >= 0;
        let factor = formulas.value(b).filter(|&it| it > 0 && !is_direct);
        match halves {
            Some(Format { bits: half, signed })
                if self.registers.has(LaneOp::MulLow(signed), bits)
                    && (!is_direct || formulas.widest(&[a, b]) <= half) =>
            {
                let factors = self.both(a, b, half, part / 2)?;
                return Some(self.registers.raw([LaneOp::MulLow, LaneOp::MulUpper][part % 2](signed), bits, &factors));
            }
            Some(Format { bits: 16, signed })
                if (!is_direct || self.registers.keeps_blocks) && formulas.widest(&[a, b]) <= 16 =>
            {
                let factors = self.both(a, b, 16, part / 2)?;
                let halves = [LaneOp::Mul, LaneOp::MulHigh(signed)].map(|op| self.registers.raw(op, 16, &factors));
                return Some(self.registers.raw([LaneOp::ZipLow, LaneOp::ZipHigh][part % 2], 16, &halves));
            }
            // The product of the upper halves is 0 if one of them is.
            Some(Format { bits: 16, signed: true })
                if self.registers.has(LaneOp::DotHalves, 32)
                    && (is_positive(a) || is_positive(b) || !formulas[b].varies) =>
            {
                let is_clear = is_positive(a) || is_positive(b);
                let [a, b] = self.both(a, b, 32, part)?;
                let b = if is_clear { b } else { self.registers.with_constant(LaneOp::And, 32, b, 0xffff) };
                return Some(self.registers.raw(LaneOp::DotHalves, 32, &[a, b]));
            }
            Some(Format { bits: 32, .. }) if !is_direct => {
                let op = LaneOp::MulLowHalves(!is_positive(a) || !is_positive(b));
                let [a, b] = self.both(a, b, 64, part)?;
                return Some(self.registers.binary(op, 64, a, b));
            }
            _ => {}
        }
        let [a, b] = self.both(a, b, bits, part)?;
        if let Some(factor) = factor {
            let lowest = 1 << factor.trailing_zeros();
            for (op, rest) in [(LaneOp::Add, factor - lowest), (LaneOp::Sub, factor + lowest)] {
                if rest.count_ones() == 1 {
                    let [high, low] =
                        [rest, lowest].map(|it| self.registers.shift(Shift::Left, bits, a, it.ilog2() as u8));
                    return Some(self.registers.binary(op, bits, high, low));
                }
            }
        }
        Some(self.registers.binary(LaneOp::Mul, bits, a, b))
    }

    /// Lists the terms of a wide sum, each with whether it is subtracted.
    fn terms(&self, id: Id, is_negated: bool, terms: &mut Vec<(Id, bool)>) {
        let inner = self.formulas.unwrapped(id, 32);
        match self.formulas[inner].kind {
            Kind::Binary(op @ (Binary::Add | Binary::Sub), a, b)
                if self.formulas[inner].home >= 32 && self.formulas[inner].varies && terms.len() < TERM_LIMIT =>
            {
                self.terms(a, is_negated, terms);
                self.terms(b, is_negated != (op == Binary::Sub), terms);
            }
            _ => terms.push((inner, is_negated)),
        }
    }

    /// The factors of a product that varies, if they are at hand as signed lanes of 16 bits and it is not.
    fn short_factors(&self, id: Id) -> Option<(Id, Id)> {
        let (a, b) = self.formulas.operands_of(Binary::Mul, id).filter(|_| self.formulas[id].varies)?;
        let is_short =
            self.formulas.common_format(a, b, 16).is_some_and(|it| it.signed) && self.formulas.widest(&[a, b]) <= 16;
        is_short.then_some(if self.formulas[a].varies { (a, b) } else { (b, a) })
    }

    pub(super) fn has_products_to_pair(&self, id: Id) -> bool {
        let mut terms = Vec::new();
        self.terms(id, false, &mut terms);
        let count = terms.iter().filter(|it| self.short_factors(it.0).is_some()).count();
        count >= 2 && self.registers.zips() && self.registers.has(LaneOp::DotHalves, 32)
    }

    /// One instruction multiplies two pairs of lanes and adds the products.
    pub(super) fn sum_of_products(&mut self, id: Id, part: usize) -> Option<NodeId> {
        let (mut terms, mut sum) = (Vec::new(), None);
        self.terms(id, false, &mut terms);
        terms.sort_by_key(|it| (!it.1, self.short_factors(it.0).is_some()));
        while let Some((term, is_negated)) = terms.pop() {
            let second = terms.last().filter(|it| it.1 == is_negated).and_then(|it| self.short_factors(it.0));
            let value = match self.short_factors(term).zip(second) {
                Some(((a, b), (c, d))) => {
                    terms.pop();
                    let pairs = [self.both(a, c, 16, part / 2)?, self.both(b, d, 16, part / 2)?];
                    let halves =
                        [part % 2, if self.formulas[b].varies || self.formulas[d].varies { part % 2 } else { 0 }];
                    let zipped = [0, 1]
                        .map(|it| self.registers.raw([LaneOp::ZipLow, LaneOp::ZipHigh][halves[it]], 16, &pairs[it]));
                    self.registers.raw(LaneOp::DotHalves, 32, &zipped)
                }
                None => self.get(term, 32, part)?,
            };
            let before = sum.or(is_negated.then(|| self.registers.constant(32, 0)));
            let op = if is_negated { LaneOp::Sub } else { LaneOp::Add };
            sum = Some(before.map_or(value, |it| self.registers.binary(op, 32, it, value)));
        }
        sum
    }
}
