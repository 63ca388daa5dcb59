//! Faults in the user's source, and how they are shown: the line with a caret, then the macros and the
//! includes that led there.

use std::fmt;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use super::names::Names;
use super::source::{Place, Sources};
use super::warning::{Severity, Warning};

/// An error or a warning, ready to print.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    /// The cause, in one sentence.
    pub message: String,
    /// The file, line and column, if it has a place.
    pub place: Option<(String, u32, u32)>,
    /// False for a warning, unless an option has made that an error.
    pub is_error: bool,
    rendered: String,
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.rendered)
    }
}

impl std::error::Error for Diagnostic {}

/// A fault on its way out of the front end, not yet rendered.
#[derive(Clone, Debug)]
pub(crate) struct Fault {
    /// The source is right, but uses a feature that weir lacks. That is an error only in code that is needed.
    pub(crate) unsupported: bool,
    pub(crate) is_error: bool,
    message: String,
    place: Option<Place>,
    pub(crate) note: Option<(Place, &'static str)>,
}

pub(crate) type Result<T> = std::result::Result<T, Box<Fault>>;

/// Returns a fault at a place, with a formatted message.
macro_rules! fail {
    ($place:expr, $($message:tt)*) => {
        return Err($crate::c::diagnostic::Fault::new($place, format!($($message)*)))
    };
}
pub(crate) use fail;

/// Returns a fault that names a feature which weir lacks.
macro_rules! refuse {
    ($place:expr, $($feature:tt)*) => {
        return Err($crate::c::diagnostic::Fault::unsupported($place, &format!($($feature)*)))
    };
}
pub(crate) use refuse;

/// The most macro expansions that one diagnostic shows.
const SHOWN_EXPANSIONS: usize = 6;
/// The most bytes shown on either side of the caret.
const SHOWN_BYTES: usize = 400;

impl Fault {
    #[cold]
    pub(crate) fn new(place: Place, message: String) -> Box<Fault> {
        Box::new(Fault { unsupported: false, is_error: true, message, place: Some(place), note: None })
    }

    #[cold]
    pub(crate) fn unsupported(place: Place, feature: &str) -> Box<Fault> {
        let message = format!("weir does not support {feature}");
        Box::new(Fault { unsupported: true, is_error: true, message, place: Some(place), note: None })
    }

    pub(crate) fn warning(kind: Warning, severity: Severity, place: Place, mut message: String) -> Option<Fault> {
        let is_error = match severity {
            Severity::Off => return None,
            Severity::Warning => false,
            Severity::Error => true,
        };
        match (kind.name(), is_error) {
            (Some(name), false) => message += &format!(" [-W{name}]"),
            (Some(name), true) => message += &format!(" [-Werror={name}]"),
            (None, _) => message += if is_error { " [-Werror]" } else { "" },
        }
        Some(Fault { unsupported: false, is_error, message, place: Some(place), note: None })
    }

    pub(crate) fn nowhere(message: String) -> Box<Fault> {
        Box::new(Fault { unsupported: false, is_error: true, message, place: None, note: None })
    }

    pub(crate) fn with_note(mut self: Box<Fault>, place: Place, note: &'static str) -> Box<Fault> {
        self.note = Some((place, note));
        self
    }

    pub(crate) fn in_system_header(&self, sources: &Sources) -> bool {
        self.place.is_some_and(|place| sources.position(sources.root(place)).system)
    }

    pub(crate) fn render(&self, sources: &Sources, names: &Names) -> Diagnostic {
        let level = if self.is_error { Level::ERROR } else { Level::WARNING };
        let mut first = Group::with_title(level.primary_title(self.message.as_str()));
        let mut notes = Vec::new();
        let note = |title: String, offset| Level::NOTE.secondary_title(title).element(snippet(sources, offset));
        if let Some(mut place) = self.place {
            let root = sources.root(place);
            first = first.element(snippet(sources, root));
            while let Some(expansion) = sources.expansion(place).filter(|_| notes.len() < SHOWN_EXPANSIONS) {
                notes.push(note(format!("in the expansion of macro '{}'", names.text(expansion.name)), place.offset));
                place = expansion.call;
            }
            notes.reverse();
            let mut inclusion = sources.inclusion(root);
            let mut shown = Vec::new();
            while let Some(directive) = inclusion.included_at {
                let position = sources.position(directive.offset);
                shown.push(format!("included from {}:{}", position.path.display(), position.line));
                inclusion = sources.inclusion(directive.offset);
            }
            shown.dedup();
            first = first.elements(shown.into_iter().map(|line| Level::NOTE.message(line)));
        }
        notes.extend(self.note.map(|(place, text)| note(text.to_owned(), sources.root(place))));
        notes.insert(0, first);
        let position = self.place.map(|place| sources.position(sources.root(place)));
        let place = position.map(|it| (it.path.display().to_string(), it.line, it.column));
        Diagnostic {
            message: self.message.clone(),
            place,
            is_error: self.is_error,
            rendered: Renderer::plain().render(&notes),
        }
    }
}

fn snippet(sources: &Sources, offset: u32) -> Snippet<'static, annotate_snippets::Annotation<'static>> {
    let position = sources.position(offset);
    let line = sources.line_text(offset);
    let (before, after) = line.split_at((position.column as usize - 1).min(line.len()));
    let is_word = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'_';
    let after = &after[..after.len().min(SHOWN_BYTES)];
    let word = after.iter().take_while(is_word).count();
    let mut text = String::from_utf8_lossy(before).into_owned();
    let start = text.len();
    text.push_str(&String::from_utf8_lossy(after));
    let length = word.max(text[start..].chars().next().map_or(0, char::len_utf8));
    Snippet::source(text)
        .line_start(position.line as usize)
        .path(position.path.display().to_string())
        .annotation(AnnotationKind::Primary.span(start..start + length))
}
