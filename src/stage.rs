//! The names of the stages, and what happens after each: it is timed, verified and shown to an observer.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use weir_backends::{ListedBlock, ListedLine};
use weir_frontend::flow::Flow;
use weir_graph::rewrite::Watcher;
use weir_graph::{Diagnostic, Function, GlobalId, Module, Violation};
use weir_scheduling::Blocks;

use crate::options::Options;

/// A point in the pipeline, named for what has just been done.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Flow,
    Restructured,
    Bound,
    Simplified,
    Inlined,
    Optimized,
    Lowered,
    Legalized,
    Sunk,
    Decided,
    Placed,
    Reconstructed,
    Ordered,
    Selected,
    Allocated,
}

impl Stage {
    /// Each stage in order, with its name, the pass that answers for the changes that no rule made, and what it shows.
    pub const ALL: [(Stage, &'static str, &'static str, &'static str); 15] = [
        (Stage::Flow, "flow", "restructure", "the source's jumps"),
        (Stage::Restructured, "restructured", "restructure", "the portable graph"),
        (Stage::Bound, "bound", "bind", "with the target's widths and sizes"),
        (Stage::Simplified, "simplified", "simplify", "after one walk of the simplifier"),
        (Stage::Inlined, "inlined", "inline", "after inlining, splitting aggregates and fusing gammas"),
        (Stage::Optimized, "optimized", "optimize", "after the loop and memory rewrites"),
        (Stage::Lowered, "lowered", "lower_abi", "with calls as the ABI makes them"),
        (Stage::Legalized, "legalized", "legalize", "with only operations that the target has"),
        (Stage::Sunk, "sunk", "sink", "with what only one arm demands in that arm"),
        (Stage::Decided, "decided", "decide", "with selects; each gamma that is left becomes a branch"),
        (Stage::Placed, "placed", "place", "with each node in its final region"),
        (Stage::Reconstructed, "reconstructed", "reconstruct", "blocks again"),
        (Stage::Ordered, "ordered", "order", "with each block's nodes in their final order"),
        (Stage::Selected, "selected", "select", "machine instructions"),
        (Stage::Allocated, "allocated", "allocate", "machine instructions with registers"),
    ];

    pub fn name(self) -> &'static str {
        Stage::ALL[self as usize].1
    }

    /// Whether it is a graph of gammas and thetas, and not blocks.
    pub fn is_graph(self) -> bool {
        (Stage::Restructured..=Stage::Placed).contains(&self)
    }

    pub fn named(name: &str) -> Option<Stage> {
        Stage::ALL.iter().find(|stage| stage.1 == name).map(|stage| stage.0)
    }
}

/// One function at one stage.
#[derive(Clone, Copy)]
pub enum View<'a> {
    Flow(&'a Flow),
    Graph(&'a Function),
    Blocks(&'a Blocks),
    Machine(GlobalId, &'a [ListedBlock]),
}

impl View<'_> {
    pub fn global(self) -> GlobalId {
        match self {
            View::Flow(flow) => flow.global,
            View::Graph(function) => function.global,
            View::Blocks(blocks) => blocks.function.global,
            View::Machine(global, _) => global,
        }
    }
}

/// Is shown each function after the stages that it wants, in no set order. The module's own functions are taken out.
pub trait Observer: Sync {
    fn wants(&self, stage: Stage) -> bool;
    /// The module is as it will be at the stage `first` and, unless this is called again, at all later ones.
    fn begin(&self, first: Stage, module: &Module);
    fn see(&self, stage: Stage, module: &Module, view: View);

    /// A function's final code, if it wants [`Stage::Allocated`].
    fn see_assembly(&self, _: GlobalId, _: Vec<ListedLine>) {}

    /// What is to be shown the single rewrites.
    fn watcher(&self) -> Option<&dyn Watcher> {
        None
    }

    fn wants_times(&self) -> bool {
        false
    }

    /// A function has taken this long on the way to a stage.
    fn spent(&self, _: Stage, _: GlobalId, _: Duration) {}
}

impl Observer for () {
    fn wants(&self, _: Stage) -> bool {
        false
    }

    fn begin(&self, _: Stage, _: &Module) {}

    fn see(&self, _: Stage, _: &Module, _: View) {}
}

pub(crate) struct Tracker<'a> {
    observer: &'a dyn Observer,
    verify: bool,
    /// The nanoseconds spent on the way to each stage, if they are asked for.
    times: Option<[AtomicU64; Stage::ALL.len()]>,
}

impl<'a> Tracker<'a> {
    pub(crate) fn new(options: &Options, verify: bool, observer: &'a dyn Observer) -> Tracker<'a> {
        Tracker { observer, verify, times: options.time_report.then(Default::default) }
    }

    pub(crate) fn time<T>(&self, stage: Stage, work: impl FnOnce() -> T) -> T {
        let Some(times) = &self.times else { return work() };
        let (start, result) = (Instant::now(), work());
        times[stage as usize].fetch_add(start.elapsed().as_nanos() as u64, Ordering::Relaxed);
        result
    }

    /// As [`time`](Self::time), for the work on one function.
    pub(crate) fn time_of<T>(&self, stage: Stage, global: GlobalId, work: impl FnOnce() -> T) -> T {
        let start = self.observer.wants_times().then(Instant::now);
        let result = crate::crash::during(stage, global, || self.time(stage, work));
        start.inspect(|start| self.observer.spent(stage, global, start.elapsed()));
        result
    }

    /// The stages that took any time, if times were asked for.
    pub(crate) fn times(&self) -> Vec<(Stage, Duration)> {
        let times = self.times.iter().flatten().map(|time| Duration::from_nanos(time.load(Ordering::Relaxed)));
        Stage::ALL.iter().map(|stage| stage.0).zip(times).filter(|(_, time)| !time.is_zero()).collect()
    }

    pub(crate) fn time_report(&self) -> Vec<String> {
        let line =
            |(stage, time): (Stage, Duration)| format!("{:<14}{:>10.2} ms", stage.name(), time.as_secs_f64() * 1e3);
        self.times().into_iter().map(line).collect()
    }

    pub(crate) fn show(&self, stage: Stage, module: &Module, view: View) {
        if self.observer.wants(stage) {
            self.observer.see(stage, module, view);
        }
    }

    /// Runs a stage that rewrites a graph.
    pub(crate) fn run(
        &self,
        stage: Stage,
        module: &Module,
        function: &mut Function,
        work: &mut dyn FnMut(&mut Function),
    ) -> Result<(), Diagnostic> {
        self.time_of(stage, function.global, || work(function));
        self.check(stage, module, function)
    }

    pub(crate) fn check(&self, stage: Stage, module: &Module, function: &Function) -> Result<(), Diagnostic> {
        self.show(stage, module, View::Graph(function));
        let verdict = if self.verify { weir_graph::verify(module, function) } else { Ok(()) };
        verdict.map_err(|violation| internal_error(stage, module, function, &violation))
    }

    pub(crate) fn check_blocks(&self, stage: Stage, module: &Module, blocks: &Blocks) -> Result<(), Diagnostic> {
        self.show(stage, module, View::Blocks(blocks));
        let verdict = if self.verify { blocks.verify() } else { Ok(()) };
        verdict.map_err(|violation| internal_error(stage, module, &blocks.function, &violation))
    }
}

fn internal_error(
    stage: Stage,
    module: &Module,
    function: &Function,
    Violation { node, message }: &Violation,
) -> Diagnostic {
    let global = &module[function.global];
    let at = Some(function[*node].at).filter(|at| at.line > 0).unwrap_or(global.at);
    let message = format!(
        "internal error in '{}' at the stage `{}`: %{}: {message}\n{}",
        global.name,
        stage.name(),
        node.index(),
        crate::crash::ADVICE
    );
    Diagnostic { at, message }
}
