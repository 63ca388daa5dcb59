//! The registers, numbered as the processor does, with the 32 vector registers after the 32 general ones.

use crate::machine::{ClassData, Register, RegisterFile, Units, numbered, single_units};

/// Carries the address of the room for a result.
pub(super) const X8: Register = Register(8);
/// Never allocated: `finish` builds addresses in it.
pub(super) const SCRATCH: Register = Register(16);
pub(super) const X17: Register = Register(17);
pub(super) const FRAME_POINTER: Register = Register(29);
pub(super) const LINK: Register = Register(30);
/// The field of an instruction says which of the two its number means.
pub(super) const STACK_POINTER: Register = Register(31);
pub(super) const ZERO: Register = Register(31);
pub(super) const V0: Register = Register(32);

pub(super) fn is_general(register: Register) -> bool {
    register < V0
}

const GENERAL_UNITS: Units = 0x3fff_ffff & !(1 << SCRATCH.0);
const VECTOR_UNITS: Units = 0xffff_ffff << 32;
/// x19 to x29, and v8 to v15. Of those a callee keeps only the lower halves, so no whole vector ever lies in one.
const PRESERVED: Units = 0x3ff8_0000 | 0xff00 << 32;
pub(super) const CALL_CLOBBERS: Units = (GENERAL_UNITS | VECTOR_UNITS) & !PRESERVED;

#[rustfmt::skip]
pub(super) static FILE: RegisterFile = RegisterFile {
    names: &[
        "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", "x14", "x15",
        "x16", "x17", "x18", "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26", "x27", "x28", "x29", "x30", "sp",
        "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", "v9", "v10", "v11", "v12", "v13", "v14", "v15",
        "v16", "v17", "v18", "v19", "v20", "v21", "v22", "v23", "v24", "v25", "v26", "v27", "v28", "v29", "v30", "v31",
    ],
    units: &single_units::<64>(),
    classes: &[
        ClassData {
            registers: &numbered([
                0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29,
            ]),
            bytes: 8,
        },
        ClassData {
            registers: &numbered([
                32, 33, 34, 35, 36, 37, 38, 39, 48, 49, 50, 51, 52, 53, 54, 55, 56, 57, 58, 59, 60, 61, 62, 63,
                40, 41, 42, 43, 44, 45, 46, 47,
            ]),
            bytes: 8,
        },
        ClassData {
            registers: &numbered([
                32, 33, 34, 35, 36, 37, 38, 39, 48, 49, 50, 51, 52, 53, 54, 55, 56, 57, 58, 59, 60, 61, 62, 63,
            ]),
            bytes: 16,
        },
    ],
    pressure_sets: &[GENERAL_UNITS, VECTOR_UNITS, VECTOR_UNITS & !PRESERVED],
    preserved: PRESERVED,
    choices: &[],
    counts_every_move: false,
};

pub(super) fn dwarf_number(register: Register) -> u16 {
    u16::from(register.0) + if is_general(register) { 0 } else { 32 }
}
