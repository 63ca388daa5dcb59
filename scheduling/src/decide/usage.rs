//! How the results of each gamma are used, as far as that bears on its price on a narrow machine.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashSet;
use weir_graph::{Function, NodeId, Op, RegionId, ThetaId, Ty};

use crate::Costs;

/// The registers that a loop needs for its short-lived values.
const SCRATCH: u32 = 3;

#[derive(Default)]
pub(super) struct Usage {
    /// How many of the low bits of each value are read.
    read_bits: IndexVec<NodeId, u8>,
    /// The gammas after which the function does nothing but return, so that each arm can do that itself.
    last: FxHashSet<NodeId>,
    /// The variables of the loops that need more registers than there are.
    crowded: FxHashSet<NodeId>,
}

/// The registers that the variables and invariants of an innermost loop take.
fn held_words(function: &Function, theta: ThetaId, costs: &Costs) -> Option<u32> {
    let (mut defined, mut used) = (FxHashSet::default(), FxHashSet::default());
    let mut regions = vec![function[theta].body];
    while let Some(region) = regions.pop() {
        for &id in &function[region] {
            if let Op::Theta(_) = function[id].op {
                return None;
            }
            regions.extend(function.subregions(id));
            defined.extend(function.output_ports(id).into_iter().chain([id]));
            function.for_each_use(id, |value| _ = used.insert(value));
        }
    }
    let held = used.difference(&defined).map(|&value| &function[value]);
    let held = held.filter(|node| !node.op.is_leaf() || matches!(node.op, Op::Parameter(_)));
    Some(held.map(|node| node.ty.bits().div_ceil(costs.word_bits())).sum())
}

impl Usage {
    pub(super) fn new(function: &Function, costs: &Costs) -> Usage {
        let mut usage = Usage { read_bits: index_vec![0; function.nodes.len()], ..Usage::default() };
        function.results.iter().for_each(|&result| usage.read_bits[result] = u8::MAX);
        for id in function.nodes_in(Function::BODY).into_iter().rev() {
            let bits = if function[id].op == Op::Trunc { function[id].ty.bits() as u8 } else { u8::MAX };
            function.for_each_use(id, |value| usage.read_bits[value] = usage.read_bits[value].max(bits));
            if let Op::Theta(theta) = function[id].op
                && held_words(function, theta, costs).is_some_and(|words| words + SCRATCH > costs.core.registers.into())
            {
                usage.crowded.extend(function[theta].variables.iter().map(|variable| variable.port));
            }
        }
        let mut regions: Vec<RegionId> = vec![Function::BODY];
        while let Some(region) = regions.pop() {
            let is_work = |&&id: &&NodeId| !matches!(function[id].op, Op::Trunc | Op::ZExt | Op::SlotEnd(_));
            if let Some(&id) =
                function[region].iter().rfind(is_work).filter(|&&id| matches!(function[id].op, Op::Gamma(_)))
            {
                usage.last.insert(id);
                regions.extend(function.subregions(id));
            }
        }
        usage
    }

    /// The bits of a port that matter.
    pub(super) fn bits(&self, port: NodeId, ty: Ty) -> u32 {
        self.read_bits.get(port).map_or(u32::MAX, |&bits| u32::from(bits).max(8)).min(ty.bits())
    }

    pub(super) fn is_crowded(&self, value: NodeId) -> bool {
        self.crowded.contains(&value)
    }

    pub(super) fn is_last(&self, gamma: NodeId) -> bool {
        self.last.contains(&gamma)
    }
}
