//! What stands beside the grammar: attributes, `asm` labels and pragmas.

use super::Parser;
use crate::c::check::{Argument, ArgumentSyntax};
use crate::c::diagnostic::{Result, fail, refuse};
use crate::c::names::Name;
use crate::c::token::{Keyword, Kind, Token};
use crate::c::tree::Attributes;
use crate::c::warning::Warning;

impl<'p> Parser<'p, '_> {
    pub(super) fn at_attribute(&self) -> bool {
        self.is(Kind::Keyword(Keyword::Attribute))
            || (self.is(Kind::LeftBracket) && self.ahead(1).kind == Kind::LeftBracket)
    }

    /// The index of the first token from `at` on that is not part of an `__attribute__`.
    pub(super) fn after_attributes(&self, mut at: usize) -> Result<usize> {
        while self.tokens[at].kind == Kind::Keyword(Keyword::Attribute) {
            at = self.after_brackets(at + 1, Kind::LeftParen, Kind::RightParen)?.min(self.tokens.len() - 1);
        }
        Ok(at)
    }

    /// Reads any number of `__attribute__((...))` and `[[...]]`.
    #[inline]
    pub(super) fn attributes(&mut self, into: &mut Attributes) -> Result<()> {
        while self.at_attribute() {
            let gnu = self.eat_keyword(Keyword::Attribute);
            let (open, close) =
                if gnu { (Kind::LeftParen, Kind::RightParen) } else { (Kind::LeftBracket, Kind::RightBracket) };
            self.expect(open)?;
            self.expect(open)?;
            loop {
                if !self.is(Kind::Comma) && !self.is(close) {
                    self.attribute(into)?;
                }
                if !self.eat(Kind::Comma) {
                    break;
                }
            }
            self.expect(close)?;
            self.expect(close)?;
        }
        Ok(())
    }

    fn word(&mut self) -> Result<Token> {
        if let Kind::Keyword(_) = self.peek().kind { Ok(self.take()) } else { self.identifier() }
    }

    fn attribute(&mut self, into: &mut Attributes) -> Result<()> {
        let mut name = self.word()?;
        if self.eat(Kind::Colon) {
            self.expect(Kind::Colon)?;
            name = self.word()?;
        }
        let mut argument = Argument::None;
        if self.is(Kind::LeftParen) {
            match self.check.argument_syntax(name) {
                _ if self.ahead(1).kind == Kind::RightParen => self.at += 2,
                ArgumentSyntax::Skipped => {
                    let end = self.after_brackets(self.at, Kind::LeftParen, Kind::RightParen)?;
                    self.check.optimize_options(name, &self.tokens[self.at..end]);
                    self.check.note_format(name, &self.tokens[self.at..end], into);
                    self.at = end;
                }
                ArgumentSyntax::Word => argument = Argument::Word(self.parenthesized(Self::word)?),
                ArgumentSyntax::Text => argument = Argument::Text(self.parenthesized(Self::text)?),
                ArgumentSyntax::Expression => {
                    argument = Argument::Expression(self.parenthesized(Self::constant_expression)?)
                }
            }
        }
        self.check.attribute(name, argument, into)
    }

    /// Reads what may follow a declarator: attributes and an `asm` label.
    pub(super) fn trailing_attributes(&mut self, into: &mut Attributes) -> Result<()> {
        self.attributes(into)?;
        if self.eat_keyword(Keyword::Asm) {
            into.assembly_name = Some(self.parenthesized(Self::text)?);
        }
        self.attributes(into)
    }

    /// Carries out the pragmas that precede the next token. Those that weir does not know are ignored, as C says.
    pub(super) fn apply_pragmas(&mut self) -> Result<()> {
        while let [(index, ended), rest @ ..] = self.pragmas
            && *index <= self.at
        {
            self.pragmas = rest;
            let tokens = &ended[..ended.len() - 1];
            let words: Vec<&[u8]> = tokens.iter().map(|token| token.spelling(self.check.names)).collect();
            match words[..] {
                [b"pack", b"(", .., b")"] => self.pragma_pack(&tokens[2..tokens.len() - 1])?,
                [b"vector", ..] if self.check.options.extensions.vectors.is_some() => self.pragma_vector(ended)?,
                [b"weak", _] => self.check.weak_names.push(tokens[1].name),
                [b"weak", _, b"=", _] => self.check.weak_aliases.push([tokens[1], tokens[3]]),
                [b"GCC", b"visibility", b"push", b"(", _, b")"] => {
                    let visibility = self.check.visibility(tokens[4].name, tokens[4].place)?;
                    self.check.visibilities.push(visibility);
                }
                [b"GCC", b"diagnostic", b"push"] => self.pushed_warnings.push(self.check.warning_levels),
                [b"GCC", b"diagnostic", b"pop"] => {
                    self.check.warning_levels = self.pushed_warnings.pop().unwrap_or(self.check.options.warnings)
                }
                [b"GCC", b"diagnostic", how @ (b"ignored" | b"warning" | b"error"), option] => {
                    self.check.warning_levels.obey_pragma(how, &String::from_utf8_lossy(option))
                }
                [b"GCC", b"optimize", ..] => self.check.optimize_options(tokens[1], &tokens[2..]),
                [b"GCC", b"visibility", b"pop"] => _ = self.check.visibilities.pop(),
                [word @ (b"pack" | b"weak" | b"redefine_extname" | b"scalar_storage_order"), ..] => {
                    refuse!(tokens[0].place, "this form of '#pragma {}'", String::from_utf8_lossy(word))
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// `#pragma vector = NUMBER, ...`, whose macros have been expanded.
    fn pragma_vector(&mut self, words: &'p [Token]) -> Result<()> {
        let outer = (std::mem::replace(&mut self.tokens, words), std::mem::replace(&mut self.at, 1));
        let mut vectors = self.vectors.take().unwrap_or_default();
        self.expect(Kind::Assign)?;
        loop {
            let number = self.constant_expression()?;
            self.check.add_vector(number, &mut vectors)?;
            if self.is(Kind::End) {
                break;
            }
            self.expect(Kind::Comma)?;
        }
        ((self.tokens, self.at), self.vectors) = (outer, Some(vectors));
        Ok(())
    }

    fn pragma_pack(&mut self, arguments: &[Token]) -> Result<()> {
        let Some(first) = arguments.first() else {
            self.pack = self.check.options.pack;
            return Ok(());
        };
        let label =
            arguments[1..].iter().find(|token| token.kind == Kind::Identifier).map_or(Name::EMPTY, |token| token.name);
        match self.check.names.bytes(first.name) {
            b"push" => self.pushed_packs.push((label, self.pack)),
            b"pop" => {
                if let Some(index) =
                    self.pushed_packs.iter().rposition(|pushed| label == Name::EMPTY || pushed.0 == label)
                {
                    self.pack = self.pushed_packs[index].1;
                    self.pushed_packs.truncate(index);
                }
            }
            _ if first.kind == Kind::Number => {}
            _ => self.check.warn(
                Warning::PRAGMAS,
                first.place,
                "this '#pragma pack' is ignored: it needs 'push', 'pop' or a number".to_owned(),
            ),
        }
        if let Some(number) = arguments.iter().find(|token| token.kind == Kind::Number) {
            self.pack = match self.check.names.text(number.name).parse() {
                Ok(0) => None,
                Ok(bytes @ (1 | 2 | 4 | 8 | 16)) => Some(bytes),
                _ => fail!(number.place, "'#pragma pack' needs 1, 2, 4, 8 or 16"),
            };
        }
        Ok(())
    }
}
