//! The values of a loop that are the same on each trip, or grow by a constant; and the scalar code before the loop.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use super::formula::Format;
use crate::evaluate::evaluate;
use crate::{
    Flags, Function, Gamma, GammaOutput, Hint, Location, Node, NodeId, Op, StateUse, ThetaId, ThetaVariable, Ty,
};

pub(super) const WORD: Ty = Ty::Int(64);
/// Constants and strides of addresses stay below this, so that no sum of a few overflows.
pub(super) const REACH: i64 = 1 << 28;

/// Invariants, each with a factor. Sorted.
pub(super) type Terms = SmallVec<[(NodeId, i64); 3]>;

/// On trip `t`, counted from 0, it is the sum of the terms, the constant and `t` strides, modulo its type.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Affine {
    pub(super) terms: Terms,
    pub(super) constant: i64,
    pub(super) stride: i64,
    /// Whether that sum, with all read as signed, needs no modulus.
    pub(super) is_exact: bool,
}

impl Affine {
    fn times(mut self, factor: i64) -> Option<Affine> {
        for number in self.terms.iter_mut().map(|it| &mut it.1).chain([&mut self.constant, &mut self.stride]) {
            *number = number.checked_mul(factor)?;
        }
        Some(self)
    }

    fn plus(mut self, other: Affine) -> Option<Affine> {
        for (value, factor) in other.terms {
            match self.terms.binary_search_by_key(&value, |it| it.0) {
                Ok(index) => self.terms[index].1 = self.terms[index].1.checked_add(factor)?,
                Err(index) => self.terms.insert(index, (value, factor)),
            }
        }
        self.terms.retain(|it| it.1 != 0);
        let (constant, stride) = (self.constant.checked_add(other.constant)?, self.stride.checked_add(other.stride)?);
        Some(Affine { constant, stride, is_exact: self.is_exact && other.is_exact, ..self })
    }

    pub(super) fn minus(self, other: Affine) -> Option<Affine> {
        self.plus(other.times(-1)?)
    }

    fn number(constant: i64) -> Affine {
        Affine { terms: Terms::new(), constant, stride: 0, is_exact: true }
    }

    fn of(value: NodeId) -> Affine {
        Affine { terms: smallvec![(value, 1)], ..Affine::number(0) }
    }
}

/// Scalar code in running order, with constants folded.
pub(super) struct Code<'a> {
    pub(super) function: &'a mut Function,
    pub(super) nodes: Vec<NodeId>,
    pub(super) at: Location,
}

impl Code<'_> {
    pub(super) fn node(&mut self, op: Op, ty: Ty, operands: &[NodeId]) -> NodeId {
        let constants: Option<SmallVec<[u128; 2]>> =
            operands.iter().map(|&it| self.function.constant_bits(it)).collect();
        if let Some(bits) = constants.and_then(|it| evaluate(op, ty, self.function[*operands.first()?].ty, &it)) {
            return self.function.constant(ty, bits);
        }
        let id = self.function.add(Node::new(op, ty, operands, self.at));
        self.nodes.push(id);
        id
    }

    pub(super) fn binary(&mut self, op: Op, a: NodeId, b: NodeId) -> NodeId {
        self.node(op, if op.is_comparison() { Ty::Bool } else { self.function[a].ty }, &[a, b])
    }

    pub(super) fn with_constant(&mut self, op: Op, a: NodeId, value: i128) -> NodeId {
        let b = self.function.constant(self.function[a].ty, value as u128);
        self.binary(op, a, b)
    }

    /// A pointer or an integer as an integer of some width.
    pub(super) fn resize(&mut self, mut value: NodeId, bits: u32, signed: bool) -> NodeId {
        let own = self.function[value].ty;
        if let Ty::Ptr(bits) = own {
            value = self.node(Op::Bitcast, Ty::Int(bits), &[value]);
        }
        match (bits.cmp(&own.bits()), Ty::Int(bits as u8)) {
            (std::cmp::Ordering::Equal, _) => value,
            (std::cmp::Ordering::Less, ty) => self.node(Op::Trunc, ty, &[value]),
            (std::cmp::Ordering::Greater, ty) => self.node(if signed { Op::SExt } else { Op::ZExt }, ty, &[value]),
        }
    }

    /// A pointer or an integer after so many steps.
    pub(super) fn stepped(&mut self, value: NodeId, steps: NodeId, step: i64) -> NodeId {
        let step = self.function.constant(Ty::Int(self.function[value].ty.bits() as u8), step as u128);
        self.stepped_by(value, steps, step)
    }

    pub(super) fn stepped_by(&mut self, value: NodeId, steps: NodeId, step: NodeId) -> NodeId {
        let ty = self.function[value].ty;
        let steps = self.resize(steps, ty.bits(), false);
        let distance = self.binary(Op::Mul, steps, step);
        self.binary(if matches!(ty, Ty::Ptr(_)) { Op::PtrAdd } else { Op::Add }, value, distance)
    }

    /// The sum of some terms and a constant: a pointer if one term is, and else an integer of so many bits.
    pub(super) fn sum(&mut self, terms: &Terms, constant: i64, bits: u32) -> NodeId {
        let is_base = |function: &Function, it: &(NodeId, i64)| matches!(function[it.0].ty, Ty::Ptr(_)) && it.1 == 1;
        let base = terms.iter().position(|it| is_base(self.function, it));
        let zero = self.function.constant(Ty::Int(bits as u8), 0);
        let others = terms.iter().enumerate().filter(|it| Some(it.0) != base);
        let sum = others.fold(base.map_or(zero, |it| terms[it].0), |sum, (_, it)| self.stepped(sum, it.0, it.1));
        let one = self.function.constant(WORD, 1);
        self.stepped(sum, one, constant)
    }

    /// Runs `arm` if a condition holds. Each pair is what an output is without it, and with it.
    pub(super) fn guard(
        &mut self,
        condition: NodeId,
        probability: f32,
        arm: Vec<NodeId>,
        values: impl IntoIterator<Item = (NodeId, NodeId)>,
    ) -> Vec<NodeId> {
        let function = &mut *self.function;
        let output = |(default, given): (NodeId, NodeId)| GammaOutput {
            port: function.add_port(function[default].ty, self.at),
            default,
            results: smallvec![(1, given)],
        };
        let outputs: Vec<GammaOutput> = values.into_iter().map(output).collect();
        let ports = outputs.iter().map(|it| it.port).collect();
        let arms = smallvec![function.add_region(), function.regions.push(arm)];
        let hint = Hint { probability: Some(probability), ..Hint::default() };
        let gamma = function.gammas.push(Gamma { arms, cases: None, outputs, hint });
        self.nodes.push(function.add(Node::new(Op::Gamma(gamma), Ty::Unit, &[condition], self.at)));
        ports
    }
}

/// Narrow values that have been extended as if they did not wrap, which must be checked. They differ by constants.
pub(super) struct Extension {
    narrow: Affine,
    pub(super) format: Format,
    /// The extension of one of them on the first trip, and how far the others lie below and above it.
    pub(super) first: NodeId,
    pub(super) spread: (i64, i64),
    pub(super) stride: i64,
}

/// What is known of the scalar values of a loop.
pub(super) struct Scalars<'a> {
    /// It runs before the loop.
    pub(super) code: Code<'a>,
    theta: ThetaId,
    /// The values that the loop defines.
    defined: FxHashSet<NodeId>,
    invariants: FxHashMap<NodeId, Option<NodeId>>,
    affines: FxHashMap<NodeId, Option<Affine>>,
    widened: FxHashMap<(NodeId, bool), NodeId>,
    pub(super) extensions: Vec<Extension>,
}

impl<'a> Scalars<'a> {
    /// The variables of any loops within it are taken for invariants.
    pub(super) fn of_loop(function: &'a mut Function, node: NodeId, theta: ThetaId) -> Scalars<'a> {
        let nodes = function.nodes_in(function[theta].body);
        let defined = nodes.iter().flat_map(|&id| function.output_ports(id).into_iter().chain([id]));
        let defined = defined.chain(function[theta].variables.iter().map(|it| it.port)).collect();
        let (code, (invariants, affines, widened)) =
            (Code { at: function[node].at, function, nodes: Vec::new() }, Default::default());
        let mut scalars = Scalars { code, theta, defined, invariants, affines, widened, extensions: Vec::new() };
        scalars.find_counters(theta);
        scalars
    }

    /// Says that these are no invariants either.
    pub(super) fn define(&mut self, values: impl IntoIterator<Item = NodeId>) {
        self.defined.extend(values);
    }

    /// Finds the variables to which each trip adds a constant.
    fn find_counters(&mut self, theta: ThetaId) {
        for variable in self.code.function[theta].variables.clone() {
            let function = &*self.code.function;
            let (mut value, mut stride, mut is_exact) = (variable.next, Some(0i64), true);
            while let (Op::Add | Op::PtrAdd, &[from, step]) = (function[value].op, &function[value].operands[..])
                && self.defined.contains(&value)
            {
                stride = stride.zip(function.constant_signed(step)).and_then(|(sum, it)| sum.checked_add(it as i64));
                is_exact &= function[value].flags.contains(Flags::NO_SIGNED_WRAP);
                value = from;
            }
            if value == variable.port
                && let Some(stride) = stride.filter(|it| (-REACH..REACH).contains(it))
                && let Some(start) = self.affine(variable.initial)
            {
                self.affines.insert(value, Some(Affine { stride, is_exact: is_exact && start.is_exact, ..start }));
            }
        }
    }

    /// The variable whose next value this is.
    pub(super) fn variable_of(&self, next: NodeId) -> Option<ThetaVariable> {
        self.code.function[self.theta].variables.iter().copied().find(|it| it.next == next)
    }

    /// The start and the step of a variable to which each trip adds one invariant.
    pub(super) fn ramp(&mut self, port: NodeId) -> Option<(NodeId, NodeId)> {
        let function = &*self.code.function;
        let variable = *function[self.theta].variables.iter().find(|it| it.port == port)?;
        let terms = function.operands_of(Op::Add, variable.next)?;
        Some((variable.initial, self.invariant(terms[1 - terms.iter().position(|&it| it == port)?])?))
    }

    /// What each trip adds to a variable, if that is the same.
    pub(super) fn step(&mut self, variable: &ThetaVariable) -> Option<NodeId> {
        let ty = Ty::Int(self.code.function[variable.port].ty.bits() as u8);
        match self.affines.get(&variable.port) {
            Some(Some(counter)) => Some(self.code.function.constant(ty, counter.stride as u128)),
            _ => self.ramp(variable.port).map(|it| it.1),
        }
    }

    /// Whether a value is computed from no variable but those that count.
    pub(super) fn is_fresh(&mut self, value: NodeId, budget: &mut u32) -> bool {
        let node = self.code.function[value].clone();
        *budget = budget.saturating_sub(1);
        match node.op {
            _ if !self.defined.contains(&value) => true,
            Op::Port => self.is_known_affine(value),
            Op::Load(_) => true,
            _ => *budget > 0 && node.operands.iter().all(|&it| self.is_fresh(it, budget)),
        }
    }

    /// Whether a value was found to be affine on the way to an address or to the loop's test.
    pub(super) fn is_known_affine(&self, value: NodeId) -> bool {
        matches!(self.affines.get(&value), Some(Some(_)))
    }

    /// Makes a load before the loop. If it `stays`, it gives the same on each trip.
    pub(super) fn hoist_load(&mut self, load: NodeId, address: NodeId, stays: bool) -> NodeId {
        let Node { op, ty, flags, at, .. } = self.code.function[load];
        let copy = self.code.function.add(Node::new(op, ty, &[address], at).with(flags));
        self.code.nodes.push(copy);
        self.invariants.insert(load, stays.then_some(copy));
        copy
    }

    /// What stands for a value before the loop, if it is the same on each trip.
    pub(super) fn invariant(&mut self, value: NodeId) -> Option<NodeId> {
        if !self.defined.contains(&value) {
            return Some(value);
        } else if let Some(&known) = self.invariants.get(&value) {
            return known;
        }
        let node = self.code.function[value].clone();
        let is_pure = node.state_use() == StateUse::None && !matches!(node.op, Op::Port | Op::Result(_));
        let operands: Option<SmallVec<[NodeId; 4]>> =
            is_pure.then(|| node.operands.iter().map(|&it| self.invariant(it)).collect()).flatten();
        let copy = operands.map(|operands| self.code.node(node.op, node.ty, &operands));
        self.invariants.insert(value, copy);
        copy
    }

    pub(super) fn affine(&mut self, value: NodeId) -> Option<Affine> {
        if let Some(known) = self.affines.get(&value) {
            return known.clone();
        }
        let ty = self.code.function[value].ty;
        matches!(ty, Ty::Int(..=64) | Ty::Ptr(_)).then_some(())?;
        let found = match self.invariant(value) {
            Some(invariant) => Some(self.of_invariant(invariant)),
            None => self.derive(value),
        };
        self.affines.insert(value, found.clone());
        found
    }

    /// Takes a constant off, so that neighbours are seen to be such.
    fn of_invariant(&self, value: NodeId) -> Affine {
        let (function, node) = (&*self.code.function, &self.code.function[value]);
        let constant = |value: NodeId| function.constant_signed(value).map(|it| it as i64);
        let is_exact = node.ty.bits() == 64 || node.flags.contains(Flags::NO_SIGNED_WRAP);
        match (node.op, &node.operands[..]) {
            (Op::Const(_), _) if matches!(node.ty, Ty::Int(_)) => constant(value).map(Affine::number),
            (Op::Add | Op::PtrAdd, &[rest, term]) if is_exact => {
                constant(term).map(|constant| Affine { constant, ..Affine::of(rest) })
            }
            _ => None,
        }
        .unwrap_or_else(|| Affine::of(value))
    }

    fn derive(&mut self, value: NodeId) -> Option<Affine> {
        let node = self.code.function[value].clone();
        let (&first, last) = (node.operands.first()?, node.operands[node.operands.len() - 1]);
        let constant = self.code.function.constant_signed(last).map(|it| it as i64);
        let found = match node.op {
            Op::Add | Op::PtrAdd => self.affine(first)?.plus(self.affine(last)?)?,
            Op::Sub => self.affine(first)?.minus(self.affine(last)?)?,
            Op::Neg => self.affine(first)?.times(-1)?,
            Op::Not => Affine::number(-1).minus(self.affine(first)?)?,
            Op::Mul => self.affine(first)?.times(constant?)?,
            Op::Shl => self.affine(first)?.times(1 << constant.filter(|it| (0..28).contains(it))?)?,
            Op::Trunc => {
                let mut wide = self.affine(first)?;
                wide.terms.iter_mut().for_each(|it| it.0 = self.resized(it.0, node.ty, true));
                wide.terms.sort_unstable();
                wide
            }
            Op::ZExt | Op::SExt if node.ty == WORD => return self.extend(first, node.op == Op::SExt),
            _ => return None,
        };
        Some(Affine { is_exact: found.is_exact && node.flags.contains(Flags::NO_SIGNED_WRAP), ..found })
    }

    /// Makes an extension to a word only once, so that equal ones are seen to be such.
    fn resized(&mut self, value: NodeId, ty: Ty, signed: bool) -> NodeId {
        if ty != WORD {
            return self.code.resize(value, ty.bits(), signed);
        }
        *self.widened.entry((value, signed)).or_insert_with(|| self.code.resize(value, 64, signed))
    }

    fn extend(&mut self, value: NodeId, signed: bool) -> Option<Affine> {
        let (mut narrow, bits) = (self.affine(value)?, self.code.function[value].ty.bits());
        let grows_from_zero = narrow.terms.is_empty() && narrow.constant >= 0 && narrow.stride >= 0;
        if narrow.is_exact && (signed || grows_from_zero) {
            narrow.terms.iter_mut().for_each(|it| it.0 = self.resized(it.0, WORD, true));
            narrow.terms.sort_unstable();
            return Some(narrow);
        }
        let (format, stride) = (Format::new(bits as u8, signed), narrow.stride);
        (-REACH..REACH).contains(&stride).then_some(())?;
        let is_like = |it: &Extension| (&it.narrow.terms, it.stride, it.format) == (&narrow.terms, stride, format);
        let index = self.extensions.iter().position(is_like).unwrap_or_else(|| {
            let first = self.code.sum(&narrow.terms, narrow.constant, bits);
            let first = self.code.resize(first, 64, signed);
            self.extensions.push(Extension { narrow: narrow.clone(), format, first, spread: (0, 0), stride });
            self.extensions.len() - 1
        });
        let known = &mut self.extensions[index];
        let distance = narrow.constant.wrapping_sub(known.narrow.constant);
        let distance = Format::new(bits as u8, true).wrap(distance.into()) as i64;
        known.spread = (known.spread.0.min(distance), known.spread.1.max(distance));
        let first = known.first;
        self.of_invariant(first).plus(Affine { stride, ..Affine::number(distance) })
    }
}
