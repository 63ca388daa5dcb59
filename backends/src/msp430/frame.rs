//! The frame. From the top: incoming arguments, return address, saved registers, locals, outgoing arguments.

use weir_graph::Duties;

use super::abi::{FRAME_POINTER, SP};
use super::{FEATURES, intrinsics};
use crate::frame::{Frame, Needs};
use crate::machine::Register;
use crate::words::{Cell, Input, Operation, Step, bridge};

pub(super) fn plan(needs: &Needs) -> Frame {
    let pointer = needs.has_frame_pointer.then_some(FRAME_POINTER);
    let pushed: Vec<u8> = pointer.into_iter().chain(needs.saved.iter().map(|register| register.0)).collect();
    let (room, outgoing) = ((needs.locals.next_multiple_of(2) + needs.outgoing) as i32, needs.outgoing as i32);
    let stack = [Cell::physical(SP)];
    let mut prologue: Vec<Step> =
        pushed.iter().map(|&it| Step::new(Operation::Push, 2, [Input::physical(it)])).collect();
    let is_critical = needs.duties & (Duties::CRITICAL | Duties::HANDLER | Duties::NAKED) == Duties::CRITICAL;
    prologue.splice(..0, intrinsics::critical_entry().into_iter().filter(|_| is_critical));
    prologue.extend(bridge::add_constant(&stack, -room, FEATURES));
    prologue.extend(pointer.map(|pointer| Step::new(Operation::ReadStack, 2, []).giving(Cell::physical(pointer))));
    let mut epilogue: Vec<Step> =
        pointer.map(|it| Step::new(Operation::WriteStack, 2, [Input::physical(it)])).into_iter().collect();
    epilogue.extend(bridge::add_constant(&stack, room, FEATURES));
    epilogue.extend(pushed.iter().rev().map(|&it| Step::new(Operation::Pop, 2, []).giving(Cell::physical(it))));
    let (base, size) = (Register(pointer.unwrap_or(SP)), room + 2 * (pushed.len() as i32 + 1 + i32::from(is_critical)));
    let [prologue, epilogue] =
        [prologue, epilogue].map(|steps| steps.into_iter().map(|it| bridge::instruction(it, false)).collect());
    let (locals, incoming) = ((base, outgoing), (base, size));
    Frame { locals, incoming, outgoing: (Register(SP), 0), size: size as u32, prologue, epilogue, ..Frame::default() }
}
