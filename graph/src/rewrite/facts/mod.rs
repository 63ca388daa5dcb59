//! What is known of values at one place: from how they are computed, and from the gammas round that place.
//!
//! What a gamma implies is kept here, and taken back when the walk leaves the arm; it is never stored on a node.

mod bits;
pub(super) mod order;
mod range;

use index_vec::IndexVec;
use order::Orderings;
#[cfg(test)]
pub(super) use range::Bounds;
pub(super) use range::Range;
use rustc_hash::FxHashMap;

use super::laps::Lap;
use crate::{Function, NodeId, Op};

/// A map whose changes since a mark can be taken back.
pub(super) struct Scoped<K, V> {
    map: FxHashMap<K, V>,
    journal: Vec<(K, Option<V>)>,
}

impl<K: Copy + Eq + std::hash::Hash, V: Copy> Scoped<K, V> {
    pub(super) fn new() -> Self {
        Scoped { map: FxHashMap::default(), journal: Vec::new() }
    }

    pub(super) fn get(&self, key: &K) -> Option<V> {
        self.map.get(key).copied()
    }

    pub(super) fn insert(&mut self, key: K, value: V) {
        self.journal.push((key, self.map.insert(key, value)));
    }

    pub(super) fn mark(&self) -> usize {
        self.journal.len()
    }

    pub(super) fn reset(&mut self, mark: usize) {
        for (key, before) in self.journal.drain(mark..).rev() {
            match before {
                Some(value) => self.map.insert(key, value),
                None => self.map.remove(&key),
            };
        }
    }
}

pub(super) struct Facts {
    /// The bits that may be set in each value, anywhere.
    bits: IndexVec<NodeId, u64>,
    /// The range of each value where it is defined, if that has been looked for.
    defined: IndexVec<NodeId, Option<Range>>,
    ranges: Scoped<NodeId, Range>,
    /// For a pair of values, the lower-numbered first.
    relations: Scoped<(NodeId, NodeId), Orderings>,
    /// For a value, the last two that a comparison has put at or above it.
    above: Scoped<NodeId, [Option<NodeId>; 2]>,
}

/// A point to which the facts can be taken back.
pub(super) type Mark = [usize; 3];

impl Facts {
    pub(super) fn new() -> Facts {
        Facts {
            bits: IndexVec::new(),
            defined: IndexVec::new(),
            ranges: Scoped::new(),
            relations: Scoped::new(),
            above: Scoped::new(),
        }
    }

    pub(super) fn mark(&self) -> Mark {
        [self.ranges.mark(), self.relations.mark(), self.above.mark()]
    }

    pub(super) fn reset(&mut self, mark: Mark) {
        self.ranges.reset(mark[0]);
        self.relations.reset(mark[1]);
        self.above.reset(mark[2]);
    }

    pub(super) fn define(&mut self, value: NodeId, range: Range) {
        if self.defined.len() <= value.index() {
            self.defined.resize(value.index() + 64, None);
        }
        self.defined[value] = Some(range);
    }

    /// Notes what holds in an arm of a gamma, and gives the mark to go back to.
    pub(super) fn enter_arm(&mut self, function: &Function, gamma: NodeId, arm: u32) -> Mark {
        let mark = self.mark();
        if matches!(function[gamma].op, Op::Gamma(it) if function[it].cases.is_none()) {
            self.assume_outcome(function, function[gamma].operands[0], arm == 1);
        }
        mark
    }

    /// Notes what holds on a lap, and gives the mark to go back to.
    pub(super) fn enter_lap(&mut self, function: &Function, lap: &Lap) -> Mark {
        let mark = self.mark();
        lap.conditions.iter().rev().for_each(|&(test, outcome)| self.assume_outcome(function, test, outcome));
        mark
    }

    fn assume_outcome(&mut self, function: &Function, test: NodeId, outcome: bool) {
        let &[left, right] = &function[test].operands[..] else { return };
        self.assume(function, function[test].op, left, right, outcome);
        // What bounds an extension bounds its operand.
        for value in [left, right].into_iter().filter(|&it| function[it].ty.bits() <= 64) {
            if let (op @ (Op::ZExt | Op::SExt), &[narrow]) = (function[value].op, &function[value].operands[..]) {
                let bounds = self.range(function, value).read(op == Op::SExt);
                self.ranges.insert(narrow, self.range(function, narrow).within(bounds, function[narrow].ty));
            }
        }
    }
}
