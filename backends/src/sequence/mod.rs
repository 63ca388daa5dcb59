//! Runs of instructions that nothing may come between, on the machines with wide registers: an atomic operation, the
//! address of a thread-local object, a use of the stack's guard, and inline assembly.
//!
//! To the allocator each is one instruction of the kind `Sequence`. Its operands are a result, temporaries and then the
//! inputs. Once they have registers, the target spells out its bytes and its text together.

mod guard;
mod inline;
mod select;

pub(crate) use guard::Guard;
pub use guard::StackProtection;
pub(crate) use inline::{Constraint, Inline, InlineDialect, Placed};
use weir_graph::{AssemblyKind, AtomicOperation, Diagnostic, GlobalId, Linkage, MemoryOrder, Op, ThreadModel};

use crate::Backend;
use crate::assembly::Names;
use crate::emit::{Encoding, Relocation};
use crate::machine::{Instruction, Register, Symbol, Units};

#[derive(Clone, Debug)]
pub(crate) enum Sequence {
    Own(Primitive),
    Inline(Inline),
}

/// A sequence that the back end encodes itself.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Primitive {
    ThreadAddress(GlobalId, ThreadAccess),
    /// This and the next take the address of the guard's slot, and use their result as a temporary.
    SetGuard,
    CheckGuard,
    /// Its inputs are those of the node, but a load has only the address. Their upper bits are undefined.
    Atomic(Atomic),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Atomic {
    pub operation: AtomicOperation,
    pub order: MemoryOrder,
    pub bytes: u8,
    /// Whether anything uses the old value.
    pub is_wanted: bool,
}

/// The ELF models of thread-local storage: local exec, initial exec and general dynamic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ThreadAccess {
    Fixed,
    InTable,
    Dynamic,
}

/// A symbol of the C library or the loader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Runtime {
    GuardValue,
    GuardFailure,
    ThreadAddress,
}

impl Runtime {
    pub fn name(self) -> &'static str {
        match self {
            Runtime::GuardValue => "__stack_chk_guard",
            Runtime::GuardFailure => "__stack_chk_fail",
            Runtime::ThreadAddress => "__tls_get_addr",
        }
    }
}

/// The registers that a primitive needs besides its inputs.
#[derive(Default)]
pub(crate) struct Demands {
    /// Where the result must be, if it matters.
    pub result: Register,
    pub temporaries: usize,
    pub clobbers: Units,
}

/// What a target knows of sequences.
pub(crate) trait Speller: Sync {
    fn demands(&self, primitive: Primitive) -> Demands;

    /// `registers` are those of the instruction's operands.
    fn spell(&self, primitive: Primitive, registers: &[Register], out: &mut Spelling);

    fn inline_dialect(&self) -> &dyn InlineDialect;
}

/// The bytes and the lines of a sequence.
pub(crate) struct Spelling<'a> {
    pub names: &'a Names<'a>,
    pub encoding: &'a mut Encoding,
    pub lines: Vec<String>,
}

impl Spelling<'_> {
    pub fn put(&mut self, bytes: &[u8], line: impl Into<String>) {
        self.encoding.bytes.extend_from_slice(bytes);
        self.lines.push(line.into());
    }

    pub fn word(&mut self, word: u32, line: impl Into<String>) {
        self.put(&word.to_le_bytes(), line);
    }

    /// Places a label, and gives its offset.
    pub fn label(&mut self, name: &str) -> usize {
        self.lines.push(format!("{name}:"));
        self.encoding.bytes.len()
    }

    /// The distance from here to an offset.
    pub fn distance_to(&self, offset: usize) -> i32 {
        offset as i32 - self.encoding.bytes.len() as i32
    }

    /// Relocates the bytes that begin so far from here.
    pub fn relocate(&mut self, ahead: i32, kind: u32, symbol: Symbol, addend: i64) {
        let offset = (self.encoding.bytes.len() as i32 + ahead) as u32;
        self.encoding.relocations.push(Relocation { offset, kind, symbol, addend });
    }
}

impl Sequence {
    /// Appends the bytes, and gives the text. `nth` counts the function's sequences in the order of its text.
    pub fn spell(&self, instruction: &Instruction, names: &Names, nth: usize, encoding: &mut Encoding) -> String {
        match self {
            Sequence::Inline(inline) => inline.spell(names, nth, encoding),
            Sequence::Own(primitive) => {
                let registers: Vec<Register> = instruction.operands.iter().map(|it| it.register).collect();
                let mut out = Spelling { names, encoding, lines: Vec::new() };
                names.backend.speller().spell(*primitive, &registers, &mut out);
                out.lines.join("\n\t")
            }
        }
    }
}

impl Backend<'_> {
    fn speller(&self) -> &'static dyn Speller {
        self.target.architecture().speller().expect("only a machine with wide registers selects sequences")
    }

    /// How code finds an object of which each thread has its own. A machine without threads has no such objects.
    pub(crate) fn thread_access(&self, global: GlobalId) -> Option<ThreadAccess> {
        let global = &self.globals[global];
        let model = global.data()?.thread_local.filter(|_| self.target.architecture().speller().is_some())?;
        let is_imported = matches!(global.linkage, Linkage::Imported | Linkage::ImportedWeak);
        Some(match (self.options.pic, model) {
            _ if self.target.description().system.is_none() => ThreadAccess::Fixed,
            (false, _) if !is_imported => ThreadAccess::Fixed,
            (true, ThreadModel::General) => ThreadAccess::Dynamic,
            _ => ThreadAccess::InTable,
        })
    }

    /// Refuses the atomic operations, the inline assembly and the tail calls that the target cannot have.
    pub(crate) fn refuse_unsupported(&self, function: &weir_graph::Function) -> Result<(), Diagnostic> {
        let must_tail = |node: &weir_graph::Node| node.flags.contains(weir_graph::Flags::MUST_TAIL);
        if !function.nodes.iter().any(|node| matches!(node.op, Op::Atomic(..) | Op::Assembly(_)) || must_tail(node)) {
            return Ok(());
        }
        let (word, is_wide) = (self.layout.pointer().bytes(), self.target.architecture().speller().is_some());
        for node in function.nodes_in(weir_graph::Function::BODY).into_iter().map(|id| &function[id]) {
            let what = match node.op {
                Op::Atomic(..) if self.target.extensions().lacks_atomics => "atomic operations",
                Op::Atomic(..) if node.operands.iter().any(|&it| function[it].ty.bytes() > word) => {
                    "an atomic operation that is wider than a pointer"
                }
                Op::Call(_) if must_tail(node) && !is_wide => "'musttail'",
                Op::Assembly(id) if is_wide => match &self.types[id] {
                    it if it.kind == AssemblyKind::Register => "global register variables",
                    it if it.kind == AssemblyKind::Builtin => "another target's built-in functions",
                    it if it.operands.iter().any(|it| !it.by_address && self.layout.size(it.ty) > word) => {
                        "an operand of inline assembly that is wider than a register"
                    }
                    _ => continue,
                },
                _ => continue,
            };
            let message = format!("weir does not support {what} on {}", self.target.name());
            return Err(Diagnostic { at: node.at, message });
        }
        Ok(())
    }
}
