//! Reads the text form piece by piece. Space and line ends only part words, and `;` begins a comment.

use super::ParseError;
use super::words::{Words, meaning_of};
use crate::Location;

pub(super) type Parsed<T> = Result<T, ParseError>;

#[derive(Clone, Copy)]
pub(super) struct Lexer<'a> {
    text: &'a [u8],
    /// Always at the start of a piece, or at the end.
    pub(super) offset: usize,
    /// Where the piece before began.
    pub(super) last: usize,
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

impl<'a> Lexer<'a> {
    pub(super) fn new(text: &'a [u8]) -> Lexer<'a> {
        let mut lexer = Lexer { text, offset: 0, last: 0 };
        lexer.advance(if text.starts_with(b"\xef\xbb\xbf") { 3 } else { 0 });
        lexer
    }

    fn advance(&mut self, length: usize) {
        (self.last, self.offset) = (self.offset, self.offset + length);
        let mut in_comment = false;
        while let Some(&byte) = self.text.get(self.offset) {
            in_comment = byte == b';' || (in_comment && byte != b'\n');
            if !in_comment && !byte.is_ascii_whitespace() {
                break;
            }
            self.offset += 1;
        }
    }

    pub(super) fn error_at(&self, offset: usize, message: String) -> ParseError {
        let mut lines = self.text[..offset].split(|&byte| byte == b'\n');
        let column = lines.next_back().map_or(0, <[u8]>::len) as u32 + 1;
        ParseError { line: lines.count() as u32 + 1, column, message }
    }

    /// An error about the piece that was just read.
    pub(super) fn reject<T>(&self, message: impl Into<String>) -> Parsed<T> {
        Err(self.error_at(self.last, message.into()))
    }

    pub(super) fn expected<T>(&self, what: &str) -> Parsed<T> {
        let message = if self.at_end() {
            format!("the text ends where {what} should follow")
        } else {
            format!("expected {what}")
        };
        Err(self.error_at(self.offset, message))
    }

    pub(super) fn at_end(&self) -> bool {
        self.offset == self.text.len()
    }

    /// The next word, or else the next sign.
    pub(super) fn peek(&self) -> &'a str {
        let rest = &self.text[self.offset..];
        let length = rest.iter().take_while(|&&byte| is_in_word(byte)).count().max(1).min(rest.len());
        std::str::from_utf8(&rest[..length]).unwrap_or("")
    }

    pub(super) fn eat(&mut self, piece: &str) -> bool {
        (self.peek() == piece).then(|| self.advance(piece.len())).is_some()
    }

    pub(super) fn expect(&mut self, piece: &str) -> Parsed<()> {
        if self.eat(piece) { Ok(()) } else { self.expected(&format!("`{piece}`")) }
    }

    pub(super) fn word(&mut self) -> Parsed<&'a str> {
        let word = self.peek();
        if word.bytes().next().is_some_and(is_in_word) && self.eat(word) { Ok(word) } else { self.expected("a word") }
    }

    /// The meaning of the next word, if it is one of these.
    pub(super) fn one_of<T: Copy>(&mut self, words: Words<T>) -> Option<T> {
        meaning_of(words, self.peek()).inspect(|_| self.advance(self.peek().len()))
    }

    /// What follows a key, if the key comes next.
    pub(super) fn keyed<T>(&mut self, key: &str, value: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<Option<T>> {
        self.eat(key).then(|| value(self)).transpose()
    }

    pub(super) fn number<T: std::str::FromStr>(&mut self) -> Parsed<T> {
        let word = self.peek();
        word.parse().ok().filter(|_| self.eat(word)).map_or_else(|| self.expected("a number that fits here"), Ok)
    }

    /// A number of up to 128 bits, with or without a sign.
    pub(super) fn bits(&mut self) -> Parsed<u128> {
        self.number::<i128>().map(|number| number as u128).or_else(|_| self.number())
    }

    pub(super) fn bytes(&mut self) -> Parsed<Vec<u8>> {
        let Some(mut rest) = self.text[self.offset..].strip_prefix(b"\"") else { return self.expected("a string") };
        let mut bytes = Vec::new();
        let digit = |byte: u8| char::from(byte).to_digit(16);
        loop {
            let escaped = rest.get(1..3).and_then(|digits| Some((digit(digits[0])? * 16 + digit(digits[1])?) as u8));
            match (rest.first(), escaped) {
                (Some(b'"'), _) => break,
                (Some(b'\\'), Some(byte)) => (_, rest) = (bytes.push(byte), &rest[3..]),
                (Some(b'\\' | b'\n') | None, _) => {
                    return self.expected("a string that ends on its line, with two hex digits after each `\\`");
                }
                (Some(&byte), _) => (_, rest) = (bytes.push(byte), &rest[1..]),
            }
        }
        self.advance(self.text.len() - rest.len() + 1 - self.offset);
        Ok(bytes)
    }

    pub(super) fn string(&mut self) -> Parsed<String> {
        String::from_utf8(self.bytes()?).or_else(|_| self.reject("this name is not UTF-8"))
    }

    /// One more than the highest number that names a value before the next `return`; or 0, if the numbers are too
    /// sparse to keep room for.
    pub(super) fn numbered_values(mut self) -> usize {
        let (start, mut count) = (self.offset, 0);
        while !self.at_end() && self.peek() != "return" {
            if self.eat("%") {
                count = count.max(self.peek().parse::<u32>().map_or(0, |number| number as usize + 1));
            } else if self.peek() != "\"" {
                self.advance(self.peek().len().max(1));
            } else if self.bytes().is_err() {
                break;
            }
        }
        if count <= 4 * (self.offset - start) { count } else { 0 }
    }

    /// Items in parentheses, with commas between them.
    pub(super) fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.expect("(")?;
        let mut items = Vec::new();
        while !self.eat(")") {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// `key: value`, where the key is a number.
    pub(super) fn pair<K: std::str::FromStr, T>(
        &mut self,
        value: impl FnOnce(&mut Self) -> Parsed<T>,
    ) -> Parsed<(K, T)> {
        let key = self.number()?;
        self.expect(":")?;
        Ok((key, value(self)?))
    }

    /// A place in one of so many files, if one is given.
    pub(super) fn place(&mut self, files: usize) -> Parsed<Location> {
        let Some((file, (line, column))) = self.keyed("at", |it| it.pair(|it| it.pair(Lexer::number)))? else {
            return Ok(Location::NONE);
        };
        if usize::from(file) < files {
            Ok(Location { file, line, column })
        } else {
            self.reject("this place is in no listed file")
        }
    }
}
