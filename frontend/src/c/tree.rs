//! The checked program, which `check` builds and `lower` reads.
//!
//! Every conversion is written out, pointer arithmetic is in bytes, constant expressions are terms, and `break`,
//! `continue` and `case` are jumps and labels.

use index_vec::{IndexVec, define_index_type};
use rustc_hash::FxHashMap;
use weir_graph::{Duties, Flags, Hint, Op, Rounding, SignatureId, TermId, Visibility};

use super::diagnostic::Fault;
use super::names::Name;
use super::parts::Parts;
use super::source::Place;
use super::types::{TagId, Type};

define_index_type! { pub(crate) struct ExpressionId = u32; }
define_index_type! { pub(crate) struct LocalId = u32; }
define_index_type! { pub(crate) struct SymbolId = u32; }
define_index_type! { pub(crate) struct LabelId = u32; }
define_index_type! { pub(crate) struct CleanupId = u32; }

#[derive(Default)]
pub(crate) struct Program {
    pub(crate) expressions: IndexVec<ExpressionId, Expression>,
    pub(crate) locals: IndexVec<LocalId, Local>,
    pub(crate) symbols: IndexVec<SymbolId, Symbol>,
    /// For each label, the cleanups that are due where it stands.
    pub(crate) labels: IndexVec<LabelId, Due>,
    pub(crate) cleanups: IndexVec<CleanupId, Cleanup>,
    /// For each symbol with the attribute `alias`, the definition that it is another name for.
    pub(crate) aliases: FxHashMap<SymbolId, SymbolId>,
    /// What the source's `optimize` attributes and pragmas have asked for. It is granted beyond their functions.
    pub(crate) no_strict_aliasing: bool,
    pub(crate) wrapping: bool,
    pub(crate) file_assembly: Vec<Name>,
}

pub(crate) struct Expression {
    pub(crate) form: Form,
    pub(crate) ty: Type,
    pub(crate) place: Place,
}

/// The value of an expression of aggregate type is the address of an object that holds it.
pub(crate) enum Form {
    // These designate objects and functions.
    Local(LocalId),
    Symbol(SymbolId),
    Dereference(ExpressionId),
    Member(ExpressionId, TagId, u32),
    CompoundLiteral(LocalId, Box<Initializer>),

    Constant(TermId),
    Load(ExpressionId),
    Address(ExpressionId),
    /// A complex or vector value, from its scalars.
    Lanes(Box<[ExpressionId]>),
    /// Between scalar types, between vectors of one size, or to `void`.
    Convert(ExpressionId),
    Unary(Op, Flags, ExpressionId),
    Binary(Op, Flags, ExpressionId, ExpressionId),
    Compare(Op, ExpressionId, ExpressionId),
    /// Evaluates its operands in order, and compares the second with the first.
    CompareReversed(Op, ExpressionId, ExpressionId),
    /// An operation of one operand that gives a truth value.
    Test(Op, ExpressionId),
    Not(ExpressionId),
    And(ExpressionId, ExpressionId),
    Or(ExpressionId, ExpressionId),
    Conditional(ExpressionId, ExpressionId, ExpressionId),
    Comma(ExpressionId, ExpressionId),
    Assign(ExpressionId, ExpressionId),
    /// A compound assignment or an increment. `value` reads the target as `Old`, and shares `operand`.
    Update {
        target: ExpressionId,
        operand: ExpressionId,
        value: ExpressionId,
        postfix: bool,
    },
    Old,
    /// Evaluates a condition again and again until it holds. Its type is `void`.
    Until(ExpressionId),
    /// Evaluated where it is first met, which must dominate its other uses.
    Shared(ExpressionId),
    Call(Box<Call>),
    /// Any other operation of the graph.
    Operation(Op, Flags, Box<[ExpressionId]>),
    /// The same value, with what the source says about it as a condition.
    Hinted(ExpressionId, Box<Hint>),
    Statements(Box<StatementExpression>),
    /// An `asm` statement, or a call of one of the target's built-in functions.
    Assembly(Box<Assembly>),
}

pub(crate) struct Assembly {
    pub(crate) described: weir_graph::Assembly,
    /// One for each of its operands.
    pub(crate) values: Vec<AssemblyValue>,
    pub(crate) volatile: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum AssemblyValue {
    /// An input, or the address of an operand in memory.
    Given(ExpressionId),
    /// The object that an output is assigned to.
    Target(ExpressionId),
    /// What the target of the output with this number holds before.
    Old(usize),
    /// An output that is the value of the whole expression.
    Result,
}

pub(crate) struct Call {
    pub(crate) callee: ExpressionId,
    pub(crate) arguments: Vec<ExpressionId>,
    pub(crate) signature: SignatureId,
    /// From `musttail`.
    pub(crate) must_tail: bool,
}

pub(crate) struct StatementExpression {
    pub(crate) statements: Vec<Statement>,
    pub(crate) value: Option<ExpressionId>,
    pub(crate) leave: Statement,
}

/// The first value of an object. What is not named is zero.
#[derive(Clone)]
pub(crate) enum Initializer {
    Value(ExpressionId),
    /// An address plus so many bytes. In a static object every `Value` is a constant or has become this.
    Address(SymbolId, Option<TermId>),
    /// The first elements of an array, from a string literal or a list of numbers. Each is cut to the element's width.
    Text(Vec<i64>),
    /// Elements or members, by index.
    Parts(Parts<Initializer>),
}

pub(crate) enum Statement {
    Expression(ExpressionId),
    /// The locals are those that it declares.
    Block(Vec<Statement>, Vec<LocalId>),
    Declare(LocalId, Option<Box<Initializer>>),
    /// A variable-length array, and its size in bytes.
    Allocate(LocalId, ExpressionId),
    If(ExpressionId, Box<Statement>, Option<Box<Statement>>),
    Loop(Box<Loop>),
    Switch(Box<Switch>),
    Label(LabelId),
    Goto(LabelId, Due, Place),
    /// The index is present if the address is an element of a constant table.
    ComputedGoto {
        address: ExpressionId,
        index: Option<ExpressionId>,
    },
    Return(Option<ExpressionId>, Due, Place),
    /// Runs the cleanups that are due at the first point and not at the second.
    Leave(Due, Due),
}

pub(crate) struct Loop {
    pub(crate) test_first: bool,
    pub(crate) condition: Option<ExpressionId>,
    pub(crate) step: Option<ExpressionId>,
    pub(crate) body: Statement,
    pub(crate) next: LabelId,
    pub(crate) end: LabelId,
    pub(crate) place: Place,
}

pub(crate) struct Switch {
    pub(crate) selector: ExpressionId,
    /// Sorted and apart.
    pub(crate) cases: Vec<Case>,
    pub(crate) default: LabelId,
    pub(crate) body: Statement,
    pub(crate) end: LabelId,
}

pub(crate) struct Case {
    pub(crate) low: i128,
    pub(crate) high: i128,
    pub(crate) label: LabelId,
    pub(crate) place: Place,
}

/// The innermost of the cleanups that leaving the function from some point would run.
pub(crate) type Due = Option<CleanupId>;

/// What leaving the scope of a variable-length array, or of a variable with the `cleanup` attribute, does.
pub(crate) struct Cleanup {
    pub(crate) outer: Due,
    pub(crate) action: ExpressionId,
    pub(crate) purpose: Purpose,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// It frees a variable-length array.
    Array,
    /// It marks the scope of a variably modified type.
    Lengths,
    Attribute,
}

pub(crate) struct Local {
    /// Empty for a temporary.
    pub(crate) name: Name,
    pub(crate) ty: Type,
    pub(crate) place: Place,
    pub(crate) align: Option<TermId>,
    pub(crate) addressed: bool,
    pub(crate) register: bool,
    /// An expression has named it.
    pub(crate) is_named: bool,
    pub(crate) is_constexpr: bool,
    /// Where it must be as an operand of an `asm`.
    pub(crate) named_register: Option<Name>,
    /// Control enters its block only at the top, so that its storage can begin at its declaration.
    pub(crate) scoped: bool,
    /// It holds the length of a variable-length array.
    pub(crate) is_length: bool,
    /// The value of a `const` scalar with a constant initializer.
    pub(crate) value: Option<TermId>,
}

/// A function or an object with static storage.
pub(crate) struct Symbol {
    /// Empty for a string or a compound literal.
    pub(crate) name: Name,
    pub(crate) ty: Type,
    pub(crate) place: Place,
    pub(crate) scope: SymbolScope,
    pub(crate) attributes: Attributes,
    pub(crate) definition: Definition,
    /// Some declaration of this function makes its definition here an external one, whatever `inline` says.
    pub(crate) provides_external: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum SymbolScope {
    External,
    File,
    Block,
    /// A string literal, or other read-only data without a name.
    Literal,
}

pub(crate) enum Definition {
    None,
    Tentative,
    Object(Initializer),
    Function(Box<Function>),
    /// A function whose body uses a feature that weir lacks.
    Refused(Box<Fault>),
}

pub(crate) struct Function {
    /// Each with the type that it arrives as, which in an old-style definition is the promoted one.
    pub(crate) parameters: Vec<(LocalId, Type)>,
    pub(crate) body: Statement,
    /// The labels whose addresses are taken. The address of each is one more than its position.
    pub(crate) addressed_labels: Vec<LabelId>,
    /// If all computed gotos read one constant table: its indices, each with a position in `addressed_labels`.
    pub(crate) label_table: Option<Vec<(u64, u32)>>,
    pub(crate) returns_twice: bool,
    /// If so, leaving the scope of an array frees nothing, since what `alloca` gave must live on.
    pub(crate) calls_alloca: bool,
    pub(crate) end: Place,
}

bitflags::bitflags! {
    /// The attributes and function specifiers that take no argument.
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub(crate) struct Marks: u32 {
        const INLINE = 1;
        const GNU_INLINE = 1 << 1;
        const ALWAYS_INLINE = 1 << 2;
        const NO_INLINE = 1 << 3;
        const NO_RETURN = 1 << 4;
        const RETURNS_TWICE = 1 << 5;
        const COLD = 1 << 6;
        const CONST = 1 << 7;
        const PURE = 1 << 8;
        const WEAK = 1 << 9;
        const USED = 1 << 10;
        const COMMON = 1 << 11;
        const NO_COMMON = 1 << 12;
        const PACKED = 1 << 13;
        const MAY_ALIAS = 1 << 14;
        const TRANSPARENT_UNION = 1 << 15;
        /// An attribute such as `ifunc` makes a definition of what looks like a declaration.
        const DEFINES = 1 << 16;
        /// The alignment comes from `_Alignas`, which C allows in fewer places than the attribute.
        const ALIGNAS = 1 << 17;
        /// Its alias is only a way to refer weakly to another symbol, and defines nothing.
        const WEAK_REFERENCE = 1 << 18;
        /// A global register variable: its `asm` label names a register.
        const REGISTER = 1 << 19;
        const IN_FLASH = 1 << 20;
        /// The specifiers have the word `signed`, and `-funsigned-bitfields` makes that matter.
        const SAYS_SIGNED = 1 << 21;
        const DEPRECATED = 1 << 22;
        const UNAVAILABLE = 1 << 23;
        const THREAD_LOCAL = 1 << 25;
        /// Its `tls_model` says that it exists from the start of the program.
        const INITIAL_EXEC = 1 << 26;
        const UNGUARDED = 1 << 27;
        const MUST_TAIL = 1 << 28;
        /// It is meant to be unused.
        const UNUSED = 1 << 29;
        /// An expression has named the symbol.
        const NAMED = 1 << 30;
        const CONSTEXPR = 1 << 31;
    }
}

/// What attributes, `_Alignas` and an `asm` label say of a declaration or a type.
#[derive(Clone, Default)]
pub(crate) struct Attributes {
    pub(crate) marks: Marks,
    pub(crate) align: Option<TermId>,
    pub(crate) visibility: Option<Visibility>,
    pub(crate) section: Option<Name>,
    pub(crate) assembly_name: Option<Name>,
    pub(crate) alias: Option<Name>,
    /// Why it is deprecated or unavailable.
    pub(crate) notice: Option<Name>,
    /// The sections whose tables of start-up and exit functions list this one.
    pub(crate) constructor: Option<Name>,
    pub(crate) destructor: Option<Name>,
    pub(crate) cleanup: Option<ExpressionId>,
    pub(crate) mode: Option<Name>,
    pub(crate) vector_size: Option<TermId>,
    /// The numbers, from 1, of a parameter that is a format of `printf`, and of the first that it converts.
    pub(crate) format: Option<(u8, u8)>,
    pub(crate) duties: Duties,
    /// Present once it has been called as the library's function for this.
    pub(crate) rounding: Option<Rounding>,
    /// The interrupt vectors that lead to it, each as the bit for its place in the table.
    pub(crate) vectors: u64,
    /// Why the declared thing cannot be used.
    pub(crate) refused: Option<Box<Fault>>,
}

impl Symbol {
    pub(crate) fn named_register(&self) -> Option<Name> {
        self.attributes.assembly_name.filter(|_| self.attributes.marks.contains(Marks::REGISTER))
    }
}

impl Program {
    /// The function that the callee of a direct call names.
    pub(crate) fn named_function(&self, callee: ExpressionId) -> Option<&Symbol> {
        self.named_symbol(callee).map(|symbol| &self.symbols[symbol])
    }

    pub(crate) fn named_symbol(&self, callee: ExpressionId) -> Option<SymbolId> {
        let Form::Address(function) = self.expressions[callee].form else { return None };
        if let Form::Symbol(symbol) = self.expressions[function].form { Some(symbol) } else { None }
    }

    /// The cleanups to run on the way from one point to another, and the innermost one that is due at both.
    pub(crate) fn cleanups_between(&self, mut from: Due, mut to: Due) -> (Vec<CleanupId>, Due) {
        let mut left = Vec::new();
        // An inner cleanup is always made after an outer one.
        while let Some(later) = from.max(to).filter(|_| from != to) {
            if from > to {
                left.push(later);
                from = self.cleanups[later].outer;
            } else {
                to = self.cleanups[later].outer;
            }
        }
        (left, from)
    }
}

impl Initializer {
    /// One more than the index of the last part that is named.
    pub(crate) fn extent(&self) -> u64 {
        match self {
            Initializer::Text(units) => units.len() as u64,
            Initializer::Parts(parts) => parts.iter().next_back().map_or(0, |(last, _)| last + 1),
            Initializer::Value(_) | Initializer::Address(..) => 0,
        }
    }
}
