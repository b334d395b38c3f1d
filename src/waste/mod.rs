//! Phases to hours and money, for each pool and for groups within it.
//!
//! Lives are built whole and then clipped to the window, so the hours of adjacent windows add up.

mod account;
mod grouping;
mod hours;
mod invoice;
mod lives;
mod machines;
mod requested;
mod slots;
mod spending;
mod waiting;
mod waits;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

pub(crate) use account::{Account, SILENCE};
pub(crate) use grouping::{Group, Grouping, Portion};
pub(crate) use hours::Hours;
pub(crate) use invoice::{Invoice, Ledger, NeverLogged};
pub(crate) use lives::{LifeView, most_wasteful};
pub(crate) use machines::{LaneWaits, MachineUse};
pub(crate) use requested::Requested;
pub(crate) use slots::{SlotHours, slot_time, slots_seen};
pub(crate) use spending::{Tariff, billed};
pub use waiting::WaitCause;
pub(crate) use waiting::{Hold, HoursByCause, LONGEST_PICKUP, Limit, UNDER_CAP, Waiter, Waiting};
pub(crate) use waits::{Wait, Waits, abandoned};

use crate::config::Given;
use crate::fact;
use crate::flaw::{Figure, Flaw, Spoil, keyed};
use crate::record::{Span, Time, Window};
use crate::stats::{self, hours, percent, quantile, round};
use crate::timeline::{Ending, Evidence, History, Life, Phase, PhaseTotals, Spoilage};

/// Where one pool's hours went.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct PoolWaste {
    pub pool: String,
    /// Alive at some time in the window.
    #[serde(flatten, with = "keyed::instances")]
    pub instances: Figure<usize>,
    #[serde(flatten, with = "keyed::unused_instances")]
    pub unused_instances: Figure<usize>,
    pub open_instances: usize,
    pub instances_without_shutdown: usize,
    pub instances_with_lost_events: usize,
    pub instances_from_runs: usize,
    /// Runs that started in the window.
    #[serde(flatten, with = "keyed::tasks")]
    pub tasks: Figure<usize>,
    /// Of those runs; absent where no record says when they could have started.
    pub wait: Option<Waits>,
    /// Runs that ended without starting, which are in no wait.
    #[serde(default)]
    pub abandoned_tasks: usize,
    /// Launches that were refused or cancelled. They are no instances, and cost nothing.
    #[serde(default)]
    pub refused_launches: usize,
    /// The last that is on record of it within the window.
    pub last_seen: Option<Time>,
    pub hours: Hours,
    #[serde(flatten, with = "keyed::overhead_hours")]
    pub overhead_hours: Figure<f64>,
    #[serde(flatten, with = "keyed::overhead_percent")]
    pub overhead_percent: Figure<f64>,
    /// The bill's, where there is one.
    #[serde(flatten, with = "keyed::billed_hours")]
    pub billed_hours: Figure<f64>,
    /// Of the billed hours; not known unless the bill has costs, or every instance has a price.
    #[serde(flatten, with = "keyed::cost")]
    pub cost: Figure<f64>,
    /// Of the overhead hours.
    #[serde(flatten, with = "keyed::overhead_cost")]
    pub overhead_cost: Figure<f64>,
    /// The mean price of a billed hour.
    pub hourly_price: Option<f64>,
    /// At the rate of the period; absent where that is too short or a day at its ends has no
    /// record.
    pub cost_per_month: Option<f64>,
    pub unpriced_types: BTreeSet<String>,
    pub tasks_per_instance: Option<TasksPerInstance>,
    pub slot_hours: Option<SlotHours>,
    /// In its place, where tasks share machines by what they request.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub requested: Option<Requested>,
    /// The pool of nodes on which its machines are pods.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub runs_on: Option<String>,
    pub bootstrap: Option<Spread>,
    pub reboot: Option<Spread>,
    pub time_to_shutdown: Option<Spread>,
    /// Request to first boot, plus last event to stop, from the provisioner's log.
    pub unlogged: Option<Spread>,
    pub assumed: Option<Assumed>,
    pub invoice: Option<Invoice>,
    /// Why some of its figures are not known.
    #[serde(default)]
    pub flaws: Vec<Flaw>,
    /// What its lives rest on, beyond the records.
    #[serde(default)]
    pub notes: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<Portion>,
    /// Only for fixed machines, as is the next.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub machines: Vec<MachineUse>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub by_labels: Vec<LaneWaits>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct TasksPerInstance {
    pub none: usize,
    pub one: usize,
    pub two: usize,
    pub more: usize,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Spread {
    pub count: usize,
    pub median_s: f64,
    pub p90_s: f64,
}

impl Spread {
    pub fn of(spans: impl IntoIterator<Item = Span>) -> Option<Spread> {
        let spans = stats::sorted(spans);
        Some(Spread {
            count: spans.len(),
            median_s: quantile(&spans, 0.5)?.as_secs(),
            p90_s: quantile(&spans, 0.9)?.as_secs(),
        })
    }
}

/// What lives known only from runs would add, going by what the user stated. In no total.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Assumed {
    pub bootstrap_hours: Option<f64>,
    pub tail_hours: Option<f64>,
}

pub(crate) fn bootstraps<'a>(
    history: &'a History<'_>,
    window: Window,
) -> impl Iterator<Item = Span> + 'a {
    history
        .lives
        .iter()
        .filter(move |life| window.contains(life.start))
        .filter_map(Life::bootstrap)
}

pub(crate) fn times_to_shutdown<'a>(
    history: &'a History<'_>,
    window: Window,
) -> impl Iterator<Item = Span> + 'a {
    history
        .lives
        .iter()
        .filter(move |life| window.contains(life.end()))
        .filter_map(Life::time_to_shutdown)
}

impl PoolWaste {
    /// Those whose hours are a part of another's among them, and the others, which a total counts.
    pub fn apart<'a>(
        pools: impl Iterator<Item = &'a PoolWaste> + Clone,
    ) -> (Vec<&'a PoolWaste>, Vec<&'a PoolWaste>) {
        let is_there = |host: &String| pools.clone().any(|other| other.pool == *host);
        (pools.clone()).partition(|pool| pool.runs_on.as_ref().is_some_and(is_there))
    }
    /// The first of the flaws that hide a figure.
    pub fn flaw_of(&self, spoil: Spoil) -> Option<&Flaw> {
        self.flaws.iter().find(|flaw| flaw.spoils.has(spoil))
    }

    /// Whether tasks may have waited, and their waits are not known.
    pub fn lacks_waits(&self) -> bool {
        self.wait.is_none() && self.tasks != Figure::Known(0)
    }
    pub fn is_priced(&self) -> bool {
        self.hourly_price.or(self.cost.least()).is_some()
    }

    /// A replay can have many more hours than a bill has. They cannot cost more than it does.
    pub fn price_of_replayed_hour(&self, replayed_hours: f64) -> Option<f64> {
        /// A replay that passes its check is nearer than this.
        const ALIKE: f64 = 0.9;
        let share = self
            .billed_hours
            .known()
            .map(|billed| stats::ratio(billed, replayed_hours));
        Some(self.hourly_price? * share.filter(|&share| share < ALIKE).unwrap_or(1.0))
    }

    /// With its cost for a month like `period`, of which the data covers `covered`.
    pub fn by_the_month(self, period: Window, covered: Window) -> PoolWaste {
        /// A twelfth of a year.
        const MONTH_HOURS: f64 = 730.5;
        /// Less leaves out the night or the day.
        const SHORTEST: Span = Span(20 * Span::HOUR.0);
        let length = period.clip(covered).length();
        // A day with no record may have been quiet, or may be missing.
        let cost = self
            .cost
            .known()
            .filter(|_| length >= SHORTEST && period.length() - length < Span::DAY);
        PoolWaste {
            cost_per_month: cost.map(|cost| round(cost * MONTH_HOURS / length.as_hours(), 2)),
            ..self
        }
    }

    pub fn with_waits(self, waits: Option<Waits>, mut by_labels: Vec<LaneWaits>) -> PoolWaste {
        let are_known = self.flaw_of(Spoil::Waits).is_none();
        by_labels.retain(|_| are_known);
        PoolWaste {
            wait: waits.filter(|_| are_known),
            by_labels,
            ..self
        }
    }

    /// Without its waits. `None` if no instance of the pool was alive in the window.
    pub fn of(
        history: &History<'_>,
        given: &Given<'_>,
        ledger: &Ledger<'_>,
        window: Window,
    ) -> Option<PoolWaste> {
        let lives: Vec<&Life> = history.lives_in(window).collect();
        lives.first()?;
        let count = |test: &dyn Fn(&Life) -> bool| lives.iter().filter(|life| test(life)).count();
        let totals = PhaseTotals::of(lives.iter().copied(), window);
        let overhead = totals.sum(Phase::is_overhead);
        let spending = Tariff::of(history, given, ledger.covered).spending(window);
        let is_partly_billed = spending.unbilled > Span::ZERO && spending.unbilled < spending.time;
        let partly_billed = is_partly_billed.then(|| {
            format!(
                "The bill lacks some machines or days, so {:.1} h of the billed hours are \
                 worked out from the logs.",
                spending.unbilled.as_hours()
            )
        });
        let unlogged =
            |life: &&Life| Some(life.start - life.requested? + (life.stopped? - life.end()));
        let from_runs = count(&|life| life.evidence != Evidence::Events);
        let mut spoilage = Spoilage::of(history, &lives, window);
        let spent = spending.judged(&mut spoilage);
        let instances = spoilage.count(Spoil::Machines, lives.len());
        let started = history.lives.iter().flat_map(Life::tasks);
        let tasks = started.filter(|stint| window.contains(stint.start)).count();
        let tasks = spoilage.count(Spoil::Workload, tasks);
        let (is_whole, has_seconds) = (
            instances.is_known() && tasks.is_known(),
            spoilage.has_seconds(),
        );
        let overhead_hours = spoilage.figure(Spoil::Overhead, hours(overhead));
        let overhead_percent = percent(overhead.as_secs(), totals.total().as_secs());
        let unused = spoilage.figure(Spoil::IdleTime, count(&Life::is_unused));
        let unused = match count(&|life| life.stints.is_empty() && life.may_hide_work) {
            0 => unused,
            _ => unused.no_surer_than(overhead_hours),
        };
        Some(PoolWaste {
            pool: history.name.to_owned(),
            instances,
            unused_instances: unused.no_surer_than(tasks),
            open_instances: count(&|life| life.ending == Ending::Open && life.end() < window.until),
            instances_without_shutdown: count(&|life| {
                life.ending == Ending::Silent && life.evidence == Evidence::Events
            }),
            instances_with_lost_events: count(&|life| life.lost_events),
            instances_from_runs: from_runs,
            tasks,
            wait: None,
            abandoned_tasks: abandoned(history, window).count(),
            refused_launches: (history.refusals.iter())
                .filter(|refusal| window.contains(refusal.at))
                .count(),
            last_seen: lives.iter().map(|life| life.end().min(window.until)).max(),
            hours: Hours::of(&totals).judged(&spoilage),
            overhead_hours,
            // Machines or work that are missing could bring a share down.
            overhead_percent: match instances {
                _ if spoilage.hides(Spoil::Machines) && spoilage.hides(Spoil::Workload) => {
                    Figure::Unknown
                }
                Figure::Known(_) => overhead_hours.map(|_| overhead_percent),
                _ => Figure::Unknown,
            },
            billed_hours: spent.hours,
            cost: spent.cost,
            overhead_cost: spent.overhead_cost.no_surer_than(overhead_hours),
            hourly_price: spent.price,
            cost_per_month: None,
            tasks_per_instance: is_whole.then(|| TasksPerInstance {
                none: count(&|life| life.stints.is_empty()),
                one: count(&|life| life.stints.len() == 1),
                two: count(&|life| life.stints.len() == 2),
                more: count(&|life| life.stints.len() > 2),
            }),
            slot_hours: (is_whole && history.occupancy.is_none())
                .then(|| SlotHours::of(history, &lives, given.slots(), window)),
            runs_on: None,
            requested: Requested::of(history, window)
                .filter(|_| !spoilage.hides(Spoil::Workload) && !spoilage.hides(Spoil::Machines)),
            bootstrap: Spread::of(bootstraps(history, window))
                .filter(|_| has_seconds && tasks.is_known()),
            reboot: Spread::of(
                lives
                    .iter()
                    .flat_map(|life| life.reboots())
                    .filter(|r| window.contains(r.since))
                    .map(Window::length),
            )
            .filter(|_| has_seconds),
            time_to_shutdown: Spread::of(times_to_shutdown(history, window))
                .filter(|_| has_seconds && tasks.is_known()),
            unlogged: Spread::of(lives.iter().filter_map(unlogged)),
            assumed: (from_runs > 0 && history.inventory.is_none())
                .then(|| Assumed::of(history, given, &lives)),
            flaws: spoilage
                .flaws()
                .into_iter()
                .map(|flaw| flaw.in_pools([history.name]))
                .collect(),
            notes: history
                .notes
                .iter()
                .chain(&partly_billed)
                .cloned()
                .collect(),
            invoice: ledger.invoice(history, &lives),
            groups: Vec::new(),
            machines: MachineUse::all(history, &spoilage, window),
            by_labels: Vec::new(),
            // With no price at all, the user did not ask for money, and there is nothing to report.
            unpriced_types: if spending.money.cost > 0.0 {
                spending.money.unpriced
            } else {
                BTreeSet::new()
            },
        })
    }
}

impl Assumed {
    fn of(history: &History<'_>, given: &Given<'_>, lives: &[&Life]) -> Assumed {
        let from_runs = lives
            .iter()
            .filter(|life| life.evidence != Evidence::Events);
        // A boot inside a job is in the totals already.
        let unseen_boots = from_runs
            .clone()
            .filter(|life| life.ready == Some(life.start))
            .count() as i64;
        let for_all = |each: Span| hours(each * from_runs.clone().count() as i64);
        let reboot = given.length(&fact::REBOOT).unwrap_or_default();
        let is_timed = match given.get(|stated| stated.worker) {
            Some(stopper) => stopper.has_timer(),
            None => (from_runs.clone())
                .any(|life| (history.builder.usual_stopper)(life.start).has_timer()),
        };
        Assumed {
            bootstrap_hours: given
                .length(&fact::BOOTSTRAP)
                .map(|each| hours(each * unseen_boots)),
            tail_hours: given
                .idle_timeout()
                .filter(|_| is_timed)
                .map(|timeout| for_all(reboot + timeout)),
        }
    }
}
