//! Reductions: variables that each trip combines with something, in an order that does not matter. Each lane keeps a
//! part of the result, and the lanes are combined after the loop.

use super::Vectorizing;
use super::affine::Code;
use super::formula::{Binary, Format, Formulas, Id, Kind};
use super::registers::Registers;
use super::widths::BodyBuilder;
use crate::lanes::float_of;
use crate::{LaneOp, NodeId, Op, Shift, ThetaVariable, Ty, VectorUnit};

#[derive(Clone, Copy)]
pub(super) struct Reduction {
    pub(super) variable: ThetaVariable,
    /// The width of the variable.
    pub(super) bits: u8,
    op: LaneOp,
    /// What each trip brings.
    term: Id,
    /// If present, the variable is replaced on the trips on which the term is not 0.
    replacement: Option<Replacement>,
}

#[derive(Clone, Copy, PartialEq)]
enum Replacement {
    /// By a constant. The terms are truths.
    Constant(i128),
    /// By a counter that goes up, which is the term plus this.
    Counter(i128),
}

/// A variable of the vector loop that holds parts of a reduction.
pub(super) struct Accumulator {
    pub(super) variable: ThetaVariable,
    /// The number of its reduction, and which of that one's accumulators it is.
    key: (usize, usize),
    op: LaneOp,
    format: Format,
    /// How many of its first bytes mean anything.
    bytes: u8,
}

/// What leaves a lane of so many bits as it is.
fn identity(op: LaneOp, bits: u8) -> i128 {
    let float = |value: f32| if bits == 32 { value.to_bits().into() } else { f64::from(value).to_bits().into() };
    match op {
        LaneOp::Mul => 1,
        LaneOp::And => -1,
        LaneOp::Min(signed) => Format::new(bits, signed).bounds().1,
        LaneOp::Max(signed) => Format::new(bits, signed).bounds().0,
        LaneOp::FAdd => float(-0.0),
        LaneOp::FMul => float(1.0),
        LaneOp::FMin => float(f32::INFINITY),
        LaneOp::FMax => float(f32::NEG_INFINITY),
        _ => 0,
    }
}

struct Finder<'a> {
    formulas: &'a mut Formulas,
    port: NodeId,
    bits: u8,
    op: LaneOp,
    flag: Option<Id>,
    /// How many more formulas may be looked at.
    budget: u32,
}

impl Reduction {
    /// `next` is the formula of the variable's next value.
    pub(super) fn find(
        formulas: &mut Formulas,
        variable: ThetaVariable,
        ty: Ty,
        next: Id,
        how: Vectorizing,
    ) -> Option<Self> {
        use LaneOp::*;
        let bits = ty.bits().max(8) as u8;
        let ops: &[LaneOp] = match ty {
            Ty::Bool => &[And, Or, Xor],
            Ty::Int(_) => &[Add, And, Or, Xor, Mul, Min(true), Max(true), Min(false), Max(false), Blend],
            Ty::Float(_) if how.reassociates && how.assumes_finite => &[FAdd, FMul, FMin, FMax],
            Ty::Float(_) if how.reassociates => &[FAdd, FMul],
            _ => &[],
        };
        ops.iter().find_map(|&op| {
            let mut finder = Finder { formulas, port: variable.port, bits, op, flag: None, budget: 200 };
            let term = finder.term(next)?;
            let (op, replacement) = match finder.flag.map(|it| formulas[it]) {
                None => (Some(op).filter(|&it| it != Blend)?, None),
                Some(it) if it.varies => (Max(true), Some(Replacement::Counter(it.bounds.0 - 1))),
                Some(it) => (Or, Some(Replacement::Constant(it.bounds.0))),
            };
            Some(Reduction { variable, bits, op, term, replacement })
        })
    }
}

impl Finder<'_> {
    /// The formula that, combined with the variable, gives this one.
    fn term(&mut self, id: Id) -> Option<Id> {
        self.budget = self.budget.checked_sub(1)?;
        let (id, op, bits) = (self.formulas.unwrapped(id, self.bits), self.op, self.bits);
        let (own, a, b) = match self.formulas[id].kind {
            Kind::Carried(port) if port == self.port => return Some(self.formulas.constant(identity(op, bits))),
            Kind::Constant(_) if op == LaneOp::Blend && *self.flag.get_or_insert(id) == id => {
                return Some(self.formulas.constant(-1));
            }
            Kind::Counter(_, step) if op == LaneOp::Blend && *self.flag.get_or_insert(id) == id => {
                let (low, high) = self.formulas[id].bounds;
                (self.formulas.value(step)? > 0 && Format::new(bits, true).holds((0, high - low + 1))).then_some(())?;
                return Some(self.formulas.with_constant(Binary::Add, id, 1 - low));
            }
            Kind::Select(condition, a, b) if !self.formulas[condition].carries => {
                let (a, b) = (self.term(a)?, self.term(b)?);
                return Some(self.formulas.select(condition, a, b, 64));
            }
            Kind::Binary(own, a, b) => (Ok(own), a, b),
            Kind::Lanes(own, _, a, b) => (Err(own), a, b),
            _ => return None,
        };
        let subtracts = matches!(own, Ok(Binary::Sub) | Err(LaneOp::FSub));
        let (carried, other) = if self.formulas[a].carries || subtracts { (a, b) } else { (b, a) };
        let fits = |signed: bool| [a, b].iter().all(|&it| self.formulas.fits(it, Format::new(bits, signed)));
        let is_own = match (op, own) {
            (LaneOp::Add, Ok(Binary::Add | Binary::Sub))
            | (LaneOp::Mul, Ok(Binary::Mul))
            | (LaneOp::And, Ok(Binary::And))
            | (LaneOp::Or, Ok(Binary::Or))
            | (LaneOp::Xor, Ok(Binary::Xor))
            | (LaneOp::FAdd, Err(LaneOp::FSub)) => true,
            (LaneOp::Min(signed), Ok(Binary::Min)) | (LaneOp::Max(signed), Ok(Binary::Max)) => fits(signed),
            _ => own == Err(op),
        };
        (is_own && !self.formulas[other].carries).then_some(())?;
        let (rest, formulas) = (self.term(carried)?, &mut *self.formulas);
        let is_first = formulas.value(rest) == Some(identity(op, bits));
        Some(match own {
            Err(LaneOp::FSub) if is_first => formulas.with_constant(Binary::Xor, other, -1 << (bits - 1)),
            _ if is_first && !subtracts => other,
            Ok(own) => formulas.binary(own, rest, other),
            Err(own) => formulas.lanes(own, bits, rest, other),
        })
    }
}

impl BodyBuilder<'_, '_> {
    /// Combines what the present copy of the body brings with the accumulators of a reduction.
    pub(super) fn accumulate(&mut self, number: usize, reduction: &Reduction) -> Option<()> {
        let &Reduction { bits, op, term, .. } = reduction;
        if op == LaneOp::Add {
            let mut sums = Vec::new();
            self.add_up(term, false, bits, &mut sums)?;
            while let Some(&(_, _, bytes)) = sums.first() {
                let own: Vec<_> = sums.extract_if(.., |it| it.2 == bytes).collect();
                let index = self.accumulator((number, self.copy), op, Format::new(bits, false), bytes);
                for (op, is_negated) in [(LaneOp::Add, false), (LaneOp::Sub, true)] {
                    let terms = own.iter().filter(|it| it.1 == is_negated).map(|it| it.0);
                    let sum = terms.reduce(|a, b| self.registers.binary(LaneOp::Add, bits, a, b));
                    sum.into_iter().for_each(|sum| self.combine(index, op, sum));
                }
            }
            return Some(());
        }
        let is_narrowed = matches!(op, LaneOp::And | LaneOp::Or | LaneOp::Xor | LaneOp::Min(_) | LaneOp::Max(_));
        let own = if is_narrowed { self.formulas.whole_bits(&[term]).min(bits) } else { bits };
        let format = Format::new(own, self.formulas[term].bounds.0 < 0);
        let op = match op {
            LaneOp::Min(signed) | LaneOp::Max(signed) => {
                let make = if op == LaneOp::Min(signed) { LaneOp::Min } else { LaneOp::Max };
                make(if own < bits { format.signed } else { signed })
            }
            _ => op,
        };
        for part in 0..self.parts(own) {
            let value = self.get(term, own, part)?;
            let index = self.accumulator((number, 2 * self.copy + part % 2), op, format, self.used_bytes(own));
            self.combine(index, op, value);
        }
        Some(())
    }

    fn accumulator(&mut self, key: (usize, usize), op: LaneOp, format: Format, bytes: u8) -> usize {
        self.accumulators.iter().position(|it| (it.key, it.bytes) == (key, bytes)).unwrap_or_else(|| {
            let port = self.registers.port(self.registers.ty());
            let initial = self.registers.constant(format.bits, identity(op, format.bits));
            let variable = ThetaVariable { port, initial, next: port };
            self.accumulators.push(Accumulator { variable, key, op, format, bytes });
            self.accumulators.len() - 1
        })
    }

    fn combine(&mut self, index: usize, op: LaneOp, value: NodeId) {
        let Accumulator { variable, format, .. } = &mut self.accumulators[index];
        variable.next = self.registers.binary(op, format.bits, variable.next, value);
    }

    /// Lists registers whose lanes of so many bits add up to the sum of a formula's. Each comes with whether it is to be
    /// subtracted, and with how many of its bytes count.
    fn add_up(&mut self, id: Id, is_negated: bool, bits: u8, sums: &mut Vec<(NodeId, bool, u8)>) -> Option<()> {
        let id = self.formulas.unwrapped(id, bits);
        let (formulas, registers) = (&*self.formulas, &self.registers);
        let (formula, whole) = (formulas[id], formulas.whole_bits(&[id]).min(bits));
        let both = |a: Id, b: Id, format: Format| {
            formulas.fits(a, format) && formulas.fits(b, format) && formulas.widest(&[a, b]) <= format.bits
        };
        let (byte, short) = (Format::new(8, false), Format::new(16, true));
        let sums_bytes = bits > 8 && registers.has(LaneOp::SumDistances, 64);
        // An operation that takes two narrow formulas and gives wide lanes.
        let (op, a, b, from, to) = match formula.kind {
            Kind::Constant(0) => return Some(()),
            Kind::Binary(op @ (Binary::Add | Binary::Sub), a, b)
                if (whole >= 32 && sums.len() < 16) || (whole > 8 && formulas.value(a) == Some(0)) =>
            {
                self.add_up(a, is_negated, bits, sums)?;
                return self.add_up(b, is_negated != (op == Binary::Sub), bits, sums);
            }
            Kind::Binary(Binary::Distance, a, b) if sums_bytes && both(a, b, byte) => {
                (Some(LaneOp::SumDistances), a, b, 8, 64)
            }
            _ if sums_bytes && both(id, id, byte) => (Some(LaneOp::SumDistances), id, self.formulas.constant(0), 8, 64),
            Kind::Binary(Binary::Mul, a, b)
                if bits >= 32 && both(a, b, short) && registers.has(LaneOp::DotHalves, 32) =>
            {
                (Some(LaneOp::DotHalves), a, b, 16, 32)
            }
            Kind::Binary(Binary::Mul, a, b) if whole == 64 && registers.has(LaneOp::MulLowHalves(false), 64) => {
                match formulas.common_format(a, b, 32).filter(|&it| both(a, b, it)) {
                    Some(format) => {
                        (Some(LaneOp::MulLowHalves(format.signed && !both(a, b, Format::new(32, false)))), a, b, 32, 64)
                    }
                    None => (None, id, id, whole, whole),
                }
            }
            _ if formula.home == 0 => (None, id, id, bits, bits),
            _ => (None, id, id, whole, whole),
        };
        // Lanes are added in groups of up to 8 bytes, all of which must count.
        let (op, a, b, from, to) =
            if self.used_bytes(from) < 8 { (None, id, id, bits, bits) } else { (op, a, b, from, to) };
        let signed = formula.bounds.0 < 0;
        for part in 0..self.parts(from) {
            let (a, b, mut bytes) = (self.get(a, from, part)?, self.get(b, from, part)?, self.used_bytes(from));
            let registers = &mut self.registers;
            let mut value = op.map_or(a, |op| registers.binary(op, to, a, b));
            if let Some(op @ LaneOp::MulLowHalves(_)) = op {
                let [a, b] = [a, b].map(|it| registers.shift(Shift::Right, 64, it, 32));
                sums.push((registers.binary(op, 64, a, b), is_negated, bytes));
            }
            // Two products of the least number make the one sum that a signed lane does not hold.
            let is_offset = op == Some(LaneOp::DotHalves) && bits == 64 && signed && formula.bounds.1 >= 1 << 30;
            if is_offset {
                value = registers.with_constant(LaneOp::Add, 32, value, -1);
            }
            let mut count = if bytes < 16 { 1 } else { 2 };
            for own in [8, 16, 32].into_iter().filter(|it| (to..bits).contains(it)) {
                let is_small = Format::new(own, true).holds(formula.bounds) && own == to;
                let format = Format::new(own, signed || (is_small && own == 16));
                if own == 32 && signed && !registers.has(LaneOp::AddHalves(true), 64) {
                    let upper = registers.upper_bits(value, format);
                    let [low, high] =
                        [LaneOp::ZipLow, LaneOp::ZipHigh].map(|it| registers.raw(it, 32, &[value, upper]));
                    (value, bytes) =
                        if count == 1 { (low, 16) } else { (registers.raw(LaneOp::Add, 64, &[low, high]), bytes) };
                } else {
                    value = registers.add_halves(value, format);
                    count = if own == 32 { 2 } else { count };
                }
            }
            if is_offset {
                value = registers.with_constant(LaneOp::Add, 64, value, count);
            }
            sums.push((value, is_negated, bytes));
        }
        Some(())
    }
}

impl Reduction {
    /// The variable after a vector loop, from what it was before. The `next` of each accumulator is its last value.
    pub(super) fn finish(
        &self,
        code: &mut Code,
        formulas: &Formulas,
        number: usize,
        accumulators: &[Accumulator],
        mut value: NodeId,
    ) -> Option<NodeId> {
        let ty = code.function[value].ty;
        for bytes in [2, 4, 8, 16, 32] {
            let own: Vec<&Accumulator> =
                accumulators.iter().filter(|it| it.key.0 == number && it.bytes == bytes).collect();
            let Some(first) = own.first() else { continue };
            let mut lanes = fold(code, formulas.unit, &own, ty.is_float())?;
            if ty == Ty::Bool {
                lanes = code.with_constant(Op::Ne, lanes, 0);
            } else if !ty.is_float() {
                lanes = code.resize(lanes, ty.bits(), first.format.signed);
            }
            if let Some(replacement) = self.replacement {
                let new = match replacement {
                    Replacement::Constant(constant) => code.function.constant(ty, constant as u128),
                    Replacement::Counter(offset) => code.with_constant(Op::Add, lanes, offset),
                };
                let is_replaced = code.with_constant(Op::Ne, lanes, 0);
                value = code.guard(is_replaced, 0.5, Vec::new(), [(value, new)])[0];
                continue;
            }
            let (op, replaces) = match self.op {
                LaneOp::Min(signed) => (if signed { Op::SLt } else { Op::ULt }, Some([lanes, value])),
                LaneOp::Max(signed) => (if signed { Op::SLt } else { Op::ULt }, Some([value, lanes])),
                LaneOp::FMin => (Op::FLt, Some([lanes, value])),
                LaneOp::FMax => (Op::FLt, Some([value, lanes])),
                LaneOp::Add => (Op::Add, None),
                LaneOp::Mul => (Op::Mul, None),
                LaneOp::And => (Op::And, None),
                LaneOp::Or => (Op::Or, None),
                LaneOp::Xor => (Op::Xor, None),
                LaneOp::FAdd => (Op::FAdd, None),
                _ => (Op::FMul, None),
            };
            value = match replaces {
                Some([low, high]) => {
                    let is_better = code.binary(op, low, high);
                    code.guard(is_better, 0.5, Vec::new(), [(value, lanes)])[0]
                }
                None => code.binary(op, value, lanes),
            };
        }
        Some(value)
    }
}

/// Combines all lanes of some like accumulators.
fn fold(code: &mut Code, unit: VectorUnit, accumulators: &[&Accumulator], is_float: bool) -> Option<NodeId> {
    let &Accumulator { op, format: Format { bits, .. }, bytes, variable, .. } = accumulators[0];
    let size = code.function[variable.port].ty.bytes() as u8;
    let mut registers = Registers::new(code.function, VectorUnit { bytes: size, ..unit }, code.at);
    let mut value = accumulators.iter().map(|it| it.variable.next).reduce(|a, b| registers.binary(op, bits, a, b))?;
    if size > bytes {
        (value, registers.unit.bytes) = (registers.half(value, false), 16);
    }
    for half in [128, 64, 32, 16, 8].into_iter().filter(|&it| it >= bits && it / 4 <= bytes) {
        let [lower, upper] = match half {
            64.. => [false, true].map(|it| registers.half(value, it)),
            _ => [value, registers.shift(Shift::Right, 64, value, half)],
        };
        registers.unit.bytes = 16;
        value = registers.binary(op, bits, lower, upper);
    }
    let first = registers.typed(LaneOp::First, bits, if is_float { float_of(bits) } else { Ty::Int(bits) }, &[value]);
    code.nodes.append(&mut registers.before);
    (!registers.has_failed).then_some(first)
}
