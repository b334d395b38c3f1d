//! What an operator can change.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::policy::formula::{self, Formula};
use super::policy::{IdleTimer, Retiring};
use super::{Provisioner, Rule, Traits};
use crate::config::{Candidate, Polling};
use crate::record::Span;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Settings {
    /// `None` is never.
    pub idle_timeout: Option<Span>,
    pub max_tasks: Option<u32>,
    pub halt_when_empty: bool,
    pub min_capacity: u32,
    pub max_capacity: Option<u32>,
    pub provisioner: &'static Provisioner,
    pub scaling_ratio: f64,
    /// Those of the provisioner's that were set.
    pub parameters: BTreeMap<String, f64>,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            idle_timeout: None,
            max_tasks: None,
            halt_when_empty: false,
            min_capacity: 0,
            max_capacity: None,
            provisioner: crate::systems::usual_provisioner(),
            scaling_ratio: 1.0,
            parameters: BTreeMap::new(),
        }
    }
}

impl Settings {
    /// The provisioner's formula, or the plainest one if it has none.
    pub fn formula(&self) -> Formula {
        self.provisioner.formula.unwrap_or(formula::demand)
    }

    /// Those that stop instances come first, so that an instance which is to stop takes no work.
    pub(super) fn rules(&self, traits: &Traits) -> Vec<Box<dyn Rule>> {
        let timeout = self.idle_timeout.filter(|_| !self.provisioner.stops_instances);
        let timer = timeout.map(|timeout| IdleTimer::new(traits.polling.wait(timeout)));
        let stopping: Option<Box<dyn Rule>> = match traits.polling {
            Polling::WorkerManager => Some(Box::new(crate::systems::taskcluster::scans::Scans::new(traits))),
            Polling::Jenkins => timer.map(|timer| Box::new(timer.checked_every(Span::MINUTE).sparing_the_floor()) as _),
            _ => timer.map(|timer| Box::new(timer) as _),
        };
        [Retiring::under(self), stopping, Some((self.provisioner.start)(self, traits))].into_iter().flatten().collect()
    }

    /// As set, or else the provisioner's default; 0 for one that it does not have.
    pub fn parameter(&self, name: &str) -> f64 {
        let known = self.provisioner.parameters.iter().find(|known| known.name == name);
        known.map_or(0.0, |known| self.parameters.get(name).copied().unwrap_or(known.default))
    }

    pub fn with(&self, changes: &Candidate) -> Settings {
        Settings {
            idle_timeout: changes.idle_timeout.map_or(self.idle_timeout, |limit| limit.0),
            max_tasks: changes.max_tasks.map_or(self.max_tasks, |limit| limit.0),
            halt_when_empty: changes.halt_when_empty.unwrap_or(self.halt_when_empty),
            min_capacity: changes.min_capacity.unwrap_or(self.min_capacity),
            max_capacity: changes.max_capacity.map_or(self.max_capacity, |limit| limit.0),
            provisioner: changes
                .provisioner
                .as_deref()
                .and_then(crate::systems::provisioner)
                .unwrap_or(self.provisioner),
            scaling_ratio: changes.scaling_ratio.unwrap_or(self.scaling_ratio),
            parameters: self.parameters.clone().into_iter().chain(changes.parameter.clone()).collect(),
        }
    }

    pub fn view(&self) -> SettingsView {
        SettingsView {
            idle_timeout_s: self.idle_timeout.map(|timeout| timeout.ceil(Span::SECOND).0 / 1000),
            max_tasks: self.max_tasks,
            halt_when_empty: self.halt_when_empty,
            min_capacity: self.min_capacity,
            max_capacity: self.max_capacity,
            provisioner: self.provisioner.name.to_owned(),
            scaling_ratio: self.scaling_ratio,
            parameters: self
                .provisioner
                .parameters
                .iter()
                .map(|known| (known.name.to_owned(), self.parameter(known.name)))
                .collect(),
        }
    }
}

/// Settings as results hold them. An absent limit is none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SettingsView {
    pub idle_timeout_s: Option<i64>,
    pub max_tasks: Option<u32>,
    pub halt_when_empty: bool,
    pub min_capacity: u32,
    pub max_capacity: Option<u32>,
    pub provisioner: String,
    pub scaling_ratio: f64,
    pub parameters: BTreeMap<String, f64>,
}

/// `claimWork` returns empty after this long.
pub(crate) const POLL: Span = Span::secs(20);
/// A poll, and the 5 s pause after it.
pub(super) const CYCLE: Span = Span::secs(25);

impl Polling {
    /// How long a worker really waits before it stops, given its setting.
    ///
    /// Workers look at their timer only between polls (generic-worker's `main.go`, docker-worker's
    /// `task_listener.js`).
    pub(crate) fn wait(self, timeout: Span) -> Span {
        let above = timeout + Span(1);
        match self {
            Polling::GenericWorker => POLL + (above - POLL).max(Span::ZERO).ceil(CYCLE),
            Polling::GenericWorkerV100 => above.ceil(POLL),
            // The first poll starts 0 to 5 s after the task.
            Polling::DockerWorker => Span(2500) + POLL + timeout.ceil(CYCLE),
            // Whole minutes, and on average half the time between checks.
            Polling::Jenkins => timeout.ceil(Span::MINUTE) + Span::MINUTE / 2,
            Polling::Exact | Polling::WorkerManager => timeout,
        }
    }

    /// The least and greatest whole-second settings that wait just as long as `timeout`.
    pub(crate) fn alike(self, timeout: Span) -> (Span, Span) {
        let nearby = (-60..=60).map(|offset| timeout + Span::secs(offset));
        let mut alike = nearby.filter(|&other| other > Span::ZERO && self.wait(other) == self.wait(timeout));
        let least = alike.next().unwrap_or(timeout);
        (least, alike.next_back().unwrap_or(least))
    }

    /// Of the settings that wait just as long as `timeout`, the one that a person would write.
    pub(crate) fn roundest(self, timeout: Span) -> Span {
        let (least, greatest) = self.alike(timeout);
        let multiples = [60, 30, 10, 5].into_iter().map(|step| least.ceil(Span::secs(step)));
        multiples
            .filter(|_| least > Span::SECOND || self == Polling::Jenkins)
            .find(|&round| round <= greatest)
            .unwrap_or(least)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn workers_overstay_their_timeout_by_their_polling() {
        let wait = |polling: Polling, seconds| polling.wait(Span::secs(seconds)).as_secs();
        assert_eq!(
            [1, 19, 20, 90, 150, 300].map(|t| wait(Polling::GenericWorker, t)),
            [20.0, 20.0, 45.0, 95.0, 170.0, 320.0]
        );
        assert_eq!([1, 90, 150].map(|t| wait(Polling::GenericWorkerV100, t)), [20.0, 100.0, 160.0]);
        assert_eq!([15, 120].map(|t| wait(Polling::DockerWorker, t)), [47.5, 147.5]);
        assert_eq!(Polling::GenericWorker.alike(Span::secs(90)), (Span::secs(70), Span::secs(94)));
        assert_eq!(Polling::GenericWorker.roundest(Span::secs(71)), Span::secs(90));
    }
}
