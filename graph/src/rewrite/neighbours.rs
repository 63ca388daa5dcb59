//! Brings together the accesses of neighbouring words, on a machine that makes two at once. The later of two loads moves
//! up, and the earlier of two stores down.

use super::alias::{Access, Aliasing};
use super::{Context, Pass};
use crate::{Builder, Flags, Function, Node, NodeId, Op, RegionId, StateUse};

/// How many nodes an access moves past.
const WINDOW: usize = 16;

pub(super) fn pair_accesses(function: &mut Function, context: Context) {
    if context.prices.pairs_accesses {
        let mut pairer = Pairer { context, aliasing: Aliasing::new(context, function), changed: false };
        pairer.region(function, Function::BODY);
        if pairer.changed {
            function.thread_state();
        }
    }
}

struct Pairer<'a> {
    context: Context<'a>,
    aliasing: Aliasing<'a>,
    changed: bool,
}

impl Pairer<'_> {
    fn region(&mut self, function: &mut Function, region: RegionId) {
        let (mut nodes, mut paired) = (Vec::new(), rustc_hash::FxHashSet::default());
        for id in std::mem::take(&mut function[region]) {
            (0..function.subregions(id).len()).for_each(|index| self.region(function, function.subregions(id)[index]));
            let found = self.neighbour(function, &nodes, id).filter(|&(place, _)| paired.insert(nodes[place]));
            let Some((place, access)) = found.filter(|_| self.context.gate.allows(Pass::PairAccesses)) else {
                nodes.push(id);
                continue;
            };
            paired.insert(id);
            self.changed = true;
            if matches!(function[id].op, Op::Store(_)) {
                nodes[place..].rotate_left(1);
                nodes.push(id);
                continue;
            }
            let mut moved = Vec::new();
            let address =
                Builder { at: function[id].at, function, nodes: &mut moved }.offset(access.base, access.offset as u64);
            function[id].operands[0] = address;
            nodes.splice(place + 1..place + 1, moved.into_iter().chain([id]));
        }
        function[region] = nodes;
    }

    /// The place of the like access just below this one in memory, if nothing between them keeps them apart.
    fn neighbour(&self, function: &Function, nodes: &[NodeId], id: NodeId) -> Option<(usize, Access)> {
        let is_load = function[id].state_use() == StateUse::Reads;
        let like = |id: NodeId| {
            let node = &function[id];
            let is_like = if is_load { node.state_use() == StateUse::Reads } else { is_plain_store(node) };
            is_like.then(|| Access::of(function, node))?.filter(|it| it.size >= Some(4))
        };
        let access = like(id)?;
        let is_below = |it: Access| {
            (it.base, it.size) == (access.base, access.size)
                && it.size.map(|size| it.offset.wrapping_add(size as i64)) == Some(access.offset)
        };
        for (place, &other) in nodes.iter().enumerate().rev().take(WINDOW) {
            if like(other).is_some_and(is_below) {
                return Some((place, access));
            }
            let node = &function[other];
            let is_harmless = match node.state_use() {
                StateUse::None => function.subregions(other).is_empty(),
                StateUse::Replaces => {
                    is_load && is_plain_store(node) && !self.aliasing.clobbers(function, node, &access)
                }
                StateUse::Reads | StateUse::LowerBound => is_load,
            };
            is_harmless.then_some(())?;
        }
        None
    }
}

fn is_plain_store(node: &Node) -> bool {
    matches!(node.op, Op::Store(_)) && !node.flags.contains(Flags::VOLATILE)
}
