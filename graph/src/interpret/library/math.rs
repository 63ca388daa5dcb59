//! `math.h`, for each floating type. What is exact is done in the widest format, and the rest in `double`.

use std::cmp::Ordering;

use rustc_apfloat::ieee::Quad;
use rustc_apfloat::{Float, Round, Status};

use super::{Answer, Call, EDOM, ERANGE, Run, Value};
use crate::evaluate::evaluate;
use crate::{FloatFormat, Op, Ty};

const DOUBLE: Ty = Ty::Float(FloatFormat::Binary64);
const QUAD: Ty = Ty::Float(FloatFormat::Binary128);

fn converted(from: Ty, to: Ty, bits: u128) -> u128 {
    evaluate(Op::FloatToFloat, to, from, &[bits]).expect("both types are floating")
}

/// The same number as the bits of a binary128.
pub(super) fn widened(ty: Ty, bits: u128) -> u128 {
    converted(ty, QUAD, bits)
}

/// Whether a floating value, cut to a whole number, is one of an integer type.
pub(in crate::interpret) fn fits(ty: Ty, bits: u128, integer: Ty, is_signed: bool) -> bool {
    let (number, width) =
        (Quad::from_bits(widened(ty, bits)).round_to_integral(Round::TowardZero).value, integer.bits() as usize);
    let status = if is_signed { number.to_i128(width).status } else { number.to_u128(width).status };
    number.is_zero() || !status.contains(Status::INVALID_OP)
}

/// The square root in a format wider than `double`, by Newton's steps in the widest.
pub(in crate::interpret) fn wide_root(ty: Ty, bits: u128) -> u128 {
    let square = Quad::from_bits(widened(ty, bits));
    let root = match square {
        _ if square.is_negative() && !square.is_zero() => Quad::NAN,
        _ if !square.is_finite_non_zero() => square,
        _ => {
            let guess = Quad::from_u128(1).value.scalbn(square.ilogb() / 2);
            (0..10).fold(guess, |root, _| (root + (square / root).value).value.scalbn(-1))
        }
    };
    converted(QUAD, ty, root.to_bits())
}

/// In the order of glibc's numbers for them.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Class {
    NotANumber,
    Infinite,
    Zero,
    Subnormal,
    Normal,
}

pub(super) fn classify(ty: Ty, bits: u128) -> Class {
    let number = Quad::from_bits(widened(ty, bits));
    let least_exponent = match ty.bits() {
        32 => -126,
        64 => -1022,
        _ => -16382,
    };
    match number {
        _ if number.is_nan() => Class::NotANumber,
        _ if number.is_infinite() => Class::Infinite,
        _ if number.is_zero() => Class::Zero,
        _ if number.ilogb() < least_exponent => Class::Subnormal,
        _ => Class::Normal,
    }
}

/// The standard library's functions are the host's, so a program prints the same as it does there.
fn unary(name: &str) -> Option<fn(f64) -> f64> {
    Some(match name {
        "sin" => f64::sin,
        "cos" => f64::cos,
        "tan" => f64::tan,
        "asin" => f64::asin,
        "acos" => f64::acos,
        "atan" => f64::atan,
        "sinh" => f64::sinh,
        "cosh" => f64::cosh,
        "tanh" => f64::tanh,
        "asinh" => libm::asinh,
        "acosh" => libm::acosh,
        "atanh" => libm::atanh,
        "exp" => f64::exp,
        "exp2" => f64::exp2,
        "expm1" => f64::exp_m1,
        "log" => f64::ln,
        "log2" => f64::log2,
        "log10" => f64::log10,
        "log1p" => f64::ln_1p,
        "sqrt" => f64::sqrt,
        "cbrt" => f64::cbrt,
        "erf" => libm::erf,
        "erfc" => libm::erfc,
        "tgamma" => libm::tgamma,
        "lgamma" => libm::lgamma,
        _ => return None,
    })
}

fn binary(name: &str) -> Option<fn(f64, f64) -> f64> {
    Some(match name {
        "pow" => f64::powf,
        "atan2" => f64::atan2,
        "hypot" => f64::hypot,
        "fmod" => |left, right| left % right,
        "remainder" => libm::remainder,
        "fdim" => libm::fdim,
        _ => return None,
    })
}

fn rounding(name: &str) -> Option<Round> {
    Some(match name {
        "floor" => Round::TowardNegative,
        "ceil" => Round::TowardPositive,
        "trunc" => Round::TowardZero,
        "round" => Round::NearestTiesToAway,
        "rint" | "nearbyint" => Round::NearestTiesToEven,
        _ => return None,
    })
}

impl Call<'_, '_> {
    /// A final `f` or `l` names the type, unless it is part of the name.
    pub(super) fn math_h(&mut self, name: &str) -> Answer {
        let model = &self.machine.layout.model;
        for (suffix, format) in [("", model.double), ("f", FloatFormat::Binary32), ("l", model.long_double)] {
            let Some(stem) = name.strip_suffix(suffix) else { continue };
            if let Some(result) = self.mathematics(stem.trim_start_matches("__"), Ty::Float(format))? {
                return Ok(Some(result));
            }
        }
        Ok(None)
    }

    fn mathematics(&mut self, name: &str, ty: Ty) -> Answer {
        let bits = if name == "sqrt" && ty.bits() > 64 {
            wide_root(ty, self.bits(ty)?)
        } else if let Some(function) = unary(name) {
            let argument = self.double(ty)?;
            self.checked(ty, function(argument), &[argument])?
        } else if let Some(function) = binary(name) {
            let (left, right) = (self.double(ty)?, self.double(ty)?);
            self.checked(ty, function(left, right), &[left, right])?
        } else if let Some(number) = self.exact(name, ty)? {
            converted(QUAD, ty, number.to_bits())
        } else {
            return Ok(self.integral(name, ty)?.map(Value::signed));
        };
        Ok(Some(Value::new(bits)))
    }

    fn double(&mut self, ty: Ty) -> Run<f64> {
        self.bits(ty).map(|bits| f64::from_bits(converted(ty, DOUBLE, bits) as u64))
    }

    fn quad(&mut self, ty: Ty) -> Run<Quad> {
        self.bits(ty).map(|bits| Quad::from_bits(widened(ty, bits)))
    }

    /// Gives a result in its type, and sets `errno` if the arguments had none.
    fn checked(&mut self, ty: Ty, result: f64, arguments: &[f64]) -> Run<u128> {
        let bits = converted(DOUBLE, ty, result.to_bits().into());
        match classify(ty, bits) {
            Class::NotANumber if !arguments.iter().any(|it| it.is_nan()) => self.set_errno(EDOM)?,
            Class::Infinite if arguments.iter().all(|it| it.is_finite()) => self.set_errno(ERANGE)?,
            _ => {}
        }
        Ok(bits)
    }

    fn exact(&mut self, name: &str, ty: Ty) -> Run<Option<Quad>> {
        Ok(Some(match name {
            "fabs" => self.quad(ty)?.abs(),
            "copysign" => self.quad(ty)?.copy_sign(self.quad(ty)?),
            "fmin" => self.quad(ty)?.min(self.quad(ty)?),
            "fmax" => self.quad(ty)?.max(self.quad(ty)?),
            "fma" => self.quad(ty)?.mul_add(self.quad(ty)?, self.quad(ty)?).value,
            "nan" => Quad::NAN,
            "ldexp" | "scalbn" => self.quad(ty)?.scalbn(self.int()?.clamp(-40_000, 40_000) as i32),
            "frexp" => {
                let (number, holder, mut exponent) = (self.quad(ty)?, self.pointer()?, 0);
                let fraction = if number.is_finite_non_zero() { number.frexp(&mut exponent) } else { number };
                self.machine.memory.store(holder, self.int_type(), Value::signed(exponent)).map(|()| fraction)?
            }
            "modf" => {
                let (number, holder) = (self.quad(ty)?, self.pointer()?);
                let whole = number.round_to_integral(Round::TowardZero).value;
                self.machine.memory.store(holder, ty, Value::new(converted(QUAD, ty, whole.to_bits())))?;
                if number.is_infinite() { Quad::ZERO } else { (number - whole).value }.copy_sign(number)
            }
            "nextafter" if ty.bits() <= 64 => {
                let (from, to) = (self.double(ty)?, self.double(ty)?);
                let next = if ty == DOUBLE {
                    libm::nextafter(from, to)
                } else {
                    libm::nextafterf(from as f32, to as f32).into()
                };
                Quad::from_bits(widened(DOUBLE, next.to_bits().into()))
            }
            _ => match rounding(name) {
                Some(mode) => self.quad(ty)?.round_to_integral(mode).value,
                None => return Ok(None),
            },
        }))
    }

    /// The functions whose result is an integer.
    fn integral(&mut self, name: &str, ty: Ty) -> Run<Option<i128>> {
        Ok(Some(match name {
            "lround" | "llround" | "lrint" | "llrint" => {
                let mode = rounding(name.trim_start_matches('l')).expect("each is named for its rounding");
                self.quad(ty)?.round_to_integral(mode).value.to_i128(64).value
            }
            "ilogb" => self.quad(ty)?.ilogb().into(),
            "fpclassify" => classify(ty, self.bits(ty)?) as i128,
            "isnan" => self.quad(ty)?.is_nan().into(),
            "isinf" => self.quad(ty).map(|it| i128::from(it.is_infinite()) * if it.is_negative() { -1 } else { 1 })?,
            "isfinite" | "finite" => self.quad(ty)?.is_finite().into(),
            "signbit" => self.quad(ty)?.is_negative().into(),
            "iseqsig" => (self.quad(ty)?.partial_cmp(&self.quad(ty)?) == Some(Ordering::Equal)).into(),
            "iscanonical" => self.bits(ty).map(|_| 1)?,
            "issignaling" => {
                let bits = self.bits(ty)?;
                let quiet_bit =
                    [(32, 22), (64, 51), (80, 62)].into_iter().find(|it| it.0 == ty.bits()).map_or(111, |it| it.1);
                (classify(ty, bits) == Class::NotANumber && bits >> quiet_bit & 1 == 0).into()
            }
            _ => return Ok(None),
        }))
    }
}
