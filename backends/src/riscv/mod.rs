//! RISC-V: `rv64gc` on Linux, and `rv32imac` on a bare machine. The C extension may be left out, and Zicond added.

mod abi;
mod compress;
mod encode;
mod finish;
mod frame;
mod instructions;
mod isa;
mod llvm;
mod registers;
mod select;
mod sequences;
#[cfg(test)]
mod tests;
mod text;

use object::elf;
use weir_graph::interpret::{Abi, VaList};
use weir_graph::{Builtin, DataModel, Diagnostic, Extensions, FloatFormat, IntName, Jumps, Signature, VaListShape};
use weir_scheduling::{Blocks, Legality, SoftFloats};

use crate::assembly::Names;
use crate::emit::{Encoding, Jump};
use crate::frame::{Frame, Needs, Unwind};
use crate::machine::{Function, Instruction, Machine, RegisterFile};
use crate::routes::Routes;
use crate::sequence::Speller;
use crate::target::{Architecture, Description, Features, System, Tuning};
use crate::{Backend, Target, risc};

macro_rules! macros {
    ($($own:expr),*) => {
        &[
            ("__riscv", "1"), ("__riscv_arch_test", "1"), ("__riscv_i", "2001000"), ("__riscv_m", "2000000"),
            ("__riscv_mul", "1"), ("__riscv_div", "1"), ("__riscv_muldiv", "1"), ("__ELF__", "1"), $($own),*
        ]
    };
}

/// A cost file is put together from the parts for the core, the selects and the width.
macro_rules! costs {
    ($core:literal, $selects:literal, $width:literal) => {
        concat!(
            include_str!(concat!("costs/", $core, ".toml")),
            include_str!(concat!("costs/", $width, ".toml")),
            include_str!(concat!("costs/", $selects, ".toml"))
        )
    };
    ($width:literal) => {
        [
            [costs!("in_order", "masks", $width), costs!("in_order", "zicond", $width)],
            [costs!("out_of_order", "masks", $width), costs!("out_of_order", "zicond", $width)],
        ]
    };
}

const COSTS: [[[&str; 2]; 2]; 2] = [costs!("rv32"), costs!("rv64")];

static RV64: Description = Description {
    name: "riscv64",
    triple: "riscv64-linux-gnu",
    aliases: &["rv64", "riscv64-linux", "riscv64-unknown-linux-gnu", "riscv64gc-unknown-linux-gnu"],
    macros: macros![
        ("__riscv_xlen", "64"),
        ("__riscv_flen", "64"),
        ("__riscv_f", "2002000"),
        ("__riscv_d", "2002000"),
        ("__riscv_fdiv", "1"),
        ("__riscv_fsqrt", "1"),
        ("__riscv_float_abi_double", "1"),
        ("__riscv_cmodel_medany", "1"),
        ("__LP64__", "1"),
        ("_LP64", "1"),
        ("__linux__", "1"),
        ("__linux", "1"),
        ("__gnu_linux__", "1"),
        ("__unix__", "1"),
        ("linux", "1"),
        ("unix", "1"),
        ("__unix", "1")
    ],
    include_folders: &["/usr/riscv64-linux-gnu/include", "/usr/include/riscv64-linux-gnu", "/usr/include"],
    costs: COSTS[1][0][0],
    legality: Legality {
        least_rotation: u8::MAX,
        has_bit_operations: false,
        soft_floats: SoftFloats::QuadrupleAsBits,
        ..Legality::wide(64)
    },
    elf: object::Architecture::Riscv64,
    pointer_relocation: elf::R_RISCV_64,
    elf_abi: 0,
    code_pointer: None,
    code_alignment: 2,
    fast_code_alignment: 2,
    fetch_line_bytes: 0,
    large_data_alignment: 8,
    frame_pointer: 1 << registers::S0.0,
    addresses_frame_by_pointer: false,
    taken_cost: None,
    short_jump_reach: None,
    table_section: ".data.rel.ro",
    system: Some(System {
        distance_relocation: elf::R_RISCV_32_PCREL,
        return_address: 1,
        initial_rules: &[Unwind::Address(2, 0)],
        copies_objects: false,
    }),
};

static RV32: Description = Description {
    name: "riscv32",
    triple: "riscv32-unknown-elf",
    aliases: &["rv32", "riscv32-elf", "riscv32-none-elf", "riscv32-unknown-none-elf", "riscv32imac-unknown-none-elf"],
    macros: macros![("__riscv_xlen", "32"), ("__riscv_float_abi_soft", "1"), ("__riscv_cmodel_medlow", "1")],
    include_folders: &["/usr/lib/picolibc/riscv64-unknown-elf/include"],
    costs: COSTS[0][0][0],
    legality: Legality { word_bits: 32, pointer_bits: 32, soft_floats: SoftFloats::AllAsBits, ..RV64.legality },
    elf: object::Architecture::Riscv32,
    pointer_relocation: elf::R_RISCV_32,
    large_data_alignment: 4,
    short_jump_reach: None,
    table_section: ".rodata",
    system: None,
    ..RV64
};

#[derive(Clone, Copy)]
pub(crate) struct RiscV {
    /// In bytes.
    word: u8,
    /// Those of the default processor, except in what [`RiscV::of`] gives.
    features: Features,
}

impl RiscV {
    pub(crate) const RV64: RiscV = RiscV { word: 8, features: Features::DEFAULT };
    pub(crate) const RV32: RiscV = RiscV { word: 4, features: Features::DEFAULT };

    fn of(self, target: Target) -> RiscV {
        RiscV { features: target.features, ..self }
    }

    fn is_wide(self) -> bool {
        self.word == 8
    }
}

impl Machine for RiscV {
    fn registers(&self) -> &'static RegisterFile {
        if self.is_wide() { &registers::FILE_64 } else { &registers::FILE_32 }
    }
}

impl Architecture for RiscV {
    fn description(&self) -> &'static Description {
        if self.is_wide() { &RV64 } else { &RV32 }
    }

    fn data_model(&self) -> DataModel {
        DataModel {
            name: self.description().name.into(),
            char_is_signed: false,
            long_bits: 8 * self.word,
            pointer_bits: 8 * self.word,
            size_type: if self.is_wide() { IntName::UnsignedLong } else { IntName::UnsignedInt },
            fast8_bits: if self.is_wide() { 8 } else { 32 },
            has_int128: self.is_wide(),
            long_double: FloatFormat::Binary128,
            va_list: VaListShape { size: self.word.into(), align: self.word.into(), is_array: false },
            ..DataModel::lp64()
        }
    }

    fn obey(&self, features: &mut Features, flag: &str) -> Option<Result<(), String>> {
        RiscV::obey(*self, features, flag)
    }

    fn feature_macros(&self, target: Target) -> Vec<(&'static str, &'static str)> {
        self.of(target).feature_macros()
    }

    fn tool_flags(&self, target: Target) -> Vec<String> {
        self.of(target).tool_flags()
    }

    fn costs(&self, features: Features) -> &'static str {
        COSTS[usize::from(self.is_wide())][usize::from(features.tuning == Some(Tuning::OutOfOrder))]
            [usize::from(features.has_zicond)]
    }

    fn legality(&self, target: Target) -> Legality {
        Legality { has_unaligned_access: self.of(target).takes_unaligned(), ..self.description().legality }
    }

    fn extensions(&self) -> Extensions {
        Extensions {
            assembly: true,
            memory_constraints: "A",
            jumps: Some(Jumps { set: "li %@, #", jump: "j" }),
            lacks_global_registers: true,
            ties_registers: true,
            builtins: if self.word == 8 { const { &[Builtin::clear_cache("__riscv_flush_icache")] } } else { &[] },
            ..Extensions::default()
        }
    }

    fn speller(&self) -> Option<&'static dyn Speller> {
        Some(if self.is_wide() { &RiscV::RV64 } else { &RiscV::RV32 })
    }

    fn lower_va_args(&self, backend: &Backend, function: &mut weir_graph::Function) {
        risc::lower_va_args(*self, backend, function);
    }

    fn llvm_dialect(&self, target: Target) -> crate::llvm::Dialect {
        llvm::dialect(self.of(target))
    }

    fn llvm_calling(&self, backend: &Backend, signature: &Signature) -> crate::llvm::Calling {
        llvm::calling(*self, backend, signature)
    }

    fn debug_frame_basis(&self) -> Option<(u16, &'static [Unwind])> {
        RV64.system.as_ref().filter(|_| !self.is_wide()).map(|it| (it.return_address, it.initial_rules))
    }

    fn lane_rules(&self) -> weir_graph::LaneRules {
        weir_graph::LaneRules { passes_complex: true, passes_vectors: self.is_wide(), max_vector_align: None }
    }

    fn lower_abi(&self, backend: &Backend, function: &mut weir_graph::Function) -> Result<(), Diagnostic> {
        risc::lower(*self, backend, function);
        Ok(())
    }

    fn routes(&self, backend: &Backend, signature: &Signature) -> Routes {
        abi::convention(*self, backend, signature).routes(self.registers())
    }

    fn abi<'a>(&self, backend: Backend<'a>) -> Box<dyn Abi + 'a> {
        let va_list = VaList { max_align: 2 * u64::from(self.word), ..VaList::pointer(self.word.into()) };
        Box::new(risc::interpreted::Calls { processor: *self, backend, va_list })
    }

    fn select(&self, backend: &Backend, blocks: &Blocks) -> Result<Function, Diagnostic> {
        risc::select(self.of(backend.target), backend, blocks)
    }

    fn frame(&self, _backend: &Backend, needs: &Needs) -> Frame {
        frame::plan(*self, needs)
    }

    fn shares_tails(&self, _: bool) -> bool {
        true
    }

    fn finish(&self, backend: &Backend, function: &mut Function) {
        function.blocks.iter_mut().for_each(|block| finish::finish(self.of(backend.target), &mut block.instructions));
    }

    fn encode(&self, instruction: &Instruction, encoding: &mut Encoding) {
        encode::encode(instruction, encoding);
    }

    fn jump_size(&self, target: Target, jump: Jump, distance: i64) -> u32 {
        encode::jump_size(jump, distance, !target.features.is_uncompressed)
    }

    fn encode_jump(&self, jump: Jump, to: u32, size: u32, encoding: &mut Encoding) {
        encode::encode_jump(jump, to, size, encoding);
    }

    fn pad(&self, count: usize, bytes: &mut Vec<u8>) {
        bytes.extend(&encode::SHORT_NOP.to_le_bytes()[..count % 4]);
        bytes.extend(encode::NOP.to_le_bytes().repeat(count / 4));
    }

    fn mnemonic(&self, instruction: &Instruction, _: &Names) -> String {
        text::mnemonic(instruction)
    }

    fn print(&self, instruction: &Instruction, names: &Names) -> String {
        text::print(instruction, &|symbol| names.symbol(symbol))
    }

    fn print_jump(&self, jump: Jump, size: u32, label: &str) -> String {
        text::print_jump(jump, size, label)
    }

    fn preamble(&self, target: Target) -> String {
        let options =
            [(target.features.is_uncompressed, "\t.option norvc\n"), (target.features.has_zicond, text::ZICOND_MACROS)];
        options.iter().filter(|it| it.0).map(|it| it.1).collect()
    }

    fn elf_flags(&self, target: Target) -> u32 {
        let floats = if self.is_wide() { elf::EF_RISCV_FLOAT_ABI_DOUBLE } else { elf::EF_RISCV_FLOAT_ABI_SOFT };
        floats | if target.features.is_uncompressed { 0 } else { elf::EF_RISCV_RVC }
    }

    fn has_shrinking_code(&self) -> bool {
        true
    }
}
