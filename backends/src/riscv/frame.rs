//! The RISC-V frame. From the top: incoming arguments, a variadic function's argument registers, saved registers,
//! locals, outgoing arguments. The frame pointer points above the saved registers.

use super::RiscV;
use super::instructions::Opcode;
use super::registers::{RA, S0, SP, is_general};
use crate::frame::{Frame, Needs, Unwind};
use crate::machine::{Base, Memory, Register};
use crate::risc::{moved, physical};

pub(super) fn plan(machine: RiscV, needs: &Needs) -> Frame {
    let (word, has_pointer) = (i32::from(machine.word), needs.has_frame_pointer);
    let mut saved: Vec<Register> =
        ((needs.has_calls && needs.returns) || has_pointer).then_some(RA).into_iter().collect();
    saved.extend(has_pointer.then_some(S0).iter().chain(&needs.saved));
    let [homes, saved_bytes, locals, outgoing] =
        [needs.homes, (word as usize * saved.len()) as u32, needs.locals, needs.outgoing]
            .map(|bytes| bytes.next_multiple_of(16) as i32);
    let size = homes + saved_bytes + locals + outgoing;
    // The compressed loads and stores reach 64 words, so a larger frame is made in two steps.
    let upper = if size < 64 * word || saved.is_empty() { size } else { homes + saved_bytes };
    let places = || saved.iter().zip(1..).map(|(&register, nth)| (register, -homes - nth * word));
    let transfer = |is_load: bool| {
        places().map(move |(register, at)| {
            let forms = match is_general(register) {
                true => [Opcode::store(word as u64), Opcode::load(word as u64, true)],
                false => [Opcode::Fsd, Opcode::Fld],
            };
            physical(forms[usize::from(is_load)].plain(), is_load.into(), &[register])
                .memory(Memory::at(Base::Fixed(SP), upper + at))
        })
    };
    // DWARF numbers the registers as this file does.
    let told = |rules: Vec<Unwind>| if size > 0 { rules } else { Vec::new() };
    let (by_stack, by_pointer) = (|offset| Unwind::Address(SP.0.into(), offset), Unwind::Address(S0.0.into(), homes));
    let saved_rules: Vec<Unwind> = places().map(|(register, at)| Unwind::Saved(register.0.into(), at)).collect();
    let restored: Vec<Unwind> = saved.iter().map(|it| Unwind::Restored(it.0.into())).collect();

    let inside = told([&saved_rules[..], &[if has_pointer { by_pointer } else { by_stack(size) }]].concat());
    let outside = told([&restored[..], &[by_stack(0)]].concat());
    let mut frame = Frame { size: size as u32, inside, outside, outgoing: (SP, 0), ..Frame::default() };
    if size > 0 {
        frame.begin_with([moved(machine, SP, SP, -upper)], told(vec![Unwind::Offset(upper)]));
        frame.begin_with(transfer(false), told(saved_rules));
        frame.end_with([], told(vec![Unwind::Remember]));
        if has_pointer {
            frame.begin_with([moved(machine, S0, SP, upper - homes)], told(vec![by_pointer]));
        }
        if size > upper {
            frame.begin_with(
                [moved(machine, SP, SP, upper - size)],
                told(if has_pointer { Vec::new() } else { vec![Unwind::Offset(size)] }),
            );
        }
        let release = if needs.has_dynamic_stack {
            moved(machine, SP, S0, homes - upper)
        } else {
            moved(machine, SP, SP, size - upper)
        };
        frame.end_with((needs.has_dynamic_stack || size > upper).then_some(release), told(vec![by_stack(upper)]));
        frame.end_with(transfer(true).chain([moved(machine, SP, SP, upper)]), frame.outside.clone());
    }
    let (base, top) = if needs.has_dynamic_stack { (S0, homes) } else { (SP, size) };
    Frame { locals: (base, top - size + outgoing), incoming: (base, top), ..frame }
}
