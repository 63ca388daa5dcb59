//! The list of targets, and what each must supply.

use weir_graph::{DataModel, Diagnostic};
use weir_scheduling::{Blocks, Legality};

use crate::assembly::Names;
use crate::emit::{Encoding, Jump};
use crate::frame::{Frame, Needs, Unwind};
use crate::machine::{Function, Instruction, Machine};
use crate::{Backend, Options, x86_64};

const ARCHITECTURES: &[&dyn Architecture] = &[&x86_64::X86_64];

/// A machine that weir compiles for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target(usize);

impl Target {
    pub fn all() -> impl Iterator<Item = Target> {
        (0..ARCHITECTURES.len()).map(Target)
    }

    /// By its name, or by a triple that means the same.
    pub fn named(name: &str) -> Option<Target> {
        Target::all().find(|it| it.name() == name || it.triple() == name || it.description().aliases.contains(&name))
    }

    /// The machine that this program runs on, or the first target if that is not one.
    pub fn host() -> Target {
        Target::named(std::env::consts::ARCH).unwrap_or(Target(0))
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
        self.description().costs
    }

    /// Which operations instruction selection takes.
    pub fn legality(self) -> Legality {
        self.description().legality
    }

    pub(crate) fn description(self) -> &'static Description {
        self.architecture().description()
    }

    pub(crate) fn architecture(self) -> &'static dyn Architecture {
        ARCHITECTURES[self.0]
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
    /// The ELF relocations for a pointer in data, and for a 32-bit distance in an unwind table.
    pub pointer_relocation: u32,
    pub distance_relocation: u32,
    /// When optimizing for speed, in bytes.
    pub function_alignment: u64,
    /// The least alignment of a static object of at least this size.
    pub large_data_alignment: u64,
    /// DWARF's number for the return address.
    pub return_address: u16,
    /// The unwind rules at the start of every function.
    pub initial_rules: &'static [Unwind],
}

/// All that differs between targets, in the order in which it is needed.
pub(crate) trait Architecture: Machine {
    fn description(&self) -> &'static Description;

    fn data_model(&self) -> DataModel;

    fn lower_abi(&self, backend: &Backend, function: &mut weir_graph::Function) -> Result<(), Diagnostic>;

    fn select(&self, backend: &Backend, blocks: &Blocks) -> Result<Function, Diagnostic>;

    /// Where the parts of a frame lie, and the code that builds it and takes it down.
    fn frame(&self, needs: &Needs) -> Frame;

    /// Turns a block's moves, spills and reloads into the target's instructions, and picks their best forms.
    fn finish(&self, instructions: &mut Vec<Instruction>, options: Options);

    fn encode(&self, instruction: &Instruction, encoding: &mut Encoding);

    /// The size of a jump over `distance` bytes, counted from its start. It must not shrink as the distance grows.
    fn jump_size(&self, jump: Jump, distance: i64) -> u32;

    /// `size` is at least what `jump_size` asks for.
    fn encode_jump(&self, jump: Jump, distance: i64, size: u32, bytes: &mut Vec<u8>);

    /// Appends so many bytes of code that does nothing.
    fn pad(&self, count: usize, bytes: &mut Vec<u8>);

    fn mnemonic(&self, instruction: &Instruction) -> String;

    fn print(&self, instruction: &Instruction, names: &Names) -> String;

    fn print_jump(&self, jump: Jump, label: &str) -> String;
}
