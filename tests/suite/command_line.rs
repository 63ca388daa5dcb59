//! `weir-cc` as a build system meets it: options, output files and exit statuses.

use std::fs;
use std::process::{Command, Output};

use tempfile::TempDir;

fn project() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("my headers")).unwrap();
    fs::write(folder.path().join("my headers/value.h"), "#define VALUE (BASE + 2)\n").unwrap();
    fs::write(folder.path().join("main.c"), "#include <value.h>\nint main(void) { return VALUE; }\n").unwrap();
    fs::write(folder.path().join("flags"), "-I 'my headers' -DBASE=40").unwrap();
    folder
}

fn run(folder: &TempDir, arguments: &str) -> Output {
    Command::new(env!("CARGO_BIN_EXE_weir-cc")).current_dir(folder).args(arguments.split_whitespace()).output().unwrap()
}

fn succeed(folder: &TempDir, arguments: &str) -> String {
    let output = run(folder, arguments);
    assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn preprocessed_text_and_rules() {
    let folder = project();
    assert_eq!(succeed(&folder, "@flags -E -P main.c"), "int main(void) { return (40 + 2); }\n");
    assert!(succeed(&folder, "@flags -E -dM -UBASE -D F(x)=x main.c").contains("#define F(x) x\n"));
    assert_eq!(
        succeed(&folder, "@flags -MM -MP main.c"),
        "main.o: main.c \\\n my\\ headers/value.h\nmy\\ headers/value.h:\n"
    );
}

#[test]
fn each_step_feeds_the_next() {
    let folder = project();
    succeed(&folder, "@flags -E -MMD -MF rule -MT all main.c -o main.i");
    assert!(fs::read_to_string(folder.path().join("rule")).unwrap().starts_with("all: main.c"));
    succeed(&folder, "-c -O2 -g -Wall -funroll-loops -std=c99 main.i");
    succeed(&folder, "main.o -lm -o program");
    assert_eq!(Command::new(folder.path().join("program")).status().unwrap().code(), Some(42));
}

#[test]
fn wrong_calls_have_the_status_2() {
    let folder = project();
    let calls =
        ["", "-fnonsense main.c", "main.c -o", "-std=c77 main.c", "-fchoose=maybe main.c", "--target=vax main.c"];
    for call in calls.into_iter().chain(["main.cpp", "-c main.c main.c -o both.o", "@flags main.c -o main.c"]) {
        assert_eq!(run(&folder, call).status.code(), Some(2), "{call}");
    }
}

#[test]
fn no_option_that_changes_meaning_is_ignored() {
    let folder = project();
    succeed(&folder, "@flags -fsigned-bitfields -fno-unroll-loops -fno-fast-math -fsyntax-only main.c");
    for flag in ["-m32", "-fsingle-precision-constant", "-fno-dollars-in-identifiers", "-fstack-protector"] {
        assert_eq!(run(&folder, &format!("@flags {flag} -fsyntax-only main.c")).status.code(), Some(2), "{flag}");
    }
}

#[test]
fn a_failure_leaves_the_old_output_alone() {
    let folder = project();
    fs::write(folder.path().join("main.o"), "old").unwrap();
    for call in ["-c main.c", "-c absent.c -o main.o", "@flags -c main.c -o absent/main.o"] {
        assert_eq!(run(&folder, call).status.code(), Some(1), "{call}");
    }
    assert_eq!(fs::read(folder.path().join("main.o")).unwrap(), b"old");
}
