//! The registers, numbered as the processor does, with the 32 floating ones after the 32 integer ones.

use crate::machine::{ClassData, Register, RegisterFile, Units, numbered, single_units};

pub(super) const ZERO: Register = Register(0);
pub(super) const RA: Register = Register(1);
pub(super) const SP: Register = Register(2);
pub(super) const T1: Register = Register(6);
pub(super) const S0: Register = Register(8);
pub(super) const A0: Register = Register(10);
/// t6 is never allocated: `finish` builds addresses in it, and far jumps go through it.
pub(super) const SCRATCH: Register = Register(31);
pub(super) const FA0: Register = Register(42);

pub(super) fn is_general(register: Register) -> bool {
    register.0 < 32
}

const GENERAL_UNITS: Units = 0x7fff_ffe0;
const FLOAT_UNITS: Units = 0xffff_ffff << 32;
/// s0 to s11, and fs0 to fs11.
const PRESERVED: Units = 0x0ffc_0300 * 0x1_0000_0001;
pub(super) const CALL_CLOBBERS: Units = (GENERAL_UNITS | FLOAT_UNITS) & !PRESERVED;

/// Most compressed instructions name only s0, s1 and a0 to a5.
const GENERAL_ORDER: [Register; 26] =
    numbered([15, 14, 13, 12, 11, 10, 16, 17, 6, 7, 28, 29, 30, 5, 8, 9, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27]);
#[rustfmt::skip]
const FLOAT_ORDER: [Register; 32] = numbered([
    47, 46, 45, 44, 43, 42, 48, 49, 32, 33, 34, 35, 36, 37, 38, 39, 60, 61, 62, 63,
    40, 41, 50, 51, 52, 53, 54, 55, 56, 57, 58, 59,
]);

#[rustfmt::skip]
pub(super) const NAMES: [&str; 64] = [
    "zero", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1", "a0", "a1", "a2", "a3", "a4", "a5",
    "a6", "a7", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "t3", "t4", "t5", "t6",
    "ft0", "ft1", "ft2", "ft3", "ft4", "ft5", "ft6", "ft7", "fs0", "fs1", "fa0", "fa1", "fa2", "fa3", "fa4", "fa5",
    "fa6", "fa7", "fs2", "fs3", "fs4", "fs5", "fs6", "fs7", "fs8", "fs9", "fs10", "fs11", "ft8", "ft9", "ft10", "ft11",
];

pub(super) static FILE_64: RegisterFile = RegisterFile {
    names: &NAMES,
    units: &single_units::<64>(),
    classes: &[ClassData { registers: &GENERAL_ORDER, bytes: 8 }, ClassData { registers: &FLOAT_ORDER, bytes: 8 }],
    pressure_sets: &[GENERAL_UNITS, FLOAT_UNITS],
    preserved: PRESERVED,
    choices: &[],
    counts_every_move: false,
};

pub(super) static FILE_32: RegisterFile = RegisterFile {
    classes: &[ClassData { registers: &GENERAL_ORDER, bytes: 4 }],
    pressure_sets: &[GENERAL_UNITS],
    ..FILE_64
};
