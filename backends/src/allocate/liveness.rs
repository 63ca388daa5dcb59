//! Which values are live into each block, and how soon each is needed.
//!
//! Each value is traced from its uses back to its definition. Once the sets outgrow a budget that is linear in the
//! size of the function, further long-lived values are *pinned*: they live in a slot of their own between blocks and
//! appear in no set.

use std::ops::Range;

use index_vec::{IndexVec, index_vec};

use crate::machine::{BlockId, ENTRY, Flow, Function, Value};

/// As a next use: none in this block, but the value is live after it.
pub(super) const LIVE_OUT: u32 = u32::MAX - 1;
/// As a next use: none at all.
pub(super) const DEAD: u32 = u32::MAX;

/// What one instruction of distance takes from the logarithm of a value's urgency.
pub(super) const DECAY: f32 = 0.01;
/// What leaving a loop does to urgency: a reload after the loop is cheaper than any in it.
const LOOP_EXIT: f32 = 1.0 / 32.0;

const BUDGET_PER_BLOCK: usize = 192;
const BASE_BUDGET: usize = 1 << 17;
/// The steps that a value may take once the budget is spent.
const SHORT_RANGE: usize = 48;

/// A value at the start of a block.
#[derive(Clone, Copy, Debug)]
pub(super) struct Entry {
    pub value: Value,
    /// The position of the first use in the block.
    pub first_use: u32,
    /// The chance that the value is used, discounted by the distance to the use: from 0 to 1.
    pub urgency: f32,
}

pub(super) struct Liveness {
    /// For each block, its parameters and then the values that are live into it.
    pub entries: Vec<Entry>,
    starts: Vec<u32>,
    pub defined_in: IndexVec<Value, BlockId>,
    pub pinned: IndexVec<Value, bool>,
}

impl Liveness {
    /// Also sets the `next_use` of every operand.
    pub fn new(function: &mut Function, flow: &Flow) -> Liveness {
        let defined_in = definitions(function);
        let pinned = index_vec![false; function.values.len()];
        let mut liveness = Liveness { entries: Vec::new(), starts: Vec::new(), defined_in, pinned };
        let live_in = liveness.trace(function, flow);
        liveness.group_by_block(function, &live_in);
        liveness.find_next_uses(function);
        liveness
    }

    /// The indices of a block's entries.
    pub fn of(&self, block: BlockId) -> Range<usize> {
        self.starts[block.index()] as usize..self.starts[block.index() + 1] as usize
    }

    /// Each entry of `target`, with the value that arrives there from `source`.
    pub fn arrivals<'a>(
        &'a self,
        function: &'a Function,
        source: BlockId,
        target: BlockId,
    ) -> impl Iterator<Item = (usize, Value)> + 'a {
        let (range, arguments) = (self.of(target), &function.blocks[source].arguments[..]);
        let first = range.start;
        self.entries[range]
            .iter()
            .enumerate()
            .map(move |(index, entry)| (first + index, arguments.get(index).copied().unwrap_or(entry.value)))
    }

    /// As [`arrivals`](Self::arrivals), but quicker. `data` has an item for each entry of `target`.
    #[inline]
    pub fn for_each_arrival<T>(
        &self,
        function: &Function,
        source: BlockId,
        target: BlockId,
        data: &[T],
        mut visit: impl FnMut(Value, &T),
    ) {
        let arguments = &function.blocks[source].arguments;
        arguments.iter().zip(data).for_each(|(&value, item)| visit(value, item));
        let others = self.entries[self.of(target)][arguments.len()..].iter().zip(&data[arguments.len()..]);
        others.for_each(|(entry, item)| visit(entry.value, item));
    }

    fn trace(&mut self, function: &Function, flow: &Flow) -> Vec<(BlockId, Value)> {
        let mut exposed = Vec::new();
        let mut noted_in: IndexVec<Value, BlockId> = self.defined_in.clone();
        for (id, block) in function.blocks.iter_enumerated() {
            let uses = block.instructions.iter().flat_map(|instruction| instruction.uses()).map(|used| used.value);
            for value in uses.chain(block.arguments.iter().copied()) {
                if self.defined_in[value] != id && std::mem::replace(&mut noted_in[value], id) != id {
                    exposed.push((value, id));
                }
            }
        }
        exposed.sort_unstable_by_key(|&(value, _)| value);
        let budget = BASE_BUDGET + BUDGET_PER_BLOCK * function.blocks.len();
        let mut live_in = Vec::new();
        let mut reached_by: IndexVec<BlockId, Option<Value>> = index_vec![None; function.blocks.len()];
        let mut work = Vec::new();
        for uses in exposed.chunk_by(|a, b| a.0 == b.0) {
            let (value, before) = (uses[0].0, live_in.len());
            let mut steps = if before < budget { usize::MAX } else { SHORT_RANGE + uses.len() };
            work.extend(uses.iter().map(|&(_, block)| block));
            while let Some(block) = work.pop() {
                if block == self.defined_in[value] || reached_by[block].replace(value) == Some(value) {
                    continue;
                }
                assert!(block != ENTRY, "the definition of {value:?} does not dominate its uses");
                live_in.push((block, value));
                let Some(left) = steps.checked_sub(flow.predecessors(block).len()) else {
                    self.pinned[value] = true;
                    live_in.truncate(before);
                    work.clear();
                    break;
                };
                steps = left;
                work.extend_from_slice(flow.predecessors(block));
            }
        }
        live_in
    }

    fn group_by_block(&mut self, function: &Function, live_in: &[(BlockId, Value)]) {
        let mut starts = vec![0, 0];
        starts.extend(function.blocks.iter().map(|block| block.parameters.len() as u32));
        live_in.iter().for_each(|(block, _)| starts[block.index() + 2] += 1);
        (2..starts.len()).for_each(|index| starts[index] += starts[index - 1]);
        let blank = Entry { value: Value::new(0), first_use: DEAD, urgency: 0.0 };
        self.entries = vec![blank; starts[starts.len() - 1] as usize];
        let parameters = function.blocks.iter_enumerated();
        let parameters = parameters.flat_map(|(id, block)| block.parameters.iter().map(move |&value| (id, value)));
        for (block, value) in parameters.chain(live_in.iter().copied()) {
            self.entries[starts[block.index() + 1] as usize].value = value;
            starts[block.index() + 1] += 1;
        }
        self.starts = starts;
    }

    fn find_next_uses(&mut self, function: &mut Function) {
        let mut next: IndexVec<Value, (BlockId, u32)> = index_vec![(ENTRY, DEAD); function.values.len()];
        for id in function.blocks.indices() {
            for target in function.blocks[id].targets() {
                self.arrivals(function, id, target).for_each(|(_, value)| next[value] = (id, LIVE_OUT));
            }
            let next_use = |(block, position)| if block == id { position } else { DEAD };
            for (position, instruction) in function.blocks[id].instructions.iter_mut().enumerate().rev() {
                instruction.operands.iter_mut().for_each(|operand| operand.next_use = next_use(next[operand.value]));
                instruction.uses().for_each(|operand| next[operand.value] = (id, position as u32));
            }
            for index in self.of(id) {
                self.entries[index].first_use = next_use(next[self.entries[index].value]);
            }
        }
    }

    /// Sets each entry's urgency, by a few backward sweeps.
    pub fn weigh(&mut self, function: &Function, flow: &Flow) {
        let mut leaving: IndexVec<Value, f32> = index_vec![0.0; function.values.len()];
        for sweep in flow.backward_sweeps() {
            for (id, block) in sweep.rev().map(|id| (BlockId::new(id), &function.blocks[id])) {
                // Only the figures of its own entries are read.
                self.entries[self.of(id)].iter().for_each(|entry| leaving[entry.value] = 0.0);
                self.add_leaving_urgency(function, flow, id, &mut leaving);
                let passage = discount(block.instructions.len() as u32);
                let own = self.of(id);
                for entry in &mut self.entries[own] {
                    entry.urgency = match entry.first_use {
                        DEAD => 0.0,
                        LIVE_OUT => (passage * leaving[entry.value].min(1.0)).max(1e-20),
                        position => discount(position),
                    };
                }
            }
        }
    }

    /// Adds to `leaving` the urgency that each value has at the end of a block.
    pub fn add_leaving_urgency(
        &self,
        function: &Function,
        flow: &Flow,
        block: BlockId,
        leaving: &mut IndexVec<Value, f32>,
    ) {
        for edge in &function.blocks[block].successors {
            let exits = flow.depth[edge.block] < flow.depth[block];
            let weight = edge.probability * if exits { LOOP_EXIT } else { 1.0 };
            let entries = &self.entries[self.of(edge.block)];
            self.for_each_arrival(function, block, edge.block, entries, |value, it| {
                leaving[value] += weight * it.urgency
            });
        }
    }

    /// Sets to zero the figure of each value that is live at the end of a block.
    pub fn clear_leaving(&self, function: &Function, block: BlockId, leaving: &mut IndexVec<Value, f32>) {
        for target in function.blocks[block].targets() {
            self.arrivals(function, block, target).for_each(|(_, value)| leaving[value] = 0.0);
        }
    }
}

/// About `exp(-DECAY * distance)`.
fn discount(distance: u32) -> f32 {
    let x = DECAY * distance as f32;
    1.0 / (1.0 + x * (1.0 + x * (0.5 + x / 6.0)))
}

fn definitions(function: &Function) -> IndexVec<Value, BlockId> {
    let mut defined_in = index_vec![ENTRY; function.values.len()];
    for (id, block) in function.blocks.iter_enumerated() {
        let defs = block.instructions.iter().flat_map(|instruction| instruction.defs()).map(|def| def.value);
        defs.chain(block.parameters.iter().copied()).for_each(|value: Value| defined_in[value] = id);
    }
    function.recipes.iter().for_each(|recipe| defined_in[recipe.instruction.operands[0].value] = recipe.home);
    defined_in
}
