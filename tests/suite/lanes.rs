//! Complex and vector types: the programs of `tests/lanes`, which gcc passes too, and calls with gcc on either side.

use crate::harness::{WEIR, check, failure, folder_with, repository};

const PEERS: [(&str, &str, &str); 4] = [
    ("x86_64", "gcc", ""),
    ("aarch64", "aarch64-linux-gnu-gcc", ""),
    ("riscv64", "riscv64-linux-gnu-gcc", ""),
    ("riscv32", "riscv64-unknown-elf-gcc", "-march=rv32imac -mabi=ilp32 --specs=picolibc.specs"),
];

fn run(name: &str, targets: &[&str]) {
    let (path, folder) = (repository().join("tests/lanes").join(name), tempfile::tempdir().unwrap());
    check(folder.path(), "gcc", "-w -Wno-psabi -c -o peer.o", &[&path]);
    check(folder.path(), WEIR, "run peer.o", &[]);
    for target in targets {
        for level in ["-O0", "-O2"] {
            check(folder.path(), WEIR, &format!("run -g -fverify --target={target} {level}"), &[&path]);
        }
    }
}

#[test]
fn complex_arithmetic() {
    run("complex.c", &["x86_64", "aarch64", "riscv64", "riscv32"]);
}

#[test]
fn vector_arithmetic() {
    run("vectors.c", &["x86_64", "aarch64", "riscv64", "riscv32", "msp430", "avr"]);
}

#[test]
fn with_gcc_on_either_side() {
    let folder = tempfile::tempdir().unwrap();
    for (target, peer, flags) in PEERS {
        let levels: &[&str] = if target == "x86_64" { &["-O0", "-O2"] } else { &["-O2"] };
        for (half, other) in [("caller", "callee"), ("callee", "caller")] {
            let path = |name: &str| repository().join(format!("tests/lanes/{name}.c"));
            check(folder.path(), peer, &format!("{flags} -w -Wno-psabi -c -o peer.o"), &[&path(other)]);
            for level in levels {
                check(folder.path(), WEIR, &format!("run --target={target} -fverify {level} peer.o"), &[&path(half)]);
            }
        }
    }
}

#[test]
fn what_would_break_the_abi_is_refused() {
    let cases = [
        ("avr", "float _Complex f(float x) { return x; }", "a complex value on this target"),
        ("msp430", "float _Complex z; void f(void) { z /= z; }", "multiplying or dividing complex values"),
        ("riscv32", "int f(int __attribute__((vector_size(8))) v) { return v[0]; }", "a vector on this target"),
        ("x86_64", "int f(char __attribute__((vector_size(2))) v) { return v[0]; }", "a vector of this shape"),
    ];
    for (target, source, message) in cases {
        let (status, text) = failure(&folder_with("a.c", source), &format!("cc --target={target} -c a.c"));
        assert!(status == Some(1) && text.contains(message), "{target}: {text}");
    }
}
