//! The flaws that a store remembers, until a good copy comes.

use std::path::Path;

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use super::{Manifest, Part};
use crate::flaw::{Flaw, FlawKind, Spoil, Spoils};
use crate::record::{Span, Time, Window};
use crate::source::{Coverage, FileFlaw, FileRead, Status};

/// One copy of an input. A path that each night's export takes in turn can have several.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct FlawedInput {
    pub(super) path: String,
    /// Absent if it gave no record.
    pub(super) coverage: Option<Coverage>,
    pub(super) flaws: Vec<FileFlaw>,
    /// Its size, if it failed part way. Its times may then be garbled, and tell no good copy.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) failed_bytes: Option<u64>,
}

/// How many rows a table had on one day, before some were lost to damage.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Shortfall {
    pub day: NaiveDate,
    pub table: String,
    pub rows: usize,
}

impl FlawedInput {
    /// Those of its flaws that none of the files mends.
    pub fn beside(mut self, files: &[FileRead]) -> impl Iterator<Item = Flaw> {
        files.iter().for_each(|file| self.mend_by(file));
        self.flaws.into_iter().map(|one| one.flaw)
    }

    /// One of the store's own, which no input has.
    pub(super) fn of_store(folder: &Path, flaw: Flaw) -> FlawedInput {
        let path = folder.display().to_string();
        let flaw = Flaw {
            file: flaw.file.or(Some(path.clone())),
            ..flaw
        };
        FlawedInput {
            path,
            coverage: None,
            failed_bytes: None,
            flaws: vec![FileFlaw { flaw, held: 0 }],
        }
    }

    pub(super) fn mend_by(&mut self, good: &FileRead) {
        if let Some(ledger) = &good.ledger {
            let is_filled =
                |flaw: &Flaw| flaw.kind == FlawKind::Gap && ledger.fills(&self.path, flaw.during);
            return self.flaws.retain(|one| !is_filled(&one.flaw));
        }
        let is_namesake = is_named_after(&good.path, &self.path);
        self.flaws.retain(|one| match &self.coverage {
            Some(flawed) => !one.is_mended_by(good, flawed),
            None => !(is_namesake && fills(good, &one.flaw)),
        });
    }

    /// Ends the flaws that have no end, at the records that the same path held on another night.
    pub(super) fn bound_by(&mut self, other: Window) {
        let own = self.coverage.as_ref().map(|own| own.span);
        for FileFlaw { flaw, .. } in &mut self.flaws {
            let Window { since, until } = &mut flaw.during;
            let is_earlier = own.map_or(*since == Window::ALL.since, |own| other.since < own.since);
            let is_later = own.map_or(!is_earlier, |own| other.until > own.until);
            if is_earlier && *since == Window::ALL.since {
                *since = own.map_or(other.until, |own| other.until.min(own.since));
            }
            if is_later && *until == Window::ALL.until {
                *until = other.since.max(own.map_or(*since, |own| own.until));
            }
        }
        self.flaws
            .retain(|one| one.flaw.during.length() > Span::ZERO);
    }
}

/// As `page2-again.json` is after `page2.json`, in any folder.
pub(super) fn is_named_after(path: &str, earlier: &str) -> bool {
    let stem = |path: &str| {
        let name = Path::new(path).file_name()?.to_str()?;
        name.split('.').next().map(str::to_owned)
    };
    let rest = stem(path).zip(stem(earlier));
    rest.is_some_and(|(stem, earlier)| {
        let rest = stem.strip_prefix(&earlier);
        rest.is_some_and(|rest| !rest.starts_with(|letter: char| letter.is_ascii_digit()))
    })
}

/// Whether a file has the time that one with no records should have had.
fn fills(good: &FileRead, flaw: &Flaw) -> bool {
    let is_there = |span: Window| {
        span.clip(flaw.during).length() * 2 >= span.length().min(flaw.during.length())
    };
    // The next night's export lies in an endless flaw too, but starts long after it does.
    let is_in_time = |span: Window| {
        flaw.during.since == Window::ALL.since
            || flaw.during.until != Window::ALL.until
            || span.since <= flaw.during.since + span.length().max(Span::HOUR) * 3 / 4
    };
    good.status == Status::Read
        && flaw.kind != FlawKind::LostRows
        && (good.footprint.span()).is_some_and(|span| is_there(span) && is_in_time(span))
}

/// The flaw of a table that lacks so many of a day's rows.
pub(super) fn lost_rows(kind: FlawKind, day: NaiveDate, table: &str, rows: usize) -> Flaw {
    let spoils = match table {
        "events" => Spoils::ALL,
        "runs" => Spoils::OF_TASKS,
        "bills" => Spoils::OF_BILLS,
        "jobs" | "samples" => Spoils::of([Spoil::Workload]),
        "tasks" => Spoils::of([Spoil::Waits, Spoil::Advice]),
        _ => Spoils::NONE,
    };
    let message = format!(
        "The store has lost some of its {table} of {day} to damage. Ingest all of that day's \
         inputs again, with --drop-day {day}."
    );
    let flaw = Flaw::new(kind, message).spoiling(spoils).of_records(rows);
    match Time::start_of(day) {
        start if start.is_sane() => flaw.during(start.day()),
        _ => flaw,
    }
}

impl Manifest {
    pub fn rows_of(&self, day: NaiveDate, table: &str) -> usize {
        let is_of = |part: &&Part| part.day == day && part.table == table;
        self.parts.iter().filter(is_of).map(|part| part.rows).sum()
    }

    /// The flaws of the days that were mended, and came back with less.
    pub fn unmended(&self) -> impl Iterator<Item = Flaw> {
        self.shortfalls
            .iter()
            .filter_map(|Shortfall { day, table, rows }| {
                let lost = rows.saturating_sub(self.rows_of(*day, table));
                (lost > 0).then(|| lost_rows(FlawKind::LostRows, *day, table, lost))
            })
    }
}
