//! Conditions: as jumps, and as truth values.

use weir_graph::{Flags, Hint, Op, Order, Spelling, Ty};

use super::statement::Body;
use crate::c::diagnostic::{Result, fail};
use crate::c::source::Place;
use crate::c::tree::{ExpressionId, Form};
use crate::c::types::Kind;
use crate::flow::{BlockId, Exit, Variable};

impl Body<'_, '_> {
    /// Whether a condition holds, if it is a constant that is the same on every target.
    pub(super) fn known_truth(&mut self, condition: ExpressionId) -> Option<bool> {
        let Form::Constant(term) = self.unit.program.expressions[condition].form else { return None };
        let types = &mut self.unit.types;
        types.value(term).filter(|_| types.is_settled(term)).map(|value| value.is_true())
    }

    /// Whether an expression is 0 or 1 on any target, or else a hint round such a one.
    fn is_truth_value(&self, expression: ExpressionId) -> bool {
        let expression = &self.unit.program.expressions[expression];
        match expression.form {
            Form::Compare(..)
            | Form::CompareReversed(..)
            | Form::Test(..)
            | Form::Not(_)
            | Form::And(..)
            | Form::Or(..) => true,
            Form::Convert(inner) | Form::Hinted(inner, _) if self.is_truth_value(inner) => {
                !self.unit.types.is_void(expression.ty)
            }
            _ => self.unit.types.kind(expression.ty) == Kind::Bool,
        }
    }

    /// An expression that has the same truth as a conversion or a comparison with zero, and whether it is negated.
    fn simpler_condition(&mut self, condition: ExpressionId) -> Option<(ExpressionId, bool)> {
        let program = self.unit.program;
        let expression = &program.expressions[condition];
        match expression.form {
            Form::Not(inner) => Some((inner, true)),
            Form::Convert(inner) => {
                let widened = self.unit.types.kind(expression.ty) == Kind::Int(weir_graph::IntName::Long)
                    && self.unit.types.kind(program.expressions[inner].ty) == Kind::Int(weir_graph::IntName::Int)
                    && self.unit.types.pinned.is_some();
                (widened || self.unit.types.kind(expression.ty) == Kind::Bool || self.is_truth_value(inner))
                    .then_some((inner, false))
            }
            Form::Compare(op @ (Op::Eq | Op::Ne), inner, zero) if self.known_truth(zero) == Some(false) => {
                let hinted = matches!(program.expressions[inner].form, Form::Hinted(..));
                (hinted || self.is_truth_value(inner)).then_some((inner, op == Op::Eq))
            }
            _ => None,
        }
    }

    /// Ends the current block by going to `yes` if the condition holds, and to `no` if not.
    pub(super) fn branch(&mut self, condition: ExpressionId, yes: BlockId, no: BlockId, hint: Hint) -> Result<()> {
        if let Some(holds) = self.known_truth(condition) {
            self.flow.finish(Exit::Jump(if holds { yes } else { no }));
            return Ok(());
        }
        match self.simpler_condition(condition) {
            Some((inner, false)) => return self.branch(inner, yes, no, hint),
            Some((inner, true)) => return self.branch(inner, no, yes, hint.negated()),
            None => {}
        }
        let expression = &self.unit.program.expressions[condition];
        let hint = Hint { order: hint.order.or(self.is_in_select.then_some(Order::Select)), ..hint };
        match expression.form {
            Form::And(left, right) | Form::Or(left, right) if hint.order != Some(Order::Select) => {
                let (second, and) = (self.flow.add_block(), matches!(expression.form, Form::And(..)));
                // A likely conjunction has likely operands, but an unlikely one says little about its first.
                let first_hint = Hint { probability: hint.probability.filter(|&holds| (holds > 0.5) == and), ..hint };
                self.branch(left, if and { second } else { yes }, if and { no } else { second }, first_hint)?;
                self.flow.switch_to(second);
                self.branch(right, yes, no, hint)
            }
            Form::Comma(left, right) => self.discard(left).and_then(|()| self.branch(right, yes, no, hint)),
            Form::Hinted(inner, ref said) => {
                let (probability, predictability) =
                    (said.probability.or(hint.probability), said.predictability.or(hint.predictability));
                if said.order.zip(hint.order).is_some_and(|(inner, outer)| inner != outer) {
                    fail!(expression.place, "one condition cannot be both a select and a branch");
                }
                let (order, outside) = (said.order.or(hint.order), self.is_in_select);
                self.is_in_select = order == Some(Order::Select);
                self.branch(inner, yes, no, Hint { probability, predictability, order, ..hint })?;
                self.is_in_select = outside;
                Ok(())
            }
            _ => {
                let condition = self.truth(condition)?;
                self.locate(expression.place);
                self.flow.finish(Exit::Branch { condition, targets: [no, yes], hint });
                Ok(())
            }
        }
    }

    /// An order round a mere value would bind no choice, and so promise what is not kept.
    pub(super) fn check_no_order(&self, hint: &Hint, place: Place) -> Result<()> {
        let name = match hint.order {
            Some(Order::Select) if !self.is_in_select => "select",
            Some(Order::Branch) => "branch",
            Some(Order::Select) | None => return Ok(()),
        };
        fail!(place, "'__builtin_always_{name}' must stand round the condition of an 'if' or a '?:'")
    }

    /// A condition as a `Ty::Bool`.
    pub(super) fn truth(&mut self, condition: ExpressionId) -> Result<Variable> {
        if let Some((inner, negated)) = self.simpler_condition(condition) {
            let truth = self.truth(inner)?;
            return Ok(if negated { self.flow.compute(Op::Not, Ty::Bool, Flags::empty(), &[truth]) } else { truth });
        }
        let expression = &self.unit.program.expressions[condition];
        let (op, operands, count) = match expression.form {
            Form::Compare(op, left, right) => (op, [self.value(left)?, self.value(right)?], 2),
            Form::CompareReversed(op, left, right) => {
                let left = self.value(left)?;
                (op, [self.value(right)?, left], 2)
            }
            Form::Test(op, operand) => (op, [self.value(operand)?; 2], 1),
            Form::And(left, right) => return self.short_circuit(left, right, true),
            Form::Or(left, right) => return self.short_circuit(left, right, false),
            Form::Hinted(inner, ref said) => {
                return self.check_no_order(said, expression.place).and_then(|()| self.truth(inner));
            }
            _ => (Op::Convert, [self.value(condition)?; 2], 1),
        };
        self.locate(expression.place);
        Ok(self.flow.compute(op, Ty::Bool, Flags::empty(), &operands[..count]))
    }

    /// The value of `&&` or `||`, whose second operand needs no jump.
    fn short_circuit(&mut self, left: ExpressionId, right: ExpressionId, and: bool) -> Result<Variable> {
        let result = self.flow.compute(Op::constant((!and).into()), Ty::Bool, Flags::empty(), &[]);
        let (second, end) = (self.flow.add_block(), self.flow.add_block());
        let (yes, no) = if and { (second, end) } else { (end, second) };
        self.branch(left, yes, no, Hint::spelled(Spelling::Expression))?;
        self.flow.switch_to(second);
        let truth = self.truth(right)?;
        self.flow.assign(result, truth);
        self.jump(end, end);
        Ok(result)
    }
}
