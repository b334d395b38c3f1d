//! Opens the inputs and runs every analysis on them, keeping an account of what was read.
//!
//! A [`FleetReport`] is exactly what `report.json` holds, and every other form is drawn from it
//! alone.

mod analyses;
mod clusters;
mod dataset;
mod inputs;
mod keys;
mod migration;
pub(crate) mod news;
mod order;
mod outlines;
mod parts;
mod redact;
mod scope;
mod shapes;
mod stories;
mod totals;
mod week;

use serde::{Deserialize, Serialize};

pub(crate) use dataset::Dataset;
pub(crate) use inputs::Inputs;
use news::News;
pub(crate) use order::{Order, Stake};
pub(crate) use parts::{ClaimPools, SystemParts};
pub(crate) use scope::{Scope, Sources};
use serde_json::Value;
pub(crate) use shapes::{Load, Shapes, WaitSeries};
pub(crate) use totals::{Priced, Totals};
pub(crate) use week::MeanHour;

use crate::Error;
use crate::advice::{Advice, Verdict};
use crate::config::Sighting;
use crate::fact::Billing;
use crate::findings::Diagnosis;
use crate::record::{SystemName, Window};
use crate::resources::Resources;
use crate::store::LookBack;
use crate::timeline::History;
use crate::waste::{Group, Grouping, NeverLogged, PoolWaste, Wait, Waits};

const FORMAT: u32 = 2;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct FleetReport {
    pub format_version: u32,
    pub idlewise_version: String,
    pub command: Vec<String>,
    /// False if some input could not be read whole.
    pub complete: bool,
    pub redacted: bool,
    /// The time that the figures cover.
    pub window: Window,
    /// The time that was asked for, which figures per day are divided by.
    pub period: Option<Window>,
    pub currency: Option<String>,
    /// Only in a report that is one of a series.
    pub news: Option<News>,
    pub totals: Totals,
    /// Most billed hours first; with `--top`, the first few of [`FleetReport::ranked`].
    pub pools: Vec<PoolReport>,
    /// Those that `--top` left out. The next report needs their advice.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_pools: Vec<PoolReport>,
    pub by_day: Vec<Group>,
    pub by_hour_of_week: Vec<Group>,
    pub billed_but_never_logged: Option<NeverLogged>,
    #[serde(flatten)]
    pub diagnosis: Diagnosis,
    pub resources: Option<Resources>,

    pub inputs: Inputs,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct PoolReport {
    pub pool: String,
    /// Absent for a bare workload.
    pub waste: Option<PoolWaste>,
    pub advice: Advice,
    /// The advice's saving, at the pool's mean price.
    pub saved_cost: Option<f64>,
    pub billing: BillingView,
    pub shapes: Shapes,
    /// What its config files have said, for the next report.
    #[serde(default)]
    pub settings_seen: Vec<Sighting>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct BillingView {
    pub unlogged_s: f64,
    pub minimum_s: f64,
    pub unit_s: f64,
}

impl PoolReport {
    /// As far as they are on record.
    pub fn billed_hours(&self) -> f64 {
        self.waste
            .as_ref()
            .map_or(0.0, |waste| waste.billed_hours.on_record())
    }
}

impl FleetReport {
    /// `done` is called as each pool is finished.
    pub fn of(
        dataset: &Dataset,
        command: Vec<String>,
        previous: Option<&FleetReport>,
        done: &(dyn Fn(usize) + Sync),
    ) -> Result<FleetReport, Error> {
        let (histories, ledger, window) =
            (dataset.histories(), dataset.ledger(), dataset.scope.window);
        let resources = dataset.resources(Default::default());
        let covered = histories
            .iter()
            .filter_map(|history| history.period())
            .chain(
                resources
                    .as_ref()
                    .map(|jobs| jobs.window)
                    .filter(|jobs| jobs.since.is_sane()),
            )
            .reduce(Window::hull)
            .unwrap_or_default()
            .clip(window);
        let precedents = dataset.precedents(previous);
        let analysed = dataset.each(&histories, |history| {
            // These take room while they are made, so they come before the model does.
            let (waste, waiting) = dataset.accounts(history, &ledger);
            let mut shapes = Shapes::of(history, waiting.as_ref(), covered);
            let (fit, present) = (
                dataset.fit_in(history, window),
                dataset.fit_for_advice(history),
            );
            let diagnosis = dataset.findings(history, waiting.as_ref(), &fit, &ledger, window);
            if let Ok(fit) = &fit {
                shapes.load.add_pending(&fit.jobs, covered);
            }
            // The search for settings needs the room.
            drop(waiting);
            let advice = dataset.advice(
                history,
                present.as_ref().unwrap_or(&fit),
                waste.as_ref(),
                &precedents,
            );
            let Billing {
                unlogged,
                minimum,
                unit,
            } = fit.as_ref().map_or_else(
                |_| Billing::of(&dataset.given(history)),
                |fit| fit.model.facts.billing,
            );
            done(histories.len());
            let diagnosis = diagnosis.beside(&advice);
            let pool = PoolReport {
                pool: history.name.to_owned(),
                saved_cost: advice.saved_cost(),
                billing: BillingView {
                    unlogged_s: unlogged.as_secs(),
                    minimum_s: minimum.as_secs(),
                    unit_s: unit.as_secs(),
                },
                shapes,
                settings_seen: dataset.given(history).sightings(covered.until),
                waste,
                advice,
            };
            Some((pool, diagnosis))
        });
        let (mut pools, diagnoses): (Vec<PoolReport>, _) = analysed.into_iter().unzip();
        if pools.is_empty() && resources.is_none() {
            return Err(dataset.nothing_found());
        }
        pools.sort_by(|a, b| b.billed_hours().total_cmp(&a.billed_hours()));
        let never_logged = ledger.never_logged();
        // A bill names no pool, so these may be of a pool that was not asked for.
        let in_totals = never_logged
            .as_ref()
            .filter(|_| dataset.scope.pools.is_empty());
        let waits_of = |history| Wait::all(history, History::lives_in(history, window), window);
        let (guests, counted) = PoolWaste::apart(pools.iter().flat_map(|pool| &pool.waste));
        let is_guest =
            |history: &History<'_>| guests.iter().any(|guest| guest.pool == history.name);
        let (guests, mut histories): (Vec<_>, Vec<_>) = histories.into_iter().partition(is_guest);
        let causes = counted
            .iter()
            .filter_map(|waste| waste.wait?.hours_by_cause);
        let wait = Waits::of(histories.iter().flat_map(waits_of)).map(|wait| Waits {
            hours_by_cause: Some(causes.sum()),
            ..wait
        });
        let mut report = FleetReport {
            format_version: FORMAT,
            idlewise_version: env!("CARGO_PKG_VERSION").into(),
            command,
            complete: dataset.inputs.is_complete(),
            redacted: false,
            window: covered,
            currency: dataset.config.currency.clone(),
            period: Some(dataset.period()).filter(|period| period.meets(covered)),
            news: None,
            totals: Totals::of(&pools, in_totals, wait, dataset.lacks_pools()),
            pools,
            other_pools: Vec::new(),
            by_day: Grouping::Day.groups(&histories, window),
            by_hour_of_week: Grouping::HourOfWeek.groups(&histories, window),
            billed_but_never_logged: never_logged,
            diagnosis: dataset.diagnosis(diagnoses, &ledger, resources.as_ref()),
            resources,

            inputs: dataset.inputs.clone(),
        };
        if dataset.scope.look_back == LookBack::Week && report.totals.has_instances() {
            histories.extend(guests);
            report.news = Some(News::of(dataset, &histories, &report, previous));
        }
        Ok(report)
    }

    pub fn all_pools(&self) -> impl Iterator<Item = &PoolReport> + Clone {
        self.pools.iter().chain(&self.other_pools)
    }

    /// The pools that are shown, the most important first.
    pub fn ranked(&self) -> Vec<&PoolReport> {
        let mut ranked = Order::Saving.rank(&Vec::from_iter(self.all_pools()), PoolReport::stake);
        ranked.truncate(self.pools.len());
        ranked
    }

    pub fn keep_first(&mut self, most: usize) {
        self.pools = self.ranked().into_iter().cloned().collect();
        self.other_pools = self.pools.split_off(most.min(self.pools.len()));
    }

    /// How many of the pools that are not shown are advised to change.
    pub fn other_changes(&self) -> usize {
        self.other_pools
            .iter()
            .filter(|pool| pool.advice.verdict == Verdict::Change)
            .count()
    }

    pub fn pool(&self, name: &str) -> Option<&PoolReport> {
        self.pools.iter().find(|pool| pool.pool == name)
    }

    pub fn from_json(json: &[u8], parts: &SystemParts) -> Result<FleetReport, String> {
        let mut value: Value = serde_json::from_slice(json)
            .map_err(|error| format!("is not JSON ({error}): give a report.json"))?;
        let version = value["format_version"].as_u64().unwrap_or(FORMAT.into());
        if version > FORMAT.into() {
            return Err(format!(
                "is in report format {version}, and this idlewise reads up to {FORMAT}: upgrade \
                 idlewise"
            ));
        }
        let system = |of: &Value| {
            parts
                .formats
                .system(of["software"].as_str().unwrap_or_default())
        };
        if version < 2 {
            migration::rewrite_format_1(&mut value, system);
        }
        let mut report = FleetReport::deserialize(&value)
            .map_err(|error| format!("is not a report ({error}): give a report.json"))?;

        let lists = [&value["pools"], &value["other_pools"]]
            .into_iter()
            .filter_map(Value::as_array);
        let of_news = value["news"]["pools"].as_array().into_iter().flatten();
        let named = lists.flatten().map(|pool| &pool["advice"]).chain(of_news);
        for (own, named) in report.systems().zip(named) {
            *own = system(named);
        }
        report.pools.append(&mut report.other_pools);
        report
            .pools
            .sort_by(|a, b| b.billed_hours().total_cmp(&a.billed_hours()));
        if std::mem::replace(&mut report.format_version, FORMAT) < 2 {
            migration::from_format_1(&mut report);
        }
        Ok(report)
    }

    /// JSON has only their names, so reading it leaves them to be filled in.
    fn systems(&mut self) -> impl Iterator<Item = &mut SystemName> {
        let pools = self.pools.iter_mut().chain(&mut self.other_pools);
        let of_news = self.news.iter_mut().flat_map(|news| &mut news.pools);
        (pools.map(|pool| &mut pool.advice.software)).chain(of_news.map(|pool| &mut pool.software))
    }
}
