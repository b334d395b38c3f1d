//! What a nightly report opens with: how the last week differs from the one before.

mod alerts;
mod calendar;
mod findings;
mod rate;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub(crate) use alerts::{Alert, AlertKind};
pub(crate) use findings::{FindingBrief, FindingNews};
pub(crate) use rate::Rate;

use super::{Dataset, FleetReport};
use crate::advice::{Cause, Comparison, Delivery, Difference, Verdict};
use crate::fit::Sample;
use crate::knob::{Change, shared};
use crate::record::{Span, SystemName, Time, Window};
use crate::timeline::History;
use crate::waste::{PoolWaste, Tariff, Wait};
use calendar::Calendar;

/// A pool's hours are news from this share of them, and this share of the fleet's.
const NOTABLE_HOURS: (f64, f64) = (0.1, 0.01);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct News {
    /// Up to the last week of the report's time.
    pub window: Window,
    /// The time that was asked for, and the part of it that the data reaches.
    pub asked: Window,
    pub recorded: Window,
    /// Days on which no task started in any pool, though one would expect some.
    pub missing_days: Vec<Time>,
    /// The window and the same time a week before, over the days that both have. Absent if there
    /// are none.
    pub rates: Option<Rates>,
    /// Those with something to tell.
    pub pools: Vec<PoolNews>,
    /// Absent where there is nothing earlier to set them against.
    pub findings: Option<FindingNews>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Rates {
    pub days: f64,
    pub before: Rate,
    pub after: Rate,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct PoolNews {
    pub pool: String,
    #[serde(skip_deserializing)]
    pub software: SystemName,
    /// Time that its export lacks, in either week.
    pub holes: Vec<Window>,
    pub alerts: Vec<Alert>,
    pub rates: Option<Rates>,
    pub hours_moved: bool,
    pub waits_moved: bool,
    /// Over the longest run of days that both weeks have, if hours or waits moved.
    pub difference: Option<Difference>,
    pub causes: Vec<Cause>,
    pub applied: Option<Applied>,
    /// Its advice, where that is not the last report's.
    pub new_advice: Vec<Change>,
    /// The last report advised a change that was not made, and this one does not.
    pub advice_withdrawn: bool,
}

/// A change of settings that shows in the logs, or in the config files.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Applied {
    pub at: Time,
    pub verdict: Delivery,
    pub reason: String,
    pub changes: Vec<Change>,
    /// What the advice promised, if the change is the one that an earlier report advised.
    pub advised_saved_percent: Option<f64>,
    /// The change in the mean wait, as observed and as predicted.
    pub extra_wait_s: Option<[f64; 2]>,
}

/// One pool's days that both weeks have, and its waits in each week.
struct Fortnight<'a> {
    history: &'a History<'a>,
    holes: Vec<Window>,
    days: Vec<Window>,
    rates: Option<Rates>,
    waits: [Vec<Wait>; 2],
}

impl News {
    pub(super) fn of(
        dataset: &Dataset,
        histories: &[History<'_>],
        report: &FleetReport,
        previous: Option<&FleetReport>,
    ) -> News {
        let calendar = Calendar::of(dataset);
        let fortnights: Vec<Fortnight<'_>> = histories
            .par_iter()
            .map(|history| Fortnight::of(dataset, history, &calendar))
            .collect();
        let (guests, _) = PoolWaste::apart(report.all_pools().flat_map(|pool| &pool.waste));
        let is_counted =
            |one: &&Fortnight<'_>| guests.iter().all(|guest| guest.pool != one.history.name);
        let rates = fleet_rates(&Vec::from_iter(fortnights.iter().filter(is_counted)));
        let fleet_hours = rates
            .as_ref()
            .map_or(0.0, |rates| rates.before.billed_hours_per_day);
        let tell = |fortnight: &Fortnight<'_>| {
            let history = fortnight.history;
            let applied = Applied::of(dataset, history, calendar.window, previous);
            let [then, now] = [previous, Some(report)].map(|report| advised(report?, history.name));
            let aims = |changes: &[Change]| {
                Vec::from_iter(changes.iter().map(|one| (one.key.clone(), one.to.clone())))
            };
            let is_new = previous.is_some() && then.map(aims) != now.map(aims);
            let [settings_then, settings_now] = [previous, Some(report)]
                .map(|report| Some(&report?.pool(history.name)?.advice.current));
            let is_alike = |knob| {
                settings_then.map(|all| all.of(knob)) == settings_now.map(|all| all.of(knob))
            };
            let is_untouched = applied.is_none()
                && // The cap of fixed machines is their number.
                [&shared::IDLE_TIMEOUT, &shared::MAX_TASKS]
                    .into_iter()
                    .chain(history.inventory.as_ref().map(|_| &shared::CAP))
                    .all(is_alike);
            let news = PoolNews {
                alerts: Alert::all(history, calendar.window.until),
                new_advice: now.filter(|_| is_new).unwrap_or_default().to_vec(),
                advice_withdrawn: is_new && now.is_none() && is_untouched,
                applied,
                ..fortnight.news(dataset, fleet_hours)
            };
            news.is_worth_telling().then_some(news)
        };
        let mut pools: Vec<PoolNews> = fortnights.par_iter().filter_map(tell).collect();
        let moved = |pool: &PoolNews| {
            pool.rates
                .as_ref()
                .map_or(0.0, |rates| rates.extra_hours().abs())
        };
        pools.sort_by(|a, b| moved(b).total_cmp(&moved(a)));
        let findings = match previous {
            Some(previous) => Some(FindingNews::since_report(
                dataset,
                previous,
                &report.diagnosis,
            )),
            None => rates
                .as_ref()
                .map(|_| FindingNews::since_last_week(dataset, histories, calendar.window)),
        };
        News {
            window: calendar.window,
            asked: dataset.period(),
            recorded: dataset.recorded_days().clip(dataset.period()),
            missing_days: calendar.missing_days,
            rates,
            pools,
            findings,
        }
    }
}

impl Rates {
    /// Per day.
    pub fn extra_hours(&self) -> f64 {
        self.after.billed_hours_per_day - self.before.billed_hours_per_day
    }

    pub fn hours_moved(&self) -> bool {
        self.extra_hours().abs() > NOTABLE_HOURS.0 * self.before.billed_hours_per_day
    }

    pub fn waits_moved(&self) -> bool {
        /// In seconds, and as a share of the mean wait.
        const NOTABLE: (f64, f64) = (15.0, 0.2);
        let waits = self.before.wait.zip(self.after.wait);
        waits.is_some_and(|(before, after)| {
            (after.mean_s - before.mean_s).abs() > NOTABLE.0.max(NOTABLE.1 * before.mean_s)
        })
    }
}

impl<'a> Fortnight<'a> {
    fn of(dataset: &Dataset, history: &'a History<'a>, calendar: &Calendar) -> Fortnight<'a> {
        let holes = calendar.holes_of(history);
        let days = calendar.days_without(&[holes.clone(), calendar.flawed_days(history)].concat());
        let earlier: Vec<Window> = days
            .iter()
            .map(|days| days.earlier_by(Span::WEEK))
            .collect();
        let given = dataset.given(history);
        let tariff = Tariff::of(history, &given, dataset.recorded());
        let waits = [&earlier, &days].map(|runs| {
            let of_run = |&run: &Window| Wait::all(history, history.lives_in(run), run);
            runs.iter().flat_map(of_run).collect::<Vec<Wait>>()
        });
        let rates = days.first().map(|_| Rates {
            days: rate::days(&days),
            before: Rate::of(history, &tariff, &earlier, &waits[0]),
            after: Rate::of(history, &tariff, &days, &waits[1]),
        });
        Fortnight {
            history,
            holes,
            days,
            rates,
            waits,
        }
    }

    fn news(&self, dataset: &Dataset, fleet_hours: f64) -> PoolNews {
        let history = self.history;
        let is_large = |rates: &Rates| rates.extra_hours().abs() > NOTABLE_HOURS.1 * fleet_hours;
        let hours_moved = self
            .rates
            .as_ref()
            .is_some_and(|rates| rates.hours_moved() && is_large(rates));
        let waits_moved = self.rates.as_ref().is_some_and(Rates::waits_moved);
        let longest = self.days.iter().max_by_key(|run| run.length());
        let explain = |&run: &Window| {
            Difference::of(
                history,
                &dataset.fitter(history),
                [run.earlier_by(Span::WEEK), run],
            )
        };
        let (difference, causes) = longest
            .filter(|_| hours_moved || waits_moved)
            .map(explain)
            .unzip();
        PoolNews {
            pool: history.name.to_owned(),
            software: history.software,
            holes: self.holes.clone(),
            alerts: Vec::new(),
            rates: self.rates.clone(),
            hours_moved,
            waits_moved,
            difference,
            causes: causes.unwrap_or_default(),
            applied: None,
            new_advice: Vec::new(),
            advice_withdrawn: false,
        }
    }
}

impl PoolNews {
    fn is_worth_telling(&self) -> bool {
        let lists = self.holes.len() + self.alerts.len() + self.new_advice.len();
        lists > 0
            || self.hours_moved
            || self.waits_moved
            || self.applied.is_some()
            || self.advice_withdrawn
    }
}

fn fleet_rates(fortnights: &[&Fortnight<'_>]) -> Option<Rates> {
    let compared = || {
        fortnights
            .iter()
            .filter_map(|pool| Some((pool, pool.rates.as_ref()?)))
    };
    let waits =
        |week: usize| compared().flat_map(move |(pool, _)| pool.waits[week].iter().copied());
    Some(Rates {
        days: compared().map(|(_, rates)| rates.days).reduce(f64::max)?,
        before: Rate::sum(compared().map(|(_, rates)| &rates.before), waits(0)),
        after: Rate::sum(compared().map(|(_, rates)| &rates.after), waits(1)),
    })
}

impl Applied {
    fn of(
        dataset: &Dataset,
        history: &History<'_>,
        week: Window,
        previous: Option<&FleetReport>,
    ) -> Option<Applied> {
        let fortnight = week.hull(week.earlier_by(Span::WEEK));
        let fitter = dataset.fitter(history);
        let at = fitter.change_of_settings(&Sample::new(history, fortnight, |_| true));
        let at = at.filter(|&at| at >= week.until - Span::WEEK)?;
        let Comparison {
            verdict,
            reason,
            measured,
            ..
        } = Comparison::of_change(history, &fitter, fortnight, at);
        let observed = measured.as_ref().filter(|seen| seen.wait_observed);
        let extra_wait_s = observed.map(|seen| [seen.extra_wait_s, seen.predicted_extra_wait_s]);
        let changes = measured.map_or_else(|| fitter.stated_changes(at), |seen| seen.changes);
        let counsel =
            previous.and_then(|report| report.pool(history.name)?.advice.counsel.as_ref());
        let followed = counsel.filter(|counsel| counsel.is_followed_by(&changes));
        (verdict != Delivery::NoChange).then(|| Applied {
            at,
            verdict,
            reason,
            extra_wait_s,
            advised_saved_percent: followed.map(|counsel| counsel.saved_percent),
            changes,
        })
    }
}

/// `None` unless the report advises a change.
fn advised<'a>(report: &'a FleetReport, pool: &str) -> Option<&'a [Change]> {
    let advice = &report.pool(pool)?.advice;
    (advice.verdict == Verdict::Change).then_some(&advice.changes)
}
