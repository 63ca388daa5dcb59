//! The weir compiler's way from the graph back to blocks: branch or select, placement, reconstruction.

mod blocks;
mod costs;
mod cycles;
mod decide;
mod legalize;
mod machine;
mod order;
mod place;
mod reconstruct;
mod sink;
mod toml_file;

pub use blocks::{Block, BlockId, Blocks, Edge, Exit};
pub use costs::{Costs, Goal};
pub use cycles::estimate_cycles;
pub use decide::{Choose, Choosing, Decided, Decision, Form, Policy, Priced, Question, decide};
pub use legalize::{FloatOperation, Legality, Routine, SoftFloats, legalize};
pub use order::order;
pub use place::place;
pub use reconstruct::{PredicateCounts, Reconstruction, reconstruct};
pub use sink::sink;
pub use toml_file::{TomlError, TomlFile};
