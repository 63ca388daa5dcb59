//! Expands, with no loop, branch or call, what an ordered select on a narrow machine is computed from.
//!
//! The usual expansions are faster for some operands than for others, which would undo the order.

use rustc_hash::FxHashSet;
use weir_graph::{Builder, FloatFormat, Function, Hint, Node, NodeId, Op, Order, Spelling, StateUse, Ty};

use super::bits::{count_in_bytes, ones_for, powers_below};
use super::narrow::{changed_if, divide_by_power};

/// The nodes in the arms of ordered selects, and the arithmetic that leads to their conditions and results.
pub(super) fn nodes(function: &Function) -> FxHashSet<NodeId> {
    let (mut found, mut work) = (FxHashSet::default(), Vec::new());
    if function.has_ordered_select() {
        work.extend(
            function.nodes_in(Function::BODY).into_iter().filter(|&it| function.order(it) == Some(Order::Select)),
        );
    }
    while let Some(id) = work.pop() {
        if !found.insert(id) {
            continue;
        }
        let is_arithmetic = |it: &NodeId| matches!(function[*it].state_use(), StateUse::None | StateUse::LowerBound);
        work.extend(function[id].operands.iter().copied().filter(is_arithmetic));
        if let Op::Gamma(gamma) = function[id].op {
            work.extend(function[gamma].arms.iter().flat_map(|&arm| &function[arm]));
            work.extend(function[gamma].outputs.iter().flat_map(|output| output.values()).filter(is_arithmetic));
        }
    }
    found
}

/// `None` if the usual way will do, or there is no other.
pub(super) fn expansion(builder: &mut Builder, id: NodeId) -> Option<NodeId> {
    let Node { op, operands, .. } = builder.function[id].clone();
    let (first, constant) = (*operands.first()?, operands.get(1).and_then(|&it| builder.function.constant_signed(it)));
    match (op, builder.function[first].ty) {
        (Op::Shl | Op::LShr | Op::AShr | Op::RotateLeft, _) if constant.is_none() => {
            Some(shift(builder, op, first, operands[1]))
        }
        (Op::SDiv | Op::SRem, _) => divide_by_power(builder, op, first, constant?, ordered()),
        (Op::LeadingZeros | Op::TrailingZeros | Op::PopCount, _) => Some(count(builder, op, first)),
        (Op::FEq | Op::FLt | Op::FLe | Op::Unordered, Ty::Float(format)) => {
            compare(builder, op, format, [first, operands[1]])
        }
        _ => None,
    }
}

fn ordered() -> Hint {
    Hint { order: Some(Order::Select), ..Hint::spelled(Spelling::Expression) }
}

/// A select for each bit of the count.
fn shift(builder: &mut Builder, op: Op, value: NodeId, count: NodeId) -> NodeId {
    let count = builder.resize(count, Ty::Int(8), false);
    powers_below(builder.function[value].ty.bits()).fold(value, |value, places| {
        let bit = builder.with_constant(Op::And, count, places.into());
        let is_set = builder.with_constant(Op::Ne, bit, 0);
        changed_if(builder, is_set, value, ordered(), |arm| arm.shift(op, value, places))
    })
}

fn count(builder: &mut Builder, op: Op, value: NodeId) -> NodeId {
    let (ty, counted) = (builder.function[value].ty, ones_for(builder, op, value));
    let counts = count_in_bytes(builder, counted);
    let sums = powers_below(ty.bits()).skip(3).fold(counts, |sums, places| {
        let upper = builder.shift(Op::LShr, sums, places);
        builder.binary(Op::Add, sums, upper)
    });
    builder.with_constant(Op::And, sums, 0xff)
}

/// Numbers order as their magnitudes do, taken as integers with the sign.
fn compare(builder: &mut Builder, op: Op, format: FloatFormat, operands: [NodeId; 2]) -> Option<NodeId> {
    let (bits, infinity) = match format {
        FloatFormat::Binary32 => (32, 0xff << 23),
        FloatFormat::Binary64 => (64, 0x7ff << 52),
        _ => return None,
    };
    let [(left, left_is_number), (right, right_is_number)] = operands.map(|operand| {
        let whole = builder.reinterpret(operand, Ty::Int(bits));
        let magnitude = builder.with_constant(Op::And, whole, (1 << (bits - 1)) - 1);
        let sign = builder.shift(Op::AShr, whole, u32::from(bits) - 1);
        let flipped = builder.binary(Op::Xor, magnitude, sign);
        (builder.binary(Op::Sub, flipped, sign), builder.with_constant(Op::ULe, magnitude, infinity))
    });
    let are_numbers = builder.binary(Op::And, left_is_number, right_is_number);
    let relation = match op {
        Op::FEq => Op::Eq,
        Op::FLt => Op::SLt,
        Op::FLe => Op::SLe,
        _ => return Some(builder.node(Op::Not, Ty::Bool, &[are_numbers])),
    };
    let holds = builder.binary(relation, left, right);
    Some(builder.binary(Op::And, are_numbers, holds))
}
