//! Copies nodes, with the regions in them, within one function or from another.

use rustc_hash::FxHashMap;

use crate::{Function, NodeId, Op, RegionId, SlotId};

/// Copies leave their states for [`Function::thread_state`] to set.
pub(super) struct Cloner<'a> {
    /// `None` for a copy within the function, where values that are not copied stand for themselves.
    source: Option<&'a Function>,
    /// Where the source's slots begin among the function's.
    first_slot: usize,
    copies: FxHashMap<NodeId, NodeId>,
}

impl<'a> Cloner<'a> {
    pub(super) fn within() -> Cloner<'a> {
        Cloner { source: None, first_slot: 0, copies: FxHashMap::default() }
    }

    /// Gives `function` a slot for each of the source's.
    pub(super) fn from(source: &'a Function, function: &mut Function) -> Cloner<'a> {
        let first_slot = function.slots.len();
        function.slots.extend(source.slots.iter().cloned());
        let mut copies = FxHashMap::default();
        copies.reserve(source.nodes.len() / 2);
        Cloner { source: Some(source), first_slot, copies }
    }

    /// Says what is to stand for a value of the source.
    pub(super) fn substitute(&mut self, original: NodeId, value: NodeId) {
        self.copies.insert(original, value);
    }

    pub(super) fn slot(&self, slot: SlotId) -> SlotId {
        slot + self.first_slot
    }

    /// What stands for a value of the source.
    pub(super) fn value(&self, function: &mut Function, value: NodeId) -> NodeId {
        match (self.copies.get(&value), self.source) {
            (Some(&copy), _) => copy,
            (None, None) => value,
            (None, Some(source)) => match source[value].op {
                Op::Slot(slot) => function.leaf(Op::Slot(self.slot(slot)), source[value].ty),
                op => function.leaf(op, source[value].ty),
            },
        }
    }

    fn port(&mut self, function: &mut Function, port: &mut NodeId) {
        let copy = function.add(self.source.unwrap_or(function)[*port].clone());
        self.copy_name(function, *port, copy);
        self.copies.insert(std::mem::replace(port, copy), copy);
    }

    fn region(&mut self, function: &mut Function, region: &mut RegionId) {
        let mut nodes = self.source.unwrap_or(function)[*region].clone();
        nodes.iter_mut().for_each(|node| *node = self.node(function, *node));
        *region = function.regions.push(nodes);
    }

    pub(super) fn node(&mut self, function: &mut Function, id: NodeId) -> NodeId {
        let mut node = self.source.unwrap_or(function)[id].clone();
        node.operands.iter_mut().for_each(|operand| *operand = self.value(function, *operand));
        match &mut node.op {
            Op::Gamma(id) => {
                let mut gamma = self.source.unwrap_or(function)[*id].clone();
                gamma.arms.iter_mut().for_each(|arm| self.region(function, arm));
                for output in &mut gamma.outputs {
                    let values = output.results.iter_mut().map(|(_, value)| value).chain([&mut output.default]);
                    values.for_each(|value| *value = self.value(function, *value));
                    self.port(function, &mut output.port);
                }
                *id = function.gammas.push(gamma);
            }
            Op::Theta(id) => {
                let mut theta = self.source.unwrap_or(function)[*id].clone();
                for variable in &mut theta.variables {
                    variable.initial = self.value(function, variable.initial);
                    self.port(function, &mut variable.port);
                }
                self.region(function, &mut theta.body);
                let ends = theta
                    .variables
                    .iter_mut()
                    .map(|it| &mut it.next)
                    .chain(theta.outputs.iter_mut().map(|it| &mut it.value));
                ends.chain([&mut theta.repeat]).for_each(|value| *value = self.value(function, *value));
                theta.outputs.iter_mut().for_each(|output| self.port(function, &mut output.port));
                *id = function.thetas.push(theta);
            }
            Op::SlotStart(slot) | Op::SlotEnd(slot) => *slot = self.slot(*slot),
            _ => {}
        }
        let copy = function.add(node);
        self.copy_name(function, id, copy);
        self.copies.insert(id, copy);
        copy
    }

    fn copy_name(&self, function: &mut Function, original: NodeId, copy: NodeId) {
        let name = self.source.unwrap_or(function).names.get(original).cloned();
        function.names.give(copy, name);
    }
}
