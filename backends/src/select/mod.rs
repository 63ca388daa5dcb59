//! Instruction selection for the machines with wide registers: from blocks of graph nodes to machine code in SSA.
//!
//! It walks backwards, so all users of a node are seen before the node. A user either folds the node (into an address,
//! an operand or the flags) or asks for its value, and only nodes whose values were asked for get code. The bits of a
//! register above a narrow value are undefined, except where [`facts`] knows them. An [`Isa`] picks the instructions.

mod address;
mod bytes;
mod control;
mod facts;
mod flags;
mod homes;

use std::collections::BTreeMap;

pub(crate) use address::Address;
pub(crate) use control::{Question, Switched};
pub(crate) use facts::Facts;
pub(crate) use flags::Flag;
use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;
use weir_graph::{Diagnostic, GlobalId, NodeId, Op, SlotId, StateUse, Ty};
use weir_scheduling::{BlockId, Blocks};

use crate::carries::{Flagged, Sum};
use crate::machine::{self, Base, Class, Function, Instruction, Memory, Origin, Slot, SlotData, Symbol, Value};
use crate::sequence::{Guard, Primitive};
use crate::{Backend, life};

pub(crate) const STACK_ALIGNMENT: u64 = 16;
/// The class of integers and addresses.
pub(crate) const GENERAL: Class = Class(0);

/// The part of selection that knows the instructions.
pub(crate) trait Isa: Sized {
    /// Whether [`Isa::widths`] finds signed widths.
    const KEEPS_SIGNS: bool = false;
    /// Whether constants so often need a register that they should keep it round a loop.
    const HOISTS_CONSTANTS: bool = false;
    /// Whether unoptimized code has a frame pointer, since gdb finds the end of no other prologue.
    const SHOWS_FRAMES: bool = false;

    /// `None` for a machine without flags.
    const FLAGGED: Option<Flagged>;

    fn class_of(&self, ty: Ty) -> Class;

    /// What [`Facts::width`] and [`Facts::signed_width`] say of a node, for every way in which it may be selected.
    fn widths(&self, facts: &Facts, graph: &weir_graph::Function, node: NodeId) -> (u8, u8) {
        (facts.width_of(graph, node), 64)
    }

    /// This and the next two give instructions that have no operands yet.
    fn address_of(&self, memory: Memory) -> Instruction;

    fn load_constant(selector: &mut Selector<Self>, bits: u64) -> Instruction;

    /// The instruction that makes a node's value from nothing, and whether it is a plain load.
    fn recipe(selector: &mut Selector<Self>, node: NodeId) -> Option<(Instruction, bool)>;

    fn select_effect(selector: &mut Selector<Self>, node: NodeId);

    fn select_value(selector: &mut Selector<Self>, node: NodeId, result: Value);

    /// A division, a routine or a whole product. `pair` has the nodes for its two results, and `results` their values.
    fn select_pair(selector: &mut Selector<Self>, node: NodeId, pair: [Option<NodeId>; 2], results: [Option<Value>; 2]);

    /// Sets the flags by a sum, and captures the one that it is asked for. Only for a machine that has flags.
    fn select_sum(selector: &mut Selector<Self>, sum: Sum, ty: Ty, result: Value, capture: Option<Value>);

    fn sets_flags(instruction: &Instruction) -> bool;

    /// Puts its code first in that of the current node.
    fn select_entry(selector: &mut Selector<Self>);

    /// Gives the position of the call that it has made a tail call, if there is one.
    fn select_return(selector: &mut Selector<Self>, results: &[NodeId]) -> Option<usize>;

    /// Makes a tail call of a call whose results are the function's. An error says why that cannot be.
    fn select_tail_call(selector: &mut Selector<Self>, call: NodeId) -> Result<(), &'static str>;

    /// Emits the test of a `Bool`, and gives the branch that is taken if it holds.
    fn branch_on(selector: &mut Selector<Self>, condition: NodeId) -> Instruction;

    fn switched(selector: &mut Selector<Self>, node: NodeId) -> Switched;

    /// The selector of a switch less `low`, in a whole register.
    fn biased(selector: &mut Selector<Self>, switched: Switched, low: i128) -> Value;

    fn branch_on_case(selector: &mut Selector<Self>, switched: Switched, question: Question) -> Instruction;

    fn jump_through(selector: &mut Selector<Self>, table: Value, index: Value) -> Instruction;

    /// A value as inline assembly expects to find it in a register.
    fn promoted(selector: &mut Selector<Self>, node: NodeId, _signed: bool) -> Value {
        selector.value_here(node)
    }

    /// May drop instructions from a finished block.
    fn tidy(_code: &mut Vec<Instruction>) {}
}

pub(crate) struct Selector<'a, I> {
    pub isa: I,
    pub backend: &'a Backend<'a>,
    pub blocks: &'a Blocks,
    pub graph: &'a weir_graph::Function,
    pub facts: Facts,
    pub function: Function,
    /// The value of each node that a user has asked for.
    pub values: IndexVec<NodeId, Option<Value>>,
    /// The values that are made on demand, by their homes and the leaves or the bits that they hold.
    floating: FxHashMap<(BlockId, Result<NodeId, u64>), Value>,
    /// For each block, the home of its constants.
    homes: IndexVec<BlockId, BlockId>,
    constants: FxHashMap<(u128, u8), u32>,
    /// The over-aligned locals whose addresses are asked for. The entry block works them out.
    pub realigned: Vec<(SlotId, Value)>,
    /// The slot through which values pass on their way between registers, and that of a variadic function's registers.
    pub scratch: Option<Slot>,
    pub register_area: Option<Slot>,
    /// The addresses of thread-local objects that are asked for, by the blocks that work them out.
    pub thread_addresses: BTreeMap<(BlockId, GlobalId), Value>,
    /// Why the function cannot be compiled.
    pub fault: Option<Diagnostic>,
    origin: Origin,
    /// The code of the current node.
    pub code: Vec<Instruction>,
    /// The code of the later nodes of the block, backwards.
    reversed: Vec<Instruction>,
    pub block: BlockId,
    /// How many effects of the block come before the current node.
    pub epoch: u32,
    /// How many of its nodes do.
    position: usize,
    /// The flags that later nodes of the block have asked for, by their sums; and those that have been captured.
    captures: FxHashMap<NodeId, flags::Capture>,
    captured: Vec<Value>,
}

/// `outgoing` is the most bytes of arguments that a call puts on the stack.
pub(crate) fn select<I: Isa>(
    isa: I,
    backend: &Backend,
    blocks: &Blocks,
    outgoing: u64,
) -> Result<Function, Diagnostic> {
    refuse_firmware(backend, blocks)?;
    let (graph, facts) = (&blocks.function, Facts::new(&isa, blocks, backend.options.optimize));
    let has_frame_pointer =
        backend.options.frame_pointer || facts.has_dynamic_stack || I::SHOWS_FRAMES && !backend.options.optimize;
    let slots = graph.slots.iter().zip(life::local_lives(blocks)).map(|(slot, life)| {
        let (size, align) = slot.shape.bytes();
        SlotData { size: size.max(1) + align.saturating_sub(STACK_ALIGNMENT), align: align.min(STACK_ALIGNMENT), life }
    });
    let mut function = Function {
        blocks: blocks
            .blocks
            .iter()
            .map(|it| machine::Block { frequency: it.frequency, ..Default::default() })
            .collect(),
        slots: slots.collect(),
        outgoing,
        reserved: if has_frame_pointer { backend.target.description().frame_pointer } else { 0 },
        has_frame_pointer,
        has_dynamic_stack: facts.has_dynamic_stack,
        returns_twice: graph.returns_twice,
        is_small: backend.options.small,
        ..Function::default()
    };
    function.guard = Guard::plan(backend, blocks, &mut function);
    let hoists = I::HOISTS_CONSTANTS && backend.options.optimize && !backend.options.small;
    let mut selector = Selector {
        isa,
        backend,
        blocks,
        graph,
        facts,
        function,
        homes: if hoists { homes::outside_loops(blocks) } else { blocks.blocks.indices().collect() },
        values: index_vec![None; graph.nodes.len()],
        floating: FxHashMap::default(),
        constants: FxHashMap::default(),
        realigned: Vec::new(),
        scratch: None,
        register_area: None,
        thread_addresses: BTreeMap::new(),
        fault: None,
        origin: Origin::NONE,
        code: Vec::new(),
        reversed: Vec::new(),
        block: Blocks::ENTRY,
        epoch: 0,
        position: 0,
        captures: FxHashMap::default(),
        captured: Vec::new(),
    };
    // Value 0 stands in the operands that are made after allocation.
    selector.function.add_value(GENERAL);
    blocks.blocks.indices().rev().for_each(|block| selector.select_block(block));
    selector.fault.map_or(Ok(selector.function), Err)
}

fn machine_block(block: BlockId) -> machine::BlockId {
    machine::BlockId::new(block.index())
}

fn refuse_firmware(backend: &Backend, blocks: &Blocks) -> Result<(), Diagnostic> {
    let global = &backend.globals[blocks.function.global];
    let (at, what) = match backend.reserved_registers.first() {
        Some(register) => (register.at, "global register variables"),
        None if global.callable().is_some_and(|it| !it.duties.is_empty()) => (global.at, "interrupt handlers"),
        None => return Ok(()),
    };
    Err(Diagnostic { at, message: format!("weir does not support {what} on {}", backend.target.name()) })
}

impl<I: Isa> Selector<'_, I> {
    fn select_block(&mut self, id: BlockId) {
        let block = &self.blocks.blocks[id];
        (self.block, self.epoch, self.position) = (id, self.facts.exit_epochs[id], block.nodes.len());
        if !I::HOISTS_CONSTANTS {
            self.floating.clear();
        }
        let mut reversed = std::mem::take(&mut self.reversed);
        self.origin = Origin::of_exit(&block.exit);
        let remaining = self.select_required_tail_call().unwrap_or_else(|| self.select_exit());
        for (position, &node) in block.nodes[..remaining].iter().enumerate().rev() {
            reversed.extend(self.code.drain(..).rev());
            (self.epoch, self.position, self.origin) = (self.facts.places[node].1, position, Origin::of(node));
            self.select_node(node);
        }
        reversed.extend(self.code.drain(..).rev());
        self.origin = Origin::NONE;
        self.select_thread_addresses();
        reversed.extend(self.code.drain(..).rev());
        if id == Blocks::ENTRY {
            self.use_guard(Primitive::SetGuard);
            reversed.extend(self.code.drain(..).rev());
            I::select_entry(self);
            reversed.extend(self.code.drain(..).rev());
        }
        reversed.reverse();
        self.drop_restores(&mut reversed);
        I::tidy(&mut reversed);
        let parameters = block.parameters.iter().map(|&parameter| self.value(parameter)).collect();
        let block = &mut self.function.blocks[machine_block(id)];
        block.parameters = parameters;
        block.instructions.reserve_exact(reversed.len() + reversed.len() / 2 + 1);
        block.instructions.append(&mut reversed);
        self.reversed = reversed;
    }

    fn select_node(&mut self, node: NodeId) {
        let op = self.graph[node].op;
        if let Op::Atomic(operation, order) = op {
            self.select_atomic(node, operation, order);
        } else if let Op::Assembly(assembly) = op {
            self.select_inline(node, &self.backend.types[assembly]);
        } else if self.graph[node].state_use() == StateUse::Replaces {
            I::select_effect(self, node);
        } else if matches!(op, Op::Add | Op::Sub | Op::Mul) && self.select_sum(node).is_some() {
        } else if matches!(op, Op::SDiv | Op::UDiv | Op::SRem | Op::URem | Op::Routine { .. })
            || self.facts.has_partner(node)
        {
            let Some(pair) = self.facts.pair(self.graph, node) else { return };
            let results = pair.map(|member| member.and_then(|member| self.values[member]));
            if results != [None; 2] {
                I::select_pair(self, node, pair, results);
            }
        } else if let Some(result) = self.values[node].filter(|_| !matches!(op, Op::Result(_) | Op::Materialize)) {
            I::select_value(self, node, result);
        }
    }

    pub fn ty(&self, node: NodeId) -> Ty {
        self.graph[node].ty
    }

    pub fn emit(&mut self, instruction: Instruction) {
        self.code.push(Instruction { origin: self.origin, ..instruction });
    }

    pub fn fresh(&mut self, class: Class) -> Value {
        self.function.add_value(class)
    }

    /// Emits the instruction that `make` builds round a new value, and gives that value.
    pub fn compute(&mut self, class: Class, make: impl FnOnce(Value) -> Instruction) -> Value {
        let value = self.fresh(class);
        self.emit(make(value));
        value
    }

    /// The leaf that a `Materialize` holds, or else the node itself.
    pub fn unwrapped(&self, node: NodeId) -> NodeId {
        if self.graph[node].op == Op::Materialize { self.graph[node].operands[0] } else { node }
    }

    /// An integer constant, sign-extended.
    pub fn constant(&self, node: NodeId) -> Option<i64> {
        match (self.graph[self.unwrapped(node)].op, self.ty(node)) {
            (Op::Const(bits), Ty::Bool) => Some(bits.get() as i64),
            (Op::Const(bits), ty @ (Ty::Int(_) | Ty::Ptr(_))) => Some(ty.signed(bits.get()) as i64),
            _ => None,
        }
    }

    /// The operands of a node with this operation, if nothing else uses it and it may be computed here.
    pub fn sole(&self, node: NodeId, op: Op) -> Option<[NodeId; 2]> {
        let operands = &self.graph[node].operands;
        let is_plain = !matches!(op, Op::Add | Op::Sub | Op::Mul) || !self.facts.carries.sums.contains_key(&node);
        (self.graph[node].op == op && self.facts.uses[node] == 1 && self.is_nearby(node) && is_plain)
            .then(|| [operands[0], operands[operands.len() - 1]])
    }

    /// Whether computing a node here, and not where it stands, takes it into no loop.
    pub fn is_nearby(&self, node: NodeId) -> bool {
        let home = self.facts.places[node].0;
        home == self.block || self.blocks.blocks[home].loop_head == self.blocks.blocks[self.block].loop_head
    }

    /// Whether a node is a load that only the current node uses, and that may run as late as it.
    pub fn is_foldable(&self, node: NodeId) -> bool {
        matches!(self.graph[node].op, Op::Load(_))
            && self.facts.uses[node] == 1
            && self.facts.places[node] == (self.block, self.epoch)
    }

    /// The value for one of the results of an effect, if anything uses it.
    pub fn result_of(&self, effect: NodeId, index: u32) -> Option<Value> {
        self.facts.results.get(&(effect, index)).and_then(|&result| self.values[result])
    }

    pub fn pooled(&mut self, bits: u128, size: u8) -> Memory {
        let number = *self.constants.entry((bits, size)).or_insert_with(|| {
            self.function.constants.push((bits, size));
            self.function.constants.len() as u32 - 1
        });
        Memory::at(Base::Symbol(Symbol::Constant(number)), 0)
    }

    pub fn is_realigned(&self, slot: SlotId) -> bool {
        self.graph[slot].shape.bytes().1 > STACK_ALIGNMENT
    }

    /// A shift's count, without the masks and extensions that the processor makes needless.
    pub fn shift_count(&mut self, mut count: NodeId, bits: u32) -> Value {
        let mask = i64::from(bits.max(32)) - 1;
        loop {
            count = match (self.graph[count].op, &self.graph[count].operands[..]) {
                (Op::And, &[inner, kept]) if self.constant(kept).is_some_and(|kept| kept & mask == mask) => inner,
                (Op::ZExt | Op::SExt | Op::Trunc, &[inner]) if self.ty(inner) != Ty::Bool => inner,
                _ => return self.value(count),
            };
        }
    }

    /// Whether the constants of this block may keep registers round its loop.
    pub fn hoists_constants(&self) -> bool {
        self.homes[self.block] != self.block
    }

    /// Looks through the negations of a `Bool`, and says whether they are an odd number.
    pub fn affirmed(&self, mut node: NodeId) -> (NodeId, bool) {
        let mut is_negated = false;
        while self.graph[node].op == Op::Not {
            (node, is_negated) = (self.graph[node].operands[0], !is_negated);
        }
        (node, is_negated)
    }

    /// The position of the call that ends the block, if it may reuse the frame.
    pub fn last_call(&self) -> Option<usize> {
        let may_reuse = self.backend.options.optimize
            && !self.backend.options.omissions.tail_calls
            && !self.facts.has_locals
            && !self.graph.returns_twice;
        let nodes = &self.blocks.blocks[self.block].nodes;
        let last = nodes.iter().rposition(|&node| !matches!(self.graph[node].op, Op::Result(_) | Op::SlotEnd(_)));
        last.filter(|&last| may_reuse && matches!(self.graph[nodes[last]].op, Op::MachineCall(_)))
    }

    /// The value of a node, which will now get code if it needs any.
    pub fn value(&mut self, node: NodeId) -> Value {
        self.value_at(node, self.homes[self.block])
    }

    /// The same for a user that would only copy it, so that a constant gains nothing by a register of its own.
    pub fn value_here(&mut self, node: NodeId) -> Value {
        self.value_at(node, self.block)
    }

    fn value_at(&mut self, mut node: NodeId, home: BlockId) -> Value {
        while let Some(same) = self.facts.same_register(self.graph, node) {
            node = same;
        }
        if let Some(value) = self.values[node] {
            return value;
        }
        let class = self.isa.class_of(self.ty(node));
        let is_short = class == GENERAL && (self.ty(node).bits() <= 32 || self.facts.width[node] <= 32);
        let leaf = self.unwrapped(node);
        let value = match (self.graph[leaf].op, self.floating.get(&(home, Ok(node)))) {
            (_, Some(&value)) => return value,
            (Op::Global(global), _) if self.backend.thread_access(global).is_some() => {
                return self.thread_address(global, if leaf == node { home } else { self.facts.places[node].0 });
            }
            (Op::Slot(slot), _) if self.is_realigned(slot) => {
                let value = self.fresh(GENERAL);
                self.realigned.push((slot, value));
                value
            }
            (Op::Parameter(_), _) if leaf != node => self.value(leaf),
            (op, _) => match I::recipe(self, leaf) {
                None => self.fresh(class),
                Some((instruction, is_load)) if leaf != node || matches!(op, Op::Parameter(_)) => {
                    self.function.add_recipe(class, instruction, is_load, machine_block(self.facts.places[node].0))
                }
                Some((instruction, is_load)) => {
                    let value = self.function.add_recipe(class, instruction, is_load, machine_block(home));
                    self.floating.insert((home, Ok(node)), value);
                    self.function.values[value].is_short = is_short;
                    return value;
                }
            },
        };
        self.values[node] = Some(value);
        self.function.values[value].is_short = is_short;
        value
    }

    pub fn on_demand(&mut self, class: Class, instruction: Instruction, is_load: bool) -> Value {
        self.function.add_recipe(class, instruction, is_load, machine_block(self.block))
    }

    pub fn integer(&mut self, bits: u64) -> Value {
        let home = self.homes[self.block];
        if let Some(&value) = self.floating.get(&(home, Err(bits))).filter(|_| I::HOISTS_CONSTANTS) {
            return value;
        }
        let instruction = I::load_constant(self, bits);
        let value = self.function.add_recipe(GENERAL, instruction, false, machine_block(home));
        self.floating.insert((home, Err(bits)), value);
        value
    }
}
