//! Operations on vectors, with NEON.

use weir_graph::{LaneOp, NodeId, Rounding, Shift, VectorUnit};

use super::Selector;
use crate::aarch64::instructions::{Field, Opcode};
use crate::machine::{Instruction, Operand, Role, Value};
use crate::risc::VECTOR;

pub(in crate::aarch64) const VECTOR_UNIT: VectorUnit =
    VectorUnit { bytes: 16, has: |op, bits| instruction(op, bits).is_some(), masked_bits: None };

/// The last instruction of an operation on lanes of so many bits, with no operands yet.
fn instruction(op: LaneOp, bits: u8) -> Option<Instruction> {
    use {LaneOp as L, Opcode::*};
    let by_sign = |signed: bool, opcodes: [Opcode; 2]| opcodes[usize::from(!signed)];
    let opcode = match op {
        L::Add => AddVector,
        L::Sub => SubVector,
        L::Mul => MulVector,
        L::And => AndVector,
        L::Or | L::Lower => OrrVector,
        L::Xor => EorVector,
        L::AndNot => BicVector,
        L::Blend => BslVector,
        L::Equal => Cmeq,
        L::Greater(signed) => by_sign(signed, [Cmgt, Cmhi]),
        L::Min(signed) => by_sign(signed, [Smin, Umin]),
        L::Max(signed) => by_sign(signed, [Smax, Umax]),
        L::Abs => Abs,
        L::Distance(signed) => by_sign(signed, [Sabd, Uabd]),
        L::AddSaturated(signed) => by_sign(signed, [Sqadd, Uqadd]),
        L::SubSaturated(signed) => by_sign(signed, [Sqsub, Uqsub]),
        L::Average => Urhadd,
        L::MulLow(signed) => by_sign(signed, [SmullVector, UmullVector]),
        L::MulUpper(signed) => by_sign(signed, [Smull2, Umull2]),
        L::AddHalves(signed) => by_sign(signed, [Saddlp, Uaddlp]),
        L::Shift(Shift::Left, _) => Shl,
        L::Shift(shift, _) => by_sign(shift == Shift::RightSigned, [Sshr, Ushr]),
        L::ShiftEach(shift) => by_sign(shift == Shift::RightSigned, [Sshl, Ushl]),
        L::FAdd => FaddVector,
        L::FSub => FsubVector,
        L::FMul => FmulVector,
        L::FDiv => FdivVector,
        L::FSqrt => FsqrtVector,
        L::Round(Rounding::Down) => Frintm,
        L::Round(Rounding::Up) => Frintp,
        L::Round(Rounding::TowardZero) => Frintz,
        L::Round(Rounding::Nearest) => Frinta,
        L::Slide(_) => Ext,
        L::FEq => Fcmeq,
        L::FLt => Fcmgt,
        L::FLe => Fcmge,
        L::ToFloat | L::IntegerToDouble => Scvtf,
        L::ToInteger => Fcvtzs,
        L::FloatToDouble => Fcvtl,
        L::DoubleToFloat => Fcvtn,
        L::DoubleToInteger => Xtn,
        L::ZipLow => Zip1,
        L::ZipHigh => Zip2,
        L::Evens => Uzp1,
        L::Odds => Uzp2,
        L::Pack(signed) => by_sign(signed, [Sqxtn2, Sqxtun2]),
        L::Shuffle => Tbl,
        L::Splat if bits == 64 => DupLong,
        L::Splat => DupWord,
        L::First => return Some(FmovOut.sized(bits.max(32) / 8)),
        L::MulHigh(_) | L::MulLowHalves(_) | L::DotHalves | L::SumDistances | L::ShiftAll(_) | L::FMin | L::FMax => {
            return None;
        }
        L::Words(_) | L::Pick(_) | L::Middle | L::Quarters(_) | L::Extend(..) | L::Upper | L::Join => return None,
    };
    // The size is that of the narrower lanes.
    let fields = opcode.row().fields;
    let size = bits / if fields[0] == Field::Wide(0) { 16 } else { 8 };
    (size > 0 && (size < 8 || !fields.contains(&Field::SmallSize))).then(|| opcode.sized(size))
}

impl Selector<'_> {
    pub(super) fn select_lanes(&mut self, id: NodeId, op: LaneOp, bits: u8, result: Value) {
        let (operands, size) = (&self.graph[id].operands, bits / 8);
        let mut last = instruction(op, bits).expect("the machine has the operation");
        let mut values: Vec<Value> = operands.iter().map(|&it| self.value(it)).collect();
        let mut prepare = |opcode: Opcode, size: u8, value: &mut Value| {
            *value = self.compute(VECTOR, |it| opcode.sized(size).writes(it).reads(*value));
        };
        match op {
            LaneOp::AndNot | LaneOp::FLt | LaneOp::FLe => values.swap(0, 1),
            LaneOp::Shift(_, count) => last.immediate = count.into(),
            LaneOp::ShiftEach(Shift::Right | Shift::RightSigned) => prepare(Opcode::NegVector, size, &mut values[1]),
            LaneOp::Slide(bytes) => last.immediate = (16 - bytes).into(),
            LaneOp::IntegerToDouble => prepare(Opcode::Sxtl, 4, &mut values[0]),
            LaneOp::DoubleToInteger => prepare(Opcode::Fcvtzs, 8, &mut values[0]),
            LaneOp::Pack(signed) => prepare(if signed { Opcode::Sqxtn } else { Opcode::Sqxtun }, size, &mut values[0]),
            LaneOp::Splat if self.ty(operands[0]).is_float() => last = Opcode::DupLane.sized(size),
            LaneOp::First if self.ty(id).is_float() => last = Opcode::Fmov.sized(size),
            _ => {}
        }
        let role = if matches!(op, LaneOp::Blend | LaneOp::Pack(_)) { Role::TiedDef } else { Role::Def };
        self.emit(values.into_iter().fold(last.with(Operand::new(result, role)), Instruction::reads));
    }
}
