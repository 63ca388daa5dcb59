//! Cuts cleaned source text into preprocessing tokens, and skips the lines of false groups without doing so.
//!
//! The text always ends in a line end, so a scan that stops at one needs no other bound.

use std::rc::Rc;

use crate::c::diagnostic::{Result, fail};
use crate::c::names::{Name, Names};
use crate::c::source::{Place, Text};
use crate::c::token::{Kind, Token};

pub(super) struct Lexer {
    text: Rc<Text>,
    /// The offset of the text's first byte among all sources.
    start: u32,
    pub(super) cursor: Cursor,
    /// Strict C90 has no `//` comments.
    line_comments: bool,
    /// In C23, a `'` may part the digits of a number.
    separators: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Cursor {
    at: usize,
    line_start: bool,
}

pub(super) const fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$' || byte >= 0x80
}

const WORD_BYTES: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < 256 {
        table[byte] = is_word_byte(byte as u8);
        byte += 1;
    }
    table
};

/// What a byte begins, for the commonest cases.
#[derive(Clone, Copy)]
enum Start {
    Blank,
    LineEnd,
    Word,
    /// A punctuator that is no part of a longer one.
    Alone(Kind),
    Other,
}

const STARTS: [Start; 256] = {
    let mut table = [Start::Other; 256];
    let mut byte = 0;
    while byte < 256 {
        table[byte] = match byte as u8 {
            b' ' | b'\t' => Start::Blank,
            b'\n' => Start::LineEnd,
            b'a'..=b'z' | b'A'..=b'Z' | b'_' => Start::Word,
            alone @ (b'(' | b')' | b'[' | b']' | b'{' | b'}' | b',' | b';' | b'?' | b'~') => {
                Start::Alone(punctuator(&[alone]).unwrap().0)
            }
            _ => Start::Other,
        };
        byte += 1;
    }
    table
};

impl Lexer {
    pub(super) fn new(text: Rc<Text>, start: u32, standard: crate::c::Standard) -> Lexer {
        let (line_comments, separators) = (standard.has_line_comments(), standard.is_c23());
        Lexer { text, start, cursor: Cursor { at: 0, line_start: true }, line_comments, separators }
    }

    pub(super) fn place(&self) -> Place {
        self.place_of(self.cursor.at)
    }

    fn place_of(&self, at: usize) -> Place {
        Place { offset: self.start + at.min(self.text.bytes.len() - 1) as u32, expansion: 0 }
    }

    /// The next token. `Kind::End` comes at the end of the text and, in a directive, of the line.
    pub(super) fn next(&mut self, names: &mut Names, in_directive: bool) -> Result<Token> {
        let (bytes, Cursor { at: before, mut line_start }) = (&self.text.bytes[..], self.cursor);
        let mut at = before;
        let (kind, name, length) = loop {
            match bytes.get(at).map_or(Start::Other, |&byte| STARTS[usize::from(byte)]) {
                Start::Blank => at += 1,
                Start::LineEnd if in_directive => {
                    self.cursor.at = at;
                    return Ok(Token::new(Kind::End, Name::EMPTY, self.place_of(at)));
                }
                Start::LineEnd => (at, line_start) = (at + 1, true),
                Start::Alone(kind) => break (kind, Name::EMPTY, 1),
                Start::Word => match word_length(&bytes[at..]) {
                    length if matches!(bytes.get(at + length), Some(b'\\' | b'"' | b'\'')) => {
                        return self.next_of_any_kind(names, in_directive, Cursor { at, line_start });
                    }
                    length => break (Kind::Identifier, names.intern_first(&bytes[at..], length), length),
                },
                Start::Other => return self.next_of_any_kind(names, in_directive, Cursor { at, line_start }),
            }
        };
        let flags = if line_start { Token::LINE_START } else { u8::from(at != before) * Token::SPACE };
        self.cursor = Cursor { at: at + length, line_start: false };
        Ok(Token { kind, flags, name, place: Place { offset: self.start + at as u32, expansion: 0 } })
    }

    /// Only blanks lie between the cursor and `from`.
    #[inline(never)]
    fn next_of_any_kind(&mut self, names: &mut Names, in_directive: bool, from: Cursor) -> Result<Token> {
        let before = std::mem::replace(&mut self.cursor, from).at;
        self.skip_blanks(in_directive)?;
        let at = self.cursor.at;
        let (rest, place) = (&self.text.bytes[at..], self.place_of(at));
        if matches!(rest, [] | [b'\n', ..]) {
            return Ok(Token::new(Kind::End, Name::EMPTY, place));
        }
        let (mut token, mut length) = cut(rest, names, place);
        while self.separators
            && token.kind == Kind::Number
            && matches!(rest[length..], [b'\'', next, ..] if next.is_ascii_alphanumeric())
        {
            length += number_length(&rest[length..]);
            let digits: Vec<u8> = rest[..length].iter().copied().filter(|&byte| byte != b'\'').collect();
            token.name = names.intern(&digits);
        }
        token.flags |= if self.cursor.line_start { Token::LINE_START } else { u8::from(at != before) * Token::SPACE };
        self.cursor = Cursor { at: at + length, line_start: false };
        Ok(token)
    }

    #[inline(always)]
    fn skip_blanks(&mut self, stop_at_line_end: bool) -> Result<()> {
        let mut at = self.cursor.at;
        loop {
            match &self.text.bytes[at..] {
                [b' ' | b'\t' | 0x0b | 0x0c, ..] => at += 1,
                [b'\n', ..] if !stop_at_line_end => {
                    self.cursor.line_start = true;
                    at += 1;
                }
                [b'/', b'*', ..] => at = self.comment_end(at)?,
                [b'/', b'/', ..] if self.line_comments => at = self.line_end(at),
                _ => break,
            }
        }
        self.cursor.at = at;
        Ok(())
    }

    fn line_end(&self, at: usize) -> usize {
        memchr::memchr(b'\n', &self.text.bytes[at..]).map_or(at, |length| at + length)
    }

    fn comment_end(&self, start: usize) -> Result<usize> {
        let inside = &self.text.bytes[start + 2..];
        match memchr::memchr_iter(b'/', inside).find(|&at| at > 0 && inside[at - 1] == b'*') {
            Some(at) => Ok(start + 3 + at),
            None => fail!(self.place_of(start), "this comment is never closed"),
        }
    }

    /// Moves to the end of the line, minding comments and quotes.
    pub(super) fn skip_line(&mut self) -> Result<()> {
        let mut at = self.cursor.at;
        while let Some(plain) =
            self.text.bytes[at..].iter().position(|byte| matches!(byte, b'\n' | b'/' | b'"' | b'\''))
        {
            at += plain;
            match &self.text.bytes[at..] {
                [b'\n', ..] => break,
                [b'/', b'*', ..] => at = self.comment_end(at)?,
                [b'/', b'/', ..] if self.line_comments => at = self.line_end(at),
                [b'/', ..] => at += 1,
                quoted => at = quoted_length(quoted).map_or_else(|| self.line_end(at), |length| at + length),
            }
        }
        self.cursor = Cursor { at, line_start: false };
        Ok(())
    }

    /// Skips to the next directive and returns its first word, or nothing at the end of the text.
    pub(super) fn next_directive(&mut self) -> Result<Option<&[u8]>> {
        loop {
            self.skip_line()?;
            self.skip_blanks(false)?;
            self.cursor.at += match &self.text.bytes[self.cursor.at..] {
                [] => return Ok(None),
                [b'#', ..] => 1,
                [b'%', b':', ..] => 2,
                _ => continue,
            };
            self.skip_blanks(true)?;
            let start = self.cursor.at;
            self.cursor = Cursor { at: start + word_length(&self.text.bytes[start..]), line_start: false };
            return Ok(Some(&self.text.bytes[start..self.cursor.at]));
        }
    }

    /// Reads `<name>` or `"name"`, in which nothing is a comment or an escape. The flag is true for the first.
    pub(super) fn header_name(&mut self) -> Result<Option<(Vec<u8>, bool)>> {
        self.skip_blanks(true)?;
        let (close, rest) = match &self.text.bytes[self.cursor.at..] {
            [b'<', rest @ ..] => (b'>', rest),
            [b'"', rest @ ..] => (b'"', rest),
            _ => return Ok(None),
        };
        let Some(length) = memchr::memchr2(close, b'\n', rest).filter(|&at| rest[at] == close) else { return Ok(None) };
        self.cursor.at += length + 2;
        Ok(Some((rest[..length].to_vec(), close == b'>')))
    }
}

#[inline]
fn word_length(text: &[u8]) -> usize {
    text.iter().position(|&byte| !WORD_BYTES[byte as usize]).unwrap_or(text.len())
}

/// The length of the literal that begins `text` with a quote, if it is closed on its line.
fn quoted_length(text: &[u8]) -> Option<usize> {
    let mut at = 1;
    loop {
        match &text[at..] {
            [] | [b'\n', ..] | [b'\\'] | [b'\\', b'\n', ..] => return None,
            [b'\\', ..] => at += 2,
            [byte, ..] if *byte == text[0] => return Some(at + 1),
            _ => at += 1,
        }
    }
}

fn number_length(text: &[u8]) -> usize {
    let mut at = 1;
    loop {
        match &text[at..] {
            [b'e' | b'E' | b'p' | b'P', b'+' | b'-', ..] => at += 2,
            [byte, ..] if WORD_BYTES[*byte as usize] || *byte == b'.' => at += 1,
            _ => return at,
        }
    }
}

/// The token that begins `text`, which is not empty, and its length.
#[inline]
pub(super) fn cut(text: &[u8], names: &mut Names, place: Place) -> (Token, usize) {
    let quoted = |prefix: usize| match quoted_length(&text[prefix..]) {
        Some(length) => (if text[prefix] == b'"' { Kind::String } else { Kind::Character }, prefix + length),
        None => (Kind::Stray, memchr::memchr(b'\n', text).unwrap_or(text.len())),
    };
    let (kind, length) = match text {
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Kind::Number, number_length(text)),
        [b'"' | b'\'', ..] => quoted(0),
        [b'L' | b'u' | b'U', b'"' | b'\'', ..] => quoted(1),
        [b'u', b'8', b'"' | b'\'', ..] => quoted(2),
        [first, ..] if WORD_BYTES[*first as usize] || *first == b'\\' => match word_length(text) {
            length if text.get(length) == Some(&b'\\') => return word_with_escapes(text, names, place),
            length => (Kind::Identifier, length),
        },
        _ => match punctuator(text) {
            Some((kind, length)) => {
                let digraph = matches!(text, [b'<', b':' | b'%', ..] | [b'%', b':' | b'>', ..] | [b':', b'>', ..]);
                return (Token { kind, flags: u8::from(digraph) * Token::DIGRAPH, name: Name::EMPTY, place }, length);
            }
            None => (Kind::Stray, 1),
        },
    };
    (Token::new(kind, names.intern_first(text, length), place), length)
}

/// An identifier with universal character names in it is the same as its spelling in UTF-8.
#[cold]
fn word_with_escapes(text: &[u8], names: &mut Names, place: Place) -> (Token, usize) {
    let (mut word, mut at) = (Vec::new(), 0);
    loop {
        let plain = word_length(&text[at..]);
        word.extend_from_slice(&text[at..at + plain]);
        at += plain;
        let count = match &text[at..] {
            [b'\\', b'u', ..] => 4,
            [b'\\', b'U', ..] => 8,
            _ => break,
        };
        let digits = text.get(at + 2..at + 2 + count).and_then(|digits| std::str::from_utf8(digits).ok());
        let code = digits.and_then(|digits| u32::from_str_radix(digits, 16).ok()).filter(|&code| code >= 0xa0);
        let Some(character) = code.and_then(char::from_u32) else { break };
        word.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
        at += 2 + count;
    }
    match at {
        0 => (Token::new(Kind::Stray, names.intern(b"\\"), place), 1),
        _ => (Token::new(Kind::Identifier, names.intern(&word), place), at),
    }
}

#[inline]
pub(super) const fn punctuator(text: &[u8]) -> Option<(Kind, usize)> {
    Some(match text {
        [b'(', ..] => (Kind::LeftParen, 1),
        [b')', ..] => (Kind::RightParen, 1),
        [b',', ..] => (Kind::Comma, 1),
        [b';', ..] => (Kind::Semicolon, 1),
        [b'[', ..] => (Kind::LeftBracket, 1),
        [b']', ..] => (Kind::RightBracket, 1),
        [b'{', ..] => (Kind::LeftBrace, 1),
        [b'}', ..] => (Kind::RightBrace, 1),
        [b'?', ..] => (Kind::Question, 1),
        [b'~', ..] => (Kind::Tilde, 1),
        [b'.', b'.', b'.', ..] => (Kind::Ellipsis, 3),
        [b'.', ..] => (Kind::Dot, 1),
        [b':', b'>', ..] => (Kind::RightBracket, 2),
        [b':', ..] => (Kind::Colon, 1),
        [b'#', b'#', ..] => (Kind::HashHash, 2),
        [b'#', ..] => (Kind::Hash, 1),
        [b'+', b'+', ..] => (Kind::PlusPlus, 2),
        [b'+', b'=', ..] => (Kind::PlusAssign, 2),
        [b'+', ..] => (Kind::Plus, 1),
        [b'-', b'-', ..] => (Kind::MinusMinus, 2),
        [b'-', b'=', ..] => (Kind::MinusAssign, 2),
        [b'-', b'>', ..] => (Kind::Arrow, 2),
        [b'-', ..] => (Kind::Minus, 1),
        [b'*', b'=', ..] => (Kind::StarAssign, 2),
        [b'*', ..] => (Kind::Star, 1),
        [b'/', b'=', ..] => (Kind::SlashAssign, 2),
        [b'/', ..] => (Kind::Slash, 1),
        [b'%', b':', b'%', b':', ..] => (Kind::HashHash, 4),
        [b'%', b':', ..] => (Kind::Hash, 2),
        [b'%', b'>', ..] => (Kind::RightBrace, 2),
        [b'%', b'=', ..] => (Kind::PercentAssign, 2),
        [b'%', ..] => (Kind::Percent, 1),
        [b'&', b'&', ..] => (Kind::AndAnd, 2),
        [b'&', b'=', ..] => (Kind::AmpersandAssign, 2),
        [b'&', ..] => (Kind::Ampersand, 1),
        [b'|', b'|', ..] => (Kind::OrOr, 2),
        [b'|', b'=', ..] => (Kind::BarAssign, 2),
        [b'|', ..] => (Kind::Bar, 1),
        [b'^', b'=', ..] => (Kind::CaretAssign, 2),
        [b'^', ..] => (Kind::Caret, 1),
        [b'!', b'=', ..] => (Kind::NotEqual, 2),
        [b'!', ..] => (Kind::Bang, 1),
        [b'=', b'=', ..] => (Kind::EqualEqual, 2),
        [b'=', ..] => (Kind::Assign, 1),
        [b'<', b'<', b'=', ..] => (Kind::ShiftLeftAssign, 3),
        [b'<', b'<', ..] => (Kind::ShiftLeft, 2),
        [b'<', b'=', ..] => (Kind::LessEqual, 2),
        [b'<', b':', ..] => (Kind::LeftBracket, 2),
        [b'<', b'%', ..] => (Kind::LeftBrace, 2),
        [b'<', ..] => (Kind::Less, 1),
        [b'>', b'>', b'=', ..] => (Kind::ShiftRightAssign, 3),
        [b'>', b'>', ..] => (Kind::ShiftRight, 2),
        [b'>', b'=', ..] => (Kind::GreaterEqual, 2),
        [b'>', ..] => (Kind::Greater, 1),
        _ => return None,
    })
}
