//! Logic, sums and extensions, word by word.

use smallvec::smallvec;
use weir_graph::{NodeId, Op, Ty};

use super::{NOUGHT, Selector, Word, Words};
use crate::words::{Condition, Input, Link, Operation, Step};

impl Selector<'_> {
    pub(super) fn select_logic(&mut self, id: NodeId) -> Words {
        let node = &self.graph[id];
        let (left, is_boolean) = (self.words(node.operands[0]), node.ty == Ty::Bool);
        let right = match node.operands.get(1) {
            Some(&right) => self.words(right),
            None => self.constant(node.ty.mask() as u64, left.len()),
        };
        let operation = match node.op {
            Op::And => Operation::And,
            Op::Or => Operation::Or,
            _ => Operation::Xor,
        };
        let demanded = if is_boolean { 0xff } else { self.bits.demanded[id] };
        let word = |index: usize| self.logic(operation, left[index], right[index], self.part(demanded, index));
        (0..left.len()).map(word).collect()
    }

    /// `And`, `Or` or `Xor`, right on the bits that are `demanded`.
    pub(super) fn logic(&mut self, operation: Operation, left: Word, right: Word, demanded: u16) -> Word {
        use Operation::{And, Or, Xor};
        let [a, b] = [left, right].map(|word| self.possible(word));
        let possible = if operation == And { a & b } else { a | b };
        match (operation, left, right) {
            _ if possible & demanded == 0 => return NOUGHT,
            (And, Word::Constant(_), Word::Constant(_)) => return Word::Constant(a & b),
            (Or, Word::Constant(_), Word::Constant(_)) => return Word::Constant(a | b),
            (_, Word::Constant(_), Word::Constant(_)) => return Word::Constant(a ^ b),
            (_, Word::Constant(_), _) | (_, Word::Link(_), Word::Value(_)) => {
                return self.logic(operation, right, left, demanded);
            }
            (And, _, Word::Constant(_)) if a & demanded & !b == 0 => return left,
            (Or, _, Word::Constant(_)) if a & demanded & !b == 0 => return right,
            (Or | Xor, ..) if b & demanded == 0 => return left,
            (Or | Xor, ..) if a & demanded == 0 => return right,
            (Xor, ..) if left == right => return NOUGHT,
            _ if left == right => return left,
            _ => {}
        }
        let masked = self.maker(left).filter(|maker| operation == And && maker.operation == And);
        if let Some([Input::Register(source), Input::Constant(mask)]) = masked.map(|maker| &maker.inputs[..])
            && let Word::Constant(second) = right
        {
            return self.logic(And, Word::Value(source.value), Word::Constant(mask & second), demanded);
        }
        let size = self.size_for(possible & demanded);
        let combined =
            [(left, right), (right, left)].into_iter().find_map(|(a, b)| self.combine(operation, size, a, b));
        let result = match (combined, operation, right) {
            (Some(word), ..) => word,
            (_, And, Word::Constant(mask)) if size == 1 && a & !mask & 0xff == 0 => {
                let source = self.in_register(left);
                self.compute(Operation::Move, 1, [source])
            }
            _ => self.update(operation, size, left, Some(right)),
        };
        if matches!((combined, right), (None, Word::Constant(_))) {
            self.note_maker(result);
        }
        self.limit(result, possible)
    }

    /// Remembers that the last step made this word.
    pub(super) fn note_maker(&mut self, word: Word) {
        if let (Word::Value(value), Some(step)) = (word, self.code.last()) {
            self.makers.insert(value, step.clone());
        }
    }

    fn maker(&self, word: Word) -> Option<&Step> {
        if let Word::Value(value) = word { self.makers.get(&value) } else { None }
    }

    /// One step for a logical operation together with the step that made its right operand.
    fn combine(&mut self, operation: Operation, size: u8, left: Word, right: Word) -> Option<Word> {
        let maker = self.maker(right)?.clone();
        let word = |index: usize| maker.inputs[index].cell().map(|cell| Word::Value(cell.value));
        match (operation, maker.operation) {
            (Operation::And, Operation::Xor) if self.features.has_memory_operands && left.is_value() => {
                let inverts =
                    maker.size >= size && maker.inputs[1] == Input::Constant(u16::MAX >> (16 - 8 * maker.size));
                inverts.then(|| self.update(Operation::AndNot, size, left, word(0)))
            }
            (Operation::Or | Operation::Xor, Operation::CopyBit { to, .. })
                if self.possible(right) == 1 << to && self.possible(left) >> to & 1 == 0 =>
            {
                let cleared = [Input::Constant(self.ones() & !(1 << to))];
                let clears = self.maker(left).filter(|it| it.operation == Operation::And && it.inputs[1..] == cleared);
                let old = clears.and_then(|it| it.inputs[0].cell()).map_or(left, |cell| Word::Value(cell.value));
                Some(self.update(maker.operation, 1, old, word(1)))
            }
            _ => None,
        }
    }

    pub(super) fn invert(&mut self, word: Word) -> Word {
        self.logic(Operation::Xor, word, Word::Constant(self.ones()), self.ones())
    }

    pub(super) fn select_extension(&mut self, id: NodeId) -> Words {
        let (operand, signed) = (self.graph[id].operands[0], self.graph[id].op == Op::SExt);
        let (demanded, count) = (self.bits.demanded[id], self.count(self.ty(id)));
        if self.ty(operand) == Ty::Bool && signed {
            let test = self.test(operand);
            return smallvec![self.mask(test); count];
        }
        if let Some(whole) = self.bits.undone_cut(self.graph, id, self.word_bits()) {
            return self.words(whole);
        }
        let (mut words, bits) = (self.words(operand), self.ty(operand).bits().max(8));
        if demanded >> bits != 0 {
            let signed = signed && self.bits.known(operand).possible >> (bits - 1) != 0;
            let (top, is_last_use) = (words.len() - 1, self.bits.uses[operand] == 1);
            // The shift that finds the sign needs a copy in any case. If the word moves on, it can move to its goal.
            let moved = (signed
                && is_last_use
                && bits >= self.word_bits()
                && self.word_bytes() == 1
                && self.part(demanded, top) != 0)
                .then(|| self.compute(Operation::Move, 1, [words[top].input()]));
            self.extend(&mut words, bits, signed, self.span(demanded));
            words[top] = moved.unwrap_or(words[top]);
        }
        words
    }

    /// Makes `count` whole words of a number that has so many bits, a multiple of eight.
    pub(super) fn extend(&mut self, words: &mut Words, bits: u32, signed: bool, count: usize) {
        words.truncate(bits.div_ceil(self.word_bits()) as usize);
        let top = words.len() - 1;
        if !bits.is_multiple_of(self.word_bits()) {
            words[top] = match words[top] {
                word if !signed || self.possible(word) & 0x80 == 0 => {
                    self.logic(Operation::And, word, Word::Constant(0xff), u16::MAX)
                }
                Word::Constant(bits) => Word::Constant(bits as i8 as u16),
                Word::Value(value) if self.contents[value].is_extended => words[top],
                word => self.update(Operation::SignExtend, 2, word, None),
            };
        }
        if count > words.len() {
            let fill = if signed { self.sign_of(words[top]) } else { NOUGHT };
            words.resize(count, fill);
        }
    }

    pub(super) fn select_sum(&mut self, id: NodeId) -> Words {
        let node = &self.graph[id];
        if let Some(words) = self.select_address(id) {
            return words;
        }
        // A word that only repeats the sign of a whole word below it is a copy of that one.
        let signed_span = (self.bits.known(id).signed_width - 1).div_ceil(self.word_bits()) as usize + 1;
        let needed = super::super::bits::filled(self.bits.needed(id));
        let count = self.span(needed).min(signed_span);
        let size = self.size_for(self.part(needed, count - 1));
        let mut sum = match (node.op, &node.operands[..]) {
            (Op::Neg, &[value]) => {
                // A subtraction from zero leaves its operand alone, which a routine gives in other registers than it takes.
                let (words, is_given) = (self.words(value), matches!(self.graph[value].op, Op::SDiv | Op::UDiv));
                match self.bits.uses[value] > 1 && self.bits.homes[value] == self.block
                    || is_given && self.features.has_bit_operations
                {
                    true => self.add(true, &self.constant(0, count), &words[..count], size),
                    false => self.negate(&words[..count], size),
                }
            }
            (op, &[left, right]) => self.add_truth(op, left, right, count, size).unwrap_or_else(|| {
                let widths = [left, right].map(|it| self.bits.known(it).signed_width);
                // An index that was made for this sum is overwritten, so that a parameter's register is free for a result.
                let is_spent = self.bits.uses[right] == 1 && matches!(self.graph[right].op, Op::Shl | Op::Mul);
                let is_swapped = op == Op::PtrAdd && is_spent && matches!(self.graph[left].op, Op::Parameter(_));
                let (left, right) = if is_swapped { (right, left) } else { (left, right) };
                let (left, right) = (self.words(left), self.words(right));
                // Above the sum of two numbers with signs stands its true sign, which the flags show.
                let lower = &[&left[..count - 1], &right[..count - 1]];
                let fills = widths.iter().all(|&width| width <= (count as u32 - 1) * self.word_bits());
                let is_signed = [left[count - 1], right[count - 1]].iter().all(|word| word.is_value());
                if fills
                    && is_signed
                    && !self.function.avoids_jumps
                    && lower.iter().all(|words| words.iter().all(|word| word.is_value()))
                {
                    let mut sum = self.add(op == Op::Sub, lower[0], lower[1], self.word_bytes());
                    let (choice, ones) = (Operation::MoveIf(Condition::Less(true)), Word::Constant(self.ones()));
                    sum.push(self.update(choice, self.word_bytes(), NOUGHT, Some(ones)));
                    return sum;
                }
                self.add(op == Op::Sub, &left[..count], &right[..count], size)
            }),
            _ => panic!("a sum has two operands"),
        };
        sum.resize(self.span(needed), sum[count - 1]);
        sum
    }

    /// Adds or subtracts a condition as 0 or 1, straight from the carry.
    fn add_truth(&mut self, op: Op, left: NodeId, right: NodeId, count: usize, size: u8) -> Option<Words> {
        let truth = |node: NodeId| {
            let condition = *self.graph[node].operands.first().filter(|_| self.graph[node].op == Op::ZExt)?;
            self.recent.contains(&condition).then_some(condition)
        };
        let (base, condition) = match (truth(left), truth(right)) {
            (_, Some(condition)) => (left, condition),
            (Some(condition), _) if op == Op::Add => (right, condition),
            _ => return None,
        };
        let (words, test, subtracts) = (self.words(base), self.test(condition), op == Op::Sub);
        let (borrow, ones) = (self.features.carry_is_borrow, Word::Constant(self.ones()));
        // x + c is also x - -1 - !c, and x - c is x + -1 + !c.
        let (operation, other) = match (self.carry_of(&test, subtracts == borrow)?, subtracts) {
            (true, false) => (Operation::AddCarry, NOUGHT),
            (holds, true) if holds == borrow => (Operation::SubtractCarry, NOUGHT),
            (false, false) if borrow => (Operation::SubtractCarry, ones),
            (false, true) => (Operation::AddCarry, ones),
            _ => return None,
        };
        let size_of = |index: usize| if index + 1 == count { size } else { self.features.word_bytes };
        let sizes: Vec<u8> = (0..count).map(size_of).collect();
        Some(words.into_iter().zip(sizes).map(|(word, size)| self.update(operation, size, word, Some(other))).collect())
    }

    /// A sum or a difference. Its top word is worked out at this size.
    pub(super) fn add(&mut self, subtracts: bool, left: &[Word], right: &[Word], top_size: u8) -> Words {
        let is_nought = |word: Word| matches!(word, NOUGHT | Word::Undefined);
        let is_fixed = |words: &[Word]| !words.iter().any(|word| word.is_value());
        if !subtracts && is_fixed(left) && !is_fixed(right) {
            return self.add(false, right, left, top_size);
        }
        let plain = left.iter().zip(right).map_while(|(&a, &b)| match () {
            _ if is_nought(b) => Some(a),
            _ if is_nought(a) && !subtracts => Some(b),
            _ => None,
        });
        let mut sum: Words = plain.collect();
        let (left, mut right) = (&left[sum.len()..], Words::from_slice(&right[sum.len()..]));
        let negated = self.negated(&right).filter(|_| !subtracts && self.features.adds_by_subtracting);
        let subtracts = subtracts || negated.map(|negated| right = negated).is_some();
        for (index, (&a, b)) in left.iter().zip(right).enumerate() {
            let operation = match (subtracts, index) {
                (false, 0) => Operation::Add,
                (false, _) => Operation::AddCarry,
                (true, 0) => Operation::Subtract,
                (true, _) => Operation::SubtractCarry,
            };
            let size = if index + 1 == left.len() { top_size } else { self.word_bytes() };
            let (a, b) = if !subtracts && !a.is_value() { (b, a) } else { (a, b) };
            sum.push(match (operation, a, b) {
                (Operation::SubtractCarry, NOUGHT, NOUGHT) => self.compute(Operation::Borrow, size, []),
                (Operation::AddCarry, NOUGHT, NOUGHT) => self.carry_as_word(),
                _ => self.update(operation, size, a, Some(b)),
            });
        }
        sum
    }

    /// The carry as 0 or 1.
    pub(super) fn carry_as_word(&mut self) -> Word {
        let word = self.update(Operation::AddCarry, self.word_bytes(), NOUGHT, Some(NOUGHT));
        self.limit(word, 1)
    }

    /// The negation of a constant, or of an address from its first word on.
    fn negated(&self, words: &[Word]) -> Option<Words> {
        if let Some(&Word::Link(first @ Link { is_code: false, .. })) = words.first() {
            let negated = |(word, &it): (u8, &Word)| {
                (it == Word::Link(Link { word, ..first })).then_some(Word::Link(Link {
                    word,
                    is_negated: true,
                    ..first
                }))
            };
            return (0..).zip(words).map(negated).collect();
        }
        let bits = words.iter().rev().try_fold(0u64, |bits, word| match *word {
            Word::Constant(word) => Some(bits << self.word_bits() | u64::from(word)),
            _ => None,
        })?;
        Some(self.constant(bits.wrapping_neg(), words.len()))
    }

    pub(super) fn negate(&mut self, words: &[Word], top_size: u8) -> Words {
        let (ones, count) = (Word::Constant(self.ones()), words.len());
        if !self.features.has_bit_operations {
            let demanded = |index: usize| if index + 1 == count && top_size == 1 { 0xff } else { u16::MAX };
            let invert = |(index, &word): (usize, &Word)| self.logic(Operation::Xor, word, ones, demanded(index));
            let inverted: Words = words.iter().enumerate().map(invert).collect();
            return self.add(false, &inverted, &self.constant(1, count), top_size);
        }
        // For two words, negating both is as short, and needs no constant.
        let (upper, addend): (Words, Word) = match words[1..] {
            [high] => (smallvec![self.update(Operation::Negate, 1, high, None)], NOUGHT),
            _ => (words[1..].iter().map(|&word| self.invert(word)).collect(), ones),
        };
        let mut negation: Words = smallvec![self.update(Operation::Negate, 1, words[0], None)];
        negation.extend(upper.into_iter().map(|word| self.update(Operation::SubtractCarry, 1, word, Some(addend))));
        negation
    }

    /// A select, by a mask.
    pub(super) fn select_blend(&mut self, id: NodeId) -> Words {
        let &[condition, yes, no] = &self.graph[id].operands[..] else { panic!("a select has three operands") };
        let (test, yes, no) = (self.test(condition), self.words(yes), self.words(no));
        let mask = self.mask(test);
        let demanded = if self.ty(id) == Ty::Bool { 0xff } else { self.bits.demanded[id] };
        let blend = |index: usize| {
            let demanded = self.part(demanded, index);
            let difference = self.logic(Operation::Xor, yes[index], no[index], demanded);
            let change = self.logic(Operation::And, difference, mask, demanded);
            self.logic(Operation::Xor, no[index], change, demanded)
        };
        (0..no.len()).map(blend).collect()
    }
}
