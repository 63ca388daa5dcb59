//! Steps through regions and gives each node its value. The open regions are a stack of cursors, so that a deep
//! recursion needs no deep stack here, and `longjmp` only has to put an old stack back.

use smallvec::{SmallVec, smallvec};

use super::memory::Kind;
use super::value::{Tag, Value, overflows, spread};
use super::{Machine, Run, Stop, fault, library};
use crate::evaluate::evaluate;
use crate::{AtomicOperation, Flags, Function, Node, NodeId, Op, RegionId, SlotId, Ty};

/// A region that is being run.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    nodes: &'a [NodeId],
    next: usize,
    /// Its gamma and which arm it is, or its theta. A function's body has none.
    owner: Option<(NodeId, u32)>,
}

impl Cursor<'_> {
    pub(super) fn running(&self) -> Option<NodeId> {
        self.next.checked_sub(1).map(|index| self.nodes[index])
    }
}

impl<'a> Machine<'a> {
    /// Runs until only so many calls are open.
    pub(super) fn run_down_to(&mut self, depth: usize) -> Run<()> {
        while self.frames.len() > depth {
            let (function, cursor) =
                (self.frame().body.function, self.cursors.last_mut().expect("a call has a region"));
            let step = match cursor.nodes.get(cursor.next) {
                Some(&id) => {
                    cursor.next += 1;
                    self.node(function, id)
                }
                None => self.close(function),
            };
            match step {
                Err(Stop::Jump(to)) if to > depth => {}
                step => step?,
            }
        }
        Ok(())
    }

    pub(super) fn open(&mut self, region: RegionId, owner: Option<(NodeId, u32)>) {
        let body = self.frame().body;
        self.tallies[body.number].regions[region] += 1;
        self.cursors.push(Cursor { nodes: &body.function[region], next: 0, owner });
    }

    /// At the end of a region.
    fn close(&mut self, function: &'a Function) -> Run<()> {
        let Some((owner, arm)) = self.cursors.last().and_then(|cursor| cursor.owner) else { return self.leave() };
        match function[owner].op {
            Op::Gamma(gamma) => {
                self.cursors.pop();
                self.pass(function[gamma].outputs.iter().map(|it| (it.port, it.result(arm))), |value| value)
            }
            Op::Theta(theta) => {
                let theta = &function[theta];
                let repeat = self.value(theta.repeat)?;
                let repeats = repeat.get("a branch")? != 0;
                self.count(owner, repeats.into(), repeat);
                self.cursors.pop();
                if !repeats {
                    return self.pass(theta.outputs.iter().map(|it| (it.port, it.value)), |value| value);
                }
                self.open(theta.body, Some((owner, 0)));
                self.pass(theta.variables.iter().map(|it| (it.port, it.next)), Value::arrived)
            }
            _ => panic!("only a gamma or a theta has regions"),
        }
    }

    /// The width of the pieces in which the running call takes its result, if it takes any.
    pub(super) fn result_bits(&self) -> Option<u32> {
        let cursor = self.cursors.last()?;
        let next = &self.frame().body.function[*cursor.nodes.get(cursor.next)?];
        matches!(next.op, Op::Result(_)).then(|| next.ty.bits())
    }

    fn count(&mut self, node: NodeId, arm: u32, selector: Value) {
        let number = self.frame().body.number;
        self.tallies[number].test(node, arm, selector.is_foregone);
    }

    /// Gives ports their values, all at once.
    fn pass(&mut self, ports: impl Iterator<Item = (NodeId, NodeId)>, change: fn(Value) -> Value) -> Run<()> {
        let mut values = SmallVec::<[(NodeId, Value); 8]>::new();
        let mut second_blocks = Vec::new();
        for (port, value) in ports {
            if self.frame().body.function[port].ty.is_vector() {
                second_blocks.push((port, self.second_block(value)));
            }
            values.push((port, change(self.value(value)?)));
        }
        values.into_iter().for_each(|(port, value)| self.set(port, value));
        second_blocks.into_iter().for_each(|(port, block)| self.set_second_block(port, block));
        Ok(())
    }

    pub(super) fn set(&mut self, node: NodeId, value: Value) {
        let index = self.frame().first_value + node.index();
        self.values[index] = value;
    }

    pub(super) fn value(&mut self, id: NodeId) -> Run<Value> {
        let frame = self.frame();
        let node = &frame.body.function[id];
        Ok(match node.op {
            Op::Const(bits) => Value { is_foregone: true, ..Value::new(bits.get()) },
            Op::Undef => Value::undefined(node.ty),
            Op::Global(global) => self.addresses[frame.body.unit][global],
            Op::Slot(slot) => self.slot(slot)?,
            _ => self.values[frame.first_value + id.index()],
        })
    }

    /// A slot gets its object when it is first named.
    fn slot(&mut self, slot: SlotId) -> Run<Value> {
        let frame = self.frames.last_mut().expect("a call is open");
        if let Some(&object) = frame.slots.get(&slot) {
            return Ok(object);
        }
        let local = &frame.body.function[slot];
        let (size, align) = local.shape.bytes();
        let object = self.memory.allocate(Kind::Local(&local.name), size, align)?;
        frame.slots.insert(slot, object);
        frame.owned.push(object);
        Ok(object)
    }

    fn node(&mut self, function: &'a Function, id: NodeId) -> Run<()> {
        let (node, mut values) = (&function[id], SmallVec::<[Value; 4]>::new());
        for &operand in &node.operands {
            values.push(self.value(operand)?);
        }
        let value = match node.op {
            Op::Gamma(gamma) => {
                let (gamma, selector) = (&function[gamma], values[0].get("a branch")?);
                let signed = function[node.operands[0]].ty.signed(selector);
                let arm = gamma.cases.as_ref().map_or(selector as u32, |cases| cases.arm_for(signed));
                self.count(id, arm, values[0]);
                self.open(gamma.arms[arm as usize], Some((id, arm)));
                return Ok(());
            }
            Op::Theta(theta) => {
                self.open(function[theta].body, Some((id, 0)));
                return self.pass(function[theta].variables.iter().map(|it| (it.port, it.initial)), Value::arrived);
            }
            Op::Call(_) | Op::MachineCall(_) => return self.call(id, &values),
            Op::Lanes(..) | Op::MaskedLoad(_) | Op::MaskedStore(_) => return self.vector_node(function, id, &values),
            Op::Store(_) if function[node.operands[1]].ty.is_vector() => {
                return self.vector_node(function, id, &values);
            }
            Op::Load(_) | Op::Materialize | Op::Result(_) if node.ty.is_vector() => {
                return self.vector_node(function, id, &values);
            }
            // A volatile load learns its type from its `Result`, which comes next.
            Op::Load(_) if node.ty == Ty::State => values[0],
            Op::Result(_) if function.is_volatile_result(id) => self.memory.load(values[0], node.ty)?,
            Op::Result(index) => match self.results.get(index as usize) {
                Some(value) => value.cut(node.ty).arrived(),
                None => Value::undefined(node.ty),
            },
            Op::Load(_) if self.is_rewritten && self.memory.is_out_of_scope(values[0]) => {
                self.spoiled(node.ty, "use after scope: a read of a local whose life has ended")
            }
            Op::Load(_) => self.memory.load(values[0], node.ty)?,
            Op::ObjectSize => Value::new(node.ty.mask()),
            Op::IsConstant => Value::new(function.constant_bits(node.operands[0]).is_some()),
            Op::Select if values[0].undefined == 0 => values[if values[0].bits == 0 { 2 } else { 1 }].arrived(),
            _ if node.ty == Ty::State => return self.effect(function, id, &values),
            _ => self.arithmetic(function, node, &values)?,
        };
        self.set(id, value);
        Ok(())
    }

    fn effect(&mut self, function: &'a Function, id: NodeId, values: &[Value]) -> Run<()> {
        let node = &function[id];
        let size = |index: usize| values[index].get("a size").map(|bytes| bytes as u64);
        if let Op::Copy | Op::Fill = node.op {
            let number = self.frame().body.number;
            let bytes = self.tallies[number].bytes.entry(id).or_default();
            *bytes = bytes.saturating_add(size(2)?);
        }
        match node.op {
            Op::Store(_) => self.memory.store(values[0], function[node.operands[1]].ty, values[1])?,
            Op::Copy if node.flags.contains(Flags::OVERLAPPING) => self.memory.copy(values[0], values[1], size(2)?)?,
            Op::Copy => self.memory.copy_apart(values[0], values[1], size(2)?)?,
            Op::Fill => self.memory.fill(values[0], values[1], size(2)?)?,
            Op::SlotStart(slot) => self.slot(slot).map(|local| self.memory.enter_scope(local))?,
            Op::SlotEnd(slot) => self.slot(slot).map(|local| self.memory.leave_scope(local, self.site()))?,
            Op::Alloca(align) => {
                let align = u64::from(align).max(self.layout.model.max_align);
                let object = self.memory.allocate(Kind::Local(""), size(0)?, align)?;
                self.frames.last_mut().expect("a call is open").allocas.push(object);
                self.results = smallvec![object];
            }
            Op::StackSave => self.results = smallvec![Value::new(self.frame().allocas.len() as u64)],
            Op::StackRestore => self.keep_allocas(size(0)? as usize),
            Op::VaStart => self.start_list(values[0])?,
            Op::VaArg(ty) => self.source_argument(values[0], ty, values.get(1).copied())?,
            Op::Opaque => self.results = smallvec![values[0]],
            Op::Prefetch { .. } | Op::Barrier | Op::Atomic(AtomicOperation::Fence, _) => {}
            Op::Atomic(operation, _) => self.atomic(operation, function[node.operands[1]].ty, values)?,
            Op::FrameAddress | Op::ReturnAddress => return fault("the interpreter has no machine frames"),
            Op::Assembly(_) => return fault("the interpreter runs no assembly and no built-in function of a target"),
            Op::Trap => return fault("the program trapped"),
            Op::Unreachable => return fault("control came to a place that was said to be unreachable"),
            op => panic!("{op:?} is no effect of a bound graph"),
        }
        Ok(())
    }

    /// There is one thread, so this is a load and a store.
    fn atomic(&mut self, operation: AtomicOperation, ty: Ty, values: &[Value]) -> Run<()> {
        if operation == AtomicOperation::Store {
            return self.memory.store(values[0], ty, values[1]);
        }
        let old = self.memory.load(values[0], ty)?;
        self.results = smallvec![old];
        let bits = || Ok([old.get("an atomic operation")?, values[1].get("an atomic operation")?]) as Run<[u128; 2]>;
        let new = match (operation, operation.arithmetic()) {
            (AtomicOperation::Load, _) => return Ok(()),
            (AtomicOperation::CompareExchange, _) if bits().map(|[held, expected]| held != expected)? => return Ok(()),
            (_, Some(op)) => {
                Value { bits: evaluate(op, ty, ty, &bits()?).expect("it cannot trap"), is_foregone: false, ..old }
            }
            _ => values[values.len() - 1],
        };
        self.memory.store(values[0], ty, new)
    }

    fn arithmetic(&mut self, function: &Function, node: &Node, values: &[Value]) -> Run<Value> {
        let (op, ty, operand) = (node.op, node.ty, function[node.operands[0]].ty);
        let bits: SmallVec<[u128; 4]> = values.iter().map(|value| value.bits).collect();
        let unknown = values.iter().find(|value| value.undefined != 0);
        if let Op::SDiv | Op::UDiv | Op::SRem | Op::URem = op {
            values[1].get("a division")?;
        }
        let result = match op {
            Op::Routine { number, word, .. } => {
                let words: SmallVec<[_; 4]> =
                    node.operands.iter().map(|&it| function[it].ty).zip(bits.clone()).collect();
                (self.routine)(number, &words).map(|whole| whole >> (u32::from(word) * ty.bits()) & ty.mask())
            }
            Op::FSqrt => evaluate(op, ty, operand, &bits).or_else(|| Some(library::wide_root(ty, bits[0]))),
            _ => evaluate(op, ty, operand, &bits),
        };
        if let Some(unknown) = unknown {
            let undefined = spread(op, ty, operand, values);
            let tag = if undefined == 0 { Tag::NONE } else { unknown.tag };
            return Ok(Value { bits: result.unwrap_or(0), undefined, tag, is_foregone: false });
        }
        let Some(result) = result else { return fault("division by zero") };
        if let Some(cause) = self.misuse(node, operand, &bits)? {
            return Ok(self.spoiled(ty, cause));
        }
        let tag = if matches!(op, Op::PtrAdd | Op::Bitcast | Op::Materialize) { values[0].tag } else { Tag::NONE };
        Ok(Value { bits: result, undefined: 0, tag, is_foregone: values.iter().all(|value| value.is_foregone) })
    }

    /// Faults on operands for which an operation is undefined behaviour. Says why, if only its value is undefined.
    fn misuse(&self, node: &Node, operand: Ty, bits: &[u128]) -> Run<Option<&'static str>> {
        let (op, width) = (node.op, operand.bits());
        let (left, right) = (operand.signed(bits[0]), bits.get(1).map_or(0, |&bits| operand.signed(bits)));
        let overflow = |sign: &str| {
            let operation = if op == Op::Neg { format!("-({left})") } else { format!("{left} {sign} {right}") };
            match self.is_low_level && !matches!(op, Op::SDiv | Op::SRem) {
                true => Ok(Some("signed overflow: the result does not fit its type")),
                false => fault(format!("signed overflow: {operation} does not fit in {width} bits")),
            }
        };
        match op {
            Op::Add | Op::Sub | Op::Mul | Op::Neg
                if node.flags.contains(Flags::NO_SIGNED_WRAP) && overflows(op, operand, left, right) =>
            {
                overflow(if op == Op::Add {
                    "+"
                } else if op == Op::Sub {
                    "-"
                } else {
                    "*"
                })
            }
            Op::SDiv | Op::SRem if right == -1 && overflows(Op::Neg, operand, left, 0) => overflow("/"),
            Op::Shl | Op::LShr | Op::AShr if bits[1] >= width.into() => match self.is_rewritten {
                true => Ok(Some("bad shift: the count is negative, or not below the width")),
                false => fault(format!("bad shift: by {right}, of a value of {width} bits")),
            },
            Op::LeadingZeros | Op::TrailingZeros if bits[0] == 0 => Ok(Some("the zeros of 0 cannot be counted")),
            Op::FloatToSigned | Op::FloatToUnsigned
                if !library::fits(operand, bits[0], node.ty, op == Op::FloatToSigned) =>
            {
                Ok(Some("overflow: a floating value does not fit the integer type"))
            }
            _ => Ok(None),
        }
    }
}
