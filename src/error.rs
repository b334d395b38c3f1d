//! What stops a whole command. Trouble with one file or line is reported in the results instead.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Why nothing could be done. The message names the cause and the next step.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The request was wrong: a bad pattern, window or config file.
    #[error("{0}")]
    Usage(String),
    /// The request was fine, but nothing was found or something could not be read or written.
    #[error("{0}")]
    Failed(String),
}

thread_local!(static GUARDED: Cell<bool> = const { Cell::new(false) });

/// Calls into a library that can panic on bad input; `None` if it did.
pub(crate) fn guarded<T>(call: impl FnOnce() -> T) -> Option<T> {
    let outer = GUARDED.replace(true);
    let outcome = catch_unwind(AssertUnwindSafe(call)).ok();
    GUARDED.set(outer);
    outcome
}

/// Whether a panic on this thread will be caught by [`guarded`].
pub(crate) fn is_guarded() -> bool {
    GUARDED.get()
}

/// Compiles a pattern written in the source. No input can make this panic, and the tests use every
/// pattern.
pub(crate) fn pattern(source: &'static str) -> regex::Regex {
    regex::Regex::new(source).expect("the patterns in the source are valid")
}
