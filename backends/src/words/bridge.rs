//! Carries steps through the shared stages, each inside an [`Instruction`] that shows its registers and its place in
//! the frame, and takes them out again with what the allocator and the frame's layout have decided.

use super::{Access, Body, Cell, Features, Input, Narrow, Operation, Step};
use crate::assembly::Names;
use crate::machine::{Base, Function, Instruction, Kind, Memory, Operand, Register, Role};

/// `may_fold` lets the allocator read one operand from its slot.
pub(crate) fn instruction(step: Step, may_fold: bool) -> Instruction {
    let kind = match step.operation {
        Operation::Define => Kind::Silent,
        Operation::Call { .. } => Kind::Call,
        Operation::Jump => Kind::Jump,
        Operation::Branch(_) => Kind::Branch,
        Operation::Dispatch(_) => Kind::Dispatch,
        Operation::Return | Operation::TailCall { .. } => Kind::Leave,
        Operation::Unreachable => Kind::Unreachable,
        _ => Kind::Plain,
    };
    let mut instruction =
        Instruction { clobbers: step.clobbers, size: step.size, origin: step.origin, ..Instruction::new(kind) };
    let operand = |cell: Cell, role| Operand { want: cell.want, ..Operand::new(cell.value, role).at(cell.register) };
    let role = match step.operation {
        _ if step.overwrites_input() => Role::TiedDef,
        Operation::Move if step.inputs[0].cell().is_some() => Role::LooseDef,
        _ => Role::Def,
    };
    // An `asm` may write an output before it has read the inputs in other registers.
    let is_shared =
        |result: Cell| result.register != Register::NONE && step.uses().any(|it| it.register == result.register);
    let is_early = |result: Cell| matches!(step.operation, Operation::Assembly(_)) && !is_shared(result);
    instruction
        .operands
        .extend(step.results.iter().map(|&cell| operand(cell, if is_early(cell) { Role::EarlyDef } else { role })));
    for (index, input) in step.inputs.iter().enumerate() {
        let folds =
            may_fold && input.cell().is_some() && step.is_source(index) && step.accesses().all(|it| !it.is_in_frame());
        let role = if folds { Role::FoldableUse } else { Role::Use };
        instruction.operands.extend(input.cells().iter().map(|&cell| operand(cell, role)));
    }
    instruction.commutes =
        step.commutes() && step.results.len() == 1 && step.inputs.iter().all(|it| it.cell().is_some());
    if let Some(access) = step.accesses().find(|access| access.is_in_frame()) {
        instruction.memory = Memory::at(access.base, access.offset);
    }
    if let Operation::Dispatch(table) = step.operation {
        instruction.immediate = table.into();
    }
    instruction.step = Some(Box::new(step));
    instruction
}

/// Makes steps the code of a function that is to be allocated.
pub(super) fn install(function: &mut Function, body: Body, machine: &dyn Narrow, features: Features) {
    for (block, steps) in function.blocks.iter_mut().zip(body) {
        let carry = |at: usize| {
            let mut step = steps[at].clone();
            machine.constrain(&mut step, steps[..at].last(), steps.get(at + 1));
            // A routine that keeps most registers is no reason to move values to the preserved ones.
            let is_gentle = matches!(step.operation, Operation::Call { .. }) && step.clobbers != features.call_clobbers;
            let instruction = instruction(step, features.has_memory_operands);
            if is_gentle { Instruction { kind: Kind::Plain, ..instruction } } else { instruction }
        };
        block.instructions = (0..steps.len()).map(carry).collect();
    }
}

/// The steps of a function that has its registers and its frame.
pub(super) fn extract(function: &mut Function, features: Features) -> Body {
    let extract_block = |block: &mut crate::machine::Block| {
        let mut steps = Vec::with_capacity(block.instructions.len());
        for instruction in block.instructions.drain(..) {
            match extract_step(instruction, features) {
                Step { operation: Operation::Locate, results, inputs, .. } => {
                    let access = inputs[0].access().expect("it locates memory");
                    let moves = results.iter().zip(&access.pointer);
                    let size = features.word_bytes;
                    steps.extend(
                        moves.map(|(&to, &from)| Step::new(Operation::Move, size, [Input::Register(from)]).giving(to)),
                    );
                    steps.extend(add_constant(&results, access.offset, features));
                }
                step => steps.push(step),
            }
        }
        steps
    };
    function.blocks.iter_mut().map(extract_block).collect()
}

/// The steps that add a constant to a pointer in these registers.
pub(crate) fn add_constant(pointer: &[Cell], constant: i32, features: Features) -> impl Iterator<Item = Step> {
    let (operations, constant) = match features.adds_by_subtracting {
        true => ([Operation::Subtract, Operation::SubtractCarry], -constant),
        false => ([Operation::Add, Operation::AddCarry], constant),
    };
    let words =
        if features.word_bytes == 1 { (constant as u16).to_le_bytes().map(u16::from) } else { [constant as u16, 0] };
    let steps = pointer.iter().zip(operations).zip(words).filter(move |_| constant != 0);
    steps.map(move |((cell, operation), word)| {
        Step::update(operation, features.word_bytes, cell.register.0, [Input::Constant(word)])
    })
}

fn extract_step(instruction: Instruction, features: Features) -> Step {
    let Instruction { kind, size, memory, operands, step, .. } = instruction;
    let in_frame = || match memory.base {
        Base::Fixed(first) => {
            let pointer = (first.0..first.0 + 2 / features.word_bytes).map(Cell::physical).collect();
            Access { pointer, ..Access::at(Base::Zero, memory.offset) }
        }
        _ => panic!("the frame has been laid out"),
    };
    let mut registers = operands.iter().map(|operand| operand.register);
    let mut next = || Cell::physical(registers.next().expect("each cell is an operand").0);
    let mut step = match (step, kind) {
        (Some(step), _) => *step,
        (None, Kind::Move) => {
            let to = next();
            return Step::new(Operation::Move, size, [Input::Register(next())]).giving(to);
        }
        (None, Kind::Reload) => return Step::new(Operation::Move, size, [Input::Memory(in_frame())]).giving(next()),
        (None, Kind::Spill) => {
            return Step::new(Operation::Store, size, [Input::Memory(in_frame()), Input::Register(next())]);
        }
        (None, Kind::Jump) => return Step::bare(Operation::Jump),
        (None, _) => panic!("shared code makes no {kind:?}"),
    };
    step.results.iter_mut().for_each(|result| *result = next());
    step.uses_mut().for_each(|cell| *cell = next());
    for input in &mut step.inputs {
        match input {
            Input::Register(cell) if cell.register == Register::NONE => *input = Input::Memory(in_frame()),
            Input::Memory(access) if access.is_in_frame() => {
                *access = Access { is_volatile: access.is_volatile, ..in_frame() }
            }
            _ => {}
        }
    }
    step
}

/// Makes a target's final steps the code of a function.
pub(crate) fn deliver(function: &mut Function, body: Body) {
    for (block, steps) in function.blocks.iter_mut().zip(body) {
        block.instructions = steps.into_iter().map(|step| instruction(step, false)).collect();
    }
}

/// The step that an instruction of a narrow machine carries.
pub(crate) fn step_of(instruction: &Instruction) -> &Step {
    instruction.step.as_deref().expect("a narrow machine's instruction is a step")
}

/// What a listing says of a step besides its registers.
pub(crate) fn mnemonic(instruction: &Instruction, names: &Names) -> String {
    let step = step_of(instruction);
    let mut text = format!("{:?}.{}", step.operation, step.size).to_lowercase();
    for input in &step.inputs {
        text += &match input {
            Input::Constant(bits) => format!(" #{bits}"),
            Input::Link(link) => format!(" #{}{:+}", names.symbol(link.symbol), link.offset),
            Input::Memory(access) if !access.is_in_frame() => {
                format!(" [{}{:+}]", access.base.describe(names), access.offset)
            }
            Input::Memory(_) | Input::Register(_) => String::new(),
        };
    }
    text
}
