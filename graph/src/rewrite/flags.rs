//! Does away with a flag that one gamma sets and a later one tests, by copying the short stretch between them, and the
//! later gamma, into both arms of the first. In each copy the flag is a constant.
//!
//! Fusion does this where nothing need be copied. This takes what is left, when time counts and every instruction does.

use smallvec::SmallVec;

use super::clone::Cloner;
use super::size::size_of;
use super::{Context, Pass};
use crate::{Function, GammaId, GammaOutput, Node, NodeId, Op, RegionId, Spelling, StateUse, Ty};

/// The largest stretch that is copied.
const STRETCH_LIMIT: u32 = 12;
/// How many nodes are looked at for a stretch, and how deep for what decides a selector.
const NODE_LIMIT: usize = 24;
const DEPTH: u32 = 8;

/// Says whether anything was copied.
pub(super) fn copy_past_flags(function: &mut Function, context: Context) -> bool {
    // There, a gamma that was a select may test poison, whose facts must stay in its own arms.
    let changed = !context.module.is_low_level
        && context.prices.is_in_order
        && !context.prices.for_size
        && region(function, Function::BODY, context);
    if changed {
        function.thread_state();
    }
    changed
}

/// No copy is looked at again, so code grows by a bounded factor.
fn region(function: &mut Function, id: RegionId, context: Context) -> bool {
    let (old, mut changed) = (std::mem::take(&mut function[id]), false);
    let (mut nodes, mut rest) = (Vec::with_capacity(old.len()), &old[..]);
    while let Some((&first, after)) = rest.split_first() {
        for index in 0..function.subregions(first).len() {
            changed |= region(function, function.subregions(first)[index], context);
        }
        nodes.push(first);
        rest = after;
        let Op::Gamma(gamma) = function[first].op else { continue };
        if let Some(length) = stretch(function, gamma, after).filter(|_| context.gate.allows(Pass::CopyPastFlags)) {
            copy(function, gamma, &after[..length]);
            (rest, changed) = (&after[length..], true);
        }
    }
    function[id] = nodes;
    changed
}

/// How many of the nodes after a gamma lead up to and include a gamma that tests its flag.
fn stretch(function: &Function, first: GammaId, after: &[NodeId]) -> Option<usize> {
    let gamma = &function[first];
    let is_plain = gamma.cases.is_none()
        && gamma.hint.order.is_none()
        && gamma.arms.iter().all(|&arm| !function.ends_unreachable(arm));
    let is_flag = |output: &&GammaOutput| (0..2).all(|arm| function.constant_bits(output.result(arm)).is_some());
    let flags: SmallVec<[NodeId; 2]> =
        gamma.outputs.iter().filter(|it| is_plain && is_flag(it)).map(|it| it.port).collect();
    let mut size = 0;
    for (index, &id) in after.iter().enumerate().take(if flags.is_empty() { 0 } else { NODE_LIMIT }) {
        for node in function.subregions(id).iter().flat_map(|&arm| &function[arm]).chain([&id]) {
            let is_nested = *node != id && !function.subregions(*node).is_empty();
            size += size_of(function, *node);
            if size > STRETCH_LIMIT
                || is_nested
                || function.order(*node).is_some()
                || matches!(function[*node].op, Op::Theta(_) | Op::Assembly(_) | Op::Unreachable)
            {
                return None;
            }
        }
        if matches!(function[id].op, Op::Gamma(it) if function[it].hint.spelling != Spelling::Auxiliary)
            && follows(function, function[id].operands[0], &flags, &after[..index], DEPTH) == Some(true)
        {
            return Some(index + 1);
        }
    }
    None
}

/// If a value is a constant on every path through the nodes `between`, whether that depends on one of the flags.
fn follows(function: &Function, value: NodeId, flags: &[NodeId], between: &[NodeId], depth: u32) -> Option<bool> {
    let (node, depth) = (&function[value], depth.checked_sub(1)?);
    let sources: SmallVec<[NodeId; 2]> = match node.op {
        _ if flags.contains(&value) => return Some(true),
        Op::Const(_) => return Some(false),
        Op::Port => {
            let gammas = between
                .iter()
                .filter_map(|&id| if let Op::Gamma(it) = function[id].op { Some(&function[it]) } else { None });
            let output =
                gammas.filter(|it| it.cases.is_none()).flat_map(|it| &it.outputs).find(|it| it.port == value)?;
            [0, 1].map(|arm| output.result(arm)).into()
        }
        op if op.is_leaf() || node.state_use() != StateUse::None => return None,
        _ => node.operands.iter().copied().collect(),
    };
    sources.into_iter().try_fold(false, |any, source| Some(any | follows(function, source, flags, between, depth)?))
}

/// The values of the stretch become outputs of the gamma.
fn copy(function: &mut Function, gamma: GammaId, stretch: &[NodeId]) {
    let values = stretch.iter().flat_map(|&id| function.output_ports(id).into_iter().chain([id]));
    let values: Vec<NodeId> = values.filter(|&it| !matches!(function[it].ty, Ty::Unit | Ty::State)).collect();
    let output =
        |&port: &NodeId| GammaOutput { port, default: function.undef(function[port].ty), results: SmallVec::new() };
    let mut outputs: Vec<GammaOutput> = values.iter().map(output).collect();
    for (arm, region) in (0..).zip(function[gamma].arms.clone()) {
        let mut cloner = Cloner::within();
        function[gamma].outputs.iter().for_each(|output| cloner.substitute(output.port, output.result(arm)));
        for &id in stretch {
            let copy = cloner.node(function, id);
            function[region].push(copy);
        }
        outputs.iter_mut().for_each(|output| output.set_result(arm, cloner.value(function, output.port)));
    }
    values
        .into_iter()
        .for_each(|value| function[value] = Node::new(Op::Port, function[value].ty, &[], function[value].at));
    function[gamma].outputs.extend(outputs);
}
