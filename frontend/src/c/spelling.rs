//! Remembers the typedef names by which the source spelled each type, for `-g`.
//!
//! A type carries its spelling as a number that comparisons ignore, so that keeping names changes no decision.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHashMap;

use super::names::Name;
use super::types::Type;

/// All spellings are equal. The default says nothing beyond the type.
#[derive(Clone, Copy, Debug, Default, Eq)]
pub(crate) struct Spelling(u16);

impl Spelling {
    pub(crate) fn number(self) -> u16 {
        self.0
    }
}

impl PartialEq for Spelling {
    fn eq(&self, _: &Spelling) -> bool {
        true
    }
}

impl Hash for Spelling {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

#[derive(Default)]
pub(crate) struct Spellings {
    /// A typedef and what it names; or, without a name, the target of a pointer or the element of an array.
    list: Vec<(Name, Type)>,
    known: FxHashMap<(Name, Type, u16), Spelling>,
}

impl Spellings {
    /// When the numbers run out, further types go without their names.
    pub(crate) fn add(&mut self, name: Name, inner: Type) -> Spelling {
        *self.known.entry((name, inner, inner.spelling.0)).or_insert_with(|| {
            self.list.push((name, inner));
            Spelling(self.list.len().try_into().unwrap_or(0))
        })
    }

    pub(crate) fn get(&self, spelling: Spelling) -> Option<(Name, Type)> {
        spelling.0.checked_sub(1).map(|index| self.list[usize::from(index)])
    }
}
