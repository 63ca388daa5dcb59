//! Reads straight code and gammas into formulas, loads and stores. Both arms of a gamma run, and a mask picks.

use rustc_hash::FxHashMap;

use super::affine::Scalars;
use super::formula::{Binary, Format, Formulas, Id, Kind, UNBOUNDED};
use super::memory::{Access, Cell, Memory, Place, Store, Stream};
use super::plan::Plan;
use super::reduce::Reduction;
use crate::rewrite::facts::Facts;
use crate::{
    Alias, Flags, Function, GammaId, LaneOp, Linkage, Module, NodeId, Op, Readable, RegionId, Rounding, Shift,
    StateUse, ThetaVariable, Ty,
};

/// The most members of a record that is taken apart or put together.
const MEMBER_LIMIT: usize = 16;
/// A counter that is used as a value is taken to move less far than this, which is checked.
const COUNTER_REACH: i128 = 1 << 30;

/// A store in an arm, which waits for the end of its gamma.
#[derive(Clone, Copy)]
struct Waiting {
    place: Place,
    alias: Alias,
    value: Id,
    guard: Option<Id>,
}

pub(super) struct Reader<'a, 'b> {
    module: &'b Module,
    pub(super) scalars: &'b mut Scalars<'a>,
    pub(super) formulas: Formulas,
    pub(super) memory: Memory,
    /// The most trips for which the reading holds. It starts as their number, if that is known.
    pub(super) most_trips: i128,
    /// Whether a load takes bytes that only the next trip is sure to reach.
    reads_ahead: bool,
    /// Whether the survey has seen a store of a member of a record.
    pub(super) has_records: bool,
    pub(super) cells: Vec<Cell>,
    /// Whether each member that is loaded is to be a stream of its own, for [`roll`](super::roll).
    pub(super) keeps_records: bool,
    values: FxHashMap<NodeId, Option<Id>>,
    /// For a port of a gamma: the selector, and the values if it is false and if it is true.
    choices: FxHashMap<NodeId, (NodeId, [NodeId; 2])>,
    /// The loads that step, each with whether it is made on every trip.
    loaded: Vec<(Place, bool)>,
    /// The stores of members whose record is not whole yet, each with the number of its access.
    members: Vec<(Waiting, usize)>,
    /// Whether an invariant has been loaded that a store might have changed first.
    has_late_load: bool,
}

impl<'a, 'b> Reader<'a, 'b> {
    pub(super) fn new(module: &'b Module, scalars: &'b mut Scalars<'a>, formulas: Formulas) -> Reader<'a, 'b> {
        Reader {
            module,
            scalars,
            formulas,
            memory: Memory { lanes_a_trip: 1, ..Memory::default() },
            has_records: false,
            cells: Vec::new(),
            keeps_records: false,
            most_trips: i128::MAX,
            reads_ahead: false,
            values: FxHashMap::default(),
            choices: FxHashMap::default(),
            loaded: Vec::new(),
            members: Vec::new(),
            has_late_load: false,
        }
    }

    /// A second reader that has made the same survey.
    pub(super) fn twin(&mut self) -> Reader<'a, '_> {
        Reader {
            memory: self.memory.clone(),
            most_trips: self.most_trips,
            choices: self.choices.clone(),
            loaded: self.loaded.clone(),
            ..Reader::new(self.module, self.scalars, Formulas::new(self.formulas.unit))
        }
    }

    pub(super) fn into_plan(self, reductions: Vec<Reduction>) -> Plan {
        let trips_within = self.memory.accesses.iter().filter_map(|it| self.trips_within(it.place)).min();
        let Reader { formulas, memory, cells, most_trips, reads_ahead, .. } = self;
        Plan { formulas, memory, cells, reductions, most_trips, trips_within, reads_ahead }
    }

    /// Finds where all loads are, and makes those before the loop that stay in one place.
    pub(super) fn survey(&mut self, region: RegionId, is_certain: bool, has_stored: &mut bool) -> Option<()> {
        for id in self.scalars.code.function[region].clone() {
            let node = self.scalars.code.function[id].clone();
            match node.op {
                Op::Gamma(gamma) => {
                    let gamma = self.scalars.code.function[gamma].clone();
                    let choice = |it: &crate::GammaOutput| (it.port, (node.operands[0], [it.result(0), it.result(1)]));
                    self.choices.extend(gamma.outputs.iter().map(choice));
                    gamma.arms.iter().try_for_each(|&arm| self.survey(arm, false, has_stored))?;
                }
                Op::Store(_) => {
                    let place = self.place(node.operands[0], self.scalars.code.function[node.operands[1]].ty)?;
                    (*has_stored, self.has_records) = (true, self.has_records || place.members() > 1);
                }
                Op::Load(alias) => {
                    let place = self.place(node.operands[0], node.ty)?;
                    if place.stride != 0 {
                        self.loaded.push((place, is_certain));
                        continue;
                    }
                    let address = self.scalars.invariant(node.operands[0])?;
                    let is_readable = Readable::default().allows(self.module, self.scalars.code.function, id);
                    // Its address must not come from a load that is made too early, before the tests have passed.
                    let is_early = address == node.operands[0] || !self.has_late_load;
                    (is_readable || (is_certain && is_early)).then_some(())?;
                    self.has_late_load |= *has_stored && matches!(node.ty, Ty::Ptr(_) | Ty::Int(_));
                    let store = self.store_after(id, region).filter(|_| is_certain);
                    let initial = self.scalars.hoist_load(id, address, store.is_none());
                    self.memory.accesses.push(Access { place, alias, is_store: store.is_some(), epoch: 0 });
                    if let Some(store) = store {
                        let next = self.scalars.code.function[store].operands[1];
                        self.cells.push(Cell { variable: ThetaVariable { port: id, initial, next }, store, address });
                    }
                }
                _ => {}
            }
        }
        Some(())
    }

    /// The later store of a load's region that gives its place a new value, unless a cell has that.
    fn store_after(&self, load: NodeId, region: RegionId) -> Option<NodeId> {
        let function = &*self.scalars.code.function;
        let (address, ty) = (function[load].operands[0], function[load].ty);
        let is_it = |&id: &NodeId| matches!((function[id].op, &function[id].operands[..]), (Op::Store(_), &[to, value]) if to == address && function[value].ty == ty);
        function[region]
            .iter()
            .copied()
            .skip_while(|&it| it != load)
            .find(is_it)
            .filter(|&store| self.cells.iter().all(|it| it.store != store))
    }

    fn place(&mut self, address: NodeId, ty: Ty) -> Option<Place> {
        let address = self.scalars.affine(address).filter(|_| is_lane(ty) && ty != Ty::Bool)?;
        let place = self.memory.place(&mut self.scalars.code, &address, ty.bytes())?;
        let is_regular = place.stride % place.size == 0 && place.members() <= MEMBER_LIMIT;
        (is_regular && place.stride >= -place.size).then_some(place)
    }

    pub(super) fn read_body(&mut self, body: RegionId) -> Option<()> {
        self.region(body, None, &mut Vec::new())?;
        self.members.is_empty().then_some(())
    }

    /// `guard` tells on which trips it runs.
    fn region(&mut self, region: RegionId, guard: Option<Id>, waiting: &mut Vec<Waiting>) -> Option<()> {
        for id in self.scalars.code.function[region].clone() {
            let node = self.scalars.code.function[id].clone();
            let is_access = node.state_use() != StateUse::None;
            match node.op {
                Op::Gamma(gamma) => self.gamma(gamma, node.operands[0], guard, waiting)?,
                _ if self.cells.iter().any(|it| it.variable.port == id) => {
                    let carried =
                        self.formulas.add(Kind::Carried(id), Format::new(node.ty.bits() as u8, false).bounds());
                    self.values.insert(id, Some(carried));
                }
                Op::Store(_) if self.cells.iter().any(|it| it.store == id) => {}
                Op::Load(_) if self.scalars.invariant(id).is_some() => {}
                Op::Load(alias) if waiting.is_empty() => {
                    let place = self.place(node.operands[0], node.ty)?;
                    let value = self.load(place, alias, guard)?;
                    self.values.insert(id, Some(value));
                }
                Op::Store(alias) => {
                    let ty = self.scalars.code.function[node.operands[1]].ty;
                    let place = self.place(node.operands[0], ty).filter(|it| it.stride != 0)?;
                    waiting.push(Waiting { place, alias, value: self.formula(node.operands[1])?, guard: None });
                }
                Op::Call(_) => _ = rounding_of(self.module, self.scalars.code.function, id)?,
                _ if is_access || node.flags.contains(Flags::VOLATILE) => return None,
                _ => {}
            }
            if guard.is_none() {
                waiting.drain(..).try_for_each(|store| self.store(store))?;
            }
        }
        Some(())
    }

    fn gamma(&mut self, gamma: GammaId, selector: NodeId, guard: Option<Id>, waiting: &mut Vec<Waiting>) -> Option<()> {
        let holds = self.formula(selector)?;
        let conditions = [self.formulas.not(holds), holds];
        let mut stores = [waiting.clone(), waiting.clone()];
        for arm in 0..2 {
            let guard = self.both(guard, conditions[arm]);
            self.region(self.scalars.code.function[gamma].arms[arm], Some(guard), &mut stores[arm])?;
        }
        let stores = stores.map(|it| it[waiting.len()..].to_vec());
        let places = |arm: usize| stores[arm].iter().map(|it| (it.place, it.guard.is_none()));
        if places(0).eq(places(1)) && places(0).all(|it| it.1) {
            for (no, yes) in stores[0].iter().zip(&stores[1]) {
                let value = self.formulas.select(holds, yes.value, no.value, yes.place.bits());
                waiting.push(Waiting {
                    value,
                    alias: if no.alias == yes.alias { no.alias } else { Alias::Any },
                    ..*yes
                });
            }
        } else {
            for (stores, condition) in stores.into_iter().zip(conditions) {
                waiting
                    .extend(stores.into_iter().map(|it| Waiting { guard: Some(self.both(it.guard, condition)), ..it }));
            }
        }
        Some(())
    }

    fn both(&mut self, guard: Option<Id>, condition: Id) -> Id {
        guard.map_or(condition, |guard| self.formulas.binary(Binary::And, guard, condition))
    }

    /// For how many trips a place stays within the object that it names.
    fn trips_within(&self, place: Place) -> Option<i128> {
        let function = &*self.scalars.code.function;
        let &[(object, _)] = &self.memory.bases[place.base].0[..] else { return None };
        let shape = match function[object].op {
            Op::Slot(slot) => function[slot].shape,
            Op::Global(global) if !matches!(self.module[global].linkage, Linkage::Weak | Linkage::ImportedWeak) => {
                self.module[global].data()?.shape
            }
            _ => return None,
        };
        let (below, above) =
            (i128::from(place.constant), i128::from(shape.bytes().0) - i128::from(place.constant + place.size));
        let room = if place.stride < 0 { below } else { above };
        (below >= 0 && above >= 0 && place.stride != 0).then(|| room / i128::from(place.stride.abs()) + 1)
    }

    fn load(&mut self, place: Place, alias: Alias, mut guard: Option<Id>) -> Option<Id> {
        let epoch = self.memory.stores.len();
        self.memory.accesses.push(Access { place, alias, is_store: false, epoch });
        if self.loaded.contains(&(place, true)) {
            guard = None;
        } else if let Some(trips) = guard.and_then(|_| self.trips_within(place)).filter(|_| place.members() == 1) {
            (guard, self.most_trips) = (None, self.most_trips.min(trips));
        }
        let (mut record, mut member) = (place, 0);
        if place.members() > 1 && !self.keeps_records {
            // Only a load that is certain shows that its record is there.
            let beside = || self.loaded.iter().filter(|it| it.1 && it.0.is_beside(place)).map(|it| it.0.constant);
            let (first, last) = (beside().min()?, beside().max()?);
            let within = (place.constant - first).rem_euclid(place.stride);
            ((first..=last).contains(&place.constant) && within % place.size == 0).then_some(())?;
            (record.constant, member, guard) = (place.constant - within, within / place.size, None);
            self.reads_ahead |= record.constant + place.stride > last + place.size;
        }
        // Short records are read whole, since their members are mostly extended anyway.
        let is_whole = matches!((place.size, place.stride), (1, 2 | 4) | (2, 4)) && !self.keeps_records;
        let stream =
            Stream { place: if is_whole { Place { size: place.stride, ..record } } else { record }, epoch, guard };
        let index = self.memory.loads.iter().position(|&it| it == stream).unwrap_or_else(|| {
            self.memory.loads.push(stream);
            self.memory.loads.len() - 1
        });
        let kind = Kind::Load(index, if is_whole { 0 } else { member as u8 });
        let loaded = self.formulas.add(kind, Format::new(stream.place.bits(), false).bounds());
        let shifted = self.formulas.shr(loaded, if is_whole { member as u8 * place.bits() } else { 0 });
        Some(self.formulas.wrap(shifted, Format::new(place.bits(), false)))
    }

    fn store(&mut self, mut store: Waiting) -> Option<()> {
        let (place, epoch) = (store.place, self.memory.stores.len());
        // What the last store has put there can be put there again.
        let last = self.memory.stores.last().filter(|it| it.stream.place == place && it.stream.guard.is_none());
        if let Some((last, guard)) = last.zip(store.guard).filter(|_| place.members() == 1 && self.members.is_empty()) {
            (store.value, store.guard) = (self.formulas.select(guard, store.value, last.values[0], place.bits()), None);
        }
        (place.members() == 1 || store.guard.is_none()).then_some(())?;
        self.members.push((store, self.memory.accesses.len()));
        self.memory.accesses.push(Access { place, alias: store.alias, is_store: true, epoch });
        let is_fellow = |it: &(Waiting, usize)| it.0.place.is_beside(place);
        if self.members.iter().filter(|it| is_fellow(it)).count() == place.members() {
            let mut record: Vec<_> = self.members.extract_if(.., |it| is_fellow(it)).collect();
            record.sort_by_key(|it| it.0.place.constant);
            record.windows(2).all(|it| it[0].0.place.constant + place.size == it[1].0.place.constant).then_some(())?;
            record.iter().for_each(|it| self.memory.accesses[it.1].epoch = epoch);
            let stream = Stream { place: record[0].0.place, epoch, guard: store.guard };
            self.memory.stores.push(Store { stream, values: record.iter().map(|it| it.0.value).collect() });
        }
        Some(())
    }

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

    fn invariant(&mut self, value: NodeId) -> Id {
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
        self.formulas.add(Kind::Invariant(value, true), bounds)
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
            Op::FloatToSigned if own == 64 => formulas.lanes(LaneOp::ToInteger, 64, a, a),
            _ => return None,
        })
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

/// How a node rounds, if it is a call that only does that.
pub(super) fn rounding_of(module: &Module, function: &Function, call: NodeId) -> Option<Rounding> {
    let (Op::Call(_), &[callee, argument]) = (function[call].op, &function[call].operands[..]) else { return None };
    let Op::Global(callee) = function[callee].op else { return None };
    module[callee].callable()?.rounding.filter(|_| function[argument].ty.is_float() && is_lane(function[argument].ty))
}

fn is_lane(ty: Ty) -> bool {
    matches!(ty, Ty::Bool | Ty::Int(..=64) | Ty::Ptr(_) | Ty::Float(_)) && ty.bits() <= 64
}
