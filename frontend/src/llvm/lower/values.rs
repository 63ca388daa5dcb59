//! Operands as variables, and the small steps from which all instructions are built.
//!
//! An `i1` is a `Ty::Bool`. Any other integer is held in its container, zero-extended. LLVM's integers have no sign
//! and the graph's do, so an operation that needs one converts its operands first; `bind` removes those conversions.

use smallvec::smallvec;
use weir_graph::{self as graph, Bits, Flags, Hint, IntName, Op, Spelling, Term, TermId, Ty};

use super::body::{Body, Values};
use super::data_layout::container;
use crate::flow::{Exit, Variable};
use crate::llvm::syntax::{Operand, Value};
use crate::llvm::types::{Type, TypeId};
use crate::llvm::{Result, fail};

/// So many low bits, set.
pub(super) fn ones(bits: u32) -> u128 {
    u128::MAX >> (128 - bits)
}

impl<'a> Body<'_, 'a> {
    /// The type of the variable that holds a scalar.
    pub fn scalar(&mut self, ty: TypeId) -> Result<Ty> {
        let stored = self.unit.stored_type(ty, self.at())?;
        Ok(if *self.types.get(ty) == Type::Integer(1) { Ty::Bool } else { Ty::Portable(stored) })
    }

    pub fn integer(&mut self, bits: u32, signed: bool) -> Ty {
        Ty::Portable(self.unit.integer_type(bits, signed))
    }

    pub fn named_integer(&mut self, name: IntName) -> Ty {
        Ty::Portable(self.unit.named_integer(name))
    }

    pub fn address_type(&mut self) -> Ty {
        Ty::Portable(self.unit.pointer_type())
    }

    pub fn operand(&mut self, operand: &'a Operand<'a>) -> Result<Values> {
        if let Value::Local(local) = operand.value {
            return self.local(local, operand.ty, operand.at);
        }
        self.unit.check_parts(operand)?;
        let leaves = self.unit.leaves(operand.ty, operand.at)?;
        match &operand.value {
            &Value::Symbol(symbol) => {
                let global = self.unit.global(symbol)?;
                Ok(smallvec![self.address_of(Op::Global(global))])
            }
            Value::Undefined if !self.is_frozen => {
                leaves.iter().map(|leaf| self.scalar(leaf.ty).map(|ty| self.flow.declare(ty))).collect()
            }
            Value::Bytes(bytes) => {
                leaves.iter().zip(bytes).map(|(leaf, &it)| self.literal(leaf.ty, it.into())).collect()
            }
            Value::Aggregate(parts) => self.operands(parts).map(|parts| parts.into_iter().flatten().collect()),
            Value::Splat(lane) => Ok(smallvec![self.operand(lane)?[0]; leaves.len()]),
            Value::Expression(expression) => self.instruction(expression),
            _ => leaves.iter().map(|leaf| self.literal(leaf.ty, operand.bits().unwrap_or(0))).collect(),
        }
    }

    pub fn operands(&mut self, operands: &'a [Operand<'a>]) -> Result<Vec<Values>> {
        operands.iter().map(|operand| self.operand(operand)).collect()
    }

    pub fn mismatch<T>(&self, operand: &Operand, wanted: &str) -> Result<T> {
        fail!(operand.at, "expected {wanted}, not '{}'", self.types.spell(operand.ty))
    }

    pub fn check_type(&self, operand: &Operand, ty: TypeId) -> Result<()> {
        if operand.ty == ty { Ok(()) } else { self.mismatch(operand, &format!("'{}'", self.types.spell(ty))) }
    }

    pub fn scalar_of_type(&mut self, operand: &'a Operand<'a>, ty: TypeId) -> Result<Variable> {
        self.check_type(operand, ty).and_then(|()| Ok(self.operand(operand)?[0]))
    }

    pub fn pointer(&mut self, operand: &'a Operand<'a>) -> Result<Variable> {
        match self.types.get(operand.ty) {
            Type::Pointer(_) => Ok(self.operand(operand)?[0]),
            _ => self.mismatch(operand, "a pointer"),
        }
    }

    /// An integer operand, read as unsigned, as another type.
    pub fn count(&mut self, operand: &'a Operand<'a>, ty: Ty) -> Result<Variable> {
        let Type::Integer(bits) = *self.types.get(operand.ty) else { return self.mismatch(operand, "an integer") };
        let value = self.operand(operand)?[0];
        let value = self.retyped(value, bits, false);
        Ok(self.convert(value, ty))
    }

    /// The width of an integer, or of each of a vector of them.
    pub fn width_of(&self, operand: &Operand) -> Result<u32> {
        match *self.types.get(self.types.lane(operand.ty)) {
            Type::Integer(bits) => Ok(bits),
            _ => self.mismatch(operand, "an integer"),
        }
    }

    /// A scalar with these bits.
    pub fn literal(&mut self, ty: TypeId, bits: u128) -> Result<Variable> {
        let own = self.scalar(ty)?;
        let (&Type::Float(format), Ty::Portable(id)) = (self.types.get(ty), own) else {
            return Ok(self.constant(own, bits));
        };
        match self.unit.float_term(id, format, bits) {
            Some(term) => Ok(self.leaf(Op::Term(term), own)),
            None => {
                let twin = self.integer(format.bits(), false);
                let bits = self.constant(twin, bits);
                self.with_bits(bits, ty)
            }
        }
    }

    pub fn leaf(&mut self, op: Op, ty: Ty) -> Variable {
        self.flow.compute(op, ty, Flags::empty(), &[])
    }

    pub fn address_of(&mut self, leaf: Op) -> Variable {
        let pointer = self.address_type();
        self.leaf(leaf, pointer)
    }

    /// An integer, a pointer or a truth value.
    pub fn constant(&mut self, ty: Ty, bits: u128) -> Variable {
        let op = match ty {
            Ty::Portable(id) => {
                let extended = match self.unit.module.types[id] {
                    graph::Type::Int(IntName::Exact { bits: width, signed: true }) => {
                        Ty::Int(width).signed(bits) as u128
                    }
                    graph::Type::Int(IntName::Exact { bits: width, .. }) => bits & ones(width.into()),
                    _ => bits,
                };
                Op::Term(self.unit.term(Term::Int(id, Bits::new(extended))))
            }
            _ => Op::constant(bits & 1),
        };
        let variable = self.leaf(op, ty);
        self.constants.insert(variable, bits);
        variable
    }

    pub fn constant_like(&mut self, model: Variable, bits: u128) -> Variable {
        self.constant(self.flow.variables[model], bits)
    }

    /// A term of the type `size_t`.
    pub fn size(&mut self, term: TermId) -> Variable {
        let size = self.named_integer(IntName::Size);
        self.leaf(Op::Term(term), size)
    }

    pub fn convert(&mut self, value: Variable, ty: Ty) -> Variable {
        if self.flow.variables[value] == ty { value } else { self.unary_as(Op::Convert, value, ty) }
    }

    pub fn unary_as(&mut self, op: Op, value: Variable, ty: Ty) -> Variable {
        self.flow.compute(op, ty, Flags::empty(), &[value])
    }

    pub fn unary(&mut self, op: Op, value: Variable) -> Variable {
        self.unary_as(op, value, self.flow.variables[value])
    }

    /// An operation or a comparison in the type of its left operand.
    pub fn flagged(&mut self, op: Op, flags: Flags, left: Variable, right: Variable) -> Variable {
        let ty = self.flow.variables[left];
        let right = self.convert(right, ty);
        self.flow.compute(op, if op.is_comparison() { Ty::Bool } else { ty }, flags, &[left, right])
    }

    pub fn binary(&mut self, op: Op, left: Variable, right: Variable) -> Variable {
        self.flagged(op, Flags::empty(), left, right)
    }

    pub fn with_constant(&mut self, op: Op, left: Variable, bits: u128) -> Variable {
        let right = self.constant_like(left, bits);
        self.binary(op, left, right)
    }

    pub fn shift(&mut self, op: Op, value: Variable, count: u32) -> Variable {
        if count == 0 { value } else { self.with_constant(op, value, count.into()) }
    }

    /// The bits of an integer's container, in a type with this sign.
    pub fn retyped(&mut self, value: Variable, bits: u32, signed: bool) -> Variable {
        let ty = self.integer(bits, signed);
        match self.constants.get(&value) {
            Some(&known) if self.flow.variables[value] != ty => self.constant(ty, known & ones(bits)),
            _ => self.convert(value, ty),
        }
    }

    /// The number that an integer is when it is read with this sign, in its container.
    pub fn number(&mut self, value: Variable, bits: u32, signed: bool) -> Variable {
        let spare = container(bits) - bits;
        if !signed || spare == 0 {
            return self.retyped(value, bits, signed);
        }
        let raised = self.raised(value, bits, true);
        self.shift(Op::Shr, raised, spare)
    }

    /// An integer at the top of its container, where it overflows as it would at its own width.
    pub fn raised(&mut self, value: Variable, bits: u32, signed: bool) -> Variable {
        let value = self.retyped(value, bits, signed);
        self.shift(Op::Shl, value, container(bits) - bits)
    }

    /// The integer of this width that has the low bits of a number of any integer type.
    pub fn wrapped(&mut self, number: Variable, bits: u32) -> Variable {
        let [signed, unsigned] = [true, false].map(|signed| self.integer(bits, signed));
        let value = if self.flow.variables[number] == signed { number } else { self.convert(number, unsigned) };
        let value = if bits == container(bits) { value } else { self.with_constant(Op::And, value, ones(bits)) };
        if bits == 1 { self.with_constant(Op::Ne, value, 0) } else { value }
    }

    /// A gamma. What the closures build runs only in their own arm.
    pub fn choose(
        &mut self,
        condition: Variable,
        hint: Hint,
        ty: Ty,
        arms: [&dyn Fn(&mut Self) -> Variable; 2],
    ) -> Variable {
        let (result, [yes, no, end]) = (self.flow.declare(ty), [(); 3].map(|()| self.flow.add_block()));
        self.flow.finish(Exit::Branch { condition, targets: [no, yes], hint });
        for (block, arm) in [yes, no].into_iter().zip(arms) {
            self.flow.switch_to(block);
            let value = arm(self);
            let value = self.convert(value, ty);
            self.flow.assign(result, value);
            self.flow.finish(Exit::Jump(end));
        }
        self.flow.switch_to(end);
        result
    }

    /// A gamma between two values that are there already.
    pub fn select(&mut self, condition: Variable, yes: Variable, no: Variable) -> Variable {
        self.choose(condition, Hint::spelled(Spelling::Expression), self.flow.variables[yes], [&|_| yes, &|_| no])
    }

    /// A gamma between a constant and a value.
    pub fn constant_if(&mut self, condition: Variable, bits: u128, otherwise: Variable) -> Variable {
        let constant = self.constant_like(otherwise, bits);
        self.select(condition, constant, otherwise)
    }

    /// Applies an operation on scalars to each lane of some operands, which are all as long as the first.
    pub fn by_lane(
        &mut self,
        operands: &'a [Operand<'a>],
        mut apply: impl FnMut(&mut Self, &[Variable]) -> Result<Variable>,
    ) -> Result<Values> {
        let mut values = smallvec::SmallVec::<[Values; 3]>::new();
        for operand in operands {
            self.check_type(operand, operands[0].ty)?;
            values.push(self.operand(operand)?);
        }
        let lanes = |lane: usize| values.iter().map(|it| it[lane]).collect::<smallvec::SmallVec<[Variable; 3]>>();
        (0..values[0].len()).map(|lane| apply(self, &lanes(lane))).collect()
    }
}
