//! Tells whether a graph may move ahead of other inputs of a link, to join an earlier one.
//!
//! A linker keeps the first of several weak definitions, fills each section in the order of its inputs, and asks an archive
//! only for what is wanted by then. A graph moves only if none of that would change.

use std::collections::HashSet;

use super::inputs::Symbols;

/// The inputs that a graph would move ahead of.
#[derive(Default)]
pub(super) struct Passed {
    defined: HashSet<String>,
    offered: HashSet<String>,
    may_have_sections: bool,
    has_unknown: bool,
}

impl Passed {
    pub(super) fn add(&mut self, symbols: &Symbols) {
        self.defined.extend(symbols.defined.iter().cloned());
        self.offered.extend(symbols.offered.iter().cloned());
        self.may_have_sections |= symbols.may_have_sections;
        self.has_unknown |= symbols.is_unknown;
    }

    pub(super) fn lets_by(&self, symbols: &Symbols) -> bool {
        !(self.has_unknown
            || self.may_have_sections && symbols.may_have_sections
            || symbols.defined.iter().any(|name| self.defined.contains(name))
            || symbols.wanted.iter().any(|name| self.offered.contains(name)))
    }
}
