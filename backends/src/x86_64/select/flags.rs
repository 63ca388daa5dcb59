//! Conditions. A comparison is emitted anew right before each user of its flags, and repeats are then dropped.

use weir_graph::{NodeId, Op, Ty};

use super::address::Place;
use super::{Selector, class_of, operation_size, tied};
use crate::machine::{Instruction, Kind, Operand, Role, Value};
use crate::x86_64::classify::X87;
use crate::x86_64::instructions::{Condition, FlagUse, Opcode, flag_use};
use crate::x86_64::registers::GENERAL;

pub(super) fn conditional(instruction: Instruction, condition: Condition) -> Instruction {
    Instruction { condition: condition.0, ..instruction }
}

impl Selector<'_> {
    /// Sets the flags for a `Bool` node, and says which condition then means true.
    pub(super) fn test(&mut self, node: NodeId) -> Condition {
        let is_private = self.facts.uses[node] == 1 && self.values[node].is_none();
        self.test_node(node, is_private, false)
    }

    /// `is_private` says that no other code tests the node, so that its operands may be folded.
    fn test_node(&mut self, node: NodeId, is_private: bool, is_root: bool) -> Condition {
        if let Some(flag) = self.flag_for(node) {
            return self.restore(flag);
        }
        let (op, operands) = (self.graph[node].op, &self.graph[node].operands);
        match op {
            _ if self.is_costly_check(node) && !is_root => {
                let value = self.value(node);
                self.test_value(value, 4, Condition::NOT_EQUAL)
            }
            Op::Not => self.test_node(operands[0], is_private && self.facts.uses[operands[0]] == 1, false).inverted(),
            Op::And | Op::Or if is_root || (is_private && self.is_nearby(node)) => {
                let [left, right] = [0, 1].map(|index| self.boolean_byte(operands[index]));
                if op == Op::And {
                    self.emit(Opcode::Test.sized(1).reads(left).reads(right));
                } else {
                    self.compute(GENERAL, |it| Instruction {
                        commutes: true,
                        ..tied(Opcode::Or, 1, it, left).reads(right)
                    });
                }
                Condition::NOT_EQUAL
            }
            Op::FLt | Op::FLe | Op::Unordered => self.compare_floats(op, operands[0], operands[1]),
            _ if op.is_comparison()
                && op != Op::FEq
                && (is_root || self.is_nearby(node) || self.constant(operands[1]).is_some()) =>
            {
                self.compare(op, operands[0], operands[1], is_private)
            }
            _ => {
                let value = self.value(node);
                self.test_value(value, 4, Condition::NOT_EQUAL)
            }
        }
    }

    pub(super) fn test_value(&mut self, value: Value, size: u8, condition: Condition) -> Condition {
        self.emit(conditional(Opcode::Test.sized(size).reads(value).reads(value), condition));
        condition
    }

    fn compare(&mut self, op: Op, mut left: NodeId, mut right: NodeId, is_private: bool) -> Condition {
        let mut condition = match op {
            Op::Eq => Condition::EQUAL,
            Op::Ne => Condition::NOT_EQUAL,
            Op::SLt => Condition::LESS,
            Op::SLe => Condition::LESS_OR_EQUAL,
            Op::ULt => Condition::BELOW,
            _ => Condition::BELOW_OR_EQUAL,
        };
        let folds = |node| is_private && self.is_foldable(node);
        if self.immediate(left).is_some() || (folds(left) && self.immediate(right).is_none()) {
            (left, right, condition) = (right, left, condition.mirrored());
        }
        let (size, is_equality) = (self.ty(left).bytes() as u8, matches!(op, Op::Eq | Op::Ne));
        let instruction = match self.immediate(right) {
            Some(immediate) if folds(left) => self.place(left).on(Opcode::CmpImm.sized(size)).immediate(immediate),
            Some(0) if is_equality && self.sole(left, Op::And).is_some() => {
                return self.test_bits(left, condition, is_private);
            }
            Some(0) => {
                let value = self.value(left);
                let by_sign = if condition == Condition::LESS { Condition::SIGN } else { Condition::SIGN.inverted() };
                let is_sign = matches!(condition, Condition::LESS | Condition::GREATER_OR_EQUAL);
                return self.test_value(value, size, if is_sign { by_sign } else { condition });
            }
            Some(immediate) => Place::Register(self.value(left)).on(Opcode::CmpImm.sized(size)).immediate(immediate),
            None => {
                let right = if folds(right) { self.place(right) } else { Place::Register(self.value(right)) };
                right.on(Opcode::Cmp.sized(size).with(Operand::new(self.value(left), Role::FoldableUse)))
            }
        };
        self.emit(instruction);
        condition
    }

    /// Compares an `And` with zero.
    fn test_bits(&mut self, conjunction: NodeId, condition: Condition, is_private: bool) -> Condition {
        let (mut left, right) = (self.graph[conjunction].operands[0], self.graph[conjunction].operands[1]);
        let whole = left;
        let mut mask = self.constant(right).map(|mask| mask as u64 & self.ty(left).mask() as u64);
        while let Some((inner, bits)) = mask.and_then(|mask| self.tested_within(left, mask)) {
            (left, mask) = (inner, Some(bits));
        }
        let size = self.ty(left).bytes() as u8;
        let by_carry = if condition == Condition::NOT_EQUAL { Condition::BELOW } else { Condition::ABOVE_OR_EQUAL };
        if let Some((value, bit)) = self.single_bit(whole, right).or_else(|| self.single_bit(right, whole)) {
            let (value, bit) = (self.value(value), self.shift_count(bit, self.ty(whole).bits()));
            self.emit(Opcode::Bt.sized(operation_size(self.ty(whole))).reads(value).reads(bit));
            return by_carry;
        }
        let place = |this: &mut Self| if is_private { this.place(left) } else { Place::Register(this.value(left)) };
        let instruction = match mask {
            Some(mask @ ..=0xff) => place(self).on(Opcode::TestImm.sized(1)).immediate(mask as i64),
            Some(mask @ ..=0xffff_ffff) => {
                let byte = mask.trailing_zeros() / 8;
                match place(self) {
                    Place::Memory(address) if mask >> (8 * byte) <= 0xff => {
                        address.plus(byte.into()).on(Opcode::TestImm.sized(1)).immediate((mask >> (8 * byte)) as i64)
                    }
                    Place::Memory(address) => address.on(Opcode::TestImm.sized(size.min(4))).immediate(mask as i64),
                    register => register.on(Opcode::TestImm.sized(4)).immediate(mask as i64),
                }
            }
            Some(mask) if mask.is_power_of_two() => {
                let value = self.value(left);
                self.emit(Opcode::BtImm.sized(8).reads(value).immediate(mask.trailing_zeros().into()));
                return by_carry;
            }
            Some(mask) if i32::try_from(mask as i64).is_ok() => {
                place(self).on(Opcode::TestImm.sized(8)).immediate(mask as i64)
            }
            _ => {
                let (folded, other) = if is_private && self.is_foldable(right) { (right, left) } else { (left, right) };
                let folded = if is_private { self.place(folded) } else { Place::Register(self.value(folded)) };
                folded.on(Opcode::Test.sized(size).reads(self.value(other)))
            }
        };
        self.emit(instruction);
        condition
    }

    /// The operand of an extension, a cut or a shift, and those of its bits that are these bits of the node.
    fn tested_within(&self, node: NodeId, mask: u64) -> Option<(NodeId, u64)> {
        let op = self.graph[node].op;
        matches!(op, Op::ZExt | Op::SExt | Op::Trunc | Op::LShr | Op::AShr).then_some(())?;
        let [inner, count] = self.sole(node, op)?;
        let count = if matches!(op, Op::LShr | Op::AShr) {
            self.constant(count).filter(|it| (0..32).contains(it))?
        } else {
            0
        };
        let bits = u128::from(mask) << count;
        (self.ty(inner) != Ty::Bool && bits <= self.ty(inner).mask().min(0x7fff_ffff)).then_some((inner, bits as u64))
    }

    /// The value and the bit's number, if `value & mask` picks one bit by a variable.
    fn single_bit(&self, value: NodeId, mask: NodeId) -> Option<(NodeId, NodeId)> {
        let shifted_mask =
            self.sole(mask, Op::Shl).filter(|&[one, _]| self.constant(one) == Some(1)).map(|[_, bit]| [value, bit]);
        let shifted_value =
            || self.sole(value, Op::LShr).or(self.sole(value, Op::AShr)).filter(|_| self.constant(mask) == Some(1));
        shifted_mask
            .or_else(shifted_value)
            .filter(|&[_, bit]| self.constant(bit).is_none())
            .map(|[value, bit]| (value, bit))
    }

    /// A NaN sets the carry, zero and parity flags, so the order of the operands is turned round.
    fn compare_floats(&mut self, op: Op, left: NodeId, right: NodeId) -> Condition {
        if self.ty(left) == X87 {
            self.compare_x87(right, left);
        } else {
            let (size, right, left) = (self.ty(left).bytes() as u8, self.value(right), self.value(left));
            self.emit(Place::Register(left).on(Opcode::Ucomis.sized(size).reads(right)));
        }
        match op {
            Op::FLt => Condition::ABOVE,
            Op::FLe => Condition::ABOVE_OR_EQUAL,
            _ => Condition::PARITY,
        }
    }

    /// A value whose low byte is 1 if the condition holds, and else 0.
    pub(super) fn flag_byte(&mut self, condition: Condition) -> Value {
        self.compute(GENERAL, |byte| conditional(Opcode::Set.sized(1).writes(byte), condition))
    }

    /// A value whose low byte is a `Bool` node.
    fn boolean_byte(&mut self, node: NodeId) -> Value {
        let op = self.graph[node].op;
        if !op.is_comparison() || op == Op::FEq || self.sole(node, op).is_none() {
            return self.value(node);
        }
        let condition = self.test(node);
        self.flag_byte(condition)
    }

    /// A comparison or its opposite as 0 or 1.
    pub(super) fn select_boolean(&mut self, node: NodeId, result: Value) {
        if self.graph[node].op == Op::FEq {
            return self.select_float_equality(node, result);
        }
        let condition = self.test_node(node, self.facts.uses[node] == 1, true);
        let byte = self.flag_byte(condition);
        self.emit(Opcode::MovzxByte.sized(4).with(Operand::new(result, Role::LooseDef)).reads(byte));
    }

    pub(super) fn select_choice(&mut self, node: NodeId, result: Value) {
        let (ty, operands) = (self.ty(node), &self.graph[node].operands);
        if class_of(ty) != GENERAL {
            return self.select_float_choice(node, result);
        }
        let (if_true, if_false) = (self.value(operands[1]), self.value(operands[2]));
        let condition = self.test(operands[0]);
        self.emit(choice(condition, if_true, if_false, ty, result));
    }
}

pub(super) fn choice(condition: Condition, if_true: Value, if_false: Value, ty: Ty, result: Value) -> Instruction {
    let instruction = Place::Register(if_true).on(tied(Opcode::Cmov, operation_size(ty), result, if_false));
    Instruction { commutes: true, ..conditional(instruction, condition) }
}

fn is_test(instruction: &Instruction) -> bool {
    use Opcode::*;
    instruction.kind == Kind::Plain
        && !instruction.memory.is_present()
        && matches!(Opcode::of(instruction), Cmp | CmpImm | Test | TestImm | Bt | BtImm | Ucomis)
}

fn repeats(test: &Instruction, setter: &Instruction) -> bool {
    let values =
        |it: &Instruction| it.operands.iter().map(|operand| operand.value).collect::<smallvec::SmallVec<[_; 3]>>();
    is_test(setter)
        && (test.opcode, test.size, test.immediate) == (setter.opcode, setter.size, setter.immediate)
        && values(test) == values(setter)
}

/// Whether arithmetic has left the flags as a test of its result against zero would, as far as the test is read.
fn tests_result(test: &Instruction, setter: &Instruction) -> bool {
    use Opcode::*;
    let Some(result) = setter.defs().next().filter(|_| setter.kind == Kind::Plain && setter.size == test.size) else {
        return false;
    };
    let reads_only_result = matches!(Condition(test.condition & !1), Condition::EQUAL | Condition::SIGN);
    Opcode::of(test) == Test
        && test.operands.iter().all(|operand| operand.value == result.value)
        && match Opcode::of(setter) {
            And | AndImm | Or | OrImm | Xor | XorImm => true,
            Add | AddImm | Sub | SubImm | Neg | ShrImm | SarImm => reads_only_result,
            _ => false,
        }
}

/// Drops each comparison whose flags are already set.
pub(super) fn drop_repeated_tests(instructions: &mut Vec<Instruction>) {
    let (mut kept, mut setter): (usize, Option<usize>) = (0, None);
    for position in 0..instructions.len() {
        let test = &instructions[position];
        match setter.filter(|_| is_test(test)) {
            Some(setter) if repeats(test, &instructions[setter]) => continue,
            Some(setter) if tests_result(test, &instructions[setter]) => {
                instructions[setter].operands[0].role = Role::TiedDef;
                continue;
            }
            _ if matches!(flag_use(test), FlagUse::Sets | FlagUse::Both) => setter = Some(kept),
            _ => {}
        }
        if kept != position {
            instructions.swap(kept, position);
        }
        kept += 1;
    }
    instructions.truncate(kept);
}
