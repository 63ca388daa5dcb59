//! Follows pointers through memory: all that are stored to or loaded from one field of a class are unified.
//!
//! That changes the classes, and so the fields, and is repeated until nothing changes. Copies and fills are sorted on the
//! way: one of whole records unifies its two sides, and one of part of a record is an access like any other.

use rustc_hash::FxHashMap;

use super::classes::{ClassId, Classes, Pointer};
use super::handles::Inlet;
use super::survey::{Access, Bulk, Content, Home, Survey};
use crate::{Image, Initializer, Layout, Module};

/// Each round follows one more link of a chain of pointers. After so many, the classes that are left escape.
const ROUNDS: usize = 48;

pub(super) fn follow(survey: &mut Survey, module: &Module, layout: &Layout) {
    settle(survey, module, layout);
    for bulk in std::mem::take(&mut survey.bulks) {
        sort_bulk(survey, bulk);
    }
    if !settle(survey, module, layout) {
        let reason = "its pointers pass through too long a chain of records";
        survey.objects.iter().for_each(|object| survey.classes.escape(object.start, (reason, object.at)));
    }
}

fn sort_bulk(survey: &mut Survey, bulk: Bulk) {
    let Bulk { site, to, from, size, multiple, align, content, at } = bulk;
    let classes = &mut survey.classes;
    let is_within = |side: Pointer| classes.place(side).is_some() && size.unit < classes.of(side).stride;
    if size.count.is_none() && (size.unit == 0 || is_within(to) || from.is_some_and(is_within)) {
        for (operand, address) in [to].into_iter().chain(from).enumerate() {
            let (bytes, is_read, site) = (size.unit.max(1), operand == 1, Some((site, Inlet::Operand(operand))));
            survey.accesses.push(Access { address, bytes, align, is_read, is_open: false, content, site, at });
        }
        return;
    }
    classes.begin_record(to, at);
    classes.divide(to, multiple.into(), at);
    match from {
        Some(from) => classes.unify(to, from, at),
        None => classes.of_mut(to).is_filled |= !matches!(content, Content::Zeros),
    }
    survey.bulks.push(bulk);
}

/// An access with its class and its offset in a record.
pub(super) type Placed = (ClassId, u64, Access);

/// The accesses to the classes that have not escaped, by class and offset.
pub(super) fn placed(survey: &Survey) -> Vec<Placed> {
    let place = |access: &Access| {
        let (class, offset) = survey.classes.place(access.address)?;
        let rest = survey.classes.of(access.address).stride - offset;
        Some((
            class,
            offset,
            Access { bytes: if access.is_open { access.bytes.max(rest) } else { access.bytes }, ..*access },
        ))
    };
    let mut placed: Vec<Placed> = survey.accesses.iter().filter_map(place).collect();
    placed.sort_by_key(|it| (it.0, it.1));
    placed
}

/// Parts one class's accesses into runs that overlap, each with its end.
pub(super) fn runs(mut accesses: &[Placed]) -> impl Iterator<Item = (&[Placed], u64)> {
    std::iter::from_fn(move || {
        let (mut end, mut count) = (accesses.first()?.1 + 1, 0);
        while let Some((_, offset, access)) = accesses.get(count).filter(|it| it.1 < end) {
            (end, count) = (end.max(offset.saturating_add(access.bytes)), count + 1);
        }
        Some((accesses.split_off(..count)?, end))
    })
}

/// Says whether it came to an end.
fn settle(survey: &mut Survey, module: &Module, layout: &Layout) -> bool {
    (0..ROUNDS).any(|_| {
        let before = survey.classes.changes;
        let Survey { classes, accesses, .. } = survey;
        accesses.retain(|access| {
            let Some(obstacle) = classes.of(access.address).escape else { return true };
            if let Content::Pointer(held) = access.content {
                classes.escape(held, obstacle);
            }
            false
        });
        let mut images: FxHashMap<ClassId, Vec<&Image>> = FxHashMap::default();
        for object in &survey.objects {
            if let (Home::Static(global), Some((class, _))) = (object.home, survey.classes.place(object.start))
                && let Some(Initializer::Image(image)) = module[global].data().map(|data| &data.contents)
            {
                images.entry(class).or_default().push(image);
            }
        }
        // What is learnt on the way may outdate these places, but then there is another round.
        let placed = placed(survey);
        let strides: Vec<u64> =
            placed.chunk_by(|a, b| a.0 == b.0).map(|it| survey.classes.of(it[0].2.address).stride).collect();
        for (accesses, stride) in placed.chunk_by(|a, b| a.0 == b.0).zip(strides) {
            let images = images.get(&accesses[0].0).map_or(&[][..], Vec::as_slice);
            join_cells(&mut survey.classes, accesses, stride, images, layout.pointer().bytes());
        }
        survey.classes.changes == before
    })
}

/// Unifies the pointers in each field of one class, or lets them escape if other bytes may be mixed with theirs.
fn join_cells(classes: &mut Classes, accesses: &[Placed], stride: u64, images: &[&Image], pointer_bytes: u64) {
    let class = *classes.of(accesses[0].2.address);
    if let Some((.., access)) = accesses.iter().find(|(_, offset, access)| access.bytes > stride - offset) {
        let reason = "it is also reached by a step, a size or an offset that is no whole record";
        return classes.escape(access.address, (reason, class.narrowed_at));
    }
    let (zeros, others): (Vec<Placed>, Vec<Placed>) =
        accesses.iter().partition(|it| matches!(it.2.content, Content::Zeros));
    let mut cuts: Vec<u64> = zeros.iter().flat_map(|(_, offset, access)| [*offset, offset + access.bytes]).collect();
    cuts.sort_unstable();
    for (run, end) in runs(&others) {
        let held = |it: &Placed| if let Content::Pointer(held) = it.2.content { Some((held, it.2.at)) } else { None };
        let (Some((first, _)), start) = (run.iter().find_map(held), run[0].1) else { continue };
        let is_cut = cuts[cuts.partition_point(|&cut| cut <= start)..]
            .iter()
            .take_while(|&&cut| cut < end)
            .any(|cut| !(cut - start).is_multiple_of(pointer_bytes));
        let has_numbers = |image: &&Image| {
            let fields =
                image.bytes.chunks(stride as usize).flat_map(|it| it.iter().take(end as usize).skip(start as usize));
            fields.copied().any(|byte| byte != 0)
        };
        let stranger = run.iter().find(|it| held(it).is_none() || !(it.1 - start).is_multiple_of(pointer_bytes));
        let is_mixed = stranger.is_some() || is_cut || class.is_filled || images.iter().any(has_numbers);
        for (pointer, at) in run.iter().filter_map(held) {
            match is_mixed {
                true => {
                    let at = stranger.map_or(at, |it| it.2.at);
                    classes.escape(pointer, ("a pointer to it shares its bytes with other values", at));
                }
                false => classes.unify(first, pointer, at),
            }
        }
    }
}
