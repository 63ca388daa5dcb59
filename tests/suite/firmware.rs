//! What surrounds the code for AVR and MSP430: parts, options, the runtime, linking, the simulator and the examples.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::harness::{WEIR, attempt, check, repository};

fn folder_with(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    folder
}

/// Runs weir, and gives its status, its output and its messages.
fn weir(folder: &TempDir, words: &str) -> (i32, String, String) {
    let output = attempt(folder.path(), WEIR, words, &[]);
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

#[track_caller]
fn assert_says(folder: &TempDir, words: &str, status: i32, complaint: &str) {
    let (found, _, message) = weir(folder, words);
    assert!(found == status && message.contains(complaint), "{words}: status {found}\n{message}");
}

#[test]
fn each_avr_part_has_the_macros_of_avr_gcc() {
    let folder = folder_with(&[("empty.c", "")]);
    let of_machine = |text: String| -> BTreeSet<String> {
        let is_wanted = |line: &&str| line.starts_with("#define __AVR") || line.starts_with("#define AVR");
        text.lines().filter(is_wanted).map(str::to_owned).collect()
    };
    let parts = check(folder.path(), WEIR, "targets --parts", &[]);
    assert!(parts.contains("avr attiny85\n") && parts.contains("msp430 msp430g2553\n") && !parts.contains("f5529"));
    for part in parts.lines().filter_map(|line| line.strip_prefix("avr ")) {
        let words = format!("-mmcu={part} -dM -E empty.c");
        let theirs = of_machine(check(folder.path(), "avr-gcc", &words, &[]));
        assert_eq!(of_machine(check(folder.path(), WEIR, &format!("cc {words}"), &[])), theirs, "{part}");
    }
}

#[test]
fn what_weir_lacks_is_refused_by_name() {
    let folder = folder_with(&[("main.c", "int main(void) { return 0; }")]);
    for (flags, complaint) in [
        ("-mmcu=atmega9999", "unknown part"),
        ("-mmcu=msp430g9999", "unknown part"),
        ("-mmcu=atxmega128a1", "XMEGA"),
        ("-mmcu=attiny817", "XMEGA"),
        ("-mmcu=attiny10", "reduced core"),
        ("-mmcu=at90s1200", "avr1"),
        ("-mmcu=msp430f5529", "MSP430X"),
        ("-mlarge -mmcu=msp430g2553", "MSP430X"),
        ("--target=msp430 -mcpu=msp430x", "MSP430X"),
        ("-mmcu=atmega8 -mint8", "8-bit 'int'"),
        ("-mmcu=atmega8 -mdouble=64", "32 bits"),
        ("-mmcu=atmega8 --target=msp430", "a part of avr"),
        ("--target=avr -fPIC", "position-independent"),
        ("--target=x86_64 -mrelax", "unknown option '-mrelax'"),
    ] {
        assert_says(&folder, &format!("cc -fsyntax-only {flags} main.c"), 2, complaint);
    }
}

#[test]
fn a_missing_tool_is_named_with_its_package() {
    let folder = folder_with(&[("main.o", ""), ("main.s", "")]);
    let without_tools = |words: &str| {
        let mut command = Command::new(WEIR);
        let output = command.current_dir(&folder).env("PATH", folder.path()).args(words.split(' ')).output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    for (words, package) in [
        ("cc --target=avr main.o", "gcc-avr"),
        ("cc --target=avr -c main.s", "binutils-avr"),
        ("cc --target=msp430 main.o", "lld-19"),
        ("cc --target=msp430 -c main.s", "llvm-19"),
    ] {
        let advice = format!("install the package {package}\n");
        assert!(without_tools(words).contains(&advice) && without_tools("targets").contains(&advice), "{words}");
    }
    assert!(!check(folder.path(), WEIR, "targets", &[]).contains("missing"));
}

#[test]
fn printf_prints_as_the_hosts_does() {
    let folder = tempfile::tempdir().unwrap();
    check(folder.path(), "gcc", "-w -O1 -fno-builtin -o compare", &[&repository().join("tests/firmware/printf.c")]);
    let output = attempt(folder.path(), folder.path().join("compare").to_str().unwrap(), "", &[]);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
}

#[test]
fn soft_float_rounds_as_the_hardware_does() {
    let folder = tempfile::tempdir().unwrap();
    for real in ["float", "double"] {
        let words = format!("-O1 -fno-builtin -DSOURCE=<{real}.c> -DREAL={real} -o compare -I");
        let paths = ["runtime/msp430", "tests/firmware/soft_float.c"].map(|path| repository().join(path));
        check(folder.path(), "gcc", &words, &[&paths[0], &paths[1], Path::new("-lm")]);
        let output = attempt(folder.path(), folder.path().join("compare").to_str().unwrap(), "", &[]);
        assert!(output.status.success(), "{real}: {}", String::from_utf8_lossy(&output.stdout));
    }
}

#[test]
fn the_simulator_counts_the_cycles_of_the_manuals() {
    for chip in ["avr", "msp430"] {
        let listing = fs::read_to_string(repository().join(format!("tests/firmware/cycles_{chip}.s"))).unwrap();
        let cycles = |line: &str| line.split_once("; ")?.1.split(' ').next()?.parse::<u32>().ok();
        let expected = format!("weir: {} cycles,", listing.lines().filter_map(cycles).sum::<u32>());
        let message = weir(&folder_with(&[("main.s", &listing)]), &format!("run --target={chip} main.s")).2;
        assert!(message.starts_with(&expected), "{chip}: {expected} {message}");
    }
}

#[test]
fn run_passes_on_output_and_status_and_reports() {
    let source = "#include <stdio.h>\nint given = 41, zero;\nchar room[100];\n\
        __attribute__((noinline)) int next(volatile int x) { return x + 1; }\n\
        int main(void) { volatile char local[200]; local[zero] = 0; printf(\"%d\\n\", next(next(given))); \
        return 7 + room[local[0]]; }";
    let folder = folder_with(&[("main.c", source)]);
    for machine in ["--target=avr", "--target=msp430", "-mmcu=atmega8", "-mmcu=msp430g2553", "-mmcu=msp430f1611"] {
        let (status, output, message) = weir(&folder, &format!("run {machine} --profile=next main.c"));
        let figures: Vec<u32> = message.split(' ').filter_map(|word| word.parse().ok()).collect();
        let [2, _, 100..100_000, 500..8000, 104..140, 200..400] = figures[..] else { panic!("{machine}: {message}") };
        assert_eq!((status, output.as_str()), (7, "43\n"), "{machine}");
    }
}

#[test]
fn the_simulator_stops_a_program_that_goes_astray() {
    for (body, status, complaint) in [
        ("int *volatile none = 0; *none = 1;", 139, "null pointer"),
        ("volatile char local[50]; local[0] = main(); local[1] = 0;", 139, "the stack ran into"),
        ("for (;;) {}", 124, "for an interrupt"),
        ("for (volatile unsigned i = 0;; i++) {}", 124, "after 1000000 cycles"),
        ("__builtin_abort();", 134, "cycles"),
    ] {
        let folder = folder_with(&[("main.c", &format!("int main(void) {{ {body} }}"))]);
        for chip in ["avr", "msp430"] {
            assert_says(&folder, &format!("run --target={chip} --max-cycles=1000000 main.c"), status, complaint);
        }
    }
}

#[test]
fn a_program_that_is_too_large_is_refused() {
    let folder = folder_with(&[
        ("ram.c", "volatile char data[600]; int main(void) { return data[0]; }"),
        (
            "flash.c",
            "#ifdef __AVR__\n__flash\n#endif\nconst char table[5000] = {1};\n\
             volatile int index; int main(void) { return table[index]; }",
        ),
    ]);
    for (part, source) in ["attiny45", "msp430g2231"].iter().flat_map(|part| [(part, "ram.c"), (part, "flash.c")]) {
        assert_says(&folder, &format!("cc -mmcu={part} {source} -o big.elf"), 1, &format!("too large for the {part}"));
        assert!(!folder.path().join("big.elf").exists());
    }
}

#[test]
fn the_flags_of_an_avr_makefile() {
    let main = "int seven(void);\nint unused(void) { return 1; }\nint main(void) {\n  volatile char bytes[20];\n  \
        bytes[0] = seven();\n  return bytes[0] + 1;\n}\n";
    let seven = "#include <avr/io.h>\n# it's a comment\n.global seven\nseven: ldi r24, PB7 ; isn't C\n clr r25\n ret\n";
    let folder = folder_with(&[("main.c", main), ("seven.S", seven)]);
    let flags = "cc -mmcu=atmega328p -Os -gstabs -gdwarf-2 -funsigned-char -funsigned-bitfields -fpack-struct \
        -fshort-enums -ffunction-sections -fdata-sections -fno-split-wide-types -mcall-prologues -mstrict-X -mrelax";
    let read = |name: &str| fs::read_to_string(folder.path().join(name)).unwrap();
    check(folder.path(), WEIR, &format!("{flags} -c main.c -fstack-usage -Wa,-adhlns=main.lst -MMD -MP"), &[]);
    check(folder.path(), WEIR, &format!("{flags} -c -x assembler-with-cpp seven.S -MD -MF seven.rule"), &[]);
    check(folder.path(), WEIR, &format!("{flags} main.o seven.o -Wl,--gc-sections,-Map=main.map -o main.elf"), &[]);
    assert!(read("main.lst").contains("call") && read("seven.rule").contains("avr/io.h"));
    assert!(read("main.d").starts_with("main.o: main.c") && read("main.map").contains("seven"));
    let usage = read("main.su");
    let bytes =
        usage.strip_prefix("main.c:2:5:unused\t2\tstatic\nmain.c:3:5:main\t").and_then(|it| it.split_once('\t'));
    assert!(bytes.is_some_and(|(bytes, kind)| ("22".."28").contains(&bytes) && kind == "static\n"), "{usage}");
    let code = check(folder.path(), "avr-objdump", "-d main.elf", &[]);
    assert!(code.contains("rcall") && !code.contains("<unused>"), "{code}");
    assert_eq!(weir(&folder, "run -mmcu=atmega328p main.elf").0, 8);
}

#[test]
fn a_script_replaces_the_map_or_the_layout_of_an_msp430() {
    let map = "MEMORY {\n  ram : ORIGIN = 0x300, LENGTH = 0x100\n  rom : ORIGIN = 0xe000, LENGTH = 4K\n}\n";
    let layout = "SECTIONS {\n  .text : { *(.init[0-9]) *(.text*) *(.rodata*) } > rom\n  .bss : { *(.bss*) } > ram\n  \
        .data : { *(.data*) } > ram AT> rom\n}\n";
    let main = "int given = 5, zero; int main(void) { return given + zero; }";
    let folder = folder_with(&[("main.c", main), ("map.ld", map), ("whole.ld", &format!("{map}{layout}"))]);
    for (flags, start, given) in
        [("", "c000", "0200"), ("-T map.ld", "e000", "0300"), ("-Wl,-Twhole.ld", "e000", "0302")]
    {
        check(folder.path(), WEIR, &format!("cc -mmcu=msp430g2553 {flags} main.c -o main.elf"), &[]);
        let symbols = check(folder.path(), "llvm-nm-19", "main.elf", &[]);
        assert!(
            symbols.contains(&format!("{start} T _start")) && symbols.contains(&format!("{given} D given")),
            "{symbols}"
        );
        assert_eq!(weir(&folder, "run --target=msp430 main.elf").0, 5, "{flags}");
    }
}

#[test]
fn an_msp430_vector_takes_one_handler() {
    let handler = |name: &str, vector: u8| format!("__attribute__((interrupt({vector}))) void {name}(void) {{}}\n");
    let folder = folder_with(&[
        ("main.c", &(handler("first", 4) + "int main(void) { return 0; }")),
        ("twin.c", &handler("second", 4)),
        ("beyond.c", &handler("third", 40)),
    ]);
    assert_says(&folder, "cc -mmcu=msp430g2553 main.c twin.c", 1, "the interrupt vector 4 has two handlers");
    assert_says(&folder, "cc -mmcu=msp430g2553 main.c beyond.c", 1, "vector that the part lacks");
}

#[test]
fn the_runtime_is_built_safely_at_once_or_without_a_cache() {
    let folder = folder_with(&[("main.c", "int main(void) { volatile float x = 6; return x * 7; }"), ("file", "")]);
    let start = |cache: &str| {
        let mut command = Command::new(WEIR);
        command.current_dir(&folder).env("XDG_CACHE_HOME", folder.path().join(cache));
        command.args(["run", "--target=msp430", "main.c"]).stderr(std::process::Stdio::null()).spawn().unwrap()
    };
    for mut child in ["cache", "cache", "cache", "file"].map(start) {
        assert_eq!(child.wait().unwrap().code(), Some(42));
    }
    assert_eq!(folder.path().join("cache/weir").read_dir().unwrap().count(), 1);
}

#[test]
fn explain_sets_the_targets_side_by_side() {
    let folder = folder_with(&[("main.c", "long least(long a, long b) { return a < b ? a : b; }")]);
    let table = check(folder.path(), WEIR, "explain --target=x86_64,msp430,avr -mmcu=attiny85 main.c", &[]);
    let words = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
    let rows: Vec<String> = table.lines().map(words).collect();
    assert!(rows[0] == "least x86_64 msp430 avr" && rows[1].ends_with(" select branch branch"), "{table}");
}

#[test]
fn the_avr_examples_blink_and_echo() {
    let folder = tempfile::tempdir().unwrap();
    let source = repository().join("tests/firmware/board.c");
    check(folder.path(), "gcc", "-O1 -o board", &[&source, Path::new("-lsimavr"), Path::new("-lelf")]);
    for (name, arguments, expected) in
        [("blink", "30000000", "1 at 500; 0 at 1000; 1 at 1500; "), ("echo", "1000000 Hello,weir", "ready: HELLO,WEIR")]
    {
        for level in ["-O0", "-Os", "-O2"] {
            let source = repository().join(format!("examples/avr/{name}.c"));
            check(folder.path(), WEIR, &format!("cc -mmcu=atmega328p {level} -fverify -o main.elf"), &[&source]);
            let board = folder.path().join("board");
            let output = attempt(folder.path(), board.to_str().unwrap(), &format!("main.elf {arguments}"), &[]);
            assert_eq!(String::from_utf8_lossy(&output.stderr), expected, "{name} at {level}");
        }
    }
}

#[test]
fn the_msp430_example_sleeps_and_wakes() {
    let script = "prog main.elf\nsimio add timer timer\nsimio add gpio port\nsimio config port base 0x20\n\
        simio config port verbose\nsimio add tracer clocks\nstep 700000\nsimio info clocks\n";
    let folder = folder_with(&[("script", script)]);
    for level in ["-O0", "-Os", "-O2"] {
        let source = repository().join("examples/msp430/wake.c");
        check(folder.path(), WEIR, &format!("cc -mmcu=msp430g2553 {level} -fverify -o main.elf"), &[&source]);
        let log = check(folder.path(), "mspdebug", "-q -n sim", &[Path::new("read script")]);
        let changes = log.lines().filter(|line| line.contains("state change"));
        let levels: String = changes.filter_map(|line| line.chars().last()).collect();
        let awake = log.lines().find_map(|line| line.strip_prefix("MCLK:")?.trim().parse::<u32>().ok());
        assert!(levels == "HlH" && awake.is_some_and(|cycles| cycles < 2000), "{level}: {log}");
    }
}
