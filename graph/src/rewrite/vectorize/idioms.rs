//! Builds formulas in their simplest form, and finds in them what machines have instructions for: the least, the
//! greatest and the distance of two values, saturation, averages and the upper bits of products.

use super::formula::{Binary, Bounds, Format, Formulas, Id, Kind, UNBOUNDED, bits_for, union};
use crate::LaneOp;

/// How deep two formulas are compared.
const DEPTH: u32 = 4;

impl Formulas {
    pub(super) fn wrap(&mut self, id: Id, format: Format) -> Id {
        if self.fits(id, format) {
            return id;
        }
        match self[id].kind {
            Kind::Constant(value) => self.constant(format.wrap(value)),
            Kind::Wrap(inner, own) if own.bits >= format.bits => self.wrap(inner, format),
            _ => self.add(Kind::Wrap(id, format), format.bounds()),
        }
    }

    /// A formula with the same low bits, which wraps less.
    pub(super) fn unwrapped(&self, id: Id, bits: u8) -> Id {
        match self[id].kind {
            Kind::Wrap(inner, format) if format.bits >= bits => self.unwrapped(inner, bits),
            _ => id,
        }
    }

    pub(super) fn with_constant(&mut self, op: Binary, a: Id, value: i128) -> Id {
        let b = self.constant(value);
        self.binary(op, a, b)
    }

    pub(super) fn not(&mut self, id: Id) -> Id {
        self.with_constant(Binary::Xor, id, -1)
    }

    pub(super) fn negated(&mut self, id: Id) -> Id {
        let zero = self.constant(0);
        self.binary(Binary::Sub, zero, id)
    }

    /// What a formula is the complement of.
    pub(super) fn complemented(&self, id: Id) -> Option<Id> {
        self.operands_of(Binary::Xor, id).filter(|it| self.value(it.1) == Some(-1)).map(|it| it.0)
    }

    /// The complement of a comparison with a constant, as one comparison.
    pub(super) fn opposite_test(&mut self, id: Id) -> Option<Id> {
        let (low, high) = self.operands_of(Binary::Less, self.complemented(id)?)?;
        let (low, high) = match (self.value(low), self.value(high)) {
            (Some(edge), _) => (high, self.constant(edge + 1)),
            (_, Some(edge)) => (self.constant(edge - 1), low),
            _ => return None,
        };
        Some(self.plain(Binary::Less, low, high))
    }

    pub(super) fn negation_of(&self, id: Id) -> Option<Id> {
        self.operands_of(Binary::Sub, id).filter(|it| self.value(it.0) == Some(0)).map(|it| it.1)
    }

    fn plain(&mut self, op: Binary, a: Id, b: Id) -> Id {
        self.add(Kind::Binary(op, a, b), self.bounds(op, a, b))
    }

    /// A formula as another plus a constant.
    fn offset(&self, id: Id) -> Option<(Id, i128)> {
        self.operands_of(Binary::Add, id).and_then(|(rest, term)| Some((rest, self.value(term)?)))
    }

    pub(super) fn binary(&mut self, op: Binary, mut a: Id, mut b: Id) -> Id {
        use Binary::*;
        let rank = |id: Id| (self.value(id).is_some(), id);
        if !matches!(op, Sub | Less) && rank(b) < rank(a) {
            (a, b) = (b, a);
        }
        match (op, self.value(a), self.value(b)) {
            (And, Some(a), Some(b)) => self.constant(a & b),
            (Or, Some(a), Some(b)) => self.constant(a | b),
            (Xor, Some(a), Some(b)) => self.constant(a ^ b),
            (Add | Sub | Or | Xor, _, Some(0)) | (Mul, _, Some(1)) | (And, _, Some(-1)) => a,
            (Xor, _, Some(-1)) => self.complemented(a).unwrap_or_else(|| self.plain(op, a, b)),
            (Xor, _, Some(0xff)) if self.fits(a, Format::new(8, false)) => self.binary(Sub, b, a),
            (Or, ..) if self.complemented(b) == Some(a) => self.constant(-1),
            (And, _, Some(mask @ (0xff | 0xffff | 0xffff_ffff))) => {
                self.wrap(a, Format::new(mask.count_ones() as u8, false))
            }
            (Sub, _, Some(value)) => self.with_constant(Add, a, -value),
            (Sub, ..) if self.negation_of(b).is_some() => self.binary(Add, a, self.negation_of(b).unwrap_or(b)),
            (Add, Some(0), _) => b,
            (Add, None, constant) => self.sum(a, b, constant),
            (Min, None, Some(most)) => self.clamp(a, (UNBOUNDED.0, most)),
            (Max, None, Some(least)) => self.clamp(a, (least, UNBOUNDED.1)),
            (Distance, _, Some(0)) => match self.operands_of(Sub, a) {
                Some((x, y)) if self.whole_bits(&[x, y]) < self.whole_bits(&[a]) => self.binary(Distance, x, y),
                _ if self[a].bounds.0 >= 0 => a,
                _ => self.plain(op, a, b),
            },
            (Less, Some(edge), None) => {
                let b = self.for_range_test(b, edge);
                self.plain(op, a, b)
            }
            (Less, None, Some(edge)) => self.carry(a, b).unwrap_or_else(|| {
                let a = self.for_range_test(a, edge);
                self.plain(op, a, b)
            }),
            (Less, ..) => self.carry(a, b).unwrap_or_else(|| self.plain(op, a, b)),
            _ => self.plain(op, a, b),
        }
    }

    /// Keeps a constant term outermost.
    fn sum(&mut self, a: Id, b: Id, constant: Option<i128>) -> Id {
        for (one, other) in [(a, b), (b, a)] {
            match (self.offset(one), constant) {
                (Some((rest, term)), Some(more)) => return self.with_constant(Binary::Add, rest, term + more),
                (Some((rest, term)), None) => {
                    let sum = self.binary(Binary::Add, rest, other);
                    return self.with_constant(Binary::Add, sum, term);
                }
                (None, None) if self.negation_of(one).is_some() => {
                    return self.binary(Binary::Sub, other, self.negation_of(one).unwrap_or(one));
                }
                _ => {}
            }
        }
        let bounds = self.bounds_of_mixture(a, b).or_else(|| self.bounds_of_mixture(b, a));
        self.add(Kind::Binary(Binary::Add, a, b), bounds.unwrap_or_else(|| self.bounds(Binary::Add, a, b)))
    }

    /// The bounds of `x * weight + y * (whole - weight)`, which are those of one such product.
    fn bounds_of_mixture(&self, a: Id, b: Id) -> Option<Bounds> {
        let orders = |id: Id| self.operands_of(Binary::Mul, id).map(|(a, b)| [(a, b), (b, a)]);
        let (first, second) = (orders(a)?, orders(b)?);
        first.into_iter().flat_map(|it| second.map(|other| (it, other))).find_map(|((x, weight), (y, rest))| {
            let (whole, _) = self.operands_of(Binary::Sub, rest).filter(|it| it.1 == weight)?;
            let (whole, (low, high)) = (self.value(whole)?, union(self[x].bounds, self[y].bounds));
            (self[weight].bounds.0 >= 0 && self[rest].bounds.0 >= 0)
                .then(|| (low.saturating_mul(whole), high.saturating_mul(whole)))
        })
    }

    /// A test of a range makes large numbers of the negative ones, for which narrower lanes may have room too.
    fn for_range_test(&mut self, id: Id, edge: i128) -> Id {
        let Kind::Wrap(inner, Format { bits, signed: false }) = self[id].kind else { return id };
        let (low, high) = self[inner].bounds;
        let narrower =
            [8, 16, 32].into_iter().find(|&it| it < bits && edge - (1 << it) < low && high.max(edge) < 1 << it);
        narrower.map_or(id, |bits| self.wrap(inner, Format::new(bits, false)))
    }

    /// A narrow sum that is less than its operand has passed the most that its format holds.
    fn carry(&mut self, wrapped: Id, operand: Id) -> Option<Id> {
        let Kind::Wrap(sum, format @ Format { bits: ..=16, signed: false }) = self[wrapped].kind else { return None };
        let (a, b) = self.operands_of(Binary::Add, sum)?;
        ([a, b].contains(&operand) && self.fits(a, format) && self.fits(b, format)).then_some(())?;
        let most = self.constant(format.bounds().1);
        Some(self.binary(Binary::Less, most, sum))
    }

    /// A formula as another, brought within bounds.
    fn clamped(&self, id: Id) -> (Id, Bounds) {
        let (inner, (low, high)) = match self[id].kind {
            Kind::Saturate(inner, format) => (inner, format.bounds()),
            Kind::Binary(op @ (Binary::Min | Binary::Max), inner, limit) => match self.value(limit) {
                Some(most) if op == Binary::Min => (inner, (UNBOUNDED.0, most)),
                Some(least) => (inner, (least, UNBOUNDED.1)),
                None => return (id, UNBOUNDED),
            },
            _ => return (id, UNBOUNDED),
        };
        let (base, before) = self.clamped(inner);
        (base, (before.0.clamp(low, high), before.1.clamp(low, high)))
    }

    fn clamp(&mut self, id: Id, (low, high): Bounds) -> Id {
        let (base, before) = self.clamped(id);
        let (low, high, own) = (before.0.clamp(low, high), before.1.clamp(low, high), self[base].bounds);
        let bounds = (own.0.clamp(low, high), own.1.clamp(low, high));
        let formats = [8, 16, 32].into_iter().flat_map(|bits| [false, true].map(|signed| Format::new(bits, signed)));
        let mut formats = formats.filter(|&it| self.can_saturate(base, it) && !it.holds(own));
        let gives_same = |it: &Format| (own.0.max(it.bounds().0), own.1.min(it.bounds().1)) == bounds;
        if let Some(format) = formats.find(gives_same) {
            return self.add(Kind::Saturate(base, format), bounds);
        }
        let limits = [(Binary::Max, low, low > own.0), (Binary::Min, high, high < own.1)];
        limits.into_iter().filter(|it| it.2).fold(base, |id, (op, limit, _)| {
            let limit = self.constant(limit);
            self.plain(op, id, limit)
        })
    }

    /// The operation and the operands with which one instruction gives a formula saturated.
    pub(super) fn saturating(&self, id: Id, format: Format) -> Option<(LaneOp, Id, Id)> {
        let (op, a, b) = match self[id].kind {
            Kind::Binary(Binary::Add, a, b) => (LaneOp::AddSaturated(format.signed), a, b),
            Kind::Binary(Binary::Sub, a, b) => (LaneOp::SubSaturated(format.signed), a, b),
            _ => return None,
        };
        (self.fits(a, format) && self.fits(b, format) && self.widest(&[a, b]) <= format.bits).then_some((op, a, b))
    }

    fn can_saturate(&self, id: Id, format: Format) -> bool {
        let from = self.whole_bits(&[id]);
        let can_pack = format.bits < 32
            && (self.unit.has)(LaneOp::Pack(format.signed), format.bits)
            && self.fits(id, Format::new(from, true));
        self.saturating(id, format).is_some() || (can_pack && format.bits < from && from <= 32)
    }

    pub(super) fn shl(&mut self, id: Id, count: u8) -> Id {
        let [low, high] = [self[id].bounds.0, self[id].bounds.1].map(|it| it.saturating_mul(1 << count));
        if count == 0 { id } else { self.add(Kind::Shl(id, count), (low, high)) }
    }

    /// 64 bits must hold the operand.
    pub(super) fn shr(&mut self, id: Id, count: u8) -> Id {
        let bounds = (self[id].bounds.0 >> count, self[id].bounds.1 >> count);
        match self[id].kind {
            _ if count == 0 => return id,
            _ if bounds.0 == bounds.1 => return self.constant(bounds.0),
            Kind::Shr(inner, more) => return self.shr(inner, (count + more).min(64)),
            _ => {}
        }
        let special = self.average(id, count).or_else(|| self.quotient(id, count)).or_else(|| self.upper(id, count));
        special.unwrap_or_else(|| self.add(Kind::Shr(id, count), bounds))
    }

    fn average(&mut self, id: Id, count: u8) -> Option<Id> {
        let (sum, op) = match self.offset(id) {
            Some((sum, 1)) => (sum, Binary::AverageUp),
            _ => (id, Binary::AverageDown),
        };
        let (a, b) = self.operands_of(Binary::Add, sum).filter(|it| count == 1 && self.value(it.1).is_none())?;
        let bits = self.whole_bits(&[a, b]);
        let gains = bits < self.whole_bits(&[id]) && (self.unit.has)(LaneOp::Average, bits);
        (gains && self[a].bounds.0 >= 0 && self[b].bounds.0 >= 0).then(|| self.binary(op, a, b))
    }

    /// A division by a constant has become a product that is right for any dividend. A smaller factor may be right for
    /// those that there are.
    fn quotient(&mut self, id: Id, count: u8) -> Option<Id> {
        let (dividend, factor) = self.operands_of(Binary::Mul, id)?;
        let (factor, (least, most)) = (self.value(factor).filter(|&it| it > 0xffff)?, self[dividend].bounds);
        let divisor = ((1 << count) + factor - 1) / factor;
        let is_right = |factor: i128, count: u8| (factor * divisor - (1 << count)).saturating_mul(most) < 1 << count;
        (least >= 0 && is_right(factor, count)).then_some(())?;
        let factors = (1..count).map(|count| (((1 << count) + divisor - 1) / divisor, count));
        let mut factors = factors.filter(|&(factor, count)| is_right(factor, count));
        let (factor, count) = factors
            .clone()
            .find(|it| it.1 >= 16 && it.0.max(most) <= 0xffff)
            .or_else(|| factors.find(|it| it.0.saturating_mul(most) >> 32 == 0))?;
        let product = self.with_constant(Binary::Mul, dividend, factor);
        let bounds = (self[product].bounds.0 >> count, self[product].bounds.1 >> count);
        Some(self.upper(product, count).unwrap_or_else(|| self.add(Kind::Shr(product, count), bounds)))
    }

    /// The factors of a product, and a format that holds them but not it.
    pub(super) fn narrow_factors(&self, id: Id) -> Option<(Id, Id, Format)> {
        let (a, b) = self.operands_of(Binary::Mul, id)?;
        let format = self.common_format(a, b, 16).filter(|_| self.widest(&[a, b]) <= 16 || self[id].home > 32);
        let unsigned = Some(Format::new(32, false)).filter(|&it| self.fits(a, it) && self.fits(b, it));
        let format = format.or(unsigned).or(self.common_format(a, b, 32))?;
        (format.bits < bits_for(self[id].bounds)).then_some((a, b, format))
    }

    fn upper(&mut self, id: Id, count: u8) -> Option<Id> {
        let (a, b, format) = self.narrow_factors(id)?;
        let first = count.min(format.bits);
        let bounds = (self[id].bounds.0 >> first, self[id].bounds.1 >> first);
        let slice = (bits_for(bounds) <= format.bits).then(|| self.slice(a, b, format, first))?;
        Some(self.shr(slice, count - first))
    }

    /// It is the whole of the shifted product if a lane holds that.
    pub(super) fn slice(&mut self, a: Id, b: Id, format: Format, first: u8) -> Id {
        let product = self.bounds(Binary::Mul, a, b);
        let bounds = Some((product.0 >> first, product.1 >> first)).filter(|&it| bits_for(it) <= format.bits);
        self.add(Kind::Slice(a, b, format, first), bounds.unwrap_or(format.bounds()))
    }

    pub(super) fn lanes(&mut self, op: LaneOp, bits: u8, a: Id, b: Id) -> Id {
        let is_test = matches!(op, LaneOp::FEq | LaneOp::FLt | LaneOp::FLe);
        self.add(Kind::Lanes(op, bits, a, b), if is_test { (-1, 0) } else { Format::new(bits, true).bounds() })
    }

    /// Whether two formulas are sure to agree in so many low bits.
    fn agree(&self, a: Id, b: Id, bits: u8, depth: u32) -> bool {
        let (a, b) = (self.unwrapped(a, bits), self.unwrapped(b, bits));
        let same = |a: Id, b: Id| depth > 0 && self.agree(a, b, bits, depth - 1);
        a == b
            || match (self[a].kind, self[b].kind) {
                (Kind::Constant(a), Kind::Constant(b)) => (a - b).trailing_zeros() >= bits.into(),
                (Kind::Binary(op, a, b), Kind::Binary(other, c, d)) if op == other && op.is_modular() => {
                    (same(a, c) && same(b, d)) || (op != Binary::Sub && same(a, d) && same(b, c))
                }
                _ => false,
            }
    }

    /// A choice of which only so many low bits are read.
    pub(super) fn select(&mut self, condition: Id, a: Id, b: Id, bits: u8) -> Id {
        if let Some(opposite) = self.complemented(condition) {
            return self.select(opposite, b, a, bits);
        } else if let Some(holds) = self.value(condition).or((a == b).then_some(0)) {
            return if holds != 0 { a } else { b };
        }
        let special = match self[condition].kind {
            Kind::Binary(Binary::Less, low, high) => {
                self.by_order(low, high, [a, b], bits).or_else(|| self.by_limit(low, high, [a, b], bits))
            }
            Kind::Lanes(LaneOp::FLt, own, low, high) if own == bits => {
                let is = |x: Id, y: Id| self.agree(a, x, bits, 0) && self.agree(b, y, bits, 0);
                let op = is(low, high).then_some(LaneOp::FMin).or(is(high, low).then_some(LaneOp::FMax));
                op.map(|op| self.lanes(op, bits, a, b))
            }
            _ => None,
        };
        match (special, self.value(a), self.value(b)) {
            (Some(special), ..) => special,
            (_, Some(1), Some(0)) => self.negated(condition),
            (_, Some(-1), _) => self.binary(Binary::Or, condition, b),
            (_, _, Some(-1)) if self[a].bounds == (-1, 0) => {
                let opposite = self.not(condition);
                self.binary(Binary::Or, opposite, a)
            }
            (_, _, Some(0)) => match self.negation_of(a).filter(|&it| self[it].bounds == (-1, 0)) {
                Some(truth) => {
                    let both = self.binary(Binary::And, condition, truth);
                    self.negated(both)
                }
                None => self.binary(Binary::And, condition, a),
            },
            (_, Some(0), _) => {
                let opposite = self.not(condition);
                match self
                    .negation_of(b)
                    .filter(|&it| self[it].bounds == (-1, 0))
                    .or((self.value(b) == Some(1)).then_some(opposite))
                {
                    Some(truth) => {
                        let both = if truth == opposite { truth } else { self.binary(Binary::And, opposite, truth) };
                        self.negated(both)
                    }
                    None => self.binary(Binary::And, opposite, b),
                }
            }
            _ => self
                .by_difference(condition, [a, b], bits)
                .unwrap_or_else(|| self.add(Kind::Select(condition, a, b), union(self[a].bounds, self[b].bounds))),
        }
    }

    /// A choice between a formula and its sum with a constant, or that with some bits flipped, is one of the constant.
    fn by_difference(&mut self, condition: Id, arms: [Id; 2], bits: u8) -> Option<Id> {
        let (zero, [a, b]) = (self.constant(0), arms);
        let term = |whole: Id, rest: Id| match self[whole].kind {
            Kind::Binary(op @ (Binary::Add | Binary::Xor), own, term) if own == rest && self.value(term).is_some() => {
                Some((op, term))
            }
            _ => None,
        };
        let (op, rest, [a, b]) =
            term(a, b).map(|it| (it.0, b, [it.1, zero])).or(term(b, a).map(|it| (it.0, a, [zero, it.1])))?;
        let term = self.select(condition, a, b, bits);
        Some(self.binary(op, rest, term))
    }

    /// A choice by `low < high` between those two, or between their differences.
    fn by_order(&mut self, low: Id, high: Id, [a, b]: [Id; 2], bits: u8) -> Option<Id> {
        let (up, down, zero) =
            (self.binary(Binary::Sub, high, low), self.binary(Binary::Sub, low, high), self.constant(0));
        // Only a difference that a lane holds can be compared.
        let is_narrow = bits_for(union(self[low].bounds, self[high].bounds)) <= 16;
        let forms = [
            (low, high, Binary::Min, low, high),
            (high, low, Binary::Max, low, high),
            (up, down, Binary::Distance, low, high),
            (up, zero, Binary::Max, up, zero),
            (zero, down, Binary::Max, down, zero),
        ];
        let forms = &forms[..if is_narrow { 5 } else { 3 }];
        let &(.., op, x, y) =
            forms.iter().find(|it| self.agree(a, it.0, bits, DEPTH) && self.agree(b, it.1, bits, DEPTH))?;
        Some(self.binary(op, x, y))
    }

    /// A choice, by a comparison with a constant, between that limit and the value, which may have another limit.
    fn by_limit(&mut self, low: Id, high: Id, [a, b]: [Id; 2], bits: u8) -> Option<Id> {
        let (value, edge, above, below) = match (self.value(low), self.value(high)) {
            (Some(edge), _) => (high, edge, a, b),
            (_, Some(edge)) => (low, edge - 1, b, a),
            _ => return None,
        };
        let limit = |arm: Id| {
            let constant = self.value(arm)?;
            [edge, edge + 1].into_iter().find(|it| (it - constant).trailing_zeros() >= bits.into())
        };
        let within = |arm: Id| match self.clamped(self.unwrapped(arm, bits)) {
            _ if self.agree(arm, value, bits, DEPTH) => Some(UNBOUNDED),
            (base, bounds) => (base == value).then_some(bounds),
        };
        let bounds = match (limit(above).zip(within(below)), limit(below).zip(within(above))) {
            (Some((most, (low, high))), _) if low <= most && most <= high => (low, most),
            (_, Some((least, (low, high)))) if low <= least && least <= high => (least, high),
            _ => return None,
        };
        Some(self.clamp(value, bounds))
    }
}
