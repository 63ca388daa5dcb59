//! Chooses which values are in registers at the start of a block.
//!
//! Where paths meet, keeping a value costs a reload on each edge that lacks it, and dropping it costs a reload later,
//! but only if it would have been used before it was evicted again. The last round of spilling shows how likely that
//! is. So a call on a cold path reloads on its own way back, and a loop does not reload what it never uses.

use index_vec::{IndexVec, index_vec};

use super::liveness::{DEAD, LIVE_OUT, Liveness};
use super::spill::{Plan, Residence};
use crate::machine::{BlockId, Flow, Function, Kind, Value};

/// A reload on an edge may need a jump and cannot be folded, so it must promise this much more than it costs.
const EDGE_RELOAD_COST: f32 = 1.2;
/// The same for a value that can be made again, which waits for nothing wherever that is done.
const EDGE_RECIPE_COST: f32 = 2.5;

/// What happens first in a block to a value that arrives in a register.
#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Used,
    Lost,
    Passes,
}

/// An entry, and how it would reside.
pub(super) type Candidate = (usize, Residence);

pub(super) struct Forecast {
    /// This and the next are for each of liveness's entries.
    fates: Vec<Fate>,
    /// The chance that a value which arrives in a register is used before it is evicted, and that it is evicted before it
    /// is used. What remains is the chance that it dies unused.
    chances: Vec<[f32; 2]>,
    settled: bool,
    residence: IndexVec<Value, Residence>,
    /// For each entry of the current block, the runs in which it arrives in memory, and in a register only.
    arriving: Vec<(f32, f32)>,
    spare: Vec<Candidate>,
}

impl Forecast {
    pub fn new(function: &Function, liveness: &Liveness) -> Forecast {
        Forecast {
            fates: vec![Fate::Passes; liveness.entries.len()],
            chances: liveness.entries.iter().map(|entry| [entry.urgency, 0.0]).collect(),
            settled: true,
            residence: index_vec![Residence::Memory; function.values.len()],
            arriving: Vec::new(),
            spare: Vec::new(),
        }
    }

    /// Whether no join so far had to choose between a reload and a drop.
    pub fn is_settled(&self) -> bool {
        self.settled
    }

    /// Notes where in its block an entry is first used, and where it is or would be first evicted.
    pub fn observe(&mut self, entry: usize, first_use: u32, lost_at: u32) {
        self.fates[entry] = match first_use {
            LIVE_OUT if lost_at == DEAD => Fate::Passes,
            position if position < LIVE_OUT && position <= lost_at => Fate::Used,
            _ => Fate::Lost,
        };
    }

    /// Turns the fates of the last round into chances for the next.
    pub fn propagate(&mut self, function: &Function, flow: &Flow, liveness: &Liveness) {
        let mut leaving: IndexVec<Value, [f32; 2]> = index_vec![[0.0; 2]; function.values.len()];
        self.chances.fill([0.0; 2]);
        for sweep in flow.backward_sweeps() {
            for (id, block) in sweep.rev().map(|id| (BlockId::new(id), &function.blocks[id])) {
                liveness.entries[liveness.of(id)].iter().for_each(|entry| leaving[entry.value] = [0.0; 2]);
                for edge in &block.successors {
                    let chances = &self.chances[liveness.of(edge.block)];
                    liveness.for_each_arrival(function, id, edge.block, chances, |value, chances| {
                        let sum = &mut leaving[value];
                        *sum = [0, 1].map(|it| sum[it] + edge.probability * chances[it]);
                    });
                }
                let own = liveness.entries[liveness.of(id)].iter().zip(&self.fates[liveness.of(id)]);
                for ((entry, fate), chances) in own.zip(&mut self.chances[liveness.of(id)]) {
                    *chances = match fate {
                        Fate::Used => [1.0, 0.0],
                        Fate::Lost => [0.0, 1.0],
                        Fate::Passes => leaving[entry.value].map(|chance| if chance < 1.0 { chance } else { 1.0 }),
                    };
                }
            }
        }
    }

    /// The entries of a block that should be in registers, the most deserving first. `plans` are those of this round
    /// and of the last.
    pub fn candidates(
        &mut self,
        function: &Function,
        flow: &Flow,
        liveness: &Liveness,
        plans: [&Plan; 2],
        block: BlockId,
    ) -> Vec<Candidate> {
        let mut candidates = std::mem::take(&mut self.spare);
        if let [source] = *flow.predecessors(block)
            && function.blocks[source].exit().kind != Kind::Jump
        {
            self.visit_edge(
                plans[0].exits(source),
                liveness.arrivals(function, source, block),
                |index, _, residence| {
                    candidates.extend((residence != Residence::Memory).then_some((index, residence)));
                },
            );
            return candidates;
        }
        let entries = liveness.of(block);
        let total = self.count_arrivals(function, flow, liveness, plans, block);
        for (index, &(missing, dirty)) in entries.clone().zip(&self.arriving) {
            let (entry, [need, loss]) = (liveness.entries[index], self.chances[index]);
            let is_parameter = index - entries.start < function.blocks[block].parameters.len();
            // A value from outside a loop is stored once for all its iterations, so that is no reason to keep it.
            let stores = if is_parameter || !flow.is_head(block) {
                dirty.min(function.blocks[liveness.defined_in[entry.value]].frequency)
            } else {
                0.0
            };
            self.settled &= missing == 0.0 || (missing == total && need < 0.5);
            let is_remade = function.values[entry.value].recipe.is_some();
            let reloads = missing * if is_remade { EDGE_RECIPE_COST } else { EDGE_RELOAD_COST };
            if entry.first_use != DEAD && reloads <= need * total + (1.0 - loss) * stores {
                let is_stored = dirty == 0.0 && !is_parameter;
                candidates.push((index, if is_stored { Residence::Both } else { Residence::Register }));
            }
        }
        let merit = |&(index, _): &Candidate| {
            let entry = liveness.entries[index];
            entry.urgency * if function.values[entry.value].recipe.is_some() { 0.5 } else { 1.0 }
        };
        candidates.sort_by(|a, b| merit(b).total_cmp(&merit(a)));
        candidates
    }

    pub fn recycle(&mut self, mut candidates: Vec<Candidate>) {
        candidates.clear();
        self.spare = candidates;
    }

    /// Fills `arriving`, and gives the runs of all edges. A back edge that no round has reached brings everything.
    fn count_arrivals(
        &mut self,
        function: &Function,
        flow: &Flow,
        liveness: &Liveness,
        plans: [&Plan; 2],
        block: BlockId,
    ) -> f32 {
        let entries = liveness.of(block);
        let parameters = function.blocks[block].parameters.len();
        let mut arriving = std::mem::take(&mut self.arriving);
        arriving.clear();
        arriving.resize(entries.len(), (0.0, 0.0));
        let mut total = 0.0;
        for &source in flow.predecessors(block) {
            let runs = function.blocks[source].frequency.max(1e-12);
            total += runs;
            let Some(plan) = plans.iter().find(|plan| plan.covers(source)) else { continue };
            self.visit_edge(
                plan.exits(source),
                liveness.arrivals(function, source, block),
                |index, value, residence| {
                    let is_parameter = index - entries.start < parameters;
                    let (missing, dirty) = &mut arriving[index - entries.start];
                    match residence {
                        _ if is_parameter && function.values[value].recipe.is_some() => *dirty += runs,
                        Residence::Memory => *missing += runs,
                        Residence::Register if is_parameter || source < block => *dirty += runs,
                        Residence::Register | Residence::Both => {}
                    }
                },
            );
        }
        self.arriving = arriving;
        total
    }

    fn visit_edge(
        &mut self,
        exits: &[(Value, Residence)],
        arrivals: impl Iterator<Item = (usize, Value)>,
        mut visit: impl FnMut(usize, Value, Residence),
    ) {
        exits.iter().for_each(|&(value, residence)| self.residence[value] = residence);
        arrivals.for_each(|(index, value)| visit(index, value, self.residence[value]));
        exits.iter().for_each(|&(value, _)| self.residence[value] = Residence::Memory);
    }
}
