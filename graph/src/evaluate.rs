//! The meaning of the bound arithmetic operations, on constants. Folding, terms and the interpreter all use it.

use std::cmp::Ordering;

use rustc_apfloat::ieee::{Double, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert, Round};

use crate::{FloatFormat, Op, Rounding, Ty};

/// Runs `$body` with `$float` naming the type that does arithmetic in `$format`.
macro_rules! with_format {
    ($format:expr, $float:ident => $body:expr) => {
        with_format!($format, $float => $body, Binary32 Single, Binary64 Double, Extended80 X87DoubleExtended, Binary128 Quad)
    };
    ($format:expr, $float:ident => $body:expr, $($name:ident $ty:ident),*) => {
        match $format {
            $(FloatFormat::$name => {
                type $float = $ty;
                $body
            })*
        }
    };
}

/// The result of an operation whose first operand has the type `operand`. Values are zero-extended bits.
///
/// `None` means that the operation traps, is not arithmetic, or is given the wrong operands. Where the result is
/// undefined, this picks one.
pub fn evaluate(op: Op, result: Ty, operand: Ty, values: &[u128]) -> Option<u128> {
    let bits = match (op, operand, values) {
        (Op::Select, _, &[condition, yes, no]) => Some(if condition != 0 { yes } else { no }),
        (Op::Bitcast | Op::Materialize, _, &[value]) => Some(value),
        (_, Ty::Float(format), _) => with_format!(format, F => floating::<F>(op, result, values)),
        (_, _, &[value]) => unary(op, result, operand, value),
        (_, _, &[left, right]) => binary(op, operand, left, right),
        _ => None,
    };
    Some(bits? & result.mask())
}

fn unary(op: Op, result: Ty, ty: Ty, value: u128) -> Option<u128> {
    let width = ty.bits();
    Some(match (op, result) {
        (Op::Neg, _) => value.wrapping_neg(),
        (Op::Not, _) => !value,
        (Op::LeadingZeros, _) => (value.leading_zeros() - (128 - width)).into(),
        (Op::TrailingZeros, _) => value.trailing_zeros().min(width).into(),
        (Op::PopCount, _) => value.count_ones().into(),
        (Op::ByteSwap, _) => value.swap_bytes() >> (128 - width),
        (Op::Trunc | Op::ZExt, _) => value,
        (Op::SExt, _) => ty.signed(value) as u128,
        (Op::SignedToFloat, Ty::Float(to)) => with_format!(to, F => F::from_i128(ty.signed(value)).value.to_bits()),
        (Op::UnsignedToFloat, Ty::Float(to)) => with_format!(to, F => F::from_u128(value).value.to_bits()),
        _ => return None,
    })
}

fn binary(op: Op, ty: Ty, left: u128, right: u128) -> Option<u128> {
    let width = ty.bits().max(1);
    let (signed_left, signed_right) = (ty.signed(left), ty.signed(right));
    let count = (right % u128::from(width)) as u32;
    Some(match op {
        Op::Add | Op::PtrAdd => left.wrapping_add(right),
        Op::Sub => left.wrapping_sub(right),
        Op::Mul => left.wrapping_mul(right),
        Op::And => left & right,
        Op::Or => left | right,
        Op::Xor => left ^ right,
        Op::Shl => left << count,
        Op::LShr => left >> count,
        Op::AShr => (signed_left >> count) as u128,
        Op::RotateLeft => left << count | left.checked_shr(width - count).unwrap_or(0),
        Op::UDiv => left.checked_div(right)?,
        Op::URem => left.checked_rem(right)?,
        Op::SDiv if right != 0 => signed_left.wrapping_div(signed_right) as u128,
        Op::SRem if right != 0 => signed_left.wrapping_rem(signed_right) as u128,
        Op::UMulHigh if width <= 64 => (left * right) >> width,
        Op::SMulHigh if width <= 64 => ((signed_left * signed_right) >> width) as u128,
        Op::Eq => (left == right).into(),
        Op::Ne => (left != right).into(),
        Op::SLt => (signed_left < signed_right).into(),
        Op::SLe => (signed_left <= signed_right).into(),
        Op::ULt => (left < right).into(),
        Op::ULe => (left <= right).into(),
        _ => return None,
    })
}

fn floating<F>(op: Op, result: Ty, values: &[u128]) -> Option<u128>
where
    F: FloatConvert<Single> + FloatConvert<Double> + FloatConvert<X87DoubleExtended> + FloatConvert<Quad>,
{
    let left = F::from_bits(*values.first()?);
    let right = || values.get(1).map(|&bits| F::from_bits(bits));
    let width = result.bits() as usize;
    Some(match (op, result) {
        (Op::FAdd, _) => (left + right()?).value.to_bits(),
        (Op::FSub, _) => (left - right()?).value.to_bits(),
        (Op::FMul, _) => (left * right()?).value.to_bits(),
        (Op::FDiv, _) => (left / right()?).value.to_bits(),
        (Op::FNeg, _) => (-left).to_bits(),
        (Op::FAbs, _) => left.abs().to_bits(),
        (Op::FSqrt, Ty::Float(FloatFormat::Binary32)) => f32::from_bits(values[0] as u32).sqrt().to_bits().into(),
        (Op::FSqrt, Ty::Float(FloatFormat::Binary64)) => f64::from_bits(values[0] as u64).sqrt().to_bits().into(),
        (Op::FEq, _) => (left.partial_cmp(&right()?) == Some(Ordering::Equal)).into(),
        (Op::FLt, _) => (left < right()?).into(),
        (Op::FLe, _) => (left <= right()?).into(),
        (Op::Unordered, _) => (left.is_nan() || right()?.is_nan()).into(),
        (Op::FloatToSigned, Ty::Int(_)) => left.to_i128(width).value as u128,
        (Op::FloatToUnsigned, Ty::Int(_)) => left.to_u128(width).value,
        (Op::FloatToFloat, Ty::Float(to)) => {
            with_format!(to, T => FloatConvert::<T>::convert(left, &mut false).value.to_bits())
        }
        _ => return None,
    })
}

/// The whole number that a floating value rounds to, in the same format.
pub(crate) fn round(rounding: Rounding, format: FloatFormat, bits: u128) -> u128 {
    let mode = match rounding {
        Rounding::Up => Round::TowardPositive,
        Rounding::Down => Round::TowardNegative,
        Rounding::TowardZero => Round::TowardZero,
        Rounding::Nearest => Round::NearestTiesToAway,
    };
    with_format!(format, F => F::from_bits(bits).round_to_integral(mode).value.to_bits())
}

/// The bits nearest to a decimal or hexadecimal literal, `inf` or `nan`.
pub fn parse_float(format: FloatFormat, text: &str) -> Option<u128> {
    with_format!(format, F => match text {
        "inf" => Some(F::INFINITY.to_bits()),
        "nan" => Some(F::NAN.to_bits()),
        "snan" => Some(F::snan(None).to_bits()),
        _ => F::from_str_r(text, Round::NearestTiesToEven).ok().map(|parsed| parsed.value.to_bits()),
    })
}
