//! What changed, with the worst first.

use super::causes;
use crate::advice::Delivery;
use crate::record::{Span, Time, Window};
use crate::render::Block;
use crate::render::words::{self, count, hours, money, percent, seconds, signed};
use crate::report::FleetReport;
use crate::report::news::{Alert, AlertKind, Applied, FindingBrief, News, PoolNews, Rates};

/// Of each kind of news, as the opening must stay short.
const MOST_LINES: usize = 5;

/// The worst alert, or else the first gap in the data.
pub(super) fn urgent(report: &FleetReport) -> Option<Block> {
    let news = report.news.as_ref()?;
    let first = alerts(news).into_iter().chain(gaps(news)).next();
    first.map(Block::Warning)
}

fn alerts(news: &News) -> Vec<String> {
    let pools = news.pools.iter();
    let mut alerts =
        Vec::from_iter(pools.flat_map(|pool| pool.alerts.iter().map(move |one| (pool, one))));
    alerts.sort_by_key(|(_, one)| one.kind);
    some(
        alerts
            .into_iter()
            .map(|(pool, one)| alert(&pool.pool, one))
            .collect(),
    )
}

/// The lines that a report opens with. Empty unless it is one of a series.
pub(super) fn opening(report: &FleetReport, most_lines: usize) -> Vec<Block> {
    let Some(news) = &report.news else {
        return Vec::new();
    };
    let of_pools = |say: &dyn Fn(&PoolNews) -> Option<String>| {
        some(news.pools.iter().filter_map(say).collect())
    };
    // Alerts and gaps are urgent, so they come first.
    let mut lines = [
        alerts(news),
        gaps(news),
        of_pools(&|pool| Some(applied(pool, pool.applied.as_ref()?))),
        of_pools(&|pool| shift(pool, report.currency.as_deref())),
        findings(news),
        of_pools(&|pool| {
            let withdrawn = format!(
                "The last report's advice for {} is withdrawn, for the reason given below.",
                pool.pool
            );
            pool.advice_withdrawn.then_some(withdrawn)
        }),
        of_pools(&|pool| {
            let changes = words::changes_in_full(&pool.new_advice, pool.software);
            pool.new_advice
                .first()
                .map(|_| format!("The advice for {} is new: change {changes}.", pool.pool))
        }),
    ]
    .concat();
    if lines.is_empty() && news.rates.is_some() {
        lines.push("Nothing of note has changed against the week before.".into());
    }
    let more = lines.len().saturating_sub(most_lines);
    let more = (more > 0).then(|| {
        format!(
            "--explain tells of {}.",
            words::counted(more, "more change")
        )
    });
    let lines = lines.into_iter().chain(totals(news, report));
    let mut lines = lines.take(most_lines).chain(more);
    vec![
        Block::Lead(lines.next().unwrap_or_default()),
        Block::Bullets(lines.collect()),
    ]
}

fn some(mut lines: Vec<String>) -> Vec<String> {
    if lines.len() > MOST_LINES {
        let more = lines.split_off(MOST_LINES).len();
        lines.push(format!(
            "There are {more} more like these, under `news` in report.json."
        ));
    }
    lines
}

fn alert(pool: &str, alert: &Alert) -> String {
    let Alert { value, usual, .. } = *alert;
    match alert.kind {
        AlertKind::SlowBoots => {
            let [slow, all] = alert.cases.unwrap_or_default().map(count);
            format!(
                "Boots were slower in {pool}: {slow} of the last day's {all} took about {}, \
                 against the usual {}. The slow boots took place from {}.",
                seconds(value),
                seconds(usual),
                words::window(alert.window)
            )
        }
        AlertKind::LongWaits => format!(
            "Waits were long in {pool} on the last day: 5% of tasks waited over {}, against {} on \
             the worst of the days before.",
            seconds(value),
            seconds(usual)
        ),
        AlertKind::ManyHours => format!(
            "Machines ran for {} in {pool} on the last day, against {} on the busiest of the days \
             before.",
            hours(value),
            hours(usual)
        ),
    }
}

fn gaps(news: &News) -> Vec<String> {
    let is_stale = news.asked.until - news.recorded.until >= Span::DAY;
    let stale = is_stale.then(|| {
        format!(
            "The data ends at {} UTC, {} before the end of the time that was asked for. Check the \
             export.",
            words::time(news.recorded.until),
            seconds((news.asked.until - news.recorded.until).as_secs())
        )
    });
    let days: Vec<String> = news
        .missing_days
        .iter()
        .map(|day| day.date().to_string())
        .collect();
    let missing = days.first().map(|_| {
        format!(
            "No task is on record for {}. Either nothing ran or the logs are missing, so the \
             comparison leaves that out.",
            words::first_few(&days)
        )
    });
    let is_told = |day: Time| news.missing_days.contains(&day.floor(Span::DAY));
    let mut holes: Vec<(Window, Vec<String>)> = Vec::new();
    for pool in &news.pools {
        let untold = pool
            .holes
            .iter()
            .find(|hole| !is_told(hole.since + hole.length() / 2));
        let Some(&hole) = untold else { continue };
        match holes.iter_mut().find(|(other, _)| other.meets(hole)) {
            Some((common, pools)) => {
                *common = common.clip(hole);
                pools.push(pool.pool.clone());
            }
            None => holes.push((hole, vec![pool.pool.clone()])),
        }
    }
    let holed = holes.iter().map(|(hole, pools)| {
        format!(
            "The export of {} lacks the time from {}, so the comparison leaves those days out.",
            words::first_few(pools),
            words::window(*hole)
        )
    });
    stale
        .into_iter()
        .chain(missing)
        .chain(some(holed.collect()))
        .collect()
}

fn applied(pool: &PoolNews, applied: &Applied) -> String {
    let day = applied.at.date();
    let changes = applied
        .changes
        .first()
        .map(|_| format!(" ({})", words::changes(&applied.changes, pool.software)));
    let changes = changes.unwrap_or_default();
    let outcome = match applied.verdict {
        Delivery::Delivered => "and it delivered",
        Delivery::FellShort => "and it fell short",
        _ => "and cannot be judged yet",
    };
    let of_waits = applied.extra_wait_s.map(|[seen, predicted]| {
        format!(
            " The mean wait changed by {}, where the replay expected {}.",
            signed(seconds(seen)),
            signed(seconds(predicted))
        )
    });
    let (pool, reason) = (
        &pool.pool,
        applied.reason.clone() + &of_waits.unwrap_or_default(),
    );
    match applied.advised_saved_percent {
        Some(promised) => format!(
            "The advice for {pool} was applied on {day}{changes}, {outcome}. {reason} The advice \
             had put its saving at {}.",
            percent(promised)
        ),
        None => format!(
            "A change of settings in {pool} was made on {day}{changes}, {outcome}. {reason}"
        ),
    }
}

/// As `120 h a day (240.00 USD), against 100 h (200.00 USD) a week before (+20.0%)`.
fn spending(rates: &Rates, currency: Option<&str>, has_whole_cost: bool) -> String {
    let Rates { before, after, .. } = rates;
    let share = words::relative_change(rates.extra_hours(), before.billed_hours_per_day);
    let cost = before
        .cost_per_day
        .zip(after.cost_per_day)
        .map(|(before, after)| {
            let subject = if has_whole_cost {
                "That"
            } else {
                "The pools that have a price"
            };
            format!(
                " {subject} cost {} a day, against {}.",
                money(after, currency),
                money(before, currency)
            )
        });
    format!(
        "{} a day, against {} a week before{share}.{}",
        hours(after.billed_hours_per_day),
        hours(before.billed_hours_per_day),
        cost.unwrap_or_default()
    )
}

fn shift(pool: &PoolNews, currency: Option<&str>) -> Option<String> {
    let rates = pool.rates.as_ref()?;
    let why = |figure| {
        let main = causes::observed_main(
            pool.difference.as_ref()?,
            &pool.causes,
            figure,
            pool.software,
        )?;
        Some(format!(" The change comes mainly from {main}."))
    };
    let of_hours = pool.hours_moved.then(|| {
        let why = why(|cause| cause.hours).unwrap_or_default();
        format!(
            "The pool {} used {}{why}",
            pool.pool,
            spending(rates, currency, true)
        )
    });
    let waits = rates
        .before
        .wait
        .zip(rates.after.wait)
        .filter(|_| pool.waits_moved);
    let of_waits = waits.map(|(before, after)| {
        let [of_hours, of_waits] = [why(|cause| cause.hours), why(|cause| cause.wait_s)];
        let why = match of_waits {
            Some(_) if pool.hours_moved && of_hours == of_waits => {
                " That has the same cause as the change in hours.".into()
            }
            why => why.unwrap_or_default(),
        };
        format!(
            "The mean wait in {} was {}, against {} a week before.{why}",
            pool.pool,
            seconds(after.mean_s),
            seconds(before.mean_s)
        )
    });
    of_hours
        .into_iter()
        .chain(of_waits)
        .reduce(|first, next| format!("{first} {next}"))
}

fn findings(news: &News) -> Vec<String> {
    let Some(findings) = &news.findings else {
        return Vec::new();
    };
    let since = if findings.since_last_report {
        "the last report"
    } else {
        "the week before"
    };
    let named = |one: &FindingBrief| super::findings::named(&one.kind, &one.pool);
    let new = findings.new.iter().map(|one| {
        format!(
            "The finding {} is new since {since}. {}",
            named(one),
            one.evidence
        )
    });
    let gone: Vec<String> = findings.gone.iter().map(named).collect();
    let gone = gone.first().map(|_| {
        format!(
            "These findings have gone since {since}: {}.",
            words::first_few(&gone)
        )
    });
    some(new.collect()).into_iter().chain(gone).collect()
}

fn totals(news: &News, report: &FleetReport) -> Vec<String> {
    let Some(rates) = &news.rates else {
        return vec![
            "The data has no whole day from a week before, so the weeks are not compared.".into(),
        ];
    };
    let Rates {
        before,
        after,
        days,
    } = rates;
    let length = match words::number(*days, 1).trim_end_matches(".0") {
        "1" => "the one day that can be compared".to_owned(),
        days => format!("the {days} days that can be compared"),
    };
    let of_hours = format!(
        "Over {length}, the fleet used {} It ran {} tasks a day, against {}.",
        spending(
            rates,
            report.currency.as_deref(),
            report.totals.priced.is_none()
        ),
        words::number(after.tasks_per_day, 0),
        words::number(before.tasks_per_day, 0)
    );
    let of_waits = before.wait.zip(after.wait).map(|(before, after)| {
        let [median, mean, p95] = [
            (after.median_s, before.median_s),
            (after.mean_s, before.mean_s),
            (after.p95_s, before.p95_s),
        ]
        .map(|(after, before)| format!("{} against {}", seconds(after), seconds(before)));
        format!("The median wait was {median} a week before, the mean {mean}, and the p95 {p95}.")
    });
    [of_hours].into_iter().chain(of_waits).collect()
}
