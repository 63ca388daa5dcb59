//! `weir view`: one page with the source, every stage, the decisions and the assembly.

use std::path::{Path, PathBuf};

use weir_frontend::c::{Files, Unit};
use weir_frontend::flow::Flow;
use weir_graph::GlobalId;
use weir_viz::Page;

use super::graph::Selection;
use super::{Failure, write};
use crate::chronicle::{Chronicle, Detail};
use crate::driver::{Input, translate};
use crate::graphviz;
use crate::options::Options;
use crate::source::{Disk, Language, Source};
use crate::stage::Stage;

/// The most functions on one page, and the most operations in their flow.
const FUNCTION_LIMIT: usize = 500;
const SIZE_LIMIT: usize = 200_000;

#[derive(clap::Args)]
pub(super) struct Call {
    /// A .c, .i, .weir or .ll file, or - for the standard input
    file: PathBuf,
    /// The page to write, or - for the standard output
    #[arg(short, value_name = "PAGE.html")]
    output: PathBuf,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    input: Input,
}

impl Call {
    /// `each` has the options for each target.
    pub(super) fn run(self, each: &[Options]) -> Result<(), Failure> {
        super::check_is_no_input(Some(&self.output), [self.file.as_path()])?;
        let (source, mut compilations, mut headers) = (self.input.read(&self.file)?, Vec::new(), Vec::new());
        let function = self.selection.function.as_deref();
        let chronicle = Chronicle { stages: Stage::Flow..=Stage::Allocated, function, detail: Detail::Steps };
        for options in each.iter().map(Options::keeping_names) {
            let kept = translate(&source, &options).and_then(|(unit, read)| {
                headers.extend(read.into_iter().map(|header| header.path));
                self.check_size(&unit)?;
                chronicle.keep(unit, &options)
            });
            match kept {
                Err(failure) if options.may_be_refused => {
                    failure.report();
                    say!("weir: note: {} is left out", options.machine());
                }
                kept => compilations.push(kept?),
            }
        }
        if compilations.is_empty() {
            return Err(Failure::Status(1));
        }
        compilations.iter_mut().for_each(|it| self.selection.narrow(&mut it.subjects));
        if compilations.iter().all(|it| it.subjects.is_empty()) {
            let nothing = || Failure::Fault(format!("'{}' defines no function", source.path.display()));
            return Err(self.selection.absence().unwrap_or_else(nothing));
        }
        let page = Page::new(&source.path.display().to_string(), &compilations, &self.selection.focus());
        let layouts = graphviz::layouts(page.graphs())?;
        if layouts.iter().all(Option::is_none) {
            return Err(Failure::Fault("'dot' laid out nothing; it must know -Tjson0, as Graphviz 2.40 does".into()));
        }
        write(&self.output, page.write(&layouts, |name| text_of(Path::new(name), &source, &headers)).as_bytes())
    }

    fn check_size(&self, unit: &Unit) -> Result<(), Failure> {
        let is_shown = |id: GlobalId| self.selection.function.as_ref().is_none_or(|name| unit.module[id].name == *name);
        let graphs = unit.module.functions.iter().filter(|it| is_shown(it.global)).map(|it| it.nodes.len());
        let size = |flow: &Flow| flow.blocks.iter().map(|block| block.instructions.len() + 1).sum();
        let sizes: Vec<usize> = graphs.chain(unit.flows.iter().filter(|it| is_shown(it.global)).map(size)).collect();
        let (count, what, limit) = match (sizes.len(), sizes.iter().sum()) {
            (count, _) if count > FUNCTION_LIMIT => (count, "functions", FUNCTION_LIMIT),
            (_, size) if size > SIZE_LIMIT => (size, "operations", SIZE_LIMIT),
            _ => return Ok(()),
        };
        let advice = if sizes.len() > 1 { "name a function with --function" } else { "try 'weir graph --lines'" };
        Err(Failure::Fault(format!("there are {count} {what}, and a page holds {limit}; {advice}")))
    }
}

/// A `#line` or a `.weir` file can name any file. A page is passed on, so it takes in only what was read or is C.
fn text_of(path: &Path, source: &Source, headers: &[PathBuf]) -> Option<Vec<u8>> {
    if path == source.path && source.language != Language::Graph {
        return Some(source.text.clone());
    }
    let is_c = Language::of(path) == Some(Language::C) && path.is_file();
    (is_c || headers.iter().any(|header| header == path)).then(|| Disk.read(path).ok()).flatten()
}
