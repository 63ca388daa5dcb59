//! One step of a narrow machine: an operation on words, before or after allocation.

use smallvec::{SmallVec, smallvec};

use crate::machine::{Base, NO_VALUE, Origin, Register, Symbol, Units, Value, Want};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Operation {
    /// `[source]`. It keeps the flags, as do the next four. A byte is extended with zeros.
    Move,
    /// `[memory, source]`
    Store,
    Push,
    /// Its result may be left out.
    Pop,
    /// `[old, source]`: the old word, which may be the constant 0, with one bit replaced.
    CopyBit {
        from: u8,
        to: u8,
    },
    /// `[old, new]`: the new word if the flags meet the condition. It keeps them.
    MoveIf(Condition),
    /// `[left, right]`, as are the next seven. The result overwrites the left, which may be memory if there is none.
    Add,
    AddCarry,
    Subtract,
    SubtractCarry,
    And,
    AndNot,
    Or,
    Xor,
    /// `[left, right]`: these three only set the flags, as `Subtract`, `SubtractCarry` and `And` do.
    Compare,
    CompareCarry,
    Test,
    /// `[word]`, as are the next seven. A shift moves one place, and leaves the bit that falls out in the carry.
    ShiftLeft,
    /// It takes the carry in, as does `RotateRight`.
    RotateLeft,
    ShiftRight,
    ShiftRightSigned,
    RotateRight,
    /// Exchanges the halves of a word.
    Swap,
    /// Of the low byte.
    SignExtend,
    Negate,
    /// All ones if the carry shows a borrow, or else zero.
    Borrow,
    /// `[left, right]`, and gives the low word of the product and perhaps the high one.
    Multiply {
        signed: bool,
    },
    /// `[sum, left, right]`: adds the low word of the product.
    MultiplyAdd,
    /// `[memory]`: the words of an address in the frame.
    Locate,
    ReadStack,
    WriteStack,
    /// `[callee…, arguments…]`. The callee is an address, or the words of a pointer.
    Call {
        is_direct: bool,
        uses_stack: bool,
    },
    /// No code: it gives the parameters or an undefined word, or hides where its input came from.
    Define,
    /// The `asm` statement of the function with this number.
    Assembly(u32),
    /// A built-in function, by the target's own number for it.
    Builtin(u8),
    /// This and the rest but the last end a block.
    Jump,
    Branch(Condition),
    /// To the address in its inputs, which the table with this number holds.
    Dispatch(u32),
    Return,
    /// As `Call`.
    TailCall {
        is_direct: bool,
    },
    Unreachable,
    /// A row of the target's own table. `guards` says that it may pass over the next step.
    Own {
        row: u8,
        guards: bool,
    },
}

/// What a branch asks of the flags, after a comparison of left with right, or of its one input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Condition {
    Equal(bool),
    /// Whether the carry is set, or clear.
    Carry(bool),
    Less(bool),
    Negative(bool),
    /// After a sum, whether it has wrapped as a signed one.
    Overflow(bool),
    /// Whether this bit of the input is set, or clear.
    Bit(u8, bool),
}

impl Condition {
    #[must_use]
    pub fn negated(self) -> Condition {
        match self {
            Condition::Equal(holds) => Condition::Equal(!holds),
            Condition::Carry(holds) => Condition::Carry(!holds),
            Condition::Less(holds) => Condition::Less(!holds),
            Condition::Negative(holds) => Condition::Negative(!holds),
            Condition::Overflow(holds) => Condition::Overflow(!holds),
            Condition::Bit(bit, holds) => Condition::Bit(bit, !holds),
        }
    }

    fn flags(self) -> Units {
        match self {
            Condition::Equal(_) => ZERO,
            Condition::Carry(_) => CARRY,
            Condition::Less(_) | Condition::Negative(_) | Condition::Overflow(_) => SIGN,
            Condition::Bit(..) => 0,
        }
    }
}

/// The flags count as units, above those of any register.
pub(crate) const CARRY: Units = 1 << 61;
pub(crate) const ZERO: Units = 1 << 62;
pub(crate) const SIGN: Units = 1 << 63;
pub(crate) const FLAGS: Units = CARRY | ZERO | SIGN;

/// A word in a register: a value before allocation, with its register if that is fixed, and only a register after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Cell {
    pub value: Value,
    pub register: Register,
    pub want: Want,
}

impl Cell {
    pub fn of(value: Value) -> Cell {
        Cell { value, register: Register::NONE, want: Want::Nothing }
    }

    pub const fn physical(number: u8) -> Cell {
        Cell { value: NO_VALUE, register: Register(number), want: Want::Nothing }
    }

    pub fn fixed(value: Value, number: u8) -> Cell {
        Cell { value, ..Cell::physical(number) }
    }

    /// On a narrow machine, each register is the unit with its number.
    pub fn unit(self) -> Units {
        1 << self.register.0
    }
}

/// One word of an address that the linker fills in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Link {
    pub symbol: Symbol,
    pub offset: i32,
    pub word: u8,
    pub is_code: bool,
    /// Whether it is a word of the address's negation.
    pub is_negated: bool,
}

impl Link {
    pub fn code(symbol: Symbol) -> Link {
        Link { symbol, offset: 0, word: 0, is_code: true, is_negated: false }
    }
}

/// How an access moves its pointer, by its own size.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Walk {
    #[default]
    Stays,
    UpAfter,
    DownBefore,
}

/// A place in memory: a base, plus an offset, plus the pointer if there is one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Access {
    pub base: Base,
    pub offset: i32,
    pub pointer: SmallVec<[Cell; 2]>,
    pub walk: Walk,
    pub is_volatile: bool,
    pub in_flash: bool,
}

impl Access {
    pub fn at(base: Base, offset: i32) -> Access {
        Access { base, offset, pointer: smallvec![], walk: Walk::Stays, is_volatile: false, in_flash: false }
    }

    #[must_use]
    pub fn plus(&self, bytes: i32) -> Access {
        Access { offset: self.offset + bytes, ..self.clone() }
    }

    pub fn is_in_frame(&self) -> bool {
        matches!(self.base, Base::Slot(_) | Base::Incoming | Base::Outgoing)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Input {
    Register(Cell),
    Constant(u16),
    Link(Link),
    Memory(Access),
}

impl Input {
    pub fn physical(number: u8) -> Input {
        Input::Register(Cell::physical(number))
    }

    pub fn cell(&self) -> Option<Cell> {
        if let Input::Register(cell) = self { Some(*cell) } else { None }
    }

    pub fn access(&self) -> Option<&Access> {
        if let Input::Memory(access) = self { Some(access) } else { None }
    }

    pub fn cells(&self) -> &[Cell] {
        match self {
            Input::Register(cell) => std::slice::from_ref(cell),
            Input::Memory(access) => &access.pointer,
            Input::Constant(_) | Input::Link(_) => &[],
        }
    }

    fn cells_mut(&mut self) -> &mut [Cell] {
        match self {
            Input::Register(cell) => std::slice::from_mut(cell),
            Input::Memory(access) => &mut access.pointer,
            Input::Constant(_) | Input::Link(_) => &mut [],
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Step {
    pub operation: Operation,
    /// In bytes: a word, or one.
    pub size: u8,
    pub results: SmallVec<[Cell; 2]>,
    pub inputs: SmallVec<[Input; 2]>,
    pub clobbers: Units,
    pub origin: Origin,
}

impl Step {
    pub fn new(operation: Operation, size: u8, inputs: impl IntoIterator<Item = Input>) -> Step {
        Step {
            operation,
            size,
            results: smallvec![],
            inputs: inputs.into_iter().collect(),
            clobbers: 0,
            origin: Origin::NONE,
        }
    }

    pub fn bare(operation: Operation) -> Step {
        Step::new(operation, 0, [])
    }

    /// A step after allocation that overwrites its first input, this register.
    pub fn update(operation: Operation, size: u8, register: u8, others: impl IntoIterator<Item = Input>) -> Step {
        Step::new(operation, size, [Input::physical(register)].into_iter().chain(others))
            .giving(Cell::physical(register))
    }

    #[must_use]
    pub fn giving(mut self, result: Cell) -> Step {
        self.results.push(result);
        self
    }

    /// Gives this step's origin to the steps that were made for it.
    pub fn hand_origin_to(&self, steps: &mut [Step]) {
        steps.iter_mut().for_each(|step| step.origin = self.origin);
    }

    pub fn commutes(&self) -> bool {
        use Operation::*;
        matches!(self.operation, Add | AddCarry | And | Or | Xor) && self.inputs.len() == 2
    }

    /// Whether an input is a source, which a machine with memory operands can take from anywhere.
    pub fn is_source(&self, index: usize) -> bool {
        use Operation::*;
        match self.operation {
            Add | AddCarry | Subtract | SubtractCarry | And | AndNot | Or | Xor | Store | MoveIf(_) => index == 1,
            Compare | CompareCarry | Test => index < 2,
            Move | Push => index == 0,
            _ => false,
        }
    }

    /// Whether it needs the stack pointer as the prologue leaves it.
    pub fn uses_stack(&self) -> bool {
        matches!(self.operation, Operation::Push | Operation::ReadStack | Operation::WriteStack)
    }

    /// The registers that it reads, in the order of its inputs.
    pub fn uses(&self) -> impl Iterator<Item = Cell> {
        self.inputs.iter().flat_map(Input::cells).copied()
    }

    pub fn uses_mut(&mut self) -> impl Iterator<Item = &mut Cell> {
        self.inputs.iter_mut().flat_map(Input::cells_mut)
    }

    pub fn accesses(&self) -> impl Iterator<Item = &Access> {
        self.inputs.iter().filter_map(Input::access)
    }

    /// Whether its result takes the place of its first input.
    pub fn overwrites_input(&self) -> bool {
        use Operation::*;
        match self.operation {
            CopyBit { .. } => self.inputs[0].cell().is_some(),
            MoveIf(_) | Add | AddCarry | Subtract | SubtractCarry | And | AndNot | Or | Xor => true,
            ShiftLeft | RotateLeft | ShiftRight | ShiftRightSigned | RotateRight | Swap | SignExtend | Negate => true,
            MultiplyAdd | Store => true,
            Define => !self.inputs.is_empty(),
            Move | Push | Pop | Compare | CompareCarry | Test | Borrow | Multiply { .. } | Locate | ReadStack => false,
            WriteStack | Call { .. } | Jump | Branch(_) | Dispatch(_) | Return | TailCall { .. } => false,
            Assembly(_) | Builtin(_) | Unreachable | Own { .. } => false,
        }
    }

    /// The memory that it writes, apart from what a call does.
    pub fn written_memory(&self) -> Option<&Access> {
        self.inputs.first().and_then(Input::access).filter(|_| self.overwrites_input())
    }

    /// Whether it does more than compute from its inputs, and so may touch any memory.
    pub fn is_barrier(&self) -> bool {
        use Operation::*;
        matches!(
            self.operation,
            Push | Pop | ReadStack | WriteStack | Call { .. } | Define | Assembly(_) | Builtin(_) | Own { .. }
        )
    }

    pub fn is_exit(&self) -> bool {
        use Operation::*;
        matches!(self.operation, Jump | Branch(_) | Dispatch(_) | Return | TailCall { .. } | Unreachable)
    }

    /// Whether it must stay even if nothing reads its results or flags.
    pub fn has_effect(&self) -> bool {
        self.is_barrier()
            || self.is_exit()
            || self.written_memory().is_some()
            || self.accesses().any(|access| access.is_volatile || access.walk != Walk::Stays)
    }

    /// Whether the flags from before it are lost.
    pub fn sets_flags(&self) -> bool {
        use Operation::*;
        !self.is_exit() && !matches!(self.operation, Move | Store | Push | Pop | CopyBit { .. } | MoveIf(_) | Define)
    }

    /// The flags that it reads, if these are read after it. A zero flag passes along a chain of subtractions.
    pub fn reads_flags(&self, after: Units) -> Units {
        use Operation::*;
        match self.operation {
            SubtractCarry | CompareCarry => CARRY | after & ZERO,
            AddCarry | RotateLeft | RotateRight | Borrow => CARRY,
            MoveIf(condition) | Branch(condition) => condition.flags(),
            // Nothing is known of it, so it may keep them.
            Own { .. } => after & FLAGS,
            _ => 0,
        }
    }

    /// After allocation, the units that it writes.
    pub fn written(&self) -> Units {
        let walked = self.accesses().filter(|access| access.walk != Walk::Stays).flat_map(|access| &access.pointer);
        let flags = if self.sets_flags() { FLAGS } else { 0 };
        self.results.iter().chain(walked).fold(self.clobbers | flags, |all, cell| all | cell.unit())
    }

    /// After allocation, the units of the registers that it reads.
    pub fn read(&self) -> Units {
        self.uses().fold(0, |all, cell| all | cell.unit())
    }

    /// After allocation, what is live before it if these units are after it.
    pub fn live_before(&self, after: Units) -> Units {
        after & !self.written() | self.read() | self.reads_flags(after)
    }
}
