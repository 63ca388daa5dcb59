//! Counts the uses of a loop's values, to tell whether a counter is still needed once some of them are gone.

use rustc_hash::FxHashMap;

use crate::rewrite::counters::Loop;
use crate::{Function, NodeId, StateUse, ThetaVariable};

pub(super) struct Uses(FxHashMap<NodeId, u32>);

impl Uses {
    pub(super) fn new(function: &Function, found: &Loop) -> Uses {
        let (mut uses, theta) = (FxHashMap::default(), &function[found.theta]);
        let mut count = |value: NodeId| *uses.entry(value).or_default() += 1;
        found.nodes.iter().for_each(|&(id, _)| function.for_each_use(id, &mut count));
        let ends = theta.variables.iter().map(|it| it.next).chain(theta.outputs.iter().map(|it| it.value));
        ends.chain([theta.repeat]).for_each(count);
        Uses(uses)
    }

    pub(super) fn of(&self, value: NodeId) -> u32 {
        self.0.get(&value).copied().unwrap_or(0)
    }

    /// Whether only its own step needs a counter, once the `replaced` nodes have other operands.
    pub(super) fn frees(&self, function: &Function, found: &Loop, counter: ThetaVariable, replaced: &[NodeId]) -> bool {
        let mut released: FxHashMap<NodeId, u32> = FxHashMap::default();
        let mut work: Vec<NodeId> = replaced.iter().flat_map(|&id| function[id].operands.clone()).collect();
        work.push(counter.next);
        while let Some(value) = work.pop() {
            let count = released.entry(value).or_default();
            *count += 1;
            if *count != self.of(value) || !found.defined.contains(&value) || replaced.contains(&value) {
                continue;
            }
            match found.outputs.get(value) {
                Some(output) => work.extend(function[output.gamma].outputs[output.index].values()),
                None if function[value].state_use() == StateUse::None => work.extend(&function[value].operands),
                None => {}
            }
        }
        released.get(&counter.port) == Some(&self.of(counter.port))
    }
}
