//! The tree of a parsed file. Names have become numbers, but nothing is checked beyond the grammar.

use index_vec::{IndexVec, define_index_type};
use rustc_hash::FxHashMap;
use weir_graph::{Bits, Flags, Location, Op, Visibility};

use super::types::{TypeId, Types};

define_index_type! {
    /// A function, a variable or an alias.
    pub struct SymbolId = u32;
}
define_index_type! {
    /// A value or a label of one function.
    pub struct LocalId = u32;
}

/// `%7` and `%"7"` differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Name<'a> {
    Number(u32),
    Text(&'a str),
}

impl std::fmt::Display for Name<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Name::Number(number) => number.fmt(out),
            Name::Text(text) => text.fmt(out),
        }
    }
}

pub(super) struct Program<'a> {
    pub types: Types<'a>,
    pub symbols: IndexVec<SymbolId, Symbol<'a>>,
    pub symbol_ids: FxHashMap<Name<'a>, SymbolId>,
    pub data_layout: Option<(&'a str, Location)>,
    pub triple: Option<(&'a str, Location)>,
    pub file_assembly: Vec<(&'a str, Location)>,
    pub attribute_groups: FxHashMap<u32, Attributes<'a>>,
    /// The numbered tuples. Debug information is not kept.
    pub metadata: FxHashMap<u32, Vec<Item<'a>>>,
    /// What stands for the address of a block: a number from 1 up, within its function.
    pub label_numbers: FxHashMap<(SymbolId, Name<'a>), u32>,
}

/// An operand of a metadata tuple.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Item<'a> {
    Node(u32),
    Text(&'a str),
    Number(i64),
    Other,
}

pub(super) struct Symbol<'a> {
    pub name: Name<'a>,
    /// Of its definition, or until that is read of its first use.
    pub at: Location,
    pub header: Header<'a>,
    pub kind: SymbolKind<'a>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Header<'a> {
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub is_thread_local: bool,
    pub address_space: u32,
    pub section: Option<&'a str>,
    pub align: Option<u32>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Linkage {
    #[default]
    External,
    Private,
    Internal,
    AvailableExternally,
    /// Weak, and dropped if nothing here uses it.
    LinkOnce,
    Weak,
    Common,
    Appending,
    ExternWeak,
}

pub(super) enum SymbolKind<'a> {
    Undefined,
    Variable { ty: TypeId, is_constant: bool, contents: Option<Operand<'a>> },
    Function { prototype: Prototype<'a>, body: Option<Body<'a>> },
    Alias(Operand<'a>),
}

/// What a function takes and gives, or what a call passes and expects.
pub(super) struct Prototype<'a> {
    /// `None` for that of C.
    pub convention: Option<&'a str>,
    pub result: Parameter,
    pub parameters: Vec<Parameter>,
    /// For a variadic one, how many parameters are named.
    pub variadic: Option<u32>,
    pub attributes: Attributes<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Parameter {
    pub ty: TypeId,
    pub passing: Passing,
    pub align: Option<u32>,
}

/// What the attributes of a parameter or a result say about how it travels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) enum Passing {
    #[default]
    Plain,
    ZeroExtended,
    SignExtended,
    /// `byval`
    Copied(TypeId),
    /// `sret`
    Result(TypeId),
}

bitflags::bitflags! {
    /// The attributes of a function that weir heeds.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(super) struct Marks: u16 {
        const NO_INLINE = 1;
        const ALWAYS_INLINE = 2;
        const INLINE_HINT = 4;
        const COLD = 8;
        const MUST_PROGRESS = 16;
        const WILL_RETURN = 32;
        const RETURNS_TWICE = 64;
        const WRITES_NOTHING = 128;
        const READS_NOTHING = 256;
        const NAKED = 512;
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Attributes<'a> {
    pub marks: Marks,
    /// `"key"="value"`
    pub texts: Vec<(&'a str, &'a str)>,
    pub groups: Vec<u32>,
}

pub(super) struct Body<'a> {
    pub locals: IndexVec<LocalId, Name<'a>>,
    pub parameters: Vec<LocalId>,
    pub blocks: Vec<Block<'a>>,
}

pub(super) struct Block<'a> {
    pub label: LocalId,
    /// The last, and only that, is a terminator.
    pub instructions: Vec<Instruction<'a>>,
}

pub(super) struct Operand<'a> {
    pub ty: TypeId,
    pub value: Value<'a>,
    pub at: Location,
}

pub(super) enum Value<'a> {
    Local(LocalId),
    Symbol(SymbolId),
    /// An integer, zero-extended; or the bits of a floating value; or the number of a block.
    Bits(Bits),
    Zero,
    /// `undef` or `poison`.
    Undefined,
    /// `c"…"`
    Bytes(Box<[u8]>),
    Aggregate(Box<[Operand<'a>]>),
    Splat(Box<Operand<'a>>),
    Expression(Box<Instruction<'a>>),
}

pub(super) struct Instruction<'a> {
    pub result: Option<LocalId>,
    pub opcode: Opcode<'a>,
    /// Of the result.
    pub ty: TypeId,
    /// `nsw` or `inbounds`, `exact`, and `volatile`.
    pub flags: Flags,
    /// A load or store that is indivisible, and orders nothing else.
    pub is_relaxed: bool,
    pub align: Option<u32>,
    pub operands: Vec<Operand<'a>>,
    /// Where a terminator goes, or where each operand of a `phi` comes from.
    pub labels: Vec<LocalId>,
    pub attachments: Attachments,
    pub at: Location,
}

/// The metadata nodes that an instruction names.
#[derive(Clone, Copy, Default)]
pub(super) struct Attachments {
    pub alias_tag: Option<u32>,
    pub weights: Option<u32>,
    pub loop_properties: Option<u32>,
    pub is_unpredictable: bool,
}

pub(super) enum Opcode<'a> {
    /// A portable operation on integers, and whether it reads them as signed.
    Integer(Op, bool),
    /// A portable operation on one or two floating values.
    Float(Op),
    Compare(Comparison),
    /// The set of outcomes for which it holds.
    CompareFloats(Outcomes),
    Cast(Cast),
    Select,
    Freeze,
    Phi,
    /// `getelementptr`, over this type.
    Address(TypeId),
    Alloca(TypeId),
    Load,
    Store,
    ExtractValue(Box<[u64]>),
    InsertValue(Box<[u64]>),
    ExtractElement,
    InsertElement,
    Shuffle,
    /// The last operand is the callee.
    Call(Box<Prototype<'a>>),
    Assembly(Box<InlineAssembly<'a>>),
    VaArg,
    Return,
    /// With one label, or with a condition and two.
    Branch,
    /// The selector and the default come first, and then each case.
    Switch,
    IndirectBranch,
    Unreachable,
    /// rustc leaves these in blocks that nothing reaches, even when it is told to abort.
    Resume,
}

pub(super) struct InlineAssembly<'a> {
    pub template: &'a str,
    pub constraints: &'a str,
}

#[derive(Clone, Copy)]
pub(super) struct Comparison {
    /// `Eq`, `Ne`, `Lt` or `Le`.
    pub op: Op,
    pub is_signed: bool,
    pub is_swapped: bool,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(super) struct Outcomes: u8 {
        const EQUAL = 1;
        const GREATER = 2;
        const LESS = 4;
        const UNORDERED = 8;
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cast {
    Truncate,
    Extend {
        signed: bool,
    },
    Reformat,
    ToFloat {
        signed: bool,
    },
    FromFloat {
        signed: bool,
    },
    ToPointer,
    FromPointer,
    /// `bitcast` or `addrspacecast`.
    Reinterpret,
}

impl Opcode<'_> {
    pub fn is_terminator(&self) -> bool {
        use Opcode::*;
        matches!(self, Return | Branch | Switch | IndirectBranch | Unreachable | Resume)
    }
}

impl Operand<'_> {
    /// The bits of a scalar constant.
    pub fn bits(&self) -> Option<u128> {
        match self.value {
            Value::Bits(bits) => Some(bits.get()),
            Value::Zero => Some(0),
            _ => None,
        }
    }
}

impl<'a> Program<'a> {
    /// Some attributes, and those of the groups that they name.
    pub fn all_of<'p>(&'p self, attributes: &'p Attributes<'a>) -> impl Iterator<Item = &'p Attributes<'a>> {
        attributes.groups.iter().filter_map(|group| self.attribute_groups.get(group)).chain([attributes])
    }

    pub fn marks(&self, attributes: &Attributes<'a>) -> Marks {
        self.all_of(attributes).map(|it| it.marks).collect()
    }

    /// The operands of a tuple; none, if there is no such tuple.
    pub fn tuple(&self, node: Option<u32>) -> &[Item<'a>] {
        node.and_then(|node| self.metadata.get(&node)).map_or(&[], Vec::as_slice)
    }
}
