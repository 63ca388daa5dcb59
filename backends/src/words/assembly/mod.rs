//! Inline assembly on the narrow machines.
//!
//! Selection checks a statement's constraints, gives its operands registers ([`place`]) and makes it one step. No
//! later stage looks into its text but to bound its size ([`extent`]), until the text is printed with the operands
//! filled in. A target supplies the meaning of letters and names as a [`Dialect`].

pub(super) mod extent;
pub(super) mod place;

use smallvec::SmallVec;
use weir_graph::{
    Assembly, AssemblyId, AssemblyOperand, Diagnostic, Duties, GlobalId, ReservedRegister, TemplatePiece,
};

use super::{Body, Cell, Input, Narrow, Step};
use crate::emit::{Encoding, Relocation};
use crate::machine::{Register, Symbol, Units, set_bits};
use crate::{Backend, Target};

/// How one target spells inline assembly.
pub(crate) trait Dialect {
    /// The registers that an operand may have, the best first. A wider operand takes those that follow too. Those that
    /// the allocator lacks are reached by a [`Detour`].
    fn registers(&self) -> &'static [u8];

    fn register_named(&self, name: &str) -> Option<u8>;

    /// The registers that a constraint letter allows, if it is of that kind.
    fn register_letter(&self, letter: char) -> Option<Units>;

    /// The values that a constraint letter allows, if it is of that kind.
    fn constant_letter(&self, letter: char) -> Option<&'static [(i64, i64)]>;

    /// The registers that can hold the address of an operand in memory.
    fn pointers(&self) -> Units;

    /// Whether the words of a wide operand must lie in neighbouring registers, from an even one on.
    fn keeps_words_together(&self) -> bool;

    /// The text for an operand, or `None` if the modifier does not apply to it.
    fn spell(&self, operand: &Spelled, modifier: Option<char>) -> Option<String>;

    /// The text for a `%` before a sign.
    fn sign(&self, _target: Target, _sign: char) -> Option<&'static str> {
        None
    }

    /// The instructions of a detour that come before the text, and those that come after it.
    fn detour(&self, detour: &Detour) -> [Vec<String>; 2];

    /// What a file with inline assembly begins with.
    fn preamble(&self) -> &'static str {
        ""
    }

    /// The step for a call of a built-in function. An error says why there is none.
    fn builtin(&self, call: BuiltinCall) -> Result<Step, String>;

    /// The step that copies `source` to the register of a global variable, or without one reads that register.
    fn access_reserved(&self, register: u8, source: Option<Input>) -> Step;

    /// What ends a statement, besides the end of a line.
    fn separator(&self) -> char;

    /// The most bytes that an instruction takes, if the mnemonic is one.
    fn instruction_bytes(&self, mnemonic: &str) -> Option<u32>;
}

/// An `asm` statement of a function.
#[derive(Clone, Debug)]
pub(crate) struct Statement {
    pub assembly: AssemblyId,
    /// One for each operand. Its registers are positions among the step's results, followed by its inputs.
    pub arguments: Vec<Argument>,
    pub detours: Vec<Detour>,
    /// At least the size of its code.
    pub bytes: u32,
}

/// A register that a statement needs although the allocator cannot hand it out, such as the frame pointer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Detour {
    pub register: u8,
    /// Whether its contents must be back afterwards.
    pub is_kept: bool,
    /// The register that holds the operand before the statement, and the one that holds it afterwards.
    pub from: Option<u8>,
    pub to: Option<u8>,
}

/// A call of one of a target's built-in functions.
pub(crate) struct BuiltinCall<'a> {
    pub name: &'a str,
    pub target: Target,
    /// Those of the function that it is in.
    pub duties: Duties,
    /// The words of its arguments, and of its result. None has a register yet.
    pub inputs: SmallVec<[Input; 2]>,
    pub results: SmallVec<[Cell; 2]>,
}

/// The number whose words are the constants among these inputs.
pub(crate) fn joined_constant(inputs: &[Input], word_bits: u32) -> u64 {
    let words = inputs.iter().rev().filter_map(|it| if let Input::Constant(word) = it { Some(word) } else { None });
    words.fold(0, |number, &word| number << word_bits | u64::from(word))
}

/// What stands for an operand, or for its address if it lies in memory.
#[derive(Clone, Debug)]
pub(crate) enum Argument {
    /// The lowest word first.
    Registers(SmallVec<[u8; 8]>),
    Constant(i64),
    Address(GlobalId, i64),
}

/// An operand that is ready to be printed.
pub(crate) struct Spelled<'a> {
    pub described: &'a AssemblyOperand,
    pub value: Spelling,
}

pub(crate) enum Spelling {
    Registers(SmallVec<[u8; 8]>),
    Constant(i64),
    /// A symbol and its offset.
    Address {
        text: String,
        is_code: bool,
    },
}

impl Statement {
    /// The text for the assembler, with the registers of its step. An error says what is wrong with the template.
    pub fn text(&self, backend: &Backend, dialect: &dyn Dialect, step: &Step, unique: &str) -> Result<String, String> {
        let assembly: &Assembly = &backend.types[self.assembly];
        let real = |cell: Cell| {
            let detour = self.detours.iter().find(|it| it.from.or(it.to) == Some(cell.register.0));
            detour.map_or(cell.register.0, |detour| detour.register)
        };
        let registers: Vec<u8> = step.results.iter().copied().chain(step.uses()).map(real).collect();
        let spelled = |(described, argument)| Spelled { described, value: spelling(backend, argument, &registers) };
        let operands: Vec<Spelled> = assembly.operands.iter().zip(&self.arguments).map(spelled).collect();
        let mut text = String::new();
        for piece in assembly.pieces()? {
            match piece {
                TemplatePiece::Text(part) => text += part,
                TemplatePiece::Unique => text += unique,
                TemplatePiece::Sign(sign) => {
                    let meaning = dialect.sign(backend.target, sign);
                    text += meaning.ok_or_else(|| format!("'%{sign}' means nothing on {}", backend.target.name()))?;
                }
                TemplatePiece::Operand(modifier, number) => {
                    let written = || format!("%{}{number}", String::from_iter(modifier));
                    let unfit = || format!("the modifier in '{}' does not apply to that operand", written());
                    text += &dialect.spell(&operands[number], modifier).ok_or_else(unfit)?;
                }
            }
        }
        let [before, after] =
            [0, 1].map(|side| self.detours.iter().map(move |detour| dialect.detour(detour)[side].clone()));
        let lines: Vec<String> = before.flatten().chain([text]).chain(after.rev().flatten()).collect();
        Ok(lines.join("\n\t"))
    }

    /// Stands in for its code, so that jumps are measured and its operands' symbols count as used.
    pub fn keep_room(&self, encoding: &mut Encoding) {
        let offset = encoding.bytes.len() as u32;
        for argument in &self.arguments {
            if let &Argument::Address(global, addend) = argument {
                encoding.relocations.push(Relocation { offset, kind: 0, symbol: Symbol::Global(global), addend });
            }
        }
        encoding.bytes.resize((offset + self.bytes) as usize, 0);
    }
}

fn spelling(backend: &Backend, argument: &Argument, registers: &[u8]) -> Spelling {
    match *argument {
        Argument::Registers(ref places) => {
            Spelling::Registers(places.iter().map(|&place| registers[usize::from(place)]).collect())
        }
        Argument::Constant(value) => Spelling::Constant(value),
        Argument::Address(global, offset) => {
            let (global, offset) =
                (&backend.globals[global], if offset == 0 { String::new() } else { format!("{offset:+}") });
            Spelling::Address {
                text: crate::assembly::word(&global.name) + &offset,
                is_code: global.callable().is_some(),
            }
        }
    }
}

/// The registers that an object of so many words takes, from a named one on.
pub(crate) fn named_registers(dialect: &dyn Dialect, name: &str, words: usize) -> Result<std::ops::Range<u8>, String> {
    let first = dialect.register_named(name).ok_or_else(|| format!("there is no register named '{name}'"))?;
    let registers = first..first + words as u8;
    match registers.clone().all(|register| dialect.registers().contains(&register)) {
        true => Ok(registers),
        false => Err(format!("a variable of this size cannot lie in '{name}'")),
    }
}

pub(crate) fn units(registers: std::ops::Range<u8>) -> Units {
    registers.fold(0, |all, register| all | 1 << register)
}

/// The units of the frame pointer, if a function may turn out to need one.
pub(crate) fn frame_pointer(backend: &Backend, has_dynamic_stack: bool) -> Units {
    let description = backend.target.description();
    if description.addresses_frame_by_pointer || has_dynamic_stack { description.frame_pointer } else { 0 }
}

/// The registers of the module's global register variables.
pub(super) fn reserved(backend: &Backend, machine: &dyn Narrow, has_dynamic_stack: bool) -> Result<Units, Diagnostic> {
    let dialect = machine.dialect().expect("a narrow machine has inline assembly");
    let fit = machine.registers().preserved & !frame_pointer(backend, has_dynamic_stack);
    backend.reserved_registers.iter().try_fold(0, |all, ReservedRegister { name, ty, at }| {
        let words = backend.layout.size(*ty).div_ceil(machine.features(backend.target).word_bytes.into());
        let fault = |message| Diagnostic { at: *at, message };
        match named_registers(dialect, name, words.min(32) as usize).map(units).map_err(fault)? {
            own if own & !fit == 0 => Ok(all | own),
            _ => Err(fault(format!("a global variable cannot lie in '{name}': calls or stack frames need it"))),
        }
    })
}

/// Refuses a function whose calls or parameters need the register of a global variable.
pub(super) fn check_reserved(
    backend: &Backend,
    function: GlobalId,
    body: &Body,
    reserved: Units,
) -> Result<(), Diagnostic> {
    let needs = |step: &Step| {
        let fixed = step.uses().chain(step.results.iter().copied()).filter(|cell| cell.register != Register::NONE);
        fixed.fold(step.clobbers, |all, cell| all | cell.unit())
    };
    let clash = body.iter().flatten().fold(0, |all, step| all | needs(step)) & reserved;
    let Some(unit) = set_bits(clash).next() else { return Ok(()) };
    let (global, register) = (&backend.globals[function], backend.target.architecture().registers().names[unit]);
    let message = format!("'{}' passes a value in {register}, where a global variable lies", global.name);
    Err(Diagnostic { at: global.at, message })
}
