//! Reads the days of a store that a window needs.

use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::{Part, Store, problem, reader_lock};
use crate::record::{Event, EventKind, Records, Span, Time, Window};
use crate::source::{self, Dialect, FileRead, Input, Partial, Problem, Status};

/// How far beyond a window a life is followed.
const FURTHEST: Span = Span(7 * Span::DAY.0);

impl Store {
    /// The records that bear on `window`, and an account of the store as one input.
    ///
    /// With `look_back`, so are those of as long again before it.
    pub fn read(folder: &Path, window: Window, look_back: bool) -> (Records, Vec<FileRead>) {
        let _lock = reader_lock(folder);
        let (records, problems) = match Store::open(folder) {
            Ok(store) => {
                let end = store
                    .manifest
                    .parts
                    .last()
                    .map_or(window.until, |part| window.until.min(day(part) + Span::DAY));
                store.around(Window::new(
                    window.since - Window::new(window.since, end).length() * look_back.into(),
                    window.until,
                ))
            }
            Err(problem) => (Records::default(), vec![problem]),
        };
        let whole = FileRead {
            lines: records.len() as u64,
            formats: ["store"].into(),
            ..FileRead::default()
        };
        let failed = problems.into_iter().map(|problem| FileRead {
            status: Status::Failed(problem),
            ..FileRead::default()
        });
        (records, failed.chain([whole]).collect())
    }

    /// A phase depends on what came before and after it, so a day is read on either side of the
    /// window, and more while a life that touches the window runs off the edge of what was read.
    fn around(&self, window: Window) -> (Records, Vec<Problem>) {
        let days = Window::new(
            window.since.floor(Span::DAY) - Span::DAY,
            (window.until - Span(1)).floor(Span::DAY) + Span::DAY * 2,
        );
        let widest = Window::new(days.since - FURTHEST, days.until + FURTHEST);
        // A task's row can be days older than its reruns, and a job is filed under its start.
        // Either may have no date.
        let wanted = |part: &Part, days: Window| match part.table.as_str() {
            "tasks" | "jobs" | "samples" => widest.contains(day(part)) || !day(part).is_sane(),
            _ => days.contains(day(part)),
        };
        let (mut records, mut problems, mut read, mut days) =
            (Records::default(), Vec::new(), None, days);
        while read != Some(days) {
            let fresh =
                self.manifest.parts.iter().filter(|part| {
                    wanted(part, days) && !read.is_some_and(|read| wanted(part, read))
                });
            let (more, trouble) = load(
                fresh
                    .map(|part| (part, self.folder.join(part.path())))
                    .collect(),
            );
            problems.extend(trouble);
            records = if records.len() == 0 {
                more
            } else if more.len() == 0 {
                records
            } else {
                Records::settle(vec![records, more])
            };
            read = Some(days);
            let (earlier, later) = runs_off(&records.events, window, days);
            days = Window::new(
                days.since - Span::DAY * earlier.into(),
                days.until + Span::DAY * later.into(),
            )
            .clip(widest);
        }
        records.repeats = 0;
        (records, problems)
    }
}

fn day(part: &Part) -> Time {
    part.day.and_time(Default::default()).and_utc().into()
}

/// Whether some life that touches `window` may begin before `days`, and whether one may end after.
fn runs_off(events: &[Event], window: Window, days: Window) -> (bool, bool) {
    let (mut earlier, mut later) = (false, false);
    for of_worker in events.chunk_by(|a, b| (a.pool, a.worker) == (b.pool, b.worker)) {
        let mut life = of_worker.iter().filter(|event| event.kind.shapes_life());
        let Some(first) = life.next() else { continue };
        let last = life.next_back().unwrap_or(first);
        let (running, near) = (last.kind == EventKind::TaskStart, Span::HOUR * 6);
        let unborn = first.kind > EventKind::Ready;
        earlier |= last.at >= window.since
            && (first.at < window.until || unborn)
            && (unborn || first.at - days.since < near);
        later |= first.at < window.until
            && last.kind != EventKind::Shutdown
            && (running || days.until - last.at < near);
    }
    (earlier, later)
}

/// Reads parts from where they lie. One that is missing or altered is named and left out.
pub(super) fn load(parts: Vec<(&Part, PathBuf)>) -> (Records, Vec<Problem>) {
    const REMEDY: &str = "restore it from a backup, or drop its day with `ingest --drop-day` and \
                          ingest that day again";
    let check = |(part, path): &(&Part, PathBuf)| match fs::read(path) {
        Ok(bytes) if Part::hash_of(&bytes) == part.hash => {
            rayon::iter::Either::Left(Input::named(path))
        }
        Ok(_) => rayon::iter::Either::Right(problem(
            path,
            format!("is damaged, as its checksum has changed: {REMEDY}"),
        )),
        Err(error) => {
            rayon::iter::Either::Right(problem(path, format!("cannot be read ({error}): {REMEDY}")))
        }
    };
    let (inputs, mut problems): (Vec<Input>, Vec<Problem>) = parts.par_iter().partition_map(check);
    let reading = source::read(
        &inputs,
        Partial::Discard,
        crate::systems::formats(),
        &Dialect::default(),
        &|_| {},
    );
    for file in reading.files {
        problems.extend(file.first_malformed.into_iter().take(1));
        if let Status::Failed(problem) = file.status {
            problems.push(problem);
        }
    }
    (reading.records, problems)
}
