//! LLVM IR as input: what clang and rustc write, the files of `tests/llvm`, and damaged text.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use fastrand::Rng;
use weir::options::Options;
use weir::pipeline::{self, Product};
use weir::source::{Language, Source};
use weir_backends::Target;

use crate::chips::programs;
use crate::harness::{WEIR, attempt, check, failure, folder_with, repository};
use crate::reader::damage;

/// Gives `run` of the IR the status of the program.
const MAIN: &str = "signed char run(void); int main(void) { return run(); }";

/// Writes the IR of a C file, or its object if `output` is named so.
fn clang(folder: &Path, target: &str, flags: &str, source: &Path, output: &str) {
    let machine = match target {
        "avr" => "--target=avr -mmcu=atmega1284p -nostdlibinc -isystem /usr/lib/avr/include".to_owned(),
        "msp430" => format!("--target=msp430 -nostdlibinc -isystem {}/runtime/msp430/include", repository().display()),
        "riscv32" => "--target=riscv32 -nostdlibinc -isystem /usr/lib/picolibc/riscv64-unknown-elf/include".to_owned(),
        _ => format!("--target={target}-linux-gnu"),
    };
    let form = if output.ends_with(".o") { "-c" } else { "-S -emit-llvm" };
    check(folder, "clang-19", &format!("{machine} {flags} -w {form} -o {output}"), &[source]);
}

#[test]
fn a_module_without_a_layout_runs_on_every_target() {
    let (folder, path) = (folder_with("main.c", MAIN), repository().join("tests/llvm/structure.ll"));
    check(folder.path(), WEIR, "cc -O2 --emit=graph -o stored.weir", &[&path]);
    for target in Target::all().map(Target::name) {
        for flags in ["-O0", "-O2", "--interpret"] {
            check(folder.path(), WEIR, &format!("run -Werror -fverify --target={target} {flags} main.c"), &[&path]);
        }
        check(folder.path(), WEIR, &format!("run --target={target} -Os main.c stored.weir"), &[]);
    }
}

#[test]
fn poison_gives_no_facts() {
    for flags in ["", "--target=riscv64"] {
        check(repository(), WEIR, &format!("run -fverify {flags} tests/llvm/poison.ll"), &[]);
    }
}

#[test]
fn every_command_takes_it() {
    let folder = folder_with("main.c", MAIN);
    fs::copy(repository().join("tests/llvm/structure.ll"), folder.path().join("x.ll")).unwrap();
    fs::copy(folder.path().join("x.ll"), folder.path().join("x.txt")).unwrap();
    let say = |words: &str| check(folder.path(), WEIR, words, &[]);
    assert_eq!(say("cc -O2 -S -o - -x ir x.txt").replace("x.txt", "x.ll"), say("cc -O2 -S -o - x.ll"));
    assert!(say("explain x.ll --target=avr").contains("x.ll:"));
    assert!(say("layout x.ll").contains("pair"));
    assert!(say("graph x.ll --function=swapped --stage=optimized").contains("theta"));
    say("view x.ll --function=swapped -o page.html");
    assert!(fs::read_to_string(folder.path().join("page.html")).unwrap().contains("%tens = mul i16"));
    say("cc -O2 -flto -c x.ll main.c");
    say("cc -O2 -flto -Werror x.o main.o -o program");
    check(folder.path(), folder.path().join("program").to_str().unwrap(), "", &[]);
}

/// Those that clang cannot compile, or that test what gcc does and clang does not.
const NOT_FOR_CLANG: &[&str] = &[
    "aliasing",
    "empty_assembly",
    "frame_addresses",
    "initializers",
    "optimize_attribute",
    "ordered_selects",
    "wide_bit_fields",
];

#[test]
fn programs_through_clang() {
    let folder = tempfile::tempdir().unwrap();
    let ways = [("-O0", "-O2"), ("-O2 -g", "-O2"), ("-O2", "-O0")];
    for (path, (theirs, ours)) in programs("tests/run", ".c", "x86_64").iter().zip(ways.iter().cycle()) {
        if !NOT_FOR_CLANG.iter().any(|name| path.file_stem().unwrap() == *name) {
            clang(folder.path(), "x86_64", &format!("{theirs} -Wno-everything"), path, "x.ll");
            let output = attempt(folder.path(), WEIR, &format!("run -fverify {ours} x.ll"), &[]);
            assert!(output.status.success(), "{} at {theirs}: {output:?}", path.display());
        }
    }
}

/// weir's own C agrees with each target's gcc, so this shows that the IR's attributes do. On AVR clang's IR
/// passes records otherwise than gcc, so there the other half is clang's own object.
#[test]
fn calls_between_c_and_ir() {
    let folder = tempfile::tempdir().unwrap();
    let halves = ["a", "b"].map(|half| repository().join(format!("tests/llvm/calls.{half}.c")));
    for target in Target::all().map(Target::name) {
        for (ir, c, level) in [(0, 1, "-O0"), (1, 0, "-O2")] {
            clang(folder.path(), target, level, &halves[ir], "half.ll");
            let mut other = halves[c].as_path();
            if target == "avr" {
                clang(folder.path(), target, "-O1", other, "other.o");
                other = Path::new("other.o");
            }
            check(folder.path(), WEIR, &format!("run -Werror -fverify -O2 --target={target} half.ll"), &[other]);
        }
    }
}

#[test]
fn a_rust_library_with_a_c_caller() {
    let folder = tempfile::tempdir().unwrap();
    let [library, caller] = ["library.rs", "caller.c"].map(|name| repository().join("tests/llvm/rust").join(name));
    let libraries = check(repository(), "rustc", "--print target-libdir", &[]);
    let archive = |stem: &str| {
        let paths = Path::new(libraries.trim()).read_dir().unwrap().map(|entry| entry.unwrap().path());
        let is_meant = |name: &str| name.starts_with(stem) && name.ends_with(".rlib");
        paths.into_iter().find(|path| is_meant(path.file_name().unwrap().to_str().unwrap())).unwrap()
    };
    for level in ["0", "3 -g"] {
        let flags = "--edition=2021 --crate-type=lib -Cpanic=abort -Coverflow-checks=on --emit=llvm-ir -o library.ll";
        check(folder.path(), "rustc", &format!("{flags} -Copt-level={level}"), &[&library]);
        let paths: [&Path; 3] = [&caller, &archive("libcore-"), &archive("libcompiler_builtins-")];
        check(folder.path(), WEIR, "cc -O2 -fverify -Werror -Wl,--gc-sections -o program library.ll", &paths);
        check(folder.path(), folder.path().join("program").to_str().unwrap(), "", &[]);
    }
}

/// The optimized graph of a function from an `i32` and an `i1` to an `i32`, without names and places.
fn graph_of(attributes: &str, body: &str) -> String {
    let text = format!(
        "declare i32 @llvm.abs.i32(i32, i1)\ndeclare i32 @llvm.umin.i32(i32, i32)
        define i32 @f(i32 %x, i1 zeroext %c) {attributes} {{\nentry:\n{}\n}}
        !0 = distinct !{{!0, !1}}\n!1 = !{{!\"llvm.loop.mustprogress\"}}",
        body.replace("; ", "\n")
    );
    check(folder_with("f.ll", &text).path(), WEIR, "graph -O2 --stage=optimized f.ll", &[])
}

#[test]
fn each_spelling_of_a_choice_is_one_gamma() {
    let choices = [
        "%r = select i1 %c, i32 %x, i32 0",
        "br i1 %c, label %a, label %b; a:; br label %b; b:; %r = phi i32 [ %x, %a ], [ 0, %entry ]",
        "%m = sext i1 %c to i32; %r = and i32 %m, %x",
        "%r = sext i1 %c to i32",
        "%r = zext i1 %c to i32",
        "%r = ashr i32 %x, 31",
        "%r = lshr i32 %x, 31",
        "%r = call i32 @llvm.abs.i32(i32 %x, i1 false)",
        "%r = call i32 @llvm.umin.i32(i32 %x, i32 9)",
    ];
    for choice in choices {
        let graph = graph_of("", &format!("{choice}; ret i32 %r"));
        assert!(graph.matches("gamma ").count() == 1 && !graph.contains("= and("), "{choice}\n{graph}");
    }
}

#[test]
fn a_loop_may_be_endless_unless_it_must_progress() {
    let spin = |marks: &str| format!("br label %a; a:; br i1 %c, label %a, label %b{marks}; b:; ret i32 %x");
    assert!(graph_of("", &spin("")).contains("may_loop_forever"));
    assert!(!graph_of("mustprogress", &spin("")).contains("theta"));
    assert!(!graph_of("", &spin(", !llvm.loop !0")).contains("theta"));
}

/// What an operation gives for two operands of a width, or `None` if that is undefined. The result's low bits count.
fn evaluate(name: &str, bits: u32, [a, b]: [u128; 2]) -> Option<u128> {
    let (mask, spare) = (u128::MAX >> (128 - bits), 128 - bits);
    let [x, y] = [a, b].map(|it| (it << spare) as i128 >> spare);
    let (least, count) = (i128::MIN >> spare, (b % u128::from(bits)) as u32);
    let signed = |it: Option<i128>| it.filter(|it| (least..=!least).contains(it)).map(|it| it as u128);
    let unsigned = |it: Option<u128>| it.filter(|&it| it <= mask);
    let end = if x < 0 { least } else { !least } as u128;
    Some(match name {
        "add" => a.wrapping_add(b),
        "sub" => a.wrapping_sub(b),
        "mul" => a.wrapping_mul(b),
        "udiv" => a.checked_div(b)?,
        "sdiv" => signed(x.checked_div(y))?,
        "srem" => signed(x.checked_div(y)).map(|_| (x % y) as u128)?,
        "shl" => (b < bits.into()).then_some(a << count)?,
        "ashr" => (b < bits.into()).then_some((x >> count) as u128)?,
        "smin" => x.min(y) as u128,
        "umax" => a.max(b),
        "abs" => x.unsigned_abs(),
        "ctpop" => a.count_ones().into(),
        "ctlz" => (a.leading_zeros() - spare).into(),
        "cttz" => a.trailing_zeros().min(bits).into(),
        "bitreverse" => a.reverse_bits() >> spare,
        "fshl" => a << count | b.checked_shr(bits - count).unwrap_or(0),
        "fshr" => b >> count | a.checked_shl(bits - count).unwrap_or(0),
        "uadd.sat" => unsigned(a.checked_add(b)).unwrap_or(mask),
        "ssub.sat" => signed(x.checked_sub(y)).unwrap_or(end),
        "uadd.with.overflow" => unsigned(a.checked_add(b)).is_none().into(),
        "usub.with.overflow" => (a < b).into(),
        "umul.with.overflow" => unsigned(a.checked_mul(b)).is_none().into(),
        "sadd.with.overflow" => signed(x.checked_add(y)).is_none().into(),
        "ssub.with.overflow" => signed(x.checked_sub(y)).is_none().into(),
        "smul.with.overflow" => signed(x.checked_mul(y)).is_none().into(),
        _ => panic!("{name} is not known"),
    })
    .map(|result| result & mask)
}

/// A module whose `run` gives 0 if each operation is right on some operands, and else the number of the operation.
fn arithmetic(bits: u32, random: &mut Rng) -> String {
    const NAMES: &str = "add sub mul udiv sdiv srem shl ashr smin umax abs ctpop ctlz cttz bitreverse fshl fshr uadd.sat ssub.sat \
        uadd.with.overflow usub.with.overflow umul.with.overflow sadd.with.overflow ssub.with.overflow smul.with.overflow";
    let (ty, mask) = (format!("i{bits}"), u128::MAX >> (128 - bits));
    let (mut text, mut checks, mut last) = (String::new(), String::new(), "0".to_owned());
    for (number, name) in (1..).zip(NAMES.split_whitespace()) {
        let call = |rest: &str| format!("%r = call {ty} @llvm.{name}.{ty}({ty} %a{rest})");
        let body = match name {
            "abs" | "ctlz" | "cttz" => call(", i1 false"),
            "ctpop" | "bitreverse" => call(""),
            "fshl" | "fshr" => call(&format!(", {ty} %b, {ty} %b")),
            _ if number <= 8 => format!("%r = {name} {ty} %a, %b"),
            _ if name.ends_with("overflow") => format!(
                "%p = call {{ {ty}, i1 }} @llvm.{name}.{ty}({ty} %a, {ty} %b)
                %o = extractvalue {{ {ty}, i1 }} %p, 1\n%r = select i1 %o, {ty} 1, {ty} 0"
            ),
            _ => call(&format!(", {ty} %b")),
        };
        writeln!(text, "declare void @llvm.{name}.{ty}()").unwrap();
        writeln!(text, "define i8 @f{number}({ty} %a, {ty} %b, {ty} %c, i8 %last) noinline {{\n{body}").unwrap();
        writeln!(text, "%right = icmp eq {ty} %r, %c\n%s = select i1 %right, i8 %last, i8 {number}\nret i8 %s\n}}")
            .unwrap();
        for case in 0..12 {
            let mut pick = || {
                [
                    0,
                    1,
                    mask,
                    mask / 2,
                    mask / 2 + 1,
                    random.u128(..) >> random.u32(..128),
                    random.u128(..u128::from(bits)),
                ][random.usize(..7)]
                    & mask
            };
            let [a, b] = [pick(), pick()];
            let Some(c) = evaluate(name, bits, [a, b]) else { continue };
            writeln!(checks, "%v{number}.{case} = call i8 @f{number}({ty} {a}, {ty} {b}, {ty} {c}, i8 {last})")
                .unwrap();
            last = format!("%v{number}.{case}");
        }
    }
    format!("{text}define i8 @run() {{\n{checks}ret i8 {last}\n}}\n")
}

#[test]
fn arithmetic_at_every_kind_of_width() {
    let (folder, random) = (folder_with("main.c", MAIN), &mut Rng::with_seed(1));
    for (index, bits) in [1, 7, 8, 16, 24, 32, 48, 64, 65, 128].into_iter().enumerate() {
        fs::write(folder.path().join("x.ll"), arithmetic(bits, random)).unwrap();
        let others: &[_] = if bits > 64 { &["aarch64", "riscv64"] } else { &["avr", "msp430", "riscv32"] };
        for flags in ["-O0", "-O2", &format!("-O2 --target={}", others[index % others.len()])] {
            let output = attempt(folder.path(), WEIR, &format!("run -fverify {flags} main.c x.ll"), &[]);
            assert!(output.status.success(), "i{bits} {flags}: {output:?}");
        }
    }
}

#[test]
fn a_fault_is_reported_with_its_line() {
    let cases = fs::read_to_string(repository().join("tests/llvm/faults.txt")).unwrap();
    for case in cases.split("\n\n").skip(1) {
        let (line, message) =
            case.lines().zip(1..).find_map(|(it, line)| Some((line, it.split_once("; ")?.1))).unwrap();
        let (status, said) = failure(&folder_with("bad.ll", case), "cc -c bad.ll");
        assert!(
            status == Some(1) && said.contains(&format!("bad.ll:{line}:")) && said.contains(message),
            "{case}\n{said}"
        );
    }
}

#[test]
fn deep_nesting_is_refused_at_once() {
    let chain: String = (1..2000).map(|it| format!("%t{it} = type {{ %t{0}, %t{0} }}\n", it - 1)).collect();
    let cases = [
        format!("@x = global {}", "[1 x ".repeat(100_000)),
        format!("@x = global ptr {}", "getelementptr (i8, ptr ".repeat(100_000)),
        format!("%t0 = type {{}}\n{chain}@x = global %t1999 zeroinitializer"),
    ];
    for text in cases {
        let (status, said) = failure(&folder_with("deep.ll", &text), "cc -c deep.ll");
        assert!(status == Some(1) && said.contains("1000 deep"), "{said}");
    }
}

#[rustfmt::skip]
const KINDS: [&[&str]; 6] = [
    &["void", "ptr", "i1", "i3", "i8", "i16", "i24", "i32", "i64", "i65", "i128", "float", "double", "x86_fp80", "fp128", "%pair", "metadata"],
    &["add", "sub", "mul", "sdiv", "urem", "shl", "lshr", "ashr", "and", "xor", "fadd", "frem"],
    &["trunc", "zext", "sext", "bitcast", "ptrtoint", "inttoptr", "fptosi", "uitofp", "fpext"],
    &["internal", "private", "weak", "common", "external", "extern_weak", "available_externally", "linkonce_odr", "appending"],
    &["zeroext", "signext", "noundef", "byval", "sret", "noinline", "returns_twice", "naked"],
    &["0", "1", "2", "3", "-1", "7", "64", "255", "65536", "9223372036854775807", "poison", "undef", "zeroinitializer", "null"],
];

/// Says whether the reader took the text. An error is a fault of weir's.
fn read_and_compile(text: &str, flags: &str) -> Result<bool, String> {
    let mut options = Options::default();
    flags.split(' ').for_each(|flag| assert!(options.accept(flag, &mut std::iter::empty()).unwrap()));
    match (Source { path: "damaged.ll".into(), text: text.into(), language: Language::Llvm }).translate_llvm(&options) {
        Err(fault) if (1..=text.lines().count() + 1).contains(&(fault.at.line as usize)) => Ok(false),
        Err(fault) => Err(format!("{fault:?} has no line")),
        Ok((unit, _)) => match pipeline::compile(unit.module, unit.flows, &options, Product::Object, &()) {
            Err(fault) if fault.message.contains("internal error") => Err(fault.message),
            _ => Ok(true),
        },
    }
}

/// `tools/fuzz-reader --llvm` runs this on more seeds.
#[test]
fn damaged_ir_is_refused_or_compiled() {
    let std::ops::Range { start: first, end: last } = crate::harness::seeds(0..600);
    let (folder, mut samples) = (tempfile::tempdir().unwrap(), Vec::new());
    for target in Target::all().map(Target::name) {
        clang(folder.path(), target, "-O1", &repository().join("tests/llvm/calls.b.c"), "x.ll");
        for path in [folder.path().join("x.ll"), repository().join("tests/llvm/structure.ll")] {
            samples.push((fs::read_to_string(path).unwrap(), target));
        }
    }
    samples.push((arithmetic(24, &mut Rng::with_seed(0)), "x86_64"));
    let (kept, mut counts, mut faults) = (repository().join("target/fuzz-reader"), [0, 0], Vec::new());
    for seed in first..last {
        let random = &mut Rng::with_seed(seed);
        let (sample, target) = &samples[random.usize(..samples.len())];
        let text = damage(sample, &KINDS, random);
        let flags = format!("-fverify --target={target} {}", ["-O0", "-O2", "-Os"][random.usize(..3)]);
        let thread = std::thread::Builder::new().stack_size(pipeline::STACK_SIZE);
        let verdict =
            std::thread::scope(|scope| thread.spawn_scoped(scope, || read_and_compile(&text, &flags)).unwrap().join());
        match verdict.unwrap_or(Err("a panic".to_owned())) {
            Ok(is_taken) => counts[usize::from(is_taken)] += 1,
            Err(fault) => {
                fs::create_dir_all(&kept).and_then(|()| fs::write(kept.join(format!("{seed}.ll")), text)).unwrap();
                faults.push(format!("weir cc -c {flags} target/fuzz-reader/{seed}.ll: {fault}"));
            }
        }
    }
    println!("{} refused, {} compiled", counts[0], counts[1]);
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(counts.iter().all(|&count| count >= (last - first) / 20), "{counts:?}");
}
