//! Chooses branch or select for each two-way gamma, innermost first, and turns the selects into nodes.
//!
//! Gammas are decided in *units*: all those of a region on one predicate, and a gamma that gives constants together with
//! the gamma that tests them. [`price`] says what each form of a unit costs, a [`Policy`] picks one, and [`flatten`]
//! builds the branch-free forms. What is left a gamma becomes a branch.

mod flatten;
mod halve;
mod masks;
mod policy;
mod predict;
mod price;
mod unit;
mod usage;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use weir_graph::estimate::Frequencies;
use weir_graph::{Builder, Diagnostic, Flags, Function, Location, Module, NodeId, Op, Order, Readable, RegionId, Ty};

pub use policy::{Choose, Policy, Question};

use crate::{Costs, Goal};
use flatten::Setting;
use predict::Predictor;
use usage::Usage;

/// A way to compile a conditional.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Form {
    /// A conditional jump.
    Branch,
    /// A half branch: one arm runs ahead, and the other is passed over or overwrites its results.
    Skip,
    /// Both arms run, and conditional moves pick the results.
    Select,
    /// The condition becomes 0 or 1, from which the results are computed.
    Arithmetic,
}

impl Form {
    /// Whether both arms run, with no jump.
    pub fn is_branch_free(self) -> bool {
        matches!(self, Form::Select | Form::Arithmetic)
    }

    /// As `weir explain` and a decisions file spell it.
    pub fn name(self) -> &'static str {
        match self {
            Form::Branch => "branch",
            Form::Skip => "skip",
            Form::Select => "select",
            Form::Arithmetic => "arithmetic",
        }
    }
}

/// A legal form, and what it is expected to cost.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Priced {
    pub form: Form,
    /// For one run of the conditional, on average.
    pub cycles: f32,
    pub bytes: f32,
}

impl Priced {
    /// Less is better.
    fn rank(&self, goal: Goal) -> (f32, f32) {
        if goal == Goal::Bytes { (self.bytes, self.cycles) } else { (self.cycles, self.bytes) }
    }
}

/// The record of one conditional. The prices are those of its whole unit.
#[derive(Clone, Debug, PartialEq)]
pub struct Decision {
    pub at: Location,
    /// Whether it leads a unit whose form a decisions file could change.
    pub is_open: bool,
    pub chosen: Form,
    pub options: Vec<Priced>,
    pub reason: String,
}

pub struct Decided {
    /// Whether any gamma has become branch-free.
    pub flattened: bool,
    pub records: Vec<Decision>,
}

/// Who has a say in the forms, after the source's own orders, and whether to keep records.
#[derive(Clone, Copy)]
pub struct Choosing<'a> {
    /// The form that a decisions file gives to the conditional at a place.
    pub given: &'a dyn Fn(Location) -> Option<Form>,
    pub policy: &'a dyn Policy,
    pub goal: Goal,
    /// Whether to give a record for each conditional that the source wrote, in source order.
    pub explain: bool,
}

/// Decides a function's gammas. Fails if the source orders a select that cannot be one.
pub fn decide(
    function: &mut Function,
    module: &Module,
    costs: &Costs,
    choosing: Choosing,
) -> Result<Decided, Diagnostic> {
    let mut decider = Decider {
        module,
        costs,
        choosing,
        predictor: Predictor::new(function),
        frequencies: Frequencies::new(module, function),
        predicates: predicates(function),
        usage: if costs.core.narrow { Usage::new(function, costs) } else { Usage::default() },
        flattened: false,
        shares: Vec::new(),
        records: choosing.explain.then(FxHashMap::default),
    };
    decider.region(function, Function::BODY, Readable::default())?;
    for (node, holds) in decider.shares {
        if let Op::Gamma(gamma) = function[node].op {
            function[gamma].hint.probability.get_or_insert(holds);
        }
    }
    if decider.flattened {
        function.thread_state();
    }
    let mut records: Vec<(NodeId, Decision)> = decider.records.into_iter().flatten().collect();
    records.sort_by_key(|(node, decision)| (decision.at, *node));
    Ok(Decided { flattened: decider.flattened, records: records.into_iter().map(|(_, decision)| decision).collect() })
}

/// The ports whose value decides a later gamma or a theta's repetition, directly or through other ports.
fn predicates(function: &Function) -> FixedBitSet {
    let (mut work, mut given) = (Vec::new(), FxHashMap::<NodeId, SmallVec<[NodeId; 3]>>::default());
    for id in function.nodes_in(Function::BODY) {
        match function[id].op {
            Op::Gamma(gamma) => {
                work.extend((function.order(id) != Some(Order::Select)).then_some(function[id].operands[0]));
                let outputs = function[gamma].outputs.iter().filter(|it| function[it.port].ty != Ty::State);
                given.extend(outputs.map(|it| (it.port, it.values().collect())));
            }
            Op::Theta(theta) => {
                let theta = &function[theta];
                work.push(theta.repeat);
                given.extend(theta.outputs.iter().map(|it| (it.port, smallvec![it.value])));
                let entries = theta.variables.iter().filter(|it| function[it.port].flags.contains(Flags::AUXILIARY));
                given.extend(entries.map(|it| (it.port, smallvec![it.initial, it.next])));
            }
            _ => {}
        }
    }
    let mut predicates = FixedBitSet::with_capacity(function.nodes.len());
    while let Some(value) = work.pop().map(|value| function.deciding_value(value)) {
        if !predicates.put(value.index()) {
            work.extend(given.get(&value).into_iter().flatten());
        }
    }
    predicates
}

/// A gamma of the region that is being decided.
struct Member {
    node: NodeId,
    /// What can be read just before it.
    readable: Readable,
    /// Whether it gives constants that a later choice tests, and whether it is that choice.
    produces: bool,
    consumes: bool,
}

struct Decider<'a> {
    module: &'a Module,
    costs: &'a Costs,
    choosing: Choosing<'a>,
    predictor: Predictor,
    frequencies: Frequencies,
    predicates: FixedBitSet,
    usage: Usage,
    flattened: bool,
    /// How often some conditions were found to hold, which the layout of their branches is to know.
    shares: Vec<(NodeId, f32)>,
    records: Option<FxHashMap<NodeId, Decision>>,
}

impl Decider<'_> {
    fn region(&mut self, function: &mut Function, region: RegionId, mut readable: Readable) -> Result<(), Diagnostic> {
        let mut units: Vec<Vec<Member>> = Vec::new();
        // The unit of each selector, and of each port that gives constants to be tested.
        let (mut by_selector, mut by_port) = (FxHashMap::default(), FxHashMap::default());
        for index in 0..function[region].len() {
            let node = function[region][index];
            let is_loop = matches!(function[node].op, Op::Theta(_));
            for nth in 0..function.subregions(node).len() {
                self.region(
                    function,
                    function.subregions(node)[nth],
                    if is_loop { Readable::default() } else { readable.clone() },
                )?;
            }
            if function.order(node) == Some(Order::Select) {
                units.push(vec![Member { node, readable: readable.clone(), produces: false, consumes: false }]);
            } else if let Op::Gamma(_) = function[node].op {
                let selector = function[node].operands[0];
                let producer: Option<usize> = by_port.get(&function.deciding_value(selector)).copied();
                let unit = producer.unwrap_or_else(|| *by_selector.entry(selector).or_insert(units.len()));
                units.resize_with(units.len().max(unit + 1), Vec::new);
                let produced = self.produced(function, node, &by_port);
                by_port.extend(produced.iter().map(|&port| (port, unit)));
                units[unit].push(Member {
                    node,
                    readable: readable.clone(),
                    produces: !produced.is_empty(),
                    consumes: producer.is_some(),
                });
            }
            readable.pass(function, node);
        }
        let mut flattened = FxHashMap::default();
        for unit in units {
            self.unit(function, &unit, &mut flattened)?;
        }
        if !flattened.is_empty() {
            self.flattened = true;
            let mut nodes = Vec::new();
            for node in std::mem::take(&mut function[region]) {
                let at = function[node].at;
                let builder = &mut Builder { function, nodes: &mut nodes, at };
                match flattened.get(&node) {
                    Some(&(Form::Skip, early)) => halve::halve(builder, node, early),
                    Some(&(form, _)) => {
                        flatten::flatten(builder, node, Setting { costs: self.costs, usage: &self.usage, form })
                    }
                    None => nodes.push(node),
                }
            }
            function[region] = nodes;
        }
        Ok(())
    }

    /// The ports of a gamma that reconstruction could follow to the choice that tests them.
    fn produced(&self, function: &Function, node: NodeId, earlier: &FxHashMap<NodeId, usize>) -> Vec<NodeId> {
        let Op::Gamma(gamma) = function[node].op else { return Vec::new() };
        let is_settled = |value: NodeId| function.constant_bits(value).is_some() || earlier.contains_key(&value);
        let outputs = function[gamma].outputs.iter().filter(|output| self.predicates.contains(output.port.index()));
        let auxiliary = |port: NodeId| function[port].flags.contains(Flags::AUXILIARY);
        outputs
            .filter(|output| auxiliary(output.port) || output.values().any(is_settled))
            .map(|output| output.port)
            .collect()
    }
}
