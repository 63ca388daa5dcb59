//! Simplifies the calls of functions that write nothing: folds those that round a constant, and numbers the rest like
//! arithmetic. The call whose result has been replaced is left behind, dead.

use super::Simplifier;
use crate::rewrite::Pass;
use crate::rewrite::alias::call_effects;
use crate::{Effects, Function, NodeId, Op, Ty};

/// How many states are walked through to see that a function would read the same again.
const STEPS: usize = 24;

impl Simplifier<'_> {
    /// What stands for the `Result` of an effect, if something else does.
    pub(super) fn known_result(&mut self, result: NodeId) -> Option<NodeId> {
        let (call, ty) = (self.function[result].operands[0], self.function[result].ty);
        matches!(self.function[call].op, Op::Call(_)).then_some(())?;
        self.rounded(call, ty).or_else(|| self.repeated(call, result))
    }

    /// What a call of `ceil` or one of its relatives gives, if its argument is a constant.
    fn rounded(&mut self, call: NodeId, ty: Ty) -> Option<NodeId> {
        let function = &*self.function;
        let &[callee, argument] = &function[call].operands[..] else { return None };
        let (Op::Global(callee), Ty::Float(format)) = (function[callee].op, ty) else { return None };
        let rounding = self.context.module[callee].callable()?.rounding.filter(|_| function[argument].ty == ty)?;
        let bits = crate::evaluate::round(rounding, format, function.constant_bits(argument)?);
        self.allows(Pass::Fold).then(|| self.function.constant(ty, bits))
    }

    /// The result of an earlier call with the same arguments.
    fn repeated(&mut self, call: NodeId, result: NodeId) -> Option<NodeId> {
        let (function, node) = (&*self.function, &self.function[call]);
        let effects = Some(call_effects(self.context.module, function, node)).filter(|&it| it != Effects::Unknown)?;
        let mut computation = (node.op, function[result].ty, [Function::ENTRY; 4]);
        computation.2.get_mut(..node.operands.len())?.copy_from_slice(&node.operands);
        let is_current = |&it: &NodeId| effects == Effects::None || self.is_unchanged_since(function[it].operands[0]);
        let known = self.numbers.get(&computation).filter(is_current).filter(|_| self.allows(Pass::NumberValues));
        if known.is_none() {
            self.numbers.insert(computation, result);
        }
        known
    }

    /// Whether nothing that a callee could read has been written since a state.
    fn is_unchanged_since(&self, since: NodeId) -> bool {
        let before = |&state: &NodeId| {
            let node = &self.function[state];
            let (before, writes) = match node.op {
                Op::Port => self.joins.get(&state)?,
                _ => (node.state?, self.aliasing.writes(self.function, node)),
            };
            (!writes.is_seen_by_callees()).then_some(before)
        };
        std::iter::successors(Some(self.here.state), before).take(STEPS).any(|state| state == since)
    }
}
