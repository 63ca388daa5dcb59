//! The System V frame. From the top: incoming arguments, return address, saved registers, locals, outgoing arguments.

use super::instructions::Opcode;
use super::registers::{RBP, RSP, dwarf_number};
use crate::frame::{Frame, Needs, Unwind, rule};
use crate::machine::{Base, Instruction, Memory, Operand, Register, Role};

/// The bytes below the stack pointer that a function without calls may use.
const RED_ZONE: i32 = 128;

fn on(opcode: Opcode, register: Register) -> Instruction {
    opcode.sized(8).with(Operand::physical(Role::Def, register))
}

pub(super) fn plan(needs: &Needs) -> Frame {
    let has_pointer = needs.has_frame_pointer;
    let pushed: Vec<Register> = has_pointer.then_some(RBP).into_iter().chain(needs.saved.iter().copied()).collect();
    // Depths count down from the caller's stack pointer, which is aligned to 16 bytes.
    let pushed_depth = 8 + 8 * pushed.len() as i32;
    let outgoing = needs.outgoing.next_multiple_of(16) as i32;
    let locals_depth = (pushed_depth as u32 + needs.locals).next_multiple_of(16) as i32;
    let is_leaf = !needs.has_calls && !needs.has_dynamic_stack;
    let fits_below = if needs.may_use_red_zone { locals_depth - pushed_depth <= RED_ZONE } else { needs.locals == 0 };
    let depth = if is_leaf && fits_below { pushed_depth } else { locals_depth + outgoing };
    let (mut rules, mut prologue, mut epilogue) = (Vec::new(), Vec::new(), Vec::new());
    let (stack, pointer) = (dwarf_number(RSP), dwarf_number(RBP));
    let mut inside = vec![if has_pointer { Unwind::Address(pointer, 16) } else { Unwind::Offset(depth) }];
    let mut outside = vec![Unwind::Address(stack, 8)];
    for (&register, at) in pushed.iter().zip((16..).step_by(8)) {
        let saved = Unwind::Saved(dwarf_number(register), -at);
        prologue.push(on(Opcode::Push, register));
        prologue.extend((!has_pointer || register == RBP).then(|| rule(&mut rules, Unwind::Offset(at))));
        prologue.push(rule(&mut rules, saved));
        if has_pointer && register == RBP {
            prologue.push(on(Opcode::Mov, RBP).with(Operand::physical(Role::Use, RSP)));
            prologue.push(rule(&mut rules, inside[0]));
        }
        inside.push(saved);
        outside.push(Unwind::Restored(dwarf_number(register)));
    }
    epilogue.extend((depth > 8).then(|| rule(&mut rules, Unwind::Remember)));
    if depth > pushed_depth {
        prologue.push(on(Opcode::SubImm, RSP).immediate((depth - pushed_depth).into()));
        prologue.extend((!has_pointer).then(|| rule(&mut rules, Unwind::Offset(depth))));
    }
    if needs.has_dynamic_stack {
        epilogue.push(on(Opcode::Lea, RSP).memory(Memory::at(Base::Fixed(RBP), 16 - pushed_depth)));
    } else if depth > pushed_depth {
        epilogue.push(on(Opcode::AddImm, RSP).immediate((depth - pushed_depth).into()));
        epilogue.extend((!has_pointer).then(|| rule(&mut rules, Unwind::Offset(pushed_depth))));
    }
    for (index, &register) in pushed.iter().enumerate().rev() {
        epilogue.push(on(Opcode::Pop, register));
        match (has_pointer, index) {
            (true, 0) => epilogue.push(rule(&mut rules, Unwind::Address(stack, 8))),
            (true, _) => {}
            (false, _) => epilogue.push(rule(&mut rules, Unwind::Offset(8 + 8 * index as i32))),
        }
    }
    let (base, base_depth) = if has_pointer { (RBP, 16) } else { (RSP, depth) };
    if depth == 8 {
        (inside, outside) = (Vec::new(), Vec::new());
    }
    let (locals, incoming) = ((base, base_depth - locals_depth), (base, base_depth));
    Frame {
        size: depth as u32,
        locals,
        incoming,
        outgoing: (RSP, 0),
        prologue,
        epilogue,
        rules,
        inside,
        outside,
        ..Frame::default()
    }
}
