//! The exits of blocks: jumps, branches and switches.

use weir_graph::{Case, Cases, NodeId};
use weir_scheduling::{Edge, Exit};

use super::address::Address;
use super::flags::conditional;
use super::{Selector, machine_block, operation_size};
use crate::machine::{
    self, Base, Block, Instruction, JumpTable, Kind, Memory, Operand, Role, Successor, Symbol, Value,
};
use crate::switch::{self, Next, Step, Test};
use crate::x86_64::instructions::{Condition, Opcode};
use crate::x86_64::registers::GENERAL;

/// A switch on its way to machine code.
struct Dispatcher<'a> {
    steps: Vec<Step>,
    edges: &'a [Edge],
    /// The block of each arm.
    arms: Vec<machine::BlockId>,
    selector: Value,
    size: u8,
    /// Whether the selector's register is clear above `size`.
    is_clear: bool,
}

impl Selector<'_> {
    /// Gives the number of the block's nodes that remain to be selected.
    pub(super) fn select_exit(&mut self) -> usize {
        let (block, id) = (&self.blocks.blocks[self.block], machine_block(self.block));
        match &block.exit {
            Exit::Jump(edge) => {
                self.function.blocks[id].arguments =
                    edge.arguments.iter().map(|&argument| self.value(argument)).collect();
                self.jump(id, machine_block(edge.target));
            }
            Exit::Branch { condition, edges } => {
                let targets = [0, 1].map(|index| self.edge_block(&edges[index]));
                let condition = self.test(*condition);
                self.branch(id, condition, targets, [edges[0].probability, edges[1].probability]);
            }
            Exit::Switch { selector, cases, edges } => self.select_switch(*selector, cases, edges),
            Exit::Return(results) => match self.tail_call(results) {
                Some(position) => {
                    self.epoch = self.facts.places[block.nodes[position]].1;
                    self.select_call(block.nodes[position], true);
                    return position;
                }
                None => self.select_return(results),
            },
            Exit::Unreachable => self.emit(Instruction::new(Kind::Unreachable)),
        }
        block.nodes.len()
    }

    fn jump(&mut self, from: machine::BlockId, to: machine::BlockId) {
        self.function.blocks[from].successors.push(Successor { block: to, probability: 1.0 });
        self.emit(Instruction::new(Kind::Jump));
    }

    fn branch(
        &mut self,
        from: machine::BlockId,
        condition: Condition,
        targets: [machine::BlockId; 2],
        probabilities: [f32; 2],
    ) {
        let successors =
            targets.into_iter().zip(probabilities).map(|(block, probability)| Successor { block, probability });
        self.function.blocks[from].successors.extend(successors);
        self.emit(conditional(Instruction::new(Kind::Branch), condition));
    }

    /// The block that an edge of a branch or switch leads to: one of its own, if it has arguments.
    fn edge_block(&mut self, edge: &Edge) -> machine::BlockId {
        if edge.arguments.is_empty() {
            return machine_block(edge.target);
        }
        let mut block =
            Block::jump(machine_block(edge.target), self.blocks.blocks[self.block].frequency * edge.probability);
        block.arguments = edge.arguments.iter().map(|&argument| self.value(argument)).collect();
        self.function.blocks.push(block)
    }

    fn select_switch(&mut self, node: NodeId, cases: &Cases, edges: &[Edge]) {
        let (bits, size) = (self.ty(node).bits(), operation_size(self.ty(node)));
        let width = u32::from(self.facts.width[node]);
        let (ranges, bounds) = match width.min(bits) {
            known if known < 8 * u32::from(size) => (unsigned_cases(&cases.ranges, bits), (0, (1 << known) - 1)),
            _ => (cases.ranges.clone(), (-1 << (bits - 1), (1 << (bits - 1)) - 1)),
        };
        let default = &self.blocks.blocks[edges[cases.default as usize].target];
        let (steps, first) = switch::plan(&switch::Switch {
            cases: &ranges,
            default: cases.default,
            default_is_unreachable: default.nodes.is_empty() && matches!(default.exit, Exit::Unreachable),
            probabilities: &edges.iter().map(|edge| edge.probability).collect::<Vec<_>>(),
            bounds,
            word_bits: 64,
            small: self.backend.options.small,
            table_cases: 5,
            chain: 3,
        });
        let arms = edges.iter().map(|edge| self.edge_block(edge)).collect();
        let selector = self.extended(node, false, size);
        let dispatcher =
            Dispatcher { steps, edges, arms, selector, size, is_clear: size == 8 || bits < 32 || width <= 32 };
        match first {
            Next::Arm(arm) => self.jump(machine_block(self.block), dispatcher.arms[arm as usize]),
            Next::Step(step) => self.select_step(&dispatcher, step, machine_block(self.block), None),
        }
    }

    /// An operation of the selector with a constant of any size.
    fn with_case(&mut self, dispatcher: &Dispatcher, [with_register, with_immediate]: [Instruction; 2], case: i128) {
        let instruction = match dispatcher.size == 4 || i32::try_from(case).is_ok() {
            true => with_immediate.immediate((case as i32).into()),
            false => with_register.reads(self.integer(case as u64)),
        };
        self.emit(instruction);
    }

    fn compare_case(&mut self, dispatcher: &Dispatcher, value: Value, case: i128) {
        self.with_case(
            dispatcher,
            [Opcode::Cmp, Opcode::CmpImm].map(|it| it.sized(dispatcher.size).reads(value)),
            case,
        );
    }

    /// The selector less `low`, clear above its size. `known` is the last one that was made on the way here.
    fn biased(&mut self, dispatcher: &Dispatcher, low: i128, known: &mut Option<(i128, Value)>) -> Value {
        let value = match *known {
            Some((bias, value)) if bias == low => value,
            _ if low == 0 && dispatcher.is_clear => dispatcher.selector,
            _ if low == 0 => self.compute(GENERAL, |it| Opcode::Mov.sized(4).writes(it).reads(dispatcher.selector)),
            _ => {
                let result = self.fresh(GENERAL);
                let add = |it: Opcode| {
                    it.sized(dispatcher.size).with(Operand::new(result, Role::LooseDef)).reads(dispatcher.selector)
                };
                self.with_case(dispatcher, [Opcode::Add, Opcode::AddImm].map(add), -low);
                result
            }
        };
        *known = Some((low, value));
        value
    }

    /// Appends a step's code to that of the current node, and makes blocks for the steps after it.
    fn select_step(
        &mut self,
        dispatcher: &Dispatcher,
        step: usize,
        block: machine::BlockId,
        mut known: Option<(i128, Value)>,
    ) {
        let step = &dispatcher.steps[step];
        let condition = match step.test {
            Test::Less(pivot) => {
                self.compare_case(dispatcher, dispatcher.selector, pivot);
                Condition::LESS
            }
            Test::Within { low: 0, high: 0 } => self.test_value(dispatcher.selector, dispatcher.size, Condition::EQUAL),
            Test::Within { low, high } if low == high => {
                self.compare_case(dispatcher, dispatcher.selector, low);
                Condition::EQUAL
            }
            Test::Within { low, high } => {
                let biased = self.biased(dispatcher, low, &mut known);
                self.compare_case(dispatcher, biased, high - low);
                Condition::BELOW_OR_EQUAL
            }
            Test::Bit { low, mask } => {
                let (bit, mask) = (self.biased(dispatcher, low, &mut known), self.integer(mask));
                self.emit(Opcode::Bt.sized(8).reads(mask).reads(bit));
                Condition::BELOW
            }
            Test::Table { low, ref arms } => {
                let index = self.biased(dispatcher, low, &mut known);
                return self.dispatch(dispatcher, index, arms, block);
            }
        };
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
        self.branch(block, condition, targets, probabilities);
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
        let table = Opcode::Lea.sized(8).memory(Memory::at(Base::Symbol(Symbol::Table(number)), 0));
        let table = self.function.add_recipe(GENERAL, table, false, home);
        let jump = Address::indexed(Some(table), index, 8, 0).on(Opcode::JmpIndirect.sized(8).immediate(number.into()));
        self.emit(Instruction { kind: Kind::Dispatch, ..jump });
    }
}

/// The cases for the same bits read without a sign.
fn unsigned_cases(cases: &[Case], bits: u32) -> Vec<Case> {
    let upper = cases.iter().filter(|case| case.low < 0);
    let upper = upper.map(|case| Case { low: case.low + (1 << bits), high: case.high.min(-1) + (1 << bits), ..*case });
    cases.iter().filter(|case| case.high >= 0).map(|case| Case { low: case.low.max(0), ..*case }).chain(upper).collect()
}
