//! A loop within the one that gets vectors, such as the sum for one element of a product of matrices. All lanes go through
//! it together, so no sum changes its order.
//!
//! Its counters are the same in all lanes. The reader takes them for invariants, and what it computes from them is a
//! *template* that is copied into each vector form of the inner loop.

use rustc_hash::FxHashSet;

use super::affine::{Code, Scalars, WORD};
use super::formula::{Format, Id};
use super::trips::Trips;
use super::widths::BodyBuilder;
use crate::rewrite::clone::Cloner;
use crate::{Function, LaneOp, Node, NodeId, Op, Theta, ThetaId, ThetaOutput, ThetaVariable, Ty};

/// The most nodes, each counted for every use, in an address that changes with the inner loop.
const EVEN_SIZE: u32 = 128;

pub(super) struct Inner {
    pub(super) theta: ThetaId,
    /// The gamma round it, if there is one, and the arm that it is in.
    pub(super) guard: Option<(NodeId, usize)>,
    /// In terms of the template.
    counters: Vec<ThetaVariable>,
    repeat: NodeId,
    /// How often its body runs, if the conditions hold.
    count: NodeId,
    pub(super) conditions: Vec<NodeId>,
    /// The loads in it that are the same in all lanes.
    pub(super) loads: Vec<NodeId>,
    template: Vec<NodeId>,
    /// The counters and the template.
    changing: FxHashSet<NodeId>,
    /// For each variable that differs between lanes: its width, and its first and its next value.
    pub(super) variables: Vec<(u8, Id, Id)>,
    /// What it gives, each with its width.
    pub(super) results: Vec<(u8, Id)>,
}

/// The one theta in a loop's body, with the gamma round it and that one's arm.
pub(super) fn inner_loop(function: &Function, outer: ThetaId) -> Option<(NodeId, Option<(NodeId, usize)>)> {
    let body = function[outer].body;
    let mut thetas = function.nodes_in(body).into_iter().filter(|&it| matches!(function[it].op, Op::Theta(_)));
    let node = thetas.next().filter(|_| thetas.next().is_none())?;
    function[body].iter().find_map(|&id| {
        match function.subregions(id).iter().position(|&it| function[it].contains(&node)) {
            _ if id == node => Some((node, None)),
            arm => Some((node, Some((id, arm?)))),
        }
    })
}

impl Inner {
    /// Must come before any other question about the loop's values.
    pub(super) fn new(scalars: &mut Scalars, (node, guard): (NodeId, Option<(NodeId, usize)>)) -> Option<Inner> {
        let Op::Theta(theta) = scalars.code.function[node].op else { return None };
        let mut own = Scalars::of_loop(scalars.code.function, node, theta);
        let Theta { variables, repeat, .. } = own.code.function[theta].clone();
        let trips = Trips::new(&mut own, repeat).filter(|it| it.is_exact() && own.extensions.is_empty())?;
        let mut conditions = trips.reaches(&mut own.code, 2);
        conditions.push(own.code.with_constant(Op::ULe, trips.count, 1 << 30));
        let (counters, others): (Vec<ThetaVariable>, Vec<_>) =
            variables.iter().partition(|it| own.is_known_affine(it.port));
        let made = own.code.nodes;
        scalars.define(made.into_iter().chain(others.iter().map(|it| it.port)));
        let mut conditions: Vec<NodeId> =
            conditions.into_iter().map(|it| scalars.invariant(it)).collect::<Option<_>>()?;
        if let Some((gamma, arm)) = guard {
            let selector = scalars.invariant(scalars.code.function[gamma].operands[0])?;
            conditions.push(if arm == 1 { selector } else { scalars.code.node(Op::Not, Ty::Bool, &[selector]) });
        }
        let counter = |it: ThetaVariable| {
            Some(ThetaVariable { initial: scalars.invariant(it.initial)?, next: scalars.invariant(it.next)?, ..it })
        };
        let counters = counters.into_iter().map(counter).collect::<Option<_>>()?;
        let (repeat, count) = (scalars.invariant(repeat)?, scalars.invariant(trips.count)?);
        let (loads, template, changing, variables, results) = Default::default();
        Some(Inner { theta, guard, counters, repeat, count, conditions, loads, template, changing, variables, results })
    }

    pub(super) fn is_counter(&self, port: NodeId) -> bool {
        self.counters.iter().any(|it| it.port == port)
    }

    /// Takes the template out of the code before the outer loop, once that has been read.
    pub(super) fn take_template(&mut self, code: &mut Code) {
        self.changing = self.counters.iter().map(|it| it.port).chain(self.loads.iter().copied()).collect();
        let changes = |id: &mut NodeId| {
            let changes = code.function[*id].operands.iter().chain([&*id]).any(|it| self.changing.contains(it));
            self.changing.extend(changes.then_some(*id));
            changes
        };
        self.template = code.nodes.extract_if(.., changes).collect();
    }

    /// The least and the most that a word is on any trip, if it grows evenly. Adds the conditions under which it does.
    pub(super) fn span(&self, code: &mut Code, value: NodeId, conditions: &mut Vec<NodeId>) -> Option<[NodeId; 2]> {
        if !self.changing.contains(&value) {
            return Some([code.resize(value, 64, false); 2]);
        }
        self.check_even(code, value, conditions, &mut { EVEN_SIZE })?;
        let [first, second] = [false, true].map(|is_second| {
            let value = self.on_trip(code, value, is_second);
            code.resize(value, 64, false)
        });
        let (step, steps) = (code.binary(Op::Sub, second, first), code.with_constant(Op::Sub, self.count, 1));
        let last = code.stepped_by(first, steps, step);
        let falls = code.with_constant(Op::SLt, step, 0);
        code.guard(falls, 0.1, Vec::new(), [(first, last), (last, first)]).try_into().ok()
    }

    /// Gives `None` unless each trip adds the same to a value, modulo its type, if no extension in it wraps.
    fn check_even(&self, code: &mut Code, value: NodeId, conditions: &mut Vec<NodeId>, budget: &mut u32) -> Option<()> {
        *budget = budget.checked_sub(1)?;
        let node = code.function[value].clone();
        if self.changing.contains(&value) {
            node.operands.iter().try_for_each(|&it| self.check_even(code, it, conditions, budget))?;
        }
        let changes = |index: usize| self.changing.contains(&node.operands[index]);
        match node.op {
            _ if !self.changing.contains(&value) => {}
            Op::Port | Op::Add | Op::PtrAdd | Op::Sub | Op::Neg | Op::Trunc | Op::Bitcast => {}
            Op::Mul if changes(0) != changes(1) => {}
            Op::Shl if !changes(1) => {}
            Op::ZExt | Op::SExt if node.ty == WORD => {
                let [first, second] = [false, true].map(|is_second| self.on_trip(code, value, is_second));
                let (step, steps) = (code.binary(Op::Sub, second, first), code.with_constant(Op::Sub, self.count, 1));
                let bits = code.function[node.operands[0]].ty.bits() as u8;
                let ((least, most), last) =
                    (Format::new(bits, node.op == Op::SExt).bounds(), code.stepped_by(first, steps, step));
                let above = code.with_constant(Op::Sub, last, least);
                conditions.push(code.with_constant(Op::ULe, above, most - least));
            }
            _ => return None,
        }
        Some(())
    }

    /// What a value that grows evenly is on the first trip or the second.
    fn on_trip(&self, code: &mut Code, value: NodeId, is_second: bool) -> NodeId {
        let node = code.function[value].clone();
        match self.counters.iter().find(|it| it.port == value) {
            Some(counter) if is_second => self.on_trip(code, counter.next, false),
            Some(counter) => counter.initial,
            None if self.changing.contains(&value) => {
                let operands: Vec<NodeId> = node.operands.iter().map(|&it| self.on_trip(code, it, is_second)).collect();
                code.node(node.op, node.ty, &operands)
            }
            None => value,
        }
    }
}

impl BodyBuilder<'_, '_> {
    /// A part with the type of a whole register, even if fewer bytes have been loaded.
    fn register(&mut self, id: Id, bits: u8, part: usize) -> Option<NodeId> {
        let (value, registers) = (self.get(id, bits, part)?, &mut self.registers);
        Some(if registers.function[value].ty == registers.ty() {
            value
        } else {
            registers.raw(LaneOp::Lower, 8, &[value])
        })
    }

    /// Builds the inner loop. Gives the parts of each of its results.
    pub(super) fn run_inner(&mut self, inner: &Inner) -> Option<Vec<Vec<NodeId>>> {
        let (ty, mut variables) = (self.registers.ty(), Vec::new());
        for &(bits, initial, _) in &inner.variables {
            let mut ports = Vec::new();
            for part in 0..self.parts(bits) {
                let (port, initial) = (self.registers.port(ty), self.register(initial, bits, part)?);
                variables.push(ThetaVariable { port, initial, next: port });
                ports.push(port);
            }
            self.within.push(ports);
        }
        let (mut cloner, first) = (Cloner::within(), self.registers.body.len());
        for counter in &inner.counters {
            let port = self.registers.port(self.registers.function[counter.port].ty);
            cloner.substitute(counter.port, port);
            self.registers.substitute(counter.port, port);
        }
        let mut within: FxHashSet<NodeId> = variables.iter().map(|it| it.port).collect();
        for &id in &inner.template {
            let copy = cloner.node(self.registers.function, id);
            self.registers.substitute(id, copy);
            self.registers.body.push(copy);
            within.insert(copy);
        }
        let nexts = inner.variables.iter().map(|it| (it.0, it.2));
        let mut ends = Vec::new();
        for (bits, id) in nexts.chain(inner.results.iter().copied()) {
            ends.push((0..self.parts(bits)).map(|part| self.register(id, bits, part)).collect::<Option<Vec<_>>>()?);
        }
        let (mut results, mut outputs) = (ends.split_off(inner.variables.len()), Vec::new());
        variables.iter_mut().zip(ends.concat()).for_each(|(variable, next)| variable.next = next);
        for value in results.iter_mut().flatten() {
            let port = self.registers.port(ty);
            outputs.push(ThetaOutput { port, value: std::mem::replace(value, port) });
        }

        let (function, nodes) = (&mut *self.registers.function, &mut self.registers.body);
        for counter in &inner.counters {
            let (port, next) = (cloner.value(function, counter.port), cloner.value(function, counter.next));
            variables.push(ThetaVariable { port, next, ..*counter });
            within.insert(port);
        }
        // What is the same on each trip stays outside, where later nodes may use it too.
        let is_within = |id: &mut NodeId| {
            let is_within = function[*id].operands.iter().chain([&*id]).any(|it| within.contains(it));
            within.extend(is_within.then_some(*id));
            is_within
        };
        let body = nodes.extract_if(first.., is_within).collect();
        let (body, repeat) = (function.regions.push(body), cloner.value(function, inner.repeat));
        let theta =
            Theta { body, variables, outputs, repeat, may_loop_forever: false, trips: function[inner.theta].trips };
        let theta = function.thetas.push(theta);
        nodes.push(function.add(Node::new(Op::Theta(theta), Ty::Unit, &[], self.registers.at)));
        Some(results)
    }
}
