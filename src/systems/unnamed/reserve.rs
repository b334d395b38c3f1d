//! Machines that are kept past the timeout: a spare, which is so many free slots whatever the load,
//! or a floor, which is so many slots in all.

use crate::fit::{Found, Sample};
use crate::knob::{Knob, Setting, shared};
use crate::record::{Level, Span, Time, Window};
use crate::stats;
use crate::timeline::{Life, Phase};

/// How many moments of the history are looked at.
const MOMENTS: i64 = 5000;
/// A reserve shows at this many of them at the least. Fewer can be lost lines.
const FEWEST_MOMENTS: usize = 50;
/// The count that is kept must be the same at this share of those.
const STEADY_SHARE: f64 = 0.6;
/// A pool is short of its spare, or of its floor, for no more than these shares of the time.
const SPARE_USED_UP: f64 = 0.6;
const FLOOR_BROKEN: f64 = 0.1;

fn waits<'a>(sample: &'a Sample<'_>) -> impl Iterator<Item = Window> + 'a {
    let phases = sample.lives.iter().flat_map(|life| life.phases());
    phases
        .filter(|(phase, _)| phase.is_waiting())
        .map(|(_, spell)| spell)
}

/// The parts of waits that lie beyond the longest that the timeout allows.
fn overdue<'a>(sample: &'a Sample<'_>, longest_wait: Span) -> impl Iterator<Item = Window> + 'a {
    waits(sample)
        .filter(move |wait| wait.length() > longest_wait)
        .map(move |wait| Window::new(wait.since + longest_wait, wait.until))
}

fn moments(window: Window) -> impl Iterator<Item = Time> {
    let step = window.length() / MOMENTS;
    (0..MOMENTS).map(move |place| window.since + step * place)
}

/// The largest spare and the largest floor, in machines, that the history leaves room for.
pub(super) fn largest(sample: &Sample<'_>) -> [u32; 2] {
    let nearly_always = |level: Level, except: f64| {
        let counts = stats::sorted(moments(sample.window).map(|at| level.at(at)));
        stats::quantile(&counts, except).unwrap_or(0)
    };
    let alive = Level::of(sample.lives.iter().map(|life| life.span()));
    [
        nearly_always(Level::of(waits(sample)), SPARE_USED_UP),
        nearly_always(alive, FLOOR_BROKEN),
    ]
}

/// The spare and the floor, if the history shows that one of them is kept.
pub(super) fn settings(
    sample: &Sample<'_>,
    longest_wait: Span,
    slots: u32,
) -> Option<[(&'static Knob, Found<Setting>); 2]> {
    let overdue = Level::of(overdue(sample, longest_wait));
    let moments: Vec<Time> = moments(sample.window)
        .filter(|&at| overdue.at(at) > 0)
        .collect();
    (moments.len() >= FEWEST_MOMENTS).then_some(())?;

    let up = |life: &&Life| Some(Window::new(life.ready?, life.end()));
    let steadiness = |level: Level| {
        let usual = stats::commonest(moments.iter().map(|&at| level.at(at)))?;
        let count = moments.iter().filter(|&&at| level.at(at) == usual).count();
        Some((count, usual * slots))
    };
    let (idle, spare) = steadiness(Level::of(waits(sample)))?;
    let (alive, floor) = steadiness(Level::of(sample.lives.iter().filter_map(up)))?;
    let worked = sample
        .lives
        .iter()
        .flat_map(|life| life.phases())
        .filter(|&(phase, _)| phase == Phase::Task);
    let busy = Level::of(worked.map(|(_, spell)| spell));
    // The two look alike while nothing runs, so there must be work at some of the moments.
    let is_spare = idle > alive && moments.iter().any(|&at| busy.at(at) > 0);
    (idle.max(alive) as f64 >= STEADY_SHARE * moments.len() as f64).then_some(())?;
    let (spare, floor, steady) = if is_spare {
        (spare, 0, "idle")
    } else {
        (0, floor, "up")
    };
    let evidence = format!(
        "whenever a machine outstays the timeout, the number that are {steady} is the same"
    );
    let found = |slots| Found::fitted(Setting::Count(slots), &evidence);
    Some([
        (&shared::SPARE, found(spare)),
        (&shared::FLOOR, found(floor)),
    ])
}
