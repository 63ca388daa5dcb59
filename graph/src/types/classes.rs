//! What a record has beyond C's: bases, and the traits of a class that decide how it is laid out and passed.
//!
//! A front end says only what a class itself declares. What follows from its bases and members is worked out here.

use super::{Record, RecordId, Type, TypeId, Types};

/// The most bases that a class may have, direct and indirect, counting one each time that it is inherited.
const BASE_LIMIT: u32 = 4096;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Traits: u8 {
        /// It takes a byte even if it has no members. A base, or any other trait, implies this.
        const CLASS = 1;
        /// As a base, it lends its tail padding. A base, either of the next two, or a member with this implies it.
        const NON_POD = 2;
        /// Only its own code may copy it, so it is passed and returned by invisible reference.
        const NONTRIVIAL_COPY = 4;
        /// The same follows from this. Both hold for any record that has such a base or member.
        const NONTRIVIAL_DESTROY = 8;
        /// As an argument it is copied to the stack even if it would fit registers, where an ABI has both ways. Unlike
        /// the others, this makes no class of it.
        const ON_STACK = 16;
        /// It stands for a complex number, or for a GNU vector, and travels as the ABI has those travel. No class either.
        const COMPLEX = 32;
        const VECTOR = 64;
    }
}

impl Traits {
    const NONTRIVIAL: Traits = Traits::NONTRIVIAL_COPY.union(Traits::NONTRIVIAL_DESTROY);
}

/// What follows for a record from its bases and members.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Heritage {
    traits: Traits,
    bases: u32,
}

impl Types {
    pub(super) fn heritage(&self, record: &Record) -> Heritage {
        let mut heritage = Heritage { traits: record.traits, bases: 0 };
        for member in &record.members {
            let Some(inner) = self.record_within(member.ty).map(|inner| self.heritages[inner]) else { continue };
            heritage.traits |= inner.traits - Traits::CLASS - Traits::ON_STACK - Traits::COMPLEX - Traits::VECTOR;
            if member.base {
                heritage.traits |= Traits::NON_POD;
                heritage.bases = heritage.bases.saturating_add(inner.bases).saturating_add(1);
            }
        }
        if heritage.traits.intersects(Traits::NONTRIVIAL | Traits::NON_POD) {
            heritage.traits |= Traits::NON_POD | Traits::CLASS;
        }
        heritage
    }

    /// The record that a type is, or is an array of.
    pub fn record_within(&self, mut ty: TypeId) -> Option<RecordId> {
        loop {
            match self[ty] {
                Type::Array(inner, _) | Type::Aligned(inner, _) => ty = inner,
                Type::Record(record) => return Some(record),
                _ => return None,
            }
        }
    }

    /// Those that a record declares, and those that follow.
    pub fn traits(&self, record: RecordId) -> Traits {
        self.heritages[record].traits
    }

    /// Whether a type is a record with a trait. An array of such records is not.
    pub fn has_trait(&self, ty: TypeId, wanted: Traits) -> bool {
        matches!(self.unaligned(ty), Type::Record(record) if self.traits(record).contains(wanted))
    }

    /// Whether an object of this type must keep its address. As a result, it is in memory on every target.
    pub fn is_nontrivial(&self, ty: TypeId) -> bool {
        self.record_within(ty).is_some_and(|record| self.traits(record).intersects(Traits::NONTRIVIAL))
    }

    /// Makes a pointer of each parameter that is passed by invisible reference, so that no later stage copies one.
    pub fn expose_references(&mut self) {
        for id in self.signatures.indices() {
            for index in 0..self[id].parameters.len() {
                if self.is_nontrivial(self[id].parameters[index]) {
                    self.signature_ids.remove(&self.signatures[id]);
                    self.signatures[id].parameters[index] = self.intern(Type::Pointer);
                }
            }
        }
    }

    /// Checks the bases of a record that is about to be added. An error is a message.
    pub(crate) fn check_bases(&self, record: &Record) -> Result<(), String> {
        for base in record.members.iter().filter(|member| member.base) {
            let fault = match self[base.ty] {
                _ if record.union => "a union has no bases",
                _ if base.width.is_some() || base.align.is_some() || base.packed || base.flexible => {
                    "a base has no `width`, `align`, `packed` or `flexible` of its own"
                }
                Type::Record(inner) if self[inner].members.is_empty() && self.traits(inner).is_empty() => {
                    "a base without members must be marked `class`"
                }
                Type::Record(inner) if !self[inner].union => continue,
                _ => "a base must be a structure",
            };
            return Err(fault.to_owned());
        }
        match self.heritage(record).bases {
            0..=BASE_LIMIT => Ok(()),
            _ => Err(format!("this record has more than {BASE_LIMIT} direct and indirect bases")),
        }
    }
}
