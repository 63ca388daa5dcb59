//! A switch that only picks a constant becomes a table of them. The table lies with the code, and takes no RAM.

use weir_graph::{Cases, NodeId, Op};
use weir_scheduling::{BlockId, Edge, Exit};

use super::control::Dispatcher;
use super::tests::{Relation, Test};
use super::{Selector, Word, Words, machine_block};
use crate::machine::{self, JumpTable};

/// The bytes of code that a lookup takes, and that each case takes without one.
const LOOKUP_BYTES: usize = 16;
const CASE_BYTES: usize = 7;
const LONGEST: i128 = 256;

/// Where an arm goes, and with what constant. `None` for a block stands for the function's return.
type Outcome = (Option<BlockId>, NodeId);

pub(super) struct Lookup {
    low: i128,
    constants: Vec<NodeId>,
    join: Option<BlockId>,
    /// Of each entry.
    bytes: usize,
}

impl Selector<'_> {
    fn outcome(&self, edge: &Edge) -> Option<Outcome> {
        let block = &self.blocks.blocks[edge.target];
        let is_empty = block.nodes.is_empty() && block.parameters.is_empty();
        let (join, given) = match &block.exit {
            Exit::Jump(next) if is_empty => (Some(next.target), &next.arguments[..]),
            Exit::Return(results) if is_empty => (None, &results[..]),
            _ => (Some(edge.target), &edge.arguments[..]),
        };
        let &[constant] = given else { return None };
        matches!(self.graph[constant].op, Op::Const(_)).then_some((join, constant))
    }

    /// The table for a switch whose selector lies within these bounds, if it has one that is worth its room.
    pub(super) fn plan_lookup(&self, cases: &Cases, edges: &[Edge], bounds: (i128, i128)) -> Option<Lookup> {
        let (first, last) = (cases.ranges.first()?, cases.ranges.last()?);
        let (low, high) = (first.low.max(bounds.0), last.high.min(bounds.1));
        let join = self.outcome(&edges[first.arm as usize]).filter(|_| (1..LONGEST).contains(&(high - low)))?.0;
        let entry =
            |value| self.outcome(&edges[cases.arm_for(value) as usize]).filter(|it| it.0 == join).map(|it| it.1);
        let constants: Vec<NodeId> = (low..=high).map(entry).collect::<Option<_>>()?;
        let widest = constants.iter().fold(1, |all, &it| all | self.bits.known(it).possible);
        let bytes = (crate::words::bits::width(widest).div_ceil(8) as usize).next_power_of_two();
        let is_smaller = LOOKUP_BYTES + bytes * constants.len() < CASE_BYTES * cases.ranges.len();
        is_smaller.then_some(Lookup { low, constants, join, bytes })
    }

    pub(super) fn select_lookup(&mut self, dispatcher: &Dispatcher, lookup: Lookup, default: &Edge) {
        let (id, Lookup { low, constants, join, bytes }) = (machine_block(self.block), lookup);
        let index = self.biased(dispatcher, low, &mut None);
        let beyond = self.relate(Relation::Below, self.literal(index.ty, constants.len() as u64 - 1), index.clone());
        let within = self.new_block(self.blocks.blocks[self.block].frequency * (1.0 - default.probability));
        let otherwise = self.edge_block(default);
        self.branch(id, Test { holds: !beyond.holds, ..beyond }, [otherwise, within], 1.0 - default.probability);

        let entries =
            constants.iter().flat_map(|&it| self.bits.known(it).possible.to_le_bytes().into_iter().take(bytes));
        let table = JumpTable { entries: Vec::new(), constants: entries.collect() };
        let entry = self.table_entry(table, index, constants.len(), bytes);
        let mut words: Words = self.load_at(&entry, bytes as u64, true, u64::MAX);
        words.resize(self.count(self.ty(constants[0])), Word::Constant(0));
        self.leave_with(within, join, words);
    }

    fn leave_with(&mut self, block: machine::BlockId, join: Option<BlockId>, words: Words) {
        match join {
            Some(join) => {
                self.function.blocks[block].arguments = self.pass_words(join, vec![words]);
                self.jump(block, machine_block(join));
            }
            None => {
                self.return_words(&words);
                self.end(block, &[]);
            }
        }
    }
}
