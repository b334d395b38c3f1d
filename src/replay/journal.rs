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

/// One task's run in a replay.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct PlayedRun {
    /// A place in the workload.
    pub task: usize,
    /// The first that it ran on.
    pub instance: u32,
    pub queued: Time,
    pub started: Time,
    pub finished: Time,
}

impl Journal {
    /// In order of finish.
    pub fn runs(&self) -> impl Iterator<Item = PlayedRun> {
        let mut open = foldhash::HashMap::<u32, PlayedRun>::default();
        self.notes
            .iter()
            .filter(|note| note.node == 0)
            .filter_map(move |note| {
                let task = note.task?;
                match note.kind {
                    EventKind::TaskQueued => open.entry(task).or_default().queued = note.at,
                    EventKind::TaskStart => open.entry(task).or_default().started = note.at,
                    _ => {
                        let run = open.remove(&task)?;
                        return Some(PlayedRun {
                            task: task as usize,
                            instance: note.instance,
                            finished: note.at,
                            ..run
                        });
                    }
                }
                None
            })
    }
}

/// The events that the workers would have logged, in no set order.
#[derive(Clone, Debug, Default)]
pub(crate) struct Journal {
    pub notes: Vec<Note>,
    /// Each instance's class, and its time spent waiting for work.
    pub instances: Vec<(u16, Span)>,
}
