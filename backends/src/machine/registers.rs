//! A target's registers, described as masks of units.
//!
//! A unit is the smallest thing that can be allocated. Two registers conflict if they share one, which is all that the
//! shared code knows of register pairs.

/// A set of units.
pub(crate) type Units = u64;

/// An index into a [`RegisterFile`], below 64.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Register(pub u8);

impl Default for Register {
    fn default() -> Register {
        Register::NONE
    }
}

impl Register {
    pub const NONE: Register = Register(u8::MAX);

    pub fn index(self) -> usize {
        self.0.into()
    }
}

/// An index into [`RegisterFile::classes`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Class(pub u8);

pub(crate) struct ClassData {
    /// The best first.
    pub registers: &'static [Register],
    /// The size of a spilled value, which is also its alignment.
    pub bytes: u8,
}

/// The most pressure sets that a target may have.
pub(crate) const MAX_PRESSURE_SETS: usize = 4;

pub(crate) struct RegisterFile {
    pub names: &'static [&'static str],
    /// The units of each register.
    pub units: &'static [Units],
    pub classes: &'static [ClassData],
    /// Sets of units for which the spiller counts pressure. A value counts against each set that holds its whole class.
    pub pressure_sets: &'static [Units],
    /// What a function must give back as it found it.
    pub preserved: Units,
    /// What an operand's [`Want`] may name.
    pub choices: &'static [Choice],
    /// Whether every move and every spill shows in the size and the time, as on a small machine. The allocator then
    /// plans a home for each value, and spills only where it must.
    pub counts_every_move: bool,
}

/// Sets of registers, by their units. For a group, they are of its first register.
#[derive(Clone, Copy)]
pub(crate) struct Choice {
    pub allowed: Units,
    pub liked: Units,
}

/// What an operand asks of its register. The number is an index into [`RegisterFile::choices`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Want {
    Nothing,
    /// Any register will do, but one that is not allowed takes more code, and one that is not liked a little more.
    Likes(u8),
    /// The first of a group of uses in consecutive registers. Each has a fixed register, which holds its place until
    /// the colourer picks those that need the fewest moves.
    Leads(u8),
    /// The second of such a group.
    Follows(u8),
}

/// The registers with these numbers.
pub(crate) const fn numbered<const N: usize>(numbers: [u8; N]) -> [Register; N] {
    let mut registers = [Register::NONE; N];
    let mut index = 0;
    while index < N {
        registers[index] = Register(numbers[index]);
        index += 1;
    }
    registers
}

/// The units of a file in which each register is the unit with its number.
pub(crate) const fn single_units<const N: usize>() -> [Units; N] {
    let mut units = [0; N];
    let mut index = 0;
    while index < N {
        units[index] = 1 << index;
        index += 1;
    }
    units
}

impl RegisterFile {
    pub fn units(&self, register: Register) -> Units {
        self.units[register.index()]
    }

    pub fn class(&self, class: Class) -> &ClassData {
        &self.classes[usize::from(class.0)]
    }

    /// The units of all the registers of a class.
    pub fn class_units(&self, class: Class) -> Units {
        self.class(class).registers.iter().fold(0, |all, &register| all | self.units(register))
    }
}

/// The positions of the set bits, ascending.
pub(crate) fn set_bits(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lowest
    })
}
