//! The front ends of the weir compiler: from source text to the portable graph.

pub mod c;
pub mod flow;
pub mod llvm;
