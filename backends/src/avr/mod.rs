//! The classic 8-bit AVR parts, with avr-gcc's ABI.

mod core;
mod extensions;
mod parts;

pub use self::core::Core;
pub use parts::{AvrMemory, AvrPart};

use weir_graph::{BitFieldRule, DataModel, Diagnostic, FloatFormat, IntName, VaListShape};
use weir_scheduling::{Blocks, Legality};

use crate::assembly::Names;
use crate::emit::{Encoding, Jump};
use crate::frame::{Frame, Needs};
use crate::machine::{Function, Instruction, Machine, RegisterFile};
use crate::target::{Architecture, Description};
use crate::{Backend, Target};

static DESCRIPTION: Description = Description {
    name: "avr",
    triple: "avr",
    aliases: &["avr-none", "avr-unknown-none", "avr-unknown-unknown", "avr-none-elf", "avr-elf"],
    macros: &[("__AVR__", "1"), ("__AVR", "1"), ("__WITH_AVRLIBC__", "1"), ("__ELF__", "1")],
    include_folders: &["/usr/lib/avr/include"],
    costs: include_str!("costs.toml"),
    legality: Legality { word_bits: 8, pointer_bits: 16, has_population_count: false, is_narrow: true },
    elf: object::Architecture::Avr,
    elf_abi: 0,
    pointer_relocation: object::elf::R_AVR_16,
    code_pointer: Some((object::elf::R_AVR_16_PM, "gs")),
    code_alignment: 2,
    fast_code_alignment: 2,
    large_data_alignment: 1,
    table_section: ".progmem.gcc_sw_table",
    system: None,
};

pub(crate) struct Avr;

fn data_model() -> DataModel {
    DataModel {
        name: DESCRIPTION.name.into(),
        char_is_signed: true,
        short_bits: 16,
        int_bits: 16,
        long_bits: 32,
        long_long_bits: 64,
        pointer_bits: 16,
        size_type: IntName::UnsignedInt,
        wchar_type: IntName::Int,
        has_int128: false,
        double: FloatFormat::Binary32,
        long_double: FloatFormat::Binary32,
        max_align: 1,
        va_list: VaListShape { size: 2, align: 1, is_array: false },
        bit_fields: BitFieldRule::Contiguous,
    }
}

impl Machine for Avr {
    fn registers(&self) -> &'static RegisterFile {
        unreachable!()
    }
}
impl Architecture for Avr {
    fn description(&self) -> &'static Description {
        &DESCRIPTION
    }
    fn data_model(&self) -> DataModel {
        data_model()
    }
    fn extensions(&self) -> weir_graph::Extensions {
        extensions::EXTENSIONS
    }
    fn lower_abi(&self, backend: &Backend, function: &mut weir_graph::Function) -> Result<(), Diagnostic> {
        Err(Diagnostic {
            at: backend.globals[function.global].at,
            message: "weir cannot make code for this target".into(),
        })
    }
    fn select(&self, _: &Backend, _: &Blocks) -> Result<Function, Diagnostic> {
        unreachable!()
    }
    fn frame(&self, _: &Backend, _: &Needs) -> Frame {
        unreachable!()
    }
    fn finish(&self, _: &Backend, _: &mut Function) {
        unreachable!()
    }
    fn encode(&self, _: &Instruction, _: &mut Encoding) {
        unreachable!()
    }
    fn jump_size(&self, _: Target, _: Jump, _: i64) -> u32 {
        unreachable!()
    }
    fn encode_jump(&self, _: Jump, _: u32, _: u32, _: &mut Encoding) {
        unreachable!()
    }
    fn mnemonic(&self, _: &Instruction) -> String {
        unreachable!()
    }
    fn print(&self, _: &Instruction, _: &Names) -> String {
        unreachable!()
    }
    fn print_jump(&self, _: Jump, _: u32, _: &str) -> String {
        unreachable!()
    }
}
