//! Settings with a weekly schedule, as the plain settings that take turns over one history.

use super::Settings;
use crate::record::{Span, Time, Window};
use crate::stats;

pub(super) struct Timetable {
    /// The first is in force as the history begins.
    pub turns: Vec<Settings>,
    /// When each later turn begins, with its place among them.
    pub shifts: Vec<(Time, usize)>,
}

impl Timetable {
    pub fn of(settings: &Settings, period: Window) -> Timetable {
        let mut timetable = Timetable {
            turns: vec![settings.at(period.since)],
            shifts: Vec::new(),
        };
        // The work runs on past its last arrival.
        let period = Window::new(period.since, period.until + Span::DAY);
        let mut in_force = 0;
        for at in settings.edges_in(period) {
            let then = settings.at(at);
            let known = timetable.turns.iter().position(|turn| *turn == then);
            let place = known.unwrap_or(timetable.turns.len());
            timetable.turns.extend(known.is_none().then_some(then));
            if std::mem::replace(&mut in_force, place) != place {
                timetable.shifts.push((at, place));
            }
        }
        timetable
    }
}

impl Settings {
    /// The plain settings that are in force at an instant.
    pub fn at(&self, at: Time) -> Settings {
        let mut plain = Settings {
            periods: Vec::new(),
            ..self.clone()
        };
        for period in self
            .periods
            .iter()
            .filter(|period| period.when.holds_at(at))
        {
            plain.set(period.knob, period.value);
        }
        plain
    }

    /// The instants at which a period may begin or end, in order.
    pub fn edges_in(&self, window: Window) -> Vec<Time> {
        let days = Window::new(window.since - Span::DAY, window.until + Span::DAY);
        let of_period = |period: &crate::knob::Period| {
            let when = period.when;
            days.pieces(Span::DAY)
                .flat_map(move |day| when.edges_on(day.since.date()))
        };
        let mut edges = stats::sorted(
            self.periods
                .iter()
                .flat_map(of_period)
                .filter(|&at| window.contains(at)),
        );
        edges.dedup();
        edges
    }

    /// Whether the two have the same values at all hours, however their schedules are written.
    pub fn acts_as(&self, other: &Settings, software: crate::record::SystemName) -> bool {
        /// A week in January and one in July, for zones that change their clocks.
        const WEEKS: [Time; 2] = [Time(1_767_571_200_000), Time(1_783_296_000_000)];
        WEEKS.into_iter().all(|since| {
            let week = Window::new(since, since + Span::WEEK);
            let mut edges = [vec![since], self.edges_in(week), other.edges_in(week)]
                .into_iter()
                .flatten();
            edges.all(|at| self.at(at).changes_to(&other.at(at), software).is_empty())
        })
    }
}
