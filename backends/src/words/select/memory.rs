//! Addresses, loads and stores, copies and fills, and the other effects.

use smallvec::smallvec;
use weir_graph::{Diagnostic, Flags, NodeId, Op, Ty};
use weir_scheduling::Routine;

use super::{NOUGHT, Selector, Word, Words};
use crate::machine::{Base, Slot, Symbol};
use crate::words::{Access, Cell, Input, Operation, Step};

/// The most moves that a copy or a fill becomes, when bytes count and when cycles do.
const SMALL_MOVES: u64 = 4;
const FAST_MOVES: u64 = 12;

impl Selector<'_> {
    /// What a leaf points at, if the linker or the frame's layout will know.
    fn fixed_base(&self, node: NodeId) -> Option<(Base, i32)> {
        match self.graph[node].op {
            Op::Materialize if !self.graph[node].flags.contains(Flags::AHEAD) => {
                self.fixed_base(self.graph[node].operands[0])
            }
            Op::Const(bits) => Some((Base::Zero, bits.get() as i32)),
            Op::Global(global) if self.backend.globals[global].data().is_some() => {
                Some((Base::Symbol(Symbol::Global(global)), 0))
            }
            Op::Slot(slot) if self.graph[slot].shape.bytes().1 <= self.word_bytes().into() => {
                Some((Base::Slot(Slot::new(slot.index())), 0))
            }
            Op::Parameter(index) => {
                let piece = self.parameters[index as usize];
                piece.record.map(|_| (Base::Incoming, piece.home.stack_offset as i32))
            }
            _ => None,
        }
    }

    /// The words of a leaf's address plus an offset. A function or an over-aligned local can have no offset.
    pub(super) fn address_of(&mut self, leaf: NodeId, offset: i16) -> Words {
        match (self.fixed_base(leaf), self.graph[leaf].op) {
            (Some((base, start)), _) => self.locate(base, start + i32::from(offset)),
            (None, Op::Global(global)) => self.link(Symbol::Global(global), 0, true),
            (None, Op::Slot(slot)) => {
                let align = self.graph[slot].shape.bytes().1;
                let last =
                    self.locate(Base::Slot(Slot::new(slot.index())), align as i32 - i32::from(self.word_bytes()));
                self.align_down(&last, align)
            }
            (None, op) => panic!("{op:?} has no words"),
        }
    }

    fn align_down(&mut self, address: &[Word], align: u64) -> Words {
        let mask = self.constant(align.wrapping_neg(), address.len());
        address.iter().zip(mask).map(|(&word, mask)| self.logic(Operation::And, word, mask, self.ones())).collect()
    }

    pub(super) fn locate(&mut self, base: Base, offset: i32) -> Words {
        let count = self.count(Ty::Ptr(16));
        match (base, self.located.get(&(base, offset))) {
            (_, Some(words)) => words.clone(),
            (Base::Zero, _) => self.constant(offset as u64, count),
            (Base::Symbol(symbol), _) => self.link(symbol, (offset as i16).into(), false),
            _ => {
                let words = self.pointer_from(Operation::Locate, Some(Input::Memory(Access::at(base, offset))));
                self.located.insert((base, offset), words.clone());
                words
            }
        }
    }

    /// Emits a step that gives the words of a pointer.
    fn pointer_from(&mut self, operation: Operation, input: Option<Input>) -> Words {
        let mut step = Step::new(operation, self.word_bytes(), input);
        step.results = (0..self.count(Ty::Ptr(16))).map(|_| Cell::of(self.fresh())).collect();
        let words: Words = step.results.iter().map(|cell| Word::Value(cell.value)).collect();
        self.emit(step);
        self.pair(&words);
        words
    }

    /// A fixed base with the index that is added to it.
    fn indexed(&self, node: NodeId) -> Option<(Base, i32, NodeId)> {
        let &[pointer, index] = &self.graph[node].operands[..] else { return None };
        let (base, offset) = self.fixed_base(pointer).filter(|_| self.graph[node].op == Op::PtrAdd)?;
        Some((base, offset, index))
    }

    /// A pointer sum whose constant part joins a fixed base.
    pub(super) fn select_address(&mut self, id: NodeId) -> Option<Words> {
        let (pointer, offset) = self.graph.base_and_offset(id);
        if pointer == id {
            self.bias(id);
            self.lift_symbol(id);
            return None;
        } else if self.fixed_base(pointer).is_some() {
            return Some(self.address_of(pointer, offset as i16));
        }
        let is_alone = self.bits.homes[pointer] == self.block && self.bits.demanded[id] == 0xffff;
        let (base, start, index) = self.indexed(pointer).filter(|_| is_alone)?;
        let (index, base) = (self.words(index), self.locate(base, start + offset as i32));
        Some(self.add(false, &index, &base, self.word_bytes()))
    }

    /// Where an access reaches only a little way, moves a fixed base to the first of the accesses through a sum with it.
    fn bias(&mut self, sum: NodeId) {
        let least =
            self.bits.least_offsets.get(&sum).copied().filter(|&least| least != 0 && self.features.reach.is_some());
        if let Some(((base, start, index), least)) = self.indexed(sum).zip(least) {
            let (index, base) = (self.words(index), self.locate(base, start + least as i32));
            let words = self.add(false, &index, &base, self.word_bytes());
            self.biased.insert(sum, (words, least, Base::Zero));
        }
    }

    /// Where an access can name a symbol, leaves that out of a sum with two indices.
    fn lift_symbol(&mut self, sum: NodeId) -> Option<()> {
        let [row, column] = self.graph.operands_of(Op::PtrAdd, sum).filter(|_| self.features.reach.is_none())?;
        let (base @ Base::Symbol(_), start, index) = self.indexed(row)? else { return None };
        (self.bits.uses[row] == 1 && self.bits.homes[row] == self.block && !self.bits.is_kept[sum]).then_some(())?;
        let (index, column) = (self.words(index), self.words(column));
        let words = self.add(false, &column, &index, self.word_bytes());
        self.biased.insert(sum, (words, -i64::from(start), base));
        Some(())
    }

    /// The place of an access to so many bytes.
    pub(super) fn access(&mut self, address: NodeId, flags: Flags, size: u64) -> Access {
        let (is_volatile, in_flash) =
            (flags.contains(Flags::VOLATILE), flags.contains(Flags::FLASH) && self.features.has_program_space);
        let reach = if in_flash { Some(0) } else { self.features.reach };
        let (mut pointer, mut offset) = self.graph.base_and_offset(address);
        let is_near =
            |offset: i64| reach.is_none_or(|reach| (0..=i64::from(reach) + 1 - size as i64).contains(&offset));
        let biased =
            self.biased.get(&pointer).filter(|it| is_near(offset - it.1) && !self.bits.is_kept[address]).cloned();
        let (base, start, words) = match (self.fixed_base(pointer), biased) {
            (Some((base, start)), _) if !in_flash => (base, start, smallvec![]),
            (_, Some((words, least, base))) => (base, -least as i32, words),
            _ => {
                // A sum that is made anyway serves better than the pointer that it was made from.
                if !is_near(offset) || self.bits.is_kept[address] && self.bits.homes[address] == self.block {
                    (pointer, offset) = (address, 0);
                }
                match self.indexed(pointer).filter(|_| reach.is_none()) {
                    Some((base @ (Base::Zero | Base::Symbol(_)), start, index)) if !self.is_made_anyway(pointer) => {
                        (base, start, self.words(index))
                    }
                    _ => (Base::Zero, 0, self.words(pointer)),
                }
            }
        };
        Access { is_volatile, in_flash, ..self.through(base, start + offset as i32, &words) }
    }

    /// Whether a sum is in a register whatever its accesses do: it leaves its block, or enters a loop.
    fn is_made_anyway(&self, sum: NodeId) -> bool {
        let home = self.bits.homes[sum];
        self.blocks.blocks[home].loop_head != self.blocks.blocks[self.block].loop_head
    }

    pub(super) fn through(&mut self, base: Base, offset: i32, pointer: &[Word]) -> Access {
        self.pair(pointer);
        Access {
            pointer: pointer.iter().map(|&word| Cell::of(self.shared_register(word))).collect(),
            ..Access::at(base, offset)
        }
    }

    pub(super) fn load(&mut self, address: NodeId, flags: Flags, ty: Ty, demanded: u64) -> Words {
        let access = self.access(address, flags, ty.bytes());
        self.load_at(&access, ty.bytes(), !flags.contains(Flags::UNALIGNED), demanded)
    }

    pub(super) fn load_at(&mut self, access: &Access, bytes: u64, is_aligned: bool, demanded: u64) -> Words {
        let word_bytes = self.word_bytes();
        let load = |index: usize| {
            let (place, demanded) = (access.plus(index as i32 * i32::from(word_bytes)), self.part(demanded, index));
            let size = if bytes == 1 { 1 } else { self.size_for(demanded) };
            if demanded == 0 {
                return Word::Undefined;
            } else if is_aligned || size == 1 {
                return self.compute(Operation::Move, size, [Input::Memory(place)]);
            }
            let [low, high] = [0, 1].map(|byte| self.compute(Operation::Move, 1, [Input::Memory(place.plus(byte))]));
            let high = self.swap(high);
            self.logic(Operation::Or, low, high, u16::MAX)
        };
        (0..bytes.div_ceil(word_bytes.into()) as usize).map(load).collect()
    }

    pub(super) fn store_at(&mut self, access: &Access, bytes: u64, is_aligned: bool, words: &[Word]) {
        let size = self.word_bytes().min(bytes as u8);
        let mut parts: Vec<(i32, u8, Word)> = Vec::new();
        for (offset, &word) in (0..).step_by(size.into()).zip(words) {
            match word {
                Word::Undefined if !access.is_volatile => {}
                _ if is_aligned || size == 1 => parts.push((offset, size, word)),
                _ => parts.extend([(offset, 1, word), (offset + 1, 1, self.swap(word))]),
            }
        }
        // An 8-bit machine's 16-bit device registers take their high byte first.
        if access.is_volatile && (bytes, size) == (2, 1) {
            parts.reverse();
        }
        for (offset, size, word) in parts {
            let source = match word {
                Word::Constant(bits) if size == 1 => Input::Constant(bits & 0xff),
                _ => word.input(),
            };
            self.emit(Step::new(Operation::Store, size, [Input::Memory(access.plus(offset)), source]));
        }
    }

    /// Gives an effect's `Result` its words.
    fn give(&mut self, effect: NodeId, words: Words) {
        if let Some(&result) = self.results.get(&effect).and_then(|results| results.first()) {
            self.define(result, words);
        }
    }

    pub(super) fn select_effect(&mut self, id: NodeId) -> Result<(), Diagnostic> {
        let node = &self.graph[id];
        let (operands, is_aligned) = (&node.operands, !node.flags.contains(Flags::UNALIGNED));
        match node.op {
            Op::Store(_) => {
                let (words, bytes) = (self.words(operands[1]), self.ty(operands[1]).bytes());
                let access = self.access(operands[0], node.flags, bytes);
                self.store_at(&access, bytes, is_aligned, &words);
            }
            Op::Load(_) => {
                let ty = self.results.get(&id).map_or(Ty::Int(8), |results| self.ty(results[0]));
                let words = self.load(operands[0], node.flags, ty, u64::MAX);
                self.give(id, words);
            }
            Op::Copy => self.select_copy(id),
            Op::Fill => self.select_fill(id),
            Op::MachineCall(number) => self.select_call(id, number),
            Op::SlotStart(_) | Op::SlotEnd(_) | Op::Prefetch { .. } => {}
            Op::Barrier => self.emit(Step::bare(Operation::Define)),
            Op::Opaque => {
                let words = self.words(operands[0]);
                let hidden =
                    words.into_iter().map(|word| self.update(Operation::Define, self.word_bytes(), word, None));
                let hidden = hidden.collect();
                self.give(id, hidden);
            }
            Op::Alloca(align) => {
                let size = self.words(operands[0]);
                let start = self.allocate(&size, align.into());
                self.give(id, start);
            }
            Op::StackSave => {
                let words = self.read_stack();
                self.give(id, words);
            }
            Op::StackRestore => {
                let words = self.words(operands[0]);
                self.write_stack(&words);
            }
            Op::FrameAddress => {
                let words = self.locate(Base::Incoming, 0);
                self.give(id, words);
            }
            Op::ReturnAddress => {
                // Bytes are pushed the low one first.
                let mut words = self.load_at(&Access::at(Base::Incoming, -2), 2, true, u64::MAX);
                words.reverse();
                self.give(id, words);
            }
            Op::VaStart => {
                let first = self.locate(Base::Incoming, self.convention.stack_bytes as i32);
                let list = self.access(operands[0], Flags::empty(), 2);
                self.store_at(&list, 2, true, &first);
            }
            Op::Assembly(assembly) => self.select_assembly(id, assembly)?,
            Op::Trap => _ = self.call_routine(Routine::Abort, &[], 0),
            op => {
                let message = format!("weir does not support the operation {op:?} on {}", self.backend.target.name());
                return Err(Diagnostic { at: node.at, message });
            }
        }
        Ok(())
    }

    pub(super) fn read_stack(&mut self) -> Words {
        self.pointer_from(Operation::ReadStack, None)
    }

    pub(super) fn write_stack(&mut self, words: &[Word]) {
        let inputs: Vec<Input> = words.iter().map(|&word| self.in_register(word)).collect();
        self.emit(Step::new(Operation::WriteStack, self.word_bytes(), inputs));
    }

    /// Takes bytes from the stack, and gives their address. The room for outgoing arguments stays below them.
    pub(super) fn allocate(&mut self, size: &[Word], align: u64) -> Words {
        let (word, count) = (self.word_bytes(), size.len());
        let below = self.constant(self.function.outgoing + u64::from(self.features.pushes_arguments), count);
        let stack = self.read_stack();
        let top = self.add(false, &stack, &below, word);
        let start = self.add(true, &top, size, word);
        let start = self.align_down(&start, align.max(word.into()));
        let bottom = self.add(true, &start, &below, word);
        self.write_stack(&bottom);
        start
    }

    /// The bytes that each move of a copy or a fill takes, and their number, if it is to be plain moves.
    fn moves_for(&self, id: NodeId) -> Option<(u64, u64)> {
        let operands = &self.graph[id].operands;
        let bytes = self.graph.constant_bits(operands[2])? as u64;
        let pointers = &operands[..if self.graph[id].op == Op::Copy { 2 } else { 1 }];
        let is_aligned = self.graph.bulk_alignment(id) > 1 || pointers.iter().all(|&pointer| self.is_even(pointer));
        let unit = if is_aligned { self.word_bytes().into() } else { 1 };
        let limit = if self.backend.options.small { SMALL_MOVES } else { FAST_MOVES };
        (bytes.div_ceil(unit) <= limit).then_some((unit, bytes))
    }

    fn is_even(&self, address: NodeId) -> bool {
        let (base, offset) = self.graph.base_and_offset(address);
        offset % 2 == 0
            && match self.graph[base].op {
                Op::Slot(_) => true,
                Op::Global(global) => self.backend.globals[global].data().is_some_and(|it| it.shape.bytes().1 > 1),
                _ => false,
            }
    }

    /// Copies in moves of `unit` bytes, `batch` of them at a time.
    pub(super) fn copy_inline(&mut self, to: &Access, from: &Access, (unit, bytes): (u64, u64), batch: usize) {
        // A volatile record of two bytes may be one device register, whose bytes have their order.
        let is_whole = bytes == 2 && self.word_bytes() == 1 && (to.is_volatile || from.is_volatile);
        let unit = if is_whole { bytes } else { unit };
        let parts: Vec<_> = (0..bytes).step_by(unit as usize).map(|at| (at as i32, unit.min(bytes - at))).collect();
        for parts in parts.chunks(batch) {
            let loaded: Vec<_> =
                parts.iter().map(|&(at, size)| self.load_at(&from.plus(at), size, true, u64::MAX)).collect();
            parts.iter().zip(loaded).for_each(|(&(at, size), words)| self.store_at(&to.plus(at), size, true, &words));
        }
    }

    fn select_copy(&mut self, id: NodeId) {
        let (operands, flags) = (&self.graph[id].operands, self.graph[id].flags);
        let may_overlap = flags.contains(Flags::OVERLAPPING);
        if let Some(moves) = self.moves_for(id) {
            let (to, from) =
                (self.access(operands[0], flags - Flags::FLASH, moves.1), self.access(operands[1], flags, moves.1));
            // With few pointer registers, each is best used for several bytes in a row.
            let batch = if self.features.has_memory_operands { 1 } else { 4 };
            return self.copy_inline(&to, &from, moves, if may_overlap { usize::MAX } else { batch });
        }
        let routine = match (flags.contains(Flags::FLASH), may_overlap) {
            (true, _) => Routine::CopyFromFlash,
            (false, true) => Routine::Move,
            (false, false) => Routine::Copy,
        };
        let arguments = [0, 1, 2].map(|index| self.words(operands[index]));
        self.call_routine(routine, &arguments, 0);
    }

    fn select_fill(&mut self, id: NodeId) {
        let (operands, flags) = (&self.graph[id].operands, self.graph[id].flags);
        let mut byte = self.words(operands[1]);
        let Some((unit, bytes)) = self.moves_for(id) else {
            byte.resize(self.count(Ty::Int(16)), NOUGHT);
            let arguments = [self.words(operands[0]), byte, self.words(operands[2])];
            self.call_routine(Routine::Fill, &arguments, 0);
            return;
        };
        let to = self.access(operands[0], flags, bytes);
        if unit == 2 {
            self.extend(&mut byte, 8, false, 1);
            let upper = self.swap(byte[0]);
            byte[0] = self.logic(Operation::Or, byte[0], upper, u16::MAX);
        }
        (0..bytes)
            .step_by(unit as usize)
            .for_each(|at| self.store_at(&to.plus(at as i32), unit.min(bytes - at), true, &byte));
    }
}
