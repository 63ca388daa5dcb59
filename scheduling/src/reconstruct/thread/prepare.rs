//! What threading needs first: edges that go straight to the next block with work in it, and which values to follow.

use fixedbitset::FixedBitSet;
use index_vec::IndexVec;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use weir_graph::{Flags, NodeId};

use crate::reconstruct::{EdgeId, selector};
use crate::{BlockId, Blocks, Edge, Exit};

/// For each value that is used outside its own block, the last block that does so.
pub(super) fn last_uses_elsewhere(blocks: &Blocks, order: &[BlockId]) -> IndexVec<NodeId, Option<BlockId>> {
    let mut homes = IndexVec::from_vec(vec![Blocks::ENTRY; blocks.function.nodes.len()]);
    let mut last = IndexVec::from_vec(vec![None; blocks.function.nodes.len()]);
    for &id in order {
        let block = &blocks.blocks[id];
        block.parameters.iter().chain(&block.nodes).for_each(|&value| homes[value] = id);
        blocks.for_each_use(id, |value| {
            if homes[value] != id {
                last[value] = last[value].max(Some(id));
            }
        });
    }
    last
}

/// Sends edges past the blocks that only pass values on, outermost first, so that each edge is moved once.
pub(super) fn skip_joins(blocks: &mut Blocks, heads: &FixedBitSet) {
    let all: Vec<BlockId> = blocks.blocks.indices().collect();
    let last_use = last_uses_elsewhere(blocks, &all);
    let mut position: IndexVec<NodeId, Option<(BlockId, usize)>> = last_use.iter().map(|_| None).collect();
    let mut passes = FixedBitSet::with_capacity(all.len());
    for &id in all.iter().rev() {
        for nth in 0..blocks.blocks[id].exit.edges().len() {
            let edge = blocks.edge((id, nth));
            if passes.contains(edge.target.index()) {
                let onward = blocks.edge((edge.target, 0));
                let passed = |&value: &NodeId| match position[value] {
                    Some((owner, index)) if owner == edge.target => edge.arguments[index],
                    _ => value,
                };
                let arguments = onward.arguments.iter().map(passed).collect();
                *blocks.edge_mut((id, nth)) = Edge { target: onward.target, arguments, probability: edge.probability };
            }
        }
        let block = &blocks.blocks[id];
        let jumps_on = matches!(&block.exit, Exit::Jump(edge) if !heads.contains(edge.target.index()));
        if jumps_on
            && block.nodes.is_empty()
            && !heads.contains(id.index())
            && block.parameters.iter().all(|&it| last_use[it].is_none())
        {
            passes.insert(id.index());
            block.parameters.iter().enumerate().for_each(|(index, &it)| position[it] = Some((id, index)));
        }
    }
}

/// The parameters whose value may decide a later choice. Only auxiliary ones count at a loop's head, since threading any
/// other would give the loop a second entry that the source did not have.
pub(super) fn find_predicates(
    blocks: &Blocks,
    reachable: &[BlockId],
    incoming: &IndexVec<BlockId, SmallVec<[EdgeId; 2]>>,
    heads: &FixedBitSet,
    all: bool,
) -> FixedBitSet {
    let function = &blocks.function;
    let mut owners = FxHashMap::default();
    for &id in reachable {
        owners.extend(blocks.blocks[id].parameters.iter().enumerate().map(|(index, &it)| (it, (id, index))));
    }
    let mut predicates = FixedBitSet::with_capacity(function.nodes.len());
    let mut work: Vec<NodeId> = reachable.iter().filter_map(|&id| selector(&blocks.blocks[id].exit)).collect();
    while let Some(value) = work.pop() {
        let value = function.deciding_value(value);
        let Some(&(owner, index)) = owners.get(&value) else { continue };
        let wanted = function[value].flags.contains(Flags::AUXILIARY) || (all && !heads.contains(owner.index()));
        if wanted && !predicates.put(value.index()) {
            work.extend(incoming[owner].iter().map(|&edge| blocks.edge(edge).arguments[index]));
        }
    }
    predicates
}
