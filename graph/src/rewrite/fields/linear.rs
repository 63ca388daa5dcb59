//! Reads an offset as a sum of scaled values and a constant, and a size as a count of some unit.
//!
//! Arithmetic that may wrap says nothing about the remainder by a record's size, so an offset is read through it only
//! where the operands' widths leave no room to wrap.

use smallvec::{SmallVec, smallvec};

use crate::evaluate::evaluate;
use crate::{Flags, Function, NodeId, Op, StateUse};

/// How many operations are looked through.
const DEPTH: u32 = 6;

/// The bits of a value that is made of constants alone.
pub(super) fn constant(function: &Function, value: NodeId) -> Option<u128> {
    fold(function, value, DEPTH)
}

fn fold(function: &Function, value: NodeId, depth: u32) -> Option<u128> {
    let node = &function[value];
    let Some(&first) = node.operands.first() else { return function.constant_bits(value) };
    if depth == 0 || !matches!(node.state_use(), StateUse::None | StateUse::LowerBound) {
        return None;
    }
    let operands: Option<SmallVec<[u128; 2]>> = node.operands.iter().map(|&it| fold(function, it, depth - 1)).collect();
    evaluate(node.op, node.ty, function[first].ty, &operands?)
}

/// A product's variable and its constant factor.
fn factors(function: &Function, value: NodeId) -> Option<(NodeId, u128)> {
    let node = &function[value];
    match (node.op, &node.operands[..]) {
        (Op::Mul, &[left, right]) => {
            constant(function, right).map(|it| (left, it)).or_else(|| Some((right, constant(function, left)?)))
        }
        (Op::Shl, &[left, right]) => {
            constant(function, right).filter(|&it| it + 1 < node.ty.bits().into()).map(|it| (left, 1 << it))
        }
        _ => None,
    }
}

/// Whether a value is so narrow that its product with this factor fits as a signed number.
fn is_narrow(function: &Function, value: NodeId, factor: u128) -> bool {
    let node = &function[value];
    matches!(node.op, Op::ZExt | Op::SExt)
        && function[node.operands[0]].ty.bits() + (128 - factor.leading_zeros()) < node.ty.bits()
}

/// Equal to the offset as a whole number, with each value read as signed.
#[derive(Default)]
pub(super) struct Linear {
    pub terms: SmallVec<[(NodeId, i64); 1]>,
    pub constant: i128,
}

impl Linear {
    pub fn of(function: &Function, offset: NodeId) -> Linear {
        let mut form = Linear::default();
        let is_read = form.add(function, offset, 1, DEPTH).is_some();
        if is_read { form } else { Linear { terms: smallvec![(offset, 1)], constant: 0 } }
    }

    fn add(&mut self, function: &Function, value: NodeId, scale: i64, depth: u32) -> Option<()> {
        let node = &function[value];
        if let Some(bits) = constant(function, value) {
            self.constant += i128::from(scale.checked_mul(node.ty.signed(bits) as i64)?);
            return Some(());
        }
        let is_exact = node.flags.contains(Flags::NO_SIGNED_WRAP);
        // Below a product, all is a multiple of its factor, so there is no more to learn from a sum.
        let is_open = is_exact && depth > 0 && scale.unsigned_abs() == 1;
        match (node.op, factors(function, value)) {
            (_, Some((value, factor))) if depth > 0 && (is_exact || is_narrow(function, value, factor)) => {
                self.add(function, value, scale.checked_mul(node.ty.signed(factor) as i64)?, depth - 1)
            }
            (Op::Neg, _) if is_open => self.add(function, node.operands[0], -scale, depth - 1),
            (Op::Add | Op::Sub, _) if is_open => {
                self.add(function, node.operands[0], scale, depth - 1)?;
                self.add(function, node.operands[1], if node.op == Op::Add { scale } else { -scale }, depth - 1)
            }
            _ => {
                self.terms.push((value, scale));
                Some(())
            }
        }
    }
}

/// A number of bytes: `unit`, times `count` if there is one. The product may wrap.
#[derive(Clone, Copy)]
pub(super) struct Size {
    pub count: Option<NodeId>,
    pub unit: u64,
}

impl Size {
    pub fn of(function: &Function, size: NodeId) -> Size {
        match (constant(function, size), factors(function, size)) {
            (Some(bytes), _) => Size { count: None, unit: bytes as u64 },
            (None, Some((count, unit))) if unit > 0 => Size { count: Some(count), unit: unit as u64 },
            _ => Size { count: Some(size), unit: 1 },
        }
    }

    pub fn may_wrap(self, function: &Function) -> bool {
        self.count.is_some_and(|count| !is_narrow(function, count, self.unit.into()))
    }
}
