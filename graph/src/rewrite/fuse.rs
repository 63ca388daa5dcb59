//! Fuses a gamma into the one before it, where that one's arms settle its selector.
//!
//! Two gammas on one predicate become one, and so cost one branch. Where the first gives constants that the second
//! tests, each arm of the second moves to the arm that leads to it; this is threading. Where just one arm of the first
//! leaves the test open, and the others lead to nothing, the second gamma moves there whole. No arm is ever copied. A few
//! pure nodes between the two are copied into the arms that need them. A small pure gamma may instead overtake what
//! stands between them.
//!
//! Needs value numbering to have run: equal predicates must be the same node.

use index_vec::IndexVec;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Context, Pass};
use crate::evaluate::evaluate;
use crate::{Function, GammaId, GammaOutput, NodeId, Op, Order, RegionId, StateUse, Ty};

/// How many nodes may stand between the two gammas, and how many of them may need the first.
const GAP_LIMIT: usize = 24;
const COPY_LIMIT: usize = 6;
/// How many gammas one may take in, which bounds the nesting and the ports that fusing adds.
const CHAIN_LIMIT: u32 = 12;
const ARM_LIMIT: usize = 8;

/// Says whether any gammas were fused.
pub(super) fn fuse_gammas(function: &mut Function, context: Context) -> bool {
    let substitutes = function.nodes.indices().collect();
    let costly_uses = if context.prices.is_in_order { count_costly_uses(function) } else { FxHashMap::default() };
    let mut fuser =
        Fuser { context, substitutes, costly_uses, fused: FxHashMap::default(), copies: FxHashMap::default() };
    fuser.region(function, Function::BODY);
    if !fuser.fused.is_empty() {
        function.thread_state();
    }
    !fuser.fused.is_empty()
}

/// How many uses each product and division has.
fn count_costly_uses(function: &Function) -> FxHashMap<NodeId, u32> {
    let mut uses = FxHashMap::default();
    let mut count = |value: NodeId| {
        if function[value].op == Op::Mul || function[value].state_use() == StateUse::LowerBound {
            *uses.entry(value).or_default() += 1;
        }
    };
    function.nodes_in(Function::BODY).into_iter().for_each(|id| function.for_each_use(id, &mut count));
    function.results.iter().copied().for_each(count);
    uses
}

struct Fuser<'a> {
    costly_uses: FxHashMap<NodeId, u32>,
    context: Context<'a>,
    /// What stands for each value in the arm that is being walked.
    substitutes: IndexVec<NodeId, NodeId>,
    /// How many gammas each has taken in.
    fused: FxHashMap<GammaId, u32>,
    /// For an arm, the nodes from after its gamma that it has copies of.
    copies: FxHashMap<RegionId, Vec<(NodeId, NodeId)>>,
}

/// Where the second gamma goes from one arm of the first.
#[derive(Clone, Copy, PartialEq)]
enum Route {
    Nowhere,
    To(u32),
    Open,
}

impl Fuser<'_> {
    fn resolve(&self, mut value: NodeId) -> NodeId {
        while let Some(&substitute) = self.substitutes.get(value).filter(|&&it| it != value) {
            value = substitute;
        }
        value
    }

    fn region(&mut self, function: &mut Function, region: RegionId) {
        let old = std::mem::take(&mut function[region]);
        let mut nodes: Vec<NodeId> = Vec::with_capacity(old.len());
        let mut last_gamma = None;
        for id in old {
            function[id].operands.iter_mut().for_each(|operand| *operand = self.resolve(*operand));
            if let Op::Gamma(_) = function[id].op {
                last_gamma = last_gamma.and_then(|index| self.fuse(function, &mut nodes, index, id));
                if last_gamma.is_some() {
                    continue;
                }
                last_gamma = Some(nodes.len());
            }
            nodes.push(id);
        }
        for &id in &nodes {
            match function[id].op {
                Op::Gamma(gamma) if self.fused.contains_key(&gamma) => self.fused_arms(function, gamma),
                _ => (0..function.subregions(id).len())
                    .for_each(|index| self.region(function, function.subregions(id)[index])),
            }
            if !function.subregions(id).is_empty() {
                function.map_uses(id, |value| self.resolve(value));
            }
        }
        function[region] = nodes;
    }

    /// Walks arms into which code has moved that still names the gamma's own ports.
    fn fused_arms(&mut self, function: &mut Function, gamma: GammaId) {
        for (arm, region) in (0..).zip(function[gamma].arms.clone()) {
            let mut pairs = self.copies.remove(&region).unwrap_or_default();
            pairs.extend(function[gamma].outputs.iter().map(|output| (output.port, output.result(arm))));
            self.substitutes.extend((self.substitutes.len()..function.nodes.len()).map(NodeId::new));
            pairs.iter().for_each(|&(value, substitute)| self.substitutes[value] = substitute);
            self.region(function, region);
            for output in &mut function[gamma].outputs {
                output.results.iter_mut().filter(|it| it.0 == arm).for_each(|it| it.1 = self.resolve(it.1));
            }
            pairs.iter().for_each(|&(value, _)| self.substitutes[value] = value);
        }
    }

    /// Tries to fuse `second` into the gamma at `index`, and gives that one's new index.
    fn fuse(
        &mut self,
        function: &mut Function,
        nodes: &mut Vec<NodeId>,
        index: usize,
        second: NodeId,
    ) -> Option<usize> {
        let first = nodes[index];
        let (Op::Gamma(outer), Op::Gamma(inner)) = (function[first].op, function[second].op) else { return None };
        let full = self.fused.get(&outer).is_some_and(|&count| count >= CHAIN_LIMIT);
        let is_ordered = function.order(first) == Some(Order::Select) || function.order(second).is_some();
        if full || is_ordered || nodes.len() - index > GAP_LIMIT || function[outer].arms.len() > ARM_LIMIT {
            return None;
        }
        let routes = self.routes(function, first, second)?;
        let (gap, is_in_order) = (&nodes[index + 1..], self.context.prices.is_in_order);
        let parts = part_gap(function, first, gap, self.fused.contains_key(&outer))
            .filter(|(_, dependent)| dependent.iter().all(|&id| self.is_computed_once(function, id, second)));
        let (independent, dependent, overtaken) = match parts {
            Some((independent, dependent)) => (independent, dependent, Vec::new()),
            None if is_in_order && self.can_overtake(function, second, gap) => (Vec::new(), Vec::new(), gap.to_vec()),
            None => return None,
        };
        if !self.context.gate.allows(Pass::FuseGammas) {
            return None;
        }
        *self.fused.entry(outer).or_default() += 1;
        function.gammas[inner].outputs.retain(|output| function.nodes[output.port].ty != Ty::State);
        let outputs = function[inner].outputs.clone();
        let known = function[outer].outputs.len();
        for output in &outputs {
            let default = function.undef(function[output.port].ty);
            function[outer].outputs.push(GammaOutput { port: output.port, default, results: SmallVec::new() });
        }
        for ((arm, route), region) in (0..).zip(routes).zip(function[outer].arms.clone()) {
            if route == Route::Nowhere {
                continue;
            }
            self.copy_into(function, region, &dependent);
            for (nth, output) in outputs.iter().enumerate() {
                let result = if let Route::To(taken) = route {
                    output.result(taken)
                } else {
                    function[inner].outputs[nth].port = function.add(function[output.port].clone());
                    function[inner].outputs[nth].port
                };
                function[outer].outputs[known + nth].results.push((arm, result));
            }
            let mut moved = match route {
                Route::To(taken) => std::mem::take(&mut function.regions[function.gammas[inner].arms[taken as usize]]),
                Route::Open | Route::Nowhere => vec![second],
            };
            function[region].append(&mut moved);
        }
        nodes.truncate(index);
        let index = index + independent.len();
        nodes.extend(independent.into_iter().chain([first]).chain(dependent).chain(overtaken));
        Some(index)
    }

    /// Whether a costly node that is copied into the arms is needed by nothing but the gamma that moves there.
    fn is_computed_once(&self, function: &Function, id: NodeId, gamma: NodeId) -> bool {
        let Some(&all) = self.costly_uses.get(&id) else { return function[id].state_use() == StateUse::None };
        let (inner, mut seen) = (function.subregions(gamma).iter().flat_map(|&arm| &function[arm]), 0);
        for &user in inner.take(GAP_LIMIT).chain([&gamma]) {
            function.for_each_use(user, |value| seen += u32::from(value == id));
        }
        seen == all
    }

    /// Whether a gamma can run before the nodes of a gap: it is small and pure, needs none of them, and no call among
    /// them has to keep its outputs.
    fn can_overtake(&self, function: &Function, gamma: NodeId, gap: &[NodeId]) -> bool {
        let is_plain = |&id: &NodeId| function.subregions(id).is_empty() && !matches!(function[id].op, Op::Call(_));
        let inner = function.subregions(gamma).iter().flat_map(|&arm| &function[arm]);
        let is_pure = |id: &NodeId| is_plain(id) && function[*id].state_use() == StateUse::None;
        if inner.clone().nth(COPY_LIMIT).is_some() || !inner.clone().all(is_pure) || !gap.iter().all(is_plain) {
            return false;
        }
        let mut needs_gap = false;
        for &id in inner.chain([&gamma]) {
            function.for_each_use(id, |value| needs_gap |= gap.contains(&self.resolve(value)));
        }
        !needs_gap
    }

    fn copy_into(&mut self, function: &mut Function, arm: RegionId, originals: &[NodeId]) {
        let copies = self.copies.entry(arm).or_default();
        for &original in originals {
            if copies.iter().all(|it| it.0 != original) {
                copies.push((original, function.append(arm, function[original].clone())));
            }
        }
    }

    /// The route from each arm of the first gamma, if following them needs no arm of the second twice.
    fn routes(&self, function: &Function, first: NodeId, second: NodeId) -> Option<SmallVec<[Route; 2]>> {
        let (Op::Gamma(outer), Op::Gamma(inner)) = (function[first].op, function[second].op) else { return None };
        let (outer, inner, selector) = (&function[outer], &function[inner], function[second].operands[0]);
        let same = function[first].operands[0] == selector && outer.cases.is_none() && inner.cases.is_none();
        let deciding = function.deciding_value(selector);
        let output = outer.outputs.iter().find(|output| output.port == deciding);
        if !same && output.is_none() {
            return None;
        }
        let route = |(arm, &region): (u32, &RegionId)| {
            let given = output.and_then(|it| function.constant_bits(self.resolve(it.result(arm))));
            match (given.and_then(|bits| value_given(function, selector, deciding, bits)), &inner.cases) {
                _ if function.ends_unreachable(region) => Route::Nowhere,
                _ if same => Route::To(arm),
                (Some(bits), Some(cases)) => Route::To(cases.arm_for(function[selector].ty.signed(bits))),
                (Some(bits), None) => Route::To(bits as u32),
                (None, _) => Route::Open,
            }
        };
        let routes: SmallVec<[Route; 2]> = (0..).zip(&outer.arms).map(route).collect();
        let has_work = |route: &&Route| match **route {
            Route::Nowhere => false,
            Route::To(taken) => !function[inner.arms[taken as usize]].is_empty(),
            Route::Open => true,
        };
        let working: SmallVec<[&Route; 2]> = routes.iter().filter(has_work).collect();
        let apart = working.iter().enumerate().all(|(index, route)| !working[..index].contains(route));
        (apart && (working.len() == 1 || !working.contains(&&Route::Open))).then(|| routes.clone())
    }
}

/// The value of something that `deciding` alone decides, when that has these bits.
fn value_given(function: &Function, value: NodeId, deciding: NodeId, bits: u128) -> Option<u128> {
    if value == deciding {
        return Some(bits);
    }
    let node = &function[value];
    function.constant_bits(value).or_else(|| {
        let operands: Option<SmallVec<[u128; 2]>> =
            node.operands.iter().map(|&it| value_given(function, it, deciding, bits)).collect();
        evaluate(node.op, node.ty, function[*node.operands.first()?].ty, &operands?)
    })
}

/// Parts the nodes between two gammas into those that can go before the first, and those that need it.
fn part_gap(function: &Function, first: NodeId, gap: &[NodeId], has_grown: bool) -> Option<(Vec<NodeId>, Vec<NodeId>)> {
    let (ports, has_effects) = (function.output_ports(first), has_grown || function.replaced_state(first).is_some());
    let (mut independent, mut dependent) = (Vec::new(), Vec::new());
    for &id in gap {
        let node = &function[id];
        let needs_first = node.operands.iter().any(|it| ports.contains(it) || dependent.contains(it));
        match node.state_use() {
            _ if matches!(node.op, Op::Theta(_) | Op::Result(_)) => return None,
            StateUse::None if needs_first => dependent.push(id),
            StateUse::None => independent.push(id),
            StateUse::Reads | StateUse::LowerBound if !needs_first && !has_effects => independent.push(id),
            StateUse::LowerBound if needs_first => dependent.push(id),
            StateUse::Reads | StateUse::LowerBound | StateUse::Replaces => return None,
        }
    }
    (dependent.len() <= COPY_LIMIT).then_some((independent, dependent))
}
