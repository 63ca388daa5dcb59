//! Places the members of a record: by the target's C rules, as gcc has them, and bases by the Itanium C++ ABI's.
//!
//! Members are placed in the order in which they are listed, each after the data of the last. `docs/layout.md` has the rules.

use super::Layout;
use super::empty_bases::EmptyBases;
use crate::{BitFieldRule, Member, Record, RecordId, Traits, Type, Types};

#[derive(Clone, Debug)]
pub struct RecordLayout {
    pub size: u64,
    /// The bytes that it keeps for itself as a base. Those after them may hold members of the derived class.
    pub data_size: u64,
    pub align: u64,
    /// What its members ask for, without the record's own attribute.
    pub natural_align: u64,
    /// Whether it is a class that has nothing but empty bases and bit-fields of width 0.
    pub is_empty: bool,
    /// Whether it has only padding: unnamed bit-fields, arrays of no elements, and records of the same kind.
    pub is_blank: bool,
    pub members: Vec<MemberLayout>,
    /// Whether it is empty, or something in it is.
    pub(super) holds_empty: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct MemberLayout {
    /// The first byte that the member touches.
    pub offset: u64,
    /// For a bit-field, its first bit in that byte (0 to 7) and its width.
    pub bit_field: Option<(u32, u32)>,
}

fn bits(bytes: u64) -> u128 {
    8 * u128::from(bytes)
}

fn bytes(bits: u128) -> u64 {
    u64::try_from(bits.div_ceil(8)).unwrap_or(u64::MAX)
}

fn round(bit: u128, align: u64) -> u128 {
    bit.next_multiple_of(bits(align))
}

struct Placer<'a> {
    types: &'a Types,
    layout: &'a Layout,
    record: &'a Record,
    /// The most that `#pragma pack` lets a member be aligned to.
    cap: u64,
    /// In bits: where the data ends so far, and where the last empty base does.
    data_end: u128,
    empty_end: u128,
    align: u64,
    is_empty: bool,
    empty_bases: EmptyBases<'a>,
}

pub(super) fn lay_out(types: &Types, layout: &Layout, id: RecordId) -> RecordLayout {
    let (record, traits) = (&types[id], types.traits(id));
    let mut placer = Placer {
        types,
        layout,
        record,
        cap: record.pack.map_or(u64::MAX, |pack| u64::from(pack.max(1))),
        data_end: 0,
        empty_end: 0,
        align: 1,
        is_empty: traits.contains(Traits::CLASS),
        empty_bases: EmptyBases::new(types, layout),
    };
    let members = record.members.iter().map(|member| placer.place(member)).collect();
    let Placer { data_end, empty_end, align: natural_align, is_empty, .. } = placer;
    let align = natural_align.max(record.align.map_or(1, |term| layout.alignment(term)));
    let end = data_end.max(empty_end).max(is_empty.into());
    let size = bytes(round(end, align));
    let data_size = match traits.contains(Traits::NON_POD) {
        _ if is_empty => 0,
        true => bytes(end),
        false => size,
    };
    let holds_empty = is_empty || record.members.iter().any(|member| layout.holds_empty(types, member.ty));
    let is_padding = |it: &Member| if it.width.is_some() { it.name.is_empty() } else { layout.is_blank(types, it.ty) };
    let is_blank = record.members.iter().all(is_padding);
    RecordLayout { size, data_size, align, natural_align, is_empty, is_blank, members, holds_empty }
}

impl Placer<'_> {
    fn place(&mut self, member: &Member) -> MemberLayout {
        let width = member.width.map(|term| self.layout.count(term).min(128) as u32);
        let (bit, length) = match (self.types[member.ty], width) {
            (Type::Record(base), _) if member.base && self.layout.record(base).is_empty => {
                return MemberLayout { offset: self.empty_base(member), bit_field: None };
            }
            (_, None) => self.whole(member),
            (_, Some(0)) => (self.separator(member), 0),
            (_, Some(width)) => (self.bit_field(member, width), width.into()),
        };
        self.is_empty &= width == Some(0);
        self.data_end = self.data_end.max(bit + length);
        MemberLayout { offset: bytes(bit - bit % 8), bit_field: width.map(|width| ((bit % 8) as u32, width)) }
    }

    fn next_bit(&self) -> u128 {
        if self.record.union { 0 } else { self.data_end }
    }

    fn asked_alignment(&self, member: &Member) -> Option<u64> {
        member.align.map(|term| self.layout.alignment(term))
    }

    /// Where bit-fields lie in no units, a `typedef` does not raise the alignment of one.
    fn natural_alignment(&self, member: &Member) -> u64 {
        let (model, align) = (&self.layout.model, self.layout.align(member.ty));
        let is_loose = member.width.is_some() && model.bit_fields == BitFieldRule::Contiguous;
        if is_loose { align.min(model.max_align) } else { align }
    }

    /// `packed` lowers what the type wants but not what the member asks for; `#pragma pack` lowers both.
    fn alignment(&self, member: &Member) -> u64 {
        let natural = if member.packed { 1 } else { self.natural_alignment(member) };
        natural.max(self.asked_alignment(member).unwrap_or(1)).min(self.cap)
    }

    /// How far a member moves on from an offset that is taken. Packing does not make that less.
    fn step(&self, member: &Member) -> u64 {
        self.alignment(member).max(self.layout.align(member.ty))
    }

    /// A member that is no bit-field, or a base with data. Gives its first bit, and how many it keeps for itself.
    fn whole(&mut self, member: &Member) -> (u128, u128) {
        let align = self.alignment(member);
        self.align = self.align.max(align);
        let first = round(self.next_bit(), align);
        let offset = self.empty_bases.place_data(member.ty, bytes(first), self.step(member));
        let size = if member.base { self.layout.data_size(member.ty) } else { self.layout.size(member.ty) };
        (bits(offset).max(first), bits(size))
    }

    /// Packing has no effect on one of these.
    fn empty_base(&mut self, base: &Member) -> u64 {
        let align = self.layout.align(base.ty);
        self.align = self.align.max(align);
        let offset = self.empty_bases.place_empty(base.ty, bytes(round(self.data_end, align)), align);
        self.empty_end = self.empty_end.max(bits(offset) + bits(self.layout.size(base.ty)));
        offset
    }

    /// A bit-field of width 0, on which packing has no effect.
    fn separator(&mut self, member: &Member) -> u128 {
        let align = self.natural_alignment(member).max(self.asked_alignment(member).unwrap_or(1));
        self.align = self.align.max(self.unnamed_alignment(member, align));
        round(self.next_bit(), align)
    }

    fn bit_field(&mut self, member: &Member, width: u32) -> u128 {
        let (rule, natural) = (self.layout.model.bit_fields, self.natural_alignment(member));
        let mut bit = self.next_bit();
        // One that is as wide as an integer, and lies where that may, is placed as that integer: even if a `typedef` has
        // changed the alignment of its own type.
        let as_integer = (width >= 8 && width.is_power_of_two() && !member.packed)
            .then(|| u64::from(width / 8).min(self.layout.model.max_align))
            .filter(|&align| bit.is_multiple_of(bits(align)));
        if let Some(asked) = self.asked_alignment(member) {
            bit = round(bit, asked.min(self.cap));
        }
        let is_in_unit = rule != BitFieldRule::Contiguous && !member.packed && self.record.pack.is_none();
        // A type that is aligned to more than its size has no whole unit, so such a field always begins a new one.
        let unit = self.layout.size(member.ty) / natural * natural;
        if is_in_unit && as_integer.is_none() && bit % bits(natural) + u128::from(width) > bits(unit) {
            bit = round(bit, natural);
        }
        // Under `#pragma pack`, the type of a bit-field counts even if that is `packed`.
        let of_type = self.record.pack.map_or(1, |_| natural.min(self.cap));
        let align = self.alignment(member).max(of_type).max(as_integer.unwrap_or(1).min(self.cap));
        self.align = self.align.max(if member.name.is_empty() { self.unnamed_alignment(member, align) } else { align });
        bit
    }

    /// What an unnamed bit-field with this alignment asks of the record's.
    fn unnamed_alignment(&self, member: &Member, align: u64) -> u64 {
        match self.layout.model.bit_fields {
            BitFieldRule::WithinUnit => 1,
            BitFieldRule::WithinUnitAllAlign => align,
            BitFieldRule::Contiguous => self.asked_alignment(member).unwrap_or(1).min(align),
        }
    }
}
