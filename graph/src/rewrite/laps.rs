//! The ways round a theta: for each way in which its body can come to repeat, the conditions that then hold.
//!
//! Leaving arms are on no lap, so what is true of all laps is true of every iteration that has a successor.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::{Function, GammaId, NodeId, Op, ThetaId};

/// How many conditions are followed for one theta, and how many ports for one value.
const BUDGET: u32 = 64;
const PORT_LIMIT: usize = 16;

/// Values of type `Bool`, each with an outcome.
type Conditions = SmallVec<[(NodeId, bool); 4]>;

/// An output of a gamma.
#[derive(Clone, Copy)]
pub(super) struct Output {
    pub(super) selector: NodeId,
    pub(super) gamma: GammaId,
    pub(super) index: usize,
}

/// The gamma of each port. It stays true while outputs are only added.
pub(super) struct Outputs(FxHashMap<NodeId, Output>);

#[derive(Clone, Default)]
pub(super) struct Lap {
    pub(super) conditions: Conditions,
    arms: SmallVec<[(GammaId, u32); 4]>,
}

impl Outputs {
    pub(super) fn new(function: &Function) -> Outputs {
        let mut outputs = FxHashMap::default();
        for id in function.nodes_in(Function::BODY) {
            let Op::Gamma(gamma) = function[id].op else { continue };
            for (index, output) in function[gamma].outputs.iter().enumerate() {
                outputs.insert(output.port, Output { selector: function[id].operands[0], gamma, index });
            }
        }
        Outputs(outputs)
    }

    pub(super) fn get(&self, port: NodeId) -> Option<Output> {
        self.0.get(&port).copied()
    }

    /// Where there are too many laps, one stands for all.
    pub(super) fn laps(&self, function: &Function, theta: ThetaId) -> Vec<Lap> {
        let (mut laps, repeats): (_, Conditions) = (Vec::new(), smallvec![(function[theta].repeat, true)]);
        match self.follow(function, Lap::default(), repeats.clone(), &mut laps, &mut { BUDGET }) {
            Some(()) => laps,
            None => vec![Lap { conditions: repeats, ..Lap::default() }],
        }
    }

    /// Adds the laps that begin like `lap` and meet the `wanted` conditions.
    fn follow(
        &self,
        function: &Function,
        mut lap: Lap,
        mut wanted: Conditions,
        laps: &mut Vec<Lap>,
        budget: &mut u32,
    ) -> Option<()> {
        while let Some((value, outcome)) = wanted.pop() {
            *budget = budget.checked_sub(1)?;
            let value = self.on_lap(function, &lap, value);
            match function[value].op {
                Op::Const(bits) if (bits.get() == 1) != outcome => return Some(()),
                Op::Const(_) => continue,
                Op::Not => wanted.push((function[value].operands[0], !outcome)),
                _ => lap.conditions.push((value, outcome)),
            }
            let Some(Output { selector, gamma, index }) = self.get(value) else { continue };
            for (arm, &region) in (0..).zip(&function[gamma].arms) {
                if !function.ends_unreachable(region) {
                    let (mut lap, mut wanted) = (lap.clone(), wanted.clone());
                    lap.arms.push((gamma, arm));
                    wanted.extend(function[gamma].cases.is_none().then_some((selector, arm == 1)));
                    wanted.push((function[gamma].outputs[index].result(arm), outcome));
                    self.follow(function, lap, wanted, laps, budget)?;
                }
            }
            return Some(());
        }
        laps.push(lap);
        Some(())
    }

    /// The ports through which a value comes on a lap, each with the arm that gives it, and then the value itself.
    pub(super) fn trace(&self, function: &Function, lap: &Lap, mut value: NodeId) -> (Vec<(NodeId, u32)>, NodeId) {
        let mut ports = Vec::new();
        while let Some(Output { selector, gamma, index }) = self.get(value).filter(|_| ports.len() < PORT_LIMIT) {
            let by_selector = || lap.conditions.iter().find(|it| it.0 == selector).map(|it| u32::from(it.1));
            let Some(arm) = lap.arms.iter().find(|it| it.0 == gamma).map(|it| it.1).or_else(by_selector) else { break };
            ports.push((value, arm));
            value = function[gamma].outputs[index].result(arm);
        }
        (ports, value)
    }

    /// What a value is on a lap.
    pub(super) fn on_lap(&self, function: &Function, lap: &Lap, value: NodeId) -> NodeId {
        self.trace(function, lap, value).1
    }
}
