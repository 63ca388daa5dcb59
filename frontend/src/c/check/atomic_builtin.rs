//! The `__atomic` and `__sync` builtins, in terms of the accesses of [`atomic`](super::atomic).

use weir_graph::{AtomicOperation, MemoryOrder, Op};

use super::Checker;
use super::atomic::Access;
use crate::c::diagnostic::{Result, fail};
use crate::c::source::Place;
use crate::c::token::Token;
use crate::c::tree::{ExpressionId, Form};
use crate::c::types::Kind;

/// The value of `__ATOMIC_SEQ_CST`.
pub(super) const SEQUENTIAL: i128 = 5;

#[derive(Clone, Copy)]
enum Action {
    /// With `true`, its values are passed by address.
    Transfer(AtomicOperation, bool),
    CompareExchange(bool),
    /// Takes the expected value itself, and gives the old value or else whether that was it.
    CompareAndSwap {
        gives_old: bool,
    },
    /// A pointer moves by bytes, unless it `is_scaled`.
    Fetch {
        change: (Op, bool),
        gives_old: bool,
        is_scaled: bool,
    },
    TestAndSet,
    Clear,
    ThreadFence,
    SignalFence,
    IsLockFree,
}

#[derive(Clone, Copy)]
struct Builtin {
    action: Action,
    /// That of a `__sync` builtin, which has no argument for it.
    order: Option<MemoryOrder>,
    /// The size that the name ends in.
    bytes: Option<u8>,
}

fn fetch(name: &str, joint: &str, is_scaled: bool) -> Option<Action> {
    let before = name.strip_prefix("fetch").and_then(|it| it.strip_prefix(joint));
    let change = match before.or_else(|| name.strip_suffix("fetch")?.strip_suffix(joint))? {
        "add" => (Op::Add, false),
        "sub" => (Op::Sub, false),
        "and" => (Op::And, false),
        "or" => (Op::Or, false),
        "xor" => (Op::Xor, false),
        "nand" => (Op::And, true),
        _ => return None,
    };
    Some(Action::Fetch { change, gives_old: before.is_some(), is_scaled })
}

fn lookup(name: &str) -> Option<Builtin> {
    let sized = [1, 2, 4, 8, 16].into_iter().find_map(|bytes| Some((name.strip_suffix(&format!("_{bytes}"))?, bytes)));
    let (name, bytes) = (sized.map_or(name, |it| it.0), sized.map(|it| it.1));
    if let Some(name) = name.strip_prefix("__sync_") {
        let (action, order) = match name {
            "bool_compare_and_swap" => (Action::CompareAndSwap { gives_old: false }, MemoryOrder::Sequential),
            "val_compare_and_swap" => (Action::CompareAndSwap { gives_old: true }, MemoryOrder::Sequential),
            "lock_test_and_set" => (Action::Transfer(AtomicOperation::Exchange, false), MemoryOrder::Sequential),
            "lock_release" => (Action::Clear, MemoryOrder::Release),
            "synchronize" => (Action::ThreadFence, MemoryOrder::Sequential),
            _ => (fetch(name, "_and_", false)?, MemoryOrder::Sequential),
        };
        return Some(Builtin { action, order: Some(order), bytes });
    }
    if let Some(name) = name.strip_prefix("__weir_atomic_") {
        return Some(Builtin { action: fetch(name, "_", true)?, order: None, bytes });
    }
    let name = name.strip_prefix("__atomic_")?;
    let by_address = bytes.is_none() && !name.ends_with("_n");
    let action = match name {
        "load" | "load_n" => Action::Transfer(AtomicOperation::Load, by_address),
        "store" | "store_n" => Action::Transfer(AtomicOperation::Store, by_address),
        "exchange" | "exchange_n" => Action::Transfer(AtomicOperation::Exchange, by_address),
        "compare_exchange" | "compare_exchange_n" => Action::CompareExchange(by_address),
        "test_and_set" => Action::TestAndSet,
        "clear" => Action::Clear,
        "thread_fence" => Action::ThreadFence,
        "signal_fence" => Action::SignalFence,
        "always_lock_free" | "is_lock_free" => Action::IsLockFree,
        _ => fetch(name, "_", false)?,
    };
    let is_flag = matches!(action, Action::TestAndSet | Action::Clear);
    Some(Builtin { action, order: None, bytes: if is_flag { Some(1) } else { bytes } })
}

pub(super) fn is_atomic_builtin(name: &str) -> bool {
    lookup(name).is_some()
}

impl Action {
    /// How many arguments it has before the orders, and how many orders.
    fn arity(self) -> (usize, usize) {
        match self {
            Action::Transfer(operation, by_address) => (
                1 + usize::from(operation != AtomicOperation::Load) + usize::from(by_address && operation.has_result()),
                1,
            ),
            Action::CompareExchange(_) => (4, 2),
            Action::CompareAndSwap { .. } => (3, 0),
            Action::Fetch { .. } => (2, 1),
            Action::TestAndSet | Action::Clear => (1, 1),
            Action::ThreadFence | Action::SignalFence => (0, 1),
            Action::IsLockFree => (2, 0),
        }
    }
}

impl Checker<'_> {
    /// The meaning of a call, if it is of one of these builtins.
    pub(super) fn atomic_builtin(&mut self, name: Token, arguments: &[ExpressionId]) -> Result<Option<ExpressionId>> {
        let is_candidate =
            [&b"__atomic_"[..], b"__sync_", b"__weir_"].iter().any(|it| self.names.bytes(name.name).starts_with(it));
        let Some(builtin) = is_candidate.then(|| lookup(&self.names.text(name.name))).flatten() else {
            return Ok(None);
        };
        let ((count, orders), place) = (builtin.action.arity(), name.place);
        // A `__sync` builtin may list the variables that it protects.
        if if builtin.order.is_some() { arguments.len() < count } else { arguments.len() != count + orders } {
            fail!(place, "wrong number of arguments to '{}'", self.names.text(name.name));
        }
        let (mut order, mut steps) = (builtin.order.unwrap_or(MemoryOrder::Relaxed), Vec::new());
        for &argument in arguments[count..].iter().filter(|_| builtin.order.is_none()) {
            order = order.with(self.memory_order(argument, &mut steps)?);
        }
        let result = match builtin.action {
            Action::ThreadFence if !self.options.extensions.lacks_atomics => {
                self.operation(Op::Atomic(AtomicOperation::Fence, order), &[], self.types.void, place)
            }
            Action::ThreadFence | Action::SignalFence => self.operation(Op::Barrier, &[], self.types.void, place),
            Action::IsLockFree => {
                let size = self.assignable(arguments[0], self.types.size, "an argument")?;
                let (answer, bool) = (self.is_lock_free(size, place), self.types.make(Kind::Bool));
                self.convert(answer, bool)
            }
            action => {
                let access = self.accessed(arguments[0], builtin, order, place)?;
                steps.push(access.address);
                self.act(action, access, &arguments[1..count])?
            }
        };
        Ok(Some(self.then(&steps, result)))
    }

    /// One that is not a constant counts as the strongest, and is added to `steps`.
    fn memory_order(&mut self, argument: ExpressionId, steps: &mut Vec<ExpressionId>) -> Result<MemoryOrder> {
        let value = self.assignable(argument, self.types.int, "an argument")?;
        let Some(term) = self.constant(value) else {
            steps.push(value);
            return Ok(MemoryOrder::Sequential);
        };
        Ok(match self.types.answer(term, "this memory order", self.place_of(value)) {
            0 => MemoryOrder::Relaxed,
            1 | 2 => MemoryOrder::Acquire,
            3 => MemoryOrder::Release,
            4 => MemoryOrder::AcquireRelease,
            _ => MemoryOrder::Sequential,
        })
    }

    fn accessed(
        &mut self,
        pointer: ExpressionId,
        builtin: Builtin,
        order: MemoryOrder,
        place: Place,
    ) -> Result<Access> {
        let pointer = self.value(pointer)?;
        let Some(pointee) = self.types.pointee(self.type_of(pointer)) else {
            fail!(self.place_of(pointer), "expected a pointer, not '{}'", self.describe(self.type_of(pointer)))
        };
        let ty = builtin.bytes.map_or(pointee, |bytes| self.unsigned_of(bytes));
        let is_word = self.types.is_integer(ty) || self.types.pointee(ty).is_some();
        let is_fit = match builtin.action {
            Action::Fetch { .. } => is_word && self.types.kind(ty) != Kind::Bool,
            Action::CompareAndSwap { .. } | Action::Clear => is_word,
            _ => self.types.is_complete(ty) && !matches!(self.types.kind(ty), Kind::Array(..) | Kind::Function(_)),
        };
        if !is_fit {
            fail!(self.place_of(pointer), "this atomic operation cannot work on '{}'", self.describe(ty));
        }
        self.access(pointer, ty, order, place)
    }

    /// The object of the accessed type that an argument points to. Its address is evaluated once.
    fn pointed_to(&mut self, pointer: ExpressionId, it: Access) -> Result<ExpressionId> {
        let object = self.dereference(pointer, it.place)?;
        let (&Form::Dereference(pointer), ty) = (self.form(object), self.type_of(object)) else {
            unreachable!("a dereference has that form")
        };
        if self.types.is_complete(ty) && self.types.size_here(ty) != self.types.size_here(it.ty) {
            fail!(
                self.place_of(pointer),
                "'{}' is not as large as the atomic '{}'",
                self.describe(ty),
                self.describe(it.ty)
            );
        }
        let (pointer, any) = (self.share(pointer), self.types.variant(it.ty, |entry| entry.may_alias = true));
        Ok(self.node(Form::Dereference(pointer), any, it.place))
    }

    fn atomic_operand(&mut self, argument: ExpressionId, by_address: bool, it: Access) -> Result<ExpressionId> {
        if by_address {
            return self.pointed_to(argument, it).map(|object| self.read(object));
        }
        match self.types.is_scalar(it.ty) {
            true => self.cast(it.ty, argument, it.place),
            false => self.assignable(argument, it.ty, "an argument"),
        }
    }

    fn act(&mut self, action: Action, it: Access, arguments: &[ExpressionId]) -> Result<ExpressionId> {
        let (place, bool) = (it.place, self.types.make(Kind::Bool));
        Ok(match action {
            Action::Transfer(operation, by_address) => {
                let given = arguments.first().filter(|_| operation != AtomicOperation::Load);
                let value = given.map(|&value| self.atomic_operand(value, by_address, it)).transpose()?;
                let old = self.transfer(operation, it, value)?;
                let Some(&result) = arguments.last().filter(|_| by_address && operation.has_result()) else {
                    return Ok(old);
                };
                let result = self.pointed_to(result, it)?;
                let store = self.set(result, old);
                self.convert(store, self.types.void)
            }
            Action::CompareExchange(by_address) => {
                let (expected, desired) =
                    (self.pointed_to(arguments[0], it)?, self.atomic_operand(arguments[1], by_address, it)?);
                let (desired, is_weak) = (self.share(desired), self.value(arguments[2])?);
                let is_done = self.compare_exchange(it, expected, desired)?;
                self.then(&[desired, is_weak], is_done)
            }
            Action::CompareAndSwap { gives_old } => {
                let (first, desired) =
                    (self.atomic_operand(arguments[0], false, it)?, self.atomic_operand(arguments[1], false, it)?);
                let expected = self.temporary(it.ty, place);
                let steps =
                    [self.set(expected, first), self.compare_exchange(it, expected, desired)?, self.read(expected)];
                let last = 1 + usize::from(gives_old);
                self.then(&steps[..last], steps[last])
            }
            Action::Fetch { change, gives_old, is_scaled } => {
                let bits = self.unsigned_like(it.ty);
                let mut operand = self.cast(bits, arguments[0], place)?;
                if let Some(element) = self.types.pointee(it.ty).filter(|&ty| is_scaled && self.types.is_complete(ty)) {
                    let size = self.size(element, place);
                    let size = self.convert(size, bits);
                    operand = self.apply(Op::Mul, operand, size, place);
                }
                self.fetch(it, change, operand, gives_old)?
            }
            Action::TestAndSet => {
                let one = self.integer(it.ty, 1, place);
                let old = self.transfer(AtomicOperation::Exchange, it, Some(one))?;
                self.convert(old, bool)
            }
            _ => {
                let zero = self.integer(self.types.int, 0, place);
                let zero = self.convert(zero, it.ty);
                self.transfer(AtomicOperation::Store, it, Some(zero))?
            }
        })
    }
}
