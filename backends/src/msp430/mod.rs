//! The 16-bit MSP430, with TI's EABI as clang implements it.

mod abi;
mod assembly;
mod extensions;
mod finish;
mod frame;
mod instructions;
mod intrinsics;
mod llvm;
#[cfg(test)]
mod tests;

use weir_graph::interpret::Abi;
use weir_graph::{BitFieldRule, DataModel, Diagnostic, FloatFormat, IntName, Signature, VaListShape};
use weir_scheduling::{Blocks, Legality, Routine};

use self::instructions::Row;
use crate::assembly::Names;
use crate::emit::{Encoding, Jump};
use crate::frame::{Frame, Needs};
use crate::machine::{Function, Instruction, Machine, Register, RegisterFile, Symbol};
use crate::target::{Architecture, Description};
use crate::words::abi::Convention;
use crate::words::{self, Features, Helper, Input, Link, Narrow, Operation, Step, Walk, bridge};
use crate::{Backend, Routes, Target};

static DESCRIPTION: Description = Description {
    name: "msp430",
    triple: "msp430-none-elf",
    aliases: &["msp430-elf", "msp430-unknown-elf", "msp430-unknown-none-elf"],
    macros: &[("__MSP430__", "1"), ("MSP430", "1"), ("__ELF__", "1"), ("__STDC_NO_COMPLEX__", "1")],
    include_folders: &[],
    costs: include_str!("costs.toml"),
    legality: Legality::narrow(16),
    elf: object::Architecture::Msp430,
    elf_abi: object::elf::ELFOSABI_STANDALONE,
    pointer_relocation: object::elf::R_MSP430_16_BYTE,
    code_pointer: None,
    code_alignment: 2,
    fast_code_alignment: 2,
    fetch_line_bytes: 0,
    large_data_alignment: 1,
    frame_pointer: 1 << abi::FRAME_POINTER,
    addresses_frame_by_pointer: false,
    taken_cost: Some(0.0),
    short_jump_reach: None,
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
        fast8_bits: 8,
        has_int128: false,
        double: FloatFormat::Binary64,
        long_double: FloatFormat::Binary64,
        max_align: 2,
        va_list: VaListShape { size: 2, align: 2, is_array: false },
        bit_fields: BitFieldRule::WithinUnit,
    }
}

const FEATURES: Features = Features {
    word_bytes: 2,
    carry_is_borrow: false,
    has_memory_operands: true,
    has_bit_operations: false,
    adds_by_subtracting: false,
    has_multiply: false,
    pushes_arguments: false,
    has_program_space: false,
    reach: None,
    hidden_units: 1 << abi::SP,
    call_clobbers: abi::CALL_CLOBBERS,
    jump_register: None,
};

/// The row for a jump, or for its opposite. An unconditional one has none.
fn jump_row(jump: Jump, is_opposite: bool) -> Option<Row> {
    let (Jump::If(branch) | Jump::Unless(branch)) = jump else { return (!is_opposite).then_some(Row::Jmp) };
    let Operation::Branch(condition) = bridge::step_of(branch).operation else {
        panic!("only a branch has a condition")
    };
    Some(Row::jump_if(if matches!(jump, Jump::If(_)) == is_opposite { condition.negated() } else { condition }))
}

impl Machine for Msp430 {
    fn registers(&self) -> &'static RegisterFile {
        &abi::FILE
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

    fn dialect(&self) -> Option<&'static dyn words::assembly::Dialect> {
        Some(&assembly::Msp430Dialect)
    }

    fn lower_va_args(&self, backend: &Backend, function: &mut weir_graph::Function) {
        words::abi::lower_va_args(backend, self, function);
    }

    fn llvm_dialect(&self, _: crate::Target) -> crate::llvm::Dialect {
        llvm::dialect()
    }

    fn llvm_calling(&self, backend: &Backend, signature: &Signature) -> crate::llvm::Calling {
        llvm::calling(backend, signature)
    }

    fn lower_abi(&self, backend: &Backend, function: &mut weir_graph::Function) -> Result<(), Diagnostic> {
        words::abi::lower(backend, self, function);
        Ok(())
    }

    fn abi<'a>(&self, backend: Backend<'a>) -> Box<dyn Abi + 'a> {
        Box::new(words::interpreted::Calls(backend, &Msp430))
    }

    fn routes(&self, backend: &Backend, signature: &Signature) -> Routes {
        words::routes::routes(backend, self, signature)
    }

    fn select(&self, backend: &Backend, blocks: &Blocks) -> Result<Function, Diagnostic> {
        words::select::select(backend, self, blocks)
    }

    fn finish(&self, backend: &Backend, function: &mut Function) {
        finish::finish(backend, function);
    }

    fn encode(&self, instruction: &Instruction, encoding: &mut Encoding) {
        instructions::encode(bridge::step_of(instruction), encoding);
    }

    fn mnemonic(&self, instruction: &Instruction, names: &Names) -> String {
        bridge::mnemonic(instruction, names)
    }

    fn print(&self, instruction: &Instruction, names: &Names) -> String {
        instructions::print(bridge::step_of(instruction), &|symbol| names.symbol(symbol))
    }

    fn helper(&self, _target: Target, routine: Routine) -> Option<&'static Helper> {
        abi::HELPERS.iter().find(|helper| helper.routine == routine)
    }

    fn frame(&self, _backend: &Backend, needs: &Needs) -> Frame {
        frame::plan(needs)
    }

    /// A jump that does not reach becomes a `br`, with the opposite jump round it.
    fn jump_size(&self, _target: Target, jump: Jump, distance: i64) -> u32 {
        match jump {
            _ if (-512..512).contains(&(distance / 2 - 1)) => 2,
            Jump::Always => 4,
            Jump::If(_) | Jump::Unless(_) => 6,
        }
    }

    fn encode_jump(&self, jump: Jump, to: u32, size: u32, encoding: &mut Encoding) {
        let words =
            if size == 2 { (to.wrapping_sub(encoding.bytes.len() as u32) / 2).wrapping_sub(1) as u16 } else { 2 };
        let short = jump_row(jump, size > 2).map(|row| row.with(2, [Input::Constant(words)]));
        let long =
            (size > 2).then(|| Row::Br.with(2, [Input::Link(Link { offset: to as i32, ..Link::code(Symbol::Own) })]));
        short.iter().chain(&long).for_each(|step| instructions::encode(step, encoding));
    }

    fn print_jump(&self, jump: Jump, size: u32, label: &str) -> String {
        match (jump_row(jump, size > 2), size) {
            (Some(row), 2) => format!("{} {label}", row.name()),
            (Some(row), _) => format!("{} .+6\n\tbr #{label}", row.name()),
            (None, _) => format!("br #{label}"),
        }
    }
}

impl Narrow for Msp430 {
    fn features(&self, _target: Target) -> Features {
        FEATURES
    }

    fn convention(&self, backend: &Backend, signature: &Signature) -> Convention {
        abi::convention(backend, signature)
    }

    fn plain_registers(&self, arguments: &[u64], _result: u64) -> (Vec<Register>, Register) {
        (abi::plain_registers(arguments), Register(abi::FIRST_ARGUMENT))
    }

    fn can_fold(&self, step: &Step, _flags_are_read: bool) -> bool {
        finish::can_fold(step)
    }

    fn weigh(&self, step: &Step) -> u32 {
        let is_long = |input: &&Input| match **input {
            Input::Constant(bits) => instructions::generated(bits, step.size).is_none(),
            Input::Link(_) => true,
            Input::Register(_) | Input::Memory(_) => false,
        };
        let is_double = matches!(step.operation, Operation::ShiftRight | Operation::MoveIf(_));
        1 + u32::from(is_double) + step.inputs.iter().filter(is_long).count() as u32
    }

    fn can_walk(&self, _target: Target, step: &Step, input: usize, walk: Walk) -> bool {
        walk == Walk::UpAfter && input + 1 == step.inputs.len() && step.is_source(input)
    }
}
