//! The accesses of a loop: which of them become vector accesses together, and when that keeps their meaning.
//!
//! A vector loop makes an access for several trips at once. So it must not be made before one that, on an earlier trip,
//! writes the same bytes or reads what it writes. Where that depends on pointers, a test before the loop settles it.

use super::affine::{Affine, Code, Terms};
use super::formula::Id;
use super::inner::Inner;
use crate::rewrite::alias::{self, Aliasing};
use crate::{Alias, Function, NodeId, Op, ThetaVariable, Ty};

/// The most tests of overlap that a loop is worth.
const TEST_LIMIT: usize = 40;

/// On each trip, `size` bytes at the sum of a base, a constant and so many strides.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Place {
    /// An index into [`Memory::bases`].
    pub(super) base: usize,
    pub(super) constant: i64,
    pub(super) stride: i64,
    pub(super) size: i64,
}

/// Records of one or more members, each of the size of the place, with no room between them.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Stream {
    pub(super) place: Place,
    /// How many stores of the vector loop come before it.
    pub(super) epoch: usize,
    /// The trips on which it may be made, unless that is all of them.
    pub(super) guard: Option<Id>,
    /// Whether it is loaded in an inner loop, and so is apart from all stores.
    pub(super) is_inner: bool,
}

impl Place {
    pub(super) fn members(self) -> usize {
        (self.stride.abs() / self.size) as usize
    }

    pub(super) fn bits(self) -> u8 {
        8 * self.size as u8
    }

    /// Whether the two step together at a known distance.
    pub(super) fn is_beside(self, other: Place) -> bool {
        (self.base, self.stride, self.size) == (other.base, other.stride, other.size)
    }
}

#[derive(Clone)]
pub(super) struct Store {
    pub(super) stream: Stream,
    /// One for each member.
    pub(super) values: Vec<Id>,
}

/// A place in which each trip stores the next value of a variable. If it loads it first, that load stands for a port.
#[derive(Clone, Copy)]
pub(super) struct Cell {
    pub(super) variable: ThetaVariable,
    pub(super) store: NodeId,
    /// As it is before the loop.
    pub(super) address: NodeId,
}

#[derive(Clone, Copy)]
pub(super) struct Access {
    pub(super) place: Place,
    pub(super) alias: Alias,
    pub(super) is_store: bool,
    /// Its stream's.
    pub(super) epoch: usize,
    pub(super) is_inner: bool,
}

#[derive(Clone, Default)]
pub(super) struct Memory {
    /// Each with the pointer that it sums to.
    pub(super) bases: Vec<(Terms, NodeId)>,
    /// In the order of the scalar loop.
    pub(super) accesses: Vec<Access>,
    pub(super) loads: Vec<Stream>,
    pub(super) stores: Vec<Store>,
    /// More than one if the members of records have become lanes of one stream.
    pub(super) lanes_a_trip: usize,
}

enum Test {
    /// Two bases with one stride: the distance from the first to the second must not lie strictly within some bounds.
    Distance([usize; 2], Vec<[Access; 2]>),
    /// All that the loop touches from two bases, each with its stride, must be apart.
    Extents([(usize, i64); 2]),
}

pub(super) struct Hazards {
    /// The most trips that can be made at once.
    pub(super) most_lanes: usize,
    tests: Vec<Test>,
}

impl Hazards {
    pub(super) fn test_count(&self) -> usize {
        self.tests.len()
    }
}

/// For two accesses with one stride, in the scalar order: the trips by which the second may lie behind the first, and
/// yet be made on the wrong side of it.
fn wrong_lags([first, second]: [Access; 2], lanes: usize) -> std::ops::RangeInclusive<i64> {
    let is_reversed = (second.epoch, second.is_store) < (first.epoch, first.is_store);
    if is_reversed { 1 - lanes as i64..=0 } else { 1..=lanes as i64 - 1 }
}

/// The distances between their bases, from the first to the second, strictly between which they overlap at a lag.
fn overlapping([first, second]: [Access; 2], lag: i64) -> (i64, i64) {
    let centre = lag * first.place.stride + first.place.constant - second.place.constant;
    (centre - second.place.size, centre + first.place.size)
}

impl Memory {
    pub(super) fn place(&mut self, code: &mut Code, address: &Affine, size: u64) -> Option<Place> {
        let pointers = address.terms.iter().filter(|it| matches!(code.function[it.0].ty, Ty::Ptr(_)));
        let is_near = |number: i64| (-super::affine::REACH..super::affine::REACH).contains(&number);
        (pointers.map(|it| it.1).eq([1]) && is_near(address.constant) && is_near(address.stride)).then_some(())?;
        let base = self.bases.iter().position(|it| it.0 == address.terms).unwrap_or_else(|| {
            self.bases.push((address.terms.clone(), code.sum(&address.terms, 0, 64)));
            self.bases.len() - 1
        });
        Some(Place { base, constant: address.constant, stride: address.stride, size: size as i64 })
    }

    /// Classes prove nothing here: a store may give memory another type, so it must not pass an access of the old one.
    pub(super) fn hazards(&self, function: &Function, aliasing: &Aliasing, mut most_lanes: usize) -> Option<Hazards> {
        let (mut tests, object) =
            (Vec::new(), |it: Access| alias::Access::new(function, self.bases[it.place.base].1, None, Alias::Any));
        let later = |index: usize| self.accesses[index + 1..].iter().map(move |&it| [self.accesses[index], it]);
        for pair @ [first, second] in (0..self.accesses.len()).flat_map(later) {
            let (bases, strides) = (pair.map(|it| it.place.base), pair.map(|it| it.place.stride));
            let is_in_step = strides[0] == strides[1] && !first.is_inner && !second.is_inner;
            if !first.is_store && !second.is_store {
            } else if bases[0] == bases[1] && is_in_step {
                let is_wrong = |lag: i64| matches!(overlapping(pair, lag), (..0, 1..));
                while wrong_lags(pair, most_lanes).any(is_wrong) {
                    most_lanes = Some(most_lanes / 2).filter(|&it| it >= 2)?;
                }
            } else if !aliasing.may_overlap(&object(first), &object(second)) {
            } else if is_in_step {
                let key = [bases[0].min(bases[1]), bases[0].max(bases[1])];
                match tests.iter_mut().find(|it| matches!(it, Test::Distance(own, _) if *own == key)) {
                    Some(Test::Distance(_, pairs)) => pairs.push(pair),
                    _ => tests.push(Test::Distance(key, vec![pair])),
                }
            } else {
                let mut key = [(bases[0], strides[0]), (bases[1], strides[1])];
                key.sort_unstable();
                if !tests.iter().any(|it| matches!(it, Test::Extents(own) if *own == key)) {
                    tests.push(Test::Extents(key));
                }
            }
        }
        (tests.len() <= TEST_LIMIT).then_some(Hazards { most_lanes, tests })
    }

    /// The conditions under which `count` trips may be made so many at once.
    pub(super) fn conditions(
        &self,
        code: &mut Code,
        hazards: &Hazards,
        inner: Option<&Inner>,
        lanes: usize,
        count: NodeId,
    ) -> Option<Vec<NodeId>> {
        let mut conditions = Vec::new();
        for test in &hazards.tests {
            let condition = match test {
                Test::Distance(bases, pairs) => {
                    let ends = pairs.iter().flat_map(|&pair| {
                        let lags = wrong_lags(pair, lanes);
                        let sign = if pair[0].place.base == bases[0] { 1 } else { -1 };
                        [*lags.start(), *lags.end()]
                            .map(|lag| overlapping(pair, lag))
                            .map(|it| [sign * it.0, sign * it.1])
                    });
                    let (low, high) =
                        ends.flatten().fold((i64::MAX, i64::MIN), |all, it| (all.0.min(it), all.1.max(it)));
                    let [from, to] = bases.map(|it| code.resize(self.bases[it].1, 64, false));
                    let distance = code.binary(Op::Sub, to, from);
                    let beyond = code.with_constant(Op::Sub, distance, (low + 1).into());
                    let span = code.function.constant(Ty::Int(64), (high - low - 1) as u128);
                    code.binary(Op::ULe, span, beyond)
                }
                Test::Extents(streams) => {
                    let [a, b] = streams.map(|(base, stride)| {
                        let start = self.bases[base].1;
                        let starts = match inner {
                            Some(inner) => inner.span(code, start, &mut conditions)?,
                            None => [code.resize(start, 64, false); 2],
                        };
                        Some(self.extent(code, (base, stride), starts, count))
                    });
                    let (a, b) = (a?, b?);
                    let (below, above) = (code.binary(Op::ULe, a[1], b[0]), code.binary(Op::ULe, b[1], a[0]));
                    code.binary(Op::Or, below, above)
                }
            };
            conditions.push(condition);
        }
        Some(conditions)
    }

    /// The first address that so many trips touch from a base with one stride, and the one after the last.
    fn extent(&self, code: &mut Code, (base, stride): (usize, i64), starts: [NodeId; 2], count: NodeId) -> [NodeId; 2] {
        let own = || self.accesses.iter().map(|it| it.place).filter(|it| (it.base, it.stride) == (base, stride));
        let low = own().map(|it| it.constant).min().unwrap_or(0);
        let high = own().map(|it| it.constant + it.size).max().unwrap_or(0);
        [(starts[0], low, stride.min(0)), (starts[1], high, stride.max(0))].map(|(start, constant, stride)| {
            let moved = code.stepped(start, count, stride);
            code.with_constant(Op::Add, moved, (constant - stride).into())
        })
    }
}
