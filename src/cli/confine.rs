//! Keeps a query from taking the machine's memory, or running for ever.
//!
//! What a query will cost cannot be known before it runs, and polars ends the process when memory
//! or stack runs out. So the command runs itself again as a child, under limits, and turns the
//! child's death into a message.

use std::process::{Command, ExitCode, ExitStatus};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use super::output;
use crate::Error;

const CHILD_MARK: &str = "IDLEWISE_CONFINED";
/// polars recurses on an expression, in frames of tens of kilobytes.
const STACK_BYTES: usize = 128 << 20;
const WORKER_STACK_BYTES: usize = 32 << 20;

/// Each limit has a fixed part, and a part for each row of the inputs.
const MEMORY_BYTES: (u64, u64) = (3 << 30, 1 << 10);
const TIME: (Duration, Duration) = (Duration::from_secs(20), Duration::from_micros(20));

const NEXT_STEP: &str =
    "look for a join that pairs every row with every other, or give --no-limits";

/// Runs `work` in the child, and gives its exit status in the parent.
pub(super) fn in_child(work: impl FnOnce() -> ExitCode + Send) -> Result<ExitCode, Error> {
    let cannot_start = |error| Error::Failed(format!("the query cannot be started: {error}"));
    if std::env::var_os(CHILD_MARK).is_some() {
        return std::thread::scope(|scope| {
            let thread = std::thread::Builder::new()
                .stack_size(STACK_BYTES)
                .spawn_scoped(scope, work)
                .map_err(cannot_start)?;
            Ok(thread.join().unwrap_or(ExitCode::FAILURE))
        });
    }
    let status = std::env::current_exe().and_then(|program| {
        Command::new(program)
            .args(std::env::args_os().skip(1))
            .env(CHILD_MARK, "1")
            // Running out of memory is foreseen, and a backtrace would bury the message.
            .env("RUST_BACKTRACE", "0")
            .env("RUST_MIN_STACK", WORKER_STACK_BYTES.to_string())
            .status()
    });
    let status = status.map_err(cannot_start)?;
    match status.code() {
        Some(code @ 0..=3) => Ok(ExitCode::from(code as u8)),
        _ if !ran_out_of_memory(status) => {
            Err(Error::Failed(format!("the query was ended by {status}")))
        }
        _ => Err(Error::Failed(format!(
            "the query ran out of memory, which is limited to {} GiB and {} KiB for each row of \
             the inputs: {NEXT_STEP}. If the stack overflowed, an expression has thousands of \
             terms: shorten it, as with IN (...)",
            MEMORY_BYTES.0 >> 30,
            MEMORY_BYTES.1 >> 10
        ))),
    }
}

/// Rust aborts when memory is refused or a stack is full, and the kernel kills when it has none.
fn ran_out_of_memory(status: ExitStatus) -> bool {
    #[cfg(unix)]
    {
        use signal_hook::consts::{SIGABRT, SIGKILL};
        use std::os::unix::process::ExitStatusExt;
        matches!(status.signal(), Some(SIGABRT | SIGKILL))
    }
    #[cfg(not(unix))]
    !status.success()
}

/// From here on, the process ends if it takes more memory than a query over so many rows may.
pub(super) fn limit_memory(rows: usize) {
    #[cfg(unix)]
    {
        use rlimit::Resource;
        // Stacks count as data, though little of them is ever touched. polars has up to three
        // threads for each of ours.
        let stacks = STACK_BYTES + 4 * WORKER_STACK_BYTES * rayon::current_num_threads();
        let bytes = MEMORY_BYTES.0 + MEMORY_BYTES.1 * rows as u64 + stacks as u64;
        for (resource, limit) in [(Resource::DATA, bytes), (Resource::CORE, 0)] {
            // Where a limit cannot be set, the machine's own still holds.
            let _ = resource
                .get()
                .and_then(|(soft, hard)| resource.set(soft.min(limit), hard));
        }
    }
}

/// Ends the process with a message if `work` takes longer than a query over so many rows may.
pub(super) fn timed<T>(rows: usize, work: impl FnOnce() -> T) -> T {
    let limit = TIME.0 + TIME.1.mul_f64(rows as f64);
    let (_working, done) = mpsc::channel::<()>();
    std::thread::spawn(move || {
        if done.recv_timeout(limit) == Err(RecvTimeoutError::Timeout) {
            output::error(&format!(
                "the query has passed its limit of {} s: {NEXT_STEP}",
                limit.as_secs()
            ));
            #[expect(clippy::exit, reason = "polars cannot be interrupted")]
            std::process::exit(1);
        }
    });
    work()
}
