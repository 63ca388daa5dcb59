//! Makes each access that may be less aligned than its size in smaller ones, for a machine that would trap on it.

use rustc_hash::FxHashMap;
use weir_graph::{Builder, Flags, Function, NodeId, Op, Ty};

/// Says whether it changed anything, and then leaves the state edges to be threaded again.
pub(super) fn split(function: &mut Function) -> bool {
    let is_suspect =
        |op: Op, flags: Flags| matches!(op, Op::Load(_) | Op::Store(_)) && flags.contains(Flags::UNALIGNED);
    if !function.nodes.iter().any(|node| is_suspect(node.op, node.flags)) {
        return false;
    }
    // A volatile load has its type, and its value, in a `Result`.
    let nodes = function.nodes_in(Function::BODY).into_iter().filter(|&it| function[it].op == Op::Result(0));
    let results: FxHashMap<NodeId, NodeId> = nodes.map(|it| (function[it].operands[0], it)).collect();
    let mut values = FxHashMap::default();
    function.replace_nodes(|builder, id| {
        let node = builder.function[id].clone();
        let value = node.operands.get(1).or(results.get(&id)).copied().unwrap_or(id);
        let ty = builder.function[value].ty;
        if !is_suspect(node.op, node.flags) || ty.bytes() <= 1 {
            return values.contains_key(&id);
        }
        let access = Access { address: node.operands[0], flags: node.flags - Flags::UNALIGNED, ty };
        match node.op {
            Op::Store(_) => access.store(builder, value),
            _ => _ = values.insert(value, access.load(builder)),
        }
        true
    });
    function
        .map_all_uses(|value| std::iter::successors(Some(value), |it| values.get(it).copied()).last().unwrap_or(value));
    true
}

struct Access {
    address: NodeId,
    flags: Flags,
    ty: Ty,
}

impl Access {
    /// The type of its pieces, and their offsets. The alignment of a local is known.
    fn pieces(&self, function: &Function) -> (Ty, impl Iterator<Item = u64> + use<>) {
        let (base, offset) = function.base_and_offset(self.address);
        let align = if let Op::Slot(slot) = function[base].op { function[slot].shape.bytes().1 } else { 1 };
        let bytes = 1 << (align | offset as u64 | self.ty.bytes()).trailing_zeros();
        (Ty::Int(8 * bytes as u8), (0..self.ty.bytes()).step_by(bytes))
    }

    fn load(&self, builder: &mut Builder) -> NodeId {
        let ((ty, offsets), bits, mut whole) = (self.pieces(builder.function), Ty::Int(self.ty.bits() as u8), None);
        for offset in offsets {
            let address = builder.offset(self.address, offset);
            let piece = builder.load(ty, self.flags, address);
            let widened = builder.resize(piece, bits, false);
            let placed = builder.shift(Op::Shl, widened, 8 * offset as u32);
            whole = Some(whole.map_or(placed, |whole| builder.binary(Op::Or, whole, placed)));
        }
        builder.reinterpret(whole.expect("an access has bytes"), self.ty)
    }

    fn store(&self, builder: &mut Builder, value: NodeId) {
        let ((ty, offsets), bits) =
            (self.pieces(builder.function), builder.reinterpret(value, Ty::Int(self.ty.bits() as u8)));
        for offset in offsets {
            let (address, shifted) =
                (builder.offset(self.address, offset), builder.shift(Op::LShr, bits, 8 * offset as u32));
            let piece = builder.resize(shifted, ty, false);
            builder.store(self.flags, address, piece);
        }
    }
}
