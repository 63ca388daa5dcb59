//! `-g`: what gdb shows of `tests/debug/shapes.c`, what LLVM's verifier says on each target, and that the code stays as it is.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::harness::{WEIR, attempt, check, repository};

const TARGETS: [&str; 6] = ["x86_64", "aarch64", "riscv64", "riscv32", "msp430", "avr"];
/// Any option for the assembler makes the object from text.
const ROADS: [&str; 2] = ["", "-Wa,-W"];

fn shapes() -> PathBuf {
    repository().join("tests/debug/shapes.c")
}

/// Gives gdb each command, and expects the text beside it in the answer.
fn assert_session(flags: &str, steps: &[(&str, &str)]) {
    let folder = tempfile::tempdir().unwrap();
    check(folder.path(), WEIR, &format!("cc -g {flags} -o program"), &[&shapes()]);
    let script: String = steps.iter().map(|(command, _)| format!("echo <step>\n{command}\n")).collect();
    std::fs::write(folder.path().join("script"), script).unwrap();
    let output = check(folder.path(), "gdb", "-nx -batch -x script program", &[]);
    let answers: Vec<&str> = output.split("<step>").skip(1).collect();
    assert_eq!(answers.len(), steps.len(), "{output}");
    for ((command, expected), answer) in steps.iter().zip(answers) {
        let is_shown = expected.split('…').all(|part| answer.contains(part));
        assert!(is_shown, "{flags}: '{command}' should show '{expected}', but shows:\n{answer}");
    }
}

#[test]
fn gdb_steps_and_prints_without_optimization() {
    let steps = [
        ("break main", "line 43."),
        ("run", "43\t"),
        ("next", "44\t"),
        ("print call", "(int (*)(struct pair, struct wide, size_t))…<middle>"),
        ("step", "middle (pair=..., wide=..., count=3)…29\t"),
        ("print pair", "{first = 3, second = 1.5}"),
        ("print wide", "{parts = {1, 2, 3, 4, 5}}"),
        ("next", "30\t"),
        ("break 35 if i == 2", "line 35."),
        ("continue", "35\t"),
        ("print shadow", "= 4"),
        ("break leaf", "line 20."),
        ("continue", "shade=GREEN"),
        ("print *at->next", r#"{value = 7, low = 5, high = -3, {bytes = "\001\002", both = 513}, next = 0x0}"#),
        ("whatis at", "type = node *"),
        ("whatis at->bytes", "type = byte [2]"),
        ("print (int) RED", "= -1"),
        ("next", "21\t"),
        ("print calls", "= 1"),
        ("print table", "{{1, 2, 3}, {4, 5, 6}}"),
        ("print greeting", "\"hello\""),
        ("whatis sink", "volatile int"),
        ("backtrace", "shapes.c:21…in middle (…shapes.c:37…in main ()…shapes.c:44"),
        ("next", "22\t"),
        ("next", "24\t"),
        ("up", "37\t"),
        ("print squares", "{0, 1, 4}"),
        ("print aligned", "= 99"),
        ("down", "24\t"),
        ("finish", "Value returned is…= 2"),
        ("next", "38\t"),
        ("print shadow", "= 2"),
    ];
    ROADS.iter().for_each(|road| assert_session(&format!("-O0 {road}"), &steps));
}

#[test]
fn gdb_has_lines_and_backtraces_with_optimization() {
    let steps = [
        ("break shapes.c:21", "line 21."),
        ("run", "leaf (at=<optimized out>"),
        ("backtrace", "shapes.c:21…in middle (…shapes.c:37…in main ()…shapes.c:44"),
        ("print table[1]", "{4, 5, 6}"),
    ];
    ROADS.iter().for_each(|road| assert_session(&format!("-O2 {road}"), &steps));
}

#[test]
fn joined_files_keep_their_variables_of_each_kind() {
    let other = repository().join("tests/debug/other.c");
    let steps = [
        ("break leaf", "shapes.c"),
        ("run", "shade=GREEN"),
        ("print origin", "{x = 1.5, y = 2}"),
        ("print own + hidden", "= 15"),
        ("print turn", "1 + 2i"),
        ("print four", "{1, 2, 3, 4}"),
    ];
    assert_session(&other.display().to_string(), &steps);
}

#[test]
fn gdb_unwinds_on_the_emulated_targets() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let cases = [("aarch64", "-static"), ("riscv64", "-static"), ("riscv32", ""), ("riscv32", "-Wa,-W")];
    for (number, (target, flags)) in cases.into_iter().enumerate() {
        check(folder, WEIR, &format!("cc -g --target={target} {flags} -o program"), &[&shapes()]);
        assert!(check(folder, "llvm-objdump-19", "-h program", &[]).contains("_frame"));
        let socket = folder.join(format!("socket{number}"));
        let mut emulator = Command::new(format!("qemu-{target}"));
        let mut emulator = emulator.current_dir(folder).arg("-g").arg(&socket).arg("program").spawn().unwrap();
        while !socket.exists() {
            assert!(emulator.try_wait().unwrap().is_none(), "QEMU has ended");
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
        let script = format!("target remote {}\nbreak leaf\ncontinue\nbacktrace\nup\ninfo locals\n", socket.display());
        std::fs::write(folder.join("script"), script).unwrap();
        let output = attempt(folder, "gdb-multiarch", "-nx -batch -x script program", &[]);
        _ = emulator.kill();
        emulator.wait().unwrap();
        let expected = ["shade=GREEN", "shapes.c:37", "shapes.c:44", "squares = {0, 1, 4}", "aligned = 99"];
        assert!(expected.iter().all(|it| String::from_utf8_lossy(&output.stdout).contains(it)), "{target}: {output:?}");
    }
}

/// The code, the data and their relocations, without the numbers of local labels.
fn loaded_contents(folder: &Path, object: &str) -> String {
    check(folder, "llvm-objcopy-19", &format!("--strip-debug {object} bare.o"), &[]);
    let listing = check(folder, "llvm-objdump-19", "-s -r bare.o", &[]);
    let parts =
        listing.split("Contents of section ").filter(|part| !part.starts_with(".s") && !part.starts_with(".rel"));
    parts.collect()
}

#[test]
fn every_target_verifies_and_keeps_its_code() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    for (target, flags) in TARGETS.iter().flat_map(|target| ["-O0", "-O2", "-O0 -Wa,-W"].map(|flags| (target, flags))) {
        let compile =
            |rest: &str| check(folder, WEIR, &format!("cc --target={target} {flags} -c {rest}"), &[&shapes()]);
        compile("-g -g0 -o plain.o");
        compile("-gdwarf-5 -o debug.o");
        check(folder, "llvm-dwarfdump-19", "--verify debug.o", &[]);
        let dump = check(folder, "llvm-dwarfdump-19", "--debug-info --debug-line debug.o", &[]);
        assert!(["version = 0x0004", "\"squares\"", "prologue_end"].iter().all(|it| dump.contains(it)), "{dump}");
        assert!(!check(folder, "llvm-objdump-19", "-h plain.o", &[]).contains(".debug"));
        assert_eq!(loaded_contents(folder, "plain.o"), loaded_contents(folder, "debug.o"), "{target} {flags}");
    }
}

#[test]
fn prefix_maps_make_the_object_the_same_in_any_folder() {
    let objects = ["-fdebug-prefix-map", "-ffile-prefix-map"].map(|option| {
        let folder = tempfile::tempdir().unwrap();
        std::fs::copy(shapes(), folder.path().join("shapes.c")).unwrap();
        let map = format!("{option}={}=/source", folder.path().canonicalize().unwrap().display());
        check(folder.path(), WEIR, "cc -g -O2 -fthreads=2 -c shapes.c", &[Path::new(&map)]);
        assert!(check(folder.path(), "llvm-dwarfdump-19", "shapes.o", &[]).contains("\"/source/shapes.c\""));
        std::fs::read(folder.path().join("shapes.o")).unwrap()
    });
    assert!(objects[0] == objects[1]);
}
