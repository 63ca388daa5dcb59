//! What firmware needs of the language on AVR and MSP430: the programs of `tests/extensions`, which return 0 in the
//! simulator; exact delays; what handlers save; and the errors.

use std::fs;
use std::path::Path;

use crate::harness::{WEIR, attempt, check, files, repository};

const LEVELS: [&str; 3] = ["-O0", "-Os", "-O2"];

fn run_programs(target: &str) {
    for path in files(&format!("tests/extensions/{target}"), ".c") {
        for level in LEVELS {
            check(Path::new("."), WEIR, &format!("run --target={target} -fverify {level}"), &[&path]);
        }
    }
}

#[test]
fn programs_for_avr() {
    run_programs("avr");
}

#[test]
fn programs_for_msp430() {
    run_programs("msp430");
}

/// The smallest parts lack `movw`, `mul` and most forms of `lpm`, and the largest have three bytes of return address.
#[test]
fn programs_for_other_families() {
    for (part, names) in [("at90s8535", "flash"), ("attiny85", "flash"), ("atmega2560", "assembly flash handlers")] {
        for name in names.split(' ') {
            check(repository(), WEIR, &format!("run -mmcu={part} -fverify -Os tests/extensions/avr/{name}.c"), &[]);
        }
    }
}

/// A portable graph is made with the options, and must keep their effect on each target without them.
#[test]
fn options_that_change_types_stay_with_the_graph() {
    let (folder, source) = (tempfile::tempdir().unwrap(), repository().join("tests/extensions/type_options.c"));
    let options = "-funsigned-char -funsigned-bitfields -fpack-struct -fshort-enums";
    check(folder.path(), WEIR, &format!("cc {options} --emit=graph -o stored.weir"), &[&source]);
    for target in ["x86_64", "avr", "msp430"] {
        for level in ["-O0", "-Os"] {
            check(folder.path(), WEIR, &format!("run --target={target} {level} stored.weir"), &[]);
        }
    }
}

#[test]
fn preprocessed_text_keeps_its_vectors() {
    let (folder, source) = (tempfile::tempdir().unwrap(), repository().join("tests/extensions/msp430/handlers.c"));
    check(folder.path(), WEIR, "cc --target=msp430 -E -o handlers.i", &[&source]);
    check(folder.path(), WEIR, "run --target=msp430 handlers.i", &[]);
}

#[test]
fn files_of_the_second_version_open() {
    check(repository(), WEIR, "run --target=avr -Os tests/formats/avr/version2.weir", &[]);
}

#[test]
fn a_stored_graph_keeps_all_of_it() {
    let folder = tempfile::tempdir().unwrap();
    for target in ["avr", "msp430"] {
        let compile = |words: &str, path: &Path| {
            check(folder.path(), WEIR, &format!("cc --target={target} -Os {words}"), &[path])
        };
        for path in files(&format!("tests/extensions/{target}"), ".c") {
            compile("--emit=graph -o stored.weir", &path);
            assert_eq!(compile("-S -o -", Path::new("stored.weir")), compile("-S -o -", &path), "{path:?}");
        }
    }
}

/// The cycles of a function with each of these bodies, beyond those of one with none.
fn cycles(flags: &str, prelude: &str, bodies: &[String]) -> Vec<u64> {
    let folder = tempfile::tempdir().unwrap();
    let names: Vec<String> = (0..=bodies.len()).map(|number| format!("f{number}")).collect();
    let mut source = format!("{prelude}\n");
    for (name, body) in names.iter().zip([&String::new()].into_iter().chain(bodies)) {
        source += &format!("__attribute__((noinline)) void {name}(void) {{ __asm__(\"\"); {body}; }}\n");
    }
    source += &format!("int main(void) {{ {}(); }}\n", names.join("(); "));
    fs::write(folder.path().join("delays.c"), source).unwrap();
    let run = attempt(folder.path(), WEIR, &format!("run {flags} --profile={} delays.c", names.join(",")), &[]);
    let report = String::from_utf8(run.stderr).unwrap();
    assert!(run.status.success(), "{report}");
    let counts =
        report.lines().filter_map(|line| line.split_once("1 calls, ")?.1.strip_suffix(" cycles")?.parse().ok());
    let counts: Vec<u64> = counts.collect();
    counts[1..].iter().map(|count| count - counts[0]).collect()
}

#[test]
fn delays_are_exact() {
    let edges = [768, 196_608, 262_145].into_iter().flat_map(|edge| edge - 3..edge + 9);
    let counts: Vec<u64> = (0..40).chain(edges).chain([1_000_003]).collect();
    for (target, name) in [("avr", "__builtin_avr_delay_cycles"), ("msp430", "__delay_cycles")] {
        let bodies: Vec<String> = counts.iter().map(|count| format!("{name}({count})")).collect();
        // An assembler flag sends the code through the text form.
        for flags in ["-O0", "-Os", "-O2 -Wa,-I."] {
            assert_eq!(cycles(&format!("--target={target} {flags}"), "", &bodies), counts, "{target} {flags}");
        }
    }
    let bodies = ["_delay_ms(2.5)", "_delay_us(0.3)", "_delay_us(100)", "__builtin_avr_nops(7)"].map(String::from);
    let prelude = "#define F_CPU 8000000UL\n#include <util/delay.h>";
    assert_eq!(cycles("--target=avr -Os", prelude, &bodies), [20_000, 3, 800, 7]);
}

/// Each line of `errors.txt` is a target and a source, which must fail as the snapshot shows.
#[test]
fn faults_get_clear_errors() {
    let (folder, mut said) = (tempfile::tempdir().unwrap(), String::new());
    let sources = fs::read_to_string(repository().join("tests/extensions/errors.txt")).unwrap();
    for (target, source) in sources.lines().map(|line| line.split_once(' ').unwrap()) {
        fs::write(folder.path().join("x.c"), source).unwrap();
        let [unoptimized, optimized] = ["-O0", "-Os"].map(|level| {
            let output = attempt(folder.path(), WEIR, &format!("cc --target={target} {level} -c x.c"), &[]);
            assert!(output.status.code() == Some(1) && !folder.path().join("x.o").exists(), "{source}");
            String::from_utf8(output.stderr).unwrap()
        });
        assert_eq!(unoptimized, optimized);
        let message: Vec<&str> = optimized.lines().take(2).map(str::trim).collect();
        said += &format!("{target} {source}\n    {}\n", message.join(" "));
    }
    insta::with_settings!({snapshot_path => "../extensions", prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!("errors", said);
    });
}
