//! Makes one store, after a two-way gamma, of the stores that end both of its arms, as in the step of a merge or of a
//! partition. Every path stores what it did before, but the arms are left without effects and may become selects.
//!
//! Only what differs between the two leaves the gamma: of `to[front]` and `to[back]`, the index.

use smallvec::{SmallVec, smallvec};

use super::{Context, Pass};
use crate::{Alias, Builder, Flags, Function, GammaId, GammaOutput, Node, NodeId, Op, StateUse};

/// The most nodes and stores in an arm that could still pay as a select.
const ARM_LIMIT: usize = 24;
const STORE_LIMIT: usize = 3;

/// Says whether any stores were joined.
pub(super) fn join_stores(function: &mut Function, context: Context) -> bool {
    let mut changed = false;
    if context.prices.is_in_order || function.gammas.is_empty() {
        return false;
    }
    function.replace_nodes(|builder, id| {
        let Op::Gamma(gamma) = builder.function[id].op else { return false };
        let Some(pairs) = pairs(builder.function, gamma).filter(|_| context.gate.allows(Pass::JoinStores)) else {
            return false;
        };
        builder.nodes.push(id);
        pairs.into_iter().for_each(|pair| join(builder, gamma, pair));
        changed = true;
        true
    });
    if changed {
        function.thread_state();
    }
    changed
}

/// The stores of the two arms, side by side, if they are all the effects and no load follows one.
fn pairs(function: &Function, gamma: GammaId) -> Option<SmallVec<[[NodeId; 2]; STORE_LIMIT]>> {
    let gamma = Some(&function[gamma]).filter(|it| it.cases.is_none() && it.hint.order.is_none())?;
    let stores = |arm: usize| {
        let nodes = Some(&function[gamma.arms[arm]]).filter(|nodes| nodes.len() <= ARM_LIMIT)?;
        let mut found: SmallVec<[NodeId; STORE_LIMIT]> = SmallVec::new();
        for &id in nodes {
            match (function[id].op, function[id].state_use()) {
                (Op::Store(_), _) if !function[id].flags.contains(Flags::VOLATILE) => found.push(id),
                (Op::Gamma(_) | Op::Theta(_), _) => return None,
                (_, StateUse::None) => {}
                (_, StateUse::Reads) if found.is_empty() => {}
                _ => return None,
            }
        }
        (1..=STORE_LIMIT).contains(&found.len()).then_some(found)
    };
    let (first, second) = (stores(0)?, stores(1)?);
    let pairs: SmallVec<_> = first.iter().zip(&second).map(|(&a, &b)| [a, b]).collect();
    let fits = |pair: &[NodeId; 2]| {
        let [addresses, values] = [0, 1].map(|index| pair.map(|store| function[store].operands[index]));
        // The alias analysis counts on a named object not being reached through a pointer that it has not seen.
        let is_named =
            |&it: &NodeId| matches!(function[function.base_and_offset(it).0].op, Op::Global(_) | Op::Slot(_));
        let [left, right] = addresses.map(|it| function.base_and_offset(it));
        function[values[0]].ty == function[values[1]].ty && (left == right || !addresses.iter().any(is_named))
    };
    (first.len() == second.len() && pairs.iter().all(fits)).then_some(pairs)
}

fn join(builder: &mut Builder, gamma: GammaId, pair: [NodeId; 2]) {
    let [first, second] = pair.map(|store| builder.function[store].clone());
    let operands =
        [0, 1].map(|index| unite(builder, gamma, [first.operands[index], second.operands[index]], index == 0));
    let op = if first.op == second.op { first.op } else { Op::Store(Alias::Any) };
    builder.flagged(op, first.ty, first.flags | second.flags, &operands);
    for (arm, store) in builder.function[gamma].arms.clone().into_iter().zip(pair) {
        builder.function[arm].retain(|&id| id != store);
    }
}

/// A value after the gamma that is one of these, by the arm. The steps that two addresses share are taken after it.
fn unite(builder: &mut Builder, gamma: GammaId, values: [NodeId; 2], is_address: bool) -> NodeId {
    if values[0] == values[1] {
        return values[0];
    }
    let function = &mut *builder.function;
    let [first, second] = values.map(|it| function[it].clone());
    let is_inside = |arm: usize| function[function[gamma].arms[arm]].contains(&values[arm]);
    let operands = || first.operands.iter().zip(&second.operands).map(|(&a, &b)| [a, b]);
    if is_address
        && first.op == second.op
        && matches!(first.op, Op::PtrAdd | Op::Shl | Op::Mul | Op::SExt | Op::ZExt)
        && (is_inside(0) && is_inside(1))
        && operands().all(|[a, b]| function[a].ty == function[b].ty)
        && operands().filter(|[a, b]| a != b).count() <= 1
    {
        let united: SmallVec<[NodeId; 2]> = operands().map(|pair| unite(builder, gamma, pair, true)).collect();
        return builder.flagged(first.op, first.ty, first.flags & second.flags, &united);
    }
    let (port, default) = (function.add(Node::new(Op::Port, first.ty, &[], builder.at)), function.undef(first.ty));
    function[gamma].outputs.push(GammaOutput { port, default, results: smallvec![(0, values[0]), (1, values[1])] });
    port
}
