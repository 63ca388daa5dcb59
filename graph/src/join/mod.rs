//! Joins modules into one, as a linker joins objects, so that the rewrites see across files.
//!
//! Of the globals with one name the strongest stays, and all references go to it. Internal ones whose names are taken get
//! others. What a file was compiled to mean, such as wrapping arithmetic, is on its nodes, and so stays as it was.

mod conflicts;
mod description;
mod renumber;
mod symbols;

use index_vec::IndexVec;
use rustc_hash::FxHashSet;

pub use conflicts::{Conflict, Party, conflicts};
use renumber::{Renumbering, Tables};
use symbols::Symbols;

use crate::{AssemblyKind, DataModel, Global, GlobalId, GlobalKind, Linkage, Module, Visibility};

/// The modules must be all portable or all bound, have their flows restructured, and have no [`conflicts`] that are
/// errors. `model` tells which of several common objects is the largest.
pub fn join(modules: Vec<Module>, model: &DataModel) -> Module {
    let Plan { places, meanings, names } = Plan::new(&modules, &Symbols::new(&modules, model));
    let mut joined = Module { binding: modules.first().and_then(|it| it.binding.clone()), ..Module::default() };
    let (mut tables, mut others) = (Tables::default(), Vec::new());
    let mut names = names.into_iter();
    for ((module, places), meanings) in modules.into_iter().zip(places).zip(meanings) {
        let renumbering = Renumbering::new(&module, meanings, &mut joined, &mut tables);
        for (id, mut global) in module.globals.into_iter_enumerated() {
            renumbering.global(&mut global);
            if places[id].is_none() {
                others.extend(global.alias_of.is_none().then(|| (renumbering.globals[id], global)));
                continue;
            }
            let (name, is_displaced) = names.next().expect("each global that stays has a name");
            let linkage = if is_displaced { Linkage::Internal } else { global.linkage };
            let alias_of = global.alias_of.and_then(|target| places[target]);
            joined.globals.push(Global { name, linkage, alias_of, ..global });
        }
        for mut function in module.functions {
            let Some(global) = places[function.global] else { continue };
            renumbering.function(&mut function);
            function.global = global;
            joined.functions.push(function);
        }
        joined.assumptions.extend(module.assumptions.into_iter().map(|it| renumbering.assumption(it)));
        for mut register in module.reserved_registers {
            (register.ty, register.at) = (renumbering.ty(register.ty), renumbering.place(register.at));
            if joined.reserved_registers.iter().all(|it| it.name != register.name) {
                joined.reserved_registers.push(register);
            }
        }
        if let Some(other) = module.description {
            description::absorb(joined.description.get_or_insert_default(), other, &places, &renumbering);
        }
        joined.file_assembly.extend(module.file_assembly);
        joined.is_foreign |= module.is_foreign;
        joined.is_low_level |= module.is_low_level;
    }
    others.into_iter().for_each(|(id, other)| absorb(&mut joined[id], &other));
    let mut seen = FxHashSet::default();
    joined.assumptions.retain(|it| seen.insert((it.claim.clone(), it.waived.clone())));
    joined
}

/// What becomes of each global of each module.
struct Plan {
    /// Its number in the joined module, if it stays.
    places: Vec<IndexVec<GlobalId, Option<GlobalId>>>,
    /// What a reference to it comes to.
    meanings: Vec<IndexVec<GlobalId, GlobalId>>,
    /// For each that stays: its name, and whether it stays only for the sake of an alias, having lost its own symbol.
    names: Vec<(String, bool)>,
}

impl Plan {
    fn new(modules: &[Module], symbols: &Symbols) -> Plan {
        let (mut places, mut names) = (Vec::new(), Vec::new());
        let mut taken = symbols.names().map(str::to_owned).collect::<FxHashSet<String>>();
        // Assembly finds these by name, so they have the first claim on it.
        let named: Vec<_> = modules.iter().map(named_by_assembly).collect();
        taken
            .extend(modules.iter().zip(&named).flat_map(|(module, ids)| ids.iter().map(|&id| module[id].name.clone())));
        for (index, module) in modules.iter().enumerate() {
            let stays = |id: GlobalId| symbols.chosen(index, id) == (index, id);
            let aliases = module.globals.iter_enumerated().filter(|&(id, _)| stays(id));
            let aliased: FxHashSet<GlobalId> = aliases.filter_map(|(_, global)| global.alias_of).collect();
            let place = |(id, global): (GlobalId, &Global)| {
                let is_displaced = !stays(id);
                if is_displaced && !aliased.contains(&id) {
                    return None;
                }
                let keeps_name = !is_displaced && (global.linkage != Linkage::Internal || named[index].contains(&id));
                let name = if keeps_name { global.name.clone() } else { free_name(&global.name, index, &mut taken) };
                names.push((name, is_displaced));
                Some(GlobalId::new(names.len() - 1))
            };
            places.push(module.globals.iter_enumerated().map(place).collect::<IndexVec<GlobalId, _>>());
        }
        let meaning = |index: usize, id: GlobalId| {
            let (index, id) = symbols.chosen(index, id);
            // As far as the graph knows, two globals never share an address.
            let module = &modules[index];
            let is_fixed = |target: &GlobalId| module[id].linkage.is_exact() && module[*target].linkage.is_exact();
            places[index][module[id].alias_of.filter(is_fixed).unwrap_or(id)].expect("what is chosen stays")
        };
        let of_module =
            |(index, module): (usize, &Module)| module.globals.indices().map(|id| meaning(index, id)).collect();
        let meanings = modules.iter().enumerate().map(of_module).collect();
        Plan { places, meanings, names }
    }
}

/// The names by which a back end may call a library, which no internal symbol of another file may capture.
fn is_runtime_name(name: &str) -> bool {
    name.starts_with("__") || ["memcpy", "memmove", "memset", "memcmp"].contains(&name)
}

fn free_name(wanted: &str, module: usize, taken: &mut FxHashSet<String>) -> String {
    let mut name = wanted.to_owned();
    while (name == wanted && is_runtime_name(wanted)) || !taken.insert(name.clone()) {
        name = format!("{name}.{module}");
    }
    name
}

/// Adds what another declaration of a symbol says.
fn absorb(kept: &mut Global, other: &Global) {
    if kept.linkage != Linkage::Internal
        && kept.visibility != Visibility::Hidden
        && other.visibility != Visibility::Default
    {
        kept.visibility = other.visibility;
    }
    if kept.linkage.is_defined_here() || kept.alias_of.is_some() {
        return;
    }
    if other.linkage == Linkage::Imported {
        kept.linkage = Linkage::Imported;
    }
    match (&mut kept.kind, &other.kind) {
        (GlobalKind::Function(kept), GlobalKind::Function(other)) => {
            kept.effects = kept.effects.max(other.effects);
            kept.rounding = kept.rounding.filter(|_| kept.rounding == other.rounding);
        }
        (GlobalKind::Data(kept), GlobalKind::Data(other)) => kept.constant &= other.constant,
        _ => {}
    }
}

fn assembly_texts(module: &Module) -> impl Iterator<Item = &str> {
    let inline = module.types.assemblies().filter(|(_, it)| it.kind != AssemblyKind::Builtin).map(|(_, it)| &it.text);
    module.file_assembly.iter().chain(inline).map(String::as_str)
}

fn words_in_assembly(module: &Module) -> impl Iterator<Item = &str> {
    assembly_texts(module).flat_map(|text| text.split(|it: char| !it.is_alphanumeric() && !"_.$".contains(it)))
}

/// The internal globals that the module's assembly names.
fn named_by_assembly(module: &Module) -> FxHashSet<GlobalId> {
    let words: FxHashSet<&str> = words_in_assembly(module).collect();
    let internal = module.globals.iter_enumerated().filter(|(_, it)| it.linkage == Linkage::Internal);
    internal.filter(|(_, it)| words.contains(&*it.name)).map(|(id, _)| id).collect()
}

/// Whether a module counts on being a file of its own: it reserves registers, has assembly that may define or name
/// what is local to the file, or has an object that the linker may find under two names.
pub fn stands_apart(module: &Module) -> bool {
    let defines = |line: &str| {
        let first = line.trim_start().split([' ', '\t']).next().unwrap_or_default();
        let is_label =
            first.contains(':') && !first.starts_with(|it: char| it.is_ascii_digit()) && !first.contains("%=");
        is_label || [".macro", ".set", ".equ", ".equiv", ".globl", ".global", ".weak"].contains(&first)
    };
    let may_part =
        |it: &Global| it.alias_of.is_some_and(|target| !(it.linkage.is_exact() && module[target].linkage.is_exact()));
    !module.file_assembly.is_empty()
        || !module.reserved_registers.is_empty()
        || !named_by_assembly(module).is_empty()
        || assembly_texts(module).flat_map(str::lines).any(defines)
        || module.globals.iter().any(|it| it.data().is_some() && may_part(it))
}

/// Makes internal the definitions that nothing outside needs, which lets them be dropped, inlined and folded as static
/// ones are. Gives their names.
pub fn internalize(module: &mut Module, is_needed: impl Fn(&str) -> bool) -> Vec<String> {
    let named: FxHashSet<String> = words_in_assembly(module).map(str::to_owned).collect();
    let mut names = Vec::new();
    for global in &mut module.globals {
        let is_plain =
            !global.used && global.section.is_none() && global.callable().is_none_or(|it| it.duties.is_empty());
        if matches!(global.linkage, Linkage::Exported | Linkage::Weak | Linkage::Common)
            && is_plain
            && !named.contains(&global.name)
            && !is_runtime_name(&global.name)
            && !is_needed(&global.name)
        {
            (global.linkage, global.visibility) = (Linkage::Internal, Visibility::Default);
            names.push(global.name.clone());
        }
    }
    names
}
