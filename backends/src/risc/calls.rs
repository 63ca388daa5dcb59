//! Calls, returns and the entry of a function.

use weir_graph::{NodeId, Op, Ty};
use weir_scheduling::Routine;

use super::{Piece, Place, Processor, Selector, SharedOpcode, class_of};
use crate::machine::{Base, Instruction, Kind, Memory, Register, Slot, Symbol, Value};
use crate::select::{Address, GENERAL, Isa, STACK_ALIGNMENT};

fn argument<P: Processor>(is_float: bool, index: u8) -> Register {
    Register(P::ARGUMENTS[usize::from(is_float)].0 + index)
}

impl<P: Processor> Selector<'_, P> {
    /// Of the symbol, or else of its last operand.
    fn call(&self, symbol: Option<Symbol>, is_tail: bool) -> Instruction {
        let forms =
            [[SharedOpcode::CallIndirect, SharedOpcode::JumpIndirect], [SharedOpcode::Call, SharedOpcode::TailCall]];
        let call = self.isa.processor.shared(forms[usize::from(symbol.is_some())][usize::from(is_tail)]);
        let (kind, clobbers) = if is_tail { (Kind::Leave, 0) } else { (Kind::Call, P::CALL_CLOBBERS) };
        let memory = symbol.map_or(Memory::ABSENT, |symbol| Memory::at(Base::Symbol(symbol), 0));
        Instruction { kind, clobbers, memory, ..call }
    }

    pub(super) fn call_library(&mut self, routine: Routine, arguments: [Value; 3]) {
        let call = self.call(Some(Symbol::Routine(routine)), false);
        self.emit((0..).zip(arguments).fold(call, |call, (index, it)| call.reads_in(it, argument::<P>(false, index))));
    }

    /// `results` are the words of the result from the one with the number `first` on. A value of more than two words
    /// travels by reference.
    pub(super) fn select_routine(&mut self, node: NodeId, number: u8, first: u8, results: [Option<Value>; 2]) {
        let (routine, word, processor) = (Routine::numbered(number), self.word(), self.isa.processor);
        let [is_operand_far, is_result_far] = routine.widths().map(|bits| bits > 2 * word.bits());
        let (mut call, mut arguments) = (self.call(Some(Symbol::Routine(routine)), false), Vec::new());
        let room = |this: &mut Self, nth: usize, words: u8| {
            let slot = *this.scratch.get_or_insert_with(|| this.function.add_slot(48, 16));
            Memory::at(Base::Slot(slot), 16 * nth as i32 + i32::from(words * processor.word()))
        };
        if is_result_far {
            let address = room(self, 0, 0);
            arguments.push((false, self.on_demand(GENERAL, self.isa.address_of(address), false)));
        } else {
            for (index, result) in (0..).zip(results).filter_map(|(index, result)| Some((index, result?))) {
                call = call.writes_in(result, argument::<P>(self.ty(node).is_float(), index));
            }
        }
        for (index, &operand) in self.graph[node].operands.iter().enumerate() {
            let is_float = self.ty(operand).is_float();
            if is_operand_far {
                let place = room(self, 1 + index / 4, index as u8 % 4);
                self.store_at(Address::fixed(place), operand);
                arguments.extend(
                    (index % 4 == 0).then(|| (false, self.on_demand(GENERAL, self.isa.address_of(place), false))),
                );
            } else {
                arguments.push((is_float, self.passed(operand, (P::KEEPS_SIGNS && !is_float).then_some(true))));
            }
        }
        let mut taken = [0, 0];
        for (is_float, value) in arguments {
            call = call.reads_in(value, argument::<P>(is_float, taken[usize::from(is_float)]));
            taken[usize::from(is_float)] += 1;
        }
        self.emit(call);
        for (index, result) in
            (first..).zip(results).filter_map(|(index, it)| Some((index, it.filter(|_| is_result_far)?)))
        {
            let place = room(self, 0, index);
            self.emit(processor.load(word).writes(result).memory(place));
        }
    }

    fn passed(&mut self, node: NodeId, extension: Option<bool>) -> Value {
        match extension.filter(|&signed| !signed || self.constant(node).is_none()) {
            Some(signed) if self.constant(node).is_none_or(|constant| constant < 0) => P::extended(self, node, signed),
            _ => self.value_here(node),
        }
    }

    /// Adds a piece to the uses of a call or a return, or stores it.
    fn pass(&mut self, to: Instruction, node: NodeId, piece: Piece) -> Instruction {
        let outgoing = |offset: u64| Address::fixed(Memory::at(Base::Outgoing, offset as i32));
        match (piece.place, piece.extension) {
            _ if self.graph.is_undef(node) => {}
            (Place::Register(register), extension) => return to.reads_in(self.passed(node, extension), register),
            (Place::Stack(offset), None) => self.store_at(outgoing(offset), node),
            (Place::Stack(offset), extension) => {
                let store = self.isa.processor.store(self.word()).reads(self.passed(node, extension));
                self.emit(outgoing(offset).on(store));
            }
        }
        to
    }

    pub(super) fn select_call(&mut self, node: NodeId, is_tail: bool) {
        let (Op::MachineCall(number), [callee, operands @ ..]) = (self.graph[node].op, &self.graph[node].operands[..])
        else {
            panic!("a call has a callee");
        };
        let named = match self.graph[self.unwrapped(*callee)].op {
            Op::Global(global) => Some(Symbol::Global(global)),
            _ => None,
        };
        let (mut call, convention) = (self.call(named, is_tail), &self.isa.calls[&number]);
        for (index, piece) in (0..).zip(convention.results()).filter(|_| !is_tail) {
            if let (Some(result), Place::Register(register)) = (self.result_of(node, index), piece.place) {
                call = call.writes_in(result, register);
            }
        }
        for (&operand, piece) in operands.iter().zip(convention.pieces().collect::<Vec<_>>()) {
            call = self.pass(call, operand, piece);
        }
        let call = match named {
            Some(_) => call,
            None => call.reads_in(self.value_here(*callee), P::CALLEE),
        };
        self.emit(call);
    }

    /// Whether a call leaves just these results where this function is to, and needs no arguments on the stack.
    fn gives_results(&self, call: NodeId, results: &[NodeId]) -> bool {
        let Op::MachineCall(number) = self.graph[call].op else { return false };
        let (ours, theirs) = (self.isa.own.results(), &self.isa.calls[&number]);
        let is_given = |(index, &result): (usize, &NodeId)| {
            let is_alike = |it: &Piece| it.place == ours[index].place && it.extension == ours[index].extension;
            let is_result = self.facts.results.get(&(call, index as u32)) == Some(&result);
            self.graph.is_undef(result) || (is_result && theirs.results().get(index).is_some_and(is_alike))
        };
        theirs.stack_bytes == 0 && results.iter().enumerate().all(is_given)
    }

    pub(super) fn select_return(&mut self, results: &[NodeId]) -> Option<usize> {
        let nodes = &self.blocks.blocks[self.block].nodes;
        if let Some(position) = self.last_call().filter(|&it| self.gives_results(nodes[it], results)) {
            self.epoch = self.facts.places[nodes[position]].1;
            self.select_call(nodes[position], true);
            return Some(position);
        }
        let mut leave = Instruction { kind: Kind::Leave, ..self.isa.processor.shared(SharedOpcode::Return) };
        for (&result, piece) in results.iter().zip(self.isa.own.results().to_vec()) {
            leave = self.pass(leave, result, piece);
        }
        self.emit(leave);
        None
    }

    /// Defines the parameters, saves a variadic function's other argument registers, and aligns over-aligned locals.
    pub(super) fn select_entry(&mut self) {
        let (mut entry, processor) = (Instruction::new(Kind::Silent), self.isa.processor);
        for (&parameter, piece) in self.graph.parameters.iter().zip(&self.isa.parameters) {
            if let (Some(value), Place::Register(register)) = (self.values[parameter], piece.place) {
                entry = entry.writes_in(value, register);
            }
        }
        for (register, ty, memory) in P::saved_arguments(self) {
            let value = self.fresh(class_of(ty));
            entry = entry.writes_in(value, register);
            self.emit(processor.store(ty).reads(value).memory(memory));
        }
        self.code.insert(0, entry);
        for (slot, value) in std::mem::take(&mut self.realigned) {
            let align = self.graph[slot].shape.bytes().1;
            let last_start = Memory::at(Base::Slot(Slot::new(slot.index())), (align - STACK_ALIGNMENT) as i32);
            let address = self.isa.address_of(last_start);
            let unaligned = self.compute(GENERAL, |it| address.writes(it));
            self.align_down(value, unaligned, align);
        }
    }

    pub(super) fn align_down(&mut self, result: Value, address: Value, align: u64) {
        let mask = self.integer(align.wrapping_neg());
        self.emit(self.isa.processor.shared(SharedOpcode::And).writes(result).reads(address).reads(mask));
    }

    /// Stores the address of a place in the frame, as a `va_list` holds them.
    pub(crate) fn store_address(&mut self, to: Address, memory: Memory) {
        let address = self.on_demand(GENERAL, self.isa.address_of(memory), false);
        self.emit(to.on(self.isa.processor.store(Ty::Int(8 * self.isa.processor.word())).reads(address)));
    }
}
