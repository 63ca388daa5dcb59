//! Turns an allocated block into real instructions: moves, spills and reloads, and the constants and addresses that
//! take several.

use super::RiscV;
use super::instructions::{Opcode, is_immediate, mode};
use super::registers::{SCRATCH, SP, ZERO, is_general};
use crate::machine::{Base, Instruction, Kind, Memory, Register};
use crate::risc::{expand_block, physical, through_upper};

pub(super) fn finish(machine: RiscV, instructions: &mut Vec<Instruction>) {
    let marks = if machine.features.is_uncompressed { 0 } else { mode::MAY_COMPRESS }
        | if machine.is_wide() { 0 } else { mode::ABSOLUTE };
    expand_block(instructions, ZERO, transfer, |instruction, code| expand(machine, instruction, code));
    instructions
        .iter_mut()
        .filter(|it| !matches!(it.kind, Kind::Branch | Kind::Sequence { .. }))
        .for_each(|it| it.condition = marks);
}

fn transfer(mut instruction: Instruction) -> Instruction {
    let opcode = match (instruction.kind, is_general(instruction.operands[0].register)) {
        (Kind::Spill, true) => Opcode::store(instruction.size.into()),
        (Kind::Spill, false) => Opcode::Fsd,
        (Kind::Reload, true) => Opcode::load(instruction.size.into(), true),
        (Kind::Reload, false) => Opcode::Fld,
        (_, true) => Opcode::Addi,
        (_, false) => {
            instruction.operands.push(instruction.operands[1]);
            Opcode::Fsgnj
        }
    };
    Instruction { kind: Kind::Plain, opcode: opcode as u16, ..instruction }
}

/// The low 12 bits, with their sign.
fn low_part(value: i64) -> i64 {
    value << 52 >> 52
}

fn expand(machine: RiscV, instruction: Instruction, code: &mut Vec<Instruction>) {
    let (memory, first) = (instruction.memory, || instruction.operands[0].register);
    let upper =
        |to| physical(if machine.is_wide() { Opcode::Auipc } else { Opcode::Lui }.plain(), 1, &[to]).memory(memory);
    match (Opcode::of(&instruction), memory.base) {
        (Opcode::Constant, _) => load_constant(machine, first(), instruction.immediate, code),
        (Opcode::SetStack, _) => add(machine, SP, first(), 0, code),
        (Opcode::Address, Base::Fixed(base)) => add(machine, first(), base, memory.offset.into(), code),
        (Opcode::Address, _) => {
            code.extend([upper(first()), physical(Opcode::Addi.plain(), 1, &[first(); 2]).memory(memory)])
        }
        (_, Base::Symbol(_) | Base::Indirect(_)) => code.extend(through_upper(instruction, SCRATCH, upper)),
        (_, Base::Fixed(base)) if !is_immediate(memory.offset.into()) => {
            let low = low_part(memory.offset.into());
            add(machine, SCRATCH, base, i64::from(memory.offset) - low, code);
            code.push(instruction.memory(Memory::at(Base::Fixed(SCRATCH), low as i32)));
        }
        _ => code.push(instruction),
    }
}

fn add(machine: RiscV, to: Register, from: Register, amount: i64, code: &mut Vec<Instruction>) {
    if is_immediate(amount) {
        return code.push(physical(Opcode::Addi.plain(), 1, &[to, from]).immediate(amount));
    }
    load_constant(machine, SCRATCH, amount, code);
    code.push(physical(Opcode::Add.plain(), 1, &[to, from, SCRATCH]));
}

fn load_constant(machine: RiscV, to: Register, value: i64, code: &mut Vec<Instruction>) {
    for (index, (opcode, immediate)) in steps(machine, value).into_iter().enumerate() {
        let registers = [to, if index == 0 { ZERO } else { to }];
        code.push(
            physical(opcode.plain(), 1, &registers[..if opcode == Opcode::Lui { 1 } else { 2 }]).immediate(immediate),
        );
    }
}

/// The instructions that make a constant in a register, each with its immediate.
pub(super) fn steps(machine: RiscV, value: i64) -> Vec<(Opcode, i64)> {
    let value = if machine.is_wide() { value } else { (value as i32).into() };
    let (plain, spare) = (from_the_top(machine, value), value.leading_zeros());
    if plain.len() <= 2 || spare == 0 {
        return plain;
    }
    // A run of ones is cheaper to shift down.
    let raised = [from_the_top(machine, value << spare | !(-1 << spare)), vec![(Opcode::Srli, spare.into())]].concat();
    if raised.len() < plain.len() { raised } else { plain }
}

fn from_the_top(machine: RiscV, value: i64) -> Vec<(Opcode, i64)> {
    let (low, rest) = (low_part(value), value.wrapping_sub(low_part(value)));
    let (mut steps, last) = match i32::try_from(value) {
        Ok(_) if rest == 0 => return vec![(Opcode::Addi, low)],
        Ok(_) => {
            (vec![(Opcode::Lui, rest >> 12 & 0xf_ffff)], if machine.is_wide() { Opcode::Addiw } else { Opcode::Addi })
        }
        Err(_) => {
            let places = rest.trailing_zeros();
            ([from_the_top(machine, rest >> places), vec![(Opcode::Slli, places.into())]].concat(), Opcode::Addi)
        }
    };
    steps.extend((low != 0).then_some((last, low)));
    steps
}
