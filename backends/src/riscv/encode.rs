//! The bytes of an instruction or a jump.
//!
//! The linker shortens calls and addresses, so every jump has a relocation too.

use object::elf;

use super::compress::{compress, popular, scatter};
use super::instructions::{Form, Opcode, condition, mode};
use super::registers::{SCRATCH, ZERO};
use crate::emit::{Encoding, Jump, Relocation};
use crate::machine::{Base, Instruction, Register, Symbol};

pub(super) const NOP: u32 = 0x13;
pub(super) const SHORT_NOP: u16 = 1;
const JAL: u32 = 0x6f;
/// A little less than a plain jump reaches, since the assembler may lay out the text a little otherwise.
const JUMP_REACH: i64 = 15 << 16;

fn number(register: Register) -> u32 {
    u32::from(register.0 % 32)
}

/// The register that its offset counts from. For a symbol, that is its last operand.
pub(super) fn base(instruction: &Instruction) -> Register {
    match instruction.memory.base {
        Base::Fixed(register) => register,
        _ => instruction.operands[instruction.operands.len() - 1].register,
    }
}

pub(super) fn encode(instruction: &Instruction, encoding: &mut Encoding) {
    let (row, memory) = (Opcode::of(instruction).row(), instruction.memory);
    let at = |index: usize, bit: u32| number(instruction.operands[index].register) << bit;
    let offset = if let Base::Fixed(_) = memory.base { memory.offset as u32 } else { 0 };
    let (bits, immediate) =
        (row.bits | u32::from(instruction.size == 8 && row.mnemonic.contains('?')) << 25, instruction.immediate as u32);
    let is_relocated = relocate(instruction, encoding).is_some();
    let word = bits
        | match row.form {
            Form::Three => at(0, 7) | at(1, 15) | at(2, 20),
            Form::Two | Form::Truncating => at(0, 7) | at(1, 15),
            Form::Immediate => at(0, 7) | at(1, 15) | immediate << 20,
            Form::Load => at(0, 7) | number(base(instruction)) << 15 | offset << 20,
            Form::Store => at(0, 20) | number(base(instruction)) << 15 | (offset & 31) << 7 | offset >> 5 << 25,
            Form::Upper => at(0, 7) | immediate << 12,
            Form::Indirect => number(base(instruction)) << 15,
            Form::Bare => 0,
            Form::Far => {
                encoding.bytes.extend((Opcode::Auipc.row().bits | (bits >> 15 & 31) << 7).to_le_bytes());
                0
            }
            Form::Pseudo => panic!("{} should have been expanded", row.mnemonic),
        };
    match compress(word).filter(|_| !is_relocated && instruction.condition & mode::MAY_COMPRESS != 0) {
        Some(short) => encoding.bytes.extend(short.to_le_bytes()),
        None => encoding.bytes.extend(word.to_le_bytes()),
    }
}

fn relocate(instruction: &Instruction, encoding: &mut Encoding) -> Option<()> {
    let (Base::Symbol(symbol) | Base::Indirect(symbol)) = instruction.memory.base else { return None };
    let (opcode, is_in_table) = (Opcode::of(instruction), matches!(instruction.memory.base, Base::Indirect(_)));
    let (is_absolute, is_store) = (instruction.condition & mode::ABSOLUTE != 0, opcode.row().form == Form::Store);
    let named = |kind| (kind, symbol, instruction.memory.offset.into());
    let (kind, symbol, addend) = match opcode {
        Opcode::Call | Opcode::TailCall => named(elf::R_RISCV_CALL_PLT),
        Opcode::Lui => named(elf::R_RISCV_HI20),
        Opcode::Auipc => named(if is_in_table { elf::R_RISCV_GOT_HI20 } else { elf::R_RISCV_PCREL_HI20 }),
        _ if is_absolute => named(if is_store { elf::R_RISCV_LO12_S } else { elf::R_RISCV_LO12_I }),
        _ => (if is_store { elf::R_RISCV_PCREL_LO12_S } else { elf::R_RISCV_PCREL_LO12_I }, Symbol::Before(4), 0),
    };
    let relocation = Relocation { offset: encoding.bytes.len() as u32, kind, symbol, addend };
    encoding.relocations.push(relocation);
    encoding.relocations.extend((!is_in_table).then_some(Relocation {
        kind: elf::R_RISCV_RELAX,
        addend: 0,
        ..relocation
    }));
    Some(())
}

/// The register that a branch compares with zero for equality, if the compressed form can name it.
fn compressed_test(branch: &Instruction) -> Option<u32> {
    let is_equality = matches!(branch.condition, condition::EQUAL | condition::UNEQUAL);
    popular(number(branch.operands[0].register)).filter(|_| is_equality && branch.operands[1].register == ZERO)
}

/// A branch that does not reach becomes its opposite, round a jump. A jump that does not takes two instructions.
pub(super) fn jump_size(jump: Jump, distance: i64, may_compress: bool) -> u32 {
    let within = |reach: i64| (-reach..reach).contains(&distance);
    let plain = if within(JUMP_REACH) { 4 } else { 8 };
    match jump.condition() {
        None if may_compress && within(1 << 11) => 2,
        None => plain,
        Some((branch, _)) if may_compress && within(1 << 8) && compressed_test(branch).is_some() => 2,
        Some(_) if within(1 << 12) => 4,
        Some(_) => 4 + plain,
    }
}

pub(super) fn encode_jump(jump: Jump, to: u32, mut size: u32, encoding: &mut Encoding) {
    let put = |encoding: &mut Encoding, kind: u32, size: u32, word: &dyn Fn(u32) -> u32| {
        let offset = encoding.bytes.len() as u32;
        encoding.relocations.push(Relocation { offset, kind, symbol: Symbol::Own, addend: to.into() });
        encoding.bytes.extend(&word(to.wrapping_sub(offset)).to_le_bytes()[..size as usize]);
    };
    if let Some((branch, is_inverted)) = jump.condition() {
        let condition = u32::from(branch.condition ^ u8::from(is_inverted != (size > 4)));
        let [left, right] = [0, 1].map(|index| number(branch.operands[index].register));
        let whole = |distance| {
            let places = scatter(distance, &[12, 10, 9, 8, 7, 6, 5], 25) | scatter(distance, &[4, 3, 2, 1, 11], 7);
            Opcode::Branch.row().bits | condition << 12 | left << 15 | right << 20 | places
        };
        let short = |distance| {
            0xc001
                | condition << 13
                | (left & 7) << 7
                | scatter(distance, &[8, 4, 3], 10)
                | scatter(distance, &[7, 6, 2, 1, 5], 2)
        };
        match size {
            2 => return put(encoding, elf::R_RISCV_RVC_BRANCH, 2, &short),
            4 => return put(encoding, elf::R_RISCV_BRANCH, 4, &whole),
            _ => encoding.bytes.extend(whole(size).to_le_bytes()),
        }
        size -= 4;
    }
    match size {
        2 => {
            put(encoding, elf::R_RISCV_RVC_JUMP, 2, &|it| 0xa001 | scatter(it, &[11, 4, 9, 8, 10, 6, 7, 3, 2, 1, 5], 2))
        }
        4 => put(encoding, elf::R_RISCV_JAL, 4, &|it| {
            JAL | scatter(it, &[20], 31) | (it & 0x7fe) << 20 | scatter(it, &[11], 20) | it & 0xf_f000
        }),
        _ => {
            put(encoding, elf::R_RISCV_CALL_PLT, 4, &|_| Opcode::Auipc.row().bits | number(SCRATCH) << 7);
            encoding.bytes.extend((Opcode::JumpIndirect.row().bits | number(SCRATCH) << 15).to_le_bytes());
        }
    }
}
