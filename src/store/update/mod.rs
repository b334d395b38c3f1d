//! Adds to a store and drops from it, all or nothing.

mod days;
mod inputs;
mod remember;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use chrono::NaiveDate;
use rayon::prelude::*;

use super::manifest::{self, sync_folder, write_durably};
use super::presence::Presence;
use super::reading::load;
use super::{Manifest, Part, READERS_LOCK, Store, cannot_write, tables};
use crate::Error;
use crate::config::{Definitions, Sighting};
use crate::record::{Records, Span, Time};
use crate::source::{FileRead, Formats};

pub(super) const WRITER_LOCK: &str = "_writer.lock";
/// New files wait here, where no reader's pattern finds them.
const STAGING: &str = "_staging";
/// The parts that an update is about to move in or delete, so that the next can tidy up after a
/// kill.
const INTENT: &str = "intent.json";

/// What an update did.
#[derive(Debug, Default)]
pub(crate) struct Ingested {
    pub files: Vec<FileRead>,
    pub unchanged_files: usize,
    /// Rows that were new, by table.
    pub added: BTreeMap<String, usize>,
    /// Rows that were repeated in the inputs or already stored.
    pub repeats: u64,
    pub dropped: Dropped,
    /// Rows that only a cut or damaged copy of an input had held, or a reading under other options.
    pub withdrawn_rows: usize,
    /// Inputs that give other rows under this update's options than they did.
    pub reread_files: usize,
    /// Inputs of a store of format 1 that give other rows than it holds, which were left as they are.
    pub unmatched_files: usize,
    pub definitions: Definitions,
    /// The first and last days stored, after the update.
    pub days: Option<(NaiveDate, NaiveDate)>,
}

/// The days that an update dropped.
#[derive(Debug, Default)]
pub(crate) struct Dropped {
    pub by_day: BTreeMap<NaiveDate, usize>,
    pub by_table: BTreeMap<String, usize>,
}

impl Dropped {
    pub fn rows(&self) -> usize {
        self.by_day.values().sum()
    }
}

/// A change in the making. Dropped without [`Update::commit`], it leaves the store as it was.
pub(crate) struct Update {
    store: Store,
    next: Manifest,
    staged: BTreeSet<Part>,
    done: Ingested,
    _lock: File,
}

impl Update {
    /// Opens the store for writing, making it if the folder is new or empty.
    pub fn begin(folder: &Path, formats: &'static Formats) -> Result<Update, Error> {
        let failed = cannot_write(folder);
        fs::create_dir_all(folder).map_err(&failed)?;
        let names: Vec<_> = fs::read_dir(folder)
            .map_err(&failed)?
            .flatten()
            .map(|entry| entry.file_name())
            .collect();
        let is_new = names.iter().all(|name| {
            [WRITER_LOCK, READERS_LOCK, STAGING, "lost+found"]
                .iter()
                .any(|own| name == own)
        });
        if !is_new && !Store::is_at(folder) {
            return Err(Error::Usage(format!(
                "{} holds other files and is not a store: give a new or empty folder",
                folder.display()
            )));
        }
        let lock = File::create(folder.join(WRITER_LOCK)).map_err(&failed)?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => Error::Failed(format!(
                "{}: another ingest is writing to it: try again when that ends",
                folder.display()
            )),
            TryLockError::Error(error) => failed(error),
        })?;
        File::create(folder.join(READERS_LOCK))
            .and_then(|_| fs::create_dir_all(folder.join(STAGING)))
            .map_err(&failed)?;
        if is_new && !folder.join(manifest::FILE).exists() {
            Manifest::new()
                .save(folder, &folder.join(STAGING))
                .map_err(&failed)?;
        }
        let store =
            Store::open(folder, formats).map_err(|problem| Error::Failed(problem.to_string()))?;
        let update = Update {
            next: store.manifest.clone(),
            store,
            staged: BTreeSet::new(),
            done: Ingested::default(),
            _lock: lock,
        };
        update
            .tidy()
            .and_then(|()| fs::create_dir_all(update.staging()))
            .map_err(&failed)?;
        Ok(update)
    }

    fn staging(&self) -> PathBuf {
        self.store.folder.join(STAGING)
    }

    pub fn add(&mut self, records: Records, files: Vec<FileRead>) -> Result<(), Error> {
        self.done.files.extend(files);
        self.next.latest = self
            .next
            .latest
            .max(records.extent().map(|extent| extent.until));
        self.done.repeats += records.repeats + records.len() as u64;
        let days: Vec<(Time, Records)> = records.by_day().into_iter().collect();
        let staged = days
            .into_par_iter()
            .map(|(day, records)| self.stage(day.date(), records))
            .collect::<Result<Vec<_>, _>>()?;
        for part in staged.into_iter().flatten() {
            *self.done.added.entry(part.table.clone()).or_default() += part.rows;
            self.done.repeats = self.done.repeats.saturating_sub(part.rows as u64);
            self.list([part]);
        }
        Ok(())
    }

    fn list(&mut self, written: impl IntoIterator<Item = Part>) {
        for part in written {
            self.next.parts.push(part.clone());
            self.staged.insert(part);
        }
    }

    /// Writes what is new of one day.
    fn stage(&self, day: NaiveDate, records: Records) -> Result<Vec<Part>, Error> {
        let known = self.load(&self.parts_like(day, &records))?;
        self.write(day, &records.beyond(known))
    }

    /// The day's parts of the tables in which `records` has rows.
    fn parts_like(&self, day: NaiveDate, records: &Records) -> Vec<Part> {
        let counts = records.counts();
        let is_like = |part: &&Part| {
            part.day == day
                && counts
                    .iter()
                    .any(|&(table, rows)| table == part.table && rows > 0)
        };
        self.next.parts.iter().filter(is_like).cloned().collect()
    }

    fn load(&self, parts: &[Part]) -> Result<Records, Error> {
        let place = |part: &Part| {
            if self.staged.contains(part) {
                self.staging().join(&part.hash)
            } else {
                self.store.folder.join(part.path())
            }
        };
        let (records, problems) = load(
            parts.iter().map(|part| (part, place(part))).collect(),
            self.store.formats,
            None,
        );
        problems.first().map_or(Ok(records), |problem| {
            Err(Error::Failed(problem.to_string()))
        })
    }

    fn write(&self, day: NaiveDate, records: &Records) -> Result<Vec<Part>, Error> {
        let write = |(table, rows): (&str, usize)| {
            let bytes = tables::write_parquet(records.columns(table)).map_err(io::Error::other)?;
            let part = Part {
                day,
                table: table.to_owned(),
                hash: Part::hash_of(&bytes),
                rows,
            };
            write_durably(&self.staging().join(&part.hash), &bytes)?;
            if Presence::is_kept_for(&part) {
                Presence::of(&part, records).save(&self.store.folder, &part)?;
            }
            Ok(part)
        };
        let filled = records.counts().into_iter().filter(|&(_, rows)| rows > 0);
        filled
            .map(write)
            .collect::<io::Result<_>>()
            .map_err(cannot_write(&self.store.folder))
    }

    /// What has been done so far.
    pub fn done(&self) -> &Ingested {
        &self.done
    }

    /// The first and last days that the store would now hold.
    pub fn days(&self) -> Option<(NaiveDate, NaiveDate)> {
        self.next.days()
    }

    pub fn commit(mut self) -> Result<Ingested, Error> {
        let last_day = self.days().map(|(_, last)| Time::start_of(last).day());
        // A stray time that was dropped with its day must not stay the latest.
        let now = last_day.map(|day| {
            self.next
                .latest
                .unwrap_or(day.since)
                .clamp(day.since, day.until + Span::DAY)
        });
        for ((entry, stated), now) in self.done.definitions.entries().zip(now.into_iter().cycle()) {
            Sighting::add(
                self.next.settings.entry(entry).or_default(),
                &stated.current,
                now,
            );
        }
        let mut shortfalls = std::mem::take(&mut self.next.shortfalls);
        shortfalls.retain(|short| self.next.rows_of(short.day, &short.table) < short.rows);
        self.next.shortfalls = shortfalls;
        self.next.parts.sort();
        self.next.parts.dedup();
        // A part that is written again to mend it has the name that it had.
        if self.next != self.store.manifest || !self.staged.is_empty() {
            self.publish().map_err(cannot_write(&self.store.folder))?;
        }
        self.renew_presences();
        self.done.days = self.days();
        Ok(std::mem::take(&mut self.done))
    }

    /// Fills the gaps that the first release, or a copy of the Parquet files alone, has left.
    fn renew_presences(&self) {
        let folder = &self.store.folder;
        Presence::sweep(folder, &self.next.parts);
        let lacks_one =
            |part: &&Part| Presence::is_kept_for(part) && !Presence::path(folder, part).exists();
        for part in self.next.parts.iter().filter(lacks_one) {
            let mut problems = Vec::new();
            let presence = Presence::of(part, &self.store.load([part], &mut problems));
            if problems.is_empty() {
                // The update is made already, and a reader can do without this.
                let _ = presence.save(folder, part);
            }
        }
    }

    fn publish(&self) -> io::Result<()> {
        let (folder, staging) = (&self.store.folder, self.staging());
        let is_kept = |part: &Part| self.next.parts.binary_search(part).is_ok();
        let touched: Vec<&Part> = self
            .staged
            .iter()
            .chain(
                self.store
                    .manifest
                    .parts
                    .iter()
                    .filter(|part| !is_kept(part)),
            )
            .collect();
        write_durably(&staging.join(INTENT), &serde_json::to_vec(&touched)?)?;
        sync_folder(&staging)?;
        for part in self.staged.iter().filter(|part| is_kept(part)) {
            let path = folder.join(part.path());
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            fs::rename(staging.join(&part.hash), &path)?;
            path.ancestors().skip(1).take(3).try_for_each(sync_folder)?;
        }
        self.next.save(folder, &staging)
    }

    /// Removes what the last update meant to touch and the manifest does not list: its new files
    /// if it failed, its dropped ones if it succeeded.
    fn tidy(&self) -> io::Result<()> {
        let folder = &self.store.folder;
        // An intent that was cut short was never acted on.
        let intent = fs::read(self.staging().join(INTENT))
            .ok()
            .and_then(|bytes| serde_json::from_slice::<Vec<Part>>(&bytes).ok());
        if let Some(mut strays) = intent {
            let listed = Manifest::load(folder)
                .map_err(|problem| io::Error::other(problem.to_string()))?
                .parts;
            strays.retain(|part| part.stays_inside() && listed.binary_search(part).is_err());
            let readers = File::open(folder.join(READERS_LOCK))?;
            for path in strays
                .iter()
                .map(|part| folder.join(part.path()))
                .filter(|path| path.exists())
            {
                readers.lock()?;
                fs::remove_file(&path)?;
                // This fails, rightly, while the day has other parts.
                let _ = fs::remove_dir(path.parent().unwrap_or(&path));
            }
        }
        fs::remove_dir_all(self.staging())
    }
}

impl Drop for Update {
    fn drop(&mut self) {
        // Whatever is left now, the next update removes.
        let _ = self.tidy();
    }
}
