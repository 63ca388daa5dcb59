//! Conditions: as branches, as 0 or 1, as masks, and in selects.
//!
//! Without Zicond a select blends its operands by a mask. With it, `czero` clears one of them.

use weir_graph::{NodeId, Op};

use super::float::crossing;
use super::{Selector, binary, with_immediate};
use crate::machine::{Instruction, Value};
use crate::riscv::instructions::{Opcode, condition, is_immediate};
use crate::select::Question;

/// An operand of a comparison, extended to a word.
#[derive(Clone, Copy)]
enum Side {
    Value(Value),
    Constant(i64),
}

/// An integer comparison, as a branch's condition on two nodes.
#[derive(Clone, Copy)]
struct Comparison {
    condition: u8,
    left: NodeId,
    right: NodeId,
}

fn branch(condition: u8, left: Option<Value>, right: Option<Value>) -> Instruction {
    Instruction { condition, ..Opcode::Branch.plain().reads_or_zero(left).reads_or_zero(right) }
}

impl Selector<'_> {
    fn comparison(&self, node: NodeId) -> Option<Comparison> {
        let (condition, is_swapped) = match self.graph[node].op {
            Op::Eq => (condition::EQUAL, self.constant(self.graph[node].operands[0]).is_some()),
            Op::Ne => (condition::UNEQUAL, self.constant(self.graph[node].operands[0]).is_some()),
            Op::SLt => (condition::LESS, false),
            Op::SLe => (condition::LESS ^ 1, true),
            Op::ULt => (condition::BELOW, false),
            Op::ULe => (condition::BELOW ^ 1, true),
            _ => return None,
        };
        let [left, right] = [is_swapped, !is_swapped].map(|index| self.graph[node].operands[usize::from(index)]);
        Some(Comparison { condition, left, right })
    }

    /// Extending both by their signs keeps their unsigned order too, so that may serve where it is cheaper.
    fn sides(&mut self, Comparison { condition, left, right }: Comparison) -> [Side; 2] {
        let cost = |signed: bool| {
            let work = if self.ty(left).bits() == if signed { 32 } else { 8 } { 1 } else { 2 };
            let is_ready =
                |&it: &NodeId| self.is_extended(it, signed) || self.constant(it).is_some() || self.is_foldable(it);
            work * [left, right].iter().filter(|it| !is_ready(it)).count()
        };
        let signed = condition & !1 == condition::LESS || (cost(true), self.ty(left).bits() < 32) < (cost(false), true);
        [left, right].map(|it| {
            self.extended_constant(it, signed).map_or_else(|| Side::Value(self.extended(it, signed)), Side::Constant)
        })
    }

    fn in_register(&mut self, side: Side) -> Option<Value> {
        match side {
            Side::Value(value) => Some(value),
            Side::Constant(0) => None,
            Side::Constant(constant) => Some(self.integer(constant as u64)),
        }
    }

    /// The same with the constant on the right, if that makes it 0 or `wants_immediate`: `c < x` is `x >= c + 1`.
    fn ordered(&mut self, comparison: Comparison, wants_immediate: bool) -> (u8, Side, Side) {
        match (comparison.condition, self.sides(comparison)) {
            (condition @ 4.., [Side::Constant(constant @ -2049..2047), right])
                if if constant == -1 { condition < condition::BELOW } else { wants_immediate && constant != 0 } =>
            {
                (condition ^ 1, right, Side::Constant(constant + 1))
            }
            (condition, [left, right]) => (condition, left, right),
        }
    }

    /// For a test of one bit that no `andi` reaches: a value whose sign it is.
    fn high_bit(&mut self, Comparison { condition, left, right }: Comparison) -> Option<Value> {
        let [source, mask] =
            self.sole(left, Op::And).filter(|_| condition <= condition::UNEQUAL && self.constant(right) == Some(0))?;
        let bit = Some(self.constant(mask)? as u64 & self.ty(mask).mask() as u64)
            .filter(|it| it.is_power_of_two() && *it >= 2048)?;
        let (value, places) = (self.value(source), self.bits() - 1 - bit.ilog2());
        Some(if places == 0 { value } else { self.made(with_immediate(Opcode::Slli, value, places.into())) })
    }

    /// For the check of a signed sum or difference: two values that differ just if it has wrapped, and the check's value
    /// if so.
    fn overflow_witnesses(&mut self, node: NodeId) -> Option<([Value; 2], bool)> {
        let check = self.graph.overflow_check(self.graph[node].op, &self.graph[node].operands)?;
        let (sum, ty) = (&self.graph[check.outcome], self.ty(check.outcome));
        (check.signed && self.is_own_test(node) && self.constant(sum.operands[1]).is_none()).then_some(())?;
        let [left, right, outcome] =
            [sum.operands[0], sum.operands[1], check.outcome].map(|it| self.extended(it, true));
        let witnesses = match (ty.bits() < self.bits(), sum.op) {
            (true, op) => {
                [self.made(binary(if op == Op::Add { Opcode::Add } else { Opcode::Sub }, left, right)), outcome]
            }
            (false, op) => {
                let lowers =
                    if op == Op::Add { binary(Opcode::Slt, right, None) } else { binary(Opcode::Slt, None, right) };
                [self.made(binary(Opcode::Slt, outcome, left)), self.made(lowers)]
            }
        };
        Some((witnesses, check.wrapped))
    }

    pub(super) fn branch_on(&mut self, node: NodeId) -> Instruction {
        let (node, is_negated) = self.affirmed(node);
        if let Some(([left, right], wrapped)) = self.overflow_witnesses(node) {
            return branch(condition::UNEQUAL ^ u8::from(is_negated == wrapped), Some(left), Some(right));
        }
        let is_cheap = |it: &Comparison| self.is_nearby(node) || self.constant(it.right).is_some();
        let Some(comparison) = self.comparison(node).filter(is_cheap) else {
            return branch(condition::UNEQUAL ^ u8::from(is_negated), Some(self.value(node)), None);
        };
        if let Some(raised) = self.high_bit(comparison) {
            return branch(condition::LESS ^ comparison.condition ^ u8::from(!is_negated), Some(raised), None);
        }
        let (condition, left, right) = self.ordered(comparison, false);
        branch(condition ^ u8::from(is_negated), self.in_register(left), self.in_register(right))
    }

    pub(super) fn branch_on_case(&mut self, value: Value, question: Question) -> Instruction {
        let mut case = |case: i128| self.in_register(Side::Constant(case as i64));
        match question {
            Question::Less(pivot) => branch(condition::LESS, Some(value), case(pivot)),
            Question::Equal(wanted) => branch(condition::EQUAL, Some(value), case(wanted)),
            Question::AtMost(most) => branch(condition::BELOW ^ 1, case(most), Some(value)),
            Question::Bit(mask) => {
                let mask = self.integer(mask);
                let lowered = self.made(binary(Opcode::Srl, mask, value));
                branch(condition::UNEQUAL, Some(self.made(with_immediate(Opcode::Andi, lowered, 1))), None)
            }
        }
    }

    /// A value that is zero just if two sides are equal.
    fn difference(&mut self, left: Side, right: Side) -> Option<Value> {
        let instruction = match (self.in_register(left), right) {
            (left, Side::Constant(0)) => return left,
            (Some(left), Side::Constant(constant @ -2047..=2048)) => with_immediate(Opcode::Addi, left, -constant),
            (left, right) => binary(Opcode::Xor, left, self.in_register(right)),
        };
        Some(self.made(instruction))
    }

    /// The instruction that gives 0 or 1 for a comparison, and whether that is the opposite of what is wanted.
    fn compare(&mut self, node: NodeId, wants_opposite: bool) -> (Instruction, bool) {
        let Some(comparison) = self.comparison(node) else {
            let operands = &self.graph[node].operands;
            let (instruction, is_opposite) = self.compare_floats(self.graph[node].op, operands[0], operands[1]);
            return (instruction, is_opposite != wants_opposite);
        };
        let (condition, left, right) = self.ordered(comparison, true);
        let (is_opposite, is_unsigned) = ((condition & 1 == 1) != wants_opposite, condition >= condition::BELOW);
        if condition <= condition::UNEQUAL {
            let difference = self.difference(left, right).unwrap_or_else(|| self.integer(0));
            return (
                if is_opposite {
                    binary(Opcode::Sltu, None, difference)
                } else {
                    with_immediate(Opcode::Sltiu, difference, 1)
                },
                false,
            );
        }
        let instruction = match (self.in_register(left), right) {
            (Some(left), Side::Constant(constant)) if is_immediate(constant) => {
                with_immediate(if is_unsigned { Opcode::Sltiu } else { Opcode::Slti }, left, constant)
            }
            (left, right) => {
                binary(if is_unsigned { Opcode::Sltu } else { Opcode::Slt }, left, self.in_register(right))
            }
        };
        (instruction, is_opposite)
    }

    /// A comparison that only the current node needs.
    fn is_own_test(&self, node: NodeId) -> bool {
        self.graph[node].op.is_comparison() && self.facts.uses[node] == 1 && self.is_nearby(node)
    }

    /// For a comparison or a negation.
    pub(super) fn truth(&mut self, node: NodeId) -> Instruction {
        let (inner, is_negated) =
            if self.graph[node].op == Op::Not { (self.graph[node].operands[0], true) } else { (node, false) };
        if is_negated && !self.is_own_test(inner) {
            return with_immediate(Opcode::Xori, self.value(inner), 1);
        }
        match self.compare(inner, is_negated) {
            (instruction, true) => with_immediate(Opcode::Xori, self.made(instruction), 1),
            (instruction, false) => instruction,
        }
    }

    /// A value that is 0 or 1 for a `Bool`, and whether it is the opposite.
    fn flag(&mut self, node: NodeId) -> (Value, bool) {
        let (node, is_negated) = self.affirmed(node);
        if !self.is_own_test(node) {
            return (self.value(node), is_negated);
        }
        let (instruction, is_opposite) = self.compare(node, is_negated);
        (self.made(instruction), is_opposite)
    }

    /// All ones if a `Bool` holds.
    pub(super) fn mask(&mut self, node: NodeId) -> Instruction {
        if let (Op::SLt, &[left, right]) = (self.graph[node].op, &self.graph[node].operands[..])
            && self.constant(right) == Some(0)
        {
            return with_immediate(Opcode::Srai, self.extended(left, true), (self.bits() - 1).into());
        }
        match self.flag(node) {
            (flag, true) => with_immediate(Opcode::Addi, flag, -1),
            (flag, false) => binary(Opcode::Sub, None, flag),
        }
    }

    /// A value that is zero just if a `Bool` fails, or if it is the opposite, just if that holds.
    fn witness(&mut self, condition: NodeId) -> (Value, bool) {
        let (node, is_negated) = self.affirmed(condition);
        let is_cheap = |it: &Comparison| self.is_own_test(node) || self.constant(it.right) == Some(0);
        let Some(equality) = self.comparison(node).filter(|it| it.condition <= condition::UNEQUAL && is_cheap(it))
        else {
            return self.flag(condition);
        };
        let [left, right] = self.sides(equality);
        (
            self.difference(left, right).unwrap_or_else(|| self.integer(0)),
            (equality.condition == condition::EQUAL) != is_negated,
        )
    }

    pub(super) fn choice(&mut self, node: NodeId) -> Instruction {
        let (ty, [condition, yes, no]) = (self.ty(node), [0, 1, 2].map(|index| self.graph[node].operands[index]));
        if !ty.is_float() {
            let arms = [self.source(yes), self.source(no)];
            return self.blend(condition, arms);
        }
        let arms = [yes, no].map(|it| crossing(ty, false, self.value(it))).map(|it| Some(self.made(it)));
        let blend = self.blend(condition, arms);
        crossing(ty, true, self.made(blend))
    }

    /// `None` is zero.
    fn blend(&mut self, condition: NodeId, [yes, no]: [Option<Value>; 2]) -> Instruction {
        let has_zicond = self.isa.processor.features.has_zicond;
        let (test, is_opposite) = if has_zicond { self.witness(condition) } else { self.flag(condition) };
        match (has_zicond, if is_opposite { [no, yes] } else { [yes, no] }) {
            (true, [set, None]) => binary(Opcode::CzeroEqz, set, test),
            (true, [None, clear]) => binary(Opcode::CzeroNez, clear, test),
            (true, [set, clear]) => binary(
                Opcode::Or,
                self.made(binary(Opcode::CzeroEqz, set, test)),
                self.made(binary(Opcode::CzeroNez, clear, test)),
            ),
            (false, [set, None]) => binary(Opcode::And, self.made(binary(Opcode::Sub, None, test)), set),
            (false, [None, clear]) => binary(Opcode::And, self.made(with_immediate(Opcode::Addi, test, -1)), clear),
            (false, [set, clear]) => {
                let (mask, change) =
                    (self.made(with_immediate(Opcode::Addi, test, -1)), self.made(binary(Opcode::Xor, set, clear)));
                binary(Opcode::Xor, self.made(binary(Opcode::And, change, mask)), set)
            }
        }
    }
}
