//! The text of an instruction, as GNU `as` reads it.

use super::encode::named_registers;
use super::instructions::{CONDITIONS, Field, Opcode, mode, real};
use super::registers::{STACK_POINTER, is_general};
use crate::emit::Jump;
use crate::machine::{Base, Instruction, Register, Symbol};

const LANES: [char; 4] = ['b', 'h', 's', 'd'];
const EXTENSIONS: [&str; 8] = ["uxtb", "uxth", "uxtw", "uxtx", "sxtb", "sxth", "sxtw", "sxtx"];

fn general(register: Register, size: u8) -> String {
    let bank = if size == 8 { 'x' } else { 'w' };
    if register.0 == 31 { format!("{bank}zr") } else { format!("{bank}{}", register.0) }
}

fn base(register: Register, size: u8) -> String {
    if register == STACK_POINTER { "sp".into() } else { general(register, size) }
}

fn floating(register: Register, size: u8) -> String {
    format!("{}{}", ["s", "d", "q"][size.ilog2() as usize - 2], register.0 % 32)
}

fn vector(register: Register, lane: u8, bytes: u8) -> String {
    format!("v{}.{}{}", register.0 % 32, bytes / lane, LANES[lane.ilog2() as usize])
}

pub(super) fn mnemonic(instruction: &Instruction) -> String {
    let opcode = Opcode::of(instruction);
    let suffix = match instruction.size {
        1 => "b",
        2 => "h",
        4 if opcode == Opcode::LoadSigned64 => "w",
        _ => "",
    };
    let stem = opcode.row().mnemonic.replace('?', suffix);
    match opcode {
        Opcode::BranchIf => stem + CONDITIONS[usize::from(instruction.condition)],
        Opcode::BranchZero | Opcode::BranchBit => stem + ["z", "nz"][usize::from(instruction.condition)],
        _ => stem,
    }
}

pub(super) fn print(instruction: &Instruction, name: &dyn Fn(Symbol) -> String) -> String {
    let &Instruction { size, immediate, condition, memory, .. } = instruction;
    let mut registers = named_registers(instruction);
    let mut next = || registers.next().expect("each field has its register");
    let symbol = |near: &str, far: &str| match memory.base {
        Base::Symbol(symbol) if memory.offset == 0 => format!("{near}{}", name(symbol)),
        Base::Symbol(symbol) => format!("{near}{}{:+}", name(symbol), memory.offset),
        Base::Indirect(symbol) => format!("{far}{}", name(symbol)),
        other => panic!("{other:?} is no symbol"),
    };
    let field = |&field: &Field| {
        Some(match field {
            Field::R(_) => general(next(), size),
            Field::Sp(_) => base(next(), size),
            Field::W(_) => general(next(), 4),
            Field::X(_) => general(next(), 8),
            Field::F(_) => floating(next(), size),
            Field::S(_) => floating(next(), 4),
            Field::D(_) => floating(next(), 8),
            Field::V(_) => format!("v{}.16b", next().0 % 32),
            Field::T(_) => vector(next(), size, 16),
            Field::Low(_) => vector(next(), size, 8),
            Field::Wide(_) => vector(next(), 2 * size, 16),
            Field::Lane(_) => format!("v{}.{}[0]", next().0 % 32, LANES[size.ilog2() as usize]),
            Field::Table(_) => format!("{{{}}}", vector(next(), 1, 16)),
            Field::Size | Field::SmallSize | Field::Precision | Field::Element => return None,
            Field::Bytes | Field::LanesLeft | Field::LanesRight => format!("#{immediate}"),
            Field::Data(_) => {
                Some(next()).map(|it| if is_general(it) { general(it, size) } else { floating(it, size) })?
            }
            Field::Shift if immediate == 0 => return None,
            Field::Shift => format!("{} #{immediate}", ["lsl", "lsr", "asr", "ror"][usize::from(condition)]),
            Field::Extended => {
                let extended = general(next(), if condition & 3 == 3 { 8 } else { 4 });
                format!("{extended}, {} #{immediate}", EXTENSIONS[usize::from(condition)])
            }
            Field::Sum if immediate >= 0x1000 => format!("#{}, lsl #12", immediate >> 12),
            Field::Sum | Field::Left | Field::Right | Field::Rotation | Field::Hint => format!("#{immediate}"),
            Field::Mask => format!("#{:#x}", immediate as u64 & u64::MAX >> (64 - 8 * size)),
            Field::Quarter if condition == 0 => format!("#{immediate}"),
            Field::Quarter => format!("#{immediate}, lsl #{}", 16 * condition),
            Field::Extract | Field::Insert => format!("#{immediate}, #{condition}"),
            Field::If | Field::Unless => CONDITIONS[usize::from(condition)].into(),
            Field::Compared => format!("#{}", immediate >> 4),
            Field::Flags => format!("#{}", immediate & 15),
            Field::Real => format!("#{:?}", real(immediate as u8)),
            Field::RealZero => "#0.0".into(),
            Field::Access | Field::Pair => match memory.base {
                Base::Fixed(register) if memory.scale > 0 => indexed(instruction, register, next()),
                Base::Fixed(register) => displaced(instruction, register),
                _ => format!("[{}, {}]", general(next(), 8), symbol(":lo12:", ":got_lo12:")),
            },
            Field::Page => symbol("", ":got:"),
            Field::PageOffset => symbol(":lo12:", ""),
            Field::Callee => symbol("", ""),
        })
    };
    let fields: Vec<String> = Opcode::of(instruction).row().fields.iter().filter_map(field).collect();
    format!("{} {}", mnemonic(instruction), fields.join(", ")).trim_end().into()
}

fn indexed(instruction: &Instruction, register: Register, index: Register) -> String {
    let (extension, shift) = (instruction.condition & mode::EXTENSION, instruction.memory.scale.ilog2());
    let how = match (extension, shift) {
        (mode::LSL, 0) => String::new(),
        (mode::LSL, _) => format!(", lsl #{shift}"),
        (_, 0) => format!(", {}", EXTENSIONS[usize::from(extension)]),
        _ => format!(", {} #{shift}", EXTENSIONS[usize::from(extension)]),
    };
    format!("[{}, {}{how}]", base(register, 8), general(index, if extension == mode::LSL { 8 } else { 4 }))
}

fn displaced(instruction: &Instruction, register: Register) -> String {
    let (base, offset) = (base(register, 8), instruction.memory.offset);
    match instruction.condition {
        how if how & mode::AFTER != 0 => format!("[{base}], #{offset}"),
        how if how & mode::BEFORE != 0 => format!("[{base}, #{offset}]!"),
        _ if offset == 0 => format!("[{base}]"),
        _ => format!("[{base}, #{offset}]"),
    }
}

pub(super) fn print_jump(jump: Jump, size: u32, label: &str) -> String {
    let Some((branch, is_inverted)) = jump.condition() else { return format!("b {label}") };
    let branch = Instruction { condition: branch.condition ^ u8::from(is_inverted != (size == 8)), ..branch.clone() };
    let tested = match Opcode::of(&branch) {
        Opcode::BranchZero => format!("{}, ", general(branch.operands[0].register, branch.size)),
        Opcode::BranchBit => {
            let register = general(branch.operands[0].register, if branch.immediate < 32 { 4 } else { 8 });
            format!("{register}, #{}, ", branch.immediate)
        }
        _ => String::new(),
    };
    let target = if size == 8 { format!(".+8\n\tb {label}") } else { label.into() };
    format!("{} {tested}{target}", mnemonic(&branch))
}
