//! What `weir run` and the measurements both need of the simulator.

use crate::failure::Failure;
use crate::toolchain::Part;

/// What the simulator must know of a part.
pub(crate) fn setup(part: Option<&Part>) -> weir_simulator::Setup {
    let flash_bytes = match part {
        Some(Part::Avr(part)) => part.memory.as_ref().map(|memory| memory.flash_bytes),
        Some(Part::Msp430(_)) | None => None,
    };
    weir_simulator::Setup { flash_bytes, ..Default::default() }
}

pub(crate) fn unfit_to_simulate(problem: String) -> Failure {
    Failure::Fault(format!("cannot simulate the program: {problem}"))
}
