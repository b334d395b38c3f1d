//! Jobs joined to their samples.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use super::{Field, GIB, Question};
use crate::record::{Job, Names, Records, Span, TaskId, Time, Usage, Window};
use crate::stats::ratio;

/// Samples this far apart are of different jobs in one slot, or of a collector that was down.
const LONGEST_GAP: Span = Span::secs(1800);

/// A job, with what its samples add. Samples know better than the scheduler: they include swap.
pub(super) struct Measured<'a> {
    pub job: Cow<'a, Job>,
    pub samples: &'a [Usage],
    pub only_sampled: bool,
    /// So far, if it is still running.
    pub wall: Span,
    pub cpu: Option<Span>,
    /// Of the whole job; `None` where only a part of it was measured.
    pub peak: Option<i64>,
    pub shape: JobShape,
    pub is_out_of_memory: bool,
}

/// How a job is spread. Each count is at least 1.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct JobShape {
    pub nodes: u32,
    pub tasks: u32,
}

/// CPU time between two readings. A counter that fell was made anew, and counts from 0.
pub(super) fn cpu_between(before: &Usage, after: &Usage) -> Option<Span> {
    let (before, after) = before.cpu.zip(after.cpu)?;
    Some(if after < before {
        after
    } else {
        after - before
    })
}

impl<'a> Measured<'a> {
    fn new(job: Cow<'a, Job>, samples: &'a [Usage], horizon: Time, nodes: u32) -> Measured<'a> {
        let shape = JobShape {
            nodes,
            tasks: job.tasks.unwrap_or(1).max(1),
        };
        // Samples are of one node, and so is a job's script.
        let samples = if nodes > 1 { &[] } else { samples };
        let is_whole = !job.peak_is_partial && shape.tasks >= nodes;
        let so_far = job.started.map(|started| {
            job.ended
                .unwrap_or(samples.last().map_or(horizon, |last| last.at))
                - started
        });
        // Only differences are used, as a slot's cgroup can carry an earlier job's count.
        let sampled: Option<Span> = samples
            .windows(2)
            .map(|pair| cpu_between(&pair[0], &pair[1]))
            .sum();
        Measured {
            wall: if job.ended.is_some() {
                job.wall.or(so_far)
            } else {
                job.wall.max(so_far)
            }
            .unwrap_or_default()
            .max(Span::ZERO),
            cpu: job
                .cpu
                .filter(|cpu| cpu.0 > 0)
                .or(sampled.filter(|_| samples.len() > 1))
                .or(job.cpu),
            peak: samples
                .iter()
                .map(|sample| sample.rss + sample.swap)
                .max()
                .max(
                    job.peak_memory
                        .filter(|_| is_whole && (samples.is_empty() || !job.peak_rounded)),
                ),
            shape,
            only_sampled: matches!(job, Cow::Owned(_)),
            is_out_of_memory: false,
            job,
            samples,
        }
    }

    /// What decides its period.
    pub fn time(&self) -> Option<Time> {
        self.job.started.or(self.job.scheduled)
    }

    pub fn span(&self) -> Option<Window> {
        self.time()
            .map(|at| Window::new(at, self.job.ended.unwrap_or(at + self.wall) + Span::SECOND))
    }

    pub fn is_running(&self) -> bool {
        self.job.started.is_some() && self.job.ended.is_none()
    }

    pub fn has_run(&self) -> bool {
        self.job.started.is_some() && self.job.ended.is_some()
    }

    pub fn cores(&self) -> u32 {
        self.job.cores.unwrap_or(1).max(1)
    }

    pub fn core_hours(&self) -> f64 {
        f64::from(self.cores()) * self.wall.as_hours()
    }

    pub fn mean_cores(&self) -> Option<f64> {
        Some(ratio(self.cpu?.as_secs(), self.wall.as_secs())).filter(|_| self.wall > Span::ZERO)
    }

    pub fn peak_gib(&self) -> Option<f64> {
        self.peak.map(|bytes| bytes as f64 / GIB)
    }

    /// Whether it was ended or held for want of memory. It then needed more than it ever had.
    fn ran_out_of_memory(job: &Job, peak: Option<i64>, names: &Names) -> bool {
        /// Memory is sampled, so the last reading is a little under the limit.
        const AT_LIMIT: f64 = 0.95;

        let is_at_limit = (peak.zip(job.requested_memory))
            .is_some_and(|(peak, limit)| limit > 0 && peak as f64 >= AT_LIMIT * limit as f64);
        let was_cut_off = !job.succeeded && job.ended.is_some() && !job.state.is_none();
        job.started.is_some() && (job.says_out_of_memory(names) || was_cut_off && is_at_limit)
    }

    /// A pilot that found no work. In the study they last 2 to 3 minutes, in about 25 MB.
    pub fn is_empty_pilot(&self) -> bool {
        let tiny = self.peak_gib().is_some_and(|peak| peak <= 0.1)
            && self.mean_cores().is_some_and(|cores| cores < 0.1);
        tiny && self.job.ended.is_some() && self.wall <= Span::MINUTE * 5
    }

    /// Its id, or else its cgroup's name.
    pub fn id<'n>(&self, names: &'n Names) -> &'n str {
        names
            .get(self.job.id)
            .or_else(|| names.get(self.samples.first()?.cgroup))
            .unwrap_or_default()
    }

    pub fn class<'n>(&self, question: &Question, names: &'n Names) -> Cow<'n, str> {
        let name = match question.field() {
            Some(Field::Cores) => return self.cores().to_string().into(),
            Some(Field::Host) => {
                return names[self.job.host]
                    .rsplit('@')
                    .next()
                    .unwrap_or_default()
                    .into();
            }
            Some(Field::Queue) => self.job.queue.0,
            Some(Field::Program) => self.job.program,
            Some(Field::User) => self.job.user,
            Some(Field::State) => self.job.state,
            Some(Field::Class) | None => self.job.class,
        };
        names
            .get(name)
            .unwrap_or(if self.only_sampled {
                "(samples only)"
            } else {
                "(none)"
            })
            .into()
    }
}

/// What a series of samples and a job have in common: a job id, or HTCondor's `slot@host`.
fn key<'a>(sample: &Usage, names: &'a Names) -> &'a str {
    let cgroup = &names[sample.cgroup];
    let slot = cgroup.rfind("slot").map(|at| {
        cgroup[at..]
            .split('/')
            .next()
            .unwrap_or_default()
            .trim_end_matches(".scope")
            .trim_end_matches(".slice")
    });
    let slurm = cgroup.split('/').find_map(|part| part.strip_prefix("job_"));
    names.get(sample.job).or(slot).or(slurm).unwrap_or(cgroup)
}

/// Every job, and one more for each run of samples that belongs to none.
pub(super) fn jobs<'a>(records: &'a Records) -> Vec<Measured<'a>> {
    let Records {
        jobs,
        samples,
        names,
        ..
    } = records;
    let times = jobs
        .iter()
        .flat_map(|job| [job.started, job.ended])
        .flatten();
    let horizon = times
        .chain(samples.iter().map(|sample| sample.at))
        .max()
        .unwrap_or_default();
    let series: Vec<&[Usage]> = samples
        .chunk_by(|a, b| (a.host, a.cgroup, a.job) == (b.host, b.cgroup, b.job))
        .collect();
    let mut places: HashMap<&str, Vec<usize>> = HashMap::new();
    for (place, series) in series.iter().enumerate() {
        let key = key(&series[0], names);
        places.entry(key).or_default().push(place);
    }

    let further = records.runs.iter().filter(|run| run.node > 0);
    let nodes: BTreeMap<_, u32> = further
        .map(|run| ((run.task, run.started), u32::from(run.node) + 1))
        .collect();
    // Slots are used again and again, so a job has only the samples of its own time.
    let mut claimed: Vec<Vec<bool>> = series
        .iter()
        .map(|series| vec![false; series.len()])
        .collect();
    let mut measure = |job: &'a Job| {
        let mut own: &[Usage] = &[];
        for &place in [job.id.0, job.host, job.cgroup]
            .iter()
            .filter_map(|&name| places.get(names.get(name)?))
            .flatten()
        {
            let before = |at: Option<Time>| {
                series[place].partition_point(|sample| at.is_none_or(|at| sample.at < at))
            };
            let range = before(job.started)..before(job.ended).max(before(job.started));
            claimed[place][range.clone()].fill(true);
            if range.len() > own.len() {
                own = &series[place][range];
            }
        }
        Measured::new(
            Cow::Borrowed(job),
            own,
            horizon,
            nodes.get(&(job.id, job.started)).copied().unwrap_or(1),
        )
    };
    let mut all: Vec<Measured<'a>> = jobs.iter().map(&mut measure).collect();

    for one in &mut all {
        one.is_out_of_memory = Measured::ran_out_of_memory(&one.job, one.peak, names);
    }
    let mut newest: HashMap<_, Time> = HashMap::new();
    for sample in samples {
        let at = newest.entry(sample.host).or_insert(sample.at);
        *at = sample.at.max(*at);
    }
    for (series, claimed) in series.iter().zip(&claimed) {
        let mut from = 0;
        for flags in claimed.chunk_by(|a, b| a == b) {
            let stretch = &series[from..from + flags.len()];
            from += flags.len();
            let same_job = |a: &Usage, b: &Usage| {
                !a.job.0.is_none() || b.cpu >= a.cpu && b.at - a.at <= LONGEST_GAP
            };
            // A lone sample beside a known job is its cgroup being made or removed.
            for samples in stretch
                .chunk_by(same_job)
                .filter(|samples| !flags[0] && (samples.len() > 1 || series.len() == 1))
            {
                let last = &samples[samples.len() - 1];
                // prmon names no host, and its file is read when the job is over.
                let is_running = !last.host.is_none()
                    && newest
                        .get(&last.host)
                        .is_some_and(|&at| at - last.at < Span::MINUTE);
                let job = Job {
                    id: TaskId(last.job.0),
                    host: last.host,
                    started: Some(samples[0].at),
                    ended: (!is_running).then_some(last.at),
                    ..Job::default()
                };
                all.push(Measured::new(Cow::Owned(job), samples, horizon, 1));
            }
        }
    }
    all
}
