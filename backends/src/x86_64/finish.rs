//! Picks the final form of each instruction of an allocated block, now that registers and live flags are known.

use super::instructions::{FlagUse, Opcode, flag_use};
use super::registers::{RBP, RSP, is_general};
use crate::machine::{Base, Instruction, Kind, Memory, Operand, Register, Role};

fn between(opcode: Opcode, size: u8, to: Register, from: Register) -> Instruction {
    opcode.sized(size).with(Operand::physical(Role::Def, to)).with(Operand::physical(Role::Use, from))
}

pub(super) fn finish(instructions: &mut Vec<Instruction>) {
    let mut flags_are_live = false;
    let mut preludes = Vec::new();
    for (position, instruction) in instructions.iter_mut().enumerate().rev() {
        let origin = instruction.origin;
        match instruction.kind {
            Kind::Move | Kind::Spill | Kind::Reload => transfer(instruction),
            Kind::Plain => preludes.extend(improve(instruction, flags_are_live).map(|prelude| (position, prelude))),
            _ => {}
        }
        instruction.origin = origin;
        match flag_use(instruction) {
            FlagUse::Keeps => {}
            FlagUse::Sets => flags_are_live = false,
            FlagUse::Reads | FlagUse::Both => flags_are_live = true,
        }
    }
    if !preludes.is_empty() {
        for (position, instruction) in std::mem::take(instructions).into_iter().enumerate() {
            instructions.extend(preludes.pop_if(|prelude| prelude.0 == position).map(|prelude| prelude.1));
            instructions.push(instruction);
        }
    }
}

fn transfer(instruction: &mut Instruction) {
    let opcode = match (instruction.kind, is_general(instruction.operands[0].register), instruction.size) {
        (Kind::Spill, true, _) => Opcode::MovTo,
        (_, true, _) => Opcode::Mov,
        (Kind::Move, false, _) => Opcode::Movaps,
        (Kind::Spill, false, 16..) => Opcode::MovupsTo,
        (Kind::Spill, false, _) => Opcode::MovsTo,
        (_, false, 16..) => Opcode::Movups,
        (_, false, _) => Opcode::Movs,
    };
    (instruction.kind, instruction.opcode) = (Kind::Plain, opcode as u16);
}

/// May give an instruction that must come first.
fn improve(instruction: &mut Instruction, flags_are_live: bool) -> Option<Instruction> {
    let first = *instruction.operands.first()?;
    let (to, size) = (first.register, instruction.size);
    match Opcode::of(instruction) {
        Opcode::MovImm32 if instruction.immediate == 0 && !flags_are_live => {
            *instruction = between(Opcode::Xor, 4, to, to)
        }
        Opcode::Add | Opcode::AddImm if first.role == Role::LooseDef => return untie_addition(instruction),
        // Before allocation the stack pointer cannot be an operand, so a move into it names no destination.
        Opcode::Mov if first.is_use() => *instruction = between(Opcode::Mov, 8, RSP, first.register),
        Opcode::Lea if !flags_are_live => shorten_lea(instruction),
        Opcode::Cmp if !first.has_register() => {
            instruction.operands.swap(0, 1);
            instruction.opcode = Opcode::CmpTo as u16;
        }
        // These write only part of their register, and would wait for whatever wrote it last.
        Opcode::Cvtsi2ss | Opcode::Cvtsi2sd | Opcode::Cvtss2sd | Opcode::Cvtsd2ss | Opcode::Sqrts
            if instruction.operands.get(1).is_none_or(|source| source.register != to) =>
        {
            return Some(between(Opcode::Xorps, size, to, to));
        }
        _ => {}
    }
    None
}

/// An addition whose result is in neither operand's register becomes a `lea`.
fn untie_addition(instruction: &mut Instruction) -> Option<Instruction> {
    let (to, left) = (instruction.operands[0].register, instruction.operands[1]);
    let right = instruction.operands.get(2).copied();
    if right.is_some_and(|right| right.register == to) {
        instruction.operands.swap(1, 2);
    } else if left.register != to && instruction.memory.is_present() {
        return Some(between(Opcode::Mov, 8, to, left.register));
    } else if left.register != to {
        instruction.opcode = Opcode::Lea as u16;
        let offset = std::mem::take(&mut instruction.immediate) as i32;
        instruction.memory = Memory { base: Base::Register, scale: right.is_some().into(), offset };
        if right.is_some() && left.register.0 & 7 == RBP.0 {
            instruction.operands.swap(1, 2);
        }
    }
    None
}

fn shorten_lea(instruction: &mut Instruction) {
    let (to, size, memory) = (instruction.operands[0].register, instruction.size, instruction.memory);
    match (memory.base, &instruction.operands[1..], memory.offset) {
        (Base::Fixed(base), [], 0) => *instruction = between(Opcode::Mov, size, to, base),
        (Base::Zero, [index], 0) if index.register == to => {
            *instruction = between(Opcode::ShlImm, size, to, to).immediate(memory.scale.trailing_zeros().into());
        }
        _ => {}
    }
}
