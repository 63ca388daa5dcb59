//! How the results of each gamma are used, as far as that bears on its price on a narrow machine.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashSet;
use weir_graph::{Function, NodeId, Op, RegionId, Ty};

#[derive(Default)]
pub(super) struct Usage {
    /// How many of the low bits of each value are read.
    read_bits: IndexVec<NodeId, u8>,
    /// The gammas after which the function does nothing but return, so that each arm can do that itself.
    last: FxHashSet<NodeId>,
}

impl Usage {
    pub(super) fn new(function: &Function) -> Usage {
        let mut usage = Usage { read_bits: index_vec![0; function.nodes.len()], last: FxHashSet::default() };
        function.results.iter().for_each(|&result| usage.read_bits[result] = u8::MAX);
        for id in function.nodes_in(Function::BODY).into_iter().rev() {
            let bits = if function[id].op == Op::Trunc { function[id].ty.bits() as u8 } else { u8::MAX };
            function.for_each_use(id, |value| usage.read_bits[value] = usage.read_bits[value].max(bits));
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

    pub(super) fn is_last(&self, gamma: NodeId) -> bool {
        self.last.contains(&gamma)
    }
}
