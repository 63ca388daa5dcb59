//! A translation unit: its symbols, static data, function graphs, and what it assumes of the target.

use index_vec::{IndexVec, define_index_type};

use crate::{Bits, Function, IntName, Shape, SignatureId, TermId, TypeId, Types};

define_index_type! { pub struct GlobalId = u32; }

/// A place in the source. Lines and columns count from 1; line 0 means no place.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Location {
    /// An index into [`Module::files`].
    pub file: u16,
    pub line: u32,
    pub column: u16,
}

impl Location {
    pub const NONE: Location = Location { file: 0, line: 0, column: 0 };
}

/// A fault in the user's program that is found after the front end.
#[derive(Clone, Debug, PartialEq)]
pub struct Diagnostic {
    pub at: Location,
    pub message: String,
}

#[derive(Clone, Debug, Default)]
pub struct Module {
    /// The source files that locations name. The first is the main one.
    pub files: Vec<String>,
    pub types: Types,
    pub globals: IndexVec<GlobalId, Global>,
    /// The bodies of the functions that are defined here, in source order.
    pub functions: Vec<Function>,
    pub assumptions: Vec<Assumption>,
    /// `None` while the module is portable.
    pub binding: Option<Binding>,
    /// The texts of the `asm` statements outside functions, in order.
    pub file_assembly: Vec<String>,
    pub reserved_registers: Vec<ReservedRegister>,
    /// Whether some of it was read from text that anyone may have written, so that each stage checks its own result.
    pub is_foreign: bool,
    /// Whether some of it has been through another compiler. Its types are then the machine's and not the source's, and
    /// an operation may run ahead of the test that guards it.
    pub is_low_level: bool,
    /// What `-g` has the C front end say of types and variables.
    pub description: Option<crate::debug::Description>,
}

impl Module {
    /// Whether it has inline assembly, so that its object file must be made from text.
    pub fn needs_assembler(&self) -> bool {
        !self.file_assembly.is_empty() || self.types.assemblies().any(|(_, assembly)| assembly.needs_assembler())
    }
}

/// The home of a global register variable, which no function of the module uses for anything else.
#[derive(Clone, Debug, PartialEq)]
pub struct ReservedRegister {
    /// The first register, by the target's name for it.
    pub name: String,
    pub ty: TypeId,
    pub at: Location,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Binding {
    /// The name of the data model.
    pub model: String,
    /// Whether its calls have been lowered to an ABI. Such a module can be read, but not compiled again.
    pub lowered: bool,
}

/// Something that the front end had to know of the target. The module binds only where the answer is the same.
#[derive(Clone, Debug, PartialEq)]
pub struct Assumption {
    pub at: Location,
    pub claim: Claim,
    /// For the message of a refusal; may be empty. It names what was asked, or for a claim about models says why.
    pub about: String,
    /// The data models on which it is false, but is known to have made no difference.
    pub waived: Vec<String>,
}

impl Assumption {
    pub fn new(claim: Claim, about: String, at: Location) -> Assumption {
        Assumption { at, claim, about, waived: Vec::new() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Claim {
    /// The term has this value, as a 128-bit two's complement number.
    Equals(TermId, Bits),
    /// The integer type is this standard type, and not just one of its width.
    Standard(TypeId, IntName),
    /// The target predefines the macro with this body, or does not define it.
    Macro(String, Option<String>),
    /// The data model has this name: the source read a system header, or used what only that machine has.
    Model(String),
    /// The data model has any name but this.
    NotModel(String),
}

/// A function or static object, defined here or elsewhere.
#[derive(Clone, Debug, PartialEq)]
pub struct Global {
    /// The symbol, unique in the module. An object without a name in the source has one that begins with `.L`.
    pub name: String,
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub section: Option<String>,
    /// Kept even if nothing refers to it.
    pub used: bool,
    /// An earlier global that is defined here and `used`. The object file defines this symbol, which is imported as
    /// far as the graph goes, at the same address.
    pub alias_of: Option<GlobalId>,
    pub at: Location,
    pub kind: GlobalKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    /// Defined here and seen nowhere else.
    Internal,
    /// Defined here for all.
    Exported,
    /// Defined here, unless the linker finds another definition.
    Weak,
    /// A tentative definition under `-fcommon`.
    Common,
    /// Defined elsewhere. If the module has a body for it, that is for inlining only.
    Imported,
    /// Defined elsewhere, or else its address is null.
    ImportedWeak,
}

impl Linkage {
    pub fn is_defined_here(self) -> bool {
        !matches!(self, Linkage::Imported | Linkage::ImportedWeak)
    }

    /// Whether the definition that this module shows is the one that the program will have.
    pub fn is_exact(self) -> bool {
        matches!(self, Linkage::Internal | Linkage::Exported | Linkage::Imported)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Visibility {
    #[default]
    Default,
    Hidden,
    Protected,
}

#[derive(Clone, Debug, PartialEq)]
pub enum GlobalKind {
    Function(Callable),
    Data(Data),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Callable {
    pub signature: SignatureId,
    pub inlining: Inlining,
    /// Rarely called.
    pub cold: bool,
    /// The least alignment of its code in bytes, if the source asks for one.
    pub align: Option<u32>,
    pub effects: Effects,
    pub duties: Duties,
    /// `-fstack-protector` leaves it alone.
    pub unguarded: bool,
    /// Present if it is the C library's function for this, so that a call on a constant folds.
    pub rounding: Option<Rounding>,
}

bitflags::bitflags! {
    /// How a function is entered and left, beyond the calling convention. One that has any is never inlined.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Duties: u8 {
        /// An interrupt enters it, so it keeps every register.
        const HANDLER = 1;
        /// It enables interrupts on entry.
        const INTERRUPTIBLE = 2;
        /// It has no prologue, no epilogue and no return instruction.
        const NAKED = 4;
        /// Its callers need no register kept.
        const KEEPS_NOTHING = 8;
        /// A handler after which the processor does not go back to sleep.
        const WAKES = 16;
        /// It disables interrupts on entry, and leaves them as it found them.
        const CRITICAL = 32;
    }
}

/// Which whole number a floating value is rounded to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rounding {
    Up,
    Down,
    TowardZero,
    /// Away from zero, if two are equally near.
    Nearest,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Inlining {
    #[default]
    Allowed,
    /// Declared `inline`.
    Hinted,
    Always,
    Never,
}

/// The most that a call of a function does. Any but `Unknown` promises that the call returns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effects {
    /// Its result depends on its arguments alone.
    None,
    /// It reads memory and writes none.
    Reads,
    #[default]
    Unknown,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Data {
    /// An imported object of incomplete type has the shape of `void`.
    pub shape: Shape,
    /// Never written, so that loads from it fold and it may lie in read-only memory.
    pub constant: bool,
    /// It lies in program memory, where only `FLASH` accesses and inline assembly reach it.
    pub in_flash: bool,
    /// Present if each thread has its own. Its address is then in no initializer.
    pub thread_local: Option<ThreadModel>,
    pub contents: Initializer,
}

/// When a thread-local object may come to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ThreadModel {
    General,
    /// With the program, and not with a library that it opens later.
    Initial,
}

/// The first value of a static object. Whatever is not named is zero.
#[derive(Clone, Debug, PartialEq)]
pub enum Initializer {
    Zero,
    /// A scalar or bit-field; the term has the object's type.
    Scalar(TermId),
    /// A pointer, or an integer as wide as one: an address plus so many bytes.
    Address(GlobalId, Option<TermId>),
    /// The first elements of an array of integers, each cut to the element's width.
    Integers(Vec<i64>),
    /// Elements of an array by index, ascending. They may run past the end of a flexible array member.
    Elements(Vec<(u64, Initializer)>),
    /// Members of a record by index, ascending.
    Members(Vec<(u32, Initializer)>),
    /// What `bind` makes of all the others but `Zero`.
    Image(Image),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Image {
    /// The first bytes of the object; the rest are zero.
    pub bytes: Vec<u8>,
    /// Sorted by offset. The bytes under them are zero.
    pub addresses: Vec<ImageAddress>,
}

/// A pointer within an [`Image`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ImageAddress {
    pub offset: u64,
    pub target: GlobalId,
    pub addend: i64,
}

impl Global {
    pub fn callable(&self) -> Option<&Callable> {
        match &self.kind {
            GlobalKind::Function(callable) => Some(callable),
            GlobalKind::Data(_) => None,
        }
    }

    pub fn data(&self) -> Option<&Data> {
        match &self.kind {
            GlobalKind::Function(_) => None,
            GlobalKind::Data(data) => Some(data),
        }
    }
}

index_by!(mut Module, globals, GlobalId => Global);
