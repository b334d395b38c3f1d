//! Keeps the flaws of what an update read, and forgets those that it mends.

use std::collections::BTreeSet;
use std::path::Path;

use super::Update;
use crate::flaw::{FlawKind, Spoil};
use crate::record::Window;
use crate::source::siblings::{self, Siblings};
use crate::source::{Coverage, FileFlaw, FileRead, Status};
use crate::store::FlawedInput;
use crate::store::flaws::is_named_after;

/// An input that was read, as the store knew it until then.
pub(super) struct Visit {
    /// Its full path. Absent if it has nothing to add to what the store knows of it.
    pub path: Option<String>,
    pub bytes: u64,
    pub earlier: Option<Coverage>,
    /// The earlier copy was this one, its start, or this one with a wrong byte.
    pub is_same_input: bool,
}

impl Update {
    /// `visits` are of the files that were read, in their order.
    pub(super) fn remember(&mut self, visits: Vec<Visit>) {
        let mut files = std::mem::take(&mut self.done.files);
        let mut known = Siblings::default();
        for (path, stamp) in &self.next.ingested {
            known.add(path, stamp.coverage.as_ref());
        }
        let is_blank = |file: &FileRead| file.bytes > 0 && file.formats.contains("empty");
        for (_, visit) in files.iter().zip(&visits).filter(|(file, _)| is_blank(file)) {
            visit.path.iter().for_each(|path| known.add(path, None));
        }
        let path =
            |(file, visit): (&FileRead, &Visit)| visit.path.clone().unwrap_or(file.path.clone());
        let paths = Vec::from_iter(files.iter().zip(&visits).map(path));
        let coverages = known.reconcile(&mut files, &paths);
        for ((file, coverage), visit) in files.iter().zip(coverages).zip(visits) {
            self.remember_one(file, coverage, visit);
        }
        let fruitful = BTreeSet::from_iter(self.next.fruitful_formats.iter().map(String::as_str));
        let is_quiet_log = |one: &FileFlaw| {
            one.flaw.kind == FlawKind::EmptyLog && siblings::is_of_any(&one.flaw, &fruitful)
        };
        files
            .iter_mut()
            .for_each(|file| file.flaws.retain(|one| !is_quiet_log(one)));
        for flawed in &mut self.next.flawed {
            flawed.flaws.retain(|one| !is_quiet_log(one));
            known.bound(
                &flawed.path,
                flawed.coverage.as_ref().map(|own| own.span),
                &mut flawed.flaws,
            );
        }
        self.done.files = files;
    }

    fn remember_one(&mut self, file: &FileRead, coverage: Option<Coverage>, visit: Visit) {
        let Some(path) = visit.path else {
            return;
        };
        let is_whole = file.status == Status::Read;
        for old in &mut self.next.flawed {
            let is_fetched_again =
                old.failed_bytes == Some(visit.bytes) && is_named_after(&path, &old.path);
            if is_whole && is_fetched_again {
                old.flaws.clear();
            }
            if old.path == path {
                supersede(
                    old,
                    file,
                    coverage.as_ref(),
                    visit.earlier.as_ref().filter(|_| visit.is_same_input),
                );
            }
            old.mend_by(file);
            if let Some(now) = coverage.as_ref().filter(|_| old.path == path) {
                old.bound_by(now.span);
            }
        }
        if coverage.is_some() {
            (self.next.fruitful_formats)
                .extend(file.formats.iter().map(|&format| format.to_owned()));
        }
        let is_lasting =
            |one: &&FileFlaw| !one.flaw.spoils.is_empty() || one.flaw.kind == FlawKind::EmptyLog;
        let mut flaws: Vec<FileFlaw> = file.flaws.iter().filter(is_lasting).cloned().collect();
        // Only its own rows tie a group of machines to a pool, and those of a failed file are not kept.
        for FileFlaw { flaw, .. } in &mut flaws {
            flaw.pools.take_if(|_| {
                !is_whole && flaw.spoils.has(Spoil::Machines) && !flaw.spoils.has(Spoil::Workload)
            });
        }
        let mut new = FlawedInput {
            path,
            coverage,
            flaws,
            failed_bytes: (!is_whole).then_some(visit.bytes),
        };
        if let Some(earlier) = visit.earlier.filter(|_| !visit.is_same_input) {
            new.bound_by(earlier.span);
        }
        self.next.flawed.push(new);
        self.next.flawed.retain(|one| !one.flaws.is_empty());
    }

    /// Takes those of another store, whose rows were added to this one.
    pub fn inherit(&mut self, flawed: Vec<FlawedInput>) {
        for one in flawed {
            if !self.next.flawed.contains(&one) {
                self.next.flawed.push(one);
            }
        }
    }

    /// For an input that turns out to have held nothing that is needed.
    pub fn forget_flaws(&mut self, input: &Path) -> bool {
        let full = std::path::absolute(input).and_then(|full| full.canonicalize().or(Ok(full)));
        let is_named = |path: &String| {
            Path::new(path) == input || full.as_ref().is_ok_and(|full| Path::new(path) == full)
        };
        let is_of_it = |one: &mut FlawedInput| {
            is_named(&one.path)
                || one
                    .flaws
                    .iter()
                    .flat_map(|one| &one.flaw.file)
                    .any(is_named)
        };
        self.next.flawed.extract_if(.., is_of_it).count() > 0
    }

    /// Forgets the flaws that lie wholly in a time that is dropped.
    pub(super) fn forget_within(&mut self, dropped: Window) {
        for flawed in &mut self.next.flawed {
            (flawed.flaws).retain(|one| one.flaw.during.clip(dropped) != one.flaw.during);
        }
        self.next.flawed.retain(|one| !one.flaws.is_empty());
    }
}

/// Forgets what a later copy at the same path says anew. `same` is of the earlier copy, if that was
/// of the same input.
fn supersede(
    old: &mut FlawedInput,
    file: &FileRead,
    now: Option<&Coverage>,
    same: Option<&Coverage>,
) {
    let own = old.coverage.as_ref();
    if own == now || own.is_some() && own == same {
        old.flaws.clear();
    }
    if let Some(own) = own.filter(|own| file.footprint.is_copy_of(own)) {
        old.flaws
            .retain(|one| !one.is_covered_by(&file.footprint, own));
    }
}
