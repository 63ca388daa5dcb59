//! Merges two nested gammas that compare one value with a lower and an upper bound, as `'0' <= c && c <= '9'` does, into
//! one gamma on an unsigned comparison. The choice stays a gamma.

use smallvec::smallvec;

use super::facts::Range;
use super::{Context, Pass};
use crate::{Builder, Function, Gamma, GammaId, GammaOutput, Hint, Node, NodeId, Op, Spelling, Ty};

pub(super) fn merge_range_tests(function: &mut Function, context: Context) {
    let mut changed = false;
    function.replace_nodes(|builder, id| {
        (0..2).for_each(|arm| _ = reopen(builder.function, id, arm));
        let nest = (0..2).find_map(|arm| Nest::find(builder.function, id, arm));
        let Some(nest) = nest.filter(|_| context.gate.allows(Pass::MergeRangeTests)) else { return false };
        nest.merge(builder, id, context.prices.register_bits);
        changed = true;
        true
    });
    if changed {
        function.thread_state();
    }
}

/// What one arm of a two-way gamma implies: that `value` is at least, or at most, `limit`.
#[derive(Clone, Copy)]
struct Bound {
    gamma: GammaId,
    arm: u32,
    value: NodeId,
    signed: bool,
    is_lower: bool,
    limit: i128,
}

impl Bound {
    /// The other arm must be empty. The simplifier has made every ordering test of a gamma a strict one.
    fn of(function: &Function, node: NodeId, arm: u32) -> Option<Bound> {
        let Op::Gamma(gamma) = function[node].op else { return None };
        let test = &function[function[node].operands[0]];
        let Gamma { cases, hint, .. } = &function[gamma];
        let is_plain = cases.is_none() && hint.order.is_none() && (hint.probability.is_none() || hint.is_measured);
        if !is_plain
            || !matches!(test.op, Op::SLt | Op::ULt)
            || !function[function[gamma].arms[1 - arm as usize]].is_empty()
        {
            return None;
        }
        let signed = test.op == Op::SLt;
        let constant = |value: NodeId| {
            if signed { function.constant_signed(value) } else { function.constant_bits(value).map(|it| it as i128) }
        };
        let (holds, [left, right]) = (arm == 1, [test.operands[0], test.operands[1]]);
        let (value, is_lower, limit) = match (constant(left), constant(right)) {
            (None, Some(limit)) if matches!(function[left].ty, Ty::Int(..=64)) => {
                (left, !holds, limit - i128::from(holds))
            }
            (Some(limit), None) if matches!(function[right].ty, Ty::Int(..=64)) => {
                (right, holds, limit + i128::from(holds))
            }
            _ => return None,
        };
        Some(Bound { gamma, arm, value, signed, is_lower, limit })
    }
}

/// Where an arm only gives the outcome of a second bound, as in `return '0' <= c && c <= '9'`, makes that a gamma again.
/// The simplifier undoes this if the two are not merged.
fn reopen(function: &mut Function, node: NodeId, arm: u32) -> Option<()> {
    let outer = Bound::of(function, node, arm)?;
    let region = function[outer.gamma].arms[arm as usize];
    let &[test] = &function[region][..] else { return None };
    let Node { op, at, ref operands, .. } = function[test];
    let (op, operands, holds) = match (op, &operands[..]) {
        (Op::SLt | Op::ULt, &[left, right]) => (op, [left, right], 1),
        (Op::SLe, &[left, right]) => (Op::SLt, [right, left], 0),
        (Op::ULe, &[left, right]) => (Op::ULt, [right, left], 0),
        _ => return None,
    };
    operands.contains(&outer.value).then_some(())?;
    let (strict, no, yes) =
        (function.add(Node::new(op, Ty::Bool, &operands, at)), function.boolean(false), function.boolean(true));
    function[test] = Node::new(Op::Port, Ty::Bool, &[], at);
    let outputs = vec![GammaOutput { port: test, default: no, results: smallvec![(holds, yes)] }];
    let arms = smallvec![function.add_region(), function.add_region()];
    let gamma = function.gammas.push(Gamma { arms, outputs, hint: Hint::spelled(Spelling::Expression), cases: None });
    function[region] = vec![strict, function.add(Node::new(Op::Gamma(gamma), Ty::Unit, &[strict], at))];
    Some(())
}

struct Nest {
    outer: Bound,
    inner: Bound,
    low: i128,
    high: i128,
}

impl Nest {
    fn find(function: &Function, node: NodeId, arm: u32) -> Option<Nest> {
        let outer = Bound::of(function, node, arm)?;
        let &[test, nested] = &function[function[outer.gamma].arms[arm as usize]][..] else { return None };
        let inner =
            (0..2).filter_map(|arm| Bound::of(function, nested, arm)).find(|inner| inner.is_lower != outer.is_lower)?;
        let (low, high) = if outer.is_lower { (outer.limit, inner.limit) } else { (inner.limit, outer.limit) };
        let nest = Nest { outer, inner, low, high };
        let mut outputs = function[outer.gamma].outputs.iter().filter(|it| function[it.port].ty != Ty::State);
        let fails_alike =
            outputs.all(|it| it.result(1 - arm) == function[inner.gamma].through(1 - inner.arm, it.result(arm)));
        let is_range = function[nested].operands[0] == test
            && (inner.value, inner.signed) == (outer.value, outer.signed)
            && low <= high;
        (is_range && fails_alike).then_some(nest)
    }

    /// The narrower value that is compared, if both bounds are among its values.
    fn unextended(&self, function: &Function) -> Option<NodeId> {
        let node = &function[self.outer.value];
        let narrow = *node.operands.first().filter(|&&it| matches!(function[it].ty, Ty::Int(..=64)))?;
        let (least, most) = Range::full(function[narrow].ty).read(node.op == Op::SExt);
        (matches!(node.op, Op::ZExt | Op::SExt) && least <= self.low && self.high <= most).then_some(narrow)
    }

    /// A profile's figures for both tests as one, which misses no more often than the two did.
    fn hint(&self, function: &Function) -> Hint {
        let [outer, inner] = [self.outer, self.inner].map(|bound| {
            let hint = function[bound.gamma].hint;
            if bound.arm == 1 { hint } else { hint.negated() }
        });
        let Some((passes, hits)) = outer.probability.zip(outer.predictability) else { return outer };
        let holds = passes * inner.probability.unwrap_or(0.5);
        let misses = 1.0 - hits + passes * (1.0 - inner.predictability.unwrap_or(1.0));
        Hint { probability: Some(holds), predictability: Some(1.0 - misses.min(holds.min(1.0 - holds))), ..outer }
    }

    fn merge(&self, builder: &mut Builder, node: NodeId, register_bits: u8) {
        let (function, outer, inner) = (&mut *builder.function, self.outer, self.inner);
        let (passed, failed) = (outer.arm, 1 - outer.arm);
        let mut gamma = function[outer.gamma].clone();
        for output in &mut gamma.outputs {
            let within = function[inner.gamma].through(inner.arm, output.result(passed));
            (output.default, output.results) = (output.result(failed), smallvec![(1, within)]);
        }
        // The inner test goes outside, in case the arm uses its value.
        builder.nodes.push(function[gamma.arms[passed as usize]][0]);
        gamma.arms = smallvec![gamma.arms[failed as usize], function[inner.gamma].arms[inner.arm as usize]];
        gamma.hint = self.hint(function);
        function[outer.gamma] = gamma;
        let value = self.unextended(builder.function).filter(|_| register_bits < 32).unwrap_or(outer.value);
        let distance = builder.with_constant(Op::Sub, value, self.low as u128);
        builder.function[node].operands[0] = builder.with_constant(Op::ULe, distance, (self.high - self.low) as u128);
        builder.nodes.push(node);
    }
}
