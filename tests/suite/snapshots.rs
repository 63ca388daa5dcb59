//! Each C file in `tests/rewrite`, `tests/decide`, `tests/select`, `tests/layout` and `tests/pictures` begins with `// weir COMMAND…`
//! lines. What those commands print for it must be what its snapshot shows.

use std::path::Path;

use crate::harness::{WEIR, check, files, repository};

fn compare(folder: &str) {
    for path in files(folder, ".c") {
        let (text, name) = (std::fs::read_to_string(&path).unwrap(), Path::new(path.file_name().unwrap()));
        let commands: Vec<&str> = text.lines().map_while(|line| line.strip_prefix("// weir ")).collect();
        assert!(!commands.is_empty(), "{} names no command", path.display());
        let run = |command| {
            format!(
                "$ weir {command}\n{}",
                check(path.parent().unwrap(), WEIR, &format!("{command} -fverify"), &[name])
            )
        };
        // Places and unwind directives would only hide what the snapshot is about.
        let printed: String = commands.into_iter().map(run).collect();
        let lines = printed.lines().filter(|line| !line.contains(".cfi_")).map(without_place);
        insta::with_settings!({snapshot_path => repository().join(folder), prepend_module_to_snapshot => false, omit_expression => true}, {
            insta::assert_snapshot!(name.file_stem().unwrap().to_str().unwrap(), lines.collect::<Vec<_>>().join("\n"));
        });
    }
}

fn without_place(line: &str) -> String {
    let Some((before, after)) = line.split_once(" at 0:") else { return line.into() };
    before.to_owned() + after.trim_start_matches(|sign: char| sign.is_ascii_digit() || sign == ':')
}

#[test]
fn rewrites() {
    compare("tests/rewrite");
}

#[test]
fn decisions() {
    compare("tests/decide");
}

#[test]
fn selected_instructions() {
    compare("tests/select");
}

#[test]
fn layouts() {
    compare("tests/layout");
}

#[test]
fn changes_and_folding() {
    compare("tests/pictures");
}
