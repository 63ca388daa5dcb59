//! Removes writes that nothing reads: those that a later write covers, those to a slot whose life then ends, and those
//! to a private slot that is never read.

use fixedbitset::FixedBitSet;
use smallvec::SmallVec;

use super::alias::{Access, Aliasing, Object};
use super::{Context, Pass};
use crate::{Alias, Flags, Function, NodeId, Op, RegionId, StateUse};

/// The bytes whose present contents no longer matter; only the latest few are remembered.
type Doomed = SmallVec<[Access; 4]>;
const REMEMBERED: usize = 12;

/// Says whether there were any.
pub(super) fn remove_dead_stores(function: &mut Function, context: Context) -> bool {
    let aliasing = Aliasing::new(context, function);
    let mut read = FixedBitSet::with_capacity(function.slots.len());
    for id in function.nodes_in(Function::BODY) {
        match read_by(function, id).map(|access| access.object) {
            Some(Object::Slot(slot)) => read.insert(slot.index()),
            Some(Object::Unsure) => read.insert_range(..),
            _ => {}
        }
    }
    let mut sweeper = Sweeper { context, aliasing, read, changed: false };
    sweeper.region(function, Function::BODY, &mut Doomed::new());
    if sweeper.changed {
        function.thread_state();
    }
    sweeper.changed
}

fn read_by(function: &Function, id: NodeId) -> Option<Access> {
    let node = &function[id];
    match node.op {
        Op::Copy => Some(Access::source_of(function, node)),
        Op::Store(_) | Op::Fill => None,
        _ => Access::of(function, node),
    }
}

struct Sweeper<'a> {
    context: Context<'a>,
    aliasing: Aliasing<'a>,
    read: FixedBitSet,
    changed: bool,
}

impl Sweeper<'_> {
    /// Walks a region backwards; `doomed` holds at its end before, and at its start after.
    fn region(&mut self, function: &mut Function, region: RegionId, doomed: &mut Doomed) {
        let mut nodes = std::mem::take(&mut function[region]);
        nodes.reverse();
        nodes.retain(|&id| self.is_needed(function, id, doomed));
        nodes.reverse();
        function[region] = nodes;
    }

    fn is_needed(&mut self, function: &mut Function, id: NodeId, doomed: &mut Doomed) -> bool {
        let node = &function[id];
        match node.op {
            Op::Gamma(gamma) => {
                let after = doomed.clone();
                for arm in function[gamma].arms.clone() {
                    let mut before = after.clone();
                    self.region(function, arm, &mut before);
                    doomed.retain(|access| before.iter().any(|it| it.covers(access)));
                }
            }
            Op::Theta(theta) => {
                self.region(function, function[theta].body, &mut Doomed::new());
                doomed.clear();
            }
            _ if node.flags.contains(Flags::VOLATILE) => doomed.clear(),
            Op::Store(_) | Op::Copy | Op::Fill => {
                let written = Access::of(function, node).expect("these are accesses");
                let unread = matches!(written.object, Object::Slot(slot) if !self.read.contains(slot.index()));
                let dead =
                    (unread && self.aliasing.is_private(written.object)) || doomed.iter().any(|it| it.covers(&written));
                if dead && self.context.gate.allows(Pass::DeadStores) {
                    self.changed = true;
                    return false;
                }
                remember(doomed, written);
            }
            Op::SlotEnd(slot) => {
                let address = function.leaf(Op::Slot(slot), self.context.layout.pointer());
                remember(doomed, Access::new(function, address, Some(function[slot].shape.bytes().0), Alias::Any));
            }
            Op::SlotStart(_) | Op::Prefetch { .. } => {}
            _ if node.state_use() == StateUse::Replaces => doomed.retain(|it| self.aliasing.is_private(it.object)),
            _ => {}
        }
        if let Some(read) = read_by(function, id) {
            // A store of one class may cover a store of another, so classes prove nothing here.
            let read = read.of_any_class();
            doomed.retain(|it| !self.aliasing.may_overlap(it, &read));
        }
        true
    }
}

fn remember(doomed: &mut Doomed, access: Access) {
    if doomed.len() == REMEMBERED {
        doomed.remove(0);
    }
    doomed.push(access);
}
