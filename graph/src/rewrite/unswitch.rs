//! Takes a test of an invariant out of a small innermost loop: the theta becomes a gamma with a copy of it in each arm.
//!
//! The simplifier then settles the test in both. A gamma that only picks values stays, since it may become a select.

use smallvec::smallvec;

use super::clone::Cloner;
use super::size::code_size;
use super::{Context, Pass};
use crate::estimate::Frequencies;
use crate::{Builder, Function, Gamma, GammaOutput, Node, NodeId, Op, RegionId, ThetaId, Ty};

/// The least share of a loop's trips that must come to the test.
const LEAST_SHARE: f32 = 0.7;

/// Needs invariants to have been hoisted. Says whether any loop was copied.
pub(super) fn unswitch_loops(function: &mut Function, context: Context) -> bool {
    if function.thetas.is_empty() || context.prices.unswitched_size == 0 {
        return false;
    }
    let (mut frequencies, mut changed) = (None, false);
    let mut chosen = rustc_hash::FxHashMap::default();
    for id in function.nodes_in(Function::BODY) {
        let Op::Theta(theta) = function[id].op else { continue };
        for (test, region) in invariant_tests(function, theta, context) {
            let frequencies = frequencies.get_or_insert_with(|| Frequencies::new(context.module, function));
            let trips = frequencies.of(function[theta].body);
            if trips >= 1.0 && frequencies.of(region) >= LEAST_SHARE * trips {
                chosen.entry(id).or_insert((theta, test));
            }
        }
    }
    if chosen.is_empty() {
        return false;
    }
    function.replace_nodes(|builder, id| {
        let found = chosen.get(&id).filter(|_| context.gate.allows(Pass::UnswitchLoops));
        changed |= found.is_some();
        found.map(|&(theta, test)| unswitch(builder, id, theta, test)).is_some()
    });
    function.thread_state();
    changed
}

/// The gammas that are worth taking out of a loop, each with its region; none if the loop is not to be copied.
fn invariant_tests(function: &Function, theta: ThetaId, context: Context) -> Vec<(NodeId, RegionId)> {
    let (mut open, mut size) = (vec![function[theta].body], 0);
    let mut defined: Vec<NodeId> = function[theta].variables.iter().map(|it| it.port).collect();
    let mut tests = Vec::new();
    while let Some(region) = open.pop() {
        for &id in &function[region] {
            size += code_size(function, id, context.prices);
            let is_slow = matches!(function[id].op, Op::Theta(_) | Op::Call(_) | Op::Assembly(_));
            if is_slow || size > context.prices.unswitched_size {
                return Vec::new();
            }
            open.extend(function.subregions(id));
            defined.extend(function.output_ports(id).into_iter().chain([id]));
            tests.extend(is_branch(function, id).then_some((id, region)));
        }
    }
    tests.retain(|it| !defined.contains(&function[it.0].operands[0]) && !function.is_undef(function[it.0].operands[0]));
    // LLVM leaves its flags on a test that it has hoisted, so that may be poison unless the first trip makes it.
    tests.retain(|it| !context.module.is_low_level || it.1 == function[theta].body);
    tests
}

/// Whether a node is a two-way gamma that the source has left open, and that does more than pick values.
fn is_branch(function: &Function, id: NodeId) -> bool {
    let Op::Gamma(gamma) = function[id].op else { return false };
    let gamma = &function[gamma];
    gamma.cases.is_none() && gamma.hint.order.is_none() && gamma.arms.iter().any(|&arm| !function[arm].is_empty())
}

fn unswitch(builder: &mut Builder, id: NodeId, theta: ThetaId, test: NodeId) {
    let function = &mut *builder.function;
    let Op::Gamma(inner) = function[test].op else { panic!("the test is a gamma") };
    let (mut first, mut second) = (Cloner::within(), Cloner::within());
    let arms =
        [&mut first, &mut second].map(|cloner| cloner.node(function, id)).map(|copy| function.regions.push(vec![copy]));
    let mut gamma = Gamma { arms: smallvec![arms[0], arms[1]], hint: function[inner].hint, ..Gamma::default() };
    for port in function[theta].outputs.iter().map(|it| it.port).collect::<Vec<_>>() {
        if function[port].ty != Ty::State {
            let results = smallvec![(0, first.value(function, port)), (1, second.value(function, port))];
            gamma.outputs.push(GammaOutput { port, default: function.undef(function[port].ty), results });
        }
    }
    let node = Node::new(Op::Gamma(function.gammas.push(gamma)), Ty::Unit, &function[test].operands, function[test].at);
    builder.nodes.push(function.add(node));
}
