//! Counts, swaps and rotates bits with plain arithmetic, on a wide machine that has no instruction for it.

use weir_graph::{Builder, FloatFormat, Node, NodeId, Op, Ty};

use super::{Legality, SoftFloats};

pub(super) fn is_lacking(node: &Node, legality: &Legality) -> bool {
    match node.op {
        Op::PopCount => !legality.has_population_count,
        Op::LeadingZeros | Op::TrailingZeros | Op::ByteSwap => !legality.has_bit_operations,
        Op::RotateLeft => node.ty.bits() < legality.least_rotation.into(),
        _ => false,
    }
}

pub(super) fn expansion(builder: &mut Builder, id: NodeId, legality: &Legality) -> Option<NodeId> {
    let Node { op, operands, .. } = Some(builder.function[id].clone()).filter(|node| is_lacking(node, legality))?;
    Some(match op {
        Op::RotateLeft => rotate(builder, operands[0], operands[1]),
        Op::ByteSwap => swap_bytes(builder, operands[0]),
        Op::LeadingZeros | Op::TrailingZeros if legality.soft_floats != SoftFloats::AllAsBits => {
            count_by_exponent(builder, op, operands[0])
        }
        _ => {
            let counted = ones_for(builder, op, operands[0]);
            count_population(builder, counted)
        }
    })
}

pub(super) fn powers_below(bits: u32) -> impl Iterator<Item = u32> {
    (0..bits.ilog2()).map(|exponent| 1 << exponent)
}

fn rotate(builder: &mut Builder, value: NodeId, count: NodeId) -> NodeId {
    let ty = builder.function[value].ty;
    let [up, down] = match builder.function.constant_bits(count).map(|it| it as u32 % ty.bits()) {
        Some(count) => {
            [builder.shift(Op::Shl, value, count), builder.shift(Op::LShr, value, (ty.bits() - count) % ty.bits())]
        }
        None => [(Op::Shl, count), (Op::LShr, builder.node(Op::Neg, ty, &[count]))].map(|(op, count)| {
            let count = builder.with_constant(Op::And, count, (ty.bits() - 1).into());
            builder.binary(op, value, count)
        }),
    };
    builder.binary(Op::Or, up, down)
}

/// Exchanges neighbouring bytes, then neighbouring pairs, and so on.
fn swap_bytes(builder: &mut Builder, value: NodeId) -> NodeId {
    let bits = builder.function[value].ty.bits();
    powers_below(bits).skip(3).fold(value, |value, places| {
        let keep = |builder: &mut Builder, value| match 2 * places == bits {
            true => value,
            false => builder.with_constant(Op::And, value, u128::MAX / ((1 << places) + 1)),
        };
        let (lower, upper) = (keep(builder, value), builder.shift(Op::LShr, value, places));
        let (raised, lowered) = (builder.shift(Op::Shl, lower, places), keep(builder, upper));
        builder.binary(Op::Or, raised, lowered)
    })
}

/// The exponent of a number as a `double` is the place of its highest bit.
fn count_by_exponent(builder: &mut Builder, op: Op, value: NodeId) -> NodeId {
    let ty = builder.function[value].ty;
    let kept = match op {
        Op::TrailingZeros => Some(builder.node(Op::Neg, ty, &[value])),
        // A long number does without its lowest 11 bits, and so fits exactly.
        _ if ty.bits() > 32 => Some(builder.shift(Op::LShr, value, 32)).map(|upper| {
            let is_short = builder.with_constant(Op::Eq, upper, 0);
            let low_bits = builder.resize(is_short, ty, true);
            builder.with_constant(Op::Or, low_bits, !0x7ff)
        }),
        _ => None,
    };
    let single = kept.map_or(value, |kept| builder.binary(Op::And, value, kept));
    let real = builder.node(Op::UnsignedToFloat, Ty::Float(FloatFormat::Binary64), &[single]);
    let bits = builder.reinterpret(real, Ty::Int(64));
    let exponent = builder.shift(Op::LShr, bits, 52);
    let (exponent, top) =
        (builder.resize(exponent, ty, false), builder.function.constant(ty, 1022 + u128::from(ty.bits())));
    if op == Op::TrailingZeros {
        builder.with_constant(Op::Sub, exponent, 1023)
    } else {
        builder.binary(Op::Sub, top, exponent)
    }
}

/// A value with as many ones as a count is to find. The zeros at one end are left when each one has spread to the other.
pub(super) fn ones_for(builder: &mut Builder, op: Op, value: NodeId) -> NodeId {
    let ty = builder.function[value].ty;
    let spread = match op {
        Op::PopCount => return value,
        Op::TrailingZeros => {
            let negated = builder.node(Op::Neg, ty, &[value]);
            builder.binary(Op::Or, value, negated)
        }
        _ => powers_below(ty.bits()).fold(value, |value, places| {
            let moved = builder.shift(Op::LShr, value, places);
            builder.binary(Op::Or, value, moved)
        }),
    };
    builder.node(Op::Not, ty, &[spread])
}

/// A 1 in each byte.
const BYTES: u128 = u128::MAX / 0xff;

fn count_population(builder: &mut Builder, value: NodeId) -> NodeId {
    let counts = count_in_bytes(builder, value);
    let sums = builder.with_constant(Op::Mul, counts, BYTES);
    builder.shift(Op::LShr, sums, builder.function[value].ty.bits() - 8)
}

/// Gives each byte the number of its set bits: adds them up in pairs, then in fours and in eights.
pub(super) fn count_in_bytes(builder: &mut Builder, value: NodeId) -> NodeId {
    let odd = builder.shift(Op::LShr, value, 1);
    let odd = builder.with_constant(Op::And, odd, 0x55 * BYTES);
    let pairs = builder.binary(Op::Sub, value, odd);
    let upper = builder.shift(Op::LShr, pairs, 2);
    let [lower, upper] = [pairs, upper].map(|half| builder.with_constant(Op::And, half, 0x33 * BYTES));
    let fours = builder.binary(Op::Add, lower, upper);
    let upper = builder.shift(Op::LShr, fours, 4);
    let eights = builder.binary(Op::Add, fours, upper);
    builder.with_constant(Op::And, eights, 0x0f * BYTES)
}
