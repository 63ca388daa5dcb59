//! Forwards to a load what the arms of an earlier gamma have stored at its address, through a new output.

use super::Simplifier;
use crate::rewrite::Pass;
use crate::rewrite::alias::Access;
use crate::{Flags, GammaOutput, NodeId, Op, Ty};

/// How many states are looked at for one load.
const BUDGET: u32 = 32;

/// Where a value in memory has come from.
enum Source {
    Value(NodeId),
    /// A two-way gamma, and the source in each arm.
    Gamma(NodeId, Box<[Source; 2]>),
}

struct Wanted {
    address: NodeId,
    access: Access,
    ty: Ty,
}

impl Simplifier<'_> {
    /// The value at an address, if it is known on every path to here.
    pub(super) fn stored_in_arms(&mut self, address: NodeId, access: Access, ty: Ty) -> Option<NodeId> {
        (!ty.is_vector()).then_some(())?;
        let source = self.source(&Wanted { address, access, ty }, self.here.state, &mut { BUDGET })?;
        self.allows(Pass::ForwardLoads).then(|| self.lead_out(&source, ty))
    }

    fn source(&self, wanted: &Wanted, mut state: NodeId, budget: &mut u32) -> Option<Source> {
        let function = &*self.function;
        let value = |value: NodeId| (function[value].ty == wanted.ty).then_some(Source::Value(value));
        loop {
            *budget = budget.checked_sub(1)?;
            if let Some((known, _)) = self.contents.get(&wanted.address).filter(|it| it.1 == state) {
                return value(known);
            }
            let node = &function[state];
            state = match node.op {
                Op::Store(_) if node.operands[0] == wanted.address && !node.flags.contains(Flags::VOLATILE) => {
                    return value(node.operands[1]);
                }
                Op::Port => match self.joins.get(&state)? {
                    (before, writes) if !self.aliasing.may_write(&writes, &wanted.access) => before,
                    _ => return self.source_in_arms(wanted, state, budget),
                },
                _ => node.state.filter(|_| !self.aliasing.clobbers(function, node, &wanted.access))?,
            };
        }
    }

    fn source_in_arms(&self, wanted: &Wanted, state: NodeId, budget: &mut u32) -> Option<Source> {
        let id = self.joining_gammas.get(&state)?;
        let Op::Gamma(gamma) = self.function[id].op else { return None };
        let gamma = Some(&self.function[gamma]).filter(|it| it.arms.len() == 2)?;
        let ends = gamma.outputs.iter().rfind(|it| it.port == state)?;
        let mut source = |arm: u32| {
            (!self.function.ends_unreachable(gamma.arms[arm as usize])).then_some(())?;
            self.source(wanted, ends.result(arm), budget)
        };
        Some(Source::Gamma(id, Box::new([source(0)?, source(1)?])))
    }

    fn lead_out(&mut self, source: &Source, ty: Ty) -> NodeId {
        let (id, sources) = match source {
            Source::Value(value) => return *value,
            Source::Gamma(id, sources) => (*id, sources),
        };
        let Op::Gamma(gamma) = self.function[id].op else { panic!("the source was found in a gamma") };
        let results = (0..).zip(sources.iter().map(|source| self.lead_out(source, ty))).collect();
        let (port, default) = (self.function.add_port(ty, self.function[id].at), self.function.undef(ty));
        self.function[gamma].outputs.push(GammaOutput { port, default, results });
        self.is_threaded = false;
        self.value_mut(port).depth = self.value_mut(id).depth;
        port
    }
}
