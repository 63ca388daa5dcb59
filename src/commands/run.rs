//! `weir run`: compiles a program and runs it, natively or in the simulator, or runs its graph in the interpreter.

use std::path::PathBuf;
use std::process::ExitStatus;

use super::simulate::Simulation;
use super::{Failure, interpret};
use crate::options::Options;
use crate::program::Inputs;
use crate::source;

#[derive(clap::Args)]
pub(super) struct Call {
    #[command(flatten)]
    inputs: Inputs,
    /// Run the graph at a stage from `restructured` to `placed`, with no outside tool, and report undefined behaviour
    #[arg(long, value_name = "STAGE", require_equals = true)]
    interpret: Option<Option<String>>,
    #[command(flatten)]
    simulation: Simulation,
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
            return Err(Failure::Usage(
                "'--max-cycles' and '--profile' are for the simulator of avr and msp430".into(),
            ));
        }
        let status = match &self.interpret {
            Some(stage) => interpret::run(&self.inputs, stage.as_deref(), &self.arguments, options)?,
            None if is_simulated => self.simulate(options)?,
            None => self.execute(options)?,
        };
        if status == 0 { Ok(()) } else { Err(Failure::Status(status)) }
    }

    fn linked_program(&self) -> Option<&PathBuf> {
        self.inputs
            .files
            .first()
            .filter(|file| self.inputs.files.len() == 1 && file.extension().is_some_and(|it| it == "elf"))
    }

    fn simulate(&self, options: &Options) -> Result<u8, Failure> {
        let read = |path: &PathBuf| {
            source::read(path).map_err(|error| Failure::Fault(format!("cannot read '{}': {error}", path.display())))
        };
        let elf = match self.linked_program() {
            Some(path) => read(path)?,
            None => self.inputs.read()?.link(options).and_then(|(_folder, path)| read(&path))?,
        };
        self.simulation.run(&elf, options)
    }

    fn execute(&self, options: &Options) -> Result<u8, Failure> {
        let (folder, path) = self.inputs.read()?.link(options)?;
        let mut command = crate::toolchain::starter(options.target, &path, &path.to_string_lossy())?;
        let started = command.args(&self.arguments).spawn();
        // A native program goes on without its file, so nothing is left behind if both are interrupted.
        let _needed = (command.get_program() != path).then_some(folder);
        let status = started.and_then(|mut child| child.wait());
        status.map(as_a_shell_would).map_err(|error| Failure::Fault(format!("cannot run the program: {error}")))
    }
}

fn as_a_shell_would(status: ExitStatus) -> u8 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        say!("weir: the program was stopped by {status}");
        return 128 + signal as u8;
    }
    status.code().map_or(1, |code| code as u8)
}
