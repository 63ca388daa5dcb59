//! What surrounds the compiler on each target: the part that `-mmcu=` names, the assembler and the linker.

mod avr;
mod hosted;
mod library;
mod msp430;
mod part;
mod riscv32;
mod tools;

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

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
    /// A bare machine with picolibc.
    Riscv32,
    Avr,
    Msp430,
}

impl Platform {
    pub(crate) fn of(target: Target) -> Platform {
        match target.name() {
            "riscv32" => Platform::Riscv32,
            "avr" => Platform::Avr,
            "msp430" => Platform::Msp430,
            _ => Platform::Hosted,
        }
    }
}

/// All that a target can need from outside.
pub(crate) fn tools(target: Target) -> Vec<Tool> {
    match Platform::of(target) {
        Platform::Hosted => [hosted::linker(target), hosted::assembler(target)]
            .into_iter()
            .chain(hosted::library(target))
            .chain(emulator(target))
            .collect(),
        Platform::Riscv32 => {
            [riscv32::linker(), riscv32::assembler(), riscv32::library()].into_iter().chain(emulator(target)).collect()
        }
        Platform::Avr => vec![avr::linker(), avr::assembler(), avr::library()],
        Platform::Msp430 => vec![msp430::linker(), msp430::assembler(), msp430::parts()],
    }
}

/// The package that brings the headers of a target other than the host.
pub(crate) fn headers(target: Target) -> Option<Tool> {
    match Platform::of(target) {
        Platform::Hosted => hosted::library(target),
        Platform::Riscv32 => Some(riscv32::library()),
        Platform::Avr => Some(avr::library()),
        Platform::Msp430 => Some(msp430::parts()),
    }
}

/// What runs the programs of a target that is neither the host nor simulated.
fn emulator(target: Target) -> Option<Tool> {
    (!hosted::is_native(target)).then(|| Tool::program(format!("qemu-{}", target.name()), "running", "qemu-user"))
}

/// The command that starts a program for a target that is not simulated. It sees `name` as its own.
pub(crate) fn starter(target: Target, program: &Path, name: &str) -> Result<Command, Failure> {
    let Some(emulator) = emulator(target) else {
        let mut command = Command::new(program);
        #[cfg(unix)]
        std::os::unix::process::CommandExt::arg0(&mut command, name);
        return Ok(command);
    };
    let mut command = Command::new(emulator.require().map_err(Failure::Fault)?);
    command.args(["-L", &format!("/usr/{}", target.triple()), "-0", name]).arg(program);
    Ok(command)
}

/// Where the headers are that the target itself does not list, in the order of search.
pub(crate) fn include_folders(target: Target) -> Vec<String> {
    match Platform::of(target) {
        Platform::Msp430 => vec![format!("{LIBRARY_FOLDER}/msp430/include"), msp430::HEADERS.to_owned()],
        Platform::Hosted | Platform::Riscv32 | Platform::Avr => Vec::new(),
    }
}

/// The headers for a processor with no back end, which declare what the interpreter's library has.
pub(crate) fn interpreter_headers() -> [String; 2] {
    ["interpreter", "msp430/include"].map(|folder| format!("{LIBRARY_FOLDER}/{folder}"))
}

/// The options for assembly that weir did not write, whose lines only the assembler can describe for `-g`.
pub(crate) fn for_written_assembly(options: &Options) -> Options {
    let (lines, map) = match Platform::of(options.target) {
        Platform::Msp430 => ("-g", "-fdebug-prefix-map"),
        Platform::Avr => ("--gdwarf-2", "--debug-prefix-map"),
        Platform::Hosted | Platform::Riscv32 => ("--gdwarf-4", "--debug-prefix-map"),
    };
    let maps = options.prefix_maps.iter().map(|(old, new)| format!("{map}={old}={new}"));
    let mut changed = options.clone();
    changed.assembler_flags.splice(..0, maps.chain([lines.to_owned()]).filter(|_| options.has_debugging()));
    changed
}

/// Gives the object file for a file of assembly.
pub(crate) fn assemble_file(path: &Path, options: &Options) -> Result<Vec<u8>, Failure> {
    options.require_back_end().map_err(Failure::Fault)?;
    let (tool, mut words) = match options.part() {
        None => {
            let is_bare = Platform::of(options.target) == Platform::Riscv32;
            let flags = options.target.tool_flags().into_iter().map(OsString::from).collect();
            (if is_bare { riscv32::assembler() } else { hosted::assembler(options.target) }, flags)
        }
        Some(Part::Avr(part)) => (avr::assembler(), avr::assembler_flags(&part, options)),
        Some(Part::Msp430(_)) => (msp430::assembler(), vec!["-triple=msp430".into(), "-filetype=obj".into()]),
    };
    let folder = temporary_folder()?;
    let object = folder.path().join("assembled.o");
    words.extend(options.include_directories().flat_map(|directory| ["-I".into(), directory.into()]));
    words.extend(options.assembler_flags.iter().map(|flag| crate::words::argument(flag)));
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

/// Has the linker's driver print its answer to a `-print-` option.
pub(crate) fn ask_linker(question: &str, options: &Options) -> Result<(), Failure> {
    let mut words: Vec<OsString> = options.target.tool_flags().into_iter().map(OsString::from).collect();
    let linker = match options.part() {
        None if Platform::of(options.target) == Platform::Riscv32 => riscv32::linker(),
        None => hosted::linker(options.target),
        Some(Part::Avr(_)) => avr::linker(),
        Some(Part::Msp430(_)) => return Err(Failure::Usage(format!("'{question}' has no answer for MSP430"))),
    };
    words.extend(system_root(options).chain([question.into()]));
    linker.run(words, options.verbose)
}

fn system_root(options: &Options) -> impl Iterator<Item = OsString> {
    options
        .system_root
        .iter()
        .map(|root| ["--sysroot=".as_ref(), root.as_os_str()].join("".as_ref() as &std::ffi::OsStr))
}

/// Links a program. `words` are the files and options as gcc takes them. The linker writes elsewhere, so that the output
/// appears whole.
pub(crate) fn link(options: &Options, words: Vec<OsString>, output: &Path) -> Result<(), Failure> {
    let folder = temporary_folder()?;
    let linked = folder.path().join(output.file_name().unwrap_or("a.out".as_ref()));
    let rules = dependency_file(&words);
    link_in_place(options, words, &linked)?;
    if let Some((file, text)) =
        rules.filter(|it| it.is_file()).and_then(|it| Some((it.clone(), std::fs::read(it).ok()?)))
    {
        let rest = text.strip_prefix(linked.as_os_str().as_encoded_bytes());
        let text = rest.map(|rest| [output.as_os_str().as_encoded_bytes(), rest].concat());
        text.map_or(Ok(()), |text| crate::output::write(&file, &text)).map_err(Failure::Fault)?;
    }
    // A linker that was only asked a question has written nothing.
    if linked.exists() { crate::output::copy(&linked, output).map_err(Failure::Fault) } else { Ok(()) }
}

/// Where the linker is told to write a rule for `make`, whose target is then the file that it wrote.
fn dependency_file(words: &[OsString]) -> Option<std::path::PathBuf> {
    let words: Vec<String> = words.iter().map(|word| crate::words::from_bytes(word.as_encoded_bytes())).collect();
    let passed =
        words.iter().filter(|&word| word != "-Xlinker").flat_map(|it| it.trim_start_matches("-Wl,").split(','));
    let mut passed = passed.map(|word| (word, word.trim_start_matches('-').strip_prefix("dependency-file")));
    let value = passed.find_map(|it| it.1)?;
    value.strip_prefix('=').or_else(|| Some(passed.next()?.0)).map(crate::words::path)
}

fn link_in_place(options: &Options, mut words: Vec<OsString>, output: &Path) -> Result<(), Failure> {
    options.require_back_end().map_err(Failure::Fault)?;
    words.splice(..0, system_root(options));
    match options.part() {
        None if Platform::of(options.target) == Platform::Riscv32 => riscv32::link(options, words, output),
        None => {
            words.splice(..0, options.target.tool_flags().into_iter().map(OsString::from));
            let is_counting = matches!(options.profiling, Profiling::Generate(_));
            let counting =
                is_counting.then(|| Library::build(&format!("--target={}", options.target.name()), &["profile.c"]));
            let counting = counting.transpose()?;
            words.extend(counting.iter().flat_map(Library::objects).map(OsString::from));
            words.extend(["-o".into(), output.into()]);
            hosted::linker(options.target).run(words, options.verbose)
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
