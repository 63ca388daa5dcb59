//! What the options say about vectors, and about the floating-point results that those may change.

use weir_graph::rewrite::Vectorizing;
use weir_scheduling::{Goal, Policy};

use super::Options;
use crate::profile::Profiling;

#[derive(Clone, Default)]
pub(super) struct Wishes {
    /// The number after `-O`.
    level: u32,
    /// `-ftree-vectorize` or its opposite, if either was given.
    pub(super) asked: Option<bool>,
    pub(super) reassociates: bool,
    pub(super) assumes_finite: bool,
    /// `-ftrapping-math`: a blend would compute what its condition guards.
    pub(super) may_trap: bool,
    /// Whether `-fchoose` asks for branches that a blend would take away.
    keeps_branches: bool,
}

impl Options {
    /// `name` is what follows `-O`.
    pub(super) fn set_level(&mut self, goal: Goal, name: &str) {
        (self.goal, self.vectors.level) = (goal, name.parse().unwrap_or(if name == "fast" { 3 } else { 1 }));
        if name == "fast" {
            self.set_fast_math(true);
        }
    }

    pub(super) fn set_policy(&mut self, policy: &'static dyn Policy, name: &str) {
        (self.policy, self.vectors.keeps_branches) = (policy, !matches!(name, "auto" | "select"));
    }

    pub(super) fn set_fast_math(&mut self, is_on: bool) {
        (self.c.no_math_errno, self.vectors.reassociates, self.vectors.assumes_finite) = (is_on, is_on, is_on);
    }

    pub(crate) fn vectorizing(&self) -> Option<Vectorizing> {
        let Wishes { level, asked, reassociates, assumes_finite, may_trap, keeps_branches } = self.vectors;
        let is_counting = matches!(self.profiling, Profiling::Generate(_));
        let is_wanted = self.goal != Goal::Nothing && asked.unwrap_or(level >= 2 || self.goal == Goal::Bytes);
        let is_on = is_wanted && self.has_back_end() && !is_counting;
        let blends = !keeps_branches && !may_trap && self.decisions_file.is_none() && self.decisions.is_empty();
        Some(Vectorizing {
            unit: self.target.vector_unit().filter(|_| is_on)?,
            reassociates,
            assumes_finite,
            blends,
            is_lavish: level >= 3,
        })
    }
}
