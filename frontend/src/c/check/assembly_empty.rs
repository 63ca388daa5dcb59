//! An `asm` without instructions, which only hides its operands from the optimizer and may be a barrier. Most such
//! statements mean the same on every target, so they leave a module portable, and the interpreter runs them.

use weir_graph::Op;

use super::{Asm, AsmOperand, Checker};
use crate::c::diagnostic::{Result, fail, refuse};
use crate::c::tree::{ExpressionId, Form, Statement};
use crate::c::types::{Kind, Type};

impl Checker<'_> {
    /// Whether the statement's meaning depends on the registers: it names one, takes what one happens to hold, or reads one
    /// as another type than was put there.
    pub(super) fn needs_machine(&self, asm: &Asm) -> bool {
        let tied = |number: usize| asm.inputs.iter().find(|it| self.tie(it, &asm.outputs) == Some(number));
        let reads_register = |(number, output): (usize, &AsmOperand)| match tied(number) {
            Some(input) => self.changes_type(self.type_of(input.value), self.type_of(output.value)),
            None => {
                let text = self.names.text(output.constraint);
                !text.contains('+') && text.chars().any(|it| !"=&rgX".contains(it) && !self.means_memory(it))
            }
        };
        asm.outputs.iter().enumerate().any(reads_register)
            || asm.outputs.iter().chain(&asm.inputs).any(|it| self.named_register(it.value).is_some())
            || asm.clobbers.iter().any(|&name| !matches!(self.names.bytes(name), b"memory" | b"cc"))
    }

    /// Whether a conversion would give other bits than a register shows that is written as one type and read as the other.
    fn changes_type(&self, from: Type, to: Type) -> bool {
        match (self.types.kind(from), self.types.kind(to)) {
            (Kind::Float(a), Kind::Float(b)) => self.types.model().float(a) != self.types.model().float(b),
            (from, to) => to == Kind::Bool && from != Kind::Bool,
        }
    }

    pub(super) fn empty_assembly(&mut self, asm: &Asm) -> Result<Statement> {
        let &Asm { ref outputs, ref inputs, ref clobbers, place, .. } = asm;
        let mut barrier = (outputs.is_empty() && inputs.is_empty())
            || clobbers.iter().any(|&name| self.names.bytes(name) == b"memory");
        let (mut effects, mut given) = (Vec::new(), vec![None; outputs.len()]);
        for input in inputs {
            let Some(number) = self.tie(input, outputs) else {
                let is_in_memory = self.lies_in_memory(input);
                let value = if is_in_memory { self.address(input.value, place)? } else { self.condition(input.value)? };
                effects.extend(self.constant(value).is_none().then(|| self.hidden(value)));
                barrier |= is_in_memory;
                continue;
            };
            let Some(output) = outputs.get(number).map(|it| self.type_of(it.value)) else {
                fail!(place, "an operand of this 'asm' is tied to an output that does not exist")
            };
            let value = self.value(input.value)?;
            if self.changes_type(self.type_of(value), output) {
                refuse!(place, "tying '{}' to '{}' here", self.describe(self.type_of(value)), self.describe(output));
            }
            let value = self.in_place_of(value, output)?;
            let value = self.hidden(value);
            let value = self.share(value);
            effects.push(value);
            given[number] = Some(value);
        }
        let mut stores = Vec::new();
        for (output, given) in outputs.iter().zip(given) {
            let AsmOperand { constraint, value: target, .. } = *output;
            if let Some(value) = given {
                stores.push(self.assign(target, value, place)?);
            } else if self.lies_in_memory(output) {
                let address = self.address(target, place)?;
                effects.push(self.hidden(address));
                barrier = true;
            } else {
                let (ty, operand) = (self.modifiable(target, place)?, self.integer(self.types.int, 0, place));
                if self.names.bytes(constraint).contains(&b'+') {
                    let old = self.node(Form::Old, ty, place);
                    let value = self.hidden(old);
                    effects.push(self.node(Form::Update { target, operand, value, postfix: false }, ty, place));
                } else {
                    let any = self.cast(ty, operand, place)?;
                    let any = self.hidden(any);
                    stores.push(self.assign(target, any, place)?);
                }
            }
        }
        if barrier {
            effects.push(self.operation(Op::Barrier, &[], self.types.void, place));
        }
        Ok(Statement::Block(effects.into_iter().chain(stores).map(Statement::Expression).collect(), Vec::new()))
    }

    /// Whether no register may stand for an operand, so that the statement reads or writes the object itself.
    fn lies_in_memory(&mut self, operand: &AsmOperand) -> bool {
        let object = operand.value;
        let is_register = matches!(*self.form(object), Form::Local(local) if self.program.locals[local].register);
        let has_address = self.is_lvalue(object) && self.bit_width(object).is_none() && !is_register;
        let text = self.names.text(operand.constraint);
        has_address
            && (!self.types.is_scalar(self.type_of(object))
                || text.chars().filter(char::is_ascii_alphabetic).all(|letter| self.means_memory(letter)))
    }

    fn hidden(&mut self, value: ExpressionId) -> ExpressionId {
        self.operation(Op::Opaque, &[value], self.type_of(value), self.place_of(value))
    }
}
