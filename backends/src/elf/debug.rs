//! Writes the sections for a debugger.

use object::{RelocationEncoding, RelocationFlags, RelocationKind, SectionKind, write};
use rustc_hash::FxHashMap;

use super::Writer;
use crate::debug::{Referent, Section};

impl Writer<'_> {
    pub(super) fn write_debug_sections(&mut self, sections: Vec<Section>) {
        let add = |it: &Section| (it.name, self.file.add_section(Vec::new(), it.name.into(), SectionKind::Debug));
        let ids: FxHashMap<_, _> = sections.iter().map(add).collect();
        for Section { name, bytes, holes } in sections {
            self.file.set_section_data(ids[name], bytes, 1);
            for (offset, size, referent) in holes {
                let (symbol, addend) = match referent {
                    Referent::Code(function, offset) => self.within_function(function, offset.into()),
                    Referent::Object(global) => self.global(global),
                    Referent::Section(name, offset) => (self.file.section_symbol(ids[name]), offset),
                };
                let (kind, encoding) = (RelocationKind::Absolute, RelocationEncoding::Generic);
                let flags = RelocationFlags::Generic { kind, encoding, size: 8 * size };
                let relocation = write::Relocation { offset, symbol, addend, flags };
                self.file.add_relocation(ids[name], relocation).expect("each target has a relocation for an address");
            }
        }
    }
}
