//! What is known of values at one place: from how they are computed, and from the gammas round that place.
//!
//! What a gamma implies is kept here, and taken back when the walk leaves the arm; it is never stored on a node.

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::laps::Lap;
use crate::{Flags, Function, NodeId, Op, Ty};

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

/// The least and greatest that a value of at most 64 bits can be, read both ways.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Range {
    pub(super) signed: (i64, i64),
    pub(super) unsigned: (u64, u64),
}

impl Range {
    /// The bounds in one of the readings.
    pub(super) fn read(self, signed: bool) -> (i128, i128) {
        if signed {
            (self.signed.0.into(), self.signed.1.into())
        } else {
            (self.unsigned.0.into(), self.unsigned.1.into())
        }
    }

    pub(super) fn union(self, other: Range) -> Range {
        Range {
            signed: (self.signed.0.min(other.signed.0), self.signed.1.max(other.signed.1)),
            unsigned: (self.unsigned.0.min(other.unsigned.0), self.unsigned.1.max(other.unsigned.1)),
        }
    }

    /// What is left of it for a value that is a number within these bounds, cut to its type.
    pub(super) fn within(mut self, (low, high): (i128, i128), ty: Ty) -> Range {
        let fits = |signed: bool| Range::full(ty).read(signed).0 <= low && high <= Range::full(ty).read(signed).1;
        if fits(true) {
            self.signed = overlap(self.signed, (low as i64, high as i64));
        }
        if fits(false) {
            self.unsigned = overlap(self.unsigned, (low as u64, high as u64));
        }
        self.tightened(ty)
    }

    pub(super) fn full(ty: Ty) -> Range {
        let max = (ty.mask() >> 1) as i64;
        Range { signed: (-max - 1, max), unsigned: (0, ty.mask() as u64) }
    }

    /// Lets each reading narrow the other.
    fn tightened(mut self, ty: Ty) -> Range {
        let mask = ty.mask() as u64;
        if (self.signed.0 < 0) == (self.signed.1 < 0) {
            self.unsigned = overlap(self.unsigned, (self.signed.0 as u64 & mask, self.signed.1 as u64 & mask));
        }
        let (low, high) = (ty.signed(self.unsigned.0.into()) as i64, ty.signed(self.unsigned.1.into()) as i64);
        if (low < 0) == (high < 0) {
            self.signed = overlap(self.signed, (low, high));
        }
        self
    }
}

/// Where facts contradict each other the place cannot be reached, and either may stand.
fn overlap<T: Ord + Copy>(a: (T, T), b: (T, T)) -> (T, T) {
    Some((a.0.max(b.0), a.1.min(b.1))).filter(|both| both.0 <= both.1).unwrap_or(a)
}

/// A set of the five ways in which two values can be ordered. From the lowest bit on: equal; less in both readings; less
/// only as signed; less only as unsigned; greater in both.
type Orderings = u8;
const EQUAL: Orderings = 1;
const SIGNED_LESS: Orderings = 0b00110;
const UNSIGNED_LESS: Orderings = 0b01010;
const ANY: Orderings = 0b11111;

/// The orderings of its operands under which an integer comparison holds.
fn orderings(op: Op) -> Option<Orderings> {
    Some(match op {
        Op::Eq => EQUAL,
        Op::Ne => ANY & !EQUAL,
        Op::SLt => SIGNED_LESS,
        Op::SLe => SIGNED_LESS | EQUAL,
        Op::ULt => UNSIGNED_LESS,
        Op::ULe => UNSIGNED_LESS | EQUAL,
        _ => return None,
    })
}

/// The same orderings with the two values exchanged, which reverses the four unequal ones.
fn mirrored(set: Orderings) -> Orderings {
    set & EQUAL | (set & 0b11110).reverse_bits() >> 2
}

pub(super) struct Facts {
    /// The bits that may be set in each value, anywhere.
    bits: IndexVec<NodeId, u64>,
    /// The range of each value where it is defined, if that has been looked for.
    defined: IndexVec<NodeId, Option<Range>>,
    ranges: Scoped<NodeId, Range>,
    /// For a pair of values, the lower-numbered first.
    relations: Scoped<(NodeId, NodeId), Orderings>,
}

impl Facts {
    pub(super) fn new() -> Facts {
        Facts { bits: IndexVec::new(), defined: IndexVec::new(), ranges: Scoped::new(), relations: Scoped::new() }
    }

    pub(super) fn mark(&self) -> (usize, usize) {
        (self.ranges.mark(), self.relations.mark())
    }

    pub(super) fn reset(&mut self, mark: (usize, usize)) {
        self.ranges.reset(mark.0);
        self.relations.reset(mark.1);
    }

    pub(super) fn define(&mut self, value: NodeId, range: Range) {
        if self.defined.len() <= value.index() {
            self.defined.resize(value.index() + 64, None);
        }
        self.defined[value] = Some(range);
    }

    /// Notes what holds in an arm of a gamma, and gives the mark to go back to.
    pub(super) fn enter_arm(&mut self, function: &Function, gamma: NodeId, arm: u32) -> (usize, usize) {
        let mark = self.mark();
        if matches!(function[gamma].op, Op::Gamma(it) if function[it].cases.is_none()) {
            self.assume_outcome(function, function[gamma].operands[0], arm == 1);
        }
        mark
    }

    /// Notes what holds on a lap, and gives the mark to go back to.
    pub(super) fn enter_lap(&mut self, function: &Function, lap: &Lap) -> (usize, usize) {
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

    /// The bits that may be set in a value; all of them for one of more than 64 bits.
    pub(super) fn possible_bits(&self, function: &Function, value: NodeId) -> u128 {
        let ty = function[value].ty;
        let noted = self.bits.get(value).filter(|_| ty.bits() <= 64).map(|&bits| u128::from(bits));
        function.constant_bits(value).or(noted).unwrap_or(u128::MAX) & ty.mask()
    }

    pub(super) fn set_possible_bits(&mut self, value: NodeId, bits: u128) {
        if self.bits.len() <= value.index() {
            self.bits.resize(value.index() + 64, u64::MAX);
        }
        self.bits[value] = bits as u64;
    }

    /// The bits that may be set in the result of an operation.
    pub(super) fn bits_of(&self, function: &Function, op: Op, ty: Ty, operands: &[NodeId]) -> u128 {
        if ty.bits() > 64 {
            return ty.mask();
        }
        let bits = |index: usize| self.possible_bits(function, operands[index]);
        let count = || function.constant_bits(operands[1]).filter(|&count| count < ty.bits().into());
        let up_to = |most: u128| u128::MAX.checked_shr(most.leading_zeros()).unwrap_or(0);
        let from_bit = |bit: u32| u128::MAX.checked_shl(bit).unwrap_or(0);
        let non_negative = || bits(0) >> (function[operands[0]].ty.bits() - 1) == 0;
        let possible = match op {
            Op::And => bits(0) & bits(1),
            Op::Or | Op::Xor => bits(0) | bits(1),
            Op::ZExt | Op::Trunc => bits(0),
            Op::SExt if non_negative() => bits(0),
            Op::Shl => count().map_or(from_bit(bits(0).trailing_zeros()), |count| bits(0) << count),
            Op::LShr => count().map_or(up_to(bits(0)), |count| bits(0) >> count),
            Op::Add => up_to(bits(0) + bits(1)) & from_bit((bits(0) | bits(1)).trailing_zeros()),
            Op::Mul => up_to(bits(0) * bits(1)) & from_bit(bits(0).trailing_zeros() + bits(1).trailing_zeros()),
            Op::UDiv => up_to(bits(0)),
            Op::URem => up_to(bits(0).min(bits(1))),
            Op::PopCount => up_to(ty.bits().into()),
            Op::Select => bits(1) | bits(2),
            _ => u128::MAX,
        };
        possible & ty.mask()
    }

    /// The range of an integer or pointer of at most 64 bits.
    pub(super) fn range(&self, function: &Function, value: NodeId) -> Range {
        self.range_within(function, value, 2)
    }

    fn range_within(&self, function: &Function, value: NodeId, depth: u32) -> Range {
        let node = &function[value];
        if let Some(bits) = function.constant_bits(value) {
            return Range {
                signed: (node.ty.signed(bits) as i64, node.ty.signed(bits) as i64),
                unsigned: (bits as u64, bits as u64),
            };
        }
        let full = Range::full(node.ty);
        let mut range = self.ranges.get(&value).or_else(|| *self.defined.get(value)?).unwrap_or(full);
        range.unsigned = overlap(range.unsigned, (0, self.possible_bits(function, value) as u64));
        let operand = || self.range_within(function, node.operands[0], depth - 1);
        match node.op {
            _ if depth == 0 => {}
            Op::ZExt => range.unsigned = overlap(range.unsigned, operand().unsigned),
            Op::SExt => range.signed = overlap(range.signed, operand().signed),
            Op::Trunc if !self.defined.is_empty() && function[node.operands[0]].ty.bits() <= 64 => {
                range = range.within(operand().read(true), node.ty);
            }
            Op::Add => {
                if let Some(step) = function.constant_signed(node.operands[1]) {
                    let (low, high) = operand().signed;
                    let (low, high) = (i128::from(low) + step, i128::from(high) + step);
                    let clamp = |bound: i128| bound.clamp(full.signed.0.into(), full.signed.1.into());
                    if node.flags.contains(Flags::NO_SIGNED_WRAP) || (clamp(low), clamp(high)) == (low, high) {
                        range.signed = overlap(range.signed, (clamp(low) as i64, clamp(high) as i64));
                    }
                }
            }
            _ => {}
        }
        range.tightened(node.ty)
    }

    pub(super) fn is_non_negative(&self, function: &Function, value: NodeId) -> bool {
        function[value].ty.bits() <= 64 && self.range(function, value).signed.0 >= 0
    }

    fn relation(&self, left: NodeId, right: NodeId) -> Orderings {
        match left.cmp(&right) {
            std::cmp::Ordering::Equal => EQUAL,
            std::cmp::Ordering::Less => self.relations.get(&(left, right)).unwrap_or(ANY),
            std::cmp::Ordering::Greater => self.relations.get(&(right, left)).map_or(ANY, mirrored),
        }
    }

    /// The outcome of an integer comparison, if it is settled here.
    pub(super) fn decide(&self, function: &Function, op: Op, left: NodeId, right: NodeId) -> Option<bool> {
        let holds = orderings(op)?;
        let mut possible = self.relation(left, right);
        if function[left].ty.bits() <= 64 {
            let (a, b) = (self.range(function, left), self.range(function, right));
            possible &= within(a.signed, b.signed, SIGNED_LESS) & within(a.unsigned, b.unsigned, UNSIGNED_LESS);
        }
        if function.constant_bits(right).is_some_and(|bits| bits & !self.possible_bits(function, left) != 0) {
            possible &= !EQUAL;
        }
        (possible & holds == 0 || possible & !holds == 0).then_some(possible & holds != 0)
    }

    /// Notes the outcome of an integer comparison.
    pub(super) fn assume(&mut self, function: &Function, op: Op, left: NodeId, right: NodeId, outcome: bool) {
        let Some(holds) = orderings(op) else { return };
        let set = self.relation(left, right) & if outcome { holds } else { !holds };
        if left < right {
            self.relations.insert((left, right), set)
        } else {
            self.relations.insert((right, left), mirrored(set))
        }
        if function[left].ty.bits() <= 64 {
            let (a, b) = (self.range(function, left), self.range(function, right));
            self.narrow(function, left, a, set, b);
            self.narrow(function, right, b, mirrored(set), a);
        }
    }

    /// Notes that a value lies between two bounds, read as signed.
    pub(super) fn assume_between(&mut self, function: &Function, value: NodeId, low: i64, high: i64) {
        let mut range = self.range(function, value);
        range.signed = overlap(range.signed, (low, high));
        self.ranges.insert(value, range);
    }

    fn narrow(&mut self, function: &Function, value: NodeId, before: Range, set: Orderings, other: Range) {
        let (signed, unsigned) = (
            narrowed(before.signed, set, SIGNED_LESS, other.signed),
            narrowed(before.unsigned, set, UNSIGNED_LESS, other.unsigned),
        );
        let range = Range { signed, unsigned };
        if range != before && !matches!(function[value].op, Op::Const(_) | Op::Undef) {
            self.ranges.insert(value, range);
        }
    }
}

/// The orderings that two intervals allow, where `less` are those in which the first value is less.
fn within<T: Ord>(a: (T, T), b: (T, T), less: Orderings) -> Orderings {
    let if_so = |possible: bool, set: Orderings| if possible { set } else { 0 };
    if_so(a.0 < b.1, less) | if_so(a.0 <= b.1 && b.0 <= a.1, EQUAL) | if_so(a.1 > b.0, mirrored(less))
}

/// What is left of an interval once its value is known to stand in one of these orderings to a value of `other`.
fn narrowed<T: Ord + Copy + Into<i128> + TryFrom<i128>>(
    own: (T, T),
    set: Orderings,
    less: Orderings,
    other: (T, T),
) -> (T, T) {
    let [mut low, mut high, other_low, other_high] = [own.0, own.1, other.0, other.1].map(Into::<i128>::into);
    let strict = i128::from(set & EQUAL == 0);
    if set & mirrored(less) == 0 || (other_low == other_high && high == other_high) {
        high = high.min(other_high - strict);
    }
    if set & less == 0 || (other_low == other_high && low == other_low) {
        low = low.max(other_low + strict);
    }
    T::try_from(low).ok().zip(T::try_from(high).ok()).filter(|(low, high)| low <= high).unwrap_or(own)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::evaluate::evaluate;
    use crate::{GlobalId, Location, Node};

    const COMPARISONS: [Op; 6] = [Op::Eq, Op::Ne, Op::SLt, Op::SLe, Op::ULt, Op::ULe];

    /// Whatever follows from one comparison with a constant holds for every value that passes it.
    #[test]
    fn what_is_decided_is_true() {
        let ty = Ty::Int(4);
        let mut function = Function::new(GlobalId::new(0));
        let x = function.add(Node::new(Op::Port, ty, &[], Location::NONE));
        let constants: Vec<NodeId> = (0..16).map(|bits| function.constant(ty, bits)).collect();
        let tests: Vec<(Op, [NodeId; 2])> = COMPARISONS
            .iter()
            .flat_map(|&op| constants.iter().flat_map(move |&it| [(op, [x, it]), (op, [it, x])]))
            .collect();
        let holds = |(op, operands): (Op, [NodeId; 2]), value: u128| {
            evaluate(op, Ty::Bool, ty, &operands.map(|it| function.constant_bits(it).unwrap_or(value))) == Some(1)
        };
        let mut decided = 0;
        for (&known, outcome) in tests.iter().flat_map(|test| [(test, false), (test, true)]) {
            let mut facts = Facts::new();
            facts.assume(&function, known.0, known.1[0], known.1[1], outcome);
            for &asked in &tests {
                let Some(answer) = facts.decide(&function, asked.0, asked.1[0], asked.1[1]) else { continue };
                decided += 1;
                assert!((0..16).all(|value| holds(known, value) != outcome || holds(asked, value) == answer));
            }
        }
        assert!(decided > 20_000, "only {decided} comparisons were decided");
    }
}
