//! Turns a parallel move among registers and slots into a sequence of instructions.
//!
//! A move runs once no other still needs what it overwrites. A cycle is broken through a free register, or else
//! through a slot. A move from memory to memory borrows a register if none is free.

use rustc_hash::FxHashMap;

use crate::machine::{
    Base, Class, Function, Instruction, Kind, Memory, Operand, Register, RegisterFile, Role, Slot, Units, Value,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Place {
    Register(Register),
    Slot(Slot),
    /// Nowhere: the value has a recipe.
    Recipe,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Move {
    pub value: Value,
    pub from: Place,
    pub to: Place,
}

/// The one instruction for a move that has a register at one end at least.
pub(super) fn single(function: &Function, registers: &RegisterFile, step: Move) -> Instruction {
    let size = registers.class(function.values[step.value].class).bytes;
    let plain = |kind| Instruction { size, ..Instruction::new(kind) };
    let in_slot = |slot| Memory::at(Base::Slot(slot), 0);
    match (step.from, step.to) {
        (Place::Register(from), Place::Register(to)) => {
            plain(Kind::Move).writes_in(step.value, to).reads_in(step.value, from)
        }
        (Place::Register(from), Place::Slot(to)) => plain(Kind::Spill).reads_in(step.value, from).memory(in_slot(to)),
        (Place::Slot(from), Place::Register(to)) => plain(Kind::Reload).writes_in(step.value, to).memory(in_slot(from)),
        (Place::Recipe, Place::Register(to)) => {
            let mut instruction = function.recipe(step.value).expect("the value has a recipe").instruction.clone();
            instruction.operands[0] = Operand::new(step.value, Role::Def).at(to);
            instruction
        }
        _ => panic!("no one instruction makes the move {step:?}"),
    }
}

pub(super) struct Sequencer<'a> {
    registers: &'a RegisterFile,
    /// Slots for breaking cycles and for borrowed registers, with whether each is in use.
    temporaries: Vec<(Slot, bool)>,
    /// How many pending moves read each slot.
    slot_readers: FxHashMap<Slot, u32>,
    /// How many pending moves read each unit.
    unit_readers: [u32; 64],
    read: Units,
    /// Units that hold a result, or that are not ours to use.
    taken: Units,
}

impl<'a> Sequencer<'a> {
    pub fn new(registers: &'a RegisterFile) -> Sequencer<'a> {
        let slot_readers = FxHashMap::default();
        Sequencer { registers, temporaries: Vec::new(), slot_readers, unit_readers: [0; 64], read: 0, taken: 0 }
    }

    /// Empties `moves`. `untouchable` are the units outside the moves that must keep their contents.
    pub fn sequence(
        &mut self,
        function: &mut Function,
        moves: &mut Vec<Move>,
        untouchable: Units,
        code: &mut Vec<Instruction>,
    ) {
        self.taken =
            moves.iter().filter(|step| step.from == step.to).fold(untouchable, |all, it| all | self.units(it.to));
        moves.retain(|step| step.from != step.to);
        if let [step @ Move { to: Place::Register(_), .. }] = moves[..] {
            moves.clear();
            return code.push(single(function, self.registers, step));
        }
        moves.iter().for_each(|step| self.count_reader(step.from, true));
        // Stores free registers and loads fill them, so this order leaves the most to choose from.
        moves.sort_by_key(|step| (matches!(step.to, Place::Register(_)), !matches!(step.from, Place::Register(_))));
        while !moves.is_empty() {
            let before = moves.len();
            moves.retain(|&step| {
                let is_blocked = self.is_read(step.to);
                if !is_blocked {
                    self.perform(function, step, code);
                    self.count_reader(step.from, false);
                    self.taken |= self.units(step.to);
                }
                is_blocked
            });
            if moves.len() == before {
                self.break_cycle(function, moves, code);
            }
            // A chain that is listed from its blocked end comes undone in one sweep the other way.
            moves.reverse();
        }
        self.temporaries.iter_mut().for_each(|temporary| temporary.1 = false);
    }

    fn units(&self, place: Place) -> Units {
        if let Place::Register(register) = place { self.registers.units(register) } else { 0 }
    }

    fn count_reader(&mut self, place: Place, add: bool) {
        let step = |count: &mut u32| *count = if add { *count + 1 } else { *count - 1 };
        if let Place::Slot(slot) = place {
            step(self.slot_readers.entry(slot).or_default());
        }
        for unit in crate::machine::set_bits(self.units(place)) {
            step(&mut self.unit_readers[unit]);
            self.read = self.read & !(1 << unit) | u64::from(self.unit_readers[unit] > 0) << unit;
        }
    }

    fn is_read(&self, place: Place) -> bool {
        match place {
            Place::Slot(slot) => self.slot_readers.get(&slot).is_some_and(|&count| count > 0),
            _ => self.units(place) & self.read != 0,
        }
    }

    fn free_register(&self, class: Class, also_busy: Units) -> Option<Register> {
        let busy = self.taken | self.read | also_busy;
        self.registers.class(class).registers.iter().copied().find(|&it| self.registers.units(it) & busy == 0)
    }

    fn temporary(&mut self, function: &mut Function, class: Class) -> usize {
        let bytes = u64::from(self.registers.class(class).bytes);
        let free = self.temporaries.iter().position(|&(slot, used)| !used && function.slots[slot].size == bytes);
        let index = free.unwrap_or_else(|| {
            self.temporaries.push((function.add_slot(bytes, bytes), false));
            self.temporaries.len() - 1
        });
        self.temporaries[index].1 = true;
        index
    }

    fn perform(&mut self, function: &mut Function, step: Move, code: &mut Vec<Instruction>) {
        if matches!(step.from, Place::Register(_)) || matches!(step.to, Place::Register(_)) {
            return code.push(single(function, self.registers, step));
        }
        let class = function.values[step.value].class;
        let free = self.free_register(class, 0);
        let register = free.unwrap_or(self.registers.class(class).registers[0]);
        let borrowed = free.is_none().then(|| self.widest_around(register));
        let saved = borrowed.map(|(whole, class)| (whole, class, self.temporary(function, class)));
        let guard = |kind, role, (whole, class, index): (Register, Class, usize)| {
            let memory = Memory::at(Base::Slot(self.temporaries[index].0), 0);
            let size = self.registers.class(class).bytes;
            Instruction { size, memory, ..Instruction::new(kind) }.with(Operand::physical(role, whole))
        };
        code.extend(saved.map(|saved| guard(Kind::Spill, Role::Use, saved)));
        code.push(single(function, self.registers, Move { to: Place::Register(register), ..step }));
        code.push(single(function, self.registers, Move { from: Place::Register(register), ..step }));
        code.extend(saved.map(|saved| guard(Kind::Reload, Role::Def, saved)));
        if let Some((_, _, index)) = saved {
            self.temporaries[index].1 = false;
        }
    }

    /// The register, and its class, whose saving keeps whatever may be in `register`.
    fn widest_around(&self, register: Register) -> (Register, Class) {
        let units = self.registers.units(register);
        let classes = (0..self.registers.classes.len() as u8).map(Class);
        let all = classes.flat_map(|class| self.registers.class(class).registers.iter().map(move |&it| (it, class)));
        let around = all.filter(|&(whole, _)| self.registers.units(whole) & units == units);
        around.max_by_key(|&(_, class)| self.registers.class(class).bytes).expect("a register is in its own class")
    }

    /// Copies aside one source that some move waits to overwrite.
    fn break_cycle(&mut self, function: &mut Function, moves: &mut [Move], code: &mut Vec<Instruction>) {
        let wanted = moves.iter().fold(0, |all, step| all | self.units(step.to));
        let in_the_way = |step: &&Move| self.units(step.from) & wanted != 0;
        let blocker = moves.iter().find(in_the_way).or_else(|| moves.iter().find(|step| step.from == moves[0].to));
        let blocker = *blocker.expect("a blocked move waits for another");
        let class = function.values[blocker.value].class;
        let aside = self.free_register(class, wanted).map(Place::Register).unwrap_or_else(|| {
            let index = self.temporary(function, class);
            Place::Slot(self.temporaries[index].0)
        });
        self.perform(function, Move { to: aside, ..blocker }, code);
        for step in moves.iter_mut().filter(|step| step.from == blocker.from) {
            self.count_reader(step.from, false);
            self.count_reader(aside, true);
            step.from = aside;
        }
    }
}
