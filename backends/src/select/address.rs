//! An address whose registers are still values.

use crate::machine::{Base, Instruction, Memory, Operand, Role, Value};

#[derive(Clone, Copy)]
pub(crate) struct Address {
    pub memory: Memory,
    pub base: Option<Value>,
    pub index: Option<Value>,
    /// What the target must know besides. It becomes part of the instruction's condition.
    pub mode: u8,
}

impl Address {
    pub fn fixed(memory: Memory) -> Address {
        Address { memory, base: None, index: None, mode: 0 }
    }

    pub fn based(base: Value, offset: i32) -> Address {
        Address { base: Some(base), ..Address::fixed(Memory::at(Base::Register, offset)) }
    }

    pub fn indexed(base: Option<Value>, index: Value, scale: u8, offset: i32) -> Address {
        let kind = if base.is_some() { Base::Register } else { Base::Zero };
        Address { memory: Memory { base: kind, scale, offset }, base, index: Some(index), mode: 0 }
    }

    #[must_use]
    pub fn plus(mut self, bytes: u64) -> Address {
        self.memory.offset += bytes as i32;
        self
    }

    /// Makes this the memory operand of an instruction that has all its other operands.
    pub fn on(self, mut instruction: Instruction) -> Instruction {
        instruction
            .operands
            .extend(self.base.into_iter().chain(self.index).map(|value| Operand::new(value, Role::Use)));
        instruction.condition |= self.mode;
        instruction.memory(self.memory)
    }
}
