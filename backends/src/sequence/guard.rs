//! `-fstack-protector`: which functions keep a secret word above their locals, and check it before they leave.
//!
//! Only a *buffer* can overflow: a local that is reached other than by accesses at constant offsets within it.

use rustc_hash::FxHashMap;
use weir_graph::{NodeId, Op, SlotId};
use weir_scheduling::Blocks;

use crate::Backend;
use crate::machine::{Function, Slot};

/// The smallest buffer that the weakest level guards.
const LARGE_BUFFER: u64 = 8;

/// Which functions get a guard.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum StackProtection {
    #[default]
    None,
    /// Those with a buffer of 8 bytes or more, or with `alloca`.
    Large,
    /// Those with any buffer, too.
    Strong,
    All,
}

#[derive(Clone, Debug)]
pub(crate) struct Guard {
    pub slot: Slot,
    /// For each of the graph's slots.
    is_buffer: Vec<bool>,
}

impl Guard {
    /// Adds the guard's slot, if the function is to have one.
    pub fn plan(backend: &Backend, blocks: &Blocks, function: &mut Function) -> Option<Guard> {
        let (graph, level) = (&blocks.function, backend.options.stack_protection);
        if level == StackProtection::None || backend.globals[graph.global].callable()?.unguarded {
            return None;
        }
        let (is_buffer, least) = (buffers(blocks), if level == StackProtection::Large { LARGE_BUFFER } else { 0 });
        let mut nodes = blocks.blocks.iter().flat_map(|block| &block.nodes);
        let is_needed = level == StackProtection::All
            || graph.slots.iter().zip(&is_buffer).any(|(slot, &is_buffer)| is_buffer && slot.shape.bytes().0 >= least)
            || nodes.any(|&node| matches!(graph[node].op, Op::Alloca(_)));
        is_needed.then(|| Guard { slot: function.add_slot(8, 8), is_buffer })
    }

    /// Slots lie in this order, so that an overflow meets the guard before any other value.
    pub fn rank(&self, slot: Slot) -> u8 {
        if slot == self.slot { 2 } else { u8::from(self.is_buffer.get(slot.index()) == Some(&true)) }
    }
}

fn buffers(blocks: &Blocks) -> Vec<bool> {
    let graph = &blocks.function;
    let mut is_buffer = vec![false; graph.slots.len()];
    let mut derived: FxHashMap<NodeId, (SlotId, i128)> = FxHashMap::default();
    let within = |derived: &FxHashMap<NodeId, (SlotId, i128)>, value: NodeId| match graph[value].op {
        Op::Slot(slot) => Some((slot, 0)),
        _ => derived.get(&value).copied(),
    };
    for block in &blocks.blocks {
        for &id in &block.nodes {
            let (node, operands) = (&graph[id], &graph[id].operands);
            for (nth, &operand) in operands.iter().enumerate() {
                let Some((slot, offset)) = within(&derived, operand) else { continue };
                let reach = match (node.op, nth) {
                    (Op::Load(_), 0) => Some(node.ty.bytes().into()),
                    (Op::Store(_), 0) => Some(graph[operands[1]].ty.bytes().into()),
                    (Op::Copy, 0 | 1) | (Op::Fill, 0) => graph.constant_signed(operands[2]),
                    (Op::PtrAdd, 0) => graph.constant_signed(operands[1]).inspect(|bytes| {
                        derived.insert(id, (slot, offset + bytes));
                    }),
                    _ => None,
                };
                let inside = 0..=i128::from(graph[slot].shape.bytes().0);
                is_buffer[slot.index()] |= reach.is_none_or(|bytes| !inside.contains(&(offset + bytes)));
            }
        }
        block.exit.uses().filter_map(|value| within(&derived, value)).for_each(|it| is_buffer[it.0.index()] = true);
    }
    is_buffer
}
