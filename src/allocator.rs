//! The memory allocator of weir's programs: a cache for each thread, in front of one `dlmalloc` heap in huge pages.
//!
//! A compilation is short, and the kernel must clear each page that it touches. So the heap is dense, and a block that
//! has just been freed is the next to be used. With mimalloc, which keeps pages for each size, allocating and clearing
//! took a sixth of the time of `benches/race`; that is the reason for the `unsafe` here.

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;
use std::ptr::{self, null_mut};
use std::sync::{Mutex, MutexGuard, PoisonError};

use dlmalloc::Dlmalloc;
use rustix::mm::{self, Advice, MapFlags, MremapFlags, ProtFlags};

/// Every block has this alignment at least, and room for a [`Free`].
const GRAIN: usize = 16;
/// Blocks up to this size are cut from the heap a batch at a time, and never go back to it.
const SMALL: usize = 128;
const BATCH: usize = 64;
/// Blocks up to this size are cached, as many of each class as fit in it.
const CACHED: usize = 32 << 10;
/// A block that grows to this size is mapped, so that it grows on without a copy and leaves no hole. One that is so large
/// from the start is mostly a table of one pass, and lies in the heap, where the next pass can reuse it.
const LARGE: usize = 4 << 20;
/// Any block of this size is mapped.
const HUGE: usize = 64 << 20;
const SEGMENT: usize = 32 << 20;
const PAGE: usize = 4 << 10;

const SMALL_CLASSES: usize = SMALL / GRAIN;
const CLASSES: usize = class_of(CACHED) + 1;

/// Above the small classes, there are four for each doubling.
const fn class_of(size: usize) -> usize {
    if size <= SMALL {
        return (size - 1) / GRAIN;
    }
    let log = (size - 1).ilog2();
    SMALL_CLASSES + 4 * (log - SMALL.ilog2()) as usize + ((size - 1) >> (log - 2) & 3)
}

const fn size_of_class(class: usize) -> usize {
    match class.checked_sub(SMALL_CLASSES) {
        None => (class + 1) * GRAIN,
        Some(above) => ((5 + above % 4) * (SMALL / 4)) << (above / 4),
    }
}

/// What a block holds while it is in a list.
struct Free {
    next: *mut Free,
    /// Only in the first block of a batch.
    next_batch: *mut Free,
}

/// A thread's free blocks of one class.
struct List {
    first: Cell<*mut Free>,
    bytes: Cell<usize>,
    /// For a small class, a whole batch or nothing. It spares the lock while a list hovers round full or empty.
    spare: Cell<*mut Free>,
}

thread_local! {
    static LISTS: [List; CLASSES] = const {
        [const { List { first: Cell::new(null_mut()), bytes: Cell::new(0), spare: Cell::new(null_mut()) } }; CLASSES]
    };
}

struct Heap {
    blocks: Dlmalloc<Segments>,
    /// The batches that no thread holds, by class.
    batches: [*mut Free; SMALL_CLASSES],
}

// SAFETY: the batches are memory that nothing else points to.
unsafe impl Send for Heap {}

fn heap() -> MutexGuard<'static, Heap> {
    static HEAP: Mutex<Heap> =
        Mutex::new(Heap { blocks: Dlmalloc::new_with_allocator(Segments), batches: [null_mut(); SMALL_CLASSES] });
    HEAP.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Zeroed memory of its own, or null. All but its last `plain` bytes are to be in huge pages.
fn map(size: usize, plain: usize) -> *mut u8 {
    // SAFETY: a new mapping overlaps nothing, and the advice does not change its contents.
    unsafe {
        let mapped = mm::mmap_anonymous(null_mut(), size, ProtFlags::READ | ProtFlags::WRITE, MapFlags::PRIVATE);
        mapped
            .inspect(|&start| _ = mm::madvise(start, size - plain, Advice::LinuxHugepage))
            .unwrap_or(null_mut())
            .cast()
    }
}

/// Where the heap gets its memory, which it keeps.
struct Segments;

// SAFETY: each segment is a new mapping of the size that is given with it.
unsafe impl dlmalloc::Allocator for Segments {
    fn alloc(&self, size: usize) -> (*mut u8, usize, u32) {
        let size = size.next_multiple_of(SEGMENT);
        // The heap marks the end at once, which is not worth a huge page.
        (map(size, PAGE), size, 0)
    }

    fn remap(&self, _: *mut u8, _: usize, _: usize, _: bool) -> *mut u8 {
        null_mut()
    }

    fn free_part(&self, _: *mut u8, _: usize, _: usize) -> bool {
        false
    }

    fn free(&self, _: *mut u8, _: usize) -> bool {
        false
    }

    fn can_release_part(&self, _: u32) -> bool {
        false
    }

    fn allocates_zeros(&self) -> bool {
        true
    }

    fn page_size(&self) -> usize {
        PAGE
    }
}

/// Where the blocks of a layout come from.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Cache(usize),
    Heap,
    /// A mapping, or else the heap, at an address that is an odd multiple of the grain and so no mapping's.
    Large,
}

impl Origin {
    #[inline]
    fn of(size: usize, align: usize) -> Origin {
        match size {
            ..=CACHED if align <= GRAIN => Origin::Cache(class_of(size)),
            LARGE.. if align <= GRAIN => Origin::Large,
            _ => Origin::Heap,
        }
    }
}

impl List {
    #[inline]
    fn take(&self, class: usize) -> *mut u8 {
        let block = self.first.get();
        if block.is_null() {
            return self.refill(class);
        }
        // SAFETY: a listed block is free, and holds a `Free`.
        self.first.set(unsafe { (*block).next });
        self.bytes.set(self.bytes.get() - size_of_class(class));
        block.cast()
    }

    /// Gives a block when the list is empty.
    #[cold]
    fn refill(&self, class: usize) -> *mut u8 {
        let (size, mut batch) = (size_of_class(class), self.spare.replace(null_mut()));
        // SAFETY: a batch is a list of free blocks, and a new one lies within what the heap has just given.
        unsafe {
            if batch.is_null() {
                let mut heap = heap();
                if class >= SMALL_CLASSES {
                    return heap.blocks.malloc(size, GRAIN);
                }
                batch = heap.batches[class];
                if batch.is_null() {
                    batch = heap.blocks.malloc(BATCH * size, GRAIN).cast();
                    if batch.is_null() {
                        return null_mut();
                    }
                    for nth in 1..=BATCH {
                        (*batch.byte_add((nth - 1) * size)).next =
                            if nth < BATCH { batch.byte_add(nth * size) } else { null_mut() };
                    }
                } else {
                    heap.batches[class] = (*batch).next_batch;
                }
            }
            self.first.set((*batch).next);
        }
        self.bytes.set((BATCH - 1) * size);
        batch.cast()
    }

    /// # Safety
    /// The block is of this class, and no longer in use.
    #[inline]
    unsafe fn give(&self, class: usize, block: *mut Free) {
        let size = size_of_class(class);
        unsafe {
            if self.bytes.get() >= if class < SMALL_CLASSES { BATCH * size } else { CACHED } {
                self.relieve(class);
            }
            (*block).next = self.first.replace(block);
        }
        self.bytes.set(self.bytes.get() + size);
    }

    /// Empties a list that is full.
    #[cold]
    fn relieve(&self, class: usize) {
        let mut blocks = self.first.replace(null_mut());
        self.bytes.set(0);
        // SAFETY: the blocks are free, and in no list any more. Those of a class that is not small are the heap's own.
        unsafe {
            if class < SMALL_CLASSES {
                let batch = self.spare.replace(blocks);
                if !batch.is_null() {
                    let mut heap = heap();
                    (*batch).next_batch = std::mem::replace(&mut heap.batches[class], batch);
                }
                return;
            }
            let mut heap = heap();
            while !blocks.is_null() {
                let next = (*blocks).next;
                heap.blocks.free(std::mem::replace(&mut blocks, next).cast(), size_of_class(class), GRAIN);
            }
        }
    }
}

pub struct Allocator;

/// For a large block.
fn is_mapped(block: *mut u8) -> bool {
    block.addr().is_multiple_of(PAGE)
}

#[inline(never)]
unsafe fn allocate_uncached(layout: Layout) -> *mut u8 {
    match Origin::of(layout.size(), layout.align()) {
        Origin::Large if layout.size() >= HUGE => map(layout.size(), 0),
        Origin::Large => {
            let block = unsafe { heap().blocks.malloc(layout.size() + GRAIN, 2 * GRAIN) };
            if block.is_null() { block } else { block.wrapping_add(GRAIN) }
        }
        _ => unsafe { heap().blocks.malloc(layout.size(), layout.align()) },
    }
}

#[inline(never)]
unsafe fn free_uncached(block: *mut u8, layout: Layout) {
    match Origin::of(layout.size(), layout.align()) {
        Origin::Large if is_mapped(block) => _ = unsafe { mm::munmap(block.cast(), layout.size()) },
        Origin::Large => unsafe { heap().blocks.free(block.sub(GRAIN), layout.size() + GRAIN, 2 * GRAIN) },
        _ => unsafe { heap().blocks.free(block, layout.size(), layout.align()) },
    }
}

// SAFETY: its layout and address tell a block's origin, so it goes back there, with the size that it had there.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        match Origin::of(layout.size(), layout.align()) {
            Origin::Cache(class) => LISTS.with(|lists| lists[class].take(class)),
            _ => unsafe { allocate_uncached(layout) },
        }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match Origin::of(layout.size(), layout.align()) {
            Origin::Cache(class) => LISTS.with(|lists| unsafe { lists[class].give(class, block.cast()) }),
            _ => unsafe { free_uncached(block, layout) },
        }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        let block = unsafe { self.alloc(layout) };
        let is_fresh = Origin::of(layout.size(), layout.align()) == Origin::Large && is_mapped(block);
        if !block.is_null() && !is_fresh {
            unsafe { block.write_bytes(0, layout.size()) };
        }
        block
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let (old, align) = (layout.size(), layout.align());
        unsafe {
            match (Origin::of(old, align), Origin::of(size, align)) {
                (Origin::Cache(from), Origin::Cache(to)) if from == to => block,
                (Origin::Heap, Origin::Heap) => heap().blocks.realloc(block, old, align, size),
                (Origin::Large, Origin::Large) if is_mapped(block) => {
                    mm::mremap(block.cast(), old, size, MremapFlags::MAYMOVE).unwrap_or(null_mut()).cast()
                }
                (_, origin) => {
                    let moved = match origin {
                        Origin::Large => map(size, 0),
                        _ => self.alloc(Layout::from_size_align_unchecked(size, align)),
                    };
                    if !moved.is_null() {
                        ptr::copy_nonoverlapping(block, moved, old.min(size));
                        self.dealloc(block, layout);
                    }
                    moved
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_size_has_the_least_class_that_holds_it() {
        for size in 1..=CACHED {
            let class = class_of(size);
            assert!(size <= size_of_class(class) && (class == 0 || size_of_class(class - 1) < size), "{size}");
        }
    }

    /// An address, its layout, and the byte that fills it.
    type Block = (usize, Layout, u8);

    /// Frees, resizes and replaces blocks at random. Each must keep its contents.
    fn churn(seed: u64, mut blocks: Vec<Block>) -> Vec<Block> {
        let mut random = fastrand::Rng::with_seed(seed);
        let bytes = |block: usize, size| unsafe { std::slice::from_raw_parts_mut(block as *mut u8, size) };
        let holds = |block, size, fill: u8| bytes(block, size) == vec![fill; size];
        for step in 0..20_000 {
            let most = if step % 500 == 0 { 3 * LARGE } else { [SMALL, SMALL, 1024, 2 * CACHED][step % 4] };
            let (size, align) = (random.usize(1..=most), [1, 8, 16, 16, 64][random.usize(..5)]);
            let (mut layout, mut kept) = (Layout::from_size_align(size, align).unwrap(), (size, 0));
            let block = if blocks.is_empty() || random.usize(..10) < [7, 3][step / 4000 % 2] {
                unsafe { Allocator.alloc_zeroed(layout) }
            } else {
                let (block, old, fill) = blocks.swap_remove(random.usize(..blocks.len()));
                assert!(holds(block, old.size(), fill));
                if random.usize(..4) > 0 {
                    unsafe { Allocator.dealloc(block as *mut u8, old) };
                    continue;
                }
                (layout, kept) = (Layout::from_size_align(size, old.align()).unwrap(), (size.min(old.size()), fill));
                unsafe { Allocator.realloc(block as *mut u8, old, size) }
            } as usize;
            assert!(block.is_multiple_of(layout.align()) && holds(block, kept.0, kept.1));
            bytes(block, size).fill(step as u8);
            blocks.push((block, layout, step as u8));
        }
        blocks
    }

    #[test]
    fn blocks_keep_their_contents_between_threads() {
        let start = |(seed, blocks)| std::thread::spawn(move || churn(seed, blocks));
        let first = [(1, Vec::new()), (2, Vec::new())].map(start).map(|thread| (3, thread.join().unwrap()));
        assert!(first.map(start).into_iter().all(|thread| thread.join().is_ok()));
    }
}
