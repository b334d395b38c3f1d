//! How many of some jobs the flaws of the inputs may have cost.

use std::collections::BTreeSet;

use super::measured::Measured;
use crate::flaw::{Figure, Flaw, FlawKind, Spoil, Spoils};
use crate::record::{Records, Window};
use crate::stats::{quantile, ratio};

pub(super) struct Lost<'a> {
    flaws: Vec<&'a Flaw>,
    /// Of their core-hours.
    share: f64,
}

impl<'a> Lost<'a> {
    pub fn among<'j>(
        records: &'a Records,
        jobs: impl Iterator<Item = &'j Measured<'j>> + Clone,
        window: Window,
    ) -> Lost<'a> {
        // Of other flaws, none is in the records of jobs.
        let is_of_jobs = |flaw: &&Flaw| {
            let is_of_rows = flaw.kind.is_of_an_input() && flaw.kind != FlawKind::CoarseTimes;
            is_of_rows && flaw.spoils.has(Spoil::Workload) && flaw.during.meets(window)
        };
        let mut flaws: Vec<&Flaw> = records.flaws.iter().filter(is_of_jobs).collect();
        if flaws.is_empty() {
            return Lost { flaws, share: 0.0 };
        }
        let queues: BTreeSet<&str> = jobs
            .clone()
            .map(|job| &records.names[job.job.queue])
            .collect();
        let is_theirs = |pool: &str| {
            let joint = records.joined.get(pool).into_iter().flatten();
            queues.contains(pool) || joint.into_iter().any(|member| queues.contains(&**member))
        };
        flaws.retain(|flaw| {
            flaw.pools
                .as_ref()
                .is_none_or(|pools| pools.iter().any(|pool| is_theirs(pool)))
        });
        let period = jobs
            .clone()
            .filter_map(Measured::span)
            .reduce(Window::hull)
            .unwrap_or(window);
        let sizes = super::class::in_order(jobs.map(Measured::core_hours));
        // A lost row is taken to be a large job's.
        let weight = ratio(
            quantile(&sizes, 0.95).unwrap_or_default() * sizes.len() as f64,
            sizes.iter().sum(),
        );
        let rows = |flaw: &Flaw| {
            let own = records
                .jobs
                .iter()
                .filter(|job| flaw.is_in(&records.names[job.queue]))
                .count();
            let samples = flaw.pools.as_ref().map_or(records.samples.len(), |_| 0);
            (own + samples).max(sizes.len()) as f64
        };
        let share_of = |flaw: &Flaw| match flaw.records {
            Some(count) => weight.max(1.0) * count / rows(flaw),
            None => {
                let inside = flaw.during.clip(window);
                ratio(
                    inside.length().as_secs(),
                    period.hull(inside).length().as_secs(),
                )
            }
        };
        let alike = Flaw::summed(
            flaws.iter().copied().filter(|flaw| flaw.records.is_some()),
            |flaw| &flaw.pools,
        );
        let timed = flaws.iter().copied().filter(|flaw| flaw.records.is_none());
        let share = alike.iter().chain(timed).map(share_of).sum();
        Lost { flaws, share }
    }

    pub fn hides_figures(&self) -> bool {
        self.share > Spoil::Workload.tolerance()
    }

    pub fn figure<T>(&self, value: T) -> Figure<T> {
        match self.hides_figures() {
            true => Figure::AtLeast(value),
            false => Figure::Known(value),
        }
    }

    /// None, unless together they hide the figures.
    pub fn flaws(&self) -> Vec<Flaw> {
        let hiding = self.flaws.iter().copied().filter(|_| self.hides_figures());
        let summed = Flaw::summed(hiding, |flaw| &flaw.message).into_iter();
        summed
            .map(|flaw| flaw.spoiling(Spoils::of([Spoil::Workload])))
            .collect()
    }
}
