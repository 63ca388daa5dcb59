//! Hands the flags of a [`Sum`] to the users of its check.
//!
//! The sum *captures* its flag in a value, and each user first *restores* the flag from that. Once the block is whole, a
//! restore goes if nothing has changed the flags, and so does a capture that none is left to read.

use rustc_hash::FxHashSet;
use weir_graph::{NodeId, Op};

use super::{GENERAL, Isa, Selector};
use crate::carries::Sum;
use crate::machine::{Instruction, Value};

/// The flag of a sum, for one user.
#[derive(Clone, Copy)]
pub(crate) struct Flag {
    pub sum: Sum,
    pub captured: Value,
    /// The value of the user's condition if the sum has wrapped.
    pub wrapped: bool,
}

/// The value for a sum's flag, and how many users have asked for it.
#[derive(Clone, Copy)]
pub(super) struct Capture {
    pub value: Value,
    users: u32,
}

impl<I: Isa> Selector<'_, I> {
    /// The flag that is a `Bool` node, if the current node should take it from there.
    pub fn flag_for(&mut self, node: NodeId) -> Option<Flag> {
        let check = *self.facts.carries.checks.get(&node)?;
        let sum = self.facts.carries.sums[&check.sum];
        let between = self.blocks.blocks[self.block].nodes.get(sum.position + 1..self.position)?;
        // One comparison is cheaper than a flag that must be kept in a register.
        if self.facts.places[check.sum].0 != self.block || !(self.is_costly_check(node) || self.keep_flags(between)) {
            return None;
        }
        let capture = self
            .captures
            .entry(check.sum)
            .or_insert_with(|| Capture { value: self.function.add_value(GENERAL), users: 0 });
        capture.users += 1;
        Some(Flag { sum, captured: capture.value, wrapped: check.wrapped })
    }

    /// Whether a `Bool` is a check that the flags answer, and that would take several instructions to make again.
    pub fn is_costly_check(&self, node: NodeId) -> bool {
        let Some(check) = self.facts.carries.checks.get(&node) else { return false };
        let Sum { op, carry, signed, operands, .. } = self.facts.carries.sums[&check.sum];
        carry.is_some() || op == Op::Mul || (signed == Some(true) && self.constant(operands[1]).is_none())
    }

    /// Whether these nodes are likely to leave the flags alone.
    fn keep_flags(&self, nodes: &[NodeId]) -> bool {
        nodes.len() <= 16
            && nodes.iter().all(|&it| match self.graph[it].op {
                Op::Load(_) | Op::Store(_) | Op::Trunc | Op::ZExt | Op::SExt | Op::Bitcast | Op::Select | Op::Not => {
                    true
                }
                Op::PtrAdd => self.constant(self.graph[it].operands[1]).is_some(),
                _ if self.facts.carries.sums.get(&it).is_some_and(|sum| sum.carry.is_some()) => true,
                op => {
                    op.is_comparison()
                        || self.facts.carries.checks.contains_key(&it)
                        || (self.facts.uses[it] == 0 && self.graph[it].state.is_none())
                }
            })
    }

    /// Takes over a sum that only the current store uses, if all that read its flag come later. Gives its capture too.
    pub fn take_sum(&mut self, node: NodeId) -> Option<(Sum, Option<Value>)> {
        let sum = *self.facts.carries.sums.get(&node)?;
        let nodes = self.blocks.blocks[self.block].nodes.get(sum.position..self.position)?;
        let capture = self.captures.get(&node).copied();
        let is_its_check = |it: &NodeId| self.facts.carries.checks.get(it).is_some_and(|check| check.sum == node);
        let later = self.blocks.blocks[self.block].nodes[self.position..].iter().take(32);
        let asked: u32 = nodes.iter().chain(later).filter(|it| is_its_check(it)).map(|&it| self.facts.uses[it]).sum();
        let is_free =
            nodes.first() == Some(&node) && self.facts.uses[node] == 1 && asked <= capture.map_or(0, |it| it.users);
        is_free.then(|| (sum, self.captures.remove(&node).map(|it| it.value).inspect(|&it| self.captured.push(it))))
    }

    /// Selects a node if it is a sum whose flags matter.
    pub(super) fn select_sum(&mut self, node: NodeId) -> Option<()> {
        let sum = *self.facts.carries.sums.get(&node)?;
        let capture = self.captures.remove(&node).map(|it| it.value);
        self.captured.extend(capture);
        if capture.is_some() || self.values[node].is_some() {
            let result = self.values[node].unwrap_or_else(|| self.fresh(GENERAL));
            I::select_sum(self, sum, self.ty(node), result, capture);
        }
        Some(())
    }

    pub(super) fn drop_restores(&mut self, code: &mut Vec<Instruction>) {
        if self.captured.is_empty() {
            return;
        }
        let captured: FxHashSet<Value> = self.captured.drain(..).collect();
        let (mut in_flags, mut restored) = (None, FxHashSet::default());
        code.retain(|instruction| {
            let Some(operand) = instruction.operands.iter().find(|it| captured.contains(&it.value)) else {
                in_flags = in_flags.filter(|_| !I::sets_flags(instruction));
                return true;
            };
            let is_needed = in_flags.replace(operand.value) != Some(operand.value);
            restored.extend((is_needed && operand.is_use()).then_some(operand.value));
            is_needed
        });
        code.retain(|it| it.defs().all(|it| !captured.contains(&it.value) || restored.contains(&it.value)));
    }
}
