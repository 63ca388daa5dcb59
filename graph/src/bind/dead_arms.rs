//! Empties the arms that cannot run on this target, such as one under `sizeof(long) == 4`. Even unoptimized code must
//! not refer to what they call, which may exist only on other targets.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::evaluate::evaluate;
use crate::{Function, GammaId, NodeId, Op, RegionId, StateUse};

/// The bits of the values that are computed from constants alone.
type Known = FxHashMap<NodeId, u128>;

/// Leaves the states for [`Function::thread_state`] to set.
pub(super) fn empty_dead_arms(function: &mut Function) {
    visit(function, Function::BODY, &mut Known::default());
}

fn bits(function: &Function, known: &Known, value: NodeId) -> Option<u128> {
    function.constant_bits(value).or_else(|| known.get(&value).copied())
}

fn visit(function: &mut Function, region: RegionId, known: &mut Known) {
    for index in 0..function[region].len() {
        let id = function[region][index];
        let node = &function[id];
        let operands: Option<SmallVec<[u128; 2]>> = node.operands.iter().map(|&it| bits(function, known, it)).collect();
        match (node.op, operands.as_deref()) {
            (Op::Gamma(gamma), Some(&[selector])) => {
                let selector = function[node.operands[0]].ty.signed(selector);
                let taken = function[gamma].cases.as_ref().map_or((selector != 0).into(), |it| it.arm_for(selector));
                keep_arm(function, gamma, taken, known);
                continue;
            }
            (op, Some(operands @ [_, ..])) if node.state_use() == StateUse::None => {
                known.extend(evaluate(op, node.ty, function[node.operands[0]].ty, operands).map(|bits| (id, bits)));
            }
            _ => {}
        }
        for index in 0..function.subregions(id).len() {
            visit(function, function.subregions(id)[index], known);
        }
    }
}

fn keep_arm(function: &mut Function, gamma: GammaId, taken: u32, known: &mut Known) {
    for (arm, region) in (0..).zip(function[gamma].arms.clone()) {
        if arm == taken { visit(function, region, known) } else { function[region].clear() }
    }
    function[gamma].outputs.iter_mut().for_each(|output| output.results.retain(|result| result.0 == taken));
    for output in &function[gamma].outputs {
        known.extend(bits(function, known, output.result(taken)).map(|bits| (output.port, bits)));
    }
}
