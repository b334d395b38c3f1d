//! The limits that a pool was under: those that were stated, and those that only its records show.

use std::collections::BTreeMap;

use super::supply::{Gauge, Gauges};
use crate::config::Given;
use crate::knob::{Knob, shared};
use crate::record::{Span, Time, Window};
use crate::stats;
use crate::timeline::History;

/// A pool whose machines come and go stays under its cap by up to one part in this many.
pub(crate) const UNDER_CAP: u32 = 20;
/// A size counts as reached once it has been held for this long in a day. A machine and its
/// replacement can overlap for a moment.
const HELD: Span = Span::secs(300);
/// The largest size is a limit if tasks waited there for this long with no machine coming, and that
/// is most of all such waiting. A slow autoscaler keeps them waiting at any size.
const STUCK: Span = Span::secs(600);
/// It is one too if such waiting goes on this many times as long there, for each launch that answers it.
const LESS_READY: f64 = 10.0;
/// A stated cap is not the limit that was in force if the pool's is off by one part in this many.
const AT_ODDS: u32 = 10;

#[derive(Clone, Copy)]
pub(crate) struct Limit {
    /// Of machines, or of tasks.
    pub count: u32,
    /// The setting that it is. `None` where only the pool's size shows it.
    pub knob: Option<&'static Knob>,
}

impl Limit {
    pub(super) fn is_reached_by(self, machines: u32) -> bool {
        machines >= self.count - self.count / UNDER_CAP
    }

    pub(super) fn of_tasks(given: &Given<'_>) -> Option<Limit> {
        let (knob, count) = given.task_limit()?;
        let knob = Some(knob);
        Some(Limit { count, knob })
    }
}

/// A day's time at one size.
#[derive(Clone, Copy, Default)]
struct AtSize {
    time: Span,
    /// The part in which some task had no machine coming, and the seconds that those tasks waited.
    stuck: Span,
    waited_s: f64,
    /// How often such waiting ended in a launch.
    answers: u32,
}

struct Day {
    start: Time,
    /// By the number of machines.
    sizes: Vec<AtSize>,
}

impl Day {
    fn peak(&self) -> u32 {
        let mut at_least = Span::ZERO;
        let is_held = |size: &AtSize| {
            at_least += size.time;
            at_least >= HELD
        };
        self.sizes.iter().rposition(is_held).unwrap_or(0) as u32
    }
}

fn days(gauges: &Gauges, of_tasks: Option<Limit>, window: Window) -> Vec<Day> {
    let mut days: Vec<Day> = Vec::new();
    let mut stuck_at: Option<usize> = None;
    for (during, reading) in gauges
        .readings()
        .filter(|(during, _)| window.contains(during.since))
    {
        if days
            .last()
            .is_none_or(|day| during.since >= day.start + Span::DAY)
        {
            let (start, sizes) = (during.since.floor(Span::DAY), Vec::new());
            days.push(Day { start, sizes });
        }
        let (last, machines) = (days.len() - 1, reading.of(Gauge::Machines) as usize);
        let sizes = &mut days[last].sizes;
        sizes.resize(sizes.len().max(machines + 1), AtSize::default());
        if let Some(before) = stuck_at.take().filter(|&before| before < machines) {
            sizes[before].answers += 1;
        }
        let size = &mut sizes[machines];
        size.time += during.length();
        let unserved = reading.of(Gauge::Waiting).saturating_sub(reading.offered());
        if unserved > 0 && reading.of(Gauge::Refusals) == 0 && reading.headroom(of_tasks).is_none()
        {
            stuck_at = Some(machines);
            size.stuck += during.length();
            size.waited_s += f64::from(unserved) * during.length().as_secs();
        }
    }
    days
}

/// The limit on machines, for each day of `window`.
pub(super) fn of_machines(
    gauges: &Gauges,
    history: &History<'_>,
    given: &Given<'_>,
    slots: u32,
    window: Window,
) -> BTreeMap<Time, Option<Limit>> {
    let days = days(gauges, Limit::of_tasks(given), window);
    let peaks = Vec::from_iter(days.iter().map(Day::peak));
    // A limit can be raised or lowered, so it need only hold for all days before, or all after.
    let ceiling = |place: usize| {
        peaks[..=place]
            .iter()
            .max()
            .min(peaks[place..].iter().max())
    };
    let ceilings = Vec::from_iter((0..days.len()).map(|place| (ceiling(place), &days[place])));
    let mut limits = BTreeMap::new();
    for alike in ceilings.chunk_by(|a, b| a.0 == b.0) {
        let top = Limit {
            count: alike[0].0.copied().unwrap_or(0),
            knob: None,
        };
        let seen = Some(top).filter(|&top| is_stuck_at(top, alike.iter().map(|&(_, day)| day)));
        for (_, day) in alike {
            let holds = |cap: &Limit| {
                let margin = cap.count / AT_ODDS;
                day.peak() <= cap.count + margin
                    && seen.is_none_or(|seen| seen.count + margin >= cap.count)
            };
            let limit = stated(history, given, day.start, slots)
                .filter(holds)
                .or(seen);
            limits.insert(day.start, limit);
        }
    }
    limits
}

fn is_stuck_at<'a>(top: Limit, days: impl Iterator<Item = &'a Day>) -> bool {
    let [mut below, mut there] = [AtSize::default(); 2];
    for (size, machines) in days.flat_map(|day| day.sizes.iter().zip(0..)) {
        let sum = if top.is_reached_by(machines) {
            &mut there
        } else {
            &mut below
        };
        sum.stuck += size.stuck;
        sum.waited_s += size.waited_s;
        sum.answers += size.answers;
    }
    let is_most = there.stuck >= STUCK && there.waited_s >= below.waited_s;
    let to_answer = |sum: AtSize| sum.stuck.as_secs() / f64::from(sum.answers + 1);
    let is_unanswered = there.stuck >= HELD && to_answer(there) >= LESS_READY * to_answer(below);
    top.count > 0 && (is_most || is_unanswered)
}

/// As the provisioner logged it on that day, or else as it was given.
fn stated(history: &History<'_>, given: &Given<'_>, day: Time, slots: u32) -> Option<Limit> {
    let of_day = crate::record::part(history.estimates, |one| one.at.floor(Span::DAY), day);
    let logged = stats::commonest(of_day.iter().filter_map(|one| one.max_capacity));
    let configured = || given.at(day).capacity(&shared::CAP, slots)?.0.count();
    let cap = logged.filter(|&cap| cap > 0).or_else(configured)?;
    Some(Limit {
        count: cap.div_ceil(slots),
        knob: Some(
            given
                .software
                .knobs()
                .own_for(&shared::CAP)
                .unwrap_or(&shared::CAP),
        ),
    })
}

impl super::supply::Reading {
    /// How many more tasks may start, if it is the limit on tasks that holds the rest back.
    pub(super) fn headroom(&self, limit: Option<Limit>) -> Option<u32> {
        let headroom = limit?.count.saturating_sub(self.of(Gauge::Running));
        (headroom <= self.offered()).then_some(headroom)
    }
}
