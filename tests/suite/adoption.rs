//! What someone else's build asks of a compiler: warnings, C23, answers to questions, and files as people save them.

use std::fs;
use std::io::{Read, Write};
use std::process::{Command, Stdio};

use crate::harness::{WEIR, attempt, check, failure, files, folder_with, repository, seeds};

/// The lines of `source` on which these options give a warning or an error, and the exit status.
fn warned(source: &str, options: &str) -> (Vec<u32>, Option<i32>) {
    let (status, messages) = failure(&folder_with("a.c", source), &format!("cc -fsyntax-only a.c {options}"));
    let places = messages.lines().filter_map(|line| line.trim_start().strip_prefix("--> a.c:"));
    let mut lines: Vec<u32> = places.map(|place| place.split(':').next().unwrap().parse().unwrap()).collect();
    lines.sort_unstable();
    lines.dedup();
    (lines, status)
}

/// Just the lines that say so are warned of, by weir as by gcc.
#[test]
fn warnings_are_those_of_gcc() {
    let path = repository().join("tests/adoption/warnings.c");
    let source = fs::read_to_string(&path).unwrap();
    let marked: Vec<u32> = (1..).zip(source.lines()).filter(|it| it.1.ends_with("// warns")).map(|it| it.0).collect();
    let options = "-Wall -Wunused-parameter -Wformat-security";
    assert_eq!(warned(&source, options), (marked.clone(), Some(0)));
    let output = attempt(repository(), "gcc", &format!("-c -o /dev/null {options}"), &[&path]);
    let messages = String::from_utf8(output.stderr).unwrap();
    let mut lines: Vec<u32> = messages
        .lines()
        .filter(|it| it.contains(": warning:"))
        .map(|it| it.split(':').nth(1).unwrap().parse().unwrap())
        .collect();
    lines.sort_unstable();
    lines.dedup();
    assert_eq!(lines, marked);
}

#[test]
fn options_choose_warnings_and_errors() {
    let source = "int f(void) {\nint unused;\nreturn g();\n}\n";
    for (options, lines, status) in [
        ("", &[3][..], 0),
        ("-Wall", &[2, 3], 0),
        ("-Wno-unused-variable -Wall", &[3], 0),
        ("-Wall -Wno-implicit -Werror", &[2], 1),
        ("-Werror -Wno-error=implicit-function-declaration", &[3], 0),
        ("-Werror=unused-variable", &[2, 3], 1),
        ("-Wall -Werror -w", &[], 0),
        ("-Wno-such-thing -Wshadow -Wformat=2", &[3], 0),
        ("-Wsuch-thing", &[], 2),
        ("-Wall -pedantic-errors", &[2, 3], 1),
        ("-Wall -pedantic-errors -Wno-implicit -Wno-error=deprecated-copy", &[2], 0),
    ] {
        assert_eq!(warned(source, options), (lines.to_vec(), Some(status)), "{options}");
    }
}

#[test]
fn c23_runs() {
    for flags in ["-O0", "-O2", "--target=msp430"] {
        check(repository(), WEIR, &format!("run -std=c23 -Wall -Werror -fverify {flags} tests/adoption/c23.c"), &[]);
    }
    let folder = folder_with("a.c", "int bool, nullptr, constexpr; int f(); int g(void) { return f(1); }");
    check(folder.path(), WEIR, "cc -c a.c", &[]);
    assert_eq!(failure(&folder, "cc -c -std=gnu23 a.c").0, Some(1));
}

#[test]
fn what_gcc_makes_an_error_is_one() {
    for (source, status) in [
        ("constexpr unsigned char c = 300;", 1),
        ("constexpr unsigned c = -1;", 1),
        ("void f(void) { constexpr int i = 1.5; }", 1),
        ("constexpr float f = 0.1;", 1),
        ("constexpr signed char list[] = {1, 200};", 1),
        ("constexpr unsigned char c = 255, list[] = {1, 2}; constexpr float f = 0.5, g = 3; char plain = 300;", 0),
        ("int gone(void) __attribute__((unavailable)); int f(void) { return gone(); }", 1),
        ("static_assert(__has_attribute(unavailable) && !__has_attribute(error) && !__has_attribute(warning));", 0),
    ] {
        assert_eq!(warned(source, "-std=c23").1, Some(status), "{source}");
    }
}

#[test]
fn questions_are_answered() {
    let folder = folder_with("a.c", "#include <own.h>\n__FILE__ OWN\n");
    let ask = |words: &str| check(folder.path(), WEIR, &format!("cc {words}"), &[]);
    assert_eq!(ask("-print-file-name=libc.so"), check(folder.path(), "gcc", "-print-file-name=libc.so", &[]));
    assert!(ask("--print-search-dirs").contains("libraries: ") && ask("-Wl,--version").contains("GNU ld"));
    fs::create_dir_all(folder.path().join("root/usr/include")).unwrap();
    fs::write(folder.path().join("root/usr/include/own.h"), "#define OWN 7\n").unwrap();
    assert_eq!(ask("-E -P --sysroot root -ffile-prefix-map=a=/src/b a.c").trim(), "\"/src/b.c\" 7");
    let messages = failure(&folder, "cc -E -v --sysroot=root a.c").1;
    assert!(messages.contains("#include <...> search starts here:\n root/usr/include\n"), "{messages}");
    assert!(check(folder.path(), WEIR, "completions bash", &[]).contains("explain"));
    assert!(check(folder.path(), WEIR, "manual", &[]).contains(".SH WEIR CC\n"));
}

#[test]
fn source_as_people_save_it_gives_the_same_object() {
    let clean = b"#define TWO \\\n 2\n/* caf */\nconst char *s = \"caf\\351\";\nint f(int x) { return x * TWO; }\n";
    let saved = b"\xef\xbb\xbf#define TWO \\\r\n 2\r\n/* caf\xe9 */\r\nconst char *s = \"caf\xe9\";\r\nint f(int x) { return x * TWO; }";
    let folder = tempfile::tempdir().unwrap();
    let objects = [("plain", &clean[..]), ("mes données", saved)].map(|(name, text)| {
        let inner = folder.path().join(name);
        fs::create_dir(&inner).unwrap();
        fs::write(inner.join("a.c"), text).unwrap();
        check(&inner, WEIR, "cc -O2 -c a.c -o", &[&inner.join("a.o")]);
        fs::read(inner.join("a.o")).unwrap()
    });
    assert!(objects[0] == objects[1]);
    fs::write(folder.path().join("wide.c"), b"\xff\xfei\0n\0t\0").unwrap();
    assert!(failure(&folder, "cc -c wide.c").1.contains("UTF-16"));
}

#[test]
fn a_write_that_fails_leaves_nothing() {
    let folder = folder_with("a.c", "char big[1 << 20] = {1, [(1 << 20) - 1] = 1}; int main(void) { return big[1]; }");
    // Past this size of a file, the system kills the writer.
    let mut limited = Command::new("sh");
    limited.current_dir(&folder).args(["-c", "ulimit -f 64; exec \"$0\" cc -c a.c", WEIR]);
    assert!(!limited.status().unwrap().success());
    assert_eq!(failure(&folder, "cc -c a.c -o /dev/full").0, Some(1));
    assert_eq!(failure(&folder, "cc a.c -labsent").0, Some(1));
    let mut piped = Command::new(WEIR);
    let mut piped =
        piped.current_dir(&folder).args(["cc", "-S", "a.c", "-o", "-"]).stdout(Stdio::piped()).spawn().unwrap();
    drop(piped.stdout.take());
    assert!(piped.wait().unwrap().success());
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[test]
fn the_output_is_the_same_on_any_number_of_threads() {
    let source = repository().join("tests/run/loop_facts.c");
    let assembly = |threads| check(repository(), WEIR, &format!("cc -g -O2 -S -o - -fthreads={threads}"), &[&source]);
    assert!([1, 1, 2, 5].map(assembly).windows(2).all(|pair| pair[0] == pair[1]));
}

/// A named pipe stands in for make. A thread that helps must have taken a token from it, and gives that back.
#[test]
fn threads_keep_to_the_jobserver() {
    let functions = (0..300).map(|number| format!("int f{number}(int x) {{ return x > {number} ? x / 3 : x * x; }}\n"));
    let folder = folder_with("a.c", &functions.collect::<String>());
    check(folder.path(), "mkfifo", "tokens", &[]);
    let pipe = folder.path().join("tokens");
    let mut server = fs::File::options().read(true).write(true).open(&pipe).unwrap();
    let compile = |flags: &str| {
        let mut command = Command::new(WEIR);
        command.current_dir(&folder).args("cc -O2 -S -o - -fthreads=8 -ftime-report a.c".split(' '));
        let output = command.env("MAKEFLAGS", flags).output().unwrap();
        let report = String::from_utf8(output.stderr).unwrap();
        let threads = report.lines().find_map(|line| line.strip_prefix("threads")).unwrap().trim().parse().unwrap();
        (threads, output.stdout)
    };
    let shared = format!("-j3 --jobserver-auth=fifo:{}", pipe.display());
    let alone: (u32, _) = compile(&shared);
    assert_eq!(alone.0, 1);
    assert_eq!(compile("-j3 --jobserver-auth=900,901"), alone);
    server.write_all(b"++").unwrap();
    assert_eq!(compile(&shared), (3, alone.1));
    server.write_all(b".").unwrap();
    let mut left = [0; 8];
    let count = server.read(&mut left).unwrap();
    assert_eq!(&left[..count], b"++.");
}

/// Words of the test programs are dropped, doubled and moved. `tools/soak` tries more seeds.
#[test]
fn damaged_c_is_refused_or_compiled() {
    let (samples, folder) = (files("tests/run", ".c"), tempfile::tempdir().unwrap());
    for seed in seeds(0..60) {
        let random = &mut fastrand::Rng::with_seed(seed);
        let text = fs::read(&samples[random.usize(..samples.len())]).unwrap();
        let mut words: Vec<&[u8]> =
            text.chunk_by(|a, b| a.is_ascii_alphanumeric() && b.is_ascii_alphanumeric()).collect();
        words.dedup_by(|a, b| a == b && **a == *b" ");
        for _ in 0..random.usize(1..4) {
            let (place, other) = (random.usize(..words.len()), words[random.usize(..words.len())]);
            match random.u8(..3) {
                0 => _ = words.remove(place),
                1 => words.insert(place, other),
                _ => words[place] = other,
            }
        }
        fs::write(folder.path().join("a.c"), words.concat()).unwrap();
        let flags = ["-O0", "-O2 -Wall", "-Os -std=gnu23 --target=avr"][seed as usize % 3];
        let output =
            attempt(folder.path(), WEIR, &format!("cc -fverify {flags} -S a.c -I"), &[&repository().join("tests/run")]);
        let messages = String::from_utf8_lossy(&output.stderr);
        assert!(
            matches!(output.status.code(), Some(0 | 1)) && !messages.contains("internal error"),
            "seed {seed}: {messages}"
        );
    }
}
