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

pub(super) enum Reserve {
    Spare(u32),
    Floor(u32),
}

impl Reserve {
    pub fn of(sample: &Sample<'_>, longest_wait: Span, slots: u32) -> Option<Reserve> {
        let waits = || {
            let phases = sample.lives.iter().flat_map(|life| life.phases());
            phases
                .filter(|(phase, _)| phase.is_waiting())
                .map(|(_, spell)| spell)
        };
        let overdue =
            Level::of(waits().map(|wait| Window::new(wait.since + longest_wait, wait.until)));
        let step = sample.window.length() / MOMENTS;
        let moments = (0..MOMENTS).map(|place| sample.window.since + step * place);
        let moments: Vec<Time> = moments.filter(|&at| overdue.at(at) > 0).collect();
        (moments.len() >= FEWEST_MOMENTS).then_some(())?;

        let up = |life: &&Life| Some(Window::new(life.ready?, life.end()));
        let steadiness = |level: Level| {
            let usual = stats::commonest(moments.iter().map(|&at| level.at(at)))?;
            let count = moments.iter().filter(|&&at| level.at(at) == usual).count();
            Some((count, usual * slots))
        };
        let (idle, spare) = steadiness(Level::of(waits()))?;
        let (alive, floor) = steadiness(Level::of(sample.lives.iter().filter_map(up)))?;
        let worked = sample
            .lives
            .iter()
            .flat_map(|life| life.phases())
            .filter(|&(phase, _)| phase == Phase::Task);
        let busy = Level::of(worked.map(|(_, spell)| spell));
        // The two look alike while nothing runs, so there must be work at some of the moments.
        let is_spare = idle > alive && moments.iter().any(|&at| busy.at(at) > 0);
        (idle.max(alive) as f64 >= STEADY_SHARE * moments.len() as f64).then_some(if is_spare {
            Reserve::Spare(spare)
        } else {
            Reserve::Floor(floor)
        })
    }

    pub fn settings(self) -> [(&'static Knob, Found<Setting>); 2] {
        let (spare, floor, evidence) = match self {
            Reserve::Spare(spare) => (
                spare,
                0,
                "whenever a machine outstays the timeout, the number that are idle is the same",
            ),
            Reserve::Floor(floor) => (
                0,
                floor,
                "whenever a machine outstays the timeout, the number that are up is the same",
            ),
        };
        [(&shared::SPARE, spare), (&shared::FLOOR, floor)]
            .map(|(knob, slots)| (knob, Found::fitted(Setting::Count(slots), evidence)))
    }
}
