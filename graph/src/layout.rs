//! What the symbolic types and terms come to under one data model: widths, sizes, offsets and values.

mod empty_bases;
mod records;

use index_vec::IndexVec;

pub use self::records::{MemberLayout, RecordLayout};
use crate::scalar::{self, Constant, Scalar};
use crate::{DataModel, Definition, Flags, IntName, Op, RecordId, Term, TermId, Ty, Type, TypeId, Types, evaluate};

/// The answers for each definition of a [`Types`]. Sizes saturate, so check them against the model's limit.
#[derive(Clone, Debug)]
pub struct Layout {
    pub model: DataModel,
    types: IndexVec<TypeId, TypeLayout>,
    standard_names: IndexVec<TypeId, Option<IntName>>,
    terms: IndexVec<TermId, Option<Constant>>,
    records: IndexVec<RecordId, RecordLayout>,
}

#[derive(Clone, Copy, Debug)]
struct TypeLayout {
    size: u64,
    data_size: u64,
    align: u64,
    scalar: Option<Scalar>,
}

impl Layout {
    pub fn new(model: DataModel, types: &Types) -> Layout {
        let mut layout = Layout {
            model,
            types: IndexVec::new(),
            standard_names: IndexVec::new(),
            terms: IndexVec::new(),
            records: IndexVec::new(),
        };
        layout.catch_up(types);
        layout
    }

    /// Answers for the definitions that were added since the last call.
    pub fn catch_up(&mut self, types: &Types) {
        let known = self.types.len() + self.terms.len() + self.records.len();
        for &definition in &types.definitions()[known..] {
            match definition {
                Definition::Type(id) => {
                    self.types.push(self.lay_out_type(types[id]));
                    self.standard_names.push(self.name_type(types[id], id));
                }
                Definition::Term(id) => _ = self.terms.push(self.evaluate(&types[id])),
                Definition::Record(id) => _ = self.records.push(records::lay_out(types, self, id)),
            }
        }
    }

    pub fn size(&self, ty: TypeId) -> u64 {
        self.types[ty].size
    }

    /// The bytes that a copy may write, if the object may be a base: no member of a derived class lies in them.
    pub fn data_size(&self, ty: TypeId) -> u64 {
        self.types[ty].data_size
    }

    pub fn align(&self, ty: TypeId) -> u64 {
        self.types[ty].align
    }

    /// `None` for `void` and aggregates.
    pub fn scalar(&self, ty: TypeId) -> Option<Scalar> {
        self.types[ty].scalar
    }

    pub fn record(&self, record: RecordId) -> &RecordLayout {
        &self.records[record]
    }

    /// `None` where the term has no value: a division by zero, or operands of the wrong type.
    pub fn value(&self, term: TermId) -> Option<Constant> {
        self.terms[term]
    }

    /// The standard type that an integer type is. An enumeration is taken for the type that it is compatible with.
    pub fn standard_name(&self, ty: TypeId) -> Option<IntName> {
        self.standard_names[ty]
    }

    fn name_type(&self, ty: Type, id: TypeId) -> Option<IntName> {
        let (model, inner) = (&self.model, |inner| self.standard_name(inner));
        Some(match (ty, self.scalar(id)?) {
            (Type::Aligned(ty, _), _) => inner(ty)?,
            (_, Scalar::Bool) => IntName::UnsignedChar,
            (_, Scalar::Float(_) | Scalar::Pointer(_)) => return None,
            (Type::Int(name), _) => model.standard_name(name),
            (Type::Promoted(ty), _) => model.promoted_name(inner(ty)?, None),
            (Type::PromotedField(ty, width), _) => model.promoted_name(inner(ty)?, Some(width)),
            (Type::Common(a, b), _) => {
                model.common_name(model.promoted_name(inner(a)?, None), model.promoted_name(inner(b)?, None))
            }
            (Type::Unsigned(ty), _) => inner(ty)?.with_sign(false),
            (Type::Literal { bits, decimal, unsigned, longs }, _) => self.literal_type(bits, decimal, unsigned, longs),
            (_, Scalar::Int { bits, signed }) => model.standard_name(IntName::Exact { bits, signed }),
        })
    }

    pub fn pointer(&self) -> Ty {
        Ty::Ptr(self.model.pointer_bits)
    }

    /// The type of sizes and of the offset of a `PtrAdd`.
    pub fn offset(&self) -> Ty {
        Ty::Int(self.model.pointer_bits)
    }

    /// `UNALIGNED`, if an access of this type so many bytes after an address of this alignment may be less aligned than its type.
    pub fn alignment_flags(&self, ty: Ty, align: u64, offset: u64) -> Flags {
        let natural = ty.bytes().next_power_of_two().min(self.model.max_align);
        if (align | offset).is_multiple_of(natural) { Flags::empty() } else { Flags::UNALIGNED }
    }

    fn count(&self, term: TermId) -> u64 {
        self.terms[term].map_or(0, |constant| u64::try_from(constant.integer().max(0)).unwrap_or(u64::MAX))
    }

    fn alignment(&self, term: TermId) -> u64 {
        self.count(term).clamp(1, 1 << 30).next_power_of_two()
    }

    /// Whether a value of this type is all padding, or has no bytes.
    pub fn is_blank(&self, types: &Types, ty: TypeId) -> bool {
        self.size(ty) == 0 || types.record_within(ty).is_some_and(|record| self.records[record].is_blank)
    }

    fn holds_empty(&self, types: &Types, ty: TypeId) -> bool {
        types.record_within(ty).is_some_and(|record| self.records[record].holds_empty)
    }

    fn named(&self, name: IntName) -> Scalar {
        let (bits, signed) = self.model.integer(name);
        Scalar::Int { bits, signed }
    }

    fn lay_out_type(&self, ty: Type) -> TypeLayout {
        let aggregate = |size, align| TypeLayout { size, data_size: size, align, scalar: None };
        let scalar = match ty {
            Type::Void => None,
            Type::Bool => Some(Scalar::Bool),
            Type::Int(name) => Some(self.named(name)),
            Type::Float(name) => Some(Scalar::Float(self.model.float(name))),
            Type::Pointer => Some(Scalar::Pointer(self.model.pointer_bits)),
            Type::Promoted(inner) => self.scalar(inner).map(|inner| self.promote(inner)),
            Type::PromotedField(_, width) if width < self.model.int_bits => Some(self.named(IntName::Int)),
            Type::PromotedField(inner, width) if width == self.model.int_bits => {
                self.scalar(inner).map(|inner| Scalar::Int { bits: width, signed: inner.is_signed() })
            }
            Type::PromotedField(inner, _) => self.scalar(inner),
            Type::Common(left, right) => self.scalar(left).zip(self.scalar(right)).map(|(a, b)| self.common(a, b)),
            Type::Unsigned(inner) => {
                self.scalar(inner).map(|inner| Scalar::Int { bits: inner.ty().bits() as u8, signed: false })
            }
            Type::Literal { bits, decimal, unsigned, longs } => {
                Some(self.named(self.literal_type(bits, decimal, unsigned, longs)))
            }
            Type::Enum { bits, negative, packed } => {
                let least = if packed { 8 } else { self.model.int_bits };
                Some(Scalar::Int { bits: bits.clamp(least, 128).next_power_of_two(), signed: negative })
            }
            Type::Sized { bits, signed } => {
                Some(Scalar::Int { bits: self.count(bits).clamp(8, 128).next_power_of_two() as u8, signed })
            }
            Type::Array(element, count) => {
                return aggregate(self.size(element).saturating_mul(self.count(count)), self.align(element));
            }
            Type::Record(record) => {
                let RecordLayout { size, data_size, align, .. } = self.records[record];
                return TypeLayout { size, data_size, align, scalar: None };
            }
            Type::Aligned(inner, align) => return TypeLayout { align: self.alignment(align), ..self.types[inner] },
            Type::VaList => return aggregate(self.model.va_list.size, self.model.va_list.align),
        };
        let size = scalar.map_or(1, |scalar| scalar.ty().bytes().next_power_of_two());
        TypeLayout { size, data_size: size, align: size.min(self.model.max_align), scalar }
    }

    fn promote(&self, scalar: Scalar) -> Scalar {
        match scalar {
            Scalar::Bool => self.named(IntName::Int),
            Scalar::Int { bits, .. } if bits < self.model.int_bits => self.named(IntName::Int),
            Scalar::Int { .. } | Scalar::Float(_) | Scalar::Pointer(_) => scalar,
        }
    }

    fn common(&self, left: Scalar, right: Scalar) -> Scalar {
        match (self.promote(left), self.promote(right)) {
            (Scalar::Float(a), Scalar::Float(b)) => Scalar::Float(a.max(b)),
            (float @ Scalar::Float(_), _) | (_, float @ Scalar::Float(_)) => float,
            (a, b) => std::cmp::max_by_key(a, b, |scalar| (scalar.ty().bits(), !scalar.is_signed())),
        }
    }

    /// The first type that holds an integer literal, by the table in C11 6.4.4.1.
    pub fn literal_type(&self, bits: u8, decimal: bool, unsigned: bool, longs: u8) -> IntName {
        use IntName::*;
        let candidates = [Int, UnsignedInt, Long, UnsignedLong, LongLong, UnsignedLongLong];
        let fits = |&name: &IntName| {
            let (width, signed) = self.model.integer(name);
            if signed { !unsigned && bits < width } else { (unsigned || !decimal) && bits <= width }
        };
        candidates.into_iter().skip(2 * usize::from(longs)).find(fits).unwrap_or(UnsignedLongLong)
    }

    fn evaluate(&self, term: &Term) -> Option<Constant> {
        let size = |bytes: u64| Some(Constant::new(self.named(IntName::Size), bytes.into()));
        match *term {
            Term::Int(ty, bits) => Some(Constant::new(self.scalar(ty)?, bits.get())),
            Term::Float(ty, ref text) => match self.scalar(ty)? {
                scalar @ Scalar::Float(format) => Some(Constant::new(scalar, evaluate::parse_float(format, text)?)),
                _ => None,
            },
            Term::SizeOf(ty) => size(self.size(ty)),
            Term::DataSizeOf(ty) => size(self.data_size(ty)),
            Term::AlignOf(ty) => size(self.align(ty)),
            Term::OffsetOf(record, member) => size(self.records[record].members.get(member as usize)?.offset),
            Term::Min(ty) | Term::Max(ty) => {
                let scalar = self.scalar(ty)?;
                let max = scalar.ty().mask() >> u32::from(scalar.is_signed());
                Some(Constant::new(scalar, if matches!(term, Term::Max(_)) { max } else { !max }))
            }
            Term::Unary(Op::Convert, ty, operand) => scalar::convert(self.terms[operand]?, self.scalar(ty)?),
            Term::Unary(op, ty, operand) => scalar::apply(op, self.scalar(ty)?, &[self.terms[operand]?]),
            Term::Binary(op, ty, left, right) => {
                scalar::apply(op, self.scalar(ty)?, &[self.terms[left]?, self.terms[right]?])
            }
            Term::Choose(condition, yes, no) => self.terms[if self.terms[condition]?.is_true() { yes } else { no }],
        }
    }
}
