//! Machine code as blocks of text lines, for dumps and pictures.

use weir_graph::{Location, NodeId};

use super::{Base, Function, Instruction, Kind, Operand, Origin, RegisterFile, Value};
use crate::assembly::Names;
use crate::target::Architecture;

/// One block of machine code, as text.
#[derive(Clone, Debug)]
pub struct ListedBlock {
    /// Its name, with its parameters if it has any.
    pub label: String,
    /// How often it is expected to run for each call of the function.
    pub frequency: f32,
    pub lines: Vec<ListedLine>,
    /// Indices into the list that the block is in.
    pub successors: Vec<usize>,
}

/// An instruction, or a label of the assembly text.
#[derive(Clone, Debug)]
pub struct ListedLine {
    pub text: String,
    /// The node that it was selected for, and where that was written.
    pub node: Option<NodeId>,
    pub at: Location,
}

impl ListedLine {
    pub(crate) fn new(text: String, origin: Origin, graph: &weir_graph::Function) -> ListedLine {
        ListedLine { text, node: origin.node(), at: origin.node().map_or(Location::NONE, |node| graph[node].at) }
    }
}

impl Base {
    pub(crate) fn describe(self, names: &Names) -> String {
        match self {
            Base::Symbol(symbol) => names.symbol(symbol),
            Base::Indirect(symbol) => format!("got({})", names.symbol(symbol)),
            Base::Slot(slot) => format!("slot{}", slot.index()),
            other => format!("{other:?}").to_lowercase(),
        }
    }
}

/// Lists a function, which was selected for `graph`, before or after allocation.
pub(crate) fn list(
    function: &Function,
    graph: &weir_graph::Function,
    architecture: &dyn Architecture,
    names: &Names,
) -> Vec<ListedBlock> {
    let lister = Lister { registers: architecture.registers(), architecture, names };
    let line = |instruction: &Instruction| ListedLine::new(lister.line(instruction), instruction.origin, graph);
    let mut listed = Vec::new();
    for (id, block) in function.blocks.iter_enumerated() {
        let mut lines: Vec<_> = block.instructions.iter().map(line).collect();
        if let Some(exit) = lines.last_mut() {
            let mut targets: Vec<String> = block.targets().map(|target| format!(" b{}", target.index())).collect();
            if block.exit().kind == Kind::Branch {
                targets.reverse();
                targets.insert(1, " else".into());
            }
            exit.text.extend(targets);
            exit.text.push_str(&in_parentheses(&block.arguments));
        }
        let label = format!("b{}{}", id.index(), in_parentheses(&block.parameters));
        let successors = block.targets().map(|target| target.index()).collect();
        listed.push(ListedBlock { label, frequency: block.frequency, lines, successors });
    }
    for recipe in function.recipes.iter().rev() {
        let text = format!("{} (on demand)", lister.line(&recipe.instruction));
        listed[recipe.home.index()].lines.insert(0, ListedLine::new(text, Origin::NONE, graph));
    }
    listed
}

fn in_parentheses(values: &[Value]) -> String {
    let names: Vec<_> = values.iter().map(|value| format!("v{}", value.index())).collect();
    if names.is_empty() { String::new() } else { format!("({})", names.join(", ")) }
}

struct Lister<'a> {
    registers: &'a RegisterFile,
    architecture: &'a dyn Architecture,
    names: &'a Names<'a>,
}

impl Lister<'_> {
    fn line(&self, instruction: &Instruction) -> String {
        let name = match instruction.kind {
            Kind::Plain | Kind::Call | Kind::Branch | Kind::Dispatch | Kind::Leave => {
                self.architecture.mnemonic(instruction, self.names)
            }
            shared => format!("{shared:?}").to_lowercase(),
        };
        let defs: Vec<_> = instruction.defs().map(|operand| self.operand(operand)).collect();
        let mut uses: Vec<_> = instruction.uses().map(|operand| self.operand(operand)).collect();
        let memory = instruction.memory;
        if memory.is_present() {
            let mut parts = uses.split_off(uses.len() - memory.register_count());
            if let (Some(index), 2..) = (parts.last_mut(), memory.scale) {
                *index += &format!("*{}", memory.scale);
            }
            match memory.base {
                Base::Register | Base::Zero => {}
                Base::Fixed(register) => parts.insert(0, self.registers.names[register.index()].into()),
                other => parts.insert(0, other.describe(self.names)),
            }
            parts.extend((memory.offset != 0).then(|| memory.offset.to_string()));
            uses.push(format!("[{}]", parts.join(" + ")));
        }
        uses.extend((instruction.immediate != 0).then(|| instruction.immediate.to_string()));
        let assignment = if defs.is_empty() { String::new() } else { defs.join(", ") + " = " };
        format!("{assignment}{name} {}", uses.join(", ")).trim_end().to_string()
    }

    fn operand(&self, operand: &Operand) -> String {
        match self.registers.names.get(operand.register.index()) {
            Some(name) => format!("v{}:{name}", operand.value.index()),
            None => format!("v{}", operand.value.index()),
        }
    }
}
