//! The AAPCS64 frame. From the top: incoming arguments, saved registers, locals, outgoing arguments.
//!
//! A small frame without outgoing arguments has its locals above the saved registers, so that the first store makes all of it.

use super::Aarch64;
use super::instructions::{Opcode, mode};
use super::registers::{FRAME_POINTER, LINK, STACK_POINTER, dwarf_number, is_general};
use crate::frame::{Frame, Needs, Unwind};
use crate::machine::{Base, Instruction, Memory, Register};
use crate::risc::{moved, physical};

/// The most by which a store of one register moves the stack pointer, in whole steps.
const MAX_INDEX: i32 = 240;

/// Saves or restores one or two registers.
fn transfer(group: &[Register], is_load: bool, offset: i32, how: u8) -> Instruction {
    use Opcode::*;
    let forms = if is_general(group[0]) {
        [[Store, StorePair], [Load, LoadPair]]
    } else {
        [[StoreFloat, StoreFloats], [LoadFloat, LoadFloats]]
    };
    let access =
        forms[usize::from(is_load)][group.len() - 1].sized(8).memory(Memory::at(Base::Fixed(STACK_POINTER), offset));
    Instruction { condition: how, ..physical(access, if is_load { group.len() } else { 0 }, group) }
}

pub(super) fn plan(needs: &Needs) -> Frame {
    let mut saved = if needs.has_frame_pointer { vec![FRAME_POINTER] } else { Vec::new() };
    saved.extend((needs.has_calls || needs.has_frame_pointer).then_some(LINK).iter().chain(&needs.saved));
    let (general, floating) = saved.split_at(saved.partition_point(|&it| is_general(it)));
    let place = |group: &[Register]| 8 * saved.iter().position(|&it| it == group[0]).unwrap_or(0) as i32;
    let groups: Vec<(&[Register], i32)> =
        general.chunks(2).chain(floating.chunks(2)).map(|it| (it, place(it))).collect();
    let [saved_bytes, locals, outgoing] =
        [8 * saved.len() as u32, needs.locals, needs.outgoing].map(|bytes| bytes.next_multiple_of(16) as i32);
    let reach = if groups.first().is_some_and(|it| it.0.len() == 2) { 2 * MAX_INDEX + 16 } else { MAX_INDEX };
    let is_one_step = !saved.is_empty() && !needs.has_frame_pointer && outgoing == 0 && saved_bytes + locals <= reach;
    let (upper, lower) = if is_one_step { (saved_bytes + locals, 0) } else { (saved_bytes, locals + outgoing) };

    let (mut frame, stack) = (Frame { size: (upper + lower) as u32, ..Frame::default() }, dwarf_number(STACK_POINTER));
    let places = || (0..).step_by(8).zip(&saved).map(|(at, &it)| Unwind::Saved(dwarf_number(it), at - upper));
    let restored = || saved.iter().map(|&it| Unwind::Restored(dwarf_number(it)));
    let by_pointer = Unwind::Address(dwarf_number(FRAME_POINTER), upper);
    if frame.size > 0 {
        let address = if needs.has_frame_pointer { by_pointer } else { Unwind::Offset(upper + lower) };
        frame.inside = places().chain([address]).collect();
        frame.outside = restored().chain([Unwind::Address(stack, 0)]).collect();
        frame.end_with([], [Unwind::Remember]);
    }
    if let Some((&(first, _), rest)) = groups.split_first() {
        frame.begin_with([transfer(first, false, -upper, mode::BEFORE)], [Unwind::Offset(upper)]);
        frame.begin_with(rest.iter().map(|&(group, at)| transfer(group, false, at, 0)), places());
    }
    if needs.has_frame_pointer {
        frame.begin_with([moved(Aarch64, FRAME_POINTER, STACK_POINTER, 0)], [by_pointer]);
    }
    if lower > 0 {
        let rule = (!needs.has_frame_pointer).then_some(Unwind::Offset(upper + lower));
        frame.begin_with([moved(Aarch64, STACK_POINTER, STACK_POINTER, -lower)], rule);
    }
    if needs.has_dynamic_stack {
        frame.end_with([moved(Aarch64, STACK_POINTER, FRAME_POINTER, 0)], []);
    } else if lower > 0 {
        frame.end_with(
            [moved(Aarch64, STACK_POINTER, STACK_POINTER, lower)],
            (!needs.has_frame_pointer).then_some(Unwind::Offset(upper)),
        );
    }
    if let Some((&(first, _), rest)) = groups.split_first() {
        let loads = rest.iter().map(|&(group, at)| transfer(group, true, at, 0));
        frame.end_with(loads.chain([transfer(first, true, upper, mode::AFTER)]), frame.outside.clone());
    }
    // The frame pointer is where the stack pointer was before the lower part.
    let (base, depth) = if needs.has_dynamic_stack { (FRAME_POINTER, 0) } else { (STACK_POINTER, lower) };
    let locals = (base, depth + if is_one_step { saved_bytes } else { -locals });
    Frame { locals, incoming: (base, depth + upper), outgoing: (STACK_POINTER, 0), ..frame }
}
