//! The x86-64 instructions for each node. A load may become the memory operand of its user.

mod address;
mod calls;
mod carries;
mod control;
mod flags;
mod float;
mod integer;
mod memory;
mod vectors;
mod x87;

pub(super) use calls::{result_register, stack_piece};
pub(super) use vectors::vector_unit;
use weir_graph::{Diagnostic, FloatFormat, NodeId, Op, Ty};
use weir_scheduling::Blocks;

use super::classify::{Bank, CallShape, Convention, Source, X87};
use super::instructions::{FlagUse, Opcode, flag_use};
use super::registers::{FLOAT, GENERAL, VECTOR, WIDE_VECTOR};
use super::sets::Set;
use crate::Backend;
use crate::carries::{Flagged, Sum};
use crate::machine::{Base, Class, Function, Instruction, Kind, Memory, Operand, Role, Symbol, Value};
use crate::select::{self, Address, Isa, Question, Switched};

struct X86 {
    convention: Convention,
}

type Selector<'a> = select::Selector<'a, X86>;

pub(super) fn select(backend: &Backend, blocks: &Blocks) -> Result<Function, Diagnostic> {
    let graph = &blocks.function;
    let callable = backend.globals[graph.global].callable().expect("a function's symbol is callable");
    let is_quad = |node: &NodeId| graph[*node].ty == Ty::Float(FloatFormat::Binary128);
    // A vector is of that type on its way between memory and a call.
    let only_moves =
        |node: NodeId| matches!(graph[node].op, Op::Load(_) | Op::Store(_) | Op::MachineCall(_) | Op::Result(_));
    let mut nodes = blocks.blocks.iter().flat_map(|block| &block.nodes).filter(|&&node| !only_moves(node));
    if let Some(&node) = nodes.find(|&node| is_quad(node) || graph[*node].operands.iter().any(is_quad)) {
        return Err(Diagnostic {
            at: graph[node].at,
            message: "weir does not support 128-bit floating point on x86_64".into(),
        });
    }
    let isa = X86 { convention: Convention::new(backend, &backend.types[callable.signature]) };
    let outgoing = blocks.blocks.iter().flat_map(|block| &block.nodes).map(|&node| outgoing_bytes(graph, node)).max();
    let mut function = select::select(isa, backend, blocks, outgoing.unwrap_or(0))?;
    if backend.target.features.x86.has(Set::Avx2) {
        super::avx::untie(&mut function);
    }
    Ok(function)
}

fn outgoing_bytes(graph: &weir_graph::Function, node: NodeId) -> u64 {
    let operands = &graph[node].operands;
    match graph[node].op {
        Op::Routine { .. } if graph[operands[0]].ty.is_float() => 16,
        Op::MachineCall(shape) => {
            let end = |piece: &[NodeId]| {
                let (offset, size) = stack_piece(graph, piece);
                offset + size.max(graph[piece[2]].ty.bytes())
            };
            operands[1 + usize::from(CallShape::of(shape).register_pieces)..].chunks(3).map(end).max().unwrap_or(0)
        }
        _ => 0,
    }
}

fn class_of(ty: Ty) -> Class {
    match ty {
        Ty::Float(FloatFormat::Binary32 | FloatFormat::Binary64) => FLOAT,
        Ty::Float(FloatFormat::Extended80 | FloatFormat::Binary128) | Ty::Vector(..=16) => VECTOR,
        Ty::Vector(_) => WIDE_VECTOR,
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

impl Isa for X86 {
    const SHOWS_FRAMES: bool = true;

    const FLAGGED: Option<Flagged> = Some(Flagged { least_bits: 8, products: true });

    fn class_of(&self, ty: Ty) -> Class {
        class_of(ty)
    }

    fn address_of(&self, memory: Memory) -> Instruction {
        Opcode::Lea.sized(8).memory(memory)
    }

    fn load_constant(_: &mut Selector, bits: u64) -> Instruction {
        load_constant(bits)
    }

    fn recipe(selector: &mut Selector, node: NodeId) -> Option<(Instruction, bool)> {
        selector.recipe(node)
    }

    fn select_effect(selector: &mut Selector, node: NodeId) {
        selector.select_effect(node);
    }

    fn select_value(selector: &mut Selector, node: NodeId, result: Value) {
        let (op, first) = (selector.graph[node].op, selector.graph[node].operands[0]);
        let types = [selector.ty(node), selector.ty(first)];
        match op {
            Op::Load(_) => selector.select_load(first, types[0], result),
            Op::Lanes(op, bits) => selector.select_lanes(node, op, bits, result),
            Op::Select => selector.select_choice(node, result),
            Op::Or | Op::Add if selector.select_whole_load(node, result).is_some() => {}
            _ if op.is_comparison() || selector.is_costly_check(node) => selector.select_boolean(node, result),
            _ if op != Op::Bitcast && types.contains(&X87) => selector.select_x87(node, result),
            _ if types.iter().any(|ty| ty.is_float()) => selector.select_float(node, result),
            _ => selector.select_integer(node, result),
        }
    }

    fn select_pair(selector: &mut Selector, node: NodeId, pair: [Option<NodeId>; 2], results: [Option<Value>; 2]) {
        match selector.graph[node].op {
            Op::Routine { number, .. } => selector.select_routine(node, number, results),
            Op::SDiv | Op::UDiv | Op::SRem | Op::URem => selector.select_division(node, results),
            _ => selector.select_whole_product(pair[1].expect("a product has its upper half"), results),
        }
    }

    fn select_sum(selector: &mut Selector, sum: Sum, ty: Ty, result: Value, capture: Option<Value>) {
        selector.select_flagged(sum, ty, result, capture);
    }

    fn sets_flags(instruction: &Instruction) -> bool {
        matches!(flag_use(instruction), FlagUse::Sets | FlagUse::Both)
    }

    fn select_entry(selector: &mut Selector) {
        selector.select_entry();
    }

    fn select_return(selector: &mut Selector, results: &[NodeId]) -> Option<usize> {
        let position = selector.tail_call(results);
        match position.map(|position| selector.blocks.blocks[selector.block].nodes[position]) {
            Some(call) => {
                selector.epoch = selector.facts.places[call].1;
                selector.select_call(call, true);
            }
            None => selector.select_return(results),
        }
        position
    }

    fn select_tail_call(selector: &mut Selector, call: NodeId) -> Result<(), &'static str> {
        let Op::MachineCall(shape) = selector.graph[call].op else { panic!("only a call can be a tail call") };
        match CallShape::of(shape) {
            _ if outgoing_bytes(selector.graph, call) > 0 => return Err("it has arguments on the stack"),
            shape if shape.results.contains(&Some(Bank::X87)) => return Err("it returns a 'long double'"),
            _ => selector.select_call(call, true),
        }
        Ok(())
    }

    fn branch_on(selector: &mut Selector, condition: NodeId) -> Instruction {
        flags::conditional(Instruction::new(Kind::Branch), selector.test(condition))
    }

    fn switched(selector: &mut Selector, node: NodeId) -> Switched {
        let value = selector.extended(node, false, operation_size(selector.ty(node)));
        selector.switched_in_halves(node, value)
    }

    fn biased(selector: &mut Selector, switched: Switched, low: i128) -> Value {
        selector.subtract_case(switched, low)
    }

    fn branch_on_case(selector: &mut Selector, switched: Switched, question: Question) -> Instruction {
        flags::conditional(Instruction::new(Kind::Branch), selector.test_case(switched, question))
    }

    fn jump_through(_: &mut Selector, table: Value, index: Value) -> Instruction {
        Address::indexed(Some(table), index, 8, 0).on(Opcode::JmpIndirect.sized(8))
    }

    fn tidy(code: &mut Vec<Instruction>) {
        flags::drop_repeated_tests(code);
    }
}

impl Selector<'_> {
    fn has(&self, set: Set) -> bool {
        self.backend.target.features.x86.has(set)
    }

    fn immediate(&self, node: NodeId) -> Option<i64> {
        self.constant(node).filter(|&constant| i32::try_from(constant).is_ok())
    }

    /// A constant of 4, 8 or 16 bytes in an SSE register.
    fn float_constant(&mut self, bits: u128, size: u8) -> Value {
        let (instruction, is_load) = self.load_float_constant(bits, size);
        self.on_demand(if size == 16 { VECTOR } else { FLOAT }, instruction, is_load)
    }

    fn load_float_constant(&mut self, bits: u128, size: u8) -> (Instruction, bool) {
        match (bits, size) {
            (0, _) => (Opcode::Xorps.sized(size), false),
            (_, 16) => (Opcode::Movups.sized(size).memory(self.pooled(bits, size)), false),
            _ => (Opcode::Movs.sized(size).memory(self.pooled(bits, size)), true),
        }
    }

    /// The instruction that makes a node's value from nothing, and whether it is a plain load.
    fn recipe(&mut self, node: NodeId) -> Option<(Instruction, bool)> {
        let ty = self.ty(node);
        match self.graph[node].op {
            Op::Const(bits) if ty.is_float() => {
                Some(self.load_float_constant(bits.get(), ty.bytes().next_power_of_two() as u8))
            }
            Op::Const(bits) if ty.is_vector() => Some(self.load_vector_constant(bits.get(), ty)),
            Op::Undef if ty.is_vector() => Some((Instruction::new(Kind::Silent), false)),
            Op::Const(bits) => Some((load_constant(bits.get() as u64), false)),
            // The bits above a narrow value may be relied on to be zero.
            Op::Undef if ty.bits() < 64 && !ty.is_float() => Some((load_constant(0), false)),
            Op::Undef => Some((Instruction::new(Kind::Silent), false)),
            Op::Global(global) if !self.backend.is_near(global) => {
                Some((Opcode::Mov.sized(8).memory(Memory::at(Base::Indirect(Symbol::Global(global)), 0)), false))
            }
            Op::Parameter(index) if matches!(self.isa.convention.sources[index as usize], Source::Stack(_)) => {
                let Source::Stack(offset) = self.isa.convention.sources[index as usize] else { return None };
                let load = if class_of(ty) == GENERAL { Opcode::Mov.sized(8) } else { memory::load(ty) };
                Some((load.memory(Memory::at(Base::Incoming, offset as i32)), class_of(ty) != VECTOR))
            }
            _ => self.fixed_address(node).map(|memory| (Opcode::Lea.sized(8).memory(memory), false)),
        }
    }
}
