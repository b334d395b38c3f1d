//! The part of a pool's history that is replayed, and what was observed in it.

use crate::fact::Billing;
use crate::record::{Span, Time, Window};
use crate::replay::Figures;
use crate::stats::{self, hours};
use crate::timeline::{Evidence, History, Life, PhaseTotals, Spoilage};
use crate::waste::{self, Hours, Wait, Waits};

pub(crate) struct Sample<'a> {
    pub history: &'a History<'a>,
    /// Logged lives if there are any; otherwise those known from runs.
    pub lives: Vec<&'a Life>,
    pub window: Window,
    pub evidence: Option<Evidence>,
}

impl<'a> Sample<'a> {
    /// Of the lives that `keep` accepts, those alive in `window`.
    pub fn new(
        history: &'a History<'a>,
        window: Window,
        keep: impl Fn(&Life) -> bool,
    ) -> Sample<'a> {
        let mut lives: Vec<&Life> = history.lives_in(window).filter(|life| keep(life)).collect();
        let best = [Evidence::Events, Evidence::Runs, Evidence::SampledRuns];
        let evidence = best
            .into_iter()
            .find(|&evidence| lives.iter().any(|life| life.evidence == evidence));
        lives.retain(|life| Some(life.evidence) == evidence);
        let covered = lives
            .iter()
            .map(|life| Window::new(life.start, life.end() + Span(1)))
            .reduce(Window::hull);
        Sample {
            history,
            lives,
            window: covered.map_or(window, |covered| covered.clip(window)),
            evidence,
        }
    }

    pub fn spoilage(&self) -> Spoilage {
        // A bare workload has no lives to give its window ends.
        let period = self.history.period().filter(|_| self.evidence.is_none());
        let window = period.map_or(self.window, |period| period.clip(self.window));
        Spoilage::of(self.history, &self.lives, window)
    }

    pub fn is_logged(&self) -> bool {
        self.evidence == Some(Evidence::Events)
    }

    /// When each task that started in the window could have run, and how long it waited.
    pub(super) fn waits(&self) -> impl Iterator<Item = (Time, Span)> {
        self.each_wait().map(|wait| (wait.since, wait.length))
    }

    fn each_wait(&self) -> impl Iterator<Item = Wait> {
        Wait::all(self.history, self.lives.iter().copied(), self.window)
    }

    pub(super) fn observed(&self, billing: Billing) -> Option<Figures> {
        self.evidence?;
        let totals = PhaseTotals::of(self.lives.iter().copied(), self.window);
        let waits = Waits::of(self.each_wait());
        Some(Figures {
            hours: hours(totals.total()),
            billed_hours: hours(
                self.lives
                    .iter()
                    .map(|life| waste::billed(life, billing, self.window))
                    .sum(),
            ),
            instances: self.lives.len() as u64,
            unused_instances: self.lives.iter().filter(|life| life.is_unused()).count() as u64,
            reboots: self
                .lives
                .iter()
                .flat_map(|life| life.reboots())
                .filter(|reboot| self.window.contains(reboot.since))
                .count() as u64,
            wait_mean_s: waits.map(|waits| waits.mean_s),
            wait_p95_s: waits.map(|waits| waits.p95_s),
            wait_median_s: waits.map(|waits| waits.median_s),
            wait_p99_s: waits.map(|waits| waits.p99_s),
            waited_for_launch_percent: waits.and_then(|waits| waits.waited_for_launch_percent),
            phase_hours: Hours::of(&totals),
            ..Figures::default()
        })
    }

    /// 0 unless they are at least one for every twenty machines.
    pub(super) fn failed_launches(&self) -> usize {
        let refused = (self.history.refusals.iter()).filter(|one| self.window.contains(one.at));
        let count = refused.count()
            + self
                .lives
                .iter()
                .filter(|life| life.never_came_up())
                .count();
        if count * 20 >= self.lives.len() {
            count
        } else {
            0
        }
    }

    pub(super) fn unlogged_runs(&self) -> f64 {
        let runs = |life: &Life| {
            life.tasks()
                .filter(|stint| self.window.contains(stint.start))
                .count() as f64
        };
        let unlogged = self
            .history
            .lives
            .iter()
            .filter(|life| self.is_logged() && life.evidence != Evidence::Events)
            .map(runs)
            .sum();
        stats::ratio(unlogged, self.history.lives.iter().map(runs).sum())
    }

    /// The same lives, as another history of the same pool has them.
    pub(super) fn within<'b>(&self, history: &'b History<'b>) -> Sample<'b> {
        let key = |life: &Life| (life.worker, life.start);
        let is_own = |life: &Life| {
            self.lives
                .binary_search_by_key(&key(life), |own| key(own))
                .is_ok()
        };
        Sample::new(history, self.window, is_own)
    }
}
