//! Finds the *handles*: ports, parameters and static variables that point to one scalar, and are only loaded from, stored to and handed on.
//!
//! The `link` of `for (link = &head; *link; link = &(*link)->next)` is one. It may point into any record, at any offset, so
//! it joins the class of none. What is handed to it is a field's true address, and counts as an access to that field.

use rustc_hash::{FxHashMap, FxHashSet};

use super::allocators::Allocators;
use crate::{Flags, Function, GlobalId, Linkage, Module, NodeId, Op, RegionId, Ty};

/// All that becomes of a pointer.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Usage {
    Unused,
    Handle(Ty, Flags),
    Other,
}

/// Where a node takes a value: as an operand, or for the port of its nth output or variable.
#[derive(Clone, Copy)]
pub(super) enum Inlet {
    Operand(usize),
    Default(usize),
    /// With the number of the listed result.
    Arm(usize, usize),
    Initial(usize),
    Next(usize),
    Output(usize),
}

impl Inlet {
    /// The value, and the region at whose end it is taken unless that is before the node.
    pub fn find(self, function: &mut Function, node: NodeId) -> (&mut NodeId, Option<RegionId>) {
        match (self, function[node].op) {
            (Inlet::Operand(nth), _) => (&mut function[node].operands[nth], None),
            (Inlet::Default(nth), Op::Gamma(gamma)) => (&mut function[gamma].outputs[nth].default, None),
            (Inlet::Arm(nth, listed), Op::Gamma(gamma)) => {
                let gamma = &mut function[gamma];
                let (arm, value) = &mut gamma.outputs[nth].results[listed];
                (value, Some(gamma.arms[*arm as usize]))
            }
            (Inlet::Initial(nth), Op::Theta(theta)) => (&mut function[theta].variables[nth].initial, None),
            (Inlet::Next(nth), Op::Theta(theta)) => {
                let theta = &mut function[theta];
                (&mut theta.variables[nth].next, Some(theta.body))
            }
            (Inlet::Output(nth), Op::Theta(theta)) => {
                let theta = &mut function[theta];
                (&mut theta.outputs[nth].value, Some(theta.body))
            }
            _ => panic!("an inlet belongs to its kind of node"),
        }
    }
}

/// Visits each value that a gamma or theta gives to a port for pointers, with that port.
pub(super) fn for_each_inlet(function: &Function, node: NodeId, mut visit: impl FnMut(Inlet, NodeId, NodeId)) {
    let is_pointer = |port: NodeId| matches!(function[port].ty, Ty::Ptr(_));
    match function[node].op {
        Op::Gamma(gamma) => {
            for (nth, output) in function[gamma].outputs.iter().enumerate().filter(|it| is_pointer(it.1.port)) {
                visit(Inlet::Default(nth), output.default, output.port);
                (0..).zip(&output.results).for_each(|(listed, it)| visit(Inlet::Arm(nth, listed), it.1, output.port));
            }
        }
        Op::Theta(theta) => {
            for (nth, variable) in function[theta].variables.iter().enumerate().filter(|it| is_pointer(it.1.port)) {
                visit(Inlet::Initial(nth), variable.initial, variable.port);
                visit(Inlet::Next(nth), variable.next, variable.port);
            }
            for (nth, output) in function[theta].outputs.iter().enumerate().filter(|it| is_pointer(it.1.port)) {
                visit(Inlet::Output(nth), output.value, output.port);
            }
        }
        _ => {}
    }
}

/// A value of a function; or with [`Function::ENTRY`], what a static variable holds.
type Value = (GlobalId, NodeId);

pub(super) struct Handles {
    /// Of each pointer that might be a handle, unless it is unused.
    usages: FxHashMap<Value, Usage>,
    /// The static pointers that nothing but the module's functions can reach.
    variables: FxHashSet<GlobalId>,
}

/// The static pointer at an address.
fn variable(variables: &FxHashSet<GlobalId>, function: &Function, address: NodeId) -> Option<Value> {
    let Op::Global(global) = function[address].op else { return None };
    variables.contains(&global).then_some((global, Function::ENTRY))
}

/// What stands for a value, if that might be a handle.
fn candidate(variables: &FxHashSet<GlobalId>, function: &Function, value: NodeId) -> Option<Value> {
    match (function[value].op, function[value].ty) {
        (Op::Port | Op::Parameter(_), Ty::Ptr(_)) => Some((function.global, value)),
        (Op::Load(_), Ty::Ptr(_)) => variable(variables, function, function[value].operands[0]),
        _ => None,
    }
}

/// Takes out the variables whose addresses go anywhere but into plain loads and stores of pointers.
fn keep_direct(variables: &mut FxHashSet<GlobalId>, function: &Function) {
    let mut remove = |value: NodeId| {
        if let Op::Global(global) = function[value].op {
            variables.remove(&global);
        }
    };
    for id in function.nodes_in(Function::BODY) {
        let node = &function[id];
        let moved = node.operands.get(1).map_or(node.ty, |&value| function[value].ty);
        let mut is_direct =
            matches!((node.op, moved), (Op::Load(_) | Op::Store(_), Ty::Ptr(_))) && node.flags.is_empty();
        function.for_each_use(id, |value| {
            if !std::mem::take(&mut is_direct) {
                remove(value);
            }
        });
    }
    function.results.iter().copied().for_each(remove);
}

impl Handles {
    pub fn new(
        module: &Module,
        functions: &[Function],
        allocators: &Allocators,
        mut variables: FxHashSet<GlobalId>,
    ) -> Handles {
        for function in functions {
            if !variables.is_empty() {
                keep_direct(&mut variables, function);
            }
        }
        let is_own = |it: &&Function| module[it.global].linkage == Linkage::Internal && !allocators.contains(it.global);
        let own: FxHashMap<GlobalId, &Function> = functions.iter().filter(is_own).map(|it| (it.global, it)).collect();
        let mut handles = Handles { usages: FxHashMap::default(), variables: FxHashSet::default() };
        let mut sources = FxHashMap::<Value, Vec<Value>>::default();
        for function in functions {
            let mut hand_on = |value: NodeId, to: Value| {
                candidate(&variables, function, value).inspect(|&value| sources.entry(to).or_default().push(value));
            };
            let mut note = |value: NodeId, usage: Usage| {
                candidate(&variables, function, value).inspect(|&value| _ = handles.raise(value, usage));
            };
            for id in function.nodes_in(Function::BODY) {
                let node = &function[id];
                for_each_inlet(function, id, |_, value, port| hand_on(value, (function.global, port)));
                let understood = match node.op {
                    Op::Load(_) | Op::Store(_) if !node.flags.contains(Flags::VOLATILE) => {
                        let ty = node.operands.get(1).map_or(node.ty, |&value| function[value].ty);
                        note(node.operands[0], Usage::Handle(ty, node.flags));
                        let stored = node.operands.get(1).zip(variable(&variables, function, node.operands[0]));
                        stored.inspect(|&(&value, to)| hand_on(value, to)).map_or(1, |_| 2)
                    }
                    Op::Call(_) => own_callee(module, &own, function, id).map_or(0, |callee| {
                        let pairs = node.operands[1..].iter().zip(&callee.parameters);
                        pairs.for_each(|(&value, &parameter)| hand_on(value, (callee.global, parameter)));
                        node.operands.len()
                    }),
                    _ => 0,
                };
                node.operands[understood..].iter().for_each(|&value| note(value, Usage::Other));
            }
            let exposed = if own.contains_key(&function.global) { &[][..] } else { &function.parameters };
            function.results.iter().chain(exposed).for_each(|&value| note(value, Usage::Other));
        }
        let mut work: Vec<Value> = handles.usages.keys().copied().collect();
        while let Some(value) = work.pop() {
            let usage = handles.usages[&value];
            work.extend(sources.get(&value).into_iter().flatten().filter(|&&source| handles.raise(source, usage)));
        }
        Handles { variables, ..handles }
    }

    /// Adds a use, and says whether that changes anything.
    fn raise(&mut self, value: Value, usage: Usage) -> bool {
        let known = self.usages.entry(value).or_insert(Usage::Unused);
        let joined = if [Usage::Unused, usage].contains(known) { usage } else { Usage::Other };
        std::mem::replace(known, joined) != joined
    }

    pub fn usage(&self, function: &Function, value: NodeId) -> Usage {
        self.usage_of(candidate(&self.variables, function, value))
    }

    /// The usage of what a global holds.
    pub fn held_by(&self, global: GlobalId) -> Usage {
        self.usage_of(self.variables.contains(&global).then_some((global, Function::ENTRY)))
    }

    fn usage_of(&self, value: Option<Value>) -> Usage {
        value.map_or(Usage::Other, |value| self.usages.get(&value).copied().unwrap_or(Usage::Unused))
    }
}

/// The static function that a call goes to, if the arguments are its parameters and no more than scalars.
fn own_callee<'a>(
    module: &Module,
    own: &FxHashMap<GlobalId, &'a Function>,
    function: &Function,
    call: NodeId,
) -> Option<&'a Function> {
    let (Op::Call(signature), operands) = (function[call].op, &function[call].operands) else { return None };
    let Op::Global(global) = function[operands[0]].op else { return None };
    let (callee, signature) = (*own.get(&global)?, &module.types[signature]);
    let has_records = signature.parameters.iter().chain([&signature.result]).any(|&ty| module.types.is_aggregate(ty));
    let fits = callee.parameters.iter().map(|&it| callee[it].ty).eq(operands[1..].iter().map(|&it| function[it].ty));
    (fits && !has_records).then_some(callee)
}
