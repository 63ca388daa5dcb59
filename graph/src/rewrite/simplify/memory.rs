//! Simplifies accesses: forwards stored and loaded values, reads constant objects, and turns small copies and fills
//! into loads and stores.

use super::{Phase, Simplifier};
use crate::rewrite::Pass;
use crate::rewrite::alias::{Access, Object};
use crate::{Alias, Flags, Function, Initializer, NodeId, Op, Ty};

/// How many states are walked through to see that a value is still in memory.
const STEPS: u32 = 64;

impl Simplifier<'_> {
    /// Drops `UNALIGNED` from a plain load or store whose place in a slot or a static object shows that it is aligned.
    fn settle_alignment(&mut self, id: NodeId) {
        let (function, node) = (&*self.function, &self.function[id]);
        if !node.flags.contains(Flags::UNALIGNED) {
            return;
        }
        let (base, offset) = function.base_and_offset(node.operands[0]);
        let shape = match function[base].op {
            Op::Slot(slot) => Some(function[slot].shape),
            Op::Global(global) => self.context.module[global].data().map(|data| data.shape),
            _ => None,
        };
        let ty = node.operands.get(1).map_or(node.ty, |&value| function[value].ty);
        if self.context.layout.alignment_flags(ty, shape.map_or(1, |it| it.bytes().1), offset as u64).is_empty() {
            self.function[id].flags.remove(Flags::UNALIGNED);
        }
    }

    pub(super) fn load(&mut self, id: NodeId) -> NodeId {
        self.settle_alignment(id);
        let node = &self.function[id];
        let (address, ty) = (node.operands[0], node.ty);
        let access = Access::of(self.function, node).expect("a bound reader of the state is a load");
        if let Some(value) = self.read_constant(&access, ty) {
            return value;
        }
        if self.function[id].flags.contains(Flags::FLASH) {
            return self.load_from_flash(id);
        }
        let known = self
            .still_there(address, &access)
            .filter(|&value| self.can_reread(value, ty) && self.allows(Pass::ForwardLoads));
        let value = known.or_else(|| self.stored_in_arms(address, access, ty)).unwrap_or(id);
        self.contents.insert(address, (value, self.here.state));
        if value == id {
            self.function[id].state = Some(self.here.state);
            self.emit(id);
        }
        match self.function[value].ty {
            same if same == ty => value,
            other => self.build(if other.bits() == ty.bits() { Op::Bitcast } else { Op::Trunc }, ty, &[value]),
        }
    }

    /// Program memory has addresses of its own, and no store changes it, so its loads are numbered like arithmetic.
    fn load_from_flash(&mut self, id: NodeId) -> NodeId {
        let (node, unused) = (&self.function[id], Function::ENTRY);
        let computation = (Op::Load(Alias::Any), node.ty, [node.operands[0], unused, unused, unused]);
        if let Some(known) = self.numbers.get(&computation).filter(|_| self.allows(Pass::ForwardLoads)) {
            return known;
        }
        self.numbers.insert(computation, id);
        self.function[id].state = Some(self.here.state);
        self.emit(id);
        id
    }

    /// Whether a load of `ty` from where `value` lies is a plain cast of it.
    fn can_reread(&self, value: NodeId, ty: Ty) -> bool {
        match (self.function[value].ty, ty) {
            (Ty::Int(wide), Ty::Int(narrow)) => narrow <= wide,
            (stored @ Ty::Vector(_), _) | (stored, Ty::Vector(_)) => stored == ty,
            (stored, _) => {
                stored == ty || (stored.bits() == ty.bits() && ty.bits() <= self.context.prices.word_bits.into())
            }
        }
    }

    /// The value last seen at an address, if nothing since can have changed any of it.
    fn still_there(&self, address: NodeId, access: &Access) -> Option<NodeId> {
        let (value, since) = self.contents.get(&address)?;
        let mut access = *access;
        access.size = Some(self.function[value].ty.bytes());
        let mut state = self.here.state;
        for _ in 0..STEPS {
            if state == since {
                return Some(value);
            }
            let node = &self.function[state];
            state = match node.op {
                Op::Port => self.joins.get(&state).filter(|(_, writes)| !self.aliasing.may_write(writes, &access))?.0,
                _ => node.state.filter(|_| !self.aliasing.clobbers(self.function, node, &access))?,
            };
        }
        None
    }

    fn read_constant(&mut self, access: &Access, ty: Ty) -> Option<NodeId> {
        let Op::Global(global) = self.function[access.base].op else { return None };
        let module = self.context.module;
        let known = self.aliasing.is_constant(Object::Global(global))
            && ty.bits() <= 128
            && self.context.is_exact(global)
            && module[global].linkage.is_defined_here();
        let data = module[global].data().filter(|_| known)?;
        let start = u64::try_from(access.offset).ok()?;
        let end = Some(start + ty.bytes()).filter(|&end| end <= data.shape.bytes().0)?;
        let image = match &data.contents {
            Initializer::Image(image) => image,
            _ => return self.allows(Pass::FoldLoads).then(|| self.function.constant(ty, 0)),
        };
        let pointer = self.context.layout.pointer();
        let next = image.addresses.partition_point(|address| address.offset + pointer.bytes() <= start);
        if let Some(address) = image.addresses.get(next).filter(|address| address.offset < end) {
            if address.offset != start || ty != pointer || !self.allows(Pass::FoldLoads) {
                return None;
            }
            let target = self.function.leaf(Op::Global(address.target), pointer);
            return Some(self.expand(|builder| builder.offset(target, address.addend as u64)));
        }
        let bits = (start..end)
            .rev()
            .fold(0, |bits, at| bits << 8 | u128::from(image.bytes.get(at as usize).copied().unwrap_or(0)));
        self.allows(Pass::FoldLoads).then(|| self.function.constant(ty, bits))
    }

    pub(super) fn effect(&mut self, id: NodeId) {
        let node = &self.function[id];
        let (op, plain) = (node.op, !node.flags.contains(Flags::VOLATILE));
        if plain && matches!(op, Op::Copy | Op::Fill) && self.replace_small(id) {
            return;
        }
        let stored = match self.function[id].operands[..] {
            [address, value] if plain && matches!(op, Op::Store(_)) => Some((address, value)),
            _ => None,
        };
        if let Some((address, value)) = stored {
            self.settle_alignment(id);
            let access = Access::of(self.function, &self.function[id]).expect("a store is an access");
            // Allocated memory may change its type, so a store of another class may have been here since.
            let access = access.of_any_class();
            if (self.function.is_undef(value) || self.still_there(address, &access) == Some(value))
                && self.allows(Pass::DeadStores)
            {
                return;
            }
            self.contents.insert(address, (value, id));
        }
        self.function[id].state = Some(std::mem::replace(&mut self.here.state, id));
        self.here.writes.add(self.aliasing.writes(self.function, &self.function[id]));
        self.here.stopped = op == Op::Unreachable;
        self.emit(id);
    }

    /// Replaces a copy or fill of at most a word.
    fn replace_small(&mut self, id: NodeId) -> bool {
        let (op, operands) = (self.function[id].op, self.function[id].operands.clone());
        let word = u128::from(self.context.prices.word_bits / 8);
        let size = self
            .function
            .constant_bits(operands[2])
            .filter(|&size| size == 0 || (size.is_power_of_two() && size <= word));
        // Past `legalize`, an access must be one that the machine has.
        let size = size.filter(|&size| self.phase != Phase::Legal || size <= self.function.bulk_alignment(id).into());
        let Some(size) = size.filter(|_| self.allows(Pass::SmallCopies)) else { return false };
        if size > 0 {
            let (ty, space) = (Ty::Int(8 * size as u8), self.function[id].flags & Flags::FLASH);
            let flags = self.context.layout.alignment_flags(ty, self.function.bulk_alignment(id), 0);
            self.expand(|builder| {
                let value = if op == Op::Copy {
                    builder.load(ty, flags | space, operands[1])
                } else {
                    builder.repeat_byte(operands[1], ty)
                };
                builder.store(flags, operands[0], value);
                value
            });
        }
        true
    }
}
