//! Calls, returns and the entry of a function.

use weir_graph::{NodeId, Op, Ty};
use weir_scheduling::Routine;

use super::memory::{stack_address, store};
use super::{Selector, class_of, tied};
use crate::machine::{Base, Instruction, Kind, Memory, Register, Slot, Symbol, Value};
use crate::select::Address;
use crate::x86_64::abi::{INTEGER_AREA_END, SSE_AREA_END, va_list};
use crate::x86_64::classify::{Bank, CallShape, Source, Taken, WORD, X87};
use crate::x86_64::instructions::Opcode;
use crate::x86_64::registers::{CALL_CLOBBERS, GENERAL, INTEGER_ARGUMENTS, R11, RAX, RDX, SSE_ARGUMENTS, VECTOR, xmm};

/// The offset and size that describe a piece on the stack.
pub(in crate::x86_64) fn stack_piece(graph: &weir_graph::Function, piece: &[NodeId]) -> (u64, u64) {
    let number = |node: NodeId| {
        let leaf = if graph[node].op == Op::Materialize { graph[node].operands[0] } else { node };
        graph.constant_bits(leaf).expect("the place of an argument is constant") as u64
    };
    (number(piece[0]), number(piece[1]))
}

/// The register of the piece of a result with this index.
pub(in crate::x86_64) fn result_register(banks: &[Option<Bank>], index: usize) -> Register {
    let earlier = banks[..index].iter().filter(|&&bank| bank == banks[index]).count();
    if banks[index] == Some(Bank::Sse) { xmm(earlier as u8) } else { [RAX, RDX][earlier] }
}

fn direct_call(symbol: Symbol) -> Instruction {
    let instruction = Opcode::Call.sized(8).memory(Memory::at(Base::Symbol(symbol), 0));
    Instruction { kind: Kind::Call, clobbers: CALL_CLOBBERS, ..instruction }
}

fn outgoing(offset: u64) -> Address {
    Address::fixed(Memory::at(Base::Outgoing, offset as i32))
}

impl Selector<'_> {
    pub(super) fn call_library(&mut self, routine: Routine, arguments: [Value; 3]) {
        let call = direct_call(Symbol::Routine(routine));
        let pairs = arguments.into_iter().zip(INTEGER_ARGUMENTS);
        self.emit(pairs.fold(call, |call, (value, register)| call.reads_in(value, register)));
    }

    fn with_results(mut call: Instruction, banks: [Option<Bank>; 2], results: [Option<Value>; 2]) -> Instruction {
        for (index, result) in results.into_iter().enumerate() {
            if let Some(result) = result.filter(|_| banks[index] != Some(Bank::X87)) {
                call = call.writes_in(result, result_register(&banks, index));
            }
        }
        call
    }

    /// A result on the x87 stack is popped even if nothing uses it.
    fn take_x87_result(&mut self, bank: Option<Bank>, result: Option<Value>) {
        match (bank, result) {
            (Some(Bank::X87), Some(result)) => self.pop_x87(X87, result),
            (Some(Bank::X87), None) => self.emit(Opcode::Fpop.sized(0)),
            _ => {}
        }
    }

    pub(super) fn select_routine(&mut self, node: NodeId, number: u8, results: [Option<Value>; 2]) {
        let banks = [Some(Bank::of(self.ty(node))); 2];
        let (mut call, mut taken) = (
            Self::with_results(direct_call(Symbol::Routine(Routine::numbered(number))), banks, results),
            Taken::default(),
        );
        for &operand in &self.graph[node].operands {
            match self.ty(operand) {
                X87 => self.store_at(outgoing(0), operand),
                ty => call = call.reads_in(self.value(operand), taken.take(ty)),
            }
        }
        self.emit(call);
        self.take_x87_result(banks[0], results[0]);
    }

    fn pass_on_stack(&mut self, piece: &[NodeId]) {
        let (offset, size) = stack_piece(self.graph, piece);
        if size == 0 {
            // The callee may read all eight bytes, and a narrower store would stall it.
            return match self.ty(piece[2]) {
                Ty::Int(32) if self.constant(piece[2]).is_none() => {
                    let value = self.value(piece[2]);
                    self.emit(outgoing(offset).on(store(WORD).reads(value)));
                }
                _ => self.store_at(outgoing(offset), piece[2]),
            };
        }
        if self.inline_size(Some(size as i64), false).is_some() {
            let from = self.address(piece[2]);
            return self.copy_inline(outgoing(offset), from, size, false);
        }
        let to = self.compute(GENERAL, |it| stack_address(offset).writes(it));
        let arguments = [to, self.value(piece[2]), self.integer(size)];
        self.call_library(Routine::Copy, arguments);
    }

    pub(super) fn select_call(&mut self, node: NodeId, is_tail: bool) {
        let (Op::MachineCall(shape), [callee, pieces @ ..]) = (self.graph[node].op, &self.graph[node].operands[..])
        else {
            panic!("a call has a callee");
        };
        let shape = CallShape::of(shape);
        let (in_registers, on_stack) = pieces.split_at(shape.register_pieces.into());
        on_stack.chunks(3).for_each(|piece| self.pass_on_stack(piece));
        let results = [0, 1].map(|index| self.result_of(node, index).filter(|_| !is_tail));
        let named = match self.graph[self.unwrapped(*callee)].op {
            Op::Global(global) => Some(Symbol::Global(global)),
            _ => None,
        };
        let indirect = Instruction { kind: Kind::Call, clobbers: CALL_CLOBBERS, ..Opcode::CallIndirect.sized(8) };
        let mut call = Self::with_results(named.map_or(indirect, direct_call), shape.results, results);
        let mut taken = Taken::default();
        for &piece in in_registers {
            call = call.reads_in(self.value(piece), taken.take(self.ty(piece)));
        }
        if shape.variadic {
            call = call.reads_in(self.integer(taken.sse.into()), RAX);
        }
        if is_tail {
            let opcode = if named.is_some() { Opcode::Jmp } else { Opcode::JmpIndirect };
            (call.kind, call.opcode, call.clobbers) = (Kind::Leave, opcode as u16, 0);
        }
        let call = match named {
            Some(_) => call,
            None if is_tail => call.reads_in(self.value(*callee), R11),
            None if on_stack.is_empty() => self.place(*callee).on(call),
            None => call.reads(self.value(*callee)),
        };
        self.emit(call);
        shape.results.into_iter().zip(results).for_each(|(bank, result)| self.take_x87_result(bank, result));
    }

    /// The position of a call that ends the block, gives just these results, and may reuse the frame.
    pub(super) fn tail_call(&self, results: &[NodeId]) -> Option<usize> {
        let (nodes, position) = (&self.blocks.blocks[self.block].nodes, self.last_call()?);
        let call = &self.graph[nodes[position]];
        let Op::MachineCall(shape) = call.op else { return None };
        let shape = CallShape::of(shape);
        let is_returned = |(index, &result): (u32, &NodeId)| {
            let is_same_bank = shape.results[index as usize] == Some(Bank::of(self.ty(result)));
            self.graph.is_undef(result)
                || (is_same_bank && self.facts.results.get(&(nodes[position], index)) == Some(&result))
        };
        let has_x87 = shape.results[0] == Some(Bank::X87) || results.iter().any(|&result| self.ty(result) == X87);
        let is_aligned = results.len() < 2 || shape.results[0] == Some(Bank::of(self.ty(results[0])));
        let has_stack_pieces = call.operands.len() > 1 + usize::from(shape.register_pieces);
        (!has_stack_pieces && !has_x87 && is_aligned && (0..).zip(results).all(is_returned)).then_some(position)
    }

    pub(super) fn select_return(&mut self, results: &[NodeId]) {
        let banks: Vec<_> = results.iter().map(|&result| Some(Bank::of(self.ty(result)))).collect();
        let mut instruction = Instruction { kind: Kind::Leave, ..Opcode::Ret.sized(8) };
        // The first part ends on top of the x87 stack.
        for &result in results.iter().rev() {
            if self.ty(result) == X87 {
                self.push_x87(result);
            }
        }
        for (index, &result) in results.iter().enumerate() {
            if self.ty(result) != X87 && !self.graph.is_undef(result) {
                instruction = instruction.reads_in(self.value(result), result_register(&banks, index));
            }
        }
        self.emit(instruction);
    }

    pub(super) fn select_va_start(&mut self, list: NodeId) {
        let area = *self.register_area.get_or_insert_with(|| self.function.add_slot(SSE_AREA_END, 16));
        let (list, taken) = (self.address(list), self.isa.convention.taken);
        let offsets = [
            (va_list::INTEGER_OFFSET, 8 * u64::from(taken.integer)),
            (va_list::SSE_OFFSET, INTEGER_AREA_END + 16 * u64::from(taken.sse)),
        ];
        for (member, offset) in offsets {
            self.emit(list.plus(member).on(Opcode::MovImm.sized(4).immediate(offset as i64)));
        }
        let stack = Memory::at(Base::Incoming, self.isa.convention.stack_bytes as i32);
        for (member, memory) in
            [(va_list::STACK_AREA, stack), (va_list::REGISTER_AREA, Memory::at(Base::Slot(area), 0))]
        {
            let address = self.on_demand(GENERAL, Opcode::Lea.sized(8).memory(memory), false);
            self.emit(list.plus(member).on(store(WORD).reads(address)));
        }
    }

    /// Defines the parameters, saves a variadic function's other argument registers, and aligns over-aligned locals.
    pub(super) fn select_entry(&mut self) {
        let mut entry = Instruction::new(Kind::Silent);
        for (&parameter, &source) in self.graph.parameters.iter().zip(&self.isa.convention.sources) {
            if let (Some(value), Source::Register(register)) = (self.values[parameter], source) {
                debug_assert_eq!(self.function.values[value].class, class_of(self.ty(parameter)));
                entry = entry.writes_in(value, register);
            }
        }
        if let Some(area) = self.register_area {
            let taken = self.isa.convention.taken;
            let integers = (0..).step_by(8).zip(INTEGER_ARGUMENTS).skip(taken.integer.into());
            let integers = integers.map(|(offset, register)| (offset, register, GENERAL, Opcode::MovTo));
            let floats = (taken.sse..SSE_ARGUMENTS)
                .map(|it| (INTEGER_AREA_END + 16 * u64::from(it), xmm(it), VECTOR, Opcode::MovupsTo));
            for (offset, register, class, opcode) in integers.chain(floats) {
                let value = self.fresh(class);
                entry = entry.writes_in(value, register);
                self.emit(opcode.sized(8).reads(value).memory(Memory::at(Base::Slot(area), offset as i32)));
            }
        }
        self.code.insert(0, entry);
        for (slot, value) in std::mem::take(&mut self.realigned) {
            let align = self.graph[slot].shape.bytes().1;
            let last_start =
                Memory::at(Base::Slot(Slot::new(slot.index())), (align - crate::select::STACK_ALIGNMENT) as i32);
            let unaligned = self.compute(GENERAL, |it| Opcode::Lea.sized(8).writes(it).memory(last_start));
            self.emit(tied(Opcode::AndImm, 8, value, unaligned).immediate(-(align as i64)));
        }
    }
}
