//! Finds the values of a loop that are linear in its counters, and builds what they are on the first trip.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::rewrite::counters::{Counter, Loop};
use crate::{Builder, Function, NodeId, Op, Ty};

const TERM_LIMIT: usize = 4;

/// A multiple of an invariant or of a counter's port.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Term {
    value: NodeId,
    /// Whether a narrower value is extended by its sign.
    signed: bool,
    factor: i64,
}

/// A sum, modulo the width of its type. That of a pointer has just one term which is a pointer.
#[derive(Clone)]
pub(super) struct Linear {
    pub(super) ty: Ty,
    /// Sorted.
    pub(super) terms: SmallVec<[Term; TERM_LIMIT]>,
    pub(super) constant: i64,
    /// What each trip adds.
    pub(super) stride: i64,
}

impl Linear {
    fn of(ty: Ty, value: NodeId, signed: bool) -> Linear {
        Linear { ty, terms: smallvec![Term { value, signed, factor: 1 }], constant: 0, stride: 0 }
    }

    /// `value` is the counter before or after its step.
    fn counting(ty: Ty, counter: &Counter, value: NodeId, signed: bool) -> Linear {
        let stride = counter.step as i64;
        let constant = if value == counter.stepped { stride } else { 0 };
        Linear { constant, stride, ..Linear::of(ty, counter.variable.port, signed) }.times(1)
    }

    fn times(mut self, factor: i64) -> Linear {
        let numbers = self.terms.iter_mut().map(|term| &mut term.factor).chain([&mut self.constant, &mut self.stride]);
        numbers.for_each(|number| *number = self.ty.signed(number.wrapping_mul(factor) as u128) as i64);
        self
    }

    fn plus(mut self, other: Linear) -> Option<Linear> {
        self.terms.extend(other.terms);
        self.terms.sort_unstable();
        self.constant = self.constant.wrapping_add(other.constant);
        self.stride = self.stride.wrapping_add(other.stride);
        (self.terms.len() <= TERM_LIMIT).then(|| self.times(1))
    }

    /// Its value on the first trip: a constant, and the terms that are not constant then.
    pub(super) fn start(&self, function: &Function, found: &Loop) -> (i64, SmallVec<[Term; TERM_LIMIT]>) {
        let (mut constant, mut terms) = (self.constant, SmallVec::new());
        for &term in &self.terms {
            let counter = found.counters.iter().find(|it| it.variable.port == term.value);
            let value = counter.map_or(term.value, |it| it.variable.initial);
            match function.constant_bits(value).filter(|_| matches!(function[value].ty, Ty::Int(_))) {
                Some(bits) => {
                    let number = if term.signed { function[value].ty.signed(bits) as i64 } else { bits as i64 };
                    constant = constant.wrapping_add(number.wrapping_mul(term.factor));
                }
                None => terms.push(Term { value, ..term }),
            }
        }
        (self.ty.signed(constant as u128) as i64, terms)
    }

    /// The pointer to which all the rest is added.
    pub(super) fn base(&self, function: &Function) -> Option<NodeId> {
        self.terms.iter().map(|term| term.value).find(|&value| matches!(function[value].ty, Ty::Ptr(_)))
    }

    /// Whether the linker knows its value on the first trip.
    pub(super) fn starts_fixed(&self, function: &Function, found: &Loop) -> bool {
        let is_fixed =
            |term: &Term| matches!(function[function.base_and_offset(term.value).0].op, Op::Global(_) | Op::Const(_));
        self.start(function, found).1.iter().all(is_fixed)
    }

    /// Builds its value on the first trip.
    pub(super) fn build_start(&self, builder: &mut Builder, found: &Loop) -> NodeId {
        let (constant, mut terms) = self.start(builder.function, found);
        let integer = Ty::Int(self.ty.bits() as u8);
        terms.sort_by_key(|term| matches!(builder.function[term.value].ty, Ty::Int(_)));
        let mut parts: SmallVec<[NodeId; TERM_LIMIT]> = SmallVec::new();
        for Term { value, signed, factor } in terms {
            let value = builder.resize(value, integer, signed);
            parts.push(if factor == 1 { value } else { builder.with_constant(Op::Mul, value, factor as u128) });
        }
        parts.push(builder.function.constant(integer, constant as u128));
        let op = if self.ty == integer { Op::Add } else { Op::PtrAdd };
        parts.into_iter().reduce(|sum, part| builder.node(op, self.ty, &[sum, part])).expect("there is the constant")
    }
}

/// The values of a loop that are linear in its counters.
pub(super) struct Linears(FxHashMap<NodeId, Linear>);

impl Linears {
    pub(super) fn new(function: &Function, found: &Loop) -> Linears {
        let mut linears = Linears(FxHashMap::default());
        for counter in &found.counters {
            for value in [counter.variable.port, counter.stepped] {
                linears.0.insert(value, Linear::counting(function[value].ty, counter, value, false));
            }
        }
        for &(id, _) in &found.nodes {
            if let Some(linear) = linears.derive(function, found, id) {
                linears.0.entry(id).or_insert(linear);
            }
        }
        linears
    }

    pub(super) fn get(&self, value: NodeId) -> Option<&Linear> {
        self.0.get(&value)
    }

    fn derive(&self, function: &Function, found: &Loop, id: NodeId) -> Option<Linear> {
        let (node, ty) = (&function[id], function[id].ty);
        matches!(ty, Ty::Int(..=64) | Ty::Ptr(_)).then_some(())?;
        let constant = |index: usize| function.constant_signed(node.operands[index]).map(|it| it as i64);
        let operand = |index: usize| {
            let (value, ty) = (node.operands[index], function[node.operands[index]].ty);
            match constant(index).filter(|_| matches!(ty, Ty::Int(_))) {
                Some(constant) => Some(Linear { ty, terms: SmallVec::new(), constant, stride: 0 }),
                None if found.defined.contains(&value) => self.get(value).cloned(),
                None => Some(Linear::of(ty, value, false)),
            }
        };
        match node.op {
            Op::Add | Op::PtrAdd => operand(0)?.plus(operand(1)?),
            Op::Sub => operand(0)?.plus(operand(1)?.times(-1)),
            Op::Neg => Some(operand(0)?.times(-1)),
            Op::Mul => Some(operand(0)?.times(constant(1)?)),
            Op::Shl => Some(operand(0)?.times(1 << constant(1).filter(|count| (0..ty.bits().into()).contains(count))?)),
            Op::ZExt | Op::SExt | Op::Trunc => {
                let (value, signed) = (node.operands[0], node.op == Op::SExt);
                let counter = found.counters.iter().find(|it| [it.variable.port, it.stepped].contains(&value))?;
                (node.op == Op::Trunc || counter.can_extend(value, signed))
                    .then(|| Linear::counting(ty, counter, value, signed))
            }
            _ => None,
        }
    }
}

impl Term {
    /// Whether it is a counter that does not start at a constant.
    pub(super) fn counts_from_unknown(&self, function: &Function, found: &Loop) -> bool {
        found
            .counters
            .iter()
            .any(|it| it.variable.port == self.value && function.constant_bits(it.variable.initial).is_none())
    }
}
