//! Builds the branch-free forms of a gamma: both arms run, and each output is picked by a select or by arithmetic.

use weir_graph::{Builder, Flags, Function, GammaOutput, Node, NodeId, Op, Ty};

use super::Form;
use crate::Costs;
use crate::costs::Cost;

/// How one output is picked. `inverted` means that the plan works on the opposite of the condition.
#[derive(Clone, Copy)]
pub(super) enum Plan {
    /// The other arm leaves it undefined.
    Only(NodeId),
    Select,
    /// `Bool`s: the condition combined with a value.
    Logic {
        op: Op,
        inverted: bool,
        other: NodeId,
    },
    /// Two `Bool`s that are no constants.
    Blend,
    /// `base + (condition << shift)`, or `base - (condition << shift)`.
    Step {
        base: NodeId,
        shift: u32,
        down: bool,
        inverted: bool,
    },
}

/// By how much `to` exceeds `from`, if that is a constant.
fn difference(function: &Function, from: NodeId, to: NodeId) -> Option<u128> {
    let node = &function[to];
    if matches!(node.op, Op::Add | Op::PtrAdd) && node.operands[0] == from {
        return function.constant_bits(node.operands[1]);
    }
    Some(function.constant_bits(to)?.wrapping_sub(function.constant_bits(from)?) & node.ty.mask())
}

impl Plan {
    /// The cheapest plan that a form allows, and its cost.
    pub(super) fn new(function: &Function, output: &GammaOutput, form: Form, costs: &Costs) -> Option<(Plan, Cost)> {
        let (no, yes, ty) = (output.result(0), output.result(1), function[output.port].ty);
        if function.is_undef(no) || function.is_undef(yes) || no == yes {
            return Some((Plan::Only(if function.is_undef(no) { yes } else { no }), Cost::default()));
        }
        let operation = |op: Op| costs.operation(op, ty.bits()).unwrap_or_default();
        if ty == Ty::Bool {
            let plan = match (function.constant_bits(no), function.constant_bits(yes)) {
                (Some(0), _) => Plan::Logic { op: Op::And, inverted: false, other: yes },
                (Some(_), _) => Plan::Logic { op: Op::Or, inverted: true, other: yes },
                (_, Some(0)) => Plan::Logic { op: Op::And, inverted: true, other: no },
                (_, Some(_)) => Plan::Logic { op: Op::Or, inverted: false, other: no },
                (None, None) => return Some((Plan::Blend, costs.select.flag? * 3.0 + operation(Op::And) * 3.0)),
            };
            return Some((plan, costs.select.flag? * 2.0 + operation(Op::And)));
        }
        let step = [(no, yes, false), (yes, no, true)].into_iter().filter(|_| !ty.is_float()).filter_map(
            |(base, other, inverted)| {
                let step = ty.signed(difference(function, base, other)?);
                let (shift, down, is_zero) = (step.trailing_zeros(), step < 0, function.constant_bits(base) == Some(0));
                let cost = costs.select.flag?
                    + operation(Op::Shl) * f32::from(shift > 0)
                    + operation(Op::Add) * f32::from(down || !is_zero);
                // The arm's own addition is no longer needed.
                let cost = cost + operation(Op::Add) * -f32::from(function.constant_bits(other).is_none());
                step.unsigned_abs().is_power_of_two().then_some((Plan::Step { base, shift, down, inverted }, cost))
            },
        );
        let select = if ty.is_float() { costs.select.float } else { costs.select.integer };
        let select = select.filter(|_| form == Form::Select && ty.bits() <= costs.word_bits()).map(|cost| {
            let leaves = [no, yes]
                .into_iter()
                .filter(|&it| function[it].op.is_leaf() && !matches!(function[it].op, Op::Parameter(_)));
            (Plan::Select, cost + costs.copy(ty.bits()) * leaves.count() as f32)
        });
        select
            .into_iter()
            .chain(step)
            .reduce(|best, it| if it.1.throughput.0 < best.1.throughput.0 { it } else { best })
    }
}

/// Builds what stands for a gamma that has been found legal in this form. Its ports become the picked values.
pub(super) fn flatten(builder: &mut Builder, node: NodeId, form: Form, costs: &Costs) {
    let Op::Gamma(gamma) = builder.function[node].op else { panic!("only gammas are flattened") };
    let gamma = builder.function[gamma].clone();
    let plan =
        |function: &Function, output| Plan::new(function, output, form, costs).expect("the form was found legal").0;
    let plans: Vec<Plan> = gamma.outputs.iter().map(|output| plan(builder.function, output)).collect();
    for &arm in &gamma.arms {
        for inner in std::mem::take(&mut builder.function[arm]) {
            if let Op::Gamma(_) = builder.function[inner].op {
                flatten(builder, inner, Form::Select, costs);
            } else {
                builder.function[inner].flags.remove(Flags::NO_SIGNED_WRAP | Flags::EXACT);
                builder.nodes.push(inner);
            }
        }
    }
    let condition = builder.function[node].operands[0];
    for (output, plan) in gamma.outputs.iter().zip(plans) {
        let (op, operands) = pick(builder, condition, output, plan);
        let port = &builder.function[output.port];
        builder.function[output.port] = Node::new(op, port.ty, &operands, port.at);
        builder.nodes.push(output.port);
    }
}

/// The last operation that picks an output; what it needs is built.
fn pick(builder: &mut Builder, condition: NodeId, output: &GammaOutput, plan: Plan) -> (Op, Vec<NodeId>) {
    let (no, yes, ty) = (output.result(0), output.result(1), builder.function[output.port].ty);
    let test = |builder: &mut Builder, inverted: bool| {
        if inverted { builder.node(Op::Not, Ty::Bool, &[condition]) } else { condition }
    };
    match plan {
        Plan::Only(value) => (Op::Select, vec![builder.function.boolean(true), value, value]),
        Plan::Select => (Op::Select, vec![condition, yes, no]),
        Plan::Logic { op, inverted, other } => (op, vec![test(builder, inverted), other]),
        Plan::Blend => {
            let differ = builder.binary(Op::Xor, yes, no);
            (Op::Xor, vec![builder.binary(Op::And, condition, differ), no])
        }
        Plan::Step { base, shift, down, inverted } => {
            let (test, int) = (test(builder, inverted), Ty::Int(ty.bits() as u8));
            let bit = builder.resize(test, int, false);
            let step = builder.shift(Op::Shl, bit, shift);
            match (ty == int, down) {
                (true, _) => (if down { Op::Sub } else { Op::Add }, vec![base, step]),
                (false, true) => (Op::PtrAdd, vec![base, builder.node(Op::Neg, int, &[step])]),
                (false, false) => (Op::PtrAdd, vec![base, step]),
            }
        }
    }
}
