//! Builds the half branch: one arm runs ahead of the test, and the other, if it is meant, overwrites its results. That
//! spares the jump from the end of one arm past the other.

use weir_graph::{Builder, Flags, Function, GammaId, NodeId, Op};

/// Where each arm only adds a constant to the same value: that value, and the two constants.
pub(super) fn offsets(function: &Function, gamma: GammaId) -> Option<(NodeId, [u128; 2])> {
    let gamma = &function[gamma];
    let [output] = &gamma.outputs[..] else { return None };
    let sum = |arm: u32| {
        let value = output.result(arm);
        let is_alone = function[gamma.arms[arm as usize]] == [value] && function[value].op == Op::Add;
        Some((
            *function[value].operands.first().filter(|_| is_alone)?,
            function.constant_bits(function[value].operands[1])?,
        ))
    };
    let (no, yes) = (sum(0)?, sum(1)?);
    (no.0 == yes.0).then_some((no.0, [no.1, yes.1]))
}

/// Puts a gamma after what it takes out of its `early` arm.
pub(super) fn halve(builder: &mut Builder, node: NodeId, early: u32) {
    let Op::Gamma(gamma) = builder.function[node].op else { panic!("only gammas are halved") };
    let arm = builder.function[gamma].arms[early as usize];
    if let Some((value, constants)) = offsets(builder.function, gamma) {
        return add_afterwards(builder, node, gamma, early, value, constants);
    }
    for inner in std::mem::take(&mut builder.function[arm]) {
        let flags = &mut builder.function[inner].flags;
        *flags = (*flags - (Flags::NO_SIGNED_WRAP | Flags::EXACT)) | Flags::AHEAD;
        builder.nodes.push(inner);
    }
    for index in 0..builder.function[gamma].outputs.len() {
        let output = &builder.function[gamma].outputs[index];
        let (value, other) = (output.result(early), output.result(1 - early));
        if matches!(builder.function[value].op, Op::Const(_) | Op::Global(_)) && value != other {
            let ahead = builder.flagged(Op::Materialize, builder.function[value].ty, Flags::AHEAD, &[value]);
            builder.function[gamma].outputs[index].set_result(early, ahead);
        }
    }
    builder.nodes.push(node);
}

/// Adds one arm's constant after the gamma, and leaves the other arm the difference.
fn add_afterwards(
    builder: &mut Builder,
    node: NodeId,
    gamma: GammaId,
    early: u32,
    value: NodeId,
    constants: [u128; 2],
) {
    let function = &mut *builder.function;
    let (output, shared) = (function[gamma].outputs[0].clone(), constants[early as usize]);
    let (ty, rest) = (function[value].ty, output.result(1 - early));
    function[rest].operands[1] = function.constant(ty, constants[1 - early as usize].wrapping_sub(shared));
    function[rest].flags = Flags::empty();
    let arm = function[gamma].arms[early as usize];
    function[arm].clear();
    let port = function.add_port(ty, builder.at);
    function[gamma].outputs[0].port = port;
    function[gamma].outputs[0].set_result(early, value);
    function[gamma].outputs[0].set_result(1 - early, rest);
    let operands = [port, function.constant(ty, shared)];
    function[output.port] = weir_graph::Node::new(Op::Add, ty, &operands, builder.at);
    builder.nodes.extend([node, output.port]);
}
