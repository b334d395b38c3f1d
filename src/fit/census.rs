//! How many instances and tasks were in each state, at any moment of the history.

use super::{PastTask, Sample};
use crate::fact::Facts;
use crate::record::{Level, Name, Span, Time, Window};
use crate::stats;
use crate::timeline::{Ending, Life};

/// The queue counts as known where run records say when this share of the tasks became pending.
const NEARLY_ALL: f64 = 0.9;

/// An instance that was launched within the window.
#[derive(Clone, Copy)]
pub(super) struct Launch {
    pub boot: Time,
    pub ready: Time,
    pub requested: Option<Time>,
    /// Its boot was logged, not worked back from later events.
    pub exact: bool,
    instance_type: Name,
}

pub(crate) struct Census {
    /// In order of boot. A finished fit has given them up.
    pub(super) launches: Vec<Launch>,
    /// The type of each instance that was up when the window began.
    pub running_at_start: Vec<Name>,
    pub registered: Level,
    /// Stopped, and still counted against the cap.
    pub stopping: Level,
    /// Instances that were asking for work. While there is one, the queue is empty.
    pub idle: Level,
    pub running: Level,
    /// Known only where run records cover nearly every task.
    pub pending: Option<Level>,
}

impl Census {
    pub(super) fn of(sample: &Sample<'_>, jobs: &[PastTask], facts: &Facts) -> Census {
        let (bootstrap, window) = (facts.bootstrap.median(), sample.window);
        let ready = |life: &Life| life.ready.unwrap_or(life.end());
        let launch = |life: &&Life| {
            let boot = if life.began_with_boot {
                life.start
            } else {
                life.start.min(ready(life) - bootstrap)
            };
            Launch {
                boot,
                ready: ready(life),
                requested: life.requested,
                exact: life.began_with_boot,
                instance_type: life.instance_type,
            }
        };
        let (mut launches, earlier): (Vec<_>, Vec<_>) = sample
            .lives
            .iter()
            .map(launch)
            .partition(|launch| launch.boot >= window.since || !sample.is_logged());
        launches.sort_by_key(|launch| (launch.boot, launch.ready));
        let end = |life: &Life| {
            if life.ending == Ending::Open {
                window.until
            } else {
                life.end()
            }
        };

        // A spell starts with the clean-up, and its logged ends can each be a second early.
        let asking = |spell: Window| {
            Some(Window::new(
                spell.since + facts.cleanup + Span::SECOND,
                spell.until,
            ))
            .filter(|s| s.length() > Span::SECOND)
        };
        let waits = sample
            .lives
            .iter()
            .flat_map(|life| life.phases())
            .filter(|(phase, _)| phase.is_waiting());
        let scheduled = jobs.iter().filter(|job| job.scheduled).count();
        Census {
            launches,
            running_at_start: earlier.iter().map(|launch| launch.instance_type).collect(),
            registered: Level::of(
                sample
                    .lives
                    .iter()
                    .map(|life| Window::new(ready(life), end(life))),
            ),
            stopping: Level::of(
                sample
                    .lives
                    .iter()
                    .take_while(|_| facts.stopping > Span::ZERO)
                    .map(|life| Window::new(end(life), end(life) + facts.stopping)),
            ),
            idle: Level::of(
                waits
                    .filter(|_| sample.is_logged())
                    .filter_map(|(_, spell)| asking(spell)),
            ),
            running: Level::of(jobs.iter().map(|job| {
                let cold = if job.first {
                    facts.cold_start
                } else {
                    Span::ZERO
                };
                Window::new(job.started, job.started + job.task.duration + cold)
            })),
            pending: (stats::ratio(scheduled as f64, jobs.len() as f64) >= NEARLY_ALL).then(|| {
                Level::of(
                    jobs.iter()
                        .map(|job| Window::new(job.task.arrival, job.started)),
                )
            }),
        }
    }
}
