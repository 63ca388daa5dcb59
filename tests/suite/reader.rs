//! The reader of `.weir` files on bad input: an error with the line, and no panic then or at any later stage.

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use weir::options::Options;
use weir::pipeline::{self, Product};
use weir::source::{Language, Source};
use weir_backends::Target;

use crate::harness::{WEIR, check, failure, folder_with, repository};

/// A whole graph to be damaged, with the target that it is for.
struct Sample {
    text: String,
    target: &'static str,
}

fn samples() -> Vec<Sample> {
    let mut samples = Vec::new();
    let read = |path: &str| fs::read_to_string(repository().join(path)).unwrap();
    samples.push(Sample { text: read("tests/formats/version1.weir"), target: "x86_64" });
    for target in Target::all().map(Target::name) {
        samples.push(Sample { text: read("tests/reader/operations.weir"), target });
        for (words, name) in [("cc -O2 --emit=graph -o -", "variable_arguments"), ("graph --stage=bound", "layouts")] {
            let text = check(repository(), WEIR, &format!("{words} --target={target} tests/portable/{name}.c"), &[]);
            samples.push(Sample { text, target });
        }
    }
    samples
}

#[rustfmt::skip]
const KINDS: [&[&str]; 6] = [
    &["void", "_Bool", "pointer", "va_list", "char", "uchar", "int", "ulong", "llong", "size_t", "int128", "float", "double",
      "ldouble", "float64", "float80", "float128", "bool", "state", "i8", "i16", "i32", "i64", "i128", "p16", "p64", "f32", "f64", "f80", "t0", "t1"],
    &["add", "mul", "div", "rem", "shl", "shr", "and", "lt", "eq", "ptradd", "sdiv", "urem", "ashr", "rotl", "smulhigh", "umulhigh",
      "slt", "fadd", "flt", "unordered", "store", "store.volatile"],
    &["neg", "not", "clz", "popcount", "bswap", "fabs", "fsqrt", "bitcast", "is_constant", "convert", "sign_bit", "trunc", "zext",
      "sext", "float_to_float", "signed_to_float", "float_to_unsigned", "materialize", "load", "opaque", "va_start", "stack_restore"],
    &["copy", "fill", "copy.overlapping", "copy.flash", "fill.volatile", "select", "barrier", "trap", "unreachable", "stack_save", "frame_address"],
    &["internal", "exported", "weak", "common", "imported", "imported_weak"],
    &["0", "1", "2", "3", "-1", "7", "64", "129", "255", "65536", "4294967295", "9223372036854775807", "-170141183460469231731687303715884105728"],
];

/// Most changes put a word in the place of one of its kind, which gets past the parser most often.
pub fn damage<'a>(text: &'a str, kinds: &[&[&'a str]], random: &mut Rng) -> String {
    let is_word = |byte: u8| byte.is_ascii_alphanumeric() || b"_%$-".contains(&byte);
    if random.u8(..8) == 0 {
        let mut lines: Vec<&str> = text.split_inclusive('\n').collect();
        let (a, b) = (random.usize(..lines.len()), random.usize(..lines.len()));
        match random.u8(..4) {
            0 => lines.swap(a, b),
            1 => lines.insert(a, lines[b]),
            2 => _ = lines.remove(a),
            _ => return text[..random.usize(..text.len())].to_owned(),
        }
        return lines.concat();
    }
    let pieces = text.as_bytes().chunk_by(|&a, &b| is_word(a) && is_word(b));
    let mut pieces: Vec<&str> = pieces.map(|piece| std::str::from_utf8(piece).unwrap()).collect();
    let words: Vec<usize> = (0..pieces.len()).filter(|&it| is_word(pieces[it].as_bytes()[0])).collect();
    let Some(&place) = random.choice(&words) else { return String::new() };
    let (old, stem) = (pieces[place], |word: &str| word.trim_end_matches(|it: char| it.is_ascii_digit()).len());
    let is_alike = |&&it: &&usize| pieces[it][..stem(pieces[it])] == old[..stem(old)] && it.abs_diff(place) < 2000;
    let new = match kinds.iter().find(|kind| kind.contains(&old)) {
        Some(kind) if random.u8(..8) > 0 => kind[random.usize(..kind.len())],
        _ if stem(old) < old.len() => {
            pieces[**random.choice(&words.iter().filter(is_alike).collect::<Vec<_>>()).unwrap()]
        }
        _ => pieces[words[random.usize(..words.len())]],
    };
    // A type that changes everywhere at once often leaves the graph well typed.
    let is_everywhere = kinds[0].contains(&old) && random.u8(..4) == 0;
    words.iter().filter(|&&it| it == place || is_everywhere).for_each(|&it| {
        if pieces[it] == old {
            pieces[it] = new;
        }
    });
    pieces.concat()
}

/// Says whether the reader took the text. An error is a fault of weir's.
fn read_and_compile(text: &str, flags: &str) -> Result<bool, String> {
    let mut options = Options::default();
    flags.split(' ').for_each(|flag| assert!(options.accept(flag, &mut std::iter::empty()).unwrap()));
    let source = Source { path: "damaged.weir".into(), text: text.into(), language: Language::Graph };
    match source.parse_graph(&options) {
        Err(error) if (1..=text.lines().count() + 1).contains(&(error.line as usize)) => Ok(false),
        Err(error) => Err(format!("{error:?} has no line")),
        Ok(module) => match pipeline::compile(module, Vec::new(), &options, Product::Object, &()) {
            Err(fault) if fault.message.contains("internal error") => Err(fault.message),
            _ => Ok(true),
        },
    }
}

fn judge(text: &str, flags: &str) -> Result<bool, String> {
    catch_unwind(AssertUnwindSafe(|| read_and_compile(text, flags))).unwrap_or(Err("a panic".to_owned()))
}

/// `tools/fuzz-reader` runs this on more seeds.
#[test]
fn a_damaged_graph_is_refused_or_compiled() {
    let std::ops::Range { start: first, end: last } = crate::harness::seeds(0..1500);
    let (samples, mut counts, mut faults) = (samples(), [0, 0], Vec::new());
    let kept = repository().join("target/fuzz-reader");
    for seed in first..last {
        let random = &mut Rng::with_seed(seed);
        let sample = &samples[random.usize(..samples.len())];
        let text = (0..random.u8(1..3))
            .fold(sample.text.clone(), |text, _| if text.is_empty() { text } else { damage(&text, &KINDS, random) });
        let flags = format!("--target={} {}", sample.target, ["-O0", "-O2", "-Os"][random.usize(..3)]);
        match judge(&text, &flags) {
            Ok(is_taken) => counts[usize::from(is_taken)] += 1,
            Err(fault) => {
                fs::create_dir_all(&kept).and_then(|()| fs::write(kept.join(format!("{seed}.weir")), text)).unwrap();
                faults.push(format!("weir cc -c {flags} target/fuzz-reader/{seed}.weir: {fault}"));
            }
        }
    }
    println!("{} refused, {} compiled", counts[0], counts[1]);
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(counts.iter().all(|&count| count >= (last - first) / 20), "{counts:?}");
}

#[test]
fn every_operation_runs_on_every_target() {
    for target in Target::all().map(Target::name) {
        for level in ["-O0", "-O2"] {
            check(repository(), WEIR, &format!("run --target={target} {level} tests/reader/operations.weir"), &[]);
        }
    }
}

#[test]
fn a_fault_is_reported_with_its_line() {
    let cases = fs::read_to_string(repository().join("tests/reader/faults.txt")).unwrap();
    for case in cases.split("\n\n").skip(1) {
        let (line, message) =
            case.lines().zip(1..).find_map(|(it, line)| Some((line, it.split_once("; ")?.1))).unwrap();
        let (status, said) = failure(&folder_with("bad.weir", case), "cc -c bad.weir");
        assert!(
            status == Some(1) && said.contains(&format!("bad.weir:{line}:")) && said.contains(message),
            "{case}\n{said}"
        );
    }
}

#[test]
fn a_file_that_is_cut_off_anywhere_is_refused() {
    let whole = fs::read_to_string(repository().join("tests/reader/operations.weir")).unwrap();
    for length in (0..whole.trim_end().len()).step_by(7) {
        assert_eq!(read_and_compile(&whole[..length], "-O0"), Ok(false), "{length}");
    }
}

#[test]
fn deep_nesting_is_refused_at_once() {
    let function = "signature s = () void\nglobal @\"f\" exported callable s\nfunction @\"f\" () {\n";
    let types: String = (1..30_000).map(|it| format!("type t{it} = common t{0} t{0}\n", it - 1)).collect();
    let doubled: String = (1..60)
        .map(|it| format!("record r{it} = struct \"\" (\"a\" t{0}, \"b\" t{0})\ntype t{it} = record r{it}\n", it - 1))
        .collect();
    let cases = [
        (format!("{function}{}", "theta {\n".repeat(2000)), ":1005:1: loops nest more than 1000 deep"),
        (format!("{function}{}", "gamma 1:bool { arm 0:\n".repeat(300_000)), "regions nest more than 250000 deep"),
        (format!("type t0 = promoted int\n{types}assume type t29999 = int\nend"), "types nest more than 20000 deep"),
        (
            format!("record r0 = struct \"\" ()\ntype t0 = record r0\n{doubled}signature s = (t59) void\nend"),
            ":122:1: this passes more",
        ),
    ];
    for (text, message) in cases {
        let (status, said) = failure(&folder_with("deep.weir", &format!("weir 3 portable\n{text}")), "cc -c deep.weir");
        assert!(status == Some(1) && said.contains(message), "{said}");
    }
}

/// Another front end may ask for what C never does, such as `clz` of a byte.
#[test]
fn each_operation_on_each_type_is_refused_or_compiled() {
    const TYPES: [&str; 10] =
        ["_Bool", "int8", "uint16", "int32", "uint64", "int128", "pointer", "float", "double", "ldouble"];
    let unary =
        "neg not clz ctz popcount bswap fabs fsqrt fneg".split(' ').map(|op| format!("%r: T = {op}(%parameter0)"));
    let binary = "add sub mul and or xor shl shr ashr lshr rotl smulhigh umulhigh ptradd fadd fdiv".split(' ');
    let binary = binary.map(|op| format!("%r: T = {op}(%parameter0, %parameter1)"));
    let dividing =
        "div rem sdiv urem".split(' ').map(|op| format!("%r: T = {op}(%parameter0, %parameter1) after %entry"));
    let tests = "eq lt le slt ule feq unordered"
        .split(' ')
        .map(|op| format!("%b: bool = {op}(%parameter0, %parameter1)\n%r: T = convert(%b)"));
    let others = [
        "%b: bool = sign_bit(%parameter0)\n%r: T = convert(%b)",
        "%r: T = sign_bit(%parameter0)",
        "%r: T = is_constant(%parameter0)",
        "%e: state = opaque(%parameter0) after %entry\n%r: T = result[0](%e)",
        "%e: state = va_arg[T](%parameter2) after %entry\n%r: T = result[0](%e)",
        "%e: state = load.volatile.unaligned.flash(%parameter2) after %entry\n%r: T = result[0](%e)",
        "%e: state = store.unaligned.flash(%parameter2, %parameter0) after %entry\n%r: T = load(%parameter2) after %e",
        "%e: state = call[s](undef:pointer, undef:T, undef:T, undef:pointer) after %entry\n%r: T = result[0](%e)",
        "gamma %parameter0 cases (-9 to 0: 1, 5: 2, 99999999999999999999: 1) default 0 { arm 0: arm 1: arm 2: }\n\
         output %r: T = (1: %parameter1, 2: undef:T) default %parameter0",
    ];
    let conversions = "convert bitcast trunc sext float_to_float unsigned_to_float float_to_signed".split(' ').flat_map(|op| {
        TYPES.map(|to| format!("%c: {to} = {op}(%parameter0)\n%e: state = store(%parameter2, %c) after %entry\n%r: T = convert(%parameter1)"))
    });
    let bodies: Vec<String> =
        unary.chain(binary).chain(dividing).chain(tests).chain(others.map(String::from)).chain(conversions).collect();
    let (mut faults, mut compiled) = (Vec::new(), 0);
    for (index, (body, ty)) in bodies.iter().flat_map(|body| TYPES.map(|ty| (body, ty))).enumerate() {
        let state = if body.contains("%e:") { "%e" } else { "%entry" };
        let text = format!(
            "weir 3 portable\nsignature s = (T, T, pointer) T\nglobal @\"f\" exported callable s\n\
             function @\"f\" (T, T, pointer) {{\n{body}\nreturn (%r) after {state}\n}}\nend"
        );
        for (nth, target) in Target::all().map(Target::name).enumerate() {
            let flags = format!("--target={target} {}", ["-O0", "-O2", "-Os"][(index + nth) % 3]);
            match judge(&text.replace('T', ty), &flags) {
                Ok(is_taken) => compiled += usize::from(is_taken),
                Err(fault) => faults.push(format!("{flags} {ty}: {}: {fault}", body.lines().next().unwrap())),
            }
        }
    }
    assert!(faults.is_empty() && compiled > 200 * Target::all().count(), "{compiled}\n{}", faults.join("\n"));
}
