//! Declarations, declarators, initializers and function definitions.

use smallvec::SmallVec;

use super::specifier::qualifier;
use super::{HEAVY, Parser};
use crate::c::check::{Declarator, Declared, Derivation, Designator, Item, Parameters, Specifiers, Written};
use crate::c::diagnostic::{Result, fail, refuse};
use crate::c::names::Name;
use crate::c::token::{Keyword, Kind, Token};
use crate::c::tree::{LocalId, Statement};
use crate::c::types::Type;

/// A list of this many plain numbers is left as tokens, of which the checker may make no expressions at all.
const MANY_NUMBERS: usize = 64;

impl<'p> Parser<'p, '_> {
    pub(super) fn external_declaration(&mut self) -> Result<()> {
        while self.eat_keyword(Keyword::Extension) {}
        let token = self.peek();
        match token.kind {
            Kind::Semicolon => self.expect(Kind::Semicolon),
            Kind::Keyword(Keyword::Asm) => {
                self.take();
                let text = self.parenthesized(Self::text)?;
                self.check.file_assembly(text, token.place)?;
                self.expect(Kind::Semicolon)
            }
            Kind::Identifier
            | Kind::Star
            | Kind::LeftParen
            | Kind::LeftBracket
            | Kind::Keyword(Keyword::StaticAssert) => self.declaration(&mut Vec::new()),
            _ if self.begins_specifiers(token) => self.declaration(&mut Vec::new()),
            _ => Err(self.unexpected("a declaration")),
        }
    }

    /// Reads a `_Static_assert`, if one comes next.
    pub(super) fn static_assertion(&mut self) -> Result<bool> {
        let place = self.place();
        if !self.eat_keyword(Keyword::StaticAssert) {
            return Ok(false);
        }
        self.expect(Kind::LeftParen)?;
        let condition = self.constant_expression()?;
        let message = if self.eat(Kind::Comma) { self.text()? } else { Name::EMPTY };
        self.expect(Kind::RightParen)?;
        if self.check.integer_answer(condition, "the condition of '_Static_assert'")? == 0 {
            fail!(place, "static assertion failed: \"{}\"", self.check.names.text(message));
        }
        self.expect(Kind::Semicolon).map(|()| true)
    }

    /// Reads a declaration or a function definition, and appends what is to be done when control reaches it.
    pub(super) fn declaration(&mut self, out: &mut Vec<Statement>) -> Result<()> {
        if self.static_assertion()? {
            return Ok(());
        }
        let lengths = self.check.lengths.len();
        let mut specifiers = self.specifiers()?;
        if let Some(vectors) = self.vectors.take() {
            self.check.merge_attributes(&mut specifiers.attributes, &vectors);
        }
        self.check.flush_lengths(lengths, out);
        if self.eat(Kind::Semicolon) {
            return Ok(());
        }
        let mut first = true;
        loop {
            let mut declarator = self.declarator(&specifiers, true)?;
            self.trailing_attributes(&mut declarator.attributes)?;
            if let Some(Derivation::Function(parameters)) = declarator.derivations.first()
                && first
                && (self.is(Kind::LeftBrace) || (!parameters.names.is_empty() && self.begins_specifiers(self.peek())))
            {
                return self.function_definition(&specifiers, &declarator, parameters);
            }
            self.init_declarator(&specifiers, &declarator, out)?;
            first = false;
            if !self.eat(Kind::Comma) {
                return self.expect(Kind::Semicolon);
            }
        }
    }

    fn init_declarator(
        &mut self,
        specifiers: &Specifiers,
        declarator: &Declarator,
        out: &mut Vec<Statement>,
    ) -> Result<()> {
        let (lengths, defines) = (self.check.lengths.len(), self.eat(Kind::Assign));
        let (ty, mut written) = if specifiers.inferred {
            if !defines || !declarator.derivations.is_empty() {
                fail!(declarator.place, "a type that is inferred needs a plain name and an initializer");
            }
            let value = self.assignment()?;
            (self.check.inferred_type(specifiers, value)?, Some(Written::Expression(value)))
        } else {
            declarator.check_outside_parameters()?;
            (self.check.declared_type(specifiers.ty, declarator)?, None)
        };
        self.check.flush_lengths(lengths, out);
        match self.check.declare(specifiers.storage, ty, declarator, defines)? {
            Declared::Symbol(symbol) if defines => {
                let outer = self.check.set_static_context((true, true));
                let written = written.map_or_else(|| self.initializer(), Ok)?;
                self.check.initialize_symbol(symbol, &written, declarator.place)?;
                self.check.set_static_context(outer);
                Ok(())
            }
            Declared::Local(local) => {
                if defines && written.is_none() {
                    written = Some(self.initializer()?);
                }
                self.check.define_local(local, written.as_ref(), declarator, out)
            }
            Declared::Typedef | Declared::Symbol(_) => Ok(()),
        }
    }

    fn function_definition(
        &mut self,
        specifiers: &Specifiers,
        declarator: &Declarator,
        parameters: &Parameters,
    ) -> Result<()> {
        if self.check.scopes.depth() > 0 {
            refuse!(declarator.place, "nested functions");
        }
        let ty = self.check.declared_type(specifiers.ty, declarator)?;
        let Declared::Symbol(symbol) = self.check.declare(specifiers.storage, ty, declarator, true)? else {
            unreachable!("a function that is defined is a symbol")
        };
        self.check.begin_function(symbol, parameters, declarator.place)?;
        while !self.is(Kind::LeftBrace) {
            self.old_style_parameters(parameters)?;
        }
        let start = self.at;
        let body = self.function_body(parameters, declarator);
        if body.as_ref().is_err_and(|fault| fault.unsupported) {
            self.at = self.after_brackets(start, Kind::LeftBrace, Kind::RightBrace)?;
        }
        self.check.end_function(body, self.tokens[self.at - 1].place)
    }

    fn function_body(
        &mut self,
        parameters: &Parameters,
        declarator: &Declarator,
    ) -> Result<(Vec<(LocalId, Type)>, Statement)> {
        let parameters = self.check.defined_parameters(parameters, declarator.place)?;
        let (start, mut statements) = (self.check.begin_block(), Vec::new());
        self.check.flush_lengths(0, &mut statements);
        self.block_items(&mut statements)?;
        Ok((parameters, self.check.end_block(start, statements)))
    }

    fn old_style_parameters(&mut self, parameters: &Parameters) -> Result<()> {
        let specifiers = self.specifiers()?;
        loop {
            let mut declarator = self.declarator(&specifiers, true)?;
            self.attributes(&mut declarator.attributes)?;
            if !parameters.names.iter().any(|token| token.name == declarator.name) {
                fail!(
                    declarator.place,
                    "the function has no parameter named '{}'",
                    self.check.names.text(declarator.name)
                );
            }
            self.check.parameter(&specifiers, &declarator)?;
            if !self.eat(Kind::Comma) {
                return self.expect(Kind::Semicolon);
            }
        }
    }

    pub(super) fn type_name(&mut self) -> Result<Type> {
        if !self.begins_specifiers(self.peek()) {
            return Err(self.unexpected("a type"));
        }
        let specifiers = self.specifiers()?;
        let mut declarator = self.declarator(&specifiers, false)?;
        self.attributes(&mut declarator.attributes)?;
        self.check.type_name(&specifiers, &declarator)
    }

    /// Reads a declarator, which may be abstract unless it `needs_name`.
    pub(super) fn declarator(&mut self, specifiers: &Specifiers, needs_name: bool) -> Result<Declarator> {
        let attributes = specifiers.attributes.clone();
        let mut declarator =
            Declarator { name: Name::EMPTY, place: self.place(), derivations: SmallVec::new(), attributes };
        self.derivations(&mut declarator, needs_name)?;
        Ok(declarator)
    }

    fn derivations(&mut self, declarator: &mut Declarator, needs_name: bool) -> Result<()> {
        self.attributes(&mut declarator.attributes)?;
        if self.eat(Kind::Star) {
            let qualifiers = self.qualifiers(declarator)?;
            self.nested(HEAVY, |parser| parser.derivations(declarator, needs_name))?;
            declarator.derivations.push(Derivation::Pointer(qualifiers));
            return Ok(());
        }
        if self.is(Kind::Identifier) {
            let token = self.take();
            (declarator.name, declarator.place) = (token.name, token.place);
        } else if self.is(Kind::LeftParen) && (needs_name || !self.begins_parameters()?) {
            self.nested(HEAVY, |parser| parser.parenthesized(|parser| parser.derivations(declarator, needs_name)))?;
        } else if needs_name {
            return Err(self.unexpected("an identifier"));
        }
        loop {
            let derivation = match self.peek().kind {
                Kind::LeftParen => {
                    Derivation::Function(self.nested(HEAVY, |parser| parser.parenthesized(Self::parameters))?)
                }
                Kind::LeftBracket if !self.at_attribute() => self.array_derivation(declarator)?,
                _ => return Ok(()),
            };
            const MAX_DERIVATIONS: usize = 1024;
            if declarator.derivations.len() == MAX_DERIVATIONS {
                fail!(declarator.place, "a declarator may have at most {MAX_DERIVATIONS} parts");
            }
            declarator.derivations.push(derivation);
        }
    }

    /// Whether the parenthesis that comes next opens a parameter list, in a declarator that may be abstract.
    fn begins_parameters(&self) -> Result<bool> {
        let first = self.tokens[self.after_attributes(self.at + 1)?];
        Ok(first.kind == Kind::RightParen || self.begins_specifiers(first))
    }

    fn qualifiers(&mut self, declarator: &mut Declarator) -> Result<u8> {
        let mut qualifiers = 0;
        loop {
            self.attributes(&mut declarator.attributes)?;
            if self.eat_keyword(Keyword::Atomic) {
                qualifiers |= crate::c::types::Type::ATOMIC;
                continue;
            }
            if self.is(Kind::Keyword(Keyword::Refused)) {
                refuse!(self.place(), "'{}'", self.check.names.text(self.peek().name));
            }
            let Some(more) = qualifier(self.peek().kind) else { return Ok(qualifiers) };
            qualifiers |= more;
            self.take();
        }
    }

    fn array_derivation(&mut self, declarator: &mut Declarator) -> Result<Derivation> {
        self.expect(Kind::LeftBracket)?;
        let before = self.eat_keyword(Keyword::Static);
        let qualifiers = self.qualifiers(declarator)?;
        let at_least = before || self.eat_keyword(Keyword::Static);
        let star = self.ahead(1).kind == Kind::RightBracket && self.eat(Kind::Star);
        let length = match self.peek().kind {
            Kind::RightBracket => None,
            _ if self.check.scopes.depth() == 0 => Some(self.constant_expression()?),
            _ => Some(self.assignment()?),
        };
        self.expect(Kind::RightBracket)?;
        Ok(Derivation::Array { length, star, qualifiers, at_least })
    }

    fn parameters(&mut self) -> Result<Box<Parameters>> {
        let mut parameters = Box::<Parameters>::default();
        if self.is(Kind::RightParen) {
            parameters.declared = self.check.options.standard.is_c23();
            return Ok(parameters);
        }
        let (first, second) = (self.peek(), self.ahead(1).kind);
        if first.kind == Kind::Identifier
            && !self.begins_specifiers(first)
            && matches!(second, Kind::Comma | Kind::RightParen)
        {
            while parameters.names.is_empty() || self.eat(Kind::Comma) {
                parameters.names.push(self.identifier()?);
            }
            return Ok(parameters);
        }
        let lengths = self.check.lengths.len();
        self.check.scopes.open();
        parameters.declared = true;
        while parameters.list.is_empty() || self.eat(Kind::Comma) {
            if (!parameters.list.is_empty() || self.check.options.standard.is_c23()) && self.eat(Kind::Ellipsis) {
                parameters.variadic = true;
                break;
            }
            let (start, specifiers) = (self.at, self.specifiers()?);
            if self.at == start {
                return Err(self.unexpected("the type of a parameter"));
            }
            let mut declarator = self.declarator(&specifiers, false)?;
            self.attributes(&mut declarator.attributes)?;
            parameters.list.push(self.check.parameter(&specifiers, &declarator)?);
        }
        self.check.end_parameters(&mut parameters, lengths)?;
        Ok(parameters)
    }

    pub(super) fn initializer(&mut self) -> Result<Written<'p>> {
        let place = self.place();
        if !self.eat(Kind::LeftBrace) {
            return self.assignment().map(Written::Expression);
        }
        if let Some(numbers) = self.many_numbers() {
            return Ok(Written::Numbers(numbers, place));
        }
        let mut items = Vec::new();
        while !self.is(Kind::RightBrace) {
            let mut designators = Vec::new();
            if self.is(Kind::Identifier) && self.ahead(1).kind == Kind::Colon {
                designators.push(Designator::Member(self.take()));
                self.take();
            } else if self.designators(&mut designators, true)? {
                self.eat(Kind::Assign);
            }
            items.push(Item { designators: designators.into(), value: self.nested(HEAVY, Self::initializer)? });
            if !self.eat(Kind::Comma) {
                break;
            }
        }
        self.expect(Kind::RightBrace)?;
        Ok(Written::List(items.into(), place))
    }

    /// Reads the rest of a list in braces, if that is long and has only numbers, each perhaps negated.
    fn many_numbers(&mut self) -> Option<&'p [Token]> {
        let (tokens, mut end, mut count) = (self.tokens, self.at, 0);
        while tokens[end].kind != Kind::RightBrace {
            end += usize::from(tokens[end].kind == Kind::Minus);
            (tokens[end].kind == Kind::Number && matches!(tokens[end + 1].kind, Kind::Comma | Kind::RightBrace))
                .then_some(())?;
            (end, count) = (end + 1 + usize::from(tokens[end + 1].kind == Kind::Comma), count + 1);
        }
        (count >= MANY_NUMBERS).then(|| &tokens[std::mem::replace(&mut self.at, end + 1)..end])
    }

    /// Reads `.name` and `[index]` as long as they come, and says whether any did. An index is `constant` in an
    /// initializer, where it may also be a range.
    pub(super) fn designators(&mut self, into: &mut Vec<Designator>, constant: bool) -> Result<bool> {
        loop {
            if self.eat(Kind::Dot) {
                into.push(Designator::Member(self.identifier()?));
            } else if self.eat(Kind::LeftBracket) {
                let first = if constant { self.constant_expression()? } else { self.expression()? };
                let last = if constant && self.eat(Kind::Ellipsis) { self.constant_expression()? } else { first };
                self.expect(Kind::RightBracket)?;
                into.push(Designator::Range(first, last));
            } else {
                return Ok(!into.is_empty());
            }
        }
    }
}
