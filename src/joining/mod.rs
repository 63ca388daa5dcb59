//! Makes one graph of several inputs: of the sources of one command, and at a link of the graphs that objects carry.

mod carried;
mod inputs;
mod link;
mod order;
mod script;

use weir_frontend::c::Unit;
use weir_graph::join::{self, Conflict, Party};
use weir_graph::{Assumption, Claim, Location, Module};

pub(crate) use carried::object_with_graph;
pub(crate) use link::{LinkInput, link};

use crate::driver::{late_fault, restructure, restructure_to_store, translate};
use crate::failure::Failure;
use crate::options::Options;
use crate::source::Source;
use crate::{pipeline, portable};

/// Translates sources into one unit. One source is left as the front end gives it.
pub(crate) fn translate_all(sources: &[Source], options: &Options) -> Result<Unit, Failure> {
    if let [source] = sources {
        return translate(source, options).map(|(unit, _)| unit);
    }
    let module = |source| restructure(translate(source, options)?.0, options);
    let modules = alike(sources.iter().map(module).collect::<Result<_, _>>()?, options)?;
    report(&join::conflicts(&modules, &options.data_model()), &modules, options, |_| true)?;
    Ok(Unit { module: join::join(modules, &options.data_model()), flows: Vec::new() })
}

/// The one graph of some translated sources, fit to be stored: a target on which they conflict is ruled out.
pub(crate) fn join_to_store(units: Vec<(Unit, &Source)>, options: &Options) -> Result<Module, Failure> {
    let modules = units.into_iter().map(|(unit, source)| restructure_to_store(unit, source, options));
    let mut modules: Vec<Module> = modules.collect::<Result<_, _>>()?;
    if modules.len() == 1 {
        return Ok(modules.remove(0));
    }
    let mut modules = alike(modules, options)?;
    let conflicts = join::conflicts(&modules, &options.data_model());
    report(&conflicts, &modules, options, |_| true)?;
    for other in portable::other_targets(options) {
        if modules.iter().any(|module| module.binding.is_some() || !portable::binds(module, &other)) {
            continue;
        }
        let theirs = join::conflicts(&modules, &other.data_model());
        // Of common objects that differ, the one that is the largest here need not be so there.
        let is_new = |it: &&Conflict| it.is_error || is_common(&modules, it) && !conflicts.contains(it);
        if let Some(conflict) = theirs.iter().find(is_new) {
            let (Party { module, at, .. }, about) = (&conflict.parties[0], describe(conflict, &modules));
            modules[*module].assumptions.push(Assumption::new(Claim::NotModel(other.machine().into()), about, *at));
        }
    }
    Ok(join::join(modules, &options.data_model()))
}

fn is_common(modules: &[Module], conflict: &Conflict) -> bool {
    let mut globals = modules[conflict.parties[0].module].globals.iter();
    globals.any(|it| it.name == conflict.name && it.linkage == weir_graph::Linkage::Common)
}

/// Binds all the modules if one of them is bound.
fn alike(modules: Vec<Module>, options: &Options) -> Result<Vec<Module>, Failure> {
    if modules.iter().all(|module| module.binding.is_none()) {
        return Ok(modules);
    }
    let bind = |module: Module| {
        let files = module.files.clone();
        pipeline::bound(module, options).map_err(|it| late_fault(it, &files))
    };
    modules.into_iter().map(bind).collect()
}

fn place(module: &Module, at: Location) -> String {
    match module.files.get(usize::from(at.file)) {
        Some(file) if at.line > 0 => format!("{file}:{}:{}", at.line, at.column),
        Some(file) => file.clone(),
        None => "a graph".to_owned(),
    }
}

fn describe(Conflict { name, parties: [own, other], .. }: &Conflict, modules: &[Module]) -> String {
    format!("'{name}' is {} here, but {} at {}", own.says, other.says, place(&modules[other.module], other.at))
}

/// Prints the conflicts. One that is an error fails the command if it `is_fatal`, and else is a warning too.
fn report(
    conflicts: &[Conflict],
    modules: &[Module],
    options: &Options,
    is_fatal: impl Fn(&Conflict) -> bool,
) -> Result<(), Failure> {
    let mut fails = false;
    for conflict in conflicts {
        let is_error = conflict.is_error && is_fatal(conflict);
        if is_error || !options.warnings.are_silenced {
            let (own, kind) = (&conflict.parties[0], if is_error { "error" } else { "warning" });
            say!("weir: {kind}: {}: {}", place(&modules[own.module], own.at), describe(conflict, modules));
        }
        fails |= is_error;
    }
    if fails { Err(Failure::Status(1)) } else { Ok(()) }
}
