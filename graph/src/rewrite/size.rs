//! Estimates how many instructions a node becomes.

use super::Prices;
use crate::{Function, NodeId, Op, Ty};

/// About how many instructions a node becomes on a machine whose registers hold any value, without its regions.
pub(super) fn size_of(function: &Function, id: NodeId) -> u32 {
    let node = &function[id];
    match node.op {
        Op::SlotStart(_) | Op::SlotEnd(_) | Op::Result(_) | Op::Bitcast | Op::Trunc | Op::ZExt | Op::Unreachable => 0,
        Op::PtrAdd => function.constant_bits(node.operands[1]).is_none().into(),
        Op::Call(_) | Op::Assembly(_) => 1 + node.operands.len() as u32,
        Op::Copy | Op::Fill => 4,
        Op::Gamma(gamma) => function[gamma].arms.len() as u32 - 1,
        Op::Theta(_) => 3,
        _ => 1,
    }
}

/// The same for the machine at hand. Where registers are narrow, a value takes an instruction for each of them, and an
/// instruction with an address or a long constant in it counts twice.
pub(super) fn code_size(function: &Function, id: NodeId, prices: &Prices) -> u32 {
    if prices.register_bits >= 32 {
        return size_of(function, id);
    }
    let node = &function[id];
    let words = |value: NodeId| match (function[value].op, &function[value].operands[..]) {
        (Op::ZExt | Op::SExt, &[narrow]) => prices.words(function[narrow].ty),
        _ => prices.words(function[value].ty),
    };
    let is_address = |value: NodeId| matches!(function[function.base_and_offset(value).0].op, Op::Global(_));
    let access = |ty: Ty| prices.words(ty) * (1 + u32::from(is_address(node.operands[0])));
    let constant = node.operands.get(1).and_then(|&it| function.constant_bits(it));
    let moved = |value: &NodeId| {
        prices
            .words(function[*value].ty)
            .min(function[*value].ty.bits().div_ceil(16) + u32::from(function[*value].op.is_leaf()))
    };
    match (node.op, constant) {
        (Op::Load(_), _) if node.ty == Ty::State => 2,
        (Op::Load(_), _) => access(node.ty),
        (Op::Store(_), _) => access(function[node.operands[1]].ty),
        (Op::Call(_), _) => 2 + node.operands[1..].iter().map(moved).sum::<u32>(),
        (Op::Shl | Op::LShr | Op::AShr | Op::RotateLeft, Some(count)) => {
            (words(node.operands[0]) * (count as u32 % 8).max(1)).min(3 + words(node.operands[0]))
        }
        (Op::Shl | Op::LShr | Op::AShr | Op::RotateLeft, None) => 4 + words(node.operands[0]),
        (Op::Mul | Op::SDiv | Op::UDiv | Op::SRem | Op::URem, _) => 3 + prices.words(node.ty),
        (Op::PtrAdd, None) => 1 + prices.words(node.ty),
        (Op::Add | Op::Sub | Op::Neg | Op::And | Op::Or | Op::Xor | Op::Not, _) => words(node.operands[0]),
        (op, _) if op.is_comparison() => words(node.operands[0]),
        _ if node.ty.is_float() => 2 + prices.words(node.ty),
        _ => size_of(function, id),
    }
}
