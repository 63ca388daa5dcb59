//! Removes the nodes and ports that no effect and no result demands, and with them gammas and thetas that do nothing.

use fixedbitset::FixedBitSet;
use index_vec::IndexVec;

use super::alias::call_effects;
use crate::{Effects, Flags, Function, Module, NodeId, Op, RegionId, StateUse, Ty};

/// Where a node or port stands.
#[derive(Clone, Copy)]
enum Home {
    Body,
    /// In a region of this gamma or theta.
    Within(NodeId),
    /// The nth output or variable of this one.
    Output(NodeId, u32),
    Variable(NodeId, u32),
}

/// Says whether any of them replaced the state, which must then be threaded again.
#[must_use]
pub(super) fn remove_dead_nodes(function: &mut Function, module: &Module) -> bool {
    let mut homes = IndexVec::from_vec(vec![Home::Body; function.nodes.len()]);
    let mut work = Vec::with_capacity(function.nodes.len());
    work.extend(&function.results);
    survey(function, module, Function::BODY, Home::Body, &mut homes, &mut work);
    let mut live = FixedBitSet::with_capacity(function.nodes.len());
    let mut slots = FixedBitSet::with_capacity(function.slots.len());
    work.iter().for_each(|it: &NodeId| live.insert(it.index()));
    while let Some(id) = work.pop() {
        let mut demand = |value: NodeId| {
            if !live.put(value.index()) {
                work.push(value);
            }
        };
        let node = &function[id];
        node.operands.iter().for_each(|&operand| demand(operand));
        match node.op {
            Op::Theta(theta) => demand(function[theta].repeat),
            Op::Slot(slot) => slots.insert(slot.index()),
            _ => {}
        }
        match homes[id] {
            Home::Body => {}
            Home::Within(owner) => demand(owner),
            Home::Output(owner, nth) | Home::Variable(owner, nth) => {
                demand(owner);
                match (function[owner].op, homes[id]) {
                    (Op::Gamma(gamma), _) => function[gamma].outputs[nth as usize].values().for_each(demand),
                    (Op::Theta(theta), Home::Output(..)) => demand(function[theta].outputs[nth as usize].value),
                    (Op::Theta(theta), _) => {
                        let variable = function[theta].variables[nth as usize];
                        [variable.initial, variable.next].into_iter().for_each(demand);
                    }
                    _ => panic!("a port belongs to a gamma or a theta"),
                }
            }
        }
    }
    sweep(function, Function::BODY, &live, &slots)
}

/// Notes each node's home, and lists the effects.
fn survey(
    function: &Function,
    module: &Module,
    region: RegionId,
    home: Home,
    homes: &mut IndexVec<NodeId, Home>,
    effects: &mut Vec<NodeId>,
) {
    for &id in &function[region] {
        homes[id] = home;
        let node = &function[id];
        let is_effect = match node.op {
            Op::Gamma(gamma) => {
                (0..).zip(&function[gamma].outputs).for_each(|(nth, it)| homes[it.port] = Home::Output(id, nth));
                false
            }
            Op::Theta(theta) => {
                (0..).zip(&function[theta].outputs).for_each(|(nth, it)| homes[it.port] = Home::Output(id, nth));
                (0..).zip(&function[theta].variables).for_each(|(nth, it)| homes[it.port] = Home::Variable(id, nth));
                function[theta].may_loop_forever
            }
            Op::SlotStart(_) | Op::SlotEnd(_) | Op::StackSave => false,
            Op::Assembly(assembly) => node.flags.contains(Flags::VOLATILE) || module.types[assembly].writes_memory(),
            Op::Call(_) => call_effects(module, function, node) == Effects::Unknown,
            _ => node.state_use() == StateUse::Replaces || function.is_volatile_result(id),
        };
        if is_effect {
            effects.push(id);
        }
        function
            .subregions(id)
            .iter()
            .for_each(|&inner| survey(function, module, inner, Home::Within(id), homes, effects));
    }
}

fn sweep(function: &mut Function, region: RegionId, live: &FixedBitSet, slots: &FixedBitSet) -> bool {
    let (mut nodes, mut has_cut_chain) = (std::mem::take(&mut function[region]), false);
    nodes.retain(|&id| {
        let is_live = match function[id].op {
            Op::SlotStart(slot) | Op::SlotEnd(slot) => slots.contains(slot.index()),
            _ => live.contains(id.index()),
        };
        if !is_live {
            has_cut_chain |= function.replaced_state(id).is_some();
            return false;
        }
        let keep = |port: NodeId| live.contains(port.index()) || function.nodes[port].ty == Ty::State;
        match function.nodes[id].op {
            Op::Gamma(gamma) => function.gammas[gamma].outputs.retain(|it| keep(it.port)),
            Op::Theta(theta) => {
                function.thetas[theta].outputs.retain(|it| keep(it.port));
                function.thetas[theta].variables.retain(|it| keep(it.port));
            }
            _ => return true,
        }
        for index in 0..function.subregions(id).len() {
            has_cut_chain |= sweep(function, function.subregions(id)[index], live, slots);
        }
        true
    });
    function[region] = nodes;
    has_cut_chain
}
