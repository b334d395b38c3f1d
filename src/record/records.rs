//! Everything that was read, in one order that depends on neither the files nor the threads.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::{Bill, Estimate, Event, Job, Name, Names, Run, Span, TaskInfo, Time, Usage};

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
            /// Where only some of a store was read, the last thing that any worker logged in it.
            pub horizon: Time,
        }

        impl Records {
            /// Each table's name and number of rows.
            pub fn counts(&self) -> Vec<(&'static str, usize)> {
                vec![$((stringify!($table), self.$table.len())),*]
            }

            fn append(&mut self, part: Records, renamed: &[Name]) {
                self.repeats += part.repeats;
                self.contradictions += part.contradictions;
                self.horizon = self.horizon.max(part.horizon);
                $(append(&mut self.$table, part.$table, renamed);)*
            }

            /// Sorts every table and drops repeats.
            pub fn order(&mut self) {
                $(self.repeats += order(&mut self.$table, &mut self.contradictions);)*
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

tables! { events: Event, runs: Run, tasks: TaskInfo, estimates: Estimate, bills: Bill, jobs: Job, samples: Usage }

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
        all.order();
        all
    }

    pub fn len(&self) -> usize {
        self.counts().iter().map(|(_, rows)| rows).sum()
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
    rows.dedup_by(|next, kept| {
        let repeated = kept.is_repeated_by(next);
        if repeated {
            *contradictions += u64::from(kept.is_contradicted_by(next));
            kept.absorb(next);
        }
        repeated
    });
    (before - rows.len()) as u64
}

fn holds<R: Record>(sorted: &[R], row: &R) -> bool {
    sorted
        .binary_search_by_key(&row.key(), R::key)
        .is_ok_and(|found| sorted[found] == *row)
}
