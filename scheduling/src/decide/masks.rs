//! The branch-free forms of a machine without a select: the condition becomes a mask, straight from the carry.

use weir_graph::{Builder, Function, NodeId, Op, Ty};

use crate::Costs;
use crate::costs::Cost;

/// How an output comes from a mask that is all ones where the arm that does not give `base` is meant.
#[derive(Clone, Copy)]
pub(super) enum Masking {
    /// `value & mask`
    Keep(NodeId),
    /// `base | mask`
    Fill(NodeId),
    /// `base op (operand & mask)`
    Apply { op: Op, base: NodeId, operand: NodeId },
    /// The same for two constants.
    Offset { base: NodeId, difference: u128 },
    /// `(base ^ mask) - mask`
    Negate(NodeId),
    /// `base` with the condition put in this bit, which is clear in it.
    Bit { base: NodeId, bit: u32 },
}

/// What a condition is, as far as the price of its mask goes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// It holds just if a subtraction borrows, or just if none does.
    Borrow(bool),
    /// It asks for the carry of a sum, which is the opposite of a borrow on some machines.
    Carry,
    /// It holds just if a sign is set, or just if it is clear.
    Negative(bool),
    Bit(bool),
    Other,
}

impl Kind {
    pub(super) fn of(function: &Function, condition: NodeId, inverted: bool) -> Kind {
        let node = &function[condition];
        let constant = |index: usize| node.operands.get(index).and_then(|&it| function.constant_signed(it));
        let is_single = || {
            let masked = &function[node.operands[0]];
            masked.op == Op::And && function.constant_bits(masked.operands[1]).is_some_and(u128::is_power_of_two)
        };
        let is_top = || function.constant_signed(function[node.operands[0]].operands[1]).is_some_and(|mask| mask < 0);
        match (node.op, constant(0), constant(1)) {
            (Op::Not, ..) => Kind::of(function, node.operands[0], !inverted),
            (op, ..) if function.overflow_check(op, &node.operands).is_some_and(|it| !it.signed) => Kind::Carry,
            (Op::SLt, _, Some(0)) | (Op::SLe, _, Some(-1)) => Kind::Negative(!inverted),
            (Op::SLe, Some(0), _) | (Op::SLt, Some(-1), _) => Kind::Negative(inverted),
            (Op::Eq | Op::Ne, _, Some(0)) if is_single() && is_top() => Kind::Negative((node.op == Op::Ne) != inverted),
            (Op::Eq | Op::Ne, _, Some(0)) if is_single() => Kind::Bit((node.op == Op::Ne) != inverted),
            (Op::Eq, _, Some(0)) | (Op::ULt, None, _) | (Op::ULe, _, Some(_)) => Kind::Borrow(!inverted),
            (Op::Ne, _, Some(0)) | (Op::ULt | Op::ULe, ..) => Kind::Borrow(inverted),
            _ => Kind::Other,
        }
    }

    /// What one word of its mask costs beyond the test that a branch would make.
    pub(super) fn mask(self, costs: &Costs) -> Option<Cost> {
        let (forms, word) = (&costs.select, costs.logic(costs.word_bits()));
        let plain = forms.mask?;
        Some(match self {
            Kind::Borrow(true) | Kind::Negative(false) => plain,
            Kind::Negative(true) => forms.sign_mask.unwrap_or(plain + word),
            Kind::Borrow(false) | Kind::Carry => plain + word,
            // A machine that branches on a bit without a test must now make one.
            Kind::Bit(set) => plain + word * f32::from(u8::from(set) + 2 * u8::from(costs.branch.skip.is_some())),
            Kind::Other => forms.flag?,
        })
    }
}

/// One output of a gamma, seen from the arm that gives `base`.
pub(super) struct Choice<'a> {
    pub function: &'a Function,
    pub costs: &'a Costs,
    pub base: NodeId,
    pub other: NodeId,
    /// The bits of the output that matter.
    pub bits: u32,
    /// Of the condition under which `other` is meant.
    pub kind: Kind,
}

impl Choice<'_> {
    /// What it costs to keep the bits of a mask that are set in a constant.
    fn keep_constant(&self, constant: u128) -> Cost {
        let word = Ty::Int(self.costs.word_bits() as u8);
        let words = (0..self.bits.div_ceil(word.bits())).map(|index| constant >> (index * word.bits()) & word.mask());
        // The first word takes the mask's own register.
        let mut used = words.filter(|&bits| bits != 0).enumerate();
        let part = |nth: usize, bits: u128| {
            let masking =
                if bits == word.mask() { Cost::default() } else { self.costs.with_constant(Op::And, word, bits) };
            masking + self.costs.copy(word.bits()) * f32::from(nth > 0)
        };
        used.by_ref().fold(Cost::default(), |sum, (nth, bits)| sum + part(nth, bits))
    }

    /// The ways in which a mask gives the output. Each costs so much more than the two arms, whose last nodes it may spare.
    pub(super) fn maskings(&self) -> Vec<(Masking, Cost)> {
        let Choice { function, costs, base, other, .. } = *self;
        let (ty, node) = (function[other].ty, &function[other]);
        let Some(mask) = self.kind.mask(costs).filter(|_| matches!(ty, Ty::Int(_))) else { return Vec::new() };
        let (logic, narrow) = (costs.logic(self.bits), Ty::Int(self.bits as u8));
        let keep = |value: NodeId| function.constant_bits(value).map_or(logic, |bits| self.keep_constant(bits));
        let spared = costs.node_at(function, other, self.bits).unwrap_or_default() * -1.0;
        let mut ways = Vec::new();
        match (function.constant_bits(base), function.constant_bits(other)) {
            (Some(0), _) => ways.push((Masking::Keep(other), mask + keep(other))),
            (Some(bits), Some(ones)) if ones == ty.mask() => {
                ways.push((Masking::Fill(base), mask + costs.with_constant(Op::Or, narrow, bits)));
            }
            (Some(bits), Some(target)) => {
                let difference = target.wrapping_sub(bits) & ty.mask();
                let cost = mask + self.keep_constant(difference) + costs.with_constant(Op::Add, narrow, bits);
                ways.push((Masking::Offset { base, difference }, cost));
            }
            (None, Some(ones)) if ones & narrow.mask() == narrow.mask() => {
                ways.push((Masking::Fill(base), mask + logic))
            }
            _ => {}
        }
        match (node.op, &node.operands[..]) {
            (Op::Add | Op::Sub | Op::Xor | Op::Or, &[left, operand]) if left == base => {
                // One more or one less comes straight from the carry.
                let is_carried = node.op == Op::Add && matches!(function.constant_signed(operand), Some(1 | -1));
                let making =
                    if is_carried { mask + costs.logic(costs.word_bits()) * -1.0 } else { mask + keep(operand) };
                ways.push((Masking::Apply { op: node.op, base, operand }, making + logic + spared));
            }
            (Op::Neg, &[operand]) if operand == base => ways.push((Masking::Negate(base), mask + logic * 2.0 + spared)),
            _ => {}
        }
        let copied = self
            .set_bit()
            .zip(costs.select.bit_copy)
            .filter(|_| matches!(self.kind, Kind::Bit(true) | Kind::Negative(true)));
        let cleared = costs.node_at(function, base, self.bits).unwrap_or_default() * -1.0;
        ways.extend(copied.map(|(bit, cost)| (Masking::Bit { base, bit }, cost + spared + cleared)));
        ways
    }

    /// The bit that one arm sets in a value and the other clears.
    fn set_bit(&self) -> Option<u32> {
        let (set, clear) = (&self.function[self.other], &self.function[self.base]);
        let is_pair = (set.op, clear.op) == (Op::Or, Op::And) && set.operands[0] == clear.operands[0];
        let bit = self.function.constant_bits(*set.operands.get(1).filter(|_| is_pair)?)?;
        let differing = (self.function.constant_bits(clear.operands[1])? ^ !bit) & Ty::Int(self.bits as u8).mask();
        (bit.is_power_of_two() && differing == 0).then(|| bit.ilog2())
    }
}

impl Masking {
    /// The last operation that gives the output, if `test` says that the other arm is meant; what it needs is built.
    pub(super) fn build(self, builder: &mut Builder, test: NodeId, ty: Ty) -> (Op, Vec<NodeId>) {
        let mask = builder.resize(test, ty, true);
        match self {
            Masking::Keep(value) => (Op::And, vec![mask, value]),
            Masking::Fill(base) => (Op::Or, vec![mask, base]),
            Masking::Apply { op: Op::Add, base, operand }
                if matches!(builder.function.constant_signed(operand), Some(1 | -1)) =>
            {
                let op = if builder.function.constant_bits(operand) == Some(1) { Op::Add } else { Op::Sub };
                (op, vec![base, builder.resize(test, ty, false)])
            }
            Masking::Apply { op, base, operand } => (op, vec![base, builder.binary(Op::And, mask, operand)]),
            Masking::Offset { base, difference } => {
                (Op::Add, vec![builder.with_constant(Op::And, mask, difference), base])
            }
            Masking::Negate(base) => (Op::Sub, vec![builder.binary(Op::Xor, base, mask), mask]),
            Masking::Bit { base, bit } => {
                let truth = builder.resize(test, ty, false);
                (Op::Or, vec![base, builder.shift(Op::Shl, truth, bit)])
            }
        }
    }
}
