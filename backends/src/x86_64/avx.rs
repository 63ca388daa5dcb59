//! What changes for all code on SSE registers if the processor has AVX.

use index_vec::index_vec;

use super::instructions::{AVX, Opcode};
use crate::machine::{Function, Instruction, Kind, Role};

fn is_sse(instruction: &Instruction) -> bool {
    instruction.kind == Kind::Plain && Opcode::of(instruction).is_sse()
}

/// Before allocation: no result has to overwrite an operand.
pub(super) fn untie(function: &mut Function) {
    let instructions = function.blocks.iter_mut().flat_map(|block| &mut block.instructions);
    for instruction in instructions.filter(|it| is_sse(it) && it.is_tied()) {
        instruction.operands[0].role = Role::LooseDef;
    }
}

/// Gives each instruction its AVX form. Other code may have the old forms, which are slow while the upper half of any
/// register is in use; so those are cleared before a call or a return that a wide instruction may come before.
pub(super) fn finish(function: &mut Function) {
    let is_wide = |it: &Instruction| it.size == 32 && is_sse(it);
    let leaves = |it: &Instruction| matches!(it.kind, Kind::Call | Kind::Leave);
    let last_event = |code: &[Instruction]| code.iter().rev().find(|it| is_wide(it) || leaves(it)).map(is_wide);
    let mut is_dirty = index_vec![false; function.blocks.len()];
    let mut work: Vec<_> = function.blocks.iter().filter(|it| last_event(&it.instructions) == Some(true)).collect();
    while let Some(block) = work.pop() {
        for target in block.targets() {
            if !std::mem::replace(&mut is_dirty[target], true)
                && last_event(&function.blocks[target].instructions).is_none()
            {
                work.push(&function.blocks[target]);
            }
        }
    }
    for (block, mut is_dirty) in function.blocks.iter_mut().zip(is_dirty) {
        let mut index = 0;
        while let Some(instruction) = block.instructions.get_mut(index) {
            is_dirty |= is_wide(instruction);
            if is_sse(instruction) {
                instruction.condition = AVX;
            } else if leaves(instruction) && std::mem::take(&mut is_dirty) {
                let clear = Instruction { condition: AVX, origin: instruction.origin, ..Opcode::Zeroupper.sized(0) };
                block.instructions.insert(index, clear);
            }
            index += 1;
        }
    }
}
