//! One list of a service, such as a repository's jobs, with its files and its ledger.
//!
//! Records are saved before the ledger that calls their time whole. So whenever a run is killed, the
//! ledger claims no more than is there, and the next run goes on from it.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Cause, Collection, Failure, Kind, Notice, files};
use crate::source::ledger::{Expired, LEDGER_FILE, LEDGER_FORMAT, Ledger};
use crate::time::{Span, Stretches, Time, Window};

/// Records can reach a list this long after their time, so each gap is fetched from that much earlier.
pub(crate) const LATE: Span = Span::secs(2 * 3600);
const SAVE_EVERY: Duration = Duration::from_secs(2);
const MOST_UNSAVED_BYTES: usize = 16 << 20;
/// After this many, the service itself is taken to be down.
const MOST_SKIPS_IN_A_ROW: usize = 3;

#[derive(Serialize, Deserialize)]
struct Saved<L, S> {
    #[serde(flatten)]
    ledger: L,
    state: S,
}

/// Makes a gap of the time since a list was last asked for. A ledger that cannot be read says so itself.
pub(super) fn ask_until(path: &Path, until: Time) -> Result<(), Failure> {
    let saved = std::fs::read(path).ok();
    let saved = saved
        .and_then(|bytes| serde_json::from_slice::<Saved<Ledger, serde_json::Value>>(&bytes).ok());
    let is_behind = |saved: &Saved<Ledger, _>| {
        saved.ledger.format == LEDGER_FORMAT && saved.ledger.asked.until < until
    };
    let Some(mut saved) = saved.filter(is_behind) else {
        return Ok(());
    };
    saved.ledger.asked.until = until;
    files::replace(path, |file| Ok(serde_json::to_writer(file, &saved)?))
}

pub(crate) struct Feed<'a, S> {
    pub name: String,
    /// The time that this run is for.
    pub asked: Window,
    /// What the service's own code remembers between runs, such as the records that had not ended.
    pub state: S,
    run: &'a Collection<'a>,
    folder: PathBuf,
    ledger: Ledger,
    /// Lines by their day and their id.
    unsaved: BTreeMap<Time, BTreeMap<String, String>>,
    unsaved_bytes: usize,
    next_save: Instant,
    records: u64,
    expired: usize,
    missing_at_first: Span,
    /// The time of what this run had to skip, and the first cause.
    skipped: Option<(Stretches, Failure)>,
    skips_in_a_row: usize,
}

impl<'a, S: Default + Serialize + DeserializeOwned> Feed<'a, S> {
    pub(super) fn open(
        run: &'a Collection<'a>,
        kind: &Kind,
        name: String,
    ) -> Result<Self, Failure> {
        let place = files::path_of(&name);
        let folder = run.folder.join(&place);
        let path = folder.join(LEDGER_FILE);
        let unusable = |why: &str| Failure::new(Cause::Fatal, format!("{}: {why}", path.display()));
        let Saved { ledger, state } = match std::fs::read(&path) {
            Ok(bytes) => serde_json::from_slice::<Saved<Ledger, S>>(&bytes)
                .map_err(|_| unusable("is damaged: delete it, and run this again"))?,
            Err(error) if error.kind() != ErrorKind::NotFound => {
                return Err(unusable(&format!("cannot be read: {error}")));
            }
            Err(_) => Saved {
                ledger: Ledger {
                    format: LEDGER_FORMAT,
                    kind: kind.name.into(),
                    folder: format!("{}/{place}", run.service.name),
                    source: kind.source.clone(),
                    asked: Window::ALL,
                    whole: Stretches::default(),
                    expired: Vec::new(),
                    files: BTreeMap::new(),
                },
                state: S::default(),
            },
        };
        if ledger.format > LEDGER_FORMAT {
            return Err(unusable("is from a later idlewise: upgrade this one"));
        }
        // A try that fetched nothing may have had a wrong address.
        if ledger.source != kind.source && !ledger.files.is_empty() {
            let why = format!(
                "is of {}, and not of {}: give another --out",
                ledger.source, kind.source
            );
            return Err(unusable(&why));
        }
        let is_of_another = ledger.source != kind.source;
        Ok(Feed {
            name,
            asked: Window::ALL,
            state: if is_of_another { S::default() } else { state },
            run,
            folder,
            ledger: Ledger {
                source: kind.source.clone(),
                whole: if is_of_another {
                    Stretches::default()
                } else {
                    ledger.whole
                },
                ..ledger
            },
            unsaved: BTreeMap::new(),
            unsaved_bytes: 0,
            next_save: Instant::now(),
            records: 0,
            expired: 0,
            missing_at_first: Span::ZERO,
            skipped: None,
            skips_in_a_row: 0,
        })
    }

    /// `None` until something of it was fetched.
    pub(super) fn first_asked(&self) -> Option<Time> {
        let is_begun = !self.ledger.whole.0.is_empty() || !self.ledger.files.is_empty();
        is_begun.then_some(self.ledger.asked.since)
    }

    pub(super) fn ask(&mut self, window: Window, kind: &Kind) -> Result<(), Failure> {
        let oldest = kind
            .kept
            .map_or(Time(0), |kept| (self.run.now - kept).floor(Span::SECOND));
        // Nights that were missed would be a gap.
        let since = match self.first_asked().and(self.ledger.whole.0.last()) {
            Some(last) => window.since.min(last.until),
            None => window.since,
        };
        self.asked = Window::new(since.max(oldest), window.until);
        if self.asked.length() == Span::ZERO {
            let why = format!(
                "no {} are kept from before {oldest}: ask for a later time",
                kind.name
            );
            return Err(Failure::usage(why));
        }
        if window.since < oldest && self.first_asked().is_none() {
            self.run.warn(&format!(
                "no {} are kept from before {oldest}, so they start there",
                kind.name
            ));
        }
        self.ledger.asked = match self.first_asked() {
            Some(_) => self.ledger.asked.hull(self.asked),
            None => self.asked,
        };
        self.forget_damaged_files()?;
        for gap in self
            .ledger
            .whole
            .gaps_in(Window::new(self.ledger.asked.since, oldest))
        {
            self.note_expired(gap, None);
            self.ledger.whole.add(gap);
        }
        self.missing_at_first = self.missing();
        self.save()
    }

    fn forget_damaged_files(&mut self) -> Result<(), Failure> {
        let is_lost = |name: &String, during: &mut Window| {
            during.meets(self.asked) && !files::is_sound(&self.folder.join(name))
        };
        for (name, during) in Vec::from_iter(self.ledger.files.extract_if(.., is_lost)) {
            files::remove(&self.folder.join(name))?;
            self.ledger.whole.remove(during);
            self.state = S::default();
        }
        Ok(())
    }

    /// All the time that any run was for. Records from outside it are not kept.
    pub fn held(&self) -> Window {
        self.ledger.asked
    }

    pub fn is_whole(&self, window: Window) -> bool {
        self.ledger.whole.gaps_in(window).is_empty()
    }

    pub fn gaps(&self) -> Vec<Window> {
        self.ledger.whole.gaps_in(self.asked)
    }

    /// The time to fetch, in order: each gap and the very end, with what may have come late before them.
    pub fn due(&self) -> Vec<Window> {
        let (mut due, end) = (Stretches::default(), self.asked.until);
        for gap in self.gaps().into_iter().chain([Window::new(end, end)]) {
            due.add(Window::new(gap.since - LATE, gap.until).clip(self.held()));
        }
        due.0
    }

    fn missing(&self) -> Span {
        self.gaps().into_iter().map(Window::length).sum()
    }

    /// Keeps a record in place of any with its id, which is its first field. `at` must never change.
    pub fn add(&mut self, at: Time, record: &impl Serialize) -> Result<(), Failure> {
        let line = serde_json::to_string(record);
        let line = line.map_err(|error| Failure::new(Cause::Fatal, error.to_string()))?;
        self.records += 1;
        self.unsaved_bytes += line.len();
        let of_day = self.unsaved.entry(at.floor(Span::DAY)).or_default();
        of_day.insert(files::id_of(&line).to_owned(), line);
        match self.unsaved_bytes > MOST_UNSAVED_BYTES {
            true => self.save(),
            false => Ok(()),
        }
    }

    /// For records with no ids. `fill` gives all those of some time to `keep`, and they replace its file.
    pub fn replace<R: Serialize>(
        &mut self,
        during: Window,
        name: &str,
        fill: impl FnOnce(&mut dyn FnMut(&R) -> Result<(), Failure>) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let (name, before, mut failure) = (format!("{name}.jsonl.gz"), self.records, None);
        let saved = files::replace_packed(&self.folder.join(&name), |text| {
            let mut keep = |record: &R| {
                self.records += 1;
                let line = serde_json::to_writer(&mut *text, record).map_err(std::io::Error::from);
                line.and_then(|()| writeln!(text)).map_err(|error| {
                    Failure::new(Cause::Fatal, format!("{name}: cannot be written: {error}"))
                })
            };
            failure = fill(&mut keep).err();
            failure
                .as_ref()
                .map_or(Ok(()), |_| Err(ErrorKind::Interrupted.into()))
        });
        failure.map_or(saved, Err)?;
        match self.records > before {
            true => drop(self.ledger.files.insert(name, during)),
            false => {
                files::remove(&self.folder.join(&name))?;
                self.ledger.files.remove(&name);
            }
        }
        self.mark_whole(during)
    }

    /// Says that all the records of some time were added.
    pub fn mark_whole(&mut self, window: Window) -> Result<(), Failure> {
        self.ledger.whole.add(window.clip(self.asked));
        for &skipped in self.skipped.iter().flat_map(|(time, _)| &time.0) {
            self.ledger.whole.remove(skipped);
        }
        let share = crate::stats::ratio(self.missing().as_secs(), self.missing_at_first.as_secs());
        self.note_progress(1.0 - share)
    }

    /// Now and then this saves what was added, with the state.
    pub fn note_progress(&mut self, share: f64) -> Result<(), Failure> {
        (self.run.notify)(Notice::Progress {
            list: &self.name,
            share,
        });
        match Instant::now() >= self.next_save {
            true => self.save(),
            false => Ok(()),
        }
    }

    /// Takes how the fetching of some records went. If it failed, their time is a gap, and the rest goes on.
    pub fn or_skip(&mut self, during: Window, outcome: Result<(), Failure>) -> Result<(), Failure> {
        let Err(failure) = outcome else {
            self.skips_in_a_row = 0;
            return Ok(());
        };
        self.ledger.whole.remove(during);
        self.skips_in_a_row += 1;
        if failure.is_fatal() || self.skips_in_a_row >= MOST_SKIPS_IN_A_ROW {
            return Err(failure);
        }
        let (time, _) = self.skipped.get_or_insert((Stretches::default(), failure));
        time.add(during);
        Ok(())
    }

    /// Says that the service had deleted about so many records.
    pub fn note_expired(&mut self, during: Window, records: Option<f64>) {
        self.expired += 1;
        self.ledger.expired.push(Expired { during, records });
    }

    fn save(&mut self) -> Result<(), Failure> {
        let began = Instant::now();
        while let Some((day, lines)) = self.unsaved.pop_first() {
            let name = format!("{}.jsonl.gz", day.date());
            if let Err(failure) = files::merge(&self.folder.join(&name), lines) {
                // Those lines are lost, so nothing may call them whole any more.
                self.ledger.whole.remove(day.day());
                self.state = S::default();
                return Err(failure);
            }
            self.ledger.files.insert(name, day.day());
        }
        self.unsaved_bytes = 0;
        let saved = Saved {
            ledger: &self.ledger,
            state: &self.state,
        };
        files::replace(&self.folder.join(LEDGER_FILE), |file| {
            Ok(serde_json::to_writer(file, &saved)?)
        })?;
        // A busy day's file takes a while to write again.
        self.next_save = Instant::now() + SAVE_EVERY.max(began.elapsed() * 10);
        Ok(())
    }

    /// Saves it, and tells how it went. Returns the failure that ended it, if one did.
    pub(super) fn finish(mut self, failure: Option<Failure>) -> Result<Option<Failure>, Failure> {
        self.save()?;
        let (list, gaps) = (
            &*format!("{}/{}", self.run.service.name, self.name),
            self.gaps(),
        );
        (self.run.notify)(Notice::Fetched {
            list,
            records: self.records,
        });
        if self.expired > 0 {
            self.run.warn(&format!(
                "{list}: the service had deleted some records already. Results say which time that spoils"
            ));
        }
        let skipped = self.skipped.as_ref().map(|(_, first)| first);
        if let Some(cause) = failure
            .as_ref()
            .or(skipped)
            .filter(|cause| !cause.is_fatal())
        {
            (self.run.notify)(Notice::Gap {
                list,
                gaps: &gaps,
                why: &cause.message,
            });
        }
        if failure.is_some() || skipped.is_some() || !gaps.is_empty() {
            self.run.has_gaps.set(true);
        }
        Ok(failure)
    }
}
