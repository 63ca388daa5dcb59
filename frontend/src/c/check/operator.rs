//! The unary, binary, conditional and assignment operators.

use weir_graph::{Flags, Op, Term};

use super::Checker;
use crate::c::diagnostic::{Result, fail};
use crate::c::source::Place;
use crate::c::token::Kind as Operator;
use crate::c::tree::{ExpressionId, Form};
use crate::c::types::{Kind, Type};
use crate::c::warning::Warning;

impl Checker<'_> {
    fn wrap_flags(&self, op: Op, ty: Type) -> Flags {
        let may_overflow = matches!(op, Op::Add | Op::Sub | Op::Mul | Op::Neg) && self.types.is_integer(ty);
        if may_overflow && !self.options.wrapping && !self.program.wrapping {
            Flags::NO_SIGNED_WRAP
        } else {
            Flags::empty()
        }
    }

    /// An operation on a converted operand, with a result of type `ty`.
    pub(super) fn apply_unary(&mut self, op: Op, operand: ExpressionId, ty: Type, place: Place) -> ExpressionId {
        let result = self.types.plain_term(ty);
        let folded = self.constant(operand).and_then(|term| self.fold(Term::Unary(op, result, term), ty, place));
        folded.unwrap_or_else(|| self.node(Form::Unary(op, self.wrap_flags(op, ty), operand), ty, place))
    }

    /// An operation or a comparison on converted operands.
    pub(super) fn apply(&mut self, op: Op, left: ExpressionId, right: ExpressionId, place: Place) -> ExpressionId {
        self.apply_with(op, self.wrap_flags(op, self.type_of(left)), left, right, place)
    }

    fn apply_with(
        &mut self,
        op: Op,
        flags: Flags,
        left: ExpressionId,
        right: ExpressionId,
        place: Place,
    ) -> ExpressionId {
        let ty = if op.is_comparison() { self.types.int } else { self.type_of(left) };
        if let (Some(a), Some(b)) = (self.constant(left), self.constant(right)) {
            let result = self.types.plain_term(ty);
            if let Some(folded) = self.fold(Term::Binary(op, result, a, b), ty, place) {
                return folded;
            }
        }
        self.node(
            if op.is_comparison() { Form::Compare(op, left, right) } else { Form::Binary(op, flags, left, right) },
            ty,
            place,
        )
    }

    /// `+`, `-`, `~` or `!`.
    pub(crate) fn unary(&mut self, operator: Operator, operand: ExpressionId, place: Place) -> Result<ExpressionId> {
        let value = self.value(operand)?;
        let ty = self.type_of(value);
        let op = match operator {
            _ if self.is_complex(ty) => return Ok(self.complex_unary(operator, value, place)),
            _ if self.vector(ty).is_some() && operator != Operator::Bang => {
                return self.vector_unary(operator, value, place);
            }
            Operator::Bang if self.types.is_scalar(ty) => return Ok(self.not(value, place)),
            Operator::Plus if self.types.is_arithmetic(ty) => return Ok(self.promote(value)),
            Operator::Minus if self.types.is_arithmetic(ty) => Op::Neg,
            Operator::Tilde if self.types.is_integer(ty) => Op::Not,
            _ => fail!(
                place,
                "invalid operand to unary '{}': '{}'",
                operator.punctuator().unwrap_or_default(),
                self.describe(ty)
            ),
        };
        let (precision, value) = (self.common_precision(value, None), self.promote(value));
        let result = self.apply_unary(op, value, self.type_of(value), place);
        Ok(self.cut(result, precision))
    }

    pub(super) fn not(&mut self, value: ExpressionId, place: Place) -> ExpressionId {
        let int = self.types.int;
        match self.constant(value) {
            Some(term) => {
                let (truth, one) = (self.truth(term), self.integer(int, 1, place));
                let truth = self.node(Form::Constant(truth), int, place);
                self.apply(Op::Xor, truth, one, place)
            }
            None => match self.settled_truth(value) {
                Some(holds) => self.integer(int, (!holds).into(), place),
                None => self.node(Form::Not(value), int, place),
            },
        }
    }

    pub(crate) fn binary(
        &mut self,
        operator: Operator,
        left: ExpressionId,
        right: ExpressionId,
        place: Place,
    ) -> Result<ExpressionId> {
        let op = match operator {
            Operator::AndAnd | Operator::OrOr => return self.logical(operator == Operator::AndAnd, left, right, place),
            Operator::Plus => Op::Add,
            Operator::Minus => Op::Sub,
            Operator::Star => Op::Mul,
            Operator::Slash => Op::Div,
            Operator::Percent => Op::Rem,
            Operator::Ampersand => Op::And,
            Operator::Bar => Op::Or,
            Operator::Caret => Op::Xor,
            Operator::ShiftLeft => Op::Shl,
            Operator::ShiftRight => Op::Shr,
            Operator::EqualEqual => Op::Eq,
            Operator::NotEqual => Op::Ne,
            Operator::Less | Operator::Greater => Op::Lt,
            Operator::LessEqual | Operator::GreaterEqual => Op::Le,
            _ => unreachable!("the parser passes only binary operators"),
        };
        let (left, right) = (self.value(left)?, self.value(right)?);
        let (a, b) = (self.type_of(left), self.type_of(right));
        if self.mixes_complex(a, b) && matches!(op, Op::Add | Op::Sub | Op::Mul | Op::Div | Op::Eq | Op::Ne) {
            return self.complex_binary(op, left, right, place);
        }
        if let Some(ty) = self.common_vector(op, a, b) {
            return self.vector_binary((operator, op), ty, [left, right], place);
        }
        let precision = self.common_precision(left, (!matches!(op, Op::Shl | Op::Shr)).then_some(right));
        let types = &self.types;
        let integers = types.is_integer(a) && types.is_integer(b);
        let takes_floats = op.is_comparison() || matches!(op, Op::Add | Op::Sub | Op::Mul | Op::Div);
        let (left, right) = match (op, types.pointee(a), types.pointee(b)) {
            (Op::Shl | Op::Shr, ..) if integers => (self.promote(left), self.promote(right)),
            _ if integers && precision.is_some() => (self.cut(left, precision), self.cut(right, precision)),
            _ if integers || (takes_floats && types.is_arithmetic(a) && types.is_arithmetic(b)) => {
                self.balance(left, right)
            }
            (Op::Add | Op::Sub, Some(_), None) if types.is_integer(b) => {
                return self.offset(left, right, op == Op::Sub, place);
            }
            (Op::Add, None, Some(_)) if types.is_integer(a) => return self.offset(right, left, false, place),
            (Op::Sub, Some(x), Some(y)) if self.compatible(x.unqualified(), y.unqualified()) => {
                return self.difference(left, right, x, place);
            }
            (_, Some(x), Some(y)) if op.is_comparison() => {
                if !self.types.is_void(x)
                    && !self.types.is_void(y)
                    && !self.compatible(x.unqualified(), y.unqualified())
                {
                    let (a, b) = (self.describe(a), self.describe(b));
                    self.warn(Warning::FORGIVEN, place, format!("comparison of the distinct types '{a}' and '{b}'"));
                }
                self.static_ranks(left, right, place).unwrap_or((left, right))
            }
            (_, Some(_), None) if op.is_comparison() && self.types.is_integer(b) => {
                let right = self.compared_integer(right, a);
                self.static_ranks(left, right, place).unwrap_or((left, right))
            }
            (_, None, Some(_)) if op.is_comparison() && self.types.is_integer(a) => {
                let left = self.compared_integer(left, b);
                self.static_ranks(left, right, place).unwrap_or((left, right))
            }
            _ => {
                let operator = operator.punctuator().unwrap_or_default();
                fail!(place, "invalid operands to '{operator}': '{}' and '{}'", self.describe(a), self.describe(b))
            }
        };
        let result = self.apply(op, left, right, place);
        if !matches!(operator, Operator::Greater | Operator::GreaterEqual) {
            return Ok(self.cut(result, precision.filter(|_| integers && !op.is_comparison())));
        }
        if self.constant(result).is_some() {
            return Ok(self.apply(op, right, left, place));
        }
        self.program.expressions[result].form = Form::CompareReversed(op, left, right);
        Ok(result)
    }

    fn compared_integer(&mut self, integer: ExpressionId, pointer: Type) -> ExpressionId {
        if !self.is_null_constant(integer) {
            self.warn(
                Warning::FORGIVEN,
                self.place_of(integer),
                "comparison between a pointer and an integer".to_owned(),
            );
        }
        self.convert(integer, pointer)
    }

    /// The size of what a pointer steps over, as a `ptrdiff_t`; or nothing if it is one byte on every target.
    fn stride(&mut self, target: Type, place: Place) -> Result<Option<ExpressionId>> {
        let size = self.types.is_integer(target).then(|| self.types.size_term(target));
        let is_byte = size.is_some_and(|size| self.types.peek(size) == 1 && self.types.is_settled(size));
        match self.types.kind(target) {
            Kind::Void | Kind::Function(_) => Ok(None),
            Kind::Int(_) if is_byte => Ok(None),
            _ if !self.types.is_complete(target) => {
                fail!(place, "arithmetic on a pointer to the incomplete type '{}'", self.describe(target))
            }
            _ => {
                let size = self.size(target, place);
                Ok(Some(self.convert(size, self.types.ptrdiff)))
            }
        }
    }

    pub(super) fn offset(
        &mut self,
        pointer: ExpressionId,
        index: ExpressionId,
        backwards: bool,
        place: Place,
    ) -> Result<ExpressionId> {
        let target = self.types.pointee(self.type_of(pointer)).expect("the caller passes a pointer");
        let mut bytes = self.convert(index, self.types.ptrdiff);
        if let Some(stride) = self.stride(target, place)? {
            bytes = self.apply(Op::Mul, bytes, stride, place);
        }
        if backwards {
            bytes = self.apply_unary(Op::Neg, bytes, self.types.ptrdiff, place);
        }
        Ok(self.apply(Op::PtrAdd, pointer, bytes, place))
    }

    fn difference(
        &mut self,
        left: ExpressionId,
        right: ExpressionId,
        target: Type,
        place: Place,
    ) -> Result<ExpressionId> {
        let bytes = self.static_distance(left, right, place).unwrap_or_else(|| {
            let (left, right) = (self.convert(left, self.types.ptrdiff), self.convert(right, self.types.ptrdiff));
            self.apply_with(Op::Sub, Flags::empty(), left, right, place)
        });
        Ok(self
            .stride(target, place)?
            .map_or(bytes, |stride| self.apply_with(Op::Div, Flags::EXACT, bytes, stride, place)))
    }

    fn logical(&mut self, and: bool, left: ExpressionId, right: ExpressionId, place: Place) -> Result<ExpressionId> {
        let (left, right, int) = (self.condition(left)?, self.condition(right)?, self.types.int);
        if let (Some(a), Some(b)) = (self.constant(left), self.constant(right)) {
            let (a, b, ty) = (self.truth(a), self.truth(b), self.types.plain_term(int));
            let term = self.types.graph.term(Term::Binary(if and { Op::And } else { Op::Or }, ty, a, b));
            return Ok(self.node(Form::Constant(term), int, place));
        }
        if self.settled_truth(left) == Some(!and) {
            return Ok(self.integer(int, (!and).into(), place));
        }
        Ok(self.node(if and { Form::And(left, right) } else { Form::Or(left, right) }, int, place))
    }

    /// An expression that may be used many times and is evaluated once.
    pub(super) fn share(&mut self, value: ExpressionId) -> ExpressionId {
        match self.form(value) {
            Form::Constant(_) | Form::Shared(_) => value,
            _ => self.node(Form::Shared(value), self.type_of(value), self.place_of(value)),
        }
    }

    /// `condition ? yes : no`, or GNU's `condition ?: no`.
    pub(crate) fn conditional(
        &mut self,
        condition: ExpressionId,
        yes: Option<ExpressionId>,
        no: ExpressionId,
        place: Place,
    ) -> Result<ExpressionId> {
        let mut tested = self.value(condition)?;
        if yes.is_none() {
            tested = self.share(tested);
        }
        let condition = self.condition(tested)?;
        let (yes, no) = (self.value(yes.unwrap_or(tested))?, self.value(no)?);
        let (yes, no) = self.unify_arms(yes, no, place)?;
        let ty = self.type_of(yes);
        if let (Some(a), Some(b), Some(c)) = (self.constant(condition), self.constant(yes), self.constant(no)) {
            let term = self.types.graph.term(Term::Choose(a, b, c));
            return Ok(self.node(Form::Constant(term), ty, place));
        }
        Ok(match self.settled_truth(condition) {
            Some(holds) => {
                if holds {
                    yes
                } else {
                    no
                }
            }
            None => self.node(Form::Conditional(condition, yes, no), ty, place),
        })
    }

    fn unify_arms(
        &mut self,
        yes: ExpressionId,
        no: ExpressionId,
        place: Place,
    ) -> Result<(ExpressionId, ExpressionId)> {
        let (a, b) = (self.type_of(yes), self.type_of(no));
        let ty = match (self.types.kind(a), self.types.kind(b)) {
            _ if self.types.is_arithmetic(a) && self.types.is_arithmetic(b) => return Ok(self.balance(yes, no)),
            (Kind::Void, _) | (_, Kind::Void) => self.types.void,
            (Kind::Record(x), Kind::Record(y)) if x == y => return Ok((yes, no)),
            _ if self.mixes_complex(a, b) => self.common_complex(a, b, place),
            _ if self.are_alike_vectors(a, b) => a,
            (Kind::Pointer(_), _) if self.is_null_constant(no) => a,
            (_, Kind::Pointer(_)) if self.is_null_constant(yes) => b,
            (Kind::Pointer(x), Kind::Pointer(y)) if x.has(Type::FLASH) != y.has(Type::FLASH) => {
                fail!(place, "one arm of '?:' points to '__flash' and the other does not")
            }
            (Kind::Pointer(x), Kind::Pointer(y)) => {
                let target = if self.compatible(x.unqualified(), y.unqualified()) {
                    self.composite(x.unqualified(), y.unqualified())
                } else {
                    if !self.types.is_void(x) && !self.types.is_void(y) {
                        self.warn(
                            Warning::FORGIVEN,
                            place,
                            "the arms of '?:' are pointers to different types".to_owned(),
                        );
                    }
                    self.types.void
                };
                self.types.pointer_to(target.with(x.qualifiers | y.qualifiers))
            }
            (Kind::Pointer(_), _) | (_, Kind::Pointer(_)) if self.types.is_integer(a) || self.types.is_integer(b) => {
                self.warn(Warning::FORGIVEN, place, "one arm of '?:' is a pointer and the other an integer".to_owned());
                if self.types.is_integer(a) { b } else { a }
            }
            _ => fail!(
                place,
                "the arms of '?:' have the incompatible types '{}' and '{}'",
                self.describe(a),
                self.describe(b)
            ),
        };
        Ok((self.convert(yes, ty), self.convert(no, ty)))
    }

    pub(crate) fn comma(&mut self, left: ExpressionId, right: ExpressionId, place: Place) -> Result<ExpressionId> {
        let (left, right) = (self.value(left)?, self.value(right)?);
        Ok(self.node(Form::Comma(left, right), self.type_of(right), place))
    }

    /// The type of an expression that may be assigned to.
    pub(super) fn modifiable(&mut self, target: ExpressionId, place: Place) -> Result<Type> {
        let ty = self.type_of(target);
        match self.types.kind(ty) {
            _ if !self.is_lvalue(target) => fail!(place, "only an lvalue can be modified"),
            Kind::Array(..) | Kind::Function(_) | Kind::Void => {
                fail!(place, "cannot assign to '{}'", self.describe(ty))
            }
            _ if ty.has(Type::CONST | Type::FLASH) => fail!(place, "cannot modify a read-only '{}'", self.describe(ty)),
            Kind::Record(tag) if self.types.tags[tag].member_qualifiers & Type::CONST != 0 => {
                fail!(place, "cannot assign to '{}', which has a read-only member", self.describe(ty))
            }
            _ => Ok(ty.unqualified()),
        }
    }

    pub(crate) fn assign(&mut self, target: ExpressionId, value: ExpressionId, place: Place) -> Result<ExpressionId> {
        let ty = self.modifiable(target, place)?;
        let value = self.assignable(value, ty, "assignment")?;
        if self.type_of(target).has(Type::ATOMIC) {
            return self.assign_atomic(target, value, place);
        }
        Ok(self.node(Form::Assign(target, value), ty, place))
    }

    /// `target operator= operand`, which if `postfix` gives the old value.
    pub(crate) fn update(
        &mut self,
        operator: Operator,
        target: ExpressionId,
        operand: ExpressionId,
        postfix: bool,
        place: Place,
    ) -> Result<ExpressionId> {
        let ty = self.modifiable(target, place)?;
        if self.type_of(target).has(Type::ATOMIC) {
            return self.update_atomic(operator, [target, operand], postfix, place);
        }
        self.value(target)?;
        let operand = self.value(operand)?;
        let operand = self.share(operand);
        let (old, promoted) = (self.node(Form::Old, ty, place), self.promoted_type(ty, self.bit_width(target)));
        let old = if self.bit_width(target).is_some() { self.convert(old, promoted) } else { old };
        if let Some(precision) = self.common_precision(target, None) {
            self.narrowed.insert(old, precision.width);
        }
        let value = self.binary(operator, old, operand, place)?;
        let value = self.assignable(value, ty, "assignment")?;
        Ok(self.node(Form::Update { target, operand, value, postfix }, ty, place))
    }
}
