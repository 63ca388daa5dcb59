//! Sends each edge on which a selector is known straight to the target that it selects.
//!
//! Edges that know the same constants share one copy of the choosing block, which ends in a plain jump; that jump may
//! know enough for the next choice in turn. A copy defines the block's values a second time, which
//! [`repair`](super::repair) mends. Blocks must be numbered as [`diamonds`](super::diamonds) leaves them.

mod copy;
mod prepare;

use std::collections::BTreeSet;

use fixedbitset::FixedBitSet;
use index_vec::IndexVec;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use weir_graph::evaluate::evaluate;
use weir_graph::{Flags, NodeId, Op, StateUse, Ty};

use super::repair::Copy;
use super::{EdgeId, selector};
use crate::{BlockId, Blocks, Exit, Goal};
use prepare::{find_predicates, last_uses_elsewhere, skip_joins};

/// A longer block is past any budget, even if a few of its nodes fold.
const LONGEST_BLOCK: usize = 28;

/// How many loop heads one edge may be threaded through, which ends the threading of a ring of empty blocks.
const HEAD_LIMIT: u8 = 16;

/// Values with the constants that they have on an edge.
type Known = SmallVec<[(NodeId, u128); 2]>;

/// Without a goal only auxiliary predicates are followed, so that the source's jumps come back as they were.
pub(super) fn thread(blocks: &mut Blocks, goal: Goal) -> Vec<Copy> {
    let mut heads = FixedBitSet::with_capacity(blocks.blocks.len());
    for (id, block) in blocks.blocks.iter_enumerated() {
        heads.extend(block.exit.edges().iter().filter(|edge| edge.target <= id).map(|edge| edge.target.index()));
    }
    skip_joins(blocks, &heads);
    let reachable = blocks.reachable();
    let incoming = blocks.incoming(reachable.iter().copied());
    let mut threader = Threader {
        last_use: last_uses_elsewhere(blocks, &reachable),
        predicates: find_predicates(blocks, &reachable, &incoming, &heads, goal != Goal::Nothing),
        waiting: incoming,
        trails: Vec::new(),
        copies: Vec::new(),
        goal,
        heads,
        blocks,
    };
    let mut work: BTreeSet<BlockId> = BTreeSet::new();
    for block in threader.waiting.indices() {
        threader.visit(block, block, &mut work);
        while let Some(earlier) = work.pop_first() {
            threader.visit(earlier, block, &mut work);
        }
    }
    threader.copies
}

/// What a copy knows of the values that later blocks use, and how many loop heads its edges came through.
#[derive(Clone, Default)]
struct Trail {
    known: Known,
    heads: u8,
    /// What stands, at the end of the copy, for the values that it defines anew.
    defined: SmallVec<[(NodeId, NodeId); 2]>,
}

/// Edges that share a copy of their target.
struct Group {
    trail: Trail,
    /// Which of the target's edges they go on by; `None` if the copy still has to choose.
    taken: Option<usize>,
    edges: SmallVec<[EdgeId; 2]>,
}

struct Threader<'a> {
    blocks: &'a mut Blocks,
    goal: Goal,
    heads: FixedBitSet,
    last_use: IndexVec<NodeId, Option<BlockId>>,
    predicates: FixedBitSet,
    /// The edges into each original block that have not been looked at.
    waiting: IndexVec<BlockId, SmallVec<[EdgeId; 2]>>,
    /// One for each copy; copies are numbered after the original blocks.
    trails: Vec<Trail>,
    copies: Vec<Copy>,
}

fn lookup<T: std::marker::Copy>(pairs: &[(NodeId, T)], value: NodeId) -> Option<T> {
    pairs.iter().find(|pair| pair.0 == value).map(|pair| pair.1)
}

impl Threader<'_> {
    /// Threads the edges that wait at `id`. Blocks up to `front` that get new edges are added to `work`.
    fn visit(&mut self, id: BlockId, front: BlockId, work: &mut BTreeSet<BlockId>) {
        let edges = std::mem::take(&mut self.waiting[id]);
        let mut spent = 0;
        for group in self.groups(id, &edges) {
            let constants = self.fold(id, &group.trail.known);
            let mut copied = self.blocks.blocks[id].nodes.iter().filter(|&&it| lookup(&constants, it).is_none());
            let cost: u32 = copied.clone().map(|&node| self.cost_of_copy(node)).sum();
            if spent + cost > self.budget_for(&group) {
                continue;
            }
            spent += cost;
            let extended = if copied.next().is_none() { self.extend_copy(id, &group, &constants) } else { None };
            let copy = extended.unwrap_or_else(|| self.copy(id, group, &constants));
            for (nth, edge) in self.blocks.blocks[copy].exit.edges().iter().enumerate() {
                // An edge that was threaded before its source was copied leads to a copy, where nothing is left to do.
                if let Some(waiting) = self.waiting.get_mut(edge.target) {
                    waiting.push((copy, nth));
                    work.extend((edge.target <= front).then_some(edge.target));
                }
            }
        }
    }

    /// Those edges into a block that would gain from a copy of it, grouped by what they know.
    fn groups(&self, id: BlockId, edges: &[EdgeId]) -> Vec<Group> {
        let (block, mut groups) = (&self.blocks.blocks[id], Vec::<Group>::new());
        let is_predicate = |&index: &usize| self.predicates.contains(block.parameters[index].index());
        let deciding: SmallVec<[usize; 2]> = (0..block.parameters.len()).filter(is_predicate).collect();
        let informed = !deciding.is_empty() || edges.iter().any(|edge| self.copy_number(edge.0).is_some());
        if !informed || block.exit.edges().is_empty() || block.nodes.len() > LONGEST_BLOCK {
            return groups;
        }
        let mut by_knowledge: FxHashMap<Known, usize> = FxHashMap::default();
        by_knowledge.reserve(edges.len());
        groups.reserve(edges.len());
        for &edge in edges {
            let trail = self.trail(edge, id, &deciding);
            if let Some(&index) = by_knowledge.get(&trail.known) {
                groups[index].trail.heads = groups[index].trail.heads.max(trail.heads);
                groups[index].edges.push(edge);
            } else if let Some(taken) = self.way_on(id, &trail).filter(|_| trail.heads <= HEAD_LIMIT) {
                by_knowledge.insert(trail.known.clone(), groups.len());
                groups.push(Group { trail, taken: Some(taken), edges: smallvec![edge] });
            } else if edges.len() > 1 && self.brings_condition(edge, id) {
                groups.push(Group { trail, taken: None, edges: smallvec![edge] });
            }
        }
        groups
    }

    /// How many nodes the copies of one block may hold in all, for this group still to get one.
    fn budget_for(&self, group: &Group) -> u32 {
        let is_auxiliary = |&(value, _): &(NodeId, u128)| self.blocks.function[value].flags.contains(Flags::AUXILIARY);
        match (self.goal, group.trail.known.iter().any(is_auxiliary)) {
            (Goal::Nothing, _) => 0,
            (Goal::Bytes, false) => 1,
            (Goal::Bytes, true) => 4,
            (Goal::Cycles, false) => 6,
            (Goal::Cycles, true) => 24,
        }
    }

    fn copy_number(&self, block: BlockId) -> Option<usize> {
        block.index().checked_sub(self.waiting.len())
    }

    fn cost_of_copy(&self, node: NodeId) -> u32 {
        match self.blocks.function[node].op {
            Op::SlotEnd(_) | Op::Result(_) | Op::Trunc | Op::Bitcast => 0,
            Op::Call(_) | Op::MachineCall(_) | Op::Copy | Op::Fill => 6,
            _ => 1,
        }
    }

    /// What is known on an edge into `id`, of that block's `deciding` parameters and of values that it or later ones use.
    fn trail(&self, edge: EdgeId, id: BlockId, deciding: &[usize]) -> Trail {
        let nothing = Trail::default();
        let before = self.copy_number(edge.0).map_or(&nothing, |number| &self.trails[number]);
        let is_head = self.heads.contains(id.index());
        let parameters = &self.blocks.blocks[id].parameters;
        let mut known = before.known.clone();
        known.retain(|&mut (value, _)| !is_head && self.last_use[value] >= Some(id) && !parameters.contains(&value));
        for &index in deciding {
            let argument = self.blocks.edge(edge).arguments[index];
            let bits = self.blocks.function.constant_bits(argument).or_else(|| lookup(&before.known, argument));
            known.extend(bits.or_else(|| self.implied(edge, argument)).map(|bits| (parameters[index], bits)));
        }
        Trail { known, heads: before.heads + u8::from(is_head), defined: SmallVec::new() }
    }

    /// The constant that a value has on an edge because of the branch that the edge leaves.
    fn implied(&self, (from, nth): EdgeId, value: NodeId) -> Option<u128> {
        let Exit::Branch { condition, .. } = self.blocks.blocks[from].exit else { return None };
        let test = &self.blocks.function[condition];
        match (test.op, nth) {
            _ if condition == value => Some(nth as u128),
            (Op::Eq, 1) | (Op::Ne, 0) if test.operands[0] == value => {
                self.blocks.function.constant_bits(test.operands[1])
            }
            _ => None,
        }
    }

    /// `known`, with the nodes of a block that are constants because of it.
    fn fold(&self, id: BlockId, known: &Known) -> Known {
        let function = &self.blocks.function;
        let mut constants = known.clone();
        for &node in &self.blocks.blocks[id].nodes {
            let operands = &function[node].operands;
            let bits = operands.iter().map(|&it| function.constant_bits(it).or_else(|| lookup(&constants, it)));
            let Some(bits) = bits.collect::<Option<SmallVec<[u128; 3]>>>() else { continue };
            if function[node].state_use() == StateUse::None && !bits.is_empty() {
                let folded = evaluate(function[node].op, function[node].ty, function[operands[0]].ty, &bits);
                constants.extend(folded.map(|bits| (node, bits)));
            }
        }
        constants
    }

    /// The edge by which a block is left, if the trail settles that and a copy is of use.
    fn way_on(&self, id: BlockId, trail: &Trail) -> Option<usize> {
        trail.known.first()?;
        let block = &self.blocks.blocks[id];
        let Exit::Jump(edge) = &block.exit else {
            return lookup(&self.fold(id, &trail.known), selector(&block.exit)?)
                .map(|bits| self.blocks.taken(id, bits));
        };
        let mut passed = edge.arguments.iter().zip(&self.blocks.blocks[edge.target].parameters);
        let passes_on =
            passed.any(|(&value, it)| self.predicates.contains(it.index()) && lookup(&trail.known, value).is_some());
        let used_later = trail.known.iter().any(|&(value, _)| self.last_use[value] > Some(id));
        (passes_on || (used_later && block.nodes.is_empty())).then_some(0)
    }

    /// Whether a block does nothing but branch on a condition that this edge computes. A copy lets the two fuse.
    fn brings_condition(&self, edge: EdgeId, id: BlockId) -> bool {
        let (function, block) = (&self.blocks.function, &self.blocks.blocks[id]);
        let Exit::Branch { mut condition, .. } = block.exit else { return false };
        if block.nodes[..] == [condition] && function[condition].op == Op::Not {
            condition = function[condition].operands[0];
        } else if !block.nodes.is_empty() {
            return false;
        }
        let index = block.parameters.iter().position(|&it| it == condition && self.predicates.contains(it.index()));
        let brought = index.map(|index| &function[self.blocks.edge(edge).arguments[index]]);
        !self.heads.contains(id.index()) && brought.is_some_and(|it| it.ty == Ty::Bool && !it.op.is_leaf())
    }
}
