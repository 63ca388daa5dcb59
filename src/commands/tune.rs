//! `weir tune`: measures each open conditional in each of its forms, and says how far the cost model was from the best.
//!
//! The search is greedy. It keeps each change that is faster, or at `-Os` smaller, and goes through the conditionals
//! again while that finds something, since one that becomes a select may open the one round it.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use weir_scheduling::{Form, Goal};

use super::{Failure, check_is_no_input, write};
use crate::decisions::{Decisions, Place};
use crate::measure::{Ending, Measurement, Speed, Trial};
use crate::options::Options;
use crate::program::{Built, Inputs, Program};
use crate::progress::Progress;

const MAX_PASSES: usize = 4;
/// On the host, a change must save this share of the time, and the quartiles of the two must lie apart.
const LEAST_GAIN: f64 = 0.02;

#[derive(clap::Args)]
pub(super) struct Call {
    #[command(flatten)]
    inputs: Inputs,
    /// Try only the conditionals that are in this function after inlining; may be repeated
    #[arg(long, value_name = "NAME")]
    function: Vec<String>,
    /// The decisions file to write, for -fdecisions
    #[arg(short = 'o', value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    trial: Trial,
}

impl Call {
    pub(super) fn run(self, each: &[Options]) -> Result<(), Failure> {
        self.trial.check(each)?;
        check_is_no_input(Some(&self.output), self.inputs.files.iter().map(PathBuf::as_path))?;
        let (program, mut decisions, mut report) = (self.inputs.read()?, Decisions::default(), String::new());
        for options in each {
            let mut options = options.clone();
            options.keeps_decisions = true;
            let mut search = Search { call: &self, program: &program, options, findings: BTreeMap::new() };
            report += &search.run(&mut decisions)?;
        }
        write(&self.output, decisions.text().as_bytes())?;
        write(Path::new("-"), report.as_bytes())
    }
}

/// A conditional with more than one legal form. Inlining and unrolling may have made several copies of it.
struct Open {
    forms: Vec<Form>,
    /// `None` if the copies differ.
    chosen: Option<Form>,
}

/// What was measured of a conditional, the last time that it was tried.
struct Finding {
    by_model: Option<Form>,
    figures: Vec<(Option<Form>, f64)>,
}

/// The search on one target.
struct Search<'a> {
    call: &'a Call,
    program: &'a Program,
    /// With the best decisions so far.
    options: Options,
    findings: BTreeMap<Place, Finding>,
}

impl Search<'_> {
    /// Adds the best forms to `decisions`, and gives the report.
    fn run(&mut self, decisions: &mut Decisions) -> Result<String, Failure> {
        let model = self.program.build(&self.options)?;
        if let Some(name) = self.call.function.iter().find(|&name| model.reports.iter().all(|it| it.name != *name)) {
            return Err(Failure::Fault(format!("no function '{name}' is left after inlining")));
        }
        self.options.warnings.are_silenced = true;
        let (mut best, progress) = (self.program.build(&self.options)?, Progress::new());
        for _ in 0..MAX_PASSES {
            let (places, mut has_improved): (Vec<Place>, _) = (self.open(&best).into_keys().collect(), false);
            progress.begin("tuning", places.len());
            for place in places {
                progress.step(&format!("{} {place}", self.options.target.name()));
                (best, has_improved) =
                    self.try_forms(best, place).map(|(best, is_new)| (best, has_improved | is_new))?;
            }
            if !has_improved {
                break;
            }
        }
        let open = self.open(&best);
        for (place, form) in open.iter().filter_map(|(place, open)| Some((place, open.chosen?))) {
            decisions.set(place.clone(), form);
        }
        // The winners of many noisy trials look better than they are, so the two ends are measured afresh.
        let pair = [model, best];
        let figures = self.measure(&pair, "the program")?;
        Ok(self.report(&open, [0, 1].map(|nth| self.figure(&pair[nth], &figures[nth]))))
    }

    fn open(&self, built: &Built) -> BTreeMap<Place, Open> {
        let (mut found, wanted) = (BTreeMap::new(), &self.call.function);
        for report in built.reports.iter().filter(|it| wanted.is_empty() || wanted.contains(&it.name)) {
            for decision in report.decisions.iter().filter(|it| it.is_open && it.at.line > 0) {
                let place = Place::new(self.options.target.name(), report, decision.at);
                let open = found.entry(place).or_insert(Open { forms: Vec::new(), chosen: Some(decision.chosen) });
                open.chosen.take_if(|form| *form != decision.chosen);
                for option in &decision.options {
                    open.forms.extend((!open.forms.contains(&option.form)).then_some(option.form));
                }
            }
        }
        found
    }

    /// Gives the best of a program and those that differ from it in one conditional, and whether that is another.
    fn try_forms(&mut self, best: Built, place: Place) -> Result<(Built, bool), Failure> {
        let Some(Open { forms, chosen }) = self.open(&best).remove(&place) else { return Ok((best, false)) };
        let (mut tried, mut programs) = (vec![chosen], vec![best]);
        for form in forms.into_iter().filter(|&form| Some(form) != chosen) {
            let mut options = self.options.clone();
            options.decisions.set(place.clone(), form);
            programs.push(self.program.build(&options)?);
            tried.push(Some(form));
        }
        let measured = self.measure(&programs, &format!("with another form at {place}, the program"))?;
        let figures: Vec<f64> = programs.iter().zip(&measured).map(|(built, it)| self.figure(built, it)).collect();
        let least = (0..figures.len()).min_by(|&a, &b| figures[a].total_cmp(&figures[b])).unwrap_or(0);
        let is_clear = match (&measured[least].speed, &measured[0].speed) {
            (Some(new @ Speed::Seconds(_)), Some(old)) if self.options.goal != Goal::Bytes => {
                figures[least] < (1.0 - LEAST_GAIN) * figures[0] && new.quantile(0.75) < old.quantile(0.25)
            }
            _ => true,
        };
        let winner = if is_clear { least } else { 0 };
        if let (1.., Some(form)) = (winner, tried[winner]) {
            self.options.decisions.set(place.clone(), form);
        }
        let finding = self.findings.entry(place).or_insert(Finding { by_model: chosen, figures: Vec::new() });
        finding.figures = tried.into_iter().zip(figures).collect();
        Ok((programs.swap_remove(winner), winner > 0))
    }

    /// Fails unless all run to their end and behave as the first does. `others` begins the sentence about one that does not.
    fn measure(&self, programs: &[Built], others: &str) -> Result<Vec<Measurement>, Failure> {
        let measured = self.call.trial.measure(programs, &Progress::silent())?;
        if let Ending::Failed(how) = &measured[0].behaviour.ending {
            return Err(Failure::Fault(format!("the program {how}")));
        }
        match measured.iter().find_map(|it| it.behaviour.fault(&measured[0].behaviour)) {
            Some(fault) => Err(Failure::Fault(format!("{others} {fault}"))),
            None => Ok(measured),
        }
    }

    /// Less is better.
    fn figure(&self, built: &Built, measurement: &Measurement) -> f64 {
        match (&measurement.speed, self.options.goal) {
            (Some(speed), goal) if goal != Goal::Bytes => speed.quantile(0.5),
            _ => built.code_bytes as f64,
        }
    }

    fn report(&self, open: &BTreeMap<Place, Open>, [model, best]: [f64; 2]) -> String {
        let amount = |figure: f64| match (self.options.goal, self.options.part()) {
            (Goal::Bytes, _) => format!("{figure} bytes"),
            (_, Some(_)) => format!("{figure} cycles"),
            (_, None) => format!("{:.2} ms", 1e3 * figure),
        };
        let name = |form: Option<Form>| form.map_or("mixed", Form::name);
        let (mut text, mut changed) = (String::new(), 0);
        for (place, finding) in &self.findings {
            let best = open.get(place).map_or(finding.by_model, |it| it.chosen);
            let verdict = if best == finding.by_model { "stays".to_owned() } else { format!("becomes {}", name(best)) };
            changed += usize::from(best != finding.by_model);
            let figures = finding.figures.iter().map(|&(form, figure)| format!("{} {}", name(form), amount(figure)));
            let figures = figures.collect::<Vec<_>>().join(", ");
            _ = writeln!(text, "{place}: {} {verdict}: {figures}", name(finding.by_model));
        }
        let (target, count) = (self.options.target.name(), self.findings.len());
        let regret = 100.0 * (model / best - 1.0).max(0.0);
        let (model, best) = (amount(model), amount(best));
        text + &format!(
            "{target}: regret {regret:.2}%: {model} as decided, {best} at best; {changed} of {count} conditionals changed\n"
        )
    }
}
