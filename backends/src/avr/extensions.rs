//! What avr-gcc adds to C, as far as weir follows it: attributes, built-in functions and program memory.

use weir_graph::BuiltinMeaning::{Instructions, SwapHalves};
use weir_graph::{Builtin, BuiltinType, Duties, Extensions, IntName};

const BYTE: BuiltinType = BuiltinType::Integer(IntName::UnsignedChar);
const SIGNED_BYTE: BuiltinType = BuiltinType::Integer(IntName::SignedChar);
const WORD: BuiltinType = BuiltinType::Integer(IntName::UnsignedInt);
const SIGNED_WORD: BuiltinType = BuiltinType::Integer(IntName::Int);
const COUNT: BuiltinType = BuiltinType::Integer(IntName::UnsignedLong);

#[rustfmt::skip]
const BUILTINS: &[Builtin] = &[
    Builtin::new(&["__builtin_avr_nop"], &[], None, Instructions),
    Builtin::new(&["__builtin_avr_sei"], &[], None, Instructions),
    Builtin::new(&["__builtin_avr_cli"], &[], None, Instructions),
    Builtin::new(&["__builtin_avr_sleep"], &[], None, Instructions),
    Builtin::new(&["__builtin_avr_wdr"], &[], None, Instructions),
    Builtin::new(&["__builtin_avr_nops"], &[(COUNT, "n")], None, Instructions),
    Builtin::new(&["__builtin_avr_delay_cycles"], &[(COUNT, "n")], None, Instructions),
    Builtin::new(&["__builtin_avr_swap"], &[(BYTE, "r")], Some(BYTE), SwapHalves),
    Builtin::new(&["__builtin_avr_fmul"], &[(BYTE, "a"), (BYTE, "a")], Some(WORD), Instructions),
    Builtin::new(&["__builtin_avr_fmuls"], &[(SIGNED_BYTE, "a"), (SIGNED_BYTE, "a")], Some(SIGNED_WORD), Instructions),
    Builtin::new(&["__builtin_avr_fmulsu"], &[(SIGNED_BYTE, "a"), (BYTE, "a")], Some(SIGNED_WORD), Instructions),
];

pub(super) const EXTENSIONS: Extensions = Extensions {
    assembly: true,
    jumps: None,
    lacks_global_registers: false,
    lacks_atomics: true,
    lacks_tail_calls: true,
    memory_constraints: "Q",
    flash: true,
    attributes: &[
        ("signal", Duties::HANDLER),
        ("interrupt", Duties::HANDLER.union(Duties::INTERRUPTIBLE)),
        ("naked", Duties::NAKED),
        ("OS_main", Duties::KEEPS_NOTHING),
        ("OS_task", Duties::KEEPS_NOTHING),
    ],
    vectors: None,
    builtins: BUILTINS,
    ties_registers: false,
    wide_integer: Some(IntName::Int),
    signal_atomic: Some(IntName::SignedChar),
    lanes: weir_graph::LaneRules::NONE,
    refused_words: &[
        "__memx", "__flash1", "__flash2", "__flash3", "__flash4", "__flash5", "__int24", "__uint24", "_Fract",
        "_Accum", "_Sat",
    ],
};
