//! `weir-cc` as a build system meets it: options, output files and exit statuses.

use std::fs;
use std::process::{Command, Output};

use tempfile::TempDir;

fn project() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("my headers")).unwrap();
    fs::write(folder.path().join("my headers/value.h"), "#define VALUE (BASE + 2)\n").unwrap();
    fs::write(folder.path().join("main.c"), "#include <value.h>\nint main(void) { return VALUE; }\n").unwrap();
    fs::write(folder.path().join("flags"), "-I 'my headers' -DBASE=40").unwrap();
    folder
}

fn run(folder: &TempDir, arguments: &str) -> Output {
    Command::new(env!("CARGO_BIN_EXE_weir-cc")).current_dir(folder).args(arguments.split_whitespace()).output().unwrap()
}

fn succeed(folder: &TempDir, arguments: &str) -> String {
    let output = run(folder, arguments);
    assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn preprocessed_text_and_rules() {
    let folder = project();
    assert_eq!(succeed(&folder, "@flags -E -P main.c"), "int main(void) { return (40 + 2); }\n");
    assert!(succeed(&folder, "@flags -E -dM -UBASE -D F(x)=x main.c").contains("#define F(x) x\n"));
    assert_eq!(
        succeed(&folder, "@flags -MM -MP main.c"),
        "main.o: main.c \\\n my\\ headers/value.h\nmy\\ headers/value.h:\n"
    );
}

#[test]
fn each_step_feeds_the_next() {
    let folder = project();
    succeed(&folder, "@flags -E -MMD -MF rule -MT all main.c -o main.i");
    assert!(fs::read_to_string(folder.path().join("rule")).unwrap().starts_with("all: main.c"));
    succeed(&folder, "-c -O2 -g -Wall -funroll-loops -std=c99 main.i");
    succeed(&folder, "main.o -lm -o program");
    assert_eq!(Command::new(folder.path().join("program")).status().unwrap().code(), Some(42));
}

#[test]
fn wrong_calls_have_the_status_2() {
    let folder = project();
    let calls =
        ["", "-fnonsense main.c", "main.c -o", "-std=c77 main.c", "-fchoose=maybe main.c", "--target=vax main.c"];
    for call in calls.into_iter().chain(["main.cpp", "-c main.c main.c -o both.o", "@flags main.c -o main.c"]) {
        assert_eq!(run(&folder, call).status.code(), Some(2), "{call}");
    }
}

#[test]
fn no_option_that_changes_meaning_is_ignored() {
    let folder = project();
    succeed(&folder, "@flags -fsigned-bitfields -fno-unroll-loops -fno-fast-math -fsyntax-only main.c");
    for flag in ["-m32", "-fsingle-precision-constant", "-fno-dollars-in-identifiers", "-fstack-clash-protection"] {
        let output = run(&folder, &format!("@flags {flag} -fsyntax-only main.c"));
        assert!(
            output.status.code() == Some(2) && String::from_utf8_lossy(&output.stderr).contains("not support"),
            "{flag}"
        );
    }
}

#[test]
fn a_failure_leaves_the_old_output_alone() {
    let folder = project();
    fs::write(folder.path().join("main.o"), "old").unwrap();
    for call in ["-c main.c", "-c absent.c -o main.o", "@flags -c main.c -o absent/main.o"] {
        assert_eq!(run(&folder, call).status.code(), Some(1), "{call}");
    }
    assert_eq!(fs::read(folder.path().join("main.o")).unwrap(), b"old");
}

/// Runs a script in which `$CC` is weir, and gives what it printed.
fn script(folder: &TempDir, text: &str) -> String {
    let mut shell = Command::new("sh");
    let output =
        shell.current_dir(folder).env("CC", env!("CARGO_BIN_EXE_weir-cc")).args(["-ec", text]).output().unwrap();
    assert!(output.status.success(), "{text}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

#[test]
fn probes_for_options_get_true_answers() {
    let folder = project();
    let unknown = "-finline-bogus -ftree-bogus -flto-bogus -fdiagnostics-foo -ffp-contract=bogus -Wall=3 -Wno-error=foo \
        -mtune=bogus -march=bogus -gdwarf-9 -ftls-model=bogus -emit-llvm -MG";
    for flag in unknown.split(' ') {
        assert_eq!(run(&folder, &format!("@flags {flag} -fsyntax-only main.c")).status.code(), Some(2), "{flag}");
    }
    let known = "-fno-gnu89-inline -mcmodel=small -grecord-gcc-switches -gno-record-gcc-switches -gno-split-dwarf \
        -gcolumn-info -fvisibility-inlines-hidden -shared-libgcc --std=c11 --pedantic --verbose -mtune=generic -march=k8 \
        -finline-limit=9 -fdiagnostics-color=never -Wformat=2 -u main -umain --static";
    succeed(&folder, &format!("@flags {known} main.c"));
    let listed = script(&folder, "gcc --help=optimizers; gcc --help=common");
    let names =
        listed.lines().filter_map(|line| line.split_whitespace().next()).filter(|it| !it.contains(['=', '[', '<']));
    let tuning =
        names.filter(|it| weir_graph::is_listed("-ftree-* -finline* -fipa-* -fsched* -fdiagnostics-* -flto*", it));
    succeed(&folder, &format!("@flags -fsyntax-only main.c {}", tuning.collect::<Vec<_>>().join(" ")));
}

#[test]
fn options_take_things_out_of_the_code() {
    let folder = project();
    let source = "int g(int); static int small(int x) { return x + 1; } _Thread_local int own;
        int tail(int x) { return g(small(x)); } int read(void) { return own; }
        int leaf(int x) { volatile int local = x; return local; }
        int pick(int x) { switch (x) { case 0: g(9); case 1: g(3); case 2: g(7); case 3: g(1); case 4: g(5); case 5: g(2); } return 0; }";
    fs::write(folder.path().join("a.c"), source).unwrap();
    let text = |flags: &str| succeed(&folder, &format!("-O2 -fPIC -S -o - a.c {flags}")).replace('\t', " ");
    let plain = text("");
    for (flags, sign) in [
        ("-fno-optimize-sibling-calls", "jmp g"),
        ("-fno-jump-tables", "jmp *"),
        ("-fno-inline", "small:"),
        ("-fno-asynchronous-unwind-tables -fno-unwind-tables", ".cfi"),
        ("-ftls-model=initial-exec", "__tls_get_addr"),
        ("-mno-red-zone", ", -"),
    ] {
        assert_ne!(text(flags).contains(sign), plain.contains(sign), "{flags}: {plain}");
    }
    assert_eq!(text("-fno-inline -finline -fno-asynchronous-unwind-tables -funwind-tables"), plain);
    assert!(!script(&folder, "$CC -c -fno-asynchronous-unwind-tables a.c; readelf -S a.o").contains("eh_frame"));
}

#[test]
fn headers_are_found_as_gcc_finds_them() {
    script(
        &project(),
        "CPATH='absent:my headers' $CC -DBASE=1 -c main.c
        C_INCLUDE_PATH='my headers' $CC -DBASE=1 -c main.c
        $CC --sysroot=. '-I=/my headers' -DBASE=1 -c main.c
        $CC --sysroot=. -isystem '$SYSROOT/my headers' -DBASE=1 -c main.c
        echo '#include <stddef.h>' | $CC -nostdinc -isystem $($CC -print-file-name=include) -fsyntax-only -",
    );
}

#[test]
fn the_preprocessor_has_its_rarer_options() {
    let folder = project();
    fs::write(folder.path().join("m.h"), "#define M(x) x + 1\ndropped\n#undef N\n").unwrap();
    assert_eq!(script(&folder, "echo 'M(2)' | $CC -E -P -imacros m.h -").trim(), "2 + 1");
    assert_eq!(script(&folder, "echo __x86_64__ __GNUC__ __STDC__ | $CC -E -P -undef -"), "__x86_64__ __GNUC__ 1\n");
    assert_eq!(script(&folder, "echo __GNUC__ | $CC -E -P -fpreprocessed -"), "__GNUC__\n");
    assert!(succeed(&folder, "-E -P -dD m.h").ends_with("\n#define M(x) x + 1\ndropped\n#undef N\n"));
    assert_eq!(succeed(&folder, "-MM -MG main.c"), "main.o: main.c \\\n value.h\n");
}

#[test]
fn a_precompiled_header_is_only_checked() {
    script(
        &project(),
        "echo 'int f(void);' > h.h; $CC h.h; test -s h.h.gch; $CC -x c-header h.h -o other.gch; test -s other.gch
        $CC @flags -include h.h -c main.c; echo 'int f(' > h.h; ! $CC h.h -o bad.gch; test ! -e bad.gch",
    );
}

#[test]
fn outputs_and_messages_go_where_the_shell_says() {
    let folder = project();
    let text = "{ echo first; for to in /dev/stdout /dev/fd/1; do echo x | $CC -E -P - -o $to; done; echo last; } > log
        echo y | $CC -E -P - -o /proc/self/fd/5 5>> log; cat log
        echo 'int f(void) { return g(); }' | $CC -c - -o a.o 2> /dev/full";
    assert_eq!(script(&folder, text), "first\nx\nx\nlast\ny\n");
}

#[test]
fn links_keep_their_names() {
    let folder = project();
    assert!(
        script(&folder, "$CC @flags main.c -Wl,--dependency-file=rule -o program; cat rule").starts_with("program:")
    );
    assert!(script(&folder, "$CC @flags main.c -export-dynamic; nm -D a.out").contains("T main"));
    script(&folder, "mkdir bin; ln -s $CC bin/cc; PATH=$PWD/bin:$PATH cc @flags main.c");
    script(&folder, "for tool in gcc ld; do ln -s $(command -v $tool) bin; done; PATH=$PWD/bin cc @flags main.c");
    let latin = r"name=$(printf 'caf\351'); mv 'my headers' $name; mv main.c $name.c
        $CC -I$name -DBASE=1 -MMD -c $name.c; grep -qa $name/value.h $name.d; $CC $name.o -o $name.out; test -x $name.out";
    script(&folder, &format!("export LC_ALL=C; {latin}"));
}

#[test]
fn assembly_has_lines_and_earlier_stops() {
    let folder = project();
    for name in ["a.s", "b.S"] {
        fs::write(folder.path().join(name), ".text\nf: nop\n").unwrap();
        for target in ["x86_64", "riscv32", "avr", "msp430"] {
            let text = format!(
                "$CC --target={target} -g -fdebug-prefix-map=/a=/b -c {name} -o a.o; llvm-dwarfdump-19 --debug-line a.o"
            );
            assert!(script(&folder, &text).contains(name), "{name} for {target}");
        }
    }
    assert!(script(&folder, "$CC -fsyntax-only b.S; test ! -e b.o; $CC -S -Dnop=ret b.S").contains("f: ret"));
}
