//! Integer and pointer arithmetic.

use weir_graph::{NodeId, Op, Ty};

use super::{Selector, operation_size, with_condition};
use crate::aarch64::instructions::{Opcode, is_sum, mask_fields};
use crate::machine::{Instruction, Operand, Role, Value};
use crate::select::{GENERAL, Isa};

impl Selector<'_> {
    pub(super) fn select_integer(&mut self, id: NodeId, result: Value) {
        let node = &self.graph[id];
        let (op, ty, size) = (node.op, node.ty, operation_size(node.ty));
        let (mut left, mut right) = (node.operands[0], node.operands[node.operands.len() - 1]);
        if op.is_commutative() && self.folding_gain(left) > self.folding_gain(right) {
            (left, right) = (right, left);
        }
        let unary = |opcode: Opcode| opcode.sized(size).writes(result);
        let instruction = match op {
            Op::Or | Op::Add if self.load_whole(id, result).is_some() => return,
            Op::PtrAdd => self.pointer_sum(id, result),
            Op::Add | Op::Sub => self.sum(op == Op::Sub, left, right, size, result),
            Op::And | Op::Or | Op::Xor => self.logic(op, left, right, result),
            Op::Mul => self.product(left, right, None, result),
            Op::Not if ty == Ty::Bool => unary(Opcode::EorImm).reads(self.value(left)).immediate(1),
            Op::Not => self.with_shifted(unary(Opcode::Mvn), left, true),
            Op::Neg => self.with_shifted(unary(Opcode::Neg), left, false),
            Op::SExt if self.ty(left) == Ty::Bool => with_condition(unary(Opcode::Csetm), self.test(left) as u8),
            Op::ZExt | Op::SExt => self.extend(result, left, op == Op::SExt, size),
            Op::Shl | Op::LShr | Op::AShr | Op::RotateLeft => match self.count(id) {
                Some(count) => self.shift_by(op, left, count, result),
                None => self.shift(op, left, right, result),
            },
            Op::SMulHigh | Op::UMulHigh => self.high_product(op == Op::SMulHigh, left, right, result),
            Op::TrailingZeros => {
                let source = self.value(left);
                unary(Opcode::Clz).reads(self.compute(GENERAL, |it| Opcode::Rbit.sized(size).writes(it).reads(source)))
            }
            Op::LeadingZeros if ty.bits() >= 32 => unary(Opcode::Clz).reads(self.value(left)),
            Op::LeadingZeros => {
                let (source, spare) = (self.value(left), 32 - i64::from(ty.bits()));
                let raised =
                    self.compute(GENERAL, |it| Opcode::LslImm.sized(4).writes(it).reads(source).immediate(spare));
                unary(Opcode::Clz).reads(raised)
            }
            Op::ByteSwap => unary(reversal(ty)).reads(self.value(left)),
            _ => panic!("{op:?} on {ty:?} should not reach instruction selection"),
        };
        self.emit(instruction);
    }

    /// Which of two operands that may change places had better be the last.
    pub(super) fn folding_gain(&self, node: NodeId) -> u8 {
        match self.graph[node].op {
            _ if self.constant(node).is_some() => 3,
            Op::Mul | Op::Not if self.facts.uses[node] == 1 => 2,
            Op::ZExt if self.ty(self.graph[node].operands[0]) == Ty::Bool => 2,
            _ => (self.shifted(node, true).is_some() || self.widened(node).is_some()).into(),
        }
    }

    fn load_whole(&mut self, node: NodeId, result: Value) -> Option<()> {
        let (address, ty, is_swapped) = self.whole_load(node)?;
        let loaded = if is_swapped { self.fresh(GENERAL) } else { result };
        self.load_into(loaded, address, ty, 0);
        if is_swapped {
            self.emit(reversal(ty).sized(operation_size(ty)).writes(result).reads(loaded));
        }
        Some(())
    }

    fn pointer_sum(&mut self, node: NodeId, result: Value) -> Instruction {
        let (base, offset) = self.displaced(node, true, &|offset| is_sum(offset.unsigned_abs()));
        if let Some(memory) = self.leaf_address(base, offset) {
            return self.isa.address_of(memory).writes(result);
        } else if base != node {
            let base = self.value(base);
            return self.add_constant(result, base, offset, 8);
        }
        self.sum(false, self.graph[node].operands[0], self.graph[node].operands[1], 8, result)
    }

    /// The result had best take the operand's register, so that a pointer's step can join an access.
    pub(super) fn add_constant(&mut self, result: Value, mut value: Value, amount: i64, size: u8) -> Instruction {
        let amount = if size == 8 { amount } else { (amount as i32).into() };
        let (opcode, mut rest) = (if amount < 0 { Opcode::SubImm } else { Opcode::AddImm }, amount.unsigned_abs());
        if rest >= 1 << 24 || (!is_sum(rest) && self.hoists_constants()) {
            return Opcode::Add.sized(size).writes(result).reads(value).reads(self.sized_integer(amount, size));
        } else if !is_sum(rest) {
            value =
                self.compute(GENERAL, |it| opcode.sized(size).writes(it).reads(value).immediate(rest as i64 & !0xfff));
            rest &= 0xfff;
        }
        opcode.sized(size).with(Operand::new(result, Role::LooseDef)).reads(value).immediate(rest as i64)
    }

    fn sum(&mut self, subtracts: bool, left: NodeId, right: NodeId, size: u8, result: Value) -> Instruction {
        let start = |forms: [Opcode; 2]| forms[usize::from(subtracts)].sized(size).writes(result);
        if let Some(amount) = self.constant(right) {
            let left = self.value(left);
            return self.add_constant(result, left, if subtracts { amount.wrapping_neg() } else { amount }, size);
        }
        let one = self.sole(right, if subtracts { Op::SExt } else { Op::ZExt }).map(|it| it[0]);
        if let Some(truth) = one.filter(|&it| self.ty(it) == Ty::Bool && self.facts.uses[it] == 1) {
            let (left, condition) = (self.value(left), self.test(truth));
            return with_condition(start([Opcode::Csinc; 2]).reads(left).reads(left), condition.inverted() as u8);
        }
        if let Some([one, other]) = self.sole(right, Op::Mul).filter(|&[_, factor]| self.shifts_for(factor).is_none()) {
            return self.product(one, other, Some((left, subtracts)), result);
        }
        match self.widened(right) {
            Some(changed) => {
                let sum = start([Opcode::AddExtended, Opcode::SubExtended]).reads(self.value(left));
                self.with_changed(sum, changed)
            }
            None => {
                let sum = start([Opcode::Add, Opcode::Sub]).reads_or_zero(self.source(left));
                self.with_shifted(sum, right, false)
            }
        }
    }

    fn logic(&mut self, op: Op, left: NodeId, right: NodeId, result: Value) -> Instruction {
        let (ty, size) = (self.ty(left), operation_size(self.ty(left)));
        let [plain, negating, masking] = match op {
            Op::And => [Opcode::And, Opcode::Bic, Opcode::AndImm],
            Op::Or => [Opcode::Orr, Opcode::Orn, Opcode::OrrImm],
            _ => [Opcode::Eor, Opcode::Eon, Opcode::EorImm],
        }
        .map(|opcode| opcode.sized(size).writes(result));
        if let Some(constant) = self.constant(right) {
            let mask = constant as u64 & ty.mask() as u64;
            // Where the bits above a narrow value are clear already or may be set, the mask may have them.
            let may_extend = op != Op::And || self.is_extended(left, false, 8);
            let masks = [mask, if may_extend && ty != Ty::Bool { constant as u64 } else { mask }];
            if op == Op::And
                && mask.wrapping_add(1).is_power_of_two()
                && (1..8 * u32::from(size)).contains(&mask.count_ones())
            {
                return self.field(result, left, 0, mask.count_ones() as u8, size);
            } else if let Some(mask) = masks.into_iter().find(|&it| mask_fields(it, size).is_some()) {
                return masking.reads(self.value(left)).immediate(mask as i64);
            }
        }
        let negated = self.sole(right, Op::Not).filter(|_| ty.bits() >= 32 || op == Op::And);
        let (instruction, right) = negated.map_or((plain, right), |[inner, _]| (negating, inner));
        let instruction = instruction.reads(self.value(left));
        self.with_shifted(instruction, right, true)
    }

    /// For a factor that is one more than a power of two, shifted left: the two counts.
    fn shifts_for(&self, factor: NodeId) -> Option<[i64; 2]> {
        let factor = self.constant(factor).filter(|&it| it > 2)?;
        let (outer, odd) = (factor.trailing_zeros(), factor >> factor.trailing_zeros());
        let is_worthwhile = outer == 0 || !(self.hoists_constants() || self.backend.options.small);
        ((odd - 1).count_ones() == 1 && is_worthwhile).then(|| [(odd - 1).ilog2().into(), outer.into()])
    }

    /// A factor as 32 bits that are extended in this way.
    fn half(&self, node: NodeId, signed: bool) -> Option<NodeId> {
        let extended =
            self.extension(node).filter(|&(source, by_sign)| by_sign == signed && self.ty(source).bits() == 32);
        extended.map(|it| it.0).or((self.facts.width[node] + u8::from(signed) <= 32).then_some(node))
    }

    /// `term` is what the product is added to, or subtracted from.
    fn product(&mut self, left: NodeId, right: NodeId, term: Option<(NodeId, bool)>, result: Value) -> Instruction {
        let size = operation_size(self.ty(left));
        if let Some([inner, outer]) = self.shifts_for(right) {
            let source = self.value(left);
            let multiple = |to| Opcode::Add.sized(size).writes(to).reads(source).reads(source).immediate(inner);
            return match outer {
                0 => multiple(result),
                _ => Opcode::LslImm.sized(size).writes(result).reads(self.compute(GENERAL, multiple)).immediate(outer),
            };
        }
        let halves = |signed| Some((signed, self.half(left, signed)?, self.half(right, signed)?));
        let widening = halves(true).or(halves(false)).filter(|_| size == 8 && !term.is_some_and(|it| it.1));
        let (forms, left, right) = match widening {
            Some((true, left, right)) => ([Opcode::Smull, Opcode::Smaddl], left, right),
            Some((false, left, right)) => ([Opcode::Umull, Opcode::Umaddl], left, right),
            None => ([Opcode::Mul, if term.is_some_and(|it| it.1) { Opcode::Msub } else { Opcode::Madd }], left, right),
        };
        let product = forms[usize::from(term.is_some())]
            .sized(size)
            .writes(result)
            .reads(self.value(left))
            .reads(self.value(right));
        term.into_iter().fold(product, |product, (term, _)| product.reads(self.value(term)))
    }

    fn high_product(&mut self, signed: bool, left: NodeId, right: NodeId, result: Value) -> Instruction {
        let bits = self.ty(left).bits();
        let [left, right] = [left, right].map(|it| self.extended(it, signed, 4));
        let [whole, upper] = if signed { [Opcode::Smull, Opcode::Smulh] } else { [Opcode::Umull, Opcode::Umulh] };
        if bits == 64 {
            return upper.sized(8).writes(result).reads(left).reads(right);
        }
        let whole = self.compute(GENERAL, |it| whole.sized(8).writes(it).reads(left).reads(right));
        Opcode::LsrImm.sized(8).writes(result).reads(whole).immediate(bits.into())
    }

    fn shift_by(&mut self, op: Op, left: NodeId, count: i64, result: Value) -> Instruction {
        let (bits, size) = (i64::from(self.ty(left).bits()), operation_size(self.ty(left)));
        let start = |opcode: Opcode| opcode.sized(size).writes(result).immediate(count);
        let masked = self.sole(left, Op::And).and_then(|[source, mask]| {
            let mask = self.constant(mask).filter(|&it| it > 0 && (it as u64 + 1).is_power_of_two())?;
            Some((source, false, i64::from(mask.count_ones())))
        });
        let extended = self.extension(left).map(|(source, signed)| (source, signed, i64::from(self.ty(source).bits())));
        match (op, masked.or(extended)) {
            (Op::Shl, Some((source, signed, width))) if count > 0 => {
                let insert = start(if signed { Opcode::Sbfiz } else { Opcode::Ubfiz }).reads(self.value(source));
                with_condition(insert, width.min(8 * i64::from(size) - count) as u8)
            }
            (Op::Shl, _) => start(Opcode::LslImm).reads(self.value(left)),
            (Op::LShr, _) if bits < 32 => self.field(result, left, count, (bits - count) as u8, 4),
            (Op::AShr, _) if bits < 32 => {
                with_condition(start(Opcode::Sbfx).reads(self.value(left)), (bits - count) as u8)
            }
            (Op::LShr, _) => start(Opcode::LsrImm).reads(self.value(left)),
            (Op::AShr, _) => start(Opcode::AsrImm).reads(self.value(left)),
            _ => start(Opcode::Extr).reads(self.value(left)).reads(self.value(left)).immediate((bits - count) % bits),
        }
    }

    fn shift(&mut self, op: Op, left: NodeId, right: NodeId, result: Value) -> Instruction {
        let size = operation_size(self.ty(left));
        let mut count = self.shift_count(right, 8 * u32::from(size));
        let (opcode, value) = match op {
            Op::Shl => (Opcode::Lsl, self.value(left)),
            Op::LShr => (Opcode::Lsr, self.extended(left, false, size)),
            Op::AShr => (Opcode::Asr, self.extended(left, true, size)),
            _ => {
                count = self.compute(GENERAL, |it| Opcode::Neg.sized(4).writes(it).reads(count));
                (Opcode::Ror, self.value(left))
            }
        };
        opcode.sized(size).writes(result).reads(value).reads(count)
    }
}

fn reversal(ty: Ty) -> Opcode {
    match ty.bits() {
        8 => Opcode::Mov,
        16 => Opcode::Rev16,
        32 => Opcode::Rev32,
        _ => Opcode::Rev64,
    }
}
