//! How long tasks really waited.

use serde::{Deserialize, Serialize};

use super::HoursByCause;
use crate::record::{Span, Time, Window};
use crate::stats::{self, percent, quantile, round};
use crate::timeline::{Evidence, History, Life, Stint};

/// The share that waited for a launch is given if launches show for this share of the tasks.
const NEARLY_ALL: f64 = 0.9;

/// One task's wait, from when it could have run until its own work began.
#[derive(Clone, Copy)]
pub(crate) struct Wait {
    pub since: Time,
    pub length: Span,
    /// Whether it waited for its instance to start. `None` where no boot is on record.
    pub for_launch: Option<bool>,
}

impl Wait {
    /// `None` where no record says when the task could have run.
    pub fn of(history: &History<'_>, life: &Life, stint: &Stint) -> Option<Wait> {
        let run = history.run_of(life, stint)?;
        let since = run.scheduled?;
        // An instance with several slots starts several tasks as it comes up.
        let is_among_first = || {
            let mut earlier = (life.stints.iter()).take_while(|other| other.start < stint.start);
            earlier.all(|other| other.finish > stint.start)
        };
        let came_up = life.began_with_boot || history.lacks_boot(life);
        let was_starting = came_up && life.ready.is_some_and(|ready| since < ready);
        let for_launch = match life.evidence {
            Evidence::Events => Some(was_starting && is_among_first()),
            _ => None,
        };
        Some(Wait {
            since,
            length: run.wait()? + stint.boot,
            for_launch,
        })
    }

    /// Those of the tasks that started on `lives` within `window`.
    pub fn all<'a>(
        history: &'a History<'_>,
        lives: impl IntoIterator<Item = &'a Life>,
        window: Window,
    ) -> impl Iterator<Item = Wait> {
        let is_on_record = !history.runs.is_empty() && !history.hides_waits;
        let lives = lives.into_iter().take_while(move |_| is_on_record);
        lives.flat_map(move |life| {
            let started = life.tasks().filter(move |task| window.contains(task.start));
            started.filter_map(move |stint| Wait::of(history, life, stint))
        })
    }
}

/// The waits of some tasks, summed up.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Waits {
    pub count: usize,
    pub mean_s: f64,
    pub median_s: f64,
    pub p95_s: f64,
    pub p99_s: f64,
    pub waited_for_launch_percent: Option<f64>,
    /// They add up to all the waiting. Absent in reports of format 1.
    pub hours_by_cause: Option<HoursByCause>,
}

impl Waits {
    /// `None` of no tasks.
    pub fn of(waits: impl IntoIterator<Item = Wait>) -> Option<Waits> {
        let (mut known, mut for_launch) = (0.0, 0.0);
        let lengths = stats::sorted(waits.into_iter().map(|wait| {
            known += f64::from(wait.for_launch.is_some());
            for_launch += f64::from(wait.for_launch == Some(true));
            wait.length
        }));
        let at = |share| quantile(&lengths, share).map(Span::as_secs);
        Some(Waits {
            count: lengths.len(),
            mean_s: round(stats::mean(lengths.iter().map(|wait| wait.as_secs())), 3),
            median_s: at(0.5)?,
            p95_s: at(0.95)?,
            p99_s: at(0.99)?,
            waited_for_launch_percent: (known >= NEARLY_ALL * lengths.len() as f64)
                .then(|| percent(for_launch, known)),
            hours_by_cause: None,
        })
    }
}

/// The runs that were ready in `window` and ended without ever starting, such as cancelled ones.
pub(crate) fn abandoned<'a>(
    history: &'a History<'_>,
    window: Window,
) -> impl Iterator<Item = (crate::record::TaskId, Window)> + 'a {
    let unstarted = history.runs.iter().filter(|run| run.started.is_none());
    let waits =
        unstarted.filter_map(|run| Some((run.task, Window::new(run.scheduled?, run.resolved?))));
    waits.filter(move |(_, wait)| window.contains(wait.since))
}
