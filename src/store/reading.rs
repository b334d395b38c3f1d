//! Reads the days of a store that a window needs.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::flaws::{FlawedInput, lost_rows};
use super::presence::{Presence, WorkerHash};
use super::{Part, Store, problem, read_whole, reader_lock};
use crate::config::Definitions;
use crate::flaw::{Flaw, FlawKind};
use crate::record::Record;
use crate::record::{Focus, Records, Span, Time, Window};
use crate::source::{Dialect, FileRead, Formats, Input, Problem, Status};

/// A task's row can be this much older than its reruns, and a job than its samples.
const FURTHEST_JOIN: Span = Span(8 * Span::DAY.0);

/// What a command needs of the time before its window.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum LookBack {
    #[default]
    Nothing,
    AsLongAgain,
    /// To a week before the window's last week.
    Week,
}

/// What a store holds for a window.
pub(crate) struct Stored {
    pub records: Records,
    /// The store as one input, and each of its files that failed.
    pub files: Vec<FileRead>,
    pub flawed: Vec<FlawedInput>,
}

impl Store {
    /// The whole days from a store's first to its last.
    pub fn days(folder: &Path) -> Option<Window> {
        let (first, last) = super::Manifest::load(folder).ok()?.days()?;
        Some(Window::new(
            Time::start_of(first),
            Time::start_of(last) + Span::DAY,
        ))
    }

    /// Gives each of today's definitions what the store remembers of its settings.
    pub fn recall(folder: &Path, definitions: &mut Definitions) {
        let mut kept = super::Manifest::load(folder)
            .map(|manifest| manifest.settings)
            .unwrap_or_default();
        for (entry, stated) in definitions.entries() {
            stated
                .past
                .extend(kept.remove(&entry).into_iter().flatten());
            stated.past.sort_by_key(|one| one.seen.until);
        }
    }

    /// The records that bear on `window`.
    pub fn read(
        folder: &Path,
        formats: &'static Formats,
        window: Window,
        look_back: LookBack,
        focus: Option<&Focus>,
    ) -> Stored {
        let _lock = reader_lock(folder);
        let (records, problems, flawed) = match Store::open(folder, formats) {
            Ok(store) => {
                let last = store.manifest.parts.last();
                let end = last.map_or(window.until, |part| window.until.min(day(part) + Span::DAY));
                let since = match look_back {
                    LookBack::Nothing => window.since,
                    LookBack::AsLongAgain => window.since - Window::new(window.since, end).length(),
                    LookBack::Week => window
                        .since
                        .min(window.since.max(end - Span::WEEK - Span::DAY) - Span::WEEK),
                };
                let (records, problems) = store.around(Window::new(since, window.until), focus);
                let flawed = store.flawed(&problems);
                (records, problems, flawed)
            }
            Err(problem) => {
                let flaw = Flaw::new(
                    FlawKind::UnreadFile,
                    "A store cannot be opened. Mend it, or leave it out.",
                );
                let flaw = Flaw {
                    file: Some(problem.file.clone()),
                    ..flaw
                };
                (
                    Records::default(),
                    vec![problem],
                    vec![FlawedInput::of_store(folder, flaw)],
                )
            }
        };
        let whole = FileRead {
            lines: (records.len() + records.left_out.values().sum::<usize>()) as u64,
            formats: ["store"].into(),
            ..FileRead::default()
        };
        let failed = problems.into_iter().map(|problem| FileRead {
            status: Status::Failed(problem),
            ..FileRead::default()
        });
        Stored {
            records,
            files: failed.chain([whole]).collect(),
            flawed,
        }
    }

    /// Those that it remembers, and those of the parts that had these problems.
    fn flawed(&self, problems: &[Problem]) -> Vec<FlawedInput> {
        let failed: BTreeSet<&str> = problems.iter().map(|problem| &*problem.file).collect();
        let damaged = self
            .manifest
            .parts
            .iter()
            .filter(|_| !failed.is_empty())
            .filter_map(|part| {
                let file = self.folder.join(part.path()).display().to_string();
                let flaw = lost_rows(FlawKind::UnreadFile, part.day, &part.table, part.rows);
                failed.contains(&*file).then_some(Flaw {
                    file: Some(file),
                    ..flaw
                })
            });
        let own = damaged.chain(self.manifest.unmended());
        let own = own.map(|flaw| FlawedInput::of_store(&self.folder, flaw));
        own.chain(self.manifest.flawed.iter().cloned()).collect()
    }

    /// The window's days and one more on each side; and from any other day, the rows of the workers
    /// that may have been alive in the window.
    fn around(&self, window: Window, focus: Option<&Focus>) -> (Records, Vec<Problem>) {
        let days = Window::new(
            window.since.floor(Span::DAY) - Span::DAY,
            (window.until - Span(1)).floor(Span::DAY) + Span::DAY * 2,
        );
        let parts = || self.manifest.parts.iter();
        let is_near = |part: &Part| days.contains(day(part));
        let (mut read, mut problems) = (Vec::new(), Vec::new());
        let mut days_read: BTreeSet<Time> = [days.since, days.until - Span::DAY].into();
        let mut unread_until = Time::default();
        if !parts()
            .filter(|part| Presence::is_kept_for(part))
            .all(is_near)
        {
            let presences = self.presences(&mut problems);
            let alive = alive_in(window, &presences);
            let later = presences
                .iter()
                .filter(|(part, _)| part.table == "events" && day(part) >= days.until);
            let sightings = later.flat_map(|(_, presence)| &presence.workers);
            unread_until = sightings.map(|&(_, at)| at).max().unwrap_or_default();
            let tells_of_one = |presence: &Presence| {
                presence
                    .workers
                    .iter()
                    .any(|(worker, _)| alive.contains(worker))
            };
            let far = presences
                .iter()
                .filter(|(part, presence)| !is_near(part) && tells_of_one(presence));
            let far: Vec<&Part> = far.map(|&(part, _)| part).collect();
            days_read.extend(
                far.iter()
                    .filter(|part| part.table == "runs")
                    .map(|part| day(part)),
            );
            // A few at a time, as most of their rows are of other workers.
            for parts in far.chunks(2 * rayon::current_num_threads()) {
                let mut records = self.load(parts.iter().copied(), &mut problems);
                keep_workers(&mut records, &alive);
                read.push(records.repacked());
            }
        }
        let near = self.load_in_focus(parts().filter(|part| is_near(part)), focus, &mut problems);
        let lasting = pools_with_lasting_names(read.iter().chain([&near]));
        let far =
            parts().filter(|part| part.table == "runs" && !is_near(part) && !lasting.is_empty());
        for parts in Vec::from_iter(far).chunks(2 * rayon::current_num_threads()) {
            let mut records = self.load(parts.iter().copied(), &mut problems);
            records
                .runs
                .retain(|run| lasting.contains(&records.names[run.pool]));
            days_read.extend(records.runs.iter().map(|run| run.time().floor(Span::DAY)));
            read.push(records.repacked());
        }
        let is_joined = |part: &Part| {
            let reach = day(part) - FURTHEST_JOIN..=day(part) + FURTHEST_JOIN;
            match &*part.table {
                "tasks" | "origins" | "jobs" | "samples" => {
                    !part.is_dated() || days_read.range(reach).next().is_some()
                }
                // Such a row lies under the last day that it tells of.
                "pods" => day(part) >= days.since,
                table => table == "nodes",
            }
        };
        let joined = self.load(
            parts().filter(|part| !is_near(part) && is_joined(part)),
            &mut problems,
        );
        read.extend((joined.len() > 0).then_some(joined));
        let mut records = if read.is_empty() {
            near
        } else {
            Records::settle(read.into_iter().chain([near]).collect())
        };
        (records.repeats, records.is_excerpt) = (0, !parts().all(is_near));
        records.unread_until = unread_until;
        problems.sort();
        problems.dedup();
        (records, problems)
    }

    fn presences(&self, problems: &mut Vec<Problem>) -> Vec<(&Part, Presence)> {
        let parts = self
            .manifest
            .parts
            .iter()
            .filter(|part| Presence::is_kept_for(part));
        let presence = |part| {
            let saved = Presence::load(&self.folder, part);
            (
                part,
                saved.unwrap_or_else(|| Presence::of(part, &self.load([part], problems))),
            )
        };
        parts.map(presence).collect()
    }

    pub(super) fn load<'p>(
        &self,
        parts: impl IntoIterator<Item = &'p Part>,
        problems: &mut Vec<Problem>,
    ) -> Records {
        self.load_in_focus(parts, None, problems)
    }

    fn load_in_focus<'p>(
        &self,
        parts: impl IntoIterator<Item = &'p Part>,
        focus: Option<&Focus>,
        problems: &mut Vec<Problem>,
    ) -> Records {
        let placed = parts
            .into_iter()
            .map(|part| (part, self.folder.join(part.path())));
        let (records, trouble) = load(placed.collect(), self.formats, focus);
        problems.extend(trouble);
        records
    }
}

fn day(part: &Part) -> Time {
    Time::start_of(part.day)
}

/// The workers that were first seen before the window's end, and last seen after its start.
fn alive_in(window: Window, presences: &[(&Part, Presence)]) -> HashSet<WorkerHash> {
    let all = presences.iter().flat_map(|(_, presence)| &presence.workers);
    // One that was last seen just before may have been stopped only after its timeout.
    let seen_since: HashSet<WorkerHash> = all
        .filter(|(_, last)| *last >= window.since - Span::DAY)
        .map(|&(worker, _)| worker)
        .collect();
    let earlier = presences
        .iter()
        .filter(|(part, _)| day(part) < window.until);
    let seen_before = earlier
        .flat_map(|(_, presence)| &presence.workers)
        .map(|&(worker, _)| worker);
    seen_before
        .filter(|worker| seen_since.contains(worker))
        .collect()
}

/// Those that have runs alone, of which some lie over a day apart on one worker. Their machines may be
/// fixed, which only all of their runs together show.
fn pools_with_lasting_names<'a>(read: impl Iterator<Item = &'a Records>) -> BTreeSet<String> {
    let (mut logged, mut tenures) = (BTreeSet::new(), HashMap::<_, Window>::default());
    for Records {
        events,
        runs,
        names,
        ..
    } in read
    {
        let of_lives = events.iter().filter(|event| event.kind.shapes_life());
        logged.extend(
            BTreeSet::from_iter(of_lives.map(|event| event.pool))
                .into_iter()
                .map(|pool| &names[pool]),
        );
        for run in runs.iter().filter(|run| !run.worker.0.is_none()) {
            let during = Window::new(run.time(), run.resolved.unwrap_or(run.time()));
            let tenure = tenures
                .entry((&names[run.pool], &names[run.worker]))
                .or_insert(during);
            *tenure = tenure.hull(during);
        }
    }
    let lasting = tenures
        .into_iter()
        .filter(|((pool, _), tenure)| tenure.length() > Span::DAY && !logged.contains(pool));
    lasting.map(|((pool, _), _)| pool.to_owned()).collect()
}

fn keep_workers(records: &mut Records, kept: &HashSet<WorkerHash>) {
    let is_kept: Vec<bool> = records
        .names
        .iter()
        .map(|name| kept.contains(&WorkerHash::of(name)))
        .collect();
    records
        .events
        .retain(|event| is_kept[event.worker.0.index()]);
    records.runs.retain(|run| is_kept[run.worker.0.index()]);
}

/// What is wrong with a part that should lie at `path`.
pub(super) fn damage(part: &Part, path: &Path) -> Option<Problem> {
    let fault = match fs::read(path) {
        Ok(bytes) if Part::hash_of(&bytes) == part.hash => return None,
        Ok(_) => "is damaged, as its checksum has changed".into(),
        Err(error) => format!("cannot be read ({error})"),
    };
    let remedy = format!(
        "restore it from a backup, or ingest its inputs again with --drop-day {}",
        part.day
    );
    Some(problem(path, format!("{fault}: {remedy}")))
}

/// Reads parts from where they lie. One that is missing or altered is named and left out.
pub(super) fn load(
    parts: Vec<(&Part, PathBuf)>,
    formats: &'static Formats,
    focus: Option<&Focus>,
) -> (Records, Vec<Problem>) {
    let check = |(part, path): &(&Part, PathBuf)| match damage(part, path) {
        None => rayon::iter::Either::Left(Input::named(path)),
        Some(problem) => rayon::iter::Either::Right(problem),
    };
    let (inputs, mut problems): (Vec<Input>, Vec<Problem>) = parts.par_iter().partition_map(check);
    let dialect = Dialect {
        is_stored: true,
        focus: focus.cloned(),
        ..Dialect::default()
    };
    let reading = read_whole(&inputs, formats, &dialect);
    for file in reading.files {
        problems.extend(file.first_malformed.into_iter().take(1));
        if let Status::Failed(problem) | Status::Refused(problem) = file.status {
            problems.push(problem);
        }
    }
    (reading.records, problems)
}
