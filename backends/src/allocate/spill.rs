//! Decides which values are in registers at each point, so that they always fit.
//!
//! Within a block it evicts the value whose next use is furthest, as in Braun and Hack (2009), but beyond the block
//! the distance is weighted by the chance of getting there. [`arrival`](super::arrival) chooses what is in registers
//! where paths meet. That choice needs to know what the rest of a loop does, so a function that reloads on an edge is
//! planned again with what the last round showed. A value is stored either once after its definition or wherever it
//! is evicted, whichever runs less often.

use std::ops::Range;

use index_vec::{IndexVec, index_vec};

use super::Tactic;
use super::arrival::Forecast;
use super::liveness::{DEAD, DECAY, LIVE_OUT, Liveness};
use super::pressure::Pressure;
use crate::machine::{
    Block, BlockId, Class, Flow, Function, Instruction, Kind, Machine, Operand, RegisterFile, Role, Units, Value,
};

const ROUNDS: usize = 3;
/// Below so many calls for each call of the function, no value stays in a register across one. Each also counts a
/// little for the size of its stores and reloads.
const RARE_CALLS: f32 = 0.35;
const RARE_CALL_SIZE_COST: f32 = 0.05;
const MAX_SEARCHED_PARAMETERS: usize = 64;
/// What a store costs by being there, in runs for each call of the function.
const STORE_SIZE_COST: f32 = 0.03;
/// How much further off, in instructions, the next use of a value seems if the value can be made again.
const RECIPE_DISTANCE: f32 = 70.0;
/// How much nearer it seems if evicting the value means a store each time.
const STORE_DISTANCE: f32 = 50.0;
/// A use that can read memory still reloads a value that is needed again within this distance.
const RELOAD_DISTANCE: f32 = 150.0;

/// Where a value is at the start or end of a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Residence {
    Memory,
    Register,
    /// In a register, and evicting it needs no store.
    Both,
}

/// Something that happens just before an instruction.
#[derive(Clone, Copy, Debug)]
pub(super) struct Action {
    pub position: u32,
    pub value: Value,
    pub kind: ActionKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ActionKind {
    Reload,
    /// The value must be in its slot from here on.
    Store,
    /// The value leaves its register.
    Evict,
}

#[derive(Default)]
pub(super) struct Plan {
    /// For each of liveness's entries.
    pub residence: Vec<Residence>,
    actions: Vec<Action>,
    exits: Vec<(Value, Residence)>,
    /// For each block, its actions and its exits.
    ranges: IndexVec<BlockId, (Range<usize>, Range<usize>)>,
    /// Whether a value is stored right after its definition, so that no other store of it is needed.
    pub stored_at_definition: IndexVec<Value, bool>,
    pub needs_slot: IndexVec<Value, bool>,
}

impl Plan {
    pub fn actions(&self, block: BlockId) -> &[Action] {
        &self.actions[self.ranges[block].0.clone()]
    }

    /// The values in registers at the end of a block.
    pub fn exits(&self, block: BlockId) -> &[(Value, Residence)] {
        &self.exits[self.ranges[block].1.clone()]
    }

    pub fn covers(&self, block: BlockId) -> bool {
        block.index() < self.ranges.len()
    }
}

/// Also sets the `last` and `absent` marks of the operands, and may commute instructions.
pub(super) fn plan(
    function: &mut Function,
    machine: &dyn Machine,
    tactic: Tactic,
    flow: &Flow,
    liveness: &Liveness,
) -> Plan {
    let registers = machine.registers();
    let classes = (0..registers.classes.len()).map(|class| Pressure::of_class(registers, Class(class as u8)));
    let mut spiller = Spiller {
        machine,
        registers,
        flow,
        liveness,
        capacity: Pressure::of_units(registers, !function.reserved),
        class_pressure: classes.collect(),
        calls_are_rare: tactic.is_lazy && calls_are_rare(function),
        states: index_vec![State { residence: Residence::Memory, next_use: DEAD, lost_at: DEAD }; function.values.len()],
        leaving: index_vec![0.0; function.values.len()],
        has_leaving: false,
        held: Vec::new(),
        pressure: Pressure::default(),
        full_at: vec![DEAD; registers.classes.len()],
        plan: Plan::default(),
        forecast: Forecast::new(function, liveness),
        block: BlockId::new(0),
        position: 0,
        function,
    };
    for round in 1..=ROUNDS {
        let previous = std::mem::take(&mut spiller.plan);
        spiller.plan.residence = vec![Residence::Memory; liveness.entries.len()];
        spiller.function.blocks.indices().for_each(|block| spiller.plan_block(block, &previous));
        let evicts = spiller.plan.actions.iter().any(|action| action.kind != ActionKind::Reload);
        let has_joins = spiller.function.blocks.indices().any(|block| flow.predecessors(block).len() > 1);
        if round == ROUNDS || !has_joins || (round == 1 && !evicts && spiller.forecast.is_settled()) {
            break;
        }
        if round > 1 && (!flow.has_loops || spiller.plan.residence == previous.residence) {
            break;
        }
        spiller.forecast.propagate(spiller.function, flow, liveness);
    }
    spiller.place_stores();
    spiller.plan
}

/// Whether storing values round each call is cheaper than saving preserved registers for them on entry.
fn calls_are_rare(function: &Function) -> bool {
    let calls = |block: &Block| block.instructions.iter().filter(|it| it.kind == Kind::Call).count() as f32;
    function.blocks.iter().map(|block| calls(block) * (block.frequency + RARE_CALL_SIZE_COST)).sum::<f32>() < RARE_CALLS
}

#[derive(Clone, Copy)]
struct State {
    residence: Residence,
    next_use: u32,
    /// Where in the current block the value was first evicted.
    lost_at: u32,
}

struct Spiller<'a> {
    function: &'a mut Function,
    machine: &'a dyn Machine,
    registers: &'a RegisterFile,
    flow: &'a Flow,
    liveness: &'a Liveness,
    capacity: Pressure,
    class_pressure: Vec<Pressure>,
    calls_are_rare: bool,
    states: IndexVec<Value, State>,
    /// The urgency of each value at the end of the current block, if `has_leaving`.
    leaving: IndexVec<Value, f32>,
    has_leaving: bool,
    /// The values in registers.
    held: Vec<Value>,
    pressure: Pressure,
    /// For each class, the first place in the current block with no room for one more value.
    full_at: Vec<u32>,
    plan: Plan,
    forecast: Forecast,
    block: BlockId,
    position: u32,
}

impl Spiller<'_> {
    fn weight(&self, value: Value) -> Pressure {
        self.class_pressure[usize::from(self.function.values[value].class.0)]
    }

    fn is_held(&self, value: Value) -> bool {
        self.states[value].residence != Residence::Memory
    }

    fn hold(&mut self, value: Value, residence: Residence) {
        let always_stored = self.liveness.pinned[value] || self.function.values[value].recipe.is_some();
        self.states[value].residence = if always_stored { Residence::Both } else { residence };
        self.pressure += self.weight(value);
        self.held.push(value);
    }

    fn release(&mut self, value: Value) {
        if let Some(index) = self.held.iter().rposition(|&held| held == value) {
            self.held.remove(index);
            self.states[value].residence = Residence::Memory;
            self.pressure -= self.weight(value);
        }
    }

    fn act(&mut self, kind: ActionKind, value: Value) {
        self.plan.actions.push(Action { position: self.position, value, kind });
    }

    fn plan_block(&mut self, block: BlockId, previous: &Plan) {
        self.block = block;
        self.enter(previous);
        let (first_action, first_exit) = (self.plan.actions.len(), self.plan.exits.len());
        let mut instructions = std::mem::take(&mut self.function.blocks[block].instructions);
        let length = instructions.len() as u32;
        for (position, instruction) in instructions.iter_mut().enumerate() {
            self.position = position as u32;
            self.plan_instruction(instruction, length);
        }
        self.function.blocks[block].instructions = instructions;
        for index in self.liveness.of(block) {
            let entry = self.liveness.entries[index];
            let lost_at = match self.plan.residence[index] {
                Residence::Memory => self.full_at[usize::from(self.function.values[entry.value].class.0)],
                Residence::Register | Residence::Both => self.states[entry.value].lost_at,
            };
            self.forecast.observe(index, entry.first_use, lost_at);
        }
        for value in self.held.drain(..) {
            self.plan.exits.push((value, std::mem::replace(&mut self.states[value].residence, Residence::Memory)));
        }
        self.plan.ranges.push((first_action..self.plan.actions.len(), first_exit..self.plan.exits.len()));
        if std::mem::take(&mut self.has_leaving) {
            self.liveness.clear_leaving(self.function, block, &mut self.leaving);
        }
    }

    fn enter(&mut self, previous: &Plan) {
        self.pressure = Pressure::default();
        self.full_at.fill(DEAD);
        for entry in &self.liveness.entries[self.liveness.of(self.block)] {
            self.states[entry.value] = State { residence: Residence::Memory, next_use: entry.first_use, lost_at: DEAD };
        }
        let plans = [&self.plan, previous];
        let candidates = self.forecast.candidates(self.function, self.flow, self.liveness, plans, self.block);
        for &(index, residence) in &candidates {
            let value = self.liveness.entries[index].value;
            if (self.pressure + self.weight(value)).fits(self.capacity) {
                self.hold(value, residence);
                self.plan.residence[index] = self.states[value].residence;
            }
        }
        self.forecast.recycle(candidates);
    }

    /// How far off the next use of a value is, in instructions.
    fn distance(&mut self, value: Value, length: u32) -> f32 {
        match self.states[value].next_use {
            DEAD => f32::INFINITY,
            LIVE_OUT => {
                if !std::mem::replace(&mut self.has_leaving, true) {
                    self.liveness.add_leaving_urgency(self.function, self.flow, self.block, &mut self.leaving);
                }
                (length - self.position) as f32 - self.leaving[value].clamp(1e-30, 1.0).ln() / DECAY
            }
            position => (position - self.position) as f32,
        }
    }

    /// The value in a pressure set that is cheapest to evict, among those that `allowed` passes.
    fn victim(&mut self, set: usize, length: u32, allowed: impl Fn(Value) -> bool) -> Value {
        let mut best = None;
        for index in 0..self.held.len() {
            let value = self.held[index];
            if !self.weight(value).counts_in(set) || !allowed(value) {
                continue;
            }
            let mut distance = self.distance(value, length);
            if self.function.values[value].recipe.is_some() {
                distance += RECIPE_DISTANCE;
            } else if self.states[value].residence == Residence::Register {
                let frequency = |block: BlockId| self.function.blocks[block].frequency.max(f32::MIN_POSITIVE);
                distance -=
                    STORE_DISTANCE * (frequency(self.liveness.defined_in[value]) / frequency(self.block)).min(1.0);
            }
            if best.is_none_or(|(_, furthest)| distance > furthest) {
                best = Some((value, distance));
            }
        }
        best.expect("an instruction needs more registers than its class has").0
    }

    /// Makes sure that a value survives the loss of its register.
    fn save(&mut self, value: Value) {
        let state = &mut self.states[value];
        state.lost_at = state.lost_at.min(self.position);
        if state.residence == Residence::Register {
            state.residence = Residence::Both;
            self.act(ActionKind::Store, value);
        }
    }

    fn evict(&mut self, value: Value) {
        self.save(value);
        self.act(ActionKind::Evict, value);
        self.release(value);
    }

    fn plan_instruction(&mut self, instruction: &mut Instruction, length: u32) {
        if instruction.operands.is_empty() && instruction.clobbers == 0 {
            return;
        }
        let mut all_held = true;
        for operand in &mut instruction.operands {
            (operand.absent, operand.last) = (false, operand.next_use == DEAD);
            self.states[operand.value].next_use = operand.next_use;
            all_held &= !operand.is_use() || self.is_held(operand.value);
        }
        let first_reload = self.held.len();
        if !all_held {
            self.choose_reloads(instruction, length);
        }
        let reloads: smallvec::SmallVec<[Value; 4]> = self.held[first_reload..].into();
        self.make_room(instruction, length);
        reloads.into_iter().for_each(|value| self.act(ActionKind::Reload, value));
        for operand in instruction.uses() {
            if operand.last {
                self.release(operand.value);
            }
        }
        for def in instruction.defs() {
            if !def.last {
                self.hold(def.value, Residence::Register);
            }
        }
    }

    /// Holds the uses that must be in registers, and marks those that can come straight from memory.
    fn choose_reloads(&mut self, instruction: &mut Instruction, length: u32) {
        let has_memory = instruction.memory.is_present();
        if instruction.commutes && !has_memory {
            let (first, second) = (instruction.operands[1], instruction.operands[2]);
            if !self.is_held(first.value) && self.is_held(second.value) && second.last {
                self.machine.commute(instruction);
                (instruction.operands[1].role, instruction.operands[2].role) = (first.role, second.role);
            }
        }
        let (tied, mut may_fold) = (instruction.is_tied(), !has_memory);
        for index in (0..instruction.operands.len()).rev() {
            let operand = instruction.operands[index];
            if !operand.is_use() || operand.has_register() || self.is_held(operand.value) {
                continue;
            }
            let alone = instruction.uses().filter(|other| other.value == operand.value).count() == 1;
            let in_memory = self.function.recipe(operand.value).is_none_or(|recipe| recipe.is_load);
            let folds = may_fold && operand.role == Role::FoldableUse && in_memory;
            let may_commute =
                || instruction.commutes && instruction.operands[2].last && !instruction.operands[2].absent;
            let is_copied = tied && index == 1 && !may_commute();
            if alone && (folds || is_copied) && !self.is_worth_holding(operand.value, length) {
                instruction.operands[index].absent = true;
                may_fold &= tied && index == 1;
            } else {
                self.hold(operand.value, Residence::Both);
            }
        }
        for operand in instruction.operands.iter_mut().filter(|operand| operand.is_use()) {
            operand.absent |= !self.is_held(operand.value);
        }
    }

    fn is_worth_holding(&mut self, value: Value, length: u32) -> bool {
        let distance = self.distance(value, length);
        let weight = self.weight(value);
        match (self.pressure + weight + weight).excess(self.capacity) {
            _ if distance > RELOAD_DISTANCE => false,
            None => true,
            Some(set) => (0..self.held.len()).any(|index| {
                let other = self.held[index];
                self.weight(other).counts_in(set)
                    && self.states[other].next_use != DEAD
                    && self.distance(other, length) > 2.0 * distance + 8.0
            }),
        }
    }

    /// The pressure of the held values that an instruction uses and that pass a test, each counted once.
    fn used_pressure(&self, instruction: &Instruction, test: impl Fn(&Operand) -> bool) -> Pressure {
        let mut pressure = Pressure::default();
        for (index, operand) in instruction.operands.iter().enumerate() {
            let repeated = || instruction.operands[..index].iter().any(|other| other.value == operand.value);
            if operand.is_use() && !operand.absent && test(operand) && !repeated() {
                pressure += self.weight(operand.value);
            }
        }
        pressure
    }

    /// Evicts until there is room for what lives through the instruction, for what it reads, and for the reloads.
    fn make_room(&mut self, instruction: &mut Instruction, length: u32) {
        let (mut fixed_before, mut fixed_after): (Units, Units) = (0, instruction.clobbers);
        let (mut defs, mut early) = (Pressure::default(), Pressure::default());
        for operand in &instruction.operands {
            if operand.has_register() {
                fixed_after |= self.registers.units(operand.register);
                fixed_before |= if operand.role == Role::Def { 0 } else { self.registers.units(operand.register) };
            } else if !operand.is_use() {
                defs += self.weight(operand.value);
                if operand.role == Role::EarlyDef {
                    early += self.weight(operand.value);
                }
            }
        }
        if instruction.kind == Kind::Call && self.calls_are_rare && instruction.uses().all(Operand::has_register) {
            fixed_after |= self.registers.preserved;
        }
        let usable = !self.function.reserved;
        let through_limit = self.capacity - Pressure::of_units(self.registers, fixed_after & usable) - defs;
        if fixed_after == 0 && (self.pressure + self.capacity_margin()).fits(through_limit) {
            return;
        }
        if instruction.kind == Kind::Call {
            self.drop_recipes(instruction);
        }
        let through = loop {
            let through = self.pressure - self.used_pressure(instruction, |operand| operand.last);
            let Some(set) = through.excess(through_limit) else { break through };
            let stays = |value| !instruction.uses().any(|operand| operand.value == value && operand.last);
            let victim = self.victim(set, length, stays);
            self.lose(instruction, victim);
        };
        for (full_at, &weight) in self.full_at.iter_mut().zip(&self.class_pressure) {
            if !(through + weight).fits(through_limit) {
                *full_at = self.position.min(*full_at);
            }
        }
        loop {
            let is_free_use = |value| instruction.uses().any(|used| used.value == value && !used.has_register());
            let passing = self.used_pressure(instruction, |operand| operand.last && !is_free_use(operand.value));
            let mut reading = self.pressure - passing + early + Pressure::of_units(self.registers, fixed_before);
            if instruction.is_tied() && (instruction.operands[1].absent || !instruction.operands[1].last) {
                reading += self.weight(instruction.operands[0].value);
            }
            let Some(set) = reading.max(self.pressure).excess(self.capacity) else { break };
            let victim = self.victim(set, length, |value| !instruction.uses().any(|used| used.value == value));
            self.evict(victim);
        }
    }

    /// Room for one more value of any class.
    fn capacity_margin(&self) -> Pressure {
        self.class_pressure.iter().fold(Pressure::default(), |most, &weight| most.max(weight))
    }

    /// Takes a value out of its register: before the instruction, or after it if it is an operand.
    fn lose(&mut self, instruction: &mut Instruction, value: Value) {
        let mut is_used = false;
        for operand in instruction.operands.iter_mut().filter(|operand| operand.value == value) {
            (operand.last, is_used) = (true, true);
        }
        if is_used { self.save(value) } else { self.evict(value) }
    }

    /// Outside loops, making a value again is cheaper than saving a register to keep it across a call.
    fn drop_recipes(&mut self, call: &mut Instruction) {
        for index in (0..self.held.len()).rev() {
            let value = self.held[index];
            if self.function.recipe(value).is_some_and(|recipe| {
                self.function.blocks[self.block].frequency < 1.5 * self.function.blocks[recipe.home].frequency
            }) {
                self.lose(call, value);
            }
        }
    }

    /// Finds the values that need slots, and for each the cheaper of the two ways to store it.
    fn place_stores(&mut self) {
        let (function, plan) = (&*self.function, &mut self.plan);
        let mut cost: IndexVec<Value, f32> = index_vec![0.0; function.values.len()];
        let mut dirty: IndexVec<Value, Option<BlockId>> = index_vec![None; function.values.len()];
        let mut needs_slot = self.liveness.pinned.clone();
        for (id, block) in function.blocks.iter_enumerated() {
            let mut store = |value: Value| cost[value] += block.frequency + STORE_SIZE_COST;
            plan.actions(id).iter().filter(|action| action.kind == ActionKind::Store).for_each(|it| store(it.value));
            if block.exit().kind == Kind::Jump {
                plan.exits(id)
                    .iter()
                    .filter(|exit| exit.1 == Residence::Register)
                    .for_each(|it| dirty[it.0] = Some(id));
                let arrivals = self.liveness.arrivals(function, id, block.successors[0].block);
                for (index, value) in arrivals.skip(block.arguments.len()) {
                    if plan.residence[index] != Residence::Register && dirty[value] == Some(id) {
                        store(value);
                    }
                }
            }
            for index in self.liveness.of(id).take(block.parameters.len()) {
                let entry = self.liveness.entries[index];
                needs_slot[entry.value] |= plan.residence[index] != Residence::Register && entry.first_use != DEAD;
            }
        }
        plan.stored_at_definition = self.liveness.pinned.clone();
        for (value, &cost) in cost.iter_enumerated() {
            let at_definition = function.blocks[self.liveness.defined_in[value]].frequency + STORE_SIZE_COST;
            plan.stored_at_definition[value] |= cost > at_definition * 1.01;
            needs_slot[value] = (needs_slot[value] || cost > 0.0) && function.values[value].recipe.is_none();
        }
        plan.needs_slot = needs_slot;
        self.spread_stores();
    }

    /// A parameter that is stored may find its value in the slot already, if its arguments are stored too. So the
    /// parameters that feed it are stored as well, where that runs no more often.
    fn spread_stores(&mut self) {
        let (function, plan) = (&*self.function, &mut self.plan);
        for (id, block) in function.blocks.iter_enumerated().flat_map(|it| (self.flow.is_head(it.0)).then_some(it)) {
            let stored = block.parameters.iter().enumerate().filter(|&(_, &it)| plan.stored_at_definition[it]);
            let mut work: Vec<_> = stored.map(|(position, _)| (id, position)).collect();
            while let Some((join, position)) = work.pop() {
                for source in self.flow.predecessors(join).iter().map(|&source| &function.blocks[source]) {
                    let argument = source.arguments[position];
                    let home = self.liveness.defined_in[argument];
                    if plan.stored_at_definition[argument]
                        || function.blocks[home].frequency > 1.3 * source.frequency
                        || self.flow.head[home] != Some(id)
                    {
                        continue;
                    }
                    if let Some(position) = function.blocks[home]
                        .parameters
                        .iter()
                        .take(MAX_SEARCHED_PARAMETERS)
                        .position(|&it| it == argument)
                    {
                        (plan.stored_at_definition[argument], plan.needs_slot[argument]) = (true, true);
                        work.push((home, position));
                    }
                }
            }
        }
    }
}
