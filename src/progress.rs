//! Shows how far a long command has come: a bar on a terminal, and otherwise a line for each step.

use std::cell::Cell;
use std::io::IsTerminal;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

pub(crate) struct Progress {
    /// A hidden one shows nothing.
    bar: Option<ProgressBar>,
    /// The phase's name, the steps that have begun, and all its steps.
    phase: Cell<(&'static str, usize, usize)>,
}

impl Progress {
    pub(crate) fn new() -> Progress {
        let style = ProgressStyle::with_template("{prefix:>9} [{bar:30}] {pos}/{len} {elapsed} {wide_msg}");
        let style = style.expect("the template is well formed").progress_chars("=> ");
        let bar = || ProgressBar::new(0).with_style(style).with_finish(ProgressFinish::AndClear);
        Progress { bar: std::io::stderr().is_terminal().then(bar), phase: Cell::new(("", 0, 0)) }
    }

    pub(crate) fn silent() -> Progress {
        Progress { bar: Some(ProgressBar::hidden()), phase: Cell::new(("", 0, 0)) }
    }

    pub(crate) fn begin(&self, phase: &'static str, steps: usize) {
        self.phase.set((phase, 0, steps));
        if let Some(bar) = &self.bar {
            bar.set_prefix(phase);
            bar.set_length(steps as u64);
        }
    }

    /// Says what the step that now begins works on.
    pub(crate) fn step(&self, subject: &str) {
        let (phase, done, steps) = self.phase.get();
        self.phase.set((phase, done + 1, steps));
        match &self.bar {
            Some(bar) => {
                bar.set_position(done as u64);
                bar.set_message(subject.to_owned());
            }
            None => say!("weir: {phase} {}/{steps}: {subject}", done + 1),
        }
    }

    /// Takes the bar away during work that may print.
    pub(crate) fn aside<T>(&self, work: impl FnOnce() -> T) -> T {
        match &self.bar {
            Some(bar) => bar.suspend(work),
            None => work(),
        }
    }
}
