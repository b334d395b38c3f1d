//! The report: the answer first, then where the hours went, each pool, and why to believe it.

use rayon::prelude::*;

use super::{
    advice, findings, flaws, headline, inputs, news, options, order, replay, report_evidence,
    report_pool, resources, waits, waste,
};
use crate::advice::Verdict;
use crate::render::words::{self, counted, hours, or_blank, percent, seconds, signed};
use crate::render::{Block, Table, chart, html};
use crate::report::{FleetReport, Order, PoolReport};

const TITLE: &str = "Where the fleet's hours went";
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

/// What the terminal shows.
pub(crate) fn summary(report: &FleetReport) -> Vec<Block> {
    let pools = report.ranked();
    let mut blocks = [headline::sickness(report), news::opening(report)].concat();
    blocks.extend([
        Block::Lead(headline::saving(report)),
        Block::Text(headline::spent(report)),
        answers(report, &pools[..pools.len().min(2 * FIRST_SCREEN)]).into(),
    ]);
    blocks.extend(flaws::of_pools(&headline::wastes(report)));
    blocks.extend(ordering(report).map(Block::Aside));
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
    blocks.push(Block::Bullets(
        pools
            .iter()
            .take(FIRST_SCREEN)
            .filter_map(remark)
            .chain(headline::faults(report))
            .collect(),
    ));
    blocks
}

fn ordering(report: &FleetReport) -> Option<String> {
    let stakes = report.all_pools().map(|pool| (&pool.pool, pool.stake()));
    order::sentence(Order::Saving, stakes, report.pools.len())
}

fn answers(report: &FleetReport, pools: &[&PoolReport]) -> Table {
    let row = |pool: &&PoolReport| {
        let (advice, effect) = (&pool.advice, &pool.advice.effect);
        let spent = pool.waste.as_ref();
        let billed = or_blank(spent, |spent| words::figure(spent.billed_hours, hours));
        let worth = words::money_or_blank(pool.saved_cost, report.currency.as_deref());
        let median = waits::advised(advice, |figures| figures.wait_median_s);
        let extra_wait = signed(seconds(effect.extra_wait_s));
        // Settings that save no hours may still be what keeps tasks waiting.
        let mut findings = report.diagnosis.findings.iter();
        let of_waiting = findings
            .find(|one| one.pool.as_ref() == Some(&pool.pool) && one.waiting_hours > one.hours);
        let verdict = match of_waiting.filter(|_| advice.verdict == Verdict::Keep) {
            Some(finding) => format!("no saving; see {}", finding.kind),
            None => advice::headline(advice),
        };
        let if_changed = |cell| or_blank(advice.changes.first(), |_| cell);
        [
            ("Pool", pool.pool.clone()),
            ("Advice", verdict),
            (">Saves", if_changed(percent(effect.saved_percent))),
            (">Range", if_changed(replay::range(effect))),
            (">Worth", if_changed(worth)),
            (">Median wait", if_changed(median)),
            (">Extra mean wait", if_changed(extra_wait)),
            (">Billed", billed),
            (">Overhead", or_blank(spent, waste::overhead_share)),
        ]
    };
    Table::of(pools.iter().map(row))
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

pub(super) fn document(report: &FleetReport, detail: Detail, is_html: bool) -> Vec<Block> {
    let pools = report.ranked();
    let anchor = |place: usize| format!("pool-{}", place + 1);
    let linked = |places: std::ops::Range<usize>| Table {
        anchors: places.clone().map(anchor).collect(),
        ..answers(report, &pools[places])
    };
    let shown = pools
        .len()
        .min(if is_html { FIRST_SCREEN } else { detail.rows });

    let scope = format!(
        "This report covers {} and {}, from {}.",
        counted(report.all_pools().count(), "pool"),
        words::counted_figure(report.totals.instances, "instance"),
        words::window(report.window)
    );
    let mut blocks = vec![Block::Heading(1, TITLE.into())];
    blocks.extend(headline::sickness(report));
    blocks.push(Block::Text(scope));
    blocks.extend((!report.complete).then(|| Block::Warning(inputs::INCOMPLETE.into())));
    if report.news.is_some() {
        blocks.push(Block::Heading(2, "What changed".into()));
        blocks.extend(news::opening(report));
        blocks.push(Block::Heading(2, "What to do".into()));
    }
    blocks.push(match is_html {
        true => headline::cards(report),
        false => Block::Lead(headline::saving(report)),
    });
    blocks.push(Block::Text(headline::spent(report)));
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
    blocks.extend(flaws::of_pools(&headline::wastes(report)));
    blocks.push(Block::Bullets(headline::faults(report)));
    let method = "Each saving comes from replaying the pool's real tasks under the other setting, with \
         the extra boots counted. Its range allows for chance and for the replay's own error. \
         Half of all tasks wait longer than the median.";
    let method = words::paragraph([Some(method.into()), ordering(report)]);
    blocks.push(Block::Aside(method));

    let each_pool = pools
        .par_iter()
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
    let each_pool: Vec<Block> = each_pool.collect();
    let terms = options::terms(pools.iter().map(|pool| &pool.advice));
    let most = detail.sections.clamp(3, 12);
    let faults =
        (report.diagnosis.findings.first()).map(|_| findings::all(&report.diagnosis, most));
    let requests = (report.resources.as_ref()).map(|jobs| resources::all(jobs, most));
    let spent = spending(report, detail.rows, is_html);
    let evidence = report_evidence::blocks(report, detail.rows);
    let mut sections = vec![
        ("Hours and waits", "hours", spent),
        ("Findings", "findings", faults.unwrap_or_default()),
        (
            "Requests against use",
            "resources",
            requests.unwrap_or_default(),
        ),
        (
            "Pools",
            "pools",
            terms.into_iter().chain(each_pool).collect(),
        ),
        ("Why believe it", "evidence", evidence),
    ];
    sections.retain(|(.., blocks)| !blocks.is_empty());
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
        .collect();
    let mut pools = Order::Spending.rank(&pools, |pool| pool.stake());
    pools.truncate(most_rows);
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
    let mut tables = vec![waste::pools_by_phase("Pool, in hours", &pools, false).into()];
    tables.extend(waste::instances(&pools));
    let mut blocks = vec![
        Block::Figure(chart::phase_bars(caption, &bars)),
        waste::phase_terms(&pools),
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
    blocks.extend(waits::of_pools(&pools));
    blocks.extend(waste::invoices(
        &pools,
        report.currency.as_deref(),
        report.billed_but_never_logged.as_ref(),
    ));
    blocks
}
