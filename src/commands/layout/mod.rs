//! `weir layout`: where the members of each record lie, and where the arguments of each function travel.
//!
//! `outline` finds what an input declares, `survey` measures that for one target, and `table` sets targets side by side.

mod outline;
mod survey;
mod table;

use std::path::{Path, PathBuf};

use serde::Serialize;
use weir_frontend::c::{Origin, Outline};

use self::survey::{FunctionFacts, RecordFacts, Survey};
use super::{Failure, write};
use crate::driver::Input;
use crate::options::Options;

/// The version of the JSON.
const VERSION: u32 = 1;

pub(super) const LEGEND: &str = "`4 +2` is two bytes from offset 4 on, and `4.3 +5b` is five bits from bit 3 of that byte on. \
    Registers are listed from a value's lowest byte up, and `via` marks those that carry its address.";

#[derive(clap::Args)]
pub(super) struct Call {
    /// A .c, .h, .i or .weir file, or - for the standard input
    file: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Show only the record with this tag or typedef, even from a system header; may be repeated
    #[arg(long, value_name = "NAME")]
    record: Vec<String>,
    /// The same for a function
    #[arg(long, value_name = "NAME")]
    function: Vec<String>,
    #[command(flatten)]
    input: Input,
}

#[derive(Serialize)]
struct Json<'a> {
    version: u32,
    targets: Vec<&'a str>,
    records: Vec<&'a RecordFacts>,
    functions: Vec<&'a FunctionFacts>,
}

impl Call {
    /// `each` has the options for each target.
    pub(super) fn run(self, each: &[Options]) -> Result<(), Failure> {
        let (source, mut all) = (self.input.read(&self.file)?, Vec::new());
        for options in each {
            match outline::of(&source, options).and_then(|outline| survey::survey(self.chosen(outline), options)) {
                Err(failure) if options.may_be_refused => {
                    failure.report();
                    say!("weir: note: {} is left out", options.machine());
                }
                survey => all.push(survey?),
            }
        }
        if all.is_empty() {
            return Err(Failure::Status(1));
        }
        let json = Json {
            version: VERSION,
            targets: all.iter().map(|it: &Survey| it.target.as_str()).collect(),
            records: all.iter().flat_map(|it| &it.records).collect(),
            functions: all.iter().flat_map(|it| &it.functions).collect(),
        };
        if let Some(name) = self.record.iter().find(|&name| json.records.iter().all(|it| it.name != *name)) {
            return Err(Failure::Fault(format!("no record '{name}' is defined")));
        }
        if let Some(name) = self.function.iter().find(|&name| json.functions.iter().all(|it| it.name != *name)) {
            each.iter().try_for_each(Options::require_back_end).map_err(Failure::Fault)?;
            return Err(Failure::Fault(format!("no function '{name}' is declared")));
        }
        let text = match self.json {
            true => serde_json::to_string_pretty(&json).expect("the facts are plain data") + "\n",
            false => table::side_by_side(&all),
        };
        write(Path::new("-"), text.as_bytes())
    }

    /// Gives the outline with only the functions that are to be shown, and for each record whether it is.
    fn chosen(&self, mut outline: Outline) -> (Outline, Vec<bool>) {
        let is_chosen = |names: &[String], name: &String, origin: &Option<Origin>| match self.record.is_empty()
            && self.function.is_empty()
        {
            true => origin.as_ref().is_none_or(|origin| !origin.in_system_header),
            false => names.contains(name),
        };
        outline.functions.retain(|it| is_chosen(&self.function, &it.name, &it.origin));
        let records = outline.records.iter().map(|it| is_chosen(&self.record, &it.name, &it.origin)).collect();
        (outline, records)
    }
}
