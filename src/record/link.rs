//! Fills in what one table knows of another.
//!
//! This happens on every reading and is never stored, as the other half may arrive later.

use std::collections::{BTreeMap, BTreeSet};

use super::{PoolId, Records, Run, Software, job};

impl Records {
    /// Returns what the user should hear of.
    pub fn link(&mut self) -> Vec<String> {
        let mut notes = Vec::new();
        job::fold_steps(&mut self.jobs);
        let joined = join_builds_to_requests(&mut self.runs) | self.join_runs_to_tasks();
        let orphans = self.runs.extract_if(.., |run| run.pool.0.is_none()).count();
        if orphans > 0 {
            notes.push(format!(
                "{orphans} runs name no pool and were left out: add the `tasks` export that covers them, or a pool column"
            ));
        }
        let full_names = self.full_pool_names();
        for (&bare, &full) in &full_names {
            notes.push(format!("the bare pool name `{}` was read as `{}`", &self.names[bare], &self.names[full]));
        }
        if !full_names.is_empty() {
            let pools = self.events.iter_mut().map(|event| &mut event.pool);
            for pool in pools.chain(self.runs.iter_mut().map(|run| &mut run.pool)) {
                *pool = *full_names.get(pool).unwrap_or(pool);
            }
        }
        if joined || !full_names.is_empty() {
            self.order();
        }
        if self.contradictions > 0 {
            notes.push("some records of one run disagree on its times, and the later times were taken: does each run have an id of its own?".into());
        }
        notes
    }

    /// The pools of the events and runs.
    pub fn worker_pools(&self) -> BTreeSet<PoolId> {
        let logged = self.events.chunk_by(|a, b| a.pool == b.pool).map(|events| events[0].pool);
        logged.chain(self.runs.chunk_by(|a, b| a.pool == b.pool).map(|runs| runs[0].pool)).collect()
    }

    /// The pools of the events, runs and jobs. Some come more than once.
    pub fn pools(&self) -> impl Iterator<Item = &str> {
        self.worker_pools().into_iter().chain(self.jobs.iter().map(|job| job.queue)).map(|pool| &self.names[pool])
    }

    fn join_runs_to_tasks(&mut self) -> bool {
        for run in &mut self.runs {
            if let Ok(found) = self.tasks.binary_search_by_key(&run.task, |task| task.task) {
                let task = self.tasks[found];
                run.pool = if run.pool.0.is_none() { task.pool } else { run.pool };
                run.label = if run.label.is_none() { task.label } else { run.label };
            }
        }
        if self.runs.iter().any(|run| run.pool.0.is_none()) {
            // A run also belongs to the pool whose worker logged its task.
            let pools: BTreeMap<_, _> = self.events.iter().map(|event| (event.task, event.pool)).collect();
            for run in self.runs.iter_mut().filter(|run| run.pool.0.is_none()) {
                run.pool = pools.get(&run.task).copied().unwrap_or_default();
            }
            return true;
        }
        !self.tasks.is_empty()
    }

    /// Early docker-workers logged `linux` for `demo-t/linux`. Where only one pool fits, that is it.
    fn full_pool_names(&self) -> BTreeMap<PoolId, PoolId> {
        let pools = self.worker_pools();
        let only_fit = |bare: PoolId| {
            let worker_type = |pool: PoolId| self.names[pool].split_once('/').map(|(_, worker_type)| worker_type);
            let mut fits = pools.iter().filter(|&&pool| worker_type(pool) == Some(&self.names[bare]));
            fits.next().filter(|_| fits.next().is_none()).map(|&full| (bare, full))
        };
        pools.iter().filter(|&&pool| !self.names[pool].contains('/')).filter_map(|&bare| only_fit(bare)).collect()
    }
}

/// Gives Buildbot's builds their request's time and priority. A later try was ready when the one before it ended.
fn join_builds_to_requests(runs: &mut Vec<Run>) -> bool {
    let mut builds: Vec<Run> =
        runs.extract_if(.., |run| run.software == Software::Buildbot && run.run.is_none()).collect();
    builds.sort_by_key(|run| (run.task, run.started));
    for of_request in builds.chunk_by(|a, b| a.task == b.task) {
        let (request, mut ready) = (of_request[0], of_request[0].scheduled);
        // A request that was merged into another has no build.
        for (earlier, build) in of_request.iter().filter(|run| run.started.is_some()).enumerate() {
            let retries = u8::try_from(earlier).ok();
            runs.push(Run {
                scheduled: ready,
                run: retries,
                retries,
                priority: build.priority.or(request.priority),
                ..*build
            });
            ready = build.resolved;
        }
    }
    !builds.is_empty()
}
