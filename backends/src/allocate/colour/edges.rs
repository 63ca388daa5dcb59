//! Chooses the registers at the start of each block, and writes the moves on the edges into joins.

use smallvec::SmallVec;

use super::Colourer;
use crate::allocate::liveness::DEAD;
use crate::allocate::moves::{Move, Place};
use crate::allocate::spill::Residence;
use crate::allocate::wishes::{Goal, Wish};
use crate::machine::{BlockId, Instruction, Kind, Register, set_bits};

/// What a jump costs, in moves.
const JUMP: f32 = 3.0;
/// What keeping a value in the register that edges bring it in is worth: by their share of the runs, and in any case.
const OFFERED: f32 = 1.3;
const ANY_OFFER: f32 = 0.2;

/// The registers in which the edges bring an entry, each with its share of the block's runs.
type Offers = SmallVec<[(Register, f32); 2]>;

impl Colourer<'_> {
    fn recall_exit(&mut self, block: BlockId) {
        let exits = &self.exits[self.exit_starts[block.index()]..self.exit_starts[block.index() + 1]];
        exits.iter().for_each(|&(value, register)| self.register_of[value] = register);
    }

    fn forget_exit(&mut self, block: BlockId) {
        let exits = &self.exits[self.exit_starts[block.index()]..self.exit_starts[block.index() + 1]];
        exits.iter().for_each(|&(value, _)| self.register_of[value] = Register::NONE);
    }

    fn is_held_on_entry(&self, entry: usize) -> bool {
        self.inputs.plan.residence[entry] != Residence::Memory
    }

    pub(super) fn enter(&mut self) {
        let (liveness, block) = (self.inputs.liveness, self.block);
        match *self.inputs.flow.predecessors(block) {
            [] => {}
            [source] if self.function.blocks[source].exit().kind != Kind::Jump => {
                self.recall_exit(source);
                for index in liveness.of(block) {
                    self.entry_registers[index] = self.register_of[liveness.entries[index].value];
                }
                self.forget_exit(source);
                for index in liveness.of(block) {
                    if self.is_held_on_entry(index) {
                        self.assign(
                            liveness.entries[index].value,
                            self.entry_registers[index],
                            self.wishes.entries[index],
                        );
                    }
                }
            }
            _ => self.enter_join(),
        }
        self.entry_units[block] = self.occupied;
        self.loop_units = self.inputs.flow.head[block].map_or(0, |head| self.entry_units[head]);
        for index in liveness.of(block).take(self.function.blocks[block].parameters.len()) {
            let entry = liveness.entries[index];
            if self.inputs.plan.residence[index] == Residence::Register {
                self.store_if_due(entry.value);
            }
        }
    }

    fn offers(&mut self) -> Vec<(usize, Offers)> {
        let (liveness, block) = (self.inputs.liveness, self.block);
        let held = liveness.of(block).filter(|&index| self.is_held_on_entry(index));
        let mut offers: Vec<_> = held.map(|index| (index, Offers::new())).collect();
        let runs = self.function.blocks[block].frequency.max(1e-12);
        for &source in self.inputs.flow.predecessors(block).iter().filter(|&&source| source < block) {
            let share = (self.function.blocks[source].frequency / runs).clamp(1e-3, 1.0);
            self.recall_exit(source);
            for (index, offers) in &mut offers {
                let argument = self.function.blocks[source].arguments.get(*index - liveness.of(block).start);
                let register = self.register_of[*argument.unwrap_or(&liveness.entries[*index].value)];
                match offers.iter_mut().find(|offer| offer.0 == register) {
                    Some(offer) => offer.1 += share,
                    None if register == Register::NONE => {}
                    None => offers.push((register, share)),
                }
            }
            self.forget_exit(source);
        }
        offers
    }

    fn enter_join(&mut self) {
        let (liveness, wishes) = (self.inputs.liveness, self.wishes);
        let mut offers = self.offers();
        let best_offer = |offers: &Offers| offers.iter().map(|offer| offer.1).fold(0.0, f32::max);
        let claim = |(index, offers): &(usize, Offers)| wishes.entries[*index].crossing + best_offer(offers);
        offers.sort_by(|a, b| claim(b).total_cmp(&claim(a)));
        let entering = offers.iter().map(|(_, offers)| best_offer(offers)).fold(1e-3, f32::max);
        if !self.place_entries(&offers, entering) {
            offers.iter().for_each(|&(index, _)| self.release(liveness.entries[index].value));
            offers.sort_by_key(|&(index, _)| self.difficulty(liveness.entries[index].value));
            assert!(self.place_entries(&offers, entering), "the spiller left no room at a join");
        }
    }

    /// Gives each entry a register, in order. `entering` is the share of the runs that come by forward edges.
    fn place_entries(&mut self, offers: &[(usize, Offers)], entering: f32) -> bool {
        let is_head = self.inputs.flow.is_head(self.block);
        for (index, offers) in offers {
            self.entry_registers[*index] = Register::NONE;
            offers.iter().for_each(|&(register, share)| self.contested[register.index()] += share);
        }
        let placed = offers.iter().all(|(index, offers)| {
            let (value, wish) = (self.inputs.liveness.entries[*index].value, self.wishes.entries[*index]);
            offers.iter().for_each(|&(register, share)| self.contested[register.index()] -= share);
            let bonuses: Offers =
                offers.iter().map(|&(register, share)| (register, OFFERED * share + ANY_OFFER)).collect();
            // What a loop wants on its way out matters only as often as the loop is entered.
            let goal = if wish.far == Goal::Entry(*index as u32) { wish.beyond } else { wish.far };
            let asked = match wish.near {
                Goal::None | Goal::Entry(_) if is_head => Wish { near: goal, far: goal, weight: entering, ..wish },
                _ => wish,
            };
            let Some(register) = self.choose(value, &asked, self.occupied, &bonuses) else { return false };
            self.assign(value, register, wish);
            self.entry_registers[*index] = register;
            true
        });
        self.contested.fill(0.0);
        placed
    }

    pub(super) fn leave(&mut self) {
        let block = &self.function.blocks[self.block];
        if let [edge] = block.successors[..]
            && edge.block > self.block
        {
            for (index, value) in self.inputs.liveness.arrivals(self.function, self.block, edge.block) {
                if self.entry_registers[index] == Register::NONE {
                    self.entry_registers[index] = self.register_of[value];
                }
            }
        }
        self.exits.extend(set_bits(self.held).map(|index| (self.holders[index].0, Register(index as u8))));
        self.exit_starts.push(self.exits.len());
        self.forget_exit(self.block);
        (self.held, self.occupied) = (0, 0);
    }

    /// In a loop, or where bytes count, makes the few moves of a likely edge before the branch, if the other edge does not mind. That saves a jump.
    pub(super) fn hoist_edge_moves(&mut self, block: BlockId) {
        let small = self.function.is_small;
        if self.function.blocks[block].exit().kind != Kind::Branch || self.inputs.flow.head[block].is_none() && !small {
            return;
        }
        let registers = self.registers;
        let units = |instruction: &Instruction, is_use: bool| {
            let operands = instruction.operands.iter().filter(|it| it.has_register() && it.is_use() == is_use);
            operands.fold(if is_use { 0 } else { instruction.clobbers }, |all, it| all | registers.units(it.register))
        };
        for side in 0..2 {
            let [edge, other] = [side, 1 - side].map(|side| self.function.blocks[block].successors[side]);
            let (exit, moves) =
                self.function.blocks[edge.block].instructions.split_last().expect("a block has an exit");
            let is_move = |it: &Instruction| {
                it.kind == Kind::Move
                    || matches!(it.operands[..], [def] if !def.is_use() && self.function.recipe(def.value).is_some())
            };
            let wasted = moves.len() as f32 * other.probability;
            if exit.kind != Kind::Jump
                || wasted > JUMP * if small { 1.0 } else { edge.probability }
                || !moves.iter().all(is_move)
            {
                continue;
            }
            let [written, read] = [false, true].map(|is_use| moves.iter().fold(0, |all, it| all | units(it, is_use)));
            if written & (self.entry_units[other.block] | units(self.function.blocks[block].exit(), true)) != 0 {
                continue;
            }
            let count = moves.len();
            let is_direct = |it: BlockId| {
                self.function.blocks[it].instructions.len() == 1 && self.function.blocks[it].exit().kind == Kind::Jump
            };
            if small && is_direct(other.block) {
                continue;
            }
            let moves: Vec<_> = self.function.blocks[edge.block].instructions.drain(..count).collect();
            self.entry_units[edge.block] |= written;
            // A comparison and its branch run as one if they stay together.
            let code = &mut self.function.blocks[block].instructions;
            let is_apart =
                |it: &Instruction| units(it, true) & written == 0 && units(it, false) & (written | read) == 0;
            let position = code.len() - 1 - usize::from(code.len() > 1 && is_apart(&code[code.len() - 2]));
            code.splice(position..position, moves);
        }
    }

    /// Puts before a block's jump the moves that bring each value to where the target expects it.
    pub(super) fn connect(&mut self, block: BlockId) {
        if self.function.blocks[block].exit().kind != Kind::Jump {
            return;
        }
        let (liveness, plan) = (self.inputs.liveness, self.inputs.plan);
        let target = self.function.blocks[block].successors[0].block;
        self.recall_exit(block);
        for (index, value) in liveness.arrivals(self.function, block, target) {
            let (entry, from) = (liveness.entries[index], self.place(value));
            if self.is_held_on_entry(index) {
                self.moves.push(Move { value, from, to: Place::Register(self.entry_registers[index]) });
            }
            let expects_slot = plan.residence[index] != Residence::Register;
            if expects_slot && (entry.first_use != DEAD || liveness.pinned[entry.value]) {
                let to = self.home(entry.value);
                let is_dirty = || plan.exits(block).contains(&(value, Residence::Register));
                let is_there = to == self.home(value) && (plan.stored_at_definition[value] || !is_dirty());
                if !is_there {
                    self.moves.push(Move { value, from, to });
                }
            }
        }
        self.forget_exit(block);
        self.flush_moves(0);
        if !self.code.is_empty() {
            let instructions = &mut self.function.blocks[block].instructions;
            let jump = instructions.len() - 1;
            instructions.splice(jump..jump, self.code.drain(..));
        }
    }
}
