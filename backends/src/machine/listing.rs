//! Machine code as blocks of text lines, for dumps and pictures.

use super::{Base, Function, Instruction, Kind, Operand, RegisterFile, Value};

/// One block of machine code, as text.
#[derive(Clone, Debug)]
pub struct ListedBlock {
    /// Its name, with its parameters if it has any.
    pub label: String,
    /// How often it is expected to run for each call of the function.
    pub frequency: f32,
    pub lines: Vec<String>,
    /// Indices into the list that the block is in.
    pub successors: Vec<usize>,
}

/// Lists a function before or after allocation. `mnemonic` names the target's own instructions.
pub(crate) fn list(
    function: &Function,
    registers: &RegisterFile,
    mnemonic: &dyn Fn(&Instruction) -> String,
) -> Vec<ListedBlock> {
    let lister = Lister { registers, mnemonic };
    let mut listed = Vec::new();
    for (id, block) in function.blocks.iter_enumerated() {
        let mut lines: Vec<_> = block.instructions.iter().map(|instruction| lister.line(instruction)).collect();
        if let Some(exit) = lines.last_mut() {
            exit.extend(block.targets().map(|target| format!(" b{}", target.index())));
            exit.push_str(&in_parentheses(&block.arguments));
        }
        let label = format!("b{}{}", id.index(), in_parentheses(&block.parameters));
        let successors = block.targets().map(|target| target.index()).collect();
        listed.push(ListedBlock { label, frequency: block.frequency, lines, successors });
    }
    for recipe in function.recipes.iter().rev() {
        listed[recipe.home.index()].lines.insert(0, format!("{} (on demand)", lister.line(&recipe.instruction)));
    }
    listed
}

fn in_parentheses(values: &[Value]) -> String {
    let names: Vec<_> = values.iter().map(|value| format!("v{}", value.index())).collect();
    if names.is_empty() { String::new() } else { format!("({})", names.join(", ")) }
}

struct Lister<'a> {
    registers: &'a RegisterFile,
    mnemonic: &'a dyn Fn(&Instruction) -> String,
}

impl Lister<'_> {
    fn line(&self, instruction: &Instruction) -> String {
        let name = match instruction.kind {
            Kind::Plain | Kind::Call | Kind::Branch | Kind::Dispatch | Kind::Leave => (self.mnemonic)(instruction),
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
                other => parts.insert(0, format!("{other:?}").to_lowercase()),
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
