//! Finds the loops of reconstructed blocks, and estimates each edge's probability and each block's frequency, after Wu
//! and Larus (1994). Blocks must be in reverse postorder; a loop is what lies between a head and the edges back to it.

use index_vec::IndexVec;
use weir_graph::Module;
use weir_graph::estimate::{COLD, LEAST, LOOP_EXIT, is_cold_call, probability_by_form};

use crate::{BlockId, Blocks, Exit};

/// The most iterations that a loop is taken to make.
const MOST_TRIPS: f32 = 50.0;

/// A loop's head and all its blocks, those of inner loops included, in order.
type Loop = (BlockId, Vec<BlockId>);

pub(super) fn estimate(module: &Module, blocks: &mut Blocks) {
    let (loops, parents) = find_loops(blocks);
    set_probabilities(module, blocks, &parents);
    let mut trips = IndexVec::from_vec(vec![1.0; blocks.blocks.len()]);
    for (head, members) in &loops {
        let returning = propagate(blocks, members, &trips);
        trips[*head] = 1.0 / (1.0 - returning).max(1.0 / MOST_TRIPS);
    }
    let all: Vec<BlockId> = blocks.blocks.indices().collect();
    propagate(blocks, &all, &trips);
}

/// Gives the loops, inner ones first, and for each head the head of the loop round it.
fn find_loops(blocks: &mut Blocks) -> (Vec<Loop>, IndexVec<BlockId, Option<BlockId>>) {
    let incoming = blocks.incoming(blocks.blocks.indices());
    let mut parents: IndexVec<BlockId, Option<BlockId>> = blocks.blocks.iter().map(|_| None).collect();
    let mut seen = parents.clone();
    let mut loops = Vec::new();
    for head in blocks.blocks.indices().rev() {
        let mut work: Vec<BlockId> =
            incoming[head].iter().map(|edge| edge.0).filter(|&source| source >= head).collect();
        if work.is_empty() {
            continue;
        }
        let mut members = vec![head];
        seen[head] = Some(head);
        while let Some(block) = work.pop() {
            if block > head && seen[block].replace(head) != Some(head) {
                members.push(block);
                work.extend(incoming[block].iter().map(|edge| edge.0));
            }
        }
        members.sort_unstable();
        for &member in &members {
            let block = &mut blocks.blocks[member];
            block.loop_depth += 1;
            if *block.loop_head.get_or_insert(head) == member && member != head {
                parents[member].get_or_insert(head);
            }
        }
        loops.push((head, members));
    }
    (loops, parents)
}

fn set_probabilities(module: &Module, blocks: &mut Blocks, parents: &IndexVec<BlockId, Option<BlockId>>) {
    let mut cold = IndexVec::from_vec(vec![false; blocks.blocks.len()]);
    for id in blocks.blocks.indices().rev() {
        let block = &blocks.blocks[id];
        let edges = block.exit.edges();
        cold[id] = block.nodes.iter().any(|&node| is_cold_call(module, &blocks.function, node))
            || (!matches!(block.exit, Exit::Return(_)) && edges.iter().all(|edge| cold[edge.target]));
        let leaves = |target: BlockId| {
            let mut enclosing = std::iter::successors(blocks.blocks[target].loop_head, |&head| parents[head]);
            block.loop_head.is_some_and(|head| !enclosing.any(|it| it == head))
        };
        let weight = |target: BlockId| {
            if cold[target] {
                COLD
            } else if leaves(target) {
                LOOP_EXIT
            } else {
                1.0
            }
        };
        let mut weights: Vec<f32> = edges.iter().map(|edge| weight(edge.target)).collect();
        if edges.len() > 1 && edges.iter().any(|edge| edge.probability > 0.0) {
            weights = edges.iter().map(|edge| edge.probability.max(COLD)).collect();
        } else if let Exit::Branch { condition, .. } = block.exit
            && weights[0] == weights[1]
        {
            let holds = probability_by_form(&blocks.function, condition);
            weights = vec![1.0 - holds, holds];
        }
        let total: f32 = weights.iter().sum();
        for (edge, weight) in blocks.blocks[id].exit.edges_mut().iter_mut().zip(weights) {
            edge.probability = weight / total;
        }
    }
}

/// Sets the frequencies of some blocks for one run of the first. Gives how much of that run comes back to it.
fn propagate(blocks: &mut Blocks, members: &[BlockId], trips: &IndexVec<BlockId, f32>) -> f32 {
    members.iter().for_each(|&block| blocks.blocks[block].frequency = 0.0);
    blocks.blocks[members[0]].frequency = 1.0;
    let mut returning = 0.0;
    for &id in members {
        let frequency = (blocks.blocks[id].frequency * trips[id]).clamp(LEAST, 1.0 / LEAST);
        blocks.blocks[id].frequency = frequency;
        for nth in 0..blocks.blocks[id].exit.edges().len() {
            let edge = blocks.edge((id, nth));
            let (target, share) = (edge.target, frequency * edge.probability);
            if target > id {
                blocks.blocks[target].frequency += share;
            } else if target == members[0] {
                returning += share;
            }
        }
    }
    returning
}
