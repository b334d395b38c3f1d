//! The series and samples that a pool's charts are drawn from.

use serde::{Deserialize, Serialize};

use crate::fit::PastTasks;
use crate::record::{Span, Time, Window};
use crate::stats::{self, Histogram, quantile, round};
use crate::timeline::{History, Phase, PhaseTotals};
use crate::waste::{self, Group, Grouping, HoursByCause, LifeView, Waiting, Waits};

/// About as many points as a chart has room for.
const STEPS: i64 = 160;
/// Fewer, so that each has tasks enough for a p95.
const WAIT_STEPS: i64 = 56;
/// A life of years would otherwise fill the report.
const MOST_SEGMENTS: usize = 60;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Shapes {
    pub by_day: Vec<Group>,
    pub load: Load,
    /// Absent where no record says when tasks could have started.
    pub waits: Option<WaitSeries>,
    pub bootstrap_s: Option<Histogram>,
    pub time_to_shutdown_s: Option<Histogram>,
    pub typical_lives: Vec<LifeView>,
    pub worst_lives: Vec<LifeView>,
}

/// Means over equal steps of time.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Load {
    pub start: Time,
    pub step_s: f64,
    pub instances: Vec<f64>,
    pub busy_instances: Vec<f64>,
    /// Empty where arrivals are neither recorded nor inferred.
    pub pending_tasks: Vec<f64>,
}

/// The observed waits of the tasks that became ready in each of some equal steps of time.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct WaitSeries {
    pub start: Time,
    pub step_s: f64,
    /// Null for a step with no tasks.
    pub median_s: Vec<Option<f64>>,
    pub p95_s: Vec<Option<f64>>,
    /// Empty in reports of format 1.
    #[serde(default)]
    pub hours_by_cause: Vec<HoursByCause>,
}

impl WaitSeries {
    fn of(waiting: &Waiting<'_>, window: Window) -> Option<WaitSeries> {
        let step = (window.length() / WAIT_STEPS).max(Span::MINUTE);
        let step = step.ceil(if step > Span::HOUR / 2 {
            Span::HOUR
        } else {
            Span::MINUTE
        });
        let start = window.since.floor(step);
        let place = |at: Time| ((at - start).0 / step.0).max(0) as usize;
        let mut steps = vec![Vec::new(); place(window.until - Span(1)) + 1];
        for task in waiting.tasks(window) {
            let last = steps.len() - 1;
            steps[place(task.0.wait.since).min(last)].push(task);
        }
        let each = Vec::from_iter(
            steps
                .iter()
                .map(|tasks| Waiting::summary(tasks.iter().copied())),
        );
        let series = |figure: fn(Waits) -> f64| each.iter().map(|step| step.map(figure)).collect();
        each.iter().any(Option::is_some).then(|| WaitSeries {
            start,
            step_s: step.as_secs(),
            median_s: series(|waits| waits.median_s),
            p95_s: series(|waits| waits.p95_s),
            hours_by_cause: (each.iter())
                .map(|step| {
                    step.and_then(|waits| waits.hours_by_cause)
                        .unwrap_or_default()
                })
                .collect(),
        })
    }
}

impl Shapes {
    pub fn of(history: &History<'_>, waiting: Option<&Waiting<'_>>, window: Window) -> Shapes {
        // By overhead alone, the longest lives would pass for the most wasteful.
        let beyond_work = |life| {
            let totals = PhaseTotals::of([life], window);
            totals.sum(Phase::is_overhead) - totals[Phase::Task]
        };
        let ranked = stats::sorted(
            history
                .lives
                .iter()
                .enumerate()
                .filter(|(_, life)| life.touches(window))
                .map(|(place, life)| (beyond_work(life), place)),
        );
        let view = |&(_, place): &(Span, usize)| {
            let mut view = LifeView::of(history, &history.lives[place], window);
            view.phases.truncate(MOST_SEGMENTS);
            view.phases
                .iter_mut()
                .for_each(|segment| segment.task_ids.truncate(3));
            view
        };
        let (rest, worst) = ranked.split_at(ranked.len().saturating_sub(3));
        let mut typical: Vec<_> = [0.25, 0.5, 0.75]
            .into_iter()
            .filter_map(|share| quantile(rest, share))
            .collect();
        typical.dedup();
        Shapes {
            by_day: Grouping::Day.groups(std::slice::from_ref(history), window),
            load: Load::of(history, window),
            waits: waiting.and_then(|waiting| WaitSeries::of(waiting, window)),
            bootstrap_s: Histogram::of_spans(waste::bootstraps(history, window)),
            time_to_shutdown_s: Histogram::of_spans(waste::times_to_shutdown(history, window)),
            typical_lives: typical.iter().map(view).collect(),
            worst_lives: worst.iter().rev().map(view).collect(),
        }
    }
}

impl Load {
    fn of(history: &History<'_>, window: Window) -> Load {
        let (start, step) = Load::steps(window);
        let phases = history.lives.iter().flat_map(|life| life.phases());
        let busy = phases.filter(|&(phase, _)| phase == Phase::Task);
        Load {
            start,
            step_s: step.as_secs(),
            instances: Load::means(history.lives.iter().map(|life| life.span()), window),
            busy_instances: Load::means(busy.map(|(_, during)| during), window),
            pending_tasks: Vec::new(),
        }
    }

    /// `window` is the one that it was made for.
    pub fn add_pending(&mut self, jobs: &PastTasks, window: Window) {
        let waits = jobs
            .iter()
            .map(|job| Window::new(job.task.arrival, job.started));
        let mut waits = waits.filter(|wait| wait.since < wait.until).peekable();
        if waits.peek().is_some() {
            self.pending_tasks = Load::means(waits, window);
        }
    }

    /// When the first begins, and how long each is.
    fn steps(window: Window) -> (Time, Span) {
        let step = (window.length() / STEPS)
            .ceil(Span::MINUTE)
            .max(Span::MINUTE);
        (window.since.floor(step), step)
    }

    fn means(spells: impl Iterator<Item = Window>, window: Window) -> Vec<f64> {
        let (start, step) = Load::steps(window);
        let count = Window::new(start, window.until).length().ceil(step).0 / step.0;
        let mut sums = vec![Span::ZERO; count as usize];
        for piece in spells.flat_map(|spell| spell.clip(window).pieces(step)) {
            sums[((piece.since - start).0 / step.0) as usize] += piece.length();
        }
        let mean = |sum: Span| round(sum.as_secs() / step.as_secs(), 2);
        sums.into_iter().map(mean).collect()
    }
}
