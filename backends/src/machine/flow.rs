//! The shape of a function's control flow: its normal form, predecessors and loops.

use std::ops::Range;

use index_vec::{IndexVec, index_vec};

use super::{Block, BlockId, ENTRY, Function, Kind};

/// Splits the critical edges, drops what cannot be reached, and numbers the blocks in a reverse postorder in which
/// the likelier successor comes first.
pub(crate) fn normalize(function: &mut Function) {
    split_critical_edges(function);
    let order = reverse_postorder(function);
    let mut numbers = index_vec![ENTRY; function.blocks.len()];
    for (number, &block) in order.iter().enumerate() {
        numbers[block] = BlockId::new(number);
    }
    function.blocks = order.iter().map(|&block| std::mem::take(&mut function.blocks[block])).collect();
    let successors = function.blocks.iter_mut().flat_map(|block| &mut block.successors).map(|edge| &mut edge.block);
    let entries = function.tables.iter_mut().flat_map(|table| &mut table.entries);
    let homes = function.recipes.iter_mut().map(|recipe| &mut recipe.home);
    successors.chain(entries).chain(homes).for_each(|block: &mut BlockId| *block = numbers[*block]);
}

fn split_critical_edges(function: &mut Function) {
    let mut arrivals: IndexVec<BlockId, u32> = index_vec![0; function.blocks.len()];
    function.blocks.iter().flat_map(Block::targets).for_each(|target| arrivals[target] += 1);
    let mut replacement: IndexVec<BlockId, BlockId> = function.blocks.indices().collect();
    for block in arrivals.indices() {
        if function.blocks[block].exit().kind == Kind::Jump {
            continue;
        }
        for index in 0..function.blocks[block].successors.len() {
            let edge = function.blocks[block].successors[index];
            if arrivals[edge.block] > 1 {
                let frequency = function.blocks[block].frequency * edge.probability;
                replacement[edge.block] = function.blocks.push(Block::jump(edge.block, frequency));
                function.blocks[block].successors[index].block = replacement[edge.block];
            }
        }
        let exit = function.blocks[block].exit();
        if exit.kind == Kind::Dispatch {
            function.tables[exit.immediate as usize].entries.iter_mut().for_each(|entry| *entry = replacement[*entry]);
        }
    }
}

fn reverse_postorder(function: &Function) -> Vec<BlockId> {
    let mut seen = index_vec![false; function.blocks.len()];
    let mut order = Vec::with_capacity(function.blocks.len());
    let mut work = vec![(ENTRY, false)];
    while let Some((block, finished)) = work.pop() {
        if finished {
            order.push(block);
        } else if !std::mem::replace(&mut seen[block], true) {
            work.push((block, true));
            let mut successors = function.blocks[block].successors.clone();
            successors.sort_by(|a, b| b.probability.total_cmp(&a.probability));
            work.extend(successors.iter().map(|successor| (successor.block, false)));
        }
    }
    order.reverse();
    order
}

/// Predecessors and loops of a function in normal form. An edge to a block that is not later is a back edge, and its
/// target is a loop head, also where the loop has other ways in.
pub(crate) struct Flow {
    starts: Vec<u32>,
    predecessors: Vec<BlockId>,
    /// The head of the innermost loop round each block; a head names itself.
    pub head: IndexVec<BlockId, Option<BlockId>>,
    pub depth: IndexVec<BlockId, u32>,
    pub has_loops: bool,
}

impl Flow {
    pub fn new(function: &Function) -> Flow {
        let count = function.blocks.len();
        let mut starts = vec![0; count + 2];
        function.blocks.iter().flat_map(Block::targets).for_each(|target| starts[target.index() + 2] += 1);
        (2..starts.len()).for_each(|index| starts[index] += starts[index - 1]);
        let mut predecessors = vec![ENTRY; starts[count + 1] as usize];
        for (source, block) in function.blocks.iter_enumerated() {
            for target in block.targets() {
                predecessors[starts[target.index() + 1] as usize] = source;
                starts[target.index() + 1] += 1;
            }
        }
        let (head, depth) = (index_vec![None; count], index_vec![0; count]);
        let mut flow = Flow { starts, predecessors, head, depth, has_loops: false };
        flow.find_loops();
        flow
    }

    /// Ascending.
    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        &self.predecessors[self.starts[block.index()] as usize..self.starts[block.index() + 1] as usize]
    }

    pub fn is_head(&self, block: BlockId) -> bool {
        self.head[block] == Some(block)
    }

    /// The blocks of three sweeps that carry something backwards round the loops. Those after the last loop are settled
    /// by the first sweep, and those before the first loop need only the last.
    pub fn backward_sweeps(&self) -> [Range<usize>; 3] {
        let (count, heads) =
            (self.head.len(), (0..self.head.len()).map(BlockId::new).filter(|&block| self.is_head(block)));
        let first = heads.clone().next().map_or(count, BlockId::index);
        let end =
            heads.filter_map(|head| self.predecessors(head).last()).max().map_or(count, |latch| latch.index() + 1);
        [first..count, first..end, 0..end]
    }

    /// Walks back from the latches of each head, innermost first, stepping over the loops found so far.
    fn find_loops(&mut self) {
        let mut outermost: IndexVec<BlockId, BlockId> = self.head.indices().collect();
        let mut parent: IndexVec<BlockId, Option<BlockId>> = index_vec![None; self.head.len()];
        let mut work: Vec<BlockId> = Vec::new();
        for head in self.head.indices().rev() {
            work.extend(self.predecessors(head).iter().filter(|&&latch| latch >= head));
            if !work.is_empty() {
                self.head[head] = Some(head);
                self.has_loops = true;
            }
            while let Some(mut block) = work.pop() {
                while outermost[block] != block {
                    outermost[block] = outermost[outermost[block]];
                    block = outermost[block];
                }
                if block > head {
                    outermost[block] = head;
                    parent[block] = Some(head);
                    self.head[block].get_or_insert(head);
                    work.extend(self.predecessors(block));
                }
            }
        }
        for block in self.head.indices() {
            self.depth[block] = parent[block].map_or(0, |outer| self.depth[outer]) + u32::from(self.is_head(block));
        }
    }
}
