//! The threads that functions are compiled on. They are started only if there is enough to share out.

use std::sync::OnceLock;

use rayon::prelude::*;
use weir_graph::Diagnostic;

use super::STACK_SIZE;
use crate::options::Options;

/// The fewest items that are worth sharing out.
const FEWEST: usize = 8;

pub(super) struct Workers {
    threads: usize,
    pool: OnceLock<Option<rayon::ThreadPool>>,
}

impl Workers {
    pub(super) fn new(options: &Options) -> Workers {
        // Rewrites are counted in one order only on one thread.
        Workers { threads: if options.opt_limit.is_some() { 1 } else { options.threads }, pool: OnceLock::new() }
    }

    /// The results are in the items' order, and the error is the first, however many threads there are.
    pub(super) fn map<T: Send, U: Send>(
        &self,
        items: Vec<T>,
        work: impl Fn(T) -> Result<U, Diagnostic> + Sync,
    ) -> Result<Vec<U>, Diagnostic> {
        let start = || rayon::ThreadPoolBuilder::new().num_threads(self.threads).stack_size(STACK_SIZE).build().ok();
        match (self.threads > 1 && items.len() >= FEWEST).then(|| self.pool.get_or_init(start).as_ref()).flatten() {
            Some(pool) => pool.install(|| items.into_par_iter().map(&work).collect::<Vec<_>>()).into_iter().collect(),
            None => items.into_iter().map(work).collect(),
        }
    }
}
