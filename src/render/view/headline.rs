//! A report's answer, in a few sentences or in three cards.

use super::{waits, waste};
use crate::advice::Verdict;
use crate::render::words::{self, counted, hours, money, percent};
use crate::render::{Block, chart};
use crate::report::{FleetReport, Priced};
use crate::waste::PoolWaste;

fn wastes(report: &FleetReport) -> Vec<&PoolWaste> {
    report.all_pools().flat_map(|pool| &pool.waste).collect()
}

/// An amount for the whole fleet, or else for the pools that have a price.
fn cost(report: &FleetReport, whole: Option<f64>, part: fn(&Priced) -> f64) -> Option<String> {
    let spelled = |amount: f64| money(amount.abs(), report.currency.as_deref());
    let partial = report
        .totals
        .priced
        .as_ref()
        .map(part)
        .filter(|&amount| amount != 0.0);
    whole
        .map(spelled)
        .or(partial.map(|amount| format!("{} in the pools with a price", spelled(amount))))
}

pub(super) fn saving(report: &FleetReport) -> String {
    let totals = &report.totals;
    let count = |verdict| {
        report
            .all_pools()
            .filter(|pool| pool.advice.verdict == verdict)
            .count()
    };
    let (changed, unsure) = (count(Verdict::Change), count(Verdict::NotEnoughEvidence));
    let worth = cost(report, totals.recoverable_cost, |priced| {
        priced.recoverable_cost
    });
    let size = format!(
        "{} ({}{})",
        hours(totals.recoverable_hours.abs()),
        percent(totals.recoverable_percent.abs()),
        worth.map(|worth| format!(", {worth}")).unwrap_or_default()
    );
    let pools = counted(changed, "pool");
    match changed {
        _ if totals.instances == 0 => {
            "No instance was observed, so there are no hours to account for.".into()
        }
        0 if unsure > 0 => format!(
            "No change of settings is advised, but for {} there is not enough evidence to say.",
            counted(unsure, "pool")
        ),
        0 => "No change of settings is advised.".into(),
        _ if totals.recoverable_hours < 0.0 => {
            format!("Changing {pools} to meet the target for waits would have cost another {size}.")
        }
        _ if unsure > 0 => format!(
            "Changing {pools} would have saved {size}. For {} there is not enough evidence to say.",
            counted(unsure, "other pool")
        ),
        _ => format!("Changing {pools} would have saved {size}."),
    }
}

/// Where the hours went, and how long tasks waited.
pub(super) fn spent(report: &FleetReport) -> String {
    let (totals, wastes) = (&report.totals, wastes(report));
    if totals.instances == 0 {
        return String::new();
    }
    let sentences = [
        Some(waste::account(&wastes, totals.billed_hours)),
        waste::cost(&wastes, totals.cost, report.currency.as_deref()),
        totals
            .wait
            .as_ref()
            .map(|wait| waits::sentence(wait, totals.tasks)),
        replayed_base(report),
    ];
    sentences
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(" ")
}

/// A saving can be more than all the hours that runs alone show.
fn replayed_base(report: &FleetReport) -> Option<String> {
    let of_runs = report.all_pools().filter(|pool| {
        pool.advice.verdict == Verdict::Change
            && pool.waste.as_ref().is_some_and(|waste| {
                waste.is_of_runs_alone() && waste.instances_from_runs == waste.instances
            })
    });
    let replayed = of_runs.filter_map(|pool| Some(pool.advice.baseline.as_ref()?.billed_hours));
    Some(format!(
        "For the pools that have only runs, a saving is out of the {} that the replay gives for \
         today's settings, with boots and idle time.",
        hours(replayed.reduce(|all, next| all + next)?)
    ))
}

pub(super) fn cards(report: &FleetReport) -> Block {
    let (totals, wastes) = (&report.totals, wastes(report));
    let is_bound = wastes.iter().any(|pool| waste::is_open_ended(pool));
    let is_billed = !wastes.iter().any(|pool| pool.is_of_runs_alone());
    let remark = |cost: Option<String>, words: String| {
        cost.map_or(words.clone(), |cost| format!("{cost}, {words}"))
    };
    Block::Figure(chart::cards([
        (
            "billed_hours",
            if is_billed { "Billed" } else { "On record" },
            hours(totals.billed_hours),
            remark(
                cost(report, totals.cost, |priced| priced.cost),
                format!("for {}", counted(totals.tasks, "task")),
            ),
        ),
        (
            "overhead_hours",
            "Overhead",
            hours(totals.overhead_hours),
            remark(
                cost(report, totals.overhead_cost, |priced| priced.overhead_cost),
                format!(
                    "{} of logged hours{}",
                    percent(totals.overhead_percent),
                    if is_bound { "; more is unknown" } else { "" }
                ),
            ),
        ),
        (
            "recoverable_hours",
            if totals.recoverable_hours < 0.0 {
                "Extra cost"
            } else {
                "Saving"
            },
            hours(totals.recoverable_hours.abs()),
            remark(
                cost(report, totals.recoverable_cost, |priced| {
                    priced.recoverable_cost
                }),
                format!(
                    "{} of billed hours",
                    words::percent(totals.recoverable_percent.abs())
                ),
            ),
        ),
    ]))
}
