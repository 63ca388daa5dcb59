//! Chooses the linear values of a loop that are cheaper as variables of their own: mostly addresses, which become
//! walking pointers. Prices are in instructions, on each trip or in the whole code.

use rustc_hash::FxHashMap;

use super::linear::{Linear, Linears};
use super::uses::Uses;
use crate::estimate::Frequencies;
use crate::rewrite::Prices;
use crate::rewrite::counters::Loop;
use crate::{Function, NodeId, Op, RegionId, Ty};

/// How many walks are priced for one loop, how many values share one, and how many a loop gets.
const CANDIDATE_LIMIT: usize = 12;
const MEMBER_LIMIT: usize = 64;
const WALK_LIMIT: usize = 3;
/// How deep the price of a value looks into its operands.
const DEPTH: u32 = 6;

/// Values that stay a short and constant way apart, so that one variable serves them all.
pub(super) struct Walk {
    /// What the variable is.
    pub(super) linear: Linear,
    /// Each value, with the constant part of its sum.
    pub(super) members: Vec<(NodeId, i64)>,
    /// Whether its step is likely to be part of an access.
    pub(super) steps_in_access: bool,
    /// How often the most frequent of them is computed on one trip.
    share: f32,
    gain: f32,
}

pub(super) struct Chooser<'a> {
    pub(super) function: &'a Function,
    pub(super) found: &'a Loop<'a>,
    pub(super) linears: &'a Linears,
    pub(super) uses: &'a Uses,
    pub(super) prices: &'a Prices,
    pub(super) frequencies: &'a Frequencies,
}

impl Chooser<'_> {
    /// `replaced` are the nodes that are to do without the counters anyway.
    pub(super) fn choose(&self, replaced: &[NodeId]) -> Vec<Walk> {
        let mut walks = self.candidates();
        for walk in &mut walks {
            walk.steps_in_access = self.steps_in_access(walk);
            walk.gain = self.gain(walk);
            walk.linear.constant = walk.linear.constant.wrapping_sub(self.first_offset(walk));
        }
        walks.sort_by(|a, b| b.gain.total_cmp(&a.gain));
        walks.truncate(WALK_LIMIT);
        // A walk that does not pay alone may do so by freeing a counter.
        let total = |count: &usize| {
            let members = walks[..*count].iter().flat_map(|walk| &walk.members).map(|it| it.0);
            let replaced: Vec<NodeId> = members.chain(replaced.iter().copied()).collect();
            let freed = self
                .found
                .counters
                .iter()
                .filter(|it| self.uses.frees(self.function, self.found, it.variable, &replaced));
            let step = if self.prices.indexes_freely { 0.25 } else { 1.25 };
            let saved: f32 = freed.map(|_| step + self.register_price()).sum();
            saved + walks[..*count].iter().map(|walk| walk.gain).sum::<f32>()
        };
        let totals = (0..=walks.len()).rev().map(|count| (count, total(&count)));
        walks.truncate(totals.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |it| it.0));
        walks
    }

    /// Groups the linear values that something other than a linear value uses.
    fn candidates(&self) -> Vec<Walk> {
        let (function, found) = (self.function, self.found);
        let linear_nodes = || found.nodes.iter().filter_map(|&(id, region)| Some((id, region, self.linears.get(id)?)));
        let mut linear_uses: FxHashMap<NodeId, u32> = FxHashMap::default();
        linear_nodes().flat_map(|it| &function[it.0].operands).for_each(|&it| *linear_uses.entry(it).or_default() += 1);
        let mut walks: Vec<Walk> = Vec::new();
        for (id, region, linear) in linear_nodes() {
            let is_worth_it = matches!((linear.ty, function[id].op), (Ty::Ptr(_), _) | (_, Op::Mul | Op::Shl));
            if !is_worth_it || linear.stride == 0 || linear_uses.get(&id).copied().unwrap_or(0) == self.uses.of(id) {
                continue;
            }
            let reach = if matches!(linear.ty, Ty::Ptr(_)) { self.prices.displacement } else { 1 };
            let is_near = |walk: &&mut Walk| {
                (walk.linear.ty, &walk.linear.terms) == (linear.ty, &linear.terms)
                    && walk.members.len() < MEMBER_LIMIT
                    && walk.members.iter().all(|it| it.1.abs_diff(linear.constant) < reach)
            };
            let (member, share, count) = ((id, linear.constant), self.share(region), walks.len());
            match walks.iter_mut().find(is_near) {
                Some(walk) => {
                    walk.members.push(member);
                    (walk.linear.constant, walk.share) = (walk.linear.constant.min(member.1), walk.share.max(share));
                }
                None if count < CANDIDATE_LIMIT => walks.push(Walk {
                    linear: linear.clone(),
                    members: vec![member],
                    steps_in_access: false,
                    share,
                    gain: 0.0,
                }),
                None => {}
            }
        }
        walks
    }

    /// How far from the variable its lowest member is best kept.
    fn first_offset(&self, walk: &Walk) -> i64 {
        let (stride, offsets) =
            (walk.linear.stride, || walk.members.iter().map(|it| it.1.wrapping_sub(walk.linear.constant)));
        let last = offsets().max().unwrap_or(0);
        let has_room = last.saturating_add(stride).unsigned_abs() + 8 < self.prices.displacement;
        match stride {
            // A pointer that goes down steps before its one access.
            ..=0 if walk.steps_in_access && last == 0 => stride,
            // A member that is the next value would take the step early, and hold a second pair of registers.
            1.. if self.words(walk.linear.ty) > 1.0 && has_room && offsets().any(|it| it == stride) => stride + 1,
            _ => 0,
        }
    }

    fn share(&self, region: RegionId) -> f32 {
        (self.frequencies.of(region) / self.frequencies.of(self.function[self.found.theta].body)).min(1.0)
    }

    fn words(&self, ty: Ty) -> f32 {
        self.prices.words(ty) as f32
    }

    fn steps_in_access(&self, walk: &Walk) -> bool {
        let is_member = |value: NodeId| walk.members.iter().any(|it| it.0 == value);
        self.prices.is_in_order
            && self.found.nodes.iter().map(|it| &self.function[it.0]).any(|node| {
                let ty = match node.op {
                    Op::Load(_) => node.ty,
                    Op::Store(_) if self.prices.displacement < 1 << 16 => self.function[node.operands[1]].ty,
                    _ => return false,
                };
                is_member(node.operands[0]) && ty.bytes() == walk.linear.stride.unsigned_abs()
            })
    }

    /// What it costs to hold one more value round the loop.
    fn register_price(&self) -> f32 {
        let calls = self.found.nodes.iter().any(|it| matches!(self.function[it.0].op, Op::Call(_)));
        if calls || !self.found.is_innermost { 2.0 } else { 0.5 }
    }

    fn gain(&self, walk: &Walk) -> f32 {
        let computing = self.price(walk.members[0].0, DEPTH);
        let stepping = if walk.steps_in_access { 0.0 } else { self.words(walk.linear.ty) };
        // A base that nothing else in the loop needs hands its registers to the walk.
        let takes_over = walk.linear.base(self.function).is_some_and(|base| {
            self.uses.of(base) == 1
                && !matches!(self.function[self.function.base_and_offset(base).0].op, Op::Global(_) | Op::Slot(_))
        });
        let holding = if takes_over { 0.0 } else { self.register_price() };
        if !self.prices.for_size {
            return computing * walk.share - stepping - holding;
        }
        let terms = walk.linear.start(self.function, self.found).1;
        let is_moved = walk.linear.terms.iter().any(|it| it.counts_from_unknown(self.function, self.found));
        let starting = if is_moved { computing } else { self.words(walk.linear.ty) * terms.len().max(1) as f32 };
        let starting = if takes_over && !is_moved && terms.len() == 1 { 0.5 } else { starting };
        computing - starting - stepping - holding
    }

    /// The instructions that compute a linear value from the counters.
    fn price(&self, value: NodeId, depth: u32) -> f32 {
        let (function, node) = (self.function, &self.function[value]);
        let is_step = self.found.counters.iter().any(|it| it.stepped == value);
        if depth == 0 || is_step || self.linears.get(value).is_none() {
            return 0.0;
        }
        let (words, constant) = (self.words(node.ty), node.operands.get(1).and_then(|&it| function.constant_bits(it)));
        let is_symbol = |base: NodeId| matches!(function[function.base_and_offset(base).0].op, Op::Global(_));
        let own = match (node.op, constant) {
            (Op::PtrAdd | Op::ZExt | Op::SExt, _) | (Op::Shl, Some(..=3)) if self.prices.indexes_freely => 0.0,
            (Op::PtrAdd, Some(_)) | (Op::Add, Some(0)) | (Op::Trunc | Op::Port, _) => 0.0,
            (Op::PtrAdd, _)
                if self.prices.displacement.unbounded_shr(node.ty.bits()) > 0 && is_symbol(node.operands[0]) =>
            {
                0.5
            }
            (Op::ZExt, _) => 0.5,
            (Op::SExt, _) if self.prices.has_barrel_shifter => 0.25,
            (op, _) if self.prices.has_barrel_shifter => words * if op == Op::Mul { 2.0 } else { 1.0 },
            (Op::Shl, Some(count)) => 1.0 + words * (count % 8) as f32,
            (Op::Mul, Some(factor)) => 1.0 + words * (factor.count_ones() + factor.max(1).ilog2()).min(6) as f32,
            _ => 1.0 + words,
        };
        own + node.operands.iter().map(|&operand| self.price(operand, depth - 1)).sum::<f32>()
    }
}
