//! The threads that functions are compiled on. They are started only if there is enough to share out.

use std::cmp::Reverse;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use weir_graph::Diagnostic;

use super::STACK_SIZE;
use crate::jobs::{Budget, Threads};
use crate::options::Options;

/// The fewest nodes in a module for which spare threads are taken.
const LARGE_MODULE: usize = 100_000;
/// The fewest nodes that are worth waking a thread for.
const WORTH_SHARING: usize = 200;

pub(super) struct Workers {
    /// How many threads may help the one that compiles the module.
    helpers: usize,
    budget: &'static Budget,
    /// The most that have.
    most_helpers: AtomicUsize,
}

impl Workers {
    /// `size` is that of the module, in nodes.
    pub(super) fn new(options: &Options, size: usize) -> Workers {
        let (threads, budget) = match options.threads {
            // Rewrites are counted in one order only on one thread.
            _ if options.opt_limit.is_some() => (1, &Budget::Unlimited),
            Threads::Spare if size < LARGE_MODULE => (1, &Budget::Unlimited),
            Threads::Spare => (Budget::of_process().spare_threads(), Budget::of_process()),
            Threads::AtMost(count) => (count, Budget::of_process()),
        };
        Workers { helpers: threads - 1, budget, most_helpers: AtomicUsize::new(0) }
    }

    /// The most threads that have worked at once.
    pub(super) fn threads(&self) -> usize {
        1 + self.most_helpers.load(Ordering::Relaxed)
    }

    /// The results are in the items' order, and the error is the first, however many threads there are. `size` gives an
    /// item's nodes: the largest are begun first.
    pub(super) fn map<T: Send, U: Send>(
        &self,
        items: Vec<T>,
        size: impl Fn(&T) -> usize,
        work: impl Fn(T) -> Result<U, Diagnostic> + Sync,
    ) -> Result<Vec<U>, Diagnostic> {
        let Some(pool) = (self.helpers > 0 && items.len() > 1).then(|| self.pool()).flatten() else {
            return items.into_iter().map(work).collect();
        };
        let results: Vec<Mutex<Option<_>>> = items.iter().map(|_| Mutex::new(None)).collect();
        let mut queue: Vec<_> = items.into_iter().zip(&results).collect();
        queue.sort_by_key(|(item, _)| Reverse(size(item)));
        let is_worth_it = queue[1..].iter().map(|(item, _)| size(item)).sum::<usize>() >= WORTH_SHARING;
        let queue = Mutex::new(queue.into_iter());
        let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
        let run = |(item, result): (T, &Mutex<Option<_>>)| {
            *result.lock().unwrap_or_else(PoisonError::into_inner) = Some(work(item));
        };
        pool.in_place_scope(|scope| {
            let (wanted, mut started) = (if is_worth_it { self.helpers.min(results.len() - 1) } else { 0 }, 0);
            while let Some(item) = next() {
                // Another job of make's may have ended since the last item.
                let tokens: Vec<_> = std::iter::from_fn(|| self.budget.take()).take(wanted - started).collect();
                started += tokens.len();
                self.most_helpers.fetch_max(started, Ordering::Relaxed);
                for token in tokens {
                    scope.spawn(|_| {
                        let _held = token;
                        std::iter::from_fn(next).for_each(run);
                    });
                }
                run(item);
            }
        });
        results.into_iter().map(|it| it.into_inner().ok().flatten().expect("each item has been run")).collect()
    }

    /// One serves all the modules of a process.
    fn pool(&self) -> Option<&'static rayon::ThreadPool> {
        static POOL: OnceLock<Option<rayon::ThreadPool>> = OnceLock::new();
        let start = || rayon::ThreadPoolBuilder::new().num_threads(self.helpers).stack_size(STACK_SIZE).build().ok();
        POOL.get_or_init(start).as_ref()
    }
}
