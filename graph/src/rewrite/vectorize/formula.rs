//! What one trip of a loop computes, as formulas over whole numbers of any size, with no choices left.
//!
//! A value of the graph is the low bits of its formula. So a cut costs nothing, and the width in which a formula is
//! computed is free to choose: its range tells how narrow the lanes may be. A truth is -1 or 0, and a floating value is
//! its bits.

use index_vec::{IndexVec, define_index_type};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::{LaneOp, NodeId, Shift, ThetaVariable, VectorUnit};

define_index_type! { pub(super) struct Id = u32; }

/// The least and the most that a formula can be.
pub(super) type Bounds = (i128, i128);

/// Stands for any bounds that 64 bits do not hold. It is so large that nothing fits, and so small that sums do.
pub(super) const UNBOUNDED: Bounds = (-1 << 100, 1 << 100);

/// A way to read a lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Format {
    pub(super) bits: u8,
    pub(super) signed: bool,
}

impl Format {
    pub(super) const fn new(bits: u8, signed: bool) -> Format {
        Format { bits, signed }
    }

    pub(super) fn bounds(self) -> Bounds {
        let most = (1 << (self.bits - u8::from(self.signed))) - 1;
        (if self.signed { !most } else { 0 }, most)
    }

    pub(super) fn holds(self, (low, high): Bounds) -> bool {
        self.bounds().0 <= low && high <= self.bounds().1
    }

    pub(super) fn wrap(self, value: i128) -> i128 {
        (value.wrapping_sub(self.bounds().0) & ((1 << self.bits) - 1)) + self.bounds().0
    }
}

/// The narrowest lanes that hold these bounds, or 64 bits if none do.
pub(super) fn bits_for(bounds: Bounds) -> u8 {
    [8, 16, 32].into_iter().find(|&bits| Format::new(bits, bounds.0 < 0).holds(bounds)).unwrap_or(64)
}

pub(super) fn union(a: Bounds, b: Bounds) -> Bounds {
    (a.0.min(b.0), a.1.max(b.1))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Binary {
    // The low bits of these need only the low bits of the operands.
    Add,
    Sub,
    Mul,
    And,
    Or,
    Xor,
    // These need the whole of both.
    Min,
    Max,
    Distance,
    /// Half the sum, rounded up or down.
    AverageUp,
    AverageDown,
    Less,
    Equal,
}

impl Binary {
    pub(super) fn is_modular(self) -> bool {
        use Binary::*;
        matches!(self, Add | Sub | Mul | And | Or | Xor)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Constant(i128),
    /// A value from before the loop, read as signed.
    Invariant(NodeId),
    /// A value that starts as an invariant formula, and to which each trip adds another.
    Counter(Id, Id),
    /// What a formula was on the last trip, in lanes of so many bits: an index into [`Formulas::echoes`].
    Echo(usize, u8),
    /// A variable of the [inner loop](super::inner), and one of its results, by number and width.
    Within(usize, u8),
    After(usize, u8),
    /// Constants that repeat from lane to lane: an index into [`Formulas::patterns`].
    Pattern(usize),
    /// What the last trip has left in the variable with this port.
    Carried(NodeId),
    /// A member of the stream with this number.
    Load(usize, u8),
    /// The low bits, and the nearest number that the format holds.
    Wrap(Id, Format),
    Saturate(Id, Format),
    Binary(Binary, Id, Id),
    Shl(Id, u8),
    /// Rounds down.
    Shr(Id, u8),
    /// A lane's worth of the bits of a product, from this bit on. The format holds both factors.
    Slice(Id, Id, Format, u8),
    /// A shift in lanes of so many bits.
    ShiftBy(Shift, u8, Id, Id),
    Select(Id, Id, Id),
    /// In lanes of so many bits.
    SwapBytes(Id, u8),
    CountOnes(Id, u8),
    /// An operation of the machine on lanes of so many bits, which the operands have too unless it converts doubles.
    Lanes(LaneOp, u8, Id, Id),
}

impl Kind {
    pub(super) fn operands(self) -> SmallVec<[Id; 3]> {
        match self {
            Kind::Constant(_) | Kind::Pattern(_) | Kind::Invariant(..) | Kind::Counter(..) => SmallVec::new(),
            Kind::Carried(_) | Kind::Echo(..) | Kind::Within(..) | Kind::After(..) | Kind::Load(..) => SmallVec::new(),
            Kind::Wrap(a, _) | Kind::Saturate(a, _) | Kind::Shl(a, _) | Kind::Shr(a, _) => smallvec![a],
            Kind::SwapBytes(a, _) | Kind::CountOnes(a, _) => smallvec![a],
            Kind::Binary(_, a, b) | Kind::Slice(a, b, ..) | Kind::ShiftBy(_, _, a, b) | Kind::Lanes(_, _, a, b) => {
                smallvec![a, b]
            }
            Kind::Select(condition, a, b) => smallvec![condition, a, b],
        }
    }

    /// The same operation on others.
    pub(super) fn with_operands(self, new: &[Id]) -> Kind {
        match self {
            Kind::Constant(_) | Kind::Pattern(_) | Kind::Invariant(..) | Kind::Counter(..) => self,
            Kind::Carried(_) | Kind::Echo(..) | Kind::Within(..) | Kind::After(..) | Kind::Load(..) => self,
            Kind::Wrap(_, format) => Kind::Wrap(new[0], format),
            Kind::Saturate(_, format) => Kind::Saturate(new[0], format),
            Kind::Shl(_, count) => Kind::Shl(new[0], count),
            Kind::Shr(_, count) => Kind::Shr(new[0], count),
            Kind::Binary(op, ..) => Kind::Binary(op, new[0], new[1]),
            Kind::Slice(_, _, format, first) => Kind::Slice(new[0], new[1], format, first),
            Kind::ShiftBy(shift, bits, ..) => Kind::ShiftBy(shift, bits, new[0], new[1]),
            Kind::Lanes(op, bits, ..) => Kind::Lanes(op, bits, new[0], new[1]),
            Kind::SwapBytes(_, bits) => Kind::SwapBytes(new[0], bits),
            Kind::CountOnes(_, bits) => Kind::CountOnes(new[0], bits),
            Kind::Select(..) => Kind::Select(new[0], new[1], new[2]),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Formula {
    pub(super) kind: Kind,
    pub(super) bounds: Bounds,
    /// The narrowest lanes in which it is computed, and those in which all of it is. Both are 0 if any will do.
    pub(super) least: u8,
    pub(super) home: u8,
    pub(super) varies: bool,
    /// Whether it depends on a `Carried`.
    pub(super) carries: bool,
}

/// Equal formulas are one.
pub(super) struct Formulas {
    pub(super) unit: VectorUnit,
    pub(super) patterns: Vec<Vec<i128>>,
    /// Variables that only hand a value to the next trip, each with the formula of that.
    pub(super) echoes: Vec<(ThetaVariable, Id)>,
    all: IndexVec<Id, Formula>,
    known: FxHashMap<Kind, Id>,
}

index_by!(Formulas, all, Id => Formula);

impl Formulas {
    pub(super) fn new(unit: VectorUnit) -> Formulas {
        Formulas { unit, patterns: Vec::new(), echoes: Vec::new(), all: IndexVec::new(), known: FxHashMap::default() }
    }

    pub(super) fn constant(&mut self, value: i128) -> Id {
        // Only the low bits of a number that no lane holds are ever read.
        let value = if value.unsigned_abs() >> 64 == 0 { value } else { Format::new(64, true).wrap(value) };
        self.add(Kind::Constant(value), (value, value))
    }

    pub(super) fn value(&self, id: Id) -> Option<i128> {
        if let Kind::Constant(value) = self[id].kind { Some(value) } else { None }
    }

    pub(super) fn operands_of(&self, op: Binary, id: Id) -> Option<(Id, Id)> {
        match self[id].kind {
            Kind::Binary(own, a, b) if own == op => Some((a, b)),
            _ => None,
        }
    }

    pub(super) fn fits(&self, id: Id, format: Format) -> bool {
        format.holds(self[id].bounds)
    }

    /// The format of so many bits that holds both, signed if there is a choice.
    pub(super) fn common_format(&self, a: Id, b: Id, bits: u8) -> Option<Format> {
        let mut formats = [true, false].into_iter().map(|signed| Format::new(bits, signed));
        formats.find(|&it| self.fits(a, it) && self.fits(b, it))
    }

    /// Whether any formula is computed in lanes of more than so many bits.
    pub(super) fn has_wider(&self, bits: u8) -> bool {
        self.all.iter().any(|it| it.home > bits)
    }

    /// The widest home of those that vary.
    pub(super) fn widest(&self, operands: &[Id]) -> u8 {
        operands.iter().filter(|&&it| self[it].varies).map(|&it| self[it].home).max().unwrap_or(0)
    }

    /// The lanes in which the whole of these is at hand.
    pub(super) fn whole_bits(&self, operands: &[Id]) -> u8 {
        let bounds = operands.iter().map(|&it| self[it].bounds).reduce(union).unwrap_or_default();
        bits_for(bounds).max(self.widest(operands))
    }

    /// Adds a formula as it is. A load's bounds tell its width.
    pub(super) fn add(&mut self, kind: Kind, bounds: Bounds) -> Id {
        if let Some(&id) = self.known.get(&kind) {
            return id;
        } else if bounds.0 == bounds.1 && !matches!(kind, Kind::Constant(_)) && bounds.0.unsigned_abs() >> 64 == 0 {
            return self.constant(bounds.0);
        }
        let bounds = if (bounds.0.unsigned_abs() | bounds.1.unsigned_abs()) >> 64 == 0 { bounds } else { UNBOUNDED };
        let (operands, (least, home)) = (kind.operands(), self.widths(kind, bounds));
        let is_carried = matches!(kind, Kind::Carried(_));
        let varies = operands.is_empty() && !matches!(kind, Kind::Constant(_) | Kind::Invariant(..));
        let varies = varies || operands.iter().any(|&it| self[it].varies);
        let carries = is_carried || operands.iter().any(|&it| self[it].carries);
        let id = self.all.push(Formula { kind, bounds, least, home, varies, carries });
        self.known.insert(kind, id);
        id
    }

    fn widths(&self, kind: Kind, bounds: Bounds) -> (u8, u8) {
        let only = |bits: u8| (bits, bits);
        let least_of = |operands: &[Id]| {
            let varying = operands.iter().filter(|&&it| self[it].varies);
            varying.map(|&it| self[it].least).filter(|&it| it > 0).min().unwrap_or(0)
        };
        let modular = |least: u8, operands: &[Id]| match self.widest(operands) {
            0 => (least, 0),
            widest => (least, widest.max(bits_for(bounds)).max(least)),
        };
        // A truth is as cheap to cut before its use as after it.
        let is_truth = |id: Id| self[id].bounds == (-1, 0);
        match kind {
            Kind::Constant(_) | Kind::Pattern(_) | Kind::Invariant(..) | Kind::Counter(..) | Kind::Carried(_) => {
                only(0)
            }
            Kind::Load(..) => only(bits_for(bounds)),
            Kind::Within(_, bits) | Kind::After(_, bits) => only(bits),
            Kind::Wrap(a, format) => (least_of(&[a]), format.bits.max(least_of(&[a]))),
            Kind::Saturate(_, format) | Kind::Slice(_, _, format, _) => only(format.bits),
            Kind::Binary(Binary::Mul, a, b) if !(self.unit.has)(LaneOp::Mul, 8) => {
                modular(least_of(&[a, b]).max(16), &[a, b])
            }
            Kind::Binary(op, a, b) if op.is_modular() => match [a, b].map(is_truth) {
                [true, false] => modular(least_of(&[b]), &[a, b]),
                [false, true] => modular(least_of(&[a]), &[a, b]),
                _ => modular(least_of(&[a, b]), &[a, b]),
            },
            Kind::Binary(_, a, b) => only(self.whole_bits(&[a, b])),
            Kind::Shl(a, _) => modular(least_of(&[a]), &[a]),
            Kind::Shr(a, _) => only(self.whole_bits(&[a])),
            Kind::Select(condition, a, b) => modular(least_of(&[a, b]), &[condition, a, b]),
            Kind::ShiftBy(_, bits, ..) | Kind::Lanes(_, bits, ..) => only(bits),
            Kind::SwapBytes(_, bits) | Kind::CountOnes(_, bits) | Kind::Echo(_, bits) => only(bits),
        }
    }

    /// The bounds of an operation.
    pub(super) fn bounds(&self, op: Binary, a: Id, b: Id) -> Bounds {
        let (a, b) = (self[a].bounds, self[b].bounds);
        let all_bits = || {
            let (low, high) = union(a, b);
            let most = (1 << (128 - high.max(!low).leading_zeros())) - 1;
            (if low < 0 { !most } else { 0 }, most)
        };
        match op {
            Binary::Add => (a.0 + b.0, a.1 + b.1),
            Binary::Sub => (a.0 - b.1, a.1 - b.0),
            Binary::Mul => {
                let corners = [(a.0, b.0), (a.0, b.1), (a.1, b.0), (a.1, b.1)].map(|(a, b)| a.saturating_mul(b));
                corners.map(|it| (it, it)).into_iter().reduce(union).expect("there are four")
            }
            Binary::And if a == (-1, 0) => union(b, (0, 0)),
            Binary::And if b == (-1, 0) => union(a, (0, 0)),
            Binary::And if a.0 >= 0 || b.0 >= 0 => {
                (0, [a, b].iter().filter(|it| it.0 >= 0).map(|it| it.1).min().expect("one is not negative"))
            }
            Binary::And | Binary::Or | Binary::Xor => all_bits(),
            Binary::Min => (a.0.min(b.0), a.1.min(b.1)),
            Binary::Max => (a.0.max(b.0), a.1.max(b.1)),
            Binary::Distance => (0, (a.1 - b.0).max(b.1 - a.0)),
            Binary::AverageUp | Binary::AverageDown => union(a, b),
            Binary::Less => (-i128::from(a.0 < b.1), -i128::from(a.1 < b.0)),
            Binary::Equal => (-i128::from(a.0 <= b.1 && b.0 <= a.1), 0),
        }
    }
}
