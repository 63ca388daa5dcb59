//! The C front end from memory: how it reads bytes and headers, and what it assumes of the target.

use std::io;
use std::path::Path;

use weir_frontend::c::{self, Files, Input, Listing, Options, Outcome};
use weir_graph::{Claim, DataModel, GlobalKind, Initializer, IntName, Layout, Module};

struct Headers;

impl Files for Headers {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        Ok(match path.to_str().unwrap() {
            "first/next.h" => "first\n#include_next <next.h>",
            "second/next.h" => "second",
            "once.h" | "./once.h" => "#pragma once\nonce",
            "guarded.h" => "#ifndef GUARD\n#define GUARD\nguarded\n#endif",
            "open.h" => "#ifndef OPEN\n#define OPEN\n#else\nagain\n#endif",
            "system/library.h" => "",
            _ => return Err(io::ErrorKind::NotFound.into()),
        }
        .into())
    }
}

fn small_model() -> DataModel {
    let name = "small".to_owned();
    DataModel {
        name,
        int_bits: 16,
        long_bits: 32,
        pointer_bits: 16,
        size_type: IntName::UnsignedInt,
        ..DataModel::lp64()
    }
}

fn with_input<T>(text: &[u8], work: impl FnOnce(Input<'_>) -> Outcome<T>) -> T {
    let options = Options {
        include_directories: vec!["first".into(), "second".into()],
        system_directories: vec!["system".into()],
        other_models: vec![small_model()],
        foreign_macros: vec!["__SMALL__".to_owned()],
        ..Options::default()
    };
    let input =
        Input { path: Path::new("main.c"), text, options: &options, model: &DataModel::lp64(), files: &Headers };
    work(input).result.unwrap_or_else(|error| panic!("{error}"))
}

fn words(text: &[u8]) -> String {
    let output = with_input(text, |input| c::preprocess(input, Listing::Plain));
    output.escape_ascii().to_string().replace("\\n", " ").split_whitespace().collect::<Vec<_>>().join(" ")
}

fn module(text: &str) -> Module {
    with_input(text.as_bytes(), c::translate).module
}

#[test]
fn source_is_bytes() {
    assert_eq!(words(b"\xef\xbb\xbf#define A\\\r\nB 1\r\nAB __LINE__\r__LINE__ // \\\nhidden"), "1 3 4");
    assert_eq!(words(b"'\xe9'"), r"\'\xe9\'");
}

#[test]
fn printed_tokens_stay_apart() {
    assert_eq!(words(b"#define S(x) x\nS(+)S(+) S(a)S(1) S(1)S(.) S(/)S(*) S(a)S(+)"), "+ + a 1 1 . / * a+");
}

#[test]
fn headers_are_read_as_often_as_they_ask() {
    let twice = |name: &str| words(format!("#include \"{name}\"\n#include \"{name}\"").as_bytes());
    assert_eq!(
        [twice("guarded.h"), twice("open.h"), twice("next.h")],
        ["guarded", "again", "first second first second"]
    );
    assert_eq!(words(b"#include \"once.h\"\n#include \"./once.h\""), "once");
    assert_eq!(words(b"#include \"guarded.h\"\n#undef GUARD\n#include \"guarded.h\""), "guarded guarded");
}

#[test]
fn constants_follow_the_model_that_they_are_bound_to() {
    let cases = [
        ("sizeof(struct { int a; long b; })", 16, 8),
        ("__INT_MAX__", 0x7fff_ffff, 0x7fff),
        ("(unsigned short)1 - 2", -1, 0xffff),
        ("-1L < 1u", 1, 1),
        ("0x8000 > -1", 1, 0),
        ("sizeof(int) == 2 ? 5 : 7", 7, 5),
    ];
    for (expression, large, small) in cases {
        let module = module(&format!("long long x = {expression};"));
        assert_eq!(module.assumptions, [], "{expression}");
        let GlobalKind::Data(data) = &module.globals[0].kind else { panic!("it is an object") };
        let Initializer::Scalar(term) = data.contents else { panic!("it has a value") };
        let value = |model| Layout::new(model, &module.types).value(term).unwrap().integer();
        assert_eq!([value(DataModel::lp64()), value(small_model())], [large, small], "{expression}");
    }
}

#[test]
fn early_answers_become_assumptions() {
    let claims = |text| module(text).assumptions.into_iter().map(|it| (it.at.line, it.claim)).collect::<Vec<_>>();
    assert_eq!(claims("int f(int x) { switch (x) { case sizeof(short): return 1; } return x + sizeof x; }"), []);
    for text in ["\nint f(int x) { switch (x) { case sizeof(int):; } }", "\n#if __INT_MAX__ > 40000\n#endif"] {
        assert!(matches!(claims(text)[..], [(2, Claim::Equals(..))]), "{text}");
    }
    assert_eq!(claims("\n#include <library.h>"), [(2, Claim::Model("lp64".to_owned()))]);
    assert_eq!(claims("\n#ifdef __SMALL__\n#endif"), [(2, Claim::Macro("__SMALL__".to_owned(), None))]);
    let generic = claims("\nint x = _Generic(sizeof 1, long: 1, default: 2);");
    assert!(matches!(generic[..], [(2, Claim::Standard(_, IntName::UnsignedLong))]), "{generic:?}");
}

#[test]
fn only_needed_functions_are_lowered() {
    let source =
        b"static int a(void) { return 1; } static int b(void) { return a(); } static void c(void) { asm(\"nop\"); }
        inline int d(void) { return 2; } int (*e)(void) = b;";
    let unit = with_input(source, c::translate);
    assert_eq!(unit.flows.iter().map(|flow| &unit.module[flow.global].name).collect::<Vec<_>>(), ["a", "b"]);
}
