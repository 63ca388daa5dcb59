//! One machine instruction, in a form that is the same for every target and before and after allocation.

use index_vec::define_index_type;
use smallvec::SmallVec;
use weir_graph::GlobalId;
use weir_scheduling::Routine;

use super::{Origin, Register, Units, Want};
use crate::words::Step;

define_index_type! {
    /// A virtual register, with one definition.
    pub(crate) struct Value = u32;
}
define_index_type! {
    /// A piece of the frame.
    pub(crate) struct Slot = u32;
}

/// What an operand names that is made after allocation. Selection leaves this first value unused.
pub(crate) const NO_VALUE: Value = Value::from_raw_unchecked(0);

/// What the shared code needs to know of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Only the target knows what it does.
    Plain,
    /// Has operands but no code: it defines the parameters, or an undefined or opaque value.
    Silent,
    /// Has no code: its immediate is an index into the frame's unwind rules.
    Unwind,
    /// Copies its second operand to its first. `size` is that of the class, as for the next two.
    Move,
    /// Stores its operand to its memory.
    Spill,
    /// Loads its operand from its memory.
    Reload,
    Call,
    /// Its immediate is an index into the function's [sequences](crate::sequence). One that calls needs a frame.
    Sequence {
        calls: bool,
    },
    /// This and the rest end a block. A jump goes to the one successor, and takes the block's arguments there.
    Jump,
    /// To the second successor if `condition` holds, or else to the first.
    Branch,
    /// To one of the successors, through a table.
    Dispatch,
    /// A return or a tail call: the frame is taken down before it.
    Leave,
    Unreachable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Use,
    /// A use that may be read from memory, if no other operand is.
    FoldableUse,
    Def,
    /// Written before the uses are read, so it shares a register with none of them.
    EarlyDef,
    /// The first operand, which overwrites the register of the second.
    TiedDef,
    /// The first operand, for which the register of the second or the third is a little better than another.
    LooseDef,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Operand {
    pub value: Value,
    pub role: Role,
    /// Before allocation, the register that the operand must have, if any; after it, the one that it has. A use that
    /// was folded has none, and is read from the instruction's memory.
    pub register: Register,
    pub want: Want,
    /// Whether the value leaves its register with this instruction. The spiller sets it.
    pub last: bool,
    /// Whether the operand is read from the value's slot, or made again, without the value entering a register.
    pub absent: bool,
    /// The position in the block of the next instruction that uses the value. Liveness sets it.
    pub next_use: u32,
}

impl Operand {
    pub fn new(value: Value, role: Role) -> Operand {
        Operand { value, role, register: Register::NONE, want: Want::Nothing, last: false, absent: false, next_use: 0 }
    }

    #[must_use]
    pub fn at(self, register: Register) -> Operand {
        Operand { register, ..self }
    }

    /// An operand of code that is made after allocation.
    pub fn physical(role: Role, register: Register) -> Operand {
        Operand::new(NO_VALUE, role).at(register)
    }

    pub fn is_use(&self) -> bool {
        matches!(self.role, Role::Use | Role::FoldableUse)
    }

    pub fn has_register(&self) -> bool {
        self.register != Register::NONE
    }
}

/// Something that has an address at link time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Symbol {
    Global(GlobalId),
    Routine(Routine),
    Runtime(crate::sequence::Runtime),
    /// One of the function's pooled constants.
    Constant(u32),
    /// One of the function's jump tables.
    Table(u32),
    /// The start of the function that refers to it.
    Own,
    /// The code so many bytes before the relocation.
    Before(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Base {
    /// The instruction has no memory operand.
    Absent,
    Zero,
    Register,
    Slot(Slot),
    /// The arguments that the caller put on the stack.
    Incoming,
    /// The arguments for a callee.
    Outgoing,
    /// A register that is never allocated. Slots become this once the frame is laid out.
    Fixed(Register),
    Symbol(Symbol),
    /// The place in the global offset table that holds the symbol's address.
    Indirect(Symbol),
}

/// An address. Its registers are the instruction's last operands: the base, then the index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Memory {
    pub base: Base,
    /// What the index is multiplied by; 0 if there is none.
    pub scale: u8,
    pub offset: i32,
}

impl Memory {
    pub const ABSENT: Memory = Memory::at(Base::Absent, 0);

    pub const fn at(base: Base, offset: i32) -> Memory {
        Memory { base, scale: 0, offset }
    }

    pub fn is_present(&self) -> bool {
        self.base != Base::Absent
    }

    pub fn register_count(&self) -> usize {
        usize::from(self.base == Base::Register) + usize::from(self.scale != 0)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Instruction {
    pub kind: Kind,
    /// This and the next three mean what the target says.
    pub opcode: u16,
    pub size: u8,
    pub condition: u8,
    pub immediate: i64,
    /// Whether the second and third operands may change places, by [`Machine::commute`](super::Machine::commute).
    pub commutes: bool,
    /// The places among its operands, as bits, at which `finish` is to put the zero register.
    pub zeros: u8,
    pub memory: Memory,
    /// What it overwrites besides its definitions, after reading its uses.
    pub clobbers: Units,
    /// Definitions first.
    pub operands: SmallVec<[Operand; 3]>,
    /// What it does, on a narrow machine.
    pub step: Option<Box<Step>>,
    pub origin: Origin,
}

impl Instruction {
    pub fn new(kind: Kind) -> Instruction {
        Instruction {
            kind,
            opcode: 0,
            size: 0,
            condition: 0,
            immediate: 0,
            commutes: false,
            zeros: 0,
            memory: Memory::ABSENT,
            clobbers: 0,
            operands: SmallVec::new(),
            step: None,
            origin: Origin::NONE,
        }
    }

    #[must_use]
    pub fn with(mut self, operand: Operand) -> Instruction {
        self.operands.push(operand);
        self
    }

    #[must_use]
    pub fn writes(self, value: Value) -> Instruction {
        self.with(Operand::new(value, Role::Def))
    }

    #[must_use]
    pub fn reads(self, value: Value) -> Instruction {
        self.with(Operand::new(value, Role::Use))
    }

    /// `None` is the zero register.
    #[must_use]
    pub fn reads_or_zero(self, value: Option<Value>) -> Instruction {
        match value {
            Some(value) => self.reads(value),
            None => {
                Instruction { zeros: self.zeros | 1 << (self.operands.len() as u32 + self.zeros.count_ones()), ..self }
            }
        }
    }

    #[must_use]
    pub fn writes_in(self, value: Value, register: Register) -> Instruction {
        self.with(Operand::new(value, Role::Def).at(register))
    }

    #[must_use]
    pub fn reads_in(self, value: Value, register: Register) -> Instruction {
        self.with(Operand::new(value, Role::Use).at(register))
    }

    #[must_use]
    pub fn immediate(self, immediate: i64) -> Instruction {
        Instruction { immediate, ..self }
    }

    #[must_use]
    pub fn memory(self, memory: Memory) -> Instruction {
        Instruction { memory, ..self }
    }

    pub fn uses(&self) -> impl Iterator<Item = &Operand> {
        self.operands.iter().filter(|operand| operand.is_use())
    }

    pub fn defs(&self) -> impl Iterator<Item = &Operand> {
        self.operands.iter().take_while(|operand| !operand.is_use())
    }

    /// Whether it needs an aligned stack, and the return address saved.
    pub fn calls(&self) -> bool {
        matches!(self.kind, Kind::Call | Kind::Sequence { calls: true })
    }

    pub fn is_tied(&self) -> bool {
        self.operands.first().is_some_and(|first| first.role == Role::TiedDef)
    }
}
