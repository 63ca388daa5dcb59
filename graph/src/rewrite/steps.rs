//! Moves the step of a variable from before a loop's test into the arm that goes on, if only the next trip needs it.
//!
//! `while (n--)` then tests and steps one register, where it had to keep the old value beside the new.

use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::{Context, Pass};
use crate::{Function, GammaOutput, NodeId, Op, ThetaId};

pub(super) fn delay_steps(function: &mut Function, context: Context) {
    if !context.prices.is_in_order || function.thetas.is_empty() {
        return;
    }
    let (nodes, mut uses) = (function.nodes_in(Function::BODY), FxHashMap::default());
    nodes.iter().for_each(|&id| function.for_each_use(id, |value| *uses.entry(value).or_insert(0u32) += 1));
    for id in nodes {
        if let Op::Theta(theta) = function[id].op {
            delay(function, context, theta, &uses);
        }
    }
}

fn delay(function: &mut Function, context: Context, theta: ThetaId, uses: &FxHashMap<NodeId, u32>) -> Option<()> {
    let (body, repeat) = (function[theta].body, function[theta].repeat);
    let Op::Gamma(gamma) = function[*function[body].last()?].op else { return None };
    let repeats = function[gamma].outputs.iter().find(|it| it.port == repeat && function[gamma].cases.is_none())?;
    let stay = 1 - (0..2).find(|&arm| function.constant_bits(repeats.result(arm)) == Some(0))?;
    let arm = Some(function[gamma].arms[stay as usize]).filter(|&arm| !function.ends_unreachable(arm))?;
    let variables = function[theta].variables.iter().enumerate();
    let steps: FxHashMap<NodeId, usize> = variables.map(|(index, variable)| (variable.next, index)).collect();
    for id in std::mem::take(&mut function[body]) {
        let is_step = matches!(function[id].op, Op::Add | Op::PtrAdd | Op::Trunc) && uses.get(&id) == Some(&1);
        let Some(&index) = steps.get(&id).filter(|_| is_step && context.gate.allows(Pass::DelaySteps)) else {
            function[body].push(id);
            continue;
        };
        let (port, default) = (function.add_port(function[id].ty, function[id].at), function.undef(function[id].ty));
        function[arm].push(id);
        function[gamma].outputs.push(GammaOutput { port, default, results: smallvec![(stay, id)] });
        function[theta].variables[index].next = port;
    }
    Some(())
}
