//! The bits that may be set in a value. They follow from how it is computed, and so hold wherever it is seen.

use super::Facts;
use crate::{Function, NodeId, Op, Ty};

impl Facts {
    /// The bits that may be set in a value; all of them for one of more than 64 bits.
    #[inline]
    pub(in crate::rewrite) fn possible_bits(&self, function: &Function, value: NodeId) -> u128 {
        let ty = function[value].ty;
        match (function.constant_bits(value), ty.bits()) {
            (Some(bits), _) => bits,
            (None, width @ 1..=64) => (self.bits.get(value).unwrap_or(&u64::MAX) & u64::MAX >> (64 - width)).into(),
            (None, _) => ty.mask(),
        }
    }

    pub(in crate::rewrite) fn set_possible_bits(&mut self, value: NodeId, bits: u128) {
        if self.bits.len() <= value.index() {
            self.bits.resize(value.index() + 64, u64::MAX);
        }
        self.bits[value] = bits as u64;
    }

    /// The bits that may be set in the result of an operation.
    pub(in crate::rewrite) fn bits_of(&self, function: &Function, op: Op, ty: Ty, operands: &[NodeId]) -> u128 {
        if ty.bits() > 64 {
            return ty.mask();
        }
        let bits = |index: usize| self.possible_bits(function, operands[index]);
        let count = || function.constant_bits(operands[1]).filter(|&count| count < ty.bits().into());
        let up_to = |most: u128| u128::MAX.checked_shr(most.leading_zeros()).unwrap_or(0);
        let from_bit = |bit: u32| u128::MAX.checked_shl(bit).unwrap_or(0);
        let non_negative = || bits(0) >> (function[operands[0]].ty.bits() - 1) == 0;
        let possible = match op {
            Op::And => bits(0) & bits(1),
            Op::Or | Op::Xor => bits(0) | bits(1),
            Op::ZExt | Op::Trunc => bits(0),
            Op::SExt if non_negative() => bits(0),
            Op::Shl => count().map_or(from_bit(bits(0).trailing_zeros()), |count| bits(0) << count),
            Op::LShr => count().map_or(up_to(bits(0)), |count| bits(0) >> count),
            Op::Add => up_to(bits(0) + bits(1)) & from_bit((bits(0) | bits(1)).trailing_zeros()),
            Op::Mul => up_to(bits(0) * bits(1)) & from_bit(bits(0).trailing_zeros() + bits(1).trailing_zeros()),
            Op::UDiv => up_to(bits(0)),
            Op::URem => up_to(bits(0).min(bits(1))),
            Op::PopCount => up_to(ty.bits().into()),
            Op::Select => bits(1) | bits(2),
            _ => u128::MAX,
        };
        possible & ty.mask()
    }
}
