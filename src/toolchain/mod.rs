//! What surrounds the compiler on each target: the part that `-mmcu=` names, the assembler and the linker.

mod avr;
mod library;
mod msp430;
mod part;
mod tools;

use std::ffi::OsString;
use std::path::Path;

use weir_backends::Target;

use crate::driver::temporary_folder;
use crate::failure::Failure;
use crate::options::Options;
use crate::profile::Profiling;
use library::Library;
pub(crate) use library::{FOLDER as LIBRARY_FOLDER, file as library_file};
pub(crate) use part::{Part, check_machine_flag};
pub(crate) use tools::{Tool, holding_output};

/// A way to assemble and link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Platform {
    /// An operating system, with its own `cc` and `as`.
    Hosted,
    Avr,
    Msp430,
}

impl Platform {
    pub(crate) fn of(target: Target) -> Platform {
        match target.name() {
            "avr" => Platform::Avr,
            "msp430" => Platform::Msp430,
            _ => Platform::Hosted,
        }
    }
}

/// All that a target can need from outside.
pub(crate) fn tools(target: Target) -> Vec<Tool> {
    match Platform::of(target) {
        Platform::Hosted => vec![hosted_linker(target), hosted_assembler(target)],
        Platform::Avr => vec![avr::linker(), avr::assembler(), avr::library()],
        Platform::Msp430 => vec![msp430::linker(), msp430::assembler(), msp430::parts()],
    }
}

/// The package that brings a microcontroller's headers.
pub(crate) fn headers(target: Target) -> Option<Tool> {
    match Platform::of(target) {
        Platform::Hosted => None,
        Platform::Avr => Some(avr::library()),
        Platform::Msp430 => Some(msp430::parts()),
    }
}

fn hosted_program(target: Target, native: &str, cross: &str) -> String {
    if target.name() == Target::host().name() { native.to_owned() } else { format!("{}-{cross}", target.triple()) }
}

fn hosted_linker(target: Target) -> Tool {
    Tool::program(hosted_program(target, "cc", "gcc"), "linking", "gcc")
}

fn hosted_assembler(target: Target) -> Tool {
    Tool::program(hosted_program(target, "as", "as"), "assembling", "binutils")
}

/// Where the headers are that the target itself does not list, in the order of search.
pub(crate) fn include_folders(target: Target) -> Vec<String> {
    match Platform::of(target) {
        Platform::Msp430 => vec![format!("{LIBRARY_FOLDER}/msp430/include"), msp430::HEADERS.to_owned()],
        Platform::Hosted | Platform::Avr => Vec::new(),
    }
}

/// The headers for a processor with no back end, which declare what the interpreter's library has.
pub(crate) fn interpreter_headers() -> [String; 2] {
    ["interpreter", "msp430/include"].map(|folder| format!("{LIBRARY_FOLDER}/{folder}"))
}

/// Gives the object file for a file of assembly.
pub(crate) fn assemble_file(path: &Path, options: &Options) -> Result<Vec<u8>, Failure> {
    options.require_back_end().map_err(Failure::Fault)?;
    let (tool, mut words) = match options.part() {
        None => (hosted_assembler(options.target), Vec::new()),
        Some(Part::Avr(part)) => (avr::assembler(), avr::assembler_flags(&part, options)),
        Some(Part::Msp430(_)) => (msp430::assembler(), vec!["-triple=msp430".into(), "-filetype=obj".into()]),
    };
    let folder = temporary_folder()?;
    let object = folder.path().join("assembled.o");
    words.extend(options.include_directories().iter().flat_map(|directory| ["-I".into(), directory.into()]));
    words.extend(options.assembler_flags.iter().map(OsString::from));
    words.extend([path.into(), "-o".into(), object.clone().into()]);
    tool.run(words, options.verbose)?;
    std::fs::read(&object).map_err(|error| Failure::Fault(format!("the assembler wrote no object file: {error}")))
}

pub(crate) fn assemble(text: &[u8], options: &Options) -> Result<Vec<u8>, Failure> {
    let folder = temporary_folder()?;
    let path = folder.path().join("source.s");
    crate::output::write(&path, text).map_err(Failure::Fault)?;
    assemble_file(&path, options)
}

/// Links a program. `words` are the files and options as gcc takes them. A linker that fails removes its output.
pub(crate) fn link(options: &Options, mut words: Vec<OsString>, output: &Path) -> Result<(), Failure> {
    options.require_back_end().map_err(Failure::Fault)?;
    match options.part() {
        None => {
            let is_counting = matches!(options.profiling, Profiling::Generate(_));
            let counting =
                is_counting.then(|| Library::build(&format!("--target={}", options.target.name()), &["profile.c"]));
            let counting = counting.transpose()?;
            words.extend(counting.iter().flat_map(Library::objects).map(OsString::from));
            words.extend(["-o".into(), output.into()]);
            hosted_linker(options.target).run(words, options.verbose)
        }
        Some(Part::Avr(part)) => avr::link(&part, options, words, output),
        Some(Part::Msp430(part)) => msp430::link(&part, options, words, output),
    }
}

/// As [`link`], with what a program needs to print in the simulator.
pub(crate) fn link_to_run(options: &Options, mut words: Vec<OsString>, output: &Path) -> Result<(), Failure> {
    let console = match options.part() {
        Some(Part::Avr(part)) => Some(avr::console(&part)?),
        Some(Part::Msp430(_)) => None,
        None => return link(options, words, output),
    };
    words.splice(..0, ["-Wl,--gc-sections,-u,_printf_float".into()]);
    words.extend(console.iter().flat_map(Library::objects).map(OsString::from));
    link(options, words, output)
}

fn too_large(part: &str, flash_bytes: u32, ram_bytes: u32) -> Failure {
    Failure::Fault(format!(
        "the program is too large for the {part}, which has {flash_bytes} bytes of flash and {ram_bytes} of RAM"
    ))
}
