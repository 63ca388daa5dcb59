//! Simplifies thetas: variables that never change, counters that only grow, loops that never repeat.

use super::Simplifier;
use crate::rewrite::Pass;
use crate::{Flags, Function, NodeId, Op, RegionId, ThetaId, ThetaVariable, Ty};

/// How many ports are looked through for the values that a variable takes next.
const PORT_BUDGET: u32 = 64;

impl Function {
    /// Whether `accept` holds for every defined value that `next` can be at the end of a region in which `repeat` holds.
    /// Leaving arms are ignored, so a `break` does not hide `i + 1`.
    fn all_staying(
        &self,
        nodes: &[NodeId],
        next: NodeId,
        repeat: NodeId,
        budget: &mut u32,
        accept: &dyn Fn(NodeId) -> bool,
    ) -> bool {
        if self.constant_bits(repeat) == Some(0) || self.is_undef(next) || accept(next) {
            return true;
        }
        if self[next].op != Op::Port {
            return false;
        }
        for (index, &node) in nodes.iter().enumerate().rev() {
            let Some(left) = budget.checked_sub(1) else { break };
            let Op::Gamma(gamma) = self[node].op else { continue };
            *budget = left;
            let gamma = &self[gamma];
            let Some(output) = gamma.outputs.iter().find(|it| it.port == next) else { continue };
            let predicate = gamma.outputs.iter().find(|it| it.port == repeat);
            return (0..).zip(&gamma.arms).all(|(arm, &region): (u32, &RegionId)| {
                let (next, repeat) = (output.result(arm), predicate.map_or(repeat, |it| it.result(arm)));
                self.ends_unreachable(region)
                    || self.all_staying(
                        if next == output.default { &nodes[..index] } else { &self[region] },
                        next,
                        repeat,
                        budget,
                        accept,
                    )
            });
        }
        false
    }

    fn always_next(&self, theta: ThetaId, variable: &ThetaVariable, accept: &dyn Fn(NodeId) -> bool) -> bool {
        self.all_staying(&self[self[theta].body], variable.next, self[theta].repeat, &mut { PORT_BUDGET }, accept)
    }
}

impl Simplifier<'_> {
    pub(super) fn theta(&mut self, id: NodeId, theta: ThetaId) {
        let body = self.function[theta].body;
        let once = self.function.constant_bits(self.operand(self.function[theta].repeat)) == Some(0)
            && self.allows(Pass::SimplifyThetas);
        let mut variables = std::mem::take(&mut self.function[theta].variables);
        let mut floors = Vec::new();
        variables.retain_mut(|variable| {
            if self.function[variable.port].ty == Ty::State {
                return !once;
            }
            variable.initial = self.replacement(variable.initial);
            let unchanged = |next: NodeId| next == variable.port || self.replacement(next) == variable.initial;
            if once || (self.function.always_next(theta, variable, &unchanged) && self.allows(Pass::SimplifyThetas)) {
                self.value_mut(variable.port).replacement = variable.initial;
                return false;
            }
            floors.extend(self.floor(theta, variable).map(|floor| (variable.port, floor)));
            true
        });
        self.function[theta].variables = variables;
        if once {
            self.visit_all(body);
            for output in std::mem::take(&mut self.function[theta].outputs) {
                self.value_mut(output.port).replacement = self.replacement(output.value);
            }
            return;
        }

        let before = self.here.state;
        let writes = self.function[theta].may_loop_forever || self.function.has_effects(body);
        let inside = self.function.enter_loop_state(id, theta, before, writes);
        if writes {
            self.joins.insert(inside, (before, self.loop_writes[theta]));
        }
        let ((), place) = self.nested(body, inside, |this| {
            for index in 0..this.function[theta].variables.len() {
                this.define(this.function[theta].variables[index].port);
            }
            for (port, floor) in floors {
                this.facts.assume_between(this.function, port, floor, i64::MAX);
            }
            this.assume_invariants(theta);
            this.visit_all(body);
            let mut ends = this.function[theta].clone();
            let values =
                ends.variables.iter_mut().map(|it| &mut it.next).chain(ends.outputs.iter_mut().map(|it| &mut it.value));
            values.chain([&mut ends.repeat]).for_each(|value| *value = this.result(*value));
            if this.here.stopped {
                ends.repeat = this.function.boolean(false);
            }
            this.function[theta] = ends;
        });
        self.is_threaded &= writes == (self.function[theta].may_loop_forever || place.state != inside);
        self.emit(id);
        self.here.state = self.function.leave_loop_state(id, theta, place.state);
        if writes {
            self.joins.insert(self.here.state, (before, place.writes));
            self.here.writes.add(place.writes);
        }
        self.define_outputs(theta);
    }

    /// A bound that a variable never goes below, because it only grows and does not wrap.
    fn floor(&self, theta: ThetaId, variable: &ThetaVariable) -> Option<i64> {
        let function = &*self.function;
        let grows = |next: NodeId| {
            let node = &function[next];
            let adds =
                node.op == Op::Add && node.flags.contains(Flags::NO_SIGNED_WRAP) && node.operands[0] == variable.port;
            next == variable.port || (adds && function.constant_signed(node.operands[1]).is_some_and(|step| step >= 0))
        };
        let counts =
            matches!(function[variable.port].ty, Ty::Int(..=64)) && function.always_next(theta, variable, &grows);
        counts.then(|| self.facts.range(function, variable.initial).signed.0)
    }

    fn define_outputs(&mut self, theta: ThetaId) {
        let mut outputs = std::mem::take(&mut self.function[theta].outputs);
        let mut seen = rustc_hash::FxHashMap::default();
        outputs.retain(|output| {
            let plain = if self.is_outside(output.value) {
                output.value
            } else {
                *seen.entry(output.value).or_insert(output.port)
            };
            if plain != output.port && self.function[output.port].ty != Ty::State && self.allows(Pass::SimplifyThetas) {
                self.value_mut(output.port).replacement = plain;
                return false;
            }
            self.facts.set_possible_bits(output.port, self.facts.possible_bits(self.function, output.value));
            self.define(output.port);
            true
        });
        self.function[theta].outputs = outputs;
    }
}
