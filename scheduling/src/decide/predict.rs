//! Guesses how often a branch on a condition would be mispredicted, and what a select would make wait.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use weir_graph::{Function, GammaId, NodeId, Op, Ty};

use crate::Costs;

/// How far a condition is followed back, and how many nodes a loop variable's next value.
const CONDITION_DEPTH: u32 = 7;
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
}

impl Prediction {
    pub(super) fn reason(&self) -> String {
        match self.is_measured {
            true => format!("by the profile, a branch would miss {:.1}% of the time", 100.0 * self.misses),
            false => self.why.to_owned(),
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

/// What a condition is computed from.
#[derive(Default)]
struct Sources {
    loaded: bool,
    ports: SmallVec<[NodeId; 4]>,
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
        let mut sources = Sources::default();
        let latency = trace(function, costs, condition, CONDITION_DEPTH, &mut sources);
        let (test, gamma) = (&function[condition], &function[gamma]);
        let mut recurrence = Recurrence::None;
        let mut is_running_extreme = false;
        for output in &gamma.outputs {
            for variable in self.feeds.get(&output.port).into_iter().flatten() {
                let found = if sources.ports.contains(variable) { Recurrence::Condition } else { Recurrence::Value };
                recurrence = if found > recurrence { found } else { recurrence };
                let keeps_compared = [0, 1].map(|arm| output.result(arm)).iter().all(|it| test.operands.contains(it));
                is_running_extreme |= keeps_compared && test.operands.contains(variable);
            }
        }
        let orders = matches!(test.op, Op::SLt | Op::SLe | Op::ULt | Op::ULe | Op::FLt | Op::FLe);
        let tests_bits = matches!(test.op, Op::Eq | Op::Ne) && function[test.operands[0]].op == Op::And;
        let (misses, why) = match (gamma.hint.predictability, gamma.hint.probability) {
            (Some(hits), _) => (1.0 - hits, "its predictability is given"),
            (_, Some(holds)) if holds.min(1.0 - holds) <= 0.2 => (HINTED, "a hinted condition is predictable"),
            _ if is_running_extreme => (PREDICTABLE, "a running minimum or maximum is predictable"),
            _ if orders && sources.loaded => (COIN, "an ordering test on a loaded value misses half the time"),
            _ if tests_bits => (DATA_BITS, "a test of single bits often misses"),
            _ if matches!(test.op, Op::Eq | Op::Ne | Op::FEq) => (PREDICTABLE, "an equality test is predictable"),
            _ => (UNKNOWN, "the condition is taken to miss now and then"),
        };
        Prediction {
            misses,
            is_hinted: misses == HINTED,
            why,
            is_measured: gamma.hint.is_measured,
            latency,
            recurrence,
        }
    }
}

/// Gives the latency of a value, as far back as `depth`, and notes what it comes from.
fn trace(function: &Function, costs: &Costs, value: NodeId, depth: u32, sources: &mut Sources) -> f32 {
    let node = &function[value];
    sources.loaded |= matches!(node.op, Op::Load(_));
    sources.ports.extend((node.op == Op::Port).then_some(value));
    let Some(cost) = costs.node(function, value).filter(|_| depth > 0) else { return 0.0 };
    // Working out an address is part of the load.
    let own = if node.op == Op::PtrAdd { 0.0 } else { cost.latency.0 };

    own + node.operands.iter().map(|&operand| trace(function, costs, operand, depth - 1, sources)).fold(0.0, f32::max)
}
