//! How each worker comes to stop when it is idle.
//!
//! Workers look at their timer only between polls (generic-worker's `main.go`, docker-worker's
//! `task_listener.js`).

use crate::fact::{Stopper, Stops};
use crate::record::Span;

pub(super) const ALL: [Stopper; 4] = [
    GENERIC_WORKER,
    GENERIC_WORKER_V100,
    DOCKER_WORKER,
    WORKER_MANAGER,
];

/// `claimWork` returns empty after this long.
const POLL: Span = Span::secs(20);
/// A poll, and the 5 s pause after it.
const CYCLE: Span = Span::secs(25);
/// docker-worker's first poll starts 0 to 5 s after the task.
pub(super) const MEAN_FIRST_PAUSE: Span = Span(2500);

pub(super) const GENERIC_WORKER: Stopper = Stopper::timer(
    "generic-worker",
    "Looks at its timer between 20 s polls that are 5 s apart (before v100)",
    |timeout| POLL + (timeout + Span(1) - POLL).max(Span::ZERO).ceil(CYCLE),
);

pub(super) const GENERIC_WORKER_V100: Stopper = Stopper::timer(
    "generic-worker-v100",
    "Looks at its timer every 20 s",
    |timeout| (timeout + Span(1)).ceil(POLL),
);

pub(super) const DOCKER_WORKER: Stopper = Stopper::timer(
    "docker-worker",
    "Starts its timer after one empty poll, and acts on it after another (v31 and later)",
    |timeout| MEAN_FIRST_PAUSE + POLL + timeout.ceil(CYCLE),
);

pub(super) const WORKER_MANAGER: Stopper = Stopper {
    name: "worker-manager",
    about: "Stops when worker-manager says so, whatever its timer (v96 and later)",
    wait: |timeout| timeout,
    stops: Stops::ByScans {
        poll: POLL,
        lever: "worker-manager stops these workers (Taskcluster v96 and later), so \
                idleTimeoutSecs changes almost nothing. Idle time follows minCapacity and the time \
                between its scans.",
    },
};

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn workers_overstay_their_timeout_by_their_polling() {
        let wait = |polling: Stopper, seconds| (polling.wait)(Span::secs(seconds)).as_secs();
        assert_eq!(
            [1, 19, 20, 90, 150, 300].map(|t| wait(GENERIC_WORKER, t)),
            [20.0, 20.0, 45.0, 95.0, 170.0, 320.0]
        );
        assert_eq!(
            [1, 90, 150].map(|t| wait(GENERIC_WORKER_V100, t)),
            [20.0, 100.0, 160.0]
        );
        assert_eq!([15, 120].map(|t| wait(DOCKER_WORKER, t)), [47.5, 147.5]);
        assert_eq!(
            GENERIC_WORKER.alike(Span::secs(90)),
            (Span::secs(70), Span::secs(94))
        );
        assert_eq!(GENERIC_WORKER.roundest(Span::secs(71)), Span::secs(90));
    }
}
