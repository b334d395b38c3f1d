//! The machines of a pool that keeps them all the time, and which tasks each may run.

use std::collections::BTreeSet;

use super::{Ending, Life, Phase};
use crate::record::{Span, TaskId, Window, WorkerId};

#[derive(Clone, Debug, Default)]
pub(crate) struct Inventory {
    /// In order of name. Each has one life, at the same place among the lives.
    pub machines: Vec<Machine>,
    pub lanes: Vec<Lane>,
    /// For each of the pool's runs.
    pub lanes_of_runs: Vec<u16>,
    /// For each of those, the slots that it takes on a machine. It is empty where all take one.
    pub slots_of_runs: Vec<u16>,
    /// The tasks that went on waiting while free machines took others. Something else held them.
    pub held: BTreeSet<TaskId>,
    /// A machine that stands free beside a task for longer than this is away.
    pub longest_handover: Span,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Machine {
    pub name: WorkerId,
    pub former_names: Vec<WorkerId>,
    /// Those that its tasks asked for.
    pub labels: Vec<String>,
    /// The most that its tasks take at once.
    pub slots: u32,
    /// From when it joined the pool until it left. It is endless on a side where it did neither.
    pub tenure: Window,
    /// Its long absences, in order. The last may go on past its tenure.
    pub outages: Vec<Window>,
    /// Its short ones, in order.
    pub pauses: Vec<Window>,
}

/// The tasks that can go to the same machines.
#[derive(Clone, Debug, Default)]
pub(crate) struct Lane {
    /// Their set of labels, or else what they have in common.
    pub name: String,
    /// The places of the machines that may run them, in order.
    pub machines: Vec<usize>,
    /// Those of them that were seen to.
    pub proven: Vec<usize>,
}

impl Inventory {
    pub fn place_of(&self, name: WorkerId) -> Option<usize> {
        (self
            .machines
            .binary_search_by_key(&name, |machine| machine.name))
        .ok()
    }
}

impl Machine {
    pub fn has_left(&self) -> bool {
        self.tenure.until < Window::ALL.until
    }

    pub fn absences(&self) -> impl Iterator<Item = Window> {
        self.outages.iter().chain(&self.pauses).copied()
    }
}

impl Life {
    /// Makes it last for the machine's tenure within `period`, with its absences marked.
    pub fn fill_out(&mut self, machine: &Machine, period: Window) {
        let whole = machine.tenure.clip(period).hull(self.span());
        let last = match self.ending {
            Ending::Open => Phase::Unknown,
            _ => Phase::Idle,
        };
        let mut spells = vec![(Phase::Idle, Window::new(whole.since, self.start))];
        spells.extend(self.phases());
        spells.push((last, Window::new(self.end(), whole.until)));
        let mut absences = Vec::from_iter(machine.absences());
        absences.sort_by_key(|absence| absence.since);
        (self.start, self.ready) = (whole.since, Some(whole.since));
        self.segments.clear();
        for (phase, spell) in spells {
            for absence in super::gaps::meeting(&absences, spell).filter(|_| phase == Phase::Idle) {
                self.extend(Phase::Idle, absence.since);
                self.extend(Phase::Offline, absence.until.min(spell.until));
            }
            self.extend(phase, spell.until);
        }
    }
}
