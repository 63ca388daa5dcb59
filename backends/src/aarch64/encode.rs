//! The bytes of an instruction, field by field.

use object::elf;

use super::instructions::{Field, Opcode, mask_fields, mode};
use crate::emit::{Encoding, Jump, Relocation};
use crate::machine::{Base, Instruction, Register};

pub(super) const NOP: u32 = 0xd503_201f;
const WIDE: u32 = 1 << 31;
/// Marks a `double`, and with [`WIDE`] a bit field of 64 bits.
const DOUBLE: u32 = 1 << 22;

fn number(register: Register) -> u32 {
    u32::from(register.0 % 32)
}

/// The registers that its fields name. A call has others, for its arguments, and its callee comes last.
pub(super) fn named_registers(instruction: &Instruction) -> impl Iterator<Item = Register> {
    let is_indirect = matches!(Opcode::of(instruction), Opcode::CallIndirect | Opcode::JumpIndirect);
    instruction.operands.iter().skip(if is_indirect { instruction.operands.len() - 1 } else { 0 }).map(|it| it.register)
}

pub(super) fn encode(instruction: &Instruction, encoding: &mut Encoding) {
    let (row, mut registers) = (Opcode::of(instruction).row(), named_registers(instruction));
    let mut next = || number(registers.next().expect("each field has its register"));
    let (immediate, condition) = (instruction.immediate as u32, u32::from(instruction.condition));
    let (if_wide, bits) = (|mark: u32| if instruction.size == 8 { mark } else { 0 }, 8 * u32::from(instruction.size));
    let bit_field = |rotation: u32, top: u32| if_wide(DOUBLE) | (rotation % bits) << 16 | top << 10;
    let mut word = row.bits;
    for &field in row.fields {
        word |= match field {
            Field::R(at) | Field::Sp(at) => next() << at | if_wide(WIDE),
            Field::F(at) => next() << at | if_wide(DOUBLE),
            Field::W(at) | Field::X(at) | Field::S(at) | Field::D(at) | Field::V(at) | Field::Data(at) => next() << at,
            Field::T(at) | Field::Low(at) | Field::Wide(at) | Field::Lane(at) | Field::Table(at) => next() << at,
            Field::Size | Field::SmallSize => instruction.size.ilog2() << 22,
            Field::Precision => if_wide(DOUBLE),
            Field::Element => u32::from(instruction.size) << 16,
            Field::Bytes => immediate << 11,
            Field::LanesLeft => (bits + immediate) << 16,
            Field::LanesRight => (2 * bits - immediate) << 16,
            Field::Shift => condition << 22 | immediate << 10,
            Field::Extended => next() << 16 | condition << 13 | immediate << 10,
            Field::Sum if immediate < 0x1000 => immediate << 10,
            Field::Sum => 1 << 22 | immediate >> 2,
            Field::Mask => mask_fields(instruction.immediate as u64, instruction.size).expect("it is a mask") << 10,
            Field::Quarter => condition << 21 | immediate << 5,
            Field::Left => bit_field(bits - immediate, bits - 1 - immediate),
            Field::Right => bit_field(immediate, bits - 1),
            Field::Extract => bit_field(immediate, immediate + condition - 1),
            Field::Insert => bit_field(bits - immediate, condition - 1),
            Field::Rotation => bit_field(0, immediate),
            Field::If => condition << 12,
            Field::Unless => (condition ^ 1) << 12,
            Field::Compared => immediate >> 4 << 16,
            Field::Flags => immediate & 15,
            Field::Real => immediate << 13,
            Field::Hint => immediate,
            Field::Access => access(instruction, &mut next),
            Field::Pair => pair(instruction),
            Field::RealZero | Field::Page | Field::PageOffset | Field::Callee => 0,
        };
    }
    encoding.relocations.extend(relocation(instruction, encoding.bytes.len() as u32));
    encoding.bytes.extend(word.to_le_bytes());
}

/// `next` gives the index, or the register that holds a symbol's page.
fn access(instruction: &Instruction, next: &mut dyn FnMut() -> u32) -> u32 {
    let (memory, size, log) = (instruction.memory, i32::from(instruction.size), instruction.size.ilog2());
    let sizing = (log & 3) << 30 | (log >> 2) << 23;
    let Base::Fixed(base) = memory.base else { return sizing | 1 << 24 | next() << 5 };
    let unscaled = (memory.offset as u32 & 0x1ff) << 12;
    let form = match instruction.condition {
        how if memory.scale > 0 => {
            1 << 21
                | next() << 16
                | u32::from(how & mode::EXTENSION) << 13
                | u32::from(memory.scale > 1) << 12
                | 2 << 10
        }
        how if how & mode::AFTER != 0 => unscaled | 1 << 10,
        how if how & mode::BEFORE != 0 => unscaled | 3 << 10,
        _ if memory.offset >= 0 && memory.offset % size == 0 => 1 << 24 | ((memory.offset / size) as u32) << 10,
        _ => unscaled,
    };
    sizing | form | number(base) << 5
}

fn pair(instruction: &Instruction) -> u32 {
    let Base::Fixed(base) = instruction.memory.base else { panic!("a pair has a base register") };
    let is_general = matches!(Opcode::of(instruction), Opcode::LoadPair | Opcode::StorePair);
    let sizing = (instruction.size.ilog2() - 2) << u32::from(is_general);
    let form = match instruction.condition {
        how if how & mode::AFTER != 0 => 1,
        how if how & mode::BEFORE != 0 => 3,
        _ => 2,
    };
    sizing << 30
        | form << 23
        | ((instruction.memory.offset / i32::from(instruction.size)) as u32 & 0x7f) << 15
        | number(base) << 5
}

fn relocation(instruction: &Instruction, offset: u32) -> Option<Relocation> {
    let (Base::Symbol(symbol) | Base::Indirect(symbol)) = instruction.memory.base else { return None };
    let kind = match (Opcode::of(instruction), matches!(instruction.memory.base, Base::Indirect(_))) {
        (Opcode::Call, _) => elf::R_AARCH64_CALL26,
        (Opcode::TailCall, _) => elf::R_AARCH64_JUMP26,
        (Opcode::Adrp, true) => elf::R_AARCH64_ADR_GOT_PAGE,
        (Opcode::Adrp, false) => elf::R_AARCH64_ADR_PREL_PG_HI21,
        (Opcode::AddLow, _) => elf::R_AARCH64_ADD_ABS_LO12_NC,
        (_, true) => elf::R_AARCH64_LD64_GOT_LO12_NC,
        (_, false) => [
            elf::R_AARCH64_LDST8_ABS_LO12_NC,
            elf::R_AARCH64_LDST16_ABS_LO12_NC,
            elf::R_AARCH64_LDST32_ABS_LO12_NC,
            elf::R_AARCH64_LDST64_ABS_LO12_NC,
            elf::R_AARCH64_LDST128_ABS_LO12_NC,
        ][instruction.size.ilog2() as usize],
    };
    Some(Relocation { offset, kind, symbol, addend: instruction.memory.offset.into() })
}

/// A branch that does not reach becomes its opposite, round a plain jump.
pub(super) fn jump_size(jump: Jump, distance: i64) -> u32 {
    let Some((branch, _)) = jump.condition() else { return 4 };
    let reach = if Opcode::of(branch) == Opcode::BranchBit { 1 << 15 } else { 1 << 20 };
    if (-reach..reach).contains(&distance) { 4 } else { 8 }
}

pub(super) fn encode_jump(jump: Jump, distance: i64, size: u32, bytes: &mut Vec<u8>) {
    if let Some((branch, is_inverted)) = jump.condition() {
        let condition = u32::from(branch.condition ^ u8::from(is_inverted != (size == 8)));
        let (opcode, words, bit) =
            (Opcode::of(branch), if size == 8 { 2 } else { (distance / 4) as u32 }, branch.immediate as u32);
        let tested = || number(branch.operands[0].register) | condition << 24;
        let fields = match opcode {
            Opcode::BranchZero => tested() | (words & 0x7_ffff) << 5 | if branch.size == 8 { WIDE } else { 0 },
            Opcode::BranchBit => tested() | (words & 0x3fff) << 5 | (bit & 31) << 19 | (bit >> 5) << 31,
            _ => condition | (words & 0x7_ffff) << 5,
        };
        bytes.extend((opcode.row().bits | fields).to_le_bytes());
    }
    if jump.condition().is_none() || size == 8 {
        let words = (distance + 4 - i64::from(size)) / 4;
        bytes.extend((Opcode::TailCall.row().bits | words as u32 & 0x3ff_ffff).to_le_bytes());
    }
}
