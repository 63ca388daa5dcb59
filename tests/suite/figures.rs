//! Bytes and cycles on AVR and MSP430, which are exact: those of `benches/small` under each policy, and those that the
//! cost files state.

use std::fs;
use std::path::Path;

use crate::chips::RUN;
use crate::harness::{WEIR, attempt, check, files, repository};

#[derive(Clone, Copy, Debug, PartialEq)]
struct Figures {
    bytes: f64,
    cycles: f64,
}

struct Bench {
    folder: tempfile::TempDir,
    chip: &'static str,
}

impl Bench {
    fn new(chip: &'static str) -> Bench {
        Bench { folder: tempfile::tempdir().unwrap(), chip }
    }

    fn compile(&self, flags: &str, source: &Path) {
        let words = format!("cc --target={} -fverify -c {flags} -I", self.chip);
        check(self.folder.path(), WEIR, &words, &[&repository().join("benches/small"), source]);
    }

    fn write(&self, name: &str, text: &str) -> std::path::PathBuf {
        let path = self.folder.path().join(name);
        fs::write(&path, text).unwrap();
        path
    }

    /// The bytes of a source at `-Os`, and its cycles at `-O2`. If `driver.o` is to call a function of it, they are
    /// those of a call on average.
    fn measure(&self, source: &Path, flags: &str, called: Option<&str>) -> Figures {
        let driver = called.map_or(String::new(), |name| format!("driver.o --profile={name}"));
        let [_, report] = ["Os", "O2"].map(|level| {
            self.compile(&format!("-{level} {flags} -o {level}.o"), source);
            let output =
                attempt(self.folder.path(), WEIR, &format!("{RUN} --target={} {level}.o {driver}", self.chip), &[]);
            assert!(
                output.status.success(),
                "{} {called:?} on {} at -{level} {flags}: {output:?}",
                source.display(),
                self.chip
            );
            String::from_utf8(output.stderr).unwrap()
        });
        let numbers = |text: &str| text.split_whitespace().filter_map(|word| word.parse().ok()).collect::<Vec<f64>>();
        let (sizes, report) = (numbers(&check(self.folder.path(), "llvm-size-19", "Os.o", &[])), numbers(&report));
        Figures { bytes: sizes[0] + sizes[1], cycles: if called.is_some() { report[1] / report[0] } else { report[0] } }
    }
}

/// `instruction` is the most that one instruction in the idioms takes.
fn compare_figures(chip: &'static str, instruction: Figures) {
    let (bench, small) = (Bench::new(chip), repository().join("benches/small"));
    let row = |name: &str, all: &[Figures]| {
        all.iter().fold(format!("{name:<14}"), |row, it| row + &format!("{:>6}{:>10.1}", it.bytes, it.cycles)) + "\n"
    };
    let mut table = format!("{chip:<14}{:>16}{:>16}{:>16}\n", "auto", "branch", "select");
    let idioms = fs::read_to_string(small.join("idioms.c")).unwrap();
    let (head, paragraphs) = idioms.split_once("\n\n").unwrap();
    let mut products = [Figures { bytes: 1.0, cycles: 1.0 }; 3];
    for paragraph in paragraphs.split("\n\n") {
        let declarator = paragraph.split_once("IDIOM ").unwrap().1.split_once('(').unwrap().0;
        let name = declarator.rsplit([' ', '*']).next().unwrap();
        let source = bench.write("idiom.c", &format!("{head}\n{paragraph}\n"));
        bench.compile(&format!("-O1 -DCHOSEN={name} -o driver.o"), &small.join("driver.c"));
        let all = ["auto", "branch", "select"].map(|it| bench.measure(&source, &format!("-fchoose={it}"), Some(name)));
        for (product, it) in products.iter_mut().zip(all) {
            let is_near =
                all[0].bytes <= it.bytes + instruction.bytes && all[0].cycles <= it.cycles + instruction.cycles;
            assert!(is_near, "auto loses more than an instruction on {name}: {all:?}");
            *product = Figures { bytes: product.bytes * it.bytes, cycles: product.cycles * it.cycles };
        }
        table += &row(name, &all);
    }
    assert!(products[1..].iter().all(|it| products[0].bytes < it.bytes && products[0].cycles < it.cycles), "{table}");
    for path in files("benches/small/programs", ".c") {
        table += &row(path.file_stem().unwrap().to_str().unwrap(), &[bench.measure(&path, "", None)]);
    }
    insta::with_settings!({snapshot_path => repository().join("tests/firmware"), prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!(format!("figures_{chip}"), table);
    });
}

#[test]
fn bytes_and_cycles_on_avr() {
    compare_figures("avr", Figures { bytes: 2.0, cycles: 1.0 });
}

#[test]
fn bytes_and_cycles_on_msp430() {
    compare_figures("msp430", Figures { bytes: 4.0, cycles: 2.0 });
}

/// Each row is a key of the cost file, a type, and two expressions that differ by just that operation.
fn check_costs(chip: &'static str, rows: &[(&str, &str, &str, &str)]) {
    let bench = Bench::new(chip);
    let costs = check(repository(), WEIR, &format!("costs --target={chip}"), &[]);
    for &(key, ty, without, with) in rows {
        let declarator = format!("#include <stdint.h>\n{ty} f({ty} a, {ty} b)");
        bench.compile(
            "-o driver.o",
            &bench.write("driver.c", &format!("{declarator}; int main(void) {{ f(2048, 2052); }}")),
        );
        let [without, with] = [without, with]
            .map(|it| bench.measure(&bench.write("f.c", &format!("{declarator} {{ return {it}; }}")), "", Some("f")));
        let (bytes, cycles) = (with.bytes - without.bytes, with.cycles - without.cycles);
        let line = format!("{key} = {{ latency = {cycles}, throughput = {cycles}, bytes = {bytes} }}");
        assert!(costs.lines().any(|it| it == line), "the cost file of {chip} should say: {line}");
    }
}

#[test]
fn costs_are_those_of_the_code_on_avr() {
    let rows = [
        ("copy.8", "uint8_t", "a", "b"),
        ("copy.16", "uint16_t", "a", "b"),
        ("add.8", "uint8_t", "a", "a + b"),
        ("negate.8", "uint8_t", "a", "-a"),
        ("negate.16", "uint16_t", "a", "-a"),
        ("negate.32", "uint32_t", "a", "-a"),
        ("logic.8", "uint8_t", "a", "a ^ b"),
        ("shift.8", "uint8_t", "a", "a >> 1"),
        ("extend.16", "uint16_t", "a", "(uint8_t)a"),
        ("extend.32", "uint32_t", "a", "(uint16_t)a"),
        ("multiply.8", "uint8_t", "a", "a * b"),
        ("multiply.16", "uint16_t", "a", "a * b"),
        ("load.8", "uint16_t", "*(uint8_t *)a", "*(uint16_t *)a | 0xf00"),
        ("sign_mask", "int8_t", "a << 1", "a < 0 ? -1 : 0"),
        ("bit_copy", "uint8_t", "a | 2", "b & 8 ? a | 2 : a & ~2"),
    ];
    check_costs("avr", &rows);
}

#[test]
fn costs_are_those_of_the_code_on_msp430() {
    let rows = [
        ("copy.16", "uint16_t", "a", "b"),
        ("add.16", "uint16_t", "a", "a + b"),
        ("negate.16", "uint16_t", "a", "-a"),
        ("logic.16", "uint16_t", "a", "a ^ b"),
        ("shift.16", "int16_t", "a", "a >> 1"),
        ("extend.16", "uint16_t", "a", "(uint8_t)a"),
        ("extend.32", "uint32_t", "a", "(uint16_t)a"),
        ("load.16", "uint16_t", "a", "((uint16_t *)a)[1]"),
        ("other", "uint16_t", "a ^ 4", "a ^ 5"),
        ("mask", "uint16_t", "a - b", "a < b ? -1 : 0"),
        ("sign_mask", "int16_t", "a << 1", "a < 0 ? -1 : 0"),
    ];
    check_costs("msp430", &rows);
}
