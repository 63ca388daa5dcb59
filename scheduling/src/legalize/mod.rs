//! Rewrites a function, after `abi`, into operations that the target has.
//!
//! What it lacks is expanded into arithmetic or becomes a call of a library routine, and integers wider than a word
//! are split in halves. The simplifier then removes the halves that nothing needs.

mod bits;
mod floats;
mod narrow;
mod routines;
mod steady;
mod unaligned;
mod wide;

use rustc_hash::FxHashMap;
use weir_graph::{Builder, Function, NodeId, Ty};

pub use routines::{FloatOperation, Routine};

/// What a target's instruction selection takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Legality {
    /// The widest integer.
    pub word_bits: u8,
    pub pointer_bits: u8,
    pub has_population_count: bool,
    /// Whether it counts zeros and swaps bytes.
    pub has_bit_operations: bool,
    /// The narrowest integer that it rotates.
    pub least_rotation: u8,
    pub has_unaligned_access: bool,
    pub soft_floats: SoftFloats,
    /// Whether it has no floating point and shifts one place at a time. Its selection splits wide values itself, since
    /// only there can a chain of carries be kept together. The fields from `has_population_count` on then do not count.
    pub is_narrow: bool,
}

/// The floating formats that take routines. *As bits*, their values become integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SoftFloats {
    None,
    Quadruple,
    QuadrupleAsBits,
    AllAsBits,
}

impl Legality {
    /// A machine that lacks only a population count.
    pub const fn wide(bits: u8) -> Legality {
        Legality {
            word_bits: bits,
            pointer_bits: bits,
            has_population_count: false,
            has_bit_operations: true,
            least_rotation: 8,
            has_unaligned_access: true,
            soft_floats: SoftFloats::None,
            is_narrow: false,
        }
    }

    pub const fn narrow(word_bits: u8) -> Legality {
        Legality { word_bits, is_narrow: true, ..Legality::wide(16) }
    }
}

pub fn legalize(function: &mut Function, legality: &Legality) {
    if if legality.is_narrow { narrow::expand(function) } else { expand(function, legality) } {
        function.thread_state();
    }
}

/// Says whether the state edges must be threaded again.
fn expand(function: &mut Function, legality: &Legality) -> bool {
    let mut changed = floats::soften(function, legality.soft_floats);
    let widths = function.nodes.iter().filter_map(|node| if let Ty::Int(bits) = node.ty { Some(bits) } else { None });
    let mut bits = widths.max().unwrap_or(0);
    while bits > legality.word_bits {
        wide::split(function, bits, Ty::Ptr(legality.pointer_bits));
        (bits, changed) = (bits / 2, true);
    }
    if function.nodes.iter().any(|node| bits::is_lacking(node, legality)) {
        replace(function, |builder, id| bits::expansion(builder, id, legality));
    }
    changed | (!legality.has_unaligned_access && unaligned::split(function))
}

/// Puts in the place of each node the value that `expansion` builds for it, if it builds one. Says whether it did.
fn replace(function: &mut Function, mut expansion: impl FnMut(&mut Builder, NodeId) -> Option<NodeId>) -> bool {
    let mut replacements = FxHashMap::default();
    function.replace_nodes(|builder, id| expansion(builder, id).map(|value| replacements.insert(id, value)).is_some());
    if !replacements.is_empty() {
        function.map_all_uses(|value| {
            std::iter::successors(Some(value), |it| replacements.get(it).copied()).last().unwrap_or(value)
        });
    }
    !replacements.is_empty()
}
