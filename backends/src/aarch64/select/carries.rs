//! Arithmetic whose carry or overflow flag is read, and sums that take the carry in.
//!
//! After a subtraction the carry flag is set if there was no borrow.

use weir_graph::{NodeId, Op, Ty};

use super::{Selector, operation_size, with_condition};
use crate::aarch64::instructions::{Condition, Opcode, is_sum};
use crate::carries::{Check, Sum};
use crate::machine::Value;
use crate::select::Flag;

impl Selector<'_> {
    /// Puts a captured flag back, and says which condition then means true.
    pub(super) fn restore(&mut self, Flag { sum, captured, wrapped }: Flag) -> Condition {
        let (restore, wrapping) = match (sum.signed, sum.op) {
            (Some(true), _) => (Opcode::Cmn.sized(4).reads(captured).reads(self.integer(0x7fff_ffff)), Condition::Vs),
            (_, op) => (
                Opcode::CmpImm.sized(4).reads(captured).immediate(1),
                if op == Op::Add { Condition::Hs } else { Condition::Lo },
            ),
        };
        self.emit(restore);
        if wrapped { wrapping } else { wrapping.inverted() }
    }

    /// Sets the carry flag so that a `Bool` is added or subtracted.
    fn set_carry(&mut self, node: NodeId, op: Op) {
        let carries = &self.facts.carries;
        let fits =
            |it: &Check| it.wrapped && (carries.sums[&it.sum].op, carries.sums[&it.sum].signed) == (op, Some(false));
        if let Some(flag) = carries.checks.get(&node).is_some_and(fits).then(|| self.flag_for(node)).flatten() {
            self.restore(flag);
            return;
        }
        let value = self.value(node);
        self.emit(match op {
            Op::Add => Opcode::CmpImm.sized(4).reads(value).immediate(1),
            _ => Opcode::Cmp.sized(4).reads_or_zero(None).reads(value),
        });
    }

    pub(super) fn select_flagged(&mut self, sum: Sum, ty: Ty, result: Value, capture: Option<Value>) {
        let ([left, right], size) = (sum.operands, operation_size(ty));
        let start = |forms: [Opcode; 2]| forms[usize::from(sum.op == Op::Sub)].sized(size).writes(result);
        let instruction = match (sum.carry, self.constant(right)) {
            (None, Some(amount @ 1..)) if is_sum(amount as u64) => {
                start([Opcode::AddsImm, Opcode::SubsImm]).reads(self.value(left)).immediate(amount)
            }
            // Both give the same flags, for any amount but 0 and the least.
            (None, Some(amount @ ..=-1)) if is_sum(amount.unsigned_abs()) => {
                start([Opcode::SubsImm, Opcode::AddsImm]).reads(self.value(left)).immediate(-amount)
            }
            (carry, _) => {
                let forms = if carry.is_some() { [Opcode::Adcs, Opcode::Sbcs] } else { [Opcode::Adds, Opcode::Subs] };
                start(forms).reads_or_zero(self.source(left)).reads_or_zero(self.source(right))
            }
        };
        sum.carry.into_iter().for_each(|carry| self.set_carry(carry, sum.op));
        self.emit(instruction);
        let flag = if sum.signed == Some(true) { Condition::Vs } else { Condition::Hs };
        capture.into_iter().for_each(|it| self.emit(with_condition(Opcode::Cset.sized(4).writes(it), flag as u8)));
    }
}
