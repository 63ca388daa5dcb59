//! Writes a module's code, data and unwind tables as an ELF object file.

mod debug;
mod unwind;

use index_vec::IndexVec;
use object::write::{self, SectionId, SymbolId, SymbolSection};
use object::{
    BinaryFormat, Endianness, FileFlags, RelocationFlags, SectionFlags, SectionKind, SymbolFlags, SymbolKind,
    SymbolScope, elf,
};
use rustc_hash::FxHashMap;
use weir_graph::{Diagnostic, GlobalId, Linkage, Location, Visibility};

use crate::machine::Symbol;
use crate::sections::{Contents, Object, Section};
use crate::{Backend, Code};

/// A section and an offset in it.
type Spot = (SectionId, u64);

struct Writer<'a> {
    backend: &'a Backend<'a>,
    file: write::Object<'a>,
    sections: FxHashMap<String, SectionId>,
    /// Where each global that is defined here lies.
    spots: IndexVec<GlobalId, Option<Spot>>,
    symbols: IndexVec<GlobalId, Option<SymbolId>>,
    constants: FxHashMap<(u128, u8), Spot>,
    /// The symbols for places in code that may shrink.
    labels: FxHashMap<Spot, SymbolId>,
    pointer_bytes: u64,
}

pub(crate) fn write(backend: &Backend, file_name: &str, functions: &[Code]) -> Result<Vec<u8>, Diagnostic> {
    let mut writer = Writer {
        backend,
        file: write::Object::new(BinaryFormat::Elf, backend.target.description().elf, Endianness::Little),
        sections: FxHashMap::default(),
        spots: backend.globals.iter().map(|_| None).collect(),
        symbols: backend.globals.iter().map(|_| None).collect(),
        constants: FxHashMap::default(),
        labels: FxHashMap::default(),
        pointer_bytes: backend.layout.pointer().bytes(),
    };
    writer.file.add_file_symbol(file_name.into());
    let wanted = backend.wanted_globals(functions);
    let objects = backend.objects(&wanted)?;
    functions.iter().for_each(|code| writer.define_function(code));
    objects.iter().for_each(|object| writer.define_object(object));
    for (id, global) in backend.globals.iter_enumerated() {
        global.alias_of.into_iter().for_each(|target| writer.define_alias(id, target));
        if wanted[id] && writer.spots[id].is_none() && writer.symbols[id].is_none() {
            writer.symbols[id] = Some(writer.file.add_symbol(symbol(backend, id, None, 0)));
        }
    }
    // Shrinking would undo an alignment.
    let keeps_size = backend.target.features.is_unrelaxed
        || functions.iter().any(|code| code.alignment > backend.target.description().code_alignment);
    functions.iter().for_each(|code| writer.relocate_function(code, keeps_size));
    objects.iter().for_each(|object| writer.relocate_object(object));
    backend.start_up_symbols(&objects).iter().for_each(|name| _ = writer.routine(name));
    let (description, e_flags) =
        (backend.target.description(), backend.target.architecture().elf_flags(backend.target));
    writer.file.flags = FileFlags::Elf { os_abi: description.elf_abi, abi_version: 0, e_flags };
    if let Some(system) = &description.system {
        if backend.has_frame_table() {
            writer.write_unwind_table(system, functions);
        }
        writer.file.add_section(Vec::new(), b".note.GNU-stack".into(), SectionKind::Other);
    }
    if let Some(basis) = backend.target.architecture().debug_frame_basis().filter(|_| backend.has_frame_table()) {
        writer.write_debug_frames(basis, functions);
    }
    let is_final = !backend.target.architecture().has_shrinking_code();
    writer.write_debug_sections(crate::debug::sections(backend, functions, &wanted, is_final)?);
    let failure = |error| Diagnostic { at: Location::NONE, message: format!("cannot make the object file: {error}") };
    writer.file.write().map_err(failure)
}

fn symbol(backend: &Backend, id: GlobalId, spot: Option<Spot>, size: u64) -> write::Symbol {
    let global = &backend.globals[id];
    let is_defined = spot.is_some() || global.linkage == Linkage::Common;
    let (binding, scope) = match global.linkage {
        Linkage::Internal if is_defined => (elf::STB_LOCAL, SymbolScope::Compilation),
        Linkage::Weak | Linkage::ImportedWeak => (elf::STB_WEAK, SymbolScope::Dynamic),
        _ => (elf::STB_GLOBAL, SymbolScope::Dynamic),
    };
    let (ty, kind) =
        if global.data().is_some() { (elf::STT_OBJECT, SymbolKind::Data) } else { (elf::STT_FUNC, SymbolKind::Text) };
    let ty = match is_defined {
        _ if backend.thread_access(id).is_some() => elf::STT_TLS,
        true => ty,
        false => elf::STT_NOTYPE,
    };
    let st_other = match global.visibility {
        Visibility::Default => elf::STV_DEFAULT,
        Visibility::Hidden => elf::STV_HIDDEN,
        Visibility::Protected => elf::STV_PROTECTED,
    };
    write::Symbol {
        name: global.name.as_bytes().into(),
        value: spot.map_or(0, |spot| spot.1),
        size,
        kind,
        scope,
        weak: binding == elf::STB_WEAK,
        section: spot.map_or(SymbolSection::Undefined, |spot| SymbolSection::Section(spot.0)),
        flags: SymbolFlags::Elf { st_info: binding << 4 | ty, st_other },
    }
}

impl Writer<'_> {
    fn section(&mut self, section: Section) -> SectionId {
        let (kind, flags) = match section.contents {
            Contents::Code => (SectionKind::Text, elf::SHF_EXECINSTR),
            Contents::Constant => (SectionKind::ReadOnlyData, 0),
            Contents::Relocated | Contents::Variable => (SectionKind::Data, elf::SHF_WRITE),
            Contents::ThreadVariable => (SectionKind::Tls, elf::SHF_WRITE | elf::SHF_TLS),
            Contents::ThreadZero => (SectionKind::UninitializedTls, elf::SHF_WRITE | elf::SHF_TLS),
            Contents::Zero => (SectionKind::UninitializedData, elf::SHF_WRITE),
        };
        let kind = match &section.name {
            name if name.starts_with(".init_array") => SectionKind::Elf(elf::SHT_INIT_ARRAY),
            name if name.starts_with(".fini_array") => SectionKind::Elf(elf::SHT_FINI_ARRAY),
            _ => kind,
        };
        let key = format!("{}{}", u8::from(kind.is_bss()), section.name);
        let id =
            *self.sections.entry(key).or_insert_with(|| self.file.add_section(Vec::new(), section.name.into(), kind));
        let known = if let SectionFlags::Elf { sh_flags } = self.file.section(id).flags { sh_flags } else { 0 };
        self.file.section_mut(id).flags = SectionFlags::Elf { sh_flags: known | u64::from(elf::SHF_ALLOC | flags) };
        id
    }

    fn append(&mut self, section: Section, bytes: &[u8], align: u64) -> Spot {
        let section = self.section(section);
        (section, self.file.append_section_data(section, bytes, align))
    }

    fn define(&mut self, id: GlobalId, spot: Spot, size: u64) {
        let global = &self.backend.globals[id];
        self.spots[id] = Some(spot);
        if global.linkage != Linkage::Internal || !global.name.starts_with(".L") {
            self.symbols[id] = Some(self.file.add_symbol(symbol(self.backend, id, Some(spot), size)));
        }
    }

    fn define_alias(&mut self, id: GlobalId, target: GlobalId) {
        let Some(spot) = self.spots[target] else { return };
        let size = self.symbols[target].map_or(0, |symbol| self.file.symbol(symbol).size);
        self.define(id, spot, size);
    }

    fn define_function(&mut self, code: &Code) {
        let section = self.section(self.backend.section_of(code.global, Contents::Code));
        let (used, mut padding) = (self.file.section(section).data().len(), Vec::new());
        self.backend.target.architecture().pad(used.next_multiple_of(code.alignment as usize) - used, &mut padding);
        self.file.append_section_data(section, &padding, 1);
        let offset = self.file.append_section_data(section, &code.encoding.bytes, code.alignment);
        self.define(code.global, (section, offset), code.size() as u64);
    }

    fn define_object(&mut self, object: &Object) {
        let global = &self.backend.globals[object.global];
        if global.linkage == Linkage::Common {
            // The value of a common symbol is its alignment.
            let symbol = write::Symbol { value: object.align, ..symbol(self.backend, object.global, None, 0) };
            let common = self.file.add_common_symbol(symbol, object.size, object.align);
            self.symbols[object.global] = Some(common);
            return;
        }
        let spot = if object.section.contents.is_zero() {
            let section = self.section(object.section.clone());
            (section, self.file.append_section_bss(section, object.size, object.align))
        } else {
            let mut bytes = object.image.map_or(Vec::new(), |image| image.bytes.clone());
            bytes.resize(object.size as usize, 0);
            self.append(object.section.clone(), &bytes, object.align)
        };
        self.define(object.global, spot, object.size);
    }

    fn within_section(&mut self, (section, offset): Spot) -> (SymbolId, i64) {
        (self.file.section_symbol(section), offset as i64)
    }

    /// A place so many bytes into a function. Where code may shrink, the linker moves symbols but leaves addends alone.
    fn within_function(&mut self, function: GlobalId, offset: i64) -> (SymbolId, i64) {
        let (section, start) = self.spots[function].expect("the function is defined");
        let value = start.wrapping_add_signed(offset);
        if !self.backend.target.architecture().has_shrinking_code() {
            return self.within_section((section, value));
        }
        let label = write::Symbol {
            name: format!(".L{}", self.labels.len()).into(),
            value,
            size: 0,
            kind: SymbolKind::Label,
            scope: SymbolScope::Compilation,
            weak: false,
            section: SymbolSection::Section(section),
            flags: SymbolFlags::None,
        };
        (*self.labels.entry((section, value)).or_insert_with(|| self.file.add_symbol(label)), 0)
    }

    fn global(&mut self, id: GlobalId) -> (SymbolId, i64) {
        match self.symbols[id] {
            Some(symbol) => (symbol, 0),
            None => self.within_section(self.spots[id].expect("what is referred to is wanted")),
        }
    }

    fn routine(&mut self, name: &str) -> SymbolId {
        self.file.symbol_id(name.as_bytes()).unwrap_or_else(|| {
            self.file.add_symbol(write::Symbol {
                name: name.into(),
                value: 0,
                size: 0,
                kind: SymbolKind::Text,
                scope: SymbolScope::Dynamic,
                weak: false,
                section: SymbolSection::Undefined,
                flags: SymbolFlags::None,
            })
        })
    }

    fn constant(&mut self, (bits, size): (u128, u8)) -> Spot {
        if let Some(&spot) = self.constants.get(&(bits, size)) {
            return spot;
        }
        let spot = self.append(Section::standard(Contents::Constant), &bits.to_le_bytes()[..size.into()], size.into());
        self.constants.insert((bits, size), spot);
        spot
    }

    fn relocate(&mut self, (section, offset): Spot, kind: u32, (symbol, base): (SymbolId, i64), addend: i64) {
        let flags = RelocationFlags::Elf { r_type: kind };
        let relocation = write::Relocation { offset, symbol, addend: base.wrapping_add(addend), flags };
        self.file.add_relocation(section, relocation).expect("ELF takes any relocation by number");
    }

    fn pointer_relocation(&self, is_code: bool) -> u32 {
        let description = self.backend.target.description();
        description.code_pointer.filter(|_| is_code).map_or(description.pointer_relocation, |it| it.0)
    }

    fn jump_table(&mut self, code: &Code, (entries, constants): &(Vec<u32>, Vec<u8>)) -> Spot {
        let mut room = constants.clone();
        room.resize(constants.len() + entries.len() * self.pointer_bytes as usize, 0);
        let table = self.append(self.backend.table_section(code.global), &room, self.pointer_bytes);
        let kind = self.pointer_relocation(true);
        for (index, &entry) in (0..).zip(entries) {
            let target = self.within_function(code.global, entry.into());
            self.relocate((table.0, table.1 + index * self.pointer_bytes), kind, target, 0);
        }
        table
    }

    fn relocate_function(&mut self, code: &Code, keeps_size: bool) {
        let (section, start) = self.spots[code.global].expect("the function is defined");
        let tables: Vec<Spot> = code.tables.iter().map(|table| self.jump_table(code, table)).collect();
        let drops_hints = keeps_size && self.backend.target.architecture().has_shrinking_code();
        for relocation in code.encoding.relocations.iter().filter(|it| !(drops_hints && it.kind == elf::R_RISCV_RELAX))
        {
            let mut addend = relocation.addend;
            let target = match relocation.symbol {
                Symbol::Global(global) => self.global(global),
                Symbol::Routine(routine) => (self.routine(&self.backend.target.routine_name(routine)), 0),
                Symbol::Runtime(runtime) => (self.routine(runtime.name()), 0),
                Symbol::Own => self.within_function(code.global, std::mem::take(&mut addend)),
                Symbol::Before(bytes) => {
                    self.within_function(code.global, i64::from(relocation.offset) - i64::from(bytes))
                }
                Symbol::Table(number) => self.within_section(tables[number as usize]),
                Symbol::Constant(number) => {
                    let spot = self.constant(code.constants[number as usize]);
                    self.within_section(spot)
                }
            };
            self.relocate((section, start + u64::from(relocation.offset)), relocation.kind, target, addend);
        }
    }

    fn relocate_object(&mut self, object: &Object) {
        let (Some(image), Some((section, start))) = (object.image, self.spots[object.global]) else { return };
        for address in &image.addresses {
            let (target, kind) = (
                self.global(address.target),
                self.pointer_relocation(self.backend.globals[address.target].data().is_none()),
            );
            self.relocate((section, start + address.offset), kind, target, address.addend);
        }
    }
}
