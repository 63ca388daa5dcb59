//! Which symbols an object file has, and in which section each definition lies. The ELF and text writers share this.

use std::collections::BTreeSet;

use index_vec::{IndexVec, index_vec};
use weir_graph::{Data, Diagnostic, GlobalId, Image, Initializer, Linkage, Visibility};

use crate::machine::Symbol;
use crate::{Backend, Code};

/// The largest object that takes room in the file.
const MAX_STORED_OBJECT: u64 = 1 << 31;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Contents {
    Code,
    Constant,
    /// Constant once the loader has filled in its addresses.
    Relocated,
    Variable,
    Zero,
    /// The first values of the objects of which each thread has its own.
    ThreadVariable,
    ThreadZero,
}

impl Contents {
    /// Whether it takes no room in the file.
    pub fn is_zero(self) -> bool {
        matches!(self, Contents::Zero | Contents::ThreadZero)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Section {
    pub name: String,
    pub contents: Contents,
}

impl Section {
    pub fn standard(contents: Contents) -> Section {
        let name = match contents {
            Contents::Code => ".text",
            Contents::Constant => ".rodata",
            Contents::Relocated => ".data.rel.ro",
            Contents::Variable => ".data",
            Contents::Zero => ".bss",
            Contents::ThreadVariable => ".tdata",
            Contents::ThreadZero => ".tbss",
        };
        Section { name: name.into(), contents }
    }
}

/// A static object to be written.
pub(crate) struct Object<'a> {
    pub global: GlobalId,
    pub section: Section,
    pub size: u64,
    pub align: u64,
    pub image: Option<&'a Image>,
}

fn image(data: &Data) -> Option<&Image> {
    match &data.contents {
        Initializer::Image(image) => Some(image),
        Initializer::Zero => None,
        _ => panic!("a back end needs a bound module"),
    }
}

impl<'a> Backend<'a> {
    /// Whether code may address a symbol directly, and not through the global offset table.
    pub(crate) fn is_near(&self, global: GlobalId) -> bool {
        if self.thread_access(global).is_some() {
            return false;
        }
        let (global, Some(system)) = (&self.globals[global], &self.target.description().system) else { return true };
        match global.linkage {
            Linkage::Internal => true,
            Linkage::ImportedWeak => false,
            _ if global.visibility == Visibility::Hidden => true,
            _ if self.options.pic => false,
            Linkage::Imported | Linkage::Common => system.copies_objects && global.data().is_some(),
            Linkage::Exported | Linkage::Weak => true,
        }
    }

    /// The symbols that the file defines or refers to: all but unused imports and unused internal data.
    pub(crate) fn wanted_globals(&self, functions: &[Code]) -> IndexVec<GlobalId, bool> {
        let mut named = Vec::new();
        for code in functions {
            named.push(code.global);
            named.extend(code.encoding.relocations.iter().filter_map(|relocation| match relocation.symbol {
                Symbol::Global(global) => Some(global),
                Symbol::Routine(_)
                | Symbol::Runtime(_)
                | Symbol::Constant(_)
                | Symbol::Table(_)
                | Symbol::Own
                | Symbol::Before(_) => None,
            }));
        }
        self.reached_globals(named.into_iter())
    }

    /// The same, given the functions and all that their code names.
    pub(crate) fn reached_globals(&self, named: impl Iterator<Item = GlobalId>) -> IndexVec<GlobalId, bool> {
        let is_root = |id: &GlobalId| {
            let global = &self.globals[*id];
            global.data().is_some()
                && global.linkage.is_defined_here()
                && (global.used || global.linkage != Linkage::Internal)
        };
        let mut work: Vec<GlobalId> = self.globals.indices().filter(is_root).chain(named).collect();
        let mut wanted = index_vec![false; self.globals.len()];
        while let Some(id) = work.pop() {
            if !std::mem::replace(&mut wanted[id], true) && self.globals[id].linkage.is_defined_here() {
                let addresses = self.globals[id].data().and_then(image).into_iter().flat_map(|image| &image.addresses);
                work.extend(addresses.map(|address| address.target));
            }
        }
        wanted
    }

    pub(crate) fn section_of(&self, global: GlobalId, contents: Contents) -> Section {
        let global = &self.globals[global];
        if let Some(name) = &global.section {
            let is_zero = name.starts_with(".bss") || name.starts_with(".noinit");
            let contents = match contents {
                Contents::Zero if !is_zero => Contents::Variable,
                Contents::ThreadZero if !name.starts_with(".tbss") => Contents::ThreadVariable,
                _ => contents,
            };
            return Section { name: name.clone(), contents };
        }
        let mut section = Section::standard(contents);
        if let Some(name) =
            self.target.architecture().flash_section().filter(|_| global.data().is_some_and(|data| data.in_flash))
        {
            section = Section { name: name.into(), contents: Contents::Constant };
        }
        if if contents == Contents::Code { self.options.function_sections } else { self.options.data_sections } {
            section.name = format!("{}.{}", section.name, global.name);
        }
        section
    }

    /// Where a function's jump tables lie: apart from the others', if the linker may drop the function.
    pub(crate) fn table_section(&self, function: GlobalId) -> Section {
        let description = self.target.description();
        let contents = if description.system.is_some() { Contents::Relocated } else { Contents::Constant };
        let mut section = Section { name: description.table_section.into(), contents };
        if self.options.function_sections {
            section.name = format!("{}.{}", section.name, self.globals[function].name);
        }
        section
    }

    /// The symbols of the start-up code that these objects need.
    pub(crate) fn start_up_symbols(&self, objects: &[Object]) -> BTreeSet<&'static str> {
        objects.iter().filter_map(|object| self.target.architecture().start_up_symbol(&object.section.name)).collect()
    }

    pub(crate) fn objects(&self, wanted: &IndexVec<GlobalId, bool>) -> Result<Vec<Object<'a>>, Diagnostic> {
        let (mut objects, has_loader) = (Vec::new(), self.target.description().system.is_some());
        for (id, global) in
            self.globals.iter_enumerated().filter(|(id, it)| wanted[*id] && it.linkage.is_defined_here())
        {
            let Some(data) = global.data() else { continue };
            let (declared, mut align) = data.shape.bytes();
            let size = declared.max(image(data).map_or(0, |image| image.bytes.len() as u64));
            let image = image(data).filter(|it| !it.addresses.is_empty() || it.bytes.iter().any(|&byte| byte != 0));
            let large = self.target.description().large_data_alignment;
            if size >= large && global.section.is_none() && !global.name.starts_with(".L") {
                align = align.max(large);
            }
            let contents = match (data.constant, image) {
                (_, Some(_)) if self.thread_access(id).is_some() => Contents::ThreadVariable,
                (_, None) if self.thread_access(id).is_some() => Contents::ThreadZero,
                (true, Some(image)) if has_loader && !image.addresses.is_empty() => Contents::Relocated,
                (true, _) => Contents::Constant,
                (false, Some(_)) => Contents::Variable,
                (false, None) => Contents::Zero,
            };
            let mut section = self.section_of(id, contents);
            let name = self.target.architecture().section_name(&section.name);
            section.name = name.map_err(|message| Diagnostic { at: global.at, message: message.into() })?.to_owned();
            if !section.contents.is_zero() && size > MAX_STORED_OBJECT {
                let message =
                    format!("`{}` would take more than {MAX_STORED_OBJECT} bytes of the object file", global.name);
                return Err(Diagnostic { at: global.at, message });
            }
            objects.push(Object { global: id, section, size, align, image });
        }
        Ok(objects)
    }
}
