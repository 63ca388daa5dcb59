//! Alias analysis: which accesses may overlap, and what a node or a whole region may write.
//!
//! Accesses are told apart by their object, by constant offsets from one base, and by their alias class. A slot whose
//! address goes nowhere but into accesses is *private*: no call and no unknown pointer reaches it.

use fixedbitset::FixedBitSet;
use index_vec::IndexVec;

use super::facts::Scoped;
use super::{CallWrites, Context, Statics};
use crate::{
    Alias, AliasKind, Effects, Flags, Function, GlobalId, Module, Node, NodeId, Op, RegionId, SignatureId, SlotId,
    StateUse, ThetaId,
};

/// How many offsets are looked through on the way to an address's object.
const DEPTH: usize = 24;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Object {
    Slot(SlotId),
    Global(GlobalId),
    /// Whatever a parameter points to, which was there before this function's slots.
    Parameter,
    /// What the `restrict` parameter with this number points to. Only a pointer made from it also leads there.
    Restricted(u32),
    /// Anything that has escaped.
    Escaped,
    /// Anything at all.
    Unsure,
}

/// Some bytes of memory.
#[derive(Clone, Copy)]
pub(super) struct Access {
    pub(super) object: Object,
    /// The address is `base + offset`.
    pub(super) base: NodeId,
    pub(super) offset: i64,
    pub(super) size: Option<u64>,
    classes: Classes,
}

/// A set of alias classes; two accesses may overlap only if their sets do.
type Classes = u128;

fn classes(alias: Alias) -> Classes {
    let Alias::Class { kind, member_offset } = alias else { return Classes::MAX };
    // Each kind has a band of `count` bits from `first` on, wider for the commoner kinds. Members are spread over it by
    // their offsets in units of `size`; the counts are prime, so that members at a fixed stride do not collide.
    let (first, count, size) = match kind {
        AliasKind::Pointer => (0, 31, 2),
        AliasKind::Int(4) => (31, 37, 4),
        AliasKind::Int(1) => (68, 17, 1),
        AliasKind::Int(2) => (85, 13, 2),
        AliasKind::Int(_) => (98, 19, 8),
        AliasKind::Float(_) => (117, 11, 4),
    };
    member_offset.map_or((1 << count) - 1, |offset| 1 << (offset / size % count)) << first
}

impl Access {
    pub(super) fn new(function: &Function, address: NodeId, size: Option<u64>, alias: Alias) -> Access {
        let (base, offset) = function.base_and_offset(address);
        let mut root = &function[base];
        for _ in 1..DEPTH {
            let Op::PtrAdd = root.op else { break };
            root = &function[root.operands[0]];
        }
        let object = match root.op {
            Op::Slot(slot) => Object::Slot(slot),
            Op::Global(global) => Object::Global(global),
            Op::Parameter(index) if function.restricted.unbounded_shr(index) & 1 == 1 => Object::Restricted(index),
            Op::Parameter(_) => Object::Parameter,
            Op::PtrAdd => Object::Unsure,
            _ => Object::Escaped,
        };
        Access { object, base, offset, size, classes: classes(alias) }
    }

    /// The bytes that a load reads, or a store, copy or fill writes.
    pub(super) fn of(function: &Function, node: &Node) -> Option<Access> {
        let (size, alias) = match node.op {
            Op::Load(alias) => (Some(node.ty.bytes()).filter(|&size| size > 0), alias),
            Op::Store(alias) => (Some(function[node.operands[1]].ty.bytes()), alias),
            Op::Copy | Op::Fill => (function.constant_bits(node.operands[2]).map(|size| size as u64), Alias::Any),
            // Other effects are taken to touch all that has escaped, so only a new kind of reader could be missed.
            op if node.state_use() == StateUse::Reads => panic!("alias analysis does not know {op:?}"),
            _ => return None,
        };
        Some(Access::new(function, node.operands[0], size, alias))
    }

    /// The bytes that a copy reads.
    pub(super) fn source_of(function: &Function, copy: &Node) -> Access {
        Access::new(
            function,
            copy.operands[1],
            function.constant_bits(copy.operands[2]).map(|size| size as u64),
            Alias::Any,
        )
    }

    pub(super) fn of_any_class(self) -> Access {
        Access { classes: Classes::MAX, ..self }
    }

    fn end(&self) -> i128 {
        self.size.map_or(i128::MAX, |size| i128::from(self.offset) + i128::from(size))
    }

    pub(super) fn covers(&self, other: &Access) -> bool {
        self.base == other.base && self.size.is_some() && self.offset <= other.offset && other.end() <= self.end()
    }

    /// One bit that stands for its object, among others.
    fn object_bit(&self) -> u128 {
        match self.object {
            Object::Slot(slot) => 1 << (slot.index() % 64),
            Object::Global(global) => 1 << (64 + global.index() % 64),
            Object::Parameter | Object::Restricted(_) | Object::Escaped => 0,
            Object::Unsure => u128::MAX,
        }
    }
}

/// A summary of what some nodes may write.
#[derive(Clone, Copy, Default)]
pub(super) struct Writes {
    /// The classes written through unknown pointers, in named objects that are not private, and through `restrict` ones.
    indirect: Classes,
    named: Classes,
    restricted: Classes,
    objects: u128,
    /// The `restrict` parameters that the pointers may have been made from, as bits.
    parameters: u64,
    /// Whether there is a call among them, or something else that may write any static object.
    calls: bool,
    /// Whether there is a node among them after which control may not go on.
    pub(super) may_stop: bool,
}

/// The bits of `Writes::objects` that stand for static objects.
const STATIC_OBJECTS: u128 = u128::MAX << 64;

impl Writes {
    /// A write of some integer of this size, as of `errno`.
    pub(super) fn of_any_int(bytes: u8) -> Writes {
        let indirect = classes(Alias::Class { kind: AliasKind::Int(bytes), member_offset: None });
        Writes { indirect, ..Writes::default() }.for_callers()
    }

    /// What a function's writes are to a caller, which has other slots and parameters.
    pub(super) fn for_callers(self) -> Writes {
        let (indirect, objects) = (self.indirect | self.restricted, self.objects & STATIC_OBJECTS);
        Writes { indirect, restricted: 0, objects, parameters: u64::MAX, may_stop: true, ..self }
    }

    /// Whether they may be to anything that is not private.
    pub(super) fn is_unbounded(&self) -> bool {
        self.calls
    }

    pub(super) fn is_seen_by_callees(&self) -> bool {
        self.calls || self.indirect | self.named | self.restricted | (self.objects & STATIC_OBJECTS) != 0
    }

    pub(super) fn add(&mut self, other: Writes) {
        self.indirect |= other.indirect;
        self.named |= other.named;
        self.restricted |= other.restricted;
        self.parameters |= other.parameters;
        self.objects |= other.objects;
        self.calls |= other.calls;
        self.may_stop |= other.may_stop;
    }
}

/// Finds the slots that are not private.
struct Escapes<'a> {
    function: &'a Function,
    /// The slot that each `PtrAdd` is made from, if any.
    derived: Scoped<NodeId, SlotId>,
    escaped: FixedBitSet,
}

impl Escapes<'_> {
    #[inline]
    fn slot_of(&self, value: NodeId) -> Option<SlotId> {
        match self.function[value].op {
            Op::Slot(slot) => Some(slot),
            Op::PtrAdd => self.derived.get(&value),
            _ => None,
        }
    }

    fn escape(&mut self, value: NodeId) {
        if let Some(slot) = self.slot_of(value) {
            self.escaped.insert(slot.index());
        }
    }

    fn region(&mut self, region: RegionId) {
        let function = self.function;
        for &id in &function[region] {
            let node = &function[id];
            if let Op::Gamma(_) | Op::Theta(_) = node.op {
                function.subregions(id).iter().for_each(|&inner| self.region(inner));
                function.for_each_use(id, |value| self.escape(value));
                continue;
            }
            for (index, &operand) in node.operands.iter().enumerate() {
                match self.slot_of(operand) {
                    Some(slot) if index == 0 && node.op == Op::PtrAdd => self.derived.insert(id, slot),
                    Some(slot) if index >= addresses_taken_by(node) => self.escaped.insert(slot.index()),
                    _ => {}
                }
            }
        }
    }
}

pub(super) struct Aliasing<'a> {
    module: &'a Module,
    statics: &'a Statics,
    call_writes: &'a CallWrites,
    escaped: FixedBitSet,
}

impl<'a> Aliasing<'a> {
    pub(super) fn new(context: Context<'a>, function: &Function) -> Aliasing<'a> {
        let mut escaped = FixedBitSet::with_capacity(function.slots.len());
        if function.returns_twice {
            escaped.insert_range(..);
        } else if !function.slots.is_empty() {
            let mut finder = Escapes { function, derived: Scoped::new(), escaped };
            finder.region(Function::BODY);
            function.results.iter().for_each(|&value| finder.escape(value));
            escaped = finder.escaped;
        }
        Aliasing { escaped, ..Aliasing::without_slots(context) }
    }

    /// For questions about other memory than slots.
    pub(super) fn without_slots(context: Context<'a>) -> Aliasing<'a> {
        let Context { module, statics, call_writes, .. } = context;
        Aliasing { module, statics, call_writes, escaped: FixedBitSet::new() }
    }

    pub(super) fn is_private(&self, object: Object) -> bool {
        matches!(object, Object::Slot(slot) if !self.escaped.contains(slot.index()))
    }

    pub(super) fn is_constant(&self, object: Object) -> bool {
        matches!(object, Object::Global(global) if self.statics.is_unwritten(global) || self.module[global].data().is_some_and(|data| data.constant))
    }

    /// Whether no unknown pointer leads to an object, though a call may reach it.
    fn is_hidden(&self, object: Object) -> bool {
        self.is_private(object) || matches!(object, Object::Global(global) if self.statics.is_hidden(global))
    }

    pub(super) fn may_overlap(&self, a: &Access, b: &Access) -> bool {
        use Object::*;
        if a.base == b.base {
            return i128::from(a.offset) < b.end() && i128::from(b.offset) < a.end();
        }
        match (a.object, b.object) {
            (Unsure, _) | (_, Unsure) => true,
            (Restricted(_), Escaped) | (Escaped, Restricted(_)) => a.classes & b.classes != 0,
            (Restricted(_), _) | (_, Restricted(_)) | (Slot(_) | Global(_), Slot(_) | Global(_)) => {
                a.object == b.object && a.classes & b.classes != 0
            }
            (Slot(_), Parameter) | (Parameter, Slot(_)) => false,
            _ => !self.is_hidden(a.object) && !self.is_hidden(b.object) && a.classes & b.classes != 0,
        }
    }

    /// Whether a node that replaces the state may change these bytes.
    pub(super) fn clobbers(&self, function: &Function, node: &Node, access: &Access) -> bool {
        match node.op {
            Op::Store(_) | Op::Copy | Op::Fill => {
                Access::of(function, node).is_none_or(|written| self.may_overlap(&written, access))
                    && !self.is_constant(access.object)
            }
            Op::SlotStart(slot) | Op::SlotEnd(slot) => [Object::Slot(slot), Object::Unsure].contains(&access.object),
            _ => self.may_write(&self.writes(function, node), access),
        }
    }

    pub(super) fn may_write(&self, writes: &Writes, access: &Access) -> bool {
        let named = writes.objects & access.object_bit() != 0;
        match access.object {
            object if self.is_constant(object) => false,
            object if self.is_private(object) => named,
            object if self.is_hidden(object) => named || writes.calls,
            Object::Slot(_) | Object::Global(_) => named || writes.indirect & access.classes != 0,
            Object::Restricted(index) => {
                writes.parameters >> index & 1 == 1 && (writes.indirect | writes.restricted) & access.classes != 0
            }
            Object::Parameter => named || (writes.indirect | writes.named) & access.classes != 0,
            Object::Escaped | Object::Unsure => {
                named || (writes.indirect | writes.named | writes.restricted) & access.classes != 0
            }
        }
    }

    /// What one node, other than a gamma or theta, may write.
    pub(super) fn writes(&self, function: &Function, node: &Node) -> Writes {
        let nothing = Writes { may_stop: node.flags.contains(Flags::VOLATILE), ..Writes::default() };
        let anything = Writes { indirect: Classes::MAX, parameters: u64::MAX, calls: true, may_stop: true, ..nothing };
        match node.op {
            _ if node.state_use() != StateUse::Replaces => nothing,
            Op::Store(_) | Op::Copy | Op::Fill => {
                let access = Access::of(function, node).expect("these are accesses");
                let written = Writes { objects: access.object_bit(), ..nothing };
                match access.object {
                    object if self.is_hidden(object) => written,
                    Object::Slot(_) | Object::Global(_) => Writes { named: access.classes, ..written },
                    Object::Restricted(index) => {
                        Writes { restricted: access.classes, parameters: 1 << index, ..written }
                    }
                    Object::Parameter => Writes { indirect: access.classes, ..written },
                    Object::Escaped | Object::Unsure => {
                        Writes { indirect: access.classes, parameters: u64::MAX, ..written }
                    }
                }
            }
            Op::SlotStart(slot) | Op::SlotEnd(slot) => Writes { objects: 1 << (slot.index() % 64), ..nothing },
            Op::Call(_) | Op::MachineCall(_) if call_effects(self.module, function, node) != Effects::Unknown => {
                nothing
            }
            Op::Assembly(assembly) if !self.module.types[assembly].writes_memory() => nothing,
            Op::Atomic(crate::AtomicOperation::Load, crate::MemoryOrder::Relaxed) => {
                Writes { may_stop: true, ..nothing }
            }
            Op::Load(_) | Op::Prefetch { .. } | Op::Opaque | Op::StackSave | Op::Alloca(_) => nothing,
            Op::Call(_) | Op::MachineCall(_) => self.callee_writes(function, node).unwrap_or(anything),
            _ => anything,
        }
    }

    fn callee_writes(&self, function: &Function, call: &Node) -> Option<Writes> {
        let Op::Global(callee) = function[call.operands[0]].op else { return None };
        self.call_writes.of(callee).filter(|_| !call.flags.contains(Flags::MUST_TAIL) && !self.gives_record(call))
    }

    /// Such a call writes its destination whole, whatever the callee stores there.
    pub(super) fn gives_record(&self, call: &Node) -> bool {
        matches!(call.op, Op::Call(own) if self.module.types.is_aggregate(self.module.types[own].result))
    }

    /// What each theta's body may write on the way to its next iteration.
    pub(super) fn loop_writes(&self, function: &Function) -> IndexVec<ThetaId, Writes> {
        let mut loops = IndexVec::from_vec(vec![Writes::default(); function.thetas.len()]);
        if !loops.is_empty() {
            self.summarize(function, Function::BODY, false, None, &mut loops);
        }
        loops
    }

    /// Gives what a region writes on any path that comes out of it, and what on those that do not then leave the loop
    /// whose predicate this region gives as `repeat`.
    fn summarize(
        &self,
        function: &Function,
        region: RegionId,
        in_loop: bool,
        mut repeat: Option<NodeId>,
        loops: &mut IndexVec<ThetaId, Writes>,
    ) -> (Writes, Writes) {
        let (mut all, mut staying) = (Writes::default(), Writes::default());
        for &id in function[region].iter().rev() {
            match function[id].op {
                Op::Gamma(gamma) => {
                    let output = repeat.and_then(|repeat| function[gamma].outputs.iter().find(|it| it.port == repeat));
                    for (arm, &inner) in (0..).zip(&function[gamma].arms) {
                        let given = output.map(|it| it.result(arm));
                        let (any, on_way_round) = self.summarize(function, inner, in_loop, given, loops);
                        if !function.ends_unreachable(inner) {
                            all.add(any);
                            if given.and_then(|it| function.constant_bits(it)) != Some(0) {
                                staying.add(on_way_round);
                            }
                        }
                    }
                    repeat = repeat.filter(|_| output.is_none());
                }
                Op::Theta(theta) => {
                    let (any, on_way_round) =
                        self.summarize(function, function[theta].body, true, Some(function[theta].repeat), loops);
                    loops[theta] = on_way_round;
                    all.add(any);
                    staying.add(any);
                }
                _ if in_loop && function[id].state_use() == StateUse::Replaces => {
                    let writes = self.writes(function, &function[id]);
                    all.add(writes);
                    staying.add(writes);
                }
                _ => {}
            }
        }
        (all, staying)
    }
}

/// The most that a call does, by what its callee is known for.
pub(super) fn call_effects(module: &Module, function: &Function, call: &Node) -> Effects {
    // Nothing may move to after it.
    if call.flags.contains(Flags::MUST_TAIL) {
        return Effects::Unknown;
    }
    let Op::Global(callee) = function[call.operands[0]].op else { return Effects::Unknown };
    let Some(callable) = module[callee].callable() else { return Effects::Unknown };
    // A record travels through memory, whatever the callee promises.
    let is_opaque = |id: SignatureId| {
        let signature = &module.types[id];
        let mut types = signature.parameters.iter().chain([&signature.result]);
        types.any(|&ty| module.types.is_aggregate(ty)) || (id == callable.signature && signature.variadic.is_some())
    };
    // The call may pass one that the callee, lowered by another compiler, takes as scalars.
    let is_own_opaque = matches!(call.op, Op::Call(own) if own != callable.signature && is_opaque(own));
    if is_opaque(callable.signature) || is_own_opaque { Effects::Unknown } else { callable.effects }
}

/// How many of a node's first operands are addresses that it uses without letting them escape.
fn addresses_taken_by(node: &Node) -> usize {
    match node.op {
        Op::Load(_) | Op::Store(_) | Op::Fill | Op::PtrAdd | Op::Prefetch { .. } => 1,
        Op::Copy | Op::Eq | Op::Ne | Op::ULt | Op::ULe => 2,
        _ => 0,
    }
}

/// The outcome of comparing two addresses at constant offsets in one named object, which does not wrap round memory.
pub(super) fn compare_within_object(function: &Function, op: Op, addresses: [NodeId; 2]) -> Option<bool> {
    let [(base, left), (other, right)] = addresses.map(|address| function.base_and_offset(address));
    let is_named = matches!(function[base].op, Op::Global(_) | Op::Slot(_));
    (base == other && is_named && left >= 0 && right >= 0).then_some(())?;
    match op {
        Op::Eq => Some(left == right),
        Op::Ne => Some(left != right),
        Op::ULt => Some(left < right),
        Op::ULe => Some(left <= right),
        _ => None,
    }
}
