//! Writes a module as text for GNU `as`.

use std::fmt::Write;

use weir_graph::{Diagnostic, Global, GlobalId, Linkage, Visibility};

use crate::debug::{self, Referent};
use crate::frame::Unwind;
use crate::machine::Symbol;
use crate::sections::{Contents, Object, Section};
use crate::words::Step;
use crate::words::assembly::Statement;
use crate::{Backend, Code};

/// How the text of one function names things.
pub(crate) struct Names<'a> {
    pub backend: &'a Backend<'a>,
    function: usize,
}

impl<'a> Names<'a> {
    pub fn new(backend: &'a Backend<'a>, function: GlobalId) -> Names<'a> {
        Names { backend, function: function.index() }
    }

    pub fn label(&self, offset: u32) -> String {
        format!(".Lblock{}_{offset:x}", self.function)
    }

    /// The label by which debugging data names an offset.
    pub fn point(&self, offset: u32) -> String {
        format!(".Lpoint{}_{offset:x}", self.function)
    }

    /// The text of an `asm` statement, which is the function's `nth`.
    pub fn statement(&self, statement: &Statement, step: &Step, nth: usize) -> String {
        let dialect = self.backend.target.architecture().dialect().expect("the target has inline assembly");
        statement.text(self.backend, dialect, step, &self.unique(nth)).expect("selection has checked the template")
    }

    /// What `%=` stands for in that statement.
    pub fn unique(&self, nth: usize) -> String {
        format!("{}{nth:09}", self.function + 1)
    }

    pub fn symbol(&self, symbol: Symbol) -> String {
        match symbol {
            Symbol::Global(global) => word(&self.backend.globals[global].name),
            Symbol::Routine(routine) => self.backend.target.routine_name(routine),
            Symbol::Runtime(runtime) => runtime.name().into(),
            Symbol::Constant(number) => format!(".Lpool{}_{number}", self.function),
            Symbol::Own => word(&self.backend.globals[self.function].name),
            Symbol::Before(bytes) => format!(".-{bytes}"),
            Symbol::Table(number) => format!(".Ltable{}_{number}", self.function),
        }
    }
}

/// A name as the assembler reads it: in quotes, unless it is plain.
pub(crate) fn word(name: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | 0x80..);
    if name.bytes().all(is_plain) && name.starts_with(|first: char| !first.is_ascii_digit()) {
        name.into()
    } else {
        quoted(name.as_bytes())
    }
}

fn quoted(bytes: &[u8]) -> String {
    let mut text = String::from('"');
    for &byte in bytes {
        match byte {
            b'"' | b'\\' => text.extend(['\\', byte.into()]),
            b' '..=b'~' => text.push(byte.into()),
            _ => _ = write!(text, "\\{byte:03o}"),
        }
    }
    text + "\""
}

pub(crate) fn unwind_directive(rule: Unwind) -> String {
    match rule {
        Unwind::Address(register, offset) => format!(".cfi_def_cfa {register}, {offset}"),
        Unwind::Offset(offset) => format!(".cfi_def_cfa_offset {offset}"),
        Unwind::Saved(register, offset) => format!(".cfi_offset {register}, {offset}"),
        Unwind::Restored(register) => format!(".cfi_restore {register}"),
        Unwind::Remember => ".cfi_remember_state".into(),
        Unwind::Recall => ".cfi_restore_state".into(),
    }
}

struct Writer<'a> {
    backend: &'a Backend<'a>,
    text: String,
    section: Option<Section>,
    pointer_bytes: u64,
}

pub(crate) fn write(backend: &Backend, file_name: &str, functions: &[Code]) -> Result<String, Diagnostic> {
    assert!(backend.options.assembly, "the functions were compiled without their text");
    let pointer_bytes = backend.layout.pointer().bytes();
    let mut writer = Writer { backend, text: String::new(), section: None, pointer_bytes };
    writer.directive(format_args!(".file {}", quoted(file_name.as_bytes())));
    writer.text += &backend.target.architecture().preamble(backend.target);
    if let Some(dialect) = backend.target.architecture().dialect().filter(|_| backend.has_inline_assembly()) {
        writer.text += dialect.preamble();
    }
    backend.file_assembly.iter().for_each(|text| _ = writeln!(writer.text, "{text}"));
    if backend.has_frame_table() && backend.target.description().system.is_none() {
        writer.directive(format_args!(".cfi_sections .debug_frame"));
    }
    let wanted = backend.wanted_globals(functions);
    functions.iter().for_each(|code| writer.function(code));
    let objects = backend.objects(&wanted)?;
    objects.iter().for_each(|object| writer.object(object));
    backend.start_up_symbols(&objects).iter().for_each(|name| writer.directive(format_args!(".globl {name}")));
    for (id, global) in backend.globals.iter_enumerated() {
        if let Some(target) = global.alias_of {
            let name = word(&global.name);
            if global.linkage == Linkage::Imported {
                writer.directive(format_args!(".globl {name}"));
            }
            writer.declare(global);
            writer.directive(format_args!(".set {name}, {}", word(&backend.globals[target].name)));
        } else if wanted[id] && !global.linkage.is_defined_here() {
            writer.declare(global);
        }
    }
    debug::sections(backend, functions, &wanted, false)?.iter().for_each(|section| writer.debug_section(section));
    if backend.target.description().system.is_some() {
        writer.directive(format_args!(".section .note.GNU-stack,\"\",%progbits"));
    }
    Ok(writer.text)
}

impl Writer<'_> {
    fn directive(&mut self, line: std::fmt::Arguments) {
        _ = writeln!(self.text, "\t{line}");
    }

    /// Starts a labelled thing in a section.
    fn begin(&mut self, section: Section, align: u64, label: &str) {
        if self.section.as_ref() != Some(&section) {
            let flags = match section.contents {
                Contents::Code => "\"ax\"",
                Contents::Constant => "\"a\"",
                Contents::Relocated | Contents::Variable => "\"aw\"",
                Contents::ThreadVariable => "\"awT\",%progbits",
                Contents::ThreadZero => "\"awT\",%nobits",
                Contents::Zero => "\"aw\",%nobits",
            };
            self.directive(format_args!(".section {},{flags}", word(&section.name)));
            self.section = Some(section);
        }
        if align > 1 {
            self.directive(format_args!(".balign {align}"));
        }
        _ = writeln!(self.text, "{label}:");
    }

    fn pointer(&mut self, address: String, is_code: bool) {
        let bytes = self.pointer_bytes;
        match self.backend.target.description().code_pointer.filter(|_| is_code) {
            Some((_, operator)) => self.directive(format_args!(".word {operator}({address})")),
            None => self.directive(format_args!(".{bytes}byte {address}")),
        }
    }

    fn declare(&mut self, global: &Global) {
        let name = word(&global.name);
        match global.linkage {
            Linkage::Exported => self.directive(format_args!(".globl {name}")),
            Linkage::Weak | Linkage::ImportedWeak => self.directive(format_args!(".weak {name}")),
            Linkage::Internal | Linkage::Common | Linkage::Imported => {}
        }
        match global.visibility {
            Visibility::Hidden => self.directive(format_args!(".hidden {name}")),
            Visibility::Protected => self.directive(format_args!(".protected {name}")),
            Visibility::Default => {}
        }
    }

    fn function(&mut self, code: &Code) {
        let (global, names) = (&self.backend.globals[code.global], Names::new(self.backend, code.global));
        let (name, pointer) = (word(&global.name), self.pointer_bytes);
        self.text.push('\n');
        self.declare(global);
        self.directive(format_args!(".type {name}, %function"));
        self.begin(self.backend.section_of(code.global, Contents::Code), code.alignment, &name);
        let is_traced = self.backend.debugging.is_some() && code.size() > 0;
        self.text.extend(is_traced.then(|| names.point(0) + ":\n"));
        match self.backend.has_frame_table() {
            true => _ = write!(self.text, "\t.cfi_startproc\n{}\t.cfi_endproc\n", code.text),
            false => self.text.push_str(&code.text),
        }
        self.text.extend(is_traced.then(|| names.point(code.size() as u32) + ":\n"));
        self.directive(format_args!(".size {name}, .-{name}"));
        for (number, (entries, constants)) in (0..).zip(&code.tables) {
            self.begin(self.backend.table_section(code.global), pointer, &names.symbol(Symbol::Table(number)));
            entries.iter().for_each(|&entry| self.pointer(names.label(entry), true));
            self.bytes(constants, 0, constants.len() as u64);
        }
        for (number, &(bits, size)) in (0..).zip(&code.constants) {
            self.begin(Section::standard(Contents::Constant), size.into(), &names.symbol(Symbol::Constant(number)));
            for word in 0..size / 4 {
                self.directive(format_args!(".4byte {:#x}", (bits >> (32 * word)) as u32));
            }
        }
    }

    fn object(&mut self, object: &Object) {
        let global = &self.backend.globals[object.global];
        let (name, pointer) = (word(&global.name), self.pointer_bytes);
        self.declare(global);
        if global.linkage == Linkage::Common {
            return self.directive(format_args!(".comm {name}, {}, {}", object.size, object.align));
        }
        if !global.name.starts_with(".L") {
            self.directive(format_args!(".type {name}, %object"));
            self.directive(format_args!(".size {name}, {}", object.size));
        }
        self.begin(object.section.clone(), object.align, &name);
        let (bytes, addresses) = object.image.map_or((&[][..], &[][..]), |image| (&image.bytes, &image.addresses));
        let mut done = 0;
        for address in addresses {
            self.bytes(bytes, done, address.offset);
            let target = word(&self.backend.globals[address.target].name);
            self.pointer(
                format!("{target}{:+}", address.addend),
                self.backend.globals[address.target].data().is_none(),
            );
            done = address.offset + pointer;
        }
        self.bytes(bytes, done, object.size);
    }

    fn debug_section(&mut self, debug::Section { name, bytes, holes }: &debug::Section) {
        _ = writeln!(self.text, "\t.section {name},\"\",%progbits\n.L{name}:");
        let mut done = 0;
        for &(offset, size, referent) in holes {
            self.bytes(bytes, done, offset);
            let value = match referent {
                Referent::Code(function, offset) => Names::new(self.backend, function).point(offset),
                Referent::Object(global) => word(&self.backend.globals[global].name),
                Referent::Section(name, offset) => format!(".L{name}+{offset}"),
            };
            self.directive(format_args!(".{size}byte {value}"));
            done = offset + u64::from(size);
        }
        self.bytes(bytes, done, bytes.len() as u64);
    }

    /// The part of an object between two offsets. What `bytes` lacks is zero.
    fn bytes(&mut self, bytes: &[u8], from: u64, to: u64) {
        let part = &bytes[bytes.len().min(from as usize)..bytes.len().min(to as usize)];
        let part = &part[..part.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)];
        part.chunks(64).for_each(|line| self.directive(format_args!(".ascii {}", quoted(line))));
        if from + (part.len() as u64) < to {
            self.directive(format_args!(".zero {}", to - from - part.len() as u64));
        }
    }
}
