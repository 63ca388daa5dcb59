//! Nests of loops whose inner ones are short: the taps of a filter, or the rows of a block.

use rustc_hash::FxHashSet;

use super::affine::Scalars;
use super::trips::Trips;
use super::{SIZE_LIMIT, is_counted, is_plain};
use crate::rewrite::Context;
use crate::rewrite::unroll::unroll_chosen;
use crate::{Function, NodeId, Op, RegionId, ThetaId};

/// The most trips of the inner loops together, and the fewest of the outer one if they are known.
const INNER_TRIPS: u128 = 49;
const OUTER_TRIPS: u128 = 16;
/// The most elements by which the outer loop may step.
const STRIDE_LIMIT: u64 = 4;

/// Unrolls the loops within one that walks along its arrays, so that this one can get vectors.
pub(in crate::rewrite) fn unroll_nests(function: &mut Function, context: Context) -> bool {
    let Some(how) = super::for_loops(context).filter(|_| function.thetas.len() > 1) else { return false };
    let is_nest = |function: &Function, theta: ThetaId| {
        let (body, mut room) = (function[theta].body, SIZE_LIMIT);
        let has_loop = || {
            function[body]
                .iter()
                .any(|&it| matches!(function[it].op, Op::Theta(inner) if is_counted(function, inner, true)))
        };
        is_counted(function, theta, false) && is_plain(function, body, context, 3, &mut room) && has_loop()
    };
    if !function.thetas.indices().any(|theta| is_nest(function, theta)) {
        return false;
    }
    let mut chosen = FxHashSet::default();
    for node in function.nodes_in(Function::BODY) {
        if let Op::Theta(theta) = function[node].op
            && !chosen.contains(&theta)
            && is_nest(function, theta)
            && unrolled(function, function[theta].body)
                .is_some_and(|it| it.0 <= INNER_TRIPS && it.1 < SIZE_LIMIT.into())
            && walks(function, node, theta, how.reassociates).is_some()
        {
            let inner = function.nodes_in(function[theta].body).into_iter().map(|it| function[it].op);
            chosen.extend(inner.filter_map(|op| if let Op::Theta(inner) = op { Some(inner) } else { None }));
        }
    }
    !chosen.is_empty() && unroll_chosen(function, context, &chosen)
}

fn known_trips(scalars: &mut Scalars, theta: ThetaId) -> Option<Option<u128>> {
    let trips = Trips::new(scalars, scalars.code.function[theta].repeat)?;
    Some(scalars.code.function.constant_bits(trips.count))
}

/// The most copies that a node of a region would get, and about how many nodes it would have: half of those of a short
/// loop go with its counter.
fn unrolled(function: &mut Function, region: RegionId) -> Option<(u128, u128)> {
    let nodes = function[region].clone();
    let size = |node: NodeId| match function[node].op {
        Op::Theta(theta) => {
            let trips = known_trips(&mut Scalars::of_loop(function, node, theta), theta)??;
            let (inner, size) = unrolled(function, function[theta].body)?;
            (trips <= INNER_TRIPS).then(|| (trips * inner, trips * size.div_ceil(2)))
        }
        _ => function
            .subregions(node)
            .to_vec()
            .into_iter()
            .try_fold((1, 1), |all, arm| unrolled(function, arm).map(|it| (it.0.max(all.0), all.1 + it.1))),
    };
    nodes.into_iter().map(size).try_fold((1, 0), |all, it| Some((it?.0.max(all.0), all.1 + it?.1)))
}

/// Gives `None` unless the loop is long, stores, and makes only accesses that stay or step by a few elements.
fn walks(function: &mut Function, node: NodeId, theta: ThetaId, may_carry_floats: bool) -> Option<()> {
    let (nodes, carried) = (function.nodes_in(function[theta].body), function[theta].variables.iter());
    (may_carry_floats || !carried.into_iter().any(|it| function[it.port].ty.is_float())).then_some(())?;
    let (mut scalars, mut stores) = (Scalars::of_loop(function, node, theta), false);
    known_trips(&mut scalars, theta)?.is_none_or(|trips| trips >= OUTER_TRIPS).then_some(())?;
    for id in nodes {
        let function = &*scalars.code.function;
        let (address, size, is_store) = match (function[id].op, &function[id].operands[..]) {
            (Op::Load(_), &[address]) => (address, function[id].ty.bytes(), false),
            (Op::Store(_), &[address, value]) => (address, function[value].ty.bytes(), true),
            _ => continue,
        };
        let stride = scalars.affine(address)?.stride.unsigned_abs();
        (stride <= STRIDE_LIMIT * size).then_some(())?;
        stores |= is_store && stride > 0;
    }
    stores.then_some(())
}
