//! Knows the functions that give and take heap memory: the C library's, and static ones that only wrap them.

use rustc_hash::{FxHashMap, FxHashSet};

use super::linear::constant;
use crate::{Function, GlobalId, Linkage, Module, NodeId, Op, Ty};

/// The most nodes that a wrapper has.
const WRAPPER_SIZE: usize = 200;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Allocator {
    Malloc,
    Calloc,
    Realloc,
    Free,
}

impl Allocator {
    /// For each argument, whether it is a pointer.
    fn arguments(self) -> &'static [bool] {
        match self {
            Allocator::Malloc => &[false],
            Allocator::Calloc => &[false, false],
            Allocator::Realloc => &[true, false],
            Allocator::Free => &[true],
        }
    }
}

pub(super) struct Allocators {
    known: FxHashMap<GlobalId, Allocator>,
}

impl Allocators {
    pub fn new(module: &Module, functions: &[Function], is_library: &dyn Fn(&str) -> bool) -> Allocators {
        let mut known = FxHashMap::default();
        for (id, global) in module.globals.iter_enumerated() {
            let allocator = match global.name.as_str() {
                "malloc" => Allocator::Malloc,
                "calloc" => Allocator::Calloc,
                "realloc" => Allocator::Realloc,
                "free" => Allocator::Free,
                _ => continue,
            };
            if global.linkage == Linkage::Imported && global.alias_of.is_none() && is_library(&global.name) {
                known.insert(id, allocator);
            }
        }
        functions.iter().for_each(|function| _ = known.remove(&function.global));
        let mut allocators = Allocators { known };
        for function in functions.iter().filter(|it| module[it.global].linkage == Linkage::Internal) {
            if let Some(allocator) = allocators.wrapped_by(function) {
                allocators.known.insert(function.global, allocator);
            }
        }
        allocators
    }

    pub fn contains(&self, global: GlobalId) -> bool {
        self.known.contains_key(&global)
    }

    /// What a node calls, if that is an allocator and the arguments fit.
    pub fn called_by(&self, function: &Function, call: NodeId) -> Option<(GlobalId, Allocator)> {
        let (Op::Call(_), [callee, arguments @ ..]) = (function[call].op, &function[call].operands[..]) else {
            return None;
        };
        let Op::Global(global) = function[*callee].op else { return None };
        let (allocator, bits) = (*self.known.get(&global)?, function[*callee].ty.bits() as u8);
        let wanted =
            allocator.arguments().iter().map(|&is_pointer| if is_pointer { Ty::Ptr(bits) } else { Ty::Int(bits) });
        arguments.iter().map(|&it| function[it].ty).eq(wanted).then_some((global, allocator))
    }

    /// A wrapper hands its parameters to one call and to nothing else, and only tests and returns what that gives.
    fn wrapped_by(&self, function: &Function) -> Option<Allocator> {
        let &[result] = &function.results[..] else { return None };
        if function.nodes.len() > WRAPPER_SIZE || !matches!(function[result].ty, Ty::Ptr(_)) {
            return None;
        }
        let nodes = function.nodes_in(Function::BODY);
        let (call, (_, allocator)) = nodes.iter().find_map(|&id| Some((id, self.called_by(function, id)?)))?;
        let is_null = |value: NodeId| function.is_undef(value) || constant(function, value) == Some(0);
        let mut blocks = FxHashSet::default();
        blocks.extend(nodes.iter().filter(|&&id| function[id].op == Op::Result(0) && function[id].operands[0] == call));
        let mut is_plain = function[call].operands[1..] == function.parameters[..];
        // Inner gammas come later in the list, and give their ports to outer ones.
        for &id in nodes.iter().rev() {
            let Op::Gamma(gamma) = function[id].op else { continue };
            for output in &function[gamma].outputs {
                if output.values().all(|value| blocks.contains(&value) || is_null(value)) {
                    blocks.insert(output.port);
                }
            }
        }
        let is_watched = |value: NodeId| blocks.contains(&value) || function.parameters.contains(&value);
        for &id in nodes.iter().filter(|&&id| id != call) {
            let node = &function[id];
            match node.op {
                Op::Eq | Op::Ne if node.operands.iter().any(|&it| is_null(it)) => {
                    is_plain &= !node.operands.iter().any(|it| function.parameters.contains(it));
                }
                Op::Gamma(gamma) => {
                    let others = function[gamma].outputs.iter().filter(|output| !blocks.contains(&output.port));
                    is_plain &= !others.flat_map(|output| output.values()).chain(node.inputs()).any(is_watched);
                }
                Op::Theta(_) => is_plain = false,
                _ => is_plain &= !node.inputs().any(is_watched),
            }
        }
        (is_plain && blocks.contains(&result) && allocator != Allocator::Free).then_some(allocator)
    }
}
