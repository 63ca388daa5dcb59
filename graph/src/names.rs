//! The source's names for values, which only pictures read. They never change the code, and no `.weir` file has them.

use std::hash::Hash;
use std::sync::Arc;

use rustc_hash::FxHashMap;

/// A side table that is off, and then costs nothing, unless a picture is to be drawn.
#[derive(Clone, Debug)]
pub struct Names<K>(Option<FxHashMap<K, Arc<str>>>);

impl<K: Copy + Ord + Hash> Names<K> {
    pub fn new(is_on: bool) -> Names<K> {
        Names(is_on.then(FxHashMap::default))
    }

    pub fn is_on(&self) -> bool {
        self.0.is_some()
    }

    pub fn get(&self, key: K) -> Option<&Arc<str>> {
        self.0.as_ref()?.get(&key)
    }

    /// The first name that a value is given stays.
    pub fn give(&mut self, key: K, name: Option<Arc<str>>) {
        if let Some((table, name)) = self.0.as_mut().zip(name.filter(|name| !name.is_empty())) {
            table.entry(key).or_insert(name);
        }
    }

    /// Hands each name on to what stands for its value now.
    pub(crate) fn hand_on(&mut self, heir: impl Fn(K) -> K) {
        let mut named: Vec<(K, Arc<str>)> = self.0.iter().flatten().map(|(&key, name)| (key, name.clone())).collect();
        named.sort_unstable();
        named.into_iter().for_each(|(key, name)| self.give(heir(key), Some(name)));
    }
}
