//! The classes of pointers: a union-find forest in which each edge carries a distance in bytes.
//!
//! Where two facts about a distance disagree, the class's stride becomes a divisor of their difference, so that both hold
//! within a record.

use index_vec::{IndexVec, define_index_type};

use crate::Location;

define_index_type! { pub(super) struct ClassId = u32; }

/// So many bytes after a point of a class, give or take whole records.
#[derive(Clone, Copy)]
pub(super) struct Pointer {
    point: ClassId,
    offset: i128,
}

impl Pointer {
    pub fn plus(self, bytes: i128) -> Pointer {
        Pointer { offset: self.offset + bytes, ..self }
    }
}

/// Why a class keeps its layout, and the use that is to blame.
pub(super) type Obstacle = (&'static str, Location);

#[derive(Clone, Copy, Default)]
pub(super) struct Class {
    /// The size of its records; 0 while nothing bounds that.
    pub stride: u64,
    /// Where the stride was last found to be less than it seemed.
    pub narrowed_at: Location,
    /// Present if not all of its uses are understood. What it holds then escapes too.
    pub escape: Option<Obstacle>,
    /// The offset at which a record begins, once that is known.
    origin: Option<i128>,
    /// Whether a variable steps over its records, and whether an access names a member.
    pub is_indexed: bool,
    pub has_members: bool,
    /// Whether it is filled with bytes that may not be zero.
    pub is_filled: bool,
}

struct Point {
    /// This point is so many bytes after its parent. A root is its own parent.
    parent: Pointer,
    rank: u8,
    class: Class,
}

#[derive(Default)]
pub(super) struct Classes {
    points: IndexVec<ClassId, Point>,
    /// Counts all that has been learnt, for finding a fixed point.
    pub changes: u64,
}

fn common_divisor(mut left: u128, mut right: u128) -> u128 {
    while right != 0 {
        (left, right) = (right, left % right);
    }
    left
}

impl Classes {
    pub fn fresh(&mut self) -> Pointer {
        let pointer = Pointer { point: self.points.next_idx(), offset: 0 };
        self.points.push(Point { parent: pointer, rank: 0, class: Class::default() });
        pointer
    }

    /// The same pointer, from its class's root. Union by rank keeps the way short.
    fn rooted(&self, mut pointer: Pointer) -> Pointer {
        while self.points[pointer.point].parent.point != pointer.point {
            pointer = self.points[pointer.point].parent.plus(pointer.offset);
        }
        pointer
    }

    pub fn id(&self, pointer: Pointer) -> ClassId {
        self.rooted(pointer).point
    }

    pub fn of(&self, pointer: Pointer) -> &Class {
        &self.points[self.id(pointer)].class
    }

    pub fn of_mut(&mut self, pointer: Pointer) -> &mut Class {
        let id = self.id(pointer);
        &mut self.points[id].class
    }

    /// A pointer's class and its offset within a record, unless the class has escaped or has no records.
    pub fn place(&self, pointer: Pointer) -> Option<(ClassId, u64)> {
        let Pointer { point, offset } = self.rooted(pointer);
        let class = &self.points[point].class;
        let origin = class.origin.filter(|_| class.escape.is_none())?;
        Some((point, (offset - origin).checked_rem_euclid(class.stride.into())? as u64))
    }

    pub fn escape(&mut self, pointer: Pointer, obstacle: Obstacle) {
        if self.of(pointer).escape.is_none() {
            self.of_mut(pointer).escape = Some(obstacle);
            self.changes += 1;
        }
    }

    /// Notes that so many bytes are a whole number of the class's records.
    pub fn divide(&mut self, pointer: Pointer, bytes: i128, at: Location) {
        let class = self.of_mut(pointer);
        let stride = u64::try_from(common_divisor(class.stride.into(), bytes.unsigned_abs())).unwrap_or(1);
        if stride != class.stride {
            (class.stride, class.narrowed_at) = (stride, at);
            self.changes += 1;
        }
    }

    /// Notes that a record begins here.
    pub fn begin_record(&mut self, pointer: Pointer, at: Location) {
        let offset = self.rooted(pointer).offset;
        let origin = *self.of_mut(pointer).origin.get_or_insert(offset);
        self.divide(pointer, offset - origin, at);
    }

    /// Notes that two pointers may be the same.
    pub fn unify(&mut self, left: Pointer, right: Pointer, at: Location) {
        let (mut root, mut child) = (self.rooted(left), self.rooted(right));
        if root.point == child.point {
            return self.divide(root, root.offset - child.offset, at);
        }
        if self.points[root.point].rank < self.points[child.point].rank {
            (root, child) = (child, root);
        }
        let (rank, joined) = (self.points[child.point].rank, self.points[child.point].class);
        self.points[child.point].parent = root.plus(-child.offset);
        let point = &mut self.points[root.point];
        point.rank = point.rank.max(rank + 1);
        point.class.escape = point.class.escape.or(joined.escape);
        point.class.is_indexed |= joined.is_indexed;
        point.class.has_members |= joined.has_members;
        point.class.is_filled |= joined.is_filled;
        self.changes += 1;
        self.divide(root, joined.stride.into(), joined.narrowed_at);
        if let Some(offset) = joined.origin {
            self.begin_record(Pointer { offset, ..child }, at);
        }
    }
}
