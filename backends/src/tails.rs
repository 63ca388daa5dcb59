//! Shares the code with which the rarer ways through an allocated function end: epilogues, and what comes before a join.
//!
//! It runs once each block knows whether it has the frame. The narrow machines have [their own](crate::words), on steps.

use crate::machine::{Block, BlockId, Framing, Function, Instruction, Kind};

/// The share of the calls, or of the arrivals at a join, above which a block keeps its own end when cycles count.
const RARE: f32 = 0.25;
/// How many likelier blocks are tried for one that ends alike.
const TRIES: usize = 32;
/// Blocks that have become jumps show more blocks to end alike. Where bytes count, that is looked for so often.
const ROUNDS: usize = 12;

pub(crate) fn is_same(one: &Instruction, other: &Instruction) -> bool {
    let fields = |it: &Instruction| (it.kind, it.opcode, it.size, it.condition, it.immediate, it.zeros, it.memory);
    let (ours, theirs) = (one.operands.iter(), other.operands.iter());
    fields(one) == fields(other) && ours.map(|it| (it.role, it.register)).eq(theirs.map(|it| (it.role, it.register)))
}

/// `has_long_epilogue` says that a jump is smaller than an epilogue with its return.
pub(crate) fn share(function: &mut Function, has_long_epilogue: bool, is_small: bool) {
    let limit = if is_small { f32::INFINITY } else { RARE };
    let leaves =
        |block: &Block| has_long_epilogue && block.framing != Framing::Outside && block.exit().kind == Kind::Leave;
    merge(function, function.blocks.indices().filter(|&it| leaves(&function.blocks[it])).collect(), 1, limit);
    for _ in 0..if is_small { ROUNDS } else { 1 } {
        let before = function.blocks.iter().map(|it| it.instructions.len()).sum::<usize>();
        // The blocks that go on alike. The exits themselves are alike, so one more instruction must be.
        let mut arrivals: Vec<([Option<BlockId>; 2], BlockId)> = Vec::new();
        for (id, block) in function.blocks.iter_enumerated().filter(|it| it.1.instructions.len() > 1) {
            let exit = block.exit().kind;
            if exit == Kind::Jump || (is_small && matches!(exit, Kind::Branch | Kind::Unreachable | Kind::Leave)) {
                let target = |side: usize| block.successors.get(side).map(|edge| destination(function, edge.block));
                arrivals.push(([target(0), target(1)], id));
            }
        }
        arrivals.sort_unstable();
        for alike in arrivals.chunk_by(|a, b| a.0 == b.0).filter(|it| it.len() > 1) {
            let runs = alike[0].0[0].map_or(1.0, |join| function.blocks[join].frequency.max(1.0));
            let least = if alike[0].0[0].is_none() { 3 } else { 2 };
            merge(function, alike.iter().map(|it| it.1).collect(), least, limit * runs);
        }
        if before == function.blocks.iter().map(|it| it.instructions.len()).sum::<usize>() {
            break;
        }
    }
}

/// The block that control comes to from this one, past those that only jump.
fn destination(function: &Function, block: BlockId) -> BlockId {
    let onward = |&block: &BlockId| match &function.blocks[block].instructions[..] {
        [only] if only.kind == Kind::Jump && function.blocks[block].framing != Framing::Builds => {
            function.blocks[block].targets().next()
        }
        _ => None,
    };
    std::iter::successors(Some(block), onward).take(TRIES).last().unwrap_or(block)
}

/// Lets the rarer blocks jump to the end of a likelier one, where they have at least so many instructions in common.
fn merge(function: &mut Function, mut blocks: Vec<BlockId>, least: usize, limit: f32) {
    blocks.sort_by(|&a, &b| function.blocks[b].frequency.total_cmp(&function.blocks[a].frequency));
    // Each as its blocks, from the last one back.
    let mut kept: Vec<Vec<BlockId>> = Vec::new();
    for id in blocks {
        let block = &function.blocks[id];
        let common = |chain: &Vec<BlockId>| {
            let is_framed = |it: &Block| it.framing != Framing::Outside;
            let theirs = chain
                .iter()
                .enumerate()
                .flat_map(|(nth, &it)| function.blocks[it].instructions.iter().rev().skip(nth.min(1)));
            let alike = block.instructions.iter().rev().zip(theirs).take_while(|(a, b)| is_same(a, b)).count();
            if is_framed(block) == is_framed(&function.blocks[chain[0]]) { alike } else { 0 }
        };
        let best = kept
            .iter()
            .map(common)
            .enumerate()
            .max_by_key(|it| it.1)
            .filter(|it| it.1 >= least && block.frequency < limit);
        match best {
            Some((index, count)) => {
                let (target, frequency) = (split(function, &mut kept[index], count), function.blocks[id].frequency);
                function.blocks[target].frequency += frequency;
                let block = &mut function.blocks[id];
                block.instructions.truncate(block.instructions.len() - count);
                block.successors.clear();
                block.end_with_jump(target);
            }
            None if kept.len() < TRIES => kept.push(vec![id]),
            None => {}
        }
    }
}

/// The block from which so many instructions remain in a chain. It is made if need be.
fn split(function: &mut Function, chain: &mut Vec<BlockId>, mut count: usize) -> BlockId {
    for nth in 0.. {
        let (id, jumps) = (chain[nth], nth.min(1));
        let block = &mut function.blocks[id];
        let Some(before) = (block.instructions.len() - jumps).checked_sub(count) else {
            count -= block.instructions.len() - jumps;
            continue;
        };
        // The prologue is still to come at the start of a block that builds the frame, and nothing jumps to the entry.
        if before == 0 && block.framing != Framing::Builds && id != crate::machine::ENTRY {
            return id;
        }
        let tail = Block {
            instructions: block.instructions.split_off(before),
            successors: std::mem::take(&mut block.successors),
            frequency: block.frequency,
            framing: if block.framing == Framing::Outside { Framing::Outside } else { Framing::Inside },
            ..Block::default()
        };
        let tail = function.blocks.push(tail);
        function.blocks[id].end_with_jump(tail);
        chain.insert(nth, tail);
        return tail;
    }
    unreachable!("a chain has the instructions that were counted in it")
}
