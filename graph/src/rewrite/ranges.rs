//! Finds the range of every integer in a function, those that go round thetas included.
//!
//! A variable's range begins as that of its initial value. Each walk over the function widens the ranges that a lap
//! leaves, to the next of a few thresholds, until none is left. Two more walks then take back what widening overshot.

use rustc_hash::FxHashMap;

use super::facts::{Facts, Range};
use super::laps::{Lap, Outputs};
use crate::{Function, GammaId, Node, NodeId, Op, RegionId, ThetaId, Ty};

/// After so many walks, a variable that is still growing gets its whole type; after twice as many, all do.
const PATIENCE: u32 = 6;
const NARROWING_WALKS: u32 = 2;

/// Facts that know each integer's range where it is defined.
pub(super) fn find_ranges(function: &Function, outputs: &Outputs) -> Facts {
    let mut finder = Finder {
        function,
        outputs,
        facts: Facts::new(),
        variables: FxHashMap::default(),
        walk: Walk::Widening,
        has_grown: false,
    };
    for count in 0.. {
        finder.walk = [Walk::Widening, Walk::Impatient, Walk::Hopeless][(count / PATIENCE) as usize];
        finder.region(Function::BODY);
        if !std::mem::take(&mut finder.has_grown) {
            break;
        }
    }
    if !finder.variables.is_empty() {
        finder.walk = Walk::Narrowing;
        (0..=NARROWING_WALKS).for_each(|_| finder.region(Function::BODY));
    }
    finder.facts
}

/// Whether values of a type have ranges.
pub(super) fn has_range(ty: Ty) -> bool {
    matches!(ty, Ty::Int(..=64))
}

#[derive(Clone, Copy, PartialEq)]
enum Walk {
    Widening,
    Impatient,
    Hopeless,
    Narrowing,
}

struct Finder<'a> {
    function: &'a Function,
    outputs: &'a Outputs,
    facts: Facts,
    /// What each variable is taken to stay within.
    variables: FxHashMap<NodeId, Range>,
    walk: Walk,
    has_grown: bool,
}

impl Finder<'_> {
    fn region(&mut self, region: RegionId) {
        let function = self.function;
        for &id in &function[region] {
            match function[id].op {
                Op::Gamma(gamma) => self.gamma(id, gamma),
                Op::Theta(theta) => self.theta(theta),
                _ if has_range(function[id].ty) => self.facts.define(id, result(function, &self.facts, &function[id])),
                _ => {}
            }
        }
    }

    /// An undefined value may be taken to lie in any range, so it has none.
    fn range(&self, value: NodeId) -> Option<Range> {
        (has_range(self.function[value].ty) && !self.function.is_undef(value))
            .then(|| self.facts.range(self.function, value))
    }

    fn gamma(&mut self, id: NodeId, gamma: GammaId) {
        let (function, gamma) = (self.function, &self.function[gamma]);
        let mut ranges = vec![None; gamma.outputs.len()];
        for (arm, &region) in (0..).zip(&gamma.arms) {
            let mark = self.facts.enter_arm(function, id, arm);
            self.region(region);
            if gamma.cases.is_none() && !function.ends_unreachable(region) {
                for (range, output) in ranges.iter_mut().zip(&gamma.outputs) {
                    *range = union(*range, self.range(output.result(arm)));
                }
            }
            self.facts.reset(mark);
        }
        for (mut range, output) in ranges.into_iter().zip(&gamma.outputs) {
            if gamma.cases.is_some() {
                range = output.values().map(|value| self.range(value)).fold(None, union);
            }
            self.define(output.port, range);
        }
    }

    fn define(&mut self, port: NodeId, range: Option<Range>) {
        let ty = self.function[port].ty;
        if has_range(ty) {
            self.facts.define(port, range.unwrap_or_else(|| Range::full(ty)));
        }
    }

    fn theta(&mut self, theta: ThetaId) {
        let function = self.function;
        let (laps, theta) = (self.outputs.laps(function, theta), &function[theta]);
        let variables: Vec<_> = theta.variables.iter().filter(|it| has_range(function[it.port].ty)).collect();
        let mut seen = Vec::new();
        for variable in &variables {
            let full = Range::full(function[variable.port].ty);
            let initial = self.range(variable.initial).unwrap_or(full);
            let assumed = self.variables.entry(variable.port).or_insert(initial);
            *assumed = if self.walk == Walk::Hopeless { full } else { *assumed };
            self.facts.define(variable.port, *assumed);
            seen.push(initial);
        }
        self.region(theta.body);
        for lap in &laps {
            let mark = self.facts.enter_lap(function, lap);
            for (seen, variable) in seen.iter_mut().zip(&variables) {
                let next = self.range(self.outputs.on_lap(function, lap, variable.next));
                *seen = next.map_or(*seen, |next| seen.union(next));
            }
            self.facts.reset(mark);
        }
        for (seen, variable) in seen.into_iter().zip(variables) {
            let (ty, assumed) = (function[variable.port].ty, self.variables[&variable.port]);
            let range = match self.walk {
                Walk::Narrowing => seen,
                _ if assumed.union(seen) == assumed => continue,
                Walk::Widening => widened(assumed, seen, ty, &thresholds(function, &laps)),
                Walk::Impatient | Walk::Hopeless => Range::full(ty),
            };
            self.variables.insert(variable.port, range);
            self.has_grown = true;
        }
        theta.outputs.iter().for_each(|output| self.define(output.port, self.range(output.value)));
    }
}

fn union(left: Option<Range>, right: Option<Range>) -> Option<Range> {
    left.zip(right).map(|(left, right)| left.union(right)).or(left).or(right)
}

/// Bounds at which a variable may well stop: those of a byte, and the neighbours of what a lap must not reach.
fn thresholds(function: &Function, laps: &[Lap]) -> Vec<i128> {
    let tests = laps.iter().flat_map(|lap| &lap.conditions).map(|it| &function[it.0]);
    let avoided =
        tests.filter(|it| matches!(it.op, Op::Eq | Op::Ne)).filter_map(|it| function.constant_bits(it.operands[1]));
    avoided.filter(|&it| it < 255).take(2).flat_map(|it| [it as i128 - 1, it as i128]).chain([0, 1, 255]).collect()
}

fn widened(assumed: Range, seen: Range, ty: Ty, thresholds: &[i128]) -> Range {
    let [signed, unsigned] = [true, false].map(|signed| {
        let [old, new, full] = [assumed, seen, Range::full(ty)].map(|range| range.read(signed));
        let candidates = || thresholds.iter().copied().filter(|it| (full.0..=full.1).contains(it));
        let low = candidates().filter(|&it| it <= new.0).max().unwrap_or(full.0);
        let high = candidates().filter(|&it| it >= new.1).min().unwrap_or(full.1);
        (if new.0 < old.0 { low } else { old.0 }, if new.1 > old.1 { high } else { old.1 })
    });
    Range { signed: (signed.0 as i64, signed.1 as i64), unsigned: (unsigned.0 as u64, unsigned.1 as u64) }
}

/// The range of an operation's result.
fn result(function: &Function, facts: &Facts, node: &Node) -> Range {
    let range = Range::full(node.ty);
    let is_integer = |&operand: &NodeId| matches!(function[operand].ty, Ty::Int(..=64) | Ty::Bool);
    let (Some(&first), Some(&last)) = (node.operands.first(), node.operands.last()) else { return range };
    if !node.operands.iter().all(is_integer) {
        return range;
    }
    let (left, right) = (facts.range(function, first), facts.range(function, last));
    range.of_result(node, left, right)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::evaluate::evaluate;
    use crate::rewrite::facts::Bounds;
    use crate::{GlobalId, Location};

    /// For all intervals of 3-bit operands, read either way, each result lies in the range that is found.
    #[test]
    fn results_lie_in_their_range() {
        use Op::*;
        let ty = Ty::Int(3);
        let mut function = Function::new(GlobalId::new(0));
        let operands = [(); 2].map(|()| function.add_port(ty, Location::NONE));
        let intervals: Vec<Bounds> = [-4, 0]
            .iter()
            .flat_map(|&from| (from..from + 8).flat_map(move |low| (low..from + 8).map(move |high| (low, high))))
            .collect();
        for op in [Add, Sub, Mul, Shl, LShr, AShr, And, Or, Xor, UDiv, SDiv, URem, SRem] {
            for (&left, &right) in intervals.iter().flat_map(|left| intervals.iter().map(move |right| (left, right))) {
                let mut facts = Facts::new();
                facts.define(operands[0], Range::full(ty).within(left, ty));
                facts.define(operands[1], Range::full(ty).within(right, ty));
                let range = result(&function, &facts, &Node::new(op, ty, &operands, Location::NONE));
                for pair in (left.0..=left.1).flat_map(|a| (right.0..=right.1).map(move |b| [a, b])) {
                    let Some(bits) = evaluate(op, ty, ty, &pair.map(|it| it as u128 & 7)) else { continue };
                    let (signed, unsigned) = (range.read(true), range.read(false));
                    assert!((signed.0..=signed.1).contains(&ty.signed(bits)), "{op:?} {pair:?}");
                    assert!((unsigned.0..=unsigned.1).contains(&(bits as i128)), "{op:?} {pair:?}");
                }
            }
        }
    }
}
