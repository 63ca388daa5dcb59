//! The range of a value at one place, from what is noted of it and from its operands' ranges.

use super::Facts;
use crate::{Flags, Function, Node, NodeId, Op, Ty};

/// How many operations a range is worked out through.
const DEPTH: u32 = 3;

pub(in crate::rewrite) type Bounds = (i128, i128);

/// The least and greatest that a value of at most 64 bits can be, read both ways.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::rewrite) struct Range {
    pub(in crate::rewrite) signed: (i64, i64),
    pub(in crate::rewrite) unsigned: (u64, u64),
}

impl Range {
    /// The bounds in one of the readings.
    pub(in crate::rewrite) fn read(self, signed: bool) -> (i128, i128) {
        if signed {
            (self.signed.0.into(), self.signed.1.into())
        } else {
            (self.unsigned.0.into(), self.unsigned.1.into())
        }
    }

    pub(in crate::rewrite) fn union(self, other: Range) -> Range {
        Range {
            signed: (self.signed.0.min(other.signed.0), self.signed.1.max(other.signed.1)),
            unsigned: (self.unsigned.0.min(other.unsigned.0), self.unsigned.1.max(other.unsigned.1)),
        }
    }

    /// What is left of it for a value that is a number within these bounds, cut to its type.
    pub(in crate::rewrite) fn within(mut self, (low, high): (i128, i128), ty: Ty) -> Range {
        let full = Range::full(ty);
        let fits = |signed: bool| full.read(signed).0 <= low && high <= full.read(signed).1;
        if fits(true) {
            self.signed = overlap(self.signed, (low as i64, high as i64));
        }
        if fits(false) {
            self.unsigned = overlap(self.unsigned, (low as u64, high as u64));
        }
        self.tightened(ty)
    }

    #[inline]
    pub(in crate::rewrite) fn full(ty: Ty) -> Range {
        let mask = u64::MAX.unbounded_shr(64u32.saturating_sub(ty.bits()));
        let max = (mask >> 1) as i64;
        Range { signed: (-max - 1, max), unsigned: (0, mask) }
    }

    /// Lets each reading narrow the other.
    #[inline]
    fn tightened(mut self, ty: Ty) -> Range {
        let (mask, spare) = (Range::full(ty).unsigned.1, 64 - ty.bits().clamp(1, 64));
        let signed = |bits: u64| (bits << spare) as i64 >> spare;
        if (self.signed.0 < 0) == (self.signed.1 < 0) {
            self.unsigned = overlap(self.unsigned, (self.signed.0 as u64 & mask, self.signed.1 as u64 & mask));
        }
        let (low, high) = (signed(self.unsigned.0), signed(self.unsigned.1));
        if (low < 0) == (high < 0) {
            self.signed = overlap(self.signed, (low, high));
        }
        self
    }
}

/// Where facts contradict each other the place cannot be reached, and either may stand.
pub(super) fn overlap<T: Ord + Copy>(a: (T, T), b: (T, T)) -> (T, T) {
    Some((a.0.max(b.0), a.1.min(b.1))).filter(|both| both.0 <= both.1).unwrap_or(a)
}

impl Facts {
    /// The range of an integer or pointer of at most 64 bits.
    pub(in crate::rewrite) fn range(&self, function: &Function, value: NodeId) -> Range {
        self.range_within(function, value, DEPTH)
    }

    #[inline]
    fn range_within(&self, function: &Function, value: NodeId, depth: u32) -> Range {
        let Some(bits) = function.constant_bits(value) else { return self.variable_range(function, value, depth) };
        let signed = function[value].ty.signed(bits) as i64;
        Range { signed: (signed, signed), unsigned: (bits as u64, bits as u64) }
    }

    fn variable_range(&self, function: &Function, value: NodeId, depth: u32) -> Range {
        let node = &function[value];
        let noted = self.ranges.get(&value).or_else(|| self.defined.get(value));
        let mut range = noted.unwrap_or_else(|| Range::full(node.ty));
        range.unsigned = overlap(range.unsigned, (0, self.possible_bits(function, value) as u64));
        let operand = |index: usize| self.range_within(function, node.operands[index], depth - 1);
        let has_constant = || function.constant_bits(node.operands[1]).is_some();
        match node.op {
            _ if depth == 0 => {}
            Op::ZExt => range.unsigned = overlap(range.unsigned, operand(0).unsigned),
            Op::SExt => range.signed = overlap(range.signed, operand(0).signed),
            Op::Trunc if function[node.operands[0]].ty.bits() <= 64 => {
                range = range.within(operand(0).read(true), node.ty);
            }
            Op::Add | Op::Sub | Op::Mul | Op::URem | Op::SRem => range = range.of_result(node, operand(0), operand(1)),
            Op::And | Op::Shl | Op::LShr | Op::AShr | Op::UDiv | Op::SDiv if node.ty != Ty::Bool && has_constant() => {
                range = range.of_result(node, operand(0), operand(1));
            }
            _ => {}
        }
        range.tightened(node.ty)
    }

    pub(in crate::rewrite) fn is_non_negative(&self, function: &Function, value: NodeId) -> bool {
        function[value].ty.bits() <= 64 && self.range(function, value).signed.0 >= 0
    }

    /// Whether the ranges of its operands keep an operation within one reading of its type.
    pub(in crate::rewrite) fn stays_in_range(&self, function: &Function, node: &Node, signed: bool) -> bool {
        node.ty.bits() <= 64 && {
            let [left, right] = [0, 1].map(|index| self.range(function, node.operands[index]).read(signed));
            let room = Range::full(node.ty).read(signed);
            bounds(node, left, right, (signed, signed)).is_some_and(|(low, high)| room.0 <= low && high <= room.1)
        }
    }
}

impl Range {
    /// What is left of it for the result of an operation. Each reading of the operands gives bounds, which hold if they
    /// fit the type.
    pub(in crate::rewrite) fn of_result(mut self, node: &Node, left: Range, right: Range) -> Range {
        let is_plain = |range: Range| range.read(true) == range.read(false);
        for signs in [(false, false), (true, true), (false, true), (true, false)] {
            if signs.0 != signs.1 && (is_plain(left) || is_plain(right)) {
                break;
            }
            let Some(mut found) = bounds(node, left.read(signs.0), right.read(signs.1), signs) else { continue };
            if signs == (true, true) && node.flags.contains(Flags::NO_SIGNED_WRAP) && node.op != Op::Shl {
                let (least, most) = Range::full(node.ty).read(true);
                found = (found.0.clamp(least, most), found.1.clamp(least, most));
            }
            self = self.within(found, node.ty);
        }
        self
    }
}

/// Bounds on a result before it is cut to its type, from operands that are read with these signs.
fn bounds(node: &Node, left: Bounds, right: Bounds, signs: (bool, bool)) -> Option<Bounds> {
    let corners = |right: Bounds, operation: fn(i128, i128) -> Option<i128>| {
        let [a, b, c, d] = [(left.0, right.0), (left.0, right.1), (left.1, right.0), (left.1, right.1)]
            .map(|(left, right)| operation(left, right));
        Some((a?.min(b?).min(c?).min(d?), a?.max(b?).max(c?).max(d?)))
    };
    let is_count = !signs.1 && right.1 < node.ty.bits().into();
    let shift_right = |value: i128, count: i128| Some(value >> count);
    match (node.op, signs) {
        (Op::Trunc, _) | (Op::ZExt, (false, _)) | (Op::SExt, (true, _)) => Some(left),
        (Op::Neg, _) => Some((-left.1, -left.0)),
        (Op::Add, _) => Some((left.0 + right.0, left.1 + right.1)),
        (Op::Sub, _) => Some((left.0 - right.1, left.1 - right.0)),
        (Op::Mul, _) => corners(right, i128::checked_mul),
        (Op::Shl, _) if is_count => corners((1 << right.0, 1 << right.1), i128::checked_mul),
        (Op::LShr, (false, _)) | (Op::AShr, (true, _)) if is_count => corners(right, shift_right),
        (Op::And, (false, false)) => Some((0, left.1.min(right.1))),
        (Op::Or | Op::Xor, (false, false)) => Some((0, (1 << (128 - (left.1 | right.1).leading_zeros())) - 1)),
        (Op::UDiv, (false, false)) | (Op::SDiv, (true, true)) if right.0 > 0 => corners(right, i128::checked_div),
        (Op::URem, (false, false)) | (Op::SRem, (true, true)) if right.0 > 0 => {
            Some((left.0.clamp(1 - right.1, 0), left.1.clamp(0, right.1 - 1)))
        }
        _ => None,
    }
}
