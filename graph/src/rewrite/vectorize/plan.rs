//! Chooses the shapes of the vector loops for a body, by building and pricing them.

use rustc_hash::FxHashSet;

use super::affine::{Code, WORD};
use super::formula::{Formulas, Kind};
use super::inner::Inner;
use super::memory::{Access, Cell, Memory, Store};
use super::reduce::Reduction;
use super::registers::Registers;
use super::widths::BodyBuilder;
use crate::estimate::TRIPS;
use crate::{Alias, Function, LaneOp, Node, NodeId, Op, Theta, ThetaId, ThetaOutput, ThetaVariable, Ty, VectorUnit};

/// Prices are in instructions. This is that of a loop's step and test, and of a division or a root.
pub(super) const STEP: f32 = 2.0;
pub(super) const DIVISION: f32 = 6.0;
/// What it costs to combine the lanes of a reduction.
const FOLD: f32 = 8.0;
/// How many scalar instructions run in the time of a vector one.
const SLOWNESS: f32 = 1.3;
/// The largest that a body grows by being copied.
const UNROLLED_PRICE: f32 = 36.0;

/// One vector loop: the size of its registers, the trips that they hold, and the copies of its body.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Shape {
    bytes: u8,
    pub(super) lanes: usize,
    copies: usize,
    /// See [`Registers::keeps_blocks`].
    keeps_blocks: bool,
}

impl Shape {
    pub(super) fn trips(self) -> usize {
        self.lanes * self.copies
    }
}

/// What a theta's body does.
pub(super) struct Plan {
    pub(super) formulas: Formulas,
    pub(super) memory: Memory,
    /// Those of the variables, and then those of the cells.
    pub(super) reductions: Vec<Reduction>,
    pub(super) cells: Vec<Cell>,
    pub(super) inner: Option<Inner>,
    /// The most trips for which this holds.
    pub(super) most_trips: i128,
    /// The most that stay within the arrays that it names.
    pub(super) trips_within: Option<i128>,
    /// Whether a load takes bytes that only the next trip is sure to reach.
    pub(super) reads_ahead: bool,
}

/// What limits the shapes: the most lanes, the most trips that are likely, and whether that is their number.
#[derive(Clone, Copy)]
pub(super) struct Room {
    pub(super) lanes: usize,
    pub(super) trips: Option<i128>,
    pub(super) is_exact: bool,
    /// Whether a register may be half empty. Its idle lanes would raise an exception in a division.
    pub(super) may_idle: bool,
    /// What the tests before the loops cost.
    pub(super) tests: f32,
    pub(super) unrolls: bool,
}

impl Plan {
    /// The variables that go from one vector loop to the next: the reductions, and then the echoes.
    pub(super) fn carried(&self) -> Vec<ThetaVariable> {
        self.reductions.iter().map(|it| it.variable).chain(self.formulas.echoes.iter().map(|it| it.0)).collect()
    }

    /// Whether it only copies words of no type, as `memcpy` of 8 bytes does.
    pub(super) fn only_moves_words(&self) -> bool {
        let is_moved = |it: &Store| it.values.iter().all(|&it| matches!(self.formulas[it].kind, Kind::Load(..)));
        let is_word = |it: &Access| it.place.size == 8 && it.alias == Alias::Any;
        self.reductions.is_empty()
            && self.memory.stores.iter().all(is_moved)
            && self.memory.accesses.iter().all(is_word)
    }

    /// The loops that are worth having, the one that makes most trips at once first.
    pub(super) fn shapes(&mut self, code: &mut Code, room: Room, scalar_price: f32) -> Vec<Shape> {
        let streams = self.memory.loads.iter().chain(self.memory.stores.iter().map(|it| &it.stream));
        let widths: Vec<u8> = streams.filter(|it| it.epoch != usize::MAX).map(|it| it.place.bits()).collect();
        let is_uniform =
            widths.iter().all(|&it| it == widths[0]) && self.formulas.has_wider(widths.first().copied().unwrap_or(64));
        let narrowest = widths.into_iter().min().or(self.reductions.iter().map(|it| it.bits).min());
        let Some(size) = narrowest.map(|bits| usize::from(bits / 8)) else { return Vec::new() };
        let largest = UNROLLED_PRICE * if self.inner.is_some() { TRIPS } else { 1.0 };
        let (mut shapes, mut left) = (Vec::<Shape>::new(), room.trips.unwrap_or(i128::MAX));
        for bytes in [32, 16, 8].into_iter().filter(|&it| it <= self.formulas.unit.bytes).collect::<Vec<u8>>() {
            // Trips that take an even number of lanes fill whole registers sooner.
            let lanes = (usize::from(bytes) / size) >> self.memory.lanes_a_trip.trailing_zeros();
            let shape = Shape { bytes: bytes.max(16), lanes: lanes.max(1), copies: 1, keeps_blocks: false };
            let is_needed =
                bytes >= 16 || (room.may_idle && self.memory.lanes_a_trip == 1 && (shapes.is_empty() || room.is_exact));
            if !is_needed
                || shape.lanes * self.memory.lanes_a_trip < 2
                || shape.lanes > room.lanes
                || shape.lanes as i128 > left
            {
                continue;
            }
            let other = (bytes > 16 && is_uniform).then_some(Shape { keeps_blocks: true, ..shape });
            let priced = [shape].into_iter().chain(other).filter_map(|it| Some((it, self.price(code, it)?)));
            let Some((shape, price)) = priced.min_by(|a, b| a.1.total_cmp(&b.1)) else { continue };
            let copies = [4, 2].into_iter().find(|&it| {
                room.unrolls
                    && price * it as f32 <= largest
                    && (self.inner.is_none() || it * shape.lanes <= room.lanes)
                    && (it * shape.lanes) as i128 <= left
            });
            let first = Shape { copies: copies.filter(|_| shapes.is_empty()).unwrap_or(1), ..shape };
            let once = room.tests + FOLD * self.reductions.len() as f32;
            let overhead = (STEP / first.copies as f32) + once / (left / shape.lanes as i128) as f32;
            if SLOWNESS * price + overhead >= scalar_price * shape.lanes as f32 {
                continue;
            }
            // All copies go through an inner loop together, which hides the latency of its sums.
            let first = if self.inner.is_some() { Shape { lanes: first.trips(), copies: 1, ..first } } else { first };
            for shape in [first, shape] {
                if shapes.last().is_none_or(|it| it.trips() > shape.trips()) && shape.trips() as i128 <= left {
                    shapes.push(shape);
                    left = if room.is_exact { left % shape.trips() as i128 } else { left };
                }
            }
        }
        shapes
    }

    /// What one copy of the body costs.
    fn price(&mut self, code: &mut Code, shape: Shape) -> Option<f32> {
        let mut trial = Code { function: code.function, nodes: Vec::new(), at: code.at };
        let initials: Vec<NodeId> = self.carried().iter().map(|it| it.initial).collect();
        let zero = trial.function.constant(WORD, 0);
        let theta = self.build(&mut trial, shape, [zero; 2], false, &initials)?.1;
        Some(price_of(code.function, theta))
    }

    /// Builds a loop that goes from one number of trips to another, in one step if it `is_single`. Gives the reductions after it, and its theta.
    pub(super) fn build(
        &mut self,
        code: &mut Code,
        shape: Shape,
        [start, end]: [NodeId; 2],
        is_single: bool,
        reduced: &[NodeId],
    ) -> Option<(Vec<NodeId>, ThetaId)> {
        let mut registers =
            Registers::new(code.function, VectorUnit { bytes: shape.bytes, ..self.formulas.unit }, code.at);
        registers.keeps_blocks = shape.keeps_blocks;
        let done = registers.port(WORD);
        let mut lanes = BodyBuilder::new(
            registers,
            &mut self.formulas,
            &self.memory,
            shape.lanes * self.memory.lanes_a_trip,
            [start, done],
        );
        lanes.inner = self.inner.as_ref();
        lanes.start_echoes(&reduced[self.reductions.len()..])?;
        for copy in 0..shape.copies {
            lanes.store_all(copy)?;
            self.reductions.iter().enumerate().try_for_each(|(number, it)| lanes.accumulate(number, it))?;
            lanes.hand_on_echoes()?;
        }
        let mut variables = lanes.counters(shape.copies)?;
        let BodyBuilder { mut registers, mut accumulators, mut echoes, .. } = lanes;
        let step = registers.function.constant(WORD, shape.trips() as u128);
        let next = registers.node(Op::Add, WORD, &[done, step]);
        let known = registers.function.constant_signed(start).zip(registers.function.constant_signed(end));
        let is_single = is_single || known.is_some_and(|(start, end)| end - start == shape.trips() as i128);
        let repeat =
            if is_single { registers.function.boolean(false) } else { registers.node(Op::Ne, Ty::Bool, &[next, end]) };
        let Registers { mut before, body, has_failed: false, .. } = registers else { return None };

        variables.push(ThetaVariable { port: done, initial: start, next });
        let (function, mut outputs) = (&mut *code.function, Vec::new());
        for variable in accumulators.iter_mut().map(|it| &mut it.variable).chain(&mut echoes) {
            variables.push(*variable);
            let port = function.add_port(function[variable.port].ty, code.at);
            outputs.push(ThetaOutput { port, value: std::mem::replace(&mut variable.next, port) });
        }
        let body = function.regions.push(body);
        let theta =
            function.thetas.push(Theta { body, variables, outputs, repeat, may_loop_forever: false, trips: None });
        code.nodes.append(&mut before);
        code.nodes.push(function.add(Node::new(Op::Theta(theta), Ty::Unit, &[], code.at)));
        let each = self.reductions.iter().zip(reduced).enumerate();
        let after = each.map(|(number, (it, &before))| it.finish(code, &self.formulas, number, &accumulators, before));
        let mut after: Vec<NodeId> = after.collect::<Option<_>>()?;
        let mut registers =
            Registers::new(code.function, VectorUnit { bytes: shape.bytes, ..self.formulas.unit }, code.at);
        for (echo, &before) in echoes.iter().zip(&reduced[self.reductions.len()..]) {
            let ty = registers.function[before].ty;
            let turned = registers.slide(echo.next, echo.next, ty.bits() as u8);
            after.push(registers.typed(LaneOp::First, ty.bits() as u8, ty, &[turned]));
        }
        code.nodes.append(&mut registers.before);
        Some((after, theta))
    }
}

/// What one trip of a vector loop costs.
fn price_of(function: &Function, theta: ThetaId) -> f32 {
    let ends =
        function[theta].variables.iter().map(|it| it.next).chain(function[theta].outputs.iter().map(|it| it.value));
    let (mut needed, mut price): (FxHashSet<NodeId>, _) = (ends.collect(), 0.0);
    for &id in function[function[theta].body].iter().rev() {
        if matches!(function[id].ty, Ty::State | Ty::Unit) || needed.contains(&id) {
            function.for_each_use(id, |it| _ = needed.insert(it));
            price += match function[id].op {
                Op::Theta(inner) => function[inner].trips.unwrap_or(TRIPS) * (price_of(function, inner) + STEP),
                Op::Lanes(LaneOp::FDiv | LaneOp::FSqrt, _) => DIVISION,
                Op::Lanes(LaneOp::Lower, _) => 0.0,
                Op::Lanes(LaneOp::Quarters(_) | LaneOp::Upper, _) => 1.5,
                Op::Lanes(..) | Op::Store(_) => 1.0,
                Op::Load(_) => 0.5,
                Op::MaskedLoad(_) | Op::MaskedStore(_) => 3.0,
                _ => 0.0,
            };
        }
    }
    price
}
