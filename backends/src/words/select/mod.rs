//! Instruction selection for narrow machines: from blocks of graph nodes to steps on words, in SSA.
//!
//! It walks forwards, and gives each node one [`Word`] for each word of its type. A word may be a constant or part of an
//! address, so a shift by a word, an extension or a mask that keeps whole words makes no code. A user that folds a node
//! into an address or a test simply leaves the node's own steps unused, and [`tidy`](super::tidy) removes them.

mod arithmetic;
mod assembly;
mod calls;
mod carries;
mod control;
mod lookups;
mod memory;
mod products;
mod shifts;
mod tests;

use index_vec::{IndexVec, index_vec};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};
use weir_graph::{Diagnostic, Duties, Flags, NodeId, Op, StateUse, Ty};
use weir_scheduling::{BlockId, Blocks};

use super::abi::{Convention, Piece};
use super::bits::Bits;
use super::polish::LOOP_WEIGHT;
use super::{Body, Cell, Features, Input, Link, Narrow, Operation, Step, bridge, tidy};
use crate::carries::{Carries, Flagged};
use crate::machine::{self, Class, Function, Origin, SlotData, Symbol, Value};
use crate::{Backend, life};

const CLASS: Class = Class(0);

/// One word of a value. In a word that is wider than its type, the other bits may be anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Word {
    /// Nothing reads it.
    Undefined,
    Constant(u16),
    Link(Link),
    Value(Value),
}

const NOUGHT: Word = Word::Constant(0);

/// The lowest first.
type Words = SmallVec<[Word; 4]>;

/// What is known of the register that holds a value.
#[derive(Clone, Copy, Default)]
struct Contents {
    zeros: u16,
    /// Whether its upper byte repeats the sign of its lower.
    is_extended: bool,
}

struct Selector<'a> {
    backend: &'a Backend<'a>,
    machine: &'a dyn Narrow,
    features: Features,
    blocks: &'a Blocks,
    graph: &'a weir_graph::Function,
    bits: Bits,
    convention: Convention,
    parameters: Vec<Piece>,
    function: Function,
    body: Body,
    words: IndexVec<NodeId, Option<Words>>,
    contents: IndexVec<Value, Contents>,
    /// The steps that made the values which a later step may want to look through.
    makers: FxHashMap<Value, Step>,
    /// The values that the current block makes on demand, by their recipes.
    floating: FxHashMap<Word, Value>,
    /// The addresses in the frame that the current block has worked out since its last call.
    located: FxHashMap<(machine::Base, i32), Words>,
    /// What the library routines of the current block have given, by their arguments.
    computed: FxHashMap<(weir_scheduling::Routine, Words), Words>,
    /// For a sum with a fixed base, what its accesses use: words that lack a base, and are off by an offset.
    biased: FxHashMap<NodeId, (Words, i64, machine::Base)>,
    /// For a block that is yet to come, what the edges so far bring in each parameter.
    arrivals: FxHashMap<BlockId, Vec<Contents>>,
    /// The `Result` nodes of each effect.
    results: FxHashMap<NodeId, Vec<NodeId>>,
    /// The conditions that the current block has met since its last call.
    recent: FxHashSet<NodeId>,
    carries: Carries,
    /// For each sum whose flag is read, the test of whether it has wrapped.
    wrapped: FxHashMap<NodeId, tests::Test>,
    /// The last word that took the carry of such a sum.
    carry_word: Option<Word>,
    /// The bit of a word that the carry holds.
    carry: Option<(Word, u8)>,
    block: BlockId,
    origin: Origin,
    code: Vec<Step>,
}

pub(crate) fn select(backend: &Backend, machine: &dyn Narrow, blocks: &Blocks) -> Result<Function, Diagnostic> {
    let (graph, features) = (&blocks.function, machine.features(backend.target));
    let nodes = || blocks.blocks.iter().flat_map(|block| block.parameters.iter().chain(&block.nodes));
    let is_wide = |node: &NodeId| graph[*node].ty.bits() > 64;
    if let Some(&node) = nodes().find(|&node| is_wide(node) || graph[*node].operands.iter().any(is_wide)) {
        let message = format!("weir does not support values of more than 64 bits on {}", backend.target.name());
        return Err(Diagnostic { at: graph[node].at, message });
    }
    let signature = &backend.types[backend.globals[graph.global].callable().expect("it is a function").signature];
    let convention = machine.convention(backend, signature);
    let mut results: FxHashMap<NodeId, Vec<NodeId>> = FxHashMap::default();
    for &node in nodes().filter(|&&node| matches!(graph[node].op, Op::Result(_))) {
        results.entry(graph[node].operands[0]).or_default().push(node);
    }
    let bits = Bits::new(blocks, 8 * u32::from(features.word_bytes));
    // The overflow flag becomes a word by a jump.
    let carries = match backend.options.optimize && !graph.has_ordered_select() {
        true => Carries::find(blocks, Flagged { least_bits: 8, products: false }, &mut bits.uses.clone()),
        false => Carries::default(),
    };
    let mut selector = Selector {
        backend,
        machine,
        features,
        blocks,
        graph,
        bits,
        carries,
        carry_word: None,
        wrapped: FxHashMap::default(),
        parameters: convention.pieces(backend, machine, signature),
        convention,
        function: new_function(backend, machine, blocks)?,
        body: index_vec![Vec::new(); blocks.blocks.len()],
        words: index_vec![None; graph.nodes.len()],
        contents: IndexVec::new(),
        makers: FxHashMap::default(),
        floating: FxHashMap::default(),
        located: FxHashMap::default(),
        computed: FxHashMap::default(),
        biased: FxHashMap::default(),
        arrivals: FxHashMap::default(),
        results,
        recent: FxHashSet::default(),
        carry: None,
        block: Blocks::ENTRY,
        origin: Origin::NONE,
        code: Vec::new(),
    };
    // Value 0 stands in the operands that are made after allocation.
    selector.fresh();
    blocks.blocks.indices().for_each(|block| selector.define_parameters(block));
    blocks.blocks.indices().try_for_each(|block| selector.select_block(block))?;
    let Selector { mut function, mut body, .. } = selector;
    tidy::tidy(&mut function, &mut body, machine, features);
    super::assembly::check_reserved(backend, graph.global, &body, function.reserved)?;
    bridge::install(&mut function, body, machine, features);
    Ok(function)
}

fn new_function(backend: &Backend, machine: &dyn Narrow, blocks: &Blocks) -> Result<Function, Diagnostic> {
    let (graph, features) = (&blocks.function, machine.features(backend.target));
    let word = u64::from(features.word_bytes);
    let slots = graph.slots.iter().zip(life::local_lives(blocks)).map(|(slot, life)| {
        let (size, align) = slot.shape.bytes();
        SlotData { size: size.max(1) + align.saturating_sub(word), align: word, life }
    });
    let operations = || blocks.blocks.iter().flat_map(|block| &block.nodes).map(|&node| graph[node].op);
    let stack_bytes = operations().map(|op| match op {
        Op::MachineCall(number) => machine.convention(backend, calls::signature(backend, number)).stack_bytes,
        _ => 0,
    });
    let stack_bytes = stack_bytes.max().unwrap_or(0);
    let new_block = |it: &weir_scheduling::Block| machine::Block { frequency: it.frequency, ..Default::default() };
    let duties = backend.globals[graph.global].callable().expect("it is a function").duties;
    let has_dynamic_stack = operations().any(|op| matches!(op, Op::Alloca(_) | Op::StackRestore));
    Ok(Function {
        duties,
        given_back: if duties.contains(Duties::HANDLER) { features.call_clobbers } else { 0 },
        reserved: super::assembly::reserved(backend, machine, has_dynamic_stack)?,
        blocks: blocks.blocks.iter().map(new_block).collect(),
        slots: slots.collect(),
        outgoing: if features.pushes_arguments { 0 } else { stack_bytes },
        pushed: if features.pushes_arguments { stack_bytes } else { 0 },
        has_dynamic_stack,
        returns_twice: graph.returns_twice,
        is_small: backend.options.small,
        avoids_jumps: graph.has_ordered_select(),
        ..Function::default()
    })
}

fn machine_block(block: BlockId) -> machine::BlockId {
    machine::BlockId::new(block.index())
}

impl Word {
    fn input(self) -> Input {
        match self {
            Word::Undefined => Input::Constant(0),
            Word::Constant(bits) => Input::Constant(bits),
            Word::Link(link) => Input::Link(link),
            Word::Value(value) => Input::Register(Cell::of(value)),
        }
    }

    fn is_value(self) -> bool {
        matches!(self, Word::Value(_))
    }
}

impl Selector<'_> {
    /// Gives a value to each word of a block's parameters that is needed.
    fn define_parameters(&mut self, block: BlockId) {
        for &parameter in &self.blocks.blocks[block].parameters {
            let mut words: Words = smallvec![Word::Undefined; self.count(self.ty(parameter))];
            for index in self.passed_words(parameter) {
                let value = self.fresh();
                self.contents[value].zeros = if self.is_passed_clean(parameter) { 0xff00 } else { 0 };
                self.function.blocks[machine_block(block)].parameters.push(value);
                words[index] = Word::Value(value);
            }
            self.define(parameter, words);
        }
    }

    /// Notes what all the edges into a block bring in its parameters' registers.
    fn meet_arguments(&mut self, block: BlockId) {
        let arrivals = self.arrivals.remove(&block).filter(|_| !self.bits.is_entered_from_behind[block]);
        for (&parameter, arriving) in
            self.function.blocks[machine_block(block)].parameters.iter().zip(arrivals.unwrap_or_default())
        {
            self.contents[parameter].zeros |= arriving.zeros;
            self.contents[parameter].is_extended = arriving.is_extended;
        }
    }

    fn passed_words(&self, parameter: NodeId) -> SmallVec<[usize; 8]> {
        (0..self.count(self.ty(parameter)))
            .filter(|&index| self.part(self.bits.needed(parameter), index) != 0)
            .collect()
    }

    /// Whether the edges clear the bits of a block's parameter above its low byte.
    fn is_passed_clean(&self, parameter: NodeId) -> bool {
        let goes_round = self.bits.is_entered_from_behind[self.bits.homes[parameter]];
        goes_round && self.bits.needed(parameter) <= 0xff && !self.bits.may_be_undefined[parameter]
    }

    fn select_block(&mut self, id: BlockId) -> Result<(), Diagnostic> {
        self.block = id;
        self.floating.clear();
        self.computed.clear();
        self.forget_at_call();
        self.meet_arguments(id);
        if id == Blocks::ENTRY {
            self.select_entry();
        }
        for &node in &self.blocks.blocks[id].nodes {
            self.origin = Origin::of(node);
            if self.graph[node].state_use() == StateUse::Replaces {
                self.select_effect(node)?;
            } else if self.bits.demanded[node] != 0 && !matches!(self.graph[node].op, Op::Result(_)) {
                let words = self.select_value(node);
                self.define(node, words);
            }
        }
        self.origin = Origin::of_exit(&self.blocks.blocks[id].exit);
        self.select_exit();
        Ok(())
    }

    /// Forgets what is cheaper to make again than to keep through a call.
    fn forget_at_call(&mut self) {
        self.located.clear();
        self.recent.clear();
        self.carry = None;
    }

    /// The words of a pure node. Those at the end that are not needed may be left out.
    fn select_value(&mut self, id: NodeId) -> Words {
        let node = &self.graph[id];
        let first = node.operands[0];
        if self.bits.needed(id) == 0 {
            return smallvec![];
        }
        if let Some(test) = self.flag_test(id) {
            self.recent.insert(id);
            return smallvec![self.boolean(test)];
        }
        match node.op {
            Op::Materialize if node.flags.contains(Flags::AHEAD) => self.select_ahead(id),
            Op::Trunc | Op::Bitcast | Op::Materialize => self.words(first),
            Op::ZExt | Op::SExt => self.select_extension(id),
            Op::And | Op::Or | Op::Xor | Op::Not => self.select_logic(id),
            Op::Add | Op::Sub | Op::Neg | Op::PtrAdd => self.select_flagged(id).unwrap_or_else(|| self.select_sum(id)),
            Op::Shl | Op::LShr | Op::AShr => self.select_shift(id),
            Op::RotateLeft => self.select_rotation(id),
            Op::ByteSwap => self.select_byte_swap(id),
            Op::Mul => self.select_product(id),
            Op::SDiv | Op::UDiv | Op::SRem | Op::URem => self.select_division(id),
            Op::Select => self.select_blend(id),
            Op::Load(_) => self.load(first, node.flags, node.ty, self.bits.demanded[id]),
            Op::Routine { number, .. } => self.select_routine(id, number),
            op if op.is_comparison() => {
                self.recent.insert(id);
                let test = self.test(id);
                smallvec![self.boolean(test)]
            }
            op => panic!("{op:?} should not reach instruction selection"),
        }
    }

    /// A constant or an address that is put in registers here.
    fn select_ahead(&mut self, node: NodeId) -> Words {
        let words = self.words(self.graph[node].operands[0]);
        let mut place = |word: Word| match word {
            Word::Constant(_) | Word::Link(_) => {
                let placed = self.compute(Operation::Move, self.word_bytes(), [word.input()]);
                self.limit(placed, self.possible(word))
            }
            Word::Undefined | Word::Value(_) => word,
        };
        words.into_iter().map(&mut place).collect()
    }

    /// Notes a node's words, and what is known of them.
    fn define(&mut self, node: NodeId, mut words: Words) {
        let (demanded, needed) = (self.bits.demanded[node], self.bits.needed(node));
        words.resize(self.count(self.ty(node)), Word::Undefined);
        for (index, word) in words.iter_mut().enumerate() {
            let (demanded, needed) = (self.part(demanded, index), self.part(needed, index));
            match *word {
                _ if demanded == 0 => *word = Word::Undefined,
                _ if needed == 0 => *word = NOUGHT,
                Word::Value(value) if self.ty(node) == Ty::Bool => self.contents[value].zeros |= 0xfe,
                Word::Value(value) => self.contents[value].zeros |= demanded & !needed,
                _ => {}
            }
        }
        self.pair(&words);
        self.words[node] = Some(words);
    }

    /// Asks for neighbouring bytes to get neighbouring registers.
    fn pair(&mut self, words: &[Word]) {
        let are_bytes = self.word_bytes() == 1;
        for pair in words.chunks(2).filter(|_| are_bytes) {
            if let &[Word::Value(low), Word::Value(high)] = pair {
                self.function.pair(low, high);
            }
        }
    }

    fn words(&mut self, node: NodeId) -> Words {
        if let Some(words) = &self.words[node] {
            return words.clone();
        }
        let count = self.count(self.ty(node));
        match self.graph[node].op {
            Op::Const(bits) => self.constant(bits.get() as u64, count),
            Op::Undef if self.ty(node) == Ty::Bool => smallvec![NOUGHT],
            Op::Global(_) | Op::Slot(_) | Op::Parameter(_) if self.bits.demanded[node] != 0 => self.address_of(node, 0),
            _ => smallvec![Word::Undefined; count],
        }
    }

    fn constant(&self, bits: u64, count: usize) -> Words {
        (0..count).map(|index| Word::Constant(self.part(bits, index))).collect()
    }

    fn link(&self, symbol: Symbol, offset: i32, is_code: bool) -> Words {
        let word = |word| Word::Link(Link { symbol, offset, word, is_code, is_negated: false });
        (0..2 / self.word_bytes()).map(word).collect()
    }

    fn ty(&self, node: NodeId) -> Ty {
        self.graph[node].ty
    }

    fn word_bytes(&self) -> u8 {
        self.features.word_bytes
    }

    fn word_bits(&self) -> u32 {
        8 * u32::from(self.word_bytes())
    }

    /// A word with all its bits set.
    fn ones(&self) -> u16 {
        u16::MAX >> (16 - self.word_bits())
    }

    /// The words that a type takes.
    fn count(&self, ty: Ty) -> usize {
        ty.bits().div_ceil(self.word_bits()) as usize
    }

    /// The words up to the highest of these bits.
    fn span(&self, bits: u64) -> usize {
        super::bits::width(bits).div_ceil(self.word_bits()) as usize
    }

    /// One word of a number.
    fn part(&self, bits: u64, index: usize) -> u16 {
        bits.checked_shr(index as u32 * self.word_bits()).unwrap_or(0) as u16 & self.ones()
    }

    /// The size at which to work on a word of which these bits matter.
    fn size_for(&self, bits: u16) -> u8 {
        if bits <= 0xff { 1 } else { 2 }
    }

    /// The bits of a word that may be set.
    fn possible(&self, word: Word) -> u16 {
        self.ones()
            & match word {
                Word::Constant(bits) => bits,
                Word::Value(value) => !self.contents[value].zeros,
                Word::Undefined => 0,
                Word::Link(_) => u16::MAX,
            }
    }

    /// Notes that a new word has none but these bits set.
    fn limit(&mut self, word: Word, possible: u16) -> Word {
        if let Word::Value(value) = word {
            self.contents[value].zeros |= !possible;
        }
        word
    }

    fn fresh(&mut self) -> Value {
        self.contents.push(Contents::default());
        self.function.add_value(CLASS)
    }

    /// A value that `step`, which has no result yet, makes wherever it is needed.
    fn on_demand(&mut self, step: Step, home: BlockId) -> Value {
        let is_load = step.accesses().next().is_some() && step.size == self.word_bytes();
        let mut step = step.giving(Cell::of(machine::NO_VALUE));
        self.machine.constrain(&mut step, None, None);
        let mut instruction = bridge::instruction(step, false);
        let want = instruction.operands.remove(0).want;
        self.contents.push(Contents::default());
        let value = self.function.add_recipe(CLASS, instruction, is_load, machine_block(home));
        self.function.recipes.last_mut().expect("it was just added").instruction.operands[0].want = want;
        value
    }

    /// A word in a register.
    fn register(&mut self, word: Word) -> Value {
        if let Word::Value(value) = word {
            return value;
        }
        let value = self.on_demand(Step::new(Operation::Move, self.word_bytes(), [word.input()]), self.block);
        if let Word::Constant(bits) = word {
            self.contents[value] = Contents { zeros: !bits, is_extended: bits as i8 as u16 == bits };
        }
        value
    }

    /// The same, in a register that later users in the block may share.
    fn shared_register(&mut self, word: Word) -> Value {
        self.floating.get(&word).copied().unwrap_or_else(|| {
            let value = self.register(word);
            self.floating.insert(word, value);
            value
        })
    }

    fn in_register(&mut self, word: Word) -> Input {
        Input::Register(Cell::of(self.register(word)))
    }

    fn emit(&mut self, step: Step) {
        if step.sets_flags() {
            self.carry = None;
        }
        self.code.push(Step { origin: self.origin, ..step });
    }

    /// Emits a step that gives one new word.
    fn compute(&mut self, operation: Operation, size: u8, inputs: impl IntoIterator<Item = Input>) -> Word {
        let value = self.fresh();
        self.emit(Step::new(operation, size, inputs).giving(Cell::of(value)));
        self.limit(Word::Value(value), if size == 1 { 0xff } else { u16::MAX })
    }

    /// Emits a step whose result overwrites `left`.
    fn update(&mut self, operation: Operation, size: u8, left: Word, right: Option<Word>) -> Word {
        let right = right.map(|right| match right {
            Word::Constant(bits) if size == 1 => Input::Constant(bits & 0xff),
            other => other.input(),
        });
        let left = self.in_register(left);
        self.compute(operation, size, [left].into_iter().chain(right))
    }

    /// What the steps that `build` emits for its words weigh. They are taken back.
    fn try_out(&mut self, build: impl FnOnce(&mut Self) -> Words) -> u32 {
        let (start, carry) = (self.code.len(), self.carry);
        let values = |word| if let Word::Value(value) = word { Some(value) } else { None };
        let mut live: FxHashSet<Value> = build(self).into_iter().filter_map(values).collect();
        let (mut weight, mut flags_are_live) = (0, false);
        // The weight of the single shifts, and the number of their rounds.
        let (mut shifts, mut rounds, mut only_shifts) = (0, 0, true);
        for step in self.code.drain(start..).rev() {
            let is_read = step.results.iter().any(|result| live.contains(&result.value));
            if !(is_read || flags_are_live && step.sets_flags()) {
                continue;
            }
            flags_are_live = step.reads_flags(0) != 0 || flags_are_live && !step.sets_flags();
            let overwritten = step.inputs.first().and_then(Input::cell).filter(|_| step.overwrites_input());
            let is_copied = |cell: Cell| live.contains(&cell.value) || self.function.recipe(cell.value).is_some();
            weight += self.machine.weigh(&step) + u32::from(overwritten.is_some_and(is_copied));
            let begins =
                matches!(step.operation, Operation::ShiftLeft | Operation::ShiftRight | Operation::ShiftRightSigned);
            only_shifts &= begins || matches!(step.operation, Operation::RotateLeft | Operation::RotateRight);
            (shifts, rounds) = (shifts + 1, rounds + u32::from(begins));
            live.extend(step.uses().map(|cell| cell.value));
        }
        self.carry = carry;
        match self.backend.options.small && only_shifts && rounds > 1 {
            true => weight.min(weight - shifts + shifts.div_ceil(rounds) + LOOP_WEIGHT),
            false => weight,
        }
    }

    /// Builds the lightest of several ways to the same words.
    fn lightest<Way: Copy>(&mut self, ways: &[Way], build: impl Fn(&mut Self, Way) -> Words) -> Words {
        let best = self.lightest_way(ways, &build);
        build(self, best)
    }

    fn lightest_way<Way: Copy>(&mut self, ways: &[Way], build: impl Fn(&mut Self, Way) -> Words) -> Way {
        match ways {
            [only] => *only,
            _ => *ways.iter().min_by_key(|&&way| self.try_out(|it| build(it, way))).expect("there is a way"),
        }
    }
}
