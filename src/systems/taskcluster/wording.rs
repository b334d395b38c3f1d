//! What goes wrong with a new timeout, given how the pool's workers behave.

use super::Taskcluster;
use crate::config::Polling;
use crate::replay::{Model, Settings};

pub(super) fn traps(worker: Taskcluster, model: &Model, advised: &Settings) -> Vec<String> {
    let Model { traits, current, .. } = model;
    let Some(timeout) = advised.idle_timeout.filter(|_| advised.idle_timeout != current.idle_timeout) else {
        return Vec::new();
    };
    let (set, wait) = (timeout.as_secs(), traits.polling.wait(timeout).as_secs());
    let polled = format!("The worker looks at its timer only between polls, so {set} s means {wait:.0} s of waiting.");
    let traps = [
        (set != wait, polled.as_str()),
        (
            worker == Taskcluster::DockerWorker && traits.polling == Polling::Exact,
            "Up to v30.0.2 a task claimed just as the timer runs out can be lost; shorter timeouts make that more frequent.",
        ),
        (
            !traits.reboot.is_none(),
            "The timer restarts with the worker, so the reboot after the last task comes on top of it.",
        ),
        (
            current.min_capacity > 0 && Some(timeout) < current.idle_timeout,
            "Floor instances time out and are replaced, so a shorter timeout leaves the floor ready less often.",
        ),
    ];
    traps.into_iter().filter(|&(applies, _)| applies).map(|(_, trap)| trap.to_owned()).collect()
}
