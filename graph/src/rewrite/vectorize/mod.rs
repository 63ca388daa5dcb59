//! Puts vector loops before a counted theta. The theta stays, for the trips that are left and for the times
//! when a test before the loop finds that its arrays overlap.
//!
//! [`read`] turns the body into [`formula`]s, [`memory`] finds what may be reordered, and [`widths`] builds vector
//! nodes from what [`registers`] offers. [`plan`] builds the loop once to price it, and it is kept if it beats the scalar
//! one. Outside loops, [`runs`] makes vectors of neighbouring stores.
//!
//! `docs/vectors.md` lists the files by step. Addresses and trips are found here anew, and not by
//! [`counters`](super::counters): that takes only what is proved, and a test before the loop can make sure of the rest.
//!
//! Needs loops to be rotated, and comes before their counters are reduced.

mod accesses;
mod affine;
mod formula;
mod idioms;
mod inner;
mod loops;
mod memory;
mod nests;
mod plan;
mod products;
mod read;
mod reduce;
mod registers;
mod roll;
mod runs;
mod sequences;
mod shuffles;
mod sums;
mod trips;
mod values;
mod widths;

pub(super) use nests::unroll_nests;
pub(super) use runs::vectorize_runs;
use rustc_hash::FxHashMap;
pub(super) use sums::carry_sums;

use super::Context;
use super::alias::Aliasing;
use crate::estimate::Frequencies;
use crate::{Flags, Function, Op, RegionId, StateUse, ThetaId, VectorUnit};

/// The most nodes in a loop that is looked at.
const SIZE_LIMIT: u32 = 800;
/// A body that runs less often than this for each call is left as it is.
const COLD_LOOP: f32 = 0.02;
/// A function with more nodes than this seldom spends its time in one of its small loops.
const LARGE_FUNCTION: usize = 800;

/// What the vectorizer has to work with, and what the options allow.
#[derive(Clone, Copy, Debug)]
pub struct Vectorizing {
    pub unit: VectorUnit,
    /// Whether floating sums and products may be taken in any order.
    pub reassociates: bool,
    /// Whether the least and the greatest of floating values may be, too.
    pub assumes_finite: bool,
    /// Whether a gamma may become a blend.
    pub blends: bool,
    /// Whether vector loops are unrolled in large functions too.
    pub is_lavish: bool,
}

/// A vector loop stands beside its scalar one, so it is never the smaller.
fn for_loops(context: Context) -> Option<Vectorizing> {
    context.prices.vectors.filter(|_| !context.prices.for_size)
}

/// Takes the loops that are so short that they would be unrolled. Says whether any got vectors.
pub(super) fn vectorize_short_loops(function: &mut Function, context: Context) -> bool {
    vectorize(function, context, true)
}

/// Says whether any loop got vectors.
pub(super) fn vectorize_loops(function: &mut Function, context: Context) -> bool {
    vectorize(function, context, false)
}

fn vectorize(function: &mut Function, context: Context, is_early: bool) -> bool {
    let Some(how) = for_loops(context) else { return false };
    let is_candidate = |function: &Function, theta: ThetaId, levels: u8| {
        is_counted(function, theta, is_early)
            && is_plain(function, function[theta].body, context, levels, &mut { SIZE_LIMIT })
    };
    if !function.thetas.indices().any(|theta| is_candidate(function, theta, 0)) {
        return false;
    }
    let (aliasing, frequencies) = (Aliasing::new(context, function), Frequencies::new(context.module, function));
    let mut replacements = FxHashMap::default();
    let nodes = function.nodes_in(Function::BODY);
    let unrolls = how.is_lavish || nodes.len() <= LARGE_FUNCTION;
    // An outer loop gets vectors only if its inner one has got none.
    for node in nodes.into_iter().rev() {
        let Op::Theta(theta) = function[node].op else { continue };
        let inner = match is_candidate(function, theta, 0) {
            true => None,
            false if is_early || !is_candidate(function, theta, 1) => continue,
            false => match inner::inner_loop(function, theta) {
                Some(inner) if !replacements.contains_key(&inner.0) => Some(inner),
                _ => continue,
            },
        };
        if frequencies.of(function[theta].body) > COLD_LOOP {
            let (aliasing, frequencies) = (&aliasing, &frequencies);
            let site = loops::Site { context, how, aliasing, frequencies, is_early, unrolls, node, theta, inner };
            replacements.extend(site.vectorize(function).map(|nodes| (node, nodes)));
        }
    }
    if replacements.is_empty() {
        return false;
    }
    function.replace_nodes(|builder, id| replacements.remove(&id).map(|nodes| builder.nodes.extend(nodes)).is_some());
    function.thread_state();
    true
}

/// Whether a theta ends with a comparison: if `is_fixed`, with a constant.
fn is_counted(function: &Function, theta: ThetaId, is_fixed: bool) -> bool {
    let test = &function[function[theta].repeat];
    test.op.is_comparison() && (!is_fixed || test.operands.iter().any(|&it| function.constant_bits(it).is_some()))
}

/// Whether a region has only arithmetic, plain accesses, open two-way choices and so many levels of counted
/// loops; and no more nodes than `room`.
fn is_plain(function: &Function, region: RegionId, context: Context, levels: u8, room: &mut u32) -> bool {
    function[region].iter().all(|&id| {
        *room = room.saturating_sub(1);
        let node = &function[id];
        *room > 0
            && match node.op {
                Op::Gamma(gamma) => {
                    let gamma = &function[gamma];
                    let is_open = context.prices.vectors.is_some_and(|it| it.blends)
                        && gamma.cases.is_none()
                        && gamma.hint.order.is_none();
                    is_open && gamma.arms.iter().all(|&arm| is_plain(function, arm, context, levels, room))
                }
                Op::Theta(theta) => {
                    levels > 0
                        && is_counted(function, theta, false)
                        && is_plain(function, function[theta].body, context, levels - 1, room)
                }
                Op::Load(_) | Op::Store(_) => !node.flags.contains(Flags::VOLATILE) && !node.ty.is_vector(),
                Op::Lanes(..) => false,
                Op::Call(_) => read::rounding_of(context.module, function, id).is_some(),
                _ => node.state_use() == StateUse::None,
            }
    })
}
