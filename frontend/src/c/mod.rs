//! The C front end: from source bytes to a module and one flow for each function that is needed.
//!
//! `preprocess` gives tokens. `parse` knows the grammar, and hands each construct to `check`, which knows the
//! meaning and builds the typed `tree`. `lower` turns the tree into flows. Nothing here does I/O, and all of it
//! recurses as deep as the limits in `docs/c-language.md` allow, so it wants a large stack.

mod check;
mod diagnostic;
mod literal;
mod lower;
mod names;
mod options;
mod parse;
mod parts;
mod preprocess;
mod source;
mod spelling;
mod token;
mod tree;
mod types;
mod warning;

use std::io;
use std::path::{Path, PathBuf};

use weir_graph::{DataModel, Module};

use crate::flow::Flow;
use check::{Checker, has_attribute, has_builtin};
pub use check::{Origin, Outline, OutlinedFunction, OutlinedRecord};
pub use diagnostic::Diagnostic;
pub use options::{MacroChange, Options, Standard};
pub use preprocess::target_macros;
use preprocess::{Pin, Preprocessor};
pub use warning::Warnings;

/// The directory in which [`Files`] is expected to show weir's own freestanding headers. They mean the same on every
/// target, so unlike other system headers they do not tie a module to one data model.
pub const OWN_HEADERS: &str = "<weir>";

/// Where headers come from.
pub trait Files {
    /// An error of the kind `NotFound` lets the search for a header go on.
    fn read(&self, path: &Path) -> io::Result<Vec<u8>>;

    /// If not, no header is looked for in that folder.
    fn may_exist(&self, _folder: &Path) -> bool {
        true
    }
}

/// One translation unit, and all that is needed to read it.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    /// For messages, `__FILE__` and the search for quoted headers.
    pub path: &'a Path,
    pub text: &'a [u8],
    pub options: &'a Options,
    pub model: &'a DataModel,
    pub files: &'a dyn Files,
}

/// A header that was read.
#[derive(Clone, Debug)]
pub struct Header {
    pub path: PathBuf,
    pub system: bool,
}

/// A result or the first error, and what was learned on the way.
pub struct Outcome<T> {
    pub result: Result<T, Diagnostic>,
    pub warnings: Vec<Diagnostic>,
    /// In the order of their first inclusion.
    pub headers: Vec<Header>,
}

/// A translated file. The module has no function graphs yet: each flow is to become one.
pub struct Unit {
    pub module: Module,
    pub flows: Vec<Flow>,
}

/// What [`preprocess`] writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Listing {
    /// `-E`
    WithLineMarkers,
    /// `-E -P`
    Plain,
    /// `-E -dD`, with or without `-P`.
    WithDefinitions { has_markers: bool },
    /// `-E -dM`
    Macros,
}

/// Runs the preprocessor alone.
pub fn preprocess(input: Input<'_>, listing: Listing) -> Outcome<Vec<u8>> {
    run(input, Some(NATIVE), |preprocessor| match listing {
        Listing::WithLineMarkers => preprocessor.print(true),
        Listing::Plain => preprocessor.print(false),
        Listing::WithDefinitions { has_markers } => {
            preprocessor.definitions = Some(Vec::new());
            preprocessor.print(has_markers)
        }
        Listing::Macros => preprocessor.print_macros(),
    })
}

/// Preprocesses, parses, checks and lowers: portably if the source allows that, and else natively.
pub fn translate(input: Input<'_>) -> Outcome<Unit> {
    check(input, |program, types, names, sources| lower::lower(&program, types, input.options, names, sources))
}

const NATIVE: Pin = Pin {
    place: source::Place { offset: 0, expansion: 0 },
    reason: "it is preprocessed already, or uses 'va_list' or a standard header as only that target has it",
};

/// Hands the checked program to `finish`.
fn check<T>(
    input: Input<'_>,
    finish: impl Fn(tree::Program, types::Types, &names::Names, &source::Sources) -> diagnostic::Result<T>,
) -> Outcome<T> {
    let check = |stream, preprocessor: &mut Preprocessor| {
        let Preprocessor { names, sources, warnings, target_uses, .. } = preprocessor;
        let mut checker = Checker::new(input, names, sources, warnings, target_uses);
        parse::parse(stream, &mut checker)?;
        let (program, types) = checker.finish()?;
        finish(program, types, names, sources)
    };
    let mut stands = false;
    let portable = (!input.options.preprocessed).then(|| {
        run(input, None, |preprocessor| {
            let stream = preprocessor.tokens();
            let is_given_up = preprocessor.target_uses.is_given_up || preprocessor.misses_library(input);
            let is_plain = !preprocessor.has_abstracted();
            let result = match stream {
                Ok(_) if is_given_up => Err(diagnostic::Fault::nowhere(String::new())),
                stream => stream.and_then(|stream| check(stream, preprocessor)),
            };
            stands = !is_given_up && (result.is_ok() || is_plain);
            result
        })
    });
    let native = || run(input, Some(NATIVE), |preprocessor| check(preprocessor.tokens()?, preprocessor));
    portable.filter(|_| stands).unwrap_or_else(native)
}

/// Preprocesses, parses and checks for this target alone, and gives what the source declares.
pub fn outline(input: Input<'_>) -> Outcome<Outline> {
    run(input, Some(NATIVE), |preprocessor| {
        let stream = preprocessor.tokens()?;
        let Preprocessor { names, sources, warnings, target_uses, .. } = preprocessor;
        let mut checker = Checker::new(input, names, sources, warnings, target_uses);
        checker.notes = Some(Default::default());
        parse::parse(stream, &mut checker)?;
        Ok(checker.outline())
    })
}

fn run<'a, T>(
    input: Input<'a>,
    pin: Option<Pin>,
    work: impl FnOnce(&mut Preprocessor<'a>) -> diagnostic::Result<T>,
) -> Outcome<T> {
    let mut preprocessor = match Preprocessor::new(input, pin) {
        Ok(preprocessor) => preprocessor,
        Err(fault) => {
            let error = fault.render(&source::Sources::default(), &names::Names::new());
            return Outcome { result: Err(error), warnings: Vec::new(), headers: Vec::new() };
        }
    };
    let result = preprocessor.start().and_then(|()| work(&mut preprocessor));
    let Preprocessor { names, sources, warnings, headers, .. } = preprocessor;
    const MAX_WARNINGS: usize = 100;
    let given = warnings.iter().filter(|warning| !warning.in_system_header(&sources));
    let (errors, others): (Vec<_>, Vec<_>) = given.partition(|warning| warning.is_error);
    let shown = others.into_iter().take(MAX_WARNINGS).chain(errors.into_iter().take(MAX_WARNINGS));
    Outcome {
        result: result.map_err(|fault| fault.render(&sources, &names)),
        warnings: shown.map(|warning| warning.render(&sources, &names)).collect(),
        headers,
    }
}
