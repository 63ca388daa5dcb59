//! Shows a watcher what a pass does, one rewrite at a time.
//!
//! A pass leaves no whole graph between its rewrites. So it is run again and again on copies of the function, each time
//! behind a gate that shuts one rewrite later. The passes need know nothing of this.

use super::Context;
use crate::{Function, GlobalId, Module};

/// The most nodes that the runs of one pass may go over in all. Past that, a step takes several rewrites.
const NODE_BUDGET: usize = 500_000;

/// Is shown functions between their rewrites.
pub trait Watcher: Sync {
    fn follows(&self, function: GlobalId) -> bool;

    /// The function is now like this because of these rules. With none, what changed it was no rewrite.
    fn step(&self, module: &Module, function: &Function, rules: &[&'static str]);
}

/// Runs a pass. What it does without asking at the gate is put down to `name`, or else to the stage.
pub(super) fn watched<T>(
    name: Option<&'static str>,
    pass: impl Fn(&mut Function, Context) -> T,
    function: &mut Function,
    context: Context,
) -> T {
    let Some(watcher) = context.watcher.filter(|it| it.follows(function.global)) else {
        return pass(function, context);
    };
    let run_until = |limit: u64| {
        let (mut copy, gate) = (function.clone(), context.gate.shutting_after(limit));
        pass(&mut copy, Context { gate: &gate, watcher: None, ..context });
        (copy, gate.into_passed())
    };
    watcher.step(context.module, function, &[]);
    watcher.step(context.module, &run_until(0).0, name.as_slice());
    let rules = run_until(u64::MAX).1;
    let mut done = 0;
    for batch in rules.chunks((rules.len() * function.nodes.len()).div_ceil(NODE_BUDGET).max(1)) {
        done += batch.len() as u64;
        watcher.step(context.module, &run_until(done).0, batch);
    }
    pass(function, context)
}
