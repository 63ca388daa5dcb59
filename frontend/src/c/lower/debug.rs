//! Describes the types, variables and scopes of what is lowered, for `-g`.

use rustc_hash::FxHashMap;
use weir_graph::debug::{self, Count, Description, Encoding, Scope};
use weir_graph::{GlobalId, IntName, Location};

use super::Lowering;
use super::object::Home;
use super::statement::Body;
use crate::c::names::Name;
use crate::c::tree::{LocalId, Symbol, SymbolScope};
use crate::c::types::{Kind, Length, TagId, Type};

/// A block that lies deeper shares the scope round it, so that the work for each line is bounded.
const MAX_SCOPE_DEPTH: usize = 32;

#[derive(Default)]
pub(super) struct Describer {
    pub(super) description: Description,
    /// By the type and the number of its spelling.
    known: FxHashMap<(Type, u16), debug::TypeId>,
    tags: FxHashMap<TagId, debug::TypeId>,
    /// The records whose members are still to be described. A chain of pointers then needs no deep recursion.
    unfinished: Vec<TagId>,
    lengths: FxHashMap<LocalId, Count>,
    /// The function that is being lowered, its scopes, and those of them that are open.
    function: Option<GlobalId>,
    scopes: Vec<(Scope, Vec<LocalId>)>,
    open: Vec<usize>,
    too_deep: usize,
}

impl Describer {
    /// Notes that the innermost scope has code at a place.
    pub(super) fn cover(&mut self, at: Location) {
        if let Some(&scope) = self.open.last() {
            let span = self.scopes[scope].0.span.get_or_insert((at, at));
            if at.file == span.0.file {
                *span = (span.0.min(at), span.1.max(at));
            }
        }
    }

    pub(super) fn begin_function(&mut self, global: GlobalId) {
        self.function = Some(global);
    }

    pub(super) fn open_scope(&mut self, locals: &[LocalId]) {
        match self.open.last() {
            Some(&scope) if self.open.len() >= MAX_SCOPE_DEPTH => {
                self.scopes[scope].1.extend(locals);
                self.too_deep += 1;
            }
            parent => {
                self.scopes.push((Scope { parent: parent.copied().unwrap_or(0), ..Scope::default() }, locals.into()));
                self.open.push(self.scopes.len() - 1);
            }
        }
    }

    pub(super) fn close_scope(&mut self) {
        if self.too_deep > 0 {
            self.too_deep -= 1;
        } else if let Some((first, last)) = self.open.pop().and_then(|scope| self.scopes[scope].0.span) {
            self.cover(first);
            self.cover(last);
        }
    }
}

impl Body<'_, '_> {
    /// Describes the function, once its body has been lowered.
    pub(super) fn describe(&mut self, symbol: &Symbol) {
        let global = self.flow.global;
        for &length in &self.lengths {
            if let Some(&Home::Slot(slot)) = self.homes.get(&length) {
                self.unit.describer.lengths.insert(length, Count::InSlot(global, slot));
            }
        }
        let parameters = self.variables(self.function.parameters.iter().map(|it| it.0));
        let scopes = std::mem::take(&mut self.unit.describer.scopes).into_iter();
        let scopes = scopes.map(|(it, locals)| Scope { variables: self.variables(locals.into_iter()), ..it }).collect();
        let prototype = self.unit.types.prototype(symbol.ty).expect("it is a function");
        let (result, is_variadic) = (prototype.result, prototype.variadic);
        let function = debug::Function {
            name: self.unit.names.text(symbol.name).into_owned(),
            result: self.unit.describe_type(result),
            is_variadic,
            end: self.unit.location(self.function.end),
            parameters,
            scopes,
        };
        self.unit.describer.description.functions.insert(global, function);
    }

    fn variables(&mut self, locals: impl Iterator<Item = LocalId>) -> Vec<debug::Variable> {
        let program = self.unit.program;
        let describe = |id: LocalId| {
            let local = &program.locals[id];
            let home = match (self.homes.get(&id), self.kept_addresses.get(&id)) {
                _ if self.unit.options.optimize => debug::Home::Unknown,
                (Some(&Home::Slot(slot)), _) => debug::Home::Slot(slot),
                (_, Some(&slot)) => debug::Home::Behind(slot),
                _ => debug::Home::Unknown,
            };
            let name = self.unit.names.text(local.name).into_owned();
            debug::Variable { name, ty: self.unit.describe_type(local.ty), at: self.unit.location(local.place), home }
        };
        locals.filter(|&id| program.locals[id].name != Name::EMPTY).map(describe).collect()
    }
}

impl Lowering<'_> {
    pub(super) fn describe_object(&mut self, symbol: &Symbol, global: GlobalId) {
        if self.options.debug && symbol.name != Name::EMPTY && symbol.scope != SymbolScope::Literal {
            let owner = self.describer.function.filter(|_| symbol.scope == SymbolScope::Block);
            let (name, ty) = (self.names.text(symbol.name).into_owned(), self.describe_type(symbol.ty));
            self.describer.description.objects.push(debug::Object { global, name, ty, owner });
        }
    }

    pub(super) fn finish_description(&mut self) -> Description {
        while let Some(tag) = self.describer.unfinished.pop() {
            let record = self.types.record(tag);
            let layouts = self.types.layout().record(record).members.clone();
            let mut described = Vec::new();
            for (member, layout) in self.types.tags[tag].members.clone().into_iter().zip(layouts) {
                if member.name != Name::EMPTY || member.width.is_none() {
                    let name = self.names.text(member.name).into_owned();
                    described.push(debug::Member { name, ty: self.describe_type(member.ty), layout });
                }
            }
            let id = self.describer.tags[&tag];
            if let debug::Type::Record { members, .. } = &mut self.describer.description.types[id] {
                *members = described;
            }
        }
        std::mem::take(&mut self.describer.description)
    }

    fn describe_type(&mut self, ty: Type) -> Option<debug::TypeId> {
        let key = (ty, ty.spelling.number());
        if let Some(&known) = self.describer.known.get(&key) {
            return Some(known);
        }
        let spelled = self.types.spellings.get(ty.spelling);
        let typedef = spelled.filter(|&(name, _)| name != Name::EMPTY);
        let part = |plain: Type| spelled.map_or(plain, |it| it.1.with(plain.qualifiers));
        let kind = self.types.kind(ty);
        let own = match (typedef, kind) {
            (Some((_, named)), _) => ty.qualifiers & !named.qualifiers,
            (None, Kind::Array(..)) => 0,
            (None, _) => ty.qualifiers,
        };
        let described = match (typedef, kind) {
            _ if own & Type::CONST != 0 => debug::Type::Const(self.describe_type(ty.without(Type::CONST))),
            _ if own & Type::VOLATILE != 0 => debug::Type::Volatile(self.describe_type(ty.without(Type::VOLATILE))),
            (Some((name, named)), _) => {
                debug::Type::Typedef(self.names.text(name).into_owned(), self.describe_type(named))
            }
            (_, Kind::Void) => return None,
            (_, Kind::Record(tag)) if self.types.tags[tag].lanes.is_some() => self.describe_lanes(ty),
            (_, Kind::Record(tag) | Kind::Enum(tag)) => return Some(self.describe_tag(tag, ty)),
            (_, Kind::Pointer(target)) => debug::Type::Pointer(self.describe_type(part(target))),
            (_, Kind::Array(element, length)) => {
                debug::Type::Array(self.describe_type(part(element)), self.count(length))
            }
            (_, Kind::Function(id)) => {
                let prototype = self.types.prototypes[id].clone();
                debug::Type::Function {
                    result: self.describe_type(prototype.result),
                    parameters: prototype.parameters.iter().map(|&ty| self.describe_type(ty)).collect(),
                    is_variadic: prototype.variadic,
                    is_prototyped: prototype.declares_parameters,
                }
            }
            (_, Kind::Bool) => self.base(ty, Encoding::Bool),
            (_, Kind::Float(_)) => self.base(ty, Encoding::Float),
            (_, Kind::Int(name)) => {
                let signed = self.types.model().integer(name).1;
                let is_character = matches!(name, IntName::Char | IntName::SignedChar | IntName::UnsignedChar);
                self.base(ty, if is_character { Encoding::Character { signed } } else { Encoding::Integer { signed } })
            }
            (_, Kind::VaList | Kind::Unsupported(_)) => {
                let (name, size) = (self.types.describe(ty.unqualified(), self.names), self.types.size_here(ty));
                debug::Type::Record { name, is_union: false, size: Some(size), members: Vec::new() }
            }
        };
        let id = self.describer.description.types.push(described);
        self.describer.known.insert(key, id);
        Some(id)
    }

    fn base(&mut self, ty: Type, encoding: Encoding) -> debug::Type {
        let name = self.types.describe(ty.unqualified(), self.names);
        debug::Type::Base { name, size: self.types.size_here(ty), encoding }
    }

    fn describe_lanes(&mut self, ty: Type) -> debug::Type {
        match self.types.lanes(ty).expect("the type has lanes") {
            lanes if lanes.is_complex && self.types.is_float(lanes.element) => self.base(ty, Encoding::Complex),
            lanes => debug::Type::Vector(self.describe_type(lanes.element), lanes.count),
        }
    }

    fn count(&mut self, length: Length) -> Count {
        match length {
            Length::Fixed(term) => Count::Fixed(self.types.peek(term) as u64),
            Length::Variable(local) => self.describer.lengths.get(&local).copied().unwrap_or(Count::Unknown),
            Length::Unknown => Count::Unknown,
        }
    }

    fn describe_tag(&mut self, tag: TagId, ty: Type) -> debug::TypeId {
        if let Some(&known) = self.describer.tags.get(&tag) {
            return known;
        }
        let (size, is_complete) = (self.types.size_here(ty), self.types.is_complete(ty));
        let definition = &self.types.tags[tag];
        let name = self.names.text(definition.name).into_owned();
        let described = if let Kind::Enum(_) = self.types.kind(ty) {
            let values = definition.enumerators.iter();
            let values = values.map(|&(name, value)| (self.names.text(name).into_owned(), value)).collect();
            let underlying = self.types.make(Kind::Int(definition.underlying));
            debug::Type::Enum { name, size, underlying: self.describe_type(underlying), values }
        } else {
            self.describer.unfinished.extend(is_complete.then_some(tag));
            let (is_union, size) = (definition.is_union(), is_complete.then_some(size));
            debug::Type::Record { name, is_union, size, members: Vec::new() }
        };
        let id = self.describer.description.types.push(described);
        self.describer.tags.insert(tag, id);
        id
    }
}
