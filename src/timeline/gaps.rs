//! One pool's part in the flaws of the inputs, and the idle time that those leave in doubt.

use super::{Life, Phase, PoolRecords};
use crate::flaw::{Flaw, FlawKind, Spoil, Spoils};
use crate::record::{EventKind, Level, PoolId, Record, Records, Run, Window, part};
use crate::stats;

/// Where this share of a time's tasks may be missing, no machine is known to have been idle in it.
const HEAVY_SHARE: f64 = 0.1;

/// A flaw as it bears on one pool.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PoolFlaw<'a> {
    pub flaw: &'a Flaw,
    pub spoils: Spoils,
    /// The pool's share of its records.
    pub records: Option<f64>,
    /// Time that it may have filled with work is `unknown` in the lives.
    pub is_blanked: bool,
}

/// Shares each flaw's records among its pools, by their size.
pub(super) struct FlawShares<'a> {
    records: &'a Records,
    /// For each flaw, the rows of all its pools.
    rows: Vec<usize>,
}

fn rows_of(records: &Records, pool: PoolId) -> usize {
    part(&records.events, |event| event.pool, pool).len()
        + part(&records.runs, |run| run.pool, pool).len()
        + records.left_out.get(&records.names[pool]).unwrap_or(&0)
}

impl<'a> FlawShares<'a> {
    pub fn of(records: &'a Records) -> FlawShares<'a> {
        let pools = records.flaws.first().map(|_| records.worker_pools());
        let sized = |pool| (&records.names[pool], rows_of(records, pool));
        let sizes: foldhash::HashMap<&str, usize> =
            pools.into_iter().flatten().map(sized).collect();
        let rows = |flaw: &Flaw| match &flaw.pools {
            Some(pools) => pools.iter().filter_map(|pool| sizes.get(&**pool)).sum(),
            None => sizes.values().sum(),
        };
        FlawShares {
            records,
            rows: records.flaws.iter().map(rows).collect(),
        }
    }

    pub fn for_pool(
        &self,
        id: PoolId,
        pool: &PoolRecords<'_>,
        has_boots_in_jobs: bool,
    ) -> Vec<PoolFlaw<'a>> {
        let mut own = (self.records.flaws.iter().zip(&self.rows))
            .filter(|(flaw, _)| flaw.is_in(pool.name))
            .peekable();
        if own.peek().is_none() {
            return Vec::new();
        }
        let logs_tasks = pool
            .events
            .iter()
            .any(|event| event.kind == EventKind::TaskStart);
        let rows = rows_of(self.records, id) as f64;
        let share = |(flaw, &all): (&'a Flaw, &usize)| {
            let is_of_runs = flaw.spoils.has(Spoil::Workload) && !flaw.spoils.has(Spoil::Machines);
            let spoils = match () {
                // Its workers' own logs have the work, and runs add only the waits.
                _ if is_of_runs && logs_tasks && flaw.kind == FlawKind::UnplacedRuns => {
                    Spoils::NONE
                }
                _ if is_of_runs && logs_tasks => {
                    flaw.spoils & Spoils::of([Spoil::Waits, Spoil::Advice])
                }
                _ if is_of_runs && pool.events.is_empty() => {
                    flaw.spoils | Spoils::of([Spoil::Machines, Spoil::Money])
                }
                _ if has_boots_in_jobs
                    && flaw.kind.is_of_an_input()
                    && flaw.spoils.has(Spoil::Machines) =>
                {
                    flaw.spoils | Spoils::OF_TASKS
                }
                _ => flaw.spoils,
            };
            let records = flaw
                .records
                .map(|count| count * stats::ratio(rows, all as f64));
            PoolFlaw {
                flaw,
                spoils,
                records,
                is_blanked: false,
            }
        };
        own.map(share).collect()
    }
}

/// Makes `unknown` of the time that missing work may have filled.
pub(super) fn blank_missing_work(lives: &mut [Life], flaws: &mut [PoolFlaw<'_>], runs: &[Run]) {
    let hides_work = |one: &&mut PoolFlaw<'_>| {
        one.spoils.has(Spoil::Workload)
            && one.spoils.has(Spoil::IdleTime)
            && one.flaw.kind.leaves_a_bound()
    };
    let mut hiding = flaws.iter_mut().filter(hides_work).peekable();
    if hiding.peek().is_none() {
        return;
    }
    let starts = match runs {
        [] => stats::sorted(
            lives
                .iter()
                .flat_map(|life| &life.stints)
                .map(|stint| stint.start),
        ),
        runs => stats::sorted(runs.iter().map(Run::time)),
    };
    let mut windows = [Vec::new(), Vec::new()];
    for one in hiding {
        let (during, before) = (one.flaw.during, |at| {
            starts.partition_point(|&start| start < at)
        });
        let known = before(during.until).saturating_sub(before(during.since)) as f64;
        // A few lost rows are weighed by their number instead, which costs far less.
        one.is_blanked = one
            .records
            .is_none_or(|lost| lost >= (HEAVY_SHARE * known).max(10.0));
        windows[usize::from(one.flaw.kind == FlawKind::Hole)]
            .extend(one.is_blanked.then_some(during));
    }
    let [with_lost_starts, holes] = windows.map(|windows| Level::of(windows).stretches());
    for life in lives {
        for &hole in meeting(&holes, life.span()) {
            life.blank(hole);
        }
        for &window in meeting(&with_lost_starts, life.span()) {
            life.blank(until_next_task(life, window));
        }
    }
}

/// `windows` are in order.
pub(super) fn meeting(windows: &[Window], span: Window) -> impl Iterator<Item = &Window> {
    let later = &windows[windows.partition_point(|window| window.until <= span.since)..];
    later
        .iter()
        .take_while(move |window| window.since < span.until)
}

/// A lost task that started in the window can have run on after it.
fn until_next_task(life: &Life, window: Window) -> Window {
    let mut later = life
        .phases()
        .filter(|(_, spell)| spell.until > window.until);
    let next = later.find(|(phase, _)| *phase == Phase::Task);
    Window::new(
        window.since,
        next.map_or(life.end(), |(_, task)| task.since)
            .max(window.until),
    )
}
