//! Builds the nodes of restructured flow. A variable becomes a port where a region assigns it and it is still demanded.

use fixedbitset::FixedBitSet;
use smallvec::SmallVec;
use weir_graph::variables::{ArmWrites, Lifetimes, Variables};
use weir_graph::{
    Flags, Function, Gamma, Hint, Location, Names, Node, NodeId, Op, Operands, RegionId, Spelling, StateUse, Theta, Ty,
};

use super::branches::{Step, Structure};
use super::loops::Loops;
use super::restructure::predicate_type;
use super::{BlockId, Exit, Flow, Instruction, Variable};

pub(super) fn build(mut flow: Flow, loops: &Loops, structure: &Structure, result: Option<Variable>) -> Function {
    let destination = flow.add_variable(predicate_type(flow.blocks.len()));
    let mut survey =
        Survey { flow: &flow, loops, lifetimes: Lifetimes::new(flow.variables.len()), choice_ends: Vec::new() };
    flow.parameters.iter().for_each(|&parameter| survey.lifetimes.write(parameter));
    survey.steps(&structure.steps);
    result.into_iter().for_each(|result| survey.lifetimes.read(result));
    survey.lifetimes.settle();

    let mut auxiliary = FixedBitSet::with_capacity(flow.variables.len());
    auxiliary.extend(loops.predicates.iter().chain([&destination]).map(|predicate| predicate.index()));
    let mut builder = GraphBuilder {
        flow: &flow,
        loops,
        structure,
        lifetimes: survey.lifetimes,
        choice_ends: survey.choice_ends.into_iter(),
        loops_entered: 0,
        destination,
        auxiliary,
        variables: Variables::new(flow.variables.clone()),
        function: Function::new(flow.global),
    };
    builder.function.reserve(flow.variables.len());
    builder.function.names = Names::new(flow.names.is_on());
    for (number, &parameter) in (0..).zip(&flow.parameters) {
        let leaf = builder.function.leaf(Op::Parameter(number), flow.variables[parameter]);
        builder.function.parameters.push(leaf);
        builder.function.names.give(leaf, flow.names.get(parameter).cloned());
        builder.variables.write(parameter, leaf);
    }
    builder.steps(&structure.steps, Function::BODY, false);
    let GraphBuilder { mut function, variables, .. } = builder;
    function.results = result.map(|result| variables.read(&mut function, result)).into_iter().collect();
    function.slots = flow.slots;
    (function.returns_twice, function.restricted) = (flow.returns_twice, flow.restricted);
    function.thread_state();
    function.shrink_to_fit();
    function
}

/// The first walk, which finds how long each variable lives.
struct Survey<'a> {
    flow: &'a Flow,
    loops: &'a Loops,
    lifetimes: Lifetimes<Variable>,
    /// When each choice or guard ends, in the order in which they begin.
    choice_ends: Vec<u32>,
}

impl Survey<'_> {
    fn steps(&mut self, steps: &[Step]) {
        for step in steps {
            match step {
                Step::Run(block) => self.flow.blocks[*block].instructions.iter().for_each(|it| self.instruction(it)),
                Step::Choose(block, arms) => {
                    self.lifetimes.read(selector_of(&self.flow.blocks[*block].exit));
                    self.arms(arms);
                }
                Step::Guard(_, guarded) => self.arms(std::slice::from_ref(guarded)),
                Step::Repeat(start, body) => {
                    self.lifetimes.enter_loop();
                    self.steps(body);
                    self.lifetimes.read(self.loops.by_start[start].repeat);
                    self.lifetimes.leave_loop();
                }
                Step::HeadFor(_) | Step::Stop(_) => {}
            }
        }
    }

    fn arms(&mut self, arms: &[Vec<Step>]) {
        let index = self.choice_ends.len();
        self.choice_ends.push(0);
        for arm in arms {
            self.lifetimes.enter_region();
            self.steps(arm);
            self.choice_ends[index] = self.lifetimes.leave_region();
        }
    }

    fn instruction(&mut self, instruction: &Instruction) {
        let (written, read) = match instruction {
            Instruction::Compute { result, operands, .. } => (*result, &operands[..]),
            Instruction::Assign { target, value, .. } => (Some(*target), std::slice::from_ref(value)),
        };
        read.iter().for_each(|&variable| self.lifetimes.read(variable));
        written.into_iter().for_each(|variable| self.lifetimes.write(variable));
    }
}

fn selector_of(exit: &Exit) -> Variable {
    match *exit {
        Exit::Branch { condition: selector, .. } | Exit::Switch { selector, .. } => selector,
        Exit::Jump(_) | Exit::Return(_) | Exit::Unreachable => panic!("a choice comes from a branch or a switch"),
    }
}

struct GraphBuilder<'a> {
    flow: &'a Flow,
    loops: &'a Loops,
    structure: &'a Structure,
    lifetimes: Lifetimes<Variable>,
    choice_ends: std::vec::IntoIter<u32>,
    loops_entered: usize,
    /// The number of the join that control is heading for.
    destination: Variable,
    auxiliary: FixedBitSet,
    variables: Variables<Variable>,
    function: Function,
}

impl GraphBuilder<'_> {
    fn read(&mut self, variable: Variable) -> NodeId {
        self.variables.read(&mut self.function, variable)
    }

    fn number(&mut self, block: BlockId) -> NodeId {
        self.function.constant(self.variables.ty(self.destination), self.structure.numbers[block].into())
    }

    /// `guard_follows` says whether the first thing after the region reads the destination.
    fn steps(&mut self, steps: &[Step], region: RegionId, guard_follows: bool) {
        for (index, step) in steps.iter().enumerate() {
            let guard_follows = steps.get(index + 1).map_or(guard_follows, |next| matches!(next, Step::Guard(..)));
            match step {
                Step::Run(block) => {
                    self.flow.blocks[*block].instructions.iter().for_each(|it| self.instruction(it, region))
                }
                Step::HeadFor(join) if guard_follows => {
                    let number = self.number(*join);
                    self.variables.write(self.destination, number);
                }
                Step::HeadFor(_) => {}
                Step::Choose(block, arms) => {
                    let block = &self.flow.blocks[*block];
                    let gamma = match &block.exit {
                        Exit::Switch { cases, hint, .. } => {
                            Gamma { cases: Some((**cases).clone()), hint: *hint, ..Gamma::default() }
                        }
                        Exit::Branch { hint, .. } => Gamma { hint: *hint, ..Gamma::default() },
                        Exit::Jump(_) | Exit::Return(_) | Exit::Unreachable => panic!("a choice has no selector"),
                    };
                    let selector = self.read(selector_of(&block.exit));
                    let arms: SmallVec<[&[Step]; 2]> = arms.iter().map(Vec::as_slice).collect();
                    let node = self.gamma(gamma, selector, &arms, block.at, guard_follows);
                    self.function[region].push(node);
                }
                Step::Guard(last, guarded) => {
                    let at = self.flow.blocks[*last].at;
                    let operands = [self.read(self.destination), self.number(*last)];
                    let arrived = self.function.append(region, Node::new(Op::ULe, Ty::Bool, &operands, at));
                    let gamma = Gamma { hint: Hint::spelled(Spelling::Auxiliary), ..Gamma::default() };
                    let node = self.gamma(gamma, arrived, &[&[], guarded], at, guard_follows);
                    self.function[region].push(node);
                }
                Step::Repeat(start, body) => {
                    let node = self.theta(*start, body);
                    self.function[region].push(node);
                }
                Step::Stop(block) => {
                    self.function
                        .append(region, Node::new(Op::Unreachable, Ty::State, &[], self.flow.blocks[*block].at));
                }
            }
        }
    }

    fn instruction(&mut self, instruction: &Instruction, region: RegionId) {
        match *instruction {
            Instruction::Assign { target, value, .. } => {
                let value = self.read(value);
                self.function.names.give(value, self.flow.names.get(target).cloned());
                self.variables.write(target, value);
            }
            Instruction::Compute { result, op, flags, ref operands, at } => {
                let ty = result.map_or(Ty::State, |result| self.variables.ty(result));
                let mut operands: Operands = operands.iter().map(|&operand| self.read(operand)).collect();
                if let Op::Result(_) = op {
                    let is_effect = |node: &NodeId| self.function[*node].ty == Ty::State;
                    operands.extend(self.function[region].iter().copied().rfind(is_effect));
                }
                let node = Node { op, ty, flags, state: None, operands, at };
                let value = if op.is_leaf() {
                    self.function.leaf(op, ty)
                } else if node.state_use() == StateUse::Replaces {
                    let effect = self.function.append(region, Node { ty: Ty::State, ..node });
                    result.map_or(effect, |_| self.function.append(region, Node::new(Op::Result(0), ty, &[effect], at)))
                } else {
                    result.map_or(Function::ENTRY, |_| self.function.append(region, node))
                };
                result.into_iter().for_each(|result| self.variables.write(result, value));
            }
        }
    }

    fn gamma(
        &mut self,
        mut gamma: Gamma,
        selector: NodeId,
        arms: &[&[Step]],
        at: Location,
        guard_follows: bool,
    ) -> NodeId {
        let end = self.choice_ends.next().expect("both walks meet the same choices");
        let mut writes = ArmWrites::default();
        for (arm, steps) in (0..).zip(arms) {
            let (region, mark) = (self.function.add_region(), self.variables.mark());
            gamma.arms.push(region);
            self.steps(steps, region, guard_follows);
            let returns = !self.function.ends_unreachable(region);
            self.variables.leave_arm(mark, arm, &mut writes, |variable| {
                returns
                    && if variable == self.destination { guard_follows } else { self.lifetimes.outlives(variable, end) }
            });
        }
        let gamma = self.function.gammas.push(gamma);
        self.variables.join(&mut self.function, gamma, at, writes, |function, variable, port| {
            function[port].flags.set(Flags::AUXILIARY, self.auxiliary.contains(variable.index()));
            function.names.give(port, self.flow.names.get(variable).cloned());
        });
        self.function.add(Node::new(Op::Gamma(gamma), Ty::Unit, &[selector], at))
    }

    fn theta(&mut self, start: BlockId, steps: &[Step]) -> NodeId {
        let (repeated, at) = (&self.loops.by_start[&start], self.flow.blocks[start].at);
        let (carried, given) = self.lifetimes.loop_variables(self.loops_entered);
        self.loops_entered += 1;
        let (body, mark) = (self.function.add_region(), self.variables.mark());
        let theta = self.function.thetas.push(Theta {
            trips: None,
            body,
            variables: Vec::new(),
            outputs: Vec::new(),
            repeat: Function::ENTRY,
            may_loop_forever: !repeated.must_end,
        });
        self.variables.enter_loop(&mut self.function, theta, at, &carried);
        self.mark_ports(&carried);
        self.steps(steps, body, false);
        self.function[theta].repeat = self.read(repeated.repeat);
        self.variables.leave_loop(&mut self.function, theta, at, mark, &carried, &given);
        self.mark_ports(&given);
        self.function.add(Node::new(Op::Theta(theta), Ty::Unit, &[], at))
    }

    /// Names the ports that these variables now have, and flags them if they are auxiliary predicates.
    fn mark_ports(&mut self, variables: &[Variable]) {
        for &variable in variables {
            let port = self.read(variable);
            self.function[port].flags.set(Flags::AUXILIARY, self.auxiliary.contains(variable.index()));
            self.function.names.give(port, self.flow.names.get(variable).cloned());
        }
    }
}
