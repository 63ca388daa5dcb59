//! Which of the globals with one name stands for them all, by a linker's rules.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{DataModel, Global, GlobalId, Layout, Linkage, Module, Shape};

/// A module by its position, and one of its globals.
pub(super) type Symbol = (usize, GlobalId);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Strength {
    Declared,
    /// Defined elsewhere, with a body here for inlining.
    Inlinable,
    Weak,
    Common,
    Strong,
}

pub(super) fn strength(global: &Global) -> Strength {
    match (global.linkage, global.alias_of) {
        (Linkage::Internal | Linkage::Exported, _) | (Linkage::Imported, Some(_)) => Strength::Strong,
        (Linkage::Common, _) => Strength::Common,
        (Linkage::Weak, _) | (Linkage::ImportedWeak, Some(_)) => Strength::Weak,
        (Linkage::Imported | Linkage::ImportedWeak, None) => Strength::Declared,
    }
}

pub(super) struct Symbols<'a> {
    modules: &'a [Module],
    pub(super) layouts: Vec<Layout>,
    by_name: FxHashMap<&'a str, (Symbol, (Strength, u64))>,
}

impl<'a> Symbols<'a> {
    /// Of equally strong ones the first is chosen; but of common or declared objects, the largest.
    pub(super) fn new(modules: &'a [Module], model: &DataModel) -> Symbols<'a> {
        let layouts: Vec<Layout> = modules.iter().map(|module| Layout::new(model.clone(), &module.types)).collect();
        let mut by_name = FxHashMap::default();
        for (index, module) in modules.iter().enumerate() {
            let with_body: FxHashSet<GlobalId> = module.functions.iter().map(|function| function.global).collect();
            for (id, global) in module.globals.iter_enumerated().filter(|(_, it)| it.linkage != Linkage::Internal) {
                let size = global.data().map_or(0, |data| size(data.shape, &layouts[index]));
                let rank = match strength(global) {
                    Strength::Declared if with_body.contains(&id) => (Strength::Inlinable, 0),
                    strength @ (Strength::Declared | Strength::Common) => (strength, size),
                    strength => (strength, 0),
                };
                let best = by_name.entry(global.name.as_str()).or_insert(((index, id), rank));
                if rank > best.1 {
                    *best = ((index, id), rank);
                }
            }
        }
        Symbols { modules, layouts, by_name }
    }

    pub(super) fn chosen(&self, module: usize, id: GlobalId) -> Symbol {
        let global = &self.modules[module][id];
        if global.linkage == Linkage::Internal { (module, id) } else { self.by_name[global.name.as_str()].0 }
    }

    pub(super) fn named(&self, name: &str) -> Option<Symbol> {
        self.by_name.get(name).map(|chosen| chosen.0)
    }

    /// Those that are not internal, in no set order.
    pub(super) fn names(&self) -> impl Iterator<Item = &'a str> {
        self.by_name.keys().copied()
    }
}

pub(super) fn size(shape: Shape, layout: &Layout) -> u64 {
    match shape {
        Shape::Typed(ty) => layout.size(ty),
        Shape::Bytes { size, .. } => size,
    }
}
