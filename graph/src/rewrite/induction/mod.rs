//! Gives loops the variables that are cheapest on the machine.
//!
//! An address that is linear in the counters becomes a walking pointer, and a shift by a counter a value that shifts on
//! each trip. A counter that then only counts gives way to a test of such a pointer, or to one that goes down to zero.
//!
//! Alias analysis knows little of a pointer that goes round a theta, so this comes after the rewrites that need it.

mod advance;
mod linear;
mod merge;
mod shifts;
mod uses;
mod walks;

use rustc_hash::FxHashMap;

use super::counters::{Counter, Exit, Loop, Steps, Study, rewrite_loops};
use super::{Context, Pass};
use crate::estimate::Frequencies;
use crate::{Builder, Function, GammaOutput, Node, NodeId, Op, RegionId, ThetaVariable, Ty};
pub(super) use advance::advance_steps;
use linear::Linears;
use shifts::Shift;
use uses::Uses;
use walks::{Chooser, Walk};

const SHIFT_LIMIT: usize = 4;

/// Says whether any loop changed.
pub(super) fn reduce_induction(function: &mut Function, context: Context) -> bool {
    if function.thetas.is_empty() {
        return false;
    }
    let frequencies = Frequencies::new(context.module, function);
    // Ranges show that narrow counters do not wrap, which a machine that indexes for nothing need not know.
    let study = if context.prices.indexes_freely { Study::Shape } else { Study::Ranges };
    rewrite_loops(function, study, |builder, found| {
        !found.counters.is_empty() && Reducer { builder, found, context }.reduce(&frequencies)
    })
}

/// A new variable, before and after its step.
#[derive(Clone, Copy)]
struct Variable {
    initial: NodeId,
    port: NodeId,
    stepped: NodeId,
}

struct Reducer<'a, 'b> {
    builder: &'a mut Builder<'b>,
    found: &'a Loop<'a>,
    context: Context<'a>,
}

impl Reducer<'_, '_> {
    fn reduce(mut self, frequencies: &Frequencies) -> bool {
        if self.drop_twins() {
            return true;
        }
        let (function, found, prices) = (&*self.builder.function, self.found, self.context.prices);
        let (linears, uses) = (Linears::new(function, found), Uses::new(function, found));
        let shifts = (0..found.nodes.len()).filter_map(|index| Shift::at(function, found, &linears, &uses, index));
        let shifts: Vec<Shift> = shifts.take(if prices.has_barrel_shifter { 0 } else { SHIFT_LIMIT }).collect();
        let mut replaced: Vec<NodeId> = shifts.iter().map(|it| it.node).chain(found.exit.map(|it| it.test)).collect();
        let walks = Chooser { function, found, linears: &linears, uses: &uses, prices, frequencies }.choose(&replaced);
        replaced.extend(walks.iter().flat_map(|walk| &walk.members).map(|it| it.0));
        let exit = found.exit.filter(|exit| uses.frees(function, found, exit.counter.variable, &replaced));
        let ender = exit.and_then(|exit| walks.iter().position(|walk| self.can_end(&exit, walk)));
        let counts_down = exit.filter(|exit| ender.is_none() && self.gains_by_counting_down(exit));
        let is_idle = shifts.is_empty() && walks.is_empty() && counts_down.is_none();
        if is_idle {
            return prices.indexes_freely && self.widen();
        } else if !self.context.gate.allows(Pass::ReduceInduction) {
            return false;
        }
        shifts.iter().for_each(|shift| self.add_shift(shift));
        for (index, walk) in walks.iter().enumerate() {
            let ends = exit.filter(|_| ender == Some(index));
            let pointer = self.add_walk(walk, ends);
            ends.inspect(|exit| self.end_by_pointer(exit, pointer, walk.linear.stride));
        }
        counts_down.inspect(|exit| self.count_down(exit));
        true
    }

    /// The counter beside whose step new variables take theirs.
    fn leader(&self) -> Counter {
        self.found.exit.map_or(self.found.counters[0], |exit| exit.counter)
    }

    fn home_of_step(&self) -> RegionId {
        let stepped = self.leader().stepped;
        self.found.nodes.iter().find(|it| it.0 == stepped).expect("a counter steps within its loop").1
    }

    /// Adds a variable whose step stands at `place` in the region of the leader's, and goes the same way to the end.
    fn add_variable(&mut self, initial: NodeId, op: Op, step: i128, place: usize) -> Variable {
        let (leader, home, found) = (self.leader(), self.home_of_step(), self.found);
        let (function, at) = (&mut *self.builder.function, self.builder.at);
        let ty = function[initial].ty;
        let (port, step) = (function.add_port(ty, at), function.constant(Ty::Int(ty.bits() as u8), step as u128));
        let stepped = function.add(Node::new(op, ty, &[port, step], at));
        function[home].insert(place, stepped);

        let (mut twins, mut next) = (FxHashMap::default(), stepped);
        for lap in &found.laps {
            next = stepped;
            for (old, arm) in found.outputs.trace(function, lap, leader.variable.next).0.into_iter().rev() {
                let gamma = found.outputs.get(old).expect("a traced port is a gamma's").gamma;
                let index = *twins.entry(old).or_insert_with(|| {
                    let (port, default) = (function.add_port(ty, at), function.undef(ty));
                    function[gamma].outputs.push(GammaOutput { port, default, results: Default::default() });
                    function[gamma].outputs.len() - 1
                });
                function[gamma].outputs[index].set_result(arm, next);
                next = function[gamma].outputs[index].port;
            }
        }
        function[found.theta].variables.push(ThetaVariable { port, initial, next });
        Variable { initial, port, stepped }
    }

    /// The place of the leader's step in its region.
    fn place_of_step(&self) -> usize {
        let stepped = self.leader().stepped;
        self.builder.function[self.home_of_step()].iter().position(|&id| id == stepped).expect("it is listed there")
    }

    /// The places of the nodes in the region of the step that are `wanted`, or hold such a node.
    fn places(&self, wanted: impl Fn(NodeId) -> bool) -> Vec<usize> {
        let function = &*self.builder.function;
        let holds = |id: NodeId| function.subregions(id).iter().flat_map(|&it| function.nodes_in(it)).any(&wanted);
        let nodes = function[self.home_of_step()].iter().enumerate();
        nodes.filter(|&(_, &id)| wanted(id) || holds(id)).map(|(place, _)| place).collect()
    }

    /// The last place for a new step: before the gammas that pass it on, and before the test of an exit that it `ends`.
    fn latest_place(&self, ends: Option<Exit>) -> usize {
        let (function, stepped) = (&*self.builder.function, self.leader().stepped);
        let needs_step = self.places(|id| match function[id].op {
            Op::Gamma(gamma) => function[gamma].outputs.iter().any(|output| output.values().any(|it| it == stepped)),
            _ => ends.is_some_and(|exit| exit.is_after_step && exit.test == id),
        });
        let nodes = &function[self.home_of_step()];
        let end = nodes.len() - usize::from(function.ends_unreachable(self.home_of_step()));
        needs_step.first().copied().unwrap_or(end)
    }

    /// A step right after the last use of the old value can become part of an access.
    fn add_walk(&mut self, walk: &Walk, ends: Option<Exit>) -> Variable {
        let (function, ty, stride) = (&*self.builder.function, walk.linear.ty, walk.linear.stride);
        let offset = |member: &(NodeId, i64)| member.1.wrapping_sub(walk.linear.constant);
        let is_old = |value: &NodeId| walk.members.iter().any(|it| it.0 == *value && offset(it) != stride);
        let mut place = self.places(|id| function[id].operands.iter().any(is_old)).pop().map_or(0, |it| it + 1);
        let is_result = |&&id: &&NodeId| matches!(function[id].op, Op::Result(_));
        place += function[self.home_of_step()][place..].iter().take_while(is_result).count();
        let place = place.max(if walk.steps_in_access { 0 } else { self.place_of_step() }).min(self.latest_place(ends));

        let op = if matches!(ty, Ty::Ptr(_)) { Op::PtrAdd } else { Op::Add };
        let initial = walk.linear.build_start(self.builder, self.found);
        let variable = self.add_variable(initial, op, stride.into(), place);
        let function = &mut *self.builder.function;
        for member in &walk.members {
            let offset = function.constant(Ty::Int(ty.bits() as u8), offset(member) as u128);
            function[member.0] = Node::new(op, ty, &[variable.port, offset], function[member.0].at);
        }
        variable
    }

    fn add_shift(&mut self, shift: &Shift) {
        let Node { op, ty, at, ref operands, .. } = self.builder.function[shift.node];
        let initial = self.builder.shift(op, operands[0], shift.before);
        let variable = self.add_variable(initial, shift.op, shift.places.into(), self.place_of_step());
        let after = self.builder.function.constant(ty, shift.after.into());
        self.builder.function[shift.node] =
            Node::new(if shift.after > 0 { Op::LShr } else { op }, ty, &[variable.port, after], at);
    }

    /// The narrowest whole number of registers in which all numbers up to `most` differ.
    fn type_for(&self, most: i128) -> Ty {
        let fits = |&bits: &u8| bits >= self.context.prices.register_bits.min(32) && most >> bits == 0;
        Ty::Int([8, 16, 32].into_iter().find(fits).unwrap_or(64))
    }

    /// The type in which a pointer is compared with its last value. Its low byte may be enough.
    fn compared_type(&self, exit: &Exit, stride: i64) -> Ty {
        self.type_for((exit.most_steps - i128::from(exit.is_after_step)).saturating_mul(stride.unsigned_abs().into()))
    }

    /// Whether comparing a pointer with a constant is as cheap as counting.
    fn can_end(&self, exit: &Exit, walk: &Walk) -> bool {
        let (ty, prices) = (walk.linear.ty, self.context.prices);
        let compared = self.compared_type(exit, walk.linear.stride);
        let is_cheap =
            compared == Ty::Int(8) || (prices.words(compared) == 1 && (prices.for_size || !self.found.is_innermost));
        matches!((exit.steps, ty), (Steps::Known(_), Ty::Ptr(_)))
            && compared.bits() <= ty.bits()
            && (is_cheap || prices.words(self.type_for(exit.most_steps)) > 1)
            && walk.linear.starts_fixed(self.builder.function, self.found)
    }

    fn end_by_pointer(&mut self, exit: &Exit, pointer: Variable, stride: i64) {
        let (ty, at) = (self.compared_type(exit, stride), self.builder.at);
        let end = self.builder.offset(pointer.initial, (exit.most_steps as u64).wrapping_mul(stride as u64));
        let home = self.found.nodes.iter().find(|it| it.0 == exit.test).expect("the test is within its loop").1;
        let mut nodes = Vec::new();
        let mut builder = Builder { function: self.builder.function, nodes: &mut nodes, at };
        let operands = [if exit.is_after_step { pointer.stepped } else { pointer.port }, end].map(|address| {
            let number = builder.reinterpret(address, Ty::Int(builder.function[address].ty.bits() as u8));
            builder.resize(number, ty, false)
        });
        let region = &mut self.builder.function[home];
        let place = region.iter().position(|&id| id == exit.test).expect("it is listed there");
        region.splice(place..place, nodes);
        self.stay_while_different(exit, operands);
    }

    fn stay_while_different(&mut self, exit: &Exit, operands: [NodeId; 2]) {
        let test = &mut self.builder.function[exit.test];
        *test = Node::new(if exit.stays { Op::Ne } else { Op::Eq }, Ty::Bool, &operands, test.at);
    }

    /// A count that is tested after its step may start at zero, which stands for one more than its type holds.
    fn countdown_type(&self, exit: &Exit) -> Ty {
        self.type_for(exit.most_steps - i128::from(exit.is_after_step))
    }

    fn gains_by_counting_down(&self, exit: &Exit) -> bool {
        let (function, prices) = (&*self.builder.function, self.context.prices);
        let Counter { variable, step, .. } = exit.counter;
        let test = &function[exit.test];
        let is_narrower = prices.words(self.countdown_type(exit)) < prices.words(function[variable.port].ty);
        let is_countdown =
            step == -1 && matches!(test.op, Op::Eq | Op::Ne) && function.constant_bits(test.operands[1]) == Some(0);
        let starts_free = matches!(exit.steps, Steps::Known(_)) || function.constant_bits(variable.initial).is_some();
        let is_worthwhile = prices.is_in_order || self.found.is_innermost;
        is_narrower || (is_worthwhile && !is_countdown && (starts_free || !prices.for_size))
    }

    fn count_down(&mut self, exit: &Exit) {
        let (ty, Counter { variable, step, .. }) = (self.countdown_type(exit), exit.counter);
        let builder = &mut *self.builder;
        let initial = match exit.steps {
            Steps::Known(steps) => builder.function.constant(ty, steps as u128),
            Steps::To { bound, extra } => {
                // The distance is taken modulo the narrower of the two counters.
                let own = builder.function[variable.port].ty;
                let common = if own.bits() < ty.bits() { own } else { ty };
                let [from, to] = [variable.initial, bound].map(|it| builder.resize(it, common, false));
                let distance =
                    if step > 0 { builder.binary(Op::Sub, to, from) } else { builder.binary(Op::Sub, from, to) };
                builder.with_constant(Op::Add, distance, extra.into())
            }
        };
        let count = self.add_variable(
            initial,
            Op::Add,
            -1,
            if exit.is_after_step { self.latest_place(Some(*exit)) } else { self.place_of_step() },
        );
        let zero = self.builder.function.constant(self.builder.function[initial].ty, 0);
        self.stay_while_different(exit, [if exit.is_after_step { count.stepped } else { count.port }, zero]);
    }
}
