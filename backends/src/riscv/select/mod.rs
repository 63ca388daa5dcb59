//! The RISC-V instructions for each node.
//!
//! A comparison reads whole registers, so [`widths`] follows which values are extended, by zeros or by their sign.

mod conditions;
mod float;
mod integer;
mod widths;

use weir_graph::{Builder, NodeId, Op, Signature, Ty, TypeId};

use super::instructions::{Opcode, is_immediate};
use super::registers::{A0, CALL_CLOBBERS, FA0, S0, T1};
use super::{RiscV, abi, finish};
use crate::Backend;
use crate::machine::{Base, Instruction, Memory, NO_VALUE, Operand, Register, Role, Units, Value};
use crate::risc::{self, Convention, Processor, Risc, SharedOpcode};
use crate::select::{Address, Facts, GENERAL, Question, Switched};

type Selector<'a> = risc::Selector<'a, RiscV>;

/// A constant that takes more instructions is loaded from memory.
const MAX_STEPS: usize = 3;

/// An instruction whose result is still to be named, by [`Selector::put`] or [`Selector::made`]. It is shorter if that
/// has the register of a source. `None` is the zero register.
fn binary(opcode: Opcode, left: impl Into<Option<Value>>, right: impl Into<Option<Value>>) -> Instruction {
    let (left, right) = (left.into(), right.into());
    let role = if left.and(right).is_some() { Role::LooseDef } else { Role::Def };
    let commutes =
        role == Role::LooseDef && matches!(opcode, Opcode::Add | Opcode::Addw | Opcode::And | Opcode::Or | Opcode::Xor);
    Instruction {
        commutes,
        ..opcode.plain().with(Operand::new(NO_VALUE, role)).reads_or_zero(left).reads_or_zero(right)
    }
}

fn with_immediate(opcode: Opcode, source: Value, immediate: i64) -> Instruction {
    opcode.plain().with(Operand::new(NO_VALUE, Role::LooseDef)).reads(source).immediate(immediate)
}

impl Selector<'_> {
    fn put(&mut self, result: Value, mut instruction: Instruction) {
        instruction.operands[0].value = result;
        self.emit(instruction);
    }

    fn made(&mut self, instruction: Instruction) -> Value {
        let result = self.fresh(GENERAL);
        self.put(result, instruction);
        result
    }

    /// The width of a register.
    fn bits(&self) -> u32 {
        self.word().bits()
    }

    fn small(&self, node: NodeId) -> Option<i64> {
        self.constant(node).filter(|&it| is_immediate(it))
    }
}

impl Processor for RiscV {
    const KEEPS_SIGNS: bool = true;
    const CALL_CLOBBERS: Units = CALL_CLOBBERS;
    const ARGUMENTS: [Register; 2] = [A0, FA0];
    const CALLEE: Register = T1;
    const FRAME_POINTER: Register = S0;
    const RETURN_ADDRESS: i32 = -1;

    fn word(self) -> u8 {
        self.word
    }

    fn convention(self, backend: &Backend, signature: &Signature) -> Convention {
        abi::convention(self, backend, signature)
    }

    fn next_argument(self, backend: &Backend, builder: &mut Builder, list: NodeId, ty: TypeId) -> NodeId {
        abi::next_argument(self, backend, builder, list, ty)
    }

    fn start_list(selector: &mut Selector, list: Address) {
        let Convention { taken, stack_bytes, .. } = selector.isa.own;
        selector.function.homes = ((abi::REGISTERS - taken[0]) * selector.isa.processor.word).into();
        selector.store_address(list, Memory::at(Base::Incoming, stack_bytes as i32 - selector.function.homes as i32));
    }

    fn saved_arguments(selector: &mut Selector) -> Vec<(Register, Ty, Memory)> {
        let word = selector.isa.processor.word;
        let saved = |nth: u8| {
            (Register(A0.0 + abi::REGISTERS - nth), selector.word(), Memory::at(Base::Incoming, -i32::from(nth * word)))
        };
        (1..=selector.function.homes as u8 / word).rev().map(saved).collect()
    }

    fn shared(self, instruction: SharedOpcode) -> Instruction {
        let opcode = match instruction {
            SharedOpcode::Address => Opcode::Address,
            SharedOpcode::Subtract => Opcode::Sub,
            SharedOpcode::Multiply => Opcode::Mul,
            SharedOpcode::And => Opcode::And,
            SharedOpcode::SetStack => Opcode::SetStack,
            SharedOpcode::Call => Opcode::Call,
            SharedOpcode::TailCall => Opcode::TailCall,
            SharedOpcode::CallIndirect => Opcode::CallIndirect,
            SharedOpcode::JumpIndirect => Opcode::JumpIndirect,
            SharedOpcode::Return => Opcode::Return,
            SharedOpcode::Trap => Opcode::Trap,
        };
        opcode.plain()
    }

    fn load(self, ty: Ty) -> Instruction {
        let float = if ty.bytes() == 8 { Opcode::Fld } else { Opcode::Flw };
        if ty.is_float() { float } else { Opcode::load(ty.bytes(), ty.bytes() >= 4) }.plain()
    }

    fn store(self, ty: Ty) -> Instruction {
        let float = if ty.bytes() == 8 { Opcode::Fsd } else { Opcode::Fsw };
        if ty.is_float() { float } else { Opcode::store(ty.bytes()) }.plain()
    }

    fn bulk_move(self) -> (u64, bool) {
        (self.word.into(), self.takes_unaligned())
    }

    fn load_float(self, bits: u128, ty: Ty) -> Option<Instruction> {
        // The one operand of a recipe is its definition, so the zero register comes second.
        (bits == 0)
            .then(|| Instruction { zeros: 2, ..if ty.bytes() == 8 { Opcode::FmvDX } else { Opcode::FmvWX }.plain() })
    }

    fn address(selector: &mut Selector, node: NodeId, _bytes: u64) -> Address {
        // A far offset takes two more instructions, which is no more than a sum that nothing else needs.
        let is_private = selector.sole(node, Op::PtrAdd).is_some();
        let (base, offset) = selector.displaced(node, false, &|offset| is_private || is_immediate(offset));
        selector.with_constant_term(base, offset).unwrap_or_else(|| selector.based(base, offset, true))
    }

    fn extended(selector: &mut Selector, node: NodeId, signed: bool) -> Value {
        selector.extended(node, signed)
    }

    fn compute(selector: &mut Selector, node: NodeId, result: Value) {
        let (op, first) = (selector.graph[node].op, selector.graph[node].operands[0]);
        let instruction = match op {
            Op::Select => selector.choice(node),
            _ if op.is_comparison() || (op == Op::Not && selector.ty(node) == Ty::Bool) => selector.truth(node),
            _ if selector.ty(node).is_float() || selector.ty(first).is_float() => selector.float(node),
            _ => selector.arithmetic(node),
        };
        selector.put(result, instruction);
    }

    fn divide(selector: &mut Selector, node: NodeId, results: [Option<Value>; 2]) {
        let signed = matches!(selector.graph[node].op, Op::SDiv | Op::SRem);
        let is_word = selector.ty(node).bits() == 32 && selector.bits() == 64;
        let operands = [0, 1].map(|index| selector.graph[node].operands[index]);
        let operands = operands.map(|it| if is_word { selector.value(it) } else { selector.extended(it, signed) });
        for (opcode, result) in
            if signed { [Opcode::Div, Opcode::Rem] } else { [Opcode::Divu, Opcode::Remu] }.into_iter().zip(results)
        {
            let opcode = if is_word { opcode.on_word() } else { opcode };
            result.into_iter().for_each(|result| selector.put(result, binary(opcode, operands[0], operands[1])));
        }
    }

    fn widths(isa: &Risc<Self>, facts: &Facts, graph: &weir_graph::Function, node: NodeId) -> (u8, u8) {
        widths::of(isa, facts, graph, node)
    }

    fn load_constant(selector: &mut Selector, bits: u64) -> Instruction {
        match finish::steps(selector.isa.processor, bits as i64).len() > MAX_STEPS {
            true => Opcode::Ld.plain().memory(selector.pooled(bits.into(), 8)),
            false => Opcode::Constant.plain().immediate(bits as i64),
        }
    }

    fn branch_on(selector: &mut Selector, condition: NodeId) -> Instruction {
        selector.branch_on(condition)
    }

    fn switched(selector: &mut Selector, node: NodeId) -> Switched {
        let (bits, width) = (selector.ty(node).bits(), u32::from(selector.facts.width[node]));
        let unsigned_bits =
            Some(width.min(bits)).filter(|&known| known < selector.bits() && (known < 32 || width <= bits));
        let value = selector.extended(node, unsigned_bits.is_none());
        Switched { value, size: selector.isa.processor.word, unsigned_bits, is_whole: true }
    }

    fn biased(selector: &mut Selector, switched: Switched, low: i128) -> Value {
        let sum = selector.add_constant(Opcode::Add, switched.value, (low as i64).wrapping_neg());
        selector.made(sum)
    }

    fn branch_on_case(selector: &mut Selector, switched: Switched, question: Question) -> Instruction {
        selector.branch_on_case(switched.value, question)
    }

    fn entry(selector: &mut Selector, table: Value, index: Value) -> Address {
        let offset = selector.made(with_immediate(Opcode::Slli, index, selector.isa.processor.word.ilog2().into()));
        Address::based(selector.made(binary(Opcode::Add, offset, table)), 0)
    }
}
