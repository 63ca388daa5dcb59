//! What the interpreter must know of a calling convention: where the pieces of a call go, and what a `va_list` holds.
//!
//! A back end supplies this for the calls that it has lowered. Calls with source signatures have a convention here.

use super::Unit;
use crate::{Function, Node, Op, Ty, TypeId};

pub trait Abi {
    /// The operands of a call that are passed. Those of each kind, integer or floating, are in the source's order.
    fn pieces(&self, function: &Function, call: &Node) -> Vec<Piece>;

    fn entry(&self, function: &Function) -> Entry;

    fn va_list(&self) -> VaList;

    /// How the pieces of a call make up its scalars, where a piece need not be one. The library takes scalars.
    fn scalars(&self, _call: &Node) -> Option<Scalars> {
        None
    }
}

pub struct Scalars {
    /// `None` unless the result is a scalar.
    pub result: Option<(Ty, Source)>,
    pub arguments: Vec<(Ty, Source)>,
}

/// How a scalar travels: in so many pieces, the lowest first, or by one that is its address.
#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    Pieces(usize),
    Reference,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// By its offset in the [`RegisterArea`], or by any number if there is none.
    Register(u64),
    /// By its offset among the arguments.
    Stack(u64),
    /// In the one register that no `va_list` holds.
    Other,
}

#[derive(Clone, Copy, Debug)]
pub struct Piece {
    /// Its index among the call's operands.
    pub operand: usize,
    pub place: Place,
    /// Present if the operand is the address of a record, which the call copies.
    pub record_bytes: Option<u64>,
}

/// How a function finds its arguments.
#[derive(Clone, Debug, Default)]
pub struct Entry {
    pub parameters: Vec<Place>,
    /// Where the arguments for `...` begin: on the stack, and in the register area for each bank.
    pub stack_offset: u64,
    pub register_offsets: [u64; 2],
}

/// The members of a `va_list`, by their offsets.
#[derive(Clone, Copy, Debug)]
pub struct VaList {
    /// Points to the next argument on the stack.
    pub stack_member: u64,
    /// An argument there takes a multiple of so many bytes, and is aligned to its size up to `max_align`.
    pub cell: u64,
    pub max_align: u64,
    pub registers: Option<RegisterArea>,
}

/// Where a variadic function saves its argument registers.
#[derive(Clone, Copy, Debug)]
pub struct RegisterArea {
    /// For integers, and then for `double`s.
    pub banks: [RegisterBank; 2],
}

#[derive(Clone, Copy, Debug)]
pub struct RegisterBank {
    /// Points to the place in the area whose offset is `origin`.
    pub pointer_member: u64,
    pub origin: u64,
    /// Holds the offset of the next register from there, in 32 bits.
    pub member: u64,
    pub step: u64,
    pub end: u64,
}

impl VaList {
    /// A list that is one pointer, to arguments that are not aligned.
    pub fn pointer(cell: u64) -> VaList {
        VaList { stack_member: 0, cell, max_align: 1, registers: None }
    }
}

/// What an argument takes a multiple of before calls are lowered: enough for any scalar.
const CELL: u64 = 16;

impl Unit<'_> {
    pub(super) fn convention(&self) -> &dyn Abi {
        self.abi.unwrap_or(self)
    }

    /// The offset and, for a record, the size of each argument; and where they end.
    fn cells(&self, result: TypeId, parameters: &[TypeId]) -> (Vec<(Place, Option<u64>)>, u64) {
        let (types, mut end) = (&self.module.types, 0);
        let records = parameters.iter().map(|&ty| types.is_aggregate(ty).then(|| self.layout.size(ty)));
        let cell = |record: Option<u64>| {
            let start = end;
            end += record.unwrap_or(1).max(1).next_multiple_of(CELL);
            (Place::Stack(start), record)
        };
        (types.is_aggregate(result).then_some(None).into_iter().chain(records).map(cell).collect(), end)
    }
}

impl Abi for Unit<'_> {
    fn pieces(&self, _: &Function, call: &Node) -> Vec<Piece> {
        let Op::Call(signature) = call.op else { return Vec::new() };
        let signature = &self.module.types[signature];
        let cells = self.cells(signature.result, &signature.parameters).0.into_iter().zip(1..call.operands.len());
        cells.map(|((place, record_bytes), operand)| Piece { operand, place, record_bytes }).collect()
    }

    fn entry(&self, function: &Function) -> Entry {
        let callable = self.module[function.global].callable().expect("a function's symbol is callable");
        let signature = &self.module.types[callable.signature];
        let (cells, stack_offset) = self.cells(signature.result, &signature.parameters);
        Entry { parameters: cells.into_iter().map(|cell| cell.0).collect(), stack_offset, ..Entry::default() }
    }

    fn va_list(&self) -> VaList {
        VaList::pointer(CELL)
    }
}
