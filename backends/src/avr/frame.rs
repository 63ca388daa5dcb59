//! The frame. From the top: incoming arguments, return address, saved registers, locals. Y points just below them.

use super::abi::{Y, ZERO_REGISTER};
use super::instructions::Row;
use super::{Core, features};
use crate::frame::{Frame, Needs};
use crate::machine::Register;
use crate::words::{Cell, Input, Operation, Step, bridge};

/// The most bytes of locals that are made by pushing and freed by popping, if bytes count and if cycles do.
const SMALL_PUSHED: u32 = 6;
const FAST_PUSHED: u32 = 4;

pub(super) fn plan(core: Core, small: bool, needs: &Needs) -> Frame {
    let pointer = [Y, Y + 1].map(Cell::physical);
    let saved = needs.saved.iter().map(|register| register.0);
    let pushed: Vec<u8> =
        saved.chain([Y, Y + 1].into_iter().filter(|_| needs.has_frame_pointer && needs.returns)).collect();
    let push = |register: u8| Step::new(Operation::Push, 1, [Input::physical(register)]);
    let mut prologue: Vec<Step> = pushed.iter().map(|&register| push(register)).collect();
    let mut epilogue = Vec::new();
    let read = Step { results: pointer.into_iter().collect(), ..Step::new(Operation::ReadStack, 1, []) };
    let write = Step::new(Operation::WriteStack, 1, pointer.map(Input::Register));
    let (locals, counter) = (needs.locals, u32::from(core.counter_bytes()));
    let is_pushed = locals <= if small { SMALL_PUSHED } else { FAST_PUSHED };
    if is_pushed {
        prologue.extend((0..locals / counter).map(|_| Row::Rcall.with([Input::Constant(0)])));
        prologue.extend((0..locals % counter).map(|_| push(ZERO_REGISTER)));
        prologue.extend(needs.has_frame_pointer.then_some(read));
    } else {
        prologue.push(read);
        prologue.extend(bridge::add_constant(&pointer, -(locals as i32), features(core)).chain([write.clone()]));
    }
    if is_pushed && !needs.has_dynamic_stack {
        epilogue.extend((0..locals).map(|_| Step::new(Operation::Pop, 1, [])));
    } else {
        epilogue.extend(bridge::add_constant(&pointer, locals as i32, features(core)).chain([write]));
    }
    epilogue.extend(pushed.iter().rev().map(|&it| Step::new(Operation::Pop, 1, []).giving(Cell::physical(it))));
    let [prologue, epilogue] =
        [prologue, epilogue].map(|steps| steps.into_iter().map(|it| bridge::instruction(it, false)).collect());
    let (base, size) = (Register(Y), locals + pushed.len() as u32 + counter);
    Frame { locals: (base, 1), incoming: (base, 1 + size as i32), size, prologue, epilogue, ..Frame::default() }
}
