//! How often a loop's body runs, by the test at its end.

use super::affine::{Affine, Code, REACH, Scalars, WORD};
use super::formula::Format;
use crate::{NodeId, Op};

/// The loop goes on while a value that moves by a constant stride stands in some relation to a bound.
pub(super) struct Trips {
    op: Op,
    /// The two sides on the first trip, and the stride of each.
    sides: [(NodeId, i64); 2],
    /// If the loop repeats at all, its body runs at least so many times.
    pub(super) count: NodeId,
}

impl Trips {
    pub(super) fn new(scalars: &mut Scalars, repeat: NodeId) -> Option<Trips> {
        let test = scalars.code.function[repeat].clone();
        let (op @ (Op::Ne | Op::SLt | Op::ULt | Op::SLe | Op::ULe), &[left, right]) = (test.op, &test.operands[..])
        else {
            return None;
        };
        let bits = scalars.code.function[left].ty.bits();
        let (mut low, mut high) = (scalars.affine(left)?, scalars.affine(right)?);
        if op == Op::Ne && low.stride < high.stride {
            (low, high) = (high, low);
        }
        let gap = high.clone().minus(low.clone())?;
        let is_steady = (low.stride == 0 || high.stride == 0) && (-REACH..0).contains(&gap.stride);
        let speed = i128::from(Some(gap.stride).filter(|it| is_steady && -it >> (bits - 1) == 0)?).abs();

        let code = &mut scalars.code;
        let mut first = |it: &Affine| {
            let sum = code.sum(&it.terms, it.constant, bits);
            code.resize(sum, bits, false)
        };
        let (sides, gap) = ([(first(&low), low.stride), (first(&high), high.stride)], first(&gap));
        let gap = if bits < 64 && op != Op::Ne && code.function.constant_bits(gap).is_none() {
            let [low, high] = sides.map(|it| code.resize(it.0, 64, matches!(op, Op::SLt | Op::SLe)));
            code.binary(Op::Sub, high, low)
        } else {
            code.resize(gap, 64, false)
        };
        let rounded = code.with_constant(Op::Add, gap, if matches!(op, Op::SLt | Op::ULt) { speed - 1 } else { 0 });
        let steps = if speed == 1 { rounded } else { code.with_constant(Op::UDiv, rounded, speed) };
        let count = code.with_constant(Op::Add, steps, if matches!(op, Op::SLe | Op::ULe) { 2 } else { 1 });
        Some(Trips { op, sides, count })
    }

    /// The conditions under which the body runs at least so many times, which are at least 2, and `count` holds.
    pub(super) fn reaches(&self, code: &mut Code, trips: i128) -> Vec<NodeId> {
        let [(low, up), (high, down)] = self.sides;
        let format = Format::new(code.function[low].ty.bits() as u8, matches!(self.op, Op::SLt | Op::SLe));
        let later = |code: &mut Code, start: NodeId, step: i64| {
            let value = format.wrap(code.function.constant_signed(start)?) + i128::from(step) * (trips - 2);
            format.holds((value, value)).then(|| code.function.constant(code.function[start].ty, value as u128))
        };
        // With a constant on either side, one test does. A count of a whole word may have wrapped, though.
        let sides =
            later(code, low, up - down).map(|it| [it, high]).or_else(|| Some([low, later(code, high, down - up)?]));
        let least = code.function.constant(WORD, trips as u128);
        let is_plain =
            format.bits < 64 || (up - down == 1 && self.op == Op::ULt && code.function.constant_signed(low) > Some(0));
        match sides.filter(|_| is_plain) {
            _ if self.op == Op::Ne => vec![code.binary(Op::ULe, least, self.count)],
            Some([low, high]) => vec![code.binary(self.op, low, high)],
            None => vec![code.binary(Op::ULe, least, self.count), code.binary(self.op, low, high)],
        }
    }

    /// By how much each trip brings the end nearer.
    pub(super) fn speed(&self) -> i64 {
        self.sides[0].1 - self.sides[1].1
    }

    /// Whether the body runs no more than `count` times either, if the loop ends.
    pub(super) fn is_exact(&self) -> bool {
        self.speed() == 1
    }

    /// Whether the loop goes on after so many trips, of at least 1 and at most `count`.
    pub(super) fn goes_on(&self, code: &mut Code, done: NodeId) -> NodeId {
        if self.is_exact() && !matches!(self.op, Op::SLe | Op::ULe) {
            return code.binary(Op::Ne, done, self.count);
        }
        let last = code.with_constant(Op::Add, done, -1);
        let [low, high] = self.sides.map(|(first, stride)| code.stepped(first, last, stride));
        code.binary(self.op, low, high)
    }
}
