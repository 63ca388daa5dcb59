//! A map whose changes since a mark can be taken back.
//!
//! The entries lie on a stack, and each links to the one before it in its bucket. A new entry hides the older ones of its
//! key, and taking it back is a pop.

use crate::{NodeId, Op, Ty};

const NONE: u32 = u32::MAX;
const FIRST_BUCKETS: usize = 64;

pub(in crate::rewrite) trait Key: Copy + Eq {
    /// Equal for equal keys. It need not be well mixed.
    fn digest(&self) -> u64;
}

impl Key for NodeId {
    fn digest(&self) -> u64 {
        self.raw().into()
    }
}

impl Key for (NodeId, NodeId) {
    fn digest(&self) -> u64 {
        self.0.digest() * 0x0001_0193 + self.1.digest()
    }
}

impl Key for (Op, Ty, [NodeId; 4]) {
    fn digest(&self) -> u64 {
        let &(op, _, [first, second, third, _]) = self;
        (first, second).digest() ^ third.digest() << 20 ^ (op.number() as u64) << 40
    }
}

struct Entry<K, V> {
    key: K,
    value: V,
    hash: u32,
    earlier: u32,
}

pub(in crate::rewrite) struct Scoped<K, V> {
    entries: Vec<Entry<K, V>>,
    /// The latest entry of each bucket. Their number is 0 or a power of two.
    buckets: Vec<u32>,
}

fn hash(key: &impl Key) -> u32 {
    let product = u128::from(key.digest()) * 0x9e37_79b9_7f4a_7c15;
    (product >> 64) as u32 ^ (product >> 32) as u32
}

impl<K: Key, V: Copy> Scoped<K, V> {
    pub(in crate::rewrite) fn new() -> Self {
        Scoped { entries: Vec::new(), buckets: Vec::new() }
    }

    fn bucket(&self, hash: u32) -> usize {
        hash as usize & self.buckets.len().wrapping_sub(1)
    }

    #[inline]
    pub(in crate::rewrite) fn get(&self, key: &K) -> Option<V> {
        let hash = hash(key);
        let mut index = *self.buckets.get(self.bucket(hash))?;
        loop {
            let entry = self.entries.get(index as usize)?;
            if entry.hash == hash && entry.key == *key {
                return Some(entry.value);
            }
            index = entry.earlier;
        }
    }

    #[inline]
    pub(in crate::rewrite) fn insert(&mut self, key: K, value: V) {
        if 2 * self.entries.len() >= self.buckets.len() {
            self.grow();
        }
        let (hash, index) = (hash(&key), self.entries.len() as u32);
        let bucket = self.bucket(hash);
        self.entries.push(Entry { key, value, hash, earlier: std::mem::replace(&mut self.buckets[bucket], index) });
    }

    #[cold]
    fn grow(&mut self) {
        self.buckets = vec![NONE; FIRST_BUCKETS.max(4 * self.buckets.len())];
        self.entries.reserve_exact(self.buckets.len() / 2 - self.entries.len());
        let mask = self.buckets.len() - 1;
        for (index, entry) in (0..).zip(&mut self.entries) {
            entry.earlier = std::mem::replace(&mut self.buckets[entry.hash as usize & mask], index);
        }
    }

    pub(in crate::rewrite) fn mark(&self) -> usize {
        self.entries.len()
    }

    #[inline]
    pub(in crate::rewrite) fn reset(&mut self, mark: usize) {
        for entry in self.entries[mark..].iter().rev() {
            let bucket = self.bucket(entry.hash);
            self.buckets[bucket] = entry.earlier;
        }
        self.entries.truncate(mark);
    }
}
