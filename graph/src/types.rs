//! Types and constants as symbolic terms, which mean something on every target.
//!
//! A front end interns what the source said (`promoted(short)`, `sizeof(struct s)`), never what it comes to on one
//! machine. [`Layout`](crate::Layout) gives the answers for a data model. A term refers only to earlier terms.

mod classes;

use index_vec::{IndexVec, define_index_type};
use rustc_hash::FxHashMap;

use self::classes::Heritage;
pub use self::classes::Traits;
use crate::{Assembly, AssemblyId, Bits, Op};

define_index_type! {
    /// An interned [`Type`].
    pub struct TypeId = u32;
}
define_index_type! {
    /// An interned [`Term`].
    pub struct TermId = u32;
}
define_index_type! {
    /// A complete [`Record`].
    pub struct RecordId = u32;
}
define_index_type! {
    /// An interned [`Signature`].
    pub struct SignatureId = u32;
}

/// An integer type by its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IntName {
    Char,
    SignedChar,
    UnsignedChar,
    Short,
    UnsignedShort,
    Int,
    UnsignedInt,
    Long,
    UnsignedLong,
    LongLong,
    UnsignedLongLong,
    /// 8, 16, 32, 64 or 128 bits on every target.
    Exact {
        bits: u8,
        signed: bool,
    },
    Size,
    PtrDiff,
    IntPtr,
    UIntPtr,
    WChar,
    Fast8 {
        signed: bool,
    },
}

/// Signed and unsigned twins, by rising rank.
const RANKS: [[IntName; 2]; 6] = [
    [IntName::SignedChar, IntName::UnsignedChar],
    [IntName::Short, IntName::UnsignedShort],
    [IntName::Int, IntName::UnsignedInt],
    [IntName::Long, IntName::UnsignedLong],
    [IntName::LongLong, IntName::UnsignedLongLong],
    [IntName::Exact { bits: 128, signed: true }, IntName::Exact { bits: 128, signed: false }],
];

/// These are for the standard types: see [`DataModel::standard_name`](crate::DataModel::standard_name).
impl IntName {
    pub fn rank(self) -> usize {
        RANKS.iter().position(|twins| twins.contains(&self)).unwrap_or(0)
    }

    #[must_use]
    pub fn with_sign(self, signed: bool) -> IntName {
        RANKS[self.rank()][usize::from(!signed)]
    }

    /// As C spells it.
    pub fn spelling(self) -> String {
        let word = ["char", "short", "int", "long", "long long", "__int128"][self.rank()];
        match self {
            IntName::SignedChar => "signed char".to_owned(),
            _ if self == self.with_sign(false) => format!("unsigned {word}"),
            _ => word.to_owned(),
        }
    }
}

/// A floating-point type by its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatName {
    Float,
    Double,
    LongDouble,
    Exact(FloatFormat),
}

/// A floating-point encoding, ordered by precision.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum FloatFormat {
    Binary32,
    Binary64,
    /// The 80-bit format with an explicit integer bit.
    Extended80,
    Binary128,
}

impl FloatFormat {
    pub fn bits(self) -> u32 {
        match self {
            FloatFormat::Binary32 => 32,
            FloatFormat::Binary64 => 64,
            FloatFormat::Extended80 => 80,
            FloatFormat::Binary128 => 128,
        }
    }
}

/// A source-level type, without qualifiers. Pointers do not say what they point to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Void,
    /// C's `_Bool`: a byte that holds 0 or 1.
    Bool,
    Int(IntName),
    Float(FloatName),
    Pointer,
    /// The type after the integer promotions.
    Promoted(TypeId),
    /// The promoted type of a bit-field with this declared type and width.
    PromotedField(TypeId, u8),
    /// The result of the usual arithmetic conversions.
    Common(TypeId, TypeId),
    /// The unsigned integer type as wide as this one.
    Unsigned(TypeId),
    /// The type of an integer literal whose value has `bits` significant bits and whose suffix has `longs` Ls.
    Literal {
        bits: u8,
        decimal: bool,
        unsigned: bool,
        longs: u8,
    },
    /// An enumeration whose values need `bits` bits, the sign included if one is negative.
    Enum {
        bits: u8,
        negative: bool,
        packed: bool,
    },
    /// The narrowest integer type of 8, 16, 32, 64 or 128 bits that has so many.
    Sized {
        bits: TermId,
        signed: bool,
    },
    /// Elements and their count. A flexible array member has a count of 0.
    Array(TypeId, TermId),
    Record(RecordId),
    /// The same type with its alignment raised or lowered to so many bytes.
    Aligned(TypeId, TermId),
    /// The object in which `va_start` keeps its place.
    VaList,
}

/// A constant expression.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    /// An integer or pointer: the low bits of a 128-bit two's complement number.
    Int(TypeId, Bits),
    /// A decimal or hexadecimal floating literal without its suffix, `inf`, `nan` or `snan`.
    Float(TypeId, Box<str>),
    /// This and the next three have the type `size_t`.
    SizeOf(TypeId),
    /// The size without the tail padding that a base lends, and so what a copy of a base takes.
    DataSizeOf(TypeId),
    AlignOf(TypeId),
    OffsetOf(RecordId, u32),
    Min(TypeId),
    Max(TypeId),
    /// A portable operation of one operand, and the type of its result.
    Unary(Op, TypeId, TermId),
    /// A portable operation of two operands, and the type of its result. A comparison gives 0 or 1 of that type.
    Binary(Op, TypeId, TermId, TermId),
    /// The second term if the first is nonzero, or else the third. Both have one type.
    Choose(TermId, TermId, TermId),
}

/// A structure or union.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Record {
    /// For people; may be empty.
    pub name: String,
    pub union: bool,
    pub members: Vec<Member>,
    /// `#pragma pack`: no member is aligned to more bytes than this.
    pub pack: Option<u32>,
    /// A lower bound on the alignment, in bytes.
    pub align: Option<TermId>,
    /// As declared; [`Types::traits`] adds those that follow.
    pub traits: Traits,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Member {
    /// Empty for an anonymous member or an unnamed bit-field.
    pub name: String,
    pub ty: TypeId,
    /// The width of a bit-field.
    pub width: Option<TermId>,
    /// A lower bound on the alignment, in bytes.
    pub align: Option<TermId>,
    /// Set on each member of a packed record.
    pub packed: bool,
    /// It is a flexible array member, which one ABI tells from an array of no elements.
    pub flexible: bool,
    /// It is a base class, and so has the type of a structure and none of the four above.
    pub base: bool,
}

/// What a function takes and gives, in source types.
///
/// An aggregate (a record) travels by address. As an argument it is the address of an object that the call copies; as
/// a parameter, the address of the callee's own copy. An aggregate result is an extra first argument and parameter: the
/// address of fresh memory, which nothing else can reach, for the callee to fill.
///
/// A record that [is non-trivial](Types::is_nontrivial) is never copied: the callee gets the very address that the caller
/// gives. `bind` turns such a parameter into a pointer.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    /// At a call, every argument: those that match `...` too, after their promotions.
    pub parameters: Vec<TypeId>,
    pub result: TypeId,
    /// For a variadic function, the number of named parameters. A call without a prototype counts as variadic, with
    /// all its arguments named.
    pub variadic: Option<u32>,
    /// It is variadic only because the call has no prototype.
    pub unprototyped: bool,
}

impl Signature {
    /// Whether the function was declared with `...`.
    pub fn has_ellipsis(&self) -> bool {
        self.variadic.is_some() && !self.unprototyped
    }
}

/// One definition in the table.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Definition {
    Type(TypeId),
    Term(TermId),
    Record(RecordId),
}

/// The interned types, terms, records, signatures and pieces of assembly of a module.
#[derive(Clone, Debug, Default)]
pub struct Types {
    types: IndexVec<TypeId, Type>,
    terms: IndexVec<TermId, Term>,
    records: IndexVec<RecordId, Record>,
    heritages: IndexVec<RecordId, Heritage>,
    signatures: IndexVec<SignatureId, Signature>,
    assemblies: IndexVec<AssemblyId, Assembly>,
    definitions: Vec<Definition>,
    type_ids: FxHashMap<Type, TypeId>,
    term_ids: FxHashMap<Term, TermId>,
    signature_ids: FxHashMap<Signature, SignatureId>,
    assembly_ids: FxHashMap<Assembly, AssemblyId>,
}

impl Types {
    pub fn intern(&mut self, ty: Type) -> TypeId {
        if ty == Type::VaList {
            // A layout must know this type before `decay_lists` uses it.
            self.intern(Type::Pointer);
        }
        *self.type_ids.entry(ty).or_insert_with(|| {
            let id = self.types.push(ty);
            self.definitions.push(Definition::Type(id));
            id
        })
    }

    pub fn term(&mut self, term: Term) -> TermId {
        *self.term_ids.entry(term).or_insert_with_key(|term| {
            let id = self.terms.push(term.clone());
            self.definitions.push(Definition::Term(id));
            id
        })
    }

    pub fn record(&mut self, record: Record) -> RecordId {
        if !record.traits.is_empty() {
            // A layout must know this type before `expose_references` uses it.
            self.intern(Type::Pointer);
        }
        self.heritages.push(self.heritage(&record));
        let id = self.records.push(record);
        self.definitions.push(Definition::Record(id));
        id
    }

    pub fn signature(&mut self, signature: Signature) -> SignatureId {
        *self.signature_ids.entry(signature).or_insert_with_key(|signature| self.signatures.push(signature.clone()))
    }

    pub fn assembly(&mut self, assembly: Assembly) -> AssemblyId {
        *self.assembly_ids.entry(assembly).or_insert_with_key(|assembly| self.assemblies.push(assembly.clone()))
    }

    pub fn assemblies(&self) -> impl Iterator<Item = (AssemblyId, &Assembly)> {
        self.assemblies.iter_enumerated()
    }

    /// Every type, term and record, each after those that it refers to.
    pub fn definitions(&self) -> &[Definition] {
        &self.definitions
    }

    pub fn signatures(&self) -> impl ExactSizeIterator<Item = (SignatureId, &Signature)> {
        self.signatures.iter_enumerated()
    }

    /// Makes a pointer of each parameter that is a `va_list`, for a target on which that is an array.
    pub fn decay_lists(&mut self) {
        for id in self.signatures.indices() {
            for index in 0..self[id].parameters.len() {
                if self.unaligned(self[id].parameters[index]) == Type::VaList {
                    self.signature_ids.remove(&self.signatures[id]);
                    self.signatures[id].parameters[index] = self.intern(Type::Pointer);
                }
            }
        }
    }

    /// The type under any changes of alignment.
    pub fn unaligned(&self, mut ty: TypeId) -> Type {
        while let Type::Aligned(inner, _) = self[ty] {
            ty = inner;
        }
        self[ty]
    }

    /// Whether values of this type live in memory and travel by address.
    pub fn is_aggregate(&self, ty: TypeId) -> bool {
        matches!(self.unaligned(ty), Type::Array(..) | Type::Record(_) | Type::VaList)
    }
}

index_by!(Types, types, TypeId => Type);
index_by!(Types, terms, TermId => Term);
index_by!(Types, records, RecordId => Record);
index_by!(Types, signatures, SignatureId => Signature);
index_by!(Types, assemblies, AssemblyId => Assembly);
