//! Counts what a run did in one function, so that a cost model can price it afterwards.

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use crate::{Function, NodeId, RegionId};

/// How many of a test's last outcomes its predictor looks at.
const HISTORY_BITS: u32 = 8;

#[derive(Clone, Debug)]
pub struct Tally {
    /// How often each region began.
    pub regions: IndexVec<RegionId, u64>,
    /// By gamma or theta, if it ran.
    pub tests: FxHashMap<NodeId, Test>,
    /// By `Copy` or `Fill`, if it ran.
    pub bytes: FxHashMap<NodeId, u64>,
}

/// The outcomes of a gamma's selector or a theta's `repeat`.
#[derive(Clone, Debug, Default)]
pub struct Test {
    /// How often it was false, and true. Any arm but the first counts as true.
    pub outcomes: [u64; 2],
    /// Those among them that followed from the path, as those of an auxiliary predicate do.
    pub foregone: [u64; 2],
    /// How many of the others a predictor missed that, for each history, expects what it saw twice in a row.
    pub misses: u64,
    history: usize,
    /// For each history, the arm that is expected and whether it was right the last time.
    guesses: Vec<(u32, bool)>,
}

impl Tally {
    pub(super) fn new(function: &Function) -> Tally {
        let regions = function.regions.iter().map(|_| 0).collect();
        Tally { regions, tests: FxHashMap::default(), bytes: FxHashMap::default() }
    }

    pub(super) fn test(&mut self, node: NodeId, arm: u32, is_foregone: bool) {
        let (test, outcome) = (self.tests.entry(node).or_default(), usize::from(arm > 0));
        test.outcomes[outcome] += 1;
        if is_foregone {
            test.foregone[outcome] += 1;
            return;
        }
        test.guesses.resize(1 << HISTORY_BITS, (0, false));
        let guess = &mut test.guesses[test.history];
        test.misses += u64::from(guess.0 != arm);
        *guess = if guess.0 == arm || guess.1 { (guess.0, guess.0 == arm) } else { (arm, false) };
        test.history = (test.history << 1 ^ arm as usize) % (1 << HISTORY_BITS);
    }
}
