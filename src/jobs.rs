//! How many threads a compilation may use: what the options ask for, within what GNU make's jobserver allows.

use std::sync::OnceLock;

use jobserver::{Acquired, Client};

/// The most threads that are taken unasked. The front end has one, so more gain little.
const MOST_SPARE: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Threads {
    /// For a large module, those that the machine or make has to spare.
    Spare,
    AtMost(usize),
}

/// Where the right to run one more thread comes from.
pub(crate) enum Budget {
    Unlimited,
    /// make runs this process, and has no jobserver: it has no `-j`, or one without a number.
    Unshared,
    /// make keeps its jobserver from this process.
    Withheld,
    Shared(Client),
}

/// The right to run one thread, until it is dropped.
pub(crate) struct Token {
    _borrowed: Option<Acquired>,
}

static BUDGET: OnceLock<Budget> = OnceLock::new();

impl Budget {
    /// Looks for make.
    ///
    /// # Safety
    /// The process must not have opened any file yet.
    pub(crate) unsafe fn inherit() {
        let Some(flags) = std::env::var_os("MAKEFLAGS") else { return };
        let has_server = flags.to_string_lossy().contains("--jobserver-");
        BUDGET.get_or_init(|| match has_server {
            // SAFETY: nothing here owns a descriptor yet, so those that make names are its own, or are closed.
            true => unsafe { Client::from_env_ext(true) }.client.map_or(Budget::Withheld, Budget::Shared),
            false => Budget::Unshared,
        });
    }

    pub(crate) fn of_process() -> &'static Budget {
        BUDGET.get().unwrap_or(&Budget::Unlimited)
    }

    /// How many threads [`Threads::Spare`] means at most.
    pub(crate) fn spare_threads(&self) -> usize {
        match self {
            Budget::Unshared | Budget::Withheld => 1,
            Budget::Unlimited | Budget::Shared(_) => {
                std::thread::available_parallelism().map_or(1, |count| count.get().min(MOST_SPARE))
            }
        }
    }

    /// Never waits.
    pub(crate) fn take(&self) -> Option<Token> {
        match self {
            Budget::Unlimited | Budget::Unshared => Some(Token { _borrowed: None }),
            Budget::Withheld => None,
            Budget::Shared(client) => client.try_acquire().ok()?.map(|it| Token { _borrowed: Some(it) }),
        }
    }
}
