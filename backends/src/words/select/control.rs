//! The exits of blocks: jumps, branches and switches.

use weir_graph::{Cases, NodeId, Op, Ty};
use weir_scheduling::{Edge, Exit};

use super::tests::{Number, Question, Relation, Test};
use super::{Selector, Word, Words, machine_block};
use crate::machine::{Base, Block, BlockId, JumpTable, Successor, Symbol, Value};
use crate::switch::{self, Next};
use crate::words::bits::{Known, width};
use crate::words::{Access, Condition, Operation, Step};

/// A switch on its way to machine code.
pub(super) struct Dispatcher<'a> {
    steps: Vec<switch::Step>,
    edges: &'a [Edge],
    /// The block of each arm.
    arms: Vec<BlockId>,
    selector: Number,
    /// The narrowest type that tells the selector's values apart.
    narrow: Ty,
}

impl Selector<'_> {
    pub(super) fn select_exit(&mut self) {
        let id = machine_block(self.block);
        match &self.blocks.blocks[self.block].exit {
            Exit::Jump(edge) if self.branch_through(edge).is_some() => {}
            Exit::Jump(edge) => {
                self.function.blocks[id].arguments = self.arguments(edge);
                self.jump(id, machine_block(edge.target));
            }
            Exit::Branch { condition, edges } => {
                let targets = [0, 1].map(|index| self.edge_block(&edges[index]));
                let test = self.test(*condition);
                self.branch(id, test, targets, edges[1].probability);
            }
            Exit::Switch { selector, cases, edges } => self.select_switch(*selector, cases, edges),
            Exit::Return(results) => {
                self.select_return(results);
                self.end(id, &[]);
            }
            Exit::Unreachable => {
                self.emit(Step::bare(Operation::Unreachable));
                self.end(id, &[]);
            }
        }
    }

    /// Where a jump only hands a fresh condition to a block that branches on it, makes that branch here.
    fn branch_through(&mut self, edge: &Edge) -> Option<()> {
        let (graph, join) = (self.graph, &self.blocks.blocks[edge.target]);
        let (&[parameter], Exit::Branch { condition, edges }) = (&join.parameters[..], &join.exit) else { return None };
        let holds = match (&join.nodes[..], &graph[*condition].operands[..]) {
            ([], _) if *condition == parameter => true,
            (&[test], &[left, right])
                if (test, left, graph.constant_bits(right)) == (*condition, parameter, Some(0)) =>
            {
                Some(graph[test].op).filter(|op| matches!(op, Op::Eq | Op::Ne))? == Op::Ne
            }
            _ => return None,
        };
        let given = &graph[edge.arguments[0]];
        let truth = if given.op == Op::ZExt { given.operands[0] } else { edge.arguments[0] };
        let is_private = self.bits.uses[parameter] == 1 && self.bits.uses[*condition] == 1;
        let goes_on = edge.target > self.block && edges.iter().all(|next| next.target > edge.target);
        (is_private && goes_on && self.recent.contains(&truth)).then(|| {
            let targets = [0, 1].map(|index| self.edge_block(&edges[index]));
            let test = self.test(truth);
            self.branch(
                machine_block(self.block),
                Test { holds: test.holds == holds, ..test },
                targets,
                edges[1].probability,
            );
        })
    }

    /// Makes the code so far that of a block.
    pub(super) fn end(&mut self, block: BlockId, successors: &[(BlockId, f32)]) {
        let successors = successors.iter().map(|&(block, probability)| Successor { block, probability });
        self.function.blocks[block].successors = successors.collect();
        self.body[block] = std::mem::take(&mut self.code);
        self.carry = None;
    }

    pub(super) fn new_block(&mut self, frequency: f32) -> BlockId {
        self.body.push(Vec::new());
        self.function.blocks.push(Block { frequency, ..Block::default() })
    }

    pub(super) fn jump(&mut self, from: BlockId, to: BlockId) {
        self.emit(Step::bare(Operation::Jump));
        self.end(from, &[(to, 1.0)]);
    }

    fn arguments(&mut self, edge: &Edge) -> Vec<Value> {
        let arguments = edge.arguments.iter().map(|&argument| self.words(argument)).collect();
        self.pass_words(edge.target, arguments)
    }

    /// The values that an edge gives a block's parameters.
    pub(super) fn pass_words(&mut self, target: weir_scheduling::BlockId, arguments: Vec<Words>) -> Vec<Value> {
        let mut values = Vec::new();
        for (&parameter, words) in self.blocks.blocks[target].parameters.iter().zip(arguments) {
            for index in self.passed_words(parameter) {
                values.push(match words[index] {
                    Word::Undefined => self.on_demand(Step::bare(Operation::Define), self.block),
                    word if self.is_passed_clean(parameter) => {
                        let clean = self.logic(Operation::And, word, Word::Constant(0xff), self.ones());
                        self.register(clean)
                    }
                    word => self.register(word),
                });
            }
        }
        let brought = values.iter().map(|&value| self.contents[value]);
        for (all, one) in
            self.arrivals.entry(target).or_insert_with(|| brought.clone().collect()).iter_mut().zip(brought)
        {
            (all.zeros, all.is_extended) = (all.zeros & one.zeros, all.is_extended && one.is_extended);
        }
        values
    }

    /// The block that an edge of a branch or switch leads to: one of its own, if it has arguments.
    pub(super) fn edge_block(&mut self, edge: &Edge) -> BlockId {
        if edge.arguments.is_empty() {
            return machine_block(edge.target);
        }
        let block = self.new_block(self.blocks.blocks[self.block].frequency * edge.probability);
        let outer = (std::mem::take(&mut self.code), self.carry, std::mem::take(&mut self.located));
        self.function.blocks[block].arguments = self.arguments(edge);
        self.jump(block, machine_block(edge.target));
        (self.code, self.carry, self.located) = outer;
        block
    }

    /// Ends a block with a branch to the second target if the test holds, which it does with this probability.
    pub(super) fn branch(&mut self, mut block: BlockId, test: Test, [no, yes]: [BlockId; 2], probability: f32) {
        let ([no, yes], probability) =
            if test.holds { ([no, yes], probability) } else { ([yes, no], 1.0 - probability) };
        let step = match test.question {
            Question::Nothing => return self.jump(block, yes),
            Question::Bit(word, bit) => {
                Step::new(Operation::Branch(Condition::Bit(bit, true)), bit / 8 + 1, [self.in_register(word)])
            }
            Question::Compare { relation, mut left, mut right, size } => {
                // Without a chain of comparisons, the first word that differs decides.
                while relation == Relation::Equal && left.len() > 1 && !self.features.has_bit_operations {
                    let share = probability.sqrt();
                    let next = self.new_block(self.function.blocks[block].frequency * share);
                    let condition = self.compare(relation, &[left.remove(0)], &[right.remove(0)], size);
                    self.emit(Step::bare(Operation::Branch(condition)));
                    self.end(block, &[(no, 1.0 - share), (next, share)]);
                    block = next;
                }
                Step::bare(Operation::Branch(self.compare(relation, &left, &right, size)))
            }
        };
        self.emit(step);
        self.end(block, &[(no, 1.0 - probability), (yes, probability)]);
    }

    fn select_switch(&mut self, node: NodeId, cases: &Cases, edges: &[Edge]) {
        let selector = self.number(node);
        let (known, bits) = (selector.known, selector.ty.bits());
        let (bounds, needed) = match width(known.possible) {
            unsigned if unsigned < bits => ((0, known.possible.into()), unsigned),
            _ => ((-1 << (known.signed_width - 1), (1 << (known.signed_width - 1)) - 1), known.signed_width),
        };
        let narrow = Ty::Int(needed.next_power_of_two().max(8) as u8);
        if let Some(lookup) = self.plan_lookup(cases, edges, bounds).filter(|_| self.backend.options.optimize) {
            let dispatcher = Dispatcher { steps: Vec::new(), edges, arms: Vec::new(), selector, narrow };
            return self.select_lookup(&dispatcher, lookup, &edges[cases.default as usize]);
        }
        let default = &self.blocks.blocks[edges[cases.default as usize].target];
        let small = self.backend.options.small;
        let (steps, first) = switch::plan(&switch::Switch {
            cases: &cases.ranges,
            default: cases.default,
            default_is_unreachable: default.nodes.is_empty() && matches!(default.exit, Exit::Unreachable),
            probabilities: &edges.iter().map(|edge| edge.probability).collect::<Vec<_>>(),
            bounds,
            word_bits: 0,
            small,
            table_cases: match (self.features.has_program_space, small) {
                _ if self.backend.options.omissions.jump_tables => usize::MAX,
                (true, true) => 11,
                (true, false) => 9,
                (false, _) => 5,
            },
            chain: if small { 8 } else { 4 },
        });
        let arms = edges.iter().map(|edge| self.edge_block(edge)).collect();
        let dispatcher = Dispatcher { steps, edges, arms, selector, narrow };
        match first {
            Next::Arm(arm) => self.jump(machine_block(self.block), dispatcher.arms[arm as usize]),
            Next::Step(step) => self.select_step(&dispatcher, step, machine_block(self.block), None),
        }
    }

    /// The selector less `low`. `known` is the last one that was made on the way here.
    pub(super) fn biased(&mut self, dispatcher: &Dispatcher, low: i128, known: &mut Option<(i128, Number)>) -> Number {
        if let Some((_, number)) = known.as_ref().filter(|it| it.0 == low) {
            return number.clone();
        }
        let (ty, count) = (dispatcher.narrow, self.count(dispatcher.narrow));
        let size = self.word_bytes().min(ty.bytes() as u8);
        let words = self.add(true, &dispatcher.selector.words[..count], &self.literal(ty, low as u64).words, size);
        known.insert((low, Number { ty, words, known: Known::nothing(ty), constant: None })).1.clone()
    }

    /// Ends a block with one step of a switch, and makes blocks for the steps after it.
    fn select_step(&mut self, dispatcher: &Dispatcher, step: usize, block: BlockId, mut known: Option<(i128, Number)>) {
        let (step, selector) = (&dispatcher.steps[step], dispatcher.selector.clone());
        let ty = selector.ty;
        let test = match step.test {
            switch::Test::Less(pivot) => self.relate(Relation::Less, selector, self.literal(ty, pivot as u64)),
            switch::Test::Within { low, high } if low == high => {
                self.relate(Relation::Equal, selector, self.literal(ty, low as u64))
            }
            switch::Test::Within { low, high } => {
                let biased = self.biased(dispatcher, low, &mut known);
                let beyond = self.relate(Relation::Below, self.literal(biased.ty, (high - low) as u64), biased);
                Test { holds: !beyond.holds, ..beyond }
            }
            switch::Test::Table { low, ref arms } => {
                let index = self.biased(dispatcher, low, &mut known);
                return self.dispatch(dispatcher, index, arms, block);
            }
            switch::Test::Bit { .. } => panic!("a narrow machine asks for no bit tests"),
        };
        let shares = [1.0 - step.probability, step.probability];
        let targets = [0, 1].map(|side| match step.next[side] {
            Next::Arm(arm) => dispatcher.arms[arm as usize],
            Next::Step(_) => self.new_block(self.function.blocks[block].frequency * shares[side]),
        });
        self.branch(block, test, targets, step.probability);
        for (next, target) in step.next.into_iter().zip(targets) {
            if let Next::Step(next) = next {
                self.select_step(dispatcher, next, target, known.clone());
            }
        }
    }

    /// Adds a table of so many entries of so many bytes, and gives the place of the one at an index.
    pub(super) fn table_entry(&mut self, table: JumpTable, index: Number, entries: usize, bytes: usize) -> Access {
        let (mut words, count) = (index.words, self.count(Ty::Ptr(16)));
        let symbol = Symbol::Table(self.function.tables.len() as u32);
        self.function.tables.push(table);
        let mut offset = if entries * bytes <= 256 && count == 2 {
            self.shift(Op::Shl, &words[..1], bytes.ilog2(), 0xff)
        } else {
            self.extend(&mut words, index.ty.bits().min(16), false, count);
            self.shift(Op::Shl, &words, bytes.ilog2(), 0xffff)
        };
        offset.resize(count, super::NOUGHT);
        if !self.features.has_program_space {
            return self.through(Base::Symbol(symbol), 0, &offset);
        }
        let address = self.add(false, &offset, &self.link(symbol, 0, false), 1);
        Access { in_flash: true, ..self.through(Base::Zero, 0, &address) }
    }

    fn dispatch(&mut self, dispatcher: &Dispatcher, index: Number, arms: &[u32], block: BlockId) {
        let number = self.function.tables.len() as u32;
        let entries = arms.iter().map(|&arm| dispatcher.arms[arm as usize]).collect();
        let entry = self.table_entry(JumpTable { entries, constants: Vec::new() }, index, arms.len(), 2);
        let (target, mut jump) =
            (self.load_at(&entry, 2, true, u64::MAX), Step::new(Operation::Dispatch(number), 2, []));
        self.aim(&mut jump, &target);
        self.emit(jump);
        let targets = switch::table_targets(arms, &dispatcher.arms, dispatcher.edges);
        self.end(block, &targets.iter().map(|it| (it.block, it.probability)).collect::<Vec<_>>());
    }
}
