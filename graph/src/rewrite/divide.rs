//! Divides by a constant with a multiplication and shifts, after Granlund and Montgomery (1994).

use super::Prices;
use crate::{Builder, Flags, NodeId, Op, Ty};

fn is_signed(op: Op) -> bool {
    matches!(op, Op::SDiv | Op::SRem)
}

fn magnitude(op: Op, ty: Ty, divisor: u128) -> u128 {
    if is_signed(op) { ty.signed(divisor).unsigned_abs() } else { divisor }
}

pub(super) fn is_worthwhile(op: Op, ty: Ty, flags: Flags, divisor: u128, prices: &Prices) -> bool {
    let magnitude = magnitude(op, ty, divisor);
    let cheap = magnitude.is_power_of_two() || flags.contains(Flags::EXACT);
    // Without a barrel shifter, `legalize` knows a better way.
    let is_left = magnitude.is_power_of_two() && !prices.has_barrel_shifter;
    magnitude > 1 && !is_left && ty.bits() <= prices.word_bits.into() && (cheap || prices.multiply_to_divide)
}

/// Builds one of the four divisions of `value`, an integer of at most a word, by a constant other than 0, 1 or -1.
pub(super) fn expand(
    builder: &mut Builder,
    op: Op,
    flags: Flags,
    value: NodeId,
    divisor: u128,
    word_bits: u8,
) -> NodeId {
    let ty = builder.function[value].ty;
    let magnitude = magnitude(op, ty, divisor);
    let quotient = if flags.contains(Flags::EXACT) {
        exact(builder, is_signed(op), value, magnitude)
    } else if is_signed(op) {
        signed(builder, value, magnitude, word_bits)
    } else {
        unsigned(builder, value, magnitude, word_bits)
    };
    if matches!(op, Op::SRem | Op::URem) {
        let product = builder.with_constant(Op::Mul, quotient, magnitude);
        return builder.binary(Op::Sub, value, product);
    }
    if magnitude == divisor && !(is_signed(op) && ty.signed(divisor) < 0) {
        quotient
    } else {
        builder.node(Op::Neg, ty, &[quotient])
    }
}

/// Shifts out the divisor's factors of two, and multiplies by the inverse of the rest.
fn exact(builder: &mut Builder, signed: bool, value: NodeId, divisor: u128) -> NodeId {
    let odd = divisor >> divisor.trailing_zeros();
    let inverse = (0..6).fold(odd, |inverse, _| inverse.wrapping_mul(2u128.wrapping_sub(odd.wrapping_mul(inverse))));
    let shifted = builder.shift(if signed { Op::AShr } else { Op::LShr }, value, divisor.trailing_zeros());
    builder.with_constant(Op::Mul, shifted, inverse)
}

/// The least `shift` and the `factor` for which `x * factor >> (width + shift)` is `x / divisor` for all `x` of up to
/// `precision` bits. The factor may need one bit more than that.
fn reciprocal(divisor: u128, width: u32, precision: u32) -> (u128, u32) {
    let (mut quotient, mut remainder) = ((1 << width) / divisor, (1 << width) % divisor);
    for shift in 0.. {
        if divisor - remainder <= 1 << (width + shift - precision) {
            return (quotient + 1, shift);
        }
        (quotient, remainder) = (2 * quotient + 2 * remainder / divisor, 2 * remainder % divisor);
    }
    unreachable!("the error falls below its bound within `width` steps")
}

/// `value * factor >> (width + shift)`, in a wider type if the machine has one.
fn scale(builder: &mut Builder, signed: bool, value: NodeId, factor: u128, shift: u32, word_bits: u8) -> NodeId {
    let ty = builder.function[value].ty;
    let down = if signed { Op::AShr } else { Op::LShr };
    if 2 * ty.bits() > word_bits.into() {
        let high = builder.with_constant(if signed { Op::SMulHigh } else { Op::UMulHigh }, value, factor);
        // As a signed number the factor is 2^width too small.
        let high = if signed && ty.signed(factor) < 0 { builder.binary(Op::Add, high, value) } else { high };
        return builder.shift(down, high, shift);
    }
    let wide = builder.resize(value, Ty::Int((2 * ty.bits() as u8).max(word_bits / 2)), signed);
    let product = builder.with_constant(Op::Mul, wide, factor);
    let high = builder.shift(down, product, ty.bits() + shift);
    builder.resize(high, ty, false)
}

fn unsigned(builder: &mut Builder, value: NodeId, divisor: u128, word_bits: u8) -> NodeId {
    let ty = builder.function[value].ty;
    if divisor.is_power_of_two() {
        return builder.shift(Op::LShr, value, divisor.ilog2());
    }
    let (factor, shift) = reciprocal(divisor, ty.bits(), ty.bits());
    if factor <= ty.mask() {
        return scale(builder, false, value, factor, shift, word_bits);
    }
    let low = scale(builder, false, value, factor & ty.mask(), 0, word_bits);
    let rest = builder.binary(Op::Sub, value, low);
    let half = builder.shift(Op::LShr, rest, 1);
    let sum = builder.binary(Op::Add, half, low);
    builder.shift(Op::LShr, sum, shift - 1)
}

fn signed(builder: &mut Builder, value: NodeId, divisor: u128, word_bits: u8) -> NodeId {
    let width = builder.function[value].ty.bits();
    let sign = builder.shift(Op::AShr, value, width - 1);
    if divisor.is_power_of_two() {
        let bias = builder.shift(Op::LShr, if divisor == 2 { value } else { sign }, width - divisor.ilog2());
        let biased = builder.binary(Op::Add, value, bias);
        return builder.shift(Op::AShr, biased, divisor.ilog2());
    }
    let (factor, shift) = reciprocal(divisor, width, width - 1);
    let floor = scale(builder, true, value, factor, shift, word_bits);
    builder.binary(Op::Sub, floor, sign)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::evaluate::evaluate;
    use crate::{Function, GlobalId, Location};

    fn check(ty: Ty, word_bits: u8, numbers: &[u128]) {
        let kinds = [Op::SDiv, Op::UDiv, Op::SRem, Op::URem].map(|op| (op, Flags::empty()));
        for (op, flags) in kinds.into_iter().chain([(Op::SDiv, Flags::EXACT)]) {
            for &divisor in numbers.iter().filter(|&&it| magnitude(op, ty, it) > 1) {
                let (mut function, mut nodes) = (Function::new(GlobalId::new(0)), Vec::new());
                let input = function.leaf(Op::Parameter(0), ty);
                let builder = &mut Builder { function: &mut function, nodes: &mut nodes, at: Location::NONE };
                let output = expand(builder, op, flags, input, divisor, word_bits);
                for &number in numbers
                    .iter()
                    .filter(|&&it| flags.is_empty() || evaluate(Op::SRem, ty, ty, &[it, divisor]) == Some(0))
                {
                    let mut values: Vec<u128> =
                        function.nodes.indices().map(|it| function.constant_bits(it).unwrap_or(number)).collect();
                    for &id in &nodes {
                        let node = &function[id];
                        let operands: Vec<u128> = node.operands.iter().map(|it| values[it.index()]).collect();
                        values[id.index()] =
                            evaluate(node.op, node.ty, function[node.operands[0]].ty, &operands).unwrap();
                    }
                    assert_eq!(
                        Some(values[output.index()]),
                        evaluate(op, ty, ty, &[number, divisor]),
                        "{op:?} {number} {divisor}"
                    );
                }
            }
        }
    }

    #[test]
    fn every_division_of_bytes_is_right() {
        let all: Vec<u128> = (0..256).collect();
        check(Ty::Int(8), 8, &all);
        check(Ty::Int(8), 64, &all);
    }

    #[test]
    fn wide_divisions_are_right_at_the_edges() {
        for ty in [Ty::Int(32), Ty::Int(64)] {
            let round = [0, 7, 12, 100, 641, 1_000_000_007, ty.mask() / 3, ty.mask() / 2, ty.mask() - 9, ty.mask()];
            let numbers: Vec<u128> =
                round.iter().flat_map(|&it| (0..7).map(move |step| (it + step).wrapping_sub(3) & ty.mask())).collect();
            check(ty, 64, &numbers);
        }
    }
}
