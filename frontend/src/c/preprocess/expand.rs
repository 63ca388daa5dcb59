//! Macro expansion.
//!
//! A replacement is pushed, last token first, on one stack of pending tokens, above a marker that lets its macro
//! expand again. A name read while its own marker is still on the stack is flagged and never expands.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use super::macros::{Computed, Form};
use super::{Preprocessor, lexer};
use crate::c::diagnostic::{Result, fail};
use crate::c::literal;
use crate::c::names::Name;
use crate::c::source::Place;
use crate::c::token::{Kind, Token};

/// How deep macro calls may nest in one another's arguments.
const MAX_ARGUMENT_DEPTH: u32 = 1024;
/// How many tokens the expansion of one macro in the source text may produce, those on the way included.
const MAX_EXPANSION_TOKENS: usize = 1 << 25;
/// How many macros a translation unit may expand.
const MAX_EXPANSIONS: u32 = 1 << 27;

/// One call of a macro.
struct Call {
    /// The arguments as written, and after them those that have been expanded.
    tokens: Vec<Token>,
    written: SmallVec<[Range<usize>; 6]>,
    expanded: SmallVec<[Option<Range<usize>>; 6]>,
    variadic: bool,
    /// The variable arguments are not just empty but left out, so that `, ## __VA_ARGS__` drops its comma.
    omitted: bool,
    expansion: u32,
}

impl Preprocessor<'_> {
    /// The next token that is not a macro to expand.
    #[inline]
    pub(super) fn next(&mut self) -> Result<Token> {
        let mut spacing = 0;
        loop {
            let mut token = self.next_unexpanded()?;
            token.flags |= spacing;
            let candidate = token.kind == Kind::Identifier && !token.has(Token::NO_EXPAND);
            if !candidate || self.macros.get(token.name).is_none() || !self.expand(token)? {
                return Ok(token);
            }
            spacing = token.flags & Token::SPACING;
        }
    }

    #[inline(always)]
    pub(super) fn next_unexpanded(&mut self) -> Result<Token> {
        while let Some(mut token) = self.pending.pop() {
            match token.kind {
                Kind::MacroEnd => self.macros.set_expanding(token.name, false),
                Kind::Identifier if self.macros.is_expanding(token.name) => {
                    token.flags |= Token::NO_EXPAND;
                    return Ok(token);
                }
                _ => return Ok(token),
            }
        }
        self.produced = 0;
        self.next_from_file()
    }

    /// Consumes the next token if it is `(`. The search does not pass a directive or the end of a file.
    fn eat_left_paren(&mut self) -> Result<bool> {
        while let Some(&token) = self.pending.last() {
            match token.kind {
                Kind::MacroEnd => self.macros.set_expanding(token.name, false),
                Kind::LeftParen => return Ok(self.pending.pop().is_some()),
                _ => return Ok(false),
            }
            self.pending.pop();
        }
        let cursor = self.file.lexer.cursor;
        let found = self.file.lexer.next(&mut self.names, self.in_directive)?.kind == Kind::LeftParen;
        if !found {
            self.file.lexer.cursor = cursor;
        }
        Ok(found)
    }

    /// Pushes the replacement of the macro `name`, unless it needs arguments and has none.
    #[inline(never)]
    fn expand(&mut self, name: Token) -> Result<bool> {
        let definition = self.macros.get(name.name).expect("the caller looked the macro up");
        let (body, is_of_target) = (definition.body.clone(), self.target_text.contains(&definition.place.offset));
        let shape = match &definition.form {
            Form::Object => None,
            Form::Function { parameters, variadic } => Some((parameters.len(), *variadic)),
            &Form::Computed(computed) => return self.expand_computed(computed, name),
        };
        if (shape.is_some() && !self.eat_left_paren()?) || (is_of_target && !self.use_target_macro(name)) {
            return Ok(false);
        }
        let expansion = self.sources.add_expansion(name.name, name.place);
        if expansion > MAX_EXPANSIONS {
            fail!(name.place, "this file expands more than {MAX_EXPANSIONS} macros");
        }
        if shape.is_none() && !self.macros.bodies[body.clone()].iter().any(|token| token.has(Token::PASTE)) {
            return self.push_body(name, body, expansion).map(|()| true);
        }
        let tokens = self.spare.pop().unwrap_or_default();
        let mut call =
            Call { tokens, written: smallvec![], expanded: smallvec![], variadic: false, omitted: false, expansion };
        if let Some((count, variadic)) = shape {
            call.variadic = variadic;
            self.collect_arguments(name, count, &mut call)?;
        }
        let mut replacement = self.spare.pop().unwrap_or_default();
        self.substitute(body, &mut call, &mut replacement)?;
        self.macros.set_expanding(name.name, true);
        self.pending.push(Token { kind: Kind::MacroEnd, ..name });
        self.pending.extend(replacement.drain(..).rev().filter(|token| token.kind != Kind::Placemarker));
        call.tokens.clear();
        self.spare.extend([call.tokens, replacement]);
        Ok(true)
    }

    /// Pushes the body of a macro in which nothing is substituted or pasted.
    fn push_body(&mut self, name: Token, body: Range<usize>, expansion: u32) -> Result<()> {
        let expanded = |token: &Token| Token { place: Place { expansion, ..token.place }, ..*token };
        self.macros.set_expanding(name.name, true);
        self.pending.push(Token { kind: Kind::MacroEnd, ..name });
        self.pending.extend(self.macros.bodies[body.clone()].iter().rev().map(expanded));
        self.count_work(body.len(), self.pending[self.pending.len() - 1])
    }

    fn collect_arguments(&mut self, name: Token, count: usize, call: &mut Call) -> Result<()> {
        let (mut depth, mut start) = (0usize, 0);
        loop {
            let mut token = self.next_unexpanded()?;
            let last = call.variadic && call.written.len() + 1 == count;
            match token.kind {
                Kind::End => {
                    fail!(name.place, "the arguments of macro '{}' are never closed", self.names.text(name.name))
                }
                Kind::LeftParen => depth += 1,
                Kind::RightParen if depth == 0 => break,
                Kind::RightParen => depth -= 1,
                Kind::Comma if depth == 0 && !last => {
                    call.written.push(start..call.tokens.len());
                    start = call.tokens.len();
                    continue;
                }
                _ => {}
            }
            if token.has(Token::LINE_START) {
                token.flags = token.flags & !Token::LINE_START | Token::SPACE;
            }
            call.tokens.push(token);
        }
        if count > 0 || !call.tokens.is_empty() || !call.written.is_empty() {
            call.written.push(start..call.tokens.len());
        }
        call.omitted = count == 1 && call.tokens.is_empty() && self.options.standard.gnu;
        if call.variadic && call.written.len() + 1 == count {
            call.written.push(0..0);
            call.omitted = true;
        }
        if call.written.len() != count {
            let (macro_name, given) = (self.names.text(name.name), call.written.len());
            fail!(name.place, "macro '{macro_name}' takes {count} arguments, but is given {given}");
        }
        call.expanded.resize(count, None);
        Ok(())
    }

    /// Expands an argument as if it were the rest of the file, once.
    fn expanded_argument(&mut self, call: &mut Call, index: usize) -> Result<Range<usize>> {
        if let Some(range) = &call.expanded[index] {
            return Ok(range.clone());
        }
        let mut range = call.written[index].clone();
        let written = &call.tokens[range.clone()];
        if written.iter().any(|token| token.kind == Kind::Identifier && self.macros.get(token.name).is_some()) {
            if self.argument_depth == MAX_ARGUMENT_DEPTH {
                fail!(written[0].place, "macro calls are nested more than {MAX_ARGUMENT_DEPTH} deep");
            }
            self.argument_depth += 1;
            self.count_work(written.len(), written[0])?;
            self.pending.push(Token { kind: Kind::End, ..written[0] });
            self.pending.extend(written.iter().rev());
            let start = call.tokens.len();
            self.expand_to_end(&mut call.tokens)?;
            range = start..call.tokens.len();
            self.argument_depth -= 1;
        }
        call.expanded[index] = Some(range.clone());
        Ok(range)
    }

    /// Appends the expanded tokens up to the next `Kind::End`, which is consumed.
    pub(super) fn expand_to_end(&mut self, out: &mut Vec<Token>) -> Result<()> {
        loop {
            match self.next()? {
                Token { kind: Kind::End, .. } => return Ok(()),
                token => out.push(token),
            }
        }
    }

    /// Appends a range of macro body to `out`, with the call's arguments in it and `#` and `##` carried out.
    fn substitute(&mut self, mut body: Range<usize>, call: &mut Call, out: &mut Vec<Token>) -> Result<()> {
        let (mut pasting, mut spacing) = (false, 0);
        while let Some(index) = body.next() {
            let mut item = self.macros.bodies[index];
            item.place.expansion = call.expansion;
            let start = out.len();
            match item.kind {
                Kind::Parameter => {
                    let position = item.name.index();
                    let is_rest = call.variadic && position + 1 == call.written.len();
                    let verbatim = pasting || item.has(Token::PASTE | Token::STRINGIZE);
                    if pasting && is_rest && out[start - 1].kind == Kind::Comma && !item.has(Token::STRINGIZE) {
                        pasting = false;
                        if call.omitted {
                            out[start - 1].kind = Kind::Placemarker;
                        }
                    }
                    let range =
                        if verbatim { call.written[position].clone() } else { self.expanded_argument(call, position)? };
                    self.check_work(range.len(), item)?;
                    out.extend_from_slice(&call.tokens[range]);
                }
                Kind::Optional => {
                    let inside = body.start..body.start + item.name.index();
                    body.start = inside.end;
                    if !self.expanded_argument(call, call.written.len() - 1)?.is_empty() {
                        self.substitute(inside, call, out)?;
                    }
                }
                _ => out.push(Token { flags: item.flags & !Token::PASTE, ..item }),
            }
            if item.has(Token::STRINGIZE) {
                let name = self.stringize(&out[start..]);
                out.truncate(start);
                out.push(Token::new(Kind::String, name, item.place));
            }
            if out.len() == start {
                out.push(Token::new(Kind::Placemarker, Name::EMPTY, item.place));
            }
            self.count_work(out.len() - start, item)?;
            out[start].flags = out[start].flags & !Token::SPACING | item.flags & Token::SPACE | spacing;
            if pasting {
                let right = out.remove(start);
                out[start - 1] = self.paste(out[start - 1], right)?;
            }
            let last = out[out.len() - 1];
            spacing = if last.kind == Kind::Placemarker { last.flags & Token::SPACE } else { 0 };
            pasting = item.has(Token::PASTE);
        }
        Ok(())
    }

    fn count_work(&mut self, tokens: usize, at: Token) -> Result<()> {
        self.produced += tokens;
        self.check_work(0, at)
    }

    /// Fails before so many more tokens take memory.
    fn check_work(&self, tokens: usize, at: Token) -> Result<()> {
        if self.produced + tokens > MAX_EXPANSION_TOKENS {
            fail!(at.place, "this macro expands to more than {MAX_EXPANSION_TOKENS} tokens");
        }
        Ok(())
    }

    fn paste(&mut self, left: Token, right: Token) -> Result<Token> {
        let joined = match (left.kind, right.kind) {
            (_, Kind::Placemarker) => left,
            (Kind::Placemarker, _) => right,
            _ => {
                let mut text = SmallVec::<[u8; 64]>::from_slice(left.spelling(&self.names));
                text.extend_from_slice(right.spelling(&self.names));
                self.produced += text.len();
                let (token, length) = lexer::cut(&text, &mut self.names, left.place);
                if length != text.len() {
                    fail!(left.place, "pasting gives '{}', which is not one token", String::from_utf8_lossy(&text));
                }
                token
            }
        };
        Ok(Token { flags: joined.flags & !Token::SPACING | left.flags & Token::SPACING, ..joined })
    }

    fn stringize(&mut self, tokens: &[Token]) -> Name {
        let mut text = vec![b'"'];
        for token in tokens.iter().filter(|token| token.kind != Kind::Placemarker) {
            self.note_read(*token);
            if text.len() > 1 && token.has(Token::SPACING) {
                text.push(b' ');
            }
            match token.kind {
                Kind::String | Kind::Character => literal::quote(token.spelling(&self.names), &mut text),
                _ => text.extend_from_slice(token.spelling(&self.names)),
            }
        }
        text.push(b'"');
        self.produced += text.len();
        self.names.intern(&text)
    }

    fn expand_computed(&mut self, computed: Computed, name: Token) -> Result<bool> {
        let position = || self.sources.position(self.sources.root(name.place));
        let number = |value: usize| (Kind::Number, value.to_string().into_bytes());
        let string = |path: &std::ffi::OsStr| {
            let mut text = vec![b'"'];
            literal::quote(path.as_encoded_bytes(), &mut text);
            text.push(b'"');
            (Kind::String, text)
        };
        let (kind, text) = match computed {
            Computed::File => string(&self.options.mapped_path(position().path)),
            Computed::FileName => string(position().path.file_name().unwrap_or_default()),
            Computed::BaseFile => string(&self.options.mapped_path(&self.main_path)),
            Computed::Line => number(position().line as usize),
            Computed::IncludeLevel => number(self.includers.len()),
            Computed::Counter => {
                self.counter += 1;
                number(self.counter - 1)
            }
            Computed::Pragma if self.argument_depth > 0 || self.in_directive => return Ok(false),
            Computed::Pragma => return self.pragma_operator(name).map(|()| true),
            Computed::HasEmbed => {
                self.expect_in_operator(Kind::LeftParen, name)?;
                number(self.has_embed()?)
            }
            Computed::HasInclude
            | Computed::HasIncludeNext
            | Computed::HasAttribute
            | Computed::HasStandardAttribute
            | Computed::HasBuiltin => number(self.query(computed, name)?),
        };
        let spelling = self.names.intern(&text);
        self.pending.push(Token::new(kind, spelling, name.place));
        Ok(true)
    }

    /// Reads the operand of `__has_include` or one of its relatives, and answers.
    fn query(&mut self, computed: Computed, name: Token) -> Result<usize> {
        self.expect_in_operator(Kind::LeftParen, name)?;
        if let Computed::HasInclude | Computed::HasIncludeNext = computed {
            let header = self.header_name()?;
            let found = self.find_header(&header, computed == Computed::HasIncludeNext)?;
            return self.expect_in_operator(Kind::RightParen, name).map(|_| found.is_some().into());
        }
        let (mut operand, mut vendor) = (self.expect_in_operator(Kind::Identifier, name)?, None);
        let mut end = self.next()?;
        if end.kind == Kind::Colon {
            self.expect_in_operator(Kind::Colon, name)?;
            vendor = Some(std::mem::replace(&mut operand, self.expect_in_operator(Kind::Identifier, name)?));
            end = self.next()?;
        }
        self.pending.push(end);
        self.expect_in_operator(Kind::RightParen, name)?;
        let (word, extensions) = (self.names.text(operand.name), &self.options.extensions);
        Ok(match (computed, vendor) {
            (Computed::HasBuiltin, _) => crate::c::has_builtin(&word, extensions).into(),
            (Computed::HasStandardAttribute, None) => {
                let standard = ["deprecated", "fallthrough", "maybe_unused", "nodiscard", "noreturn", "Noreturn"];
                202311 * usize::from(standard.contains(&word.trim_matches('_')))
            }
            (_, Some(vendor)) if self.names.text(vendor.name).trim_matches('_') != "gnu" => 0,
            _ => crate::c::has_attribute(&word, extensions).into(),
        })
    }

    pub(super) fn expect_in_operator(&mut self, kind: Kind, operator: Token) -> Result<Token> {
        let token = self.next()?;
        if token.kind != kind {
            fail!(token.place, "'{}' needs one operand in parentheses", self.names.text(operator.name));
        }
        Ok(token)
    }
}
