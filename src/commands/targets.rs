//! `weir targets`: the targets, and for each the outside tools that were found or are missing.

use std::fmt::Write;
use std::path::Path;

use weir_backends::Target;

use super::{Failure, write};
use crate::toolchain::{self, Part};

#[derive(clap::Args)]
pub(super) struct Call {
    /// List the parts that -mmcu takes instead, each after its target
    #[arg(long)]
    parts: bool,
}

impl Call {
    pub(super) fn run(self) -> Result<(), Failure> {
        let text: String = Target::all().map(if self.parts { parts } else { tools }).collect();
        write(Path::new("-"), text.as_bytes())
    }
}

fn parts(target: Target) -> String {
    Part::names(target).iter().map(|name| format!("{} {name}\n", target.name())).collect()
}

fn tools(target: Target) -> String {
    let mut text = format!("{}{}\n", target.name(), if target == Target::host() { " (the default)" } else { "" });
    for tool in toolchain::tools(target) {
        _ = match tool.find() {
            Some(path) => writeln!(text, "  found    {}, for {}", path.display(), tool.job),
            None => writeln!(text, "  missing  {}, for {}: install the package {}", tool.name, tool.job, tool.package),
        };
    }
    text
}
