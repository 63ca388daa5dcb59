//! Gives a new layout to the records that never leave the module: unread fields go, and the rest close their holes.
//!
//! It takes the bound functions before they are simplified, since only then does each index say that it does not wrap.
//! Pointers that may meet form a *class*, by unification as in Steensgaard's analysis. All that a class points to is a
//! row of records of one size, its *stride*, and each pointer has a known offset within its record. A *field* is a run of
//! bytes that overlapping accesses cover. Afterwards every pointer of the class points to the start of its record, and
//! each access adds its field's new offset. Pointers to single fields are apart from all that: see [`handles`].
//!
//! [`survey`] reads the functions, [`cells`] follows pointers through memory, [`plan`] lays the records out, and [`apply`]
//! rewrites the code and the data.

mod allocators;
mod apply;
mod arrays;
mod cells;
mod classes;
mod handles;
mod linear;
mod plan;
mod reader;
mod survey;

use super::{Gate, Pass};
use crate::{Function, Layout, Location, Module};
pub use arrays::MemberArrays;
use survey::{Home, Survey};

/// What the pass may take for granted.
#[derive(Clone, Copy)]
pub struct FieldPremises<'a> {
    /// Whether an imported function of this name is the C library's.
    pub is_library: &'a dyn Fn(&str) -> bool,
    pub arrays: &'a MemberArrays,
}

/// What became of the records in one static object, or in what one call allocates.
#[derive(Clone, Debug, PartialEq)]
pub struct RecordReport {
    /// The object, or the function that allocates.
    pub name: String,
    /// For heap records, the function that holds the call.
    pub function: Option<String>,
    pub at: Location,
    pub outcome: RecordOutcome,
}

#[derive(Clone, Debug, PartialEq)]
pub enum RecordOutcome {
    Shrunk {
        old_bytes: u64,
        new_bytes: u64,
        fields: Vec<FieldMove>,
    },
    /// `at` is the use that prevented a change, if one did.
    Kept {
        reason: &'static str,
        at: Location,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FieldMove {
    pub offset: u64,
    pub bytes: u64,
    /// `None` if nothing reads the field, so that it is gone.
    pub new_offset: Option<u64>,
}

/// `functions` are all of the module's.
pub fn shrink_records(
    module: &mut Module,
    functions: &mut [Function],
    layout: &Layout,
    gate: &Gate,
    premises: FieldPremises,
) -> Vec<RecordReport> {
    let mut survey = Survey::new(module, functions, layout, premises);
    cells::follow(&mut survey, module, layout);
    let plans = plan::plan(&survey, module, layout, || gate.allows(Pass::ShrinkRecords));
    let mut reports = Vec::new();
    for object in &survey.objects {
        let (name, function) = match object.home {
            Home::Static(global) if !module[global].name.starts_with(".L") => (global, None),
            Home::Heap { site, callee, .. } => (callee, Some(functions[site.function].global)),
            Home::Static(_) | Home::Slot(..) => continue,
        };
        reports.extend(plans.outcome(&survey.classes, object.start).map(|outcome| RecordReport {
            name: module[name].name.clone(),
            function: function.map(|it| module[it].name.clone()),
            at: object.at,
            outcome,
        }));
    }
    apply::apply(&survey, &plans, module, functions, layout);
    reports
}
