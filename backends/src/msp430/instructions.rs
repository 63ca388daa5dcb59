//! The table of instructions, from which both their bytes and their text come.
//!
//! A final step is a row with its operands in the order of the text: the source, then the destination.

use object::elf::R_MSP430_16_BYTE;

use super::abi::{GENERATOR, PC, SR};
use crate::emit::{Encoding, Relocation};
use crate::machine::{Base, Symbol};
use crate::words::{Access, Condition, Input, Operation, Step, Walk};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Double,
    Single,
    /// A `mov` to the program counter.
    Branch,
    /// A `mov` from the top of the stack.
    Pop,
    Bare,
    /// Over so many words.
    Jump,
}

macro_rules! rows {
    ($($row:ident $name:literal $form:ident $bits:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub(super) enum Row { $($row),* }
        pub(super) const ROWS: &[(Row, &str, Form, u16)] = &[$((Row::$row, $name, Form::$form, $bits)),*];
    };
}

rows! {
    Mov "mov" Double 0x4000;
    Add "add" Double 0x5000;
    Addc "addc" Double 0x6000;
    Subc "subc" Double 0x7000;
    Sub "sub" Double 0x8000;
    Cmp "cmp" Double 0x9000;
    Bit "bit" Double 0xb000;
    Bic "bic" Double 0xc000;
    Bis "bis" Double 0xd000;
    Xor "xor" Double 0xe000;
    And "and" Double 0xf000;
    Rrc "rrc" Single 0x1000;
    Swpb "swpb" Single 0x1080;
    Rra "rra" Single 0x1100;
    Sxt "sxt" Single 0x1180;
    Push "push" Single 0x1200;
    Call "call" Single 0x1280;
    Br "br" Branch 0x4000;
    Pop "pop" Pop 0x4130;
    Ret "ret" Bare 0x4130;
    Reti "reti" Bare 0x1300;
    Clrc "clrc" Bare 0xc312;
    Jne "jne" Jump 0x2000;
    Jeq "jeq" Jump 0x2400;
    Jlo "jlo" Jump 0x2800;
    Jhs "jhs" Jump 0x2c00;
    Jge "jge" Jump 0x3400;
    Jl "jl" Jump 0x3800;
    Jmp "jmp" Jump 0x3c00;
}

impl Row {
    pub fn with(self, size: u8, operands: impl IntoIterator<Item = Input>) -> Step {
        let guards = ROWS[self as usize].2 == Form::Jump;
        Step::new(Operation::Own { row: self as u8, guards }, size, operands)
    }

    pub fn name(self) -> &'static str {
        ROWS[self as usize].1
    }

    pub fn jump_if(condition: Condition) -> Row {
        match condition {
            Condition::Equal(holds) => [Row::Jne, Row::Jeq][usize::from(holds)],
            Condition::Carry(set) => [Row::Jlo, Row::Jhs][usize::from(set)],
            Condition::Less(holds) => [Row::Jge, Row::Jl][usize::from(holds)],
            Condition::Negative(_) | Condition::Overflow(_) | Condition::Bit(..) => {
                panic!("selection asks for no jump on {condition:?}")
            }
        }
    }
}

/// The row of a final step, with its operands. An exit keeps the operation that the shared code knows.
fn row_of(step: &Step) -> (Row, &[Input]) {
    match step.operation {
        Operation::Own { row, .. } => (ROWS[usize::from(row)].0, &step.inputs),
        Operation::Return => (Row::Ret, &[]),
        Operation::Dispatch(_) => (Row::Br, &step.inputs[..1]),
        other => panic!("{other:?} is no instruction"),
    }
}

/// The register and the mode that make a constant without a word of its own.
pub(super) fn generated(bits: u16, size: u8) -> Option<(u8, u16)> {
    match if size == 1 { bits as i8 as i16 } else { bits as i16 } {
        constant @ 0..=2 => Some((GENERATOR, constant as u16)),
        -1 => Some((GENERATOR, 3)),
        4 => Some((SR, 2)),
        8 => Some((SR, 3)),
        _ => None,
    }
}

/// An operand's register and mode, and the word that follows for it: a number, perhaps added to a symbol.
type Addressing = (u8, u16, Option<(Option<Symbol>, i32)>);

fn addressing(input: &Input, size: u8, is_source: bool) -> Addressing {
    match input {
        Input::Register(cell) => (cell.register.0, 0, None),
        &Input::Constant(bits) => {
            generated(bits, size).map_or((PC, 3, Some((None, bits.into()))), |it| (it.0, it.1, None))
        }
        Input::Link(link) => (PC, 3, Some((Some(link.symbol), link.offset))),
        Input::Memory(Access { base, offset, pointer, walk, .. }) => {
            let symbol = if let Base::Symbol(symbol) = *base { Some(symbol) } else { None };
            match (pointer.first(), walk) {
                (None, _) => (SR, 1, Some((symbol, *offset))),
                (Some(cell), Walk::UpAfter) => (cell.register.0, 3, None),
                (Some(cell), _) if is_source && (symbol, *offset) == (None, 0) => (cell.register.0, 2, None),
                (Some(cell), _) => (cell.register.0, 1, Some((symbol, *offset))),
            }
        }
    }
}

/// The first word of an instruction, and those that follow it.
fn words(step: &Step) -> (u16, Vec<(Option<Symbol>, i32)>) {
    let (row, operands) = row_of(step);
    let (_, _, form, bits) = ROWS[row as usize];
    let bits = bits | if step.size == 1 && form != Form::Jump { 0x40 } else { 0 };
    let (register, mode, source) = operands.first().map_or((0, 0, None), |it| addressing(it, step.size, true));
    let register = u16::from(register);
    match (form, operands) {
        (Form::Double, [_, destination]) => {
            let (to, to_mode, destination) = addressing(destination, step.size, false);
            (
                bits | register << 8 | to_mode << 7 | mode << 4 | u16::from(to),
                source.into_iter().chain(destination).collect(),
            )
        }
        (Form::Single, _) => (bits | mode << 4 | register, source.into_iter().collect()),
        (Form::Branch, _) => (bits | register << 8 | mode << 4, source.into_iter().collect()),
        (Form::Jump, &[Input::Constant(words)]) => (bits | words & 0x3ff, Vec::new()),
        _ => (bits | register, Vec::new()),
    }
}

/// The words that a final step takes.
pub(super) fn length(step: &Step) -> u16 {
    1 + words(step).1.len() as u16
}

pub(super) fn encode(step: &Step, encoding: &mut Encoding) {
    let (first, rest) = words(step);
    encoding.bytes.extend(first.to_le_bytes());
    for (symbol, number) in rest {
        let (offset, addend) = (encoding.bytes.len() as u32, number.into());
        encoding.relocations.extend(symbol.map(|symbol| Relocation { offset, kind: R_MSP430_16_BYTE, symbol, addend }));
        encoding.bytes.extend(if symbol.is_some() { [0; 2] } else { (number as u16).to_le_bytes() });
    }
}

pub(super) fn print(step: &Step, name: &dyn Fn(Symbol) -> String) -> String {
    let number = |(symbol, number): (Option<Symbol>, i32)| match symbol {
        // A symbol that is spelled like a register is none inside parentheses.
        Some(symbol) if number == 0 => format!("({})", name(symbol)),
        Some(symbol) => format!("({}{number:+})", name(symbol)),
        None => (number as i16).to_string(),
    };
    let operand = |(index, input): (usize, &Input)| match (input, addressing(input, step.size, index == 0)) {
        (&Input::Constant(bits), (.., None)) if step.size == 1 => format!("#{}", bits as i8),
        (&Input::Constant(bits), _) => format!("#{}", bits as i16),
        (Input::Link(_), (.., Some(word))) => format!("#{}", number(word)),
        (_, (SR, 1, Some((None, address)))) => format!("&{:#x}", address as u16),
        (_, (SR, 1, Some(word))) => format!("&{}", number(word)),
        // llvm-mc drops, without a word, an instruction with an operand that begins with a parenthesis.
        (_, (register, _, Some(word @ (Some(_), _)))) => format!("0+{}(r{register})", number(word)),
        (_, (register, _, Some(word))) => format!("{}(r{register})", number(word)),
        (_, (register, mode, None)) => {
            format!("{}r{register}{}", if mode > 0 { "@" } else { "" }, if mode == 3 { "+" } else { "" })
        }
    };
    let (row, operands) = row_of(step);
    if let (Form::Jump, &[Input::Constant(words)]) = (ROWS[row as usize].2, operands) {
        return format!("{} .{:+}", row.name(), 2 * words as i16 + 2);
    }
    let texts: Vec<String> = operands.iter().enumerate().map(operand).collect();
    let text = format!("{}{} {}", row.name(), if step.size == 1 { ".b" } else { "" }, texts.join(", "));
    let modes: Vec<u16> =
        operands.iter().enumerate().map(|(index, it)| addressing(it, step.size, index == 0).1).collect();
    let is_indirect = operands.first().is_some_and(|it| it.access().is_some()) && modes[0] > 1;
    // LLVM's assembler lacks these forms.
    if is_indirect && (row == Row::Br || row == Row::Mov && modes == [3, 1]) {
        let (first, rest) = words(step);
        return format!(
            ".short {first:#x}{} ; {text}",
            rest.into_iter().map(|it| format!(", {}", number(it))).collect::<String>()
        );
    }
    text.trim_end().into()
}
