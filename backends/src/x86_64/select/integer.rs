//! Integer and pointer arithmetic.

use weir_graph::{NodeId, Op, Ty};

use super::address::Place;
use super::{Selector, operation_size, tied};
use crate::machine::{Base, Instruction, Operand, Role, Value};
use crate::select::Address;
use crate::x86_64::instructions::Opcode;
use crate::x86_64::registers::{GENERAL, RAX, RCX, RDX};
use crate::x86_64::sets::Set;

/// The forms of a two-operand operation: into a register, into memory, and with an immediate.
pub(super) fn arithmetic_forms(op: Op) -> Option<[Opcode; 3]> {
    match op {
        Op::Add | Op::PtrAdd => Some([Opcode::Add, Opcode::AddTo, Opcode::AddImm]),
        Op::Sub => Some([Opcode::Sub, Opcode::SubTo, Opcode::SubImm]),
        Op::And => Some([Opcode::And, Opcode::AndTo, Opcode::AndImm]),
        Op::Or => Some([Opcode::Or, Opcode::OrTo, Opcode::OrImm]),
        Op::Xor => Some([Opcode::Xor, Opcode::XorTo, Opcode::XorImm]),
        _ => None,
    }
}

fn loose(opcode: Opcode, size: u8, result: Value) -> Instruction {
    opcode.sized(size).with(Operand::new(result, Role::LooseDef))
}

fn commuting(instruction: Instruction) -> Instruction {
    Instruction { commutes: !instruction.memory.is_present(), ..instruction }
}

/// The instruction that extends so many bits to a size of 4 or 8.
fn extension(bits: u32, signed: bool, size: u8) -> Instruction {
    match (bits, signed) {
        (..=8, false) => Opcode::MovzxByte.sized(4),
        (16, false) => Opcode::MovzxWord.sized(4),
        (_, false) => Opcode::Mov.sized(4),
        (..=8, true) => Opcode::MovsxByte.sized(size),
        (16, true) => Opcode::MovsxWord.sized(size),
        (_, true) => Opcode::MovsxLong.sized(8),
    }
}

impl Selector<'_> {
    /// A node's value, extended to fill 4 or 8 bytes.
    pub(super) fn extended(&mut self, node: NodeId, signed: bool, size: u8) -> Value {
        let bits = self.ty(node).bits();
        if bits >= 8 * u32::from(size) || u32::from(self.facts.width[node]) + u32::from(signed) <= bits {
            return self.value(node);
        }
        let source = Place::Register(self.value(node));
        self.compute(GENERAL, |result| source.on(extension(bits, signed, size).writes(result)))
    }

    pub(super) fn select_integer(&mut self, id: NodeId, result: Value) {
        let node = &self.graph[id];
        let (op, size) = (node.op, operation_size(node.ty));
        let (mut left, mut right) = (node.operands[0], node.operands[node.operands.len() - 1]);
        let prefers_right = |node| self.constant(node).is_some() || self.is_foldable(node);
        if op.is_commutative() && prefers_right(left) && self.constant(right).is_none() {
            (left, right) = (right, left);
        }
        let instruction = match op {
            Op::PtrAdd => self.pointer_sum(id, result),
            Op::Add => self.sum(left, right, size, result),
            Op::Sub => self.difference(left, right, size, result),
            Op::And => {
                self.bit_trick(left, right, size, result).unwrap_or_else(|| self.conjunction(left, right, size, result))
            }
            Op::Or | Op::Xor => self.arithmetic(op, left, right, size, result),
            Op::Mul => self.product(left, right, size, result),
            Op::Not if node.ty == Ty::Bool && self.graph[left].op.is_comparison() => {
                return self.select_boolean(id, result);
            }
            Op::Not if node.ty == Ty::Bool => tied(Opcode::XorImm, 4, result, self.value(left)).immediate(1),
            Op::Not => tied(Opcode::Not, size, result, self.value(left)),
            Op::Neg => tied(Opcode::Neg, size, result, self.value(left)),
            Op::SExt if self.ty(left) == Ty::Bool => tied(Opcode::Neg, size, result, self.value(left)),
            Op::ZExt | Op::SExt => {
                self.place(left).on(extension(self.ty(left).bits(), op == Op::SExt, size).writes(result))
            }
            Op::Shl => self.shifted_field(left, right, result).unwrap_or_else(|| self.shift(op, left, right, result)),
            Op::LShr | Op::AShr | Op::RotateLeft => self.shift(op, left, right, result),
            Op::SMulHigh | Op::UMulHigh if size == 8 => return self.select_whole_product(id, [None, Some(result)]),
            Op::SMulHigh | Op::UMulHigh => self.high_product(op == Op::SMulHigh, left, right, result),
            Op::TrailingZeros => self.wide_place(left).on(loose(Opcode::Tzcnt, size, result)),
            Op::PopCount => {
                let source = self.extended(left, false, size);
                loose(Opcode::Popcnt, size, result).reads(source)
            }
            Op::LeadingZeros if self.has(Set::Lzcnt) && node.ty.bits() >= 32 => {
                self.place(left).on(loose(Opcode::Lzcnt, size, result))
            }
            Op::LeadingZeros => {
                let source = self.extended(left, false, size);
                let highest = self.compute(GENERAL, |highest| loose(Opcode::Bsr, size, highest).reads(source));
                tied(Opcode::XorImm, 4, result, highest).immediate(i64::from(node.ty.bits()) - 1)
            }
            Op::ByteSwap if node.ty.bits() <= 16 => {
                tied(Opcode::RolImm, node.ty.bytes() as u8, result, self.value(left)).immediate(8)
            }
            Op::ByteSwap => tied(Opcode::Bswap, size, result, self.value(left)),
            Op::IsConstant => super::load_constant(0).writes(result),
            _ => panic!("{op:?} on {:?} should not reach instruction selection", node.ty),
        };
        self.emit(instruction);
    }

    fn arithmetic(&mut self, op: Op, left: NodeId, right: NodeId, size: u8, result: Value) -> Instruction {
        let [with_place, _, with_immediate] = arithmetic_forms(op).expect("the operation has these forms");
        let left = self.value(left);
        if let Some(immediate) = self.immediate(right) {
            return tied(with_immediate, size, result, left).immediate(immediate);
        }
        let instruction = self.wide_place(right).on(tied(with_place, size, result, left));
        if op == Op::Sub { instruction } else { commuting(instruction) }
    }

    fn pointer_sum(&mut self, node: NodeId, result: Value) -> Instruction {
        let (base, offset) = (self.graph[node].operands[0], self.graph[node].operands[1]);
        if self.is_foldable(offset) {
            return self.arithmetic(Op::Add, base, offset, 8, result);
        }
        if self.is_foldable(base) && self.constant(offset).is_none() && self.scaled(offset).1 == 1 {
            return self.arithmetic(Op::Add, offset, base, 8, result);
        }
        let address = self.address_from(node, true);
        match (address.memory.base, address.base, address.index, address.memory.offset) {
            (Base::Register, Some(base), None, offset) => {
                loose(Opcode::AddImm, 8, result).reads(base).immediate(offset.into())
            }
            (Base::Register, Some(base), Some(index), 0) if address.memory.scale == 1 => {
                commuting(Place::Register(index).on(loose(Opcode::Add, 8, result).reads(base)))
            }
            _ => address.on(Opcode::Lea.sized(8).writes(result)),
        }
    }

    /// Sets the carry flag to the value of a node, if that is an unsigned comparison or a carry made into a number.
    fn carry(&mut self, node: NodeId) -> Option<()> {
        let [truth, _] = self.sole(node, Op::ZExt)?;
        let is_comparison = self.sole(truth, Op::ULt).is_some_and(|[left, _]| self.constant(left).is_none());
        (is_comparison || (self.graph[truth].op == Op::Or && self.is_costly_check(truth)))
            .then(|| self.set_carry(truth))
    }

    /// The sum of two nodes and an offset as an address, if one of them is scaled or the offset is not zero.
    fn sum_as_address(&mut self, left: NodeId, right: NodeId, offset: i64) -> Option<Address> {
        let scaled = |node| Some(self.scaled(node)).filter(|&(_, scale)| scale > 1);
        let (base, (index, scale)) = match (scaled(left), scaled(right)) {
            (_, Some(index)) => (left, index),
            (Some(index), None) => (right, index),
            (None, None) if offset != 0 && !self.is_foldable(left) && !self.is_foldable(right) => (left, (right, 1)),
            (None, None) => return None,
        };
        Some(Address::indexed(Some(self.value(base)), self.value(index), scale, offset as i32))
    }

    fn sum(&mut self, left: NodeId, right: NodeId, size: u8, result: Value) -> Instruction {
        let lea = Opcode::Lea.sized(size).writes(result);
        if let Some(immediate) = self.immediate(right) {
            let inner = self.sole(left, Op::Add).filter(|&[a, b]| self.constant(a).or(self.constant(b)).is_none());
            if let Some(address) = inner.and_then(|[a, b]| self.sum_as_address(a, b, immediate)) {
                return address.on(lea);
            }
            if let (index, scale @ 2..) = self.scaled(left) {
                return Address::indexed(None, self.value(index), scale, immediate as i32).on(lea);
            }
            return loose(Opcode::AddImm, size, result).reads(self.value(left)).immediate(immediate);
        }
        for (other, carry) in [(left, right), (right, left)] {
            if self.carry(carry).is_some() {
                return tied(Opcode::AdcImm, size, result, self.value(other));
            }
        }
        if self.is_foldable(right) && self.ty(right).bits() >= 32 && self.scaled(left).1 == 1 {
            return self.arithmetic(Op::Add, left, right, size, result);
        }
        if let Some(address) = self.sum_as_address(left, right, 0) {
            return address.on(lea);
        }
        let (left, right) = (self.value(left), self.value(right));
        commuting(Place::Register(right).on(loose(Opcode::Add, size, result).reads(left)))
    }

    fn difference(&mut self, left: NodeId, right: NodeId, size: u8, result: Value) -> Instruction {
        match self.immediate(right) {
            Some(immediate) if immediate != i32::MIN.into() => {
                loose(Opcode::AddImm, size, result).reads(self.value(left)).immediate(-immediate)
            }
            _ if self.carry(right).is_some() => tied(Opcode::SbbImm, size, result, self.value(left)),
            _ => self.arithmetic(Op::Sub, left, right, size, result),
        }
    }

    fn conjunction(&mut self, left: NodeId, right: NodeId, size: u8, result: Value) -> Instruction {
        match self.constant(right).map(|mask| mask as u64 & self.ty(right).mask() as u64) {
            Some(mask @ (0xff | 0xffff | 0xffff_ffff)) => {
                self.place(left).on(extension(mask.count_ones(), false, 4).writes(result))
            }
            Some(mask @ ..=0xffff_ffff) => {
                // Where the operand has no bits, the mask may have them, and then fit a byte.
                let filled = (mask | u64::MAX.unbounded_shl(self.facts.width[left].into())) as i32;
                let mask = if mask > 0x7f && i8::try_from(filled).is_ok() { filled.into() } else { mask as i64 };
                tied(Opcode::AndImm, 4, result, self.value(left)).immediate(mask)
            }
            _ => self.arithmetic(Op::And, left, right, size, result),
        }
    }

    /// With BMI: a value without the bits of another, without its lowest set bit, or with only so many low bits.
    fn bit_trick(&mut self, left: NodeId, right: NodeId, size: u8, result: Value) -> Option<Instruction> {
        let is_variable = self.constant(right).is_none() && self.ty(left).bits() >= 32;
        for (mask, value) in [(left, right), (right, left)].into_iter().filter(|_| is_variable) {
            let less_one = self.sole(mask, Op::Add).filter(|it| self.constant(it[1]) == Some(-1)).map(|it| it[0]);
            let power = less_one.and_then(|it| self.sole(it, Op::Shl)).filter(|it| self.constant(it[0]) == Some(1));
            let instruction = |opcode: Opcode| opcode.sized(size).writes(result);
            if self.has(Set::Bmi) && less_one == Some(value) {
                return Some(instruction(Opcode::Blsr).reads(self.value(value)));
            } else if let Some([_, count]) = power.filter(|_| self.has(Set::Bmi2)) {
                return Some(instruction(Opcode::Bzhi).reads(self.value(value)).reads(self.value(count)));
            } else if let Some([cleared, _]) = self.sole(mask, Op::Not).filter(|_| self.has(Set::Bmi)) {
                return Some(instruction(Opcode::Andn).reads(self.value(cleared)).reads(self.value(value)));
            }
        }
        None
    }

    fn shifted_left(&mut self, value: Value, count: u32, size: u8, result: Value) -> Instruction {
        match count {
            0 => loose(Opcode::Mov, size, result).reads(value),
            1 => loose(Opcode::Add, size, result).reads(value).reads(value),
            2 | 3 => Address::indexed(None, value, 1 << count, 0).on(loose(Opcode::Lea, size, result)),
            _ => tied(Opcode::ShlImm, size, result, value).immediate(count.into()),
        }
    }

    fn product(&mut self, left: NodeId, right: NodeId, size: u8, result: Value) -> Instruction {
        let Some(factor) = self.immediate(right) else {
            let left = self.value(left);
            return commuting(self.wide_place(right).on(tied(Opcode::Imul, size, result, left)));
        };
        let count = factor.trailing_zeros() % 64;
        match factor >> count {
            1 => {
                let left = self.value(left);
                self.shifted_left(left, count, size, result)
            }
            odd @ (3 | 5 | 9) if count == 0 || !self.backend.options.small => {
                let left = self.value(left);
                let multiple =
                    |to| Address::indexed(Some(left), left, odd as u8 - 1, 0).on(Opcode::Lea.sized(size).writes(to));
                if count == 0 {
                    return multiple(result);
                }
                let multiple = self.compute(GENERAL, multiple);
                self.shifted_left(multiple, count, size, result)
            }
            _ => self.wide_place(left).on(Opcode::ImulImm.sized(size).writes(result)).immediate(factor),
        }
    }

    /// `results` are the lower and the upper word, and `upper` is the node for the second.
    pub(super) fn select_whole_product(&mut self, upper: NodeId, results: [Option<Value>; 2]) {
        let (left, right) = (self.graph[upper].operands[0], self.graph[upper].operands[1]);
        let (left, right) = if self.constant(right).is_some() { (right, left) } else { (left, right) };
        let [low, high] = results.map(|result| result.unwrap_or_else(|| self.fresh(GENERAL)));
        let multiply = if self.graph[upper].op == Op::SMulHigh { Opcode::ImulWide } else { Opcode::MulWide }.sized(8);
        let multiply = multiply.writes_in(low, RAX).writes_in(high, RDX).reads_in(self.value(left), RAX);
        let multiply = self.place(right).on(multiply);
        self.emit(multiply);
    }

    /// The upper half of a product of at most 64 bits.
    fn high_product(&mut self, signed: bool, left: NodeId, right: NodeId, result: Value) -> Instruction {
        let bits = self.ty(left).bits();

        let factor = self.constant(right).map(|it| if signed { it } else { it & self.ty(right).mask() as i64 });
        let left = self.extended(left, signed, 8);
        let whole = match factor {
            Some(factor @ -0x8000_0000..0x8000_0000) => {
                self.compute(GENERAL, |whole| Opcode::ImulImm.sized(8).writes(whole).reads(left).immediate(factor))
            }
            _ => {
                let right = if factor.is_some() { self.value(right) } else { self.extended(right, signed, 8) };
                self.compute(GENERAL, |whole| commuting(tied(Opcode::Imul, 8, whole, left).reads(right)))
            }
        };
        tied(Opcode::ShrImm, 8, result, whole).immediate(bits.into())
    }

    /// A field that is shifted down, masked and shifted up again needs only one shift.
    fn shifted_field(&mut self, field: NodeId, up: NodeId, result: Value) -> Option<Instruction> {
        let up = self.constant(up).filter(|up| (1..31).contains(up))?;
        let field = self.sole(field, Op::ZExt).map_or(field, |[narrow, _]| narrow);
        let (shifted, mask) = match self.sole(field, Op::And) {
            Some([shifted, mask]) => (shifted, self.constant(mask)?),
            None => (self.sole(field, Op::Trunc)?[0], self.ty(field).mask() as i64),
        };
        let [word, down] = self.sole(shifted, Op::LShr)?;
        let bits = i64::from(self.ty(word).bits());
        let down = self
            .constant(down)
            .filter(|down| (up..bits).contains(down) && bits >= 32 && (0..1 << (31 - up)).contains(&mask))?;
        let (size, mut word) = (operation_size(self.ty(word)), self.value(word));
        if down > up {
            word = self.compute(GENERAL, |it| tied(Opcode::ShrImm, size, it, word).immediate(down - up));
        }
        Some(tied(Opcode::AndImm, 4, result, word).immediate(mask << up))
    }

    fn shift(&mut self, op: Op, left: NodeId, right: NodeId, result: Value) -> Instruction {
        let ty = self.ty(left);
        let size = if op == Op::RotateLeft { ty.bytes() as u8 } else { operation_size(ty) };
        let (by_register, by_immediate, value) = match op {
            Op::Shl => (Opcode::Shl, Opcode::ShlImm, self.value(left)),
            Op::LShr => (Opcode::Shr, Opcode::ShrImm, self.extended(left, false, size)),
            Op::AShr => (Opcode::Sar, Opcode::SarImm, self.extended(left, true, size)),
            _ => (Opcode::Rol, Opcode::RolImm, self.value(left)),
        };
        match self.constant(right).map(|count| count as u32 % ty.bits()) {
            Some(count) if op == Op::Shl || count == 0 => self.shifted_left(value, count, size.max(4), result),
            Some(count) if op == Op::RotateLeft && size >= 4 && self.has(Set::Bmi2) && !self.backend.options.small => {
                loose(Opcode::Rorx, size, result).reads(value).immediate((ty.bits() - count).into())
            }
            None if op != Op::RotateLeft && self.has(Set::Bmi2) => {
                let opcode = [Opcode::Shlx, Opcode::Shrx, Opcode::Sarx]
                    [usize::from(op != Op::Shl) + usize::from(op == Op::AShr)];
                loose(opcode, size, result).reads(value).reads(self.shift_count(right, ty.bits()))
            }
            Some(count) => tied(by_immediate, size, result, value).immediate(count.into()),
            None => tied(by_register, size, result, value).reads_in(self.shift_count(right, ty.bits()), RCX),
        }
    }

    /// `results` are the quotient and the remainder.
    pub(super) fn select_division(&mut self, node: NodeId, results: [Option<Value>; 2]) {
        let (signed, size) = (matches!(self.graph[node].op, Op::SDiv | Op::SRem), operation_size(self.ty(node)));
        let [dividend, divisor] = [0, 1].map(|index| self.extended(self.graph[node].operands[index], signed, size));
        let extend = if size == 8 { Opcode::Cqo } else { Opcode::Cdq }.sized(size);
        let high = match signed {
            true => self.compute(GENERAL, |high| {
                extend.with(Operand::new(high, Role::EarlyDef).at(RDX)).reads_in(dividend, RAX)
            }),
            false => self.integer(0),
        };
        let [quotient, remainder] = results.map(|result| result.unwrap_or_else(|| self.fresh(GENERAL)));
        let divide = if signed { Opcode::Idiv } else { Opcode::Div }.sized(size);
        let divide =
            divide.writes_in(quotient, RAX).writes_in(remainder, RDX).reads_in(dividend, RAX).reads_in(high, RDX);
        self.emit(Place::Register(divisor).on(divide));
    }
}
