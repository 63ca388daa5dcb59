//! The portable graph as a file: it is made once, and on each target is what its source is there, or is refused.

use std::fs;
use std::path::{Path, PathBuf};

use weir_backends::Target;

use crate::harness::{WEIR, attempt, check, failure, files, folder_with, repository};

const CASES: [&str; 5] =
    ["guarded_operations", "sorted_lookup", "checked_counters", "mask_stays_mask", "one_test_many_values"];

/// Emits a source for each target, which must give one file without assumptions. On each target that file must come to
/// the same object as the source. Leaves it as `stored.weir`.
fn cross(folder: &Path, source: &Path, level: &str) {
    let mut first = None;
    for target in Target::all().map(Target::name) {
        let words = format!("cc --target={target} {level}");
        let text = check(folder, WEIR, &format!("{words} --emit=graph -o -"), &[source]);
        assert_eq!(text.lines().find(|line| line.starts_with("assume ")), None, "{source:?} on {target}");
        assert!(*first.get_or_insert_with(|| text.clone()) == text, "{source:?} on {target}");
        fs::write(folder.join("stored.weir"), text).unwrap();
        check(folder, WEIR, &format!("{words} -c -o bound.o stored.weir"), &[]);
        check(folder, WEIR, &format!("{words} -c -o straight.o"), &[source]);
        let [bound, straight] = ["bound.o", "straight.o"].map(|name| fs::read(folder.join(name)).unwrap());
        assert!(bound == straight, "{source:?} at {level} on {target}");
    }
}

fn cross_and_run(sources: Vec<PathBuf>, levels: &[&str]) {
    let folder = tempfile::tempdir().unwrap();
    for (source, level) in sources.iter().zip(levels.iter().cycle()) {
        cross(folder.path(), source, level);
        for target in Target::all().map(Target::name) {
            check(folder.path(), WEIR, &format!("run --target={target} {level} stored.weir"), &[]);
        }
    }
}

#[test]
fn small_programs_cross_to_every_target() {
    cross_and_run(files("benches/small/programs", ".c"), &["-O2", "-Os"]);
    cross(tempfile::tempdir().unwrap().path(), &repository().join("benches/small/idioms.c"), "-O2");
}

#[test]
fn cases_cross_to_every_target() {
    cross_and_run(CASES.map(|name| repository().join(format!("tests/run/{name}.c"))).into(), &["-O2"]);
}

#[test]
fn the_freestanding_language_crosses_to_every_target() {
    for level in ["-O0", "-O2"] {
        cross_and_run(files("tests/portable", ".c"), &[level]);
    }
}

#[test]
fn a_refusal_has_the_line_and_both_answers() {
    let cases = fs::read_to_string(repository().join("tests/portable/refused.txt")).unwrap();
    for case in cases.split("\n\n").skip(1) {
        let (source, expected) = case.trim_end().split_once("=> ").unwrap();
        let (machines, message) = expected.split_once(": ").unwrap();
        let flag = |name: &str| if name.starts_with('-') { name.to_owned() } else { format!("--target={name}") };
        let (from, to) = machines.split_once(' ').map(|(from, to)| (flag(from), flag(to))).unwrap();
        let folder = folder_with("case.c", source);
        check(folder.path(), WEIR, &format!("cc {from} --emit=graph case.c"), &[]);
        check(folder.path(), WEIR, &format!("cc {from} -c case.weir"), &[]);
        let (status, said) = failure(&folder, &format!("cc {to} -c case.weir"));
        assert!(status == Some(1) && said.contains(message), "{case}\n{said}");
    }
}

#[test]
fn an_option_that_comes_too_late_for_a_graph_is_reported() {
    let folder = folder_with("main.c", "enum e { A }; int main(void) { return sizeof(enum e); }");
    check(folder.path(), WEIR, "cc --emit=graph main.c", &[]);
    for option in ["-fshort-enums", "-fpack-struct", "-fwrapv"] {
        let (status, said) = failure(&folder, &format!("cc -c {option} main.weir"));
        assert!(status == Some(0) && said.contains(&format!("warning: main.weir: '{option}' has no effect")), "{said}");
    }
    assert_eq!(failure(&folder, "cc -c -fshort-enums -fno-short-enums main.weir"), (Some(0), String::new()));
}

#[test]
fn an_assumption_lets_through_the_targets_that_agree() {
    let folder =
        folder_with("main.c", "#ifdef __AVR__\n#define N 1\n#else\n#define N 0\n#endif\nint main(void) { return N; }");
    check(folder.path(), WEIR, "cc --emit=graph main.c", &[]);
    for target in Target::all().map(Target::name).filter(|&name| name != "avr") {
        check(folder.path(), WEIR, &format!("run --target={target} main.weir"), &[]);
    }
}

#[test]
fn a_value_may_differ_where_the_outcome_does_not() {
    let source = "#include <stdint.h>\n#if SIZE_MAX > 0xffff\nint main(void) { return 0; }\n#endif";
    let folder = folder_with("main.c", source);
    check(folder.path(), WEIR, "cc --emit=graph main.c", &[]);
    for target in Target::all() {
        let (status, said) = failure(&folder, &format!("cc -c --target={} main.weir", target.name()));
        assert_eq!(status == Some(0), target.data_model().pointer_bits > 16, "{said}");
    }
}

#[test]
fn the_hosted_headers_still_have_what_their_library_adds() {
    let sources = [
        "#include <limits.h>\nint main(void) { return PATH_MAX != 4096; }",
        "#include <limits.h>\nint main(void) { return MB_LEN_MAX != 16; }",
        "#include <stdint.h>\n#if __WORDSIZE == 64\nint main(void) { return 0; }\n#endif",
        "#include <stdint.h>\nint main(void) { __uint32_t zero = 0; return zero; }",
        "#define S(x) #x\n#define T(x) S(x)\nint main(void) { return sizeof T(__SIZE_TYPE__) != 18; }",
        "int main(void) { unsigned __INTPTR_TYPE__ zero = 0; return zero; }",
    ];
    for source in sources {
        check(folder_with("main.c", source).path(), WEIR, "run main.c", &[]);
    }
}

#[test]
fn an_older_file_is_not_bound_to_a_younger_target() {
    let folder = folder_with("old.weir", "weir 2 portable\nend\n");
    for target in Target::all().map(Target::name) {
        let output = attempt(folder.path(), WEIR, &format!("cc --target={target} -c old.weir"), &[]);
        assert_eq!(output.status.success(), ["x86_64", "avr", "msp430"].contains(&target), "{output:?}");
    }
}

/// The C half is joined with the graph, and then compiled alone, so that the records really travel.
#[test]
fn another_language_calls_c_with_records_on_every_target() {
    let (folder, examples) = (tempfile::tempdir().unwrap(), repository().join("examples/sprig"));
    let graph = check(&examples, "python3", "sprig.py bounce.sprig", &[]);
    fs::write(folder.path().join("bounce.weir"), graph).unwrap();
    for target in Target::all().map(Target::name) {
        for flags in ["-O2", "-O2 -fno-lto", "-O0 -fno-lto", "--interpret"] {
            check(
                folder.path(),
                WEIR,
                &format!("run --target={target} {flags} bounce.weir"),
                &[&examples.join("physics.c")],
            );
        }
    }
    check(folder.path(), "gcc", "-O2 -c", &[&examples.join("physics.c")]);
    check(folder.path(), WEIR, "run bounce.weir physics.o", &[]);
}

#[test]
fn the_example_of_the_format_is_a_graph() {
    let page = fs::read_to_string(repository().join("docs/graph-format.md")).unwrap();
    let folder = folder_with("max.weir", page.split("```").nth(1).unwrap());
    fs::write(folder.path().join("main.c"), "int max(int, int); int main(void) { return max(3, 7) + max(2, 1) - 9; }")
        .unwrap();
    check(folder.path(), WEIR, "run max.weir main.c", &[]);
}
