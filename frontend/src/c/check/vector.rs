//! GNU C's vector types. Each operator works lane by lane, in scalar code.

use weir_graph::{IntName, Op, TermId};

use super::Checker;
use super::lanes::Prelude;
use crate::c::diagnostic::{Result, fail, refuse};
use crate::c::source::Place;
use crate::c::token::Kind as Operator;
use crate::c::tree::{ExpressionId, Form};
use crate::c::types::{Kind, Lanes, Type};

/// An operation has code for each lane.
const MAX_LANES: u64 = 1024;

impl Checker<'_> {
    /// The type that `vector_size` makes of an element.
    pub(super) fn vector_of_size(&mut self, element: Type, bytes: TermId, place: Place) -> Result<Type> {
        match self.types.kind(element) {
            Kind::Int(_) | Kind::Float(_) | Kind::Enum(_) if self.types.is_complete(element) => {}
            Kind::Unsupported(_) => return Ok(self.unsupported_vector("a vector of this element type", bytes)),
            _ => fail!(place, "a vector cannot have elements of the type '{}'", self.describe(element)),
        }
        let each = self.types.size_term(element);
        let [size, each] =
            [bytes, each].map(|term| self.types.answer(term, "the size of a vector or its element", place));
        match u64::try_from(size / each) {
            Ok(count) if count.is_power_of_two() && size % each == 0 => Ok(match count {
                ..=MAX_LANES => self.vector_of(element, count, place).with(element.qualifiers),
                _ => self.unsupported_vector("a vector of more than 1024 elements", bytes),
            }),
            _ => fail!(place, "the size of a vector must be that of its element times a power of two"),
        }
    }

    fn unsupported_vector(&mut self, feature: &'static str, bytes: TermId) -> Type {
        let byte = self.types.graph.intern(weir_graph::Type::Int(IntName::Char));
        let array = self.types.graph.intern(weir_graph::Type::Array(byte, bytes));
        self.types.symbolic(Kind::Unsupported(feature), weir_graph::Type::Aligned(array, bytes))
    }

    fn vector_of(&mut self, element: Type, count: u64, place: Place) -> Type {
        self.type_with(Lanes { element, count, is_complex: false }, place)
    }

    /// A vector is aligned to its size, as far as the target allows.
    pub(super) fn vector_alignment(&mut self, array: Type, place: Place) -> TermId {
        const ALLOWED_EVERYWHERE: u64 = 16;
        let size = self.types.size_here(array);
        if size > ALLOWED_EVERYWHERE {
            self.types.pin(place);
        }
        let align = self.options.extensions.lanes.max_vector_align.map_or(size, |most| size.min(most));
        self.types.int_term(self.types.size, align.into())
    }

    pub(super) fn vector(&self, ty: Type) -> Option<Lanes> {
        self.types.lanes(ty).filter(|lanes| !lanes.is_complex)
    }

    /// Whether two vectors differ at most in the sign or the name of their integer elements.
    pub(super) fn are_alike_vectors(&mut self, a: Type, b: Type) -> bool {
        let Some((a, b)) = self.vector(a).zip(self.vector(b)) else { return false };
        let are_integers = self.types.is_integer(a.element) && self.types.is_integer(b.element);
        let is_same_size = self.types.size_here(a.element) == self.types.size_here(b.element);
        a == b || a.count == b.count && are_integers && is_same_size
    }

    /// Gives the bytes of a value another type. One of the two types is a vector.
    pub(super) fn cast_vector(&mut self, value: ExpressionId, to: Type, place: Place) -> Result<ExpressionId> {
        let from = self.type_of(value);
        let may_take_part =
            |ty| self.vector(ty).is_some() || matches!(self.types.kind(ty), Kind::Int(_) | Kind::Enum(_));
        if !may_take_part(from) || !may_take_part(to) || self.types.size_here(from) != self.types.size_here(to) {
            fail!(place, "cannot cast '{}' to '{}'", self.describe(from), self.describe(to));
        }
        let [source, target] =
            [from, to].map(|ty| self.vector(ty).map_or_else(|| self.vector_of(ty, 1, place), |_| ty));
        let value = if source == from { value } else { self.assemble(source, &[value], Prelude::default(), place) };
        let value = self.node(Form::Convert(value), target, place);
        let first = self.integer(self.types.int, 0, place);
        Ok(if target == to { value } else { self.read_lane(value, first) })
    }

    pub(super) fn vector_unary(
        &mut self,
        operator: Operator,
        value: ExpressionId,
        place: Place,
    ) -> Result<ExpressionId> {
        let mut prelude = Prelude::default();
        let lanes = self.take_apart(value, &mut prelude).into_iter();
        let lanes = lanes.map(|lane| self.unary(operator, lane, place)).collect::<Result<Vec<_>>>()?;
        Ok(self.assemble(self.type_of(value), &lanes, prelude, place))
    }

    /// The vector type that both operands of a binary operator take on, if they go together.
    pub(super) fn common_vector(&mut self, op: Op, a: Type, b: Type) -> Option<Type> {
        let (vector, other) = if self.vector(a).is_some() { (a, b) } else { (b, a) };
        let element = self.vector(vector)?.element;
        if self.are_alike_vectors(a, b) {
            let is_signed = self.types.integer(element).is_some_and(|name| self.types.model().integer(name).1);
            return Some(if op.is_comparison() && is_signed { b } else { a });
        }
        (self.types.is_integer(other) || self.types.is_float(other) && self.types.is_float(element)).then_some(vector)
    }

    pub(super) fn vector_binary(
        &mut self,
        (operator, op): (Operator, Op),
        ty: Type,
        operands: [ExpressionId; 2],
        place: Place,
    ) -> Result<ExpressionId> {
        let (Lanes { element, count, .. }, mut prelude) =
            (self.vector(ty).expect("it is a vector"), Prelude::default());
        let [left, right] = operands.map(|operand| match self.vector(self.type_of(operand)) {
            Some(_) => self.take_apart(operand, &mut prelude),
            None => vec![self.hold(operand, &mut prelude); count as usize],
        });
        let mut lanes = Vec::new();
        for (left, right) in left.into_iter().zip(right) {
            let [mut left, right] = [left, right].map(|lane| self.convert(lane, element));
            // A product of narrow lanes wraps, where one of the `int`s that they are promoted to could overflow.
            if op == Op::Mul && self.types.integer(element).is_some_and(|name| name.rank() < IntName::Int.rank()) {
                let unsigned = self.types.integer_type(IntName::UnsignedInt);
                left = self.convert(left, unsigned);
            }
            let lane = self.binary(operator, left, right, place)?;
            lanes.push(if op.is_comparison() { self.unary(Operator::Minus, lane, place)? } else { lane });
        }
        let ty = if op.is_comparison() { self.mask_type(element, count, place)? } else { ty };
        Ok(self.assemble(ty, &lanes, prelude, place))
    }

    /// What a comparison gives: signed lanes of the same size.
    fn mask_type(&mut self, element: Type, count: u64, place: Place) -> Result<Type> {
        let bits = 8 * self.types.size_here(element) as u8;
        if bits > 64 && !self.types.model().has_int128 {
            refuse!(place, "comparing vectors of '{}' on this target", self.describe(element));
        }
        let element = self.types.integer_type(IntName::Exact { bits, signed: true });
        Ok(self.vector_of(element, count, place))
    }

    fn vector_argument(&mut self, argument: ExpressionId, prelude: &mut Prelude) -> Result<(Lanes, Vec<ExpressionId>)> {
        let value = self.value(argument)?;
        match self.vector(self.type_of(value)) {
            Some(lanes) => Ok((lanes, self.take_apart(value, prelude))),
            None => fail!(self.place_of(value), "expected a vector, not '{}'", self.describe(self.type_of(value))),
        }
    }

    /// `__builtin_convertvector`
    pub(crate) fn convert_vector(&mut self, value: ExpressionId, to: Type, place: Place) -> Result<ExpressionId> {
        let mut prelude = Prelude::default();
        let (from, lanes) = self.vector_argument(value, &mut prelude)?;
        if self.vector(to).is_none_or(|to| to.count != from.count) {
            fail!(place, "'{}' is not a vector of {} elements", self.describe(to), from.count);
        }
        Ok(self.assemble(to, &lanes, prelude, place))
    }

    /// The element type and the lanes of one or two vectors, end to end.
    fn concatenate(&mut self, sources: &[ExpressionId], prelude: &mut Prelude) -> Result<(Type, Vec<ExpressionId>)> {
        let (first, mut all) = self.vector_argument(sources[0], prelude)?;
        for &source in &sources[1..] {
            let (other, lanes) = self.vector_argument(source, prelude)?;
            if other.element != first.element {
                fail!(self.place_of(source), "the vectors of a shuffle must have one element type");
            }
            all.extend(lanes);
        }
        Ok((first.element, all))
    }

    /// `__builtin_shuffle`, whose indices are a vector, and wrap.
    pub(super) fn shuffle(
        &mut self,
        sources: &[ExpressionId],
        mask: ExpressionId,
        place: Place,
    ) -> Result<ExpressionId> {
        let mut prelude = Prelude::default();
        let (element, all) = self.concatenate(sources, &mut prelude)?;
        let (mask, indices) = self.vector_argument(mask, &mut prelude)?;
        if !self.types.is_integer(mask.element) || all.len() != indices.len() * sources.len() {
            fail!(place, "the mask of '__builtin_shuffle' must have one integer for each element of a vector");
        }
        let (ty, size) = (self.vector_of(element, all.len() as u64, place), self.types.size);
        let table = self.assemble(ty, &all, Prelude::default(), place);
        let (table, last) = (self.share(table), self.integer(size, all.len() as i128 - 1, place));
        let pick = |index| {
            let index = self.convert(index, size);
            let index = self.apply(Op::And, index, last, place);
            self.read_lane(table, index)
        };
        let lanes: Vec<_> = indices.into_iter().map(pick).collect();
        let ty = self.vector_of(element, mask.count, place);
        Ok(self.assemble(ty, &lanes, prelude, place))
    }

    /// `__builtin_shufflevector`, whose indices are constants. One of -1 asks for any lane.
    pub(super) fn shuffle_by_constants(&mut self, arguments: &[ExpressionId], place: Place) -> Result<ExpressionId> {
        let ((sources, indices), mut prelude) = (arguments.split_at(2), Prelude::default());
        if !indices.len().is_power_of_two() || indices.len() as u64 > MAX_LANES {
            fail!(place, "the number of indices must be a power of two, up to {MAX_LANES}");
        }
        let ((element, all), mut lanes) = (self.concatenate(sources, &mut prelude)?, Vec::new());
        for &index in indices {
            match self.integer_answer(index, "an index of a shuffle")? {
                number if (-1..all.len() as i128).contains(&number) => lanes.push(all[number.max(0) as usize]),
                _ => fail!(self.place_of(index), "this index is outside both vectors"),
            }
        }
        let ty = self.vector_of(element, lanes.len() as u64, place);
        Ok(self.assemble(ty, &lanes, prelude, place))
    }
}
