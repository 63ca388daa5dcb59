//! What a target adds to C for firmware: its built-in functions, interrupt vectors, and objects in program memory.
//! The target describes them as [`Extensions`](weir_graph::Extensions). Using one ties the module to that target.

use weir_graph::{self as graph, AssemblyKind, Builtin, BuiltinMeaning, BuiltinType, Duties, Op};

use super::{Asm, Checker, Declarator, Entity};
use crate::c::diagnostic::{Result, fail};
use crate::c::source::Place;
use crate::c::token::Token;
use crate::c::tree::{Assembly, AssemblyValue, Attributes, Definition, ExpressionId, Form, Marks, SymbolId};
use crate::c::types::{Kind, Type};

impl Checker<'_> {
    /// The meaning of a call, if it is of one of the target's functions. A header may declare such a function, but a
    /// definition takes the name for itself.
    pub(super) fn target_builtin(&mut self, name: Token, arguments: &[ExpressionId]) -> Result<Option<ExpressionId>> {
        let is_meant = |builtin: &&Builtin| builtin.names.iter().any(|it| it.as_bytes() == self.names.bytes(name.name));
        let Some(builtin) = self.options.extensions.builtins.iter().find(is_meant) else { return Ok(None) };
        match self.scopes.find(name.name, false) {
            Some((Entity::Symbol(symbol), _))
                if matches!(self.program.symbols[symbol].definition, Definition::None) => {}
            Some(_) => return Ok(None),
            None => {}
        }
        if arguments.len() != builtin.parameters.len() {
            fail!(name.place, "wrong number of arguments to '{}'", self.names.text(name.name));
        }
        self.types.pin(name.place);
        let mut values = Vec::new();
        for (&argument, &(ty, _)) in arguments.iter().zip(builtin.parameters) {
            let ty = self.builtin_type(ty);
            values.push(self.assignable(argument, ty, "an argument")?);
        }
        Ok(Some(match builtin.meaning {
            BuiltinMeaning::First => values[0],
            BuiltinMeaning::Text(text) => {
                let (template, place) = (self.names.intern(text.as_bytes()), name.place);
                let (outputs, inputs, clobbers) = Default::default();
                self.instructions(&Asm { template, volatile: true, basic: true, outputs, inputs, clobbers, place })?
            }
            BuiltinMeaning::Call(function) => {
                let function = self.library_function(function, name.place).expect("weir knows the function");
                let count = self.types.prototype(self.program.symbols[function].ty).map_or(0, |it| it.parameters.len());
                values.resize(count, self.integer(self.types.int, 0, name.place));
                let callee = self.symbol(function, name.place);
                let call = self.call(callee, values, name.place)?;
                self.convert(call, self.types.void)
            }
            BuiltinMeaning::SwapHalves => self.swap_halves(values[0], name.place),
            BuiltinMeaning::Instructions => self.builtin_instructions(builtin, values, name.place),
        }))
    }

    fn builtin_type(&mut self, ty: BuiltinType) -> Type {
        match ty {
            BuiltinType::Integer(name) => self.types.integer_type(name),
            BuiltinType::Pointer => self.types.void_pointer,
        }
    }

    fn swap_halves(&mut self, value: ExpressionId, place: Place) -> ExpressionId {
        let ty = self.type_of(value);
        let half = 4 * self.types.size_here(ty);
        if half == 8 {
            return self.apply_unary(Op::ByteSwap, value, ty, place);
        }
        let (value, count) = (self.share(value), self.integer(ty, half.into(), place));
        let (high, low) = (self.apply(Op::Shl, value, count, place), self.apply(Op::Shr, value, count, place));
        self.apply(Op::Or, high, low, place)
    }

    fn builtin_instructions(&mut self, builtin: &Builtin, arguments: Vec<ExpressionId>, place: Place) -> ExpressionId {
        let result = builtin.result.map(|ty| (ty, "=r"));
        let describe = |&(ty, constraint): &(BuiltinType, &str)| {
            let ty = self.builtin_type(ty);
            let (constraint, ty) = (constraint.to_owned(), self.types.plain_term(ty));
            graph::AssemblyOperand { name: String::new(), constraint, register: None, ty, by_address: false }
        };
        let described = graph::Assembly {
            kind: AssemblyKind::Builtin,
            text: builtin.names[0].to_owned(),
            operands: result.iter().chain(builtin.parameters).map(describe).collect(),
            clobbers: vec!["memory".to_owned()],
        };
        let values = result.map(|_| AssemblyValue::Result).into_iter();
        let values = values.chain(arguments.into_iter().map(AssemblyValue::Given)).collect();
        let ty = builtin.result.map_or(self.types.void, |ty| self.builtin_type(ty));
        self.node(Form::Assembly(Box::new(Assembly { described, values, volatile: true })), ty, place)
    }

    /// Notes the vector that `interrupt (number)` or `#pragma vector = number` names.
    pub(crate) fn add_vector(&mut self, number: ExpressionId, into: &mut Attributes) -> Result<()> {
        let graph::Vectors { step, last, .. } = self.options.extensions.vectors.expect("the target has vectors");
        match u32::try_from(self.integer_answer(number, "an interrupt vector")?) {
            Ok(number) if number <= last && number % step == 0 => into.vectors |= 1 << (number / step),
            _ => fail!(self.place_of(number), "an interrupt vector must be a multiple of {step} from 0 to {last}"),
        }
        into.duties |= Duties::HANDLER;
        Ok(())
    }

    /// Checks the attributes of a function or a static object against its type, once they are all known.
    pub(super) fn check_firmware_symbol(&mut self, symbol: SymbolId, declarator: &Declarator) -> Result<()> {
        let (entry, place) = (&mut self.program.symbols[symbol], declarator.place);
        let name = self.names.text(declarator.name);
        if let Some(prototype) = self.types.prototype(entry.ty) {
            let is_bare = prototype.parameters.is_empty() && self.types.is_void(prototype.result);
            if entry.attributes.duties.contains(Duties::HANDLER) && !is_bare {
                fail!(place, "the interrupt handler '{name}' must take nothing and return 'void'");
            }
        } else if !entry.attributes.duties.is_empty() {
            fail!(place, "'{name}' is no function, but has an attribute that only a function can have");
        } else {
            let mut element = entry.ty;
            while let Kind::Array(inner, _) = self.types.kind(element) {
                element = inner;
            }
            if self.types.entry(element).in_flash || entry.ty.has(Type::FLASH) {
                entry.attributes.marks |= Marks::IN_FLASH;
            }
            if entry.attributes.marks.contains(Marks::IN_FLASH) && !entry.ty.has(Type::CONST) {
                fail!(place, "'{name}' must be 'const' to lie in program memory");
            }
        }
        if !entry.attributes.duties.is_empty() {
            self.types.pin(place);
        }
        Ok(())
    }

    /// Refuses `__flash` on something that does not decide where it lies.
    pub(super) fn check_outside_flash(&self, ty: Type, what: &str, place: Place) -> Result<()> {
        if ty.has(Type::FLASH) {
            fail!(place, "{what} cannot be '__flash': only a static object or the target of a pointer can");
        }
        Ok(())
    }

    /// Refuses to take a string literal, which lies in RAM, for one in program memory.
    pub(super) fn check_flash_pointer(&self, value: ExpressionId, to: Type) -> Result<()> {
        if let Form::Address(object) = *self.form(value)
            && self.text_of(object).is_some()
            && self.types.pointee(to).is_some_and(|target| target.has(Type::FLASH))
        {
            fail!(self.place_of(value), "a string literal is not in '__flash'; put the text in a '__flash' array");
        }
        Ok(())
    }
}
