//! What reconstruction gives a back end: blocks in SSA form, whose instructions are the graph's nodes.
//!
//! The order within a block is now the meaning: a node's `state` is stale and is to be ignored. Leaves stand in no
//! block. Every block is reachable, and the blocks are numbered in reverse postorder, so a definition comes before its
//! uses, block parameters apart. The flow may be irreducible, and edges may be critical.

use index_vec::{IndexVec, define_index_type};
use smallvec::SmallVec;
use weir_graph::{Cases, Function, Location, NodeId};

define_index_type! { pub struct BlockId = u32; }

#[derive(Clone, Debug)]
pub struct Blocks {
    /// The nodes, slots and parameters. Its regions and results mean nothing any more.
    pub function: Function,
    pub blocks: IndexVec<BlockId, Block>,
}

impl Blocks {
    /// It has no parameters, and nothing jumps to it.
    pub const ENTRY: BlockId = BlockId::from_raw_unchecked(0);
}

#[derive(Clone, Debug)]
pub struct Block {
    /// `Port` nodes, none of them the state.
    pub parameters: Vec<NodeId>,
    /// No gamma, theta or `Unreachable` is among them.
    pub nodes: Vec<NodeId>,
    pub exit: Exit,
    /// Where the exit's choice was written.
    pub at: Location,
    /// How often it is expected to run for each call of the function.
    pub frequency: f32,
    /// The head of the innermost loop that it is in; a head names itself.
    pub loop_head: Option<BlockId>,
    pub loop_depth: u32,
}

#[derive(Clone, Debug)]
pub enum Exit {
    Jump(Edge),
    /// On a `Bool`: the first edge if it is false, and the second if it is true.
    Branch {
        condition: NodeId,
        edges: [Edge; 2],
    },
    /// The cases' arms are indices into `edges`. If the default cannot happen, its block is empty and `Unreachable`.
    Switch {
        selector: NodeId,
        cases: Cases,
        edges: Vec<Edge>,
    },
    /// The pieces of the result. A function may have several returns.
    Return(Vec<NodeId>),
    Unreachable,
}

#[derive(Clone, Debug)]
pub struct Edge {
    pub target: BlockId,
    /// One for each parameter of the target. Any may be a leaf, `Undef` included.
    pub arguments: SmallVec<[NodeId; 4]>,
    /// The share of its block's runs that leave this way.
    pub probability: f32,
}

impl Exit {
    pub fn edges(&self) -> &[Edge] {
        match self {
            Exit::Jump(edge) => std::slice::from_ref(edge),
            Exit::Branch { edges, .. } => edges,
            Exit::Switch { edges, .. } => edges,
            Exit::Return(_) | Exit::Unreachable => &[],
        }
    }

    pub fn edges_mut(&mut self) -> &mut [Edge] {
        match self {
            Exit::Jump(edge) => std::slice::from_mut(edge),
            Exit::Branch { edges, .. } => edges,
            Exit::Switch { edges, .. } => edges,
            Exit::Return(_) | Exit::Unreachable => &mut [],
        }
    }

    /// What it tests or returns; the edges' arguments are not among them.
    pub fn operands(&self) -> &[NodeId] {
        match self {
            Exit::Branch { condition: value, .. } | Exit::Switch { selector: value, .. } => std::slice::from_ref(value),
            Exit::Return(values) => values,
            Exit::Jump(_) | Exit::Unreachable => &[],
        }
    }

    /// All the values that it uses.
    pub fn uses(&self) -> impl Iterator<Item = NodeId> {
        self.operands().iter().chain(self.edges().iter().flat_map(|edge| &edge.arguments)).copied()
    }

    pub fn map_uses(&mut self, mut map: impl FnMut(NodeId) -> NodeId) {
        match self {
            Exit::Branch { condition: value, .. } | Exit::Switch { selector: value, .. } => *value = map(*value),
            Exit::Return(values) => values.iter_mut().for_each(|value| *value = map(*value)),
            Exit::Jump(_) | Exit::Unreachable => {}
        }
        self.edges_mut().iter_mut().flat_map(|edge| &mut edge.arguments).for_each(|value| *value = map(*value));
    }
}
