//! What the instruction set of each family of parts has.

use crate::Target;
use crate::target::Variant;

/// What the code for an AVR part depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Core {
    /// avr-gcc's number for the family: 2, 25, 3, 31, 35, 4, 5, 51 or 6.
    pub family: u8,
    /// Whether the stack pointer has one byte.
    pub has_short_stack: bool,
    /// Whether a skip over a two-word instruction goes wrong, as on the oldest parts.
    pub has_skip_fault: bool,
}

impl Core {
    /// That of the ATmega1284P.
    const DEFAULT: Core = Core { family: 51, has_short_stack: false, has_skip_fault: false };

    pub fn has_multiply(self) -> bool {
        matches!(self.family, 4 | 5 | 51 | 6)
    }

    /// `jmp` and `call`.
    pub fn has_long_jumps(self) -> bool {
        !matches!(self.family, 2 | 25 | 4)
    }

    /// `movw`, and `lpm` into any register.
    pub fn is_enhanced(self) -> bool {
        !matches!(self.family, 2 | 3 | 31)
    }

    /// The bytes of a return address.
    pub fn counter_bytes(self) -> u8 {
        if self.family == 6 { 3 } else { 2 }
    }
}

impl Target {
    /// The AVR target for this core.
    pub fn avr(core: Core) -> Target {
        let mut target = Target::named("avr").expect("AVR is a target");
        target.variant = Variant::Avr(core);
        target
    }

    pub(super) fn core(self) -> Core {
        match self.variant {
            Variant::Avr(core) => core,
            Variant::Default => Core::DEFAULT,
        }
    }
}
