//! Everything that was read, in one order that depends on neither the files nor the threads.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::{Bill, Estimate, Event, Job, Name, Names, Origin, Run, Span, TaskInfo, Time, Usage};
use super::{Focus, Node, Pod};
use crate::flaw::Flaw;
use crate::stats::Random;

/// A row of one of the tables in [`Records`].
pub(crate) trait Record: Copy + PartialEq + Send {
    type Key: Ord;

    /// The table's order. Rows with one key describe one thing.
    fn key(&self) -> Self::Key;

    /// Whether the row that sorts next describes the same thing.
    fn is_repeated_by(&self, next: &Self) -> bool {
        self.key() == next.key()
    }

    /// Whether a repeat says something else, and not merely more.
    fn is_contradicted_by(&self, _repeat: &Self) -> bool {
        false
    }

    /// Takes what a repeat adds. The result must not depend on which came first.
    fn absorb(&mut self, repeat: &Self);

    fn names(&mut self) -> impl IntoIterator<Item = &mut Name>;

    /// The instant that decides which day the row is stored under.
    fn time(&self) -> Time;
}

macro_rules! tables {
    ($($table:ident: $record:ty),*) => {
        #[derive(Debug, Default)]
        pub(crate) struct Records {
            pub names: Names,
            $(pub $table: Vec<$record>,)*
            /// How many rows were dropped as repeats.
            pub repeats: u64,
            /// How many of those disagreed with the row that they repeated.
            pub contradictions: u64,
            /// Only some of a store was read.
            pub is_excerpt: bool,
            /// Ledgers tell of any time that they lack, so an empty day was a quiet one.
            pub is_vouched_for: bool,
            /// Where its later days were left unread, the last thing that any worker logged in them.
            pub unread_until: Time,
            /// How many rows there were when they were last searched for repeats.
            pub searched: usize,
            /// The pools that linking made of several, as those share machines, each with its members.
            pub joined: BTreeMap<String, BTreeSet<String>>,
            /// What is wrong with them, as readers, linking and the audit found.
            pub flaws: Vec<Flaw>,
            /// While they are read, the pools that are wanted whole.
            pub focus: Option<Focus>,
            /// For each pool that is kept in outline, how many of its events were left out.
            pub left_out: BTreeMap<String, usize>,
        }

        impl Records {
            /// Each table's name and number of rows.
            pub fn counts(&self) -> [(&'static str, usize); 10] {
                [$((stringify!($table), self.$table.len())),*]
            }

            fn append(&mut self, part: Records, renamed: &[Name]) {
                self.repeats += part.repeats;
                self.contradictions += part.contradictions;
                self.is_excerpt |= part.is_excerpt;
                self.unread_until = self.unread_until.max(part.unread_until);
                self.joined.extend(part.joined);
                self.flaws.extend(part.flaws);
                self.focus = self.focus.take().or(part.focus);
                for (pool, events) in part.left_out {
                    *self.left_out.entry(pool).or_default() += events;
                }
                $(append(&mut self.$table, part.$table, renamed);)*
            }

            /// Sorts every table and drops repeats.
            pub fn order(&mut self) {
                $(self.repeats += order(&mut self.$table, &mut self.contradictions);)*
            }

            /// About one row in `stride`, drawn at random so as to fall in with no period.
            fn sample(&self, stride: usize) -> Records {
                let (mut sample, mut random) = (Records::default(), Random::new(0));
                $(for stretch in self.$table.chunks(stride) {
                    let mut row = stretch[random.below(stretch.len())];
                    row.names().into_iter().for_each(|name| *name = sample.names.intern(&self.names[*name]));
                    sample.$table.push(row);
                })*
                sample
            }

            /// Merges the rows that have one key, on this thread alone: the others may be waiting
            /// for it. Returns how many went.
            fn merge_twins(&mut self) -> usize {
                let before = self.len();
                $(self.$table.sort_unstable_by_key(Record::key);
                merge(&mut self.$table, &mut self.contradictions, |kept, next| kept.key() == next.key());)*
                self.repeats += (before - self.len()) as u64;
                before - self.len()
            }

            /// The same, holding each text that its rows use once, and no other.
            pub fn repacked(mut self) -> Records {
                let mut names = Names::default();
                $(for row in &mut self.$table {
                    row.names().into_iter().for_each(|name| *name = names.intern(&self.names[*name]));
                })*
                Records { names, ..self }
            }

            /// The rows of each UTC day, each day with names of its own.
            pub fn by_day(self) -> BTreeMap<Time, Records> {
                let mut days: BTreeMap<Time, Records> = BTreeMap::new();
                $(for mut row in self.$table {
                    let day = days.entry(row.time().floor(Span::DAY)).or_default();
                    row.names().into_iter().for_each(|name| *name = day.names.intern(&self.names[*name]));
                    day.$table.push(row);
                })*
                days
            }

            /// Without the rows from before this time. Those with no date stay.
            pub fn since(mut self, start: Time) -> Records {
                $(self.$table.retain(|row| row.time() >= start || !row.time().is_sane());)*
                self
            }

/// The rows that `other` does not hold just so. Both must be settled.
            pub fn without(self, other: &Records) -> Records {
                let (names, renamed) = Names::sorted(&[&self.names, &other.names]);
                let mut left = Records { names, ..Records::default() };
                left.append(self, &renamed[0]);
                $(let mut held = Vec::new();
                append(&mut held, other.$table.clone(), &renamed[1]);
                left.$table.retain(|row| !holds(&held, row));)*
                left
            }

            /// The rows that add something to `known`, which must be settled.
            pub fn beyond(self, known: Records) -> Records {
                let (names, renamed) = Names::sorted(&[&known.names, &self.names]);
                let (mut old, mut all) = (Records::default(), Records { names, ..Records::default() });
                old.append(known, &renamed[0]);
                $(all.$table = old.$table.clone();)*
                all.append(self, &renamed[1]);
                all.order();
                $(all.$table.retain(|row| !holds(&old.$table, row));)*
                all
            }
        }
    };
}

tables! { events: Event, runs: Run, tasks: TaskInfo, estimates: Estimate, bills: Bill, jobs: Job, samples: Usage, origins: Origin, pods: Pod, nodes: Node }

impl Records {
    /// Joins the parts, sorts every table and drops repeats.
    pub fn settle(parts: Vec<Records>) -> Records {
        let (names, renamed) =
            Names::sorted(&parts.iter().map(|part| &part.names).collect::<Vec<_>>());
        let mut all = Records {
            names,
            ..Records::default()
        };
        for (part, renamed) in parts.into_iter().zip(&renamed) {
            all.append(part, renamed);
        }
        all.outline_others();
        all.order();
        all
    }

    /// To be called while reading, so that memory follows the distinct rows and not the lines.
    ///
    /// Sorting is too dear to do in vain, so a sample is looked at first. If each of `n` rows has a
    /// twin, 8√n of them hold some 32 pairs.
    pub fn shed_repeats(&mut self) {
        const FEWEST_ROWS: usize = 1 << 16;
        const FEWEST_PAIRS: usize = 8;
        let rows = self.len();
        if rows < FEWEST_ROWS.max(2 * self.searched) {
            return;
        }
        if self.focus.is_some() && !self.events.is_empty() {
            *self = std::mem::take(self).repacked();
            self.outline_others();
        }
        if self.sample(rows.isqrt() / 8).merge_twins() >= FEWEST_PAIRS {
            *self = std::mem::take(self).repacked();
            self.merge_twins();
        }
        self.searched = self.len();
    }

    pub fn len(&self) -> usize {
        self.counts().into_iter().map(|(_, rows)| rows).sum()
    }
}

fn append<R: Record>(all: &mut Vec<R>, mut part: Vec<R>, renamed: &[Name]) {
    part.par_iter_mut().for_each(|row| {
        row.names()
            .into_iter()
            .for_each(|name| *name = renamed[name.index()])
    });
    if all.is_empty() {
        *all = part;
    } else {
        all.reserve_exact(part.len());
        all.par_extend(part);
    }
}

/// Sorts a table and merges its repeats, returning how many there were.
fn order<R: Record>(rows: &mut Vec<R>, contradictions: &mut u64) -> u64 {
    let before = rows.len();
    rows.par_sort_unstable_by_key(R::key);
    merge(rows, contradictions, R::is_repeated_by);
    (before - rows.len()) as u64
}

fn merge<R: Record>(
    sorted: &mut Vec<R>,
    contradictions: &mut u64,
    is_repeat: impl Fn(&R, &R) -> bool,
) {
    sorted.dedup_by(|next, kept| {
        let repeated = is_repeat(kept, next);
        if repeated {
            *contradictions += u64::from(kept.is_contradicted_by(next));
            kept.absorb(next);
        }
        repeated
    });
}

/// The rows of a sorted table that have one key.
pub(crate) fn part<R, K: Ord>(rows: &[R], key: impl Fn(&R) -> K, wanted: K) -> &[R] {
    &rows[rows.partition_point(|row| key(row) < wanted)
        ..rows.partition_point(|row| key(row) <= wanted)]
}

fn holds<R: Record>(sorted: &[R], row: &R) -> bool {
    sorted
        .binary_search_by_key(&row.key(), R::key)
        .is_ok_and(|found| sorted[found] == *row)
}
