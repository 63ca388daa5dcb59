//! Cuts the text into tokens, one at a time. A token borrows its text, without its sigil and its quotes.

use weir_graph::Location;

use super::{Result, fail};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// A keyword, or the name of a type.
    Word,
    Number,
    /// In quotes, with its escapes still in it.
    Text,
    /// `c"…"`
    Bytes,
    /// A word, a number or a text that a colon follows at once.
    Label,
    /// `%name`
    Local,
    /// `@name`
    Global,
    /// `!name`
    Metadata,
    /// `#name`: a group of attributes, or a debug record.
    Hash,
    Sign(u8),
    End,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    /// It was in quotes, and so is a name even if it looks like a number.
    pub is_quoted: bool,
    pub at: Location,
}

#[derive(Clone)]
pub(super) struct Lexer<'a> {
    text: &'a str,
    position: usize,
    line: u32,
    line_start: usize,
}

fn location(line: u32, offset: usize) -> Location {
    Location { file: 0, line, column: (offset + 1).try_into().unwrap_or(u16::MAX) }
}

pub(super) fn as_text(bytes: &[u8]) -> Result<&str> {
    if bytes.starts_with(b"BC\xc0\xde") {
        fail!(location(1, 0), "this is LLVM bitcode; weir reads the text that llvm-dis makes of it");
    }
    std::str::from_utf8(bytes).or_else(|error| {
        let before = &bytes[..error.valid_up_to()];
        let line_start = memchr::memrchr(b'\n', before).map_or(0, |index| index + 1);
        let line = memchr::memchr_iter(b'\n', before).count() as u32 + 1;
        fail!(location(line, before.len() - line_start), "this is not UTF-8 text")
    })
}

fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | b'-')
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Lexer<'a> {
        Lexer { text, position: 0, line: 1, line_start: 0 }
    }

    fn peek(&self, ahead: usize) -> Option<u8> {
        self.text.as_bytes().get(self.position + ahead).copied()
    }

    fn skip_space(&mut self) {
        while let Some(byte) = self.peek(0) {
            match byte {
                b' ' | b'\t' | b'\r' => self.position += 1,
                b'\n' => {
                    self.position += 1;
                    (self.line, self.line_start) = (self.line + 1, self.position);
                }
                b';' => {
                    let rest = &self.text.as_bytes()[self.position..];
                    self.position += memchr::memchr(b'\n', rest).unwrap_or(rest.len());
                }
                _ => break,
            }
        }
    }

    fn take_while(&mut self, belongs: impl Fn(u8) -> bool) -> &'a str {
        let start = self.position;
        self.position += self.text.as_bytes()[start..].iter().take_while(|&&byte| belongs(byte)).count();
        &self.text[start..self.position]
    }

    fn quoted(&mut self, at: Location) -> Result<&'a str> {
        let rest = &self.text[self.position + 1..];
        match memchr::memchr2(b'"', b'\n', rest.as_bytes()) {
            Some(length) if rest.as_bytes()[length] == b'"' => {
                self.position += length + 2;
                Ok(&rest[..length])
            }
            _ => fail!(at, "this string does not end on its line"),
        }
    }

    fn label_or(&mut self, kind: Kind) -> Kind {
        let is_label = self.peek(0) == Some(b':');
        self.position += usize::from(is_label);
        if is_label { Kind::Label } else { kind }
    }

    pub fn next(&mut self) -> Result<Token<'a>> {
        self.skip_space();
        let at = location(self.line, self.position - self.line_start);
        let token = |kind, text, is_quoted| Ok(Token { kind, text, is_quoted, at });
        let Some(first) = self.peek(0) else { return token(Kind::End, "", false) };
        let second = self.peek(1).unwrap_or(0);
        let sigil = match first {
            b'%' => Some(Kind::Local),
            b'@' => Some(Kind::Global),
            b'!' if second != b'"' => Some(Kind::Metadata),
            b'#' => Some(Kind::Hash),
            b'c' if second == b'"' => Some(Kind::Bytes),
            _ => None,
        };
        match (sigil, first) {
            (Some(kind), _) if second == b'"' => {
                self.position += 1;
                token(kind, self.quoted(at)?, true)
            }
            (Some(kind), _) if is_in_name(second) => {
                self.position += 1;
                token(kind, self.take_while(is_in_name), false)
            }
            (_, b'"') => {
                let text = self.quoted(at)?;
                token(self.label_or(Kind::Text), text, true)
            }
            (_, b'0'..=b'9' | b'-' | b'+') => {
                let text = self.take_while(|byte| is_in_name(byte) || byte == b'+');
                token(self.label_or(Kind::Number), text, false)
            }
            _ if is_in_name(first) => {
                let text = self.take_while(is_in_name);
                token(self.label_or(Kind::Word), text, false)
            }
            _ if first.is_ascii_punctuation() => {
                self.position += 1;
                token(Kind::Sign(first), &self.text[self.position - 1..self.position], false)
            }
            _ => fail!(at, "the byte 0x{first:02x} has no meaning here"),
        }
    }
}

impl Token<'_> {
    /// For a message.
    pub fn describe(&self) -> String {
        let sigil = match self.kind {
            Kind::End => return "the end of the file".to_owned(),
            Kind::Text | Kind::Bytes => return "a string".to_owned(),
            Kind::Local => "%",
            Kind::Global => "@",
            Kind::Metadata => "!",
            Kind::Hash => "#",
            Kind::Word | Kind::Number | Kind::Label | Kind::Sign(_) => "",
        };
        format!("'{sigil}{}'", self.text.chars().take(100).collect::<String>().escape_debug())
    }
}

/// The bytes that a quoted text stands for.
pub(super) fn unescape(text: &str) -> Vec<u8> {
    let (mut rest, mut bytes) = (text.as_bytes(), Vec::with_capacity(text.len()));
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    while let Some(&first) = rest.first() {
        let escaped = || Some((digit(rest.get(1)?)? << 4 | digit(rest.get(2)?)?) as u8);
        let (byte, length) = match first {
            b'\\' if rest.get(1) == Some(&b'\\') => (first, 2),
            b'\\' => escaped().map_or((first, 1), |byte| (byte, 3)),
            _ => (first, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
    bytes
}
