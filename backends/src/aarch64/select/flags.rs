//! Conditions. A comparison is emitted anew right before each user of its flags, and repeats are then dropped.
//!
//! A conjunction or disjunction that only one user tests becomes a chain of `ccmp`.

use weir_graph::{NodeId, Op};

use super::{Selector, operation_size, with_condition};
use crate::aarch64::instructions::{Condition, Opcode, is_sum, mask_fields};
use crate::machine::{Instruction, Kind, Operand, Role, Value};
use crate::risc::VECTOR;
use crate::select::{GENERAL, Question, Switched};

/// A comparison of two integers, with any constant on the right.
#[derive(Clone, Copy)]
struct Comparison {
    left: NodeId,
    right: NodeId,
    condition: Condition,
    signed: bool,
}

fn branch_if(condition: Condition) -> Instruction {
    with_condition(Opcode::BranchIf.sized(4), condition as u8)
}

/// The condition of these two is 1 if they branch on what is not zero.
fn branch_on_zero(value: Value, size: u8, is_set: bool) -> Instruction {
    with_condition(Opcode::BranchZero.sized(size).reads(value), is_set.into())
}

fn branch_on_bit(value: Value, bit: u32, is_set: bool) -> Instruction {
    with_condition(Opcode::BranchBit.sized(8).reads(value).immediate(bit.into()), is_set.into())
}

impl Selector<'_> {
    /// `None` unless it is one, and is cheap to make here.
    fn comparison(&self, node: NodeId) -> Option<Comparison> {
        let (condition, signed) = match self.graph[node].op {
            Op::Eq => (Condition::Eq, false),
            Op::Ne => (Condition::Ne, false),
            Op::SLt => (Condition::Lt, true),
            Op::SLe => (Condition::Le, true),
            Op::ULt => (Condition::Lo, false),
            Op::ULe => (Condition::Ls, false),
            _ => return None,
        };
        let [left, right] = [0, 1].map(|index| self.graph[node].operands[index]);
        let comparison = match self.folding_gain(left) > self.folding_gain(right) {
            true => Comparison { left: right, right: left, condition: condition.mirrored(), signed },
            false => Comparison { left, right, condition, signed },
        };
        (self.is_nearby(node) || self.constant(comparison.right).is_some()).then_some(comparison)
    }

    /// The right operand if it is a constant, as the comparison reads it at its size.
    fn compared(&self, Comparison { right, signed, .. }: Comparison) -> Option<i64> {
        let (constant, ty) = (self.constant(right)?, self.ty(right));
        Some(if signed || ty.bits() >= 32 { constant } else { constant & ty.mask() as i64 })
    }

    /// Sets the flags for a `Bool` node, and says which condition then means true.
    pub(super) fn test(&mut self, node: NodeId) -> Condition {
        let (node, is_negated) = self.affirmed(node);
        let (op, operands) = (self.graph[node].op, &self.graph[node].operands);
        let flag = self.flag_for(node).map(|flag| self.restore(flag));
        let condition = flag.unwrap_or_else(|| match (op, self.comparison(node)) {
            (_, Some(comparison)) => self.compare(comparison),
            (Op::FEq | Op::FLt | Op::FLe | Op::Unordered, _) => self.compare_floats(op, operands[0], operands[1]),
            (Op::And | Op::Or, _) if self.sole(node, op).is_some() => self.chain(op, operands[0], operands[1], false),
            _ => {
                let value = self.value(node);
                self.compare_constant(value, 0, 4);
                Condition::Ne
            }
        });
        if is_negated { condition.inverted() } else { condition }
    }

    fn compare_constant(&mut self, value: Value, constant: i64, size: u8) {
        let compare = match is_sum(constant.unsigned_abs()) {
            true => if constant < 0 { Opcode::CmnImm } else { Opcode::CmpImm }
                .sized(size)
                .reads(value)
                .immediate(constant.abs()),
            false => Opcode::Cmp.sized(size).reads(value).reads(self.sized_integer(constant, size)),
        };
        self.emit(compare);
    }

    /// The operands of a conjunction that is compared with zero.
    fn tested_bits(&self, comparison: Comparison) -> Option<[NodeId; 2]> {
        let is_equality = matches!(comparison.condition, Condition::Eq | Condition::Ne);
        self.sole(comparison.left, Op::And).filter(|_| is_equality && self.constant(comparison.right) == Some(0))
    }

    fn compare(&mut self, comparison: Comparison) -> Condition {
        let Comparison { left, right, mut condition, signed } = comparison;
        let (ty, size) = (self.ty(left), operation_size(self.ty(left)));
        if let Some([value, mask]) = self.tested_bits(comparison) {
            let bits = self.constant(mask).map(|it| it as u64 & ty.mask() as u64);
            if bits.is_some() || ty.bits() >= 32 {
                let test = match bits.filter(|&it| mask_fields(it, size).is_some()) {
                    Some(bits) => Opcode::TstImm.sized(size).reads(self.value(value)).immediate(bits as i64),
                    None => Opcode::Tst.sized(size).reads(self.value(value)).reads(self.value(mask)),
                };
                self.emit(test);
                return condition;
            }
        }
        let value = self.extended(left, signed, size);
        if let Some(mut constant) = self.compared(comparison) {
            // `x <= 0x1fff` is `x < 0x2000`, which fits.
            let next = [
                (Condition::Le, Condition::Lt),
                (Condition::Ls, Condition::Lo),
                (Condition::Gt, Condition::Ge),
                (Condition::Hi, Condition::Hs),
            ];
            if let Some(&(_, other)) = next
                .iter()
                .find(|it| it.0 == condition)
                .filter(|_| (0x1000..0xff_f000).contains(&constant) && constant & 0xfff == 0xfff)
            {
                (constant, condition) = (constant + 1, other);
            }
            self.compare_constant(value, constant, size);
            return condition;
        }
        let compare = match self.widened(right).filter(|_| ty.bits() >= 32) {
            Some(changed) => self.with_changed(Opcode::CmpExtended.sized(size).reads(value), changed),
            None if ty.bits() >= 32 => self.with_shifted(Opcode::Cmp.sized(size).reads(value), right, false),
            None => Opcode::Cmp.sized(size).reads(value).reads(self.extended(right, signed, size)),
        };
        self.emit(compare);
        condition
    }

    fn compare_floats(&mut self, op: Op, left: NodeId, right: NodeId) -> Condition {
        let (size, is_zero) = (self.ty(left).bytes() as u8, self.graph.constant_bits(self.unwrapped(right)) == Some(0));
        let compare = if is_zero { Opcode::FcmpZero } else { Opcode::Fcmp }.sized(size).reads(self.value(left));
        let compare = if is_zero { compare } else { compare.reads(self.value(right)) };
        self.emit(compare);
        match op {
            Op::FEq => Condition::Eq,
            Op::FLt => Condition::Mi,
            Op::FLe => Condition::Ls,
            _ => Condition::Vs,
        }
    }

    /// The second test is made only if the first leaves the outcome open. Otherwise the flags are set to that outcome.
    fn chain(&mut self, op: Op, first: NodeId, second: NodeId, negates_second: bool) -> Condition {
        let is_plain = |node| self.comparison(self.affirmed(node).0).is_some_and(|it| self.tested_bits(it).is_none());
        let is_swapped = is_plain(first) && !is_plain(second) && !negates_second;
        let (first, (second, is_negated)) =
            if is_swapped { (second, self.affirmed(first)) } else { (first, self.affirmed(second)) };
        let is_negated = is_negated != negates_second;
        let (compare, condition) = match self.comparison(second) {
            Some(comparison @ Comparison { left, right, condition, signed }) => {
                let size = operation_size(self.ty(left));
                let value = self.extended(left, signed, size);
                let compare = match self.compared(comparison) {
                    Some(constant @ 0..32) => Opcode::CcmpImm.sized(size).reads(value).immediate(constant << 4),
                    Some(constant @ -31..0) => Opcode::CcmnImm.sized(size).reads(value).immediate(-constant << 4),
                    _ => Opcode::Ccmp.sized(size).reads(value).reads(self.extended(right, signed, size)),
                };
                (compare, condition)
            }
            None => (Opcode::CcmpImm.sized(4).reads(self.value(second)), Condition::Ne),
        };
        let (before, condition) = (self.test(first), if is_negated { condition.inverted() } else { condition });
        let (is_open, settled) =
            if op == Op::And { (before, condition.inverted()) } else { (before.inverted(), condition) };
        let flags = compare.immediate | settled.flags();
        self.emit(with_condition(compare.immediate(flags), is_open as u8));
        condition
    }

    pub(super) fn branch_on(&mut self, condition: NodeId) -> Instruction {
        let (node, is_negated) = self.affirmed(condition);
        if let Some(flag) = self.flag_for(node) {
            let holds = self.restore(flag);
            return branch_if(if is_negated { holds.inverted() } else { holds });
        }
        let op = self.graph[node].op;
        let Some(comparison @ Comparison { left, condition: holds, .. }) = self.comparison(node) else {
            let sets_flags = matches!(op, Op::FEq | Op::FLt | Op::FLe | Op::Unordered)
                || (matches!(op, Op::And | Op::Or) && self.sole(node, op).is_some());
            return if sets_flags {
                branch_if(self.test(condition))
            } else {
                branch_on_zero(self.value(node), 4, !is_negated)
            };
        };
        let (ty, holds) = (self.ty(left), if is_negated { holds.inverted() } else { holds });
        let masked = self.tested_bits(comparison);
        let bit = masked.and_then(|[value, mask]| Some((value, self.constant(mask)? as u64 & ty.mask() as u64)));
        match (holds, self.constant(comparison.right), bit) {
            (_, _, Some((value, bit))) if bit.is_power_of_two() => {
                branch_on_bit(self.value(value), bit.ilog2(), holds == Condition::Ne)
            }
            (Condition::Eq | Condition::Ne, Some(0), _) if masked.is_none() => {
                branch_on_zero(self.extended(left, false, 4), operation_size(ty), holds == Condition::Ne)
            }
            (Condition::Lt | Condition::Ge, Some(0), _) | (Condition::Le | Condition::Gt, Some(-1), _) => {
                branch_on_bit(self.value(left), ty.bits() - 1, matches!(holds, Condition::Lt | Condition::Le))
            }
            _ => branch_if(self.test(condition)),
        }
    }

    pub(super) fn branch_on_case(&mut self, Switched { value, size, .. }: Switched, question: Question) -> Instruction {
        let (case, condition) = match question {
            Question::Equal(0) => return branch_on_zero(value, size, false),
            Question::Less(pivot) => (pivot, Condition::Lt),
            Question::Equal(case) => (case, Condition::Eq),
            Question::AtMost(most) => (most, Condition::Ls),
            Question::Bit(mask) => {
                let mask = self.integer(mask);
                return branch_on_bit(
                    self.compute(GENERAL, |it| Opcode::Lsr.sized(8).writes(it).reads(mask).reads(value)),
                    0,
                    true,
                );
            }
        };
        self.compare_constant(value, if size == 8 { case as i64 } else { (case as i32).into() }, size);
        branch_if(condition)
    }

    /// Makes a condition 0 or 1, or gives `None` if plain logic does that better.
    pub(super) fn select_boolean(&mut self, node: NodeId, result: Value) -> Option<()> {
        let flag = self.flag_for(node).map(|flag| self.restore(flag));
        let (op, operands) = (self.graph[node].op, &self.graph[node].operands);
        let is_private_test =
            |&it: &NodeId| self.facts.uses[it] == 1 && self.graph[self.affirmed(it).0].op.is_comparison();
        let condition = match op {
            _ if flag.is_some() => flag?,
            Op::And | Op::Or
                if operands.iter().any(is_private_test) && operands.iter().all(|&it| self.facts.uses[it] == 1) =>
            {
                self.chain(op, operands[0], operands[1], false)
            }
            Op::Not if is_private_test(&operands[0]) => self.test(node),
            _ if op.is_comparison() => self.test(node),
            _ => return None,
        };
        self.emit(with_condition(Opcode::Cset.sized(4).writes(result), condition as u8));
        Some(())
    }

    /// The select whose second operand gives this node, and what that operand is. `None` is the zero register.
    fn variant(&self, node: NodeId) -> Option<(Opcode, Option<NodeId>)> {
        let (op, is_whole) = (self.graph[node].op, self.ty(node).bits() >= 32);
        match (self.constant(node), op) {
            (Some(1), _) => Some((Opcode::Csinc, None)),
            (Some(-1), _) if is_whole => Some((Opcode::Csinv, None)),
            (_, Op::Add | Op::PtrAdd) => {
                self.sole(node, op).filter(|it| self.constant(it[1]) == Some(1)).map(|it| (Opcode::Csinc, Some(it[0])))
            }
            (_, Op::Not) if is_whole => self.sole(node, op).map(|it| (Opcode::Csinv, Some(it[0]))),
            (_, Op::Neg) => self.sole(node, op).map(|it| (Opcode::Csneg, Some(it[0]))),
            _ => None,
        }
    }

    /// If one operand of a select is another that shares its other operand, the two are one select on a chain. Gives how
    /// the inner condition joins the outer, that condition and whether it is negated, and the two operands that remain.
    fn chained(&self, yes: NodeId, no: NodeId) -> Option<(Op, NodeId, bool, [NodeId; 2])> {
        [(Op::And, yes, no), (Op::Or, no, yes)].into_iter().find_map(|(op, inner, shared)| {
            self.sole(inner, Op::Select)?;
            let [condition, holds, fails] = [0, 1, 2].map(|index| self.graph[inner].operands[index]);
            self.comparison(self.affirmed(condition).0)?;
            let other = [(holds, fails), (fails, holds)].into_iter().find(|it| it.0 == shared)?.1;
            let is_and = op == Op::And;
            Some((op, condition, (other == fails) == is_and, if is_and { [other, shared] } else { [shared, other] }))
        })
    }

    pub(super) fn select_choice(&mut self, node: NodeId, result: Value) {
        let (ty, [condition, yes, no]) = (self.ty(node), [0, 1, 2].map(|index| self.graph[node].operands[index]));
        if ty.bits() > 64 {
            let [yes, no] = [yes, no].map(|it| self.value(it));
            let condition = self.test(condition) as u8;
            let mask = self.compute(GENERAL, |it| with_condition(Opcode::Csetm.sized(4).writes(it), condition));
            let mask = self.compute(VECTOR, |it| Opcode::DupVector.sized(16).writes(it).reads(mask));
            // The mask's register is the first field, and is overwritten.
            let blend = Opcode::BslVector.sized(16).with(Operand::new(result, Role::TiedDef));
            return self.emit(blend.reads(mask).reads(yes).reads(no));
        }
        let chained = self.chained(yes, no);
        let [yes, no] = chained.map_or([yes, no], |it| it.3);
        let is_swapped = !ty.is_float() && self.variant(no).is_none() && self.variant(yes).is_some();
        let (yes, no) = if is_swapped { (no, yes) } else { (yes, no) };
        let (opcode, no) = match ty.is_float() {
            true => (Opcode::Fcsel, Some(no)),
            false => self.variant(no).unwrap_or((Opcode::Csel, Some(no))),
        };
        let choice = opcode.sized(operation_size(ty)).writes(result).reads_or_zero(self.source(yes));
        let choice = choice.reads_or_zero(no.and_then(|it| self.source(it)));
        let condition = match chained {
            Some((op, second, is_negated, _)) => self.chain(op, condition, second, is_negated),
            None => self.test(condition),
        };
        self.emit(with_condition(choice, if is_swapped { condition.inverted() } else { condition } as u8));
    }
}

/// Drops each comparison that the flags hold already.
pub(super) fn drop_repeated_tests(code: &mut Vec<Instruction>) {
    let mut last = None;
    code.retain(|instruction| {
        let opcode = Opcode::of(instruction);
        if matches!(instruction.kind, Kind::Call | Kind::Sequence { .. }) || (opcode.sets_flags() && !opcode.is_test())
        {
            last = None;
        } else if opcode.is_test() {
            let values = [0, 1].map(|index| instruction.operands.get(index).map(|it| it.value));
            let test = Some((
                opcode,
                instruction.size,
                instruction.condition,
                instruction.immediate,
                instruction.zeros,
                values,
            ));
            return std::mem::replace(&mut last, test) != test;
        }
        true
    });
}
