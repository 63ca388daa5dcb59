//! Sends each edge on which a selector is known straight to the target that it selects.
//!
//! Edges that know the same constants share one copy of the choosing block, which ends in a plain jump; that jump may
//! know enough for the next choice in turn. A copy defines the block's values a second time, which
//! [`repair`](super::repair) mends. Blocks must be numbered as [`diamonds`](super::diamonds) leaves them.

use std::collections::BTreeSet;

use fixedbitset::FixedBitSet;
use index_vec::IndexVec;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use weir_graph::evaluate::evaluate;
use weir_graph::{Flags, NodeId, Op, StateUse, Ty};

use super::repair::Copy;
use super::{EdgeId, selector};
use crate::{BlockId, Blocks, Edge, Exit};

/// How many nodes may be copied to follow an auxiliary predicate, for each one that any other predicate may.
const AUXILIARY_FACTOR: u32 = 4;

/// How many loop heads one edge may be threaded through, which ends the threading of a ring of empty blocks.
const HEAD_LIMIT: u8 = 16;

/// Values with the constants that they have on an edge.
type Known = SmallVec<[(NodeId, u128); 2]>;

pub(super) fn thread(blocks: &mut Blocks, budget: Option<u32>) -> Vec<Copy> {
    let mut heads = FixedBitSet::with_capacity(blocks.blocks.len());
    for (id, block) in blocks.blocks.iter_enumerated() {
        heads.extend(block.exit.edges().iter().filter(|edge| edge.target <= id).map(|edge| edge.target.index()));
    }
    skip_joins(blocks, &heads);
    let reachable = blocks.reachable();
    let incoming = blocks.incoming(reachable.iter().copied());
    let mut threader = Threader {
        last_use: last_uses_elsewhere(blocks, &reachable),
        predicates: find_predicates(blocks, &reachable, &incoming, &heads, budget.is_some()),
        waiting: incoming,
        trails: FxHashMap::default(),
        copies: Vec::new(),
        budget,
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

/// For each value that is used outside its own block, the last block that does so.
fn last_uses_elsewhere(blocks: &Blocks, order: &[BlockId]) -> IndexVec<NodeId, Option<BlockId>> {
    let mut homes = IndexVec::from_vec(vec![Blocks::ENTRY; blocks.function.nodes.len()]);
    let mut last = IndexVec::from_vec(vec![None; blocks.function.nodes.len()]);
    for &id in order {
        let block = &blocks.blocks[id];
        block.parameters.iter().chain(&block.nodes).for_each(|&value| homes[value] = id);
        blocks.for_each_use(id, |value| {
            if homes[value] != id {
                last[value] = last[value].max(Some(id));
            }
        });
    }
    last
}

/// Sends edges past the blocks that only pass values on, outermost first, so that each edge is moved once.
fn skip_joins(blocks: &mut Blocks, heads: &FixedBitSet) {
    let all: Vec<BlockId> = blocks.blocks.indices().collect();
    let last_use = last_uses_elsewhere(blocks, &all);
    let mut position: IndexVec<NodeId, Option<(BlockId, usize)>> = last_use.iter().map(|_| None).collect();
    let mut passes = FixedBitSet::with_capacity(all.len());
    for &id in all.iter().rev() {
        for nth in 0..blocks.blocks[id].exit.edges().len() {
            let edge = blocks.edge((id, nth));
            if passes.contains(edge.target.index()) {
                let onward = blocks.edge((edge.target, 0));
                let passed = |&value: &NodeId| match position[value] {
                    Some((owner, index)) if owner == edge.target => edge.arguments[index],
                    _ => value,
                };
                let arguments = onward.arguments.iter().map(passed).collect();
                *blocks.edge_mut((id, nth)) = Edge { target: onward.target, arguments, probability: edge.probability };
            }
        }
        let block = &blocks.blocks[id];
        let jumps_on = matches!(&block.exit, Exit::Jump(edge) if !heads.contains(edge.target.index()));
        if jumps_on
            && block.nodes.is_empty()
            && !heads.contains(id.index())
            && block.parameters.iter().all(|&it| last_use[it].is_none())
        {
            passes.insert(id.index());
            block.parameters.iter().enumerate().for_each(|(index, &it)| position[it] = Some((id, index)));
        }
    }
}

/// The parameters whose value may decide a later choice. Only auxiliary ones count at a loop's head, since threading any
/// other would give the loop a second entry that the source did not have.
fn find_predicates(
    blocks: &Blocks,
    reachable: &[BlockId],
    incoming: &IndexVec<BlockId, SmallVec<[EdgeId; 2]>>,
    heads: &FixedBitSet,
    all: bool,
) -> FixedBitSet {
    let function = &blocks.function;
    let mut owners = FxHashMap::default();
    for &id in reachable {
        owners.extend(blocks.blocks[id].parameters.iter().enumerate().map(|(index, &it)| (it, (id, index))));
    }
    let mut predicates = FixedBitSet::with_capacity(function.nodes.len());
    let mut work: Vec<NodeId> = reachable.iter().filter_map(|&id| selector(&blocks.blocks[id].exit)).collect();
    while let Some(value) = work.pop() {
        let value = function.deciding_value(value);
        let Some(&(owner, index)) = owners.get(&value) else { continue };
        let wanted = function[value].flags.contains(Flags::AUXILIARY) || (all && !heads.contains(owner.index()));
        if wanted && !predicates.put(value.index()) {
            work.extend(incoming[owner].iter().map(|&edge| blocks.edge(edge).arguments[index]));
        }
    }
    predicates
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
    budget: Option<u32>,
    heads: FixedBitSet,
    last_use: IndexVec<NodeId, Option<BlockId>>,
    predicates: FixedBitSet,
    /// The edges into each original block that have not been looked at.
    waiting: IndexVec<BlockId, SmallVec<[EdgeId; 2]>>,
    trails: FxHashMap<BlockId, Trail>,
    copies: Vec<Copy>,
}

fn lookup<T: std::marker::Copy>(pairs: &[(NodeId, T)], value: NodeId) -> Option<T> {
    pairs.iter().find(|pair| pair.0 == value).map(|pair| pair.1)
}

impl Threader<'_> {
    /// Threads the edges that wait at `id`. Blocks up to `front` that get new edges are added to `work`.
    fn visit(&mut self, id: BlockId, front: BlockId, work: &mut BTreeSet<BlockId>) {
        let edges = std::mem::take(&mut self.waiting[id]);
        let block = &self.blocks.blocks[id];
        let most = self.budget.unwrap_or(0) * AUXILIARY_FACTOR;
        let is_predicate = |value: &NodeId| self.predicates.contains(value.index());
        let deciding: SmallVec<[usize; 2]> =
            (0..block.parameters.len()).filter(|&it| is_predicate(&block.parameters[it])).collect();
        let informed = !deciding.is_empty() || edges.iter().any(|edge| self.trails.contains_key(&edge.0));
        if !informed || block.exit.edges().is_empty() || block.nodes.len() as u32 > most + 4 {
            return;
        }
        let mut groups: Vec<Group> = Vec::new();
        let mut by_knowledge: FxHashMap<Known, usize> = FxHashMap::default();
        for &edge in &edges {
            let trail = self.trail(edge, id, &deciding);
            if let Some(&index) = by_knowledge.get(&trail.known) {
                groups[index].trail.heads = groups[index].trail.heads.max(trail.heads);
                groups[index].edges.push(edge);
            } else if let Some(taken) = self.way_on(id, &trail).filter(|_| trail.heads <= HEAD_LIMIT) {
                by_knowledge.insert(trail.known.clone(), groups.len());
                groups.push(Group { trail, taken: Some(taken), edges: [edge].into_iter().collect() });
            } else if edges.len() > 1 && self.brings_condition(edge, id) {
                groups.push(Group { trail, taken: None, edges: [edge].into_iter().collect() });
            }
        }
        let mut spent = 0;
        for group in groups {
            let function = &self.blocks.function;
            let auxiliary = group.trail.known.iter().any(|it| function[it.0].flags.contains(Flags::AUXILIARY));
            let constants = self.fold(id, &group.trail.known);
            let copied = || self.blocks.blocks[id].nodes.iter().filter(|&&it| lookup(&constants, it).is_none());
            let cost = copied().map(|&node| self.cost_of_copy(node)).sum::<u32>();
            if spent + cost > if auxiliary { most } else { self.budget.unwrap_or(0) } {
                continue;
            }
            spent += cost;
            let is_free = copied().next().is_none();
            let extended = if is_free { self.extend_copy(id, &group, &constants) } else { None };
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
        let before = self.trails.get(&edge.0).unwrap_or(&nothing);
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

    /// Lets the copy that a lone edge comes from stand for a copy of its target too, which has nothing to compute. So an
    /// edge that passes a long row of guards does not leave a block behind for each.
    fn extend_copy(&mut self, id: BlockId, group: &Group, constants: &Known) -> Option<BlockId> {
        let (&[(source, _)], Some(taken)) = (&group.edges[..], group.taken) else { return None };
        let trail = self.trails.get_mut(&source).filter(|_| !self.heads.contains(id.index()))?;
        let Blocks { function, blocks } = &mut *self.blocks;
        let (Exit::Jump(edge), block) = (&blocks[source].exit, &blocks[id]) else { return None };
        let escapes = |value: NodeId| self.last_use.get(value).is_some_and(Option::is_some);
        let passed = || block.parameters.iter().copied().zip(edge.arguments.iter().copied());
        // Repair takes what a copy defines as final, so that must be nothing that it may rename.
        if passed().any(|(parameter, value)| escapes(parameter) && escapes(value) && !function[value].op.is_leaf()) {
            return None;
        }
        let mut renamed: FxHashMap<NodeId, NodeId> = trail.defined.iter().copied().chain(passed()).collect();
        renamed.extend(constants.iter().map(|&(value, bits)| (value, function.constant(function[value].ty, bits))));
        trail.defined.retain(|&mut (value, _)| self.last_use[value] > Some(id));
        for &original in block.parameters.iter().chain(&block.nodes).filter(|&&value| escapes(value)) {
            self.copies.push(Copy { original, home: id, block: source, value: renamed[&original] });
            trail.defined.push((original, renamed[&original]));
        }
        trail.known = group.trail.known.clone();
        let mut exit = Exit::Jump(block.exit.edges()[taken].clone());
        exit.map_uses(|value| renamed.get(&value).copied().unwrap_or(value));
        blocks[source].exit = exit;
        Some(source)
    }

    /// Gives a group its own copy of a block.
    fn copy(&mut self, id: BlockId, mut group: Group, constants: &Known) -> BlockId {
        let blocks = &mut *self.blocks;
        let (parameters, nodes) = (blocks.blocks[id].parameters.clone(), blocks.blocks[id].nodes.clone());
        let copy = blocks.add_block(Vec::with_capacity(parameters.len()), blocks.blocks[id].at);
        let mut renamed: FxHashMap<NodeId, NodeId> = FxHashMap::default();
        renamed.reserve(parameters.len() + nodes.len());
        for &(value, bits) in constants {
            renamed.insert(value, blocks.function.constant(blocks.function[value].ty, bits));
        }
        for &value in parameters.iter().chain(&nodes) {
            let mut twin = blocks.function[value].clone();
            twin.operands.iter_mut().for_each(|it| *it = renamed.get(it).copied().unwrap_or(*it));
            let is_parameter = twin.op == Op::Port;
            if is_parameter || !renamed.contains_key(&value) {
                let twin = blocks.function.add(twin);
                renamed.entry(value).or_insert(twin);
                let block = &mut blocks.blocks[copy];
                if is_parameter { block.parameters.push(twin) } else { block.nodes.push(twin) }
            }
            if self.last_use[value].is_some() {
                self.copies.push(Copy { original: value, home: id, block: copy, value: renamed[&value] });
                group.trail.defined.push((value, renamed[&value]));
            }
        }
        let exit = &blocks.blocks[id].exit;
        let mut exit = group.taken.map_or_else(|| exit.clone(), |nth| Exit::Jump(exit.edges()[nth].clone()));
        exit.map_uses(|value| renamed.get(&value).copied().unwrap_or(value));
        blocks.blocks[copy].exit = exit;
        group.edges.iter().for_each(|&edge| blocks.edge_mut(edge).target = copy);
        self.trails.insert(copy, group.trail);
        copy
    }
}
