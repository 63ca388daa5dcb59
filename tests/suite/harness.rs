//! Runs weir, the peer compiler and what they build.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::Mutex;

use tempfile::TempDir;
use weir::options::Options;
use weir::pipeline::{self, Product};
use weir::source::{Language, Source};
use weir::stage::{Observer, Stage, View};
use weir_graph::Module;

pub const WEIR: &str = env!("CARGO_BIN_EXE_weir");

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The files of a folder whose names end so, sorted.
pub fn files(folder: &str, ending: &str) -> Vec<PathBuf> {
    let paths = repository().join(folder).read_dir().unwrap().map(|entry| entry.unwrap().path());
    let mut paths: Vec<PathBuf> = paths.filter(|path| path.to_str().unwrap().ends_with(ending)).collect();
    assert!(!paths.is_empty(), "{folder} has no *{ending}");
    paths.sort();
    paths
}

/// Runs a program in a folder, with some words and then some paths.
pub fn attempt(folder: &Path, program: &str, words: &str, paths: &[&Path]) -> Output {
    let started = Command::new(program).current_dir(folder).args(words.split_whitespace()).args(paths).output();
    started.unwrap_or_else(|error| panic!("cannot run {program}: {error}"))
}

/// As [`attempt`], for a run that must succeed. Gives what it printed.
pub fn check(folder: &Path, program: &str, words: &str, paths: &[&Path]) -> String {
    let output = attempt(folder, program, words, paths);
    assert!(
        output.status.success(),
        "{program} {words} {paths:?}: {}\n{}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

/// Compiles a source in this process, and gives what `look` makes of each function at a stage.
pub fn observe<T: Send>(source: &str, flags: &str, stage: Stage, look: impl Fn(&Module, View) -> T + Sync) -> Vec<T> {
    struct Watcher<F, T>(Stage, F, Mutex<Vec<T>>);
    impl<T: Send, F: Fn(&Module, View) -> T + Sync> Observer for Watcher<F, T> {
        fn wants(&self, stage: Stage) -> bool {
            stage == self.0
        }
        fn begin(&self, _: Stage, _: &Module) {}
        fn see(&self, _: Stage, module: &Module, view: View) {
            self.2.lock().unwrap().push(self.1(module, view));
        }
    }
    let mut options = Options::default();
    flags.split_whitespace().for_each(|flag| assert!(options.accept(flag, &mut std::iter::empty()).unwrap()));
    let source = Source { path: "test.c".into(), text: source.into(), language: Language::C };
    let (unit, watcher) =
        (source.translate(&options).result.ok().unwrap(), Watcher(stage, look, Mutex::new(Vec::new())));
    pipeline::compile(unit.module, unit.flows, &options, Product::Object, &watcher).unwrap();
    watcher.2.into_inner().unwrap()
}

/// A new folder with one file in it.
pub fn folder_with(name: &str, source: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), source).unwrap();
    folder
}

/// Runs weir, and gives its status and its messages.
pub fn failure(folder: &TempDir, words: &str) -> (Option<i32>, String) {
    let output = attempt(folder.path(), WEIR, words, &[]);
    (output.status.code(), String::from_utf8(output.stderr).unwrap())
}

/// The seeds of a random test, unless `WEIR_SEEDS=FIRST..LAST` names others.
pub fn seeds(usual: std::ops::Range<u64>) -> std::ops::Range<u64> {
    let Ok(range) = std::env::var("WEIR_SEEDS") else { return usual };
    let (first, last) = range.split_once("..").expect("WEIR_SEEDS is FIRST..LAST");
    first.parse().unwrap()..last.parse().unwrap()
}
