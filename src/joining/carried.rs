//! The graph that `-flto` puts in an object file, beside the code. Every tool takes the file for an ordinary object.
//!
//! The section `.weir.graph`, which no linker copies into a program, has a line with a version and a checksum, a line with
//! the options that shape the code, and the graph as text. The checksum covers the object's code and symbols too, so a file
//! that another tool has changed is linked as it is.

use std::hash::{DefaultHasher, Hash, Hasher};

use object::{Object, ObjectSection, ObjectSymbol, SectionFlags, elf};
use weir_frontend::c::Unit;
use weir_graph::text::{self, Printer};
use weir_graph::{Module, join};

use crate::driver::{compile_object, restructure};
use crate::failure::Failure;
use crate::options::Options;
use crate::pipeline::Compiled;

const SECTION: &str = ".weir.graph";
const HEAD: &str = "weir object 1";

pub(super) struct Carried {
    /// The target's name, then the options.
    pub(super) words: Vec<String>,
    text: Vec<u8>,
}

/// As [`compile_object`], with the graph in the object if that is asked for and can be of use.
pub(crate) fn object_with_graph(unit: Unit, options: &Options) -> Result<Compiled, Failure> {
    if !options.carries_graph() {
        return compile_object(unit, options);
    }
    let mut module = restructure(unit, options)?;
    // The object is for one target, on which they are checked now.
    let assumptions = std::mem::take(&mut module.assumptions);
    let text = (!join::stands_apart(&module)).then(|| Printer { module: &module }.whole());
    let mut compiled = compile_object(Unit { module: Module { assumptions, ..module }, flows: Vec::new() }, options)?;
    if let (Some(text), Ok(file)) = (text, object::File::parse(&*compiled.bytes)) {
        let words = [options.target.name()].into_iter().chain(options.code_words.iter().map(String::as_str));
        let body = format!("{}\n{text}", words.collect::<Vec<_>>().join(" "));
        let contents = format!("{}\n{body}", head(&file, body.as_bytes()));
        compiled.bytes = with_section(&compiled.bytes, contents.as_bytes()).unwrap_or(compiled.bytes);
    }
    Ok(compiled)
}

fn head(file: &object::File, body: &[u8]) -> String {
    let mut hasher = DefaultHasher::new();
    body.hash(&mut hasher);
    let symbols = file.symbols().filter(|symbol| symbol.is_global());
    let mut symbols: Vec<_> = symbols.map(|it| (it.name_bytes().ok(), it.is_weak(), it.is_undefined())).collect();
    symbols.sort_unstable();
    symbols.hash(&mut hasher);
    let is_loaded =
        |flags| matches!(flags, SectionFlags::Elf { sh_flags } if sh_flags & u64::from(elf::SHF_ALLOC) != 0);
    for section in file.sections().filter(|section| is_loaded(section.flags())) {
        (section.name_bytes().ok(), section.size(), section.data().ok()).hash(&mut hasher);
    }
    format!("{HEAD} {:016x}", hasher.finish())
}

impl Carried {
    pub(super) fn of(file: &object::File) -> Option<Carried> {
        fn first_line(text: &[u8]) -> Option<(&str, &[u8])> {
            let end = text.iter().position(|&byte| byte == b'\n')?;
            Some((std::str::from_utf8(&text[..end]).ok()?, &text[end + 1..]))
        }
        let (first, body) = first_line(file.section_by_name(SECTION)?.data().ok()?)?;
        let (words, text) = first_line(body).filter(|_| first == head(file, body))?;
        Some(Carried { words: words.split(' ').map(str::to_owned).collect(), text: text.to_vec() })
    }

    /// `None` if a later release wrote it.
    pub(super) fn module(&self) -> Option<Module> {
        text::parse(&self.text).ok().map(|module| Module { is_foreign: false, ..module })
    }
}

/// A little-endian ELF file with one more section. All that it had stays where it was; the table of sections and
/// their names are written again at the end. `None` if it has too many sections for that.
fn with_section(file: &[u8], contents: &[u8]) -> Option<Vec<u8>> {
    let word = if *file.get(4)? == elf::ELFCLASS64 { 8 } else { 4 };
    let get = |bytes: &[u8], at: usize, size: usize| {
        Some(bytes.get(at..at + size)?.iter().rev().fold(0, |value, &byte| value << 8 | usize::from(byte)))
    };
    let put = |bytes: &mut [u8], at: usize, size: usize, value: usize| {
        bytes[at..at + size].copy_from_slice(&(value as u64).to_le_bytes()[..size]);
    };
    // Where the file's header has e_shoff and e_shnum, and a section's has sh_offset and sh_size.
    let (table_at, count_at, offset_at, size_at) = (24 + 2 * word, 36 + 3 * word, 8 + 2 * word, 8 + 3 * word);
    let (start, count, each) = (get(file, table_at, word)?, get(file, count_at, 2)?, get(file, count_at - 2, 2)?);
    if count == 0 || count + 1 >= usize::from(elf::SHN_LORESERVE) {
        return None;
    }
    let (mut table, names_header) =
        (file.get(start..start + count * each)?.to_vec(), get(file, count_at + 2, 2)? * each);
    let names_start = get(&table, names_header + offset_at, word)?;
    let names = file.get(names_start..names_start + get(&table, names_header + size_at, word)?)?;

    let mut grown = [file, names, SECTION.as_bytes(), b"\0"].concat();
    put(&mut table, names_header + offset_at, word, file.len());
    put(&mut table, names_header + size_at, word, grown.len() - file.len());
    let mut header = vec![0; each];
    put(&mut header, 0, 4, names.len());
    put(&mut header, 4, 4, elf::SHT_PROGBITS as usize);
    put(&mut header, 8, word, elf::SHF_EXCLUDE as usize);
    put(&mut header, offset_at, word, grown.len());
    put(&mut header, size_at, word, contents.len());
    put(&mut header, size_at + word + 8, word, 1);
    grown.extend_from_slice(contents);
    let table_start = grown.len().next_multiple_of(word);
    grown.resize(table_start, 0);
    put(&mut grown, table_at, word, table_start);
    put(&mut grown, count_at, 2, count + 1);
    Some([grown, table, header].concat())
}
