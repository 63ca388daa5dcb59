//! Keeps copies of the functions at chosen stages, for printing, drawing and interpreting.

use std::sync::Mutex;

use weir_frontend::c::Unit;
use weir_frontend::flow::{Exit, Flow, Instruction, Variable};
use weir_graph::Module;
use weir_graph::text::Printer;
use weir_viz::{ListedBlock, Listing, Subject};

use crate::commands::{Failure, compile};
use crate::options::Options;
use crate::pipeline::Product;
use crate::stage::{Observer, Stage, View};

/// A module at one stage, with its functions apart.
pub(crate) struct Snapshot {
    pub(crate) stage: Stage,
    pub(crate) module: Module,
    pub(crate) subjects: Vec<Subject>,
}

impl Snapshot {
    pub(crate) fn into_module(self) -> Module {
        let graph = |subject| if let Subject::Graph(function) = subject { Some(*function) } else { None };
        Module { functions: self.subjects.into_iter().filter_map(graph).collect(), ..self.module }
    }
}

pub(crate) struct Recorder<'a> {
    stages: &'a [Stage],
    function: Option<&'a str>,
    snapshots: Mutex<Vec<Snapshot>>,
}

impl Recorder<'_> {
    /// Compiles a unit, and gives a snapshot of each of these stages; of one function alone, if that is named.
    pub(crate) fn record(
        unit: Unit,
        options: &Options,
        stages: &[Stage],
        function: Option<&str>,
    ) -> Result<Vec<Snapshot>, Failure> {
        let defined = unit.module.functions.iter().map(|it| it.global).chain(unit.flows.iter().map(|it| it.global));
        let mut positions = vec![0; unit.module.globals.len()];
        defined.enumerate().for_each(|(position, global)| positions[global.index()] = position);
        let empty = stages.iter().map(|&stage| Snapshot { stage, module: Module::default(), subjects: Vec::new() });
        let recorder = Recorder { stages, function, snapshots: Mutex::new(empty.collect()) };
        compile(unit, options, Product::Reports, &recorder)?;
        let mut snapshots = recorder.snapshots.into_inner().expect("no stage panicked");
        snapshots.iter_mut().for_each(|it| it.subjects.sort_by_key(|subject| positions[subject.global().index()]));
        Ok(snapshots)
    }
}

impl Observer for Recorder<'_> {
    fn wants(&self, stage: Stage) -> bool {
        self.stages.contains(&stage)
    }

    fn begin(&self, first: Stage, module: &Module) {
        for snapshot in self.snapshots.lock().expect("no stage panicked").iter_mut().filter(|it| it.stage >= first) {
            snapshot.module = module.clone();
            snapshot.module.binding.iter_mut().for_each(|binding| binding.lowered = snapshot.stage >= Stage::Lowered);
        }
    }

    fn see(&self, stage: Stage, module: &Module, view: View) {
        if self.function.is_some_and(|name| module[view.global()].name != name) {
            return;
        }
        let machine = |it: &weir_backends::ListedBlock| ListedBlock {
            label: it.label.clone(),
            lines: it.lines.iter().map(|line| line.text.clone()).collect(),
            successors: it.successors.clone(),
        };
        let subject = match view {
            View::Graph(function) => Subject::Graph(Box::new(function.clone())),
            View::Flow(flow) => Subject::Blocks(flow.global, list_flow(module, flow)),
            View::Blocks(blocks) => Subject::Blocks(view.global(), Listing::of_blocks(module, blocks)),
            View::Machine(global, blocks) => {
                Subject::Blocks(global, Listing { blocks: blocks.iter().map(machine).collect() })
            }
        };
        let mut snapshots = self.snapshots.lock().expect("no stage panicked");
        snapshots.iter_mut().find(|it| it.stage == stage).expect("only wanted stages are shown").subjects.push(subject);
    }
}

fn list_flow(module: &Module, flow: &Flow) -> Listing {
    let (printer, order) = (Printer { module }, flow.reachable());
    let mut numbers = vec![0; flow.blocks.len()];
    order.iter().enumerate().for_each(|(number, block)| numbers[block.index()] = number);
    let names =
        |variables: &[Variable]| variables.iter().map(|it| format!("v{}", it.index())).collect::<Vec<_>>().join(", ");
    let line = |instruction: &Instruction| match instruction {
        Instruction::Assign { target, value } => format!("{} = {}", names(&[*target]), names(&[*value])),
        Instruction::Compute { result, op, flags, operands, .. } => {
            let result =
                result.map_or(String::new(), |it| format!("{}: {} = ", names(&[it]), printer.ty(flow.variables[it])));
            let operands = if op.is_leaf() { String::new() } else { format!("({})", names(operands)) };
            format!("{result}{}{operands}", printer.flagged(*op, *flags))
        }
    };
    let list = |&id: &weir_frontend::flow::BlockId| {
        let block = &flow.blocks[id];
        let successors: Vec<usize> = block.exit.targets().iter().map(|target| numbers[target.index()]).collect();
        let target = |nth: usize| format!("b{}", successors[nth]);
        let exit = match &block.exit {
            Exit::Jump(_) => format!("jump {}", target(0)),
            Exit::Branch { condition, .. } => format!("if {} {} else {}", names(&[*condition]), target(1), target(0)),
            Exit::Switch { selector, cases, .. } => {
                format!("switch {} {}", names(&[*selector]), Listing::cases(cases, target))
            }
            Exit::Return(value) => format!("return ({})", names(value.as_slice())),
            Exit::Unreachable => "unreachable".into(),
        };
        let label =
            format!("b{}({})", numbers[id.index()], names(if id == Flow::ENTRY { &flow.parameters } else { &[] }));
        ListedBlock { label, lines: block.instructions.iter().map(line).chain([exit]).collect(), successors }
    };
    Listing { blocks: order.iter().map(list).collect() }
}
