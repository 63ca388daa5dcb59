//! `-fprofile-generate` and `-fprofile-use`.

use std::fs;

use tempfile::TempDir;

use crate::harness::{WEIR, check, failure, folder_with, repository};

/// Its one data-dependent condition holds half the time: at random, or in turn if there is an argument.
const COIN: &str = r#"#include <stdio.h>
static unsigned char tosses[20000];
__attribute__((noinline)) unsigned score(unsigned sum) {
    for (int i = 0; i < 20000; i++) {
        if (tosses[i] < 50) sum = (sum * 7 ^ i) * 11;
        else sum += i;
    }
    return sum;
}
int main(int count, char **words) {
    unsigned state = 1;
    for (int i = 0; i < 20000; i++) {
        state ^= state << 13, state ^= state >> 17, state ^= state << 5;
        switch (count) {
        case 1: tosses[i] = state % 100; break;
        case 2: tosses[i] = i % 2 * 99; break;
        default: return 3;
        }
    }
    printf("%u\n", score(1));
}
"#;

fn trained(arguments: &str) -> TempDir {
    let folder = folder_with("coin.c", COIN);
    check(folder.path(), WEIR, "cc -O2 -fverify -fprofile-generate coin.c -o counting", &[]);
    run(&folder, arguments);
    folder
}

fn run(folder: &TempDir, arguments: &str) -> String {
    check(folder.path(), folder.path().join("counting").to_str().unwrap(), arguments, &[])
}

fn profile(folder: &TempDir) -> String {
    fs::read_to_string(folder.path().join("weir.profile")).unwrap()
}

/// How often the condition on line 5 failed, held and was mispredicted.
fn counts(folder: &TempDir) -> Vec<u64> {
    let text = profile(folder);
    let line = text.lines().find(|line| line.contains("line = 5,")).unwrap();
    line.split(|it: char| !it.is_ascii_digit()).filter_map(|word| word.parse().ok()).skip(2).collect()
}

fn chosen(folder: &TempDir, flags: &str) -> String {
    let text = check(folder.path(), WEIR, &format!("explain coin.c --json --function=score {flags}"), &[]);
    let json: serde_json::Value = serde_json::from_str(&text).unwrap();
    let decision = json["decisions"].as_array().unwrap().iter().find(|it| it["line"] == 5).unwrap();
    decision["chosen"].as_str().unwrap().to_owned()
}

#[test]
fn a_coin_toss_is_told_from_an_alternation() {
    let (random, alternating) = (trained(""), trained("in-turn"));
    assert!(matches!(counts(&random)[..], [9500..10500, 9500..10500, 9500..10500]), "{:?}", counts(&random));
    assert!(matches!(counts(&alternating)[..], [10000, 10000, 0..50]), "{:?}", counts(&alternating));
    assert_eq!(chosen(&random, "-fprofile-use"), "select");
    assert_eq!(chosen(&alternating, "-fprofile-use"), "branch");
    for level in ["-O0", "-O2", "-Os"] {
        let call = format!("run coin.c {level} -fverify -fprofile-use -Werror");
        assert_eq!(check(random.path(), WEIR, &call, &[]), run(&random, ""));
    }
}

#[test]
fn runs_add_up_even_at_once() {
    let folder = trained("in-turn");
    std::thread::scope(|scope| (0..7).for_each(|_| _ = scope.spawn(|| run(&folder, "in-turn"))));
    assert_eq!(counts(&folder)[..2], [80000, 80000]);
    assert!(profile(&folder).contains("calls = 8\n") && profile(&folder).contains("entries = 8, trips = 160008"));
    assert_eq!(folder.path().read_dir().unwrap().count(), 3);
}

#[test]
fn programs_share_a_profile_and_odd_names_stay_text() {
    let (folder, name) = (trained("in-turn"), "a\"b\\[[function]]\u{1}.c");
    let source = "#include <unistd.h>\n#include <sys/wait.h>\nint main(void) { if (fork()) wait(0); }";
    fs::write(folder.path().join(name), source).unwrap();
    for flag in ["-fprofile-generate", "-fprofile-generate", "-fprofile-use -Werror"] {
        check(folder.path(), WEIR, &format!("run {flag}"), &[name.as_ref()]);
    }
    assert_eq!(counts(&folder)[..2], [10000, 10000]);
    assert!(profile(&folder).contains("calls = 2\n") && profile(&folder).contains("ways = [2, 2]"));
}

#[test]
fn a_stale_profile_gets_a_warning() {
    let folder = trained("in-turn");
    let edit = |source: String| fs::write(folder.path().join("coin.c"), source).unwrap();
    edit(format!("// A comment moves every line.\n{COIN}"));
    assert_eq!(failure(&folder, "cc -O2 -c coin.c -fprofile-use"), (Some(0), String::new()));

    edit(COIN.replace("< 50", "< 60"));
    let warning =
        "weir: warning: coin.c:3:36: the profile 'weir.profile' is stale for 'score', and is not used there\n";
    assert_eq!(failure(&folder, "cc -O2 -c coin.c -fprofile-use"), (Some(0), warning.into()));
    assert_eq!(failure(&folder, "cc -O2 -c coin.c -fprofile-use -Werror").0, Some(1));
    let printed = |flag| check(folder.path(), WEIR, &format!("run coin.c {flag}"), &[]);
    assert_eq!(printed("-fprofile-use"), printed(""));

    // The changed function starts anew, and the other goes on.
    check(folder.path(), WEIR, "run coin.c -fprofile-generate -- in-turn", &[]);
    assert!(counts(&folder)[..2] == [10000, 10000] && profile(&folder).contains("calls = 2\n"));
    assert!(failure(&folder, "cc -c coin.c -fprofile-use=none").1.contains("there is no profile 'none'"));
}

#[test]
fn a_path_may_name_a_folder_that_is_yet_to_be_made() {
    let folder = folder_with("coin.c", COIN);
    check(folder.path(), WEIR, "run coin.c -fprofile-generate=deep/down/ -- in-turn", &[]);
    assert_eq!(chosen(&folder, "-Werror -fprofile-use=deep/down"), "branch");
    assert_eq!(chosen(&folder, "-Werror -fprofile-use=deep/down/weir.profile --target=msp430"), "branch");
}

#[test]
fn a_damaged_profile_is_refused_and_left_alone() {
    let folder = trained("in-turn");
    let whole = profile(&folder);
    for (text, message) in [
        (whole.replace("version = 1", "version = 2"), "weir.profile:1: `version`"),
        (whole.replacen("calls", "cals", 1), "weir.profile:7: `function[0].cals`"),
        (whole.replacen("calls = 1", "calls = -1", 1), "weir.profile:7: `function[0].calls`"),
        (whole[..whole.find("ways").unwrap() + 9].to_owned(), "weir.profile:9: `function.conditionals`"),
    ] {
        fs::write(folder.path().join("weir.profile"), &text).unwrap();
        let (status, printed) = failure(&folder, "cc -O2 -c coin.c -fprofile-use");
        assert!(status == Some(1) && printed.contains(message), "{printed}");
        let (status, printed) = failure(&folder, "run coin.c -fprofile-generate");
        assert!(status == Some(0) && printed.contains("this run is not added"), "{printed}");
        assert_eq!(profile(&folder), text);
    }
}

#[test]
fn a_profile_of_version_1_still_fits() {
    let (folder, stored) = (folder_with("coin.c", COIN), repository().join("tests/formats/version1.profile"));
    fs::copy(stored, folder.path().join("weir.profile")).unwrap();
    assert_eq!(chosen(&folder, "-Werror -fprofile-use"), "branch");
}

#[test]
fn a_hot_call_is_inlined_and_a_cold_one_is_not() {
    let steps = "x = x * 5 + (x >> 3); x ^= x << 7; ".repeat(8);
    let source = format!(
        "unsigned hot(unsigned x) {{ {steps} return x; }} unsigned cold(unsigned x) {{ {steps} return x + 1; }}
        volatile unsigned sink;
        int main(int count, char **words) {{
            for (int i = 0; i < count - 1; i++) sink = cold(sink);
            for (int i = 0; i < 1000; i++) if (sink != 1) if (sink != 2) if (sink == 0) if (sink == 0) sink = hot(sink);
        }}"
    );
    let folder = folder_with("p.c", &source);
    let calls = |flag| {
        let assembly = check(folder.path(), WEIR, &format!("cc -O2 -S -o - p.c {flag}"), &[]);
        ["hot", "cold"].map(|name| assembly.lines().any(|line| line.contains("call") && line.contains(name)))
    };
    check(folder.path(), WEIR, "run p.c -fprofile-generate", &[]);
    assert_eq!((calls(""), calls("-fprofile-use")), ([true, false], [false, true]));
}
