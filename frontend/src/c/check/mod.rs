//! The checker: the parser calls it for each construct, and it enforces C's constraints and builds the typed tree.
//!
//! This file holds its state and the scopes. It stops at the first error.

mod assembly;
mod assembly_empty;
mod assembly_goto;
mod atomic;
mod atomic_builtin;
mod attribute;
mod builtin;
mod call;
mod compatible;
mod complex;
mod constant;
mod conversion;
mod declaration;
mod declarator;
mod expression;
mod falling;
mod firmware;
mod format;
mod initializer;
mod lanes;
mod library;
mod literal;
mod object_size;
mod operator;
mod outline;
mod overflow;
mod record;
mod statement;
mod unused;
mod vector;
mod wide_field;

use rustc_hash::{FxHashMap, FxHashSet};
use weir_graph::{Claim, IntName, TermId, Visibility};

use super::diagnostic::{Fault, Result, fail};
use super::names::{Name, Names};
use super::preprocess::TargetUses;
use super::source::{Place, Sources};
use super::tree::{
    Attributes, Definition, Expression, ExpressionId, Form, Local, LocalId, Program, Symbol, SymbolId, SymbolScope,
};
use super::types::{Kind, Lanes, Length, TagId, Type, Types};
use super::warning::Warning;
use super::{Input, Options, Warnings};
pub(crate) use assembly::{Asm, AsmOperand};
pub(crate) use attribute::{Argument, ArgumentSyntax, has_attribute};
pub(crate) use builtin::has_builtin;
pub(crate) use declaration::Declared;
pub(crate) use declarator::{BaseType, Declarator, Derivation, Parameters, Specifiers, Storage};
pub(crate) use initializer::{Designator, Item, Written};
pub use outline::{Origin, Outline, OutlinedFunction, OutlinedRecord};
pub(crate) use record::{Enumeration, Field};

/// What a name stands for.
#[derive(Clone, Copy)]
pub(crate) enum Entity {
    Typedef(Type),
    Local(LocalId),
    Symbol(SymbolId),
    Enumerator(TermId, Type),
    /// In the name space of tags.
    Tag(TagId),
}

/// The meanings of names. Each name has two slots, for ordinary identifiers and for tags.
#[derive(Default)]
pub(crate) struct Scopes {
    /// The entity, and the depth of the scope that declared it.
    slots: Vec<Option<(Entity, usize)>>,
    /// The slots that the open scopes have changed, with what they held before.
    shadowed: Vec<(usize, Option<(Entity, usize)>)>,
    starts: Vec<usize>,
}

impl Scopes {
    pub(crate) fn depth(&self) -> usize {
        self.starts.len()
    }

    pub(crate) fn open(&mut self) {
        self.starts.push(self.shadowed.len());
    }

    pub(crate) fn close(&mut self) {
        let start = self.starts.pop().expect("a scope is open");
        for (slot, earlier) in self.shadowed.drain(start..).rev() {
            self.slots[slot] = earlier;
        }
    }

    /// What the innermost scope declares.
    fn innermost(&self) -> impl Iterator<Item = (Name, Entity)> {
        let changed = &self.shadowed[self.starts.last().copied().unwrap_or(0)..];
        changed.iter().filter_map(|&(slot, _)| Some((Name(slot as u32 / 2), self.slots[slot]?.0)))
    }

    fn bind(&mut self, name: Name, entity: Entity) {
        let slot = 2 * name.index() + usize::from(matches!(entity, Entity::Tag(_)));
        if self.slots.len() <= slot {
            self.slots.resize(slot + 1024, None);
        }
        let earlier = self.slots[slot].replace((entity, self.starts.len()));
        if self.depth() > 0 {
            self.shadowed.push((slot, earlier));
        }
    }

    /// The entity, and whether the innermost scope declared it.
    fn find(&self, name: Name, tag: bool) -> Option<(Entity, bool)> {
        let (entity, depth) = (*self.slots.get(2 * name.index() + usize::from(tag))?)?;
        Some((entity, depth == self.depth()))
    }

    pub(crate) fn typedef(&self, name: Name) -> Option<Type> {
        if let Some((Entity::Typedef(ty), _)) = self.find(name, false) { Some(ty) } else { None }
    }
}

pub(crate) struct Checker<'a> {
    pub(crate) names: &'a mut Names,
    pub(crate) types: Types,
    pub(crate) scopes: Scopes,
    pub(crate) options: &'a Options,
    /// Assignments to the lengths of variable arrays, from the declarators read since they were last taken.
    pub(crate) lengths: Vec<ExpressionId>,
    /// Whether the expression being read has to be a constant.
    pub(crate) wants_constant: bool,
    /// From `#pragma GCC visibility`.
    pub(crate) visibilities: Vec<Visibility>,
    /// From `#pragma weak`.
    pub(crate) weak_names: Vec<Name>,
    /// From `#pragma weak ALIAS = TARGET`.
    pub(crate) weak_aliases: Vec<[super::token::Token; 2]>,
    /// Whether the initializer being checked is that of a `constexpr`, which may change no value.
    wants_exact: bool,
    /// Present if an outline is wanted.
    pub(crate) notes: Option<outline::Notes>,
    /// As the options and the pragmas so far have them.
    pub(crate) warning_levels: Warnings,
    watched: Vec<unused::Watched<SymbolId>>,
    sources: &'a Sources,
    warnings: &'a mut Vec<Fault>,
    program: Program,
    /// The symbols with linkage, in whatever scope they were declared.
    linked: FxHashMap<Name, SymbolId>,
    /// The functions whose bodies are for inlining only, which a real definition may replace.
    inline_bodies: FxHashSet<SymbolId>,
    lane_types: FxHashMap<Lanes, Type>,
    strings: FxHashMap<(Type, Vec<i64>), SymbolId>,
    /// The constants that numbers have come to, by spelling.
    numbers: FxHashMap<Name, (TermId, Type)>,
    /// The results of arithmetic in the width of a wide bit-field, with that width.
    narrowed: FxHashMap<ExpressionId, u8>,
    /// Whether `va_list` is an array. In a portable module it never is, and `bind` makes it one where the target does.
    has_array_lists: bool,
    /// Of the function being defined.
    body: statement::Body,
}

impl<'a> Checker<'a> {
    pub(crate) fn new(
        input: Input<'a>,
        names: &'a mut Names,
        sources: &'a Sources,
        warnings: &'a mut Vec<Fault>,
        target_uses: &TargetUses,
    ) -> Checker<'a> {
        let mut checker = Checker {
            names,
            types: Types::new(input.model, input.options, target_uses.pinned),
            scopes: Scopes::default(),
            options: input.options,
            lengths: Vec::new(),
            wants_constant: false,
            visibilities: Vec::new(),
            weak_names: Vec::new(),
            weak_aliases: Vec::new(),
            wants_exact: false,
            notes: None,
            warning_levels: input.options.warnings,
            watched: Vec::new(),
            sources,
            warnings,
            program: Program::default(),
            linked: FxHashMap::default(),
            inline_bodies: FxHashSet::default(),
            lane_types: FxHashMap::default(),
            strings: FxHashMap::default(),
            numbers: FxHashMap::default(),
            narrowed: FxHashMap::default(),
            has_array_lists: input.model.va_list.is_array && target_uses.pinned.is_some(),
            body: statement::Body::default(),
        };
        checker.take_over(target_uses);
        let va_list = checker.va_list_type();
        checker.scopes.bind(checker.names.intern(b"__builtin_va_list"), Entity::Typedef(va_list));
        for (name, signed) in
            [("__int128_t", true), ("__uint128_t", false)].into_iter().filter(|_| input.model.has_int128)
        {
            let ty = checker.types.integer_type(IntName::Exact { bits: 128, signed });
            checker.scopes.bind(checker.names.intern(name.as_bytes()), Entity::Typedef(ty));
        }
        checker
    }

    /// Assumes what the preprocessor has read of the target, and gives the types that it has left as names.
    fn take_over(&mut self, uses: &TargetUses) {
        for (name, body, place) in &uses.macros {
            self.types.assume(Claim::Macro(self.names.text(*name).into_owned(), body.clone()), "", *place);
        }
        for &(name, place) in &uses.measures {
            if let Some((term, _)) = self.measure(name) {
                self.types.answer(term, &format!("the macro {}", self.names.text(name)), place);
            }
        }
        for &(name, integer) in &uses.types {
            let (ty, says_signed) = (self.types.integer_type(integer), self.options.unsigned_bit_fields);
            let ty = self.types.variant(ty, |entry| entry.says_signed = says_signed);
            self.scopes.bind(name, Entity::Typedef(ty));
        }
    }

    /// Completes what the end of the file completes.
    pub(crate) fn finish(mut self) -> Result<(Program, Types)> {
        self.declare_weak_aliases()?;
        self.resolve_aliases()?;
        self.report_unused_symbols();
        for id in self.program.symbols.indices() {
            let Symbol { name, ty, place, definition: Definition::Tentative, .. } = self.program.symbols[id] else {
                continue;
            };
            if let Kind::Array(element, Length::Unknown) = self.types.kind(ty) {
                self.program.symbols[id].ty = self.types.fixed_array(element, 1);
            } else if !self.types.is_complete(ty) {
                fail!(place, "'{}' has the incomplete type '{}'", self.names.text(name), self.describe(ty));
            }
        }
        for id in self.weak_names.iter().filter_map(|name| self.linked.get(name)) {
            self.program.symbols[*id].attributes.marks |= super::tree::Marks::WEAK;
        }
        Ok((self.program, self.types))
    }

    fn va_list_type(&mut self) -> Type {
        let list = self.types.make(Kind::VaList);
        if self.has_array_lists { self.types.fixed_array(list, 1) } else { list }
    }

    pub(crate) fn warn(&mut self, kind: Warning, place: Place, message: String) {
        self.warnings.extend(Fault::warning(kind, self.warning_levels.severity(kind), place, message));
    }

    fn describe(&self, ty: Type) -> String {
        self.types.describe(ty, self.names)
    }

    fn node(&mut self, form: Form, ty: Type, place: Place) -> ExpressionId {
        self.program.expressions.push(Expression { form, ty, place })
    }

    fn form(&self, expression: ExpressionId) -> &Form {
        &self.program.expressions[expression].form
    }

    pub(crate) fn type_of(&self, expression: ExpressionId) -> Type {
        self.program.expressions[expression].ty
    }

    fn kind_of(&self, expression: ExpressionId) -> Kind {
        self.types.kind(self.type_of(expression))
    }

    fn place_of(&self, expression: ExpressionId) -> Place {
        self.program.expressions[expression].place
    }

    fn add_local(&mut self, name: Name, ty: Type, place: Place) -> LocalId {
        let local = Local {
            name,
            ty,
            place,
            align: None,
            addressed: false,
            register: false,
            is_named: false,
            is_constexpr: false,
            named_register: None,
            scoped: false,
            is_length: false,
            value: None,
        };
        self.program.locals.push(local)
    }

    fn local(&mut self, local: LocalId, place: Place) -> ExpressionId {
        self.node(Form::Local(local), self.program.locals[local].ty, place)
    }

    fn add_symbol(&mut self, name: Name, ty: Type, place: Place, scope: SymbolScope) -> SymbolId {
        let (attributes, definition) = (Attributes::default(), Definition::None);
        self.program.symbols.push(Symbol { name, ty, place, scope, attributes, definition, provides_external: false })
    }

    fn symbol(&mut self, symbol: SymbolId, place: Place) -> ExpressionId {
        self.node(Form::Symbol(symbol), self.program.symbols[symbol].ty, place)
    }
}
