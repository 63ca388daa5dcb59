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

pub(super) fn remove_dead_nodes(function: &mut Function, module: &Module) {
    let mut homes = IndexVec::from_vec(vec![Home::Body; function.nodes.len()]);
    let mut work = function.results.clone();
    survey(function, module, Function::BODY, Home::Body, &mut homes, &mut work);
    let mut live = FixedBitSet::with_capacity(function.nodes.len());
    let mut slots = FixedBitSet::with_capacity(function.slots.len());
    while let Some(id) = work.pop() {
        if live.put(id.index()) {
            continue;
        }
        work.extend(&function[id].operands);
        match function[id].op {
            Op::Theta(theta) => work.push(function[theta].repeat),
            Op::Slot(slot) => slots.insert(slot.index()),
            _ => {}
        }
        match homes[id] {
            Home::Body => {}
            Home::Within(owner) => work.push(owner),
            Home::Output(owner, nth) | Home::Variable(owner, nth) => {
                work.push(owner);
                match (function[owner].op, homes[id]) {
                    (Op::Gamma(gamma), _) => work.extend(function[gamma].outputs[nth as usize].values()),
                    (Op::Theta(theta), Home::Output(..)) => work.push(function[theta].outputs[nth as usize].value),
                    (Op::Theta(theta), _) => {
                        let variable = function[theta].variables[nth as usize];
                        work.extend([variable.initial, variable.next]);
                    }
                    _ => panic!("a port belongs to a gamma or a theta"),
                }
            }
        }
    }
    sweep(function, Function::BODY, &live, &slots);
    function.thread_state();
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
        effects.extend(is_effect.then_some(id));
        function
            .subregions(id)
            .iter()
            .for_each(|&inner| survey(function, module, inner, Home::Within(id), homes, effects));
    }
}

fn sweep(function: &mut Function, region: RegionId, live: &FixedBitSet, slots: &FixedBitSet) {
    let mut nodes = std::mem::take(&mut function[region]);
    nodes.retain(|&id| match function[id].op {
        Op::SlotStart(slot) | Op::SlotEnd(slot) => slots.contains(slot.index()),
        _ => live.contains(id.index()),
    });
    for &id in &nodes {
        let keep = |port: NodeId| live.contains(port.index()) || function.nodes[port].ty == Ty::State;
        match function.nodes[id].op {
            Op::Gamma(gamma) => function.gammas[gamma].outputs.retain(|it| keep(it.port)),
            Op::Theta(theta) => {
                function.thetas[theta].outputs.retain(|it| keep(it.port));
                function.thetas[theta].variables.retain(|it| keep(it.port));
            }
            _ => {}
        }
        for index in 0..function.subregions(id).len() {
            sweep(function, function.subregions(id)[index], live, slots);
        }
    }
    function[region] = nodes;
}
