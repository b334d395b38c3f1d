//! Which pools and what time one file tells of. That is where its flaws lie, and how a good copy of
//! it is known.

use std::collections::BTreeSet;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use crate::flaw::{Spoil, Spoils};
use crate::record::{Activity, EventKind, Name, Record, Records, Span, Time, Window};

/// A place in a file: the first line of a block, and a count within it.
pub(super) type Position = (u64, u64);

/// Neighbours in a file that is in order of time can still be this far out of turn.
pub(super) const JITTER: Span = Span::secs(900);

#[derive(Clone, Debug, Default)]
pub(crate) struct Footprint {
    /// What rests on the kinds of record that it holds.
    pub(super) supports: Spoils,
    /// Whether it gave any record, even one with no time.
    pub(super) has_rows: bool,
    /// Whether workers wrote it, who also write much else.
    pub(super) has_worker_events: bool,
    pub(super) pools: BTreeSet<String>,
    activity: Activity,
    /// The times of the records on either side of each loss, and at the ends of each block.
    marks: Vec<(Position, Time)>,
    /// The leaps between one record's time and the next's, added up for each table.
    leaps: [Span; 7],
}

/// How many rows each table had when it was last looked at.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Bookmark([usize; 7]);

impl Bookmark {
    pub fn of(records: &Records) -> Bookmark {
        Bookmark([
            records.runs.len(),
            records.events.len(),
            records.jobs.len(),
            records.bills.len(),
            records.samples.len(),
            records.pods.len(),
            records.nodes.len(),
        ])
    }
}

/// As much of a footprint as a store keeps.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Coverage {
    pub span: Window,
    pub records: u64,
    pub supports: Spoils,
    /// The times of a few of its records, in milliseconds.
    witnesses: Vec<i64>,
}

impl Footprint {
    /// Takes the rows that were added since `read`, which lie between two positions.
    pub(super) fn add_rows(&mut self, records: &Records, read: Bookmark, between: [Position; 2]) {
        self.has_rows |= read != Bookmark::of(records);
        let Bookmark([runs, events, jobs, bills, samples, pods, nodes]) = read;
        let events = records.events[events..].iter();
        let events = events.filter(|event| event.kind != EventKind::TaskQueued);
        let mut kinds = 0_u32;
        let events = events.inspect(|event| kinds |= 1 << event.kind as u8);
        let runs = records.runs[runs..].iter();
        let jobs = records.jobs[jobs..].iter();
        let bills = records.bills[bills..].iter();
        let samples = records.samples[samples..].iter();
        let (pods, nodes) = (records.pods[pods..].iter(), records.nodes[nodes..].iter());
        // A series is one row, however long it lasts.
        let of_nodes = nodes.flat_map(|node| [node.at, node.time()]);
        let mut pools = HashSet::default();
        let ends = [
            self.add(0, &mut pools, runs.map(|run| (run.time(), run.pool.0))),
            self.add(1, &mut pools, events.map(|event| (event.at, event.pool.0))),
            self.add(2, &mut pools, jobs.map(|job| (job.time(), job.queue.0))),
            self.add(3, &mut pools, bills.map(|bill| (bill.day, Name::NONE))),
            self.add(4, &mut pools, samples.map(|one| (one.at, Name::NONE))),
            self.add(5, &mut pools, pods.map(|pod| (pod.time(), Name::NONE))),
            self.add(6, &mut pools, of_nodes.map(|at| (at, Name::NONE))),
        ];
        let has = |kind: EventKind| kinds & 1 << kind as u8 != 0;
        let names_tasks = has(EventKind::TaskStart) || has(EventKind::TaskFinish);
        let of_jobs = Spoils::of([Spoil::Workload]);
        let supported = [
            Spoils::OF_TASKS,
            if names_tasks {
                Spoils::ALL
            } else {
                Spoils::OF_MACHINES
            },
            of_jobs,
            Spoils::OF_BILLS,
            of_jobs,
            Spoils::OF_TASKS,
            Spoils::OF_MACHINES,
        ];
        for (_, spoils) in ends
            .iter()
            .zip(supported)
            .filter(|(ends, _)| ends.is_some())
        {
            self.supports = self.supports | spoils;
        }
        self.has_worker_events |= names_tasks || has(EventKind::Boot) || has(EventKind::Ready);
        let first_table = ends.into_iter().flatten().take(1);
        self.marks
            .extend(first_table.flat_map(|ends| between.into_iter().zip(ends)));
        for pool in pools.into_iter().filter_map(|pool| records.names.get(pool)) {
            if !self.pools.contains(pool) {
                self.pools.insert(pool.to_owned());
            }
        }
    }

    /// Returns the first time and the last.
    fn add(
        &mut self,
        table: usize,
        pools: &mut HashSet<Name>,
        rows: impl Iterator<Item = (Time, Name)>,
    ) -> Option<[Time; 2]> {
        let mut rows = rows.filter(|(at, _)| at.is_sane()).peekable();
        let first = rows.peek()?.0;
        let (mut last, mut last_pool) = (first, Name::NONE);
        self.activity.add_times(rows.map(|(at, pool)| {
            let leap = (at - std::mem::replace(&mut last, at)).abs();
            if leap > JITTER {
                self.leaps[table] += leap;
            }
            if std::mem::replace(&mut last_pool, pool) != pool {
                pools.insert(pool);
            }
            at
        }));
        Some([first, last])
    }

    pub(super) fn absorb(&mut self, mut other: Footprint) {
        self.supports = self.supports | other.supports;
        self.has_worker_events |= other.has_worker_events;
        self.has_rows |= other.has_rows;
        self.pools.append(&mut other.pools);
        self.marks.append(&mut other.marks);
        (self.leaps.iter_mut().zip(other.leaps)).for_each(|(all, more)| *all += more);
        self.activity.absorb(&other.activity);
    }

    /// To be called once the file is read, and before any question.
    pub(super) fn settle(&mut self) {
        self.marks.sort_by_key(|&(position, _)| position);
    }

    /// Frees what only the placing of the file's own flaws needs.
    pub(super) fn shrink(&mut self) {
        (self.pools, self.marks) = Default::default();
    }

    pub fn span(&self) -> Option<Window> {
        let Window { since, until } = self.activity.span()?;
        Some(Window::new(since, until + Span::SECOND))
    }

    /// In the hours that meet this time.
    pub fn records_in(&self, during: Window) -> u64 {
        let hours = self.activity.hours_in(during);
        hours.map(|busy| busy.rows as u64).sum()
    }

    /// Whether its times rise or fall; `None` if they go to and fro, or hardly move.
    pub(super) fn is_rising(&self) -> Option<bool> {
        let (span, (first, last)) = (
            self.span()?.length(),
            self.marks.first().zip(self.marks.last())?,
        );
        let is_ordered = self.leaps.iter().all(|&leaps| leaps <= span * 3 / 2);
        (is_ordered && (last.1 - first.1).abs() * 2 > span).then_some(last.1 > first.1)
    }

    /// The times of the records just before a position and just after it.
    pub(super) fn neighbours(&self, position: Position) -> [Option<Time>; 2] {
        let after = self.marks.partition_point(|&(mark, _)| mark <= position);
        [after.checked_sub(1), Some(after)].map(|place| Some(self.marks.get(place?)?.1))
    }

    pub fn coverage(&self) -> Option<Coverage> {
        const HOURS_SAMPLED: usize = 4;
        let sampled = (self.activity.0.values())
            .step_by(self.activity.0.len().div_ceil(HOURS_SAMPLED).max(1));
        Some(Coverage {
            span: self.span()?,
            records: self.records_in(Window::ALL),
            supports: self.supports,
            witnesses: sampled
                .flat_map(|busy| [busy.span.since.0, busy.span.until.0])
                .collect(),
        })
    }

    /// Whether the two are exports of the same thing, as far as their times overlap. Two such have
    /// the same first and last record in an hour, unless one has lost it.
    pub fn is_copy_of(&self, other: &Coverage) -> bool {
        let is_coarse = other.witnesses.iter().all(|&at| at % Span::MINUTE.0 == 0);
        let step = if is_coarse {
            Span::MINUTE
        } else {
            Span::SECOND
        };
        let is_matched = |&at: &i64| {
            let Window { since, until } = self.activity.0.get(&Time(at).floor(Span::HOUR))?.span;
            Some([since.floor(step), until.floor(step)].contains(&Time(at).floor(step)))
        };
        let verdicts: Vec<bool> = other.witnesses.iter().filter_map(is_matched).collect();
        let matched = verdicts.iter().filter(|&&is_matched| is_matched).count();
        let one_in = if is_coarse { 2 } else { 4 };
        let is_alike = self.supports == other.supports;
        is_alike && matched > 0 && matched * one_in >= verdicts.len()
    }
}
