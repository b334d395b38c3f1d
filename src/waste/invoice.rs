//! Sets the cloud's uptime and cost tables beside the logs.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::flaw::{Flaw, FlawKind, Spoil};
use crate::record::{Bill, Records, Span, Time, Window};
use crate::stats::{hours, round};
use crate::timeline::{History, Life};

/// What was charged for a pool's instances, on the days that both the bills and the logs cover.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Invoice {
    pub instances: usize,
    pub uptime_hours: f64,
    /// Of the same instances on the same days.
    pub logged_hours: f64,
    pub gap_hours: f64,
    pub cost: Option<f64>,
}

/// Instances on the bill that no log or run names. Bills have no pool column.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct NeverLogged {
    pub instances: usize,
    pub uptime_hours: f64,
    pub cost: Option<f64>,
    /// The longest-running of them.
    pub examples: Vec<String>,
}

/// The bills of the days in question, by worker id in lower case.
pub(crate) struct Ledger<'a> {
    records: &'a Records,
    bills: BTreeMap<&'a str, Vec<&'a Bill>>,
    /// The time in question.
    pub covered: Window,
}

fn total_cost<'a>(bills: impl Iterator<Item = &'a &'a Bill>) -> Option<f64> {
    bills
        .filter_map(|bill| bill.cost)
        .reduce(|a, b| a + b)
        .map(|cost| round(cost, 2))
}

fn uptime(bills: &[&Bill]) -> Span {
    bills.iter().filter_map(|bill| bill.uptime).sum()
}

impl<'a> Ledger<'a> {
    /// A bill is for a whole day, so every day that `window` and the logs touch is taken.
    pub fn new(records: &'a Records, window: Window) -> Ledger<'a> {
        let mut bills: BTreeMap<&str, Vec<&Bill>> = BTreeMap::new();
        let mut covered = window;
        if !records.bills.is_empty() {
            covered = records.extent().unwrap_or(window).clip(window);
            for bill in records
                .bills
                .iter()
                .filter(|bill| bill.day.day().meets(covered))
            {
                bills
                    .entry(&records.names[bill.worker])
                    .or_default()
                    .push(bill);
            }
        }
        Ledger {
            records,
            bills,
            covered,
        }
    }

    /// One worker's bills, and the logged time of its `lives` on the days that they give uptime
    /// for.
    fn of_worker(&self, history: &History<'_>, lives: &[&Life]) -> Option<(&[&'a Bill], Span)> {
        self.bills.first_key_value()?;
        let bills = self
            .bills
            .get(history.names[lives[0].worker].to_lowercase().as_str())?;
        let days: BTreeSet<Time> = bills
            .iter()
            .filter(|bill| bill.uptime.is_some())
            .map(|bill| bill.day)
            .collect();
        Some((
            bills,
            days.iter()
                .flat_map(|&day| {
                    lives
                        .iter()
                        .map(move |life| life.span().clip(day.day()).length())
                })
                .sum(),
        ))
    }

    pub(super) fn invoice(&self, history: &History<'_>, lives: &[&Life]) -> Option<Invoice> {
        let workers: Vec<_> = lives
            .chunk_by(|a, b| a.worker == b.worker)
            .filter_map(|lives| self.of_worker(history, lives))
            .collect();
        let all: Vec<&Bill> = workers
            .iter()
            .flat_map(|(bills, _)| bills.iter().copied())
            .collect();
        let (instances, charged, logged) = (
            workers.len(),
            uptime(&all),
            workers.iter().map(|&(_, logged)| logged).sum::<Span>(),
        );
        (instances > 0).then(|| Invoice {
            instances,
            uptime_hours: hours(charged),
            logged_hours: hours(logged),
            gap_hours: hours(charged - logged),
            cost: total_cost(all.iter()),
        })
    }

    pub fn never_logged(&self) -> Option<NeverLogged> {
        self.bills.first_key_value()?;
        let records = self.records;
        let logged = records
            .events
            .iter()
            .filter(|event| event.kind.shapes_life() || event.kind.is_of_the_cloud())
            .map(|event| event.worker);
        let workers: BTreeSet<_> = logged
            .chain(records.runs.iter().map(|run| run.worker))
            .collect();
        let known: BTreeSet<String> = workers
            .into_iter()
            .map(|worker| records.names[worker].to_lowercase())
            .collect();
        // A machine of a time that the logs lack may well have been logged.
        let is_hole = |flaw: &&Flaw| {
            flaw.spoils.has(Spoil::Machines)
                && flaw.records.is_none()
                && flaw.kind != FlawKind::CoarseTimes
        };
        let holes: Vec<Window> = records
            .flaws
            .iter()
            .filter(is_hole)
            .map(|flaw| flaw.during)
            .collect();
        let is_in_hole = |bill: &&Bill| holes.iter().any(|hole| hole.meets(bill.day.day()));
        let mut silent: Vec<_> = self
            .bills
            .iter()
            .filter(|&(&worker, bills)| !known.contains(worker) && !bills.iter().all(is_in_hole))
            .collect();
        silent.sort_by_key(|(_, bills)| std::cmp::Reverse(uptime(bills)));
        (!silent.is_empty()).then(|| NeverLogged {
            instances: silent.len(),
            uptime_hours: hours(silent.iter().map(|(_, bills)| uptime(bills)).sum()),
            cost: total_cost(silent.iter().flat_map(|(_, bills)| bills.iter())),
            examples: silent
                .iter()
                .take(5)
                .map(|&(&worker, _)| worker.to_owned())
                .collect(),
        })
    }
}
