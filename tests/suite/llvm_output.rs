//! `--emit=llvm`, through `llc`: the programs of `tests/run`, the pairs of `tests/abi` mixed with the peer's, and what the text
//! says of choices, names and what cannot be written.

use std::fs;
use std::path::Path;

use crate::chips::programs;
use crate::harness::{WEIR, attempt, check, failure, folder_with, repository};

/// Gives the IR, and has `llc` compile it with the options that its first line names.
fn through_llc(folder: &Path, flags: &str, source: &Path, llc_words: &str) -> String {
    let text = check(folder, WEIR, &format!("cc -w -fverify {flags} --emit=llvm -o -"), &[source]);
    fs::write(folder.join("text.ll"), &text).unwrap();
    let options = text.lines().next().unwrap().strip_prefix("; llc").unwrap();
    check(folder, "llc-19", &format!("{options} text.ll {llc_words}"), &[]);
    text
}

fn assert_runs(folder: &Path, target: &str, objects: &str, source: &Path) {
    let limit = if ["avr", "msp430"].contains(&target) { "--max-cycles=500000000" } else { "" };
    let output = attempt(folder, WEIR, &format!("run --target={target} {limit} {objects}"), &[]);
    assert!(output.status.success(), "{} on {target}, {objects}: {output:?}", source.display());
}

/// The programs that LLVM 19 compiles wrongly, or not at all, from clang's IR too.
const BEYOND_LLC: &[(&str, &str)] = &[
    ("avr", "library.c"),
    ("avr", "records.a.c"),
    ("avr", "stack_frames.c"),
    ("avr", "variable_arrays.c"),
    ("msp430", "builtins.c"),
    ("msp430", "stack_frames.c"),
];

fn is_beyond_llc(target: &str, path: &Path) -> bool {
    BEYOND_LLC.iter().any(|&(machine, name)| machine == target && path.ends_with(name))
}

#[test]
fn programs_run() {
    let folder = tempfile::tempdir().unwrap();
    let targets = ["x86_64", "aarch64", "riscv64", "riscv32", "msp430", "avr"];
    for (first, target) in targets.into_iter().enumerate() {
        let levels = ["-O2", "-Os", "-O0", "-O2 -fchoose=select"].into_iter().cycle();
        for (path, level) in programs("tests/run", ".c", target).iter().skip(first).step_by(targets.len()).zip(levels) {
            if !is_beyond_llc(target, path) {
                through_llc(folder.path(), &format!("--target={target} {level}"), path, "-filetype=obj -o p.o");
                assert_runs(folder.path(), target, "p.o", path);
            }
        }
    }
}

#[test]
fn calls_follow_the_abi() {
    let folder = tempfile::tempdir().unwrap();
    for (target, peer, flags) in [
        ("x86_64", "gcc", ""),
        ("aarch64", "aarch64-linux-gnu-gcc", ""),
        ("riscv64", "riscv64-linux-gnu-gcc", ""),
        ("riscv32", "riscv64-unknown-elf-gcc", "-march=rv32imac -mabi=ilp32 --specs=picolibc.specs"),
        ("msp430", "clang-19", "--target=msp430 -ffreestanding"),
        ("avr", "avr-gcc", "-mmcu=atmega1284p"),
    ] {
        for first in programs("tests/abi", ".a.c", target).into_iter().filter(|it| !is_beyond_llc(target, it)) {
            for (half, path) in [("a", first.clone()), ("b", first.with_extension("").with_extension("b.c"))] {
                through_llc(
                    folder.path(),
                    &format!("--target={target} -O2"),
                    &path,
                    &format!("-filetype=obj -o {half}.o"),
                );
                check(folder.path(), peer, &format!("{flags} -w -c -o peer-{half}.o"), &[&path]);
            }
            ["a.o peer-b.o", "peer-a.o b.o"].iter().for_each(|pair| assert_runs(folder.path(), target, pair, &first));
        }
    }
}

#[test]
fn choices_keep_their_forms() {
    let folder = folder_with("p.c", "long f(long a, long b, long c) { return a < b ? c + 3 : a ^ b; }");
    for (target, select) in [("x86_64", "cmov"), ("aarch64", "csel")] {
        for (policy, is_select) in [("select", true), ("branch", false)] {
            let text = through_llc(
                folder.path(),
                &format!("-O2 --target={target} -fchoose={policy}"),
                "p.c".as_ref(),
                "-o p.s",
            );
            let code = fs::read_to_string(folder.path().join("p.s")).unwrap();
            assert!(text.contains(" select i1 ") == is_select && text.contains("br i1 ") != is_select, "{text}");
            assert_eq!(code.contains(select), is_select, "{code}");
        }
    }
}

#[test]
fn a_machine_without_a_back_end_keeps_its_llc() {
    let costs = check(repository(), WEIR, "costs --target=riscv32", &[]);
    let model = "[model]\nname = \"own\"\nint_bits = 32\nlong_bits = 32\npointer_bits = 32\nmax_align = 16\nchar_is_signed = false\n";
    let folder = folder_with("own.toml", &format!("{costs}\n{model}"));
    let source = repository().join("tests/run/loops.c");
    let words = "-mtriple=riscv32 -mattr=+m -filetype=obj -o p.o";
    let text = through_llc(folder.path(), "-O2 -fcosts=own.toml", &source, words);
    assert!(text.contains("e-p:32:32") && !text.contains("target triple"), "{text}");
    assert_runs(folder.path(), "riscv32", "p.o", &source);
}

#[test]
fn names_stay_text() {
    let source = r#"int odd __asm__("a\"b\\c\n d") = 3, café = 4;
        int trap(void) __asm__("llvm.trap");
        __attribute__((noinline)) int trap(void) { return odd + café; }
        int main(void) { return trap() != 7; }"#;
    let folder = folder_with("q\"uote.c", source);
    through_llc(folder.path(), "-O2", "q\"uote.c".as_ref(), "-filetype=obj -o p.o");
    assert_runs(folder.path(), "x86_64", "p.o", "names".as_ref());
    assert!(check(folder.path(), "nm", "p.o", &[]).contains("T llvm.trap"));
}

#[test]
fn firmware_keeps_its_flash_and_its_assembly() {
    let source = r#"#include <avr/pgmspace.h>
        struct pair { char a[20]; int b; };
        static const __flash struct pair pairs[] = {{"x", 2}, {"yz", 3}};
        static const char word[] PROGMEM = "abc";
        volatile int one = 1;
        struct pair copy;
        int main(void) {
            unsigned char x = one;
            __asm__("swap %0\n\tori %0, %1" : "+d"(x) : "M"(2));
            copy = pairs[one];
            return x != 18 || copy.a[1] != 'z' || pairs[one].b != 3 || pgm_read_byte(word + one) != 'b';
        }"#;
    let folder = folder_with("p.c", source);
    through_llc(folder.path(), "-Os --target=avr", "p.c".as_ref(), "-filetype=obj -o p.o");
    assert_runs(folder.path(), "avr", "p.o", "flash".as_ref());
}

#[test]
fn what_cannot_be_written_is_refused_by_name() {
    for (target, source, message) in [
        ("avr", "void f(void) { __builtin_avr_delay_cycles(9); }", "cannot write '__builtin_avr_delay_cycles'"),
        ("avr", "register char r __asm__(\"r3\");", "cannot write a global register variable"),
        ("msp430", "__attribute__((critical)) void f(void) {}", "the attribute 'critical'"),
        ("msp430", "int x; void f(void) { __asm__(\"inc %0\" : \"+m\"(x)); }", "inline assembly in memory"),
    ] {
        let folder = folder_with("p.c", source);
        let (status, printed) = failure(&folder, &format!("cc --target={target} --emit=llvm p.c"));
        assert!(status == Some(1) && printed.contains("p.c:1:") && printed.contains(message), "{printed}");
        assert!(!folder.path().join("p.ll").exists());
    }
}
