//! Estimates the cycles of a run of the interpreter: what each node costs by the cost file, times how often it ran.
//!
//! The commoner arm of a branch is taken to fall through, and a test whose outcome the path already gives to cost
//! nothing, since reconstruction removes it. Spills, prologues and the C library are left out. On an out-of-order core
//! the figure is a bound by throughput and mispredictions, which sees no chain of latencies.

use weir_graph::interpret::{Tally, Test};
use weir_graph::{Function, Gamma, NodeId, Op};

use crate::costs::Cost;
use crate::{Costs, Reconstruction};

pub fn estimate_cycles(function: &Function, tally: &Tally, costs: &Costs, reconstruction: Reconstruction) -> f64 {
    let estimate = Estimate { function, tally, costs, reconstruction };
    let regions = function.regions.iter().zip(&tally.regions).filter(|(_, runs)| **runs > 0);
    let nodes = regions.flat_map(|(nodes, &runs)| nodes.iter().map(move |&node| (node, runs as f64)));
    let returns = tally.regions[Function::BODY] as f64 * f64::from(costs.branch.taken.0);
    returns + nodes.map(|(node, runs)| estimate.node(node, runs)).sum::<f64>()
}

struct Estimate<'a> {
    function: &'a Function,
    tally: &'a Tally,
    costs: &'a Costs,
    reconstruction: Reconstruction,
}

impl Estimate<'_> {
    fn cycles(&self, cost: Cost) -> f64 {
        let core = &self.costs.core;
        f64::from(if core.out_of_order { cost.throughput.0 } else { cost.latency.0 / core.issue_width.0.max(1.0) })
    }

    fn node(&self, id: NodeId, runs: f64) -> f64 {
        let (Estimate { function, costs, .. }, node) = (self, &self.function[id]);
        let access = |bits: u32| costs.operation(Op::Load(weir_graph::Alias::Any), bits).unwrap_or_default();
        let (word, test) = (costs.word_bits(), self.tally.tests.get(&id));
        let each = match node.op {
            Op::Gamma(gamma) => return test.map_or(0.0, |test| self.choice(&function[gamma], test)),
            Op::Theta(_) => return test.map_or(0.0, |test| self.laps(test)),
            Op::Copy | Op::Fill => {
                let words = self.tally.bytes.get(&id).map_or(0.0, |&bytes| bytes as f64 * 8.0 / f64::from(word));
                return words * self.cycles(costs.store(word) + access(word) * f32::from(node.op == Op::Copy));
            }
            Op::Call(_) | Op::MachineCall(_) => {
                let moves = node.operands[1..].iter().map(|&it| self.cycles(costs.copy(function[it].ty.bits())));
                moves.sum::<f64>() + f64::from(costs.branch.taken.0)
            }
            Op::Store(_) => self.cycles(costs.store(function[node.operands[1]].ty.bits())),
            Op::Result(_) if function.is_volatile_result(id) => self.cycles(access(node.ty.bits())),
            Op::Load(_) if node.ty.bits() == 0 => 0.0,
            Op::VaArg(_) => self.cycles(access(word) * 2.0 + costs.store(word)),
            // An access takes a constant offset for nothing, and so does an address that the linker works out.
            Op::PtrAdd if self.is_displacement(id) => 0.0,
            Op::Routine { word: 1.., .. } => 0.0,
            Op::Routine { number, .. } => self.cycles(costs.routine(crate::Routine::numbered(number))),
            _ => self.cycles(costs.node(function, id).unwrap_or_default()),
        };
        each * runs
    }

    fn is_displacement(&self, id: NodeId) -> bool {
        let [base, offset] = [0, 1].map(|index| self.function[id].operands[index]);
        self.function.constant_bits(offset).is_some() && self.function[base].op != Op::Port
    }

    /// How often the test was really made and was false, and true.
    fn made(&self, test: &Test) -> [f64; 2] {
        let is_threaded = self.reconstruction == Reconstruction::Predicative;
        [0, 1].map(|outcome| (test.outcomes[outcome] - u64::from(is_threaded) * test.foregone[outcome]) as f64)
    }

    fn jumps(&self, taken: f64, untaken: f64, plain: f64, test: &Test) -> f64 {
        let branch = &self.costs.branch;
        let jump = if branch.jump.0 > 0.0 { branch.jump } else { branch.taken };
        [(taken, branch.taken), (untaken, branch.untaken), (plain, jump), (test.misses as f64, branch.mispredict)]
            .iter()
            .map(|(count, cycles)| count * f64::from(cycles.0))
            .sum()
    }

    fn choice(&self, gamma: &Gamma, test: &Test) -> f64 {
        let made = self.made(test);
        let (rare, common) = (made[0].min(made[1]), made[0].max(made[1]));
        if gamma.arms.len() > 2 {
            // A search or a table: a comparison that falls through, and a jump there and back.
            return self.jumps(rare + common, rare + common, rare + common, test);
        }
        let is_empty = |arm: &usize| gamma.arms.get(*arm).is_none_or(|&arm| self.function[arm].is_empty());
        match (0..2).filter(is_empty).collect::<Vec<_>>()[..] {
            [empty] if made[empty] <= 2.0 * made[1 - empty] => self.jumps(made[empty], made[1 - empty], 0.0, test),
            [_, _] => self.jumps(rare, common, 0.0, test),
            _ => self.jumps(rare, common, rare, test),
        }
    }

    fn laps(&self, test: &Test) -> f64 {
        let [exits, repeats] = self.made(test);
        self.jumps(repeats, exits, test.outcomes[1] as f64 - repeats, test)
    }
}
