//! Reads straight code and gammas into formulas, loads and stores. Both arms of a gamma run, and a mask picks.

use rustc_hash::FxHashMap;

use super::affine::Scalars;
use super::formula::{Binary, Format, Formulas, Id, Kind};
use super::inner::Inner;
use super::memory::{Access, Cell, Memory, Place, Store, Stream};
use super::plan::Plan;
use super::reduce::Reduction;
use crate::{
    Alias, Flags, Function, GammaId, Module, NodeId, Op, Readable, RegionId, Rounding, StateUse, Theta, ThetaId,
    ThetaOutput, ThetaVariable, Ty,
};

/// The most members of a record that is taken apart or put together.
const MEMBER_LIMIT: usize = 16;

/// A store in an arm, which waits for the end of its gamma.
#[derive(Clone, Copy)]
struct Waiting {
    place: Place,
    alias: Alias,
    value: Id,
    guard: Option<Id>,
}

pub(super) struct Reader<'a, 'b> {
    pub(super) module: &'b Module,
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
    pub(super) inner: Option<Inner>,
    /// Whether the present node is in that loop, and whether it is in the gamma round it.
    is_inner: bool,
    is_guarded: bool,
    /// The one store that that loop may have, to a place that stays; and the load before it, if there is one.
    inner_cell: Option<(Option<NodeId>, NodeId)>,
    /// Whether each member that is loaded is to be a stream of its own, for [`roll`](super::roll).
    pub(super) keeps_records: bool,
    pub(super) values: FxHashMap<NodeId, Option<Id>>,
    /// For a port of a gamma: the selector, and the values if it is false and if it is true.
    pub(super) choices: FxHashMap<NodeId, (NodeId, [NodeId; 2])>,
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
            inner: None,
            is_inner: false,
            is_guarded: false,
            inner_cell: None,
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
        let Reader { formulas, memory, cells, mut inner, most_trips, reads_ahead, scalars, .. } = self;
        inner.iter_mut().for_each(|it| it.take_template(&mut scalars.code));
        Plan { formulas, memory, cells, inner, reductions, most_trips, trips_within, reads_ahead }
    }

    /// Finds where all loads are, and makes those before the loop that stay in one place.
    pub(super) fn survey(&mut self, region: RegionId, is_certain: bool, has_stored: &mut bool) -> Option<()> {
        for id in self.scalars.code.function[region].clone() {
            let node = self.scalars.code.function[id].clone();
            match node.op {
                Op::Theta(theta) => {
                    self.is_inner = true;
                    self.survey(self.scalars.code.function[theta].body, true, has_stored)?;
                    self.is_inner = false;
                }
                Op::Gamma(gamma) if self.arm_taken(id).is_some() => {
                    let (gamma, arm) = (self.scalars.code.function[gamma].clone(), self.arm_taken(id)?);
                    self.choices.extend(
                        gamma.outputs.iter().map(|it| (it.port, (node.operands[0], [it.result(arm as u32); 2]))),
                    );
                    self.is_guarded = true;
                    self.survey(gamma.arms[arm], true, has_stored)?;
                    self.is_guarded = false;
                }
                Op::Gamma(gamma) => {
                    let gamma = self.scalars.code.function[gamma].clone();
                    let choice = |it: &crate::GammaOutput| (it.port, (node.operands[0], [it.result(0), it.result(1)]));
                    self.choices.extend(gamma.outputs.iter().map(choice));
                    gamma.arms.iter().try_for_each(|&arm| self.survey(arm, false, has_stored))?;
                }
                Op::Store(alias) => {
                    let place = self.place(node.operands[0], self.scalars.code.function[node.operands[1]].ty)?;
                    if is_certain && self.is_inner {
                        self.inner_cell.get_or_insert((None, id));
                    } else if is_certain && place.stride == 0 && self.cells.iter().all(|it| it.store != id) {
                        let (variable, address) =
                            (self.scalars.variable_of(node.operands[1])?, self.scalars.invariant(node.operands[0])?);
                        self.cells.push(Cell { variable, store: id, address });
                        self.memory.accesses.push(Access { place, alias, is_store: true, epoch: 0, is_inner: false });
                    }
                    (*has_stored, self.has_records) = (true, self.has_records || place.members() > 1);
                }
                Op::Load(alias) => {
                    let place = self.place(node.operands[0], node.ty)?;
                    if place.stride != 0 {
                        self.loaded.push((place, is_certain));
                        if self.is_inner && is_certain && self.inner_cell.is_none() {
                            self.inner_cell = self.store_after(id, region).map(|store| (Some(id), store));
                        }
                        continue;
                    }
                    let address = self.scalars.invariant(node.operands[0])?;
                    if let Some(inner) = self.inner.as_mut().filter(|_| self.is_inner && is_certain) {
                        inner.loads.push(self.scalars.hoist_load(id, address, true));
                        self.memory.accesses.push(Access { place, alias, is_store: false, epoch: 0, is_inner: true });
                        continue;
                    }
                    let is_readable = Readable::default().allows(self.module, self.scalars.code.function, id);
                    // Its address must not come from a load that is made too early, before the tests have passed.
                    let is_early = address == node.operands[0] || !self.has_late_load;
                    (!self.is_inner && (is_readable || (is_certain && is_early && !self.is_guarded))).then_some(())?;
                    self.has_late_load |= *has_stored && matches!(node.ty, Ty::Ptr(_) | Ty::Int(_));
                    let store = self.store_after(id, region).filter(|_| is_certain);
                    let initial = self.scalars.hoist_load(id, address, store.is_none());
                    self.memory.accesses.push(Access {
                        place,
                        alias,
                        is_store: store.is_some(),
                        epoch: 0,
                        is_inner: false,
                    });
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
                Op::Theta(theta) => self.read_inner(theta)?,
                Op::Gamma(gamma) => match self.arm_taken(id) {
                    Some(arm) => self.region(self.scalars.code.function[gamma].arms[arm], guard, waiting)?,
                    None => self.gamma(gamma, node.operands[0], guard, waiting)?,
                },
                _ if self.inner_cell.is_some_and(|it| it.0 == Some(id) || it.1 == id) => {}
                Op::Store(_) if self.is_inner => return None,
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

    /// The arm of the gamma round the inner loop that a test before the vector loops makes sure of.
    fn arm_taken(&self, gamma: NodeId) -> Option<usize> {
        self.inner.as_ref()?.guard.filter(|it| it.0 == gamma).map(|it| it.1)
    }

    fn read_inner(&mut self, theta: ThetaId) -> Option<()> {
        let (function, inner) = (&*self.scalars.code.function, self.inner.as_ref()?);
        let Theta { body, mut variables, mut outputs, .. } = function[theta].clone();
        variables.retain(|it| function[it.port].ty != Ty::State && !inner.is_counter(it.port));
        outputs.retain(|it| function[it.port].ty != Ty::State);
        let mut starts: Vec<Id> = variables.iter().map(|it| self.formula(it.initial)).collect::<Option<_>>()?;
        let mut cell = None;
        if let Some((load, store)) = self.inner_cell {
            let function = &*self.scalars.code.function;
            let (Op::Store(alias), &[address, next]) = (function[store].op, &function[store].operands[..]) else {
                return None;
            };
            // Its address has been hoisted if it is the same on each trip.
            (!function.nodes_in(body).contains(&address) && !self.inner.as_ref()?.is_counter(address)).then_some(())?;
            let place = self.place(address, function[next].ty).filter(|it| it.stride != 0)?;
            if let Some(load) = load {
                starts.push(self.load(place, Alias::Any, None)?);
                variables.push(ThetaVariable { port: load, initial: load, next });
            }
            outputs.push(ThetaOutput { port: store, value: next });
            cell = Some((place, store, alias));
        }
        let leaf = |this: &mut Self, value: NodeId, like: NodeId, kind: fn(usize, u8) -> Kind, index: usize| {
            let ty = Some(this.scalars.code.function[like].ty).filter(|&it| is_lane(it) && it != Ty::Bool)?;
            let id = this.formulas.add(kind(index, ty.bits() as u8), Format::new(ty.bits() as u8, false).bounds());
            this.values.insert(value, Some(id));
            Some(ty.bits() as u8)
        };
        let each = variables.iter().enumerate().map(|(index, it)| leaf(self, it.port, it.port, Kind::Within, index));
        let widths: Vec<u8> = each.collect::<Option<_>>()?;
        self.is_inner = true;
        self.region(body, None, &mut Vec::new())?;
        self.is_inner = false;
        for ((variable, bits), start) in variables.iter().zip(widths).zip(starts) {
            let next = self.formula(variable.next)?;
            self.inner.as_mut()?.variables.push((bits, start, next));
        }
        for (index, output) in outputs.iter().enumerate() {
            let result = (leaf(self, output.port, output.value, Kind::After, index)?, self.formula(output.value)?);
            self.inner.as_mut()?.results.push(result);
        }
        let Some((place, store, alias)) = cell else { return Some(()) };
        let value = self.values[&store]?;
        self.store(Waiting { place, alias, value, guard: None })
    }

    fn both(&mut self, guard: Option<Id>, condition: Id) -> Id {
        guard.map_or(condition, |guard| self.formulas.binary(Binary::And, guard, condition))
    }

    /// For how many trips a place stays within the object that it names.
    fn trips_within(&self, place: Place) -> Option<i128> {
        let function = &*self.scalars.code.function;
        let &[(object, _)] = &self.memory.bases[place.base].0[..] else { return None };
        let bytes = function.readable_bytes(self.module, object)?;
        let (below, above) = (i128::from(place.constant), i128::from(bytes) - i128::from(place.constant + place.size));
        let room = if place.stride < 0 { below } else { above };
        (below >= 0 && above >= 0 && place.stride != 0).then(|| room / i128::from(place.stride.abs()) + 1)
    }

    fn load(&mut self, place: Place, alias: Alias, mut guard: Option<Id>) -> Option<Id> {
        let epoch = self.memory.stores.len();
        self.memory.accesses.push(Access { place, alias, is_store: false, epoch, is_inner: self.is_inner });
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
        let stream = Stream {
            place: if is_whole { Place { size: place.stride, ..record } } else { record },
            epoch,
            guard,
            is_inner: self.is_inner,
        };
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
        self.memory.accesses.push(Access { place, alias: store.alias, is_store: true, epoch, is_inner: false });
        let is_fellow = |it: &(Waiting, usize)| it.0.place.is_beside(place);
        if self.members.iter().filter(|it| is_fellow(it)).count() == place.members() {
            let mut record: Vec<_> = self.members.extract_if(.., |it| is_fellow(it)).collect();
            record.sort_by_key(|it| it.0.place.constant);
            record.windows(2).all(|it| it[0].0.place.constant + place.size == it[1].0.place.constant).then_some(())?;
            record.iter().for_each(|it| self.memory.accesses[it.1].epoch = epoch);
            let stream = Stream { place: record[0].0.place, epoch, guard: store.guard, is_inner: false };
            self.memory.stores.push(Store { stream, values: record.iter().map(|it| it.0.value).collect() });
        }
        Some(())
    }
}

/// How a node rounds, if it is a call that only does that.
pub(super) fn rounding_of(module: &Module, function: &Function, call: NodeId) -> Option<Rounding> {
    let (Op::Call(_), &[callee, argument]) = (function[call].op, &function[call].operands[..]) else { return None };
    let Op::Global(callee) = function[callee].op else { return None };
    module[callee].callable()?.rounding.filter(|_| function[argument].ty.is_float() && is_lane(function[argument].ty))
}

pub(super) fn is_lane(ty: Ty) -> bool {
    matches!(ty, Ty::Bool | Ty::Int(..=64) | Ty::Ptr(_) | Ty::Float(_)) && ty.bits() <= 64
}
