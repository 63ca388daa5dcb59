//! Drops the moves, reloads and recipes that bring a value to a register which still holds a copy of it.
//!
//! The colourer knows one register for each value. This pass knows them all, along each path without a join.

use index_vec::{IndexVec, index_vec};

use super::liveness::Liveness;
use super::moves::{self, Move, Place};
use crate::machine::{BlockId, Function, Kind, NO_VALUE, Register, RegisterFile, Units, Value, set_bits};

#[derive(Clone)]
struct Contents {
    values: [Value; 64],
    /// The registers whose entries in `values` count.
    known: u64,
}

impl Contents {
    fn holders(&self, value: Value) -> impl Iterator<Item = Register> {
        set_bits(self.known).filter(move |&index| self.values[index] == value).map(|index| Register(index as u8))
    }

    fn forget(&mut self, registers: &RegisterFile, units: Units) {
        set_bits(self.known)
            .filter(|&index| registers.units[index] & units != 0)
            .for_each(|index| self.known &= !(1 << index));
    }
}

pub(super) fn drop_repeats(function: &mut Function, registers: &RegisterFile, liveness: &Liveness) {
    let blank = Contents { values: [NO_VALUE; 64], known: 0 };
    let mut done: IndexVec<BlockId, bool> = index_vec![false; function.blocks.len()];
    let mut work = Vec::new();
    for root in function.blocks.indices() {
        work.extend((!done[root]).then(|| (root, blank.clone())));
        while let Some((block, mut contents)) = work.pop() {
            done[block] = true;
            drop_in_block(function, registers, block, &mut contents);
            if function.blocks[block].exit().kind == Kind::Branch {
                let pinned = set_bits(contents.known).filter(|&index| liveness.pinned[contents.values[index]]);
                contents.known = pinned.fold(contents.known, |known, index| known & !(1 << index));
                work.extend(function.blocks[block].targets().map(|target| (target, contents.clone())));
            }
        }
    }
}

fn drop_in_block(function: &mut Function, registers: &RegisterFile, block: BlockId, contents: &mut Contents) {
    let mut instructions = std::mem::take(&mut function.blocks[block].instructions);
    instructions.retain_mut(|instruction| {
        if let Some(&def) = instruction.operands.first().filter(|def| !def.is_use() && def.value != NO_VALUE)
            && (matches!(instruction.kind, Kind::Move | Kind::Reload) || function.recipe(def.value).is_some())
        {
            if contents.known >> def.register.0 & 1 != 0 && contents.values[def.register.index()] == def.value {
                return false;
            }
            if let Some(holder) =
                (instruction.kind == Kind::Reload).then(|| contents.holders(def.value).next()).flatten()
            {
                let step = Move { value: def.value, from: Place::Register(holder), to: Place::Register(def.register) };
                *instruction = moves::single(function, registers, step);
            }
        }
        let written = instruction.defs().fold(instruction.clobbers, |all, def| all | registers.units(def.register));
        if written != 0 {
            contents.forget(registers, written);
        }
        for operand in instruction.operands.iter().filter(|it| it.has_register() && it.value != NO_VALUE) {
            if !operand.is_use() || registers.units(operand.register) & written == 0 {
                contents.values[operand.register.index()] = operand.value;
                contents.known |= 1 << operand.register.0;
            }
        }
        true
    });
    function.blocks[block].instructions = instructions;
}
