//! How many bits the register of each node needs: as an unsigned number, and as a signed one. 64 says nothing.
//!
//! A constant is loaded with its sign. On RV64, arithmetic on 32 bits extends its result by the sign, and uses the
//! 64-bit instruction, which more often has a short form, where that gives the same.

use weir_graph::{Function, NodeId, Op, Ty};

use crate::risc::Risc;
use crate::riscv::RiscV;
use crate::select::Facts;

const UNKNOWN: (u8, u8) = (64, 64);

/// Of what a whole-register instruction gives, for the operations that also have a form for 32 bits.
fn in_whole_register(facts: &Facts, graph: &Function, node: NodeId) -> Option<(u8, u8)> {
    let operands = &graph[node].operands;
    let [(left, signed_left), (right, signed_right)] =
        [*operands.first()?, *operands.last()?].map(|it| (facts.width[it], facts.signed_width[it]));
    let (unsigned, signed) = match graph[node].op {
        Op::Add | Op::PtrAdd => (left.max(right) + 1, signed_left.max(signed_right) + 1),
        Op::Sub | Op::Neg => (64, signed_left.max(signed_right) + 1),
        Op::Mul => (left + right, signed_left + signed_right),
        Op::Shl => count(graph, node).map_or(UNKNOWN, |count| (left + count, signed_left + count)),
        _ => return None,
    };
    Some((unsigned.min(64), signed.min(unsigned + 1).min(64)))
}

/// Whether such an operation has 32 bits and may overflow them, so that RV64 needs that form.
pub(super) fn wraps(facts: &Facts, graph: &Function, node: NodeId) -> bool {
    graph[node].ty.bits() == 32 && in_whole_register(facts, graph, node).is_some_and(|(_, signed)| signed > 32)
}

pub(super) fn count(graph: &Function, shift: NodeId) -> Option<u8> {
    let operand = graph[shift].operands[1];
    let leaf = if graph[operand].op == Op::Materialize { graph[operand].operands[0] } else { operand };
    graph.constant_bits(leaf).map(|count| (count % u128::from(graph[shift].ty.bits())) as u8)
}

pub(super) fn of(isa: &Risc<RiscV>, facts: &Facts, graph: &Function, id: NodeId) -> (u8, u8) {
    let (node, word) = (&graph[id], 8 * isa.processor.word);
    let bits = node.ty.bits().min(64) as u8;
    let operand = |index: usize| (facts.width[node.operands[index]], facts.signed_width[node.operands[index]]);
    let from = || graph[node.operands[0]].ty.bits() as u8;
    let (by_sign, wider) = (
        |signed| if signed { (64, bits) } else { (bits, 64) },
        |a: (u8, u8), b: (u8, u8)| (a.0.max(b.0), a.1.max(b.1)),
    );
    let (unsigned, signed) = match (node.op, isa.arrives_extended(graph, id), in_whole_register(facts, graph, id)) {
        _ if node.ty.is_float() => UNKNOWN,
        (Op::Const(value), ..) => {
            let value = if node.ty == Ty::Bool { value.get() as i64 } else { node.ty.signed(value.get()) as i64 };
            (64 - value.leading_zeros() as u8, 65 - (value ^ value >> 63).leading_zeros() as u8)
        }
        (Op::Undef, ..) if bits < word => (0, 1),
        _ if node.ty == Ty::Bool => (1, 2),
        (_, Some(signed), _) => by_sign(signed),
        _ if wraps(facts, graph, id) => (64, 32),
        (_, _, Some(widths)) => widths,
        (Op::Load(_), ..) => by_sign(bits >= 32),
        (Op::Result(_), ..) if matches!(graph[node.operands[0]].op, Op::Load(_)) => by_sign(bits >= 32),
        (Op::Materialize | Op::Trunc, ..) => operand(0),
        (Op::ZExt, ..) => (operand(0).0.min(from()), 64),
        (Op::SExt, ..) => (if operand(0).0 < from() { operand(0).0 } else { 64 }, operand(0).1.min(from())),
        (Op::And, ..) => (operand(0).0.min(operand(1).0), wider(operand(0), operand(1)).1),
        (Op::Or | Op::Xor, ..) => wider(operand(0), operand(1)),
        (Op::Not, ..) => (64, operand(0).1),
        (Op::Select, ..) => wider(operand(1), operand(2)),
        (Op::LShr, ..) => match (count(graph, id).filter(|&it| it > 0), operand(0).0.min(bits)) {
            (Some(count), width) => (width.saturating_sub(count), 64),
            (None, 32) if bits == 32 => (64, 32),
            (None, width) => (width, 64),
        },
        (Op::AShr, ..) => (64, operand(0).1.min(bits).saturating_sub(count(graph, id).unwrap_or(0)).max(1)),
        (Op::UDiv | Op::URem, ..) => by_sign(bits == 32),
        (Op::SDiv | Op::SRem, ..) => (64, if bits == 32 { 32 } else { bits + 1 }),
        (Op::UMulHigh | Op::SMulHigh, ..) => by_sign(node.op == Op::SMulHigh),
        (Op::FloatToSigned | Op::FloatToUnsigned, ..) if bits <= 32 => (64, 32),
        (Op::Bitcast, ..) if graph[node.operands[0]].ty.is_float() => (64, bits),
        (Op::Bitcast, ..) => operand(0),
        // An `int`, or the small one with which a comparison answers.
        (Op::Routine { .. }, ..) => (64, bits),
        _ => UNKNOWN,
    };
    (unsigned, signed.min(unsigned + 1).min(word))
}
