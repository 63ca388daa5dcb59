//! `weir run --interpret`: its stages, its library, its reports, and the bisection of rewrites.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::harness::{WEIR, attempt, check, failure, files, folder_with, repository};

const STAGES: [&str; 10] = [
    "restructured",
    "bound",
    "simplified",
    "inlined",
    "optimized",
    "lowered",
    "legalized",
    "sunk",
    "decided",
    "placed",
];

/// Each program runs as it is written and as it is at the end; the stages between take turns.
fn run_all(target: &str, flags: &str) {
    for (index, path) in files("tests/run", ".c").iter().enumerate() {
        let source = fs::read_to_string(path).unwrap();
        let excuses =
            |line: &str| line.starts_with("// Not for") && (line.contains("the interpreter") || line.contains(target));
        if !source.lines().any(excuses) {
            let between = format!("--interpret={} {flags}", STAGES[2 + index % 7]);
            for how in ["--interpret", &between, "--interpret=placed"] {
                check(Path::new("."), WEIR, &format!("run -w --target={target} {how}"), &[path]);
            }
        }
    }
}

#[test]
fn right_programs_get_no_report_on_x86_64() {
    run_all("x86_64", "-fchoose=select");
}

#[test]
fn right_programs_get_no_report_on_avr() {
    run_all("avr", "-Os");
}

#[test]
fn right_programs_get_no_report_on_msp430() {
    run_all("msp430", "-O0");
}

#[test]
fn the_calls_of_aarch64_and_riscv_are_understood() {
    for (target, name) in ["aarch64", "riscv64", "riscv32"]
        .into_iter()
        .flat_map(|it| ["variadics", "records", "library"].map(|name| (it, name)))
    {
        check(repository(), WEIR, &format!("run -w --target={target} --interpret=placed tests/run/{name}.c"), &[]);
    }
}

#[test]
fn files_are_linked_and_their_calls_lowered() {
    for first in files("tests/abi", ".a.c") {
        let second = first.with_extension("").with_extension("b.c");
        for stage in ["bound", "placed"] {
            check(Path::new("."), WEIR, &format!("run -w --interpret={stage}"), &[&first, &second]);
        }
    }
    let folder = folder_with(
        "main.c",
        "static int own = 1; int shared = 2; int get(void); int main(void) { return own + get(); }",
    );
    fs::write(
        folder.path().join("get.c"),
        "static int own = 10; extern int shared; int get(void) { return own * shared; }",
    )
    .unwrap();
    for stage in STAGES {
        assert_eq!(failure(&folder, &format!("run --interpret={stage} main.c get.c")), (Some(21), String::new()));
    }
    assert!(failure(&folder, "run --interpret main.c get.c get.c").1.contains("'get' is defined twice"));
}

/// Lowered calls no longer show these.
#[test]
fn a_mismatched_call_is_reported() {
    let head = "int printf(const char *, ...); double half(double x) { return x / 2; }\nint main(void) {";
    for (body, report) in [
        ("printf(\"%d %f\", 1.5, 2);", "the library needs an integer or a pointer"),
        ("double (*volatile f)(int) = (double (*)(int))half; f(1);", "mismatched call"),
        ("int x; return x;", "the status of 'main' depends on an uninitialized value"),
    ] {
        let (status, message) = failure(&folder_with("p.c", &format!("{head} {body} }}")), "run -w --interpret p.c");
        assert!(status == Some(1) && message.contains("p.c:2:") && message.contains(report), "{body}: {message}");
    }
}

#[test]
fn undefined_behaviour_is_reported_with_its_line() {
    let source = fs::read_to_string(repository().join("tests/interpret/faults.c")).unwrap();
    let cases: Vec<_> = (1..).zip(source.lines()).filter(|(_, line)| line.starts_with("    AT ")).collect();
    assert!(cases.len() > 30);
    for (number, line) in cases {
        let expected = line.split_once("// ").unwrap().1;
        for how in ["--interpret", "--interpret=placed", "--interpret --target=msp430"] {
            let output =
                attempt(repository(), WEIR, &format!("run -w {how} -DLINE={number} tests/interpret/faults.c"), &[]);
            let report = String::from_utf8(output.stderr).unwrap();
            let message = report.strip_prefix(&format!("weir: error: tests/interpret/faults.c:{number}:"));
            let message = message.and_then(|rest| rest.split_once(": ")).map_or("", |it| it.1);
            assert!(output.status.code() == Some(1) && message.starts_with(expected), "{how} {line}\n{report}");
        }
    }
}

#[test]
fn a_report_shows_the_cause_and_the_calls() {
    let source = "#include <stdlib.h>\nint get(int *p) {\n  return *p;\n}\nint main(void) {\n  int *p = calloc(1, 4);\n  free(p);\n  return get(p);\n}";
    let (_, report) = failure(&folder_with("main.c", source), "run --interpret main.c");
    let lines: Vec<_> = report.lines().map(|line| line.split(':').map(str::trim).collect::<Vec<_>>()).collect();
    let brief: Vec<_> = lines.iter().map(|parts| (parts[1], parts[3], parts[5])).collect();
    assert_eq!(
        brief,
        [
            ("error", "3", "use after free"),
            ("note", "7", "the block was freed here"),
            ("note", "8", "'get' was called here")
        ]
    );
    let endless = folder_with("main.c", "int main(int n) { return main(n) + 1; }");
    assert!(failure(&endless, "run -w --interpret main.c").1.contains("stack overflow"));
}

#[test]
fn the_library_agrees_with_the_hosts() {
    let run = |flags: &str| {
        let input = fs::File::open(repository().join("tests/interpret/library.txt")).unwrap();
        let mut command = Command::new(WEIR);
        command
            .current_dir(repository())
            .args(["run", "-w", "tests/interpret/library.c"])
            .args(flags.split_whitespace());
        let output = command.stdin(input).output().unwrap();
        (output.status.code(), String::from_utf8(output.stderr).unwrap(), String::from_utf8(output.stdout).unwrap())
    };
    let expected = run("");
    assert_eq!((expected.0, expected.1.as_str()), (Some(5), "the end\n"));
    for flags in ["--interpret -O0", "--interpret", "--interpret=placed"] {
        let found = run(flags);
        found.2.lines().zip(expected.2.lines()).for_each(|(found, expected)| assert_eq!(found, expected, "{flags}"));
        assert_eq!(found, expected, "{flags}");
    }
}

/// Its status shows whether the rewrites have made `x - x` a constant.
const TELLTALE: &str =
    "volatile int in; int main(void) { int x = in * 1 + 0; return __builtin_constant_p(x - x) ? 7 : 3; }";

#[test]
fn the_limit_and_the_switch_hold_in_every_command() {
    let folder = folder_with("main.c", TELLTALE);
    let status = |flags: &str| {
        check(folder.path(), WEIR, &format!("cc -O2 main.c -o program {flags}"), &[]);
        let built = attempt(folder.path(), folder.path().join("program").to_str().unwrap(), "", &[]).status.code();
        for how in ["", "--interpret"] {
            assert_eq!(failure(&folder, &format!("run main.c {how} {flags}")).0, built, "{how} {flags}");
        }
        built
    };
    let is_culprit =
        |limit: &u32| failure(&folder, &format!("cc -O2 -c main.c -fopt-limit={limit}")).1.contains("sub_self");
    let limit = (1..30).find(is_culprit).unwrap();
    assert_eq!(status("-fopt-limit=1000"), Some(7));
    assert_eq!(status(&format!("-fopt-limit={}", limit - 1)), Some(3));
    assert_eq!(status("-fno-rule=sub_self"), Some(3));
    for how in ["", "--interpret"] {
        assert!(failure(&folder, &format!("run main.c {how} -fopt-limit={limit}")).1.contains("sub_self"));
    }
}

#[test]
fn bisection_names_the_rewrite() {
    let bisect = |source: &str, flags: &str| {
        let (folder, mut command) = (folder_with("main.c", source), Command::new(repository().join("tools/bisect")));
        let output =
            command.env("WEIR", WEIR).current_dir(folder.path()).args(flags.split_whitespace()).output().unwrap();
        (output.status.code(), String::from_utf8(output.stdout).unwrap())
    };
    for flags in ["main.c", "--interpret main.c", "--target=msp430 main.c"] {
        let (status, report) = bisect(TELLTALE, flags);
        assert!(status == Some(0) && report.contains("sub_self"), "{flags}: {report}");
    }
    assert_eq!(bisect("int main(void) { return 0; }", "main.c").0, Some(1));
    assert_eq!(bisect("not C", "main.c").0, Some(1));
}
