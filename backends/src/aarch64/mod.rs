//! AArch64 with AAPCS64, on Linux: the baseline instruction set, Armv8.0.

mod abi;
mod encode;
mod finish;
mod frame;
mod instructions;
mod llvm;
mod pairs;
mod registers;
mod select;
mod sequences;
#[cfg(test)]
mod tests;
mod text;

use weir_graph::interpret::Abi;
use weir_graph::{
    BitFieldRule, Builtin, DataModel, Diagnostic, Extensions, FloatFormat, IntName, Jumps, Signature, VaListShape,
    VectorUnit,
};
use weir_scheduling::{Blocks, Legality, SoftFloats};

use crate::assembly::Names;
use crate::emit::{Encoding, Jump};
use crate::frame::{Frame, Needs, Unwind};
use crate::machine::{Function, Instruction, Machine, RegisterFile};
use crate::routes::Routes;
use crate::sequence::Speller;
use crate::target::{Architecture, Description, Features, System, Tuning};
use crate::{Backend, Target, risc};

static DESCRIPTION: Description = Description {
    name: "aarch64",
    triple: "aarch64-linux-gnu",
    aliases: &["arm64", "aarch64-linux", "aarch64-unknown-linux-gnu", "aarch64-none-linux-gnu"],
    macros: &[
        ("__aarch64__", "1"),
        ("__AARCH64EL__", "1"),
        ("__ARM_64BIT_STATE", "1"),
        ("__ARM_ARCH", "8"),
        ("__ARM_ARCH_ISA_A64", "1"),
        ("__ARM_ARCH_PROFILE", "65"),
        ("__ARM_PCS_AAPCS64", "1"),
        ("__ARM_FEATURE_CLZ", "1"),
        ("__ARM_FEATURE_UNALIGNED", "1"),
        ("__LP64__", "1"),
        ("_LP64", "1"),
        ("__linux__", "1"),
        ("__linux", "1"),
        ("__gnu_linux__", "1"),
        ("__unix__", "1"),
        ("linux", "1"),
        ("unix", "1"),
        ("__unix", "1"),
        ("__ELF__", "1"),
    ],
    include_folders: &["/usr/aarch64-linux-gnu/include", "/usr/include/aarch64-linux-gnu", "/usr/include"],
    costs: include_str!("out_of_order.toml"),
    legality: Legality { least_rotation: 32, soft_floats: SoftFloats::Quadruple, ..Legality::wide(64) },
    elf: object::Architecture::Aarch64,
    pointer_relocation: object::elf::R_AARCH64_ABS64,
    elf_abi: 0,
    code_pointer: None,
    code_alignment: 4,
    fast_code_alignment: 8,
    fetch_line_bytes: 0,
    large_data_alignment: 8,
    frame_pointer: 1 << registers::FRAME_POINTER.0,
    addresses_frame_by_pointer: false,
    taken_cost: None,
    short_jump_reach: None,
    table_section: ".data.rel.ro",
    system: Some(System {
        distance_relocation: object::elf::R_AARCH64_PREL32,
        return_address: 30,
        initial_rules: &[Unwind::Address(31, 0)],
        copies_objects: false,
    }),
};

/// The cores that run instructions in order. Any other that `-mtune` names does not.
const IN_ORDER: [&str; 9] = [
    "in-order",
    "cortex-a34",
    "cortex-a35",
    "cortex-a53",
    "cortex-a55",
    "cortex-a510",
    "cortex-a520",
    "cortex-r82",
    "thunderx",
];
const OUT_OF_ORDER: [&str; 10] =
    ["out-of-order", "generic", "native", "cortex-", "neoverse-", "ampere", "apple-", "thunderx2", "a64fx", "tsv110"];

#[derive(Clone, Copy)]
pub(crate) struct Aarch64;

impl Machine for Aarch64 {
    fn registers(&self) -> &'static RegisterFile {
        &registers::FILE
    }
}

impl Architecture for Aarch64 {
    fn description(&self) -> &'static Description {
        &DESCRIPTION
    }

    fn data_model(&self) -> DataModel {
        DataModel {
            name: DESCRIPTION.name.into(),
            char_is_signed: false,
            wchar_type: IntName::UnsignedInt,
            long_double: FloatFormat::Binary128,
            va_list: VaListShape { size: 32, align: 8, is_array: false },
            bit_fields: BitFieldRule::WithinUnitAllAlign,
            ..DataModel::lp64()
        }
    }

    fn obey(&self, features: &mut Features, flag: &str) -> Option<Result<(), String>> {
        let (key, value) = flag.split_once('=').unwrap_or((flag, ""));
        let core = value.split('+').next().unwrap_or_default();
        let refuse = |reason: &str| Some(Err(reason.to_owned()));
        match key {
            "-march" | "-mcpu" if value.contains("+nofp") => return refuse("weir needs the floating-point unit"),
            "-march" if ["armv8", "armv9", "native"].iter().any(|it| value.starts_with(it)) => {}
            "-march" => return refuse("expected armv8-a or a later one"),
            "-mtune" | "-mcpu" if IN_ORDER.contains(&core) => features.tuning = Some(Tuning::InOrder),
            "-mtune" | "-mcpu" if OUT_OF_ORDER.iter().any(|it| core.starts_with(it)) => {
                features.tuning = Some(Tuning::OutOfOrder);
            }
            "-mtune" | "-mcpu" => return refuse("unknown core; try in-order, out-of-order, cortex-a53 or neoverse-n1"),
            _ => return None,
        }
        Some(Ok(()))
    }

    fn costs(&self, features: Features) -> &'static str {
        if features.tuning == Some(Tuning::InOrder) { include_str!("in_order.toml") } else { DESCRIPTION.costs }
    }

    fn vector_unit(&self, _: Features) -> Option<VectorUnit> {
        Some(select::VECTOR_UNIT)
    }

    fn extensions(&self) -> Extensions {
        Extensions {
            assembly: true,
            memory_constraints: "Q",
            jumps: Some(Jumps { set: "mov %w@, #", jump: "b" }),
            lacks_global_registers: true,
            ties_registers: true,
            builtins: const { &[Builtin::clear_cache("__clear_cache")] },
            ..Extensions::default()
        }
    }

    fn speller(&self) -> Option<&'static dyn Speller> {
        Some(&Aarch64)
    }

    fn lower_va_args(&self, backend: &Backend, function: &mut weir_graph::Function) {
        risc::lower_va_args(Aarch64, backend, function);
    }

    fn llvm_dialect(&self, _: crate::Target) -> crate::llvm::Dialect {
        llvm::dialect()
    }

    fn llvm_calling(&self, backend: &Backend, signature: &Signature) -> crate::llvm::Calling {
        llvm::calling(backend, signature)
    }

    fn lane_rules(&self) -> weir_graph::LaneRules {
        weir_graph::LaneRules { passes_complex: true, passes_vectors: true, max_vector_align: Some(16) }
    }

    fn lower_abi(&self, backend: &Backend, function: &mut weir_graph::Function) -> Result<(), Diagnostic> {
        risc::lower(Aarch64, backend, function);
        Ok(())
    }

    fn routes(&self, backend: &Backend, signature: &Signature) -> Routes {
        abi::convention(backend, signature).routes(&registers::FILE)
    }

    fn abi<'a>(&self, backend: Backend<'a>) -> Box<dyn Abi + 'a> {
        Box::new(risc::interpreted::Calls { processor: Aarch64, backend, va_list: abi::VA_LIST })
    }

    fn select(&self, backend: &Backend, blocks: &Blocks) -> Result<Function, Diagnostic> {
        risc::select(Aarch64, backend, blocks)
    }

    fn frame(&self, _backend: &Backend, needs: &Needs) -> Frame {
        frame::plan(needs)
    }

    fn shares_tails(&self, _: bool) -> bool {
        true
    }

    fn finish(&self, backend: &Backend, function: &mut Function) {
        function.blocks.iter_mut().for_each(|block| finish::finish(&mut block.instructions, backend.options.optimize));
    }

    fn encode(&self, instruction: &Instruction, encoding: &mut Encoding) {
        encode::encode(instruction, encoding);
    }

    fn jump_size(&self, _target: Target, jump: Jump, distance: i64) -> u32 {
        encode::jump_size(jump, distance)
    }

    fn encode_jump(&self, jump: Jump, to: u32, size: u32, encoding: &mut Encoding) {
        encode::encode_jump(jump, i64::from(to) - encoding.bytes.len() as i64, size, &mut encoding.bytes);
    }

    fn pad(&self, count: usize, bytes: &mut Vec<u8>) {
        bytes.extend(encode::NOP.to_le_bytes().into_iter().cycle().take(count));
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
}
