//! Makes the sections of DWARF 4 for a module, as bytes with holes that the ELF and text writers fill.
//!
//! Every address is a hole of its own, and no distance in code is a constant unless the code's size is final. So the
//! same sections suit an assembler, and a linker that shortens code.

mod functions;
mod rows;
mod types;

use gimli::write::{
    Address, AttributeValue, DwarfUnit, EndianVec, FileId, LineProgram, LineString, Range, RangeList, RelocateWriter,
    Relocation, RelocationTarget, Sections, UnitEntryId,
};
use gimli::{DwAt, DwTag, LittleEndian};
use index_vec::IndexVec;
use rustc_hash::FxHashMap;
use weir_graph::debug::{Description, TypeId};
use weir_graph::{Diagnostic, GlobalId, Location};

pub(crate) use rows::{Rows, Trace};

use crate::{Backend, Code};

/// What `-g` needs to know beyond the code.
#[derive(Clone, Copy)]
pub struct Debugging<'a> {
    /// The names under which the debugger is to look for the module's files, and the folder that they start from.
    pub files: &'a [String],
    pub folder: &'a str,
    /// Without it there are only lines, and the names of functions.
    pub description: Option<&'a Description>,
}

/// What fills a hole.
#[derive(Clone, Copy)]
pub(crate) enum Referent {
    /// An offset in a function: that of one of its rows, or its size.
    Code(GlobalId, u32),
    Object(GlobalId),
    /// An offset in another of these sections.
    Section(&'static str, i64),
}

pub(crate) struct Section {
    pub name: &'static str,
    pub bytes: Vec<u8>,
    /// Each with its offset and its size, in order.
    pub holes: Vec<(u64, u8, Referent)>,
}

struct Builder<'a> {
    backend: &'a Backend<'a>,
    dwarf: DwarfUnit,
    description: &'a Description,
    files: Vec<FileId>,
    /// By the numbers of gimli's symbols.
    referents: Vec<Referent>,
    types: IndexVec<TypeId, UnitEntryId>,
    traces: FxHashMap<GlobalId, &'a Trace>,
}

/// `wanted` are the globals that the file has. `is_final` says that no offset in a function will change.
pub(crate) fn sections(
    backend: &Backend,
    functions: &[Code],
    wanted: &IndexVec<GlobalId, bool>,
    is_final: bool,
) -> Result<Vec<Section>, Diagnostic> {
    let Some(Debugging { files, folder, description }) = backend.debugging else { return Ok(Vec::new()) };
    // The tools of the 16-bit machines take wider addresses, since code and data may lie apart.
    let address_size = backend.layout.pointer().bytes().max(4) as u8;
    let encoding = gimli::Encoding { address_size, format: gimli::Format::Dwarf32, version: 4 };
    let (main, nothing) = (files.first().map_or("", String::as_str), Description::default());
    let mut lines = LineProgram::new(encoding, Default::default(), path(folder), None, path(main), None);
    let directory = lines.default_directory();
    let mut builder = Builder {
        backend,
        dwarf: DwarfUnit::new(encoding),
        description: description.unwrap_or(&nothing),
        files: files.iter().map(|file| lines.add_file(path(file), directory, None)).collect(),
        referents: Vec::new(),
        types: IndexVec::new(),
        traces: functions.iter().map(|code| (code.global, &code.trace)).collect(),
    };
    let functions: Vec<&Code> = functions.iter().filter(|code| code.size() > 0).collect();
    functions.iter().for_each(|code| builder.add_lines(&mut lines, code, is_final));
    builder.dwarf.unit.line_program = lines;
    builder.describe_unit(main, folder, &functions);
    builder.reserve_types();
    let entries = functions.iter().map(|code| (code.global, builder.add_function(code))).collect();
    builder.fill_types(&entries);
    builder.add_objects(&entries, wanted);
    builder.finish()
}

/// DWARF ends a name at a zero byte, and a list of files at an empty name.
fn path(name: &str) -> LineString {
    LineString::String(if name.is_empty() { "?".into() } else { name.replace('\0', "?").into() })
}

impl Builder<'_> {
    fn address(&mut self, referent: Referent) -> Address {
        self.referents.push(referent);
        Address::Symbol { symbol: self.referents.len() - 1, addend: 0 }
    }

    fn set(&mut self, entry: UnitEntryId, name: DwAt, value: AttributeValue) {
        self.dwarf.unit.get_mut(entry).set(name, value);
    }

    fn set_text(&mut self, entry: UnitEntryId, name: DwAt, text: &str) {
        if !text.is_empty() {
            self.set(entry, name, AttributeValue::String(text.replace('\0', "?").into()));
        }
    }

    fn set_flag(&mut self, entry: UnitEntryId, name: DwAt, holds: bool) {
        if holds {
            self.set(entry, name, AttributeValue::FlagPresent);
        }
    }

    fn set_place(&mut self, entry: UnitEntryId, at: Location) {
        if let Some(&file) = self.files.get(usize::from(at.file)).filter(|_| at.line > 0) {
            self.set(entry, gimli::DW_AT_decl_file, AttributeValue::FileIndex(Some(file)));
            self.set(entry, gimli::DW_AT_decl_line, AttributeValue::Udata(at.line.into()));
        }
    }

    /// Adds an entry with a name and a type, either of which may be missing.
    fn add(&mut self, parent: UnitEntryId, tag: DwTag, name: &str, ty: Option<TypeId>) -> UnitEntryId {
        let entry = self.dwarf.unit.add(parent, tag);
        self.set_text(entry, gimli::DW_AT_name, name);
        self.set_type(entry, ty);
        entry
    }

    fn set_ranges(&mut self, entry: UnitEntryId, stretches: impl Iterator<Item = (GlobalId, u32, u32)>) {
        let range = |(function, from, to)| Range::StartEnd {
            begin: self.address(Referent::Code(function, from)),
            end: self.address(Referent::Code(function, to)),
        };
        let list = RangeList(stretches.map(range).collect());
        let list = self.dwarf.unit.ranges.add(list);
        self.set(entry, gimli::DW_AT_ranges, AttributeValue::RangeListRef(list));
    }

    fn describe_unit(&mut self, main: &str, folder: &str, functions: &[&Code]) {
        let root = self.dwarf.unit.root();
        self.set_text(root, gimli::DW_AT_producer, concat!("weir ", env!("CARGO_PKG_VERSION")));
        self.set(root, gimli::DW_AT_language, AttributeValue::Language(gimli::DW_LANG_C99));
        self.set_text(root, gimli::DW_AT_name, main);
        self.set_text(root, gimli::DW_AT_comp_dir, folder);
        if !functions.is_empty() {
            self.set(root, gimli::DW_AT_low_pc, AttributeValue::Address(Address::Constant(0)));
            self.set_ranges(root, functions.iter().map(|code| (code.global, 0, code.size() as u32)));
        }
    }

    fn add_lines(&mut self, lines: &mut LineProgram, code: &Code, is_final: bool) {
        let go_to = |builder: &mut Self, lines: &mut LineProgram, offset: u32| {
            if !is_final || !lines.in_sequence() {
                lines.set_address(builder.address(Referent::Code(code.global, offset)));
            }
            if is_final { u64::from(offset) } else { 0 }
        };
        let mut last = None;
        for (index, &(offset, at)) in code.trace.rows.iter().enumerate() {
            let Some(&file) = self.files.get(usize::from(at.file)) else { continue };
            let is_after_prologue = index == 1;
            if last.replace((file, at.line)) == Some((file, at.line)) && !is_after_prologue {
                continue;
            }
            let address_offset = go_to(self, lines, offset);
            let row = lines.row();
            (row.address_offset, row.file, row.line) = (address_offset, file, at.line.into());
            row.prologue_end = is_after_prologue;
            lines.generate_row();
        }
        if lines.in_sequence() {
            let end = go_to(self, lines, code.size() as u32);
            lines.end_sequence(end);
        }
    }

    fn finish(mut self) -> Result<Vec<Section>, Diagnostic> {
        let (mut written, mut sections) = (Sections::new(Relocatable::new()), Vec::new());
        let done = self.dwarf.write(&mut written).and_then(|()| {
            written.for_each_mut(|id, section| {
                let hole = |it: &Relocation| match it.target {
                    RelocationTarget::Symbol(number) => (it.offset as u64, it.size, self.referents[number]),
                    RelocationTarget::Section(id) => {
                        (it.offset as u64, it.size, Referent::Section(id.name(), it.addend))
                    }
                };
                let mut holes: Vec<_> = section.relocations.iter().map(hole).collect();
                holes.sort_by_key(|hole| hole.0);
                sections.push(Section { name: id.name(), bytes: section.bytes.take(), holes });
                Ok(())
            })
        });
        done.map_err(|error| Diagnostic { at: Location::NONE, message: format!("cannot encode DWARF: {error}") })?;
        sections.retain(|section| !section.bytes.is_empty());
        Ok(sections)
    }
}

/// Takes what gimli writes, and notes the places of addresses.
#[derive(Clone)]
pub(crate) struct Relocatable {
    pub bytes: EndianVec<LittleEndian>,
    pub relocations: Vec<Relocation>,
}

impl Relocatable {
    pub fn new() -> Relocatable {
        Relocatable { bytes: EndianVec::new(LittleEndian), relocations: Vec::new() }
    }
}

impl RelocateWriter for Relocatable {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: Relocation) {
        self.relocations.push(relocation);
    }
}
