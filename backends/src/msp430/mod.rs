//! The 16-bit MSP430, with TI's EABI as clang implements it.

mod extensions;

use weir_graph::{BitFieldRule, DataModel, Diagnostic, FloatFormat, IntName, VaListShape};
use weir_scheduling::{Blocks, Legality};

use crate::assembly::Names;
use crate::emit::{Encoding, Jump};
use crate::frame::{Frame, Needs};
use crate::machine::{Function, Instruction, Machine, RegisterFile};
use crate::target::{Architecture, Description};
use crate::{Backend, Target};

static DESCRIPTION: Description = Description {
    name: "msp430",
    triple: "msp430-none-elf",
    aliases: &["msp430-elf", "msp430-unknown-elf", "msp430-unknown-none-elf"],
    macros: &[("__MSP430__", "1"), ("MSP430", "1"), ("__ELF__", "1")],
    include_folders: &[],
    costs: include_str!("costs.toml"),
    legality: Legality { word_bits: 16, pointer_bits: 16, has_population_count: false, is_narrow: true },
    elf: object::Architecture::Msp430,
    elf_abi: object::elf::ELFOSABI_STANDALONE,
    pointer_relocation: object::elf::R_MSP430_16_BYTE,
    code_pointer: None,
    code_alignment: 2,
    fast_code_alignment: 2,
    large_data_alignment: 1,
    table_section: ".rodata",
    system: None,
};

pub(crate) struct Msp430;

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
        double: FloatFormat::Binary64,
        long_double: FloatFormat::Binary64,
        max_align: 2,
        va_list: VaListShape { size: 2, align: 2, is_array: false },
        bit_fields: BitFieldRule::WithinUnit,
    }
}

impl Machine for Msp430 {
    fn registers(&self) -> &'static RegisterFile {
        unreachable!()
    }
}
impl Architecture for Msp430 {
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
