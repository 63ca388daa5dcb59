//! Directives: conditional groups, `#line`, `#error` and `#pragma`. `#define` and `#include` have their own files.

use std::rc::Rc;

use super::include::{Guard, path_from_bytes};
use super::{Preprocessor, lexer};
use crate::c::diagnostic::{Fault, Result, fail};
use crate::c::literal;
use crate::c::names::Name;
use crate::c::source::Place;
use crate::c::token::{Kind, Token};
use crate::c::warning::Warning;

/// An `#if` whose `#endif` has not come yet.
pub(super) struct Conditional {
    pub(super) place: Place,
    taken: bool,
    seen_else: bool,
}

/// The directives that end a group.
#[derive(Clone, Copy, PartialEq)]
enum Branch {
    Elif,
    Elifdef,
    Elifndef,
    Else,
    Endif,
}

impl Branch {
    fn from_word(word: &[u8]) -> Option<Branch> {
        Some(match word {
            b"elif" => Branch::Elif,
            b"elifdef" => Branch::Elifdef,
            b"elifndef" => Branch::Elifndef,
            b"else" => Branch::Else,
            b"endif" => Branch::Endif,
            _ => return None,
        })
    }
}

impl Preprocessor<'_> {
    /// The next token of the directive's line, unexpanded.
    pub(super) fn directive_token(&mut self) -> Result<Token> {
        self.file.lexer.next(&mut self.names, true)
    }

    /// Carries out the directive whose `#` was just read. A pragma that is not ours comes back as a token, and so does
    /// the first of what is embedded.
    #[inline(never)]
    pub(super) fn directive(&mut self) -> Result<Option<Token>> {
        let word = self.directive_token()?;
        let at_top = self.file.guard == Guard::Start;
        self.note_content();
        self.in_directive = true;
        let mut first = None;
        match self.names.bytes(word.name) {
            _ if word.kind == Kind::End => {}
            _ if word.kind == Kind::Number && self.options.assembly => {}
            _ if word.kind == Kind::Number => self.line(word, true)?,
            b"define" if self.definitions.is_some() => {
                let cursor = self.file.lexer.cursor;
                let name = self.directive_token()?;
                self.file.lexer.cursor = cursor;
                self.define()?;
                self.note_definition(name);
            }
            b"define" => self.define()?,
            b"undef" => {
                let name = self.macro_name()?;
                self.macros.set(name.name, None);
                self.note_definition(name);
            }
            b"if" => {
                let holds = self.condition()?;
                self.open_conditional(word.place, holds)?;
            }
            text @ (b"ifdef" | b"ifndef") => {
                let wanted = text == b"ifdef";
                let name = self.macro_name()?;
                if at_top && !wanted {
                    self.file.guard = Guard::Open(name.name);
                }
                let holds = self.is_defined(name) == wanted;
                self.open_conditional(word.place, holds)?;
            }
            b"include" => self.include(word.place, false)?,
            b"include_next" => self.include(word.place, true)?,
            b"embed" => {
                self.embed(word.place)?;
                first = self.pending.pop();
            }
            b"line" => {
                let number = self.next()?;
                self.line(number, false)?;
            }
            b"error" => fail!(word.place, "#error {}", String::from_utf8_lossy(&self.rest_of_line()?)),
            b"warning" => {
                let message = format!("#warning {}", String::from_utf8_lossy(&self.rest_of_line()?));
                self.warn(Warning::DIRECTIVE, word.place, message);
            }
            b"pragma" => {
                let text = self.rest_of_line()?;
                first = self.pragma(&text, word.place)?;
            }
            b"ident" | b"sccs" => self.file.lexer.skip_line()?,
            text => match Branch::from_word(text) {
                Some(branch) => {
                    if !self.enter_branch(branch, word.place)? {
                        self.skip_groups()?;
                    }
                }
                None if self.options.assembly => {}
                None => {
                    fail!(word.place, "unknown directive '#{}'", String::from_utf8_lossy(word.spelling(&self.names)))
                }
            },
        }
        self.in_directive = false;
        if !self.file.just_entered() {
            self.file.lexer.skip_line()?;
        }
        Ok(first)
    }

    fn rest_of_line(&mut self) -> Result<Vec<u8>> {
        let mut text = Vec::new();
        loop {
            let token = self.directive_token()?;
            if token.kind == Kind::End {
                return Ok(text);
            }
            if token.has(Token::SPACE) && !text.is_empty() {
                text.push(b' ');
            }
            text.extend_from_slice(token.spelling(&self.names));
        }
    }

    fn open_conditional(&mut self, place: Place, holds: bool) -> Result<()> {
        self.file.conditionals.push(Conditional { place, taken: holds, seen_else: false });
        if holds { Ok(()) } else { self.skip_groups() }
    }

    /// Handles a directive that ends a group, and says whether the text after it is to be read.
    fn enter_branch(&mut self, branch: Branch, place: Place) -> Result<bool> {
        let Some(mut conditional) = self.file.conditionals.pop() else { fail!(place, "this directive has no '#if'") };
        if let (Guard::Open(name), true) = (self.file.guard, self.file.conditionals.is_empty()) {
            self.file.guard = if branch == Branch::Endif { Guard::Closed(name) } else { Guard::Absent };
        }
        let enter = match branch {
            Branch::Endif => return Ok(true),
            _ if conditional.seen_else => fail!(place, "only '#endif' can follow '#else'"),
            _ if conditional.taken => false,
            Branch::Else => true,
            Branch::Elif => self.condition()?,
            Branch::Elifdef | Branch::Elifndef => {
                let name = self.macro_name()?;
                self.is_defined(name) == (branch == Branch::Elifdef)
            }
        };
        conditional.taken |= enter;
        conditional.seen_else = branch == Branch::Else;
        self.file.conditionals.push(conditional);
        Ok(enter)
    }

    /// Skips to the innermost conditional's next true group, or to its end.
    fn skip_groups(&mut self) -> Result<()> {
        let mut depth = 0usize;
        while let Some(word) = self.file.lexer.next_directive()? {
            match Branch::from_word(word) {
                None => depth += usize::from(matches!(word, b"if" | b"ifdef" | b"ifndef")),
                Some(branch) if depth > 0 => depth -= usize::from(branch == Branch::Endif),
                Some(branch) => {
                    if self.enter_branch(branch, self.file.lexer.place())? {
                        break;
                    }
                }
            }
        }
        Ok(())
    }

    /// `#line 7 "file"`, or the marker `# 7 "file" 3` of preprocessed text.
    fn line(&mut self, number: Token, marker: bool) -> Result<()> {
        let Some(line) = self.names.text(number.name).parse().ok().filter(|_| number.kind == Kind::Number) else {
            fail!(number.place, "expected a line number")
        };
        let mut rest = Vec::new();
        self.expand_to_end(&mut rest)?;
        let path = match rest.first() {
            None => None,
            Some(&token) => Some(Rc::from(path_from_bytes(&self.string_bytes(token)?))),
        };
        let system = marker.then(|| rest.iter().any(|flag| self.names.bytes(flag.name) == b"3"));
        self.sources.renumber(self.file.lexer.place().offset, line, path, system);
        Ok(())
    }

    fn string_bytes(&self, token: Token) -> Result<Vec<u8>> {
        if token.kind != Kind::String {
            fail!(token.place, "expected a string literal");
        }
        let mut units = Vec::new();
        let inside = literal::split_quoted(self.names.bytes(token.name)).1;
        literal::decode(inside, 8, &mut units).map_err(|message| Fault::new(token.place, message))?;
        Ok(units.into_iter().map(|unit| unit as u8).collect())
    }

    /// `_Pragma("text")`.
    pub(super) fn pragma_operator(&mut self, name: Token) -> Result<()> {
        self.expect_in_operator(Kind::LeftParen, name)?;
        let operand = self.expect_in_operator(Kind::String, name)?;
        self.expect_in_operator(Kind::RightParen, name)?;
        let mut text = Vec::new();
        let mut rest = literal::split_quoted(self.names.bytes(operand.name)).1;
        while let [b'\\', byte @ (b'\\' | b'"'), tail @ ..] | [byte, tail @ ..] = rest {
            text.push(*byte);
            rest = tail;
        }
        let pragma = self.pragma(&text, name.place)?;
        self.pending.extend(pragma);
        Ok(())
    }

    /// Cuts the text of a pragma into tokens.
    pub(super) fn pragma_tokens(&mut self, mut text: &[u8], place: Place) -> Vec<Token> {
        let mut tokens = Vec::new();
        while !text.trim_ascii_start().is_empty() {
            let (token, length) = lexer::cut(text.trim_ascii_start(), &mut self.names, place);
            tokens.push(token);
            text = &text.trim_ascii_start()[length..];
        }
        tokens
    }

    /// The text of a pragma, with the macros after its first word expanded.
    fn expanded_pragma(&mut self, words: &[Token], place: Place) -> Result<Vec<u8>> {
        let mut expanded = vec![words[0]];
        self.pending.push(Token::new(Kind::End, Name::EMPTY, place));
        self.pending.extend(words[1..].iter().rev());
        self.expand_to_end(&mut expanded)?;
        Ok(expanded.iter().map(|word| word.spelling(&self.names)).collect::<Vec<_>>().join(&b' '))
    }

    /// Carries out a pragma that concerns the preprocessor, or makes a token of any other.
    fn pragma(&mut self, text: &[u8], place: Place) -> Result<Option<Token>> {
        let tokens = self.pragma_tokens(text, place);
        let words: Vec<&[u8]> = tokens.iter().map(|token| token.spelling(&self.names)).collect();
        match words[..] {
            [b"once"] => self.include_only_once(),
            [b"GCC", b"system_header"] => {
                let offset = self.file.lexer.place().offset;
                let line = self.sources.position(offset).line.saturating_add(1);
                self.sources.renumber(offset, line, None, Some(true));
            }
            [b"GCC", b"error", _] => fail!(place, "{}", String::from_utf8_lossy(&self.string_bytes(tokens[2])?)),
            [b"GCC", b"warning", _] => {
                let message = String::from_utf8_lossy(&self.string_bytes(tokens[2])?).into_owned();
                self.warn(Warning::OTHER, place, message);
            }
            [word @ (b"push_macro" | b"pop_macro"), b"(", _, b")"] => {
                let push = word == b"push_macro";
                let name = self.names.intern(&self.string_bytes(tokens[2])?);
                let stack = self.pushed_macros.entry(name).or_default();
                if push {
                    stack.push(self.macros.get(name).cloned());
                } else if let Some(definition) = stack.pop() {
                    self.macros.set(name, definition);
                }
            }
            [b"vector", ..] if self.options.extensions.vectors.is_some() => {
                let text = self.expanded_pragma(&tokens, place)?;
                return Ok(Some(Token::new(Kind::Pragma, self.names.intern(&text), place)));
            }
            _ => return Ok(Some(Token::new(Kind::Pragma, self.names.intern(text), place))),
        }
        Ok(None)
    }
}
