//! The parts of a job array that have not started, which `sacct` lists as one row, such as
//! `11_[2-9%1]`. That id shrinks as parts start, so each export can give another.

use std::collections::{BTreeMap, BTreeSet};

use crate::record::{Job, Records, TaskId};

/// The array's id, and the first of its parts that the row stands for.
fn waiting_parts(id: &str) -> Option<(&str, u64)> {
    let (array, parts) = id.split_once("_[")?;
    let first = parts
        .split(|letter: char| !letter.is_ascii_digit())
        .next()?;
    Some((array, first.parse().ok()?))
}

/// Drops such a row once a later export shows that its first part has left the queue.
pub(super) fn drop_outdated(records: &mut Records) {
    let Records {
        jobs, runs, names, ..
    } = records;
    let parts_of = |job: &Job| waiting_parts(&names[job.id]);
    let mut latest: BTreeMap<&str, (u64, bool)> = BTreeMap::new();
    for (job, (array, first)) in jobs.iter().filter_map(|job| Some((job, parts_of(job)?))) {
        let state = latest.entry(array).or_default();
        *state = (first, job.ended.is_some()).max(*state);
    }
    let is_outdated = |job: &&Job| {
        parts_of(job).is_some_and(|(array, first)| {
            let part = format!("{array}_{first}");
            let has_own_row = jobs
                .binary_search_by(|job| names[job.id].cmp(&part))
                .is_ok();
            job.ended.is_none() && (has_own_row || latest[array] > (first, false))
        })
    };
    let outdated: BTreeSet<TaskId> = jobs.iter().filter(is_outdated).map(|job| job.id).collect();
    if !outdated.is_empty() {
        jobs.retain(|job| !outdated.contains(&job.id));
        runs.retain(|run| !outdated.contains(&run.task));
    }
}
