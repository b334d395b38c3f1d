//! What replays come to.

use std::borrow::Cow;
use std::ops::{Add, Range};

use serde::{Deserialize, Serialize};

use super::Workload;
use crate::record::{Span, Time, Window};
use crate::stats::{self, round};
use crate::timeline::{Phase, PhaseTotals};
use crate::waste::Hours;

/// One replay.
#[derive(Clone, Debug, Default)]
pub(crate) struct Outcome {
    pub phases: PhaseTotals,
    pub instances: u32,
    pub unused: u32,
    pub reboots: u32,
    /// Tasks that the provisioner left waiting until the replay gave up.
    pub never_started: u32,
    pub cancelled_in_queue: u32,
    /// The waits in each lane of the workload's machines.
    pub lanes: Vec<PeriodTotals>,
    pub wait_median: Span,
    pub wait_p95: Span,
    pub wait_p99: Span,
    /// Tasks that were the first on an instance that was not yet ready when they arrived.
    pub waited_for_launch: u32,
    /// The idle time that came before instances' first tasks.
    pub first_idle: Span,
    /// From a pipeline's first task becoming ready to its last one's end, in seconds.
    pub pipeline_mean: Option<f64>,
    /// A rule picked one of several at random.
    pub had_choice: bool,
    /// The same figures for each of the workload's parts.
    pub parts: Vec<PeriodTotals>,
    start: Time,
    part_length: Span,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct PeriodTotals {
    pub billed: Span,
    /// The time of its instances, before billing.
    pub lived: Span,
    /// Each spell of work, and each gap between two, counts in the part in which it ends.
    pub worked: Span,
    pub between_tasks: Span,
    pub launches: u32,
    /// The instances that started their first task in it.
    pub first_tasks: u32,
    /// Of the tasks that arrived in it, in seconds: a long backlog could overflow a `Span`.
    pub waited: f64,
    pub tasks: u32,
}

impl Outcome {
    /// Whether the middle of each part falls on a weekday.
    pub fn weekdays(&self) -> Vec<bool> {
        let middle =
            |part: usize| self.start + self.part_length * part as i64 + self.part_length / 2;
        Vec::from_iter((0..self.parts.len()).map(|part| middle(part).is_weekday()))
    }

    pub fn new(workload: &Workload) -> Outcome {
        let parts = vec![PeriodTotals::default(); workload.parts()];
        Outcome {
            parts,
            lanes: vec![
                PeriodTotals::default();
                workload.machines.as_ref().map_or(0, |all| all.lanes.len())
            ],
            start: workload.period.since,
            part_length: workload.part_length(),
            ..Outcome::default()
        }
    }

    #[inline(always)]
    pub fn part_at(&mut self, at: Time) -> &mut PeriodTotals {
        let place = self.place_of(at);
        &mut self.parts[place]
    }

    pub fn sum(&self, parts: Range<usize>) -> PeriodTotals {
        self.parts[parts]
            .iter()
            .copied()
            .fold(PeriodTotals::default(), Add::add)
    }

    pub fn total(&self) -> PeriodTotals {
        self.sum(0..self.parts.len())
    }

    #[inline(always)]
    pub fn place_of(&self, at: Time) -> usize {
        ((at - self.start).0 / self.part_length.0).clamp(0, self.parts.len() as i64 - 1) as usize
    }

    #[inline(always)]
    pub fn add_wait(&mut self, arrival: Time, wait: Span) {
        let part = self.place_of(arrival);
        self.parts[part].waited += wait.as_secs();
        self.parts[part].tasks += 1;
    }

    /// Spreads a life over the parts it lay in. What billing adds falls at its start.
    pub fn add_life(&mut self, life: Window, billed: Span) {
        let (first, last) = (self.place_of(life.since), self.place_of(life.until));
        self.parts[first].launches += 1;
        self.parts[first].billed += billed - life.length();
        let mut since = life.since;
        for place in first..=last {
            let end_of_part = self.start + self.part_length * (place as i64 + 1);
            let until = if place == last {
                life.until.max(since)
            } else {
                end_of_part
            };
            self.parts[place].billed += until - since;
            self.parts[place].lived += until - since;
            since = until;
        }
    }
}

/// The same settings replayed with several seeds.
#[derive(Clone, Debug)]
pub(crate) struct Trial {
    pub outcomes: Vec<Outcome>,
    pub figures: Figures,
}

/// A pool's totals, as observed or as the mean of replays.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Figures {
    pub hours: f64,
    pub billed_hours: f64,
    pub instances: u64,
    pub unused_instances: u64,
    pub reboots: u64,
    /// Not observed unless run records say when tasks became pending.
    pub wait_mean_s: Option<f64>,
    pub wait_p95_s: Option<f64>,
    pub wait_median_s: Option<f64>,
    pub wait_p99_s: Option<f64>,
    pub waited_for_launch_percent: Option<f64>,
    /// Absent where pipelines are not known.
    pub pipeline_mean_s: Option<f64>,
    /// The tasks that ended before any machine took them, and so are in no wait. It is given for
    /// machines that are always there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cancelled_in_queue: Option<u64>,
    pub phase_hours: Hours,
    /// The part of `idle` that came before instances' first tasks, which runs alone do not show.
    #[serde(skip)]
    pub first_idle_hours: f64,
}

impl Figures {
    /// From each instance's first start to its last finish, which is all that runs alone show.
    pub fn hours_between_runs(&self) -> f64 {
        let is_between = |phase| {
            matches!(
                phase,
                Phase::Task | Phase::Reboot | Phase::Idle | Phase::Unknown
            )
        };
        self.phase_hours.sum(is_between).on_record() - self.first_idle_hours
    }
}

impl Trial {
    /// The most tasks that any of its replays never started.
    pub fn stranded(&self) -> u32 {
        let each = self.outcomes.iter().map(|outcome| outcome.never_started);
        each.max().unwrap_or(0)
    }
    pub(super) fn of(outcomes: Vec<Outcome>) -> Trial {
        let mean = |figure: &dyn Fn(&Outcome) -> f64| stats::mean(outcomes.iter().map(figure));
        let count = |figure: &dyn Fn(&Outcome) -> u32| {
            mean(&|outcome| figure(outcome).into()).round() as u64
        };
        let mut phases = PhaseTotals::default();
        for phase in Phase::ALL {
            phases[phase] = Span::from_secs(mean(&|outcome| outcome.phases[phase].as_secs()));
        }
        let figures = Figures {
            hours: stats::hours(phases.total()),
            billed_hours: round(mean(&|outcome| outcome.total().billed.as_hours()), 4),
            instances: count(&|outcome| outcome.instances),
            unused_instances: count(&|outcome| outcome.unused),
            reboots: count(&|outcome| outcome.reboots),
            wait_mean_s: Some(round(mean(&|outcome| outcome.total().mean_wait_s()), 3)),
            wait_p95_s: Some(round(mean(&|outcome| outcome.wait_p95.as_secs()), 3)),
            wait_median_s: Some(round(mean(&|outcome| outcome.wait_median.as_secs()), 3)),
            wait_p99_s: Some(round(mean(&|outcome| outcome.wait_p99.as_secs()), 3)),
            waited_for_launch_percent: Some(stats::percent(
                mean(&|outcome| outcome.waited_for_launch.into()),
                mean(&|outcome| outcome.total().tasks.into()),
            )),
            pipeline_mean_s: outcomes[0].pipeline_mean.map(|_| {
                round(
                    mean(&|outcome| outcome.pipeline_mean.unwrap_or_default()),
                    3,
                )
            }),
            cancelled_in_queue: (outcomes[0].lanes.first())
                .map(|_| count(&|outcome| outcome.cancelled_in_queue)),
            phase_hours: Hours::of(&phases),
            first_idle_hours: mean(&|outcome| outcome.first_idle.as_hours()),
        };
        Trial { outcomes, figures }
    }

    /// Its first few replays, which met the same luck as those of any other trial.
    pub fn first(&self, count: usize) -> Cow<'_, Trial> {
        match self.outcomes.get(..count) {
            Some(first) if count < self.outcomes.len() => Cow::Owned(Trial::of(first.to_vec())),
            _ => Cow::Borrowed(self),
        }
    }

    /// Of some parts, over its first few replays together.
    pub fn total(&self, count: usize, parts: Range<usize>) -> PeriodTotals {
        let each = self
            .outcomes
            .iter()
            .take(count)
            .map(|outcome| outcome.sum(parts.clone()));
        each.fold(PeriodTotals::default(), Add::add)
    }

    /// Of one lane, over all its replays together.
    pub fn lane(&self, lane: usize) -> PeriodTotals {
        let each = self
            .outcomes
            .iter()
            .filter_map(|outcome| outcome.lanes.get(lane));
        each.copied().fold(PeriodTotals::default(), Add::add)
    }

    /// Twice the spread of its replays above their mean.
    pub fn highest_p95_s(&self) -> f64 {
        let each = Vec::from_iter(
            self.outcomes
                .iter()
                .map(|outcome| outcome.wait_p95.as_secs()),
        );
        stats::mean(each.iter().copied()) + 2.0 * stats::variance(&each).sqrt()
    }
}

impl PeriodTotals {
    pub fn mean_wait_s(self) -> f64 {
        stats::ratio(self.waited, self.tasks.into())
    }
}

impl Add for PeriodTotals {
    type Output = PeriodTotals;

    fn add(self, other: PeriodTotals) -> PeriodTotals {
        PeriodTotals {
            billed: self.billed + other.billed,
            lived: self.lived + other.lived,
            worked: self.worked + other.worked,
            between_tasks: self.between_tasks + other.between_tasks,
            launches: self.launches + other.launches,
            first_tasks: self.first_tasks + other.first_tasks,
            waited: self.waited + other.waited,
            tasks: self.tasks + other.tasks,
        }
    }
}
