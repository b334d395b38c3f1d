//! Requested against used CPU and memory, and jobs that are stuck.
//!
//! After Qin and Roy, *Evaluation of Memory and CPU usage via Cgroups of ATLAS workloads running at
//! a Tier-2* (2015). Memory is RSS plus swap, and a GiB is 2^30 bytes.

pub(crate) mod cgroups;
mod class;
mod lost;
mod measured;
mod request;
mod stuck;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub(crate) use class::{Class, Distribution};
pub(crate) use measured::JobShape;
use measured::Measured;
pub(crate) use stuck::{StuckJob, StuckRule};

use crate::flaw::{Figure, Flaw, keyed};
use crate::record::{Records, Span, Window};
use crate::source::sizes;

const GIB: f64 = 1024.0 * sizes::MIB;

/// What to ask of the jobs.
#[derive(Clone, Debug)]
pub(crate) struct Question {
    /// What makes a class of jobs.
    pub by: String,
    /// The share of jobs that the advised request must fit.
    pub percentile: u8,
    /// Count every job that ran, not only those that succeeded.
    pub all_jobs: bool,
    pub node_cores: Option<u32>,
    pub node_memory: Option<i64>,
    /// How long CPU must be low and memory flat for a job to have stalled.
    pub stall: Span,
    /// Those to spell each request for.
    pub schedulers: &'static [Scheduler],
}

/// Its key in results, and how it asks for a job of a shape: so many cores, MiB and hours at most.
pub(crate) type Scheduler = (&'static str, fn(JobShape, u32, u64, Option<u64>) -> String);

impl Default for Question {
    fn default() -> Question {
        Question {
            by: "queue".into(),
            percentile: 95,
            all_jobs: false,
            node_cores: None,
            node_memory: None,
            stall: Span::HOUR,
            schedulers: &[],
        }
    }
}

/// What every job has, and so can be grouped by without another column.
#[derive(Clone, Copy)]
enum Field {
    Queue,
    Program,
    User,
    Host,
    State,
    Cores,
    Class,
}

impl Question {
    fn field(&self) -> Option<Field> {
        let names = [
            ("queue", Field::Queue),
            ("pool", Field::Queue),
            ("partition", Field::Queue),
            ("program", Field::Program),
            ("user", Field::User),
            ("host", Field::Host),
            ("state", Field::State),
            ("cores", Field::Cores),
            ("class", Field::Class),
        ];
        names
            .into_iter()
            .find(|(name, _)| self.by.eq_ignore_ascii_case(name))
            .map(|(_, field)| field)
    }

    /// The column to read as each job's class, where it is none that jobs always have.
    pub fn other_column(&self) -> Option<&str> {
        self.field().is_none().then_some(&self.by)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Resources {
    pub by: String,
    pub percentile: u8,
    pub window: Window,
    /// What drift is measured against, and what is measured.
    pub previous_period: Window,
    pub latest_period: Window,
    pub totals: JobTotals,
    /// Most core-hours first.
    pub classes: Vec<Class>,
    /// Still running where the data stops, and stuck.
    pub stuck_now: Vec<StuckJob>,
    /// Why the totals are not known.
    #[serde(default)]
    pub flaws: Vec<Flaw>,
    pub notes: Vec<String>,
}

/// Over every job in the window. Hours are of those that ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct JobTotals {
    #[serde(flatten, with = "keyed::jobs")]
    pub jobs: Figure<usize>,
    #[serde(flatten, with = "keyed::ran")]
    pub ran: Figure<usize>,
    #[serde(flatten, with = "keyed::ended")]
    pub ended: Figure<usize>,
    #[serde(flatten, with = "keyed::succeeded")]
    pub succeeded: Figure<usize>,
    pub samples: usize,
    #[serde(flatten, with = "keyed::wall_hours")]
    pub wall_hours: Figure<f64>,
    #[serde(flatten, with = "keyed::core_hours")]
    pub core_hours: Figure<f64>,
    #[serde(flatten, with = "keyed::cpu_hours")]
    pub cpu_hours: Figure<f64>,
    pub wait_median_s: Option<f64>,
    pub largest_peak_bytes: Option<i64>,
}

impl Resources {
    /// `None` if no job falls in the window.
    pub fn of(
        records: &Records,
        question: &Question,
        window: Window,
        has_pool: impl Fn(&str) -> bool,
    ) -> Option<Resources> {
        let mut all = measured::jobs(records);
        all.retain(|job| has_pool(&records.names[job.job.queue]));
        let in_window = |job: &&Measured<'_>| {
            job.time().is_none_or(|at| window.contains(at))
                || job.is_running() && job.time() < Some(window.until)
        };
        let chosen = || all.iter().filter(in_window);
        let covered = chosen()
            .filter_map(Measured::span)
            .reduce(Window::hull)
            .map_or(window, |covered| covered.clip(window));
        // With a start given, the period before it; otherwise the data's own first half.
        let turn = if window.since.is_sane() {
            window.since
        } else {
            covered.since + covered.length() / 2
        };
        let latest_period = Window::new(turn, covered.until);
        let previous_period = Window::new(turn - latest_period.length(), turn);
        chosen().next()?;
        let lost = lost::Lost::among(records, chosen(), window);
        let (totals, notes) = (JobTotals::of(chosen(), &lost), notes(chosen()));

        let class = |job: &Measured<'_>| job.class(question, &records.names);
        all.par_sort_by_cached_key(class);
        let groups: Vec<&[Measured<'_>]> = all.chunk_by(|a, b| class(a) == class(b)).collect();
        let summarise = |jobs: &&[Measured<'_>]| {
            let current: Vec<_> = jobs.iter().filter(in_window).collect();
            current.first()?;
            let periods = [previous_period, latest_period];
            let (class, stuck) = Class::of(
                &class(&jobs[0]),
                &current,
                jobs,
                periods,
                question,
                &records.names,
            );
            let lost = lost::Lost::among(records, current.iter().copied(), window);
            Some((class.judged(&lost), stuck))
        };
        let (mut classes, stuck): (Vec<Class>, Vec<Vec<StuckJob>>) =
            groups.par_iter().filter_map(summarise).unzip();
        classes.sort_by(|a, b| b.core_hours_requested.total_cmp(&a.core_hours_requested));
        Some(Resources {
            flaws: lost.flaws(),
            by: question.by.clone(),
            percentile: question.percentile,
            window: covered,
            previous_period,
            latest_period,
            totals,
            classes,
            stuck_now: stuck.concat(),
            notes,
        })
    }
}

impl JobTotals {
    fn of<'a>(
        jobs: impl Iterator<Item = &'a Measured<'a>> + Clone,
        lost: &lost::Lost<'_>,
    ) -> JobTotals {
        let ended = jobs.clone().filter(|job| job.has_run());
        let hours = |each: fn(&Measured<'_>) -> f64| {
            lost.figure(crate::stats::round(ended.clone().map(each).sum(), 4))
        };
        let waits = jobs
            .clone()
            .filter_map(|job| Some(job.job.started? - job.job.scheduled?));
        JobTotals {
            jobs: lost.figure(jobs.clone().count()),
            ran: lost.figure(jobs.clone().filter(|job| job.job.started.is_some()).count()),
            ended: lost.figure(ended.clone().count()),
            succeeded: lost.figure(ended.clone().filter(|job| job.job.succeeded).count()),
            samples: jobs.clone().map(|job| job.samples.len()).sum(),
            wall_hours: hours(|job| job.wall.as_hours()),
            core_hours: hours(|job| job.core_hours()),
            cpu_hours: hours(|job| job.cpu.unwrap_or_default().as_hours()),
            wait_median_s: crate::stats::median(waits)
                .map(Span::as_secs)
                .filter(|_| !lost.hides_figures()),
            largest_peak_bytes: jobs
                .filter_map(|job| job.peak)
                .max()
                .filter(|_| !lost.hides_figures()),
        }
    }
}

fn notes<'a>(jobs: impl Iterator<Item = &'a Measured<'a>> + Clone) -> Vec<String> {
    type Test = fn(&Measured<'_>) -> bool;
    let tests: [(Test, &str); 4] = [
        (
            |job| job.job.request_inferred,
            "asked for memory by an expression, so what was provisioned stands for their request.",
        ),
        (
            |job| job.job.peak_rounded && job.samples.is_empty(),
            "have only HTCondor's rounded peak, up to 50% too high: export ResidentSetSize_RAW.",
        ),
        (
            |job| job.job.succeeded && job.peak.is_none(),
            "succeeded with no record of their memory: for Slurm, export steps and MaxRSS.",
        ),
        (
            |job| job.only_sampled,
            "are known only from samples, which give no request or result.",
        ),
    ];
    let note = |(test, what): (Test, &str)| {
        Some(jobs.clone().filter(|job| test(job)).count())
            .filter(|&count| count > 0)
            .map(|count| format!("{count} of the jobs {what}"))
    };
    tests.into_iter().filter_map(note).collect()
}
