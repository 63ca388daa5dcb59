//! Describes loops for the rewrites that change them: their counters, and the test that counts their trips.
//!
//! A *counter* is a variable to which every lap adds the same constant.

use std::cell::RefCell;

use rustc_hash::FxHashSet;

use super::facts::{Facts, Range};
use super::laps::{Lap, Outputs};
use super::ranges::{find_ranges, has_range};
use crate::{Builder, Flags, Function, NodeId, Op, RegionId, ThetaId, ThetaVariable};

/// A loop with more levels of loops in it is left alone, so that no node is looked at more than a few times.
const HEIGHT_LIMIT: u32 = 3;
const COUNTER_LIMIT: usize = 8;

pub(super) struct Loop<'a> {
    pub(super) theta: ThetaId,
    /// The nodes of the body at any depth, in running order, each with its region.
    pub(super) nodes: Vec<(NodeId, RegionId)>,
    /// The values that the loop defines. All others are invariant.
    pub(super) defined: FxHashSet<NodeId>,
    pub(super) is_innermost: bool,
    pub(super) laps: Vec<Lap>,
    pub(super) outputs: &'a Outputs,
    pub(super) counters: Vec<Counter>,
    pub(super) exit: Option<Exit>,
    /// Nodes that a rewrite wants right after the theta.
    pub(super) after: RefCell<Vec<NodeId>>,
}

impl Loop<'_> {
    /// Whether nothing but the test of its counter ends it.
    pub(super) fn has_only_counted_exit(&self, function: &Function) -> bool {
        let repeat = function[self.theta].repeat;
        self.exit.is_some_and(|it| {
            repeat == it.test || (function[repeat].op == Op::Not && function[repeat].operands[0] == it.test)
        })
    }
}

#[derive(Clone, Copy)]
pub(super) struct Counter {
    pub(super) variable: ThetaVariable,
    pub(super) step: i128,
    /// The node that takes the step.
    pub(super) stepped: NodeId,
    /// Whether the step cannot wrap, read as unsigned and as signed: on a lap, and wherever it is taken.
    exact_on_laps: [bool; 2],
    exact_anywhere: [bool; 2],
}

impl Counter {
    /// Whether the extension of `value`, which is the counter before or after its step, counts by the same step.
    pub(super) fn can_extend(&self, value: NodeId, signed: bool) -> bool {
        (if value == self.stepped { self.exact_anywhere } else { self.exact_on_laps })[usize::from(signed)]
    }
}

/// A comparison of a counter with an invariant, which every lap must pass.
#[derive(Clone, Copy)]
pub(super) struct Exit {
    pub(super) test: NodeId,
    /// The outcome with which the loop goes on.
    pub(super) stays: bool,
    pub(super) counter: Counter,
    pub(super) is_after_step: bool,
    /// How many steps the counter has taken when the test first fails.
    pub(super) steps: Steps,
    pub(super) most_steps: i128,
}

#[derive(Clone, Copy)]
pub(super) enum Steps {
    Known(i128),
    /// `extra` more than the distance from the initial value to `bound`, for steps of one.
    To {
        bound: NodeId,
        extra: bool,
    },
}

impl Exit {
    /// How often the body begins, unless another test leaves first.
    pub(super) fn trips(&self) -> Option<i128> {
        let Steps::Known(steps) = self.steps else { return None };
        Some(steps + i128::from(!self.is_after_step))
    }
}

/// How much is found out first. Ranges take several walks, and show more counters to be exact.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Study {
    Shape,
    Ranges,
}

/// Offers each loop to `rewrite`, inner ones first, with a builder for the place before it. Says if any was rewritten.
pub(super) fn rewrite_loops(
    function: &mut Function,
    study: Study,
    mut rewrite: impl FnMut(&mut Builder, &Loop) -> bool,
) -> bool {
    if function.thetas.is_empty() {
        return false;
    }
    let outputs = Outputs::new(function);
    let facts = if study == Study::Ranges { find_ranges(function, &outputs) } else { Facts::new() };
    let mut walker = Walker { outputs: &outputs, facts, rewrite: &mut rewrite, changed: false };
    walker.region(function, Function::BODY);
    if walker.changed {
        function.thread_state();
    }
    walker.changed
}

struct Walker<'a> {
    outputs: &'a Outputs,
    facts: Facts,
    rewrite: &'a mut dyn FnMut(&mut Builder, &Loop) -> bool,
    changed: bool,
}

impl<'a> Walker<'a> {
    /// Gives how many levels of loops the region holds.
    fn region(&mut self, function: &mut Function, region: RegionId) -> u32 {
        let (mut nodes, mut height) = (Vec::new(), 0);
        for id in std::mem::take(&mut function[region]) {
            let mut after = Vec::new();
            match function[id].op {
                Op::Gamma(gamma) => {
                    for (arm, region) in (0..).zip(function[gamma].arms.clone()) {
                        let mark = self.facts.enter_arm(function, id, arm);
                        height = height.max(self.region(function, region));
                        self.facts.reset(mark);
                    }
                }
                Op::Theta(theta) => {
                    let inner = self.region(function, function[theta].body);
                    height = height.max(inner + 1);
                    if inner <= HEIGHT_LIMIT {
                        let found = self.describe(function, theta, inner == 0);
                        let mut builder = Builder { at: function[id].at, function, nodes: &mut nodes };
                        self.changed |= (self.rewrite)(&mut builder, &found);
                        after = found.after.into_inner();
                    }
                }
                _ => {}
            }
            nodes.push(id);
            nodes.extend(after);
        }
        function[region] = nodes;
        height
    }

    fn describe(&mut self, function: &Function, theta: ThetaId, is_innermost: bool) -> Loop<'a> {
        let mut nodes = Vec::new();
        list(function, function[theta].body, &mut nodes);
        let variables =
            |id: NodeId| if let Op::Theta(inner) = function[id].op { &function[inner].variables[..] } else { &[] };
        let values = nodes.iter().flat_map(|&(id, _)| {
            function.output_ports(id).into_iter().chain([id]).chain(variables(id).iter().map(|it| it.port))
        });
        let defined: FxHashSet<NodeId> = values.chain(function[theta].variables.iter().map(|it| it.port)).collect();
        let laps = self.outputs.laps(function, theta);
        let counters = function[theta].variables.iter().filter_map(|&variable| self.counter(function, &laps, variable));
        let counters: Vec<Counter> = counters.take(COUNTER_LIMIT).collect();
        let on_all = |condition: &&(NodeId, bool)| laps.iter().all(|lap| lap.conditions.contains(condition));
        let exit = laps.iter().take(1).flat_map(|lap| &lap.conditions).filter(on_all).find_map(|&(test, stays)| {
            let tests = counters.iter().filter_map(|&counter| Comparison::of(function, test, stays, counter));
            tests.filter(|it| !defined.contains(&it.bound)).find_map(|it| it.exit(function, &self.facts, test, stays))
        });
        Loop {
            theta,
            nodes,
            defined,
            is_innermost,
            laps,
            outputs: self.outputs,
            counters,
            exit,
            after: RefCell::default(),
        }
    }

    fn counter(&mut self, function: &Function, laps: &[Lap], variable: ThetaVariable) -> Option<Counter> {
        let (port, ty) = (variable.port, function[variable.port].ty);
        let mut nexts = laps.iter().map(|lap| self.outputs.on_lap(function, lap, variable.next));
        let stepped = nexts.next().filter(|&first| nexts.all(|next| next == first) && has_range(ty))?;
        // C's promotions make the step of a narrow counter a wider sum.
        let is_promoted = function[stepped].op == Op::Trunc;
        let sum = &function[if is_promoted { function[stepped].operands[0] } else { stepped }];
        let (Op::Add, &[from, step]) = (sum.op, &sum.operands[..]) else { return None };
        let step = ty.signed(function.constant_bits(step)? & ty.mask());
        (unextended(function, from).0 == port && step != 0 && !function.is_undef(variable.initial)).then_some(())?;

        let is_promised = !is_promoted && sum.flags.contains(Flags::NO_SIGNED_WRAP);
        let exact = |facts: &Facts| {
            [false, true].map(|signed| {
                let (range, room) = (facts.range(function, port).read(signed), Range::full(ty).read(signed));
                let grows_from_zero = step > 0 && facts.is_non_negative(function, variable.initial);
                (is_promised && (signed || grows_from_zero)) || (room.0 <= range.0 + step && range.1 + step <= room.1)
            })
        };
        let mut exact_on_laps = [true; 2];
        for lap in laps {
            let mark = self.facts.enter_lap(function, lap);
            exact_on_laps.iter_mut().zip(exact(&self.facts)).for_each(|(all, here)| *all &= here);
            self.facts.reset(mark);
        }
        Some(Counter { variable, step, stepped, exact_on_laps, exact_anywhere: exact(&self.facts) })
    }
}

fn list(function: &Function, region: RegionId, nodes: &mut Vec<(NodeId, RegionId)>) {
    for &id in &function[region] {
        nodes.push((id, region));
        function.subregions(id).iter().for_each(|&inner| list(function, inner, nodes));
    }
}

/// What a value extends and whether by its sign, or else the value itself.
fn unextended(function: &Function, value: NodeId) -> (NodeId, Option<bool>) {
    match function[value].op {
        op @ (Op::ZExt | Op::SExt) => (function[value].operands[0], Some(op == Op::SExt)),
        _ => (value, None),
    }
}

/// What a counter must do for its loop to go on.
#[derive(Clone, Copy, PartialEq)]
enum Relation {
    Differ,
    /// Not yet have reached the bound, in the direction of its steps.
    FallShort,
    NotPass,
}

struct Comparison {
    counter: Counter,
    is_after_step: bool,
    relation: Relation,
    bound: NodeId,
    is_extended: bool,
    /// How the counter is read, and how the bound is.
    signed: bool,
    bound_signed: bool,
}

impl Comparison {
    fn of(function: &Function, test: NodeId, stays: bool, counter: Counter) -> Option<Comparison> {
        let (op, operands) = (function[test].op, &function[test].operands);
        let is_counter = |&it: &NodeId| [counter.variable.port, counter.stepped].contains(&unextended(function, it).0);
        let side = operands.iter().position(is_counter).filter(|_| op.is_comparison())?;
        let ((tested, extension), bound) = (unextended(function, operands[side]), operands[1 - side]);
        let relation = match op {
            Op::Eq | Op::Ne if stays == (op == Op::Ne) => Relation::Differ,
            Op::SLt | Op::ULt | Op::SLe | Op::ULe if ((side == 0) == stays) == (counter.step > 0) => {
                if matches!(op, Op::SLt | Op::ULt) == stays { Relation::FallShort } else { Relation::NotPass }
            }
            _ => return None,
        };
        let bound_signed = matches!(op, Op::SLt | Op::SLe) || (relation == Relation::Differ && extension == Some(true));
        let (signed, is_extended) = (extension.unwrap_or(bound_signed), extension.is_some());
        let is_after_step = tested == counter.stepped;
        (has_range(function[bound].ty) && !function.is_undef(bound) && (bound_signed || !signed))
            .then_some(Comparison { counter, is_after_step, relation, bound, is_extended, signed, bound_signed })
    }

    fn exit(&self, function: &Function, facts: &Facts, test: NodeId, stays: bool) -> Option<Exit> {
        let Counter { variable, step, stepped, .. } = self.counter;
        // All is mirrored for a counter that goes down, so that it goes up.
        let upward = |(low, high): (i128, i128)| if step > 0 { (low, high) } else { (-high, -low) };
        let ty = function[variable.port].ty;
        let (size, ahead) = (step.abs(), i128::from(self.is_after_step));
        let start = upward(facts.range(function, variable.initial).read(self.signed));
        let end = upward(facts.range(function, self.bound).read(self.bound_signed));
        let (last, extra) =
            (upward(Range::full(ty).read(self.signed)).1, i128::from(self.relation == Relation::NotPass));
        let may_wrap = self.relation == Relation::Differ && !self.is_extended;
        let exit = |steps, most_steps| Exit {
            test,
            stays,
            counter: self.counter,
            is_after_step: self.is_after_step,
            steps,
            most_steps,
        };

        if start.0 == start.1 && end.0 == end.1 {
            let mut distance = end.0 + extra - (start.0 + ahead * size);
            if may_wrap {
                distance &= ty.mask() as i128;
            }
            let is_met = self.relation != Relation::Differ || (distance >= 0 && distance % size == 0);
            let steps = ahead + (distance.max(0) + size - 1) / size;
            return (is_met && (may_wrap || start.0 + steps * size <= last)).then(|| exit(Steps::Known(steps), steps));
        }
        let starts_short = start.1 + ahead <= end.0 + extra || {
            let [strict, loose] = if self.signed { [Op::SLt, Op::SLe] } else { [Op::ULt, Op::ULe] };
            let (low, high) = if step > 0 { (variable.initial, self.bound) } else { (self.bound, variable.initial) };
            !self.is_extended
                && facts.decide(function, if ahead > extra { strict } else { loose }, low, high) == Some(true)
        };
        let is_promised = self.signed && !self.is_extended && function[stepped].flags.contains(Flags::NO_SIGNED_WRAP);
        let most = match starts_short && (end.1 + extra <= last || is_promised) {
            true => end.1 + extra - start.0,
            false => may_wrap.then_some(ty.mask() as i128 + ahead)?,
        };
        (size == 1).then(|| exit(Steps::To { bound: self.bound, extra: extra == 1 }, most))
    }
}
