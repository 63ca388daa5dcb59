//! Removes moves between registers, or brings them together.

use crate::machine::Units;
use crate::words::{Cell, Operation, Step};

/// How many steps a move is followed back over.
const WINDOW: usize = 10;

/// The two ends of a move between registers.
fn ends(step: &Step, word_bytes: u8) -> Option<(Cell, Cell)> {
    let from = step.inputs.first()?.cell().filter(|_| step.operation == Operation::Move && step.size == word_bytes)?;
    Some((step.results[0], from))
}

/// Lifts each move to the one before it, and so out of the chain of carries that it may stand in.
pub(super) fn gather_moves(steps: &mut [Step]) {
    let is_move = |step: &Step| step.operation == Operation::Move && step.inputs[0].access().is_none();
    for at in 0..steps.len() {
        let (read, written) = (steps[at].read(), steps[at].written());
        let is_passed = |step: &&Step| {
            !is_move(step)
                && !step.is_barrier()
                && (step.read() | step.written()) & written == 0
                && step.written() & read == 0
        };
        let passed = steps[..at].iter().rev().take(WINDOW).take_while(is_passed).count();
        if is_move(&steps[at]) && passed < at && is_move(&steps[at - passed - 1]) {
            steps[at - passed..=at].rotate_right(1);
        }
    }
}

/// Where a register is copied, changed and copied back, changes it in place. `live` is what is live after each step.
pub(super) fn drop_round_trips(steps: &mut [Step], live: &[Units], word_bytes: u8) {
    for back in 0..steps.len() {
        let Some((home, away)) = ends(&steps[back], word_bytes).filter(|ends| ends.1.unit() & live[back] == 0) else {
            continue;
        };
        let Some(out) =
            (back.saturating_sub(WINDOW)..back).rfind(|&at| ends(&steps[at], word_bytes) == Some((away, home)))
        else {
            continue;
        };
        let between = &steps[out + 1..back];
        let changed = between.iter().position(|step| step.written() & away.unit() != 0).unwrap_or(between.len());
        // A pointer of two registers cannot be renamed by halves.
        let is_plain = |step: &Step| {
            !step.is_barrier() && step.accesses().all(|it| it.pointer.len() < 2 || !it.pointer.contains(&away))
        };
        if between.iter().all(|step| is_plain(step) && step.written() & home.unit() == 0)
            && between.iter().skip(changed + 1).all(|step| step.read() & home.unit() == 0)
            && between.iter().all(|step| !matches!(step.operation, Operation::Multiply { .. }))
        {
            for step in &mut steps[out + 1..=back] {
                step.uses_mut().filter(|cell| **cell == away).for_each(|cell| *cell = home);
                step.results.iter_mut().filter(|cell| **cell == away).for_each(|cell| *cell = home);
            }
        }
    }
}
