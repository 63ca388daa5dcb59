//! The outline of a source: every record that it defines and every function that it declares, used or not.
//!
//! The graph keeps neither what is unused nor how the source spelled a type, so the checker notes these on request.

use std::path::PathBuf;

use rustc_hash::{FxHashMap, FxHashSet};
use weir_graph::{self as graph, RecordId, SignatureId};

use super::{Checker, Declarator, Derivation};
use crate::c::names::Name;
use crate::c::source::Place;
use crate::c::tree::{Definition, SymbolId};
use crate::c::types::{Arity, Kind, TagId, Type};

#[derive(Default)]
pub struct Outline {
    pub types: graph::Types,
    /// In the order in which their definitions end.
    pub records: Vec<OutlinedRecord>,
    pub functions: Vec<OutlinedFunction>,
}

#[derive(Clone)]
pub struct Origin {
    pub file: PathBuf,
    pub line: u32,
    pub in_system_header: bool,
}

pub struct OutlinedRecord {
    pub id: RecordId,
    /// Its tag, or else its first `typedef`; or empty.
    pub name: String,
    pub origin: Option<Origin>,
    pub member_types: Vec<String>,
}

pub struct OutlinedFunction {
    pub name: String,
    pub origin: Option<Origin>,
    /// Or why there is none.
    pub signature: Result<SignatureId, String>,
    /// The name, which may be empty, and the type of each.
    pub parameters: Vec<(String, String)>,
    pub result: String,
}

#[derive(Default)]
pub(crate) struct Notes {
    records: Vec<(TagId, Place)>,
    typedefs: FxHashMap<TagId, Name>,
    functions: Vec<(SymbolId, Place)>,
    parameters: FxHashMap<SymbolId, Vec<Name>>,
}

impl Checker<'_> {
    pub(super) fn note_record(&mut self, tag: TagId, place: Place) {
        if let Some(notes) = &mut self.notes {
            notes.records.push((tag, place));
        }
    }

    /// Gives the type that the name is to stand for, which remembers that name.
    pub(super) fn note_typedef(&mut self, ty: Type, name: Name) -> Type {
        let ty = if self.options.debug { ty.spelled(self.types.spellings.add(name, ty)) } else { ty };
        let Some(notes) = &mut self.notes else { return ty };
        if let Kind::Record(tag) = self.types.kind(ty) {
            notes.typedefs.entry(tag).or_insert(name);
        }
        self.types.variant(ty, |entry| entry.typedef = name)
    }

    pub(super) fn note_symbol(&mut self, symbol: SymbolId, declarator: &Declarator) {
        let Some(notes) = self.notes.as_mut().filter(|_| self.types.is_function(self.program.symbols[symbol].ty))
        else {
            return;
        };
        notes.functions.push((symbol, declarator.place));
        if let Some(Derivation::Function(parameters)) = declarator.derivations.first() {
            let names: Vec<Name> = parameters.list.iter().map(|it| self.program.locals[it.local].name).collect();
            if names.iter().any(|&name| name != Name::EMPTY) {
                notes.parameters.insert(symbol, names);
            }
        }
    }

    /// What was noted, once the whole file has been read.
    pub(crate) fn outline(mut self) -> Outline {
        let mut notes = self.notes.take().unwrap_or_default();
        self.types.layout();
        // A function that the source declares again after a system header did is the source's.
        notes.functions.sort_by_cached_key(|&(_, place)| self.origin(place).in_system_header);
        let mut seen = FxHashSet::default();
        let firsts = notes.functions.iter().filter(|&&(symbol, _)| seen.insert(symbol));
        let functions = firsts.map(|&(symbol, place)| self.outline_function(symbol, place, &notes)).collect();
        let records = notes.records.iter().map(|&(tag, place)| self.outline_record(tag, place, &notes)).collect();
        Outline { types: self.types.graph, records, functions }
    }

    fn origin(&self, place: Place) -> Origin {
        let position = self.sources.position(self.sources.root(place));
        Origin { file: position.path.to_path_buf(), line: position.line, in_system_header: position.system }
    }

    fn outline_record(&self, tag: TagId, place: Place, notes: &Notes) -> OutlinedRecord {
        let definition = &self.types.tags[tag];
        let name = notes.typedefs.get(&tag).filter(|_| definition.name == Name::EMPTY).unwrap_or(&definition.name);
        let name = self.names.text(*name).into_owned();
        let member_types = definition.members.iter().map(|member| self.describe(member.ty)).collect();
        OutlinedRecord { id: self.types.record(tag), name, origin: Some(self.origin(place)), member_types }
    }

    fn outline_function(&mut self, id: SymbolId, place: Place, notes: &Notes) -> OutlinedFunction {
        let symbol = &self.program.symbols[id];
        let name = self.names.text(symbol.name).into_owned();
        let prototype = self.types.prototype(symbol.ty).expect("only functions are noted").clone();
        let is_known = prototype.declares_parameters || matches!(symbol.definition, Definition::Function(_));
        let (names, types): (Vec<Name>, Vec<Type>) = match &symbol.definition {
            Definition::Function(function) if !prototype.declares_parameters => {
                function.parameters.iter().map(|&(local, ty)| (self.program.locals[local].name, ty)).unzip()
            }
            _ => (notes.parameters.get(&id).cloned().unwrap_or_default(), prototype.parameters),
        };
        let passed: Vec<Type> = types.iter().map(|&ty| self.types.passed_type(ty)).collect();
        let values = passed.iter().copied().chain(Some(prototype.result).filter(|&ty| !self.types.is_void(ty)));
        let obstacle = values.filter_map(|ty| self.obstacle_to_passing(ty)).next();
        let arity = if prototype.variadic { Arity::Ellipsis(passed.len()) } else { Arity::Fixed };
        let signature = match obstacle {
            Some(obstacle) => Err(obstacle),
            None if !is_known => Err("it has no prototype".to_owned()),
            None => Ok(self.types.signature(prototype.result, &passed, arity)),
        };
        let parameter = |(index, &ty)| {
            let name = self.names.text(names.get(index).copied().unwrap_or(Name::EMPTY)).into_owned();
            // Where a `va_list` is an array, it has decayed.
            let is_list = self.types.kind(self.types.pointee(ty).unwrap_or(ty)) == Kind::VaList;
            let is_decayed = self.types.pointee(ty).is_some() == self.types.model().va_list.is_array;
            (name, if is_list && is_decayed { "va_list".to_owned() } else { self.describe(ty) })
        };
        let parameters = types.iter().enumerate().map(parameter).collect();
        let result = self.describe(prototype.result);
        OutlinedFunction { name, origin: Some(self.origin(place)), signature, parameters, result }
    }

    fn obstacle_to_passing(&mut self, ty: Type) -> Option<String> {
        match self.types.kind(ty) {
            Kind::Unsupported(feature) => Some(format!("weir cannot pass {feature}")),
            _ if self.check_passing(ty, Place::default()).is_err() => {
                Some(format!("weir cannot pass what '{}' holds", self.describe(ty)))
            }
            _ => (!self.types.is_complete(ty)).then(|| format!("'{}' is incomplete", self.describe(ty))),
        }
    }
}
