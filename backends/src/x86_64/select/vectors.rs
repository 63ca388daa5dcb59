//! Operations on vectors: SSE2, and what SSE4.2 and AVX2 add.

use weir_graph::{LaneOp, NodeId, Op, Rounding, Shift, Ty, VectorUnit};

use super::address::Place;
use super::{Selector, class_of, tied};
use crate::machine::{Instruction, Operand, Role, Value};
use crate::x86_64::instructions::{Form, Opcode, Width};
use crate::x86_64::registers::VECTOR;
use crate::x86_64::sets::{Set, Sets};

/// The instruction for an operation on lanes of so many bits, if some processor has one.
fn opcode(op: LaneOp, bits: u8) -> Option<Opcode> {
    use {LaneOp as L, Opcode::*};
    // By the width of the lanes, from the narrowest that is listed on.
    let (narrowest, opcodes): (u8, &[Opcode]) = match op {
        L::Add => (8, &[Paddb, Paddw, Paddd, Paddq]),
        L::Sub => (8, &[Psubb, Psubw, Psubd, Psubq]),
        L::Mul => (16, &[Pmullw, Pmulld]),
        L::And => (8, &[Pand]),
        L::Or => (8, &[Por]),
        L::Xor => (8, &[Pxor]),
        L::AndNot => (8, &[Pandn]),
        L::Blend => (8, &[Pblendvb]),
        L::Equal => (8, &[Pcmpeqb, Pcmpeqw, Pcmpeqd, Pcmpeqq]),
        L::Greater(true) => (8, &[Pcmpgtb, Pcmpgtw, Pcmpgtd, Pcmpgtq]),
        L::Min(true) => (8, &[Pminsb, Pminsw, Pminsd]),
        L::Min(false) => (8, &[Pminub, Pminuw, Pminud]),
        L::Max(true) => (8, &[Pmaxsb, Pmaxsw, Pmaxsd]),
        L::Max(false) => (8, &[Pmaxub, Pmaxuw, Pmaxud]),
        L::Abs => (8, &[Pabsb, Pabsw, Pabsd]),
        L::AddSaturated(true) => (8, &[Paddsb, Paddsw]),
        L::AddSaturated(false) => (8, &[Paddusb, Paddusw]),
        L::SubSaturated(true) => (8, &[Psubsb, Psubsw]),
        L::SubSaturated(false) => (8, &[Psubusb, Psubusw]),
        L::Average => (8, &[Pavgb, Pavgw]),
        L::MulHigh(true) => (16, &[Pmulhw]),
        L::MulHigh(false) => (16, &[Pmulhuw]),
        L::MulLowHalves(true) => (64, &[Pmuldq]),
        L::MulLowHalves(false) => (64, &[Pmuludq]),
        L::DotHalves => (32, &[Pmaddwd]),
        L::SumDistances => (64, &[Psadbw]),
        L::Shift(Shift::Left, _) => (16, &[PsllwImm, PslldImm, PsllqImm]),
        L::Shift(Shift::Right, _) => (16, &[PsrlwImm, PsrldImm, PsrlqImm]),
        L::Shift(Shift::RightSigned, _) => (16, &[PsrawImm, PsradImm]),
        L::ShiftAll(Shift::Left) => (16, &[Psllw, Pslld, Psllq]),
        L::ShiftAll(Shift::Right) => (16, &[Psrlw, Psrld, Psrlq]),
        L::ShiftAll(Shift::RightSigned) => (16, &[Psraw, Psrad]),
        L::ShiftEach(Shift::Left) => (32, &[Psllvd, Psllvq]),
        L::ShiftEach(Shift::Right) => (32, &[Psrlvd, Psrlvq]),
        L::ShiftEach(Shift::RightSigned) => (32, &[Psravd]),
        L::FAdd => (32, &[Addps, Addpd]),
        L::FSub => (32, &[Subps, Subpd]),
        L::FMul => (32, &[Mulps, Mulpd]),
        L::FDiv => (32, &[Divps, Divpd]),
        L::FSqrt => (32, &[Sqrtps, Sqrtpd]),
        L::Round(Rounding::Nearest) => return None,
        L::Round(_) => (32, &[Roundps, Roundpd]),
        L::FMin => (32, &[Minps, Minpd]),
        L::FMax => (32, &[Maxps, Maxpd]),
        L::FEq => (32, &[Cmpeqps, Cmpeqpd]),
        L::FLt => (32, &[Cmpltps, Cmpltpd]),
        L::FLe => (32, &[Cmpleps, Cmplepd]),
        L::ToFloat => (32, &[Cvtdq2ps]),
        L::ToInteger => (32, &[Cvttps2dq]),
        L::FloatToDouble => (64, &[Cvtps2pd]),
        L::IntegerToDouble => (64, &[Cvtdq2pd]),
        L::DoubleToFloat => (32, &[Cvtpd2ps]),
        L::DoubleToInteger => (32, &[Cvttpd2dq]),
        L::ZipLow => (8, &[Punpcklbw, Punpcklwd, Punpckldq, Punpcklqdq]),
        L::ZipHigh => (8, &[Punpckhbw, Punpckhwd, Punpckhdq, Punpckhqdq]),
        L::Evens => (32, &[Shufps, Punpcklqdq]),
        L::Odds => (32, &[Shufps, Punpckhqdq]),
        L::Pack(true) => (8, &[Packsswb, Packssdw]),
        L::Pack(false) => (8, &[Packuswb, Packusdw]),
        L::Shuffle => (8, &[Pshufb]),
        L::Words(_) => (32, &[Pshufd]),
        L::Pick(_) => (32, &[Shufps]),
        L::Slide(_) => (8, &[Palignr]),
        L::Middle => (8, &[Perm2i128]),
        L::Quarters(_) => (64, &[Permq]),
        L::Extend(8, true) => (16, &[Pmovsxbw, Pmovsxbd, Pmovsxbq]),
        L::Extend(8, false) => (16, &[Pmovzxbw, Pmovzxbd, Pmovzxbq]),
        L::Extend(16, true) => (32, &[Pmovsxwd, Pmovsxwq]),
        L::Extend(16, false) => (32, &[Pmovzxwd, Pmovzxwq]),
        L::Extend(_, true) => (64, &[Pmovsxdq]),
        L::Extend(_, false) => (64, &[Pmovzxdq]),
        L::Splat => (8, &[Pbroadcastb, Pbroadcastw, Pbroadcastd, Pbroadcastq]),
        L::First => (8, &[MovdOut, MovdOut, MovdOut, MovqOut]),
        L::Lower => (8, &[Movaps]),
        L::Upper => (8, &[Extracti128]),
        L::Join => (8, &[Inserti128]),
        L::Greater(false) | L::Distance(_) | L::AddHalves(_) | L::MulLow(_) | L::MulUpper(_) => return None,
    };
    opcodes.get(bits.ilog2().checked_sub(narrowest.ilog2())? as usize).copied()
}

pub(in crate::x86_64) fn vector_unit(sets: Sets) -> VectorUnit {
    fn comes_before(end: Opcode, op: LaneOp, bits: u8) -> bool {
        matches!(op, LaneOp::Splat | LaneOp::Slide(_)) || opcode(op, bits).is_some_and(|it| it < end)
    }
    if sets.has(Set::Avx2) {
        VectorUnit { bytes: 32, has: |op, bits| opcode(op, bits).is_some(), masked_bits: Some(32) }
    } else if sets.has(Set::Sse42) {
        VectorUnit { bytes: 16, has: |op, bits| comes_before(Opcode::Pbroadcastb, op, bits), masked_bits: None }
    } else {
        VectorUnit { bytes: 16, has: |op, bits| comes_before(Opcode::Pshufb, op, bits), masked_bits: None }
    }
}

impl Selector<'_> {
    /// The instruction, and whether it is a plain load.
    pub(super) fn load_vector_constant(&mut self, bits: u128, ty: Ty) -> (Instruction, bool) {
        match (bits, ty.bytes()) {
            (0, _) => (Opcode::Pxor.sized(16), false),
            (_, 32) => (Opcode::Broadcasti128.sized(32).memory(self.pooled(bits, 16)), false),
            _ => (Opcode::Movups.sized(16).memory(self.pooled(bits, 16)), true),
        }
    }

    /// A node as an operand of which so many bytes are read. Without AVX, 16 bytes in memory must be aligned, as only a
    /// spilled value or a constant is sure to be.
    fn vector_place(&mut self, node: NodeId, bytes: u64) -> Place {
        match self.is_foldable(node) && self.ty(node).bytes() >= bytes && (bytes < 16 || self.has(Set::Avx2)) {
            true => self.place(node),
            false => Place::Register(self.value(node)),
        }
    }

    pub(super) fn select_lanes(&mut self, id: NodeId, op: LaneOp, bits: u8, result: Value) {
        let (operands, opcode) = (&self.graph[id].operands, opcode(op, bits).expect("the machine has the operation"));
        let (mut first, mut last) = (operands[0], operands[operands.len() - 1]);
        let is_narrowing = opcode.row().reg == Width::X || op == LaneOp::Upper;
        let size = self.ty(if is_narrowing { first } else { id }).bytes().max(16) as u8;
        let read = u64::from(match op {
            LaneOp::Extend(from, _) => size / (bits / from),
            LaneOp::FloatToDouble | LaneOp::IntegerToDouble => size / 2,
            LaneOp::Join | LaneOp::ShiftAll(_) => 16,
            _ => size,
        });
        let immediate = match op {
            LaneOp::Shift(_, immediate) | LaneOp::Words(immediate) | LaneOp::Quarters(immediate) => immediate,
            LaneOp::Pick(order) => order,
            LaneOp::Slide(bytes) => 16 - bytes,
            LaneOp::Middle => 0x21,
            // Without the exception for an inexact result.
            LaneOp::Round(rounding) => {
                9 + u8::from(rounding == Rounding::Up) + 2 * u8::from(rounding == Rounding::TowardZero)
            }
            LaneOp::Evens if bits == 32 => 0b10_00_10_00,
            LaneOp::Odds if bits == 32 => 0b11_01_11_01,
            _ => matches!(op, LaneOp::Upper | LaneOp::Join).into(),
        };
        let would_fold = op.is_commutative() && self.is_foldable(first) && !self.is_foldable(last);
        if (would_fold && self.has(Set::Avx2)) || matches!(op, LaneOp::Slide(_)) {
            (first, last) = (last, first);
        }
        let loose = opcode.sized(size).with(Operand::new(result, Role::LooseDef));
        let instruction = match (op, opcode.row().form) {
            (LaneOp::Splat, _) => return self.select_splat(first, opcode, self.ty(id), result),
            (LaneOp::First, _) if self.ty(id).is_float() => {
                Instruction { opcode: Opcode::Movaps as u16, size: 16, ..loose }.reads(self.value(first))
            }
            (LaneOp::First, _) => opcode.sized(8).writes(result).reads(self.value(first)),
            (LaneOp::Slide(bytes), _) if !self.has(Set::Sse42) => {
                let [low, high] =
                    [(Opcode::Psrldq, last, immediate), (Opcode::Pslldq, first, bytes)].map(|(opcode, node, count)| {
                        let value = self.value(node);
                        self.compute(VECTOR, |it| tied(opcode, 16, it, value).immediate(count.into()))
                    });
                return self.emit(tied(Opcode::Por, 16, result, low).reads(high));
            }
            (LaneOp::Upper, _) => loose.reads(self.value(first)),
            (_, Form::RmImm8(_)) => tied(opcode, size, result, self.value(first)),
            (_, Form::Blend) => {
                let instruction = loose.reads(self.value(first)).reads(self.value(last));
                self.vector_place(operands[1], read).on(instruction)
            }
            (_, Form::Unary | Form::UnaryImm8) => self.vector_place(first, read).on(loose),
            _ => {
                let instruction = tied(opcode, size, result, self.value(first));
                let instruction = self.vector_place(last, read).on(instruction);
                Instruction { commutes: op.is_commutative() && !instruction.memory.is_present(), ..instruction }
            }
        };
        self.emit(instruction.immediate(immediate.into()));
    }

    fn select_splat(&mut self, scalar: NodeId, broadcast: Opcode, ty: Ty, result: Value) {
        let (mut value, bits) = (self.value(scalar), self.ty(scalar).bits());
        if !self.ty(scalar).is_float() {
            let opcode = if bits == 64 { Opcode::MovqIn } else { Opcode::MovdIn };
            value = self.compute(VECTOR, |it| opcode.sized(8).writes(it).reads(value));
        }
        if self.has(Set::Avx2) {
            return self.emit(broadcast.sized(ty.bytes() as u8).writes(result).reads(value));
        }
        if bits == 8 {
            value = self.compute(VECTOR, |it| tied(Opcode::Punpcklbw, 16, it, value).reads(value));
        }
        if bits <= 16 {
            value = self.compute(VECTOR, |it| Opcode::Pshuflw.sized(16).writes(it).reads(value));
        }
        let order = if bits == 64 { 0b01_00_01_00 } else { 0 };
        self.emit(Opcode::Pshufd.sized(16).writes(result).reads(value).immediate(order));
    }

    pub(super) fn select_masked(&mut self, id: NodeId, bits: u8) {
        let (operands, is_load) = (&self.graph[id].operands, matches!(self.graph[id].op, Op::MaskedLoad(_)));
        let (ty, mask) = (self.ty(operands[1]), self.value(operands[1]));
        let opcodes =
            if is_load { [Opcode::Pmaskmovd, Opcode::Pmaskmovq] } else { [Opcode::PmaskmovdTo, Opcode::PmaskmovqTo] };
        let instruction = opcodes[usize::from(bits == 64)].sized(ty.bytes() as u8);
        let instruction = match is_load {
            true => instruction.writes(self.result_of(id, 0).unwrap_or_else(|| self.fresh(class_of(ty)))),
            false => instruction.reads(self.value(operands[2])),
        };
        let address = self.address(operands[0]);
        self.emit(address.on(instruction.reads(mask)));
    }
}
