//! Computes before a two-way gamma what both of its arms compute, as the shift in `c ? (x << 1) ^ k : x << 1`.
//!
//! The node ran on every path already, so none gets more work; often one arm is left empty, and needs no jump.

use rustc_hash::FxHashMap;

use super::alias::{Access, Object};
use super::{Context, Pass};
use crate::{Builder, Flags, Function, GammaId, NodeId, Op, Operands, StateUse, Ty};

/// How many nodes at the start of each arm are looked at, for speed and where bytes count.
const WINDOW: usize = 16;
const WIDE_WINDOW: usize = 128;

/// Says whether anything moved.
pub(super) fn factor_arms(function: &mut Function, context: Context) -> bool {
    let mut twins = FxHashMap::default();
    function.replace_nodes(|builder, id| {
        match builder.function[id].op {
            Op::Gamma(gamma) if builder.function[gamma].arms.len() == 2 => factor(builder, gamma, context, &mut twins),
            _ => {}
        }
        false
    });
    if !twins.is_empty() {
        function.map_all_uses(|value| resolve(&twins, value));
        function.thread_state();
    }
    !twins.is_empty()
}

fn resolve(twins: &FxHashMap<NodeId, NodeId>, value: NodeId) -> NodeId {
    std::iter::successors(Some(value), |it| twins.get(it).copied()).last().unwrap_or(value)
}

/// The nodes at the start of an arm that could run before it: pure ones, and loads that no effect precedes.
fn movable(function: &Function, nodes: &[NodeId], context: Context) -> Vec<NodeId> {
    let window = if context.prices.for_size { WIDE_WINDOW } else { WINDOW };
    let (mut found, mut is_unwritten, mut is_marked) = (Vec::new(), true, false);
    for &id in nodes.iter().take(window) {
        match function[id].state_use() {
            _ if matches!(function[id].op, Op::Result(_)) => {}
            _ if matches!(function[id].op, Op::SlotStart(_) | Op::SlotEnd(_)) => is_marked = true,
            _ if !function.subregions(id).is_empty() => is_unwritten &= function.replaced_state(id).is_none(),
            StateUse::Replaces => is_unwritten = false,
            StateUse::None => found.push(id),
            StateUse::Reads if is_marked && reads_slot(function, id) => {}
            StateUse::Reads | StateUse::LowerBound => found.extend(is_unwritten.then_some(id)),
        }
    }
    found
}

fn reads_slot(function: &Function, load: NodeId) -> bool {
    Access::of(function, &function[load]).is_none_or(|it| matches!(it.object, Object::Slot(_) | Object::Unsure))
}

/// Two nodes with equal operands can use nothing that is in only one of the arms.
fn factor(builder: &mut Builder, gamma: GammaId, context: Context, twins: &mut FxHashMap<NodeId, NodeId>) {
    let function = &mut *builder.function;
    let [first, second] = [0, 1].map(|arm| function[gamma].arms[arm]);
    let (others, start) = (movable(function, &function[second], context), builder.nodes.len());
    for id in movable(function, &function[first], context) {
        let key = |id: NodeId| -> (Op, Ty, Flags, Operands) {
            let node = &function[id];
            let mut operands: Operands = node.operands.iter().map(|&it| resolve(twins, it)).collect();
            if node.op.is_commutative() {
                operands.sort_unstable();
            }
            (node.op, node.ty, node.flags - Flags::NO_SIGNED_WRAP - Flags::EXACT, operands)
        };
        let twin = others.iter().copied().find(|&other| {
            function[other].op == function[id].op && !twins.contains_key(&other) && key(other) == key(id)
        });
        let Some(twin) = twin.filter(|_| context.gate.allows(Pass::FactorArms)) else { continue };
        function[id].flags = function[id].flags & function[twin].flags;
        twins.insert(twin, id);
        builder.nodes.push(id);
    }
    let moved = &builder.nodes[start..];
    if !moved.is_empty() {
        function[first].retain(|id| !moved.contains(id));
        function[second].retain(|id| !twins.contains_key(id));
    }
}
