//! `__builtin_always_select` and `__builtin_always_branch` are obeyed on every target and at every level, or refused.

use crate::expressions::{program, seeds};
use crate::harness::{WEIR, check, failure, folder_with};

const TARGETS: [&str; 6] = ["x86_64", "avr", "msp430", "aarch64", "riscv64", "riscv32"];
const LEVELS: [&str; 3] = ["-O0", "-O2", "-Os"];

/// The conditional jumps and skips in the functions whose names begin with `f`.
fn conditional_jumps(assembly: &str) -> Vec<String> {
    let (mut function, mut found) = ("", Vec::new());
    for line in assembly.lines() {
        function = line.strip_suffix(':').filter(|label| !label.starts_with('.')).unwrap_or(function);
        let word = line.strip_prefix('\t').and_then(|it| it.split_whitespace().next()).unwrap_or_default();
        let begins = |stems: &[&str]| stems.iter().any(|stem| word.starts_with(stem));
        let jumps = (begins(&["j"]) && !begins(&["jmp", "jr", "jal"]) && word != "j")
            || (begins(&["br"]) && word.len() == 4)
            || begins(&["b.", "cbz", "cbnz", "tbz", "tbnz", "beq", "bne", "blt", "bge"]);
        if function.starts_with('f') && (jumps || ["sbrc", "sbrs", "sbic", "sbis", "cpse"].contains(&word)) {
            found.push(format!("{function}:{line}"));
        }
    }
    found
}

/// `ORDER` stands for one of the two.
const SHAPES: &str = "#include <stdint.h>
    static inline int32_t pick(int32_t a, int32_t b) { return ORDER(a < b) ? a : b; }
    static inline _Bool is_less(int a, int b) { return ORDER(a < b) ? 1 : 0; }
    struct pair { int16_t low, high; };
    int32_t f_inlined(int32_t a, int32_t b) { return pick(a, b) + 1; }
    int f_truth(int a, int b) { return is_less(a, b); }
    int f_statement(int c, int x, int y) { if (ORDER(c == 7)) { int t = x; x = y + 1; y = t; } return x - y; }
    int f_returns(uint8_t c, int x, int y) { if (ORDER(c & 4)) return x + 3; return y ^ 5; }
    int f_both(int a, int b, int x) { return ORDER((a < b && x != 3) || a == 9) ? x : b; }
    int f_nested(int a, int b, int x) { return ORDER(a > 0) ? (b > 2 && x > 3 ? x : b) : a; }
    int f_range(int a, int x) { return ORDER(a >= '0' && a <= '9') ? x : a; }
    int f_divides(int a, int b) { int q = b / 8; return ORDER(a / 4 > 0 || b % 2) ? a / 4 : q; }
    int f_shifts(unsigned key, int i, int x) { return ORDER((key >> i) & 1) ? x << i : x; }
    int f_counts(unsigned a, int x) { return ORDER(__builtin_popcount(a) > 2) ? __builtin_clz(a) : __builtin_ctz(a) + x; }
    int f_reals(float a, float b, int x) { return ORDER(a < b || a != a) ? x : 5; }
    int f_negated(int a, int b) { return !ORDER(__builtin_expect(a == b, 0)) ? a : 77; }
    char *f_pointer(int c, char *p, char *q) { return ORDER(c < 0) ? p : q + 1; }
    uint64_t f_wide(uint64_t a, uint64_t b) { return ORDER(a > b) ? a - b : b; }
    float f_float(int c, float a, float b) { return ORDER(c) ? a : b; }
    int f_record(int c, int x) { struct pair p = {1, x}, q = {x, c}; if (ORDER(c)) p = q; return p.low + p.high; }";

#[test]
fn every_shape_obeys() {
    let folder = folder_with("shapes.c", SHAPES);
    for (target, level) in TARGETS.into_iter().flat_map(|target| LEVELS.map(|level| (target, level))) {
        let jumps = |order: &str, policy: &str| {
            let call = format!("cc -S -o - shapes.c --target={target} {level} -fverify -fchoose={policy}");
            conditional_jumps(&check(folder.path(), WEIR, &format!("{call} -DORDER=__builtin_always_{order}"), &[]))
        };
        assert_eq!(jumps("select", "branch"), [""; 0], "{target} {level}");
        let branched = jumps("branch", "select");
        let names = SHAPES.split([' ', '*', '(']).filter(|word| word.starts_with("f_"));
        for name in names.filter(|&name| level != "-O0" || !["f_inlined", "f_truth"].contains(&name)) {
            assert!(branched.iter().any(|jump| jump.starts_with(name)), "{name} on {target} at {level}");
        }
    }
}

#[test]
fn random_selects_are_right_and_have_no_jump() {
    for (seed, target) in seeds().flat_map(|seed| TARGETS.map(|target| (seed, target))) {
        let folder = folder_with("p.c", &program(seed, true));
        let flags = format!("--target={target} {} -fwrapv -fverify", LEVELS[seed as usize % 3]);
        let jumps = conditional_jumps(&check(
            folder.path(),
            WEIR,
            &format!("cc -S -o - {flags}"),
            &[&folder.path().join("p.c")],
        ));
        assert!(jumps.is_empty(), "seed {seed}, {flags}, in {:?}: {jumps:?}", folder.keep());
        let (status, errors) = failure(&folder, &format!("run {flags} p.c"));
        assert_eq!(status, Some(0), "seed {seed}, {flags}, in {:?}: {errors}", folder.keep());
    }
}

#[test]
fn both_outcomes_take_the_same_cycles() {
    let main = "volatile int one = 1, given = GIVEN;
        volatile float real = GIVEN;
        int main(void) {
            int c = given, x = one;
            given = f_inlined(c, x) + f_truth(c, x) + f_statement(c, x, x) + f_returns(c, x, x) + f_both(c, x, x)
                + f_nested(c, c, c) + f_range(c + 42, x) + f_negated(c, 7) + f_wide(c + 5, 8) + f_record(c + 3, x)
                + f_divides(c, c) + f_shifts(0x0f, c + 3, x) + f_counts(c + 9, x) + f_reals(real, 2, x);
        }";
    let folder = folder_with("p.c", &format!("{SHAPES}{main}"));
    for (target, level) in ["avr", "msp430"].into_iter().flat_map(|target| LEVELS.map(|level| (target, level))) {
        let [first, second] = ["7", "-3"].map(|given| {
            let call = format!("run p.c --target={target} {level} -DORDER=__builtin_always_select -DGIVEN={given}");
            failure(&folder, &call)
        });
        assert!(first.0 == Some(0) && first.1.contains("cycles"), "{first:?}");
        assert_eq!(first, second, "{target} {level}");
    }
}

#[test]
fn what_cannot_be_obeyed_is_refused() {
    let cases = [
        ("if (S(a < b)) *p = a;", "an arm has effects"),
        ("if (S(a < b)) g();", "an arm has effects"),
        ("return S(a < b) ? *p : a;", "may trap"),
        ("return S(a < b) ? a / b : a;", "may trap"),
        ("return S(p && *p) ? a : b;", "may trap"),
        ("if (S(a < b)) while (a & 7) a += b; return a;", "a branch or a loop"),
        ("return S(a) ? (B(b) ? a + 1 : b) : 2;", "a branch or a loop"),
        ("for (;; a++) if (S(a * a > b)) break; return a;", "different places"),
        ("do a += 3; while (S(a < b)); return a;", "different places"),
        ("again: a += 3; if (S(a < b)) goto again; return a;", "different places"),
        ("if (b) { if (S(a < b)) goto out; } g(); out: return a;", "different places"),
        ("return S(a < b);", "must stand round the condition"),
        ("return B(a < b) + 1;", "must stand round the condition"),
        ("return S(B(a < b)) ? a : b;", "both a select and a branch"),
    ];
    for (body, reason) in cases {
        let source = format!("void g(void);\nint f(int a, int b, int *p) {{\n{body}\nreturn 0; }}");
        let folder = folder_with("p.c", &source);
        for (target, level) in TARGETS.into_iter().zip(LEVELS).chain([("x86_64", "-O2"), ("avr", "-O0")]) {
            let call =
                format!("cc -c p.c --target={target} {level} -DS=__builtin_always_select -DB=__builtin_always_branch");
            let (status, message) = failure(&folder, &call);
            assert!(
                status == Some(1) && message.contains("p.c:3:") && message.contains(reason),
                "{body} {call}: {message}"
            );
            assert!(!folder.path().join("p.o").exists());
        }
    }
}

#[test]
fn a_stage_before_the_refusal_can_be_seen() {
    let folder = folder_with("p.c", "void f(int a, int *p) { if (__builtin_always_select(a)) *p = a; }");
    assert!(check(folder.path(), WEIR, "graph p.c --stage=sunk", &[]).contains("always_select"));
    assert_eq!(failure(&folder, "graph p.c --stage=decided").0, Some(1));
}

#[test]
fn an_order_survives_the_portable_graph() {
    let folder = folder_with("p.c", "int f(int a, int b) { return __builtin_always_select(a < b) ? a : b; }");
    check(folder.path(), WEIR, "cc --emit=graph p.c", &[]);
    let assembly = check(folder.path(), WEIR, "cc -S -o - p.weir --target=avr", &[]);
    assert!(assembly.contains("\nf:") && conditional_jumps(&assembly).is_empty(), "{assembly}");
}
