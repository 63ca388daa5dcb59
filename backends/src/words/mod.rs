//! What the narrow machines share: two-address arithmetic on one word at a time, with a carry flag between the words.
//!
//! [`select`] splits each value into words and writes [`Step`]s, which mean the same on AVR and MSP430. [`tidy`]
//! improves them in SSA form, [`bridge`] shows them to the allocator, and [`polish`] improves them again once they have
//! registers. Only then does a target turn them into its own instructions.

pub(crate) mod abi;
pub(crate) mod assembly;
mod bits;
pub(crate) mod bridge;
pub(crate) mod interpreted;
pub(crate) mod polish;
pub(crate) mod routes;
pub(crate) mod select;
mod step;
mod tidy;

use index_vec::IndexVec;
use weir_graph::Signature;
use weir_scheduling::Routine;

pub(crate) use step::*;

use crate::machine::{BlockId, Register, Units};
use crate::target::Architecture;
use crate::{Backend, Target};

/// The steps of each block of a function. The last of each ends the block.
pub(crate) type Body = IndexVec<BlockId, Vec<Step>>;

/// How the instructions of one narrow machine differ from another's.
#[derive(Clone, Copy)]
pub(crate) struct Features {
    pub word_bytes: u8,
    /// Whether a subtraction sets the carry when it borrows, and not when it does not.
    pub carry_is_borrow: bool,
    /// Whether arithmetic may read and write memory. Such a machine also has `Test` and `AndNot`.
    pub has_memory_operands: bool,
    /// Whether it has `CompareCarry`, `CopyBit`, `Negate`, a branch on any bit, and a register that holds zero.
    pub has_bit_operations: bool,
    /// Whether a constant can be subtracted but not added.
    pub adds_by_subtracting: bool,
    pub has_multiply: bool,
    /// Whether arguments are pushed for each call, and not stored in room that the frame keeps for them. The stack
    /// pointer of such a machine points below the last byte.
    pub pushes_arguments: bool,
    /// Whether code lies in a space of its own, which only `Access::in_flash` reads.
    pub has_program_space: bool,
    /// How far after a pointer an access may lie.
    pub reach: Option<i32>,
    /// The units that change without a step's saying so.
    pub hidden_units: Units,
    /// What a call may overwrite.
    pub call_clobbers: Units,
    /// The first of the registers that an indirect jump or call takes, if it cannot take any.
    pub jump_register: Option<Register>,
}

/// A library routine as one target has it.
pub(crate) struct Helper {
    pub routine: Routine,
    pub name: &'static str,
    /// The first register of each argument, and of the result; `None` for the convention of C.
    pub registers: Option<(&'static [u8], u8)>,
    /// What it overwrites, if that is less than any call may.
    pub clobbers: Option<Units>,
}

/// What the shared code asks of a narrow machine.
pub(crate) trait Narrow: Architecture {
    fn features(&self, target: Target) -> Features;

    /// Where the arguments and the result of a call travel.
    fn convention(&self, backend: &Backend, signature: &Signature) -> abi::Convention;

    /// The first register of each scalar argument of these sizes, and of a result of this size, by the convention of C.
    fn plain_registers(&self, arguments: &[u64], result: u64) -> (Vec<Register>, Register);

    /// Whether a step that reads or writes memory besides its arithmetic is one instruction.
    fn can_fold(&self, step: &Step, flags_are_read: bool) -> bool;

    /// Says which registers a step needs or likes, before allocation. It is given the steps round it.
    fn constrain(&self, _step: &mut Step, _previous: Option<&Step>, _next: Option<&Step>) {}

    /// About how many instruction words a step takes.
    fn weigh(&self, step: &Step) -> u32;

    /// Whether the access that is this input of a step can move its pointer in this way.
    fn can_walk(&self, target: Target, step: &Step, input: usize, walk: Walk) -> bool;
}
