//! The report: the answer first, then where the hours went, each pool, and why to believe it.

use super::{advice, findings, inputs, replay, report_evidence, report_pool, resources, waste};
use crate::advice::Verdict;
use crate::render::words::{self, amount, counted, hours, money, percent, seconds, signed};
use crate::render::{Block, Table, chart, html, markdown};
use crate::report::{Changes, FleetReport, PoolReport};

const TITLE: &str = "Where the fleet's hours went";
/// Bugzilla takes 65,535 characters in a comment and GitHub 65,536. This leaves room for a covering
/// note.
const LONGEST_MARKDOWN: usize = 60_000;
/// Rows that fit on a first screen. The rest are a click away.
const FIRST_SCREEN: usize = 10;

/// For how many pools, the most important first, each part is shown.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Detail {
    pub curves: usize,
    pub charts: usize,
    pub evidence: usize,
    pub sections: usize,
    pub rows: usize,
}

pub(crate) fn to_html(report: &FleetReport) -> String {
    // These keep a fleet of 200 pools under 5 MB.
    let detail = Detail {
        curves: 30,
        charts: 30,
        evidence: usize::MAX,
        sections: usize::MAX,
        rows: usize::MAX,
    };
    html::render(TITLE, &document(report, detail, true))
}

pub(crate) fn to_markdown(report: &FleetReport) -> String {
    let pools = report.pools.len();
    let whole = Detail {
        curves: 0,
        charts: 0,
        evidence: pools,
        sections: pools.max(12),
        rows: pools.max(100),
    };
    let mut detail = whole;
    loop {
        let mut blocks = document(report, detail, false);
        let parts = [
            ("the replay's facts", detail.evidence),
            ("pool sections", detail.sections),
            ("table rows", detail.rows),
        ];
        let dropped: Vec<String> = parts
            .iter()
            .filter(|(_, kept)| *kept < pools)
            .map(|(part, kept)| format!("{part} for {} pools", pools - kept))
            .collect();
        if detail != whole {
            let note = format!(
                "Shortened to fit a bug comment, leaving out {}. report.html has everything.",
                dropped.join(", ")
            );
            blocks.insert(2, Block::Warning(note));
        }
        let text = markdown::render(&blocks);
        if text.chars().count() < LONGEST_MARKDOWN {
            return text;
        }
        // The least important goes first, but a few pools keep their sections while tables are
        // long.
        let few = if detail.rows > 1 { 5 } else { 0 };
        let parts = [
            (&mut detail.evidence, 0),
            (&mut detail.sections, few),
            (&mut detail.rows, 1),
        ];
        match parts.into_iter().find(|(kept, least)| **kept > *least) {
            Some((kept, least)) => *kept = (*kept * 3 / 4).max(least),
            None => {
                return text
                    .chars()
                    .take(LONGEST_MARKDOWN - 100)
                    .collect::<String>()
                    + "\n\nCut here to fit a bug comment.\n";
            }
        }
    }
}

/// What the terminal shows.
pub(crate) fn summary(report: &FleetReport) -> Vec<Block> {
    let pools = ranked(report);
    let mut blocks = vec![
        Block::Lead(headline(report)),
        answers(report, &pools[..pools.len().min(2 * FIRST_SCREEN)]).into(),
    ];
    blocks.extend((pools.len() > 2 * FIRST_SCREEN).then(|| {
        Block::Text(format!(
            "The report has {} more.",
            counted(pools.len() - 2 * FIRST_SCREEN, "pool")
        ))
    }));
    let remark = |pool: &&PoolReport| {
        let unsure =
            (pool.advice.verdict == Verdict::NotEnoughEvidence).then_some(&pool.advice.reason);
        Some(format!(
            "{}: {}",
            pool.pool,
            unsure.or(pool.advice.lever.as_ref())?
        ))
    };
    let costliest = report.diagnosis.findings.first().map(|first| {
        format!(
            "{}; the costliest is {} in {}.",
            counted(report.diagnosis.findings.len(), "finding"),
            first.kind,
            findings::pool(first)
        )
    });
    blocks.push(Block::Bullets(
        pools
            .iter()
            .take(FIRST_SCREEN)
            .filter_map(remark)
            .chain(costliest)
            .collect(),
    ));
    blocks
}

/// The largest saving first, and then the largest pool.
fn ranked(report: &FleetReport) -> Vec<&PoolReport> {
    let mut pools: Vec<&PoolReport> = report.pools.iter().collect();
    pools.sort_by(|a, b| {
        b.advice
            .effect
            .saved_hours
            .total_cmp(&a.advice.effect.saved_hours)
    });
    pools
}

fn headline(report: &FleetReport) -> String {
    let totals = &report.totals;
    let priced = |cost: Option<f64>| {
        cost.map(|cost| format!(", {}", money(cost, report.currency.as_deref())))
            .unwrap_or_default()
    };
    let changed = report
        .pools
        .iter()
        .filter(|pool| pool.advice.verdict == Verdict::Change)
        .count();
    let wastes: Vec<_> = report.pools.iter().flat_map(|pool| &pool.waste).collect();
    let measure = match wastes.iter().any(|waste| waste.is_of_runs_alone()) {
        true => "the records of the fleet span",
        false => "the fleet was billed for",
    };
    let spent = format!(
        "In all, {measure} {}{}. {}",
        hours(totals.billed_hours),
        priced(totals.cost),
        waste::overhead(&wastes)
    );
    let saving = format!(
        "{} ({}{})",
        hours(totals.recoverable_hours),
        percent(totals.recoverable_percent),
        priced(totals.recoverable_cost)
    );
    match changed {
        _ if totals.instances == 0 => {
            "No instance was observed, so there are no hours to account for.".into()
        }
        0 => format!("{spent} No change of settings is advised."),
        _ => format!(
            "Changing {} would have saved {saving}. {spent}",
            counted(changed, "pool")
        ),
    }
}

fn answers(report: &FleetReport, pools: &[&PoolReport]) -> Table {
    let row = |pool: &&PoolReport| {
        let (advice, effect) = (&pool.advice, &pool.advice.effect);
        let spent = pool
            .waste
            .as_ref()
            .map(|waste| [hours(waste.billed_hours), waste::overhead_share(waste)])
            .unwrap_or_default();
        let cost = pool
            .saved_cost
            .map(|cost| money(cost, report.currency.as_deref()))
            .unwrap_or_default();
        let saving = advice.recommended.map(|_| {
            [
                percent(effect.saved_percent),
                replay::range(effect),
                cost,
                signed(seconds(effect.extra_wait_s)),
            ]
        });
        [
            vec![pool.pool.clone(), advice::headline(advice)],
            saving.unwrap_or_default().into(),
            spent.into(),
        ]
        .concat()
    };
    Table::new(
        [
            "Pool",
            "Advice",
            ">Saves",
            ">Range",
            ">Worth",
            ">Mean wait",
            ">Billed",
            ">Overhead",
        ],
        pools.iter().map(row),
    )
}

fn cards(report: &FleetReport) -> Block {
    let totals = &report.totals;
    let wastes = report.pools.iter().flat_map(|pool| &pool.waste);
    let is_bound = wastes.into_iter().any(waste::is_open_ended);
    let remark = |cost: Option<f64>, words: String| {
        cost.map_or_else(
            || words.clone(),
            |cost| format!("{}, {words}", money(cost, report.currency.as_deref())),
        )
    };
    Block::Figure(chart::cards([
        (
            "billed_hours",
            "Billed",
            hours(totals.billed_hours),
            remark(
                totals.cost,
                format!("for {}", counted(totals.tasks, "task")),
            ),
        ),
        (
            "overhead_hours",
            "Overhead",
            hours(totals.overhead_hours),
            remark(
                totals.overhead_cost,
                format!(
                    "{} of logged hours{}",
                    percent(totals.overhead_percent),
                    if is_bound { "; more is unknown" } else { "" }
                ),
            ),
        ),
        (
            "recoverable_hours",
            "Recoverable",
            hours(totals.recoverable_hours),
            remark(
                totals.recoverable_cost,
                format!("{} of billed hours", percent(totals.recoverable_percent)),
            ),
        ),
    ]))
}

pub(super) fn section(
    level: usize,
    title: &str,
    anchor: &str,
    open: bool,
    blocks: Vec<Block>,
) -> Block {
    Block::Section {
        level,
        title: title.into(),
        anchor: anchor.into(),
        open,
        blocks,
    }
}

fn document(report: &FleetReport, detail: Detail, is_html: bool) -> Vec<Block> {
    let pools = ranked(report);
    let anchor = |place: usize| format!("pool-{}", place + 1);
    let linked = |places: std::ops::Range<usize>| Table {
        anchors: places.clone().map(anchor).collect(),
        ..answers(report, &pools[places])
    };
    let shown = pools
        .len()
        .min(if is_html { FIRST_SCREEN } else { detail.rows });

    let scope = format!(
        "{}. {}, {}.",
        words::window(report.window),
        counted(pools.len(), "pool"),
        counted(report.totals.instances, "instance")
    );
    let mut blocks = vec![Block::Heading(1, TITLE.into()), Block::Text(scope)];
    blocks.extend((!report.complete).then(|| Block::Warning(inputs::INCOMPLETE.into())));
    blocks.push(if is_html {
        cards(report)
    } else {
        Block::Lead(headline(report))
    });
    blocks.push(linked(0..shown).into());
    if is_html && shown < pools.len() {
        blocks.push(section(
            4,
            &format!("The other {}", counted(pools.len() - shown, "pool")),
            "other-pools",
            false,
            vec![linked(shown..pools.len()).into()],
        ));
    }
    let method = "Overhead is all the time in which an instance ran no task. Each saving comes \
                  from replaying the pool's real tasks under the other setting, extra start-ups \
                  included; its range allows for chance and for the replay's own error.";
    blocks.push(Block::Text(method.into()));

    let each_pool = pools
        .iter()
        .enumerate()
        .take(detail.sections)
        .map(|(place, pool)| {
            section(
                3,
                &pool.pool,
                &anchor(place),
                place < 3,
                report_pool::blocks(pool, place, report.currency.as_deref(), detail, is_html),
            )
        });
    let has_findings = !report.diagnosis.findings.is_empty();
    let sections = [
        (
            "Since the last report",
            "changes",
            report
                .changes
                .as_ref()
                .map(|changes| since(changes, detail.rows))
                .unwrap_or_default(),
        ),
        (
            "Hours by phase",
            "hours",
            spending(report, detail.rows, is_html),
        ),
        (
            "Findings",
            "findings",
            if has_findings {
                findings::all(&report.diagnosis, detail.sections.clamp(3, 12))
            } else {
                Vec::new()
            },
        ),
        (
            "Requests against use",
            "resources",
            report
                .resources
                .as_ref()
                .map(|jobs| resources::all(jobs, detail.sections.clamp(3, 12)))
                .unwrap_or_default(),
        ),
        ("Pools", "pools", each_pool.collect()),
        (
            "Why believe it",
            "evidence",
            report_evidence::blocks(report, detail.rows),
        ),
    ];
    let sections: Vec<_> = sections
        .into_iter()
        .filter(|(.., blocks)| !blocks.is_empty())
        .collect();
    blocks.push(Block::Figure(chart::contents(
        sections.iter().map(|&(title, anchor, _)| (anchor, title)),
    )));
    blocks.extend(
        sections
            .into_iter()
            .map(|(title, anchor, blocks)| section(2, title, anchor, true, blocks)),
    );
    blocks
}

fn spending(report: &FleetReport, most_rows: usize, is_html: bool) -> Vec<Block> {
    let pools: Vec<_> = report
        .pools
        .iter()
        .filter_map(|pool| pool.waste.as_ref())
        .take(most_rows)
        .collect();
    if pools.is_empty() {
        return Vec::new();
    }
    let bars: Vec<_> = pools
        .iter()
        .take(2 * FIRST_SCREEN)
        .map(|pool| (&*pool.pool, &pool.hours))
        .collect();
    let caption = if bars.len() < pools.len() {
        "Share of each phase, in the 20 largest pools"
    } else {
        "Share of each phase"
    };
    let tables = vec![
        waste::by_phase(
            &["Pool, in hours"],
            pools
                .iter()
                .map(|pool| (vec![pool.pool.clone()], &pool.hours))
                .collect(),
            false,
        )
        .into(),
        Block::Text(
            "Instances by the number of tasks they ran, and median / p90 lengths. Time to \
             shutdown is the last taskFinish to instanceShutdown."
                .into(),
        ),
        waste::instances(&pools).into(),
    ];
    let mut blocks = vec![
        Block::Figure(chart::phase_bars(caption, &bars)),
        chart::beside([
            chart::days(&report.by_day),
            chart::hour_of_week(&report.by_hour_of_week),
        ]),
    ];
    if is_html {
        blocks.push(section(
            4,
            "The figures",
            "figures",
            pools.len() <= FIRST_SCREEN,
            tables,
        ));
    } else {
        blocks.extend(tables);
    }
    blocks.extend(waste::invoices(
        &pools,
        report.currency.as_deref(),
        report.billed_but_never_logged.as_ref(),
    ));
    blocks
}

fn since(changes: &Changes, most_rows: usize) -> Vec<Block> {
    let rows =
        changes
            .pools
            .iter()
            .take(most_rows)
            .map(|pool| match (pool.before, pool.now) {
                (Some(before), Some(now)) => {
                    let advised = |standing: crate::report::Standing| {
                        standing.recommended.map_or("none".into(), words::choice)
                    };
                    let mut news = vec![words::change(before.current, now.current)];
                    news.extend((advised(before) != advised(now)).then(|| {
                        format!("advice was {}, and is {}", advised(before), advised(now))
                    }));
                    news.retain(|item| !item.is_empty());
                    let per_day = format!(
                        "{} → {}",
                        amount(before.billed_hours_per_day),
                        hours(now.billed_hours_per_day)
                    );
                    vec![
                        pool.pool.clone(),
                        per_day,
                        format!(
                            "{} → {}",
                            percent(before.overhead_percent),
                            percent(now.overhead_percent)
                        ),
                        news.join("; "),
                    ]
                }
                (before, now) => {
                    let figures = before
                        .or(now)
                        .map(|only| {
                            [
                                hours(only.billed_hours_per_day),
                                percent(only.overhead_percent),
                            ]
                        })
                        .unwrap_or_default();
                    [
                        vec![pool.pool.clone()],
                        figures.into(),
                        vec![if now.is_some() { "new" } else { "gone" }.into()],
                    ]
                    .concat()
                }
            });
    let note = format!(
        "The last report covered {}. Hours also follow the load: the compare command allows for \
         that.",
        words::window(changes.previous_window)
    );
    vec![
        Block::Text(note),
        Table::new(["Pool", ">Billed per day", ">Overhead", "Change"], rows).into(),
    ]
}
