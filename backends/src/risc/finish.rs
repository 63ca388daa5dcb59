//! What the two machines share of the code that is made after allocation.

use super::{Processor, SharedOpcode};
use crate::machine::{Base, Instruction, Kind, Memory, Operand, Register, Role, set_bits};

/// An instruction that writes the first `defs` of its registers.
pub(crate) fn physical(instruction: Instruction, defs: usize, registers: &[Register]) -> Instruction {
    let role = |index: usize| if index < defs { Role::Def } else { Role::Use };
    registers
        .iter()
        .enumerate()
        .fold(instruction, |it, (index, &register)| it.with(Operand::physical(role(index), register)))
}

/// Sets one register to another plus an offset. Either may be the stack pointer.
pub(crate) fn moved(processor: impl Processor, to: Register, from: Register, offset: i32) -> Instruction {
    physical(processor.shared(SharedOpcode::Address), 1, &[to]).memory(Memory::at(Base::Fixed(from), offset))
}

/// An access of a symbol, after the instruction that gives the upper part of its address. A load into an integer register
/// builds that there.
pub(crate) fn through_upper(
    access: Instruction,
    scratch: Register,
    upper: impl Fn(Register) -> Instruction,
) -> [Instruction; 2] {
    let holder = access.defs().map(|it| it.register).find(|it| it.0 < 32).unwrap_or(scratch);
    [upper(holder), access.with(Operand::physical(Role::Use, holder))]
}

/// Names the zero register in each instruction, and moves its base register into its memory. `transfer` then makes a
/// plain instruction of a move, spill or reload, and `expand` real instructions of a plain one.
pub(crate) fn expand_block(
    instructions: &mut Vec<Instruction>,
    zero: Register,
    transfer: fn(Instruction) -> Instruction,
    expand: impl Fn(Instruction, &mut Vec<Instruction>),
) {
    let room = Vec::with_capacity(instructions.len() + 4);
    for mut instruction in std::mem::replace(instructions, room) {
        for index in set_bits(std::mem::take(&mut instruction.zeros).into()) {
            instruction.operands.insert(index, Operand::physical(Role::Use, zero));
        }
        if instruction.memory.base == Base::Register {
            let base = instruction.operands.remove(instruction.operands.len() - instruction.memory.register_count());
            instruction.memory.base = Base::Fixed(base.register);
        }
        let (origin, first) = (instruction.origin, instructions.len());
        match instruction.kind {
            Kind::Move | Kind::Spill | Kind::Reload => expand(transfer(instruction), instructions),
            Kind::Plain => expand(instruction, instructions),
            _ => instructions.push(instruction),
        }
        instructions[first..].iter_mut().for_each(|it| it.origin = origin);
    }
}
