//! Finds each class's fields, and lays out those that are read, the most aligned first.

use rustc_hash::FxHashMap;

use super::cells::{Placed, placed, runs};
use super::classes::{ClassId, Classes, Obstacle, Pointer};
use super::linear::Size;
use super::survey::{Home, Object, Survey};
use super::{FieldMove, RecordOutcome};
use crate::{Layout, Location, Module};

/// A class's new record.
pub(super) struct Plan {
    pub old_bytes: u64,
    pub new_bytes: u64,
    pub align: u64,
    /// By their old offsets.
    pub fields: Vec<FieldMove>,
}

impl Plan {
    /// Where a byte of a field goes, unless that field is gone.
    pub fn moved(&self, offset: u64) -> Option<u64> {
        let field = self.fields[self.fields.partition_point(|field| field.offset <= offset) - 1];
        Some(field.new_offset? + offset - field.offset)
    }

    /// What a distance from the start of a record becomes: that to the start of the record in which it ends.
    pub fn scaled(&self, bytes: i128) -> i128 {
        bytes.div_euclid(self.old_bytes.into()) * i128::from(self.new_bytes)
    }
}

pub(super) struct Plans(FxHashMap<ClassId, Result<Plan, Obstacle>>);

impl Plans {
    /// The plan for a pointer's class, and the pointer's old offset in its record.
    pub fn of(&self, classes: &Classes, pointer: Pointer) -> Option<(&Plan, u64)> {
        let (class, offset) = classes.place(pointer)?;
        Some((self.0.get(&class)?.as_ref().ok()?, offset))
    }

    pub fn is_empty(&self) -> bool {
        self.0.values().all(Result::is_err)
    }

    /// `None` for what nothing shows to be records.
    pub fn outcome(&self, classes: &Classes, pointer: Pointer) -> Option<RecordOutcome> {
        let class = classes.of(pointer);
        let (reason, at) = match self.0.get(&classes.id(pointer)) {
            Some(Ok(Plan { old_bytes, new_bytes, fields, .. })) => {
                return Some(RecordOutcome::Shrunk {
                    old_bytes: *old_bytes,
                    new_bytes: *new_bytes,
                    fields: fields.clone(),
                });
            }
            Some(Err(obstacle)) => *obstacle,
            None => class.escape?,
        };
        class.has_members.then_some(RecordOutcome::Kept { reason, at })
    }
}

pub(super) fn plan(survey: &Survey, module: &Module, layout: &Layout, allows: impl Fn() -> bool) -> Plans {
    let mut objects: FxHashMap<ClassId, Vec<&Object>> = FxHashMap::default();
    for object in &survey.objects {
        survey.classes.place(object.start).inspect(|(class, _)| objects.entry(*class).or_default().push(object));
    }
    let mut plans = FxHashMap::default();
    for accesses in placed(survey).chunk_by(|a, b| a.0 == b.0) {
        let (id, class) = (accesses[0].0, survey.classes.of(accesses[0].2.address));
        let objects = objects.get(&id).map_or(&[][..], Vec::as_slice);
        // Locals are left to splitting, and an array that is reached at constant offsets alone is not one large record.
        let is_wanted = objects.iter().any(|object| !matches!(object.home, Home::Slot(..)))
            && (class.is_indexed || class.has_members);
        if !is_wanted {
            continue;
        }
        let is_open = accesses.iter().any(|it| it.2.is_open);
        // Room for several records, of which only the first is used, is room for its last member.
        let has_spare = |size: Size, is_one: bool| !class.is_indexed && (size.count.is_some() || !is_one);
        let obstacle = objects.iter().find_map(|object| match object.home {
            Home::Static(global) if module[global].data()?.shape.bytes().1 > layout.model.max_align => {
                Some(("it is given an alignment of its own", object.at))
            }
            Home::Heap { size, is_once, .. }
                if is_open
                    && (!size.unit.is_multiple_of(class.stride)
                        || has_spare(size, is_once && size.unit == class.stride)) =>
            {
                Some(("its last member may be longer than it is declared", object.at))
            }
            _ => None,
        });
        let plan = obstacle.map_or_else(|| lay_out(accesses, class.stride), Err);
        plans.insert(id, plan.and_then(|plan| allows().then_some(plan).ok_or(("the rule is off", Location::NONE))));
    }
    Plans(plans)
}

fn lay_out(accesses: &[Placed], stride: u64) -> Result<Plan, Obstacle> {
    if let Some((.., access)) = accesses.iter().find(|(_, offset, it)| !(offset | stride).is_multiple_of(it.align)) {
        return Err(("an access is more aligned than the records", access.at));
    }
    let (mut fields, mut kept) = (Vec::new(), Vec::new());
    for (run, end) in runs(accesses) {
        if run.iter().any(|it| it.2.is_read) {
            kept.push((fields.len(), run.iter().map(|it| it.2.align).fold(1, u64::max)));
        }
        fields.push(FieldMove { offset: run[0].1, bytes: end - run[0].1, new_offset: None });
    }
    let align = kept.iter().map(|it| it.1).max().ok_or(("nothing reads it", Location::NONE))?;
    let arrange = |order: &[(usize, u64)]| {
        let (mut fields, mut end) = (fields.clone(), 0u64);
        for &(index, align) in order {
            // A field keeps its offset modulo its alignment, and with that so does each access to it.
            let start = end + fields[index].offset.wrapping_sub(end) % align;
            (fields[index].new_offset, end) = (Some(start), start + fields[index].bytes);
        }
        Plan { old_bytes: stride, new_bytes: end.next_multiple_of(align), align, fields }
    };
    let as_declared = arrange(&kept);
    kept.sort_by_key(|it| std::cmp::Reverse(it.1));
    let best = std::cmp::min_by_key(as_declared, arrange(&kept), |plan| plan.new_bytes);
    (best.new_bytes < stride).then_some(best).ok_or(("no order of the fields that are read is smaller", Location::NONE))
}
