//! Simplifies arithmetic by what is known of its operands, where a rule would not see enough.

use super::{Phase, Simplifier};
use crate::rewrite::alias::compare_within_object;
use crate::rewrite::object_sizes::object_size;
use crate::rewrite::{Pass, divide};
use crate::{Flags, Function, NodeId, Op, Operands, Ty};

impl Simplifier<'_> {
    /// What the ranges and bits of its operands make of an operation.
    pub(super) fn by_facts(&mut self, op: Op, ty: Ty, flags: Flags, operands: &[NodeId]) -> Option<NodeId> {
        let is_inexact = matches!(op, Op::SDiv | Op::UDiv | Op::LShr) && !flags.contains(Flags::EXACT);
        if is_inexact && self.leaves_nothing(op, ty, operands) && self.allows(Pass::Facts) {
            return Some(self.compute(op, ty, flags | Flags::EXACT, Operands::from_slice(operands), None));
        }
        let (function, facts) = (&*self.function, &self.facts);
        let unsigned = |op: Op, count: usize| {
            operands[..count].iter().all(|&it| facts.is_non_negative(function, it)).then_some(op)
        };
        let twin = match op {
            Op::IsConstant if self.phase != Phase::Early => return Some(self.function.constant(ty, 0)),
            Op::ObjectSize => {
                let bytes = object_size(self.context.module, function, operands[0])?;
                return Some(self.function.constant(ty, bytes.into()));
            }
            Op::Select => return function.constant_bits(operands[0]).map(|holds| operands[2 - holds as usize]),
            Op::Eq | Op::Ne | Op::SLt | Op::SLe | Op::ULt | Op::ULe => {
                let outcome = facts
                    .decide(function, op, operands[0], operands[1])
                    .or_else(|| self.compare_addresses(op, operands));
                return match outcome {
                    Some(outcome) => self.allows(Pass::Facts).then(|| self.function.boolean(outcome)),
                    None => self.canonical_carry(op, operands),
                };
            }
            Op::FLt
                if function.constant_bits(operands[1]) == Some(0) && is_never_negative(function, operands[0], 6) =>
            {
                return self.allows(Pass::Facts).then(|| self.function.boolean(false));
            }
            Op::FDiv => {
                let reciprocal = exact_reciprocal(ty, function.constant_bits(operands[1])?)
                    .filter(|_| self.allows(Pass::DivideByConstant))?;
                let factor = self.function.constant(ty, reciprocal);
                return Some(self.build(Op::FMul, ty, &[operands[0], factor]));
            }
            Op::Add => return self.joined_carries(ty, operands),
            Op::And => {
                let kept = function.constant_bits(operands[1])?;
                return (facts.possible_bits(function, operands[0]) & !kept == 0 && self.allows(Pass::Facts))
                    .then_some(operands[0]);
            }
            Op::ZExt | Op::SExt if self.undoes_cut(op, ty, operands[0]) => {
                return Some(function[operands[0]].operands[0]);
            }
            Op::SExt if function[operands[0]].ty != Ty::Bool => unsigned(Op::ZExt, 1),
            Op::AShr => unsigned(Op::LShr, 1),
            Op::SDiv => unsigned(Op::UDiv, 2),
            Op::SRem => unsigned(Op::URem, 2),
            _ => None,
        };
        match twin.filter(|_| self.allows(Pass::Facts)) {
            Some(twin) => Some(self.compute(twin, ty, flags, Operands::from_slice(operands), None)),
            None => self.divide_by_constant(op, ty, flags, operands),
        }
    }

    /// A sum that has carried is less than either operand. Both tests become the one with the second, which a machine
    /// that overwrites the first has kept.
    fn canonical_carry(&mut self, op: Op, operands: &[NodeId]) -> Option<NodeId> {
        let sum = self.function.overflow_check(op, operands).filter(|check| !check.signed)?.outcome;
        let [first, second] = self.function.operands_of(Op::Add, sum)?;
        (operands.contains(&first) && first != second && self.function.constant_bits(second).is_none()).then_some(())?;
        let operands = if op == Op::ULt { [sum, second] } else { [second, sum] };
        self.allows(Pass::Carries).then(|| self.build(op, Ty::Bool, &operands))
    }

    /// The two carries of one sum exclude each other, so together they are again 0 or 1.
    fn joined_carries(&mut self, ty: Ty, operands: &[NodeId]) -> Option<NodeId> {
        let function = &*self.function;
        let truth =
            |index: usize| (function[operands[index]].op == Op::ZExt).then(|| function[operands[index]].operands[0]);
        let tests = Some([truth(0)?, truth(1)?]).filter(|&tests| function.are_carries_of_one_sum(tests))?;
        self.allows(Pass::Carries).then_some(())?;
        let either = self.build(Op::Or, Ty::Bool, &tests);
        Some(self.build(Op::ZExt, ty, &[either]))
    }

    /// Whether the remainder of a division or shift has been found to be zero here.
    fn leaves_nothing(&mut self, op: Op, ty: Ty, operands: &[NodeId]) -> bool {
        let (remainder, divisor) = match (op, self.function.constant_bits(operands[1])) {
            _ if self.constants.is_empty() => return false,
            (Op::SDiv, _) => (Op::SRem, operands[1]),
            (Op::UDiv, Some(divisor)) if divisor.is_power_of_two() => {
                (Op::And, self.function.constant(ty, divisor - 1))
            }
            (Op::UDiv, _) => (Op::URem, operands[1]),
            (_, Some(count @ ..64)) => (Op::And, self.function.constant(ty, (1 << count) - 1)),
            _ => return false,
        };
        let mut key = [operands[0], divisor, Function::ENTRY, Function::ENTRY];
        if remainder.is_commutative() {
            key[..2].sort_unstable();
        }
        self.numbers
            .get(&(remainder, ty, key))
            .is_some_and(|it| self.function.constant_bits(self.operand(it)) == Some(0))
    }

    /// Whether extending `cut` gives back the value that it was cut from.
    fn undoes_cut(&self, op: Op, ty: Ty, cut: NodeId) -> bool {
        let node = &self.function[cut];
        if node.op != Op::Trunc || self.function[node.operands[0]].ty != ty || ty.bits() > 64 {
            return false;
        }
        let (range, most) = (self.facts.range(self.function, node.operands[0]), node.ty.mask() as i64);
        let fits = if op == Op::ZExt {
            range.unsigned.1 <= most as u64
        } else {
            range.signed.0 >= !(most >> 1) && range.signed.1 <= most >> 1
        };
        fits && self.allows(Pass::Facts)
    }

    /// The address of a slot or of a symbol that must exist is not null.
    fn compare_addresses(&self, op: Op, operands: &[NodeId]) -> Option<bool> {
        if let Some(outcome) = compare_within_object(self.function, op, [operands[0], operands[1]]) {
            return Some(outcome);
        }
        let exists = match self.function[operands[0]].op {
            Op::Slot(_) => true,
            Op::Global(global) => self.context.module[global].linkage != crate::Linkage::ImportedWeak,
            _ => false,
        };
        (exists && matches!(op, Op::Eq | Op::Ne) && self.function.constant_bits(operands[1]) == Some(0))
            .then_some(op == Op::Ne)
    }

    fn divide_by_constant(&mut self, op: Op, ty: Ty, flags: Flags, operands: &[NodeId]) -> Option<NodeId> {
        if !matches!(op, Op::SDiv | Op::UDiv | Op::SRem | Op::URem) || self.phase != Phase::Late {
            return None;
        }
        let divisor = self.function.constant_bits(operands[1])?;
        if !divide::is_worthwhile(op, ty, flags, divisor, self.context.prices) || !self.allows(Pass::DivideByConstant) {
            return None;
        }
        let word_bits = self.context.prices.word_bits;
        Some(self.expand(|builder| divide::expand(builder, op, flags, operands[0], divisor, word_bits)))
    }
}

/// Whether a floating value is sure not to be below zero, as a sum of squares is. It may be a NaN.
fn is_never_negative(function: &Function, value: NodeId, depth: u32) -> bool {
    let node = &function[value];
    match node.op {
        Op::FAbs | Op::FSqrt | Op::UnsignedToFloat => true,
        Op::Const(bits) => node.ty.signed(bits.get()) >= 0,
        Op::FMul if node.operands[0] == node.operands[1] => true,
        Op::FAdd | Op::FMul | Op::FloatToFloat => {
            depth > 0 && node.operands.iter().all(|&it| is_never_negative(function, it, depth - 1))
        }
        _ => false,
    }
}

/// The reciprocal of a `float` or `double` that is a power of two, if both are normal.
fn exact_reciprocal(ty: Ty, bits: u128) -> Option<u128> {
    let (fraction, bias) = [(32, (23, 127)), (64, (52, 1023))].into_iter().find(|it| it.0 == ty.bits())?.1;
    let (sign, exponent) = (bits & 1 << (ty.bits() - 1), bits >> fraction & (2 * bias + 1));
    (bits.trailing_zeros() >= fraction && (1..2 * bias).contains(&exponent))
        .then(|| sign | (2 * bias - exponent) << fraction)
}
