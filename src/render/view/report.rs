//! The report: the answer first, then where the hours went, each pool, and why to believe it.

use rayon::prelude::*;

use super::{
    advice, calendar, findings, flaws, headline, inputs, news, options, order, report_evidence,
    report_pool, resources, waits, waste,
};
use crate::advice::Verdict;
use crate::render::words::{self, counted, hours, or_blank};
use crate::render::{Block, Table, chart, html};
use crate::report::{FleetReport, Order, PoolReport};

const TITLE: &str = "Where the fleet's hours went";
/// Rows that fit on a first screen. The rest are a click away.
pub(super) const FIRST_SCREEN: usize = 10;

/// For how many pools, the most important first, each part is shown.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Detail {
    pub curves: usize,
    pub charts: usize,
    pub evidence: usize,
    pub sections: usize,
    pub rows: usize,
    /// Flags name machines, so none can be given where the names are replaced.
    pub has_flags: bool,
}

pub(crate) fn to_html(report: &FleetReport) -> String {
    // These keep a fleet of 200 pools under 5 MB.
    let detail = Detail {
        curves: 30,
        charts: 30,
        evidence: usize::MAX,
        sections: usize::MAX,
        rows: usize::MAX,
        has_flags: !report.redacted,
    };
    html::render(TITLE, &page(report, detail))
}

pub(super) fn ordering(report: &FleetReport) -> Option<String> {
    let stakes = report.all_pools().map(|pool| (&pool.pool, pool.stake()));
    order::sentence(Order::Saving, stakes, report.pools.len())
}

pub(super) fn answers(report: &FleetReport, pools: &[&PoolReport]) -> Table {
    let row = |pool: &&PoolReport| {
        let (advice, spent) = (&pool.advice, pool.waste.as_ref());
        let billed = or_blank(spent, |spent| words::figure(spent.billed_hours, hours));
        // Settings that save no hours may still be what keeps tasks waiting.
        let mut findings = report.diagnosis.findings.iter();
        let of_waiting = findings
            .find(|one| one.pool.as_ref() == Some(&pool.pool) && one.waiting_hours > one.hours);
        let verdict = match of_waiting.filter(|_| advice.verdict == Verdict::Keep) {
            Some(finding) => format!("no saving; see {}", finding.kind),
            None => advice::headline(advice),
        };
        let [name, verdict, saves, range, worth, median, p95] =
            advice::cells(advice, verdict, pool.saved_cost, report.currency.as_deref());
        [
            name,
            verdict,
            saves,
            range,
            worth,
            median,
            p95,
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

fn anchor(place: usize) -> String {
    format!("pool-{}", place + 1)
}

/// The answers for these places in the order of pools, each leading to its pool's section.
fn linked(report: &FleetReport, places: std::ops::Range<usize>) -> Block {
    let anchors = places.clone().map(anchor).collect();
    Block::from(Table {
        anchors,
        ..answers(report, &report.ranked()[places])
    })
}

fn scope(report: &FleetReport) -> String {
    format!(
        "This report covers {} and {}, from {}.",
        counted(report.all_pools().count(), "pool"),
        words::counted_figure(report.totals.instances, "instance"),
        words::window(report.window)
    )
}

fn incomplete(report: &FleetReport) -> Option<Block> {
    (!report.complete).then(|| Block::Warning(inputs::INCOMPLETE.into()))
}

fn what_changed(report: &FleetReport) -> Vec<Block> {
    let news = news::opening(report, usize::MAX);
    let title = news
        .first()
        .map(|_| Block::Heading(2, "What changed".into()));
    title.into_iter().chain(news).collect()
}

fn faults_and_method(report: &FleetReport) -> [Block; 2] {
    let method = "Each saving comes from replaying the pool's real tasks under the other setting, with \
         the extra boots counted. Its range allows for chance and for the replay's own error. \
         Half of all tasks wait longer than the median, and 5% longer than the p95.";
    [
        Block::Bullets(headline::faults(report)),
        Block::Aside(words::paragraph([Some(method.into()), ordering(report)])),
    ]
}

/// Its first screen is kept for what is urgent, and for the answer.
fn page(report: &FleetReport, detail: Detail) -> Vec<Block> {
    let (pools, only_change) = (report.pools.len(), headline::only_change(report));
    let shown = pools.min(FIRST_SCREEN);
    let mut sickness = headline::sickness(report).into_iter();
    let mut blocks = vec![Block::Heading(1, TITLE.into())];
    blocks.extend(sickness.next().or_else(|| news::urgent(report)));
    blocks.extend(incomplete(report));
    match only_change {
        Some(pool) => blocks.push(headline::cards_of_change(pool, report)),
        None => blocks.extend([headline::cards(report, true), linked(report, 0..shown)]),
    }
    if shown < pools {
        let title = format!("The other {}", counted(pools - shown, "pool"));
        let others = vec![linked(report, shown..pools)];
        blocks.push(section(4, &title, "other-pools", false, others));
    }
    blocks.extend(flaws::of_pools(&headline::wastes(report)));

    let (contents, sections) = body(report, detail, true);
    blocks.push(contents);
    blocks.extend(only_change.map(|_| headline::cards(report, false)));
    blocks.extend(sickness);
    let spent = headline::spent(report);
    blocks.push(Block::Text(format!("{} {spent}", scope(report))));
    blocks.extend(faults_and_method(report));
    blocks.extend(what_changed(report));
    blocks.extend(sections);
    blocks
}

/// For Markdown, which is read from the top.
pub(super) fn document(report: &FleetReport, detail: Detail) -> Vec<Block> {
    let mut blocks = vec![Block::Heading(1, TITLE.into())];
    blocks.extend(headline::sickness(report));
    blocks.push(Block::Text(scope(report)));
    blocks.extend(incomplete(report));
    blocks.extend(what_changed(report));
    blocks.extend((report.news.as_ref()).map(|_| Block::Heading(2, "What to do".into())));
    blocks.push(Block::Lead(headline::saving(report)));
    blocks.push(Block::Text(headline::spent(report)));
    blocks.push(linked(report, 0..report.pools.len().min(detail.rows)));
    blocks.extend(flaws::of_pools(&headline::wastes(report)));
    blocks.extend(faults_and_method(report));
    blocks.extend(body(report, detail, false).1);
    blocks
}

/// The table of contents, and the sections that it lists.
fn body(report: &FleetReport, detail: Detail, is_html: bool) -> (Block, Vec<Block>) {
    let pools = report.ranked();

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
    let each_pool = terms.into_iter().chain(each_pool).collect();
    let mut sections = vec![
        ("Pools and their edits", "pools", each_pool),
        ("Hours and waits", "hours", spent),
        ("Findings", "findings", faults.unwrap_or_default()),
        (
            "Requests against use",
            "resources",
            requests.unwrap_or_default(),
        ),
        ("Why believe it", "evidence", evidence),
    ];
    sections.retain(|(.., blocks)| !blocks.is_empty());
    let contents = chart::contents(sections.iter().map(|&(title, anchor, _)| (anchor, title)));
    let opened = |(title, anchor, blocks)| section(2, title, anchor, true, blocks);
    let sections = sections.into_iter().map(opened).collect();
    (Block::Figure(contents), sections)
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
    let week = report.mean_week();
    let mut blocks = vec![
        Block::Figure(chart::phase_bars(caption, &bars)),
        waste::phase_terms(&pools),
        chart::beside([chart::days(&report.by_day), chart::hour_of_week(&week)]),
    ];
    blocks.extend(calendar::worst_hour(&week).map(Block::Text));
    if is_html {
        let of_charts = calendar::tables(&report.by_day, &week);
        blocks.push(section(
            4,
            "The figures by day and by hour",
            "calendar",
            false,
            of_charts,
        ));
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
