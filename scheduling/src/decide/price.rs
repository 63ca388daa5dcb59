//! Finds which forms of a gamma are legal, and prices them.
//!
//! On an in-order core a price is a sum. On an out-of-order core it is a race: a select lengthens the critical path,
//! above all round a loop, and a branch costs its misses, each the penalty plus the latency of the condition.

use fixedbitset::FixedBitSet;
use weir_graph::estimate::{Frequencies, probability_by_form};
use weir_graph::{Function, GammaId, Module, NodeId, Op, Readable, RegionId, StateUse, Ty};

use super::flatten::Plan;
use super::predict::{Prediction, Predictor, Recurrence};
use super::{Form, Priced};
use crate::Costs;
use crate::costs::Cost;

/// The most nodes that the arms of a select may hold.
const ARM_LIMIT: usize = 200;

/// How much of the wait for a select counts where no loop carries it.
const HIDDEN_WAIT: f32 = 0.08;
/// The same under a hint, which its writer gives where the path matters.
const HINTED_WAIT: f32 = 0.6;

/// Why a gamma can only be a branch.
#[derive(Clone, Copy)]
pub(super) enum Refusal {
    Switch,
    Leaves,
    Effects,
    MayTrap,
    HoldsBranch,
    TooLarge,
    NoForm,
    DecidesBranch,
}

impl Refusal {
    pub(super) fn reason(self) -> &'static str {
        match self {
            Refusal::Switch => "it has more than two ways",
            Refusal::Leaves => "an arm leaves the loop",
            Refusal::Effects => "an arm has effects",
            Refusal::MayTrap => "an arm has a load or division that may trap",
            Refusal::HoldsBranch => "an arm holds a branch or a loop",
            Refusal::TooLarge => "the arms are too large to run both",
            Refusal::NoForm => "the machine has no select for the type of a result",
            Refusal::DecidesBranch => "its outcome decides, or is decided by, another branch",
        }
    }
}

/// What is known of a gamma that may be flattened.
pub(super) struct Survey {
    pub(super) prediction: Prediction,
    /// The gammas inside it that waited for it to be decided.
    pub(super) inner: Vec<NodeId>,
    holds: f32,
    /// Each arm with its inner gammas flattened, and what they cost as branches.
    arms: [Cost; 2],
    inner_branches: [Priced; 2],
    /// Picking the results in each branch-free form, where it exists.
    picks: [Option<Cost>; 2],
    /// Putting the results in their registers on each side of a branch.
    moves: [Cost; 2],
}

const FLAT_FORMS: [Form; 2] = [Form::Select, Form::Arithmetic];

pub(super) struct Pricer<'a> {
    pub(super) module: &'a Module,
    pub(super) function: &'a Function,
    pub(super) costs: &'a Costs,
    pub(super) predictor: &'a Predictor,
    pub(super) frequencies: &'a Frequencies,
    pub(super) predicates: &'a FixedBitSet,
}

impl Pricer<'_> {
    fn gamma(&self, node: NodeId) -> GammaId {
        let Op::Gamma(gamma) = self.function[node].op else { panic!("only gammas are priced") };
        gamma
    }

    pub(super) fn survey(&self, node: NodeId, readable: &Readable) -> Result<Survey, Refusal> {
        self.survey_within(node, readable, &mut { ARM_LIMIT })
    }

    fn survey_within(&self, node: NodeId, readable: &Readable, budget: &mut usize) -> Result<Survey, Refusal> {
        let (function, id) = (self.function, self.gamma(node));
        let (gamma, selector) = (&function[id], function[node].operands[0]);
        if gamma.cases.is_some() {
            return Err(Refusal::Switch);
        } else if gamma.arms.iter().any(|&arm| self.frequencies.is_leaving(arm)) {
            return Err(Refusal::Leaves);
        } else if function.replaced_state(node).is_some() {
            return Err(Refusal::Effects);
        }
        let mut inner = Vec::new();
        let (no, yes) = (
            self.arm(gamma.arms[0], readable, budget, &mut inner)?,
            self.arm(gamma.arms[1], readable, budget, &mut inner)?,
        );
        let outputs = || gamma.outputs.iter().filter(|output| function[output.port].ty != Ty::State);
        let pick = |form| {
            outputs()
                .try_fold(Cost::default(), |sum, output| Some(sum + Plan::new(function, output, form, self.costs)?.1))
        };
        let picks = FLAT_FORMS.map(pick);
        if picks.iter().all(Option::is_none) {
            return Err(Refusal::NoForm);
        }
        // A result that its arm computes lands in the right register; so does the first that is there already.
        let moves = [0, 1].map(|arm| {
            let is_computed =
                |value: NodeId| function[gamma.arms[arm as usize]].contains(&value) || function.is_undef(value);
            let is_kept = |other: NodeId, value: NodeId| {
                !function[value].op.is_leaf() && (arm == 0 || function[gamma.arms[0]].contains(&other))
            };
            let moved =
                outputs().filter(|it| !is_computed(it.result(arm)) && !is_kept(it.result(1 - arm), it.result(arm)));
            moved.fold(Cost::default(), |sum, output| sum + self.costs.copy(function[output.port].ty.bits()))
        });
        Ok(Survey {
            prediction: self.predictor.predict(function, self.costs, id, selector),
            holds: gamma.hint.probability.unwrap_or_else(|| probability_by_form(function, selector)),
            inner,
            arms: [no.0, yes.0],
            inner_branches: [no.1, yes.1],
            picks,
            moves,
        })
    }

    /// What an arm costs with its inner gammas flattened, and what it costs with them as branches.
    fn arm(
        &self,
        arm: RegionId,
        readable: &Readable,
        budget: &mut usize,
        inner: &mut Vec<NodeId>,
    ) -> Result<(Cost, Priced), Refusal> {
        let function = self.function;
        *budget = budget.checked_sub(function[arm].len()).ok_or(Refusal::TooLarge)?;
        let (mut flat, mut branching) = (Cost::default(), Priced { form: Form::Branch, cycles: 0.0, bytes: 0.0 });
        for &node in &function[arm] {
            let waited =
                |gamma: GammaId| function[gamma].outputs.iter().any(|it| self.predicates.contains(it.port.index()));
            let (cost, as_branch) = match (function[node].op, function[node].state_use()) {
                (Op::Gamma(gamma), _) if waited(gamma) => {
                    let survey = self.survey_within(node, readable, budget).map_err(|_| Refusal::HoldsBranch)?;
                    inner.extend(survey.inner.iter().chain([&node]));
                    (
                        survey.arms[0] + survey.arms[1] + survey.picks[0].ok_or(Refusal::NoForm)?,
                        self.branch(&survey, true, true),
                    )
                }
                (Op::Gamma(_) | Op::Theta(_), _) => return Err(Refusal::HoldsBranch),
                (_, StateUse::LowerBound) => return Err(Refusal::MayTrap),
                (_, StateUse::Reads) if !readable.allows(self.module, function, node) => return Err(Refusal::MayTrap),
                _ => {
                    let cost = self.costs.node(function, node).ok_or(Refusal::Effects)?;
                    (cost, Priced { form: Form::Branch, cycles: self.busy(cost), bytes: cost.bytes.0 })
                }
            };
            flat = flat + cost;
            branching.cycles += as_branch.cycles;
            branching.bytes += as_branch.bytes;
        }
        Ok((flat, branching))
    }

    /// The cycles that some work adds where nothing waits for it.
    fn busy(&self, cost: Cost) -> f32 {
        if self.costs.core.out_of_order {
            cost.throughput.0
        } else {
            cost.latency.0 / self.costs.core.issue_width.0.max(1.0)
        }
    }

    /// A gamma as a branch. One whose selector is followed from an earlier gamma needs no `jump`; one whose predicate an
    /// earlier branch has tested does not `miss`.
    fn branch(&self, survey: &Survey, jump: bool, miss: bool) -> Priced {
        let (table, shares) = (&self.costs.branch, [1.0 - survey.holds, survey.holds]);
        let (mut cycles, mut bytes) = (0.0, 0.0);
        let sizes = [0, 1].map(|arm| survey.inner_branches[arm].bytes + survey.moves[arm].bytes.0);
        for arm in 0..2 {
            cycles += shares[arm] * (survey.inner_branches[arm].cycles + self.busy(survey.moves[arm]));
            bytes += sizes[arm];
        }
        if jump {
            let rarer = shares[0].min(shares[1]);
            cycles += (1.0 - rarer) * table.untaken.0 + rarer * table.taken.0;
            bytes += table.bytes.0 + if sizes.contains(&0.0) { 0.0 } else { table.jump_bytes.0 };
        }
        if jump && miss {
            let waiting = if self.costs.core.out_of_order { survey.prediction.latency } else { 0.0 };
            cycles += survey.prediction.misses * (table.mispredict.0 + waiting);
        }
        Priced { form: Form::Branch, cycles, bytes }
    }

    fn flat(&self, survey: &Survey, form: Form, pick: Cost) -> Priced {
        let work = survey.arms[0] + survey.arms[1] + pick;
        let outputs_wait = pick.latency.0.min(self.costs.select.integer.map_or(f32::MAX, |it| 3.0 * it.latency.0));
        let longer_arm = survey.arms[0].latency.0.max(survey.arms[1].latency.0);
        let share = if survey.prediction.is_hinted { HINTED_WAIT } else { HIDDEN_WAIT };
        let wait = match survey.prediction.recurrence {
            _ if !self.costs.core.out_of_order => 0.0,
            Recurrence::None => share * (survey.prediction.latency.max(longer_arm) + outputs_wait),
            Recurrence::Value => share * survey.prediction.latency + 0.5 * (longer_arm + outputs_wait.min(1.0)),
            Recurrence::Condition => survey.prediction.latency.max(longer_arm) + outputs_wait.min(1.0),
        };
        // What waits overlaps with what keeps the units busy.
        let (busy, bytes) = (self.busy(work), work.bytes.0);
        Priced { form, cycles: busy.max(wait) + 0.25 * busy.min(wait), bytes }
    }

    /// The legal forms of a unit, the branch first. Each gamma comes with whether it consumes an earlier one's constants.
    /// `tested_anyway` says that the predicate has a branch that must stay.
    pub(super) fn options(&self, unit: &[(&Survey, bool)], tested_anyway: bool) -> Vec<Priced> {
        let total = |form: Form, parts: &mut dyn Iterator<Item = Option<Priced>>| {
            let mut sum = Priced { form, cycles: 0.0, bytes: 0.0 };
            for part in parts {
                (sum.cycles, sum.bytes) = (sum.cycles + part?.cycles, sum.bytes + part?.bytes);
            }
            Some(sum)
        };
        let mut branches = unit
            .iter()
            .enumerate()
            .map(|(nth, &(survey, consumes))| Some(self.branch(survey, !consumes, nth == 0 && !tested_anyway)));
        let flats = FLAT_FORMS.into_iter().enumerate().map(|(index, form)| {
            total(form, &mut unit.iter().map(|(survey, _)| Some(self.flat(survey, form, survey.picks[index]?))))
        });
        let mut options: Vec<Priced> = total(Form::Branch, &mut branches).into_iter().chain(flats.flatten()).collect();
        // A select may be made of arithmetic in part; where that is all of it, it is the other form.
        if let [_, select, arithmetic] = options[..] {
            options.retain(|it| {
                it.form != Form::Select || (select.cycles, select.bytes) != (arithmetic.cycles, arithmetic.bytes)
            });
        }
        options
    }

    /// The test and jump of a gamma that has no other form, without its arms.
    pub(super) fn lone_branch(&self, node: NodeId) -> Priced {
        let table = &self.costs.branch;
        let ways = self.function[self.gamma(node)].arms.len() as f32 - 1.0;
        Priced { form: Form::Branch, cycles: (table.taken.0 + table.untaken.0) / 2.0, bytes: ways * table.bytes.0 }
    }
}
