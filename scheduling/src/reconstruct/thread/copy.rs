//! Makes the copy of a block that a group of edges goes through, and notes the values that it defines anew.

use rustc_hash::FxHashMap;
use weir_graph::{NodeId, Op};

use super::{Group, Known, Threader};
use crate::reconstruct::repair::Copy;
use crate::{BlockId, Blocks, Exit};

impl Threader<'_> {
    /// Lets the copy that a lone edge comes from stand for a copy of its target too, which has nothing to compute. So an
    /// edge that passes a long row of guards does not leave a block behind for each.
    pub(super) fn extend_copy(&mut self, id: BlockId, group: &Group, constants: &Known) -> Option<BlockId> {
        let (&[(source, _)], Some(taken)) = (&group.edges[..], group.taken) else { return None };
        let number = self.copy_number(source).filter(|_| !self.heads.contains(id.index()))?;
        let trail = &mut self.trails[number];
        let Blocks { function, blocks } = &mut *self.blocks;
        let (Exit::Jump(edge), block) = (&blocks[source].exit, &blocks[id]) else { return None };
        let escapes = |value: NodeId| self.last_use.get(value).is_some_and(Option::is_some);
        let passed = || block.parameters.iter().copied().zip(edge.arguments.iter().copied());
        // Repair takes what a copy defines as final, so that must be nothing that it may rename.
        if passed().any(|(parameter, value)| escapes(parameter) && escapes(value) && !function[value].op.is_leaf()) {
            return None;
        }
        let mut renamed: FxHashMap<NodeId, NodeId> = trail.defined.iter().copied().chain(passed()).collect();
        renamed.extend(constants.iter().map(|&(value, bits)| (value, function.constant(function[value].ty, bits))));
        trail.defined.retain(|&mut (value, _)| self.last_use[value] > Some(id));
        for &original in block.parameters.iter().chain(&block.nodes).filter(|&&value| escapes(value)) {
            self.copies.push(Copy { original, home: id, block: source, value: renamed[&original] });
            trail.defined.push((original, renamed[&original]));
        }
        trail.known = group.trail.known.clone();
        let mut exit = Exit::Jump(block.exit.edges()[taken].clone());
        exit.map_uses(|value| renamed.get(&value).copied().unwrap_or(value));
        blocks[source].exit = exit;
        Some(source)
    }

    /// Gives a group its own copy of a block.
    pub(super) fn copy(&mut self, id: BlockId, mut group: Group, constants: &Known) -> BlockId {
        let blocks = &mut *self.blocks;
        let (parameters, nodes) = (blocks.blocks[id].parameters.clone(), blocks.blocks[id].nodes.clone());
        let copy = blocks.add_block(Vec::with_capacity(parameters.len()), blocks.blocks[id].at);
        let mut renamed: FxHashMap<NodeId, NodeId> = FxHashMap::default();
        renamed.reserve(parameters.len() + nodes.len());
        for &(value, bits) in constants {
            renamed.insert(value, blocks.function.constant(blocks.function[value].ty, bits));
        }
        for &value in parameters.iter().chain(&nodes) {
            let mut twin = blocks.function[value].clone();
            twin.operands.iter_mut().for_each(|it| *it = renamed.get(it).copied().unwrap_or(*it));
            let is_parameter = twin.op == Op::Port;
            if is_parameter || !renamed.contains_key(&value) {
                let twin = blocks.function.add(twin);
                renamed.entry(value).or_insert(twin);
                let block = &mut blocks.blocks[copy];
                if is_parameter { block.parameters.push(twin) } else { block.nodes.push(twin) }
            }
            if self.last_use[value].is_some() {
                self.copies.push(Copy { original: value, home: id, block: copy, value: renamed[&value] });
                group.trail.defined.push((value, renamed[&value]));
            }
        }
        let exit = &blocks.blocks[id].exit;
        let mut exit = group.taken.map_or_else(|| exit.clone(), |nth| Exit::Jump(exit.edges()[nth].clone()));
        exit.map_uses(|value| renamed.get(&value).copied().unwrap_or(value));
        blocks.blocks[copy].exit = exit;
        group.edges.iter().for_each(|&edge| blocks.edge_mut(edge).target = copy);
        self.trails.push(group.trail);
        copy
    }
}
