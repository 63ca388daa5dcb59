//! The classic 8-bit AVR parts, with avr-gcc's ABI.

mod abi;
mod assembly;
mod constants;
mod core;
mod extensions;
mod finish;
mod frame;
mod instructions;
mod interrupts;
mod intrinsics;
mod jumps;
mod llvm;
mod parts;
mod pointers;
#[cfg(test)]
mod tests;

pub use self::core::Core;
pub use parts::{AvrMemory, AvrPart};

use weir_graph::interpret::Abi;
use weir_graph::{BitFieldRule, DataModel, Diagnostic, FloatFormat, GlobalId, IntName, Signature, VaListShape};
use weir_scheduling::{Blocks, Legality, Routine};

use self::abi::choices;
use self::instructions::Row;
use self::jumps::Aim;
use crate::assembly::Names;
use crate::emit::{Encoding, Jump};
use crate::frame::{Frame, Needs};
use crate::machine::{Function, Instruction, Machine, Register, RegisterFile, Symbol, Want};
use crate::target::{Architecture, Description};
use crate::words::abi::Convention;
use crate::words::{self, Access, Cell, Features, Helper, Input, Link, Narrow, Operation, Step, Walk, bridge};
use crate::{Backend, Routes, Target};

static DESCRIPTION: Description = Description {
    name: "avr",
    triple: "avr",
    aliases: &["avr-none", "avr-unknown-none", "avr-unknown-unknown", "avr-none-elf", "avr-elf"],
    macros: &[
        ("__AVR__", "1"),
        ("__AVR", "1"),
        ("__WITH_AVRLIBC__", "1"),
        ("__ELF__", "1"),
        ("__STDC_NO_COMPLEX__", "1"),
    ],
    include_folders: &["/usr/lib/avr/include"],
    costs: include_str!("costs.toml"),
    legality: Legality::narrow(8),
    elf: object::Architecture::Avr,
    elf_abi: 0,
    pointer_relocation: object::elf::R_AVR_16,
    code_pointer: Some((object::elf::R_AVR_16_PM, "gs")),
    code_alignment: 2,
    fast_code_alignment: 2,
    fetch_line_bytes: 0,
    large_data_alignment: 1,
    frame_pointer: 3 << abi::Y,
    addresses_frame_by_pointer: true,
    // Less than the cycle that it is, since a branch to a block that lies out of line often does not reach.
    taken_cost: Some(0.2),
    short_jump_reach: None,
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
        fast8_bits: 8,
        has_int128: false,
        double: FloatFormat::Binary32,
        long_double: FloatFormat::Binary32,
        max_align: 1,
        va_list: VaListShape { size: 2, align: 1, is_array: false },
        bit_fields: BitFieldRule::Contiguous,
    }
}

fn features(core: Core) -> Features {
    Features {
        word_bytes: 1,
        carry_is_borrow: true,
        has_memory_operands: false,
        has_bit_operations: true,
        adds_by_subtracting: true,
        has_multiply: core.has_multiply(),
        pushes_arguments: true,
        has_program_space: true,
        reach: Some(pointers::REACH),
        hidden_units: 1 << abi::SCRATCH,
        call_clobbers: abi::CALL_CLOBBERS,
        jump_register: Some(Register(abi::Z)),
    }
}

/// For a step that sets or clears one bit of a low port: its row, with the port and the bit.
fn single_bit(step: &Step) -> Option<(Row, (u16, u8))> {
    let (row, bits) = match (step.operation, step.inputs.get(1)?) {
        (Operation::Or, &Input::Constant(bits)) => (Row::Sbi, bits as u8),
        (Operation::And, &Input::Constant(bits)) => (Row::Cbi, !bits as u8),
        _ => return None,
    };
    let port = instructions::port(step.written_memory()?, 32)?;
    bits.is_power_of_two().then(|| (row, (port, bits.ilog2() as u8)))
}

impl Machine for Avr {
    fn registers(&self) -> &'static RegisterFile {
        &abi::FILE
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

    fn dialect(&self) -> Option<&'static dyn words::assembly::Dialect> {
        Some(&assembly::AvrDialect)
    }

    fn flash_section(&self) -> Option<&'static str> {
        Some(".progmem.data")
    }

    fn lower_va_args(&self, backend: &Backend, function: &mut weir_graph::Function) {
        words::abi::lower_va_args(backend, self, function);
    }

    fn llvm_dialect(&self, target: Target) -> crate::llvm::Dialect {
        llvm::dialect(target.core())
    }

    fn llvm_calling(&self, backend: &Backend, signature: &Signature) -> crate::llvm::Calling {
        llvm::calling(backend, signature)
    }

    fn lower_abi(&self, backend: &Backend, function: &mut weir_graph::Function) -> Result<(), Diagnostic> {
        words::abi::lower(backend, self, function);
        Ok(())
    }

    fn abi<'a>(&self, backend: Backend<'a>) -> Box<dyn Abi + 'a> {
        Box::new(words::interpreted::Calls(backend, &Avr))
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

    fn helper(&self, target: Target, routine: Routine) -> Option<&'static Helper> {
        abi::helper(target.core(), routine)
    }

    fn frame(&self, backend: &Backend, needs: &Needs) -> Frame {
        frame::plan(backend.target.core(), backend.options.small, needs)
    }

    fn shorten_calls(&self, backend: &Backend, function: &mut Function) -> Option<(Vec<GlobalId>, u64)> {
        Some((jumps::shorten_calls(backend, function), jumps::NEAR_REACH)).filter(|it| !it.0.is_empty())
    }

    fn jump_size(&self, target: Target, jump: Jump, distance: i64) -> u32 {
        jumps::size(target.core(), jump, distance)
    }

    fn encode_jump(&self, jump: Jump, to: u32, size: u32, encoding: &mut Encoding) {
        let start = encoding.bytes.len() as u32;
        for (mut step, aim) in jumps::parts(jump, size) {
            let offset = aim.map(|aim| if let Aim::Ahead(bytes) = aim { start + bytes } else { to });
            step.inputs
                .extend(offset.map(|offset| Input::Link(Link { offset: offset as i32, ..Link::code(Symbol::Own) })));
            instructions::encode(&step, encoding);
        }
    }

    fn print_jump(&self, jump: Jump, size: u32, label: &str) -> String {
        let line = |(index, (step, aim)): (u32, (Step, Option<Aim>))| {
            let text = instructions::print(&step, &|_| String::new());
            match aim {
                Some(Aim::Target) => format!("{text} {label}"),
                Some(Aim::Ahead(bytes)) => format!("{text} .+{}", bytes - 2 * index - 2),
                None => text,
            }
        };
        (0..).zip(jumps::parts(jump, size)).map(line).collect::<Vec<_>>().join("\n\t")
    }

    fn elf_flags(&self, target: Target) -> u32 {
        u32::from(target.core().family) | object::elf::EF_AVR_LINKRELAX_PREPARED
    }

    fn section_name<'a>(&self, name: &'a str) -> Result<&'a str, &'static str> {
        match name {
            ".init_array" => Ok(".ctors"),
            ".fini_array" => Ok(".dtors"),
            _ if name.starts_with(".init_array.") || name.starts_with(".fini_array.") => {
                Err("AVR's linker cannot order constructors and destructors by priority")
            }
            _ => Ok(name),
        }
    }

    fn start_up_symbol(&self, section: &str) -> Option<&'static str> {
        const SYMBOLS: [(&str, &str); 5] = [
            (".data", "__do_copy_data"),
            (".rodata", "__do_copy_data"),
            (".bss", "__do_clear_bss"),
            (".ctors", "__do_global_ctors"),
            (".dtors", "__do_global_dtors"),
        ];
        SYMBOLS.iter().find(|it| section.starts_with(it.0)).map(|it| it.1)
    }
}

impl Narrow for Avr {
    fn features(&self, target: Target) -> Features {
        features(target.core())
    }

    fn convention(&self, backend: &Backend, signature: &Signature) -> Convention {
        abi::convention(backend, signature)
    }

    fn plain_registers(&self, arguments: &[u64], result: u64) -> (Vec<Register>, Register) {
        (abi::plain_registers(arguments), Register(abi::result_register(result)))
    }

    fn can_fold(&self, step: &Step, flags_are_read: bool) -> bool {
        match (step.operation, step.inputs[0].access()) {
            (Operation::Branch(_), Some(access)) => instructions::port(access, 32).is_some(),
            _ => single_bit(step).is_some() && !flags_are_read,
        }
    }

    fn constrain(&self, step: &mut Step, previous: Option<&Step>, next: Option<&Step>) {
        use Operation::*;
        // Whether two steps would be one `adiw` or `sbiw` in the right pair.
        let is_short = |low: &Step, high: &Step| match (&low.inputs[..], &high.inputs[..]) {
            ([_, Input::Constant(0..64)], [_, Input::Constant(0)])
            | ([_, Input::Constant(193..)], [_, Input::Constant(0xff)]) => {
                (low.operation, high.operation) == (Subtract, SubtractCarry)
            }
            _ => false,
        };
        let is_half = previous.is_some_and(|low| is_short(low, step)) || next.is_some_and(|high| is_short(step, high));
        let takes_constant = matches!(step.inputs.last(), Some(Input::Constant(1..) | Input::Link(_)));
        if (takes_constant || is_half)
            && matches!(step.operation, Move | MoveIf(_) | Subtract | SubtractCarry | And | Or | Compare)
        {
            let first =
                step.inputs.first_mut().and_then(|it| if let Input::Register(cell) = it { Some(cell) } else { None });
            step.results
                .iter_mut()
                .chain(first)
                .for_each(|cell| cell.want = Want::Likes(if is_half { choices::WORD } else { choices::UPPER }));
        }
        if step.operation == (Multiply { signed: true }) {
            for (cell, number) in step.uses_mut().zip([24, 22]) {
                *cell = Cell { want: Want::Leads(choices::UPPER), ..Cell::fixed(cell.value, number) };
            }
        }
        for input in &mut step.inputs {
            let Input::Memory(access) = input else { continue };
            let walks_on = |other: &Access| other.pointer == access.pointer && other.offset + 1 == access.offset;
            let is_next = previous.and_then(|step| step.accesses().next()).is_some_and(walks_on);
            let choice =
                if access.offset == 0 || access.offset == 1 && is_next { choices::POINTER } else { choices::BASE };
            for (cell, (number, want)) in access.pointer.iter_mut().zip((abi::Z..).zip([Want::Leads, Want::Follows])) {
                let want = want(if access.in_flash { choices::FLASH } else { choice });
                *cell = Cell { want, ..Cell::fixed(cell.value, number) };
            }
        }
    }

    fn weigh(&self, step: &Step) -> u32 {
        match step.operation {
            Operation::CopyBit { .. } => 3 - u32::from(step.overwrites_input()),
            Operation::MoveIf(_) | Operation::MultiplyAdd => 2,
            Operation::Multiply { .. } => 3,
            _ => 1 + u32::from(constants::lacks_form(step)),
        }
    }

    fn can_walk(&self, target: Target, step: &Step, input: usize, walk: Walk) -> bool {
        let in_flash = step.inputs[input].access().is_some_and(|access| access.in_flash);
        !in_flash || walk == Walk::UpAfter && target.core().is_enhanced()
    }
}
