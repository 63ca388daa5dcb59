//! Finds which forms of a gamma are legal, and prices them.
//!
//! On an in-order core a price is a sum. On an out-of-order core it is a race: a select lengthens the critical path,
//! above all round a loop, and a branch costs its misses, each the penalty plus the latency of the condition.

use fixedbitset::FixedBitSet;
use weir_graph::estimate::{Frequencies, probability_by_form};
use weir_graph::{Alias, Function, GammaId, GammaOutput, Module, NodeId, Op, Order, Readable, RegionId, StateUse, Ty};

use super::flatten::{Plan, Setting, deciding_bits};
use super::halve::offsets;
use super::masks::Kind;
use super::predict::{Prediction, Predictor, Recurrence, is_tested};
use super::usage::Usage;
use super::{Form, Priced};
use crate::costs::Cost;
use crate::{Costs, Goal};

/// The most nodes that the arms of a select may hold.
const ARM_LIMIT: usize = 200;

/// How much of the wait for a select counts where no loop carries it.
const HIDDEN_WAIT: f32 = 0.08;
/// The same under a hint, which its writer gives where the path matters.
const HINTED_WAIT: f32 = 0.6;

/// The same where the next iteration's condition needs it. A branch would leave a part of that chain too.
const CARRIED_WAIT: f32 = 0.75;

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
    Ordered,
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
            Refusal::Ordered => "__builtin_always_branch",
        }
    }
}

/// What is known of a gamma that may be flattened.
pub(super) struct Survey {
    pub(super) prediction: Prediction,
    /// The gammas inside it that waited for it to be decided.
    pub(super) inner: Vec<NodeId>,
    pub(super) holds: f32,
    /// Each arm with its inner gammas flattened, and what they cost as branches.
    arms: [Cost; 2],
    inner_branches: [Priced; 2],
    /// Picking the results in each branch-free form, where it exists.
    picks: [Option<Cost>; 2],
    /// Putting the results in their registers on each side of a branch.
    moves: [Cost; 2],
    /// Whether the function returns after it, so that neither arm jumps past the other.
    is_last: bool,
    tests_bit: bool,
    /// Whether each arm only adds a constant to the same value.
    has_offsets: bool,
    /// For each arm, the cycles to fetch and put back the variables that it leaves alone, where registers are short.
    spared_spills: [f32; 2],
}

const FLAT_FORMS: [Form; 2] = [Form::Select, Form::Arithmetic];

/// Whether a node divides by a constant for which no dividend traps.
fn has_safe_divisor(function: &Function, node: NodeId) -> bool {
    matches!(function[node].op, Op::SDiv | Op::UDiv | Op::SRem | Op::URem)
        && function.constant_signed(function[node].operands[1]).is_some_and(|divisor| !matches!(divisor, 0 | -1))
}

pub(super) struct Pricer<'a> {
    pub(super) module: &'a Module,
    pub(super) function: &'a Function,
    pub(super) costs: &'a Costs,
    pub(super) predictor: &'a Predictor,
    pub(super) frequencies: &'a Frequencies,
    pub(super) predicates: &'a FixedBitSet,
    pub(super) usage: &'a Usage,
    pub(super) goal: Goal,
    /// Whether the source orders a select, whatever that takes.
    pub(super) must_select: bool,
}

impl Pricer<'_> {
    fn gamma(&self, node: NodeId) -> GammaId {
        let Op::Gamma(gamma) = self.function[node].op else { panic!("only gammas are priced") };
        gamma
    }

    pub(super) fn survey(&self, node: NodeId, readable: &Readable) -> Result<Survey, Refusal> {
        self.survey_within(node, readable, &mut if self.must_select { usize::MAX } else { ARM_LIMIT })
    }

    fn survey_within(&self, node: NodeId, readable: &Readable, budget: &mut usize) -> Result<Survey, Refusal> {
        let (function, id) = (self.function, self.gamma(node));
        let (gamma, selector) = (&function[id], function[node].operands[0]);
        if gamma.hint.order == Some(Order::Branch) {
            return Err(Refusal::Ordered);
        } else if gamma.cases.is_some() {
            return Err(Refusal::Switch);
        } else if gamma.arms.iter().any(|&arm| self.frequencies.is_leaving(arm)) {
            return Err(Refusal::Leaves);
        } else if function.replaced_state(node).is_some() {
            return Err(Refusal::Effects);
        }
        let mut inner = Vec::new();
        let outputs = || gamma.outputs.iter().filter(|output| function[output.port].ty != Ty::State);
        let bits = outputs().map(|it| self.usage.bits(it.port, function[it.port].ty)).max().unwrap_or(0).max(8);
        let (no, yes) = (
            self.arm(gamma.arms[0], bits, readable, budget, &mut inner)?,
            self.arm(gamma.arms[1], bits, readable, budget, &mut inner)?,
        );
        let pick = |form| {
            let setting = Setting { costs: self.costs, usage: self.usage, form };
            outputs()
                .try_fold(Cost::default(), |sum, output| Some(sum + Plan::new(function, selector, output, setting)?.1))
        };
        let picks = FLAT_FORMS.map(|form| pick(form).filter(|_| self.costs.allows(form)));
        if picks.iter().all(Option::is_none) && (self.must_select || !self.costs.allows(Form::Skip)) {
            return Err(Refusal::NoForm);
        }
        // A result that its arm computes lands in the right register; so does the first that is there already.
        let moves = [0, 1].map(|arm| {
            let is_computed =
                |value: NodeId| function[gamma.arms[arm as usize]].contains(&value) || function.is_undef(value);
            let is_kept = |other: NodeId, value: NodeId| {
                let is_held = |value: NodeId| match function[value].op {
                    Op::Parameter(_) => self.costs.core.narrow,
                    op => !op.is_leaf(),
                };
                let is_first = self.costs.core.narrow && !is_held(other);
                is_held(value) && (arm == 0 || is_first || function[gamma.arms[0]].contains(&other))
            };
            let moved =
                outputs().filter(|it| !is_computed(it.result(arm)) && !is_kept(it.result(1 - arm), it.result(arm)));
            moved.fold(Cost::default(), |sum, output| sum + self.placing(output, arm))
        });
        let prediction = self.predictor.predict(function, self.costs, id, selector);
        Ok(Survey {
            holds: gamma
                .hint
                .probability
                .or(prediction.holds)
                .unwrap_or_else(|| probability_by_form(function, selector)),
            prediction,
            inner,
            arms: [no.0, yes.0],
            inner_branches: [no.1, yes.1],
            picks,
            moves,
            is_last: self.usage.is_last(node),
            tests_bit: matches!(Kind::of(function, selector, false), Kind::Bit(_) | Kind::Negative(_)),
            spared_spills: [0, 1].map(|arm| {
                let kept = outputs().map(|it| it.result(arm)).filter(|&it| self.usage.is_crowded(it));
                let is_read = |value: &NodeId| is_tested(function, self.costs, selector, *value);
                let load = |value: NodeId| self.costs.operation(Op::Load(Alias::Any), function[value].ty.bits());
                kept.filter(|value| !is_read(value)).filter_map(load).map(|cost| 2.0 * cost.latency.0).sum()
            }),
            has_offsets: offsets(function, id).is_some(),
        })
    }

    /// What it costs to put an arm's result in the output's register.
    fn placing(&self, output: &GammaOutput, arm: u32) -> Cost {
        if !self.costs.core.narrow {
            return self.costs.copy(self.function[output.port].ty.bits());
        }
        let (bits, value) = (deciding_bits(self.function, output, self.usage), &self.function[output.result(arm)]);
        match value.op {
            Op::Const(constant) => self.costs.with_constant(value.op, Ty::Int(bits as u8), constant.get()),
            _ => self.costs.copy(bits),
        }
    }

    /// What an arm costs with its inner gammas flattened, and what it costs with them as branches.
    fn arm(
        &self,
        arm: RegionId,
        read_bits: u32,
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
                (Op::Gamma(gamma), _) if self.must_select || waited(gamma) => {
                    let survey = self.survey_within(node, readable, budget).map_err(|refusal| match refusal {
                        Refusal::MayTrap | Refusal::NoForm if self.must_select => refusal,
                        _ => Refusal::HoldsBranch,
                    })?;
                    inner.extend(survey.inner.iter().chain([&node]));
                    (
                        survey.arms[0] + survey.arms[1] + survey.picks[0].ok_or(Refusal::NoForm)?,
                        self.branch(&survey, true, true),
                    )
                }
                (Op::Gamma(_) | Op::Theta(_), _) => return Err(Refusal::HoldsBranch),
                (_, StateUse::LowerBound) if !(self.must_select && has_safe_divisor(function, node)) => {
                    return Err(Refusal::MayTrap);
                }
                (_, StateUse::Reads) if !readable.allows(self.module, function, node) => return Err(Refusal::MayTrap),
                _ => {
                    let cost = self.costs.node_at(function, node, read_bits).ok_or(Refusal::Effects)?;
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
            cycles +=
                match (Some(table.jump).filter(|_| self.costs.core.narrow), sizes.iter().position(|&size| size == 0.0))
                {
                    (Some(_), Some(empty)) if !survey.is_last => self.passing(shares[empty]),
                    // The rarer arm lies out of line, and jumps back.
                    (Some(plain), _) if !survey.is_last => self.passing(rarer) + rarer * plain.0,
                    _ => self.passing(rarer),
                };
            bytes += table.bytes.0 + if sizes.contains(&0.0) { 0.0 } else { table.jump_bytes.0 };
        }
        if jump && miss {
            let waiting = if self.costs.core.out_of_order { survey.prediction.latency } else { 0.0 };
            cycles += survey.prediction.misses * (table.mispredict.0 + waiting);
        }
        Priced { form: Form::Branch, cycles, bytes }
    }

    /// The cycles of a conditional jump that is taken so often.
    fn passing(&self, taken: f32) -> f32 {
        (1.0 - taken) * self.costs.branch.untaken.0 + taken * self.costs.branch.taken.0
    }

    /// The better half branch, with the arm that runs ahead; `None` if it would be the same code as the branch.
    pub(super) fn half(&self, survey: &Survey) -> Option<(u32, Priced)> {
        let (table, shares) = (&self.costs.branch, [1.0 - survey.holds, survey.holds]);
        if !self.costs.allows(Form::Skip) || !survey.inner.is_empty() {
            return None;
        }
        let work = [0, 1].map(|arm| survey.arms[arm] + survey.moves[arm]);
        let price = |early: usize| {
            let (ahead, late) = (work[early], work[1 - early]);
            let is_single = survey.tests_bit && late.bytes.0 == table.jump_bytes.0;
            let (cycles, bytes) = match table.skip.filter(|_| is_single) {
                Some(skip) => (shares[early] * skip.0, 0.0),
                None if ahead.bytes.0 == 0.0 || late.bytes.0 == 0.0 => return None,
                None => (self.passing(shares[early]), table.bytes.0),
            };
            // Work that runs ahead must leave its operands to the test and the other arm.
            let is_copied = survey.arms[early].bytes.0 > 0.0 && !survey.has_offsets;
            let ahead = if is_copied { ahead + self.costs.logic(self.costs.word_bits()) * 2.0 } else { ahead };
            let cycles = cycles + ahead.latency.0 + shares[1 - early] * late.latency.0;
            Some((early as u32, Priced { form: Form::Skip, cycles, bytes: bytes + ahead.bytes.0 + late.bytes.0 }))
        };
        (0..2)
            .filter_map(price)
            .reduce(|best, it| if it.1.rank(self.goal) < best.1.rank(self.goal) { it } else { best })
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
            Recurrence::Condition => {
                CARRIED_WAIT * (survey.prediction.carried_latency.max(longer_arm) + outputs_wait.min(1.0))
            }
        };
        // What waits overlaps with what keeps the units busy.
        let spills = (1.0 - survey.holds) * survey.spared_spills[0] + survey.holds * survey.spared_spills[1];
        let (busy, bytes) = (self.busy(work) + spills, work.bytes.0);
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
        if let [(survey, false)] = unit {
            options.extend(self.half(survey).map(|half| half.1));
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
