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
    /// The spellings of up to `SHORT` bytes, which are most, are compared whole and in place.
    short: HashTable<(Short, Name)>,
    long: HashTable<Name>,
}

const SHORT: usize = 15;

/// A spelling, filled up with zeros, and then its length.
#[derive(Clone, Copy, PartialEq)]
struct Short([u64; 2]);

impl Short {
    /// The first `length` bytes of `text`.
    #[inline]
    fn new(text: &[u8], length: usize) -> Short {
        let bytes = text.first_chunk().copied().unwrap_or_else(|| {
            let mut bytes = [0; SHORT + 1];
            bytes[..length].copy_from_slice(&text[..length]);
            bytes
        });
        let bits = u128::from_le_bytes(bytes) & !(u128::MAX << (8 * length));
        Short([bits as u64, (bits >> 64) as u64 | (length as u64) << 56])
    }

    #[inline]
    fn hash(self) -> u64 {
        let product = u128::from(self.0[0] ^ 0x243f_6a88_85a3_08d3) * u128::from(self.0[1] ^ 0x9e37_79b9_7f4a_7c15);
        product as u64 ^ (product >> 64) as u64
    }
}

impl Names {
    pub(crate) fn new() -> Names {
        let (short, long) = (HashTable::with_capacity(3500), HashTable::with_capacity(1700));
        let mut names = Names { bytes: Vec::new(), bounds: vec![0], short, long };
        for text in Name::FIXED {
            names.intern(text.as_bytes());
        }
        names
    }

    pub(crate) fn intern(&mut self, text: &[u8]) -> Name {
        self.intern_first(text, text.len())
    }

    /// Interns the first `length` bytes of `text`, which is quicker if more follow.
    #[inline]
    pub(crate) fn intern_first(&mut self, text: &[u8], length: usize) -> Name {
        self.find_first(text, length).unwrap_or_else(|| self.add(&text[..length]))
    }

    #[inline(never)]
    fn add(&mut self, text: &[u8]) -> Name {
        let name = Name(self.len() as u32);
        self.bytes.extend_from_slice(text);
        self.bounds.push(self.bytes.len());
        let Names { bytes, bounds, short, long } = self;
        if text.len() <= SHORT {
            let key = Short::new(text, text.len());
            short.insert_unique(key.hash(), (key, name), |old| old.0.hash());
        } else {
            let hash = |it: &Name| FxBuildHasher.hash_one(&bytes[bounds[it.index()]..bounds[it.index() + 1]]);
            long.insert_unique(hash(&name), name, hash);
        }
        name
    }

    /// The name of a spelling, if that has been met.
    pub(crate) fn find(&self, text: &[u8]) -> Option<Name> {
        self.find_first(text, text.len())
    }

    #[inline]
    fn find_first(&self, text: &[u8], length: usize) -> Option<Name> {
        if length > SHORT {
            return self.find_long(&text[..length]);
        }
        let key = Short::new(text, length);
        self.short.find(key.hash(), |known| known.0 == key).map(|known| known.1)
    }

    #[inline(never)]
    fn find_long(&self, text: &[u8]) -> Option<Name> {
        self.long.find(FxBuildHasher.hash_one(text), |&name| self.bytes(name) == text).copied()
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
