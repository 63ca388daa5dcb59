//! Keeps copies of the graph at chosen stages, for printing and interpreting.

use std::sync::Mutex;

use weir_frontend::c::Unit;
use weir_graph::{GlobalId, Module};

use crate::driver::compile;
use crate::failure::Failure;
use crate::options::Options;
use crate::pipeline::Product;
use crate::stage::{Observer, Stage, View};

/// A module at one stage.
pub(crate) struct Snapshot {
    stage: Stage,
    module: Module,
}

impl Snapshot {
    pub(crate) fn into_module(self) -> Module {
        self.module
    }
}

pub(crate) struct Recorder<'a> {
    stages: &'a [Stage],
    function: Option<&'a str>,
    snapshots: Mutex<Vec<Snapshot>>,
}

/// The functions that a unit defines, in the order of the source.
pub(crate) fn defined(unit: &Unit) -> impl Iterator<Item = GlobalId> {
    unit.module.functions.iter().map(|it| it.global).chain(unit.flows.iter().map(|it| it.global))
}

impl Recorder<'_> {
    /// Compiles a unit, and gives a snapshot of each of these stages; of one function alone, if that is named.
    pub(crate) fn record(
        unit: Unit,
        options: &Options,
        stages: &[Stage],
        function: Option<&str>,
    ) -> Result<Vec<Snapshot>, Failure> {
        let mut positions = vec![0; unit.module.globals.len()];
        defined(&unit).enumerate().for_each(|(position, global)| positions[global.index()] = position);
        let empty = stages.iter().map(|&stage| Snapshot { stage, module: Module::default() });
        let recorder = Recorder { stages, function, snapshots: Mutex::new(empty.collect()) };
        compile(unit, options, Product::Stages, &recorder)?;
        let mut snapshots = recorder.snapshots.into_inner().expect("no stage panicked");
        snapshots.iter_mut().for_each(|it| it.module.functions.sort_by_key(|it| positions[it.global.index()]));
        Ok(snapshots)
    }
}

impl Observer for Recorder<'_> {
    fn wants(&self, stage: Stage) -> bool {
        stage.is_graph() && self.stages.contains(&stage)
    }

    fn begin(&self, first: Stage, module: &Module) {
        for snapshot in self.snapshots.lock().expect("no stage panicked").iter_mut().filter(|it| it.stage >= first) {
            snapshot.module = module.clone();
            snapshot.module.binding.iter_mut().for_each(|binding| binding.lowered = snapshot.stage >= Stage::Lowered);
        }
    }

    fn see(&self, stage: Stage, module: &Module, view: View) {
        let View::Graph(function) = view else { return };
        if self.function.is_none_or(|name| module[function.global].name == name) {
            let mut snapshots = self.snapshots.lock().expect("no stage panicked");
            let snapshot = snapshots.iter_mut().find(|it| it.stage == stage).expect("only wanted stages are shown");
            snapshot.module.functions.push(function.clone());
        }
    }
}
