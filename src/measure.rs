//! Builds variants of one program, and measures them: exact cycles in the simulators, and timings on the host.
//!
//! The timings are interleaved, each round in another order, so that a drift of the machine falls on all variants
//! alike. Variants that come out as the same code are measured once.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::File;
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use object::{Object, ObjectSection, SectionKind};
use tempfile::TempDir;
use wait_timeout::ChildExt;

use crate::commands::{Failure, Input, compile_object, object_of, temporary_folder, translate};
use crate::options::Options;
use crate::progress::Progress;
use crate::report::FunctionReport;
use crate::source::{self, Source};
use crate::toolchain::{self, Part};

/// A program's parts, as a command line gives them.
#[derive(clap::Args)]
#[group(id = "parts")]
pub(crate) struct Parts {
    /// Sources, and objects or archives to link with them
    #[arg(required = true)]
    pub(crate) files: Vec<PathBuf>,
    /// Link this library too; the C and mathematics libraries always are
    #[arg(short = 'l', value_name = "NAME")]
    libraries: Vec<String>,
    /// Look for libraries in this folder
    #[arg(short = 'L', value_name = "FOLDER")]
    folders: Vec<String>,
    #[command(flatten)]
    pub(crate) input: Input,
}

/// A program whose sources have been read.
pub(crate) struct Program {
    pieces: Vec<Piece>,
    link_flags: Vec<OsString>,
}

enum Piece {
    Source(Source),
    Compiled(PathBuf),
}

/// One variant, linked in a folder that lasts as long as this does.
pub(crate) struct Built {
    folder: TempDir,
    /// Equal for variants of a program that came out as the same code.
    fingerprint: u64,
    /// `None` for the host.
    part: Option<Part>,
    /// Of the functions in the program's own sources.
    pub(crate) code_bytes: u64,
    pub(crate) reports: Vec<FunctionReport>,
}

impl Parts {
    pub(crate) fn read(&self) -> Result<Program, Failure> {
        let piece = |file: &PathBuf| match file.extension().is_some_and(|it| it == "o" || it == "a" || it == "so") {
            true => Ok(Piece::Compiled(file.clone())),
            false => self.input.read(file).map(Piece::Source),
        };
        let folders = self.folders.iter().map(|folder| format!("-L{folder}"));
        let libraries = self.libraries.iter().map(String::as_str).chain(["m"]).map(|name| format!("-l{name}"));
        Ok(Program {
            pieces: self.files.iter().map(piece).collect::<Result<_, _>>()?,
            link_flags: folders.chain(libraries).map(OsString::from).collect(),
        })
    }
}

impl Program {
    pub(crate) fn sources(&self) -> impl Iterator<Item = &Source> {
        self.pieces.iter().filter_map(|piece| if let Piece::Source(source) = piece { Some(source) } else { None })
    }

    pub(crate) fn build(&self, options: &Options) -> Result<Built, Failure> {
        let (folder, mut hasher) = (temporary_folder()?, DefaultHasher::new());
        let (mut words, mut code_bytes, mut reports) = (Vec::<OsString>::new(), 0, Vec::new());
        for (index, piece) in self.pieces.iter().enumerate() {
            let object = match piece {
                Piece::Compiled(path) => {
                    words.push(path.into());
                    continue;
                }
                Piece::Source(source) if source.language.is_assembly() => object_of(source, options)?,
                Piece::Source(source) => {
                    let compiled = compile_object(translate(source, options)?.0, options)?;
                    reports.extend(compiled.reports);
                    compiled.bytes
                }
            };
            hasher.write(&object);
            code_bytes += section_bytes(&object, |kind| kind == SectionKind::Text);
            let path = folder.path().join(format!("{index}.o"));
            crate::output::write(&path, &object).map_err(Failure::Fault)?;
            words.push(path.into());
        }
        words.extend_from_slice(&self.link_flags);
        let built = Built { folder, fingerprint: hasher.finish(), part: options.part(), code_bytes, reports };
        toolchain::link_to_run(options, words, &built.path()).map(|()| built)
    }
}

fn section_bytes(elf: &[u8], counts: fn(SectionKind) -> bool) -> u64 {
    let sum = |file: object::File| file.sections().filter(|it| counts(it.kind())).map(|it| it.size()).sum();
    object::File::parse(elf).map_or(0, sum)
}

impl Built {
    pub(crate) fn path(&self) -> PathBuf {
        self.folder.path().join("program")
    }

    pub(crate) fn elf(&self) -> Result<Vec<u8>, Failure> {
        source::read(&self.path()).map_err(|error| Failure::Fault(format!("cannot read the linked program: {error}")))
    }
}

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

/// What must not differ between variants.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Behaviour {
    pub(crate) ending: Ending,
    pub(crate) output: Output,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    Exited(u8),
    /// What happened instead, as the end of a sentence about the program.
    Failed(String),
}

/// What a program printed. Only the beginning is kept.
#[derive(Clone, Debug, Default)]
pub(crate) struct Output {
    beginning: Vec<u8>,
    rest: DefaultHasher,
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

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        const KEPT: usize = 1 << 16;
        let (kept, rest) = bytes.split_at(bytes.len().min(KEPT - self.beginning.len()));
        self.beginning.extend(kept);
        self.rest.write(rest);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl PartialEq for Output {
    fn eq(&self, other: &Output) -> bool {
        self.beginning == other.beginning && self.rest.finish() == other.rest.finish()
    }
}

impl Eq for Output {}

impl Behaviour {
    /// What is wrong with this, if `expected` is right, as the end of a sentence about the program.
    pub(crate) fn fault(&self, expected: &Behaviour) -> Option<String> {
        match (&self.ending, &expected.ending) {
            (Ending::Failed(how), _) => return Some(how.clone()),
            (Ending::Exited(status), Ending::Exited(other)) if status != other => {
                return Some(format!("exits with {status} instead of {other}"));
            }
            _ if self.output == expected.output => return None,
            _ => {}
        }
        let [mut ours, mut theirs] = [self, expected].map(|it| it.output.beginning.split_inclusive(|&it| it == b'\n'));
        let quoted = |line: Option<&[u8]>| {
            line.map_or("nothing".to_owned(), |it| format!("\"{}\"", it[..it.len().min(200)].escape_ascii()))
        };
        let pairs = std::iter::repeat_with(|| (ours.next(), theirs.next())).take_while(|pair| *pair != (None, None));
        Some(match pairs.enumerate().find(|(_, (ours, theirs))| ours != theirs) {
            Some((index, (ours, theirs))) => {
                format!("prints {} instead of {} on line {}", quoted(ours), quoted(theirs), index + 1)
            }
            None => "prints something else after the first 64 KiB".to_owned(),
        })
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
        let (behaviour, _) = self.execute(&built.path())?;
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
                let (behaviour, seconds) = self.execute(&variants[index].path())?;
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
    fn execute(&self, program: &Path) -> Result<(Behaviour, f64), Failure> {
        let failed = |error: io::Error| Failure::Fault(format!("cannot run the program: {error}"));
        let open = |path: &PathBuf| {
            File::open(path).map_err(|error| Failure::Fault(format!("cannot read '{}': {error}", path.display())))
        };
        let stdin = self.stdin.as_ref().map(open).transpose()?.map_or_else(Stdio::null, Stdio::from);
        let mut command = Command::new(program);
        // The folder's name differs between variants, and must not reach the output.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::arg0(&mut command, "program");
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

/// What the simulator must know of a part.
pub(crate) fn setup(part: Option<&Part>) -> weir_simulator::Setup {
    let flash_bytes = match part {
        Some(Part::Avr(part)) => part.memory.as_ref().map(|memory| memory.flash_bytes),
        Some(Part::Msp430(_)) | None => None,
    };
    weir_simulator::Setup { flash_bytes, ..Default::default() }
}

pub(crate) fn unfit_to_simulate(problem: String) -> Failure {
    Failure::Fault(format!("cannot simulate the program: {problem}"))
}
