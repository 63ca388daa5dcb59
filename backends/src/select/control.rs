//! The exits of blocks: jumps, branches and switches.

use weir_graph::{Case, Cases, Diagnostic, Flags, Node, NodeId, Op};
use weir_scheduling::{Edge, Exit};

use super::{GENERAL, Isa, Selector, machine_block};
use crate::machine::{self, Base, Block, Instruction, JumpTable, Kind, Memory, Successor, Symbol, Value};
use crate::switch::{self, Next, Step, Test};

/// The selector of a switch, ready to be compared at `size` bytes.
#[derive(Clone, Copy)]
pub(crate) struct Switched {
    pub value: Value,
    pub size: u8,
    /// Present if its bits are read without a sign: how many may be set.
    pub unsigned_bits: Option<u32>,
    /// Whether its register needs no extension to serve as an index.
    pub is_whole: bool,
}

/// What a step of a switch asks of a value.
#[derive(Clone, Copy)]
pub(crate) enum Question {
    Less(i128),
    Equal(i128),
    /// Without a sign.
    AtMost(i128),
    /// Whether the bit of this mask that the value numbers is set.
    Bit(u64),
}

/// A switch on its way to machine code.
struct Dispatcher<'a> {
    steps: Vec<Step>,
    edges: &'a [Edge],
    /// The block of each arm.
    arms: Vec<machine::BlockId>,
    selector: Switched,
}

impl<I: Isa> Selector<'_, I> {
    /// Gives the number of the block's nodes that remain to be selected.
    pub(super) fn select_exit(&mut self) -> usize {
        let (block, id) = (&self.blocks.blocks[self.block], machine_block(self.block));
        match &block.exit {
            Exit::Jump(edge) => {
                self.function.blocks[id].arguments =
                    edge.arguments.iter().map(|&argument| self.value_here(argument)).collect();
                self.jump(id, machine_block(edge.target));
            }
            Exit::Branch { condition, edges } => {
                let targets = [0, 1].map(|index| self.edge_block(&edges[index]));
                let branch = I::branch_on(self, *condition);
                self.branch(id, branch, targets, [edges[0].probability, edges[1].probability]);
            }
            Exit::Switch { selector, cases, edges } => self.select_switch(*selector, cases, edges),
            Exit::Return(results) => {
                self.use_guard(crate::sequence::Primitive::CheckGuard);
                return I::select_return(self, results).unwrap_or(block.nodes.len());
            }
            Exit::Unreachable => self.emit(Instruction::new(Kind::Unreachable)),
        }
        block.nodes.len()
    }

    /// Ends the block at a `musttail` call, if it has one, and gives that call's position.
    pub(super) fn select_required_tail_call(&mut self) -> Option<usize> {
        let (graph, nodes) = (self.graph, &self.blocks.blocks[self.block].nodes);
        let is_required = |node: &Node| matches!(node.op, Op::MachineCall(_)) && node.flags.contains(Flags::MUST_TAIL);
        let position = nodes.iter().position(|&node| is_required(&graph[node]))?;
        let call = nodes[position];
        self.epoch = self.facts.places[call].1;
        self.use_guard(crate::sequence::Primitive::CheckGuard);
        let outcome = match graph[call].operands.iter().any(|&it| matches!(graph[self.unwrapped(it)].op, Op::Slot(_))) {
            true => Err("it passes the address of a local, or a value that travels in memory"),
            false => I::select_tail_call(self, call),
        };
        if let Err(reason) = outcome {
            let message = format!("weir cannot make this 'musttail' call a tail call: {reason}");
            self.fault = Some(Diagnostic { at: graph[call].at, message });
        }
        Some(position)
    }

    fn jump(&mut self, from: machine::BlockId, to: machine::BlockId) {
        self.function.blocks[from].successors.push(Successor { block: to, probability: 1.0 });
        self.emit(Instruction::new(Kind::Jump));
    }

    fn branch(
        &mut self,
        from: machine::BlockId,
        branch: Instruction,
        targets: [machine::BlockId; 2],
        probabilities: [f32; 2],
    ) {
        let successors =
            targets.into_iter().zip(probabilities).map(|(block, probability)| Successor { block, probability });
        self.function.blocks[from].successors.extend(successors);
        self.emit(Instruction { kind: Kind::Branch, ..branch });
    }

    /// The block that an edge of a branch or switch leads to: one of its own, if it has arguments.
    fn edge_block(&mut self, edge: &Edge) -> machine::BlockId {
        if edge.arguments.is_empty() {
            return machine_block(edge.target);
        }
        let mut block =
            Block::jump(machine_block(edge.target), self.blocks.blocks[self.block].frequency * edge.probability);
        block.arguments = edge.arguments.iter().map(|&argument| self.value_here(argument)).collect();
        self.function.blocks.push(block)
    }

    fn select_switch(&mut self, node: NodeId, cases: &Cases, edges: &[Edge]) {
        let (bits, selector) = (self.ty(node).bits(), I::switched(self, node));
        let (ranges, bounds) = match selector.unsigned_bits {
            Some(known) => (unsigned_cases(&cases.ranges, bits), (0, (1 << known) - 1)),
            None => (cases.ranges.clone(), (-1 << (bits - 1), (1 << (bits - 1)) - 1)),
        };
        let default = &self.blocks.blocks[edges[cases.default as usize].target];
        let (steps, first) = switch::plan(&switch::Switch {
            cases: &ranges,
            default: cases.default,
            default_is_unreachable: default.nodes.is_empty() && matches!(default.exit, Exit::Unreachable),
            probabilities: &edges.iter().map(|edge| edge.probability).collect::<Vec<_>>(),
            bounds,
            word_bits: self.backend.layout.pointer().bits().into(),
            small: self.backend.options.small,
            table_cases: if self.backend.options.omissions.jump_tables { usize::MAX } else { 5 },
            chain: 3,
        });
        let arms = edges.iter().map(|edge| self.edge_block(edge)).collect();
        let dispatcher = Dispatcher { steps, edges, arms, selector };
        match first {
            Next::Arm(arm) => self.jump(machine_block(self.block), dispatcher.arms[arm as usize]),
            Next::Step(step) => self.select_step(&dispatcher, step, machine_block(self.block), None),
        }
    }

    /// The selector less `low`, fit to be an index. `known` is the last one that was made on the way here.
    fn biased(&mut self, selector: Switched, low: i128, known: &mut Option<(i128, Value)>) -> Switched {
        let value = match *known {
            Some((bias, value)) if bias == low => value,
            _ if low == 0 && selector.is_whole => selector.value,
            _ => I::biased(self, selector, low),
        };
        *known = Some((low, value));
        Switched { value, ..selector }
    }

    /// Appends a step's code to that of the current node, and makes blocks for the steps after it.
    fn select_step(
        &mut self,
        dispatcher: &Dispatcher,
        step: usize,
        block: machine::BlockId,
        mut known: Option<(i128, Value)>,
    ) {
        let (step, selector) = (&dispatcher.steps[step], dispatcher.selector);
        let (asked, question) = match step.test {
            Test::Less(pivot) => (selector, Question::Less(pivot)),
            Test::Within { low, high } if low == high => (selector, Question::Equal(low)),
            Test::Within { low, high } => (self.biased(selector, low, &mut known), Question::AtMost(high - low)),
            Test::Bit { low, mask } => (self.biased(selector, low, &mut known), Question::Bit(mask)),
            Test::Table { low, ref arms } => {
                let index = self.biased(selector, low, &mut known);
                return self.dispatch(dispatcher, index.value, arms, block);
            }
        };
        let branch = I::branch_on_case(self, asked, question);
        let probabilities = [1.0 - step.probability, step.probability];
        let targets = [0, 1].map(|side| match step.next[side] {
            Next::Arm(arm) => dispatcher.arms[arm as usize],
            Next::Step(next) => {
                let frequency = self.function.blocks[block].frequency * probabilities[side];
                let (target, outer) = (
                    self.function.blocks.push(Block { frequency, ..Block::default() }),
                    std::mem::take(&mut self.code),
                );
                self.select_step(dispatcher, next, target, known);
                self.function.blocks[target].instructions = std::mem::replace(&mut self.code, outer);
                target
            }
        });
        self.branch(block, branch, targets, probabilities);
    }

    fn dispatch(&mut self, dispatcher: &Dispatcher, index: Value, arms: &[u32], block: machine::BlockId) {
        let number = self.function.tables.len() as u32;
        self.function.tables.push(JumpTable {
            entries: arms.iter().map(|&arm| dispatcher.arms[arm as usize]).collect(),
            constants: Vec::new(),
        });
        self.function.blocks[block].successors = switch::table_targets(arms, &dispatcher.arms, dispatcher.edges);
        // In a loop the table's address may stay in a register all the way round.
        let home = if self.blocks.blocks[self.block].loop_head.is_some() { machine::ENTRY } else { block };
        let table = self.isa.address_of(Memory::at(Base::Symbol(Symbol::Table(number)), 0));
        let table = self.function.add_recipe(GENERAL, table, false, home);
        let jump = I::jump_through(self, table, index);
        self.emit(Instruction { kind: Kind::Dispatch, ..jump.immediate(number.into()) });
    }

    /// For a machine whose 32-bit operations clear the upper half. `value` is the node's, extended with zeros to 32 bits.
    pub(crate) fn switched_in_halves(&self, node: NodeId, value: Value) -> Switched {
        let (bits, width) = (self.ty(node).bits(), u32::from(self.facts.width[node]));
        let size = if bits > 32 { 8 } else { 4 };
        let unsigned_bits = Some(width.min(bits)).filter(|&known| known < 8 * u32::from(size));
        Switched { value, size, unsigned_bits, is_whole: size == 8 || bits < 32 || width <= 32 }
    }
}

/// The cases for the same bits read without a sign.
fn unsigned_cases(cases: &[Case], bits: u32) -> Vec<Case> {
    let upper = cases.iter().filter(|case| case.low < 0);
    let upper = upper.map(|case| Case { low: case.low + (1 << bits), high: case.high.min(-1) + (1 << bits), ..*case });
    cases.iter().filter(|case| case.high >= 0).map(|case| Case { low: case.low.max(0), ..*case }).chain(upper).collect()
}
