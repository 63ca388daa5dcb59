//! An optimizing C compiler with no basic blocks in its middle.
//!
//! The programs `weir` and `weir-cc` are the interface. The hidden modules serve those programs and this package's
//! tests and benchmarks, and may change in any release.

#[doc(hidden)]
pub mod commands;
mod csv;
mod measure;
#[doc(hidden)]
pub mod options;
mod output;
#[doc(hidden)]
pub mod pipeline;
mod progress;
mod recorder;
mod report;
#[doc(hidden)]
pub mod source;
#[doc(hidden)]
pub mod stage;
mod statistics;
mod toolchain;
