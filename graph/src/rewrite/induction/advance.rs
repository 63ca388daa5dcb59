//! Steps a pointer right after its one access, where that stands before a test and the step stood after it.
//!
//! The trip that leaves then takes a step too many, which nothing sees, and the step can be part of the access.

use super::uses::Uses;
use crate::rewrite::counters::{Loop, Study, rewrite_loops};
use crate::rewrite::{Context, Pass};
use crate::{Function, NodeId, Op, ThetaVariable, Ty};

/// How many pointers of a loop are looked at.
const POINTER_LIMIT: usize = 4;

/// Says whether any step has moved.
pub(in crate::rewrite) fn advance_steps(function: &mut Function, context: Context) -> bool {
    context.prices.is_in_order
        && rewrite_loops(function, Study::Shape, |builder, found| {
            let (function, mut changed) = (&mut *builder.function, false);
            let (uses, variables) = (Uses::new(function, found), function[found.theta].variables.clone());
            let pointers = (0..variables.len()).filter(|&it| matches!(function[variables[it].port].ty, Ty::Ptr(_)));
            for index in pointers.take(POINTER_LIMIT).collect::<Vec<_>>() {
                let Some((access, step)) = access_and_step(function, found, &uses, variables[index]) else { continue };
                if context.gate.allows(Pass::AdvanceSteps) {
                    let (body, next) = (function[found.theta].body, function.add(function[step].clone()));
                    let is_after = |&id: &NodeId| id != access && !matches!(function[id].op, Op::Result(_));
                    let place = function[body].iter().position(|&id| id == access).expect("it is listed there");
                    let place =
                        function[body][place..].iter().position(is_after).map_or(function[body].len(), |it| place + it);
                    function[body].insert(place, next);
                    function[found.theta].variables[index].next = next;
                    changed = true;
                }
            }
            changed
        })
}

fn access_and_step(function: &Function, found: &Loop, uses: &Uses, pointer: ThetaVariable) -> Option<(NodeId, NodeId)> {
    let mut nexts = found.laps.iter().map(|lap| found.outputs.on_lap(function, lap, pointer.next));
    let step = nexts.next().filter(|&first| nexts.all(|next| next == first))?;
    let (Op::PtrAdd, &[from, size]) = (function[step].op, &function[step].operands[..]) else { return None };
    let size = function.constant_bits(size).filter(|_| from == pointer.port)?;
    let access = *function[function[found.theta].body].iter().find(|&&id| {
        let node = &function[id];
        let moved = || node.operands.get(1).map_or(node.ty, |&value| function[value].ty);
        matches!(node.op, Op::Load(_) | Op::Store(_)) && node.operands[0] == from && u128::from(moved().bytes()) == size
    })?;
    uses.frees(function, found, pointer, &[access]).then_some((access, step))
}
