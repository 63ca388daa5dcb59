//! `weir sweep`, as its users meet it.

use std::collections::HashMap;
use std::fs;

use tempfile::TempDir;

use crate::harness::{WEIR, check, failure, folder_with};

const SUM: &str = "#include <stdio.h>
    volatile unsigned char in[4] = {3, 9, 1, 7};
    int main(void) { unsigned sum = 0; for (int i = 0; i < 40; i++) { int x = in[i & 3]; sum += x < 5 ? BONUS * sum : x; } printf(\"%u\\n\", sum); }";

fn rows(folder: &TempDir) -> Vec<HashMap<String, String>> {
    csv::Reader::from_path(folder.path().join("out/results.csv")).unwrap().deserialize().map(Result::unwrap).collect()
}

#[test]
fn each_variant_is_measured_as_run_would() {
    let folder = folder_with("sum.c", SUM);
    let call = "sweep sum.c -DBONUS=2 --target=x86_64,msp430 --runs=3 -o out";
    check(folder.path(), WEIR, call, &[]);
    let rows = rows(&folder);
    assert!(rows.len() == 16 && rows.iter().all(|row| row["result"] == "ok" && row["status"] == "0"));
    for row in &rows[..8] {
        let seconds = ["seconds_min", "seconds_q1", "seconds", "seconds_q3", "seconds_max"]
            .map(|it| row[it].parse::<f64>().unwrap());
        assert!(seconds.is_sorted() && seconds[0] > 0.0 && row["runs"] == "3" && row["cycles"].is_empty(), "{row:?}");
    }
    for row in [&rows[10], &rows[13]] {
        let flags = format!("-fchoose={} -freconstruct={}", row["policy"], row["reconstruction"]);
        let (_, report) = failure(&folder, &format!("run sum.c -DBONUS=2 --target=msp430 {flags}"));
        assert!(report.contains(&format!(" {} cycles, {} bytes of flash", row["cycles"], row["bytes"])), "{report}");
    }
    let read = |name: &str| fs::read_to_string(folder.path().join("out").join(name)).unwrap();
    assert!(read("command.txt").ends_with(&format!("\nweir {call}\n")));
    for plot in ["x86_64-time.svg", "x86_64-bytes.svg", "msp430-cycles.svg", "msp430-bytes.svg"] {
        assert!(read(plot).contains("select, structured"), "{plot}");
    }
}

#[test]
fn a_varied_cost_changes_the_choice_and_a_varied_macro_the_output() {
    let folder = folder_with("sum.c", SUM);
    let fixed = "-fchoose=auto -freconstruct=predicative --runs=1 -o out";
    check(folder.path(), WEIR, &format!("sweep sum.c --vary -DBONUS=3,5 --vary branch.mispredict=900,0 {fixed}"), &[]);
    let brief = |row: &HashMap<String, String>| ["BONUS", "branch.mispredict", "selects"].map(|it| &*row[it]).join(" ");
    assert_eq!(rows(&folder).iter().map(brief).collect::<Vec<_>>(), ["3 900 1", "3 0 0", "5 900 1", "5 0 0"]);
    assert!(folder.path().join("out/x86_64-time-by-branch.mispredict.svg").is_file());
}

#[test]
fn variants_that_differ_hang_or_crash_are_reported() {
    let source = "#include <stdio.h>\nint main(void) {\n#ifdef __OPTIMIZE_SIZE__\nODD;\n#endif\nputs(\"end\"); }";
    let folder = folder_with("odd.c", source);
    for (flags, complaint) in [
        ("-DODD=puts(\"odd\")", r#"prints "odd\n" instead of "end\n" on line 1"#),
        ("-DODD=return(3)", "exits with 3 instead of 0"),
        ("-DODD=__builtin_trap()", "crashed"),
        ("-DODD=for(;;)puts(\"y\") --timeout=2", "was stopped"),
        ("-DODD=for(;;)puts(\"y\") --target=msp430 --max-cycles=50000", "was stopped"),
    ] {
        let fixed = "--vary -O=2,s -fchoose=auto -freconstruct=predicative --runs=1 -o out";
        let (status, message) = failure(&folder, &format!("sweep odd.c {flags} {fixed}"));
        assert!(status == Some(1) && message.contains(&format!("level s: the program {complaint}")), "{message}");
        let rows = rows(&folder);
        assert!(rows[0]["result"] == "ok" && rows[1]["result"].starts_with(complaint), "{rows:?}");
    }
}

#[test]
fn text_stays_text() {
    let (name, value) = ("a\"<b>&'{|\\.c", r#""</script><\\\"&{|""#);
    let folder = folder_with(name, "const char *text = TEXT; int main(void) { return 0; }");
    check(folder.path(), WEIR, &format!("sweep {name} --vary -DTEXT={value},0 -fchoose=auto --runs=1 -o out"), &[]);
    assert_eq!(rows(&folder)[0]["TEXT"], value);
    let texts =
        "import sys,xml.etree.ElementTree\nprint(*xml.etree.ElementTree.parse(sys.argv[1]).getroot().itertext())";
    fs::write(folder.path().join("texts.py"), texts).unwrap();
    let shown = check(folder.path(), "python3", "texts.py out/x86_64-bytes.svg", &[]);
    assert!(shown.contains(name) && shown.contains(value), "{shown}");
    let command = fs::read_to_string(folder.path().join("out/command.txt")).unwrap();
    assert_eq!(shlex::split(&command).unwrap()[2..5], [name, "--vary", &format!("-DTEXT={value},0")]);
}

#[test]
fn a_wrong_call_leaves_nothing_behind() {
    let folder = folder_with("sum.c", SUM);
    for (words, expected, complaint) in [
        ("--vary branch.mispredicted=1,2", 2, "`branch.mispredicted`: unknown key"),
        ("--vary branch.taken=1,fast", 2, "`branch.taken`: invalid type"),
        ("--vary branch.taken=-1", 2, "between 0"),
        ("--vary branch.taken.more=1", 2, "has no keys"),
        ("--vary branch.taken", 2, "KEY=VALUE"),
        ("--vary -DA=1 --vary -DA=2", 2, "twice"),
        ("--vary -fchoose=best", 2, "expected one of"),
        ("--target=avr -- word", 2, "no arguments"),
        ("", 1, "BONUS"),
    ] {
        let (status, message) = failure(&folder, &format!("sweep sum.c -o out {words}"));
        assert!(status == Some(expected) && message.contains(complaint), "{words}: {message}");
        assert!(!folder.path().join("out").exists());
    }
}
