//! What an operand may hold beyond a register: a shift, an extension, an addressing mode.

use weir_graph::{NodeId, Op, Ty};

use super::{Selector, with_condition};
use crate::aarch64::finish::reaches;
use crate::aarch64::instructions::{Opcode, mode};
use crate::machine::{Instruction, Value};
use crate::select::{Address, GENERAL};

/// A node as another, changed on its way into an instruction.
#[derive(Clone, Copy)]
pub(super) struct Changed {
    pub source: NodeId,
    /// The number of the kind of shift, or of extension.
    pub kind: u8,
    pub count: i64,
}

impl Selector<'_> {
    /// A constant count within the width of a shift.
    pub(super) fn count(&self, shift: NodeId) -> Option<i64> {
        self.constant(self.graph[shift].operands[1]).map(|count| count.rem_euclid(self.ty(shift).bits().into()))
    }

    /// A logical instruction can also rotate.
    pub(super) fn shifted(&self, node: NodeId, is_logical: bool) -> Option<Changed> {
        let (op, bits) = (self.graph[node].op, i64::from(self.ty(node).bits()));
        let kind = [Op::Shl, Op::LShr, Op::AShr, Op::RotateLeft].iter().position(|&it| it == op)? as u8;
        let ([source, _], count) = (self.sole(node, op)?, self.count(node)?);
        let is_allowed = (bits >= 32 || op == Op::Shl) && (is_logical || op != Op::RotateLeft) && count > 0;
        is_allowed.then_some(Changed { source, kind, count: if op == Op::RotateLeft { bits - count } else { count } })
    }

    /// What an extension that needs an instruction extends, and whether by the sign.
    pub(super) fn extension(&self, node: NodeId) -> Option<(NodeId, bool)> {
        let (op @ (Op::ZExt | Op::SExt), &[source]) = (self.graph[node].op, &self.graph[node].operands[..]) else {
            return None;
        };
        let is_free = self.facts.same_register(self.graph, node).is_some() || self.is_foldable(source);
        let is_own = self.facts.uses[node] == 1 || self.facts.places[node].0 == self.block;
        (!is_free && is_own && self.is_nearby(node) && self.ty(source) != Ty::Bool).then_some((source, op == Op::SExt))
    }

    /// An extension, perhaps shifted left by up to 4.
    pub(super) fn widened(&self, node: NodeId) -> Option<Changed> {
        let shifted = self.shifted(node, false).filter(|it| it.kind == 0 && it.count <= 4);
        let (source, signed) = self.extension(shifted.map_or(node, |it| it.source))?;
        let kind = 4 * u8::from(signed) + self.ty(source).bytes().ilog2() as u8;
        Some(Changed { source, kind, count: shifted.map_or(0, |it| it.count) })
    }

    pub(super) fn with_changed(
        &mut self,
        instruction: Instruction,
        Changed { source, kind, count }: Changed,
    ) -> Instruction {
        with_condition(instruction.reads(self.value(source)).immediate(count), kind)
    }

    /// Adds a last operand that may be shifted.
    pub(super) fn with_shifted(&mut self, instruction: Instruction, node: NodeId, is_logical: bool) -> Instruction {
        match self.shifted(node, is_logical) {
            Some(changed) => self.with_changed(instruction, changed),
            None => instruction.reads(self.value(node)),
        }
    }

    /// The instruction that extends a node to a size of 4 or 8. It may be the node's load.
    pub(super) fn extend(&mut self, result: Value, node: NodeId, signed: bool, size: u8) -> Instruction {
        let (bits, bytes) = (self.ty(node).bits() as u8, self.ty(node).bytes());
        if signed && self.is_foldable(node) {
            let load = if size == 8 { Opcode::LoadSigned64 } else { Opcode::LoadSigned32 }.sized(bytes as u8);
            return self.address(self.graph[node].operands[0], bytes).on(load.writes(result));
        }
        match (signed, bits) {
            (false, 32) => Opcode::Mov.sized(4).writes(result).reads(self.value(node)),
            (true, 32) => Opcode::Sxtw.sized(8).writes(result).reads(self.value(node)),
            (false, _) => self.field(result, node, 0, bits, 4),
            (true, _) => with_condition(Opcode::Sbfx.sized(size).writes(result).reads(self.value(node)), bits),
        }
    }

    /// Takes so many bits of a node from the bit `low` on. The node may be shifted down and cut already.
    pub(super) fn field(&mut self, result: Value, node: NodeId, low: i64, bits: u8, size: u8) -> Instruction {
        let whole = self.sole(node, Op::Trunc).map_or(node, |[whole, _]| whole);
        let shift = self.sole(whole, Op::LShr).or(self.sole(whole, Op::AShr));
        let count = shift.and_then(|_| self.count(whole));
        let (source, low, size) = match shift.zip(count) {
            Some(([source, _], count)) if count + low + i64::from(bits) <= self.ty(whole).bits().into() => {
                (source, count + low, super::operation_size(self.ty(whole)))
            }
            _ if low == 0 => {
                return Opcode::AndImm.sized(size).writes(result).reads(self.value(node)).immediate(!(-1 << bits));
            }
            _ => (node, low, size),
        };
        with_condition(Opcode::Ubfx.sized(size).writes(result).reads(self.value(source)).immediate(low), bits)
    }

    pub(super) fn is_extended(&self, node: NodeId, signed: bool, size: u8) -> bool {
        let bits = self.ty(node).bits();
        bits >= 8 * u32::from(size) || u32::from(self.facts.width[node]) + u32::from(signed) <= bits
    }

    /// A node's value, extended to fill 4 or 8 bytes.
    pub(super) fn extended(&mut self, node: NodeId, signed: bool, size: u8) -> Value {
        if self.is_extended(node, signed, size) {
            return self.value(node);
        } else if let Some(constant) = self.constant(node) {
            return self.sized_integer(constant, size);
        }
        let result = self.fresh(GENERAL);
        let extension = self.extend(result, node, signed, size);
        self.emit(extension);
        result
    }

    pub(super) fn sized_integer(&mut self, value: i64, size: u8) -> Value {
        self.integer(if size == 8 { value as u64 } else { (value as u32).into() })
    }

    pub(super) fn address(&mut self, node: NodeId, bytes: u64) -> Address {
        let (base, offset) = self.displaced(node, false, &|offset| reaches(offset, bytes as i64));
        // A sum that others need anyway is best used as it is.
        let is_private =
            self.facts.uses[base] == 1 || (self.facts.places[base].0 == self.block && self.values[base].is_none());
        if let (Op::PtrAdd, &[start, index], 0) = (self.graph[base].op, &self.graph[base].operands[..], offset)
            && is_private
            && self.is_nearby(base)
            && !self.facts.is_carried[base]
            && let Some(address) = self.indexed(start, index, bytes)
        {
            return address;
        }
        // The offset of a symbol in its page is scaled by the size of the access.
        let align = match self.graph[base].op {
            Op::Global(global) => self.backend.globals[global].data().map_or(1, |data| data.shape.bytes().1),
            _ => 1,
        };
        self.based(base, offset, (align | offset as u64).is_multiple_of(bytes))
    }

    fn indexed(&mut self, start: NodeId, index: NodeId, bytes: u64) -> Option<Address> {
        let is_scaled = self.graph[index].op == Op::Shl && self.count(index) == Some(bytes.ilog2().into());
        let (index, scale) = if is_scaled { (self.graph[index].operands[0], bytes as u8) } else { (index, 1) };
        if !is_scaled && self.shifted(index, false).is_some() {
            return None;
        }
        let (index, mode) = match self.extension(index).filter(|it| self.ty(it.0).bits() == 32) {
            Some((narrow, signed)) => (narrow, if signed { mode::SXTW } else { mode::UXTW }),
            None => (index, mode::LSL),
        };
        Some(Address { mode, ..Address::indexed(Some(self.value(start)), self.value(index), scale, 0) })
    }
}
