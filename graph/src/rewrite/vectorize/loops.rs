//! Reads one theta, and puts vector loops before it, with the tests that they need.

use super::Vectorizing;
use super::affine::{Affine, Code, Extension, Scalars, WORD};
use super::formula::Formulas;
use super::inner::Inner;
use super::plan::{DIVISION, Plan, Room, STEP};
use super::read::Reader;
use super::reduce::Reduction;
use super::roll::roll;
use super::trips::Trips;
use crate::estimate::Frequencies;
use crate::rewrite::alias::Aliasing;
use crate::rewrite::unroll::TRIP_LIMIT;
use crate::rewrite::{Context, Pass};
use crate::{Function, Node, NodeId, Op, RegionId, Theta, ThetaId, ThetaOutput, ThetaVariable, Ty};

/// What a gamma costs a scalar loop if it must be a branch, and what a test before a loop costs.
const BRANCH: f32 = 6.0;
const TEST: f32 = 3.0;
/// The trips expected of a short theta that has got its vectors early: too few for it to get more, or to be copied.
const SELDOM_RUN: f32 = 0.99;
/// A counter that steps farther than this, and than all addresses, counts something else than elements.
const LONG_STRIDE: i64 = 16;
/// The most nodes that compute what is handed from one trip to the next.
const ECHO_SIZE: u32 = 32;

pub(super) struct Site<'a> {
    pub(super) context: Context<'a>,
    pub(super) how: Vectorizing,
    pub(super) aliasing: &'a Aliasing<'a>,
    pub(super) frequencies: &'a Frequencies,
    /// Whether only a loop that would be unrolled is wanted.
    pub(super) is_early: bool,
    pub(super) unrolls: bool,
    pub(super) node: NodeId,
    pub(super) theta: ThetaId,
    /// What [`inner_loop`](super::inner::inner_loop) gives, if the theta has a loop in it.
    pub(super) inner: Option<(NodeId, Option<(NodeId, usize)>)>,
}

/// How a value that leaves the theta is found, if the vector loops have made all the trips.
enum Last {
    Reduced(usize),
    Affine(Affine),
}

impl Site<'_> {
    /// The nodes that are to take the place of the theta's, which is among them.
    pub(super) fn vectorize(&self, function: &mut Function) -> Option<Vec<NodeId>> {
        let mut theta = function[self.theta].clone();
        theta.variables.retain(|it| function[it.port].ty != Ty::State);
        theta.outputs.retain(|it| function[it.port].ty != Ty::State);
        let mut scalars = Scalars::of_loop(function, self.node, self.theta);

        let inner = if let Some(inner) = self.inner { Some(Inner::new(&mut scalars, inner)?) } else { None };
        let mut reader = Reader::new(self.context.module, &mut scalars, Formulas::new(self.how.unit));
        reader.inner = inner;
        reader.survey(theta.body, true, &mut false)?;
        let trips = Trips::new(reader.scalars, theta.repeat)?;
        let known = reader.scalars.code.function.constant_bits(trips.count).map(|it| it as i128);
        let in_locals = reader
            .memory
            .bases
            .iter()
            .any(|it| it.0.iter().any(|it| matches!(reader.scalars.code.function[it.0].op, Op::Slot(_))));
        (!self.is_early || (known? <= TRIP_LIMIT && !in_locals)).then_some(())?;
        reader.most_trips = known.unwrap_or(i128::MAX);
        let mut plan = Site::read(reader, &theta, self.how)?;
        let scalar_price = self.scalar_price(&scalars, theta.body, theta.body) + if self.is_early { 0.0 } else { STEP };
        let (likely, carried) =
            (plan.trips_within.into_iter().chain(known).chain(theta.trips.map(|it| it as i128)).min(), plan.carried());

        let last = |output: &ThetaOutput| match carried.iter().position(|it| it.next == output.value) {
            Some(index) => Some(Last::Reduced(index)),
            None => scalars.affine(output.value).map(Last::Affine),
        };
        // Without these, the last trip is left to the theta.
        let lasts: Option<Vec<Last>> =
            theta.outputs.iter().map(last).collect::<Option<_>>().filter(|_| !plan.reads_ahead);
        let spare = i128::from(lasts.is_none());

        let hazards = plan.memory.hazards(scalars.code.function, self.aliasing, 128)?;
        // A test that strides far ends its loop soon. So does that of a copy which the source makes in words of its own.
        let strides = plan.memory.accesses.iter().map(|it| it.place.stride.abs());
        let copies_words = hazards.test_count() > 0 && plan.only_moves_words();
        (known.is_some() || (trips.speed() <= strides.fold(LONG_STRIDE, i64::max) && !copies_words)).then_some(())?;
        let tests = TEST * (hazards.test_count() + scalars.extensions.len()) as f32;
        let room = Room {
            lanes: hazards.most_lanes,
            trips: likely.map(|it| it - spare),
            may_idle: scalars
                .code
                .function
                .nodes_in(theta.body)
                .iter()
                .all(|&it| scalars.code.function[it].op != Op::FDiv),
            is_exact: known.is_some() && likely == known,
            tests,
            unrolls: self.unrolls,
        };
        let shapes = plan.shapes(&mut scalars.code, room, scalar_price);
        let fewest = shapes.last()?.trips();
        self.context.gate.allows(Pass::VectorizeLoops).then_some(())?;

        let steps: Vec<Option<NodeId>> = theta.variables.iter().map(|it| scalars.step(it)).collect();
        let (extensions, mut code) = (scalars.extensions, scalars.code);
        let count = code.with_constant(Op::Sub, trips.count, spare);
        let mut conditions = trips.reaches(&mut code, (fewest as i128 + spare).max(2));
        conditions.extend(plan.inner.iter().flat_map(|it| &it.conditions));
        conditions.extend(plan.memory.conditions(
            &mut code,
            &hazards,
            plan.inner.as_ref(),
            shapes[0].lanes,
            trips.count,
        )?);
        for extension in &extensions {
            let firsts = match &plan.inner {
                Some(inner) => inner.span(&mut code, extension.first, &mut conditions)?,
                None => [extension.first; 2],
            };
            conditions.extend(stays_in_format(&mut code, extension, firsts, trips.count));
        }
        conditions
            .extend((plan.most_trips < i128::MAX).then(|| code.with_constant(Op::ULe, trips.count, plan.most_trips)));
        let mut before = std::mem::take(&mut code.nodes);

        let mut done = code.function.constant(WORD, 0);
        let mut reduced: Vec<NodeId> = carried.iter().map(|it| it.initial).collect();
        for (index, &shape) in shapes.iter().enumerate() {
            let is_single = index > 0 && shapes[index - 1].trips() == 2 * shape.trips();
            let end = code.with_constant(Op::And, count, -(shape.trips() as i128));
            let (has_trips, before) = (code.binary(Op::Ne, done, end), std::mem::take(&mut code.nodes));
            let after = plan.build(&mut code, shape, [done, end], is_single, &reduced)?.0;
            let arm = std::mem::replace(&mut code.nodes, before);
            let has_trips = if shapes.len() == 1 { code.function.boolean(true) } else { has_trips };
            (done, reduced) = (end, code.guard(has_trips, 0.7, arm, reduced.into_iter().zip(after)));
        }

        // What each variable of the theta starts as, whether it runs, and what it would give: without vectors and with.
        let mut pairs: Vec<(NodeId, NodeId)> = Vec::new();
        let now = |port: NodeId| carried.iter().position(|it| it.port == port).map(|index| reduced[index]);
        for (variable, step) in theta.variables.iter().zip(steps) {
            pairs.push((
                variable.initial,
                step.map(|step| code.stepped_by(variable.initial, done, step)).or(now(variable.port))?,
            ));
        }
        for cell in &plan.cells {
            let operands = [cell.address, now(cell.variable.port)?].as_slice().into();
            code.nodes.push(code.function.add(Node { operands, ..code.function[cell.store].clone() }));
        }
        let yes = code.function.boolean(true);
        pairs.push((yes, if lasts.is_some() { trips.goes_on(&mut code, done) } else { yes }));
        for (index, output) in theta.outputs.iter().enumerate() {
            let ty = code.function[output.port].ty;
            let nothing = code.function.undef(ty);
            pairs.push(match lasts.as_ref().map(|it| &it[index]) {
                Some(&Last::Reduced(index)) => (nothing, reduced[index]),
                Some(Last::Affine(it)) => {
                    let before = code.sum(&it.terms, it.constant.wrapping_sub(it.stride), ty.bits());
                    let value = code.stepped(before, done, it.stride);
                    (nothing, if code.function[value].ty == ty { value } else { code.node(Op::Bitcast, ty, &[value]) })
                }
                None => (nothing, nothing),
            });
        }
        let mut values = Vec::new();
        for (index, &condition) in conditions.iter().enumerate().rev() {
            let arm =
                std::mem::replace(&mut code.nodes, if index == 0 { std::mem::take(&mut before) } else { Vec::new() });
            values = code.guard(condition, if index == 0 { 0.7 } else { 0.98 }, arm, pairs.iter().copied());
            pairs.iter_mut().zip(&values).for_each(|(pair, &port)| pair.1 = port);
        }
        // That keeps the next pass from it.
        theta.trips = theta.trips.filter(|_| !self.is_early).or(self.is_early.then_some(SELDOM_RUN));
        self.guard_theta(&mut code, theta, &values);
        Some(code.nodes)
    }

    fn read(mut reader: Reader, theta: &Theta, how: Vectorizing) -> Option<Plan> {
        let (scalars, mut carried) = (&mut *reader.scalars, theta.variables.clone());
        carried.retain(|it| !scalars.is_known_affine(it.port) && scalars.ramp(it.port).is_none());
        let is_echo = |it: &mut ThetaVariable| {
            scalars.code.function[it.port].ty != Ty::Bool && scalars.is_fresh(it.next, &mut { ECHO_SIZE })
        };
        let echoes: Vec<ThetaVariable> = carried.extract_if(.., is_echo).collect();
        carried.extend(reader.cells.iter().map(|it| it.variable).filter(|it| !theta.variables.contains(it)));
        let mut rolled = None;
        if carried.is_empty()
            && echoes.is_empty()
            && reader.cells.is_empty()
            && reader.inner.is_none()
            && reader.has_records
        {
            let mut twin = reader.twin();
            twin.keeps_records = true;
            let is_read = twin.read_body(theta.body).is_some();
            rolled = Some(twin.into_plan(Vec::new())).filter(|_| is_read);
            rolled.take_if(|it| roll(&mut it.formulas, &mut it.memory).is_none());
        }
        rolled.or_else(|| {
            // Their formulas are known only once the loads have been read.
            let nothing = reader.formulas.constant(0);
            reader.formulas.echoes = echoes.iter().map(|&it| (it, nothing)).collect();
            reader.read_body(theta.body)?;
            for (index, echo) in echoes.iter().enumerate() {
                reader.formulas.echoes[index].1 = reader.formula(echo.next)?;
            }
            let reduction = |&variable: &ThetaVariable| {
                let (next, ty) = (reader.formula(variable.next)?, reader.scalars.code.function[variable.port].ty);
                Reduction::find(&mut reader.formulas, variable, ty, next, how)
            };
            let reductions = carried.iter().map(reduction).collect::<Option<_>>()?;
            Some(reader.into_plan(reductions))
        })
    }

    /// `values` are the new starts of the variables, whether the theta is to run, and its outputs if it is not.
    fn guard_theta(&self, code: &mut Code, mut theta: Theta, values: &[NodeId]) {
        let (starts, rest) = values.split_at(theta.variables.len());
        theta.variables.iter_mut().zip(starts).for_each(|(variable, &start)| variable.initial = start);
        let mut ports = Vec::new();
        for output in &mut theta.outputs {
            let twin = code.function.add(code.function[output.port].clone());
            ports.push(std::mem::replace(&mut output.port, twin));
        }
        let pairs: Vec<_> = rest[1..].iter().copied().zip(theta.outputs.iter().map(|it| it.port)).collect();
        code.function[self.theta] = theta;
        code.guard(rest[0], 0.7, vec![self.node], pairs);
        let gamma = code.function.gammas.last_mut().expect("the guard is a gamma");
        gamma.outputs.iter_mut().zip(ports).for_each(|(output, port)| output.port = port);
    }

    /// What a region costs on an average trip. Addresses and counters cost nothing.
    fn scalar_price(&self, scalars: &Scalars, region: RegionId, body: RegionId) -> f32 {
        let function = &*scalars.code.function;
        let share = self.frequencies.of(region) / self.frequencies.of(body);
        let price = |&id: &NodeId| match function[id].op {
            Op::Gamma(gamma) => {
                let gamma = &function[gamma];
                let is_branch = gamma.arms.iter().any(|&arm| function.has_effects(arm));
                let is_foreseen = gamma.hint.probability.is_some_and(|it| !(0.1..0.9).contains(&it));
                let own = if is_branch && !is_foreseen { BRANCH } else { 1.0 + gamma.outputs.len() as f32 };
                share * own + gamma.arms.iter().map(|&arm| self.scalar_price(scalars, arm, body)).sum::<f32>()
            }
            Op::Theta(inner) => {
                let own = function[inner].body;
                self.scalar_price(scalars, own, body) + STEP * self.frequencies.of(own) / self.frequencies.of(body)
            }
            Op::Trunc | Op::ZExt | Op::SExt | Op::Bitcast => 0.0,
            Op::FDiv | Op::FSqrt | Op::Call(_) => share * DIVISION,
            _ if scalars.is_known_affine(id) || id == function[self.theta].repeat => 0.0,
            _ => share,
        };
        function[region].iter().map(price).sum()
    }
}

/// The conditions under which some narrow values do not wrap in so many trips.
fn stays_in_format(code: &mut Code, extension: &Extension, firsts: [NodeId; 2], count: NodeId) -> [NodeId; 3] {
    let (&Extension { spread, stride, .. }, (least, most)) = (extension, extension.format.bounds());
    let ends = [(firsts[0], spread.0, stride.min(0)), (firsts[1], spread.1, stride.max(0))];
    let [low, high] = ends.map(|(first, distance, stride)| {
        let moved = code.stepped(first, count, stride);
        code.with_constant(Op::Add, moved, (distance - stride).into())
    });
    let least = code.function.constant(WORD, least as u128);
    let is_short = code.with_constant(Op::ULe, count, 1 << 32);
    [is_short, code.binary(Op::SLe, least, low), code.with_constant(Op::SLe, high, most)]
}
