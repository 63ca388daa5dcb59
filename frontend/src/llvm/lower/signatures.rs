//! Prototypes as the graph's signatures.
//!
//! The front end that wrote the IR has applied half of the ABI, and the graph's signatures are called as C is. So each
//! parameter gets the C type that travels as it must:
//!
//! | In the IR | In the signature |
//! |---|---|
//! | an integer | its container, signed unless it is `zeroext` |
//! | a vector of 64 bits | a `double` |
//! | a structure | each of its *pieces*: its scalars and vectors |
//! | an array | a record of its pieces |
//! | `byval`, `sret` | a record that always travels in memory |
//! | an aggregate result | a record with a word for each piece, unless all have one floating type |

use weir_graph::{
    self as graph, FloatFormat, Location, Member, Record, RecordId, Signature, SignatureId, Term, Traits,
};

use super::Lowering;
use super::shapes::member;
use crate::llvm::syntax::{Parameter, Passing, Prototype};
use crate::llvm::types::{Type, TypeId, Types};
use crate::llvm::{Result, fail, refuse};

/// Why a type is wrapped in a record.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Wrapping {
    Copied(Option<u32>),
    ResultInMemory,
    Argument,
    Result,
}

pub(super) fn check_convention(prototype: &Prototype, at: Location) -> Result<()> {
    match prototype.convention {
        None | Some("fastcc") => Ok(()),
        Some(name) => refuse!(at, "the calling convention '{name}'"),
    }
}

impl Lowering<'_> {
    /// The scalars and vectors of a value.
    pub(super) fn pieces(&mut self, ty: TypeId, at: Location) -> Result<Vec<TypeId>> {
        self.leaves(ty, at)?;
        let (types, mut pieces) = (self.types, Vec::new());
        if types.is_scalar(types.lane(ty)) {
            return Ok(vec![ty]);
        }
        for part in (0..).map_while(|index| types.part(ty, index)) {
            pieces.extend(self.pieces(part, at)?);
        }
        Ok(pieces)
    }

    pub(super) fn piece_type(&mut self, piece: TypeId, passing: Passing, at: Location) -> Result<graph::TypeId> {
        match (self.types.get(piece), passing) {
            (Type::Integer(1), Passing::Plain | Passing::ZeroExtended) => {
                Ok(self.module.types.intern(graph::Type::Bool))
            }
            (&Type::Integer(bits), _) => Ok(self.integer_type(bits, passing != Passing::ZeroExtended)),
            (&Type::Vector(count, lane), _) => match (count, self.types.get(lane)) {
                (2, Type::Float(FloatFormat::Binary32) | Type::Integer(32))
                | (4, Type::Integer(16))
                | (8, Type::Integer(8)) => self.float_type(FloatFormat::Binary64, at),
                _ => refuse!(at, "passing or returning '{}'", self.types.spell(piece)),
            },
            _ => self.stored_type(piece, at),
        }
    }

    pub(super) fn wrapper(&mut self, ty: TypeId, wrapping: Wrapping, at: Location) -> Result<RecordId> {
        if let Some(&known) = self.shapes.wrappers.get(&(ty, wrapping)) {
            return Ok(known);
        }
        let record = match wrapping {
            Wrapping::Copied(align) => {
                let whole = Member { packed: align.is_some(), ..member(self.stored_type(ty, at)?, 0) };
                let align = align.map(|bytes| self.size_term(bytes.into()));
                Record { members: vec![whole], align, traits: Traits::ON_STACK, ..Record::default() }
            }
            Wrapping::ResultInMemory => {
                let members = vec![member(self.stored_type(ty, at)?, 0)];
                Record { members, traits: Traits::NONTRIVIAL_COPY, ..Record::default() }
            }
            Wrapping::Argument | Wrapping::Result => self.record_of_pieces(ty, wrapping, at)?,
        };
        let record = self.module.types.record(record);
        self.shapes.wrappers.insert((ty, wrapping), record);
        Ok(record)
    }

    fn record_of_pieces(&mut self, ty: TypeId, wrapping: Wrapping, at: Location) -> Result<Record> {
        let (types, pieces, pointer) = (self.types, self.pieces(ty, at)?, self.pointer_type());
        if pieces.iter().any(|&piece| *types.get(piece) == Type::Float(FloatFormat::Extended80)) && pieces.len() > 1 {
            refuse!(at, "passing or returning '{}'", types.spell(ty));
        }
        let is_homogeneous =
            pieces.iter().all(|&piece| piece == pieces[0] && matches!(types.get(piece), Type::Float(_)));
        let align = (wrapping == Wrapping::Result && !is_homogeneous).then(|| self.term(Term::AlignOf(pointer)));
        let members = pieces
            .into_iter()
            .enumerate()
            .map(|(index, piece)| Ok(Member { align, ..member(self.piece_type(piece, Passing::Plain, at)?, index) }));
        Ok(Record { members: members.collect::<Result<_>>()?, ..Record::default() })
    }

    pub(super) fn wrapper_type(&mut self, ty: TypeId, wrapping: Wrapping, at: Location) -> Result<graph::TypeId> {
        self.wrapper(ty, wrapping, at).map(|record| self.module.types.intern(graph::Type::Record(record)))
    }

    pub(super) fn is_aggregate(&self, ty: TypeId) -> bool {
        matches!(self.types.get(ty), Type::Array(..) | Type::Structure { .. })
    }

    pub(super) fn signature(&mut self, prototype: &Prototype, at: Location) -> Result<SignatureId> {
        self.signature_of(prototype.result, &prototype.parameters, prototype.variadic, at)
    }

    pub(super) fn signature_of(
        &mut self,
        returned: Parameter,
        given: &[Parameter],
        variadic: Option<u32>,
        at: Location,
    ) -> Result<SignatureId> {
        let mut result = match returned.ty {
            Types::VOID => self.module.types.intern(graph::Type::Void),
            ty if self.is_aggregate(ty) => self.wrapper_type(ty, Wrapping::Result, at)?,
            ty => self.leaves(ty, at).and_then(|_| self.piece_type(ty, returned.passing, at))?,
        };
        let (mut parameters, mut named) = (Vec::with_capacity(given.len()), 0);
        for (index, &Parameter { ty, passing, align }) in (0..).zip(given) {
            match (passing, self.types.get(ty)) {
                (Passing::Result(object), Type::Pointer(0)) if index == 0 && returned.ty == Types::VOID => {
                    result = self.wrapper_type(object, Wrapping::ResultInMemory, at)?;
                }
                (Passing::Result(_), _) => refuse!(at, "'sret' but on the first pointer of a function with no result"),
                (Passing::Copied(object), Type::Pointer(0)) => {
                    parameters.push(self.wrapper_type(object, Wrapping::Copied(align), at)?);
                }
                (Passing::Copied(_), _) => fail!(at, "only a pointer can be 'byval'"),
                (_, Type::Array(..)) => parameters.push(self.wrapper_type(ty, Wrapping::Argument, at)?),
                _ => {
                    for piece in self.pieces(ty, at)? {
                        parameters.push(self.piece_type(piece, passing, at)?);
                    }
                }
            }
            if variadic.is_some_and(|count| index < count) {
                named = parameters.len() as u32;
            }
        }
        let signature = Signature { parameters, result, variadic: variadic.map(|_| named), unprototyped: false };
        Ok(self.module.types.signature(signature))
    }
}
