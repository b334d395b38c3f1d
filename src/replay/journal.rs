//! Everything that happened in one replay, for writing out as logs.

use crate::record::{EventKind, Span, Time};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Note {
    pub at: Time,
    pub kind: EventKind,
    /// In order of launch.
    pub instance: u32,
    /// A place in the workload, for a task's events.
    pub task: Option<u32>,
    /// The instance's place among those that the task runs on.
    pub node: u16,
}

/// The events that the workers would have logged, in no set order.
#[derive(Clone, Debug, Default)]
pub(crate) struct Journal {
    pub notes: Vec<Note>,
    /// Each instance's class, and its time spent waiting for work.
    pub instances: Vec<(u16, Span)>,
}
