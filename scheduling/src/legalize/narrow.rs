//! Rewrites what a narrow machine lacks: floating point becomes calls of routines, and what needs a barrel shifter
//! becomes a loop. A signed division by a power of two rounds by a gamma, whose form `decide` then chooses.

use smallvec::smallvec;
use weir_graph::{
    Builder, Function, Gamma, GammaOutput, Hint, Node, NodeId, Op, Spelling, Theta, ThetaOutput, ThetaVariable, Ty,
};

use super::floats::soft_float;
use super::{replace, steady};

const BYTE: Ty = Ty::Int(8);

/// Says whether it changed anything, and then leaves the state edges to be threaded again.
pub(super) fn expand(function: &mut Function) -> bool {
    let steady = steady::nodes(function);
    replace(function, |builder, id| {
        steady.contains(&id).then(|| steady::expansion(builder, id)).flatten().or_else(|| expansion(builder, id))
    })
}

fn expansion(builder: &mut Builder, id: NodeId) -> Option<NodeId> {
    let Node { op, ty, operands, .. } = builder.function[id].clone();
    let first = *operands.first()?;
    let (from, constant) =
        (builder.function[first].ty, operands.get(1).and_then(|&it| builder.function.constant_bits(it)));
    Some(match op {
        Op::Shl | Op::LShr | Op::AShr | Op::RotateLeft if constant.is_none() => {
            shift_in_loop(builder, op, first, operands[1])
        }
        Op::LeadingZeros | Op::TrailingZeros | Op::PopCount => count_in_loop(builder, op, first),
        Op::SMulHigh | Op::UMulHigh => {
            let wide = Ty::Int((2 * ty.bits()).min(128) as u8);
            let [left, right] = [first, operands[1]].map(|it| builder.resize(it, wide, op == Op::SMulHigh));
            let product = builder.binary(Op::Mul, left, right);
            let high = builder.shift(Op::LShr, product, ty.bits() % 128);
            builder.node(Op::Trunc, ty, &[high])
        }
        Op::SDiv | Op::SRem => divide_by_power(builder, op, first, ty.signed(constant?), likely(0.4))?,
        Op::IsConstant => builder.function.constant(ty, 0),
        _ if from.is_float() || ty.is_float() => soft_float(builder, op, ty, &operands)?,
        _ => return None,
    })
}

fn likely(probability: f32) -> Hint {
    Hint { probability: Some(probability), ..Hint::spelled(Spelling::Expression) }
}

/// `value`, or else what `build` makes of it if a condition holds.
pub(super) fn changed_if(
    builder: &mut Builder,
    condition: NodeId,
    value: NodeId,
    hint: Hint,
    build: impl FnOnce(&mut Builder) -> NodeId,
) -> NodeId {
    let (mut nodes, at) = (Vec::new(), builder.at);
    let changed = build(&mut Builder { function: builder.function, nodes: &mut nodes, at });
    let function = &mut *builder.function;
    let port = function.add_port(function[value].ty, at);
    let arms = smallvec![function.add_region(), function.regions.push(nodes)];
    let outputs = vec![GammaOutput { port, default: value, results: smallvec![(1, changed)] }];
    let gamma = function.gammas.push(Gamma { arms, cases: None, outputs, hint });
    builder.node(Op::Gamma(gamma), Ty::Unit, &[condition]);
    port
}

/// A loop over two values that goes on until the second is zero. Gives the first.
fn until_zero(
    builder: &mut Builder,
    initial: [NodeId; 2],
    step: impl FnOnce(&mut Builder, [NodeId; 2]) -> [NodeId; 2],
) -> NodeId {
    let (mut nodes, at) = (Vec::new(), builder.at);
    let function = &mut *builder.function;
    let ports = initial.map(|value| function.add_port(function[value].ty, at));
    let body = &mut Builder { function, nodes: &mut nodes, at };
    let next = step(body, ports);
    let repeat = body.with_constant(Op::Ne, next[1], 0);
    let variables = (0..2).map(|it| ThetaVariable { port: ports[it], initial: initial[it], next: next[it] }).collect();
    let (port, body) = (function.add_port(function[initial[0]].ty, at), function.regions.push(nodes));
    let outputs = vec![ThetaOutput { port, value: next[0] }];
    let theta = function.thetas.push(Theta { body, variables, outputs, repeat, may_loop_forever: false, trips: None });
    builder.node(Op::Theta(theta), Ty::Unit, &[]);
    port
}

fn shift_in_loop(builder: &mut Builder, op: Op, value: NodeId, count: NodeId) -> NodeId {
    let mut count = builder.resize(count, BYTE, false);
    if op == Op::RotateLeft {
        count = builder.with_constant(Op::And, count, (builder.function[value].ty.bits() - 1).into());
    }
    let moves = builder.with_constant(Op::Ne, count, 0);
    changed_if(builder, moves, value, likely(0.75), |arm| {
        until_zero(arm, [value, count], |body, [value, left]| {
            [body.shift(op, value, 1), body.with_constant(Op::Add, left, 0xff)]
        })
    })
}

/// Shifts the value until it is empty, and counts on the way.
fn count_in_loop(builder: &mut Builder, op: Op, value: NodeId) -> NodeId {
    let ty = builder.function[value].ty;
    let start = builder.function.constant(BYTE, if op == Op::PopCount { 0 } else { ty.bits().into() });
    let count = until_zero(builder, [start, value], |body, [count, rest]| {
        let count = if op == Op::PopCount {
            let low = body.resize(rest, BYTE, false);
            let bit = body.with_constant(Op::And, low, 1);
            body.binary(Op::Add, count, bit)
        } else {
            body.with_constant(Op::Add, count, 0xff)
        };
        [count, body.shift(if op == Op::TrailingZeros { Op::Shl } else { Op::LShr }, rest, 1)]
    });
    builder.resize(count, ty, false)
}

pub(super) fn divide_by_power(
    builder: &mut Builder,
    op: Op,
    value: NodeId,
    divisor: i128,
    hint: Hint,
) -> Option<NodeId> {
    let magnitude = Some(divisor.unsigned_abs()).filter(|it| it.is_power_of_two() && *it > 1)?;
    let is_negative = builder.with_constant(Op::SLt, value, 0);
    let biased = changed_if(builder, is_negative, value, hint, |arm| arm.with_constant(Op::Add, value, magnitude - 1));
    if op == Op::SRem {
        let multiple = builder.with_constant(Op::And, biased, magnitude.wrapping_neg());
        return Some(builder.binary(Op::Sub, value, multiple));
    }
    let quotient = builder.shift(Op::AShr, biased, magnitude.ilog2());
    Some(if divisor < 0 { builder.node(Op::Neg, builder.function[value].ty, &[quotient]) } else { quotient })
}
