//! The account that is kept of each file: what it held, and what it has lost.

use std::collections::BTreeSet;

use super::fault::Stop;
use super::footprint::{Footprint, Position};
use super::ledger::Ledger;
use super::losses::{FileFlaw, Loss, LossSize, Losses};
use super::pages::Pages;
use super::{Input, Problem};
use crate::config::Definitions;
use crate::flaw::{FlawKind, Spoils};
use crate::record::Window;

/// How many malformed lines of a file are named. The rest are only counted.
const NAMED_PROBLEMS: usize = 3;
const END_OF_FILE: Position = (u64::MAX, 0);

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
    pub path: String,
    pub status: Status,
    pub formats: BTreeSet<&'static str>,
    /// It was read to its end, and is in no known format.
    pub is_unrecognised: bool,
    pub bytes: u64,
    /// It is a config file.
    pub has_definitions: bool,
    pub ledger: Option<Box<Ledger>>,
    pub lines: u64,
    pub malformed: u64,
    pub passed_over: u64,
    pub first_malformed: Vec<Problem>,
    /// Of a config file's values that were left out.
    pub warnings: Vec<Problem>,
    pub flaws: Vec<FileFlaw>,
    pub footprint: Footprint,
    pub(crate) pages: Pages,
}

impl FileRead {
    pub fn refusal(&self) -> Option<&Problem> {
        match &self.status {
            Status::Refused(problem) => Some(problem),
            _ => None,
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct BadLines {
    count: u64,
    first: Vec<(u64, String)>,
    last_line: u64,
    pub losses: Losses,
}

impl BadLines {
    pub fn note(&mut self, line: u64, why: String) {
        self.count += 1;
        self.last_line = self.last_line.max(line);
        if self.first.len() < NAMED_PROBLEMS {
            self.first.push((line, why));
        }
    }

    fn add(&mut self, mut other: BadLines) {
        self.count += other.count;
        self.last_line = self.last_line.max(other.last_line);
        self.first.extend(other.first);
        self.first.sort();
        self.first.truncate(NAMED_PROBLEMS);
        self.losses.append(&mut other.losses);
    }
}

#[derive(Debug, Default)]
pub(crate) struct Tally {
    pub formats: BTreeSet<&'static str>,
    pub lines: u64,
    pub rows: u64,
    pub(super) malformed: BadLines,
    /// JSON objects with most of a table's keys. Among that table's rows they are malformed, and
    /// elsewhere only chatter.
    pub(super) near_rows: BadLines,
    /// Errors and plain text among JSON. In an API's answers they stand for something lost, and in
    /// a log they are only chatter.
    pub(super) strays: BadLines,
    /// Rows that are sound and of no use, such as a job that was skipped.
    pub passed_over: u64,
    /// What the file lacks, if it nearly is a table that is known.
    pub near_miss: Option<String>,
    pub definitions: Definitions,
    pub(super) ledger: Option<Box<Ledger>>,
    pub pages: Pages,
    pub(super) footprint: Footprint,
    /// What rests on a file of its format, for one that gives no record.
    pub(super) supports: Option<Spoils>,
    /// The format of a service's log, in which most lines are of no use.
    pub(super) log: Option<&'static str>,
    /// Workers' events were found within its text.
    pub(super) has_markers: bool,
    /// How many times were read that have no seconds.
    pub(super) coarse_times: u64,
    /// It starts as a proxy's or a command's complaint does.
    pub(super) is_error_page: bool,
    /// Its last line has no end.
    pub(super) is_unterminated: bool,
    /// Some of its rows are in a system's own table, as its query tool exports it.
    pub(super) has_hallmark: bool,
}

impl Tally {
    pub(super) fn add(&mut self, other: Tally) {
        self.formats.extend(other.formats);
        self.lines += other.lines;
        self.rows += other.rows;
        self.malformed.add(other.malformed);
        self.near_rows.add(other.near_rows);
        self.strays.add(other.strays);
        self.passed_over += other.passed_over;
        self.near_miss = self.near_miss.take().max(other.near_miss);
        self.definitions.extend(other.definitions);
        self.pages.add(&other.pages);
        self.footprint.absorb(other.footprint);
        self.supports = self.supports.or(other.supports);
        self.log = self.log.max(other.log);
        self.has_markers |= other.has_markers;
        self.coarse_times += other.coarse_times;
        self.has_hallmark |= other.has_hallmark;
    }

    pub(super) fn into_account(
        mut self,
        input: &Input,
        outcome: Result<(), Stop>,
    ) -> (FileRead, Definitions) {
        let path = input.path.display().to_string();
        let problem = |line, message| Problem {
            file: path.clone(),
            line,
            message,
        };
        let is_unrecognised = outcome.is_ok() && self.formats.is_empty();
        let may_be_garbled = outcome.as_ref().is_err_and(|stop| stop.may_be_garbled);
        let status = match outcome {
            Err(stop) => Status::Failed(problem(stop.line, stop.why)),
            Ok(()) if is_unrecognised => {
                let unknown = problem(None, format!("is in no known format: {}", self.hint()));
                if input.named {
                    Status::Failed(unknown)
                } else {
                    Status::Skipped(unknown)
                }
            }
            Ok(()) => Status::Read,
        };
        self.settle(is_unrecognised);
        let flaws = self.flaws(&path, status == Status::Read, may_be_garbled);
        if flaws.is_empty() && !self.pages.may_be_partial() {
            self.footprint.shrink();
        }
        let warnings = std::mem::take(&mut self.definitions.warnings).into_iter();
        let malformed = self.malformed.first.into_iter();
        let file = FileRead {
            first_malformed: malformed
                .map(|(line, why)| problem(Some(line), why))
                .collect(),
            warnings: warnings.map(|warning| problem(None, warning)).collect(),
            path,
            status,
            bytes: input.bytes,
            has_definitions: !self.definitions.is_empty(),
            ledger: self.ledger,
            is_unrecognised,
            formats: self.formats,
            lines: self.lines,
            malformed: self.malformed.count,
            passed_over: self.passed_over,
            flaws,
            footprint: self.footprint,
            pages: self.pages,
        };
        (file, self.definitions)
    }

    fn hint(&self) -> String {
        let near_row = self.near_rows.first.first().map(|(_, why)| why);
        let error = self
            .strays
            .losses
            .first_example()
            .filter(|_| self.is_error_page || self.lines == 1);
        let error = error.map(|words| {
            format!(
                "it holds only the message {words}. If that is a service's error, export it again"
            )
        });
        error
            .or(self.near_miss.as_ref().or(near_row).cloned())
            .unwrap_or_else(|| {
                "it has no WORKER_METRICS line and no known columns. For a table, give --column \
             FIELD=NAME, or --columns if it has no header"
                    .into()
            })
    }

    /// Decides, now that the format is known, which of the doubtful lines are malformed.
    fn settle(&mut self, is_unrecognised: bool) {
        self.footprint.settle();
        let [near_rows, mut strays] = [&mut self.near_rows, &mut self.strays].map(std::mem::take);
        if is_unrecognised {
            self.malformed = BadLines::default();
            // A file with other JSON beside an error is some other program's log.
            if self.is_error_page || strays.count == 0 && self.lines <= strays.losses.count() {
                self.malformed.losses.append(&mut strays.losses);
            }
            return;
        }
        if self.rows > 0 {
            self.malformed.add(near_rows);
        }
        if self.log.is_none() && !self.has_markers && !self.footprint.has_worker_events {
            self.malformed.add(strays);
        }
    }

    fn flaws(&mut self, path: &str, is_whole: bool, may_be_garbled: bool) -> Vec<FileFlaw> {
        let records = self.footprint.records_in(Window::ALL);
        let mut losses = std::mem::take(&mut self.malformed.losses);
        let is_cut = self.is_unterminated
            && self.malformed.count > 0
            && self.malformed.last_line >= self.lines;
        let is_error_page = self.formats.is_empty() && !losses.is_empty();
        let mut note = |loss| losses.note(loss, END_OF_FILE, 0);
        if is_cut || !is_whole && !is_error_page {
            note(Loss::unread());
        }
        // A store keeps none of its rows, and a checksum comes only at the end.
        if !is_whole && records > 0 {
            note(Loss {
                kind: if may_be_garbled {
                    FlawKind::GarbledFile
                } else {
                    FlawKind::UnreadFile
                },
                size: LossSize::Throughout,
                ..Loss::unread()
            });
        }
        // Some programs leave out seconds that happen to be 0.
        if self.coarse_times * 4 > records {
            let message = "The export has times without seconds, so short phases and waits cannot be \
                           measured. Export it again with yyyy-mm-dd hh:mm:ss.";
            note(Loss::new(
                FlawKind::CoarseTimes,
                LossSize::Throughout,
                message,
            ));
        }
        if self.rows == 100 {
            let message = "The table has exactly 100 rows, where `bq query` stops. If it came from \
                           there, export it again with --max_rows.";
            let kind = if self.has_hallmark {
                FlawKind::PartialExport
            } else {
                FlawKind::Oddity
            };
            note(Loss::new(kind, LossSize::Rest, message));
        }
        if let Some(format) = self.log.filter(|_| is_whole && !self.footprint.has_rows) {
            let message = "A log was recognised, and none of its lines gave a launch, a stop or a \
                           job. Check that it is of the right time, level and plugin, or add the \
                           cloud's records of the machines.";
            note(Loss {
                example: Some(format.into()),
                ..Loss::new(FlawKind::EmptyLog, LossSize::Throughout, message)
            });
        }
        let supports = match records {
            0 => self.supports.unwrap_or(Spoils::ALL),
            _ => self.footprint.supports,
        };
        let mut flaws = losses.into_flaws(path, &self.footprint, supports, self.lines);
        // Only bills are of hours and days in any case.
        flaws.retain(|one| {
            one.flaw.kind != FlawKind::CoarseTimes || supports != Spoils::OF_BILLS && records > 0
        });
        flaws.retain(|one| !supports.is_empty() || one.flaw.kind == FlawKind::EmptyLog);
        flaws
    }
}
