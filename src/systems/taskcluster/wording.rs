//! Traps and remedies in Taskcluster's own terms.

use crate::fact::EXACT;
use crate::record::SystemName;
use crate::replay::{Model, Settings};

pub(super) fn traps(worker: SystemName, model: &Model, advised: &Settings) -> Vec<String> {
    let Model { facts, current, .. } = model;
    let Some(timeout) = advised
        .idle_timeout
        .filter(|_| advised.idle_timeout != current.idle_timeout)
    else {
        return Vec::new();
    };
    let (set, wait) = (timeout.as_secs(), (facts.stopper.wait)(timeout).as_secs());
    let polled = format!(
        "The worker looks at its timer only between polls, so at {set} s it stays idle for \
         {wait:.0} s."
    );
    let traps = [
        (set != wait, polled.as_str()),
        (
            worker == super::DOCKER && *facts.stopper == EXACT,
            "Up to v30.0.2 a task claimed just as the timer runs out can be lost; shorter \
             timeouts make that more frequent.",
        ),
        (
            !facts.reboot.is_none(),
            "The timer restarts with the worker, so the reboot after the last task comes on top \
             of it.",
        ),
        (
            current.min_capacity > 0 && Some(timeout) < current.idle_timeout,
            "Floor instances time out and are replaced, so a shorter timeout leaves the floor \
             ready less often.",
        ),
    ];
    traps
        .into_iter()
        .filter(|&(applies, _)| applies)
        .map(|(_, trap)| trap.to_owned())
        .collect()
}

pub(super) const REMEDIES: [(&str, &str); 4] = [
    (
        "floor_churn",
        "Lower the floor, or let its instances stay up: a longer timeout, or workers that ask \
         before they stop (Taskcluster v96.7.1).",
    ),
    (
        "orphan",
        "See why these did not stop: a worker that exits without powering off, or a machine \
         that is halted and still allocated. Have worker-manager reap silent workers sooner \
         (queueInactivityTimeout, registrationTimeout).",
    ),
    (
        "never_stops",
        "Set idleTimeoutSecs or afterIdleSeconds above 0, which means \"never\", and check \
         that the machine powers off when the worker exits. The recommend command gives the \
         value.",
    ),
    (
        "failed_launch",
        "Read the start-up log of one of them. If they are stopped at one age, \
         lifecycle.registrationTimeout is shorter than some boots take: raise it, or shorten \
         the boot.",
    ),
];
