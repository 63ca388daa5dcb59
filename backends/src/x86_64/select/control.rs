//! The tests of a switch.

use super::Selector;
use crate::machine::{Instruction, Operand, Role, Value};
use crate::select::{Question, Switched};
use crate::x86_64::instructions::{Condition, Opcode};
use crate::x86_64::registers::GENERAL;

impl Selector<'_> {
    /// An operation of the selector with a constant of any size.
    fn with_case(&mut self, size: u8, [with_register, with_immediate]: [Instruction; 2], case: i128) {
        let instruction = match size == 4 || i32::try_from(case).is_ok() {
            true => with_immediate.immediate((case as i32).into()),
            false => with_register.reads(self.integer(case as u64)),
        };
        self.emit(instruction);
    }

    pub(super) fn subtract_case(&mut self, Switched { value, size, .. }: Switched, low: i128) -> Value {
        if low == 0 {
            return self.compute(GENERAL, |it| Opcode::Mov.sized(4).writes(it).reads(value));
        }
        let result = self.fresh(GENERAL);
        let add = |it: Opcode| it.sized(size).with(Operand::new(result, Role::LooseDef)).reads(value);
        self.with_case(size, [Opcode::Add, Opcode::AddImm].map(add), -low);
        result
    }

    pub(super) fn test_case(&mut self, Switched { value, size, .. }: Switched, question: Question) -> Condition {
        let (case, condition) = match question {
            Question::Less(pivot) => (pivot, Condition::LESS),
            Question::Equal(0) => return self.test_value(value, size, Condition::EQUAL),
            Question::Equal(case) => (case, Condition::EQUAL),
            Question::AtMost(most) => (most, Condition::BELOW_OR_EQUAL),
            Question::Bit(mask) => {
                let mask = self.integer(mask);
                self.emit(Opcode::Bt.sized(8).reads(mask).reads(value));
                return Condition::BELOW;
            }
        };
        self.with_case(size, [Opcode::Cmp, Opcode::CmpImm].map(|it| it.sized(size).reads(value)), case);
        condition
    }
}
