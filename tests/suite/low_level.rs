//! Thread-local storage, atomics, the stack's guard, inline assembly and `musttail`, from the files of `tests/low_level`.

use std::path::PathBuf;

use crate::harness::{WEIR, attempt, check, failure, folder_with, repository};

const HOSTED: [&str; 3] = ["x86_64", "aarch64", "riscv64"];

fn file(name: &str) -> PathBuf {
    repository().join("tests/low_level").join(name)
}

/// Runs a program on the four wide targets, from weir's own object and through the assembler.
fn run_everywhere(name: &str) {
    let folder = tempfile::tempdir().unwrap();
    for target in HOSTED.into_iter().chain(["riscv32"]) {
        for flags in ["-O0", "-O2", "-Os -Wa,--fatal-warnings"] {
            check(folder.path(), WEIR, &format!("run -fverify --target={target} {flags}"), &[&file(name)]);
        }
    }
}

#[test]
fn atomics() {
    run_everywhere("atomics.c");
    let folder = tempfile::tempdir().unwrap();
    check(folder.path(), WEIR, "run --interpret", &[&file("atomics.c")]);
}

#[test]
fn inline_assembly() {
    run_everywhere("assembly.c");
}

#[test]
fn tail_calls() {
    run_everywhere("tail_calls.c");
}

#[test]
fn stored_graphs_keep_it_all() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["atomics.c", "assembly.c", "tail_calls.c", "threads_library.c"] {
        check(folder.path(), WEIR, "cc -O2 --emit=graph -o stored.weir", &[&file(name)]);
        let texts =
            ["stored.weir".into(), file(name)].map(|path| check(folder.path(), WEIR, "cc -O2 -fPIC -S -o -", &[&path]));
        assert_eq!(texts[0], texts[1], "{name}");
    }
}

#[test]
fn threads_with_a_shared_library_and_in_a_static_link() {
    let (folder, program, library) = (tempfile::tempdir().unwrap(), file("threads.c"), file("threads_library.c"));
    for (target, text) in HOSTED.into_iter().flat_map(|it| [(it, ""), (it, "-Wa,--fatal-warnings")]) {
        let flags = format!("--target={target} -O2 -fverify -fstack-protector-all {text}");
        check(folder.path(), WEIR, &format!("cc {flags} -fPIC -shared -o l.so"), &[&library]);
        check(folder.path(), WEIR, &format!("run {flags} -pthread -latomic"), &[&program, &folder.path().join("l.so")]);
        check(folder.path(), WEIR, &format!("cc {flags} -fPIC -c -o l.o"), &[&library]);
        check(folder.path(), WEIR, &format!("cc {flags} -static -pthread l.o -o p"), &[&program, "-latomic".as_ref()]);
        check(folder.path(), &format!("qemu-{target}"), "p", &[]);
    }
}

#[test]
fn the_guard_notices_an_overflow() {
    let folder = tempfile::tempdir().unwrap();
    for target in HOSTED {
        for (flags, status) in [
            ("-O2 -fstack-protector -DSIZE=16 -DBEYOND=1", 42),
            ("-O0 -fstack-protector-strong -DSIZE=4 -DBEYOND=9", 42),
            ("-O2 -fstack-protector-all -fPIC -DSIZE=5000 -DBEYOND=0", 0),
        ] {
            let output =
                attempt(folder.path(), WEIR, &format!("run --target={target} {flags}"), &[&file("overflow.c")]);
            assert_eq!(output.status.code(), Some(status), "{target} {flags}: {output:?}");
        }
    }
}

#[test]
fn each_level_guards_its_functions() {
    let source = "void use(void *); int plain(int x) { return x; } void small(void) { int x; use(&x); }
        void large(void) { char x[8]; use(x); } void varying(int n) { char x[n]; use(x); }
        __attribute__((no_stack_protector)) void exempt(void) { char x[80]; use(x); }";
    let folder = folder_with("p.c", source);
    for (flags, count) in [("", 2), ("-strong", 3), ("-all", 4), ("-all -fno-stack-protector", 0)] {
        let text = check(folder.path(), WEIR, &format!("cc -S -o - p.c -fstack-protector{flags}"), &[]);
        assert_eq!(text.matches("__stack_chk_fail").count(), count, "{flags}");
    }
}

/// Each line has flags, a source, and words of the error.
#[test]
fn refusals() {
    for line in std::fs::read_to_string(file("refused.txt")).unwrap().lines() {
        let [flags, source, words] = line.split(" | ").collect::<Vec<_>>()[..] else { panic!("{line}") };
        let (status, printed) = failure(&folder_with("p.c", source), &format!("cc -c p.c {flags}"));
        assert!(status != Some(0) && printed.contains(words), "{line}: {printed}");
    }
}

#[test]
fn an_empty_statement_keeps_its_operands_and_its_graph_portable() {
    let source = "void keep(int a) { asm volatile(\"\" :: \"r\"(a ^ 77)); }
        int g; int reread(void) { g = 1; asm volatile(\"\" : \"=m\"(g)); return g + 98; }";
    let folder = folder_with("p.c", source);
    check(folder.path(), WEIR, "cc -O2 --emit=graph p.c", &[]);
    for target in HOSTED.into_iter().chain(["riscv32", "avr", "msp430"]) {
        let text = check(folder.path(), WEIR, &format!("cc -O2 -fverify -S -o - --target={target} p.weir"), &[]);
        assert!(text.contains("77") && !text.contains("99"), "{text}");
    }
}

#[test]
fn headers_and_builtins_of_the_machine() {
    for target in HOSTED {
        check(repository(), WEIR, &format!("run -O2 -Wall -Werror --target={target}"), &[&file("machine.c")]);
    }
}

/// Each case of the program overruns an object, unless it is given room.
#[test]
fn fortified_calls_stop_an_overflow() {
    let folder = tempfile::tempdir().unwrap();
    check(folder.path(), WEIR, "cc -O2 -fverify -D_FORTIFY_SOURCE=2 -o p", &[&file("fortified.c")]);
    let program = folder.path().join("p");
    for case in 0..6 {
        check(folder.path(), program.to_str().unwrap(), &format!("{case} abc"), &[]);
        let output = attempt(folder.path(), program.to_str().unwrap(), &format!("{case} abcd"), &[]);
        assert!(String::from_utf8_lossy(&output.stderr).contains("buffer overflow detected"), "{case}: {output:?}");
    }
    let folder = folder_with("p.c", "#include <string.h>\nvoid f(long *to, long *from) { memcpy(to, from, 8); }");
    assert!(!check(folder.path(), WEIR, "cc -O2 -D_FORTIFY_SOURCE=2 -S -o - p.c", &[]).contains("memcpy"));
}
