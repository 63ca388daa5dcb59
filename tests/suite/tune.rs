//! `weir tune`, decisions files, and policies of a user's own.

use std::fs;

use crate::harness::{WEIR, check, failure, folder_with, repository};

/// The hint is a lie, so the cost model takes the wrong form.
const MISLED: &str = "volatile unsigned char in = 200;
    int main(void) {
        unsigned char sum = 0;
        for (int i = 0; i < 100; i++) {
            unsigned char x = in;
            if (__builtin_expect(x < 100, 1)) sum ^= (x << 2) + x; else sum = x;
            in = x;
        }
        return sum != 200;
    }";

/// The number before a word.
fn figure(text: &str, word: &str) -> u64 {
    let before = &text[..text.find(word).unwrap_or_else(|| panic!("no '{word}' in {text}"))];
    before.split_whitespace().last().unwrap().replace(',', "").parse().unwrap()
}

#[test]
fn the_decisions_replay_the_best_that_was_found() {
    let folder = folder_with("p.c", MISLED);
    let report = check(folder.path(), WEIR, "tune p.c --target=avr -fchoose=select -o best.toml", &[]);
    let cycles = |flags: &str| figure(&failure(&folder, &format!("run p.c --target=avr -Werror {flags}")).1, "cycles");
    let (model, best) = (figure(&report, "cycles as decided"), figure(&report, "cycles at best"));
    assert!(best < model && report.contains("p.c:6:") && report.contains("select becomes"), "{report}");
    assert!(report.contains(&format!("regret {:.2}%", 100.0 * (model as f64 / best as f64 - 1.0))), "{report}");
    assert_eq!((cycles("-fchoose=select"), cycles("-fchoose=select -fdecisions=best.toml")), (model, best));
    let again = check(folder.path(), WEIR, "tune p.c --target=avr -fdecisions=best.toml -o again.toml", &[]);
    assert!(again.contains("regret 0.00%"), "{again}");
}

#[test]
fn several_targets_share_a_file_and_bytes_count_for_size() {
    let folder = folder_with("p.c", MISLED);
    let report = check(folder.path(), WEIR, "tune p.c -Os --runs=1 --target=x86_64,msp430 -o best.toml", &[]);
    assert_eq!(report.matches("bytes at best").count(), 2, "{report}");
    let text = fs::read_to_string(folder.path().join("best.toml")).unwrap();
    assert!(text.contains("target = \"x86_64\"") && text.contains("target = \"msp430\""), "{text}");
}

#[test]
fn a_program_that_fails_leaves_no_file() {
    let folder = folder_with("p.c", "int main(void) { for (;;); }");
    let (status, message) = failure(&folder, "tune p.c --target=avr --max-cycles=1000 -o best.toml");
    assert!(status == Some(1) && message.contains("was stopped"), "{message}");
    assert!(!folder.path().join("best.toml").exists());
}

#[test]
fn a_decisions_file_of_version_1_is_followed_or_faulted_by_line_and_key() {
    let folder = folder_with("p.c", MISLED);
    let whole = fs::read_to_string(repository().join("tests/formats/version1.decisions")).unwrap();
    let explain = |text: &str| {
        fs::write(folder.path().join("d.toml"), text).unwrap();
        failure(&folder, "explain p.c --target=avr -fdecisions=d.toml")
    };
    assert_eq!(explain(&whole), (Some(0), String::new()));
    let printed = check(folder.path(), WEIR, "explain p.c --target=avr -fdecisions=d.toml", &[]);
    assert!(printed.contains("select: the decisions file says so"), "{printed}");
    for (from, to, status, message) in [
        ("version = 1", "version = 9", 1, "d.toml:2: `version`"),
        ("column", "colour", 1, "d.toml:9: `decision[0].colour`"),
        ("\"select\"", "\"blend\"", 1, "d.toml:10: `decision[0].form`"),
        ("line = 6", "line = ", 1, "d.toml:8: `decision.line`"),
        (
            "line = 6",
            "line = 2",
            0,
            "warning: p.c:2:36: the decisions file says 'select', but 'main' has no conditional",
        ),
        ("\"avr\"", "\"avrr\"", 0, "names the target 'avrr', and there is none"),
        ("\"main\"", "\"mane\"", 0, "names the function 'mane', and there is none"),
        ("\"select\"", "\"arithmetic\"", 0, "cannot take that form"),
    ] {
        let (found, printed) = explain(&whole.replace(from, to));
        assert!(found == Some(status) && printed.contains(message), "{to}: {printed}");
    }
}

#[test]
fn the_example_policy_runs_against_the_built_in_ones() {
    // `cargo test` builds the examples beside the programs.
    let example = std::path::Path::new(WEIR).with_file_name("examples/policy");
    let (folder, example) = (folder_with("p.c", MISLED), example.to_str().unwrap());
    let table = check(folder.path(), example, "sweep p.c --target=avr -freconstruct=predicative -o out", &[]);
    assert!(["auto", "branch", "select", "source", "small-arms"].iter().all(|name| table.contains(name)), "{table}");
    let printed = check(folder.path(), example, "explain p.c --target=avr -fchoose=small-arms", &[]);
    assert!(printed.contains("the arms are large"), "{printed}");
}
