//! Gives a register to each stay of a value, in reverse postorder, and writes the moves, spills and reloads.
//!
//! Each stay takes the free register that best meets its [wishes](super::wishes), as in Braun, Mallon and Hack (2010).
//! A value moves only before an instruction that needs its register, on an edge into a join, or once a call is likely.
//! So a parameter stays where it arrived on a path that returns early, which then touches no preserved register.

mod edges;
mod instructions;

use index_vec::{IndexVec, index_vec};

use super::homes::Homes;
use super::liveness::Liveness;
use super::moves::{self, Move, Place, Sequencer};
use super::slots::Slots;
use super::spill::{ActionKind, Plan};
use super::tactics::{Pull, Tactic};
use super::wishes::{Goal, Wish, Wishes};
use crate::machine::{
    Base, BlockId, ENTRY, Flow, Function, Instruction, Kind, Machine, NO_VALUE, Register, RegisterFile, Units, Value,
    ValueData, set_bits,
};

// What a choice of register gains or loses, in moves for each run of the block.
const GOAL: f32 = 1.1;
const CROSSING: f32 = 1.6;
const IN_THE_WAY: f32 = 0.6;
const WANTED_BY_ANOTHER: f32 = 0.45;
const FIRST_USE_OF_PRESERVED: f32 = 0.5;
const WASTED_PRESERVED: f32 = 0.03;
const HELD_AT_LOOP_HEAD: f32 = 0.04;
const AT_HOME: f32 = 8.0;
const WEAKLY_AT_HOME: f32 = 0.9;
const IN_A_GROUP: f32 = 0.9;
const BESIDE_PARTNER: f32 = 0.55;
const ROOM_FOR_PARTNER: f32 = 0.25;

/// The chance of living through a call at which a value moves to a preserved register ahead of time: where the frame is
/// needed anyway, and where the move might be the only reason for one.
const LIKELY_CROSSING: f32 = 0.6;
const CERTAIN_CROSSING: f32 = 0.98;
/// The same where each move counts alike, however seldom it runs.
const POSSIBLE_CROSSING: f32 = 0.03;

/// How many later stays are asked whether they want a register.
const LOOKAHEAD: usize = 12;

#[derive(Clone, Copy)]
pub(super) struct Inputs<'a> {
    pub machine: &'a dyn Machine,
    pub tactic: Tactic,
    pub flow: &'a Flow,
    pub liveness: &'a Liveness,
    pub plan: &'a Plan,
    pub slots: &'a Slots,
    pub homes: Option<&'a Homes>,
}

pub(super) fn colour(function: &mut Function, inputs: Inputs, wishes: &Wishes) {
    let registers = inputs.machine.registers();
    let mut colourer = Colourer {
        inputs,
        wishes,
        registers,
        register_of: index_vec![Register::NONE; function.values.len()],
        holders: [(Value::new(0), Wish::default()); 64],
        held: 0,
        occupied: 0,
        written: 0,
        entry_registers: vec![Register::NONE; inputs.liveness.entries.len()],
        entry_units: index_vec![0; function.blocks.len()],
        exits: Vec::new(),
        exit_starts: vec![0],
        is_framed: index_vec![false; function.blocks.len()],
        sequencer: Sequencer::new(registers),
        moves: Vec::new(),
        code: Vec::new(),
        stays: &[],
        block: BlockId::new(0),
        first_use_cost: 0.0,
        loop_units: 0,
        contested: [0.0; 64],
        function,
    };
    colourer.function.blocks.indices().for_each(|block| colourer.colour_block(block));
    colourer.function.blocks.indices().for_each(|block| colourer.connect(block));
    colourer.function.blocks.indices().for_each(|block| colourer.hoist_edge_moves(block));
}

struct Colourer<'a> {
    function: &'a mut Function,
    inputs: Inputs<'a>,
    wishes: &'a Wishes,
    registers: &'a RegisterFile,
    register_of: IndexVec<Value, Register>,
    /// What each register in `held` holds.
    holders: [(Value, Wish); 64],
    /// A set of registers, not of units.
    held: u64,
    occupied: Units,
    written: Units,
    /// For each of liveness's entries. Until its block is reached, this is where the first edge brought it.
    entry_registers: Vec<Register>,
    entry_units: IndexVec<BlockId, Units>,
    /// The values in registers at the end of each block so far, and where the list of each block begins.
    exits: Vec<(Value, Register)>,
    exit_starts: Vec<usize>,
    /// For each block so far, whether every path to its end needs the frame.
    is_framed: IndexVec<BlockId, bool>,
    sequencer: Sequencer<'a>,
    moves: Vec<Move>,
    code: Vec<Instruction>,
    /// The stays of the current block that have not begun, the last first.
    stays: &'a [(u32, Wish)],
    block: BlockId,
    first_use_cost: f32,
    /// The units in use at the head of the current loop.
    loop_units: Units,
    /// While a join is entered, the share of its runs on which each register holds a value that is yet to be placed.
    contested: [f32; 64],
}

impl Colourer<'_> {
    fn assign(&mut self, value: Value, register: Register, wish: Wish) {
        self.register_of[value] = register;
        self.holders[register.index()] = (value, wish);
        self.held |= 1 << register.0;
        self.occupied |= self.registers.units(register);
        self.written |= self.registers.units(register);
    }

    fn release(&mut self, value: Value) {
        let register = std::mem::replace(&mut self.register_of[value], Register::NONE);
        if register != Register::NONE {
            self.held &= !(1 << register.0);
            self.occupied &= !self.registers.units(register);
        }
    }

    /// Where a value that is in no register comes from.
    fn home(&self, value: Value) -> Place {
        self.inputs.slots[value].map_or(Place::Recipe, Place::Slot)
    }

    fn place(&self, value: Value) -> Place {
        match self.register_of[value] {
            Register::NONE => self.home(value),
            register => Place::Register(register),
        }
    }

    fn copy(&mut self, value: Value, from: Place, to: Place) {
        self.code.push(moves::single(self.function, self.registers, Move { value, from, to }));
    }

    fn store_if_due(&mut self, value: Value) {
        if self.inputs.plan.stored_at_definition[value] {
            self.copy(value, self.place(value), self.home(value));
        }
    }

    fn next_stay(&mut self) -> Wish {
        let (&(_, wish), rest) = self.stays.split_last().expect("each definition and reload has a wish");
        self.stays = rest;
        wish
    }

    fn colour_block(&mut self, block: BlockId) {
        self.block = block;
        self.stays = self.wishes.stays(block);
        self.first_use_cost = FIRST_USE_OF_PRESERVED / self.function.blocks[block].frequency.max(1.0);
        self.loop_units = self.inputs.flow.head[block].map_or(0, |head| self.entry_units[head]);
        let mut instructions = std::mem::take(&mut self.function.blocks[block].instructions);
        let actions = self.inputs.plan.actions(block);

        self.enter();
        let earlier = self.inputs.flow.predecessors(block).iter().filter(|&&source| source < block);
        let last_call = instructions.iter().rposition(|instruction| instruction.kind == Kind::Call);
        self.is_framed[block] = last_call.is_some()
            || instructions.iter().any(|it| matches!(it.memory.base, Base::Slot(_)))
            || self.occupied & self.registers.preserved != 0
            || (block != ENTRY && earlier.copied().all(|source| self.is_framed[source]));
        self.shelter();
        let (mut actions, length) = (actions.iter().peekable(), instructions.len());
        for (position, instruction) in instructions.drain(..).enumerate() {
            while let Some(action) = actions.next_if(|action| action.position == position as u32) {
                let value = action.value;
                match action.kind {
                    ActionKind::Store if self.inputs.plan.stored_at_definition[value] => {}
                    ActionKind::Store => self.copy(value, self.place(value), self.home(value)),
                    ActionKind::Evict => self.release(value),
                    ActionKind::Reload => self.reload(value),
                }
            }
            // Until the last call, a register that the next call frees may serve.
            let shelters = Some(position) == last_call || (block, position) == (ENTRY, 0);
            let displaces = instruction.operands.iter().any(|it| it.has_register()) || instruction.clobbers != 0;
            self.colour_instruction(instruction);
            if displaces && position + 1 < length {
                self.go_home();
            }
            if shelters {
                self.shelter();
            }
        }
        instructions.reserve_exact(self.code.len());
        instructions.append(&mut self.code);
        self.function.blocks[block].instructions = instructions;
        self.leave();
    }

    /// Moves the values that are likely to live through a call to preserved registers now, and not on each path to one.
    fn shelter(&mut self) {
        if self.inputs.tactic.homes == Some(Pull::Strong) {
            return;
        }
        let likely = match (self.inputs.tactic.is_lazy, self.is_framed[self.block]) {
            (false, _) => POSSIBLE_CROSSING,
            (true, true) => LIKELY_CROSSING,
            (true, false) => CERTAIN_CROSSING,
        };
        for index in set_bits(self.held) {
            let (value, wish) = self.holders[index];
            if wish.crossing >= likely
                && self.registers.units[index] & self.registers.preserved == 0
                && let Some(register) = self.choose(value, &wish, self.occupied | !self.registers.preserved, &[])
            {
                self.copy(value, self.place(value), Place::Register(register));
                self.release(value);
                self.assign(value, register, wish);
            }
        }
    }

    /// Moves the values that have homes there, as far as those are free or are left at the same time.
    fn go_home(&mut self) {
        let Some(homes) = self.inputs.homes.filter(|_| self.inputs.tactic.homes == Some(Pull::Strong)) else { return };
        let is_away = |it: &(Register, Value, Wish)| homes[it.1] != it.0 && homes[it.1] != Register::NONE;
        let mut away: Vec<_> = self.held_values().filter(is_away).collect();
        loop {
            let staying = away.iter().fold(self.occupied, |units, it| units & !self.registers.units(it.0));
            let before = away.len();
            away.retain(|it| self.registers.units(homes[it.1]) & staying == 0);
            if away.len() == before {
                break;
            }
        }
        away.iter().for_each(|it| self.release(it.1));
        let in_place = self.occupied;
        for (old, value, wish) in away {
            self.assign(value, homes[value], wish);
            self.moves.push(Move { value, from: Place::Register(old), to: Place::Register(homes[value]) });
        }
        self.flush_moves(in_place);
    }

    fn reload(&mut self, value: Value) {
        let wish = self.next_stay();
        let register = self.choose(value, &wish, self.occupied, &[]).unwrap_or_else(|| self.compact_for(value));
        self.copy(value, self.home(value), Place::Register(register));
        self.assign(value, register, wish);
    }

    fn resolve(&self, goal: Goal) -> Register {
        match goal {
            Goal::None => Register::NONE,
            Goal::Register(register) => register,
            Goal::Entry(index) => self.entry_registers[index as usize],
        }
    }

    fn goal(&self, wish: &Wish) -> Register {
        match self.resolve(wish.near) {
            Register::NONE => self.resolve(wish.far),
            register => register,
        }
    }

    /// The units that stays which begin before `end` are headed for.
    fn wanted_before(&self, end: u32) -> Units {
        let soon = self.stays.iter().rev().take(LOOKAHEAD).take_while(|(position, _)| *position < end);
        let goals = soon.filter(|(_, wish)| wish.weight > 0.25).map(|(_, wish)| self.goal(wish));
        goals.filter(|&goal| goal != Register::NONE).fold(0, |all, goal| all | self.registers.units(goal))
    }

    /// The best register for a stay outside `blocked`. `bonuses` are what some registers save besides.
    fn choose(&self, value: Value, wish: &Wish, blocked: Units, bonuses: &[(Register, f32)]) -> Option<Register> {
        let (goal, wanted) = (self.goal(wish), self.wanted_before(wish.end));
        let blocked = blocked | self.function.reserved;
        let loop_cost = HELD_AT_LOOP_HEAD * if wish.end == u32::MAX { 4.0 } else { 1.0 };
        let at_home = if self.inputs.tactic.homes == Some(Pull::Strong) { AT_HOME } else { WEAKLY_AT_HOME };
        let mut best = (None, f32::NEG_INFINITY);
        for &register in self.registers.class(self.function.values[value].class).registers {
            let units = self.registers.units(register);
            if units & blocked != 0 {
                continue;
            }
            let if_in = |set: Units, cost: f32| if units & set != 0 { cost } else { 0.0 };
            let mut score = if_in(wish.among, IN_A_GROUP)
                - if_in(wish.avoid & !wish.among, IN_THE_WAY)
                - if_in(!self.registers.preserved, CROSSING * wish.crossing);
            score -= if_in(self.registers.preserved, WASTED_PRESERVED) + self.contested[register.index()];
            score -= if_in(self.registers.preserved & !self.written, self.first_use_cost);
            if register == goal {
                score += GOAL * wish.weight.max(0.1);
            } else {
                score -= if_in(wanted, WANTED_BY_ANOTHER) + if_in(self.loop_units, loop_cost);
            }
            score += bonuses.iter().filter(|bonus| bonus.0 == register).map(|bonus| bonus.1).sum::<f32>();
            score += if self.inputs.homes.is_some_and(|homes| homes[value] == register) { at_home } else { 0.0 };
            score += self.pairing(value, register, blocked);
            if score > best.1 {
                best = (Some(register), score);
            }
        }
        best.0
    }

    /// What a register is worth to a value that has a partner.
    fn pairing(&self, value: Value, register: Register, blocked: Units) -> f32 {
        let ValueData { partner, is_high, .. } = self.function.values[value];
        let beside = Register(register.0 ^ 1);
        match self.register_of[partner] {
            _ if partner == NO_VALUE || (register.0 % 2 == 1) != is_high => 0.0,
            Register::NONE if self.registers.units(beside) & blocked == 0 => ROOM_FOR_PARTNER,
            other if other == beside => BESIDE_PARTNER,
            _ => 0.0,
        }
    }

    fn held_values(&self) -> impl Iterator<Item = (Register, Value, Wish)> {
        set_bits(self.held).map(|index| (Register(index as u8), self.holders[index].0, self.holders[index].1))
    }

    /// Sorts the most demanding classes first, which is the order in which values that fit by count can be placed.
    fn difficulty(&self, value: Value) -> (usize, std::cmp::Reverse<u8>) {
        let class = self.function.values[value].class;
        (self.registers.class_units(class).count_ones() as usize, std::cmp::Reverse(self.registers.class(class).bytes))
    }

    /// Packs the held values anew, where pairs or restricted classes leave no register for one more.
    fn compact_for(&mut self, newcomer: Value) -> Register {
        let mut values: Vec<_> = self.held_values().collect();
        values.iter().for_each(|&(_, value, _)| self.release(value));
        values.push((Register::NONE, newcomer, Wish::default()));
        values.sort_by_key(|&(_, value, _)| self.difficulty(value));
        for (old, value, wish) in values {
            let new = self.choose(value, &wish, self.occupied, &[(old, 100.0)]).expect("the spiller left room");
            self.assign(value, new, wish);
            if value != newcomer {
                self.moves.push(Move { value, from: Place::Register(old), to: Place::Register(new) });
            }
        }
        let register = self.register_of[newcomer];
        self.release(newcomer);
        self.flush_moves(0);
        register
    }

    fn flush_moves(&mut self, in_use: Units) {
        let untouchable = in_use | self.function.reserved | self.registers.preserved;
        self.sequencer.sequence(self.function, &mut self.moves, untouchable, &mut self.code);
    }
}
