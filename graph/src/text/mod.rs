//! The graph as text, which prints and parses back to the same graph. `docs/graph-format.md` describes it.

mod check;
mod lexer;
mod parse_function;
mod parse_module;
mod print;
mod prune;
mod words;

pub use parse_module::{parse, parse_for};
pub use print::Printer;
pub(crate) use words::operation_named;

/// The version of the format that this release writes, and the latest that it reads.
pub const VERSION: u32 = 4;

/// What is wrong with a text, and where.
#[derive(Clone, Debug, PartialEq)]
pub struct ParseError {
    pub line: u32,
    pub column: u32,
    pub message: String,
}
