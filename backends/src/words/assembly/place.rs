//! Finds registers for the operands of an `asm`, or says which operand can have none.
//!
//! It is a search with backtracking, the most constrained operand first. Outputs are kept apart from inputs wherever
//! that is possible, even without `&`: much assembly in use, some of avr-libc's included, counts on that.

use super::{Dialect, units};
use crate::machine::Units;

/// How many placements are tried before the search gives up.
const PATIENCE: u32 = 20_000;

/// An operand that needs registers, or an output together with the input that is tied to it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Demand {
    pub words: u8,
    pub allowed: Units,
    /// Whether its registers are taken while the inputs are read, and when the outputs are written.
    pub is_read: bool,
    pub is_written: bool,
}

/// The first register of each demand, or the index of one that cannot be met.
pub(crate) fn place(dialect: &dyn Dialect, demands: &[Demand]) -> Result<Vec<u8>, usize> {
    let candidates: Vec<Vec<u8>> = demands.iter().map(|demand| candidates(dialect, demand)).collect();
    let mut order: Vec<usize> = (0..demands.len()).collect();
    order.sort_by_key(|&index| candidates[index].len());
    let firsts = vec![0; demands.len()];
    let mut search = Search { demands, candidates, order, firsts, is_generous: true, patience: PATIENCE, deepest: 0 };
    if !search.from(0, 0, 0) {
        (search.is_generous, search.patience) = (false, PATIENCE);
        if !search.from(0, 0, 0) {
            return Err(search.order[search.deepest]);
        }
    }
    Ok(search.firsts)
}

fn candidates(dialect: &dyn Dialect, demand: &Demand) -> Vec<u8> {
    let is_named = demand.allowed.count_ones() == u32::from(demand.words);
    let step = if demand.words > 1 && dialect.keeps_words_together() && !is_named { 2 } else { 1 };
    let fits = |first: &u8| first.is_multiple_of(step) && units(*first..first + demand.words) & !demand.allowed == 0;
    dialect.registers().iter().copied().filter(fits).collect()
}

struct Search<'a> {
    demands: &'a [Demand],
    candidates: Vec<Vec<u8>>,
    order: Vec<usize>,
    firsts: Vec<u8>,
    /// Whether no output shares a register with an input.
    is_generous: bool,
    patience: u32,
    /// The most demands that were met at once.
    deepest: usize,
}

impl Search<'_> {
    fn from(&mut self, depth: usize, read: Units, written: Units) -> bool {
        let Some(&index) = self.order.get(depth) else { return true };
        let demand = self.demands[index];
        self.deepest = self.deepest.max(depth);
        for first in self.candidates[index].clone() {
            let own = units(first..first + demand.words);
            let reads = if demand.is_read || self.is_generous { own } else { 0 };
            let writes = if demand.is_written { own } else { 0 };
            if reads & read != 0 || writes & written != 0 || self.patience == 0 {
                continue;
            }
            self.patience -= 1;
            self.firsts[index] = first;
            if self.from(depth + 1, read | reads, written | writes) {
                return true;
            }
        }
        false
    }
}
