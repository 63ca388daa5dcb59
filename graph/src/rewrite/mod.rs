//! The rewrites of a bound graph. They see no target: where one has a price, [`Prices`] is handed in.
//!
//! [`simplify`] does most of the work in one walk. Each structural rewrite has a file of its own. All of them take and
//! leave a graph that passes the verifier. [`schedule`] puts them in order.

mod alias;
mod call_graph;
mod clone;
mod constant_tests;
mod dead_nodes;
mod dead_stores;
mod divide;
mod facts;
mod fuse;
mod hoist;
mod inline;
mod pattern;
mod range_tests;
mod rotate;
mod rules;
mod schedule;
mod simplify;
mod split;

use std::sync::Mutex;

pub use call_graph::CallGraph;
pub use inline::Callee;
pub use schedule::{clean, inline, optimize, split};
pub use simplify::Phase;

use crate::{Layout, Module};

/// The names of the rewrites that are not lines of [`rules`].
const PASSES: [&str; 16] = [
    "fold",
    "facts",
    "number_values",
    "forward_loads",
    "fold_loads",
    "small_copies",
    "divide_by_constant",
    "simplify_gammas",
    "simplify_thetas",
    "fuse_gammas",
    "inline",
    "split_aggregates",
    "dead_stores",
    "rotate_loops",
    "merge_range_tests",
    "hoist_invariants",
];

/// Whether `-fno-rule` knows this name.
pub fn is_rule_name(name: &str) -> bool {
    PASSES.contains(&name) || pattern::texts().any(|rule| rule.name == name)
}

/// All that a rewrite knows beyond its function.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// Its functions may have been taken out.
    pub module: &'a Module,
    pub layout: &'a Layout,
    pub prices: &'a Prices,
    pub gate: &'a Gate,
    /// Without this, only what must be inlined is.
    pub optimizing: bool,
    /// Whether the dynamic linker may put another definition in the place of an exported one.
    pub interposable: bool,
}

/// What the rewrites that make code larger may spend. Sizes are in nodes.
#[derive(Clone, Debug)]
pub struct Prices {
    /// The widest integer that the machine handles whole.
    pub word_bits: u8,
    /// The largest growth from inlining a call that runs once for each run of its caller.
    pub inline_growth: u32,
    /// The largest loop test that is copied to rotate a loop.
    pub rotated_test: u32,
    /// Whether a division by a constant is to become a multiplication.
    pub multiply_to_divide: bool,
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
    last: Option<&'static str>,
}

impl Gate {
    pub fn new(disabled: Vec<String>, limit: Option<u64>) -> Gate {
        Gate { disabled, limit: limit.map(|left| Mutex::new(Limit { left, last: None })) }
    }

    /// Asks to make one rewrite.
    pub(crate) fn allows(&self, name: &'static str) -> bool {
        if self.disabled.iter().any(|it| it == name) {
            return false;
        }
        let Some(limit) = &self.limit else { return true };
        let mut limit = limit.lock().expect("no rewrite panics while it asks");
        limit.left.checked_sub(1).map(|left| *limit = Limit { left, last: Some(name) }).is_some()
    }

    /// Under a limit, where it stopped the rewrites.
    pub fn report(&self) -> Option<String> {
        Some(match *self.limit.as_ref()?.lock().ok()? {
            Limit { left: 0, last: Some(name) } => format!("the last rewrite under -fopt-limit was {name}"),
            Limit { left: 0, last: None } => "-fopt-limit let no rewrite through".into(),
            Limit { left, .. } => format!("-fopt-limit was not reached, by {left} rewrites"),
        })
    }
}

impl Context<'_> {
    /// Whether what the module shows of a global is what the program will have.
    fn is_exact(&self, global: crate::GlobalId) -> bool {
        let global = &self.module[global];
        let replaceable = self.interposable
            && global.linkage == crate::Linkage::Exported
            && global.visibility == crate::Visibility::Default;
        global.linkage.is_exact() && !replaceable
    }
}
