//! Lowering: from the tree to a module and its flows, with the checks of types on the way.
//!
//! It starts from what the file exports and follows references, so a declaration or an internal function that nothing
//! needs may use types that weir lacks. This file makes the globals.

mod assembly;
mod body;
mod calls;
mod constants;
mod control;
mod data_layout;
mod floats;
mod instructions;
mod integers;
mod intrinsics;
mod memory;
mod poison;
mod shapes;
mod signatures;
mod values;

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;
use weir_graph::{
    self as graph, Assumption, Callable, Claim, Data, Diagnostic, Duties, Effects, Global, GlobalId, GlobalKind,
    Initializer, Inlining, Location, Module, Shape, Visibility,
};

use self::data_layout::DataLayout;
use self::shapes::Shapes;
use super::lexer::unescape;
use super::syntax::{Linkage, Marks, Name, Operand, Program, Prototype, Symbol, SymbolId, SymbolKind, Value};
use super::types::Types;
use super::{DEPTH_LIMIT, Input, Result, fail, refuse};
use crate::c::Unit;
use crate::flow::Flow;

struct Lowering<'a> {
    program: &'a Program<'a>,
    types: &'a Types<'a>,
    input: Input<'a>,
    layout: Option<DataLayout>,
    shapes: Shapes,
    module: Module,
    globals: IndexVec<SymbolId, Option<GlobalId>>,
    by_name: FxHashMap<String, GlobalId>,
    /// Symbols whose definitions are still to be lowered.
    needed: Vec<(SymbolId, GlobalId)>,
    /// See [`Lowering::relative_table`].
    relative_tables: FxHashMap<SymbolId, Option<GlobalId>>,
    is_pinned: bool,
    /// See [`poison::freezes_from_afar`].
    freezes_from_afar: bool,
}

pub(super) fn lower<'a>(program: &'a Program<'a>, input: Input<'a>) -> Result<(Unit, Vec<Diagnostic>)> {
    let mut lowering = Lowering {
        program,
        types: &program.types,
        input,
        freezes_from_afar: poison::freezes_from_afar(program),
        layout: program.data_layout.map(|(text, at)| DataLayout::parse(text, at)).transpose()?,
        shapes: Shapes::new(program.types.len()),
        module: Module { files: vec![input.name.to_owned()], is_low_level: true, ..Module::default() },
        globals: index_vec![None; program.symbols.len()],
        by_name: FxHashMap::default(),
        needed: Vec::new(),
        relative_tables: FxHashMap::default(),
        is_pinned: false,
    };
    lowering.assume_layout()?;
    lowering.file_assembly()?;
    for (id, symbol) in program.symbols.iter_enumerated() {
        lowering.export(id, symbol)?;
    }
    let mut flows: Vec<Flow> = Vec::new();
    while let Some((id, global)) = lowering.needed.pop() {
        match &program.symbols[id].kind {
            SymbolKind::Function { prototype, body: Some(body) } => {
                flows.push(body::lower_function(&mut lowering, id, prototype, body)?);
            }
            SymbolKind::Variable { contents: Some(contents), .. } => {
                let contents = lowering.initializer(contents)?;
                lowering.set_contents(global, contents);
            }
            _ => {}
        }
    }
    flows.sort_by_key(|flow| lowering.module[flow.global].at);
    let warnings = lowering.triple_warning().into_iter().collect();
    Ok((Unit { module: lowering.module, flows }, warnings))
}

/// A quoted name or text, as a string.
fn decode(text: &str, at: Location) -> Result<String> {
    match String::from_utf8(unescape(text)) {
        Ok(text) if !text.contains('\0') => Ok(text),
        _ => refuse!(at, "a name that is not UTF-8, or has a zero byte"),
    }
}

fn linkage(symbol: &Symbol) -> graph::Linkage {
    let is_declared = matches!(
        symbol.kind,
        SymbolKind::Variable { contents: None, .. } | SymbolKind::Function { body: None, .. } | SymbolKind::Alias(_)
    );
    match symbol.header.linkage {
        Linkage::ExternWeak => graph::Linkage::ImportedWeak,
        Linkage::Weak | Linkage::LinkOnce if is_declared => graph::Linkage::ImportedWeak,
        _ if is_declared => graph::Linkage::Imported,
        Linkage::AvailableExternally => graph::Linkage::Imported,
        Linkage::Private | Linkage::Internal => graph::Linkage::Internal,
        Linkage::Common if matches!(symbol.kind, SymbolKind::Variable { .. }) => graph::Linkage::Common,
        Linkage::Weak | Linkage::LinkOnce | Linkage::Common => graph::Linkage::Weak,
        Linkage::External | Linkage::Appending => graph::Linkage::Exported,
    }
}

fn is_local(symbol: &Symbol) -> bool {
    matches!(symbol.header.linkage, Linkage::Private | Linkage::Internal)
}

impl<'a> Lowering<'a> {
    /// Makes a symbol needed, if it is there for others.
    fn export(&mut self, id: SymbolId, symbol: &'a Symbol<'a>) -> Result<()> {
        match (&symbol.kind, symbol.header.linkage) {
            (SymbolKind::Variable { contents: Some(list), .. }, Linkage::Appending) => self.special_list(symbol, list),
            (SymbolKind::Variable { contents: None, .. } | SymbolKind::Function { body: None, .. }, _) => Ok(()),
            (_, Linkage::External | Linkage::Weak | Linkage::Common) => self.own_global(id).map(drop),
            _ => Ok(()),
        }
    }

    /// The variables with which a module keeps symbols, and lists what runs at the start and the end.
    fn special_list(&mut self, symbol: &Symbol, list: &'a Operand<'a>) -> Result<()> {
        let table = match symbol.name {
            Name::Text("llvm.used" | "llvm.compiler.used") => None,
            Name::Text("llvm.global_ctors") => Some(".init_array"),
            Name::Text("llvm.global_dtors") => Some(".fini_array"),
            Name::Text("llvm.global.annotations") => return Ok(()),
            _ => refuse!(symbol.at, "the linkage 'appending'"),
        };
        let Value::Aggregate(entries) = &list.value else { return Ok(()) };
        for entry in entries {
            let (Some(table), Value::Aggregate(fields)) = (table, &entry.value) else {
                let kept = self.static_value(entry)?.target;
                kept.into_iter().for_each(|kept| self.module[kept].used = true);
                continue;
            };
            let [priority, function, ..] = &fields[..] else { fail!(entry.at, "expected a priority and a function") };
            let section = match priority.bits() {
                Some(priority @ ..65535) => format!("{table}.{priority:05}"),
                _ => table.to_owned(),
            };
            if let Some(function) = self.static_value(function)?.target {
                self.add_table_entry(section, function);
            }
        }
        Ok(())
    }

    /// What an alias names in the end, and whether the linker may part the two.
    fn aliased(&self, alias: SymbolId) -> Result<(SymbolId, bool)> {
        let (symbols, mut id, mut may_part) = (&self.program.symbols, alias, false);
        for _ in 0..DEPTH_LIMIT {
            may_part |= matches!(symbols[id].header.linkage, Linkage::Weak | Linkage::LinkOnce);
            id = match &symbols[id].kind {
                &SymbolKind::Alias(Operand { value: Value::Symbol(target), .. }) => target,
                SymbolKind::Alias(other) => refuse!(other.at, "an alias of anything but a whole symbol"),
                _ if linkage(&symbols[id]).is_defined_here() => return Ok((id, may_part)),
                _ => break,
            };
        }
        fail!(symbols[alias].at, "an alias must lead to a definition")
    }

    /// The global that a use of a symbol means. Two globals never share an address as far as the graph knows, so an
    /// alias stands for its target, unless the linker may part them.
    fn global(&mut self, id: SymbolId) -> Result<GlobalId> {
        let symbols = &self.program.symbols;
        if !matches!(symbols[id].kind, SymbolKind::Alias(_)) {
            return self.own_global(id);
        }
        let (target, may_part) = self.aliased(id)?;
        if may_part && (is_local(&symbols[id]) || !matches!(symbols[target].kind, SymbolKind::Function { .. })) {
            refuse!(symbols[id].at, "using an alias that is weak or names a weak symbol, but for an external function");
        }
        self.own_global(if may_part { id } else { target })
    }

    /// The global with the symbol's name, which is needed from now on.
    fn own_global(&mut self, id: SymbolId) -> Result<GlobalId> {
        if let Some(global) = self.globals[id] {
            return Ok(global);
        }
        let symbol @ &Symbol { header, at, .. } = &self.program.symbols[id];
        let mut alias_of = None;
        let kind = match &symbol.kind {
            SymbolKind::Function { prototype, body } => self.callable(symbol, prototype, body.is_some())?,
            &SymbolKind::Variable { ty, is_constant, .. } => GlobalKind::Data(Data {
                shape: self.shape_of_object(ty, header.align, linkage(symbol).is_defined_here(), at)?,
                constant: is_constant && header.linkage != Linkage::Common,
                in_flash: self.is_flash(header.address_space, at)?,
                thread_local: header.is_thread_local.then_some(weir_graph::ThreadModel::General),
                contents: Initializer::Zero,
            }),
            SymbolKind::Alias(_) | SymbolKind::Undefined => {
                let target = self.own_global(self.aliased(id)?.0)?;
                (alias_of, self.module[target].used) = (Some(target), true);
                match &self.module[target].kind {
                    GlobalKind::Data(data) => GlobalKind::Data(Data { contents: Initializer::Zero, ..*data }),
                    callable => callable.clone(),
                }
            }
        };
        let (name, linkage) = (self.symbol_name(symbol)?, linkage(symbol));
        let section = header.section.filter(|it| !it.is_empty()).map(|it| decode(it, at)).transpose()?;
        let visibility = header.visibility;
        let global = self.add_global(Global { name, linkage, visibility, section, used: false, alias_of, at, kind })?;
        self.globals[id] = Some(global);
        if linkage.is_defined_here() {
            self.needed.push((id, global));
            self.enter_in_vectors(symbol, global)?;
        }
        Ok(global)
    }

    fn symbol_name(&self, symbol: &Symbol) -> Result<String> {
        let is_data = matches!(symbol.kind, SymbolKind::Variable { .. });
        let name = match symbol.name {
            _ if is_data && symbol.header.linkage == Linkage::Private => return Ok(self.unnamed()),
            Name::Number(number) => format!("__unnamed_{number}"),
            Name::Text(text) if text.starts_with("llvm.") => refuse!(symbol.at, "this use of '@{text}'"),
            Name::Text(text) => decode(text, symbol.at)?,
        };
        // A first byte of 1 asks for no mangling, of which ELF has none anyway.
        match name.trim_start_matches('\u{1}') {
            name if name.is_empty() || name.starts_with(".L") => refuse!(symbol.at, "the symbol '{name}'"),
            name => Ok(name.to_owned()),
        }
    }

    fn unnamed(&self) -> String {
        format!(".L{}", self.module.globals.len())
    }

    /// An assembler label or a routine of the library can give two symbols one name. The one that is defined wins.
    fn add_global(&mut self, global: Global) -> Result<GlobalId> {
        let Some(&id) = self.by_name.get(&global.name) else {
            self.by_name.insert(global.name.clone(), self.module.globals.next_idx());
            return Ok(self.module.globals.push(global));
        };
        let (earlier, defines) = (&mut self.module[id], |it: &Global| it.linkage.is_defined_here());
        if defines(earlier) && defines(&global)
            || earlier.alias_of.or(global.alias_of).is_some()
            || earlier.data().is_some() != global.data().is_some()
        {
            fail!(global.at, "two different things have the symbol '{}'", global.name);
        } else if defines(&global) {
            *earlier = global;
        }
        Ok(id)
    }

    fn add_unnamed(&mut self, ty: graph::TypeId, constant: bool, at: Location) -> GlobalId {
        let data = Data {
            shape: Shape::Typed(ty),
            constant,
            in_flash: false,
            thread_local: None,
            contents: Initializer::Zero,
        };
        self.module.globals.push(plain_global(self.unnamed(), graph::Linkage::Internal, GlobalKind::Data(data), at))
    }

    fn set_contents(&mut self, global: GlobalId, contents: Initializer) {
        if let GlobalKind::Data(data) = &mut self.module[global].kind {
            data.contents = contents;
        }
    }

    /// Lists a function in a section of pointers that start-up code, exit code or an interrupt calls.
    fn add_table_entry(&mut self, section: String, function: GlobalId) {
        let pointer = self.pointer_type();
        let entry = self.add_unnamed(pointer, false, Location::NONE);
        self.set_contents(entry, Initializer::Address(function, None));
        (self.module[entry].section, self.module[entry].used) = (Some(section), true);
    }

    fn callable(&mut self, symbol: &Symbol, prototype: &Prototype<'a>, is_defined: bool) -> Result<GlobalKind> {
        let duties = self.duties(prototype, symbol.at)?;
        // All calls of an internal function are compiled here, so any one convention serves.
        if !is_local(symbol) && !duties.contains(Duties::HANDLER) {
            signatures::check_convention(prototype, symbol.at)?;
        }
        let (marks, signature) = (self.program.marks(&prototype.attributes), self.signature(prototype, symbol.at)?);
        let inlinings = [
            (Marks::NO_INLINE, Inlining::Never),
            (Marks::ALWAYS_INLINE, Inlining::Always),
            (Marks::INLINE_HINT, Inlining::Hinted),
        ];
        let inlining = inlinings.into_iter().find(|it| marks.contains(it.0)).map_or(Inlining::Allowed, |it| it.1);
        let types = &self.module.types;
        let effects = match &types[signature] {
            _ if !marks.contains(Marks::WILL_RETURN | Marks::WRITES_NOTHING) => Effects::Unknown,
            it if types.is_aggregate(it.result) || types[it.result] == graph::Type::Void => Effects::Unknown,
            it if it.parameters.iter().any(|&ty| types.is_aggregate(ty)) || it.variadic.is_some() => Effects::Reads,
            _ if marks.contains(Marks::READS_NOTHING) => Effects::None,
            _ => Effects::Reads,
        };
        let (cold, align) = (marks.contains(Marks::COLD), symbol.header.align.filter(|_| is_defined));
        Ok(GlobalKind::Function(Callable {
            signature,
            inlining,
            cold,
            align,
            effects,
            duties,
            rounding: None,
            unguarded: false,
        }))
    }

    /// The target knows a handler's attributes by the names that they have in C.
    fn duties(&mut self, prototype: &Prototype<'a>, at: Location) -> Result<Duties> {
        let (program, known) = (self.program, self.input.options.extensions.attributes);
        let naked = program.marks(&prototype.attributes).contains(Marks::NAKED).then_some("naked");
        let entered = prototype.convention.and_then(|name| match name {
            _ if name.ends_with("_intrcc") => Some("interrupt"),
            _ => name.ends_with("_signalcc").then_some("signal"),
        });
        let keys = program.all_of(&prototype.attributes).flat_map(|it| &it.texts).map(|text| text.0);
        let mut duties = Duties::empty();
        for name in keys.filter(|&key| key == "interrupt" || key == "signal").chain(naked).chain(entered) {
            let Some(found) = known.iter().find(|it| it.0 == name) else {
                refuse!(at, "the attribute '{name}' on {}", self.input.model.name)
            };
            duties |= found.1;
            self.pin("it has a handler or a naked function", at);
        }
        Ok(duties)
    }

    fn enter_in_vectors(&mut self, symbol: &'a Symbol<'a>, global: GlobalId) -> Result<()> {
        let (SymbolKind::Function { prototype, .. }, Some(table)) =
            (&symbol.kind, self.input.options.extensions.vectors)
        else {
            return Ok(());
        };
        let texts = self.program.all_of(&prototype.attributes).flat_map(|it| &it.texts);
        for (_, vector) in texts.filter(|text| text.0 == "interrupt") {
            match vector.parse::<u32>() {
                Ok(number) if number <= table.last && number.is_multiple_of(table.step) => {
                    self.add_table_entry(format!("{}{number}", table.section), global);
                }
                _ => fail!(symbol.at, "there is no interrupt vector '{vector}'"),
            }
        }
        Ok(())
    }

    /// The first part of the triple, and its place. The data models have LLVM's names.
    fn architecture(&self) -> Option<(&'a str, Location)> {
        let (triple, at) = self.program.triple?;
        let name = triple.split('-').next().filter(|&name| name != "unknown")?;
        let synonyms = [("amd64", "x86_64"), ("arm64", "aarch64")];
        Some((synonyms.into_iter().find(|it| it.0 == name).map_or(name, |it| it.1), at))
    }

    /// Ties the module to the machine that it was made for, since it has something that means nothing on another.
    fn pin(&mut self, reason: &str, at: Location) {
        if let Some((name, _)) = self.architecture().filter(|_| !self.is_pinned) {
            self.module.assumptions.push(Assumption::new(Claim::Model(name.to_owned()), reason.to_owned(), at));
            self.is_pinned = true;
        }
    }

    fn triple_warning(&self) -> Option<Diagnostic> {
        let (target, (name, at)) = (&self.input.model.name, self.architecture()?);
        let message =
            || format!("this was made for {name}; on {target}, what it calls may pass or lay out things otherwise");
        (name != target && !self.is_pinned).then(|| Diagnostic { at, message: message() })
    }
}

fn plain_global(name: String, linkage: graph::Linkage, kind: GlobalKind, at: Location) -> Global {
    Global { name, linkage, visibility: Visibility::Default, section: None, used: false, alias_of: None, at, kind }
}
