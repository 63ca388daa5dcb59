//! The points at which a piece of the frame is in use.

use std::collections::BTreeMap;

use weir_graph::Op;
use weir_scheduling::{BlockId, Blocks};

/// The steps that finding the lives of locals may take. Those that are left over share no room.
const BUDGET_PER_BLOCK: usize = 256;

/// Half-open ranges that lie apart. Work on two lives takes time in proportion to the smaller.
#[derive(Clone, Debug, Default)]
pub(crate) struct Life {
    ends_by_start: BTreeMap<u32, u32>,
}

impl Life {
    pub fn is_empty(&self) -> bool {
        self.ends_by_start.is_empty()
    }

    pub fn points(&self) -> u32 {
        self.ends_by_start.iter().map(|(start, end)| end - start).sum()
    }

    /// Takes out a life that it has absorbed.
    pub fn give_up(&mut self, part: &Life) {
        part.ends_by_start.keys().for_each(|start| _ = self.ends_by_start.remove(start));
    }

    pub fn overlaps(&self, other: &Life) -> bool {
        let (small, large) = if self.len() <= other.len() { (self, other) } else { (other, self) };
        small.ends_by_start.iter().any(|(&start, &end)| {
            large.ends_by_start.range(..end).next_back().is_some_and(|(_, &other_end)| other_end > start)
        })
    }

    /// Adds a life that does not overlap this one.
    pub fn absorb(&mut self, mut other: Life) {
        if other.len() > self.len() {
            std::mem::swap(self, &mut other);
        }
        self.ends_by_start.extend(other.ends_by_start);
    }

    fn len(&self) -> usize {
        self.ends_by_start.len()
    }
}

impl FromIterator<(u32, u32)> for Life {
    fn from_iter<Ranges: IntoIterator<Item = (u32, u32)>>(ranges: Ranges) -> Life {
        Life { ends_by_start: ranges.into_iter().filter(|(start, end)| start < end).collect() }
    }
}

/// The life of each local that has start marks, by the index of its slot in the graph. A local lives from a start
/// until an end, on any path. `None` stands for the whole function.
pub(crate) fn local_lives(blocks: &Blocks) -> Vec<Option<Life>> {
    let function = &blocks.function;
    let mut lives = vec![None; function.slots.len()];
    if function.returns_twice || function.slots.len() < 2 {
        return lives;
    }
    // Point 0 of a block is its start, and each mark is one more.
    let mut marks: Vec<Vec<(BlockId, u32, bool)>> = vec![Vec::new(); function.slots.len()];
    let mut first_points = vec![0];
    for (id, block) in blocks.blocks.iter_enumerated() {
        let mut point = first_points[id.index()];
        for &node in &block.nodes {
            if let Op::SlotStart(slot) | Op::SlotEnd(slot) = function[node].op {
                point += 1;
                marks[slot.index()].push((id, point, function[node].op == Op::SlotStart(slot)));
            }
        }
        first_points.push(point + 1);
    }
    let mut budget = BUDGET_PER_BLOCK * blocks.blocks.len() + 1024;
    let mut entered_by = vec![usize::MAX; blocks.blocks.len()];
    for (slot, marks) in marks.iter().enumerate() {
        let mut work: Vec<_> = marks.iter().filter(|mark| mark.2).map(|&(block, point, _)| (block, point)).collect();
        let mut ranges = Vec::new();
        while let Some((block, from)) = work.pop() {
            let next = marks.get(marks.partition_point(|mark| mark.1 <= from)).filter(|mark| mark.0 == block);
            ranges.push((from, next.map_or(first_points[block.index() + 1], |mark| mark.1)));
            for edge in blocks.blocks[block].exit.edges().iter().filter(|_| next.is_none()) {
                let Some(left) = budget.checked_sub(1) else { return lives };
                budget = left;
                if std::mem::replace(&mut entered_by[edge.target.index()], slot) != slot {
                    work.push((edge.target, first_points[edge.target.index()]));
                }
            }
        }
        lives[slot] = (!ranges.is_empty()).then(|| ranges.into_iter().collect());
    }
    lives
}
