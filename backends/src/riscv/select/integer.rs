//! Integer and pointer arithmetic, and extensions.

use weir_graph::{NodeId, Op, Ty};

use super::{Selector, binary, widths, with_immediate};
use crate::machine::{Instruction, NO_VALUE, Value};
use crate::risc::Processor;
use crate::riscv::instructions::{Opcode, is_immediate};
use crate::select::{Address, Isa};

impl Selector<'_> {
    pub(super) fn arithmetic(&mut self, id: NodeId) -> Instruction {
        let (node, bits) = (&self.graph[id], self.ty(id).bits());
        let (op, mut left, mut right) = (node.op, node.operands[0], node.operands[node.operands.len() - 1]);
        if op.is_commutative() && self.constant(left).is_some() {
            (left, right) = (right, left);
        }
        let wraps = self.bits() == 64 && widths::wraps(&self.facts, self.graph, id);
        let sized = |opcode: Opcode| if wraps { opcode.on_word() } else { opcode };
        let shortcut = match (op, self.constant(right)) {
            (Op::Or | Op::Add, None) => self.load_whole(id),
            (Op::PtrAdd, Some(_)) => self.offset_address(id),
            (Op::Mul, Some(factor)) => self.by_shifts(left, factor, sized),
            (Op::And, Some(mask)) => self.mask_by_shifts(left, mask),
            _ => None,
        };
        if let Some(instruction) = shortcut {
            return instruction;
        }
        match (op, self.constant(right)) {
            (Op::Add | Op::PtrAdd | Op::Sub, Some(amount)) => {
                let left = self.value(left);
                self.add_constant(sized(Opcode::Add), left, if op == Op::Sub { amount.wrapping_neg() } else { amount })
            }
            (Op::Add | Op::PtrAdd, None) => binary(sized(Opcode::Add), self.value(left), self.value(right)),
            (Op::Sub, None) => binary(sized(Opcode::Sub), self.source(left), self.value(right)),
            (Op::Neg, _) => binary(sized(Opcode::Sub), None, self.value(left)),
            (Op::Mul, _) => binary(sized(Opcode::Mul), self.value(left), self.value(right)),
            (Op::And | Op::Or | Op::Xor, constant) => {
                let forms = [[Opcode::And, Opcode::Andi], [Opcode::Or, Opcode::Ori], [Opcode::Xor, Opcode::Xori]];
                let [plain, immediate] = forms[usize::from(op != Op::And) + usize::from(op == Op::Xor)];
                match constant.filter(|&it| is_immediate(it)) {
                    Some(constant) => with_immediate(immediate, self.value(left), constant),
                    None => binary(plain, self.value(left), self.value(right)),
                }
            }
            (Op::Not, _) => with_immediate(Opcode::Xori, self.value(left), -1),
            (Op::SExt, _) if self.ty(left) == Ty::Bool => self.mask(left),
            (Op::ZExt | Op::SExt, _) => self.extend(left, op == Op::SExt),
            (Op::Shl | Op::LShr | Op::AShr, _) => match widths::count(self.graph, id) {
                Some(count) => self.shift_by(op, left, count.into(), wraps),
                None => self.shift(op, left, right),
            },
            (Op::SMulHigh | Op::UMulHigh, _) => {
                let (signed, is_whole) = (op == Op::SMulHigh, bits == self.bits());
                let [left, right] = [left, right].map(|it| self.extended(it, signed));
                if is_whole {
                    return binary(if signed { Opcode::Mulh } else { Opcode::Mulhu }, left, right);
                }
                let product = self.made(binary(Opcode::Mul, left, right));
                with_immediate(if signed { Opcode::Srai } else { Opcode::Srli }, product, bits.into())
            }
            _ => panic!("{op:?} on {:?} should not reach instruction selection", node.ty),
        }
    }

    fn offset_address(&mut self, node: NodeId) -> Option<Instruction> {
        let (base, offset) = Some(self.displaced(node, true, &is_immediate)).filter(|it| it.0 != node)?;
        Some(match self.leaf_address(base, offset) {
            Some(memory) => self.isa.address_of(memory).writes(NO_VALUE),
            None => with_immediate(Opcode::Addi, self.value(base), offset),
        })
    }

    /// The bytes must come out as the shifts and unions would leave them: the lowest 32 with their sign, or all clear above.
    fn load_whole(&mut self, node: NodeId) -> Option<Instruction> {
        let (address, ty, _) = self.whole_load(node).filter(|it| !it.2 && self.isa.processor.takes_unaligned())?;
        let signed = ty.bits() == self.bits() || (ty.bits() == 32 && self.facts.width[node] > 32);
        let is_alike = ty.bits() != 32 || !signed || self.facts.signed_width[node] <= 32;
        is_alike.then(|| self.loaded(address, ty, signed))
    }

    fn loaded(&mut self, address: NodeId, ty: Ty, signed: bool) -> Instruction {
        Processor::address(self, address, ty.bytes()).on(Opcode::load(ty.bytes(), signed).plain().writes(NO_VALUE))
    }

    /// `opcode` is `add` or `addw`.
    pub(super) fn add_constant(&mut self, opcode: Opcode, value: Value, amount: i64) -> Instruction {
        let (immediate, first) =
            (if opcode == Opcode::Add { Opcode::Addi } else { Opcode::Addiw }, amount.clamp(-2048, 2047));
        match amount - first {
            0 => with_immediate(immediate, value, amount),
            rest if is_immediate(rest) && !self.hoists_constants() => {
                with_immediate(immediate, self.made(with_immediate(Opcode::Addi, value, first)), rest)
            }
            _ => binary(opcode, value, self.integer(amount as u64)),
        }
    }

    /// An address that has an index with a constant term, as `p[i + 1]` has.
    pub(super) fn with_constant_term(&mut self, sum: NodeId, offset: i64) -> Option<Address> {
        let [base, index] = self.sole(sum, Op::PtrAdd)?;
        let scaled = self.sole(index, Op::Shl).and_then(|[inner, _]| Some((inner, widths::count(self.graph, index)?)));
        let (inner, places) = scaled.filter(|it| it.1 < 12).unwrap_or((index, 0));
        let [variable, term] = self.sole(inner, Op::Add)?;
        let offset = Some(offset + (self.small(term)? << places)).filter(|&it| is_immediate(it))?;
        let (base, mut index) = (self.value(base), self.value(variable));
        if places > 0 {
            index = self.made(with_immediate(Opcode::Slli, index, places.into()));
        }
        Some(Address::based(self.made(binary(Opcode::Add, index, base)), offset as i32))
    }

    /// A product with a power of two, or with one more or one less.
    fn by_shifts(&mut self, node: NodeId, factor: i64, sized: impl Fn(Opcode) -> Opcode) -> Option<Instruction> {
        let near = [(Opcode::Add, factor.checked_sub(1)?), (Opcode::Sub, factor.checked_add(1)?)];
        let (opcode, power) =
            near.into_iter().find(|it| it.1 > 1 && it.1.count_ones() == 1 && it.1.ilog2() < self.bits())?;
        let value = self.value(node);
        let shifted = self.made(with_immediate(Opcode::Slli, value, power.ilog2().into()));
        Some(binary(sized(opcode), shifted, value))
    }

    /// A mask of low bits or of high bits that no instruction holds, and that has no register round a loop.
    fn mask_by_shifts(&mut self, node: NodeId, mask: i64) -> Option<Instruction> {
        let is_field = self.sole(node, Op::LShr).is_some();
        if is_immediate(mask) || (self.hoists_constants() && !is_field) {
            None
        } else if mask > 0 && (mask as u64 + 1).is_power_of_two() {
            Some(self.field(node, 0, mask.count_ones(), false))
        } else {
            let places = Some(i64::from(mask.trailing_zeros())).filter(|&it| mask >> it == -1 && it > 31)?;
            let value = self.value(node);
            Some(with_immediate(Opcode::Slli, self.made(with_immediate(Opcode::Srli, value, places)), places))
        }
    }

    /// Takes so many bits of a node from the bit `low` on. The node may be shifted down and cut already.
    fn field(&mut self, node: NodeId, low: u32, bits: u32, signed: bool) -> Instruction {
        let whole = self.sole(node, Op::Trunc).map_or(node, |[whole, _]| whole);
        let shift = self.sole(whole, Op::LShr).or(self.sole(whole, Op::AShr));
        let inner = shift.and_then(|[source, _]| Some((source, low + u32::from(widths::count(self.graph, whole)?))));
        let (source, low) = inner.filter(|it| it.1 + bits <= self.ty(whole).bits()).unwrap_or((node, low));
        let (mut value, above) = (self.value(source), self.bits() - low - bits);
        match (low, bits, signed) {
            (0, ..12, false) => return with_immediate(Opcode::Andi, value, !(-1 << bits)),
            (_, _, true) if low + bits == 32 && above > 0 => {
                return with_immediate(if low == 0 { Opcode::Addiw } else { Opcode::Sraiw }, value, low.into());
            }
            (1.., _, false) if low + bits == 32 && above > 0 => {
                return with_immediate(Opcode::Srliw, value, low.into());
            }
            _ if above > 0 => value = self.made(with_immediate(Opcode::Slli, value, above.into())),
            _ => {}
        }
        with_immediate(if signed { Opcode::Srai } else { Opcode::Srli }, value, (above + low).into())
    }

    /// The instruction that extends a node to a word. It may be the node's load.
    fn extend(&mut self, node: NodeId, signed: bool) -> Instruction {
        match self.is_foldable(node) {
            true => self.loaded(self.graph[node].operands[0], self.ty(node), signed),
            false => self.field(node, 0, self.ty(node).bits(), signed),
        }
    }

    pub(super) fn is_extended(&self, node: NodeId, signed: bool) -> bool {
        let (bits, widths) = (self.ty(node).bits(), if signed { &self.facts.signed_width } else { &self.facts.width });
        bits == self.bits() || u32::from(widths[node]) <= bits
    }

    /// A constant, extended to a word.
    pub(super) fn extended_constant(&self, node: NodeId, signed: bool) -> Option<i64> {
        let is_cut = !signed && self.ty(node).bits() < self.bits();
        self.constant(node).map(|constant| if is_cut { constant & self.ty(node).mask() as i64 } else { constant })
    }

    /// A node's value, extended to a word.
    pub(super) fn extended(&mut self, node: NodeId, signed: bool) -> Value {
        if self.is_extended(node, signed) {
            return self.value(node);
        } else if let Some(constant) = self.extended_constant(node, signed) {
            return self.integer(constant as u64);
        }
        let extension = self.extend(node, signed);
        self.made(extension)
    }

    fn shift_by(&mut self, op: Op, left: NodeId, count: u32, wraps: bool) -> Instruction {
        let (bits, signed) = (self.ty(left).bits(), op == Op::AShr);
        let widened = self
            .sole(left, Op::ZExt)
            .map(|it| it[0])
            .filter(|&it| !self.is_extended(it, false) && !self.is_foldable(it));
        match (op, widened.map(|narrow| (narrow, self.ty(narrow).bits()))) {
            // The second shift of the extension stops short.
            (Op::Shl, Some((narrow, from @ 16..))) if from + count < bits => {
                let value = self.value(narrow);
                let raised = self.made(with_immediate(Opcode::Slli, value, (self.bits() - from).into()));
                with_immediate(Opcode::Srli, raised, (self.bits() - from - count).into())
            }
            (Op::Shl, _) => {
                with_immediate(if wraps { Opcode::Slliw } else { Opcode::Slli }, self.value(left), count.into())
            }
            _ if count == 0 && bits == 32 && self.bits() == 64 => with_immediate(Opcode::Addiw, self.value(left), 0),
            _ if self.is_extended(left, signed) => {
                with_immediate(if signed { Opcode::Srai } else { Opcode::Srli }, self.value(left), count.into())
            }
            _ => self.field(left, count, bits - count, signed),
        }
    }

    fn shift(&mut self, op: Op, left: NodeId, right: NodeId) -> Instruction {
        let is_word = self.ty(left).bits() == 32 && self.bits() == 64;
        let count = self.shift_count(right, if is_word { 32 } else { self.bits() });
        let opcode = [Opcode::Sll, Opcode::Srl, Opcode::Sra][usize::from(op != Op::Shl) + usize::from(op == Op::AShr)];
        let value = if is_word || op == Op::Shl { self.value(left) } else { self.extended(left, op == Op::AShr) };
        binary(if is_word { opcode.on_word() } else { opcode }, value, count)
    }
}
