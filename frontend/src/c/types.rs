//! C's types, concrete for the current data model, each with the symbolic term that the graph is built from.
//!
//! The checker decides by [`Kind`] and never by the term. Two types with one kind and different terms, such as
//! `size_t` and `unsigned long`, are compatible. Once a module is *pinned* to its data model, terms say no more than
//! kinds, which saves the conversions between them.

use index_vec::{IndexVec, define_index_type};
use rustc_hash::{FxHashMap, FxHashSet};
use weir_graph::{
    self as graph, Bits, Claim, Constant, DataModel, FloatFormat, FloatName, IntName, Layout, Term, TermId, TypeId,
};

use super::Options;
use super::names::{Name, Names};
use super::preprocess::Pin;
use super::source::Place;
use super::spelling::{Spelling, Spellings};
use super::tree::LocalId;

define_index_type! { pub(crate) struct EntryId = u32; }
define_index_type! { pub(crate) struct TagId = u32; }
define_index_type! { pub(crate) struct PrototypeId = u32; }

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct Type {
    entry: EntryId,
    /// Those of an array are also its element's.
    pub(crate) qualifiers: u8,
    pub(crate) spelling: Spelling,
}

impl Type {
    pub(crate) const CONST: u8 = 1;
    pub(crate) const VOLATILE: u8 = 2;
    pub(crate) const RESTRICT: u8 = 4;
    /// The address space of program memory.
    pub(crate) const FLASH: u8 = 8;
    pub(crate) const ATOMIC: u8 = 16;

    pub(crate) fn with(self, qualifiers: u8) -> Type {
        Type { qualifiers: self.qualifiers | qualifiers, ..self }
    }

    pub(crate) fn without(self, qualifiers: u8) -> Type {
        Type { qualifiers: self.qualifiers & !qualifiers, ..self }
    }

    pub(crate) fn spelled(self, spelling: Spelling) -> Type {
        Type { spelling, ..self }
    }

    pub(crate) fn unqualified(self) -> Type {
        Type { qualifiers: 0, ..self }
    }

    pub(crate) fn has(self, qualifier: u8) -> bool {
        self.qualifiers & qualifier != 0
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Kind {
    Void,
    Bool,
    /// One of the standard types, or an exact one of 128 bits.
    Int(IntName),
    Float(FloatName),
    Enum(TagId),
    Pointer(Type),
    Array(Type, Length),
    Function(PrototypeId),
    Record(TagId),
    VaList,
    /// A type that can be declared and measured, but whose values cannot be used.
    Unsupported(&'static str),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Length {
    Unknown,
    Fixed(TermId),
    /// The hidden local that holds it.
    Variable(LocalId),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Entry {
    pub(crate) kind: Kind,
    /// Absent for tagged types and arrays, whose terms follow from their parts.
    term: Option<TypeId>,
    /// From an attribute on a typedef, which may also lower it.
    pub(crate) align: Option<TermId>,
    pub(crate) may_alias: bool,
    /// From `progmem` on a typedef: static objects of this type lie in program memory.
    pub(crate) in_flash: bool,
    /// It was declared with `signed`, and `-funsigned-bitfields` makes that matter.
    pub(crate) says_signed: bool,
    /// The name by which the source knows it. Only an outline keeps that.
    pub(crate) typedef: Name,
}

impl Entry {
    fn new(kind: Kind, term: Option<TypeId>) -> Entry {
        Entry { kind, term, align: None, may_alias: false, in_flash: false, says_signed: false, typedef: Name::EMPTY }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Prototype {
    pub(crate) result: Type,
    pub(crate) parameters: Vec<Type>,
    pub(crate) variadic: bool,
    /// False for `f()` and for old-style definitions.
    pub(crate) declares_parameters: bool,
}

/// What a call knows of the number of its callee's parameters.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Arity {
    Fixed,
    /// So many, and then `...`.
    Ellipsis(usize),
    /// There is no prototype.
    Unknown,
}

/// A structure, union or enumeration.
pub(crate) struct Tag {
    pub(crate) keyword: &'static str,
    pub(crate) name: Name,
    /// Present once the type is complete.
    pub(crate) term: Option<TypeId>,
    pub(crate) being_defined: bool,
    /// The integer type of an enumeration.
    pub(crate) underlying: IntName,
    pub(crate) members: Vec<Member>,
    pub(crate) enumerators: Vec<(Name, i128)>,
    /// For each name, the member that has it or, if that is anonymous, holds it.
    pub(crate) by_name: FxHashMap<Name, u32>,
    /// Those that any part of a record has.
    pub(crate) member_qualifiers: u8,
    /// A type within a record that the graph knows only by its size, though an ABI tells it from an integer.
    pub(crate) disguised: Option<&'static str>,
    /// Present if it stands for a complex or a vector type.
    pub(crate) lanes: Option<Lanes>,
    pub(crate) transparent: bool,
    pub(crate) may_alias: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Lanes {
    pub(crate) element: Type,
    pub(crate) count: u64,
    pub(crate) is_complex: bool,
}

impl Tag {
    pub(crate) fn is_union(&self) -> bool {
        self.keyword == "union"
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Member {
    pub(crate) name: Name,
    pub(crate) ty: Type,
    pub(crate) width: Option<u8>,
}

pub(crate) struct Types {
    pub(crate) graph: graph::Types,
    layout: Layout,
    /// Empty if the module is pinned.
    other_layouts: Vec<Layout>,
    pub(crate) pinned: Option<Pin>,
    pub(crate) assumptions: Vec<(Claim, String, Place)>,
    assumed: FxHashSet<Claim>,
    /// Those whose identity is assumed.
    identified: FxHashSet<Type>,
    entries: IndexVec<EntryId, Entry>,
    entry_ids: FxHashMap<Entry, EntryId>,
    pub(crate) prototypes: IndexVec<PrototypeId, Prototype>,
    pub(crate) tags: IndexVec<TagId, Tag>,
    pub(crate) spellings: Spellings,
    pub(crate) void: Type,
    pub(crate) int: Type,
    pub(crate) size: Type,
    pub(crate) ptrdiff: Type,
    pub(crate) void_pointer: Type,
    pointer_term: TypeId,
    /// What plain `char` is in the graph.
    plain_char: IntName,
}

impl Types {
    pub(crate) fn new(model: &DataModel, options: &Options, pinned: Option<Pin>) -> Types {
        let mut graph = graph::Types::default();
        let pointer_term = graph.intern(graph::Type::Pointer);
        let others = options.other_models.iter().filter(|_| pinned.is_none());
        let unset = Type { entry: EntryId::new(0), qualifiers: 0, spelling: Spelling::default() };
        let mut types = Types {
            layout: Layout::new(model.clone(), &graph),
            other_layouts: others.map(|model| Layout::new(model.clone(), &graph)).collect(),
            graph,
            pinned,
            assumptions: Vec::new(),
            assumed: FxHashSet::default(),
            identified: FxHashSet::default(),
            entries: IndexVec::new(),
            entry_ids: FxHashMap::default(),
            prototypes: IndexVec::new(),
            tags: IndexVec::new(),
            spellings: Spellings::default(),
            void: unset,
            int: unset,
            size: unset,
            ptrdiff: unset,
            void_pointer: unset,
            pointer_term,
            plain_char: options.signed_char.map_or(IntName::Char, |signed| IntName::Char.with_sign(signed)),
        };
        types.void = types.make(Kind::Void);
        types.int = types.integer_type(IntName::Int);
        types.size = types.integer_type(IntName::Size);
        types.ptrdiff = types.integer_type(IntName::PtrDiff);
        types.void_pointer = types.pointer_to(types.void);
        types
    }

    pub(crate) fn model(&self) -> &DataModel {
        &self.layout.model
    }

    pub(crate) fn layout(&mut self) -> &Layout {
        self.layout.catch_up(&self.graph);
        &self.layout
    }

    fn intern(&mut self, entry: Entry) -> Type {
        Type {
            entry: *self.entry_ids.entry(entry).or_insert_with(|| self.entries.push(entry)),
            qualifiers: 0,
            spelling: Spelling::default(),
        }
    }

    pub(crate) fn entry(&self, ty: Type) -> Entry {
        self.entries[ty.entry]
    }

    /// The same type with something changed that does not affect compatibility.
    pub(crate) fn variant(&mut self, ty: Type, change: impl FnOnce(&mut Entry)) -> Type {
        let mut entry = self.entry(ty);
        change(&mut entry);
        self.intern(entry).with(ty.qualifiers).spelled(ty.spelling)
    }

    pub(crate) fn make(&mut self, kind: Kind) -> Type {
        let term = match kind {
            Kind::Void | Kind::Function(_) | Kind::Unsupported(_) => Some(self.graph.intern(graph::Type::Void)),
            Kind::Bool => Some(self.graph.intern(graph::Type::Bool)),
            Kind::Int(IntName::Char) => Some(self.graph.intern(graph::Type::Int(self.plain_char))),
            Kind::Int(name) => Some(self.graph.intern(graph::Type::Int(name))),
            Kind::Float(name) => Some(self.graph.intern(graph::Type::Float(name))),
            Kind::Pointer(_) => Some(self.pointer_term),
            Kind::VaList => Some(self.graph.intern(graph::Type::VaList)),
            Kind::Enum(_) | Kind::Record(_) | Kind::Array(..) => None,
        };
        self.intern(Entry::new(kind, term))
    }

    /// A type that is `kind` here, and `term` on any target.
    pub(crate) fn symbolic(&mut self, kind: Kind, term: graph::Type) -> Type {
        if (self.pinned.is_some() && !matches!(kind, Kind::Unsupported(_))) || kind == Kind::Int(IntName::Char) {
            return self.make(kind);
        }
        let term = Some(self.graph.intern(term));
        self.intern(Entry::new(kind, term))
    }

    pub(crate) fn integer_type(&mut self, name: IntName) -> Type {
        self.symbolic(Kind::Int(self.model().standard_name(name)), graph::Type::Int(name))
    }

    pub(crate) fn pointer_to(&mut self, target: Type) -> Type {
        self.derived(target, Kind::Pointer)
    }

    pub(crate) fn array_of(&mut self, element: Type, length: Length) -> Type {
        self.derived(element, |element| Kind::Array(element.unqualified(), length)).with(element.qualifiers)
    }

    /// Types that differ only in spelling share an entry, so that of the inner type moves to the outer.
    fn derived(&mut self, inner: Type, kind: impl FnOnce(Type) -> Kind) -> Type {
        let ty = self.make(kind(inner.spelled(Spelling::default())));
        if inner.spelling.number() == 0 { ty } else { ty.spelled(self.spellings.add(Name::EMPTY, inner)) }
    }

    pub(crate) fn fixed_array(&mut self, element: Type, count: u64) -> Type {
        let wide = self.integer_type(IntName::UnsignedLongLong);
        let count = self.int_term(wide, count.into());
        self.array_of(element, Length::Fixed(count))
    }

    pub(crate) fn function(&mut self, prototype: Prototype) -> Type {
        let id = self.prototypes.push(prototype);
        self.make(Kind::Function(id))
    }

    #[inline]
    pub(crate) fn kind(&self, ty: Type) -> Kind {
        match self.entries[ty.entry].kind {
            Kind::Array(element, length) => Kind::Array(element.with(ty.qualifiers), length),
            kind => kind,
        }
    }

    /// The type in the graph. An incomplete type or a function is `void` there, and an array without a fixed length
    /// has no elements.
    pub(crate) fn term(&mut self, ty: Type) -> TypeId {
        let term = self.plain_term(ty);
        self.entries[ty.entry].align.map_or(term, |align| self.graph.intern(graph::Type::Aligned(term, align)))
    }

    /// The same, without the alignment that a typedef adds.
    #[inline]
    pub(crate) fn plain_term(&mut self, ty: Type) -> TypeId {
        let entry = &self.entries[ty.entry];
        match (entry.term, entry.kind) {
            (Some(term), _) => term,
            (None, Kind::Array(element, length)) => {
                let count = if let Length::Fixed(count) = length { count } else { self.int_term(self.int, 0) };
                let element = self.term(element);
                self.graph.intern(graph::Type::Array(element, count))
            }
            (None, Kind::Enum(tag)) => self.tags[tag].term.unwrap_or_else(|| self.plain_term(self.int)),
            (None, Kind::Record(tag)) => self.tags[tag].term.unwrap_or_else(|| self.plain_term(self.void)),
            (None, _) => unreachable!("other kinds are made with their terms"),
        }
    }

    /// The graph's record for a complete structure or union.
    pub(crate) fn record(&self, tag: TagId) -> graph::RecordId {
        match self.tags[tag].term.map(|term| self.graph[term]) {
            Some(graph::Type::Record(record)) => record,
            _ => panic!("only a complete record has members"),
        }
    }

    pub(crate) fn int_term(&mut self, ty: Type, value: i128) -> TermId {
        let ty = self.plain_term(ty);
        self.graph.term(Term::Int(ty, Bits::new(value as u128)))
    }

    pub(crate) fn size_term(&mut self, ty: Type) -> TermId {
        let ty = self.plain_term(ty);
        self.graph.term(Term::SizeOf(ty))
    }

    /// The larger of two terms of type `size_t`.
    pub(crate) fn larger(&mut self, a: TermId, b: TermId) -> TermId {
        let less = self.comparison(graph::Op::Lt, a, b);
        self.graph.term(Term::Choose(less, b, a))
    }

    /// The size here, for limits and heuristics only.
    pub(crate) fn size_here(&mut self, ty: Type) -> u64 {
        let term = self.plain_term(ty);
        self.layout().size(term)
    }

    /// The value of a term here.
    pub(crate) fn value(&mut self, term: TermId) -> Option<Constant> {
        self.layout().value(term)
    }

    /// The value of an integer term here, for diagnostics only.
    pub(crate) fn peek(&mut self, term: TermId) -> i128 {
        self.value(term).map_or(0, Constant::integer)
    }

    /// What `ask` says under each data model that the module can be bound to, this one first.
    pub(crate) fn everywhere<T>(&mut self, ask: impl Fn(&Layout) -> T) -> impl Iterator<Item = T> {
        let graph = &self.graph;
        std::iter::once(&mut self.layout).chain(&mut self.other_layouts).map(move |layout| {
            layout.catch_up(graph);
            ask(layout)
        })
    }

    fn agree<T: PartialEq>(&mut self, ask: impl Fn(&Layout) -> T) -> bool {
        let mut answers = self.everywhere(ask);
        let here = answers.next();
        answers.all(|answer| Some(answer) == here)
    }

    /// Whether a term has the same value on every target that the module can be bound to.
    pub(crate) fn is_settled(&mut self, term: TermId) -> bool {
        self.agree(|layout| layout.value(term).map(Constant::integer))
    }

    /// The value of an integer term, on which the caller may act: the module assumes it from now on. `about` names it.
    pub(crate) fn answer(&mut self, term: TermId, about: &str, place: Place) -> i128 {
        let value = self.peek(term);
        if !self.is_settled(term) {
            self.assume(Claim::Equals(term, Bits::new(value as u128)), about, place);
        }
        value
    }

    pub(crate) fn assume(&mut self, claim: Claim, about: &str, place: Place) {
        if self.assumed.insert(claim.clone()) {
            self.assumptions.push((claim, about.to_owned(), place));
        }
    }

    /// A term that is 1 if a comparison of two integer terms holds, or else 0.
    pub(crate) fn comparison(&mut self, op: graph::Op, left: TermId, right: TermId) -> TermId {
        let int = self.plain_term(self.int);
        self.graph.term(Term::Binary(op, int, left, right))
    }

    /// Ties the module to this data model, for the use of something that only this machine has.
    pub(crate) fn pin(&mut self, place: Place) {
        self.pinned = self.pinned.or(Some(Pin { place, reason: "it uses assembly or an extension of that machine" }));
        self.other_layouts.clear();
    }

    /// Assumes all that makes a type compatible with others: which standard type each integer is, and each length.
    pub(crate) fn assume_identity(&mut self, ty: Type, place: Place) {
        match self.kind(ty) {
            _ if self.other_layouts.is_empty() || !self.identified.insert(ty) => {}
            Kind::Array(inner, Length::Fixed(length)) => {
                self.answer(length, "the length of this array", place);
                self.assume_identity(inner, place);
            }
            Kind::Pointer(inner) | Kind::Array(inner, _) => self.assume_identity(inner, place),
            Kind::Function(id) => {
                let Prototype { result, parameters, .. } = self.prototypes[id].clone();
                parameters.into_iter().chain([result]).for_each(|ty| self.assume_identity(ty, place));
            }
            Kind::Int(_) | Kind::Enum(_) => {
                let (term, name) = (self.plain_term(ty), self.integer(ty).expect("it is an integer"));
                if !self.agree(|layout| layout.standard_name(term)) {
                    self.assume(Claim::Standard(term, name), "", place);
                }
            }
            _ => {}
        }
    }

    /// The standard type that an integer type, an enumeration or `_Bool` is stored as.
    #[inline]
    pub(crate) fn integer(&self, ty: Type) -> Option<IntName> {
        match self.entries[ty.entry].kind {
            Kind::Bool => Some(IntName::UnsignedChar),
            Kind::Int(name) => Some(name),
            Kind::Enum(tag) => Some(self.tags[tag].underlying),
            _ => None,
        }
    }

    pub(crate) fn is_integer(&self, ty: Type) -> bool {
        self.integer(ty).is_some()
    }

    pub(crate) fn is_float(&self, ty: Type) -> bool {
        matches!(self.kind(ty), Kind::Float(_))
    }

    pub(crate) fn is_void(&self, ty: Type) -> bool {
        matches!(self.kind(ty), Kind::Void)
    }

    pub(crate) fn is_function(&self, ty: Type) -> bool {
        matches!(self.kind(ty), Kind::Function(_))
    }

    pub(crate) fn is_arithmetic(&self, ty: Type) -> bool {
        self.is_integer(ty) || self.is_float(ty)
    }

    pub(crate) fn is_scalar(&self, ty: Type) -> bool {
        self.is_arithmetic(ty) || self.pointee(ty).is_some()
    }

    pub(crate) fn is_aggregate(&self, ty: Type) -> bool {
        matches!(self.kind(ty), Kind::Array(..) | Kind::Record(_) | Kind::VaList | Kind::Unsupported(_))
    }

    pub(crate) fn lanes(&self, ty: Type) -> Option<Lanes> {
        if let Kind::Record(tag) = self.kind(ty) { self.tags[tag].lanes } else { None }
    }

    /// The type of the two parts of a complex type.
    pub(crate) fn complex_part(&self, ty: Type) -> Option<Type> {
        self.lanes(ty).filter(|lanes| lanes.is_complex).map(|lanes| lanes.element)
    }

    pub(crate) fn pointee(&self, ty: Type) -> Option<Type> {
        if let Kind::Pointer(target) = self.kind(ty) { Some(target) } else { None }
    }

    /// The qualifiers that an object or any part of it has.
    pub(crate) fn qualifiers_within(&self, ty: Type) -> u8 {
        match self.kind(ty) {
            Kind::Array(element, _) => self.qualifiers_within(element),
            Kind::Record(tag) => ty.qualifiers | self.tags[tag].member_qualifiers,
            _ => ty.qualifiers,
        }
    }

    /// The type of an element or a member.
    pub(crate) fn part(&self, aggregate: Type, index: u64) -> Type {
        match self.kind(aggregate) {
            Kind::Array(element, _) => element,
            Kind::Record(tag) => self.tags[tag].members[index as usize].ty.with(aggregate.qualifiers),
            _ => panic!("only arrays and records have parts"),
        }
    }

    pub(crate) fn prototype(&self, ty: Type) -> Option<&Prototype> {
        if let Kind::Function(id) = self.kind(ty) { Some(&self.prototypes[id]) } else { None }
    }

    /// Whether it is an object type whose size is known, if only at run time.
    pub(crate) fn is_complete(&self, ty: Type) -> bool {
        match self.kind(ty) {
            Kind::Void | Kind::Function(_) | Kind::Array(_, Length::Unknown) => false,
            Kind::Enum(tag) | Kind::Record(tag) => self.tags[tag].term.is_some(),
            _ => true,
        }
    }

    pub(crate) fn has_variable_size(&self, ty: Type) -> bool {
        matches!(self.kind(ty), Kind::Array(element, length)
            if matches!(length, Length::Variable(_)) || self.has_variable_size(element))
    }

    pub(crate) fn is_variably_modified(&self, ty: Type) -> bool {
        match self.kind(ty) {
            Kind::Array(_, Length::Variable(_)) => true,
            Kind::Array(inner, _) | Kind::Pointer(inner) => self.is_variably_modified(inner),
            _ => false,
        }
    }

    /// The type as C writes it, for messages.
    pub(crate) fn describe(&self, ty: Type, names: &Names) -> String {
        self.describe_around(ty, String::new(), names, 0)
    }

    fn describe_around(&self, ty: Type, inner: String, names: &Names, depth: u32) -> String {
        const MAX_DEPTH: u32 = 8;
        let words = [
            (Type::CONST, "const "),
            (Type::VOLATILE, "volatile "),
            (Type::RESTRICT, "restrict "),
            (Type::FLASH, "__flash "),
            (Type::ATOMIC, "_Atomic "),
        ];
        let qualifiers: String = words.iter().filter(|word| ty.has(word.0)).map(|word| word.1).collect();
        let around = |ty, inner| self.describe_around(ty, inner, names, depth + 1);
        let grouped = || if inner.starts_with('*') { format!("({})", inner.trim_end()) } else { inner.clone() };
        let base = match self.kind(ty) {
            _ if depth > MAX_DEPTH => "...",
            _ if self.entry(ty).typedef != Name::EMPTY => &names.text(self.entry(ty).typedef),
            Kind::Pointer(target) => return around(target, format!("*{qualifiers}{inner}")),
            Kind::Array(element, length) => {
                let count = if let Length::Fixed(count) = length { self.layout.value(count) } else { None };
                return around(
                    element,
                    format!("{}[{}]", grouped(), count.map_or(String::new(), |it| it.bits.to_string())),
                );
            }
            Kind::Function(id) => {
                let prototype = &self.prototypes[id];
                let shown = prototype.parameters.iter().take(8);
                let mut list: Vec<_> =
                    shown.map(|&ty| self.describe_around(ty, String::new(), names, depth + 3)).collect();
                if prototype.variadic || prototype.parameters.len() > list.len() {
                    list.push("...".to_owned());
                } else if list.is_empty() && prototype.declares_parameters {
                    list.push("void".to_owned());
                }
                return around(prototype.result, format!("{}({})", grouped(), list.join(", ")));
            }
            Kind::Enum(tag) | Kind::Record(tag) => match self.tags[tag].name {
                Name::EMPTY => &format!("{} <anonymous>", self.tags[tag].keyword),
                name => &format!("{} {}", self.tags[tag].keyword, names.text(name)),
            },
            Kind::Void => "void",
            Kind::Bool => "_Bool",
            Kind::Int(name) => &name.spelling(),
            Kind::Float(FloatName::Float) => "float",
            Kind::Float(FloatName::Double) => "double",
            Kind::Float(FloatName::LongDouble) => "long double",
            Kind::Float(FloatName::Exact(FloatFormat::Binary32)) => "_Float32",
            Kind::Float(FloatName::Exact(FloatFormat::Binary64)) => "_Float64",
            Kind::Float(FloatName::Exact(_)) => "_Float64x",
            Kind::VaList => "__va_list_tag",
            Kind::Unsupported(feature) => feature,
        };
        format!("{qualifiers}{base} {inner}").trim_end().to_owned()
    }
}
