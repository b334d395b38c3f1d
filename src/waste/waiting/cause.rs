//! The causes of waiting.

use std::collections::BTreeMap;
use std::ops::Index;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::record::Span;
use crate::stats::round;

/// Why a task waited. Each second of an observed wait has exactly one cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum WaitCause {
    /// A ready machine that could take it stood free.
    Pickup,
    /// There was room to launch, and no machine had been asked for.
    Launch,
    /// A machine that would take it was on its way.
    Boot,
    /// Launches were refused, or the machines on their way never came up.
    FailedLaunch,
    /// The pool was at a limit.
    Cap,
    /// A fixed machine that could take it was away.
    Offline,
    /// The records do not tell.
    Unknown,
}

impl WaitCause {
    pub(crate) const ALL: [WaitCause; 7] = {
        use WaitCause::*;
        [Pickup, Launch, Boot, FailedLaunch, Cap, Offline, Unknown]
    };

    /// The name used in every output, such as `failed_launch`.
    pub fn name(self) -> &'static str {
        [
            "pickup",
            "launch",
            "boot",
            "failed_launch",
            "cap",
            "offline",
            "unknown",
        ][self as usize]
    }

    /// To follow "tasks waited while".
    pub(crate) fn meaning(self) -> &'static str {
        match self {
            WaitCause::Pickup => "a ready machine stood free",
            WaitCause::Launch => "there was room to launch and no machine had been asked for",
            WaitCause::Boot => "a machine was on its way",
            WaitCause::FailedLaunch => "launches were refused or machines never came up",
            WaitCause::Cap => "the pool was at a limit",
            WaitCause::Offline => "a fixed machine was away",
            WaitCause::Unknown => "the records do not show why",
        }
    }
}

/// What held a task up. Several can be one cause, and have different evidence and remedies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Hold {
    /// A machine was free, and went on to take a task.
    Free,
    Booting,
    /// A machine was on its way, and never came up.
    Doomed,
    /// A machine was free, and never took another task.
    Standby,
    /// The records leave out what some machine was doing.
    Unsure,
    /// A machine was free for long, and no record says whether it could take this task.
    PassedOver,
    Refused,
    Unasked,
    /// No machine is on record for it, and launches are not all on record.
    Unseen,
    MachineLimit,
    TaskLimit,
    /// A fixed machine that could take it was away.
    Away,
}

impl Hold {
    pub const ALL: [Hold; 12] = {
        use Hold::*;
        [
            Free,
            Booting,
            Doomed,
            Standby,
            Unsure,
            PassedOver,
            Refused,
            Unasked,
            Unseen,
            MachineLimit,
            TaskLimit,
            Away,
        ]
    };

    pub fn cause(self) -> WaitCause {
        match self {
            Hold::Free | Hold::Standby => WaitCause::Pickup,
            Hold::Booting => WaitCause::Boot,
            Hold::Doomed | Hold::Refused => WaitCause::FailedLaunch,
            Hold::Away => WaitCause::Offline,
            Hold::Unasked => WaitCause::Launch,
            Hold::MachineLimit | Hold::TaskLimit => WaitCause::Cap,
            Hold::Unsure | Hold::PassedOver | Hold::Unseen => WaitCause::Unknown,
        }
    }
}

/// Every task's seconds under each hold. Few holds befall any one pool, and the rest take no room.
#[derive(Default)]
pub(super) struct HeldTable {
    tasks: usize,
    /// Each is empty, or has a figure for every task.
    columns: [Vec<f32>; Hold::ALL.len()],
}

impl HeldTable {
    pub fn new(tasks: usize) -> HeldTable {
        HeldTable {
            tasks,
            ..HeldTable::default()
        }
    }

    pub fn of(&self, task: usize) -> Held<'_> {
        Held { table: self, task }
    }

    pub fn add(&mut self, task: usize, hold: Hold, length: Span) {
        if length != Span::ZERO {
            *self.cell(task, hold) += length.as_secs() as f32;
        }
    }

    pub fn rename(&mut self, task: usize, from: Hold, to: Hold) {
        *self.cell(task, to) += std::mem::take(self.cell(task, from));
    }

    fn cell(&mut self, task: usize, hold: Hold) -> &mut f32 {
        let column = &mut self.columns[hold as usize];
        column.resize(self.tasks, 0.0);
        &mut column[task]
    }
}

/// One task's row of that table.
#[derive(Clone, Copy)]
pub(crate) struct Held<'a> {
    table: &'a HeldTable,
    task: usize,
}

impl Held<'_> {
    fn seconds(self, hold: Hold) -> f64 {
        let cell = self.table.columns[hold as usize].get(self.task);
        cell.map_or(0.0, |&seconds| seconds.into())
    }

    pub fn by(self, holds: &[Hold]) -> Span {
        Span::from_secs(holds.iter().map(|&hold| self.seconds(hold)).sum())
    }
}

/// Hours of waiting under each cause.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct HoursByCause([f64; WaitCause::ALL.len()]);

impl HoursByCause {
    pub fn of<'a>(tasks: impl IntoIterator<Item = Held<'a>>) -> HoursByCause {
        let mut seconds = [0.0; WaitCause::ALL.len()];
        for held in tasks {
            for hold in Hold::ALL {
                seconds[hold.cause() as usize] += held.seconds(hold);
            }
        }
        HoursByCause(seconds.map(|seconds| round(seconds / 3600.0, 6)))
    }

    pub fn total(&self) -> f64 {
        self.0.iter().sum()
    }

    /// `None` if no task waited.
    pub fn largest(&self) -> Option<WaitCause> {
        let causes = WaitCause::ALL
            .into_iter()
            .filter(|&cause| self[cause] > 0.0);
        causes.max_by(|&a, &b| self[a].total_cmp(&self[b]))
    }
}

impl std::iter::Sum for HoursByCause {
    fn sum<I: Iterator<Item = HoursByCause>>(all: I) -> HoursByCause {
        all.fold(HoursByCause::default(), |sum, next| {
            HoursByCause(WaitCause::ALL.map(|cause| round(sum[cause] + next[cause], 6)))
        })
    }
}

impl Index<WaitCause> for HoursByCause {
    type Output = f64;

    fn index(&self, cause: WaitCause) -> &f64 {
        &self.0[cause as usize]
    }
}

impl Serialize for HoursByCause {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(WaitCause::ALL.map(|cause| (cause.name(), self[cause])))
    }
}

impl<'de> Deserialize<'de> for HoursByCause {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<HoursByCause, D::Error> {
        let hours = BTreeMap::<String, f64>::deserialize(deserializer)?;
        let of = |cause: WaitCause| hours.get(cause.name()).copied().unwrap_or_default();
        Ok(HoursByCause(WaitCause::ALL.map(of)))
    }
}
