//! Builds the loads and stores of a vector loop.

use super::formula::{Id, Kind};
use super::memory::{Place, Store};
use super::widths::BodyBuilder;
use crate::{Alias, LaneOp, NodeId, Op, Ty};

impl BodyBuilder<'_, '_> {
    /// Begins a copy of the body, and makes its stores.
    pub(super) fn store_all(&mut self, copy: usize) -> Option<()> {
        (self.copy, self.epoch) = (copy, 0);
        self.parts.clear();
        self.loads.clear();
        self.memory.stores.iter().try_for_each(|store| self.store(store))
    }

    pub(super) fn direction(&self) -> i64 {
        if self.is_backward { -1 } else { 1 }
    }

    /// The address so many bytes above the lowest that the present copy touches of a stream.
    fn address(&mut self, place: Place, offset: i64) -> NodeId {
        let (registers, base, word) = (&mut self.registers, self.memory.bases[place.base].1, Ty::Int(64));
        let trips = self.copy * self.count + if place.stride < 0 { self.count - 1 } else { 0 };
        let [stride, offset] =
            [place.stride * self.memory.lanes_a_trip as i64, place.constant + trips as i64 * place.stride + offset]
                .map(|it| registers.function.constant(word, it as u128));
        let (distance, ty) = (registers.node(Op::Mul, word, &[self.done[1], stride]), registers.function[base].ty);
        let moved = registers.node(Op::PtrAdd, ty, &[base, distance]);
        registers.node(Op::PtrAdd, ty, &[moved, offset])
    }

    fn load_bytes(&mut self, stream: usize, offset: i64, bytes: u8) -> NodeId {
        if let Some(&known) = self.loads.get(&(stream, offset, bytes)) {
            return known;
        }
        let address = self.address(self.memory.loads[stream].place, offset);
        let value = self.registers.node(Op::Load(Alias::Any), Ty::Vector(bytes), &[address]);
        self.loads.insert((stream, offset, bytes), value);
        value
    }

    /// Loads just those lanes of a formula that a part of wider ones needs, if it is a plain load that may still be made.
    pub(super) fn piece(&mut self, id: Id, bits: u8, wider: u8, part: usize) -> Option<NodeId> {
        let Kind::Load(index, _) = self.formulas[self.formulas.unwrapped(id, bits)].kind else { return None };
        let (stream, bytes) = (self.memory.loads[index], self.used_bytes(wider) / (wider / bits));
        let is_plain = stream.guard.is_none() && stream.place.stride == self.direction() * i64::from(bits / 8);
        let is_fit = is_plain
            && !self.registers.keeps_blocks
            && stream.place.bits() == bits
            && (stream.epoch == self.epoch || stream.is_inner)
            && bytes >= 4;
        is_fit.then(|| self.load_bytes(index, part as i64 * i64::from(bytes), bytes))
    }

    /// The offset of a part's bytes, their number for each member, and whether its lanes lie the other way round.
    fn layout(&self, place: Place, part: usize, guard: Option<Id>) -> Option<(i64, u8, bool)> {
        let (bytes, is_reversed) = (self.used_bytes(place.bits()), (place.stride < 0) != self.is_backward);
        let is_plain = !is_reversed && place.members() == 1;
        let can_mask = is_plain && self.registers.unit.masked_bits.is_some_and(|least| place.bits() >= least);
        let is_fit =
            if bytes == self.registers.unit.bytes { guard.is_none() || can_mask } else { is_plain && guard.is_none() };
        let part = if is_reversed { self.parts(place.bits()) - 1 - part } else { part };
        (is_fit && bytes >= 4).then_some(((part * place.members()) as i64 * i64::from(bytes), bytes, is_reversed))
    }

    /// A part of each member.
    pub(super) fn load(&mut self, index: usize, part: usize) -> Option<Vec<NodeId>> {
        // An echo may ask for a load before its time.
        let stream = Some(self.memory.loads[index]).filter(|it| it.epoch <= self.epoch)?;
        let (bits, members) = (stream.place.bits(), stream.place.members() as i64);
        let (offset, bytes, is_reversed) = self.layout(stream.place, part, stream.guard)?;
        if let Some(guard) = stream.guard.filter(|_| !self.loads.contains_key(&(index, offset, bytes))) {
            let operands = [self.address(stream.place, offset), self.get(guard, bits, part)?];
            let effect = self.registers.node(Op::MaskedLoad(bits), Ty::State, &operands);
            let value = self.registers.node(Op::Result(0), self.registers.ty(), &[effect]);
            self.loads.insert((index, offset, bytes), value);
        }
        let register = |member: i64| match members > 2 && self.registers.is_wide() {
            true => {
                let [low, high] = [member, members + member].map(|it| self.load_bytes(index, offset + 16 * it, 16));
                self.registers.join(low, high)
            }
            false => self.load_bytes(index, offset + i64::from(bytes) * member, bytes),
        };
        let records: Vec<NodeId> = (0..members).map(register).collect();
        let values = self.registers.unzip(&records, bits).into_iter();
        let arranged = |value: NodeId| {
            let value = if members == 2 { self.registers.deal(value) } else { value };
            if is_reversed { self.registers.reverse(value, bits) } else { value }
        };
        Some(values.map(arranged).collect())
    }

    fn store(&mut self, Store { stream, values }: &Store) -> Option<()> {
        let (bits, mut pieces) = (stream.place.bits(), Vec::new());
        for part in 0..self.parts(bits) {
            let (offset, bytes, is_reversed) = self.layout(stream.place, part, stream.guard)?;
            let mut members: Vec<NodeId> = values.iter().map(|&it| self.get(it, bits, part)).collect::<Option<_>>()?;
            if is_reversed {
                members.iter_mut().for_each(|it| *it = self.registers.reverse(*it, bits));
            }
            if members.len() == 2 {
                members.iter_mut().for_each(|it| *it = self.registers.deal(*it));
            }
            let mask = if let Some(guard) = stream.guard { Some(self.get(guard, bits, part)?) } else { None };
            let records = self.registers.zip(&members, bits);
            let blocks = if members.len() > 2 && self.registers.is_wide() { 2 } else { 1 };
            for (index, &record) in (0..).zip(records.iter().cycle().take(blocks * records.len())) {
                let value = match Ty::Vector(bytes) {
                    _ if blocks == 2 => self.registers.half(record, index >= records.len() as i64),
                    ty if ty == self.registers.function[record].ty => record,
                    ty => self.registers.typed(LaneOp::Lower, 8, ty, &[record]),
                };
                pieces.push((offset + i64::from(bytes) / blocks as i64 * index, mask, value));
            }
        }
        // What is loaded before this store may be needed after it.
        for (index, load) in
            self.memory.loads.iter().enumerate().filter(|it| it.1.epoch == stream.epoch && !it.1.is_inner)
        {
            (0..self.parts(load.place.bits())).try_for_each(|part| self.load(index, part).map(drop))?;
        }
        for (offset, mask, value) in pieces {
            let address = self.address(stream.place, offset);
            match mask {
                Some(mask) => self.registers.node(Op::MaskedStore(bits), Ty::State, &[address, mask, value]),
                None => self.registers.node(Op::Store(Alias::Any), Ty::State, &[address, value]),
            };
        }
        self.epoch += 1;
        Some(())
    }
}
