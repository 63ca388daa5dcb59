//! What surrounds the code for AVR and MSP430: parts, options, the runtime, linking, the simulator and the examples.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::harness::{WEIR, attempt, check, repository};

fn folder_with(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    folder
}

/// Runs weir, and gives its status, its output and its messages.
fn weir(folder: &TempDir, words: &str) -> (i32, String, String) {
    let output = attempt(folder.path(), WEIR, words, &[]);
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

#[track_caller]
fn assert_says(folder: &TempDir, words: &str, status: i32, complaint: &str) {
    let (found, _, message) = weir(folder, words);
    assert!(found == status && message.contains(complaint), "{words}: status {found}\n{message}");
}

#[test]
fn each_avr_part_has_the_macros_of_avr_gcc() {
    let folder = folder_with(&[("empty.c", "")]);
    let of_machine = |text: String| -> BTreeSet<String> {
        let is_wanted = |line: &&str| line.starts_with("#define __AVR") || line.starts_with("#define AVR");
        text.lines().filter(is_wanted).map(str::to_owned).collect()
    };
    let parts = check(folder.path(), WEIR, "targets --parts", &[]);
    assert!(parts.contains("avr attiny85\n") && parts.contains("msp430 msp430g2553\n") && !parts.contains("f5529"));
    for part in parts.lines().filter_map(|line| line.strip_prefix("avr ")) {
        let words = format!("-mmcu={part} -dM -E empty.c");
        let theirs = of_machine(check(folder.path(), "avr-gcc", &words, &[]));
        assert_eq!(of_machine(check(folder.path(), WEIR, &format!("cc {words}"), &[])), theirs, "{part}");
    }
}

#[test]
fn what_weir_lacks_is_refused_by_name() {
    let folder = folder_with(&[("main.c", "int main(void) { return 0; }")]);
    for (flags, complaint) in [
        ("-mmcu=atmega9999", "unknown part"),
        ("-mmcu=msp430g9999", "unknown part"),
        ("-mmcu=atxmega128a1", "XMEGA"),
        ("-mmcu=attiny817", "XMEGA"),
        ("-mmcu=attiny10", "reduced core"),
        ("-mmcu=at90s1200", "avr1"),
        ("-mmcu=msp430f5529", "MSP430X"),
        ("-mlarge -mmcu=msp430g2553", "MSP430X"),
        ("--target=msp430 -mcpu=msp430x", "MSP430X"),
        ("-mmcu=atmega8 -mint8", "8-bit 'int'"),
        ("-mmcu=atmega8 -mdouble=64", "32 bits"),
        ("-mmcu=atmega8 --target=msp430", "a part of avr"),
        ("--target=avr -fPIC", "position-independent"),
        ("--target=x86_64 -mrelax", "unknown option '-mrelax'"),
    ] {
        assert_says(&folder, &format!("cc -fsyntax-only {flags} main.c"), 2, complaint);
    }
}

#[test]
fn a_missing_tool_is_named_with_its_package() {
    let folder = folder_with(&[("main.o", ""), ("main.s", "")]);
    let without_tools = |words: &str| {
        let mut command = Command::new(WEIR);
        let output = command.current_dir(&folder).env("PATH", folder.path()).args(words.split(' ')).output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    for (words, package) in [
        ("cc --target=avr main.o", "gcc-avr"),
        ("cc --target=avr -c main.s", "binutils-avr"),
        ("cc --target=msp430 main.o", "lld-19"),
        ("cc --target=msp430 -c main.s", "llvm-19"),
    ] {
        let advice = format!("install the package {package}\n");
        assert!(without_tools(words).contains(&advice) && without_tools("targets").contains(&advice), "{words}");
    }
    assert!(!check(folder.path(), WEIR, "targets", &[]).contains("missing"));
}

#[test]
fn printf_prints_as_the_hosts_does() {
    let folder = tempfile::tempdir().unwrap();
    check(folder.path(), "gcc", "-w -O1 -fno-builtin -o compare", &[&repository().join("tests/firmware/printf.c")]);
    let output = attempt(folder.path(), folder.path().join("compare").to_str().unwrap(), "", &[]);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
}

#[test]
fn soft_float_rounds_as_the_hardware_does() {
    let folder = tempfile::tempdir().unwrap();
    for real in ["float", "double"] {
        let words = format!("-O1 -fno-builtin -DSOURCE=<{real}.c> -DREAL={real} -o compare -I");
        let paths = ["runtime/msp430", "tests/firmware/soft_float.c"].map(|path| repository().join(path));
        check(folder.path(), "gcc", &words, &[&paths[0], &paths[1], Path::new("-lm")]);
        let output = attempt(folder.path(), folder.path().join("compare").to_str().unwrap(), "", &[]);
        assert!(output.status.success(), "{real}: {}", String::from_utf8_lossy(&output.stdout));
    }
}
