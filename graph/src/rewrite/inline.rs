//! Inlines calls, bottom-up over the call graph: a function is optimized before it is offered to its callers.

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::alias::{Access, Object, call_effects};
use super::clone::Cloner;
use super::{CallGraph, Context};
use crate::estimate::Frequencies;
use crate::{
    Builder, Effects, Flags, Function, GlobalId, Inlining, Linkage, Module, NodeId, Op, RegionId, Shape, SignatureId,
    Slot, SlotId, StateUse,
};

/// The largest function that is inlined because it has only one call.
const ONLY_CALL_LIMIT: u32 = 1200;
/// A caller of this size takes in only what makes it no larger, or must be inlined.
const CALLER_LIMIT: u32 = 12_000;
/// A caller of this size takes in nothing at all.
const HARD_LIMIT: u32 = 2_000_000;
/// The most stack that inlining one call may add to a frame, in bytes.
const FRAME_LIMIT: u64 = 512;

/// A function that has been optimized, with what its callers want to know.
pub struct Callee {
    pub function: Function,
    /// The most that it does, found from its body.
    pub effects: Effects,
    size: u32,
    /// The bytes of its slots, and which of those have no marks of their own.
    frame: u64,
    unmarked: Vec<SlotId>,
    /// For each parameter, how much of the size is likely to go if it is a constant.
    savings: Vec<u32>,
    inlinable: bool,
    /// Whether it goes away once its one call is inlined.
    called_once: bool,
}

fn size_of(function: &Function, id: NodeId) -> u32 {
    let node = &function[id];
    match node.op {
        Op::SlotStart(_) | Op::SlotEnd(_) | Op::Result(_) | Op::Bitcast | Op::Trunc | Op::ZExt | Op::Unreachable => 0,
        Op::PtrAdd => function.constant_bits(node.operands[1]).is_none().into(),
        Op::Call(_) | Op::Copy | Op::Fill => 1 + node.operands.len() as u32,
        Op::Gamma(gamma) => function[gamma].arms.len() as u32 - 1,
        Op::Theta(_) => 3,
        _ => 1,
    }
}

impl Callee {
    pub fn new(function: Function, context: Context, calls: &CallGraph) -> Callee {
        let global = &context.module[function.global];
        let callable = global.callable().expect("a body belongs to a function");
        let exact =
            context.is_exact(function.global) || (context.interposable && callable.inlining == Inlining::Always);
        let wanted =
            callable.inlining == Inlining::Always || (context.optimizing && callable.inlining != Inlining::Never);
        let mut callee = Callee {
            effects: if exact && global.linkage.is_defined_here() { Effects::Reads } else { Effects::Unknown },
            size: 0,
            frame: 0,
            unmarked: Vec::new(),
            savings: vec![0; function.parameters.len()],
            inlinable: exact && wanted && !function.returns_twice,
            called_once: global.linkage == Linkage::Internal && !global.used && calls.uses[function.global] == 1,
            function: Function::new(function.global),
        };
        let mut slots = [(); 2].map(|()| FixedBitSet::with_capacity(function.slots.len()));
        if !context.optimizing && !callee.inlinable {
            return Callee { function, effects: Effects::Unknown, ..callee };
        }
        callee.size = callee.survey(&function, context.module, Function::BODY, &mut slots);
        let [used, marked] = slots;
        callee.frame = used.ones().map(|slot| function.slots[slot].shape.bytes().0).sum();
        callee.unmarked = used.difference(&marked).map(SlotId::new).collect();
        Callee { function, ..callee }
    }

    /// Gives a region's size. Notes the slots that are used, and those that are marked.
    fn survey(&mut self, function: &Function, module: &Module, region: RegionId, slots: &mut [FixedBitSet; 2]) -> u32 {
        let mut total = 0;
        for &id in &function[region] {
            let node = &function[id];
            let inner: u32 =
                function.subregions(id).iter().map(|&inner| self.survey(function, module, inner, slots)).sum();
            total += inner + size_of(function, id);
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
                Op::SlotStart(slot) | Op::SlotEnd(slot) => {
                    slots[1].insert(slot.index());
                    true
                }
                _ => node.state_use() != StateUse::Replaces,
            };
            if !harmless {
                self.effects = Effects::Unknown;
            }
            self.inlinable &= !matches!(node.op, Op::Alloca(_) | Op::VaStart);
            let (decisive, saving) = match node.op {
                Op::Gamma(_) => (node.operands.first(), 2 + inner / 2),
                Op::Call(_) => (node.operands.first(), 12),
                Op::Copy | Op::Fill | Op::SDiv | Op::UDiv | Op::SRem | Op::URem => (node.operands.last(), 6),
                _ => (None, 0),
            };
            if let Some(Op::Parameter(index)) = decisive.map(|&value| function[function.deciding_value(value)].op) {
                self.savings[index as usize] += saving;
            }
        }
        total
    }
}

/// Inlines the calls in `function` that are worth it. `callee` gives the functions that are ready. Says if there were any.
pub(super) fn inline_calls<'a>(
    function: &mut Function,
    context: Context,
    callee: &dyn Fn(GlobalId) -> Option<&'a Callee>,
) -> bool {
    let nodes = function.nodes_in(Function::BODY);
    let is_candidate = |&id: &NodeId| {
        matches!(function[id].op, Op::Call(_))
            && matches!(function[function[id].operands[0]].op, Op::Global(it) if callee(it).is_some_and(|it| it.inlinable))
    };
    if !nodes.iter().any(is_candidate) {
        return false;
    }
    let size = nodes.iter().map(|&id| size_of(function, id)).sum();
    let frequencies = Frequencies::new(context.module, function);
    let mut inliner = Inliner { context, callee, frequencies, size, results: FxHashMap::default(), changed: false };
    inliner.region(function, Function::BODY);
    if inliner.changed {
        let results = inliner.results;
        function.map_all_uses(|value| {
            std::iter::successors(Some(value), |it| results.get(it).copied()).last().unwrap_or(value)
        });
        function.thread_state();
    }
    inliner.changed
}

struct Inliner<'a, 'b> {
    context: Context<'b>,
    callee: &'b dyn Fn(GlobalId) -> Option<&'a Callee>,
    frequencies: Frequencies,
    size: u32,
    /// What stands for the `Result` of each inlined call.
    results: FxHashMap<NodeId, NodeId>,
    changed: bool,
}

impl<'a> Inliner<'a, '_> {
    fn region(&mut self, function: &mut Function, region: RegionId) {
        let mut old = std::mem::take(&mut function[region]).into_iter().peekable();
        let mut nodes = Vec::with_capacity(old.len());
        while let Some(id) = old.next() {
            for index in 0..function.subregions(id).len() {
                self.region(function, function.subregions(id)[index]);
            }
            let result = old.peek().copied().filter(|&next| matches!(function[next].op, Op::Result(_)));
            let Some((callee, signature)) = self.choose(function, id, result, self.frequencies.of(region)) else {
                nodes.push(id);
                continue;
            };
            let at = function[id].at;
            let value = self.copy_body(&mut Builder { function, nodes: &mut nodes, at }, id, callee, signature);
            self.results.extend(old.next_if(|&next| Some(next) == result).zip(value));
            (self.size, self.changed) = (self.size + callee.size, true);
        }
        function[region] = nodes;
    }

    fn choose(
        &self,
        function: &Function,
        id: NodeId,
        result: Option<NodeId>,
        frequency: f32,
    ) -> Option<(&'a Callee, SignatureId)> {
        let (Op::Call(signature), Some((&target, arguments))) = (function[id].op, function[id].operands.split_first())
        else {
            return None;
        };
        let Op::Global(global) = function[target].op else { return None };
        let callee = (self.callee)(global).filter(|it| it.inlinable && self.size < HARD_LIMIT)?;
        let callable = self.context.module[global].callable()?;
        if !self.fits(function, signature, arguments, result, callee, callable.signature) {
            return None;
        }
        let saved = arguments.iter().zip(&callee.savings).map(|(&argument, &saving)| {
            match function[function.base_and_offset(argument).0].op {
                Op::Const(_) | Op::Global(_) => 1 + saving,
                // The slot may well be split once the call is gone.
                Op::Slot(_) => 6,
                _ => 0,
            }
        });
        let growth = callee.size.saturating_sub(size_of(function, id) + saved.sum::<u32>().min(callee.size * 3 / 4));
        let base = self.context.prices.inline_growth;
        let allowed = match (callable.inlining, frequency) {
            _ if callable.cold || frequency < 0.001 || self.size > CALLER_LIMIT => 0,
            (Inlining::Hinted, 2.0..) => 7 * base,
            (Inlining::Hinted, _) => 4 * base,
            (_, 2.0..) => 3 * base,
            (_, 0.2..) => 3 * base / 2,
            _ => base / 2,
        };
        let only_call =
            callee.called_once && callee.size <= ONLY_CALL_LIMIT && self.size <= CALLER_LIMIT && !callable.cold;
        let pays = !function.returns_twice && callee.frame <= FRAME_LIMIT && (growth <= allowed || only_call);
        (callable.inlining == Inlining::Always || (pays && self.context.gate.allows("inline")))
            .then_some((callee, callable.signature))
    }

    /// Whether a call passes and expects just what its callee takes and gives. Old-style C need not.
    fn fits(
        &self,
        function: &Function,
        call: SignatureId,
        arguments: &[NodeId],
        result: Option<NodeId>,
        callee: &Callee,
        own: SignatureId,
    ) -> bool {
        let (types, body) = (&self.context.module.types, &callee.function);
        let records = |signature: SignatureId| {
            let all = types[signature].parameters.iter().chain([&types[signature].result]);
            all.map(|&ty| types.is_aggregate(ty).then(|| self.context.layout.size(ty)))
        };
        arguments.iter().map(|&it| function[it].ty).eq(body.parameters.iter().map(|&it| body[it].ty))
            && result.is_none_or(|it| body.results.first().map(|&own| body[own].ty) == Some(function[it].ty))
            && records(call).eq(records(own))
    }

    /// Builds what stands for a call, and gives its result.
    fn copy_body(
        &self,
        builder: &mut Builder,
        call: NodeId,
        callee: &Callee,
        signature: SignatureId,
    ) -> Option<NodeId> {
        let (types, layout, body) = (&self.context.module.types, self.context.layout, &callee.function);
        let mut cloner = Cloner::from(body, builder.function);
        let mut slots: Vec<SlotId> = callee.unmarked.iter().map(|&slot| cloner.slot(slot)).collect();
        slots.iter().for_each(|&slot| _ = builder.node(Op::SlotStart(slot), crate::Ty::State, &[]));
        let hidden = usize::from(types.is_aggregate(types[signature].result));
        for (index, &parameter) in body.parameters.iter().enumerate() {
            let mut argument = builder.function[call].operands[1 + index];
            if let Some(ty) = index
                .checked_sub(hidden)
                .map(|index| types[signature].parameters[index])
                .filter(|&ty| types.is_aggregate(ty))
            {
                let shape = Shape::Bytes { size: layout.size(ty), align: layout.align(ty) };
                let slot = builder.function.slots.push(Slot { name: String::new(), shape });
                let (copy, size) = (
                    builder.function.leaf(Op::Slot(slot), layout.pointer()),
                    builder.function.constant(layout.offset(), layout.size(ty).into()),
                );
                builder.node(Op::SlotStart(slot), crate::Ty::State, &[]);
                builder.node(Op::Copy, crate::Ty::State, &[copy, argument, size]);
                slots.push(slot);
                argument = copy;
            }
            cloner.substitute(parameter, argument);
        }
        // The caller's nodes follow, so a body that does not return cannot say so here.
        for &node in &body[Function::BODY] {
            if body[node].op == Op::Unreachable {
                cloner.substitute(node, Function::ENTRY);
            } else {
                builder.nodes.push(cloner.node(builder.function, node));
            }
        }
        slots.iter().for_each(|&slot| _ = builder.node(Op::SlotEnd(slot), crate::Ty::State, &[]));
        body.results.first().map(|&result| cloner.value(builder.function, result))
    }
}
