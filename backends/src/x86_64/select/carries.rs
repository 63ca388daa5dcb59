//! Arithmetic whose carry or overflow flag is read, and sums that take the carry in.

use weir_graph::{NodeId, Op, Ty};

use super::address::Place;
use super::flags::conditional;
use super::{Selector, tied};
use crate::carries::Sum;
use crate::machine::{Instruction, Value};
use crate::select::Flag;
use crate::x86_64::instructions::{Condition, Opcode};
use crate::x86_64::registers::{GENERAL, RAX, RDX};

/// Into a register, into memory, and with an immediate.
fn forms(sum: Sum) -> [Opcode; 3] {
    match (sum.op, sum.carry) {
        (Op::Add, None) => [Opcode::Add, Opcode::AddTo, Opcode::AddImm],
        (Op::Add, Some(_)) => [Opcode::Adc, Opcode::AdcTo, Opcode::AdcImm],
        (_, None) => [Opcode::Sub, Opcode::SubTo, Opcode::SubImm],
        (_, Some(_)) => [Opcode::Sbb, Opcode::SbbTo, Opcode::SbbImm],
    }
}

fn wrapping(sum: Sum) -> Condition {
    if sum.signed == Some(true) { Condition::OVERFLOW } else { Condition::BELOW }
}

impl Selector<'_> {
    /// Puts a captured flag back, and says which condition then means true.
    pub(super) fn restore(&mut self, Flag { sum, captured, wrapped }: Flag) -> Condition {
        match wrapping(sum) {
            Condition::OVERFLOW => _ = self.compute(GENERAL, |it| tied(Opcode::AddImm, 1, it, captured).immediate(127)),
            _ => self.emit(Opcode::BtImm.sized(4).reads(captured)),
        }
        if wrapped { wrapping(sum) } else { wrapping(sum).inverted() }
    }

    /// Sets the carry flag to a `Bool`.
    pub(super) fn set_carry(&mut self, node: NodeId) {
        let is_carry =
            |it: &crate::carries::Check| it.wrapped && self.facts.carries.sums[&it.sum].signed == Some(false);
        if self.facts.carries.checks.get(&node).is_some_and(is_carry)
            && let Some(flag) = self.flag_for(node)
        {
            self.restore(flag);
        } else if let Some([left, right]) = self.sole(node, Op::ULt) {
            let compare = Opcode::Cmp.sized(self.ty(left).bytes() as u8).reads(self.value(left));
            let compare = match self.immediate(right) {
                Some(immediate) => Instruction { opcode: Opcode::CmpImm as u16, ..compare }.immediate(immediate),
                None => Place::Register(self.value(right)).on(compare),
            };
            self.emit(conditional(compare, Condition::BELOW));
        } else {
            let value = self.value(node);
            self.emit(Opcode::BtImm.sized(4).reads(value));
        }
    }

    /// Emits the instruction of a sum, between its carry in and its capture.
    pub(super) fn emit_sum(&mut self, sum: Sum, instruction: Instruction, capture: Option<Value>) {
        sum.carry.into_iter().for_each(|carry| self.set_carry(carry));
        self.emit(instruction);
        capture.into_iter().for_each(|it| self.emit(conditional(Opcode::Set.sized(1).writes(it), wrapping(sum))));
    }

    pub(super) fn select_flagged(&mut self, sum: Sum, ty: Ty, result: Value, capture: Option<Value>) {
        let ([mut left, mut right], size) = (sum.operands, ty.bytes() as u8);
        let prefers_right = |node| self.constant(node).is_some() || self.is_foldable(node);
        if sum.op != Op::Sub && prefers_right(left) && self.constant(right).is_none() {
            (left, right) = (right, left);
        }
        let ([with_place, _, with_immediate], left) = (forms(sum), self.value(left));
        let instruction = match (sum.op, self.immediate(right)) {
            (Op::Mul, _) if sum.signed == Some(false) => {
                let multiply = Opcode::MulWide.sized(size).writes_in(result, RAX).writes_in(self.fresh(GENERAL), RDX);
                self.place(right).on(multiply.reads_in(left, RAX))
            }
            (Op::Mul, _) => self.place(right).on(tied(Opcode::Imul, size, result, left)),
            (_, Some(immediate)) => tied(with_immediate, size, result, left).immediate(immediate),
            (op, None) => {
                let instruction = self.place(right).on(tied(with_place, size, result, left));
                Instruction { commutes: op == Op::Add && !instruction.memory.is_present(), ..instruction }
            }
        };
        self.emit_sum(sum, instruction, capture);
    }

    /// Stores a sum by changing what is at `address`, if that is one of its operands.
    pub(super) fn update_flagged(&mut self, address: NodeId, value: NodeId) -> Option<()> {
        let sum = self.facts.carries.sums.get(&value).filter(|it| it.op != Op::Mul)?;
        let is_old = |node: NodeId| self.is_foldable(node) && self.graph[node].operands[0] == address;
        let other = match sum.operands {
            [left, right] if is_old(left) => right,
            [left, right] if is_old(right) && sum.op == Op::Add => left,
            _ => return None,
        };
        let (sum, capture) = self.take_sum(value)?;
        let ([_, with_register, with_immediate], size) = (forms(sum), self.ty(value).bytes() as u8);
        let instruction = match self.immediate(other) {
            Some(immediate) => with_immediate.sized(size).immediate(immediate),
            None => with_register.sized(size).reads(self.value(other)),
        };
        let instruction = self.address(address).on(instruction);
        self.emit_sum(sum, instruction, capture);
        Some(())
    }
}
