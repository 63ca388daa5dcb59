//! Pictures, listings and pages of the weir compiler's stages. It does no I/O, and leaves running Graphviz to its caller.
//!
//! A function at any stage first becomes a [`Sketch`], a tree of lines of text. Everything else works on sketches:
//! [`Changes`] compares two, a [`Focus`] folds one, and [`dot`] and [`Page`] draw them.

mod changes;
mod diagram;
mod dot;
mod focus;
mod history;
mod page;
mod plot;
mod sketch;

pub use changes::Changes;
pub use dot::{Picture, dot};
pub use focus::Focus;
pub use history::{Blame, History, Step};
pub use page::{Compilation, Frame, Page, Subject};
pub use plot::{Plot, Reading, Series};
pub use sketch::Sketch;
