//! Gives registers to the operands of one instruction, after the moves that its constraints call for.

use smallvec::SmallVec;

use super::Colourer;
use crate::allocate::moves::{Move, Place};
use crate::allocate::wishes::Wish;
use crate::machine::{Base, Instruction, Memory, NO_VALUE, Operand, Register, Role, Units, Value, Want, set_bits};

/// What taking the register of a dying operand saves, for a tied definition and for a loose one.
const TIED: f32 = 1.0;
/// A byte of a pair can move later together with its partner, for half the price.
const TIED_IN_PAIR: f32 = 1.5;
const LOOSE: f32 = 0.1;
/// What a group pays, in moves, for a register that must be cleared or saved first, and for being where it is not liked.
const DISPLACING: f32 = 2.2;
const DISLIKED: f32 = 3.0;

/// The units that an instruction's fixed operands and clobbers claim.
#[derive(Clone, Copy, Default)]
struct Claims {
    uses: Units,
    early: Units,
    /// Definitions and clobbers.
    results: Units,
}

impl Colourer<'_> {
    pub(super) fn colour_instruction(&mut self, mut instruction: Instruction) {
        self.place_groups(&mut instruction);
        let mut claims = Claims { results: instruction.clobbers, ..Claims::default() };
        for operand in instruction.operands.iter().filter(|operand| operand.has_register()) {
            let units = self.registers.units(operand.register);
            claims.early |= if operand.role == Role::EarlyDef { units } else { 0 };
            *if operand.is_use() { &mut claims.uses } else { &mut claims.results } |= units;
        }
        if claims.uses | claims.results != 0 {
            self.written |= claims.uses | claims.results & !instruction.clobbers;
            self.clear_the_way(&instruction, claims, false);
        }
        let wishes: SmallVec<[Wish; 2]> = instruction.defs().map(|_| self.next_stay()).collect();
        let chosen = self.choose_definitions(&instruction, claims, &wishes).unwrap_or_else(|| {
            self.clear_the_way(&instruction, claims, true);
            self.choose_definitions(&instruction, claims, &wishes).expect("the spiller left room for the results")
        });
        self.locate_uses(&mut instruction);
        if instruction.is_tied() {
            self.tie(&mut instruction, chosen[0]);
        }
        for operand in instruction.uses().filter(|operand| operand.last) {
            self.release(operand.value);
        }
        let mut defined: SmallVec<[(Value, bool); 2]> = SmallVec::new();
        for ((def, register), wish) in instruction.operands.iter_mut().zip(chosen).zip(wishes) {
            def.register = register;
            self.assign(def.value, register, wish);
            defined.push((def.value, def.last));
        }
        self.code.push(instruction);
        for (value, is_dead) in defined {
            self.store_if_due(value);
            if is_dead {
                self.release(value);
            }
        }
    }

    /// Gives each group of uses the registers that take the fewest moves.
    fn place_groups(&self, instruction: &mut Instruction) {
        for lead in 0..instruction.operands.len() {
            let Want::Leads(choice) = instruction.operands[lead].want else { continue };
            let (before, rest) = instruction.operands.split_at_mut(lead);
            let length = 1 + rest[1..].iter().take_while(|it| matches!(it.want, Want::Follows(_))).count();
            let (group, after) = rest.split_at_mut(length);
            let others = before.iter().chain(&*after).filter(|it| it.has_register());
            let claimed = others.fold(self.function.reserved, |all, it| all | self.registers.units(it.register));
            let choice = self.registers.choices[usize::from(choice)];
            let moves = |first: usize| {
                let cost = |(index, operand): (usize, &Operand)| match 1 << (first + index) {
                    _ if self.register_of[operand.value].index() == first + index => 0.0,
                    unit if unit & self.occupied != 0 => DISPLACING,
                    unit if unit & self.registers.preserved & !self.written != 0 => DISPLACING,
                    _ => 1.0,
                };
                group.iter().enumerate().map(cost).sum::<f32>()
                    + if choice.liked >> first & 1 == 0 { DISLIKED } else { 0.0 }
            };
            let candidates = set_bits(choice.allowed).filter(|first| ((1 << length) - 1) << first & claimed == 0);
            // Of equals, the one that was named comes first.
            let named = group[0].register.index();
            let best = candidates.fold(named, |best, first| if moves(first) < moves(best) { first } else { best });
            group.iter_mut().zip(best as u8..).for_each(|(operand, number)| operand.register = Register(number));
        }
    }

    fn locate_uses(&mut self, instruction: &mut Instruction) {
        let tied = instruction.is_tied();
        for (index, operand) in instruction.operands.iter_mut().enumerate() {
            if !operand.is_use() || operand.has_register() {
                continue;
            }
            operand.register = self.register_of[operand.value];
            if operand.absent && !(tied && index == 1) {
                instruction.memory = match self.function.recipe(operand.value) {
                    Some(recipe) => recipe.instruction.memory,
                    None => Memory::at(Base::Slot(self.inputs.slots[operand.value].expect("it was spilled")), 0),
                };
            }
        }
    }

    /// Brings the second operand to the register that the first will have.
    fn tie(&mut self, instruction: &mut Instruction, register: Register) {
        if instruction.operands[1].register == register {
            return;
        }
        if instruction.commutes && instruction.operands[2].register == register {
            return self.inputs.machine.commute(instruction);
        }
        let value = instruction.operands[1].value;
        self.copy(value, self.place(value), Place::Register(register));
        instruction.operands[1].register = register;
    }

    fn choose_definitions(
        &self,
        instruction: &Instruction,
        claims: Claims,
        wishes: &[Wish],
    ) -> Option<SmallVec<[Register; 2]>> {
        let dying_register = |index: usize| {
            let operand = instruction.operands.get(index).filter(|it| it.is_use() && it.last && !it.has_register());
            operand.map(|it| self.register_of[it.value]).filter(|&register| register != Register::NONE)
        };
        let units_of = |register: Option<Register>| register.map_or(0, |register| self.registers.units(register));
        let dying = (0..instruction.operands.len()).fold(0, |all, index| all | units_of(dying_register(index)));
        let (reading, mut taken) = (self.occupied | claims.uses, claims.results);
        let mut chosen = SmallVec::new();
        for (def, wish) in instruction.defs().zip(wishes) {
            let register = match def.role {
                _ if def.has_register() => def.register,
                Role::EarlyDef => self.choose(def.value, wish, taken | reading, &[])?,
                Role::TiedDef | Role::LooseDef => {
                    let may_commute = instruction.commutes && !instruction.operands[1].absent;
                    let sources = [dying_register(1), may_commute.then(|| dying_register(2)).flatten()];
                    let (bonus, blocked) = match def.role {
                        Role::TiedDef if self.function.values[def.value].partner != NO_VALUE => {
                            (TIED_IN_PAIR, reading & !units_of(sources[0]) & !units_of(sources[1]))
                        }
                        Role::TiedDef => (TIED, reading & !units_of(sources[0]) & !units_of(sources[1])),
                        _ => (LOOSE, self.occupied & !dying),
                    };
                    let bonuses = sources.map(|source| (source.unwrap_or(Register::NONE), bonus));
                    self.choose(def.value, wish, taken | blocked, &bonuses)?
                }
                _ => self.choose(def.value, wish, taken | self.occupied & !dying, &[])?,
            };
            taken |= self.registers.units(register);
            chosen.push(register);
        }
        Some(chosen)
    }

    /// Moves the fixed uses into their registers, and other values out of the registers that are claimed. With
    /// `repack`, it also frees registers for definitions that pairs or restricted classes have shut out.
    fn clear_the_way(&mut self, instruction: &Instruction, claims: Claims, repack: bool) {
        for operand in instruction.uses().filter(|operand| operand.has_register()) {
            let to = Place::Register(operand.register);
            let from = if repack { to } else { self.place(operand.value) };
            self.moves.push(Move { value: operand.value, from, to });
        }
        let mut staying: SmallVec<[(Register, Value, Wish, Units); 16]> = SmallVec::new();
        let mut passing: SmallVec<[Value; 8]> = SmallVec::new();
        for (register, value, wish) in self.held_values() {
            let (mut is_last, mut is_free_use, mut own) = (false, false, 0);
            for operand in instruction.uses().filter(|operand| operand.value == value) {
                is_last |= operand.last;
                is_free_use |= !operand.has_register();
                own |= if operand.has_register() { self.registers.units(operand.register) } else { 0 };
            }
            let while_read = claims.uses & !own | claims.early;
            match (is_last, is_free_use) {
                (true, false) => passing.push(value),
                (true, true) => staying.push((register, value, wish, while_read)),
                (false, _) => staying.push((register, value, wish, while_read | claims.results)),
            }
        }
        passing.into_iter().for_each(|value| self.release(value));
        let is_displaced = |it: &(Register, Value, Wish, Units)| self.registers.units(it.0) & it.3 != 0;
        let mut moving: SmallVec<[_; 16]> = staying.iter().copied().filter(is_displaced).collect();
        moving.sort_by_key(|it| std::cmp::Reverse(it.3.count_ones()));
        if repack || !self.place_anew(&moving, 0) {
            let results = instruction.defs().filter(|def| !def.has_register());
            staying
                .extend(results.map(|def| (Register::NONE, def.value, Wish::default(), claims.results | claims.uses)));
            // A result may share a register with a dying use, so with those last it is dropped if there is no room.
            let is_dying = |blocked: Units| blocked & claims.results != claims.results;
            staying.sort_by_key(|it| (self.difficulty(it.1), is_dying(it.3), it.0 == Register::NONE));
            let placed = self.place_anew(&staying, claims.results) || {
                staying.iter().for_each(|it| self.release(it.1));
                staying.retain(|it| it.0 != Register::NONE);
                self.leave_room(instruction, &staying, claims.results) || self.place_anew(&staying, claims.results)
            };
            assert!(placed, "the spiller left no room for an instruction's constraints");
            instruction.defs().for_each(|def| self.release(def.value));
            staying.retain(|it| it.0 != Register::NONE);
        }
        let mut in_place = 0;
        for (old, value, ..) in staying {
            let (from, to) = (Place::Register(old), self.place(value));
            if from == to {
                in_place |= self.registers.units(old);
            } else if !self.moves.iter().any(|step| step.to == to) {
                self.moves.push(Move { value, from, to });
            }
        }
        self.flush_moves(in_place);
    }

    /// Places values so that a dying use has a register of the result's class, if its own class has others too.
    fn leave_room(
        &mut self,
        instruction: &Instruction,
        values: &[(Register, Value, Wish, Units)],
        doomed: Units,
    ) -> bool {
        let units = |value: Value| self.registers.class_units(self.function.values[value].class);
        let Some(wanted) = instruction.defs().find(|def| !def.has_register()).map(|def| units(def.value)) else {
            return false;
        };
        let is_wider = |value: Value| units(value) & wanted == wanted && units(value) != wanted;
        let Some(dying) = instruction.uses().find(|it| it.last && is_wider(it.value)) else { return false };
        let mut values: SmallVec<[_; 16]> = values.into();
        values.iter_mut().filter(|it| it.1 == dying.value).for_each(|it| it.3 |= !wanted);
        values.sort_by_key(|it| (self.difficulty(it.1), it.1 != dying.value));
        self.place_anew(&values, doomed)
    }

    /// Finds registers for values, each outside its own blocked units and if possible the one that it has. Those that
    /// can do with `doomed` units, which the instruction overwrites, take them first.
    fn place_anew(&mut self, values: &[(Register, Value, Wish, Units)], doomed: Units) -> bool {
        values.iter().for_each(|it| self.release(it.1));
        let mut unclaimed =
            values.iter().filter(|it| it.0 != Register::NONE).fold(0, |all, it| all | self.registers.units(it.0));
        values.iter().all(|&(old, value, wish, blocked)| {
            unclaimed &= !if old == Register::NONE { 0 } else { self.registers.units(old) };
            let wish = Wish { avoid: wish.avoid | unclaimed, ..wish };
            let outside = |more: Units| self.choose(value, &wish, self.occupied | blocked | more, &[(old, 100.0)]);
            let register = outside(!doomed).or_else(|| outside(0));
            register.map(|register| self.assign(value, register, wish)).is_some()
        })
    }
}
