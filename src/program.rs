//! A whole program: its inputs as a command line gives them, and a linked build of them.

use std::ffi::OsString;
use std::hash::{DefaultHasher, Hasher};
use std::path::PathBuf;

use object::{Object, ObjectSection, SectionKind};
use tempfile::TempDir;
use weir_backends::Target;

use crate::driver::{Input, compile_object, object_of, temporary_folder, translate};
use crate::failure::Failure;
use crate::joining;
use crate::options::Options;
use crate::report::FunctionReport;
use crate::source::{self, Source};
use crate::toolchain::{self, Part};

/// The files and libraries of a program.
#[derive(clap::Args)]
#[group(id = "inputs")]
pub(crate) struct Inputs {
    /// Sources, and objects or archives to link with them
    #[arg(required = true)]
    pub(crate) files: Vec<PathBuf>,
    /// Link this library too; the C and mathematics libraries always are
    #[arg(short = 'l', value_name = "NAME")]
    libraries: Vec<String>,
    /// Look for libraries in this folder
    #[arg(short = 'L', value_name = "FOLDER")]
    folders: Vec<String>,
    #[command(flatten)]
    pub(crate) input: Input,
}

/// A program whose sources have been read.
pub(crate) struct Program {
    pieces: Vec<Piece>,
    link_flags: Vec<OsString>,
}

enum Piece {
    Source(Source),
    Compiled(PathBuf),
}

/// One variant, linked in a folder that lasts as long as this does.
pub(crate) struct Built {
    folder: TempDir,
    /// Equal for variants of a program that came out as the same code.
    pub(crate) fingerprint: u64,
    pub(crate) target: Target,
    /// `None` unless it is simulated.
    pub(crate) part: Option<Part>,
    /// Of the functions in the program's own sources.
    pub(crate) code_bytes: u64,
    pub(crate) reports: Vec<FunctionReport>,
}

impl Inputs {
    pub(crate) fn read(&self) -> Result<Program, Failure> {
        let piece = |file: &PathBuf| match file.extension().is_some_and(|it| it == "o" || it == "a" || it == "so") {
            true => Ok(Piece::Compiled(file.clone())),
            false => self.input.read(file).map(Piece::Source),
        };
        let folders = self.folders.iter().map(|folder| format!("-L{folder}"));
        let libraries = self.libraries.iter().map(String::as_str).chain(["m"]).map(|name| format!("-l{name}"));
        Ok(Program {
            pieces: self.files.iter().map(piece).collect::<Result<_, _>>()?,
            link_flags: folders.chain(libraries).map(OsString::from).collect(),
        })
    }
}

impl Program {
    pub(crate) fn sources(&self) -> impl Iterator<Item = &Source> {
        self.pieces.iter().filter_map(|piece| if let Piece::Source(source) = piece { Some(source) } else { None })
    }

    /// Links it as `cc` would, with its graphs joined. Gives the folder that the program lasts as long as, and its path.
    pub(crate) fn link(&self, options: &Options) -> Result<(TempDir, PathBuf), Failure> {
        let (folder, mut pieces) = (temporary_folder()?, Vec::new());
        for (index, piece) in self.pieces.iter().enumerate() {
            pieces.push(match piece {
                Piece::Compiled(path) => joining::LinkInput::Word(path.into()),
                Piece::Source(source) if source.language.is_assembly() => {
                    let path = folder.path().join(format!("{index}.o"));
                    crate::output::write(&path, &object_of(source, options)?).map_err(Failure::Fault)?;
                    joining::LinkInput::Word(path.into())
                }
                Piece::Source(source) => joining::LinkInput::Source(Box::new(translate(source, options)?.0)),
            });
        }
        pieces.extend(self.link_flags.iter().cloned().map(joining::LinkInput::Word));
        let path = folder.path().join("program");
        joining::link(pieces, options, &|words| toolchain::link_to_run(options, words, &path)).map(|()| (folder, path))
    }

    /// Links it with each source compiled alone, so that a conditional keeps its file and function.
    pub(crate) fn build(&self, options: &Options) -> Result<Built, Failure> {
        let (folder, mut hasher) = (temporary_folder()?, DefaultHasher::new());
        let (mut words, mut code_bytes, mut reports) = (Vec::<OsString>::new(), 0, Vec::new());
        for (index, piece) in self.pieces.iter().enumerate() {
            let object = match piece {
                Piece::Compiled(path) => {
                    words.push(path.into());
                    continue;
                }
                Piece::Source(source) if source.language.is_assembly() => object_of(source, options)?,
                Piece::Source(source) => {
                    let compiled = compile_object(translate(source, options)?.0, options)?;
                    reports.extend(compiled.reports);
                    compiled.bytes
                }
            };
            hasher.write(&object);
            code_bytes += section_bytes(&object, |kind| kind == SectionKind::Text);
            let path = folder.path().join(format!("{index}.o"));
            crate::output::write(&path, &object).map_err(Failure::Fault)?;
            words.push(path.into());
        }
        words.extend_from_slice(&self.link_flags);
        let built = Built {
            folder,
            fingerprint: hasher.finish(),
            target: options.target,
            part: options.part(),
            code_bytes,
            reports,
        };
        toolchain::link_to_run(options, words, &built.path()).map(|()| built)
    }
}

pub(crate) fn section_bytes(elf: &[u8], counts: fn(SectionKind) -> bool) -> u64 {
    let sum = |file: object::File| file.sections().filter(|it| counts(it.kind())).map(|it| it.size()).sum();
    object::File::parse(elf).map_or(0, sum)
}

impl Built {
    pub(crate) fn path(&self) -> PathBuf {
        self.folder.path().join("program")
    }

    pub(crate) fn elf(&self) -> Result<Vec<u8>, Failure> {
        source::read(&self.path()).map_err(|error| Failure::Fault(format!("cannot read the linked program: {error}")))
    }
}
