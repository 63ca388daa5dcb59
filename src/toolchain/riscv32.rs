//! Links for bare RV32, with picolibc.
//!
//! Unless the command line brings a memory map or start-up code, the program gets those of `runtime/riscv32`, with which
//! it runs under `qemu-riscv32`.

use std::ffi::OsString;
use std::path::Path;

use super::Tool;
use super::library::{Library, text};
use crate::driver::temporary_folder;
use crate::failure::Failure;
use crate::options::Options;
use weir_graph::is_listed;

const PICOLIBC: &str = "/usr/lib/picolibc/riscv64-unknown-elf";

pub(super) fn linker() -> Tool {
    Tool::program("riscv64-unknown-elf-gcc", "linking", "gcc-riscv64-unknown-elf")
}

pub(super) fn assembler() -> Tool {
    Tool::program("riscv64-unknown-elf-as", "assembling", "binutils-riscv64-unknown-elf")
}

pub(super) fn library() -> Tool {
    Tool::file(&format!("{PICOLIBC}/include/stdio.h"), "the C library", "picolibc-riscv64-unknown-elf")
}

pub(super) fn link(options: &Options, words: Vec<OsString>, output: &Path) -> Result<(), Failure> {
    let has = |list: &str| words.iter().any(|word| word.to_str().is_some_and(|word| is_listed(list, word)));
    let (has_map, has_start) = (has("-T* -Wl,-T* -Wl,--script* -r --specs=* -specs=*"), has("-nostdlib -nostartfiles"));
    let is_compressed =
        options.target.tool_flags().iter().any(|flag| flag.starts_with("-march") && flag.ends_with('c'));
    let variant = if is_compressed { "rv32imac" } else { "rv32im" };
    let mut line: Vec<OsString> = [format!("-march={variant}"), "-mabi=ilp32".into()].map(OsString::from).into();
    line.extend(options.target.tool_flags().into_iter().filter(|flag| flag == "-mno-relax").map(OsString::from));
    if !has("-nostdlib -nodefaultlibs") {
        library().require().map_err(Failure::Fault)?;
    }
    let (folder, mut start) = (temporary_folder()?, None);
    if has_map && !has("-nostdlib --specs=* -specs=*") {
        line.push("--specs=picolibc.specs".into());
    } else if !has_map && !has_start {
        let map = folder.path().join("qemu.ld");
        crate::output::write(&map, text("riscv32/qemu.ld").as_bytes()).map_err(Failure::Fault)?;
        line.extend(["-nostartfiles".into(), "-Wl,--gc-sections".into(), "-T".into(), map.into()]);
        start = Some(Library::build("--target=riscv32", &["riscv32/start.s", "riscv32/system.c"])?);
    }
    line.extend(start.iter().flat_map(Library::objects).map(OsString::from).chain(words));
    if !has_map {
        line.push(format!("-L{PICOLIBC}/lib/{variant}/ilp32").into());
    }
    line.extend(
        start
            .iter()
            .flat_map(|_| ["-nodefaultlibs", "-Wl,--start-group", "-lc", "-lgcc", "-Wl,--end-group"])
            .map(OsString::from),
    );
    line.extend(["-o".into(), output.into()]);
    linker().run(line, options.verbose)
}
