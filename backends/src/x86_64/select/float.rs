//! `float` and `double` in SSE registers.

use weir_graph::{NodeId, Op, Ty};

use super::address::Place;
use super::flags::choice;
use super::{Selector, class_of, operation_size, tied};
use crate::machine::{Instruction, Operand, Role, Value};
use crate::x86_64::classify::{WORD, X87};
use crate::x86_64::instructions::{Condition, Opcode};
use crate::x86_64::registers::{FLOAT, GENERAL, VECTOR};

/// An operation on whole registers, which takes no memory because that would have to be aligned.
fn bitwise(opcode: Opcode, result: Value, left: Value, right: Value) -> Instruction {
    Instruction { commutes: opcode != Opcode::Andnps, ..tied(opcode, 16, result, left).reads(right) }
}

/// The bits of two to the 63rd as a `float` or a `double`.
fn two_to_the_63rd(size: u8) -> u128 {
    if size == 4 { (2f32.powi(63)).to_bits().into() } else { (2f64.powi(63)).to_bits().into() }
}

impl Selector<'_> {
    pub(super) fn select_float(&mut self, id: NodeId, result: Value) {
        let node = &self.graph[id];
        let (left, right) = (node.operands[0], node.operands[node.operands.len() - 1]);
        let (size, from) = (node.ty.bytes() as u8, self.ty(left));
        let sign = 1u128 << (node.ty.bits() - 1);
        let instruction = match node.op {
            Op::FAdd | Op::FMul => {
                let opcode = if node.op == Op::FAdd { Opcode::Adds } else { Opcode::Muls };
                let (left, right) = if self.is_foldable(left) { (right, left) } else { (left, right) };
                let instruction = self.scalar(opcode, left, right, result);
                Instruction { commutes: !instruction.memory.is_present(), ..instruction }
            }
            Op::FSub => self.scalar(Opcode::Subs, left, right, result),
            Op::FDiv => self.scalar(Opcode::Divs, left, right, result),
            Op::FNeg => bitwise(Opcode::Xorps, result, self.value(left), self.float_constant(sign, size)),
            Op::FAbs => bitwise(Opcode::Andps, result, self.value(left), self.float_constant(sign - 1, size)),
            Op::FSqrt => self.place(left).on(Opcode::Sqrts.sized(size).with(Operand::new(result, Role::LooseDef))),
            Op::FloatToFloat => self
                .place(left)
                .on(if size == 8 { Opcode::Cvtss2sd } else { Opcode::Cvtsd2ss }.sized(size).writes(result)),
            Op::Bitcast if node.ty.is_float() => {
                self.place(left).on(if size == 8 { Opcode::MovqIn } else { Opcode::MovdIn }.sized(size).writes(result))
            }
            Op::Bitcast => if size == 8 { Opcode::MovqOut } else { Opcode::MovdOut }
                .sized(size)
                .writes(result)
                .reads(self.value(left)),
            Op::UnsignedToFloat if from == WORD && self.facts.width[left] == 64 => {
                self.unsigned_word_to_float(left, size, result)
            }
            Op::SignedToFloat | Op::UnsignedToFloat => {
                let signed = node.op == Op::SignedToFloat;
                let width = if from.bits() < 32 || (signed && from.bits() == 32) { 4 } else { 8 };
                let source = self.extended(left, signed, width);
                Place::Register(source).on(from_integer(size).sized(width).writes(result))
            }
            Op::FloatToUnsigned if node.ty == WORD => self.float_to_unsigned_word(left, result),
            Op::FloatToSigned => self.place(left).on(to_integer(from).sized(operation_size(node.ty)).writes(result)),
            Op::FloatToUnsigned => self.place(left).on(to_integer(from).sized(8).writes(result)),
            op => panic!("{op:?} from {from:?} to {:?} should not reach instruction selection", node.ty),
        };
        self.emit(instruction);
    }

    fn scalar(&mut self, opcode: Opcode, left: NodeId, right: NodeId, result: Value) -> Instruction {
        let instruction = tied(opcode, self.ty(left).bytes() as u8, result, self.value(left));
        self.place(right).on(instruction)
    }

    /// A word with its top bit set is halved, keeping the lowest bit for the rounding, converted, and doubled.
    fn unsigned_word_to_float(&mut self, node: NodeId, size: u8, result: Value) -> Instruction {
        let word = self.value(node);
        let half = self.compute(GENERAL, |it| tied(Opcode::ShrImm, 8, it, word).immediate(1));
        let lowest = self.compute(GENERAL, |it| tied(Opcode::AndImm, 4, it, word).immediate(1));
        let half = self.compute(GENERAL, |it| tied(Opcode::Or, 8, it, half).reads(lowest));
        let condition = self.test_value(word, 8, Condition::SIGN);
        let chosen = self.compute(GENERAL, |it| choice(condition, half, word, WORD, it));
        let converted = self.compute(FLOAT, |it| from_integer(size).sized(8).writes(it).reads(chosen));
        let mask = self.compute(GENERAL, |it| tied(Opcode::SarImm, 8, it, word).immediate(63));
        let mask = self.compute(FLOAT, |it| Opcode::MovqIn.sized(8).writes(it).reads(mask));
        let again = self.compute(FLOAT, |it| bitwise(Opcode::Andps, it, mask, converted));
        tied(Opcode::Adds, size, result, converted).reads(again)
    }

    fn float_to_unsigned_word(&mut self, node: NodeId, result: Value) -> Instruction {
        let (ty, value) = (self.ty(node), self.value(node));
        let size = ty.bytes() as u8;
        let bias = self.float_constant(two_to_the_63rd(size), size);
        let lowered = self.compute(FLOAT, |it| Place::Register(bias).on(tied(Opcode::Subs, size, it, value)));
        let [plain, lowered] =
            [value, lowered].map(|from| self.compute(GENERAL, |it| to_integer(ty).sized(8).writes(it).reads(from)));
        self.merge_conversions(plain, lowered, result)
    }

    /// From the signed conversions of a number and of the number less 2^63, its unsigned one. A signed conversion that
    /// overflows gives just the top bit.
    pub(super) fn merge_conversions(&mut self, plain: Value, lowered: Value, result: Value) -> Instruction {
        let overflowed = self.compute(GENERAL, |it| tied(Opcode::SarImm, 8, it, plain).immediate(63));
        let rest = self.compute(GENERAL, |it| tied(Opcode::And, 8, it, lowered).reads(overflowed));
        tied(Opcode::Or, 8, result, plain).reads(rest)
    }

    /// The flags would need two jumps for this, so it is always a number.
    pub(super) fn select_float_equality(&mut self, node: NodeId, result: Value) {
        let (left, right) = (self.graph[node].operands[0], self.graph[node].operands[1]);
        let lowest = if self.ty(left) == X87 {
            self.compare_x87(left, right);
            let (equal, ordered) = (self.flag_byte(Condition::EQUAL), self.flag_byte(Condition::PARITY.inverted()));
            self.compute(GENERAL, |it| tied(Opcode::And, 4, it, equal).reads(ordered))
        } else {
            let mask = self.fresh(FLOAT);
            let compare = self.scalar(Opcode::Cmpeqs, left, right, mask);
            self.emit(compare);
            self.compute(GENERAL, |it| Opcode::MovdOut.sized(4).writes(it).reads(mask))
        };
        self.emit(tied(Opcode::AndImm, 4, result, lowest).immediate(1));
    }

    pub(super) fn select_float_choice(&mut self, node: NodeId, result: Value) {
        let (ty, operands) = (self.ty(node), &self.graph[node].operands);
        let (mut condition, mut if_true, mut if_false) = (operands[0], operands[1], operands[2]);
        while self.graph[condition].op == Op::Not {
            (condition, if_true, if_false) = (self.graph[condition].operands[0], if_false, if_true);
        }
        let (class, size, compared) = (class_of(ty), ty.bytes() as u8, &self.graph[condition].operands[..]);
        let comparison = match self.graph[condition].op {
            Op::FEq => Some(Opcode::Cmpeqs),
            Op::FLt => Some(Opcode::Cmplts),
            Op::FLe => Some(Opcode::Cmples),
            _ => None,
        };
        let comparison = comparison.filter(|_| class == FLOAT && self.ty(compared[0]) == ty);
        let (is_least, is_greatest) = (compared == [if_true, if_false], compared == [if_false, if_true]);
        let (if_true, if_false) = (self.value(if_true), self.value(if_false));
        let mask = match comparison {
            Some(Opcode::Cmplts) if is_least || is_greatest => {
                let opcode = if is_least { Opcode::Mins } else { Opcode::Maxs };
                return self.emit(Place::Register(if_false).on(tied(opcode, size, result, if_true)));
            }
            Some(opcode) => {
                let (left, right) = (self.value(compared[0]), self.value(compared[1]));
                self.compute(FLOAT, |it| Place::Register(right).on(tied(opcode, size, it, left)))
            }
            None => {
                let bit = self.value(condition);
                let word = self.compute(GENERAL, |it| tied(Opcode::Neg, 8, it, bit));
                let mask = self.compute(FLOAT, |it| Opcode::MovqIn.sized(8).writes(it).reads(word));
                if class == VECTOR {
                    self.compute(VECTOR, |it| tied(Opcode::Punpcklqdq, 16, it, mask).reads(mask))
                } else {
                    mask
                }
            }
        };
        let taken = self.compute(class, |it| bitwise(Opcode::Andps, it, if_true, mask));
        let left = self.compute(class, |it| bitwise(Opcode::Andnps, it, mask, if_false));
        self.emit(bitwise(Opcode::Orps, result, taken, left));
    }
}

fn from_integer(size: u8) -> Opcode {
    if size == 4 { Opcode::Cvtsi2ss } else { Opcode::Cvtsi2sd }
}

fn to_integer(from: Ty) -> Opcode {
    if from.bits() == 32 { Opcode::Cvttss2si } else { Opcode::Cvttsd2si }
}
