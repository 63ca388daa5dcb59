//! The part of `weir run` that runs a microcontroller's program in the simulator, and reports on it.

use std::io::Write;

use weir_simulator::{Ending, Program, Setup};

use super::Failure;
use crate::measure::simulator::{setup, unfit_to_simulate};
use crate::options::Options;

/// The statuses that a shell gives for a time limit and for a bad access to memory.
const STOPPED: u8 = 124;
const CRASHED: u8 = 139;

#[derive(clap::Args)]
#[group(id = "simulation")]
pub(super) struct Simulation {
    /// In the simulator: stop after so many cycles, with the status 124
    #[arg(long, value_name = "N")]
    max_cycles: Option<u64>,
    /// In the simulator: also report the calls and cycles of these functions
    #[arg(long, value_name = "F,G", value_delimiter = ',')]
    profile: Vec<String>,
}

impl Simulation {
    pub(super) fn is_asked_for(&self) -> bool {
        self.max_cycles.is_some() || !self.profile.is_empty()
    }

    /// Gives the program's status.
    pub(super) fn run(&self, elf: &[u8], options: &Options) -> Result<u8, Failure> {
        let program = Program::read(elf).map_err(unfit_to_simulate)?;
        let setup =
            Setup { max_cycles: self.max_cycles, profiled: self.profile.clone(), ..setup(options.named_part.as_ref()) };
        let mut stdout = std::io::stdout().lock();
        let run = weir_simulator::run(&program, &setup, &mut |byte| _ = stdout.write_all(&[byte]))
            .map_err(unfit_to_simulate)?;
        _ = stdout.flush();

        for (name, calls) in self.profile.iter().zip(&run.profile) {
            say!("weir: {name}: {} calls, {} cycles", calls.count, calls.cycles);
        }
        say!(
            "weir: {} cycles, {} bytes of flash, {} bytes of static RAM, {} bytes of stack at the peak",
            run.cycles,
            program.flash_bytes(),
            program.static_ram_bytes(),
            run.peak_stack_bytes
        );
        let (status, message) = match run.ending {
            Ending::Exited(status) => return Ok(status),
            Ending::Crashed(why) => (CRASHED, format!("crashed: {why}")),
            Ending::Stopped(why) => (STOPPED, format!("was stopped: {why}")),
        };
        say!("weir: the program {message}");
        Ok(status)
    }
}
