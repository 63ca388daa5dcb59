//! Guesses how often a branch on a condition would be mispredicted, and what a select would make wait.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use weir_graph::{Function, GammaId, NodeId, Op, Ty};

use crate::Costs;

/// How far and through how many nodes a condition is followed back, and through how many a loop variable's next value.
const CONDITION_DEPTH: u32 = 10;
const CONDITION_BUDGET: usize = 24;
const RECURRENCE_BUDGET: usize = 48;

/// How often branches of each kind are taken to miss.
const HINTED: f32 = 0.002;
const PREDICTABLE: f32 = 0.03;
const UNKNOWN: f32 = 0.12;
const DATA_BITS: f32 = 0.25;
const COIN: f32 = 0.5;

pub(super) struct Prediction {
    pub(super) misses: f32,
    pub(super) is_hinted: bool,
    why: &'static str,
    is_measured: bool,
    /// The cycles until the condition is known.
    pub(super) latency: f32,
    pub(super) recurrence: Recurrence,
    /// Those of its cycles that come after a value which the last iteration's outputs have given.
    pub(super) carried_latency: f32,
    /// How often it holds, where that follows from how its outputs are used.
    pub(super) holds: Option<f32>,
}

impl Prediction {
    /// What was taken to be true of the condition, as far as it bears on the price.
    pub(super) fn reason(&self, costs: &Costs, holds: f32) -> String {
        match (self.is_measured, costs.branch.mispredict.0 > 0.0) {
            (true, true) => format!("by the profile, a branch would miss {:.1}% of the time", 100.0 * self.misses),
            (false, true) => self.why.to_owned(),
            (is_measured, false) => {
                let source = if is_measured {
                    "by the profile, the likelier way is"
                } else {
                    "the likelier way is thought to be"
                };
                format!("{source} taken {:.0}% of the time", 100.0 * holds.max(1.0 - holds))
            }
        }
    }
}

/// How a gamma's outputs bear on the next iteration of a loop.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Recurrence {
    None,
    Value,
    /// The next iteration's condition needs them too.
    Condition,
}

pub(super) struct Predictor {
    /// For a gamma's output, the theta variables whose next value needs it.
    feeds: FxHashMap<NodeId, SmallVec<[NodeId; 2]>>,
}

impl Predictor {
    pub(super) fn new(function: &Function) -> Predictor {
        let mut feeds: FxHashMap<NodeId, SmallVec<[NodeId; 2]>> = FxHashMap::default();
        if function.thetas.is_empty() {
            return Predictor { feeds };
        }
        let nodes = function.nodes_in(Function::BODY);
        let mut outputs = FxHashMap::default();
        for &node in &nodes {
            if let Op::Gamma(gamma) = function[node].op {
                outputs.extend(function[gamma].outputs.iter().map(|output| (output.port, output)));
            }
        }
        for &node in &nodes {
            let Op::Theta(theta) = function[node].op else { continue };
            for variable in function[theta].variables.iter().filter(|it| function[it.port].ty != Ty::State) {
                let mut seen = vec![variable.next];
                for index in 0..RECURRENCE_BUDGET {
                    let Some(&value) = seen.get(index) else { break };
                    let mut sources: SmallVec<[NodeId; 4]> = function[value].operands.clone();
                    if let Some(output) = outputs.get(&value) {
                        feeds.entry(value).or_default().push(variable.port);
                        sources.extend(output.values().take(8));
                    }
                    sources.retain(|it| !function[*it].op.is_leaf() && !seen.contains(it));
                    seen.extend(sources);
                }
            }
        }
        Predictor { feeds }
    }

    pub(super) fn predict(&self, function: &Function, costs: &Costs, gamma: GammaId, condition: NodeId) -> Prediction {
        let ancestry = Ancestry::of(function, costs, condition);
        let latency = ancestry.latency(function, costs, |_| true).unwrap_or(0.0);
        let is_loaded = ancestry.0.iter().any(|&it| matches!(function[it].op, Op::Load(_)));
        let (test, gamma) = (&function[condition], &function[gamma]);
        let mut recurrence = Recurrence::None;
        let (mut keeping_arm, mut carried) = (None, SmallVec::<[NodeId; 4]>::new());
        for output in &gamma.outputs {
            for variable in self.feeds.get(&output.port).into_iter().flatten() {
                let found = if ancestry.0.contains(variable) { Recurrence::Condition } else { Recurrence::Value };
                recurrence = if found > recurrence { found } else { recurrence };
                let keeps = |&arm: &u32| {
                    let [kept, rival] = [output.result(arm), output.result(1 - arm)];
                    let compares = |[left, right]: [NodeId; 2]| is_same_of(function, [left, right], [kept, rival], 5);
                    kept == *variable && matches!(test.operands[..], [a, b] if compares([a, b]) || compares([b, a]))
                };
                keeping_arm = keeping_arm.or((0..2).find(keeps).map(|arm| arm == 1));
                carried.push(*variable);
            }
        }
        let orders = matches!(test.op, Op::SLt | Op::SLe | Op::ULt | Op::ULe | Op::FLt | Op::FLe);
        let tests_bits = matches!(test.op, Op::Eq | Op::Ne) && function[test.operands[0]].op == Op::And;
        let (misses, why) = match (gamma.hint.predictability, gamma.hint.probability) {
            (Some(hits), _) => (1.0 - hits, "its predictability is given"),
            (_, Some(holds)) if holds.min(1.0 - holds) <= 0.2 => (HINTED, "a hinted condition is predictable"),
            _ if keeping_arm.is_some() => (PREDICTABLE, "a running minimum or maximum is predictable"),
            _ if tests_saturation(function, condition) => (PREDICTABLE, "a value seldom leaves the range of its type"),
            _ if orders && is_loaded => (COIN, "an ordering test on a loaded value misses half the time"),
            _ if tests_bits => (DATA_BITS, "a test of single bits often misses"),
            _ if matches!(test.op, Op::Eq | Op::Ne | Op::FEq) => (PREDICTABLE, "an equality test is predictable"),
            _ => (UNKNOWN, "the condition is taken to miss now and then"),
        };
        Prediction {
            carried_latency: ancestry.latency(function, costs, |it| carried.contains(&it)).unwrap_or(0.0),
            holds: keeping_arm.map(|holds| if holds { 1.0 - PREDICTABLE } else { PREDICTABLE }),
            misses,
            is_hinted: misses == HINTED,
            why,
            is_measured: gamma.hint.is_measured,
            latency,
            recurrence,
        }
    }
}

/// Whether a condition asks if a value fits a signed type of 16 or 32 bits, as `x + 0x8000 > 0xffff` does.
fn tests_saturation(function: &Function, condition: NodeId) -> bool {
    let (Op::ULt | Op::ULe, &[left, right]) = (function[condition].op, &function[condition].operands[..]) else {
        return false;
    };
    [[left, right], [right, left]].into_iter().any(|[sum, span]| {
        let half = function.operands_of(Op::Add, sum).and_then(|[_, bias]| function.constant_bits(bias));
        let span = function.constant_bits(span).map(|it| it.div_ceil(2));
        matches!(half, Some(0x8000 | 0x8000_0000)) && half == span
    })
}

/// Whether two values are the same function of two others, as `a[best]` and `a[i]` are of `best` and `i`.
fn is_same_of(function: &Function, values: [NodeId; 2], of: [NodeId; 2], depth: u32) -> bool {
    // An index may be extended on one side only, or in another way.
    let plain = |value: NodeId| match function[value].op {
        Op::SExt | Op::ZExt if !of.contains(&value) => function[value].operands[0],
        _ => value,
    };
    let [left, right] = values.map(|value| &function[plain(value)]);
    let mut pairs = left.operands.iter().zip(&right.operands).filter(|(a, b)| a != b).peekable();
    values.map(plain) == of
        || (depth > 0
            && left.op == right.op
            && pairs.peek().is_some()
            && pairs.all(|(&a, &b)| is_same_of(function, [a, b], of, depth - 1)))
}

/// Whether a condition is computed from a value.
pub(super) fn is_tested(function: &Function, costs: &Costs, condition: NodeId, value: NodeId) -> bool {
    Ancestry::of(function, costs, condition).0.contains(&value)
}

/// The latency of one node, if it is plain arithmetic or a load. Working out an address is part of the load.
fn own_latency(function: &Function, costs: &Costs, value: NodeId) -> Option<f32> {
    costs.node(function, value).map(|cost| if function[value].op == Op::PtrAdd { 0.0 } else { cost.latency.0 })
}

/// The nodes that a condition is computed from, each after its operands.
struct Ancestry(SmallVec<[NodeId; CONDITION_BUDGET]>);

impl Ancestry {
    fn of(function: &Function, costs: &Costs, condition: NodeId) -> Ancestry {
        let mut ancestry = Ancestry(SmallVec::new());
        ancestry.visit(function, costs, condition, CONDITION_DEPTH);
        ancestry
    }

    fn visit(&mut self, function: &Function, costs: &Costs, value: NodeId, depth: u32) {
        if self.0.contains(&value) || function[value].op.is_leaf() {
            return;
        }
        if depth > 0 && self.0.len() < CONDITION_BUDGET && own_latency(function, costs, value).is_some() {
            function[value].operands.iter().for_each(|&operand| self.visit(function, costs, operand, depth - 1));
        }
        self.0.push(value);
    }

    /// The longest wait for the condition after a node for which `is_start` holds, if it needs one.
    fn latency(&self, function: &Function, costs: &Costs, is_start: impl Fn(NodeId) -> bool) -> Option<f32> {
        let mut waits: SmallVec<[Option<f32>; CONDITION_BUDGET]> = SmallVec::new();
        for &value in &self.0 {
            let earlier = self.0.iter().zip(&waits).filter(|(it, _)| function[value].operands.contains(it));
            let ready = earlier.filter_map(|(_, &wait)| wait).chain(is_start(value).then_some(0.0)).reduce(f32::max);
            waits.push(ready.map(|ready| ready + own_latency(function, costs, value).unwrap_or(0.0)));
        }
        waits.pop().flatten()
    }
}
