//! `weir sweep`: builds and measures a program under each policy and reconstruction, on each target, and across
//! varied costs and macros.

mod plots;
mod results;
mod variants;

use std::path::{Path, PathBuf};

use super::{Failure, write};
use crate::measure::{Ending, Measurement, Trial};
use crate::options::Options;
use crate::program::{Built, Inputs, Program};
use crate::progress::Progress;
use variants::{Axis, Plan, Variant};

#[derive(clap::Args)]
pub(super) struct Call {
    #[command(flatten)]
    inputs: Inputs,
    /// Try each value of a cost file's dotted key, of a macro (-DNAME) or of an option (-O, -fchoose, -freconstruct)
    #[arg(long, value_name = "KEY=V,V", allow_hyphen_values = true, value_parser = Axis::parse)]
    vary: Vec<Axis>,
    /// The folder for results.csv, the plots and command.txt
    #[arg(short = 'o', value_name = "FOLDER")]
    output: PathBuf,
    #[command(flatten)]
    trial: Trial,
}

/// A variant, and what became of it.
struct Row {
    variant: Variant,
    built: Built,
    measurement: Measurement,
    /// Why its figures do not count, as the end of a sentence about it.
    fault: Option<String>,
}

impl Call {
    /// `each` has the options for each target, and `words` is the whole command line after the program's name.
    pub(super) fn run(self, each: &[Options], words: &[String]) -> Result<(), Failure> {
        self.trial.check(each)?;
        let plan = Plan::new(self.vary, &each[0], words)?;
        let (variants, program) = (plan.variants(each)?, self.inputs.read()?);
        if self.output.exists() && !self.output.is_dir() {
            return Err(Failure::Usage(format!("'{}' is not a folder", self.output.display())));
        }
        let rows = measure(&plan, variants, &program, &self.trial)?;

        let made = std::fs::create_dir_all(&self.output);
        made.map_err(|error| Failure::Fault(format!("cannot make '{}': {error}", self.output.display())))?;
        let names: Vec<_> =
            program.sources().filter_map(|it| it.path.file_name()).map(|it| it.to_string_lossy()).collect();
        let records =
            [("command.txt".to_owned(), command(words)), ("results.csv".to_owned(), results::csv(&plan, &rows))];
        plots::remove_old(&self.output);
        for (name, text) in plots::all(&names.join(" "), &plan, &rows).into_iter().chain(records) {
            write(&self.output.join(name), text.as_bytes())?;
        }
        write(Path::new("-"), results::table(&plan, &rows).as_bytes())?;
        conclude(&plan, &rows)
    }
}

fn measure(plan: &Plan, variants: Vec<Variant>, program: &Program, trial: &Trial) -> Result<Vec<Row>, Failure> {
    let progress = Progress::new();
    progress.begin("building", variants.len());
    let build = |variant: &Variant| {
        progress.step(&plan.describe(variant));
        progress.aside(|| program.build(&variant.options))
    };
    let built: Vec<Built> = variants.iter().map(build).collect::<Result<_, _>>()?;
    let measurements = trial.measure(&built, &progress)?;
    let faults: Vec<Option<String>> = (variants.iter().zip(&measurements))
        .map(|(variant, measurement)| {
            let peers = variants.iter().zip(&measurements).filter(|(other, _)| {
                other.options.target.name() == variant.options.target.name() && plan.is_same_source(variant, other)
            });
            let expected = peers.map(|it| it.1).find(|it| it.speed.is_some()).unwrap_or(measurement);
            measurement.behaviour.fault(&expected.behaviour)
        })
        .collect();
    let rows = variants.into_iter().zip(built).zip(measurements).zip(faults);
    Ok(rows.map(|(((variant, built), measurement), fault)| Row { variant, built, measurement, fault }).collect())
}

/// Reports the variants that failed, or that differ from the first of their target.
fn conclude(plan: &Plan, rows: &[Row]) -> Result<(), Failure> {
    let sound = || rows.iter().filter(|row| row.fault.is_none());
    let mut noted = Vec::new();
    for row in sound() {
        let first = sound().find(|it| plan.is_same_source(&it.variant, &row.variant)).unwrap_or(row);
        let (target, other) = (row.variant.options.target.name(), first.variant.options.target.name());
        // A program may depend on the data model, so targets may disagree.
        let note =
            match (row.measurement.behaviour.fault(&first.measurement.behaviour), &row.measurement.behaviour.ending) {
                (Some(difference), _) => format!("unlike on {other}, on {target} the program {difference}"),
                (None, Ending::Exited(status @ 1..)) => format!("the program exits with {status}"),
                (None, _) => continue,
            };
        if !noted.contains(&note) {
            say!("weir: note: {note}");
            noted.push(note);
        }
    }
    for (row, fault) in rows.iter().filter_map(|row| Some((row, row.fault.as_ref()?))) {
        say!("weir: error: {}: the program {fault}", plan.describe(&row.variant));
    }
    if sound().count() == rows.len() { Ok(()) } else { Err(Failure::Status(1)) }
}

/// A shell script that repeats the sweep.
fn command(words: &[String]) -> String {
    let is_plain =
        |word: &str| !word.is_empty() && word.chars().all(|it| it.is_alphanumeric() || "-_=,./+:".contains(it));
    let quote = |word: &String| match is_plain(word) {
        true => word.clone(),
        false => shlex::try_quote(word).expect("an argument holds no NUL").into_owned(),
    };
    // A program that brings its own policies is not called weir.
    let program = std::env::args().next().filter(|it| !Path::new(it).ends_with("weir")).unwrap_or("weir".into());
    let words: Vec<_> = [&program].into_iter().chain(words).map(quote).collect();
    format!("# weir {}\n{}\n", env!("CARGO_PKG_VERSION"), words.join(" "))
}
