//! Slurm's scheduler and its power saving (`slurmctld/power_save.c`, `job_time_limit` in
//! `job_mgr.c`).
//!
//! Each scheduling pass gives jobs nodes that are up if it can, and otherwise binds them to nodes
//! that it wakes. Such a job starts on the controller's next tick after its last node responds. A
//! stopped node cannot be woken until `SuspendTimeout` has passed. Jobs go strictly in order:
//! backfill depends on time limits, which the history does not hold.

use super::knobs::{START_TICK, SUSPEND_TIMEOUT};
use crate::fact::{Facts, Stopper};
use crate::record::Span;
use crate::replay::policy::{Roster, Ticker};
use crate::replay::{
    Alarm, Binding, Cue, Fleet, InstanceId, Placing, Provisioner, Rule, Settings, Waiting,
};

/// The default `batch_sched_delay` of 3 s, counted by a loop that sleeps a little over a second.
const PASS_INTERVAL: Span = Span(3100);
/// The power thread looks each second for nodes to wake.
pub(super) const LAUNCH_LAG: Span = Span(500);
/// It looks for idle ones at least every 10 s, and takes those that are over their time in whole
/// seconds.
pub(super) const LATEST_SCAN: Span = Span::secs(11);
/// It also looks whenever a node changes, so a busy cluster's mean is under the middle: Slurm 22.05
/// gave 3 to 6 s. `SuspendTime` and `SuspendTimeout` both end this late.
pub(super) const USUAL_LATENESS: Span = Span::secs(4);

pub(super) const POWER_SAVE: Provisioner = Provisioner {
    launches_on_demand: true,
    placing: Placing::FullWidth,
    parameters: &[SUSPEND_TIMEOUT, START_TICK],
    ..Provisioner::new(
        "slurm",
        "Slurm's power saving: a job is bound to the nodes that it wakes",
        PASS_INTERVAL,
        Scheduler::start,
    )
};

pub(super) const POWER_SCAN: Stopper = Stopper::timer(
    "slurm",
    "Slurm stops a node at its next scan, about 4 s after SuspendTime",
    |timeout| timeout + USUAL_LATENESS,
);

struct Scheduler {
    passes: Ticker,
    roster: Roster,
    start_tick: Span,
    /// Jobs that wait for their nodes.
    configuring: Vec<Binding>,
    /// Nodes that were woken and have not responded.
    powering_up: Vec<InstanceId>,
}

impl Scheduler {
    fn start(settings: &Settings, facts: &Facts) -> Box<dyn Rule> {
        Box::new(Scheduler {
            passes: Ticker::of_passes(facts),
            roster: Roster::resting_for(settings.length(&SUSPEND_TIMEOUT) + USUAL_LATENESS),
            start_tick: settings.length(&START_TICK),
            configuring: Vec::new(),
            powering_up: Vec::new(),
        })
    }

    fn schedule(&mut self, fleet: &mut Fleet<'_>) {
        self.roster.hold_floor(fleet);
        while let Some(&job) = fleet.queue().front() {
            let Some(nodes) = self.nodes_for(job, fleet) else {
                break;
            };
            if nodes.iter().all(|&node| fleet.instance(node).is_open()) {
                fleet.assign(job, &nodes);
            } else {
                self.configuring.extend(fleet.bind(job, nodes));
            }
        }
        // The end of a rest is no event, so it has to be looked for.
        if !fleet.queue().is_empty() && self.roster.is_any_resting() {
            self.passes.go_on(fleet);
        }
    }

    /// Those that are up come first, then those on their way, then those that are off. None is
    /// woken unless there are enough.
    fn nodes_for(&mut self, job: Waiting, fleet: &mut Fleet<'_>) -> Option<Vec<InstanceId>> {
        let needed = usize::from(job.width.instances);
        let up = fleet.up_with_room(job.width);
        let coming: Vec<InstanceId> = self
            .powering_up
            .iter()
            .copied()
            .filter(|&node| fleet.has_room(node, job.width))
            .take(needed)
            .collect();
        if (up.len() + coming.len()).saturating_add(self.roster.asleep(fleet)) < needed {
            return None;
        }
        let mut nodes = self.roster.choose(needed, up, fleet);
        nodes.extend(coming.into_iter().take(needed - nodes.len()));
        while nodes.len() < needed {
            let woken = self.roster.wake(fleet);
            // Only a node that can be shared is of use to another job.
            self.powering_up
                .extend((fleet.facts.slots > 1).then_some(woken));
            nodes.push(woken);
        }
        Some(nodes)
    }

    fn node_responds(&mut self, node: InstanceId, fleet: &mut Fleet<'_>) {
        self.powering_up.retain(|&other| other != node);
        if fleet.instance(node).is_promised() {
            let (now, offset) = (fleet.now(), fleet.facts.pass_offset);
            let tick = if self.start_tick == Span::ZERO {
                now
            } else {
                (now - offset - Span(1)).floor(self.start_tick) + self.start_tick + offset
            };
            fleet.wake(tick, Alarm::Check(node));
        }
    }
}

impl Rule for Scheduler {
    fn on(&mut self, cue: Cue, fleet: &mut Fleet<'_>) {
        self.roster.note(cue, fleet);
        match cue {
            Cue::Free(node) => self.node_responds(node, fleet),
            Cue::Woken(Alarm::Check(_)) => fleet.start_bound(&mut self.configuring),
            _ => {}
        }
        if self.passes.rings(cue, fleet) {
            self.schedule(fleet);
        }
    }
}
