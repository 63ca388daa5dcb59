//! The built-in functions, the accesses to global register variables, and the ways out of handlers and critical
//! functions. A built-in function is one step until the last moment, so that nothing is put into a loop that counts
//! cycles.

use weir_graph::Duties;

use super::abi::{GENERATOR, SP, SR};
use super::instructions::{Row, generated};
use crate::machine::Base;
use crate::words::assembly::{BuiltinCall, joined_constant};
use crate::words::polish::Polisher;
use crate::words::{Access, Cell, Input, Operation, Step};

/// The bit of the status register that lets interrupts in, and those that stop the processor and its clocks.
const ENABLE: u16 = 0x08;
const LOW_POWER: u16 = 0xf0;
/// Up to this many cycles, a loop is no shorter than the instructions that do nothing.
const MAX_UNLOOPED: u64 = 8;
/// The words of a delay's counter, the lowest first.
const COUNTER: [u8; 2] = [11, 15];

/// What a step does. All but the first two name a register by their first input.
const NOP: u8 = 0;
const DELAY: u8 = 1;
const READ: u8 = 2;
const WRITE: u8 = 3;
const SET: u8 = 4;
const CLEAR: u8 = 5;

fn on_register(number: u8, register: u8, source: Option<Input>) -> Step {
    Step::new(Operation::Builtin(number), 2, [Input::Constant(register.into())].into_iter().chain(source))
}

pub(super) fn select(BuiltinCall { name, duties, inputs, results, .. }: BuiltinCall) -> Result<Step, String> {
    if name.ends_with("_on_exit") && (!duties.contains(Duties::HANDLER) || duties.contains(Duties::NAKED)) {
        return Err(format!("'{name}' is only for an interrupt handler that is not naked"));
    }
    // An interrupt leaves the status where a call leaves the return address.
    let saved = Input::Memory(Access { is_volatile: true, ..Access::at(Base::Incoming, -2) });
    let on_saved = |operation| Step::new(operation, 2, [saved].into_iter().chain(inputs.clone()));
    let source = inputs.first().cloned();
    let step = match name {
        "__no_operation" => Step::bare(Operation::Builtin(NOP)),
        "__enable_interrupt" => on_register(SET, SR, Some(Input::Constant(ENABLE))),
        "__disable_interrupt" => on_register(CLEAR, SR, Some(Input::Constant(ENABLE))),
        "__get_SR_register" => on_register(READ, SR, None),
        "__set_interrupt_state" => on_register(WRITE, SR, source),
        "__bis_SR_register" => on_register(SET, SR, source),
        "__bic_SR_register" => on_register(CLEAR, SR, source),
        "__get_SR_register_on_exit" => on_saved(Operation::Move),
        "__bis_SR_register_on_exit" => on_saved(Operation::Or),
        "__bic_SR_register_on_exit" => on_saved(Operation::AndNot),
        "__read_stack_pointer" => on_register(READ, SP, None),
        "__write_stack_pointer" => on_register(WRITE, SP, source),
        "__delay_cycles" => {
            let clobbers =
                COUNTER[..counter_words(joined_constant(&inputs, 16))].iter().fold(0, |all, it| all | 1 << it);
            Step { clobbers, ..Step::new(Operation::Builtin(DELAY), 2, inputs.clone()) }
        }
        _ => return Err(format!("'{name}' stands for no instruction")),
    };
    Ok(Step { results, ..step })
}

pub(super) fn access_reserved(register: u8, source: Option<Input>) -> Step {
    on_register(if source.is_some() { WRITE } else { READ }, register, source)
}

/// What a critical function begins with. It ends as a handler does, which takes the status back.
pub(super) fn critical_entry() -> [Step; 2] {
    [Step::new(Operation::Push, 2, [Input::physical(SR)]), on_register(CLEAR, SR, Some(Input::Constant(ENABLE)))]
}

/// Gives a handler or a critical function its own returns. The steps must be rows.
pub(super) fn enclose(polisher: &mut Polisher) {
    let duties = polisher.function.duties;
    if !duties.intersects(Duties::HANDLER | Duties::CRITICAL) || duties.contains(Duties::NAKED) {
        return;
    }
    let status = Access { pointer: [Cell::physical(SP)].into_iter().collect(), ..Access::at(Base::Zero, 0) };
    let wake = Row::Bic.with(2, [Input::Constant(LOW_POWER), Input::Memory(status)]);
    for steps in &mut polisher.body {
        if steps.pop_if(|step| step.operation == Operation::Return).is_some() {
            steps.extend(duties.contains(Duties::WAKES).then(|| wake.clone()));
            steps.extend([Row::Reti.with(2, []), Step::bare(Operation::Unreachable)]);
        }
    }
}

pub(super) fn expand(steps: &mut Vec<Step>) {
    for step in std::mem::take(steps) {
        match step.operation {
            Operation::Builtin(NOP) => steps.push(nop()),
            Operation::Builtin(DELAY) => delay(joined_constant(&step.inputs, 16), steps),
            Operation::Builtin(number) => access(number, &step, steps),
            _ => steps.push(step),
        }
    }
}

fn nop() -> Step {
    Row::Mov.with(2, [Input::Constant(0), Input::physical(GENERATOR)])
}

fn access(number: u8, step: &Step, code: &mut Vec<Step>) {
    let register = Input::physical(joined_constant(&step.inputs[..1], 16) as u8);
    let Some(source) = step.inputs.get(1).cloned() else {
        return code.push(Row::Mov.with(2, [register, Input::Register(step.results[0])]));
    };
    let (row, may_disable) = match (number, &source) {
        (SET, _) => (Row::Bis, false),
        (CLEAR, source) => (Row::Bic, !matches!(source, Input::Constant(bits) if bits & ENABLE == 0)),
        _ => (Row::Mov, register == Input::physical(SR)),
    };
    code.push(row.with(2, [source, register]));
    // An interrupt may still be taken after the next instruction.
    code.extend(may_disable.then(nop));
}

fn counter_words(cycles: u64) -> usize {
    usize::from(cycles > MAX_UNLOOPED) + usize::from(cycles > 3 * 0xffff)
}

fn delay(cycles: u64, code: &mut Vec<Step>) {
    let (words, mut rest) = (counter_words(cycles), cycles);
    if words > 0 {
        // A round counts each word down in a cycle, and jumps in two. The loop ends when the counter borrows.
        let (round, loads) = (words as u64 + 2, 2 * words as u64);
        let count = (cycles - loads) / round - 1;
        let on = |row: Row, word: usize, constant: u16| {
            row.with(2, [Input::Constant(constant), Input::physical(COUNTER[word])])
        };
        rest -= (count + 1) * round;
        for (word, constant) in (0..words).map(|word| (word, (count >> (16 * word)) as u16)) {
            code.push(on(Row::Mov, word, constant));
            rest -= if generated(constant, 2).is_some() { 1 } else { 2 };
        }
        code.extend([on(Row::Sub, 0, 1), on(Row::Subc, 1, 0)].into_iter().take(words));
        code.push(Row::Jhs.with(2, [Input::Constant(!(words as u16))]));
    }
    code.extend((0..rest / 2).map(|_| Row::Jmp.with(2, [Input::Constant(0)])));
    code.extend((0..rest % 2).map(|_| nop()));
}
