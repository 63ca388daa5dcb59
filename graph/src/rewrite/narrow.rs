//! Computes in fewer registers what is known to fit in them: arithmetic, comparisons and the variables of thetas.
//!
//! A value keeps its type and becomes the extension of a narrow one. Ports keep theirs too: once nothing reads their
//! upper part, instruction selection drops it.

use rustc_hash::FxHashSet;

use super::facts::{Facts, Range};
use super::laps::Outputs;
use super::ranges::{find_ranges, has_range};
use super::{Context, Pass};
use crate::{Builder, Function, Node, NodeId, Op, RegionId, ThetaId, Ty};

/// Says whether anything became narrower.
pub(super) fn narrow_values(function: &mut Function, context: Context) -> bool {
    if context.prices.register_bits >= 32 {
        return false;
    }
    let outputs = Outputs::new(function);
    let facts = find_ranges(function, &outputs);
    let mut narrower = Narrower { context, outputs, facts, steps: FxHashSet::default(), changed: false };
    narrower.region(function, Function::BODY, Vec::new());
    if narrower.changed {
        function.thread_state();
    }
    narrower.changed
}

struct Narrower<'a> {
    context: Context<'a>,
    outputs: Outputs,
    facts: Facts,
    /// The next values of narrowed variables. One may go below zero on the last trip.
    steps: FxHashSet<NodeId>,
    changed: bool,
}

impl Narrower<'_> {
    /// The region is to begin with `nodes`.
    fn region(&mut self, function: &mut Function, region: RegionId, mut nodes: Vec<NodeId>) {
        for id in std::mem::take(&mut function[region]) {
            match function[id].op {
                Op::Gamma(gamma) => {
                    for (arm, region) in (0..).zip(function[gamma].arms.clone()) {
                        let mark = self.facts.enter_arm(function, id, arm);
                        self.region(function, region, Vec::new());
                        self.facts.reset(mark);
                    }
                }
                Op::Theta(theta) => self.theta(function, theta),
                _ => _ = self.operation(&mut Builder { at: function[id].at, function, nodes: &mut nodes }, id),
            }
            nodes.push(id);
        }
        function[region] = nodes;
    }

    /// The least whole number of registers that holds all these values, if that is fewer than they have.
    fn fitting(&self, function: &Function, values: &[NodeId], signed: bool) -> Option<Ty> {
        let ty = Some(function[values[0]].ty).filter(|&ty| has_range(ty))?;
        let widths = [8, 16, 32].into_iter().filter(|&bits| bits >= self.context.prices.register_bits);
        widths.map(Ty::Int).take_while(|narrow| narrow.bits() < ty.bits()).find(|&narrow| {
            let room = Range::full(narrow).read(signed);
            values
                .iter()
                .map(|&it| self.facts.range(function, it).read(signed))
                .all(|it| room.0 <= it.0 && it.1 <= room.1)
        })
    }

    fn allows(&mut self) -> bool {
        let allowed = self.context.gate.allows(Pass::NarrowValues);
        self.changed |= allowed;
        allowed
    }

    fn theta(&mut self, function: &mut Function, theta: ThetaId) {
        let (mut nodes, laps) = (Vec::new(), self.outputs.laps(function, theta));
        for index in 0..function[theta].variables.len() {
            let old = function[theta].variables[index].port;
            let Some(narrow) = self.fitting(function, &[old], false).filter(|_| self.allows()) else { continue };
            let next = function[theta].variables[index].next;
            self.steps.extend(laps.iter().map(|lap| self.outputs.on_lap(function, lap, next)));
            let Node { ty, at, .. } = function[old];
            let port = function.add(function[old].clone());
            function[theta].variables[index].port = port;
            let cut = function.add(Node::new(Op::Trunc, narrow, &[port], at));
            function[old] = Node::new(Op::ZExt, ty, &[cut], at);
            nodes.extend([cut, old]);
        }
        self.region(function, function[theta].body, nodes);
    }

    fn operation(&mut self, builder: &mut Builder, id: NodeId) -> Option<()> {
        let function = &*builder.function;
        let (op, ty) = (function[id].op, function[id].ty);
        let &[left, right] = &function[id].operands[..] else { return None };
        let unsigned = |values: &[NodeId], op: Op| Some((self.fitting(function, values, false)?, op));
        let counts_within = |it: &(Ty, Op)| self.facts.range(function, right).unsigned.1 < it.0.bits().into();
        let comparison = |twin: Op| {
            let signed = self.fitting(function, &[left, right], true).map(|narrow| (narrow, op));
            unsigned(&[left, right], twin).into_iter().chain(signed).min_by_key(|it| it.0.bits())
        };
        let signed_step =
            self.fitting(function, &[id], true).filter(|_| self.steps.contains(&id) && unsigned(&[id], op).is_none());
        let (narrow, op) = match op {
            Op::Add if signed_step.is_some() => signed_step.map(|narrow| (narrow, op)),
            Op::Add | Op::Sub | Op::Mul => unsigned(&[id], op),
            Op::Shl => unsigned(&[id], op).filter(counts_within),
            Op::LShr | Op::AShr => unsigned(&[left], Op::LShr).filter(counts_within),
            Op::UDiv | Op::SDiv => unsigned(&[left, right], Op::UDiv),
            Op::URem | Op::SRem => unsigned(&[left, right], Op::URem),
            Op::Eq | Op::Ne => comparison(op),
            Op::SLt | Op::ULt => comparison(Op::ULt),
            Op::SLe | Op::ULe => comparison(Op::ULe),
            _ => None,
        }?;
        let extension = if op == Op::Add && signed_step.is_some() { Op::SExt } else { Op::ZExt };
        self.allows().then_some(())?;
        let [left, right] = [left, right].map(|operand| builder.resize(operand, narrow, false));
        builder.function[id] = match op.is_comparison() {
            true => Node::new(op, ty, &[left, right], builder.at),
            false => Node::new(extension, ty, &[builder.binary(op, left, right)], builder.at),
        };
        Some(())
    }
}
