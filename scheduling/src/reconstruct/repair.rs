//! Restores SSA form after threading has given values more than one definition.
//!
//! For each such value it finds the blocks in which the value is live, carries the definitions forward through them,
//! and adds a parameter wherever two meet.

use index_vec::IndexVec;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use weir_graph::{Node, NodeId, Op};

use super::EdgeId;
use crate::{BlockId, Blocks};

/// `original`, which `home` defines, is `value` at the end of `block`.
pub(super) struct Copy {
    pub(super) original: NodeId,
    pub(super) home: BlockId,
    pub(super) block: BlockId,
    pub(super) value: NodeId,
}

/// What is known of one value in one block.
#[derive(Clone, Copy, Default)]
struct Reaching {
    /// Which value the other fields speak of.
    of: Option<NodeId>,
    defined: Option<NodeId>,
    live: bool,
    on_entry: Option<NodeId>,
    is_parameter: bool,
}

pub(super) fn restore_ssa(blocks: &mut Blocks, mut copies: Vec<Copy>) {
    if copies.is_empty() {
        return;
    }
    let order = blocks.reachable();
    let incoming = blocks.incoming(order.iter().copied());
    let mut ranks = IndexVec::from_vec(vec![0; blocks.blocks.len()]);
    order.iter().enumerate().for_each(|(rank, &block)| ranks[block] = rank);

    let mut homes: IndexVec<NodeId, Option<BlockId>> = blocks.function.nodes.iter().map(|_| None).collect();
    copies.iter().for_each(|copy| homes[copy.original] = Some(copy.home));
    let mut users: FxHashMap<NodeId, Vec<BlockId>> = FxHashMap::default();
    for &block in &order {
        blocks.for_each_use(block, |value| {
            if homes[value].is_some_and(|home| home != block) {
                let users = users.entry(value).or_default();
                users.extend((users.last() != Some(&block)).then_some(block));
            }
        });
    }

    let mut reaching = IndexVec::from_vec(vec![Reaching::default(); blocks.blocks.len()]);
    let mut renamed: FxHashMap<(BlockId, NodeId), NodeId> = FxHashMap::default();
    let mut new_arguments = Vec::new();
    copies.retain(|copy| users.contains_key(&copy.original));
    copies.sort_by_key(|copy| copy.original);
    for copies in copies.chunk_by(|a, b| a.original == b.original) {
        let Copy { original, home, .. } = copies[0];
        let users = &users[&original];
        let fresh = Reaching { of: Some(original), ..Reaching::default() };
        for (block, value) in copies.iter().map(|copy| (copy.block, copy.value)).chain([(home, original)]) {
            reaching[block] = Reaching { defined: Some(value), ..fresh };
        }
        let mut live = live_blocks(&mut reaching, &incoming, users, fresh);
        live.sort_unstable_by_key(|&block| ranks[block]);
        carry_forward(blocks, &mut reaching, &incoming, &live, original);
        let undefined = blocks.function.undef(blocks.function[original].ty);
        for &block in live.iter().filter(|&&block| reaching[block].is_parameter) {
            blocks.blocks[block].parameters.extend(reaching[block].on_entry);
            new_arguments
                .extend(incoming[block].iter().map(|&edge| (edge, reaching[edge.0].on_exit().unwrap_or(undefined))));
        }
        renamed.extend(users.iter().map(|&block| ((block, original), reaching[block].on_entry.unwrap_or(undefined))));
    }
    for block in order {
        blocks
            .map_uses(block, |value| homes[value].and_then(|_| renamed.get(&(block, value)).copied()).unwrap_or(value));
    }
    for (edge, value) in new_arguments {
        blocks.edge_mut(edge).arguments.push(value);
    }
}

impl Reaching {
    fn on_exit(&self) -> Option<NodeId> {
        self.defined.or(self.on_entry)
    }
}

type Incoming = IndexVec<BlockId, SmallVec<[EdgeId; 2]>>;

/// The blocks on whose entry the value is live.
fn live_blocks(
    reaching: &mut IndexVec<BlockId, Reaching>,
    incoming: &Incoming,
    users: &[BlockId],
    fresh: Reaching,
) -> Vec<BlockId> {
    let (mut live, mut work) = (Vec::new(), users.to_vec());
    while let Some(block) = work.pop() {
        if reaching[block].of != fresh.of {
            reaching[block] = fresh;
        }
        if !std::mem::replace(&mut reaching[block].live, true) {
            live.push(block);
            let sources = incoming[block].iter().map(|edge| edge.0);
            work.extend(
                sources.filter(|&source| reaching[source].of != fresh.of || reaching[source].defined.is_none()),
            );
        }
    }
    live
}

fn carry_forward(
    blocks: &mut Blocks,
    reaching: &mut IndexVec<BlockId, Reaching>,
    incoming: &Incoming,
    live: &[BlockId],
    original: NodeId,
) {
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in live {
            let mut values = incoming[block].iter().filter_map(|edge| reaching[edge.0].on_exit());
            let Some(mut value) = values.next().filter(|_| !reaching[block].is_parameter) else { continue };
            if values.any(|other| other != value) {
                let model = &blocks.function[original];
                let flags = model.flags & weir_graph::Flags::AUXILIARY;
                value = blocks.function.add(Node::new(Op::Port, model.ty, &[], model.at).with(flags));
                reaching[block].is_parameter = true;
            }
            changed |= reaching[block].on_entry.replace(value) != Some(value);
        }
    }
}
