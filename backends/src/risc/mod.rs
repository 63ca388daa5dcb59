//! What AArch64 and RISC-V share: load-store machines with 32 registers a bank, one of which reads as zero.
//!
//! Their conventions differ only in where each piece goes, so a target gives a [`Convention`], and the lowering, the
//! calls and the effects follow from it here. Selection may use any constant, offset and symbol. The target's `finish`
//! expands what no single instruction holds, through a register that is never allocated.

mod calls;
mod convention;
mod effects;
mod finish;
pub(crate) mod interpreted;
mod lower;

pub(crate) use convention::{Convention, Passing, Piece, Place, word_parts};
pub(crate) use finish::{expand_block, moved, physical, through_upper};
pub(crate) use lower::{lower, lower_va_args};
use rustc_hash::FxHashMap;
use weir_graph::{Builder, Diagnostic, FloatFormat, NodeId, Op, Signature, SignatureId, Ty, TypeId};
use weir_scheduling::Blocks;

use crate::Backend;
use crate::carries::{Flagged, Sum};
use crate::machine::{Base, Class, Function, Instruction, Kind, Memory, Register, Slot, Symbol, Units, Value};
use crate::select::{self, Address, Facts, GENERAL, Isa, Question, Switched};

/// A `float` or a `double`, and all 16 bytes of a vector register.
pub(crate) const FLOAT: Class = Class(1);
pub(crate) const VECTOR: Class = Class(2);

/// In the condition of a load or store: it must stay one access of its own.
pub(crate) const VOLATILE: u8 = 0x80;

/// Offsets stay below this, so that a symbol stays within reach and a slot's place can be added.
const MAX_OFFSET: i64 = 1 << 20;

/// Instructions that both machines have, at the size of a word.
#[derive(Clone, Copy)]
pub(crate) enum SharedOpcode {
    /// Gives the address of its memory.
    Address,
    Subtract,
    Multiply,
    And,
    /// Copies its one operand to the stack pointer.
    SetStack,
    /// This and the next go to the symbol of their memory, and the two after them to their last operand.
    Call,
    TailCall,
    CallIndirect,
    JumpIndirect,
    Return,
    Trap,
}

pub(crate) type Selector<'a, P> = select::Selector<'a, Risc<P>>;

/// What differs between the machines. The functions from `widths` on are those of [`Isa`].
pub(crate) trait Processor: Copy + 'static {
    const KEEPS_SIGNS: bool;
    const FLAGGED: Option<Flagged> = None;
    const CALL_CLOBBERS: Units;
    /// The first register for arguments and for results: of integers, and of floating values. The others follow it.
    const ARGUMENTS: [Register; 2];
    /// Holds the address for an indirect call: it carries no argument, and no epilogue restores it.
    const CALLEE: Register;
    const FRAME_POINTER: Register;
    /// Where the return address is saved, in words from the frame pointer.
    const RETURN_ADDRESS: i32;

    /// In bytes.
    fn word(self) -> u8;

    fn convention(self, backend: &Backend, signature: &Signature) -> Convention;

    /// Steps a `va_list` over an argument that has bytes, and gives the argument's address.
    fn next_argument(self, backend: &Backend, builder: &mut Builder, list: NodeId, ty: TypeId) -> NodeId;

    fn start_list(selector: &mut Selector<Self>, list: Address);

    /// The registers that a variadic function saves for its `va_list`, each with a type that fills it and its place.
    fn saved_arguments(selector: &mut Selector<Self>) -> Vec<(Register, Ty, Memory)>;

    fn shared(self, instruction: SharedOpcode) -> Instruction;

    fn load(self, ty: Ty) -> Instruction;

    fn store(self, ty: Ty) -> Instruction;

    fn prefetch(self, _write: bool, _locality: u8) -> Option<Instruction> {
        None
    }

    /// The most bytes that one move of a copy takes, and whether an access may be less aligned than its size.
    fn bulk_move(self) -> (u64, bool);

    /// `None` if the constant is best loaded from memory.
    fn load_float(self, bits: u128, ty: Ty) -> Option<Instruction>;

    /// For an access of so many bytes.
    fn address(selector: &mut Selector<Self>, node: NodeId, bytes: u64) -> Address;

    /// A node's value, extended to a word.
    fn extended(selector: &mut Selector<Self>, node: NodeId, signed: bool) -> Value;

    /// Any pure node but a load, a division and a routine.
    fn compute(selector: &mut Selector<Self>, node: NodeId, result: Value);

    /// `results` are the quotient and the remainder.
    fn divide(selector: &mut Selector<Self>, node: NodeId, results: [Option<Value>; 2]);

    fn widths(isa: &Risc<Self>, facts: &Facts, graph: &weir_graph::Function, node: NodeId) -> (u8, u8);

    fn load_constant(selector: &mut Selector<Self>, bits: u64) -> Instruction;

    fn branch_on(selector: &mut Selector<Self>, condition: NodeId) -> Instruction;

    fn switched(selector: &mut Selector<Self>, node: NodeId) -> Switched;

    fn biased(selector: &mut Selector<Self>, switched: Switched, low: i128) -> Value;

    fn branch_on_case(selector: &mut Selector<Self>, switched: Switched, question: Question) -> Instruction;

    /// The address of the entry of a table of words.
    fn entry(selector: &mut Selector<Self>, table: Value, index: Value) -> Address;

    /// A machine without flags is never asked.
    fn select_sum(_: &mut Selector<Self>, _: Sum, _: Ty, _result: Value, _capture: Option<Value>) {
        panic!("the machine has no flags");
    }

    fn sets_flags(_: &Instruction) -> bool {
        false
    }

    fn tidy(_code: &mut Vec<Instruction>) {}
}

/// A machine, with the conventions of one function and of its calls.
pub(crate) struct Risc<P> {
    pub processor: P,
    pub own: Convention,
    parameters: Vec<Piece>,
    /// By the number of a `MachineCall`, which is that of its signature.
    calls: FxHashMap<u32, Convention>,
}

pub(crate) fn select<P: Processor>(processor: P, backend: &Backend, blocks: &Blocks) -> Result<Function, Diagnostic> {
    let (graph, mut calls) = (&blocks.function, FxHashMap::default());
    for &node in blocks.blocks.iter().flat_map(|block| &block.nodes) {
        if let Op::MachineCall(number) = graph[node].op {
            calls.entry(number).or_insert_with(|| convention_of_call(processor, backend, number));
        }
    }
    let own = processor.convention(backend, signature_of(backend, graph));
    let outgoing = calls.values().map(|it: &Convention| it.stack_bytes).max().unwrap_or(0);
    select::select(Risc { processor, parameters: own.pieces().collect(), own, calls }, backend, blocks, outgoing)
}

fn signature_of<'a>(backend: &Backend<'a>, function: &weir_graph::Function) -> &'a Signature {
    &backend.types[backend.globals[function.global].callable().expect("a function's symbol is callable").signature]
}

fn convention_of_call(processor: impl Processor, backend: &Backend, number: u32) -> Convention {
    processor.convention(backend, &backend.types[SignatureId::new(number as usize)])
}

impl<P> Risc<P> {
    /// Whether the convention has extended a parameter or a call's result to a word, and if so, whether by its sign.
    pub fn arrives_extended(&self, graph: &weir_graph::Function, node: NodeId) -> Option<bool> {
        match graph[node].op {
            Op::Parameter(index) => self.parameters[index as usize].extension,
            Op::Result(index) => match graph[graph[node].operands[0]].op {
                Op::MachineCall(number) => self.calls[&number].results()[index as usize].extension,
                _ => None,
            },
            _ => None,
        }
    }
}

pub(crate) fn class_of(ty: Ty) -> Class {
    match ty {
        Ty::Float(FloatFormat::Binary32 | FloatFormat::Binary64) => FLOAT,
        Ty::Float(FloatFormat::Extended80 | FloatFormat::Binary128) | Ty::Vector(_) => VECTOR,
        _ => GENERAL,
    }
}

impl<P: Processor> Isa for Risc<P> {
    const KEEPS_SIGNS: bool = P::KEEPS_SIGNS;
    const HOISTS_CONSTANTS: bool = true;
    const FLAGGED: Option<Flagged> = P::FLAGGED;

    fn class_of(&self, ty: Ty) -> Class {
        class_of(ty)
    }

    fn widths(&self, facts: &Facts, graph: &weir_graph::Function, node: NodeId) -> (u8, u8) {
        P::widths(self, facts, graph, node)
    }

    fn address_of(&self, memory: Memory) -> Instruction {
        self.processor.shared(SharedOpcode::Address).memory(memory)
    }

    fn load_constant(selector: &mut Selector<P>, bits: u64) -> Instruction {
        P::load_constant(selector, bits)
    }

    fn recipe(selector: &mut Selector<P>, node: NodeId) -> Option<(Instruction, bool)> {
        let (ty, processor) = (selector.ty(node), selector.isa.processor);
        let instruction = match selector.graph[node].op {
            Op::Const(bits) if ty.is_float() || ty.is_vector() => processor
                .load_float(bits.get(), ty)
                .unwrap_or_else(|| processor.load(ty).memory(selector.pooled(bits.get(), ty.bytes() as u8))),
            Op::Const(_) if P::KEEPS_SIGNS => P::load_constant(selector, selector.constant(node)? as u64),
            Op::Const(bits) => P::load_constant(selector, bits.get() as u64),
            // The bits above a narrow value may be relied on to be zero.
            Op::Undef if ty.bits() < selector.word().bits() && class_of(ty) == GENERAL => P::load_constant(selector, 0),
            Op::Undef => Instruction::new(Kind::Silent),
            Op::Global(global) if !selector.backend.is_near(global) => {
                processor.load(selector.word()).memory(Memory::at(Base::Indirect(Symbol::Global(global)), 0))
            }
            Op::Parameter(index) => {
                let Place::Stack(offset) = selector.isa.parameters[index as usize].place else { return None };
                processor
                    .load(if ty.is_float() { ty } else { selector.word() })
                    .memory(Memory::at(Base::Incoming, offset as i32))
            }
            _ => {
                let (base, offset) = selector.displaced(node, true, &|_| true);
                selector.isa.address_of(selector.leaf_address(base, offset)?)
            }
        };
        Some((instruction, false))
    }

    fn select_effect(selector: &mut Selector<P>, node: NodeId) {
        selector.select_effect(node);
    }

    fn select_value(selector: &mut Selector<P>, node: NodeId, result: Value) {
        match selector.graph[node].op {
            Op::Load(_) => selector.load_into(result, selector.graph[node].operands[0], selector.ty(node), 0),
            Op::IsConstant => {
                let zero = P::load_constant(selector, 0);
                selector.emit(zero.writes(result));
            }
            _ => P::compute(selector, node, result),
        }
    }

    fn select_pair(selector: &mut Selector<P>, node: NodeId, pair: [Option<NodeId>; 2], results: [Option<Value>; 2]) {
        match selector.graph[node].op {
            Op::Routine { number, word, .. } => selector.select_routine(node, number, word & !1, results),
            Op::SDiv | Op::UDiv | Op::SRem | Op::URem => P::divide(selector, node, results),
            _ => {
                let wanted = pair.into_iter().zip(results).filter_map(|(node, result)| node.zip(result));
                wanted.for_each(|(node, result)| P::compute(selector, node, result));
            }
        }
    }

    fn select_sum(selector: &mut Selector<P>, sum: Sum, ty: Ty, result: Value, capture: Option<Value>) {
        P::select_sum(selector, sum, ty, result, capture);
    }

    fn sets_flags(instruction: &Instruction) -> bool {
        P::sets_flags(instruction)
    }

    fn select_entry(selector: &mut Selector<P>) {
        selector.select_entry();
    }

    fn select_return(selector: &mut Selector<P>, results: &[NodeId]) -> Option<usize> {
        selector.select_return(results)
    }

    fn select_tail_call(selector: &mut Selector<P>, call: NodeId) -> Result<(), &'static str> {
        let Op::MachineCall(number) = selector.graph[call].op else { panic!("only a call can be a tail call") };
        if selector.isa.calls[&number].stack_bytes > 0 {
            return Err("it has arguments on the stack");
        }
        selector.select_call(call, true);
        Ok(())
    }

    fn branch_on(selector: &mut Selector<P>, condition: NodeId) -> Instruction {
        P::branch_on(selector, condition)
    }

    fn switched(selector: &mut Selector<P>, node: NodeId) -> Switched {
        P::switched(selector, node)
    }

    fn biased(selector: &mut Selector<P>, switched: Switched, low: i128) -> Value {
        P::biased(selector, switched, low)
    }

    fn branch_on_case(selector: &mut Selector<P>, switched: Switched, question: Question) -> Instruction {
        P::branch_on_case(selector, switched, question)
    }

    fn jump_through(selector: &mut Selector<P>, table: Value, index: Value) -> Instruction {
        let (entry, processor) = (P::entry(selector, table, index), selector.isa.processor);
        let load = processor.load(selector.word());
        let target = selector.compute(GENERAL, |it| entry.on(load.writes(it)));
        processor.shared(SharedOpcode::JumpIndirect).reads(target)
    }

    fn promoted(selector: &mut Selector<P>, node: NodeId, signed: bool) -> Value {
        match selector.ty(node) {
            Ty::Int(bits) if P::KEEPS_SIGNS && bits < 8 * selector.isa.processor.word() => {
                P::extended(selector, node, signed || bits == 32)
            }
            _ => selector.value_here(node),
        }
    }

    fn tidy(code: &mut Vec<Instruction>) {
        P::tidy(code);
    }
}

impl<P: Processor> Selector<'_, P> {
    pub(crate) fn word(&self) -> Ty {
        Ty::Int(8 * self.isa.processor.word())
    }

    /// `None` stands for the zero register.
    pub(crate) fn source(&mut self, node: NodeId) -> Option<Value> {
        (self.constant(node) != Some(0)).then(|| self.value(node))
    }

    /// Takes constant offsets off an address while their sum `fits`. With `is_root`, the node is the one being selected.
    pub(crate) fn displaced(&self, mut node: NodeId, mut is_root: bool, fits: &dyn Fn(i64) -> bool) -> (NodeId, i64) {
        let mut offset = 0i64;
        for _ in 0..6 {
            let (Op::PtrAdd, &[base, addend]) = (self.graph[node].op, &self.graph[node].operands[..]) else { break };
            let sum = self.constant(addend).and_then(|more| more.checked_add(offset));
            let Some(sum) = sum.filter(|sum| (-MAX_OFFSET..MAX_OFFSET).contains(sum)) else { break };
            // Looking through the next value of a loop's pointer would keep the old one alive beside it.
            let is_leaf = self.leaf_address(base, sum).is_some();
            if !is_leaf && (!fits(sum) || (!is_root && self.facts.is_carried[node])) {
                break;
            }
            (node, offset, is_root) = (base, sum, false);
        }
        (node, offset)
    }

    /// An address within a leaf, if that needs no value.
    pub(crate) fn leaf_address(&self, node: NodeId, offset: i64) -> Option<Memory> {
        let base = match self.graph[node].op {
            Op::Slot(slot) if !self.is_realigned(slot) => Base::Slot(Slot::new(slot.index())),
            Op::Global(global) if self.backend.is_near(global) => Base::Symbol(Symbol::Global(global)),
            _ => return None,
        };
        Some(Memory::at(base, offset as i32))
    }

    /// A base and an offset. A symbol stands for itself if `takes_symbol`, unless a register holds it round this loop.
    pub(crate) fn based(&mut self, base: NodeId, offset: i64, takes_symbol: bool) -> Address {
        match self.leaf_address(base, offset) {
            Some(memory @ Memory { base: Base::Slot(_), .. }) => Address::fixed(memory),
            Some(memory) if takes_symbol && !self.hoists_constants() => Address::fixed(memory),
            _ => Address::based(self.value(base), offset as i32),
        }
    }
}
