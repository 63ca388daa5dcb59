//! Which rewrites run, and in what order. Each runs a small fixed number of times, and the simplifier follows one only
//! if it changed something.

use super::carry::carry_scalars;
use super::closed_forms::close_loops;
use super::constant_operands::needs_folding;
use super::constant_tests::settle_constant_tests;
use super::dead_nodes::remove_dead_nodes;
use super::dead_stores::remove_dead_stores;
use super::factor::factor_arms;
use super::flags::copy_past_flags;
use super::fuse::fuse_gammas;
use super::hoist::hoist_invariants;
use super::induction::{advance_steps, reduce_induction};
use super::inline::{inline_calls, inline_recursion};
use super::join_stores::join_stores;
use super::latest_last::take_latest_last;
use super::narrow::narrow_values;
use super::neighbours::pair_accesses;
use super::object_sizes::settle_object_sizes;
use super::range_tests::merge_range_tests;
use super::regroup::regroup_sums;
use super::replay::watched;
use super::rotate::rotate_loops;
use super::settle::settle_tests;
use super::simplify::{Loops, simplify};
use super::split::split_aggregates;
use super::steps::delay_steps;
use super::unroll::unroll_loops;
use super::unswitch::unswitch_loops;
use super::vectorize::{carry_sums, unroll_nests, vectorize_loops, vectorize_runs, vectorize_short_loops};
use super::{Callee, Context, Phase};
use crate::{Function, GlobalId};

/// From so many nodes on, some rewrites share one cleaning.
const LARGE_FUNCTION: usize = 300;

/// Simplifies, and removes what that leaves dead.
pub fn clean(function: &mut Function, context: Context, phase: Phase) {
    clean_with(function, context, phase, Loops::Unstudied);
}

fn clean_with(function: &mut Function, context: Context, phase: Phase, loops: Loops) {
    if context.optimizing {
        let pass = |function: &mut Function, context: Context| {
            let is_threaded = simplify(function, context, phase, loops);
            if remove_dead_nodes(function, context.module) || !is_threaded {
                function.thread_state();
            }
        };
        watched(Some("simplify"), pass, function, context);
    }
}

/// Runs a structural rewrite, and cleans up if it says that it changed anything.
fn apply(
    rewrite: impl Fn(&mut Function, Context) -> bool,
    function: &mut Function,
    context: Context,
    phase: Phase,
) -> bool {
    let changed = watched(None, rewrite, function, context);
    if changed {
        clean(function, context, phase);
    }
    changed
}

/// Inlines the functions that `ready` gives, and collects what that makes possible.
pub fn inline<'a>(function: &mut Function, context: Context, ready: &dyn Fn(GlobalId) -> Option<&'a Callee>) {
    let round = |function: &mut Function| {
        apply(|function, context| inline_calls(function, context, ready), function, context, Phase::Early)
    };
    let inlined = round(function);
    if context.optimizing {
        // The second round takes the calls that the first has made direct, or has given constant arguments.
        if (split(function, context, Phase::Early) | inlined) && round(function) {
            split(function, context, Phase::Early);
        }
        apply(fuse_gammas, function, context, Phase::Early);
    }
}

/// Turns what it can of a function's slots into values.
pub fn split(function: &mut Function, context: Context, phase: Phase) -> bool {
    // The arms of an ordered select must not store to locals, at any level.
    let context = Context { optimizing: context.optimizing || function.has_ordered_select(), ..context };
    context.optimizing && apply(split_aggregates, function, context, phase)
}

/// The rewrites that wait until inlining is over.
pub fn optimize(function: &mut Function, context: Context) {
    settle_object_sizes(function);
    if context.optimizing {
        run_late_rewrites(function, context);
    } else {
        if needs_folding(context.module, function) {
            let context = Context { optimizing: true, ..context };
            split(function, context, Phase::Early);
            clean(function, context, Phase::Late);
        }
        settle_constant_tests(function);
    }
    function.restricted = 0;
}

/// The late rewrites of gammas. Says whether they have left something to clean. Most large functions give work to each of
/// them, and on a core that runs out of order they gain next to nothing from a cleaning in between.
fn rewrite_gammas(function: &mut Function, context: Context) -> bool {
    let (waits, mut is_untidy) = (!context.prices.is_in_order && function.nodes.len() >= LARGE_FUNCTION, false);
    let mut run = |rewrite: fn(&mut Function, Context) -> bool, function: &mut Function| {
        let changed = watched(None, rewrite, function, context);
        if changed && !waits {
            clean(function, context, Phase::Late);
        }
        is_untidy |= changed && waits;
        changed
    };
    run(fuse_gammas, function);
    if run(copy_past_flags, function) {
        run(fuse_gammas, function);
    }
    run(join_stores, function);
    run(factor_arms, function);
    is_untidy
}

fn run_late_rewrites(function: &mut Function, context: Context) {
    watched(None, inline_recursion, function, context);
    watched(None, rotate_loops, function, context);
    watched(None, merge_range_tests, function, context);
    clean_with(function, context, Phase::Late, Loops::Studied);
    apply(settle_tests, function, context, Phase::Late);
    let is_untidy = rewrite_gammas(function, context);
    watched(None, delay_steps, function, context);
    if apply(unroll_nests, function, context, Phase::Late) {
        split(function, context, Phase::Late);
    }
    let has_short_vectors = apply(vectorize_short_loops, function, context, Phase::Late);
    let is_tidy = apply(unroll_loops, function, context, Phase::Late) || !is_untidy;
    watched(None, regroup_sums, function, context);
    if watched(None, hoist_invariants, function, context) {
        clean_with(function, context, Phase::Late, Loops::Studied);
    } else if !is_tidy {
        clean(function, context, Phase::Late);
    }
    apply(unswitch_loops, function, context, Phase::Late);
    apply(close_loops, function, context, Phase::Late);
    if watched(None, carry_scalars, function, context) {
        split(function, context, Phase::Late);
    }
    let drop_stores = |function: &mut Function, context: Context| {
        if remove_dead_stores(function, context) && remove_dead_nodes(function, context.module) {
            function.thread_state();
        }
    };
    watched(None, drop_stores, function, context);
    if apply(vectorize_loops, function, context, Phase::Late) || has_short_vectors {
        apply(carry_sums, function, context, Phase::Late);
        apply(unroll_loops, function, context, Phase::Late);
    }
    apply(vectorize_runs, function, context, Phase::Late);
    apply(reduce_induction, function, context, Phase::Late);
    apply(advance_steps, function, context, Phase::Late);
    apply(narrow_values, function, context, Phase::Late);
    watched(None, take_latest_last, function, context);
    watched(None, pair_accesses, function, context);
}
