//! Self-checking programs, which return 0: those of `tests/run` under each set of flags, and the pairs of `tests/abi`
//! mixed with gcc in both directions.

use crate::harness::{WEIR, check, files};

fn run_all(flags: &str) {
    let folder = tempfile::tempdir().unwrap();
    for path in files("tests/run", ".c").into_iter().chain(files("examples", ".c")) {
        check(folder.path(), WEIR, &format!("run -w -fverify {flags}"), &[&path]);
    }
}

#[test]
fn unoptimized() {
    run_all("-O0");
    run_all("-O0 -fchoose=select -freconstruct=structured");
}

#[test]
fn for_speed() {
    run_all("-O2");
    run_all("-O2 -fchoose=select -fPIC");
    run_all("-O2 -fchoose=branch -freconstruct=structured");
}

#[test]
fn for_size() {
    run_all("-Os");
    run_all("-Os -fchoose=source -fno-omit-frame-pointer");
}

#[test]
fn through_the_assembler() {
    let folder = tempfile::tempdir().unwrap();
    for path in files("tests/run", ".c") {
        check(folder.path(), WEIR, "cc -w -O2 -S -o program.s", &[&path]);
        check(folder.path(), "gcc", "program.s -o program -lm", &[]);
        check(folder.path(), folder.path().join("program").to_str().unwrap(), "", &[]);
    }
}

#[test]
fn with_gcc_on_either_side() {
    let folder = tempfile::tempdir().unwrap();
    for (first, level) in files("tests/abi", ".a.c").iter().flat_map(|path| [(path, "-O0"), (path, "-O2")]) {
        for (half, path) in [("a", first.clone()), ("b", first.with_extension("").with_extension("b.c"))] {
            check(folder.path(), WEIR, &format!("cc -w -fverify {level} -c -o weir-{half}.o"), &[&path]);
            check(folder.path(), "gcc", &format!("-w -Wno-psabi {level} -c -o gcc-{half}.o"), &[&path]);
        }
        for pair in ["weir-a.o weir-b.o", "weir-a.o gcc-b.o", "gcc-a.o weir-b.o"] {
            check(folder.path(), WEIR, &format!("run {pair}"), &[]);
        }
    }
}
