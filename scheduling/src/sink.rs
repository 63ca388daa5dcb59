//! Moves into each arm what only that arm demands. Nothing sinks into a loop, and a load only as far as its state holds.

use index_vec::IndexVec;
use weir_graph::tree::Tree;
use weir_graph::{Flags, Function, NodeId, Op, Order, RegionId, StateUse, Ty};

use crate::Goal;

/// Before `decide`, loads stay: one that the source runs on every path is safe for a select only while it stands there.
pub fn sink(function: &mut Function, goal: Goal) {
    sink_nodes(function, goal, false);
}

pub(crate) fn sink_nodes(function: &mut Function, goal: Goal, loads: bool) {
    if function.gammas.is_empty() || goal == Goal::Nothing {
        return;
    }
    let count = function.regions.len();
    let mut sinker = Sinker {
        loads,
        tree: Tree::new(Function::BODY, count),
        barriers: IndexVec::from_vec(vec![Function::BODY; count]),
        entry_states: IndexVec::from_vec(vec![Function::ENTRY; count]),
        demands: IndexVec::new(),
        arrivals: IndexVec::from_vec(vec![Vec::new(); count]),
    };
    sinker.survey(function, Function::BODY);
    sinker.demands = IndexVec::from_vec(vec![None; function.nodes.len()]);
    function.results.iter().for_each(|&result| sinker.demand(result, Function::BODY));
    sinker.region(function, Function::BODY);
    for (region, mut arrivals) in sinker.arrivals.into_iter_enumerated().filter(|(_, arrivals)| !arrivals.is_empty()) {
        arrivals.reverse();
        arrivals.append(&mut function[region]);
        function[region] = arrivals;
    }
    function.thread_state();
}

struct Sinker {
    loads: bool,
    tree: Tree<RegionId>,
    /// For each region, the innermost that it is or lies in and into which nothing may sink: a loop's body, or an arm of
    /// an ordered select.
    barriers: IndexVec<RegionId, RegionId>,
    entry_states: IndexVec<RegionId, NodeId>,
    /// The innermost region that holds all the uses of each value so far.
    demands: IndexVec<NodeId, Option<RegionId>>,
    /// What has sunk to the start of each region, last first.
    arrivals: IndexVec<RegionId, Vec<NodeId>>,
}

impl Sinker {
    /// Builds the region tree. Also spells out the defaults of two-way gammas, so that each is a use in one arm.
    fn survey(&mut self, function: &mut Function, region: RegionId) {
        let mut state = self.entry_states[region];
        for index in 0..function[region].len() {
            let id = function[region][index];
            for nth in 0..function.subregions(id).len() {
                let inner = function.subregions(id)[nth];
                self.tree.attach(inner, region);
                (self.barriers[inner], self.entry_states[inner]) = match function[id].op {
                    Op::Theta(theta) => {
                        let carried = function[theta].variables.iter().find(|it| function[it.port].ty == Ty::State);
                        (inner, carried.map_or(state, |variable| variable.port))
                    }
                    _ if function.order(id) == Some(Order::Select) => (inner, state),
                    _ => (self.barriers[region], state),
                };
                self.survey(function, inner);
            }
            match function[id].op {
                Op::Gamma(gamma) if function[gamma].arms.len() == 2 => {
                    for nth in 0..function[gamma].outputs.len() {
                        let ty = function[function[gamma].outputs[nth].port].ty;
                        if ty != Ty::State {
                            let (nothing, output) = (function.undef(ty), &mut function.gammas[gamma].outputs[nth]);
                            (output.results, output.default) =
                                ([0, 1].map(|arm| (arm, output.result(arm))).into(), nothing);
                        }
                    }
                }
                _ => {}
            }
            let replaces = (function[id].state_use() == StateUse::Replaces).then_some(id);
            state = function
                .output_ports(id)
                .into_iter()
                .find(|&port| function[port].ty == Ty::State)
                .or(replaces)
                .unwrap_or(state);
        }
    }

    fn demand(&mut self, value: NodeId, region: RegionId) {
        let demand = &mut self.demands[value];
        *demand = Some(demand.map_or(region, |other| self.tree.common_ancestor(other, region)));
    }

    /// Walks backwards, so that all the uses of a node are met before it.
    fn region(&mut self, function: &mut Function, region: RegionId) {
        let mut nodes = std::mem::take(&mut function[region]);
        nodes.reverse();
        let mut borrow = None;
        nodes.retain(|&id| {
            self.demand_from_ports(function, id, region);
            (0..function.subregions(id).len()).for_each(|nth| self.region(function, function.subregions(id)[nth]));
            if matches!(function[id].op, Op::Gamma(_)) {
                borrow = Some(function[id].operands[0]);
            }
            // A subtraction stays where its flags can take the place of a comparison.
            let is_test = function[id].op == Op::Sub && borrow.is_some_and(|test| function.is_carry_of(test, id));
            let home = if is_test { region } else { self.home(function, id, region) };
            function[id]
                .operands
                .iter()
                .filter(|&&it| !function[it].op.is_leaf())
                .for_each(|&operand| self.demand(operand, home));
            self.arrivals[home].extend((home != region).then_some(id));
            home == region
        });
        nodes.reverse();
        function[region] = nodes;
    }

    fn demand_from_ports(&mut self, function: &Function, id: NodeId, region: RegionId) {
        match function[id].op {
            Op::Gamma(gamma) => {
                for output in &function[gamma].outputs {
                    self.demand(output.default, region);
                    let results = output.results.iter().filter(|it| !function[it.1].op.is_leaf());
                    results.for_each(|&(arm, value)| self.demand(value, function[gamma].arms[arm as usize]));
                }
            }
            Op::Theta(theta) => function.for_each_use(id, |value| self.demand(value, function[theta].body)),
            _ => {}
        }
    }

    fn home(&self, function: &Function, id: NodeId, region: RegionId) -> RegionId {
        let node = &function[id];
        let pinned = matches!(node.op, Op::Gamma(_) | Op::Theta(_) | Op::Result(_))
            || node.state_use() == StateUse::Replaces
            || node.flags.contains(Flags::AHEAD);
        let is_load = node.state_use() == StateUse::Reads;
        let Some(mut home) = self.demands[id].filter(|&home| !pinned && (self.loads || !is_load) && home != region)
        else {
            return region;
        };
        while self.barriers[home] != self.barriers[region] {
            home = self.tree.parent(self.barriers[home]);
        }
        if !is_load {
            return home;
        }
        let nearest = self.tree.ancestor_at(home, self.tree.depth(region) + 1);
        [home, nearest].into_iter().find(|&it| Some(self.entry_states[it]) == node.state).unwrap_or(region)
    }
}
