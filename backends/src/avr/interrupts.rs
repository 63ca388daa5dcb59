//! The entry and exit of an interrupt handler, beyond the registers that its frame saves.
//!
//! It looks at the handler's final instructions, and saves the scratch register, the zero register, the flags and
//! RAMPZ only if those touch them.

use weir_graph::Duties;

use super::Core;
use super::abi::{SCRATCH, SREG, ZERO_REGISTER};
use super::instructions::Row;
use crate::machine::ENTRY;
use crate::words::polish::Polisher;
use crate::words::{Input, Operation, Step};

/// The I/O address of the byte that extends Z for `elpm`.
const RAMPZ: u16 = 0x3b;

/// Whether a step runs code that is not in sight.
fn is_foreign(step: &Step) -> bool {
    match Row::of(step) {
        Some(Row::Rcall) => step.inputs[0] != Input::Constant(0),
        Some(row) => matches!(row, Row::Call | Row::Icall | Row::Eicall),
        None => matches!(step.operation, Operation::Assembly(_)),
    }
}

fn changes_flags(step: &Step) -> bool {
    use Row::*;
    match Row::of(step) {
        Some(Mov | Movw | Ldi | Ld | St | Lds | Sts | Lpm | LpmScratch | In | Push | Pop | Swap | Bld | Rcall) => false,
        Some(Cbi | Sbi | Sbic | Sbis | Sbrc | Sbrs | Cpse | Nop | Sleep | Wdr | Sei | Cli | Ret | Ijmp | Eijmp) => {
            false
        }
        Some(Out) => step.inputs[0] == Input::Constant(SREG),
        Some(_) => true,
        None => !step.is_exit(),
    }
}

fn push(register: u8) -> Step {
    Row::Push.with([Input::physical(register)])
}

fn pop(register: u8) -> Step {
    Row::Pop.with([Input::physical(register)])
}

/// The register that the frame saves first and restores last, which is free in between.
fn outermost_saved(polisher: &Polisher) -> Option<u8> {
    let first = polisher.body[ENTRY].first().filter(|step| Row::of(step) == Some(Row::Push))?;
    let register = first.inputs[0].cell()?.register.0;
    let restores = |steps: &Vec<Step>| match &steps[..] {
        [before @ .., exit] if exit.operation == Operation::Return => before.last() == Some(&pop(register)),
        _ => true,
    };
    polisher.body.iter().all(restores).then_some(register)
}

/// The steps must be rows, and no return may have been skipped or shared yet.
pub(super) fn enclose(polisher: &mut Polisher, core: Core) {
    let duties = polisher.function.duties;
    if !duties.contains(Duties::HANDLER) || duties.contains(Duties::NAKED) {
        return;
    }
    let steps = || polisher.body.iter().flatten();
    let foreign = steps().any(is_foreign);
    let names = |register: u8| {
        let units = |step: &Step| if Row::of(step) == Some(Row::Movw) { step.read() * 3 } else { step.read() };
        foreign || steps().any(|step| units(step) >> register & 1 == 1)
    };
    let mut saved: Vec<u8> = [ZERO_REGISTER, SCRATCH].into_iter().filter(|&register| names(register)).collect();
    let mut ports = Vec::new();
    ports.extend((names(ZERO_REGISTER) || steps().any(changes_flags)).then_some(SREG));
    ports.extend((foreign && matches!(core.family, 31 | 51 | 6)).then_some(RAMPZ));
    let borrowed = outermost_saved(polisher).filter(|_| saved.is_empty());
    saved.extend((saved.is_empty() && borrowed.is_none() && !ports.is_empty()).then_some(SCRATCH));

    let carrier = saved.last().copied().or(borrowed).unwrap_or(SCRATCH);
    let mut entry: Vec<Step> = saved.iter().copied().map(push).collect();
    let mut exit = Vec::new();
    for &port in &ports {
        entry.extend([Row::In.with([Input::physical(carrier), Input::Constant(port)]), push(carrier)]);
        exit.splice(..0, [pop(carrier), Row::Out.with([Input::Constant(port), Input::physical(carrier)])]);
    }
    entry.extend(saved.contains(&ZERO_REGISTER).then(|| Row::Clr.with([Input::physical(ZERO_REGISTER)])));
    exit.extend(saved.iter().rev().copied().map(pop));

    let inset = usize::from(borrowed.is_some());
    polisher.function.pushed += (saved.len() + ports.len()) as u64;
    polisher.body[ENTRY].splice(inset..inset, entry);
    polisher.body[ENTRY].splice(..0, duties.contains(Duties::INTERRUPTIBLE).then(|| Row::Sei.with([])));
    for steps in &mut polisher.body {
        if steps.pop_if(|step| step.operation == Operation::Return).is_some() {
            steps.splice(steps.len() - inset..steps.len() - inset, exit.iter().cloned());
            steps.extend([Row::Reti.with([]), Step::bare(Operation::Unreachable)]);
        }
    }
}
