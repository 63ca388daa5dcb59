//! Takes one source through the front end, the pipeline and, where needed, the assembler, and prints what they have to say.

use std::path::{Path, PathBuf};

use weir_frontend::c::{Header, Listing, Outcome, Unit};
use weir_graph::text::ParseError;
use weir_graph::{Diagnostic, Module};

use crate::failure::Failure;
use crate::options::Options;
use crate::pipeline::{self, Compiled, Product};
use crate::source::{Language, Source};
use crate::stage::Observer;
use crate::{portable, toolchain};

/// How the commands other than `cc` read their input.
#[derive(clap::Args)]
pub(crate) struct Input {
    /// The language of the input; by default, what its extension says
    #[arg(short = 'x', value_name = "c|cpp-output|weir|ir", value_parser = Language::named)]
    language: Option<Language>,
}

impl Input {
    pub(crate) fn read(&self, path: &Path) -> Result<Source, Failure> {
        let unknown = || {
            Failure::Usage(format!("weir cannot compile '{}': it takes .c, .i, .weir and .ll files", path.display()))
        };
        Source::read(path, self.language.or_else(|| Language::of(path)).ok_or_else(unknown)?).map_err(Failure::Fault)
    }

    pub(crate) fn read_all(&self, paths: &[PathBuf]) -> Result<Vec<Source>, Failure> {
        paths.iter().map(|path| self.read(path)).collect()
    }

    pub(crate) fn load(&self, path: &Path, options: &Options) -> Result<Unit, Failure> {
        translate(&self.read(path)?, options).map(|(unit, _)| unit)
    }
}

/// Runs the front end for a source's language. Also gives the headers that it read.
pub(crate) fn translate(source: &Source, options: &Options) -> Result<(Unit, Vec<Header>), Failure> {
    if options.has_own_costs() {
        options.costs().map_err(Failure::Fault)?;
    }
    if source.language.is_assembly() {
        return Err(Failure::Usage(format!("'{}' is assembly, which has no graph", source.path.display())));
    }
    if source.language == Language::Graph {
        for option in options.for_source_only().into_iter().filter(|_| !options.warnings.are_silenced) {
            let file = source.path.display();
            say!("weir: warning: {file}: '{option}' has no effect on a graph; it counts when the graph is emitted");
        }
        let located = |it: ParseError| {
            Failure::Fault(format!("{}:{}:{}: {}", source.path.display(), it.line, it.column, it.message))
        };
        return Ok((Unit { module: source.parse_graph(options).map_err(located)?, flows: Vec::new() }, Vec::new()));
    }
    let started = std::time::Instant::now();
    let (headers, unit) = if source.language == Language::Llvm {
        let files = [source.path.display().to_string()];
        let (unit, warnings) = source.translate_llvm(options).map_err(|it| late_fault(it, &files))?;
        (Vec::new(), warn(&warnings, &files, options).map(|()| unit)?)
    } else {
        let mut outcome = source.translate(options);
        (std::mem::take(&mut outcome.headers), conclude(outcome, options)?)
    };
    if options.time_report {
        say!("{:<14}{:>10.2} ms", "front end", started.elapsed().as_secs_f64() * 1000.0);
    }
    Ok((unit, headers))
}

/// Makes functions of a unit's flows.
pub(crate) fn restructure(unit: Unit, options: &Options) -> Result<Module, Failure> {
    let files = unit.module.files.clone();
    pipeline::restructured(unit.module, unit.flows, options).map_err(|it| late_fault(it, &files))
}

/// As [`restructure`], for a graph that may be stored and bound to another target.
pub(crate) fn restructure_to_store(unit: Unit, source: &Source, options: &Options) -> Result<Module, Failure> {
    let mut module = restructure(unit, options)?;
    if let Language::C | Language::Preprocessed = source.language {
        portable::settle_assumptions(&mut module, source, options);
    }
    Ok(module)
}

/// Runs the pipeline, and prints its notes.
pub(crate) fn compile(
    unit: Unit,
    options: &Options,
    product: Product,
    observer: &dyn Observer,
) -> Result<Compiled, Failure> {
    let files = unit.module.files.clone();
    let compiled =
        pipeline::compile(unit.module, unit.flows, options, product, observer).map_err(|it| late_fault(it, &files))?;
    compiled.notes.iter().for_each(|note| say!("{note}"));
    warn(&compiled.warnings, &files, options).map(|()| compiled)
}

fn warn(warnings: &[Diagnostic], files: &[String], options: &Options) -> Result<(), Failure> {
    let warnings = if options.warnings.are_silenced { &[][..] } else { warnings };
    warnings.iter().for_each(|warning| say!("weir: warning: {}", placed(warning, files)));
    if options.warnings.are_errors && !warnings.is_empty() { Err(warnings_are_errors()) } else { Ok(()) }
}

fn warnings_are_errors() -> Failure {
    Failure::Fault("-Werror makes these warnings errors".to_owned())
}

/// As [`compile`], for an object file.
pub(crate) fn compile_object(unit: Unit, options: &Options) -> Result<Compiled, Failure> {
    object_by(unit, options, |unit, product| compile(unit, options, product, &()))
}

/// Has `compile` make an object file. weir writes that itself, unless only the platform's assembler can.
pub(crate) fn object_by(
    unit: Unit,
    options: &Options,
    compile: impl FnOnce(Unit, Product) -> Result<Compiled, Failure>,
) -> Result<Compiled, Failure> {
    if options.assembler_flags.is_empty() && !unit.module.needs_assembler() {
        return compile(unit, Product::Object);
    }
    let compiled = compile(unit, Product::Assembly)?;
    Ok(Compiled { bytes: toolchain::assemble(&compiled.bytes, options)?, ..compiled })
}

/// Gives the object file for a source in assembly, and the headers that it read.
pub(crate) fn assemble(source: &Source, options: &Options) -> Result<(Vec<u8>, Vec<Header>), Failure> {
    let options = &toolchain::for_written_assembly(options);
    if source.language == Language::AssemblyWithMacros {
        let mut outcome = source.preprocess(options, Listing::WithLineMarkers);
        let (headers, text) = (std::mem::take(&mut outcome.headers), conclude(outcome, options)?);
        return Ok((toolchain::assemble(&text, options)?, headers));
    }
    let object = match source.path.is_file() {
        true => toolchain::assemble_file(&source.path, options)?,
        false => toolchain::assemble(&source.text, options)?,
    };
    Ok((object, Vec::new()))
}

/// The object file for a source in any language.
pub(crate) fn object_of(source: &Source, options: &Options) -> Result<Vec<u8>, Failure> {
    match source.language.is_assembly() {
        true => assemble(source, options).map(|(object, _)| object),
        false => compile_object(translate(source, options)?.0, options).map(|compiled| compiled.bytes),
    }
}

pub(crate) fn temporary_folder() -> Result<tempfile::TempDir, Failure> {
    let folder = tempfile::Builder::new().prefix("weir").tempdir();
    folder.map_err(|error| Failure::Fault(format!("cannot make a temporary folder: {error}")))
}

/// Prints the front end's diagnostics, and gives its result.
pub(crate) fn conclude<T>(outcome: Outcome<T>, options: &Options) -> Result<T, Failure> {
    for diagnostic in outcome.warnings.iter().chain(outcome.result.as_ref().err()) {
        say!("{diagnostic}");
    }
    match outcome.result {
        Ok(_) if outcome.warnings.iter().any(|it| it.is_error) => Err(Failure::Status(1)),
        Ok(value) => Ok(value),
        Err(_) => {
            let absent = toolchain::headers(options.target).and_then(|headers| headers.require().err());
            absent.inspect(|message| say!("weir: note: {message}"));
            Err(Failure::Status(1))
        }
    }
}

/// A fault that a stage after the front end found. `files` are the module's.
pub(crate) fn late_fault(diagnostic: Diagnostic, files: &[String]) -> Failure {
    Failure::Fault(placed(&diagnostic, files))
}

pub(crate) fn placed(Diagnostic { at, message }: &Diagnostic, files: &[String]) -> String {
    match files.get(usize::from(at.file)) {
        Some(file) if at.line > 0 => format!("{file}:{}:{}: {message}", at.line, at.column),
        _ => message.clone(),
    }
}
