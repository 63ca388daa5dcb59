//! Flow: a short-lived graph of jumps over mutable variables, which front ends build and [`restructure`] turns into
//! gammas and thetas. It is never optimized.
//!
//! Operations are the graph's portable ones, without the state, which follows from their order. An instruction gives
//! its value directly where the graph has a `Result` node. One with several values is followed by a `Result`
//! without operands for each.

mod branches;
mod loops;
mod ports;
mod restructure;

pub use restructure::restructure;

use index_vec::{IndexVec, define_index_type};
use smallvec::SmallVec;
use weir_graph::{Cases, Flags, GlobalId, Hint, Location, Names, Op, Slot, SlotId, Ty};

define_index_type! { pub struct BlockId = u32; }
define_index_type! {
    /// A scalar that is not in memory. Reading one that was never assigned gives an undefined value.
    pub struct Variable = u32;
}

#[derive(Clone, Debug)]
pub enum Instruction {
    Compute { result: Option<Variable>, op: Op, flags: Flags, operands: SmallVec<[Variable; 4]>, at: Location },
    Assign { target: Variable, value: Variable, at: Location },
}

/// How a block ends.
#[derive(Clone, Debug)]
pub enum Exit {
    Jump(BlockId),
    /// On a `Ty::Bool`: to the first target if it is false, and to the second if it is true.
    Branch {
        condition: Variable,
        targets: [BlockId; 2],
        hint: Hint,
    },
    /// The cases' arms are indices into `targets`, in which a block may stand more than once.
    Switch {
        selector: Variable,
        cases: Box<Cases>,
        targets: Vec<BlockId>,
        hint: Hint,
    },
    /// With a scalar result, or none.
    Return(Option<Variable>),
    Unreachable,
}

#[derive(Clone, Debug)]
pub struct Block {
    pub instructions: Vec<Instruction>,
    pub exit: Exit,
    /// Where the exit was written.
    pub at: Location,
    /// Set on the first block of a loop that the language lets us assume ends, if it has no effects.
    pub loop_must_end: bool,
}

/// One function. Instructions are added at the end of the current block, which at first is the entry.
#[derive(Clone, Debug)]
pub struct Flow {
    pub global: GlobalId,
    pub blocks: IndexVec<BlockId, Block>,
    pub variables: IndexVec<Variable, Ty>,
    pub names: Names<Variable>,
    pub slots: IndexVec<SlotId, Slot>,
    /// What each parameter is assigned to on entry, the address for an aggregate result first.
    pub parameters: Vec<Variable>,
    /// The type of a scalar result.
    pub result: Option<Ty>,
    /// See [`weir_graph::Function::returns_twice`].
    pub returns_twice: bool,
    /// See [`weir_graph::Function::restricted`].
    pub restricted: u64,
    /// The place that new instructions and exits get.
    pub at: Location,
    current: BlockId,
}

impl Flow {
    pub const ENTRY: BlockId = BlockId::from_raw_unchecked(0);

    pub fn new(global: GlobalId, result: Option<Ty>) -> Flow {
        let mut flow = Flow {
            global,
            blocks: IndexVec::new(),
            variables: IndexVec::new(),
            names: Names::new(false),
            slots: IndexVec::new(),
            parameters: Vec::new(),
            result,
            returns_twice: false,
            restricted: 0,
            at: Location::NONE,
            current: Flow::ENTRY,
        };
        flow.add_block();
        flow
    }

    /// A new block, which is a dead end until it is given an exit. Blocks that no jump reaches are ignored.
    pub fn add_block(&mut self) -> BlockId {
        self.blocks.push(Block { instructions: Vec::new(), exit: Exit::Unreachable, at: self.at, loop_must_end: false })
    }

    pub fn add_variable(&mut self, ty: Ty) -> Variable {
        self.variables.push(ty)
    }

    /// A variable that is assigned on several paths, and has no value yet each time that control comes here. Saying
    /// so keeps it out of the ports of all that encloses this place.
    pub fn declare(&mut self, ty: Ty) -> Variable {
        self.compute(Op::Undef, ty, Flags::empty(), &[])
    }

    pub fn add_parameter(&mut self, ty: Ty) -> Variable {
        let variable = self.add_variable(ty);
        self.parameters.push(variable);
        variable
    }

    /// Gives back the room that it has for growing, since all the flows of a module wait together.
    pub(crate) fn shrink_to_fit(&mut self) {
        self.blocks.shrink_to_fit();
        self.variables.shrink_to_fit();
    }

    pub fn current(&self) -> BlockId {
        self.current
    }

    /// Goes on in `block`. Nothing may jump to the entry.
    pub fn switch_to(&mut self, block: BlockId) {
        self.current = block;
    }

    /// Ends the current block. Switch to another before adding more.
    pub fn finish(&mut self, exit: Exit) {
        let block = &mut self.blocks[self.current];
        (block.exit, block.at) = (exit, self.at);
        block.instructions.shrink_to_fit();
    }

    /// Adds an operation or a leaf, and gives the new variable that holds its value.
    pub fn compute(&mut self, op: Op, ty: Ty, flags: Flags, operands: &[Variable]) -> Variable {
        let result = self.add_variable(ty);
        self.push(Instruction::Compute { result: Some(result), op, flags, operands: operands.into(), at: self.at });
        result
    }

    /// Adds an effect that gives no value.
    pub fn perform(&mut self, op: Op, flags: Flags, operands: &[Variable]) {
        self.push(Instruction::Compute { result: None, op, flags, operands: operands.into(), at: self.at });
    }

    /// Both have one type, or types that bind to the same on every target.
    pub fn assign(&mut self, target: Variable, value: Variable) {
        self.push(Instruction::Assign { target, value, at: self.at });
    }

    /// A new variable with the value that `variable` has now, which later assignments leave alone.
    pub fn read(&mut self, variable: Variable) -> Variable {
        let copy = self.add_variable(self.variables[variable]);
        self.assign(copy, variable);
        copy
    }

    fn push(&mut self, instruction: Instruction) {
        self.blocks[self.current].instructions.push(instruction);
    }
}

impl Exit {
    pub fn targets(&self) -> &[BlockId] {
        match self {
            Exit::Jump(target) => std::slice::from_ref(target),
            Exit::Branch { targets, .. } => targets,
            Exit::Switch { targets, .. } => targets,
            Exit::Return(_) | Exit::Unreachable => &[],
        }
    }

    pub fn targets_mut(&mut self) -> &mut [BlockId] {
        match self {
            Exit::Jump(target) => std::slice::from_mut(target),
            Exit::Branch { targets, .. } => targets,
            Exit::Switch { targets, .. } => targets,
            Exit::Return(_) | Exit::Unreachable => &mut [],
        }
    }
}
