//! Opens the inputs and runs every analysis on them, keeping an account of what was read.
//!
//! A [`FleetReport`] is exactly what `report.json` holds, and every other form is drawn from it
//! alone.

mod changes;
mod inputs;
mod keys;
mod redact;
mod shapes;
mod study;

use serde::{Deserialize, Serialize};

pub(crate) use changes::{Changes, Standing};
pub(crate) use inputs::Inputs;
pub(crate) use keys::check_parameters;
pub(crate) use shapes::{Load, Shapes, WaitSeries};
pub(crate) use study::{Scope, Sources, Study};

use crate::Error;
use crate::advice::Advice;
use crate::config::Billing;
use crate::findings::{Diagnosis, HourUnit};
use crate::record::Window;
use crate::resources::Resources;
use crate::stats::{percent, round};
use crate::timeline::Phase;
use crate::waste::{Group, Grouping, Hours, NeverLogged, PoolWaste};

const FORMAT: u32 = 1;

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
    pub currency: Option<String>,
    pub totals: Totals,
    /// Most billed hours first.
    pub pools: Vec<PoolReport>,
    pub by_day: Vec<Group>,
    pub by_hour_of_week: Vec<Group>,
    pub billed_but_never_logged: Option<NeverLogged>,
    #[serde(flatten)]
    pub diagnosis: Diagnosis,
    pub resources: Option<Resources>,
    pub changes: Option<Changes>,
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
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct BillingView {
    pub unlogged_s: f64,
    pub minimum_s: f64,
    pub unit_s: f64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Totals {
    pub instances: usize,
    pub tasks: usize,
    pub hours: Hours,
    pub billed_hours: f64,
    pub overhead_hours: f64,
    pub overhead_percent: f64,
    /// What following all the advice would have saved.
    pub recoverable_hours: f64,
    pub recoverable_percent: f64,
    /// Money is totalled only if every pool has a price.
    pub cost: Option<f64>,
    pub overhead_cost: Option<f64>,
    pub recoverable_cost: Option<f64>,
}

impl PoolReport {
    pub fn billed_hours(&self) -> f64 {
        self.waste.as_ref().map_or(0.0, |waste| waste.billed_hours)
    }
}

impl FleetReport {
    /// `done` is called as each pool is finished.
    pub fn of(
        study: &Study,
        command: Vec<String>,
        previous: Option<&FleetReport>,
        done: &(dyn Fn(usize) + Sync),
    ) -> Result<FleetReport, Error> {
        let (histories, ledger, window) = (study.histories(), study.ledger(), study.scope.window);
        let resources = study.resources(&Default::default());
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
        let analysed = study.each(&histories, |history| {
            let fit = study.fit(history);
            let waste = study.waste(history, &ledger);
            let advice = study.advice(history, &fit, waste.as_ref(), previous);
            let Billing {
                unlogged,
                minimum,
                unit,
            } = fit.as_ref().map_or_else(
                |_| Billing::of(&study.given(history)),
                |fit| fit.model.traits.billing,
            );
            done(histories.len());
            let diagnosis = Diagnosis::of(history, &fit, &ledger, window).beside(&advice);
            let pool = PoolReport {
                pool: history.name.to_owned(),
                saved_cost: advice.saved_cost(),
                billing: BillingView {
                    unlogged_s: unlogged.as_secs(),
                    minimum_s: minimum.as_secs(),
                    unit_s: unit.as_secs(),
                },
                shapes: Shapes::of(history, covered, fit.as_ref().map_or(&[], |fit| &fit.jobs)),
                waste,
                advice,
            };
            Some((pool, diagnosis))
        });
        let (mut pools, diagnoses): (Vec<PoolReport>, _) = analysed.into_iter().unzip();
        if pools.is_empty() && resources.is_none() {
            return Err(study.nothing_found());
        }
        pools.sort_by(|a, b| b.billed_hours().total_cmp(&a.billed_hours()));
        let never_logged = ledger.never_logged();
        // A bill names no pool, so these may be of a pool that was not asked for.
        let in_totals = never_logged
            .as_ref()
            .filter(|_| study.scope.pools.is_empty());
        Ok(FleetReport {
            format_version: FORMAT,
            idlewise_version: env!("CARGO_PKG_VERSION").into(),
            command,
            complete: study.inputs.is_complete(),
            redacted: false,
            window: covered,
            currency: study.config.currency.clone(),
            totals: Totals::of(&pools, in_totals),
            pools,
            by_day: Grouping::Day.groups(&histories, window),
            by_hour_of_week: Grouping::HourOfWeek.groups(&histories, window),
            billed_but_never_logged: never_logged,
            diagnosis: study.diagnosis(diagnoses, &ledger, resources.as_ref()),
            resources,
            changes: None,
            inputs: study.inputs.clone(),
        })
    }

    pub fn pool(&self, name: &str) -> Option<&PoolReport> {
        self.pools.iter().find(|pool| pool.pool == name)
    }

    pub fn from_json(json: &[u8]) -> Result<FleetReport, String> {
        let value: serde_json::Value = serde_json::from_slice(json)
            .map_err(|error| format!("is not JSON ({error}): give a report.json"))?;
        match value["format_version"].as_u64() {
            Some(version) if version > FORMAT.into() => Err(format!(
                "is in report format {version}, and this idlewise reads up to {FORMAT}: upgrade \
                 idlewise"
            )),
            _ => {
                let mut report: FleetReport = serde_json::from_value(value)
                    .map_err(|error| format!("is not a report ({error}): give a report.json"))?;
                report
                    .pools
                    .iter_mut()
                    .for_each(|pool| pool.advice.restore_changes());
                for finding in &mut report.diagnosis.findings {
                    finding.unit = HourUnit::of_kind(&finding.kind);
                }
                Ok(report)
            }
        }
    }
}

impl Totals {
    fn of(pools: &[PoolReport], never_logged: Option<&NeverLogged>) -> Totals {
        let observed = || {
            pools
                .iter()
                .filter_map(|pool| Some((pool, pool.waste.as_ref()?)))
        };
        let money = |amount: &dyn Fn(&PoolReport, &PoolWaste) -> Option<f64>| {
            let sum: Option<f64> = observed().map(|(pool, waste)| amount(pool, waste)).sum();
            sum.filter(|_| observed().next().is_some())
                .map(|sum| round(sum, 2))
        };
        let mut hours = Hours::default();
        observed().for_each(|(_, waste)| hours.add(&waste.hours));
        let of_pools: f64 = pools.iter().map(PoolReport::billed_hours).sum();
        let billed_hours = round(
            of_pools + never_logged.map_or(0.0, |silent| silent.uptime_hours),
            4,
        );
        let cost = money(&|_, waste| waste.cost).map(|cost| {
            let at_mean_price = cost * crate::stats::ratio(billed_hours - of_pools, of_pools);
            round(
                cost + never_logged
                    .and_then(|silent| silent.cost)
                    .unwrap_or(at_mean_price),
                2,
            )
        });
        let recoverable_hours = round(
            observed()
                .map(|(pool, _)| pool.advice.effect.saved_hours)
                .sum(),
            4,
        );
        // A saving is out of the replay's hours, which hold the boots and last waits that runs lack.
        let unseen = |(pool, waste): (&PoolReport, &PoolWaste)| {
            let replayed = pool.advice.baseline.as_ref()?.billed_hours;
            let is_counted = waste.is_of_runs_alone() && pool.advice.effect.saved_hours > 0.0;
            is_counted.then_some(replayed - waste.billed_hours)
        };
        let whole = billed_hours + observed().filter_map(unseen).sum::<f64>();
        let overhead_hours = hours.sum(Phase::is_overhead);
        Totals {
            instances: observed().map(|(_, waste)| waste.instances).sum(),
            tasks: observed().map(|(_, waste)| waste.tasks).sum(),
            billed_hours,
            overhead_hours,
            overhead_percent: percent(overhead_hours, hours.total),
            recoverable_hours,
            recoverable_percent: percent(recoverable_hours, whole),
            cost,
            overhead_cost: money(&|_, waste| waste.overhead_cost),
            recoverable_cost: money(&|pool, _| pool.saved_cost),
            hours,
        }
    }
}
