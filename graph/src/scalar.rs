//! Scalar types with their signs, and what the portable operations mean on them.

use smallvec::SmallVec;

use crate::evaluate::evaluate;
use crate::{FloatFormat, Op, Ty};

/// A scalar source type under one data model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    /// C's `_Bool`.
    Bool,
    Int {
        bits: u8,
        signed: bool,
    },
    Float(FloatFormat),
    Pointer(u8),
}

impl Scalar {
    pub fn ty(self) -> Ty {
        match self {
            Scalar::Bool => Ty::Int(8),
            Scalar::Int { bits, .. } => Ty::Int(bits),
            Scalar::Float(format) => Ty::Float(format),
            Scalar::Pointer(bits) => Ty::Ptr(bits),
        }
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Scalar::Int { signed: true, .. })
    }
}

/// The value of a term.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Constant {
    pub scalar: Scalar,
    /// Zero-extended.
    pub bits: u128,
}

impl Constant {
    pub fn new(scalar: Scalar, bits: u128) -> Constant {
        Constant { scalar, bits: bits & scalar.ty().mask() }
    }

    /// The value of an integer, extended by its sign.
    pub fn integer(self) -> i128 {
        if self.scalar.is_signed() { self.scalar.ty().signed(self.bits) } else { self.bits as i128 }
    }

    /// Whether it compares unequal to zero.
    pub fn is_true(self) -> bool {
        match self.scalar {
            Scalar::Float(format) => self.bits << (129 - format.bits()) != 0,
            Scalar::Bool | Scalar::Int { .. } | Scalar::Pointer(_) => self.bits != 0,
        }
    }
}

/// The bound operation that `op` is on operands of this type, and whether its result must then be negated.
pub(crate) fn bound_op(op: Op, operand: Scalar) -> (Op, bool) {
    let by_sign = |signed, unsigned| if operand.is_signed() { signed } else { unsigned };
    let float = matches!(operand, Scalar::Float(_));
    let bound = match op {
        Op::Add if float => Op::FAdd,
        Op::Sub if float => Op::FSub,
        Op::Mul if float => Op::FMul,
        Op::Div if float => Op::FDiv,
        Op::Neg if float => Op::FNeg,
        Op::Eq | Op::Ne if float => Op::FEq,
        Op::Lt if float => Op::FLt,
        Op::Le if float => Op::FLe,
        Op::Div => by_sign(Op::SDiv, Op::UDiv),
        Op::Rem => by_sign(Op::SRem, Op::URem),
        Op::Shr => by_sign(Op::AShr, Op::LShr),
        Op::Lt => by_sign(Op::SLt, Op::ULt),
        Op::Le => by_sign(Op::SLe, Op::ULe),
        _ => op,
    };
    (bound, float && op == Op::Ne)
}

/// The bound operations, each with its result's type, that convert a value. Converting to `_Bool` is a comparison
/// instead, which this leaves to its caller.
pub(crate) fn conversion(from: Scalar, to: Scalar) -> SmallVec<[(Op, Ty); 2]> {
    let as_int = |ty: Ty| if let Ty::Ptr(bits) = ty { Ty::Int(bits) } else { ty };
    let (source, target) = (as_int(from.ty()), as_int(to.ty()));
    let mut steps = SmallVec::new();
    if from.ty() == to.ty() {
        return steps;
    }
    if source != from.ty() {
        steps.push((Op::Bitcast, source));
    }
    if source != target {
        let op = match (source.is_float(), target.is_float()) {
            (true, true) => Op::FloatToFloat,
            (true, false) if to.is_signed() => Op::FloatToSigned,
            (true, false) => Op::FloatToUnsigned,
            (false, true) if from.is_signed() => Op::SignedToFloat,
            (false, true) => Op::UnsignedToFloat,
            (false, false) if target.bits() < source.bits() => Op::Trunc,
            (false, false) if from.is_signed() => Op::SExt,
            (false, false) => Op::ZExt,
        };
        steps.push((op, target));
    }
    if target != to.ty() {
        steps.push((Op::Bitcast, to.ty()));
    }
    steps
}

/// Converts a constant as C does.
pub fn convert(value: Constant, to: Scalar) -> Option<Constant> {
    if to == Scalar::Bool {
        return Some(Constant::new(to, value.is_true().into()));
    }
    let (mut ty, mut bits) = (value.scalar.ty(), value.bits);
    for (op, result) in conversion(value.scalar, to) {
        (ty, bits) = (result, evaluate(op, result, ty, &[bits])?);
    }
    Some(Constant::new(to, bits))
}

/// Applies a portable operation other than `Convert` to one or two constants.
pub fn apply(op: Op, result: Scalar, operands: &[Constant]) -> Option<Constant> {
    let first = operands[0].scalar;
    let is_fit = match (op, operands) {
        (Op::Shl | Op::Shr | Op::PtrAdd, [_, count]) => !first.ty().is_float() && !count.scalar.ty().is_float(),
        (_, [_, second]) => first.ty() == second.scalar.ty(),
        _ => true,
    };
    let keeps_type = first.ty() == result.ty() || op.is_comparison() || op == Op::SignBit;
    if !is_fit || !keeps_type {
        return None;
    }
    if op == Op::SignBit {
        return Some(Constant::new(result, operands[0].bits >> (first.ty().bits() - 1)));
    }
    let mut bits: SmallVec<[u128; 2]> = operands.iter().map(|operand| operand.bits).collect();
    if let (Op::PtrAdd, [_, offset]) = (op, operands) {
        bits[1] = offset.integer() as u128;
    }
    let (bound, negated) = bound_op(op, first);
    let ty = if op.is_comparison() { Ty::Bool } else { result.ty() };
    Some(Constant::new(result, evaluate(bound, ty, first.ty(), &bits)? ^ u128::from(negated)))
}
