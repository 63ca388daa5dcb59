//! What was decided in each function, for `weir explain`, and its use of the stack.

use std::collections::BTreeMap;

use weir_graph::{Location, Module, Op};
use weir_scheduling::{Blocks, Decision, Exit, PredicateCounts};

#[derive(Clone, Debug)]
pub struct FunctionReport {
    pub name: String,
    pub at: Location,
    /// In bytes, with the return address; and whether it may grow at run time.
    pub stack: (u32, bool),
    pub decisions: Vec<Decision>,
    /// The files that they are in, by number.
    pub(crate) files: BTreeMap<u16, String>,
    /// The choices that are left after reconstruction, a switch counting once.
    pub branches: usize,
    pub selects: usize,
    pub predicates: PredicateCounts,
}

impl FunctionReport {
    pub(crate) fn new(
        module: &Module,
        blocks: &Blocks,
        stack: (u32, bool),
        decisions: Vec<Decision>,
        predicates: PredicateCounts,
    ) -> FunctionReport {
        let nodes = blocks.blocks.iter().flat_map(|block| &block.nodes);
        let file = |it: &Decision| Some((it.at.file, module.files.get(usize::from(it.at.file))?.clone()));
        FunctionReport {
            name: module[blocks.function.global].name.clone(),
            at: module[blocks.function.global].at,
            stack,
            files: decisions.iter().filter_map(file).collect(),
            decisions,
            branches: blocks
                .blocks
                .iter()
                .filter(|block| matches!(block.exit, Exit::Branch { .. } | Exit::Switch { .. }))
                .count(),
            selects: nodes.filter(|&&node| blocks.function[node].op == Op::Select).count(),
            predicates,
        }
    }
}
