//! Statements: blocks, labels and the jumps to them, `switch` and `return`.

use rustc_hash::FxHashMap;
use weir_graph::Op;

use super::Checker;
use crate::c::diagnostic::{Fault, Result, fail};
use crate::c::names::Name;
use crate::c::source::Place;
use crate::c::token::Token;
use crate::c::tree::{
    Case, Cleanup, Definition, Due, ExpressionId, Form, Initializer, LabelId, LocalId, Purpose, Statement,
    StatementExpression, Switch, SymbolId, SymbolScope,
};
use crate::c::types::{Kind, Type};
use crate::c::warning::{Severity, Warning};

/// What is known of the function being defined.
#[derive(Default)]
pub(super) struct Body {
    pub(super) symbol: Option<SymbolId>,
    pub(super) result: Option<Type>,
    pub(super) variadic: bool,
    pub(super) returns_twice: bool,
    pub(super) calls_alloca: bool,
    /// The initializer of a static object is being read.
    pub(super) in_initializer: bool,
    /// Those of the open blocks.
    pub(super) locals: Vec<LocalId>,
    pub(super) watched: Vec<super::unused::Watched<LocalId>>,
    pub(super) addressed_labels: Vec<LabelId>,
    /// For each computed goto, the constant table that it reads.
    pub(super) goto_tables: Vec<Option<SymbolId>>,
    pub(super) due: Due,
    pub(super) labels: Vec<NamedLabel>,
    /// Indices into `labels`.
    pub(super) visible_labels: FxHashMap<Name, usize>,
    /// What `__label__` has hidden in the open blocks.
    pub(super) hidden_labels: Vec<(Name, Option<usize>)>,
    pub(super) gotos: Vec<(LabelId, Due, Place)>,
    pub(super) breaks: Vec<LabelId>,
    pub(super) continues: Vec<LabelId>,
    pub(super) switches: Vec<OpenSwitch>,
    /// The labels so far that may be reached from outside the statement being read.
    pub(super) entries: usize,
}

pub(super) struct NamedLabel {
    token: Token,
    id: LabelId,
    defined: bool,
    used: bool,
    address: Option<usize>,
}

pub(super) struct OpenSwitch {
    selector: ExpressionId,
    cases: Vec<Case>,
    default: Option<LabelId>,
    due: Due,
}

/// The state at the start of a block.
pub(crate) struct BlockStart {
    due: Due,
    locals: usize,
    hidden_labels: usize,
    entries: usize,
}

impl Checker<'_> {
    pub(crate) fn in_function(&self) -> bool {
        self.body.symbol.is_some()
    }

    pub(crate) fn begin_block(&mut self) -> BlockStart {
        let body = &self.body;
        BlockStart {
            due: body.due,
            locals: body.locals.len(),
            hidden_labels: body.hidden_labels.len(),
            entries: body.entries,
        }
    }

    /// Forgets the block's labels, and returns the statement that runs its cleanups.
    fn leave_block(&mut self, start: &BlockStart) -> Statement {
        let body = &mut self.body;
        for (name, hidden) in body.hidden_labels.drain(start.hidden_labels..).rev() {
            match hidden {
                Some(index) => body.visible_labels.insert(name, index),
                None => body.visible_labels.remove(&name),
            };
        }
        Statement::Leave(std::mem::replace(&mut body.due, start.due), start.due)
    }

    pub(crate) fn end_block(&mut self, start: BlockStart, mut statements: Vec<Statement>) -> Statement {
        let cleans = self.body.due != start.due;
        statements.extend(Some(self.leave_block(&start)).filter(|_| cleans));
        let locals = self.body.locals.split_off(start.locals);
        let is_scoped = self.body.entries == start.entries && self.scopes.depth() > 1;
        for &local in &locals {
            self.program.locals[local].scoped = is_scoped;
        }
        Statement::Block(statements, locals)
    }

    /// `({ statements })`. The flag says that the last of them was written as an expression statement.
    pub(crate) fn statement_expression(
        &mut self,
        start: BlockStart,
        mut statements: Vec<Statement>,
        has_value: bool,
        place: Place,
    ) -> ExpressionId {
        let value = match statements.last() {
            Some(&Statement::Expression(value)) if has_value => statements.pop().map(|_| value),
            _ => None,
        };
        let (leave, ty) = (self.leave_block(&start), value.map_or(self.types.void, |value| self.type_of(value)));
        self.body.locals.truncate(start.locals);
        self.node(Form::Statements(Box::new(StatementExpression { statements, value, leave })), ty, place)
    }

    pub(super) fn add_cleanup(&mut self, action: ExpressionId, purpose: Purpose) {
        self.body.due = Some(self.program.cleanups.push(Cleanup { outer: self.body.due, action, purpose }));
    }

    fn new_label(&mut self) -> LabelId {
        self.program.labels.push(self.body.due)
    }

    fn add_named_label(&mut self, token: Token) -> Option<usize> {
        let id = self.new_label();
        self.body.labels.push(NamedLabel { token, id, defined: false, used: false, address: None });
        self.body.visible_labels.insert(token.name, self.body.labels.len() - 1)
    }

    fn named_label(&mut self, token: Token) -> &mut NamedLabel {
        if !self.body.visible_labels.contains_key(&token.name) {
            self.add_named_label(token);
        }
        &mut self.body.labels[self.body.visible_labels[&token.name]]
    }

    /// `__label__ name`
    pub(crate) fn declare_local_label(&mut self, token: Token) {
        let hidden = self.add_named_label(token);
        self.body.hidden_labels.push((token.name, hidden));
    }

    pub(crate) fn label(&mut self, token: Token) -> Result<Statement> {
        let label = self.named_label(token);
        let id = label.id;
        if std::mem::replace(&mut label.defined, true) {
            fail!(token.place, "the label '{}' is defined twice", self.names.text(token.name));
        }
        self.program.labels[id] = self.body.due;
        self.body.entries += 1;
        Ok(Statement::Label(id))
    }

    pub(crate) fn goto(&mut self, token: Token) -> Statement {
        let label = self.named_label(token);
        label.used = true;
        let id = label.id;
        self.body.gotos.push((id, self.body.due, token.place));
        Statement::Goto(id, self.body.due, token.place)
    }

    /// `&&label`: a small number that is not zero, as a pointer.
    pub(crate) fn label_address(&mut self, token: Token) -> Result<ExpressionId> {
        if !self.in_function() {
            fail!(token.place, "there are no labels outside a function");
        }
        let next = self.body.addressed_labels.len() + 1;
        let label = self.named_label(token);
        label.used = true;
        let (id, address) = (label.id, *label.address.get_or_insert(next));
        if address == next {
            self.body.addressed_labels.push(id);
        }
        Ok(self.integer(self.types.void_pointer, address as i128, token.place))
    }

    pub(crate) fn computed_goto(&mut self, address: ExpressionId) -> Result<Statement> {
        let ty = self.types.pointer_to(self.types.void.with(Type::CONST | Type::VOLATILE));
        let address = self.assignable(address, ty, "'goto *'")?;
        let (table, index) = self.table_element(address).unzip();
        self.body.goto_tables.push(table);
        Ok(Statement::ComputedGoto { address: self.convert(address, self.types.size), index })
    }

    /// The table and the index, if a value is `table[index]` for a constant array of pointers.
    fn table_element(&self, mut value: ExpressionId) -> Option<(SymbolId, ExpressionId)> {
        while let Form::Convert(inner) = *self.form(value) {
            value = Some(inner).filter(|&inner| self.types.pointee(self.type_of(inner)).is_some())?;
        }
        let Form::Load(element) = *self.form(value) else { return None };
        let Form::Dereference(pointer) = *self.form(element) else { return None };
        let Form::Binary(Op::PtrAdd, _, base, bytes) = *self.form(pointer) else { return None };
        let (&Form::Address(array), &Form::Binary(Op::Mul, _, index, _)) = (self.form(base), self.form(bytes)) else {
            return None;
        };
        let Form::Symbol(table) = *self.form(array) else { return None };
        let is_table = matches!(self.kind_of(array), Kind::Array(ty, _) if ty == self.type_of(element));
        let own = self.program.symbols[table].scope == SymbolScope::Block;
        (is_table && own && self.type_of(array).qualifiers == Type::CONST).then_some((table, index))
    }

    /// See [`Function::label_table`](crate::c::tree::Function::label_table). It saves a load on each jump.
    pub(super) fn label_table(&mut self) -> Option<Vec<(u64, u32)>> {
        let table = (*self.body.goto_tables.first()?)?;
        if self.body.goto_tables.iter().any(|&other| other != Some(table)) {
            return None;
        }
        let Definition::Object(Initializer::Parts(parts)) = &self.program.symbols[table].definition else {
            return None;
        };
        let mut entries = Vec::new();
        for (index, part) in parts.iter() {
            let Initializer::Value(value) = *part else { return None };
            let term = self.constant(value)?;
            let position = u32::try_from(self.types.peek(term) - 1).ok();
            entries
                .extend(position.filter(|&at| (at as usize) < self.body.addressed_labels.len()).map(|at| (index, at)));
        }
        Some(entries)
    }

    fn check_entry(&self, from: Due, mut to: Due, place: Place) -> Result<()> {
        let (_, shared) = self.program.cleanups_between(from, to);
        while let Some(entered) = to.filter(|_| to != shared).map(|id| &self.program.cleanups[id]) {
            if entered.purpose != Purpose::Attribute {
                let fault = Fault::new(place, "this jumps into the scope of a variable-length array".to_owned());
                return Err(fault.with_note(self.place_of(entered.action), "the array is declared here"));
            }
            to = entered.outer;
        }
        Ok(())
    }

    pub(super) fn report_unused_labels(&mut self) {
        let unused: Vec<Token> =
            self.body.labels.iter().filter(|it| it.defined && !it.used).map(|it| it.token).collect();
        for Token { name, place, .. } in unused {
            self.warn(Warning::UNUSED_LABEL, place, format!("the label '{}' is never used", self.names.text(name)));
        }
    }

    /// Notes that the label just read is meant to be unused.
    pub(crate) fn excuse_label(&mut self, token: Token) {
        self.named_label(token).used = true;
    }

    pub(super) fn check_end(&mut self, body: &Statement, end: Place) {
        let symbol = &self.program.symbols[self.body.symbol.expect("a function is being defined")];
        let needs_result = self.body.result.is_some_and(|it| !self.types.is_void(it))
            && self.names.bytes(symbol.name) != b"main"
            && !symbol.attributes.marks.contains(crate::c::tree::Marks::NO_RETURN)
            && symbol.attributes.duties.is_empty();
        if needs_result
            && self.warning_levels.severity(Warning::MISSING_RETURN) != Severity::Off
            && self.can_fall_off(body)
        {
            self.warn(
                Warning::MISSING_RETURN,
                end,
                "control can come to the end of a function that has a result".to_owned(),
            );
        }
    }

    pub(super) fn check_jumps(&self) -> Result<()> {
        if let Some(label) = self.body.labels.iter().find(|label| label.used && !label.defined) {
            fail!(label.token.place, "the label '{}' is never defined", self.names.text(label.token.name));
        }
        self.body
            .gotos
            .iter()
            .try_for_each(|&(label, from, place)| self.check_entry(from, self.program.labels[label], place))
    }

    /// Gives the labels that `continue` and `break` jump to in the body that follows.
    pub(crate) fn begin_loop(&mut self) -> (LabelId, LabelId) {
        let (next, end) = (self.new_label(), self.new_label());
        self.body.continues.push(next);
        self.body.breaks.push(end);
        (next, end)
    }

    pub(crate) fn end_loop(&mut self) {
        self.body.continues.pop();
        self.body.breaks.pop();
    }

    pub(crate) fn break_out(&mut self, place: Place) -> Result<Statement> {
        let Some(&label) = self.body.breaks.last() else { fail!(place, "'break' is outside any loop or switch") };
        Ok(Statement::Goto(label, self.body.due, place))
    }

    pub(crate) fn continue_loop(&mut self, place: Place) -> Result<Statement> {
        let Some(&label) = self.body.continues.last() else { fail!(place, "'continue' is outside any loop") };
        Ok(Statement::Goto(label, self.body.due, place))
    }

    pub(crate) fn begin_switch(&mut self, selector: ExpressionId) -> Result<()> {
        let selector = self.value(selector)?;
        if !self.types.is_integer(self.type_of(selector)) {
            fail!(
                self.place_of(selector),
                "'switch' needs an integer, not '{}'",
                self.describe(self.type_of(selector))
            );
        }
        let (selector, end) = (self.promote(selector), self.new_label());
        self.body.breaks.push(end);
        self.body.switches.push(OpenSwitch { selector, cases: Vec::new(), default: None, due: self.body.due });
        Ok(())
    }

    /// `case low ... high:`, or without bounds `default:`.
    pub(crate) fn case(&mut self, bounds: Option<[ExpressionId; 2]>, place: Place) -> Result<Statement> {
        let Some(&OpenSwitch { selector, due, .. }) = self.body.switches.last() else {
            fail!(place, "this label is outside any switch")
        };
        self.check_entry(due, self.body.due, place)?;
        let label = self.new_label();
        let mut values = [0; 2];
        for (value, bound) in values.iter_mut().zip(bounds.into_iter().flatten()) {
            let bound = self.value(bound)?;
            self.integer_term(bound, "a case label")?;
            let converted = self.convert(bound, self.type_of(selector));
            *value = self.integer_answer(converted, "a case label")?;
        }
        let switch = self.body.switches.last_mut().expect("it was just seen");
        match bounds {
            None if switch.default.replace(label).is_some() => fail!(place, "this switch has two defaults"),
            None => {}
            Some(_) => switch.cases.push(Case { low: values[0], high: values[1], label, place }),
        }
        self.body.entries += 1;
        Ok(Statement::Label(label))
    }

    pub(crate) fn end_switch(&mut self, body: Statement) -> Result<Statement> {
        let OpenSwitch { selector, mut cases, default, .. } = self.body.switches.pop().expect("a switch is open");
        let end = self.body.breaks.pop().expect("a switch is open");
        self.body.entries -= cases.len() + usize::from(default.is_some());
        cases.retain(|case| case.low <= case.high);
        cases.sort_by_key(|case| case.low);
        if let Some([a, b]) = cases.windows(2).find(|pair| pair[1].low <= pair[0].high) {
            let (first, second) = if a.label < b.label { (a, b) } else { (b, a) };
            let fault = Fault::new(second.place, format!("this switch has two cases for the value {}", b.low));
            return Err(fault.with_note(first.place, "the other is here"));
        }
        Ok(Statement::Switch(Box::new(Switch { selector, cases, default: default.unwrap_or(end), body, end })))
    }

    pub(crate) fn return_from(&mut self, value: Option<ExpressionId>, place: Place) -> Result<Statement> {
        let result = self.body.result.expect("statements stand in functions");
        let value = match value {
            Some(value) if self.types.is_void(result) => {
                if !self.types.is_void(self.type_of(value)) {
                    self.warn(
                        Warning::WRONG_RETURN,
                        place,
                        "'return' has a value in a function that returns 'void'".to_owned(),
                    );
                }
                Some(self.cast(result, value, place)?)
            }
            Some(value) => Some(self.assignable(value, result, "'return'")?),
            None if !self.types.is_void(result) && self.options.standard.year >= 1999 => {
                self.warn(
                    Warning::WRONG_RETURN,
                    place,
                    "'return' has no value in a function that has a result".to_owned(),
                );
                None
            }
            None => None,
        };
        Ok(Statement::Return(value, self.body.due, place))
    }
}
