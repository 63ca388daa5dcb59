//! `weir explain`: for each conditional, the forms that were considered, their prices, the winner and the reason.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use weir_scheduling::Decision;

use super::{Failure, Input, compile, write};
use crate::options::Options;
use crate::pipeline::Product;
use crate::report::FunctionReport;

/// The version of the JSON.
const VERSION: u32 = 1;

#[derive(clap::Args)]
pub(super) struct Call {
    /// A .c, .i or .weir file, or - for the standard input
    file: PathBuf,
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
struct Explained {
    target: &'static str,
    files: Vec<String>,
    reports: Vec<FunctionReport>,
}

impl Call {
    /// `each` has the options for each target.
    pub(super) fn run(self, each: &[Options]) -> Result<(), Failure> {
        let mut all = Vec::new();
        for options in each {
            let unit = self.input.load(&self.file, options)?;
            let (files, mut reports) =
                (unit.module.files.clone(), compile(unit, options, Product::Reports, &())?.reports);
            if let Some(name) = &self.function {
                reports.retain(|report| report.name == *name);
                reports.first().ok_or_else(|| {
                    Failure::Fault(format!("no function '{name}' is compiled; one that is unused or inlined is gone"))
                })?;
            }
            all.push(Explained { target: options.target.name(), files, reports });
        }
        let text = if self.json { format!("{:#}\n", as_json(&all)) } else { all.iter().map(as_text).collect() };
        write(Path::new("-"), text.as_bytes())
    }
}

impl Explained {
    fn file(&self, decision: &Decision) -> &str {
        self.files.get(usize::from(decision.at.file)).map_or("", String::as_str)
    }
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
    json!({ "version": VERSION, "decisions": decisions, "functions": functions })
}

fn as_text(explained: &Explained) -> String {
    let mut text = String::new();
    for FunctionReport { name, decisions, branches, selects, predicates } in &explained.reports {
        let (target, auxiliary, leftover) = (explained.target, predicates.auxiliary, predicates.leftover);
        _ = writeln!(
            text,
            "{name} on {target}: branches {branches}, selects {selects}, auxiliary predicates {auxiliary} ({leftover} left)"
        );
        for decision @ Decision { at, chosen, options, reason } in decisions {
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
