//! Follows functions through a compilation, and sketches each at the stages that are to be drawn or compared.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Mutex;

use weir_backends::ListedLine;
use weir_frontend::c::Unit;
use weir_graph::rewrite::Watcher;
use weir_graph::{Function, GlobalId, Module};
use weir_viz::{Compilation, Frame, History, Sketch, Subject};

use crate::driver::compile;
use crate::failure::Failure;
use crate::options::Options;
use crate::pipeline::Product;
use crate::recorder::defined;
use crate::stage::{Observer, Stage, View};

/// A function with more nodes is not shown one rewrite at a time.
const SMALL_FUNCTION: usize = 120;

/// How closely the rewrites are followed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Detail {
    Stages,
    /// Which rules touched each node.
    Rules,
    /// Also a sketch after each rewrite of a small function.
    Steps,
}

/// What is to be kept of a compilation. Its options must keep names.
pub(crate) struct Chronicle<'a> {
    pub(crate) stages: RangeInclusive<Stage>,
    pub(crate) function: Option<&'a str>,
    pub(crate) detail: Detail,
}

#[derive(Default)]
struct Entry {
    subject: Subject,
    history: History,
    is_small: bool,
}

struct Chronicler<'a> {
    asked: &'a Chronicle<'a>,
    /// Of the functions that are followed.
    entries: BTreeMap<GlobalId, Mutex<Entry>>,
}

impl Chronicle<'_> {
    /// Compiles a unit. A function has no frames for the stages that it did not come to.
    pub(crate) fn keep(&self, unit: Unit, options: &Options) -> Result<Compilation, Failure> {
        let (module, files) = (&unit.module, unit.module.files.clone());
        let order: Vec<GlobalId> =
            defined(&unit).filter(|&id| self.function.is_none_or(|name| module[id].name == name)).collect();
        let entry = |&id: &GlobalId| {
            let subject = Subject { name: module[id].name.clone(), at: module[id].at, ..Subject::default() };
            (id, Mutex::new(Entry { subject, ..Entry::default() }))
        };
        let mut chronicler = Chronicler { asked: self, entries: order.iter().map(entry).collect() };
        let reports = compile(unit, options, Product::Stages, &chronicler)?.reports;
        let mut decisions: BTreeMap<_, _> = reports.into_iter().map(|it| (it.name, it.decisions)).collect();
        let subject = |id: GlobalId| {
            let subject = chronicler.entries.remove(&id)?.into_inner().expect("no stage panicked").subject;
            Some(Subject { decisions: decisions.remove(&subject.name).unwrap_or_default(), ..subject })
        };
        let subjects = order.into_iter().filter_map(subject).collect();
        Ok(Compilation { target: options.machine().into(), files, subjects })
    }
}

impl Chronicler<'_> {
    fn update(&self, function: GlobalId, update: impl FnOnce(&mut Entry)) {
        self.entries.get(&function).inspect(|entry| update(&mut entry.lock().expect("no stage panicked")));
    }
}

impl Observer for Chronicler<'_> {
    fn wants(&self, stage: Stage) -> bool {
        self.asked.stages.contains(&stage)
    }

    fn begin(&self, _: Stage, _: &Module) {}

    fn see(&self, stage: Stage, module: &Module, view: View) {
        self.update(view.global(), |entry| {
            let sketch = match view {
                View::Flow(flow) => Sketch::of_flow(module, flow),
                View::Graph(function) => {
                    entry.history.note(module, function, &[], entry.is_small);
                    entry.is_small =
                        self.asked.detail == Detail::Steps && function.nodes_in(Function::BODY).len() <= SMALL_FUNCTION;
                    Sketch::of_graph(module, function)
                }
                View::Blocks(blocks) => Sketch::of_blocks(module, blocks),
                View::Machine(global, blocks) => Sketch::of_machine_code(module, global, blocks),
            };
            let ((_, name, pass, about), (blame, steps)) = (Stage::ALL[stage as usize], entry.history.end_stage());
            entry.subject.frames.push(Frame { stage: name, about, pass, sketch, blame, steps });
        });
    }

    fn see_assembly(&self, function: GlobalId, lines: Vec<ListedLine>) {
        self.update(function, |entry| entry.subject.assembly = lines);
    }

    fn watcher(&self) -> Option<&dyn Watcher> {
        (self.asked.detail >= Detail::Rules).then_some(self)
    }
}

impl Watcher for Chronicler<'_> {
    /// From the first stage that is wanted to the last.
    fn follows(&self, function: GlobalId) -> bool {
        let mut is_under_way = false;
        self.update(function, |entry| {
            is_under_way = entry.subject.frames.last().is_some_and(|it| it.stage != self.asked.stages.end().name());
        });
        is_under_way
    }

    fn step(&self, module: &Module, function: &Function, rules: &[&'static str]) {
        self.update(function.global, |entry| {
            // Inlining may make a small function large.
            entry.is_small = entry.is_small && function.nodes_in(Function::BODY).len() <= 2 * SMALL_FUNCTION;
            entry.history.note(module, function, rules, entry.is_small);
        });
    }
}
