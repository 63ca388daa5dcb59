//! Inline assembly on the machines with wide registers: from a node's constraints to its text.
//!
//! Each operand gets its register here, as a call's arguments do, and the allocator moves the values into them. So ties,
//! early clobbers and named registers need nothing of the allocator, and the text is known before it runs, but for
//! the places of locals in the frame.

use weir_graph::{Assembly, AssemblyKind, AssemblyOperand, Diagnostic, GlobalId, NodeId, Op, TemplatePiece, Ty};

use super::Sequence;
use crate::Backend;
use crate::assembly::{Names, word};
use crate::emit::{Encoding, Relocation};
use crate::machine::{Base, Instruction, Kind, Memory, Register, Slot, Symbol, Units, Value};
use crate::select::{GENERAL, Isa, Selector};

/// The bytes that a line of the text is taken to need, when the reach of jumps across it is judged.
const ROOM_PER_LINE: usize = 16;

/// What a letter of a constraint allows.
pub(crate) enum Constraint {
    Registers(Units),
    /// The integers that pass the test.
    Number(fn(i64) -> bool),
    /// A constant address.
    Symbol,
    Memory,
}

/// Where an operand is.
#[derive(Clone, Debug)]
pub(crate) enum Placed {
    Register(Register),
    Number(i64),
    /// With its offset.
    Symbol(String),
    Memory(Register, i64),
}

/// How a target spells inline assembly.
pub(crate) trait InlineDialect: Sync {
    /// The registers of the constraint `r`.
    fn general(&self) -> Units;

    /// The letters that mean something else on each target.
    fn constraint(&self, letter: char) -> Option<Constraint>;

    /// `Register::NONE` for a name that may be clobbered, but that no value ever lies in.
    fn register_named(&self, name: &str) -> Option<Register>;

    /// The register that holds the return address, if there is one.
    fn link(&self) -> Option<Register>;

    /// Whether a memory operand with this constraint may have this offset.
    fn takes_offset(&self, constraint: &str, offset: i64) -> bool;

    /// Whether a memory operand reaches any place in the frame, so that a local needs no register.
    fn reaches_frame(&self) -> bool {
        false
    }

    /// The text of an operand of so many bytes, or `None` if the modifier does not suit it.
    fn operand(&self, placed: &Placed, modifier: Option<char>, bytes: u8) -> Option<String>;

    /// The code that puts a condition of the flags in a register, for an output such as `=@ccz`.
    fn read_flag(&self, _condition: &str, _register: Register) -> Option<String> {
        None
    }

    /// Whether `{first|second}` in a template offers a choice of syntax.
    fn has_choices(&self) -> bool {
        false
    }
}

#[derive(Clone, Debug)]
enum Part {
    Text(String),
    /// `%=`
    Unique,
    /// An operand in a slot, until the frame is laid out.
    Local {
        slot: Slot,
        offset: i64,
        modifier: Option<char>,
        bytes: u8,
    },
}

#[derive(Clone, Debug)]
pub(crate) struct Inline {
    parts: Vec<Part>,
    /// The globals that its operands name.
    symbols: Vec<GlobalId>,
}

impl Inline {
    /// `place` gives the register and the offset of a slot.
    pub(crate) fn place_locals(&mut self, backend: &Backend, place: impl Fn(Slot) -> (Register, i64)) {
        for part in &mut self.parts {
            if let Part::Local { slot, offset, modifier, bytes } = *part {
                let (base, start) = place(slot);
                let text =
                    backend.speller().inline_dialect().operand(&Placed::Memory(base, start + offset), modifier, bytes);
                *part = Part::Text(text.expect("selection has tried the modifier"));
            }
        }
    }

    /// Only an assembler can make the bytes, so these just keep room, and keep the symbols in use.
    pub(super) fn spell(&self, names: &Names, nth: usize, encoding: &mut Encoding) -> String {
        let spelled = |part: &Part| match part {
            Part::Text(text) => text.clone(),
            Part::Unique => names.unique(nth),
            Part::Local { .. } => panic!("the frame is not laid out yet"),
        };
        let (text, offset) = (self.parts.iter().map(spelled).collect::<String>(), encoding.bytes.len());
        let mention =
            |&it: &GlobalId| Relocation { offset: offset as u32, kind: 0, symbol: Symbol::Global(it), addend: 0 };
        encoding.relocations.extend(self.symbols.iter().map(mention));
        encoding.bytes.resize(offset + ROOM_PER_LINE * text.split(['\n', ';']).count(), 0);
        text
    }
}

/// An operand on its way to a place.
struct Wanted<'a> {
    described: &'a AssemblyOperand,
    ty: Ty,
    /// Of the value, or of the object in memory.
    bytes: u8,
    /// What its register is to hold before the statement.
    input: Option<NodeId>,
    /// Present if it lies in the frame, and needs no register.
    slot: Option<Slot>,
    /// Of an operand in memory, from that register or that slot.
    offset: i64,
    allowed: Units,
    /// Whether the register is taken while the inputs are read, and after the statement.
    spans: [bool; 2],
    placed: Option<Placed>,
}

fn meaning(dialect: &dyn InlineDialect, letter: char) -> Vec<Constraint> {
    let (general, number) = (Constraint::Registers(dialect.general()), Constraint::Number(|_| true));
    match letter {
        'r' | 'p' => vec![general],
        'g' | 'X' => vec![general, number, Constraint::Symbol],
        'i' => vec![number, Constraint::Symbol],
        'n' => vec![number],
        's' => vec![Constraint::Symbol],
        'm' | 'o' | 'V' | '<' | '>' => vec![Constraint::Memory],
        _ => dialect.constraint(letter).into_iter().collect(),
    }
}

fn flag_of(operand: &AssemblyOperand) -> Option<&str> {
    operand.constraint.strip_prefix("=@cc")
}

impl<'a, I: Isa> Selector<'a, I> {
    pub(crate) fn select_inline(&mut self, node: NodeId, assembly: &'a Assembly) {
        if let Err(message) = self.try_inline(node, assembly) {
            self.fault = Some(Diagnostic { at: self.graph[node].at, message });
        }
    }

    fn try_inline(&mut self, node: NodeId, assembly: &'a Assembly) -> Result<(), String> {
        let (dialect, file) = (self.backend.speller().inline_dialect(), self.backend.target.architecture().registers());
        let (mut given, mut symbols, mut wanted) = (self.graph[node].operands.iter().copied(), Vec::new(), Vec::new());
        for operand in &assembly.operands {
            let input = if operand.is_given() { given.next() } else { None };
            wanted.push(self.wanted(operand, input, &mut symbols)?);
        }
        let clobbers = self.clobbered(assembly)?;
        let calls = dialect.link().is_some_and(|link| clobbers & file.units(link) != 0);
        let allocated = file.pressure_sets.iter().fold(0, |all, set| all | set);
        self.give_registers(&mut wanted, clobbers | self.function.reserved)?;

        let parts = text(dialect, assembly, &wanted)?;
        let mut instruction = self.sequence(Sequence::Inline(Inline { parts, symbols }), calls);
        instruction.clobbers = clobbers & allocated;
        let mut inputs: Vec<(Value, Register)> = Vec::new();
        for (number, operand) in (0..).zip(&wanted) {
            let Some(Placed::Register(register) | Placed::Memory(register, _)) = operand.placed else { continue };
            match operand.input {
                Some(_) if inputs.iter().any(|it| it.1 == register) => {}
                Some(input) => inputs.push((self.inline_input(input, operand.described), register)),
                None => {
                    let result = self.result_of(node, number);
                    let class = self.isa.class_of(operand.ty);
                    instruction = instruction.writes_in(result.unwrap_or_else(|| self.fresh(class)), register);
                }
            }
        }
        // An instruction names only one place in memory, and a slot that none names gets no room.
        for slot in wanted.iter().filter_map(|it| it.slot) {
            self.emit(Instruction::new(Kind::Silent).memory(Memory::at(Base::Slot(slot), 0)));
        }
        self.emit(inputs.into_iter().fold(instruction, |it, (value, register)| it.reads_in(value, register)));
        Ok(())
    }

    fn inline_input(&mut self, input: NodeId, operand: &AssemblyOperand) -> Value {
        let is_signed = self.backend.layout.scalar(operand.ty).is_some_and(|it| it.is_signed());
        I::promoted(self, input, is_signed)
    }

    fn clobbered(&self, assembly: &Assembly) -> Result<Units, String> {
        let (dialect, mut units) = (self.backend.speller().inline_dialect(), 0);
        for name in assembly.clobbers.iter().filter(|&name| name != "memory" && name != "cc") {
            match dialect.register_named(name.trim_start_matches('%')) {
                None => return Err(format!("this 'asm' clobbers '{name}', which is no register that it may change")),
                Some(Register::NONE) => {}
                Some(register) if self.function.reserved >> register.0 & 1 != 0 => {
                    return Err(format!("this 'asm' clobbers '{name}', which is the function's frame pointer"));
                }
                Some(register) => units |= 1 << register.0,
            }
        }
        Ok(units)
    }

    /// Reads a constraint. A constant that it allows is placed at once.
    fn wanted(
        &self,
        described: &'a AssemblyOperand,
        input: Option<NodeId>,
        symbols: &mut Vec<GlobalId>,
    ) -> Result<Wanted<'a>, String> {
        let (dialect, file) = (self.backend.speller().inline_dialect(), self.backend.target.architecture().registers());
        let constraint = &described.constraint;
        let ty = input.map(|it| self.ty(it)).or_else(|| Some(self.backend.layout.scalar(described.ty)?.ty()));
        let ty = ty.ok_or("no register can hold an output of this 'asm'")?;
        let ty = if file.pressure_sets.len() == 1 { Ty::Int(ty.bits() as u8) } else { ty };
        let spans = [input.is_some() || described.is_early(), input.is_none()];
        let bytes = if described.by_address {
            self.backend.layout.scalar(described.ty).map_or(0, |it| it.ty().bytes())
        } else {
            ty.bytes()
        } as u8;
        let mut wanted = Wanted { described, ty, bytes, input, slot: None, offset: 0, allowed: 0, spans, placed: None };
        if let Some(address) = input.filter(|_| described.by_address) {
            let (base, offset) = self.split_address(address);
            if dialect.takes_offset(constraint, offset) {
                (wanted.input, wanted.offset) = (Some(base), offset);
                if let Op::Slot(slot) = self.graph[self.unwrapped(base)].op
                    && dialect.reaches_frame()
                    && !self.is_realigned(slot)
                {
                    return Ok(Wanted { slot: Some(Slot::new(slot.index())), input: None, ..wanted });
                }
            }
            return Ok(Wanted { allowed: dialect.general(), ..wanted });
        }
        if flag_of(described).is_some() || described.tied_to().is_some() {
            return Ok(Wanted { allowed: dialect.general(), ..wanted });
        }
        for letter in described.letters() {
            let meanings = meaning(dialect, letter);
            if meanings.is_empty() {
                return Err(format!(
                    "weir does not support the constraint '{letter}' on {}",
                    self.backend.target.name()
                ));
            }
            for meaning in meanings {
                match meaning {
                    Constraint::Registers(units) => wanted.allowed |= units,
                    Constraint::Number(fits) => {
                        let unsigned = |it: i64| (it as u128 & ty.mask()) as i64;
                        let readings =
                            input.and_then(|it| self.constant(it)).into_iter().flat_map(|it| [it, unsigned(it)]);
                        wanted.placed = wanted.placed.or(readings.filter(|&it| fits(it)).map(Placed::Number).next());
                    }
                    Constraint::Symbol => {
                        let needs_it = described.letters().all(|it| "isSX".contains(it));
                        let symbol = input.filter(|_| needs_it).and_then(|it| self.constant_address(it, symbols));
                        wanted.placed = wanted.placed.or(symbol);
                    }
                    Constraint::Memory => {}
                }
            }
        }
        if let Some(name) = described.register.as_ref().filter(|_| wanted.allowed != 0) {
            let register = dialect.register_named(name.trim_start_matches('%')).filter(|&it| it != Register::NONE);
            let register = register.ok_or_else(|| format!("weir cannot keep a variable in the register '{name}'"))?;
            (wanted.allowed, wanted.placed) = (file.units(register), None);
        }
        if wanted.placed.is_none() && wanted.allowed == 0 {
            return Err(format!(
                "an operand of this 'asm' is not a constant that fits the constraint \"{constraint}\""
            ));
        }
        if wanted.placed.is_none() && wanted.allowed & file.class_units(self.isa.class_of(ty)) == 0 {
            return Err(format!("weir cannot put an operand of this type in the registers of \"{constraint}\""));
        }
        Ok(wanted)
    }

    fn split_address(&self, address: NodeId) -> (NodeId, i64) {
        match (self.graph[address].op, &self.graph[address].operands[..]) {
            (Op::PtrAdd, &[base, bytes]) => self.constant(bytes).map_or((address, 0), |bytes| (base, bytes)),
            _ => (address, 0),
        }
    }

    fn constant_address(&self, address: NodeId, symbols: &mut Vec<GlobalId>) -> Option<Placed> {
        let (base, offset) = self.split_address(address);
        let Op::Global(global) = self.graph[self.unwrapped(base)].op else { return None };
        let name =
            Some(word(&self.backend.globals[global].name)).filter(|_| self.backend.thread_access(global).is_none())?;
        symbols.push(global);
        Some(Placed::Symbol(if offset == 0 { name } else { format!("{name}{offset:+}") }))
    }

    /// The operands with the fewest choices choose first. An output shares a register with an input only if it is tied
    /// to it, or if no other is left.
    fn give_registers(&self, wanted: &mut [Wanted], barred: Units) -> Result<(), String> {
        let file = self.backend.target.architecture().registers();
        let ties: Vec<_> =
            wanted.iter().enumerate().filter_map(|(nth, it)| Some((nth, it.described.tied_to()?))).collect();
        for &(input, output) in &ties {
            if self.isa.class_of(wanted[input].ty) != self.isa.class_of(wanted[output].ty) {
                return Err("weir cannot tie an integer and a floating operand of an 'asm'".into());
            }
            wanted[output].spans[0] = true;
        }
        let is_open = |it: &Wanted| it.placed.is_none() && it.slot.is_none() && it.described.tied_to().is_none();
        let mut open: Vec<usize> = (0..wanted.len()).filter(|&nth| is_open(&wanted[nth])).collect();
        open.sort_by_key(|&nth| (wanted[nth].allowed.count_ones(), wanted[nth].spans != [true; 2]));
        let (mut taken, mut holders): ([Units; 2], Vec<(NodeId, Register)>) = ([barred; 2], Vec::new());
        for nth in open {
            let it = &mut wanted[nth];
            let class = if it.described.by_address { GENERAL } else { self.isa.class_of(it.ty) };
            let free = |taken: Units| {
                file.class(class)
                    .registers
                    .iter()
                    .copied()
                    .find(|&register| file.units(register) & it.allowed & !taken != 0)
            };
            let holder = holders.iter().find(|held| Some(held.0) == it.input && file.units(held.1) & it.allowed != 0);
            let conflicts = (0..2).filter(|&span| it.spans[span]).fold(0, |all, span| all | taken[span]);
            let register = holder.map(|it| it.1).or_else(|| free(taken[0] | taken[1])).or_else(|| free(conflicts));
            let register =
                register.ok_or("the operands and clobbers of this 'asm' need more registers than there are")?;
            (0..2).filter(|&span| it.spans[span]).for_each(|span| taken[span] |= file.units(register));
            holders.extend(
                it.input.filter(|_| it.described.by_address || it.allowed.count_ones() == 1).map(|it| (it, register)),
            );
            it.placed = Some(match it.described.by_address {
                true => Placed::Memory(register, it.offset),
                false => Placed::Register(register),
            });
        }
        ties.into_iter().for_each(|(input, output)| wanted[input].placed = wanted[output].placed.clone());
        Ok(())
    }
}

/// The template with its operands.
fn text(dialect: &dyn InlineDialect, assembly: &Assembly, operands: &[Wanted]) -> Result<Vec<Part>, String> {
    let has_choices = dialect.has_choices() && assembly.kind == AssemblyKind::Extended;
    let (mut parts, mut part, mut choice) = (Vec::new(), String::new(), None);
    for (nth, piece) in assembly.pieces()?.into_iter().enumerate() {
        match piece {
            // Every second piece is what a `%` began.
            TemplatePiece::Text(text) if has_choices && nth % 2 == 0 => {
                for sign in text.chars() {
                    match (sign, choice) {
                        ('{', None) => choice = Some(0),
                        ('|', Some(_)) => choice = Some(1),
                        ('}', Some(_)) => choice = None,
                        (_, Some(1)) => {}
                        _ => part.push(sign),
                    }
                }
            }
            _ if choice == Some(1) => {}
            TemplatePiece::Text(text) => part += text,
            TemplatePiece::Unique => parts.extend([Part::Text(std::mem::take(&mut part)), Part::Unique]),
            TemplatePiece::Sign(sign) => return Err(format!("weir does not support '%{sign}' in an 'asm'")),
            TemplatePiece::Operand(modifier, number) => {
                let Wanted { ref placed, bytes, slot, offset, .. } = operands[number];
                let in_frame = slot.map(|_| Placed::Memory(Register(0), offset));
                let spelled =
                    match (modifier, placed.as_ref().or(in_frame.as_ref()).expect("each operand has its place")) {
                        (Some('c'), Placed::Number(value)) => Some(value.to_string()),
                        (Some('c'), Placed::Symbol(name)) => Some(name.clone()),
                        (Some('n'), Placed::Number(value)) => Some(value.wrapping_neg().to_string()),
                        (_, placed) => dialect.operand(placed, modifier, bytes),
                    };
                let written = format!("%{}{number}", String::from_iter(modifier));
                let spelled = spelled.ok_or_else(|| format!("'{written}' does not suit that operand of this 'asm'"))?;
                match slot {
                    Some(slot) => parts
                        .extend([Part::Text(std::mem::take(&mut part)), Part::Local { slot, offset, modifier, bytes }]),
                    None => part += &spelled,
                }
            }
        }
    }
    for operand in operands {
        if let (Some(condition), &Some(Placed::Register(register))) = (flag_of(operand.described), &operand.placed) {
            let code = dialect.read_flag(condition, register);
            part += &code.ok_or_else(|| format!("'=@cc{condition}' names no condition of this target"))?;
        }
    }
    parts.push(Part::Text(part));
    Ok(parts)
}
