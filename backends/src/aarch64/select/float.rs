//! Arithmetic on `float` and `double`, and their conversions.

use weir_graph::{NodeId, Op};

use super::{Selector, operation_size};
use crate::aarch64::instructions::Opcode;
use crate::machine::Value;

impl Selector<'_> {
    pub(super) fn select_float(&mut self, id: NodeId, result: Value) {
        let node = &self.graph[id];
        let (from, to) = (self.ty(node.operands[0]), node.ty);
        let by_format = |forms: [Opcode; 2]| forms[usize::from(if to.is_float() { to } else { from }.bits() == 64)];
        let (opcode, size) = match node.op {
            Op::SignedToFloat | Op::UnsignedToFloat => {
                let (signed, size) = (node.op == Op::SignedToFloat, operation_size(from));
                let forms = if signed { [Opcode::ScvtfS, Opcode::ScvtfD] } else { [Opcode::UcvtfS, Opcode::UcvtfD] };
                let source = self.extended(node.operands[0], signed, size);
                return self.emit(by_format(forms).sized(size).writes(result).reads(source));
            }
            Op::FloatToSigned => (by_format([Opcode::FcvtzsS, Opcode::FcvtzsD]), operation_size(to)),
            Op::FloatToUnsigned => (by_format([Opcode::FcvtzuS, Opcode::FcvtzuD]), operation_size(to)),
            op => {
                let opcode = match op {
                    Op::FAdd => Opcode::Fadd,
                    Op::FSub => Opcode::Fsub,
                    Op::FMul => Opcode::Fmul,
                    Op::FDiv => Opcode::Fdiv,
                    Op::FNeg => Opcode::Fneg,
                    Op::FAbs => Opcode::Fabs,
                    Op::FSqrt => Opcode::Fsqrt,
                    Op::FloatToFloat if from == to => Opcode::Fmov,
                    Op::FloatToFloat => by_format([Opcode::Narrow, Opcode::Widen]),
                    Op::Bitcast if to.is_float() => Opcode::FmovIn,
                    Op::Bitcast => Opcode::FmovOut,
                    _ => panic!("{op:?} on {from:?} should not reach instruction selection"),
                };
                (opcode, to.bytes() as u8)
            }
        };
        let instruction =
            node.operands.iter().fold(opcode.sized(size).writes(result), |it, &operand| it.reads(self.value(operand)));
        self.emit(instruction);
    }
}
