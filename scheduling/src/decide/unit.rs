//! Decides one unit: finds its legal forms, and takes the word of the source, of a decisions file or of the policy.

use rustc_hash::FxHashMap;
use weir_graph::{Diagnostic, Function, Hint, NodeId, Op, Order, Spelling};

use super::policy::cheapest;
use super::price::{Pricer, Refusal, Survey};
use super::{Decider, Decision, Form, Member, Priced, Question};

fn hint(function: &Function, node: NodeId) -> Hint {
    let Op::Gamma(gamma) = function[node].op else { panic!("a unit is made of gammas") };
    function[gamma].hint
}

impl Decider<'_> {
    /// Adds to `changed` each gamma that is not to be a plain branch, with its form and the arm that may run ahead.
    pub(super) fn unit(
        &mut self,
        function: &Function,
        unit: &[Member],
        changed: &mut FxHashMap<NodeId, (Form, u32)>,
    ) -> Result<(), Diagnostic> {
        let pricer = Pricer {
            module: self.module,
            function,
            costs: self.costs,
            predictor: &self.predictor,
            frequencies: &self.frequencies,
            predicates: &self.predicates,
            usage: &self.usage,
            goal: self.choosing.goal,
            must_select: function.order(unit[0].node) == Some(Order::Select),
        };
        let surveys = survey(&pricer, unit)?;
        let legal: Vec<_> =
            unit.iter().zip(&surveys).filter_map(|(member, survey)| Some((member, survey.as_ref().ok()?))).collect();
        let mut records = Vec::new();
        if let Some(&(first, survey)) = legal.first() {
            let priced: Vec<_> = legal.iter().map(|&(member, survey)| (survey, member.consumes)).collect();
            let options = pricer.options(&priced, legal.len() < unit.len());
            let (chosen, why) = self.choose(&pricer, &legal, &options);
            for (member, survey) in legal.iter().filter(|_| chosen != Form::Branch) {
                changed.insert(member.node, (chosen, pricer.half(survey).map_or(0, |half| half.0)));
            }
            self.shares
                .extend(legal.iter().filter_map(|(member, survey)| Some((member.node, survey.prediction.holds?))));
            if self.records.is_some() {
                let mut reason = format!("{why}; {}", survey.prediction.reason(self.costs, survey.holds));
                if let Some(parts) = self.costs.select.made_of.as_ref().filter(|_| options.len() > 1) {
                    reason += &format!("; a select here is {parts}");
                }
                if unit.len() > 1 {
                    reason += &format!("; decided with {} more on its predicate", unit.len() - 1);
                }
                let within = legal.iter().flat_map(|(member, survey)| {
                    survey.inner.iter().filter(|_| chosen.is_branch_free()).chain([&member.node])
                });
                records.extend(within.map(|&node| (node, first.node, chosen, options.clone(), reason.clone())));
            }
        }
        let Some(kept) = &mut self.records else { return Ok(()) };
        for (&Member { node, .. }, survey) in unit.iter().zip(&surveys) {
            if let Err(refusal) = survey {
                records.push((node, node, Form::Branch, vec![pricer.lone_branch(node)], refusal.reason().into()));
            }
        }
        for (node, first, chosen, options, reason) in records {
            if hint(function, node).spelling != Spelling::Auxiliary {
                let is_open = node == first && options.len() > 1 && !pricer.must_select;
                kept.insert(node, Decision { at: function[node].at, is_open, chosen, options, reason });
            }
        }
        Ok(())
    }

    fn choose(&self, pricer: &Pricer, legal: &[(&Member, &Survey)], options: &[Priced]) -> (Form, &'static str) {
        let (function, goal, (first, survey)) = (pricer.function, self.choosing.goal, legal[0]);
        let is_legal = |form: &Form| options.iter().any(|option| option.form == *form);
        if pricer.must_select {
            return (cheapest(options.iter().filter(|it| it.form.is_branch_free()), goal), "__builtin_always_select");
        }
        let mut given = legal.iter().filter_map(|(member, _)| (self.choosing.given)(function[member.node].at));
        if let Some(form) = given.find(is_legal) {
            return (form, "the decisions file says so");
        }
        let (form, why) = self.choosing.policy.choose(&Question {
            options,
            goal,
            is_expression: hint(function, first.node).spelling == Spelling::Expression,
            probability: survey.holds,
            miss_rate: survey.prediction.misses,
        });
        (Some(form).filter(is_legal).unwrap_or(Form::Branch), why)
    }
}

/// For each member of a unit, what its prices need, or why it can only be a branch.
fn survey(pricer: &Pricer, unit: &[Member]) -> Result<Vec<Result<Survey, Refusal>>, Diagnostic> {
    let mut surveys: Vec<_> = unit.iter().map(|member| pricer.survey(member.node, &member.readable)).collect();
    if let (true, Err(refusal)) = (pricer.must_select, &surveys[0]) {
        let message = format!("'__builtin_always_select' cannot be obeyed: {}", refusal.reason());
        return Err(Diagnostic { at: pricer.function[unit[0].node].at, message });
    }
    // Constants that are still to be tested outside the unit are cheaper to follow than to compute.
    let is_chain = unit.iter().any(|member| member.produces || member.consumes);
    let is_open = unit.last().is_some_and(|member| member.produces);
    // So are those of an auxiliary predicate that comes from outside it.
    let is_followed = hint(pricer.function, unit[0].node).spelling == Spelling::Auxiliary;
    if is_followed || (is_chain && (is_open || surveys.iter().any(Result::is_err))) {
        surveys.iter_mut().filter(|survey| survey.is_ok()).for_each(|survey| *survey = Err(Refusal::DecidesBranch));
    }
    Ok(surveys)
}
