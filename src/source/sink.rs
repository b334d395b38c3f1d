//! Where readers put records, and the account that is kept of each file.

use std::collections::BTreeSet;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::fault::{Fault, Problem, Stop};

use super::clock::Clock;
use super::dialect::Dialect;
use super::pages::Pages;
use super::walk::Input;
use crate::config::Definitions;
use crate::record::Records;

/// How many malformed lines of a file are named. The rest are only counted.
const NAMED_PROBLEMS: usize = 3;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Status {
    #[default]
    Read,
    /// Met in a folder, and in no format that is known.
    Skipped(Problem),
    Failed(Problem),
    /// It passed a limit, at a place that depends on the threads. No result may rest on its part.
    Refused(Problem),
}

/// The account of one file.
#[derive(Clone, Debug, Default)]
pub(crate) struct FileRead {
    pub status: Status,
    pub formats: BTreeSet<&'static str>,
    pub lines: u64,
    pub malformed: u64,
    pub passed_over: u64,
    pub first_malformed: Vec<Problem>,
    pub warnings: Vec<Problem>,
}

impl FileRead {
    pub fn refusal(&self) -> Option<&Problem> {
        match &self.status {
            Status::Refused(problem) => Some(problem),
            _ => None,
        }
    }
}

/// A few bytes can list thousands of machines, each of which becomes a record.
#[derive(Default)]
pub(super) struct Expansion {
    allowed: u64,
    so_far: AtomicU64,
}

impl Expansion {
    /// For one of this many files.
    pub fn of(input: &Input, files: usize) -> Expansion {
        const SHARED: u64 = 3_000_000;
        const MOST: u64 = 20_000_000;
        Expansion {
            allowed: (SHARED / files as u64 + input.bytes).min(MOST),
            so_far: AtomicU64::new(0),
        }
    }

    fn excess(&self) -> Option<String> {
        (self.so_far.load(Ordering::Relaxed) > self.allowed).then(|| {
            format!(
                "its lists of machines come to more than the limit of {} names for a file of this \
                 size: export a shorter time, or leave out the jobs that span thousands of machines",
                self.allowed
            )
        })
    }
}

#[derive(Debug, Default)]
struct BadLines {
    count: u64,
    first: Vec<(u64, String)>,
}

impl BadLines {
    fn note(&mut self, line: u64, why: String) {
        self.count += 1;
        if self.first.len() < NAMED_PROBLEMS {
            self.first.push((line, why));
        }
    }

    fn add(&mut self, other: BadLines) {
        self.count += other.count;
        self.first.extend(other.first);
        self.first.sort();
        self.first.truncate(NAMED_PROBLEMS);
    }
}

#[derive(Debug, Default)]
pub(crate) struct Tally {
    pub formats: BTreeSet<&'static str>,
    pub lines: u64,
    pub rows: u64,
    malformed: BadLines,
    /// JSON objects with most of a table's keys. Among that table's rows they are malformed, and
    /// elsewhere only chatter.
    near_rows: BadLines,
    /// Rows that are sound and of no use, such as a build that has not ended.
    pub passed_over: u64,
    pub warnings: BTreeSet<String>,
    /// What the file lacks, if it nearly is a table that is known.
    pub near_miss: Option<String>,
    pub definitions: Definitions,
    pub pages: Pages,
}

impl Tally {
    fn add(&mut self, other: Tally) {
        self.formats.extend(other.formats);
        self.lines += other.lines;
        self.rows += other.rows;
        self.malformed.add(other.malformed);
        self.near_rows.add(other.near_rows);
        self.passed_over += other.passed_over;
        self.warnings.extend(other.warnings);
        self.near_miss = self.near_miss.take().max(other.near_miss);
        self.definitions.extend(other.definitions);
        self.pages.add(&other.pages);
    }
}

/// Takes the records that one thread reads from one file.
pub(crate) struct Sink<'a> {
    pub records: Records,
    pub tally: Tally,
    pub dialect: &'a Dialect,
    pub clock: Clock,
    /// The line or row being read.
    pub line: u64,
    /// Goes up with each thing that is recognised or complained of.
    pub(super) understood: u64,
    expansion: &'a Expansion,
}

impl Sink<'_> {
    pub fn recognise(&mut self, format: &'static str) {
        self.tally.formats.insert(format);
        self.understood += 1;
    }

    pub fn warn(&mut self, warning: impl Into<String>) {
        self.tally.warnings.insert(warning.into());
    }

    /// The time that a JSON object has under a key.
    pub fn time_at(
        &self,
        object: &serde_json::Value,
        key: &str,
    ) -> Result<crate::record::Time, Fault> {
        self.time_if_any(object, key)?
            .ok_or_else(|| format!("{key} is missing").into())
    }

    pub fn time_if_any(
        &self,
        object: &serde_json::Value,
        key: &str,
    ) -> Result<Option<crate::record::Time>, Fault> {
        let at = match &object[key] {
            serde_json::Value::Null => return Ok(None),
            serde_json::Value::String(text) => self.clock.parse(text),
            other => self.clock.parse(&other.to_string()),
        };
        at.map(Some).map_err(|fault| fault.within(key))
    }

    /// To be called before one row is made into a record for each of these machines.
    pub fn expand(&mut self, machines: usize) -> Result<(), Fault> {
        let further = machines.saturating_sub(1) as u64;
        if further > 0 {
            self.expansion.so_far.fetch_add(further, Ordering::Relaxed);
        }
        self.expansion
            .excess()
            .map_or(Ok(()), |why| Err(Fault::File(why)))
    }

    /// Counts a sound row that gives no record.
    pub fn pass_over(&mut self) -> Result<(), Fault> {
        self.tally.passed_over += 1;
        Ok(())
    }

    pub(super) fn note_near_row(&mut self, why: String) {
        self.tally.near_rows.note(self.line, why);
        self.understood += 1;
    }

    /// Counts a bad line and goes on, or stops the file.
    pub fn check(&mut self, outcome: Result<(), Fault>) -> Result<(), Stop> {
        match outcome {
            Ok(()) => {}
            Err(Fault::File(why)) => return Err(Stop::at(self.line, why)),
            Err(Fault::Line(why)) => self.tally.malformed.note(self.line, why),
        }
        Ok(())
    }
}

pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Record tables not in use just now.
#[derive(Default)]
pub(crate) struct Shelf(Mutex<Vec<Records>>);

impl Shelf {
    pub fn take_all(&self, other: Shelf) {
        locked(&self.0).append(&mut locked(&other.0));
    }
    pub fn settle(self) -> Records {
        Records::settle(std::mem::take(&mut locked(&self.0)))
    }
}

/// Lends sinks for one file, and adds up their tallies.
pub(crate) struct Reader<'a> {
    pub dialect: &'a Dialect,
    /// The file is a large part of the work, so its blocks are shared among the cores.
    pub spread: bool,
    shelf: &'a Shelf,
    expansion: &'a Expansion,
    tally: Mutex<Tally>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(
        dialect: &'a Dialect,
        shelf: &'a Shelf,
        expansion: &'a Expansion,
        spread: bool,
    ) -> Reader<'a> {
        Reader {
            expansion,
            dialect,
            spread,
            shelf,
            tally: Mutex::default(),
        }
    }

    pub fn with_sink<T>(&self, fill: impl FnOnce(&mut Sink<'a>) -> T) -> T {
        let records = locked(&self.shelf.0).pop().unwrap_or_default();
        let clock = Clock {
            zone: self.dialect.timezone,
            order: self.dialect.date_order,
        };
        let mut sink = Sink {
            records,
            tally: Tally::default(),
            dialect: self.dialect,
            clock,
            line: 0,
            understood: 0,
            expansion: self.expansion,
        };
        let outcome = fill(&mut sink);
        locked(&self.shelf.0).push(sink.records);
        self.tally().add(sink.tally);
        outcome
    }

    pub fn tally(&self) -> MutexGuard<'_, Tally> {
        locked(&self.tally)
    }

    pub fn finish(self, input: &Input, outcome: Result<(), Stop>) -> (FileRead, Definitions) {
        let mut tally = std::mem::take(&mut *self.tally());
        let path = input.path.display().to_string();
        let problem = |line, message| Problem {
            file: path.clone(),
            line,
            message,
        };
        tally.warnings.append(&mut tally.definitions.warnings);
        if tally.rows == 100 {
            tally.warnings.insert(
                "has exactly 100 rows, where `bq query` stops unless given --max_rows".into(),
            );
        }
        let near_row = tally.near_rows.first.first().map(|(_, why)| why.clone());
        if tally.rows > 0 {
            tally.malformed.add(tally.near_rows);
        }
        let status = match outcome {
            _ if let Some(why) = self.expansion.excess() => Status::Refused(problem(None, why)),
            Err(stop) => Status::Failed(problem(stop.line, stop.why)),
            Ok(()) if tally.formats.is_empty() => {
                let hint = tally.near_miss.or(near_row).unwrap_or_else(|| {
                    "it has no WORKER_METRICS line and no known columns. For a table, give \
                     --column FIELD=NAME, or --columns if it has no header"
                        .into()
                });
                let unknown = problem(None, format!("is in no known format: {hint}"));
                tally.malformed = BadLines::default();
                if input.named {
                    Status::Failed(unknown)
                } else {
                    Status::Skipped(unknown)
                }
            }
            Ok(()) => Status::Read,
        };
        let file = FileRead {
            status,
            formats: tally.formats,
            lines: tally.lines,
            malformed: tally.malformed.count,
            passed_over: tally.passed_over,
            first_malformed: tally
                .malformed
                .first
                .into_iter()
                .map(|(line, why)| problem(Some(line), why))
                .collect(),
            warnings: tally
                .warnings
                .into_iter()
                .map(|warning| problem(None, warning))
                .collect(),
        };
        (file, tally.definitions)
    }
}
