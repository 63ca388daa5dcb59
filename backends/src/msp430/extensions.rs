//! What the compilers for MSP430 add to C: attributes and built-in functions, under mspgcc's names and under TI's.

use weir_graph::BuiltinMeaning::{First, Instructions, SwapHalves};
use weir_graph::{Builtin, BuiltinType, Duties, Extensions, IntName, Vectors};

const WORD: BuiltinType = BuiltinType::Integer(IntName::UnsignedInt);
const COUNT: BuiltinType = BuiltinType::Integer(IntName::UnsignedLong);
const BITS: &[(BuiltinType, &str)] = &[(WORD, "ri")];

#[rustfmt::skip]
const BUILTINS: &[Builtin] = &[
    Builtin::new(&["__no_operation", "__nop"], &[], None, Instructions),
    Builtin::new(&["__enable_interrupt", "__eint"], &[], None, Instructions),
    Builtin::new(&["__disable_interrupt", "__dint"], &[], None, Instructions),
    Builtin::new(&["__get_SR_register", "__read_status_register", "__get_interrupt_state"], &[], Some(WORD), Instructions),
    Builtin::new(&["__set_interrupt_state", "__write_status_register"], BITS, None, Instructions),
    Builtin::new(&["__bis_SR_register", "__bis_status_register"], BITS, None, Instructions),
    Builtin::new(&["__bic_SR_register", "__bic_status_register"], BITS, None, Instructions),
    Builtin::new(&["__get_SR_register_on_exit"], &[], Some(WORD), Instructions),
    Builtin::new(&["__bis_SR_register_on_exit", "__bis_status_register_on_exit"], BITS, None, Instructions),
    Builtin::new(&["__bic_SR_register_on_exit", "__bic_status_register_on_exit"], BITS, None, Instructions),
    Builtin::new(&["__read_stack_pointer"], &[], Some(BuiltinType::Pointer), Instructions),
    Builtin::new(&["__write_stack_pointer"], &[(BuiltinType::Pointer, "ri")], None, Instructions),
    Builtin::new(&["__delay_cycles"], &[(COUNT, "n")], None, Instructions),
    Builtin::new(&["__swap_bytes"], BITS, Some(WORD), SwapHalves),
    Builtin::new(&["__even_in_range"], &[(WORD, "r"), (WORD, "r")], Some(WORD), First),
];

pub(super) const EXTENSIONS: Extensions = Extensions {
    assembly: true,
    jumps: None,
    lacks_global_registers: false,
    lacks_atomics: true,
    lacks_tail_calls: true,
    memory_constraints: "",
    flash: false,
    attributes: &[
        ("interrupt", Duties::HANDLER),
        ("naked", Duties::NAKED),
        ("wakeup", Duties::WAKES),
        ("critical", Duties::CRITICAL),
    ],
    vectors: Some(Vectors { section: "__interrupt_vector_", step: 2, last: 62 }),
    builtins: BUILTINS,
    ties_registers: false,
    wide_integer: Some(IntName::Int),
    signal_atomic: None,
    lanes: weir_graph::LaneRules::NONE,
    refused_words: &["__int20", "_Fract", "_Accum", "_Sat"],
};
