//! Answers `ObjectSize`: with a size as soon as its object is known, and with "unknown" once inlining is over.

use crate::{Function, Linkage, Module, Node, NodeId, Op};

/// Another file may give an object that is weak, common or imported more room than this one sees.
pub(super) fn object_size(module: &Module, function: &Function, address: NodeId) -> Option<u64> {
    let (base, offset) = function.base_and_offset(address);
    let shape = match function[base].op {
        Op::Slot(slot) => function.slots[slot].shape,
        Op::Global(global) if matches!(module[global].linkage, Linkage::Internal | Linkage::Exported) => {
            module[global].data()?.shape
        }
        _ => return None,
    };
    shape.bytes().0.checked_sub(offset.try_into().ok()?).filter(|_| shape.bytes().0 > 0)
}

pub(super) fn settle_object_sizes(function: &mut Function) {
    for id in function.nodes.indices() {
        if let Node { op: Op::ObjectSize, ty, at, .. } = function[id] {
            let unknown = function.constant(ty, ty.mask());
            function[id] = Node::new(Op::And, ty, &[unknown, unknown], at);
        }
    }
}
