//! Finds the arithmetic whose flags answer a question that the graph asks by comparing, and the sums that take a carry in.
//!
//! The graph keeps an overflow check as plain arithmetic and a comparison; here the two are fused again. All of it is
//! within one block, since flags do not outlive one.

use index_vec::IndexVec;
use rustc_hash::FxHashMap;
use weir_graph::{Function, NodeId, Op, Ty};
use weir_scheduling::Blocks;

/// How many nodes may stand between a check and its arithmetic.
const WINDOW: usize = 24;

/// An `Add`, `Sub` or `Mul` that becomes one instruction which sets the flags.
#[derive(Clone, Copy)]
pub(crate) struct Sum {
    pub op: Op,
    pub operands: [NodeId; 2],
    /// A `Bool` that is added or subtracted too.
    pub carry: Option<NodeId>,
    /// Whether what is asked of its flags is signed overflow, or the carry; `None` if nothing is.
    pub signed: Option<bool>,
    /// In its block.
    pub position: usize,
}

/// A `Bool` that tells whether a sum has wrapped.
#[derive(Clone, Copy)]
pub(crate) struct Check {
    pub sum: NodeId,
    /// Its value if so.
    pub wrapped: bool,
}

/// What a machine's flags tell of.
#[derive(Clone, Copy)]
pub(crate) struct Flagged {
    pub least_bits: u32,
    pub products: bool,
}

#[derive(Default)]
pub(crate) struct Carries {
    pub sums: FxHashMap<NodeId, Sum>,
    pub checks: FxHashMap<NodeId, Check>,
}

struct Finder<'a> {
    graph: &'a Function,
    flagged: Flagged,
    uses: &'a mut IndexVec<NodeId, u32>,
    found: Carries,
    /// The nodes of the block, and the position of the one at hand.
    nodes: &'a [NodeId],
    position: usize,
}

impl Carries {
    /// Takes from `uses` those that the flags replace.
    pub fn find(blocks: &Blocks, flagged: Flagged, uses: &mut IndexVec<NodeId, u32>) -> Carries {
        let (graph, found) = (&blocks.function, Carries::default());
        let mut finder = Finder { graph, flagged, uses, found, nodes: &[], position: 0 };
        // A chain goes first, since it takes in sums whose carries would otherwise be checks of their own.
        for find in [Finder::find_link, Finder::find_last_link, Finder::find_check] {
            for block in &blocks.blocks {
                finder.nodes = &block.nodes;
                for (position, &node) in block.nodes.iter().enumerate() {
                    finder.position = position;
                    _ = (finder.uses[node] > 0).then(|| find(&mut finder, node));
                }
            }
        }
        finder.found
    }
}

impl Finder<'_> {
    /// The nodes round the one at hand, each with its position.
    fn nearby(&self) -> impl Iterator<Item = (usize, NodeId)> {
        let range = self.position.saturating_sub(WINDOW)..self.nodes.len().min(self.position + WINDOW);
        range.map(|position| (position, self.nodes[position]))
    }

    fn has_flags(&self, node: NodeId) -> bool {
        matches!(self.graph[node].ty, Ty::Int(bits) if (self.flagged.least_bits..=64).contains(&bits.into()))
    }

    /// Takes away the uses that a node makes, and those of what is then unused.
    fn release(&mut self, node: NodeId) {
        for &operand in &self.graph[node].operands {
            self.uses[operand] = self.uses[operand].saturating_sub(1);
            let is_replaced = self.found.checks.contains_key(&operand) || self.found.sums.contains_key(&operand);
            if self.uses[operand] == 0 && !is_replaced && self.graph[operand].state.is_none() {
                self.release(operand);
            }
        }
    }

    fn add_check(&mut self, node: NodeId, check: Check) {
        self.found.checks.insert(node, check);
        self.release(node);
    }

    fn add_carried(&mut self, node: NodeId, sum: Sum) {
        sum.operands.iter().chain(&sum.carry).for_each(|&operand| self.uses[operand] += 1);
        self.found.sums.insert(node, sum);
        self.release(node);
    }

    /// Finds a sum with a carry in by the `Or` that is its carry out.
    fn find_link(&mut self, node: NodeId) -> Option<()> {
        let graph = self.graph;
        let tests = graph.operands_of(Op::Or, node).filter(|&tests| graph.are_carries_of_one_sum(tests))?;
        let (position, second, carried) = self.nearby().find_map(|(position, second)| {
            let late = tests.iter().position(|&test| graph.is_carry_of(test, second))?;
            let carried = graph.carried_sums(second).find(|it| graph.is_carry_of(tests[1 - late], it.first))?;
            Some((position, second, carried))
        })?;
        (self.has_flags(second) && !self.found.sums.contains_key(&second)).then_some(())?;
        let (op, operands, carry) = (graph[second].op, carried.operands, Some(carried.carry));
        self.add_carried(second, Sum { op, operands, carry, signed: Some(false), position });
        self.add_check(node, Check { sum: second, wrapped: true });
        Some(())
    }

    /// Finds a sum that takes in the carry of another, and gives none.
    fn find_last_link(&mut self, node: NodeId) -> Option<()> {
        let (graph, op) = (self.graph, self.graph[node].op);
        (matches!(op, Op::Add | Op::Sub) && self.has_flags(node) && !self.found.sums.contains_key(&node))
            .then_some(())?;
        let is_carry = |test: NodeId| {
            self.found.checks.contains_key(&test) || self.nearby().any(|it| graph.is_carry_of(test, it.1))
        };
        let carried = graph.carried_sums(node).find(|it| self.uses[it.first] == 1 && is_carry(it.carry));
        let carried = carried.filter(|it| !self.found.sums.contains_key(&it.first))?;
        let (operands, carry) = (carried.operands, Some(carried.carry));
        self.add_carried(node, Sum { op, operands, carry, signed: None, position: self.position });
        Some(())
    }

    fn find_check(&mut self, node: NodeId) -> Option<()> {
        let (graph, op) = (self.graph, self.graph[node].op);
        let operands = graph.operands_of(op, node).filter(|_| op.is_comparison())?;
        let (sum, signed, wrapped) = match graph.overflow_check(op, &operands) {
            Some(check) => (check.outcome, check.signed, check.wrapped),
            None if op == Op::ULt => (self.nearby().find(|it| graph.is_carry_of(node, it.1))?.1, false, true),
            None if matches!(op, Op::Eq | Op::Ne) && self.flagged.products => {
                let (product, signed) = self.product(operands).or_else(|| self.product([operands[1], operands[0]]))?;
                (product, signed, op == Op::Ne)
            }
            None => return None,
        };
        let (position, _) = self.nearby().find(|it| it.1 == sum && self.has_flags(sum))?;
        let (op, operands) = (graph[sum].op, [graph[sum].operands[0], graph[sum].operands[1]]);
        let known =
            self.found.sums.entry(sum).or_insert(Sum { op, operands, carry: None, signed: Some(signed), position });
        (known.carry.is_none() && known.signed == Some(signed)).then(|| self.add_check(node, Check { sum, wrapped }))
    }

    /// The product that has not wrapped just if two values are equal, and whether it is read with a sign.
    fn product(&self, [left, right]: [NodeId; 2]) -> Option<(NodeId, bool)> {
        let graph = self.graph;
        let multiplies = |node: NodeId, [a, b]: [NodeId; 2]| {
            graph[node].ty.bits() >= 32
                && graph.operands_of(Op::Mul, node).is_some_and(|it| it == [a, b] || it == [b, a])
        };
        let factors = graph.operands_of(graph[left].op, left)?;
        match graph[left].op {
            Op::UMulHigh if graph.constant_bits(right) == Some(0) => {
                self.nearby().find(|it| multiplies(it.1, factors)).map(|it| (it.1, false))
            }
            Op::SMulHigh => {
                let [low, count] = graph.operands_of(Op::AShr, right)?;
                let is_sign = graph.constant_bits(count) == Some(u128::from(graph[low].ty.bits()) - 1);
                (is_sign && multiplies(low, factors)).then_some((low, true))
            }
            Op::Mul if matches!(graph[right].op, Op::ZExt | Op::SExt) => {
                let narrow = |wide: NodeId| (graph[wide].op == graph[right].op).then(|| graph[wide].operands[0]);
                let low = graph[right].operands[0];
                let is_whole = graph[left].ty.bits() >= 2 * graph[low].ty.bits();
                (is_whole && multiplies(low, [narrow(factors[0])?, narrow(factors[1])?]))
                    .then_some((low, graph[right].op == Op::SExt))
            }
            _ => None,
        }
    }
}
