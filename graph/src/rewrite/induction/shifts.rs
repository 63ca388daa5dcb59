//! Finds the shifts of an invariant by a counter that can be a variable which shifts a little on each trip.
//!
//! A count that leaves the width gives an undefined value, so it matters only that it never comes back.

use super::linear::Linears;
use super::uses::Uses;
use crate::rewrite::counters::Loop;
use crate::{Function, NodeId, Op};

/// How far after a shift its one user is looked for.
const WINDOW: usize = 4;

/// The variable begins as `node` with the count `before`, and each trip applies `op` for so many `places`. Shifted right
/// by `after`, it stands for the node.
pub(super) struct Shift {
    pub(super) node: NodeId,
    pub(super) before: u32,
    pub(super) op: Op,
    pub(super) places: u64,
    pub(super) after: u32,
}

impl Shift {
    /// `index` is a place among the loop's nodes.
    pub(super) fn at(function: &Function, found: &Loop, linears: &Linears, uses: &Uses, index: usize) -> Option<Shift> {
        let id = found.nodes[index].0;
        let node = &function[id];
        let (Op::Shl | Op::LShr | Op::AShr, &[value, count]) = (node.op, &node.operands[..]) else { return None };
        let is_cast = matches!(function[count].op, Op::ZExt | Op::SExt | Op::Trunc);
        let count = linears.get(if is_cast { function[count].operands[0] } else { count })?;
        let ((start, unknown), places) = (count.start(function, found), count.stride.unsigned_abs());
        let is_short =
            (1..node.ty.bits().into()).contains(&places) && found.exit?.most_steps < 128 / i128::from(places);
        let start = u32::try_from(start).ok().filter(|&start| start < node.ty.bits().min(64))?;
        (is_short && unknown.is_empty() && !found.defined.contains(&value)).then_some(())?;
        let shift = |op: Op| Some(Shift { node: id, before: start, op, places, after: 0 });
        // Shifting back is right only if no bit has been lost.
        match (node.op, function.constant_bits(value)) {
            (op, _) if count.stride > 0 => shift(op),
            (Op::Shl, Some(bits)) if (bits << start & node.ty.mask()) >> start == bits => shift(Op::LShr),
            (Op::LShr, Some(bits)) if bits >> start << start == bits => shift(Op::Shl),
            // The bits that are read can move up to the place of the first ones.
            (Op::LShr | Op::AShr, _)
                if start > 0 && start + bits_read(function, found, uses, index)? <= node.ty.bits() =>
            {
                Some(Shift { node: id, before: 0, op: Op::Shl, places, after: start })
            }
            _ => None,
        }
    }
}

/// How many low bits of a node its one user reads.
fn bits_read(function: &Function, found: &Loop, uses: &Uses, index: usize) -> Option<u32> {
    let id = Some(found.nodes[index].0).filter(|&id| uses.of(id) == 1)?;
    let user = found.nodes[index..]
        .iter()
        .take(WINDOW)
        .map(|it| &function[it.0])
        .find(|it| it.operands.first() == Some(&id))?;
    match user.op {
        Op::Trunc => Some(user.ty.bits()),
        Op::And => Some(128 - function.constant_bits(user.operands[1])?.leading_zeros()),
        _ => None,
    }
}
