//! Orders the nodes of each block for short live ranges.
//!
//! A cheap node with one variable operand waits until it is needed, which never takes another register and often saves
//! one: in `*p++`, the old `p` is then dead by the time that the new one is made. Everything else keeps its place.

use fixedbitset::FixedBitSet;
use weir_graph::{Function, Node, NodeId, Op};

use crate::{Blocks, Goal};

/// How many waiting nodes one may wait on in a row.
const CHAIN_LIMIT: u8 = 6;
/// How far ahead a select looks for others on its condition.
const ROW_LIMIT: usize = 8;

pub fn order(blocks: &mut Blocks, goal: Goal) {
    if goal == Goal::Nothing {
        return;
    }
    forget_provenance(blocks);
    let function = &blocks.function;
    let mut waiting = FixedBitSet::with_capacity(function.nodes.len());
    let mut chains = vec![0u8; function.nodes.len()];
    for block in &mut blocks.blocks {
        let room = Vec::with_capacity(block.nodes.len());
        let old = std::mem::replace(&mut block.nodes, room);
        for (position, &id) in old.iter().enumerate() {
            let waited_on = function[id].operands.iter().filter(|it| waiting.contains(it.index()));
            chains[id.index()] = 1 + waited_on.map(|it| chains[it.index()]).max().unwrap_or(0);
            waiting.insert(id.index());
            if function[id].op == Op::Select {
                // What the selects of a row pick from is made before the first, so that one comparison serves them all.
                let row = old[position..].iter().take(ROW_LIMIT).filter(|&&it| is_twin(function, id, it));
                let picked =
                    row.flat_map(|&it| &function[it].operands[1..]).filter(|&&it| function[it].op != Op::Select);
                picked.for_each(|&value| release(function, value, &mut waiting, &mut block.nodes));
            }
            if chains[id.index()] > CHAIN_LIMIT || !can_wait(function, id) {
                release(function, id, &mut waiting, &mut block.nodes);
            }
        }
        for wants_tests in [false, true] {
            let chosen = old.iter().filter(|it| block.exit.operands().contains(it) == wants_tests);
            chosen.for_each(|&id| release(function, id, &mut waiting, &mut block.nodes));
        }
    }
}

/// Makes `a + (b - a)` plain `b`. The two differ only in the object that they may point into, and nothing asks that again.
fn forget_provenance(blocks: &mut Blocks) {
    let function = &mut blocks.function;
    for block in &blocks.blocks {
        for &id in &block.nodes {
            if let Some([base, offset]) = function.operands_of(Op::PtrAdd, id)
                && let Some([goal, start]) = function.operands_of(Op::Sub, offset)
                && (function[start].op, function[start].operands.first()) == (Op::Bitcast, Some(&base))
            {
                function[id] = Node::new(Op::Bitcast, function[id].ty, &[goal], function[id].at);
            }
        }
    }
}

fn is_twin(function: &Function, select: NodeId, other: NodeId) -> bool {
    function[other].op == Op::Select && function[other].operands[0] == function[select].operands[0]
}

fn can_wait(function: &Function, id: NodeId) -> bool {
    let node = &function[id];
    let mut variables =
        node.operands.iter().map(|&it| function[it].op).filter(|op| !op.is_leaf() || matches!(op, Op::Parameter(_)));
    // A node that reads a load stays with it, since the two may be one instruction.
    let is_single = !matches!(variables.next(), Some(Op::Load(_))) && variables.next().is_none();
    is_single
        && (matches!(node.op, Op::Add | Op::PtrAdd | Op::Shl | Op::Not | Op::Neg | Op::Bitcast | Op::Trunc)
            || node.op.is_comparison())
}

fn release(function: &Function, id: NodeId, waiting: &mut FixedBitSet, nodes: &mut Vec<NodeId>) {
    if waiting.contains(id.index()) {
        waiting.remove(id.index());
        function[id].operands.iter().for_each(|&operand| release(function, operand, waiting, nodes));
        nodes.push(id);
    }
}
