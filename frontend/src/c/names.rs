//! Interned spellings: every identifier, number and literal is stored once and named by a small integer.

use std::borrow::Cow;
use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

/// An interned spelling. Equal spellings have equal names.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct Name(pub(crate) u32);

impl Name {
    pub(crate) const EMPTY: Name = Name(0);
    pub(crate) const DEFINED: Name = Name(1);
    pub(crate) const VA_ARGS: Name = Name(2);
    pub(crate) const VA_OPT: Name = Name(3);
    const FIXED: [&str; 4] = ["", "defined", "__VA_ARGS__", "__VA_OPT__"];

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// The table of spellings, which lie end to end in one buffer.
pub(crate) struct Names {
    bytes: Vec<u8>,
    /// Name `n` is `bytes[bounds[n]..bounds[n + 1]]`.
    bounds: Vec<usize>,
    table: HashTable<Name>,
}

impl Names {
    pub(crate) fn new() -> Names {
        let mut names = Names { bytes: Vec::new(), bounds: vec![0], table: HashTable::with_capacity(4096) };
        for text in Name::FIXED {
            names.intern(text.as_bytes());
        }
        names
    }

    pub(crate) fn intern(&mut self, text: &[u8]) -> Name {
        let hash = FxBuildHasher.hash_one(text);
        if let Some(&name) = self.table.find(hash, |&name| self.bytes(name) == text) {
            return name;
        }
        let name = Name(self.len() as u32);
        self.bytes.extend_from_slice(text);
        self.bounds.push(self.bytes.len());
        let Names { bytes, bounds, table } = self;
        table.insert_unique(hash, name, |old| {
            FxBuildHasher.hash_one(&bytes[bounds[old.index()]..bounds[old.index() + 1]])
        });
        name
    }

    /// The name of a spelling, if that has been met.
    pub(crate) fn find(&self, text: &[u8]) -> Option<Name> {
        self.table.find(FxBuildHasher.hash_one(text), |&name| self.bytes(name) == text).copied()
    }

    pub(crate) fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    pub(crate) fn bytes(&self, name: Name) -> &[u8] {
        &self.bytes[self.bounds[name.index()]..self.bounds[name.index() + 1]]
    }

    /// The spelling for a message or a symbol.
    pub(crate) fn text(&self, name: Name) -> Cow<'_, str> {
        String::from_utf8_lossy(self.bytes(name))
    }
}
