//! The rewrites of a bound graph. They see no target: where one has a price, [`Prices`] is handed in.
//!
//! [`simplify`] does most of the work in one walk. Each structural rewrite has a file of its own. All of them take and
//! leave a graph that passes the verifier. [`schedule`] puts them in order.

mod alias;
mod arguments;
mod call_graph;
mod call_writes;
mod callee;
mod carry;
mod clone;
mod closed_forms;
mod constant_operands;
mod constant_tests;
mod counters;
mod dead_nodes;
mod dead_stores;
mod divide;
mod factor;
mod facts;
mod fields;
mod flags;
mod fuse;
mod gate;
mod hoist;
mod induction;
mod inline;
mod join_stores;
mod laps;
mod latest_last;
mod narrow;
mod neighbours;
mod object_sizes;
mod pattern;
mod peel;
mod range_tests;
mod ranges;
mod regroup;
mod replay;
mod rotate;
mod rules;
mod schedule;
mod settle;
mod simplify;
mod size;
mod split;
mod statics;
mod steps;
mod unroll;
mod unswitch;
mod vectorize;

pub use arguments::share_arguments;
pub use call_graph::CallGraph;
pub use call_writes::CallWrites;
pub use callee::Callee;
pub use fields::{FieldMove, FieldPremises, MemberArrays, RecordOutcome, RecordReport, shrink_records};
pub use gate::{Gate, is_rule_name};
pub use replay::Watcher;
pub use schedule::{clean, inline, optimize, split};
pub use simplify::Phase;
pub use statics::Statics;
pub use vectorize::Vectorizing;

use crate::{Layout, Module};
use gate::Pass;

/// All that a rewrite knows beyond its function.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// Its functions may have been taken out.
    pub module: &'a Module,
    pub layout: &'a Layout,
    pub prices: &'a Prices,
    pub gate: &'a Gate,
    pub watcher: Option<&'a dyn Watcher>,
    pub statics: &'a Statics,
    pub call_writes: &'a CallWrites,
    /// Without this, only what must be inlined is.
    pub optimizing: bool,
    /// Whether the dynamic linker may put another definition in the place of an exported one.
    pub interposable: bool,
}

/// What the rewrites that make code larger may spend. Sizes are in instructions, roughly.
#[derive(Clone, Debug)]
pub struct Prices {
    /// The widest integer that the machine handles whole.
    pub word_bits: u8,
    /// The largest growth from inlining a call that runs once for each run of its caller.
    pub inline_growth: u32,
    /// The largest loop test that is copied to rotate a loop.
    pub rotated_test: u32,
    /// Whether a shift costs the same for any distance.
    pub has_barrel_shifter: bool,
    /// Whether a division by a constant is to become a multiplication.
    pub multiply_to_divide: bool,
    /// Whether an access adds a scaled index to its pointer at no cost.
    pub indexes_freely: bool,
    /// Whether two accesses of neighbouring words can be one instruction.
    pub pairs_accesses: bool,
    /// Whether bytes count, and not cycles.
    pub for_size: bool,
    /// Whether instructions run one after the other, so that each one that a loop is spared is time saved.
    pub is_in_order: bool,
    /// The width of one register, which may be less than `word_bits`.
    pub register_bits: u8,
    /// How many registers values can have.
    pub registers: u8,
    /// The offsets from a pointer that an access takes for nothing are below this.
    pub displacement: u64,
    /// The largest that a loop may become by being unrolled in full.
    pub unrolled_size: u32,
    /// The largest loop that is copied to take a test out of it.
    pub unswitched_size: u32,
    /// Present if vectors are to be made.
    pub vectors: Option<Vectorizing>,
}

impl Prices {
    /// How many registers a value takes.
    fn words(&self, ty: crate::Ty) -> u32 {
        ty.bits().div_ceil(self.register_bits.into()).max(1)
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
