//! The places of a bound function that a profile counts: the calls that count them, and what the counts become.
//!
//! Both happen before any rewrite, so a profile fits every optimization level and policy. Its figures go into the hints
//! of the gammas and the trips of the thetas, which the rewrites carry along.

use rustc_hash::FxHashMap;

use crate::{Builder, Function, GlobalId, Layout, Location, NodeId, Op, Order, RegionId, SignatureId, Spelling, Ty};

/// The size of a counter.
pub const COUNTER_BYTES: u64 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SiteKind {
    /// Its counters: how often it failed, held and was mispredicted, and the state of its predictor.
    Branch,
    /// With a counter for each of so many arms.
    Switch(usize),
    /// Its counters: how often it was reached, and how often its body ran.
    Loop,
}

impl SiteKind {
    pub fn counters(self) -> usize {
        match self {
            SiteKind::Branch => 4,
            SiteKind::Switch(arms) => arms,
            SiteKind::Loop => 2,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Site {
    pub kind: SiteKind,
    pub at: Location,
    node: NodeId,
}

/// The source's conditionals and loops, in its order. An ordered select is left out, since its arms can hold no call.
pub fn sites(function: &Function) -> Vec<Site> {
    let (mut found, mut regions) = (Vec::new(), vec![Function::BODY]);
    while let Some(region) = regions.pop() {
        for &node in function[region].iter().filter(|&&node| function.order(node) != Some(Order::Select)) {
            regions.extend(function.subregions(node));
            let kind = match function[node].op {
                Op::Gamma(gamma) if function[gamma].hint.spelling == Spelling::Auxiliary => continue,
                Op::Gamma(gamma) if function[gamma].cases.is_some() => SiteKind::Switch(function[gamma].arms.len()),
                Op::Gamma(_) => SiteKind::Branch,
                Op::Theta(_) => SiteKind::Loop,
                _ => continue,
            };
            found.push(Site { kind, at: function[node].at, node });
        }
    }
    found.sort_by_key(|site| (site.kind == SiteKind::Loop, site.at, site.node));
    found
}

/// A digest (FNV-1a) of the sites' kinds and tests. It leaves out places and widths, so that a new comment or another
/// target does not outdate a profile. Stored profiles hold it, so it must not change.
pub fn checksum(function: &Function, sites: &[Site]) -> u64 {
    use Op::*;
    let features = |site: &Site| {
        let (SiteKind::Branch, Some(&test)) = (site.kind, function[site.node].operands.first()) else {
            return [site.kind.counters() as u64 + u64::from(site.kind == SiteKind::Loop) * 0x100, 0, 0, 0];
        };
        let relation = match function[test].op {
            Eq | FEq => 1,
            Ne => 2,
            SLt | ULt | FLt => 3,
            SLe | ULe | FLe => 4,
            _ => 5,
        };
        let operand = |index: usize| function[test].operands.get(index).and_then(|&it| function.constant_bits(it));
        let [left, right] = [0, 1].map(|index| operand(index).map_or(0, |bits| 1 + (bits & 0xffff) as u64));
        [1, relation, left, right]
    };
    let words = sites.iter().flat_map(features);
    words.fold(0xcbf2_9ce4_8422_2325, |hash, word| (hash ^ word).wrapping_mul(0x100_0000_01b3))
}

/// The functions of the runtime that count. Each takes the address of a counter and an `unsigned`.
#[derive(Clone, Copy)]
pub struct Probes {
    pub signature: SignatureId,
    /// Adds one to a function's first counter.
    pub enter: GlobalId,
    /// Adds one.
    pub count: GlobalId,
    /// Takes twice a number for the site, plus the outcome.
    pub branch: GlobalId,
}

/// Makes a function count into `counters`: first its calls, then each site.
pub fn instrument(function: &mut Function, sites: &[Site], counters: GlobalId, probes: Probes, layout: &Layout) {
    let call = |builder: &mut Builder, probe: GlobalId, counter: usize, argument: usize| {
        let [callee, base] = [probe, counters].map(|it| builder.function.leaf(Op::Global(it), layout.pointer()));
        let address = builder.offset(base, counter as u64 * COUNTER_BYTES);
        let argument = builder.function.constant(Ty::Int(layout.model.int_bits), argument as u128);
        builder.node(Op::Call(probes.signature), Ty::State, &[callee, address, argument]);
    };
    let begin = |function: &mut Function, region: RegionId, at: Location, probe, counter, argument| {
        let mut nodes = Vec::new();
        call(&mut Builder { function, nodes: &mut nodes, at }, probe, counter, argument);
        nodes.append(&mut function[region]);
        function[region] = nodes;
    };
    begin(function, Function::BODY, Location::NONE, probes.enter, 0, 0);
    let (mut first, mut loops) = (1, FxHashMap::default());
    for site in sites {
        for (nth, region) in function.subregions(site.node).to_vec().into_iter().enumerate() {
            let (probe, counter, argument) = match site.kind {
                SiteKind::Branch => (probes.branch, first, 2 * (counters.index() * 1021 + first) + nth),
                SiteKind::Switch(_) => (probes.count, first + nth, 0),
                SiteKind::Loop => (probes.count, first + 1, 0),
            };
            begin(function, region, site.at, probe, counter, argument);
        }
        loops.extend((site.kind == SiteKind::Loop).then_some((site.node, first)));
        first += site.kind.counters();
    }
    function.replace_nodes(|builder, id| {
        loops.get(&id).inspect(|&&counter| call(builder, probes.count, counter, 0));
        false
    });
    function.thread_state();
}

/// Notes how often each arm of a conditional ran, and how often a branch was mispredicted.
pub fn note_ways(function: &mut Function, site: &Site, ways: &[u64], misses: u64) {
    let total: f64 = ways.iter().map(|&count| count as f64).sum();
    let (Op::Gamma(gamma), true) = (function[site.node].op, total > 0.0) else { return };
    let (gamma, share) = (&mut function[gamma], |count: u64| (count as f64 / total).min(1.0) as f32);
    match &mut gamma.cases {
        Some(cases) => cases.shares = ways.iter().copied().map(share).collect(),
        None => {
            (gamma.hint.probability, gamma.hint.predictability) = (Some(share(ways[1])), Some(1.0 - share(misses)));
            gamma.hint.is_measured = true;
        }
    }
}

/// Notes how often a loop was reached, and how often its body ran.
pub fn note_trips(function: &mut Function, site: &Site, entries: u64, trips: u64) {
    if let (Op::Theta(theta), 1..) = (function[site.node].op, entries) {
        function[theta].trips = Some((trips as f32 / entries as f32).max(1.0));
    }
}
