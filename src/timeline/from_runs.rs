//! Lives of workers that logged nothing, from the queue's record of their runs.

use super::{Evidence, Life, Phase, Stint, part};
use crate::record::{Event, Run};

/// Adds to `lives`, which are in order of worker, one for each worker known only from `runs`.
pub(super) fn add(lives: &mut Vec<Life>, runs: &[Run], events: &[Event]) {
    let unlogged =
        |run: &&Run| !run.worker.0.is_none() && lives.binary_search_by_key(&run.worker, |life| life.worker).is_err();
    let mut runs: Vec<&Run> = runs.iter().filter(|run| run.started.is_some()).filter(unlogged).collect();
    if runs.is_empty() {
        return;
    }
    runs.sort_by_key(|run| (run.worker, run.started));
    for runs in runs.chunk_by(|a, b| a.worker == b.worker) {
        let mut life = of_worker(runs);
        life.note_provisioning(part(events, |event| event.worker, life.worker), life.end());
        lives.push(life);
    }
    lives.sort_by_key(|life| (life.worker, life.start));
}

/// First start to last finish. Neither the bootstrap nor the wait before shutdown was seen.
fn of_worker(runs: &[&Run]) -> Life {
    let sampled = runs.iter().all(|run| run.sampled);
    let start = runs[0].started.unwrap_or_default();
    let mut life = Life {
        worker: runs[0].worker,
        region: runs[0].region,
        software: runs[0].software,
        evidence: if sampled { Evidence::SampledRuns } else { Evidence::Runs },
        start,
        ready: Some(start),
        ..Life::default()
    };
    let mut gap = if sampled { Phase::Unknown } else { Phase::Idle };
    for run in runs {
        let start = run.started.unwrap_or_default();
        let finish = run.resolved.unwrap_or(start);
        life.extend(gap, start);
        life.extend(Phase::Task, finish);
        let (task, whole, node) = (run.task, run.resolved.is_some(), run.node);
        life.stints.push(Stint {
            task,
            run: run.run,
            start,
            finish,
            whole,
            lost_start: false,
            node,
            boot: Default::default(),
        });
        if run.resolved.is_none() {
            // It was still running when it was exported.
            (gap, life.ending) = (Phase::Unknown, super::Ending::Open);
        }
    }
    life
}
