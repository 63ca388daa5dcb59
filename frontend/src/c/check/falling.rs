//! Finds whether control can come to the end of a function's body, for the warning of a missing `return`.

use rustc_hash::FxHashSet;
use weir_graph::Op;

use super::Checker;
use crate::c::tree::{ExpressionId, Form, Initializer, LabelId, Marks, Statement};

/// How deep an expression is searched for a call that does not return.
const DEPTH: u32 = 16;

impl Checker<'_> {
    pub(super) fn can_fall_off(&mut self, body: &Statement) -> bool {
        let mut entered =
            self.body.gotos.iter().map(|it| it.0).chain(self.body.addressed_labels.iter().copied()).collect();
        self.passes(body, true, &mut entered)
    }

    /// Whether control comes out of a statement, given whether it comes to its start and the labels that it jumps to.
    fn passes(&mut self, statement: &Statement, reached: bool, entered: &mut FxHashSet<LabelId>) -> bool {
        match statement {
            Statement::Expression(value) => reached && self.returns(*value, DEPTH, entered),
            Statement::Declare(_, Some(initializer)) => {
                reached && !matches!(**initializer, Initializer::Value(value) if !self.returns(value, DEPTH, entered))
            }
            Statement::Block(statements, _) => {
                statements.iter().fold(reached, |reached, it| self.passes(it, reached, entered))
            }
            Statement::If(condition, yes, no) => {
                let outcome = self.outcome(*condition);
                let [if_true, if_false] = [true, false].map(|way| reached && outcome != Some(!way));
                self.passes(yes, if_true, entered)
                    | no.as_ref().map_or(if_false, |no| self.passes(no, if_false, entered))
            }
            Statement::Loop(repeated) => {
                let may_end = repeated.condition.is_some_and(|it| self.outcome(it) != Some(true));
                let comes_round = self.passes(&repeated.body, reached, entered) || entered.contains(&repeated.next);
                (may_end && (comes_round || (reached && repeated.test_first))) || entered.contains(&repeated.end)
            }
            Statement::Switch(switch) => {
                let known = self.constant(switch.selector).map(|term| self.types.peek(term));
                let cases =
                    switch.cases.iter().filter(|case| known.is_none_or(|it| (case.low..=case.high).contains(&it)));
                let default = (known.is_none() || cases.clone().next().is_none()).then_some(switch.default);
                entered.extend(cases.map(|case| case.label).chain(default).filter(|_| reached));
                self.passes(&switch.body, false, entered) || entered.contains(&switch.end)
            }
            Statement::Label(label) => reached || entered.contains(label),
            Statement::Goto(label, ..) => {
                entered.extend(reached.then_some(*label));
                false
            }
            Statement::ComputedGoto { .. } | Statement::Return(..) => false,
            _ => reached,
        }
    }

    fn outcome(&mut self, condition: ExpressionId) -> Option<bool> {
        match *self.form(condition) {
            Form::Hinted(inner, _) | Form::Convert(inner) => self.outcome(inner),
            Form::Not(inner) => self.outcome(inner).map(|it| !it),
            Form::Address(_) => Some(true),
            Form::And(left, right) => [left, right].into_iter().find_map(|it| self.outcome(it).filter(|it| !it)),
            _ => self.constant(condition).map(|term| self.types.peek(term) != 0),
        }
    }

    fn returns(&mut self, value: ExpressionId, depth: u32, entered: &mut FxHashSet<LabelId>) -> bool {
        let Some(depth) = depth.checked_sub(1) else { return true };
        match *self.form(value) {
            Form::Call(ref call) => !self.callee_marks(call.callee).contains(Marks::NO_RETURN),
            Form::Operation(Op::Unreachable | Op::Trap, ..) => false,
            Form::Convert(inner) | Form::Assign(_, inner) => self.returns(inner, depth, entered),
            Form::Comma(left, right) => self.returns(left, depth, entered) && self.returns(right, depth, entered),
            Form::Conditional(condition, yes, no) => {
                let outcome = self.outcome(condition);
                [(true, yes), (false, no)]
                    .into_iter()
                    .any(|(way, arm)| outcome != Some(!way) && self.returns(arm, depth, entered))
            }
            Form::Statements(_) => {
                // The statements are lent out while they are walked.
                let form = std::mem::replace(&mut self.program.expressions[value].form, Form::Old);
                let Form::Statements(inner) = &form else { unreachable!("it was just matched") };
                let passes = inner.statements.iter().fold(true, |reached, it| self.passes(it, reached, entered))
                    && inner.value.is_none_or(|it| self.returns(it, depth, entered));
                self.program.expressions[value].form = form;
                passes
            }
            _ => true,
        }
    }
}
