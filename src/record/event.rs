//! One thing that happened to a worker.

use super::{Name, PoolId, Record, Run, RunId, SystemName, TaskId, Time, WorkerId};

/// Whatever its letter case. The exact spelling is tried first, as that test is far quicker.
#[inline]
pub(crate) fn named<T: Copy>(names: &[(&str, T)], text: &str) -> Option<T> {
    let exact = names.iter().find(|(name, _)| *name == text);
    exact
        .or_else(|| {
            names
                .iter()
                .find(|(name, _)| name.eq_ignore_ascii_case(text))
        })
        .map(|&(_, value)| value)
}

/// What happened. Those a worker logs itself come first, in life-cycle order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum EventKind {
    Boot,
    Ready,
    TaskStart,
    TaskFinish,
    Reboot,
    Shutdown,
    /// Stamped with the task's creation, often before the instance existed.
    TaskQueued,
    /// The provisioner asked the cloud for the instance.
    Requested,
    Registered,
    Removed,
    /// The provisioner saw the instance gone.
    Stopped,
    /// By the cloud's own record, as are the rest. The machine is paid for from here.
    Launched,
    PoweredOn,
    Terminated,
    /// The cloud took it back, as it does a spot instance.
    Reclaimed,
    /// A launch that was refused or cancelled, and so is no machine.
    Refused,
}

impl EventKind {
    /// Every spelling. The first for each kind is the one that is written.
    const SPELLINGS: [(&str, EventKind); 18] = [
        ("taskStart", EventKind::TaskStart),
        ("taskFinish", EventKind::TaskFinish),
        ("taskQueued", EventKind::TaskQueued),
        ("taskQueue", EventKind::TaskQueued),
        ("instanceBoot", EventKind::Boot),
        ("workerReady", EventKind::Ready),
        ("instanceReboot", EventKind::Reboot),
        ("instanceShutdown", EventKind::Shutdown),
        ("taskFinished", EventKind::TaskFinish),
        ("worker-requested", EventKind::Requested),
        ("worker-running", EventKind::Registered),
        ("worker-removed", EventKind::Removed),
        ("worker-stopped", EventKind::Stopped),
        ("cloud-launched", EventKind::Launched),
        ("cloud-running", EventKind::PoweredOn),
        ("cloud-terminated", EventKind::Terminated),
        ("cloud-reclaimed", EventKind::Reclaimed),
        ("cloud-refused", EventKind::Refused),
    ];

    pub fn parse(text: &str) -> Option<EventKind> {
        // People's own tables have `task-start` and `TASK_START`.
        let run_together = || named(&Self::SPELLINGS, &text.replace(['-', '_', ' '], ""));
        named(&Self::SPELLINGS, text).or_else(run_together)
    }

    pub fn name(self) -> &'static str {
        Self::SPELLINGS
            .iter()
            .find(|&&(_, kind)| kind == self)
            .map_or("", |&(spelling, _)| spelling)
    }

    pub fn is_of_the_cloud(self) -> bool {
        (EventKind::Launched..=EventKind::Reclaimed).contains(&self)
    }

    /// Whether the event marks a point in the instance's own life.
    pub fn shapes_life(self) -> bool {
        self <= EventKind::Shutdown
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Event {
    pub at: Time,
    pub kind: EventKind,
    pub pool: PoolId,
    pub worker: WorkerId,
    /// In the cloud's events, the machine's name until records are linked. In a refusal, the reason.
    pub task: TaskId,
    /// Early docker-workers logged none.
    pub run: Option<RunId>,
    pub region: Name,
    pub instance_type: Name,
    pub software: SystemName,
}

impl Event {
    /// The start and the finish of a run, as far as it has them.
    pub fn of_run(run: &Run) -> impl Iterator<Item = Event> + use<> {
        let event = |at: Option<Time>, kind| {
            Some(Event {
                task: run.task,
                run: run.run,
                ..Event::new(at?, kind, run.pool, run.worker, run.software)
            })
        };
        let ends = [
            event(run.started, EventKind::TaskStart),
            event(run.resolved, EventKind::TaskFinish),
        ];
        ends.into_iter().flatten()
    }

    pub fn new(
        at: Time,
        kind: EventKind,
        pool: PoolId,
        worker: WorkerId,
        software: SystemName,
    ) -> Event {
        Event {
            at,
            kind,
            pool,
            worker,
            software,
            task: TaskId::default(),
            run: None,
            region: Name::NONE,
            instance_type: Name::NONE,
        }
    }
}

impl Record for Event {
    type Key = (u128, EventKind, TaskId, Option<RunId>);

    /// Pool, worker and time are one number, which a sort compares without a branch.
    fn key(&self) -> Self::Key {
        let [pool, worker] = [self.pool.0, self.worker.0].map(|name| name.index() as u128);
        let at = u128::from(self.at.0.abs_diff(i64::MIN));
        (
            pool << 96 | worker << 64 | at,
            self.kind,
            self.task,
            self.run,
        )
    }

    /// An export that left out the run id still describes the same event.
    fn is_repeated_by(&self, next: &Event) -> bool {
        Event {
            run: self.run.or(next.run),
            ..*self
        }
        .key()
            == next.key()
    }

    fn absorb(&mut self, repeat: &Event) {
        fullest!(self, repeat: run, region, instance_type, software);
    }

    fn names(&mut self) -> impl IntoIterator<Item = &mut Name> {
        [
            &mut self.pool.0,
            &mut self.worker.0,
            &mut self.task.0,
            &mut self.region,
            &mut self.instance_type,
        ]
    }

    fn time(&self) -> Time {
        self.at
    }
}
