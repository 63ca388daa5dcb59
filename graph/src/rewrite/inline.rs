//! Inlines calls, bottom-up over the call graph: a function is optimized before it is offered to its callers.

use rustc_hash::FxHashMap;

use super::clone::Cloner;
use super::size::code_size;
use super::{Callee, Context, Pass, Prices};
use crate::estimate::Frequencies;
use crate::{Builder, Function, GlobalId, Inlining, NodeId, Op, Order, RegionId, Shape, SignatureId, Slot, SlotId, Ty};

/// The largest function that is inlined because it has only one call.
const ONLY_CALL_LIMIT: u32 = 1200;
/// The same where bytes count on a large core: beyond it, spills and far jumps take more than the call.
const SMALL_ONLY_CALL_LIMIT: u32 = 500;
/// A caller of this size takes in only what makes it no larger, or must be inlined.
const CALLER_LIMIT: u32 = 12_000;
/// A caller of this size takes in nothing at all.
const HARD_LIMIT: u32 = 2_000_000;
/// What a function takes beyond its nodes: a return, and moves to and from the registers of the convention.
const FUNCTION_SIZE: u32 = 3;
/// A function of this size is too small for its spills to matter.
const CROWDING_SIZE: u32 = 32;
/// The most stack that inlining one call may add to a frame, in bytes.
const FRAME_LIMIT: u64 = 512;

/// The most that a function may grow by taking itself in.
const RECURSIVE_LIMIT: u32 = 64;

/// By a profile, a call is hot from this many thousandths of the highest count on.
const HOT: f32 = 10.0;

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
    let size = nodes.iter().map(|&id| code_size(function, id, context.prices)).sum();
    let frequencies = Frequencies::new(context.module, function);
    let mut inliner = Inliner {
        context,
        callee,
        frequencies,
        size,
        held: 0,
        is_in_select: false,
        results: FxHashMap::default(),
        changed: false,
    };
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

/// Inlines a small function into itself once, which halves its calls. Says if it did.
pub(super) fn inline_recursion(function: &mut Function, context: Context) -> bool {
    let Prices { for_size, is_in_order, .. } = *context.prices;
    let own = function.global;
    if for_size || is_in_order || function.nodes.len() > 16 * RECURSIVE_LIMIT as usize {
        return false;
    }
    let nodes = function.nodes_in(Function::BODY);
    let calls = nodes.iter().map(|&id| &function[id]).filter(|it| matches!(it.op, Op::Call(_)));
    let (to_itself, others): (Vec<_>, Vec<_>) = calls.partition(|it| function[it.operands[0]].op == Op::Global(own));
    let size: u32 = nodes.iter().map(|&id| code_size(function, id, context.prices)).sum();
    if to_itself.is_empty() || !others.is_empty() || size * to_itself.len() as u32 > RECURSIVE_LIMIT {
        return false;
    }
    let callee = Callee::in_itself(function.clone(), context);
    inline_calls(function, context, &|global| (global == own).then_some(&callee))
}

struct Inliner<'a, 'b> {
    context: Context<'b>,
    callee: &'b dyn Fn(GlobalId) -> Option<&'a Callee>,
    frequencies: Frequencies,
    size: u32,
    /// The registers that the variables of the enclosing thetas take.
    held: u32,
    /// Whether this is an arm of a gamma that must be a select, which no call may stay in.
    is_in_select: bool,
    /// What stands for the `Result` of each inlined call.
    results: FxHashMap<NodeId, NodeId>,
    changed: bool,
}

impl<'a> Inliner<'a, '_> {
    fn region(&mut self, function: &mut Function, region: RegionId) {
        let mut old = std::mem::take(&mut function[region]).into_iter().peekable();
        let mut nodes = Vec::with_capacity(old.len());
        while let Some(id) = old.next() {
            let outside = (self.held, self.is_in_select);
            self.is_in_select |= function.order(id) == Some(Order::Select);
            if let Op::Theta(theta) = function[id].op {
                let types =
                    function[theta].variables.iter().map(|it| function[it.port].ty).filter(|&ty| ty != Ty::State);
                self.held += types.map(|ty| self.context.prices.words(ty)).sum::<u32>();
            }
            for index in 0..function.subregions(id).len() {
                self.region(function, function.subregions(id)[index]);
            }
            (self.held, self.is_in_select) = outside;
            let result = old.peek().copied().filter(|&next| matches!(function[next].op, Op::Result(_)));
            let frequency = self.frequencies.of(region) * function.heat.unwrap_or(1.0);
            let Some((callee, signature)) = self.choose(function, id, result, frequency) else {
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
        let growth = callee
            .size
            .saturating_sub(code_size(function, id, self.context.prices) + saved.sum::<u32>().min(callee.size * 3 / 4));
        // The target sets the scale; a call in a loop, or of a function declared `inline`, gets a multiple of it.
        let base = self.context.prices.inline_growth;
        let allowed = match (callable.inlining, frequency) {
            _ if callable.cold
                || callee.function.ends_unreachable(Function::BODY)
                || frequency < 0.001
                || self.size > CALLER_LIMIT =>
            {
                0
            }
            _ if global == function.global => RECURSIVE_LIMIT,
            (_, HOT..) if function.heat.is_some() => 10 * base,
            (Inlining::Hinted, 2.0..) => 7 * base,
            (Inlining::Hinted, _) => 4 * base,
            // Narrow registers make all code longer, but flash is too scarce to follow that outside loops.
            (_, 2.0..) if self.context.prices.register_bits < 32 => 6 * base,
            (_, 2.0..) => 3 * base,
            (_, 0.2..) => 3 * base / 2,
            _ => base / 2,
        };
        // Each call may bear its share of a function that goes away with the last of them.
        let share = callee
            .calls
            .filter(|_| self.context.prices.is_in_order)
            .map_or(0, |calls| (callee.size + FUNCTION_SIZE) / calls.max(2));
        let allowed = allowed.max(share);
        // Where the loops round a call fill the registers, spills take more bytes than the call, which saves each once.
        let Prices { for_size, is_in_order, registers, .. } = *self.context.prices;
        let is_crowded =
            for_size && is_in_order && callee.size > CROWDING_SIZE && 8 * self.held >= 7 * u32::from(registers);
        let only_call = !is_crowded
            && callee.calls == Some(1)
            && callee.size <= if for_size && !is_in_order { SMALL_ONLY_CALL_LIMIT } else { ONLY_CALL_LIMIT }
            && self.size <= CALLER_LIMIT
            && !callable.cold;
        let pays = !function.returns_twice
            && !callee.grows_stack
            && callee.frame <= FRAME_LIMIT
            && (growth <= allowed || only_call);
        (callable.inlining == Inlining::Always
            || callee.needs_arguments
            || self.is_in_select
            || (pays && self.context.gate.allows(Pass::Inline)))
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
        slots.iter().for_each(|&slot| _ = builder.node(Op::SlotStart(slot), Ty::State, &[]));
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
                builder.node(Op::SlotStart(slot), Ty::State, &[]);
                let align = builder.function.constant(layout.offset(), layout.align(ty).into());
                builder.node(Op::Copy, Ty::State, &[copy, argument, size, align]);
                slots.push(slot);
                argument = copy;
            }
            cloner.substitute(parameter, argument);
        }
        let saved = callee.grows_stack.then(|| {
            let save = builder.node(Op::StackSave, Ty::State, &[]);
            builder.node(Op::Result(0), layout.pointer(), &[save])
        });
        // The caller's nodes follow, so a body that does not return cannot say so here.
        for &node in &body[Function::BODY] {
            if body[node].op == Op::Unreachable {
                cloner.substitute(node, Function::ENTRY);
            } else {
                builder.nodes.push(cloner.node(builder.function, node));
            }
        }
        if let Some(saved) = saved {
            builder.node(Op::StackRestore, Ty::State, &[saved]);
        }
        slots.iter().for_each(|&slot| _ = builder.node(Op::SlotEnd(slot), Ty::State, &[]));
        body.results.first().map(|&result| cloner.value(builder.function, result))
    }
}
