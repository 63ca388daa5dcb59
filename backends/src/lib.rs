//! The back ends of the weir compiler: from blocks to object files.
//!
//! A [`Target`] describes a machine. A [`Backend`] holds one together with a bound module's symbols and types, and
//! compiles that module's functions, in any order and on any thread.

mod aarch64;
mod allocate;
mod assembly;
mod avr;
mod carries;
mod debug;
mod elf;
mod emit;
mod frame;
mod layout;
mod life;
mod llvm;
mod machine;
mod msp430;
mod near;
#[cfg(test)]
mod oracle;
mod pieces;
mod relays;
mod risc;
mod riscv;
mod routes;
mod sections;
mod select;
mod sequence;
mod switch;
mod tails;
mod target;
mod words;
mod x86_64;

use allocate::Tactic;
use index_vec::IndexVec;
use weir_graph::interpret::Abi;
use weir_graph::{Diagnostic, Function, Global, GlobalId, Layout, Module, ReservedRegister, Types};
use weir_scheduling::Blocks;

pub use avr::{AvrMemory, AvrPart, Core};
pub use debug::Debugging;
pub use emit::Code;
pub use llvm::{LlvmFunction, LlvmWriter};
pub use machine::{ListedBlock, ListedLine};
pub use routes::{Carrier, Leg, Route, Routes};
pub use sequence::StackProtection;
pub use target::Target;

/// How to compile.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Allows tail calls, shrink-wrapping, the copying of small blocks and a new order of the blocks.
    pub optimize: bool,
    /// Prefers fewer bytes to fewer cycles.
    pub small: bool,
    /// Fit for a shared library, and not only for a position-independent executable.
    pub pic: bool,
    /// Checks each register allocation.
    pub verify: bool,
    pub frame_pointer: bool,
    pub omissions: Omissions,
    /// Only for a target with an operating system.
    pub stack_protection: StackProtection,
    pub function_sections: bool,
    pub data_sections: bool,
    /// Keeps the text that [`Backend::assembly`] needs.
    pub assembly: bool,
    /// Fills [`Code::selected`] and [`Code::allocated`], and keeps what [`Backend::listings`] needs.
    pub listings: bool,
    /// Keeps what [`Backend::debugging`] needs.
    pub debug: bool,
}

/// What the code is to do without.
#[derive(Clone, Copy, Debug, Default)]
pub struct Omissions {
    /// Those that the source does not demand.
    pub tail_calls: bool,
    pub jump_tables: bool,
    /// Locals below the stack pointer.
    pub red_zone: bool,
    /// Unless a debugger needs them.
    pub unwind_tables: bool,
}

/// A target, with what it needs to know of one bound module.
#[derive(Clone, Copy)]
pub struct Backend<'a> {
    pub target: Target,
    pub types: &'a Types,
    pub globals: &'a IndexVec<GlobalId, Global>,
    pub file_assembly: &'a [String],
    pub reserved_registers: &'a [ReservedRegister],
    pub layout: &'a Layout,
    pub options: Options,
    /// If present, the object file has DWARF. The functions must have been compiled with [`Options::debug`].
    pub debugging: Option<Debugging<'a>>,
    description: Option<&'a weir_graph::debug::Description>,
}

impl<'a> Backend<'a> {
    pub fn new(target: Target, module: &'a Module, layout: &'a Layout, options: Options) -> Backend<'a> {
        let Module { types, globals, file_assembly, reserved_registers, .. } = module;
        Backend {
            target,
            types,
            globals,
            file_assembly,
            reserved_registers,
            layout,
            options,
            debugging: None,
            description: module.description.as_ref(),
        }
    }

    /// What the calls that [`lower_abi`](Self::lower_abi) makes mean to the interpreter.
    pub fn abi(self) -> Box<dyn Abi + 'a> {
        self.target.architecture().abi(self)
    }

    /// Rewrites a function's parameters, results, calls and `va_arg`s into the scalar pieces that the ABI passes.
    pub fn lower_abi(&self, function: &mut Function) -> Result<(), Diagnostic> {
        self.refuse_unsupported(function)?;
        self.target.architecture().lower_abi(self, function)
    }

    /// Compiles one function, which has been through [`lower_abi`](Self::lower_abi) and `legalize`.
    pub fn compile(&self, blocks: &Blocks) -> Result<Code, Diagnostic> {
        let (architecture, options, global) = (self.target.architecture(), self.options, blocks.function.global);
        let listing = |function: &machine::Function| match options.listings {
            true => machine::list(function, &blocks.function, architecture, &assembly::Names::new(self, global)),
            false => Vec::new(),
        };
        let mut function = architecture.select(self, blocks)?;
        machine::normalize(&mut function);
        let selected = listing(&function);
        let tactics = Tactic::for_function(&function, architecture.registers());
        let versions = std::iter::repeat_n(function, tactics.len()).zip(tactics);
        let codes = versions.map(|(mut function, &tactic)| {
            self.allocate(&mut function, tactic);
            let allocated = listing(&function);
            Ok(Code { allocated, ..self.lay_out(blocks, function)? })
        });
        let codes: Vec<Code> = codes.collect::<Result<_, Diagnostic>>()?;
        let code = codes.into_iter().min_by_key(|it| it.encoding.bytes.len()).expect("there is a tactic");
        Ok(Code { selected, ..code })
    }

    /// The stages that follow allocation.
    fn lay_out(&self, blocks: &Blocks, mut function: machine::Function) -> Result<Code, Diagnostic> {
        let (architecture, options, global) = (self.target.architecture(), self.options, blocks.function.global);
        architecture.size_copies(&mut function);
        if options.optimize && !options.small {
            layout::copy_returns(&mut function, architecture.registers());
        }
        let frame =
            frame::build(self, &mut function).map_err(|message| Diagnostic { at: self.globals[global].at, message })?;
        architecture.finish(self, &mut function);
        let mut order = layout::arrange(&mut function, options, self.target.description());
        if let Some(reach) = self.target.description().short_jump_reach.filter(|_| options.small) {
            let survey = emit::survey_jumps(self, global, &function, &frame, &order, reach);
            relays::add_relays(&mut function, &mut order, survey);
        }
        let code = emit::emit(self, &blocks.function, &function, &frame, &order);
        let shortened = (options.optimize && self.is_in_shared_section(global))
            .then(|| architecture.shorten_calls(self, &mut function));
        let near = shortened.flatten().map(|(callees, reach)| {
            Box::new(near::Near { code: emit::emit(self, &blocks.function, &function, &frame, &order), callees, reach })
        });
        Ok(Code { near, ..code })
    }

    /// Allocates registers. If that shows that a frame pointer is needed, it starts again with one set aside.
    fn allocate(&self, function: &mut machine::Function, tactic: Tactic) {
        let architecture = self.target.architecture();
        let reserve = |function: &mut machine::Function| {
            function.has_frame_pointer = true;
            function.reserved |= self.target.description().frame_pointer;
        };
        let addresses_by_it = self.target.description().addresses_frame_by_pointer;
        if function.has_dynamic_stack || addresses_by_it && function.uses_frame() {
            reserve(function);
        }
        let before = (addresses_by_it && !function.has_frame_pointer).then(|| function.clone());
        allocate::allocate(function, architecture, tactic, self.options.verify);
        if let Some(before) = before.filter(|_| function.uses_frame()) {
            *function = before;
            reserve(function);
            allocate::allocate(function, architecture, tactic, self.options.verify);
        }
    }

    /// The assembly text of each function, if it was compiled with [`Options::listings`].
    pub fn listings(&self, functions: &[Code]) -> Vec<(GlobalId, Vec<ListedLine>)> {
        self.with_short_calls(functions).iter().map(|code| (code.global, code.listing.clone())).collect()
    }

    /// The ELF object file of the module whose functions these are.
    pub fn object(&self, file_name: &str, functions: &[Code]) -> Result<Vec<u8>, Diagnostic> {
        if self.has_inline_assembly() {
            let message = "only an assembler can make the object file of a module with inline assembly".into();
            return Err(Diagnostic { at: weir_graph::Location::NONE, message });
        }
        elf::write(self, file_name, &self.with_short_calls(functions))
    }

    /// Whether the file has a table of the rules of its frames, for an unwinder or only for a debugger.
    fn has_frame_table(&self) -> bool {
        self.target.description().system.is_some() && (self.options.debug || !self.options.omissions.unwind_tables)
            || self.options.debug && self.target.architecture().debug_frame_basis().is_some()
    }

    fn has_inline_assembly(&self) -> bool {
        !self.file_assembly.is_empty() || self.types.assemblies().any(|(_, assembly)| assembly.needs_assembler())
    }

    /// The same as text for GNU `as`. The functions must have been compiled with [`Options::assembly`].
    pub fn assembly(&self, file_name: &str, functions: &[Code]) -> Result<String, Diagnostic> {
        assembly::write(self, file_name, &self.with_short_calls(functions))
    }
}
