//! `long double`. Between operations a value rests in an SSE register, so the allocator never sees the x87 stack, which
//! is empty between nodes. Values pass from one to the other through a slot.

use weir_graph::{NodeId, Op, Ty};

use super::{Selector, memory, tied};
use crate::machine::{Base, Memory, Value};
use crate::select::Address;
use crate::x86_64::classify::{WORD, X87};
use crate::x86_64::instructions::Opcode;
use crate::x86_64::registers::GENERAL;

/// The rounding field of the control word, set to round towards zero.
const TRUNCATE: i64 = 0xc00;

impl Selector<'_> {
    /// Sixteen bytes for a value, and then two control words.
    fn scratch(&mut self) -> Address {
        let slot = *self.scratch.get_or_insert_with(|| self.function.add_slot(32, 16));
        Address::fixed(Memory::at(Base::Slot(slot), 0))
    }

    fn x87(&mut self, opcode: Opcode) {
        self.emit(opcode.sized(0));
    }

    fn x87_at(&mut self, opcode: Opcode, address: Address) {
        self.emit(address.on(opcode.sized(0)));
    }

    /// Puts a value in the scratch slot.
    fn set_down(&mut self, value: Value, ty: Ty) -> Address {
        let scratch = self.scratch();
        self.emit(scratch.on(memory::store(ty).reads(value)));
        scratch
    }

    /// Pushes a floating value of any format but the widest.
    pub(super) fn push_x87(&mut self, node: NodeId) {
        let ty = self.ty(node);
        let address = match self.graph.constant_bits(self.unwrapped(node)) {
            Some(bits) => Address::fixed(self.pooled(bits, ty.bytes().next_power_of_two() as u8)),
            None if self.is_foldable(node) => self.address(self.graph[node].operands[0]),
            None => {
                let value = self.value(node);
                self.set_down(value, ty)
            }
        };
        self.x87_at([Opcode::Fld32, Opcode::Fld64, Opcode::Fld80][ty.bits() as usize / 40], address);
    }

    /// Pops a value, rounding it to a type.
    pub(super) fn pop_x87(&mut self, ty: Ty, result: Value) {
        let scratch = self.scratch();
        self.x87_at([Opcode::Fstp32, Opcode::Fstp64, Opcode::Fstp80][ty.bits() as usize / 40], scratch);
        self.emit(scratch.on(memory::load(ty).writes(result)));
    }

    /// Sets the flags as an unsigned comparison of `left` with `right` would.
    pub(super) fn compare_x87(&mut self, left: NodeId, right: NodeId) {
        self.push_x87(right);
        self.push_x87(left);
        self.x87(Opcode::Fucomip);
        self.x87(Opcode::Fpop);
    }

    pub(super) fn select_x87(&mut self, id: NodeId, result: Value) {
        let node = &self.graph[id];
        let operation = match node.op {
            Op::FAdd => Some(Opcode::Faddp),
            Op::FSub => Some(Opcode::Fsubp),
            Op::FMul => Some(Opcode::Fmulp),
            Op::FDiv => Some(Opcode::Fdivp),
            Op::FNeg => Some(Opcode::Fchs),
            Op::FAbs => Some(Opcode::Fabs),
            Op::FSqrt => Some(Opcode::Fsqrt),
            Op::FloatToFloat => None,
            Op::SignedToFloat | Op::UnsignedToFloat => return self.integer_to_x87(id, result),
            Op::FloatToSigned | Op::FloatToUnsigned => return self.x87_to_integer(id, result),
            op => panic!("{op:?} on a long double should not reach instruction selection"),
        };
        node.operands.iter().for_each(|&operand| self.push_x87(operand));
        operation.into_iter().for_each(|opcode| self.x87(opcode));
        self.pop_x87(node.ty, result);
    }

    fn integer_to_x87(&mut self, node: NodeId, result: Value) {
        let (source, signed) = (self.graph[node].operands[0], self.graph[node].op == Op::SignedToFloat);
        let word = self.extended(source, signed, 8);
        let scratch = self.set_down(word, WORD);
        self.x87_at(Opcode::Fild64, scratch);
        if !signed && self.ty(source) == WORD {
            let mask = self.compute(GENERAL, |it| tied(Opcode::SarImm, 8, it, word).immediate(63));
            let bias =
                self.compute(GENERAL, |it| tied(Opcode::AndImm, 4, it, mask).immediate(2f32.powi(64).to_bits().into()));
            self.set_down(bias, Ty::Int(32));
            self.x87_at(Opcode::Fadd32, scratch);
        }
        self.pop_x87(X87, result);
    }

    fn x87_to_integer(&mut self, node: NodeId, result: Value) {
        let (source, scratch) = (self.graph[node].operands[0], self.scratch());
        let (usual, truncating) = (scratch.plus(16), scratch.plus(18));
        self.x87_at(Opcode::Fnstcw, usual);
        let word = self.compute(GENERAL, |it| usual.on(memory::load(Ty::Int(16)).writes(it)));
        let word = self.compute(GENERAL, |it| tied(Opcode::OrImm, 4, it, word).immediate(TRUNCATE));
        self.emit(truncating.on(memory::store(Ty::Int(16)).reads(word)));
        let convert = |this: &mut Self, result: Value| {
            this.x87_at(Opcode::Fldcw, truncating);
            this.x87_at(Opcode::Fistp64, scratch);
            this.x87_at(Opcode::Fldcw, usual);
            this.emit(scratch.on(memory::load(WORD).writes(result)));
        };
        self.push_x87(source);
        if self.graph[node].op == Op::FloatToSigned || self.ty(node) != WORD {
            return convert(self, result);
        }
        let (plain, lowered) = (self.fresh(GENERAL), self.fresh(GENERAL));
        convert(self, plain);
        self.push_x87(source);
        let bias = self.pooled((-(2f32.powi(63))).to_bits().into(), 4);
        self.x87_at(Opcode::Fadd32, Address::fixed(bias));
        convert(self, lowered);
        let merged = self.merge_conversions(plain, lowered, result);
        self.emit(merged);
    }
}
