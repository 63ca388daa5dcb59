//! Turns formulas into vector nodes, each in the narrowest lanes that give the bits that are read of it.
//!
//! The values of a formula for all lanes may fill several registers, its *parts*. Each part is made when it is first
//! needed, so that few are alive at once.

use rustc_hash::FxHashMap;

use super::formula::{Binary, Format, Formulas, Id, Kind};
use super::memory::{Memory, Place, Store};
use super::reduce::Accumulator;
use super::registers::Registers;
use crate::{Alias, LaneOp, NodeId, Op, Shift, ThetaVariable, Ty};

/// The most terms of a sum that are looked at together.
const TERM_LIMIT: usize = 64;

/// Builds one vector loop's body.
pub(super) struct Lanes<'a, 'b> {
    pub(super) registers: Registers<'a>,
    pub(super) formulas: &'b mut Formulas,
    memory: &'b Memory,
    /// How many trips it makes at once, and whether the first of them has the last lane.
    count: usize,
    is_backward: bool,
    /// The trips that are done: before the loop, and at the start of its body.
    done: [NodeId; 2],
    /// Which copy of the body is being built, and how many of its stores have been.
    pub(super) copy: usize,
    epoch: usize,
    parts: FxHashMap<(Id, u8, usize), NodeId>,
    /// By stream, offset and size.
    loads: FxHashMap<(usize, i64, u8), NodeId>,
    /// Each with its formula and the width of its lanes.
    counters: Vec<(Id, u8, ThetaVariable)>,
    pub(super) accumulators: Vec<Accumulator>,
    /// For each echo, the register whose last lane is that of the last trip so far.
    pub(super) echoes: Vec<ThetaVariable>,
}

impl<'a, 'b> Lanes<'a, 'b> {
    pub(super) fn new(
        registers: Registers<'a>,
        formulas: &'b mut Formulas,
        memory: &'b Memory,
        count: usize,
        done: [NodeId; 2],
    ) -> Lanes<'a, 'b> {
        let streams = memory.stores.iter().map(|it| &it.stream).chain(&memory.loads);
        let is_backward = streams.map(|it| it.place.stride.signum()).sum::<i64>() < 0;
        let (parts, loads, counters, accumulators, echoes) = Default::default();
        Lanes {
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
        }
    }

    /// `starts` are what the echoes are on the first trip.
    pub(super) fn start_echoes(&mut self, starts: &[NodeId]) -> Option<()> {
        for &start in starts {
            let ty = self.registers.function[start].ty;
            let bits = ty.bits() as u8;
            (!self.is_backward && self.used_bytes(bits) == self.registers.unit.bytes && !matches!(ty, Ty::Ptr(_)))
                .then_some(())?;
            let (port, initial) =
                (self.registers.port(self.registers.ty()), self.registers.raw(LaneOp::Splat, bits, &[start]));
            self.echoes.push(ThetaVariable { port, initial, next: port });
        }
        Some(())
    }

    /// Ends a copy of the body.
    pub(super) fn hand_on_echoes(&mut self) -> Option<()> {
        for index in 0..self.echoes.len() {
            let (variable, source) = self.formulas.echoes[index];
            let bits = self.registers.function[variable.port].ty.bits() as u8;
            self.echoes[index].next = self.get(source, bits, self.parts(bits) - 1)?;
        }
        Some(())
    }

    /// Begins a copy of the body, and makes its stores.
    pub(super) fn store_all(&mut self, copy: usize) -> Option<()> {
        (self.copy, self.epoch) = (copy, 0);
        self.parts.clear();
        self.loads.clear();
        self.memory.stores.iter().try_for_each(|store| self.store(store))
    }

    /// The variables that count in lanes, for a body of so many copies.
    pub(super) fn counters(&mut self, copies: usize) -> Option<Vec<ThetaVariable>> {
        let counters = std::mem::take(&mut self.counters);
        let stepped = |(id, bits, variable): (Id, u8, ThetaVariable)| {
            let Kind::Counter(_, step) = self.formulas[id].kind else { panic!("only a counter counts") };
            Some(ThetaVariable {
                next: self.advanced(variable.port, step, bits, (copies * self.count) as i128)?,
                ..variable
            })
        };
        counters.into_iter().map(stepped).collect()
    }

    /// The lanes of a counter after so many trips.
    fn advanced(&mut self, value: NodeId, step: Id, bits: u8, trips: i128) -> Option<NodeId> {
        if trips == 0 {
            return Some(value);
        }
        let distance = self.formulas.with_constant(Binary::Mul, step, trips);
        let distance = self.get(distance, bits, 0)?;
        Some(self.registers.binary(LaneOp::Add, bits, value, distance))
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

    /// Loads just those lanes of a formula that a part of wider ones needs, if it is a plain load that may still be made.
    fn piece(&mut self, id: Id, bits: u8, wider: u8, part: usize) -> Option<NodeId> {
        let Kind::Load(index, _) = self.formulas[self.formulas.unwrapped(id, bits)].kind else { return None };
        let (stream, bytes) = (self.memory.loads[index], self.used_bytes(wider) / (wider / bits));
        let is_plain = stream.guard.is_none() && stream.place.stride == self.direction() * i64::from(bits / 8);
        let is_fit = is_plain
            && !self.registers.keeps_blocks
            && stream.place.bits() == bits
            && stream.epoch == self.epoch
            && bytes >= 4;
        is_fit.then(|| self.load_bytes(index, part as i64 * i64::from(bytes), bytes))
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

    fn both(&mut self, a: Id, b: Id, bits: u8, part: usize) -> Option<[NodeId; 2]> {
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
    fn scalar(&mut self, id: Id, bits: u8) -> Option<NodeId> {
        let (registers, ty) = (&mut self.registers, Ty::Int(bits));
        let (mut value, signed) = match self.formulas[id].kind {
            Kind::Constant(value) => return Some(registers.function.constant(ty, value as u128)),
            Kind::Invariant(value, signed) => (value, signed),
            _ => return None,
        };
        let own = registers.function[value].ty;
        if matches!(own, Ty::Ptr(_)) || (own.is_float() && own.bits() != ty.bits()) {
            value = registers.node(Op::Bitcast, Ty::Int(own.bits() as u8), &[value]);
        }
        Some(match own.bits().cmp(&ty.bits()) {
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Greater => registers.node(Op::Trunc, ty, &[value]),
            std::cmp::Ordering::Less => registers.node(if signed { Op::SExt } else { Op::ZExt }, ty, &[value]),
        })
    }

    fn counter(&mut self, id: Id, start: Id, step: Id, bits: u8, part: usize) -> Option<NodeId> {
        let direction = i128::from(self.direction());
        if !self.counters.iter().any(|it| (it.0, it.1) == (id, bits)) {
            let (start, stride, ty) = (self.scalar(start, bits)?, self.scalar(step, bits)?, Ty::Int(bits));
            let (registers, lowest) = (&mut self.registers, if self.is_backward { self.count as i128 - 1 } else { 0 });
            let done = if bits == 64 { self.done[0] } else { registers.node(Op::Trunc, ty, &[self.done[0]]) };
            let distance = registers.node(Op::Mul, ty, &[done, stride]);
            let first = registers.node(Op::Add, ty, &[start, distance]);
            let (first, known) = (registers.raw(LaneOp::Splat, bits, &[first]), self.formulas.value(step));
            let mut steps =
                registers.constants(bits, |lane| (lowest + direction * i128::from(lane)) * known.unwrap_or(1));
            if known.is_none() {
                let stride = registers.raw(LaneOp::Splat, bits, &[stride]);
                steps = registers.binary(LaneOp::Mul, bits, steps, stride);
            }
            let (port, initial) = (registers.port(registers.ty()), registers.raw(LaneOp::Add, bits, &[first, steps]));
            self.counters.push((id, bits, ThetaVariable { port, initial, next: port }));
        }
        let port = self.counters.iter().find(|it| (it.0, it.1) == (id, bits))?.2.port;
        let lanes = part * usize::from(self.registers.unit.bytes / (bits / 8));
        self.advanced(port, step, bits, (self.copy * self.count) as i128 + direction * lanes as i128)
    }

    fn binary(&mut self, op: Binary, a: Id, b: Id, bits: u8, part: usize) -> Option<NodeId> {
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

    fn product(&mut self, a: Id, b: Id, bits: u8, part: usize) -> Option<NodeId> {
        let (formulas, is_direct) = (&*self.formulas, self.registers.has(LaneOp::Mul, bits));
        let halves = formulas.common_format(a, b, bits / 2).filter(|_| bits >= 16);
        let is_positive = |id: Id| formulas[id].bounds.0 >= 0;
        let factor = formulas.value(b).filter(|&it| it > 0 && !is_direct);
        match halves {
            Some(Format { bits: half, signed })
                if self.registers.has(LaneOp::MulLow(signed), bits)
                    && (!is_direct || formulas.widest(&[a, b]) <= half) =>
            {
                let factors = self.both(a, b, half, part / 2)?;
                return Some(self.registers.raw([LaneOp::MulLow, LaneOp::MulUpper][part % 2](signed), bits, &factors));
            }
            Some(Format { bits: 16, signed })
                if (!is_direct || self.registers.keeps_blocks) && formulas.widest(&[a, b]) <= 16 =>
            {
                let factors = self.both(a, b, 16, part / 2)?;
                let halves = [LaneOp::Mul, LaneOp::MulHigh(signed)].map(|op| self.registers.raw(op, 16, &factors));
                return Some(self.registers.raw([LaneOp::ZipLow, LaneOp::ZipHigh][part % 2], 16, &halves));
            }
            // The product of the upper halves is 0 if one of them is.
            Some(Format { bits: 16, signed: true })
                if self.registers.has(LaneOp::DotHalves, 32)
                    && (is_positive(a) || is_positive(b) || !formulas[b].varies) =>
            {
                let is_clear = is_positive(a) || is_positive(b);
                let [a, b] = self.both(a, b, 32, part)?;
                let b = if is_clear { b } else { self.registers.with_constant(LaneOp::And, 32, b, 0xffff) };
                return Some(self.registers.raw(LaneOp::DotHalves, 32, &[a, b]));
            }
            Some(Format { bits: 32, .. }) if !is_direct => {
                let op = LaneOp::MulLowHalves(!is_positive(a) || !is_positive(b));
                let [a, b] = self.both(a, b, 64, part)?;
                return Some(self.registers.binary(op, 64, a, b));
            }
            _ => {}
        }
        let [a, b] = self.both(a, b, bits, part)?;
        if let Some(factor) = factor {
            let lowest = 1 << factor.trailing_zeros();
            for (op, rest) in [(LaneOp::Add, factor - lowest), (LaneOp::Sub, factor + lowest)] {
                if rest.count_ones() == 1 {
                    let [high, low] =
                        [rest, lowest].map(|it| self.registers.shift(Shift::Left, bits, a, it.ilog2() as u8));
                    return Some(self.registers.binary(op, bits, high, low));
                }
            }
        }
        Some(self.registers.binary(LaneOp::Mul, bits, a, b))
    }

    /// Lists the terms of a wide sum, each with whether it is subtracted.
    fn terms(&self, id: Id, is_negated: bool, terms: &mut Vec<(Id, bool)>) {
        let inner = self.formulas.unwrapped(id, 32);
        match self.formulas[inner].kind {
            Kind::Binary(op @ (Binary::Add | Binary::Sub), a, b)
                if self.formulas[inner].home >= 32 && self.formulas[inner].varies && terms.len() < TERM_LIMIT =>
            {
                self.terms(a, is_negated, terms);
                self.terms(b, is_negated != (op == Binary::Sub), terms);
            }
            _ => terms.push((inner, is_negated)),
        }
    }

    /// The factors of a product that varies, if they are at hand as signed lanes of 16 bits and it is not.
    fn short_factors(&self, id: Id) -> Option<(Id, Id)> {
        let (a, b) = self.formulas.operands_of(Binary::Mul, id).filter(|_| self.formulas[id].varies)?;
        let is_short =
            self.formulas.common_format(a, b, 16).is_some_and(|it| it.signed) && self.formulas.widest(&[a, b]) <= 16;
        is_short.then_some(if self.formulas[a].varies { (a, b) } else { (b, a) })
    }

    fn has_products_to_pair(&self, id: Id) -> bool {
        let mut terms = Vec::new();
        self.terms(id, false, &mut terms);
        let count = terms.iter().filter(|it| self.short_factors(it.0).is_some()).count();
        count >= 2 && self.registers.zips() && self.registers.has(LaneOp::DotHalves, 32)
    }

    /// One instruction multiplies two pairs of lanes and adds the products.
    fn sum_of_products(&mut self, id: Id, part: usize) -> Option<NodeId> {
        let (mut terms, mut sum) = (Vec::new(), None);
        self.terms(id, false, &mut terms);
        terms.sort_by_key(|it| (!it.1, self.short_factors(it.0).is_some()));
        while let Some((term, is_negated)) = terms.pop() {
            let second = terms.last().filter(|it| it.1 == is_negated).and_then(|it| self.short_factors(it.0));
            let value = match self.short_factors(term).zip(second) {
                Some(((a, b), (c, d))) => {
                    terms.pop();
                    let pairs = [self.both(a, c, 16, part / 2)?, self.both(b, d, 16, part / 2)?];
                    let halves =
                        [part % 2, if self.formulas[b].varies || self.formulas[d].varies { part % 2 } else { 0 }];
                    let zipped = [0, 1]
                        .map(|it| self.registers.raw([LaneOp::ZipLow, LaneOp::ZipHigh][halves[it]], 16, &pairs[it]));
                    self.registers.raw(LaneOp::DotHalves, 32, &zipped)
                }
                None => self.get(term, 32, part)?,
            };
            let before = sum.or(is_negated.then(|| self.registers.constant(32, 0)));
            let op = if is_negated { LaneOp::Sub } else { LaneOp::Add };
            sum = Some(before.map_or(value, |it| self.registers.binary(op, 32, it, value)));
        }
        sum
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

    fn direction(&self) -> i64 {
        if self.is_backward { -1 } else { 1 }
    }

    /// The address so many bytes above the lowest that the present copy touches of a stream.
    fn address(&mut self, place: Place, offset: i64) -> NodeId {
        let (registers, base, word) = (&mut self.registers, self.memory.bases[place.base].1, Ty::Int(64));
        let trips = self.copy * self.count + if place.stride < 0 { self.count - 1 } else { 0 };
        let [stride, offset] =
            [place.stride * self.memory.lanes_a_trip as i64, place.constant + trips as i64 * place.stride + offset]
                .map(|it| registers.function.constant(word, it as u128));
        let (distance, ty) = (registers.node(Op::Mul, word, &[self.done[1], stride]), registers.function[base].ty);
        let moved = registers.node(Op::PtrAdd, ty, &[base, distance]);
        registers.node(Op::PtrAdd, ty, &[moved, offset])
    }

    fn load_bytes(&mut self, stream: usize, offset: i64, bytes: u8) -> NodeId {
        if let Some(&known) = self.loads.get(&(stream, offset, bytes)) {
            return known;
        }
        let address = self.address(self.memory.loads[stream].place, offset);
        let value = self.registers.node(Op::Load(Alias::Any), Ty::Vector(bytes), &[address]);
        self.loads.insert((stream, offset, bytes), value);
        value
    }

    /// The offset of a part's bytes, their number for each member, and whether its lanes lie the other way round.
    fn layout(&self, place: Place, part: usize, guard: Option<Id>) -> Option<(i64, u8, bool)> {
        let (bytes, is_reversed) = (self.used_bytes(place.bits()), (place.stride < 0) != self.is_backward);
        let is_plain = !is_reversed && place.members() == 1;
        let can_mask = is_plain && self.registers.unit.masked_bits.is_some_and(|least| place.bits() >= least);
        let is_fit =
            if bytes == self.registers.unit.bytes { guard.is_none() || can_mask } else { is_plain && guard.is_none() };
        let part = if is_reversed { self.parts(place.bits()) - 1 - part } else { part };
        (is_fit && bytes >= 4).then_some(((part * place.members()) as i64 * i64::from(bytes), bytes, is_reversed))
    }

    /// A part of each member.
    fn load(&mut self, index: usize, part: usize) -> Option<Vec<NodeId>> {
        // An echo may ask for a load before its time.
        let stream = Some(self.memory.loads[index]).filter(|it| it.epoch <= self.epoch)?;
        let (bits, members) = (stream.place.bits(), stream.place.members() as i64);
        let (offset, bytes, is_reversed) = self.layout(stream.place, part, stream.guard)?;
        if let Some(guard) = stream.guard.filter(|_| !self.loads.contains_key(&(index, offset, bytes))) {
            let operands = [self.address(stream.place, offset), self.get(guard, bits, part)?];
            let effect = self.registers.node(Op::MaskedLoad(bits), Ty::State, &operands);
            let value = self.registers.node(Op::Result(0), self.registers.ty(), &[effect]);
            self.loads.insert((index, offset, bytes), value);
        }
        let register = |member: i64| match members > 2 && self.registers.is_wide() {
            true => {
                let [low, high] = [member, members + member].map(|it| self.load_bytes(index, offset + 16 * it, 16));
                self.registers.join(low, high)
            }
            false => self.load_bytes(index, offset + i64::from(bytes) * member, bytes),
        };
        let records: Vec<NodeId> = (0..members).map(register).collect();
        let values = self.registers.unzip(&records, bits).into_iter();
        let arranged = |value: NodeId| {
            let value = if members == 2 { self.registers.deal(value) } else { value };
            if is_reversed { self.registers.reverse(value, bits) } else { value }
        };
        Some(values.map(arranged).collect())
    }

    fn store(&mut self, Store { stream, values }: &Store) -> Option<()> {
        let (bits, mut pieces) = (stream.place.bits(), Vec::new());
        for part in 0..self.parts(bits) {
            let (offset, bytes, is_reversed) = self.layout(stream.place, part, stream.guard)?;
            let mut members: Vec<NodeId> = values.iter().map(|&it| self.get(it, bits, part)).collect::<Option<_>>()?;
            if is_reversed {
                members.iter_mut().for_each(|it| *it = self.registers.reverse(*it, bits));
            }
            if members.len() == 2 {
                members.iter_mut().for_each(|it| *it = self.registers.deal(*it));
            }
            let mask = if let Some(guard) = stream.guard { Some(self.get(guard, bits, part)?) } else { None };
            let records = self.registers.zip(&members, bits);
            let blocks = if members.len() > 2 && self.registers.is_wide() { 2 } else { 1 };
            for (index, &record) in (0..).zip(records.iter().cycle().take(blocks * records.len())) {
                let value = match Ty::Vector(bytes) {
                    _ if blocks == 2 => self.registers.half(record, index >= records.len() as i64),
                    ty if ty == self.registers.function[record].ty => record,
                    ty => self.registers.typed(LaneOp::Lower, 8, ty, &[record]),
                };
                pieces.push((offset + i64::from(bytes) / blocks as i64 * index, mask, value));
            }
        }
        // What is loaded before this store may be needed after it.
        for (index, load) in self.memory.loads.iter().enumerate().filter(|it| it.1.epoch == stream.epoch) {
            (0..self.parts(load.place.bits())).try_for_each(|part| self.load(index, part).map(drop))?;
        }
        for (offset, mask, value) in pieces {
            let address = self.address(stream.place, offset);
            match mask {
                Some(mask) => self.registers.node(Op::MaskedStore(bits), Ty::State, &[address, mask, value]),
                None => self.registers.node(Op::Store(Alias::Any), Ty::State, &[address, value]),
            };
        }
        self.epoch += 1;
        Some(())
    }
}
