//! The front end for LLVM IR as text: from a `.ll` file to a portable module and its flows.
//!
//! [`parse`] reads the whole file into the tree of [`syntax`], since a name may be used before its definition.
//! [`lower`] then starts from what the file exports and follows references, checking types as it goes. Sizes and offsets
//! stay terms, so a module binds wherever its data layout holds, and anywhere if it states none.

mod lexer;
mod lower;
mod parse;
mod syntax;
mod types;

use weir_graph::{DataModel, Diagnostic, Location};

use crate::c::{Options, Unit};

/// One file, and all that is needed to read it.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    /// For the locations, which are those of this text.
    pub name: &'a str,
    pub text: &'a [u8],
    /// Of these, only the few that mean something outside C are read.
    pub options: &'a Options,
    pub model: &'a DataModel,
}

/// Gives the unit and the warnings, or the first fault.
pub fn translate(input: Input<'_>) -> std::result::Result<(Unit, Vec<Diagnostic>), Diagnostic> {
    let lowered = lexer::as_text(input.text).and_then(parse::parse).and_then(|program| lower::lower(&program, input));
    lowered.map_err(|fault| *fault)
}

type Result<T> = std::result::Result<T, Box<Diagnostic>>;

/// How deep types and constants may nest.
const DEPTH_LIMIT: u32 = 1000;

#[cold]
fn fault(at: Location, message: String) -> Box<Diagnostic> {
    Box::new(Diagnostic { at, message })
}

/// Returns a fault at a place, with a formatted message.
macro_rules! fail {
    ($at:expr, $($message:tt)*) => {
        return Err($crate::llvm::fault($at, format!($($message)*)))
    };
}
use fail;

/// Returns a fault that names a feature which weir lacks.
macro_rules! refuse {
    ($at:expr, $($feature:tt)*) => {
        return Err($crate::llvm::fault($at, format!("weir does not support {}", format_args!($($feature)*))))
    };
}
use refuse;
