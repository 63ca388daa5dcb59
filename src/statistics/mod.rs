//! The table that `weir graph --stats` prints: a row for each function, of its shape, its sizes and its times.

mod jumps;

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

use weir_frontend::c::Unit;
use weir_frontend::flow::{Flow, restructure};
use weir_graph::{Flags, Function, GlobalId, Module, Op, Spelling};
use weir_scheduling::{Goal, Reconstruction, reconstruct};

use crate::csv;
use crate::driver::compile;
use crate::failure::Failure;
use crate::options::Options;
use crate::pipeline::Product;
use crate::recorder::defined;
use crate::report::FunctionReport;
use crate::stage::{Observer, Stage, View};
use jumps::JumpGraph;

/// The stages at which nodes are counted.
const COUNTED: [Stage; 6] =
    [Stage::Restructured, Stage::Simplified, Stage::Inlined, Stage::Optimized, Stage::Legalized, Stage::Decided];

/// What is known of one function. One that was read as a graph has no jumps, and one that is inlined no late stages.
#[derive(Default)]
struct Figures {
    jumps: Option<Jumps>,
    graphs: BTreeMap<Stage, Census>,
    reconstructed_blocks: Option<usize>,
    times: BTreeMap<Stage, Duration>,
}

struct Jumps {
    blocks: usize,
    is_reducible: bool,
    comes_back: bool,
}

#[derive(Default)]
struct Census {
    nodes: usize,
    gammas: usize,
    thetas: usize,
    auxiliary_gammas: usize,
    auxiliary_repeats: usize,
}

impl Jumps {
    fn of(module: &Module, flow: &Flow) -> Jumps {
        let comes_back = restructure(flow.clone()).is_ok_and(|function| {
            let (blocks, _) = reconstruct(module, function, Reconstruction::Predicative, Goal::Nothing);
            JumpGraph::of_flow(flow).is_same_as(&JumpGraph::of_blocks(&blocks))
        });
        Jumps { blocks: flow.reachable().len(), is_reducible: jumps::is_reducible(flow), comes_back }
    }
}

impl Census {
    fn of(function: &Function) -> Census {
        let mut census = Census::default();
        for id in function.nodes_in(Function::BODY) {
            census.nodes += 1;
            if let Op::Gamma(gamma) = function[id].op {
                census.gammas += 1;
                census.auxiliary_gammas += usize::from(function[gamma].hint.spelling == Spelling::Auxiliary);
            } else if let Op::Theta(theta) = function[id].op {
                census.thetas += 1;
                census.auxiliary_repeats +=
                    usize::from(function[function[theta].repeat].flags.contains(Flags::AUXILIARY));
            }
        }
        census
    }
}

#[derive(Default)]
struct Counter {
    figures: Mutex<BTreeMap<GlobalId, Figures>>,
}

impl Counter {
    fn update(&self, global: GlobalId, update: impl FnOnce(&mut Figures)) {
        update(self.figures.lock().expect("no stage panicked").entry(global).or_default());
    }
}

impl Observer for Counter {
    fn wants(&self, stage: Stage) -> bool {
        COUNTED.contains(&stage) || matches!(stage, Stage::Flow | Stage::Reconstructed)
    }

    fn begin(&self, _: Stage, _: &Module) {}

    fn see(&self, stage: Stage, module: &Module, view: View) {
        self.update(view.global(), |figures| match view {
            View::Flow(flow) => figures.jumps = Some(Jumps::of(module, flow)),
            View::Graph(function) => _ = figures.graphs.insert(stage, Census::of(function)),
            View::Blocks(blocks) => figures.reconstructed_blocks = Some(blocks.blocks.len()),
            View::Machine(..) => {}
        });
    }

    fn wants_times(&self) -> bool {
        true
    }

    fn spent(&self, stage: Stage, global: GlobalId, time: Duration) {
        self.update(global, |figures| *figures.times.entry(stage).or_default() += time);
    }
}

/// Compiles a unit, and gives the table as CSV; of one function alone, if that is named.
pub(crate) fn table(unit: Unit, options: &Options, function: Option<&str>) -> Result<String, Failure> {
    let module = &unit.module;
    let describe = |id: GlobalId| {
        let file = module.files.get(usize::from(module[id].at.file)).cloned().unwrap_or_default();
        (id, [module[id].name.clone(), file, module[id].at.line.to_string()])
    };
    let rows: Vec<_> =
        defined(&unit).filter(|&id| function.is_none_or(|name| module[id].name == name)).map(describe).collect();
    if let Some(name) = function.filter(|_| rows.is_empty()) {
        return Err(Failure::Fault(format!("no function '{name}' is defined; one that is static and unused is gone")));
    }
    let counter = Counter::default();
    let reports = compile(unit, options, Product::Reports, &counter)?.reports;
    let reports: BTreeMap<&str, &FunctionReport> = reports.iter().map(|it| (it.name.as_str(), it)).collect();
    let mut figures = counter.figures.into_inner().expect("no stage panicked");

    let header = cells(&Figures::default(), None).into_iter().map(|(name, _)| name);
    let mut text = csv::row(["function", "file", "line"].map(String::from).into_iter().chain(header));
    for (id, identity) in rows {
        let cells = cells(&figures.remove(&id).unwrap_or_default(), reports.get(identity[0].as_str()).copied());
        text += &csv::row(identity.into_iter().chain(cells.into_iter().map(|(_, cell)| cell.unwrap_or_default())));
    }
    Ok(text)
}

/// Each column's name, and what a function has there.
fn cells(figures: &Figures, report: Option<&FunctionReport>) -> Vec<(String, Option<String>)> {
    let (jumps, first) = (figures.jumps.as_ref(), figures.graphs.get(&Stage::Restructured));
    let shape = jumps.zip(first).map(|(jumps, census)| match (jumps.is_reducible, census.auxiliary_gammas) {
        (false, _) => "irreducible",
        (true, 0) => "structured",
        (true, _) => "reducible",
    });
    let words = [("shape", shape), ("comes_back", jumps.map(|it| if it.comes_back { "yes" } else { "no" }))];
    let counts = [
        ("blocks", jumps.map(|it| it.blocks)),
        ("gammas", first.map(|it| it.gammas)),
        ("thetas", first.map(|it| it.thetas)),
        ("predicates_made", first.map(|it| it.auxiliary_gammas + it.auxiliary_repeats)),
        ("auxiliary_predicates", report.map(|it| it.predicates.auxiliary as usize)),
        ("leftover_predicates", report.map(|it| it.predicates.leftover as usize)),
        ("branches", report.map(|it| it.branches)),
        ("selects", report.map(|it| it.selects)),
        ("blocks_reconstructed", figures.reconstructed_blocks),
    ];
    let nodes =
        COUNTED.map(|it| (format!("nodes_{}", it.name()), figures.graphs.get(&it).map(|it| it.nodes.to_string())));
    // The front end is not timed by function, and selection is a part of the back end's one run.
    let timed = Stage::ALL.into_iter().filter(|it| !matches!(it.0, Stage::Flow | Stage::Selected));
    let times = timed.map(|(stage, name, ..)| {
        (format!("microseconds_{name}"), figures.times.get(&stage).map(|it| format!("{:.1}", it.as_secs_f64() * 1e6)))
    });
    let words = words.into_iter().map(|(name, word)| (name.into(), word.map(String::from)));
    let counts = counts.into_iter().map(|(name, count)| (name.into(), count.map(|it| it.to_string())));
    words.chain(counts).chain(nodes).chain(times).collect()
}
