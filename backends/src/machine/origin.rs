//! Which node of the graph an instruction was selected for, so that listings can lead back to the source.

use std::hash::{Hash, Hasher};

use weir_graph::{Function, NodeId};
use weir_scheduling::Exit;

/// All origins are equal, so that none can change the code. Moves, spills and the frame's code have no node.
#[derive(Clone, Copy, Debug, Eq)]
pub(crate) struct Origin(NodeId);

impl Origin {
    /// The state on entry, which no instruction computes.
    pub const NONE: Origin = Origin(Function::ENTRY);

    pub fn of(node: NodeId) -> Origin {
        Origin(node)
    }

    /// What an exit tests or returns.
    pub fn of_exit(exit: &Exit) -> Origin {
        exit.operands().first().map_or(Origin::NONE, |&node| Origin(node))
    }

    pub fn node(self) -> Option<NodeId> {
        (self.0 != Function::ENTRY).then_some(self.0)
    }
}

impl PartialEq for Origin {
    fn eq(&self, _: &Origin) -> bool {
        true
    }
}

impl Hash for Origin {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}
