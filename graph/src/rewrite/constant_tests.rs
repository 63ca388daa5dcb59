//! Answers each `IsConstant` without optimizing, since no back end can.

use crate::{Function, Node, Op};

pub(super) fn settle_constant_tests(function: &mut Function) {
    for id in function.nodes.indices() {
        if let Node { op: Op::IsConstant, ty, at, ref operands, .. } = function[id] {
            let answer = function.constant(ty, function.constant_bits(operands[0]).is_some().into());
            function[id] = Node::new(Op::And, ty, &[answer, answer], at);
        }
    }
}
