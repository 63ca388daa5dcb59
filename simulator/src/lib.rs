//! Cycle-exact MSP430 and AVR processors, without peripherals or interrupts.
//!
//! A [`Program`] is read from a linked ELF file, and [`run`] takes it from reset to its end. The program needs no
//! special instruction or port: the simulator watches the addresses of `main`, `exit`, `_exit` and `__console_write`.

mod avr;
mod msp430;
mod program;
mod watch;

pub use program::{Machine, Program};
pub use watch::{Calls, Ending, Run};

/// What the ELF file does not say.
#[derive(Clone, Debug, Default)]
pub struct Setup {
    /// The size of an AVR's flash, at whose end a relative jump wraps round. By default, the most in its family.
    pub flash_bytes: Option<u32>,
    pub max_cycles: Option<u64>,
    /// The functions whose calls are to be counted and timed.
    pub profiled: Vec<String>,
}

/// Memory that nothing has written holds this, since real memory does not start as zero.
const UNWRITTEN: u8 = 0xa5;

/// Why an instruction cannot be carried out.
type Fault = &'static str;

/// A processor with its memory. Addresses of code are in bytes.
trait Core {
    /// Carries out one instruction, and gives its cycles.
    fn step(&mut self) -> Result<u8, Fault>;

    fn program_counter(&self) -> u32;

    /// The lowest address in use by the stack, unless the stack pointer is half written.
    fn stack(&self) -> Option<u32>;

    /// At a function's first instruction: where it will return to.
    fn return_address(&self) -> u32;

    /// At a function's first instruction: the low byte of its first argument.
    fn argument(&self) -> u8;
}

/// Runs a program, and gives `console` each byte that it prints. An error says why it could not be started.
pub fn run(program: &Program, setup: &Setup, console: &mut dyn FnMut(u8)) -> Result<Run, String> {
    match program.machine {
        Machine::Avr => watch::run(avr::Avr::new(program, setup)?, program, setup, console),
        Machine::Msp430 => watch::run(msp430::Msp430::new(program)?, program, setup, console),
    }
}
