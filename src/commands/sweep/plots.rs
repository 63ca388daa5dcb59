//! Chooses a sweep's plots: for each target its speed and its size, as bars, and as lines along each varied key.

use weir_viz::{Plot, Reading, Series};

use super::{Plan, Row};
use crate::measure::Speed;

#[derive(Clone, Copy)]
enum Metric {
    Cycles,
    Time,
    Bytes,
}

impl Metric {
    /// Its name in a file's name, and on an axis.
    fn names(self) -> (&'static str, &'static str) {
        match self {
            Metric::Cycles => ("cycles", "cycles"),
            Metric::Time => ("time", "milliseconds: median and quartiles"),
            Metric::Bytes => ("bytes", "bytes of code"),
        }
    }

    fn of(self, row: &Row) -> Option<Reading> {
        let exact = |value: u64| Reading { value: value as f64, spread: None };
        Some(match (self, row.measurement.speed.as_ref().filter(|_| row.fault.is_none())?) {
            (Metric::Bytes, _) => exact(row.built.code_bytes),
            (Metric::Cycles | Metric::Time, Speed::Cycles(cycles)) => exact(*cycles),
            (Metric::Cycles | Metric::Time, speed @ Speed::Seconds(_)) => {
                let milliseconds = |share| speed.quantile(share) * 1e3;
                Reading { value: milliseconds(0.5), spread: Some((milliseconds(0.25), milliseconds(0.75))) }
            }
        })
    }
}

/// The name and the text of each file.
pub(super) fn all(program: &str, plan: &Plan, rows: &[Row]) -> Vec<(String, String)> {
    let mut files = Vec::new();
    for rows in rows.chunk_by(|one, next| one.variant.options.target.name() == next.variant.options.target.name()) {
        let options = &rows[0].variant.options;
        for metric in [if options.part().is_some() { Metric::Cycles } else { Metric::Time }, Metric::Bytes] {
            let stem = format!("{}-{}", options.target.name(), metric.names().0);
            files.push((format!("{stem}.svg"), plot(program, plan, rows, metric, None).bars()));
            for (along, axis) in plan.axes.iter().enumerate().skip(Plan::FIRST_VARIED) {
                let key = axis.name().replace(|it: char| !it.is_ascii_alphanumeric() && it != '.', "_");
                files.push((format!("{stem}-by-{key}.svg"), plot(program, plan, rows, metric, Some(along)).lines()));
            }
        }
    }
    files
}

/// Each of the user's axes but `along` stays at its first value.
fn plot(program: &str, plan: &Plan, rows: &[Row], metric: Metric, along: Option<usize>) -> Plot {
    let fixed: Vec<usize> = (Plan::FIRST_VARIED..plan.axes.len()).filter(|&axis| Some(axis) != along).collect();
    let shown: Vec<&Row> =
        rows.iter().filter(|row| fixed.iter().all(|&axis| row.variant.position[axis] == 0)).collect();
    let mut series = Vec::new();
    for (colour, policy) in plan.axes[0].values.iter().enumerate() {
        for (nth, reconstruction) in plan.axes[1].values.iter().enumerate() {
            let own = shown.iter().filter(|row| row.variant.position[..Plan::FIRST_VARIED] == [colour, nth]);
            let readings = own.map(|row| metric.of(row)).collect();
            series.push(Series { name: format!("{policy}, {reconstruction}"), colour, is_faint: nth > 0, readings });
        }
    }
    let setting = |&axis: &usize| format!(", {} = {}", plan.axes[axis].name(), plan.axes[axis].values[0]);
    let target = rows[0].variant.options.target.name();
    Plot {
        title: format!("{program} on {target}{}", fixed.iter().map(setting).collect::<String>()),
        unit: metric.names().1.to_owned(),
        key: along.map_or("", |axis| plan.axes[axis].name()).to_owned(),
        steps: along.map_or(Vec::new(), |axis| plan.axes[axis].values.clone()),
        series,
    }
}

/// Removes the plots of an earlier sweep into this folder, which would not match the new results.
pub(super) fn remove_old(folder: &std::path::Path) {
    let is_plot = |name: &str| {
        let mut words = name.strip_suffix(".svg").unwrap_or_default().split('-');
        words.next().is_some_and(|it| weir_backends::Target::named(it).is_some())
            && matches!(words.next(), Some("time" | "cycles" | "bytes"))
            && matches!(words.next(), None | Some("by"))
    };
    let entries = folder.read_dir().into_iter().flatten().flatten().filter(|_| folder.join("command.txt").exists());
    entries
        .filter(|it| it.file_name().to_str().is_some_and(is_plot))
        .for_each(|it| _ = std::fs::remove_file(it.path()));
}
