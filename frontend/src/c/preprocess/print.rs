//! The preprocessor's own outputs: the text of `-E`, and the definitions of `-dM`.

use std::ops::Range;
use std::path::Path;
use std::rc::Rc;

use super::macros::{Form, Macro};
use super::{Preprocessor, lexer};
use crate::c::diagnostic::Result;
use crate::c::literal;
use crate::c::names::Name;
use crate::c::source::{Position, Sources};
use crate::c::token::{Kind, Token};

/// Writes lines so that a reader of the output knows where each came from.
struct Printer {
    out: Vec<u8>,
    markers: bool,
    path: Rc<Path>,
    line: u32,
    /// The inclusions that the markers written so far have entered and not left.
    entered: Vec<usize>,
}

impl Printer {
    fn end_line(&mut self) {
        if self.out.last().is_some_and(|&byte| byte != b'\n') {
            self.out.push(b'\n');
            self.line = self.line.saturating_add(1);
        }
    }

    fn marker(&mut self, position: Position<'_>, flag: &str) {
        (self.path, self.line) = (position.path.clone(), position.line);
        self.out.extend(format!("# {} \"", position.line).bytes());
        literal::quote(position.path.as_os_str().as_encoded_bytes(), &mut self.out);
        self.out.extend(format!("\"{flag}{}\n", if position.system { " 3" } else { "" }).bytes());
    }

    /// Writes the markers that leave and enter files on the way to the one that holds `offset`.
    fn follow_includes(&mut self, sources: &Sources, offset: u32) {
        let includer = |&index: &usize| Some(sources.inclusion_index(sources.inclusions[index].included_at?.offset));
        let mut chain: Vec<usize> = std::iter::successors(Some(sources.inclusion_index(offset)), includer).collect();
        chain.reverse();
        // The text of the command line counts as included by the main file.
        if chain[0] != 0 {
            chain.insert(0, 0);
        }
        while !chain.starts_with(&self.entered) {
            let left = self.entered.pop().expect("the main file begins every chain");
            let offset = sources.inclusions[left].included_at.map_or(0, |place| place.offset);
            self.marker(sources.position(offset), " 2");
        }
        for &index in &chain[self.entered.len()..] {
            self.marker(sources.position(sources.inclusions[index].start), " 1");
        }
        self.entered = chain;
    }

    fn start_directive(&mut self, sources: &Sources, offset: u32) {
        self.move_to(sources, offset);
        self.out.truncate(self.out.iter().rposition(|&byte| byte != b' ').map_or(0, |at| at + 1));
    }

    fn move_to(&mut self, sources: &Sources, offset: u32) {
        self.end_line();
        let position = sources.position(offset);
        let indent = position.column as usize - 1;
        if self.markers {
            if self.entered.last() != Some(&sources.inclusion_index(offset)) {
                self.follow_includes(sources, offset);
            }
            match position.line.checked_sub(self.line) {
                Some(gap @ 0..8) if *position.path == self.path => {
                    self.out.extend(std::iter::repeat_n(b'\n', gap as usize));
                    self.line = position.line;
                }
                _ => self.marker(position, ""),
            }
        }
        self.out.extend(std::iter::repeat_n(b' ', indent.min(200)));
    }
}

/// Whether two tokens might be read as something else if nothing stood between them.
fn would_join(left: Kind, before: &[u8], after: &[u8]) -> bool {
    let (Some(&last), Some(&first)) = (before.last(), after.first()) else { return false };
    match left {
        Kind::Identifier => lexer::is_word_byte(first) || matches!(first, b'"' | b'\''),
        Kind::Number => {
            lexer::is_word_byte(first) || first == b'.' || (b"eEpP".contains(&last) && b"+-".contains(&first))
        }
        Kind::Dot => first == b'.' || first.is_ascii_digit(),
        Kind::Slash => matches!(first, b'/' | b'*' | b'='),
        Kind::String | Kind::Character | Kind::Stray => false,
        _ => lexer::punctuator(&[before, after].concat()).is_some_and(|(_, length)| length > before.len()),
    }
}

impl Preprocessor<'_> {
    pub(crate) fn print(&mut self, markers: bool) -> Result<Vec<u8>> {
        let mut printer = Printer { out: Vec::new(), markers, path: self.main_path.clone(), line: 1, entered: vec![0] };
        if markers {
            printer.marker(self.sources.position(0), "");
        }
        let mut previous: Option<Token> = None;
        loop {
            let token = self.next()?;
            for (place, line) in self.definitions.iter_mut().flat_map(|lines| lines.drain(..)) {
                printer.start_directive(&self.sources, place.offset);
                printer.out.extend(line.strip_suffix(b"\n").unwrap_or(&line));
                previous = None;
            }
            let (offset, text) = (self.sources.root(token.place), token.spelling(&self.names));
            match (token.kind, previous) {
                (Kind::End, _) => break,
                (Kind::Pragma, _) => {
                    printer.start_directive(&self.sources, offset);
                    printer.out.extend(b"#pragma ");
                }
                (_, Some(previous)) if !token.has(Token::LINE_START) => {
                    let before = previous.spelling(&self.names);
                    let adjacent = previous.place.expansion == token.place.expansion
                        && previous.place.offset + before.len() as u32 == token.place.offset;
                    if token.has(Token::SPACE) || (!adjacent && would_join(previous.kind, before, text)) {
                        printer.out.push(b' ');
                    }
                }
                _ => printer.move_to(&self.sources, offset),
            }
            printer.out.extend_from_slice(text);
            previous = Some(token).filter(|token| token.kind != Kind::Pragma);
        }
        printer.end_line();
        Ok(printer.out)
    }

    /// Reads the whole input, then lists the macros that are defined at its end.
    pub(crate) fn print_macros(&mut self) -> Result<Vec<u8>> {
        while self.next()?.kind != Kind::End {}
        let mut out = Vec::new();
        for (name, definition) in self.macros.iter().filter(|(_, it)| !matches!(it.form, Form::Computed(_))) {
            self.print_definition(name, definition, &mut out);
        }
        Ok(out)
    }

    fn print_definition(&self, name: Name, definition: &Macro, out: &mut Vec<u8>) {
        out.extend([b"#define ", self.names.bytes(name)].concat());
        let mut names: &[Name] = &[];
        if let Form::Function { parameters, variadic } = &definition.form {
            names = parameters;
            let shown = |&name: &Name| if name == Name::VA_ARGS { "".into() } else { self.names.text(name) };
            let list = names.iter().map(shown).collect::<Vec<_>>().join(",");
            out.extend(format!("({list}{})", if *variadic { "..." } else { "" }).bytes());
        }
        out.push(b' ');
        self.print_body(definition.body.clone(), names, out);
        out.push(b'\n');
    }

    /// Keeps the line that gives a macro the meaning that it has now, if such lines are listed.
    pub(super) fn note_definition(&mut self, name: Token) {
        let Some(mut lines) = self.definitions.take() else { return };
        let mut line = Vec::new();
        match self.macros.get(name.name) {
            Some(definition) => self.print_definition(name.name, definition, &mut line),
            None => line = [b"#undef ", self.names.bytes(name.name)].concat(),
        }
        lines.push((name.place, line));
        self.definitions = Some(lines);
    }

    fn print_body(&self, mut body: Range<usize>, parameters: &[Name], out: &mut Vec<u8>) {
        while let Some(index) = body.next() {
            let token = self.macros.bodies[index];
            out.extend(token.has(Token::SPACE).then_some(b' '));
            out.extend(token.has(Token::STRINGIZE).then_some(b'#'));
            match token.kind {
                Kind::Parameter => out.extend(self.names.bytes(parameters[token.name.index()])),
                Kind::Optional => {
                    out.extend(b"__VA_OPT__(");
                    self.print_body(body.start..body.start + token.name.index(), parameters, out);
                    body.start += token.name.index();
                    out.push(b')');
                }
                _ => out.extend(token.spelling(&self.names)),
            }
            if token.has(Token::PASTE) {
                out.extend(b" ##");
            }
        }
    }
}
