//! The registers, numbered as the processor does, with the 16 SSE registers after the 16 general ones.

use crate::machine::{Class, ClassData, Register, RegisterFile, Units, numbered, single_units};

pub(super) const RAX: Register = Register(0);
pub(super) const RCX: Register = Register(1);
pub(super) const RDX: Register = Register(2);
pub(super) const RBX: Register = Register(3);
pub(super) const RSP: Register = Register(4);
pub(super) const RBP: Register = Register(5);
pub(super) const RSI: Register = Register(6);
pub(super) const RDI: Register = Register(7);
pub(super) const R11: Register = Register(11);

pub(super) const fn xmm(number: u8) -> Register {
    Register(16 + number)
}

pub(super) fn is_general(register: Register) -> bool {
    register.0 < 16
}

pub(super) const fn unit(register: Register) -> Units {
    1 << register.0
}

pub(super) const GENERAL: Class = Class(0);
/// A `float` or `double` in an SSE register.
pub(super) const FLOAT: Class = Class(1);
/// All 16 bytes of an SSE register. A `long double` rests in one between its visits to the x87 stack.
pub(super) const VECTOR: Class = Class(2);
/// All 32 bytes of an AVX register.
pub(super) const WIDE_VECTOR: Class = Class(3);

pub(super) const INTEGER_ARGUMENTS: [Register; 6] = [RDI, RSI, RDX, RCX, Register(8), Register(9)];
pub(super) const SSE_ARGUMENTS: u8 = 8;

const GENERAL_UNITS: Units = 0xffff & !unit(RSP);
const SSE_UNITS: Units = 0xffff << 16;
const PRESERVED: Units = unit(RBX) | unit(RBP) | 0xf000;
pub(super) const CALL_CLOBBERS: Units = (GENERAL_UNITS | SSE_UNITS) & !PRESERVED;

const SSE_ORDER: [Register; 16] = numbered([16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31]);

pub(super) static FILE: RegisterFile = RegisterFile {
    names: &[
        "rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15",
        "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12",
        "xmm13", "xmm14", "xmm15",
    ],
    units: &single_units::<32>(),
    classes: &[
        ClassData { registers: &numbered([0, 2, 1, 6, 7, 8, 9, 10, 11, 3, 5, 14, 15, 12, 13]), bytes: 8 },
        ClassData { registers: &SSE_ORDER, bytes: 8 },
        ClassData { registers: &SSE_ORDER, bytes: 16 },
        ClassData { registers: &SSE_ORDER, bytes: 32 },
    ],
    pressure_sets: &[GENERAL_UNITS, SSE_UNITS],
    preserved: PRESERVED,
    choices: &[],
    counts_every_move: false,
};

/// DWARF's number for a general register.
pub(super) fn dwarf_number(register: Register) -> u16 {
    [0, 2, 1, 3, 7, 6, 4, 5].get(register.index()).copied().unwrap_or(register.0.into())
}
