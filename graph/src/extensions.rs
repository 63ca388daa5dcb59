//! What a target adds to a source language, as data that its back end hands to a front end.

use crate::{Duties, IntName};

/// The default has none.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extensions {
    /// Whether the back end takes inline assembly and variables in named registers.
    pub assembly: bool,
    /// Present if it takes `asm goto`.
    pub jumps: Option<Jumps>,
    /// Whether an input that is tied to an output keeps its own type, and shares only the register.
    pub ties_registers: bool,
    /// Whether only local variables may be in named registers.
    pub lacks_global_registers: bool,
    pub lacks_atomics: bool,
    /// Whether it cannot promise a tail call.
    pub lacks_tail_calls: bool,
    /// The constraint letters that ask for an operand in memory, beyond those that every target has.
    pub memory_constraints: &'static str,
    /// Whether constants may lie in a program memory that has addresses of its own.
    pub flash: bool,
    /// The attributes of functions, by name.
    pub attributes: &'static [(&'static str, Duties)],
    /// Present if a handler's attribute names its vector.
    pub vectors: Option<Vectors>,

    pub builtins: &'static [Builtin],
    /// `wint_t` if it is not `unsigned int`, and `sig_atomic_t` if it is not `int`.
    pub wide_integer: Option<IntName>,
    pub signal_atomic: Option<IntName>,
    /// Words that the target's other compilers know and weir refuses.
    pub refused_words: &'static [&'static str],
    pub lanes: LaneRules,
}

/// What the back end knows of complex and vector types.
#[derive(Clone, Copy, Debug, Default)]
pub struct LaneRules {
    /// Whether it passes complex values as the platform does, whose library then multiplies and divides them.
    pub passes_complex: bool,
    pub passes_vectors: bool,
    /// In bytes, if there is a limit; at least 16.
    pub max_vector_align: Option<u64>,
}

impl LaneRules {
    pub const NONE: LaneRules = LaneRules { passes_complex: false, passes_vectors: false, max_vector_align: None };
}

/// The instructions by which an `asm goto` tells which of its labels it has jumped to.
#[derive(Clone, Copy, Debug)]
pub struct Jumps {
    /// A template that puts the number `#` in the operand `@`.
    pub set: &'static str,
    /// The mnemonic of a plain jump.
    pub jump: &'static str,
}

/// How a handler gets into the table of interrupt vectors: its address is all that a section holds.
#[derive(Clone, Copy, Debug)]
pub struct Vectors {
    /// The section's name is this and then the vector's number.
    pub section: &'static str,
    /// The numbers are the multiples of `step` up to `last`.
    pub step: u32,
    pub last: u32,
}

/// A function that needs no declaration and no definition.
#[derive(Clone, Copy, Debug)]
pub struct Builtin {
    /// Its spellings, of which the graph has the first.
    pub names: &'static [&'static str],
    /// Each with the constraint that it must meet.
    pub parameters: &'static [(BuiltinType, &'static str)],
    pub result: Option<BuiltinType>,
    pub meaning: BuiltinMeaning,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BuiltinType {
    Integer(IntName),
    Pointer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BuiltinMeaning {
    /// Instructions that keep their place among all accesses to memory.
    Instructions,
    /// Its argument, with the upper and the lower half exchanged.
    SwapHalves,
    /// Its first argument.
    First,
    /// An `asm` with this text, which is a barrier too.
    Text(&'static str),
    /// A call of this function of the library, with zeros for any further arguments.
    Call(&'static str),
}

impl Builtin {
    /// `__builtin___clear_cache`, for a target whose library does that by this function.
    pub const fn clear_cache(function: &'static str) -> Builtin {
        const RANGE: &[(BuiltinType, &str)] = &[(BuiltinType::Pointer, "r"); 2];
        Builtin::new(&["__builtin___clear_cache"], RANGE, None, BuiltinMeaning::Call(function))
    }

    pub const fn new(
        names: &'static [&'static str],
        parameters: &'static [(BuiltinType, &'static str)],
        result: Option<BuiltinType>,
        meaning: BuiltinMeaning,
    ) -> Builtin {
        Builtin { names, parameters, result, meaning }
    }
}
