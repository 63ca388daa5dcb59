//! `weir run`, `graph`, `explain` and `costs`, as their users meet them.

use std::fs;

use serde_json::Value;
use tempfile::TempDir;

use crate::harness::{WEIR, attempt, check, repository};

fn folder_with(source: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("main.c"), source).unwrap();
    folder
}

fn failure(folder: &TempDir, words: &str) -> (Option<i32>, String) {
    let output = attempt(folder.path(), WEIR, words, &[]);
    (output.status.code(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn run_passes_on_arguments_output_and_status() {
    let folder =
        folder_with("#include <stdio.h>\nint main(int n, char **w) { printf(\"%s %03d\\n\", w[1], BASE); return n; }");
    for how in ["", "--interpret", "--interpret=restructured"] {
        let output = attempt(folder.path(), WEIR, &format!("run -DBASE=7 main.c {how} -- -O2 x"), &[]);
        assert_eq!((output.status.code(), &output.stdout[..]), (Some(3), &b"-O2 007\n"[..]), "{how}");
    }
}

#[test]
fn the_interpreter_names_the_line_of_a_fault() {
    let folder = folder_with("int table[2];\nint main(int n, char **w) {\n  return table[n + 1];\n}");
    let (status, message) = failure(&folder, "run --interpret main.c");
    assert!(status == Some(1) && message.contains("main.c:3:") && message.contains("out of bounds"), "{message}");
}

#[test]
fn explain_has_the_promised_keys() {
    let report = check(repository(), WEIR, "explain --json --function=by_bounds tests/run/sorted_lookup.c", &[]);
    let report: Value = serde_json::from_str(&report).unwrap();
    let keys = |object: &Value| object.as_object().unwrap().keys().cloned().collect::<Vec<_>>().join(" ");
    let select = report["decisions"].as_array().unwrap().iter().find(|it| it["chosen"] == "select").unwrap();
    assert_eq!(keys(&report), "version decisions functions records");
    assert_eq!(keys(select), "target function file line column chosen options reason");
    assert_eq!(keys(&select["options"][0]), "form cycles bytes");
    assert_eq!(keys(&report["functions"][0]), "target name branches selects auxiliary_predicates leftover_predicates");
    assert_eq!((&report["functions"][0]["branches"], &report["functions"][0]["selects"]), (&2.into(), &2.into()));
}

#[test]
fn an_edited_cost_file_changes_the_choice() {
    let folder = folder_with("int f(int *p, int a, int b) { return *p < 5 ? a * b : b; }");
    let costs = check(folder.path(), WEIR, "costs --target=x86_64", &[]);
    let with = |from: &str, to: &str| {
        assert!(costs.contains(from));
        fs::write(folder.path().join("costs.toml"), costs.replace(from, to)).unwrap();
        attempt(folder.path(), WEIR, "cc -O2 -S -o - -fcosts=costs.toml main.c", &[])
    };
    let has_select = |from, to| String::from_utf8(with(from, to).stdout).unwrap().contains("cmov");
    assert!(has_select("version = 1", "version = 1"));
    assert!(!has_select("\ninteger = ", "\n#"));
    for (from, to, complaint) in [
        ("mispredict =", "mispredicted =", "`mispredicted`"),
        ("version = 1", "version = 9", "`version`: the file has version 9"),
        ("\ntaken = ", "\ntaken = -", "between 0"),
    ] {
        let line = 1 + costs[..costs.find(from).unwrap() + 1].matches('\n').count();
        let output = with(from, to);
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(
            output.status.code() == Some(1)
                && message.contains(&format!("costs.toml:{line}:"))
                && message.contains(complaint),
            "{message}"
        );
    }
}

#[test]
fn a_rewrite_can_be_found_and_turned_off() {
    let folder = folder_with("int f(int x) { return x - x; }");
    assert!(failure(&folder, "graph -fopt-limit=1 main.c").1.contains("sub_self"));
    assert!(!check(folder.path(), WEIR, "graph main.c", &[]).contains("sub"));
    assert!(check(folder.path(), WEIR, "graph -fno-rule=sub_self main.c", &[]).contains("sub"));
}

#[test]
fn wrong_calls_and_faults_have_their_statuses() {
    let folder = folder_with("int main(void) { return 0; }");
    fs::write(folder.path().join("new.weir"), "weir 5 portable\nend\n").unwrap();
    let calls = [
        "",
        "draw",
        "graph",
        "graph --stage=none main.c",
        "graph --stage=all main.c",
        "graph main.c -o main.c",
        "costs --target=vax",
    ];
    for call in
        calls.into_iter().chain(["run -fnonsense main.c", "explain main.rs", "run --interpret=allocated main.c"])
    {
        assert_eq!(failure(&folder, call).0, Some(2), "{call}");
    }
    for (call, complaint) in [
        ("run absent.c", "absent.c"),
        ("graph --function=g main.c", "'g'"),
        ("cc -c new.weir", "new.weir:1:6: this graph has version 5"),
    ] {
        let (status, message) = failure(&folder, call);
        assert!(status == Some(1) && message.contains(complaint), "{call}: {message}");
    }
}

#[test]
fn explaining_for_all_targets_leaves_out_those_that_refuse() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("wide.c"), "int f(__int128 a) { return a < 7 ? 3 : 9; }").unwrap();
    let output = attempt(folder.path(), WEIR, "explain --target=all wide.c", &[]);
    assert!(output.status.success() && String::from_utf8_lossy(&output.stdout).contains("on x86_64"), "{output:?}");
    assert!(String::from_utf8_lossy(&output.stderr).contains("avr is left out"));
    assert!(!attempt(folder.path(), WEIR, "explain --target=x86_64,avr wide.c", &[]).status.success());
}

#[test]
fn the_readmes_first_command_hands_its_words_to_weir_and_installs_none_of_them() {
    use std::os::unix::fs::PermissionsExt;
    let folder = tempfile::tempdir().unwrap();
    for (name, body) in [("cargo", "echo \"$@\""), ("apt-get", "exit 1"), ("sudo", "exit 1")] {
        fs::write(folder.path().join(name), format!("#!/bin/sh\n{body}\n")).unwrap();
        fs::set_permissions(folder.path().join(name), fs::Permissions::from_mode(0o755)).unwrap();
    }
    let mut command = std::process::Command::new(repository().join("tools/weir"));
    let path = format!("{}:/usr/bin:/bin", folder.path().display());
    let output = command.args(["run", "absent.c"]).env("PATH", path).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).ends_with("-- run absent.c\n"), "{output:?}");
}
