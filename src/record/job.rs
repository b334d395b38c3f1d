//! What a batch job asked for, and what it used.

use super::{Name, Names, PoolId, Record, Span, TaskId, Time};

/// A job in a scheduler's accounts, or one step of it. Memory is in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Job {
    pub id: TaskId,
    /// Slurm gives memory only for steps. Linking folds them into their job. A step with no memory
    /// only gives the job's `cgroup`.
    pub step: Name,
    /// The name of its cgroup, where that is not made from its id or its host. Linking fills it in.
    pub cgroup: Name,
    pub queue: PoolId,
    pub program: Name,
    pub user: Name,
    /// Whatever column the user chose to group by.
    pub class: Name,
    /// The node, or HTCondor's `slot@host`.
    pub host: Name,
    pub state: Name,
    pub succeeded: bool,
    pub scheduled: Option<Time>,
    pub started: Option<Time>,
    pub ended: Option<Time>,
    /// Over all its attempts, like `cpu`.
    pub wall: Option<Span>,
    pub cpu: Option<Span>,
    pub cores: Option<u32>,
    /// How many processes a step was started as; for a job, the most of any step.
    pub tasks: Option<u32>,
    pub requested_memory: Option<i64>,
    /// Of a whole job, or of a step's largest task.
    pub peak_memory: Option<i64>,
    /// The job's peak is that of one of an unknown number of tasks. Linking fills it in.
    pub peak_is_partial: bool,
    /// The request was an expression, so what was provisioned stands for it.
    pub request_inferred: bool,
    /// The peak is HTCondor's rounded figure, up to half too high.
    pub peak_rounded: bool,
    pub priority: Option<i64>,
    pub size: Name,
}

impl Job {
    /// Another attempt has its own place in the queue.
    fn goes_on_as(&self, later: &Job) -> bool {
        self.ended.is_none() && self.scheduled.is_some() && self.scheduled == later.scheduled
    }

    /// All of a step's tasks are taken to need what its largest did, as a request must allow for.
    pub fn absorb_step(&mut self, step: &Job, may_be_parallel: bool, names: &Names) {
        // The job's own state can be that of a script which went on after the step was killed.
        if step.says_out_of_memory(names) {
            self.state = step.state;
        }
        let tasks = step.tasks.unwrap_or(1).max(1);
        let peak = step
            .peak_memory
            .map(|each| each.saturating_mul(tasks.into()));
        self.peak_memory = self.peak_memory.max(peak);
        self.tasks = self.tasks.max(step.tasks);
        self.peak_is_partial |=
            may_be_parallel && peak.is_some() && step.tasks.is_none() && self.cores > Some(1);
    }

    pub fn says_out_of_memory(&self, names: &Names) -> bool {
        let state = names[self.state].to_lowercase();
        state.starts_with("oom") || state.contains("memory")
    }
}

impl Record for Job {
    type Key = (TaskId, Option<Time>, Name);

    /// A requeued job keeps its id.
    fn key(&self) -> Self::Key {
        (self.id, self.started, self.step)
    }

    /// Of a job exported while it ran and again later, the later state holds.
    fn absorb(&mut self, repeat: &Job) {
        (self.ended, self.succeeded, self.state) = (self.ended, self.succeeded, self.state).max((
            repeat.ended,
            repeat.succeeded,
            repeat.state,
        ));
        fullest!(self, repeat: queue, program, user, class, host, scheduled, wall, cpu, cores, requested_memory, peak_memory);
        fullest!(self, repeat: request_inferred, peak_rounded, priority, size, tasks);
    }

    fn names(&mut self) -> impl IntoIterator<Item = &mut Name> {
        [
            &mut self.id.0,
            &mut self.step,
            &mut self.cgroup,
            &mut self.queue.0,
            &mut self.program,
            &mut self.user,
            &mut self.class,
            &mut self.host,
            &mut self.state,
            &mut self.size,
        ]
    }

    fn time(&self) -> Time {
        self.started.or(self.scheduled).unwrap_or_default()
    }
}

/// One reading of a job's cgroup or process tree. It names the cgroup, the job, or both.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Usage {
    pub at: Time,
    pub host: Name,
    pub cgroup: Name,
    pub job: TaskId,
    /// Since the counter began.
    pub cpu: Option<Span>,
    pub rss: i64,
    pub swap: i64,
}

impl Record for Usage {
    type Key = (Name, Name, TaskId, Time);

    fn key(&self) -> Self::Key {
        (self.host, self.cgroup, self.job, self.at)
    }

    fn absorb(&mut self, repeat: &Usage) {
        fullest!(self, repeat: cpu, rss, swap);
    }

    fn names(&mut self) -> impl IntoIterator<Item = &mut Name> {
        [&mut self.host, &mut self.cgroup, &mut self.job.0]
    }

    fn time(&self) -> Time {
        self.at
    }
}

/// Folds steps into their jobs, and drops the record of a job that has since started, or whose start
/// was moved.
/// Returns how many steps had no job.
pub(super) fn fold_steps(jobs: &mut Vec<Job>, names: &Names) -> usize {
    jobs.dedup_by(|next, kept| {
        let same = next.id == kept.id && kept.step.is_none();
        if same && !next.step.is_none() && next.peak_memory.is_none() && next.state.is_none() {
            kept.cgroup = next.step;
        } else if same && !next.step.is_none() {
            // A step with a name, such as the batch script, is one task.
            let is_numbered = names[next.step].starts_with(|first: char| first.is_ascii_digit());
            kept.absorb_step(next, is_numbered, names);
        } else if same && (kept.started.is_none() || kept.goes_on_as(next)) {
            *kept = Job {
                scheduled: next.scheduled.or(kept.scheduled),
                ..*next
            };
        } else {
            return false;
        }
        true
    });
    jobs.extract_if(.., |job| !job.step.is_none()).count()
}
