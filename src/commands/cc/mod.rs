//! `weir cc`: gcc's command line. Sources are compiled here; only assembly and linking are left to the platform's tools.

mod arguments;
mod dependencies;
mod questions;

use std::path::{Path, PathBuf};

use weir_frontend::c::{Header, Listing};
use weir_graph::text::Printer;

use super::{Failure, check_is_no_input, write};
use crate::driver::{assemble, compile, conclude, temporary_folder, translate};
use crate::jobs::Threads;
use crate::joining::{self, LinkInput};
use crate::options::Options;
use crate::pipeline::Product;
use crate::report::FunctionReport;
use crate::source::{Language, Source};
use crate::toolchain;
use arguments::{Call, Item, ShownMacros, Stop};

/// Stands for a precompiled header, which a build expects to find. weir always reads the header itself.
const PLACEHOLDER: &[u8] = b"weir has checked this header, and does not precompile it.\n";

pub fn run(arguments: Vec<String>) -> Result<(), Failure> {
    run_with(arguments, Options::default())
}

/// `options` are those that hold before the first argument.
pub(super) fn run_with(arguments: Vec<String>, mut options: Options) -> Result<(), Failure> {
    options.threads = Threads::Spare;
    options.read_environment();
    let call = Call::parse(arguments, options).map_err(Failure::Usage)?;
    if let Some(question) = &call.question {
        return questions::answer(question, &call.options);
    }
    if call.options.verbose {
        questions::introduce(&call.options, call.sources().next().is_some());
    }
    let is_input =
        |item: &Item| !matches!(item, Item::LinkerOption(word) if !weir_graph::is_listed("-l* -Wl,* -Xlinker", word));
    if !call.items.iter().any(is_input) {
        return if call.options.verbose { Ok(()) } else { Err(Failure::Usage("no input files".to_owned())) };
    }
    call.check_output()?;
    if call.stop == Stop::Linked { call.compile_and_link() } else { call.compile_each() }
}

/// A name in the current folder, like the source's but for its extension.
fn named_after(source: &Path, extension: &str) -> PathBuf {
    Path::new(source.file_name().unwrap_or_default()).with_extension(extension)
}

impl Call {
    fn sources(&self) -> impl Iterator<Item = (&Path, Language)> {
        self.items
            .iter()
            .filter_map(|item| if let Item::Source(path, language) = item { Some((&**path, *language)) } else { None })
    }

    fn is_precompiled(&self, path: &Path) -> bool {
        self.headers.iter().any(|header| header == path)
    }

    fn check_output(&self) -> Result<(), Failure> {
        let Some(output) = &self.output else { return Ok(()) };
        if !matches!(self.stop, Stop::Linked | Stop::Checked | Stop::Graph) && self.sources().count() > 1 {
            return Err(Failure::Usage("'-o' with '-c', '-S' or '-E' takes only one source file".to_owned()));
        }
        let inputs = self.items.iter().filter_map(|item| match item {
            Item::Source(path, _) | Item::Linked(path) => Some(path.as_path()),
            Item::LinkerOption(_) => None,
        });
        check_is_no_input(Some(output), inputs)
    }

    /// Goes on after a file that fails, so that one run shows the first error of each.
    fn for_each_source(&self, mut work: impl FnMut(&Path, Language) -> Result<(), Failure>) -> Result<(), Failure> {
        let failures =
            self.sources().filter_map(|(path, language)| work(path, language).err().map(|failure| failure.report()));
        if failures.count() == 0 { Ok(()) } else { Err(Failure::Status(1)) }
    }

    fn compile_each(&self) -> Result<(), Failure> {
        for item in &self.items {
            match item {
                Item::Linked(path) if !path.exists() => {
                    return Err(Failure::Fault(format!("'{}' does not exist", path.display())));
                }
                Item::Linked(path) => {
                    say!("weir: warning: '{}' is not used, since nothing is linked", path.display())
                }
                Item::Source(..) | Item::LinkerOption(_) => {}
            }
        }
        if let (Stop::Graph, Some(output), 2..) = (self.stop, &self.output, self.sources().count()) {
            let sources = self.sources().map(|(path, language)| Source::read(path, language).map_err(Failure::Fault));
            return self.emit_graph(&sources.collect::<Result<Vec<_>, _>>()?, output);
        }
        self.for_each_source(|path, language| {
            let output = self.output.clone().unwrap_or_else(|| match self.stop {
                Stop::Graph => named_after(path, "weir"),
                Stop::Llvm => named_after(path, "ll"),
                Stop::Assembly if language.is_assembly() => "-".into(),
                Stop::Object if self.is_precompiled(path) => {
                    [path.as_os_str(), ".gch".as_ref()].join("".as_ref() as &std::ffi::OsStr).into()
                }
                Stop::Assembly => named_after(path, "s"),
                Stop::Object => named_after(path, "o"),
                _ => "-".into(),
            });
            check_is_no_input(Some(&output), std::iter::once(path))?;
            self.compile(path, language, &output)
        })
    }

    fn compile(&self, path: &Path, language: Language, output: &Path) -> Result<(), Failure> {
        let source = Source::read(path, language).map_err(Failure::Fault)?;
        if self.stop <= Stop::Preprocessed || (self.stop, language) == (Stop::Assembly, Language::AssemblyWithMacros) {
            let listing = match (self.macros, self.no_line_markers) {
                (ShownMacros::Alone, _) => Listing::Macros,
                (ShownMacros::AmongText, plain) => Listing::WithDefinitions { has_markers: !plain },
                (ShownMacros::None, true) => Listing::Plain,
                (ShownMacros::None, false) => Listing::WithLineMarkers,
            };
            let mut outcome = source.preprocess(&self.options, listing);
            let (headers, text) = (std::mem::take(&mut outcome.headers), conclude(outcome, &self.options)?);
            self.write_rule(path, &headers)?;
            return if self.stop == Stop::Rules { Ok(()) } else { write(output, &text) };
        }
        if language.is_assembly() {
            return self.assemble(path, &source, output);
        }
        if self.stop == Stop::Graph {
            return self.emit_graph(&[source], output);
        }
        let (unit, headers) = translate(&source, &self.options)?;
        drop(source);
        let files = unit.module.files.clone();
        let compiled = match self.stop {
            Stop::Rules | Stop::Preprocessed | Stop::Checked | Stop::Graph => return self.write_rule(path, &headers),
            Stop::Object if self.is_precompiled(path) => {
                return self.write_rule(path, &headers).and_then(|()| write(output, PLACEHOLDER));
            }
            Stop::Llvm => compile(unit, &self.options, Product::Llvm, &())?,
            Stop::Assembly => compile(unit, &self.options, Product::Assembly, &())?,
            Stop::Object | Stop::Linked => joining::object_with_graph(unit, &self.options)?,
        };
        self.write_rule(path, &headers)?;
        if self.stack_usage {
            self.write_stack_usage(path, &files, &compiled.reports)?;
        }
        write(output, &compiled.bytes)
    }

    fn assemble(&self, path: &Path, source: &Source, output: &Path) -> Result<(), Failure> {
        if self.stop < Stop::Object && self.stop != Stop::Checked {
            return Err(Failure::Fault(format!("'{}' is assembly, of which only an object is made", path.display())));
        }
        let (object, headers) = assemble(source, &self.options)?;
        self.write_rule(path, &headers)?;
        if self.stop == Stop::Checked { Ok(()) } else { write(output, &object) }
    }

    /// The `.su` file: a line for each function, with the bytes of its frame and its return address.
    fn write_stack_usage(&self, source: &Path, files: &[String], reports: &[FunctionReport]) -> Result<(), Failure> {
        let line = |FunctionReport { name, at, stack: (bytes, is_dynamic), .. }: &FunctionReport| {
            let file = files.get(usize::from(at.file)).map_or(source, Path::new).file_name().unwrap_or_default();
            let kind = if *is_dynamic { "dynamic" } else { "static" };
            format!("{}:{}:{}:{name}\t{bytes}\t{kind}\n", file.display(), at.line, at.column)
        };
        let beside = self.output.as_ref().filter(|output| self.stop != Stop::Linked && output.extension().is_some());
        let file = beside.map_or_else(|| named_after(source, "su"), |output| output.with_extension("su"));
        write(&file, reports.iter().map(line).collect::<String>().as_bytes())
    }

    fn write_rule(&self, source: &Path, headers: &[Header]) -> Result<(), Failure> {
        if self.dependencies.listed.is_none() {
            return Ok(());
        }
        let output = self.output.as_ref();
        let object =
            output.filter(|_| self.stop > Stop::Preprocessed).cloned().unwrap_or_else(|| named_after(source, "o"));
        let file = self.dependencies.file.clone().unwrap_or_else(|| match (self.stop, output) {
            (Stop::Rules, _) => output.cloned().unwrap_or("-".into()),
            (_, Some(output)) => output.with_extension("d"),
            (_, None) => named_after(source, "d"),
        });
        write(&file, &self.dependencies.rule(&object, source, headers))
    }

    /// `--emit=graph`, which joins its sources if they have one output.
    fn emit_graph(&self, sources: &[Source], output: &Path) -> Result<(), Failure> {
        let mut units = Vec::new();
        for source in sources {
            let (unit, headers) = translate(source, &self.options)?;
            self.write_rule(&source.path, &headers)?;
            units.push((unit, source));
        }
        write(output, Printer { module: &joining::join_to_store(units, &self.options)? }.whole().as_bytes())
    }

    fn compile_and_link(&self) -> Result<(), Failure> {
        let folder = temporary_folder()?;
        let mut sources = Vec::new();
        self.for_each_source(|path, language| {
            if language.is_assembly() || self.stack_usage {
                let object = folder.path().join(format!("{}-{}", sources.len(), named_after(path, "o").display()));
                sources.push(LinkInput::Word(object.clone().into()));
                return self.compile(path, language, &object);
            }
            let (unit, headers) = translate(&Source::read(path, language).map_err(Failure::Fault)?, &self.options)?;
            sources.push(LinkInput::Source(Box::new(unit)));
            self.write_rule(path, &headers)
        })?;
        let mut sources = sources.into_iter();
        let inputs = self.items.iter().map(|item| match item {
            Item::Source(..) => sources.next().expect("each source has its input"),
            Item::Linked(path) => LinkInput::Word(path.into()),
            Item::LinkerOption(word) => LinkInput::Word(crate::words::argument(word)),
        });
        let output = self.output.as_deref().unwrap_or(Path::new("a.out"));
        joining::link(inputs.collect(), &self.options, &|words| toolchain::link(&self.options, words, output))
    }
}
