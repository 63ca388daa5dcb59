//! Selects the sequences that the back end encodes itself.

use weir_graph::{AtomicOperation, GlobalId, MemoryOrder, NodeId};
use weir_scheduling::BlockId;

use super::{Atomic, Primitive, Sequence, ThreadAccess};
use crate::machine::{Base, Instruction, Kind, Memory, Operand, Role, Value};
use crate::select::{GENERAL, Isa, Selector};

impl<I: Isa> Selector<'_, I> {
    /// An instruction with no operands yet. One that `calls` needs a frame as a call does.
    pub(super) fn sequence(&mut self, sequence: Sequence, calls: bool) -> Instruction {
        self.function.sequences.push(sequence);
        let index = self.function.sequences.len() as i64 - 1;
        Instruction::new(Kind::Sequence { calls }).immediate(index)
    }

    fn emit_primitive(&mut self, primitive: Primitive, result: Option<Value>, inputs: &[Value]) {
        let demands = self.backend.speller().demands(primitive);
        let calls = matches!(primitive, Primitive::CheckGuard | Primitive::ThreadAddress(_, ThreadAccess::Dynamic));
        let is_load = matches!(primitive, Primitive::Atomic(Atomic { operation: AtomicOperation::Load, .. }));
        let role = if inputs.is_empty() || is_load { Role::Def } else { Role::EarlyDef };
        let result = Operand::new(result.unwrap_or_else(|| self.fresh(GENERAL)), role).at(demands.result);
        let mut instruction = self.sequence(Sequence::Own(primitive), calls).with(result);
        instruction.clobbers = demands.clobbers;
        for _ in 0..demands.temporaries {
            instruction = instruction.with(Operand::new(self.fresh(GENERAL), role));
        }
        self.emit(inputs.iter().fold(instruction, |it, &input| it.reads(input)));
    }

    pub(crate) fn select_atomic(&mut self, node: NodeId, operation: AtomicOperation, order: MemoryOrder) {
        let (operands, result) = (&self.graph[node].operands, self.result_of(node, 0));
        let bytes = operands.get(1).map_or(8, |&value| self.ty(value).bytes() as u8);
        let read = if operation == AtomicOperation::Load { &operands[..1] } else { &operands[..] };
        let inputs: Vec<Value> = read.iter().map(|&operand| self.value(operand)).collect();
        let atomic = Atomic { operation, order, bytes, is_wanted: result.is_some() };
        self.emit_primitive(Primitive::Atomic(atomic), result, &inputs);
    }

    /// The address of a thread-local object, which will be worked out at the start of `home`.
    pub(crate) fn thread_address(&mut self, global: GlobalId, home: BlockId) -> Value {
        *self.thread_addresses.entry((home, global)).or_insert_with(|| self.function.add_value(GENERAL))
    }

    /// Emits those that the current block is the home of. The later blocks are done, so they come last.
    pub(crate) fn select_thread_addresses(&mut self) {
        while let Some(entry) = self.thread_addresses.last_entry().filter(|it| it.key().0 == self.block) {
            let ((_, global), value) = entry.remove_entry();
            let access = self.backend.thread_access(global).expect("the object is thread-local");
            self.emit_primitive(Primitive::ThreadAddress(global, access), Some(value), &[]);
        }
    }

    /// Sets or checks the stack's guard, if the function has one.
    pub(crate) fn use_guard(&mut self, primitive: Primitive) {
        let Some(guard) = &self.function.guard else { return };
        let address = self.isa.address_of(Memory::at(Base::Slot(guard.slot), 0));
        let address = self.compute(GENERAL, |it| address.writes(it));
        self.emit_primitive(primitive, None, &[address]);
    }
}
