//! `weir run`: compiles a program and runs it, natively or in the simulator, or runs its graph in the interpreter.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use weir_graph::Layout;

use super::simulate::Simulation;
use super::{Failure, Input, late_fault, object_of, temporary_folder, write};
use crate::options::Options;
use crate::recorder::Recorder;
use crate::stage::Stage;
use crate::{source, toolchain};

#[derive(clap::Args)]
pub(super) struct Call {
    /// Sources, and objects or archives to link with them; or one linked .elf file for a microcontroller
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Run the graph of one file at a stage from `restructured` to `optimized`, with no outside tool
    #[arg(long, value_name = "STAGE", num_args = 0..=1, require_equals = true, default_missing_value = "optimized")]
    interpret: Option<String>,
    /// Link this library too; the C and mathematics libraries always are
    #[arg(short = 'l', value_name = "NAME")]
    libraries: Vec<String>,
    /// Look for libraries in this folder
    #[arg(short = 'L', value_name = "FOLDER")]
    folders: Vec<String>,
    #[command(flatten)]
    simulation: Simulation,
    #[command(flatten)]
    input: Input,
    /// The program's arguments
    #[arg(last = true)]
    arguments: Vec<String>,
}

impl Call {
    pub(super) fn run(self, options: &Options) -> Result<(), Failure> {
        let is_simulated = self.interpret.is_none() && (options.part().is_some() || self.linked_program().is_some());
        if is_simulated && !self.arguments.is_empty() {
            return Err(Failure::Usage("a program in the simulator takes no arguments".into()));
        }
        if !is_simulated && self.simulation.is_asked_for() {
            return Err(Failure::Usage("'--max-cycles' and '--profile' are for avr and msp430".into()));
        }
        let status = match &self.interpret {
            Some(stage) => self.interpret(super::graph::stage_named(stage)?, options)?,
            None if is_simulated => self.simulate(options)?,
            None => self.execute(options)?,
        };
        if status == 0 { Ok(()) } else { Err(Failure::Status(status)) }
    }

    fn interpret(&self, stage: Stage, options: &Options) -> Result<u8, Failure> {
        let [file] = &self.files[..] else { return Err(Failure::Usage("'--interpret' takes one file".into())) };
        if !(Stage::Restructured..=Stage::Optimized).contains(&stage) {
            return Err(Failure::Usage(format!(
                "the interpreter runs the stages from 'restructured' to 'optimized', not '{}'",
                stage.name()
            )));
        }
        // A portable graph has no meaning of its own but the one that binding gives it.
        let snapshots = Recorder::record(self.input.load(file, options)?, options, &[stage.max(Stage::Bound)], None)?;
        let module = snapshots.into_iter().next().expect("one stage was recorded").into_module();
        let arguments: Vec<String> =
            [file.display().to_string()].into_iter().chain(self.arguments.iter().cloned()).collect();
        let layout = Layout::new(options.data_model(), &module.types);
        let status = weir_graph::interpret::run(&module, &layout, &arguments, &mut std::io::stdout().lock());
        status.map(|status| status as u8).map_err(|fault| late_fault(fault, &module.files))
    }

    fn linked_program(&self) -> Option<&PathBuf> {
        self.files.first().filter(|file| self.files.len() == 1 && file.extension().is_some_and(|it| it == "elf"))
    }

    fn simulate(&self, options: &Options) -> Result<u8, Failure> {
        let folder = temporary_folder()?;
        let program = self.linked_program().map_or_else(|| self.link(options, folder.path()), |it| Ok(it.clone()))?;
        let bytes = source::read(&program);
        let bytes = bytes.map_err(|error| Failure::Fault(format!("cannot read '{}': {error}", program.display())))?;
        drop(folder);
        self.simulation.run(&bytes, options)
    }

    /// Gives the program, which it makes in `folder`.
    fn link(&self, options: &Options, folder: &Path) -> Result<PathBuf, Failure> {
        let mut words: Vec<OsString> = Vec::new();
        for (index, file) in self.files.iter().enumerate() {
            if file.extension().is_some_and(|extension| ["o", "a", "so"].iter().any(|&it| extension == it)) {
                words.push(file.into());
                continue;
            }
            let object = folder.join(format!("{index}.o"));
            write(&object, &object_of(&self.input.read(file)?, options)?)?;
            words.push(object.into());
        }
        words.extend(self.folders.iter().map(|folder| format!("-L{folder}").into()));
        words.extend(self.libraries.iter().map(String::as_str).chain(["m"]).map(|name| format!("-l{name}").into()));
        let program = folder.join("program");
        toolchain::link_to_run(options, words, &program).map(|()| program)
    }

    fn execute(&self, options: &Options) -> Result<u8, Failure> {
        let folder = temporary_folder()?;
        let program = self.link(options, folder.path())?;
        let started = Command::new(&program).args(&self.arguments).spawn();
        // The program goes on without its file, so nothing is left behind if both are interrupted.
        drop(folder);
        let status = started.and_then(|mut child| child.wait());
        status.map(as_a_shell_would).map_err(|error| Failure::Fault(format!("cannot run the program: {error}")))
    }
}

fn as_a_shell_would(status: ExitStatus) -> u8 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        eprintln!("weir: the program was stopped by {status}");
        return 128 + signal as u8;
    }
    status.code().map_or(1, |code| code as u8)
}
