//! The registers, the calling convention and the library routines of TI's EABI, as clang has them.

use weir_graph::{FloatFormat, Signature, Type};
use weir_scheduling::{FloatOperation, Routine};

use crate::Backend;
use crate::machine::{ClassData, Register, RegisterFile, Units, numbered, single_units};
use crate::words::Helper;
use crate::words::abi::{Convention, Home};

pub(super) const PC: u8 = 0;
pub(super) const SP: u8 = 1;
pub(super) const SR: u8 = 2;
/// Gives constants when it is read, as the status register does in two of its modes.
pub(super) const GENERATOR: u8 = 3;
pub(super) const FRAME_POINTER: u8 = 4;
pub(super) const FIRST_ARGUMENT: u8 = 12;
const ARGUMENT_REGISTERS: u64 = 4;
pub(super) const CALL_CLOBBERS: Units = 0xf800;

pub(super) static FILE: RegisterFile = RegisterFile {
    names: &["r0", "r1", "r2", "r3", "r4", "r5", "r6", "r7", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15"],
    units: &single_units::<16>(),
    classes: &[ClassData { registers: &numbered([12, 13, 14, 15, 11, 10, 9, 8, 7, 6, 5, 4]), bytes: 2 }],
    pressure_sets: &[0xfff0],
    preserved: 0x07f0,
    choices: &[],
    counts_every_move: true,
};

/// Hands out the places of arguments in order.
#[derive(Default)]
struct Places {
    registers: u64,
    stack_bytes: u64,
    has_overflowed: bool,
}

impl Places {
    fn on_stack(&mut self, bytes: u64) -> Home {
        let home = Home::on_stack(self.stack_bytes);
        self.stack_bytes += bytes.max(1).next_multiple_of(2);
        home
    }

    /// A scalar of two words may have one in the last register. A small one may follow one that did not fit.
    fn scalar(&mut self, bytes: u64) -> Home {
        let (words, left) = (bytes.div_ceil(2), ARGUMENT_REGISTERS - self.registers);
        let first = FIRST_ARGUMENT + self.registers as u8;
        if words <= left {
            self.registers += words;
            return Home::in_registers(first, bytes);
        }
        if !std::mem::replace(&mut self.has_overflowed, true) && (words, left) == (2, 1) {
            self.registers += 1;
            return Home { first_register: first, register_bytes: 2, ..self.on_stack(2) };
        }
        self.on_stack(bytes)
    }
}

/// A `va_list` is a pointer. A record always travels in memory, and so do all the arguments of a function with `...`.
pub(super) fn convention(backend: &Backend, signature: &Signature) -> Convention {
    let mut places =
        Places { registers: if signature.has_ellipsis() { ARGUMENT_REGISTERS } else { 0 }, ..Places::default() };
    let hidden = backend.types.is_aggregate(signature.result).then(|| places.scalar(2));
    let named = signature.variadic.map_or(usize::MAX, |count| count as usize);
    let place = |(index, &ty)| match backend.types.is_aggregate(ty) && backend.types[ty] != Type::VaList {
        true => {
            // `va_arg` looks for no padding.
            let align = if index < named { backend.layout.align(ty) } else { 1 };
            places.stack_bytes = places.stack_bytes.next_multiple_of(align);
            places.on_stack(backend.layout.size(ty))
        }
        false => places.scalar(backend.layout.size(ty)),
    };
    let arguments = signature.parameters.iter().enumerate().map(place).collect();
    Convention { hidden, arguments, result: FIRST_ARGUMENT, stack_bytes: places.stack_bytes }
}

pub(super) fn plain_registers(arguments: &[u64]) -> Vec<Register> {
    let mut places = Places::default();
    arguments.iter().map(|&bytes| Register(places.scalar(bytes).first_register)).collect()
}

const fn plain(routine: Routine, name: &'static str) -> Helper {
    Helper { routine, name, registers: None, clobbers: None }
}

/// A routine on two 64-bit operands, of which the first is in r8 to r11.
const fn wide(routine: Routine, name: &'static str) -> Helper {
    Helper { routine, name, registers: Some((&[8, 12], 12)), clobbers: None }
}

const SINGLE: FloatFormat = FloatFormat::Binary32;
const DOUBLE: FloatFormat = FloatFormat::Binary64;

#[rustfmt::skip]
pub(super) static HELPERS: &[Helper] = {
    use FloatOperation::*;
    use Routine::*;
    &[
        plain(Product { bits: 16 }, "__mspabi_mpyi"),
        plain(Product { bits: 32 }, "__mspabi_mpyl"),
        wide(Product { bits: 64 }, "__mspabi_mpyll"),
        plain(Quotient { signed: true, bits: 16 }, "__mspabi_divi"),
        plain(Quotient { signed: false, bits: 16 }, "__mspabi_divu"),
        plain(Quotient { signed: true, bits: 32 }, "__mspabi_divli"),
        plain(Quotient { signed: false, bits: 32 }, "__mspabi_divul"),
        wide(Quotient { signed: true, bits: 64 }, "__mspabi_divlli"),
        wide(Quotient { signed: false, bits: 64 }, "__mspabi_divull"),
        plain(Remainder { signed: true, bits: 16 }, "__mspabi_remi"),
        plain(Remainder { signed: false, bits: 16 }, "__mspabi_remu"),
        plain(Remainder { signed: true, bits: 32 }, "__mspabi_remli"),
        plain(Remainder { signed: false, bits: 32 }, "__mspabi_remul"),
        wide(Remainder { signed: true, bits: 64 }, "__mspabi_remlli"),
        wide(Remainder { signed: false, bits: 64 }, "__mspabi_remull"),
        plain(Float(Add, SINGLE), "__mspabi_addf"),
        plain(Float(Subtract, SINGLE), "__mspabi_subf"),
        plain(Float(Multiply, SINGLE), "__mspabi_mpyf"),
        plain(Float(Divide, SINGLE), "__mspabi_divf"),
        plain(Float(Equal, SINGLE), "__mspabi_cmpf"),
        plain(Float(Less, SINGLE), "__mspabi_cmpf"),
        plain(Float(LessOrEqual, SINGLE), "__mspabi_cmpf"),
        wide(Float(Add, DOUBLE), "__mspabi_addd"),
        wide(Float(Subtract, DOUBLE), "__mspabi_subd"),
        wide(Float(Multiply, DOUBLE), "__mspabi_mpyd"),
        wide(Float(Divide, DOUBLE), "__mspabi_divd"),
        wide(Float(Equal, DOUBLE), "__mspabi_cmpd"),
        wide(Float(Less, DOUBLE), "__mspabi_cmpd"),
        wide(Float(LessOrEqual, DOUBLE), "__mspabi_cmpd"),
        plain(Reformat { from: SINGLE, to: DOUBLE }, "__mspabi_cvtfd"),
        plain(Reformat { from: DOUBLE, to: SINGLE }, "__mspabi_cvtdf"),
        plain(FromFloat { signed: true, bits: 32, format: SINGLE }, "__mspabi_fixfli"),
        plain(FromFloat { signed: false, bits: 32, format: SINGLE }, "__mspabi_fixful"),
        plain(FromFloat { signed: true, bits: 64, format: SINGLE }, "__mspabi_fixflli"),
        plain(FromFloat { signed: false, bits: 64, format: SINGLE }, "__mspabi_fixfull"),
        plain(FromFloat { signed: true, bits: 32, format: DOUBLE }, "__mspabi_fixdli"),
        plain(FromFloat { signed: false, bits: 32, format: DOUBLE }, "__mspabi_fixdul"),
        plain(FromFloat { signed: true, bits: 64, format: DOUBLE }, "__mspabi_fixdlli"),
        plain(FromFloat { signed: false, bits: 64, format: DOUBLE }, "__mspabi_fixdull"),
        plain(ToFloat { signed: true, bits: 32, format: SINGLE }, "__mspabi_fltlif"),
        plain(ToFloat { signed: false, bits: 32, format: SINGLE }, "__mspabi_fltulf"),
        plain(ToFloat { signed: true, bits: 64, format: SINGLE }, "__mspabi_fltllif"),
        plain(ToFloat { signed: false, bits: 64, format: SINGLE }, "__mspabi_fltullf"),
        plain(ToFloat { signed: true, bits: 32, format: DOUBLE }, "__mspabi_fltlid"),
        plain(ToFloat { signed: false, bits: 32, format: DOUBLE }, "__mspabi_fltuld"),
        plain(ToFloat { signed: true, bits: 64, format: DOUBLE }, "__mspabi_fltllid"),
        plain(ToFloat { signed: false, bits: 64, format: DOUBLE }, "__mspabi_fltulld"),
    ]
};
