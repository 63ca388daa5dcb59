//! The layout of records and classes, the calls that pass them, and `weir layout`. Its tables are snapshots in `tests/layout`.

use serde_json::{Value, json};
use weir_backends::Target;

use crate::harness::{WEIR, check, failure, folder_with, repository};

/// What `weir layout --json` says of a source.
fn facts(name: &str, source: &str, words: &str) -> Value {
    let folder = folder_with(name, source);
    serde_json::from_str(&check(folder.path(), WEIR, &format!("layout --json {words} {name}"), &[])).unwrap()
}

fn graph(definitions: &str) -> String {
    format!("weir 3 portable\n{definitions}\nend\n")
}

fn names(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap()).collect()
}

/// The size, the alignment, and the first bit of each member.
fn figures(record: &Value) -> (u64, u64, Vec<u64>) {
    let number = |value: &Value| value.as_u64().unwrap();
    let starts = record["members"].as_array().unwrap().iter().map(|it| 8 * number(&it["offset"]) + number(&it["bit"]));
    (number(&record["size"]), number(&record["align"]), starts.collect())
}

fn record<'a>(facts: &'a Value, name: &str) -> &'a Value {
    facts["records"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap()
}

fn fuzz(tool: &str, words: &str) {
    let (folder, tool) = (tempfile::tempdir().unwrap(), repository().join("tools").join(tool));
    let said = check(folder.path(), tool.to_str().unwrap(), &format!("{words} --keep . --weir"), &[WEIR.as_ref()]);
    assert!(said.ends_with(" agreed, 0 failed, 0 skipped\n"), "{words}: {said}");
}

#[test]
fn random_records_and_calls_agree_with_the_peers() {
    Target::all().for_each(|target| fuzz("fuzz-calls", &format!("1 1 --target={}", target.name())));
}

#[test]
fn random_classes_agree_with_the_peers() {
    fuzz("fuzz-classes", "3 3 --target=x86_64 --peer=gcc");
    for target in Target::all().map(Target::name) {
        fuzz(
            "fuzz-classes",
            &format!("1 1 --target={target} --peer={}", if target == "avr" { "gcc" } else { "clang" }),
        );
    }
}

/// The figures are gcc's, and on MSP430 clang's.
#[test]
fn bit_fields_follow_each_abi() {
    let source = "struct mixed { char a : 7; long b : 20; short c : 3; int d : 15; };
        struct unnamed { char a; long : 3; }; struct zero { char a; long : 0; char b; };";
    for (target, expected) in [
        ("x86_64", [(8, 8), (2, 1), (9, 1)]),
        ("aarch64", [(8, 8), (8, 8), (16, 8)]),
        ("riscv64", [(8, 8), (2, 1), (9, 1)]),
        ("riscv32", [(8, 4), (2, 1), (5, 1)]),
        ("msp430", [(6, 2), (2, 1), (3, 1)]),
        ("avr", [(6, 1), (2, 1), (2, 1)]),
    ] {
        let facts = facts("bits.c", source, &format!("--target={target}"));
        let found = ["mixed", "unnamed", "zero"].map(|name| figures(record(&facts, name)));
        assert_eq!(found.map(|(size, align, _)| (size, align)), expected, "{target}");
    }
}

/// The figures are gcc's.
#[test]
fn a_typedef_aligns_a_bit_field_only_where_there_are_units() {
    let source = "typedef long long raised __attribute__((aligned(16))); struct s { char a; raised b : 1; };";
    assert_eq!(figures(record(&facts("s.c", source, "--target=riscv32"), "s")), (32, 16, vec![0, 128]));
    assert_eq!(figures(record(&facts("s.c", source, "--target=avr"), "s")), (2, 1, vec![0, 8]));
}

#[test]
fn a_base_lends_its_tail_unless_it_is_pod() {
    let facts = facts("bases.weir", include_str!("../layout/bases.weir"), "--target=x86_64");
    assert_eq!(figures(record(&facts, "AfterPod")), (12, 4, vec![0, 64]));
    assert_eq!(figures(record(&facts, "AfterBuilt")), (8, 4, vec![0, 40]));
    assert_eq!(figures(record(&facts, "AfterEmpty")), (4, 4, vec![0, 0]));
    assert_eq!(figures(record(&facts, "TwoEmpties")), (2, 1, vec![0, 8]));
    assert_eq!(["Pod", "Built", "Empty"].map(|name| record(&facts, name)["data_size"].clone()), [8, 5, 0]);
    let passed = |index: usize| {
        let function = &facts["functions"][index];
        [&function["arguments"][0], &function["result"]]
            .map(|it| json!([it["by_reference"], it["pieces"][0]["register"]]))
    };
    assert_eq!(passed(0), [json!([false, "rdi"]), json!([false, "rax"])]);
    assert_eq!(passed(1), [json!([true, "rsi"]), json!([true, "rdi"])]);
}

#[test]
fn an_array_of_empty_classes_keeps_a_float_out_of_its_registers_on_riscv() {
    let source = graph(
        r#"term one = integer int 1 record e = struct "E" class () type E = record e type Row = array E one
        record a = struct "A" ("e" E, "x" float) type A = record a
        record b = struct "B" ("e" Row, "x" float) type B = record b
        signature s = (A, B) void global @"f" imported callable s"#,
    );
    let arguments = &facts("empty.weir", &source, "--target=riscv64")["functions"][0]["arguments"];
    assert_eq!([0, 1].map(|index| arguments[index]["pieces"][0]["register"].clone()), ["fa0", "a0"]);
}

/// The figures are g++'s.
#[test]
fn packing_leaves_empty_bases_and_their_clashes_alone() {
    let source = graph(
        r#"term four = integer int 4
        record e = struct "E" class () type E = record e
        record f = struct "F" ("" E base, "x" float) type F = record f
        record clash = struct "Clash" pack 1 ("" E base, "f" F)
        record a = struct "A" align four class () type A = record a
        record kept = struct "Kept" pack 1 ("" A base, "c" char)"#,
    );
    let facts = facts("packed.weir", &source, "--target=x86_64");
    assert_eq!(figures(record(&facts, "Clash")), (8, 1, vec![0, 32]));
    assert_eq!(figures(record(&facts, "Kept")), (4, 4, vec![0, 0]));
}

#[test]
fn a_nontrivial_record_keeps_its_address_everywhere() {
    let (folder, program) = (tempfile::tempdir().unwrap(), repository().join("tests/layout/identity.weir"));
    for target in Target::all().map(Target::name) {
        for way in ["-O0", "-O2", "--interpret=bound", "--interpret=inlined", "--interpret=placed"] {
            check(folder.path(), WEIR, &format!("run {way} -fverify --target={target}"), &[&program]);
        }
    }
    check(folder.path(), WEIR, "run --interpret --target", &[&repository().join("examples/toy.toml"), &program]);
}

#[test]
fn classes_survive_the_text_form() {
    let folder = folder_with("in.weir", include_str!("../layout/identity.weir"));
    for words in ["cc --emit=graph in.weir -o again.weir", "graph --stage=optimized in.weir -o again.weir"] {
        check(folder.path(), WEIR, words, &[]);
        check(folder.path(), WEIR, "run again.weir", &[]);
    }
}

#[test]
fn bad_bases_are_refused_with_their_line() {
    let first = r#"term one = integer int 1 record s = struct "S" ("x" int) type S = record s"#;
    for (second, message) in [
        (r#"record r = union "R" ("" S base)"#, "a union has no bases"),
        (r#"record r = struct "R" ("" int base)"#, "a base must be a structure"),
        (
            r#"record u = union "U" ("x" int) type U = record u record r = struct "R" ("" U base)"#,
            "must be a structure",
        ),
        (r#"record r = struct "R" ("" S width one base)"#, "a base has no `width`"),
        (r#"record e = struct "E" () type E = record e record r = struct "R" ("" E base)"#, "must be marked `class`"),
    ] {
        let (status, said) =
            failure(&folder_with("bad.weir", &graph(&format!("{first}\n{second}"))), "layout bad.weir");
        assert!(status == Some(1) && said.contains("bad.weir:3:") && said.contains(message), "{said}");
    }
}

/// Each level holds the one before twice over, so a walk of every object in the last would never end.
#[test]
fn hierarchies_that_double_are_laid_out_or_refused() {
    let levels = |count: u32, kind: &str, members: &str| {
        let level = |at: u32| {
            let members = members.replace('@', &format!("t{}", at - 1));
            format!("record r{at} = {kind} \"L{at}\" ({members}) type t{at} = record r{at}\n")
        };
        "record r0 = struct \"L0\" class () type t0 = record r0\n".to_owned()
            + &(1..=count).map(level).collect::<String>()
    };
    let unions = levels(80, "union", r#""a" @, "b" @"#)
        + r#"record e = struct "E" class () type E = record e
        record apart = struct "Apart" ("" E base, "m" t80) record clash = struct "Clash" ("" t0 base, "m" t80)"#;
    let laid_out = facts("unions.weir", &graph(&unions), "");
    assert_eq!(["Apart", "Clash"].map(|name| figures(record(&laid_out, name)).2[1]), [0, 8]);

    let bases = |count| graph(&levels(count, "struct", r#""" @ base, "" @ base"#));
    assert_eq!(record(&facts("bases.weir", &bases(8), ""), "L8")["size"], 256);
    let (status, said) = failure(&folder_with("bases.weir", &bases(80)), "layout bases.weir");
    assert!(status == Some(1) && said.contains("more than 4096 direct and indirect bases"), "{said}");
}

#[test]
fn system_headers_show_only_on_request() {
    let source =
        "#include <stdlib.h>\nstruct own { div_t part; };\nstatic int unused(struct own it);\nint abs(int value);\n";
    let all = facts("own.c", source, "");
    assert_eq!((names(&all["records"]), names(&all["functions"])), (vec!["own"], vec!["unused", "abs"]));
    let asked = facts("own.c", source, "--record=div_t --function=ldiv");
    assert_eq!((names(&asked["records"]), names(&asked["functions"])), (vec!["div_t"], vec!["ldiv"]));
    for option in ["--record=absent", "--function=absent"] {
        let (status, said) = failure(&folder_with("own.c", source), &format!("layout own.c {option}"));
        assert!(status == Some(1) && said.contains("'absent'"), "{said}");
    }
}

#[test]
fn a_described_machine_has_records_but_no_calls() {
    let toy = repository().join("examples/toy.toml");
    let facts =
        facts("toy.c", "struct s { char c; long l; }; void f(struct s);", &format!("--target={}", toy.display()));
    assert_eq!(figures(record(&facts, "s")), (8, 4, vec![0, 32]));
    assert_eq!(facts["functions"], json!([]));
}

#[test]
fn a_target_that_cannot_take_the_input_is_left_out_of_all() {
    let large = graph(r#"term n = integer long 100000 type a = array char n record r = struct "big" ("a" a)"#);
    let assuming = graph(r#"term n = sizeof int assume n = 4 record r = struct "big" ("a" int)"#);
    for (name, source) in
        [("large.c", "struct big { char a[100000]; };"), ("large.weir", &large), ("int.weir", &assuming)]
    {
        let targets = facts(name, source, "--target=all")["targets"].as_array().unwrap().clone();
        assert!(targets.contains(&json!("x86_64")) && !targets.contains(&json!("avr")), "{name}: {targets:?}");
        assert_eq!(failure(&folder_with(name, source), &format!("layout --target=x86_64,avr {name}")).0, Some(1));
    }
}
