//! Several files as one graph: the sources of one command, stored graphs, and the objects and archives of `-flto`.

use std::fs;
use std::path::Path;

use tempfile::TempDir;
use weir_backends::Target;

use crate::harness::{WEIR, attempt, check, failure, files};

/// A folder with the program of `tests/join`.
fn program() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for path in files("tests/join", "") {
        fs::copy(&path, folder.path().join(path.file_name().unwrap())).unwrap();
    }
    folder
}

fn folder_of(sources: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    sources.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    folder
}

/// Runs each command, of which those of weir begin with `cc` or `run`. None may say anything but a simulator's figures,
/// or that the common object of `tests/join` has two sizes.
fn script(folder: &TempDir, commands: &[&str]) {
    for command in commands {
        let (first, rest) = command.split_once(' ').unwrap_or((command, ""));
        let program =
            if first.starts_with("./") { folder.path().join(first).display().to_string() } else { first.into() };
        let (program, words) = if ["cc", "run"].contains(&first) { (WEIR, *command) } else { (&*program, rest) };
        let output = attempt(folder.path(), program, words, &[]);
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.success() && said.lines().all(|it| it.contains("cycles") || it.contains("'pool'")),
            "{command}: {output:?}"
        );
    }
}

fn symbols(folder: &TempDir, file: &str) -> String {
    check(folder.path(), "llvm-nm-19", file, &[])
}

#[test]
fn sources_and_graphs_join_into_one_portable_file() {
    let folder = program();
    script(
        &folder,
        &["cc -O2 -fwrapv --emit=graph wrapping.c", "cc -O2 --emit=graph main.c library.c wrapping.weir -o all.weir"],
    );
    let text = fs::read_to_string(folder.path().join("all.weir")).unwrap();
    assert_eq!((text.matches("\nrecord ").count(), text.matches("\nassume ").count()), (1, 0), "{text}");
    for target in Target::all().map(Target::name) {
        script(&folder, &[&format!("run --target={target} all.weir")]);
    }
    script(&folder, &["run -O0 main.c library.c wrapping.weir", "run -fverify library.c wrapping.weir main.c"]);
    check(folder.path(), WEIR, "graph library.c -o bound.weir", &[]);
    script(&folder, &["run main.c bound.weir wrapping.weir"]);
}

#[test]
fn calls_are_inlined_across_files() {
    let folder = program();
    let calls = |words: &str| check(folder.path(), WEIR, words, &[]).contains("scaled");
    assert!(calls("graph --function=main main.c") && !calls("graph --function=main main.c library.c"));
    assert!(check(folder.path(), WEIR, "explain main.c library.c", &[]).contains("library.c:"));
    script(&folder, &["cc -O2 -fwrapv main.c library.c wrapping.c -o joined", "./joined"]);
    script(&folder, &["cc -O2 -fwrapv -fno-lto main.c library.c wrapping.c -o apart", "./apart"]);
    let main_calls = |file| {
        check(folder.path(), "llvm-objdump-19", "--disassemble-symbols=main", &[Path::new(file)]).contains("scaled")
    };
    assert!(main_calls("apart") && !main_calls("joined"));
    assert!(symbols(&folder, "joined").contains("T never_called"));
}

#[test]
fn objects_and_archives_carry_their_graphs_to_the_link() {
    for target in Target::all().map(Target::name) {
        let (folder, cc) = (program(), format!("cc --target={target}"));
        script(
            &folder,
            &[
                &format!("{cc} -Os -flto -c main.c library.c"),
                &format!("{cc} -Os -flto -fwrapv -c wrapping.c"),
                "ar rcs libparts.a wrapping.o library.o",
                &format!("{cc} main.o -L. -lparts -o whole.elf"),
                &format!("{cc} -fno-lto main.o libparts.a -o apart.elf"),
                &format!("run --target={target} main.o libparts.a"),
            ],
        );
        assert!(symbols(&folder, "apart.elf").contains("scaled"), "{target}");
        assert!(!symbols(&folder, "whole.elf").contains("scaled"), "{target}");
        assert!(!check(folder.path(), "llvm-readelf-19", "-S apart.elf", &[]).contains("weir"), "{target}");
    }
}

#[test]
fn objects_with_graphs_mix_with_all_others() {
    let folder = program();
    script(
        &folder,
        &[
            "cc -O2 -flto -fPIC -c main.c library.c",
            "cc -O2 -flto -fwrapv -c wrapping.c",
            "gcc main.o library.o wrapping.o -o by-gcc",
            "./by-gcc",
            "gcc -O2 -c main.c -o foreign.o",
            "cc foreign.o library.o wrapping.o",
            "./a.out",
            "cc -O0 -flto -c main.c -o plain.o",
            "cc plain.o library.o wrapping.o",
            "./a.out",
            "cc -O2 main.c library.o wrapping.o -static",
            "./a.out",
            "ar rcsT thin.a library.o wrapping.o",
            "cc main.o thin.a",
            "./a.out",
            "cc main.o -Wl,--whole-archive thin.a -Wl,--no-whole-archive",
            "./a.out",
            "cc -r library.o wrapping.o -o both.o",
            "cc main.o both.o",
            "./a.out",
            "cc -shared library.o wrapping.o -o libparts.so",
            "cc main.o library.o wrapping.o -rdynamic -o open",
            "./open",
        ],
    );
    assert!(["libparts.so", "open"].iter().all(|file| symbols(&folder, file).contains("T never_called")));
    script(&folder, &["cc main.o library.o wrapping.o -u never_called -o kept"]);
    assert!(symbols(&folder, "kept").contains("T never_called") && !symbols(&folder, "kept").contains("scaled"));
}

#[test]
fn what_only_the_linker_knows_is_heeded() {
    let allocator = "static char heap[1 << 16]; static unsigned long used; int calls;
        void *malloc(unsigned long size) { calls++; used += (size + 15) & -16ul; return heap + used - ((size + 15) & -16ul); }
        int answer(void) { return 1; }";
    let main = "extern volatile int calls; char *strdup(const char *); int answer(void);
        int __wrap_answer(void) { return 2; }
        int main(void) { return *strdup(\"x\") == 'x' && calls ? answer() - ANSWER : 9; }";
    let folder =
        folder_of(&[("allocator.c", allocator), ("main.c", main), ("other.c", "int answer(void) { return 3; }")]);
    script(
        &folder,
        &[
            "cc -O2 -flto -DANSWER=1 allocator.c main.c",
            "./a.out",
            "cc -O2 -flto -DANSWER=2 allocator.c main.c -Wl,--wrap=answer",
            "./a.out",
            "cc -O2 -flto -DANSWER=3 -c allocator.c main.c other.c",
            "objcopy --weaken-symbol=answer allocator.o",
            "cc allocator.o main.o other.o",
            "./a.out",
        ],
    );
}

/// Links a program with some words, and gives its exit status.
fn status_of(folder: &TempDir, words: &str) -> i32 {
    script(folder, &[&format!("cc -O2 {words}")]);
    attempt(folder.path(), folder.path().join("a.out").to_str().unwrap(), "", &[]).status.code().unwrap()
}

/// `main` gives what `w` does. In `weakN.o`, `strongN.o` and `libN.a` that is N, and only those with 2 have graphs.
fn rivals() -> TempDir {
    let folder = folder_of(&[
        ("main.c", "int w(void); int main(void) { return w(); }"),
        ("empty.c", "int unused;"),
        ("weak1.c", "__attribute__((weak)) int w(void) { return 1; }"),
        ("weak2.c", "__attribute__((weak)) int w(void) { return 2; }"),
        ("strong1.c", "int w(void) { return 1; }"),
        ("strong2.c", "int w(void) { return 2; }"),
        ("three.c", "int three(void) { return 3; }"),
    ]);
    script(&folder, &["cc -O2 -c weak1.c strong1.c", "cc -O2 -flto -c main.c weak2.c strong2.c"]);
    script(&folder, &["ar rcs lib1.a strong1.o", "ar rcs lib2.a strong2.o", "ar rcs libweak.a weak1.o"]);
    folder
}

#[test]
fn joining_keeps_the_order_of_definitions() {
    let folder = rivals();
    script(&folder, &["cc -Os -flto -c weak1.c -o small.o"]);
    for (words, status) in [
        ("main.c weak1.o weak2.c", 1),
        ("main.c weak2.c weak1.o", 2),
        ("main.o small.o weak2.o", 1),
        ("main.c -Wl,weak1.o weak2.c", 1),
        ("main.c libweak.a weak2.c", 1),
        ("empty.c lib1.a main.c lib2.a", 2),
        ("empty.c lib2.a main.c lib1.a", 1),
    ] {
        assert_eq!(status_of(&folder, words), status, "{words}");
    }
    // An input that has no bearing on the others does not part them.
    script(&folder, &["cc -c three.c", "cc main.o three.o strong2.o"]);
    assert!(!symbols(&folder, "a.out").contains(" w\n"));
}

#[test]
fn joining_keeps_the_order_of_constructors_and_sections() {
    let part = |number: u32| {
        format!(
            "extern int seen; __attribute__((constructor)) static void start(void) {{ seen = seen * 4 + {number}; }}
            __attribute__((section(\"table\"), used)) static const int entry = {number};"
        )
    };
    let main = "int seen; extern const int __start_table[];
        int main(void) { const int *it = __start_table; return seen == it[0] * 16 + it[1] * 4 + it[2] ? seen : 0; }";
    let folder = folder_of(&[("1.c", &part(1)), ("2.c", &part(2)), ("3.c", &part(3)), ("main.c", main)]);
    script(&folder, &["cc -c 2.c", "cc -O2 -flto -c 1.c 3.c"]);
    for words in ["main.c 1.c 2.o 3.c", "1.o 2.o 3.o main.c"] {
        assert_eq!(status_of(&folder, words), 16 + 2 * 4 + 3, "{words}");
    }
}

#[test]
fn a_member_does_not_displace_that_of_an_earlier_library() {
    let folder = rivals();
    for (name, text) in [
        ("libscript.so", "INPUT(lib1.a)"),
        ("number.c", "int atoi(const char *); int main(void) { return atoi(\"7\"); }"),
        ("atoi.c", "int atoi(const char *text) { return 99; }"),
    ] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    script(&folder, &["cc -O2 -flto -c atoi.c", "ar rcs libatoi.a atoi.o", "ar rcs libmain.a main.o"]);
    for earlier in ["-Wl,lib1.a", "-L. -Wl,-l1", "-Xlinker lib1.a", "-Wl,-L,. -l1", "-L. -lscript"] {
        assert_eq!(status_of(&folder, &format!("main.o {earlier} lib2.a")), 1, "{earlier}");
    }
    assert_eq!(status_of(&folder, "-Wl,--start-group lib1.a libmain.a -Wl,--end-group lib2.a"), 1);
    assert_eq!(status_of(&folder, "number.c -lc libatoi.a"), 7);
}

#[test]
fn the_linker_may_replace_a_definition() {
    let folder = rivals();
    fs::write(folder.path().join("set.ld"), "w /* replaced */ = three;").unwrap();
    fs::write(folder.path().join("outer.ld"), "INCLUDE set.ld").unwrap();
    for option in ["-Wl,--defsym=w=three", "set.ld", "-Wl,outer.ld"] {
        assert_eq!(status_of(&folder, &format!("-flto main.c strong2.c three.c {option}")), 3, "{option}");
    }
    for option in ["-Wl,--allow-multiple-definition", "-z muldefs"] {
        assert_eq!(status_of(&folder, &format!("strong1.o main.c strong2.c {option}")), 1, "{option}");
    }
}

#[test]
fn plain_sources_that_conflict_are_compiled_apart() {
    let main = "extern char blob[]; char *volatile p = blob; int main(void) { return !p; }";
    let folder = folder_of(&[("a.c", "void blob(void) {}"), ("b.c", main)]);
    let (status, said) = failure(&folder, "cc -O2 a.c b.c");
    assert!(status == Some(0) && said.contains("warning: b.c:1:13: 'blob'") && said.contains("a.c:1:6"), "{said}");
    script(&folder, &["./a.out", "cc --emit=graph a.c"]);
    let (status, said) = failure(&folder, "cc a.weir b.c");
    assert!(status == Some(1) && said.contains("error: b.c:1:13: 'blob'"), "{said}");
}

#[test]
fn a_conflict_is_reported_with_both_places() {
    let cases = [
        ("int x = 1;", "int x = 2;", "error: b.c:2:5: 'x' is defined here, but defined too at a.c:1:5"),
        (
            "double x;",
            "extern int x; int *p = &x;",
            "error: b.c:2:12: 'x' is declared as 'int' here, but defined as 'double' at a.c:1:8",
        ),
        (
            "int x[4];",
            "extern int x[8]; int *p = x;",
            "error: b.c:2:12: 'x' is declared as 'int[8]' here, but defined as 'int[4]'",
        ),
        (
            "int f;",
            "int f(void), (*p)(void) = f;",
            "error: b.c:2:5: 'f' is declared as 'int ()' here, but defined as 'int' at a.c:1:5",
        ),
        (
            "int f(long x) { return x; }",
            "int f(int); int g(void) { return f(1); }",
            "'int (int)' here, but defined as 'int (long)'",
        ),
        (
            "struct s { int a; float b; } x;",
            "extern struct s { int a, b; } x; void *p = &x;",
            "{ int a; float b; } of 8 bytes' at a.c:1:30",
        ),
        (
            "int f(int x) { return x; }",
            "int f(); int g(void) { return f(1, 2); }",
            "warning: b.c:2:31: 'f' is called as 'int (int, int)' here",
        ),
        (
            "unsigned x;",
            "extern int x; int *p = &x;",
            "warning: b.c:2:12: 'x' is declared as 'int' here, but defined as 'unsigned int'",
        ),
    ];
    for (a, b, message) in cases {
        let folder = folder_of(&[("a.c", a), ("b.c", &format!("int main(void) {{ return 0; }}\n{b}"))]);
        for words in ["cc -flto a.c b.c -o out", "cc --emit=graph a.c b.c -o out"] {
            let (status, said) = failure(&folder, words);
            assert!(said.contains(message), "{a} {b}: {said}");
            assert_eq!(
                (status == Some(0), folder.path().join("out").exists()),
                (message.starts_with('w'), status == Some(0))
            );
        }
    }
    // Objects that link without their graphs link with them.
    let folder = folder_of(&[("a.c", "long x;"), ("b.c", "extern int x; int main(void) { return x; }")]);
    script(&folder, &["cc -O2 -flto -c a.c b.c", "cc -fno-lto a.c b.c"]);
    let (status, said) = failure(&folder, "run a.o b.o");
    assert!(status == Some(0) && said.contains("warning: b.c:1:12: 'x' is declared as 'int'"), "{said}");
}

#[test]
fn declarations_that_agree_on_one_target_only_rule_out_the_others() {
    let folder = folder_of(&[("a.c", "long long x;"), ("b.c", "extern long x; int main(void) { return x; }")]);
    script(&folder, &["cc --emit=graph a.c b.c -o both.weir", "run both.weir"]);
    let (status, said) = failure(&folder, "cc -c --target=avr both.weir");
    assert!(
        status == Some(1) && said.contains("b.c:1:13: this cannot be bound to avr: 'x' is declared as 'long' here"),
        "{said}"
    );
}

#[test]
fn assembly_still_finds_what_it_names() {
    let own = |name: &str, value| {
        format!(
            "__attribute__((used)) static char byte = {value};
            char {name}(void) {{ char it; __asm__(\"lds %0, byte\" : \"=r\"(it)); return it; }}"
        )
    };
    let main = "char one(void), two(void), three = 3;
        int main(void) { char it; __asm__(\"lds %0, three\" : \"=r\"(it)); return one() + two() - it; }";
    let folder = folder_of(&[("one.c", &own("one", 1)), ("two.c", &own("two", 2)), ("main.c", main)]);
    script(&folder, &["run --target=avr -flto one.c two.c main.c"]);
    let (_, said) = failure(&folder, "cc --target=avr --emit=graph one.c two.c -o both.weir");
    assert!(said.contains("two.c:1:35: 'byte' is static and named by assembly here"), "{said}");
}
