//! Single lives, as results show them.

use serde::{Deserialize, Serialize};

use super::Hours;
use crate::flaw::{Figure, Spoil, keyed};
use crate::record::{Time, Window};
use crate::stats::hours;
use crate::timeline::{Ending, Evidence, History, Life, Phase, PhaseTotals};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct LifeView {
    pub pool: String,
    pub worker_id: String,
    pub region: Option<String>,
    pub instance_type: Option<String>,
    pub start: Time,
    pub end: Time,
    pub evidence: Evidence,
    pub ending: Ending,
    pub tasks: usize,
    pub hours: Hours,
    #[serde(flatten, with = "keyed::overhead_hours")]
    pub overhead_hours: Figure<f64>,
    pub phases: Vec<Segment>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Segment {
    pub phase: Phase,
    pub start: Time,
    pub seconds: f64,
    /// The tasks that started in it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub task_ids: Vec<String>,
}

impl LifeView {
    /// The part of `life` that lies in `window`.
    pub fn of(history: &History<'_>, life: &Life, window: Window) -> LifeView {
        let name = |name| history.names.get(name).map(str::to_owned);
        let totals = PhaseTotals::of([life], window);
        let overhead = totals.sum(Phase::is_overhead);
        let is_seen_whole = (life.evidence == Evidence::Events || history.is_hardware)
            && totals[Phase::Unknown].as_secs() <= Spoil::Overhead.tolerance() * overhead.as_secs();
        let started_in = |during: Window| {
            let before = |at: Time| life.stints.partition_point(|stint| stint.start < at);
            &life.stints[before(during.since)..before(during.until).max(before(during.since))]
        };
        let segment = |(phase, during): (Phase, Window)| {
            let shown = during.clip(window);
            let task_ids = started_in(during)
                .iter()
                .filter_map(|stint| name(stint.task.0))
                .collect();
            (shown.since < shown.until).then(|| Segment {
                phase,
                start: shown.since,
                seconds: shown.length().as_secs(),
                task_ids,
            })
        };
        LifeView {
            pool: history.name.to_owned(),
            worker_id: history.names[life.worker].to_owned(),
            region: name(life.region),
            instance_type: name(life.instance_type),
            start: life.start.max(window.since),
            end: life.end().min(window.until),
            evidence: life.evidence,
            ending: life.ending,
            tasks: started_in(window).len(),
            hours: Hours::of(&totals),
            overhead_hours: match is_seen_whole {
                true => Figure::Known(hours(overhead)),
                false => Figure::AtLeast(hours(overhead)),
            },
            phases: life.phases().filter_map(segment).collect(),
        }
    }
}

/// The lives with the most overhead in `window`, worst first.
pub(crate) fn most_wasteful<'a>(
    histories: impl IntoIterator<Item = &'a History<'a>>,
    window: Window,
    count: usize,
) -> Vec<LifeView> {
    let lives = histories
        .into_iter()
        .flat_map(|history| history.lives_in(window).map(move |life| (history, life)));
    let mut lives: Vec<_> = lives.collect();
    lives.sort_by_cached_key(|&(_, life)| {
        std::cmp::Reverse(PhaseTotals::of([life], window).sum(Phase::is_overhead))
    });
    lives
        .into_iter()
        .take(count)
        .map(|(history, life)| LifeView::of(history, life, window))
        .collect()
}
