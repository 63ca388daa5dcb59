//! How far an index into a member can reach.
//!
//! This is the one thing that offsets cannot tell. Until `bind`, an access names the member that it stays within, and
//! nodes keep their numbers, so it is noted then.

use rustc_hash::FxHashMap;

use crate::{Alias, Function, GlobalId, Layout, Node, NodeId, Op, Term, Type, Types};

/// A member that is an array of scalars.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Reach {
    pub is_first: bool,
    pub bytes: u64,
    /// Whether it is the last member, for which programs allocate more than they declare.
    pub is_last: bool,
}

/// The accesses to elements of members.
#[derive(Default)]
pub struct MemberArrays(FxHashMap<(GlobalId, NodeId), Reach>);

impl FromIterator<MemberArrays> for MemberArrays {
    fn from_iter<I: IntoIterator<Item = MemberArrays>>(all: I) -> MemberArrays {
        MemberArrays(all.into_iter().flat_map(|it| it.0).collect())
    }
}

impl MemberArrays {
    /// Finds nothing in a function that is bound already.
    pub fn new(function: &Function, types: &Types, layout: &Layout) -> MemberArrays {
        let reach = |node: &Node| {
            let (Op::Load(Alias::Member(record, index)) | Op::Store(Alias::Member(record, index))) = node.op else {
                return None;
            };
            let step = |address: NodeId| (function[address].op == Op::PtrAdd).then(|| &function[address].operands);
            let base = step(node.operands[0])?[0];
            // The index must count from the member's start. The first member has no offset to show that.
            let is_offset = |op: Op| matches!(op, Op::Term(term) if types[term] == Term::OffsetOf(record, index));
            if index > 0 && !is_offset(function[step(base)?[1]].op) {
                return None;
            }
            let (members, index) = (&types[record].members, index as usize);
            let Type::Array(element, _) = types.unaligned(members.get(index)?.ty) else { return None };
            let bytes = layout.size(members[index].ty);
            let is_bounded = layout.scalar(element).is_some() && bytes > layout.size(element);
            is_bounded.then_some(Reach { is_first: index == 0, bytes, is_last: index + 1 == members.len() })
        };
        let found =
            function.nodes.iter_enumerated().filter_map(|(id, node)| Some(((function.global, id), reach(node)?)));
        MemberArrays(found.collect())
    }

    pub(super) fn reach(&self, function: &Function, access: NodeId) -> Option<Reach> {
        self.0.get(&(function.global, access)).copied()
    }
}
