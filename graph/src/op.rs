//! What a node can do, and the types of the values on its edges.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::mem::discriminant;

use crate::{
    AssemblyId, AtomicOperation, FloatFormat, GammaId, GlobalId, LaneOp, MemoryOrder, RecordId, SignatureId, SlotId,
    TermId, ThetaId, TypeId,
};

/// The type of a node's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ty {
    /// No value: a gamma or theta, whose values are its ports.
    Unit,
    /// The memory state.
    State,
    /// One bit: what a comparison gives and a two-way gamma takes.
    Bool,
    /// A scalar source type. Only before `bind`.
    Portable(TypeId),
    /// 8, 16, 32, 64 or 128 bits, without a sign. This and the next two only after `bind`.
    Int(u8),
    /// An address of so many bits.
    Ptr(u8),
    Float(FloatFormat),
    /// 4, 8, 16 or 32 bytes for [`LaneOp`]s. A constant of 32 bytes has the same bits in both halves.
    Vector(u8),
}

impl Ty {
    /// The width of a bound value, and 0 for anything else.
    #[inline]
    pub fn bits(self) -> u32 {
        match self {
            Ty::Bool => 1,
            Ty::Int(bits) | Ty::Ptr(bits) => bits.into(),
            Ty::Float(format) => format.bits(),
            Ty::Vector(bytes) => 8 * u32::from(bytes),
            Ty::Unit | Ty::State | Ty::Portable(_) => 0,
        }
    }

    /// The bytes that a load or store of this type touches.
    pub fn bytes(self) -> u64 {
        self.bits().div_ceil(8).into()
    }

    /// All the bits of a value of this type, set.
    #[inline]
    pub fn mask(self) -> u128 {
        u128::MAX.checked_shr(128 - self.bits().min(128)).unwrap_or(0)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Ty::Float(_))
    }

    pub fn is_vector(self) -> bool {
        matches!(self, Ty::Vector(_))
    }

    /// Reads the bits of a value of this type as two's complement.
    #[inline]
    pub fn signed(self, bits: u128) -> i128 {
        let spare = 128 - self.bits().clamp(1, 128);
        (bits << spare) as i128 >> spare
    }
}

/// The bits of a constant, zero-extended. Packed, so that nodes stay small.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(Rust, packed(4))]
pub struct Bits(u128);

impl Bits {
    pub fn new(bits: u128) -> Bits {
        Bits(bits)
    }

    pub fn get(self) -> u128 {
        self.0
    }
}

impl fmt::Debug for Bits {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:#x}", self.get())
    }
}

/// Which other accesses a load or store may overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Alias {
    /// Any: a character access, one through a union, or one from a language without type-based aliasing.
    Any,
    /// Those of the same scalar type, whatever its sign. Only before `bind`, which makes a one-byte type `Any`.
    Typed(TypeId),
    /// As `Typed`, for this scalar member (or an element of this array member) of the innermost structure on the
    /// access path. Only before `bind`.
    Member(RecordId, u32),
    /// Those of the same kind, unless both are members and lie at different offsets in their structures. The
    /// structure's identity is left out, so that structures which begin alike may stand in for each other.
    Class { kind: AliasKind, member_offset: Option<u16> },
}

/// A scalar type as far as aliasing tells them apart; sizes are in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AliasKind {
    Int(u8),
    Float(u8),
    Pointer,
}

bitflags::bitflags! {
    /// What the front end or a rewrite knows about one node.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u16 {
        /// An `Add`, `Sub`, `Mul` or `Neg` does not overflow as a signed operation. `bind` drops it from unsigned ones.
        const NO_SIGNED_WRAP = 1;
        /// A division or right shift leaves no remainder.
        const EXACT = 2;
        /// An access is an effect. A volatile `Load` or `LoadField` replaces the state, and a `Result` gives its value
        /// and its width; without one, it reads a byte.
        const VOLATILE = 4;
        /// An access may be less aligned than its type.
        const UNALIGNED = 8;
        /// A `Copy` may have operands that overlap in part.
        const OVERLAPPING = 16;
        /// A port carries an auxiliary predicate, which restructuring made up.
        const AUXILIARY = 32;
        /// A load, or the source of a `Copy`, reads program memory, on a machine where that is a space of its own.
        const FLASH = 64;
        /// A node runs where it stands although only one arm of a later gamma needs it. Only `decide` sets this.
        const AHEAD = 128;
        /// A call must take over its function's frame. All that follows it is the return of its result.
        const MUST_TAIL = 256;
    }
}

/// The operation of a node. Operands are listed in brackets.
///
/// Both operands of arithmetic have the type of the result; before `bind`, a shift count may have any integer type.
/// *Portable* operations take their sign and kind (integer or floating) from their operands' type, and `bind` replaces
/// them by the *bound* ones. A shift by the width or more gives an undefined value, but does not trap.
#[derive(Clone, Copy, Debug, Eq)]
pub enum Op {
    // Leaves. They belong to no region, and equal ones are one node.
    /// A bound constant, or a `Bool` one at any stage.
    Const(Bits),
    /// A portable constant.
    Term(TermId),
    /// Any value at all.
    Undef,
    /// The address of a function or static object.
    Global(GlobalId),
    /// The address of a local in memory.
    Slot(SlotId),
    Parameter(u32),
    /// The state on entry to the function.
    Entry,

    // Structure.
    /// `[selector]`
    Gamma(GammaId),
    Theta(ThetaId),
    /// A gamma's or theta's output, a theta's variable, or a block's parameter. Its owner lists it.
    Port,
    /// `[effect]`: one of the values that an effect gives. It stands right after that node.
    Result(u32),

    // Arithmetic at every stage. Before `bind`, `Add`, `Sub`, `Mul` and `Neg` also serve floating types.
    Add,
    Sub,
    Mul,
    Neg,
    /// `And`, `Or`, `Xor` and `Not` also serve `Bool`.
    And,
    Or,
    Xor,
    Not,
    Shl,
    /// Both counts are undefined for zero.
    LeadingZeros,
    TrailingZeros,
    PopCount,
    ByteSwap,
    /// `[pointer, bytes]`. The offset is as wide as the pointer; before `bind` it has any integer type.
    PtrAdd,
    /// Integers or pointers; before `bind`, floating types too.
    Eq,
    Ne,
    FAbs,
    /// Never sets `errno`.
    FSqrt,
    /// Whether either operand is a NaN.
    Unordered,
    /// The same bits as another type of the same width.
    Bitcast,
    /// Whether the operand has become a constant by the end of the rewrites.
    IsConstant,
    /// The bytes from an address to the end of its object, if inlining shows which that is; or else all ones.
    ObjectSize,

    // Portable arithmetic.
    Div,
    Rem,
    Shr,
    Lt,
    Le,
    /// Converts as C does, between any two scalar types, `Ty::Bool` included.
    Convert,
    /// Whether a floating value has its sign bit set.
    SignBit,

    // Bound arithmetic. The four divisions may trap, and so take the state as a lower bound.
    SDiv,
    UDiv,
    SRem,
    URem,
    AShr,
    LShr,
    /// The count is taken modulo the width.
    RotateLeft,
    /// The upper half of the double-width product.
    SMulHigh,
    UMulHigh,
    SLt,
    SLe,
    ULt,
    ULe,
    /// `Trunc` is between `Int`s; the extensions also take a `Bool`.
    Trunc,
    ZExt,
    SExt,
    FAdd,
    FSub,
    FMul,
    FDiv,
    FNeg,
    /// False on a NaN, as are `FLt` and `FLe`. Their opposites are spelled with `Not`.
    FEq,
    FLt,
    FLe,
    FloatToFloat,
    SignedToFloat,
    UnsignedToFloat,
    FloatToSigned,
    FloatToUnsigned,
    /// `[condition, if true, if false]`. Only `decide` makes these.
    Select,
    /// `[leaf]`: the same value, in a register from here on. Only `place` makes these, to keep a constant or an address
    /// out of a loop; the allocator may make the value again in place of spilling it.
    Materialize,
    /// `[words…]`: one word of what a pure helper routine gives, such as a wide division. Only `legalize` makes these.
    Routine {
        number: u8,
        word: u8,
        may_trap: bool,
    },
    /// An operation on vectors whose result has lanes of so many bits.
    Lanes(LaneOp, u8),

    // Memory and other effects. All take the state, and all but plain loads replace it.
    /// `[address]`
    Load(Alias),
    /// `[address, value]`
    Store(Alias),
    /// `[address, mask]`: loads only the lanes of so many bits that the mask names. A `Result` gives them, and zeros.
    MaskedLoad(u8),
    /// `[address, mask, vector]`
    MaskedStore(u8),
    /// `[address of the record]`: a bit-field, extended to its declared type. Portable.
    LoadField(RecordId, u32),
    /// `[address of the record, value of the declared type]`. Portable. A `Result`, if there is one, gives the value
    /// that the field then has.
    StoreField(RecordId, u32),
    /// `[destination, source, size_t bytes]`. The two are the same or apart, unless it is `OVERLAPPING`. A constant may
    /// follow: see [`Function::bulk_alignment`](crate::Function::bulk_alignment).
    Copy,
    /// `[destination, byte, size_t bytes]`, and perhaps an alignment as for `Copy`.
    Fill,
    /// `[callee, arguments…]`; see [`Signature`](crate::Signature). A `Result` gives a scalar result.
    Call(SignatureId),
    /// `[callee, pieces…]` after `abi`: the number is the back end's name for where the pieces and results travel.
    MachineCall(u32),
    /// The slot's life begins, with undefined contents. A slot without these marks lives as long as its function;
    /// one with them is started on every path to a use, and need not be ended on every path.
    SlotStart(SlotId),
    SlotEnd(SlotId),
    /// `[size_t bytes]`, aligned to so many bytes and to the stack's alignment. A `Result` gives the address.
    Alloca(u32),
    /// A `Result` gives a pointer for `StackRestore`.
    StackSave,
    /// `[saved]`
    StackRestore,
    /// A `Result` gives what the frame pointer holds, in the function that the node is in after inlining.
    FrameAddress,
    /// A `Result` gives the address that this function will return to.
    ReturnAddress,
    /// `[address of the list]`
    VaStart,
    /// `[address of the list]`, and a `Result` gives the scalar; or `[address of the list, destination]` for a record.
    VaArg(TypeId),
    /// `[address]`
    Prefetch {
        write: bool,
        locality: u8,
    },
    /// See [`AtomicOperation`]. Unless it is a relaxed load, it is a `Barrier` too.
    Atomic(AtomicOperation, MemoryOrder),
    /// An empty `asm`: no code, but as if it read and wrote all memory that has escaped.
    Barrier,
    /// `[value]`: an empty `asm` with a register operand. A `Result` gives the same value, of which nothing is known.
    Opaque,
    /// `[inputs and addresses…]`: inline assembly, or a built-in function of the target. A `Result` gives the output
    /// with its number. Unless it is `VOLATILE` or writes memory, it is dropped if no output is used.
    Assembly(AssemblyId),
    /// Stops the program abnormally. An `Unreachable` follows.
    Trap,
    /// Control never comes here. It is the last node of its region.
    Unreachable,
}

/// How a node uses the memory state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StateUse {
    None,
    /// It may trap, so it must not run before the state is reached.
    LowerBound,
    /// It must run before the state is replaced.
    Reads,
    /// It is the next state.
    Replaces,
}

/// Most comparisons are with a fixed operation, and fail. Unlike the derived one, this does that inline.
impl PartialEq for Op {
    #[inline]
    fn eq(&self, other: &Op) -> bool {
        discriminant(self) == discriminant(other) && self.has_fields_of(*other)
    }
}

impl Hash for Op {
    #[inline]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_usize(self.number());
        // Only leaves are hashed in such numbers that their fields must tell them apart.
        match *self {
            Op::Const(bits) => bits.hash(hasher),
            Op::Term(term) => term.hash(hasher),
            Op::Global(global) => global.hash(hasher),
            Op::Slot(slot) => slot.hash(hasher),
            Op::Parameter(number) | Op::Result(number) => number.hash(hasher),
            _ => {}
        }
    }
}

impl Op {
    /// A small number that tells it from other operations, whatever their fields.
    #[inline]
    pub(crate) fn number(self) -> usize {
        struct Reader(usize);
        impl Hasher for Reader {
            fn write(&mut self, bytes: &[u8]) {
                self.0 = bytes.iter().map(|&byte| usize::from(byte)).sum();
            }

            #[inline]
            fn write_isize(&mut self, number: isize) {
                self.0 = number as usize;
            }

            fn finish(&self) -> u64 {
                self.0 as u64
            }
        }
        let mut reader = Reader(0);
        discriminant(&self).hash(&mut reader);
        reader.0
    }

    /// Whether it equals another of its own variant.
    fn has_fields_of(self, other: Op) -> bool {
        use Op::*;
        match self {
            Const(a) => matches!(other, Const(b) if a == b),
            Term(a) => matches!(other, Term(b) if a == b),
            Global(a) => matches!(other, Global(b) if a == b),
            Slot(a) => matches!(other, Slot(b) if a == b),
            Parameter(a) => matches!(other, Parameter(b) if a == b),
            Gamma(a) => matches!(other, Gamma(b) if a == b),
            Theta(a) => matches!(other, Theta(b) if a == b),
            Result(a) => matches!(other, Result(b) if a == b),
            Routine { number, word, may_trap } => {
                matches!(other, Routine { number: a, word: b, may_trap: c } if (a, b, c) == (number, word, may_trap))
            }
            Load(a) => matches!(other, Load(b) if a == b),
            Store(a) => matches!(other, Store(b) if a == b),
            Lanes(op, bits) => matches!(other, Lanes(a, b) if (a, b) == (op, bits)),
            MaskedLoad(a) => matches!(other, MaskedLoad(b) if a == b),
            MaskedStore(a) => matches!(other, MaskedStore(b) if a == b),
            LoadField(a, b) => matches!(other, LoadField(c, d) if (a, b) == (c, d)),
            StoreField(a, b) => matches!(other, StoreField(c, d) if (a, b) == (c, d)),
            Call(a) => matches!(other, Call(b) if a == b),
            MachineCall(a) => matches!(other, MachineCall(b) if a == b),
            SlotStart(a) => matches!(other, SlotStart(b) if a == b),
            SlotEnd(a) => matches!(other, SlotEnd(b) if a == b),
            Alloca(a) => matches!(other, Alloca(b) if a == b),
            VaArg(a) => matches!(other, VaArg(b) if a == b),
            Prefetch { write, locality } => {
                matches!(other, Prefetch { write: a, locality: b } if (a, b) == (write, locality))
            }
            Atomic(a, b) => matches!(other, Atomic(c, d) if (a, b) == (c, d)),
            Assembly(a) => matches!(other, Assembly(b) if a == b),
            Undef | Entry | Port | Add | Sub | Mul | Neg | And | Or | Xor | Not | Shl | LeadingZeros
            | TrailingZeros | PopCount | ByteSwap | PtrAdd | Eq | Ne | FAbs | FSqrt | Unordered | Bitcast
            | IsConstant | ObjectSize | Div | Rem | Shr | Lt | Le | Convert | SignBit | SDiv | UDiv | SRem | URem
            | AShr | LShr | RotateLeft | SMulHigh | UMulHigh | SLt | SLe | ULt | ULe | Trunc | ZExt | SExt | FAdd
            | FSub | FMul | FDiv | FNeg | FEq | FLt | FLe | FloatToFloat | SignedToFloat | UnsignedToFloat
            | FloatToSigned | FloatToUnsigned | Select | Materialize | Copy | Fill | StackSave | StackRestore
            | FrameAddress | ReturnAddress | VaStart | Barrier | Opaque | Trap | Unreachable => true,
        }
    }

    pub fn constant(bits: u128) -> Op {
        Op::Const(Bits::new(bits))
    }

    pub fn is_leaf(self) -> bool {
        use Op::*;
        matches!(self, Const(_) | Term(_) | Undef | Global(_) | Slot(_) | Parameter(_) | Entry)
    }

    pub fn is_comparison(self) -> bool {
        use Op::*;
        matches!(self, Eq | Ne | Lt | Le | SLt | SLe | ULt | ULe | FEq | FLt | FLe | Unordered)
    }

    pub fn is_commutative(self) -> bool {
        use Op::*;
        matches!(self, Add | Mul | And | Or | Xor | Eq | Ne | SMulHigh | UMulHigh | FAdd | FMul | FEq | Unordered)
    }

    /// Whether `bind` removes every node of this kind.
    pub fn is_portable(self) -> bool {
        use Op::*;
        matches!(self, Term(_) | Div | Rem | Shr | Lt | Le | Convert | SignBit | LoadField(..) | StoreField(..))
    }

    #[inline]
    pub fn state_use(self, flags: Flags) -> StateUse {
        use Op::*;
        match self {
            Load(_) | LoadField(..) if !flags.contains(Flags::VOLATILE) => StateUse::Reads,
            Load(_)
            | LoadField(..)
            | Store(_)
            | MaskedLoad(_)
            | MaskedStore(_)
            | StoreField(..)
            | Copy
            | Fill
            | Call(_)
            | MachineCall(_)
            | SlotStart(_)
            | SlotEnd(_)
            | Alloca(_)
            | StackSave
            | FrameAddress
            | ReturnAddress
            | StackRestore
            | VaStart
            | VaArg(_)
            | Prefetch { .. }
            | Atomic(..)
            | Barrier
            | Opaque
            | Assembly(_)
            | Trap
            | Unreachable => StateUse::Replaces,
            Div | Rem | SDiv | UDiv | SRem | URem | Routine { may_trap: true, .. } => StateUse::LowerBound,
            Const(_)
            | Term(_)
            | Undef
            | Global(_)
            | Slot(_)
            | Parameter(_)
            | Entry
            | Gamma(_)
            | Theta(_)
            | Port
            | Result(_)
            | Add
            | Sub
            | Mul
            | Neg
            | And
            | Or
            | Xor
            | Not
            | Shl
            | LeadingZeros
            | TrailingZeros
            | PopCount
            | ByteSwap
            | PtrAdd
            | Eq
            | Ne
            | FAbs
            | FSqrt
            | Unordered
            | Bitcast
            | IsConstant
            | ObjectSize
            | Shr
            | Lt
            | Le
            | Convert
            | SignBit
            | AShr
            | LShr
            | RotateLeft
            | SMulHigh
            | UMulHigh
            | SLt
            | SLe
            | ULt
            | ULe
            | Trunc
            | ZExt
            | SExt
            | FAdd
            | FSub
            | FMul
            | FDiv
            | FNeg
            | FEq
            | FLt
            | FLe
            | FloatToFloat
            | SignedToFloat
            | UnsignedToFloat
            | FloatToSigned
            | FloatToUnsigned
            | Select
            | Materialize
            | Lanes(..)
            | Routine { may_trap: false, .. } => StateUse::None,
        }
    }
}
