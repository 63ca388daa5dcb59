//! The table of instructions, from which both their bytes and their text come.
//!
//! A final step is a row with its operands in the order of the text.

use object::elf;

use super::abi::{X, Y};
use crate::emit::{Encoding, Relocation};
use crate::machine::{Base, Symbol};
use crate::words::{Access, Condition, Input, Link, Operation, Step, Walk};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Bare,
    Register,
    Registers,
    /// One register, which stands in both fields.
    Doubled,
    /// Two of r16 to r31.
    UpperRegisters,
    /// Two of r16 to r23.
    Fractions,
    Pairs,
    /// One of r16 to r31, and a byte.
    Immediate,
    /// One of the four highest pairs, and six bits.
    PairImmediate,
    RegisterBit,
    PortBit,
    In,
    Out,
    /// A register, then memory through a pointer; and the other way round.
    Load,
    Store,
    /// The same for an address.
    LoadDirect,
    StoreDirect,
    LoadFlash,
    /// To a symbol, or over so many words.
    Near,
    Branch,
    Far,
}

macro_rules! rows {
    ($($row:ident $name:literal $form:ident $bits:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub(super) enum Row { $($row),* }
        pub(super) const ROWS: &[(Row, &str, Form, u16)] = &[$((Row::$row, $name, Form::$form, $bits)),*];
    };
}

rows! {
    Mov "mov" Registers 0x2c00;
    Movw "movw" Pairs 0x0100;
    Ldi "ldi" Immediate 0xe000;
    Add "add" Registers 0x0c00;
    Adc "adc" Registers 0x1c00;
    Adiw "adiw" PairImmediate 0x9600;
    Sub "sub" Registers 0x1800;
    Sbc "sbc" Registers 0x0800;
    Subi "subi" Immediate 0x5000;
    Sbci "sbci" Immediate 0x4000;
    Sbiw "sbiw" PairImmediate 0x9700;
    And "and" Registers 0x2000;
    Andi "andi" Immediate 0x7000;
    Or "or" Registers 0x2800;
    Ori "ori" Immediate 0x6000;
    Eor "eor" Registers 0x2400;
    Cp "cp" Registers 0x1400;
    Cpc "cpc" Registers 0x0400;
    Cpi "cpi" Immediate 0x3000;
    Cpse "cpse" Registers 0x1000;
    Mul "mul" Registers 0x9c00;
    Muls "muls" UpperRegisters 0x0200;
    Clr "clr" Doubled 0x2400;
    Lsl "lsl" Doubled 0x0c00;
    Rol "rol" Doubled 0x1c00;
    Com "com" Register 0x9400;
    Neg "neg" Register 0x9401;
    Swap "swap" Register 0x9402;
    Inc "inc" Register 0x9403;
    Asr "asr" Register 0x9405;
    Lsr "lsr" Register 0x9406;
    Ror "ror" Register 0x9407;
    Dec "dec" Register 0x940a;
    Push "push" Register 0x920f;
    Pop "pop" Register 0x900f;
    Bld "bld" RegisterBit 0xf800;
    Bst "bst" RegisterBit 0xfa00;
    Sbrc "sbrc" RegisterBit 0xfc00;
    Sbrs "sbrs" RegisterBit 0xfe00;
    Cbi "cbi" PortBit 0x9800;
    Sbic "sbic" PortBit 0x9900;
    Sbi "sbi" PortBit 0x9a00;
    Sbis "sbis" PortBit 0x9b00;
    In "in" In 0xb000;
    Out "out" Out 0xb800;
    Ld "ld" Load 0x8000;
    St "st" Store 0x8200;
    Lds "lds" LoadDirect 0x9000;
    Sts "sts" StoreDirect 0x9200;
    Lpm "lpm" LoadFlash 0x9004;
    LpmScratch "lpm" Bare 0x95c8;
    Rjmp "rjmp" Near 0xc000;
    Rcall "rcall" Near 0xd000;
    Jmp "jmp" Far 0x940c;
    Call "call" Far 0x940e;
    Ijmp "ijmp" Bare 0x9409;
    Icall "icall" Bare 0x9509;
    Eijmp "eijmp" Bare 0x9419;
    Eicall "eicall" Bare 0x9519;
    Ret "ret" Bare 0x9508;
    Reti "reti" Bare 0x9518;
    Cli "cli" Bare 0x94f8;
    Sei "sei" Bare 0x9478;
    Nop "nop" Bare 0x0000;
    Sleep "sleep" Bare 0x9588;
    Wdr "wdr" Bare 0x95a8;
    Fmul "fmul" Fractions 0x0308;
    Fmuls "fmuls" Fractions 0x0380;
    Fmulsu "fmulsu" Fractions 0x0388;
    Brlo "brlo" Branch 0xf000;
    Brsh "brsh" Branch 0xf400;
    Breq "breq" Branch 0xf001;
    Brne "brne" Branch 0xf401;
    Brmi "brmi" Branch 0xf002;
    Brpl "brpl" Branch 0xf402;
    Brvs "brvs" Branch 0xf003;
    Brvc "brvc" Branch 0xf403;
    Brlt "brlt" Branch 0xf004;
    Brge "brge" Branch 0xf404;
}

impl Row {
    pub fn with(self, operands: impl IntoIterator<Item = Input>) -> Step {
        let skips = matches!(self, Row::Cpse | Row::Sbrc | Row::Sbrs | Row::Sbic | Row::Sbis);
        Step::new(Operation::Own { row: self as u8, guards: skips || self.form() == Form::Branch }, 1, operands)
    }

    /// The row of a final step. An exit keeps the operation that the shared code knows; the size of a `Dispatch` is that
    /// of the program counter.
    pub fn of(step: &Step) -> Option<Row> {
        match step.operation {
            Operation::Own { row, .. } => Some(ROWS[usize::from(row)].0),
            Operation::Return => Some(Row::Ret),
            Operation::Dispatch(_) => Some(if step.size == 3 { Row::Eijmp } else { Row::Ijmp }),
            _ => None,
        }
    }

    pub fn name(self) -> &'static str {
        ROWS[self as usize].1
    }

    pub fn form(self) -> Form {
        ROWS[self as usize].2
    }

    pub fn bytes(self) -> u32 {
        if matches!(self.form(), Form::LoadDirect | Form::StoreDirect | Form::Far) { 4 } else { 2 }
    }

    /// The branch on a condition of the flags.
    pub fn branch_if(condition: Condition) -> Option<Row> {
        let (rows, holds) = match condition {
            Condition::Equal(holds) => ([Row::Brne, Row::Breq], holds),
            Condition::Carry(set) => ([Row::Brsh, Row::Brlo], set),
            Condition::Less(holds) => ([Row::Brge, Row::Brlt], holds),
            Condition::Negative(holds) => ([Row::Brpl, Row::Brmi], holds),
            Condition::Overflow(holds) => ([Row::Brvc, Row::Brvs], holds),
            Condition::Bit(..) => return None,
        };
        Some(rows[usize::from(holds)])
    }
}

/// The address in the I/O space of an access, if it is below `limit`.
pub(super) fn port(access: &Access, limit: i32) -> Option<u16> {
    let is_absolute = access.base == Base::Zero && access.pointer.is_empty() && !access.in_flash;
    (is_absolute && (0x20..0x20 + limit).contains(&access.offset)).then_some((access.offset - 0x20) as u16)
}

/// The bits that say how a load or a store uses its pointer.
fn pointer_bits(access: &Access) -> u16 {
    let (first, offset) = (access.pointer[0].register.0, access.offset as u16);
    let pointer = match first {
        X => 0x100c,
        Y => 8,
        _ => 0,
    };
    match access.walk {
        Walk::Stays => pointer | (offset & 0x20) << 8 | (offset & 0x18) << 7 | offset & 7,
        Walk::UpAfter => 0x1001 | pointer,
        Walk::DownBefore => 0x1002 | pointer,
    }
}

fn byte_relocation(link: &Link) -> u32 {
    let kinds = match (link.is_code, link.is_negated) {
        (true, _) => [elf::R_AVR_LO8_LDI_GS, elf::R_AVR_HI8_LDI_GS],
        (false, true) => [elf::R_AVR_LO8_LDI_NEG, elf::R_AVR_HI8_LDI_NEG],
        (false, false) => [elf::R_AVR_LO8_LDI, elf::R_AVR_HI8_LDI],
    };
    kinds[usize::from(link.word)]
}

pub(super) fn encode(step: &Step, encoding: &mut Encoding) {
    let row = Row::of(step).expect("only rows are encoded");
    let number = |index: usize| match step.inputs.get(index) {
        Some(Input::Register(cell)) => cell.register.0.into(),
        Some(&Input::Constant(bits)) => bits,
        _ => 0,
    };
    let (a, b, access) = (number(0), number(1), step.accesses().next());
    let (pointer, port) = (|| access.map_or(0, pointer_bits), |port: u16| (port & 0x30) << 5 | port & 0xf);
    let fields = match row.form() {
        Form::Bare | Form::Far => 0,
        Form::Register | Form::LoadDirect => a << 4,
        Form::Registers => a << 4 | (b & 0x10) << 5 | b & 0xf,
        Form::Doubled => a << 4 | (a & 0x10) << 5 | a & 0xf,
        Form::UpperRegisters | Form::Fractions => (a - 16) << 4 | (b - 16),
        Form::Pairs => (a / 2) << 4 | (b / 2),
        Form::Immediate => (a - 16) << 4 | (b & 0xf0) << 4 | b & 0xf,
        Form::PairImmediate => (a - 24) << 3 | (b & 0x30) << 2 | b & 0xf,
        Form::RegisterBit => a << 4 | b,
        Form::PortBit => a << 3 | b,
        Form::In => a << 4 | port(b),
        Form::Out => b << 4 | port(a),
        Form::Load => a << 4 | pointer(),
        Form::Store => b << 4 | pointer(),
        Form::StoreDirect => b << 4,
        Form::LoadFlash => a << 4 | pointer() & 1,
        Form::Near => a & 0xfff,
        Form::Branch => (a & 0x7f) << 3,
    };
    let offset = encoding.bytes.len() as u32;
    encoding.bytes.extend((ROWS[row as usize].3 | fields).to_le_bytes());
    if let Some(Input::Link(link)) = step.inputs.last() {
        let kind = match row.form() {
            Form::Near => elf::R_AVR_13_PCREL,
            Form::Branch => elf::R_AVR_7_PCREL,
            Form::Far => elf::R_AVR_CALL,
            _ => byte_relocation(link),
        };
        encoding.relocations.push(Relocation { offset, kind, symbol: link.symbol, addend: link.offset.into() });
    }
    if row.bytes() == 4 {
        let address = access.map_or(0, |access| access.offset);
        let symbol = access.and_then(|access| if let Base::Symbol(symbol) = access.base { Some(symbol) } else { None });
        let relocation =
            |symbol| Relocation { offset: offset + 2, kind: elf::R_AVR_16, symbol, addend: address.into() };
        encoding.relocations.extend(symbol.map(relocation));
        encoding.bytes.extend(if symbol.is_some() { [0; 2] } else { (address as u16).to_le_bytes() });
    }
}

pub(super) fn print(step: &Step, name: &dyn Fn(Symbol) -> String) -> String {
    let row = Row::of(step).expect("only rows are printed");
    let sum =
        |symbol: Symbol, offset: i32| if offset == 0 { name(symbol) } else { format!("{}{offset:+}", name(symbol)) };
    let is_jump = matches!(row.form(), Form::Near | Form::Branch | Form::Far);
    let operand = |input: &Input| match input {
        Input::Register(cell) => format!("r{}", cell.register.0),
        &Input::Constant(words) if is_jump => format!(".{:+}", 2 * words as i16),
        Input::Constant(bits) => bits.to_string(),
        Input::Link(link) => {
            let (address, byte) = (sum(link.symbol, link.offset), ["lo8", "hi8"][usize::from(link.word)]);
            match (link.is_code, link.is_negated) {
                _ if is_jump => address,
                (true, _) => format!("{byte}(gs({address}))"),
                (false, true) => format!("{byte}(-({address}))"),
                (false, false) => format!("{byte}({address})"),
            }
        }
        Input::Memory(access) => {
            match (access.pointer.first().map(|cell| ["X", "Y", "Z"][(cell.register.index() - 26) / 2]), access.walk) {
                (None, _) => match access.base {
                    Base::Symbol(symbol) => sum(symbol, access.offset),
                    _ => format!("{:#x}", access.offset as u16),
                },
                (Some(pointer), Walk::UpAfter) => format!("{pointer}+"),
                (Some(pointer), Walk::DownBefore) => format!("-{pointer}"),
                (Some(pointer), Walk::Stays) if access.offset == 0 => pointer.into(),
                (Some(pointer), Walk::Stays) => format!("{pointer}+{}", access.offset),
            }
        }
    };
    let is_displaced = step.accesses().any(|access| !access.pointer.is_empty() && access.offset != 0);
    let operands: Vec<String> = step.inputs.iter().map(operand).collect();
    format!("{}{} {}", row.name(), if is_displaced { "d" } else { "" }, operands.join(", ")).trim_end().into()
}
