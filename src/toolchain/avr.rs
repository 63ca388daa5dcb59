//! AVR: assembles with `avr-as`, and links through `avr-gcc` with avr-libc and libgcc.

use std::ffi::OsString;
use std::path::Path;

use weir_backends::{AvrMemory, AvrPart};
use weir_simulator::Program;

use super::library::Library;
use super::{Tool, too_large};
use crate::failure::Failure;
use crate::options::Options;

pub(super) fn linker() -> Tool {
    Tool::program("avr-gcc", "linking", "gcc-avr")
}

pub(super) fn assembler() -> Tool {
    Tool::program("avr-as", "assembling", "binutils-avr")
}

pub(super) fn library() -> Tool {
    Tool::file("/usr/lib/avr/include/avr/io.h", "the C library and its headers", "avr-libc")
}

pub(super) fn assembler_flags(part: &AvrPart, options: &Options) -> Vec<OsString> {
    let optional = [("--mlink-relax", options.relaxes()), ("-mno-skip-bug", !part.core.has_skip_fault)];
    let optional = optional.into_iter().filter(|it| it.1).map(|it| it.0.into());
    [format!("-mmcu=avr{}", part.core.family).into()].into_iter().chain(optional).collect()
}

/// What lets a program print in the simulator.
pub(super) fn console(part: &AvrPart) -> Result<Library, Failure> {
    library().require().map_err(Failure::Fault)?;
    Library::build(&format!("-mmcu={}", part.name), &["avr/console.c", "library/format.c", "library/floating.c"])
}

pub(super) fn link(part: &AvrPart, options: &Options, words: Vec<OsString>, output: &Path) -> Result<(), Failure> {
    let mut command: Vec<OsString> = vec![format!("-mmcu={}", part.name).into()];
    command.extend(options.relaxes().then(|| "-mrelax".into()));
    command.extend(options.machine_flags().iter().filter(|&flag| flag == "-mpmem-wrap-around").map(OsString::from));
    command.extend(words.into_iter().chain(["-o".into(), output.into()]));
    let overflow = |memory: &AvrMemory| too_large(&part.name, memory.flash_bytes, memory.ram.len() as u32);
    linker().attempt(command, options.verbose).map_err(|failed| {
        let says = |words: &str| failed.messages.contains(words);
        match (&part.memory, library().require()) {
            (Some(memory), _) if says("region `text'") || says("region `data'") => overflow(memory),
            (_, Err(missing)) if says("cannot find") => Failure::Fault(missing),
            _ => failed.failure,
        }
    })?;
    // The linker knows only the limits of the whole family.
    let program = crate::source::read(output).ok().and_then(|bytes| Program::read(&bytes).ok());
    let (Some(program), Some(memory)) = (program, &part.memory) else { return Ok(()) };
    let ram_end = program.variables().iter().map(|span| span.end).max().unwrap_or(0);
    let ram_excess =
        if memory.has_external_bus && is_moved(&program, memory) { 0 } else { ram_end.saturating_sub(memory.ram.end) };
    let excesses = [("flash", program.flash_end().saturating_sub(memory.flash_bytes)), ("RAM", ram_excess)];
    if excesses.iter().all(|it| it.1 == 0) {
        return Ok(());
    }
    for (name, excess) in excesses.into_iter().filter(|it| it.1 > 0) {
        say!("weir: the {name} overflows by {excess} bytes");
    }
    _ = std::fs::remove_file(output);
    Err(overflow(memory))
}

/// Whether the linker was told to put a section in external RAM: one then begins there, and follows no other.
fn is_moved(program: &Program, memory: &AvrMemory) -> bool {
    let spans = program.variables();
    spans.iter().any(|span| span.start >= memory.ram.end && spans.iter().all(|other| other.end != span.start))
}
