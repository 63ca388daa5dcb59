//! The structured reconstruction: a gamma is a diamond, a theta a loop with one back edge, a port a block's parameter.
//!
//! Blocks are numbered in the order in which they stand, so only back edges go to a lower or the same number.

use index_vec::IndexVec;
use smallvec::SmallVec;
use weir_graph::{Function, GammaId, Location, NodeId, Op, RegionId, ThetaId, Ty};

use crate::{BlockId, Blocks, Edge, Exit};

pub(super) fn emit(function: Function) -> Blocks {
    let room = function.regions.len() + function.gammas.len() + function.thetas.len();
    let mut blocks = Blocks { function, blocks: IndexVec::with_capacity(room) };
    let entry = blocks.add_block(Vec::new(), Location::NONE);
    if let Some(last) = blocks.emit_region(Function::BODY, entry) {
        blocks.blocks[last].exit = Exit::Return(std::mem::take(&mut blocks.function.results));
    }
    blocks
}

/// Its probability is 0 until it is estimated, unless a hint or a profile gives it.
fn edge(target: BlockId, arguments: impl IntoIterator<Item = NodeId>) -> Edge {
    Edge { target, arguments: arguments.into_iter().collect(), probability: 0.0 }
}

impl Blocks {
    /// Adds a region's nodes from `block` on. Gives the block in which it ends, if control gets there.
    fn emit_region(&mut self, region: RegionId, mut block: BlockId) -> Option<BlockId> {
        for node in std::mem::take(&mut self.function[region]) {
            match self.function[node].op {
                Op::Gamma(gamma) => block = self.emit_gamma(node, gamma, block)?,
                Op::Theta(theta) => block = self.emit_theta(node, theta, block)?,
                Op::Unreachable => return None,
                _ => self.blocks[block].nodes.push(node),
            }
        }
        Some(block)
    }

    fn emit_gamma(&mut self, node: NodeId, gamma: GammaId, block: BlockId) -> Option<BlockId> {
        let (selector, at) = (self.function[node].operands[0], self.function[node].at);
        let mut gamma = std::mem::take(&mut self.function[gamma]);
        gamma.outputs.retain(|output| self.function[output.port].ty != Ty::State);
        let mut edges = Vec::with_capacity(gamma.arms.len());
        let mut ends: SmallVec<[(u32, BlockId); 2]> = SmallVec::new();
        for (arm, &region) in (0..).zip(&gamma.arms) {
            let first = self.add_block(Vec::new(), at);
            edges.push(edge(first, []));
            ends.extend(self.emit_region(region, first).map(|last| (arm, last)));
        }
        self.blocks[block].at = at;
        self.blocks[block].exit = match gamma.cases {
            Some(cases) => {
                edges.iter_mut().zip(&cases.shares).for_each(|(edge, &share)| edge.probability = share);
                Exit::Switch { selector, cases, edges }
            }
            None => {
                let mut edges: [Edge; 2] = edges.try_into().expect("a gamma without cases has two arms");
                if let Some(holds) = gamma.hint.probability {
                    (edges[0].probability, edges[1].probability) = (1.0 - holds, holds);
                }
                Exit::Branch { condition: selector, edges }
            }
        };
        ends.first()?;
        let join = self.add_block(gamma.outputs.iter().map(|output| output.port).collect(), at);
        for (arm, last) in ends {
            self.blocks[last].exit = Exit::Jump(edge(join, gamma.outputs.iter().map(|output| output.result(arm))));
        }
        Some(join)
    }

    fn emit_theta(&mut self, node: NodeId, theta: ThetaId, block: BlockId) -> Option<BlockId> {
        let at = self.function[node].at;
        let mut theta = self.function[theta].clone();
        theta.variables.retain(|variable| self.function[variable.port].ty != Ty::State);
        theta.outputs.retain(|output| self.function[output.port].ty != Ty::State);
        let head = self.add_block(theta.variables.iter().map(|variable| variable.port).collect(), at);
        self.blocks[block].exit = Exit::Jump(edge(head, theta.variables.iter().map(|variable| variable.initial)));
        let tail = self.emit_region(theta.body, head)?;
        let mut again = edge(head, theta.variables.iter().map(|variable| variable.next));
        self.blocks[tail].at = at;
        if self.function.constant_bits(theta.repeat) == Some(1) {
            self.blocks[tail].exit = Exit::Jump(again);
            return None;
        }
        let after = self.add_block(theta.outputs.iter().map(|output| output.port).collect(), at);
        let mut leave = edge(after, theta.outputs.iter().map(|output| output.value));
        if let Some(trips) = theta.trips {
            (leave.probability, again.probability) = (1.0 / trips, 1.0 - 1.0 / trips);
        }
        self.blocks[tail].exit = Exit::Branch { condition: theta.repeat, edges: [leave, again] };
        Some(after)
    }
}
