//! The text of an instruction, as GNU `as` reads it.

use super::encode::base;
use super::instructions::{Form, Opcode, condition, mode};
use super::registers::{NAMES, ZERO};
use crate::emit::Jump;
use crate::machine::{Base, Instruction, Symbol};

/// Debian 12's assembler is older than Zicond.
pub(super) const ZICOND_MACROS: &str = "\t.macro czero.eqz to, value, condition
\t.insn r 0x33, 5, 7, \\to, \\value, \\condition
\t.endm
\t.macro czero.nez to, value, condition
\t.insn r 0x33, 7, 7, \\to, \\value, \\condition
\t.endm
";

pub(super) fn mnemonic(instruction: &Instruction) -> String {
    match Opcode::of(instruction) {
        Opcode::Branch => format!("b{}", condition::NAMES[usize::from(instruction.condition)]),
        opcode => opcode.row().mnemonic.replace('?', if instruction.size == 8 { "d" } else { "s" }),
    }
}

/// The name that people know an instruction by, and its one source.
fn alias(instruction: &Instruction) -> Option<(&'static str, String)> {
    let register = |index: usize| instruction.operands.get(index).map(|it| it.register);
    let (name, source) = match (Opcode::of(instruction), register(1)? == ZERO, instruction.immediate) {
        _ if instruction.memory.is_present() => return None,
        (Opcode::Addi, true, value) => return Some(("li", value.to_string())),
        (Opcode::Addi, _, 0) => ("mv", 1),
        (Opcode::Addiw, _, 0) => ("sext.w", 1),
        (Opcode::Xori, _, -1) => ("not", 1),
        (Opcode::Sltiu, _, 1) => ("seqz", 1),
        (Opcode::Sltu, true, _) => ("snez", 2),
        (Opcode::Sub, true, _) => ("neg", 2),
        (Opcode::Subw, true, _) => ("negw", 2),
        _ => return None,
    };
    Some((name, NAMES[register(source)?.index()].into()))
}

pub(super) fn print(instruction: &Instruction, name: &dyn Fn(Symbol) -> String) -> String {
    let (opcode, memory, mnemonic) = (Opcode::of(instruction), instruction.memory, mnemonic(instruction));
    let at = |index: usize| NAMES[instruction.operands[index].register.index()];
    let symbol = match memory.base {
        Base::Symbol(symbol) | Base::Indirect(symbol) if memory.offset == 0 => Some(name(symbol)),
        Base::Symbol(symbol) => Some(format!("{}{:+}", name(symbol), memory.offset)),
        _ => None,
    };
    let low = |number: i64| match &symbol {
        Some(symbol) if instruction.condition & mode::ABSOLUTE != 0 => format!("%lo({symbol})"),
        Some(_) => "%pcrel_lo(1b)".into(),
        None => number.to_string(),
    };
    if let Some((name, source)) = alias(instruction) {
        return format!("{name} {}, {source}", at(0));
    }
    match (opcode.row().form, &symbol) {
        (Form::Three, _) => format!("{mnemonic} {}, {}, {}", at(0), at(1), at(2)),
        (Form::Two, _) => format!("{mnemonic} {}, {}", at(0), at(1)),
        (Form::Truncating, _) => format!("{mnemonic} {}, {}, rtz", at(0), at(1)),
        (Form::Immediate, _) => format!("{mnemonic} {}, {}, {}", at(0), at(1), low(instruction.immediate)),
        (Form::Load | Form::Store, _) => {
            format!("{mnemonic} {}, {}({})", at(0), low(memory.offset.into()), NAMES[base(instruction).index()])
        }
        (Form::Upper, None) => format!("{mnemonic} {}, {:#x}", at(0), instruction.immediate & 0xf_ffff),
        (Form::Upper, Some(symbol)) if opcode == Opcode::Lui => format!("lui {}, %hi({symbol})", at(0)),
        (Form::Upper, Some(symbol)) => {
            let table = if let Base::Indirect(_) = memory.base { "got_" } else { "" };
            format!("1: auipc {}, %{table}pcrel_hi({symbol})", at(0))
        }
        // The plain `call` of older assemblers cannot go through the procedure linkage table.
        (Form::Far, symbol) => format!("{mnemonic} {}@plt", symbol.as_deref().unwrap_or_default()),
        (Form::Indirect, _) => format!("{mnemonic} {}", NAMES[base(instruction).index()]),
        (Form::Bare | Form::Pseudo, _) => mnemonic,
    }
}

/// The assembler finds the forms of all but the farthest jumps itself.
pub(super) fn print_jump(jump: Jump, size: u32, label: &str) -> String {
    let far = format!("jump {label}, t6");
    let Some((branch, is_inverted)) = jump.condition() else {
        return if size == 8 { far } else { format!("j {label}") };
    };
    let name = condition::NAMES[usize::from(branch.condition ^ u8::from(is_inverted != (size == 12)))];
    let test = match [0, 1].map(|index| NAMES[branch.operands[index].register.index()]) {
        [left, "zero"] if name.len() == 2 => format!("b{name}z {left}"),
        [left, right] => format!("b{name} {left}, {right}"),
    };
    if size == 12 { format!("{test}, 2f\n\t{far}\n2:") } else { format!("{test}, {label}") }
}
