//! Finds how a theta's variables stand to other values on every trip, by induction over the trips.
//!
//! A *claim* is what the laps keep true, found before the walk. When the walk comes to the theta it knows how the initial
//! values stand, and assumes in the body what holds of both. So `i <= n` is known in a loop that begins at or below `n`
//! and leaves before passing it.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

use super::Simplifier;
use crate::rewrite::Pass;
use crate::rewrite::facts::Facts;
use crate::rewrite::facts::order::{ANY, EQUAL, Orderings, less, mirrored, orderings};
use crate::rewrite::laps::{Lap, Outputs};
use crate::{Function, NodeId, Op, RegionId, ThetaId, ThetaVariable, Ty};

/// How many variables of one theta are looked at.
const VARIABLE_LIMIT: usize = 8;

/// What every lap asks of a variable and a bound from outside the loop.
pub(super) struct Claim {
    port: NodeId,
    bound: NodeId,
    /// How the variable stands to the bound on a lap, and how its next value does.
    before: Orderings,
    after: Orderings,
    /// The least and the most that a lap adds to it.
    step: Option<(i128, i128)>,
    /// Variables that go up, and by no more than this one.
    followers: Vec<NodeId>,
}

pub(super) fn find_claims(function: &Function) -> FxHashMap<ThetaId, Vec<Claim>> {
    if function.thetas.is_empty() {
        return FxHashMap::default();
    }
    let levels = index_vec![0; function.nodes.len()];
    let mut finder = Finder { function, outputs: Outputs::new(function), levels, claims: FxHashMap::default() };
    finder.region(Function::BODY, 0);
    finder.claims
}

struct Finder<'a> {
    function: &'a Function,
    outputs: Outputs,
    /// How many thetas lie round each value's definition.
    levels: IndexVec<NodeId, u16>,
    claims: FxHashMap<ThetaId, Vec<Claim>>,
}

impl Finder<'_> {
    fn region(&mut self, region: RegionId, level: u16) {
        let function = self.function;
        for &id in &function[region] {
            function.output_ports(id).into_iter().chain([id]).for_each(|value| self.levels[value] = level);
            let Op::Theta(theta) = function[id].op else {
                function.subregions(id).iter().for_each(|&arm| self.region(arm, level));
                continue;
            };
            function[theta].variables.iter().for_each(|it| self.levels[it.port] = level + 1);
            self.region(function[theta].body, level + 1);
            self.claims.insert(theta, self.claims_of(theta, level));
        }
    }

    fn claims_of(&self, theta: ThetaId, level: u16) -> Vec<Claim> {
        let (function, laps) = (self.function, self.outputs.laps(self.function, theta));
        let is_number = |it: &&ThetaVariable| matches!(function[it.port].ty, Ty::Int(..=64) | Ty::Ptr(_));
        let variables = function[theta].variables.iter().filter(is_number).take(VARIABLE_LIMIT);
        let variables: Vec<_> = variables.map(|variable| (variable, self.step(&laps, variable))).collect();
        let compared = laps.iter().take(1).flat_map(|lap| &lap.conditions).map(|it| &function[it.0]);
        let operands = compared.filter(|it| orderings(it.op).is_some()).flat_map(|it| &it.operands);
        let mut claims = Vec::new();
        for &bound in operands.filter(|&&it| self.levels[it] <= level && !function.is_undef(it)) {
            for &(variable, step) in &variables {
                let on_laps = |value| laps.iter().fold(0, |set, lap| set | self.standing(lap, value, bound));
                let (before, after) = (on_laps(variable.port), on_laps(variable.next));
                if before & after == ANY {
                    continue;
                }
                let follows = |other: &&(&ThetaVariable, Option<(i128, i128)>)| {
                    let is_slower = other.1.zip(step).is_some_and(|(own, step)| 0 <= own.0 && own.1 <= step.0);
                    is_slower && other.0.port != variable.port && function[other.0.port].ty == function[bound].ty
                };
                let followers = variables.iter().filter(follows).map(|it| it.0.port).collect();
                claims.push(Claim { port: variable.port, bound, before, after, step, followers });
            }
        }
        claims
    }

    /// The orderings of a value and a bound that the conditions of a lap allow.
    fn standing(&self, lap: &Lap, value: NodeId, bound: NodeId) -> Orderings {
        let on_lap = |value: NodeId| self.outputs.on_lap(self.function, lap, value);
        let value = on_lap(value);
        lap.conditions.iter().fold(ANY, |set, &(test, outcome)| {
            let test = &self.function[test];
            let Some(holds) = orderings(test.op).map(|it| if outcome { it } else { ANY & !it }) else { return set };
            match test.operands[..] {
                [left, right] if right == bound && on_lap(left) == value => set & holds,
                [left, right] if left == bound && on_lap(right) == value => set & mirrored(holds),
                _ => set,
            }
        })
    }

    fn step(&self, laps: &[Lap], variable: &ThetaVariable) -> Option<(i128, i128)> {
        let mut steps =
            laps.iter().map(|lap| self.added(self.outputs.on_lap(self.function, lap, variable.next), variable.port, 2));
        steps
            .next()?
            .and_then(|first| steps.try_fold(first, |all, step| Some((all.0.min(step?.0), all.1.max(step?.1)))))
    }

    /// The least and the most by which a value is above `port`, through so many gammas.
    fn added(&self, value: NodeId, port: NodeId, gammas: u32) -> Option<(i128, i128)> {
        let function = self.function;
        if let Some(output) = self.outputs.get(value).filter(|it| function[it.gamma].cases.is_none()) {
            let arm = |arm| {
                self.added(function[output.gamma].outputs[output.index].result(arm), port, gammas.checked_sub(1)?)
            };
            let (first, second) = (arm(0)?, arm(1)?);
            return Some((first.0.min(second.0), first.1.max(second.1)));
        }
        match function.operands_of(Op::Add, value) {
            _ if value == port => Some((0, 0)),
            Some([from, step] | [step, from]) if from == port => Some(Facts::new().range(function, step).read(true)),
            _ => None,
        }
    }
}

impl Simplifier<'_> {
    /// Notes what holds at the start of each trip.
    pub(super) fn assume_invariants(&mut self, theta: ThetaId) {
        let initial = |this: &Self, port: NodeId| {
            let variable = this.function[theta].variables.iter().find(|it| it.port == port)?;
            (!this.function.is_undef(variable.initial)).then(|| this.operand(variable.initial))
        };
        for claim in self.claims.remove(&theta).unwrap_or_default() {
            let (Some(start), bound) = (initial(self, claim.port), self.operand(claim.bound)) else { continue };
            if self.function.is_undef(bound) || !self.allows(Pass::LoopInvariants) {
                continue;
            }
            let (function, facts) = (&*self.function, &self.facts);
            let first = facts.possible(function, start, bound);
            let mut found = vec![(claim.port, bound, first | claim.after)];
            for (signed, upward) in [(false, false), (false, true), (true, false), (true, true)] {
                let short = if upward { less(signed) } else { mirrored(less(signed)) };
                let Some(standing) = claim.approach(first, short, upward) else { continue };
                found.extend([(claim.port, bound, standing), (start, claim.port, short | EQUAL)]);
                for &follower in claim.followers.iter().filter(|_| upward) {
                    let Some(own) = initial(self, follower) else { continue };
                    if facts.possible(function, own, start) & mirrored(short) == 0 {
                        found.extend([(follower, claim.port, short | EQUAL), (own, follower, short | EQUAL)]);
                    }
                }
            }
            found.into_iter().for_each(|(left, right, set)| self.facts.assume_among(self.function, left, right, set));
        }
    }
}

impl Claim {
    /// If the variable goes toward the bound without wrapping round: how it stands to that on every trip. It stands as
    /// `first` says on the first, and is `short` of the bound while it has further to go.
    fn approach(&self, first: Orderings, short: Orderings, upward: bool) -> Option<Orderings> {
        let (least, most) = self.step.map(|(low, high)| if upward { (low, high) } else { (-high, -low) })?;
        let within = |set: Orderings, wanted: Orderings| set & !wanted == 0;
        // A step of one from short of the bound cannot pass it, nor wrap.
        let keeps = |assumed: Orderings| {
            within(first, assumed)
                && within(assumed & self.before, short)
                && within((short | EQUAL) & self.after, assumed)
        };
        (0 <= least && most <= 1).then_some(())?;
        [short, short | EQUAL].into_iter().find(|&it| keeps(it)).or(within(self.before, short).then_some(ANY))
    }
}
