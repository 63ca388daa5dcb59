//! The list of targets, and what each must supply.

use weir_graph::interpret::Abi;
use weir_graph::{DataModel, Diagnostic, Extensions, GlobalId, LaneRules, Signature, VectorUnit};
use weir_scheduling::{Blocks, Legality, Routine};

use crate::assembly::Names;
use crate::emit::{Encoding, Jump};
use crate::frame::{Frame, Needs, Unwind};
use crate::machine::{Function, Instruction, Machine, Units};
use crate::riscv::RiscV;
use crate::sequence::Speller;
use crate::words::Helper;
use crate::words::assembly::Dialect;
use crate::{Backend, Routes, aarch64, avr, llvm, msp430, x86_64};

const ARCHITECTURES: &[&dyn Architecture] =
    &[&x86_64::X86_64, &aarch64::Aarch64, &RiscV::RV64, &RiscV::RV32, &msp430::Msp430, &avr::Avr];

/// A machine that weir compiles for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    architecture: usize,
    pub(crate) variant: Variant,
    pub(crate) features: Features,
}

/// What `-march`, `-mtune` and their like have said.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Features {
    pub tuning: Option<Tuning>,
    pub takes_unaligned: Option<bool>,
    pub has_zicond: bool,
    pub is_uncompressed: bool,
    pub lacks_atomics: bool,
    /// Whether the linker must leave the code as long as it is.
    pub is_unrelaxed: bool,
    pub x86: x86_64::Sets,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tuning {
    InOrder,
    OutOfOrder,
}

impl Features {
    pub const DEFAULT: Features = Features {
        tuning: None,
        takes_unaligned: None,
        has_zicond: false,
        is_uncompressed: false,
        lacks_atomics: false,
        is_unrelaxed: false,
        x86: x86_64::Sets::BASELINE,
    };
}

/// Which of an architecture's processors is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Variant {
    Default,
    Avr(avr::Core),
}

impl Target {
    pub fn all() -> impl Iterator<Item = Target> {
        (0..ARCHITECTURES.len()).map(Target::numbered)
    }

    fn numbered(architecture: usize) -> Target {
        Target { architecture, variant: Variant::Default, features: Features::DEFAULT }
    }

    /// By its name, or by a triple that means the same.
    pub fn named(name: &str) -> Option<Target> {
        Target::all().find(|it| it.name() == name || it.triple() == name || it.description().aliases.contains(&name))
    }

    /// The machine that this program runs on, or the first target if that is not one.
    pub fn host() -> Target {
        Target::named(std::env::consts::ARCH).unwrap_or(Target::numbered(0))
    }

    /// The processor that an option such as `-march=…` makes of it, or `None` if the option says nothing to this back end.
    pub fn with_flag(mut self, flag: &str) -> Option<Result<Target, String>> {
        Some(self.architecture().obey(&mut self.features, flag)?.map(|()| self))
    }

    /// The macros that depend on such options.
    pub fn feature_macros(self) -> Vec<(&'static str, &'static str)> {
        self.architecture().feature_macros(self)
    }

    /// What the platform's assembler and linker must be told of the processor.
    pub fn tool_flags(self) -> Vec<String> {
        self.architecture().tool_flags(self)
    }

    pub fn name(self) -> &'static str {
        self.description().name
    }

    pub fn triple(self) -> &'static str {
        self.description().triple
    }

    pub fn data_model(self) -> DataModel {
        self.architecture().data_model()
    }

    /// What it adds to C.
    pub fn extensions(self) -> Extensions {
        let own = self.architecture().extensions();
        Extensions {
            lacks_atomics: self.features.lacks_atomics || own.lacks_atomics,
            lanes: self.architecture().lane_rules(),
            ..own
        }
    }

    /// The predefined macros that name the machine and its system, with their values.
    pub fn macros(self) -> &'static [(&'static str, &'static str)] {
        self.description().macros
    }

    /// Where the system's headers are, in the order of search.
    pub fn include_folders(self) -> &'static [&'static str] {
        self.description().include_folders
    }

    /// The text of the built-in cost file.
    pub fn costs(self) -> &'static str {
        self.architecture().costs(self.features)
    }

    /// Which operations instruction selection takes.
    pub fn legality(self) -> Legality {
        self.architecture().legality(self)
    }

    pub fn vector_unit(self) -> Option<VectorUnit> {
        self.architecture().vector_unit(self.features)
    }

    /// The symbol of a library routine.
    pub(crate) fn routine_name(self, routine: Routine) -> String {
        self.architecture().helper(self, routine).map_or_else(|| routine.to_string(), |helper| helper.name.into())
    }

    pub(crate) fn description(self) -> &'static Description {
        self.architecture().description()
    }

    pub(crate) fn architecture(self) -> &'static dyn Architecture {
        ARCHITECTURES[self.architecture]
    }
}

/// The plain facts about a target.
pub(crate) struct Description {
    pub name: &'static str,
    pub triple: &'static str,
    pub aliases: &'static [&'static str],
    pub macros: &'static [(&'static str, &'static str)],
    pub include_folders: &'static [&'static str],
    pub costs: &'static str,
    pub legality: Legality,
    pub elf: object::Architecture,
    pub elf_abi: u8,
    /// The ELF relocation for a pointer in data.
    pub pointer_relocation: u32,
    /// Where a pointer to code is not its byte address: the relocation, and the assembler's operator for it.
    pub code_pointer: Option<(u32, &'static str)>,
    /// Of a function in any case, and of a function or a hot loop when optimizing for speed; in bytes.
    pub code_alignment: u64,
    pub fast_code_alignment: u64,
    /// The bytes of code that the processor fetches at once, or 0 if it does not matter where they begin.
    pub fetch_line_bytes: u32,
    /// The least alignment of a static object of at least this size.
    pub large_data_alignment: u64,
    /// The units of the frame pointer, and whether the stack pointer is no base for addresses.
    pub frame_pointer: Units,
    pub addresses_frame_by_pointer: bool,
    /// On a core that predicts nothing, what a conditional jump costs more if it is taken, in plain jumps.
    pub taken_cost: Option<f32>,
    /// How far the short form of each jump is sure to reach, if [`relays`](crate::relays) are worth their while.
    pub short_jump_reach: Option<u32>,
    /// The section for jump tables.
    pub table_section: &'static str,
    /// `None` for a bare machine, which has no loader and unwinds no stack.
    pub system: Option<System>,
}

/// What an operating system reads in an object file.
pub(crate) struct System {
    /// The ELF relocation for a 32-bit distance in an unwind table.
    pub distance_relocation: u32,
    /// DWARF's number for the return address.
    pub return_address: u16,
    /// The unwind rules at the start of every function.
    pub initial_rules: &'static [Unwind],
    /// Whether an executable gets its own copy of a library's object, and so may address it directly.
    pub copies_objects: bool,
}

/// All that differs between targets, in the order in which it is needed.
pub(crate) trait Architecture: Machine {
    fn description(&self) -> &'static Description;

    fn data_model(&self) -> DataModel;

    /// Takes an `-m` option, or gives `None` if it is not one for the back end.
    fn obey(&self, _features: &mut Features, _flag: &str) -> Option<Result<(), String>> {
        None
    }

    fn feature_macros(&self, _target: Target) -> Vec<(&'static str, &'static str)> {
        Vec::new()
    }

    fn tool_flags(&self, _target: Target) -> Vec<String> {
        Vec::new()
    }

    fn costs(&self, _features: Features) -> &'static str {
        self.description().costs
    }

    fn legality(&self, _target: Target) -> Legality {
        self.description().legality
    }

    /// The vector operations that instruction selection takes.
    fn vector_unit(&self, _features: Features) -> Option<VectorUnit> {
        None
    }

    /// A library routine that has a name or a convention of its own here.
    fn helper(&self, _target: Target, _routine: Routine) -> Option<&'static Helper> {
        None
    }

    fn extensions(&self) -> Extensions {
        Extensions::default()
    }

    fn lane_rules(&self) -> LaneRules {
        LaneRules::NONE
    }

    /// On a bare machine whose frames have rules, what a debugger needs to read them: DWARF's number for the return
    /// address, and the rules at the start of every function.
    fn debug_frame_basis(&self) -> Option<(u16, &'static [Unwind])> {
        None
    }

    /// How it spells inline assembly, if it has that.
    fn dialect(&self) -> Option<&'static dyn Dialect> {
        None
    }

    /// Present on a machine with wide registers.
    fn speller(&self) -> Option<&'static dyn Speller> {
        None
    }

    fn lower_abi(&self, backend: &Backend, function: &mut weir_graph::Function) -> Result<(), Diagnostic>;

    /// The part of `lower_abi` that code for LLVM needs too.
    fn lower_va_args(&self, backend: &Backend, function: &mut weir_graph::Function);

    fn llvm_dialect(&self, target: Target) -> llvm::Dialect;

    /// How LLVM IR must spell a signature for `llc` to follow the ABI.
    fn llvm_calling(&self, backend: &Backend, signature: &Signature) -> llvm::Calling;

    /// What the calls that `lower_abi` makes mean to the interpreter.
    fn abi<'a>(&self, backend: Backend<'a>) -> Box<dyn Abi + 'a>;

    /// Where those calls put each value, for `weir layout`.
    fn routes(&self, backend: &Backend, signature: &Signature) -> Routes;

    fn select(&self, backend: &Backend, blocks: &Blocks) -> Result<Function, Diagnostic>;

    /// Narrows the allocator's copies of narrow values. No later stage may ask which value an operand is, since one
    /// instruction may then serve several paths.
    fn size_copies(&self, _function: &mut Function) {}

    /// Where the parts of a frame lie, and the code that builds it and takes it down.
    fn frame(&self, backend: &Backend, needs: &Needs) -> Frame;

    /// Whether [`tails`](crate::tails) may cut its blocks anywhere, even between a comparison and its user.
    fn shares_tails(&self, _is_small: bool) -> bool {
        false
    }

    /// Turns moves, spills and reloads into the target's instructions, and picks the best form of each instruction.
    fn finish(&self, backend: &Backend, function: &mut Function);

    /// Gives the calls of functions in the same section their short form, if there is one. Says which functions those
    /// are, and how far the form reaches.
    fn shorten_calls(&self, _backend: &Backend, _function: &mut Function) -> Option<(Vec<GlobalId>, u64)> {
        None
    }

    fn encode(&self, instruction: &Instruction, encoding: &mut Encoding);

    /// The size of a jump over `distance` bytes, counted from its start. It must not shrink as the distance grows.
    fn jump_size(&self, target: Target, jump: Jump, distance: i64) -> u32;

    /// Appends a jump to an offset in the function. `size` is at least what `jump_size` asks for.
    fn encode_jump(&self, jump: Jump, to: u32, size: u32, encoding: &mut Encoding);

    /// Appends so many bytes of code that does nothing.
    fn pad(&self, count: usize, bytes: &mut Vec<u8>) {
        bytes.resize(bytes.len() + count, 0);
    }

    fn mnemonic(&self, instruction: &Instruction, names: &Names) -> String;

    fn print(&self, instruction: &Instruction, names: &Names) -> String;

    fn print_jump(&self, jump: Jump, size: u32, label: &str) -> String;

    /// What the assembly text begins with.
    fn preamble(&self, _target: Target) -> String {
        String::new()
    }

    /// Whether the linker shortens code as it does on RISC-V, and so needs a symbol for each place in it.
    fn has_shrinking_code(&self) -> bool {
        false
    }

    /// The section for the objects in program memory, if that has addresses of its own.
    fn flash_section(&self) -> Option<&'static str> {
        None
    }

    fn elf_flags(&self, _target: Target) -> u32 {
        0
    }

    /// What the linker's script calls a section that the front end has named. An error is a message.
    fn section_name<'a>(&self, name: &'a str) -> Result<&'a str, &'static str> {
        Ok(name)
    }

    /// The symbols that an object with data in this section must refer to, so that the start-up code fills it.
    fn start_up_symbol(&self, _section: &str) -> Option<&'static str> {
        None
    }
}
