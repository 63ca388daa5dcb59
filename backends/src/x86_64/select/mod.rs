//! Instruction selection: from blocks of graph nodes to machine code in SSA.
//!
//! It walks backwards, so all users of a node are seen before the node. A user either folds the node (into an address,
//! a memory operand or the flags) or asks for its value, and only nodes whose values were asked for get code. The bits
//! of a register above a narrow value are undefined, except where [`facts`] knows them to be zero.

mod address;
mod bytes;
mod calls;
mod control;
mod facts;
mod flags;
mod float;
mod integer;
mod memory;
mod x87;

pub(super) use calls::{result_register, stack_piece};
use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;
use weir_graph::{Diagnostic, FloatFormat, NodeId, Op, SlotId, StateUse, Ty};
use weir_scheduling::{BlockId, Blocks};

use self::facts::Facts;
use super::classify::{Convention, Source, X87};
use super::instructions::Opcode;
use super::registers::{FLOAT, GENERAL, RBP, VECTOR, unit};
use crate::machine::{
    self, Base, Class, Function, Instruction, Kind, Memory, Operand, Origin, Role, Slot, SlotData, Symbol, Value,
};
use crate::{Backend, life};

const STACK_ALIGNMENT: u64 = 16;

struct Selector<'a> {
    backend: &'a Backend<'a>,
    blocks: &'a Blocks,
    graph: &'a weir_graph::Function,
    facts: Facts,
    convention: Convention,
    function: Function,
    /// The value of each node that a user has asked for.
    values: IndexVec<NodeId, Option<Value>>,
    /// The values of the current block that are made on demand, by their recipes.
    floating: FxHashMap<NodeId, Value>,
    constants: FxHashMap<(u128, u8), u32>,
    /// The over-aligned locals whose addresses are asked for. The entry block works them out.
    realigned: Vec<(SlotId, Value)>,
    /// The slot through which values pass to and from the x87 stack, and that of a variadic function's registers.
    scratch: Option<Slot>,
    register_area: Option<Slot>,
    origin: Origin,
    /// The code of the current node.
    code: Vec<Instruction>,
    /// The code of the later nodes of the block, backwards.
    reversed: Vec<Instruction>,
    block: BlockId,
    /// How many effects of the block come before the current node.
    epoch: u32,
}

pub(super) fn select(backend: &Backend, blocks: &Blocks) -> Result<Function, Diagnostic> {
    let graph = &blocks.function;
    let callable = backend.globals[graph.global].callable().expect("a function's symbol is callable");
    let is_quad = |node: &NodeId| graph[*node].ty == Ty::Float(FloatFormat::Binary128);
    let mut nodes = blocks.blocks.iter().flat_map(|block| &block.nodes);
    if let Some(&node) = nodes.find(|&node| is_quad(node) || graph[*node].operands.iter().any(is_quad)) {
        return Err(Diagnostic {
            at: graph[node].at,
            message: "weir does not support 128-bit floating point on x86_64".into(),
        });
    }
    let is_for_firmware = |node: &&NodeId| matches!(graph[**node].op, Op::Assembly(_));
    let at = blocks.blocks.iter().flat_map(|block| &block.nodes).find(is_for_firmware).map(|&node| graph[node].at);
    if let Some(at) = at.or((!callable.duties.is_empty()).then_some(backend.globals[graph.global].at)) {
        let message = "weir does not support inline assembly or interrupt handlers on x86_64".into();
        return Err(Diagnostic { at, message });
    }
    let facts = Facts::new(blocks);
    let has_frame_pointer = backend.options.frame_pointer || facts.has_dynamic_stack;
    let slots = graph.slots.iter().zip(life::local_lives(blocks)).map(|(slot, life)| {
        let (size, align) = slot.shape.bytes();
        SlotData { size: size.max(1) + align.saturating_sub(STACK_ALIGNMENT), align: align.min(STACK_ALIGNMENT), life }
    });
    let function = Function {
        blocks: blocks
            .blocks
            .iter()
            .map(|it| machine::Block { frequency: it.frequency, ..Default::default() })
            .collect(),
        slots: slots.collect(),
        outgoing: facts.outgoing,
        reserved: if has_frame_pointer { unit(RBP) } else { 0 },
        has_frame_pointer,
        has_dynamic_stack: facts.has_dynamic_stack,
        returns_twice: graph.returns_twice,
        ..Function::default()
    };
    let mut selector = Selector {
        backend,
        blocks,
        graph,
        facts,
        convention: Convention::new(backend, &backend.types[callable.signature]),
        function,
        values: index_vec![None; graph.nodes.len()],
        floating: FxHashMap::default(),
        constants: FxHashMap::default(),
        realigned: Vec::new(),
        scratch: None,
        register_area: None,
        origin: Origin::NONE,
        code: Vec::new(),
        reversed: Vec::new(),
        block: Blocks::ENTRY,
        epoch: 0,
    };
    // Value 0 stands in the operands that are made after allocation.
    selector.function.add_value(GENERAL);
    blocks.blocks.indices().rev().for_each(|block| selector.select_block(block));
    Ok(selector.function)
}

fn machine_block(block: BlockId) -> machine::BlockId {
    machine::BlockId::new(block.index())
}

fn class_of(ty: Ty) -> Class {
    match ty {
        Ty::Float(FloatFormat::Binary32 | FloatFormat::Binary64) => FLOAT,
        Ty::Float(FloatFormat::Extended80 | FloatFormat::Binary128) => VECTOR,
        _ => GENERAL,
    }
}

/// The size at which arithmetic on a type is done.
fn operation_size(ty: Ty) -> u8 {
    if ty.bits() > 32 { 8 } else { 4 }
}

/// An instruction whose result overwrites `source`.
fn tied(opcode: Opcode, size: u8, result: Value, source: Value) -> Instruction {
    opcode.sized(size).with(Operand::new(result, Role::TiedDef)).reads(source)
}

fn load_constant(bits: u64) -> Instruction {
    let opcode = match bits as i64 {
        0..=0xffff_ffff => Opcode::MovImm32,
        -0x8000_0000..0 => Opcode::MovImm,
        _ => Opcode::MovImm64,
    };
    opcode.sized(8).immediate(bits as i64)
}

impl Selector<'_> {
    fn select_block(&mut self, id: BlockId) {
        let block = &self.blocks.blocks[id];
        (self.block, self.epoch) = (id, self.facts.exit_epochs[id]);
        self.floating.clear();
        let mut reversed = std::mem::take(&mut self.reversed);
        self.origin = Origin::of_exit(&block.exit);
        let remaining = self.select_exit();
        for &node in block.nodes[..remaining].iter().rev() {
            reversed.extend(self.code.drain(..).rev());
            (self.epoch, self.origin) = (self.facts.places[node].1, Origin::of(node));
            self.select_node(node);
        }
        reversed.extend(self.code.drain(..).rev());
        if id == Blocks::ENTRY {
            self.origin = Origin::NONE;
            self.select_entry();
            reversed.extend(self.code.drain(..).rev());
        }
        reversed.reverse();
        flags::drop_repeated_tests(&mut reversed);
        let parameters = block.parameters.iter().map(|&parameter| self.value(parameter)).collect();
        let block = &mut self.function.blocks[machine_block(id)];
        block.parameters = parameters;
        block.instructions.reserve_exact(reversed.len() + reversed.len() / 2 + 1);
        block.instructions.append(&mut reversed);
        self.reversed = reversed;
    }

    fn select_node(&mut self, node: NodeId) {
        if self.graph[node].state_use() == StateUse::Replaces {
            return self.select_effect(node);
        }
        let op = self.graph[node].op;
        let is_product = matches!(op, Op::Mul | Op::SMulHigh | Op::UMulHigh);
        if matches!(op, Op::SDiv | Op::UDiv | Op::SRem | Op::URem | Op::Routine { .. })
            || (is_product && self.facts.has_partner(node))
        {
            let Some(pair) = self.facts.pair(self.graph, node) else { return };
            let results = pair.map(|member| member.and_then(|member| self.values[member]));
            return match op {
                _ if results == [None; 2] => {}
                Op::Routine { number, .. } => self.select_routine(node, number, results),
                _ if is_product => self.select_whole_product(pair[1].expect("a product has its upper half"), results),
                _ => self.select_division(node, results),
            };
        }
        let Some(result) = self.values[node] else { return };
        let types = [self.ty(node), self.ty(self.graph[node].operands[0])];
        match op {
            Op::Result(_) | Op::Materialize => {}
            Op::Load(_) => self.select_load(self.graph[node].operands[0], self.ty(node), result),
            Op::Select => self.select_choice(node, result),
            Op::Or | Op::Add if self.select_whole_load(node, result).is_some() => {}
            _ if op.is_comparison() => self.select_boolean(node, result),
            _ if op != Op::Bitcast && types.contains(&X87) => self.select_x87(node, result),
            _ if types.iter().any(|ty| ty.is_float()) => self.select_float(node, result),
            _ => self.select_integer(node, result),
        }
    }

    fn ty(&self, node: NodeId) -> Ty {
        self.graph[node].ty
    }

    fn emit(&mut self, instruction: Instruction) {
        self.code.push(Instruction { origin: self.origin, ..instruction });
    }

    fn fresh(&mut self, class: Class) -> Value {
        self.function.add_value(class)
    }

    /// Emits the instruction that `make` builds round a new value, and gives that value.
    fn compute(&mut self, class: Class, make: impl FnOnce(Value) -> Instruction) -> Value {
        let value = self.fresh(class);
        self.emit(make(value));
        value
    }

    /// The leaf that a `Materialize` holds, or else the node itself.
    fn unwrapped(&self, node: NodeId) -> NodeId {
        if self.graph[node].op == Op::Materialize { self.graph[node].operands[0] } else { node }
    }

    /// An integer constant, sign-extended.
    fn constant(&self, node: NodeId) -> Option<i64> {
        match (self.graph[self.unwrapped(node)].op, self.ty(node)) {
            (Op::Const(bits), Ty::Bool) => Some(bits.get() as i64),
            (Op::Const(bits), ty @ (Ty::Int(_) | Ty::Ptr(_))) => Some(ty.signed(bits.get()) as i64),
            _ => None,
        }
    }

    fn immediate(&self, node: NodeId) -> Option<i64> {
        self.constant(node).filter(|&constant| i32::try_from(constant).is_ok())
    }

    /// The operands of a node with this operation, if nothing else uses it and it may be computed here.
    fn sole(&self, node: NodeId, op: Op) -> Option<[NodeId; 2]> {
        let operands = &self.graph[node].operands;
        (self.graph[node].op == op && self.facts.uses[node] == 1 && self.is_nearby(node))
            .then(|| [operands[0], operands[operands.len() - 1]])
    }

    /// Whether computing a node here, and not where it stands, takes it into no loop.
    fn is_nearby(&self, node: NodeId) -> bool {
        let home = self.facts.places[node].0;
        home == self.block || self.blocks.blocks[home].loop_head == self.blocks.blocks[self.block].loop_head
    }

    /// The value of a node, which will now get code if it needs any.
    fn value(&mut self, mut node: NodeId) -> Value {
        while let Some(same) = self.facts.same_register(self.graph, node) {
            node = same;
        }
        if let Some(value) = self.values[node] {
            return value;
        }
        let class = class_of(self.ty(node));
        let leaf = self.unwrapped(node);
        let value = match (self.graph[leaf].op, self.floating.get(&node)) {
            (_, Some(&value)) => return value,
            (Op::Slot(slot), _) if self.is_realigned(slot) => {
                let value = self.fresh(GENERAL);
                self.realigned.push((slot, value));
                value
            }
            (Op::Parameter(_), _) if leaf != node => self.value(leaf),
            (op, _) => match self.recipe(leaf) {
                None => self.fresh(class),
                Some((instruction, is_load)) if leaf != node || matches!(op, Op::Parameter(_)) => {
                    self.function.add_recipe(class, instruction, is_load, machine_block(self.facts.places[node].0))
                }
                Some((instruction, is_load)) => {
                    let value = self.on_demand(class, instruction, is_load);
                    self.floating.insert(node, value);
                    return value;
                }
            },
        };
        self.values[node] = Some(value);
        value
    }

    fn on_demand(&mut self, class: Class, instruction: Instruction, is_load: bool) -> Value {
        self.function.add_recipe(class, instruction, is_load, machine_block(self.block))
    }

    fn integer(&mut self, bits: u64) -> Value {
        self.on_demand(GENERAL, load_constant(bits), false)
    }

    /// A constant of 4, 8 or 16 bytes in an SSE register.
    fn float_constant(&mut self, bits: u128, size: u8) -> Value {
        let (instruction, is_load) = self.load_float_constant(bits, size);
        self.on_demand(if size == 16 { VECTOR } else { FLOAT }, instruction, is_load)
    }

    fn pooled(&mut self, bits: u128, size: u8) -> Memory {
        let number = *self.constants.entry((bits, size)).or_insert_with(|| {
            self.function.constants.push((bits, size));
            self.function.constants.len() as u32 - 1
        });
        Memory::at(Base::Symbol(Symbol::Constant(number)), 0)
    }

    fn load_float_constant(&mut self, bits: u128, size: u8) -> (Instruction, bool) {
        match (bits, size) {
            (0, _) => (Opcode::Xorps.sized(size), false),
            (_, 16) => (Opcode::Movups.sized(size).memory(self.pooled(bits, size)), false),
            _ => (Opcode::Movs.sized(size).memory(self.pooled(bits, size)), true),
        }
    }

    fn is_realigned(&self, slot: SlotId) -> bool {
        self.graph[slot].shape.bytes().1 > STACK_ALIGNMENT
    }

    /// The instruction that makes a node's value from nothing, and whether it is a plain load.
    fn recipe(&mut self, node: NodeId) -> Option<(Instruction, bool)> {
        let ty = self.ty(node);
        match self.graph[node].op {
            Op::Const(bits) if ty.is_float() => {
                Some(self.load_float_constant(bits.get(), ty.bytes().next_power_of_two() as u8))
            }
            Op::Const(bits) => Some((load_constant(bits.get() as u64), false)),
            // The bits above a narrow value may be relied on to be zero.
            Op::Undef if ty.bits() < 64 && !ty.is_float() => Some((load_constant(0), false)),
            Op::Undef => Some((Instruction::new(Kind::Silent), false)),
            Op::Global(global) if !self.backend.is_near(global) => {
                Some((Opcode::Mov.sized(8).memory(Memory::at(Base::Indirect(Symbol::Global(global)), 0)), false))
            }
            Op::Parameter(index) if matches!(self.convention.sources[index as usize], Source::Stack(_)) => {
                let Source::Stack(offset) = self.convention.sources[index as usize] else { return None };
                let load = if class_of(ty) == GENERAL { Opcode::Mov.sized(8) } else { memory::load(ty) };
                Some((load.memory(Memory::at(Base::Incoming, offset as i32)), class_of(ty) != VECTOR))
            }
            _ => self.fixed_address(node).map(|memory| (Opcode::Lea.sized(8).memory(memory), false)),
        }
    }
}
