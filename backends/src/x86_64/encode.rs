//! The bytes of an instruction, from its row in the table.

use object::elf::{R_X86_64_PC32, R_X86_64_PLT32, R_X86_64_REX_GOTPCRELX};

use super::instructions::{Condition, Form, Opcode, Row, Sizing, Width, has_vex};
use super::registers::{RAX, RBP, RSP};
use crate::emit::{Encoding, Jump, Relocation};
use crate::machine::{Base, Instruction, Register};

const REX: u8 = 0x40;
const REX_W: u8 = 0x48;

/// The registers of an instruction, by the field that they go in.
#[derive(Default)]
pub(super) struct Fields {
    pub reg: Option<Register>,
    /// Absent if the field is memory.
    pub rm: Option<Register>,
    /// The register that a VEX prefix names, and the one in a last byte.
    pub third: Option<Register>,
    pub mask: Option<Register>,
    pub base: Option<Register>,
    pub index: Option<Register>,
}

pub(super) fn fields(instruction: &Instruction) -> Fields {
    let memory = instruction.memory;
    let (named, address) = instruction.operands.split_at(instruction.operands.len() - memory.register_count());
    let (first, last) = (named.first().map(|it| it.register), named.last().map(|it| it.register));
    let (form, second) = (Opcode::of(instruction).row().form, named.get(1).map(|it| it.register));
    let (third, mask) = match form {
        _ if !has_vex(instruction) => (None, None),
        // An instruction that was selected with one source merges its result into its destination.
        Form::RegRm | Form::RegRmImm8 if named.len() == 3 => (second, None),
        Form::RegRm | Form::RegRmImm8 if named.len() == 2 && memory.is_present() && second != Some(Register::NONE) => {
            (second, None)
        }
        Form::RegRm | Form::RegRmImm8 | Form::RmImm8(_) | Form::Rm(_) => (first, None),
        Form::RegRmCount | Form::Masked => (last, None),
        Form::Blend => (Some(named[2].register), second),
        _ => (None, None),
    };
    let (reg, rm) = match form {
        Form::Bare | Form::Relative => (None, None),
        Form::RegRm | Form::RegRmImm | Form::Unary | Form::RegRmImm8 | Form::UnaryImm8 | Form::Blend => (first, last),
        Form::RegRmCount => (first, second),
        Form::RmReg | Form::RmRegImm8 | Form::Masked if memory.is_present() => (first, None),
        Form::RmReg | Form::RmRegImm8 | Form::Masked => (last, first),
        Form::Rm(_) | Form::RmImm(_) | Form::RmImm8(_) => (None, last),
        Form::RmCl(_) => (None, first),
        Form::Reg | Form::RegImm => (first, None),
    };
    let base = match memory.base {
        Base::Register => Some(address[0].register),
        Base::Fixed(register) => Some(register),
        _ => None,
    };
    let index = address.last().filter(|_| memory.scale != 0).map(|it| it.register);
    Fields { reg, rm: rm.filter(|_| !memory.is_present()), third, mask, base, index }
}

/// The immediate as the processor reads it, at the instruction's size.
pub(super) fn immediate(instruction: &Instruction) -> i64 {
    match (Opcode::of(instruction).row().form, instruction.size) {
        (Form::RmImm(_), 1) => (instruction.immediate as i8).into(),
        (Form::RmImm(_), 2) => (instruction.immediate as i16).into(),
        (Form::RmImm(_) | Form::RegRmImm, _) => (instruction.immediate as i32).into(),
        _ => instruction.immediate,
    }
}

fn rex(instruction: &Instruction, row: &Row, fields: &Fields) -> u8 {
    let extension =
        |register: Option<Register>, bit: u8| if register.is_some_and(|it| it.0 & 8 != 0) { REX | bit } else { 0 };
    // Without a prefix, the byte registers 4 to 7 are ah, ch, dh and bh.
    let byte_register = |register: Option<Register>, width: Width| {
        let is_byte = width == Width::B || (width == Width::S && instruction.size == 1);
        if is_byte && register.is_some_and(|it| it.0 >= 4) { REX } else { 0 }
    };
    let is_wide = matches!(row.sizing, Sizing::Any | Sizing::Wide) && instruction.size == 8;
    extension(fields.reg, if matches!(row.form, Form::Reg | Form::RegImm) { 1 } else { 4 })
        | extension(fields.index, 2)
        | extension(fields.rm.or(fields.base), 1)
        | byte_register(fields.reg, row.reg)
        | byte_register(fields.rm, row.rm)
        | if is_wide { REX_W } else { 0 }
}

pub(super) fn encode(instruction: &Instruction, encoding: &mut Encoding) {
    let (row, fields, size) = (Opcode::of(instruction).row(), fields(instruction), instruction.size);
    let bytes = &mut encoding.bytes;
    let mut prefix = match (row.sizing, size) {
        (Sizing::Any, 2) | (Sizing::Packed, 8) => Some(0x66),
        (Sizing::Scalar, _) => Some(if size == 4 { 0xf3 } else { 0xf2 }),
        _ => None,
    };
    let (mut opcode, mut rex) = (row.bytes, rex(instruction, row, &fields));
    if let [own @ (0x66 | 0xf2 | 0xf3), rest @ ..] = opcode {
        (prefix, opcode) = (Some(*own), rest);
    }
    if let [REX_W, rest @ ..] = opcode {
        (rex, opcode) = (rex | REX_W, rest);
    }
    // A byte after the opcode is an immediate that is part of the mnemonic.
    let length = if let [0x0f, 0x38 | 0x3a, ..] = opcode { 3 } else { opcode.len().min(2) };
    let (mut opcode, suffix) = opcode.split_at(length);
    if has_vex(instruction) {
        let map = if length == 3 { 2 + (opcode[1] >> 1 & 1) } else { 1 };
        let prefix = [0x66, 0xf3, 0xf2].iter().position(|&it| Some(it) == prefix).map_or(0, |it| it as u8 + 1);
        let last = (!fields.third.map_or(0, |it| it.0) & 15) << 3 | u8::from(size == 32) << 2 | prefix;
        match (map, rex & 0b1011) {
            (1, 0) => bytes.extend([0xc5, (!rex & 4) << 5 | last]),
            _ => bytes.extend([0xc4, (!rex & 7) << 5 | map, (rex & 8) << 4 | last]),
        }
        opcode = &opcode[length - 1..];
    } else {
        bytes.extend(prefix.into_iter().chain((rex != 0).then_some(rex)));
    }
    bytes.extend_from_slice(opcode);
    let immediate = fields.mask.map_or(immediate(instruction), |it| i64::from(it.0 & 15) << 4);
    let is_short = i8::try_from(immediate).is_ok() && size > 1;
    // The accumulator has forms of its own, without the byte for the operands.
    if let (Form::RmImm(digit), &[first @ (0x81 | 0xf7)], Some(RAX)) = (row.form, opcode, fields.rm)
        && (first == 0xf7 || !is_short)
    {
        bytes.pop();
        bytes.push(if first == 0xf7 { 0xa8 } else { digit << 3 | 4 } + u8::from(size > 1));
        return bytes.extend_from_slice(&immediate.to_le_bytes()[..size.min(4).into()]);
    }
    let (change, immediate_size) = match (row.form, opcode[0]) {
        (Form::RmImm(_) | Form::RegRmImm, 0x81 | 0x69) if is_short => (2, 1),
        (Form::RmImm(_) | Form::RegRmImm, _) => (0, size.min(4)),
        (Form::RmImm8(_), 0xc1) if immediate == 1 => (0x10, 0),
        (Form::RmImm8(_) | Form::RegRmImm8 | Form::UnaryImm8 | Form::RmRegImm8 | Form::Blend, _) => (0, 1),
        (Form::Reg, _) => (low_bits(fields.reg), 0),
        (Form::RegImm, _) => (low_bits(fields.reg), if row.reg == Width::Q { 8 } else { 4 }),
        _ if row.flags == super::instructions::FlagUse::Reads => (instruction.condition, 0),
        _ => (0, 0),
    };
    let last = bytes.len() - 1;
    bytes[last] = bytes[last] + change - u8::from(row.sizing == Sizing::Any && size == 1);
    let trailing = i64::from(immediate_size) + suffix.len() as i64;
    match row.form {
        Form::Bare | Form::Reg | Form::RegImm => {}
        Form::Relative => relocate(instruction, R_X86_64_PLT32, 0, encoding),
        Form::Rm(digit) | Form::RmImm(digit) | Form::RmImm8(digit) | Form::RmCl(digit) => {
            modrm(instruction, digit, &fields, trailing, encoding);
        }
        _ => modrm(instruction, low_bits(fields.reg), &fields, trailing, encoding),
    }
    encoding.bytes.extend_from_slice(suffix);
    encoding.bytes.extend_from_slice(&immediate.to_le_bytes()[..immediate_size.into()]);
}

fn low_bits(register: Option<Register>) -> u8 {
    register.expect("the instruction has the operand that its form asks for").0 & 7
}

/// A 32-bit distance from the end of the instruction, which has `trailing` more bytes.
fn relocate(instruction: &Instruction, kind: u32, trailing: i64, encoding: &mut Encoding) {
    let (Base::Symbol(symbol) | Base::Indirect(symbol)) = instruction.memory.base else {
        panic!("the instruction names no symbol: {instruction:?}");
    };
    let addend = i64::from(instruction.memory.offset) - 4 - trailing;
    encoding.relocations.push(Relocation { offset: encoding.bytes.len() as u32, kind, symbol, addend });
    encoding.bytes.extend([0; 4]);
}

fn modrm(instruction: &Instruction, reg: u8, fields: &Fields, trailing: i64, encoding: &mut Encoding) {
    let (memory, bytes) = (instruction.memory, &mut encoding.bytes);
    let scaled_index =
        fields.index.map_or(4 << 3, |index| (memory.scale.trailing_zeros() as u8) << 6 | (index.0 & 7) << 3);
    match memory.base {
        Base::Absent => bytes.push(0xc0 | reg << 3 | low_bits(fields.rm)),
        Base::Symbol(_) | Base::Indirect(_) => {
            bytes.push(reg << 3 | 5);
            let kind = if matches!(memory.base, Base::Symbol(_)) { R_X86_64_PC32 } else { R_X86_64_REX_GOTPCRELX };
            relocate(instruction, kind, trailing, encoding);
        }
        Base::Zero => {
            bytes.extend([reg << 3 | 4, scaled_index | 5]);
            bytes.extend(memory.offset.to_le_bytes());
        }
        Base::Register | Base::Fixed(_) => {
            let base = low_bits(fields.base);
            let (mode, length) = match memory.offset {
                0 if base != RBP.0 => (0, 0),
                -128..128 => (0x40, 1),
                _ => (0x80, 4),
            };
            if fields.index.is_some() || base == RSP.0 {
                bytes.extend([mode | reg << 3 | 4, scaled_index | base]);
            } else {
                bytes.push(mode | reg << 3 | base);
            }
            bytes.extend_from_slice(&memory.offset.to_le_bytes()[..length]);
        }
        Base::Slot(_) | Base::Incoming | Base::Outgoing => panic!("the frame is not laid out yet"),
    }
}

pub(super) fn jump_condition(jump: Jump) -> Option<Condition> {
    match jump {
        Jump::Always => None,
        Jump::If(branch) => Some(Condition(branch.condition)),
        Jump::Unless(branch) => Some(Condition(branch.condition).inverted()),
    }
}

pub(super) fn jump_size(jump: Jump, distance: i64) -> u32 {
    match jump {
        _ if i8::try_from(distance - 2).is_ok() => 2,
        Jump::Always => 5,
        Jump::If(_) | Jump::Unless(_) => 6,
    }
}

pub(super) fn encode_jump(jump: Jump, distance: i64, size: u32, bytes: &mut Vec<u8>) {
    match (jump_condition(jump), size) {
        (None, 2) => bytes.push(0xeb),
        (None, _) => bytes.push(0xe9),
        (Some(condition), 2) => bytes.push(0x70 + condition.0),
        (Some(condition), _) => bytes.extend([0x0f, 0x80 + condition.0]),
    }
    bytes.extend_from_slice(&(distance - i64::from(size)).to_le_bytes()[..if size == 2 { 1 } else { 4 }]);
}

/// As few instructions as can be: the long forms of `nop`, with up to three size prefixes.
pub(super) fn pad(mut count: usize, bytes: &mut Vec<u8>) {
    while count > 0 {
        let length = count.min(11);
        let nop: &[u8] = match length {
            1 | 2 => &[0x90],
            3 => &[0x0f, 0x1f, 0x00],
            4 => &[0x0f, 0x1f, 0x40, 0x00],
            5 | 6 => &[0x0f, 0x1f, 0x44, 0x00, 0x00],
            7 => &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
            _ => &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
        };
        bytes.extend(std::iter::repeat_n(0x66, length - nop.len()));
        bytes.extend_from_slice(nop);
        count -= length;
    }
}
