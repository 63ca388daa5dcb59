//! A sweep's figures: all of them as CSV, and the main ones as a table for the terminal.

use super::{Plan, Row};
use crate::measure::{Ending, Speed};
use crate::report::FunctionReport;

const FIGURES: [&str; 15] = [
    "cycles",
    "seconds",
    "seconds_min",
    "seconds_q1",
    "seconds_q3",
    "seconds_max",
    "runs",
    "bytes",
    "code_bytes",
    "branches",
    "selects",
    "leftover_predicates",
    "same_code_as",
    "status",
    "result",
];

impl Row {
    fn total(&self, count: fn(&FunctionReport) -> usize) -> String {
        self.built.reports.iter().map(count).sum::<usize>().to_string()
    }

    fn figures(&self) -> [String; FIGURES.len()] {
        let measurement = &self.measurement;
        let (cycles, timed, runs) = match &measurement.speed {
            Some(Speed::Cycles(cycles)) => (cycles.to_string(), None, "1".to_owned()),
            Some(speed @ Speed::Seconds(runs)) => (String::new(), Some(speed), runs.len().to_string()),
            None => (String::new(), None, String::new()),
        };
        let seconds = |share| timed.map_or(String::new(), |speed| format!("{:.6}", speed.quantile(share)));
        [
            cycles,
            seconds(0.5),
            seconds(0.0),
            seconds(0.25),
            seconds(0.75),
            seconds(1.0),
            runs,
            measurement.bytes.to_string(),
            self.built.code_bytes.to_string(),
            self.total(|report| report.branches),
            self.total(|report| report.selects),
            self.total(|report| report.predicates.leftover as usize),
            measurement.same_as.map_or(String::new(), |index| (index + 1).to_string()),
            if let Ending::Exited(status) = measurement.behaviour.ending { status.to_string() } else { String::new() },
            self.fault.clone().unwrap_or_else(|| "ok".to_owned()),
        ]
    }
}

/// The header and the rows, each beginning with what tells the variants apart.
fn cells<const N: usize>(
    plan: &Plan,
    rows: &[Row],
    names: [&str; N],
    figures: fn(&Row) -> [String; N],
) -> Vec<Vec<String>> {
    let header = ["variant", "target"].into_iter().chain(plan.axes.iter().map(|axis| axis.name())).chain(names);
    let line = |(index, row): (usize, &Row)| {
        let settings = [row.variant.options.target.name()].into_iter().chain(plan.values(&row.variant));
        [(index + 1).to_string()].into_iter().chain(settings.map(str::to_owned)).chain(figures(row)).collect()
    };
    [header.map(str::to_owned).collect()].into_iter().chain(rows.iter().enumerate().map(line)).collect()
}

pub(super) fn csv(plan: &Plan, rows: &[Row]) -> String {
    cells(plan, rows, FIGURES, Row::figures).into_iter().map(crate::csv::row).collect()
}

pub(super) fn table(plan: &Plan, rows: &[Row]) -> String {
    let figures = |row: &Row| {
        let speed = match row.measurement.speed.as_ref().filter(|_| row.fault.is_none()) {
            Some(Speed::Cycles(cycles)) => format!("{cycles} cycles"),
            Some(speed) => format!("{:.2} ms ±{:4.1}%", speed.quantile(0.5) * 1e3, speed.spread() * 50.0),
            None => "failed".to_owned(),
        };
        [speed, row.built.code_bytes.to_string(), row.total(|it| it.branches), row.total(|it| it.selects)]
    };
    let lines = cells(plan, rows, ["speed", "code bytes", "branches", "selects"], figures);
    let width = |column: usize| lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..lines[0].len()).map(width).collect();
    let cell = |(column, (text, &width)): (usize, (&String, &usize))| match (1..2 + plan.axes.len()).contains(&column) {
        true => format!("{text:<width$}"),
        false => format!("{text:>width$}"),
    };
    lines
        .iter()
        .map(|line| line.iter().zip(&widths).enumerate().map(cell).collect::<Vec<_>>().join("  ") + "\n")
        .collect()
}
