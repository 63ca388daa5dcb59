//! The stages of a compilation, in order, from the front end's flow to an object file.

mod debugging;
mod workers;

use std::time::Duration;

use weir_backends::{Backend, Code, LlvmFunction, LlvmWriter};
use weir_frontend::flow::{Flow, restructure};
use weir_graph::rewrite::{
    self, CallGraph, CallWrites, Callee, Context, FieldPremises, Gate, MemberArrays, Phase, Prices, RecordReport,
    Statics,
};
use weir_graph::{Diagnostic, Flags, Function, GlobalKind, Layout, Location, Module, bind};
use weir_scheduling::{Choosing, Costs, Goal, Legality, decide, legalize, order, place, reconstruct, sink};

use crate::decisions::Given;
use crate::options::Options;
use crate::profile::{self, Profiling};
use crate::report::FunctionReport;
use crate::stage::{Observer, Stage, Tracker, View};
use workers::Workers;

/// The stack that the stages need, for their limits on nesting. Only what is touched takes memory.
pub const STACK_SIZE: usize = 1 << 30;

/// What a compilation is to give.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Product {
    Object,
    Assembly,
    /// The text of LLVM IR, which needs no back end.
    Llvm,
    /// No bytes, but a report for each function.
    Reports,
    /// As `Reports`, but only as far as the last stage that the observer wants, so that no later fault hides that one.
    Stages,
}

#[derive(Debug, Default)]
pub struct Compiled {
    pub bytes: Vec<u8>,
    /// Lines for the user: the time report, and where `-fopt-limit` stopped.
    pub notes: Vec<String>,
    /// Where a profile or a decisions file does not fit.
    pub warnings: Vec<Diagnostic>,
    pub reports: Vec<FunctionReport>,
    /// What became of the records that the module keeps in static objects and on the heap.
    pub records: Vec<RecordReport>,
    /// What the time report shows.
    pub times: Vec<(Stage, Duration)>,
}

/// Compiles a module, whose functions are its own and those that `flows` become. [`Pipeline::finish`] lists the stages
/// that need only one function.
pub fn compile(
    mut module: Module,
    flows: Vec<Flow>,
    options: &Options,
    product: Product,
    observer: &dyn Observer,
) -> Result<Compiled, Diagnostic> {
    crate::crash::guarded(&mut module, |module| run_stages(module, flows, options, product, observer))
}

fn run_stages(
    module: &mut Module,
    flows: Vec<Flow>,
    options: &Options,
    product: Product,
    observer: &dyn Observer,
) -> Result<Compiled, Diagnostic> {
    if let Product::Object | Product::Assembly = product {
        options.require_back_end().map_err(unplaced)?;
    }
    let mut pipeline = Pipeline::new(module, &flows, options, product, observer)?;

    let functions = pipeline.restructure(module, flows)?;
    if !pipeline.reaches(Stage::Bound) {
        return Ok(Compiled::default());
    }
    let arrays = pipeline.member_arrays(module, &functions)?;
    let mut functions = pipeline.bind(module, functions)?;
    let mut warnings = pipeline.profile(module, &mut functions)?;
    if !pipeline.reaches(Stage::Simplified) {
        return Ok(Compiled { warnings, ..Compiled::default() });
    }
    let records = pipeline.shrink_records(module, &mut functions, &arrays);
    pipeline.survey_statics(module, &functions);
    let mut functions = pipeline.inline(module, functions)?;
    rewrite::share_arguments(&mut functions, pipeline.context(module));
    pipeline.survey_statics(module, &functions);
    pipeline.survey_calls(module, &functions);
    let finished = pipeline.workers.map(functions, size, |function| pipeline.finish(module, function))?;

    let (mut codes, mut texts, mut reports) = (Vec::new(), Vec::new(), Vec::new());
    for (output, report) in finished.into_iter().flatten() {
        match output {
            Output::Code(code) => codes.push(*code),
            Output::Llvm(text) => texts.push(text),
            Output::Nothing => {}
        }
        reports.push(report);
    }
    module.description.iter_mut().for_each(|description| debugging::forget_old_layouts(description, &records));
    let paths = debugging::Paths::new(module, options);
    let (mut backend, name) = (pipeline.backend(module), module.files.first().map_or("", String::as_str));
    backend.debugging = paths.as_ref().map(|paths| paths.with(module));
    if observer.wants(Stage::Allocated) && options.has_back_end() {
        backend.listings(&codes).into_iter().for_each(|(global, lines)| observer.see_assembly(global, lines));
    }
    let bytes = pipeline.tracker.time(Stage::Allocated, || match product {
        Product::Object => backend.object(name, &codes),
        Product::Assembly => backend.assembly(name, &codes).map(String::into_bytes),
        Product::Llvm => LlvmWriter::new(backend, options.has_back_end()).module(name, &texts).map(String::into_bytes),
        Product::Reports | Product::Stages => Ok(Vec::new()),
    })?;
    let threads = options.time_report.then(|| format!("{:<14}{:>10}", "threads", pipeline.workers.threads()));
    let notes = pipeline.tracker.time_report().into_iter().chain(threads).chain(pipeline.gate.report()).collect();
    warnings.extend(pipeline.given.warnings(module, &reports));
    Ok(Compiled { bytes, notes, warnings, reports, records, times: pipeline.tracker.times() })
}

/// Gives the module with a function for each flow.
pub(crate) fn restructured(mut module: Module, flows: Vec<Flow>, options: &Options) -> Result<Module, Diagnostic> {
    let functions = Pipeline::new(&module, &flows, options, Product::Reports, &())?.restructure(&mut module, flows)?;
    Ok(Module { functions, ..module })
}

/// Binds a module whose flows have become functions.
pub(crate) fn bound(mut module: Module, options: &Options) -> Result<Module, Diagnostic> {
    let functions = std::mem::take(&mut module.functions);
    let functions = Pipeline::new(&module, &[], options, Product::Reports, &())?.bind(&mut module, functions)?;
    Ok(Module { functions, ..module })
}

fn size(function: &Function) -> usize {
    function.nodes.len()
}

/// About as many as it will have nodes.
fn flow_size(flow: &Flow) -> usize {
    flow.variables.len()
}

fn unplaced(message: String) -> Diagnostic {
    Diagnostic { at: Location::NONE, message }
}

enum Output {
    Code(Box<Code>),
    Llvm(LlvmFunction),
    Nothing,
}

type Finished = (Output, FunctionReport);

/// What the stages of one compilation share.
struct Pipeline<'a> {
    options: &'a Options,
    product: Product,
    observer: &'a dyn Observer,
    tracker: Tracker<'a>,
    workers: Workers,
    layout: Layout,
    costs: Costs,
    prices: Prices,
    given: Given,
    gate: Gate,
    statics: Statics,
    call_writes: CallWrites,
}

impl Pipeline<'_> {
    /// The stages that each function goes through alone, once inlining is over. Without a back end, calls keep their
    /// source signatures and there is no code.
    fn finish(&self, module: &Module, mut function: Function) -> Result<Option<Finished>, Diagnostic> {
        let Pipeline { options, tracker, costs, .. } = self;
        let (context, backend, goal) = (self.context(module), self.backend(module), options.goal);
        let (given, mut decisions) = (self.given.in_function(module, &function), Ok(Vec::new()));
        let explain = matches!(self.product, Product::Reports | Product::Stages)
            || options.keeps_decisions
            || !self.given.is_empty();
        let choosing = Choosing { given: &given, policy: options.policy, goal, explain };
        let llvm = (self.product == Product::Llvm).then(|| LlvmWriter::new(backend, options.has_back_end()));
        let mut stage = |stage: Stage, run: &mut dyn FnMut(&mut Function)| {
            if self.reaches(stage) { tracker.run(stage, module, &mut function, run) } else { Ok(()) }
        };

        stage(Stage::Optimized, &mut |function| rewrite::optimize(function, context))?;
        let mut lowered = Ok(());
        stage(Stage::Lowered, &mut |function| {
            if let Some(llvm) = &llvm {
                llvm.lower(function);
            } else if options.has_back_end() {
                lowered = backend.lower_abi(function);
            }
            rewrite::split(function, context, Phase::Late);
        })?;
        lowered?;
        stage(Stage::Legalized, &mut |function| {
            let before = function.nodes.len();
            legalize(function, &self.legality());
            if function.nodes.len() > before {
                rewrite::clean(function, context, Phase::Legal);
            }
        })?;
        stage(Stage::Sunk, &mut |function| sink(function, goal))?;
        stage(Stage::Decided, &mut |function| {
            decisions = decide(function, module, costs, choosing).map(|decided| {
                if decided.flattened {
                    rewrite::clean(function, context, Phase::Legal);
                }
                decided.records
            });
        })?;
        let decisions = decisions?;
        stage(Stage::Placed, &mut |function| place(function, module, costs, goal))?;
        if !self.reaches(Stage::Reconstructed) {
            return Ok(None);
        }

        let (mut blocks, predicates) = tracker.time_of(Stage::Reconstructed, function.global, || {
            reconstruct(module, function, options.reconstruction, goal)
        });
        tracker.check_blocks(Stage::Reconstructed, module, &blocks)?;
        tracker.time_of(Stage::Ordered, blocks.function.global, || order(&mut blocks, goal));
        tracker.check_blocks(Stage::Ordered, module, &blocks)?;

        if llvm.is_some() || !options.has_back_end() || !self.reaches(Stage::Selected) {
            let output = llvm.map_or(Ok(Output::Nothing), |llvm| llvm.function(&blocks).map(Output::Llvm))?;
            return Ok(Some((output, FunctionReport::new(module, &blocks, (0, false), decisions, predicates))));
        }
        let code = tracker.time_of(Stage::Allocated, blocks.function.global, || backend.compile(&blocks))?;
        tracker.show(Stage::Selected, module, View::Machine(blocks.function.global, &code.selected));
        tracker.show(Stage::Allocated, module, View::Machine(blocks.function.global, &code.allocated));
        let report = FunctionReport::new(module, &blocks, code.stack, decisions, predicates);
        Ok(Some((Output::Code(Box::new(code)), report)))
    }

    fn legality(&self) -> Legality {
        let pointer_bits = self.layout.model.pointer_bits;
        match self.costs.data_model() {
            // LLVM takes every operation at every width, and knows the routines for them.
            _ if self.product == Product::Llvm => {
                Legality { pointer_bits, has_population_count: true, ..Legality::wide(128) }
            }
            Some(model) => self.costs.legality(&model),
            None => self.options.target.legality(),
        }
    }

    fn reaches(&self, stage: Stage) -> bool {
        self.product != Product::Stages || Stage::ALL[stage as usize..].iter().any(|it| self.observer.wants(it.0))
    }

    /// Gives all the module's functions, and leaves it none.
    fn restructure(&self, module: &mut Module, flows: Vec<Flow>) -> Result<Vec<Function>, Diagnostic> {
        let (tracker, mut functions) = (&self.tracker, std::mem::take(&mut module.functions));
        self.observer.begin(Stage::Flow, module);
        flows.iter().for_each(|flow| tracker.show(Stage::Flow, module, View::Flow(flow)));
        functions.extend(
            self.workers.map(flows, flow_size, |flow| {
                tracker.time_of(Stage::Restructured, flow.global, || restructure(flow))
            })?,
        );
        functions.iter().try_for_each(|function| tracker.check(Stage::Restructured, module, function))?;
        Ok(functions)
    }

    fn member_arrays(&self, module: &Module, functions: &[Function]) -> Result<MemberArrays, Diagnostic> {
        let wanted = functions.iter().filter(|_| self.options.goal != Goal::Nothing).collect();
        let find = |function| Ok(MemberArrays::new(function, &module.types, &self.layout));
        Ok(self.workers.map(wanted, |it| size(it), find)?.into_iter().collect())
    }

    fn bind(&self, module: &mut Module, functions: Vec<Function>) -> Result<Vec<Function>, Diagnostic> {
        let is_portable = module.binding.is_none();
        bind::check_assumptions(module, &self.layout, &self.options.target_macros())?;
        bind::bind_globals(module, &self.layout)?;
        let has_flash = self.options.has_back_end() && self.options.target.extensions().flash;
        if !has_flash {
            bind::drop_flash(module);
        }
        self.observer.begin(Stage::Bound, module);
        self.workers.map(functions, size, |mut function| {
            if !has_flash {
                function.nodes.iter_mut().for_each(|node| node.flags.remove(Flags::FLASH));
            }
            if is_portable {
                self.tracker.time_of(Stage::Bound, function.global, || {
                    bind::bind_function(&mut function, &module.types, &self.layout)
                })?;
            }
            function.shrink_to_fit();
            self.tracker.check(Stage::Bound, module, &function).map(|()| function)
        })
    }

    /// Makes the functions count for a profile, or gives them its counts. Returns the warnings.
    fn profile(&mut self, module: &mut Module, functions: &mut [Function]) -> Result<Vec<Diagnostic>, Diagnostic> {
        match &self.options.profiling {
            Profiling::Off => {}
            Profiling::Use(path) => return profile::apply(path, module, functions).map_err(unplaced),
            Profiling::Generate(path) => {
                profile::generate(path, module, functions, &mut self.layout);
                self.observer.begin(Stage::Simplified, module);
            }
        }
        Ok(Vec::new())
    }

    fn shrink_records(
        &self,
        module: &mut Module,
        functions: &mut [Function],
        arrays: &MemberArrays,
    ) -> Vec<RecordReport> {
        if self.options.goal == Goal::Nothing {
            return Vec::new();
        }
        let premises = FieldPremises { is_library: &|name| self.options.is_builtin(name), arrays };
        let records = self
            .tracker
            .time(Stage::Simplified, || rewrite::shrink_records(module, functions, &self.layout, &self.gate, premises));
        self.observer.begin(Stage::Simplified, module);
        records
    }

    /// Inlining shows what becomes of more addresses, so this is done before it and after.
    fn survey_statics(&mut self, module: &Module, functions: &[Function]) {
        if self.options.goal != Goal::Nothing {
            self.statics = self.tracker.time(Stage::Simplified, || Statics::new(module, functions));
        }
    }

    fn survey_calls(&mut self, module: &Module, functions: &[Function]) {
        if self.options.goal != Goal::Nothing {
            let survey = || CallWrites::new(functions, self.context(module), &|name| self.options.is_builtin(name));
            self.call_writes = self.tracker.time(Stage::Simplified, survey);
        }
    }

    /// Simplifies each function and inlines into it, callees before their callers. Gives those that are still needed.
    fn inline(&self, module: &mut Module, functions: Vec<Function>) -> Result<Vec<Function>, Diagnostic> {
        let calls = CallGraph::new(module, functions.iter()).with_forced_copies(module);
        let order: Vec<usize> = functions.iter().map(|function| function.global.index()).collect();
        let mut ready: Vec<Option<Box<Callee>>> = module.globals.iter().map(|_| None).collect();
        for group in calls.bottom_up(functions) {
            let context = self.context(module);
            let done = self.workers.map(group, size, |mut function| {
                let mut stage = |stage: Stage, run: &mut dyn FnMut(&mut Function)| {
                    self.tracker.run(stage, module, &mut function, run)
                };
                stage(Stage::Simplified, &mut |function| rewrite::clean(function, context, Phase::Early))?;
                stage(Stage::Inlined, &mut |function| {
                    rewrite::inline(function, context, &|it| ready[it.index()].as_deref())
                })?;
                function.shrink_to_fit();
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
        let mut functions: Vec<Function> =
            order.into_iter().filter_map(|index| Some(ready[index].take()?.function)).collect();
        let needed = CallGraph::new(module, functions.iter()).needed(module);
        functions.retain(|function| needed.contains(function.global.index()));
        Ok(functions)
    }
}

impl<'a> Pipeline<'a> {
    fn new(
        module: &Module,
        flows: &[Flow],
        options: &'a Options,
        product: Product,
        observer: &'a dyn Observer,
    ) -> Result<Self, Diagnostic> {
        let costs = options.costs().map_err(unplaced)?;
        let size = flows.iter().map(flow_size).chain(module.functions.iter().map(size)).sum();
        Ok(Pipeline {
            options,
            product,
            observer,
            tracker: Tracker::new(options, options.verify || module.is_foreign, observer),
            workers: Workers::new(options, size),
            layout: Layout::new(options.data_model(), &module.types),
            // LLVM has a vectorizer of its own.
            prices: Prices {
                vectors: options.vectorizing().filter(|_| product != Product::Llvm),
                ..costs.prices(options.goal)
            },
            costs,
            given: options.all_decisions().map_err(unplaced)?.for_module(options.machine(), module),
            statics: Statics::default(),
            call_writes: CallWrites::default(),
            gate: Gate::new(options.disabled_rules.clone(), options.opt_limit),
        })
    }

    fn context(&'a self, module: &'a Module) -> Context<'a> {
        let Pipeline { layout, prices, gate, statics, call_writes, options, .. } = self;
        Context {
            module,
            layout,
            prices,
            gate,
            watcher: self.observer.watcher(),
            statics,
            call_writes,
            optimizing: options.goal != Goal::Nothing,
            interposable: options.is_pic(),
        }
    }

    fn backend(&'a self, module: &'a Module) -> Backend<'a> {
        let options = weir_backends::Options {
            assembly: self.product == Product::Assembly,
            listings: self.observer.wants(Stage::Selected) || self.observer.wants(Stage::Allocated),
            ..self.options.for_backend()
        };
        Backend::new(self.options.target, module, &self.layout, options)
    }
}
