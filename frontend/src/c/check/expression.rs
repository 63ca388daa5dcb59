//! Expressions that designate objects (names, members, subscripts, compound literals), and those that ask about types.

use weir_graph::{self as graph, Op, Term, TermId};

use super::{Checker, Designator, Entity, Written};
use crate::c::diagnostic::{Result, fail};
use crate::c::names::Name;
use crate::c::source::Place;
use crate::c::token::Token;
use crate::c::tree::{Definition, ExpressionId, Form, Initializer, Marks, SymbolScope};
use crate::c::types::{Kind, Length, Type};

impl Checker<'_> {
    pub(crate) fn identifier(&mut self, token: Token) -> Result<ExpressionId> {
        Ok(match self.scopes.find(token.name, false) {
            Some((Entity::Local(local), _)) => {
                self.program.locals[local].is_named = true;
                self.local(local, token.place)
            }
            Some((Entity::Symbol(symbol), _)) => {
                self.program.symbols[symbol].attributes.marks |= Marks::NAMED;
                self.check_use(symbol, token)?;
                self.symbol(symbol, token.place)
            }
            Some((Entity::Enumerator(term, ty), _)) => self.node(Form::Constant(term), ty, token.place),
            Some(_) => fail!(token.place, "expected an expression, but '{}' names a type", self.names.text(token.name)),
            None => match self.library_builtin(token) {
                Some(function) => function,
                None => fail!(token.place, "'{}' is not declared", self.names.text(token.name)),
            },
        })
    }

    pub(crate) fn address(&mut self, object: ExpressionId, place: Place) -> Result<ExpressionId> {
        if !self.is_lvalue(object) {
            fail!(place, "'&' needs an lvalue");
        }
        if self.bit_width(object).is_some() {
            fail!(place, "cannot take the address of a bit-field");
        }
        if matches!(*self.form(object), Form::Local(local) if self.program.locals[local].register) {
            fail!(place, "cannot take the address of a register variable");
        }
        self.address_as(object, self.type_of(object), place)
    }

    pub(crate) fn dereference(&mut self, pointer: ExpressionId, place: Place) -> Result<ExpressionId> {
        let pointer = self.value(pointer)?;
        match self.kind_of(pointer) {
            Kind::Pointer(target) => Ok(self.node(Form::Dereference(pointer), target, place)),
            _ => fail!(place, "cannot dereference '{}', which is not a pointer", self.describe(self.type_of(pointer))),
        }
    }

    pub(crate) fn subscript(&mut self, left: ExpressionId, right: ExpressionId, place: Place) -> Result<ExpressionId> {
        let left = if self.vector(self.type_of(left)).is_some() { self.record_part(left, 0) } else { left };
        let (left, right) = (self.value(left)?, self.value(right)?);
        let (pointer, index) = match (self.kind_of(left), self.kind_of(right)) {
            (Kind::Pointer(_), _) => (left, right),
            (_, Kind::Pointer(_)) => (right, left),
            _ => fail!(place, "'{}' is neither an array nor a pointer", self.describe(self.type_of(left))),
        };
        if !self.types.is_integer(self.type_of(index)) {
            fail!(self.place_of(index), "a subscript must be an integer");
        }
        let element = self.offset(pointer, index, false, place)?;
        self.dereference(element, place)
    }

    pub(crate) fn member(&mut self, mut record: ExpressionId, name: Token) -> Result<ExpressionId> {
        loop {
            let ty = self.type_of(record);
            let (tag, index) = self.find_member(ty, name)?;
            let member = self.types.tags[tag].members[index as usize];
            record = self.node(Form::Member(record, tag, index), member.ty.with(ty.qualifiers), name.place);
            if member.name == name.name {
                return Ok(record);
            }
        }
    }

    /// The size of a complete type, as an expression.
    pub(super) fn size(&mut self, ty: Type, place: Place) -> ExpressionId {
        match self.types.kind(ty) {
            Kind::Array(element, length) if self.types.has_variable_size(ty) => {
                let count = match length {
                    Length::Variable(local) => Form::Load(self.local(local, place)),
                    Length::Fixed(count) => {
                        let size = self.types.plain_term(self.types.size);
                        Form::Constant(self.types.graph.term(Term::Unary(Op::Convert, size, count)))
                    }
                    Length::Unknown => unreachable!("the type is complete"),
                };
                let (count, each) = (self.node(count, self.types.size, place), self.size(element, place));
                self.apply(Op::Mul, count, each, place)
            }
            _ => {
                let term = self.types.size_term(ty);
                self.node(Form::Constant(term), self.types.size, place)
            }
        }
    }

    fn measurable(&self, ty: Type, operator: &str, place: Place) -> Result<()> {
        if !self.types.is_complete(ty) && !self.types.is_void(ty) && !self.types.is_function(ty) {
            fail!(place, "'{operator}' cannot measure the incomplete type '{}'", self.describe(ty));
        }
        Ok(())
    }

    pub(crate) fn size_of_type(&mut self, ty: Type, place: Place) -> Result<ExpressionId> {
        self.measurable(ty, "sizeof", place)?;
        Ok(self.size(ty, place))
    }

    pub(crate) fn size_of_expression(&mut self, operand: ExpressionId, place: Place) -> Result<ExpressionId> {
        if self.is_lvalue(operand) && self.bit_width(operand).is_some() {
            fail!(place, "'sizeof' cannot measure a bit-field");
        }
        let size = self.size_of_type(self.type_of(operand), place)?;
        if self.types.has_variable_size(self.type_of(operand)) { self.comma(operand, size, place) } else { Ok(size) }
    }

    pub(crate) fn alignment(&mut self, ty: Type, place: Place) -> Result<TermId> {
        if !matches!(self.types.kind(ty), Kind::Array(..)) {
            self.measurable(ty, "_Alignof", place)?;
        }
        let term = self.types.term(ty);
        Ok(self.types.graph.term(Term::AlignOf(term)))
    }

    /// `_Alignof` a type or, as in GNU C, an object of that type.
    pub(crate) fn align_of(&mut self, ty: Type, object: Option<ExpressionId>, place: Place) -> Result<ExpressionId> {
        let mut term = self.alignment(ty, place)?;
        let asked = match object.map(|object| self.form(object)) {
            Some(&Form::Local(local)) => self.program.locals[local].align,
            Some(&Form::Symbol(symbol)) => self.program.symbols[symbol].attributes.align,
            Some(&Form::Member(_, tag, index)) => {
                let graph::Member { align, packed, .. } =
                    self.types.graph[self.types.record(tag)].members[index as usize];
                if packed {
                    term = self.types.int_term(self.types.size, 1);
                }
                align
            }
            _ => None,
        };
        let term = asked.map_or(term, |asked| self.types.larger(term, asked));
        Ok(self.node(Form::Constant(term), self.types.size, place))
    }

    pub(crate) fn offset_of(&mut self, ty: Type, path: &[Designator], place: Place) -> Result<ExpressionId> {
        let pointer = self.types.pointer_to(ty);
        let null = self.integer(pointer, 0, place);
        let mut object = self.dereference(null, place)?;
        for designator in path {
            object = match *designator {
                Designator::Member(name) => self.member(object, name)?,
                Designator::Range(index, _) => self.subscript(object, index, place)?,
            };
        }
        let address = self.address(object, place)?;
        Ok(self.convert(address, self.types.size))
    }

    /// The type of `typeof (expression)`. An operand of variably modified type is evaluated.
    pub(crate) fn type_of_operand(&mut self, operand: ExpressionId) -> Result<Type> {
        let ty = self.type_of(operand);
        if self.types.is_variably_modified(ty) {
            let value = self.value(operand)?;
            self.lengths.push(value);
        }
        Ok(ty)
    }

    /// Puts the evaluation of the array lengths read since `start` before an expression.
    pub(crate) fn after_lengths(&mut self, start: usize, mut expression: ExpressionId) -> ExpressionId {
        for length in self.lengths.split_off(start).into_iter().rev() {
            expression =
                self.node(Form::Comma(length, expression), self.type_of(expression), self.place_of(expression));
        }
        expression
    }

    /// The index of the association that `_Generic` chooses. An association without a type is the default.
    pub(crate) fn generic(
        &mut self,
        control: ExpressionId,
        associations: &[(Option<Type>, Place)],
        place: Place,
    ) -> Result<usize> {
        const MAX_ASSOCIATIONS: usize = 4096;
        if associations.len() > MAX_ASSOCIATIONS {
            fail!(place, "'_Generic' may have at most {MAX_ASSOCIATIONS} associations");
        }
        let control = self.value(control)?;
        let (ty, mut chosen, mut default) = (self.type_of(control), None, None);
        for (index, &(candidate, at)) in associations.iter().enumerate() {
            let mut earlier = associations[..index].iter().filter_map(|association| association.0);
            if let Some(twice) = candidate.filter(|&ty| earlier.any(|other| self.compatible(ty, other))) {
                fail!(at, "'_Generic' has two associations for '{}'", self.describe(twice));
            }
            match candidate {
                None if default.replace(index).is_some() => fail!(at, "'_Generic' has two defaults"),
                Some(candidate) if self.ask_compatible(ty, candidate, place) && chosen.replace(index).is_some() => {
                    fail!(at, "two associations of '_Generic' match '{}'", self.describe(ty))
                }
                _ => {}
            }
        }
        match chosen.or(default) {
            Some(index) => Ok(index),
            None => fail!(place, "no association of '_Generic' matches '{}'", self.describe(ty)),
        }
    }

    pub(crate) fn compound_literal(&mut self, ty: Type, written: &Written, place: Place) -> Result<ExpressionId> {
        let (initializer, ty) = self.initializer(ty, written, place)?;
        self.unnamed_object(ty, initializer, place)
    }

    pub(super) fn unnamed_object(
        &mut self,
        ty: Type,
        mut initializer: Initializer,
        place: Place,
    ) -> Result<ExpressionId> {
        if self.body.symbol.is_some() && !self.body.in_initializer {
            self.check_outside_flash(ty, "a compound literal in a function", place)?;
            let local = self.add_local(Name::EMPTY, ty, place);
            return Ok(self.node(Form::CompoundLiteral(local, Box::new(initializer)), ty, place));
        }
        self.make_static(&mut initializer)?;
        let symbol = self.add_symbol(Name::EMPTY, ty, place, SymbolScope::Block);
        self.program.symbols[symbol].definition = Definition::Object(initializer);
        Ok(self.symbol(symbol, place))
    }

    /// The marks of the function that a callee names.
    pub(super) fn callee_marks(&self, callee: ExpressionId) -> Marks {
        self.program.named_function(callee).map_or(Marks::empty(), |symbol| symbol.attributes.marks)
    }
}
