//! What the callers of a function want to know of it: its effects, its size, and what constant arguments would save.

use fixedbitset::FixedBitSet;

use super::alias::{Access, Object, call_effects};
use super::constant_operands::needs_arguments;
use super::size::code_size;
use super::{CallGraph, Context};
use crate::{Effects, Flags, Function, Inlining, Linkage, Op, RegionId, SlotId, StateUse};

/// A function that has been optimized, with what its callers want to know.
pub struct Callee {
    pub function: Function,
    /// The most that it does, found from its body.
    pub effects: Effects,
    pub(super) size: u32,
    /// The bytes of its slots, and which of those have no marks of their own.
    pub(super) frame: u64,
    pub(super) unmarked: Vec<SlotId>,
    /// For each parameter, how much of the size is likely to go if it is a constant.
    pub(super) savings: Vec<u32>,
    pub(super) inlinable: bool,
    pub(super) grows_stack: bool,
    /// Whether it has assembly whose constants only a caller can supply.
    pub(super) needs_arguments: bool,
    /// How many calls must be inlined for it to go away, if it can.
    pub(super) calls: Option<u32>,
}

impl Callee {
    pub fn new(function: Function, context: Context, calls: &CallGraph) -> Callee {
        let global = &context.module[function.global];
        let calls = (global.linkage == Linkage::Internal && !global.used).then_some(calls.uses[function.global]);
        Callee { calls, ..Callee::in_itself(function, context) }
    }

    /// Without regard to its callers.
    pub(super) fn in_itself(function: Function, context: Context) -> Callee {
        let global = &context.module[function.global];
        let callable = global.callable().expect("a body belongs to a function");
        let exact =
            context.is_exact(function.global) || (context.interposable && callable.inlining == Inlining::Always);
        let wanted =
            callable.inlining == Inlining::Always || (context.optimizing && callable.inlining != Inlining::Never);
        let mut callee = Callee {
            effects: if exact && global.linkage.is_defined_here() && callable.duties.is_empty() {
                Effects::Reads
            } else {
                Effects::Unknown
            },
            size: 0,
            grows_stack: false,
            needs_arguments: context.optimizing && needs_arguments(context.module, &function),
            frame: 0,
            unmarked: Vec::new(),
            savings: vec![0; function.parameters.len()],
            inlinable: exact
                && wanted
                && !function.returns_twice
                && !function.nodes.iter().any(|it| it.flags.contains(crate::Flags::MUST_TAIL))
                && callable.duties.is_empty(),
            calls: None,
            function: Function::new(function.global),
        };
        let mut slots = [(); 2].map(|()| FixedBitSet::with_capacity(function.slots.len()));
        if !context.optimizing && !callee.inlinable {
            return Callee { function, effects: Effects::Unknown, ..callee };
        }
        callee.size = callee.survey(&function, context, Function::BODY, &mut slots);
        let [used, marked] = slots;
        callee.frame = used.ones().map(|slot| function.slots[slot].shape.bytes().0).sum();
        callee.unmarked = used.difference(&marked).map(SlotId::new).collect();
        Callee { function, ..callee }
    }

    /// Gives a region's size. Notes the slots that are used, and those that are marked.
    fn survey(&mut self, function: &Function, context: Context, region: RegionId, slots: &mut [FixedBitSet; 2]) -> u32 {
        let module = context.module;
        let mut total = 0;
        for &id in &function[region] {
            let node = &function[id];
            let inner: u32 =
                function.subregions(id).iter().map(|&inner| self.survey(function, context, inner, slots)).sum();
            total += inner + code_size(function, id, context.prices);
            function.for_each_use(id, |value| {
                if let Op::Slot(slot) = function[value].op {
                    slots[0].insert(slot.index());
                }
            });
            let is_local = || Access::of(function, node).is_some_and(|it| matches!(it.object, Object::Slot(_)));
            let harmless = match node.op {
                _ if node.flags.contains(Flags::VOLATILE) => false,
                Op::Theta(theta) => !function[theta].may_loop_forever,
                Op::Call(_) => call_effects(module, function, node) != Effects::Unknown,
                Op::Store(_) | Op::Copy | Op::Fill => is_local(),
                Op::Assembly(assembly) => !module.types[assembly].writes_memory(),
                Op::SlotStart(slot) | Op::SlotEnd(slot) => {
                    slots[1].insert(slot.index());
                    true
                }
                _ => node.state_use() != StateUse::Replaces,
            };
            if !harmless {
                self.effects = Effects::Unknown;
            }
            self.inlinable &= node.op != Op::VaStart;
            self.grows_stack |= matches!(node.op, Op::Alloca(_));
            let (decisive, saving) = match node.op {
                Op::Gamma(_) => (node.operands.first(), 2 + inner / 2),
                Op::Call(_) => (node.operands.first(), 12),
                Op::Copy | Op::Fill => (node.operands.get(2), 6),
                Op::SDiv | Op::UDiv | Op::SRem | Op::URem => (node.operands.last(), 6),
                _ => (None, 0),
            };
            if let Some(Op::Parameter(index)) = decisive.map(|&value| function[function.deciding_value(value)].op) {
                self.savings[index as usize] += saving;
            }
        }
        total
    }
}
