//! Writes decided, reconstructed blocks as the text of LLVM IR, for `llc` 19.
//!
//! Instruction selection, legalization and the placing of arguments are left to LLVM. A target says how its calls are
//! spelled there, and what else the text must tell of the machine. Nothing promises more than the graph does: there is no
//! `nsw` and no `inbounds`, and what the graph leaves undefined is frozen, so that it is no poison.

mod assembly;
mod body;
mod calls;
mod operations;
mod spelling;
mod symbols;

use std::collections::BTreeSet;

use weir_graph::{Diagnostic, Duties, Function, GlobalId, Signature, Ty, TypeId};
use weir_scheduling::Blocks;

use crate::Backend;
use crate::pieces::Part;

/// What the text says of a machine. The default says nothing, and leaves all to `llc`'s options.
#[derive(Default)]
pub(crate) struct Dialect {
    pub triple: &'static str,
    pub data_layout: &'static str,
    pub processor: String,
    pub features: String,
    /// The module flag `target-abi`.
    pub abi: &'static str,
    /// Whether functions and flash lie in the address space 1.
    pub has_program_space: bool,
    /// Whether a call without a prototype is made as a variadic one.
    pub is_unprototyped_variadic: bool,
    /// Whether `llc` forgets that a declaration or an alias is weak.
    pub forgets_weak: bool,
    /// Present if `llc` branches badly on a comparison wider than this, so that a sign is tested in the top word alone.
    pub sign_word_bits: Option<u32>,
    /// Whether `llc` turns small diamonds into selects.
    pub flattens_branches: bool,
    /// The calling convention of a handler with at least these duties. The first that fits is taken.
    pub handlers: &'static [(Duties, &'static str)],
    /// The assembly text of the built-in functions that take and give nothing.
    pub builtins: &'static [(&'static str, &'static str)],
}

/// How one argument or result is written.
#[derive(Clone)]
pub(crate) enum Passing {
    /// As itself, perhaps extended: whether by its sign.
    Scalar(Ty, Option<bool>),
    /// A record, as one argument for each part, or as a structure that is returned. None for `void`.
    Parts(Vec<Part>),
    /// A record, as one array of parts of one type, perhaps with an alignment for the stack.
    Array(Vec<Part>, Option<u64>),
    /// In memory with this alignment: `byval` for an argument, and `sret` for a result.
    Memory(u64),
    /// A record, as the address of a copy that the caller makes.
    Reference,
}

pub(crate) struct Calling {
    pub result: Passing,
    pub arguments: Vec<Passing>,
}

impl Passing {
    /// A scalar as itself, extended if it is narrower than so many bits; and a record in memory.
    pub fn plain(backend: &Backend, ty: TypeId, extended_bits: u32) -> Passing {
        match backend.layout.scalar(ty) {
            Some(scalar) => {
                Passing::Scalar(scalar.ty(), (scalar.ty().bits() < extended_bits).then(|| scalar.is_signed()))
            }
            None if backend.types.is_aggregate(ty) => Passing::Memory(backend.layout.align(ty)),
            None => Passing::Parts(Vec::new()),
        }
    }
}

impl Calling {
    pub fn plain(backend: &Backend, signature: &Signature, extended_bits: u32) -> Calling {
        let plain = |&ty: &TypeId| Passing::plain(backend, ty, extended_bits);
        Calling { result: plain(&signature.result), arguments: signature.parameters.iter().map(plain).collect() }
    }
}

/// Writes one module's functions, in any order and on any thread, and then the module.
pub struct LlvmWriter<'a> {
    backend: Backend<'a>,
    /// Without a back end, the target means nothing, and calls are as LLVM makes them by default.
    has_back_end: bool,
    dialect: Dialect,
}

/// The text of one function.
pub struct LlvmFunction {
    global: GlobalId,
    text: String,
    named: BTreeSet<GlobalId>,
    /// The intrinsics and helpers that it calls.
    declarations: BTreeSet<String>,
}

impl<'a> LlvmWriter<'a> {
    pub fn new(backend: Backend<'a>, has_back_end: bool) -> LlvmWriter<'a> {
        let dialect = has_back_end.then(|| backend.target.architecture().llvm_dialect(backend.target));
        LlvmWriter { backend, has_back_end, dialect: dialect.unwrap_or_default() }
    }

    /// Takes the place of [`Backend::lower_abi`]. It spells out each `va_arg`, which LLVM gets right on few machines.
    pub fn lower(&self, function: &mut Function) {
        if self.has_back_end {
            self.backend.target.architecture().lower_va_args(&self.backend, function);
        }
    }

    pub fn function(&self, blocks: &Blocks) -> Result<LlvmFunction, Diagnostic> {
        body::write(self, blocks)
    }

    pub fn module(&self, file_name: &str, functions: &[LlvmFunction]) -> Result<String, Diagnostic> {
        symbols::write(self, file_name, functions)
    }

    fn calling(&self, signature: &Signature) -> Calling {
        match self.has_back_end {
            true => self.backend.target.architecture().llvm_calling(&self.backend, signature),
            false => Calling::plain(&self.backend, signature, self.backend.layout.model.int_bits.into()),
        }
    }
}

fn refusal(at: weir_graph::Location, what: &str) -> Diagnostic {
    Diagnostic { at, message: format!("weir cannot write {what} as LLVM IR") }
}
