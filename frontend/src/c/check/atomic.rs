//! Accesses to atomic objects: `_Atomic` lvalues, and the four operations that the builtins are made of.
//!
//! An object that is as wide as an integer up to a pointer travels as that integer, through the graph's own operations.
//! Any other goes to libatomic's functions. What no operation does is a loop round a compare-and-exchange.

use weir_graph::{AtomicOperation, IntName, MemoryOrder, Op};

use super::Checker;
use crate::c::diagnostic::{Result, refuse};
use crate::c::names::Name;
use crate::c::source::Place;
use crate::c::token::Kind as Operator;
use crate::c::tree::{ExpressionId, Form, SymbolScope};
use crate::c::types::{Kind, Prototype, Type};

/// An object, and how it is to be reached.
#[derive(Clone, Copy)]
pub(super) struct Access {
    /// Shared, so that it must be evaluated before any branch or loop that uses it.
    pub(super) address: ExpressionId,
    /// Without qualifiers.
    pub(super) ty: Type,
    /// The integer or pointer type that it travels as, unless the library handles it.
    carrier: Option<Type>,
    pub(super) order: MemoryOrder,
    pub(super) place: Place,
}

impl Checker<'_> {
    /// Whether an object of so many bytes needs no lock, as an `int`.
    pub(super) fn is_lock_free(&mut self, size: ExpressionId, place: Place) -> ExpressionId {
        let (size, ty) = (self.share(size), self.types.size);
        let most = if self.options.extensions.lacks_atomics {
            self.integer(ty, 0, place)
        } else {
            self.size(self.types.void_pointer, place)
        };
        let (zero, one) = (self.integer(ty, 0, place), self.integer(ty, 1, place));
        let less = self.apply(Op::Sub, size, one, place);
        let common = self.apply(Op::And, size, less, place);
        let (is_power, fits) = (self.apply(Op::Eq, common, zero, place), self.apply(Op::Lt, less, most, place));
        self.apply(Op::And, is_power, fits, place)
    }

    pub(super) fn access(
        &mut self,
        address: ExpressionId,
        ty: Type,
        order: MemoryOrder,
        place: Place,
    ) -> Result<Access> {
        if self.options.extensions.lacks_atomics {
            refuse!(place, "atomic operations on this processor");
        }
        if let Kind::Unsupported(feature) = self.types.kind(ty) {
            refuse!(place, "{feature}");
        }
        let (ty, size) = (ty.unqualified(), self.size(ty, place));
        let is_free = self.is_lock_free(size, place);
        let is_free =
            self.constant(is_free).is_some_and(|it| self.types.answer(it, "whether this needs a lock", place) != 0);
        let carrier = is_free.then(|| match self.types.is_integer(ty) || self.types.pointee(ty).is_some() {
            true => ty,
            false => self.unsigned_like(ty),
        });
        Ok(Access { address: self.share(address), ty, carrier, order, place })
    }

    /// The unsigned integer type of the same size.
    pub(super) fn unsigned_like(&mut self, ty: Type) -> Type {
        let bits = self.width_of(ty);
        self.sized(bits, false)
    }

    fn access_lvalue(&mut self, object: ExpressionId, place: Place) -> Result<Access> {
        if self.bit_width(object).is_some() {
            refuse!(place, "atomic bit-fields");
        }
        let ty = self.type_of(object);
        let address = self.address_as(object, ty, place)?;
        self.access(address, ty, MemoryOrder::Sequential, place)
    }

    /// Evaluates `steps` in order, and then gives `last`.
    pub(super) fn then(&mut self, steps: &[ExpressionId], last: ExpressionId) -> ExpressionId {
        let (ty, place) = (self.type_of(last), self.place_of(last));
        steps.iter().rev().fold(last, |rest, &step| self.node(Form::Comma(step, rest), ty, place))
    }

    pub(super) fn temporary(&mut self, ty: Type, place: Place) -> ExpressionId {
        let local = self.add_local(Name::EMPTY, ty, place);
        self.local(local, place)
    }

    pub(super) fn set(&mut self, object: ExpressionId, value: ExpressionId) -> ExpressionId {
        self.node(Form::Assign(object, value), self.type_of(object), self.place_of(value))
    }

    pub(super) fn read(&mut self, object: ExpressionId) -> ExpressionId {
        self.node(Form::Load(object), self.type_of(object), self.place_of(object))
    }

    /// The address of a new temporary that holds a value.
    fn spilled(&mut self, value: ExpressionId, place: Place) -> Result<ExpressionId> {
        let copy = self.temporary(self.type_of(value), place);
        let (store, address) = (self.set(copy, value), self.address(copy, place)?);
        Ok(self.then(&[store], address))
    }

    /// The same bytes as another type.
    fn reinterpret(&mut self, value: ExpressionId, to: Type, place: Place) -> Result<ExpressionId> {
        if [self.type_of(value), to].iter().all(|&ty| self.types.is_integer(ty) || self.types.pointee(ty).is_some()) {
            return Ok(self.convert(value, to));
        }
        let result = self.temporary(to, place);
        let operands = [self.address(result, place)?, self.spilled(value, place)?, self.size(to, place)];
        let (copy, result) = (self.operation(Op::Copy, &operands, self.types.void, place), self.read(result));
        Ok(self.then(&[copy], result))
    }

    /// Calls libatomic's function for any size, with these addresses after that of the object.
    fn call_atomic(&mut self, name: &str, it: Access, addresses: &[ExpressionId]) -> Result<ExpressionId> {
        let is_comparison = name == "__atomic_compare_exchange";
        let result = if is_comparison { self.types.make(Kind::Bool) } else { self.types.void };
        let mut arguments = vec![self.size(it.ty, it.place)];
        arguments.extend([it.address].iter().chain(addresses).map(|&it| self.convert(it, self.types.void_pointer)));
        arguments.extend(vec![
            self.integer(self.types.int, super::atomic_builtin::SEQUENTIAL, it.place);
            1 + usize::from(is_comparison)
        ]);
        let key = self.names.intern(format!("__builtin_{name}").as_bytes());
        let symbol = self.linked.get(&key).copied().unwrap_or_else(|| {
            let parameters = arguments.iter().map(|&it| self.type_of(it)).collect();
            let ty = self.types.function(Prototype { result, parameters, variadic: false, declares_parameters: true });
            let name = self.names.intern(name.as_bytes());
            self.add_symbol(name, ty, it.place, SymbolScope::External)
        });
        self.linked.insert(key, symbol);
        let callee = self.symbol(symbol, it.place);
        self.call(callee, arguments, it.place)
    }

    /// A load, a store or an exchange. The last two take a value of the object's type.
    pub(super) fn transfer(
        &mut self,
        operation: AtomicOperation,
        it: Access,
        value: Option<ExpressionId>,
    ) -> Result<ExpressionId> {
        let (Access { ty, place, .. }, gives) = (it, operation.has_result());
        if let Some(carrier) = it.carrier {
            let value = match value {
                Some(value) => self.reinterpret(value, carrier, place)?,
                None => {
                    let zero = self.integer(self.types.int, 0, place);
                    self.convert(zero, carrier)
                }
            };
            let result = if gives { carrier } else { self.types.void };
            let old = self.operation(Op::Atomic(operation, it.order), &[it.address, value], result, place);
            return if gives { self.reinterpret(old, ty, place) } else { Ok(old) };
        }
        let old = gives.then(|| self.temporary(ty, place));
        let addresses =
            [value.map(|it| self.spilled(it, place)).transpose()?, old.map(|it| self.address(it, place)).transpose()?];
        let name = format!("__atomic_{operation:?}").to_lowercase();
        let call = self.call_atomic(&name, it, &addresses.into_iter().flatten().collect::<Vec<_>>())?;
        Ok(old.map_or(call, |old| {
            let old = self.read(old);
            self.then(&[call], old)
        }))
    }

    /// Whether the object was as `expected`, an lvalue that may be evaluated twice. If not, that gets what it held.
    pub(super) fn compare_exchange(
        &mut self,
        it: Access,
        expected: ExpressionId,
        desired: ExpressionId,
    ) -> Result<ExpressionId> {
        let Access { ty, place, .. } = it;
        let Some(carrier) = it.carrier else {
            let addresses = [self.address(expected, place)?, self.spilled(desired, place)?];
            return self.call_atomic("__atomic_compare_exchange", it, &addresses);
        };
        let wanted = self.read(expected);
        let wanted = self.reinterpret(wanted, carrier, place)?;
        let operands = [it.address, self.share(wanted), self.reinterpret(desired, carrier, place)?];
        let old = self.operation(Op::Atomic(AtomicOperation::CompareExchange, it.order), &operands, carrier, place);
        let old = self.share(old);
        let is_same = self.apply(Op::Eq, old, operands[1], place);
        let (held, bool) = (self.reinterpret(old, ty, place)?, self.types.make(Kind::Bool));
        let (update, no, yes) = (self.set(expected, held), self.integer(bool, 0, place), self.integer(bool, 1, place));
        let failed = self.then(&[update], no);
        Ok(self.node(Form::Conditional(is_same, yes, failed), bool, place))
    }

    /// Replaces the object's value by what `change` makes of it, and gives the old value or the new one.
    pub(super) fn change_in_loop(
        &mut self,
        it: Access,
        gives_old: bool,
        change: impl FnOnce(&mut Self, ExpressionId) -> Result<ExpressionId>,
    ) -> Result<ExpressionId> {
        let [old, new] = [(); 2].map(|()| self.temporary(it.ty, it.place));
        let first = self.transfer(AtomicOperation::Load, Access { order: MemoryOrder::Relaxed, ..it }, None)?;
        let (start, before, after) = (self.set(old, first), self.read(old), self.read(new));
        let changed = change(self, before)?;
        let (step, is_done) = (self.set(new, changed), self.compare_exchange(it, old, after)?);
        let attempt = self.then(&[step], is_done);
        let repeated = self.node(Form::Until(attempt), self.types.void, it.place);
        Ok(self.then(&[start, repeated], if gives_old { before } else { after }))
    }

    /// Wrapping arithmetic on the bits of an integer or a pointer. `is_negated` turns `And` into "not and".
    pub(super) fn fetch(
        &mut self,
        it: Access,
        (op, is_negated): (Op, bool),
        operand: ExpressionId,
        gives_old: bool,
    ) -> Result<ExpressionId> {
        let (Access { ty, place, .. }, bits) = (it, self.unsigned_like(it.ty));
        let operand = self.convert(operand, bits);
        let operand = self.share(operand);
        let changed = |this: &mut Self, old: ExpressionId| {
            let old = this.convert(old, bits);
            let new = this.apply(op, old, operand, place);
            let new = if is_negated { this.apply_unary(Op::Not, new, bits, place) } else { new };
            this.convert(new, ty)
        };
        let operation = match op {
            Op::And => AtomicOperation::And,
            Op::Or => AtomicOperation::Or,
            Op::Xor => AtomicOperation::Xor,
            Op::Add | Op::Sub => AtomicOperation::Add,
            other => panic!("no atomic operation does {other:?}"),
        };
        if is_negated || it.carrier.is_none() {
            let result = self.change_in_loop(it, gives_old, |this, old| Ok(changed(this, old)))?;
            return Ok(self.then(&[it.address, operand], result));
        }
        let given = if op == Op::Sub { self.apply_unary(Op::Neg, operand, bits, place) } else { operand };
        let old = self.operation(Op::Atomic(operation, it.order), &[it.address, given], bits, place);
        Ok(if gives_old { self.convert(old, ty) } else { changed(self, old) })
    }

    pub(super) fn load_atomic(&mut self, object: ExpressionId, place: Place) -> Result<ExpressionId> {
        let access = self.access_lvalue(object, place)?;
        self.transfer(AtomicOperation::Load, access, None)
    }

    pub(super) fn assign_atomic(
        &mut self,
        target: ExpressionId,
        value: ExpressionId,
        place: Place,
    ) -> Result<ExpressionId> {
        let (access, value) = (self.access_lvalue(target, place)?, self.share(value));
        let store = self.transfer(AtomicOperation::Store, access, Some(value))?;
        Ok(self.then(&[store], value))
    }

    pub(super) fn update_atomic(
        &mut self,
        operator: Operator,
        [target, operand]: [ExpressionId; 2],
        postfix: bool,
        place: Place,
    ) -> Result<ExpressionId> {
        let (access, operand) = (self.access_lvalue(target, place)?, self.value(operand)?);
        let op = match operator {
            Operator::Plus => Some(Op::Add),
            Operator::Minus => Some(Op::Sub),
            Operator::Ampersand => Some(Op::And),
            Operator::Bar => Some(Op::Or),
            Operator::Caret => Some(Op::Xor),
            _ => None,
        };
        let are_integers = [access.ty, self.type_of(operand)].iter().all(|&ty| self.types.is_integer(ty));
        if let Some(op) = op.filter(|_| are_integers && self.types.kind(access.ty) != Kind::Bool) {
            return self.fetch(access, (op, false), operand, postfix);
        }
        let operand = self.share(operand);
        let result = self.change_in_loop(access, postfix, |this, old| {
            let value = this.binary(operator, old, operand, place)?;
            this.assignable(value, access.ty, "assignment")
        })?;
        Ok(self.then(&[operand], result))
    }

    /// An `unsigned` integer type of so many bytes.
    pub(super) fn unsigned_of(&mut self, bytes: u8) -> Type {
        self.types.integer_type(IntName::Exact { bits: 8 * bytes, signed: false })
    }
}
