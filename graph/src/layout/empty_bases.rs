//! Keeps two objects of one class from sharing an address, while a record is laid out.
//!
//! Parts with data never overlap, so every clash involves one of the record's own empty bases. The objects within those
//! are few, and are listed. The other parts may hold any number, and are only asked what they have at one offset.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::Layout;
use crate::{RecordId, Type, TypeId, Types};

pub(super) struct EmptyBases<'a> {
    types: &'a Types,
    layout: &'a Layout,
    /// The classes at each offset: the empty bases that have been placed, and their own bases.
    taken: BTreeMap<u64, FxHashSet<RecordId>>,
    /// The parts with data that hold an empty object, with their offsets, which ascend.
    holders: Vec<(TypeId, u64)>,
}

impl<'a> EmptyBases<'a> {
    pub(super) fn new(types: &'a Types, layout: &'a Layout) -> EmptyBases<'a> {
        EmptyBases { types, layout, taken: BTreeMap::new(), holders: Vec::new() }
    }

    /// Gives a part with data the first offset that is free, from `first` on in steps.
    pub(super) fn place_data(&mut self, ty: TypeId, first: u64, step: u64) -> u64 {
        if !self.layout.holds_empty(self.types, ty) {
            return first;
        }
        let is_free = |&offset: &u64| {
            let mut covered = self.taken.range(offset..offset.saturating_add(self.layout.size(ty)));
            covered.all(|(&at, classes)| !self.has_at(ty, at - offset, |class| classes.contains(&class)))
        };
        let offset = steps(first, step).find(is_free).unwrap_or(u64::MAX);
        self.holders.push((ty, offset));
        offset
    }

    /// The same for an empty base, which tries offset 0 before those.
    pub(super) fn place_empty(&mut self, ty: TypeId, first: u64, step: u64) -> u64 {
        let objects = self.with_bases(ty);
        let is_free =
            |&offset: &u64| objects.iter().all(|&(class, within)| !self.is_taken(class, offset.saturating_add(within)));
        let offset = [0].into_iter().chain(steps(first, step)).find(is_free).unwrap_or(u64::MAX);
        for (class, within) in objects {
            self.taken.entry(offset.saturating_add(within)).or_default().insert(class);
        }
        offset
    }

    fn is_taken(&self, class: RecordId, offset: u64) -> bool {
        let mut holders = self.holders.iter().take_while(|holder| holder.1 <= offset);
        self.taken.get(&offset).is_some_and(|classes| classes.contains(&class))
            || holders.any(|&(ty, start)| self.has_at(ty, offset - start, |other| other == class))
    }

    /// An empty class and all its bases, each with its offset.
    fn with_bases(&self, ty: TypeId) -> Vec<(RecordId, u64)> {
        let (mut objects, mut open) = (Vec::new(), vec![(ty, 0u64)]);
        while let Some((ty, offset)) = open.pop() {
            let Type::Record(class) = self.types[ty] else { continue };
            objects.push((class, offset));
            let members = self.types[class].members.iter().zip(&self.layout.record(class).members);
            let bases = members.filter(|(member, _)| member.base);
            open.extend(bases.map(|(base, place)| (base.ty, offset.saturating_add(place.offset))));
        }
        objects
    }

    /// Whether an object of a wanted class begins so many bytes into one of this type.
    fn has_at(&self, ty: TypeId, offset: u64, is_wanted: impl Fn(RecordId) -> bool) -> bool {
        let (types, layout) = (self.types, self.layout);
        // Nested unions may name one type many times over.
        let (mut open, mut seen) = (vec![(ty, offset)], FxHashSet::default());
        while let Some((ty, offset)) = open.pop() {
            if offset >= layout.size(ty) || !layout.holds_empty(types, ty) || !seen.insert((ty, offset)) {
                continue;
            }
            match types.unaligned(ty) {
                Type::Array(element, _) => open.push((element, offset % layout.size(element))),
                Type::Record(class) if offset == 0 && is_wanted(class) => return true,
                Type::Record(class) => {
                    let members = types[class].members.iter().zip(&layout.record(class).members);
                    open.extend(members.filter_map(|(it, place)| Some((it.ty, offset.checked_sub(place.offset)?))));
                }
                _ => {}
            }
        }
        false
    }
}

fn steps(first: u64, step: u64) -> impl Iterator<Item = u64> {
    std::iter::successors(Some(first), move |offset| offset.checked_add(step))
}
