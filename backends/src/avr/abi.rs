//! The registers, the calling convention and the library routines of avr-gcc.

use weir_graph::{FloatFormat, Signature};
use weir_scheduling::{FloatOperation, Routine};

use super::Core;
use crate::Backend;
use crate::machine::{Choice, ClassData, Register, RegisterFile, Units, numbered, single_units};
use crate::words::Helper;
use crate::words::abi::{Convention, Home};

/// Holds nothing from one step to the next.
pub(super) const SCRATCH: u8 = 0;
/// Holds zero from one step to the next.
pub(super) const ZERO_REGISTER: u8 = 1;
pub(super) const X: u8 = 26;
pub(super) const Y: u8 = 28;
pub(super) const Z: u8 = 30;
/// The registers that take a constant.
pub(super) const UPPER: Units = 0xffff_0000;
pub(super) const CALL_CLOBBERS: Units = units(18, 27) | units(30, 31);

/// The addresses in the I/O space of the stack pointer and the status register.
pub(super) const SPL: u16 = 0x3d;
pub(super) const SPH: u16 = 0x3e;
pub(super) const SREG: u16 = 0x3f;

const fn units(first: u8, last: u8) -> Units {
    (2 << last) - (1 << first)
}

/// Indices into the file's choices.
pub(super) mod choices {
    pub const UPPER: u8 = 0;
    pub const POINTER: u8 = 1;
    /// A pointer for an access with an offset, which X must be moved for.
    pub const BASE: u8 = 2;
    pub const FLASH: u8 = 3;
    /// A byte of a sum that `adiw` could make.
    pub const WORD: u8 = 4;
}

#[rustfmt::skip]
pub(super) static FILE: RegisterFile = RegisterFile {
    names: &[
        "r0", "r1", "r2", "r3", "r4", "r5", "r6", "r7", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "r16",
        "r17", "r18", "r19", "r20", "r21", "r22", "r23", "r24", "r25", "r26", "r27", "r28", "r29", "r30", "r31",
    ],
    units: &single_units::<32>(),
    classes: &[ClassData {
        registers: &numbered([
            24, 25, 18, 19, 20, 21, 22, 23, 26, 27, 30, 31, 14, 15, 12, 13, 10, 11, 8, 9, 6, 7, 4, 5, 2, 3, 16, 17, 28, 29,
        ]),
        bytes: 1,
    }],
    pressure_sets: &[units(2, 31)],
    preserved: units(2, 17) | units(28, 29),
    choices: &[
        Choice { allowed: UPPER, liked: UPPER },
        Choice { allowed: 1 << X | 1 << Y | 1 << Z, liked: 1 << X | 1 << Y | 1 << Z },
        Choice { allowed: 1 << X | 1 << Y | 1 << Z, liked: 1 << Y | 1 << Z },
        Choice { allowed: 1 << Z, liked: 1 << Z },
        Choice { allowed: UPPER, liked: units(24, 31) },
    ],
    counts_every_move: true,
};

/// Hands out the places of arguments in order: registers downwards from r25, each argument from an even one.
struct Places {
    /// The lowest register that is taken, or `None` once an argument has gone to the stack.
    lowest: Option<u64>,
    stack_bytes: u64,
}

impl Places {
    fn new(uses_registers: bool) -> Places {
        Places { lowest: uses_registers.then_some(26), stack_bytes: 0 }
    }

    fn next(&mut self, bytes: u64) -> Home {
        self.lowest =
            self.lowest.and_then(|lowest| lowest.checked_sub(bytes.next_multiple_of(2))).filter(|&it| it >= 8);
        self.lowest.map(|first| Home::in_registers(first as u8, bytes)).unwrap_or_else(|| {
            self.stack_bytes += bytes;
            Home::on_stack(self.stack_bytes - bytes)
        })
    }
}

pub(super) fn result_register(bytes: u64) -> u8 {
    26 - bytes.max(2).next_power_of_two() as u8
}

/// A function with `...` takes all its arguments on the stack.
pub(super) fn convention(backend: &Backend, signature: &Signature) -> Convention {
    let mut places = Places::new(!signature.has_ellipsis());
    let is_value = backend.types.is_aggregate(signature.result) || backend.layout.scalar(signature.result).is_some();
    let size = if is_value { backend.layout.size(signature.result) } else { 0 };
    let is_in_memory = size > 8 || backend.types.is_nontrivial(signature.result);
    let hidden = is_in_memory.then(|| places.next(2));
    let arguments = signature.parameters.iter().map(|&ty| places.next(backend.layout.size(ty))).collect();
    Convention {
        hidden,
        arguments,
        result: result_register(if is_in_memory { 2 } else { size }),
        stack_bytes: places.stack_bytes,
    }
}

pub(super) fn plain_registers(arguments: &[u64]) -> Vec<Register> {
    let mut places = Places::new(true);
    arguments.iter().map(|&bytes| Register(places.next(bytes).first_register)).collect()
}

const fn own(routine: Routine, name: &'static str, arguments: &'static [u8], result: u8, clobbers: Units) -> Helper {
    Helper { routine, name, registers: Some((arguments, result)), clobbers: Some(clobbers) }
}

pub(super) fn helper(core: Core, routine: Routine) -> Option<&'static Helper> {
    let products = if core.has_multiply() { WITH_MULTIPLIER } else { WITHOUT_MULTIPLIER };
    products.iter().chain(DIVISIONS).chain([&ROOT]).find(|helper| helper.routine == routine)
}

static ROOT: Helper = Helper {
    routine: Routine::Float(FloatOperation::Root, FloatFormat::Binary32),
    name: "sqrt",
    registers: None,
    clobbers: None,
};

use Routine::{MixedProduct, Product, Quotient, Remainder, WideProduct};

#[rustfmt::skip]
static WITH_MULTIPLIER: &[Helper] = &[
    own(Product { bits: 32 }, "__mulsi3", &[22, 18], 22, units(22, 27)),
    own(WideProduct { signed: false, bits: 32 }, "__umulhisi3", &[18, 26], 22, units(22, 25)),
    own(WideProduct { signed: true, bits: 32 }, "__mulhisi3", &[18, 26], 22, units(22, 25)),
    own(MixedProduct { signed: false, bits: 32 }, "__muluhisi3", &[18, 26], 22, units(22, 25)),
    own(MixedProduct { signed: true, bits: 32 }, "__mulshisi3", &[18, 26], 22, units(22, 25)),
    own(WideProduct { signed: false, bits: 64 }, "__umulsidi3", &[22, 18], 18, CALL_CLOBBERS),
    own(WideProduct { signed: true, bits: 64 }, "__mulsidi3", &[22, 18], 18, CALL_CLOBBERS),
];

#[rustfmt::skip]
static WITHOUT_MULTIPLIER: &[Helper] = &[
    own(Product { bits: 8 }, "__mulqi3", &[22, 24], 24, units(22, 24)),
    own(Product { bits: 16 }, "__mulhi3", &[22, 24], 24, units(21, 25)),
];

#[rustfmt::skip]
static DIVISIONS: &[Helper] = &[
    own(Quotient { signed: false, bits: 8 }, "__udivmodqi4", &[24, 22], 24, units(23, 25)),
    own(Remainder { signed: false, bits: 8 }, "__udivmodqi4", &[24, 22], 25, units(23, 25)),
    own(Quotient { signed: true, bits: 8 }, "__divmodqi4", &[24, 22], 24, units(22, 25)),
    own(Remainder { signed: true, bits: 8 }, "__divmodqi4", &[24, 22], 25, units(22, 25)),
    own(Quotient { signed: false, bits: 16 }, "__udivmodhi4", &[24, 22], 22, units(21, 27)),
    own(Remainder { signed: false, bits: 16 }, "__udivmodhi4", &[24, 22], 24, units(21, 27)),
    own(Quotient { signed: true, bits: 16 }, "__divmodhi4", &[24, 22], 22, units(21, 27)),
    own(Remainder { signed: true, bits: 16 }, "__divmodhi4", &[24, 22], 24, units(21, 27)),
    own(Quotient { signed: false, bits: 32 }, "__udivmodsi4", &[22, 18], 18, CALL_CLOBBERS),
    own(Remainder { signed: false, bits: 32 }, "__udivmodsi4", &[22, 18], 22, CALL_CLOBBERS),
    own(Quotient { signed: true, bits: 32 }, "__divmodsi4", &[22, 18], 18, CALL_CLOBBERS),
    own(Remainder { signed: true, bits: 32 }, "__divmodsi4", &[22, 18], 22, CALL_CLOBBERS),
];
