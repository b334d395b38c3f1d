//! Whether a pool's machines are the user's own, or rented by the hour.

use super::{Clues, Found, Sample};
use crate::config::Given;
use crate::knob::{Setting, shared};
use crate::record::Span;
use crate::replay::Settings;
use crate::stats;
use crate::timeline::Life;

/// No rented machine that comes and goes stays up for this long as a rule.
const LONG_TENURE: Span = Span::secs(12 * 3600);

/// `Some(true)` for own hardware, and `None` where nothing shows which it is.
pub(super) fn of(sample: &Sample<'_>, clues: &Clues, given: &Given<'_>) -> Found<Option<bool>> {
    let implied = Found::given(
        given
            .machines_come_and_go()
            .then_some((Some(false), "the boot time or timeout that was given")),
    );
    let seen = seen(sample);
    let is_proven = seen.as_ref().is_some_and(|seen| seen.value.is_some());
    let found = if is_proven {
        seen.or(implied)
    } else {
        implied.or(seen)
    };
    Found::assumed(Some(false), "taken to be rented by the hour").unless(
        given.sourced(|stated| stated.hardware.map(Some)),
        clues.hardware.clone().or(found),
    )
}

/// It is lives that count, not ids: a new machine can take an old one's id.
fn seen(sample: &Sample<'_>) -> Option<Found<Option<bool>>> {
    let lives = &sample.lives;
    let is_most = |test: &dyn Fn(&Life) -> bool| {
        2 * lives.iter().filter(|life| test(life)).count() > lives.len()
    };
    sample.is_logged().then_some(())?;
    let tenure = stats::median(lives.iter().map(|life| life.span().length()))?;
    let is_typed = lives
        .iter()
        .any(|life| !life.instance_type.is_none() || !life.region.is_none());
    let came_later =
        |life: &Life| life.began_with_boot && life.start > sample.window.since + Span::HOUR;
    let times_out = is_most(&|life| life.last_wait > Some(Span::ZERO))
        && lives.iter().any(|life| came_later(life));
    Some(if tenure <= LONG_TENURE || times_out {
        (times_out || is_most(&came_later))
            .then(|| Found::measured(Some(false), "its machines come and go"))?
    } else if is_typed {
        Found::measured(
            Some(false),
            "its machines have an instance type or a region",
        )
    } else if is_most(&came_later) || tenure * 2 <= sample.window.length() {
        Found::assumed(
            None,
            "machines are added and stay up: give --hardware or --hardware=false",
        )
    } else if is_most(&|life| life.began_with_boot && life.reboots().next().is_none()) {
        Found::assumed(
            None,
            "machines boot once and stay up: give --hardware or --hardware=false",
        )
    } else {
        Found::fitted(
            Some(true),
            "the same machines throughout, with no instance type",
        )
    })
}

/// Own machines are all up all the time, and there are `slots` on them unless a cap says otherwise.
pub(super) fn always_on(settings: &Settings, slots: u32) -> Settings {
    let size = settings.max_capacity.unwrap_or(slots);
    Settings {
        idle_timeout: None,
        max_tasks: None,

        min_capacity: size,
        max_capacity: Some(size),
        ..settings.but(&shared::HALT_WHEN_EMPTY, Setting::Flag(false))
    }
}
