//! Reads source files and headers, weir's own among them, and runs the C front end on them.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use weir_frontend::c::{self, Files, Listing, Outcome, Unit};
use weir_frontend::llvm;
use weir_graph::text::{self, ParseError};
use weir_graph::{Diagnostic, Module};
use weir_scheduling::{TomlError, TomlFile};

use crate::options::Options;
use crate::toolchain;

macro_rules! headers {
    ($($name:literal)*) => { &[$(($name, include_bytes!(concat!("../runtime/include/", $name)))),*] };
}

const OWN_HEADERS: &[(&str, &[u8])] = headers!(
    "float.h" "iso646.h" "limits.h" "stdalign.h" "stdarg.h" "stdatomic.h" "stdbool.h" "stdckdint.h" "stddef.h" "stdint.h"
    "stdnoreturn.h" "tgmath.h" "cpuid.h" "mm_malloc.h" "unwind.h"
);

const MAX_FILE_BYTES: u64 = 1 << 30;

fn read_all(reader: impl Read, expected: u64) -> io::Result<Vec<u8>> {
    let too_large = || io::Error::other("it is larger than 1 GiB");
    if expected > MAX_FILE_BYTES {
        return Err(too_large());
    }
    let mut bytes = Vec::with_capacity(expected as usize + 1);
    reader.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES { Err(too_large()) } else { Ok(bytes) }
}

pub(crate) fn read(path: &Path) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    read_all(&file, file.metadata()?.len())
}

/// Reads a profile or a decisions file, and has `parse` make sense of it. An error is a message.
pub(crate) fn read_toml<T>(path: &Path, parse: impl FnOnce(TomlFile) -> Result<T, TomlError>) -> Result<T, String> {
    let name = path.display().to_string();
    let bytes = read(path).map_err(|error| format!("cannot read '{name}': {error}"))?;
    TomlFile::from_bytes(&name, &bytes).and_then(parse).map_err(|error| error.to_string())
}

/// Text as a TOML string on one line.
pub(crate) fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string().replace('\x7f', "\\u007f")
}

/// The file system, with weir's own headers and runtime in directories of their own.
pub struct Disk;

impl Files for Disk {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        if let Ok(name) = path.strip_prefix(toolchain::LIBRARY_FOLDER) {
            return toolchain::library_file(name).map(Vec::from).ok_or(io::ErrorKind::NotFound.into());
        }
        let Ok(name) = path.strip_prefix(c::OWN_HEADERS) else { return read(path) };
        let header = OWN_HEADERS.iter().find(|header| name == Path::new(header.0));
        header.map(|header| header.1.to_vec()).ok_or(io::ErrorKind::NotFound.into())
    }

    fn may_exist(&self, folder: &Path) -> bool {
        [toolchain::LIBRARY_FOLDER, c::OWN_HEADERS].iter().any(|own| folder.starts_with(own))
            || folder.try_exists().unwrap_or(true)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    C,
    /// C that has been through the preprocessor.
    Preprocessed,
    /// The graph as text.
    Graph,
    /// LLVM IR as text.
    Llvm,
    Assembly,
    /// Assembly that must go through the preprocessor.
    AssemblyWithMacros,
}

impl Language {
    /// By the name that `-x` gives it.
    pub(crate) fn named(name: &str) -> Result<Language, String> {
        match name {
            "c" | "c-header" => Ok(Language::C),
            "cpp-output" => Ok(Language::Preprocessed),
            "weir" => Ok(Language::Graph),
            "ir" => Ok(Language::Llvm),
            "assembler" => Ok(Language::Assembly),
            "assembler-with-cpp" => Ok(Language::AssemblyWithMacros),
            _ => Err(format!(
                "weir cannot compile the language '{name}'; '-x' takes c, cpp-output, weir, ir, assembler or assembler-with-cpp"
            )),
        }
    }

    pub(crate) fn is_assembly(self) -> bool {
        matches!(self, Language::Assembly | Language::AssemblyWithMacros)
    }

    /// By a file's extension. The standard input is C.
    pub(crate) fn of(path: &Path) -> Option<Language> {
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("c" | "h") => Some(Language::C),
            Some("i") => Some(Language::Preprocessed),
            Some("weir") => Some(Language::Graph),
            Some("ll") => Some(Language::Llvm),
            Some("s") => Some(Language::Assembly),
            Some("S" | "sx") => Some(Language::AssemblyWithMacros),
            _ => (path == Path::new("-")).then_some(Language::C),
        }
    }
}

/// A source file in memory.
pub struct Source {
    pub path: PathBuf,
    pub text: Vec<u8>,
    pub language: Language,
}

impl Source {
    /// Reads a file, or the standard input for `-`. An error is a message.
    pub fn read(path: &Path, language: Language) -> Result<Source, String> {
        let (path, text) =
            if path == Path::new("-") { (Path::new("<stdin>"), read_all(io::stdin(), 0)) } else { (path, read(path)) };
        let text = text.map_err(|error| format!("cannot read '{}': {error}", path.display()))?;
        Ok(Source { path: path.to_owned(), text, language })
    }

    pub(crate) fn with_input<T>(&self, options: &Options, work: impl FnOnce(c::Input<'_>) -> T) -> T {
        let (model, mut options) = (options.data_model(), options.c());
        (options.preprocessed, options.assembly) =
            (self.language == Language::Preprocessed, self.language.is_assembly());
        options.macros.splice(..0, options.assembly.then(|| c::MacroChange::Define("__ASSEMBLER__".to_owned())));
        work(c::Input { path: &self.path, text: &self.text, options: &options, model: &model, files: &Disk })
    }

    /// Needs a stack of [`STACK_SIZE`](crate::pipeline::STACK_SIZE).
    pub fn translate(&self, options: &Options) -> Outcome<Unit> {
        self.with_input(options, c::translate)
    }

    /// Reads a graph, and checks it for the target.
    pub fn parse_graph(&self, options: &Options) -> Result<Module, ParseError> {
        text::parse_for(&self.path.to_string_lossy(), &self.text, options.data_model(), &options.target_macros())
    }

    /// Reads LLVM IR. Also gives the warnings. Needs a stack of [`STACK_SIZE`](crate::pipeline::STACK_SIZE).
    pub fn translate_llvm(&self, options: &Options) -> Result<(Unit, Vec<Diagnostic>), Diagnostic> {
        let (name, model) = (self.path.to_string_lossy(), options.data_model());
        llvm::translate(llvm::Input { name: &name, text: &self.text, options: &options.c(), model: &model })
    }

    pub fn preprocess(&self, options: &Options, listing: Listing) -> Outcome<Vec<u8>> {
        self.with_input(options, |input| c::preprocess(input, listing))
    }
}
