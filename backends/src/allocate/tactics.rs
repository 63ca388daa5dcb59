//! The ways in which the allocator can go about a function. None gives the fewest bytes for all, so where those count a
//! wide machine tries each and keeps the shortest code.

use crate::machine::{Function, RegisterFile};

#[derive(Clone, Copy)]
pub(crate) struct Tactic {
    /// What the frequencies of the blocks are raised to. Below 1, a rare path counts for more.
    pub(super) exponent: f32,
    /// Whether a value moves to a preserved register only once a call is likely, so that paths without one need no frame.
    pub(super) is_lazy: bool,
    pub(super) homes: Option<Pull>,
}

/// How strongly a value is drawn to its [home](super::homes).
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pull {
    /// It takes the register where that costs little.
    Weak,
    /// It takes it whenever it is free, and moves there as soon as it can.
    Strong,
}

impl Tactic {
    pub(super) const FAST: Tactic = Tactic { exponent: 1.0, is_lazy: true, homes: None };
    const NARROW: Tactic = Tactic { exponent: 1.0, is_lazy: false, homes: Some(Pull::Strong) };
    const SMALL: [Tactic; 3] = [
        Tactic { exponent: 0.3, is_lazy: false, homes: None },
        Tactic { exponent: 0.3, is_lazy: false, homes: Some(Pull::Strong) },
        Tactic { exponent: 0.1, is_lazy: true, homes: Some(Pull::Weak) },
    ];

    /// Those that are worth trying.
    pub fn for_function(function: &Function, registers: &RegisterFile) -> &'static [Tactic] {
        match (registers.counts_every_move, function.is_small) {
            (true, _) => &[Tactic::NARROW],
            (false, true) => &Tactic::SMALL,
            (false, false) => &[Tactic::FAST],
        }
    }
}
