//! Builds the branch-free forms of a gamma: both arms run, and each output is picked by a select or by arithmetic.

use weir_graph::{Builder, Flags, Function, GammaOutput, Node, NodeId, Op, Ty};

use super::Form;
use super::masks::{Choice, Kind, Masking};
use super::usage::Usage;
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
    Masked {
        masking: Masking,
        inverted: bool,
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

/// What the plans for a gamma's outputs depend on.
#[derive(Clone, Copy)]
pub(super) struct Setting<'a> {
    pub costs: &'a Costs,
    pub usage: &'a Usage,
    pub form: Form,
}

/// The bits in which the two results of an output may differ and which are read, in whole words.
pub(super) fn deciding_bits(function: &Function, output: &GammaOutput, usage: &Usage) -> u32 {
    let bits = usage.bits(output.port, function[output.port].ty);
    let constants = function.constant_bits(output.result(0)).zip(function.constant_bits(output.result(1)));
    constants.map_or(bits, |(no, yes)| (128 - (no | yes).leading_zeros()).next_power_of_two().max(8).min(bits))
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
    pub(super) fn new(
        function: &Function,
        condition: NodeId,
        output: &GammaOutput,
        setting: Setting,
    ) -> Option<(Plan, Cost)> {
        let Setting { costs, form, .. } = setting;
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
        if costs.select.mask.is_some() && !(ty.is_float() && costs.select.float.is_some()) {
            return Plan::by_mask(function, condition, output, setting);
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
        let select =
            select.filter(|_| form == Form::Select && (ty.is_float() || ty.bits() <= costs.word_bits())).map(|cost| {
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

    fn by_mask(function: &Function, condition: NodeId, output: &GammaOutput, setting: Setting) -> Option<(Plan, Cost)> {
        let (costs, bits) = (setting.costs, deciding_bits(function, output, setting.usage));
        let maskings = [false, true].into_iter().flat_map(|inverted| {
            let [base, other] = [inverted, !inverted].map(|arm| output.result(arm.into()));
            let choice = Choice { function, costs, base, other, bits, kind: Kind::of(function, condition, inverted) };
            choice.maskings().into_iter().map(move |(masking, cost)| (Plan::Masked { masking, inverted }, cost))
        });
        let blend =
            Kind::of(function, condition, false).mask(costs).map(|mask| (Plan::Select, mask + costs.logic(bits) * 3.0));
        let plans = maskings.chain(blend.filter(|_| setting.form == Form::Select));
        plans.reduce(|best, it| if it.1.bytes.0 < best.1.bytes.0 { it } else { best })
    }
}

/// Builds what stands for a gamma that has been found legal in this form. Its ports become the picked values.
pub(super) fn flatten(builder: &mut Builder, node: NodeId, setting: Setting) {
    let Op::Gamma(gamma) = builder.function[node].op else { panic!("only gammas are flattened") };
    let (gamma, condition) = (builder.function[gamma].clone(), builder.function[node].operands[0]);
    let plan = |function: &Function, output| {
        Plan::new(function, condition, output, setting).expect("the form was found legal").0
    };
    let plans: Vec<Plan> = gamma.outputs.iter().map(|output| plan(builder.function, output)).collect();
    for &arm in &gamma.arms {
        for inner in std::mem::take(&mut builder.function[arm]) {
            if let Op::Gamma(_) = builder.function[inner].op {
                flatten(builder, inner, Setting { form: Form::Select, ..setting });
            } else {
                builder.function[inner].flags.remove(Flags::NO_SIGNED_WRAP | Flags::EXACT);
                builder.nodes.push(inner);
            }
        }
    }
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
        Plan::Masked { masking, inverted } => {
            let test = test(builder, inverted);
            masking.build(builder, test, ty)
        }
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
