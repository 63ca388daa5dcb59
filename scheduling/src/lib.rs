//! The weir compiler's way from the graph back to blocks: branch or select, placement, reconstruction.

mod blocks;
mod legalize;
mod reconstruct;

pub use blocks::{Block, BlockId, Blocks, Edge, Exit};
pub use legalize::{Legality, ROUTINES, legalize, routine_number};
pub use reconstruct::{PredicateCounts, Reconstruction, reconstruct};
