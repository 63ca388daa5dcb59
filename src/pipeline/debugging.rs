//! Prepares what `-g` tells a debugger: the names of files as the options map them, and what the rewrites have outdated.

use std::collections::HashSet;

use weir_backends::Debugging;
use weir_graph::Module;
use weir_graph::debug::{Description, Type};
use weir_graph::rewrite::{RecordOutcome, RecordReport};

use crate::options::Options;

pub(super) struct Paths {
    files: Vec<String>,
    folder: String,
}

impl Paths {
    /// `None` without `-g`.
    pub(super) fn new(module: &Module, options: &Options) -> Option<Paths> {
        let mapped = |path: &str| {
            let replaced = |(old, new): &(String, String)| Some(format!("{new}{}", path.strip_prefix(old)?));
            options.prefix_maps.iter().rev().find_map(replaced).unwrap_or_else(|| path.to_owned())
        };
        options.has_debugging().then(|| Paths {
            files: module.files.iter().map(|file| mapped(file)).collect(),
            folder: mapped(&working_folder()),
        })
    }

    pub(super) fn with<'a>(&'a self, module: &'a Module) -> Debugging<'a> {
        Debugging { files: &self.files, folder: &self.folder, description: module.description.as_ref() }
    }
}

/// By the shell's name for it if that is right, since a build spells its prefix maps so.
fn working_folder() -> String {
    let real = std::env::current_dir().unwrap_or_default();
    let named = std::env::var("PWD").ok().filter(|it| it.starts_with('/'));
    named
        .filter(|it| std::fs::canonicalize(it).is_ok_and(|it| it == real))
        .unwrap_or_else(|| real.display().to_string())
}

/// A debugger would misread the records that have new layouts, so it is told that their members are unknown. A report
/// names no type, so this goes by their former sizes.
pub(super) fn forget_old_layouts(description: &mut Description, reports: &[RecordReport]) {
    let old_size = |report: &RecordReport| match report.outcome {
        RecordOutcome::Shrunk { old_bytes, .. } => Some(old_bytes),
        RecordOutcome::Kept { .. } => None,
    };
    let outdated: HashSet<u64> = reports.iter().filter_map(old_size).collect();
    for ty in &mut description.types {
        if let Type::Record { size, members, .. } = ty
            && size.is_some_and(|size| outdated.contains(&size))
        {
            (*size, *members) = (None, Vec::new());
        }
    }
}
