//! The share of each figure that lost records, or times cut to the minute, put in doubt.

use super::measures::Measures;
use super::share;
use crate::flaw::{Spoil, Spoils};
use crate::record::{Record, Run, Span};
use crate::stats;
use crate::timeline::Phase;
use crate::timeline::gaps::PoolFlaw;

/// What one record counts for in a window. Times are in hours.
pub(super) struct Weights {
    tasks: f64,
    work: f64,
    /// It is long tasks whose rows overflow a column, so a lost one is taken to be long.
    long_task: f64,
    usual_wait: f64,
    lives: f64,
    lived: f64,
    overhead: f64,
}

impl Weights {
    pub fn of(measures: &Measures<'_>) -> Weights {
        let stints = measures.lives.iter().flat_map(|life| life.tasks());
        let stints = stints.filter(|stint| measures.window.contains(stint.start));
        let runs =
            (measures.history.runs.iter()).filter(|run| measures.window.contains(run.time()));
        let lengths = match measures.lives {
            [] => stats::sorted(runs.clone().filter_map(Run::length)),
            _ => stats::sorted(stints.map(|stint| stint.finish - stint.start)),
        };
        Weights {
            tasks: lengths.len() as f64,
            long_task: stats::quantile(&lengths, 0.95)
                .unwrap_or_default()
                .as_hours(),
            usual_wait: stats::median(runs.filter_map(Run::wait))
                .unwrap_or_default()
                .as_hours(),
            work: lengths.into_iter().sum::<Span>().as_hours(),
            lives: measures.lives.len() as f64,
            lived: measures.hours(|_| true),
            overhead: measures.hours(Phase::is_overhead),
        }
    }

    pub fn of_records(&self, spoil: Spoil, count: f64, one: &PoolFlaw<'_>) -> f64 {
        let of = |spoil: Spoil, spoils: Spoils, each: f64| {
            if spoils.has(spoil) { count * each } else { 0.0 }
        };
        let work = of(Spoil::Workload, one.spoils, self.long_task);
        let is_of_machines =
            one.flaw.spoils.has(Spoil::Machines) || one.flaw.spoils.has(Spoil::Money);
        let machines = if is_of_machines {
            count * stats::ratio(self.lived, self.lives)
        } else {
            0.0
        };
        let tasks = share(count, self.tasks);
        match spoil {
            Spoil::Machines | Spoil::Money => share(work.max(machines), self.lived),
            Spoil::IdleTime | Spoil::Overhead => share(work.max(machines), self.overhead),
            Spoil::Waits => tasks,
            Spoil::Advice if is_of_machines => {
                share(work, self.work).max(share(machines, self.lived))
            }
            Spoil::Workload | Spoil::Advice => share(work, self.work).max(tasks),
        }
    }

    /// Of times that are cut to the minute in this share of the window. Their errors mostly cancel
    /// in a sum, and do not in a quantile or a replay.
    pub fn of_rounding(&self, spoil: Spoil, time: f64) -> f64 {
        let minute = Span::MINUTE.as_hours();
        let error = |lengths: f64| minute * (lengths * time).sqrt();
        match spoil {
            Spoil::Workload => share(error(self.tasks), self.work),
            Spoil::Machines | Spoil::Money => share(error(self.lives), self.lived),
            Spoil::Overhead => share(error(self.tasks + self.lives), self.overhead),
            Spoil::Waits => time * share(minute, self.usual_wait),
            Spoil::IdleTime | Spoil::Advice => time,
        }
    }
}
