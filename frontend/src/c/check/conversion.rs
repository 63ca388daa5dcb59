//! Conversions: of lvalues to values, the promotions, the usual arithmetic ones, assignment's, and casts.

use weir_graph::{self as graph, FloatName, IntName, Op, Term};

use super::Checker;
use crate::c::diagnostic::{Result, fail, refuse};
use crate::c::parts::Parts;
use crate::c::source::Place;
use crate::c::tree::{ExpressionId, Form, Initializer};
use crate::c::types::{Kind, Type};
use crate::c::warning::Warning;

impl Checker<'_> {
    pub(super) fn is_lvalue(&self, expression: ExpressionId) -> bool {
        match *self.form(expression) {
            Form::Local(_) | Form::Symbol(_) | Form::Dereference(_) | Form::CompoundLiteral(..) => true,
            Form::Member(record, ..) => self.is_lvalue(record),
            _ => false,
        }
    }

    /// The value of an expression: an array or a function becomes a pointer, and an object is read.
    pub(crate) fn value(&mut self, expression: ExpressionId) -> Result<ExpressionId> {
        if !matches!(
            self.form(expression),
            Form::Local(_) | Form::Symbol(_) | Form::Dereference(_) | Form::CompoundLiteral(..) | Form::Member(..)
        ) {
            return Ok(expression);
        }
        let (ty, place) = (self.type_of(expression), self.place_of(expression));
        match self.types.kind(ty) {
            Kind::Array(element, _) => return self.address_as(expression, element, place),
            Kind::Function(_) => return self.address_as(expression, ty, place),
            Kind::Unsupported(feature) => refuse!(place, "{feature}"),
            Kind::Record(_) | Kind::Enum(_) if !self.types.is_complete(ty) => {
                fail!(place, "this value has the incomplete type '{}'", self.describe(ty))
            }
            _ => {}
        }
        if ty.has(Type::ATOMIC) && !self.types.is_void(ty) {
            return self.load_atomic(expression, place);
        }
        let known =
            if self.wants_constant || self.is_constexpr(expression) { self.known_value(expression) } else { None };
        Ok(self.node(known.map_or(Form::Load(expression), Form::Constant), ty.unqualified(), place))
    }

    /// The address of `object`, as a pointer to `target`.
    pub(super) fn address_as(&mut self, object: ExpressionId, target: Type, place: Place) -> Result<ExpressionId> {
        let mut base = object;
        while let Form::Member(record, ..) = *self.form(base) {
            base = record;
        }
        if self.named_register(base).is_some() {
            fail!(place, "cannot take the address of a register variable");
        }
        let ty = self.types.pointer_to(target);
        match *self.form(base) {
            Form::Local(local) | Form::CompoundLiteral(local, _) => self.program.locals[local].addressed = true,
            Form::Dereference(pointer) if self.constant(pointer).is_some() => {
                if let Some((None, Some(address))) = self.static_place(object) {
                    return Ok(self.node(Form::Constant(address), ty, place));
                }
            }
            _ => {}
        }
        Ok(self.node(Form::Address(object), ty, place))
    }

    /// Converts a value to a scalar type, a complex type or `void`, with no questions asked.
    pub(super) fn convert(&mut self, value: ExpressionId, to: Type) -> ExpressionId {
        let (from, to, place) = (self.type_of(value), to.unqualified(), self.place_of(value));
        if from == to {
            return value;
        }
        if self.mixes_complex(from, to) {
            return self.convert_complex(value, to);
        }
        if let Some(constant) = self.constant(value).filter(|_| !self.types.is_void(to)) {
            let (source, target) = (self.types.plain_term(from), self.types.plain_term(to));
            if source == target {
                return self.node(Form::Constant(constant), to, place);
            }
            if let Some(folded) = self.fold(Term::Unary(Op::Convert, target, constant), to, place) {
                return folded;
            }
        }
        if self.types.kind(to) == Kind::Bool
            && self.wants_constant
            && let Some(holds) = self.settled_truth(value)
        {
            return self.integer(to, holds.into(), place);
        }
        self.node(Form::Convert(value), to, place)
    }

    /// The width of the bit-field that an expression designates or has the value of.
    pub(super) fn bit_width(&self, expression: ExpressionId) -> Option<u8> {
        match *self.form(expression) {
            Form::Member(_, tag, index) => self.types.tags[tag].members[index as usize].width,
            Form::Load(inner) | Form::Assign(inner, _) | Form::Update { target: inner, .. } => self.bit_width(inner),
            Form::Comma(_, inner) | Form::Shared(inner) => self.bit_width(inner),
            _ => self.narrowed.get(&expression).copied(),
        }
    }

    pub(super) fn promoted_type(&mut self, ty: Type, width: Option<u8>) -> Type {
        let Some(name) = self.types.integer(ty).filter(|_| ty != self.types.int) else { return ty };
        let promoted = self.types.model().promoted_name(name, width);
        let term = self.types.plain_term(ty);
        let term = match (width, self.types.graph[term]) {
            (Some(width), _) => graph::Type::PromotedField(term, width),
            (None, graph::Type::Bool | graph::Type::Int(IntName::Exact { bits: 8, .. })) => {
                graph::Type::Int(IntName::Int)
            }
            (None, graph::Type::Int(IntName::Char | IntName::SignedChar | IntName::UnsignedChar | IntName::Short)) => {
                graph::Type::Int(IntName::Int)
            }
            (None, graph::Type::Int(IntName::UnsignedShort | IntName::Exact { bits: 16, .. } | IntName::WChar))
            | (None, graph::Type::Enum { .. } | graph::Type::Int(IntName::Fast8 { .. })) => graph::Type::Promoted(term),
            (None, promoted) => promoted,
        };
        self.types.symbolic(Kind::Int(promoted), term)
    }

    /// The integer promotions.
    pub(super) fn promote(&mut self, value: ExpressionId) -> ExpressionId {
        let ty = self.promoted_type(self.type_of(value), self.bit_width(value));
        self.convert(value, ty)
    }

    /// The type that an argument without a parameter travels as.
    pub(super) fn argument_type(&mut self, ty: Type) -> Type {
        match self.types.kind(ty) {
            Kind::Float(FloatName::Float) => self.types.make(Kind::Float(FloatName::Double)),
            _ => self.promoted_type(ty.unqualified(), None),
        }
    }

    /// The common type of two promoted arithmetic types.
    pub(super) fn common_type(&mut self, left: Type, right: Type) -> Type {
        if left == right {
            return left;
        }
        let model = self.types.model();
        let kind = match (self.types.kind(left), self.types.kind(right)) {
            (Kind::Float(a), Kind::Float(b)) => {
                let standing = [FloatName::Float, FloatName::Double, FloatName::LongDouble];
                let order =
                    |&name: &FloatName| (model.float(name), standing.iter().position(|&it| it == name).unwrap_or(3));
                Kind::Float(std::cmp::max_by_key(a, b, order))
            }
            (Kind::Float(_), _) => return left,
            (_, Kind::Float(_)) => return right,
            (Kind::Int(a), Kind::Int(b)) => Kind::Int(model.common_name(a, b)),
            _ => unreachable!("the operands are promoted arithmetic values"),
        };
        let (a, b) = (self.types.plain_term(left), self.types.plain_term(right));
        let absorbs = |outer, inner| {
            outer == inner
                || self.types.graph[inner] == graph::Type::Int(IntName::Int)
                || matches!(self.types.graph[outer], graph::Type::Common(x, y) if x == inner || y == inner)
        };
        let term = match (absorbs(a, b), absorbs(b, a)) {
            (true, _) => self.types.graph[a],
            (_, true) => self.types.graph[b],
            _ => graph::Type::Common(a, b),
        };
        self.types.symbolic(kind, term)
    }

    /// The usual arithmetic conversions.
    pub(super) fn balance(&mut self, left: ExpressionId, right: ExpressionId) -> (ExpressionId, ExpressionId) {
        let (left, right) = (self.promote(left), self.promote(right));
        let ty = self.common_type(self.type_of(left), self.type_of(right));
        (self.convert(left, ty), self.convert(right, ty))
    }

    pub(super) fn is_null_constant(&mut self, value: ExpressionId) -> bool {
        let ty = self.type_of(value);
        (self.types.is_integer(ty) || ty == self.types.void_pointer)
            && self.constant(value).is_some_and(|term| self.types.peek(term) == 0)
    }

    /// A value that is to be tested against zero.
    pub(crate) fn condition(&mut self, expression: ExpressionId) -> Result<ExpressionId> {
        let value = self.value(expression)?;
        let ty = self.type_of(value);
        if self.is_complex(ty) {
            let truth = self.types.make(Kind::Bool);
            return Ok(self.convert(value, truth));
        }
        if !self.types.is_scalar(ty) {
            fail!(self.place_of(value), "a condition must be a number or a pointer, not '{}'", self.describe(ty));
        }
        Ok(value)
    }

    /// Converts as if by assignment. `purpose` names the construct in messages.
    pub(super) fn assignable(&mut self, expression: ExpressionId, to: Type, purpose: &str) -> Result<ExpressionId> {
        let value = self.value(expression)?;
        let (from, to, place) = (self.type_of(value), to.unqualified(), self.place_of(value));
        self.check_flash_pointer(value, to)?;
        let doubt = match (self.types.kind(from), self.types.kind(to)) {
            (_, Kind::Unsupported(feature)) => refuse!(place, "{feature}"),
            (Kind::Record(a), Kind::Record(b)) if a == b => return Ok(value),
            _ if self.mixes_complex(from, to) || self.are_alike_vectors(from, to) => None,
            (Kind::VaList, Kind::VaList) => return Ok(value),
            (Kind::Pointer(a), Kind::Pointer(b)) => self.pointer_doubt(a, b),
            (Kind::Pointer(_), Kind::Bool) => None,
            (Kind::Pointer(_), _) if self.types.is_integer(to) => {
                Some((Warning::INT_CONVERSION, "makes an integer from a pointer without a cast"))
            }
            (_, Kind::Pointer(_)) if self.is_null_constant(value) => None,
            (_, Kind::Pointer(_)) if self.types.is_integer(from) => {
                Some((Warning::INT_CONVERSION, "makes a pointer from an integer without a cast"))
            }
            _ if self.types.is_arithmetic(from) && self.types.is_arithmetic(to) => None,
            _ => fail!(place, "incompatible types in {purpose}: '{}' to '{}'", self.describe(from), self.describe(to)),
        };
        if let Some((kind, doubt)) = doubt {
            self.warn(kind, place, format!("{purpose} {doubt}: '{}' to '{}'", self.describe(from), self.describe(to)));
        }
        Ok(self.convert(value, to))
    }

    fn pointer_doubt(&mut self, from: Type, to: Type) -> Option<(Warning, &'static str)> {
        let types = &self.types;
        let differ_in_sign = types.integer(from).zip(types.integer(to)).is_some_and(|(a, b)| a.rank() == b.rank());
        if !(types.is_void(from)
            || types.is_void(to)
            || differ_in_sign
            || self.compatible(from.unqualified(), to.unqualified()))
        {
            return Some((Warning::INCOMPATIBLE_POINTERS, "mixes incompatible pointer types"));
        }
        (from.qualifiers & !to.qualifiers & (Type::CONST | Type::VOLATILE) != 0)
            .then_some((Warning::DISCARDED_QUALIFIERS, "discards a qualifier of the pointer's target"))
    }

    pub(crate) fn cast(&mut self, to: Type, operand: ExpressionId, place: Place) -> Result<ExpressionId> {
        let value = self.value(operand)?;
        let (from, to) = (self.type_of(value), to.unqualified());
        match (self.types.kind(from), self.types.kind(to)) {
            (_, Kind::Void) => {}
            (_, Kind::Unsupported(feature)) => refuse!(place, "{feature}"),
            (Kind::Record(a), Kind::Record(b)) if a == b => return Ok(value),
            _ if self.mixes_complex(from, to) => {}
            (_, Kind::Record(tag)) if self.types.tags[tag].is_union() => {
                let members = self.types.tags[tag].members.clone();
                let Some(index) = members.iter().position(|member| self.compatible(member.ty.unqualified(), from))
                else {
                    fail!(place, "'{}' has no member of type '{}'", self.describe(to), self.describe(from))
                };
                let value = self.assignable(value, members[index].ty, "a cast")?;
                let union = self.unnamed_object(
                    to,
                    Initializer::Parts(Parts::only(index as u64, Initializer::Value(value))),
                    place,
                )?;
                return self.value(union);
            }
            _ if self.vector(from).or(self.vector(to)).is_some() => return self.cast_vector(value, to, place),
            (Kind::Pointer(_), Kind::Float(_)) | (Kind::Float(_), Kind::Pointer(_)) => {
                fail!(place, "cannot cast '{}' to '{}'", self.describe(from), self.describe(to))
            }
            _ if self.types.is_scalar(from) && self.types.is_scalar(to) => {}
            _ => fail!(place, "cannot cast '{}' to '{}'", self.describe(from), self.describe(to)),
        }
        // A cast to a bit-field's own type still hides its width from the promotions.
        if from == to && self.bit_width(value).is_some() {
            return Ok(self.node(Form::Convert(value), to, place));
        }
        Ok(self.convert(value, to))
    }
}
