//! `weir graph`: its pictures and its statistics. `tests/pictures` has its listings and diffs.

use std::fs;

use crate::harness::{WEIR, attempt, check, failure, files, folder_with, repository};

/// A symbol with all that means something in DOT, HTML or CSV.
pub const ODD_NAME: &str = r#"=a"b\N\l<{|&lt;],</script><!--<img src=x>\"#;
pub const ODD_FILE: &str = "<b>\"x,y&.c";

/// A function of that name, which passes on an odd string.
pub fn odd_source() -> String {
    let body = r#"{ while (n > 3 && say("</script>\"\\N{|<", n)) n = n & 1 ? n - 1 : n / 2; return n; }"#;
    format!(
        "int say(const char *, int); int odd(int) __asm__({ODD_NAME:?});\nint odd(int n) {body} // </script><b id=bad>\n"
    )
}

/// A function of some 2,000 nodes.
pub fn large_source() -> String {
    let step = |n| format!("  if (a[{n}] > x) {{ x = x * {n} + a[x & 63]; y ^= note(x); }} else y += a[{n}] >> 3;\n");
    format!(
        "int note(int);\nint large(int *a, int x, int y) {{\n{}  return x + y;\n}}\n",
        (3..160).map(step).collect::<String>()
    )
}

/// The text that an SVG shows.
fn shown(svg: &str) -> String {
    let texts = svg.split("</text>").filter_map(|part| Some(part.rsplit_once('>')?.1)).collect::<Vec<_>>().join("\n");
    [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&#45;", "-"), ("&amp;", "&")]
        .into_iter()
        .fold(texts, |text, (entity, sign)| text.replace(entity, sign))
}

#[test]
fn graphviz_draws_every_stage_and_names_stay_text() {
    let folder = folder_with(ODD_FILE, &odd_source());
    check(folder.path(), WEIR, "graph --stage=all --diff --format=svg -o pictures", &[ODD_FILE.as_ref()]);
    let stages = check(folder.path(), WEIR, "graph --list-stages", &[]);
    let promised = ["flow", "restructured", "bound", "optimized", "decided", "reconstructed", "allocated"];
    assert!(promised.iter().all(|it| stages.contains(it)));
    for (number, stage) in stages.lines().enumerate() {
        let text = shown(&fs::read_to_string(folder.path().join(format!("pictures/{number:02}-{stage}.svg"))).unwrap());
        assert!(text.lines().any(|line| line == ODD_NAME), "{stage}: {text}");
        assert!(number > 12 || text.contains(r#""</script>\"\\N{|<""#), "{stage}: {text}");
    }
}

#[test]
fn graphviz_takes_every_stage_of_whole_programs() {
    let folder = tempfile::tempdir().unwrap();
    let programs = files("benches/small/programs", ".c");
    for (program, flags) in programs.iter().step_by(3).zip(["-O0", "--target=avr -Os", "--target=msp430 --diff"]) {
        check(folder.path(), WEIR, &format!("graph {flags} --stage=all --format=dot -o stages"), &[program]);
        for stage in folder.path().join("stages").read_dir().unwrap() {
            let output = attempt(folder.path(), "dot", "-Tplain", &[&stage.unwrap().path()]);
            assert!(output.status.success() && output.stderr.is_empty(), "{program:?}: {output:?}");
        }
    }
}

#[test]
fn a_picture_tells_edges_and_changes_apart() {
    let dot = |flags: &str| {
        check(repository(), WEIR, &format!("graph examples/irreducible.c --function=copy --format=dot {flags}"), &[])
    };
    let has = |dot: &str, parts: &[&str]| dot.split("]\n").any(|item| parts.iter().all(|part| item.contains(part)));
    let first = dot("--stage=restructured");
    assert!(has(&first, &["%aux.", "#ffc078"]), "auxiliary predicates are orange");
    assert!(
        has(&first, &["->", "#c92a2a", "dashed"]) && has(&first, &["->", "#1c64d6"]) && has(&first, &["->", "#495057"])
    );
    assert!(has(&first, &[">true<"]) && has(&first, &[">false<"]) && has(&first, &["%count."]));
    let second = dot("--stage=simplified --diff");
    assert!(has(&second, &["sub_constant", "#fff09e"]) && has(&second, &["removed [", "#ffc9c9"]), "{second}");
}

#[test]
fn a_large_function_folds_to_its_budget() {
    let folder = folder_with("large.c", &large_source());
    let boxes = |flags: &str| {
        check(folder.path(), WEIR, &format!("graph large.c --format=dot {flags}"), &[]).matches("fillcolor").count()
    };
    assert!(boxes("--budget=0") > 2000 && boxes("") < 400 && boxes("--budget=40") < 60 && boxes("--lines=80-81") < 50);
    assert!(failure(&folder, "graph large.c --format=dot").1.contains("'large' is folded to 250 boxes"));
    assert_eq!(failure(&folder, "graph large.c --format=dot --lines=80-81"), (Some(0), String::new()));
}

#[test]
fn wrong_calls_and_empty_parts_are_refused() {
    let folder = folder_with("main.c", "int main(void) { return 0; }");
    fs::write(folder.path().join("data.c"), "int x;").unwrap();
    fs::write(folder.path().join("many.c"), (0..501).map(|n| format!("void f{n}(void) {{}}")).collect::<String>())
        .unwrap();
    for (words, status, message) in [
        ("graph main.c --lines=9-3", 2, "10-25"),
        ("graph main.c --stats --stage=flow", 2, "--stats"),
        ("view main.c", 2, "-o"),
        ("view main.c -o main.c", 2, "also an input"),
        ("graph main.c --lines=7-9", 1, "lines 7-9"),
        ("graph main.c --stats --function=g", 1, "'g'"),
        ("view main.c --function=g -o page.html", 1, "'g'"),
        ("view data.c -o page.html", 1, "no function"),
        ("view many.c -o page.html", 1, "--function"),
    ] {
        let (found, said) = failure(&folder, words);
        assert!(found == Some(status) && said.contains(message), "{words}: {said}");
    }
    assert!(!folder.path().join("page.html").exists());
}

#[test]
fn watching_the_rewrites_changes_nothing() {
    for target in ["x86_64", "avr"] {
        let words = format!("graph benches/small/programs/sort.c --target={target} --stage=allocated --format=dot");
        let [plain, watched] = ["", "--diff"].map(|flag| check(repository(), WEIR, &format!("{words} {flag}"), &[]));
        let instructions = |dot: &str| -> Vec<String> {
            let kept = dot.lines().filter(|line| line.contains(":r") && !line.contains("#ffc9c9"));
            kept.filter_map(|line| Some(line.split_once("</td>")?.0.to_owned())).collect()
        };
        assert!(instructions(&plain).len() > 50);
        assert_eq!(instructions(&plain), instructions(&watched));
    }
}

fn statistics(source: &str, columns: &[&str]) -> Vec<String> {
    let folder = folder_with(ODD_FILE, source);
    let table = check(folder.path(), WEIR, "graph --stats", &[ODD_FILE.as_ref()]);
    let mut reader = csv::Reader::from_reader(table.as_bytes());
    let header = reader.headers().unwrap().clone();
    let positions: Vec<usize> = columns.iter().map(|name| header.iter().position(|it| it == *name).unwrap()).collect();
    let row = |record: csv::StringRecord| positions.iter().map(|&it| &record[it]).collect::<Vec<_>>().join(" ");
    reader.records().map(|record| row(record.unwrap())).collect()
}

#[test]
fn statistics_tell_the_shapes_apart() {
    let source = "int a(void), b(void);
        static int gone(int x) { return x + 1; }
        int nested(int n) { while (n-- > 0) { if (a()) break; if (b()) return 7; } return gone(n); }
        void plain(void) { while (a()) if (b()) a(); }
        void shared(void) { if (a() && b()) a(); else b(); }
        void knot(void) { if (a()) goto in; while (b()) { a(); in: b(); } }
        void endless(void) { if (a()) for (;;); }";
    let found = statistics(source, &["function", "shape", "comes_back", "thetas", "leftover_predicates", "branches"]);
    let expected = [
        "gone structured yes 0  ",
        "nested reducible yes 1 0 4",
        "plain structured yes 1 0 3",
        "shared reducible yes 0 0 2",
        "knot irreducible yes 1 0 2",
        "endless structured yes 1 0 1",
    ];
    assert_eq!(found, expected);
    assert!(statistics(source, &["microseconds_simplified"]).iter().all(|time| time.parse::<f64>().unwrap() > 0.0));
}

#[test]
fn names_stay_text_in_the_statistics() {
    assert_eq!(statistics(&odd_source(), &["function", "file"]), [format!("'{ODD_NAME} {ODD_FILE}")]);
}
