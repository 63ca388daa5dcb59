//! Reads the arithmetic of a loop into formulas.

use super::formula::{Binary, Format, Id, Kind, UNBOUNDED};
use super::read::{Reader, is_lane, rounding_of};
use crate::evaluate::evaluate;
use crate::rewrite::facts::Facts;
use crate::{LaneOp, NodeId, Op, Rounding, Shift, Ty};

/// A counter that is used as a value is taken to move less far than this, which is checked.
const COUNTER_REACH: i128 = 1 << 30;
/// How many choices deep a comparison is taken.
const CHOICE_DEPTH: u32 = 8;

impl Reader<'_, '_> {
    pub(super) fn formula(&mut self, value: NodeId) -> Option<Id> {
        if let Some(&known) = self.values.get(&value) {
            return known;
        }
        let found = is_lane(self.scalars.code.function[value].ty).then(|| self.derive(value)).flatten();
        self.values.insert(value, found);
        found
    }

    /// The formula that is the whole of a value, read as signed or not.
    fn whole(&mut self, value: NodeId, signed: bool) -> Option<Id> {
        let (id, ty) = (self.formula(value)?, self.scalars.code.function[value].ty);
        Some(if ty == Ty::Bool { id } else { self.formulas.wrap(id, Format::new(ty.bits() as u8, signed)) })
    }

    pub(super) fn invariant(&mut self, value: NodeId) -> Id {
        let (function, ty) = (&*self.scalars.code.function, self.scalars.code.function[value].ty);
        if let Some(constant) = function.constant_signed(value).or(function.is_undef(value).then_some(0)) {
            return self.formulas.constant(constant);
        }
        // That two invariants add up to a constant may narrow what they are weights of.
        if let (Op::Sub, Ty::Int(..=32), &[whole, part]) = (function[value].op, ty, &function[value].operands[..])
            && function.constant_bits(whole).is_some()
            && function[part].op == Op::ZExt
        {
            let (whole, part) = (self.invariant(whole), self.invariant(part));
            return self.formulas.binary(Binary::Sub, whole, part);
        }
        let bounds = match ty {
            Ty::Int(_) => Facts::new().range(function, value).read(true),
            _ => (-1 << (ty.bits() - 1), !(-1 << (ty.bits() - 1))),
        };
        self.formulas.add(Kind::Invariant(value), bounds)
    }

    fn counter(&mut self, port: NodeId, ty: Ty) -> Option<Id> {
        let Some(counter) = self.scalars.affine(port) else {
            let (start, step) = self.scalars.ramp(port)?;
            let kind = Kind::Counter(self.invariant(start), self.invariant(step));
            return Some(self.formulas.add(kind, UNBOUNDED));
        };
        let start = self.scalars.code.sum(&counter.terms, counter.constant, ty.bits());
        let (start, step) = (self.invariant(start), i128::from(counter.stride));
        let (first, all) = (self.formulas[start].bounds, Format::new(ty.bits() as u8, true).bounds());
        let bounds = match self.formulas.value(start) {
            _ if step == 0 => return Some(start),
            Some(first) if self.most_trips < i128::MAX || step.abs() < 1 << 8 => {
                if self.most_trips == i128::MAX {
                    self.most_trips = COUNTER_REACH / step.abs();
                }
                let last = first + step * (self.most_trips - 1);
                (first.min(last), first.max(last))
            }
            _ if counter.is_exact && ty.bits() < 64 && step > 0 => (first.0, all.1),
            _ if counter.is_exact && ty.bits() < 64 => (all.0, first.1),
            _ => UNBOUNDED,
        };
        let step = self.formulas.constant(step);
        Some(self.formulas.add(Kind::Counter(start, step), bounds))
    }

    fn derive(&mut self, value: NodeId) -> Option<Id> {
        if let Some(invariant) = self.scalars.invariant(value) {
            return Some(self.invariant(invariant));
        }
        let node = self.scalars.code.function[value].clone();
        let bits = node.ty.bits().max(8) as u8;
        if let Some(&(selector, [no, yes])) = self.choices.get(&value) {
            let (holds, yes, no) = (self.formula(selector)?, self.formula(yes)?, self.formula(no)?);
            return Some(self.formulas.select(holds, yes, no, bits));
        } else if let Op::Result(_) = node.op {
            let argument = *self.scalars.code.function[node.operands[0]].operands.get(1)?;
            return self.rounded(node.operands[0], bits).filter(|_| self.scalars.code.function[argument].ty == node.ty);
        } else if node.op == Op::Port {
            let counter = self.counter(value, node.ty);
            let bounds = if node.ty == Ty::Bool { (-1, 0) } else { Format::new(bits, false).bounds() };
            let echo = self.formulas.echoes.iter().position(|it| it.0.port == value);
            return Some(counter.unwrap_or_else(|| {
                self.formulas.add(echo.map_or(Kind::Carried(value), |it| Kind::Echo(it, bits)), bounds)
            }));
        }
        let (first, last) = (*node.operands.first()?, *node.operands.last()?);
        let from = self.scalars.code.function[first].ty;
        if let Some(test) =
            node.op.is_comparison().then(|| self.test_of_choice(node.op, [first, last], CHOICE_DEPTH)).flatten()
        {
            return Some(test);
        }
        let (a, b, own) = (self.formula(first)?, self.formula(last)?, from.bits().max(8) as u8);
        let (formulas, sign) = (&mut self.formulas, -1 << (own - 1));
        Some(match node.op {
            Op::Add | Op::PtrAdd => formulas.binary(Binary::Add, a, b),
            Op::Sub => formulas.binary(Binary::Sub, a, b),
            Op::Mul => formulas.binary(Binary::Mul, a, b),
            Op::And => formulas.binary(Binary::And, a, b),
            Op::Or => formulas.binary(Binary::Or, a, b),
            Op::Xor => formulas.binary(Binary::Xor, a, b),
            Op::Neg => formulas.negated(a),
            Op::Not => formulas.not(a),
            Op::Trunc | Op::Bitcast => a,
            Op::ZExt if from == Ty::Bool => formulas.negated(a),
            Op::ZExt | Op::SExt => self.whole(first, node.op == Op::SExt)?,
            Op::Shl | Op::LShr | Op::AShr | Op::RotateLeft => self.shift(node.op, bits, first, last)?,
            Op::ByteSwap => formulas.add(Kind::SwapBytes(a, bits), Format::new(bits, false).bounds()),
            Op::PopCount => {
                let whole = formulas.wrap(a, Format::new(bits, false));
                let bits = formulas.whole_bits(&[whole]);
                formulas.add(Kind::CountOnes(whole, bits), (0, bits.into()))
            }
            Op::Eq | Op::Ne => {
                let is_signed = from != Ty::Bool && formulas.common_format(a, b, own) != Some(Format::new(own, false));
                let is_signed = is_signed && [a, b].iter().all(|&it| formulas.fits(it, Format::new(own, true)));
                let (a, b) = (self.whole(first, is_signed)?, self.whole(last, is_signed)?);
                let is_equal = self.formulas.binary(Binary::Equal, a, b);
                if node.op == Op::Eq { is_equal } else { self.formulas.not(is_equal) }
            }
            Op::SLt | Op::ULt | Op::SLe | Op::ULe if from != Ty::Bool => {
                let is_signed = matches!(node.op, Op::SLt | Op::SLe);
                let (a, b) = (self.whole(first, is_signed)?, self.whole(last, is_signed)?);
                let formulas = &mut self.formulas;
                if matches!(node.op, Op::SLt | Op::ULt) {
                    return Some(formulas.binary(Binary::Less, a, b));
                }
                let is_greater = formulas.binary(Binary::Less, b, a);
                formulas.not(is_greater)
            }
            Op::FAdd => formulas.lanes(LaneOp::FAdd, own, a, b),
            Op::FSub => formulas.lanes(LaneOp::FSub, own, a, b),
            Op::FMul => formulas.lanes(LaneOp::FMul, own, a, b),
            Op::FDiv => formulas.lanes(LaneOp::FDiv, own, a, b),
            Op::FSqrt => formulas.lanes(LaneOp::FSqrt, own, a, b),
            Op::FEq => formulas.lanes(LaneOp::FEq, own, a, b),
            Op::FLt => formulas.lanes(LaneOp::FLt, own, a, b),
            Op::FLe => formulas.lanes(LaneOp::FLe, own, a, b),
            Op::FNeg => formulas.with_constant(Binary::Xor, a, sign),
            Op::FAbs => formulas.with_constant(Binary::And, a, !sign),
            Op::Unordered => {
                let [a, b] = [a, b].map(|it| formulas.lanes(LaneOp::FEq, own, it, it));
                let are_numbers = formulas.binary(Binary::And, a, b);
                formulas.not(are_numbers)
            }
            Op::FloatToFloat if own == bits => a,
            Op::FloatToFloat => {
                formulas.lanes(if bits == 64 { LaneOp::FloatToDouble } else { LaneOp::DoubleToFloat }, bits, a, a)
            }
            Op::SignedToFloat | Op::UnsignedToFloat => {
                let number = self.whole(first, node.op == Op::SignedToFloat)?;
                self.floating(number, bits)?
            }
            Op::FloatToSigned | Op::FloatToUnsigned if bits < 32 || (bits, node.op) == (32, Op::FloatToSigned) => {
                formulas.lanes(if own == 64 { LaneOp::DoubleToInteger } else { LaneOp::ToInteger }, 32, a, a)
            }
            // Only what no signed lane holds has 2^31 taken off first.
            Op::FloatToUnsigned if bits == 32 => {
                let edge = formulas.constant(if own == 32 {
                    2f32.powi(31).to_bits().into()
                } else {
                    2f64.powi(31).to_bits().into()
                });
                let is_large = formulas.lanes(LaneOp::FLe, own, edge, a);
                let [excess, top] =
                    [edge, formulas.constant(-1 << 31)].map(|it| formulas.binary(Binary::And, is_large, it));
                let rest = formulas.lanes(LaneOp::FSub, own, a, excess);
                let rest =
                    formulas.lanes(if own == 64 { LaneOp::DoubleToInteger } else { LaneOp::ToInteger }, 32, rest, rest);
                formulas.binary(Binary::Xor, rest, top)
            }
            Op::FloatToSigned if own == 64 => formulas.lanes(LaneOp::ToInteger, 64, a, a),
            _ => return None,
        })
    }

    /// A comparison of a constant with a choice between constants, as a choice between truths. Auxiliary predicates are such.
    fn test_of_choice(&mut self, op: Op, operands: [NodeId; 2], depth: u32) -> Option<Id> {
        let function = &*self.scalars.code.function;
        let side = match operands.map(|it| function.constant_bits(it)) {
            [Some(a), Some(b)] => {
                let holds = evaluate(op, Ty::Bool, function[operands[0]].ty, &[a, b])?;
                return Some(self.formulas.constant(-(holds as i128)));
            }
            [Some(_), None] => 1,
            [None, Some(_)] => 0,
            [None, None] => return None,
        };
        let &(selector, arms) = self.choices.get(&operands[side]).filter(|_| depth > 0)?;
        let mut test = |arm: NodeId| {
            self.test_of_choice(op, if side == 0 { [arm, operands[1]] } else { [operands[0], arm] }, depth - 1)
        };
        let (no, yes) = (test(arms[0])?, test(arms[1])?);
        let holds = self.formula(selector)?;
        Some(self.formulas.select(holds, yes, no, 8))
    }

    fn floating(&mut self, number: Id, bits: u8) -> Option<Id> {
        let formulas = &mut self.formulas;
        if formulas.fits(number, Format::new(32, true)) {
            return Some(formulas.lanes(
                if bits == 64 { LaneOp::IntegerToDouble } else { LaneOp::ToFloat },
                bits,
                number,
                number,
            ));
        } else if !formulas.fits(number, Format::new(32, false)) {
            let is_plain = bits == 64 && formulas.fits(number, Format::new(64, true));
            return is_plain.then(|| formulas.lanes(LaneOp::ToFloat, 64, number, number));
        }
        // Both halves and the product are exact, so only the sum is rounded.
        let halves = [formulas.shr(number, 16), formulas.with_constant(Binary::And, number, 0xffff)];
        let (high, low) = (self.floating(halves[0], bits)?, self.floating(halves[1], bits)?);
        let scale =
            self.formulas.constant(if bits == 32 { 65536f32.to_bits().into() } else { 65536f64.to_bits().into() });
        let high = self.formulas.lanes(LaneOp::FMul, bits, high, scale);
        Some(self.formulas.lanes(LaneOp::FAdd, bits, high, low))
    }

    fn shift(&mut self, op: Op, bits: u8, value: NodeId, count: NodeId) -> Option<Id> {
        let (low, whole) = (self.formula(value)?, self.whole(value, op == Op::AShr)?);
        let (count, formulas) = (self.whole(count, false)?, &mut self.formulas);
        Some(match (op, formulas.value(count).map(|it| (it % i128::from(bits)) as u8)) {
            (Op::Shl, Some(count)) => formulas.shl(low, count),
            (Op::RotateLeft, Some(count)) => {
                let (up, down) = (formulas.shl(low, count), formulas.shr(whole, bits - count));
                formulas.binary(Binary::Or, up, down)
            }
            (_, Some(count)) => formulas.shr(whole, count),
            (Op::RotateLeft, None) => return None,
            (Op::Shl, None) => {
                formulas.add(Kind::ShiftBy(Shift::Left, bits, low, count), Format::new(bits, false).bounds())
            }
            (_, None) => {
                let (least, most) = formulas[whole].bounds;
                let own = if formulas[count].varies { bits } else { formulas.whole_bits(&[whole]).max(16).min(bits) };
                let shift = if least < 0 { Shift::RightSigned } else { Shift::Right };
                formulas.add(Kind::ShiftBy(shift, own, whole, count), (least.min(0), most.max(0)))
            }
        })
    }

    /// What a call of `floor` or one of its relatives gives.
    fn rounded(&mut self, call: NodeId, bits: u8) -> Option<Id> {
        let function = &*self.scalars.code.function;
        let (rounding, argument) = (rounding_of(self.module, function, call)?, function[call].operands[1]);
        let (mut value, mut op) = (self.formula(argument)?, LaneOp::Round(rounding));
        let formulas = &mut self.formulas;
        if rounding == Rounding::Nearest && !(formulas.unit.has)(op, bits) {
            let almost_half = if bits == 32 { i128::from(0.5f32.to_bits()) } else { 0.5f64.to_bits().into() } - 1;
            let sign = formulas.with_constant(Binary::And, value, -1 << (bits - 1));
            let nudge = formulas.with_constant(Binary::Or, sign, almost_half);
            (value, op) = (formulas.lanes(LaneOp::FAdd, bits, value, nudge), LaneOp::Round(Rounding::TowardZero));
        }
        Some(formulas.lanes(op, bits, value, value))
    }
}
