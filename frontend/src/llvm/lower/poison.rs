//! Finds the values from which poison would spread into a `freeze`. They are lowered without their flags.

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use crate::llvm::syntax::{Body, Instruction, LocalId, Opcode, Program, SymbolKind, Value};

/// Whether some function freezes what it got from a caller, a callee or memory.
pub(super) fn freezes_from_afar(program: &Program) -> bool {
    program
        .symbols
        .iter()
        .any(|it| matches!(&it.kind, SymbolKind::Function { body: Some(body), .. } if frozen_values(body, false).1))
}

/// With `from_afar`, all that leaves the function may be frozen. Also says whether it freezes what came from outside.
pub(super) fn frozen_values(source: &Body, from_afar: bool) -> (FixedBitSet, bool) {
    let instructions = || source.blocks.iter().flat_map(|block| &block.instructions);
    let locals = |it: &Instruction| -> Vec<LocalId> {
        it.operands
            .iter()
            .filter_map(|it| if let Value::Local(local) = it.value { Some(local) } else { None })
            .collect()
    };
    let mut pending = Vec::new();
    for instruction in instructions() {
        match instruction.opcode {
            Opcode::Freeze => pending.extend(instruction.result),
            Opcode::Call(_) | Opcode::Return if from_afar => pending.extend(locals(instruction)),
            Opcode::Store if from_afar => pending.extend(
                locals(instruction).first().filter(|_| matches!(instruction.operands[0].value, Value::Local(_))),
            ),
            _ => {}
        }
    }
    let (mut frozen, mut reaches_out) = (FixedBitSet::with_capacity(source.locals.len()), false);
    if pending.is_empty() {
        return (frozen, false);
    }
    let definitions: FxHashMap<LocalId, &Instruction> =
        instructions().filter_map(|it| Some((it.result?, it))).collect();
    while let Some(local) = pending.pop() {
        let definition = definitions.get(&local).filter(|it| !matches!(it.opcode, Opcode::Load));
        reaches_out |= definition.is_none_or(|it| matches!(it.opcode, Opcode::Call(_)));
        pending.extend(definition.filter(|_| !frozen.put(local.index())).into_iter().flat_map(|it| locals(it)));
    }
    (frozen, reaches_out)
}
