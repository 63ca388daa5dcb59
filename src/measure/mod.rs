//! Measures the variants of one program: exact cycles in the simulators, and timings on the host.
//!
//! The timings are interleaved, each round in another order, so that a drift of the machine falls on all variants
//! alike. Variants that come out as the same code are measured once.

mod behaviour;
pub(crate) mod simulator;

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use object::SectionKind;
use wait_timeout::ChildExt;

pub(crate) use behaviour::Ending;
use behaviour::{Behaviour, Output};
use simulator::{setup, unfit_to_simulate};

use crate::failure::Failure;
use crate::options::Options;
use crate::program::{Built, section_bytes};
use crate::progress::Progress;

/// How the variants are run.
#[derive(clap::Args)]
#[group(id = "trial")]
pub(crate) struct Trial {
    /// On the host: time each variant so often, after one run that is not timed
    #[arg(long, value_name = "N", default_value_t = 7, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    pub(crate) runs: u32,
    /// On the host: stop a run after so many seconds
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = seconds)]
    timeout: Duration,
    /// On the host: give each run this file as its standard input
    #[arg(long, value_name = "FILE")]
    stdin: Option<PathBuf>,
    /// In the simulator: stop a run after so many cycles
    #[arg(long, value_name = "N", default_value_t = 1_000_000_000)]
    max_cycles: u64,
    /// On the host: the program's arguments
    #[arg(last = true)]
    arguments: Vec<String>,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|it| (0.001..=1e6).contains(it));
    seconds.map(Duration::from_secs_f64).ok_or("expected a number from 0.001 to 1,000,000")
}

#[derive(Clone, Debug)]
pub(crate) struct Measurement {
    pub(crate) behaviour: Behaviour,
    /// `None` unless the program exited, and did the same in each run.
    pub(crate) speed: Option<Speed>,
    /// The linked program's code and initialized data: on a microcontroller, its flash.
    pub(crate) bytes: u64,
    /// The first variant with the same code, if that is another.
    pub(crate) same_as: Option<usize>,
}

#[derive(Clone, Debug)]
pub(crate) enum Speed {
    Cycles(u64),
    /// Of each run, in rising order.
    Seconds(Vec<f64>),
}

impl Speed {
    /// In cycles or seconds: 0 is the least, 0.5 the median and 1 the most.
    pub(crate) fn quantile(&self, share: f64) -> f64 {
        match self {
            Speed::Cycles(cycles) => *cycles as f64,
            Speed::Seconds(runs) => {
                let position = share * (runs.len() - 1) as f64;
                let (below, above) = (runs[position.floor() as usize], runs[position.ceil() as usize]);
                below + (above - below) * position.fract()
            }
        }
    }

    /// The distance between the quartiles, as a share of the median.
    pub(crate) fn spread(&self) -> f64 {
        (self.quantile(0.75) - self.quantile(0.25)) / self.quantile(0.5).max(f64::MIN_POSITIVE)
    }
}

impl Trial {
    /// Gives a measurement for each variant. All must be of one program.
    pub(crate) fn measure(&self, variants: &[Built], progress: &Progress) -> Result<Vec<Measurement>, Failure> {
        let mut firsts = HashMap::new();
        let first_of: Vec<usize> =
            variants.iter().enumerate().map(|(index, it)| *firsts.entry(it.fingerprint).or_insert(index)).collect();
        let (mut all, mut timed) = (Vec::<Measurement>::new(), Vec::new());
        progress.begin("running", firsts.len());
        for (index, (built, &first)) in variants.iter().zip(&first_of).enumerate() {
            if first < index {
                all.push(Measurement { same_as: Some(first), ..all[first].clone() });
                continue;
            }
            progress.step(&format!("variant {}", index + 1));
            all.push(if built.part.is_some() { self.simulate(built)? } else { self.warm_up(built)? });
            timed.extend(matches!(all[index].speed, Some(Speed::Seconds(_))).then_some(index));
        }
        if !timed.is_empty() {
            self.time(variants, timed, &mut all, progress)?;
        }
        for (index, &first) in first_of.iter().enumerate() {
            all[index] = Measurement { same_as: all[index].same_as, ..all[first].clone() };
        }
        Ok(all)
    }

    fn simulate(&self, built: &Built) -> Result<Measurement, Failure> {
        let program = weir_simulator::Program::read(&built.elf()?).map_err(unfit_to_simulate)?;
        let setup = weir_simulator::Setup { max_cycles: Some(self.max_cycles), ..setup(built.part.as_ref()) };
        let mut output = Output::default();
        let run = weir_simulator::run(&program, &setup, &mut |byte| _ = output.write(&[byte]));
        let run = run.map_err(unfit_to_simulate)?;
        let (ending, speed) = match run.ending {
            weir_simulator::Ending::Exited(status) => (Ending::Exited(status), Some(Speed::Cycles(run.cycles))),
            weir_simulator::Ending::Crashed(why) => (Ending::Failed(format!("crashed: {why}")), None),
            weir_simulator::Ending::Stopped(why) => (Ending::Failed(format!("was stopped: {why}")), None),
        };
        Ok(Measurement {
            behaviour: Behaviour { ending, output },
            speed,
            bytes: program.flash_bytes().into(),
            same_as: None,
        })
    }

    fn warm_up(&self, built: &Built) -> Result<Measurement, Failure> {
        use SectionKind::{Data, ReadOnlyData, ReadOnlyString, Text};
        let (behaviour, _) = self.execute(built)?;
        let speed = matches!(behaviour.ending, Ending::Exited(_)).then(|| Speed::Seconds(Vec::new()));
        let bytes = section_bytes(&built.elf()?, |kind| matches!(kind, Text | Data | ReadOnlyData | ReadOnlyString));
        Ok(Measurement { behaviour, speed, bytes, same_as: None })
    }

    fn time(
        &self,
        variants: &[Built],
        mut order: Vec<usize>,
        all: &mut [Measurement],
        progress: &Progress,
    ) -> Result<(), Failure> {
        let mut shuffler = fastrand::Rng::with_seed(1);
        progress.begin("timing", self.runs as usize);
        for _ in 0..self.runs {
            progress.step(&format!("{} distinct programs", order.len()));
            shuffler.shuffle(&mut order);
            for &index in &order {
                let measurement = &mut all[index];
                let Some(Speed::Seconds(runs)) = &mut measurement.speed else { continue };
                let (behaviour, seconds) = self.execute(&variants[index])?;
                runs.insert(runs.partition_point(|&it| it < seconds), seconds);
                if let Some(fault) = behaviour.fault(&measurement.behaviour) {
                    measurement.behaviour.ending = Ending::Failed(format!("{fault}, in a later run"));
                    measurement.speed = None;
                }
            }
        }
        Ok(())
    }

    /// Runs a program once, and gives the seconds from its start to its end.
    fn execute(&self, built: &Built) -> Result<(Behaviour, f64), Failure> {
        let failed = |error: io::Error| Failure::Fault(format!("cannot run the program: {error}"));
        let open = |path: &PathBuf| {
            File::open(path).map_err(|error| Failure::Fault(format!("cannot read '{}': {error}", path.display())))
        };
        let stdin = self.stdin.as_ref().map(open).transpose()?.map_or_else(Stdio::null, Stdio::from);
        // The folder's name differs between variants, and must not reach the output.
        let mut command = crate::toolchain::starter(built.target, &built.path(), "program")?;
        command.args(&self.arguments).stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::null());

        let started = Instant::now();
        let mut child = command.spawn().map_err(failed)?;
        let (mut pipe, (sender, receiver)) = (child.stdout.take().expect("it is piped"), mpsc::channel());
        std::thread::spawn(move || {
            let mut output = Output::default();
            _ = io::copy(&mut pipe, &mut output);
            _ = sender.send(output);
        });
        let status = child.wait_timeout(self.timeout).map_err(failed)?;
        let seconds = started.elapsed().as_secs_f64();
        // A process that the program started may hold the pipe open.
        let output = status.and_then(|_| receiver.recv_timeout(self.timeout).ok());
        let ending = match status.filter(|_| output.is_some()) {
            Some(status) => status
                .code()
                .map_or_else(|| Ending::Failed(format!("crashed: {status}")), |it| Ending::Exited(it as u8)),
            None => {
                child.kill().and_then(|()| child.wait()).map_err(failed)?;
                Ending::Failed(format!("was stopped: it was still running after {:?}", self.timeout))
            }
        };
        Ok((Behaviour { ending, output: output.unwrap_or_default() }, seconds))
    }

    /// Refuses what a target of these cannot be given.
    pub(crate) fn check(&self, each: &[Options]) -> Result<(), Failure> {
        each.iter().try_for_each(Options::require_back_end).map_err(Failure::Fault)?;
        match (!self.arguments.is_empty() || self.stdin.is_some()) && each.iter().any(|it| it.part().is_some()) {
            true => Err(Failure::Usage("a program in the simulator takes no arguments and no input".into())),
            false => Ok(()),
        }
    }
}
