//! Lets one variable do the work of two: a counter that is another's twin, or the low part of a wider one.

use super::Reducer;
use crate::rewrite::Pass;
use crate::rewrite::counters::Counter;
use crate::{Node, NodeId, Op, Ty};

impl Reducer<'_, '_> {
    /// Drops each counter that starts and steps as the leader does. Says whether there was one.
    pub(super) fn drop_twins(&mut self) -> bool {
        let leader = self.leader();
        let is_twin = |it: &&Counter| {
            it.variable.port != leader.variable.port
                && (it.variable.initial, it.step) == (leader.variable.initial, leader.step)
        };
        let twins =
            self.found.counters.iter().filter(is_twin).filter(|_| self.context.gate.allows(Pass::ReduceInduction));
        let twins: Vec<NodeId> = twins.map(|it| it.variable.port).collect();
        for &twin in &twins {
            let zero = self.builder.function.constant(self.builder.function[twin].ty, 0);
            self.derive(twin, Op::Add, &[leader.variable.port, zero]);
        }
        !twins.is_empty()
    }

    /// Counts in a whole register if the leader is extended by its sign on each trip. Says whether it did.
    pub(super) fn widen(&mut self) -> bool {
        let (function, leader) = (&*self.builder.function, self.leader());
        let (port, wide) = (leader.variable.port, Ty::Int(self.context.prices.register_bits));
        let extends = |&id: &NodeId| {
            let node = &function[id];
            let is_counter = |it: NodeId| [port, leader.stepped].contains(&it) && leader.can_extend(it, true);
            (node.op, node.ty) == (Op::SExt, wide) && is_counter(node.operands[0])
        };
        let extensions: Vec<NodeId> = self.found.nodes.iter().map(|it| it.0).filter(extends).collect();
        if extensions.is_empty() || !self.context.gate.allows(Pass::ReduceInduction) {
            return false;
        }
        let initial = self.builder.resize(leader.variable.initial, wide, true);
        let variable = self.add_variable(initial, Op::Add, leader.step, self.place_of_step());
        let function = &mut *self.builder.function;
        let zero = function.constant(wide, 0);
        for id in extensions {
            let value = if function[id].operands[0] == port { variable.port } else { variable.stepped };
            function[id] = Node::new(Op::Add, wide, &[value, zero], function[id].at);
        }
        function[leader.stepped] =
            Node::new(Op::Trunc, function[port].ty, &[variable.stepped], function[leader.stepped].at);
        self.derive(port, Op::Trunc, &[variable.port]);
        true
    }

    /// Makes a variable's port a node that each trip begins with.
    fn derive(&mut self, port: NodeId, op: Op, operands: &[NodeId]) {
        let (function, theta) = (&mut *self.builder.function, self.found.theta);
        function[theta].variables.retain(|it| it.port != port);
        function[port] = Node::new(op, function[port].ty, operands, function[port].at);
        let body = function[theta].body;
        function[body].insert(0, port);
    }
}
