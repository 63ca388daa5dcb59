//! Where the pieces of each argument and of the result travel.

use smallvec::SmallVec;
use weir_graph::Ty;

use crate::machine::{Register, RegisterFile};
use crate::pieces::Part;
use crate::routes::{Carrier, Leg, Route, Routes};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Place {
    Register(Register),
    /// By its offset among the arguments.
    Stack(u64),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Piece {
    pub part: Part,
    pub place: Place,
    /// Present if the side that gives it extends it to a word: whether by its sign.
    pub extension: Option<bool>,
}

#[derive(Clone, Debug)]
pub(crate) enum Passing {
    Direct(SmallVec<[Piece; 2]>),
    /// The piece is the address of a copy, or of the room for a result.
    Reference(Piece),
}

pub(crate) struct Convention {
    pub result: Passing,
    pub arguments: Vec<Passing>,
    /// How many registers the arguments take or pass over: of those for integers, and of the floating ones.
    pub taken: [u8; 2],
    pub stack_bytes: u64,
}

impl Passing {
    pub fn pieces(&self) -> &[Piece] {
        match self {
            Passing::Direct(pieces) => pieces,
            Passing::Reference(piece) => std::slice::from_ref(piece),
        }
    }
}

impl Convention {
    /// Those of a call's operands after the callee, and of a function's parameters.
    pub fn pieces(&self) -> impl Iterator<Item = Piece> {
        let hidden = Some(&self.result).filter(|it| matches!(it, Passing::Reference(_)));
        hidden.into_iter().chain(&self.arguments).flat_map(Passing::pieces).copied()
    }

    pub fn results(&self) -> &[Piece] {
        if let Passing::Direct(pieces) = &self.result { pieces } else { &[] }
    }

    pub fn routes(&self, registers: &RegisterFile) -> Routes {
        let leg = |&Piece { part, place, .. }: &Piece| {
            let carrier = match place {
                Place::Register(register) => Carrier::Register(registers.names[register.index()]),
                Place::Stack(offset) => Carrier::Stack(offset),
            };
            Leg { offset: part.offset, bytes: part.bytes, carrier }
        };
        let route = |passing: &Passing| match passing {
            Passing::Direct(pieces) => Route::direct(pieces.iter().map(leg)),
            Passing::Reference(piece) => Route::indirect([leg(piece)]),
        };
        Routes { arguments: self.arguments.iter().map(route).collect(), result: route(&self.result) }
    }
}

/// The parts of a value in integer registers. `scalar` is its type, unless it is a record.
pub(crate) fn word_parts(size: u64, scalar: Option<Ty>, word: u64) -> impl Iterator<Item = Part> {
    (0..size).step_by(word as usize).map(move |offset| {
        let bytes = (size - offset).min(word);
        let pointer = scalar.filter(|ty| matches!(ty, Ty::Ptr(_)));
        Part { offset, bytes, ty: pointer.unwrap_or(Ty::Int(8 * bytes.next_power_of_two() as u8)) }
    })
}
