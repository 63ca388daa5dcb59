//! Expressions, by precedence climbing.

use super::{HEAVY, Parser};
use crate::c::check::Designator;
use crate::c::diagnostic::{Result, fail};
use crate::c::source::Place;
use crate::c::token::{Keyword, Kind};
use crate::c::tree::ExpressionId;
use crate::c::types::Type;

/// The most operators in a row, each applied to the result of the one before. Later passes recurse along such a row.
const MAX_CHAIN: u32 = 1 << 18;

/// The operator that a compound assignment applies.
fn compound(kind: Kind) -> Option<Kind> {
    Some(match kind {
        Kind::PlusAssign | Kind::PlusPlus => Kind::Plus,
        Kind::MinusAssign | Kind::MinusMinus => Kind::Minus,
        Kind::StarAssign => Kind::Star,
        Kind::SlashAssign => Kind::Slash,
        Kind::PercentAssign => Kind::Percent,
        Kind::AmpersandAssign => Kind::Ampersand,
        Kind::BarAssign => Kind::Bar,
        Kind::CaretAssign => Kind::Caret,
        Kind::ShiftLeftAssign => Kind::ShiftLeft,
        Kind::ShiftRightAssign => Kind::ShiftRight,
        _ => return None,
    })
}

impl Parser<'_, '_> {
    /// Counts one more operator of the outermost expression's rows.
    fn lengthen_chain(&mut self) -> Result<Place> {
        self.chain += 1;
        if self.chain > MAX_CHAIN {
            fail!(self.place(), "an expression may have at most {MAX_CHAIN} operators");
        }
        Ok(self.take().place)
    }

    pub(super) fn expression(&mut self) -> Result<ExpressionId> {
        self.counted(|parser| {
            let mut left = parser.assignment()?;
            while parser.is(Kind::Comma) {
                let (place, right) = (parser.lengthen_chain()?, parser.assignment()?);
                left = parser.check.comma(left, right, place)?;
            }
            Ok(left)
        })
    }

    /// Starts the count of operators again, unless this is part of a larger expression.
    #[inline]
    fn counted(&mut self, parse: impl FnOnce(&mut Self) -> Result<ExpressionId>) -> Result<ExpressionId> {
        let outermost = !std::mem::replace(&mut self.in_expression, true);
        let result = parse(self);
        if outermost {
            (self.in_expression, self.chain) = (false, 0);
        }
        result
    }

    pub(super) fn constant_expression(&mut self) -> Result<ExpressionId> {
        let outer = std::mem::replace(&mut self.check.wants_constant, true);
        let value = self.counted(|parser| parser.nested(HEAVY, Self::conditional));
        self.check.wants_constant = outer;
        value
    }

    /// Reads the operand of `sizeof` or `typeof`, which need not be constant even where the whole must be.
    pub(super) fn unevaluated<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = self.check.set_static_context((false, false));
        let result = parse(self);
        self.check.set_static_context(outer);
        result
    }

    pub(super) fn assignment(&mut self) -> Result<ExpressionId> {
        self.counted(|parser| {
            parser.nested(HEAVY, |parser| {
                let (target, operator) = (parser.conditional()?, parser.peek());
                if operator.kind != Kind::Assign && compound(operator.kind).is_none() {
                    return Ok(target);
                }
                parser.take();
                let value = parser.assignment()?;
                match compound(operator.kind) {
                    Some(kind) => parser.check.update(kind, target, value, false, operator.place),
                    None => parser.check.assign(target, value, operator.place),
                }
            })
        })
    }

    fn conditional(&mut self) -> Result<ExpressionId> {
        let (condition, place) = (self.binary(1)?, self.place());
        if !self.eat(Kind::Question) {
            return Ok(condition);
        }
        let yes = if self.is(Kind::Colon) { None } else { Some(self.expression()?) };
        self.expect(Kind::Colon)?;
        let no = self.nested(1, Self::conditional)?;
        self.check.conditional(condition, yes, no, place)
    }

    fn binary(&mut self, weakest: u8) -> Result<ExpressionId> {
        let mut left = self.unary()?;
        while let Some(precedence) = self.peek().kind.precedence().filter(|&precedence| precedence >= weakest) {
            let (operator, place) = (self.peek().kind, self.lengthen_chain()?);
            let right = self.binary(precedence + 1)?;
            left = self.check.binary(operator, left, right, place)?;
        }
        Ok(left)
    }

    fn at_parenthesized_type(&self) -> bool {
        self.is(Kind::LeftParen) && self.begins_specifiers(self.ahead(1))
    }

    fn operand(&mut self) -> Result<ExpressionId> {
        self.nested(HEAVY, Self::unary)
    }

    /// A unary expression or a cast.
    fn unary(&mut self) -> Result<ExpressionId> {
        let (kind, place) = (self.peek().kind, self.place());
        match kind {
            Kind::LeftParen if self.at_parenthesized_type() => self.cast(),
            Kind::Plus
            | Kind::Minus
            | Kind::Tilde
            | Kind::Bang
            | Kind::Ampersand
            | Kind::Star
            | Kind::PlusPlus
            | Kind::MinusMinus => {
                self.take();
                let operand = self.operand()?;
                match kind {
                    Kind::Ampersand => self.check.address(operand, place),
                    Kind::Star => self.check.dereference(operand, place),
                    Kind::PlusPlus | Kind::MinusMinus => self.increment(kind, operand, false, place),
                    _ => self.check.unary(kind, operand, place),
                }
            }
            Kind::AndAnd => {
                self.take();
                let label = self.identifier()?;
                self.check.label_address(label)
            }
            Kind::Keyword(Keyword::Sizeof | Keyword::Alignof) => self.unevaluated(Self::measure),
            Kind::Keyword(Keyword::Extension) => {
                self.take();
                self.operand()
            }
            Kind::Keyword(part @ (Keyword::RealPart | Keyword::ImaginaryPart)) => {
                self.take();
                let operand = self.operand()?;
                self.check.complex_part(operand, part == Keyword::ImaginaryPart, place)
            }
            _ => {
                let primary = self.primary()?;
                self.postfix(primary)
            }
        }
    }

    fn increment(&mut self, kind: Kind, target: ExpressionId, postfix: bool, place: Place) -> Result<ExpressionId> {
        let one = self.check.integer(self.check.types.int, 1, place);
        self.check.update(compound(kind).expect("it is '++' or '--'"), target, one, postfix, place)
    }

    #[inline(never)]
    fn cast(&mut self) -> Result<ExpressionId> {
        let (place, lengths) = (self.place(), self.check.lengths.len());
        let ty = self.parenthesized(Self::type_name)?;
        if self.is(Kind::LeftBrace) {
            return self.compound_literal(ty, lengths, place);
        }
        let operand = self.operand()?;
        let value = self.check.cast(ty, operand, place)?;
        Ok(self.check.after_lengths(lengths, value))
    }

    fn compound_literal(&mut self, ty: Type, lengths: usize, place: Place) -> Result<ExpressionId> {
        let written = self.initializer()?;
        let mut literal = self.check.compound_literal(ty, &written, place)?;
        if self.check.lengths.len() > lengths {
            let address = self.check.address(literal, place)?;
            let address = self.check.after_lengths(lengths, address);
            literal = self.check.dereference(address, place)?;
        }
        self.postfix(literal)
    }

    /// `sizeof` or `_Alignof`.
    #[inline(never)]
    fn measure(&mut self) -> Result<ExpressionId> {
        let (token, lengths) = (self.take(), self.check.lengths.len());
        let (size, place) = (token.kind == Kind::Keyword(Keyword::Sizeof), token.place);
        let operand = if self.at_parenthesized_type() {
            let ty = self.parenthesized(Self::type_name)?;
            if !self.is(Kind::LeftBrace) {
                if !size || !self.check.types.has_variable_size(ty) {
                    self.check.lengths.truncate(lengths);
                }
                let value =
                    if size { self.check.size_of_type(ty, place) } else { self.check.align_of(ty, None, place) }?;
                return Ok(self.check.after_lengths(lengths, value));
            }
            self.compound_literal(ty, lengths, place)?
        } else {
            self.operand()?
        };
        match size {
            true => self.check.size_of_expression(operand, place),
            false => self.check.align_of(self.check.type_of(operand), Some(operand), place),
        }
    }

    fn postfix(&mut self, mut left: ExpressionId) -> Result<ExpressionId> {
        loop {
            let kind = self.peek().kind;
            if !matches!(
                kind,
                Kind::LeftBracket | Kind::LeftParen | Kind::Dot | Kind::Arrow | Kind::PlusPlus | Kind::MinusMinus
            ) {
                return Ok(left);
            }
            let place = self.lengthen_chain()?;
            left = match kind {
                Kind::LeftBracket => {
                    let index = self.expression()?;
                    self.expect(Kind::RightBracket)?;
                    self.check.subscript(left, index, place)?
                }
                Kind::LeftParen => {
                    let arguments = self.arguments()?;
                    self.check.call(left, arguments, place)?
                }
                Kind::Dot | Kind::Arrow => {
                    let record = if kind == Kind::Arrow { self.check.dereference(left, place)? } else { left };
                    let name = self.identifier()?;
                    self.check.member(record, name)?
                }
                _ => self.increment(kind, left, true, place)?,
            };
        }
    }

    /// What follows the opening parenthesis of a call.
    fn arguments(&mut self) -> Result<Vec<ExpressionId>> {
        let mut arguments = Vec::new();
        while if arguments.is_empty() { !self.is(Kind::RightParen) } else { self.eat(Kind::Comma) } {
            arguments.push(self.assignment()?);
        }
        self.expect(Kind::RightParen).map(|()| arguments)
    }

    fn primary(&mut self) -> Result<ExpressionId> {
        if self.is(Kind::String) {
            let tokens = self.strings()?;
            return self.check.string(tokens);
        }
        let (start, token) = (self.at, self.take());
        match token.kind {
            Kind::Identifier if self.eat(Kind::LeftParen) => {
                let arguments = self.arguments()?;
                self.check.call_by_name(token, arguments)
            }
            Kind::Identifier => self.check.identifier(token),
            Kind::Number => self.check.number(token),
            Kind::Character => self.check.character(token),
            Kind::LeftParen => {
                let inside = if self.is(Kind::LeftBrace) { self.statement_expression()? } else { self.expression()? };
                self.expect(Kind::RightParen).map(|()| inside)
            }
            Kind::Keyword(word @ (Keyword::True | Keyword::False)) => {
                Ok(self.check.truth_value(word == Keyword::True, token.place))
            }
            Kind::Keyword(Keyword::Nullptr) => Ok(self.check.null_pointer(token.place)),
            Kind::Keyword(Keyword::FunctionName) => Ok(self.check.function_name(token.place)),
            Kind::Keyword(
                keyword @ (Keyword::Generic
                | Keyword::VaArg
                | Keyword::ConvertVector
                | Keyword::Offsetof
                | Keyword::ChooseExpr
                | Keyword::TypesCompatible),
            ) => self.parenthesized(|parser| parser.special_form(keyword, token.place)),
            _ => {
                self.at = start;
                Err(self.unexpected("an expression"))
            }
        }
    }

    fn before_comma<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let result = parse(self)?;
        self.expect(Kind::Comma).map(|()| result)
    }

    /// The inside of the forms that look like calls, but take types or do not evaluate all their operands.
    #[inline(never)]
    fn special_form(&mut self, keyword: Keyword, place: Place) -> Result<ExpressionId> {
        let lengths = self.check.lengths.len();
        let result = match keyword {
            Keyword::VaArg => {
                let (list, ty) = (self.before_comma(Self::assignment)?, self.type_name()?);
                let value = self.check.va_arg(list, ty, place)?;
                Ok(self.check.after_lengths(lengths, value))
            }
            Keyword::ConvertVector => {
                let (value, ty) = (self.before_comma(Self::assignment)?, self.type_name()?);
                self.check.convert_vector(value, ty, place)
            }
            Keyword::Offsetof => {
                let (ty, mut path) =
                    (self.before_comma(Self::type_name)?, vec![Designator::Member(self.identifier()?)]);
                self.designators(&mut path, false)?;
                self.check.offset_of(ty, &path, place)
            }
            Keyword::ChooseExpr => {
                let condition = self.before_comma(Self::constant_expression)?;
                let (yes, no) = (self.before_comma(Self::alternative)?, self.alternative()?);
                let holds = self.check.integer_answer(condition, "the condition of '__builtin_choose_expr'")? != 0;
                if holds { yes } else { no }
            }
            Keyword::TypesCompatible => {
                let (left, right) = (self.before_comma(Self::type_name)?, self.type_name()?);
                let same = self.check.ask_compatible(left.unqualified(), right.unqualified(), place);
                Ok(self.check.integer(self.check.types.int, same.into(), place))
            }
            _ => self.generic(place),
        };
        self.check.lengths.truncate(lengths);
        result
    }

    fn generic(&mut self, place: Place) -> Result<ExpressionId> {
        let control = self.unevaluated(Self::assignment)?;
        let (mut associations, mut results) = (Vec::new(), Vec::new());
        while self.eat(Kind::Comma) {
            let at = self.place();
            let ty = if self.eat_keyword(Keyword::Default) { None } else { Some(self.type_name()?) };
            self.expect(Kind::Colon)?;
            associations.push((ty, at));
            results.push(self.alternative()?);
        }
        results.swap_remove(self.check.generic(control, &associations, place)?)
    }

    /// An operand that may not be chosen. The use of a feature that weir lacks is the inner error, which counts only
    /// if it is chosen: the type-generic macros of a C library name every floating type.
    fn alternative(&mut self) -> Result<Result<ExpressionId>> {
        let (start, scopes) = (self.at, self.check.scopes.depth());
        let operand = self.assignment();
        match &operand {
            Err(fault) if fault.unsupported && self.check.scopes.depth() == scopes => self.at = start,
            _ => return operand.map(Ok),
        }
        let (mut brackets, mut questions) = (0, 0);
        loop {
            match self.peek().kind {
                Kind::End => return Ok(operand),
                Kind::RightParen if brackets == 0 => return Ok(operand),
                Kind::Comma if brackets == 0 && questions == 0 => return Ok(operand),
                Kind::LeftParen | Kind::LeftBracket | Kind::LeftBrace => brackets += 1,
                Kind::RightParen | Kind::RightBracket | Kind::RightBrace => brackets -= 1,
                Kind::Question if brackets == 0 => questions += 1,
                Kind::Colon if brackets == 0 => questions -= 1,
                _ => {}
            }
            self.take();
        }
    }
}
