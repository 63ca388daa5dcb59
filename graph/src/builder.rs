//! Makes nodes one after another, for a rewrite that puts several in the place of one.

use crate::{Alias, Flags, Function, Location, Node, NodeId, Op, RegionId, Ty};

/// Collects new nodes in running order. It leaves states alone: call [`Function::thread_state`] afterwards.
pub struct Builder<'a> {
    pub function: &'a mut Function,
    pub nodes: &'a mut Vec<NodeId>,
    pub at: Location,
}

impl Function {
    /// Offers every node to `replace`, the contents of a gamma or theta before itself. Where that says yes, the nodes
    /// that it built take the place of the one offered.
    pub fn replace_nodes(&mut self, mut replace: impl FnMut(&mut Builder, NodeId) -> bool) {
        self.replace_in(Function::BODY, &mut replace);
    }

    fn replace_in(&mut self, region: RegionId, replace: &mut dyn FnMut(&mut Builder, NodeId) -> bool) {
        let mut nodes = std::mem::take(&mut self[region]);
        // The list is rebuilt only from the first node on that something takes the place of.
        let (mut built, mut first_changed) = (Vec::new(), None);
        for (position, &id) in nodes.iter().enumerate() {
            for index in 0..self.subregions(id).len() {
                self.replace_in(self.subregions(id)[index], replace);
            }
            let at = self[id].at;
            let is_replaced = replace(&mut Builder { function: self, nodes: &mut built, at }, id);
            if is_replaced || !built.is_empty() {
                first_changed.get_or_insert(position);
            }
            if !is_replaced && first_changed.is_some() {
                built.push(id);
            }
        }
        if let Some(position) = first_changed {
            nodes.truncate(position);
            nodes.append(&mut built);
        }
        self[region] = nodes;
    }
}

impl Builder<'_> {
    pub fn flagged(&mut self, op: Op, ty: Ty, flags: Flags, operands: &[NodeId]) -> NodeId {
        let node = self.function.add(Node::new(op, ty, operands, self.at).with(flags));
        self.nodes.push(node);
        node
    }

    pub fn node(&mut self, op: Op, ty: Ty, operands: &[NodeId]) -> NodeId {
        self.flagged(op, ty, Flags::empty(), operands)
    }

    /// Arithmetic or a comparison on two values of one type.
    pub fn binary(&mut self, op: Op, left: NodeId, right: NodeId) -> NodeId {
        let ty = if op.is_comparison() { Ty::Bool } else { self.function[left].ty };
        self.node(op, ty, &[left, right])
    }

    pub fn with_constant(&mut self, op: Op, left: NodeId, bits: u128) -> NodeId {
        let right = self.function.constant(self.function[left].ty, bits);
        self.binary(op, left, right)
    }

    /// A shift by a constant, or the value itself for a count of 0.
    pub fn shift(&mut self, op: Op, value: NodeId, count: u32) -> NodeId {
        if count == 0 { value } else { self.with_constant(op, value, count.into()) }
    }

    /// The same bits as another type of the same width.
    pub fn reinterpret(&mut self, value: NodeId, ty: Ty) -> NodeId {
        if self.function[value].ty == ty { value } else { self.node(Op::Bitcast, ty, &[value]) }
    }

    /// An integer cut or extended to another width.
    pub fn resize(&mut self, value: NodeId, ty: Ty, signed: bool) -> NodeId {
        match ty.bits().cmp(&self.function[value].ty.bits()) {
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Less => self.node(Op::Trunc, ty, &[value]),
            std::cmp::Ordering::Greater => self.node(if signed { Op::SExt } else { Op::ZExt }, ty, &[value]),
        }
    }

    /// A value of at most a word, each of whose bytes is `byte`.
    pub fn repeat_byte(&mut self, byte: NodeId, ty: Ty) -> NodeId {
        let wide = self.resize(byte, Ty::Int(ty.bits() as u8), false);
        let repeated = self.with_constant(Op::Mul, wide, u128::MAX / 255);
        self.reinterpret(repeated, ty)
    }

    /// An address so many bytes after `base`.
    pub fn offset(&mut self, base: NodeId, bytes: u64) -> NodeId {
        if bytes == 0 {
            return base;
        }
        let ty = self.function[base].ty;
        let bytes = self.function.constant(Ty::Int(ty.bits() as u8), bytes.into());
        self.node(Op::PtrAdd, ty, &[base, bytes])
    }

    /// A load of any class, which is an effect if the flags say that it is volatile.
    pub fn load(&mut self, ty: Ty, flags: Flags, address: NodeId) -> NodeId {
        if !flags.contains(Flags::VOLATILE) {
            return self.flagged(Op::Load(Alias::Any), ty, flags, &[address]);
        }
        let effect = self.flagged(Op::Load(Alias::Any), Ty::State, flags, &[address]);
        self.node(Op::Result(0), ty, &[effect])
    }

    /// A store of any class.
    pub fn store(&mut self, flags: Flags, address: NodeId, value: NodeId) {
        self.flagged(Op::Store(Alias::Any), Ty::State, flags, &[address, value]);
    }
}
