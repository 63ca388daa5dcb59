//! The tests of the whole compiler, as one program so that they are linked once. `docs/contributing.md` says how to add one.

mod browser;
mod chips;
mod command_line;
mod commands;
mod errors;
mod expressions;
mod extensions;
mod figures;
mod firmware;
mod graphs;
mod harness;
mod interpreter;
mod joining;
mod jump_graphs;
mod layout;
mod machines;
mod orders;
mod pictures;
mod portable;
mod profiles;
mod programs;
mod reader;
mod snapshots;
mod sweep;
mod tune;
mod viewer;
