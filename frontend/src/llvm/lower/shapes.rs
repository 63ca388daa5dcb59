//! LLVM's types as the graph's, with sizes and offsets as terms.
//!
//! An integer lives in the narrowest of the graph's that holds it. A value of an aggregate or vector type is the list of
//! its scalars, its *leaves*.

use std::ops::Range;
use std::rc::Rc;

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;
use weir_graph::{
    self as graph, Bits, FloatFormat, FloatName, IntName, Location, Member, Op, Record, RecordId, Shape, Term, TermId,
};

use super::Lowering;
use super::data_layout::container;
use super::signatures::Wrapping;
use crate::llvm::types::{Type, TypeId};
use crate::llvm::{DEPTH_LIMIT, Result, fail, refuse};

/// The most elements and fields, at any depth, of a value that is not in memory.
const PART_LIMIT: u64 = 1024;

/// What is known of each type so far.
pub(super) struct Shapes {
    lowered: IndexVec<TypeId, Option<Lowered>>,
    leaves: IndexVec<TypeId, Option<Rc<[Leaf]>>>,
    /// The records that signatures need.
    pub wrappers: FxHashMap<(TypeId, Wrapping), RecordId>,
}

#[derive(Clone, Copy)]
struct Lowered {
    id: graph::TypeId,
    depth: u32,
    parts: u64,
    /// It is or holds a vector whose elements are packed by the bit.
    has_bit_vector: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Leaf {
    pub ty: TypeId,
    /// `None` for 0.
    pub offset: Option<TermId>,
}

impl Shapes {
    pub fn new(count: usize) -> Shapes {
        Shapes { lowered: index_vec![None; count], leaves: index_vec![None; count], wrappers: FxHashMap::default() }
    }
}

pub(super) fn member(ty: graph::TypeId, index: usize) -> Member {
    Member { name: format!("f{index}"), ty, width: None, align: None, packed: false, flexible: false, base: false }
}

impl Lowering<'_> {
    pub(super) fn named_integer(&mut self, name: IntName) -> graph::TypeId {
        self.module.types.intern(graph::Type::Int(name))
    }

    pub(super) fn integer_type(&mut self, bits: u32, signed: bool) -> graph::TypeId {
        self.named_integer(IntName::Exact { bits: container(bits) as u8, signed })
    }

    pub(super) fn pointer_type(&mut self) -> graph::TypeId {
        self.module.types.intern(graph::Type::Pointer)
    }

    pub(super) fn float_type(&mut self, format: FloatFormat, at: Location) -> Result<graph::TypeId> {
        let model = self.input.model;
        if ![FloatFormat::Binary32, model.double, model.long_double].contains(&format) {
            refuse!(at, "a floating type of {} bits on {}", format.bits(), model.name);
        }
        let name = if format == FloatFormat::Binary32 { FloatName::Float } else { FloatName::Exact(format) };
        Ok(self.module.types.intern(graph::Type::Float(name)))
    }

    pub(super) fn term(&mut self, term: Term) -> TermId {
        self.module.types.term(term)
    }

    /// A `size_t`.
    pub(super) fn size_term(&mut self, bytes: u128) -> TermId {
        let size = self.named_integer(IntName::Size);
        self.term(Term::Int(size, Bits::new(bytes)))
    }

    pub(super) fn combine_sizes(&mut self, op: Op, left: TermId, right: TermId) -> TermId {
        let size = self.named_integer(IntName::Size);
        self.term(Term::Binary(op, size, left, right))
    }

    pub(super) fn add_offsets(&mut self, left: Option<TermId>, right: Option<TermId>) -> Option<TermId> {
        left.zip(right).map(|(left, right)| self.combine_sizes(Op::Add, left, right)).or(left).or(right)
    }

    pub(super) fn array_type(&mut self, element: graph::TypeId, count: u64) -> graph::TypeId {
        let wide = self.integer_type(64, false);
        let count = self.term(Term::Int(wide, Bits::new(count.into())));
        self.module.types.intern(graph::Type::Array(element, count))
    }

    /// The graph's type for an object in memory, or for a scalar.
    pub(super) fn stored_type(&mut self, ty: TypeId, at: Location) -> Result<graph::TypeId> {
        let lowered = self.lowered(ty, 0, at)?;
        if lowered.has_bit_vector {
            refuse!(at, "'{}' in memory", self.types.spell(ty));
        }
        Ok(lowered.id)
    }

    fn lowered(&mut self, ty: TypeId, above: u32, at: Location) -> Result<Lowered> {
        let known = self.shapes.lowered[ty];
        if above + known.map_or(0, |it| it.depth) > DEPTH_LIMIT {
            fail!(at, "a type here contains itself, or nests more than {DEPTH_LIMIT} deep");
        }
        let lowered = known.map_or_else(|| self.lower_type(ty, above + 1, at), Ok)?;
        self.shapes.lowered[ty] = Some(lowered);
        Ok(lowered)
    }

    fn lower_type(&mut self, ty: TypeId, above: u32, at: Location) -> Result<Lowered> {
        let (types, model) = (self.types, self.input.model);
        let id = match *types.get(ty) {
            Type::Integer(bits @ 65..) if !model.has_int128 => refuse!(at, "the type 'i{bits}' on {}", model.name),
            Type::Integer(bits) => self.integer_type(bits, bits == container(bits)),
            Type::Float(format) => self.float_type(format, at)?,
            Type::Pointer(space) => self.is_flash(space, at).map(|_| self.pointer_type())?,
            Type::Array(count, element) | Type::Vector(count, element) => {
                let inner = self.lowered(element, above, at)?;
                let parts = count.saturating_mul(inner.parts.saturating_add(1));
                let whole = Lowered { parts, depth: inner.depth + 1, ..inner };
                if let Type::Array(..) = types.get(ty) {
                    return Ok(Lowered { id: self.array_type(inner.id, count), ..whole });
                }
                let array = self.array_type(inner.id, count.checked_next_power_of_two().unwrap_or(u64::MAX));
                let size = self.term(Term::SizeOf(array));
                let has_bit_vector = matches!(*types.get(element), Type::Integer(bits) if bits != container(bits));
                return Ok(Lowered {
                    id: self.module.types.intern(graph::Type::Aligned(array, size)),
                    has_bit_vector,
                    ..whole
                });
            }
            Type::Structure { ref fields, packed } => return self.lower_structure(ty, fields, packed, above, at),
            Type::Named(name) => fail!(at, "the type '%{name}' is not defined"),
            Type::Unsupported(name) if name != "opaque" => refuse!(at, "the type '{name}'"),
            _ => fail!(at, "no value has the type '{}'", types.spell(ty)),
        };
        self.assume_alignment(ty, id);
        Ok(Lowered { id, depth: 0, parts: 0, has_bit_vector: false })
    }

    fn lower_structure(
        &mut self,
        ty: TypeId,
        fields: &[TypeId],
        packed: bool,
        above: u32,
        at: Location,
    ) -> Result<Lowered> {
        let fields = fields.iter().map(|&field| self.lowered(field, above, at)).collect::<Result<Vec<_>>>()?;
        let members = fields.iter().enumerate().map(|(index, it)| Member { packed, ..member(it.id, index) }).collect();
        let name = self.types.name(ty).map_or("", |name| name.strip_prefix("struct.").unwrap_or(name)).to_owned();
        let record = self.module.types.record(Record { name, members, ..Record::default() });
        Ok(Lowered {
            id: self.module.types.intern(graph::Type::Record(record)),
            depth: fields.iter().map(|it| it.depth + 1).max().unwrap_or(0),
            parts: fields.iter().fold(fields.len() as u64, |sum, it| sum.saturating_add(it.parts)),
            has_bit_vector: fields.iter().any(|it| it.has_bit_vector),
        })
    }

    /// An object that is only declared may have an opaque type.
    pub(super) fn shape_of_object(
        &mut self,
        ty: TypeId,
        align: Option<u32>,
        is_defined: bool,
        at: Location,
    ) -> Result<Shape> {
        if !is_defined && matches!(self.types.get(ty), Type::Unsupported(_)) {
            return Ok(Shape::Typed(self.module.types.intern(graph::Type::Void)));
        }
        let ty = self.stored_type(ty, at)?;
        Ok(Shape::Typed(self.aligned(ty, align)))
    }

    /// The same type, at least so aligned.
    pub(super) fn aligned(&mut self, ty: graph::TypeId, align: Option<u32>) -> graph::TypeId {
        let Some(asked @ 2..) = align else { return ty };
        let wide = self.integer_type(32, false);
        let (asked, natural) = (self.term(Term::Int(wide, Bits::new(asked.into()))), self.term(Term::AlignOf(ty)));
        let natural = self.term(Term::Unary(Op::Convert, wide, natural));
        let is_more = self.term(Term::Binary(Op::Lt, wide, natural, asked));
        let bytes = self.term(Term::Choose(is_more, asked, natural));
        self.module.types.intern(graph::Type::Aligned(ty, bytes))
    }

    /// Where an element or a field lies. The index of an element may be negative, or past the end.
    pub(super) fn offset_of(&mut self, ty: TypeId, index: i128, at: Location) -> Result<Option<TermId>> {
        if let Type::Array(_, element) | Type::Vector(_, element) = *self.types.get(ty) {
            return self.size_of_many(element, index, at);
        }
        let id = self.lowered(ty, 0, at)?.id;
        let graph::Type::Record(record) = self.module.types[id] else { return Ok(None) };
        Ok((index > 0).then(|| self.term(Term::OffsetOf(record, index as u32))))
    }

    pub(super) fn size_of_many(&mut self, ty: TypeId, count: i128, at: Location) -> Result<Option<TermId>> {
        let lowered = self.lowered(ty, 0, at)?.id;
        if count == 0 {
            return Ok(None);
        }
        let count = self.size_term(count as u128);
        if *self.types.get(ty) == Type::Integer(8) {
            return Ok(Some(count));
        }
        let each = self.term(Term::SizeOf(lowered));
        Ok(Some(self.combine_sizes(Op::Mul, count, each)))
    }

    /// The scalars of a value, in order.
    pub(super) fn leaves(&mut self, ty: TypeId, at: Location) -> Result<Rc<[Leaf]>> {
        if let Some(known) = &self.shapes.leaves[ty] {
            return Ok(known.clone());
        } else if self.lowered(ty, 0, at)?.parts > PART_LIMIT {
            fail!(at, "a value may have {PART_LIMIT} elements and fields, and '{}' has more", self.types.spell(ty));
        }
        let (types, mut leaves) = (self.types, Vec::new());
        leaves.extend(types.is_scalar(ty).then_some(Leaf { ty, offset: None }));
        for (index, part) in (0..).map_while(|index| Some((index, types.part(ty, index)?))) {
            let start = self.offset_of(ty, index.into(), at)?;
            for leaf in self.leaves(part, at)?.iter() {
                leaves.push(Leaf { ty: leaf.ty, offset: self.add_offsets(start, leaf.offset) });
            }
        }
        Ok(self.shapes.leaves[ty].insert(leaves.into()).clone())
    }

    /// Which leaves a path of indices leads to. The parser has checked the path.
    pub(super) fn leaves_along(&mut self, mut ty: TypeId, path: &[u64], at: Location) -> Result<Range<usize>> {
        let (types, mut start) = (self.types, 0);
        for &index in path {
            for earlier in (0..index).filter_map(|earlier| types.part(ty, earlier)) {
                start += self.leaves(earlier, at)?.len();
            }
            ty = types.part(ty, index).unwrap_or(ty);
        }
        Ok(start..start + self.leaves(ty, at)?.len())
    }
}
