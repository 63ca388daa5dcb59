//! Checks an allocation by running it on symbols: each register and slot holds a set of values.
//!
//! It finds what holds on every path, and then that each use reads a place that holds its value, that the operands
//! meet their constraints, and that no definition overwrites another operand too soon. Liveness only serves to forget
//! facts, which cannot hide a fault, and to name the pinned values, whose slots are checked to be their own.

use std::collections::BTreeSet;

use index_vec::{IndexVec, index_vec};
use rustc_hash::{FxHashMap, FxHashSet};

use super::liveness::Liveness;
use super::moves::Place;
use crate::machine::{
    Base, BlockId, ENTRY, Function, Instruction, Kind, NO_VALUE, Register, RegisterFile, Role, Slot, Units, Value, Want,
};

/// For each block, the value and fixed register of every operand that had one before allocation.
pub(super) type Demands = IndexVec<BlockId, Vec<(Value, Register)>>;

pub(super) fn demands(function: &Function) -> Demands {
    let fixed = |instructions: &[Instruction]| {
        let operands = instructions.iter().flat_map(|instruction| &instruction.operands);
        operands
            .filter(|it| it.has_register() && it.want == Want::Nothing)
            .map(|operand| (operand.value, operand.register))
            .collect()
    };
    function.blocks.iter().map(|block| fixed(&block.instructions)).collect()
}

/// The values that each place holds.
#[derive(Clone, Default, PartialEq)]
struct Facts {
    registers: Vec<(Register, Value)>,
    slots: FxHashMap<Slot, Vec<Value>>,
    /// What the parts of a borrowed register held, while it is saved in a slot.
    borrowed: Vec<(Slot, Register, Value)>,
}

impl Facts {
    fn values_in(&self, place: Place) -> Vec<Value> {
        match place {
            Place::Register(register) => self.registers.iter().filter(|it| it.0 == register).map(|it| it.1).collect(),
            Place::Slot(slot) => self.slots.get(&slot).cloned().unwrap_or_default(),
            Place::Recipe => Vec::new(),
        }
    }

    fn clobber(&mut self, file: &RegisterFile, units: Units) {
        self.registers.retain(|&(register, _)| file.units(register) & units == 0);
    }

    fn set(&mut self, file: &RegisterFile, register: Register, values: Vec<Value>) {
        self.clobber(file, file.units(register));
        self.registers.extend(values.into_iter().map(|value| (register, value)));
    }

    /// Keeps what `other` knows too, and says whether anything was lost.
    fn meet(&mut self, other: &Facts) -> bool {
        let size = |facts: &Facts| facts.registers.len() + facts.slots.values().map(Vec::len).sum::<usize>();
        let before = size(self);
        self.registers.retain(|fact| other.registers.contains(fact));
        for (slot, values) in &mut self.slots {
            values.retain(|value| other.slots.get(slot).is_some_and(|known| known.contains(value)));
        }
        size(self) < before
    }
}

struct Checker<'a> {
    function: &'a Function,
    file: &'a RegisterFile,
    liveness: &'a Liveness,
    /// The slot from which each pinned value is read.
    pinned_slots: FxHashMap<Value, Slot>,
}

pub(super) fn check(
    function: &Function,
    file: &RegisterFile,
    liveness: &Liveness,
    demands: &Demands,
) -> Result<(), String> {
    let mut checker = Checker { function, file, liveness, pinned_slots: FxHashMap::default() };
    let mut starts: IndexVec<BlockId, Option<Facts>> = index_vec![None; function.blocks.len()];
    starts[ENTRY] = Some(Facts::default());
    let mut work = BTreeSet::from([ENTRY]);
    while let Some(id) = work.pop_first() {
        let block = &function.blocks[id];
        let mut facts = starts[id].clone().unwrap_or_default();
        for (position, instruction) in block.instructions.iter().enumerate() {
            let located =
                |fault| format!("{fault}, at instruction {position} of block {}: {instruction:?}", id.index());
            checker.step(&mut facts, instruction).map_err(located)?;
        }
        for target in block.targets() {
            let arriving = checker.cross(&facts, id, target);
            match &mut starts[target] {
                Some(known) => work.extend(known.meet(&arriving).then_some(target)),
                unseen => {
                    *unseen = Some(arriving);
                    work.insert(target);
                }
            }
        }
    }
    if checker.pinned_slots.values().collect::<FxHashSet<_>>().len() < checker.pinned_slots.len() {
        return Err("two pinned values share a slot".into());
    }
    for (block, demands) in function.blocks.iter().zip(demands) {
        let own = block.instructions.iter().filter(|it| !matches!(it.kind, Kind::Move | Kind::Spill | Kind::Reload));
        let mut operands = own.flat_map(|instruction| &instruction.operands).map(|it| (it.value, it.register));
        if let Some(unmet) = demands.iter().find(|&&demand| !operands.any(|operand| operand == demand)) {
            return Err(format!("an operand is not in its fixed register: {unmet:?}"));
        }
    }
    Ok(())
}

impl Checker<'_> {
    /// What a read of an instruction's slot gives, if it is meant to give `value`.
    fn read_slot(&mut self, facts: &Facts, instruction: &Instruction, value: Value) -> Vec<Value> {
        let Base::Slot(slot) = instruction.memory.base else { return Vec::new() };
        let mut values = facts.values_in(Place::Slot(slot));
        if values.is_empty() && self.liveness.pinned[value] && *self.pinned_slots.entry(value).or_insert(slot) == slot {
            values.push(value);
        }
        values
    }

    fn step(&mut self, facts: &mut Facts, instruction: &Instruction) -> Result<(), String> {
        let operands = &instruction.operands;
        match (instruction.kind, instruction.memory.base) {
            (Kind::Move, _) => {
                facts.set(self.file, operands[0].register, facts.values_in(Place::Register(operands[1].register)));
            }
            (Kind::Spill, Base::Slot(slot)) => {
                facts.slots.insert(slot, facts.values_in(Place::Register(operands[0].register)));
                facts.borrowed.retain(|saved| saved.0 != slot);
                if operands[0].value == NO_VALUE {
                    let whole = self.file.units(operands[0].register);
                    let parts = facts.registers.iter().filter(|fact| self.file.units(fact.0) & !whole == 0);
                    facts.borrowed.extend(parts.map(|&(register, value)| (slot, register, value)));
                }
            }
            (Kind::Reload, Base::Slot(slot)) if operands[0].value == NO_VALUE => {
                facts.clobber(self.file, self.file.units(operands[0].register));
                let saved = facts.borrowed.drain(..).filter(|saved| saved.0 == slot);
                facts.registers.extend(saved.map(|(_, register, value)| (register, value)));
            }
            (Kind::Reload, _) => {
                let values = self.read_slot(facts, instruction, operands[0].value);
                facts.set(self.file, operands[0].register, values);
            }
            _ => {
                self.check_uses(facts, instruction)?;
                self.check_definitions(instruction)?;
                facts.clobber(self.file, instruction.clobbers);
                for def in instruction.defs() {
                    if self.function.recipe(def.value).is_none() {
                        facts.registers.retain(|fact| fact.1 != def.value);
                    }
                    facts.set(self.file, def.register, vec![def.value]);
                }
            }
        }
        Ok(())
    }

    fn check_uses(&mut self, facts: &Facts, instruction: &Instruction) -> Result<(), String> {
        let mut previous = Register::NONE;
        for operand in instruction.uses() {
            let is_grouped = match operand.want {
                Want::Leads(choice) => self.file.choices[usize::from(choice)].allowed >> operand.register.0 & 1 != 0,
                Want::Follows(_) => operand.register.0 == previous.0 + 1,
                Want::Nothing | Want::Likes(_) => true,
            };
            previous = operand.register;
            let is_right = match self.function.recipe(operand.value) {
                _ if !is_grouped => false,
                _ if operand.has_register() => facts.registers.contains(&(operand.register, operand.value)),
                _ if operand.role != Role::FoldableUse => false,
                Some(recipe) => recipe.is_load && recipe.instruction.memory == instruction.memory,
                None => self.read_slot(facts, instruction, operand.value).contains(&operand.value),
            };
            if !is_right {
                return Err(format!("{:?} is not where it is read", operand.value));
            }
        }
        Ok(())
    }

    fn check_definitions(&self, instruction: &Instruction) -> Result<(), String> {
        let mut written = self.function.reserved;
        let read =
            instruction.uses().filter(|it| it.has_register()).fold(0, |all, it| all | self.file.units(it.register));
        for def in instruction.defs() {
            let units = self.file.units(def.register);
            let is_right = self.file.class(self.function.values[def.value].class).registers.contains(&def.register)
                && units & written == 0
                && (def.role != Role::EarlyDef || units & read == 0)
                && (def.role != Role::TiedDef || def.register == instruction.operands[1].register);
            if !is_right {
                return Err(format!("{:?} has a register that it may not have", def.value));
            }
            written |= units;
        }
        Ok(())
    }

    /// The facts as the target of an edge names them.
    fn cross(&self, facts: &Facts, source: BlockId, target: BlockId) -> Facts {
        let mut names: FxHashMap<Value, Vec<Value>> = FxHashMap::default();
        for (index, value) in self.liveness.arrivals(self.function, source, target) {
            names.entry(value).or_default().push(self.liveness.entries[index].value);
        }
        // A value with a recipe never changes, and may be made before the edge that needs it.
        for &(_, value) in facts.registers.iter().filter(|fact| self.function.recipe(fact.1).is_some()) {
            let names = names.entry(value).or_default();
            if !names.contains(&value) {
                names.push(value);
            }
        }
        let renamed = |value: &Value| names.get(value).into_iter().flatten().copied();
        let registers = facts.registers.iter().flat_map(|(register, value)| renamed(value).map(|new| (*register, new)));
        let slots =
            facts.slots.iter().map(|(&slot, values)| (slot, values.iter().flat_map(renamed).collect::<Vec<_>>()));
        Facts {
            registers: registers.collect(),
            slots: slots.filter(|(_, values)| !values.is_empty()).collect(),
            borrowed: Vec::new(),
        }
    }
}
