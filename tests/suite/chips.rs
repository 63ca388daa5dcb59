//! The code for AVR and MSP430, in the simulator: the programs of `tests/run`, and the pairs of `tests/abi` mixed with
//! the peer compiler's.

use std::fmt::Write;
use std::fs;
use std::path::PathBuf;

use crate::harness::{WEIR, attempt, check, files, repository};

/// Far more than any of the programs takes, so that wrong code cannot hang a test.
pub const RUN: &str = "run -w -fverify --max-cycles=500000000";

/// Only the simulator counts cycles.
fn run(machine: &str) -> &'static str {
    if machine.contains("aarch64") || machine.contains("riscv") { "run -w -fverify" } else { RUN }
}

/// A program that makes no sense on a chip says so in a comment.
pub fn programs(folder: &str, ending: &str, chip: &str) -> Vec<PathBuf> {
    let excludes = |line: &str| line.starts_with("// Not for ") && line.split(", wh").next().unwrap().contains(chip);
    let mut paths = files(folder, ending);
    paths.retain(|path| !fs::read_to_string(path).unwrap().lines().any(excludes));
    paths
}

pub fn assert_all_pass(paths: &[PathBuf], each: &[&str], machine: &str) {
    let mut failures = String::new();
    for (path, flags) in paths.iter().flat_map(|path| each.iter().map(move |flags| (path, flags))) {
        let output = attempt(repository(), WEIR, &format!("{} {machine} {flags}", run(machine)), &[path]);
        if !output.status.success() {
            let message = String::from_utf8_lossy(&output.stderr);
            _ = write!(failures, "{} {machine} {flags}: {}\n{message}", path.display(), output.status);
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

fn run_all(chip: &str) {
    let each = ["-O0", "-Os", "-O2", "-O2 -fchoose=select", "-Os -fchoose=branch -freconstruct=structured"];
    assert_all_pass(&programs("tests/run", ".c", chip), &each, &format!("--target={chip}"));
}

#[test]
fn programs_on_avr() {
    run_all("avr");
}

#[test]
fn programs_on_msp430() {
    run_all("msp430");
}

/// The simulator stops at an instruction that the part lacks.
#[test]
fn each_family_of_avr() {
    let named = |names: &[&str]| names.iter().map(|name| format!("tests/run/{name}.c").into()).collect::<Vec<_>>();
    let small = named(&["jumps", "loops", "records", "limb_carry", "promotions_by_width"]);
    for part in ["at90s8515", "attiny85", "attiny167", "atmega8"] {
        assert_all_pass(&small, &["-Os"], &format!("-mmcu={part}"));
    }
    let large = named(&["jumps", "records", "switch_shapes", "variadics", "arithmetic_16", "arithmetic_32"]);
    for part in ["atmega103", "atmega644", "atmega2560"] {
        assert_all_pass(&large, &["-O0", "-O2"], &format!("-mmcu={part}"));
    }
    assert_all_pass(&named(&["range_tests", "aliases"]), &["-O0", "-Os"], "-mmcu=attiny2313");
}

#[test]
fn text_assembles_to_the_same_bytes() {
    let folder = tempfile::tempdir().unwrap();
    let image = |chip: &str, input: &str| {
        check(folder.path(), WEIR, &format!("cc --target={chip} {input} -Wl,--sort-section=name -o program.elf"), &[]);
        check(folder.path(), "llvm-objcopy-19", "-O ihex program.elf -", &[])
    };
    // llvm-mc aligns the section .text more than it needs, which would move the code. Sections come in any order.
    for (chip, level) in [("avr", "-O2"), ("msp430", "-Os -ffunction-sections -fdata-sections")] {
        for path in programs("tests/run", ".c", chip) {
            for stop in ["-c -o direct.o", "-S -o text.s"] {
                check(folder.path(), WEIR, &format!("cc -w --target={chip} {level} {stop}"), &[&path]);
            }
            assert!(image(chip, "direct.o") == image(chip, "text.s"), "{} on {chip} at {level}", path.display());
        }
    }
}

pub fn mix(chip: &str, peer: &str, peer_flags: &str, levels: &[&str]) {
    let folder = tempfile::tempdir().unwrap();
    for first in programs("tests/abi", ".a.c", chip) {
        for level in levels {
            for (half, path) in [("a", first.clone()), ("b", first.with_extension("").with_extension("b.c"))] {
                let words = format!("cc --target={chip} -w -fverify {level} -c -o weir-{half}.o");
                check(folder.path(), WEIR, &words, &[&path]);
                check(folder.path(), peer, &format!("{peer_flags} -w -O1 -c -o peer-{half}.o"), &[&path]);
            }
            for pair in ["weir-a.o weir-b.o", "weir-a.o peer-b.o", "peer-a.o weir-b.o"] {
                let output = attempt(folder.path(), WEIR, &format!("{} --target={chip} {pair}", run(chip)), &[]);
                assert!(output.status.success(), "{} at {level}, {pair}: {output:?}", first.display());
            }
        }
    }
}

#[test]
fn with_avr_gcc_on_either_side() {
    mix("avr", "avr-gcc", "-mmcu=atmega1284p", &["-O0", "-Os", "-O2"]);
}

#[test]
fn with_clang_on_either_side() {
    mix("msp430", "clang-19", "--target=msp430 -ffreestanding", &["-O0", "-Os", "-O2"]);
}
