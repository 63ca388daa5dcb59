//! The jumps between blocks, in their short and long forms, and the skips that take the place of some.
//!
//! Every jump carries a relocation, so that the linker may relax the calls that it passes over.

use smallvec::{SmallVec, smallvec};
use weir_graph::GlobalId;

use super::Core;
use super::instructions::{Row, port};
use crate::Backend;
use crate::emit::Jump;
use crate::machine::{Block, BlockId, Function, Symbol, Units};
use crate::words::polish::Polisher;
use crate::words::{Condition, FLAGS, Input, Operation, Step, bridge};

/// The bytes that `rjmp` and `rcall` reach either way.
pub(super) const NEAR_REACH: u64 = 4094;

/// The condition under which a jump is taken, with the input that it may read.
fn condition<'a>(jump: Jump<'a>) -> Option<(Condition, &'a [Input])> {
    let (Jump::If(branch) | Jump::Unless(branch)) = jump else { return None };
    let step = bridge::step_of(branch);
    let Operation::Branch(condition) = step.operation else { panic!("only a branch has a condition") };
    Some((if let Jump::If(_) = jump { condition } else { condition.negated() }, &step.inputs))
}

/// The instruction that skips the next if a bit is as the condition says.
fn skip_if(condition: Condition, inputs: &[Input]) -> Option<Step> {
    let Condition::Bit(bit, set) = condition else { return None };
    let (rows, tested) = match inputs[0].access().and_then(|access| port(access, 32)) {
        Some(port) => ([Row::Sbic, Row::Sbis], Input::Constant(port)),
        None => ([Row::Sbrc, Row::Sbrs], inputs[0].clone()),
    };
    Some(rows[usize::from(set)].with([tested, Input::Constant(bit.into())]))
}

pub(super) fn size(core: Core, jump: Jump, distance: i64) -> u32 {
    let (condition, words) = (condition(jump), distance / 2 - 1);
    let guard = if condition.is_some() { 2 } else { 0 };
    match condition.and_then(|it| Row::branch_if(it.0)) {
        Some(_) if (-64..64).contains(&words) => 2,
        // On a part without `jmp`, `rjmp` reaches everything by going round the end of the flash.
        _ if distance.unsigned_abs() < NEAR_REACH - 2 || !core.has_long_jumps() => guard + 2,
        None if condition.is_some() && core.has_skip_fault => 10,
        _ => guard + 4,
    }
}

/// Where an instruction of a jump goes.
pub(super) enum Aim {
    Target,
    /// So many bytes from the jump's start.
    Ahead(u32),
}

/// The instructions of a jump of this size.
pub(super) fn parts(jump: Jump, size: u32) -> SmallVec<[(Step, Option<Aim>); 4]> {
    let to = |row: Row, aim: Aim| (row.with([]), Some(aim));
    let plain = |bytes: u32| to(if bytes == 2 { Row::Rjmp } else { Row::Jmp }, Aim::Target);
    let Some((condition, inputs)) = condition(jump) else { return smallvec![plain(size)] };
    let skip = || (skip_if(condition.negated(), inputs).expect("a condition is on the flags or on a bit"), None);
    match (Row::branch_if(condition), Row::branch_if(condition.negated())) {
        (Some(row), _) if size == 2 => smallvec![to(row, Aim::Target)],
        (_, Some(opposite)) => smallvec![to(opposite, Aim::Ahead(size)), plain(size - 2)],
        _ if size == 10 => smallvec![skip(), to(Row::Rjmp, Aim::Ahead(6)), to(Row::Rjmp, Aim::Ahead(10)), plain(4)],
        _ => smallvec![skip(), plain(size - 2)],
    }
}

/// simavr takes an `adiw` or a `sbiw` for two words if its constant has bits 2 and 3 set.
fn is_skippable(row: Row, step: &Step, core: Core) -> bool {
    match (row, step.inputs.last()) {
        (Row::Adiw | Row::Sbiw, Some(Input::Constant(bits))) => bits & 12 != 12,
        _ => row.bytes() == 2 || !core.has_skip_fault,
    }
}

/// Puts a skip in the place of each branch round one instruction. `live` is what is live after each block.
pub(super) fn make_skips(polisher: &mut Polisher, core: Core, live: &[Units]) {
    let sources = polisher.sources();
    for id in polisher.body.indices() {
        let Some(Step { operation: Operation::Branch(condition), inputs, .. }) = polisher.body[id].last().cloned()
        else {
            continue;
        };
        let targets: SmallVec<[BlockId; 2]> = polisher.function.blocks[id].targets().collect();
        // A lone return is skipped only if neither arm can be.
        for (side, skips_return) in [(0, false), (1, false), (0, true), (1, true)] {
            let (arm, other, steps) = (targets[side], targets[1 - side], &polisher.body[id]);
            let skipped = match (&polisher.body[arm][..], &polisher.function.blocks[arm].successors[..]) {
                ([step, exit], [next])
                    if exit.operation == Operation::Jump && next.block == other && sources[arm].len() == 1 =>
                {
                    step
                }
                ([exit], []) if skips_return && exit.operation == Operation::Return => &Row::Ret.with([]),
                ([step, exit], []) if sources[arm].len() == 1 && polisher.body[other][..] == [exit.clone()] => step,
                _ => continue,
            };
            let fits = Row::of(skipped).is_some_and(|row| is_skippable(row, skipped, core));
            let passes = if side == 0 { condition } else { condition.negated() };
            let compared =
                steps.iter().rev().nth(1).filter(|it| Row::of(it) == Some(Row::Cp) && passes == Condition::Equal(true));
            let is_alone = live.get(id.index()).is_some_and(|live| live & FLAGS == 0);
            let (replaced, skip) = match (skip_if(passes, &inputs), compared.filter(|_| is_alone)) {
                (Some(skip), _) if fits => (1, skip),
                (_, Some(compared)) if fits => (2, Row::Cpse.with(compared.inputs.clone())),
                _ => continue,
            };
            let tail: SmallVec<[Step; 3]> = smallvec![skip, skipped.clone(), Step::bare(Operation::Jump)];
            let start = steps.len() - replaced;
            polisher.body[id].splice(start.., tail);
            polisher.function.blocks[id].successors = Block::jump(other, 0.0).successors;
            polisher.function.blocks[other].frequency =
                polisher.function.blocks[other].frequency.max(polisher.function.blocks[id].frequency);
            break;
        }
    }
}

/// Turns `call` and `jmp` into `rcall` and `rjmp` where they go to the same section, and gives their targets.
pub(super) fn shorten_calls(backend: &Backend, function: &mut Function) -> Vec<GlobalId> {
    let mut callees = Vec::new();
    let instructions = function.blocks.iter_mut().flat_map(|block| &mut block.instructions);
    for step in instructions.filter_map(|instruction| instruction.step.as_deref_mut()) {
        if let (Some(row @ (Row::Call | Row::Jmp)), &[Input::Link(link)]) = (Row::of(step), &step.inputs[..])
            && let Symbol::Global(callee) = link.symbol
            && backend.is_in_shared_section(callee)
        {
            *step = (if row == Row::Call { Row::Rcall } else { Row::Rjmp }).with([Input::Link(link)]);
            callees.push(callee);
        }
    }
    callees
}
