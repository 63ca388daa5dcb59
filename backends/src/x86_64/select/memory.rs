//! Loads, stores, copies and the other effects.

use weir_graph::{Flags, NodeId, Op, Ty};
use weir_scheduling::Routine;

use super::integer::arithmetic_forms;
use super::{Selector, class_of, tied};
use crate::machine::{Base, Instruction, Kind, Memory, Operand, Role, Value};
use crate::select::{Address, STACK_ALIGNMENT};
use crate::x86_64::classify::X87;
use crate::x86_64::instructions::Opcode;
use crate::x86_64::registers::{FLOAT, GENERAL, RBP, VECTOR, WIDE_VECTOR};

const SIXTEEN_BYTES: Ty = Ty::Float(weir_graph::FloatFormat::Binary128);

/// The most bytes that are copied or filled by plain moves: for speed, for size, and all read before any is written.
const MAX_INLINE: u64 = 192;
const MAX_SMALL_INLINE: u64 = 32;
const MAX_OVERLAPPING: u64 = 64;

/// The instruction that loads a type, clearing the rest of the register.
pub(super) fn load(ty: Ty) -> Instruction {
    let opcode = match (class_of(ty), ty.bytes()) {
        (VECTOR | WIDE_VECTOR, 9..) => Opcode::Movups,
        (FLOAT | VECTOR, _) => Opcode::Movs,
        (_, 1) => Opcode::MovzxByte,
        (_, 2) => Opcode::MovzxWord,
        _ => Opcode::Mov,
    };
    opcode.sized(ty.bytes().max(4) as u8)
}

pub(super) fn store(ty: Ty) -> Instruction {
    let opcode = match class_of(ty) {
        VECTOR | WIDE_VECTOR if ty.bytes() > 8 => Opcode::MovupsTo,
        FLOAT | VECTOR => Opcode::MovsTo,
        _ => Opcode::MovTo,
    };
    opcode.sized(ty.bytes() as u8)
}

/// Offsets and types of moves that cover so many bytes. The last may overlap the one before it.
fn chunks(size: u64) -> impl Iterator<Item = (u64, Ty)> {
    let step = size.checked_ilog2().map_or(1, |log| (1 << log).min(16));
    (0..size).step_by(step as usize).map(move |offset| {
        let bytes = (size - offset).next_power_of_two().min(step);
        (offset.min(size - bytes), if bytes == 16 { SIXTEEN_BYTES } else { Ty::Int(8 * bytes as u8) })
    })
}

impl Selector<'_> {
    pub(super) fn select_effect(&mut self, id: NodeId) {
        let (node, operands) = (&self.graph[id], &self.graph[id].operands);
        match node.op {
            Op::Store(_) => self.select_store(operands[0], operands[1], node.flags.contains(Flags::VOLATILE)),
            Op::Load(_) => {
                let ty = self.facts.results.get(&(id, 0)).map_or(Ty::Int(8), |&result| self.ty(result));
                let result = self.result_of(id, 0).unwrap_or_else(|| self.fresh(class_of(ty)));
                self.select_load(operands[0], ty, result);
            }
            Op::MaskedLoad(bits) | Op::MaskedStore(bits) => self.select_masked(id, bits),
            Op::Copy => self.select_copy(id),
            Op::Fill => self.select_fill(id),
            Op::MachineCall(_) => self.select_call(id, false),
            Op::SlotStart(_) | Op::SlotEnd(_) | Op::Barrier => {}
            Op::Alloca(align) => self.select_alloca(id, align.into()),
            Op::StackSave => {
                self.result_of(id, 0).into_iter().for_each(|result| self.emit(stack_address(0).writes(result)))
            }
            Op::FrameAddress | Op::ReturnAddress => {
                let Some(result) = self.result_of(id, 0) else { return };
                let (opcode, offset) = if node.op == Op::FrameAddress { (Opcode::Lea, 0) } else { (Opcode::Mov, 8) };
                self.emit(opcode.sized(8).writes(result).memory(Memory::at(Base::Fixed(RBP), offset)));
            }
            Op::StackRestore => {
                let saved = self.value(operands[0]);
                self.emit(Opcode::Mov.sized(8).reads(saved));
            }
            Op::VaStart => self.select_va_start(operands[0]),
            Op::Prefetch { locality, .. } => {
                let forms = [Opcode::PrefetchNta, Opcode::Prefetch2, Opcode::Prefetch1, Opcode::Prefetch0];
                let address = self.address(operands[0]);
                self.emit(address.on(forms[usize::from(locality.min(3))].sized(0)));
            }
            Op::Opaque => {
                let source = self.value(operands[0]);
                let Some(result) = self.result_of(id, 0) else {
                    return self.emit(Instruction::new(Kind::Silent).reads(source));
                };
                self.emit(Instruction::new(Kind::Silent).with(Operand::new(result, Role::TiedDef)).reads(source));
            }
            Op::Trap => self.emit(Opcode::Ud2.sized(0)),
            op => panic!("{op:?} should not reach instruction selection"),
        }
    }

    pub(super) fn select_load(&mut self, address: NodeId, ty: Ty, result: Value) {
        let address = self.address(address);
        self.emit(address.on(load(ty).writes(result)));
    }

    /// Gives `None` unless the node puts neighbouring bytes together.
    pub(super) fn select_whole_load(&mut self, node: NodeId, result: Value) -> Option<()> {
        let (address, ty, is_swapped) = self.whole_load(node)?;
        let loaded = if is_swapped { self.fresh(GENERAL) } else { result };
        self.select_load(address, ty, loaded);
        match ty.bytes() as u8 {
            _ if !is_swapped => {}
            2 => self.emit(tied(Opcode::RolImm, 2, result, loaded).immediate(8)),
            size => self.emit(tied(Opcode::Bswap, size, result, loaded)),
        }
        Some(())
    }

    fn select_store(&mut self, address: NodeId, value: NodeId, is_volatile: bool) {
        if !is_volatile && self.update_flagged(address, value).is_some() {
            return;
        }
        let update = if is_volatile { None } else { self.update_in_place(address, value) };
        let address = self.address(address);
        match update {
            Some(instruction) => self.emit(address.on(instruction)),
            None => self.store_at(address, value),
        }
    }

    pub(super) fn store_at(&mut self, address: Address, value: NodeId) {
        let (ty, leaf) = (self.ty(value), self.unwrapped(value));
        let bits = self.graph.constant_bits(leaf).filter(|_| ty.bits() <= 64).map(|bits| ty.signed(bits) as i64);
        let instruction = match bits.filter(|&bits| i32::try_from(bits).is_ok()) {
            _ if self.graph.is_undef(leaf) => return,
            // A cleared register takes fewer bytes, and may serve again.
            Some(0) if self.function.is_small && ty.bits() >= 32 && !ty.is_float() => {
                store(ty).reads(self.value(value))
            }
            Some(immediate) => Opcode::MovImm.sized(ty.bytes() as u8).immediate(immediate),
            None if ty == X87 => {
                self.push_x87(value);
                Opcode::Fstp80.sized(0)
            }
            None => store(ty).reads(self.value(value)),
        };
        self.emit(address.on(instruction));
    }

    /// The instruction that stores `value` by changing what is at `address`, without its memory operand.
    fn update_in_place(&mut self, address: NodeId, value: NodeId) -> Option<Instruction> {
        let ty = self.ty(value);
        let operation = self.sole(value, Op::Trunc).map_or(value, |[wide, _]| wide);
        let op = self.graph[operation].op;
        let [_, with_register, with_immediate] = arithmetic_forms(op)?;
        let [left, right] = self.sole(operation, op)?;
        let is_old_value = |node: NodeId| {
            let load = self.sole(node, Op::ZExt).or(self.sole(node, Op::SExt)).map_or(node, |[narrow, _]| narrow);
            self.is_foldable(load) && self.graph[load].operands[0] == address && self.ty(load) == ty
        };
        let other = match () {
            _ if is_old_value(left) => right,
            _ if is_old_value(right) && op.is_commutative() => left,
            _ => return None,
        };
        Some(match self.immediate(other) {
            Some(immediate) => with_immediate.sized(ty.bytes() as u8).immediate(immediate),
            None => with_register.sized(ty.bytes() as u8).reads(self.value(other)),
        })
    }

    /// The size of a copy or fill, if it is to be plain moves.
    pub(super) fn inline_size(&self, size: Option<i64>, may_overlap: bool) -> Option<u64> {
        let limit = match may_overlap {
            _ if self.backend.options.small => MAX_SMALL_INLINE,
            true => MAX_OVERLAPPING,
            false => MAX_INLINE,
        };
        size.map(|size| size as u64).filter(|&size| size <= limit)
    }

    pub(super) fn copy_inline(&mut self, to: Address, from: Address, size: u64, may_overlap: bool) {
        let mut stores = Vec::new();
        for (offset, ty) in chunks(size) {
            let value = self.compute(class_of(ty), |it| from.plus(offset).on(load(ty).writes(it)));
            stores.push(to.plus(offset).on(store(ty).reads(value)));
            if !may_overlap {
                self.code.append(&mut stores);
            }
        }
        self.code.append(&mut stores);
    }

    fn select_copy(&mut self, node: NodeId) {
        let (operands, may_overlap) = (&self.graph[node].operands, self.graph[node].flags.contains(Flags::OVERLAPPING));
        if let Some(size) = self.inline_size(self.constant(operands[2]), may_overlap) {
            let (to, from) = (self.address(operands[0]), self.address(operands[1]));
            return self.copy_inline(to, from, size, may_overlap);
        }
        let arguments = [self.value(operands[0]), self.value(operands[1]), self.extended(operands[2], false, 8)];
        self.call_library(if may_overlap { Routine::Move } else { Routine::Copy }, arguments);
    }

    fn select_fill(&mut self, node: NodeId) {
        let operands = &self.graph[node].operands;
        let Some(size) = self.inline_size(self.constant(operands[2]), false) else {
            let arguments = [self.value(operands[0]), self.value(operands[1]), self.extended(operands[2], false, 8)];
            return self.call_library(Routine::Fill, arguments);
        };
        let (to, ones) = (self.address(operands[0]), u64::MAX / 0xff);
        let pattern = self.constant(operands[1]).map(|byte| u64::from(byte as u8) * ones);
        let word = pattern.map(|pattern| self.integer(pattern)).unwrap_or_else(|| {
            let (byte, ones) = (self.value(operands[1]), self.integer(ones));
            let byte = self.compute(GENERAL, |it| Opcode::MovzxByte.sized(4).writes(it).reads(byte));
            self.compute(GENERAL, |it| tied(Opcode::Imul, 8, it, byte).reads(ones))
        });
        let vector = (size >= 16).then(|| match pattern {
            Some(pattern) => self.float_constant(u128::from(pattern) << 64 | u128::from(pattern), 16),
            None => {
                let half = self.compute(FLOAT, |it| Opcode::MovqIn.sized(8).writes(it).reads(word));
                self.compute(VECTOR, |it| tied(Opcode::Punpcklqdq, 16, it, half).reads(half))
            }
        });
        for (offset, ty) in chunks(size) {
            let instruction = match (vector, pattern) {
                (Some(vector), _) if ty == SIXTEEN_BYTES => store(ty).reads(vector),
                (_, Some(pattern)) if ty.bytes() < 8 || matches!(pattern, 0 | u64::MAX) => {
                    Opcode::MovImm.sized(ty.bytes() as u8).immediate(pattern as i64)
                }
                _ => store(ty).reads(word),
            };
            self.emit(to.plus(offset).on(instruction));
        }
    }

    /// The area for outgoing arguments stays at the bottom of the stack, so the new bytes lie above it.
    fn select_alloca(&mut self, node: NodeId, align: u64) {
        let size = self.extended(self.graph[node].operands[0], false, 8);
        let (align, outgoing) = (align.max(STACK_ALIGNMENT), self.function.outgoing.next_multiple_of(STACK_ALIGNMENT));
        let top = self.compute(GENERAL, |it| stack_address(outgoing).writes(it));
        let start = self.compute(GENERAL, |it| tied(Opcode::Sub, 8, it, top).reads(size));
        let result = self.result_of(node, 0).unwrap_or_else(|| self.fresh(GENERAL));
        self.emit(tied(Opcode::AndImm, 8, result, start).immediate(-(align as i64)));
        let bottom = match outgoing {
            0 => result,
            _ => self.compute(GENERAL, |it| tied(Opcode::SubImm, 8, it, result).immediate(outgoing as i64)),
        };
        self.emit(Opcode::Mov.sized(8).reads(bottom));
    }
}

/// Gives the address so many bytes above the stack pointer.
pub(super) fn stack_address(offset: u64) -> Instruction {
    Opcode::Lea.sized(8).memory(Memory::at(Base::Outgoing, offset as i32))
}
