//! `weir graph`: prints or draws the stages of a compilation.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use weir_graph::text::Printer;
use weir_viz::Subject;

use super::{Failure, Input, write};
use crate::options::Options;
use crate::recorder::{Recorder, Snapshot};
use crate::stage::Stage;

#[derive(clap::Args)]
pub(super) struct Call {
    /// A .c, .i or .weir file, or - for the standard input
    #[arg(required_unless_present = "list_stages")]
    file: Option<PathBuf>,
    /// The stage to show, or `all` for a numbered file of each in the folder that -o names
    #[arg(long, default_value = "optimized")]
    stage: String,
    /// Show this function alone
    #[arg(long)]
    function: Option<String>,
    /// By default, what the output's extension says, or else text
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// The output; by default the standard output
    #[arg(short)]
    output: Option<PathBuf>,
    /// Print a CSV row for each function: its shape, its sizes and the time of each stage
    #[arg(long, conflicts_with_all = ["stage", "format"])]
    stats: bool,
    /// Name the stages
    #[arg(long)]
    list_stages: bool,
    #[command(flatten)]
    input: Input,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Dot,
    /// Needs Graphviz
    Svg,
}

pub(super) fn stage_named(name: &str) -> Result<Stage, Failure> {
    Stage::named(name)
        .ok_or_else(|| Failure::Usage(format!("there is no stage '{name}'; 'weir graph --list-stages' names them")))
}

impl Call {
    pub(super) fn run(self, options: &Options) -> Result<(), Failure> {
        let Some(file) = self.file.as_deref().filter(|_| !self.list_stages) else {
            return write(Path::new("-"), Stage::ALL.map(|(_, name, _)| format!("{name}\n")).concat().as_bytes());
        };
        if self.stats {
            super::check_is_no_input(self.output.as_deref(), [file])?;
            let table = crate::statistics::table(self.input.load(file, options)?, options, self.function.as_deref())?;
            return write(self.output.as_deref().unwrap_or(Path::new("-")), table.as_bytes());
        }
        let folder = (self.stage == "all")
            .then(|| self.output.as_deref().ok_or(Failure::Usage("'--stage=all' needs '-o FOLDER'".into())));
        let folder = folder.transpose()?;
        let stages =
            if folder.is_some() { Stage::ALL.map(|stage| stage.0).to_vec() } else { vec![stage_named(&self.stage)?] };
        let by_extension = match self
            .output
            .as_deref()
            .filter(|_| folder.is_none())
            .and_then(Path::extension)
            .and_then(|it| it.to_str())
        {
            Some("dot" | "gv") => Format::Dot,
            Some("svg") => Format::Svg,
            _ => Format::Text,
        };
        let format = self.format.unwrap_or(by_extension);
        super::check_is_no_input(self.output.as_deref(), [file])?;

        let options = &options.keeping_names();
        let snapshots = Recorder::record(self.input.load(file, options)?, options, &stages, self.function.as_deref())?;
        if let Some(name) = self.function.as_ref().filter(|_| snapshots.iter().all(|it| it.subjects.is_empty())) {
            return Err(Failure::Fault(format!(
                "no function '{name}' is defined at this stage; one that is unused or inlined is gone"
            )));
        }
        let rendered: Vec<Vec<u8>> =
            snapshots.into_iter().map(|snapshot| self.render(snapshot, format)).collect::<Result<_, _>>()?;
        let Some(folder) = folder else { return write(self.output.as_deref().unwrap_or(Path::new("-")), &rendered[0]) };
        std::fs::create_dir_all(folder)
            .map_err(|error| Failure::Fault(format!("cannot make the folder '{}': {error}", folder.display())))?;
        let extension = ["txt", "dot", "svg"][format as usize];
        (stages.into_iter().zip(rendered)).try_for_each(|(stage, bytes)| {
            write(&folder.join(format!("{:02}-{}.{extension}", stage as usize, stage.name())), &bytes)
        })
    }

    fn render(&self, snapshot: Snapshot, format: Format) -> Result<Vec<u8>, Failure> {
        let Snapshot { module, subjects, stage } = &snapshot;
        let printer = Printer { module };
        let text = |subject: &Subject| match subject {
            Subject::Graph(function) => printer.function(function),
            Subject::Blocks(global, listing) => {
                format!("function {}\n{listing}", printer.op(weir_graph::Op::Global(*global)))
            }
        };
        match format {
            Format::Text if stage.is_graph() && self.function.is_none() => {
                Ok(Printer { module: &snapshot.into_module() }.whole().into_bytes())
            }
            Format::Text => Ok(subjects.iter().map(text).collect::<Vec<_>>().join("\n").into_bytes()),
            Format::Dot => Ok(weir_viz::dot(module, subjects).into_bytes()),
            Format::Svg => lay_out(&weir_viz::dot(module, subjects)),
        }
    }
}

fn lay_out(dot: &str) -> Result<Vec<u8>, Failure> {
    let started = Command::new("dot").arg("-Tsvg").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let mut child = started.map_err(|error| Failure::Fault(format!("cannot run 'dot': {error}; install graphviz")))?;
    let mut input = child.stdin.take().expect("its input is a pipe");
    let done = std::thread::scope(|scope| {
        // If `dot` stops reading, its status tells why.
        scope.spawn(move || input.write_all(dot.as_bytes()));
        child.wait_with_output()
    });
    match done {
        Ok(done) if done.status.success() => Ok(done.stdout),
        Ok(done) => Err(Failure::Fault(format!("'dot' failed ({})", done.status))),
        Err(error) => Err(Failure::Fault(format!("'dot' failed: {error}"))),
    }
}
