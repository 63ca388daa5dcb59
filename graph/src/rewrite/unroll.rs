//! Unrolls in full the small innermost loops whose trips are known and that have no other exit.
//!
//! All trips but the last are copied before the theta, which then no longer repeats; the simplifier dissolves it.

use rustc_hash::FxHashSet;

use super::clone::Cloner;
use super::counters::{Loop, Study, rewrite_loops};
use super::size::size_of;
use super::{Context, Pass};
use crate::{Builder, NodeId, Op, ThetaId, Ty};

pub(super) const TRIP_LIMIT: i128 = 8;
/// The size of a counter's step and test, which the copies do without.
const COUNTING: u32 = 2;

/// Says whether any loop was unrolled.
pub(super) fn unroll_loops(function: &mut crate::Function, context: Context) -> bool {
    rewrite_loops(function, Study::Shape, |builder, found| {
        let trips = trips_worth_copying(builder, found, context).filter(|_| context.gate.allows(Pass::UnrollLoops));
        trips.map(|trips| unroll(builder, found, trips)).is_some()
    })
}

/// Unrolls these loops if their trips are known, however large they are.
pub(super) fn unroll_chosen(function: &mut crate::Function, context: Context, chosen: &FxHashSet<ThetaId>) -> bool {
    rewrite_loops(function, Study::Shape, |builder, found| {
        let is_chosen = chosen.contains(&found.theta) && found.has_only_counted_exit(builder.function);
        let trips = found.exit.filter(|_| is_chosen).and_then(|exit| u8::try_from(exit.trips()?).ok());
        trips.filter(|_| context.gate.allows(Pass::UnrollLoops)).map(|it| unroll(builder, found, it.into())).is_some()
    })
}

fn trips_worth_copying(builder: &Builder, found: &Loop, context: Context) -> Option<u32> {
    let (function, exit) = (&*builder.function, found.exit?);
    let trips = exit.trips().filter(|&trips| trips <= TRIP_LIMIT && found.is_innermost)? as u32;
    let is_only_exit = found.has_only_counted_exit(function);
    // The trips of a loop that calls are slow anyway, and the text of assembly may be of any size.
    let is_plain = found.nodes.iter().all(|it| !matches!(function[it.0].op, Op::Call(_) | Op::Assembly(_)));
    let size = found.nodes.iter().map(|it| size_of(function, it.0)).sum::<u32>().saturating_sub(COUNTING);
    (is_only_exit && (trips == 1 || (is_plain && trips * size <= context.prices.unrolled_size))).then_some(trips)
}

fn unroll(builder: &mut Builder, found: &Loop, trips: u32) {
    let (function, theta) = (&mut *builder.function, found.theta);
    let body: Vec<NodeId> = function[function[theta].body].clone();
    let mut variables = function[theta].variables.clone();
    variables.retain(|it| function[it.port].ty != Ty::State);
    for _ in 1..trips {
        let mut cloner = Cloner::within();
        variables.iter().for_each(|it| cloner.substitute(it.port, it.initial));
        builder.nodes.extend(body.iter().map(|&id| cloner.node(function, id)));
        variables.iter_mut().for_each(|it| it.initial = cloner.value(function, it.next));
    }
    function[theta].variables = variables;
    function[theta].repeat = function.boolean(false);
}
