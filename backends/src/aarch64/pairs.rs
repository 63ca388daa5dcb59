//! Combines the finished instructions of a block: two accesses of neighbouring memory become a pair, and the step of a
//! pointer becomes the pre- or post-index of an access.

use super::instructions::{Opcode, mode};
use super::registers::STACK_POINTER;
use crate::machine::{Base, Instruction, Kind, Register, Units};
use crate::risc::VOLATILE;

/// Marks the place of an instruction that has become part of another. A finished block has no other of this kind.
const GONE: Kind = Kind::Move;

/// How far apart two instructions may be.
const WINDOW: usize = 8;

fn base(instruction: &Instruction) -> Option<Register> {
    if let Base::Fixed(register) = instruction.memory.base { Some(register) } else { None }
}

fn moves_base(instruction: &Instruction) -> bool {
    instruction.memory.is_present() && instruction.condition & (mode::BEFORE | mode::AFTER) != 0
}

fn units(registers: impl Iterator<Item = Register>) -> Units {
    registers.fold(0, |all, register| all | 1 << register.0)
}

fn written(instruction: &Instruction) -> Units {
    units(instruction.defs().map(|it| it.register).chain(base(instruction).filter(|_| moves_base(instruction))))
}

fn touched(instruction: &Instruction) -> Units {
    units(instruction.operands.iter().map(|it| it.register).chain(base(instruction)))
}

/// The base of an access that has only an offset besides.
fn plain_base(instruction: &Instruction) -> Option<Register> {
    let is_plain = instruction.kind == Kind::Plain && instruction.memory.scale == 0 && !moves_base(instruction);
    base(instruction).filter(|_| is_plain && Opcode::of(instruction) != Opcode::Prefetch)
}

pub(super) fn combine(code: &mut Vec<Instruction>) {
    for join in [pair, index] {
        for first in 0..code.len() {
            if code[first].kind == Kind::Plain {
                join(&mut code[first..]);
            }
        }
    }
    code.retain(|it| it.kind != GONE);
}

/// The places of the instructions after the first that another may be moved past.
fn following(code: &[Instruction]) -> std::ops::Range<usize> {
    1..code.iter().take(WINDOW + 1).take_while(|it| matches!(it.kind, Kind::Plain | GONE)).count()
}

/// A later load moves up to the first, and a first store down to the later one.
fn pair(code: &mut [Instruction]) -> Option<()> {
    let first = &code[0];
    let (register, size, is_load) = (plain_base(first)?, i32::from(first.size), first.defs().next().is_some());
    let opcode = match Opcode::of(first) {
        _ if size < 4 || first.condition & VOLATILE != 0 || written(first) >> register.0 & 1 != 0 => return None,
        Opcode::Load => Opcode::LoadPair,
        Opcode::Store => Opcode::StorePair,
        Opcode::LoadFloat => Opcode::LoadFloats,
        Opcode::StoreFloat => Opcode::StoreFloats,
        _ => return None,
    };
    let (mut passed_written, mut passed_touched) = (0, touched(first) & !(1 << register.0));
    for place in following(code) {
        let other = &code[place];
        let (same_base, low) = (plain_base(other) == Some(register), first.memory.offset.min(other.memory.offset));
        let distance = (other.memory.offset - first.memory.offset).abs();
        let is_twin = (other.opcode, other.size, other.condition) == (first.opcode, first.size, first.condition);
        let may_move =
            if is_load { written(other) & passed_touched == 0 } else { touched(first) & passed_written == 0 };
        if is_twin && same_base && distance == size && low % size == 0 && (-64..64).contains(&(low / size)) && may_move
        {
            let (lower, upper) = if first.memory.offset == low { (first, other) } else { (other, first) };
            let joined = Instruction { opcode: opcode as u16, ..lower.clone().with(upper.operands[0]) };
            (code[0], code[place]) = (Instruction::new(GONE), Instruction::new(GONE));
            code[if is_load { 0 } else { place }] = joined;
            return Some(());
        }
        (passed_written, passed_touched) = (passed_written | written(other), passed_touched | touched(other));
        let is_apart = same_base && distance >= size + size.max(i32::from(other.size) * other.operands.len() as i32);
        let commutes = !other.memory.is_present() || is_apart || (is_load && other.defs().next().is_some());
        if !commutes
            || (other.memory.is_present() && other.condition & VOLATILE != 0)
            || passed_written >> register.0 & 1 != 0
        {
            return None;
        }
    }
    None
}

/// The register that an instruction steps, and by how much.
fn step(instruction: &Instruction) -> Option<(Register, i32)> {
    let amount = match Opcode::of(instruction) {
        Opcode::AddImm => instruction.immediate as i32,
        Opcode::SubImm => -instruction.immediate as i32,
        _ => return None,
    };
    let [to, from] = [0, 1].map(|index| instruction.operands[index].register);
    (instruction.size == 8 && to == from && to != STACK_POINTER).then_some((to, amount))
}

/// Joins the first instruction and the next that touches its pointer, if one is a step and the other an access.
fn index(code: &mut [Instruction]) -> Option<()> {
    let register = step(&code[0]).map(|it| it.0).or(plain_base(&code[0]))?;
    let next = following(code).find(|&place| touched(&code[place]) >> register.0 & 1 != 0)?;
    let (stepper, accessor) = if step(&code[0]).is_some() { (0, next) } else { (next, 0) };
    let (access, (stepped, amount)) = (&code[accessor], step(&code[stepper])?);
    let (size, is_pair) = (i32::from(access.size), access.operands.len() == 2);
    let fits = if is_pair {
        amount % size == 0 && (-64..64).contains(&(amount / size))
    } else {
        (-256..256).contains(&amount)
    };
    let is_alone = access.operands.iter().all(|it| it.register != register);
    (plain_base(access) == Some(register) && stepped == register && fits && is_alone).then_some(())?;
    let how = match access.memory.offset + if stepper == 0 { amount } else { 0 } {
        0 => mode::AFTER,
        offset if offset == amount => mode::BEFORE,
        _ => return None,
    };
    (code[accessor].condition, code[accessor].memory.offset) = (code[accessor].condition | how, amount);
    code[stepper] = Instruction::new(GONE);
    Some(())
}
