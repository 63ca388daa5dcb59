//! Processors that a cost file describes, and that have no back end.

use std::fs;

use serde_json::Value;
use tempfile::TempDir;

use crate::harness::{WEIR, check, failure, files, folder_with, repository};

const CHOICE: &str = "int pick(int *p, int a, int b) { return *p < 5 ? a + b : b; }";

fn toy() -> String {
    fs::read_to_string(repository().join("examples/toy.toml")).unwrap()
}

/// With `toy.toml`, in which some texts are replaced.
fn folder_for(source: &str, edits: &[(&str, &str)]) -> TempDir {
    let folder = folder_with("main.c", source);
    let edit = |text: String, (from, to): &(&str, &str)| {
        assert!(text.contains(from), "{from}");
        text.replacen(from, to, 1)
    };
    fs::write(folder.path().join("toy.toml"), edits.iter().fold(toy(), edit)).unwrap();
    folder
}

fn cycles(report: &str) -> f64 {
    report.split_whitespace().nth(1).and_then(|word| word.parse().ok()).unwrap_or_else(|| panic!("{report}"))
}

#[test]
fn it_is_explained_drawn_and_viewed_beside_a_built_in_target() {
    let folder = folder_for(CHOICE, &[]);
    let run = |words: &str| check(folder.path(), WEIR, words, &[]);
    let report: Value = serde_json::from_str(&run("explain --json --target=avr,toy.toml main.c")).unwrap();
    let brief = |index: usize| ["target", "chosen"].map(|key| report["decisions"][index][key].as_str().unwrap());
    assert_eq!((brief(0)[0], brief(1)), ("avr", ["toy", "select"]));
    assert_eq!(run("explain -fcosts=toy.toml main.c"), run("explain --target=toy.toml main.c"));
    assert!(run("graph --stage=reconstructed --target=toy.toml main.c").contains("select"));
    assert!(run("graph --stats --target=toy.toml main.c").contains("\npick,"));
    run("graph --stage=all --format=svg --target=toy.toml main.c -o stages");
    assert!(
        folder.path().join("stages/12-ordered.svg").exists() && !folder.path().join("stages/13-selected.svg").exists()
    );
    run("view --target=x86_64,toy.toml main.c -o page.html");
    assert!(fs::read_to_string(folder.path().join("page.html")).unwrap().contains("\"toy\""));
    fs::write(folder.path().join("bound.weir"), run("graph --stage=bound --target=toy.toml main.c")).unwrap();
    assert!(run("explain --target=toy.toml bound.weir").contains("pick on toy"));
}

#[test]
fn only_its_legal_forms_are_considered() {
    let source =
        "int pick(int *p, int b) { return *p < 5 ? b + 3 : b; } int step(int *p, int b) { return *p < 5 ? b + 4 : b; }";
    for (forms, expected) in [
        (r#"["select", "arithmetic"]"#, "branch select; branch arithmetic"),
        (r#"["arithmetic"]"#, "branch; branch arithmetic"),
        (r#"["skip"]"#, "branch skip; branch skip"),
        ("[]", "branch; branch"),
    ] {
        let folder = folder_for(source, &[(r#"["select", "arithmetic"]"#, forms)]);
        let report = check(folder.path(), WEIR, "explain --json --target=toy.toml main.c", &[]);
        let report: Value = serde_json::from_str(&report).unwrap();
        let names = |decision: &Value| {
            decision["options"]
                .as_array()
                .unwrap()
                .iter()
                .map(|it| it["form"].as_str().unwrap())
                .collect::<Vec<_>>()
                .join(" ")
        };
        assert_eq!(report["decisions"].as_array().unwrap().iter().map(names).collect::<Vec<_>>().join("; "), expected);
    }
}

#[test]
fn an_order_to_select_needs_a_legal_form() {
    let source = "int pick(int *p, int a, int b) { return __builtin_always_select(*p < 5) ? a + b : b * 3; }";
    assert_eq!(failure(&folder_for(source, &[]), "explain --target=toy.toml main.c").0, Some(0));
    for forms in [r#"["skip"]"#, "[]"] {
        let folder = folder_for(source, &[(r#"["select", "arithmetic"]"#, forms)]);
        let (status, message) = failure(&folder, "explain --target=toy.toml main.c");
        assert!(status == Some(1) && message.contains("main.c:1:") && !message.contains("bug"), "{message}");
    }
}

#[test]
fn its_data_model_holds_in_the_interpreter() {
    let source = "#include <inttypes.h>\n#include <math.h>\n#include <stdio.h>\nstruct s { char c; long long n; };
        int main(void) {
            volatile int32_t large = 1 << 14;
            printf(\"%zu %zu %zu %zu %d %\" PRId32 \" %.3f %d\", sizeof(int), sizeof(void *), sizeof(double), sizeof(struct s),
                   (char)-1 < 0, large * large, sin(large), __toy__);
        }";
    let small = [
        ("int_bits = 32", "int_bits = 16\ndouble_bits = 32\nmax_align = 1"),
        ("pointer_bits = 32", "pointer_bits = 16"),
        ("char_is_signed = false", ""),
        ("word_bits = 32", "word_bits = 8\nnarrow = true"),
    ];
    for (edits, expected) in [(&[][..], "4 4 8 12 0 268435456 -0.560 1"), (&small, "2 2 4 9 1 268435456 -0.560 1")] {
        assert_eq!(
            check(folder_for(source, edits).path(), WEIR, "run --interpret --target=toy.toml main.c", &[]),
            expected
        );
    }
}

#[test]
fn portable_programs_run_on_it() {
    for path in files("tests/run", ".c") {
        if !fs::read_to_string(&path).unwrap().contains("// Not for") {
            check(repository(), WEIR, "run -w -fverify --interpret --target=examples/toy.toml", &[&path]);
        }
    }
}

#[test]
fn estimated_cycles_follow_the_prices() {
    let source = "volatile int in = 3; int main(void) { int product = 1; for (int i = 0; i < 100; i++) product = product % 64 * in; return !product; }";
    let estimate = |edits| cycles(&failure(&folder_for(source, edits), "run --interpret --target=toy.toml main.c").1);
    assert_eq!(estimate(&[("multiply.32 = { latency = 4", "multiply.32 = { latency = 5")]) - estimate(&[]), 100.0);
    // The loop jumps back 99 times, and `main` returns.
    assert_eq!(estimate(&[("\ntaken = 3", "\ntaken = 4")]) - estimate(&[]), 100.0);
}

#[test]
fn estimated_cycles_are_near_the_simulators() {
    let folder = folder_with(
        "main.c",
        &fs::read_to_string(repository().join("examples/coin.c")).unwrap().replace("printf(", "(void)("),
    );
    for target in ["avr", "msp430"] {
        fs::write(
            folder.path().join("costs.toml"),
            check(folder.path(), WEIR, &format!("costs --target={target}"), &[]),
        )
        .unwrap();
        let run = |how: &str| cycles(&failure(&folder, &format!("run -w main.c --target={target} {how}")).1);
        let ratio = run("--interpret -fcosts=costs.toml") / run("");
        assert!((0.6..1.6).contains(&ratio), "{target}: {ratio}");
    }
}

#[test]
fn what_needs_a_back_end_is_refused() {
    let folder = folder_for(CHOICE, &[]);
    fs::write(folder.path().join("code.s"), "nop\n").unwrap();
    for call in [
        "cc -c main.c",
        "cc -S main.c",
        "cc -c code.s",
        "run main.c",
        "sweep main.c -o out",
        "tune main.c -o out",
        "graph --stage=allocated main.c",
    ] {
        for naming in ["--target=toy.toml", "-fcosts=toy.toml"] {
            let (status, message) = failure(&folder, &format!("{call} {naming}"));
            assert!(status == Some(1) && message.contains("there is no back end for toy"), "{call}: {message}");
        }
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 3);
    for naming in ["--target=avr -fcosts=toy.toml", "--target=x86_64,avr -fcosts=toy.toml"] {
        assert_eq!(failure(&folder, &format!("explain main.c {naming}")).0, Some(2), "{naming}");
    }
    assert_eq!(failure(&folder, "explain main.c --target=absent.toml").0, Some(1));
}

#[test]
fn a_fault_in_the_file_names_the_line_and_the_key() {
    for (from, to, key) in [
        ("version = 1", "version = 2", "version"),
        ("name = \"toy\"", "name = \"avr\"", "model.name"),
        ("name = \"toy\"", "name = \"a toy\"", "model.name"),
        ("name = \"toy\"", "name = \"toy", "model.name"),
        ("int_bits = 32", "int_bits = 24", "model.int_bits"),
        ("long_bits = 32", "long_bits = \"long\"", "model.long_bits"),
        ("pointer_bits = 32", "pointer_bits = 16", "model.pointer_bits"),
        ("char_is_signed", "char_has_sign", "model.char_has_sign"),
        ("[model]\nname = \"toy\"", "[model]", "model.name"),
        ("word_bits = 32", "word_bits = 12", "core.word_bits"),
        ("mispredict = 0", "mispredict = nan", "branch.mispredict"),
        ("\"arithmetic\"]", "\"magic\"]", "select.forms[1]"),
        ("add.32 = { latency = 1,", "add.32 = { latency 1,", "operations.add.32"),
        ("add.32 = { latency = 1,", "add.32 = {", "operations.add.32.latency"),
        ("add.32", "add.wide", "operations.add"),
    ] {
        let line = 1 + toy()[..toy().find(from).unwrap()].matches('\n').count();
        for call in ["explain --target=toy.toml", "cc -c -fcosts=toy.toml"] {
            let (status, message) = failure(&folder_for(CHOICE, &[(from, to)]), &format!("{call} main.c"));
            let is_named = message.contains(&format!("toy.toml:{line}: `{key}`: "));
            assert!(status == Some(1) && is_named, "{to}: {message}");
        }
    }
}
