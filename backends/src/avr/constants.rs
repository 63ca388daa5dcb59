//! Finds a form for each step with a constant. Only r16 to r31 take one, and only in some instructions; for the others
//! the constant goes through a free one of those, or through one that is borrowed.

use super::abi::{SCRATCH, UPPER};
use crate::machine::Units;
use crate::words::{CARRY, Cell, FLAGS, Input, Operation, Step};

/// The order in which registers are tried. It is always the same, so that a constant is often there already.
const TRIED: [u8; 16] = [31, 30, 27, 26, 19, 18, 21, 20, 23, 22, 25, 24, 17, 16, 29, 28];

/// Whether a step's last input is a constant that no instruction takes there.
pub(super) fn lacks_form(step: &Step) -> bool {
    use Operation::*;
    let register = step.results.first().copied().or_else(|| step.inputs.first()?.cell());
    // Before allocation, hope for the best.
    let is_upper = register.is_some_and(|cell| cell.register.0 >= 16);
    match (step.operation, step.inputs.last()) {
        (_, None | Some(Input::Constant(0) | Input::Register(_) | Input::Memory(_))) => false,
        (Xor, Some(Input::Constant(0xff))) | (Call { .. } | TailCall { .. } | Builtin(_) | Own { .. }, _) => false,
        (Add, _) if step.size == 2 => false,
        (And | Or, _) if step.written_memory().is_some() => false,
        (Move | MoveIf(_) | Subtract | SubtractCarry | And | Or | Compare, _) => !is_upper,
        _ => true,
    }
}

/// Whether a step adds or subtracts one where `inc` or `dec` will do, and which.
pub(super) fn counts_up(step: &Step, live: Units) -> Option<bool> {
    match (step.operation, step.inputs.last()?) {
        (Operation::Subtract, &Input::Constant(bits @ (1 | 0xff))) if live & CARRY == 0 => Some(bits == 0xff),
        _ => None,
    }
}

pub(super) fn give_forms(steps: &mut Vec<Step>, live: &[Units]) {
    for (mut step, &live) in std::mem::take(steps).into_iter().zip(live) {
        match (step.operation, &mut step.inputs[..]) {
            (Operation::Xor, [_, Input::Constant(0x80)]) if live & FLAGS == 0 => step.operation = Operation::Subtract,
            (Operation::CompareCarry, &mut [Input::Register(left), Input::Constant(1..) | Input::Link(_)])
                if left.unit() & UPPER & !live != 0 =>
            {
                step = Step { operation: Operation::SubtractCarry, ..step.giving(left) };
            }
            _ => {}
        }
        if !lacks_form(&step) || counts_up(&step, live).is_some() {
            steps.push(step);
            continue;
        }
        let unused =
            || TRIED.into_iter().map(Cell::physical).filter(|it| it.unit() & (step.read() | step.written()) == 0);
        let free = unused().find(|cell| cell.unit() & live == 0);
        let holder = free.or_else(|| unused().next()).expect("a step has few registers");
        let copy = |to: Cell, from: Input| Step::new(Operation::Move, 1, [from]).giving(to);
        let constant = std::mem::replace(step.inputs.last_mut().expect("it has a constant"), Input::Register(holder));
        steps.extend(free.is_none().then(|| copy(Cell::physical(SCRATCH), Input::Register(holder))));
        steps.extend([copy(holder, constant), step]);
        steps.extend(free.is_none().then(|| copy(holder, Input::physical(SCRATCH))));
    }
}
