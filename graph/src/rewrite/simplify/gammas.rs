//! Simplifies gammas: settled selectors, arms that cannot be left, outputs that do not depend on the arm.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Simplifier;
use crate::rewrite::Pass;
use crate::rewrite::alias::Writes;
use crate::rewrite::facts::Range;
use crate::rewrite::ranges::has_range;
use crate::{ArmResults, Case, Function, GammaId, GammaOutput, NodeId, Op, RegionId, StateUse, Ty};

/// The outputs of a two-way gamma get ranges if it has at most so many.
const RANGED_OUTPUTS: usize = 2;
/// Among more outputs than this, equal ones are found by hashing.
const SEARCHED_OUTPUTS: usize = 24;

impl Function {
    #[inline]
    fn arms(&self, gamma: GammaId) -> SmallVec<[RegionId; 2]> {
        match self[gamma].arms[..] {
            [first, second] => SmallVec::from_buf([first, second]),
            ref arms => SmallVec::from_slice(arms),
        }
    }

    /// Exchanges the arms of a two-way gamma, for the opposite selector.
    fn swap_arms(&mut self, gamma: GammaId) {
        let gamma = &mut self[gamma];
        gamma.arms.swap(0, 1);
        gamma.hint = gamma.hint.negated();
        for output in &mut gamma.outputs {
            output.results.reverse();
            output.results.iter_mut().for_each(|(arm, _)| *arm = 1 - *arm);
        }
    }

    /// Whether a region does nothing but say that it is never entered.
    fn is_impossible(&self, region: RegionId) -> bool {
        let harmless = |&node: &NodeId| {
            let op = self[node].op;
            self.subregions(node).is_empty()
                && (self[node].state_use() != StateUse::Replaces
                    || matches!(op, Op::Unreachable | Op::SlotStart(_) | Op::SlotEnd(_)))
        };
        self.ends_unreachable(region) && self[region].iter().all(harmless)
    }
}

impl Simplifier<'_> {
    pub(super) fn gamma(&mut self, id: NodeId, gamma: GammaId) {
        let state_port = self.function.take_state_outputs(gamma);
        let selector = self.canonical_selector(self.function[id].operands[0], gamma);
        self.function[id].operands[0] = selector;
        let arms = self.function.arms(gamma);
        let settled = self.function.constant_signed(selector).map(|value| match &self.function[gamma].cases {
            Some(cases) => cases.arm_for(value),
            None => u32::from(value != 0),
        });
        if let Some(arm) = settled.filter(|_| self.allows(Pass::SimplifyGammas)) {
            let outputs = std::mem::take(&mut self.function[gamma].outputs);
            return self.keep_arm(arms[arm as usize], arm, &outputs);
        }
        let dead_end = arms
            .iter()
            .position(|&arm| self.function.ends_unreachable(arm))
            .filter(|_| self.function[gamma].cases.is_none());
        match dead_end.filter(|_| self.allows(Pass::SimplifyGammas)) {
            None => self.rebuild(id, gamma, state_port),
            // The other arm is all that can follow, so it moves out, and its facts hold from here on.
            Some(dead_end) => {
                let arm = 1 - dead_end;
                let outputs = std::mem::take(&mut self.function[gamma].outputs);
                if !self.function.is_impossible(arms[dead_end]) {
                    self.function[gamma].arms[arm] = self.function.add_region();
                    self.rebuild(id, gamma, state_port);
                }
                self.assume(selector, arm == 1);
                self.keep_arm(arms[arm], arm as u32, &outputs);
            }
        }
    }

    /// Moves an arm into the present region.
    fn keep_arm(&mut self, region: RegionId, arm: u32, outputs: &[GammaOutput]) {
        self.visit_all(region);
        for output in outputs {
            self.value_mut(output.port).replacement = self.replacement(output.result(arm));
        }
    }

    /// Makes a switch of one case two-way, and brings opposite tests to one form, so that they are seen to be the same.
    fn canonical_selector(&mut self, mut selector: NodeId, gamma: GammaId) -> NodeId {
        let ty = self.function[selector].ty;
        if let Some(cases) = &self.function[gamma].cases {
            let mut ranges = cases.ranges.iter().filter(|case| case.arm != cases.default).copied();
            let (Some(Case { low, high, arm }), None, 2) =
                (ranges.next(), ranges.next(), self.function[gamma].arms.len())
            else {
                return selector;
            };
            let (low, span) =
                (self.function.constant(ty, low as u128), self.function.constant(ty, high.wrapping_sub(low) as u128));
            selector = if self.function.constant_bits(span) == Some(0) {
                self.build(Op::Eq, Ty::Bool, &[selector, low])
            } else {
                let distance = self.build(Op::Sub, ty, &[selector, low]);
                self.build(Op::ULe, Ty::Bool, &[distance, span])
            };
            self.function[gamma].cases = None;
            if arm == 0 {
                self.function.swap_arms(gamma);
            }
        }
        let node = &self.function[selector];
        let opposite = match (node.op, &node.operands[..]) {
            (Op::Not, &[operand]) => operand,
            (Op::Ne, &[left, right]) => self.build(Op::Eq, Ty::Bool, &[left, right]),
            (Op::SLe, &[left, right]) => self.build(Op::SLt, Ty::Bool, &[right, left]),
            (Op::ULe, &[left, right]) => self.build(Op::ULt, Ty::Bool, &[right, left]),
            _ => return self.operand(selector),
        };
        self.function.swap_arms(gamma);
        self.operand(opposite)
    }

    fn assume_constant(&mut self, value: NodeId, constant: NodeId) {
        if self.function.constant_bits(value).is_none() && self.value_mut(value).constant.replace(constant).is_none() {
            self.constants.push(value);
        }
    }

    /// Notes what follows from a condition's outcome.
    fn assume(&mut self, condition: NodeId, outcome: bool) {
        self.assume_within(condition, outcome, 4);
    }

    fn assume_within(&mut self, condition: NodeId, outcome: bool, depth: u32) {
        if depth == 0 || !self.allows(Pass::Facts) {
            return;
        }
        let constant = self.function.boolean(outcome);
        self.assume_constant(condition, constant);
        let node = &self.function[condition];
        match (node.op, &node.operands[..], outcome) {
            (Op::Not, &[operand], _) => self.assume_within(operand, !outcome, depth - 1),
            (Op::And, &[left, right], true) | (Op::Or, &[left, right], false) => {
                self.assume_within(left, outcome, depth - 1);
                self.assume_within(right, outcome, depth - 1);
            }
            (op, &[left, right], _) if op.is_comparison() => {
                self.facts.assume(self.function, op, left, right, outcome);
                let equal = matches!((op, outcome), (Op::Eq, true) | (Op::Ne, false));
                if equal && self.function.constant_bits(right).is_some() {
                    self.assume_constant(left, right);
                }
            }
            _ => {}
        }
    }

    /// The least and greatest selector that lead to each arm of a switch, other than the default.
    fn case_bounds(&self, gamma: GammaId) -> Vec<Option<(i128, i128)>> {
        let Some(cases) = &self.function[gamma].cases else { return Vec::new() };
        let mut bounds = vec![None; self.function[gamma].arms.len()];
        for case in cases.ranges.iter().filter(|case| case.arm != cases.default) {
            bounds[case.arm as usize].get_or_insert((case.low, case.high)).1 = case.high;
        }
        bounds
    }

    fn assume_case(&mut self, selector: NodeId, (low, high): (i128, i128)) {
        let ty = self.function[selector].ty;
        if ty.bits() > 64 || !self.allows(Pass::Facts) {
            return;
        }
        self.facts.assume_between(self.function, selector, low as i64, high as i64);
        if low == high {
            let constant = self.function.constant(ty, low as u128);
            self.assume_constant(selector, constant);
        }
    }

    /// Simplifies the arms in place, and emits the gamma.
    fn rebuild(&mut self, id: NodeId, gamma: GammaId, state_port: Option<NodeId>) {
        let (selector, before) = (self.function[id].operands[0], self.here.state);
        let (arms, bounds) = (self.function.arms(gamma), self.case_bounds(gamma));
        let mut outputs = std::mem::take(&mut self.function[gamma].outputs);
        let mut listed: SmallVec<[(u32, u32, u32); 8]> = SmallVec::new();
        for (index, output) in (0..).zip(&outputs) {
            (0..).zip(&output.results).for_each(|(nth, &(arm, _))| listed.push((arm, index, nth)));
        }
        listed.sort_unstable();
        let mut listed = listed.iter().copied().peekable();
        let mut ends: SmallVec<[NodeId; 2]> = SmallVec::new();
        let mut stopped: SmallVec<[bool; 2]> = SmallVec::new();
        let mut writes = Writes::default();
        let is_small = bounds.is_empty() && outputs.len() <= RANGED_OUTPUTS;
        let ranged =
            (0..outputs.len()).take_while(|_| is_small).filter(|&it| has_range(self.function[outputs[it].port].ty));
        let mut ranges: SmallVec<[(usize, Option<Range>); RANGED_OUTPUTS]> = ranged.map(|it| (it, None)).collect();
        for (arm, &region) in (0..).zip(&arms) {
            // In an empty arm, facts tell only about the results that are not constant.
            let is_idle = bounds.is_empty() && self.function[region].is_empty() && {
                let is_fixed = |index: usize| self.function.constant_bits(outputs[index].result(arm)).is_some();
                let is_truth = |&index: &usize| self.function[outputs[index].port].ty == Ty::Bool;
                (0..outputs.len()).filter(is_truth).all(is_fixed) && ranges.iter().all(|it| is_fixed(it.0))
            };
            let ((), place) = self.nested(region, before, |this| {
                match bounds.get(arm as usize) {
                    _ if is_idle => {}
                    None => this.assume(selector, arm == 1),
                    Some(&bounds) => bounds.into_iter().for_each(|bounds| this.assume_case(selector, bounds)),
                }
                this.visit_all(region);
                while let Some((_, index, nth)) = listed.next_if(|it| it.0 == arm) {
                    let result = &mut outputs[index as usize].results[nth as usize].1;
                    *result = this.result(*result);
                }
                ranges.iter_mut().for_each(|(index, range)| this.widen_by(range, outputs[*index].result(arm)));
            });
            ends.push(place.state);
            stopped.push(place.stopped);
            if !place.stopped {
                writes.add(place.writes);
            }
        }
        for (index, range) in ranges {
            range.into_iter().for_each(|range| self.facts.define(outputs[index].port, range));
        }
        self.at = self.function[id].at;
        let returning = stopped.iter().filter(|&&stopped| !stopped).count();
        let is_empty = arms.iter().all(|&arm| self.function[arm].is_empty());
        let (mut seen, mut kept) = (FxHashMap::default(), 0);
        for index in 0..outputs.len() {
            let is_few = outputs.len() <= SEARCHED_OUTPUTS;
            let (earlier, rest) = outputs.split_at_mut(index);
            let output = &mut rest[0];
            if returning < arms.len() {
                output.results.retain(|&mut (arm, _)| !stopped[arm as usize]);
            }
            let everywhere = output.results.len() == returning;
            output.default = if everywhere {
                self.function.undef(self.function[output.port].ty)
            } else {
                self.result(output.default)
            };
            if output.results.iter().any(|&(_, value)| value == output.default) {
                output.results.retain(|&mut (_, value)| value != output.default);
            }
            let plain = self.plain_output(output, selector, bounds.is_empty()).or_else(|| {
                if is_few {
                    let is_twin = |it: &&GammaOutput| it.default == output.default && it.results == output.results;
                    return earlier[..kept].iter().find(is_twin).map(|twin| twin.port);
                }
                let key: (NodeId, ArmResults) = (output.default, output.results.clone());
                Some(*seen.entry(key).or_insert(output.port)).filter(|&twin| twin != output.port)
            });
            match plain.filter(|_| self.allows(Pass::SimplifyGammas)) {
                Some(value) => self.value_mut(output.port).replacement = value,
                None => self.define_output(output, returning),
            }
            if self.replacement(output.port) == output.port {
                earlier.get_mut(kept).into_iter().for_each(|place| std::mem::swap(place, output));
                kept += 1;
            }
        }
        outputs.truncate(kept);
        if is_empty && bounds.is_empty() && self.function[gamma].hint.order.is_none() {
            self.replace_outcomes(&mut outputs, selector);
        }
        self.function[gamma].outputs = outputs;
        if is_empty && self.function[gamma].outputs.is_empty() {
            return;
        }
        self.emit(id);
        self.here.state = self.function.add_state_output(id, gamma, state_port, before, &ends);
        if self.here.state != before {
            self.joins.insert(self.here.state, (before, writes));
            self.joining_gammas.insert(self.here.state, id);
            self.here.writes.add(writes);
        }
        if returning == 0 {
            self.expand(|builder| builder.node(Op::Unreachable, Ty::State, &[]));
        }
    }

    /// Makes a range hold what the present arm gives for a value.
    fn widen_by(&self, range: &mut Option<Range>, value: NodeId) {
        if !self.here.stopped {
            let own = self.facts.range(self.function, self.replacement(value));
            *range = Some(range.map_or(own, |it| it.union(own)));
        }
    }

    /// An undefined result may have any bit set: a bit-field is stored into such a value by masking it.
    fn define_output(&mut self, output: &GammaOutput, returning: usize) {
        let given = output.values().skip(usize::from(output.results.len() == returning));
        let bits = given.fold(0, |bits, value| bits | self.facts.possible_bits(self.function, value));
        self.facts.set_possible_bits(output.port, bits);
        self.define(output.port);
    }

    /// A value from outside that an output always equals.
    fn plain_output(&self, output: &GammaOutput, selector: NodeId, two_way: bool) -> Option<NodeId> {
        let mut defined = output.values().filter(|&value| !self.function.is_undef(value));
        let first = defined.next().unwrap_or(output.default);
        if defined.all(|value| value == first) {
            return self.is_outside(first).then_some(first);
        }
        let (if_false, if_true) = two_way.then(|| (output.result(0), output.result(1)))?;
        let test = &self.function[selector];
        let is_compared = test.op == Op::Eq && test.operands[..] == [if_false, if_true];
        (is_compared && self.function.constant_bits(if_true).is_some()).then_some(if_false)
    }

    /// Replaces the outputs of an empty two-way gamma by its selector, if each only tells its outcome. Where the gamma has
    /// to stay, such a port is better kept: it saves testing the selector again.
    fn replace_outcomes(&mut self, outputs: &mut Vec<GammaOutput>, selector: NodeId) {
        let is_bool = |output: &GammaOutput| self.function[output.port].ty == Ty::Bool;
        let outcome = |output: &GammaOutput, arm: u32| match output.result(arm) {
            value if value == selector => Some(arm == 1),
            value => self.function.constant_bits(value).filter(|_| is_bool(output)).map(|bits| bits == 1),
        };
        let outcomes: Option<SmallVec<[(bool, bool); 2]>> =
            outputs.iter().map(|it| outcome(it, 0).zip(outcome(it, 1))).collect();
        let Some(outcomes) = outcomes.filter(|it| !it.is_empty() && self.allows(Pass::SimplifyGammas)) else { return };
        for (output, outcome) in outputs.drain(..).zip(outcomes) {
            self.value_mut(output.port).replacement = match outcome {
                (false, true) => selector,
                (true, false) => self.build(Op::Not, Ty::Bool, &[selector]),
                (same, _) => self.function.boolean(same),
            };
        }
    }
}
