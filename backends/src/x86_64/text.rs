//! The text of an instruction in AT&T syntax, from its row in the table.

use super::encode::{Fields, fields, immediate, jump_condition};
use super::instructions::{Condition, Form, Opcode, Width, has_vex};
use super::registers::FILE;
use crate::emit::Jump;
use crate::machine::{Base, Instruction, Kind, Register, Symbol};

pub(super) fn mnemonic(instruction: &Instruction) -> String {
    let pattern = if instruction.kind == Kind::Branch { "j#" } else { Opcode::of(instruction).row().mnemonic };
    let (integer, float) = match instruction.size {
        1 => ("b", ""),
        2 => ("w", ""),
        4 => ("l", "s"),
        _ => ("q", "d"),
    };
    let is_avx = instruction.kind != Kind::Branch && Opcode::of(instruction).is_sse() && has_vex(instruction);
    let (prefix, length) = if is_avx { ("v", if instruction.size == 32 { "y" } else { "x" }) } else { ("", "") };
    (prefix.to_owned() + pattern)
        .replace('^', length)
        .replace('?', integer)
        .replace('~', float)
        .replace('#', Condition(instruction.condition).name())
}

pub(super) fn register(register: Register, width: Width, size: u8) -> String {
    let name = FILE.names[register.index()];
    let bytes = match width {
        Width::S => size,
        Width::B => 1,
        Width::W => 2,
        Width::L => 4,
        Width::V if size == 32 => return format!("%y{}", &name[1..]),
        Width::Q | Width::V | Width::X | Width::M => 8,
    };
    match (register.0, bytes) {
        (_, 8) | (16.., _) => format!("%{name}"),
        (8.., 1) => format!("%{name}b"),
        (8.., 2) => format!("%{name}w"),
        (8.., _) => format!("%{name}d"),
        (_, 1) => format!("%{}l", name[1..].trim_end_matches('x')),
        (_, 2) => format!("%{}", &name[1..]),
        _ => format!("%e{}", &name[1..]),
    }
}

fn memory(instruction: &Instruction, fields: &Fields, name: &dyn Fn(Symbol) -> String) -> String {
    let memory = instruction.memory;
    let base = fields.base.map_or(String::new(), |base| register(base, Width::Q, 8));
    let index =
        fields.index.map_or(String::new(), |index| format!(",{},{}", register(index, Width::Q, 8), memory.scale));
    match (memory.base, memory.offset) {
        (Base::Symbol(symbol), 0) => format!("{}(%rip)", name(symbol)),
        (Base::Symbol(symbol), offset) => format!("{}{offset:+}(%rip)", name(symbol)),
        (Base::Indirect(symbol), _) => format!("{}@GOTPCREL(%rip)", name(symbol)),
        (Base::Zero, offset) if index.is_empty() => offset.to_string(),
        (_, 0) => format!("({base}{index})"),
        (_, offset) => format!("{offset}({base}{index})"),
    }
}

pub(super) fn print(instruction: &Instruction, name: &dyn Fn(Symbol) -> String) -> String {
    let (row, fields) = (Opcode::of(instruction).row(), fields(instruction));
    let reg = fields.reg.map_or(String::new(), |reg| register(reg, row.reg, instruction.size));
    let rm =
        || fields.rm.map_or_else(|| memory(instruction, &fields, name), |rm| register(rm, row.rm, instruction.size));
    let (mnemonic, immediate) = (mnemonic(instruction), immediate(instruction));
    let width = if row.reg == Width::M { row.rm } else { row.reg };
    let named = |it: Option<Register>| it.map_or(String::new(), |it| register(it, width, instruction.size) + ", ");
    let third = named(fields.third);
    let operands = match (row.form, instruction.memory.base) {
        (Form::Bare, _) => return mnemonic,
        (Form::RegRm | Form::Unary, _) => format!("{}, {third}{reg}", rm()),
        (Form::RegRmCount, _) => format!("{third}{}, {reg}", rm()),
        (Form::Blend, _) => format!("{}{}, {third}{reg}", named(fields.mask), rm()),
        (Form::Masked, _) => format!("{reg}, {third}{}", rm()),
        (Form::RmRegImm8, _) => format!("${immediate}, {reg}, {}", rm()),
        (Form::Rm(_), _) if fields.third.is_some() => format!("{}, {}", rm(), third.trim_end_matches(", ")),
        (Form::RmImm8(_), _) if fields.third.is_some() => {
            format!("${immediate}, {}, {}", rm(), third.trim_end_matches(", "))
        }
        (Form::RmReg, _) => format!("{reg}, {}", rm()),
        (Form::Rm(_), _) => rm(),
        (Form::RmImm(_) | Form::RmImm8(_), _) => format!("${immediate}, {}", rm()),
        (Form::RmCl(_), _) => format!("%cl, {}", rm()),
        (Form::RegRmImm | Form::RegRmImm8 | Form::UnaryImm8, _) => format!("${immediate}, {}, {third}{reg}", rm()),
        (Form::Reg, _) => reg,
        (Form::RegImm, _) => format!("${immediate}, {reg}"),
        (Form::Relative, Base::Symbol(symbol)) => name(symbol),
        (Form::Relative, _) => panic!("the instruction names no symbol: {instruction:?}"),
    };
    format!("{mnemonic}{}{operands}", if mnemonic.ends_with('*') { "" } else { " " })
}

pub(super) fn print_jump(jump: Jump, label: &str) -> String {
    format!("j{} {label}", jump_condition(jump).map_or("mp", Condition::name))
}
