//! The AArch64 instructions for each node. A shift, an extension or a product may become part of its user.

mod carries;
mod flags;
mod float;
mod integer;
mod operands;
mod vectors;

pub(super) use vectors::VECTOR_UNIT;
use weir_graph::{Builder, NodeId, Op, Signature, Ty, TypeId};

use super::instructions::{Opcode, mask_fields, mode, real};
use super::registers::{CALL_CLOBBERS, FRAME_POINTER, V0, X17};
use super::{Aarch64, abi};
use crate::Backend;
use crate::carries::{Flagged, Sum};
use crate::machine::{Base, Instruction, Kind, Memory, Register, Units, Value};
use crate::risc::{self, Convention, Processor, Risc, SharedOpcode};
use crate::select::{Address, Facts, GENERAL, Question, Switched};

type Selector<'a> = risc::Selector<'a, Aarch64>;

/// The size at which arithmetic on a type is done.
fn operation_size(ty: Ty) -> u8 {
    if ty.bits() > 32 { 8 } else { 4 }
}

fn with_condition(instruction: Instruction, condition: u8) -> Instruction {
    Instruction { condition, ..instruction }
}

impl Processor for Aarch64 {
    const KEEPS_SIGNS: bool = false;
    const FLAGGED: Option<Flagged> = Some(Flagged { least_bits: 32, products: false });
    const CALL_CLOBBERS: Units = CALL_CLOBBERS;
    const ARGUMENTS: [Register; 2] = [Register(0), V0];
    const CALLEE: Register = X17;
    const FRAME_POINTER: Register = FRAME_POINTER;
    const RETURN_ADDRESS: i32 = 1;

    fn word(self) -> u8 {
        8
    }

    fn convention(self, backend: &Backend, signature: &Signature) -> Convention {
        abi::convention(backend, signature)
    }

    fn next_argument(self, backend: &Backend, builder: &mut Builder, list: NodeId, ty: TypeId) -> NodeId {
        abi::next_argument(backend, builder, list, ty)
    }

    fn start_list(selector: &mut Selector, list: Address) {
        let area = *selector.register_area.get_or_insert_with(|| selector.function.add_slot(abi::BANKS[1].end, 16));
        selector.store_address(list, Memory::at(Base::Incoming, selector.isa.own.stack_bytes as i32));
        for (bank, taken) in abi::BANKS.into_iter().zip(selector.isa.own.taken) {
            selector.store_address(list.plus(bank.pointer_member), Memory::at(Base::Slot(area), bank.end as i32));
            let offset = selector.integer((u64::from(abi::REGISTERS - taken) * bank.step).wrapping_neg());
            selector.emit(list.plus(bank.member).on(Opcode::Store.sized(4).reads(offset)));
        }
    }

    fn saved_arguments(selector: &mut Selector) -> Vec<(Register, Ty, Memory)> {
        let Some(area) = selector.register_area else { return Vec::new() };
        let saved = |bank: usize| {
            let (place, ty) = (abi::BANKS[bank], [Ty::Int(64), Ty::Float(weir_graph::FloatFormat::Binary128)][bank]);
            (selector.isa.own.taken[bank]..abi::REGISTERS).map(move |index| {
                let offset = place.end - u64::from(abi::REGISTERS - index) * place.step;
                (Register(Self::ARGUMENTS[bank].0 + index), ty, Memory::at(Base::Slot(area), offset as i32))
            })
        };
        (0..2).flat_map(saved).collect()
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
        opcode.sized(8)
    }

    fn load(self, ty: Ty) -> Instruction {
        if ty.is_float() || ty.is_vector() { Opcode::LoadFloat } else { Opcode::Load }.sized(ty.bytes() as u8)
    }

    fn store(self, ty: Ty) -> Instruction {
        if ty.is_float() || ty.is_vector() { Opcode::StoreFloat } else { Opcode::Store }.sized(ty.bytes() as u8)
    }

    fn prefetch(self, write: bool, locality: u8) -> Option<Instruction> {
        Some(Opcode::Prefetch.sized(8).immediate(16 * i64::from(write) + [1, 4, 2, 0][usize::from(locality.min(3))]))
    }

    fn bulk_move(self) -> (u64, bool) {
        (16, true)
    }

    fn load_float(self, bits: u128, ty: Ty) -> Option<Instruction> {
        let is_it = |&small: &u8| match ty.bytes() {
            4 => u128::from((real(small) as f32).to_bits()) == bits,
            size => size == 8 && u128::from(real(small).to_bits()) == bits,
        };
        match bits {
            // The one operand of a recipe is its definition, so the zero register comes second.
            0 => Some(Instruction { zeros: 2, ..Opcode::FmovIn.sized(8) }),
            _ => (0..=u8::MAX).find(is_it).map(|small| Opcode::FmovImm.sized(ty.bytes() as u8).immediate(small.into())),
        }
    }

    fn address(selector: &mut Selector, node: NodeId, bytes: u64) -> Address {
        selector.address(node, bytes)
    }

    fn extended(selector: &mut Selector, node: NodeId, signed: bool) -> Value {
        selector.extended(node, signed, 8)
    }

    fn compute(selector: &mut Selector, node: NodeId, result: Value) {
        let (op, first) = (selector.graph[node].op, selector.graph[node].operands[0]);
        match op {
            Op::Lanes(op, bits) => selector.select_lanes(node, op, bits, result),
            Op::Select => selector.select_choice(node, result),
            _ if selector.ty(node) == Ty::Bool && selector.select_boolean(node, result).is_some() => {}
            _ if selector.ty(node).is_float() || selector.ty(first).is_float() => selector.select_float(node, result),
            _ => selector.select_integer(node, result),
        }
    }

    fn divide(selector: &mut Selector, node: NodeId, [quotient, remainder]: [Option<Value>; 2]) {
        let (signed, size) =
            (matches!(selector.graph[node].op, Op::SDiv | Op::SRem), operation_size(selector.ty(node)));
        let [dividend, divisor] = [0, 1].map(|it| selector.extended(selector.graph[node].operands[it], signed, size));
        let quotient = quotient.unwrap_or_else(|| selector.fresh(GENERAL));
        selector.emit(
            if signed { Opcode::Sdiv } else { Opcode::Udiv }
                .sized(size)
                .writes(quotient)
                .reads(dividend)
                .reads(divisor),
        );
        if let Some(remainder) = remainder {
            selector.emit(Opcode::Msub.sized(size).writes(remainder).reads(quotient).reads(divisor).reads(dividend));
        }
    }

    fn widths(_: &Risc<Self>, facts: &Facts, graph: &weir_graph::Function, node: NodeId) -> (u8, u8) {
        (facts.width_of(graph, node), 64)
    }

    /// One that would take four instructions is loaded from memory, in two.
    fn load_constant(selector: &mut Selector, bits: u64) -> Instruction {
        let is_dense = (0..64).step_by(16).all(|shift| !matches!((bits >> shift) as u16, 0 | u16::MAX));
        if is_dense && mask_fields(bits, 8).is_none() {
            return Opcode::Load.sized(8).memory(selector.pooled(bits.into(), 8));
        }
        Opcode::Constant.sized(8).immediate(bits as i64)
    }

    fn branch_on(selector: &mut Selector, condition: NodeId) -> Instruction {
        selector.branch_on(condition)
    }

    fn switched(selector: &mut Selector, node: NodeId) -> Switched {
        let value = selector.extended(node, false, operation_size(selector.ty(node)));
        selector.switched_in_halves(node, value)
    }

    fn biased(selector: &mut Selector, Switched { value, size, .. }: Switched, low: i128) -> Value {
        let result = selector.fresh(GENERAL);
        let sum = selector.add_constant(result, value, (low as i64).wrapping_neg(), size);
        selector.emit(sum);
        result
    }

    fn branch_on_case(selector: &mut Selector, switched: Switched, question: Question) -> Instruction {
        selector.branch_on_case(switched, question)
    }

    fn entry(_: &mut Selector, table: Value, index: Value) -> Address {
        Address { mode: mode::LSL, ..Address::indexed(Some(table), index, 8, 0) }
    }

    fn select_sum(selector: &mut Selector, sum: Sum, ty: Ty, result: Value, capture: Option<Value>) {
        selector.select_flagged(sum, ty, result, capture);
    }

    fn sets_flags(instruction: &Instruction) -> bool {
        instruction.kind == Kind::Call || (instruction.kind == Kind::Plain && Opcode::of(instruction).sets_flags())
    }

    fn tidy(code: &mut Vec<Instruction>) {
        flags::drop_repeated_tests(code);
    }
}
