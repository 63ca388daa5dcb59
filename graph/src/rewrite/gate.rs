//! The names of the rewrites, and the gate at which `-fno-rule` and `-fopt-limit` stop them.

use std::sync::Mutex;

macro_rules! passes {
    ($($pass:ident $name:literal,)*) => {
        /// The rewrites that are not lines of [`rules`](super::rules).
        #[derive(Clone, Copy)]
        pub(super) enum Pass { $($pass),* }
        const PASS_NAMES: &[&str] = &[$($name),*];
    };
}

passes! {
    Fold "fold",
    Facts "facts",
    Carries "carries",
    LoopInvariants "loop_invariants",
    NumberValues "number_values",
    ForwardLoads "forward_loads",
    FoldLoads "fold_loads",
    SmallCopies "small_copies",
    DivideByConstant "divide_by_constant",
    SimplifyGammas "simplify_gammas",
    SimplifyThetas "simplify_thetas",
    FuseGammas "fuse_gammas",
    Inline "inline",
    SplitAggregates "split_aggregates",
    ShrinkRecords "shrink_records",
    DeadStores "dead_stores",
    RotateLoops "rotate_loops",
    MergeRangeTests "merge_range_tests",
    HoistInvariants "hoist_invariants",
    ShareArguments "share_arguments",
    FactorArms "factor_arms",
    JoinStores "join_stores",
    DelaySteps "delay_steps",
    CopyPastFlags "copy_past_flags",
    SettleTests "settle_tests",
    CarryScalars "carry_scalars",
    CloseLoops "close_loops",
    UnswitchLoops "unswitch_loops",
    RegroupSums "regroup_sums",
    UnrollLoops "unroll_loops",
    VectorizeLoops "vectorize_loops",
    VectorizeRuns "vectorize_runs",
    ReduceInduction "reduce_induction",
    AdvanceSteps "advance_steps",
    NarrowValues "narrow_values",
    LatestLast "latest_last",
    PairAccesses "pair_accesses",
}

/// Whether `-fno-rule` knows this name.
pub fn is_rule_name(name: &str) -> bool {
    PASS_NAMES.contains(&name) || super::pattern::texts().any(|rule| rule.name == name)
}

/// Lets rewrites through: `-fno-rule` shuts it for some, and `-fopt-limit` for all after so many.
#[derive(Debug, Default)]
pub struct Gate {
    disabled: Vec<String>,
    limit: Option<Mutex<Limit>>,
}

#[derive(Debug)]
struct Limit {
    left: u64,
    /// The rewrites that were let through, in order.
    passed: Vec<&'static str>,
}

impl Gate {
    pub fn new(disabled: Vec<String>, limit: Option<u64>) -> Gate {
        Gate { disabled, limit: limit.map(|left| Mutex::new(Limit { left, passed: Vec::new() })) }
    }

    /// A gate that lets through what this one would from now on, but no more than so many rewrites.
    pub(super) fn shutting_after(&self, count: u64) -> Gate {
        let left = self.limit.as_ref().map_or(u64::MAX, |limit| limit.lock().expect("no rewrite panicked").left);
        Gate::new(self.disabled.clone(), Some(left.min(count)))
    }

    /// Under a limit, the rewrites that were let through.
    pub(super) fn into_passed(self) -> Vec<&'static str> {
        self.limit.map_or(Vec::new(), |limit| limit.into_inner().expect("no rewrite panicked").passed)
    }

    /// Asks to make one rewrite of a pass.
    #[inline]
    pub(super) fn allows(&self, pass: Pass) -> bool {
        self.allows_rule(PASS_NAMES[pass as usize])
    }

    #[inline]
    pub(super) fn allows_rule(&self, name: &'static str) -> bool {
        (self.disabled.is_empty() && self.limit.is_none()) || self.lets_through(name)
    }

    #[cold]
    fn lets_through(&self, name: &'static str) -> bool {
        if self.disabled.iter().any(|it| it == name) {
            return false;
        }
        let Some(limit) = &self.limit else { return true };
        let mut limit = limit.lock().expect("no rewrite panics while it asks");
        let Some(left) = limit.left.checked_sub(1) else { return false };
        limit.left = left;
        limit.passed.push(name);
        true
    }

    /// Under a limit, where it stopped the rewrites.
    pub fn report(&self) -> Option<String> {
        let limit = self.limit.as_ref()?.lock().ok()?;
        Some(match (limit.left, limit.passed.last()) {
            (0, Some(name)) => format!("the last rewrite under -fopt-limit was {name}"),
            (0, None) => "-fopt-limit let no rewrite through".into(),
            (left, _) => format!("-fopt-limit was not reached, by {left} rewrites"),
        })
    }
}
