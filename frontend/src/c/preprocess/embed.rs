//! `#embed` and `__has_embed`: the bytes of a file as a list of numbers.

use super::Preprocessor;
use crate::c::diagnostic::{Result, fail, refuse};
use crate::c::names::Name;
use crate::c::source::Place;
use crate::c::token::{Kind, Token};

/// The most bytes that one directive brings.
const MAX_BYTES: usize = 1 << 25;

/// A resource, and what its parameters say.
#[derive(Default)]
struct Embedding {
    /// `None` if it is not found.
    bytes: Option<Vec<u8>>,
    unknown: Option<Token>,
    prefix: Vec<Token>,
    suffix: Vec<Token>,
    if_empty: Vec<Token>,
}

impl Preprocessor<'_> {
    /// Leaves the directive's tokens pending.
    pub(super) fn embed(&mut self, place: Place) -> Result<()> {
        let Embedding { bytes, unknown, prefix, suffix, if_empty } = self.embedding(Kind::End)?;
        if let Some(word) = unknown {
            refuse!(word.place, "the parameter '{}' of '#embed'", self.names.text(word.name));
        }
        let Some(bytes) = bytes else { fail!(place, "cannot find the file to embed") };
        if bytes.len() > MAX_BYTES {
            fail!(place, "'#embed' takes at most {MAX_BYTES} bytes");
        }
        let numbers: Vec<Name> = (0..256).map(|byte| self.names.intern(byte.to_string().as_bytes())).collect();
        let list =
            bytes.iter().flat_map(|&byte| [(Kind::Comma, Name::EMPTY), (Kind::Number, numbers[usize::from(byte)])]);
        let list = list.skip(1).map(|(kind, name)| Token { flags: Token::SPACE, ..Token::new(kind, name, place) });
        let tokens: Vec<Token> =
            if bytes.is_empty() { if_empty } else { prefix.into_iter().chain(list).chain(suffix).collect() };
        self.pending.extend(tokens.into_iter().rev());
        Ok(())
    }

    /// Reads the operand and the closing parenthesis. Gives 0 if it is not found, 2 if it is empty, and else 1.
    pub(super) fn has_embed(&mut self) -> Result<usize> {
        let embedding = self.embedding(Kind::RightParen)?;
        Ok(embedding.bytes.filter(|_| embedding.unknown.is_none()).map_or(0, |bytes| 1 + usize::from(bytes.is_empty())))
    }

    fn embedding(&mut self, end: Kind) -> Result<Embedding> {
        let header = self.header_name()?;
        let mut embedding = Embedding { bytes: self.find_resource(&header)?, ..Embedding::default() };
        loop {
            let word = self.next()?;
            match word.kind {
                kind if kind == end => return Ok(embedding),
                Kind::Identifier => {}
                Kind::Colon if embedding.unknown.is_some() => continue,
                Kind::LeftParen if embedding.unknown.is_some() => _ = self.balanced(word)?,
                _ => fail!(word.place, "expected a parameter of '#embed'"),
            }
            let name = self.names.text(word.name).trim_matches('_').to_owned();
            if !["limit", "prefix", "suffix", "if_empty"].contains(&name.as_str()) {
                embedding.unknown.get_or_insert(word);
                continue;
            }
            self.expect_in_operator(Kind::LeftParen, word)?;
            let tokens = self.balanced(word)?;
            match name.as_str() {
                "prefix" => embedding.prefix = tokens,
                "suffix" => embedding.suffix = tokens,
                "if_empty" => embedding.if_empty = tokens,
                _ => {
                    let Ok(limit) = usize::try_from(self.value_of(tokens, word.place)?) else {
                        fail!(word.place, "the limit is negative")
                    };
                    embedding.bytes.iter_mut().for_each(|bytes| bytes.truncate(limit));
                }
            }
        }
    }

    /// The tokens up to the parenthesis that closes the one just read.
    fn balanced(&mut self, opener: Token) -> Result<Vec<Token>> {
        let (mut tokens, mut depth) = (Vec::new(), 0u32);
        loop {
            let token = self.next()?;
            match token.kind {
                Kind::End => fail!(opener.place, "this parameter has no closing ')'"),
                Kind::RightParen if depth == 0 => return Ok(tokens),
                Kind::RightParen => depth -= 1,
                kind => depth += u32::from(kind == Kind::LeftParen),
            }
            tokens.push(token);
        }
    }
}
