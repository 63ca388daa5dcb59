//! What an [`Op::Atomic`](crate::Op::Atomic) node does to its object, and how it is ordered among other accesses.

/// All but `Fence` take `[address, value]`, and all but it and `Store` have a `Result`: what the object held before.
/// The value is an integer or a pointer, and the object is aligned to its size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOperation {
    /// The value only gives the type.
    Load,
    Store,
    Exchange,
    Add,
    And,
    Or,
    Xor,
    /// `[address, expected, desired]`. It fails only if the object differs from what is expected.
    CompareExchange,
    Fence,
}

/// As in C, where `consume` counts as `acquire`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MemoryOrder {
    Relaxed,
    Acquire,
    Release,
    AcquireRelease,
    Sequential,
}

impl AtomicOperation {
    pub fn operand_count(self) -> usize {
        match self {
            AtomicOperation::Fence => 0,
            AtomicOperation::CompareExchange => 3,
            _ => 2,
        }
    }

    pub fn has_result(self) -> bool {
        !matches!(self, AtomicOperation::Store | AtomicOperation::Fence)
    }

    /// The arithmetic that gives the new value from the old one and the operand.
    pub fn arithmetic(self) -> Option<crate::Op> {
        match self {
            AtomicOperation::Add => Some(crate::Op::Add),
            AtomicOperation::And => Some(crate::Op::And),
            AtomicOperation::Or => Some(crate::Op::Or),
            AtomicOperation::Xor => Some(crate::Op::Xor),
            _ => None,
        }
    }
}

impl MemoryOrder {
    pub fn acquires(self) -> bool {
        !matches!(self, MemoryOrder::Relaxed | MemoryOrder::Release)
    }

    pub fn releases(self) -> bool {
        !matches!(self, MemoryOrder::Relaxed | MemoryOrder::Acquire)
    }

    /// The weakest order that promises all that either does.
    #[must_use]
    pub fn with(self, other: MemoryOrder) -> MemoryOrder {
        match (self.acquires() || other.acquires(), self.releases() || other.releases()) {
            _ if [self, other].contains(&MemoryOrder::Sequential) => MemoryOrder::Sequential,
            (true, true) => MemoryOrder::AcquireRelease,
            (true, false) => MemoryOrder::Acquire,
            (false, true) => MemoryOrder::Release,
            (false, false) => MemoryOrder::Relaxed,
        }
    }
}
