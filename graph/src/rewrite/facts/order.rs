//! How two values are ordered at one place: by a comparison that has been passed, by their ranges, or by a short chain
//! of comparisons and of operations that only go one way.

use smallvec::SmallVec;

use super::Facts;
use super::range::{Range, overlap};
use crate::{Flags, Function, NodeId, Op};

/// How many values may stand between two that a chain orders.
const CHAIN_LIMIT: u32 = 2;

/// A set of the five ways in which two values can be ordered. From the lowest bit on: equal; less in both readings; less
/// only as signed; less only as unsigned; greater in both.
pub(in crate::rewrite) type Orderings = u8;
pub(in crate::rewrite) const EQUAL: Orderings = 1;
const SIGNED_LESS: Orderings = 0b00110;
const UNSIGNED_LESS: Orderings = 0b01010;
pub(in crate::rewrite) const ANY: Orderings = 0b11111;

/// The orderings of its operands under which an integer comparison holds.
pub(in crate::rewrite) fn orderings(op: Op) -> Option<Orderings> {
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
pub(in crate::rewrite) fn mirrored(set: Orderings) -> Orderings {
    set & EQUAL | (set & 0b11110).reverse_bits() >> 2
}

/// The orderings in which the first value is less, in one reading.
pub(in crate::rewrite) fn less(signed: bool) -> Orderings {
    if signed { SIGNED_LESS } else { UNSIGNED_LESS }
}

impl Facts {
    fn relation(&self, left: NodeId, right: NodeId) -> Orderings {
        match left.cmp(&right) {
            std::cmp::Ordering::Equal => EQUAL,
            std::cmp::Ordering::Less => self.relations.get(&(left, right)).unwrap_or(ANY),
            std::cmp::Ordering::Greater => self.relations.get(&(right, left)).map_or(ANY, mirrored),
        }
    }

    /// The orderings that what is noted of two values and their ranges allow.
    fn directly(&self, function: &Function, left: NodeId, right: NodeId) -> Orderings {
        let mut possible = self.relation(left, right);
        if function[left].ty.bits() <= 64 {
            let (a, b) = (self.range(function, left), self.range(function, right));
            possible &= within(a.signed, b.signed, SIGNED_LESS) & within(a.unsigned, b.unsigned, UNSIGNED_LESS);
            if a.signed.0 >= 0 && b.signed.0 >= 0 {
                possible &= !(SIGNED_LESS ^ UNSIGNED_LESS);
            }
        }
        possible
    }

    /// The orderings in which two values may stand here.
    pub(in crate::rewrite) fn possible(&self, function: &Function, left: NodeId, right: NodeId) -> Orderings {
        let mut possible = self.directly(function, left, right);
        if [left, right].iter().all(|&it| function.constant_bits(it).is_none()) && function[left].ty.bits() <= 64 {
            for signed in [false, true] {
                possible &= self.by_chain(function, left, right, signed, CHAIN_LIMIT);
                possible &= mirrored(self.by_chain(function, right, left, signed, CHAIN_LIMIT));
            }
        }
        possible
    }

    /// The orderings that are left if a chain leads up from `low` to `high`.
    fn by_chain(&self, function: &Function, low: NodeId, high: NodeId, signed: bool, length: u32) -> Orderings {
        let (less, mut possible) = (less(signed), ANY);
        let mut link = |middle: [NodeId; 2], first: Orderings| {
            let mut rest = self.relation(middle[0], middle[1]);
            if rest & mirrored(less) != 0 && length > 1 {
                rest &= self.by_chain(function, middle[0], middle[1], signed, length - 1);
            }
            match (first | rest) & mirrored(less) {
                0 => possible &= less | (first & rest & EQUAL),
                // One more than what is less is not greater.
                _ if first == mirrored(less) && rest & !less == 0 => possible &= less | EQUAL,
                _ => {}
            }
        };
        for (above, first) in self.just_above(function, low, signed) {
            link([above, high], first);
        }
        if let Some([from, step]) = function.operands_of(Op::Add, low)
            && function.constant_bits(step) == Some(1)
        {
            link([from, high], mirrored(less));
        }
        if let Some([from, step]) = function.operands_of(Op::Add, high)
            && let Some(step) = function.constant_signed(step)
        {
            match step {
                -1 => link([low, from], mirrored(less)),
                1.. if self.is_exact(function, high, signed) => link([low, from], less),
                _ => {}
            }
        }
        possible
    }

    /// Values that `value` does not exceed, each with the orderings in which it may stand to that.
    fn just_above(&self, function: &Function, value: NodeId, signed: bool) -> SmallVec<[(NodeId, Orderings); 4]> {
        let (node, less) = (&function[value], less(signed));
        let noted = self.above.get(&value).into_iter().flatten().flatten().map(|it| (it, self.relation(value, it)));
        let mut above: SmallVec<[_; 4]> = noted.filter(|it| it.1 & mirrored(less) == 0).collect();
        let &[left, right] = &node.operands[..] else { return above };
        let is_natural = |operand: NodeId| !signed || self.is_non_negative(function, operand);
        match node.op {
            Op::Add if function.constant_signed(right).is_some_and(|step| step < 0) => {
                above.extend(self.is_exact(function, value, signed).then_some((left, less)));
            }
            Op::Sub if is_natural(right) => {
                let is_exact =
                    self.relation(right, left) & mirrored(less) == 0 || self.is_exact(function, value, signed);
                above.extend(is_exact.then_some((left, less | EQUAL)));
            }
            Op::And => {
                above.extend([left, right].into_iter().filter(|&it| is_natural(it)).map(|it| (it, less | EQUAL)))
            }
            Op::LShr | Op::UDiv if is_natural(left) => above.push((left, less | EQUAL)),
            Op::URem if is_natural(right) => above.push((right, less)),
            _ => {}
        }
        above
    }

    /// Whether an `Add` or `Sub` gives the true result. A negative constant is read as one that is subtracted.
    fn is_exact(&self, function: &Function, value: NodeId, signed: bool) -> bool {
        let node = &function[value];
        match function.constant_signed(node.operands[1]) {
            _ if signed && node.flags.contains(Flags::NO_SIGNED_WRAP) => true,
            Some(step @ ..0) if !signed && node.op == Op::Add => {
                self.range(function, node.operands[0]).read(false).0 >= -step
            }
            _ => self.stays_in_range(function, node, signed),
        }
    }

    /// The outcome of an integer comparison, if it is settled here.
    pub(in crate::rewrite) fn decide(&self, function: &Function, op: Op, left: NodeId, right: NodeId) -> Option<bool> {
        let holds = orderings(op)?;
        if let Some(check) = function.overflow_check(op, &[left, right])
            && self.stays_in_range(function, &function[check.outcome], check.signed)
        {
            return Some(!check.wrapped);
        }
        let mut possible = self.possible(function, left, right);
        if function.constant_bits(right).is_some_and(|bits| bits & !self.possible_bits(function, left) != 0) {
            possible &= !EQUAL;
        }
        (possible & holds == 0 || possible & !holds == 0).then_some(possible & holds != 0)
    }

    /// Notes the outcome of an integer comparison.
    pub(in crate::rewrite) fn assume(
        &mut self,
        function: &Function,
        op: Op,
        left: NodeId,
        right: NodeId,
        outcome: bool,
    ) {
        if let Some(holds) = orderings(op) {
            self.assume_among(function, left, right, if outcome { holds } else { !holds });
        }
        // An unsigned sum is less than both of its operands, or than neither.
        if let Some(check) = function.overflow_check(op, &[left, right]).filter(|check| !check.signed) {
            let set = if outcome == check.wrapped { UNSIGNED_LESS } else { !UNSIGNED_LESS };
            function[check.outcome].operands.iter().for_each(|&it| self.assume_among(function, check.outcome, it, set));
        }
    }

    /// Notes that two values stand in one of these orderings.
    pub(in crate::rewrite) fn assume_among(
        &mut self,
        function: &Function,
        left: NodeId,
        right: NodeId,
        set: Orderings,
    ) {
        let set = self.relation(left, right) & set;
        if left < right {
            self.relations.insert((left, right), set)
        } else {
            self.relations.insert((right, left), mirrored(set))
        }
        if function[left].ty.bits() <= 64 {
            let (a, b) = (self.range(function, left), self.range(function, right));
            self.narrow(function, left, a, set, right, b);
            self.narrow(function, right, b, mirrored(set), left, a);
        }
    }

    /// Notes that a value lies between two bounds, read as signed.
    pub(in crate::rewrite) fn assume_between(&mut self, function: &Function, value: NodeId, low: i64, high: i64) {
        let mut range = self.range(function, value);
        range.signed = overlap(range.signed, (low, high));
        self.ranges.insert(value, range);
    }

    fn narrow(&mut self, function: &Function, value: NodeId, own: Range, set: Orderings, other: NodeId, others: Range) {
        let is_variable = |value: NodeId| !matches!(function[value].op, Op::Const(_) | Op::Undef);
        if !is_variable(value) {
            return;
        }
        let range = Range {
            signed: narrowed(own.signed, set, SIGNED_LESS, others.signed),
            unsigned: narrowed(own.unsigned, set, UNSIGNED_LESS, others.unsigned),
        };
        if range != own {
            self.ranges.insert(value, range);
        }
        if is_variable(other) && [SIGNED_LESS, UNSIGNED_LESS].iter().any(|&less| set & mirrored(less) == 0) {
            let latest = self.above.get(&value).and_then(|it| it.into_iter().flatten().find(|&it| it != other));
            self.above.insert(value, [Some(other), latest]);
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
mod tests;
