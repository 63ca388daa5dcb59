//! The built-in functions, and the accesses to global register variables. Each is one step until the last moment, so
//! that nothing is put into a loop that counts cycles.

use super::abi::{SCRATCH, X, Z, ZERO_REGISTER};
use super::instructions::Row;
use crate::words::assembly::{BuiltinCall, joined_constant};
use crate::words::{Cell, Input, Operation, Step};

/// The most `nop`s that one call may ask for.
const MAX_NOPS: u64 = 4096;
/// Up to this many cycles, a loop is no shorter than the instructions that do nothing.
const MAX_UNLOOPED: u64 = 6;
/// The bytes of a delay's counter, the lowest first.
const COUNTER: [u8; 4] = [Z, Z + 1, X, X + 1];

/// The functions that are one instruction, or one and the fetching of its product.
const PLAIN: [(&str, Row); 8] = [
    ("nop", Row::Nop),
    ("sei", Row::Sei),
    ("cli", Row::Cli),
    ("sleep", Row::Sleep),
    ("wdr", Row::Wdr),
    ("fmul", Row::Fmul),
    ("fmuls", Row::Fmuls),
    ("fmulsu", Row::Fmulsu),
];

/// The numbers of the other steps, after the positions in `PLAIN`.
const NOPS: u8 = PLAIN.len() as u8;
const DELAY: u8 = NOPS + 1;
const READ_RESERVED: u8 = NOPS + 2;
const WRITE_RESERVED: u8 = NOPS + 3;

pub(super) fn select(BuiltinCall { name, target, inputs, results, .. }: BuiltinCall) -> Result<Step, String> {
    let (short, count) = (name.trim_start_matches("__builtin_avr_"), joined_constant(&inputs, 8));
    let step =
        |number: u8| Step { results: results.clone(), ..Step::new(Operation::Builtin(number), 1, inputs.clone()) };
    match (short, PLAIN.iter().position(|known| known.0 == short)) {
        ("nops", _) if count > MAX_NOPS => Err(format!("'{name}' makes at most {MAX_NOPS} instructions")),
        ("nops", _) => Ok(step(NOPS)),
        ("delay_cycles", _) => {
            let clobbers = COUNTER[..counting(count).0].iter().fold(0, |all, register| all | 1 << register);
            Ok(Step { clobbers, ..step(DELAY) })
        }
        (_, Some(_)) if !inputs.is_empty() && !target.core().has_multiply() => {
            Err(format!("'{name}' needs a part with a multiplier"))
        }
        (_, Some(number)) => {
            let mut step = step(number as u8);
            step.uses_mut().zip([22, 20]).for_each(|(cell, register)| *cell = Cell::fixed(cell.value, register));
            Ok(step)
        }
        (_, None) => Err(format!("'{name}' stands for no instruction")),
    }
}

pub(super) fn access_reserved(register: u8, source: Option<Input>) -> Step {
    let number = if source.is_some() { WRITE_RESERVED } else { READ_RESERVED };
    Step::new(Operation::Builtin(number), 1, [Input::Constant(register.into())].into_iter().chain(source))
}

/// Replaces the steps that hold no loop, or all.
pub(super) fn expand(steps: &mut Vec<Step>, with_loops: bool) {
    for step in std::mem::take(steps) {
        match step.operation {
            Operation::Builtin(DELAY) if with_loops => delay(joined_constant(&step.inputs, 8), steps),
            Operation::Builtin(number) if number != DELAY => expand_plain(number, &step, steps),
            _ => steps.push(step),
        }
    }
}

fn expand_plain(number: u8, step: &Step, code: &mut Vec<Step>) {
    let (result, zero) = (|index: usize| Input::Register(step.results[index]), Input::physical(ZERO_REGISTER));
    let reserved = || Input::physical(joined_constant(&step.inputs[..1], 8) as u8);
    match number {
        NOPS => code.extend((0..joined_constant(&step.inputs, 8)).map(|_| Row::Nop.with([]))),
        READ_RESERVED => code.push(Row::Mov.with([result(0), reserved()])),
        WRITE_RESERVED => code.push(Row::Mov.with([reserved(), step.inputs[1].cell().map_or(zero, Input::Register)])),
        _ => {
            code.push(PLAIN[usize::from(number)].1.with(step.inputs.clone()));
            if !step.results.is_empty() {
                code.push(Row::Mov.with([result(0), Input::physical(SCRATCH)]));
                code.extend([Row::Mov.with([result(1), zero.clone()]), Row::Clr.with([zero])]);
            }
        }
    }
}

/// For a delay: the bytes of its counter, the rounds of its loop, and the cycles that are left over.
fn counting(cycles: u64) -> (usize, u64, u64) {
    // Each byte takes a cycle to load and one in each round. The branch takes two, but one the last time.
    let with = |bytes: u64| (bytes as usize, (cycles + 1 - bytes) / (bytes + 2), (cycles + 1 - bytes) % (bytes + 2));
    let fits = |&(bytes, rounds, _): &(usize, u64, u64)| rounds <= 1 << (8 * bytes);
    if cycles <= MAX_UNLOOPED { (0, 0, cycles) } else { (1..=4).map(with).find(fits).expect("a count has 32 bits") }
}

fn delay(cycles: u64, code: &mut Vec<Step>) {
    let (bytes, rounds, rest) = counting(cycles);
    let on = |row: Row, byte: usize, constant: u8| {
        row.with([Input::physical(COUNTER[byte]), Input::Constant(constant.into())])
    };
    if bytes > 0 {
        code.extend((0..bytes).map(|byte| on(Row::Ldi, byte, (rounds >> (8 * byte)) as u8)));
        let start = code.len();
        code.push(on(if bytes == 1 { Row::Subi } else { Row::Sbiw }, 0, 1));
        code.extend((2..bytes).map(|byte| on(Row::Sbci, byte, 0)));
        code.push(Row::Brne.with([Input::Constant(!((code.len() - start) as u16))]));
    }
    code.extend((0..rest / 2).map(|_| Row::Rjmp.with([Input::Constant(0)])));
    code.extend((0..rest % 2).map(|_| Row::Nop.with([])));
}
