//! Takes out of a slot the members that no variable index can reach, so that splitting can keep them in values.
//!
//! It works on a slot whose address goes only into accesses, some of them at variable offsets. A load at a constant offset
//! whose alias class differs from those of all the variable accesses reads a *twin* slot instead. Whatever writes its bytes
//! writes the twin too, and only the twin if nothing is left that could read them from the slot.

use std::collections::{BTreeMap, BTreeSet};

use index_vec::IndexVec;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Context, Pass};
use crate::{Alias, Builder, Flags, Function, Layout, Node, NodeId, Op, SlotId, Ty};

/// The most members that leave one slot, and the most classes of its variable accesses.
const LIMIT: usize = 64;

/// A slot, and the offset in it if that is a constant.
type Place = (SlotId, Option<u64>);

#[derive(Default)]
struct Usage {
    escapes: bool,
    /// The classes of the accesses at variable offsets.
    roaming: FxHashSet<Alias>,
    /// The loads and the sources of copies at constant offsets: where, how many bytes, and the node.
    reads: Vec<(u64, u64, NodeId)>,
    /// Where the writes at constant offsets begin and end.
    cuts: BTreeSet<u64>,
}

struct Twin {
    slot: SlotId,
    roaming: Vec<Alias>,
    /// The members that it holds, by offset. They are apart.
    members: BTreeMap<u64, Ty>,
    /// The offsets of those that something still reads from the slot.
    shared: FxHashSet<u64>,
}

fn are_apart(left: Alias, right: Alias) -> bool {
    match (left, right) {
        (Alias::Class { kind, member_offset }, Alias::Class { kind: other, member_offset: other_offset }) => {
            kind != other || member_offset.zip(other_offset).is_some_and(|(a, b)| a != b)
        }
        _ => false,
    }
}

impl Twin {
    fn is_apart(&self, node: &Node) -> bool {
        matches!(node.op, Op::Load(alias) | Op::Store(alias) if self.roaming.iter().all(|&it| are_apart(alias, it)))
    }

    fn overlapping(&self, offset: u64, bytes: u64) -> impl Iterator<Item = (u64, Ty)> {
        let before_end = self.members.range(..offset + bytes).rev();
        before_end.map(|(&start, &ty)| (start, ty)).take_while(move |(start, ty)| start + ty.bytes() > offset)
    }

    /// Whether a load or store is of just one member, and meets no variable access.
    fn holds(&self, node: &Node, offset: u64, ty: Ty) -> bool {
        self.is_apart(node) && self.members.get(&offset) == Some(&ty)
    }
}

/// Says whether any member was taken out.
pub(super) fn peel_members(function: &mut Function, context: Context) -> bool {
    let nodes = function.nodes_in(Function::BODY);
    let mut places: FxHashMap<NodeId, Place> = FxHashMap::default();
    for &id in nodes.iter().filter(|&&id| function[id].op == Op::PtrAdd) {
        if let Some((slot, offset)) = place(function, &places, function[id].operands[0]) {
            let step = function.constant_signed(function[id].operands[1]);
            places.insert(id, (slot, offset.zip(step).map(|(offset, step)| offset.wrapping_add(step as u64))));
        }
    }
    if places.values().all(|place| place.1.is_some()) {
        return false;
    }
    let usages = survey(function, &nodes, &places);
    let twins: IndexVec<SlotId, Option<Twin>> =
        usages.iter_enumerated().map(|(slot, usage)| make_twin(function, slot, usage, context)).collect();
    if twins.iter().all(Option::is_none) {
        return false;
    }
    function.replace_nodes(|builder, id| match builder.function[id].op {
        Op::SlotStart(slot) => {
            twins[slot].as_ref().inspect(|twin| _ = builder.node(Op::SlotStart(twin.slot), Ty::State, &[]));
            false
        }
        Op::Load(_) | Op::Store(_) | Op::Copy | Op::Fill => {
            match place(builder.function, &places, builder.function[id].operands[0]) {
                Some((slot, Some(offset))) => {
                    twins[slot].as_ref().is_some_and(|twin| redirect(builder, id, (slot, offset), twin, context.layout))
                }
                _ => false,
            }
        }
        _ => false,
    });
    function.thread_state();
    true
}

fn place(function: &Function, places: &FxHashMap<NodeId, Place>, address: NodeId) -> Option<Place> {
    match function[address].op {
        Op::Slot(slot) => Some((slot, Some(0))),
        Op::PtrAdd => places.get(&address).copied(),
        _ => None,
    }
}

/// How many bytes an access touches, if that is a constant.
fn size(function: &Function, node: &Node) -> Option<u64> {
    match node.op {
        Op::Load(_) => Some(node.ty.bytes()),
        Op::Store(_) => Some(function[node.operands[1]].ty.bytes()),
        _ => function.constant_bits(*node.operands.get(2)?).map(|bytes| bytes as u64),
    }
}

fn survey(function: &Function, nodes: &[NodeId], places: &FxHashMap<NodeId, Place>) -> IndexVec<SlotId, Usage> {
    let mut usages: IndexVec<SlotId, Usage> = function.slots.iter().map(|_| Usage::default()).collect();
    for &id in nodes {
        let (node, mut count) = (&function[id], 0);
        function.for_each_use(id, |value| {
            count += 1;
            let Some((slot, offset)) = place(function, places, value) else { return };
            let (usage, room) = (&mut usages[slot], function[slot].shape.bytes().0);
            let span =
                offset.zip(size(function, node)).filter(|&(offset, bytes)| offset <= room && bytes <= room - offset);
            match (node.op, count - 1, span) {
                _ if node.flags.contains(Flags::VOLATILE) => usage.escapes = true,
                (Op::PtrAdd, 0, _) => {}
                (Op::Store(_) | Op::Copy | Op::Fill, 0, Some((offset, bytes))) => {
                    usage.cuts.extend([offset, offset + bytes])
                }
                (Op::Load(_), 0, Some((offset, bytes))) | (Op::Copy, 1, Some((offset, bytes))) => {
                    usage.reads.push((offset, bytes, id));
                }
                (Op::Load(alias) | Op::Store(alias), 0, None) if offset.is_none() => _ = usage.roaming.insert(alias),
                _ => usage.escapes = true,
            }
        });
    }
    function.results.iter().filter_map(|&it| place(function, places, it)).for_each(|it| usages[it.0].escapes = true);
    usages
}

fn make_twin(function: &mut Function, slot: SlotId, usage: &Usage, context: Context) -> Option<Twin> {
    if usage.escapes || !(1..=LIMIT).contains(&usage.roaming.len()) {
        return None;
    }
    let roaming = usage.roaming.iter().copied().collect();
    let mut twin = Twin { slot, roaming, members: BTreeMap::new(), shared: FxHashSet::default() };
    for &(offset, bytes, id) in &usage.reads {
        if twin.is_apart(&function[id])
            && twin.members.len() < LIMIT
            && twin.overlapping(offset, bytes).next().is_none()
        {
            twin.members.insert(offset, function[id].ty);
        }
    }
    if twin.members.is_empty() || !context.gate.allows(Pass::SplitAggregates) {
        return None;
    }
    let others = usage.reads.iter().filter(|&&(offset, _, id)| !twin.holds(&function[id], offset, function[id].ty));
    twin.shared = others.flat_map(|&(offset, bytes, _)| twin.overlapping(offset, bytes)).map(|it| it.0).collect();
    // After a write of part of a member, the twin takes all of it from the slot.
    let cut =
        twin.members.iter().filter(|&(&start, ty)| usage.cuts.range(start + 1..start + ty.bytes()).next().is_some());
    twin.shared.extend(cut.map(|(&start, _)| start));
    twin.slot = function.slots.push(function[slot].clone());
    Some(twin)
}

/// Says whether it has listed the access itself.
fn redirect(builder: &mut Builder, id: NodeId, (slot, offset): (SlotId, u64), twin: &Twin, layout: &Layout) -> bool {
    let node = builder.function[id].clone();
    let address = |builder: &mut Builder, slot: SlotId, offset: u64| {
        let start = builder.function.leaf(Op::Slot(slot), builder.function[node.operands[0]].ty);
        builder.offset(start, offset)
    };
    match node.op {
        Op::Load(_) if twin.holds(&node, offset, node.ty) => {
            builder.function[id].operands[0] = address(builder, twin.slot, offset);
            false
        }
        Op::Load(_) => false,
        Op::Store(_) if twin.holds(&node, offset, builder.function[node.operands[1]].ty) => {
            let to = address(builder, twin.slot, offset);
            builder.store(node.flags, to, node.operands[1]);
            !twin.shared.contains(&offset)
        }
        _ => {
            builder.nodes.push(id);
            let bytes = size(builder.function, &node).expect("the survey has seen its size");
            for (start, ty) in twin.overlapping(offset, bytes) {
                let (from, to) = (address(builder, slot, start), address(builder, twin.slot, start));
                let flags = layout.alignment_flags(ty, builder.function[slot].shape.bytes().1, start);
                let value = builder.load(ty, flags, from);
                builder.store(flags, to, value);
            }
            true
        }
    }
}
