//! Complex values: their conversions and operators, with the results of C11's Annex G.
//!
//! A real operand is not made complex, so that it adds no zero that could meet an infinity. As in gcc, a product is the
//! plain formula unless both its parts are NaN, and a quotient comes from the compiler's library.

use weir_graph::{FloatFormat, FloatName, Hint, Op};

use super::Checker;
use super::lanes::Prelude;
use crate::c::diagnostic::{Result, fail, refuse};
use crate::c::source::Place;
use crate::c::token::Kind as Operator;
use crate::c::tree::{ExpressionId, Form, SymbolScope};
use crate::c::types::{Arity, Kind, Lanes, Prototype, Type};

/// The real part of a number, and its imaginary part unless it is real.
type Parts = (ExpressionId, Option<ExpressionId>);

impl Checker<'_> {
    pub(super) fn complex_of(&mut self, element: Type, place: Place) -> Type {
        self.type_with(Lanes { element, count: 2, is_complex: true }, place)
    }

    pub(super) fn is_complex(&self, ty: Type) -> bool {
        self.types.complex_part(ty).is_some()
    }

    /// Whether both types are numbers, and at least one is complex.
    pub(super) fn mixes_complex(&self, a: Type, b: Type) -> bool {
        let is_number = |ty| self.is_complex(ty) || self.types.is_arithmetic(ty);
        (self.is_complex(a) || self.is_complex(b)) && is_number(a) && is_number(b)
    }

    fn zero(&mut self, ty: Type, place: Place) -> ExpressionId {
        let zero = self.integer(self.types.int, 0, place);
        self.convert(zero, ty)
    }

    /// The parts of a real or complex number, converted to a type if one is given.
    fn parts(&mut self, value: ExpressionId, to: Option<Type>, prelude: &mut Prelude) -> Parts {
        let parts = if self.is_complex(self.type_of(value)) { self.take_apart(value, prelude) } else { vec![value] };
        let mut parts = parts.into_iter().map(|part| {
            let part = to.map_or(part, |to| self.convert(part, to));
            self.hold(part, prelude)
        });
        (parts.next().expect("a number has a real part"), parts.next())
    }

    pub(super) fn imaginary_constant(&mut self, value: ExpressionId) -> ExpressionId {
        let (element, place) = (self.type_of(value), self.place_of(value));
        let (ty, zero) = (self.complex_of(element, place), self.zero(element, place));
        self.assemble(ty, &[zero, value], Prelude::default(), place)
    }

    /// `__builtin_complex`
    pub(super) fn make_complex(&mut self, parts: [ExpressionId; 2], place: Place) -> Result<ExpressionId> {
        let parts = [self.value(parts[0])?, self.value(parts[1])?];
        if !self.types.is_float(self.type_of(parts[0])) || self.kind_of(parts[0]) != self.kind_of(parts[1]) {
            fail!(place, "the arguments of '__builtin_complex' must have one real floating type");
        }
        let ty = self.complex_of(self.type_of(parts[0]), place);
        Ok(self.assemble(ty, &parts, Prelude::default(), place))
    }

    /// Converts between two numbers, at least one of which is complex.
    pub(super) fn convert_complex(&mut self, value: ExpressionId, to: Type) -> ExpressionId {
        if self.kind_of(value) == self.types.kind(to) {
            return value;
        }
        let (mut prelude, place) = (Prelude::default(), self.place_of(value));
        let (real, imaginary) = self.parts(value, None, &mut prelude);
        let imaginary = imaginary.unwrap_or_else(|| self.zero(self.types.int, place));
        let result = match self.types.kind(to) {
            Kind::Record(_) => return self.assemble(to, &[real, imaginary], prelude, place),
            Kind::Bool => {
                let zero = self.zero(self.type_of(real), place);
                self.compare_parts(Op::Ne, [(real, zero), (imaginary, zero)], place)
            }
            _ => real,
        };
        let result = self.convert(result, to);
        self.after_prelude(prelude, result)
    }

    fn compare_parts(&mut self, op: Op, pairs: [(ExpressionId, ExpressionId); 2], place: Place) -> ExpressionId {
        let [real, imaginary] = pairs.map(|(left, right)| self.on_parts(op, left, right, place));
        self.apply(if op == Op::Eq { Op::And } else { Op::Or }, real, imaginary, place)
    }

    fn on_parts(&mut self, op: Op, left: ExpressionId, right: ExpressionId, place: Place) -> ExpressionId {
        let (left, right) = self.balance(left, right);
        self.apply(op, left, right, place)
    }

    fn negated(&mut self, part: ExpressionId, place: Place) -> ExpressionId {
        let part = self.promote(part);
        self.apply_unary(Op::Neg, part, self.type_of(part), place)
    }

    /// `__real__` or `__imag__`. Of a complex lvalue it is an lvalue.
    pub(crate) fn complex_part(
        &mut self,
        operand: ExpressionId,
        is_imaginary: bool,
        place: Place,
    ) -> Result<ExpressionId> {
        let ty = self.type_of(operand);
        match *self.form(operand) {
            Form::Lanes(ref parts) if self.is_complex(ty) && parts.iter().all(|&it| self.constant(it).is_some()) => {
                Ok(parts[usize::from(is_imaginary)])
            }
            _ if self.is_complex(ty) => Ok(self.record_part(operand, is_imaginary.into())),
            _ if !self.types.is_arithmetic(ty) => fail!(place, "'{}' has no real or imaginary part", self.describe(ty)),
            _ if is_imaginary => {
                let zero = self.zero(ty, place);
                self.after(operand, zero)
            }
            _ => Ok(operand),
        }
    }

    /// `+`, `-`, `!`, or `~` for the conjugate.
    pub(super) fn complex_unary(&mut self, operator: Operator, value: ExpressionId, place: Place) -> ExpressionId {
        if operator == Operator::Bang {
            let truth = self.types.make(Kind::Bool);
            let truth = self.convert(value, truth);
            return self.not(truth, place);
        }
        let mut prelude = Prelude::default();
        let mut parts = self.take_apart(value, &mut prelude);
        let kept = [Operator::Minus, Operator::Tilde].iter().position(|&it| it == operator).unwrap_or(2);
        parts[kept..].iter_mut().for_each(|part| *part = self.negated(*part, place));
        self.assemble(self.type_of(value), &parts, prelude, place)
    }

    /// The complex type that the usual arithmetic conversions give.
    pub(super) fn common_complex(&mut self, a: Type, b: Type, place: Place) -> Type {
        if self.types.kind(a) == self.types.kind(b) {
            return a;
        }
        let [a, b] = [a, b].map(|ty| self.promoted_type(self.types.complex_part(ty).unwrap_or(ty), None));
        let element = self.common_type(a, b);
        self.complex_of(element, place)
    }

    /// `op` is `+`, `-`, `*`, `/`, `==` or `!=`.
    pub(super) fn complex_binary(
        &mut self,
        op: Op,
        left: ExpressionId,
        right: ExpressionId,
        place: Place,
    ) -> Result<ExpressionId> {
        let ty = self.common_complex(self.type_of(left), self.type_of(right), place);
        let (element, mut prelude) = (self.types.part(ty, 0), Prelude::default());
        let (a, b) = self.parts(left, Some(element), &mut prelude);
        let (c, d) = self.parts(right, Some(element), &mut prelude);
        let zero = self.zero(element, place);
        let parts = match (op, b, d) {
            (Op::Eq | Op::Ne, ..) => {
                let holds = self.compare_parts(op, [(a, c), (b.unwrap_or(zero), d.unwrap_or(zero))], place);
                return Ok(self.after_prelude(prelude, holds));
            }
            (Op::Add | Op::Sub, Some(b), Some(d)) => [self.on_parts(op, a, c, place), self.on_parts(op, b, d, place)],
            (Op::Add | Op::Sub, Some(only), None) | (Op::Add, None, Some(only)) => {
                [self.on_parts(op, a, c, place), only]
            }
            (Op::Sub, None, Some(d)) => [self.on_parts(op, a, c, place), self.negated(d, place)],
            (Op::Mul | Op::Div, Some(b), None) => [a, b].map(|part| self.on_parts(op, part, c, place)),
            (Op::Mul, None, Some(d)) => [c, d].map(|part| self.on_parts(op, a, part, place)),
            _ => return self.product_or_quotient(op, ty, [a, b.unwrap_or(zero), c, d.unwrap_or(zero)], prelude, place),
        };
        Ok(self.assemble(ty, &parts, prelude, place))
    }

    fn product_or_quotient(
        &mut self,
        op: Op,
        ty: Type,
        operands: [ExpressionId; 4],
        mut prelude: Prelude,
        place: Place,
    ) -> Result<ExpressionId> {
        let Kind::Float(name) = self.kind_of(operands[0]) else {
            if op == Op::Div {
                refuse!(place, "division by a complex integer");
            }
            let parts = self.by_formula(op, operands, place);
            return Ok(self.assemble(ty, &parts, prelude, place));
        };
        if self.wants_constant {
            // The wider type keeps the formula from overflowing.
            let wide = self.types.make(Kind::Float(FloatName::LongDouble));
            let operands = operands.map(|part| self.convert(part, wide));
            let parts = self.by_formula(op, operands, place);
            let is_lost = self.are_both_nan(parts, place);
            if self.settled_truth(is_lost) == Some(false) {
                return Ok(self.assemble(ty, &parts, prelude, place));
            }
        }
        let call = self.call_complex_routine(op, ty, name, operands, place)?;
        if op == Op::Div {
            return Ok(self.after_prelude(prelude, call));
        }
        let parts = self.by_formula(op, operands, place).map(|part| self.hold(part, &mut prelude));
        let is_lost = self.are_both_nan(parts, place);
        let is_lost = self.hinted(is_lost, Hint { probability: Some(0.001), ..Hint::default() });
        let plain = self.assemble(ty, &parts, Prelude::default(), place);
        let product = self.conditional(is_lost, Some(call), plain, place)?;
        Ok(self.after_prelude(prelude, product))
    }

    fn are_both_nan(&mut self, parts: [ExpressionId; 2], place: Place) -> ExpressionId {
        let [real, imaginary] = parts.map(|part| self.apply(Op::Unordered, part, part, place));
        self.apply(Op::And, real, imaginary, place)
    }

    /// `a + bi` times, or over, `c + di`, as on paper.
    fn by_formula(&mut self, op: Op, [a, b, c, d]: [ExpressionId; 4], place: Place) -> [ExpressionId; 2] {
        let mut combine = |how, pairs: [(ExpressionId, ExpressionId); 2]| {
            let [first, second] = pairs.map(|(left, right)| self.on_parts(Op::Mul, left, right, place));
            self.on_parts(how, first, second, place)
        };
        if op == Op::Mul {
            return [combine(Op::Sub, [(a, c), (b, d)]), combine(Op::Add, [(a, d), (b, c)])];
        }
        let norm = combine(Op::Add, [(c, c), (d, d)]);
        let parts = [combine(Op::Add, [(a, c), (b, d)]), combine(Op::Sub, [(b, c), (a, d)])];
        parts.map(|part| self.on_parts(Op::Div, part, norm, place))
    }

    /// A call of `__muldc3` or one of its relatives.
    fn call_complex_routine(
        &mut self,
        op: Op,
        ty: Type,
        name: FloatName,
        operands: [ExpressionId; 4],
        place: Place,
    ) -> Result<ExpressionId> {
        if !self.options.extensions.lanes.passes_complex {
            refuse!(place, "multiplying or dividing complex values on this target");
        }
        let mode = match self.types.model().float(name) {
            FloatFormat::Binary32 => 's',
            FloatFormat::Binary64 => 'd',
            FloatFormat::Extended80 => 'x',
            FloatFormat::Binary128 => 't',
        };
        let element = self.type_of(operands[0]);
        let parameters = vec![element; 4];
        let function =
            self.types.function(Prototype { result: ty, parameters, variadic: false, declares_parameters: true });
        let routine = self.names.intern(format!("__{}{mode}c3", if op == Op::Mul { "mul" } else { "div" }).as_bytes());
        let symbol = self.add_symbol(routine, function, place, SymbolScope::External);
        let callee = self.symbol(symbol, place);
        let callee = self.value(callee)?;
        Ok(self.call_node(callee, operands.into(), ty, Arity::Fixed, place))
    }
}
