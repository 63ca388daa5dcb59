//! Finds numbers that are put together from neighbouring bytes in memory, so that they can be loaded whole.

use smallvec::SmallVec;
use weir_graph::{NodeId, Op, Ty};

use super::{Isa, Selector};

/// How many operations may lie between a byte and the whole.
const MAX_DEPTH: u32 = 12;

/// One byte of a number.
struct Byte {
    address: NodeId,
    /// The address as a pointer, an index and a constant.
    parts: (NodeId, Option<NodeId>, i64),
    /// Its lowest bit in the number.
    shift: u32,
}

impl<I: Isa> Selector<'_, I> {
    fn address_parts(&self, mut node: NodeId) -> (NodeId, Option<NodeId>, i64) {
        let (mut index, mut offset) = (None, 0i64);
        for _ in 0..MAX_DEPTH {
            let (Op::PtrAdd, &[base, addend]) = (self.graph[node].op, &self.graph[node].operands[..]) else { break };
            let (variable, constant) = match (self.graph[addend].op, &self.graph[addend].operands[..]) {
                (Op::Add, &[rest, term]) if self.constant(term).is_some() => (Some(rest), self.constant(term)),
                _ => (Some(addend).filter(|_| self.constant(addend).is_none()), self.constant(addend)),
            };
            if index.is_some() && variable.is_some() {
                break;
            }
            (node, index, offset) = (base, index.or(variable), offset.wrapping_add(constant.unwrap_or(0)));
        }
        (node, index, offset)
    }

    /// Adds the bytes of a node, shifted left. None may reach beyond the bit `limit`.
    fn gather(&self, id: NodeId, shift: u32, limit: u32, depth: u32, bytes: &mut SmallVec<[Byte; 8]>) -> Option<()> {
        let node = &self.graph[id];
        let limit = limit.min(shift + node.ty.bits());
        let mut inner = |index: usize, shift| self.gather(node.operands[index], shift, limit, depth + 1, bytes);
        match node.op {
            _ if depth > MAX_DEPTH || shift + 8 > limit => None,
            Op::Or | Op::Add if depth == 0 || self.facts.uses[id] == 1 => {
                inner(0, shift).and_then(|()| inner(1, shift))
            }
            Op::Shl => inner(0, shift + u32::from(u8::try_from(self.constant(node.operands[1])?).ok()?)),
            Op::ZExt => inner(0, shift),
            Op::Load(_)
                if node.ty == Ty::Int(8) && self.facts.places[id] == (self.block, self.epoch) && bytes.len() < 8 =>
            {
                bytes.push(Byte { address: node.operands[0], parts: self.address_parts(node.operands[0]), shift });
                Some(())
            }
            _ => None,
        }
    }

    /// If a node is a sum or union of 2, 4 or 8 bytes: the address of the first, their type, and whether that is the highest.
    pub(crate) fn whole_load(&self, node: NodeId) -> Option<(NodeId, Ty, bool)> {
        let mut bytes = SmallVec::new();
        self.gather(node, 0, 64, 0, &mut bytes)?;
        bytes.sort_by_key(|byte| byte.parts.2);
        let (count, (base, index, start)) = (bytes.len() as u32, bytes[0].parts);
        let all = |test: &dyn Fn(u32, &Byte) -> bool| (0..).zip(&bytes).all(|(number, byte)| test(number, byte));
        let are_neighbours = all(&|number, byte| byte.parts == (base, index, start.wrapping_add(number.into())));
        let is_swapped = all(&|number, byte| byte.shift == 8 * (count - 1 - number));
        let is_in_order = is_swapped || all(&|number, byte| byte.shift == 8 * number);
        let whole = (bytes[0].address, Ty::Int(8 * count as u8), is_swapped);
        (count.is_power_of_two() && are_neighbours && is_in_order).then_some(whole)
    }
}
