//! The stages of a compilation, in order, from the front end's flow to an object file.

use std::sync::OnceLock;

use rayon::prelude::*;
use weir_backends::{Backend, Code};
use weir_frontend::flow::{Flow, restructure};
use weir_graph::rewrite::{self, CallGraph, Callee, Context, Gate, Phase};
use weir_graph::text::Printer;
use weir_graph::{Diagnostic, Function, GlobalId, GlobalKind, Layout, Module, bind};
use weir_scheduling::{Costs, Goal, decide, legalize, order, place, reconstruct, sink};

use crate::options::{Level, Options};
use crate::report::FunctionReport;
use crate::stage::{Observer, Stage, Tracker, View};

/// The stack that the stages need, for their limits on nesting. Only what is touched takes memory.
pub const STACK_SIZE: usize = 1 << 30;

/// How many nodes reconstruction may copy to follow a predicate, when the aim is speed.
const THREADING_BUDGET: u32 = 6;

/// What a compilation is to give.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Product {
    /// The graph as text, before it is bound.
    Graph,
    Object,
    Assembly,
    /// No bytes, but a report for each function.
    Reports,
}

#[derive(Debug, Default)]
pub struct Compiled {
    pub bytes: Vec<u8>,
    /// Lines for the user: the time report, and where `-fopt-limit` stopped.
    pub notes: Vec<String>,
    pub reports: Vec<FunctionReport>,
}

/// Compiles a module, whose functions are its own and those that `flows` become.
pub fn compile(
    mut module: Module,
    flows: Vec<Flow>,
    options: &Options,
    product: Product,
    observer: &dyn Observer,
) -> Result<Compiled, Diagnostic> {
    // A graph that was read as text may be anything, so it is checked at every stage.
    let (is_foreign, was_bound) = (!module.functions.is_empty(), module.binding.is_some());
    let tracker = Tracker::new(options, options.verify || is_foreign, observer);
    let workers = Workers::new(options);
    let layout = Layout::new(options.data_model(), &module.types);
    let costs = options.costs().map_err(|message| Diagnostic { at: weir_graph::Location::NONE, message })?;
    let gate = Gate::new(options.disabled_rules.clone(), options.opt_limit);
    let prices = costs.prices(options.level == Level::Speed);

    let mut functions = std::mem::take(&mut module.functions);
    observer.begin(Stage::Flow, &module);
    flows.iter().for_each(|flow| tracker.show(Stage::Flow, &module, View::Flow(flow)));
    functions.extend(workers.map(flows, |flow| tracker.time(Stage::Restructured, || restructure(flow)))?);
    functions.iter().try_for_each(|function| tracker.check(Stage::Restructured, &module, function))?;

    if product == Product::Graph {
        let text = Printer { module: &Module { functions, ..module } }.whole();
        return Ok(Compiled { bytes: text.into_bytes(), ..Compiled::default() });
    }

    bind::bind_globals(&mut module, &layout)?;
    observer.begin(Stage::Bound, &module);
    let mut functions = workers.map(functions, |mut function| {
        if !was_bound {
            tracker.time(Stage::Bound, || bind::bind_function(&mut function, &module.types, &layout))?;
        }
        if is_foreign {
            bind::check_signatures(&module, &layout, &function)?;
        }
        tracker.check(Stage::Bound, &module, &function).map(|()| function)
    })?;

    let shared = Shared { options, tracker: &tracker, costs: &costs, product };
    if options.level != Level::None {
        functions = shared.inline_bottom_up(&mut module, functions, &workers, (&layout, &prices, &gate))?;
    }
    let needed = CallGraph::new(&module, functions.iter()).needed(&module);
    functions.retain(|function| needed.contains(function.global.index()));

    let context = Context { module: &module, layout: &layout, prices: &prices, gate: &gate, interposable: options.pic };
    let backend = Backend {
        target: options.target,
        types: &module.types,
        globals: &module.globals,
        layout: &layout,
        options: weir_backends::Options {
            assembly: product == Product::Assembly,
            listings: observer.wants(Stage::Selected) || observer.wants(Stage::Allocated),
            ..options.for_backend()
        },
    };
    let (codes, reports): (Vec<Code>, Vec<FunctionReport>) =
        workers.map(functions, |it| shared.finish(it, context, &backend))?.into_iter().unzip();

    let name = module.files.first().map_or("", String::as_str);
    let bytes = tracker.time(Stage::Allocated, || match product {
        Product::Object => backend.object(name, &codes),
        Product::Assembly => backend.assembly(name, &codes).map(String::into_bytes),
        Product::Graph | Product::Reports => Ok(Vec::new()),
    })?;
    let limit = gate.last().map(|(name, left)| match left {
        0 => format!("the last rewrite under -fopt-limit was {name}"),
        _ => format!("-fopt-limit was not reached, by {left} rewrites"),
    });
    Ok(Compiled { bytes, notes: tracker.time_report().into_iter().chain(limit).collect(), reports })
}

/// What every function's stages are given.
struct Shared<'a> {
    options: &'a Options,
    tracker: &'a Tracker<'a>,
    costs: &'a Costs,
    product: Product,
}

impl Shared<'_> {
    /// The stages that each function goes through alone, once inlining is over.
    fn finish(
        &self,
        mut function: Function,
        context: Context,
        backend: &Backend,
    ) -> Result<(Code, FunctionReport), Diagnostic> {
        let Shared { options, tracker, costs, product } = *self;
        let (module, optimizing) = (context.module, options.level != Level::None);
        let mut stage = |stage: Stage, run: &mut dyn FnMut(&mut Function)| {
            tracker.time(stage, || run(&mut function));
            tracker.check(stage, module, &function)
        };
        let goal = match options.level {
            Level::None => Goal::Nothing,
            Level::Speed => Goal::Cycles,
            Level::Size => Goal::Bytes,
        };
        let mut decisions = Vec::new();

        stage(Stage::Optimized, &mut |function| {
            if optimizing {
                rewrite::rotate_loops(function, context);
                clean(function, context, Phase::Late);
                fuse(function, context, Phase::Late);
                if rewrite::hoist_invariants(function, context) {
                    rewrite::simplify(function, context, Phase::Late);
                }
                rewrite::remove_dead_stores(function, context);
                rewrite::remove_dead_nodes(function, module);
            } else {
                rewrite::settle_constant_tests(function);
            }
        })?;
        stage(Stage::Lowered, &mut |function| {
            backend.lower_abi(function);
            if optimizing && rewrite::split_aggregates(function, context) {
                clean(function, context, Phase::Late);
            }
        })?;
        stage(Stage::Legalized, &mut |function| {
            let nodes = function.nodes.len();
            legalize(function, &options.target.legality());
            if optimizing && function.nodes.len() > nodes {
                clean(function, context, Phase::Legal);
            }
        })?;
        stage(Stage::Sunk, &mut |function| {
            if optimizing {
                sink(function)
            }
        })?;
        stage(Stage::Decided, &mut |function| {
            let decided = decide(function, module, costs, &options.choose, goal, product == Product::Reports);
            if optimizing && decided.flattened {
                clean(function, context, Phase::Legal);
            }
            decisions = decided.records;
        })?;
        stage(Stage::Placed, &mut |function| {
            if optimizing {
                place(function, module, costs, goal)
            }
        })?;

        let budget = optimizing.then_some(if goal == Goal::Cycles { THREADING_BUDGET } else { 1 });
        let (mut blocks, predicates) =
            tracker.time(Stage::Reconstructed, || reconstruct(module, function, options.reconstruction, budget));
        tracker.check_blocks(Stage::Reconstructed, module, &blocks)?;
        tracker.time(Stage::Ordered, || optimizing.then(|| order(&mut blocks)));
        tracker.check_blocks(Stage::Ordered, module, &blocks)?;

        let code = tracker.time(Stage::Allocated, || backend.compile(&blocks))?;
        tracker.show(Stage::Selected, module, View::Machine(blocks.function.global, &code.selected));
        tracker.show(Stage::Allocated, module, View::Machine(blocks.function.global, &code.allocated));
        Ok((code, FunctionReport::new(module, &blocks, decisions, predicates)))
    }

    /// Simplifies each function and inlines into it, callees before their callers.
    fn inline_bottom_up(
        &self,
        module: &mut Module,
        functions: Vec<Function>,
        workers: &Workers,
        (layout, prices, gate): (&Layout, &rewrite::Prices, &Gate),
    ) -> Result<Vec<Function>, Diagnostic> {
        let calls = CallGraph::new(module, functions.iter());
        let order: Vec<GlobalId> = functions.iter().map(|function| function.global).collect();
        let mut waiting: Vec<Option<Function>> = module.globals.iter().map(|_| None).collect();
        let mut ready: Vec<Option<Box<Callee>>> = module.globals.iter().map(|_| None).collect();
        for function in functions {
            let index = function.global.index();
            waiting[index] = Some(function);
        }
        for group in calls.bottom_up() {
            let context = Context { module, layout, prices, gate, interposable: self.options.pic };
            let group = group.into_iter().filter_map(|global| waiting[global.index()].take()).collect();
            let done = workers.map(group, |mut function| {
                self.tracker.time(Stage::Simplified, || clean(&mut function, context, Phase::Early));
                self.tracker.check(Stage::Simplified, module, &function)?;
                self.tracker.time(Stage::Inlined, || inline(&mut function, context, &ready));
                self.tracker.check(Stage::Inlined, module, &function)?;
                Ok(Callee::new(function, context, &calls))
            })?;
            for callee in done {
                let global = callee.function.global;
                if let GlobalKind::Function(callable) = &mut module[global].kind {
                    callable.effects = callable.effects.min(callee.effects);
                }
                ready[global.index()] = Some(Box::new(callee));
            }
        }
        Ok(order.into_iter().filter_map(|global| Some(ready[global.index()].take()?.function)).collect())
    }
}

fn inline(function: &mut Function, context: Context, ready: &[Option<Box<Callee>>]) {
    // The second round takes the calls that the first has made direct, or has given constant arguments.
    for round in 0..2 {
        let inlined = rewrite::inline_calls(function, context, &|global| ready[global.index()].as_deref());
        if inlined {
            clean(function, context, Phase::Early);
        } else if round > 0 {
            break;
        }
        if rewrite::split_aggregates(function, context) {
            clean(function, context, Phase::Early);
        } else if !inlined {
            break;
        }
    }
    fuse(function, context, Phase::Early);
}

fn fuse(function: &mut Function, context: Context, phase: Phase) {
    if rewrite::fuse_gammas(function, context) {
        clean(function, context, phase);
    }
}

fn clean(function: &mut Function, context: Context, phase: Phase) {
    rewrite::simplify(function, context, phase);
    rewrite::remove_dead_nodes(function, context.module);
}

/// The threads that functions are compiled on. They are started only if there is enough to share out.
struct Workers {
    threads: usize,
    pool: OnceLock<Option<rayon::ThreadPool>>,
}

impl Workers {
    fn new(options: &Options) -> Workers {
        // Rewrites are counted in one order only on one thread.
        Workers { threads: if options.opt_limit.is_some() { 1 } else { options.threads }, pool: OnceLock::new() }
    }

    /// The results are in the items' order, and the error is the first, however many threads there are.
    fn map<T: Send, U: Send>(
        &self,
        items: Vec<T>,
        work: impl Fn(T) -> Result<U, Diagnostic> + Sync,
    ) -> Result<Vec<U>, Diagnostic> {
        let start = || rayon::ThreadPoolBuilder::new().num_threads(self.threads).stack_size(STACK_SIZE).build().ok();
        match (self.threads > 1 && items.len() >= 8).then(|| self.pool.get_or_init(start).as_ref()).flatten() {
            Some(pool) => pool.install(|| items.into_par_iter().map(&work).collect::<Vec<_>>()).into_iter().collect(),
            None => items.into_iter().map(work).collect(),
        }
    }
}
