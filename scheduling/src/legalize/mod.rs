//! Rewrites a function, after `abi`, into operations that the target has.
//!
//! What it lacks is expanded into arithmetic or becomes a call of a library routine, and integers wider than a word
//! are split in halves. The simplifier then removes the halves that nothing needs.

mod narrow;
mod routines;
mod steady;
mod wide;

use weir_graph::{Builder, Function, NodeId, Op, RegionId, Ty};

pub use routines::{FloatOperation, Routine};

/// What a target's instruction selection takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Legality {
    /// The widest integer.
    pub word_bits: u8,
    pub pointer_bits: u8,
    pub has_population_count: bool,
    /// Whether it has no floating point and shifts one place at a time. Its selection splits wide values itself, since
    /// only there can a chain of carries be kept together.
    pub is_narrow: bool,
}

pub fn legalize(function: &mut Function, legality: &Legality) {
    if legality.is_narrow {
        if narrow::expand(function) {
            function.thread_state();
        }
        return;
    }
    let widest =
        function.nodes.iter().filter_map(|node| if let Ty::Int(bits) = node.ty { Some(bits) } else { None }).max();
    let mut bits = widest.unwrap_or(0);
    let splits = bits > legality.word_bits;
    while bits > legality.word_bits {
        wide::split(function, bits, Ty::Ptr(legality.pointer_bits));
        bits /= 2;
    }
    if !legality.has_population_count && function.nodes.iter().any(|node| node.op == Op::PopCount) {
        expand_population_counts(function, Function::BODY);
    }
    if splits {
        function.thread_state();
    }
}

fn expand_population_counts(function: &mut Function, region: RegionId) {
    let mut nodes = Vec::new();
    for node in std::mem::take(&mut function[region]) {
        function.subregions(node).to_vec().into_iter().for_each(|inner| expand_population_counts(function, inner));
        if function[node].op == Op::PopCount {
            let (at, value) = (function[node].at, function[node].operands[0]);
            count_population(&mut Builder { at, function, nodes: &mut nodes }, value);
            let last = nodes.pop().expect("an expansion ends with its value");
            function[node] = function[last].clone();
        }
        nodes.push(node);
    }
    function[region] = nodes;
}

/// A 1 in each byte.
const BYTES: u128 = u128::MAX / 0xff;

fn count_population(builder: &mut Builder, value: NodeId) -> NodeId {
    let counts = count_in_bytes(builder, value);
    let sums = builder.with_constant(Op::Mul, counts, BYTES);
    builder.shift(Op::LShr, sums, builder.function[value].ty.bits() - 8)
}

/// Gives each byte the number of its set bits: adds them up in pairs, then in fours and in eights.
fn count_in_bytes(builder: &mut Builder, value: NodeId) -> NodeId {
    let odd = builder.shift(Op::LShr, value, 1);
    let odd = builder.with_constant(Op::And, odd, 0x55 * BYTES);
    let pairs = builder.binary(Op::Sub, value, odd);
    let upper = builder.shift(Op::LShr, pairs, 2);
    let [lower, upper] = [pairs, upper].map(|half| builder.with_constant(Op::And, half, 0x33 * BYTES));
    let fours = builder.binary(Op::Add, lower, upper);
    let upper = builder.shift(Op::LShr, fours, 4);
    let eights = builder.binary(Op::Add, fours, upper);
    builder.with_constant(Op::And, eights, 0x0f * BYTES)
}
