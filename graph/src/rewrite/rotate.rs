//! Rotates loops: a theta that begins with a leaving test becomes a guard round a theta that ends with the test.
//!
//! The loop then takes one branch for each iteration, and what its body begins with is certain to run. The *head*, the
//! nodes before the test, is copied twice: before the guard, and at the end of the body. The body computes the head's
//! pure values again if it needs them; the others go round the loop as variables.

use smallvec::smallvec;

use super::alias::compare_within_object;
use super::clone::Cloner;
use super::{Context, Pass};
use crate::evaluate::evaluate;
use crate::{
    Flags, Function, Gamma, GammaId, GammaOutput, Hint, Node, NodeId, Op, RegionId, Spelling, StateUse, ThetaId,
    ThetaOutput, ThetaVariable, Ty,
};

/// The size and the depth of the largest test that is looked at for a guard that folds.
const FOLDED_TEST: usize = 6;
const FOLDED_DEPTH: u32 = 3;

pub(super) fn rotate_loops(function: &mut Function, context: Context) {
    let mut changed = false;
    function.replace_nodes(|builder, id| {
        let Op::Theta(theta) = builder.function[id].op else { return false };
        let test = find_test(builder.function, theta, context.prices.rotated_test);
        let Some(test) = test.filter(|_| context.gate.allows(Pass::RotateLoops)) else { return false };
        test.rotate(builder.function, id, theta, builder.nodes);
        changed = true;
        true
    });
    if changed {
        function.thread_state();
    }
}

/// The gamma that ends a loop's body and holds all of it but the head.
struct Test {
    node: NodeId,
    gamma: GammaId,
    head: Vec<NodeId>,
    leave: u32,
}

fn find_test(function: &Function, theta: ThetaId, limit: u32) -> Option<Test> {
    let (&node, head) = function[function[theta].body].split_last()?;
    let Op::Gamma(gamma) = function[node].op else { return None };
    let repeat = function[gamma]
        .outputs
        .iter()
        .find(|it| it.port == function[theta].repeat && function[gamma].cases.is_none())?;
    let leave = (0..2).find(|&arm| function.constant_bits(repeat.result(arm)) == Some(0))?;
    // A loop that ends in a test of its own gains nothing.
    let is_tested_at_end = !matches!(function[repeat.result(1 - leave)].op, Op::Const(_) | Op::Port);
    let copied = || head.iter().chain(&function[function[gamma].arms[leave as usize]]);
    let is_simple = |&id: &NodeId| function.subregions(id).is_empty() && function[id].op != Op::Unreachable;
    let size = copied()
        .filter(|&&id| !matches!(function[id].op, Op::PtrAdd | Op::Result(_) | Op::SlotStart(_) | Op::SlotEnd(_)))
        .count();
    let staying = function[gamma].arms[1 - leave as usize];
    // A guard that folds leaves nothing of its copy.
    let is_always_entered = || {
        let is_pure = head.iter().all(|&id| function[id].state_use() == StateUse::None);
        is_pure && first_value(function, theta, function[node].operands[0], FOLDED_DEPTH) == Some((1 - leave).into())
    };
    let pays = !is_tested_at_end
        && (size <= limit as usize || (size <= FOLDED_TEST && is_always_entered()))
        && !function[staying].is_empty()
        && !function.ends_unreachable(staying);
    (pays && copied().all(is_simple)).then(|| Test { node, gamma, head: head.to_vec(), leave })
}

/// What a value is on a loop's first trip, if that is a constant.
fn first_value(function: &Function, theta: ThetaId, value: NodeId, depth: u32) -> Option<u128> {
    let node = &function[value];
    let first =
        |value: NodeId| function[theta].variables.iter().find(|it| it.port == value).map_or(value, |it| it.initial);
    match node.op {
        Op::Const(bits) => Some(bits.get()),
        Op::Port => function.constant_bits(first(value)),
        op if op.is_comparison() && matches!(function[node.operands[0]].ty, Ty::Ptr(_)) => {
            compare_within_object(function, op, [0, 1].map(|index| first(node.operands[index]))).map(u128::from)
        }
        op => {
            let operands = node.operands.iter().map(|&it| first_value(function, theta, it, depth.checked_sub(1)?));
            let operands: Vec<u128> = operands.collect::<Option<_>>()?;
            evaluate(op, node.ty, function[*node.operands.first()?].ty, &operands)
        }
    }
}

impl Test {
    /// Adds to `nodes` a copy of the head and of the test, whose staying arm is `stay`. The test gets an output for
    /// each of `outputs`, defined where it leaves.
    fn copy(
        &self,
        function: &mut Function,
        cloner: &mut Cloner,
        nodes: &mut Vec<NodeId>,
        stay: RegionId,
        outputs: &[ThetaOutput],
    ) -> GammaId {
        nodes.extend(self.head.iter().map(|&id| cloner.node(function, id)));
        let leaving = function[function[self.gamma].arms[self.leave as usize]].clone();
        let leaving = leaving.into_iter().map(|id| cloner.node(function, id)).collect();
        let mut gamma = Gamma { arms: smallvec![stay, stay], hint: function[self.gamma].hint, ..Gamma::default() };
        gamma.arms[self.leave as usize] = function.regions.push(leaving);
        for output in outputs {
            let value = cloner.value(function, function[self.gamma].through(self.leave, output.value));
            gamma.outputs.push(GammaOutput {
                port: output.port,
                default: function.undef(function[value].ty),
                results: smallvec![(self.leave, value)],
            });
        }
        let (gamma, selector) = (function.gammas.push(gamma), cloner.value(function, function[self.node].operands[0]));
        nodes.push(function.add(Node::new(Op::Gamma(gamma), Ty::Unit, &[selector], function[self.node].at)));
        gamma
    }

    fn rotate(&self, function: &mut Function, id: NodeId, theta: ThetaId, nodes: &mut Vec<NodeId>) {
        let (stay, at) = (1 - self.leave, function[self.node].at);
        let mut old = function[theta].clone();
        old.variables.retain(|it| function[it.port].ty != Ty::State);
        old.outputs.retain(|it| function[it.port].ty != Ty::State);
        let twin = |function: &mut Function, port: NodeId| function.add(function[port].clone());

        let (mut first, mut again) = (Cloner::within(), Cloner::within());
        for variable in &mut old.variables {
            variable.next = function[self.gamma].through(stay, variable.next);
            first.substitute(variable.port, variable.initial);
            again.substitute(variable.port, variable.next);
        }
        let guarded = function.regions.push(vec![id]);
        let guard = self.copy(function, &mut first, nodes, guarded, &old.outputs);
        // The guard is passed far more often than not, though it is no longer a loop's test.
        let guard_hint = &mut function[guard].hint;
        guard_hint.probability = guard_hint.probability.or(Some(if stay == 1 { 0.85 } else { 0.15 }));

        // The end of the body: unless it has left the loop already, it runs the head and the test.
        let inner: Vec<ThetaOutput> =
            old.outputs.iter().map(|it| ThetaOutput { port: twin(function, it.port), ..*it }).collect();
        let (mut retest, empty) = (Vec::new(), function.add_region());
        let test = self.copy(function, &mut again, &mut retest, empty, &inner);
        let (no, yes, stays) = (function.boolean(false), function.boolean(true), twin(function, old.repeat));
        function[stays].flags = Flags::AUXILIARY;
        function[test].outputs.push(GammaOutput { port: stays, default: no, results: smallvec![(stay, yes)] });
        let arms = smallvec![function.add_region(), function.regions.push(retest)];
        let mut end = Gamma { arms, hint: Hint::spelled(Spelling::Auxiliary), ..Gamma::default() };
        let mut output = |function: &mut Function, left: NodeId, retested: NodeId, model: NodeId| {
            let flags = function[model].flags & Flags::AUXILIARY;
            let port = function.add(Node::new(Op::Port, function[model].ty, &[], at).with(flags));
            end.outputs.push(GammaOutput { port, default: left, results: smallvec![(1, retested)] });
            port
        };

        let mut new = crate::Theta { repeat: output(function, no, stays, stays), outputs: Vec::new(), ..old.clone() };
        for (index, (outer, inner)) in old.outputs.iter().zip(&inner).enumerate() {
            let value = output(function, function[self.gamma].through(stay, outer.value), inner.port, outer.port);
            let port = twin(function, outer.port);
            new.outputs.push(ThetaOutput { port, value });
            function[guard].outputs[index].set_result(stay, port);
        }
        let mut body = Vec::new();
        for &value in &self.head {
            let node = &function[value];
            if node.state_use() == StateUse::None && !matches!(node.op, Op::Result(_)) {
                body.push(value);
            } else if node.ty != Ty::State {
                let ty = node.ty;
                let (nothing, initial, retested) =
                    (function.undef(ty), first.value(function, value), again.value(function, value));
                function[value] = Node::new(Op::Port, ty, &[], at);
                new.variables.push(ThetaVariable {
                    port: value,
                    initial,
                    next: output(function, nothing, retested, value),
                });
            }
        }
        let staying = function[self.gamma].arms[stay as usize];
        body.append(&mut function[staying]);
        let (end, selector) = (function.gammas.push(end), function[self.gamma].through(stay, old.repeat));
        body.push(function.add(Node::new(Op::Gamma(end), Ty::Unit, &[selector], at)));
        function[new.body] = body;
        function[theta] = new;
    }
}
