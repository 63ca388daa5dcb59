//! Where bytes count, lets far jumps to one block share one: the others take a short jump to that *relay*.
//!
//! A relay lies where no block falls through, or is the jump that ends a block anyway.

use index_vec::IndexVec;

use crate::layout::Placed;
use crate::machine::{Block, BlockId, Framing, Function, Kind};

/// How many places after a jump, and before it, are tried for its relay.
const TRIES: usize = 12;

/// A jump that takes more bytes than the shortest.
#[derive(Clone, Copy)]
pub(crate) struct FarJump {
    /// Where its block is in the order.
    pub place: usize,
    pub target: BlockId,
    pub offset: u32,
    pub size: u32,
    /// What the shortest form would save.
    pub excess: u32,
    pub is_conditional: bool,
}

/// What a first layout of a function has shown.
pub(crate) struct Survey {
    /// In the order of the code.
    pub jumps: Vec<FarJump>,
    /// The places whose blocks do not fall through, each with the offset of its end.
    pub gaps: Vec<(usize, u32)>,
    /// How far the shortest form of every jump reaches, and the size of a far plain one.
    pub reach: u32,
    pub relay_size: u32,
}

pub(crate) fn add_relays(function: &mut Function, order: &mut Vec<Placed>, survey: Survey) {
    let mut by_target: IndexVec<BlockId, Vec<FarJump>> = function.blocks.iter().map(|_| Vec::new()).collect();
    survey.jumps.iter().for_each(|&jump| by_target[jump.target].push(jump));
    let mut added: Vec<(usize, bool, BlockId)> = Vec::new();
    for (target, jumps) in by_target.into_iter_enumerated() {
        let mut rest = &jumps[..];
        while rest.len() > 1 {
            let Some((place, count)) = survey.best_place(rest) else {
                rest = &rest[1..];
                continue;
            };
            let (served, later) = rest.split_at(count);
            let framing =
                if function.blocks[target].framing == Framing::Inside { Framing::Inside } else { Framing::Outside };
            let relay = function.blocks.push(Block { framing, ..Block::jump(target, 0.0) });
            for jump in served {
                let edges = &mut function.blocks[order[jump.place].block].successors;
                edges.iter_mut().filter(|edge| edge.block == target).for_each(|edge| edge.block = relay);
            }
            added.push((place, !served.iter().any(|it| it.ends(place)), relay));
            rest = later;
        }
    }
    // The relay that a block falls into comes first.
    added.sort_unstable_by(|a, b| b.cmp(a));
    for (place, placed) in std::mem::take(order).into_iter().enumerate() {
        order.push(placed);
        order.extend(
            std::iter::from_fn(|| added.pop_if(|it| it.0 == place)).map(|it| Placed { block: it.2, loop_end: None }),
        );
    }
}

impl FarJump {
    fn ends(&self, place: usize) -> bool {
        self.place == place && !self.is_conditional
    }
}

impl Survey {
    /// The place after which a relay for the first of these jumps saves most, and how many of them it serves.
    fn best_place(&self, jumps: &[FarJump]) -> Option<(usize, usize)> {
        let next = self.gaps.partition_point(|gap| gap.1 <= jumps[0].offset);
        let gaps = self.gaps.iter().skip(next.saturating_sub(TRIES)).take(2 * TRIES);
        let gains = gaps.filter_map(|&(place, offset)| {
            let served = jumps.iter().take_while(|it| it.offset.abs_diff(offset) < self.reach);
            let saved: u32 = served.clone().map(|it| if it.ends(place) { it.size } else { it.excess }).sum();
            Some((saved.checked_sub(self.relay_size + 1)?, place, served.count()))
        });
        gains.max().map(|(_, place, count)| (place, count))
    }
}

/// Whether control never goes from a block to the one after it without a jump.
pub(crate) fn is_gap(block: &Block, next: Option<BlockId>) -> bool {
    match block.exit().kind {
        Kind::Jump | Kind::Branch => block.targets().all(|target| Some(target) != next),
        // The address that a last call returns to belongs to the frame before it.
        kind => kind != Kind::Unreachable,
    }
}
