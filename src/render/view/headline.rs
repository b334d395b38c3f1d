//! A report's answer, in a few sentences or in three cards.

use super::{advice, findings, replay, waits, waste};
use crate::advice::Verdict;
use crate::findings::{Finding, HourUnit};
use crate::flaw::Figure;
use crate::render::words::{self, counted, figure, hours, money, percent};
use crate::render::{Block, chart};
use crate::report::{FleetReport, PoolReport, Priced};
use crate::waste::PoolWaste;

/// How many findings a first screen tells of.
const MOST_FAULTS: usize = 3;

pub(super) fn wastes(report: &FleetReport) -> Vec<&PoolWaste> {
    report.all_pools().flat_map(|pool| &pool.waste).collect()
}

/// An amount for the whole fleet, or else for the pools that have a price.
fn cost(
    report: &FleetReport,
    whole: Figure<f64>,
    part: fn(&Priced) -> Figure<f64>,
) -> Option<String> {
    let spelled = |amount: Figure<f64>| {
        let text = figure(amount, |amount| {
            money(amount.abs(), report.currency.as_deref())
        });
        Some(text).filter(|text| text != words::UNKNOWN)
    };
    let partial = report.totals.priced.as_ref().map(part);
    let partial = partial
        .filter(|amount| amount.on_record() != 0.0)
        .and_then(spelled);
    spelled(whole).or(partial.map(|amount| format!("{amount} in the pools with a price")))
}

fn worth(report: &FleetReport) -> Option<String> {
    let whole = Figure::of_keys(report.totals.recoverable_cost, None);
    cost(report, whole, |priced| {
        Figure::of_keys(priced.recoverable_cost, None)
    })
}

/// The findings, with the most hours of machines or of waiting at stake first.
fn weightiest(report: &FleetReport) -> Vec<&Finding> {
    let findings = report.diagnosis.findings.iter();
    let mut findings = Vec::from_iter(findings.filter(|one| one.unit == HourUnit::Instance));
    let stake = |finding: &Finding| finding.hours.max(finding.waiting_hours);
    findings.sort_by(|a, b| stake(b).total_cmp(&stake(a)));
    findings
}

/// The finding that outweighs the saving and every other finding, if one does. A report that is one
/// of a series opens with its news instead, unless that finding is about waiting.
fn main_fault(report: &FleetReport) -> Option<&Finding> {
    /// Beside ten times its hours of overhead, a finding is not the largest problem.
    const OVERHEAD_SHARE: f64 = 0.1;
    let totals = &report.totals;
    let least = (totals.recoverable_hours).max(OVERHEAD_SHARE * totals.overhead_hours.on_record());
    let first = weightiest(report).into_iter().next();
    first.filter(|first| {
        first.waiting_hours > first.hours.max(least) || report.news.is_none() && first.hours > least
    })
}

/// As `orphan in linux cost 3 h of machines' time. Two instances waited…`.
fn told(finding: &Finding) -> String {
    format!("{} {}", costed(finding), finding.evidence)
}

fn costed(finding: &Finding) -> String {
    let cost = match finding.waiting_hours > finding.hours {
        true => format!(" cost tasks {} of waiting", hours(finding.waiting_hours)),
        false if finding.hours > 0.0 => format!(" cost {} of machines' time", hours(finding.hours)),
        false => String::new(),
    };
    format!("{}{cost}.", findings::named(&finding.kind, &finding.pool))
}

/// The opening of a report on a sick fleet. It is empty for any other.
pub(super) fn sickness(report: &FleetReport) -> Vec<Block> {
    let opening = |first: &Finding| {
        let lead = match first.waiting_hours > first.hours {
            true => format!("Waiting is the larger problem: {}", told(first)),
            false => format!("A fault is the largest problem: {}", told(first)),
        };
        [Block::Lead(lead), Block::Text(first.remedy.clone())]
    };
    main_fault(report).into_iter().flat_map(opening).collect()
}

/// The weightiest findings that the opening has not named.
pub(super) fn faults(report: &FleetReport) -> Vec<String> {
    weightiest_faults(report, main_fault(report).iter().count())
}

/// At most so many of those, without their evidence.
pub(super) fn faults_in_brief(report: &FleetReport, most: usize) -> Vec<String> {
    let opened_with = main_fault(report).iter().count();
    listed(report, opened_with, most.min(MOST_FAULTS), costed)
}

/// All but the first few.
pub(super) fn weightiest_faults(report: &FleetReport, opened_with: usize) -> Vec<String> {
    listed(report, opened_with, MOST_FAULTS, told)
}

fn listed(
    report: &FleetReport,
    opened_with: usize,
    most: usize,
    told: fn(&Finding) -> String,
) -> Vec<String> {
    let rest = weightiest(report).into_iter().skip(opened_with).take(most);
    let mut lines = Vec::from_iter(rest.map(|one| format!("The finding {}", told(one))));
    let all = report.diagnosis.findings.len();
    lines.extend(
        (all > lines.len() + opened_with)
            .then(|| format!("The report has {} in all.", counted(all, "finding"))),
    );
    lines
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
    let worth = worth(report);
    let size = format!(
        "{} ({}{})",
        hours(totals.recoverable_hours.abs()),
        percent(totals.recoverable_percent.abs()),
        worth.map(|worth| format!(", {worth}")).unwrap_or_default()
    );
    let pools = counted(changed, "pool");
    match changed {
        _ if !totals.has_instances() => {
            "No instance was observed, so there are no hours to account for.".into()
        }
        0 if unsure > 0 => format!(
            "No change of settings is advised, but for {} there is not enough evidence to say.",
            counted(unsure, "pool")
        ),
        0 if main_fault(report).is_some() => "No change of settings would save hours.".into(),
        0 => "No change of settings is advised.".into(),
        _ if totals.recoverable_hours < 0.0 => {
            format!("Changing {pools} to shorten waits would have cost another {size}.")
        }
        _ if report
            .all_pools()
            .any(|pool| pool.advice.effect.saved_hours < 0.0) =>
        {
            format!(
                "Changing {pools} would have saved {size}, after what some of them spend to shorten waits."
            )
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
    let (totals, (guests, wastes)) = (&report.totals, PoolWaste::apart(wastes(report).into_iter()));
    if !totals.has_instances() {
        return String::new();
    }
    words::paragraph([
        Some(waste::account(
            &wastes,
            &totals.hours,
            totals.overhead_hours,
            totals.billed_hours,
        )),
        waste::cost(&wastes, totals.cost, report.currency.as_deref()),
        totals
            .wait
            .as_ref()
            .map(|wait| waits::sentence(wait, totals.tasks)),
        replayed_base(report),
        waste::left_out(&guests).map(|said| {
            said + " Savings on the same nodes do not add up, so only the largest is in the total."
        }),
    ])
}

/// A saving can be of other hours than were billed: of the time since a change, or with the boots that
/// runs alone do not show.
fn replayed_base(report: &FleetReport) -> Option<String> {
    const NOTABLE_SHARE: f64 = 0.02;
    let advised = || report.all_pools().filter(|pool| pool.is_saving_counted());
    let replayed: f64 = advised().map(PoolReport::hours_behind_saving).sum();
    let billed: f64 = advised().map(PoolReport::billed_hours).sum();
    ((replayed - billed).abs() > NOTABLE_SHARE * billed).then(|| {
        format!(
            "Where there is advice, its share is of the {} that the replay gives for today's settings.",
            hours(replayed)
        )
    })
}

/// The pool of a report that has only one, if it is advised to change.
pub(super) fn only_change(report: &FleetReport) -> Option<&PoolReport> {
    let only = report
        .pools
        .first()
        .filter(|_| report.all_pools().count() == 1);
    only.filter(|pool| pool.advice.verdict == Verdict::Change)
}

fn saving_title(saved_hours: f64) -> &'static str {
    if saved_hours < 0.0 {
        "Extra cost"
    } else {
        "Saving"
    }
}

/// The change, its saving and its wait.
pub(super) fn cards_of_change(pool: &PoolReport, report: &FleetReport) -> Block {
    let (advice, effect) = (&pool.advice, &pool.advice.effect);
    let worth = pool
        .saved_cost
        .map(|cost| money(cost.abs(), report.currency.as_deref()) + ", ");
    let median = waits::advised(advice, |figures| figures.wait_median_s);
    Block::Figure(chart::cards([
        (
            "change",
            "Change",
            advice::headline(advice),
            format!("in {}", pool.pool),
        ),
        (
            "recoverable_hours",
            saving_title(effect.saved_hours),
            hours(effect.saved_hours.abs()),
            worth.unwrap_or_default() + &replay::share(effect),
        ),
        (
            "wait_p95_s",
            "p95 wait in the replay",
            waits::advised(advice, |figures| figures.wait_p95_s),
            words::or_blank(Some(median).filter(|text| !text.is_empty()), |median| {
                format!("median {median}")
            }),
        ),
    ]))
}

pub(super) fn cards(report: &FleetReport, has_saving: bool) -> Block {
    let totals = &report.totals;
    let telling = |overhead| waste::telling(overhead, &totals.hours);
    let remark = |cost: Option<String>, words: String| {
        cost.map_or(words.clone(), |cost| format!("{cost}, {words}"))
    };
    let cards = [
        (
            "billed_hours",
            "Billed",
            figure(totals.billed_hours, hours),
            remark(
                cost(report, totals.cost, |priced| priced.cost),
                format!("for {}", words::counted_figure(totals.tasks, "task")),
            ),
        ),
        (
            "overhead_hours",
            "Overhead",
            figure(telling(totals.overhead_hours), hours),
            remark(
                cost(report, telling(totals.overhead_cost), |priced| {
                    priced.overhead_cost
                }),
                match telling(totals.overhead_percent) {
                    Figure::Unknown => "an unknown share of logged hours".into(),
                    share => format!("{} of logged hours", figure(share, percent)),
                },
            ),
        ),
        (
            "recoverable_hours",
            saving_title(totals.recoverable_hours),
            hours(totals.recoverable_hours.abs()),
            remark(
                worth(report),
                format!(
                    "{} of the fleet's hours",
                    words::percent(totals.recoverable_percent.abs())
                ),
            ),
        ),
    ];
    Block::Figure(chart::cards(cards.into_iter().take(if has_saving {
        3
    } else {
        2
    })))
}
