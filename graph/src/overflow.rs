//! Recognizes the comparisons that ask whether a sum or a difference has overflowed.
//!
//! The graph has no operation for that. The [rules](crate::rewrite) bring each spelling to one of the forms below, range
//! reasoning reads them, and instruction selection fuses what is left with the arithmetic.
//!
//! | Of `s = a + b` or `d = a - b` | Unsigned | Signed | Signed, with a constant `b` |
//! |---|---|---|---|
//! | sum | `s < a` | `(a ^ s) & (b ^ s) < 0` | `s < a`, or `a < s` if `b` is negative |
//! | difference | `a < b` | `(a ^ b) & (a ^ d) < 0` | that of a sum |

use crate::{Function, NodeId, Op, Ty};

/// The question whether an `Add` or a `Sub` has wrapped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OverflowCheck {
    pub outcome: NodeId,
    pub signed: bool,
    /// The comparison's value if it has.
    pub wrapped: bool,
}

/// Two additions or two subtractions in a row, which together add or subtract one value and a carry of 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CarriedSum {
    pub first: NodeId,
    pub operands: [NodeId; 2],
    /// A `Bool`.
    pub carry: NodeId,
}

impl Function {
    /// What a comparison of two operands checks. The borrow `a < b` names no difference, and so is not found here.
    pub fn overflow_check(&self, op: Op, operands: &[NodeId]) -> Option<OverflowCheck> {
        let (signed, wrapped, left, right) = match (op, operands) {
            (Op::ULt | Op::SLt, &[left, right]) => (op == Op::SLt, true, left, right),
            (Op::ULe | Op::SLe, &[left, right]) => (op == Op::SLe, false, right, left),
            _ => return None,
        };
        let steps = |sum: NodeId, from: NodeId, upward: bool| {
            let step = self.other_operand(Op::Add, sum, from).and_then(|step| self.constant_signed(step));
            step.is_some_and(|step| step != 0 && (step > 0) == upward).then_some(sum)
        };
        let outcome = match signed {
            false => self.other_operand(Op::Add, left, right).map(|_| left),
            true if self.constant_bits(right) == Some(0) => self.with_wrong_sign(left),
            true => steps(left, right, true).or_else(|| steps(right, left, false)),
        }?;
        Some(OverflowCheck { outcome, signed, wrapped })
    }

    /// The sum or difference whose overflow the sign of `value` shows.
    fn with_wrong_sign(&self, value: NodeId) -> Option<NodeId> {
        let [first, second] = self.operands_of(Op::And, value)?;
        let [x, y] = self.operands_of(Op::Xor, first)?;
        [(x, y), (y, x)].into_iter().find_map(|(shared, one)| {
            let other = self.other_operand(Op::Xor, second, shared)?;
            let differs = |d: NodeId, b: NodeId| (self.operands_of(Op::Sub, d) == Some([shared, b])).then_some(d);
            let sum = (self.other_operand(Op::Add, shared, one) == Some(other)).then_some(shared);
            sum.or_else(|| differs(one, other)).or_else(|| differs(other, one))
        })
    }

    /// The ways to read a value as two operations with a carry among their three terms.
    pub fn carried_sums(&self, second: NodeId) -> impl Iterator<Item = CarriedSum> {
        let op = self[second].op;
        let truth = move |value: NodeId| match (self[value].op, &self[value].operands[..]) {
            (Op::ZExt, &[carry]) if self[carry].ty == Ty::Bool => Some(carry),
            _ => None,
        };
        let orders = move |sum: NodeId| {
            let both = self.operands_of(op, sum).filter(|_| matches!(op, Op::Add | Op::Sub));
            both.into_iter().chain(both.filter(|_| op == Op::Add).map(|[left, right]| [right, left]))
        };
        orders(second).flat_map(move |[first, last]| {
            let with_last = self.operands_of(op, first).zip(truth(last));
            let within = orders(first).filter_map(move |[left, carry]| Some(([left, last], truth(carry)?)));
            with_last.into_iter().chain(within).map(move |(operands, carry)| CarriedSum { first, operands, carry })
        })
    }

    /// Whether a node is true just if an `Add` carries or a `Sub` borrows.
    pub fn is_carry_of(&self, test: NodeId, outcome: NodeId) -> bool {
        self.operands_of(Op::ULt, test).is_some_and(|[left, right]| match self[outcome].op {
            Op::Sub => self[outcome].operands[..] == [left, right],
            _ => left == outcome && self.other_operand(Op::Add, outcome, right).is_some(),
        })
    }

    /// Whether two tests are the carries of the two steps of a [`CarriedSum`], and so never both true.
    pub fn are_carries_of_one_sum(&self, tests: [NodeId; 2]) -> bool {
        [tests, [tests[1], tests[0]]].into_iter().any(|[early, late]| {
            let Some([left, right]) = self.operands_of(Op::ULt, late) else { return false };
            let is_truth = |it: NodeId| self[it].op == Op::ZExt && self[self[it].operands[0]].ty == Ty::Bool;
            let borrows = self.operands_of(Op::Sub, left).is_some_and(|it| is_truth(right) || is_truth(it[1]));
            (borrows && self.is_carry_of(early, left))
                || (self.is_carry_of(late, left) && self.carried_sums(left).any(|it| self.is_carry_of(early, it.first)))
        })
    }

    /// The two operands of a node, if it has this operation.
    pub fn operands_of(&self, op: Op, node: NodeId) -> Option<[NodeId; 2]> {
        (self[node].op == op).then(|| self[node].operands[..].try_into().ok())?
    }

    /// What a node with a commutative operation combines with `one`.
    fn other_operand(&self, op: Op, node: NodeId, one: NodeId) -> Option<NodeId> {
        let [left, right] = self.operands_of(op, node)?;
        (left == one).then_some(right).or((right == one).then_some(left))
    }
}
