//! Looks for a weekly schedule that keeps more machines ready in the busy hours than in the rest.
//!
//! A schedule has too many values to try them all together. So the search starts from a coarse
//! grid, and then steps from the settings that lie nearest to the limit on waiting, on both sides.

use chrono_tz::Tz;

use super::candidate::{Candidate, Depth};
use super::search::Search;
use crate::knob::{Days, Domain, Knob, Setting, Tries, Validity, When, day_and_minute};
use crate::record::Span;
use crate::replay::{Settings, Workload};

/// A weekly rhythm shows only in a history of about a week.
const SHORTEST_HISTORY: Span = Span(13 * Span::DAY.0 / 2);
/// An hour of the day counts as busy from each of these shares of the busiest hour's work.
const BUSY_SHARES: [f64; 2] = [0.3, 0.6];
/// A day counts as busy from this share of the busiest day's work.
const BUSY_DAY_SHARE: f64 = 0.4;
const ROUNDS: usize = 4;
/// How many settings on each side of the limit are stepped from in a round.
const STEPPED_FROM: usize = 2;

/// The hours that have the other value. It is empty for no schedule.
type BusyHours = Vec<When>;

impl Search<'_> {
    pub(super) fn explore_schedules(&mut self) {
        let is_capacity = |knob: &&Knob| {
            knob.is_scheduled
                && matches!(knob.domain, Domain::Count { .. })
                && !matches!(knob.tries, Tries::Nothing)
        };
        let knob = self.space.varied.iter().copied().find(is_capacity);
        let Some(knob) =
            knob.filter(|_| self.fit.model.workload.period.length() >= SHORTEST_HISTORY)
        else {
            return;
        };
        let shapes = self.shapes(knob);
        let [.., lead] = self.leads();
        let counts = self.counts(knob);
        let mut grid = Vec::new();
        for (place, &base) in counts.iter().enumerate() {
            grid.push(self.scheduled(&lead, knob, &[], base, base));
            for (hours, &peak) in shapes
                .iter()
                .flat_map(|hours| counts[place + 1..].iter().map(move |peak| (hours, peak)))
            {
                grid.push(self.scheduled(&lead, knob, hours, base, peak));
            }
        }
        self.try_all(grid);
        for _ in 0..ROUNDS {
            self.firm_leads(Depth::Trial);
            let near = self.near_the_limit(knob);
            self.try_all(
                near.iter()
                    .flat_map(|from| self.steps(from, knob, &shapes))
                    .collect(),
            );
        }
    }

    /// Today's, if there is one, and those that the work suggests.
    fn shapes(&self, knob: &Knob) -> Vec<BusyHours> {
        let model = &self.fit.model;
        let today: BusyHours = model
            .current
            .periods_of(knob)
            .map(|period| period.when)
            .collect();
        let zone = self
            .goal
            .zone
            .or(today.first().map(|when| when.zone))
            .unwrap_or(Tz::UTC);
        let mut shapes = vec![today];
        shapes.extend(BUSY_SHARES.map(|share| busy_hours(&model.workload, zone, share)));
        shapes.retain(|hours| !hours.is_empty());
        shapes.dedup();
        shapes
    }

    fn counts(&self, knob: &Knob) -> Vec<u32> {
        let mut counts =
            crate::stats::sorted(self.values(knob).into_iter().filter_map(Setting::count));
        counts.dedup();
        counts
    }

    /// Other hours than today's replace the schedules of all the settings that are searched, as
    /// some systems have one schedule for several.
    fn scheduled(
        &self,
        from: &Settings,
        knob: &'static Knob,
        hours: &[When],
        base: u32,
        peak: u32,
    ) -> Settings {
        let mut settings = from.clone();
        let today = self
            .fit
            .model
            .current
            .periods_of(knob)
            .map(|period| period.when);
        if !hours.is_empty() && !today.eq(hours.iter().copied()) {
            settings.periods.retain(|period| {
                !self
                    .space
                    .varied
                    .iter()
                    .any(|knob| knob.is_same_as(period.knob))
            });
        }
        settings.assign(knob, Setting::Count(base), Validity::Always);
        for &when in hours.iter().filter(|_| peak != base) {
            settings.assign(knob, Setting::Count(peak), Validity::During(when));
        }
        settings
    }

    /// Of the schedules that no other beats in both hours and waiting, the cheapest that keep the
    /// limits, and those that break them by least.
    fn near_the_limit(&self, knob: &Knob) -> Vec<Settings> {
        let waiting = |tried: &Candidate| match self.goal.target {
            Some(_) => self.expected_p95(tried),
            None => self.worst_wait_s(tried),
        };
        let mut best: Vec<&Candidate> = self
            .tried
            .iter()
            .filter(|tried| tried.settings.periods_of(knob).next().is_some())
            .collect();
        best.sort_by(|a, b| {
            b.estimate
                .effect
                .saved_hours
                .total_cmp(&a.estimate.effect.saved_hours)
        });
        let mut least = f64::INFINITY;
        best.retain(|tried| waiting(tried) < least && (least = waiting(tried), true).1);
        let limit = best
            .iter()
            .position(|tried| self.allows(tried, 1.0))
            .unwrap_or(best.len());
        let near = &best[limit.saturating_sub(STEPPED_FROM)..best.len().min(limit + STEPPED_FROM)];
        near.iter().map(|tried| tried.settings.clone()).collect()
    }

    /// The settings that differ from `from` by one step in one thing.
    fn steps(&self, from: &Settings, knob: &'static Knob, shapes: &[BusyHours]) -> Vec<Settings> {
        let hours: BusyHours = from.periods_of(knob).map(|period| period.when).collect();
        let base = from.count(knob);
        let peak = from
            .periods_of(knob)
            .filter_map(|period| period.value.count())
            .max()
            .unwrap_or(base);
        let around = |count: u32| {
            let step = (count / 6).max(1);
            [count.saturating_sub(step), count + step]
        };
        let pairs = around(base)
            .map(|base| (base, peak))
            .into_iter()
            .chain(around(peak).map(|peak| (base, peak)));
        let pairs = pairs.filter(|(base, peak)| base < peak);
        let mut steps: Vec<Settings> = pairs
            .map(|(base, peak)| self.scheduled(from, knob, &hours, base, peak))
            .collect();
        steps.extend(
            shapes
                .iter()
                .map(|hours| self.scheduled(from, knob, hours, base, peak)),
        );
        for other in self
            .space
            .varied
            .iter()
            .filter(|other| !other.is_same_as(knob))
        {
            let (values, own) = (self.values(other), self.rank(other, from.get(other)));
            let below = values
                .iter()
                .filter(|&&value| self.rank(other, value) < own)
                .max_by_key(|&&value| self.rank(other, value));
            let above = values
                .iter()
                .filter(|&&value| self.rank(other, value) > own)
                .min_by_key(|&&value| self.rank(other, value));
            steps.extend(
                below
                    .into_iter()
                    .chain(above)
                    .map(|&value| from.but(other, value)),
            );
        }
        steps
    }
}

/// The stretch of the day in which at least `share` of the busiest hour's tasks arrive, on the days
/// that are busy then. It is empty if all hours are alike.
fn busy_hours(workload: &Workload, zone: Tz, share: f64) -> BusyHours {
    let hour_of_week = |at| {
        let (day, minute) = day_and_minute(at, zone);
        day * 24 + usize::from(minute / 60)
    };
    let (mut tasks, mut seen) = ([0.0; 7 * 24], [0.0_f64; 7 * 24]);
    workload
        .tasks
        .iter()
        .for_each(|task| tasks[hour_of_week(task.arrival)] += 1.0);
    workload
        .period
        .pieces(Span::HOUR)
        .for_each(|hour| seen[hour_of_week(hour.since)] += 1.0);
    let rate = |hour: usize| tasks[hour % tasks.len()] / seen[hour % seen.len()].max(1.0);

    let by_hour: Vec<f64> = (0..24)
        .map(|hour| (0..7).map(|day| rate(day * 24 + hour)).sum())
        .collect();
    let threshold = share * by_hour.iter().copied().fold(0.0, f64::max);
    // The stretch with the most work above the threshold, which bridges a lull at noon.
    let excess = |&(from, length): &(usize, usize)| {
        (from..from + length)
            .map(|hour| by_hour[hour % 24] - threshold)
            .sum::<f64>()
    };
    let stretches = (0..24).flat_map(|from| (1..24).map(move |length| (from, length)));
    let (from, length) = match by_hour.iter().all(|&work| work >= threshold) {
        true => (0, 24),
        false => stretches
            .max_by(|a, b| excess(a).total_cmp(&excess(b)))
            .unwrap_or((0, 24)),
    };

    let by_day: Vec<f64> = (0..7)
        .map(|day| {
            (from..from + length)
                .map(|hour| rate(day * 24 + hour))
                .sum()
        })
        .collect();
    let busy = BUSY_DAY_SHARE * by_day.iter().copied().fold(0.0, f64::max);
    let days = Days::of((0..7).filter(|&day| by_day[day] >= busy));
    let mut hours = When::daily(days, from as u16 * 60, length as u16 * 60, zone);
    hours.retain(|when| !when.is_whole_week());
    hours
}
