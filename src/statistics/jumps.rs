//! Questions about a function's jump graph: whether it is reducible, and whether it comes back from the graph.
//!
//! Two jump graphs are the same if their *places*, the effects and the choices, pair off one to one with the same ways
//! between them. Where the blocks begin and end does not count, nor do blocks that only jump on.

use weir_frontend::flow::{self, Flow, Instruction};
use weir_graph::tree::Tree;
use weir_graph::{Cases, Flags, Location, Op, StateUse};
use weir_scheduling::{self as scheduling, Blocks};

/// Whether each loop has one entry: every edge that goes back, goes to a block that dominates its start.
pub(super) fn is_reducible(flow: &Flow) -> bool {
    let mut dominators = Tree::new(Flow::ENTRY, flow.blocks.len());
    let (mut nearest, mut is_placed) = (vec![None; flow.blocks.len()], vec![false; flow.blocks.len()]);
    for block in flow.reachable() {
        nearest[block.index()].inspect(|&dominator| dominators.attach(block, dominator));
        is_placed[block.index()] = true;
        for &target in flow.blocks[block].exit.targets() {
            if !is_placed[target.index()] {
                let known = &mut nearest[target.index()];
                *known = Some(known.map_or(block, |other| dominators.common_ancestor(block, other)));
            } else if !dominators.encloses(target, block) {
                return false;
            }
        }
    }
    true
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Place {
    Effect(Op, Location),
    Choice(Location),
    Return,
    DeadEnd,
    /// A ring of blocks that do nothing.
    Spin,
}

/// A block, and how many of its places have been passed.
type Position = (usize, usize);

struct Block {
    /// The last one is its exit, unless that is a plain jump.
    places: Vec<Place>,
    /// For a switch, one for each case and then the default.
    targets: Vec<usize>,
}

pub(super) struct JumpGraph {
    blocks: Vec<Block>,
}

fn effect(op: Op, flags: Flags, at: Location) -> Option<Place> {
    let is_code = !matches!(op, Op::SlotStart(_) | Op::SlotEnd(_) | Op::Unreachable);
    (is_code && op.state_use(flags) == StateUse::Replaces).then_some(Place::Effect(op, at))
}

fn by_case(targets: Vec<usize>, cases: Option<&Cases>) -> Vec<usize> {
    let Some(cases) = cases else { return targets };
    cases.ranges.iter().map(|case| case.arm).chain([cases.default]).map(|arm| targets[arm as usize]).collect()
}

impl JumpGraph {
    pub(super) fn of_flow(flow: &Flow) -> JumpGraph {
        let block = |block: &flow::Block| {
            let effects = block.instructions.iter().filter_map(|instruction| match *instruction {
                Instruction::Compute { op, flags, at, .. } => effect(op, flags, at),
                Instruction::Assign { .. } => None,
            });
            let (exit, cases) = match &block.exit {
                flow::Exit::Jump(_) => (None, None),
                flow::Exit::Branch { .. } => (Some(Place::Choice(block.at)), None),
                flow::Exit::Switch { cases, .. } => (Some(Place::Choice(block.at)), Some(&**cases)),
                flow::Exit::Return(_) => (Some(Place::Return), None),
                flow::Exit::Unreachable => (Some(Place::DeadEnd), None),
            };
            let targets = block.exit.targets().iter().map(|target| target.index()).collect();
            Block { places: effects.chain(exit).collect(), targets: by_case(targets, cases) }
        };
        JumpGraph::new(flow.blocks.iter().map(block).collect())
    }

    pub(super) fn of_blocks(Blocks { function, blocks }: &Blocks) -> JumpGraph {
        let block = |block: &scheduling::Block| {
            let effects = block.nodes.iter().map(|&id| &function[id]).filter_map(|it| effect(it.op, it.flags, it.at));
            let (exit, cases) = match &block.exit {
                scheduling::Exit::Jump(_) => (None, None),
                scheduling::Exit::Branch { .. } => (Some(Place::Choice(block.at)), None),
                scheduling::Exit::Switch { cases, .. } => (Some(Place::Choice(block.at)), Some(cases)),
                scheduling::Exit::Return(_) => (Some(Place::Return), None),
                scheduling::Exit::Unreachable => (Some(Place::DeadEnd), None),
            };
            let targets = block.exit.edges().iter().map(|edge| edge.target.index()).collect();
            Block { places: effects.chain(exit).collect(), targets: by_case(targets, cases) }
        };
        JumpGraph::new(blocks.iter().map(block).collect())
    }

    /// Sends each block without places straight to one that has some.
    fn new(mut blocks: Vec<Block>) -> JumpGraph {
        let mut is_passed = vec![false; blocks.len()];
        for start in 0..blocks.len() {
            let (mut path, mut block) = (Vec::new(), start);
            while blocks[block].places.is_empty() && !std::mem::replace(&mut is_passed[block], true) {
                path.push(block);
                block = blocks[block].targets[0];
            }
            if blocks[block].places.is_empty() && path.contains(&block) {
                blocks[block] = Block { places: vec![Place::Spin], targets: Vec::new() };
            } else if blocks[block].places.is_empty() {
                block = blocks[block].targets[0];
            }
            path.into_iter().filter(|&passed| passed != block).for_each(|passed| blocks[passed].targets[0] = block);
        }
        JumpGraph { blocks }
    }

    fn enter(&self, block: usize) -> Position {
        (if self.blocks[block].places.is_empty() { self.blocks[block].targets[0] } else { block }, 0)
    }

    fn next(&self, (block, passed): Position) -> Vec<Position> {
        match passed + 1 < self.blocks[block].places.len() {
            true => vec![(block, passed + 1)],
            false => self.blocks[block].targets.iter().map(|&target| self.enter(target)).collect(),
        }
    }

    /// Walks both from their entries in step. Returns and dead ends may be shared or not.
    pub(super) fn is_same_as(&self, other: &JumpGraph) -> bool {
        let unpaired = |graph: &JumpGraph| -> Vec<Vec<Option<Position>>> {
            graph.blocks.iter().map(|block| vec![None; block.places.len()]).collect()
        };
        let (mut forth, mut back) = (unpaired(self), unpaired(other));
        let mut work = vec![(self.enter(0), other.enter(0))];
        while let Some((here, there)) = work.pop() {
            let (place, ways, other_ways) = (self.blocks[here.0].places[here.1], self.next(here), other.next(there));
            if place != other.blocks[there.0].places[there.1] || ways.len() != other_ways.len() {
                return false;
            }
            match (forth[here.0][here.1].replace(there), back[there.0][there.1].replace(here)) {
                (None, None) => work.extend(ways.into_iter().zip(other_ways)),
                partners if partners == (Some(there), Some(here)) || ways.is_empty() => {}
                _ => return false,
            }
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each block is the line of its choice or call, or 0 for none, and its targets.
    fn graph(blocks: &[(u32, &[usize])]) -> JumpGraph {
        let block = |&(line, targets): &(u32, &[usize])| {
            let place = (line > 0).then_some(Place::Choice(Location { line, ..Location::NONE }));
            Block {
                places: place.or(targets.is_empty().then_some(Place::Return)).into_iter().collect(),
                targets: targets.into(),
            }
        };
        JumpGraph::new(blocks.iter().map(block).collect())
    }

    #[test]
    fn only_the_ways_between_places_count() {
        let source = graph(&[(1, &[1, 2]), (2, &[2]), (3, &[3]), (0, &[])]);
        assert!(source.is_same_as(&graph(&[(0, &[1]), (1, &[2, 3]), (2, &[3]), (0, &[4]), (3, &[5]), (0, &[])])));
        let swapped = graph(&[(1, &[2, 1]), (2, &[2]), (3, &[3]), (0, &[])]);
        let copied = graph(&[(1, &[1, 2]), (2, &[4]), (3, &[3]), (0, &[]), (3, &[3])]);
        let endless = graph(&[(1, &[1, 2]), (2, &[2]), (3, &[3]), (0, &[4]), (0, &[3])]);
        for other in [swapped, copied, endless] {
            assert!(other.is_same_as(&other) && !source.is_same_as(&other) && !other.is_same_as(&source));
        }
    }
}
