//! Conditions: what each one has to look at, and its forms as flags, as a mask, and as 0 or 1.

use smallvec::smallvec;
use weir_graph::{NodeId, Op, Ty};

use super::{NOUGHT, Selector, Word, Words};
use crate::words::bits::{Known, sign_test, width};
use crate::words::{Condition, Input, Operation, Step};

/// How many nodes a question about one bit looks through.
const LOOK_THROUGH: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Relation {
    Equal,
    Below,
    Less,
}

#[derive(Clone)]
pub(super) enum Question {
    Nothing,
    Bit(Word, u8),
    /// The size is that of each word.
    Compare {
        relation: Relation,
        left: Words,
        right: Words,
        size: u8,
    },
}

/// A question, and the answer for which the condition holds. The answer to `Nothing` is yes.
#[derive(Clone)]
pub(super) struct Test {
    pub question: Question,
    pub holds: bool,
}

impl Test {
    fn known(holds: bool) -> Test {
        Test { question: Question::Nothing, holds }
    }

    pub fn bit(word: Word, bit: u8, holds: bool) -> Test {
        Test { question: Question::Bit(word, bit), holds }
    }

    #[must_use]
    pub fn unless(self, is_negated: bool) -> Test {
        Test { holds: self.holds != is_negated, ..self }
    }

    /// How many registers it reads.
    fn registers(&self) -> usize {
        match &self.question {
            Question::Compare { left, right, .. } => left.iter().chain(right).filter(|word| word.is_value()).count(),
            Question::Nothing | Question::Bit(..) => 1,
        }
    }
}

/// An operand of a comparison.
#[derive(Clone)]
pub(super) struct Number {
    pub ty: Ty,
    pub words: Words,
    pub known: Known,
    pub constant: Option<u64>,
}

impl Selector<'_> {
    pub(super) fn number(&mut self, node: NodeId) -> Number {
        let constant = self.graph.constant_bits(node).map(|bits| bits as u64);
        Number { ty: self.ty(node), words: self.words(node), known: self.bits.known(node), constant }
    }

    pub(super) fn literal(&self, ty: Ty, bits: u64) -> Number {
        let bits = bits & ty.mask() as u64;
        Number {
            ty,
            words: self.constant(bits, self.count(ty)),
            known: Known::constant(ty, bits),
            constant: Some(bits),
        }
    }

    /// The test of a `Bool`. A comparison is made again for each user, unless its result is cheaper to keep.
    pub(super) fn test(&mut self, id: NodeId) -> Test {
        if let Some(test) = self.flag_test(id) {
            return test;
        }
        let node = &self.graph[id];
        let again = match node.op {
            Op::Not => return self.test(node.operands[0]).unless(true),
            Op::Xor if self.bits.homes[id] == self.block && self.bits.uses[id] == 1 => {
                let [left, right] = [0, 1].map(|index| self.test(node.operands[index]));
                match (left.question, right.question) {
                    (Question::Bit(a, bit), Question::Bit(b, same)) if bit == same => {
                        let differing = self.logic(Operation::Xor, a, b, 1 << bit);
                        return self.word_bit(differing, bit, left.holds == right.holds);
                    }
                    _ => None,
                }
            }
            op if op.is_comparison() => Some(self.comparison(id)),
            _ => None,
        };
        again.filter(|test| self.recent.contains(&id) || test.registers() <= 1).unwrap_or_else(|| {
            let word = self.words(id)[0];
            self.word_bit(word, 0, true)
        })
    }

    fn comparison(&mut self, id: NodeId) -> Test {
        let (op, [left, right]) = (self.graph[id].op, [0, 1].map(|index| self.graph[id].operands[index]));
        if let Some((value, holds)) = sign_test(self.graph, id) {
            return self.bit_test(value, self.ty(value).bits() - 1, holds);
        }
        let possible = self.bits.known(left).possible;
        if matches!(op, Op::Eq | Op::Ne) && self.graph.constant_bits(right) == Some(0) && possible.is_power_of_two() {
            return self.bit_test(left, possible.ilog2(), op == Op::Ne);
        }
        let (left, right) = (self.number(left), self.number(right));
        match op {
            Op::Eq | Op::Ne => self.relate(Relation::Equal, left, right).unless(op == Op::Ne),
            Op::ULt => self.relate(Relation::Below, left, right),
            Op::SLt => self.relate(Relation::Less, left, right),
            Op::ULe => self.relate(Relation::Below, right, left).unless(true),
            Op::SLe => self.relate(Relation::Less, right, left).unless(true),
            _ => panic!("{op:?} should not reach instruction selection"),
        }
    }

    /// The test of one demanded bit of a node, traced to where it comes from.
    pub(super) fn bit_test(&mut self, mut id: NodeId, mut bit: u32, holds: bool) -> Test {
        for _ in 0..LOOK_THROUGH {
            let node = &self.graph[id];
            let Some(&source) = node.operands.first().filter(|_| self.bits.homes[id] == self.block) else { break };
            let (constant, bits) =
                (node.operands.get(1).and_then(|&it| self.graph.constant_bits(it)), self.ty(source).bits());
            let count = constant.filter(|&count| count < bits.into()).map(|count| count as u32);
            bit = match (node.op, count) {
                (Op::ZExt | Op::SExt, _) if bits == 1 && (bit == 0 || node.op == Op::SExt) => {
                    return self.test(source).unless(!holds);
                }
                (Op::And, _) if constant.is_some_and(|mask| mask >> bit & 1 != 0) => bit,
                (Op::Trunc | Op::Bitcast | Op::ZExt, _) if bit < bits => bit,
                (Op::SExt, _) => bit.min(bits - 1),
                (Op::Shl, Some(count)) if bit >= count => bit - count,
                (Op::LShr | Op::AShr, Some(count)) if bit + count < bits => bit + count,
                _ => break,
            };
            id = source;
        }
        let word = self.words(id)[(bit / self.word_bits()) as usize];
        self.word_bit(word, (bit % self.word_bits()) as u8, holds)
    }

    pub(super) fn word_bit(&self, word: Word, bit: u8, holds: bool) -> Test {
        match (word, self.possible(word) >> bit & 1 != 0) {
            (Word::Constant(_), true) => Test::known(holds),
            (_, false) => Test::known(!holds),
            _ => Test::bit(word, bit, holds),
        }
    }

    /// Compares as few words as decide the relation.
    pub(super) fn relate(&mut self, mut relation: Relation, left: Number, right: Number) -> Test {
        let ty = left.ty;
        if let (Word::Link(left), Word::Link(right)) = (left.words[0], right.words[0])
            && matches!(ty, Ty::Ptr(_))
            && left.symbol == right.symbol
            && relation != Relation::Less
        {
            return Test::known(if relation == Relation::Equal {
                left.offset == right.offset
            } else {
                left.offset < right.offset
            });
        }
        if let (Some(bits), None) = (left.constant, right.constant) {
            let greatest = (ty.mask() >> u32::from(relation == Relation::Less)) as u64;
            return match relation {
                Relation::Equal => self.relate(relation, right, left),
                _ if bits == greatest => Test::known(false),
                _ => self.relate(relation, right, self.literal(ty, bits.wrapping_add(1))).unless(true),
            };
        }
        let unsigned = width(left.known.possible | right.known.possible);
        let signed = left.known.signed_width.max(right.known.signed_width);
        let mut bytes = signed.div_ceil(8);
        if unsigned.div_ceil(8) <= bytes && (unsigned < ty.bits() || relation != Relation::Less) {
            bytes = unsigned.div_ceil(8).max(1);
            relation = if relation == Relation::Less { Relation::Below } else { relation };
        }
        let (count, size) = (bytes.div_ceil(self.word_bytes().into()) as usize, self.word_bytes().min(bytes as u8));
        let cut =
            |word: Word| if let (Word::Constant(bits), 1) = (word, size) { Word::Constant(bits & 0xff) } else { word };
        let mut pairs: Vec<(Word, Word)> =
            left.words.into_iter().map(cut).zip(right.words.into_iter().map(cut)).take(count).collect();
        if relation != Relation::Equal {
            pairs.drain(..pairs[..count - 1].iter().take_while(|pair| pair.1 == NOUGHT).count());
            match (relation, pairs[0].1, pairs.len()) {
                (Relation::Less, NOUGHT, 1) => return self.word_bit(pairs[0].0, 8 * size - 1, true),
                (Relation::Below, NOUGHT, 1) => return Test::known(false),
                (Relation::Below, Word::Constant(1), 1) => (relation, pairs[0].1) = (Relation::Equal, NOUGHT),
                _ => {}
            }
        }
        if relation == Relation::Equal {
            pairs.retain(|(left, right)| left != right);
            pairs.iter_mut().filter(|pair| !pair.0.is_value()).for_each(|pair| *pair = (pair.1, pair.0));
            let relevant = if size == 1 { 0xff } else { u16::MAX };
            match pairs[..] {
                [] => return Test::known(true),
                _ if pairs.iter().any(|pair| matches!(pair, (Word::Constant(_), Word::Constant(_)))) => {
                    return Test::known(false);
                }
                [(word, NOUGHT)] if (self.possible(word) & relevant).is_power_of_two() => {
                    return Test::bit(word, (self.possible(word) & relevant).ilog2() as u8, false);
                }
                _ => {}
            }
        }
        let (left, right) = pairs.into_iter().unzip();
        Test { question: Question::Compare { relation, left, right, size }, holds: true }
    }

    /// Sets the flags by a comparison, and gives the condition under which the relation holds.
    pub(super) fn compare(&mut self, relation: Relation, left: &[Word], right: &[Word], size: u8) -> Condition {
        let is_chained = self.features.has_bit_operations;
        if relation == Relation::Equal && left.len() > 1 && !is_chained {
            let any = self.differences(left, right);
            return self.compare(relation, &[any], &[NOUGHT], size);
        }
        for (index, (&left, &right)) in left.iter().zip(right).enumerate() {
            if index > 0 && !is_chained {
                self.update(Operation::SubtractCarry, size, left, Some(right));
                continue;
            }
            let left = if is_chained && left == NOUGHT { left.input() } else { self.in_register(left) };
            let operation = if index == 0 { Operation::Compare } else { Operation::CompareCarry };
            self.emit(Step::new(operation, size, [left, right.input()]));
        }
        match relation {
            Relation::Equal => Condition::Equal(true),
            Relation::Below => Condition::Carry(self.features.carry_is_borrow),
            Relation::Less => Condition::Less(true),
        }
    }

    /// A word that is zero just if two numbers are equal.
    fn differences(&mut self, left: &[Word], right: &[Word]) -> Word {
        left.iter().zip(right).fold(NOUGHT, |any, (&left, &right)| {
            let difference = self.logic(Operation::Xor, left, right, self.ones());
            self.logic(Operation::Or, any, difference, self.ones())
        })
    }

    /// Puts one bit of a word in the carry.
    pub(super) fn bit_to_carry(&mut self, word: Word, bit: u8) {
        if self.carry == Some((word, bit)) {
            return;
        }
        if bit % 8 == 7 {
            self.shift_step(Operation::ShiftLeft, bit / 8 + 1, word, bit, u16::MAX);
        } else if self.features.has_memory_operands {
            let word = self.in_register(word);
            self.emit(Step::new(Operation::Test, bit / 8 + 1, [word, Input::Constant(1 << bit)]));
        } else if bit == 0 {
            self.shift_step(Operation::ShiftRight, 1, word, 0, u16::MAX);
        } else {
            let alone = self.logic(Operation::And, word, Word::Constant(1 << bit), self.ones());
            self.compare(Relation::Below, &[NOUGHT], &[alone], 1);
        }
        self.carry = Some((word, bit));
    }

    /// Brings a test to the carry, if that is cheap. Says whether the carry is then set if the test holds, which is as
    /// `wished` where both ways cost the same.
    pub(super) fn carry_of(&mut self, test: &Test, wished: bool) -> Option<bool> {
        let borrow = self.features.carry_is_borrow;
        let answer = match &test.question {
            &Question::Bit(word, 7) if borrow && wished != test.holds && self.carry != Some((word, 7)) => {
                self.compare(Relation::Below, &[word], &[Word::Constant(0x80)], 1);
                false
            }
            &Question::Bit(word, bit) => {
                self.bit_to_carry(word, bit);
                true
            }
            Question::Compare { relation: Relation::Below, left, right, size } => {
                self.compare(Relation::Below, left, right, *size);
                borrow
            }
            Question::Compare { relation: Relation::Equal, left, right, size }
                if right.iter().all(|&it| it == NOUGHT) =>
            {
                let is_reversed = self.features.has_bit_operations && wished != test.holds;
                match is_reversed {
                    true => self.compare(Relation::Below, right, left, *size),
                    false => self.compare(Relation::Below, left, &self.constant(1, left.len()), *size),
                };
                borrow != is_reversed
            }
            Question::Compare { .. } | Question::Nothing => return None,
        };
        Some(answer == test.holds)
    }

    /// One of two constants, by any test.
    fn choose(&mut self, test: Test, yes: u16, no: u16) -> Word {
        let (yes, no) = if test.holds { (yes, no) } else { (no, yes) };
        let Question::Compare { relation, left, right, size } = test.question else { return Word::Constant(yes) };
        if self.function.avoids_jumps {
            let question = self.as_borrow(relation, left, right, size);
            let mask = self.mask(Test { question, holds: true });
            let change = self.logic(Operation::And, mask, Word::Constant(yes ^ no), self.ones());
            return self.logic(Operation::Xor, change, Word::Constant(no), self.ones());
        }
        let condition = self.compare(relation, &left, &right, size);
        let chosen =
            self.update(Operation::MoveIf(condition), self.word_bytes(), Word::Constant(no), Some(Word::Constant(yes)));
        self.limit(chosen, yes | no)
    }

    /// The same comparison as one whose answer is a borrow, which becomes a value without a jump.
    fn as_borrow(&mut self, relation: Relation, mut left: Words, mut right: Words, size: u8) -> Question {
        match relation {
            Relation::Equal => {
                (left, right) = (smallvec![self.differences(&left, &right)], smallvec![Word::Constant(1)])
            }
            Relation::Less => {
                for top in [left.last_mut(), right.last_mut()].into_iter().flatten() {
                    *top = self.logic(Operation::Xor, *top, Word::Constant(1 << (8 * size - 1)), self.ones());
                }
            }
            Relation::Below => {}
        }
        Question::Compare { relation: Relation::Below, left, right, size }
    }

    /// All ones if a test holds, or else zero.
    pub(super) fn mask(&mut self, test: Test) -> Word {
        let borrow = self.features.carry_is_borrow;
        if let Question::Bit(word, bit) = test.question
            && self.possible(word) == 1
            && self.carry_word != Some(word)
            && (bit, self.carry) != (0, Some((word, 0)))
        {
            return match test.holds {
                true => self.negate(&[word], self.word_bytes())[0],
                false => self.add(false, &[word], &[Word::Constant(self.ones())], self.word_bytes())[0],
            };
        }
        let Some(if_set) = self.carry_of(&test, borrow) else { return self.choose(test, self.ones(), 0) };
        let mask = self.compute(Operation::Borrow, self.word_bytes(), []);
        if if_set == borrow { mask } else { self.invert(mask) }
    }

    /// 1 if a test holds, or else 0.
    pub(super) fn boolean(&mut self, test: Test) -> Word {
        let truth = self.place_truth(test, 0);
        self.limit(truth, 1)
    }

    /// A word with just this bit set if a test holds, or else zero.
    pub(super) fn place_truth(&mut self, test: Test, to: u8) -> Word {
        let (bit, ones) = (Word::Constant(1 << to), self.ones());
        let Question::Bit(word, from) = test.question else { return self.place_carry(test, to) };
        let by_shift = |it: &mut Self| {
            let op = if from < to { Op::Shl } else { Op::LShr };
            let moved = it.shift(op, &[word], from.abs_diff(to).into(), 1 << to)[0];
            let flip = if it.possible(moved) == 1 << to { bit } else { Word::Constant(ones) };
            let moved = it.logic(Operation::Xor, moved, if test.holds { NOUGHT } else { flip }, ones);
            it.logic(Operation::And, moved, bit, ones)
        };
        let by_copy = |it: &mut Self| {
            let inputs = [NOUGHT.input(), it.in_register(word)];
            let copy = it.compute(Operation::CopyBit { from, to }, 1, inputs);
            it.note_maker(copy);
            it.limit(copy, 1 << to)
        };
        // A copy comes first, since it may later join the word that the bit is meant for.
        let ways = if self.features.has_bit_operations && test.holds { &[0, 1, 2][..] } else { &[1, 2] };
        self.lightest(ways, |it, way| match way {
            0 => smallvec![by_copy(it)],
            1 => smallvec![by_shift(it)],
            _ => smallvec![it.place_carry(test.clone(), to)],
        })[0]
    }

    fn place_carry(&mut self, test: Test, to: u8) -> Word {
        let (borrow, size) = (self.features.carry_is_borrow, self.word_bytes());
        let Some(if_set) = self.carry_of(&test, borrow || to == 0) else { return self.choose(test, 1 << to, 0) };
        if if_set && to == 0 {
            return self.carry_as_word();
        }
        let mask = self.compute(Operation::Borrow, size, []);
        if if_set != borrow && to == 0 {
            let truth = self.add(false, &[mask], &[Word::Constant(1)], size)[0];
            return self.limit(truth, 1);
        }
        let mask = if if_set == borrow { mask } else { self.invert(mask) };
        self.logic(Operation::And, mask, Word::Constant(1 << to), self.ones())
    }
}
