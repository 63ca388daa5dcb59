//! Expressions, for their values or for their effects alone. The value of an aggregate is its address.

use smallvec::SmallVec;
use weir_graph::{Flags, Hint, Op, Spelling, TermId, Ty};

use super::statement::Body;
use crate::c::diagnostic::Result;
use crate::c::source::Place;
use crate::c::tree::{Call, ExpressionId, Form, Marks, Statement, StatementExpression};
use crate::c::types::Type;
use crate::flow::{Exit, Variable};

impl Body<'_, '_> {
    pub(super) fn pointer(&mut self) -> Ty {
        Ty::Portable(self.unit.types.plain_term(self.unit.types.void_pointer))
    }

    /// The type of the variable that holds a value.
    pub(super) fn ty(&mut self, ty: Type) -> Ty {
        if self.unit.types.is_scalar(ty) { Ty::Portable(self.unit.types.plain_term(ty)) } else { self.pointer() }
    }

    pub(super) fn constant(&mut self, term: TermId, ty: Type) -> Variable {
        let ty = self.ty(ty);
        self.flow.compute(Op::Term(term), ty, Flags::empty(), &[])
    }

    pub(super) fn integer(&mut self, ty: Type, value: i128) -> Variable {
        let term = self.unit.types.int_term(ty, value);
        self.constant(term, ty)
    }

    pub(super) fn convert(&mut self, value: Variable, to: Type) -> Variable {
        let ty = self.ty(to);
        if self.flow.variables[value] == ty {
            value
        } else {
            self.flow.compute(Op::Convert, ty, Flags::empty(), &[value])
        }
    }

    /// Evaluates an expression for its effects.
    pub(super) fn discard(&mut self, id: ExpressionId) -> Result<()> {
        let expression = &self.unit.program.expressions[id];
        match expression.form {
            Form::Constant(_) => {}
            Form::Convert(inner) | Form::Hinted(inner, _) => self.discard(inner)?,
            Form::Comma(left, right) => self.discard(left).and_then(|()| self.discard(right))?,
            Form::Assign(target, value) => _ = self.assign(target, value, false)?,
            Form::And(left, right) => _ = self.choose(left, [Some(right), None], None)?,
            Form::Or(left, right) => _ = self.choose(left, [None, Some(right)], None)?,
            Form::Conditional(condition, yes, no) => _ = self.choose(condition, [Some(yes), Some(no)], None)?,
            Form::Call(ref call) => _ = self.call(call, expression.ty, None, expression.place)?,
            Form::Operation(op, flags, ref operands) => {
                _ = self.operation(op, flags, operands, expression.ty, expression.place)?
            }
            Form::Assembly(ref assembly) => _ = self.assembly(assembly, expression.ty, expression.place)?,
            Form::Until(condition) => {
                let (again, end) = (self.flow.add_block(), self.flow.add_block());
                self.flow.finish(Exit::Jump(again));
                self.flow.switch_to(again);
                self.branch(condition, end, again, Hint::spelled(Spelling::Statement))?;
                self.flow.switch_to(end);
            }
            Form::Statements(ref block) => _ = self.statements(block, None)?,
            Form::Load(object) if !self.unit.types.is_scalar(expression.ty) => _ = self.object(object)?,
            _ if self.unit.types.is_void(expression.ty) => unreachable!("no other expression has the type void"),
            _ => _ = self.value(id)?,
        }
        Ok(())
    }

    /// The value of an expression whose type is not `void`.
    pub(super) fn value(&mut self, id: ExpressionId) -> Result<Variable> {
        let expression = &self.unit.program.expressions[id];
        let (ty, place) = (expression.ty, expression.place);
        let value = match expression.form {
            Form::Local(_) | Form::Symbol(_) | Form::Dereference(_) | Form::Member(..) | Form::CompoundLiteral(..) => {
                unreachable!("the checker loads an object whose value is used")
            }
            Form::Constant(term) => self.constant(term, ty),
            Form::Load(object) => {
                let object = self.object(object)?;
                self.load(object, ty, place)
            }
            Form::Address(object) => self.object(object)?.address(),
            Form::Lanes(ref lanes) => self.lanes(lanes, ty, place)?,
            Form::Convert(inner) => {
                let value = self.value(inner)?;
                self.convert(value, ty)
            }
            Form::Unary(op, flags, operand) => {
                let operand = self.value(operand)?;
                self.compute(op, flags, &[operand], ty, place)
            }
            Form::Binary(op, flags, left, right) => {
                let operands = [self.value(left)?, self.value(right)?];
                self.compute(op, flags, &operands, ty, place)
            }
            Form::Compare(..)
            | Form::CompareReversed(..)
            | Form::Test(..)
            | Form::Not(_)
            | Form::And(..)
            | Form::Or(..) => {
                let truth = self.truth(id)?;
                self.convert(truth, ty)
            }
            Form::Conditional(condition, yes, no) => {
                let ty = self.ty(ty);
                self.choose(condition, [Some(yes), Some(no)], Some(ty))?.expect("a value was asked for")
            }
            Form::Comma(left, right) => self.discard(left).and_then(|()| self.value(right))?,
            Form::Assign(target, value) => self.assign(target, value, true)?,
            Form::Update { target, operand, value, postfix } => self.update(target, operand, value, postfix, place)?,
            Form::Until(_) => unreachable!("its type is void"),
            Form::Old => self.old.expect("it stands in an update"),
            Form::Shared(inner) => match self.shared.get(&id) {
                Some(&value) => value,
                None => {
                    let value = self.value(inner)?;
                    let value = self.flow.read(value);
                    self.shared.insert(id, value);
                    value
                }
            },
            Form::Hinted(inner, ref said) => self.check_no_order(said, place).and_then(|()| self.value(inner))?,
            Form::Assembly(ref assembly) => self.assembly(assembly, ty, place)?.expect("the type is not void"),
            Form::Call(ref call) => self.call(call, ty, None, place)?.expect("the type is not void"),
            Form::Operation(op, flags, ref operands) => {
                self.operation(op, flags, operands, ty, place)?.expect("the type is not void")
            }
            Form::Statements(ref block) => self.statements(block, Some(ty))?.expect("a value was asked for"),
        };
        Ok(value)
    }

    fn compute(&mut self, op: Op, flags: Flags, operands: &[Variable], ty: Type, place: Place) -> Variable {
        self.locate(place);
        let ty = self.ty(ty);
        self.flow.compute(op, ty, flags, operands)
    }

    /// Evaluates the first arm if the condition holds, and the second if not.
    #[inline(never)]
    fn choose(
        &mut self,
        condition: ExpressionId,
        arms: [Option<ExpressionId>; 2],
        ty: Option<Ty>,
    ) -> Result<Option<Variable>> {
        let (result, end) = (ty.map(|ty| self.flow.declare(ty)), self.flow.add_block());
        let blocks = arms.map(|arm| arm.map_or(end, |_| self.flow.add_block()));
        self.branch(condition, blocks[0], blocks[1], Hint::spelled(Spelling::Expression))?;
        for (arm, block) in arms.into_iter().zip(blocks) {
            let Some(arm) = arm else { continue };
            self.flow.switch_to(block);
            match result {
                Some(result) => self.value(arm).map(|value| self.flow.assign(result, value))?,
                None => self.discard(arm)?,
            }
            self.flow.finish(Exit::Jump(end));
        }
        self.flow.switch_to(end);
        Ok(result)
    }

    #[inline(never)]
    fn assign(&mut self, target: ExpressionId, source: ExpressionId, wanted: bool) -> Result<Variable> {
        let expression = &self.unit.program.expressions[target];
        let ty = expression.ty;
        // As in gcc, a call on the right runs after the target's address is known, and anything else before.
        let (object, (value, flags)) = if matches!(self.unit.program.expressions[source].form, Form::Call(_)) {
            let object = self.object(target)?.pinned(&mut self.flow);
            (object, self.source(source)?)
        } else {
            let value = self.source(source)?;
            (self.object(target)?, value)
        };
        self.locate(expression.place);
        if !self.unit.types.is_aggregate(ty) {
            return Ok(self.store(object, value, ty, wanted));
        }
        self.copy(object.address(), value, ty, object.flags() | flags);
        Ok(if wanted { self.load(object, ty, expression.place) } else { object.address() })
    }

    #[inline(never)]
    fn update(
        &mut self,
        target: ExpressionId,
        operand: ExpressionId,
        value: ExpressionId,
        postfix: bool,
        place: Place,
    ) -> Result<Variable> {
        let ty = self.unit.program.expressions[target].ty;
        self.discard(operand)?;
        let object = self.object(target)?;
        let old = self.load(object, ty, place);
        let old = match postfix {
            true if self.unit.types.is_aggregate(ty) => {
                let kept = self.temporary(ty);
                self.copy(kept, old, ty, Flags::empty());
                kept
            }
            true => self.flow.read(old),
            false => old,
        };
        let outer = self.old.replace(old);
        let new = self.value(value)?;
        self.old = outer;
        let new = if self.unit.types.is_aggregate(ty) {
            self.copy(object.address(), new, ty, object.flags());
            new
        } else {
            self.store(object, new, ty, !postfix)
        };
        Ok(if postfix { old } else { new })
    }

    /// Calls a function. An aggregate result goes to `destination`, or else to a temporary.
    #[inline(never)]
    pub(super) fn call(
        &mut self,
        call: &Call,
        ty: Type,
        destination: Option<Variable>,
        place: Place,
    ) -> Result<Option<Variable>> {
        let mut operands = SmallVec::<[Variable; 8]>::from_slice(&[self.callee(call.callee)?]);
        let destination = self.unit.types.is_aggregate(ty).then(|| destination.unwrap_or_else(|| self.temporary(ty)));
        operands.extend(destination);
        for &argument in &call.arguments {
            operands.push(self.value(argument)?);
        }
        let result = self.effect(
            Op::Call(call.signature),
            if call.must_tail { Flags::MUST_TAIL } else { Flags::empty() },
            &operands,
            ty,
            place,
        );
        if self
            .unit
            .program
            .named_function(call.callee)
            .is_some_and(|callee| callee.attributes.marks.contains(Marks::NO_RETURN))
        {
            self.stop(Exit::Unreachable);
        }
        Ok(result.or(destination))
    }

    fn callee(&mut self, callee: ExpressionId) -> Result<Variable> {
        let copy = self.unit.program.named_symbol(callee).and_then(|symbol| self.unit.private_copy(symbol));
        // An inline body that calls its own name means the real function.
        let Some(copy) = copy.filter(|&copy| copy != self.flow.global) else { return self.value(callee) };
        let pointer = self.pointer();
        Ok(self.flow.compute(Op::Global(copy), pointer, Flags::empty(), &[]))
    }

    fn effect(&mut self, op: Op, flags: Flags, operands: &[Variable], ty: Type, place: Place) -> Option<Variable> {
        if self.unit.types.is_scalar(ty) {
            return Some(self.compute(op, flags, operands, ty, place));
        }
        self.locate(place);
        self.flow.perform(op, flags, operands);
        None
    }

    #[inline(never)]
    fn operation(
        &mut self,
        op: Op,
        flags: Flags,
        operands: &[ExpressionId],
        ty: Type,
        place: Place,
    ) -> Result<Option<Variable>> {
        let mut operands = operands.iter().map(|&operand| self.value(operand)).collect::<Result<Vec<_>>>()?;
        let destination = self.unit.types.is_aggregate(ty).then(|| self.temporary(ty));
        operands.extend(destination);
        let result = if op == Op::Unreachable { None } else { self.effect(op, flags, &operands, ty, place) };
        if let Op::Trap | Op::Unreachable = op {
            self.stop(Exit::Unreachable);
        }
        Ok(result.or(destination))
    }

    /// A statement expression, with the type of its value if that is wanted.
    #[inline(never)]
    fn statements(&mut self, block: &StatementExpression, wanted: Option<Type>) -> Result<Option<Variable>> {
        block.statements.iter().try_for_each(|statement| self.statement(statement))?;
        let result = match (block.value, wanted) {
            (Some(value), Some(ty))
                if self.unit.types.is_aggregate(ty)
                    && matches!(block.leave, Statement::Leave(from, to) if from != to) =>
            {
                let copy = self.temporary(ty);
                self.fill_fresh(copy, value, ty, Flags::empty()).map(|()| Some(copy))?
            }
            (Some(value), Some(_)) => Some(self.value(value).map(|value| self.flow.read(value))?),
            (value, _) => value.map_or(Ok(()), |value| self.discard(value)).map(|()| None)?,
        };
        self.statement(&block.leave).map(|()| result)
    }
}
