//! Runs the nodes that take or give vectors. A value holds one block, so the second of a wide vector is kept beside it.

use smallvec::SmallVec;

use super::value::Value;
use super::{Machine, Run};
use crate::{Function, NodeId, Op, Ty};

impl Machine<'_> {
    pub(super) fn second_block(&self, id: NodeId) -> Value {
        let frame = self.frame();
        match frame.body.function[id].op {
            Op::Const(bits) => Value::new(bits.get()),
            _ => self.second_blocks.get(&(frame.first_value + id.index())).copied().unwrap_or_default(),
        }
    }

    pub(super) fn set_second_block(&mut self, id: NodeId, block: Value) {
        self.second_blocks.insert(self.frame().first_value + id.index(), block);
    }

    /// `values` are the first blocks of the operands.
    pub(super) fn vector_node(&mut self, function: &Function, id: NodeId, values: &[Value]) -> Run<()> {
        let node = &function[id];
        let blocks = node.operands.iter().zip(values).map(|(&it, &first)| match function[it].ty.bits() {
            1..=128 => [first, Value::default()],
            _ => [first, self.second_block(it)],
        });
        let operands: SmallVec<[[Value; 2]; 3]> = blocks.collect();
        // An access is of the type of its last operand, unless that is its address.
        let whole = node.operands[1..].last().map_or(node.ty, |&it| function[it].ty);
        let (count, block) = (whole.bytes().div_ceil(16) as usize, Ty::Vector(whole.bytes().min(16) as u8));
        let mut result = [Value::default(); 2];
        match node.op {
            Op::Lanes(op, bits) => {
                let each = |part: fn(Value) -> u128| operands.iter().map(|it| it.map(part)).collect::<Vec<_>>();
                let (known, undefined) = (each(|it| it.bits), each(|it| it.undefined));
                let (bits, undefined) = (op.apply(bits, node.ty, &known), op.spread(bits, node.ty, &known, &undefined));
                result = [0, 1].map(|it| Value { undefined: undefined[it], ..Value::new(bits[it]) });
            }
            Op::Load(_) => {
                for (index, result) in result.iter_mut().enumerate().take(count) {
                    *result = self.memory.load(values[0].plus(16 * index as u64), block)?;
                }
            }
            Op::Store(_) => {
                for (index, &value) in operands[1].iter().enumerate().take(count) {
                    self.memory.store(values[0].plus(16 * index as u64), block, value)?;
                }
            }
            Op::MaskedLoad(bits) | Op::MaskedStore(bits) => {
                let (ty, step) = (Ty::Int(bits), usize::from(bits));
                for (index, at) in (0..128 * count).step_by(step).map(|at| (at / 128, at % 128)) {
                    let lane = |it: Value| Value { undefined: it.undefined >> at, ..Value::new(it.bits >> at) }.cut(ty);
                    let address = values[0].plus((16 * index + at / 8) as u64);
                    if lane(operands[1][index]).get("a mask")? == 0 {
                    } else if let Some(stored) = operands.get(2) {
                        self.memory.store(address, ty, lane(stored[index]))?;
                    } else {
                        let loaded = self.memory.load(address, ty)?;
                        result[index].bits |= loaded.bits << at;
                        result[index].undefined |= loaded.undefined << at;
                    }
                }
            }
            // A masked load keeps its lanes for its `Result`.
            _ => result = operands[0],
        }
        self.set(id, result[0]);
        self.set_second_block(id, result[1]);
        Ok(())
    }
}
