//! What is known of values at one place: from how they are computed, and from the gammas round that place.
//!
//! What a gamma implies is kept here, and taken back when the walk leaves the arm; it is never stored on a node.

mod bits;
pub(super) mod order;
mod range;
mod scoped;

use index_vec::IndexVec;
use order::Orderings;
#[cfg(test)]
pub(super) use range::Bounds;
pub(super) use range::Range;
pub(super) use scoped::Scoped;

use super::laps::Lap;
use crate::{Function, NodeId, Op};

pub(super) struct Facts {
    /// The bits that may be set in each value, anywhere.
    bits: IndexVec<NodeId, u64>,
    /// The range of each value where it is defined, if that has been looked for.
    defined: Defined,
    ranges: Scoped<NodeId, Range>,
    /// For a pair of values, the lower-numbered first.
    relations: Scoped<(NodeId, NodeId), Orderings>,
    /// For a value, the last two that a comparison has put at or above it.
    above: Scoped<NodeId, [Option<NodeId>; 2]>,
}

/// Ranges for some of the values.
#[derive(Default)]
struct Defined {
    /// An index into `ranges`, or past them.
    places: IndexVec<NodeId, u32>,
    ranges: Vec<Range>,
}

impl Defined {
    fn get(&self, value: NodeId) -> Option<Range> {
        self.ranges.get(*self.places.get(value)? as usize).copied()
    }
}

/// A point to which the facts can be taken back.
pub(super) type Mark = [usize; 3];

impl Facts {
    pub(super) fn new() -> Facts {
        Facts {
            bits: IndexVec::new(),
            defined: Defined::default(),
            ranges: Scoped::new(),
            relations: Scoped::new(),
            above: Scoped::new(),
        }
    }

    /// With room for the values of a function.
    pub(super) fn for_function(function: &Function) -> Facts {
        Facts { bits: IndexVec::from_vec(vec![u64::MAX; function.nodes.len()]), ..Facts::new() }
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
        let Defined { places, ranges } = &mut self.defined;
        if places.len() <= value.index() {
            places.resize(2 * value.index() + 64, u32::MAX);
        }
        match ranges.get_mut(places[value] as usize) {
            Some(known) => *known = range,
            None => {
                places[value] = ranges.len() as u32;
                ranges.push(range);
            }
        }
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
