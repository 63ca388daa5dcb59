//! Builds operations on whole registers from those that the machine has. What does not vary goes before the loop.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::formula::Format;
use crate::LaneOp::{self, *};
use crate::lanes::block_of;
use crate::{Function, Location, Node, NodeId, Op, Operands, Shift, StateUse, Ty, VectorUnit};

pub(super) const BLOCK: Ty = Ty::Vector(16);
/// The order of quarters that undoes, or prepares for, an operation that works on each block alone.
pub(super) const DEALT: u8 = 0b11_01_10_00;

pub(super) struct Registers<'a> {
    pub(super) function: &'a mut Function,
    pub(super) unit: VectorUnit,
    pub(super) at: Location,
    pub(super) before: Vec<NodeId>,
    pub(super) body: Vec<NodeId>,
    varying: FxHashSet<NodeId>,
    substitutes: FxHashMap<NodeId, NodeId>,
    known: FxHashMap<(Op, Ty, Operands), NodeId>,
    /// Whether wider lanes are kept in the block of the narrow ones that they come from, and so out of order.
    pub(super) keeps_blocks: bool,
    /// Whether an operation was asked for that the machine lacks. What has been built is then of no use.
    pub(super) has_failed: bool,
}

impl<'a> Registers<'a> {
    pub(super) fn new(function: &'a mut Function, unit: VectorUnit, at: Location) -> Registers<'a> {
        let (varying, substitutes, known) = Default::default();
        Registers {
            function,
            unit,
            at,
            before: Vec::new(),
            body: Vec::new(),
            varying,
            substitutes,
            known,
            keeps_blocks: false,
            has_failed: false,
        }
    }

    pub(super) fn ty(&self) -> Ty {
        Ty::Vector(self.unit.bytes)
    }

    pub(super) fn is_wide(&self) -> bool {
        self.unit.bytes > 16
    }

    /// Whether widening and narrowing take no instruction that works across blocks.
    pub(super) fn zips(&self) -> bool {
        self.keeps_blocks || !self.is_wide()
    }

    pub(super) fn has(&self, op: LaneOp, bits: u8) -> bool {
        (self.unit.has)(op, bits)
    }

    /// The port of a new variable of the loop.
    pub(super) fn port(&mut self, ty: Ty) -> NodeId {
        let port = self.function.add_port(ty, self.at);
        self.varying.insert(port);
        port
    }

    /// From now on, a scalar that varies stands for another.
    pub(super) fn substitute(&mut self, original: NodeId, value: NodeId) {
        self.substitutes.insert(original, value);
        self.varying.insert(value);
    }

    pub(super) fn node(&mut self, op: Op, ty: Ty, operands: &[NodeId]) -> NodeId {
        let operands: Operands = operands.iter().map(|it| *self.substitutes.get(it).unwrap_or(it)).collect();
        let node = Node::new(op, ty, &operands, self.at);
        let (key, is_pure) = ((op, ty, node.operands.clone()), node.state_use() == StateUse::None);
        if let Some(&known) = self.known.get(&key).filter(|_| is_pure) {
            return known;
        }
        let id = self.function.add(node);
        self.known.insert(key, id);
        if is_pure && !operands.iter().any(|it| self.varying.contains(it)) {
            self.before.push(id);
        } else {
            self.varying.insert(id);
            self.body.push(id);
        }
        id
    }

    /// One instruction, with a result of any type.
    pub(super) fn typed(&mut self, op: LaneOp, bits: u8, ty: Ty, operands: &[NodeId]) -> NodeId {
        let constants = operands.iter().map(|&it| self.function.constant_bits(it).map(|block| [block; 2]));
        if let Some(constants) = constants.collect::<Option<SmallVec<[_; 3]>>>() {
            let [first, second] = op.apply(bits, ty, &constants);
            if ty.bits() <= 128 || first == second {
                return self.function.constant(ty, first);
            }
        }
        // Dealing is put off, since a second one undoes it.
        let undealt = |it: NodeId| {
            (self.function[it].op == Op::Lanes(Quarters(DEALT), 64)).then(|| self.function[it].operands[0])
        };
        let is_fit = |&it: &NodeId| undealt(it).is_some() || !self.varying.contains(&it);
        if operands.iter().all(is_fit) && operands.iter().any(|&it| undealt(it).is_some() && self.varying.contains(&it))
        {
            let operands: SmallVec<[NodeId; 3]> = operands.iter().map(|&it| undealt(it).unwrap_or(it)).collect();
            if op == Quarters(DEALT) {
                return operands[0];
            } else if op.keeps_places() {
                let value = self.typed(op, bits, ty, &operands);
                return self.deal(value);
            }
        }
        self.has_failed |= !self.has(op, bits);
        self.node(Op::Lanes(op, bits), ty, operands)
    }

    pub(super) fn raw(&mut self, op: LaneOp, bits: u8, operands: &[NodeId]) -> NodeId {
        self.typed(op, bits, self.ty(), operands)
    }

    pub(super) fn constant(&mut self, bits: u8, value: i128) -> NodeId {
        self.function.constant(self.ty(), block_of(bits, |_| value as u128))
    }

    /// The constant whose lanes `each` gives for their numbers.
    pub(super) fn constants(&mut self, bits: u8, each: impl Fn(u32) -> i128) -> NodeId {
        let [first, second] = [0, 128 / u32::from(bits)]
            .map(|start| self.function.constant(BLOCK, block_of(bits, |index| each(start + index) as u128)));
        if self.is_wide() { self.raw(Join, 8, &[first, second]) } else { first }
    }

    pub(super) fn with_constant(&mut self, op: LaneOp, bits: u8, a: NodeId, value: i128) -> NodeId {
        let b = self.constant(bits, value);
        self.binary(op, bits, a, b)
    }

    pub(super) fn binary(&mut self, op: LaneOp, bits: u8, a: NodeId, b: NodeId) -> NodeId {
        match op {
            And | Or | Xor | AndNot => self.raw(op, 8, &[a, b]),
            Add if self.function.constant_bits(a) == Some(0) => b,
            _ if self.has(op, bits) => self.raw(op, bits, &[a, b]),
            Equal if bits == 64 => {
                let words = self.raw(Equal, 32, &[a, b]);
                let swapped = self.raw(Words(0b10_11_00_01), 32, &[words]);
                self.binary(And, bits, words, swapped)
            }
            Greater(false) => {
                let [a, b] = [a, b].map(|it| self.with_constant(Xor, bits, it, 1 << (bits - 1)));
                self.binary(Greater(true), bits, a, b)
            }
            // The sign of `b - a`, unless the operands' signs differ.
            Greater(true) => {
                let (difference, unlike) = (self.raw(Sub, bits, &[b, a]), self.binary(Xor, bits, a, b));
                let sign = self.blend_bits(unlike, b, difference);
                self.shift(Shift::RightSigned, bits, sign, bits - 1)
            }
            Min(false) | Max(false) if self.has(SubSaturated(false), bits) => {
                let excess = self.raw(SubSaturated(false), bits, &[a, b]);
                if op == Min(false) { self.raw(Sub, bits, &[a, excess]) } else { self.raw(Add, bits, &[excess, b]) }
            }
            Min(signed) | Max(signed) => {
                let is_greater = self.binary(Greater(signed), bits, a, b);
                if op == Max(signed) { self.blend(is_greater, a, b) } else { self.blend(is_greater, b, a) }
            }
            Distance(false) if self.has(SubSaturated(false), bits) => {
                let [up, down] = [[a, b], [b, a]].map(|pair| self.raw(SubSaturated(false), bits, &pair));
                self.binary(Or, bits, up, down)
            }
            Distance(signed) if self.has(Max(signed), bits) => {
                let ends = [Max(signed), Min(signed)].map(|op| self.raw(op, bits, &[a, b]));
                self.raw(Sub, bits, &ends)
            }
            Distance(signed) => {
                let (is_less, difference) = (self.binary(Greater(signed), bits, b, a), self.raw(Sub, bits, &[a, b]));
                self.negate_where(is_less, bits, difference)
            }
            AddSaturated(false) => {
                let room = self.with_constant(Xor, bits, a, -1);
                let term = self.binary(Min(false), bits, b, room);
                self.raw(Add, bits, &[a, term])
            }
            SubSaturated(false) => {
                let greater = self.binary(Max(false), bits, a, b);
                self.raw(Sub, bits, &[greater, b])
            }
            // It has overflowed if it has not moved the way that the sign of the second operand says.
            AddSaturated(true) | SubSaturated(true) => {
                let (plain, zero) =
                    (self.raw(if op == AddSaturated(true) { Add } else { Sub }, bits, &[a, b]), self.constant(bits, 0));
                let should_fall =
                    self.raw(Greater(true), bits, &if op == AddSaturated(true) { [zero, b] } else { [b, zero] });
                let has_fallen = self.raw(Greater(true), bits, &[a, plain]);
                let (has_overflowed, limit) = (
                    self.binary(Xor, bits, should_fall, has_fallen),
                    self.with_constant(Xor, bits, should_fall, Format::new(bits, true).bounds().1),
                );
                self.blend(has_overflowed, limit, plain)
            }
            FMin | FMax => {
                let is_first = self.raw(FLt, bits, &if op == FMin { [a, b] } else { [b, a] });
                self.blend(is_first, a, b)
            }
            Mul if bits == 32 => self.slice(a, b, Format::new(32, false), 0),
            Mul if bits == 64 => {
                let [a_high, b_high] = [a, b].map(|it| self.shift(Shift::Right, 64, it, 32));
                let [low, one, other] =
                    [[a, b], [a_high, b], [a, b_high]].map(|it| self.raw(MulLowHalves(false), 64, &it));
                let cross = self.raw(Add, 64, &[one, other]);
                let high = self.shift(Shift::Left, 64, cross, 32);
                self.raw(Add, 64, &[low, high])
            }
            // A negative factor was read as 2^32 too large.
            MulLowHalves(true) => {
                let (product, excess) = (self.raw(MulLowHalves(false), 64, &[a, b]), self.excess_of_product(a, b));
                let excess = self.shift(Shift::Left, 64, excess, 32);
                self.raw(Sub, 64, &[product, excess])
            }
            Evens | Odds if bits < 32 => {
                let [a, b] = [a, b].map(|it| match op {
                    Evens => it,
                    _ => self.shift(if bits == 8 { Shift::Right } else { Shift::RightSigned }, 2 * bits, it, bits),
                });
                if op == Evens { self.cut(a, b, bits) } else { self.raw(Pack(bits == 16), bits, &[a, b]) }
            }
            _ => self.raw(op, bits, &[a, b]),
        }
    }

    /// By how much the upper half of the unsigned product of lanes of 32 bits exceeds that of the signed one.
    fn excess_of_product(&mut self, a: NodeId, b: NodeId) -> NodeId {
        let terms = [(a, b), (b, a)].map(|(one, other)| {
            let sign = self.shift(Shift::RightSigned, 32, one, 31);
            if self.function.constant_bits(sign) == Some(0) { sign } else { self.binary(And, 32, sign, other) }
        });
        match terms.map(|it| self.function.constant_bits(it) == Some(0)) {
            [true, _] => terms[1],
            [_, true] => terms[0],
            _ => self.raw(Add, 32, &terms),
        }
    }

    /// The bits of a product from the one numbered `first` on.
    pub(super) fn slice(&mut self, a: NodeId, b: NodeId, Format { bits, signed }: Format, first: u8) -> NodeId {
        if self.has(MulLow(signed), 2 * bits) {
            let products = [MulLow(signed), MulUpper(signed)].map(|op| self.raw(op, 2 * bits, &[a, b]));
            let shifted = products.map(|it| self.shift(Shift::Right, 2 * bits, it, first % bits));
            return self.raw(if first == bits { Odds } else { Evens }, bits, &shifted);
        } else if bits == 16 {
            let high = self.raw(MulHigh(signed), 16, &[a, b]);
            if first == 16 {
                return high;
            }
            let low = self.raw(Mul, 16, &[a, b]);
            let (high, low) = (self.shift(Shift::Left, 16, high, 16 - first), self.shift(Shift::Right, 16, low, first));
            return self.binary(Or, 16, high, low);
        }
        let is_direct = self.has(MulLowHalves(signed), 64);
        let odds = [a, b].map(|it| self.shift(Shift::Right, 64, it, 32));
        let [even, odd] = [[a, b], odds].map(|it| self.raw(MulLowHalves(signed && is_direct), 64, &it));
        let (mut even, mut odd) =
            (self.shift(Shift::Right, 64, even, first), self.shift(Shift::Left, 64, odd, 32 - first));
        if first < 32 {
            even = self.with_constant(And, 64, even, 0xffff_ffff);
        }
        if first > 0 {
            odd = self.with_constant(And, 64, odd, -1 << 32);
        }
        let both = self.binary(Or, 32, even, odd);
        if is_direct {
            return both;
        }
        let excess = self.excess_of_product(a, b);
        let excess = self.shift(Shift::Left, 32, excess, 32 - first);
        self.raw(Sub, 32, &[both, excess])
    }

    fn negate_where(&mut self, mask: NodeId, bits: u8, value: NodeId) -> NodeId {
        let flipped = self.binary(Xor, bits, value, mask);
        self.raw(Sub, bits, &[flipped, mask])
    }

    pub(super) fn abs(&mut self, bits: u8, value: NodeId) -> NodeId {
        if self.has(Abs, bits) {
            return self.raw(Abs, bits, &[value]);
        } else if bits <= 16 {
            let zero = self.constant(bits, 0);
            let negated = self.raw(Sub, bits, &[zero, value]);
            return self.binary(if bits == 8 { Min(false) } else { Max(true) }, bits, negated, value);
        }
        let sign = self.shift(Shift::RightSigned, bits, value, bits - 1);
        self.negate_where(sign, bits, value)
    }

    /// The number of set bits in each lane.
    pub(super) fn count_ones(&mut self, value: NodeId, bits: u8) -> NodeId {
        let fields = |registers: &mut Self, value: NodeId, width: u8, mask: i128| {
            [value, registers.shift(Shift::Right, 16, value, width)].map(|it| registers.with_constant(And, 8, it, mask))
        };
        let halves = if self.has(Shuffle, 8) {
            let table = self.constants(8, |index| (index % 16).count_ones().into());
            fields(self, value, 4, 0x0f).map(|it| self.raw(Shuffle, 8, &[table, it]))
        } else {
            let counts = [(1, 0x55), (2, 0x33)].into_iter().fold(value, |value, (width, mask)| {
                let halves = fields(self, value, width, mask);
                self.raw(Add, 8, &halves)
            });
            fields(self, counts, 4, 0x0f)
        };
        let bytes = self.raw(Add, 8, &halves);
        if bits == 64 && self.has(SumDistances, 64) {
            return self.with_constant(SumDistances, 64, bytes, 0);
        }
        let widths = [8, 16, 32].into_iter().filter(|&it| it < bits);
        widths.fold(bytes, |counts, bits| self.add_halves(counts, Format::new(bits, bits == 16)))
    }

    /// Adds neighbouring lanes of a format, into lanes of twice the width.
    pub(super) fn add_halves(&mut self, value: NodeId, Format { bits, signed }: Format) -> NodeId {
        let wide = 2 * bits;
        if self.has(AddHalves(signed), wide) {
            return self.raw(AddHalves(signed), wide, &[value]);
        } else if (bits, signed) == (16, true) && self.has(DotHalves, 32) {
            let ones = self.constant(16, 1);
            return self.raw(DotHalves, 32, &[value, ones]);
        }
        let halves = if signed {
            let raised = self.shift(Shift::Left, wide, value, bits);
            [raised, value].map(|it| self.shift(Shift::RightSigned, wide, it, bits))
        } else {
            [self.with_constant(And, wide, value, (1 << bits) - 1), self.shift(Shift::Right, wide, value, bits)]
        };
        self.raw(Add, wide, &halves)
    }

    pub(super) fn blend(&mut self, mask: NodeId, a: NodeId, b: NodeId) -> NodeId {
        if self.has(Blend, 8) { self.raw(Blend, 8, &[mask, a, b]) } else { self.blend_bits(mask, a, b) }
    }

    fn blend_bits(&mut self, mask: NodeId, a: NodeId, b: NodeId) -> NodeId {
        if !self.varying.contains(&a) && !self.varying.contains(&b) {
            let change = self.binary(Xor, 8, a, b);
            let change = self.binary(And, 8, mask, change);
            return self.binary(Xor, 8, change, b);
        }
        let (taken, left) = (self.binary(And, 8, a, mask), self.binary(AndNot, 8, mask, b));
        self.binary(Or, 8, taken, left)
    }

    pub(super) fn shift(&mut self, shift: Shift, bits: u8, value: NodeId, count: u8) -> NodeId {
        let count = if shift == Shift::RightSigned { count.min(bits - 1) } else { count };
        match (shift, count) {
            (_, 0) => value,
            _ if count >= bits => self.constant(bits, 0),
            _ if self.has(LaneOp::Shift(shift, count), bits) => self.raw(LaneOp::Shift(shift, count), bits, &[value]),
            (Shift::Left, 1) => self.raw(Add, bits, &[value, value]),
            (Shift::Left | Shift::Right, _) => {
                let shifted = self.shift(shift, 16, value, count);
                self.with_constant(And, 8, shifted, if shift == Shift::Left { 0xff << count } else { 0xff >> count })
            }
            (Shift::RightSigned, 63) => {
                let signs = self.shift(shift, 32, value, 31);
                self.raw(Words(0b11_11_01_01), 32, &[signs])
            }
            (Shift::RightSigned, _) => {
                let (shifted, sign) = (self.shift(Shift::Right, bits, value, count), 1 << (bits - 1 - count));
                let flipped = self.with_constant(Xor, bits, shifted, sign);
                self.with_constant(Sub, bits, flipped, sign)
            }
        }
    }
}
