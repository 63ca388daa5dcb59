//! The weir compiler's way from the graph back to blocks: branch or select, placement, reconstruction.

mod blocks;

pub use blocks::{Block, BlockId, Blocks, Edge, Exit};
