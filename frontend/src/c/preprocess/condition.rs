//! Evaluates the expression of an `#if`, in `intmax_t` and `uintmax_t`.

use super::Preprocessor;
use crate::c::diagnostic::{Fault, Result, fail};
use crate::c::literal::{self, Encoding, Number};
use crate::c::names::{Name, Names};
use crate::c::token::{Kind, Token};

const MAX_DEPTH: u32 = 1024;

#[derive(Clone, Copy)]
struct Value {
    bits: u64,
    unsigned: bool,
}

impl Value {
    fn truth(holds: bool) -> Value {
        Value { bits: u64::from(holds), unsigned: false }
    }

    fn exact(self, unsigned: bool) -> i128 {
        if unsigned { i128::from(self.bits) } else { i128::from(self.bits as i64) }
    }
}

impl Preprocessor<'_> {
    /// Reads the rest of an `#if` line and says whether it holds.
    pub(super) fn condition(&mut self) -> Result<bool> {
        let mut tokens = self.spare.pop().unwrap_or_default();
        while tokens.last().is_none_or(|token| token.kind != Kind::End) {
            let mut token = self.next()?;
            if token.kind == Kind::Identifier && token.name == Name::DEFINED {
                let digit = if self.defined_operand()? { b"1" } else { b"0" };
                (token.kind, token.name) = (Kind::Number, self.names.intern(digit));
            } else if token.kind == Kind::Identifier
                && self.options.standard.is_c23()
                && self.names.bytes(token.name) == b"true"
            {
                (token.kind, token.name) = (Kind::Number, self.names.intern(b"1"));
            } else if token.kind == Kind::Identifier {
                self.is_defined(token);
            } else if token.kind == Kind::Character && self.is_past_ascii(token) {
                self.note_char_sign(token.place);
            } else {
                self.note_read(token);
            }
            tokens.push(token);
        }
        let value = self.evaluate(&tokens)?;
        tokens.clear();
        self.spare.push(tokens);
        Ok(value.bits != 0)
    }

    /// The value of tokens that have been expanded.
    pub(super) fn value_of(&self, mut tokens: Vec<Token>, place: crate::c::source::Place) -> Result<i128> {
        tokens.push(Token::new(Kind::End, Name::EMPTY, place));
        self.evaluate(&tokens).map(|value| value.exact(value.unsigned))
    }

    fn evaluate(&self, tokens: &[Token]) -> Result<Value> {
        let mut evaluator =
            Evaluator { rest: tokens, names: &self.names, signed_char: self.model.char_is_signed, depth: 0 };
        let value = evaluator.expression(true)?;
        if evaluator.rest[0].kind != Kind::End {
            fail!(evaluator.rest[0].place, "expected an operator or the end of the '#if'");
        }
        Ok(value)
    }

    fn is_past_ascii(&self, character: Token) -> bool {
        let ((encoding, inside), mut units) = (literal::split_quoted(self.names.bytes(character.name)), Vec::new());
        encoding == Encoding::Plain
            && literal::decode(inside, 8, &mut units).is_ok()
            && matches!(units[..], [128..=255])
    }

    fn defined_operand(&mut self) -> Result<bool> {
        let first = self.next_unexpanded()?;
        let parenthesized = first.kind == Kind::LeftParen;
        let name = if parenthesized { self.next_unexpanded()? } else { first };
        if name.kind != Kind::Identifier || (parenthesized && self.next_unexpanded()?.kind != Kind::RightParen) {
            fail!(name.place, "'defined' needs the name of a macro");
        }
        Ok(self.is_defined(name))
    }
}

struct Evaluator<'a> {
    /// Ends in `Kind::End`, which is never consumed.
    rest: &'a [Token],
    names: &'a Names,
    signed_char: bool,
    depth: u32,
}

impl Evaluator<'_> {
    fn eat(&mut self, kind: Kind) -> bool {
        let found = self.rest[0].kind == kind;
        self.rest = &self.rest[usize::from(found)..];
        found
    }

    fn expect(&mut self, kind: Kind) -> Result<()> {
        if !self.eat(kind) {
            fail!(self.rest[0].place, "expected '{}' in the '#if'", kind.punctuator().unwrap_or_default());
        }
        Ok(())
    }

    fn nested(&mut self, parse: impl FnOnce(&mut Self) -> Result<Value>) -> Result<Value> {
        if self.depth == MAX_DEPTH {
            fail!(self.rest[0].place, "this '#if' is nested more than {MAX_DEPTH} deep");
        }
        self.depth += 1;
        let value = parse(self);
        self.depth -= 1;
        value
    }

    /// `live` is false in an operand that is not evaluated, where dividing by zero does no harm.
    fn expression(&mut self, live: bool) -> Result<Value> {
        let mut value = self.conditional(live)?;
        while self.eat(Kind::Comma) {
            value = self.conditional(live)?;
        }
        Ok(value)
    }

    fn conditional(&mut self, live: bool) -> Result<Value> {
        let condition = self.binary(1, live)?;
        if !self.eat(Kind::Question) {
            return Ok(condition);
        }
        let holds = condition.bits != 0;
        let yes = self.nested(|this| this.expression(live && holds))?;
        self.expect(Kind::Colon)?;
        let no = self.nested(|this| this.conditional(live && !holds))?;
        Ok(Value { bits: if holds { yes.bits } else { no.bits }, unsigned: yes.unsigned || no.unsigned })
    }

    fn binary(&mut self, weakest: u8, live: bool) -> Result<Value> {
        let mut left = self.unary(live)?;
        while let Some(precedence) = self.rest[0].kind.precedence().filter(|&precedence| precedence >= weakest) {
            let operator = self.rest[0];
            self.eat(operator.kind);
            let decided = operator.kind == if left.bits == 0 { Kind::AndAnd } else { Kind::OrOr };
            let right = self.binary(precedence + 1, live && !decided)?;
            if matches!(operator.kind, Kind::Slash | Kind::Percent) && right.bits == 0 && live {
                fail!(operator.place, "division by zero in '#if'");
            }
            left = apply(operator.kind, left, right);
        }
        Ok(left)
    }

    fn unary(&mut self, live: bool) -> Result<Value> {
        let token = self.rest[0];
        if token.kind == Kind::End {
            fail!(token.place, "expected a value in the '#if'");
        }
        self.eat(token.kind);
        let text = token.spelling(self.names);
        let value = match token.kind {
            Kind::Plus | Kind::Minus | Kind::Tilde | Kind::Bang => {
                let operand = self.nested(|this| this.unary(live))?;
                Ok(match token.kind {
                    Kind::Minus => Value { bits: operand.bits.wrapping_neg(), ..operand },
                    Kind::Tilde => Value { bits: !operand.bits, ..operand },
                    Kind::Bang => Value::truth(operand.bits == 0),
                    _ => operand,
                })
            }
            Kind::LeftParen => {
                let value = self.nested(|this| this.expression(live))?;
                self.expect(Kind::RightParen)?;
                Ok(value)
            }
            Kind::Identifier => Ok(Value::truth(false)),
            Kind::Number => literal::number(text).and_then(|number| match number {
                Number::Integer(it) => {
                    Ok(Value { bits: it.value, unsigned: it.unsigned || it.value > i64::MAX as u64 })
                }
                Number::Float { .. } => Err("a floating constant cannot be used in '#if'".to_owned()),
            }),
            Kind::Character => self.character(text),
            _ => Err(format!("'{}' cannot be used here in '#if'", String::from_utf8_lossy(text))),
        };
        value.map_err(|message| Fault::new(token.place, message))
    }

    fn character(&self, text: &[u8]) -> std::result::Result<Value, String> {
        let (encoding, inside) = literal::split_quoted(text);
        let mut units = Vec::new();
        literal::decode(inside, if encoding == Encoding::Plain { 8 } else { 32 }, &mut units)?;
        let bits = match (encoding, &units[..]) {
            (_, []) => return Err("empty character constant".to_owned()),
            (Encoding::Plain, &[unit]) if self.signed_char => unit as i8 as u64,
            (Encoding::Plain, _) => units.iter().fold(0i32, |value, &unit| value << 8 | unit as i32) as u64,
            (Encoding::Wide, &[.., unit]) => unit as i32 as u64,
            (_, &[.., unit]) => u64::from(unit),
        };
        Ok(Value { bits, unsigned: matches!(encoding, Encoding::Utf16 | Encoding::Utf32) })
    }
}

fn apply(operator: Kind, left: Value, right: Value) -> Value {
    if let Kind::ShiftLeft | Kind::ShiftRight = operator {
        let count = right.exact(right.unsigned).clamp(-64, 64);
        let count = if operator == Kind::ShiftLeft { count } else { -count };
        let value = left.exact(left.unsigned);
        return Value { bits: if count >= 0 { value << count } else { value >> -count } as u64, ..left };
    }
    let unsigned = left.unsigned || right.unsigned;
    let (a, b) = (left.exact(unsigned), right.exact(unsigned));
    let number = |value: i128| Value { bits: value as u64, unsigned };
    match operator {
        Kind::Plus => number(a + b),
        Kind::Minus => number(a - b),
        Kind::Star => number(a.wrapping_mul(b)),
        Kind::Slash => number(a.checked_div(b).unwrap_or(0)),
        Kind::Percent => number(a.checked_rem(b).unwrap_or(0)),
        Kind::Ampersand => number(a & b),
        Kind::Bar => number(a | b),
        Kind::Caret => number(a ^ b),
        Kind::Less => Value::truth(a < b),
        Kind::Greater => Value::truth(a > b),
        Kind::LessEqual => Value::truth(a <= b),
        Kind::GreaterEqual => Value::truth(a >= b),
        Kind::EqualEqual => Value::truth(a == b),
        Kind::NotEqual => Value::truth(a != b),
        Kind::AndAnd => Value::truth(a != 0 && b != 0),
        Kind::OrOr => Value::truth(a != 0 || b != 0),
        _ => unreachable!("only binary operators have a precedence"),
    }
}
