//! How far an index into a member can reach.
//!
//! This is the one thing that offsets cannot tell. Until `bind`, an access names the member that it stays within, and
//! nodes keep their numbers, so it is noted then.

use rustc_hash::FxHashMap;

use crate::{Alias, Function, GlobalId, Layout, NodeId, Op, Type, Types};

/// A member that is an array of scalars.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Reach {
    /// Within its structure.
    pub offset: u64,
    pub bytes: u64,
    /// Whether it is the last member, for which programs allocate more than they declare.
    pub is_last: bool,
}

/// The accesses to elements of members.
#[derive(Default)]
pub struct MemberArrays(FxHashMap<(GlobalId, NodeId), Reach>);

impl MemberArrays {
    /// Finds nothing in functions that are bound already.
    pub fn new(functions: &[Function], types: &Types, layout: &Layout) -> MemberArrays {
        let reach = |op: Op| {
            let (Op::Load(Alias::Member(record, index)) | Op::Store(Alias::Member(record, index))) = op else {
                return None;
            };
            let (members, index) = (&types[record].members, index as usize);
            let Type::Array(element, _) = types.unaligned(members.get(index)?.ty) else { return None };
            let (offset, bytes) = (layout.record(record).members[index].offset, layout.size(members[index].ty));
            let is_bounded = layout.scalar(element).is_some() && bytes > layout.size(element);
            is_bounded.then_some(Reach { offset, bytes, is_last: index + 1 == members.len() })
        };
        let mut arrays = MemberArrays::default();
        for function in functions {
            let found = function.nodes.iter_enumerated().filter_map(|(id, node)| Some((id, reach(node.op)?)));
            arrays.0.extend(found.map(|(id, reach)| ((function.global, id), reach)));
        }
        arrays
    }

    pub(super) fn reach(&self, function: &Function, access: NodeId) -> Option<Reach> {
        self.0.get(&(function.global, access)).copied()
    }
}
