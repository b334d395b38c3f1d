//! Which workers each part tells of, so that a window can find a life's other ends however far
//! away they lie.
//!
//! It is a cache, kept in `_workers/` under each part's hash. One that is missing or damaged is
//! worked out again from its part.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_64;

use super::Part;
use crate::record::{EventKind, Records, Run, Time};

const FOLDER: &str = "_workers";

/// A worker's id as a hash. Two that collide only have more read than is needed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct WorkerHash(u64);

impl WorkerHash {
    pub fn of(worker: &str) -> WorkerHash {
        WorkerHash(xxh3_64(worker.as_bytes()))
    }
}

#[derive(Default)]
pub(super) struct Presence {
    /// Each worker, with the last time at which the part shows it. A run can end long after the day
    /// that it is filed under.
    pub workers: Vec<(WorkerHash, Time)>,
}

impl Presence {
    pub fn is_kept_for(part: &Part) -> bool {
        matches!(&*part.table, "events" | "runs")
    }

    /// Of the rows that `part` holds, out of these.
    pub fn of(part: &Part, records: &Records) -> Presence {
        let is_events = part.table == "events";
        let events = records
            .events
            .iter()
            .filter(|event| is_events && event.kind != EventKind::TaskQueued);
        let runs = records
            .runs
            .iter()
            .filter(|run| !is_events && !run.worker.0.is_none());
        let last_time = |run: &Run| run.times().last().unwrap_or_default();
        let sightings = events
            .map(|event| (event.worker, event.at))
            .chain(runs.map(|run| (run.worker, last_time(run))));
        let mut last_seen = BTreeMap::new();
        for (worker, at) in sightings {
            let last = last_seen.entry(worker).or_insert(at);
            *last = at.max(*last);
        }
        let hashed = last_seen
            .into_iter()
            .map(|(worker, at)| (WorkerHash::of(&records.names[worker]), at));
        Presence {
            workers: hashed.collect(),
        }
    }

    pub fn path(folder: &Path, part: &Part) -> PathBuf {
        folder.join(FOLDER).join(&part.hash)
    }

    /// Little-endian words: a checksum of the rest, and each worker with its time.
    pub fn save(&self, folder: &Path, part: &Part) -> io::Result<()> {
        let pairs = self
            .workers
            .iter()
            .flat_map(|&(worker, at)| [worker.0, at.0 as u64]);
        let body: Vec<u8> = pairs.flat_map(u64::to_le_bytes).collect();
        fs::create_dir_all(folder.join(FOLDER))?;
        fs::write(
            Presence::path(folder, part),
            [&xxh3_64(&body).to_le_bytes()[..], &body].concat(),
        )
    }

    pub fn load(folder: &Path, part: &Part) -> Option<Presence> {
        let bytes = fs::read(Presence::path(folder, part)).ok()?;
        let (checksum, body) = bytes.split_first_chunk()?;
        // Format 1 has one more word before them.
        let (_, pairs) = body.as_chunks().0.as_rchunks();
        let pair = |&[worker, at]: &[[u8; 8]; 2]| {
            (
                WorkerHash(u64::from_le_bytes(worker)),
                Time(i64::from_le_bytes(at)),
            )
        };
        (u64::from_le_bytes(*checksum) == xxh3_64(body)).then(|| Presence {
            workers: pairs.iter().map(pair).collect(),
        })
    }

    /// Removes those of parts that are not listed.
    pub fn sweep(folder: &Path, listed: &[Part]) {
        let listed: std::collections::BTreeSet<PathBuf> = listed
            .iter()
            .map(|part| Presence::path(folder, part))
            .collect();
        let saved = fs::read_dir(folder.join(FOLDER))
            .into_iter()
            .flatten()
            .flatten();
        for stray in saved
            .map(|entry| entry.path())
            .filter(|path| !listed.contains(path))
        {
            // One that stays is never looked at.
            let _ = fs::remove_file(stray);
        }
    }
}
