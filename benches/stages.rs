//! The time of each stage at `-O2`, on `stages.c`. Run it with `cargo bench --bench stages`.
//!
//! The stages after the front end are timed inside the real pipeline, by the clock of `-ftime-report`, so each is given
//! just what it is given in a compilation.

use std::time::Duration;

use criterion::Criterion;
use weir::options::Options;
use weir::pipeline::{self, Product};
use weir::source::{Language, Source};
use weir::stage::Stage;
use weir_frontend::c::{Listing, Unit};

/// Each benchmark, with the first and the last stage that it counts.
const GROUPS: [(&str, Stage, Stage); 7] = [
    ("restructure", Stage::Restructured, Stage::Restructured),
    ("bind", Stage::Bound, Stage::Bound),
    ("simplify", Stage::Simplified, Stage::Optimized),
    ("legalize", Stage::Lowered, Stage::Legalized),
    ("decide", Stage::Sunk, Stage::Placed),
    ("reconstruct", Stage::Reconstructed, Stage::Ordered),
    ("back end", Stage::Selected, Stage::Allocated),
];

fn preprocess(source: &Source, options: &Options) -> Vec<u8> {
    source.preprocess(options, Listing::WithLineMarkers).result.unwrap_or_else(|error| panic!("{error}"))
}

fn translate(source: &Source, options: &Options) -> Unit {
    source.translate(options).result.unwrap_or_else(|error| panic!("{error}"))
}

fn time_between(first: Stage, last: Stage, unit: &Unit, options: &Options) -> Duration {
    let compiled = pipeline::compile(unit.module.clone(), unit.flows.clone(), options, Product::Object, &());
    let times = compiled.expect("the input compiles").times;
    times.into_iter().filter(|(stage, _)| (first..=last).contains(stage)).map(|(_, time)| time).sum()
}

fn run() {
    let mut options = Options::default();
    for flag in ["-O2", "-ftime-report"] {
        assert_eq!(options.accept(flag, &mut std::iter::empty()), Ok(true));
    }
    let source = Source { path: "stages.c".into(), text: include_bytes!("stages.c").into(), language: Language::C };
    let preprocessed =
        Source { path: "stages.i".into(), text: preprocess(&source, &options), language: Language::Preprocessed };
    let unit = translate(&preprocessed, &options);

    let mut criterion = Criterion::default().sample_size(20).configure_from_args();
    criterion.bench_function("preprocess", |bencher| bencher.iter(|| preprocess(&source, &options)));
    criterion.bench_function("parse and check", |bencher| bencher.iter(|| translate(&preprocessed, &options)));
    for (name, first, last) in GROUPS {
        criterion.bench_function(name, |bencher| {
            bencher.iter_custom(|count| (0..count).map(|_| time_between(first, last, &unit, &options)).sum())
        });
    }
    criterion.final_summary();
}

fn main() {
    let thread = std::thread::Builder::new().stack_size(pipeline::STACK_SIZE).spawn(run);
    thread.expect("a thread can start").join().expect("the benchmarks finish");
}
