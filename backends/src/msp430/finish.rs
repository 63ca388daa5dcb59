//! Turns steps into MSP430 instructions, with the constant generator wherever it serves.

use super::abi::SP;
use super::instructions::{Row, generated, length};
use super::{Msp430, intrinsics};
use crate::Backend;
use crate::machine::{Function, Units};
use crate::words::polish::Polisher;
use crate::words::{CARRY, Condition, FLAGS, Input, Operation, Step};

/// The status register, and its overflow flag.
const STATUS: u8 = 2;
const OVERFLOW_BIT: u16 = 0x100;

pub(super) fn finish(backend: &Backend, function: &mut Function) {
    function.reserved |= 1 << SP;
    let mut polisher = Polisher::new(backend, &Msp430, function);
    polisher.rewrite(|steps, live| {
        let (old, mut index) = (std::mem::take(steps), 0);
        while index < old.len() {
            let update = update_in_place(&old[index..], &live[index..]);
            index += if update.is_some() { 3 } else { 1 };
            let (step, start) = (update.as_ref().unwrap_or(&old[index - 1]), steps.len());
            lower(step, live[index - 1], steps);
            step.hand_origin_to(&mut steps[start..]);
        }
    });
    intrinsics::enclose(&mut polisher);
    polisher.share_tails();
    polisher.body.iter_mut().for_each(intrinsics::expand);
    polisher.deliver();
}

/// One step for a reload, an operation and a spill back to the same slot.
fn update_in_place(steps: &[Step], live: &[Units]) -> Option<Step> {
    let [load, step, store, ..] = steps else { return None };
    let (place, register) = (load.inputs.first().filter(|it| it.access().is_some())?, *load.results.first()?);
    let mut update = Step { results: Default::default(), ..step.clone() };
    *update.inputs.first_mut()? = place.clone();
    let is_round_trip = (load.operation, store.operation) == (Operation::Move, Operation::Store)
        && store.inputs[..] == [place.clone(), Input::Register(register)]
        && (load.size, store.size) == (step.size, step.size)
        && step.results[..] == [register]
        && !load.has_effect()
        && step.accesses().all(|access| access.walk == crate::words::Walk::Stays);
    let is_private = (update.read() | live[2]) & register.unit() == 0;
    (is_round_trip && is_private && step.overwrites_input() && can_fold(&update)).then_some(update)
}

pub(super) fn can_fold(step: &Step) -> bool {
    use Operation::*;
    let is_single = matches!(
        step.operation,
        ShiftLeft | RotateLeft | ShiftRight | ShiftRightSigned | RotateRight | Swap | SignExtend
    );
    let is_binary = step.is_source(1) || step.operation == Move;
    // These two are sums of a word with itself, which read it twice.
    if matches!(step.operation, ShiftLeft | RotateLeft) && step.accesses().any(|access| access.is_volatile) {
        return false;
    }
    is_binary || matches!(step.operation, Dispatch(_)) || is_single && step.results.is_empty()
}

fn lower(step: &Step, live: Units, code: &mut Vec<Step>) {
    use Operation::*;
    let (size, input) = (step.size, |index: usize| step.inputs[index].clone());
    let result = || Input::Register(step.results[0]);
    let double = |row: Row| row.with(size, [input(1), input(0)]);
    let is_free = |bits: u16| generated(bits, size).is_some();
    let constant = step.inputs.get(1).and_then(|it| if let &Input::Constant(bits) = it { Some(bits) } else { None });
    let costly = constant.filter(|&bits| !is_free(bits));
    let instead = |row: Row, bits: u16| row.with(size, [Input::Constant(bits), input(0)]);
    let last = match (step.operation, costly) {
        (Move, _) if step.inputs[0] == Input::Constant(0xff) => Row::Mov.with(1, [input(0), result()]),
        (Move, _) => Row::Mov.with(size, [input(0), result()]),
        (Store, _) => double(Row::Mov),
        (Add, Some(bits)) if live & CARRY == 0 && is_free(bits.wrapping_neg()) => {
            instead(Row::Sub, bits.wrapping_neg())
        }
        (Subtract, Some(bits)) if live & CARRY == 0 && is_free(bits.wrapping_neg()) => {
            instead(Row::Add, bits.wrapping_neg())
        }
        (And, Some(bits)) if live & FLAGS == 0 && is_free(!bits) => instead(Row::Bic, !bits),
        (Add, _) => double(Row::Add),
        (AddCarry, _) => double(Row::Addc),
        (Subtract, _) => double(Row::Sub),
        (SubtractCarry, _) => double(Row::Subc),
        (And, _) => double(Row::And),
        (AndNot, _) => double(Row::Bic),
        (Or, _) => double(Row::Bis),
        (Xor, _) => double(Row::Xor),
        (Compare, _) => double(Row::Cmp),
        (Test, _) => double(Row::Bit),
        (ShiftLeft, _) => Row::Add.with(size, [input(0), input(0)]),
        (RotateLeft, _) => Row::Addc.with(size, [input(0), input(0)]),
        (ShiftRight, _) => {
            code.push(Row::Clrc.with(2, []));
            Row::Rrc.with(size, [input(0)])
        }
        (ShiftRightSigned, _) => Row::Rra.with(size, [input(0)]),
        (RotateRight, _) => Row::Rrc.with(size, [input(0)]),
        (Swap, _) => Row::Swpb.with(2, [input(0)]),
        (SignExtend, _) => Row::Sxt.with(2, [input(0)]),
        (Borrow, _) => Row::Subc.with(size, [result(), result()]),
        (MoveIf(Condition::Overflow(set)) | Branch(Condition::Overflow(set)), _) => {
            // No jump asks for this flag, but a test of its bit leaves it in the carry.
            code.push(Row::Bit.with(2, [Input::Constant(OVERFLOW_BIT), Input::physical(STATUS)]));
            let asks = if step.is_exit() { Branch } else { MoveIf };
            return lower(&Step { operation: asks(Condition::Carry(set)), ..step.clone() }, live, code);
        }
        (MoveIf(condition), _) => {
            code.push(Row::jump_if(condition.negated()).with(2, [Input::Constant(length(&double(Row::Mov)))]));
            double(Row::Mov)
        }
        (Push, _) => Row::Push.with(2, [input(0)]),
        (Pop, _) => Row::Pop.with(2, [result()]),
        (ReadStack, _) => Row::Mov.with(2, [Input::physical(SP), result()]),
        (WriteStack, _) => Row::Mov.with(2, [input(0), Input::physical(SP)]),
        (Call { .. }, _) => Row::Call.with(2, [input(0)]),
        (Define, _) => return,
        (Return, _) => Step::bare(Return),
        (TailCall { .. }, _) => {
            code.push(Row::Br.with(2, [input(0)]));
            Step::bare(Unreachable)
        }
        (Jump | Branch(_) | Dispatch(_) | Unreachable | Assembly(_) | Builtin(_) | Own { .. }, _) => step.clone(),
        (CopyBit { .. } | CompareCarry | Negate | Multiply { .. } | MultiplyAdd | Locate, _) => {
            panic!("MSP430 has no {:?}", step.operation)
        }
    };
    code.push(last);
}
