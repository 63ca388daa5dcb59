//! Graphviz pictures of the weir compiler's stages, and text for the stages that are made of blocks.

mod graph;
mod listing;
mod picture;
mod plot;

pub use listing::{ListedBlock, Listing};
pub use picture::{Subject, dot};
pub use plot::{Plot, Reading, Series};
