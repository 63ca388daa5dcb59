//! Reads a linked ELF file: what is to be flashed, where the static data lies, and the symbols.

use std::collections::BTreeMap;
use std::ops::Range;

use object::LittleEndian as Le;
use object::elf::{self, FileHeader32};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader, Sym};

/// AVR's tools put RAM at this address, and the EEPROM, fuses and signature above its end.
const AVR_RAM: Range<u32> = 0x80_0000..0x81_0000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Machine {
    Avr,
    Msp430,
}

#[derive(Debug)]
pub struct Program {
    pub machine: Machine,
    pub(crate) flags: u32,
    /// What is flashed, and where.
    pub(crate) segments: Vec<(u32, Vec<u8>)>,
    /// The sections in RAM, by the addresses that the processor uses.
    pub(crate) variables: Vec<Range<u32>>,
    /// The sections in flash.
    pub(crate) constants: Vec<Range<u32>>,
    symbols: BTreeMap<String, u32>,
    functions: Vec<(Range<u32>, String)>,
}

impl Program {
    /// An error says what is wrong with the file.
    pub fn read(bytes: &[u8]) -> Result<Program, String> {
        let wrong = || "it is not a linked ELF file for AVR or MSP430".to_owned();
        let header = FileHeader32::<Le>::parse(bytes).map_err(|_| wrong())?;
        let machine = match (header.endian().is_ok(), header.e_type(Le), header.e_machine(Le)) {
            (true, elf::ET_EXEC, elf::EM_AVR) => Machine::Avr,
            (true, elf::ET_EXEC, elf::EM_MSP430) => Machine::Msp430,
            _ => return Err(wrong()),
        };
        Program::read_parts(machine, header, bytes).map_err(|error| format!("it is damaged: {error}"))
    }

    fn read_parts(machine: Machine, header: &FileHeader32<Le>, bytes: &[u8]) -> object::Result<Program> {
        let (mut segments, mut variables, mut constants) = (Vec::new(), Vec::new(), Vec::new());
        let (sections, loads) = (header.sections(Le, bytes)?, header.program_headers(Le, bytes)?);
        for section in sections.iter().filter(|it| it.sh_flags(Le) & elf::SHF_ALLOC != 0 && it.sh_size(Le) > 0) {
            let (start, offset) = (section.sh_addr(Le), section.sh_offset(Le));
            let span = |start: u32| start..start.saturating_add(section.sh_size(Le));
            let is_written = section.sh_flags(Le) & elf::SHF_WRITE != 0;
            // Compilers mark these as writable, for a loader that a chip does not have.
            let is_table = matches!(sections.section_name(Le, section)?, b".init_array" | b".fini_array" | b".vectors");
            match machine {
                Machine::Avr if start >= AVR_RAM.end => continue,
                Machine::Avr if start >= AVR_RAM.start => variables.push(span(start - AVR_RAM.start)),
                Machine::Msp430 if is_written && !is_table => variables.push(span(start)),
                Machine::Avr | Machine::Msp430 => constants.push(span(start)),
            }
            // Only a segment knows where the initial values of a section in RAM are kept.
            let load_address = loads.iter().filter(|load| load.p_type(Le) == elf::PT_LOAD).find_map(|load| {
                let inside = offset.checked_sub(load.p_offset(Le)).filter(|&inside| inside < load.p_filesz(Le))?;
                load.p_paddr(Le).checked_add(inside)
            });
            if section.sh_type(Le) != elf::SHT_NOBITS {
                segments.push((load_address.unwrap_or(start), section.data(Le, bytes)?.to_vec()));
            }
        }
        let (mut symbols, mut functions) = (BTreeMap::new(), Vec::new());
        let table = sections.symbols(Le, bytes, elf::SHT_SYMTAB)?;
        // Global symbols come last, and so replace local ones of the same name.
        for symbol in table.iter().filter(|symbol| !symbol.is_undefined(Le)) {
            let (name, value) = (String::from_utf8_lossy(table.symbol_name(Le, symbol)?), symbol.st_value(Le));
            if symbol.st_type() == elf::STT_FUNC {
                functions.push((value..value.saturating_add(symbol.st_size(Le)), name.to_string()));
            }
            symbols.insert(name.into_owned(), value);
        }
        Ok(Program { machine, flags: header.e_flags(Le), segments, variables, constants, symbols, functions })
    }

    /// Code, constants and the initial values of variables.
    pub fn flash_bytes(&self) -> u32 {
        self.segments.iter().fold(0, |sum, segment| sum.saturating_add(segment.1.len() as u32))
    }

    /// The address just after all that is flashed.
    pub fn flash_end(&self) -> u32 {
        self.segments.iter().map(|(start, bytes)| start.saturating_add(bytes.len() as u32)).max().unwrap_or(0)
    }

    pub fn static_ram_bytes(&self) -> u32 {
        self.variables.iter().fold(0, |sum, span| sum.saturating_add(span.end - span.start))
    }

    /// The addresses of the sections in RAM.
    pub fn variables(&self) -> &[Range<u32>] {
        &self.variables
    }

    pub(crate) fn symbol(&self, name: &str) -> Option<u32> {
        self.symbols.get(name).copied()
    }

    pub(crate) fn required_symbol(&self, name: &str) -> Result<u32, String> {
        self.symbol(name).ok_or_else(|| format!("it has no symbol '{name}'"))
    }

    /// The address just above the stack.
    pub(crate) fn stack_top(&self) -> Result<u32, String> {
        Ok((self.required_symbol("__stack")? & 0xffff) + u32::from(self.machine == Machine::Avr))
    }

    /// An address of code, with the function that holds it.
    pub(crate) fn describe(&self, address: u32) -> String {
        match self.functions.iter().find(|function| function.0.contains(&address)) {
            Some((span, name)) => format!("{address:#x} ({name}+{})", address - span.start),
            None => format!("{address:#x}"),
        }
    }

    /// Copies what is flashed into a memory.
    pub(crate) fn load(&self, memory: &mut [u8]) -> Result<(), String> {
        for (start, bytes) in &self.segments {
            let place = memory.get_mut(*start as usize..).and_then(|rest| rest.get_mut(..bytes.len()));
            place.ok_or("it does not fit in the part's memory")?.copy_from_slice(bytes);
        }
        Ok(())
    }
}
