//! Sums whose carry or overflow flag is read, and those that take a carry in.
//!
//! A sum puts its flag in a word at once. Where the flags still hold it, [`tidy`](crate::words::tidy) takes that back.

use weir_graph::{NodeId, Op};

use super::tests::Test;
use super::{NOUGHT, Selector, Word, Words};
use crate::words::{Condition, Operation};

impl Selector<'_> {
    /// `None` unless the node is such a sum.
    pub(super) fn select_flagged(&mut self, id: NodeId) -> Option<Words> {
        let sum = *self.carries.sums.get(&id)?;
        let size = self.word_bytes().min(self.ty(id).bytes() as u8);
        let ([left, right], subtracts) = (sum.operands.map(|it| self.words(it)), sum.op == Op::Sub);
        if let Some(carry) = sum.carry {
            let test = self.test(carry);
            self.set_carry(test, !subtracts || self.features.carry_is_borrow);
        }
        let words = (0..left.len()).map(|index| {
            let operation = match (subtracts, index == 0 && sum.carry.is_none()) {
                (false, true) => Operation::Add,
                (false, false) => Operation::AddCarry,
                (true, true) => Operation::Subtract,
                (true, false) => Operation::SubtractCarry,
            };
            self.update(operation, size, left[index], Some(right[index]))
        });
        let words: Words = words.collect();
        let wrapped = match sum.signed {
            None => return Some(words),
            Some(false) => {
                let word = self.carry_as_word();
                Test::bit(*self.carry_word.insert(word), 0, !subtracts || self.features.carry_is_borrow)
            }
            Some(true) => {
                let choice = Operation::MoveIf(Condition::Overflow(true));
                let flag = self.update(choice, self.word_bytes(), NOUGHT, Some(Word::Constant(1)));
                Test::bit(self.limit(flag, 1), 0, true)
            }
        };
        self.wrapped.insert(id, wrapped);
        Some(words)
    }

    /// Makes the carry `if_holds` where a test holds, and the opposite where it fails.
    fn set_carry(&mut self, test: Test, if_holds: bool) {
        if self.carry_of(&test, if_holds) != Some(if_holds) {
            let truth = self.boolean(test.unless(!if_holds));
            self.bit_to_carry(truth, 0);
        }
    }

    /// The test of a `Bool` that a sum has answered.
    pub(super) fn flag_test(&self, id: NodeId) -> Option<Test> {
        let check = self.carries.checks.get(&id)?;
        Some(self.wrapped.get(&check.sum)?.clone().unless(!check.wrapped))
    }
}
