//! Moves invariants out of thetas.
//!
//! A pure node may leave from any arm, if it then runs less often; it loses its no-wrap flags. A load or a division also
//! has to be safe at its new place: the first iteration must reach it, or it cannot trap there. So has the call of a
//! function that writes nothing. No store moves. Where bytes count on an out-of-order core, only divisions and calls do.

use index_vec::IndexVec;

use super::alias::{Access, Aliasing, Writes, call_effects};
use super::{Context, Pass, Prices};
use crate::estimate::Frequencies;
use crate::{Effects, Flags, Function, NodeId, Op, Readable, RegionId, StateUse, ThetaId};

/// How many times less often a node must run at its new place, to be worth the register that it then holds.
const LEAST_GAIN: f32 = 1.4;

/// Says whether anything moved.
pub(super) fn hoist_invariants(function: &mut Function, context: Context) -> bool {
    if function.thetas.is_empty() {
        return false;
    }
    let aliasing = Aliasing::new(context, function);
    let mut hoister = Hoister {
        context,
        loop_writes: aliasing.loop_writes(function),
        aliasing,
        frequencies: Frequencies::new(context.module, function),
        levels: IndexVec::from_vec(vec![0; function.nodes.len()]),
        loops: Vec::new(),
        readable: Readable::default(),
        changed: false,
    };
    hoister.region(function, Function::BODY);
    if hoister.changed {
        function.thread_state();
    }
    hoister.changed
}

/// A theta round the walk's present place.
struct Enclosing {
    /// How often it is reached.
    frequency: f32,
    hoisted: Vec<NodeId>,
    /// What earlier iterations, and this one up to here, may have written.
    writes: Writes,
    /// Whether every iteration comes here.
    certain: bool,
    readable_before: Readable,
}

struct Hoister<'a> {
    context: Context<'a>,
    aliasing: Aliasing<'a>,
    loop_writes: IndexVec<ThetaId, Writes>,
    frequencies: Frequencies,
    /// How many thetas lie round each value's definition.
    levels: IndexVec<NodeId, u16>,
    loops: Vec<Enclosing>,
    readable: Readable,
    changed: bool,
}

impl Hoister<'_> {
    /// Gives what the region may write on a path that comes out of it.
    fn region(&mut self, function: &mut Function, region: RegionId) -> Writes {
        let (old, frequency) = (std::mem::take(&mut function[region]), self.frequencies.of(region));
        let (mut nodes, mut all) = (Vec::with_capacity(old.len()), Writes::default());
        for id in old {
            let level = self.best_level(function, id, frequency);
            self.levels[id] = level as u16;
            function.output_ports(id).into_iter().for_each(|port| self.levels[port] = level as u16);
            if let Some(left) = self.loops.get_mut(level) {
                function[id].flags.remove(Flags::NO_SIGNED_WRAP | Flags::EXACT);
                left.hoisted.push(id);
                self.changed = true;
                continue;
            }
            let writes = match function[id].op {
                Op::Gamma(_) => self.gamma(function, id),
                Op::Theta(theta) => self.theta(function, theta, frequency, &mut nodes),
                _ => self.aliasing.writes(function, &function[id]),
            };
            self.readable.pass(function, id);
            all.add(writes);
            if let Some(innermost) = self.loops.last_mut() {
                innermost.writes.add(writes);
                innermost.certain &= !writes.may_stop;
            }
            nodes.push(id);
        }
        function[region] = nodes;
        all
    }

    fn gamma(&mut self, function: &mut Function, id: NodeId) -> Writes {
        let before = (self.loops.last().map(|it| (it.writes, it.certain)), self.readable.clone());
        let mut all = Writes::default();
        for index in 0..function.subregions(id).len() {
            let arm = function.subregions(id)[index];
            if let Some(innermost) = self.loops.last_mut() {
                innermost.certain = false;
            }
            let writes = self.region(function, arm);
            if function.ends_unreachable(arm) {
                all.may_stop = true
            } else {
                all.add(writes)
            }
            if let Some((innermost, before)) = self.loops.last_mut().zip(before.0) {
                (innermost.writes, innermost.certain) = before;
            }
            self.readable = before.1.clone();
        }
        all
    }

    fn theta(&mut self, function: &mut Function, theta: ThetaId, frequency: f32, before: &mut Vec<NodeId>) -> Writes {
        let readable_before = self.readable.clone();
        if self.loop_writes[theta].may_stop {
            self.readable = Readable::default();
        }
        self.loops.push(Enclosing {
            frequency,
            hoisted: Vec::new(),
            writes: self.loop_writes[theta],
            certain: true,
            readable_before,
        });
        function[theta].variables.iter().for_each(|variable| self.levels[variable.port] = self.loops.len() as u16);
        let mut writes = self.region(function, function[theta].body);
        before.extend(self.loops.pop().expect("the loop was entered").hoisted);
        writes.may_stop |= function[theta].may_loop_forever;
        writes
    }

    /// Whether a call is one by which the macros of `<ctype.h>` and `<errno.h>` find their data, which is always safe.
    fn finds_library_data(&self, function: &Function, call: NodeId) -> bool {
        let (Op::Global(callee), 1) = (function[function[call].operands[0]].op, function[call].operands.len()) else {
            return false;
        };
        let callee = &self.context.module[callee];
        callee.linkage == crate::Linkage::Imported
            && (callee.name.starts_with("__ctype_") || callee.name == "__errno_location")
    }

    /// How many thetas should lie round a node.
    fn best_level(&self, function: &Function, id: NodeId, frequency: f32) -> usize {
        let node = &function[id];
        let floor = node.operands.iter().map(|&operand| usize::from(self.levels[operand])).max().unwrap_or(0);
        let mut best = (self.loops.len(), frequency);
        let effects = match node.op {
            Op::Result(_) => return floor,
            Op::Call(_) => Some(call_effects(self.context.module, function, node)),
            Op::Gamma(_) | Op::Theta(_) => Some(Effects::Unknown),
            _ => (node.state_use() == StateUse::Replaces).then_some(Effects::Unknown),
        };
        // Out of its loop, a cheap node takes as many bytes, and a register for longer.
        let is_cheap = effects.is_none() && node.state_use() != StateUse::LowerBound;
        let Prices { for_size, is_in_order, .. } = *self.context.prices;
        if effects == Some(Effects::Unknown) || (is_cheap && for_size && !is_in_order) {
            return best.0;
        }
        let mut certain = true;
        for (level, enclosing) in self.loops.iter().enumerate().skip(floor).rev() {
            certain &= enclosing.certain;
            let legal = match Access::of(function, node) {
                Some(access) if self.aliasing.may_write(&enclosing.writes, &access) => break,
                Some(_) => certain || enclosing.readable_before.allows(self.context.module, function, id),
                None if effects == Some(Effects::Reads) && enclosing.writes.is_seen_by_callees() => break,
                None if effects == Some(Effects::None) && self.finds_library_data(function, id) => true,
                None => certain || node.state_use() == StateUse::None,
            };
            if legal && LEAST_GAIN * enclosing.frequency < best.1 {
                best = (level, enclosing.frequency);
            }
        }
        if best.0 < self.loops.len() && self.context.gate.allows(Pass::HoistInvariants) {
            best.0
        } else {
            self.loops.len()
        }
    }
}
