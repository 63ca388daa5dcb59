//! The operations on vectors, and their meaning. Only the vectorizer makes them, and only those that the machine has.
//!
//! A vector is a register's worth of bits with no type of its own: each operation names the width of its result's lanes.
//! One of 32 bytes is two *blocks* of 16, and an operation works on each block alone unless it says otherwise.

use crate::evaluate::{evaluate, round};
use crate::{FloatFormat, Op, Rounding, Ty};

/// Whether lanes are read as signed.
type Signed = bool;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shift {
    Left,
    Right,
    RightSigned,
}

/// Comparisons give *masks*: all ones in a lane where they hold, and zeros elsewhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LaneOp {
    Add,
    Sub,
    Mul,
    And,
    Or,
    Xor,
    /// The second operand without the bits of the first.
    AndNot,
    /// `[mask, if set, if clear]`
    Blend,
    Equal,
    Greater(Signed),
    Min(Signed),
    Max(Signed),
    Abs,
    /// The greater less the smaller.
    Distance(Signed),
    AddSaturated(Signed),
    SubSaturated(Signed),
    /// Unsigned, rounded up.
    Average,
    MulHigh(Signed),
    /// The whole product of the lower halves of the lanes.
    MulLowHalves(Signed),
    /// The whole products of the narrower lanes in the lower, or the upper, half of a block.
    MulLow(Signed),
    MulUpper(Signed),
    /// The sum of the signed products of the lower halves and of the upper halves.
    DotHalves,
    /// The sum of the two halves of each lane.
    AddHalves(Signed),
    /// The sum of the distances between the unsigned bytes of each lane.
    SumDistances,
    Shift(Shift, u8),
    /// By the lowest 64 bits of the second operand, or by its lanes. A count past the width shifts out all bits.
    ShiftAll(Shift),
    ShiftEach(Shift),

    FAdd,
    FSub,
    FMul,
    FDiv,
    FSqrt,
    /// To a whole number.
    Round(Rounding),
    /// The first if it is the less, or the greater; else the second.
    FMin,
    FMax,
    FEq,
    FLt,
    FLe,
    /// Between signed integers and floating values of one width.
    ToFloat,
    ToInteger,
    /// From the lower half of a whole vector of 32-bit lanes, to `double`.
    FloatToDouble,
    IntegerToDouble,
    /// From a whole vector of `double`, to the start of a vector of 16 bytes.
    DoubleToFloat,
    DoubleToInteger,

    /// The lanes of the lower, or the upper, halves of the two operands by turns.
    ZipLow,
    ZipHigh,
    /// Every second lane of the first operand, and then of the second.
    Evens,
    Odds,
    /// The signed lanes of twice the width of both operands, each brought to the nearest that a lane holds.
    Pack(Signed),
    /// The bytes of the first operand that those of the second number, or 0 for a number from 128 on.
    Shuffle,
    /// The four words of a block, or the four quarters of a whole vector, in an order of two bits each.
    Words(u8),
    Quarters(u8),
    /// Two words of the first operand and two of the second, likewise.
    Pick(u8),
    /// The last so many bytes of the first operand, and then the start of the second.
    Slide(u8),
    /// The second block of the first operand, and the first of the second.
    Middle,
    /// Extends the first lanes of a whole vector, which have so many bits.
    Extend(u8, Signed),
    /// `[scalar]` in every lane.
    Splat,
    /// The first lane, as a scalar.
    First,
    /// As many of the first bytes as its type has; those that the operand lacks mean nothing.
    Lower,
    /// The second block, and the vector of two blocks.
    Upper,
    Join,
}

/// What a machine can do with vectors.
#[derive(Clone, Copy, Debug)]
pub struct VectorUnit {
    /// The size of a register: 16 or 32.
    pub bytes: u8,
    /// Whether it has an operation for lanes of so many bits.
    pub has: fn(LaneOp, u8) -> bool,
    /// The narrowest lanes that it loads and stores under a mask.
    pub masked_bits: Option<u8>,
}

/// The blocks of a vector, or a scalar in the first.
pub(crate) type Blocks = [u128; 2];

fn lane(block: u128, bits: u8, index: u32) -> u128 {
    block >> (index * u32::from(bits)) & Ty::Int(bits).mask()
}

/// The block whose lanes are the low bits of what `each` gives for their numbers.
pub(crate) fn block_of(bits: u8, mut each: impl FnMut(u32) -> u128) -> u128 {
    let (mask, bits) = (Ty::Int(bits).mask(), u32::from(bits));
    (0..128 / bits).fold(0, |block, index| block | (each(index) & mask) << (index * bits))
}

pub(crate) fn float_of(bits: u8) -> Ty {
    Ty::Float(if bits == 32 { FloatFormat::Binary32 } else { FloatFormat::Binary64 })
}

fn number(value: u128, bits: u8, signed: bool) -> i128 {
    if signed { Ty::Int(bits).signed(value) } else { (value & Ty::Int(bits).mask()) as i128 }
}

fn saturated(value: i128, bits: u8, signed: bool) -> i128 {
    let most = (Ty::Int(bits).mask() >> u8::from(signed)) as i128;
    value.clamp(if signed { !most } else { 0 }, most)
}

impl LaneOp {
    pub fn operand_count(self) -> usize {
        use LaneOp::*;
        match self {
            Blend => 3,
            Round(_) => 1,
            Abs | AddHalves(_) | Shift(..) | FSqrt | ToFloat | ToInteger | FloatToDouble | IntegerToDouble
            | DoubleToFloat | DoubleToInteger | Words(_) | Quarters(_) | Extend(..) | Splat | First | Lower | Upper => {
                1
            }
            _ => 2,
        }
    }

    pub fn is_commutative(self) -> bool {
        use LaneOp::*;
        matches!(self, Add | Mul | And | Or | Xor | Equal | Min(_) | Max(_) | Distance(_) | AddSaturated(_) | Average)
            || matches!(self, MulHigh(_) | MulLowHalves(_) | DotHalves | SumDistances | FAdd | FMul | FEq)
    }

    /// Whether each 8 bytes of the result come from the same 8 bytes of the operands, and in the same way.
    pub(crate) fn keeps_places(self) -> bool {
        use LaneOp::*;
        self.is_commutative()
            || matches!(self, Sub | AndNot | Blend | Greater(_) | Abs | SubSaturated(_) | Shift(..) | ShiftEach(_))
            || matches!(self, FSub | FDiv | FSqrt | FMin | FMax | FLt | FLe | ToFloat | ToInteger | Round(_))
    }

    /// The result, of the type `ty`, for lanes of so many bits.
    pub(crate) fn apply(self, bits: u8, ty: Ty, operands: &[Blocks]) -> Blocks {
        self.compute(bits, ty, operands, LaneOp::on_lane)
    }

    /// The bits of the result that undefined bits of the operands reach.
    pub(crate) fn spread(self, bits: u8, ty: Ty, operands: &[Blocks], undefined: &[Blocks]) -> Blocks {
        match self {
            LaneOp::Blend | LaneOp::Shuffle => {
                let mut chosen = undefined.to_vec();
                let chooser = usize::from(self == LaneOp::Shuffle);
                chosen[chooser] = operands[chooser];
                let moved = self.apply(bits, ty, &chosen);
                [0, 1].map(|block| moved[block] | undefined[chooser][block])
            }
            _ => self.compute(bits, ty, undefined, |_, _, a, b| if a | b == 0 { 0 } else { u128::MAX }),
        }
    }

    /// Finds the lanes that each lane of the result comes from, and leaves the arithmetic to `each`.
    fn compute(self, bits: u8, ty: Ty, operands: &[Blocks], each: fn(LaneOp, u8, u128, u128) -> u128) -> Blocks {
        use LaneOp::*;
        let (a, b, count) = (operands[0], operands[operands.len().min(2) - 1], 128 / u32::from(bits));
        let whole = |bits: u8, index: u32| {
            let count = 128 / u32::from(bits);
            a.get((index / count) as usize).map_or(0, |&block| lane(block, bits, index % count))
        };
        let result = [0, 1].map(|block: usize| {
            let (own, first) = ([a[block], b[block]], block as u32 * count);
            let converted = |from: u8, index: u32| each(self, bits, whole(from, first + index), 0);
            match self {
                First | Lower => a[block],
                Upper => a[1],
                Join => [a[0], b[0]][block],
                Middle => [a[1], b[0]][block],
                Slide(bytes) => a[block] >> (128 - 8 * bytes) | b[block] << (8 * bytes),
                Blend => a[block] & b[block] | !a[block] & operands[2][block],
                _ => block_of(bits, |index| match self {
                    Splat => a[0],
                    ZipLow => lane(own[index as usize % 2], bits, index / 2),
                    ZipHigh => lane(own[index as usize % 2], bits, (count + index) / 2),
                    Evens | Odds => {
                        lane(own[(2 * index / count) as usize], bits, 2 * index % count + u32::from(self == Odds))
                    }
                    Pack(_) => {
                        each(self, bits, lane(own[(2 * index / count) as usize], 2 * bits, index % (count / 2)), 0)
                    }
                    Shuffle if lane(own[1], 8, index) >= 128 => 0,
                    Shuffle => lane(own[0], 8, lane(own[1], 8, index) as u32 % 16),
                    Words(order) => lane(own[0], 32, u32::from(order) >> (2 * index) & 3),
                    Pick(order) => lane(own[index as usize / 2], 32, u32::from(order) >> (2 * index) & 3),
                    Quarters(order) => whole(64, u32::from(order) >> (2 * (first + index)) & 3),
                    Extend(from, _) => converted(from, index),
                    FloatToDouble | IntegerToDouble => converted(32, index),
                    DoubleToFloat | DoubleToInteger => converted(64, index),
                    MulLow(_) | MulUpper(_) => {
                        let index = index + if matches!(self, MulLow(_)) { 0 } else { count };
                        each(self, bits, lane(own[0], bits / 2, index), lane(own[1], bits / 2, index))
                    }
                    ShiftAll(_) => each(self, bits, lane(own[0], bits, index), lane(b[0], 64, 0)),
                    _ => each(self, bits, lane(own[0], bits, index), lane(own[1], bits, index)),
                }),
            }
        });
        [result[0] & ty.mask(), if ty.bits() > 128 { result[1] } else { 0 }]
    }

    fn on_lane(self, bits: u8, a: u128, b: u128) -> u128 {
        use LaneOp::*;
        let (read, half) = (|value: u128, signed: bool| number(value, bits, signed), bits / 2);
        let (float, double, word) = (float_of(bits), float_of(64), Ty::Int(32));
        let convert = |op: Op, to: Ty, from: Ty| evaluate(op, to, from, &[a]).unwrap_or(0) as i128;
        let floating = |op: Op, a: u128, b: u128| evaluate(op, float, float, &[a, b]).unwrap_or(0) as i128;
        let shifted = |shift: self::Shift, count: u128| match shift {
            self::Shift::Left => (a << count.min(64)) as i128,
            _ => read(a, shift == self::Shift::RightSigned) >> count.min(64),
        };
        let product = |a: u128, b: u128, signed: bool| number(a, half, signed) * number(b, half, signed);
        (match self {
            Add => (a + b) as i128,
            Sub => a as i128 - b as i128,
            Mul => (a * b) as i128,
            And => (a & b) as i128,
            Or => (a | b) as i128,
            Xor => (a ^ b) as i128,
            AndNot => (!a & b) as i128,
            Equal => -i128::from(a == b),
            Greater(signed) => -i128::from(read(a, signed) > read(b, signed)),
            Min(signed) => read(a, signed).min(read(b, signed)),
            Max(signed) => read(a, signed).max(read(b, signed)),
            Abs => read(a, true).abs(),
            Distance(signed) => (read(a, signed) - read(b, signed)).abs(),
            AddSaturated(signed) => saturated(read(a, signed) + read(b, signed), bits, signed),
            SubSaturated(signed) => saturated(read(a, signed) - read(b, signed), bits, signed),
            Average => ((a + b + 1) >> 1) as i128,
            MulHigh(signed) => read(a, signed).wrapping_mul(read(b, signed)) >> bits,
            MulLowHalves(signed) | MulLow(signed) | MulUpper(signed) => product(a, b, signed),
            DotHalves => product(a, b, true) + product(a >> half, b >> half, true),
            AddHalves(signed) => number(a, half, signed) + number(a >> half, half, signed),
            SumDistances => (0..8).map(|index| lane(a, 8, index).abs_diff(lane(b, 8, index))).sum::<u128>() as i128,
            Shift(shift, count) => shifted(shift, count.into()),
            ShiftAll(shift) | ShiftEach(shift) => shifted(shift, b),
            FAdd => floating(Op::FAdd, a, b),
            FSub => floating(Op::FSub, a, b),
            FMul => floating(Op::FMul, a, b),
            FDiv => floating(Op::FDiv, a, b),
            FSqrt => convert(Op::FSqrt, float, float),
            Round(rounding) => {
                let format = if bits == 32 { FloatFormat::Binary32 } else { FloatFormat::Binary64 };
                round(rounding, format, a) as i128
            }
            FMin => (if floating(Op::FLt, a, b) == 1 { a } else { b }) as i128,
            FMax => (if floating(Op::FLt, b, a) == 1 { a } else { b }) as i128,
            FEq => -floating(Op::FEq, a, b),
            FLt => -floating(Op::FLt, a, b),
            FLe => -floating(Op::FLe, a, b),
            ToFloat => convert(Op::SignedToFloat, float, Ty::Int(bits)),
            ToInteger => convert(Op::FloatToSigned, Ty::Int(bits), float),
            FloatToDouble => convert(Op::FloatToFloat, double, float_of(32)),
            IntegerToDouble => convert(Op::SignedToFloat, double, word),
            DoubleToFloat => convert(Op::FloatToFloat, float_of(32), double),
            DoubleToInteger => convert(Op::FloatToSigned, word, double),
            Pack(signed) => saturated(number(a, 2 * bits, true), bits, signed),
            Extend(from, signed) => number(a, from, signed),
            Blend | ZipLow | ZipHigh | Evens | Odds | Shuffle | Words(_) | Quarters(_) | Splat | First | Lower
            | Upper | Join | Pick(_) | Slide(_) | Middle => panic!("{self:?} only moves bits"),
        }) as u128
    }
}
