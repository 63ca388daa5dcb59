//! Turns accesses to bit-fields into loads, stores, shifts and masks.
//!
//! An access stays within the run of bit-fields that the field is in, because another thread may be writing the members
//! next to that run.

use smallvec::SmallVec;

use crate::{Builder, Flags, Layout, NodeId, Op, RecordId, RecordLayout, Ty, Types};

pub(super) struct BitField {
    pub(super) ty: Ty,
    signed: bool,
    width: u32,
    parts: SmallVec<[Part; 2]>,
}

/// Some bits of a field, within one unit of memory that can be loaded.
struct Part {
    offset: u64,
    unit: Ty,
    flags: Flags,
    /// Where these bits start in the unit, and in the field.
    in_unit: u32,
    in_field: u32,
    width: u32,
}

fn low_bits(count: u32) -> u128 {
    u128::MAX.checked_shr(128 - count).unwrap_or(0)
}

/// The bytes that an access to a bit-field may touch.
fn run_of(record: &RecordLayout, index: usize, union: bool) -> (u64, u64) {
    if union {
        return (0, record.size);
    }
    let in_run = |member: &&crate::MemberLayout| member.bit_field.is_some_and(|(_, width)| width > 0);
    let first = record.members[..=index].iter().rev().take(256).take_while(in_run).last();
    let last = record.members[index..].iter().take(256).take_while(in_run).count() + index;
    let own = record.members[index];
    let own_end = own.offset + own.bit_field.map_or(0, |(first, width)| u64::from(first + width).div_ceil(8));
    (
        first.map_or(own.offset, |it| it.offset),
        record.members.get(last).map_or(record.data_size, |it| it.offset).max(own_end),
    )
}

impl BitField {
    pub(super) fn new(types: &Types, layout: &Layout, record: RecordId, index: u32, flags: Flags) -> Option<BitField> {
        let (placed, index) = (layout.record(record), index as usize);
        let member = placed.members.get(index)?;
        let (first, width) = member.bit_field.filter(|&(_, width)| width > 0)?;
        let scalar = layout.scalar(types[record].members[index].ty)?;
        let (run_start, run_end) = run_of(placed, index, types[record].union);
        let start = 8 * member.offset + u64::from(first);
        let end = start + u64::from(width);
        let mut parts = SmallVec::new();
        let mut bit = start;
        while bit < end {
            let (byte, needed) = (bit / 8, end.div_ceil(8) - bit / 8);
            // A device register wants accesses of its declared width; anything else is best left narrow.
            let least = if flags.contains(Flags::VOLATILE) { scalar.ty().bytes() } else { 1 };
            let aligned = [1, 2, 4, 8].into_iter().filter(|&size| size >= least).map(|size| (byte / size * size, size));
            let mut covering =
                aligned.filter(|&(at, size)| at >= run_start && (byte + needed..=run_end).contains(&(at + size)));
            let (offset, size) = covering.next().unwrap_or((byte, 1 << needed.min(8).ilog2()));
            let unaligned = offset % size != 0 || placed.align < size.min(layout.model.max_align);
            let taken = (8 * (offset + size)).min(end) - bit;
            parts.push(Part {
                offset,
                unit: Ty::Int(8 * size as u8),
                flags: if unaligned { flags | Flags::UNALIGNED } else { flags },
                in_unit: (bit - 8 * offset) as u32,
                in_field: (bit - start) as u32,
                width: taken as u32,
            });
            bit += taken;
        }
        let ty = scalar.ty();
        (matches!(ty, Ty::Int(_)) && width <= ty.bits()).then_some(BitField {
            ty,
            signed: scalar.is_signed(),
            width,
            parts,
        })
    }

    pub(super) fn load(&self, builder: &mut Builder, record: NodeId) -> NodeId {
        let mut whole = None;
        for part in &self.parts {
            let address = builder.offset(record, part.offset);
            let unit = builder.load(part.unit, part.flags, address);
            let mut bits = builder.shift(Op::LShr, unit, part.in_unit);
            if self.parts.len() > 1 {
                bits = builder.with_constant(Op::And, bits, low_bits(part.width));
            }
            let bits = builder.resize(bits, self.ty, false);
            let bits = builder.shift(Op::Shl, bits, part.in_field);
            whole = Some(whole.map_or(bits, |lower| builder.binary(Op::Or, lower, bits)));
        }
        self.extend(builder, whole.expect("a bit-field has a part"))
    }

    pub(super) fn store(&self, builder: &mut Builder, record: NodeId, value: NodeId) {
        for part in &self.parts {
            let address = builder.offset(record, part.offset);
            let bits = builder.shift(Op::LShr, value, part.in_field);
            let mut unit = builder.resize(bits, part.unit, false);
            if part.width < part.unit.bits() {
                let new = builder.with_constant(Op::And, unit, low_bits(part.width));
                let new = builder.shift(Op::Shl, new, part.in_unit);
                let old = builder.load(part.unit, part.flags, address);
                let kept = builder.with_constant(Op::And, old, !(low_bits(part.width) << part.in_unit));
                unit = builder.binary(Op::Or, kept, new);
            }
            builder.store(part.flags, address, unit);
        }
    }

    /// The value that the field has if it holds the low bits of `value`.
    pub(super) fn extend(&self, builder: &mut Builder, value: NodeId) -> NodeId {
        if !self.signed {
            return builder.with_constant(Op::And, value, low_bits(self.width));
        }
        let spare = self.ty.bits() - self.width;
        let raised = builder.shift(Op::Shl, value, spare);
        builder.shift(Op::AShr, raised, spare)
    }
}
