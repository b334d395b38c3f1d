//! How long tasks waited, and how long they would.

use crate::advice::Advice;
use crate::fit::FactSheet;
use crate::flaw::{Figure, Spoil};
use crate::render::words::{self, UNKNOWN, count, counted, percent, seconds, signed};
use crate::render::{Block, Table};
use crate::replay::{Effect, Figures};
use crate::waste::{HoursByCause, WaitCause};
use crate::waste::{PoolWaste, Waits};

pub(super) const TITLES: [&str; 5] = [
    ">Median wait",
    ">Mean wait",
    ">p95 wait",
    ">p99 wait",
    ">Waited for a launch",
];
pub(super) const TERMS: &str = "A wait runs from when a task could have started until its work began. Half of the tasks \
     wait longer than the median, 5% longer than the p95, and 1% longer than the p99. A task \
     waited for a launch if it was the first on a machine that was not yet ready for it.";
pub(super) const INFERRED: &str = "No record says when this pool's tasks could have started, so the replay's waits are \
     inferred from launches, and may be too short.";

fn cells(lengths: [Option<f64>; 4], for_launch: Option<f64>) -> [String; 5] {
    let [median, mean, p95, p99] = lengths.map(|wait| wait.map_or(UNKNOWN.into(), seconds));
    [
        median,
        mean,
        p95,
        p99,
        for_launch.map_or(UNKNOWN.into(), percent),
    ]
}

/// Under [`TITLES`].
pub(super) fn observed(waits: Option<Waits>) -> [String; 5] {
    let lengths = waits.map(|wait| [wait.median_s, wait.mean_s, wait.p95_s, wait.p99_s].map(Some));
    let for_launch = waits.and_then(|wait| wait.waited_for_launch_percent);
    cells(lengths.unwrap_or_default(), for_launch)
}

/// Under [`TITLES`].
pub(super) fn replayed(of: &Figures) -> [String; 5] {
    let lengths = [
        of.wait_median_s,
        of.wait_mean_s,
        of.wait_p95_s,
        of.wait_p99_s,
    ];
    cells(lengths, of.waited_for_launch_percent)
}

/// Whether a replay's waits rest on times that no record gives.
pub(super) fn are_inferred(facts: &FactSheet) -> bool {
    facts
        .get("arrivals")
        .is_some_and(|fact| fact.value != "recorded")
}

/// [`TERMS`], for a replay.
pub(super) fn terms(facts: &FactSheet) -> String {
    match are_inferred(facts) {
        true => format!("{TERMS} {INFERRED}"),
        false => TERMS.into(),
    }
}

/// As `0 s → 83 s`. Reports of the first release lack some of the figures.
pub(super) fn arrow(before: Option<f64>, after: Option<f64>) -> String {
    let both = before.zip(after);
    both.map_or(String::new(), |(before, after)| {
        format!("{} → {}", seconds(before), seconds(after))
    })
}

/// The sentences that say what a change does to waits.
pub(super) fn shift(before: &Figures, after: &Figures, effect: &Effect) -> String {
    let lengths = before.pipeline_mean_s.zip(effect.extra_pipeline_s);
    let of_pipelines = lengths.map(|(length, extra)| {
        format!(
            "A whole pipeline, which takes {} on average, would change by {}.",
            seconds(length),
            signed(seconds(extra))
        )
    });
    words::paragraph([Some(shift_of_tasks(before, after, effect)), of_pipelines])
}

/// The same, without pipelines.
pub(super) fn shift_of_tasks(before: &Figures, after: &Figures, effect: &Effect) -> String {
    let from_to = |figure: fn(&Figures) -> Option<f64>| {
        let (from, to) = (seconds(figure(before)?), seconds(figure(after)?));
        Some(if from == to {
            format!("stay at {from}")
        } else {
            format!("go from {from} to {to}")
        })
    };
    let typical =
        from_to(|figures| figures.wait_median_s).zip(from_to(|figures| figures.wait_p95_s));
    let typical = typical.map(|(median, p95)| {
        format!("In the replay, the median wait would {median}, and the p95 would {p95}. ")
    });
    let range = (effect.extra_wait_s_range).map(|ends| {
        let [low, high] = ends.map(|end| signed(seconds(end)));
        format!(" (range {low} to {high})")
    });
    format!(
        "{}The mean wait would change by {}{}.",
        typical.unwrap_or_default(),
        signed(seconds(effect.extra_wait_s)),
        range.unwrap_or_default()
    )
}

/// One of the waits, from today's to the advised settings'.
pub(super) fn advised(advice: &Advice, figure: fn(&Figures) -> Option<f64>) -> String {
    arrow(
        advice.baseline.as_ref().and_then(figure),
        advice.candidate.as_ref().and_then(figure),
    )
}

/// One sentence on the waits that were observed, of `tasks` in all.
pub(super) fn sentence(waits: &Waits, tasks: Figure<usize>) -> String {
    let opening = match waits.count * 10 < tasks.on_record() * 9 {
        true => format!(
            "Among the {} whose wait is on record, the",
            counted(waits.count, "task")
        ),
        false => "The".into(),
    };
    let largest = waits.hours_by_cause.and_then(|hours| {
        let cause = hours
            .largest()
            .filter(|&cause| cause != WaitCause::Unknown)?;
        let share = words::share(hours[cause], hours.total());
        Some(format!(" For {share} of the waiting, {}.", cause.meaning()))
    });
    format!(
        "{opening} median wait was {}, the mean was {}, and 5% of tasks waited over {}.{}",
        seconds(waits.median_s),
        seconds(waits.mean_s),
        seconds(waits.p95_s),
        largest.unwrap_or_default()
    )
}

/// The hours of waiting under each cause, for rows that each begin with some labels.
pub(super) fn causes(
    titles: &[&str],
    rows: impl Iterator<Item = (Vec<String>, Option<Waits>)>,
) -> Vec<Block> {
    let rows = rows.filter_map(|(labels, waits)| Some((labels, waits?.hours_by_cause?)));
    let rows = Vec::from_iter(rows.filter(|(_, hours)| hours.total() > 0.0));
    let is_present = |&cause: &WaitCause| rows.iter().any(|(_, hours)| hours[cause] > 0.0);
    let present = Vec::from_iter(WaitCause::ALL.into_iter().filter(is_present));
    if present.is_empty() {
        return Vec::new();
    }
    let row = |(labels, hours): &(Vec<String>, HoursByCause)| {
        let shares = present
            .iter()
            .map(|&cause| words::share(hours[cause], hours.total()));
        (labels
            .iter()
            .cloned()
            .chain([words::hours(hours.total())])
            .chain(shares))
        .collect()
    };
    let titles = (titles
        .iter()
        .map(|&title| title.to_owned())
        .chain([">Waiting".into()]))
    .chain(present.iter().map(|cause| format!(">{}", cause.name())));
    let terms = present
        .iter()
        .map(|cause| format!("Under {}, {}.", cause.name(), cause.meaning()));
    vec![
        Block::Heading(4, "Why tasks waited".into()),
        Table::new(titles, rows.iter().map(row)).into(),
        Block::Aside(Vec::from_iter(terms).join(" ")),
    ]
}

/// The pools' observed waits, and what they leave out.
pub(super) fn of_pools(pools: &[&PoolWaste]) -> Vec<Block> {
    let row = |pool: &&PoolWaste| {
        let tasks = match pool.wait?.count {
            known if known < pool.tasks.on_record() => {
                format!("{} of {}", count(known), words::figure(pool.tasks, count))
            }
            all => count(all),
        };
        Some(
            [pool.pool.clone(), tasks]
                .into_iter()
                .chain(observed(pool.wait))
                .collect(),
        )
    };
    let titles = ["Pool", ">Tasks"].into_iter().chain(TITLES);
    let table = Table::new(titles, pools.iter().filter_map(row));
    let mut blocks = vec![Block::Heading(4, "How long tasks waited".into())];
    if !table.rows.is_empty() {
        blocks.extend([table.into(), Block::Aside(TERMS.into())]);
        let labelled = pools
            .iter()
            .map(|pool| (vec![pool.pool.clone()], pool.wait));
        blocks.extend(causes(&["Pool"], labelled));
    }
    let unknown = pools
        .iter()
        .filter(|pool| pool.lacks_waits() && pool.flaw_of(Spoil::Waits).is_none());
    let unknown: Vec<String> = unknown.map(|pool| pool.pool.clone()).collect();
    blocks.extend(unknown.first().map(|_| {
        Block::Text(format!(
            "The waits in {} are unknown. To see them, add the runs, with the time at which each \
             could have started, and the machines' boots.",
            words::first_few(&unknown)
        ))
    }));
    let abandoned: usize = pools.iter().map(|pool| pool.abandoned_tasks).sum();
    blocks.extend((abandoned > 0).then(|| {
        Block::Text(format!(
            "These waits leave out {} that ended without starting.",
            counted(abandoned, "task")
        ))
    }));
    let refused: usize = pools.iter().map(|pool| pool.refused_launches).sum();
    blocks.extend((refused > 0).then(|| {
        Block::Text(format!(
            "The cloud refused or cancelled the creation of {}. They are in no count and cost \
             nothing, and the diagnose command gives the cloud's reasons.",
            counted(refused, "machine")
        ))
    }));
    if blocks.len() > 1 { blocks } else { Vec::new() }
}
