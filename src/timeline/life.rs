//! One life of one worker, and its phases.

use std::ops::{Index, IndexMut};

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::record::{
    Event, EventKind, Name, RunId, Span, SystemName, TaskId, Time, Window, WorkerId,
};

/// What an instance was doing. Every instant of a life is in exactly one phase.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Phase {
    /// At least one run is active.
    Task,
    /// Starting up for the first time, with any reboots that takes.
    Bootstrap,
    /// Restarting between two tasks.
    Reboot,
    /// Up and waiting for a task that does come.
    Idle,
    /// Restarting after its last task, even if it never gets up again.
    FinalReboot,
    /// Waiting after the last task, until shutdown.
    FinalIdle,
    /// Up and waiting, on an instance that never gets a task.
    Unused,
    /// What missing events leave unexplained.
    Unknown,
    /// A fixed machine takes no work, though tasks that it could run are waiting.
    Offline,
}

impl Phase {
    pub(crate) const ALL: [Phase; 9] = {
        use Phase::*;
        [
            Task,
            Bootstrap,
            Reboot,
            Idle,
            FinalReboot,
            FinalIdle,
            Unused,
            Unknown,
            Offline,
        ]
    };

    /// The name used in every output, such as `final_idle`.
    pub fn name(self) -> &'static str {
        [
            "task",
            "bootstrap",
            "reboot",
            "idle",
            "final_reboot",
            "final_idle",
            "unused",
            "unknown",
            "offline",
        ][self as usize]
    }

    /// In plain words, to follow "in this phase,".
    pub(crate) fn meaning(self) -> &'static str {
        match self {
            Phase::Task => "it runs a task",
            Phase::Bootstrap => "it starts up for the first time",
            Phase::Reboot => "it restarts between two tasks",
            Phase::Idle => "it waits for a task that does come",
            Phase::FinalReboot => "it restarts after its last task",
            Phase::FinalIdle => "it waits after its last task, until it shuts down",
            Phase::Unused => "it waits and never gets any task",
            Phase::Offline => "it takes no work, though tasks that it could run are waiting",
            Phase::Unknown => "the records do not show what it does",
        }
    }

    /// The two events that it lies between.
    pub(crate) fn definition(self) -> &'static str {
        match self {
            Phase::Task => "taskStart to taskFinish, while at least one run is active",
            Phase::Bootstrap => {
                "the first instanceBoot to the first workerReady, set-up reboots included"
            }
            Phase::Reboot => "taskFinish to the next workerReady, when a later task follows",
            Phase::Idle => "workerReady or taskFinish to the next taskStart",
            Phase::FinalReboot => {
                "the last taskFinish to the next workerReady, or to the end if none came"
            }
            Phase::FinalIdle => {
                "the last taskFinish, or the workerReady after it, to instanceShutdown"
            }
            Phase::Unused => "workerReady to instanceShutdown, on an instance that ran nothing",
            Phase::Offline => {
                "a fixed machine's standing free beside a waiting task, to its return"
            }
            Phase::Unknown => "time that lost events or the end of the data leave unexplained",
        }
    }

    pub(crate) fn is_overhead(self) -> bool {
        !matches!(self, Phase::Task | Phase::Unknown)
    }

    /// The worker was up, and asking for work.
    pub(crate) fn is_waiting(self) -> bool {
        matches!(self, Phase::Idle | Phase::FinalIdle | Phase::Unused)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct PhaseTotals([Span; Phase::ALL.len()]);

impl PhaseTotals {
    pub fn sum(&self, counts: impl Fn(Phase) -> bool) -> Span {
        Phase::ALL
            .into_iter()
            .filter(|&phase| counts(phase))
            .map(|phase| self[phase])
            .sum()
    }

    pub fn total(&self) -> Span {
        self.sum(|_| true)
    }

    /// The time that `lives` spent in each phase within `window`.
    pub fn of<'a>(lives: impl IntoIterator<Item = &'a Life>, window: Window) -> PhaseTotals {
        let mut totals = PhaseTotals::default();
        for (phase, during) in lives.into_iter().flat_map(Life::phases) {
            totals[phase] += during.clip(window).length();
        }
        totals
    }
}

impl Index<Phase> for PhaseTotals {
    type Output = Span;
    fn index(&self, phase: Phase) -> &Span {
        &self.0[phase as usize]
    }
}

impl IndexMut<Phase> for PhaseTotals {
    fn index_mut(&mut self, phase: Phase) -> &mut Span {
        &mut self.0[phase as usize]
    }
}

/// What a life was rebuilt from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Evidence {
    #[default]
    Events,
    /// Run records alone: no boot or shutdown was seen.
    Runs,
    /// Only some of its runs.
    SampledRuns,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Ending {
    Shutdown,
    /// No shutdown was logged: a task limit, a preemption or a lost line.
    #[default]
    Silent,
    /// The data stops while it may still be alive.
    Open,
}

/// A run, as its worker saw it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stint {
    pub task: TaskId,
    pub run: Option<RunId>,
    pub start: Time,
    pub finish: Time,
    /// Both ends were logged. Otherwise the lost one is the neighbouring event, and only a bound.
    pub whole: bool,
    pub lost_start: bool,
    /// Its instance's place among those that the run held. A task is counted on the first.
    pub node: u16,
    /// The boot that the run's record counts as part of the run. It lies before `start`.
    pub boot: Span,
}

#[cfg(feature = "sql")]
impl Stint {
    pub fn logged_start(&self) -> Option<Time> {
        (!self.lost_start).then_some(self.start)
    }

    pub fn logged_finish(&self) -> Option<Time> {
        (self.whole || self.lost_start).then_some(self.finish)
    }
}

#[cfg(feature = "sql")]
impl Evidence {
    pub fn name(self) -> &'static str {
        ["events", "runs", "sampled_runs"][self as usize]
    }
}

#[cfg(feature = "sql")]
impl Ending {
    pub fn name(self) -> &'static str {
        ["shutdown", "silent", "open"][self as usize]
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Life {
    pub worker: WorkerId,
    pub region: Name,
    pub instance_type: Name,
    pub software: SystemName,
    pub evidence: Evidence,
    pub start: Time,
    /// Each phase with its end. None is empty, and no two neighbours are alike.
    pub(super) segments: SmallVec<[(Phase, Time); 1]>,
    /// In order of start. Many fleets give each task a machine of its own.
    pub stints: SmallVec<[Stint; 1]>,
    pub began_with_boot: bool,
    /// When it was first known to be up.
    pub ready: Option<Time>,
    /// `ready` is only the usual boot after its start.
    pub is_ready_estimated: bool,
    /// Its ends are the cloud's own record, which leaves out no machine that ran nothing.
    pub is_from_the_cloud: bool,
    /// How long it waited before its logged shutdown, where the start of that wait was logged too.
    pub last_wait: Option<Span>,
    pub ending: Ending,
    /// The order of its events shows that some are missing.
    pub lost_events: bool,
    /// It logged no shutdown, and nothing shows why it would have gone without one.
    pub(super) lacks_shutdown: bool,
    /// A log says that it was launched to keep a floor or a spare, and not for a task.
    pub is_refill: bool,
    /// It may have run tasks that are in no record.
    pub may_hide_work: bool,
    /// From the provisioner's log.
    pub requested: Option<Time>,
    pub stopped: Option<Time>,
}

impl Life {
    /// One that has no phases yet.
    pub fn new(worker: WorkerId, start: Time) -> Life {
        Life {
            worker,
            start,
            ..Life::default()
        }
    }

    pub fn end(&self) -> Time {
        self.segments.last().map_or(self.start, |&(_, end)| end)
    }

    pub fn span(&self) -> Window {
        Window::new(self.start, self.end())
    }

    pub fn touches(&self, window: Window) -> bool {
        window.contains(self.start) || self.span().meets(window)
    }

    /// Its runs, but for those that are counted on another instance.
    pub fn tasks(&self) -> impl Iterator<Item = &Stint> {
        self.stints.iter().filter(|stint| stint.node == 0)
    }

    pub fn phases(&self) -> impl Iterator<Item = (Phase, Window)> + Clone + '_ {
        self.segments
            .iter()
            .scan(self.start, |since, &(phase, until)| {
                Some((phase, Window::new(std::mem::replace(since, until), until)))
            })
    }

    pub(super) fn has_unknown_time(&self) -> bool {
        self.phases().any(|(phase, _)| phase == Phase::Unknown)
    }

    pub fn extend(&mut self, phase: Phase, until: Time) {
        if until <= self.end() {
            return;
        }
        match self.segments.last_mut() {
            Some((last, end)) if *last == phase => *end = until,
            _ => self.segments.push((phase, until)),
        }
    }

    /// Gives the time in `during` other phases.
    pub fn repaint(&mut self, during: Window, new: impl Fn(Phase) -> Phase) {
        let phases: Vec<(Phase, Window)> = self.phases().collect();
        self.segments.clear();
        for (phase, spell) in phases {
            if spell.meets(during) {
                self.extend(phase, during.since);
                self.extend(new(phase), spell.until.min(during.until));
            }
            self.extend(phase, spell.until);
        }
    }

    /// Makes `unknown` of the time in `during` in which it is not known to have worked.
    pub fn blank(&mut self, during: Window) {
        self.repaint(during, |phase| {
            if phase == Phase::Task {
                phase
            } else {
                Phase::Unknown
            }
        });
        (self.lost_events, self.may_hide_work) = (true, true);
        let last_wait = self
            .last_wait
            .map(|wait| Window::new(self.end() - wait, self.end()));
        if last_wait.is_some_and(|wait| wait.meets(during)) {
            self.last_wait = None;
        }
    }

    /// Cuts its last phase short, and forgets how long its last wait was.
    pub fn end_at(&mut self, at: Time) {
        if let Some((_, end)) = self.segments.last_mut() {
            *end = at;
        }
        (self.last_wait, self.stopped) = (None, None);
    }

    /// Takes the launch and stop times from the worker's events, where its provisioner logged them.
    pub(super) fn note_provisioning(&mut self, events: &[Event], end: Time) {
        let times = |kinds: [EventKind; 2]| {
            events
                .iter()
                .filter(move |event| kinds.contains(&event.kind))
                .map(|event| event.at)
        };
        // A name can be used again, so an event far from this life belongs to another.
        self.requested = times([EventKind::Requested, EventKind::Launched])
            .rfind(|&at| at <= self.start && self.start - at < Span::HOUR * 6);
        self.stopped = times([EventKind::Stopped, EventKind::Terminated])
            .find(|&at| at >= end && at - end < Span::DAY * 7);
    }

    /// Known to have run nothing, from its start to its end.
    pub fn is_unused(&self) -> bool {
        let seen_whole = self.began_with_boot
            || self
                .segments
                .iter()
                .any(|&(phase, _)| phase == Phase::Unused);
        self.stints.is_empty()
            && !self.may_hide_work
            && self.evidence == Evidence::Events
            && self.ending != Ending::Open
            && seen_whole
    }

    /// It was launched, and ended without ever becoming ready.
    pub fn never_came_up(&self) -> bool {
        self.began_with_boot
            && self.ready.is_none()
            && self.ending != Ending::Open
            && !self.may_hide_work
    }

    /// Its records begin with its own boot, so none says when it was asked for.
    pub fn hides_request(&self) -> bool {
        self.began_with_boot && self.requested.is_none() && !self.is_from_the_cloud
    }

    /// It went, or logged its shutdown, as its last task ended.
    pub fn ended_with_task(&self) -> bool {
        let last = self.stints.iter().max_by_key(|stint| stint.finish);
        self.ending != Ending::Open
            && last.is_some_and(|stint| self.end() - stint.finish <= Span::SECOND * 2)
    }

    /// First boot to first ready, where both were logged.
    pub fn bootstrap(&self) -> Option<Span> {
        let ready = self
            .ready
            .filter(|_| self.began_with_boot && !self.is_ready_estimated)?;
        (ready == self.start || self.segments.first() == Some(&(Phase::Bootstrap, ready)))
            .then(|| ready - self.start)
    }

    /// Each reboot after a task that was seen from the finish to the next ready.
    pub fn reboots(&self) -> impl Iterator<Item = Window> + '_ {
        self.segments.windows(3).filter_map(|three| match *three {
            [
                (Phase::Task, since),
                (Phase::Reboot | Phase::FinalReboot, until),
                (next, _),
            ] if next != Phase::Unknown => Some(Window::new(since, until)),
            _ => None,
        })
    }

    /// The last `taskFinish` to `instanceShutdown`, where both were logged.
    pub fn time_to_shutdown(&self) -> Option<Span> {
        let last = self
            .stints
            .iter()
            .max_by_key(|stint| stint.finish)
            .filter(|stint| stint.whole)?;
        (self.ending == Ending::Shutdown).then(|| self.end() - last.finish)
    }

    /// The most runs that were active at once.
    pub fn concurrency(&self) -> usize {
        if self
            .stints
            .windows(2)
            .all(|pair| pair[0].finish <= pair[1].start)
        {
            return usize::from(self.stints.iter().any(|stint| stint.whole));
        }
        let mut active: Vec<Time> = Vec::new();
        let at_start = self.stints.iter().filter(|stint| stint.whole).map(|stint| {
            // Two clocks can make back-to-back runs overlap by a moment.
            active.retain(|&finish| finish - stint.start > Span::SECOND * 2);
            active.push(stint.finish);
            active.len()
        });
        at_start.max().unwrap_or(0)
    }
}
