//! Constant expressions. Arithmetic on constants becomes a term as it is built, so an integer constant expression is
//! just one that has become a `Form::Constant`. Address constants are recognized afterwards.

use weir_graph::{self as graph, Op, Term, TermId};

use super::Checker;
use crate::c::diagnostic::{Result, fail};
use crate::c::names::Name;
use crate::c::source::Place;
use crate::c::tree::{Definition, ExpressionId, Form, Initializer, Marks, SymbolId, SymbolScope};
use crate::c::types::{Kind, Type};

/// A symbol and an offset in bytes; or, without a symbol, a constant pointer.
type StaticAddress = (Option<SymbolId>, Option<TermId>);

impl Checker<'_> {
    pub(super) fn constant(&self, value: ExpressionId) -> Option<TermId> {
        if let Form::Constant(term) = *self.form(value) { Some(term) } else { None }
    }

    pub(crate) fn integer(&mut self, ty: Type, value: i128, place: Place) -> ExpressionId {
        let term = self.types.int_term(ty, value);
        self.node(Form::Constant(term), ty, place)
    }

    /// The constant for a term, unless it has no value, like a division by zero.
    pub(super) fn fold(&mut self, term: Term, ty: Type, place: Place) -> Option<ExpressionId> {
        let term = self.types.graph.term(term);
        self.types.value(term)?;
        Some(self.node(Form::Constant(term), ty, place))
    }

    /// A term that is 1 if the constant is not zero, or else 0.
    pub(super) fn truth(&mut self, term: TermId) -> TermId {
        let (bool, int) = (self.types.graph.intern(graph::Type::Bool), self.types.plain_term(self.types.int));
        let holds = self.types.graph.term(Term::Unary(Op::Convert, bool, term));
        self.types.graph.term(Term::Unary(Op::Convert, int, holds))
    }

    /// Whether a condition holds, if that is a constant and the same on every target.
    pub(super) fn settled_truth(&mut self, value: ExpressionId) -> Option<bool> {
        let Some(term) = self.constant(value) else {
            // An address within a symbol that is not weak is never null.
            let (Some(symbol), offset) = self.wants_constant.then(|| self.static_address(value))?? else { return None };
            let is_within = offset.is_none() || self.types.pointee(self.type_of(value)).is_some();
            return (is_within && !self.program.symbols[symbol].attributes.marks.contains(Marks::WEAK)).then_some(true);
        };
        let truth = self.truth(term);
        if self.wants_constant {
            return Some(self.types.answer(truth, "the truth of this condition", self.place_of(value)) != 0);
        }
        self.types.is_settled(truth).then(|| self.types.peek(truth) != 0)
    }

    /// The term of an integer constant expression. `what` names it in the message.
    pub(crate) fn integer_term(&mut self, expression: ExpressionId, what: &str) -> Result<TermId> {
        let value = self.value(expression)?;
        match self.constant(value) {
            Some(term) if self.types.is_integer(self.type_of(value)) => Ok(term),
            _ => fail!(self.place_of(value), "{what} must be an integer constant"),
        }
    }

    /// The value of an integer constant expression, which the module assumes from now on.
    pub(crate) fn integer_answer(&mut self, expression: ExpressionId, what: &str) -> Result<i128> {
        let term = self.integer_term(expression, what)?;
        Ok(self.types.answer(term, what, self.place_of(expression)))
    }

    /// Whether an expression designates a `constexpr` object, or a member of one.
    pub(super) fn is_constexpr(&self, object: ExpressionId) -> bool {
        match *self.form(object) {
            Form::Local(local) => self.program.locals[local].is_constexpr,
            Form::Symbol(symbol) => {
                self.program.symbols[symbol].attributes.marks.contains(crate::c::tree::Marks::CONSTEXPR)
            }
            Form::Member(record, ..) => self.options.standard.is_c23() && self.is_constexpr(record),
            _ => false,
        }
    }

    /// The constant that a `const` variable holds, which gcc accepts in an initializer.
    pub(super) fn known_value(&mut self, object: ExpressionId) -> Option<TermId> {
        let ty = self.type_of(object);
        if ty.has(Type::VOLATILE) || !(self.body.in_initializer || self.is_constexpr(object)) {
            return None;
        }
        if let Form::Local(local) = *self.form(object) {
            return self.program.locals[local].value.filter(|_| ty.has(Type::CONST));
        }
        let mut path = Vec::new();
        let symbol = self.path_to(object, &mut path)?;
        let symbol = &self.program.symbols[symbol];
        let read_only = symbol.ty.has(Type::CONST) || symbol.scope == SymbolScope::Literal;
        let (Definition::Object(whole), true) = (&symbol.definition, read_only) else { return None };
        let mut part = whole;
        for index in path {
            part = match part {
                Initializer::Parts(parts) => parts.get(index)?,
                Initializer::Text(units) => return Some(self.types.int_term(ty, (*units.get(index as usize)?).into())),
                Initializer::Value(_) | Initializer::Address(..) => return None,
            };
        }
        if let Initializer::Value(value) = *part { self.constant(value) } else { None }
    }

    /// The static object that `object` is a part of, by way of the members and elements that are added to `path`.
    fn path_to(&mut self, object: ExpressionId, path: &mut Vec<u64>) -> Option<SymbolId> {
        let (whole, index) = match *self.form(object) {
            Form::Symbol(symbol) => return Some(symbol),
            Form::Member(record, _, index) if self.bit_width(object).is_none() => (record, index.into()),
            Form::Dereference(pointer) => {
                let Form::Binary(Op::PtrAdd, _, base, bytes) = *self.form(pointer) else { return None };
                let Form::Address(array) = *self.form(base) else { return None };
                if !matches!(self.kind_of(array), Kind::Array(element, _) if element == self.type_of(object)) {
                    return None;
                }
                let (each, int) =
                    (self.types.size_term(self.type_of(object)), self.types.plain_term(self.types.ptrdiff));
                let each = self.types.graph.term(Term::Unary(Op::Convert, int, each));
                let index = self.types.graph.term(Term::Binary(Op::Div, int, self.constant(bytes)?, each));
                (array, u64::try_from(self.types.answer(index, "this index", self.place_of(object))).ok()?)
            }
            _ => return None,
        };
        let symbol = self.path_to(whole, path)?;
        path.push(index);
        Some(symbol)
    }

    fn advance(&mut self, (symbol, offset): StaticAddress, bytes: TermId) -> StaticAddress {
        let (ptrdiff, pointer) =
            (self.types.plain_term(self.types.ptrdiff), self.types.plain_term(self.types.void_pointer));
        let bytes = self.types.graph.term(Term::Unary(Op::Convert, ptrdiff, bytes));
        let (op, ty) = if symbol.is_some() { (Op::Add, ptrdiff) } else { (Op::PtrAdd, pointer) };
        (symbol, Some(offset.map_or(bytes, |offset| self.types.graph.term(Term::Binary(op, ty, offset, bytes)))))
    }

    /// Where an object lies, if the linker can tell.
    pub(super) fn static_place(&mut self, object: ExpressionId) -> Option<StaticAddress> {
        match *self.form(object) {
            Form::Symbol(symbol)
                if self.program.symbols[symbol].attributes.marks.contains(crate::c::tree::Marks::THREAD_LOCAL) =>
            {
                None
            }
            Form::Symbol(symbol) => Some((Some(symbol), None)),
            Form::Dereference(pointer) => self.static_address(pointer),
            Form::Member(record, tag, index) => {
                let base = self.static_place(record)?;
                let offset = self.types.graph.term(Term::OffsetOf(self.types.record(tag), index));
                Some(self.advance(base, offset))
            }
            _ => None,
        }
    }

    /// The value of a pointer, or of an integer as wide as one, if the linker can tell.
    pub(super) fn static_address(&mut self, value: ExpressionId) -> Option<StaticAddress> {
        let ty = self.type_of(value);
        if self.types.is_float(ty) || self.types.size_here(ty) != self.types.size_here(self.types.void_pointer) {
            return None;
        }
        match *self.form(value) {
            Form::Constant(term) if self.types.pointee(ty).is_some() => Some((None, Some(term))),
            Form::Address(object) => self.static_place(object),
            Form::Convert(inner) => self.static_address(inner),
            Form::Binary(op @ (Op::PtrAdd | Op::Add | Op::Sub), _, left, right) => {
                let (base, bytes) =
                    if op == Op::Add && self.constant(left).is_some() { (right, left) } else { (left, right) };
                let mut bytes = self.constant(bytes)?;
                if op == Op::Sub {
                    let ty = self.types.plain_term(ty);
                    bytes = self.types.graph.term(Term::Unary(Op::Neg, ty, bytes));
                }
                let base = self.static_address(base)?;
                Some(self.advance(base, bytes))
            }
            Form::Load(object) if self.type_of(object).has(Type::CONST) && self.body.in_initializer => {
                let mut path = Vec::new();
                let symbol = self.path_to(object, &mut path)?;
                let symbol = &self.program.symbols[symbol];
                let (Definition::Object(whole), Type::CONST) =
                    (&symbol.definition, symbol.ty.qualifiers & !Type::RESTRICT)
                else {
                    return None;
                };
                let part = path.iter().try_fold(whole, |part, index| match part {
                    Initializer::Parts(parts) => parts.get(*index),
                    _ => None,
                });
                if let Initializer::Address(target, offset) = *part? { Some((Some(target), offset)) } else { None }
            }
            _ => None,
        }
    }

    /// The distance in bytes between two places in one static object.
    pub(super) fn static_distance(
        &mut self,
        left: ExpressionId,
        right: ExpressionId,
        place: Place,
    ) -> Option<ExpressionId> {
        let ((Some(first), a), (Some(second), b)) = (self.static_address(left)?, self.static_address(right)?) else {
            return None;
        };
        let ty = self.types.ptrdiff;
        let (zero, term) = (self.types.int_term(ty, 0), self.types.plain_term(ty));
        self.fold(Term::Binary(Op::Sub, term, a.unwrap_or(zero), b.unwrap_or(zero)), ty, place)
            .filter(|_| first == second)
    }

    /// Where a constant is needed: two constants that compare as two pointers do, if both lie in one static object, or
    /// one lies in a static object and the other is null.
    pub(super) fn static_ranks(
        &mut self,
        left: ExpressionId,
        right: ExpressionId,
        place: Place,
    ) -> Option<(ExpressionId, ExpressionId)> {
        if !self.wants_constant || (self.constant(left).is_some() && self.constant(right).is_some()) {
            return None;
        }
        let ty = self.types.ptrdiff;
        let mut above_null = |address, null| {
            self.constant(null).is_some_and(|term| self.types.peek(term) == 0)
                && self.settled_truth(address) == Some(true)
        };
        let distance = match (above_null(left, right), above_null(right, left)) {
            (true, _) => self.integer(ty, 1, place),
            (_, true) => self.integer(ty, -1, place),
            _ => self.static_distance(left, right, place)?,
        };
        Some((distance, self.integer(ty, 0, place)))
    }

    /// Turns an initializer into one for a static object, or says which part is not constant.
    pub(super) fn make_static(&mut self, initializer: &mut Initializer) -> Result<()> {
        let value = match initializer {
            Initializer::Address(..) | Initializer::Text(_) => return Ok(()),
            Initializer::Parts(parts) => return parts.values_mut().try_for_each(|part| self.make_static(part)),
            Initializer::Value(value) => *value,
        };
        match *self.form(value) {
            Form::Constant(_) => return Ok(()),
            Form::Lanes(ref lanes) => {
                *initializer = self.lanes_as_initializer(self.type_of(value), lanes);
                return self.make_static(initializer);
            }
            Form::Shared(inner) => {
                *initializer = Initializer::Value(inner);
                return self.make_static(initializer);
            }
            Form::Load(object) => {
                if let Form::Symbol(symbol) = *self.form(object)
                    && let symbol = &self.program.symbols[symbol]
                    && let Definition::Object(contents) = &symbol.definition
                    && (symbol.name == Name::EMPTY || symbol.ty.qualifiers == Type::CONST)
                {
                    *initializer = contents.clone();
                    return Ok(());
                }
            }
            _ => {}
        }
        match self.static_address(value) {
            Some((Some(symbol), offset)) => *initializer = Initializer::Address(symbol, offset),
            _ => fail!(self.place_of(value), "the initializer of a static object must be constant"),
        }
        Ok(())
    }

    /// Whether evaluating an expression can neither change anything nor trap.
    pub(super) fn is_harmless(&self, expression: ExpressionId) -> bool {
        match *self.form(expression) {
            Form::Constant(_) => true,
            Form::Local(_) | Form::Symbol(_) => !self.type_of(expression).has(Type::VOLATILE),
            Form::Load(inner)
            | Form::Member(inner, ..)
            | Form::Convert(inner)
            | Form::Unary(_, _, inner)
            | Form::Not(inner) => self.is_harmless(inner),
            Form::Binary(Op::Div | Op::Rem, ..) => false,
            Form::Binary(_, _, a, b)
            | Form::Compare(_, a, b)
            | Form::CompareReversed(_, a, b)
            | Form::And(a, b)
            | Form::Or(a, b) => self.is_harmless(a) && self.is_harmless(b),
            _ => false,
        }
    }
}
