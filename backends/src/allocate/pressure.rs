//! Register pressure: a count of units for each of the target's pressure sets.

use std::ops::{Add, AddAssign, Sub, SubAssign};

use crate::machine::{Class, MAX_PRESSURE_SETS, RegisterFile, Units};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Pressure([i16; MAX_PRESSURE_SETS]);

impl Pressure {
    /// The units of a mask that lie in each set.
    pub fn of_units(registers: &RegisterFile, units: Units) -> Pressure {
        let mut pressure = Pressure::default();
        if units != 0 {
            for (count, set) in pressure.0.iter_mut().zip(registers.pressure_sets) {
                *count = (set & units).count_ones() as i16;
            }
        }
        pressure
    }

    /// What one value of a class takes.
    pub fn of_class(registers: &RegisterFile, class: Class) -> Pressure {
        let (all, one) = (registers.class_units(class), registers.units(registers.class(class).registers[0]));
        let mut pressure = Pressure::default();
        for (count, set) in pressure.0.iter_mut().zip(registers.pressure_sets) {
            *count = if all & !set == 0 { one.count_ones() as i16 } else { 0 };
        }
        pressure
    }

    pub fn fits(self, limit: Pressure) -> bool {
        self.0.iter().zip(limit.0).fold(true, |fits, (&count, limit)| fits & (count <= limit))
    }

    /// A set in which it is above the limit.
    pub fn excess(self, limit: Pressure) -> Option<usize> {
        (0..MAX_PRESSURE_SETS).find(|&set| self.0[set] > limit.0[set])
    }

    pub fn counts_in(self, set: usize) -> bool {
        self.0[set] > 0
    }

    #[must_use]
    pub fn max(self, other: Pressure) -> Pressure {
        Pressure(std::array::from_fn(|set| self.0[set].max(other.0[set])))
    }
}

impl Add for Pressure {
    type Output = Pressure;

    fn add(self, other: Pressure) -> Pressure {
        Pressure(std::array::from_fn(|set| self.0[set] + other.0[set]))
    }
}

impl Sub for Pressure {
    type Output = Pressure;

    fn sub(self, other: Pressure) -> Pressure {
        Pressure(std::array::from_fn(|set| self.0[set] - other.0[set]))
    }
}

impl AddAssign for Pressure {
    fn add_assign(&mut self, other: Pressure) {
        *self = *self + other;
    }
}

impl SubAssign for Pressure {
    fn sub_assign(&mut self, other: Pressure) {
        *self = *self - other;
    }
}
