//! The weir compiler's way from the graph back to blocks: branch or select, placement, reconstruction.

mod blocks;
mod reconstruct;

pub use blocks::{Block, BlockId, Blocks, Edge, Exit};
pub use reconstruct::{PredicateCounts, Reconstruction, reconstruct};
