//! Shifts and rotations by constants, on a machine that moves one place at a time.
//!
//! Whole words only change their names. For the rest of the distance several ways are tried, and the lightest is kept:
//! single steps; a swap of half words and single steps; a word too far and steps back; or the copy of a lone bit.

use smallvec::smallvec;
use weir_graph::{NodeId, Op};

use super::tests::Test;
use super::{NOUGHT, Selector, Word, Words};
use crate::words::Operation;

#[derive(Clone, Copy)]
enum Way {
    Steps,
    Swap,
    /// A word too far, and back.
    Back,
    /// A word too far, and back by a swap and steps.
    SwapBack,
    /// Only this bit of the result is needed.
    Bit(u32),
}

impl Selector<'_> {
    pub(super) fn select_shift(&mut self, id: NodeId) -> Words {
        let (node, bits) = (&self.graph[id], self.ty(id).bits());
        let count = self.graph.constant_bits(node.operands[1]).expect("legalize leaves only constant shifts");
        let (source, demanded) = (node.operands[0], self.bits.demanded[id]);
        let Some(count) = u32::try_from(count).ok().filter(|&count| count < bits) else { return smallvec![] };
        let mut words = self.words(source);
        let sees_fill = super::super::bits::width(demanded) + count > bits;
        let has_sign = self.bits.known(source).possible >> (bits - 1) != 0;
        let op = if node.op == Op::AShr && !(sees_fill && has_sign) { Op::LShr } else { node.op };
        if op == Op::AShr && count == bits - 1 {
            let test = self.bit_test(source, count, true);
            return smallvec![self.mask(test); words.len()];
        }
        let needed = self.bits.needed(id);
        let lone = needed.is_power_of_two().then(|| Way::Bit(needed.ilog2()));
        // A condition goes straight to its bit, and never to 0 or 1 first.
        let is_truth = lone.is_some() && self.graph[source].op == Op::ZExt && self.bits.known(source).possible == 1;
        let ways: Vec<Way> = lone.into_iter().chain(self.ways(count).into_iter().filter(|_| !is_truth)).collect();
        if op != Op::Shl && sees_fill && bits < self.word_bits() {
            self.extend(&mut words, bits, op == Op::AShr, 1);
        }
        let build = |it: &mut Self, way: Way| match way {
            Way::Bit(bit) => {
                it.lone_bit(id, bit, if op == Op::Shl { bit - count } else { (bit + count).min(bits - 1) })
            }
            _ => it.shift_by_way(op, words.clone(), count, demanded, way),
        };
        let as_used = |it: &mut Self, way: Way| {
            let result = build(it, way).into_iter().enumerate();
            let used = result.map(|(index, word)| match (it.part(demanded, index), lone) {
                (0, _) => Word::Undefined,
                // A lone bit's user will mask it, which is free if the other bits are clear.
                (bits, Some(_)) => it.logic(Operation::And, word, Word::Constant(bits), 0xff | bits),
                _ => word,
            });
            used.collect()
        };
        let way = self.lightest_way(&ways, as_used);
        build(self, way)
    }

    fn ways(&self, count: u32) -> Vec<Way> {
        let (rest, half) = (count % self.word_bits(), self.word_bits() / 2);
        match rest {
            0..3 => vec![Way::Steps],
            8 => vec![Way::Swap],
            _ if rest >= half => vec![Way::Steps, Way::Swap, Way::Back],
            _ => vec![Way::Steps, Way::SwapBack],
        }
    }

    /// A shift of whole words, right on the bits that are `demanded`.
    pub(super) fn shift(&mut self, op: Op, words: &[Word], count: u32, demanded: u64) -> Words {
        let ways = self.ways(count);
        self.lightest(&ways, |it, way| it.shift_by_way(op, words.into(), count, demanded, way))
    }

    fn lone_bit(&mut self, shift: NodeId, to: u32, from: u32) -> Words {
        let mut words: Words = smallvec![NOUGHT; self.count(self.ty(shift))];
        let test = self.bit_test(self.graph[shift].operands[0], from, true);
        words[(to / self.word_bits()) as usize] = self.place_truth(test, (to % self.word_bits()) as u8);
        words
    }

    fn shift_by_way(&mut self, op: Op, mut words: Words, count: u32, demanded: u64, way: Way) -> Words {
        let (bits, length) = (self.word_bits(), words.len());
        let (whole, rest, half) = ((count / bits) as usize, count % bits, bits / 2);
        if op == Op::Shl {
            words.insert_many(0, std::iter::repeat_n(NOUGHT, whole));
            words.truncate(self.span(demanded).min(length));
            let size = self.size_for(self.part(demanded, words.len() - 1));
            let mut result = match way {
                Way::Steps | Way::Bit(_) => self.steps_left(words, rest, size),
                Way::Swap => {
                    let swapped = self.half_left(&words);
                    self.steps_left(swapped, rest - half, size)
                }
                Way::Back | Way::SwapBack => {
                    words.insert(0, NOUGHT);
                    let beyond = if let Way::Back = way { words } else { self.half_right(&words, false) };
                    let steps = if let Way::Back = way { bits - rest } else { half - rest };
                    let mut back = self.steps_right(beyond, steps, None);
                    back.pop();
                    back
                }
            };
            result.resize(length, Word::Undefined);
            return result;
        }
        words.drain(..whole);
        // What comes in at the top matters only if a demanded bit gets it.
        let reach = super::super::bits::width(demanded) + rest;
        words.truncate(reach.div_ceil(bits) as usize);
        let signed = op == Op::AShr;
        while words.len() > 1 && words.last() == Some(&NOUGHT) && !signed {
            words.pop();
        }
        let fill = (reach > words.len() as u32 * bits).then_some(signed);
        let mut result = match way {
            Way::Steps | Way::Bit(_) => self.steps_right(words, rest, fill),
            Way::Swap => {
                let swapped = self.half_right(&words, fill == Some(true));
                self.steps_right(swapped, rest - half, fill)
            }
            Way::Back | Way::SwapBack => {
                let mut steps = if let Way::Back = way { bits - rest } else { half - rest };
                let above = if fill == Some(true) && matches!(way, Way::Back) {
                    // The first step leaves the sign in the carry.
                    let top = Test::bit(words[words.len() - 1], bits as u8 - 1, true);
                    (words, steps) = (self.steps_left(words, 1, self.word_bytes()), steps - 1);
                    self.mask(top)
                } else if fill == Some(true) {
                    self.sign_of(words[words.len() - 1])
                } else {
                    NOUGHT
                };
                words.push(above);
                let beyond = if let Way::Back = way { words } else { self.half_left(&words) };
                self.steps_left(beyond, steps, self.word_bytes())[1..].into()
            }
        };
        if self.span(demanded) > result.len() {
            let above = if signed { self.sign_of(result[result.len() - 1]) } else { NOUGHT };
            result.resize(length, above);
        }
        result
    }

    /// All ones if the top bit of a word is set, or else zero.
    pub(super) fn sign_of(&mut self, word: Word) -> Word {
        let test = self.word_bit(word, self.word_bits() as u8 - 1, true);
        self.mask(test)
    }

    /// One step of a chain, after which the carry holds this bit of the word.
    pub(super) fn shift_step(&mut self, operation: Operation, size: u8, word: Word, bit: u8, possible: u16) -> Word {
        let result = self.update(operation, size, word, None);
        self.carry = Some((word, bit));
        self.limit(result, possible)
    }

    fn steps_left(&mut self, mut words: Words, steps: u32, top_size: u8) -> Words {
        let (top, sign) = (words.len() - 1, 1 << (self.word_bits() - 1));
        for _ in 0..steps {
            let mut carries = false;
            for (index, word) in words.iter_mut().enumerate() {
                let (size, possible) = (if index == top { top_size } else { self.word_bytes() }, self.possible(*word));
                let operation = if carries { Operation::RotateLeft } else { Operation::ShiftLeft };
                if possible != 0 || carries {
                    *word = self.shift_step(operation, size, *word, 8 * size - 1, possible << 1 | u16::from(carries));
                }
                carries = possible & sign != 0;
            }
        }
        words
    }

    /// `fill` says whether the sign or a zero comes in at the top, if that matters.
    fn steps_right(&mut self, mut words: Words, steps: u32, fill: Option<bool>) -> Words {
        let (size, top, sign) = (self.word_bytes(), words.len() - 1, 1 << (self.word_bits() - 1));
        for _ in 0..steps {
            let mut carries = false;
            for (index, word) in words.iter_mut().enumerate().rev() {
                let possible = self.possible(*word);
                let keeps_sign = index == top && fill.unwrap_or(self.features.has_memory_operands);
                let (operation, incoming) = match () {
                    _ if carries => (Operation::RotateRight, sign),
                    // Where a plain shift must clear the carry first, one that keeps a clear sign is shorter.
                    _ if keeps_sign || possible & sign == 0 && !self.features.has_bit_operations => {
                        (Operation::ShiftRightSigned, possible & sign)
                    }
                    _ => (Operation::ShiftRight, 0),
                };
                if possible != 0 || carries {
                    *word = self.shift_step(operation, size, *word, 0, possible >> 1 | incoming);
                }
                carries = possible & 1 != 0;
            }
        }
        words
    }

    fn lower_half(&self) -> u16 {
        self.ones() >> (self.word_bits() / 2)
    }

    pub(super) fn swap(&mut self, word: Word) -> Word {
        let (half, possible) = (self.word_bits() / 2, self.possible(word));
        let swapped = (possible << half | possible >> half) & self.ones();
        if matches!(word, Word::Constant(_) | Word::Undefined) {
            return Word::Constant(swapped);
        }
        let result = self.update(Operation::Swap, self.word_bytes(), word, None);
        self.limit(result, swapped)
    }

    /// The lower half of one word with the upper half of another.
    fn merge_halves(&mut self, lower: Word, upper: Word) -> Word {
        let (half, ones) = (self.lower_half(), self.ones());
        if self.possible(lower) & half == 0 {
            return self.logic(Operation::And, upper, Word::Constant(ones & !half), ones);
        }
        let difference = self.logic(Operation::Xor, lower, upper, half);
        let change = self.logic(Operation::And, difference, Word::Constant(half), ones);
        let merged = self.logic(Operation::Xor, change, upper, ones);
        let possible = self.possible(lower) & half | self.possible(upper) & !half;
        if merged == lower || merged == upper { merged } else { self.limit(merged, possible) }
    }

    fn half_left(&mut self, words: &[Word]) -> Words {
        let below = |index: usize| index.checked_sub(1).map_or(NOUGHT, |index| words[index]);
        let mut result: Words = smallvec![NOUGHT; words.len()];
        for index in (0..words.len()).rev() {
            let merged = self.merge_halves(words[index], below(index));
            result[index] = self.swap(merged);
        }
        result
    }

    fn half_right(&mut self, words: &[Word], signed: bool) -> Words {
        let swapped: Words = words.iter().map(|&word| self.swap(word)).collect();
        let merge = |index: usize| match swapped.get(index + 1) {
            Some(&above) => self.merge_halves(swapped[index], above),
            None if signed && self.word_bytes() == 2 => self.update(Operation::SignExtend, 2, swapped[index], None),
            None if signed => {
                let sign = self.sign_of(words[index]);
                self.merge_halves(swapped[index], sign)
            }
            None => self.merge_halves(swapped[index], NOUGHT),
        };
        (0..words.len()).map(merge).collect()
    }

    pub(super) fn select_byte_swap(&mut self, id: NodeId) -> Words {
        let (words, bits) = (self.words(self.graph[id].operands[0]), self.ty(id).bits());
        let swaps = self.word_bytes() == 2 && bits > 8;
        words.into_iter().rev().map(|word| if swaps { self.swap(word) } else { word }).collect()
    }

    pub(super) fn select_rotation(&mut self, id: NodeId) -> Words {
        let (node, bits, word_bits) = (&self.graph[id], self.ty(id).bits(), self.word_bits());
        let count = self.graph.constant_bits(node.operands[1]).expect("legalize leaves only constant rotations");
        let (count, mut words) = (count as u32 % bits, self.words(node.operands[0]));
        let (unit, size) = (bits.min(word_bits), (bits.min(word_bits) / 8) as u8);
        let (whole, mut rest) = ((count / unit) as usize, count % unit);
        words.rotate_right(whole);
        let is_middling = rest > unit / 4 && rest < 3 * unit / 4;
        if is_middling && unit == word_bits {
            let mut wrapped = words.clone();
            wrapped.insert(0, words[words.len() - 1]);
            words =
                if let [only] = words[..] { smallvec![self.swap(only)] } else { self.half_left(&wrapped)[1..].into() };
            rest = (rest + unit / 2) % unit;
            if rest > unit / 2 {
                words.rotate_left(1);
            }
        }
        if rest <= unit / 2 {
            (0..rest).for_each(|_| self.rotate_left_once(&mut words, size));
        } else {
            words.rotate_right(1);
            (rest..unit).for_each(|_| self.rotate_right_once(&mut words, size));
        }
        words
    }

    fn rotate_left_once(&mut self, words: &mut Words, size: u8) {
        for (index, word) in words.iter_mut().enumerate() {
            *word =
                self.update(if index == 0 { Operation::ShiftLeft } else { Operation::RotateLeft }, size, *word, None);
        }
        words[0] = self.update(Operation::AddCarry, size, words[0], Some(NOUGHT));
    }

    fn rotate_right_once(&mut self, words: &mut Words, size: u8) {
        self.bit_to_carry(words[0], 0);
        words.iter_mut().rev().for_each(|word| *word = self.update(Operation::RotateRight, size, *word, None));
    }
}
