//! Turns formulas into vector nodes, each in the narrowest lanes that give the bits that are read of it.
//!
//! The values of a formula for all lanes may fill several registers, its *parts*. Each part is made when it is first
//! needed, so that few are alive at once.

use rustc_hash::FxHashMap;

use super::formula::{Binary, Format, Formulas, Id, Kind};
use super::inner::Inner;
use super::memory::Memory;
use super::reduce::Accumulator;
use super::registers::Registers;
use crate::{LaneOp, NodeId, Op, Shift, ThetaVariable, Ty};

/// Builds one vector loop's body.
pub(super) struct BodyBuilder<'a, 'b> {
    pub(super) registers: Registers<'a>,
    pub(super) formulas: &'b mut Formulas,
    pub(super) memory: &'b Memory,
    /// How many trips it makes at once, and whether the first of them has the last lane.
    pub(super) count: usize,
    pub(super) is_backward: bool,
    /// The trips that are done: before the loop, and at the start of its body.
    pub(super) done: [NodeId; 2],
    /// Which copy of the body is being built, and how many of its stores have been.
    pub(super) copy: usize,
    pub(super) epoch: usize,
    pub(super) parts: FxHashMap<(Id, u8, usize), NodeId>,
    /// By stream, offset and size.
    pub(super) loads: FxHashMap<(usize, i64, u8), NodeId>,
    /// Each with its formula and the width of its lanes.
    pub(super) counters: Vec<(Id, u8, ThetaVariable)>,
    pub(super) accumulators: Vec<Accumulator>,
    /// For each echo, the register whose last lane is that of the last trip so far.
    pub(super) echoes: Vec<ThetaVariable>,
    pub(super) inner: Option<&'b Inner>,
    /// The parts of that loop's variables, and those of its results once it has been built.
    pub(super) within: Vec<Vec<NodeId>>,
    after: Vec<Vec<NodeId>>,
}

impl<'a, 'b> BodyBuilder<'a, 'b> {
    pub(super) fn new(
        registers: Registers<'a>,
        formulas: &'b mut Formulas,
        memory: &'b Memory,
        count: usize,
        done: [NodeId; 2],
    ) -> BodyBuilder<'a, 'b> {
        let streams = memory.stores.iter().map(|it| &it.stream).chain(&memory.loads);
        let is_backward = streams.map(|it| it.place.stride.signum()).sum::<i64>() < 0;
        let (parts, loads, counters, accumulators, echoes, within, after) = Default::default();
        BodyBuilder {
            registers,
            formulas,
            memory,
            count,
            is_backward,
            done,
            copy: 0,
            epoch: 0,
            parts,
            loads,
            counters,
            accumulators,
            echoes,
            inner: None,
            within,
            after,
        }
    }

    pub(super) fn parts(&self, bits: u8) -> usize {
        (self.count * usize::from(bits / 8)).div_ceil(self.registers.unit.bytes.into())
    }

    /// How many bytes of each part hold lanes.
    pub(super) fn used_bytes(&self, bits: u8) -> u8 {
        (self.count * usize::from(bits / 8)).min(self.registers.unit.bytes.into()) as u8
    }

    /// One part of the low bits of a formula, in lanes of that width.
    pub(super) fn get(&mut self, id: Id, bits: u8, part: usize) -> Option<NodeId> {
        let formula = self.formulas[id];
        let part = if formula.varies { part } else { 0 };
        if let Some(&known) = self.parts.get(&(id, bits, part)) {
            return Some(known);
        }
        let own =
            if formula.home == 0 || self.loads_wide(id) { bits } else { bits.min(formula.home) }.max(formula.least);
        // These need lanes in their true order, and so does a register that is not full.
        let is_ordered = matches!(formula.kind, Kind::Counter(..) | Kind::Pattern(_) | Kind::Echo(..))
            || (formula.varies && self.used_bytes(bits) < self.registers.unit.bytes);
        (!is_ordered || !self.registers.keeps_blocks).then_some(())?;
        let low = match formula.kind {
            Kind::Wrap(inner, format) => Some(inner).filter(|_| bits <= format.bits),
            Kind::Shr(inner, count) => self.low_bits_of_shift(inner, count, bits),
            Kind::Binary(Binary::Xor, ..) => self.formulas.opposite_test(id),
            _ => None,
        };
        let value = match low {
            Some(low) => self.get(low, bits, part)?,
            _ if own < bits => self.widened(id, Format::new(own, formula.bounds.0 < 0), bits, part)?,
            _ if own > bits => self.narrowed(id, own, bits, None, bits, part)?,
            _ => self.compute(id, bits, part)?,
        };
        self.parts.insert((id, bits, part), value);
        Some(value)
    }

    /// Whether a formula is a load with one cheap step after it, which costs less than extending across blocks.
    fn loads_wide(&self, id: Id) -> bool {
        let Kind::Binary(Binary::Add | Binary::Sub, a, b) = self.formulas[id].kind else { return false };
        let is_load =
            |id: Id| matches!(self.formulas[self.formulas.unwrapped(id, self.formulas[id].home)].kind, Kind::Load(..));
        !self.registers.zips() && [(a, b), (b, a)].iter().any(|it| is_load(it.0) && !self.formulas[it.1].varies)
    }

    /// A formula with the same low bits as a shift to the right, that can be computed in narrower lanes.
    fn low_bits_of_shift(&mut self, inner: Id, count: u8, bits: u8) -> Option<Id> {
        let (formulas, needed) = (&mut *self.formulas, (bits + count).checked_next_power_of_two()?);
        let product = formulas.unwrapped(inner, needed);
        if let Some((a, b, format)) = formulas.narrow_factors(product).filter(|it| bits.max(count) <= it.2.bits)
            && needed > format.bits
        {
            return Some(formulas.slice(a, b, format, count));
        }
        (needed < formulas.whole_bits(&[inner]) && formulas[inner].least <= needed).then_some(())?;
        let low = formulas.wrap(inner, Format::new(needed, false));
        (low != inner).then(|| formulas.shr(low, count))
    }

    /// Extends the lanes that a formula has in a format.
    fn widened(&mut self, id: Id, format: Format, bits: u8, part: usize) -> Option<NodeId> {
        if bits == format.bits {
            return self.get(id, bits, part);
        }
        let op = LaneOp::Extend(format.bits, format.signed);
        if let Some(piece) = self.registers.has(op, bits).then(|| self.piece(id, format.bits, bits, part)).flatten() {
            return Some(self.registers.raw(op, bits, &[piece]));
        }
        let half = self.widened(id, format, bits / 2, part / 2)?;
        Some(self.registers.extend(half, Format::new(bits / 2, format.signed), part % 2 == 1))
    }

    /// Narrows a formula's lanes from one width to another on the way to `goal`, with a cut or by saturation.
    fn narrowed(
        &mut self,
        id: Id,
        from: u8,
        bits: u8,
        saturated: Option<bool>,
        goal: u8,
        part: usize,
    ) -> Option<NodeId> {
        if bits == from {
            return self.get(id, from, part);
        }
        let first = self.narrowed(id, from, 2 * bits, saturated, goal, 2 * part)?;
        let second = if self.parts(2 * bits) > 2 * part + 1 {
            self.narrowed(id, from, 2 * bits, saturated, goal, 2 * part + 1)?
        } else {
            first
        };
        let fits = |bits: u8, signed: bool| self.formulas.fits(id, Format::new(bits, signed));
        let is_masked = goal == 8 && from > 16 && !fits(16, true);
        let (registers, mut pair) = (&mut self.registers, [first, second]);
        let op = match saturated {
            Some(signed) => LaneOp::Pack(signed || bits > goal),
            None if registers.has(LaneOp::Evens, bits) => LaneOp::Evens,
            None if is_masked && bits == 16 => {
                pair = pair.map(|it| registers.with_constant(LaneOp::And, 32, it, 0xff));
                LaneOp::Pack(true)
            }
            None if fits(bits, true) => LaneOp::Pack(true),
            None if is_masked || (fits(bits, false) && registers.has(LaneOp::Pack(false), bits)) => LaneOp::Pack(false),
            None => LaneOp::Evens,
        };
        let packed = registers.binary(op, bits, pair[0], pair[1]);
        Some(if registers.zips() { packed } else { registers.deal(packed) })
    }

    pub(super) fn both(&mut self, a: Id, b: Id, bits: u8, part: usize) -> Option<[NodeId; 2]> {
        Some([self.get(a, bits, part)?, self.get(b, bits, part)?])
    }

    /// A part of a formula in lanes that it is computed in.
    fn compute(&mut self, id: Id, bits: u8, part: usize) -> Option<NodeId> {
        Some(match self.formulas[id].kind {
            Kind::Constant(value) => self.registers.constant(bits, value),
            Kind::Invariant(..) => {
                let scalar = self.scalar(id, bits)?;
                self.registers.raw(LaneOp::Splat, bits, &[scalar])
            }
            Kind::Counter(start, step) => self.counter(id, start, step, bits, part)?,
            Kind::Pattern(index) => {
                let (values, first) =
                    (&self.formulas.patterns[index], part * usize::from(self.registers.unit.bytes / (bits / 8)));
                self.registers.constants(bits, |lane| values[(first + lane as usize) % values.len()])
            }
            Kind::Echo(index, _) => {
                let source = self.formulas.echoes[index].1;
                let before = if part == 0 { self.echoes[index].next } else { self.get(source, bits, part - 1)? };
                let value = self.get(source, bits, part)?;
                self.registers.slide(before, value, bits)
            }
            Kind::Within(index, _) => *self.within.get(index)?.get(part)?,
            Kind::After(index, _) => {
                if self.after.is_empty() {
                    self.after = self.run_inner(self.inner?)?;
                }
                self.after[index][part]
            }
            Kind::Carried(_) => return None,
            Kind::Load(stream, member) => self.load(stream, part)?[usize::from(member)],
            Kind::Wrap(inner, format) => {
                let (value, spare) = (self.get(inner, bits, part)?, bits - format.bits);
                if !format.signed {
                    return Some(self.registers.with_constant(LaneOp::And, bits, value, format.bounds().1));
                }
                let raised = self.registers.shift(Shift::Left, bits, value, spare);
                self.registers.shift(Shift::RightSigned, bits, raised, spare)
            }
            Kind::Saturate(inner, format) => match self.formulas.saturating(inner, format) {
                Some((op, a, b)) => {
                    let [a, b] = self.both(a, b, bits, part)?;
                    self.registers.binary(op, bits, a, b)
                }
                None => {
                    self.narrowed(inner, self.formulas.whole_bits(&[inner]), bits, Some(format.signed), bits, part)?
                }
            },
            Kind::Binary(Binary::Mul, a, b) => self.product(a, b, bits, part)?,
            Kind::Binary(Binary::Add | Binary::Sub, ..) if bits == 32 && self.has_products_to_pair(id) => {
                self.sum_of_products(id, part)?
            }
            Kind::Binary(op, a, b) => self.binary(op, a, b, bits, part)?,
            Kind::Shl(inner, count) => {
                let value = self.get(inner, bits, part)?;
                self.registers.shift(Shift::Left, bits, value, count)
            }
            Kind::Shr(inner, count) => {
                let shift = if self.formulas[inner].bounds.0 < 0 { Shift::RightSigned } else { Shift::Right };
                let value = self.get(inner, bits, part)?;
                self.registers.shift(shift, bits, value, count)
            }
            Kind::Slice(a, b, format, first) => {
                let [a, b] = self.both(a, b, bits, part)?;
                self.registers.slice(a, b, format, first)
            }
            Kind::ShiftBy(shift, _, value, count) => {
                let is_uniform = !self.formulas[count].varies && self.registers.has(LaneOp::ShiftAll(shift), bits);
                let op = if is_uniform { LaneOp::ShiftAll(shift) } else { LaneOp::ShiftEach(shift) };
                let operands =
                    [self.get(value, bits, part)?, self.get(count, if is_uniform { 64 } else { bits }, part)?];
                self.registers.raw(op, bits, &operands)
            }
            Kind::Select(condition, a, b) => {
                let (mask, [a, b]) = (self.get(condition, bits, part)?, self.both(a, b, bits, part)?);
                self.registers.blend(mask, a, b)
            }
            Kind::SwapBytes(inner, _) => {
                let value = self.get(inner, bits, part)?;
                self.registers.swap_bytes(value, bits)
            }
            Kind::CountOnes(inner, _) => {
                let value = self.get(inner, bits, part)?;
                self.registers.count_ones(value, bits)
            }
            Kind::Lanes(op, _, a, b) => self.machine_operation(op, a, b, bits, part)?,
        })
    }

    /// A constant or an invariant as a scalar of so many bits.
    pub(super) fn scalar(&mut self, id: Id, bits: u8) -> Option<NodeId> {
        let (registers, ty) = (&mut self.registers, Ty::Int(bits));
        let mut value = match self.formulas[id].kind {
            Kind::Constant(value) => return Some(registers.function.constant(ty, value as u128)),
            Kind::Invariant(value) => value,
            _ => return None,
        };
        let own = registers.function[value].ty;
        if matches!(own, Ty::Ptr(_)) || (own.is_float() && own.bits() != ty.bits()) {
            value = registers.node(Op::Bitcast, Ty::Int(own.bits() as u8), &[value]);
        }
        Some(match own.bits().cmp(&ty.bits()) {
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Greater => registers.node(Op::Trunc, ty, &[value]),
            std::cmp::Ordering::Less => registers.node(Op::SExt, ty, &[value]),
        })
    }

    pub(super) fn binary(&mut self, op: Binary, a: Id, b: Id, bits: u8, part: usize) -> Option<NodeId> {
        let formulas = &*self.formulas;
        let complemented = [(a, b), (b, a)].into_iter().find_map(|it| Some((formulas.complemented(it.0)?, it.1)));
        if let Some((a, b)) = complemented.filter(|_| op == Binary::And) {
            let [a, b] = self.both(a, b, bits, part)?;
            return Some(self.registers.binary(LaneOp::AndNot, bits, a, b));
        }
        let fits = |signed: bool| [a, b].iter().all(|&it| formulas.fits(it, Format::new(bits, signed)));
        let (is_abs, unit) = (formulas.value(b) == Some(0), self.registers.unit);
        // Where either reading will do, the one that the machine has.
        let by_sign = |make: fn(bool) -> LaneOp| make(fits(true) && (!fits(false) || (unit.has)(make(true), bits)));
        let lane_op = match op {
            Binary::Add => LaneOp::Add,
            Binary::Sub => LaneOp::Sub,
            Binary::Mul => LaneOp::Mul,
            Binary::And => LaneOp::And,
            Binary::Or => LaneOp::Or,
            Binary::Xor => LaneOp::Xor,
            Binary::Min | Binary::Max if !(unit.has)(LaneOp::SubSaturated(false), bits) && fits(true) => {
                if op == Binary::Min { LaneOp::Min(true) } else { LaneOp::Max(true) }
            }
            Binary::Min => by_sign(LaneOp::Min),
            Binary::Max => by_sign(LaneOp::Max),
            Binary::Distance => LaneOp::Distance(fits(true) && (!fits(false) || bits > 16)),
            Binary::AverageUp | Binary::AverageDown => LaneOp::Average,
            Binary::Less => LaneOp::Greater(fits(true)),
            Binary::Equal => LaneOp::Equal,
        };
        let ([a, b], registers) = (self.both(a, b, bits, part)?, &mut self.registers);
        Some(match op {
            Binary::Less => registers.binary(lane_op, bits, b, a),
            Binary::Distance if is_abs && lane_op == LaneOp::Distance(true) => registers.abs(bits, a),
            Binary::AverageDown => {
                let (up, unlike) = (registers.binary(lane_op, bits, a, b), registers.binary(LaneOp::Xor, bits, a, b));
                let is_odd = registers.with_constant(LaneOp::And, bits, unlike, 1);
                registers.binary(LaneOp::Sub, bits, up, is_odd)
            }
            _ => registers.binary(lane_op, bits, a, b),
        })
    }

    fn machine_operation(&mut self, op: LaneOp, a: Id, b: Id, bits: u8, part: usize) -> Option<NodeId> {
        Some(match op {
            LaneOp::FloatToDouble | LaneOp::IntegerToDouble | LaneOp::DoubleToFloat | LaneOp::DoubleToInteger
                if self.registers.keeps_blocks =>
            {
                return None;
            }
            LaneOp::FloatToDouble | LaneOp::IntegerToDouble => {
                let half = match self.piece(a, 32, 64, part) {
                    Some(piece) => piece,
                    None => {
                        let whole = self.get(a, 32, part / 2)?;
                        self.registers.half(whole, part % 2 == 1)
                    }
                };
                self.registers.raw(op, 64, &[half])
            }
            LaneOp::DoubleToFloat | LaneOp::DoubleToInteger => {
                let mut halves = Vec::new();
                for part in (2 * part..self.parts(64)).take(2) {
                    let doubles = self.get(a, 64, part)?;
                    halves.push(self.registers.typed(op, 32, Ty::Vector(16), &[doubles]));
                }
                self.registers.join(halves[0], halves[halves.len() - 1])
            }
            _ => {
                let [a, b] = self.both(a, b, bits, part)?;
                if op.operand_count() == 1 {
                    self.registers.raw(op, bits, &[a])
                } else {
                    self.registers.binary(op, bits, a, b)
                }
            }
        })
    }
}
