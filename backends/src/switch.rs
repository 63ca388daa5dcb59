//! Plans the tests for a switch: jump tables for dense runs of cases, bit tests for runs with few targets, and a binary
//! search, balanced by probability, over the rest.

use smallvec::SmallVec;
use weir_graph::Case;
use weir_scheduling::Edge;

use crate::machine::{BlockId, Successor};

/// A table may have this many entries for each case.
const TABLE_SPREAD: i128 = 10;
const SMALL_TABLE_SPREAD: i128 = 3;
/// A table may grow by this many entries to save a subtraction or a range check.
const TABLE_PADDING: i128 = 64;

/// Where control goes after a test.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Next {
    Step(usize),
    Arm(u32),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Test {
    /// Whether the selector is less than this.
    Less(i128),
    /// Whether the selector lies from `low` to `high`.
    Within { low: i128, high: i128 },
    /// Whether bit `selector - low` of the mask is set.
    Bit { low: i128, mask: u64 },
    /// Goes to the arm at `selector - low`. It has no `next`.
    Table { low: i128, arms: Vec<u32> },
}

#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub test: Test,
    /// If the test fails, and if it holds. A step only leads to earlier ones, and only one leads to it.
    pub next: [Next; 2],
    pub probability: f32,
}

pub(crate) struct Switch<'a> {
    /// Sorted and apart.
    pub cases: &'a [Case],
    pub default: u32,
    pub default_is_unreachable: bool,
    /// Of each arm.
    pub probabilities: &'a [f32],
    /// The least and the greatest value that the selector can have.
    pub bounds: (i128, i128),
    /// The width of a bit test's mask.
    pub word_bits: i128,
    pub small: bool,
    /// The fewest cases that get a table.
    pub table_cases: usize,
    /// Up to this many clusters are tested one after another.
    pub chain: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Range,
    Bits,
    Table,
}

#[derive(Clone, Copy)]
struct Cluster<'a> {
    cases: &'a [Case],
    form: Form,
    weight: f32,
}

impl Cluster<'_> {
    fn span(&self) -> (i128, i128) {
        (self.cases[0].low, self.cases[self.cases.len() - 1].high)
    }
}

/// The steps, and where to begin.
pub(crate) fn plan(switch: &Switch) -> (Vec<Step>, Next) {
    let mut cases: Vec<Case> = Vec::with_capacity(switch.cases.len());
    for case in switch.cases.iter().filter(|case| case.arm != switch.default) {
        let case = Case { low: case.low.max(switch.bounds.0), high: case.high.min(switch.bounds.1), ..*case };
        match cases.last_mut() {
            _ if case.low > case.high => {}
            Some(last) if last.arm == case.arm && last.high + 1 == case.low => last.high = case.high,
            _ => cases.push(case),
        }
    }
    let mut shares = vec![0.0; switch.probabilities.len()];
    cases.iter().for_each(|case| shares[case.arm as usize] += 1.0);
    shares.iter_mut().zip(switch.probabilities).for_each(|(share, all)| *share = all.max(1e-6) / f32::max(*share, 1.0));
    let mut planner = Planner { switch, shares, steps: Vec::new() };
    let clusters = planner.clusters(&cases);
    let first = planner.search(&clusters, switch.bounds, switch.probabilities[switch.default as usize]);
    (planner.steps, first)
}

/// The successors of a jump through a table of these arms. `blocks` and `edges` are by arm.
pub(crate) fn table_targets(arms: &[u32], blocks: &[BlockId], edges: &[Edge]) -> SmallVec<[Successor; 2]> {
    let mut distinct: Vec<_> = arms.iter().map(|&arm| (blocks[arm as usize], arm)).collect();
    distinct.sort_unstable();
    distinct.dedup();
    let share = |&(_, arm): &(BlockId, u32)| edges[arm as usize].probability.max(1e-9);
    let total: f32 = distinct.iter().map(share).sum();
    let successor = |arms: &[(BlockId, u32)]| Successor {
        block: arms[0].0,
        probability: arms.iter().map(share).sum::<f32>() / total,
    };
    distinct.chunk_by(|a, b| a.0 == b.0).map(successor).collect()
}

struct Planner<'a> {
    switch: &'a Switch<'a>,
    /// For each arm, the probability of one of its cases.
    shares: Vec<f32>,
    steps: Vec<Step>,
}

impl Planner<'_> {
    fn weight(&self, cases: &[Case]) -> f32 {
        cases.iter().map(|case| self.shares[case.arm as usize]).sum()
    }

    fn clusters<'c>(&self, mut cases: &'c [Case]) -> Vec<Cluster<'c>> {
        let spread = if self.switch.small { SMALL_TABLE_SPREAD } else { TABLE_SPREAD };
        let mut clusters = Vec::new();
        while let Some(first) = cases.first() {
            let is_dense = |(count, case): &(i128, &Case)| case.high - first.low < spread * (count + 3);
            let dense = (1..).zip(cases).take_while(is_dense).count();
            let near = cases.iter().take_while(|case| case.high - first.low < self.switch.word_bits).count();
            let arms = distinct_arms(&cases[..near]).len();
            let (form, count) = match () {
                _ if near >= dense && arms <= 3 && near > 2 * arms => (Form::Bits, near),
                _ if dense >= self.switch.table_cases => (Form::Table, dense),
                _ => (Form::Range, 1),
            };
            clusters.push(Cluster { cases: &cases[..count], form, weight: self.weight(&cases[..count]) });
            cases = &cases[count..];
        }
        clusters
    }

    fn step(&mut self, test: Test, next: [Next; 2], weights: [f32; 2]) -> Next {
        let probability = (weights[1] / (weights[0] + weights[1]).max(1e-12)).clamp(1e-4, 1.0 - 1e-4);
        self.steps.push(Step { test, next, probability });
        Next::Step(self.steps.len() - 1)
    }

    /// `missing` is the weight of the values within the bounds that are no case.
    fn search(&mut self, clusters: &[Cluster], bounds: (i128, i128), missing: f32) -> Next {
        if clusters.len() <= self.switch.chain {
            let mut chain = clusters.to_vec();
            chain.sort_by(|a, b| a.weight.total_cmp(&b.weight));
            let (mut otherwise, mut weight) = (Next::Arm(self.switch.default), missing);
            for cluster in chain {
                otherwise = self.test_cluster(cluster, bounds, otherwise, weight);
                weight += cluster.weight;
            }
            return otherwise;
        }
        let total: f32 = clusters.iter().map(|cluster| cluster.weight).sum();
        let mut below = 0.0;
        let half = clusters.iter().take_while(|cluster| {
            below += cluster.weight;
            below - cluster.weight / 2.0 < total / 2.0
        });
        let margin = clusters.len().div_ceil(8);
        let (left, right) = clusters.split_at(half.count().clamp(margin, clusters.len() - margin));
        let pivot = right[0].span().0;
        let weights = [right, left].map(|side| side.iter().map(|cluster| cluster.weight).sum::<f32>() + missing / 2.0);
        let above = self.search(right, (pivot, bounds.1), missing / 2.0);
        let below = self.search(left, (bounds.0, pivot - 1), missing / 2.0);
        self.step(Test::Less(pivot), [above, below], weights)
    }

    fn test_cluster(&mut self, cluster: Cluster, bounds: (i128, i128), otherwise: Next, other_weight: f32) -> Next {
        let (mut low, mut high) = cluster.span();
        let default = Next::Arm(self.switch.default);
        let may_widen = otherwise == default;
        let inside = match cluster.form {
            Form::Range => Next::Arm(cluster.cases[0].arm),
            Form::Bits => {
                if may_widen && low >= 0 && high < self.switch.word_bits {
                    low = 0;
                }
                self.test_bits(cluster, low)
            }
            Form::Table => {
                if may_widen && (0..TABLE_PADDING / 4).contains(&low) {
                    low = 0;
                }
                let is_needless = self.switch.default_is_unreachable || self.switch.small;
                if may_widen && !is_needless && low <= bounds.0 && bounds.1 - high <= TABLE_PADDING {
                    high = bounds.1;
                }
                let mut arms = vec![self.switch.default; (high - low + 1) as usize];
                for case in cluster.cases {
                    arms[(case.low - low) as usize..=(case.high - low) as usize].fill(case.arm);
                }
                self.step(Test::Table { low, arms }, [default; 2], [1.0; 2])
            }
        };
        if (low <= bounds.0 && bounds.1 <= high) || (may_widen && self.switch.default_is_unreachable) {
            return inside;
        }
        self.step(Test::Within { low, high }, [otherwise, inside], [other_weight, cluster.weight])
    }

    fn test_bits(&mut self, cluster: Cluster, low: i128) -> Next {
        let mut next = Next::Arm(self.switch.default);
        let mut weight = self.switch.probabilities[self.switch.default as usize] / 2.0;
        for arm in distinct_arms(cluster.cases) {
            let cases: Vec<Case> = cluster.cases.iter().copied().filter(|case| case.arm == arm).collect();
            let mask = cases.iter().flat_map(|case| case.low..=case.high).fold(0, |mask, it| mask | 1 << (it - low));
            next = self.step(Test::Bit { low, mask }, [next, Next::Arm(arm)], [weight, self.weight(&cases)]);
            weight += self.weight(&cases);
        }
        next
    }
}

fn distinct_arms(cases: &[Case]) -> Vec<u32> {
    let mut arms: Vec<u32> = cases.iter().map(|case| case.arm).collect();
    arms.sort_unstable();
    arms.dedup();
    arms
}
