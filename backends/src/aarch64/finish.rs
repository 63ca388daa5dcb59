//! Turns an allocated block into real instructions: moves, spills and reloads, and the constants and addresses that
//! take several.

use super::instructions::{Opcode, is_sum, mask_fields, mode};
use super::pairs;
use super::registers::{SCRATCH, STACK_POINTER, ZERO, is_general};
use crate::machine::{Base, Instruction, Kind, Memory, Register};
use crate::risc::{expand_block, physical, through_upper};

pub(super) fn finish(instructions: &mut Vec<Instruction>, optimize: bool) {
    expand_block(instructions, ZERO, transfer, expand);
    if optimize {
        pairs::combine(instructions);
    }
}

fn transfer(mut instruction: Instruction) -> Instruction {
    let opcode = match (instruction.kind, is_general(instruction.operands[0].register)) {
        (Kind::Spill, true) => Opcode::Store,
        (Kind::Spill, false) => Opcode::StoreFloat,
        (Kind::Reload, true) => Opcode::Load,
        (Kind::Reload, false) => Opcode::LoadFloat,
        (_, true) => Opcode::Mov,
        (_, false) if instruction.size == 8 => Opcode::Fmov,
        (_, false) => {
            instruction.operands.push(instruction.operands[1]);
            Opcode::OrrVector
        }
    };
    Instruction { kind: Kind::Plain, opcode: opcode as u16, ..instruction }
}

fn expand(instruction: Instruction, code: &mut Vec<Instruction>) {
    let (memory, first) = (instruction.memory, || instruction.operands[0].register);
    let page = |to: Register| physical(Opcode::Adrp.sized(8), 1, &[to]).memory(memory);
    match (Opcode::of(&instruction), memory.base) {
        (Opcode::Constant, _) => load_constant(first(), instruction.immediate as u64, code),
        (Opcode::BslVector | Opcode::Sqxtn2 | Opcode::Sqxtun2, _) => {
            let mut blend = instruction;
            blend.operands.remove(1);
            code.push(blend);
        }
        (Opcode::SetStack, _) => add(STACK_POINTER, first(), 0, code),
        (Opcode::Address, Base::Fixed(base)) => add(first(), base, memory.offset.into(), code),
        (Opcode::Address, _) => {
            code.extend([page(first()), physical(Opcode::AddLow.sized(8), 1, &[first(); 2]).memory(memory)]);
        }
        (_, Base::Symbol(_) | Base::Indirect(_)) => code.extend(through_upper(instruction, SCRATCH, page)),
        // Only the frame has pairs so far, and it keeps them within reach.
        (_, Base::Fixed(base))
            if instruction.operands.len() == 1 && !reaches(memory.offset.into(), instruction.size.into()) =>
        {
            let low =
                Some(memory.offset & 0xfff).filter(|&low| reaches(low.into(), instruction.size.into())).unwrap_or(0);
            add(SCRATCH, base, (memory.offset - low).into(), code);
            code.push(instruction.memory(Memory::at(Base::Fixed(SCRATCH), low)));
        }
        _ => code.push(instruction),
    }
}

/// Whether an access of so many bytes can have this offset.
pub(super) fn reaches(offset: i64, bytes: i64) -> bool {
    (-256..256).contains(&offset) || (offset % bytes == 0 && (0..4096).contains(&(offset / bytes)))
}

/// Either register may be the stack pointer.
fn add(to: Register, mut from: Register, amount: i64, code: &mut Vec<Instruction>) {
    let magnitude = amount.unsigned_abs();
    if magnitude >= 1 << 24 {
        load_constant(SCRATCH, amount as u64, code);
        let sum = physical(Opcode::AddExtended.sized(8), 1, &[to, from, SCRATCH]);
        return code.push(Instruction { condition: mode::LSL, ..sum });
    }
    let parts = if is_sum(magnitude) { &[magnitude][..] } else { &[magnitude & !0xfff, magnitude & 0xfff] };
    for &part in parts {
        let opcode = if amount < 0 { Opcode::SubImm } else { Opcode::AddImm };
        code.push(physical(opcode.sized(8), 1, &[to, from]).immediate(part as i64));
        from = to;
    }
}

/// Starts from all zeros or all ones, whichever leaves fewer quarters to set.
pub(super) fn load_constant(to: Register, value: u64, code: &mut Vec<Instruction>) {
    let size = if value >> 32 == 0 { 4 } else { 8 };
    let quarters = || (0..size / 2).map(|index| (index, (value >> (16 * index)) as u16));
    let differing = |blank: u16| quarters().filter(move |it| it.1 != blank);
    let (start, blank) =
        if differing(0).count() <= differing(!0).count() { (Opcode::Movz, 0) } else { (Opcode::Movn, !0) };
    if differing(blank).count() > 1 && mask_fields(value, size).is_some() {
        return code.push(physical(Opcode::OrrImm.sized(size), 1, &[to, ZERO]).immediate(value as i64));
    }
    let set = |opcode: Opcode, condition: u8, bits: u16| Instruction {
        condition,
        ..physical(opcode.sized(size), 1, &[to]).immediate(bits.into())
    };
    let mut rest = differing(blank);
    let (index, bits) = rest.next().unwrap_or((0, blank));
    code.push(set(start, index, bits ^ blank));
    code.extend(rest.map(|(index, bits)| set(Opcode::Movk, index, bits)));
}
