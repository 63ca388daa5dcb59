//! Arithmetic on `float` and `double`, and their conversions. Only RV64 has them in hardware.

use weir_graph::{NodeId, Op, Ty};

use super::{Selector, binary};
use crate::machine::{Instruction, NO_VALUE, Value};
use crate::riscv::instructions::Opcode;

/// Moves the bits of a floating type between the banks.
pub(super) fn crossing(ty: Ty, to_float: bool, value: Value) -> Instruction {
    let forms = [[Opcode::FmvXW, Opcode::FmvWX], [Opcode::FmvXD, Opcode::FmvDX]];
    forms[usize::from(ty.bytes() == 8)][usize::from(to_float)].plain().writes(NO_VALUE).reads(value)
}

impl Selector<'_> {
    pub(super) fn float(&mut self, id: NodeId) -> Instruction {
        use Opcode::*;
        let (node, operands) = (&self.graph[id], &self.graph[id].operands);
        let (from, to, signed) =
            (self.ty(operands[0]), node.ty, matches!(node.op, Op::SignedToFloat | Op::FloatToSigned));
        let size = if to.is_float() { to } else { from }.bytes() as u8;
        let (by_sign, unary) = (
            |forms: [Opcode; 2]| forms[usize::from(signed)],
            |opcode: Opcode, source| opcode.sized(size).writes(NO_VALUE).reads(source),
        );
        let opcode = match node.op {
            Op::SignedToFloat | Op::UnsignedToFloat => {
                let source =
                    if from.bits() == 32 { self.value(operands[0]) } else { self.extended(operands[0], signed) };
                let forms = [[FcvtSWu, FcvtSW], [FcvtDWu, FcvtDW]][usize::from(size == 8)];
                return unary(by_sign(if from.bits() == 64 { [FromUlong, FromLong] } else { forms }), source);
            }
            Op::FloatToSigned | Op::FloatToUnsigned => {
                return unary(
                    by_sign(if to.bits() == 64 { [ToUlong, ToLong] } else { [ToUword, ToWord] }),
                    self.value(operands[0]),
                );
            }
            Op::FloatToFloat if from != to => {
                return unary(if size == 8 { FcvtDS } else { FcvtSD }, self.value(operands[0]));
            }
            Op::FSqrt => return unary(Fsqrt, self.value(operands[0])),
            Op::Bitcast => return crossing(to, to.is_float(), self.value(operands[0])),
            Op::FloatToFloat => Fsgnj,
            Op::FNeg => Fsgnjn,
            Op::FAbs => Fsgnjx,
            Op::FAdd => Fadd,
            Op::FSub => Fsub,
            Op::FMul => Fmul,
            Op::FDiv => Fdiv,
            op => panic!("{op:?} on {from:?} should not reach instruction selection"),
        };
        self.on_floats(opcode, operands[0], operands[operands.len() - 1])
    }

    fn on_floats(&mut self, opcode: Opcode, left: NodeId, right: NodeId) -> Instruction {
        opcode.sized(self.ty(left).bytes() as u8).writes(NO_VALUE).reads(self.value(left)).reads(self.value(right))
    }

    /// The instruction that gives 0 or 1 for a comparison, and whether that is its opposite.
    pub(super) fn compare_floats(&mut self, op: Op, left: NodeId, right: NodeId) -> (Instruction, bool) {
        let opcode = match op {
            Op::FEq => Opcode::Feq,
            Op::FLt => Opcode::Flt,
            Op::FLe => Opcode::Fle,
            _ => {
                let [left, right] = [left, right].map(|it| self.on_floats(Opcode::Feq, it, it)).map(|it| self.made(it));
                return (binary(Opcode::And, left, right), true);
            }
        };
        (self.on_floats(opcode, left, right), false)
    }
}
