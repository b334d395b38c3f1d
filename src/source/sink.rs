//! Where readers put records, and the account that is kept of each file.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::Formats;
use super::clock::Clock;
use super::dialect::Dialect;
use super::fault::{Fault, Problem, Stop};
use super::footprint::{Bookmark, Position};
use super::losses::{self, Loss, LossSize};
use super::tally::{FileRead, Status, Tally};
use super::walk::Input;
use crate::config::Definitions;
use crate::record::Records;

/// A few bytes can list thousands of machines, each of which becomes a record.
#[derive(Default)]
pub(super) struct NodeBudget {
    allowed: u64,
    so_far: AtomicU64,
}

impl NodeBudget {
    /// For one of this many files.
    pub fn of(input: &Input, files: usize) -> NodeBudget {
        const SHARED: u64 = 3_000_000;
        const MOST: u64 = 20_000_000;
        NodeBudget {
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

/// Takes the records that one thread reads from one file.
pub(crate) struct Sink<'a> {
    pub records: Records,
    pub tally: Tally,
    pub formats: &'a Formats,
    pub dialect: &'a Dialect,
    pub clock: Clock,
    /// The line or row being read.
    pub line: u64,
    /// Goes up with each thing that is recognised or complained of.
    pub(super) understood: u64,
    expansion: &'a NodeBudget,
    /// The rows before this are in the footprint, or are another file's.
    bookmark: Bookmark,
    position: Position,
}

impl Sink<'_> {
    pub fn recognise(&mut self, format: &'static str) {
        self.tally.formats.insert(format);
        self.understood += 1;
    }

    /// For a service's log, in which lines of no use are no loss.
    pub fn recognise_log(&mut self, format: &'static str) {
        self.recognise(format);
        self.tally.log = Some(format);
    }

    pub(super) fn begin_block(&mut self, first_line: u64) {
        (self.line, self.position) = (first_line, (first_line, 0));
    }

    /// Adds the latest rows to the file's footprint.
    fn take_stock(&mut self) {
        let now = Bookmark::of(&self.records);
        if now != self.bookmark {
            let (block, count) = self.position;
            self.position = (block, count + 2);
            let between = [(block, count + 1), self.position];
            self.tally
                .footprint
                .add_rows(&self.records, self.bookmark, between);
            self.bookmark = now;
        }
    }

    /// To be called now and then, so that memory follows the distinct rows and not the lines.
    pub(super) fn shed_repeats(&mut self) {
        self.take_stock();
        self.records.shed_repeats();
        self.bookmark = Bookmark::of(&self.records);
    }

    /// Notes that the export lacks something here, though it can be read.
    pub fn lose(&mut self, loss: Loss) {
        self.take_stock();
        self.tally
            .malformed
            .losses
            .note(loss, self.position, self.line);
    }

    /// A crash leaves zeroes where lines were, each of about `line_bytes`.
    pub(super) fn note_zeroes(&mut self, text: &[u8], line_bytes: usize) {
        let zeroes = bytecount::count(text, 0);
        if zeroes > line_bytes.max(64) {
            let message = "Some of a file is overwritten with zeroes. Fetch it again.";
            let size = LossSize::Scattered((zeroes / line_bytes.max(16)) as f64);
            self.lose(Loss::new(
                crate::flaw::FlawKind::UnreadableRows,
                size,
                message,
            ));
        }
    }

    /// Counts a line or a row that cannot be read.
    pub(super) fn reject(&mut self, why: String, loss: Loss) {
        self.tally.malformed.note(self.line, why);
        self.lose(loss);
    }

    /// The same for JSON that cannot be parsed, which may have held a whole page.
    pub(super) fn reject_json(&mut self, why: String, text: &str) {
        let first_line = text.lines().next().unwrap_or_default();
        match losses::is_complaint(text) {
            true => self.reject(why, Loss::service_error(first_line)),
            false => self.reject(why, Loss::unreadable(LossSize::Line)),
        }
    }

    /// Takes a whole JSON document, which may be a service's error.
    pub(super) fn note_document(&mut self, document: &serde_json::Value, read_before: usize) {
        self.tally.pages.note(document, read_before);
        if let Some(words) = losses::error_in(document) {
            self.note_stray(None, Loss::service_error(&words));
        }
    }

    /// Takes a line among JSON that gave nothing.
    pub(super) fn note_stray_text(&mut self, line: &str) {
        let loss = match losses::is_complaint(line) || line.starts_with('<') {
            true => Loss::service_error(line),
            false => Loss::unreadable(LossSize::Line),
        };
        self.note_stray(
            Some(format!(
                "the line is not JSON: {}",
                super::fault::quoted(line)
            )),
            loss,
        );
    }

    pub(super) fn note_stray(&mut self, why: Option<String>, loss: Loss) {
        if self.tally.has_markers || self.tally.log.is_some() {
            return;
        }
        self.take_stock();
        why.into_iter()
            .for_each(|why| self.tally.strays.note(self.line, why));
        self.tally
            .strays
            .losses
            .note(loss, self.position, self.line);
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
        self.take_stock();
        self.tally.near_rows.note(self.line, why);
        let loss = Loss::unreadable(LossSize::Records(1.0));
        self.tally
            .near_rows
            .losses
            .note(loss, self.position, self.line);
        self.understood += 1;
    }

    /// Counts a bad line and goes on, or stops the file.
    pub fn check(&mut self, outcome: Result<(), Fault>) -> Result<(), Stop> {
        match outcome {
            Ok(()) => {}
            Err(Fault::File(why)) => return Err(Stop::at(self.line, why)),
            Err(Fault::Line(why)) => self.reject(why, Loss::unreadable(LossSize::Records(1.0))),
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
    pub formats: &'a Formats,
    pub dialect: &'a Dialect,
    /// The file is a large part of the work, so its blocks are shared among the cores.
    pub spread: bool,
    shelf: &'a Shelf,
    expansion: &'a NodeBudget,
    tally: Mutex<Tally>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(
        formats: &'a Formats,
        dialect: &'a Dialect,
        shelf: &'a Shelf,
        expansion: &'a NodeBudget,
        spread: bool,
    ) -> Reader<'a> {
        Reader {
            expansion,
            formats,
            dialect,
            spread,
            shelf,
            tally: Mutex::default(),
        }
    }

    pub fn with_sink<T>(&self, fill: impl FnOnce(&mut Sink<'a>) -> T) -> T {
        let mut records = locked(&self.shelf.0).pop().unwrap_or_default();
        records.focus.clone_from(&self.dialect.focus);
        let mut sink = Sink {
            bookmark: Bookmark::of(&records),
            position: (self.tally().lines + 1, 0),
            records,
            tally: Tally::default(),
            formats: self.formats,
            dialect: self.dialect,
            clock: self.dialect.clock(),
            line: 0,
            understood: 0,
            expansion: self.expansion,
        };
        let outcome = fill(&mut sink);
        sink.take_stock();
        locked(&self.shelf.0).push(sink.records);
        self.tally().add(sink.tally);
        outcome
    }

    pub fn tally(&self) -> MutexGuard<'_, Tally> {
        locked(&self.tally)
    }

    pub fn finish(self, input: &Input, outcome: Result<(), Stop>) -> (FileRead, Definitions) {
        let tally = std::mem::take(&mut *self.tally());
        let (mut file, definitions) = tally.into_account(input, outcome);
        if let Some(message) = self.expansion.excess() {
            file.status = Status::Refused(Problem {
                file: file.path.clone(),
                line: None,
                message,
            });
        }
        (file, definitions)
    }
}
