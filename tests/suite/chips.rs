//! The code for AVR and MSP430, in the simulator: the programs of `tests/run`, the pairs of `tests/abi` mixed with the
//! peer compiler's, and the bytes and cycles of `benches/small`.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use crate::harness::{WEIR, attempt, check, files, repository};

/// Far more than any of the programs takes, so that wrong code cannot hang a test.
const RUN: &str = "run -w -fverify --max-cycles=500000000";

/// A program that makes no sense on a chip says so in a comment.
fn programs(folder: &str, ending: &str, chip: &str) -> Vec<PathBuf> {
    let excludes = |line: &str| line.starts_with("// Not for ") && line.split(',').next().unwrap().contains(chip);
    let mut paths = files(folder, ending);
    paths.retain(|path| !fs::read_to_string(path).unwrap().lines().any(excludes));
    paths
}

fn assert_all_pass(paths: &[PathBuf], each: &[&str], machine: &str) {
    let mut failures = String::new();
    for (path, flags) in paths.iter().flat_map(|path| each.iter().map(move |flags| (path, flags))) {
        let output = attempt(repository(), WEIR, &format!("{RUN} {machine} {flags}"), &[path]);
        if !output.status.success() {
            let message = String::from_utf8_lossy(&output.stderr);
            _ = write!(failures, "{} {machine} {flags}: {}\n{message}", path.display(), output.status);
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

fn run_all(chip: &str) {
    let each = ["-O0", "-Os", "-O2", "-O2 -fchoose=select", "-Os -fchoose=branch -freconstruct=structured"];
    assert_all_pass(&programs("tests/run", ".c", chip), &each, &format!("--target={chip}"));
}

#[test]
fn programs_on_msp430() {
    run_all("msp430");
}

/// The simulator stops at an instruction that the part lacks.
#[test]
fn each_family_of_avr() {
    let named = |names: &[&str]| names.iter().map(|name| format!("tests/run/{name}.c").into()).collect::<Vec<_>>();
    let small = named(&["jumps", "loops", "records", "limb_carry", "promotions_by_width"]);
    for part in ["at90s8515", "attiny85", "attiny167", "atmega8"] {
        assert_all_pass(&small, &["-Os"], &format!("-mmcu={part}"));
    }
    let large = named(&["jumps", "records", "switch_shapes", "variadics", "arithmetic_16", "arithmetic_32"]);
    for part in ["atmega103", "atmega644", "atmega2560"] {
        assert_all_pass(&large, &["-O0", "-O2"], &format!("-mmcu={part}"));
    }
    assert_all_pass(&named(&["range_tests", "aliases"]), &["-O0", "-Os"], "-mmcu=attiny2313");
}

#[test]
fn text_assembles_to_the_same_bytes() {
    let folder = tempfile::tempdir().unwrap();
    let image = |chip: &str, input: &str| {
        check(folder.path(), WEIR, &format!("cc --target={chip} {input} -Wl,--sort-section=name -o program.elf"), &[]);
        check(folder.path(), "llvm-objcopy-19", "-O ihex program.elf -", &[])
    };
    // llvm-mc aligns the section .text more than it needs, which would move the code. Sections come in any order.
    for (chip, level) in [("avr", "-O2"), ("msp430", "-Os -ffunction-sections -fdata-sections")] {
        for path in programs("tests/run", ".c", chip) {
            for stop in ["-c -o direct.o", "-S -o text.s"] {
                check(folder.path(), WEIR, &format!("cc -w --target={chip} {level} {stop}"), &[&path]);
            }
            assert!(image(chip, "direct.o") == image(chip, "text.s"), "{} on {chip} at {level}", path.display());
        }
    }
}

fn mix(chip: &str, peer: &str, peer_flags: &str) {
    let folder = tempfile::tempdir().unwrap();
    for first in programs("tests/abi", ".a.c", chip) {
        for level in ["-O0", "-Os", "-O2"] {
            for (half, path) in [("a", first.clone()), ("b", first.with_extension("").with_extension("b.c"))] {
                let words = format!("cc --target={chip} -w -fverify {level} -c -o weir-{half}.o");
                check(folder.path(), WEIR, &words, &[&path]);
                check(folder.path(), peer, &format!("{peer_flags} -w -O1 -c -o peer-{half}.o"), &[&path]);
            }
            for pair in ["weir-a.o weir-b.o", "weir-a.o peer-b.o", "peer-a.o weir-b.o"] {
                let output = attempt(folder.path(), WEIR, &format!("{RUN} --target={chip} {pair}"), &[]);
                assert!(output.status.success(), "{} at {level}, {pair}: {output:?}", first.display());
            }
        }
    }
}

#[test]
fn with_avr_gcc_on_either_side() {
    mix("avr", "avr-gcc", "-mmcu=atmega1284p");
}

#[test]
fn with_clang_on_either_side() {
    mix("msp430", "clang-19", "--target=msp430 -ffreestanding");
}

/// The bytes of a source at `-Os`, and its cycles at `-O2`: those of a call on average, if it is an idiom.
fn measure(folder: &Path, chip: &str, source: &Path, idiom: Option<&str>) -> String {
    let small = repository().join("benches/small");
    let compile = |flags: &str, source: &Path| {
        check(folder, WEIR, &format!("cc --target={chip} -fverify -c {flags} -I"), &[&small, source]);
    };
    idiom.inspect(|name| compile(&format!("-O1 -DCHOSEN={name} -o driver.o"), &small.join("driver.c")));
    let mut figures: Vec<f64> = Vec::new();
    for level in ["Os", "O2"] {
        compile(&format!("-{level} -o {level}.o"), source);
        let driver = idiom.map_or(String::new(), |name| format!("driver.o --profile={name}"));
        let output = attempt(folder, WEIR, &format!("{RUN} --target={chip} {level}.o {driver}"), &[]);
        assert!(output.status.success(), "{} {idiom:?} on {chip} at -{level}: {output:?}", source.display());
        figures = String::from_utf8(output.stderr).unwrap().split(' ').filter_map(|word| word.parse().ok()).collect();
    }
    let sizes = check(folder, "llvm-size-19", "Os.o", &[]);
    let bytes: u32 = sizes.split_whitespace().filter_map(|word| word.parse::<u32>().ok()).take(2).sum();
    let cycles = if idiom.is_some() { format!("{:.1}", figures[1] / figures[0]) } else { figures[0].to_string() };
    format!("{:<14}{bytes:>6}{cycles:>10}\n", idiom.unwrap_or(source.file_stem().unwrap().to_str().unwrap()))
}

fn compare_figures(chip: &str) {
    let (folder, mut table) = (tempfile::tempdir().unwrap(), format!("{:<14}{:>6}{:>10}\n", chip, "bytes", "cycles"));
    let idioms = fs::read_to_string(repository().join("benches/small/idioms.c")).unwrap();
    let (head, paragraphs) = idioms.split_once("\n\n").unwrap();
    for paragraph in paragraphs.split("\n\n") {
        let declarator = paragraph.split_once("IDIOM ").unwrap().1.split_once('(').unwrap().0;
        let source = folder.path().join("idiom.c");
        fs::write(&source, format!("{head}\n{paragraph}\n")).unwrap();
        table += &measure(folder.path(), chip, &source, declarator.rsplit([' ', '*']).next());
    }
    table.extend(files("benches/small/programs", ".c").iter().map(|path| measure(folder.path(), chip, path, None)));
    insta::with_settings!({snapshot_path => repository().join("tests/firmware"), prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!(format!("figures_{chip}"), table);
    });
}

#[test]
fn bytes_and_cycles_on_avr() {
    compare_figures("avr");
}

#[test]
fn bytes_and_cycles_on_msp430() {
    compare_figures("msp430");
}
