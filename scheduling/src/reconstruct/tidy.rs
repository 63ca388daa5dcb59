//! Removes what reconstruction leaves lying about: parameters that are constant or unused, dead nodes, empty blocks and
//! needless jumps. Then numbers the blocks in reverse postorder.

use fixedbitset::FixedBitSet;
use index_vec::IndexVec;
use weir_graph::{NodeId, Op, StateUse};

use super::selector;
use crate::{Block, BlockId, Blocks, Edge, Exit};

/// Each round looks through one more level of nested loops.
const ROUNDS: usize = 6;

pub(super) fn tidy(blocks: &mut Blocks, optimizing: bool) {
    renumber(blocks);
    forward_plain_parameters(blocks);
    remove_dead_values(blocks);
    skip_empty_blocks(blocks, optimizing);
    if optimizing {
        return_after_calls(blocks);
        renumber(blocks);
        remove_dead_values(blocks);
    }
    renumber(blocks);
    forward_plain_parameters(blocks);
    join_straight_runs(blocks);
    renumber(blocks);
}

fn renumber(blocks: &mut Blocks) {
    let order = blocks.reachable();
    let mut numbers = IndexVec::from_vec(vec![Blocks::ENTRY; blocks.blocks.len()]);
    order.iter().enumerate().for_each(|(number, &block)| numbers[block] = BlockId::new(number));
    if order.iter().copied().eq(blocks.blocks.indices()) {
        return;
    }
    let mut take = |block: BlockId| {
        let block = &mut blocks.blocks[block];
        let (parameters, nodes) = (std::mem::take(&mut block.parameters), std::mem::take(&mut block.nodes));
        Block { parameters, nodes, exit: std::mem::replace(&mut block.exit, Exit::Unreachable), ..*block }
    };
    blocks.blocks = order.into_iter().map(&mut take).collect();
    blocks
        .blocks
        .iter_mut()
        .flat_map(|block| block.exit.edges_mut())
        .for_each(|edge| edge.target = numbers[edge.target]);
}

/// Keeps the parameters that `keep` accepts, and the arguments for them.
fn retain_parameters(blocks: &mut Blocks, keep: impl Fn(NodeId) -> bool) {
    let loses: IndexVec<BlockId, bool> =
        blocks.blocks.iter().map(|it| !it.parameters.iter().all(|&it| keep(it))).collect();
    for id in blocks.blocks.indices() {
        if !blocks.blocks[id].exit.edges().iter().any(|edge| loses[edge.target]) {
            continue;
        }
        let mut exit = std::mem::replace(&mut blocks.blocks[id].exit, Exit::Unreachable);
        for edge in exit.edges_mut() {
            let mut parameters = blocks.blocks[edge.target].parameters.iter();
            edge.arguments.retain(|_| parameters.next().is_some_and(|&it| keep(it)));
        }
        blocks.blocks[id].exit = exit;
    }
    blocks.blocks.iter_mut().for_each(|block| block.parameters.retain(|&it| keep(it)));
}

/// Replaces each parameter that is only ever given one value by that value.
fn forward_plain_parameters(blocks: &mut Blocks) {
    let incoming = blocks.incoming(blocks.blocks.indices());
    let mut forward: IndexVec<NodeId, NodeId> = blocks.function.nodes.indices().collect();
    let resolve = |forward: &IndexVec<NodeId, NodeId>, mut value: NodeId| {
        while forward[value] != value {
            value = forward[value];
        }
        value
    };
    let mut any = false;
    for _ in 0..ROUNDS {
        let mut changed = false;
        for (id, block) in blocks.blocks.iter_enumerated() {
            for (index, &parameter) in block.parameters.iter().enumerate() {
                let arguments = incoming[id].iter().map(|&edge| resolve(&forward, blocks.edge(edge).arguments[index]));
                let mut others = arguments.filter(|&value| value != parameter);
                let only = others.next().filter(|&first| others.all(|value| value == first));
                if let Some(only) = only.filter(|_| forward[parameter] == parameter) {
                    (forward[parameter], changed) = (only, true);
                }
            }
        }
        any |= changed;
        if !changed {
            break;
        }
    }
    if any {
        blocks.blocks.indices().for_each(|block| blocks.map_uses(block, |value| resolve(&forward, value)));
        retain_parameters(blocks, |parameter| forward[parameter] == parameter);
    }
}

fn remove_dead_values(blocks: &mut Blocks) {
    let incoming = blocks.incoming(blocks.blocks.indices());
    let function = &blocks.function;
    let mut owners: IndexVec<NodeId, (BlockId, u32)> = function.nodes.iter().map(|_| (Blocks::ENTRY, 0)).collect();
    let mut work = Vec::new();
    for (id, block) in blocks.blocks.iter_enumerated() {
        (0..).zip(&block.parameters).for_each(|(index, &parameter)| owners[parameter] = (id, index));
        work.extend(
            block
                .nodes
                .iter()
                .filter(|&&node| function[node].state_use() == StateUse::Replaces || function.is_volatile_result(node)),
        );
        work.extend(block.exit.operands());
    }
    let mut live = FixedBitSet::with_capacity(function.nodes.len());
    while let Some(value) = work.pop() {
        if live.put(NodeId::index(value)) {
            continue;
        }
        function[value].operands.iter().filter(|it| !live.contains(it.index())).for_each(|&it| work.push(it));
        if function[value].op == Op::Port {
            let (block, index) = owners[value];
            work.extend(incoming[block].iter().map(|&edge| blocks.edge(edge).arguments[index as usize]));
        }
    }
    blocks.blocks.iter_mut().for_each(|block| block.nodes.retain(|node| live.contains(node.index())));
    retain_parameters(blocks, |parameter| live.contains(parameter.index()));
}

/// Sends edges past empty blocks without parameters, and makes a jump of a choice that has nothing to choose.
fn skip_empty_blocks(blocks: &mut Blocks, optimizing: bool) {
    for id in blocks.blocks.indices().rev() {
        for nth in 0..blocks.blocks[id].exit.edges().len() {
            let edge = blocks.edge((id, nth));
            let target = &blocks.blocks[edge.target];
            if let (Exit::Jump(onward), true) = (&target.exit, target.nodes.is_empty() && target.parameters.is_empty())
            {
                *blocks.edge_mut((id, nth)) = Edge { probability: edge.probability, ..onward.clone() };
            }
        }
        let exit = &blocks.blocks[id].exit;
        let Some(selector) = selector(exit) else { continue };
        let alike = |a: &Edge, b: &Edge| a.target == b.target && a.arguments == b.arguments;
        let pointless = optimizing && exit.edges().iter().all(|edge| alike(edge, &exit.edges()[0]));
        let settled = blocks.function.constant_bits(selector).map(|bits| blocks.taken(id, bits));
        if let Some(nth) = settled.or(pointless.then_some(0)) {
            blocks.blocks[id].exit = Exit::Jump(exit.edges()[nth].clone());
        }
    }
}

/// Gives a block that ends in a call its own return, so that the call can become a jump.
fn return_after_calls(blocks: &mut Blocks) {
    for id in blocks.blocks.indices() {
        let block = &blocks.blocks[id];
        let Exit::Jump(edge) = &block.exit else { continue };
        let target = &blocks.blocks[edge.target];
        let Exit::Return(values) = &target.exit else { continue };
        let last = block.nodes.iter().map(|&node| blocks.function[node].op).rfind(|op| !matches!(op, Op::Result(_)));
        if target.nodes.is_empty() && matches!(last, Some(Op::MachineCall(_))) {
            let passed = |value: &NodeId| {
                target.parameters.iter().position(|it| it == value).map_or(*value, |it| edge.arguments[it])
            };
            blocks.blocks[id].exit = Exit::Return(values.iter().map(passed).collect());
        }
    }
}

/// Appends each block that has one way in, a plain jump, to the block that jumps.
fn join_straight_runs(blocks: &mut Blocks) {
    let incoming = blocks.incoming(blocks.blocks.indices());
    for id in blocks.blocks.indices() {
        while let Exit::Jump(Edge { target, .. }) = blocks.blocks[id].exit {
            let next = &mut blocks.blocks[target];
            if incoming[target].len() != 1 || !next.parameters.is_empty() {
                break;
            }
            let (mut nodes, exit, at) =
                (std::mem::take(&mut next.nodes), std::mem::replace(&mut next.exit, Exit::Unreachable), next.at);
            let block = &mut blocks.blocks[id];
            block.nodes.append(&mut nodes);
            (block.exit, block.at) = (exit, at);
        }
    }
}
