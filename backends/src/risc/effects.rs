//! Loads, stores, copies and the other effects.

use weir_graph::{Flags, FloatFormat, NodeId, Op, Ty};
use weir_scheduling::Routine;

use super::{Processor, Selector, SharedOpcode, VOLATILE, class_of};
use crate::machine::{Base, Instruction, Kind, Memory, Operand, Role, Value};
use crate::select::{Address, GENERAL, Isa, STACK_ALIGNMENT};

/// The most moves that a copy or a fill becomes, for speed and for size.
const MAX_MOVES: usize = 8;
const MAX_SMALL_MOVES: usize = 3;

impl<P: Processor> Selector<'_, P> {
    pub(super) fn select_effect(&mut self, id: NodeId) {
        let (node, operands, processor) = (&self.graph[id], &self.graph[id].operands, self.isa.processor);
        let (mode, result) = (VOLATILE * u8::from(node.flags.contains(Flags::VOLATILE)), self.result_of(id, 0));
        let address_into = |this: &mut Self, memory| {
            result.into_iter().for_each(|result| this.emit(this.isa.address_of(memory).writes(result)));
        };
        match node.op {
            Op::Store(_) => {
                let address = P::address(self, operands[0], self.ty(operands[1]).bytes());
                self.store_at(Address { mode: address.mode | mode, ..address }, operands[1]);
            }
            Op::Load(_) => {
                let ty = self.facts.results.get(&(id, 0)).map_or(Ty::Int(8), |&result| self.ty(result));
                let result = result.unwrap_or_else(|| self.fresh(class_of(ty)));
                self.load_into(result, operands[0], ty, mode);
            }
            Op::Copy => self.select_copy(id),
            Op::Fill => self.select_fill(id),
            Op::MachineCall(_) => self.select_call(id, false),
            Op::SlotStart(_) | Op::SlotEnd(_) => {}
            Op::Barrier => self.emit(Instruction::new(Kind::Silent)),
            Op::Alloca(align) => self.select_alloca(operands[0], align.into(), result),
            Op::StackSave => address_into(self, Memory::at(Base::Outgoing, 0)),
            Op::FrameAddress => address_into(self, Memory::at(Base::Fixed(P::FRAME_POINTER), 0)),
            Op::ReturnAddress => {
                let saved = Memory::at(Base::Fixed(P::FRAME_POINTER), P::RETURN_ADDRESS * i32::from(processor.word()));
                result
                    .into_iter()
                    .for_each(|result| self.emit(processor.load(self.word()).writes(result).memory(saved)));
            }
            Op::StackRestore => {
                let saved = self.value(operands[0]);
                self.emit(processor.shared(SharedOpcode::SetStack).reads(saved));
            }
            Op::VaStart => {
                let list = self.start_of(operands[0]);
                P::start_list(self, list);
            }
            Op::Prefetch { write, locality } => {
                let Some(prefetch) = processor.prefetch(write, locality) else { return };
                let address = Address::based(self.value(operands[0]), 0);
                self.emit(address.on(prefetch));
            }
            Op::Opaque => {
                let source = self.value(operands[0]);
                let Some(result) = result else { return self.emit(Instruction::new(Kind::Silent).reads(source)) };
                self.emit(Instruction::new(Kind::Silent).with(Operand::new(result, Role::TiedDef)).reads(source));
            }
            Op::Trap => self.emit(processor.shared(SharedOpcode::Trap)),
            op => panic!("{op:?} should not reach instruction selection"),
        }
    }

    pub(crate) fn load_into(&mut self, result: Value, address: NodeId, ty: Ty, mode: u8) {
        let address = P::address(self, address, ty.bytes());
        self.emit(Address { mode: address.mode | mode, ..address }.on(self.isa.processor.load(ty).writes(result)));
    }

    pub(super) fn store_at(&mut self, address: Address, value: NodeId) {
        let (ty, leaf, processor) = (self.ty(value), self.unwrapped(value), self.isa.processor);
        let store = match self.graph.constant_bits(leaf) {
            _ if self.graph.is_undef(leaf) => return,
            Some(0) if ty.bits() <= self.word().bits() => {
                processor.store(Ty::Int(8 * ty.bytes() as u8)).reads_or_zero(None)
            }
            _ => processor.store(ty).reads(self.value(value)),
        };
        self.emit(address.on(store));
    }

    /// An address from which several accesses take their offsets.
    fn start_of(&mut self, node: NodeId) -> Address {
        let (base, offset) = self.displaced(node, false, &|offset| (0..128).contains(&offset));
        match self.leaf_address(base, offset) {
            Some(Memory { base: Base::Symbol(_), .. }) => Address::based(self.value(node), 0),
            _ => self.based(base, offset, false),
        }
    }

    /// The offsets and types of the moves of a copy or fill, if they are few. None has more than `widest` bytes.
    fn moves(&self, node: NodeId, widest: u64) -> Option<Vec<(u64, Ty)>> {
        let size = self.constant(self.graph[node].operands[2]).and_then(|size| u64::try_from(size).ok())?;
        let may_be_unaligned = self.isa.processor.bulk_move().1;
        let widest = if may_be_unaligned { widest } else { widest.min(self.graph.bulk_alignment(node)) };
        let (mut moves, mut offset) = (Vec::new(), 0);
        while offset < size && moves.len() < if self.backend.options.small { MAX_SMALL_MOVES } else { MAX_MOVES } {
            // The last move may overlap the one before it.
            let whole = Some((size - offset).next_power_of_two()).filter(|&it| may_be_unaligned && it <= size);
            let bytes = whole.unwrap_or(1 << (size - offset).ilog2()).min(widest);
            let ty = if bytes == 16 { Ty::Float(FloatFormat::Binary128) } else { Ty::Int(8 * bytes as u8) };
            moves.push((offset.min(size - bytes), ty));
            offset += bytes;
        }
        (offset >= size).then_some(moves)
    }

    fn select_copy(&mut self, node: NodeId) {
        let (operands, processor) = (&self.graph[node].operands, self.isa.processor);
        let may_overlap = self.graph[node].flags.contains(Flags::OVERLAPPING);
        let Some(moves) = self.moves(node, processor.bulk_move().0) else {
            return self.call_for_bulk(if may_overlap { Routine::Move } else { Routine::Copy }, operands);
        };
        let (to, from) = (self.start_of(operands[0]), self.start_of(operands[1]));
        // Two at a time hide a load's latency, and may become a pair.
        for group in moves.chunks(if may_overlap { MAX_MOVES } else { 2 }) {
            let load = |&(offset, ty): &(u64, Ty)| {
                let value = self.compute(class_of(ty), |it| from.plus(offset).on(processor.load(ty).writes(it)));
                to.plus(offset).on(processor.store(ty).reads(value))
            };
            group.iter().map(load).collect::<Vec<_>>().into_iter().for_each(|store| self.emit(store));
        }
    }

    fn call_for_bulk(&mut self, routine: Routine, operands: &[NodeId]) {
        let arguments = [0, 1, 2].map(|index| match self.constant(operands[index]) {
            None if self.ty(operands[index]).bits() < self.word().bits() => P::extended(self, operands[index], false),
            _ => self.value_here(operands[index]),
        });
        self.call_library(routine, arguments);
    }

    fn select_fill(&mut self, node: NodeId) {
        let (operands, processor) = (&self.graph[node].operands, self.isa.processor);
        let Some(moves) = self.moves(node, processor.word().into()) else {
            return self.call_for_bulk(Routine::Fill, operands);
        };
        let (to, ones) = (self.start_of(operands[0]), u64::MAX / 0xff);
        let pattern =
            match self.constant(operands[1]).map(|byte| byte as u8) {
                Some(0) => None,
                Some(byte) => Some(self.integer(u64::from(byte) * ones)),
                None => {
                    let (value, mask, ones) = (self.value(operands[1]), self.integer(0xff), self.integer(ones));
                    let byte = self
                        .compute(GENERAL, |it| processor.shared(SharedOpcode::And).writes(it).reads(value).reads(mask));
                    Some(self.compute(GENERAL, |it| {
                        processor.shared(SharedOpcode::Multiply).writes(it).reads(byte).reads(ones)
                    }))
                }
            };
        moves
            .into_iter()
            .for_each(|(offset, ty)| self.emit(to.plus(offset).on(processor.store(ty).reads_or_zero(pattern))));
    }

    /// The area for outgoing arguments stays at the bottom of the stack, so the new bytes lie above it.
    fn select_alloca(&mut self, size: NodeId, align: u64, result: Option<Value>) {
        let (size, processor) = (P::extended(self, size, false), self.isa.processor);
        let (outgoing, address) =
            (self.function.outgoing.next_multiple_of(STACK_ALIGNMENT) as i32, processor.shared(SharedOpcode::Address));
        let top = self.compute(GENERAL, |it| address.clone().writes(it).memory(Memory::at(Base::Outgoing, outgoing)));
        let start =
            self.compute(GENERAL, |it| processor.shared(SharedOpcode::Subtract).writes(it).reads(top).reads(size));
        let result = result.unwrap_or_else(|| self.fresh(GENERAL));
        self.align_down(result, start, align.max(STACK_ALIGNMENT));
        let bottom = match outgoing {
            0 => result,
            _ => self.compute(GENERAL, |it| Address::based(result, -outgoing).on(address.writes(it))),
        };
        self.emit(processor.shared(SharedOpcode::SetStack).reads(bottom));
    }
}
