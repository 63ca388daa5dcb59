//! `weir graph`: prints or draws the stages of a compilation, and what each changed.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use weir_frontend::c::Unit;
use weir_graph::Module;
use weir_graph::text::Printer;
use weir_viz::{Changes, Focus, Picture, Subject};

use super::{Failure, write};
use crate::chronicle::{Chronicle, Detail};
use crate::driver::{Input, translate};
use crate::options::Options;
use crate::recorder::Recorder;
use crate::stage::Stage;
use crate::{graphviz, joining};

#[derive(clap::Args)]
pub(super) struct Call {
    /// .c, .i, .weir or .ll files, which are joined into one graph, or - for the standard input
    #[arg(required_unless_present = "list_stages")]
    files: Vec<PathBuf>,
    /// The stage to show, or `all` for a numbered file of each in the folder that -o names
    #[arg(long, default_value = "optimized")]
    stage: String,
    /// By default, what the output's extension says, or else text
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Show what the stage added, changed and removed, with the rule that did it
    #[arg(long)]
    diff: bool,
    #[command(flatten)]
    selection: Selection,
    /// The output; by default the standard output
    #[arg(short)]
    output: Option<PathBuf>,
    /// Print a CSV row for each function: its shape, its sizes and the time of each stage
    #[arg(long, conflicts_with_all = ["stage", "format", "diff", "lines", "depth", "budget"])]
    stats: bool,
    /// Name the stages
    #[arg(long)]
    list_stages: bool,
    #[command(flatten)]
    input: Input,
}

/// Which part of the input `graph` and `view` show.
#[derive(clap::Args)]
pub(super) struct Selection {
    /// Show this function alone
    #[arg(long)]
    pub(super) function: Option<String>,
    /// Fold away what lies outside these lines of the source
    #[arg(long, value_name = "A-B", value_parser = line_range)]
    lines: Option<RangeInclusive<u32>>,
    /// Fold away what lies within more than N gammas and thetas
    #[arg(long, value_name = "N")]
    depth: Option<usize>,
    /// Fold a function's picture to at most N boxes; 0 for no limit
    #[arg(long, value_name = "N", default_value = "250")]
    budget: usize,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Dot,
    /// Needs Graphviz
    Svg,
}

fn line_range(text: &str) -> Result<RangeInclusive<u32>, &'static str> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match (first.parse(), last.parse()) {
        (Ok(first @ 1..), Ok(last)) if first <= last => Ok(first..=last),
        _ => Err("give a line, or the first and the last, as in 10-25"),
    }
}

pub(super) fn stage_named(name: &str) -> Result<Stage, Failure> {
    Stage::named(name)
        .ok_or_else(|| Failure::Usage(format!("there is no stage '{name}'; 'weir graph --list-stages' names them")))
}

impl Selection {
    pub(super) fn focus(&self) -> Focus {
        Focus { lines: self.lines.clone(), depth: self.depth, budget: Some(self.budget).filter(|&it| it > 0) }
    }

    /// Leaves out the functions that have nothing within the lines. Unless one is named, those of headers have not.
    pub(super) fn narrow(&self, subjects: &mut Vec<Subject>) {
        let (focus, is_free) = (self.focus(), self.function.is_some() || self.lines.is_none());
        subjects.retain(|it| (is_free || it.at.file == 0) && it.frames.iter().any(|frame| focus.meets(&frame.sketch)));
    }

    /// What to say if nothing is left to show.
    pub(super) fn absence(&self) -> Option<Failure> {
        Some(Failure::Fault(match (&self.function, &self.lines) {
            (None, None) => return None,
            (Some(name), None) => {
                format!("no function '{name}' is defined at this stage; one that is unused or inlined is gone")
            }
            (name, Some(lines)) => {
                let name = name.as_ref().map_or(String::new(), |name| format!(" '{name}'"));
                format!("no function{name} has code in the lines {}-{}", lines.start(), lines.end())
            }
        }))
    }
}

impl Call {
    pub(super) fn run(self, options: &Options) -> Result<(), Failure> {
        if self.list_stages {
            return write(Path::new("-"), Stage::ALL.map(|(_, name, ..)| format!("{name}\n")).concat().as_bytes());
        }
        let (output, options) = (self.output.as_deref().unwrap_or(Path::new("-")), &options.keeping_names());
        super::check_is_no_input(self.output.as_deref(), self.files.iter().map(PathBuf::as_path))?;
        if self.stats {
            let table =
                crate::statistics::table(self.load(options, false)?, options, self.selection.function.as_deref())?;
            return write(output, table.as_bytes());
        }
        if self.stage != "all" {
            let by_extension = match output.extension().and_then(|it| it.to_str()) {
                Some("dot" | "gv") => Format::Dot,
                Some("svg") => Format::Svg,
                _ => Format::Text,
            };
            let (stage, format) = (stage_named(&self.stage)?, self.format.unwrap_or(by_extension));
            if stage > Stage::Ordered {
                options.require_back_end().map_err(Failure::Fault)?;
            }
            let is_stored = stage == Stage::Restructured && self.is_whole(format);
            return write(output, &self.render(self.load(options, is_stored)?, options, &[stage], format)?[0]);
        }
        let folder = self.output.as_deref().ok_or(Failure::Usage("'--stage=all' needs '-o FOLDER'".into()))?;
        let (mut stages, format) = (Stage::ALL.map(|stage| stage.0).to_vec(), self.format.unwrap_or(Format::Text));
        stages.retain(|&stage| stage <= Stage::Ordered || options.has_back_end());
        let rendered = self.render(self.load(options, self.is_whole(format))?, options, &stages, format)?;
        std::fs::create_dir_all(folder)
            .map_err(|error| Failure::Fault(format!("cannot make the folder '{}': {error}", folder.display())))?;
        let extension = ["txt", "dot", "svg"][format as usize];
        (stages.into_iter().zip(rendered)).try_for_each(|(stage, bytes)| {
            write(&folder.join(format!("{:02}-{}.{extension}", stage as usize, stage.name())), &bytes)
        })
    }

    /// The text of a whole graph is a `.weir` file, which can be read back.
    fn is_whole(&self, format: Format) -> bool {
        format == Format::Text && !self.diff && self.selection.lines.is_none() && self.selection.depth.is_none()
    }

    /// A graph that `is_stored` while it is portable gets the assumptions that `--emit=graph` would give it.
    fn load(&self, options: &Options, is_stored: bool) -> Result<Unit, Failure> {
        let sources = self.input.read_all(&self.files)?;
        if !is_stored {
            return joining::translate_all(&sources, options);
        }
        let units = sources.iter().map(|source| Ok((translate(source, options)?.0, source)));
        let units: Vec<_> = units.collect::<Result<_, Failure>>()?;
        let flows = if let [(unit, _)] = &units[..] { unit.flows.clone() } else { Vec::new() };
        let mut module = joining::join_to_store(units, options)?;
        // The flows are there to be shown, and become the functions again.
        module.functions.retain(|_| flows.is_empty());
        Ok(Unit { module, flows })
    }

    /// Gives the bytes for each of some neighbouring stages.
    fn render(&self, unit: Unit, options: &Options, stages: &[Stage], format: Format) -> Result<Vec<Vec<u8>>, Failure> {
        let function = self.selection.function.as_deref();
        let is_exact = |stage: &Stage| self.is_whole(format) && stage.is_graph();
        let (mut modules, mut subjects) = (Vec::new(), Vec::new());
        if stages.iter().any(is_exact) {
            let copy = Unit { module: unit.module.clone(), flows: unit.flows.clone() };
            modules.extend(Recorder::record(copy, options, stages, function)?.into_iter().map(|it| it.into_module()));
        }
        if !stages.iter().all(is_exact) {
            let first = Stage::ALL[(stages[0] as usize).saturating_sub(1)].0;
            let detail = if self.diff { Detail::Rules } else { Detail::Stages };
            subjects =
                Chronicle { stages: first..=stages[stages.len() - 1], function, detail }.keep(unit, options)?.subjects;
            subjects.retain(|subject| stages.iter().any(|&stage| changes(subject, stage).is_some()));
            self.selection.narrow(&mut subjects);
        }
        if subjects.is_empty() && modules.iter().all(|module| module.functions.is_empty()) {
            self.selection.absence().map_or(Ok(()), Err)?;
        }
        if format != Format::Text {
            self.note_folding(&subjects);
        }
        let render = |(nth, &stage): (usize, &Stage)| match format {
            Format::Text if is_exact(&stage) => Ok(self.exact_text(&modules[nth]).into_bytes()),
            Format::Text => Ok(self.listing(&subjects, stage).into_bytes()),
            Format::Dot => Ok(self.dot(&subjects, stage).into_bytes()),
            Format::Svg => graphviz::svg(&self.dot(&subjects, stage)),
        };
        stages.iter().enumerate().map(render).collect()
    }

    fn exact_text(&self, module: &Module) -> String {
        let printer = Printer { module };
        match self.selection.function {
            Some(_) => module.functions.iter().map(|function| printer.function(function)).collect(),
            None => printer.whole(),
        }
    }

    fn listing(&self, subjects: &[Subject], stage: Stage) -> String {
        let focus = Focus { budget: None, ..self.selection.focus() };
        let text = |changes: Changes| match self.diff {
            true => changes.text(stage.name(), &focus),
            false => focus.fold(changes.sketch()).to_string(),
        };
        subjects.iter().filter_map(|subject| changes(subject, stage)).map(text).collect::<Vec<_>>().join("\n")
    }

    fn dot(&self, subjects: &[Subject], stage: Stage) -> String {
        let picture = |changes| Picture { stage: stage.name(), changes, in_detail: self.diff };
        let pictures: Vec<Picture> = subjects.iter().filter_map(|it| changes(it, stage)).map(picture).collect();
        weir_viz::dot(&pictures, &self.selection.focus())
    }

    fn note_folding(&self, subjects: &[Subject]) {
        let (focus, budget) = (self.selection.focus(), self.selection.budget);
        let is_folded = |subject: &&Subject| subject.frames.iter().any(|frame| !focus.affords(&frame.sketch));
        for Subject { name, .. } in subjects.iter().filter(is_folded) {
            say!("weir: note: '{name}' is folded to {budget} boxes; see --lines, --depth and --budget");
        }
    }
}

/// What a stage did to a function, if that came to it.
fn changes(subject: &Subject, stage: Stage) -> Option<Changes<'_>> {
    let position = subject.frames.iter().position(|frame| frame.stage == stage.name())?;
    let (frame, before) = (&subject.frames[position], subject.frames[..position].last());
    Some(Changes::between(before.map(|it| &it.sketch), &frame.sketch, &frame.blame, frame.pass))
}
