//! Picks the final form of each instruction of an allocated block, now that registers and live flags are known.

use index_vec::IndexVec;

use super::instructions::{FlagUse, Opcode, flag_use};
use super::registers::{RBP, RSP, is_general};
use crate::machine::{Base, BlockId, Function, Instruction, Kind, Memory, Operand, Register, Role};

fn between(opcode: Opcode, size: u8, to: Register, from: Register) -> Instruction {
    opcode.sized(size).with(Operand::physical(Role::Def, to)).with(Operand::physical(Role::Use, from))
}

/// How many jumps are followed to see whether the flags are read.
const JUMP_LIMIT: usize = 8;

/// A copy of 32 bits is shorter, and clears the rest of its register.
pub(super) fn size_copies(function: &mut Function) {
    for instruction in function.blocks.iter_mut().flat_map(|block| &mut block.instructions) {
        if matches!(instruction.kind, Kind::Move | Kind::Reload)
            && function.values[instruction.operands[0].value].is_short
        {
            instruction.size = 4;
        }
    }
}

pub(super) fn finish(function: &mut Function) {
    for id in function.blocks.indices() {
        let flags_are_live = function.is_small && are_flags_read_after(function, id);
        finish_block(&mut function.blocks[id].instructions, function.is_small, flags_are_live);
    }
    drop_inherited_tests(function);
}

/// Drops the comparison that begins a block, if the one branch that leads there has just made it.
fn drop_inherited_tests(function: &mut Function) {
    let mut arrivals: IndexVec<BlockId, u32> = function.blocks.iter().map(|_| 0).collect();
    function.blocks.iter().flat_map(|block| block.targets()).for_each(|target| arrivals[target] += 1);
    function.tables.iter().flat_map(|table| &table.entries).for_each(|&target| arrivals[target] += 1);
    for id in function.blocks.indices().rev() {
        for side in 0..2 {
            let block = &function.blocks[id];
            let [.., test, Instruction { kind: Kind::Branch, .. }] = &block.instructions[..] else { break };
            let target = block.successors[side].block;
            let first = &function.blocks[target].instructions[0];
            let is_test =
                test.kind == Kind::Plain && matches!(Opcode::of(test), Opcode::Cmp | Opcode::CmpImm | Opcode::Test);
            let is_same = || crate::tails::is_same(first, &Instruction { condition: first.condition, ..test.clone() });
            if is_test && arrivals[target] == 1 && !test.memory.is_present() && is_same() {
                function.blocks[target].instructions.remove(0);
            }
        }
    }
}

/// Only a jump to a shared tail comes between a comparison and its user.
fn are_flags_read_after(function: &Function, mut block: BlockId) -> bool {
    for _ in 0..JUMP_LIMIT {
        match function.blocks[block].successors[..] {
            [edge] if function.blocks[block].exit().kind == Kind::Jump => block = edge.block,
            _ => return false,
        }
        if let Some(first) = function.blocks[block].instructions.iter().map(flag_use).find(|&it| it != FlagUse::Keeps) {
            return first != FlagUse::Sets;
        }
    }
    true
}

fn finish_block(instructions: &mut Vec<Instruction>, is_small: bool, mut flags_are_live: bool) {
    let mut preludes = Vec::new();
    for (position, instruction) in instructions.iter_mut().enumerate().rev() {
        let origin = instruction.origin;
        match instruction.kind {
            Kind::Move | Kind::Spill | Kind::Reload => transfer(instruction),
            Kind::Plain => {
                preludes.extend(improve(instruction, flags_are_live).map(|prelude| (position, prelude)));
                if !flags_are_live {
                    shorten(instruction, is_small);
                }
            }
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

/// Takes a shorter instruction that leaves other flags.
fn shorten(instruction: &mut Instruction, is_small: bool) {
    let (opcode, immediate) = match (Opcode::of(instruction), super::encode::immediate(instruction)) {
        (Opcode::AddImm, 1) | (Opcode::SubImm, -1) => (Opcode::Inc, 0),
        (Opcode::AddImm, -1) | (Opcode::SubImm, 1) => (Opcode::Dec, 0),
        (Opcode::AddImm, 128) => (Opcode::SubImm, -128),
        // This waits for the register's old value.
        (Opcode::MovImm, -1) if is_small && !instruction.memory.is_present() => (Opcode::OrImm, -1),
        (Opcode::MovImm32, 0xffff_ffff) if is_small => {
            instruction.size = 4;
            (Opcode::OrImm, -1)
        }
        _ => return,
    };
    (instruction.opcode, instruction.immediate) = (opcode as u16, immediate);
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
