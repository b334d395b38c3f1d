//! Fills in what one table knows of another.
//!
//! This happens on every reading and is never stored, as the other half may arrive later.

use std::collections::{BTreeMap, BTreeSet};

use super::{PoolId, Records, Span, SystemName, Time, Window, bill, job};
use crate::flaw::{Flaw, FlawKind, Spoils};

impl Records {
    /// Returns what the user should hear of. `by_systems` makes the joins that only one system has,
    /// and `claim` those that need the pools to be settled. Both are handed `context`.
    pub fn link<C>(
        &mut self,
        context: &mut C,
        by_systems: impl FnOnce(&mut Records, &mut C) -> Vec<String>,
        claim: impl FnOnce(&mut Records, &mut C),
    ) -> Vec<String> {
        let stray_steps = job::fold_steps(&mut self.jobs, &self.names);
        if self.join_runs_to_tasks() {
            self.order();
        }
        self.fold_copies();
        self.drop_superseded_runs();
        bill::count_each_day_once(&mut self.bills, &self.names);
        self.merge_one_off_pools();
        let mut notes = by_systems(self, context);
        let orphans = self.runs.extract_if(.., |run| run.pool.0.is_none()).count();
        self.join_pools_that_share();
        claim(self, context);
        self.set_refusals_apart();
        self.infer_dependencies();
        if orphans > 0 {
            let message = format!(
                "{orphans} runs name no pool and were left out. Add the `tasks` export that covers \
                 them, or a pool column."
            );
            self.flaws
                .push(Flaw::new(FlawKind::UnplacedRuns, message).of_records(orphans));
        }

        // A window on a store parts some steps from jobs that began before it.
        if stray_steps > 0 && !self.is_excerpt {
            notes.push(format!(
                "{stray_steps} steps belong to no job in the inputs, and were left out: export \
                 the jobs' own rows too"
            ));
        }
        if self.contradictions > 0 {
            let message = "Some records of one run disagree on its times, so they may be of \
                           different runs. Give each run an id of its own.";
            let flaw = Flaw::new(FlawKind::SharedNames, message).spoiling(Spoils::OF_TASKS);
            self.flaws
                .push(flaw.of_records(self.contradictions as usize));
        }
        notes
    }

    /// Puts names that were added in order, and the rows with them.
    pub fn resettle(&mut self) {
        *self = Records::settle(vec![std::mem::take(self)]);
    }

    /// Moves events and runs to the pools that theirs became, whose names may be new.
    pub(super) fn rename_pools(&mut self, renamed: &BTreeMap<PoolId, PoolId>) {
        let of_events = self.events.iter_mut().map(|event| &mut event.pool);
        for pool in of_events.chain(self.runs.iter_mut().map(|run| &mut run.pool)) {
            *pool = *renamed.get(pool).unwrap_or(pool);
        }
        self.resettle();
    }

    /// Every time at which a worker was seen to do something, in no order.
    pub fn worker_times(&self) -> impl Iterator<Item = Time> {
        let logged = self
            .events
            .iter()
            .filter(|event| event.kind.shapes_life() || event.kind.is_of_the_cloud());
        let ran = self.runs.iter().flat_map(|run| [run.started, run.resolved]);
        logged.map(|event| event.at).chain(ran.flatten())
    }

    /// From the first of those to just after the last.
    pub fn extent(&self) -> Option<Window> {
        self.worker_times()
            .map(|at| Window::new(at, at + Span::SECOND))
            .reduce(Window::hull)
    }

    /// The pools of the events and runs.
    pub fn worker_pools(&self) -> BTreeSet<PoolId> {
        let logged = self
            .events
            .chunk_by(|a, b| a.pool == b.pool)
            .map(|events| events[0].pool);
        logged
            .chain(
                self.runs
                    .chunk_by(|a, b| a.pool == b.pool)
                    .map(|runs| runs[0].pool),
            )
            .collect()
    }

    /// Each pool of the events and runs, with each program that it ran; or with the default, if
    /// none is named.
    pub fn software_in_use(&self) -> BTreeSet<(PoolId, SystemName)> {
        let logged = self.events.iter().map(|event| (event.pool, event.software));
        let mut pairs = BTreeSet::new();
        pairs.extend(logged.chain(self.runs.iter().map(|run| (run.pool, run.software))));
        let named: BTreeSet<PoolId> = pairs
            .iter()
            .filter(|pair| pair.1 != SystemName::default())
            .map(|pair| pair.0)
            .collect();
        pairs.retain(|&(pool, software)| {
            software != SystemName::default() || !named.contains(&pool)
        });
        pairs
    }

    /// The pools of the events, runs and jobs. Some come more than once.
    pub fn pools(&self) -> impl Iterator<Item = &str> {
        self.worker_pools()
            .into_iter()
            .chain(self.jobs.iter().map(|job| job.queue))
            .map(|pool| &self.names[pool])
    }

    fn join_runs_to_tasks(&mut self) -> bool {
        for run in &mut self.runs {
            if let Ok(found) = self.tasks.binary_search_by_key(&run.task, |task| task.task) {
                let task = self.tasks[found];
                let fields = [
                    (&mut run.pool.0, task.pool.0),
                    (&mut run.label, task.label),
                    (&mut run.class, task.class),
                ];
                for (own, of_task) in fields {
                    if own.is_none() {
                        *own = of_task;
                    }
                }
            }
        }
        if self.runs.iter().any(|run| run.pool.0.is_none()) {
            // A run also belongs to the pool whose worker logged its task.
            let pools: BTreeMap<_, _> = self
                .events
                .iter()
                .map(|event| (event.task, event.pool))
                .collect();
            for run in self.runs.iter_mut().filter(|run| run.pool.0.is_none()) {
                run.pool = pools.get(&run.task).copied().unwrap_or_default();
            }
            return true;
        }
        !self.tasks.is_empty()
    }
}
