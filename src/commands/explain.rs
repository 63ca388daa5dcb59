//! `weir explain`: for each conditional, the forms that were considered, their prices, the winner and the reason; and
//! what became of the records that the module keeps.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use weir_graph::Location;
use weir_graph::rewrite::{FieldMove, RecordOutcome, RecordReport};
use weir_scheduling::{Decision, Form};

use super::{Failure, write};
use crate::driver::{Input, compile};
use crate::joining::translate_all;
use crate::options::Options;
use crate::pipeline::{Compiled, Product};
use crate::report::FunctionReport;

/// The version of the JSON.
const VERSION: u32 = 1;

#[derive(clap::Args)]
pub(super) struct Call {
    /// .c, .i, .weir or .ll files, which are joined into one graph, or - for the standard input
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Explain this function alone
    #[arg(long)]
    function: Option<String>,
    #[command(flatten)]
    input: Input,
}

/// One target's reports, with the files that their places name.
struct Explained<'a> {
    target: &'a str,
    files: Vec<String>,
    reports: Vec<FunctionReport>,
    records: Vec<RecordReport>,
}

impl Call {
    /// `each` has the options for each target.
    pub(super) fn run(self, each: &[Options]) -> Result<(), Failure> {
        let (sources, mut all) = (self.input.read_all(&self.files)?, Vec::new());
        for options in each {
            let compiled = translate_all(&sources, options)
                .and_then(|unit| Ok((unit.module.files.clone(), compile(unit, options, Product::Reports, &())?)));
            let (files, Compiled { mut reports, mut records, .. }) = match compiled {
                Err(failure) if options.may_be_refused => {
                    failure.report();
                    say!("weir: note: {} is left out", options.machine());
                    continue;
                }
                compiled => compiled?,
            };
            if let Some(name) = &self.function {
                reports.retain(|report| report.name == *name);
                records.retain(|record| record.function.as_ref() == Some(name));
            }
            all.push(Explained { target: options.machine(), files, reports, records });
        }
        if all.is_empty() {
            return Err(Failure::Status(1));
        }
        if let Some(name) = self.function.filter(|_| all.iter().all(|it| it.reports.is_empty())) {
            return Err(Failure::Fault(format!(
                "no function '{name}' is compiled; one that is unused or inlined is gone"
            )));
        }
        let text = match &all[..] {
            _ if self.json => format!("{:#}\n", as_json(&all)),
            [one] => as_text(one) + &records_as_text(one),
            several => side_by_side(several) + &several.iter().map(records_as_text).collect::<String>(),
        };
        write(Path::new("-"), text.as_bytes())
    }
}

impl Explained<'_> {
    fn file(&self, decision: &Decision) -> &str {
        self.file_of(decision.at)
    }

    fn file_of(&self, at: Location) -> &str {
        self.files.get(usize::from(at.file)).map_or("", String::as_str)
    }
}

fn record_as_json(explained: &Explained, record: &RecordReport) -> Value {
    let mut object = json!({
        "target": explained.target,
        "name": record.name,
        "function": record.function,
        "file": explained.file_of(record.at),
        "line": record.at.line,
        "column": record.at.column,
        "changed": matches!(record.outcome, RecordOutcome::Shrunk { .. }),
    });
    match &record.outcome {
        RecordOutcome::Shrunk { old_bytes, new_bytes, fields } => {
            let field = |it: &FieldMove| json!({ "offset": it.offset, "bytes": it.bytes, "new_offset": it.new_offset });
            (object["old_bytes"], object["new_bytes"]) = (json!(old_bytes), json!(new_bytes));
            object["fields"] = fields.iter().map(field).collect();
        }
        RecordOutcome::Kept { reason, at } => {
            let place = json!({ "file": explained.file_of(*at), "line": at.line, "column": at.column });
            (object["reason"], object["use"]) = (json!(reason), if at.line > 0 { place } else { Value::Null });
        }
    }
    object
}

fn records_as_text(explained: &Explained) -> String {
    let (mut text, place) =
        (String::new(), |at: Location| format!("{}:{}:{}", explained.file_of(at), at.line, at.column));
    for RecordReport { name, function, at, outcome } in &explained.records {
        let what =
            function.as_ref().map_or_else(|| format!("in {name}"), |function| format!("from {name} in {function}"));
        _ = write!(text, "records {what} ({}) on {}: ", place(*at), explained.target);
        match outcome {
            RecordOutcome::Kept { reason, at } if at.line > 0 => _ = writeln!(text, "kept: {}: {reason}", place(*at)),
            RecordOutcome::Kept { reason, .. } => _ = writeln!(text, "kept: {reason}"),
            RecordOutcome::Shrunk { old_bytes, new_bytes, fields } => {
                _ = writeln!(text, "shrunk from {old_bytes} to {new_bytes} bytes");
                for FieldMove { offset, bytes, new_offset } in fields {
                    let fate = new_offset.map_or("never read, removed".to_owned(), |new| format!("now at {new}"));
                    _ = writeln!(text, "  the {bytes}-byte field at {offset}: {fate}");
                }
            }
        }
    }
    text
}

fn as_json(all: &[Explained]) -> Value {
    let rounded = |figure: f32| (f64::from(figure) * 100.0).round() / 100.0;
    let (mut decisions, mut functions) = (Vec::new(), Vec::new());
    for (explained, report) in all.iter().flat_map(|it| it.reports.iter().map(move |report| (it, report))) {
        decisions.extend(report.decisions.iter().map(|decision| {
            let option = |it: &weir_scheduling::Priced| json!({ "form": it.form.name(), "cycles": rounded(it.cycles), "bytes": it.bytes.round() as u64 });
            json!({
                "target": explained.target,
                "function": report.name,
                "file": explained.file(decision),
                "line": decision.at.line,
                "column": decision.at.column,
                "chosen": decision.chosen.name(),
                "options": decision.options.iter().map(option).collect::<Vec<_>>(),
                "reason": decision.reason,
            })
        }));
        functions.push(json!({
            "target": explained.target,
            "name": report.name,
            "branches": report.branches,
            "selects": report.selects,
            "auxiliary_predicates": report.predicates.auxiliary,
            "leftover_predicates": report.predicates.leftover,
        }));
    }
    let records: Vec<Value> =
        all.iter().flat_map(|it| it.records.iter().map(move |record| record_as_json(it, record))).collect();
    json!({ "version": VERSION, "decisions": decisions, "functions": functions, "records": records })
}

fn as_text(explained: &Explained) -> String {
    let mut text = String::new();
    for FunctionReport { name, decisions, branches, selects, predicates, .. } in &explained.reports {
        let (target, auxiliary, leftover) = (explained.target, predicates.auxiliary, predicates.leftover);
        _ = writeln!(
            text,
            "{name} on {target}: branches {branches}, selects {selects}, auxiliary predicates {auxiliary} ({leftover} left)"
        );
        for decision @ Decision { at, chosen, options, reason, .. } in decisions {
            _ = writeln!(text, "  {}:{}:{}: {}: {reason}", explained.file(decision), at.line, at.column, chosen.name());
            for option in options.iter().filter(|_| options.len() > 1) {
                let mark = if option.form == *chosen { '*' } else { ' ' };
                _ = writeln!(
                    text,
                    "    {mark} {:<10} {:>6.2} cycles {:>4.0} bytes",
                    option.form.name(),
                    option.cycles,
                    option.bytes
                );
            }
        }
    }
    text
}

/// For each target, what it has of something, if anything.
type Columns<'a, T> = Vec<Option<&'a T>>;

/// A table for each function, with a column for each target.
fn side_by_side(all: &[Explained]) -> String {
    let (mut order, mut functions) = (Vec::new(), BTreeMap::<&str, Columns<FunctionReport>>::new());
    for (column, explained) in all.iter().enumerate() {
        for report in &explained.reports {
            let columns = functions.entry(&report.name).or_insert_with(|| {
                order.push(report.name.as_str());
                vec![None; all.len()]
            });
            columns[column] = Some(report);
        }
    }
    order.into_iter().map(|name| table(name, all, &functions[name])).collect::<Vec<_>>().join("\n")
}

/// A function's conditionals in the order of the source. Inlining may leave several at one place.
fn by_place<'a>(all: &'a [Explained], reports: &Columns<'a, FunctionReport>) -> Vec<(String, Columns<'a, Decision>)> {
    let mut places = BTreeMap::<_, Vec<Vec<&Decision>>>::new();
    for (column, report) in reports.iter().enumerate() {
        for decision in report.iter().flat_map(|report| &report.decisions) {
            let place = (all[column].file(decision), decision.at.line, decision.at.column);
            places.entry(place).or_insert_with(|| vec![Vec::new(); all.len()])[column].push(decision);
        }
    }
    let mut rows = Vec::new();
    for ((file, line, column), columns) in places {
        for copy in 0..columns.iter().map(Vec::len).max().unwrap_or(0) {
            rows.push((format!("{file}:{line}:{column}"), columns.iter().map(|it| it.get(copy).copied()).collect()));
        }
    }
    rows
}

fn table(name: &str, all: &[Explained], reports: &Columns<FunctionReport>) -> String {
    const CELL: usize = 29;
    fn cells<T>(columns: &Columns<T>, cell: impl Fn(&T) -> Option<String>) -> String {
        columns.iter().map(|it| format!("{:<CELL$}", it.and_then(&cell).as_deref().unwrap_or("-"))).collect()
    }
    let places = by_place(all, reports);
    let width = places.iter().map(|it| it.0.len() + 2).fold(name.len().max(14), usize::max) + 2;
    let row = |label: &str, cells: String| format!("{label:<width$}{cells}").trim_end().to_owned() + "\n";

    let mut text = row(name, all.iter().map(|it| format!("{:<CELL$}", it.target)).collect());
    for (place, decisions) in &places {
        text += &row(&format!("  {place}"), cells(decisions, |it| Some(it.chosen.name().to_owned())));
        let mut forms: Vec<Form> = decisions.iter().flatten().flat_map(|it| &it.options).map(|it| it.form).collect();
        forms.sort_by_key(|&form| form as u8);
        forms.dedup();
        for form in forms {
            let price = |decision: &Decision| {
                let option = decision.options.iter().find(|option| option.form == form)?;
                let mark = if form == decision.chosen { " *" } else { "" };
                Some(format!("{:.2} cycles, {:.0} bytes{mark}", option.cycles, option.bytes))
            };
            text += &row(&format!("    {}", form.name()), cells(decisions, price));
        }
        for (explained, decision) in all.iter().zip(decisions) {
            text.extend(decision.map(|decision| format!("    on {}: {}\n", explained.target, decision.reason)));
        }
    }
    text += &row("  branches", cells(reports, |it| Some(it.branches.to_string())));
    text + &row("  selects", cells(reports, |it| Some(it.selects.to_string())))
}
