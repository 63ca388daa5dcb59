//! Lowering: from the checked tree to a module and its flows.
//!
//! It starts from what the file exports, and follows references, so that a static or inline function which nothing
//! needs costs no more time, and may use features that weir lacks. This file makes the globals.

mod assembly;
mod condition;
mod debug;
mod expression;
mod initializer;
mod object;
mod statement;

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;
use weir_graph::{
    self as graph, Assumption, Callable, Claim, Data, Duties, Effects, Global, GlobalId, GlobalKind, Inlining, Linkage,
    Location, Module, ReservedRegister, Shape, TermId, ThreadModel, TypeId, Visibility,
};

use super::diagnostic::{Result, fail, refuse};
use super::names::{Name, Names};
use super::source::{Place, Sources};
use super::tree::{Definition, Marks, Program, Symbol, SymbolId, SymbolScope};
use super::types::{Arity, TagId, Type, Types};
use super::{Options, Unit};
use crate::flow::Flow;

struct Lowering<'a> {
    program: &'a Program,
    options: &'a Options,
    names: &'a Names,
    sources: &'a Sources,
    types: Types,
    module: Module,
    globals: IndexVec<SymbolId, Option<GlobalId>>,
    by_name: FxHashMap<String, GlobalId>,
    /// See [`Lowering::private_copy`].
    copies: FxHashMap<SymbolId, GlobalId>,
    /// Symbols whose definitions are still to be lowered, each with the global that is to have it.
    needed: Vec<(SymbolId, GlobalId)>,
    flows: Vec<(u32, Flow)>,
    /// See [`Lowering::data_size`].
    data_sizes: FxHashMap<TagId, TermId>,
    /// By the address of the file's path.
    files: FxHashMap<*const u8, u16>,
    describer: debug::Describer,
}

pub(crate) fn lower(
    program: &Program,
    types: Types,
    options: &Options,
    names: &Names,
    sources: &Sources,
) -> Result<Unit> {
    let mut lowering = Lowering {
        program,
        options,
        names,
        sources,
        types,
        module: Module::default(),
        globals: index_vec![None; program.symbols.len()],
        by_name: FxHashMap::default(),
        copies: FxHashMap::default(),
        needed: Vec::new(),
        flows: Vec::new(),
        data_sizes: FxHashMap::default(),
        files: FxHashMap::default(),
        describer: debug::Describer::default(),
    };
    lowering.location(Place::default());
    for (id, symbol) in program.symbols.iter_enumerated() {
        let attributes = &symbol.attributes;
        let tables = [attributes.constructor, attributes.destructor];
        let defined = !matches!(symbol.definition, Definition::None);
        let listed = tables.iter().any(Option::is_some) || attributes.vectors != 0;
        let kept = defined && (attributes.marks.contains(Marks::USED) || listed);
        if let Some(register) = symbol.named_register() {
            let (ty, at) = (lowering.types.plain_term(symbol.ty), lowering.location(symbol.place));
            lowering.module.reserved_registers.push(ReservedRegister {
                name: names.text(register).into_owned(),
                ty,
                at,
            });
        } else if program.aliases.contains_key(&id) && symbol.scope == SymbolScope::External {
            lowering.own_global(id)?;
        } else if kept
            || attributes.marks.contains(Marks::DEFINES)
            || !matches!(lowering.linkage(symbol), Linkage::Internal | Linkage::Imported | Linkage::ImportedWeak)
        {
            let global = lowering.global(id)?;
            let tables = tables.into_iter().flatten().map(|section| names.text(section).into_owned());
            for section in tables.chain(vector_sections(attributes.vectors, options)).filter(|_| defined) {
                lowering.add_table_entry(section, global);
            }
        }
    }
    while let Some((symbol, global)) = lowering.needed.pop() {
        lowering.define(symbol, global)?;
    }
    lowering.module.file_assembly = program.file_assembly.iter().map(|&text| names.text(text).into_owned()).collect();
    Ok(lowering.finish())
}

/// The sections that make a handler's address the value of these interrupt vectors.
fn vector_sections(vectors: u64, options: &Options) -> impl Iterator<Item = String> {
    let table = options.extensions.vectors;
    let chosen = (0..u64::BITS - vectors.leading_zeros()).filter(move |index| vectors >> index & 1 == 1);
    chosen.filter_map(move |index| table.map(|table| format!("{}{}", table.section, index * table.step)))
}

impl Lowering<'_> {
    fn finish(mut self) -> Unit {
        let name = self.types.model().name.clone();
        let model = self.types.pinned.map(|pin| (Claim::Model(name), pin.reason.to_owned(), pin.place));
        for (claim, about, place) in model.into_iter().chain(std::mem::take(&mut self.types.assumptions)) {
            let at = self.location(place);
            self.module.assumptions.push(Assumption::new(claim, about, at));
        }
        self.flows.sort_by_key(|&(order, _)| order);
        let description = self.options.debug.then(|| self.finish_description());
        let module = Module { types: self.types.graph, description, ..self.module };
        Unit { module, flows: self.flows.into_iter().map(|(_, flow)| flow).collect() }
    }

    fn location(&mut self, place: Place) -> Location {
        let position = self.sources.position(self.sources.root(place));
        let files = &mut self.module.files;
        let file = *self.files.entry(std::rc::Rc::as_ptr(position.path).cast()).or_insert_with(|| {
            let name = position.path.display().to_string();
            let known = files.iter().rev().take(256).position(|file| *file == name).map(|back| files.len() - 1 - back);
            if known.is_none() && files.len() <= usize::from(u16::MAX) {
                files.push(name);
            }
            known.unwrap_or(files.len() - 1) as u16
        });
        Location { file, line: position.line, column: position.column.try_into().unwrap_or(u16::MAX) }
    }

    fn linkage(&self, symbol: &Symbol) -> Linkage {
        let marks = symbol.attributes.marks;
        let defined = match symbol.definition {
            Definition::None => false,
            Definition::Tentative | Definition::Object(_) => true,
            Definition::Function(_) | Definition::Refused(_) => symbol.provides_external,
        };
        let common = (self.options.common || marks.contains(Marks::COMMON)) && !marks.contains(Marks::NO_COMMON);
        match (defined, marks.contains(Marks::WEAK)) {
            // As in gcc, a static function that is never defined is left to the linker.
            _ if symbol.scope != SymbolScope::External && !matches!(symbol.definition, Definition::None) => {
                Linkage::Internal
            }
            (false, false) => Linkage::Imported,
            (false, true) => Linkage::ImportedWeak,
            (true, true) => Linkage::Weak,
            _ if common
                && matches!(symbol.definition, Definition::Tentative)
                && symbol.attributes.section.is_none()
                && !marks.intersects(Marks::IN_FLASH | Marks::THREAD_LOCAL) =>
            {
                Linkage::Common
            }
            (true, false) => Linkage::Exported,
        }
    }

    /// The global that a use of a symbol means. Two globals never share an address as far as the graph knows, so an
    /// alias stands for its target, unless the linker may part them.
    fn global(&mut self, id: SymbolId) -> Result<GlobalId> {
        let Some(&target) = self.program.aliases.get(&id) else { return self.own_global(id) };
        let symbols = &self.program.symbols;
        let may_part = [id, target].iter().any(|&it| symbols[it].attributes.marks.contains(Marks::WEAK));
        let alias = &symbols[id];
        if may_part && (alias.scope != SymbolScope::External || !self.types.is_function(alias.ty)) {
            refuse!(alias.place, "using an alias that is weak or names a weak symbol, but for an external function");
        }
        self.own_global(if may_part { id } else { target })
    }

    /// The global with the symbol's name, which is needed from now on.
    fn own_global(&mut self, id: SymbolId) -> Result<GlobalId> {
        if let Some(global) = self.globals[id] {
            return Ok(global);
        }
        let symbol = &self.program.symbols[id];
        let attributes = &symbol.attributes;
        if let Some(refusal) = &attributes.refused {
            return Err(refusal.clone());
        }
        if attributes.duties & (Duties::WAKES | Duties::HANDLER) == Duties::WAKES {
            fail!(symbol.place, "only an interrupt handler can have the attribute 'wakeup'");
        }
        let name = match (attributes.assembly_name, symbol.name, symbol.scope) {
            (Some(name), ..) => self.names.text(name).into_owned(),
            (_, Name::EMPTY, _) => format!(".L{}", self.module.globals.len()),
            (_, name, SymbolScope::Block) => format!("{}.{}", self.names.text(name), self.module.globals.len()),
            (_, name, _) => self.names.text(name).into_owned(),
        };
        let alias_of = self.program.aliases.get(&id).map(|&target| self.own_global(target)).transpose()?;
        let linkage = self.linkage(symbol);
        let usual = if alias_of.is_some() || (linkage.is_defined_here() && linkage != Linkage::Internal) {
            self.options.visibility
        } else {
            Visibility::Default
        };
        let global = Global {
            name: name.clone(),
            linkage,
            visibility: attributes.visibility.unwrap_or(usual),
            section: attributes.section.map(|section| self.names.text(section).into_owned()),
            used: attributes.marks.contains(Marks::USED),
            alias_of,
            at: self.location(symbol.place),
            kind: if self.types.is_function(symbol.ty) { self.callable(symbol) } else { self.data(symbol) },
        };
        // An `asm` label or a builtin can give two symbols one name. The one that is defined wins.
        let shared = *self.by_name.entry(name).or_insert_with(|| self.module.globals.push(global.clone()));
        let earlier = &mut self.module.globals[shared];
        let clash = earlier.linkage.is_defined_here() && linkage.is_defined_here() && earlier.at != global.at;
        if clash
            || earlier.alias_of != alias_of && alias_of.is_some()
            || earlier.callable().is_some() != global.callable().is_some()
        {
            fail!(symbol.place, "two different things have the symbol '{}'", global.name);
        }
        if !earlier.linkage.is_defined_here() && !matches!(symbol.definition, Definition::None) {
            *earlier = global;
        }
        self.globals[id] = Some(shared);
        if matches!(symbol.definition, Definition::Tentative | Definition::Object(_)) {
            self.describe_object(symbol, shared);
        }
        self.needed.push((id, shared));
        Ok(shared)
    }

    /// What a direct call of an `always_inline` function goes to, if its definition here is not an external one.
    /// Programs count on there being no call of the symbol, which may be defined nowhere, even where weir does not
    /// inline. The optimized wrappers of a C library are left out: each has a real function behind it.
    fn private_copy(&mut self, id: SymbolId) -> Option<GlobalId> {
        let symbol = &self.program.symbols[id];
        let marks = symbol.attributes.marks;
        if !marks.contains(Marks::ALWAYS_INLINE)
            || !matches!(symbol.definition, Definition::Function(_))
            || self.linkage(symbol).is_defined_here()
            || symbol.attributes.refused.is_some()
            || (self.options.optimize && marks.contains(Marks::GNU_INLINE) && self.is_system(symbol))
        {
            return None;
        }
        if !self.copies.contains_key(&id) {
            let copy = Global {
                name: format!("{}.inline", self.names.text(symbol.name)),
                linkage: Linkage::Internal,
                visibility: Visibility::Default,
                section: None,
                used: false,
                alias_of: None,
                at: self.location(symbol.place),
                kind: self.callable(symbol),
            };
            let copy = self.module.globals.push(copy);
            self.copies.insert(id, copy);
            self.needed.push((id, copy));
        }
        self.copies.get(&id).copied()
    }

    fn callable(&mut self, symbol: &Symbol) -> GlobalKind {
        let prototype = self.types.prototype(symbol.ty).expect("it is a function");
        let (result, variadic, marks) = (prototype.result, prototype.variadic, symbol.attributes.marks);
        let parameters: Vec<Type> = match &symbol.definition {
            Definition::Function(function) => function.parameters.iter().map(|&(_, ty)| ty).collect(),
            _ => prototype.parameters.iter().map(|&ty| self.types.passed_type(ty)).collect(),
        };
        // An incomplete type has no term, and a function with one can have its address taken but cannot be called.
        let parameters: Vec<Type> = parameters.into_iter().filter(|&ty| self.types.is_complete(ty)).collect();
        let inlinings = [
            (Marks::NO_INLINE, Inlining::Never),
            (Marks::ALWAYS_INLINE, Inlining::Always),
            (Marks::INLINE, Inlining::Hinted),
        ];
        let rounding = symbol.attributes.rounding.filter(|_| !self.linkage(symbol).is_defined_here());
        let effects = match marks {
            _ if rounding.is_some() => Effects::None,
            _ if marks.intersects(Marks::NO_RETURN | Marks::RETURNS_TWICE) || !self.types.is_scalar(result) => {
                Effects::Unknown
            }
            _ if marks.contains(Marks::CONST) && parameters.iter().all(|&ty| self.types.is_scalar(ty)) => Effects::None,
            _ if marks.intersects(Marks::CONST | Marks::PURE) => Effects::Reads,
            _ => Effects::Unknown,
        };
        GlobalKind::Function(Callable {
            signature: self.types.signature(
                result,
                &parameters,
                if variadic { Arity::Ellipsis(parameters.len()) } else { Arity::Fixed },
            ),
            inlining: inlinings
                .into_iter()
                .find(|&(mark, _)| marks.contains(mark))
                .map_or(Inlining::Allowed, |found| found.1),
            cold: marks.contains(Marks::COLD),
            effects,
            duties: symbol.attributes.duties,
            unguarded: marks.contains(Marks::UNGUARDED),
            rounding,
            align: symbol.attributes.align.map(|bytes| self.types.answer(bytes, "this alignment", symbol.place) as u32),
        })
    }

    fn data(&mut self, symbol: &Symbol) -> GlobalKind {
        let read_only = symbol.scope == SymbolScope::Literal
            || (symbol.ty.has(Type::CONST) && self.types.qualifiers_within(symbol.ty) & Type::VOLATILE == 0);
        let marks = symbol.attributes.marks;
        let model = if marks.contains(Marks::INITIAL_EXEC) { ThreadModel::Initial } else { ThreadModel::General };
        let constant = read_only && self.linkage(symbol) != Linkage::Common;
        GlobalKind::Data(Data {
            shape: self.shape(symbol.ty, symbol.attributes.align),
            constant,
            in_flash: symbol.ty.has(Type::FLASH) || symbol.attributes.marks.contains(Marks::IN_FLASH),
            thread_local: marks.contains(Marks::THREAD_LOCAL).then_some(model),
            contents: graph::Initializer::Zero,
        })
    }

    /// The room for an object, whose declaration may ask for more alignment than its type has.
    fn shape(&mut self, ty: Type, align: Option<TermId>) -> Shape {
        let term = self.types.term(ty);
        let Some(asked) = align else { return Shape::Typed(term) };
        let natural = self.types.graph.term(graph::Term::AlignOf(term));
        let bytes = self.types.larger(natural, asked);
        Shape::Typed(self.types.graph.intern(graph::Type::Aligned(term, bytes)))
    }

    /// `bind` forgets program memory on a target that has none.
    fn may_have_flash(&self) -> bool {
        self.options.extensions.flash || self.types.pinned.is_none()
    }

    /// Adds an object that has no name in the source. A constant one takes no RAM where the target can avoid that.
    fn add_unnamed(&mut self, ty: TypeId, constant: bool, contents: graph::Initializer) -> GlobalId {
        self.module.globals.push(Global {
            name: format!(".L{}", self.module.globals.len()),
            linkage: Linkage::Internal,
            visibility: Visibility::Default,
            section: None,
            used: false,
            alias_of: None,
            at: Location::NONE,
            kind: GlobalKind::Data(Data {
                shape: Shape::Typed(ty),
                constant,
                in_flash: constant && self.may_have_flash(),
                thread_local: None,
                contents,
            }),
        })
    }

    /// Lists a function in a section of pointers that start-up code, exit code or an interrupt calls.
    fn add_table_entry(&mut self, section: String, function: GlobalId) {
        let pointer = self.types.term(self.types.void_pointer);
        let entry = self.add_unnamed(pointer, false, graph::Initializer::Address(function, None));
        let entry = &mut self.module.globals[entry];
        (entry.section, entry.used) = (Some(section), true);
    }

    fn define(&mut self, id: SymbolId, global: GlobalId) -> Result<()> {
        let symbol = &self.program.symbols[id];
        let inline_only = !self.linkage(symbol).is_defined_here() && self.copies.get(&id) != Some(&global);
        match &symbol.definition {
            Definition::None | Definition::Tentative => {}
            Definition::Object(initializer) => {
                let contents = self.static_contents(initializer, symbol.ty)?;
                if let GlobalKind::Data(data) = &mut self.module.globals[global].kind {
                    data.contents = contents;
                }
            }
            Definition::Refused(_)
                if inline_only && symbol.attributes.marks.contains(Marks::GNU_INLINE) && self.is_system(symbol) => {}
            Definition::Refused(fault) => return Err(fault.clone()),
            Definition::Function(_) if inline_only && self.module.globals[global].linkage.is_defined_here() => {}
            Definition::Function(_) if inline_only && !self.options.optimize => {}
            Definition::Function(function) => {
                let (mut flow, refers_to_itself) = statement::lower_function(self, symbol, function, global)?;
                flow.shrink_to_fit();
                // An inline body that calls its own symbol means the real function, which it must not replace.
                if !(inline_only && refers_to_itself) {
                    self.flows.push((self.sources.root(symbol.place), flow));
                }
            }
        }
        Ok(())
    }

    /// The C library defines for real whatever its headers give an inline body.
    fn is_system(&self, symbol: &Symbol) -> bool {
        let position = self.sources.position(self.sources.root(symbol.place));
        position.system && !position.path.starts_with(super::OWN_HEADERS)
    }
}
