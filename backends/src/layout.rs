//! Orders the blocks of an allocated function.
//!
//! Empty blocks are bypassed, and small blocks that return, dispatch or end a loop are copied into those that jump to them. Then
//! blocks are joined into chains along the most frequent edges (Pettis and Hansen, 1990), and cold chains go last
//! unless bytes count.

use index_vec::{IndexVec, index_vec};

use crate::Options;
use crate::machine::{Block, BlockId, ENTRY, Function, Kind, RegisterFile};
use crate::target::Description;

/// The most instructions in a return that is copied, and in a dispatch.
const MAX_RETURN: usize = 3;
/// The same on a machine whose result may take a move for each byte.
const MAX_NARROW_RETURN: usize = 5;
const MAX_COPIED_RESTORES: u32 = 4;
const MAX_LATCH: usize = 5;
const MAX_DISPATCH: usize = 12;
/// Runs for each call of the function, below which a block is cold, and above which a loop is worth aligning.
const COLD: f32 = 0.002;
const HOT: f32 = 2.0;

/// A block in its place.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Placed {
    pub block: BlockId,
    /// For the top of a hot loop, the place of the last block that jumps back to it.
    pub loop_end: Option<usize>,
}

fn jump_target(block: &Block) -> Option<BlockId> {
    (block.exit().kind == Kind::Jump).then(|| block.successors[0].block)
}

/// Puts a copy of `tail`, which returns or dispatches, in the place of the jump that ends `block`. The copy lists no
/// successors: they may be thousands, and the table names them.
fn append_copy(function: &mut Function, block: BlockId, tail: BlockId) {
    let (copy, runs) = (function.blocks[tail].instructions.clone(), function.blocks[block].frequency);
    if function.blocks[tail].exit().kind == Kind::Leave {
        function.blocks[tail].frequency = (function.blocks[tail].frequency - runs).max(0.0);
    }
    let block = &mut function.blocks[block];
    block.instructions.pop();
    block.instructions.extend(copy);
    block.successors.clear();
}

/// Gives a return of their own to the paths that make no call, so that they may do without the frame.
pub(crate) fn copy_returns(function: &mut Function, registers: &RegisterFile) {
    let most = if registers.counts_every_move { MAX_NARROW_RETURN } else { MAX_RETURN };
    // There, each copy would bring an epilogue of many instructions, to spare one jump.
    let saved = function.written(registers) & (registers.preserved | function.given_back);
    if registers.counts_every_move
        && (saved.count_ones() > MAX_COPIED_RESTORES || function.has_frame_pointer || function.given_back != 0)
    {
        return;
    }
    let mut has_called: IndexVec<BlockId, bool> = index_vec![false; function.blocks.len()];
    for (id, block) in function.blocks.iter_enumerated() {
        has_called[id] |= block.instructions.iter().any(|instruction| instruction.kind == Kind::Call);
        block.targets().for_each(|target| has_called[target] |= has_called[id]);
    }
    let falls_in = if saved == 0 && !has_called.iter().any(|&it| it) { skipped_arms(function) } else { Vec::new() };
    for id in function.blocks.indices().rev() {
        let Some(target) = jump_target(&function.blocks[id]).filter(|_| falls_in.get(id.index()) != Some(&true)) else {
            continue;
        };
        let tail = &function.blocks[target];
        let is_small = tail.exit().kind == Kind::Leave && tail.instructions.len() <= most;
        if is_small && function.blocks[id].frequency > if has_called[id] { 0.25 } else { 0.02 } {
            append_copy(function, id, target);
        }
    }
}

/// For each block, whether it is a likely arm that a branch goes round. It then falls into what follows.
fn skipped_arms(function: &Function) -> Vec<bool> {
    let mut skipped = vec![false; function.blocks.len()];
    let beyond =
        |id: BlockId| jump_target(&function.blocks[id]).filter(|_| function.blocks[id].instructions.len() == 1);
    for block in function.blocks.iter().filter(|it| it.exit().kind == Kind::Branch) {
        for side in 0..2 {
            let (arm, other) = (&block.successors[side], block.successors[1 - side].block);
            if arm.probability > 0.25
                && jump_target(&function.blocks[arm.block]) == Some(beyond(other).unwrap_or(other))
            {
                (skipped[arm.block.index()], skipped[other.index()]) = (true, beyond(other).is_some());
            }
        }
    }
    skipped
}

pub(crate) fn arrange(function: &mut Function, options: Options, description: &Description) -> Vec<Placed> {
    let (for_speed, taken_cost) = (options.optimize && !options.small, description.taken_cost);
    bypass_empty_blocks(function, options.optimize);
    if for_speed {
        copy_dispatches(function);
    }
    let reachable = reachable(function);
    let mut order = match options.optimize {
        true => {
            chain(function, &reachable, ranked_edges(function, &reachable, options.small, taken_cost), options.small)
        }
        false => function.blocks.indices().filter(|&block| reachable[block]).collect(),
    };
    if options.small {
        return_in_place(function, &mut order);
    }
    if for_speed && description.fetch_line_bytes > 0 {
        copy_latches(function, &order);
    }
    order.sort_by_key(|&block| Some(block) == function.last_block);
    let mut placed: Vec<_> = order.iter().map(|&block| Placed { block, loop_end: None }).collect();
    if for_speed {
        mark_loops(function, &mut placed);
    }
    placed
}

/// Puts a lone return in the place of each jump to it that does not fall through.
fn return_in_place(function: &mut Function, order: &mut Vec<BlockId>) {
    for (place, &id) in order.iter().enumerate() {
        let target = jump_target(&function.blocks[id]).filter(|target| order.get(place + 1) != Some(target));
        if let Some(target) =
            target.filter(|&it| matches!(&function.blocks[it].instructions[..], [only] if only.kind == Kind::Leave))
        {
            append_copy(function, id, target);
        }
    }
    let reachable = reachable(function);
    order.retain(|&block| reachable[block]);
}

/// Puts a copy of a loop's last test in the place of a frequent jump to it, which saves a taken jump in each such trip.
fn copy_latches(function: &mut Function, order: &[BlockId]) {
    for (place, &id) in order.iter().enumerate() {
        let target = jump_target(&function.blocks[id]).filter(|target| order.get(place + 1) != Some(target));
        let Some(target) = target.filter(|&target| target > id) else { continue };
        let (block, latch) = (&function.blocks[id], &function.blocks[target]);
        let goes_round = latch.successors.iter().any(|edge| edge.block <= id && edge.probability > 0.5);
        let is_small = latch.exit().kind == Kind::Branch && latch.instructions.len() <= MAX_LATCH;
        if goes_round && is_small && block.framing == latch.framing && block.frequency > 0.2 * latch.frequency {
            let successors = latch.successors.clone();
            append_copy(function, id, target);
            function.blocks[id].successors = successors;
        }
    }
}

/// Gives each handler of an interpreter's loop its own copy of the dispatch, which predicts better and saves a jump.
fn copy_dispatches(function: &mut Function) {
    for id in function.blocks.indices().rev() {
        let Some(target) = jump_target(&function.blocks[id]) else { continue };
        let (block, tail) = (&function.blocks[id], &function.blocks[target]);
        let is_small = tail.exit().kind == Kind::Dispatch && tail.instructions.len() <= MAX_DISPATCH;
        let is_worth_it = block.instructions.len() > 1 && block.frequency * 4000.0 > tail.frequency;
        if is_small && is_worth_it && block.framing == tail.framing && (target < id || tail.successors.is_empty()) {
            append_copy(function, id, target);
        }
    }
}

/// Leads all edges and table entries past the blocks that only jump.
pub(crate) fn bypass(function: &mut Function, is_empty: &dyn Fn(&Function, BlockId) -> bool) {
    let mut destination: IndexVec<BlockId, BlockId> = function.blocks.indices().collect();
    // A back edge is seen first, and its target may turn out to be empty: that only leaves a jump in place.
    for id in function.blocks.indices().rev().filter(|&id| id != ENTRY && is_empty(function, id)) {
        destination[id] = destination[function.blocks[id].successors[0].block];
    }
    let edges = function.blocks.iter_mut().flat_map(|block| &mut block.successors).map(|edge| &mut edge.block);
    let entries = function.tables.iter_mut().flat_map(|table| &mut table.entries);
    edges.chain(entries).for_each(|block| *block = destination[*block]);
}

pub(crate) fn bypass_empty_blocks(function: &mut Function, drop_idle_branches: bool) {
    let has_no_code =
        |block: &Block| block.instructions.iter().all(|it| it.kind == Kind::Jump || it.kind == Kind::Silent);
    bypass(function, &|function, id| has_no_code(&function.blocks[id]));
    for block in &mut function.blocks {
        if drop_idle_branches
            && block.exit().kind == Kind::Branch
            && !block.exit().step.as_ref().is_some_and(|step| step.accesses().any(|access| access.is_volatile))
            && block.successors[0].block == block.successors[1].block
        {
            let target = block.successors[0].block;
            block.instructions.pop();
            block.successors.clear();
            block.end_with_jump(target);
        }
    }
}

pub(crate) fn reachable(function: &Function) -> IndexVec<BlockId, bool> {
    let mut reachable = index_vec![false; function.blocks.len()];
    let mut work = vec![ENTRY];
    work.extend(function.tables.iter().flat_map(|table| &table.entries));
    while let Some(block) = work.pop() {
        if !std::mem::replace(&mut reachable[block], true) {
            work.extend(function.blocks[block].targets());
        }
    }
    reachable
}

/// The edges that could fall through, the most rewarding first.
fn ranked_edges(
    function: &Function,
    reachable: &IndexVec<BlockId, bool>,
    small: bool,
    taken_cost: Option<f32>,
) -> Vec<(f32, BlockId, BlockId)> {
    let mut edges = Vec::new();
    for (id, block) in function.blocks.iter_enumerated().filter(|&(id, _)| reachable[id]) {
        for edge in &block.successors {
            let target = &function.blocks[edge.block];
            // A jump that falls through is gone; a branch that goes back is as good as one that falls through.
            let reward = match block.exit().kind {
                Kind::Jump if edge.block <= id => 1.0,
                Kind::Jump => 1.2,
                Kind::Branch if edge.block <= id => 0.25,
                Kind::Branch => 1.0,
                _ => continue,
            };
            if small {
                // Each jump takes the same room, however often it runs.
                let runs = block.frequency * edge.probability;
                // On a wide machine, blocks that keep their order keep the other jumps short.
                let nearness = if taken_cost.is_some() { 0.0 } else { 0.5 };
                let distance = id.index().abs_diff(edge.block.index()) as f32;
                edges.push((reward + 0.1 * runs / (runs + 1.0) + nearness / (distance + 1.0), id, edge.block));
            } else if let Some(taken) = taken_cost {
                // A branch with neither way after it needs a jump for the rarer.
                let (share, rarer) = (edge.probability, edge.probability.min(1.0 - edge.probability));
                let saved = if block.exit().kind == Kind::Jump { 1.0 } else { (taken + 0.01) * share + 0.9 * rarer };
                edges.push((saved * block.frequency * if edge.block <= id { 0.9 } else { 1.0 }, id, edge.block));
            } else if (block.frequency < COLD) == (target.frequency < COLD) {
                edges.push((reward * block.frequency * edge.probability, id, edge.block));
            }
        }
    }
    edges.sort_by(|a, b| b.0.total_cmp(&a.0));
    edges
}

fn chain(
    function: &Function,
    reachable: &IndexVec<BlockId, bool>,
    edges: Vec<(f32, BlockId, BlockId)>,
    small: bool,
) -> Vec<BlockId> {
    let count = function.blocks.len();
    let mut next: IndexVec<BlockId, Option<BlockId>> = index_vec![None; count];
    let mut is_first: IndexVec<BlockId, bool> = index_vec![true; count];
    // For a block at one end of a chain, the block at the other.
    let mut other_end: IndexVec<BlockId, BlockId> = function.blocks.indices().collect();
    for (_, source, target) in edges {
        if next[source].is_none() && is_first[target] && other_end[source] != target {
            let (first, last) = (other_end[source], other_end[target]);
            (next[source], is_first[target], other_end[first], other_end[last]) = (Some(target), false, last, first);
        }
    }
    let members = |first: BlockId| std::iter::successors(Some(first), |&block| next[block]);
    let mut firsts: Vec<_> = function.blocks.indices().filter(|&block| reachable[block] && is_first[block]).collect();
    firsts.sort_by_cached_key(|&first| {
        (first != ENTRY && !small && function.blocks[first].frequency < COLD, members(first).min())
    });
    firsts.into_iter().flat_map(members).collect()
}

/// Marks the blocks that are reached far more often by a jump back than by falling in.
fn mark_loops(function: &Function, placed: &mut [Placed]) {
    let mut places: IndexVec<BlockId, usize> = index_vec![0; function.blocks.len()];
    placed.iter().enumerate().for_each(|(place, it)| places[it.block] = place);
    let mut runs = vec![(0.0, 0.0, 0); placed.len()];
    for (place, it) in placed.iter().enumerate() {
        let block = &function.blocks[it.block];
        for edge in &block.successors {
            let (fallen, looped, end) = &mut runs[places[edge.block]];
            if places[edge.block] == place + 1 {
                *fallen += block.frequency * edge.probability;
            } else if places[edge.block] <= place && edge.probability > 0.3 {
                (*looped, *end) = (*looped + block.frequency * edge.probability, place);
            }
        }
    }
    for (it, (fallen, looped, end)) in placed.iter_mut().zip(runs) {
        it.loop_end = (looped > HOT && looped > 3.0 * fallen).then_some(end);
    }
}
