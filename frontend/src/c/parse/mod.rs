//! The parser: recursive descent over the preprocessed tokens. It builds nothing itself, but hands each construct to
//! the checker, which also tells it which names are typedefs.

mod attribute;
mod declaration;
mod expression;
mod specifier;
mod statement;

use super::check::Checker;
use super::diagnostic::{Fault, Result, fail};
use super::names::Name;
use super::preprocess::Stream;
use super::source::Place;
use super::token::{Keyword, Kind, Token};
use super::tree::Attributes;

/// How deep statements may nest. Each `else if` is one level.
const MAX_DEPTH: u32 = 1 << 18;
/// What a level of an expression, a declarator or an initializer counts for, since it takes more stack.
const HEAVY: u32 = 16;

struct Parser<'p, 'a> {
    check: &'p mut Checker<'a>,
    tokens: &'p [Token],
    at: usize,
    depth: u32,
    in_expression: bool,
    /// The operators so far in the outermost expression.
    chain: u32,
    /// Those not carried out yet.
    pragmas: &'p [(usize, Vec<Token>)],
    /// The state of `#pragma pack`, and what it has pushed.
    pack: Option<u32>,
    pushed_packs: Vec<(Name, Option<u32>)>,
    pushed_warnings: Vec<super::Warnings>,
    /// What `#pragma vector` has said of the next declaration.
    vectors: Option<Attributes>,
}

/// Reads a translation unit.
pub(crate) fn parse(stream: Stream, check: &mut Checker<'_>) -> Result<()> {
    let Stream { tokens, pragmas } = &stream;
    let mut parser = Parser {
        pack: check.options.pack,
        vectors: None,
        check,
        tokens,
        at: 0,
        depth: 0,
        in_expression: false,
        chain: 0,
        pragmas,
        pushed_packs: Vec::new(),
        pushed_warnings: Vec::new(),
    };
    loop {
        parser.apply_pragmas()?;
        if parser.is(Kind::End) {
            return Ok(());
        }
        parser.external_declaration()?;
    }
}

impl<'p> Parser<'p, '_> {
    #[inline]
    fn peek(&self) -> Token {
        self.tokens[self.at]
    }

    #[inline]
    fn ahead(&self, distance: usize) -> Token {
        self.tokens[(self.at + distance).min(self.tokens.len() - 1)]
    }

    fn place(&self) -> Place {
        self.peek().place
    }

    /// Takes a token. The last one is never used up.
    #[inline]
    fn take(&mut self) -> Token {
        let token = self.peek();
        self.at += usize::from(token.kind != Kind::End);
        token
    }

    #[inline]
    fn is(&self, kind: Kind) -> bool {
        self.peek().kind == kind
    }

    #[inline]
    fn eat(&mut self, kind: Kind) -> bool {
        let found = self.is(kind);
        self.at += usize::from(found);
        found
    }

    fn eat_keyword(&mut self, keyword: Keyword) -> bool {
        self.eat(Kind::Keyword(keyword))
    }

    #[cold]
    fn unexpected(&self, wanted: &str) -> Box<Fault> {
        let token = self.peek();
        if token.kind == Kind::End {
            let last = self.tokens[self.at.saturating_sub(1)];
            return Fault::new(last.place, format!("expected {wanted} after this, but the file ends"));
        }
        let found: String = String::from_utf8_lossy(token.spelling(self.check.names)).chars().take(40).collect();
        Fault::new(token.place, format!("expected {wanted} before '{found}'"))
    }

    #[inline]
    fn expect(&mut self, kind: Kind) -> Result<()> {
        if self.eat(kind) {
            Ok(())
        } else {
            Err(self.unexpected(&format!("'{}'", kind.punctuator().unwrap_or_default())))
        }
    }

    fn identifier(&mut self) -> Result<Token> {
        if self.is(Kind::Identifier) { Ok(self.take()) } else { Err(self.unexpected("an identifier")) }
    }

    /// One or more adjacent string literals.
    fn strings(&mut self) -> Result<&'p [Token]> {
        let start = self.at;
        while self.eat(Kind::String) {}
        if self.at == start { Err(self.unexpected("a string literal")) } else { Ok(&self.tokens[start..self.at]) }
    }

    fn text(&mut self) -> Result<Name> {
        let tokens = self.strings()?;
        self.check.string_name(tokens)
    }

    fn parenthesized<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect(Kind::LeftParen)?;
        let result = inside(self)?;
        self.expect(Kind::RightParen)?;
        Ok(result)
    }

    /// Every cycle of the grammar passes through here.
    #[inline]
    fn nested<T>(&mut self, weight: u32, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth + weight > MAX_DEPTH {
            fail!(
                self.place(),
                "this is nested too deeply: the limit is {MAX_DEPTH} statements, or {} parentheses",
                MAX_DEPTH / HEAVY
            );
        }
        self.depth += weight;
        let result = parse(self);
        self.depth -= weight;
        result
    }

    /// The index of the token after the one that closes the bracket at `start`.
    fn after_brackets(&self, start: usize, open: Kind, close: Kind) -> Result<usize> {
        let mut depth = 0;
        for (index, token) in self.tokens.iter().enumerate().skip(start) {
            depth += i64::from(token.kind == open) - i64::from(token.kind == close);
            if depth <= 0 {
                return Ok(index + 1);
            }
        }
        fail!(self.tokens[start].place, "this '{}' is never closed", open.punctuator().unwrap_or_default())
    }
}
