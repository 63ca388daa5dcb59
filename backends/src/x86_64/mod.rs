//! x86-64 with the System V ABI, on Linux: the baseline instruction set, and what `-march` adds up to AVX2.

mod abi;
mod avx;
mod classify;
mod encode;
mod finish;
mod frame;
mod instructions;
mod interpreted;
mod llvm;
mod registers;
mod routes;
mod select;
mod sequences;
mod sets;
#[cfg(test)]
mod tests;
mod text;

use weir_graph::interpret::Abi;
use weir_graph::{Builtin, BuiltinMeaning, DataModel, Diagnostic, Extensions, Jumps, Signature, VectorUnit};
use weir_scheduling::{Blocks, Legality};

use self::instructions::Opcode;
use self::sets::Set;
pub(crate) use self::sets::Sets;
use crate::assembly::Names;
use crate::emit::{Encoding, Jump};
use crate::frame::{Frame, Needs, Unwind};
use crate::machine::{Function, Instruction, Kind, Machine, RegisterFile};
use crate::sequence::Speller;
use crate::target::{Architecture, Description, Features, System};
use crate::{Backend, Routes, Target};

static DESCRIPTION: Description = Description {
    name: "x86_64",
    triple: "x86_64-linux-gnu",
    aliases: &["x86-64", "amd64", "x86_64-linux", "x86_64-unknown-linux-gnu", "x86_64-pc-linux-gnu"],
    macros: &[
        ("__x86_64__", "1"),
        ("__x86_64", "1"),
        ("__amd64__", "1"),
        ("__amd64", "1"),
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
    include_folders: &["/usr/local/include", "/usr/include/x86_64-linux-gnu", "/usr/include"],
    costs: include_str!("costs.toml"),
    legality: Legality::wide(64),
    elf: object::Architecture::X86_64,
    pointer_relocation: object::elf::R_X86_64_64,
    elf_abi: 0,
    code_pointer: None,
    code_alignment: 1,
    fast_code_alignment: 16,
    fetch_line_bytes: 64,
    large_data_alignment: 16,
    frame_pointer: registers::unit(registers::RBP),
    addresses_frame_by_pointer: false,
    taken_cost: None,
    short_jump_reach: Some(132),
    table_section: ".data.rel.ro",
    system: Some(System {
        distance_relocation: object::elf::R_X86_64_PC32,
        return_address: 16,
        initial_rules: &[Unwind::Address(7, 8), Unwind::Saved(16, -8)],
        copies_objects: true,
    }),
};

pub(crate) struct X86_64;

impl Machine for X86_64 {
    fn registers(&self) -> &'static RegisterFile {
        &registers::FILE
    }

    fn commute(&self, instruction: &mut Instruction) {
        instruction.operands.swap(1, 2);
        if Opcode::of(instruction) == Opcode::Cmov {
            instruction.condition ^= 1;
        }
    }
}

impl Architecture for X86_64 {
    fn description(&self) -> &'static Description {
        &DESCRIPTION
    }

    fn data_model(&self) -> DataModel {
        DataModel { name: DESCRIPTION.name.into(), ..DataModel::lp64() }
    }

    fn obey(&self, features: &mut Features, flag: &str) -> Option<Result<(), String>> {
        features.x86.obey(flag)
    }

    fn legality(&self, target: Target) -> Legality {
        Legality { has_population_count: target.features.x86.has(Set::Popcnt), ..DESCRIPTION.legality }
    }

    fn vector_unit(&self, features: Features) -> Option<VectorUnit> {
        Some(select::vector_unit(features.x86))
    }

    fn extensions(&self) -> Extensions {
        Extensions {
            assembly: true,
            jumps: Some(Jumps { set: "movl $#, %k@", jump: "jmp" }),
            lacks_global_registers: true,
            ties_registers: true,
            builtins: const {
                &[
                    Builtin::new(&["__builtin_ia32_pause"], &[], None, BuiltinMeaning::Text("pause")),
                    Builtin::clear_cache("__clear_cache"),
                ]
            },
            ..Extensions::default()
        }
    }

    fn speller(&self) -> Option<&'static dyn Speller> {
        Some(&X86_64)
    }

    fn lower_va_args(&self, backend: &Backend, function: &mut weir_graph::Function) {
        abi::lower_va_args(backend, function);
    }

    fn llvm_dialect(&self, _: crate::Target) -> crate::llvm::Dialect {
        llvm::dialect()
    }

    fn llvm_calling(&self, backend: &Backend, signature: &Signature) -> crate::llvm::Calling {
        llvm::calling(backend, signature)
    }

    fn lane_rules(&self) -> weir_graph::LaneRules {
        weir_graph::LaneRules { passes_complex: true, passes_vectors: true, max_vector_align: None }
    }

    fn lower_abi(&self, backend: &Backend, function: &mut weir_graph::Function) -> Result<(), Diagnostic> {
        abi::check_arguments(backend, function).map(|()| abi::lower(backend, function))
    }

    fn abi<'a>(&self, backend: Backend<'a>) -> Box<dyn Abi + 'a> {
        Box::new(interpreted::Calls(backend))
    }

    fn routes(&self, backend: &Backend, signature: &Signature) -> Routes {
        routes::routes(backend, signature)
    }

    fn select(&self, backend: &Backend, blocks: &Blocks) -> Result<Function, Diagnostic> {
        select::select(backend, blocks)
    }

    fn size_copies(&self, function: &mut Function) {
        finish::size_copies(function);
    }

    fn frame(&self, _backend: &Backend, needs: &Needs) -> Frame {
        frame::plan(needs)
    }

    fn shares_tails(&self, is_small: bool) -> bool {
        is_small
    }

    fn finish(&self, backend: &Backend, function: &mut Function) {
        finish::finish(function);
        if backend.target.features.x86.has(Set::Avx2) {
            avx::finish(function);
        }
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
        encode::pad(count, bytes);
    }

    fn mnemonic(&self, instruction: &Instruction, _: &Names) -> String {
        // A listing leaves out an immediate of zero, since most instructions have none.
        let loads_zero = instruction.kind == Kind::Plain
            && Opcode::of(instruction) == Opcode::MovImm32
            && instruction.immediate == 0;
        text::mnemonic(instruction) + if loads_zero { " 0" } else { "" }
    }

    fn print(&self, instruction: &Instruction, names: &Names) -> String {
        text::print(instruction, &|symbol| names.symbol(symbol))
    }

    fn print_jump(&self, jump: Jump, _size: u32, label: &str) -> String {
        text::print_jump(jump, label)
    }
}
