//! Keeps a sum in a vector round an outer loop, whose inner ones have become vector code.

use rustc_hash::FxHashMap;

use crate::rewrite::clone::Cloner;
use crate::rewrite::{Context, Pass};
use crate::{Builder, Function, LaneOp, NodeId, Op, Shift, ThetaId, ThetaOutput, ThetaVariable};

/// Where each trip of a theta adds up the lanes of a vector and adds that to a variable, adds the vectors instead, and
/// their lanes once after the loop. Says whether it did.
pub(in crate::rewrite) fn carry_sums(function: &mut Function, context: Context) -> bool {
    let mut after: FxHashMap<NodeId, Vec<NodeId>> = FxHashMap::default();
    for node in function.nodes_in(Function::BODY) {
        let Op::Theta(theta) = function[node].op else { continue };
        for index in 0..function[theta].variables.len() {
            if let Some(sum) =
                Sum::find(function, node, theta, index).filter(|_| context.gate.allows(Pass::VectorizeLoops))
            {
                let nodes = after.entry(node).or_default();
                sum.carry(&mut Builder { at: function[node].at, function, nodes }, theta, index);
            }
        }
    }
    let is_changed = !after.is_empty();
    if is_changed {
        function.replace_nodes(|builder, id| {
            after.remove(&id).map(|it| builder.nodes.extend([id].into_iter().chain(it))).is_some()
        });
    }
    is_changed
}

struct Sum {
    vector: NodeId,
    bits: u8,
    /// The nodes that add up its lanes, the last first.
    folding: Vec<NodeId>,
}

impl Sum {
    fn find(function: &Function, node: NodeId, theta: ThetaId, index: usize) -> Option<Sum> {
        let (ThetaVariable { port, next, .. }, body) = (function[theta].variables[index], function[theta].body);
        let terms = function.operands_of(Op::Add, next)?;
        let total = terms[1 - terms.iter().position(|&it| it == port)?];
        let Op::Lanes(LaneOp::First, bits) = function[total].op else { return None };
        let (mut vector, mut folding) = (function[total].operands[0], vec![total]);
        // Each step adds lanes of one vector to each other.
        while function[vector].op == Op::Lanes(LaneOp::Add, bits) {
            let moves = |&it: &NodeId| match function[it].op {
                Op::Lanes(LaneOp::Shift(Shift::Right, count), 64) => count % bits == 0,
                Op::Lanes(LaneOp::Words(0b11_10_11_10) | LaneOp::Lower | LaneOp::Upper, _) => true,
                op => op == Op::Lanes(LaneOp::ZipHigh, 64) && function[it].operands[0] == function[it].operands[1],
            };
            let operands = &function[vector].operands;
            let sources =
                [0, 1].map(|it| if moves(&operands[it]) { function[operands[it]].operands[0] } else { operands[it] });
            if sources[0] != sources[1] {
                break;
            }
            folding.extend([vector].into_iter().chain(operands.iter().copied().filter(moves)));
            vector = sources[0];
        }
        let mut uses = 0;
        for user in function.nodes_in(body).into_iter().chain([node]) {
            function.for_each_use(user, |it| uses += usize::from(it == port || it == next));
        }
        let outputs = function[theta].outputs.iter().filter(|it| it.value == next).count();
        (outputs == 1 && uses == 3).then_some(Sum { vector, bits, folding })
    }

    /// The builder is for the place after the theta.
    fn carry(&self, builder: &mut Builder, theta: ThetaId, index: usize) {
        let (function, at) = (&mut *builder.function, builder.at);
        let (old, ty, body) = (function[theta].variables[index], function[self.vector].ty, function[theta].body);
        let (port, last, initial) = (function.add_port(ty, at), function.add_port(ty, at), function.constant(ty, 0));
        let next =
            function.append(body, crate::Node::new(Op::Lanes(LaneOp::Add, self.bits), ty, &[port, self.vector], at));
        function[body].retain(|&it| it != old.next);
        function[theta].variables[index] = ThetaVariable { port, initial, next };
        let output =
            function[theta].outputs.iter_mut().find(|it| it.value == old.next).expect("the sum leaves the loop");
        let result = std::mem::replace(output, ThetaOutput { port: last, value: next }).port;
        let mut cloner = Cloner::within();
        cloner.substitute(self.vector, last);
        builder.nodes.extend(self.folding.iter().rev().map(|&id| cloner.node(function, id)));
        let total = cloner.value(function, self.folding[0]);
        function[result] = crate::Node::new(Op::Add, function[result].ty, &[old.initial, total], at);
        builder.nodes.push(result);
    }
}
