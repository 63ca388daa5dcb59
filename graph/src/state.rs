//! The chain of memory states, and the edges that it implies.

use smallvec::SmallVec;

use crate::{
    ArmResults, Function, GammaId, GammaOutput, NodeId, Op, RegionId, StateUse, ThetaId, ThetaOutput, ThetaVariable, Ty,
};

impl Function {
    /// Sets every state edge and state port so that effects happen in the stored order.
    ///
    /// A rewrite that adds, removes or moves effects lists them where they should run, and then calls this.
    pub fn thread_state(&mut self) {
        self.exit = self.thread_region(Function::BODY, Function::ENTRY);
    }

    fn thread_region(&mut self, region: RegionId, mut state: NodeId) -> NodeId {
        for index in 0..self[region].len() {
            let id = self[region][index];
            match self[id].op {
                Op::Gamma(gamma) => {
                    let mut ends: SmallVec<[NodeId; 4]> = SmallVec::new();
                    for arm in 0..self[gamma].arms.len() {
                        ends.push(self.thread_region(self[gamma].arms[arm], state));
                    }
                    state = self.join_states(id, gamma, state, &ends);
                }
                Op::Theta(theta) => {
                    let writes = self[theta].may_loop_forever || self.has_effects(self[theta].body);
                    let inside = self.enter_loop_state(id, theta, state, writes);
                    let end = self.thread_region(self[theta].body, inside);
                    state = self.leave_loop_state(id, theta, end);
                }
                _ => {
                    let usage = self[id].state_use();
                    self[id].state = (usage != StateUse::None).then_some(state);
                    if usage == StateUse::Replaces {
                        state = id;
                    }
                }
            }
        }
        state
    }

    /// Whether anything in a region, at any depth, replaces the state.
    pub fn has_effects(&self, region: RegionId) -> bool {
        self[region].iter().any(|&node| {
            self[node].state_use() == StateUse::Replaces
                || matches!(self[node].op, Op::Theta(theta) if self[theta].may_loop_forever)
                || self.subregions(node).iter().any(|&inner| self.has_effects(inner))
        })
    }

    /// Gives a gamma the state port that arms ending in these states need, or none. Returns the state after it.
    pub(crate) fn join_states(&mut self, node: NodeId, gamma: GammaId, before: NodeId, ends: &[NodeId]) -> NodeId {
        let port = self.take_state_outputs(gamma);
        self.add_state_output(node, gamma, port, before, ends)
    }

    /// As [`join_states`](Self::join_states), for a gamma that has no state output. `port` is one that it may use.
    pub(crate) fn add_state_output(
        &mut self,
        node: NodeId,
        gamma: GammaId,
        port: Option<NodeId>,
        before: NodeId,
        ends: &[NodeId],
    ) -> NodeId {
        if ends.iter().all(|&end| end == before) {
            return before;
        }
        let port = port.unwrap_or_else(|| self.add_port(Ty::State, self[node].at));
        let results = match *ends {
            [first, second] if first == before => ArmResults::from_buf_and_len([(1, second); 2], 1),
            [first, second] => {
                ArmResults::from_buf_and_len([(0, first), (1, second)], 1 + usize::from(second != before))
            }
            _ => (0..).zip(ends.iter().copied()).filter(|&(_, end)| end != before).collect(),
        };
        self[gamma].outputs.push(GammaOutput { port, default: before, results });
        port
    }

    /// Removes a gamma's state outputs, and gives the port of the first.
    #[inline]
    pub(crate) fn take_state_outputs(&mut self, gamma: GammaId) -> Option<NodeId> {
        let (outputs, is_state) =
            (&mut self.gammas[gamma].outputs, |it: &GammaOutput| self.nodes[it.port].ty == Ty::State);
        let first = outputs.iter().position(is_state)?;
        let port = outputs[first].port;
        if first + 1 == outputs.len() {
            outputs.pop();
        } else {
            outputs.retain(|output| !is_state(output));
        }
        Some(port)
    }

    /// Gives a theta a state variable just if it `writes`. Returns the state at the start of its body.
    pub(crate) fn enter_loop_state(&mut self, node: NodeId, theta: ThetaId, before: NodeId, writes: bool) -> NodeId {
        let known = self[theta].variables.iter().position(|variable| self[variable.port].ty == Ty::State);
        let port = known.map(|index| self[theta].variables.remove(index).port);
        if !writes {
            return before;
        }
        let port = port.unwrap_or_else(|| self.add_port(Ty::State, self[node].at));
        self[theta].variables.push(ThetaVariable { port, initial: before, next: port });
        port
    }

    /// Completes [`enter_loop_state`](Self::enter_loop_state) for a body that ends in the state `end`. Returns the
    /// state after the theta.
    pub(crate) fn leave_loop_state(&mut self, node: NodeId, theta: ThetaId, end: NodeId) -> NodeId {
        let known = self[theta].outputs.iter().position(|output| self[output.port].ty == Ty::State);
        let port = known.map(|index| self[theta].outputs.remove(index).port);
        let Some(variable) = self[theta].variables.iter().position(|variable| self[variable.port].ty == Ty::State)
        else {
            return end;
        };
        self[theta].variables[variable].next = end;
        let port = port.unwrap_or_else(|| self.add_port(Ty::State, self[node].at));
        self[theta].outputs.push(ThetaOutput { port, value: end });
        port
    }

    /// The state that a node replaces, if it does: for a gamma or theta, the state before it.
    pub fn replaced_state(&self, node: NodeId) -> Option<NodeId> {
        let is_state = |port: NodeId| self[port].ty == Ty::State;
        match self[node].op {
            Op::Gamma(gamma) => self[gamma].outputs.iter().rfind(|output| is_state(output.port)).map(|it| it.default),
            Op::Theta(theta) => self[theta].variables.iter().rfind(|it| is_state(it.port)).map(|it| it.initial),
            _ => self[node].state.filter(|_| self[node].state_use() == StateUse::Replaces),
        }
    }

    /// The implied edges of a region, as pairs of a reader and the node that must wait for it: every node that reads a
    /// state, or holds such a node at any depth, runs before the node that replaces that state.
    pub fn implied_edges(&self, region: RegionId) -> Vec<(NodeId, NodeId)> {
        let replacers: rustc_hash::FxHashMap<NodeId, NodeId> =
            self[region].iter().filter_map(|&node| Some((self.replaced_state(node)?, node))).collect();
        let mut edges = Vec::new();
        for &node in &self[region] {
            let inner = self.subregions(node).iter().flat_map(|&inner| self.nodes_in(inner));
            let read = inner.chain([node]).filter(|&reader| self[reader].state_use() == StateUse::Reads);
            let replacer = read.filter_map(|reader| replacers.get(&self[reader].state?)).next();
            edges.extend(replacer.filter(|&&replacer| replacer != node).map(|&replacer| (node, replacer)));
        }
        edges
    }
}
