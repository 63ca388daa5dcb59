//! The interpreter's values, and how undefined bits spread through arithmetic.
//!
//! The spread is exact for masks, shifts and comparisons, so that a bit-field beside unwritten ones, or a record with
//! padding, is as defined as it is in the source.

use super::{Run, Stop};
use crate::{Op, Ty};

/// The object that a pointer came from, or what made a value undefined, or nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Tag(u32);

impl Tag {
    pub(super) const NONE: Tag = Tag(0);
    const CAUSE: u32 = 1 << 31;

    pub(super) fn cause(index: usize) -> Tag {
        Tag(Tag::CAUSE | index as u32)
    }

    pub(super) fn as_cause(self) -> Option<usize> {
        self.0.checked_sub(Tag::CAUSE).map(|index| index as usize)
    }

    pub(super) fn is_object(self) -> bool {
        (1..Tag::CAUSE).contains(&self.0)
    }

    pub(super) fn next_object(self) -> Tag {
        Tag(self.0 % (Tag::CAUSE - 1) + 1)
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Value {
    pub(super) bits: u128,
    /// The bits that may be anything.
    pub(super) undefined: u128,
    pub(super) tag: Tag,
    /// Whether the path through the function gives it, so that reconstruction needs no test of it.
    pub(super) is_foregone: bool,
}

impl Value {
    pub(super) fn new(bits: impl Into<u128>) -> Value {
        Value { bits: bits.into(), ..Value::default() }
    }

    pub(super) fn signed(number: impl Into<i128>) -> Value {
        Value::new(number.into() as u128)
    }

    pub(super) fn undefined(ty: Ty) -> Value {
        Value { undefined: ty.mask(), ..Value::default() }
    }

    /// Its bits, if all are defined. `usage` names what needs them.
    pub(super) fn get(self, usage: &'static str) -> Run<u128> {
        if self.undefined == 0 { Ok(self.bits) } else { Err(Stop::Undefined(self.tag, usage)) }
    }

    pub(super) fn cut(self, ty: Ty) -> Value {
        Value { bits: self.bits & ty.mask(), undefined: self.undefined & ty.mask(), ..self }
    }

    /// As it is on arriving from elsewhere, where the path says nothing of it.
    pub(super) fn arrived(self) -> Value {
        Value { is_foregone: false, ..self }
    }

    pub(super) fn plus(self, bytes: u64) -> Value {
        Value { bits: self.bits.wrapping_add(bytes.into()), ..self }
    }

    /// The least and the most that it may be, after these bits are flipped.
    fn range(self, flipped: u128) -> (u128, u128) {
        ((self.bits ^ flipped) & !self.undefined, (self.bits ^ flipped) | self.undefined)
    }
}

/// The bits of a result that undefined bits of the operands reach. `operand` is the type of the first.
pub(super) fn spread(op: Op, ty: Ty, operand: Ty, values: &[Value]) -> u128 {
    let (left, right) = (values[0], values.get(1).copied().unwrap_or_default());
    let (either, all) = (left.undefined | right.undefined, ty.mask());
    let all_unless = |is_settled: bool| if is_settled { 0 } else { all };
    let moved = |masks: &[u128]| crate::evaluate::evaluate(op, ty, operand, masks).unwrap_or(all);
    all & match op {
        Op::And => either & left.range(0).1 & right.range(0).1,
        Op::Or => either & !left.range(0).0 & !right.range(0).0,
        Op::Xor | Op::Not | Op::Bitcast | Op::Materialize | Op::Trunc | Op::ZExt => either,
        Op::SExt | Op::ByteSwap => moved(&[left.undefined]),
        Op::Shl | Op::LShr | Op::AShr | Op::RotateLeft if right.undefined == 0 => moved(&[left.undefined, right.bits]),
        Op::Mul if [left, right].iter().any(|it| it.range(0).1 == 0) => 0,
        Op::Add | Op::PtrAdd => {
            let [least, most] = [(left.range(0).0, right.range(0).0), (left.range(0).1, right.range(0).1)];
            either | (least.0.wrapping_add(least.1) ^ most.0.wrapping_add(most.1))
        }
        Op::Sub | Op::Mul | Op::Neg => either | either.wrapping_neg(),
        Op::Eq | Op::Ne => all_unless((left.bits ^ right.bits) & !either != 0),
        Op::SLt | Op::SLe | Op::ULt | Op::ULe => {
            let sign = if matches!(op, Op::SLt | Op::SLe) { 1 << (operand.bits() - 1) } else { 0 };
            let (left, right) = (left.range(sign), right.range(sign));
            let holds = |left, right| if matches!(op, Op::SLt | Op::ULt) { left < right } else { left <= right };
            all_unless(holds(left.0, right.1) == holds(left.1, right.0))
        }
        _ => all,
    }
}

/// Whether an addition, subtraction, multiplication or negation has no signed result.
pub(super) fn overflows(op: Op, ty: Ty, left: i128, right: i128) -> bool {
    let exact = match op {
        Op::Add => left.checked_add(right),
        Op::Sub => left.checked_sub(right),
        Op::Mul => left.checked_mul(right),
        Op::Neg => left.checked_neg(),
        _ => return false,
    };
    exact.is_none_or(|exact| ty.signed(exact as u128) != exact)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// At three bits: a bit that is called defined is the same whatever the undefined bits of the operands are.
    #[test]
    fn a_defined_bit_never_depends_on_an_undefined_one() {
        use Op::*;
        let operand = Ty::Int(3);
        let values = || (0..64).map(|code| Value { undefined: code >> 3, ..Value::new(code & 7) });
        let instances = |value: Value| (0..8).filter(move |bits| (bits ^ value.bits) & !value.undefined == 0);
        for op in [And, Or, Xor, Add, Sub, Mul, Shl, LShr, AShr, RotateLeft, Eq, Ne, SLt, SLe, ULt, ULe] {
            let ty = if op.is_comparison() { Ty::Bool } else { operand };
            let result = |left, right| crate::evaluate::evaluate(op, ty, operand, &[left, right]).unwrap();
            for (left, right) in values().flat_map(|left| values().map(move |right| (left, right))) {
                let (defined, expected) = (!spread(op, ty, operand, &[left, right]), result(left.bits, right.bits));
                let mut results =
                    instances(left).flat_map(|left| instances(right).map(move |right| result(left, right)));
                assert!(results.all(|it| (it ^ expected) & defined == 0), "{op:?} {left:?} {right:?}");
            }
        }
    }
}
