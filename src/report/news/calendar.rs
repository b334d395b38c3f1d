//! Which days of the last week can be set against the week before.

use foldhash::HashSet;

use crate::flaw::{FlawKind, Spoil};
use crate::record::{EventKind, PoolId, Records, Span, Time, Window};
use crate::report::Dataset;
use crate::timeline::{History, Spoilage};

pub(super) struct Calendar {
    /// Up to the last week of the report's time.
    pub window: Window,
    pub missing_days: Vec<Time>,
    /// The part of the window whose week before the data reaches.
    paired: Window,
    holes: Vec<(Window, PoolId)>,
}

impl Calendar {
    pub fn of(dataset: &Dataset) -> Calendar {
        let (asked, recorded) = (dataset.period(), dataset.recorded_days());
        let until = asked.until.min(recorded.until);
        let window = Window::new(
            asked.since.max(recorded.since).max(until - Span::WEEK),
            until,
        );
        let paired = Window::new(window.since.max(recorded.since + Span::WEEK), until);
        let busy = busy_days(&dataset.records);
        let is_empty = |day: Time| !busy.contains(&day);
        // A day that is empty in both weeks is a day off.
        let is_missing = |day: &Time, other: Time| {
            is_empty(*day) && !(recorded.contains(other) && is_empty(other))
        };
        let days = |window: Window| {
            let pieces = window
                .pieces(Span::DAY)
                .filter(|piece| piece.length() >= Span::DAY / 2);
            pieces.map(|piece| piece.since.floor(Span::DAY))
        };
        let before =
            days(paired.earlier_by(Span::WEEK)).filter(|day| is_missing(day, *day + Span::WEEK));
        let now = days(window).filter(|day| is_missing(day, *day - Span::WEEK));
        Calendar {
            window,
            missing_days: before.chain(now).collect(),
            paired,
            holes: crate::audit::holes(
                &dataset.records,
                window.hull(window.earlier_by(Span::WEEK)),
            ),
        }
    }

    pub fn holes_of(&self, history: &History<'_>) -> Vec<Window> {
        let weeks = [self.window, self.paired.earlier_by(Span::WEEK)];
        let own = self
            .holes
            .iter()
            .filter(|(_, pool)| *pool == history.id)
            .map(|&(hole, _)| hole);
        own.filter(|hole| weeks.iter().any(|week| week.meets(*hole)))
            .collect()
    }

    /// The days of either week whose figures some flaw hides, which no rate may rest on.
    pub fn flawed_days(&self, history: &History<'_>) -> Vec<Window> {
        let weeks = [self.paired.earlier_by(Span::WEEK), self.paired];
        let is_flawed = |&day: &Window| {
            let spoilage = Spoilage::in_window(history, day);
            let is_of_rates =
                |spoil| [Spoil::Workload, Spoil::Money, Spoil::Waits].contains(&spoil);
            // The calendar knows holes better, as it looks at both weeks.
            let mut flaws = spoilage
                .flaws()
                .into_iter()
                .filter(|flaw| flaw.kind != FlawKind::Hole);
            flaws.any(|flaw| flaw.spoils.iter().any(is_of_rates))
        };
        weeks
            .into_iter()
            .flat_map(|week| week.pieces(Span::DAY))
            .filter(is_flawed)
            .collect()
    }

    /// The runs of the window's days that lack nothing in either week.
    pub fn days_without(&self, holes: &[Window]) -> Vec<Window> {
        /// A hole is found by its silence, which reaches a little way into the days beside it.
        const TRIFLE: Span = Span::HOUR;
        let is_whole = |day: Window| {
            let is_holed = holes.iter().any(|hole| hole.clip(day).length() >= TRIFLE);
            !is_holed && !self.missing_days.contains(&day.since.floor(Span::DAY))
        };
        let whole = self
            .paired
            .pieces(Span::DAY)
            .filter(|&day| is_whole(day) && is_whole(day.earlier_by(Span::WEEK)));
        let mut runs: Vec<Window> = Vec::new();
        for day in whole {
            match runs.last_mut() {
                Some(run) if run.until == day.since => run.until = day.until,
                _ => runs.push(day),
            }
        }
        // A few hours say little of a day.
        let is_enough = runs.iter().map(|run| run.length()).sum::<Span>() >= Span::HOUR * 20;
        if is_enough { runs } else { Vec::new() }
    }
}

/// The days on which a task started.
fn busy_days(records: &Records) -> HashSet<Time> {
    let logged = records
        .events
        .iter()
        .filter(|event| event.kind == EventKind::TaskStart);
    let starts = logged
        .map(|event| event.at)
        .chain(records.runs.iter().filter_map(|run| run.started));
    starts.map(|at| at.floor(Span::DAY)).collect()
}
