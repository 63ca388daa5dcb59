//! GNU `asm`: statements with instructions, text outside functions, and variables in named registers.

use weir_graph::{self as graph, AssemblyKind, Flags, Op};

use super::{Checker, Declarator, Declared, Storage};
use crate::c::diagnostic::{Fault, Result, fail, refuse};
use crate::c::names::Name;
use crate::c::source::Place;
use crate::c::tree::{Assembly, AssemblyValue, ExpressionId, Form, Marks, Statement};
use crate::c::types::{Kind, Type};

/// An `asm` statement as it was written.
#[derive(Clone)]
pub(crate) struct Asm {
    pub(crate) template: Name,
    pub(crate) volatile: bool,
    /// It has no colon, so that a `%` is only text.
    pub(crate) basic: bool,
    pub(crate) outputs: Vec<AsmOperand>,
    pub(crate) inputs: Vec<AsmOperand>,
    pub(crate) clobbers: Vec<Name>,
    pub(crate) place: Place,
}

#[derive(Clone)]
pub(crate) struct AsmOperand {
    pub(crate) name: Name,
    pub(crate) constraint: Name,
    pub(crate) value: ExpressionId,
}

type Operand = (graph::AssemblyOperand, AssemblyValue);

impl Checker<'_> {
    pub(crate) fn assembly(&mut self, asm: &Asm) -> Result<Statement> {
        let (asm, is_empty) = (&self.one_alternative(asm)?, self.names.bytes(asm.template).trim_ascii().is_empty());
        match (is_empty, self.options.extensions.assembly) {
            (false, false) => refuse!(asm.place, "inline assembly with instructions on this target"),
            (true, possible) if !(possible && self.needs_machine(asm)) => self.empty_assembly(asm),
            _ => self.instructions(asm).map(Statement::Expression),
        }
    }

    /// Of constraints such as `"r,m"`, keeps the first alternative that suits every operand.
    fn one_alternative(&mut self, asm: &Asm) -> Result<Asm> {
        let mut asm = asm.clone();
        let operands: Vec<&mut AsmOperand> = asm.outputs.iter_mut().chain(&mut asm.inputs).collect();
        let texts: Vec<String> = operands.iter().map(|it| self.names.text(it.constraint).into_owned()).collect();
        let count = texts.iter().map(|text| text.split(',').count()).max().unwrap_or(1);
        if texts.iter().any(|text| text.contains(',') && text.split(',').count() != count) {
            fail!(asm.place, "the constraints of this 'asm' have different numbers of alternatives");
        }
        let alternative = |text: &str, nth: usize| {
            let signs = text.chars().filter(|sign| "=+".contains(*sign)).take(1);
            signs.chain(text.split(',').nth(nth).unwrap_or(text).replace(['=', '+'], "").chars()).collect::<String>()
        };
        let suits =
            |&nth: &usize| operands.iter().zip(&texts).all(|(it, text)| self.suits(&alternative(text, nth), it.value));
        let chosen = (0..count).find(suits).unwrap_or(0);
        for (operand, text) in operands.into_iter().zip(&texts).filter(|it| it.1.contains(',')) {
            operand.constraint = self.names.intern(alternative(text, chosen).as_bytes());
        }
        Ok(asm)
    }

    fn suits(&self, constraint: &str, value: ExpressionId) -> bool {
        let ty = self.type_of(value);
        constraint.chars().filter(char::is_ascii_alphanumeric).any(|letter| match letter {
            _ if self.means_memory(letter) => self.is_lvalue(value),
            'i' | 'n' | 's' | 'I'..='P' => self.constant(value).is_some(),
            'r' | 'g' if self.types.is_float(ty) => false,
            _ => !matches!(self.types.kind(ty), Kind::Record(_)),
        })
    }

    pub(super) fn means_memory(&self, letter: char) -> bool {
        "moV<>".contains(letter) || self.options.extensions.memory_constraints.contains(letter)
    }

    /// The number of the output that an input is tied to, by that number or by its name.
    pub(super) fn tie(&self, input: &AsmOperand, outputs: &[AsmOperand]) -> Option<usize> {
        let text = self.names.text(input.constraint);
        match text.trim_start_matches('%').strip_prefix('[').and_then(|text| text.strip_suffix(']')) {
            Some(label) => outputs.iter().position(|it| self.names.text(it.name) == label),
            None => text.trim_start_matches('%').parse().ok(),
        }
    }

    /// `asm ("text");` outside a function.
    pub(crate) fn file_assembly(&mut self, text: Name, place: Place) -> Result<()> {
        if !self.options.extensions.assembly {
            refuse!(place, "'asm' outside a function on this target");
        }
        self.types.pin(place);
        self.program.file_assembly.push(text);
        Ok(())
    }

    pub(super) fn instructions(&mut self, asm: &Asm) -> Result<ExpressionId> {
        let (mut operands, mut read_first) = (Vec::new(), Vec::new());
        for (number, written) in asm.outputs.iter().enumerate() {
            let output = self.output(written)?;
            if self.names.bytes(written.constraint).contains(&b'+') && !output.0.by_address {
                let (name, constraint) = (String::new(), number.to_string());
                let tied = graph::AssemblyOperand { name, constraint, register: None, ..output.0 };
                read_first.push((tied, AssemblyValue::Old(number)));
            }
            operands.push(output);
        }
        for written in &asm.inputs {
            operands.push(self.input(written, &asm.outputs)?);
        }
        let (operands, values) = operands.into_iter().chain(read_first).unzip();
        let mut clobbers: Vec<String> = asm.clobbers.iter().map(|&name| self.names.text(name).into_owned()).collect();
        clobbers.extend(asm.basic.then(|| "memory".to_owned()));
        let kind = if asm.basic { AssemblyKind::Basic } else { AssemblyKind::Extended };
        let described = graph::Assembly { kind, text: self.names.text(asm.template).into_owned(), operands, clobbers };
        described.check().map_err(|message| Fault::new(asm.place, message))?;
        let assembly = Assembly { described, values, volatile: asm.volatile || asm.outputs.is_empty() };
        self.types.pin(asm.place);
        Ok(self.node(Form::Assembly(Box::new(assembly)), self.types.void, asm.place))
    }

    fn output(&mut self, written: &AsmOperand) -> Result<Operand> {
        let (text, place) = (self.names.text(written.constraint), self.place_of(written.value));
        if !text.contains(['=', '+']) {
            fail!(place, "the constraint of an output must have '=' or '+', which \"{text}\" lacks");
        }
        let mut operand = self.described(written, format!("={}", text.replace(['=', '+'], "")));
        if operand.by_address {
            return self.in_memory(operand, written.value);
        }
        let ty = self.modifiable(written.value, place)?;
        operand.ty = self.register_type(ty, place)?;
        Ok((operand, AssemblyValue::Target(written.value)))
    }

    fn input(&mut self, written: &AsmOperand, outputs: &[AsmOperand]) -> Result<Operand> {
        let (text, place) = (self.names.text(written.constraint), self.place_of(written.value));
        if text.contains(['=', '+', '&']) {
            fail!(place, "the constraint of an input cannot have '=', '+' or '&', as \"{text}\" does");
        }
        let constraint = self.tie(written, outputs).map_or_else(|| text.to_string(), |it| it.to_string());
        let mut operand = self.described(written, constraint);
        if operand.by_address {
            return self.in_memory(operand, written.value);
        }
        let mut value = self.value(written.value)?;
        if let Some(output) = operand.tied_to().and_then(|number| outputs.get(number)) {
            let (ty, output) = (self.type_of(value), self.type_of(output.value));
            let shares_register = self.options.extensions.ties_registers
                && self.types.is_float(ty) == self.types.is_float(output)
                && self.types.is_scalar(ty)
                && self.types.size_here(ty) <= self.types.size_here(self.types.void_pointer);
            if !shares_register {
                value = self.in_place_of(value, output)?;
            }
            operand.register = None;
        }
        operand.ty = self.register_type(self.type_of(value), place)?;
        Ok((operand, AssemblyValue::Given(value)))
    }

    /// An input as it lies in the registers of the output that it is tied to.
    pub(super) fn in_place_of(&mut self, value: ExpressionId, output: Type) -> Result<ExpressionId> {
        let (ty, place, output) = (self.type_of(value), self.place_of(value), output.unqualified());
        let scalars = self.types.is_scalar(ty) && self.types.is_scalar(output);
        if scalars && self.types.is_float(ty) == self.types.is_float(output) {
            return Ok(self.convert(value, output));
        }
        if !scalars || self.types.size_here(ty) != self.types.size_here(output) {
            fail!(place, "'{}' cannot be tied to an output of type '{}'", self.describe(ty), self.describe(output));
        }
        for term in [ty, output].map(|ty| self.types.size_term(ty)) {
            self.types.answer(term, "the size of this operand", place);
        }
        Ok(self.node(Form::Unary(Op::Bitcast, Flags::empty(), value), output, place))
    }

    /// An operand with the type that it was written with. It goes by address if no register can stand for it.
    fn described(&mut self, written: &AsmOperand, constraint: String) -> graph::AssemblyOperand {
        let ty = self.type_of(written.value);
        let mut operand = graph::AssemblyOperand {
            name: self.names.text(written.name).into_owned(),
            constraint,
            register: self.named_register(written.value).map(|name| self.names.text(name).into_owned()),
            ty: self.types.plain_term(ty),
            by_address: false,
        };
        let is_memory = |letter| self.means_memory(letter);
        operand.by_address =
            operand.letters().any(is_memory) && (self.types.is_aggregate(ty) || operand.letters().all(is_memory));
        operand
    }

    fn in_memory(&mut self, operand: graph::AssemblyOperand, object: ExpressionId) -> Result<Operand> {
        let place = self.place_of(object);
        if !self.is_lvalue(object) {
            fail!(place, "an operand with the constraint \"{}\" must be an lvalue", operand.constraint);
        }
        Ok((operand, AssemblyValue::Given(self.address(object, place)?)))
    }

    fn register_type(&mut self, ty: Type, place: Place) -> Result<graph::TypeId> {
        if !self.types.is_scalar(ty) {
            fail!(place, "no register can hold an operand of type '{}'", self.describe(ty));
        }
        Ok(self.types.plain_term(ty))
    }

    /// The register that a variable has been put in by an `asm` label.
    pub(super) fn named_register(&self, object: ExpressionId) -> Option<Name> {
        match *self.form(object) {
            Form::Local(local) => self.program.locals[local].named_register,
            Form::Symbol(symbol) => self.program.symbols[symbol].named_register(),
            _ => None,
        }
    }

    pub(super) fn check_register_variable(&mut self, ty: Type, place: Place) -> Result<()> {
        if !self.options.extensions.assembly {
            refuse!(place, "variables in named registers on this target");
        }
        if !self.types.is_scalar(ty) {
            refuse!(place, "a variable of type '{}' in a named register", self.describe(ty));
        }
        self.types.pin(place);
        Ok(())
    }

    /// `register T name asm ("register")` outside a function. It has no symbol, and so no definition.
    pub(super) fn global_register(&mut self, ty: Type, declarator: &Declarator, defines: bool) -> Result<Declared> {
        self.check_register_variable(ty, declarator.place)?;
        if self.options.extensions.lacks_global_registers {
            refuse!(declarator.place, "global register variables on this target");
        }
        if defines {
            fail!(declarator.place, "a global register variable cannot have an initializer");
        }
        let symbol = self.declare_linked(Some(Storage::Extern), ty, declarator, false)?;
        let attributes = &mut self.program.symbols[symbol].attributes;
        attributes.marks |= Marks::REGISTER;
        attributes.assembly_name = declarator.attributes.assembly_name;
        Ok(Declared::Symbol(symbol))
    }
}
