//! Names the time between each two events of a life.

use super::habits::Habits;
use super::trace::{Mark, Marks};
use super::{Ending, Life, Phase};
use crate::record::{Span, Time, Window};

/// A machine that is down for longer was probably switched off, not booting.
const LONGEST_BOOT: Span = Span::secs(6 * 3600);

/// Where a gap lies in its life.
#[derive(Default)]
struct Place {
    was_up: bool,
    task_before: bool,
    task_after: bool,
}

/// Gives a life, which has none yet, its phases and its ending.
pub(super) fn cut(life: &mut Life, marks: Marks, habits: &Habits) {
    life.ending = ending(&marks, habits);
    life.ready = marks
        .iter()
        .find(|(_, mark)| mark.shows_up())
        .map(|&(at, _)| at);
    life.lost_events = life.stints.iter().any(|stint| !stint.whole) && life.ending != Ending::Open;
    let doubts = habits
        .longest_shared_run
        .map(|longest| doubts(&marks, longest))
        .unwrap_or_default();
    let last_task = marks.iter().rposition(|(_, mark)| mark.is_of_task());
    let mut place = Place::default();
    let (mut active, mut doubt, mut previous) = (0, 0, None);
    let gap_before = |(index, (until, to)): (usize, (Time, Mark))| {
        let (since, from) = previous.replace((until, to))?;
        active += i32::from(from == Mark::Start) - i32::from(from == Mark::Finish);
        place.was_up |= from.shows_up();
        place.task_before |= from.is_of_task();
        place.task_after = last_task.is_some_and(|last| last >= index);
        doubt += doubts[doubt..]
            .iter()
            .take_while(|window| window.until <= since)
            .count();
        let phase = if active > 0 {
            Phase::Task
        } else if doubts.get(doubt).is_some_and(|window| window.since < until) {
            Phase::Unknown
        } else {
            between(from, to, until - since, &place, life, habits)
        };
        life.lost_events |= phase != Phase::Bootstrap
            && matches!(
                (from, to),
                (Mark::Boot | Mark::Reboot, Mark::Start | Mark::Shutdown)
            );
        if to == Mark::Shutdown && phase.is_waiting() {
            life.last_wait = Some(until - since);
        }
        (until > since).then_some((phase, until))
    };
    let mut segments = Vec::from_iter(marks.into_iter().enumerate().filter_map(gap_before));
    segments.dedup_by(|(next, later), (phase, end)| {
        *end = if next == phase { *later } else { *end };
        next == phase
    });
    segments.shrink_to_fit();
    life.segments = segments.into();
}

pub(super) fn ending(marks: &[(Time, Mark)], habits: &Habits) -> Ending {
    // docker-worker logs its shutdown on a spot notice, and may finish a task after it.
    let decisive = marks
        .iter()
        .rfind(|(_, mark)| !matches!(mark, Mark::Finish | Mark::LoneFinish));
    match (decisive, marks.last()) {
        (Some((_, Mark::Shutdown)), _) => Ending::Shutdown,
        (_, Some(&(at, mark))) if habits.may_be_alive(at, mark) => Ending::Open,
        _ => Ending::Silent,
    }
}

/// Where workers run several tasks at once, a run with a lost end may outlast the events beside it.
fn doubts(marks: &[(Time, Mark)], longest_run: Span) -> Vec<Window> {
    let mut windows = Vec::new();
    for up in marks.split_inclusive(|(_, mark)| !mark.is_of_task()) {
        let session = Window::new(up[0].0, up[up.len() - 1].0);
        windows.extend(up.iter().filter_map(|&(at, mark)| match mark {
            Mark::LoneStart => Some(Window::new(at, at + longest_run).clip(session)),
            Mark::LoneFinish => Some(Window::new(at - longest_run, at).clip(session)),
            _ => None,
        }));
    }
    windows.sort_by_key(|window| window.since);
    windows
}

/// The phase of a gap in which no run is known to be active.
fn between(
    from: Mark,
    to: Mark,
    length: Span,
    place: &Place,
    life: &Life,
    habits: &Habits,
) -> Phase {
    use Mark::*;
    let coming_up = matches!(to, Boot | Reboot | Ready) && length <= LONGEST_BOOT;
    if !place.was_up {
        let has_failed = to == Shutdown && habits.logs_ready && length <= LONGEST_BOOT;
        return if life.began_with_boot && (coming_up || has_failed) {
            Phase::Bootstrap
        } else {
            Phase::Unknown
        };
    }
    if life.ending == Ending::Open && !place.task_after {
        return Phase::Unknown;
    }
    let (waiting, rebooting) = match (place.task_before, place.task_after) {
        (true, true) => (Phase::Idle, Phase::Reboot),
        (true, false) => (Phase::FinalIdle, Phase::FinalReboot),
        (false, true) => (Phase::Idle, Phase::Idle),
        // In a pool that reboots, a life first seen at a ready may have run tasks before it.
        (false, false) if habits.reboots && !life.began_with_boot => {
            (Phase::Unknown, Phase::Unknown)
        }
        (false, false) => (Phase::Unused, Phase::Unused),
    };
    match (from, to) {
        (Ready | Finish | LoneFinish, Start | LoneStart | Shutdown) | (Ready, Ready) => waiting,
        (Finish | LoneFinish | Reboot | Boot, _) if coming_up => rebooting,
        (Reboot | Boot, Shutdown) if place.task_before => rebooting,
        _ => Phase::Unknown,
    }
}
