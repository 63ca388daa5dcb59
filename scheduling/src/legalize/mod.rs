//! Rewrites a function, after `abi`, into operations that the target has.
//!
//! What it lacks is expanded into arithmetic or becomes a call of a library routine, and integers wider than a word
//! are split in halves. The simplifier then removes the halves that nothing needs.

mod routines;
mod split;

use weir_graph::{Builder, FloatFormat, Function, NodeId, Op, RegionId, Ty};

pub use routines::{ROUTINES, routine_number};

/// What a target's instruction selection takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Legality {
    /// The widest integer.
    pub word_bits: u8,
    pub has_population_count: bool,
}

pub fn legalize(function: &mut Function, legality: &Legality) {
    let word = u32::from(legality.word_bits);
    let is_expanded = |function: &Function, node: NodeId| match function[node].op {
        Op::PopCount => !legality.has_population_count && function[node].ty.bits() <= word,
        _ => routines::is_soft_float(function, node),
    };
    let is_wide = |ty: Ty| matches!(ty, Ty::Int(bits) if bits > legality.word_bits);
    let splits = function.nodes.iter().any(|node| is_wide(node.ty));
    let expands =
        splits || function.nodes.iter().any(|it| it.op == Op::PopCount || it.ty == Ty::Float(FloatFormat::Binary128));
    let mut bits = 128;
    while splits && bits > legality.word_bits {
        split::split(function, bits);
        bits /= 2;
    }
    if expands {
        expand_region(function, Function::BODY, &is_expanded);
        function.thread_state();
    }
}

fn expand_region(function: &mut Function, region: RegionId, is_expanded: &dyn Fn(&Function, NodeId) -> bool) {
    let mut nodes = Vec::new();
    for node in std::mem::take(&mut function[region]) {
        function.subregions(node).to_vec().into_iter().for_each(|inner| expand_region(function, inner, is_expanded));
        if is_expanded(function, node) {
            let builder = &mut Builder { at: function[node].at, function, nodes: &mut nodes };
            match builder.function[node].op {
                Op::PopCount => count_population(builder, builder.function[node].operands[0]),
                _ => routines::call_soft_float(builder, node),
            };
            let last = nodes.pop().expect("an expansion ends with its value");
            function[node] = function[last].clone();
        }
        nodes.push(node);
    }
    function[region] = nodes;
}

/// Adds up the bits in pairs, then in fours and in bytes, and then the bytes by a multiplication.
fn count_population(builder: &mut Builder, value: NodeId) -> NodeId {
    let (bits, bytes) = (builder.function[value].ty.bits(), u128::MAX / 0xff);
    let odd = builder.shift(Op::LShr, value, 1);
    let odd = builder.with_constant(Op::And, odd, 0x55 * bytes);
    let pairs = builder.binary(Op::Sub, value, odd);
    let upper = builder.shift(Op::LShr, pairs, 2);
    let [lower, upper] = [pairs, upper].map(|half| builder.with_constant(Op::And, half, 0x33 * bytes));
    let fours = builder.binary(Op::Add, lower, upper);
    let upper = builder.shift(Op::LShr, fours, 4);
    let eights = builder.binary(Op::Add, fours, upper);
    let eights = builder.with_constant(Op::And, eights, 0x0f * bytes);
    let sums = builder.with_constant(Op::Mul, eights, bytes);
    builder.shift(Op::LShr, sums, bits - 8)
}
