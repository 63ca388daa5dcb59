//! An optimizing C compiler with no basic blocks in its middle.
//!
//! The programs `weir` and `weir-cc` are the main interface. With the library, a program can [`compile`] C from memory.
//! It can also bring a [`Policy`] of its own and hand it to [`main`], as `examples/policy.rs` does. The hidden modules serve
//! those programs and this package's tests and benchmarks, and may change in any release.

#[macro_use]
mod messages;

#[cfg(target_os = "linux")]
#[doc(hidden)]
pub mod allocator;
mod chronicle;
#[doc(hidden)]
pub mod commands;
mod crash;
mod csv;
mod decisions;
mod driver;
mod failure;
mod graphviz;
mod jobs;
mod joining;
mod library;
mod measure;
#[doc(hidden)]
pub mod options;
mod output;
#[doc(hidden)]
pub mod pipeline;
mod portable;
mod profile;
mod program;
mod progress;
mod recorder;
mod report;
#[doc(hidden)]
pub mod source;
#[doc(hidden)]
pub mod stage;
mod statistics;
mod toolchain;
mod words;

pub use library::{Error, compile};
pub use weir_scheduling::{Form, Goal, Policy, Priced, Question};

/// Runs the `weir` program on this process's arguments, with more policies. `-fchoose=` takes their names, and
/// `weir sweep` tries them beside the built-in ones. A name holds no comma, and a built-in one cannot be replaced.
pub fn main(policies: &'static [(&'static str, &'static dyn Policy)]) -> std::process::ExitCode {
    commands::main(move |arguments| commands::dispatch_with(arguments, policies))
}
