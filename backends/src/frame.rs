//! Lays out the stack frame of an allocated function, and puts in its prologue and epilogues.
//!
//! Locals whose lives lie apart share room. When optimizing, the frame is built only on the way into the blocks that
//! need it and those that they reach (shrink-wrapping), so an early return pays nothing.

use index_vec::{IndexVec, index_vec};
use weir_graph::Duties;

use crate::Backend;
use crate::life::Life;
use crate::machine::{
    Base, BlockId, ENTRY, Framing, Function, Instruction, Kind, Register, RegisterFile, Slot, set_bits,
};
use crate::sequence::Sequence;

/// The largest frame, so that every offset fits 32 bits.
const MAX_FRAME: u64 = 1 << 30;
/// How many earlier locals are tried for one that might share their room.
const SHARING_TRIES: usize = 64;
/// Past this many copies of the prologue, there is one at the entry.
const MAX_PROLOGUES: usize = 3;

/// A rule of the unwind table. Registers have their DWARF numbers, and the frame address is DWARF's canonical one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Unwind {
    /// The frame address is this register plus this offset.
    Address(u16, i32),
    /// The frame address is the same register as before plus this offset.
    Offset(i32),
    /// A register is saved at this offset from the frame address.
    Saved(u16, i32),
    /// A register has its own value again.
    Restored(u16),
    Remember,
    Recall,
}

/// What a frame must hold.
pub(crate) struct Needs {
    pub saved: Vec<Register>,
    /// The bytes of all slots. They start at an address that is aligned as the stack is.
    pub locals: u32,
    pub outgoing: u32,
    /// See [`Function::homes`].
    pub homes: u32,
    pub has_calls: bool,
    pub may_use_red_zone: bool,
    pub returns: bool,
    pub duties: Duties,
    pub has_frame_pointer: bool,
    pub has_dynamic_stack: bool,
}

#[derive(Default)]
pub(crate) struct Frame {
    /// This and the next two are a register and an offset from it.
    pub locals: (Register, i32),
    pub incoming: (Register, i32),
    pub outgoing: (Register, i32),
    /// The bytes of stack that the function takes, with its return address.
    pub size: u32,
    pub prologue: Vec<Instruction>,
    /// It stands before each `Leave`.
    pub epilogue: Vec<Instruction>,
    /// What the `Unwind` instructions in those two refer to.
    pub rules: Vec<Unwind>,
    /// The rules that hold after the prologue, and those that undo them.
    pub inside: Vec<Unwind>,
    pub outside: Vec<Unwind>,
    /// For each slot that has room, its offset from the first.
    pub slots: IndexVec<Slot, Option<u32>>,
}

impl Frame {
    /// Appends code to the prologue, and the rules that hold after it.
    pub fn begin_with(&mut self, code: impl IntoIterator<Item = Instruction>, rules: impl IntoIterator<Item = Unwind>) {
        self.prologue.extend(code.into_iter().chain(rules.into_iter().map(|it| rule(&mut self.rules, it))));
    }

    /// The same for the epilogue.
    pub fn end_with(&mut self, code: impl IntoIterator<Item = Instruction>, rules: impl IntoIterator<Item = Unwind>) {
        self.epilogue.extend(code.into_iter().chain(rules.into_iter().map(|it| rule(&mut self.rules, it))));
    }
}

/// The instruction that stands for a rule, which is added to a frame's.
pub(crate) fn rule(rules: &mut Vec<Unwind>, rule: Unwind) -> Instruction {
    rules.push(rule);
    Instruction::new(Kind::Unwind).immediate(rules.len() as i64 - 1)
}

pub(crate) fn build(backend: &Backend, function: &mut Function) -> Result<Frame, String> {
    let architecture = backend.target.architecture();
    let registers = architecture.registers();
    let (offsets, locals) = place_slots(function);
    let limit = MAX_FRAME.min(backend.layout.pointer().mask() as u64 / 2 + 1);
    if locals.saturating_add(function.outgoing) > limit {
        return Err(format!("the function's stack frame is larger than the limit of {limit} bytes"));
    }
    let instructions = || function.blocks.iter().flat_map(|block| &block.instructions);
    let written = function.written(registers);
    // Without an unwinder, nothing reads the saved registers of a function that never returns.
    let returns = backend.target.description().system.is_some() || instructions().any(|it| it.kind == Kind::Leave);
    let returns = returns && !function.duties.intersects(Duties::NAKED | Duties::KEEPS_NOTHING);
    if function.duties.contains(Duties::NAKED)
        && (function.uses_frame() || function.has_frame_pointer || function.outgoing > 0)
    {
        return Err("a naked function has no stack frame, but this one needs room for its values".into());
    }
    let saved = if returns { written & (registers.preserved | function.given_back) } else { 0 };
    let frame = architecture.frame(
        backend,
        &Needs {
            saved: set_bits(saved).map(|unit| register_of_unit(registers, unit)).collect(),
            locals: locals as u32,
            outgoing: function.outgoing as u32,
            homes: function.homes,
            has_calls: instructions().any(Instruction::calls),
            may_use_red_zone: !backend.options.omissions.red_zone,
            returns,
            duties: function.duties,
            has_frame_pointer: function.has_frame_pointer,
            has_dynamic_stack: function.has_dynamic_stack,
        },
    );
    let may_wrap = backend.options.optimize
        && !frame.prologue.is_empty()
        && !function.has_frame_pointer
        && function.duties.is_empty()
        && !function.returns_twice;
    if !(may_wrap && wrap(function, registers, if backend.options.small { 1 } else { MAX_PROLOGUES })) {
        function.blocks.iter_mut().for_each(|block| block.framing = Framing::Inside);
        function.blocks[ENTRY].framing = Framing::Builds;
    }
    if backend.options.optimize && architecture.shares_tails(backend.options.small) && !function.returns_twice {
        let epilogue = frame.epilogue.iter().filter(|it| it.kind != Kind::Unwind).count();
        crate::tails::share(function, epilogue > 1, backend.options.small);
    }
    let mut slots = index_vec![None; offsets.len()];
    for block in &mut function.blocks {
        for memory in block.instructions.iter_mut().map(|instruction| &mut instruction.memory) {
            let (register, offset) = match memory.base {
                Base::Slot(slot) => (frame.locals.0, frame.locals.1 + *slots[slot].insert(offsets[slot] as u32) as i32),
                Base::Incoming => frame.incoming,
                Base::Outgoing => frame.outgoing,
                _ => continue,
            };
            (memory.base, memory.offset) = (Base::Fixed(register), memory.offset.wrapping_add(offset));
        }
        if block.framing != Framing::Outside && block.exit().kind == Kind::Leave {
            let last = block.instructions.len() - 1;
            block.instructions.splice(last..last, frame.epilogue.iter().cloned());
        }
        if block.framing == Framing::Builds {
            block.instructions.splice(0..0, frame.prologue.iter().cloned());
        }
    }
    for sequence in &mut function.sequences {
        if let Sequence::Inline(inline) = sequence {
            inline.place_locals(backend, |slot| (frame.locals.0, i64::from(frame.locals.1) + offsets[slot] as i64));
        }
    }
    Ok(Frame { slots, ..frame })
}

fn register_of_unit(registers: &RegisterFile, unit: usize) -> Register {
    Register(registers.units.iter().position(|&units| units == 1 << unit).expect("each unit is a register") as u8)
}

/// The offset of each slot that the code names, and the size of them all. The busiest bytes get the lowest offsets.
fn place_slots(function: &mut Function) -> (IndexVec<Slot, u64>, u64) {
    let mut uses: IndexVec<Slot, f32> = index_vec![0.0; function.slots.len()];
    for instruction in function.blocks.iter().flat_map(|block| &block.instructions) {
        if let Base::Slot(slot) = instruction.memory.base {
            uses[slot] += 1.0;
        }
    }
    let mut used: Vec<Slot> = function.slots.indices().filter(|&slot| uses[slot] > 0.0).collect();
    used.sort_by_key(|&slot| std::cmp::Reverse(function.slots[slot].size));
    let mut owners: IndexVec<Slot, Slot> = function.slots.indices().collect();
    let mut shared: Vec<(Slot, Life)> = Vec::new();
    for &slot in &used {
        let Some(life) = function.slots[slot].life.take() else { continue };
        match shared.iter_mut().rev().take(SHARING_TRIES).find(|(_, taken)| !taken.overlaps(&life)) {
            Some((owner, taken)) => {
                taken.absorb(life);
                owners[slot] = *owner;
                uses[*owner] += uses[slot];
                function.slots[*owner].align = function.slots[*owner].align.max(function.slots[slot].align);
            }
            None => shared.push((slot, life)),
        }
    }
    used.retain(|&slot| owners[slot] == slot);
    let density = |slot: Slot| uses[slot] / function.slots[slot].size.max(1) as f32;
    used.sort_by(|&a, &b| density(b).total_cmp(&density(a)));
    if let Some(guard) = &function.guard {
        used.sort_by_key(|&slot| guard.rank(slot));
    }
    let mut offsets: IndexVec<Slot, u64> = index_vec![0; function.slots.len()];
    let mut size = 0u64;
    for slot in used {
        offsets[slot] = size.min(MAX_FRAME + 1).next_multiple_of(function.slots[slot].align);
        size = offsets[slot].saturating_add(function.slots[slot].size);
    }
    (owners.iter().map(|&owner| offsets[owner]).collect(), size)
}

fn needs_frame(instruction: &Instruction, registers: &RegisterFile) -> bool {
    let mut operands = instruction.operands.iter().filter(|operand| operand.has_register());
    instruction.calls()
        || instruction.clobbers & registers.preserved != 0
        || instruction.step.as_ref().is_some_and(|step| step.uses_stack())
        || matches!(instruction.memory.base, Base::Slot(_) | Base::Incoming | Base::Outgoing)
        || operands.any(|operand| registers.units(operand.register) & registers.preserved != 0)
}

/// Sets the framing of each block, unless that would not pay. Critical edges must still be split.
fn wrap(function: &mut Function, registers: &RegisterFile, prologues: usize) -> bool {
    let blocks = &mut function.blocks;
    let mut inside: IndexVec<BlockId, bool> = index_vec![false; blocks.len()];
    let needy = |&block: &BlockId| blocks[block].instructions.iter().any(|it| needs_frame(it, registers));
    if needy(&ENTRY) {
        return false;
    }
    let mut work: Vec<BlockId> = blocks.indices().filter(needy).collect();
    while let Some(block) = work.pop() {
        if !std::mem::replace(&mut inside[block], true) {
            work.extend(blocks[block].targets());
        }
    }
    for (id, block) in blocks.iter_enumerated().rev() {
        inside[id] |= !block.successors.is_empty() && block.targets().all(|target| inside[target]);
    }
    // A block that jumps to one inside is now inside itself, so each way in is the only edge to its target.
    let outside = blocks.iter_enumerated().filter(|&(id, _)| !inside[id]);
    let ways_in: Vec<BlockId> = outside.flat_map(|(_, block)| block.targets()).filter(|&to| inside[to]).collect();
    let mut arrivals: IndexVec<BlockId, u32> = index_vec![0; blocks.len()];
    blocks.iter().flat_map(|block| block.targets()).for_each(|target| arrivals[target] += 1);
    if inside[ENTRY] || ways_in.len() > prologues || ways_in.iter().any(|&block| arrivals[block] > 1) {
        return false;
    }
    for (block, inside) in blocks.iter_mut().zip(inside) {
        block.framing = if inside { Framing::Inside } else { Framing::Outside };
    }
    ways_in.into_iter().for_each(|block| blocks[block].framing = Framing::Builds);
    true
}
