//! The part of `weir run` that takes a program's files to one stage, and runs their graphs in the interpreter.

use std::io::{self, Write};

use weir_backends::Backend;
use weir_graph::interpret::{self, Setting, Unit};
use weir_graph::{Layout, Module};
use weir_scheduling::{Goal, Routine, estimate_cycles};

use super::Failure;
use crate::options::Options;
use crate::profile::Profiling;
use crate::program::Inputs;
use crate::recorder::Recorder;
use crate::stage::Stage;

/// The stage that shows the most faults, unless an option asks about what comes after it.
fn default_stage(options: &Options) -> Stage {
    let is_about_later = options.opt_limit.is_some() || !options.disabled_rules.is_empty() || options.has_own_costs();
    if is_about_later { Stage::Placed } else { Stage::Bound }
}

/// Gives the program's status.
pub(super) fn run(
    inputs: &Inputs,
    stage: Option<&str>,
    arguments: &[String],
    options: &Options,
) -> Result<u8, Failure> {
    let stage = stage.map_or(Ok(default_stage(options)), super::graph::stage_named)?;
    if !stage.is_graph() {
        let name = stage.name();
        return Err(Failure::Usage(format!(
            "the interpreter runs the stages from 'restructured' to 'placed', not '{name}'"
        )));
    }
    if let Profiling::Generate(_) = options.profiling {
        return Err(Failure::Usage("the interpreter cannot write a profile".into()));
    }
    // A portable graph has no meaning of its own but the one that binding gives it.
    let stage = stage.max(Stage::Bound);
    let compile = |file: &std::path::PathBuf| {
        let snapshots = Recorder::record(inputs.input.load(file, options)?, options, &[stage], None)?;
        Ok(snapshots.into_iter().next().expect("one stage was recorded").into_module())
    };
    let modules: Vec<Module> = inputs.files.iter().map(compile).collect::<Result<_, Failure>>()?;
    let layouts: Vec<Layout> = modules.iter().map(|module| Layout::new(options.data_model(), &module.types)).collect();
    let is_lowered = stage >= Stage::Lowered && options.has_back_end();
    let abi = |(module, layout)| {
        is_lowered.then(|| Backend::new(options.target, module, layout, options.for_backend()).abi())
    };
    let abis: Vec<_> = modules.iter().zip(&layouts).map(abi).collect();
    let units = modules.iter().zip(&layouts).zip(&abis);
    let units: Vec<Unit> = units.map(|((module, layout), abi)| Unit { module, layout, abi: abi.as_deref() }).collect();

    let arguments = [&[inputs.files[0].display().to_string()], arguments].concat();
    let setting = Setting {
        arguments: &arguments,
        input: &mut io::stdin().lock(),
        output: &mut io::stdout().lock(),
        errors: &mut io::stderr(),
        is_rewritten: stage > Stage::Bound && options.goal != Goal::Nothing || stage >= Stage::Legalized,
        routine: |number, words| Routine::numbered(number).evaluate(words),
    };
    let ending = interpret::run(&units, setting);
    _ = io::stdout().flush();
    let ending = ending.map_err(|fault| {
        Failure::Fault(fault.notes.iter().fold(fault.message, |message, note| format!("{message}\nweir: note: {note}")))
    })?;
    if options.has_own_costs() {
        let (costs, functions) =
            (options.costs().map_err(Failure::Fault)?, modules.iter().flat_map(|it| &it.functions));
        let each = functions
            .zip(&ending.tallies)
            .map(|(it, tally)| estimate_cycles(it, tally, &costs, options.reconstruction));
        let (cycles, machine, stage) = (each.sum::<f64>(), options.machine(), stage.name());
        say!("weir: {cycles:.0} cycles, estimated for {machine} at the stage '{stage}', without the C library");
    }
    Ok(ending.status as u8)
}
