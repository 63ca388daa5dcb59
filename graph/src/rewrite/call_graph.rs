//! Which functions and objects refer to which: the order for inlining, and what is still needed after it.

use fixedbitset::FixedBitSet;
use index_vec::IndexVec;
use petgraph::graph::{DiGraph, NodeIndex};

use crate::{Function, GlobalId, GlobalKind, Initializer, Inlining, Linkage, Module, NodeId, Op};

pub struct CallGraph {
    references: DiGraph<(), ()>,
    /// How many nodes and initializers name each global.
    pub(super) uses: IndexVec<GlobalId, u32>,
}

impl CallGraph {
    /// `functions` are the module's, which may have been taken out of it.
    pub fn new<'a>(module: &Module, functions: impl Iterator<Item = &'a Function>) -> CallGraph {
        let mut graph = CallGraph { references: DiGraph::new(), uses: module.globals.iter().map(|_| 0).collect() };
        module.globals.iter().for_each(|_| _ = graph.references.add_node(()));
        let mut refer = |from: GlobalId, to: GlobalId| {
            graph.uses[to] += 1;
            graph.references.add_edge(NodeIndex::new(from.index()), NodeIndex::new(to.index()), ());
        };
        for function in functions {
            let mut visit = |value: NodeId| {
                if let Op::Global(global) = function[value].op {
                    refer(function.global, global);
                }
            };
            function.nodes_in(Function::BODY).into_iter().for_each(|node| function.for_each_use(node, &mut visit));
            function.results.iter().copied().for_each(visit);
        }
        for (id, global) in module.globals.iter_enumerated() {
            if let GlobalKind::Data(crate::Data { contents: Initializer::Image(image), .. }) = &global.kind {
                image.addresses.iter().for_each(|address| refer(id, address.target));
            }
        }
        graph
    }

    /// Counts what an `always_inline` function names once for each copy that there will be of it.
    pub fn with_forced_copies(mut self, module: &Module) -> CallGraph {
        for caller in self.post_order().into_iter().rev() {
            let id = GlobalId::new(caller.index());
            if module[id].callable().is_some_and(|it| it.inlining == Inlining::Always) {
                let more = self.uses[id].saturating_sub(1);
                for callee in self.references.neighbors(caller).map(|it| GlobalId::new(it.index())) {
                    self.uses[callee] = self.uses[callee].saturating_add(more);
                }
            }
        }
        self
    }

    /// Each global after those that it refers to, except round a cycle.
    fn post_order(&self) -> Vec<NodeIndex> {
        let (mut order, mut search) = (Vec::new(), petgraph::visit::DfsPostOrder::empty(&self.references));
        for root in self.references.node_indices() {
            search.move_to(root);
            order.extend(std::iter::from_fn(|| search.next(&self.references)));
        }
        order
    }

    /// The functions in groups that can be worked on together: what a group refers to is in earlier groups, except round
    /// a cycle, which is cut where a depth-first search comes back on itself.
    pub fn bottom_up(&self, functions: Vec<Function>) -> Vec<Vec<Function>> {
        let mut heights: Vec<Option<usize>> = vec![None; self.uses.len()];
        for node in self.post_order() {
            let below = self.references.neighbors(node).filter_map(|callee| heights[callee.index()]).max();
            heights[node.index()] = Some(below.map_or(0, |below| below + 1));
        }
        let mut groups: Vec<Vec<Function>> = Vec::new();
        for function in functions {
            let height = heights[function.global.index()].expect("the search reaches every global");
            groups.resize_with(groups.len().max(height + 1), Vec::new);
            groups[height].push(function);
        }
        groups
    }

    /// The globals that something outside the module can reach. An imported function's body reaches nothing.
    pub fn needed(&self, module: &Module) -> FixedBitSet {
        let mut needed = FixedBitSet::with_capacity(self.uses.len());
        let roots = module.globals.iter_enumerated().filter(|(_, it)| it.used || it.linkage != Linkage::Internal);
        let mut work: Vec<usize> = roots.map(|(id, _)| id.index()).collect();
        while let Some(index) = work.pop() {
            if module.globals[index].linkage.is_defined_here() && !needed.put(index) {
                work.extend(self.references.neighbors(NodeIndex::new(index)).map(NodeIndex::index));
            }
        }
        needed
    }
}
