//! MSP430: takes a part's memory map and registers from the package msp430mcu, assembles with `llvm-mc`, and links with
//! `ld.lld` against weir's own runtime.

use std::ffi::OsString;
use std::fmt::Write;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::library::{self, Library};
use super::{Tool, too_large};
use crate::driver::temporary_folder;
use crate::failure::Failure;
use crate::options::Options;

pub(super) const HEADERS: &str = "/usr/msp430/include";
const MAPS: &str = "/usr/msp430/lib/ldscripts";

/// Up to this much RAM is initialized well before the watchdog fires.
const QUICKLY_INITIALIZED: usize = 2048;

/// The start-up code, and then the library.
const RUNTIME: &[&str] = &[
    "msp430/start.s",
    "msp430/watchdog.s",
    "msp430/helpers.s",
    "msp430/integers.c",
    "msp430/float.c",
    "msp430/double.c",
    "msp430/string.c",
    "msp430/stdlib.c",
    "msp430/heap.c",
    "msp430/streams.c",
    "library/format.c",
    "library/floating.c",
];

pub(super) fn linker() -> Tool {
    Tool::versioned("ld.lld", "linking", "lld-19")
}

pub(super) fn assembler() -> Tool {
    Tool::versioned("llvm-mc", "assembling", "llvm-19")
}

pub(super) fn parts() -> Tool {
    Tool::file(MAPS, "the headers and memory maps of the parts", "msp430mcu")
}

#[derive(Clone, Debug)]
pub(crate) struct Msp430Part {
    /// `None` for the processor alone.
    name: Option<String>,
    /// A linker script with the regions of memory.
    map: String,
}

impl Default for Msp430Part {
    fn default() -> Msp430Part {
        Msp430Part { name: None, map: library::text("msp430/no_part.ld").to_owned() }
    }
}

impl Msp430Part {
    /// An error is a message.
    pub(super) fn named(name: &str) -> Result<Msp430Part, String> {
        const WIDE: &str = "this part has the 20-bit MSP430X processor, for which weir does not compile";
        match name {
            "msp430" => return Ok(Msp430Part::default()),
            "msp430x" | "msp430xv2" => return Err(WIDE.to_owned()),
            _ => parts().require()?,
        };
        let read = |path: String| {
            let bytes = crate::source::read(path.as_ref()).ok().filter(|_| name.chars().all(char::is_alphanumeric));
            let unknown = "unknown part; 'weir targets --parts' lists them";
            bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).ok_or(unknown)
        };
        let (map, header) = (read(format!("{MAPS}/{name}/memory.x"))?, read(format!("{HEADERS}/{name}.h"))?);
        if header.contains("#define __MSP430_HAS_MSP430X") {
            return Err(WIDE.to_owned());
        }
        Ok(Msp430Part { name: Some(name.to_owned()), map })
    }

    pub(super) fn names() -> Vec<String> {
        let folders = std::fs::read_dir(MAPS).into_iter().flatten().flatten();
        let mut names: Vec<String> = folders.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        names.retain(|name| Msp430Part::named(name).is_ok());
        names.sort();
        names
    }

    pub(super) fn macros(&self) -> Vec<String> {
        self.name.iter().map(|name| format!("__{}__=1", name.to_uppercase())).collect()
    }
}

/// The addresses of a region of a linker script's `MEMORY`, if they are plain numbers.
fn region(script: &str, name: &str) -> Option<Range<u32>> {
    let number = |text: &str, key: &str| {
        let mut words = text.split_once(key)?.1.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty());
        let word = words.next()?;
        match (word.strip_prefix("0x"), word.strip_suffix(['K', 'k'])) {
            (Some(digits), _) => u32::from_str_radix(digits, 16).ok(),
            (_, Some(digits)) => digits.parse::<u32>().ok()?.checked_mul(1024),
            _ => word.parse().ok(),
        }
    };
    let names_it = |line: &&str| line.trim_start().split([' ', '\t', '(', ':']).next() == Some(name);
    let line = script.lines().find(names_it)?;
    let start = number(line, "ORIGIN")?;
    Some(start..start.checked_add(number(line, "LENGTH")?)?).filter(|span| span.end <= 0x10000)
}

/// A script that puts the handler of `interrupt(N)` at the byte offset N, and the reset vector last. The other vectors
/// stay as erased flash is.
fn vector_table(span: Range<u32>) -> String {
    let (start, size) = (span.start, span.len());
    let mut slots = String::new();
    for offset in (0..size).step_by(2) {
        let (end, reset) = (offset + 2, if offset + 2 == size { " .resetvec" } else { "" });
        _ = writeln!(
            slots,
            "    KEEP(*(__interrupt_vector_{offset}{reset}))\n    \
             ASSERT(ABSOLUTE(.) <= {start} + {end}, \"the interrupt vector {offset} has two handlers\");\n    \
             . = ADDR(.vectors) + {end};"
        );
    }
    format!(
        "MEMORY {{ vector_table : ORIGIN = {start}, LENGTH = 0x10000 }}\n\
         SECTIONS {{\n  .vectors : {{\n{slots}    KEEP(*(__interrupt_vector_*))\n    \
         ASSERT(ABSOLUTE(.) == {start} + {size}, \"a handler names an interrupt vector that the part lacks\");\n  \
         }} > vector_table =0xffffffff\n}}\n"
    )
}

/// gcc's options for linking, as the linker itself takes them.
#[derive(Default)]
struct Request {
    words: Vec<OsString>,
    scripts: Vec<PathBuf>,
    folders: Vec<PathBuf>,
    without_start: bool,
    without_library: bool,
    is_partial: bool,
}

impl Request {
    fn new(words: Vec<OsString>) -> Result<Request, Failure> {
        let mut direct: Vec<OsString> = Vec::new();
        for word in words {
            match word.to_str().and_then(|word| word.strip_prefix("-Wl,")) {
                Some(list) => direct.extend(list.split(',').map(OsString::from)),
                None => direct.push(word),
            }
        }
        let (mut request, mut words) = (Request::default(), direct.into_iter().filter(|word| word != "-Xlinker"));
        while let Some(word) = words.next() {
            match word.to_str().unwrap_or_default() {
                "-T" | "--script" => request.scripts.extend(words.next().map(PathBuf::from)),
                "-nostdlib" => (request.without_start, request.without_library) = (true, true),
                "-nostartfiles" => request.without_start = true,
                "-nodefaultlibs" => request.without_library = true,
                // The runtime stands for these libraries, and nothing is linked dynamically.
                "-lc" | "-lm" | "-lgcc" | "-static-libgcc" | "-no-pie" | "-fuse-ld=lld" => {}
                text @ ("-shared" | "-pie" | "-static-pie" | "-rdynamic" | "-pthread") => {
                    return Err(Failure::Usage(format!("'{text}' has no meaning on MSP430")));
                }
                text => {
                    let is_address = ["-Ttext", "-Tdata", "-Tbss"].contains(&text.split('=').next().unwrap_or(text));
                    match text.strip_prefix("-T").or(text.strip_prefix("--script=")).filter(|_| !is_address) {
                        Some(script) => request.scripts.push(script.into()),
                        None => {
                            request.is_partial |= text == "-r";
                            request.folders.extend(text.strip_prefix("-L").map(PathBuf::from));
                            request.words.push(word);
                        }
                    }
                }
            }
        }
        Ok(request)
    }

    /// All that the user's scripts say, without their comments.
    fn script_text(&self) -> Result<String, Failure> {
        let mut text = String::new();
        for script in &self.scripts {
            let mut places = [script.clone()].into_iter().chain(self.folders.iter().map(|it| it.join(script)));
            let bytes = places.find_map(|path| crate::source::read(&path).ok());
            let bytes =
                bytes.ok_or_else(|| Failure::Fault(format!("cannot read the script '{}'", script.display())))?;
            for (index, piece) in String::from_utf8_lossy(&bytes).split("/*").enumerate() {
                text += if index == 0 { piece } else { piece.split_once("*/").map_or("", |it| it.1) };
            }
        }
        Ok(text)
    }
}

/// What the scripts of `-T` leave unsaid. One that has only a `MEMORY` replaces the part's map, and one that has
/// `SECTIONS` replaces the layout too.
fn own_script(part: &Msp430Part, request: &Request, given: &str) -> String {
    let find = |name: &str| region(given, name).or_else(|| region(&part.map, name)).unwrap_or_default();
    let layout = given.split_once("SECTIONS").map(|it| it.1);
    let (map, mut script) = (if request.scripts.is_empty() { &part.map } else { given }, String::new());
    if request.scripts.is_empty() {
        script += map;
    }
    if layout.is_none() {
        script += library::text("msp430/sections.ld");
        script += region(map, "infod").map_or("", |_| library::text("msp430/information.ld"));
    }
    if layout.is_none_or(|layout| !["vectors", "_vector", ".resetvec"].iter().any(|it| layout.contains(it))) {
        script += &vector_table(find("vectors"));
    }
    script + library::text("msp430/symbols.ld") + &format!("PROVIDE(__stack = {});\n", find("ram").end)
}

pub(super) fn link(part: &Msp430Part, options: &Options, words: Vec<OsString>, output: &Path) -> Result<(), Failure> {
    let (mut request, folder) = (Request::new(words)?, temporary_folder()?);
    linker().require().map_err(Failure::Fault)?;
    let mut command: Vec<OsString> = vec!["-m".into(), "msp430elf".into(), "-o".into(), output.into()];
    if request.is_partial {
        command.append(&mut request.words);
        return linker().run(command, options.verbose);
    }
    let script = folder.path().join("layout.ld");
    let text = own_script(part, &request, &request.script_text()?);
    crate::output::write(&script, text.as_bytes()).map_err(Failure::Fault)?;
    command.extend(["--nmagic".into(), "--gc-sections".into()]);
    command.extend(request.scripts.iter().chain([&script]).flat_map(|script| ["-T".into(), script.into()]));
    command.extend(part.name.iter().map(|name| format!("{MAPS}/{name}/periph.x").into()));

    let needs_runtime = !(request.without_start && request.without_library);
    let runtime = needs_runtime.then(|| Library::build("--target=msp430", RUNTIME)).transpose()?;
    let mut objects = runtime.iter().flat_map(Library::objects).map(OsString::from);
    let [rom, ram] = ["rom", "ram"].map(|name| region(&part.map, name).unwrap_or_default().len());
    let (start, watchdog) =
        (objects.next(), objects.next().filter(|_| part.name.is_some() && ram > QUICKLY_INITIALIZED));
    command.extend(start.into_iter().chain(watchdog).filter(|_| !request.without_start));
    command.append(&mut request.words);
    if !request.without_library {
        command.extend(["--start-lib".into()].into_iter().chain(objects).chain(["--end-lib".into()]));
    }
    linker().attempt(command, options.verbose).map_err(|failed| match &part.name {
        _ if !failed.messages.contains("will not fit in region") => failed.failure,
        _ if !request.scripts.is_empty() => Failure::Fault("the program is too large for its memory map".to_owned()),
        Some(name) => too_large(name, rom as u32, ram as u32),
        None => Failure::Fault(format!("the program is too large for the MSP430, which has room for {ram} bytes")),
    })
}
