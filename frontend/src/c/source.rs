//! Source text and places in it.
//!
//! Each inclusion of a file takes a range of one space of offsets, so a place is an offset, and the macro
//! expansion that brought the token there. Lines and columns are worked out only when somebody asks.

use std::cell::{Cell, OnceCell};
use std::path::Path;
use std::rc::Rc;

use super::names::Name;

/// Where a token was spelled, and through which macro expansion it came (0 for none).
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub(crate) struct Place {
    pub(crate) offset: u32,
    pub(crate) expansion: u32,
}

/// The contents of a file after translation phases 1 and 2: plain line ends, no splices, a final line end.
pub(crate) struct Text {
    pub(crate) bytes: Vec<u8>,
    /// Where a splice was taken out: a physical line begins at each.
    splices: Vec<u32>,
    line_starts: OnceCell<Vec<u32>>,
    /// The line that was last asked for. The next is mostly near it.
    recent_line: Cell<usize>,
}

impl Text {
    /// Cleans a file's bytes, or says why they are not C source.
    pub(crate) fn new(raw: &[u8], trigraphs: bool) -> Result<Text, &'static str> {
        if raw.starts_with(b"\xff\xfe") || raw.starts_with(b"\xfe\xff") {
            return Err("is in UTF-16 or UTF-32; convert it to UTF-8");
        }
        if memchr::memchr(0, raw).is_some() {
            return Err("holds NUL bytes: it is a binary file or UTF-16, not C source in UTF-8");
        }
        let mut rest = raw.strip_prefix(b"\xef\xbb\xbf").unwrap_or(raw);
        let replaced;
        if trigraphs && memchr::memmem::find(rest, b"??").is_some() {
            replaced = replace_trigraphs(rest);
            rest = &replaced;
        }
        let (mut bytes, mut splices) = (Vec::with_capacity(rest.len() + 1), Vec::new());
        while let Some(at) = memchr::memchr2(b'\\', b'\r', rest) {
            bytes.extend_from_slice(&rest[..at]);
            rest = &rest[at..];
            if rest[0] == b'\r' {
                bytes.push(b'\n');
                rest = &rest[line_end_length(rest)..];
                continue;
            }
            let blanks = rest[1..].iter().take_while(|&&byte| byte == b' ' || byte == b'\t').count();
            match line_end_length(&rest[1 + blanks..]) {
                0 => {
                    bytes.push(b'\\');
                    rest = &rest[1..];
                }
                length => {
                    splices.push(bytes.len() as u32);
                    rest = &rest[1 + blanks + length..];
                }
            }
        }
        bytes.extend_from_slice(rest);
        if bytes.last() != Some(&b'\n') {
            bytes.push(b'\n');
        }
        Ok(Text { bytes, splices, line_starts: OnceCell::new(), recent_line: Cell::new(0) })
    }

    fn line_starts(&self) -> &[u32] {
        self.line_starts.get_or_init(|| {
            let mut starts = vec![0];
            starts.extend(memchr::memchr_iter(b'\n', &self.bytes[..self.bytes.len() - 1]).map(|at| at as u32 + 1));
            starts.extend(&self.splices);
            starts.sort();
            starts
        })
    }

    /// The physical line, counted from 1, that holds `offset`.
    fn line_of(&self, offset: u32) -> u32 {
        let (starts, recent) = (self.line_starts(), self.recent_line.get());
        let (first, end) = (recent.saturating_sub(4), starts.len().min(recent + 4));
        let is_near = starts[first] <= offset && starts.get(end).is_none_or(|&start| offset < start);
        let (first, end) = if is_near { (first, end) } else { (0, starts.len()) };
        self.recent_line.set(first + starts[first..end].partition_point(|&start| start <= offset));
        self.recent_line.get() as u32
    }
}

fn line_end_length(text: &[u8]) -> usize {
    match text {
        [b'\r', b'\n', ..] => 2,
        [b'\r' | b'\n', ..] => 1,
        _ => 0,
    }
}

fn replace_trigraphs(mut rest: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(rest.len());
    while let [first, tail @ ..] = rest {
        if let [b'?', b'?', third, after @ ..] = rest
            && let Some(at) = b"=(/)'<!>-".iter().position(|byte| byte == third)
        {
            bytes.push(b"#[\\]^{|}~"[at]);
            rest = after;
        } else {
            bytes.push(*first);
            rest = tail;
        }
    }
    bytes
}

/// One reading of one file.
pub(crate) struct Inclusion {
    pub(crate) path: Rc<Path>,
    pub(crate) text: Rc<Text>,
    pub(crate) start: u32,
    pub(crate) included_at: Option<Place>,
    pub(crate) system: bool,
    renumberings: Vec<Renumbering>,
}

/// The effect of a `#line` or a line marker.
struct Renumbering {
    physical_line: u32,
    line: u32,
    path: Rc<Path>,
    system: bool,
}

/// One use of a macro.
#[derive(Clone, Copy)]
pub(crate) struct Expansion {
    pub(crate) name: Name,
    pub(crate) call: Place,
    /// The offset of the outermost call.
    root: u32,
}

/// A place as the user knows it, after `#line`.
pub(crate) struct Position<'a> {
    pub(crate) path: &'a Rc<Path>,
    pub(crate) line: u32,
    pub(crate) column: u32,
    pub(crate) system: bool,
}

/// All text read for one translation unit.
#[derive(Default)]
pub(crate) struct Sources {
    pub(crate) inclusions: Vec<Inclusion>,
    expansions: Vec<Expansion>,
    end: u32,
}

impl Sources {
    /// The most text that one translation unit may read, counting a file each time that it is included.
    pub(crate) const MAX_BYTES: usize = 1 << 30;

    /// Gives the file a range of offsets, and returns the first; or nothing, past the limit.
    pub(crate) fn add(
        &mut self,
        path: Rc<Path>,
        text: Rc<Text>,
        included_at: Option<Place>,
        system: bool,
    ) -> Option<u32> {
        let start = self.end;
        let end = start as usize + text.bytes.len() + 1;
        self.end = (end <= Sources::MAX_BYTES).then_some(end as u32)?;
        self.inclusions.push(Inclusion { path, text, start, included_at, system, renumberings: Vec::new() });
        Some(start)
    }

    pub(crate) fn add_expansion(&mut self, name: Name, call: Place) -> u32 {
        self.expansions.push(Expansion { name, call, root: self.root(call) });
        self.expansions.len() as u32
    }

    pub(crate) fn expansion(&self, place: Place) -> Option<Expansion> {
        place.expansion.checked_sub(1).map(|index| self.expansions[index as usize])
    }

    pub(crate) fn has_expanded(&self, name: Name) -> bool {
        self.expansions.iter().any(|expansion| expansion.name == name)
    }

    /// The offset of the text, outside all macros, that gave rise to `place`.
    pub(crate) fn root(&self, place: Place) -> u32 {
        self.expansion(place).map_or(place.offset, |expansion| expansion.root)
    }

    pub(crate) fn inclusion_index(&self, offset: u32) -> usize {
        self.inclusions.partition_point(|inclusion| inclusion.start <= offset) - 1
    }

    pub(crate) fn inclusion(&self, offset: u32) -> &Inclusion {
        &self.inclusions[self.inclusion_index(offset)]
    }

    /// Gives the line after the one that holds `offset` a number, and perhaps another file name.
    pub(crate) fn renumber(&mut self, offset: u32, line: u32, path: Option<Rc<Path>>, system: Option<bool>) {
        let position = self.position(offset);
        let (path, system) = (path.unwrap_or_else(|| position.path.clone()), system.unwrap_or(position.system));
        let index = self.inclusion_index(offset);
        let inclusion = &mut self.inclusions[index];
        let physical_line = inclusion.text.line_of(offset - inclusion.start) + 1;
        inclusion.renumberings.push(Renumbering { physical_line, line, path, system });
    }

    pub(crate) fn position(&self, offset: u32) -> Position<'_> {
        let inclusion = self.inclusion(offset);
        let offset = offset - inclusion.start;
        let line = inclusion.text.line_of(offset);
        let column = offset - inclusion.text.line_starts()[line as usize - 1] + 1;
        let earlier = inclusion.renumberings.partition_point(|change| change.physical_line <= line);
        match inclusion.renumberings[..earlier].last() {
            Some(change) => {
                let line = change.line.saturating_add(line - change.physical_line);
                Position { path: &change.path, line, column, system: change.system }
            }
            None => Position { path: &inclusion.path, line, column, system: inclusion.system },
        }
    }

    /// The physical line that holds `offset`, without its end.
    pub(crate) fn line_text(&self, offset: u32) -> &[u8] {
        let inclusion = self.inclusion(offset);
        let (text, starts) = (&inclusion.text, inclusion.text.line_starts());
        let line = text.line_of(offset - inclusion.start) as usize;
        let end = starts.get(line).map_or(text.bytes.len(), |&next| next as usize);
        let bytes = &text.bytes[starts[line - 1] as usize..end];
        bytes.strip_suffix(b"\n").unwrap_or(bytes)
    }
}
