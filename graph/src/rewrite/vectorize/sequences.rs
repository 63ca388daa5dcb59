//! Builds the values that follow from the last trip's: counters, and *echoes*, which hand on what that computed.

use super::formula::{Binary, Id, Kind};
use super::widths::BodyBuilder;
use crate::{LaneOp, NodeId, Op, ThetaVariable, Ty};

impl BodyBuilder<'_, '_> {
    pub(super) fn counter(&mut self, id: Id, start: Id, step: Id, bits: u8, part: usize) -> Option<NodeId> {
        let direction = i128::from(self.direction());
        if !self.counters.iter().any(|it| (it.0, it.1) == (id, bits)) {
            let (start, stride, ty) = (self.scalar(start, bits)?, self.scalar(step, bits)?, Ty::Int(bits));
            let (registers, lowest) = (&mut self.registers, if self.is_backward { self.count as i128 - 1 } else { 0 });
            let done = if bits == 64 { self.done[0] } else { registers.node(Op::Trunc, ty, &[self.done[0]]) };
            let distance = registers.node(Op::Mul, ty, &[done, stride]);
            let first = registers.node(Op::Add, ty, &[start, distance]);
            let (first, known) = (registers.raw(LaneOp::Splat, bits, &[first]), self.formulas.value(step));
            let mut steps =
                registers.constants(bits, |lane| (lowest + direction * i128::from(lane)) * known.unwrap_or(1));
            if known.is_none() {
                let stride = registers.raw(LaneOp::Splat, bits, &[stride]);
                steps = registers.binary(LaneOp::Mul, bits, steps, stride);
            }
            let (port, initial) = (registers.port(registers.ty()), registers.raw(LaneOp::Add, bits, &[first, steps]));
            self.counters.push((id, bits, ThetaVariable { port, initial, next: port }));
        }
        let port = self.counters.iter().find(|it| (it.0, it.1) == (id, bits))?.2.port;
        let lanes = part * usize::from(self.registers.unit.bytes / (bits / 8));
        self.advanced(port, step, bits, (self.copy * self.count) as i128 + direction * lanes as i128)
    }

    /// The lanes of a counter after so many trips.
    fn advanced(&mut self, value: NodeId, step: Id, bits: u8, trips: i128) -> Option<NodeId> {
        if trips == 0 {
            return Some(value);
        }
        let distance = self.formulas.with_constant(Binary::Mul, step, trips);
        let distance = self.get(distance, bits, 0)?;
        Some(self.registers.binary(LaneOp::Add, bits, value, distance))
    }

    /// The variables that count in lanes, for a body of so many copies.
    pub(super) fn counters(&mut self, copies: usize) -> Option<Vec<ThetaVariable>> {
        let counters = std::mem::take(&mut self.counters);
        let stepped = |(id, bits, variable): (Id, u8, ThetaVariable)| {
            let Kind::Counter(_, step) = self.formulas[id].kind else { panic!("only a counter counts") };
            Some(ThetaVariable {
                next: self.advanced(variable.port, step, bits, (copies * self.count) as i128)?,
                ..variable
            })
        };
        counters.into_iter().map(stepped).collect()
    }

    /// `starts` are what the echoes are on the first trip.
    pub(super) fn start_echoes(&mut self, starts: &[NodeId]) -> Option<()> {
        for &start in starts {
            let ty = self.registers.function[start].ty;
            let bits = ty.bits() as u8;
            (!self.is_backward && self.used_bytes(bits) == self.registers.unit.bytes && !matches!(ty, Ty::Ptr(_)))
                .then_some(())?;
            let (port, initial) =
                (self.registers.port(self.registers.ty()), self.registers.raw(LaneOp::Splat, bits, &[start]));
            self.echoes.push(ThetaVariable { port, initial, next: port });
        }
        Some(())
    }

    /// Ends a copy of the body.
    pub(super) fn hand_on_echoes(&mut self) -> Option<()> {
        for index in 0..self.echoes.len() {
            let (variable, source) = self.formulas.echoes[index];
            let bits = self.registers.function[variable.port].ty.bits() as u8;
            self.echoes[index].next = self.get(source, bits, self.parts(bits) - 1)?;
        }
        Some(())
    }
}
