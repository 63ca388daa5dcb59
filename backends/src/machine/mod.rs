//! Machine code in SSA form with block parameters: what instruction selection gives, and the allocator rewrites.

mod flow;
mod instruction;
mod listing;
mod origin;
mod registers;

use index_vec::{IndexVec, define_index_type};
use smallvec::SmallVec;

pub(crate) use flow::{Flow, normalize};
pub(crate) use instruction::*;
pub(crate) use listing::list;
pub use listing::{ListedBlock, ListedLine};
pub(crate) use origin::Origin;
pub(crate) use registers::*;

define_index_type! { pub(crate) struct BlockId = u32; }

pub(crate) const ENTRY: BlockId = BlockId::from_raw_unchecked(0);

/// What the allocator needs of a target.
pub(crate) trait Machine: Sync {
    fn registers(&self) -> &'static RegisterFile;

    /// Exchanges the second and third operands of an instruction that commutes.
    fn commute(&self, instruction: &mut Instruction) {
        instruction.operands.swap(1, 2);
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Successor {
    pub block: BlockId,
    pub probability: f32,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Block {
    pub parameters: Vec<Value>,
    /// The last ends the block.
    pub instructions: Vec<Instruction>,
    pub successors: SmallVec<[Successor; 2]>,
    /// For the parameters of the successor. Only a block that ends in a jump has any.
    pub arguments: Vec<Value>,
    /// Runs for each call of the function.
    pub frequency: f32,
    pub framing: Framing,
}

/// Whether the frame exists in a block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Framing {
    #[default]
    Outside,
    /// The prologue is in it.
    Builds,
    Inside,
}

impl Block {
    /// A block that only jumps.
    pub fn jump(target: BlockId, frequency: f32) -> Block {
        let mut block = Block { frequency, ..Block::default() };
        block.end_with_jump(target);
        block
    }

    pub fn end_with_jump(&mut self, target: BlockId) {
        self.instructions.reserve_exact(1);
        self.instructions.push(Instruction::new(Kind::Jump));
        self.successors.push(Successor { block: target, probability: 1.0 });
    }

    pub fn exit(&self) -> &Instruction {
        self.instructions.last().expect("a block ends with an exit")
    }

    pub fn targets(&self) -> impl Iterator<Item = BlockId> {
        self.successors.iter().map(|successor| successor.block)
    }
}

/// How to make a value out of nothing. Such a value has no definition in the code: the allocator runs the recipe
/// wherever it would reload another.
#[derive(Clone, Debug)]
pub(crate) struct Recipe {
    /// Its one operand is the definition. It leaves the flags alone.
    pub instruction: Instruction,
    /// Whether it is a plain load, so that its memory may be folded into a user.
    pub is_load: bool,
    /// A block that dominates all uses.
    pub home: BlockId,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct ValueData {
    pub class: Class,
    /// An index into [`Function::recipes`].
    pub recipe: Option<u32>,
    /// The other byte of a pair, which is best in the register beside this one's; or [`NO_VALUE`].
    pub partner: Value,
    pub is_high: bool,
    /// Whether it is an integer that a copy of 32 bits carries whole, if that clears the rest of the register.
    pub is_short: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct SlotData {
    pub size: u64,
    pub align: u64,
    /// Where the slot is in use, in a numbering of the function's own; `None` for everywhere.
    pub life: Option<crate::life::Life>,
}

/// The targets of a `Dispatch`, by value of its index; or, for a switch that only picks a constant, their bytes.
#[derive(Clone, Debug)]
pub(crate) struct JumpTable {
    pub entries: Vec<BlockId>,
    pub constants: Vec<u8>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Function {
    pub blocks: IndexVec<BlockId, Block>,
    pub values: IndexVec<Value, ValueData>,
    pub recipes: Vec<Recipe>,
    pub slots: IndexVec<Slot, SlotData>,
    pub tables: Vec<JumpTable>,
    /// The bits and the size of each pooled constant.
    pub constants: Vec<(u128, u8)>,
    /// The bytes of arguments that its calls put on the stack.
    pub outgoing: u64,
    /// The most bytes of arguments that a call pushes beyond those.
    pub pushed: u64,
    /// The bytes right below its own arguments on the stack in which it saves those that came in registers.
    pub homes: u32,
    /// Units that the allocator must leave alone.
    pub reserved: Units,
    /// Units that it must give back as it found them, besides those that every function must.
    pub given_back: Units,
    pub duties: weir_graph::Duties,
    /// Its inline assembly.
    pub statements: Vec<crate::words::assembly::Statement>,
    pub sequences: Vec<crate::sequence::Sequence>,
    pub guard: Option<crate::sequence::Guard>,
    /// The block at whose end a naked function runs on into what follows it.
    pub last_block: Option<BlockId>,
    pub has_frame_pointer: bool,
    /// Whether it moves the stack pointer in its body.
    pub has_dynamic_stack: bool,
    pub returns_twice: bool,
    /// Whether bytes count, and not cycles.
    pub is_small: bool,
    /// Whether it is to have no jump that the graph does not, even where one would be cheaper.
    pub avoids_jumps: bool,
}

impl Function {
    pub fn add_value(&mut self, class: Class) -> Value {
        self.values.push(ValueData { class, recipe: None, partner: NO_VALUE, is_high: false, is_short: false })
    }

    /// A value that `instruction`, which has no operands yet, makes wherever it is needed.
    pub fn add_recipe(&mut self, class: Class, instruction: Instruction, is_load: bool, home: BlockId) -> Value {
        let value = self.add_value(class);
        self.values[value].recipe = Some(self.recipes.len() as u32);
        self.recipes.push(Recipe { instruction: instruction.writes(value), is_load, home });
        value
    }

    /// Makes partners of two values, unless either has one.
    pub fn pair(&mut self, low: Value, high: Value) {
        if low != high && [low, high].iter().all(|&it| self.values[it].partner == NO_VALUE) {
            (self.values[low].partner, self.values[high].partner, self.values[high].is_high) = (high, low, true);
        }
    }

    /// After allocation, the units that its code writes.
    pub fn written(&self, registers: &RegisterFile) -> Units {
        let coded = self.blocks.iter().flat_map(|block| &block.instructions).filter(|it| it.kind != Kind::Silent);
        coded.fold(0, |all, it| it.defs().fold(all | it.clobbers, |all, def| all | registers.units(def.register)))
    }

    /// Whether any instruction addresses a local, a slot or an incoming argument.
    pub fn uses_frame(&self) -> bool {
        let mut instructions = self.blocks.iter().flat_map(|block| &block.instructions);
        instructions.any(|instruction| matches!(instruction.memory.base, Base::Slot(_) | Base::Incoming))
    }

    pub fn recipe(&self, value: Value) -> Option<&Recipe> {
        self.values[value].recipe.map(|index| &self.recipes[index as usize])
    }

    pub fn add_slot(&mut self, size: u64, align: u64) -> Slot {
        self.slots.push(SlotData { size, align, life: None })
    }
}
