//! Moves lanes within and between registers, with the instructions that the machine has.

use super::formula::Format;
use super::registers::{BLOCK, DEALT, Registers};
use crate::LaneOp::*;
use crate::{NodeId, Op, Shift};

impl Registers<'_> {
    /// The lower or the upper half of a register, at the start of a block.
    pub(super) fn half(&mut self, value: NodeId, is_upper: bool) -> NodeId {
        match (self.is_wide(), is_upper) {
            (true, _) => self.typed(if is_upper { Upper } else { Lower }, 8, BLOCK, &[value]),
            (false, true) => self.upper_of_blocks(value),
            (false, false) => value,
        }
    }

    /// Moves the upper half of each block to its start.
    fn upper_of_blocks(&mut self, value: NodeId) -> NodeId {
        let op = Words(0b11_10_11_10);
        if self.has(op, 32) { self.raw(op, 32, &[value]) } else { self.raw(ZipHigh, 64, &[value, value]) }
    }

    /// The register of two such halves.
    pub(super) fn join(&mut self, a: NodeId, b: NodeId) -> NodeId {
        if self.is_wide() { self.raw(Join, 8, &[a, b]) } else { self.raw(ZipLow, 64, &[a, b]) }
    }

    /// Puts in order the lanes that came from two registers, block by block.
    pub(super) fn deal(&mut self, value: NodeId) -> NodeId {
        if self.is_wide() { self.raw(Quarters(DEALT), 64, &[value]) } else { value }
    }

    /// What extends each lane to twice its width.
    pub(super) fn upper_bits(&mut self, value: NodeId, Format { bits, signed }: Format) -> NodeId {
        let zero = self.constant(bits, 0);
        if signed { self.binary(Greater(true), bits, zero, value) } else { zero }
    }

    /// The lanes of one half of a register at twice their width.
    pub(super) fn extend(&mut self, value: NodeId, format: Format, is_upper: bool) -> NodeId {
        let op = Extend(format.bits, format.signed);
        let is_dealt = !self.keeps_blocks && self.function[value].op == Op::Lanes(Quarters(DEALT), 64);
        let value = if is_dealt { self.function[value].operands[0] } else { value };
        if !is_dealt && !self.keeps_blocks && (self.is_wide() || format.signed && self.has(op, 2 * format.bits)) {
            let half = self.half(value, is_upper);
            return self.raw(op, 2 * format.bits, &[half]);
        }
        let upper = self.upper_bits(value, format);
        self.raw(if is_upper { ZipHigh } else { ZipLow }, format.bits, &[value, upper])
    }

    /// The lower halves of the lanes of two registers, block by block.
    pub(super) fn cut(&mut self, a: NodeId, b: NodeId, bits: u8) -> NodeId {
        let is_signed = !self.has(Pack(false), bits);
        let fitting = [a, b].map(|it| match is_signed {
            true => {
                let raised = self.shift(Shift::Left, 2 * bits, it, bits);
                self.shift(Shift::RightSigned, 2 * bits, raised, bits)
            }
            false => self.with_constant(And, 2 * bits, it, (1 << bits) - 1),
        });
        self.raw(Pack(is_signed), bits, &fitting)
    }

    pub(super) fn reverse(&mut self, value: NodeId, bits: u8) -> NodeId {
        let size = u32::from(bits / 8);
        let within_blocks = match bits {
            64 if self.is_wide() => return self.raw(Quarters(0b00_01_10_11), 64, &[value]),
            _ if self.has(Shuffle, 8) && (bits < 32 || !self.has(Words(0b00_01_10_11), 32)) => {
                let order = self.constants(8, |index| (16 - size - index % 16 / size * size + index % size).into());
                self.raw(Shuffle, 8, &[value, order])
            }
            64 => self.raw(Words(0b01_00_11_10), 32, &[value]),
            32 => self.raw(Words(0b00_01_10_11), 32, &[value]),
            _ => {
                let pairs = self.reverse(value, 2 * bits);
                let [up, down] = [Shift::Left, Shift::Right].map(|it| self.shift(it, 2 * bits, pairs, bits));
                return self.binary(Or, bits, up, down);
            }
        };
        if self.is_wide() { self.raw(Quarters(0b01_00_11_10), 64, &[within_blocks]) } else { within_blocks }
    }

    pub(super) fn swap_bytes(&mut self, value: NodeId, bits: u8) -> NodeId {
        if self.has(Shuffle, 8) {
            let order = self.constants(8, |index| ((index % 16) ^ u32::from(bits / 8 - 1)).into());
            return self.raw(Shuffle, 8, &[value, order]);
        }
        [16, 32, 64].into_iter().filter(|&it| it <= bits).fold(value, |value, bits| {
            let [up, down] = [Shift::Left, Shift::Right].map(|it| self.shift(it, bits, value, bits / 2));
            self.binary(Or, bits, up, down)
        })
    }

    /// The last lane of one register, and all but the last of the next.
    pub(super) fn slide(&mut self, before: NodeId, value: NodeId, bits: u8) -> NodeId {
        let before = if self.is_wide() { self.raw(Middle, 8, &[before, value]) } else { before };
        self.raw(Slide(bits / 8), 8, &[before, value])
    }

    /// Block by block: from registers that hold records of as many members, a register for each member.
    pub(super) fn unzip(&mut self, records: &[NodeId], bits: u8) -> Vec<NodeId> {
        let (count, lanes) = (records.len(), 128 / usize::from(bits));
        if count == 1 {
            return records.to_vec();
        } else if count % 2 == 0 {
            let halves = [Evens, Odds].map(|op| {
                let half: Vec<NodeId> = records.chunks(2).map(|it| self.binary(op, bits, it[0], it[1])).collect();
                self.unzip(&half, bits)
            });
            return (0..count).map(|member| halves[member % 2][member / 2]).collect();
        } else if let (&[a, b, c], true) = (records, bits == 32 && self.has(Pick(0), 32)) {
            let (late, early) = (self.pick(b, c, [2, 3, 1, 2]), self.pick(a, b, [1, 2, 0, 1]));
            return vec![
                self.pick(a, late, [0, 3, 0, 2]),
                self.pick(early, late, [0, 2, 1, 3]),
                self.pick(early, c, [1, 3, 0, 3]),
            ];
        } else if bits < 64 && self.has(Shuffle, 8) {
            return (0..count).map(|member| self.gather(records, bits, |lane| lane * count + member)).collect();
        }
        // Each perfect shuffle doubles the place of every lane, modulo one less than their number.
        (0..lanes.ilog2()).fold(records.to_vec(), |registers, _| {
            let mut half = |index: usize| match index % 2 {
                0 => registers[index / 2],
                _ => self.upper_of_blocks(registers[index / 2]),
            };
            let pairs: Vec<[NodeId; 2]> = (0..count).map(|index| [half(index), half(index + count)]).collect();
            pairs.iter().map(|pair| self.raw(ZipLow, bits, pair)).collect()
        })
    }

    /// The reverse of [`unzip`](Self::unzip).
    pub(super) fn zip(&mut self, members: &[NodeId], bits: u8) -> Vec<NodeId> {
        let (count, lanes) = (members.len(), 128 / usize::from(bits));
        if count == 1 {
            return members.to_vec();
        } else if count % 2 == 0 {
            let [evens, odds] = [0, 1].map(|first| {
                let half: Vec<NodeId> = members.iter().copied().skip(first).step_by(2).collect();
                self.zip(&half, bits)
            });
            let each =
                |index: usize| self.raw([ZipLow, ZipHigh][index % 2], bits, &[evens[index / 2], odds[index / 2]]);
            return (0..count).map(each).collect();
        } else if let (&[x, y, z], true) = (members, bits == 32 && self.has(Pick(0), 32)) {
            let (xy, yz, zx) =
                (self.pick(x, y, [0, 2, 0, 2]), self.pick(y, z, [1, 3, 1, 3]), self.pick(z, x, [0, 2, 1, 3]));
            return vec![
                self.pick(xy, zx, [0, 2, 0, 2]),
                self.pick(yz, xy, [0, 2, 1, 3]),
                self.pick(zx, yz, [1, 3, 1, 3]),
            ];
        } else if bits < 64 && self.has(Shuffle, 8) {
            let source = |place: usize| place % count * lanes + place / count;
            return (0..count).map(|index| self.gather(members, bits, |lane| source(index * lanes + lane))).collect();
        }
        (0..lanes.ilog2()).fold(members.to_vec(), |registers, _| {
            let each = |index: usize| match (2 * index + 1).cmp(&count) {
                std::cmp::Ordering::Less => self.binary(Evens, bits, registers[2 * index], registers[2 * index + 1]),
                std::cmp::Ordering::Equal => {
                    let (last, first) = (registers[count - 1], registers[0]);
                    let halves = [self.binary(Evens, bits, last, last), self.binary(Odds, bits, first, first)];
                    self.raw(ZipLow, 64, &halves)
                }
                std::cmp::Ordering::Greater => {
                    self.binary(Odds, bits, registers[2 * index - count], registers[2 * index + 1 - count])
                }
            };
            (0..count).map(each).collect()
        })
    }

    fn pick(&mut self, a: NodeId, b: NodeId, words: [u8; 4]) -> NodeId {
        self.raw(Pick(words.iter().rev().fold(0, |order, word| order << 2 | word)), 32, &[a, b])
    }

    /// Block by block: the lanes of several registers, numbered through them all, that `source` names for each lane.
    fn gather(&mut self, registers: &[NodeId], bits: u8, source: impl Fn(usize) -> usize) -> NodeId {
        let (size, mut all) = (usize::from(bits / 8), None);
        for (index, &register) in registers.iter().enumerate() {
            let byte = |place: usize| source(place / size) * size + place % size;
            if (0..16).any(|place| byte(place) / 16 == index) {
                let order = self.constants(8, |place| match byte(place as usize % 16) {
                    byte if byte / 16 == index => byte as i128 % 16,
                    _ => 128,
                });
                let own = self.raw(Shuffle, 8, &[register, order]);
                all = Some(all.map_or(own, |all| self.binary(Or, 8, all, own)));
            }
        }
        all.expect("each lane has a source")
    }
}
