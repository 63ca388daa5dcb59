//! Finds where the constants of each block are at home: before its loop, so that the allocator may keep them in
//! registers all the way round.

use index_vec::{IndexVec, index_vec};
use weir_graph::{NodeId, Op};
use weir_scheduling::{BlockId, Blocks};

/// The share of a loop's trips in which a block must run for its constants, or its calls, to count.
const OFTEN: f32 = 0.3;

pub(super) fn outside_loops(blocks: &Blocks) -> IndexVec<BlockId, BlockId> {
    let mut homes: IndexVec<BlockId, BlockId> = blocks.blocks.indices().collect();
    if blocks.blocks.iter().all(|block| block.loop_head.is_none()) {
        return homes;
    }
    let frequent = || {
        let heads = blocks.blocks.iter_enumerated().filter_map(|(id, block)| Some((id, block.loop_head?)));
        heads.filter(|&(id, head)| blocks.blocks[id].frequency > OFTEN * blocks.blocks[head].frequency)
    };
    // Round a call, a constant would take a register that has to be saved.
    let mut has_call = index_vec![false; blocks.blocks.len()];
    for (id, head) in frequent() {
        let is_call = |&node: &NodeId| matches!(blocks.function[node].op, Op::MachineCall(_) | Op::Routine { .. });
        has_call[head] |= blocks.blocks[id].nodes.iter().any(is_call);
    }
    let dominators = blocks.dominators();
    for (id, head) in frequent().filter(|&(_, head)| !has_call[head]) {
        homes[id] = dominators.common_ancestor(id, dominators.parent(head));
    }
    homes
}
