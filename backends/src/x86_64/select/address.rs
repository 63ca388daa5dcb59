//! Addressing modes, and loads that become the memory operands of their users.

use weir_graph::{NodeId, Op};

use super::Selector;
use crate::machine::{Base, Instruction, Memory, Operand, Role, Slot, Symbol, Value};
use crate::select::Address;
use crate::x86_64::classify::Source;
use crate::x86_64::instructions::Opcode;
use crate::x86_64::registers::GENERAL;

/// Offsets stay below this, so that adding a slot's place or the offset of a piece cannot overflow.
const MAX_OFFSET: i64 = 1 << 29;
/// An offset from a symbol must not take the address out of the reach of the code.
const MAX_SYMBOL_OFFSET: i64 = 1 << 24;
/// How many additions are looked through.
const MAX_DEPTH: usize = 6;

/// An operand that may be a register or memory.
#[derive(Clone, Copy)]
pub(super) enum Place {
    Register(Value),
    Memory(Address),
}

impl Place {
    /// Makes this the last operand of an instruction.
    pub fn on(self, instruction: Instruction) -> Instruction {
        match self {
            Place::Register(value) => instruction.with(Operand::new(value, Role::FoldableUse)),
            Place::Memory(address) => address.on(instruction),
        }
    }
}

fn offset_by(offset: i64, more: Option<i64>) -> Option<i64> {
    more?.checked_add(offset).filter(|sum| (-MAX_OFFSET..MAX_OFFSET).contains(sum))
}

impl Selector<'_> {
    /// The address that a leaf is, if it needs no register.
    fn leaf_base(&self, node: NodeId, offset: i64) -> Option<Memory> {
        let (base, more) = match self.graph[self.unwrapped(node)].op {
            Op::Slot(slot) if !self.is_realigned(slot) => (Base::Slot(Slot::new(slot.index())), 0),
            Op::Global(global) if self.backend.is_near(global) && offset.abs() < MAX_SYMBOL_OFFSET => {
                (Base::Symbol(Symbol::Global(global)), 0)
            }
            Op::Parameter(index) => match self.isa.convention.sources[index as usize] {
                Source::StackAddress(offset) => (Base::Incoming, offset as i32),
                Source::Register(_) | Source::Stack(_) => return None,
            },
            _ => return None,
        };
        Some(Memory::at(base, more.wrapping_add(offset as i32)))
    }

    /// The address that a node is, if it needs no register.
    pub(super) fn fixed_address(&self, node: NodeId) -> Option<Memory> {
        match (self.graph[node].op, &self.graph[node].operands[..]) {
            (Op::PtrAdd, &[base, offset]) => self.leaf_base(base, offset_by(0, self.constant(offset))?),
            _ => self.leaf_base(node, 0),
        }
    }

    pub(super) fn address(&mut self, node: NodeId) -> Address {
        self.address_from(node, false)
    }

    /// With `is_root`, the node is the one being selected, and so is always looked into.
    pub(super) fn address_from(&mut self, mut node: NodeId, mut is_root: bool) -> Address {
        let (mut offset, mut index, mut is_only_user) = (0, None, true);
        for _ in 0..MAX_DEPTH {
            let (Op::PtrAdd, &[base, addend]) = (self.graph[node].op, &self.graph[node].operands[..]) else { break };
            // Looking through the next value of a loop's pointer would keep the old one alive beside it.
            if !is_root && self.facts.is_carried[node] {
                break;
            }
            is_only_user &= is_root || index.is_some() || self.facts.uses[node] == 1;
            let is_private = self.facts.uses[node] == 1 || self.facts.places[node].0 == self.block;
            match offset_by(offset, self.constant(addend)) {
                Some(sum) => offset = sum,
                None if index.is_none()
                    && (is_root || (is_private && self.is_nearby(node) && self.values[node].is_none())) =>
                {
                    index = Some(addend);
                }
                None => break,
            }
            (node, is_root) = (base, false);
        }
        let (index, scale) = index.map_or((None, 0), |index| {
            if is_only_user && let Some((index, scale)) = self.multiple(index) {
                return (Some(index), scale);
            }
            let (index, scale) = self.scaled(index);
            let (index, more) = self.displaced(index, scale.into(), offset);
            offset = more;
            (Some(self.value(index)), scale)
        });
        match self.leaf_base(node, offset) {
            Some(memory) if index.is_none() || !matches!(memory.base, Base::Symbol(_)) => {
                Address { memory: Memory { scale, ..memory }, base: None, index, mode: 0 }
            }
            _ => {
                let memory = Memory { base: Base::Register, scale, offset: offset as i32 };
                Address { memory, base: Some(self.value(node)), index, mode: 0 }
            }
        }
    }

    /// Splits a node into an index and a scale of 1, 2, 4 or 8.
    pub(super) fn scaled(&self, node: NodeId) -> (NodeId, u8) {
        let operands = &self.graph[node].operands;
        let scale = match (self.graph[node].op, operands.get(1).and_then(|&factor| self.constant(factor))) {
            (Op::Shl, Some(count @ 1..=3)) => 1 << count,
            (Op::Mul, Some(factor @ (2 | 4 | 8))) => factor as u8,
            _ => return (node, 1),
        };
        (operands[0], scale)
    }

    /// Computes 3, 5 or 9 times an index, if a scale of 2, 4 or 8 then makes the product that a node is.
    fn multiple(&mut self, node: NodeId) -> Option<(Value, u8)> {
        let [index, factor] = self.sole(node, Op::Mul).filter(|_| self.values[node].is_none())?;
        let factor = self.constant(factor)?;
        let scale = [2, 4, 8].into_iter().find(|scale| [3, 5, 9].contains(&(factor / scale)) && factor % scale == 0)?;
        let index = self.value(index);
        let multiple = Address::indexed(Some(index), index, (factor / scale - 1) as u8, 0);
        Some((self.compute(GENERAL, |it| multiple.on(Opcode::Lea.sized(8).writes(it))), scale as u8))
    }

    /// Moves a constant term of an index into the offset.
    fn displaced(&self, index: NodeId, scale: i64, offset: i64) -> (NodeId, i64) {
        let sum = self.sole(index, Op::Add).and_then(|[rest, term]| {
            Some((rest, offset_by(offset, self.constant(term).and_then(|term| term.checked_mul(scale)))?))
        });
        sum.unwrap_or((index, offset))
    }

    /// A node as an operand that is read at no more than its own size.
    pub(super) fn place(&mut self, node: NodeId) -> Place {
        match self.is_foldable(node) {
            true => Place::Memory(self.address(self.graph[node].operands[0])),
            false => Place::Register(self.value(node)),
        }
    }

    /// A node as an operand of arithmetic, which reads 32 bits at least.
    pub(super) fn wide_place(&mut self, node: NodeId) -> Place {
        if self.ty(node).bits() >= 32 { self.place(node) } else { Place::Register(self.value(node)) }
    }
}
