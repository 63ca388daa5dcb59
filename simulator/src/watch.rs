//! Steps a core from reset to the program's end, and measures it on the way.

use crate::{Core, Machine, Program, Setup};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    /// With this status.
    Exited(u8),
    /// What the program did that a real one must not, and where.
    Crashed(String),
    /// Why the program would not end.
    Stopped(String),
}

/// From a function's first instruction through its return, callees included. A profiled function that runs inside
/// another counts for the outer one only.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Calls {
    pub count: u64,
    pub cycles: u64,
}

#[derive(Clone, Debug)]
pub struct Run {
    pub ending: Ending,
    /// From the start of `main` to `exit`.
    pub cycles: u64,
    pub peak_stack_bytes: u32,
    /// One for each of [`Setup::profiled`].
    pub profile: Vec<Calls>,
}

#[derive(Clone, Copy)]
enum Event {
    Main,
    Exit,
    Console,
    Profiled(usize),
}

/// A call of a profiled function that has not returned.
struct OpenCall {
    function: usize,
    since: u64,
    stack: Option<u32>,
    return_address: u32,
}

fn events(program: &Program, setup: &Setup) -> Result<Vec<(u32, Event)>, String> {
    let mut events =
        vec![(program.required_symbol("main")?, Event::Main), (program.required_symbol("_exit")?, Event::Exit)];
    events.extend(program.symbol("exit").map(|address| (address, Event::Exit)));
    events.extend(program.symbol("__console_write").map(|address| (address, Event::Console)));
    for (index, name) in setup.profiled.iter().enumerate() {
        events.push((program.required_symbol(name)?, Event::Profiled(index)));
    }
    Ok(events)
}

pub(crate) fn run(
    mut core: impl Core,
    program: &Program,
    setup: &Setup,
    console: &mut dyn FnMut(u8),
) -> Result<Run, String> {
    let (events, top) = (events(program, setup)?, program.stack_top()?);
    let marks: Vec<bool> = (0..program.flash_end()).map(|address| events.iter().any(|it| it.0 == address)).collect();
    let shared = if program.machine == Machine::Msp430 { &program.constants[..] } else { &[] };
    let floor =
        program.variables.iter().chain(shared).map(|span| span.end).filter(|&end| end <= top).max().unwrap_or(0);
    let (limit, mut profile) = (setup.max_cycles.unwrap_or(u64::MAX), vec![Calls::default(); setup.profiled.len()]);
    let (mut now, mut lowest, mut started, mut exited, mut open) = (0, top, None, None, None::<OpenCall>);
    let ending = loop {
        let at = core.program_counter();
        if let Some(call) = open.take_if(|call| at == call.return_address && core.stack() > call.stack) {
            profile[call.function].count += 1;
            profile[call.function].cycles += now - call.since;
        }
        if marks.get(at as usize) == Some(&true) {
            for &(_, event) in events.iter().filter(|event| event.0 == at) {
                match event {
                    Event::Main => _ = started.get_or_insert(now),
                    Event::Exit => _ = exited.get_or_insert((now, core.argument())),
                    Event::Console => console(core.argument()),
                    Event::Profiled(function) => {
                        let (stack, return_address) = (core.stack(), core.return_address());
                        open.get_or_insert(OpenCall { function, since: now, stack, return_address });
                    }
                }
            }
        }
        let stack_before = core.stack();
        match core.step() {
            Ok(cycles) => now += u64::from(cycles),
            Err(_) if core.stack().is_some_and(|stack| stack < floor) => {}
            Err(fault) => break Ending::Crashed(format!("{fault} at {}", program.describe(at))),
        }
        let stack = core.stack();
        if let Some(stack) = stack.filter(|&stack| stack < lowest) {
            lowest = stack;
            if stack < floor {
                break Ending::Crashed(format!("the stack ran into the static data at {}", program.describe(at)));
            }
        }
        // A return may lead to itself too, but it moves the stack.
        if core.program_counter() == at && stack == stack_before {
            let waiting =
                || format!("it waits at {} for an interrupt, and the simulator has none", program.describe(at));
            break exited.map_or_else(|| Ending::Stopped(waiting()), |(_, status)| Ending::Exited(status));
        }
        if now > limit {
            break Ending::Stopped(format!("it was still running after {limit} cycles"));
        }
    };
    let cycles = exited.map_or(now, |(end, _)| end).saturating_sub(started.unwrap_or(now));
    Ok(Run { ending, cycles, peak_stack_bytes: top - lowest, profile })
}
