//! Floating point that the machine lacks becomes calls of routines. Where no register takes such a value, it becomes an
//! integer with the same bits.

use rustc_hash::FxHashMap;
use weir_graph::{Builder, FloatFormat, Function, Node, NodeId, Op, Ty};

use super::routines::{FloatOperation, Routine};
use super::{SoftFloats, replace};

const BYTE: Ty = Ty::Int(8);

/// Says whether it changed anything.
pub(super) fn soften(function: &mut Function, soft: SoftFloats) -> bool {
    let is_soft = |ty: Ty| match soft {
        SoftFloats::None => false,
        SoftFloats::Quadruple | SoftFloats::QuadrupleAsBits => ty == Ty::Float(FloatFormat::Binary128),
        SoftFloats::AllAsBits => ty.is_float(),
    };
    if !function.nodes.iter().any(|node| is_soft(node.ty)) {
        return false;
    }
    replace(function, |builder, id| {
        let Node { op, ty, operands, .. } = builder.function[id].clone();
        let is_lacking = is_soft(builder.function[*operands.first()?].ty) || is_soft(ty);
        is_lacking.then(|| soft_float(builder, op, ty, &operands))?
    });
    let mut leaves = FxHashMap::default();
    for id in function.nodes.indices().filter(|_| soft != SoftFloats::Quadruple) {
        match (function[id].op, Ty::Int(function[id].ty.bits() as u8)) {
            _ if !is_soft(function[id].ty) => {}
            (op @ (Op::Const(_) | Op::Undef), bits) => _ = leaves.insert(id, function.leaf(op, bits)),
            (_, bits) => function[id].ty = bits,
        }
    }
    function.map_all_uses(|value| leaves.get(&value).copied().unwrap_or(value));
    // A reinterpretation may now change nothing.
    replace(function, |builder, id| {
        let node = &builder.function[id];
        node.operands.first().copied().filter(|&it| node.op == Op::Bitcast && builder.function[it].ty == node.ty)
    });
    true
}

pub(super) fn soft_float(builder: &mut Builder, op: Op, ty: Ty, operands: &[NodeId]) -> Option<NodeId> {
    let from = builder.function[operands[0]].ty;
    let call = |builder: &mut Builder, routine: Routine, ty: Ty, operands: &[NodeId]| {
        builder.node(routine.op(0, false), ty, operands)
    };
    let signed = matches!(op, Op::SignedToFloat | Op::FloatToSigned);
    let (operation, format) = match (op, from, ty) {
        (Op::FNeg | Op::FAbs, ..) => {
            let (bits, sign) = (builder.reinterpret(operands[0], Ty::Int(ty.bits() as u8)), 1 << (ty.bits() - 1));
            let (op, mask) = if op == Op::FNeg { (Op::Xor, sign) } else { (Op::And, sign - 1) };
            let changed = builder.with_constant(op, bits, mask);
            return Some(builder.reinterpret(changed, ty));
        }
        (Op::FloatToFloat, Ty::Float(from), Ty::Float(to)) => {
            return Some(call(builder, Routine::Reformat { from, to }, ty, operands));
        }
        (Op::SignedToFloat | Op::UnsignedToFloat, _, Ty::Float(format)) => {
            let bits = from.bits().max(32) as u8;
            let value = builder.resize(operands[0], Ty::Int(bits), signed);
            return Some(call(builder, Routine::ToFloat { signed, bits, format }, ty, &[value]));
        }
        (Op::FloatToSigned | Op::FloatToUnsigned, Ty::Float(format), _) => {
            let bits = ty.bits().max(32) as u8;
            let whole = call(builder, Routine::FromFloat { signed, bits, format }, Ty::Int(bits), operands);
            return Some(builder.resize(whole, ty, false));
        }
        (_, Ty::Float(format), _) => (FloatOperation::of(op)?, format),
        _ => return None,
    };
    // Two operands this wide would not fit the registers of a plain call, but only a NaN differs from itself.
    if op == Op::Unordered && format != FloatFormat::Binary32 {
        let equal = Routine::Float(FloatOperation::Equal, format);
        let [left, right] = [operands[0], operands[1]].map(|it| call(builder, equal, BYTE, &[it, it]));
        let either = builder.binary(Op::Or, left, right);
        return Some(builder.with_constant(Op::Ne, either, 0));
    }
    let answer = call(builder, Routine::Float(operation, format), if op.is_comparison() { BYTE } else { ty }, operands);
    Some(match op {
        Op::FEq => builder.with_constant(Op::Eq, answer, 0),
        Op::FLt => builder.with_constant(Op::SLt, answer, 0),
        Op::FLe => builder.with_constant(Op::SLe, answer, 0),
        Op::Unordered => builder.with_constant(Op::Ne, answer, 0),
        _ => answer,
    })
}
