//! Declarations of typedefs, objects and functions: their linkage, their redeclarations and their definitions.

use rustc_hash::FxHashMap;
use weir_graph::Op;

use super::statement::Body;
use super::{Checker, Declarator, Derivation, Entity, Parameters, Specifiers, Storage, Written};
use crate::c::diagnostic::{Fault, Result, fail, refuse};
use crate::c::names::Name;
use crate::c::source::Place;
use crate::c::tree::{
    Definition, ExpressionId, Form, Function, Initializer, LocalId, Marks, Purpose, Statement, SymbolId, SymbolScope,
};
use crate::c::types::{Kind, Length, Type};
use crate::c::warning::Warning;

/// What a declarator has declared, and its initializer is for.
#[derive(Clone, Copy)]
pub(crate) enum Declared {
    Typedef,
    Symbol(SymbolId),
    Local(LocalId),
}

impl Checker<'_> {
    /// Binds a name that the current scope must not have declared.
    pub(super) fn bind_new(&mut self, name: Name, entity: Entity, place: Place) -> Result<()> {
        if let Some((earlier, true)) = self.scopes.find(name, false) {
            let fault = Fault::new(place, format!("'{}' is already declared in this scope", self.names.text(name)));
            return Err(match earlier {
                Entity::Local(local) => fault.with_note(self.program.locals[local].place, "it was declared here"),
                Entity::Symbol(symbol) => fault.with_note(self.program.symbols[symbol].place, "it was declared here"),
                _ => fault,
            });
        }
        self.scopes.bind(name, entity);
        Ok(())
    }

    /// The type that `__auto_type` takes from an initializer.
    pub(crate) fn inferred_type(&mut self, specifiers: &Specifiers, value: ExpressionId) -> Result<Type> {
        let value = self.value(value)?;
        Ok(self.type_of(value).with(specifiers.ty.qualifiers))
    }

    /// Brings a name into scope. `defines` says that an initializer or a body follows.
    pub(crate) fn declare(
        &mut self,
        storage: Option<Storage>,
        ty: Type,
        declarator: &Declarator,
        defines: bool,
    ) -> Result<Declared> {
        let Declarator { name, place, ref attributes, .. } = *declarator;
        let (at_file_scope, function) = (self.scopes.depth() == 0, self.types.is_function(ty));
        let unalignable = match storage {
            Some(Storage::Typedef) => Some("a typedef"),
            Some(Storage::Register) => Some("a register variable"),
            _ => function.then_some("a function"),
        };
        self.check_alignas(ty, declarator, unalignable)?;
        if attributes.marks.contains(Marks::CONSTEXPR) && (function || !defines) {
            fail!(place, "'constexpr' is only for an object with an initializer");
        }
        if attributes.alias.is_some() && !at_file_scope {
            fail!(place, "an alias must be declared outside any function");
        }
        let is_thread_local = attributes.marks.contains(Marks::THREAD_LOCAL);
        let is_static =
            matches!(storage, Some(Storage::Static | Storage::Extern)) || (at_file_scope && storage.is_none());
        if is_thread_local && (function || !is_static) {
            fail!(place, "only a variable that is static or extern, or outside any function, can be thread-local");
        }
        let earlier = self.linked.get(&name).filter(|_| at_file_scope || storage == Some(Storage::Extern));
        if earlier.is_some_and(|&it| {
            self.program.symbols[it].attributes.marks.contains(Marks::THREAD_LOCAL) != is_thread_local
        }) {
            fail!(place, "'{}' must be thread-local in all its declarations or in none", self.names.text(name));
        }
        let symbol = match storage {
            Some(Storage::Typedef) if defines => fail!(place, "a typedef cannot have an initializer or a body"),
            Some(Storage::Typedef) => return self.typedef(ty, declarator).map(|()| Declared::Typedef),
            Some(Storage::Register) if attributes.assembly_name.is_some() && at_file_scope => {
                return self.global_register(ty, declarator, defines);
            }
            Some(Storage::Auto | Storage::Register) if at_file_scope || function => {
                fail!(place, "'auto' and 'register' are only for variables inside a function")
            }
            Some(Storage::Static) if function && !at_file_scope => {
                fail!(place, "a function declared in a block cannot be static")
            }
            Some(Storage::Extern) if defines && !at_file_scope => {
                fail!(place, "an 'extern' in a block cannot have an initializer")
            }
            _ if at_file_scope || function || storage == Some(Storage::Extern) => {
                self.declare_linked(storage, ty, declarator, defines)?
            }
            Some(Storage::Static) => {
                let symbol = self.add_symbol(name, ty, place, SymbolScope::Block);
                self.bind_new(name, Entity::Symbol(symbol), place)?;
                if !defines && !self.types.is_complete(ty) {
                    fail!(place, "'{}' has the incomplete type '{}'", self.names.text(name), self.describe(ty));
                }
                symbol
            }
            _ => {
                if let Some(refusal) = &attributes.refused {
                    return Err(refusal.clone());
                }
                self.check_outside_flash(ty, "an automatic variable", place)?;
                if attributes.marks.contains(Marks::IN_FLASH) {
                    self.warn(Warning::ATTRIBUTES, place, "'progmem' is ignored on an automatic variable".to_owned());
                }
                let local = self.add_local(name, ty, place);
                if storage == Some(Storage::Register) && attributes.assembly_name.is_some() {
                    self.check_register_variable(ty, place)?;
                    self.program.locals[local].named_register = attributes.assembly_name;
                }
                self.program.locals[local].align = attributes.align;
                self.program.locals[local].register = storage == Some(Storage::Register);
                self.program.locals[local].is_constexpr = attributes.marks.contains(Marks::CONSTEXPR);
                self.body.locals.push(local);
                self.excuse_local(local, attributes);
                self.watch_local(local, Warning::UNUSED_VARIABLE);
                return self.bind_new(name, Entity::Local(local), place).map(|()| Declared::Local(local));
            }
        };
        if self.types.has_variable_size(ty) {
            fail!(place, "a variable-length array cannot be static or extern");
        }
        let mut merged = std::mem::take(&mut self.program.symbols[symbol].attributes);
        self.merge_attributes(&mut merged, attributes);
        if is_thread_local && self.options.initial_exec {
            merged.marks |= Marks::INITIAL_EXEC;
        }
        merged.visibility = merged.visibility.or(self.visibilities.last().copied());
        let entry = &mut self.program.symbols[symbol];
        entry.attributes = merged;
        if !function && storage != Some(Storage::Extern) && matches!(entry.definition, Definition::None) {
            entry.definition = Definition::Tentative;
        }
        if entry.named_register().is_some() && !matches!(entry.definition, Definition::None) {
            fail!(place, "'{}' is a global register variable, so it cannot be defined", self.names.text(name));
        }
        self.check_firmware_symbol(symbol, declarator)?;
        self.note_symbol(symbol, declarator);
        if defines || !(function || storage == Some(Storage::Extern)) {
            self.watch_symbol(symbol, place);
        }
        Ok(Declared::Symbol(symbol))
    }

    fn typedef(&mut self, ty: Type, declarator: &Declarator) -> Result<()> {
        let Declarator { name, place, .. } = *declarator;
        let ty = self.decorate(ty, &declarator.attributes);
        let ty = self.note_typedef(ty, name);
        match self.scopes.find(name, false) {
            Some((Entity::Typedef(earlier), true)) if self.compatible(earlier, ty) => Ok(()),
            Some((Entity::Typedef(earlier), true)) => Err(self.conflict(name, earlier, ty, place)),
            _ => self.bind_new(name, Entity::Typedef(ty), place),
        }
    }

    fn conflict(&self, name: Name, earlier: Type, ty: Type, place: Place) -> Box<Fault> {
        let (name, earlier, ty) = (self.names.text(name), self.describe(earlier), self.describe(ty));
        Fault::new(place, format!("conflicting types for '{name}': it was '{earlier}', and is now '{ty}'"))
    }

    pub(super) fn declare_linked(
        &mut self,
        storage: Option<Storage>,
        ty: Type,
        declarator: &Declarator,
        defines: bool,
    ) -> Result<SymbolId> {
        let Declarator { name, place, ref attributes, .. } = *declarator;
        let (internal, function) = (storage == Some(Storage::Static), self.types.is_function(ty));
        let symbol = match self.linked.get(&name).copied() {
            None => self.add_linked_symbol(
                name,
                ty,
                place,
                if internal { SymbolScope::File } else { SymbolScope::External },
            ),
            Some(symbol) => self.redeclare(symbol, storage, ty, declarator)?,
        };
        if !matches!(self.scopes.find(name, false), Some((Entity::Symbol(bound), true)) if bound == symbol) {
            self.bind_new(name, Entity::Symbol(symbol), place)?;
        }
        let entry = &mut self.program.symbols[symbol];
        if function && self.scopes.depth() == 0 {
            let (inline, external) = (attributes.marks.contains(Marks::INLINE), storage == Some(Storage::Extern));
            let gnu = self.options.has_gnu_inline()
                || (attributes.marks | entry.attributes.marks).contains(Marks::GNU_INLINE);
            if gnu && defines {
                entry.provides_external = !(inline && external);
            } else {
                entry.provides_external |= if gnu { inline && !external } else { !inline || external };
            }
        }
        Ok(symbol)
    }

    fn redeclare(
        &mut self,
        symbol: SymbolId,
        storage: Option<Storage>,
        ty: Type,
        declarator: &Declarator,
    ) -> Result<SymbolId> {
        let Declarator { name, place, .. } = *declarator;
        let entry = &self.program.symbols[symbol];
        let (earlier, earlier_place, scope) = (entry.ty, entry.place, entry.scope);
        let inline_only = scope == SymbolScope::External && self.inline_bodies.contains(&symbol);
        // As in gcc, an old-style definition may follow a prototype whose parameters are not promoted ones.
        let old_style =
            matches!(declarator.derivations.first(), Some(Derivation::Function(list)) if !list.names.is_empty());
        let agree = match (self.types.prototype(earlier), self.types.prototype(ty)) {
            (Some(a), Some(b)) if old_style => self.compatible(a.result, b.result),
            _ => self.compatible(earlier, ty),
        };
        let fault = match storage {
            _ if !agree => self.conflict(name, earlier, ty, place),
            Some(Storage::Static) if inline_only => {
                let entry = &mut self.program.symbols[symbol];
                (entry.scope, entry.definition) = (SymbolScope::File, Definition::None);
                return Ok(symbol);
            }
            Some(Storage::Static) if scope == SymbolScope::External => {
                Fault::new(place, format!("'{}' is static here, but was not before", self.names.text(name)))
            }
            None if scope == SymbolScope::File && !self.types.is_function(ty) => {
                Fault::new(place, format!("'{}' was static before, but is not here", self.names.text(name)))
            }
            _ => {
                self.program.symbols[symbol].ty = self.composite(earlier, ty);
                return Ok(symbol);
            }
        };
        Err(fault.with_note(earlier_place, "it was declared here"))
    }

    /// Says whether an initializer for a static object is being read, and returns what was said before.
    pub(crate) fn set_static_context(&mut self, (constant, initializer): (bool, bool)) -> (bool, bool) {
        (
            std::mem::replace(&mut self.wants_constant, constant),
            std::mem::replace(&mut self.body.in_initializer, initializer),
        )
    }

    fn redefinition(&self, symbol: SymbolId, place: Place) -> Box<Fault> {
        let symbol = &self.program.symbols[symbol];
        Fault::new(place, format!("'{}' is defined twice", self.names.text(symbol.name)))
            .with_note(symbol.place, "it was defined here")
    }

    pub(crate) fn initialize_symbol(&mut self, symbol: SymbolId, written: &Written, place: Place) -> Result<()> {
        let entry = &self.program.symbols[symbol];
        if matches!(entry.definition, Definition::Object(_)) {
            return Err(self.redefinition(symbol, place));
        }
        if self.types.is_function(entry.ty) {
            fail!(place, "a function cannot have an initializer");
        }
        let is_constexpr = entry.attributes.marks.contains(Marks::CONSTEXPR);
        let (mut initializer, ty) = self.declared_initializer(entry.ty, written, is_constexpr, place)?;
        self.make_static(&mut initializer)?;
        let entry = &mut self.program.symbols[symbol];
        (entry.ty, entry.place, entry.definition) = (ty, place, Definition::Object(initializer));
        Ok(())
    }

    /// Appends the statements that compute the array lengths read since `start`.
    pub(crate) fn flush_lengths(&mut self, start: usize, out: &mut Vec<Statement>) {
        if let Some(&length) = self.lengths.get(start) {
            // This cleanup does nothing, but bars the jumps that would skip the lengths.
            let nothing = self.integer(self.types.int, 0, self.place_of(length));
            self.add_cleanup(nothing, Purpose::Lengths);
        }
        out.extend(self.lengths.drain(start..).map(Statement::Expression));
    }

    /// Appends the statements that begin the life of a local.
    pub(crate) fn define_local(
        &mut self,
        local: LocalId,
        written: Option<&Written>,
        declarator: &Declarator,
        out: &mut Vec<Statement>,
    ) -> Result<()> {
        let (mut ty, place) = (self.program.locals[local].ty, declarator.place);
        let mut initializer = None;
        if let Some(written) = written {
            let (value, complete) =
                self.declared_initializer(ty, written, self.program.locals[local].is_constexpr, place)?;
            if let Initializer::Value(value) = value {
                self.program.locals[local].value = self.constant(value);
                if self.program.locals[local].is_constexpr && self.types.is_scalar(ty) && self.constant(value).is_none()
                {
                    fail!(self.place_of(value), "the initializer of a 'constexpr' must be a constant");
                }
            }
            (initializer, ty, self.program.locals[local].ty) = (Some(Box::new(value)), complete, complete);
        }
        if !self.types.is_complete(ty) {
            fail!(place, "'{}' has the incomplete type '{}'", self.names.text(declarator.name), self.describe(ty));
        }
        if self.types.has_variable_size(ty) {
            let pointer = self.types.void_pointer;
            let (saved, top) =
                (self.add_local(Name::EMPTY, pointer, place), self.operation(Op::StackSave, &[], pointer, place));
            out.push(Statement::Declare(saved, Some(Box::new(Initializer::Value(top)))));
            out.push(Statement::Allocate(local, self.size(ty, place)));
            let saved = self.local(saved, place);
            let saved = self.node(Form::Load(saved), pointer, place);
            let restore = self.operation(Op::StackRestore, &[saved], self.types.void, place);
            self.add_cleanup(restore, Purpose::Array);
        } else {
            out.push(Statement::Declare(local, initializer));
        }
        if let Some(function) = declarator.attributes.cleanup {
            let variable = self.local(local, place);
            let address = self.address(variable, place)?;
            let call = self.call(function, vec![address], place)?;
            self.add_cleanup(call, Purpose::Attribute);
        }
        Ok(())
    }

    /// Checks what the first clause of a `for` has declared, which is all that the innermost scope holds.
    pub(crate) fn check_loop_variables(&self, place: Place) -> Result<()> {
        let is_misplaced = |&(_, entity): &(Name, Entity)| match entity {
            Entity::Symbol(symbol) => !self.types.is_function(self.program.symbols[symbol].ty),
            _ => matches!(entity, Entity::Typedef(_)),
        };
        if let Some((name, _)) = self.scopes.innermost().find(is_misplaced) {
            fail!(place, "'for' can declare only automatic variables, which '{}' is not", self.names.text(name));
        }
        Ok(())
    }

    /// An alias that only its pragma declares has the type of its target.
    pub(super) fn declare_weak_aliases(&mut self) -> Result<()> {
        for [alias, target] in std::mem::take(&mut self.weak_aliases) {
            let Some(ty) = self.linked.get(&target.name).map(|&it| self.program.symbols[it].ty) else {
                fail!(target.place, "'{}' is not declared", self.names.text(target.name))
            };
            let declared = self.linked.get(&alias.name).copied();
            let symbol =
                declared.unwrap_or_else(|| self.add_linked_symbol(alias.name, ty, alias.place, SymbolScope::External));
            let attributes = &mut self.program.symbols[symbol].attributes;
            (attributes.marks, attributes.alias) = (attributes.marks | Marks::WEAK, Some(target.name));
        }
        Ok(())
    }

    /// Finds the definition that each alias names by its symbol.
    pub(super) fn resolve_aliases(&mut self) -> Result<()> {
        const MAX_CHAIN: usize = 100;
        let symbols = &mut self.program.symbols;
        for symbol in symbols.iter_mut().filter(|it| it.attributes.marks.contains(Marks::WEAK_REFERENCE)) {
            let is_bare = matches!(symbol.definition, Definition::None | Definition::Tentative);
            let Some(target) = symbol.attributes.alias.take().filter(|_| is_bare && symbol.scope == SymbolScope::File)
            else {
                fail!(symbol.place, "a 'weakref' must be static, name a symbol, and have no definition");
            };
            (symbol.attributes.assembly_name, symbol.definition) = (Some(target), Definition::None);
        }
        let aliases: Vec<SymbolId> = symbols.indices().filter(|&id| symbols[id].attributes.alias.is_some()).collect();
        if aliases.is_empty() {
            return Ok(());
        }
        let linked = symbols.iter_enumerated().filter(|(_, it)| {
            matches!(it.scope, SymbolScope::External | SymbolScope::File)
                && (it.attributes.alias.is_some() || !matches!(it.definition, Definition::None))
        });
        let by_name: FxHashMap<Name, SymbolId> =
            linked.map(|(id, it)| (it.attributes.assembly_name.unwrap_or(it.name), id)).collect();
        for alias in aliases {
            let (place, name) = (symbols[alias].place, self.names.text(symbols[alias].name));
            let next = |&id: &SymbolId| by_name.get(&symbols[id].attributes.alias?).copied();
            let target = std::iter::successors(Some(alias), next).take(MAX_CHAIN).last().unwrap_or(alias);
            let is_function = |id: SymbolId| self.types.is_function(symbols[id].ty);
            let is_inline_only = self.inline_bodies.contains(&target) && !symbols[target].provides_external;
            if symbols[target].attributes.alias.is_some() || is_inline_only {
                fail!(place, "the alias '{name}' names nothing that is defined in this file");
            }
            if is_function(alias) != is_function(target) {
                fail!(place, "the alias '{name}' and what it names must both be functions, or both objects");
            }
            if !matches!(symbols[alias].definition, Definition::None | Definition::Tentative) {
                fail!(place, "'{name}' is defined, so it cannot be an alias too");
            }
            symbols[alias].definition = Definition::None;
            symbols[target].attributes.marks |= Marks::USED | Marks::NO_COMMON;
            self.program.aliases.insert(alias, target);
        }
        Ok(())
    }

    /// Opens the scope of a function's parameters and body.
    pub(crate) fn begin_function(&mut self, symbol: SymbolId, parameters: &Parameters, place: Place) -> Result<()> {
        let entry = &self.program.symbols[symbol];
        let replaces_inline = self.inline_bodies.contains(&symbol) && entry.provides_external;
        if !matches!(entry.definition, Definition::None) && !replaces_inline {
            return Err(self.redefinition(symbol, place));
        }
        if let Some(parameter) = parameters.list.iter().find(|parameter| parameter.has_star) {
            fail!(self.program.locals[parameter.local].place, "'[*]' is only for a declaration without a body");
        }
        let prototype = self.types.prototype(entry.ty).expect("the declarator is that of a function");
        let (result, variadic) = (prototype.result, prototype.variadic);
        if !self.types.is_void(result) && !self.types.is_complete(result) {
            fail!(place, "the function returns the incomplete type '{}'", self.describe(result));
        }
        if entry.provides_external || entry.scope != SymbolScope::External {
            self.inline_bodies.remove(&symbol);
        } else {
            self.inline_bodies.insert(symbol);
        }
        self.program.symbols[symbol].place = place;
        self.body = Body { symbol: Some(symbol), result: Some(result), variadic, ..Body::default() };
        self.scopes.open();
        for &(name, entity) in &parameters.scope {
            self.scopes.bind(name, entity);
        }
        self.lengths.extend(&parameters.lengths);
        Ok(())
    }

    /// The parameters of the function being defined, after any old-style declarations, each with the type that it
    /// arrives as.
    pub(crate) fn defined_parameters(&mut self, parameters: &Parameters, place: Place) -> Result<Vec<(LocalId, Type)>> {
        let mut list: Vec<_> = parameters.list.iter().map(|it| (it.local, self.types.passed_type(it.ty))).collect();
        let symbol = &self.program.symbols[self.body.symbol.expect("a function is being defined")];
        let (ty, is_private) = (symbol.ty, symbol.scope == SymbolScope::File);
        let prototype = self.types.prototype(ty).expect("it is a function").clone();
        let mut seen = rustc_hash::FxHashSet::default();
        for (index, token) in parameters.names.iter().enumerate() {
            if !seen.insert(token.name) {
                fail!(token.place, "there are two parameters named '{}'", self.names.text(token.name));
            }
            let local = match self.scopes.find(token.name, false) {
                Some((Entity::Local(local), true)) => local,
                _ => self.add_local(token.name, self.types.int, token.place),
            };
            self.scopes.bind(token.name, Entity::Local(local));
            let own = self.program.locals[local].ty.unqualified();
            let promoted = self.argument_type(own);
            let arrives = prototype.parameters.get(index).copied().unwrap_or(promoted);
            if !self.compatible(arrives, promoted) && !self.compatible(arrives, own) {
                fail!(token.place, "the parameter '{}' does not match the prototype", self.names.text(token.name));
            }
            list.push((local, arrives));
        }
        if prototype.declares_parameters && prototype.parameters.len() != list.len() {
            fail!(place, "the number of parameters does not match the prototype");
        }
        list.iter().for_each(|it| self.watch_local(it.0, Warning::UNUSED_PARAMETER));
        let placed: Vec<_> = list.iter().map(|&(local, ty)| (ty, self.program.locals[local].place)).collect();
        for (ty, place) in placed.into_iter().chain([(prototype.result, place)]) {
            self.check_passing_to(ty, is_private, place)?;
            match self.types.kind(ty) {
                Kind::Unsupported(feature) => refuse!(place, "{feature}"),
                Kind::Record(_) | Kind::Enum(_) | Kind::Array(_, Length::Unknown) if !self.types.is_complete(ty) => {
                    fail!(place, "this parameter has the incomplete type '{}'", self.describe(ty))
                }
                _ => {}
            }
        }
        Ok(list)
    }

    /// Ends a definition. A body that uses a feature which weir lacks is kept as that fault, until it is needed.
    pub(crate) fn end_function(&mut self, body: Result<(Vec<(LocalId, Type)>, Statement)>, end: Place) -> Result<()> {
        let definition = match body {
            Ok((parameters, body)) => {
                self.check_jumps()?;
                self.report_unused_locals();
                self.report_unused_labels();
                self.check_end(&body, end);
                let label_table = self.label_table();
                let (addressed_labels, returns_twice) =
                    (std::mem::take(&mut self.body.addressed_labels), self.body.returns_twice);
                let calls_alloca = self.body.calls_alloca;
                Definition::Function(Box::new(Function {
                    parameters,
                    body,
                    addressed_labels,
                    label_table,
                    returns_twice,
                    calls_alloca,
                    end,
                }))
            }
            Err(fault) if fault.unsupported => Definition::Refused(fault),
            Err(fault) => return Err(fault),
        };
        while self.scopes.depth() > 0 {
            self.scopes.close();
        }
        let symbol = std::mem::take(&mut self.body).symbol.expect("a function is being defined");
        self.program.symbols[symbol].definition = definition;
        self.lengths.clear();
        self.wants_constant = false;
        Ok(())
    }
}
