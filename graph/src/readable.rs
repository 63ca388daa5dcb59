//! Which loads cannot trap at some place, so that they may run there even if the source would not have run them.

use smallvec::SmallVec;

use crate::{Flags, Function, Linkage, Module, NodeId, Op, StateUse};

/// How many bases are remembered.
const REMEMBERED: usize = 8;

/// What the accesses on the way to a place have shown. Two accesses from one base lie in one object, so the bytes
/// between them can be read too.
#[derive(Clone, Debug, Default)]
pub struct Readable {
    spans: SmallVec<[(NodeId, i32, i32); REMEMBERED]>,
}

/// The base of a plain load or store, and the offsets at which it begins and ends.
fn span(function: &Function, id: NodeId) -> Option<(NodeId, i32, i32)> {
    let node = &function[id];
    let size = match node.op {
        _ if node.flags.contains(Flags::VOLATILE) => return None,
        Op::Load(_) => node.ty.bytes(),
        Op::Store(_) => function[node.operands[1]].ty.bytes(),
        _ => return None,
    };
    let (base, offset) = function.base_and_offset(node.operands[0]);
    let start = i32::try_from(offset).ok()?;
    Some((base, start, start.checked_add(size as i32)?))
}

impl Readable {
    /// Moves the place past a node.
    pub fn pass(&mut self, function: &Function, id: NodeId) {
        let Some((base, mut start, mut end)) = span(function, id) else {
            // A call may free the memory.
            let keeps = matches!(
                function[id].op,
                Op::Copy | Op::Fill | Op::SlotStart(_) | Op::SlotEnd(_) | Op::Prefetch { .. }
            );
            if !keeps && (function[id].state_use() == StateUse::Replaces || function.replaced_state(id).is_some()) {
                self.spans.clear();
            }
            return;
        };
        if let Some(index) = self.spans.iter().position(|it| it.0 == base) {
            let known = self.spans.remove(index);
            (start, end) = (start.min(known.1), end.max(known.2));
        } else if self.spans.len() == REMEMBERED {
            self.spans.remove(0);
        }
        self.spans.push((base, start, end));
    }

    /// Whether a plain load cannot trap here.
    pub fn allows(&self, module: &Module, function: &Function, load: NodeId) -> bool {
        let Some((base, start, end)) = span(function, load) else { return false };
        if function.constant_bits(base).is_some() {
            return false;
        }
        function.readable_bytes(module, base).is_some_and(|bytes| start >= 0 && end as u64 <= bytes)
            || self.spans.iter().any(|&(known, from, to)| known == base && from <= start && end <= to)
    }
}

impl Function {
    /// The size of the slot or static object that a leaf names, if it is sure to exist.
    pub(crate) fn readable_bytes(&self, module: &Module, leaf: NodeId) -> Option<u64> {
        let shape = match self[leaf].op {
            Op::Slot(slot) => self[slot].shape,
            Op::Global(global) if !matches!(module[global].linkage, Linkage::Weak | Linkage::ImportedWeak) => {
                module[global].data()?.shape
            }
            _ => return None,
        };
        Some(shape.bytes().0)
    }
}
