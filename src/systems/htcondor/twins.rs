//! One job that is in both a history and an event log counts once.
//!
//! The history calls it `schedd#81.0#1746435000` and the log `81.0`, which other schedds use too.
//! So a time has to agree as well.

use crate::record::{Job, Names, Records, Span, Time};

/// The schedd and the shadow each note a moment by themselves.
const SLACK: Span = Span::secs(5);
/// A log's times are local, and the user may not have said where.
const ZONE_STEP: Span = Span::secs(15 * 60);
const WIDEST_ZONE: Span = Span::secs(14 * 3600);

fn is_global(job: &Job, names: &Names) -> bool {
    names[job.id].contains('#')
}

/// `cluster.proc`, if the id is of that kind or holds one.
fn short_id<'n>(job: &Job, names: &'n Names) -> Option<&'n str> {
    let id = &names[job.id];
    let short = id.rsplit('#').nth(1).unwrap_or(id);
    let (cluster, process) = short.split_once('.')?;
    [cluster, process]
        .iter()
        .all(|number| number.parse::<u64>().is_ok())
        .then_some(short)
}

fn is_one_moment(a: Option<Time>, b: Option<Time>) -> bool {
    a.zip(b).is_some_and(|(a, b)| {
        let gap = (a - b).abs() + SLACK;
        gap <= WIDEST_ZONE + SLACK * 2 && gap.0 % ZONE_STEP.0 <= (SLACK * 2).0
    })
}

fn are_twins(fuller: &Job, other: &Job, names: &Names) -> bool {
    let is_ours = is_global(fuller, names) || &names[other.queue] == super::QUEUE;
    let agrees = match fuller.scheduled.and(other.scheduled) {
        Some(_) => is_one_moment(fuller.scheduled, other.scheduled),
        None => {
            is_one_moment(fuller.started, other.started) || is_one_moment(fuller.ended, other.ended)
        }
    };
    is_ours && !is_global(other, names) && agrees
}

pub(super) fn merge(records: &mut Records) {
    /// Beyond this many jobs with one id, each is held only against the latest that were kept.
    const MOST_NAMESAKES: usize = 1000;
    let Records { jobs, names, .. } = records;
    let ids = || {
        jobs.iter()
            .enumerate()
            .filter_map(|(place, job)| Some((short_id(job, names)?, place)))
    };
    if ids().all(|(_, place)| is_global(&jobs[place], names)) {
        return;
    }
    let mut ids: Vec<(&str, usize)> = ids().collect();
    // A history knows more than a log: it has the owner, and times in UTC.
    let fullness = |job: &Job| (is_global(job, names), !job.user.is_none(), job.ended);
    ids.sort_by_key(|&(id, place)| (id, std::cmp::Reverse(fullness(&jobs[place]))));
    let mut is_twin = vec![false; jobs.len()];
    for namesakes in ids.chunk_by(|a, b| a.0 == b.0) {
        let mut kept: Vec<usize> = Vec::new();
        for &(_, place) in namesakes {
            let other = jobs[place];
            match kept
                .iter()
                .rev()
                .take(MOST_NAMESAKES)
                .find(|&&fuller| are_twins(&jobs[fuller], &other, names))
            {
                Some(&fuller) => {
                    jobs[fuller] = filled_in(jobs[fuller], other);
                    is_twin[place] = true;
                }
                None => kept.push(place),
            }
        }
    }
    let mut is_twin = is_twin.into_iter();
    jobs.retain(|_| is_twin.next() == Some(false));
}

fn filled_in(fuller: Job, other: Job) -> Job {
    // The log may have been taken later, and have seen the job end.
    let later = if fuller.ended.is_none() && other.ended.is_some() {
        other
    } else {
        fuller
    };
    Job {
        state: later.state,
        succeeded: later.succeeded,
        ended: later.ended,
        started: later.started.or(other.started),
        wall: later.wall.or(other.wall),
        cpu: later.cpu.or(other.cpu),
        peak_memory: later
            .peak_memory
            .or(other.peak_memory)
            .or(fuller.peak_memory),
        host: if fuller.host.is_none() {
            other.host
        } else {
            fuller.host
        },
        cores: fuller.cores.or(other.cores),
        requested_memory: fuller.requested_memory.or(other.requested_memory),
        ..fuller
    }
}
