//! The code for AArch64 and RISC-V, under QEMU: the programs of `tests/run`, and the pairs of `tests/abi` mixed with gcc's.

use crate::chips::{assert_all_pass, mix, programs};
use crate::harness::{WEIR, check, failure, folder_with, repository};

const ZICOND: [&str; 2] = ["-march=rv64gc_zicond", "-march=rv32imac_zicond"];

/// Each program runs at `-O2`, and under one of the other sets of flags.
fn run_all(target: &str, others: &[&str]) {
    let (paths, machine) = (programs("tests/run", ".c", target), format!("--target={target}"));
    assert_all_pass(&paths, &["-O2"], &machine);
    for (path, flags) in paths.chunks(1).zip(others.iter().cycle()) {
        assert_all_pass(path, &[flags], &machine);
    }
}

#[test]
fn programs_on_aarch64() {
    let others = ["-O0", "-O2 -fchoose=select -fPIC", "-Os -fno-omit-frame-pointer", "-O2 -mtune=cortex-a53"];
    run_all("aarch64", &others);
}

#[test]
fn programs_on_riscv64() {
    let zicond = format!("-O2 -fchoose=select {} -mtune=generic-ooo", ZICOND[0]);
    run_all(
        "riscv64",
        &["-O2 -fchoose=select -fPIC -mstrict-align", "-Os -fno-omit-frame-pointer -march=rv64g", &zicond, "-O0"],
    );
}

#[test]
fn programs_on_riscv32() {
    let zicond = format!("-O2 -fchoose=select {}", ZICOND[1]);
    run_all(
        "riscv32",
        &["-Os -march=rv32im", &zicond, "-O0", "-O2 -fchoose=select -mtune=generic-ooo -mno-strict-align"],
    );
}

#[test]
fn with_gcc_on_either_side() {
    mix("aarch64", "aarch64-linux-gnu-gcc", "", &["-O2"]);
    mix("riscv64", "riscv64-linux-gnu-gcc", "", &["-O2"]);
    mix("riscv32", "riscv64-unknown-elf-gcc", "-march=rv32imac -mabi=ilp32 --specs=picolibc.specs", &["-O2"]);
}

#[test]
fn the_text_runs_too() {
    let folder = tempfile::tempdir().unwrap();
    let machines = [("aarch64", ""), ("riscv64", ZICOND[0]), ("riscv32", "")];
    for (first, (target, flags)) in machines.into_iter().enumerate() {
        for path in programs("tests/run", ".c", target).iter().skip(first).step_by(3) {
            check(folder.path(), WEIR, &format!("cc -w -O2 --target={target} {flags} -S -o text.s"), &[path]);
            check(folder.path(), WEIR, &format!("run --target={target} {flags} text.s"), &[]);
        }
    }
}

#[test]
fn zicond_turns_a_search_into_selects() {
    for (flags, reason, has_czero) in
        [("--target=riscv64", "27: branch: fewest cycles", false), (ZICOND[0], "27: select: fewest cycles", true)]
    {
        let explained =
            check(repository(), WEIR, &format!("explain examples/search.c --function=lower_bound {flags}"), &[]);
        assert!(explained.contains(reason) && explained.contains("is czero") == has_czero, "{explained}");
        let text = check(repository(), WEIR, &format!("cc -O2 -S -o - examples/search.c {flags}"), &[]);
        assert_eq!(text.contains("\tczero.eqz a"), has_czero, "{text}");
    }
}

/// A branch, and a frame, beyond the reach of the short forms.
#[test]
fn far_jumps_and_offsets() {
    let source = format!(
        "volatile int one = 1, sum;
        __attribute__((noinline)) int f(int n, int a, int b, int c, int d, int e, int g, int h, int i, int last) {{
            volatile char large[5000000];
            large[4999999] = last, large[4099] = 2;
            if (n & 4) {{ {} }}
            return large[4999999] + large[4099];
        }}
        int main(void) {{ return f(one, 0, 0, 0, 0, 0, 0, 0, 0, 7) + f(4 * one, 0, 0, 0, 0, 0, 0, 0, 0, 1) + sum != 12 + 2500; }}",
        "sum += one;".repeat(2500)
    );
    let folder = folder_with("p.c", &source);
    for target in ["aarch64", "riscv64", "riscv32"] {
        check(folder.path(), WEIR, &format!("run --target={target} p.c"), &[]);
    }
}

#[test]
fn a_shared_library_and_its_user_share_their_data() {
    let folder =
        folder_with("l.c", "int count = 3; int next(void) { return ++count; } int (*own(void))(void) { return next; }");
    let user = "extern int count; int next(void), (*own(void))(void);
        int main(void) { count += 4; return next() != 8 || own() != next; }";
    std::fs::write(folder.path().join("p.c"), user).unwrap();
    for target in ["aarch64", "riscv64"] {
        check(folder.path(), WEIR, &format!("cc --target={target} -O2 -fPIC -shared l.c -o l.so"), &[]);
        check(folder.path(), WEIR, &format!("run --target={target} p.c"), &[&folder.path().join("l.so")]);
    }
}

#[test]
fn a_processor_that_weir_cannot_serve_is_refused() {
    let folder = folder_with("p.c", "int x;");
    for (flags, message) in [
        ("--target=riscv32 -march=rv64gc", "expected rv32imac"),
        ("-march=rv32i", "needs the extension M"),
        ("-march=rv64imac", "needs the extension F"),
        ("--target=riscv64 -mabi=lp64", "only the ABI lp64d"),
        ("--target=aarch64 -mtune=z80", "unknown core"),
        ("--target=aarch64 -march=armv8-a+nofp", "floating-point unit"),
        ("--target=aarch64 -msse2", "unknown option"),
        ("--target=riscv32 -fPIC", "no position-independent code"),
    ] {
        let (status, printed) = failure(&folder, &format!("cc -c p.c {flags}"));
        assert!(status == Some(2) && printed.contains(message), "{flags}: {printed}");
    }
}
