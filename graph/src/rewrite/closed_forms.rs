//! Replaces a counted loop that only adds up by a formula for each of its outputs.
//!
//! On trip `k`, a value that is built from invariants, counters and running sums of counters is
//! `a + b * k + c * k * (k - 1) / 2`, modulo its width: the chains of recurrences of Bachmann, Wang and Zima (1994).

use rustc_hash::FxHashMap;

use super::counters::{Exit, Loop, Steps, Study, rewrite_loops};
use super::{Context, Pass};
use crate::{Builder, Function, Node, NodeId, Op, StateUse, Ty};

/// The most nodes in a loop that is looked at.
const SIZE_LIMIT: usize = 32;

/// The `a`, `b` and `c` of a value; `None` is zero.
type Recurrence = [Option<NodeId>; 3];

/// Says whether any loop went.
pub(super) fn close_loops(function: &mut Function, context: Context) -> bool {
    let only_computes = |theta: &crate::Theta| {
        let body = &function[theta.body];
        (1..=SIZE_LIMIT).contains(&body.len())
            && body.iter().all(|&id| function[id].state_use() == StateUse::None && function.subregions(id).is_empty())
    };
    function.thetas.iter().any(only_computes)
        && rewrite_loops(function, Study::Shape, |builder, found| close(builder, found, context).is_some())
}

fn close(builder: &mut Builder, found: &Loop, context: Context) -> Option<()> {
    let function = &*builder.function;
    let exit = found.exit.filter(|_| found.has_only_counted_exit(function) && found.nodes.len() <= SIZE_LIMIT)?;
    let computes = |id: NodeId| function[id].state_use() == StateUse::None && function.subregions(id).is_empty();
    found.nodes.iter().all(|it| computes(it.0)).then_some(())?;
    let outputs: Vec<_> =
        function[found.theta].outputs.iter().filter(|it| function[it.port].ty != Ty::State).copied().collect();

    let mut nodes = Vec::new();
    let mut solver = Solver {
        builder: Builder { function: builder.function, nodes: &mut nodes, at: builder.at },
        found,
        solved: FxHashMap::default(),
    };
    let recurrences: Vec<Recurrence> = outputs.iter().map(|it| solver.solve(it.value)).collect::<Option<_>>()?;
    // Where a product is a routine, the loop may well be smaller and, for few trips, faster.
    let multiplies = |it: &Recurrence| {
        it[2].is_some() || it[1].is_some_and(|it| solver.builder.function.constant_bits(it).is_none())
    };
    let is_cheap = context.prices.has_barrel_shifter
        || matches!(exit.steps, Steps::Known(_))
        || !recurrences.iter().any(multiplies);
    (is_cheap && context.gate.allows(Pass::CloseLoops)).then_some(())?;

    let last = solver.last_trip(&exit);
    let values: Vec<NodeId> =
        outputs.iter().zip(recurrences).map(|(it, recurrence)| solver.at(recurrence, it.port, last)).collect();
    builder.nodes.extend(nodes);
    let function = &mut *builder.function;
    function[found.theta].outputs =
        outputs.into_iter().zip(values).map(|(it, value)| crate::ThetaOutput { value, ..it }).collect();
    function[found.theta].repeat = function.boolean(false);
    Some(())
}

struct Solver<'a, 'b> {
    /// For the place before the loop.
    builder: Builder<'a>,
    found: &'b Loop<'b>,
    /// `None` while a value is being solved, and if it has no formula.
    solved: FxHashMap<NodeId, Option<Recurrence>>,
}

impl Solver<'_, '_> {
    fn solve(&mut self, value: NodeId) -> Option<Recurrence> {
        if !self.found.defined.contains(&value) {
            return Some([Some(value), None, None]);
        }
        if let Some(&known) = self.solved.get(&value) {
            return known;
        }
        self.solved.insert(value, None);
        let recurrence = self.derive(value, self.builder.function[value].clone());
        self.solved.insert(value, recurrence);
        recurrence
    }

    fn derive(&mut self, value: NodeId, node: Node) -> Option<Recurrence> {
        let function = &*self.builder.function;
        match (node.op, &node.operands[..]) {
            (Op::Port, _) => {
                let variable = *function[self.found.theta].variables.iter().find(|it| it.port == value)?;
                let [step, growth, None] = self.step(variable.next, value)? else { return None };
                Some([Some(variable.initial), step, growth])
            }
            (Op::Add | Op::Sub | Op::PtrAdd, &[left, right]) => {
                let (left, right) = (self.solve(left)?, self.solve(right)?);
                Some(self.combine(node.op, left, right))
            }
            (Op::Mul | Op::Shl, &[left, right]) => match (self.solve(left)?, self.solve(right)?) {
                (scaled, [Some(factor), None, None]) => Some(self.scale(node.op, scaled, factor)),
                ([Some(factor), None, None], scaled) if node.op == Op::Mul => Some(self.scale(node.op, scaled, factor)),
                _ => None,
            },
            (Op::Trunc, &[wide]) => {
                Some(self.solve(wide)?.map(|it| it.map(|it| self.builder.resize(it, node.ty, false))))
            }
            (Op::ZExt | Op::SExt, &[narrow]) => {
                let signed = node.op == Op::SExt;
                let counter = self.found.counters.iter().find(|it| it.variable.port == narrow)?;
                counter.can_extend(narrow, signed).then_some(())?;
                let start = self.builder.resize(counter.variable.initial, node.ty, signed);
                Some([Some(start), Some(self.builder.function.constant(node.ty, counter.step as u128)), None])
            }
            _ => None,
        }
    }

    /// What `next` has added to a variable's port.
    fn step(&mut self, next: NodeId, port: NodeId) -> Option<Recurrence> {
        let node = self.builder.function[next].clone();
        match (node.op, &node.operands[..]) {
            _ if next == port => Some([None; 3]),
            (Op::Add | Op::Sub | Op::PtrAdd, &[left, right]) if self.found.defined.contains(&next) => {
                let is_swapped = node.op == Op::Add && (right == port || !self.found.defined.contains(&left));
                let (from, term) = if is_swapped { (right, left) } else { (left, right) };
                let (from, term) = (self.step(from, port)?, self.solve(term)?);
                Some(self.combine(if node.op == Op::Sub { Op::Sub } else { Op::Add }, from, term))
            }
            _ => None,
        }
    }

    fn combine(&mut self, op: Op, left: Recurrence, right: Recurrence) -> Recurrence {
        [0, 1, 2].map(|index| match (left[index], right[index]) {
            (Some(left), Some(right)) => {
                Some(self.builder.binary(if op == Op::PtrAdd && index > 0 { Op::Add } else { op }, left, right))
            }
            (None, Some(right)) if op == Op::Sub => {
                Some(self.builder.node(Op::Neg, self.builder.function[right].ty, &[right]))
            }
            (left, right) => left.or(right),
        })
    }

    fn scale(&mut self, op: Op, recurrence: Recurrence, by: NodeId) -> Recurrence {
        recurrence.map(|it| it.map(|it| self.builder.binary(op, it, by)))
    }

    /// The number of the last trip, counted from 0, as an unsigned value of the counter's type.
    fn last_trip(&mut self, exit: &Exit) -> NodeId {
        let (builder, initial) = (&mut self.builder, exit.counter.variable.initial);
        let (ty, ahead) = (builder.function[initial].ty, i128::from(exit.is_after_step));
        match exit.steps {
            Steps::Known(steps) => builder.function.constant(ty, (steps - ahead) as u128),
            Steps::To { bound, extra } => {
                let bound = builder.resize(bound, ty, false);
                let (from, to) = if exit.counter.step > 0 { (initial, bound) } else { (bound, initial) };
                let distance = builder.binary(Op::Sub, to, from);
                builder.with_constant(Op::Add, distance, (i128::from(extra) - ahead) as u128)
            }
        }
    }

    /// The value on a trip, which has the type of `port`.
    fn at(&mut self, [start, step, growth]: Recurrence, port: NodeId, trip: NodeId) -> NodeId {
        let builder = &mut self.builder;
        let ty = builder.function[port].ty;
        let number = Ty::Int(ty.bits() as u8);
        let mut value = start.expect("every recurrence starts somewhere");
        let mut add = |builder: &mut Builder, factor: NodeId, times: NodeId| {
            let term = builder.binary(Op::Mul, factor, times);
            value = builder.node(if ty == number { Op::Add } else { Op::PtrAdd }, ty, &[value, term]);
        };
        if let Some(step) = step {
            let trip = builder.resize(trip, number, false);
            add(builder, step, trip);
        }
        if let Some(growth) = growth {
            // Of k and k - 1, the even one is halved: k * (k - 1) / 2 is (k >> 1) * (k - 1 | 1).
            let (half, before) = (builder.shift(Op::LShr, trip, 1), builder.with_constant(Op::Add, trip, u128::MAX));
            let odd = builder.with_constant(Op::Or, before, 1);
            let [half, odd] = [half, odd].map(|it| builder.resize(it, number, false));
            let pairs = builder.binary(Op::Mul, half, odd);
            add(builder, growth, pairs);
        }
        value
    }
}
