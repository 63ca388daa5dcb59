//! Warns of names that are declared and never used.

use super::Checker;
use crate::c::diagnostic::Fault;
use crate::c::names::Name;
use crate::c::source::Place;
use crate::c::tree::{Attributes, Definition, LocalId, Marks, SymbolId, SymbolScope};
use crate::c::types::Type;
use crate::c::warning::{Severity, Warning};

/// A declaration that is to be warned of unless something names it.
pub(super) struct Watched<Id> {
    id: Id,
    warning: Fault,
}

impl Checker<'_> {
    /// Pragmas count where the name is declared.
    fn watch<Id>(&self, id: Id, kind: Warning, what: &str, name: Name, place: Place) -> Option<Watched<Id>> {
        let severity =
            Some(self.warning_levels.severity(kind)).filter(|&it| it != Severity::Off && name != Name::EMPTY)?;
        let message = format!("the {what} '{}' is never used", self.names.text(name));
        Some(Watched { id, warning: Fault::warning(kind, severity, place, message)? })
    }

    pub(super) fn watch_local(&mut self, id: LocalId, kind: Warning) {
        let local = &self.program.locals[id];
        let what = if kind == Warning::UNUSED_PARAMETER { "parameter" } else { "variable" };
        self.body.watched.extend(self.watch(id, kind, what, local.name, local.place));
    }

    /// Notes that a local counts as used, by its attributes.
    pub(super) fn excuse_local(&mut self, id: LocalId, attributes: &Attributes) {
        self.program.locals[id].is_named |= attributes.marks.contains(Marks::UNUSED) || attributes.cleanup.is_some();
    }

    pub(super) fn watch_symbol(&mut self, id: SymbolId, place: Place) {
        let symbol = &self.program.symbols[id];
        let in_header = || self.sources.inclusion(self.sources.root(place)).included_at.is_some();
        let (kind, what) = match symbol.scope {
            SymbolScope::External | SymbolScope::Literal => return,
            _ if self.types.is_function(symbol.ty) => (Warning::UNUSED_FUNCTION, "function"),
            SymbolScope::File if symbol.ty.has(Type::CONST) && in_header() => return,
            SymbolScope::File if symbol.ty.has(Type::CONST) => (Warning::UNUSED_CONSTANT, "constant"),
            SymbolScope::File | SymbolScope::Block => (Warning::UNUSED_VARIABLE, "variable"),
        };
        self.watched.extend(self.watch(id, kind, what, symbol.name, place));
    }

    pub(super) fn report_unused_locals(&mut self) {
        let unused = self.body.watched.drain(..).filter(|it| !self.program.locals[it.id].is_named);
        self.warnings.extend(unused.map(|it| it.warning));
    }

    pub(super) fn report_unused_symbols(&mut self) {
        let is_unread =
            |it: &Definition| matches!(it, Definition::Refused(fault) if !fault.in_system_header(self.sources));
        if self.watched.is_empty() || self.program.symbols.iter().any(|it| is_unread(&it.definition)) {
            return;
        }
        for Watched { id, warning } in std::mem::take(&mut self.watched) {
            let (symbol, excuses) =
                (&mut self.program.symbols[id], Marks::NAMED | Marks::UNUSED | Marks::USED | Marks::INLINE);
            let attributes = &mut symbol.attributes;
            let is_listed = attributes.constructor.or(attributes.destructor).is_some() || !attributes.duties.is_empty();
            if !attributes.marks.intersects(excuses) && !is_listed && !symbol.ty.has(Type::VOLATILE) {
                attributes.marks |= Marks::NAMED;
                self.warnings.push(warning);
            }
        }
    }
}
