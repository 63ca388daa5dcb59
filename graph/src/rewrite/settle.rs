//! Settles a test of a gamma's or theta's output where the output is made, as that of a search which gives an index or
//! -1, or a pointer or null. If each source of the value decides the test, a port of constants takes the test's place,
//! and reconstruction sends each source straight to its arm.

use rustc_hash::{FxHashMap, FxHashSet};

use super::facts::Facts;
use super::laps::Outputs;
use super::ranges::{find_ranges, has_range};
use super::{Context, Pass};
use crate::{Function, GammaOutput, Linkage, NodeId, Op, ThetaId, ThetaOutput, Ty};

/// How many values are looked at for one test.
const BUDGET: u32 = 48;

/// Says whether any test was settled.
pub(super) fn settle_tests(function: &mut Function, context: Context) -> bool {
    if !context.prices.is_in_order || function.gammas.is_empty() {
        return false;
    }
    let (outputs, nodes) = (Outputs::new(function), function.nodes_in(Function::BODY));
    let (mut exits, mut variables) = (FxHashMap::default(), FxHashMap::default());
    for &id in &nodes {
        let Op::Theta(theta) = function[id].op else { continue };
        exits.extend(function[theta].outputs.iter().map(|it| (it.port, (theta, it.value))));
        variables.extend(function[theta].variables.iter().map(|it| (it.port, [it.initial, it.next])));
    }
    let settler = Settler { context, facts: find_ranges(function, &outputs), outputs, exits, variables };
    let mut changed = false;
    for id in nodes {
        let Op::Gamma(gamma) = function[id].op else { continue };
        let test = function[id].operands[0];
        if let Some(side) = settler.tested_side(function, test).filter(|_| function[gamma].cases.is_none())
            && let Some(plan) = settler.plan(function, test, side, function[test].operands[side], &mut { BUDGET })
            && plan.is_news()
            && context.gate.allows(Pass::SettleTests)
        {
            function[id].operands[0] = settler.build(function, &plan);
            changed = true;
        }
    }
    changed
}

/// How to come by the outcome of a test, for a value.
enum Plan {
    Undefined,
    /// With whether the value is other than a constant.
    Outcome(bool, bool),
    /// For a port, the plans of all that its output lists.
    Gamma(NodeId, Vec<Plan>),
    Theta(ThetaId, Box<Plan>),
}

impl Plan {
    /// Reconstruction follows constants by itself.
    fn is_news(&self) -> bool {
        match self {
            Plan::Undefined => false,
            Plan::Outcome(_, is_news) => *is_news,
            Plan::Gamma(_, plans) => plans.iter().any(Plan::is_news),
            Plan::Theta(_, plan) => plan.is_news(),
        }
    }
}

struct Settler<'a> {
    context: Context<'a>,
    facts: Facts,
    outputs: Outputs,
    /// For the outputs of thetas, the theta and the value; for their variables, the first value and the next.
    exits: FxHashMap<NodeId, (ThetaId, NodeId)>,
    variables: FxHashMap<NodeId, [NodeId; 2]>,
}

impl Settler<'_> {
    /// Which operand a comparison compares with a constant.
    fn tested_side(&self, function: &Function, test: NodeId) -> Option<usize> {
        let operands = Some(&function[test].operands).filter(|_| function[test].op.is_comparison())?;
        let side = 1 - operands.iter().position(|&it| function.constant_bits(it).is_some())?;
        let ty = function[operands[side]].ty;
        (has_range(ty) || matches!(ty, Ty::Ptr(_))).then_some(side)
    }

    fn plan(&self, function: &Function, test: NodeId, side: usize, value: NodeId, budget: &mut u32) -> Option<Plan> {
        *budget = budget.checked_sub(1)?;
        let (op, mut operands) = (function[test].op, function[test].operands.clone());
        operands[side] = value;
        let against_null = || {
            let is_null_test = matches!(op, Op::Eq | Op::Ne) && function.constant_bits(operands[1 - side]) == Some(0);
            (is_null_test && self.is_in_object(function, value, &mut FxHashSet::default())).then_some(op == Op::Ne)
        };
        if function.is_undef(value) {
            Some(Plan::Undefined)
        } else if let Some(outcome) = self.facts.decide(function, op, operands[0], operands[1]).or_else(against_null) {
            Some(Plan::Outcome(outcome, function.constant_bits(value).is_none()))
        } else if let Some(&(theta, value)) = self.exits.get(&value) {
            Some(Plan::Theta(theta, Box::new(self.plan(function, test, side, value, budget)?)))
        } else {
            let output = self.outputs.get(value)?;
            let sources = function[output.gamma].outputs[output.index].values();
            Some(Plan::Gamma(
                value,
                sources.map(|it| self.plan(function, test, side, it, budget)).collect::<Option<_>>()?,
            ))
        }
    }

    /// Whether a pointer is a slot's or a symbol's address plus offsets. Those that have been `seen` are taken to be.
    fn is_in_object(&self, function: &Function, value: NodeId, seen: &mut FxHashSet<NodeId>) -> bool {
        if !seen.insert(value) {
            return true;
        }
        let sources: Vec<NodeId> = match (function[value].op, self.outputs.get(value)) {
            _ if seen.len() > BUDGET as usize => return false,
            (Op::Slot(_) | Op::Undef, _) => return true,
            (Op::Global(global), _) => {
                // Program memory may well have an object at zero.
                let global = &self.context.module[global];
                return global.linkage != Linkage::ImportedWeak && !global.data().is_some_and(|data| data.in_flash);
            }
            (Op::PtrAdd, _) => vec![function[value].operands[0]],
            (_, Some(output)) => {
                function[output.gamma].outputs[output.index].values().take(BUDGET as usize + 1).collect()
            }
            _ => self
                .exits
                .get(&value)
                .map(|it| it.1)
                .into_iter()
                .chain(self.variables.get(&value).into_iter().flatten().copied())
                .collect(),
        };
        (1..=BUDGET as usize).contains(&sources.len())
            && sources.into_iter().all(|it| self.is_in_object(function, it, seen))
    }

    fn build(&self, function: &mut Function, plan: &Plan) -> NodeId {
        match plan {
            Plan::Undefined => function.undef(Ty::Bool),
            Plan::Outcome(outcome, _) => function.boolean(*outcome),
            Plan::Theta(theta, plan) => {
                let value = self.build(function, plan);
                let port = function.add_port(Ty::Bool, function[value].at);
                function[*theta].outputs.push(ThetaOutput { port, value });
                port
            }
            Plan::Gamma(old, plans) => {
                let output = self.outputs.get(*old).expect("the plan was made from it");
                let values: Vec<NodeId> = plans.iter().map(|plan| self.build(function, plan)).collect();
                let (port, outputs) =
                    (function.add_port(Ty::Bool, function[*old].at), &mut function[output.gamma].outputs);
                let results =
                    outputs[output.index].results.iter().map(|it| it.0).zip(values[1..].iter().copied()).collect();
                outputs.push(GammaOutput { port, default: values[0], results });
                port
            }
        }
    }
}
