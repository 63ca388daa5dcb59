//! Statements and blocks.

use super::Parser;
use crate::c::check::{Asm, AsmOperand};
use crate::c::diagnostic::{Result, fail};
use crate::c::names::Name;
use crate::c::source::Place;
use crate::c::token::{Keyword, Kind};
use crate::c::tree::{Attributes, ExpressionId, Loop, Marks, Statement};

fn nothing() -> Statement {
    Statement::Block(Vec::new(), Vec::new())
}

impl Parser<'_, '_> {
    /// Reads a pair of braces into the current scope, and says whether the last item was an expression statement.
    pub(super) fn block_items(&mut self, out: &mut Vec<Statement>) -> Result<bool> {
        self.expect(Kind::LeftBrace)?;
        while self.eat_keyword(Keyword::Label) {
            self.local_labels()?;
        }
        let mut has_value = false;
        while self.apply_pragmas().map(|()| !self.eat(Kind::RightBrace))? {
            if self.label(out)? || self.eat(Kind::Semicolon) {
                continue;
            }
            if self.is(Kind::End) {
                return Err(self.unexpected("'}'"));
            }
            has_value = !self.at_declaration();
            if has_value {
                out.push(self.statement()?);
            } else {
                self.declaration(out)?;
            }
        }
        Ok(has_value)
    }

    fn local_labels(&mut self) -> Result<()> {
        loop {
            let name = self.identifier()?;
            self.check.declare_local_label(name);
            if !self.eat(Kind::Comma) {
                return self.expect(Kind::Semicolon);
            }
        }
    }

    fn at_declaration(&mut self) -> bool {
        while self.eat_keyword(Keyword::Extension) {}
        let (token, next) = (self.peek(), self.ahead(1).kind);
        if self.at_attribute() && self.at_attributed_return() {
            return false;
        }
        self.begins_specifiers(token)
            || self.at_attribute()
            || token.kind == Kind::Keyword(Keyword::StaticAssert)
            || (token.kind == Kind::Identifier && next == Kind::Identifier)
    }

    fn at_attributed_return(&self) -> bool {
        let end = match self.is(Kind::LeftBracket) {
            true => self.after_brackets(self.at, Kind::LeftBracket, Kind::RightBracket),
            false => self.after_attributes(self.at),
        };
        end.is_ok_and(|it| self.tokens.get(it).is_some_and(|it| it.kind == Kind::Keyword(Keyword::Return)))
    }

    /// Reads a label, if one comes next.
    fn label(&mut self, out: &mut Vec<Statement>) -> Result<bool> {
        let token = self.peek();
        let label = if token.kind == Kind::Identifier && self.ahead(1).kind == Kind::Colon {
            self.take();
            if self.ahead(1).kind == Kind::Keyword(Keyword::Attribute) {
                self.check.excuse_label(token);
            }
            self.check.label(token)?
        } else if self.eat_keyword(Keyword::Case) {
            let low = self.constant_expression()?;
            let high = if self.eat(Kind::Ellipsis) { self.constant_expression()? } else { low };
            self.check.case(Some([low, high]), token.place)?
        } else if self.eat_keyword(Keyword::Default) {
            self.check.case(None, token.place)?
        } else {
            return Ok(false);
        };
        out.push(label);
        self.expect(Kind::Colon).map(|()| true)
    }

    /// Reads something that has a scope of its own.
    fn scoped(&mut self, parse: impl FnOnce(&mut Self, &mut Vec<Statement>) -> Result<()>) -> Result<Statement> {
        self.check.scopes.open();
        let (start, mut statements) = (self.check.begin_block(), Vec::new());
        parse(self, &mut statements)?;
        let block = self.check.end_block(start, statements);
        self.check.scopes.close();
        Ok(block)
    }

    #[inline(never)]
    pub(super) fn statement_expression(&mut self) -> Result<ExpressionId> {
        let place = self.place();
        if !self.check.in_function() {
            fail!(place, "a statement expression can stand only inside a function");
        }
        self.check.scopes.open();
        let (start, mut statements) = (self.check.begin_block(), Vec::new());
        let has_value = self.unevaluated(|parser| parser.block_items(&mut statements))?;
        self.check.scopes.close();
        Ok(self.check.statement_expression(start, statements, has_value, place))
    }

    fn statement(&mut self) -> Result<Statement> {
        self.apply_pragmas()?;
        self.nested(1, |parser| match parser.peek().kind {
            Kind::LeftBrace => parser.scoped(|parser, out| parser.block_items(out).map(drop)),
            Kind::Keyword(Keyword::If) => parser.if_statement(),
            Kind::Keyword(Keyword::While | Keyword::Do) => parser.while_statement(),
            Kind::Keyword(Keyword::For) => parser.scoped(Self::for_statement),
            Kind::Keyword(Keyword::Switch) => parser.switch_statement(),
            _ => parser.simple_statement(),
        })
    }

    /// The statement that another one controls, with its labels.
    fn body(&mut self) -> Result<Statement> {
        let mut labels = Vec::new();
        while self.label(&mut labels)? {}
        let statement = self.statement()?;
        if labels.is_empty() {
            return Ok(statement);
        }
        labels.push(statement);
        Ok(Statement::Block(labels, Vec::new()))
    }

    fn condition(&mut self) -> Result<ExpressionId> {
        let condition = self.expression()?;
        self.check.condition(condition)
    }

    fn value(&mut self) -> Result<ExpressionId> {
        let expression = self.expression()?;
        self.check.value(expression)
    }

    #[inline(never)]
    fn if_statement(&mut self) -> Result<Statement> {
        self.take();
        self.check.scopes.open();
        let (condition, yes) = (self.parenthesized(Self::condition)?, Box::new(self.body()?));
        let no = if self.eat_keyword(Keyword::Else) { Some(Box::new(self.body()?)) } else { None };
        self.check.scopes.close();
        Ok(Statement::If(condition, yes, no))
    }

    fn loop_body(
        &mut self,
        condition: Option<ExpressionId>,
        step: Option<ExpressionId>,
        place: Place,
    ) -> Result<Box<Loop>> {
        let (next, end) = self.check.begin_loop();
        let body = self.body()?;
        self.check.end_loop();
        Ok(Box::new(Loop { test_first: true, condition, step, body, next, end, place }))
    }

    #[inline(never)]
    fn while_statement(&mut self) -> Result<Statement> {
        let token = self.take();
        if token.kind == Kind::Keyword(Keyword::While) {
            let condition = self.parenthesized(Self::condition)?;
            return self.loop_body(Some(condition), None, token.place).map(Statement::Loop);
        }
        let mut repeated = self.loop_body(None, None, token.place)?;
        if !self.eat_keyword(Keyword::While) {
            return Err(self.unexpected("'while'"));
        }
        (repeated.test_first, repeated.condition) = (false, Some(self.parenthesized(Self::condition)?));
        self.expect(Kind::Semicolon).map(|()| Statement::Loop(repeated))
    }

    /// Reads an expression unless `end` comes next, and then `end`.
    fn optional(&mut self, parse: fn(&mut Self) -> Result<ExpressionId>, end: Kind) -> Result<Option<ExpressionId>> {
        let expression = if self.is(end) { None } else { Some(parse(self)?) };
        self.expect(end).map(|()| expression)
    }

    #[inline(never)]
    fn for_statement(&mut self, out: &mut Vec<Statement>) -> Result<()> {
        let place = self.take().place;
        self.expect(Kind::LeftParen)?;
        if self.at_declaration() {
            let start = self.place();
            self.declaration(out)?;
            self.check.check_loop_variables(start)?;
        } else {
            out.extend(self.optional(Self::value, Kind::Semicolon)?.map(Statement::Expression));
        }
        let (condition, step) =
            (self.optional(Self::condition, Kind::Semicolon)?, self.optional(Self::value, Kind::RightParen)?);
        out.push(Statement::Loop(self.loop_body(condition, step, place)?));
        Ok(())
    }

    #[inline(never)]
    fn switch_statement(&mut self) -> Result<Statement> {
        self.take();
        let selector = self.parenthesized(Self::expression)?;
        self.check.begin_switch(selector)?;
        let body = self.body()?;
        self.check.end_switch(body)
    }

    /// A statement that holds no other, and ends in a semicolon.
    #[inline(never)]
    fn simple_statement(&mut self) -> Result<Statement> {
        let mut attributes = Attributes::default();
        self.attributes(&mut attributes)?;
        let (place, must_tail) = (self.place(), attributes.marks.contains(Marks::MUST_TAIL));
        if must_tail && !self.is(Kind::Keyword(Keyword::Return)) {
            fail!(place, "'musttail' is only for a 'return'");
        }
        let statement = if self.is(Kind::Semicolon) {
            nothing()
        } else if self.eat_keyword(Keyword::Break) {
            self.check.break_out(place)?
        } else if self.eat_keyword(Keyword::Continue) {
            self.check.continue_loop(place)?
        } else if self.eat_keyword(Keyword::Return) {
            let value = if self.is(Kind::Semicolon) { None } else { Some(self.expression()?) };
            if must_tail {
                self.check.require_tail_call(value, place)?;
            }
            self.check.return_from(value, place)?
        } else if self.eat_keyword(Keyword::Goto) {
            if self.eat(Kind::Star) {
                let address = self.expression()?;
                self.check.computed_goto(address)?
            } else {
                let label = self.identifier()?;
                self.check.goto(label)
            }
        } else if self.eat_keyword(Keyword::Asm) {
            let (mut volatile, mut jumps) = (false, false);
            while let Kind::Keyword(keyword @ (Keyword::Volatile | Keyword::Inline | Keyword::Goto)) = self.peek().kind
            {
                jumps |= keyword == Keyword::Goto;
                volatile |= keyword == Keyword::Volatile;
                self.take();
            }
            self.parenthesized(|parser| parser.assembly(volatile, jumps, place))?
        } else {
            let value = self.value()?;
            Statement::Expression(self.check.for_effect(value)?)
        };
        self.expect(Kind::Semicolon).map(|()| statement)
    }

    fn assembly(&mut self, volatile: bool, jumps: bool, place: Place) -> Result<Statement> {
        let (template, basic) = (self.text()?, self.is(Kind::RightParen));
        let (outputs, inputs) = (self.asm_section(Self::asm_operand)?, self.asm_section(Self::asm_operand)?);
        let clobbers = self.asm_section(Self::text)?;
        let asm = Asm { template, volatile, basic, outputs, inputs, clobbers, place };
        if !jumps {
            return self.check.assembly(&asm);
        }
        let labels = self.asm_section(Self::identifier)?;
        self.check.assembly_goto(asm, &labels)
    }

    fn asm_section<T>(&mut self, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        if self.eat(Kind::Colon) && !self.is(Kind::Colon) && !self.is(Kind::RightParen) {
            while items.is_empty() || self.eat(Kind::Comma) {
                items.push(item(self)?);
            }
        }
        Ok(items)
    }

    fn asm_operand(&mut self) -> Result<AsmOperand> {
        let mut name = Name::EMPTY;
        if self.eat(Kind::LeftBracket) {
            name = self.identifier()?.name;
            self.expect(Kind::RightBracket)?;
        }
        Ok(AsmOperand { name, constraint: self.text()?, value: self.parenthesized(Self::expression)? })
    }
}
